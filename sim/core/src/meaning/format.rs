//! The types as which a [`Meaning`](super::Meaning) reads its operands and writes its result.

use half::{bf16, f16};
use num_traits::Float;
use wavesim_isa::gcn::Type;
use wavesim_isa::gcn::object::FloatMode;

use super::nan::{self, FloatBits};

/// A way to read and write the bits of an operand.
pub(crate) trait Format {
    const TYPE: Type;
    /// Whether a result is only true or false.
    const IS_TRUTH: bool = false;
    /// What the arithmetic is done in.
    type Value;

    fn decode(bits: u64) -> Self::Value;

    /// The bits of a NaN depend on the host.
    fn encode(value: Self::Value) -> u64;

    /// The bits of what an operation has computed. Those of a NaN depend on the host.
    #[inline(always)]
    fn number(value: Self::Value, _mode: FloatMode) -> u64 {
        Self::encode(value)
    }

    /// The bits of what an operation has computed from `inputs`, which have these `types`.
    #[inline(always)]
    fn result(value: Self::Value, _inputs: [u64; 3], _types: &[Type], _mode: FloatMode) -> u64 {
        Self::encode(value)
    }
}

/// An `f16`, computed in `f64` and rounded once.
pub(crate) struct Half;

/// An `f16`, computed in `f32`. Rounding twice does no harm to one sum, product, quotient or root.
pub(crate) struct QuickHalf;

/// An `f32`, computed in `f64` and rounded once.
pub(crate) struct Single;

/// The bits of a float, for an operation that chooses the bits of a NaN itself.
pub(crate) struct Bits<T>(T);

impl<T: FloatBits> Format for Bits<T> {
    const TYPE: Type = T::TYPE;
    type Value = T;

    #[inline(always)]
    fn decode(bits: u64) -> T {
        T::truncate(bits)
    }

    #[inline(always)]
    fn encode(value: T) -> u64 {
        value.into()
    }
}

/// The same as a result, in two forms. The first is the second or else a NaN, and takes less work.
/// Kernels compute only that, and leave the lanes in which it is a NaN to be computed singly.
pub(crate) struct Picked<T>(T);

impl<T: FloatBits> Format for Picked<T> {
    const TYPE: Type = T::TYPE;
    type Value = [T; 2];

    #[inline(always)]
    fn decode(bits: u64) -> [T; 2] {
        [T::truncate(bits); 2]
    }

    #[inline(always)]
    fn encode([_, exact]: [T; 2]) -> u64 {
        exact.into()
    }

    #[inline(always)]
    fn number([quick, _]: [T; 2], _: FloatMode) -> u64 {
        quick.into()
    }
}

impl Format for bool {
    const TYPE: Type = Type::U32;
    const IS_TRUTH: bool = true;
    type Value = bool;

    #[inline(always)]
    fn decode(bits: u64) -> bool {
        bits as u32 != 0
    }

    #[inline(always)]
    fn encode(value: bool) -> u64 {
        value.into()
    }
}

macro_rules! formats {
    ($(
        $format:ty as $ty:ident in $value:ty: |$bits:ident| $decode:expr, |$x:ident| $encode:expr
        $(, $storage:ty: |$mode:pat_param| $limited:expr)?;
    )*) => {$(
        impl Format for $format {
            const TYPE: Type = Type::$ty;
            type Value = $value;

            #[inline(always)]
            fn decode($bits: u64) -> $value {
                $decode
            }

            #[inline(always)]
            fn encode($x: $value) -> u64 {
                $encode
            }

            $(
                #[inline(always)]
                fn number($x: $value, $mode: FloatMode) -> u64 {
                    Self::encode($limited)
                }

                #[inline(always)]
                fn result($x: $value, inputs: [u64; 3], types: &[Type], mode: FloatMode) -> u64 {
                    let nan = nan::passed_on::<$storage>(inputs, types);
                    let number = <$storage>::truncate(Self::number($x, mode));
                    if $x.is_nan() { nan } else { number }.into()
                }
            )?
        }
    )*};
}

formats! {
    u16 as U16 in u16: |bits| bits as u16, |x| x.into();
    i16 as I16 in i16: |bits| bits as i16, |x| x.cast_unsigned().into();
    u32 as U32 in u32: |bits| bits as u32, |x| x.into();
    i32 as I32 in i32: |bits| bits as i32, |x| x.cast_unsigned().into();
    u64 as U64 in u64: |bits| bits, |x| x;
    i64 as I64 in i64: |bits| bits.cast_signed(), |x| x.cast_unsigned();
    f32 as F32 in f32: |bits| f32::from_bits(bits as u32), |x| x.to_bits().into(), u32: |_| x;
    f64 as F64 in f64: |bits| f64::from_bits(bits), |x| x.to_bits(), u64: |_| x;
    Single as F32 in f64: |bits| f32::decode(bits).into(), |x| f32::encode(x as f32), u32: |_| x;
    Half as F16 in f64: |bits| widen_half(bits as u32).into(), |x| narrow_double(x), u16: |mode| within_half(x, mode);
    QuickHalf as F16 in f32: |bits| widen_half(bits as u32), |x| narrow_single(x).into(), u16: |mode| within_half(x, mode);
}

