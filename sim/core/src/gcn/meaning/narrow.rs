//! Floats that IEEE 754 does not define: bfloats, those of 8 bits, and those of packed pixels.

use half::bf16;
use wavesim_isa::gcn::Op::{self, *};
use wavesim_isa::gcn::object::FloatMode;

use super::Meaning;
use super::float::{frexp, ldexp};
use super::format::{Bits, Single, from_bfloat, to_bfloat};

/// Which codes of a small float are no numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    /// The highest exponent holds the infinities and the NaNs.
    Ieee,
    /// Only the highest code of each sign, a NaN.
    HighestIsNan,
    /// Only what would be -0, a NaN. The exponent's bias is one more.
    Fnuz,
}

/// A float of few bits, with denormals. Its sign lies above its exponent.
#[derive(Clone, Copy)]
pub(super) struct Minifloat {
    exponent_bits: u32,
    fraction_bits: u32,
    specials: Specials,
}

impl Minifloat {
    /// E5M2 if `wide_range`, and else E4M3.
    pub(super) const fn byte(wide_range: bool, fnuz: bool) -> Self {
        let specials = match (fnuz, wide_range) {
            (true, _) => Specials::Fnuz,
            (false, true) => Specials::Ieee,
            (false, false) => Specials::HighestIsNan,
        };
        Self {
            exponent_bits: 4 + wide_range as u32,
            fraction_bits: 3 - wide_range as u32,
            specials,
        }
    }

    fn sign(self) -> u32 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - i32::from(self.specials == Specials::Fnuz)
    }

    /// The code of the greatest number.
    fn greatest(self) -> u32 {
        self.sign()
            - 1
            - match self.specials {
                Specials::Ieee => 1 << self.fraction_bits,
                Specials::HighestIsNan => 1,
                Specials::Fnuz => 0,
            }
    }

    pub(super) fn decode(self, bits: u32) -> f64 {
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
    /// and `saturates`.
    pub(super) fn encode(self, value: f64, saturates: bool) -> u32 {
        let exponent =
            if value == 0.0 { i32::MIN } else { frexp(value).1 - 1 }.max(self.least_exponent());
        let units = ldexp(value.abs(), self.fraction_bits as i32 - exponent).round_ties_even();
        let binade = (exponent - self.least_exponent()) as u32;
        let code = (binade << self.fraction_bits).saturating_add(units as u32);
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        match self.specials {
            Specials::Fnuz if value.is_nan() => self.sign(),
            _ if value.is_nan() => sign | (self.sign() - 1),
            Specials::Fnuz if code == 0 => 0,
            _ if code <= self.greatest() => sign | code,
            _ if saturates && value.is_finite() => sign | self.greatest(),
            Specials::Fnuz => self.sign(),
            _ => sign | (self.greatest() + 1),
        }
    }
}

fn bfloat_products(a: u32, b: u32) -> f64 {
    from_bfloat(a) * from_bfloat(b) + from_bfloat(a >> 16) * from_bfloat(b >> 16)
}

pub(super) fn of(op: Op) -> Option<Meaning> {
    Some(match op {
        V_CVT_PK_BF16_F32 => by_lane!(|a: u32, b: u32| -> u32 {
            let [low, high] = [a, b].map(|bits| bf16::from_f32(f32::from_bits(bits)).to_bits());
            u32::from(low) | u32::from(high) << 16
        }),
        V_CVT_F32_BF16 => vectorised!(|a: u16| -> u32 { u32::from(a) << 16 }).bitwise(),
        V_DOT2_F32_BF16 => {
            by_lane!(|a: u32, b: u32, c: Single| -> Single { bfloat_products(a, b) + c })
        }
        V_DOT2_BF16_BF16 => by_lane!(|a: u32, b: u32, c: u16| -> u32 {
            to_bfloat(bfloat_products(a, b) + from_bfloat(c.into()))
        }),
        _ => return None,
    })
}

/// The conversions from and to 8-bit floats, of the chip's own kind.
pub(in crate::gcn) fn of_bytes(op: Op, fnuz: bool) -> Option<Meaning> {
    macro_rules! in_format {
        ($wide_range:literal, $fnuz:literal) => {{
            const FORMAT: Minifloat = Minifloat::byte($wide_range, $fnuz);
            [
                by_lane!(|a: u32| -> Bits<u32> { widen(FORMAT, a) }),
                by_lane!(|a: u32| -> u64 {
                    u64::from(widen(FORMAT, a)) | u64::from(widen(FORMAT, a >> 8)) << 32
                }),
                in_mode!(mode, |a: Single, b: Single| -> u32 {
                    let saturates = mode.has(FloatMode::FP16_OVERFLOW);
                    FORMAT.encode(a, saturates) | FORMAT.encode(b, saturates) << 8
                }),
            ]
        }};
    }
    fn widen(format: Minifloat, bits: u32) -> u32 {
        let value = format.decode(bits & 0xff);
        if value.is_nan() { 0xffc0_0000 } else { (value as f32).to_bits() }
    }
    // Only chips with the formats of the OCP have these.
    macro_rules! dot {
        ($a_is_wide:literal, $b_is_wide:literal) => {
            Some(by_lane!(|a: u32, b: u32, c: Single| -> Single {
                let byte = |is_wide, bits: u32, at: u32| {
                    Minifloat::byte(is_wide, false).decode(bits >> (8 * at) & 0xff)
                };
                (0..4).fold(c, |sum, at| sum + byte($a_is_wide, a, at) * byte($b_is_wide, b, at))
            }))
        };
    }
    let (wide_range, index) = match op {
        V_DOT4_F32_FP8_FP8 => return dot!(false, false),
        V_DOT4_F32_FP8_BF8 => return dot!(false, true),
        V_DOT4_F32_BF8_FP8 => return dot!(true, false),
        V_DOT4_F32_BF8_BF8 => return dot!(true, true),
        V_CVT_F32_FP8 | V_CVT_F32_FP8_OP_SEL => (false, 0),
        V_CVT_F32_BF8 | V_CVT_F32_BF8_OP_SEL => (true, 0),
        V_CVT_PK_F32_FP8 => (false, 1),
        V_CVT_PK_F32_BF8 => (true, 1),
        V_CVT_PK_FP8_F32 => (false, 2),
        V_CVT_PK_BF8_F32 => (true, 2),
        _ => return None,
    };
    let meanings = match (wide_range, fnuz) {
        (false, false) => in_format!(false, false),
        (false, true) => in_format!(false, true),
        (true, false) => in_format!(true, false),
        (true, true) => in_format!(true, true),
    };
    Some(meanings[index])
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
