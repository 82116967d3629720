//! Image instructions and interpolation.

use smallvec::SmallVec;
use wavesim_isa::gcn::Op::*;
use wavesim_isa::gcn::{
    AtomicOp, CachePolicy, Controls, Image, ImageFlags, ImageOp, Inst, Operand, Packing, Type,
};
use wavesim_isa::image::{Action, Operation, Parameter, Shape};

use super::{Lowering, Refusal, Result, not_modelled, previous_value};
use crate::engine::micro::texture::{
    Arguments, Binding, Data, Graphics, ImageAccess, ParameterLoad,
};
use crate::engine::micro::{Addressing, Control, Direction, Lanes, Micro, after};
use crate::gcn::layout::VGPRS;
use crate::gcn::meaning::Denormals;
use crate::row::Row;
use crate::source::Register;

impl Lowering<'_> {
    fn graphics(&mut self, graphics: Graphics) {
        self.control(Control::Graphics(Box::new(graphics)));
    }

    /// A status word is only written for a texel that is not resident, and here all are.
    pub(super) fn image(&mut self, inst: &Inst, op: ImageOp) -> Result<()> {
        let (Some(operation), Controls::Image(controls)) =
            (op.operation(self.generation), &inst.controls)
        else {
            return not_modelled(inst.op);
        };
        let has = |flag| controls.flags.contains(flag);
        let shape = self
            .generation
            .traits()
            .states_image_shape
            .then(|| Shape::ALL[usize::from(controls.dimensions % 8)]);
        let dwords = if has(ImageFlags::R128) { 4 } else { 8 };
        let sampler = op.has_sampler().then(|| self.slots(controls.sampler, 4)).transpose()?;
        let mut access = ImageAccess {
            operation,
            shape,
            image: Binding::Descriptor(self.slots(inst.address.base, dwords)?, dwords),
            sampler: sampler.map(|slot| Binding::Descriptor(slot, 4)),
            arguments: self.image_arguments(inst, op, controls, operation, shape)?,
            is_normalised: [!has(ImageFlags::UNORM); 3],
            mask: (controls.dmask & 0xf).max(1),
            packing: if has(ImageFlags::D16) { self.halves } else { Packing::Wide },
            data: Data::Result(0),
        };
        let dwords = access.packing.dwords(access.components()).into();
        let data = self.vector_result(inst.dst, dwords)?;
        access.data = match operation.action {
            Action::Atomic(atomic) => return self.image_atomic(inst, access, atomic),
            Action::Store => Data::Source(data),
            _ => Data::Result(data),
        };
        self.graphics(Graphics::Image(access));
        if inst.old != Operand::Off {
            let old = self.input(inst.old, dwords + 1)?;
            let status = self.vector_result(inst.dst, dwords + 1)? + dwords;
            self.copy_rows(Lanes::Active, status, after(old, dwords), 1);
        }
        Ok(())
    }

    /// The immediate is the size of the address where MIR states it. Machine code before gfx10
    /// leaves it to the descriptor.
    fn image_arguments(
        &mut self,
        inst: &Inst,
        op: ImageOp,
        controls: &Image,
        operation: Operation,
        shape: Option<Shape>,
    ) -> Result<Arguments> {
        let widths = op.widths(controls, self.generation);
        let needed = |shape| operation.address_dwords(shape, widths);
        let Operand::Vgpr(first) = inst.address.vector else {
            return Err(Refusal::Illegal("an image's address must be in vector registers"));
        };
        let [certain, most] = match (shape, inst.immediate as u32) {
            (Some(shape), 0) => [needed(shape); 2],
            (Some(shape), stated) => [needed(shape).min(stated); 2],
            (None, 0) => {
                let most = Shape::ALL.map(needed).into_iter().fold(0, u32::max);
                let declared = self.vgprs.min(VGPRS).saturating_sub(first);
                [needed(Shape::Line), most.min(declared).max(needed(Shape::Line))]
            }
            (None, stated) => [stated; 2],
        };
        // The last register that is named starts a tuple of all the rest.
        let named = [first].into_iter().chain(controls.scattered.iter().copied());
        let last = controls.scattered.last().copied().unwrap_or(first);
        let registers = named.chain(last + 1..).take(most as usize);
        let rows = registers.map(|number| self.vector_result(Operand::Vgpr(number), 1));
        Ok(Arguments::Packed {
            rows: rows.collect::<Result<_>>()?,
            certain: certain as usize,
            widths,
        })
    }

    /// Finds each lane's texel, and updates it as any global memory. Outside the image it gives 0.
    fn image_atomic(&mut self, inst: &Inst, access: ImageAccess, op: AtomicOp) -> Result<()> {
        let count = 1 + u32::from(matches!(op, AtomicOp::CompareSwap | AtomicOp::FCompareSwap));
        let dwords = access.mask.count_ones().div_ceil(count).min(2);
        let source =
            if inst.src[0].operand == Operand::Off { inst.dst } else { inst.src[0].operand };
        let first = self.rows(source, count * dwords)?;
        let pointer = self.temporary_rows(2)?;
        let found = self.temporary_slots(2)?;
        let old = self.temporary_rows(dwords)?;
        let zero = self.constant(0u64);
        let returns = inst.address.cache.contains(CachePolicy::GLC);

        self.graphics(Graphics::Image(ImageAccess {
            data: Data::Place { pointer, found, dwords },
            ..access
        }));
        self.copy_rows(Lanes::Active, old, zero, dwords);
        self.lowered.micros.push(Micro::Within(Lanes::In(found)));
        // Four halves are two pairs, each of which is updated for itself.
        let is_packed = matches!(op, AtomicOp::PackedAddF16 | AtomicOp::PackedAddBf16);
        let step = if is_packed { 1 } else { dwords };
        for start in (0..dwords).step_by(step as usize) {
            let operands = [first + start, first + start + (count - 1) * dwords];
            let direction =
                Direction::Atomic { op, operands, output: returns.then_some(old + start) };
            self.transfer(Addressing::Global(pointer), 4 * start as i32, 4 * step, direction);
        }
        self.lowered.micros.push(Micro::Within(Lanes::Active));
        if returns {
            let output = self.vector_result(inst.dst, dwords)?;
            self.copy_rows(Lanes::Active, output, Register::Vector(old), dwords);
        }
        Ok(())
    }

    /// Every step is one fused multiply-add of singles.
    pub(super) fn interpolate(&mut self, inst: &Inst) -> Result<()> {
        let Some(ty) = inst.op.row().dst else { return not_modelled(inst.op) };
        let terms = match inst.controls {
            _ if inst.op.interpolates_in_registers() => self.terms_in_registers(inst)?,
            Controls::Interpolation(_) if inst.op == LDS_PARAM_LOAD => {
                let output = self.vector_result(inst.dst, 1)?;
                self.load_parameter(inst, None, output);
                return Ok(());
            }
            Controls::Interpolation(_) if inst.op == V_INTERP_MOV_F32 => {
                let Some(&parameter) = Parameter::OF_MOVE.get(inst.immediate as usize) else {
                    return Err(Refusal::Illegal("there is no such parameter"));
                };
                let output = self.vector_result(inst.dst, 1)?;
                self.load_parameter(inst, Some(parameter), output);
                return Ok(());
            }
            Controls::Interpolation(input) if inst.op != LDS_DIRECT_LOAD => {
                self.terms_in_memory(inst, input.high)?
            }
            _ => return not_modelled(inst.op),
        };
        let mut value = Register::Vector(self.compute_rows(self.meaning_of(V_FMA_F32)?, &terms)?);
        if ty == Type::F16 {
            value = self.compute(self.meaning_of(V_CVT_F16_F32)?, &[value])?;
        }
        let value = self.finish_float(inst, ty, value)?;
        self.place(inst, ty, value, Lanes::Active)
    }

    fn load_parameter(&mut self, inst: &Inst, parameter: Option<Parameter>, output: u32) {
        if let Controls::Interpolation(input) = inst.controls {
            let [attribute, channel] = [input.attribute, input.channel].map(u32::from);
            self.graphics(Graphics::Parameter(ParameterLoad {
                output,
                attribute,
                channel,
                parameter,
                reads_m0: true,
            }));
        }
    }

    fn widen_half(&mut self, mut value: Register, is_high: bool) -> Result<Register> {
        if is_high {
            value = self.field(value, 16, 16, false)?;
        }
        self.compute(self.meaning_of(V_CVT_F32_F16)?.with_denormals(Denormals::Keep), &[value])
    }

    /// The slope, the barycentric coordinate and the addend, before gfx11.
    fn terms_in_memory(&mut self, inst: &Inst, is_high: bool) -> Result<SmallVec<[Register; 3]>> {
        let has_halves = !matches!(inst.op, V_INTERP_P1_F32 | V_INTERP_P2_F32);
        let parameter = |this: &mut Self, parameter| {
            let row = this.temporary_rows(1)?;
            this.load_parameter(inst, Some(parameter), row);
            if has_halves {
                this.widen_half(Register::Vector(row), is_high)
            } else {
                Ok(Register::Vector(row))
            }
        };
        let source = |this: &mut Self, index: usize, ty| {
            let input = this.input(inst.src[index].operand, 1)?;
            this.modify(input, &inst.src[index], ty)
        };
        let (slope, addend) = match inst.op {
            V_INTERP_P1_F32 | V_INTERP_P1LL_F16 => {
                (Parameter::P10, parameter(self, Parameter::P0)?)
            }
            V_INTERP_P1LV_F16 => {
                let corner = source(self, 1, Type::F16)?;
                (Parameter::P10, self.widen_half(corner, is_high)?)
            }
            V_INTERP_P2_F32 => (Parameter::P20, self.input(previous_value(inst), 1)?),
            _ => (Parameter::P20, source(self, 1, Type::F32)?),
        };
        Ok([parameter(self, slope)?, source(self, 0, Type::F32)?, addend].into())
    }

    /// The same from gfx11, where the first three lanes of each quad hold the parameters.
    fn terms_in_registers(&mut self, inst: &Inst) -> Result<SmallVec<[Register; 3]>> {
        let holders = match inst.op {
            V_INTERP_P10_F32_inreg | V_INTERP_P10_F16_F32_inreg => {
                [Some(Parameter::P10), None, Some(Parameter::P0)]
            }
            V_INTERP_P2_F32_inreg | V_INTERP_P2_F16_F32_inreg => [Some(Parameter::P20), None, None],
            op => return not_modelled(op),
        };
        inst.wait_counts(self.generation)
            .into_iter()
            .for_each(|counts| self.control(Control::Wait(counts)));
        let mut terms = SmallVec::new();
        for ((source, ty), holder) in inst.src.iter().zip(inst.op.row().sources()).zip(holders) {
            let mut term = self.input(source.operand, 1)?;
            if let Some(parameter) = holder {
                let lanes =
                    self.table(Row::from_fn(|lane| (lane & !3 | parameter as usize) as u32))?;
                term = self.gather(term, 1, lanes, true)?.0;
            }
            term = self.modify(term, source, ty)?;
            terms.push(if ty == Type::F16 { self.widen_half(term, false)? } else { term });
        }
        Ok(terms)
    }
}
