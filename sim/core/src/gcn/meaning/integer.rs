//! Integer arithmetic and bit operations of the vector unit, and those that the scalar unit shares.

use wavesim_isa::gcn::Op::{self, *};

use super::{Meaning, basic, common};
use crate::arithmetic::found;

/// The same body for whichever of four integer types comes in the same place as `$op`.
macro_rules! by_sign_and_width {
    ($op:expr, [$($i32:pat, $u32:pat, $i16:pat, $u16:pat => |$($name:ident),+| $body:block),* $(,)?]) => {
        match $op {
            $(
                $i32 => vectorised!(|$($name: i32),+| -> i32 $body),
                $u32 => vectorised!(|$($name: u32),+| -> u32 $body),
                $i16 => vectorised!(|$($name: i16),+| -> i16 $body),
                $u16 => vectorised!(|$($name: u16),+| -> u16 $body),
            )*
            _ => return None,
        }
    };
}

pub(super) fn of(op: Op) -> Option<Meaning> {
    (sums_and_products(op).map(Meaning::upward))
        .or_else(|| bits(op).or_else(|| shifts(op)).map(Meaning::bitwise))
        .or_else(|| extremes(op))
        .or_else(|| others(op))
}

#[inline(always)]
fn low_24(a: u32) -> u64 {
    (a & 0xff_ffff).into()
}

#[inline(always)]
fn signed_24(a: i32) -> i64 {
    (a << 8 >> 8).into()
}

fn sums_and_products(op: Op) -> Option<Meaning> {
    Some(match op {
        V_ADD_CO_U32 | V_ADD_U32 | V_ADD_I32 | S_ADD_U32 | S_ADD_I32 | S_ADDK_I32 => basic::add(),
        V_SUB_CO_U32 | V_SUB_U32 | V_SUB_I32 | S_SUB_U32 | S_SUB_I32 => {
            Meaning::vectorised::<common::Subtract<u32>>()
        }
        V_ADD3_U32 | V_ADDC_U32 | S_ADDC_U32 => Meaning::vectorised::<common::Add3<u32>>(),
        V_SUBB_U32 | S_SUBB_U32 => {
            vectorised!(|a: u32, b: u32, c: u32| -> u32 { a.wrapping_sub(b).wrapping_sub(c) })
        }
        V_XAD_U32 => vectorised!(|a: u32, b: u32, c: u32| -> u32 { (a ^ b).wrapping_add(c) }),
        V_LSHL_ADD_U32 => Meaning::vectorised::<common::ShiftAndAdd<u32>>(),
        V_ADD_LSHL_U32 => {
            vectorised!(|a: u32, b: u32, count: u32| -> u32 {
                a.wrapping_add(b).wrapping_shl(count)
            })
        }
        V_MUL_LO_U32 | V_MUL_LO_I32 | S_MUL_I32 | S_MULK_I32 => {
            Meaning::vectorised::<common::Multiply<u32>>()
        }
        V_MUL_U32_U24 => vectorised!(|a: u32, b: u32| -> u32 { (low_24(a) * low_24(b)) as u32 }),
        V_MUL_I32_I24 => {
            vectorised!(|a: i32, b: i32| -> i32 { (signed_24(a) * signed_24(b)) as i32 })
        }
        V_MAD_U32_U24 => vectorised!(|a: u32, b: u32, c: u32| -> u32 {
            c.wrapping_add((low_24(a) * low_24(b)) as u32)
        }),
        V_MAD_I32_I24 => vectorised!(|a: i32, b: i32, c: i32| -> i32 {
            c.wrapping_add((signed_24(a) * signed_24(b)) as i32)
        }),
        V_MAD_U32 => {
            vectorised!(|a: u32, b: u32, c: u32| -> u32 { a.wrapping_mul(b).wrapping_add(c) })
        }
        V_MUL_U64 | S_MUL_U64 => vectorised!(|a: u64, b: u64| -> u64 { a.wrapping_mul(b) }),
        V_MAD_U64_U32 | V_MAD_NC_U64_U32 => Meaning::vectorised::<common::WideMultiplyAdd<u32>>(),
        V_MAD_I64_I32 | V_MAD_NC_I64_I32 => {
            vectorised!(|a: i32, b: i32, c: i64| -> i64 {
                c.wrapping_add(i64::from(a) * i64::from(b))
            })
        }
        V_ADD_U64 | S_ADD_U64 => Meaning::vectorised::<common::Add<u64>>(),
        V_SUB_U64 | S_SUB_U64 => vectorised!(|a: u64, b: u64| -> u64 { a.wrapping_sub(b) }),
        V_LSHL_ADD_U64 => {
            vectorised!(|a: u64, count: u32, c: u64| -> u64 { (a << (count & 7)).wrapping_add(c) })
        }
        V_ADD_U16 | V_ADD_I16 | V_PK_ADD_U16 | V_PK_ADD_I16 => {
            vectorised!(|a: u16, b: u16| -> u16 { a.wrapping_add(b) })
        }
        V_SUB_U16 | V_SUB_I16 | V_PK_SUB_U16 | V_PK_SUB_I16 => {
            vectorised!(|a: u16, b: u16| -> u16 { a.wrapping_sub(b) })
        }
        V_MUL_LO_U16 | V_PK_MUL_LO_U16 => {
            vectorised!(|a: u16, b: u16| -> u16 { a.wrapping_mul(b) })
        }
        V_MAD_U16 | V_MAD_I16 | V_PK_MAD_U16 | V_PK_MAD_I16 => {
            vectorised!(|a: u16, b: u16, c: u16| -> u16 { a.wrapping_mul(b).wrapping_add(c) })
        }
        V_MAD_U32_U16 => {
            vectorised!(|a: u16, b: u16, c: u32| -> u32 {
                c.wrapping_add(u32::from(a) * u32::from(b))
            })
        }
        V_MAD_I32_I16 => {
            vectorised!(|a: i16, b: i16, c: i32| -> i32 {
                c.wrapping_add(i32::from(a) * i32::from(b))
            })
        }
        _ => return None,
    })
}

