//! Floating-point arithmetic at all three widths.
//!
//! The hardware's transcendental functions are accurate to about one unit in the last place,
//! and its double-precision ones only to single precision. Here they are all but correctly rounded.

use num_traits::Float;
use wavesim_isa::gcn::Op::{self, *};
use wavesim_isa::gcn::Type;

use super::elementary::{cosine, exp2, log2, power_of_two, sine};
use super::format::{Format, Half, QuickHalf, Single, flush, intermediate};
use super::{Denormals, Meaning, common, rounding};
use crate::arithmetic::cube;

/// The same body at the width `$ty`, in that width's own arithmetic.
macro_rules! arithmetic {
    ($ty:expr, $Function:ident) => {
        match $ty {
            Type::F16 => Meaning::vectorised::<common::$Function<QuickHalf>>(),
            Type::F32 => Meaning::vectorised::<common::$Function<f32>>(),
            _ => Meaning::vectorised::<common::$Function<f64>>(),
        }
    };
    ($ty:expr, |$($name:ident),+| $body:block) => {
        match $ty {
            Type::F16 => vectorised!(|$($name: QuickHalf),+| -> QuickHalf $body),
            Type::F32 => vectorised!(|$($name: f32),+| -> f32 $body),
            _ => vectorised!(|$($name: f64),+| -> f64 $body),
        }
    };
}

/// The same body at the width `$ty`, computed in `f64`.
macro_rules! function {
    ($ty:expr, |$($name:ident),+| $body:block) => {
        match $ty {
            Type::F16 => vectorised!(|$($name: Half),+| -> Half $body),
            Type::F32 => vectorised!(|$($name: Single),+| -> Single $body),
            _ => vectorised!(|$($name: f64),+| -> f64 $body),
        }
    };
}

pub(super) fn of(op: Op, ty: Type) -> Option<Meaning> {
    let transcendental = || {
        let meaning = transcendental(op, ty)?;
        Some(if ty == Type::F32 { meaning.with_denormals(Denormals::Flush) } else { meaning })
    };
    sums_and_products(op, ty)
        .or_else(|| parts(op, ty))
        .or_else(transcendental)
        .or_else(|| cube_map(op))
}

/// The product of the old Direct3D, in which zero times anything is zero.
#[inline(always)]
fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

#[inline(always)]
fn half_products(a: u32, b: u32) -> f64 {
    let product =
        |shift: u32| Half::decode((a >> shift).into()) * Half::decode((b >> shift).into());
    product(0) + product(16)
}

pub(super) fn fma(ty: Type) -> Meaning {
    let meaning = match ty {
        Type::F16 => Meaning::vectorised::<common::Fma<Half>>(),
        Type::F32 => Meaning::vectorised::<common::Fma<f32>>(),
        _ => Meaning::vectorised::<common::Fma<f64>>(),
    };
    meaning.rounding(rounding::fma)
}

