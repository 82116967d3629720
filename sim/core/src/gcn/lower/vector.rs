//! Vector arithmetic: sources with their modifiers, the operation, and the placing of its result.

use smallvec::{SmallVec, smallvec};
use wavesim_isa::gcn::Op::{self, *};
use wavesim_isa::gcn::{
    Controls, Flags, Form, Inst, Modifiers, Operand, Scale, Select, Source, Type, Unused,
};

use super::{Lowering, Result, not_modelled, previous_value, scalar_only};
use crate::engine::micro::{Lanes, Micro, after};
use crate::engine::slots::RowIndex;
use crate::engine::slots::{EXEC, Slot};
use crate::gcn::meaning::{self, Denormals, basic, bits_of, compare, element};
use crate::row::Row;
use crate::source::Register;

type Inputs = SmallVec<[Register; 4]>;

/// The operation that takes the same sources in the other order, for one whose name has `rev`.
fn unreversed(op: Op) -> Option<Op> {
    Some(match op {
        V_SUBREV_F16 | V_SUBREV_F32 | V_SUBREV_U16 | V_SUBREV_U32 | V_SUBREV_CO_U32
        | V_SUBBREV_U32 | V_LSHLREV_B32 | V_LSHRREV_B32 | V_ASHRREV_I32 | V_LSHLREV_B64
        | V_LSHRREV_B64 | V_ASHRREV_I64 => op.commuted()?,
        _ => return None,
    })
}

fn clamp_not_modelled<T>(op: Op) -> Result<T> {
    not_modelled(format_args!("{op} with clamp"))
}

fn is_packed(ty: Type) -> bool {
    matches!(ty, Type::Pk16 | Type::PkF16 | Type::PkBf16 | Type::PkF32)
}

