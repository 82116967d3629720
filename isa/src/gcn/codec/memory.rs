//! The fields of the vector memory formats.

use super::coder::{Accepts, Coder, Place, Result, bit, bits, gather};
use super::{Codec, scalar};
use crate::gcn::dialect::{CacheFields, CacheNames, ScratchModes};
use crate::gcn::{
    Access, AtomicOp, CachePolicy, Dialect, Flags, Form, Format, Inst, Op, Operand, Special, Type,
};

/// The four bytes of the second word, most of which name vector registers.
pub(super) const BYTES: [Place; 4] = [bits(39, 32), bits(47, 40), bits(55, 48), bits(63, 56)];

/// A vector register tuple, if the instruction has this operand.
pub(super) fn vector(
    c: &mut Coder,
    name: &'static str,
    place: Place,
    operand: &mut Operand,
    ty: Option<Type>,
) -> Result<Operand> {
    data(c, name, place, operand, ty, Accepts::Vector)
}

/// The same, in the register file that `accepts` names.
fn data(
    c: &mut Coder,
    name: &'static str,
    place: Place,
    operand: &mut Operand,
    ty: Option<Type>,
    accepts: Accepts,
) -> Result<Operand> {
    ty.map_or(Ok(Operand::Off), |ty| c.operand(name, place, operand, ty, accepts))
}

pub(super) fn tuple(dwords: u32) -> Option<Type> {
    (dwords > 0).then(|| Type::bits(dwords as u8))
}

/// The register file of all of an instruction's data, which on CDNA one bit chooses.
pub(super) fn data_file<const N: usize>(
    c: &mut Coder,
    place: Place,
    operands: [Operand; N],
) -> Result<Accepts> {
    let has_data = c.row.dst.or(c.row.src[0]).is_some() || N == 1;
    if !c.codec.dialect.has_unified_registers || !has_data {
        return Ok(Accepts::Vector);
    }
    let named = operands.into_iter().find(|&operand| operand != Operand::Off).unwrap_or_default();
    Ok(if c.accumulators(place, named)? { Accepts::Accumulator } else { Accepts::Vector })
}

impl Codec {
    /// The indices of a `ds` instruction's sources, in the order of their fields.
    pub(in crate::gcn) fn lds_data_order(&self, op: Op) -> [usize; 2] {
        let compares = matches!(op, Op::Memory(_, Access::Atomic(atomic))
            if matches!(atomic.op, AtomicOp::CompareSwap | AtomicOp::FCompareSwap));
        if compares && self.dialect.stores_before_comparing { [1, 0] } else { [0, 1] }
    }

    /// Whether an instruction that only acts on caches has cache bits.
    pub(in crate::gcn) fn scopes_cache_controls(&self) -> bool {
        self.dialect.cache_names != CacheNames::Coherence
    }
}

pub(super) fn ds(c: &mut Coder, inst: &mut Inst) -> Result {
    let (row, address) = (c.row, &mut inst.address);
    if let Some(unit) = inst.op.pair_scale() {
        c.unsigned("offset", bits(7, 0), &mut address.offset, unit)?;
        c.unsigned("offset", bits(15, 8), &mut address.second_offset, unit)?;
    } else if !row.has(Flags::HINT) {
        c.unsigned("offset", bits(15, 0), &mut address.offset, 1)?;
    }
    // CDNA has kept only the synchronisation of the global data share.
    let can_go_global = !c.codec.dialect.has_unified_registers || row.has(Flags::GDS_ONLY);
    if inst.op.has_gds() && can_go_global {
        let gds = c.switch("gds", c.codec.dialect.gds, &mut address.gds)?;
        c.require("gds", gds || !row.has(Flags::GDS_ONLY))?;
    }
    let addressed = inst.op.has_lds_address();
    vector(c, "address", BYTES[0], &mut address.vector, addressed.then_some(Type::U32))?;
    let file = data_file(c, bit(25), [inst.dst, inst.src[0].operand])?;
    for (index, place) in c.codec.lds_data_order(inst.op).into_iter().zip(&BYTES[1..]) {
        data(c, "data", *place, &mut inst.src[index].operand, row.src[index], file)?;
    }
    data(c, "destination", BYTES[3], &mut inst.dst, row.dst, file).map(drop)
}

/// The cache bits. On an atomic, GLC asks for the old value, which is part of the operation.
pub(super) fn cache_policy(c: &mut Coder, inst: &mut Inst, fields: CacheFields) -> Result {
    for &(index, flag) in fields {
        match (flag, inst.op.returns_by_cache_bit()) {
            (CachePolicy::GLC, Some(returns)) => {
                c.fixed("cache policy", bit(index), returns.into())?
            }
            (CachePolicy::SLC, _) if c.row.has(Flags::HINT) => {}
            (CachePolicy::DLC, Some(_)) if !c.codec.scopes_cache_controls() => {}
            _ => c.flag(index, &mut inst.address.cache, flag)?,
        }
    }
    Ok(())
}

/// The addressing modes, in the order of the numbers in [`buffer_mode_place`].
const BUFFER_FORMS: [Form; 5] =
    [Form::Offset, Form::Offen, Form::Idxen, Form::Bothen, Form::Addr64];

fn buffer_mode_place(dialect: &Dialect) -> Place {
    dialect.buffers.offen | dialect.buffers.idxen | dialect.buffers.addr64
}