fn bits(op: Op) -> Option<Meaning> {
    Some(match op {
        V_MOV_B32 | S_MOV_B32 | S_MOVK_I32 | V_ACCVGPR_READ_B32 | V_ACCVGPR_WRITE_B32
        | V_ACCVGPR_MOV_B32 => basic::copy(),
        V_MOV_B64 | S_MOV_B64 => basic::copy_64(),
        V_MOV_B16 | V_CVT_U32_U16 => vectorised!(|a: u16| -> u32 { a.into() }),
        V_CVT_I32_I16 | S_SEXT_I32_I16 => vectorised!(|a: i16| -> i32 { a.into() }),
        V_AND_B32 | V_AND_B16 | S_AND_B32 => basic::and(),
        V_OR_B32 | V_OR_B16 | S_OR_B32 => basic::or(),
        V_XOR_B32 | V_XOR_B16 | S_XOR_B32 => basic::xor(),
        V_NOT_B32 | V_NOT_B16 | S_NOT_B32 => vectorised!(|a: u32| -> u32 { !a }),
        V_XNOR_B32 | S_XNOR_B32 => vectorised!(|a: u32, b: u32| -> u32 { !(a ^ b) }),
        V_XOR3_B32 => vectorised!(|a: u32, b: u32, c: u32| -> u32 { a ^ b ^ c }),
        V_OR3_B32 => vectorised!(|a: u32, b: u32, c: u32| -> u32 { a | b | c }),
        V_AND_OR_B32 => vectorised!(|a: u32, b: u32, c: u32| -> u32 { a & b | c }),
        V_BFI_B32 => basic::insert(),
        V_BFE_U32 => basic::extract(),
        V_BFE_I32 => basic::extract_signed(),
        V_BFREV_B32 | S_BREV_B32 => vectorised!(|a: u32| -> u32 { a.reverse_bits() }),
        V_PRNG_B32 => vectorised!(|a: u32| -> u32 { a << 1 ^ ((a >> 31) * 197) }),
        V_PACK_B32_F16 | S_PACK_LL_B32_B16 => basic::pack(),
        V_PERM_B32 => vectorised!(|high: u32, low: u32, selectors: u32| -> u32 {
            select_byte(high, low, selectors, 0)
                | select_byte(high, low, selectors, 8)
                | select_byte(high, low, selectors, 16)
                | select_byte(high, low, selectors, 24)
        }),
        _ => return None,
    })
}

