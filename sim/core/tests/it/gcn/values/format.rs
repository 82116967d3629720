//! Floats of every size, by their definitions.

/// What the greatest exponent and the sign of zero are used for.
#[derive(Clone, Copy, PartialEq)]
enum Specials {
    Ieee,
    /// All ones is a NaN.
    OneNan,
    /// The negative zero is a NaN, and the bias is one more.
    Fnuz,
    None,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    exponent: u32,
    pub fraction: u32,
    specials: Specials,
}

pub const F16: Format = Format { exponent: 5, fraction: 10, specials: Specials::Ieee };
pub const F32: Format = Format { exponent: 8, fraction: 23, specials: Specials::Ieee };
pub const F64: Format = Format { exponent: 11, fraction: 52, specials: Specials::Ieee };

pub fn mask(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

/// `x` times two to the `n`, rounded once.
pub fn ldexp(x: f64, n: i32) -> f64 {
    if x == 0.0 || !x.is_finite() {
        return x;
    }
    let (fraction, exponent) = frexp(x);
    let total = exponent.saturating_add(n).clamp(-1200, 1200);
    fraction * 2f64.powi(total / 2) * 2f64.powi(total - total / 2)
}

/// A finite number other than zero, as a fraction from a half up to one and a power of two.
pub fn frexp(x: f64) -> (f64, i32) {
    let lift = if x.is_subnormal() { 64 } else { 0 };
    let bits = (x * 2f64.powi(lift)).to_bits();
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), (bits >> 52 & 0x7ff) as i32 - 1022 - lift)
}

impl Format {
    /// The format that a word of a mnemonic names on a chip.
    pub fn named(word: &str, chip: &str) -> Option<Format> {
        let (exponent, fraction, specials) = match word {
            "F16" => return Some(F16),
            "F32" | "XF32" => return Some(F32),
            "F64" => return Some(F64),
            "BF16" => (8, 7, Specials::Ieee),
            "FP8" if chip == "gfx942" => (4, 3, Specials::Fnuz),
            "BF8" if chip == "gfx942" => (5, 2, Specials::Fnuz),
            "FP8" => (4, 3, Specials::OneNan),
            "BF8" => (5, 2, Specials::Ieee),
            "FP6" => (2, 3, Specials::None),
            "BF6" => (3, 2, Specials::None),
            "FP4" => (2, 1, Specials::None),
            _ => return None,
        };
        Some(Format { exponent, fraction, specials })
    }

    pub fn bits(self) -> u32 {
        1 + self.exponent + self.fraction
    }

    fn sign(self) -> u128 {
        1 << (self.bits() - 1)
    }

    /// The exponent of the least normal number.
    pub fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent - 1)) - i32::from(self.specials == Specials::Fnuz)
    }

    fn infinity(self) -> u128 {
        mask(self.exponent) << self.fraction
    }

    pub fn greatest(self) -> f64 {
        self.decode(match self.specials {
            Specials::Ieee => self.infinity() - 1,
            Specials::OneNan => self.sign() - 2,
            Specials::Fnuz | Specials::None => self.sign() - 1,
        })
    }

    pub fn is_denormal(self, x: f64) -> bool {
        x != 0.0 && x.abs() < ldexp(1.0, self.least_exponent())
    }

    /// The value of the low bits.
    pub fn decode(self, bits: u128) -> f64 {
        let (is_negative, magnitude) = (bits & self.sign() != 0, bits & (self.sign() - 1));
        let value = match self.specials {
            Specials::Ieee if magnitude == self.infinity() => f64::INFINITY,
            Specials::Ieee if magnitude > self.infinity() => f64::NAN,
            Specials::OneNan if magnitude == self.sign() - 1 => f64::NAN,
            Specials::Fnuz if is_negative && magnitude == 0 => f64::NAN,
            _ => {
                let binade = (magnitude >> self.fraction).saturating_sub(1);
                let units = magnitude - (binade << self.fraction);
                ldexp(units as f64, self.least_exponent() + binade as i32 - self.fraction as i32)
            }
        };
        if is_negative { -value } else { value }
    }

    pub fn encode(self, x: f64) -> u128 {
        self.encode_by(x, f64::round_ties_even)
    }

    /// `round` takes the magnitude in units of the last place. What is too great is infinite, or
    /// else a NaN, or else the greatest.
    pub fn encode_by(self, x: f64, round: impl Fn(f64) -> f64) -> u128 {
        let sign = if x.is_sign_negative() { self.sign() } else { 0 };
        let own = if x == 0.0 { i32::MIN } else { frexp(x).1 - 1 };
        let exponent = own.max(self.least_exponent());
        let units = round(ldexp(x.abs(), self.fraction as i32 - exponent));
        let fits = ldexp(units, exponent - self.fraction as i32) <= self.greatest();
        let binade = (exponent - self.least_exponent()) as u128;
        match self.specials {
            Specials::Fnuz if units == 0.0 => 0,
            _ if fits => sign | ((binade << self.fraction) + units as u128),
            Specials::Ieee if !x.is_nan() => sign | self.infinity(),
            Specials::Fnuz => self.sign(),
            _ => sign | (self.sign() - 1),
        }
    }

    pub fn round(self, x: f64) -> f64 {
        self.decode(self.encode(x))
    }

    /// Whether two floats are both NaNs, or at most `ulps` apart.
    pub fn agree(self, a: u128, b: u128, ulps: u128) -> bool {
        let [a, b] = [a, b].map(|bits| bits & mask(self.bits()));
        match [a, b].map(|bits| self.decode(bits).is_nan()) {
            [false, false] => a.abs_diff(b) <= ulps,
            [first, second] => first == second,
        }
    }
}