fn sums_and_products(op: Op, ty: Type) -> Option<Meaning> {
    Some(match op {
        V_ADD_F16 | V_ADD_F32 | V_ADD_F64 | V_PK_ADD_F16 | V_PK_ADD_F32 | S_ADD_F16 | S_ADD_F32 => {
            arithmetic!(ty, Sum).rounding(rounding::sum)
        }
        V_SUB_F16 | V_SUB_F32 | S_SUB_F16 | S_SUB_F32 => {
            arithmetic!(ty, Difference).rounding(rounding::difference)
        }
        V_MUL_F16 | V_MUL_F32 | V_MUL_F64 | V_PK_MUL_F16 | V_PK_MUL_F32 | S_MUL_F16 | S_MUL_F32 => {
            arithmetic!(ty, Product).rounding(rounding::product)
        }
        V_FMA_F16 | V_FMAC_F16 | V_FMAMK_F16 | V_FMAAK_F16 | V_PK_FMA_F16 | S_FMAC_F16
        | V_FMA_F32 | V_FMAC_F32 | V_FMAMK_F32 | V_FMAAK_F32 | V_PK_FMA_F32 | S_FMAC_F32
        | S_FMAMK_F32 | S_FMAAK_F32 | V_FMA_F64 | V_FMAC_F64 | V_FMAMK_F64 | V_FMAAK_F64
        | V_FMA_MIX_F32 | V_FMA_MIXLO_F16 | V_FMA_MIXHI_F16 | V_FMA_MIX_F16 => fma(ty),
        V_MAD_F32 | V_MAC_F32 | V_MADMK_F32 | V_MADAK_F32 | V_MAD_MIX_F32 | V_MAD_MIXLO_F16
        | V_MAD_MIXHI_F16 => Meaning::vectorised::<common::Mad<f32>>()
            .rounding(rounding::mad)
            .with_denormals(Denormals::Flush),
        V_MAD_F16 | V_MAC_F16 | V_MADMK_F16 | V_MADAK_F16 => {
            in_mode!(mode, |a: Half, b: Half, c: Half| -> Half {
                Half::decode(flush(Half::result(a * b, [0; 3], &[], mode), Type::F16)) + c
            })
            .rounding(rounding::mad)
            .with_denormals(Denormals::Flush)
        }
        V_MUL_LEGACY_F32 => vectorised!(|a: f32, b: f32| -> f32 { legacy_product(a, b) })
            .rounding(|x, rounder| rounding::product(rounding::legacy(x), rounder)),
        V_MAD_LEGACY_F32 | V_MAC_LEGACY_F32 => {
            vectorised!(|a: f32, b: f32, c: f32| -> f32 { intermediate(legacy_product(a, b)) + c })
                .rounding(|x, rounder| rounding::mad(rounding::legacy(x), rounder))
                .with_denormals(Denormals::Flush)
        }
        V_FMA_LEGACY_F32 | V_FMAC_LEGACY_F32 => vectorised!(|a: f32, b: f32, c: f32| -> f32 {
            if a == 0.0 || b == 0.0 { 0.0 + c } else { a.mul_add(b, c) }
        })
        .rounding(|x, rounder| rounding::fma(rounding::legacy(x), rounder)),
        // The product for lighting: no light where the third source is not positive.
        V_MULLIT_F32 => by_lane!(|a: f32, b: f32, c: f32| -> f32 {
            if b > f32::MIN && c > 0.0 { legacy_product(a, b) } else { f32::MIN }
        }),
        V_DOT2_F32_F16 | V_DOT2C_F32_F16 => {
            vectorised!(|a: u32, b: u32, c: Single| -> Single { half_products(a, b) + c })
        }
        V_DOT2_F16_F16 => {
            vectorised!(|a: u32, b: u32, c: Half| -> Half { half_products(a, b) + c })
        }
        _ => return None,
    })
}

const EXPONENT_BIAS: i32 = 1023;

/// A mantissa from a half up to one, and its exponent. Zero, infinity and NaN give themselves and 0.
#[inline(always)]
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
#[inline(always)]
pub(super) fn ldexp(a: f64, power: i32) -> f64 {
    let (mantissa, exponent) = frexp(a);
    // The first product is exact, and the range is past both overflow and underflow.
    let total = exponent.saturating_add(power).clamp(-1100, 1100);
    mantissa * power_of_two(total / 2) * power_of_two(total - total / 2)
}

/// What lies above the floor. It stays below one even where the difference would round up.
#[inline(always)]
fn fraction(a: f64, mantissa_bits: i32) -> f64 {
    let below_one = 1.0 - power_of_two(-mantissa_bits);
    let difference = a - a.floor();
    if difference > below_one { below_one } else { difference }
}