/// One byte of `v_perm_b32`: one of the eight, the sign of one of the four words, or a constant.
#[inline(always)]
fn select_byte(high: u32, low: u32, selectors: u32, position: u32) -> u32 {
    let selector = selectors >> position & 0xff;
    let byte = (if selector & 4 == 0 { low } else { high }) >> (8 * (selector & 3));
    let sign = (if selector & 2 == 0 { low } else { high }) >> (15 + 16 * (selector & 1)) & 1;
    let filled = if selector < 12 { sign } else { (selector > 12).into() };
    (if selector < 8 { byte } else { filled.wrapping_neg() } & 0xff) << position
}

/// Shifts take the value first here, whatever order the instruction has.
fn shifts(op: Op) -> Option<Meaning> {
    Some(match op {
        V_LSHL_B32 | S_LSHL_B32 => basic::shift_left(),
        V_LSHR_B32 | S_LSHR_B32 => Meaning::vectorised::<common::ShiftRight<u32>>(),
        V_ASHR_I32 | S_ASHR_I32 => Meaning::vectorised::<common::ShiftRight<i32>>(),
        V_LSHL_B64 | S_LSHL_B64 => Meaning::vectorised::<common::ShiftLeft<u64>>(),
        V_LSHR_B64 | S_LSHR_B64 => Meaning::vectorised::<common::ShiftRight<u64>>(),
        V_ASHR_I64 | S_ASHR_I64 => Meaning::vectorised::<common::ShiftRight<i64>>(),
        // These have no twin with the value first.
        V_LSHLREV_B16 | V_PK_LSHLREV_B16 => {
            vectorised!(|count: u16, a: u16| -> u16 { a.wrapping_shl(count.into()) })
        }
        V_LSHRREV_B16 | V_PK_LSHRREV_B16 => {
            vectorised!(|count: u16, a: u16| -> u16 { a.wrapping_shr(count.into()) })
        }
        V_ASHRREV_I16 | V_PK_ASHRREV_I16 => {
            vectorised!(|count: u16, a: i16| -> i16 { a.wrapping_shr(count.into()) })
        }
        V_LSHL_OR_B32 => {
            vectorised!(|a: u32, count: u32, c: u32| -> u32 { a.wrapping_shl(count) | c })
        }
        V_ALIGNBIT_B32 => Meaning::vectorised::<common::FunnelRight<u32>>(),
        V_ALIGNBYTE_B32 => vectorised!(|high: u32, low: u32, count: u32| -> u32 {
            ((u64::from(high) << 32 | u64::from(low)) >> (8 * (count & 3))) as u32
        }),
        _ => return None,
    })
}

fn extremes(op: Op) -> Option<Meaning> {
    Some(by_sign_and_width!(op, [
        V_MIN_I32 | S_MIN_I32, V_MIN_U32 | S_MIN_U32, V_MIN_I16 | V_PK_MIN_I16, V_MIN_U16 | V_PK_MIN_U16
            => |a, b| { a.min(b) },
        V_MAX_I32 | S_MAX_I32, V_MAX_U32 | S_MAX_U32, V_MAX_I16 | V_PK_MAX_I16, V_MAX_U16 | V_PK_MAX_U16
            => |a, b| { a.max(b) },
        V_MIN3_I32, V_MIN3_U32, V_MIN3_I16 | V_PK_MIN3_I16, V_MIN3_U16 | V_PK_MIN3_U16
            => |a, b, c| { a.min(b).min(c) },
        V_MAX3_I32, V_MAX3_U32, V_MAX3_I16 | V_PK_MAX3_I16, V_MAX3_U16 | V_PK_MAX3_U16
            => |a, b, c| { a.max(b).max(c) },
        V_MED3_I32, V_MED3_U32, V_MED3_I16, V_MED3_U16 => |a, b, c| { a.max(b).min(c).max(a.min(b)) },
        V_ADD_MIN_I32, V_ADD_MIN_U32, V_PK_ADD_MIN_I16, V_PK_ADD_MIN_U16
            => |a, b, c| { a.saturating_add(b).min(c) },
        V_ADD_MAX_I32, V_ADD_MAX_U32, V_PK_ADD_MAX_I16, V_PK_ADD_MAX_U16
            => |a, b, c| { a.saturating_add(b).max(c) },
    ]))
}

