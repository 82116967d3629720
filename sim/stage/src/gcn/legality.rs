//! Finds the instructions of MIR that their chip could not run.
//!
//! MIR is lowered for execution, not for emission, so the encoder may refuse what is sound. An operand
//! is therefore only blamed if the instruction encodes once that operand is replaced.

use wavesim_isa::gcn::{Codec, CodecError, Flags, Inst, Op, Operand, Type};
use wavesim_isa::{Target, WaveSize};

/// Registers with numbers from here on are virtual.
const PHYSICAL_REGISTERS: u32 = 256;

/// The operations that MIR uses on a chip that has them under another name.
fn stands_for_another(op: Op) -> bool {
    use Op::*;
    matches!(op, V_CNDMASK_B64 | V_FMA_MIX_F16 | V_CVT_F32_FP8 | V_CVT_F32_BF8 | V_MUL_LO_I32)
}

/// Why `target` cannot run `inst`. Its registers only count if they `have_banks`, which they do not
/// before `si-fix-sgpr-copies`.
pub(super) fn objection(inst: &Inst, target: &Target, have_banks: bool) -> Option<String> {
    let set = target.gcn()?.instruction_set()?;
    if inst.op.encoding(set).is_none() && !stands_for_another(inst.op) {
        return Some(format!("{} has no {}", target.name, inst.op));
    }
    if !have_banks {
        return None;
    }
    let (codec, inst) = (Codec::new(target).ok()?, allocated(inst, target.wave()));
    let error = codec.encode(&inst).err()?;
    let is_to_blame = match error {
        // `si-fix-sgpr-copies` is yet to move the lane's number to M0.
        CodecError::ConstantBus(op, _) => op != Op::V_WRITELANE_B32,
        _ => codec.encode(&without_constants(inst)).is_ok(),
    };
    is_to_blame.then(|| error.to_string())
}

/// `inst` with a register of its own for each virtual one, and with the 64-bit constants that LLVM
/// takes for literals cut to those.
fn allocated(inst: &Inst, wave: WaveSize) -> Inst {
    let mut inst = Inst { old: Operand::Off, ..inst.clone() };
    let row = inst.op.row();
    if row.has(Flags::ACCUMULATES) {
        inst.dst = inst.src[2].operand;
    } else if row.has(Flags::IN_PLACE) {
        inst.dst = inst.src[0].operand;
    }
    for (source, ty) in inst.src.iter_mut().zip(row.sources()) {
        if let Operand::Constant(bits) = &mut source.operand
            && ty != Type::F64
            && ty.dwords(wave) == 2
            && (i64::from(i32::MIN)..-16).contains(&bits.cast_signed())
        {
            *bits = 1 << 16;
        }
    }
    let mut seen = Vec::new();
    let address = &mut inst.address;
    let others = [
        &mut inst.dst,
        &mut inst.carry,
        &mut address.vector,
        &mut address.base,
        &mut address.scalar_offset,
    ];
    for operand in inst.src.iter_mut().map(|source| &mut source.operand).chain(others) {
        let original = *operand;
        if let Operand::Vgpr(number @ PHYSICAL_REGISTERS..)
        | Operand::Sgpr(number @ PHYSICAL_REGISTERS..) = operand
        {
            let index = seen.iter().position(|&known| known == original).unwrap_or(seen.len());
            seen.push(original);
            *number = 8 * index as u32;
        }
    }
    inst
}

/// Which constants of 16 bits are inline differs between LLVM's versions, so those are left.
fn without_constants(mut inst: Inst) -> Inst {
    let row = inst.op.row();
    for (source, ty) in inst.src.iter_mut().zip(row.sources()) {
        let is_plain =
            matches!(ty, Type::I32 | Type::U32 | Type::F32 | Type::I64 | Type::U64 | Type::F64);
        if is_plain && !row.has(Flags::PACKED) && matches!(source.operand, Operand::Constant(_)) {
            source.operand = Operand::Constant(0);
        }
    }
    (inst.address.offset, inst.address.second_offset) = (0, 0);
    inst
}