impl Lowering<'_> {
    pub(super) fn valu(&mut self, inst: &Inst) -> Result<()> {
        let row = inst.op.row();
        let Some(ty) = row.dst else { return not_modelled(inst.op) };
        if inst.op == V_MQSAD_U32_U8 {
            return self.four_masked_sums(inst);
        }
        if row.has(Flags::SWAPS) {
            return self.swap(inst);
        }
        if inst.op == V_PK_FMAC_F16 && !matches!(inst.form, Form::Plain | Form::E32 | Form::E64) {
            return not_modelled("V_PK_FMAC_F16 with DPP");
        }
        if inst.op == V_PK_FMAC_F16 || row.has(Flags::PACKED) && is_packed(ty) {
            return self.packed(inst, ty);
        }
        let (mut inputs, lanes) = self.sources(inst)?;
        if ty == Type::Mask {
            return self.vector_compare(inst, &mut inputs);
        }
        if row.has(Flags::SCALAR_DST) {
            let value = self.compute(self.meaning_of(inst.op)?, &inputs)?;
            let (value, output) =
                (self.finish_float(inst, ty, value)?, self.scalar_result(inst.dst, 1)?);
            self.scalar(basic::copy(), output, &[scalar_only(value)?]);
            self.wrote(output, 1);
            return Ok(());
        }
        let op = unreversed(inst.op).inspect(|_| inputs.swap(0, 1)).unwrap_or(inst.op);
        if matches!(op, V_ADDC_U32 | V_SUBB_U32) {
            inputs[2] = self.mask_as_numbers(inputs[2])?;
        }
        let carry = meaning::carry(op).or_else(|| meaning::scale_flag(op));
        let carry = carry.filter(|_| !matches!(inst.carry, Operand::Off | Operand::NULL));
        let carry = carry.map(|meaning| self.compute_rows(meaning, &inputs)).transpose()?;

        let dwords = ty.dwords(self.wave);
        let destination = self.vector_result(inst.dst, dwords)?;
        let adjusted = ty.is_float() && (inst.output.clamp || inst.output.scale != Scale::One);
        let whole = !ty.is_16_bit() && inst.output.select == Select::Dword;
        if whole && !adjusted && lanes == Lanes::Active {
            self.operation(inst, op, destination, inputs)?;
        } else {
            let output = self.temporary_rows(dwords)?;
            self.operation(inst, op, output, inputs)?;
            let value = self.finish_float(inst, ty, Register::Vector(output))?;
            self.place(inst, ty, value, lanes)?;
        }
        carry.map_or(Ok(()), |row| self.ballot(inst.carry, row, false).map(drop))
    }

    /// `v_msad_u8` of four windows of the first source, each a byte after the last.
    fn four_masked_sums(&mut self, inst: &Inst) -> Result<()> {
        let (inputs, sums) = (self.sources(inst)?.0, self.temporary_rows(4)?);
        for index in 0..4 {
            let pair = [after(inputs[0], 1), inputs[0], self.constant(index)];
            let window = self.compute(self.meaning_of(V_ALIGNBYTE_B32)?, &pair)?;
            let inputs = smallvec![window, inputs[1], after(inputs[2], index)];
            self.operation(inst, V_MSAD_U8, sums + index, inputs)?;
        }
        let output = self.vector_result(inst.dst, 4)?;
        self.copy_rows(Lanes::Active, output, Register::Vector(sums), 4);
        Ok(())
    }

    /// Two operations that both read their sources before either writes.
    pub(super) fn dual(&mut self, first: &Inst, second: &Inst) -> Result<()> {
        let feeds = |a: &Inst, b: &Inst| b.src.iter().any(|source| source.operand == a.dst);
        match (feeds(first, second), feeds(second, first)) {
            (false, _) => self.valu(first).and_then(|()| self.valu(second)),
            (true, false) => self.valu(second).and_then(|()| self.valu(first)),
            (true, true) => {
                // The first result waits in a temporary while the second reads what it replaces.
                let (output, kept) = (self.vector_result(first.dst, 1)?, self.temporary_rows(2)?);
                let copy = |this: &mut Self, to, from| {
                    this.copy_rows(Lanes::Active, to, Register::Vector(from), 1)
                };
                copy(self, kept, output);
                self.valu(first)?;
                copy(self, kept + 1, output);
                copy(self, output, kept);
                self.valu(second)?;
                copy(self, output, kept + 1);
                Ok(())
            }
        }
    }

    /// The sources, and the lanes that take the result.
    pub(super) fn sources(&mut self, inst: &Inst) -> Result<(Inputs, Lanes)> {
        let row = inst.op.row();
        let (mut inputs, mut lanes) = (Inputs::new(), Lanes::Active);
        for (index, declared) in row.sources().enumerate() {
            let (source, ty) = (&inst.src[index], inst.source_type(index).unwrap_or(declared));
            let mut input = self.input(source.operand, ty.dwords(self.wave))?;
            if index == 0 && matches!(inst.controls, Controls::Dpp(_)) {
                (input, lanes) = self.dpp(inst, input, ty.dwords(self.wave))?;
            }
            input = match ty {
                Type::Dwords(_) => input,
                _ if !row.has(Flags::PACKED) || row.has(Flags::MIXED) => {
                    self.modify(input, source, ty)?
                }
                Type::Pk16 | Type::PkF16 | Type::PkBf16 => {
                    let halves =
                        [self.half(input, source, ty, false)?, self.half(input, source, ty, true)?];
                    self.compute(basic::pack(), &halves)?
                }
                Type::F32 => self.sign_modifiers(input, source.modifiers, ty)?,
                _ => input,
            };
            if ty != declared {
                let widen = self.meaning_of(V_CVT_F32_F16)?.with_denormals(Denormals::Keep);
                input = self.compute(widen, &[input])?;
            }
            inputs.push(input);
        }
        Ok((inputs, lanes))
    }

    pub(super) fn modify(
        &mut self,
        mut input: Register,
        source: &Source,
        ty: Type,
    ) -> Result<Register> {
        let (offset, width) = source.select.bits();
        if width < bits_of(ty).min(32) || offset != 0 {
            input = self.field(input, offset, width, source.modifiers.contains(Modifiers::SEXT))?;
        }
        self.sign_modifiers(input, source.modifiers, ty)
    }

    fn sign_modifiers(
        &mut self,
        input: Register,
        modifiers: Modifiers,
        ty: Type,
    ) -> Result<Register> {
        let sign = 1u64 << (bits_of(ty) - 1);
        let (op, operand) =
            match (modifiers.contains(Modifiers::ABS), modifiers.contains(Modifiers::NEG)) {
                (false, false) => return Ok(input),
                (true, false) => ([S_AND_B32, S_AND_B64], !sign),
                (false, true) => ([S_XOR_B32, S_XOR_B64], sign),
                (true, true) => ([S_OR_B32, S_OR_B64], sign),
            };
        let operand = self.constant(operand);
        self.compute(self.meaning_of(op[usize::from(bits_of(ty) == 64)])?, &[input, operand])
    }

    /// The element of a packed source that the low or the high result takes.
    fn half(&mut self, input: Register, source: &Source, ty: Type, high: bool) -> Result<Register> {
        let (upper, negated) = match high {
            false => (source.select == Select::Word1, Modifiers::NEG),
            true => (!source.modifiers.contains(Modifiers::HIGH_FROM_LOW), Modifiers::NEG_HIGH),
        };
        let value = match (upper, ty) {
            (false, _) => input,
            // A constant has one dword, which serves both halves.
            (true, Type::PkF32) if source.operand.value().is_some_and(|bits| bits >> 32 == 0) => {
                input
            }
            (true, Type::PkF32) => after(input, 1),
            (true, _) => self.field(input, 16, 16, false)?,
        };
        let negate =
            if source.modifiers.contains(negated) { Modifiers::NEG } else { Modifiers::empty() };
        self.sign_modifiers(value, negate, element(ty))
    }

    fn packed(&mut self, inst: &Inst, ty: Type) -> Result<()> {
        let dwords = ty.dwords(self.wave);
        let results = self.temporary_rows(2)?;
        for high in [false, true] {
            let (free_row, free_slot) = (self.free_row, self.free_slot);
            let mut inputs = Inputs::new();
            for (index, source) in inst.src.iter().enumerate().take(inst.op.row().sources().count())
            {
                let input = self.input(source.operand, dwords)?;
                // `v_pk_mov_b32` takes its high result from the low select of its second source.
                let moved = inst.op == V_PK_MOV_B32;
                if !moved || index == usize::from(high) {
                    inputs.push(self.half(input, source, ty, high && !moved)?);
                }
            }
            let output = results + u32::from(high);
            self.operation(inst, inst.op, output, inputs)?;
            let value = self.finish_float(inst, element(ty), Register::Vector(output))?;
            self.copy_rows(Lanes::Active, output, value, 1);
            (self.free_row, self.free_slot) = (free_row, free_slot);
        }
        let (destination, results) =
            (self.vector_result(inst.dst, dwords)?, Register::Vector(results));
        match dwords {
            2 => self.copy_rows(Lanes::Active, destination, results, 2),
            _ => self.vector(
                basic::pack(),
                Lanes::Active,
                destination,
                &[results, after(results, 1)],
            ),
        }
        Ok(())
    }

    /// Computes `op` into `output`, which may be one of the inputs.
    fn operation(
        &mut self,
        inst: &Inst,
        op: Op,
        output: RowIndex,
        mut inputs: Inputs,
    ) -> Result<()> {
        let dwords = op.row().dst.map_or(1, |ty| ty.dwords(self.wave));
        let meaning = match op {
            V_CNDMASK_B16 | V_CNDMASK_B32 | V_CNDMASK_B64 => {
                let mask = scalar_only(inputs[2])?;
                self.copy_rows(Lanes::ActiveOutside(mask), output, inputs[0], dwords);
                self.copy_rows(Lanes::ActiveIn(mask), output, inputs[1], dwords);
                return Ok(());
            }
            V_DIV_FMAS_F32 | V_DIV_FMAS_F64 => {
                let mask = scalar_only(inputs[3])?;
                let scaled = meaning::scaled_fma(op).map_or_else(|| not_modelled(op), Ok)?;
                self.vector(self.meaning_of(op)?, Lanes::ActiveOutside(mask), output, &inputs);
                self.vector(scaled, Lanes::ActiveIn(mask), output, &inputs);
                return Ok(());
            }
            V_BITOP3_B16 | V_BITOP3_B32 => {
                let value = self.truth_table(inst.immediate as u8, &inputs)?;
                self.copy_rows(Lanes::Active, output, value, 1);
                return Ok(());
            }
            V_FMA_MIXLO_F16 | V_FMA_MIXHI_F16 | V_FMA_MIX_F16 | V_MAD_MIXLO_F16
            | V_MAD_MIXHI_F16 => {
                inputs = smallvec![self.compute(self.meaning_of(op)?, &inputs)?];
                self.meaning_of(V_CVT_F16_F32)?
            }
            V_CVT_F32_UBYTE1 | V_CVT_F32_UBYTE2 | V_CVT_F32_UBYTE3 => {
                let byte =
                    if op == V_CVT_F32_UBYTE1 { 1 } else { 2 + u32::from(op == V_CVT_F32_UBYTE3) };
                inputs[0] = self.field(inputs[0], 8 * byte, 8, false)?;
                self.meaning_of(op)?
            }
            V_CVT_F32_FP8_OP_SEL | V_CVT_F32_BF8_OP_SEL => {
                inputs[0] = self.field(inputs[0], 8 * (inst.immediate as u32 % 4), 8, false)?;
                self.meaning_of(op)?
            }
            V_MBCNT_LO_U32_B32 | V_MBCNT_HI_U32_B32 => {
                let shift = if op == V_MBCNT_HI_U32_B32 { 32 } else { 0 };
                let below =
                    self.table(Row::from_fn(|lane| (((1u64 << lane) - 1) >> shift) as u32))?;
                inputs[0] = self.compute(basic::and(), &[inputs[0], Register::Vector(below)])?;
                self.meaning_of(V_BCNT_U32_B32)?
            }
            // The negation bits say which sources are signed.
            V_DOT4_I32_IU8 | V_DOT8_I32_IU4 => {
                let width = if op == V_DOT4_I32_IU8 { 8 } else { 4 };
                let signed = [0, 1].map(|index| inst.src[index].modifiers.contains(Modifiers::NEG));
                meaning::mixed_dot(width, signed)[usize::from(inst.output.clamp)]
            }
            V_CVT_PKACCUM_U8_F32 => {
                inputs.push(self.input(previous_value(inst), 1)?);
                self.meaning_of(op)?
            }
            V_PK_MOV_B32 => basic::copy(),
            // Here the bit asks for something else than saturation.
            V_ADD_MIN_I32 | V_ADD_MAX_I32 | V_PK_ADD_MIN_I16 | V_PK_ADD_MAX_I16
                if inst.output.clamp =>
            {
                return clamp_not_modelled(op);
            }
            _ => match meaning::saturating(meaning::successor(op)).filter(|_| inst.output.clamp) {
                Some(saturating) => saturating,
                None => self.meaning_of(op)?,
            },
        };
        self.vector(meaning, Lanes::Active, output, &inputs);
        Ok(())
    }

    /// The function of `inputs` with this truth table, the first input being the highest bit.
    fn truth_table(&mut self, table: u8, inputs: &[Register]) -> Result<Register> {
        let Some((&first, rest)) = inputs.split_first() else {
            return Ok(self.constant(u32::from(table & 1).wrapping_neg()));
        };
        let (set, clear) =
            (self.truth_table(table >> (1 << rest.len()), rest)?, self.truth_table(table, rest)?);
        self.compute(basic::insert(), &[first, set, clear])
    }

    /// A row with 1 in the lanes of a mask and 0 in the others.
    fn mask_as_numbers(&mut self, mask: Register) -> Result<Register> {
        let (mask, output) = (scalar_only(mask)?, self.temporary_rows(1)?);
        let (zero, one) = (self.constant(0u32), self.constant(1u32));
        self.copy_rows(Lanes::Active, output, zero, 1);
        self.copy_rows(Lanes::ActiveIn(mask), output, one, 1);
        Ok(Register::Vector(output))
    }

    /// Applies the output modifier and the clamp to a float result.
    pub(super) fn finish_float(
        &mut self,
        inst: &Inst,
        ty: Type,
        mut value: Register,
    ) -> Result<Register> {
        match ty {
            Type::F16 | Type::F32 | Type::F64 => {}
            Type::PkF16 if inst.output.clamp => {
                let high = self.field(value, 16, 16, false)?;
                let low = self.finish_float(inst, Type::F16, value)?;
                let high = self.finish_float(inst, Type::F16, high)?;
                return self.compute(basic::pack(), &[low, high]);
            }
            _ if ty.is_float() && inst.output.clamp => return clamp_not_modelled(inst.op),
            _ => return Ok(value),
        }
        let scale = meaning::scale(inst.output.scale, ty, self.generation);
        let clamp = inst.output.clamp.then(|| meaning::clamp(ty, self.generation));
        for meaning in scale.into_iter().chain(clamp) {
            value = self.compute(meaning, &[value])?;
        }
        Ok(value)
    }

    /// The part of its register that an instruction writes, and what becomes of the rest.
    fn placement(&self, inst: &Inst, ty: Type) -> (Select, Unused) {
        let row = inst.op.row();
        let selects_half = self.generation.traits().op_sel_keeps_high_half
            && row.has(Flags::OP_SEL)
            && row.src[2].is_some();
        let keeps_high = self.generation.traits().keeps_high_half || selects_half;
        match inst.op {
            V_FMA_MIXHI_F16 | V_MAD_MIXHI_F16 => (Select::Word1, Unused::Preserve),
            V_FMA_MIXLO_F16 | V_MAD_MIXLO_F16 => (Select::Word0, Unused::Preserve),
            _ if inst.output.select != Select::Dword => (inst.output.select, inst.output.unused),
            V_CVT_PK_FP8_F32 | V_CVT_PK_BF8_F32 => (Select::Word0, Unused::Preserve),
            _ if !ty.is_16_bit() => (Select::Dword, Unused::Pad),
            _ if keeps_high && inst.form != Form::Sdwa => (Select::Word0, Unused::Preserve),
            _ => (Select::Word0, Unused::Pad),
        }
    }

    /// Writes a finished result to the destination.
    pub(super) fn place(
        &mut self,
        inst: &Inst,
        ty: Type,
        mut value: Register,
        lanes: Lanes,
    ) -> Result<()> {
        let dwords = ty.dwords(self.wave);
        let destination = self.vector_result(inst.dst, dwords)?;
        let old = self.input(previous_value(inst), dwords)?;
        let (select, unused) = self.placement(inst, ty);
        if select != Select::Dword {
            value = self.merge(value, old, select, unused)?;
        }
        if lanes != Lanes::Active {
            self.copy_rows(Lanes::Active, destination, old, dwords);
        }
        self.copy_rows(lanes, destination, value, dwords);
        Ok(())
    }

    /// A dword with `value` in the part `select`.
    pub(super) fn merge(
        &mut self,
        value: Register,
        old: Register,
        select: Select,
        unused: Unused,
    ) -> Result<Register> {
        let (offset, width) = select.bits();
        let mut placed = match unused {
            Unused::Preserve => value,
            _ => self.field(value, 0, width, unused == Unused::Sext)?,
        };
        if offset != 0 {
            let offset = self.constant(offset);
            placed = self.compute(basic::shift_left(), &[placed, offset])?;
        }
        if unused != Unused::Preserve {
            return Ok(placed);
        }
        let mask = self.constant(((1u32 << width) - 1) << offset);
        self.compute(basic::insert(), &[mask, placed, old])
    }

    fn swap(&mut self, inst: &Inst) -> Result<()> {
        let source = inst.src[0];
        let whole = if inst.op == V_SWAP_B16 { Select::Word0 } else { Select::Dword };
        let part = |select| if select == Select::Dword { whole } else { select };
        let sides = [(inst.dst, part(inst.output.select)), (source.operand, part(source.select))];
        let mut values = Inputs::new();
        for (operand, select) in sides {
            let (input, offset) = (self.input(operand, 1)?, self.constant(select.bits().0));
            values.push(self.compute(self.meaning_of(V_LSHR_B32)?, &[input, offset])?);
        }
        for ((operand, select), mut value) in sides.into_iter().zip(values.into_iter().rev()) {
            let output = self.vector_result(operand, 1)?;
            if select != Select::Dword {
                value = self.merge(value, Register::Vector(output), select, Unused::Preserve)?;
            }
            self.copy_rows(Lanes::Active, output, value, 1);
        }
        Ok(())
    }

    fn vector_compare(&mut self, inst: &Inst, inputs: &mut Inputs) -> Result<()> {
        let row = inst.op.row();
        let comparison = match inst.op {
            VCmp(cond, ty) | VCmpx(cond, ty) | VCmps(cond, ty) | VCmpsx(cond, ty) => {
                compare::comparison(cond, ty)
            }
            _ => compare::class_test(row.src[0].unwrap_or(Type::F32)),
        };
        if comparison.swapped {
            inputs.swap(0, 1);
        }
        let truth = self.compute_rows(comparison.meaning, inputs)?;
        let mask = self.ballot(inst.dst, truth, comparison.inverted)?;
        if row.has(Flags::WRITES_EXEC) {
            let copy = self.on_masks(S_MOV_B32, S_MOV_B64)?;
            self.scalar(copy, EXEC, &[mask]);
            self.wrote(EXEC, 1);
        }
        Ok(())
    }

    fn ballot(&mut self, mask: Operand, row: RowIndex, inverted: bool) -> Result<Slot> {
        let output = self.scalar_result(mask, self.mask_dwords())?;
        self.lowered.micros.push(Micro::Ballot { output, row, inverted });
        self.wrote(output, self.mask_dwords());
        Ok(output)
    }
}
