//! The encodings of floats. Every one of their values is also a double, which is how the
//! interpreter computes with them.

use half::f16;
use wavesim_mir::FloatFormat;

/// Facts about an encoding, and conversions to and from it.
pub trait Format: Copy {
    /// The bits of a significand that are stored.
    fn fraction_bits(self) -> u32;
    /// The exponent of the largest finite value.
    fn max_exponent(self) -> i32;
    /// The value of an encoding.
    fn decode(self, bits: u64) -> f64;
    /// The encoding of the nearest value, with ties to even.
    fn encode(self, value: f64) -> u64;

    /// The nearest value that it has.
    #[inline]
    fn round(self, value: f64) -> f64 {
        self.decode(self.encode(value))
    }

    /// The encoding of positive infinity.
    #[inline]
    fn infinity(self) -> u64 {
        (2 * self.max_exponent() as u64 + 1) << self.fraction_bits()
    }

    /// The least encoding of a quiet NaN.
    fn quiet_nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits() - 1)
    }

    /// The largest finite value.
    fn largest(self) -> f64 {
        self.decode(self.infinity() - 1)
    }

    /// The least positive value that is not denormal.
    #[inline]
    fn smallest_normal(self) -> f64 {
        f64::from_bits(((1024 - self.max_exponent()) as u64) << 52)
    }

    /// Whether `value` lies between zero and the smallest normal value, of either sign.
    #[inline]
    fn is_denormal(self, value: f64) -> bool {
        value != 0.0 && value.abs() < self.smallest_normal()
    }

    /// The unit in the last place of numbers as large as `value`.
    fn ulp(self, value: f64) -> f64 {
        let power = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
        power.max(self.smallest_normal()) / (1_u64 << self.fraction_bits()) as f64
    }
}

impl Format for FloatFormat {
    #[inline]
    fn fraction_bits(self) -> u32 {
        match self {
            Self::Half => 10,
            Self::BFloat => 7,
            Self::Single => 23,
            Self::Double => 52,
        }
    }

    #[inline]
    fn max_exponent(self) -> i32 {
        match self {
            Self::Half => 15,
            Self::BFloat | Self::Single => 127,
            Self::Double => 1023,
        }
    }

    #[inline]
    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).into(),
            Self::BFloat => f32::from_bits((bits as u32) << 16).into(),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
        }
    }

    #[inline]
    fn encode(self, value: f64) -> u64 {
        // Rounding to a whole number of units first leaves the conversions nothing to round twice.
        let units = || match self.ulp(value) {
            ulp if ulp.is_finite() => (value / ulp).round_ties_even() * ulp,
            _ => value,
        };
        match self {
            _ if value.is_nan() => self.quiet_nan(),
            Self::Half => f16::from_f32(units() as f32).to_bits().into(),
            Self::BFloat => ((units() as f32).to_bits() >> 16).into(),
            Self::Single => (value as f32).to_bits().into(),
            Self::Double => value.to_bits(),
        }
    }
}

/// `value` times two to the `exponent`, rounded once.
pub(crate) fn scale(value: f64, exponent: i32) -> f64 {
    if value == 0.0 || !value.is_finite() {
        return value;
    }
    let (mantissa, own) = split(value);
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    // Only the second product can be inexact.
    let total = own.saturating_add(exponent).clamp(-1100, 1100);
    mantissa * power(total / 2) * power(total - total / 2)
}

/// C's `frexp`: a mantissa from a half up to one, and the exponent.
pub(crate) fn split(value: f64) -> (f64, i32) {
    const EXPONENT: u64 = f64::INFINITY.to_bits();
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (normal, lift) =
        if value.is_normal() { (value, 0) } else { (value * (1_u64 << 63) as f64, 63) };
    let biased = ((normal.to_bits() & EXPONENT) >> 52) as i32;
    (f64::from_bits(normal.to_bits() & !EXPONENT | 0.5_f64.to_bits()), biased - 1022 - lift)
}