/// The `width`-bit fields of a dword, lowest first, zero- or sign-extended.
fn fields(dword: u32, width: u32, signed: bool) -> impl Iterator<Item = i64> {
    (1..=32 / width).map(move |index| {
        let top = dword << (32 - index * width);
        if signed {
            (top.cast_signed() >> (32 - width)).into()
        } else {
            (top >> (32 - width)).into()
        }
    })
}

fn differences(a: u32, b: u32, width: u32) -> i64 {
    fields(a, width, false).zip(fields(b, width, false)).map(|(a, b)| (a - b).abs()).sum()
}

/// As [`differences`] of bytes, leaving out those where the reference `b` is zero.
fn masked_differences(a: u32, b: u32) -> i64 {
    let pairs = fields(a, 8, false).zip(fields(b, 8, false));
    pairs.map(|(a, b)| if b == 0 { 0 } else { (a - b).abs() }).sum()
}

fn dot(a: u32, b: u32, width: u32, signed: [bool; 2]) -> i64 {
    fields(a, width, signed[0]).zip(fields(b, width, signed[1])).map(|(a, b)| a * b).sum()
}

/// The two operations that add an exact sum to their third source: wrapping, then saturating.
macro_rules! add_to {
    ($ty:ty, |$a:ident, $b:ident| $sum:expr) => {
        [
            by_lane!(|$a: u32, $b: u32, c: $ty| -> $ty { ($sum + i64::from(c)) as $ty }),
            by_lane!(|$a: u32, $b: u32, c: $ty| -> $ty {
                ($sum + i64::from(c)).clamp(<$ty>::MIN.into(), <$ty>::MAX.into()) as $ty
            }),
        ]
    };
}

/// The product of two vectors of fields of 4 or 8 bits, each source signed or not, added to a third.
pub(in crate::gcn) fn mixed_dot(width: u32, signed: [bool; 2]) -> [Meaning; 2] {
    macro_rules! of_width {
        ($width:literal) => {
            match signed {
                [false, false] => add_to!(i32, |a, b| dot(a, b, $width, [false, false])),
                [false, true] => add_to!(i32, |a, b| dot(a, b, $width, [false, true])),
                [true, false] => add_to!(i32, |a, b| dot(a, b, $width, [true, false])),
                [true, true] => add_to!(i32, |a, b| dot(a, b, $width, [true, true])),
            }
        };
    }
    if width == 4 { of_width!(4) } else { of_width!(8) }
}

/// Four sums of differences, from each of the first four bytes of `a` on, added to those of `c`.
fn sliding(a: u64, b: u32, c: u64, differences: fn(u32, u32) -> i64, limit: u64) -> u64 {
    let sum = |n: u32| differences((a >> (8 * n)) as u32, b) as u64 + (c >> (16 * n) & 0xffff);
    (0..4).map(|n| (sum(n).min(limit) & 0xffff) << (16 * n)).sum()
}

/// [`sliding`] sums: wrapping, then saturating.
macro_rules! slide {
    ($differences:expr) => {
        [
            by_lane!(|a: u64, b: u32, c: u64| -> u64 { sliding(a, b, c, $differences, u64::MAX) }),
            by_lane!(|a: u64, b: u32, c: u64| -> u64 { sliding(a, b, c, $differences, 0xffff) }),
        ]
    };
}

fn accumulating(op: Op) -> Option<[Meaning; 2]> {
    Some(match op {
        V_SAD_U8 => add_to!(u32, |a, b| differences(a, b, 8)),
        V_SAD_HI_U8 => add_to!(u32, |a, b| differences(a, b, 8) << 16),
        V_SAD_U16 => add_to!(u32, |a, b| differences(a, b, 16)),
        V_SAD_U32 => add_to!(u32, |a, b| differences(a, b, 32)),
        V_MSAD_U8 => add_to!(u32, |a, b| masked_differences(a, b)),
        V_DOT2_I32_I16 | V_DOT2C_I32_I16 => add_to!(i32, |a, b| dot(a, b, 16, [true; 2])),
        V_DOT2_U32_U16 => add_to!(u32, |a, b| dot(a, b, 16, [false; 2])),
        V_DOT4_I32_I8 | V_DOT4C_I32_I8 => mixed_dot(8, [true; 2]),
        V_DOT4_U32_U8 => add_to!(u32, |a, b| dot(a, b, 8, [false; 2])),
        V_DOT8_I32_I4 | V_DOT8C_I32_I4 => mixed_dot(4, [true; 2]),
        V_QSAD_PK_U16_U8 => slide!(|a, b| differences(a, b, 8)),
        V_MQSAD_PK_U16_U8 => slide!(masked_differences),
        V_DOT8_U32_U4 => add_to!(u32, |a, b| dot(a, b, 4, [false; 2])),
        _ => return None,
    })
}

