//! Constants and inputs, which are often at the end of some range.

use std::sync::LazyLock;

use wavesim_mir::{Element, FloatFormat, encode_float};
use wavesim_reference::low_bits;

use crate::case::INPUT_WORDS;
use crate::dice::Dice;

/// The floats that the chips have as inline constants, and those at which conversions change.
const FLOATS: [f64; 20] = [
    0.0,
    0.0,
    1.0,
    1.0,
    1.0,
    0.5,
    2.0,
    4.0,
    0.25,
    1.5,
    3.0,
    0.5 * std::f64::consts::FRAC_1_PI,
    255.0,
    65504.0,
    65536.0,
    16_777_216.0,
    2_147_483_648.0,
    4_294_967_296.0,
    f64::INFINITY,
    f64::NAN,
];

/// Bytes that are all or nothing, as masks have them.
const MASKS: [u64; 7] =
    [0xff, 0xff00, 0xff_0000, 0xff00_0000, 0x00ff_00ff, 0xffff_0000, 0xff00_ff00];

pub(super) fn encoded(format: FloatFormat, value: f64) -> u64 {
    match format {
        FloatFormat::BFloat => encode_float(value, 32) >> 16,
        _ => encode_float(value, format.bits()),
    }
}

/// The bits of a constant that an instruction might have.
pub(super) fn constant(dice: &mut Dice, element: Element) -> u64 {
    let bits = element.bits().min(u64::BITS);
    match (element, dice.between(0..=9)) {
        (Element::Float(format), _) => float(dice, format),
        (_, 0 | 1) => dice.between(0..=9).into(),
        (_, 2) => dice.pick(&[-1, -1, -2, -16, -17, 64, 65_i64]).cast_unsigned(),
        (_, 3) => dice.pick(&MASKS),
        (_, 4) => dice.bits() >> dice.between(0..=56),
        _ => boundary(dice, bits),
    }
}

/// A power of two or its negative, or the number below either. Most are the edge of a byte or of a
/// type.
fn boundary(dice: &mut Dice, bits: u32) -> u64 {
    let power = match dice.between(0..=3) {
        0 => dice.between(0..=bits - 1),
        1 => bits - 1,
        _ => (8 * dice.between(1..=bits.div_ceil(8)) - dice.between(0..=1)).min(bits - 1),
    };
    let size = 1_u64 << power;
    if dice.chance(30) { size.wrapping_neg() } else { size }
        .wrapping_sub(dice.between(0..=1).into())
}

fn float(dice: &mut Dice, format: FloatFormat) -> u64 {
    let infinity = encoded(format, f64::INFINITY);
    let least_normal = 1 << infinity.trailing_zeros();
    let magnitude = match dice.between(0..=9) {
        0 => dice.pick(&[1, least_normal - 1, least_normal, infinity - 1]),
        1 | 2 => encoded(format, f64::from(dice.between(1..=4000)) / 16.0),
        _ => encoded(format, dice.pick(&FLOATS)),
    };
    magnitude | u64::from(dice.chance(35)) << (format.bits() - 1)
}

/// The input of a case. To draw each anew would take a twentieth of a small case's time, so they are
/// windows on one long run. Its last third has nothing but extremes, so that two of them often meet.
pub(crate) fn special_input(seed: u64) -> &'static [u32] {
    const WINDOWS: u32 = 12_000;
    static WORDS: LazyLock<Vec<u32>> = LazyLock::new(|| {
        let (dice, third) = (&mut Dice::new(0, 0), WINDOWS * 2 / 3);
        [special_words(dice, 2 * third), words_of(dice, third + 2 * INPUT_WORDS, extreme)].concat()
    });
    &WORDS[2 * (seed % u64::from(WINDOWS)) as usize..][..INPUT_WORDS as usize]
}

/// `count` words, an even number, made of integers and floats of every size.
pub(crate) fn special_words(dice: &mut Dice, count: u32) -> Vec<u32> {
    words_of(dice, count, piece)
}

fn words_of(dice: &mut Dice, count: u32, piece: fn(&mut Dice, u32) -> u64) -> Vec<u32> {
    let mut words = Vec::new();
    for _ in 0..count / 2 {
        let bits = dice.weighted(&[(2, 8), (4, 16), (10, 32), (4, 64)]);
        let pair = (0..u64::BITS)
            .step_by(bits as usize)
            .fold(0, |pair, at| pair | piece(dice, bits) << at);
        words.extend([pair as u32, (pair >> 32) as u32]);
    }
    words
}

/// An end of the signed or the unsigned range, or one.
fn extreme(dice: &mut Dice, bits: u32) -> u64 {
    let sign = 1 << (bits - 1);
    dice.pick(&[0, 1, u64::MAX, u64::MAX, sign, sign, sign - 1]) & low_bits(bits)
}

fn piece(dice: &mut Dice, bits: u32) -> u64 {
    let format = match bits {
        64 => FloatFormat::Double,
        32 => FloatFormat::Single,
        _ => dice.pick(&[FloatFormat::Half, FloatFormat::Half, FloatFormat::BFloat]),
    };
    let piece = match dice.between(0..=19) {
        0..=4 => dice.bits(),
        5 | 6 => (dice.bits().cast_signed() >> dice.between(64 - bits..=63)).cast_unsigned(),
        7..=9 => dice.pick(&[0, 1, 2, 3, -1, -1, -2_i64]).cast_unsigned(),
        10 => 1 << (bits - 1),
        11..=13 => boundary(dice, bits),
        14..=16 => float(dice, format),
        // Near one, so that sums cancel and products neither overflow nor vanish.
        _ => {
            encoded(format, dice.pick(&[1.0, -1.0, 0.5, 16.0]))
                ^ dice.bits() & low_bits(encoded(format, f64::INFINITY).trailing_zeros() + 2)
        }
    };
    piece & low_bits(bits)
}
