//! Rounds a double to a half.

use half::f16;

/// The encoding of the half nearest to `value`, with ties to even. `f16::from_f64` rounds twice,
/// and so takes some values that are just past a tie for one.
pub fn nearest_half(value: f64) -> u16 {
    // An inexact single with its last bit set lies on the same side of every tie as `value` does.
    let single = value as f32;
    let (bits, back) = (single.to_bits(), f64::from(single));
    let odd = match back.abs().total_cmp(&value.abs()) {
        _ if value.is_nan() => bits,
        std::cmp::Ordering::Equal => bits,
        std::cmp::Ordering::Less => bits | 1,
        std::cmp::Ordering::Greater => (bits - 1) | 1,
    };
    f16::from_f32(f32::from_bits(odd)).to_bits()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_bits_of_a_double_break_a_tie() {
        // The halves from 1 upwards are 0x3c00, 0x3c01 and so on, 2^-10 apart.
        let (step, little) = (2f64.powi(-10), 2f64.powi(-40));
        for (value, expected) in [
            (1.0 + step / 2.0, 0x3c00),
            (1.0 + step / 2.0 + little, 0x3c01),
            (1.0 + 1.5 * step - little, 0x3c01),
            (-1.0 - 1.5 * step, 0xbc02),
            (1e300, 0x7c00),
            (1e-300, 0),
        ] {
            assert_eq!(nearest_half(value), expected, "{value}");
        }
    }
}
