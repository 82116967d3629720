//! The fields of the vector ALU formats.

use super::coder::{Accepts, Coder, Place, Result, bit, bits};
use super::{Codec, extension, registers};
use crate::gcn::dialect::Halves;
use crate::gcn::{
    Controls, Flags, Form, Format, Inst, Modifiers, Op, Operand, Output, Scale, Select, Source,
    Type, Unused,
};

pub(super) const SHORT_SRC0: Place = bits(8, 0);
pub(super) const SHORT_SRC1: Place = bits(16, 9);
pub(super) const WIDE_SOURCES: [Place; 3] = [bits(40, 32), bits(49, 41), bits(58, 50)];
pub(super) const OP_SEL_HI: [u32; 3] = [59, 60, 14];
const OP_SEL: Place = bits(14, 11);

impl Op {
    /// Whether a source takes only half of its register.
    pub(in crate::gcn) fn reads_half(self, index: usize) -> bool {
        match (self, index) {
            (Op::V_ALIGNBIT_B32 | Op::V_ALIGNBYTE_B32, 2) => true,
            (Op::V_CMP_CLASS_F16 | Op::V_CMPX_CLASS_F16, 1) => true,
            _ => self.row().src[index].is_some_and(Type::is_16_bit),
        }
    }
}

impl Codec {
    /// Whether `op_sel` picks the halves of an operation's 16-bit operands in VOP3.
    pub(in crate::gcn) fn has_op_sel(&self, op: Op) -> bool {
        let row = op.row();
        let has_halves =
            row.dst.is_some_and(Type::is_16_bit) || (0..3).any(|index| op.reads_half(index));
        let is_only_wide = || op.encoding(self.set).is_some_and(|e| e.format == Format::Vop3);
        has_halves
            && !row.has(Flags::CLEARS_HIGH_HALF | Flags::RAW_OP_SEL | Flags::PACKED)
            && !row.has(Flags::SCALAR_DST)
            && match self.dialect.halves {
                Halves::Low => false,
                Halves::OpSel => is_only_wide(),
                Halves::Registers { .. } => true,
            }
    }
}

/// What a source may be, where the format would allow `widest`.
fn source_accepts(c: &Coder, op: Op, index: usize, widest: Accepts) -> Accepts {
    let lane_select = matches!(
        op,
        Op::V_READLANE_B32 | Op::V_WRITELANE_B32 | Op::V_PERMLANE16_B32 | Op::V_PERMLANEX16_B32
    );
    let uniform = if widest == Accepts::Any { Accepts::UniformOrLiteral } else { Accepts::Uniform };
    match (op, index) {
        (Op::V_WRITELANE_B32, 0) => uniform,
        (Op::V_MBCNT_LO_U32_B32 | Op::V_MBCNT_HI_U32_B32, _) => widest,
        (Op::V_ACCVGPR_READ_B32 | Op::V_ACCVGPR_MOV_B32, _) => Accepts::AccumulatorSource,
        (Op::V_ACCVGPR_WRITE_B32, _) if !c.codec.dialect.has_unified_registers => Accepts::NoScalar,
        (_, 1..) if lane_select && c.row.src[2].is_some() => uniform,
        (_, 1..) if lane_select => Accepts::Uniform,
        _ if c.row.has(Flags::CROSS_LANE | Flags::RELATIVE_SRC | Flags::SWAPS) => {
            Accepts::VectorSource
        }
        _ if c.row.has(Flags::SCALAR_DST) => uniform,
        _ => match c.row.src[index] {
            Some(Type::Mask) => Accepts::Scalar,
            Some(Type::Dwords(_)) => Accepts::VectorSource,
            _ => widest,
        },
    }
}

pub(super) fn writes_only_exec(c: &Coder) -> bool {
    c.row.has(Flags::WRITES_EXEC) && c.codec.generation.traits().cmpx_writes_only_exec
}