fn others(op: Op) -> Option<Meaning> {
    Some(match op {
        V_MUL_HI_U32 | S_MUL_HI_U32 => {
            vectorised!(|a: u32, b: u32| -> u32 { ((u64::from(a) * u64::from(b)) >> 32) as u32 })
        }
        V_MUL_HI_I32 | S_MUL_HI_I32 => {
            vectorised!(|a: i32, b: i32| -> i32 { ((i64::from(a) * i64::from(b)) >> 32) as i32 })
        }
        V_MUL_HI_U32_U24 => {
            vectorised!(|a: u32, b: u32| -> u32 { ((low_24(a) * low_24(b)) >> 32) as u32 })
        }
        V_MUL_HI_I32_I24 => {
            vectorised!(|a: i32, b: i32| -> i32 { ((signed_24(a) * signed_24(b)) >> 32) as i32 })
        }
        V_MIN_I64 => vectorised!(|a: i64, b: i64| -> i64 { a.min(b) }),
        V_MIN_U64 => vectorised!(|a: u64, b: u64| -> u64 { a.min(b) }),
        V_MAX_I64 => vectorised!(|a: i64, b: i64| -> i64 { a.max(b) }),
        V_MAX_U64 => vectorised!(|a: u64, b: u64| -> u64 { a.max(b) }),
        V_MINMAX_I32 => vectorised!(|a: i32, b: i32, c: i32| -> i32 { a.min(b).max(c) }),
        V_MINMAX_U32 => vectorised!(|a: u32, b: u32, c: u32| -> u32 { a.min(b).max(c) }),
        V_MAXMIN_I32 => vectorised!(|a: i32, b: i32, c: i32| -> i32 { a.max(b).min(c) }),
        V_MAXMIN_U32 => vectorised!(|a: u32, b: u32, c: u32| -> u32 { a.max(b).min(c) }),
        V_BCNT_U32_B32 => vectorised!(|a: u32, b: u32| -> u32 { b.wrapping_add(a.count_ones()) }),
        V_FFBH_U32 | S_FLBIT_I32_B32 => {
            vectorised!(|a: u32| -> u32 { found(a.leading_zeros(), 32) })
        }
        V_FFBL_B32 | S_FF1_I32_B32 => {
            vectorised!(|a: u32| -> u32 { found(a.trailing_zeros(), 32) })
        }
        V_FFBH_I32 | S_FLBIT_I32 => {
            vectorised!(|a: i32| -> u32 { found((a ^ a >> 31).leading_zeros(), 32) })
        }
        V_BFM_B32 | S_BFM_B32 => vectorised!(|width: u32, offset: u32| -> u32 {
            (!u32::MAX.wrapping_shl(width)).wrapping_shl(offset)
        }),
        V_LERP_U8 => by_lane!(|a: u32, b: u32, round_up: u32| -> u32 {
            let [a, b, round_up] = [a, b, round_up].map(|dword| dword.to_le_bytes().map(u16::from));
            u32::from_le_bytes(std::array::from_fn(|n| {
                ((a[n] + b[n] + (round_up[n] & 1)) / 2) as u8
            }))
        }),
        _ => return accumulating(op).map(|[wrapping, _]| wrapping),
    })
}

