//! Lowers texture operations, accesses to typed RATs, and interpolation.

use wavesim_isa::gcn::{AtomicOp, Packing};
use wavesim_isa::image::{Action, Level, Operation, Parameter};
use wavesim_isa::r600::{
    AluOp, Chan, Component, FetchInst, FetchOp, Gpr, ResourceIndex, Swizzle, TextureFetch, Write,
    XYZW,
};

use super::{Defect, Lowering, Operand, not_modelled};
use crate::engine::Traits;
use crate::engine::micro::texture::{
    Arguments, Binding, Channels, Data, Graphics, ImageAccess, ParameterLoad,
};
use crate::engine::micro::{Addressing, Control, Direction, Lanes, Micro, Move, Transfer};
use crate::engine::slots::RowIndex;
use crate::r600::code::Fixed;
use crate::r600::operation::ONE;
use crate::r600::rows;
use crate::row::Row;
use crate::source::Register;

/// The rows of the texture unit's own state: two gradients of three coordinates, and offsets.
const GRADIENT_ROWS: u32 = 6;
const STATE_ROWS: u32 = GRADIENT_ROWS + 3;

/// The operation that `op` is, if it reads an image.
fn operation(op: FetchOp) -> Option<Operation> {
    use FetchOp::*;
    let (action, level) = match op {
        Ld => (Action::Load, Level::Explicit),
        GetTextureResinfo => (Action::Size, Level::Explicit),
        GetLod => (Action::LevelOfDetail, Level::Implicit),
        GetNumberOfSamples => (Action::Size, Level::Explicit),
        Sample | SampleC | SampleLb | SampleCLb => (Action::Sample, Level::Implicit),
        SampleL | SampleCL | SampleGL | SampleCGL => (Action::Sample, Level::Explicit),
        SampleLz | SampleCLz | SampleGLz | SampleCGLz => (Action::Sample, Level::Zero),
        SampleG | SampleCG | SampleGLb | SampleCGLb => (Action::Sample, Level::Gradients),
        Fetch4 | Gather4 | Gather4O | Gather4C | Gather4CO => (Action::Gather, Level::Zero),
        _ => return None,
    };
    Some(Operation {
        has_bias: op.name().ends_with("_LB"),
        compares: op.name().split('_').any(|word| word == "C"),
        ..Operation::new(action, level)
    })
}

/// A field of `width` bits with a sign, in units of `unit`.
fn fixed_point(field: u8, width: u32, unit: f64) -> f64 {
    f64::from(field.cast_signed() << (8 - width) >> (8 - width)) * unit
}

fn channels(source: [Register; 4]) -> Box<Channels> {
    Box::new(Channels { source, gradients: None, offset_rows: None, offsets: [0.0; 3], bias: 0.0 })
}

impl Lowering {
    fn graphics(&mut self, graphics: Graphics) {
        self.control(Control::Graphics(Box::new(graphics)));
    }

    /// The first of the rows that keep the texture unit's state.
    fn texture_state(&mut self) -> RowIndex {
        *self.texture_state.get_or_insert_with(|| {
            let first = self.code.rows.len() as RowIndex;
            (0..STATE_ROWS).for_each(|_| _ = self.code.rows.new_scratch());
            first
        })
    }

    /// Where the channels of a register are. They are not copied, as a derivative reads them in
    /// lanes that are not active.
    fn swizzled(&mut self, gpr: Gpr, swizzle: Swizzle) -> [Register; 4] {
        let spares = [rows::OPERANDS, rows::OPERANDS + 1, rows::OPERANDS + 2, rows::ADDRESS];
        [0, 1, 2, 3].map(|index| match swizzle[index] {
            Component::Chan(chan) => Register::Vector(self.read_gpr(gpr, chan, spares[index])),
            Component::One => Register::Scalar(self.fixed(Fixed::Bits(ONE.into()))),
            Component::Zero | Component::Masked => Register::Scalar(self.fixed(Fixed::Bits(0))),
        })
    }

