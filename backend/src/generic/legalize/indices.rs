//! Keeps a wild index from wrapping a pointer round into its own buffer or array.
//!
//! Narrowing and scaling the index of an `inbounds` element must not overflow, so where either does
//! any address is right. One that is far from the object turns the mistake into a fault. Those
//! operations are marked while pointers are still known, and written once their ranges are.

use cranelift_entity::EntitySet;
use wavesim_mir::{Function, Inst, InstFlags, VReg};

use crate::generic::Opcode::*;
use crate::generic::fold::{Old, Val, signed};

/// No other product or truncation has this flag.
const MARK: InstFlags = InstFlags::NUSW;

/// The offset at which an index stops, either way. It is more than any buffer holds, and no round
/// number, as the distances between buffers are.
const FARTHEST: i64 = 0x8765_4321;
/// The same for the high word of a 64-bit offset, which stays well within an address's 48 bits.
const FARTHEST_HIGH_WORD: i64 = 0x2345;
/// A 64-bit index of this many bits is left alone. OpenCL's `get_global_id` has no more.
const HARMLESS_BITS: u32 = 46;
/// How many operations deep [`signed_bits`] looks.
const MAX_DEPTH: u32 = 5;

pub(super) fn mark(function: &mut Function) {
    let sums = function.insts().filter(|inst| inst.is(PtrAdd));
    let mut offsets: EntitySet<VReg> = EntitySet::new();
    offsets.extend(sums.map(|sum| sum.value(2)));
    for opcode in [Mul, Trunc] {
        function.for_each_inst_mut(|inst: &mut Inst| {
            if inst.is(opcode)
                && inst.flags.contains(InstFlags::NSW)
                && offsets.contains(inst.value(0))
            {
                inst.flags |= MARK;
                offsets.insert(inst.value(1));
            }
        });
    }
}

/// The result of a marked operation, if it needs more than the plain one.
pub(super) fn saturated<'f>(old: Old<'f, '_>) -> Option<Val<'f>> {
    let is_marked = matches!(old.opcode, Mul | Trunc) && old.inst.flags.contains(MARK);
    if !is_marked || old.ty(0).is_vector() || old.ty(1).bits() > 64 {
        return None;
    }
    let index = old.get(1).defined();
    let bits = signed_bits(index, MAX_DEPTH);
    if old.opcode == Trunc {
        let may_wrap = old.ty(0).bits() == 32 && bits > 32;
        let limited = || index.binary(SMin, i32::MAX as u64).binary(SMax, i32::MIN as u64);
        return may_wrap.then(|| limited().to(32));
    }
    let stride = signed(old.get(2).constant()?, index.bits());
    let bounded = match index.bits() {
        _ if stride < 2 => return None,
        32 if 1 << (bits - 1) > FARTHEST / stride => clamped(index, FARTHEST / stride + 1),
        64 if bits > HARMLESS_BITS => {
            let high = clamped((index >> 32).to(32), FARTHEST_HIGH_WORD / stride + 1);
            (high.to(64) << 32) | index.to(32).to(64)
        }
        _ => return None,
    };
    Some(bounded * old.get(2))
}

fn clamped(value: Val<'_>, limit: i64) -> Val<'_> {
    value.binary(SMin, limit as u64).binary(SMax, -limit as u64)
}

/// How many bits are enough to hold `value` as a signed number.
fn signed_bits(value: Val<'_>, depth: u32) -> u32 {
    let of = |source| if depth == 0 { value.bits() } else { signed_bits(source, depth - 1) };
    let by_operation = if let Some(bits) = value.constant() {
        let number = signed(bits, value.bits());
        u64::BITS + 1 - (number ^ number >> 63).leading_zeros()
    } else if let Some([source]) = value.of(SExt) {
        of(source)
    } else if let Some([a, b]) = value.of(Add).or(value.of(Sub)) {
        of(a).max(of(b)) + 1
    } else if let Some([a, b]) = value.of(Mul) {
        of(a) + of(b)
    } else if let Some((source, by)) = value.of_constant(ShlMod) {
        of(source) + by as u32 % value.bits()
    } else if let Some((source, by)) = value.of_constant(AShrMod) {
        of(source).saturating_sub(by as u32 % value.bits()).max(1)
    } else {
        value.bits()
    };
    let by_known_bits = u64::BITS + 1 - value.known().most.leading_zeros();
    by_operation.min(by_known_bits).min(value.bits())
}
