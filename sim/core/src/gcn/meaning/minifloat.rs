//! Floats of any small size, as data: those of 4, 6 and 8 bits, and their wider partners.

use super::float::{frexp, ldexp};

/// Which codes of a small float are no numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// The highest exponent holds the infinities and the NaNs.
    Ieee,
    /// Only the highest code of each sign, a NaN.
    HighestIsNan,
    /// Only what would be -0, a NaN. The exponent's bias is one more.
    Fnuz,
    /// Every code is a number.
    None,
}

/// A float of at most 32 bits, with denormals. Its sign lies above its exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Minifloat {
    exponent_bits: u32,
    fraction_bits: u32,
    specials: Specials,
}

impl Minifloat {
    /// The brain float.
    pub const BF16: Self = Self::new(8, 7, Specials::Ieee);
    pub(crate) const F16: Self = Self::new(5, 10, Specials::Ieee);
    pub(crate) const F32: Self = Self::new(8, 23, Specials::Ieee);
    pub(crate) const FP6: Self = Self::new(2, 3, Specials::None);
    pub(crate) const BF6: Self = Self::new(3, 2, Specials::None);
    pub(crate) const FP4: Self = Self::new(2, 1, Specials::None);

    const fn new(exponent_bits: u32, fraction_bits: u32, specials: Specials) -> Self {
        Self { exponent_bits, fraction_bits, specials }
    }

    /// E5M2 if `wide_range`, and else E4M3: as gfx942 has them if `fnuz`, and else as the Open
    /// Compute Project defines them.
    pub const fn byte(wide_range: bool, fnuz: bool) -> Self {
        let specials = match (fnuz, wide_range) {
            (true, _) => Specials::Fnuz,
            (false, true) => Specials::Ieee,
            (false, false) => Specials::HighestIsNan,
        };
        Self::new(4 + wide_range as u32, 3 - wide_range as u32, specials)
    }

    /// The format in ten bits, for a meaning that gets it as an operand.
    pub(super) fn pack(self) -> u32 {
        (self.exponent_bits - 1) | self.fraction_bits << 3 | (self.specials as u32) << 8
    }

    pub(super) fn unpack(bits: u32) -> Self {
        let specials = [Specials::Ieee, Specials::HighestIsNan, Specials::Fnuz, Specials::None];
        Self::new((bits & 7) + 1, (bits >> 3 & 31).min(23), specials[bits as usize >> 8 & 3])
    }

    pub(crate) fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    fn sign(self) -> u32 {
        1 << (self.bits() - 1)
    }

    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - i32::from(self.specials == Specials::Fnuz)
    }

    /// The code of the greatest number.
    fn greatest(self) -> u32 {
        let reserved = match self.specials {
            Specials::Ieee => 1 << self.fraction_bits,
            Specials::HighestIsNan => 1,
            Specials::Fnuz | Specials::None => 0,
        };
        self.sign() - 1 - reserved
    }

    /// The number in the low bits of `bits`.
    pub fn decode(self, bits: u32) -> f64 {
        let (code, is_negative) = (bits % self.sign(), bits & self.sign() != 0);
        let binade = (code >> self.fraction_bits).max(1) - 1;
        let magnitude = match self.specials {
            Specials::Ieee if code == self.greatest() + 1 => f64::INFINITY,
            Specials::Fnuz if code == 0 && is_negative => f64::NAN,
            _ if code > self.greatest() => f64::NAN,
            _ => {
                let units = code - (binade << self.fraction_bits);
                ldexp(
                    units.into(),
                    self.least_exponent() + binade as i32 - self.fraction_bits as i32,
                )
            }
        };
        if is_negative { -magnitude } else { magnitude }
    }

    /// Rounds to nearest. What is too large becomes an infinity or else a NaN, unless it is finite
    /// and `saturates`, or the format has neither.
    pub fn encode(self, value: f64, saturates: bool) -> u32 {
        self.encode_with(value, saturates, f64::round_ties_even)
    }

    /// The same, where `round` makes a whole number of the units in the last place.
    pub(super) fn encode_with(
        self,
        value: f64,
        saturates: bool,
        round: impl Fn(f64) -> f64,
    ) -> u32 {
        let exponent =
            if value == 0.0 { i32::MIN } else { frexp(value).1 - 1 }.max(self.least_exponent());
        let units = round(ldexp(value.abs(), self.fraction_bits as i32 - exponent));
        let binade = (exponent - self.least_exponent()) as u32;
        let code = binade.saturating_mul(1 << self.fraction_bits).saturating_add(units as u32);
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        match self.specials {
            Specials::Fnuz if value.is_nan() => self.sign(),
            _ if value.is_nan() => sign | (self.sign() - 1),
            Specials::Fnuz if code == 0 => 0,
            _ if code <= self.greatest() => sign | code,
            _ if saturates && value.is_finite() => sign | self.greatest(),
            Specials::None => sign | self.greatest(),
            Specials::Fnuz => self.sign(),
            _ => sign | (self.greatest() + 1),
        }
    }
}

/// The factor that a biased exponent of eight bits stands for.
pub(super) fn shared_scale(exponent: u8) -> f64 {
    if exponent == u8::MAX { f64::NAN } else { ldexp(1.0, i32::from(exponent) - 127) }
}

#[cfg(test)]
mod tests {
    use rustc_apfloat::ieee::{Double, Float8E4M3FN, Float8E5M2};
    use rustc_apfloat::{Float, FloatConvert};

    use super::*;

    fn agrees_with<F: Float + FloatConvert<Double>>(format: Minifloat)
    where
        Double: FloatConvert<F>,
    {
        for code in 0..256u32 {
            let wide: Double = F::from_bits(code.into()).convert(&mut false).value;
            let (expected, value) = (f64::from_bits(wide.to_bits() as u64), format.decode(code));
            assert!(value.to_bits() == expected.to_bits() || value.is_nan() && expected.is_nan());
            // Ties, values beside them, and overflows.
            for factor in
                [1.0, 1.0625, 1.07, 1.125, 1.5, 0.5, 64.0].into_iter().filter(|_| value.is_finite())
            {
                let narrow: F =
                    Double::from_bits((value * factor).to_bits().into()).convert(&mut false).value;
                assert_eq!(u128::from(format.encode(value * factor, false)), narrow.to_bits());
            }
        }
    }

    #[test]
    fn the_ocp_formats_agree_with_a_soft_float_library() {
        agrees_with::<Float8E4M3FN>(Minifloat::byte(false, false));
        agrees_with::<Float8E5M2>(Minifloat::byte(true, false));
    }

    #[test]
    fn the_fnuz_formats_have_their_published_extremes() {
        let [e4m3, e5m2] = [false, true].map(|wide_range| Minifloat::byte(wide_range, true));
        assert_eq!([e4m3.decode(0x7f), e4m3.decode(1)], [240.0, 2f64.powi(-10)]);
        assert_eq!([e5m2.decode(0xff), e5m2.decode(1)], [-57344.0, 2f64.powi(-17)]);
        assert_eq!([1e3, -0.0, 1.0].map(|value| e4m3.encode(value, false)), [0x80, 0, 0x40]);
    }
}
