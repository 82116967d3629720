//! Operations that only the scalar unit has, and what scalar operations leave in SCC.

use wavesim_isa::gcn::Op::{self, *};
use wavesim_isa::gcn::Type;

use super::integer::carry;
use super::{Meaning, basic, common};
use crate::arithmetic::found;

/// The same body at 32 and at 64 bits. Operands after the `;` have 32 bits at either.
macro_rules! at_both_widths {
    ($op:expr, [$($narrow:pat, $wide:pat => |$($name:ident),+ $(; $small:ident)?| $body:block),* $(,)?]) => {
        match $op {
            $(
                $narrow => vectorised!(|$($name: u32),+ $(, $small: u32)?| -> u32 $body),
                $wide => vectorised!(|$($name: u64),+ $(, $small: u32)?| -> u64 $body),
            )*
            _ => return None,
        }
    };
}

pub(super) fn of(op: Op) -> Option<Meaning> {
    (mask_logic(op).or_else(|| logic(op)).or_else(|| moves(op)))
        .map(Meaning::bitwise)
        .or_else(|| arithmetic(op))
}

/// What control flow is made of. An operation that saves EXEC takes it as its second operand.
fn mask_logic(op: Op) -> Option<Meaning> {
    Some(match op {
        S_AND_SAVEEXEC_B32 => basic::and(),
        S_OR_SAVEEXEC_B32 => basic::or(),
        S_XOR_SAVEEXEC_B32 => basic::xor(),
        S_AND_B64 | S_AND_SAVEEXEC_B64 => Meaning::vectorised::<common::And<u64>>(),
        S_OR_B64 | S_OR_SAVEEXEC_B64 => Meaning::vectorised::<common::Or<u64>>(),
        S_XOR_B64 | S_XOR_SAVEEXEC_B64 => Meaning::vectorised::<common::Xor<u64>>(),
        S_ANDN2_B32 | S_ANDN2_SAVEEXEC_B32 | S_ANDN2_WREXEC_B32 => {
            Meaning::vectorised::<common::AndNot<u32>>()
        }
        S_ANDN2_B64 | S_ANDN2_SAVEEXEC_B64 | S_ANDN2_WREXEC_B64 => {
            Meaning::vectorised::<common::AndNot<u64>>()
        }
        S_ANDN1_SAVEEXEC_B32 | S_ANDN1_WREXEC_B32 => Meaning::vectorised::<common::NotAnd<u32>>(),
        S_ANDN1_SAVEEXEC_B64 | S_ANDN1_WREXEC_B64 => Meaning::vectorised::<common::NotAnd<u64>>(),
        S_ORN2_B32 | S_ORN2_SAVEEXEC_B32 => Meaning::vectorised::<common::OrNot<u32>>(),
        S_ORN2_B64 | S_ORN2_SAVEEXEC_B64 => Meaning::vectorised::<common::OrNot<u64>>(),
        S_CSELECT_B32 => Meaning::vectorised::<common::Choose<u32>>(),
        S_CSELECT_B64 => Meaning::vectorised::<common::Choose<u64>>(),
        _ => return None,
    })
}

/// An operation that merges with its destination takes that first.
fn logic(op: Op) -> Option<Meaning> {
    Some(at_both_widths!(op, [
        S_ORN1_SAVEEXEC_B32, S_ORN1_SAVEEXEC_B64 => |a, b| { !a | b },
        S_NAND_B32 | S_NAND_SAVEEXEC_B32, S_NAND_B64 | S_NAND_SAVEEXEC_B64 => |a, b| { !(a & b) },
        S_NOR_B32 | S_NOR_SAVEEXEC_B32, S_NOR_B64 | S_NOR_SAVEEXEC_B64 => |a, b| { !(a | b) },
        S_XNOR_SAVEEXEC_B32, S_XNOR_B64 | S_XNOR_SAVEEXEC_B64 => |a, b| { !(a ^ b) },
        S_CMOV_B32 | S_CMOVK_I32, S_CMOV_B64 => |old, a; scc| { if scc != 0 { a } else { old } },
        S_BITSET0_B32, S_BITSET0_B64 => |old; bit| { (old.rotate_right(bit) & !1).rotate_left(bit) },
        S_BITSET1_B32, S_BITSET1_B64 => |old; bit| { (old.rotate_right(bit) | 1).rotate_left(bit) },
    ]))
}

