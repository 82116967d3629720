//! The rows of the image instructions.

use std::fmt;

use super::history::Cells;
use super::image_rows::ROWS;
use super::{Class, Flags, Op, Row};
use crate::chip::GcnGeneration;
use crate::gcn::{Dialect, Image, ImageFlags};
use crate::image::{Action, Level, Operation, Widths};

/// One image instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageOp(u8);

/// For each `dim`: its name, its coordinates, and how many of them have gradients.
pub(crate) const DIMENSIONS: [(&str, u32, u32); 8] = [
    ("1D", 1, 1),
    ("2D", 2, 2),
    ("3D", 3, 3),
    ("CUBE", 3, 2),
    ("1D_ARRAY", 2, 1),
    ("2D_ARRAY", 3, 2),
    ("2D_MSAA", 3, 2),
    ("2D_MSAA_ARRAY", 4, 2),
];

fn dimension(dim: u8) -> (&'static str, u32, u32) {
    DIMENSIONS[usize::from(dim) % DIMENSIONS.len()]
}

pub(super) fn all() -> impl Iterator<Item = Op> {
    (0..ROWS.len() as u8).map(|index| Op::Image(ImageOp(index)))
}

impl ImageOp {
    fn name(self) -> &'static str {
        ROWS[usize::from(self.0)].0
    }

    /// How many of these words the name has. Its words say what the operands are.
    fn count(self, words: &[&str]) -> u32 {
        self.name().split('_').filter(|word| words.contains(word)).count() as u32
    }

    /// What it does on a chip of `generation`, if that is modelled.
    pub fn operation(self, generation: GcnGeneration) -> Option<Operation> {
        let operation = Operation::named(self.name())?;
        // gfx10's is compiled as a plain load.
        let is_plain = operation.action == Action::LoadSamples && generation < GcnGeneration::Gfx11;
        Some(if is_plain { Operation { action: Action::Load, ..operation } } else { operation })
    }

    /// The same from gfx11 on.
    pub fn modelled_operation(self) -> Option<Operation> {
        Operation::named(self.name())
    }

    /// Its place in the table.
    pub fn number(self) -> i64 {
        self.0.into()
    }

    /// The instruction at this place in the table.
    pub fn numbered(number: i64) -> Option<Self> {
        u8::try_from(number).ok().filter(|&index| usize::from(index) < ROWS.len()).map(Self)
    }

    /// The instruction that does `operation` with arguments of 32 bits.
    pub fn doing(operation: Operation) -> Option<Self> {
        let ops = (0..ROWS.len() as u8).map(Self).filter(|op| op.count(&["CD", "G16"]) == 0);
        ops.into_iter().find(|op| Operation::named(op.name()) == Some(operation))
    }

    /// Which of its arguments have 16 bits. Before gfx10 one flag says so for all.
    pub fn widths(self, image: &Image, generation: GcnGeneration) -> Widths {
        let a16 = image.flags.contains(ImageFlags::A16);
        Widths {
            a16,
            g16: self.count(&["G16"]) > 0 || (a16 && generation < GcnGeneration::Gfx10_1),
        }
    }

    /// Whether it has the encoding, and from gfx12 the counter, of the instructions that sample.
    pub fn goes_to_sampler(self) -> bool {
        self.has_sampler() || self.name() == "MSAA_LOAD"
    }

    /// Whether it reads the coordinates of the other lanes of its quad.
    pub fn has_implicit_derivatives(self) -> bool {
        Operation::named(self.name()).is_some_and(|operation| operation.level == Level::Implicit)
    }

    /// Whether it takes a sampler's descriptor.
    pub fn has_sampler(self) -> bool {
        self.count(&["SAMPLE", "LOD"]) > 0 || self.gathers()
    }

    fn gathers(self) -> bool {
        self.count(&["GATHER4", "GATHER4H"]) > 0
    }

    /// Whether it intersects a ray with a node of a bounding volume hierarchy. Such an instruction
    /// has a descriptor of four registers, and no controls but `a16`.
    pub(crate) fn traces_rays(self) -> bool {
        self.count(&["RAY"]) > 0
    }

    pub(crate) fn has_narrow_rays(self) -> bool {
        matches!(self.name(), "BVH_INTERSECT_RAY" | "BVH64_INTERSECT_RAY")
    }

    /// The `dmask` that a ray's instruction is encoded with.
    pub(crate) const RAY_DMASK: u8 = 0xf;

    /// The registers of its resource descriptor.
    pub(crate) fn resource_dwords(self) -> u8 {
        if self.traces_rays() { 4 } else { 8 }
    }

    /// Whether its components may have 16 bits.
    pub fn takes_d16(self) -> bool {
        self.count(&["PCK", "ATOMIC", "GET", "RAY"]) == 0
    }

    /// Whether it may transfer this set of components.
    pub(crate) fn takes_dmask(self, dmask: u8) -> bool {
        match self.name() {
            "ATOMIC_CMPSWAP" | "ATOMIC_FCMPSWAP" => matches!(dmask, 0x3 | 0xf),
            _ if self.count(&["ATOMIC"]) > 0 => matches!(dmask, 0x1 | 0x3),
            _ => !self.gathers() || dmask.is_power_of_two(),
        }
    }

    /// Whether it applies to an image with this `dim`.
    pub(crate) fn takes_dimensions(self, dimensions: u8) -> bool {
        let (name, _, axes) = dimension(dimensions);
        let filters = self.has_sampler() || self.count(&["MIP"]) > 0;
        match name.contains("MSAA") {
            true => !filters,
            false => self.count(&["MSAA"]) == 0 && (axes == 2 || !self.gathers()),
        }
    }

    /// The registers of its data, where `dialect` says how halves and samples are held.
    pub(crate) fn data_dwords(self, image: &Image, dialect: &Dialect) -> u32 {
        let has = |flag| image.flags.contains(flag);
        let components = match self.name() {
            "BVH8_INTERSECT_RAY" | "BVH_DUAL_INTERSECT_RAY" => 10,
            "MSAA_LOAD" if dialect.images.has_address_groups => 4,
            _ if self.gathers() || self.traces_rays() => 4,
            _ => image.dmask.count_ones().max(1),
        };
        let per_dword = 1 + u32::from(has(ImageFlags::D16) && dialect.packs_d16);
        components.div_ceil(per_dword) + u32::from(has(ImageFlags::TFE))
    }

    pub(crate) fn address_dwords(self, image: &Image, dialect: &Dialect) -> u32 {
        if self.name() == "GET_RESINFO" {
            return 1;
        } else if self.traces_rays() {
            return self.ray_parts(image).iter().sum();
        } else if dialect.images.dimensions == 0 {
            // Only the descriptor knows the dimensions, so this is the least that it can be.
            return self.count(&["O", "B", "C"]) + 1 + self.count(&["D", "CD"]);
        }
        let (_, coordinates, axes) = dimension(image.dimensions);
        let per_dword = 1 + u32::from(image.flags.contains(ImageFlags::A16));
        let gradients = 2 * axes.div_ceil(1 + self.count(&["G16"])) * self.count(&["D", "CD"]);
        let narrowable = coordinates + self.count(&["L", "CL", "MIP"]);
        self.count(&["O", "B", "C"]) + gradients + narrowable.div_ceil(per_dword)
    }

    /// The registers of a node's address, a ray's extent, its origin and its directions.
    fn ray_parts(self, image: &Image) -> &'static [u32] {
        match (self.name(), image.flags.contains(ImageFlags::A16)) {
            ("BVH8_INTERSECT_RAY", _) => &[2, 2, 3, 3, 1],
            ("BVH_DUAL_INTERSECT_RAY", _) => &[2, 2, 3, 3, 2],
            ("BVH64_INTERSECT_RAY", false) => &[2, 1, 3, 3, 3],
            ("BVH64_INTERSECT_RAY", true) => &[2, 1, 3, 3],
            (_, false) => &[1, 1, 3, 3, 3],
            (_, true) => &[1, 1, 3, 3],
        }
    }

    /// The length of each tuple of an address that is scattered. Where the encoding has too few
    /// fields, the last takes the rest.
    pub(crate) fn address_groups(self, image: &Image, dialect: &Dialect) -> Vec<u32> {
        if self.traces_rays() && dialect.images.has_address_groups {
            return self.ray_parts(image).to_vec();
        }
        let dwords = self.address_dwords(image, dialect);
        let fields = dialect.images.address_fields[usize::from(self.goes_to_sampler())];
        let mut groups = vec![1; dwords.min(fields) as usize - 1];
        groups.push(dwords - groups.len() as u32);
        groups
    }

    /// The operand widths depend on the instruction's controls, so the row has no types.
    pub(super) fn row(self) -> Row {
        let flags = match self.name() {
            name if name.starts_with("STORE") => Flags::STORES,
            name if name.starts_with("ATOMIC") => Flags::LOADS | Flags::STORES,
            _ => Flags::LOADS,
        };
        let is_modelled = !self.name().contains("PCK") && !self.name().contains("BVH");
        Row::new(&[], None, Class::Vmem, if is_modelled { flags } else { flags | Flags::CODE_ONLY })
    }

    pub(super) fn cells(self) -> Cells {
        ROWS[usize::from(self.0)].1
    }
}

impl fmt::Display for ImageOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "IMAGE_{}", self.name())
    }
}