fn parts(op: Op, ty: Type) -> Option<Meaning> {
    Some(match op {
        V_TRUNC_F16 | V_TRUNC_F32 | V_TRUNC_F64 | S_TRUNC_F16 | S_TRUNC_F32 => {
            arithmetic!(ty, |a| { a.trunc() })
        }
        V_CEIL_F16 | V_CEIL_F32 | V_CEIL_F64 | S_CEIL_F16 | S_CEIL_F32 => {
            arithmetic!(ty, |a| { a.ceil() })
        }
        V_FLOOR_F16 | V_FLOOR_F32 | V_FLOOR_F64 | S_FLOOR_F16 | S_FLOOR_F32 => {
            arithmetic!(ty, |a| { a.floor() })
        }
        V_RNDNE_F16 | V_RNDNE_F32 | V_RNDNE_F64 | S_RNDNE_F16 | S_RNDNE_F32 => {
            arithmetic!(ty, |a| { a.round_ties_even() })
        }
        V_FRACT_F16 => {
            vectorised!(|a: Half| -> Half { fraction(a, 11) }).rounding(rounding::fraction)
        }
        V_FRACT_F32 => {
            vectorised!(|a: Single| -> Single { fraction(a, 24) }).rounding(rounding::fraction)
        }
        V_FRACT_F64 => {
            vectorised!(|a: f64| -> f64 { fraction(a, 53) }).rounding(rounding::fraction)
        }
        V_FREXP_MANT_F16 | V_FREXP_MANT_F32 | V_FREXP_MANT_F64 => function!(ty, |a| { frexp(a).0 }),
        V_FREXP_EXP_I16_F16 => vectorised!(|a: Half| -> i16 { frexp(a).1 as i16 }),
        V_FREXP_EXP_I32_F32 => vectorised!(|a: Single| -> i32 { frexp(a).1 }),
        V_FREXP_EXP_I32_F64 => vectorised!(|a: f64| -> i32 { frexp(a).1 }),
        V_LDEXP_F16 => {
            vectorised!(|a: Half, power: i16| -> Half { ldexp(a, power.clamp(-64, 64).into()) })
                .rounding(rounding::ldexp)
        }
        V_LDEXP_F32 => vectorised!(|a: Single, power: i32| -> Single { ldexp(a, power) })
            .rounding(rounding::ldexp),
        V_LDEXP_F64 => {
            vectorised!(|a: f64, power: i32| -> f64 { ldexp(a, power) }).rounding(rounding::ldexp)
        }
        _ => return None,
    })
}

/// The largest finite value in place of an infinity.
#[inline(always)]
fn finite<T: Float>(a: T) -> T {
    if a.is_infinite() { T::max_value().copysign(a) } else { a }
}

/// Zero in place of an infinity.
#[inline(always)]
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
        V_EXP_F16 | V_EXP_F32 | V_S_EXP_F16 | V_S_EXP_F32 => function!(ty, |a| { exp2(a) }),
        V_LOG_F16 | V_LOG_F32 | V_S_LOG_F16 | V_S_LOG_F32 => function!(ty, |a| { log2(a) }),
        V_SIN_F16 | V_SIN_F32 => function!(ty, |a| { sine(a) }),
        V_COS_F16 | V_COS_F32 => function!(ty, |a| { cosine(a) }),
        V_LOG_CLAMP_F32 => vectorised!(|a: Single| -> f32 { finite(log2(a) as f32) }),
        V_RCP_CLAMP_F32 => vectorised!(|a: f32| -> f32 { finite(1.0 / a) }),
        V_RCP_CLAMP_F64 => vectorised!(|a: f64| -> f64 { finite(1.0 / a) }),
        V_RSQ_CLAMP_F32 => vectorised!(|a: Single| -> f32 { finite((1.0 / a.sqrt()) as f32) }),
        V_RSQ_CLAMP_F64 => vectorised!(|a: f64| -> f64 { finite(1.0 / a.sqrt()) }),
        V_RCP_LEGACY_F32 => vectorised!(|a: f32| -> f32 { legacy(1.0 / a) }),
        V_RSQ_LEGACY_F32 => vectorised!(|a: Single| -> f32 { legacy((1.0 / a.sqrt()) as f32) }),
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
