//! Which bits of a value of at most 64 bits are the same on every execution.

/// A mask of the low `width` bits.
pub(crate) fn low_mask(width: u32) -> u64 {
    u64::MAX.checked_shr(u64::BITS.saturating_sub(width)).unwrap_or(0)
}

/// The low `width` bits, read as a signed number.
pub(crate) fn signed(bits: u64, width: u32) -> i64 {
    let spare = u64::BITS - width.clamp(1, u64::BITS);
    (bits << spare) as i64 >> spare
}

/// Bounds on a value, bit by bit: every bit of `least` is set, and none outside `most`.
/// They are therefore also its unsigned minimum and maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KnownBits {
    pub least: u64,
    pub most: u64,
}

impl KnownBits {
    pub fn unknown(width: u32) -> Self {
        Self { least: 0, most: low_mask(width) }
    }

    pub fn exactly(value: u64) -> Self {
        Self { least: value, most: value }
    }

    /// Any value up to `limit`.
    pub fn at_most(limit: u64) -> Self {
        Self::unknown(u64::BITS - limit.leading_zeros())
    }

    pub fn constant(self) -> Option<u64> {
        (self.least == self.most).then_some(self.least)
    }

    /// Whether the value has no bit from `width` up.
    pub fn fits(self, width: u32) -> bool {
        self.most & !low_mask(width) == 0
    }

    pub fn trailing_zeros(self) -> u32 {
        self.most.trailing_zeros()
    }

    /// Applies an operation in which setting an input bit never clears an output bit.
    pub fn map(self, operation: impl Fn(u64) -> u64) -> Self {
        Self { least: operation(self.least), most: operation(self.most) }
    }

    pub fn truncated(self, width: u32) -> Self {
        self.map(|bits| bits & low_mask(width))
    }

    /// What holds for a value that may be either.
    pub fn either(self, other: Self) -> Self {
        Self { least: self.least & other.least, most: self.most | other.most }
    }

    pub fn and(self, other: Self) -> Self {
        Self { least: self.least & other.least, most: self.most & other.most }
    }

    pub fn or(self, other: Self) -> Self {
        Self { least: self.least | other.least, most: self.most | other.most }
    }

    pub fn not(self) -> Self {
        Self { least: !self.most, most: !self.least }
    }

    pub fn xor(self, other: Self) -> Self {
        self.and(other.not()).or(self.not().and(other))
    }

    /// The sum, with a carry of 0 or 1 into the lowest bit.
    pub fn add(self, other: Self, carry: u64) -> Self {
        let smallest = self.least.wrapping_add(other.least).wrapping_add(carry);
        let largest = self.most.wrapping_add(other.most).wrapping_add(carry);
        // A carry only grows with the operands, so one that both extremes share is certain.
        let doubt = (self.least ^ self.most) | (other.least ^ other.most) | (smallest ^ largest);
        Self { least: smallest & !doubt, most: smallest | doubt }
    }

    pub fn mul(self, other: Self) -> Self {
        let bound = Self::at_most(self.most.saturating_mul(other.most));
        let zeros = low_mask(self.trailing_zeros() + other.trailing_zeros());
        bound.map(|bits| bits & !zeros)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDTH: u32 = 3;

    /// Every state of knowledge about a small value, with each value that it allows.
    fn cases() -> Vec<(KnownBits, u64)> {
        let all = || 0..1_u64 << WIDTH;
        let bounds = all().flat_map(|least| all().map(move |most| KnownBits { least, most }));
        let pairs = bounds.flat_map(|known| all().map(move |value| (known, value)));
        pairs.filter(|&(known, value)| allows(known, value)).collect()
    }

    fn allows(known: KnownBits, value: u64) -> bool {
        known.least & !value == 0 && value & !known.most == 0
    }

    #[test]
    fn every_real_result_is_allowed() {
        let cases = cases();
        for &(a, x) in &cases {
            for &(b, y) in &cases {
                assert!(allows(a.add(b, 0), x + y));
                assert!(allows(a.add(b.not(), 1), x.wrapping_sub(y)));
                assert!(allows(a.mul(b), x * y));
                assert!(allows(a.xor(b), x ^ y));
            }
        }
    }

    #[test]
    fn sums_and_products_keep_their_zeros() {
        let words = KnownBits::at_most(255).mul(KnownBits::exactly(4));
        assert_eq!(words.most, 0x3fc);
        assert_eq!(words.add(words, 0).most, 0x7fc);
    }
}