    pub(super) fn texture(&mut self, inst: &FetchInst, fetch: &TextureFetch) -> Result<(), Defect> {
        if fetch.resource_index != ResourceIndex::None || fetch.sampler_index != ResourceIndex::None
        {
            return Err(not_modelled("an indexed texture or sampler"));
        }
        if inst.op.takes_derivatives() {
            self.mark(Traits::CROSS_LANE);
        }
        let source = self.swizzled(inst.src, fetch.src_swizzle);
        let is_fine = fetch.modifier == 1 && self.code.chip.generation.traits().has_fine_gradients;
        let order = match inst.op {
            FetchOp::SetGradientsH | FetchOp::SetGradientsV | FetchOp::SetTextureOffsets => {
                self.set_state(inst.op, source);
                return Ok(());
            }
            FetchOp::KeepGradients => {
                let state = self.texture_state();
                self.differentiate(&source[..3], 1, false, state);
                self.differentiate(&source[..3], 2, false, state + 3);
                return Ok(());
            }
            FetchOp::GetGradientsH | FetchOp::GetGradientsV => {
                self.differentiate(
                    &source,
                    if inst.op == FetchOp::GetGradientsH { 1 } else { 2 },
                    is_fine,
                    rows::DATA,
                );
                [0, 1, 2, 3]
            }
            op => self.read_image(op, fetch, source)?,
        };
        for (chan, component) in Chan::ALL.into_iter().zip(inst.dest_swizzle) {
            let value = match component {
                Component::Chan(from) => Operand::Row(rows::DATA + order[from.index()]),
                Component::Zero => Operand::Bits(0),
                Component::One => Operand::Bits(ONE),
                Component::Masked => continue,
            };
            self.write_gpr(inst.dest, chan, value);
        }
        Ok(())
    }

    /// Leaves the result in the data rows, and says in which each channel is.
    fn read_image(
        &mut self,
        op: FetchOp,
        fetch: &TextureFetch,
        source: [Register; 4],
    ) -> Result<[u32; 4], Defect> {
        let operation = operation(op)
            .ok_or_else(|| not_modelled(format!("the fetch instruction {}", op.name())))?;
        let mut arguments = channels(source);
        arguments.offsets = fetch.offsets.map(|offset| fixed_point(offset, 5, 0.5));
        arguments.bias = fixed_point(fetch.lod_bias, 7, 1.0 / 16.0);
        if operation.level == Level::Gradients {
            arguments.gradients = Some(self.texture_state());
        } else if matches!(op, FetchOp::Gather4O | FetchOp::Gather4CO) {
            arguments.offset_rows = Some(self.texture_state() + GRADIENT_ROWS);
        } else if op == FetchOp::GetNumberOfSamples {
            arguments.source[0] = Register::Scalar(self.fixed(Fixed::Bits(0)));
        }
        let gathered = if op == FetchOp::Fetch4 { 0 } else { fetch.modifier % 4 };
        self.graphics(Graphics::Image(ImageAccess {
            operation,
            shape: None,
            image: Binding::Numbered(fetch.resource.into()),
            sampler: operation.has_sampler().then_some(Binding::Numbered(fetch.sampler.into())),
            arguments: Arguments::Channels(arguments),
            is_normalised: [0, 1, 2].map(|axis| fetch.normalized >> axis & 1 != 0),
            mask: if operation.gathers() { 1 << gathered } else { 0xf },
            packing: Packing::Wide,
            data: Data::Result(rows::DATA),
        }));
        Ok(match operation.action {
            Action::LevelOfDetail => [1, 0, 2, 3],
            Action::Gather if !self.code.chip.generation.traits().gathers_in_order => [2, 0, 1, 3],
            _ => [0, 1, 2, 3],
        })
    }

    fn set_state(&mut self, op: FetchOp, source: [Register; 4]) {
        let first = self.texture_state()
            + match op {
                FetchOp::SetGradientsH => 0,
                FetchOp::SetGradientsV => 3,
                _ => GRADIENT_ROWS,
            };
        for (output, input) in (first..first + 3).zip(source) {
            let meaning = crate::meaning::basic::copy();
            self.emit(Micro::Vector { meaning, lanes: Lanes::Active, output, inputs: [input; 3] });
        }
    }

