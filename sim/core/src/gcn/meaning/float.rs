//! Floating-point arithmetic at all three widths.
//!
//! The hardware's transcendental functions are accurate to about one unit in the last place,
//! and its double-precision ones only to single precision. Here they are the host's.

use std::f64::consts::TAU;

use num_traits::Float;
use wavesim_isa::gcn::Op::{self, *};
use wavesim_isa::gcn::{Scale, Type};

use super::format::{Format, Half, Single, flush};
use super::{Denormals, Meaning, common};
use crate::arithmetic::cube;

/// The same body at the width `$ty`, in that width's own arithmetic and vectorised.
macro_rules! arithmetic {
    ($ty:expr, $Function:ident) => {
        match $ty {
            Type::F16 => Meaning::by_lane::<common::$Function<Half>>(),
            Type::F32 => Meaning::vectorised::<common::$Function<f32>>(),
            _ => Meaning::vectorised::<common::$Function<f64>>(),
        }
    };
    ($ty:expr, |$($name:ident),+| $body:block) => {
        match $ty {
            Type::F16 => by_lane!(|$($name: Half),+| -> Half $body),
            Type::F32 => vectorised!(|$($name: f32),+| -> f32 $body),
            _ => vectorised!(|$($name: f64),+| -> f64 $body),
        }
    };
}

/// The same body at the width `$ty`, computed in `f64` one lane at a time.
macro_rules! function {
    ($ty:expr, |$($name:ident),+| $body:block) => {
        match $ty {
            Type::F16 => by_lane!(|$($name: Half),+| -> Half $body),
            Type::F32 => by_lane!(|$($name: Single),+| -> Single $body),
            _ => by_lane!(|$($name: f64),+| -> f64 $body),
        }
    };
}
pub(super) use function;

pub(super) fn of(op: Op, ty: Type) -> Option<Meaning> {
    let transcendental = || {
        let meaning = transcendental(op, ty)?;
        Some(if ty == Type::F32 { meaning.with_denormals(Denormals::Flush) } else { meaning })
    };
    (sums_and_products(op, ty).or_else(|| extremes(op, ty)))
        .or_else(|| parts(op, ty))
        .or_else(transcendental)
        .or_else(|| cube_map(op))
}

/// The product of the old Direct3D, in which zero times anything is zero.
#[inline(always)]
fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

/// The product of an unfused multiply-add, which is rounded and flushed before the sum.
#[inline(always)]
pub(super) fn intermediate(product: f32) -> f32 {
    f32::decode(flush(product.to_bits().into(), Type::F32))
}

fn sums_and_products(op: Op, ty: Type) -> Option<Meaning> {
    Some(match op {
        V_ADD_F16 | V_ADD_F32 | V_ADD_F64 | V_PK_ADD_F16 | V_PK_ADD_F32 | S_ADD_F16 | S_ADD_F32 => {
            arithmetic!(ty, Sum)
        }
        V_SUB_F16 | V_SUB_F32 | S_SUB_F16 | S_SUB_F32 => arithmetic!(ty, Difference),
        V_MUL_F16 | V_MUL_F32 | V_MUL_F64 | V_PK_MUL_F16 | V_PK_MUL_F32 | S_MUL_F16 | S_MUL_F32 => {
            arithmetic!(ty, Product)
        }
        V_FMA_F16 | V_FMAC_F16 | V_FMAMK_F16 | V_FMAAK_F16 | V_PK_FMA_F16 | S_FMAC_F16
        | V_FMA_F32 | V_FMAC_F32 | V_FMAMK_F32 | V_FMAAK_F32 | V_PK_FMA_F32 | S_FMAC_F32
        | S_FMAMK_F32 | S_FMAAK_F32 | V_FMA_F64 | V_FMAC_F64 | V_FMAMK_F64 | V_FMAAK_F64
        | V_FMA_MIX_F32 | V_FMA_MIXLO_F16 | V_FMA_MIXHI_F16 | V_FMA_MIX_F16 => arithmetic!(ty, Fma),
        V_MAD_F32 | V_MAC_F32 | V_MADMK_F32 | V_MADAK_F32 | V_MAD_MIX_F32 | V_MAD_MIXLO_F16
        | V_MAD_MIXHI_F16 => {
            Meaning::vectorised::<common::Mad<f32>>().with_denormals(Denormals::Flush)
        }
        V_MAD_F16 | V_MAC_F16 | V_MADMK_F16 | V_MADAK_F16 => {
            by_lane!(|a: Half, b: Half, c: Half| -> Half {
                Half::decode(flush(Half::encode(a * b), Type::F16)) + c
            })
            .with_denormals(Denormals::Flush)
        }
        V_MUL_LEGACY_F32 => by_lane!(|a: f32, b: f32| -> f32 { legacy_product(a, b) }),
        V_MAD_LEGACY_F32 | V_MAC_LEGACY_F32 => {
            by_lane!(|a: f32, b: f32, c: f32| -> f32 { intermediate(legacy_product(a, b)) + c })
                .with_denormals(Denormals::Flush)
        }
        V_FMA_LEGACY_F32 | V_FMAC_LEGACY_F32 => by_lane!(|a: f32, b: f32, c: f32| -> f32 {
            if a == 0.0 || b == 0.0 { 0.0 + c } else { a.mul_add(b, c) }
        }),
        V_DOT2_F32_F16 | V_DOT2C_F32_F16 => by_lane!(|a: u32, b: u32, c: Single| -> Single {
            let product =
                |shift: u32| Half::decode((a >> shift).into()) * Half::decode((b >> shift).into());
            product(0) + product(16) + c
        }),
        _ => return None,
    })
}

