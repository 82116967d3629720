//! A value together with how much of it a compiler is bound to preserve.

use half::f16;

/// How exactly a value is fixed by the program that computed it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Certainty {
    Exact,
    /// A float that may be out by this much. Even at zero, a NaN may be any NaN and a zero may have
    /// either sign.
    Near(f64),
    /// These bits, of which there is at least one, may be anything.
    Undefined(u64),
    /// Anything, and so is whatever is computed from it.
    Poison,
}

/// An integer, float or address of 1 to 64 bits. Even an undefined one has definite `bits`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scalar {
    /// Zero above `width`.
    pub bits: u64,
    pub width: u32,
    pub certainty: Certainty,
}

/// The lowest `width` bits, of at most 64.
pub(crate) fn low_bits(width: u32) -> u64 {
    u64::MAX.unbounded_shr(u64::BITS.saturating_sub(width))
}

impl Scalar {
    pub fn exact(width: u32, bits: u64) -> Self {
        Self { bits: bits & low_bits(width), width, certainty: Certainty::Exact }
    }

    /// A value whose bits in `undefined` may be anything.
    pub fn partly(width: u32, bits: u64, undefined: u64) -> Self {
        match undefined & low_bits(width) {
            0 => Self::exact(width, bits),
            undefined => Self::exact(width, bits).with(Certainty::Undefined(undefined)),
        }
    }

    pub fn undefined(width: u32) -> Self {
        Self::partly(width, 0, u64::MAX)
    }

    pub fn flag(value: bool) -> Self {
        Self::exact(1, value.into())
    }

    /// `value`, rounded to a float of 16, 32 or 64 bits.
    pub fn from_float(width: u32, value: f64) -> Self {
        let bits = match width {
            16 => wavesim_isa::nearest_half(value).into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        Self::exact(width, bits)
    }

    pub fn with(self, certainty: Certainty) -> Self {
        Self { certainty, ..self }
    }

    /// The same bits, of which none can be relied on.
    pub fn unreliable(self) -> Self {
        Self::partly(self.width, self.bits, u64::MAX)
    }

    /// The same bits, as reliable as the least reliable of the `sources` that they came from.
    pub fn depending_on(self, sources: &[Self]) -> Self {
        if sources.iter().any(|source| source.is_poison()) {
            self.with(Certainty::Poison)
        } else if sources.iter().any(|source| source.undefined_bits() != 0) {
            self.unreliable()
        } else {
            self
        }
    }

    pub fn is_exact(self) -> bool {
        matches!(self.certainty, Certainty::Exact)
    }

    pub fn is_poison(self) -> bool {
        matches!(self.certainty, Certainty::Poison)
    }

    pub fn signed(self) -> i64 {
        let unused = u64::BITS - self.width;
        self.bits.unbounded_shl(unused).cast_signed().unbounded_shr(unused)
    }

    pub fn sign_bit(self) -> u64 {
        low_bits(self.width) ^ low_bits(self.width) >> 1
    }

    pub fn float(self) -> f64 {
        match self.width {
            16 => f16::from_bits(self.bits as u16).into(),
            32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    /// The bits that may be anything. Of a float that is only near, those are the bits in which
    /// the ends of its range differ, and all below them.
    pub fn undefined_bits(self) -> u64 {
        match self.certainty {
            Certainty::Exact => 0,
            Certainty::Undefined(bits) => bits,
            Certainty::Near(slack) if self.float().abs() > slack => {
                let end = |slack| Self::from_float(self.width, self.float() + slack).bits;
                low_bits(u64::BITS - (end(-slack) ^ end(slack)).leading_zeros())
            }
            Certainty::Near(_) | Certainty::Poison => low_bits(self.width),
        }
    }

    /// Whether a correct compilation could have produced `bits` in place of this value.
    pub fn allows(self, bits: u64) -> bool {
        let Certainty::Near(slack) = self.certainty else {
            return (self.bits ^ bits) & !self.undefined_bits() & low_bits(self.width) == 0;
        };
        let (own, other) = (self.float(), Self::exact(self.width, bits).float());
        own == other || (own.is_nan() && other.is_nan()) || (own - other).abs() <= slack
    }

    /// Whether some value would not be [allowed](Self::allows).
    pub fn says_something(self) -> bool {
        matches!(self.certainty, Certainty::Near(_))
            || self.undefined_bits() != low_bits(self.width)
    }

    /// The distance to the next float.
    pub fn ulp(self) -> f64 {
        let magnitude = Self::exact(self.width, self.bits & !self.sign_bit());
        (Self::exact(self.width, magnitude.bits ^ 1).float() - magnitude.float()).abs()
    }

    /// `width` bits from bit `offset`. A whole value keeps its certainty.
    pub fn field(self, offset: u32, width: u32) -> Self {
        if offset == 0 && width == self.width {
            return self;
        }
        let shifted = |bits: u64| bits.unbounded_shr(offset);
        Self::partly(width, shifted(self.bits), shifted(self.undefined_bits()))
    }

    /// This value with `high` above it; together at most 64 bits.
    pub fn below(self, high: Self) -> Self {
        if self.width == 0 {
            return high;
        }
        let join = |low: u64, high: u64| low | high.unbounded_shl(self.width);
        let undefined = join(self.undefined_bits(), high.undefined_bits());
        Self::partly(self.width + high.width, join(self.bits, high.bits), undefined)
    }
}

/// `width` bits, at most 64, from bit `offset` of `parts` laid side by side. Bits past the last
/// part are undefined.
pub(crate) fn slice(parts: &[Scalar], mut offset: u32, width: u32) -> Scalar {
    let mut result = Scalar::exact(0, 0);
    for part in parts {
        if offset < part.width && result.width < width {
            result =
                result.below(part.field(offset, (part.width - offset).min(width - result.width)));
        }
        offset = offset.saturating_sub(part.width);
    }
    match width - result.width {
        0 => result,
        missing => result.below(Scalar::undefined(missing)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_float_allows_its_range_and_keeps_its_high_bits() {
        let value = Scalar::from_float(32, 1.25).with(Certainty::Near(0.125));
        assert!(value.allows(1.375f32.to_bits().into()));
        assert!(!value.allows(1.376f32.to_bits().into()));
        // 1.125 and 1.375 first differ in the second bit of the fraction.
        assert_eq!(value.undefined_bits(), 0x003f_ffff);
    }

    #[test]
    fn a_slice_carries_undefined_bits_along() {
        let parts = [Scalar::exact(16, 0xabcd), Scalar::undefined(8), Scalar::exact(8, 0x12)];
        assert_eq!(slice(&parts, 8, 24), Scalar::partly(24, 0x12_00ab, 0xff00));
        assert_eq!(slice(&parts, 24, 16), Scalar::partly(16, 0x12, 0xff00));
    }
}
