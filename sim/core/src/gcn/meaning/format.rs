//! The types as which a [`Meaning`](super::Meaning) reads its operands and writes its result.
//!
//! Every float result that is a NaN is the default quiet NaN. The hardware passes an operand's
//! payload on; hosts differ in which, and results must not depend on the host.

use half::f16;
use wavesim_isa::gcn::Type;

/// A way to read and write the bits of an operand.
pub(in crate::gcn) trait Format {
    const TYPE: Type;
    /// What the arithmetic is done in.
    type Value;

    fn decode(bits: u64) -> Self::Value;
    fn encode(value: Self::Value) -> u64;
}

/// An `f16`, computed in `f64` and rounded once.
pub(in crate::gcn) struct Half;

/// An `f32`, computed in `f64` and rounded once.
pub(super) struct Single;

macro_rules! formats {
    ($($format:ty as $ty:ident in $value:ty: |$bits:ident| $decode:expr, |$x:ident| $encode:expr;)*) => {$(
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
        }
    )*};
}

formats! {
    bool as U32 in bool: |bits| bits as u32 != 0, |x| x.into();
    u16 as U16 in u16: |bits| bits as u16, |x| x.into();
    i16 as I16 in i16: |bits| bits as i16, |x| x.cast_unsigned().into();
    u32 as U32 in u32: |bits| bits as u32, |x| x.into();
    i32 as I32 in i32: |bits| bits as i32, |x| x.cast_unsigned().into();
    u64 as U64 in u64: |bits| bits, |x| x;
    i64 as I64 in i64: |bits| bits.cast_signed(), |x| x.cast_unsigned();
    f32 as F32 in f32: |bits| f32::from_bits(bits as u32),
        |x| if x.is_nan() { QUIET_NAN_32 } else { x.to_bits() }.into();
    f64 as F64 in f64: |bits| f64::from_bits(bits),
        |x| if x.is_nan() { QUIET_NAN_64 } else { x.to_bits() };
    Single as F32 in f64: |bits| f32::decode(bits).into(), |x| f32::encode(x as f32);
    Half as F16 in f64: |bits| f16::from_bits(bits as u16).to_f64(), |x| round_to_half(x).into();
}

const QUIET_NAN_16: u16 = 0x7e00;
const QUIET_NAN_32: u32 = 0x7fc0_0000;
const QUIET_NAN_64: u64 = 0x7ff8_0000_0000_0000;

/// Rounds to nearest. The step through `f32` rounds to odd, which keeps the second from erring.
fn round_to_half(x: f64) -> u16 {
    if x.is_nan() {
        return QUIET_NAN_16;
    }
    let nearest = x as f32;
    let away_from_zero = f64::from(nearest).abs() > x.abs();
    let inexact = f64::from(nearest) != x;
    let odd = (nearest.to_bits() - u32::from(away_from_zero)) | u32::from(inexact);
    f16::from_f32(f32::from_bits(odd)).to_bits()
}

/// The size of a value in bits.
#[inline(always)]
pub(in crate::gcn) const fn bits_of(ty: Type) -> u32 {
    match ty {
        Type::I16 | Type::U16 | Type::F16 => 16,
        Type::I64 | Type::U64 | Type::F64 => 64,
        _ => 32,
    }
}

/// Turns a denormal float into a zero of its sign, and leaves anything else alone.
#[inline(always)]
pub(in crate::gcn) fn flush(bits: u64, ty: Type) -> u64 {
    let dword = bits as u32;
    match ty {
        Type::F16 if dword & 0x7c00 == 0 => bits & 0x8000,
        Type::F32 => if dword & 0x7f80_0000 == 0 { dword & 1 << 31 } else { dword }.into(),
        Type::F64 if bits & 0x7ff << 52 == 0 => bits & 1 << 63,
        _ => bits,
    }
}