/// The lesser, with -0 below +0; a NaN loses to a number.
#[inline(always)]
fn min<T: Float>(a: T, b: T) -> T {
    if (a < b) | b.is_nan() | ((a == b) & a.is_sign_negative()) { a } else { b }
}

#[inline(always)]
fn max<T: Float>(a: T, b: T) -> T {
    -min(-a, -b)
}

/// As [`min`], but a NaN wins.
fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { min(a, b) }
}

fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

fn median(a: f64, b: f64, c: f64) -> f64 {
    let any_nan = a.is_nan() || b.is_nan() || c.is_nan();
    if any_nan { min(min(a, b), c) } else { max(min(max(a, b), c), min(a, b)) }
}

fn extremes(op: Op, ty: Type) -> Option<Meaning> {
    Some(match op {
        V_MIN_F16 | V_MIN_F32 | V_MIN_F64 | V_PK_MIN_F16 | S_MIN_F16 | S_MIN_F32 => {
            arithmetic!(ty, |a, b| { min(a, b) })
        }
        V_MAX_F16 | V_MAX_F32 | V_MAX_F64 | V_PK_MAX_F16 | S_MAX_F16 | S_MAX_F32 => {
            arithmetic!(ty, |a, b| { max(a, b) })
        }
        // These pick an operand, bit for bit, as a compare and a select would.
        V_MIN_LEGACY_F32 => {
            by_lane!(|a: u32, b: u32| -> u32 {
                if f32::from_bits(a) < f32::from_bits(b) { a } else { b }
            })
        }
        V_MAX_LEGACY_F32 => {
            by_lane!(|a: u32, b: u32| -> u32 {
                if f32::from_bits(a) >= f32::from_bits(b) { a } else { b }
            })
        }
        V_MIN3_F16 | V_MIN3_F32 | V_PK_MIN3_NUM_F16 => {
            function!(ty, |a, b, c| { min(min(a, b), c) })
        }
        V_MAX3_F16 | V_MAX3_F32 | V_PK_MAX3_NUM_F16 => {
            function!(ty, |a, b, c| { max(max(a, b), c) })
        }
        V_MED3_F16 | V_MED3_F32 => function!(ty, |a, b, c| { median(a, b, c) }),
        V_MINMAX_F16 | V_MINMAX_F32 => function!(ty, |a, b, c| { max(min(a, b), c) }),
        V_MAXMIN_F16 | V_MAXMIN_F32 => function!(ty, |a, b, c| { min(max(a, b), c) }),
        V_MINIMUM_F16 | V_MINIMUM_F32 | V_MINIMUM_F64 | V_PK_MINIMUM_F16 | S_MINIMUM_F16
        | S_MINIMUM_F32 => function!(ty, |a, b| { minimum(a, b) }),
        V_MAXIMUM_F16 | V_MAXIMUM_F32 | V_MAXIMUM_F64 | V_PK_MAXIMUM_F16 | S_MAXIMUM_F16
        | S_MAXIMUM_F32 => function!(ty, |a, b| { maximum(a, b) }),
        V_MINIMUM3_F16 | V_MINIMUM3_F32 | V_PK_MINIMUM3_F16 => {
            function!(ty, |a, b, c| { minimum(minimum(a, b), c) })
        }
        V_MAXIMUM3_F16 | V_MAXIMUM3_F32 | V_PK_MAXIMUM3_F16 => {
            function!(ty, |a, b, c| { maximum(maximum(a, b), c) })
        }
        V_MINIMUMMAXIMUM_F16 | V_MINIMUMMAXIMUM_F32 => {
            function!(ty, |a, b, c| { maximum(minimum(a, b), c) })
        }
        V_MAXIMUMMINIMUM_F16 | V_MAXIMUMMINIMUM_F32 => {
            function!(ty, |a, b, c| { minimum(maximum(a, b), c) })
        }
        _ => return None,
    })
}

