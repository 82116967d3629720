//! The micro-operations of the texture unit and the interpolator, for both families.

use smallvec::SmallVec;
use wavesim_isa::gcn::Packing;
use wavesim_isa::image::{Action, Argument, Level, Operation, Parameter, Position, Shape, Widths};

use super::{Lanes, Use, after};
use crate::engine::slots::{M0, RowIndex, Slot};
use crate::source::Register;

#[derive(Clone, Debug)]
pub(crate) enum Graphics {
    Image(ImageAccess),
    Parameter(ParameterLoad),
}

/// Reads a channel of one of a pixel shader's attributes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ParameterLoad {
    pub(crate) output: RowIndex,
    pub(crate) attribute: u32,
    pub(crate) channel: u32,
    /// With none, the lanes of each quad that has an active one get the three in turn.
    pub(crate) parameter: Option<Parameter>,
    pub(crate) reads_m0: bool,
}

/// Where an image or a sampler is found.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Binding {
    /// In so many slots.
    Descriptor(Slot, u32),
    /// Among those of the launch.
    Numbered(u32),
}

#[derive(Clone, Debug)]
pub(crate) struct ImageAccess {
    pub(crate) operation: Operation,
    /// What the instruction says of its image, which before gfx10 is nothing.
    pub(crate) shape: Option<Shape>,
    pub(crate) image: Binding,
    pub(crate) sampler: Option<Binding>,
    pub(crate) arguments: Arguments,
    /// The axes whose coordinates run from 0 to 1, unless the sampler says otherwise.
    pub(crate) is_normalised: [bool; 3],
    /// The channels that are transferred.
    pub(crate) mask: u8,
    pub(crate) packing: Packing,
    pub(crate) data: Data,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Data {
    Result(RowIndex),
    Source(RowIndex),
    /// An atomic only finds its texel of so many dwords here: it leaves the address in two rows,
    /// and the lanes that have one in a mask.
    Place {
        pointer: RowIndex,
        found: Slot,
        dwords: u32,
    },
}

/// Where the arguments are. That depends on the shape, which may only be known as the program runs.
#[derive(Clone, Debug)]
pub(crate) enum Arguments {
    /// GCN's: one after another in these rows, of which the first `certain` are surely read.
    Packed { rows: SmallVec<[RowIndex; 12]>, certain: usize, widths: Widths },
    /// The R600 family's.
    Channels(Box<Channels>),
}

#[derive(Clone, Debug)]
pub(crate) struct Channels {
    /// x, y, z and w, each of which has its own uses.
    pub(crate) source: [Register; 4],
    /// Six rows, which earlier instructions have set.
    pub(crate) gradients: Option<RowIndex>,
    /// Three such rows of whole texels.
    pub(crate) offset_rows: Option<RowIndex>,
    /// What the instruction itself adds to the coordinates, and to the level of detail.
    pub(crate) offsets: [f64; 3],
    pub(crate) bias: f64,
}

impl ImageAccess {
    /// The values that it transfers.
    pub(crate) fn components(&self) -> u8 {
        if self.operation.gathers() { 4 } else { self.mask.count_ones() as u8 }
    }

    /// The register that holds an argument, and its place there.
    pub(crate) fn find(&self, wanted: Argument, shape: Shape) -> Option<(Register, Position)> {
        let operation = self.operation;
        let Channels { source: [x, _, z, w], gradients, .. } = match &self.arguments {
            Arguments::Channels(channels) => &**channels,
            Arguments::Packed { rows, widths, .. } => {
                let (_, at) =
                    operation.positions(shape, *widths).find(|&(known, _)| known == wanted)?;
                let row = *rows.get(at.bit as usize / 32)?;
                return Some((Register::Vector(row), Position { bit: at.bit % 32, ..at }));
            }
        };
        let register = match (wanted, &self.arguments) {
            (Argument::Coordinate(index), Arguments::Channels(own)) if index < shape.axes() => {
                own.source[index]
            }
            (Argument::Coordinate(index), _) if index == shape.axes() && shape.has_layers() => *z,
            (Argument::Reference, _)
                if operation.level == Level::Explicit || operation.has_bias =>
            {
                *z
            }
            (Argument::Level, _) if operation.action == Action::Size => *x,
            (Argument::Gradient { direction, axis }, _) => {
                Register::Vector((*gradients)? + (3 * direction + axis) as u32)
            }
            _ => *w,
        };
        Some((register, Position { bit: 0, width: 32 }))
    }
}

impl Graphics {
    /// Calls `visit` for each dword that is read, and then for each that is written.
    pub(super) fn visit(&self, mask_dwords: u32, visit: &mut dyn FnMut(Register, Use)) {
        const WRITE: Use = Use::Write(Lanes::Active);
        let mut each =
            |first, dwords, role| (0..dwords).for_each(|dword| visit(after(first, dword), role));
        let access = match self {
            Self::Image(access) => access,
            Self::Parameter(load) => {
                each(Register::Scalar(M0), load.reads_m0.into(), Use::Read);
                return each(Register::Vector(load.output), 1, WRITE);
            }
        };
        for binding in [access.image].into_iter().chain(access.sampler) {
            if let Binding::Descriptor(first, dwords) = binding {
                each(Register::Scalar(first), dwords, Use::Read);
            }
        }
        match &access.arguments {
            Arguments::Packed { rows, certain, .. } => {
                rows.iter()
                    .take(*certain)
                    .for_each(|&row| each(Register::Vector(row), 1, Use::Read));
            }
            Arguments::Channels(channels) => {
                channels.source.into_iter().for_each(|channel| each(channel, 1, Use::Read));
            }
        }
        let dwords = access.packing.dwords(access.components()).into();
        match access.data {
            Data::Source(row) => each(Register::Vector(row), dwords, Use::Read),
            Data::Result(row) => each(Register::Vector(row), dwords, WRITE),
            Data::Place { pointer, found, .. } => {
                each(Register::Vector(pointer), 2, WRITE);
                each(Register::Scalar(found), mask_dwords, WRITE);
            }
        }
    }
}