/// Under FP16_OVFL, only a true infinity becomes one.
#[inline(always)]
fn within_half<T: Float + From<f32>>(x: T, mode: FloatMode) -> T {
    let greatest: T = const { f16::MAX.to_f32_const() }.into();
    let saturates = (mode.0 & FloatMode::FP16_OVERFLOW != 0) & x.is_finite() & (x.abs() > greatest);
    if saturates { greatest.copysign(x) } else { x }
}

/// The value of the `f16` in the low bits. The conversions of halves are written out here, without
/// branches, because kernels could not vectorise the library's.
#[inline(always)]
fn widen_half(bits: u32) -> f32 {
    const REBIAS: u32 = (127 - 15) << 23;
    let (exponent, shifted) = (bits & 0x7c00, (bits & 0x7fff) << 13);
    let normal = shifted + if exponent == 0x7c00 { 2 * REBIAS } else { REBIAS };
    let denormal = (bits & 0x3ff).cast_signed() as f32 / (1 << 24) as f32;
    f32::from_bits(if exponent == 0 { denormal.to_bits() } else { normal } | (bits & 0x8000) << 16)
}

/// Defines the rounding of a float to the nearest `f16`. Adding a power of two whose last place is
/// that of the result has the host do the rounding, and leaves the result's mantissa in the sum's.
macro_rules! narrowing {
    ($name:ident, $float:ty, $bits:ty) => {
        #[inline(always)]
        fn $name(x: $float) -> $bits {
            const DROPPED: u32 = <$bits>::FRACTION_BITS - 10;
            const LEAST_NORMAL: $bits = (1.0 / 16384.0 as $float).to_bits();
            let magnitude = x.to_bits().magnitude().min((65536.0 as $float).to_bits());
            let exponent = (magnitude & <$bits>::INFINITY).max(LEAST_NORMAL);
            let power = exponent + ((DROPPED as $bits) << <$bits>::FRACTION_BITS);
            let mantissa =
                (<$float>::from_bits(magnitude) + <$float>::from_bits(power)).to_bits() - power;
            let rounded = ((exponent - LEAST_NORMAL) >> DROPPED) + mantissa;
            (if x.is_nan() { 0x7e00 } else { rounded })
                | x.to_bits() >> (<$bits>::BITS - 16) & 0x8000
        }
    };
}

narrowing!(narrow_single, f32, u32);
narrowing!(narrow_double, f64, u64);

/// An `f32` that rounds to any narrower format as `x` does: an inexact one has its last bit set.
pub(crate) fn round_to_odd(x: f64) -> f32 {
    let nearest = x as f32;
    let away_from_zero = f64::from(nearest).abs() > x.abs();
    let inexact = f64::from(nearest) != x;
    f32::from_bits((nearest.to_bits() - u32::from(away_from_zero)) | u32::from(inexact))
}

pub(crate) fn from_bfloat(bits: u32) -> f64 {
    f32::from_bits(bits << 16).into()
}

/// Rounds to nearest. A NaN is the default one.
pub(crate) fn to_bfloat(value: f64) -> u32 {
    if value.is_nan() { 0xffc0 } else { bf16::from_f32(round_to_odd(value)).to_bits().into() }
}

/// The size of a value in bits.
#[inline(always)]
pub(crate) const fn bits_of(ty: Type) -> u32 {
    match ty {
        Type::I16 | Type::U16 | Type::F16 | Type::Bf16 => 16,
        Type::I64 | Type::U64 | Type::F64 => 64,
        _ => 32,
    }
}

/// Turns a denormal float into a zero of its sign, and leaves anything else alone.
#[inline(always)]
pub(crate) fn flush(bits: u64, ty: Type) -> u64 {
    flush_unless(false, bits, ty)
}

/// The same, in a form that costs a kernel two instructions whether or not it `keeps` them.
#[inline(always)]
pub(crate) fn flush_unless(keeps: bool, bits: u64, ty: Type) -> u64 {
    let (dword, kept) = (bits as u32, u64::from(keeps).wrapping_neg());
    let narrow = |exponent: u32, sign: u32| {
        u64::from(if dword & exponent == 0 { dword & (kept as u32 | sign) } else { dword })
    };
    match ty {
        Type::F16 => narrow(0x7c00, 1 << 15),
        Type::F32 => narrow(0x7f80_0000, 1 << 31),
        Type::F64 if bits & 0x7ff << 52 == 0 => bits & (kept | 1 << 63),
        _ => bits,
    }
}

/// The product of an unfused multiply-add, which is rounded and flushed before the sum.
#[inline(always)]
pub(crate) fn intermediate(product: f32) -> f32 {
    f32::decode(flush(product.to_bits().into(), Type::F32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_convert_as_the_library_has_it() {
        for half in (0..=u16::MAX).map(f16::from_bits).filter(|half| !half.is_nan()) {
            let value = widen_half(half.to_bits().into());
            assert_eq!(value.to_bits(), half.to_f32().to_bits());
            let tie = value.midpoint(widen_half(u32::from(half.to_bits()) + 1));
            for x in [value, tie, tie.next_up(), tie.next_down(), 2.0 * value] {
                let expected = u32::from(f16::from_f32(x).to_bits());
                assert!(x.is_nan() || narrow_single(x) == expected, "{x}");
                assert!(x.is_nan() || narrow_double(x.into()) == u64::from(expected), "{x}");
            }
        }
    }
}