const EXPONENT_BIAS: i32 = 1023;

/// Two to a power within the normal range.
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + EXPONENT_BIAS) as u64) << 52)
}

/// A mantissa from a half up to one, and its exponent. Zero, infinity and NaN give themselves and 0.
pub(super) fn frexp(a: f64) -> (f64, i32) {
    if a == 0.0 || !a.is_finite() {
        return (a, 0);
    }
    let boost = if a.is_normal() { 0 } else { 64 };
    let bits = (a * power_of_two(boost)).to_bits();
    let mantissa = f64::from_bits(bits & !(0x7ff << 52) | 0.5f64.to_bits());
    (mantissa, (bits >> 52 & 0x7ff) as i32 - (EXPONENT_BIAS - 1) - boost)
}

/// `a` times two to a power, rounded once.
pub(super) fn ldexp(a: f64, power: i32) -> f64 {
    let (mantissa, exponent) = frexp(a);
    // The first product is exact, and the range is past both overflow and underflow.
    let total = exponent.saturating_add(power).clamp(-1100, 1100);
    mantissa * power_of_two(total / 2) * power_of_two(total - total / 2)
}

/// What lies above the floor. It stays below one even where the difference would round up.
fn fraction(a: f64, mantissa_bits: i32) -> f64 {
    let below_one = 1.0 - power_of_two(-mantissa_bits);
    let difference = a - a.floor();
    if difference > below_one { below_one } else { difference }
}

fn parts(op: Op, ty: Type) -> Option<Meaning> {
    Some(match op {
        V_TRUNC_F16 | V_TRUNC_F32 | V_TRUNC_F64 | S_TRUNC_F16 | S_TRUNC_F32 => {
            function!(ty, |a| { a.trunc() })
        }
        V_CEIL_F16 | V_CEIL_F32 | V_CEIL_F64 | S_CEIL_F16 | S_CEIL_F32 => {
            function!(ty, |a| { a.ceil() })
        }
        V_FLOOR_F16 | V_FLOOR_F32 | V_FLOOR_F64 | S_FLOOR_F16 | S_FLOOR_F32 => {
            function!(ty, |a| { a.floor() })
        }
        V_RNDNE_F16 | V_RNDNE_F32 | V_RNDNE_F64 | S_RNDNE_F16 | S_RNDNE_F32 => {
            function!(ty, |a| { a.round_ties_even() })
        }
        V_FRACT_F16 => by_lane!(|a: Half| -> Half { fraction(a, 11) }),
        V_FRACT_F32 => by_lane!(|a: Single| -> Single { fraction(a, 24) }),
        V_FRACT_F64 => by_lane!(|a: f64| -> f64 { fraction(a, 53) }),
        V_FREXP_MANT_F16 | V_FREXP_MANT_F32 | V_FREXP_MANT_F64 => function!(ty, |a| { frexp(a).0 }),
        V_FREXP_EXP_I16_F16 => by_lane!(|a: Half| -> i16 { frexp(a).1 as i16 }),
        V_FREXP_EXP_I32_F32 => by_lane!(|a: Single| -> i32 { frexp(a).1 }),
        V_FREXP_EXP_I32_F64 => by_lane!(|a: f64| -> i32 { frexp(a).1 }),
        V_LDEXP_F16 => by_lane!(|a: Half, power: i16| -> Half { ldexp(a, power.into()) }),
        V_LDEXP_F32 => by_lane!(|a: Single, power: i32| -> Single { ldexp(a, power) }),
        V_LDEXP_F64 => by_lane!(|a: f64, power: i32| -> f64 { ldexp(a, power) }),
        _ => return None,
    })
}