    /// The difference between lanes of a quad that are `step` apart: in the lane's own row or
    /// column if it `is_fine`, and otherwise in the first.
    fn differentiate(
        &mut self,
        source: &[Register],
        step: usize,
        is_fine: bool,
        first_output: RowIndex,
    ) {
        let [indices, near, far] = [rows::REDUCTION, rows::CONDITION, rows::LOOP_INDEX];
        for (output, &input) in (first_output..).zip(source) {
            let Register::Vector(data) = input else {
                self.copy(output, Operand::Bits(0));
                continue;
            };
            for (output, added) in [(near, 0), (far, step)] {
                let holder = |lane: usize| (lane & !if is_fine { step } else { 3 } | added) as u32;
                self.emit(Micro::Move(Box::new(Move::Table {
                    output: indices,
                    values: Box::new(Row::from_fn(holder)),
                })));
                self.emit(Micro::Move(Box::new(Move::Gather {
                    output,
                    data,
                    indices,
                    fetch_inactive: true,
                    found: rows::HOLDS,
                })));
            }
            let negated =
                self.apply(AluOp::XorInt, near, &[Operand::Row(near), Operand::Bits(1 << 31)]);
            self.apply(AluOp::Add, output, &[Operand::Row(far), negated]);
        }
    }

    /// An access to the texel of a RAT that the index register of `write` names.
    fn typed_access(&mut self, rat: u8, write: &Write, action: Action, data: Data) {
        let source = self.swizzled(Gpr::new(write.payload.index_gpr), XYZW);
        self.graphics(Graphics::Image(ImageAccess {
            operation: Operation::new(action, Level::Zero),
            shape: None,
            image: Binding::Numbered(rat.into()),
            sampler: None,
            arguments: Arguments::Channels(channels(source)),
            is_normalised: [false; 3],
            mask: 0xf,
            packing: Packing::Wide,
            data,
        }));
    }

    pub(super) fn store_typed(&mut self, rat: u8, write: &Write) {
        for (row, chan) in (rows::DATA..).zip(Chan::ALL) {
            let is_written = write.mask >> chan.index() & 1 != 0;
            let value = if is_written {
                Operand::Row(self.read_gpr(write.payload.gpr, chan, row))
            } else {
                Operand::Bits(0)
            };
            self.copy(row, value);
        }
        self.typed_access(rat, write, Action::Store, Data::Source(rows::DATA));
    }

    /// Outside the RAT, it gives 0.
    pub(super) fn update_typed(
        &mut self,
        rat: u8,
        write: &Write,
        op: AtomicOp,
        operands: [RowIndex; 2],
        output: Option<RowIndex>,
    ) {
        let [pointer, found] = [rows::DATA + 2, rows::HOLDS];
        self.typed_access(
            rat,
            write,
            Action::Atomic(op),
            Data::Place { pointer, found, dwords: 1 },
        );
        output.into_iter().for_each(|row| self.copy(row, Operand::Bits(0)));
        let direction = Direction::Atomic { op, operands, output };
        self.push(Micro::Within(Lanes::In(found)));
        self.push(Micro::Memory(Box::new(Transfer {
            addressing: Addressing::Global(pointer),
            offset: 0,
            bytes: 4,
            direction,
        })));
        self.push(Micro::Within(Lanes::Active));
        self.selected = Default::default();
    }

    pub(super) fn load_parameter(
        &mut self,
        attribute: u8,
        channel: u32,
        parameter: Parameter,
        output: RowIndex,
    ) -> Operand {
        let load = ParameterLoad {
            output,
            attribute: attribute.into(),
            channel,
            parameter: Some(parameter),
            reads_m0: false,
        };
        self.graphics(Graphics::Parameter(load));
        Operand::Row(output)
    }

    /// A channel of an attribute at the barycentric coordinates `i` and `j`.
    pub(super) fn interpolate(
        &mut self,
        attribute: u8,
        channel: u32,
        [i, j]: [Operand; 2],
        output: RowIndex,
    ) {
        let [corner, along_i, along_j] = Parameter::ALL.map(|parameter| {
            self.load_parameter(attribute, channel, parameter, rows::DATA + parameter as u32)
        });
        let partial = self.apply(AluOp::MuladdIeee, rows::DATA, &[along_i, i, corner]);
        self.apply(AluOp::MuladdIeee, output, &[along_j, j, partial]);
    }
}