/// The lowest bit of each group of four in which `mask` has any.
#[inline(always)]
fn busy_quads(mask: u64) -> u64 {
    let pairs = mask | mask >> 1;
    (pairs | pairs >> 2) & 0x1111_1111_1111_1111
}

fn quad_mask(mask: u64) -> u64 {
    (0..16).map(|quad| (busy_quads(mask) >> (4 * quad) & 1) << quad).sum()
}

/// The field of `a` whose offset is in the low bits of `field` and whose width is in bits 16 to 22.
fn extract(a: i128, field: u32, bits: u32, signed: bool) -> i128 {
    let (offset, width) = (field % bits, (field >> 16 & 0x7f).min(bits));
    let top = (a >> offset).unbounded_shl(128 - width);
    let unused = (128 - width).min(127);
    if signed { top >> unused } else { (top.cast_unsigned() >> unused).cast_signed() }
}

fn moves(op: Op) -> Option<Meaning> {
    Some(match op {
        S_NOT_B64 => vectorised!(|a: u64| -> u64 { !a }),
        S_BREV_B64 => vectorised!(|a: u64| -> u64 { a.reverse_bits() }),
        S_WQM_B32 => vectorised!(|a: u32| -> u32 { (busy_quads(a.into()) * 0xf) as u32 }),
        S_WQM_B64 => vectorised!(|a: u64| -> u64 { busy_quads(a) * 0xf }),
        S_QUADMASK_B32 => by_lane!(|a: u32| -> u32 { quad_mask(a.into()) as u32 }),
        S_QUADMASK_B64 => by_lane!(|a: u64| -> u64 { quad_mask(a) }),
        S_BITREPLICATE_B64_B32 => by_lane!(|a: u32| -> u64 {
            (0..32).map(|bit| (u64::from(a >> bit & 1) * 0b11) << (2 * bit)).sum()
        }),
        S_SEXT_I32_I8 => vectorised!(|a: u32| -> i32 { (a as i8).into() }),
        S_BFE_U32 => {
            by_lane!(|a: u32, field: u32| -> u32 { extract(a.into(), field, 32, false) as u32 })
        }
        S_BFE_I32 => {
            by_lane!(|a: i32, field: u32| -> i32 { extract(a.into(), field, 32, true) as i32 })
        }
        S_BFE_U64 => {
            by_lane!(|a: u64, field: u32| -> u64 { extract(a.into(), field, 64, false) as u64 })
        }
        S_BFE_I64 => {
            by_lane!(|a: i64, field: u32| -> i64 { extract(a.into(), field, 64, true) as i64 })
        }
        S_PACK_LH_B32_B16 => vectorised!(|a: u32, b: u32| -> u32 { a & 0xffff | b & !0xffff }),
        S_PACK_HL_B32_B16 => vectorised!(|a: u32, b: u32| -> u32 { a >> 16 | b << 16 }),
        S_PACK_HH_B32_B16 => vectorised!(|a: u32, b: u32| -> u32 { a >> 16 | b & !0xffff }),
        _ => return None,
    })
}

/// `a << SHIFT` plus `b`, before it is cut to 32 bits.
#[inline(always)]
fn shifted_sum<const SHIFT: u32>(a: u32, b: u32) -> u64 {
    (u64::from(a) << SHIFT) + u64::from(b)
}

/// The result and the overflow of one of `s_lshl1_add_u32` to `s_lshl4_add_u32`.
fn shift_and_add(op: Op) -> Option<[Meaning; 2]> {
    macro_rules! by {
        ($shift:literal) => {
            [
                vectorised!(|a: u32, b: u32| -> u32 { shifted_sum::<$shift>(a, b) as u32 })
                    .upward(),
                vectorised!(|a: u32, b: u32| -> bool { shifted_sum::<$shift>(a, b) >> 32 != 0 }),
            ]
        };
    }
    Some(match op {
        S_LSHL1_ADD_U32 => by!(1),
        S_LSHL2_ADD_U32 => by!(2),
        S_LSHL3_ADD_U32 => by!(3),
        S_LSHL4_ADD_U32 => by!(4),
        _ => return None,
    })
}