/// The sine of an angle in whole turns, exact at every quarter.
fn sine(turns: f64) -> f64 {
    let angle = turns - turns.round();
    let nearest = if angle.abs() > 0.25 { 0.5f64.copysign(angle) - angle } else { angle };
    if turns == 0.0 { turns } else { (nearest * TAU).sin() }
}

/// The largest finite value in place of an infinity.
fn finite<T: Float>(a: T) -> T {
    if a.is_infinite() { T::max_value().copysign(a) } else { a }
}

/// Zero in place of an infinity.
fn legacy(a: f32) -> f32 {
    if a.is_infinite() { 0f32.copysign(a) } else { a }
}

fn transcendental(op: Op, ty: Type) -> Option<Meaning> {
    Some(match op {
        V_RCP_F16 | V_RCP_F32 | V_RCP_IFLAG_F32 | V_RCP_F64 | V_S_RCP_F16 | V_S_RCP_F32 => {
            arithmetic!(ty, |a| { 1.0 / a })
        }
        V_SQRT_F16 | V_SQRT_F32 | V_SQRT_F64 | V_S_SQRT_F16 | V_S_SQRT_F32 => {
            arithmetic!(ty, |a| { a.sqrt() })
        }
        V_RSQ_F16 | V_RSQ_F32 | V_RSQ_F64 | V_S_RSQ_F16 | V_S_RSQ_F32 => {
            function!(ty, |a| { 1.0 / a.sqrt() })
        }
        V_EXP_F16 | V_EXP_F32 | V_S_EXP_F16 | V_S_EXP_F32 => function!(ty, |a| { a.exp2() }),
        V_LOG_F16 | V_LOG_F32 | V_S_LOG_F16 | V_S_LOG_F32 => function!(ty, |a| { a.log2() }),
        V_SIN_F16 | V_SIN_F32 => function!(ty, |a| { sine(a) }),
        V_COS_F16 | V_COS_F32 => function!(ty, |a| { sine(0.25 - (a - a.round()).abs()) }),
        V_LOG_CLAMP_F32 => by_lane!(|a: f32| -> f32 { finite(a.log2()) }),
        V_RCP_CLAMP_F32 => by_lane!(|a: f32| -> f32 { finite(1.0 / a) }),
        V_RCP_CLAMP_F64 => by_lane!(|a: f64| -> f64 { finite(1.0 / a) }),
        V_RSQ_CLAMP_F32 => by_lane!(|a: Single| -> f32 { finite((1.0 / a.sqrt()) as f32) }),
        V_RSQ_CLAMP_F64 => by_lane!(|a: f64| -> f64 { finite(1.0 / a.sqrt()) }),
        V_RCP_LEGACY_F32 => by_lane!(|a: f32| -> f32 { legacy(1.0 / a) }),
        V_RSQ_LEGACY_F32 => by_lane!(|a: Single| -> f32 { legacy((1.0 / a.sqrt()) as f32) }),
        _ => return None,
    })
}

fn cube_map(op: Op) -> Option<Meaning> {
    Some(match op {
        V_CUBEID_F32 => by_lane!(|x: f32, y: f32, z: f32| -> f32 { cube(x, y, z).face }),
        V_CUBESC_F32 => by_lane!(|x: f32, y: f32, z: f32| -> f32 { cube(x, y, z).s }),
        V_CUBETC_F32 => by_lane!(|x: f32, y: f32, z: f32| -> f32 { cube(x, y, z).t }),
        V_CUBEMA_F32 => by_lane!(|x: f32, y: f32, z: f32| -> f32 { cube(x, y, z).major }),
        _ => return None,
    })
}

/// The output modifier, which flushes denormals whatever the mode.
pub(in crate::gcn) fn scale(scale: Scale, ty: Type) -> Option<Meaning> {
    let meaning = match scale {
        Scale::One => return None,
        Scale::Two => function!(ty, |a| { a * 2.0 }),
        Scale::Four => function!(ty, |a| { a * 4.0 }),
        Scale::Half => function!(ty, |a| { a * 0.5 }),
    };
    Some(meaning.with_denormals(Denormals::Flush))
}

/// Limits a result to between zero and one. A NaN becomes zero under DX10_CLAMP.
pub(in crate::gcn) fn clamp(ty: Type, dx10: bool) -> Meaning {
    if dx10 {
        function!(ty, |a| { min(max(a, 0.0), 1.0) })
    } else {
        function!(ty, |a| { minimum(maximum(a, 0.0), 1.0) })
    }
}