/// An operand of a short format. From gfx11 a half names one of the first 128 VGPRs, and the next
/// bit of the number says which half.
fn short_operand(
    c: &mut Coder,
    (name, place): (&'static str, Place),
    source: &mut Source,
    (ty, is_half): (Type, bool),
    accepts: Accepts,
) -> Result<Source> {
    const HIGH: u32 = 128;
    if !is_half || !c.codec.dialect.has_half_registers() {
        return c.operand(name, place, &mut source.operand, ty, accepts).map(Source::from);
    }
    if let Operand::Vgpr(number) = &mut source.operand {
        c.require(name, *number < HIGH)?;
        if source.select == Select::Word1 {
            *number += HIGH;
            source.select = Select::Dword;
        }
    }
    let found = match c.operand(name, place, &mut source.operand, ty, accepts)? {
        Operand::Vgpr(number @ HIGH..) => {
            Source { select: Select::Word1, ..Operand::Vgpr(number - HIGH).into() }
        }
        operand => operand.into(),
    };
    if c.is_reading() {
        *source = Source { modifiers: source.modifiers, ..found };
    }
    Ok(found)
}

/// The destination, unless it is a mask, and the sources that are implied by it or the row.
pub(super) fn result(c: &mut Coder, place: Place, inst: &mut Inst) -> Result {
    let Some(ty) = c.row.dst.filter(|&ty| ty != Type::Mask) else { return Ok(()) };
    let accepts = match inst.op {
        Op::V_ACCVGPR_WRITE_B32 | Op::V_ACCVGPR_MOV_B32 => Accepts::Accumulator,
        _ if c.row.has_vector_dst() => Accepts::Vector,
        _ => Accepts::Scalar,
    };
    let is_short_half = ty.is_16_bit() && place == SHORT_DST && inst.form != Form::Sdwa;
    let mut named = Source { select: inst.output.select, ..inst.dst.into() };
    let dst = short_operand(c, ("destination", place), &mut named, (ty, is_short_half), accepts)?;
    inst.dst = named.operand;
    inst.output.select = named.select;
    keep_other_half(c, dst.select, &mut inst.output)?;
    if c.row.has(Flags::ACCUMULATES) {
        c.implied("accumulator", &mut inst.src[2].operand, dst.operand)?;
        if is_short_half {
            c.implied("accumulator", &mut inst.src[2].select, dst.select)?;
        }
    }
    if c.row.has(Flags::READS_VCC) {
        c.implied("condition", &mut inst.src[3].operand, Operand::VCC)?;
    }
    Ok(())
}

fn keep_other_half(c: &mut Coder, select: Select, output: &mut Output) -> Result {
    match select {
        Select::Word1 => c.implied("dst_unused", &mut output.unused, Unused::Preserve),
        _ => Ok(()),
    }
}

const SHORT_DST: Place = bits(24, 17);

/// VOP1, VOP2 and VOPC, alone or with a word of SDWA or DPP.
pub(super) fn short(c: &mut Coder, inst: &mut Inst) -> Result {
    result(c, SHORT_DST, inst)?;
    if c.row.has(Flags::CARRY) {
        c.implied("carry", &mut inst.carry, Operand::VCC)?;
    }
    if c.row.src[2] == Some(Type::Mask) {
        c.implied("lane mask", &mut inst.src[2].operand, Operand::VCC)?;
    }
    if inst.form == Form::Sdwa {
        return extension::sdwa(c, inst);
    }
    if c.row.dst == Some(Type::Mask) && !writes_only_exec(c) {
        c.implied("destination", &mut inst.dst, Operand::VCC)?;
    }
    if inst.form == Form::Dpp {
        extension::dpp(c, inst)?;
        return short_sources(c, inst, [extension::SRC0, SHORT_SRC1], Accepts::Vector);
    }
    short_sources(c, inst, [SHORT_SRC0, SHORT_SRC1], source_accepts(c, inst.op, 0, Accepts::Any))
}

/// The sources of a short format: the first, which may be what `accepts` says, and a VGPR.
pub(super) fn short_sources(
    c: &mut Coder,
    inst: &mut Inst,
    places: [Place; 2],
    accepts: Accepts,
) -> Result {
    let Some(ty) = c.row.src[0] else { return Ok(()) };
    let kind = (ty, inst.op.reads_half(0));
    short_operand(c, ("first source", places[0]), &mut inst.src[0], kind, accepts)?;
    let Some(ty) = c.row.src[1] else { return Ok(()) };
    let (register, literal) = if c.row.has(Flags::LITERAL_1) { (2, 1) } else { (1, 2) };
    let accepts = source_accepts(c, inst.op, 1, Accepts::Vector);
    let kind = (ty, inst.op.reads_half(1));
    short_operand(c, ("second source", places[1]), &mut inst.src[register], kind, accepts)?;
    if c.row.has(Flags::LITERAL_1 | Flags::LITERAL_2) {
        c.literal(&mut inst.src[literal].operand, ty)?;
    }
    Ok(())
}

/// The sources that have fields of their own, with their types.
pub(super) fn explicit_sources<'a>(
    c: &Coder,
    sources: &'a mut [Source; 4],
) -> impl Iterator<Item = (usize, Type, &'a mut Source)> + use<'a> {
    let count = if c.row.has(Flags::ACCUMULATES) { 2 } else { 3 };
    let typed = c.row.sources().zip(sources).enumerate().take(count);
    typed.map(|(index, (ty, source))| (index, ty, source))
}

/// A source of VOP3 or VOP3P.
fn wide_source(
    c: &mut Coder,
    (op, form): (Op, Form),
    index: usize,
    ty: Type,
    source: &mut Source,
) -> Result {
    let has_dpp = form == Form::WideDpp;
    let widest = match index {
        1 if has_dpp && (!c.codec.dialect.has_scalars_in_dpp || c.row.has(Flags::PACKED)) => {
            Accepts::VectorSource
        }
        _ if has_dpp || !c.codec.generation.traits().vop3_literal => Accepts::NoLiteral,
        _ => Accepts::Any,
    };
    let (place, accepts) = match index {
        0 if has_dpp => (extension::SRC0 << 32, Accepts::Vector),
        _ => (WIDE_SOURCES[index], source_accepts(c, op, index, widest)),
    };
    c.operand("source", place, &mut source.operand, ty, accepts).map(drop)
}

/// What follows the sources of VOP3 and VOP3P. LLVM has filled the fields of absent sources in more
/// than one way.
fn finish_sources(c: &mut Coder, inst: &mut Inst) -> Result {
    let present = explicit_sources(c, &mut Default::default()).count();
    WIDE_SOURCES[present..].iter().try_for_each(|&place| c.ignored(place, 0))?;
    if inst.form == Form::WideDpp { extension::dpp(c, inst) } else { Ok(()) }
}

/// One bit of `op_sel`.
pub(super) fn op_sel(c: &mut Coder, index: u32, select: &mut Select) -> Result<Select> {
    c.choice("select", bit(index), select, &[Select::Dword, Select::Word1])
}

pub(super) fn vop3(c: &mut Coder, inst: &mut Inst) -> Result {
    let (row, has_op_sel) = (c.row, c.codec.has_op_sel(inst.op));
    result(c, bits(7, 0), inst)?;
    if writes_only_exec(c) {
        c.ignored(bits(7, 0), registers::EXEC)?;
    } else if row.dst == Some(Type::Mask) {
        c.operand("destination", bits(7, 0), &mut inst.dst, Type::Mask, Accepts::Scalar)?;
    }
    if row.has(Flags::CARRY) {
        c.operand("carry", bits(14, 8), &mut inst.carry, Type::Mask, Accepts::Scalar)?;
    }
    for (index, ty, source) in explicit_sources(c, &mut inst.src) {
        wide_source(c, (inst.op, inst.form), index, ty, source)?;
        sign_modifiers(c, index as u32, ty, source)?;
        if has_op_sel && inst.op.reads_half(index) {
            op_sel(c, 11 + index as u32, &mut source.select)?;
        }
    }
    finish_sources(c, inst)?;
    if let Controls::Permlane { fetch_inactive, bound_ctrl } = &mut inst.controls {
        c.boolean(11, fetch_inactive)?;
        c.boolean(12, bound_ctrl)?;
        // LLVM 15 also sets `neg` and `abs` with each of these.
        c.ignored(bits(62, 61) | bits(9, 8), 0)?;
    }
    if has_op_sel && row.dst.is_some_and(Type::is_16_bit) {
        let select = result_half(c, &mut inst.output)?;
        if row.has(Flags::ACCUMULATES) {
            c.ignored(bit(13), 0)?;
            c.implied("accumulator", &mut inst.src[2].select, select)?;
        }
    }
    vop3_immediate(c, inst)?;
    if inst.op.has_output_modifiers() { clamp_and_scale(c, &mut inst.output) } else { Ok(()) }
}

pub(super) fn result_half(c: &mut Coder, output: &mut Output) -> Result<Select> {
    let select = op_sel(c, 14, &mut output.select)?;
    keep_other_half(c, select, output).map(|()| select)
}

impl Op {
    /// Whether VOP3 can clamp or scale its result where the types allow that.
    pub(in crate::gcn) fn has_output_modifiers(self) -> bool {
        use Op::*;
        let row = self.row();
        !row.has(Flags::RAW_OP_SEL)
            && !matches!(row.dst, Some(Type::Dwords(6..)))
            && !matches!(
                self,
                V_DOT2_F16_F16
                    | V_DOT2_BF16_BF16
                    | V_CVT_PK_F32_FP8
                    | V_CVT_PK_F32_BF8
                    | V_CVT_PK_FP8_F32
                    | V_CVT_PK_BF8_F32
                    | V_CVT_F32_FP8_OP_SEL
                    | V_CVT_F32_BF8_OP_SEL
            )
    }
}

/// An immediate that takes the place of some modifiers.
fn vop3_immediate(c: &mut Coder, inst: &mut Inst) -> Result {
    /// The values in the order of their bits in the word, for two bits that are stored reversed.
    const REVERSED: [i32; 4] = [0, 2, 1, 3];
    let value = &mut inst.immediate;
    match inst.op {
        Op::V_CVT_F32_FP8_OP_SEL | Op::V_CVT_F32_BF8_OP_SEL => {
            c.choice("byte_sel", bits(12, 11), value, &REVERSED).map(drop)
        }
        Op::V_BITOP3_B16 | Op::V_BITOP3_B32 => {
            // The table's bits lie in the fields `neg`, `abs` and `omod`, in this order.
            let scatter = |table: i32| {
                let table = u32::from(u8::try_from(table).ok()?);
                Some(table >> 3 | (table & 7) << 5)
            };
            let collect = |bits: u32| Some((bits >> 5 | (bits & 0x1f) << 3) as i32);
            c.field("bitop3", bits(10, 8) | bits(63, 59), value, scatter, collect).map(drop)
        }
        _ if !c.row.has(Flags::RAW_OP_SEL) => Ok(()),
        _ if c.codec.dialect.has_half_registers() => c.unsigned("byte_sel", bits(14, 13), value, 1),
        _ if inst.op.op_sel_bits() == 4 => c.unsigned("op_sel", OP_SEL, value, 1),
        _ => c.unsigned("op_sel", OP_SEL & !bit(13), value, 1),
    }
}

impl Op {
    /// How many bits of `op_sel` an operation with [`Flags::RAW_OP_SEL`] has.
    pub fn op_sel_bits(self) -> usize {
        use Op::*;
        let picks_byte = matches!(
            self,
            V_CVT_SR_FP8_F32
                | V_CVT_SR_BF8_F32
                | V_CVT_SCALEF32_PK_FP4_F16
                | V_CVT_SCALEF32_PK_FP4_BF16
        );
        if picks_byte { 4 } else { self.row().sources().count() + 1 }
    }
}

pub(super) fn sign_modifiers(c: &mut Coder, index: u32, ty: Type, source: &mut Source) -> Result {
    if c.row.takes_sign_modifiers(ty) && !matches!(c.row.dst, Some(Type::Dwords(6..))) {
        c.flag(61 + index, &mut source.modifiers, Modifiers::NEG)?;
        // The carry's register is where the `abs` bits would be.
        if !c.row.has(Flags::CARRY) {
            c.flag(8 + index, &mut source.modifiers, Modifiers::ABS)?;
        }
    }
    Ok(())
}

pub(super) fn clamp_and_scale(c: &mut Coder, output: &mut Output) -> Result {
    let row = c.row;
    if !c.codec.dialect.has_integer_clamp {
        if row.takes_scale() && !row.has(Flags::CARRY) {
            c.boolean(11, &mut output.clamp)?;
        }
    } else if row.takes_clamp() {
        c.boolean(15, &mut output.clamp)?;
    }
    if row.takes_scale() {
        c.choice("omod", bits(60, 59), &mut output.scale, &Scale::ALL)?;
    }
    Ok(())
}

pub(super) fn vop3p(c: &mut Coder, inst: &mut Inst) -> Result {
    result(c, bits(7, 0), inst)?;
    let is_packed = c.row.has(Flags::PACKED);
    if is_packed && c.row.dst.is_some() {
        c.boolean(15, &mut inst.output.clamp)?;
    }
    for (index, mut ty, source) in explicit_sources(c, &mut inst.src) {
        if is_packed {
            ty = packed_modifiers(c, index, ty, source)?;
        }
        wide_source(c, (inst.op, inst.form), index, ty, source)?;
    }
    let modified = if is_packed { c.row.sources().count() } else { 0 };
    OP_SEL_HI[modified..].iter().try_for_each(|&index| c.ignored(bit(index), 1))?;
    finish_sources(c, inst)
}

/// The modifiers of one source of VOP3P. Gives its type, which they may narrow.
fn packed_modifiers(c: &mut Coder, index: usize, ty: Type, source: &mut Source) -> Result<Type> {
    let (at, high) = (index as u32, OP_SEL_HI[index]);
    c.flag(61 + at, &mut source.modifiers, Modifiers::NEG)?;
    if c.row.has(Flags::MIXED) {
        c.flag(8 + at, &mut source.modifiers, Modifiers::ABS)?;
        if c.number("select", bit(high), (source.select != Select::Dword).into())? == 0 {
            return Ok(ty);
        }
        c.choice("select", bit(11 + at), &mut source.select, &[Select::Word0, Select::Word1])?;
        return Ok(Type::F16);
    }
    c.flag(8 + at, &mut source.modifiers, Modifiers::NEG_HIGH)?;
    op_sel(c, 11 + at, &mut source.select)?;
    let mut from_low = source.modifiers.contains(Modifiers::HIGH_FROM_LOW);
    c.choice("select", bit(high), &mut from_low, &[true, false])?;
    source.modifiers.set(Modifiers::HIGH_FROM_LOW, from_low);
    Ok(ty)
}