/// What `op` computes when its clamp bit is set, if that changes anything.
pub(in crate::gcn) fn saturating(op: Op) -> Option<Meaning> {
    /// Computes `$body` exactly, and limits it to the result's range.
    macro_rules! limited {
        (|$($name:ident: $ty:ty),+| -> $result:ty $body:block) => {
            by_lane!(|$($name: $ty),+| -> $result {
                $(let $name = i128::from($name);)+
                $body.clamp(<$result>::MIN.into(), <$result>::MAX.into()) as $result
            })
        };
    }
    fn product_24(a: i128, b: i128, signed: bool) -> i128 {
        let narrow = |x: i128| if signed { signed_24(x as i32) } else { low_24(x as u32) as i64 };
        (narrow(a) * narrow(b)).into()
    }
    Some(match op {
        V_ADD_CO_U32 | V_ADD_U32 => limited!(|a: u32, b: u32| -> u32 { a + b }),
        V_SUB_CO_U32 | V_SUB_U32 => limited!(|a: u32, b: u32| -> u32 { a - b }),
        V_ADDC_U32 => limited!(|a: u32, b: u32, c: u32| -> u32 { a + b + c }),
        V_SUBB_U32 => limited!(|a: u32, b: u32, c: u32| -> u32 { a - b - c }),
        V_ADD_U64 => limited!(|a: u64, b: u64| -> u64 { a + b }),
        V_SUB_U64 => limited!(|a: u64, b: u64| -> u64 { a - b }),
        V_ADD_I32 => limited!(|a: i32, b: i32| -> i32 { a + b }),
        V_SUB_I32 => limited!(|a: i32, b: i32| -> i32 { a - b }),
        V_ADD_U16 | V_PK_ADD_U16 => limited!(|a: u16, b: u16| -> u16 { a + b }),
        V_SUB_U16 | V_PK_SUB_U16 => limited!(|a: u16, b: u16| -> u16 { a - b }),
        V_ADD_I16 | V_PK_ADD_I16 => limited!(|a: i16, b: i16| -> i16 { a + b }),
        V_SUB_I16 | V_PK_SUB_I16 => limited!(|a: i16, b: i16| -> i16 { a - b }),
        V_MAD_U16 | V_PK_MAD_U16 => limited!(|a: u16, b: u16, c: u16| -> u16 { a * b + c }),
        V_MAD_I16 | V_PK_MAD_I16 => limited!(|a: i16, b: i16, c: i16| -> i16 { a * b + c }),
        V_MAD_U32_U16 => limited!(|a: u16, b: u16, c: u32| -> u32 { a * b + c }),
        V_MAD_I32_I16 => limited!(|a: i16, b: i16, c: i32| -> i32 { a * b + c }),
        V_MAD_U64_U32 | V_MAD_NC_U64_U32 => limited!(|a: u32, b: u32, c: u64| -> u64 { a * b + c }),
        V_MAD_I64_I32 | V_MAD_NC_I64_I32 => limited!(|a: i32, b: i32, c: i64| -> i64 { a * b + c }),
        V_MUL_U32_U24 => limited!(|a: u32, b: u32| -> u32 { product_24(a, b, false) }),
        V_MUL_I32_I24 => limited!(|a: i32, b: i32| -> i32 { product_24(a, b, true) }),
        V_MAD_U32_U24 => limited!(|a: u32, b: u32, c: u32| -> u32 { product_24(a, b, false) + c }),
        V_MAD_I32_I24 => limited!(|a: i32, b: i32, c: i32| -> i32 { product_24(a, b, true) + c }),
        _ => return accumulating(op).map(|[_, saturating]| saturating),
    })
}

/// The carry, borrow or overflow of an operation, from the same operands as its result.
pub(in crate::gcn) fn carry(op: Op) -> Option<Meaning> {
    Some(match op {
        V_ADD_CO_U32 | S_ADD_U32 => Meaning::vectorised::<common::Carry<u32>>(),
        V_SUB_CO_U32 | S_SUB_U32 => Meaning::vectorised::<common::Less<u32>>(),
        V_ADDC_U32 | S_ADDC_U32 => Meaning::vectorised::<common::CarryOn<u32>>(),
        V_SUBB_U32 | S_SUBB_U32 => {
            vectorised!(|a: u32, b: u32, borrow: bool| -> bool { (a < b) | (borrow & (a == b)) })
        }
        S_ADD_I32 | S_ADDK_I32 => {
            vectorised!(|a: i32, b: i32| -> bool { (a.wrapping_add(b) < a) != (b < 0) })
        }
        S_SUB_I32 => vectorised!(|a: i32, b: i32| -> bool { (a.wrapping_sub(b) < a) != (b > 0) }),
        V_MAD_U64_U32 => {
            vectorised!(|a: u32, b: u32, c: u64| -> bool { c > !(u64::from(a) * u64::from(b)) })
        }
        // Bit 64 of the sum, which is its sign.
        V_MAD_I64_I32 => by_lane!(|a: i32, b: i32, c: i64| -> bool {
            i128::from(a) * i128::from(b) + i128::from(c) < 0
        }),
        _ => return None,
    })
}