fn arithmetic(op: Op) -> Option<Meaning> {
    Some(match op {
        S_ABS_I32 => vectorised!(|a: i32| -> i32 { a.wrapping_abs() }),
        S_ABSDIFF_I32 => vectorised!(|a: i32, b: i32| -> i32 { a.wrapping_sub(b).wrapping_abs() }),
        S_BCNT0_I32_B32 => vectorised!(|a: u32| -> u32 { a.count_zeros() }),
        S_BCNT0_I32_B64 => vectorised!(|a: u64| -> u32 { a.count_zeros() }),
        S_BCNT1_I32_B32 => vectorised!(|a: u32| -> u32 { a.count_ones() }),
        S_BCNT1_I32_B64 => vectorised!(|a: u64| -> u32 { a.count_ones() }),
        S_FF0_I32_B32 => vectorised!(|a: u32| -> u32 { found(a.trailing_ones(), 32) }),
        S_FF0_I32_B64 => vectorised!(|a: u64| -> u32 { found(a.trailing_ones(), 64) }),
        S_FF1_I32_B64 => vectorised!(|a: u64| -> u32 { found(a.trailing_zeros(), 64) }),
        S_FLBIT_I32_B64 => vectorised!(|a: u64| -> u32 { found(a.leading_zeros(), 64) }),
        S_FLBIT_I32_I64 => {
            vectorised!(|a: i64| -> u32 { found((a ^ a >> 63).leading_zeros(), 64) })
        }
        S_BFM_B64 => vectorised!(|width: u32, offset: u32| -> u64 {
            (!u64::MAX.wrapping_shl(width)).wrapping_shl(offset)
        }),
        _ => return shift_and_add(op).map(|[sum, _]| sum),
    })
}

/// SCC as a function of the operands, for an operation that does not take it from its result.
pub(in crate::gcn) fn condition(op: Op) -> Option<Meaning> {
    Some(match op {
        S_MIN_I32 => vectorised!(|a: i32, b: i32| -> bool { a < b }),
        S_MIN_U32 => vectorised!(|a: u32, b: u32| -> bool { a < b }),
        S_MAX_I32 => vectorised!(|a: i32, b: i32| -> bool { a > b }),
        S_MAX_U32 => vectorised!(|a: u32, b: u32| -> bool { a > b }),
        S_BITCMP0_B32 => {
            vectorised!(|a: u32, bit: u32| -> bool { a.wrapping_shr(bit) & 1 == 0 }).bitwise()
        }
        S_BITCMP1_B32 => {
            vectorised!(|a: u32, bit: u32| -> bool { a.wrapping_shr(bit) & 1 != 0 }).bitwise()
        }
        S_BITCMP0_B64 => {
            vectorised!(|a: u64, bit: u32| -> bool { a.wrapping_shr(bit) & 1 == 0 }).bitwise()
        }
        S_BITCMP1_B64 => {
            vectorised!(|a: u64, bit: u32| -> bool { a.wrapping_shr(bit) & 1 != 0 }).bitwise()
        }
        _ => return carry(op).or_else(|| shift_and_add(op).map(|[_, overflow]| overflow)),
    })
}

/// Whether a value is not zero.
pub(in crate::gcn) fn nonzero(ty: Type) -> Meaning {
    match super::bits_of(ty) {
        64 => Meaning::vectorised::<common::NonZero<u64>>().bitwise(),
        _ => Meaning::vectorised::<common::NonZero<u32>>().bitwise(),
    }
}

/// Whether two integers differ. As `s_cmp_lg` is common, it does not go through an inversion.
pub(in crate::gcn) fn unequal(ty: Type) -> Meaning {
    match super::bits_of(ty) {
        64 => Meaning::vectorised::<common::Unequal<u64>>(),
        _ => Meaning::vectorised::<common::Unequal<u32>>(),
    }
}

/// The lanes that a fork runs first: the smaller side, unless that is empty.
pub(in crate::gcn) fn first_side() -> Meaning {
    by_lane!(|condition: u64, exec: u64| -> u64 {
        match [exec & condition, exec & !condition] {
            [0, _] | [_, 0] => exec,
            [taken, others] if others.count_ones() < taken.count_ones() => others,
            [taken, _] => taken,
        }
    })
}