pub(super) fn buffer_form(dialect: &Dialect, head: Place) -> Form {
    let mode = gather(head, buffer_mode_place(dialect));
    BUFFER_FORMS.get(mode as usize).copied().unwrap_or(Form::Addr64)
}

/// MUBUF and MTBUF.
pub(super) fn buffer(c: &mut Coder, inst: &mut Inst) -> Result {
    let (row, fields) = (c.row, &c.codec.dialect.buffers);
    if row.has(Flags::HINT) {
        return match inst.op {
            _ if c.codec.scopes_cache_controls() => cache_policy(c, inst, fields.cache),
            // LLVM gives it the scope that it would have on gfx942.
            Op::BUFFER_WBL2 => c.ignored(bits(15, 14), 0),
            _ => Ok(()),
        };
    }
    let mode = BUFFER_FORMS.iter().position(|&form| form == inst.form).unwrap_or(0);
    c.fixed("addressing mode", buffer_mode_place(c.codec.dialect), mode as u32)?;
    if inst.op.is_typed() {
        cache_policy(c, inst, fields.typed_cache)?;
        c.byte("format", fields.format, &mut inst.address.format)?;
    } else {
        cache_policy(c, inst, fields.cache)?;
        c.fixed("lds", fields.lds, inst.op.bypasses_registers().into())?;
        c.ignored(
            if fields.always_has_format { fields.format } else { 0 },
            fields.always_has_format.into(),
        )?;
    }
    let mut result = inst.result_type();
    if row.dst.is_some() && !row.has(Flags::STORES) && !inst.op.is_typed() {
        c.switch("tfe", fields.status, &mut inst.address.has_status)?;
        result = if c.is_reading() { inst.result_type() } else { result };
    }

    let (ty, address) = (tuple(inst.buffer_address_dwords()), &mut inst.address);
    c.unsigned("offset", fields.offset, &mut address.offset, 1)?;
    vector(c, "address", fields.address, &mut address.vector, ty)?;
    let descriptor = Type::Dwords(4);
    c.operand("descriptor", fields.descriptor, &mut address.base, descriptor, Accepts::Aligned(4))?;
    let offset = &mut address.scalar_offset;
    c.operand("offset", fields.scalar_offset, offset, Type::U32, Accepts::Uniform)?;

    let file = data_file(c, bit(55), [inst.dst, inst.src[0].operand])?;
    let stored = data(c, "data", fields.data, &mut inst.src[0].operand, row.src[0], file)?;
    match row.has(Flags::IN_PLACE) {
        true => c.implied("destination", &mut inst.dst, stored),
        false => data(c, "destination", fields.data, &mut inst.dst, result, file).map(drop),
    }
}

/// FLAT, and its global and scratch segments.
pub(super) fn flat(c: &mut Coder, format: Format, inst: &mut Inst) -> Result {
    let (row, fields) = (c.row, &c.codec.dialect.flat);
    cache_policy(c, inst, fields.cache)?;
    if row.has(Flags::HINT) {
        return c.ignored(fields.base, fields.no_base);
    }
    if fields.lds != 0 {
        c.fixed("lds", fields.lds, inst.op.bypasses_registers().into())?;
    }
    let address = &mut inst.address;
    if fields.offset == 0 || (format == Format::Flat && fields.flat_offset != fields.offset) {
        c.unsigned("offset", fields.flat_offset, &mut address.offset, 1)?;
    } else {
        c.signed("offset", fields.offset, &mut address.offset)?;
    }
    let address_dwords = match format {
        Format::Flat => c.fixed("base", fields.base, fields.flat_base).map(|()| 2)?,
        Format::Global => {
            let base = &mut address.base;
            match optional_base(c, base, Type::U64, fields.no_base)? {
                _ if row.has(Flags::NO_ADDRESS) => 0,
                Operand::Off => 2,
                _ => 1,
            }
        }
        _ => scratch_base(c, address.vector != Operand::Off, &mut address.base)?.into(),
    };
    vector(c, "address", fields.address, &mut address.vector, tuple(address_dwords))?;
    let file = data_file(c, bit(55), [inst.dst, inst.src[0].operand])?;
    data(c, "data", fields.data, &mut inst.src[0].operand, row.src[0], file)?;
    data(c, "destination", fields.dst, &mut inst.dst, row.dst, file).map(drop)
}

/// The scalar address of a scratch access. Returns whether it has a vector one.
fn scratch_base(c: &mut Coder, is_per_lane: bool, base: &mut Operand) -> Result<bool> {
    let fields = &c.codec.dialect.flat;
    let (is_per_lane, off) = match fields.scratch {
        ScratchModes::Any(place) => {
            (c.number("address", place, is_per_lane.into())? == 1, fields.no_base)
        }
        _ if c.holds(fields.base, fields.no_base, is_per_lane)? => return Ok(true),
        ScratchModes::OrNeither(off) => (false, off),
        ScratchModes::Either => {
            let base = optional_base(c, base, Type::U32, fields.no_base)?;
            return c.require("base", base != Operand::Off).map(|()| false);
        }
    };
    optional_base(c, base, Type::U32, off)?;
    Ok(is_per_lane)
}

fn optional_base(c: &mut Coder, base: &mut Operand, ty: Type, off: u32) -> Result<Operand> {
    let base = scalar::optional(c, "base", c.codec.dialect.flat.base, base, ty, off)?;
    let is_exec = matches!(base, Operand::EXEC | Operand::Special(Special::ExecHi));
    c.require("base", !is_exec).map(|()| base)
}
