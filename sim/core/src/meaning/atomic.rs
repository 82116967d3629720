//! What the atomic operations leave in memory.

use wavesim_isa::gcn::AtomicOp;

use super::Function;
use super::common::Sum;
use super::format::{Format, QuickHalf, Single, from_bfloat, to_bfloat};

/// The new value of `bytes` of memory. `other` is the compared value, or the bits to clear.
#[inline(always)]
pub(crate) fn atomic(op: AtomicOp, bytes: u32, old: u64, data: u64, other: u64) -> u64 {
    let signed = |bits| if bytes == 8 { i64::decode(bits) } else { i32::decode(bits).into() };
    let float = |bits| if bytes == 8 { f64::decode(bits) } else { Single::decode(bits) };
    let replace_if = |condition| if condition { data } else { old };
    match op {
        AtomicOp::Swap => data,
        AtomicOp::CompareSwap => replace_if(old == other),
        AtomicOp::Add => old.wrapping_add(data),
        AtomicOp::Sub => old.wrapping_sub(data),
        AtomicOp::ReverseSub => data.wrapping_sub(old),
        AtomicOp::ClampedSub => old.saturating_sub(data),
        AtomicOp::SMin => replace_if(signed(data) < signed(old)),
        AtomicOp::SMax => replace_if(signed(data) > signed(old)),
        AtomicOp::UMin => old.min(data),
        AtomicOp::UMax => old.max(data),
        AtomicOp::And => old & data,
        AtomicOp::Or => old | data,
        AtomicOp::Xor => old ^ data,
        AtomicOp::MaskOr => old & !other | data,
        AtomicOp::Inc if old >= data => 0,
        AtomicOp::Inc => old + 1,
        AtomicOp::Dec if old == 0 || old > data => data,
        AtomicOp::Dec => old - 1,
        AtomicOp::FCompareSwap => replace_if(float(old) == float(other)),
        AtomicOp::FMin => replace_if(float(data) < float(old) || float(old).is_nan()),
        AtomicOp::FMax => replace_if(float(data) > float(old) || float(old).is_nan()),
        AtomicOp::FAdd if bytes == 8 => sum::<f64>(old, data),
        AtomicOp::FAdd => sum::<f32>(old, data),
        AtomicOp::PackedAddF16 => in_halves(old, data, sum::<QuickHalf>),
        AtomicOp::PackedAddBf16 => in_halves(old, data, |a, b| {
            to_bfloat(from_bfloat(a as u32) + from_bfloat(b as u32)).into()
        }),
        AtomicOp::Wrap => old.checked_sub(other).unwrap_or(old.wrapping_add(data)),
        AtomicOp::ConditionalSub => old.checked_sub(data).unwrap_or(old),
    }
}

fn sum<T>(a: u64, b: u64) -> u64
where
    Sum<T>: Function,
{
    Sum::<T>::apply([a, b, 0])
}

fn in_halves(a: u64, b: u64, operation: fn(u64, u64) -> u64) -> u64 {
    operation(a, b) | operation(a >> 16, b >> 16) << 16
}
