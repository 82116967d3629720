//! The values that chosen inputs are drawn from.
//!
//! Wrong code is usually right on ordinary numbers. It goes wrong at the ends of a type's range, at
//! the borders between the bytes and halves that a compiler packs, and next to the constants that it
//! has folded; often only when two operands are special at once.

use wavesim_mir::FloatFormat::{self, Double, Half, Single};

use crate::dice::Dice;
use wavesim_reference::{Format, low_bits};

/// How many values of each kind are crossed with each other in full. It is a prime.
pub(super) const CROSSED: u32 = 7;

/// What some bits stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// An integer of 1 to 64 bits.
    Int(u32),
    Float(FloatFormat),
}

impl From<FloatFormat> for Kind {
    fn from(format: FloatFormat) -> Self {
        Self::Float(format)
    }
}

/// Where values come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    /// Small numbers, on which loops end and indices stay near.
    UpTo(u32),
    /// The few most special values, so arranged that [`CROSSED`]² rows have every pair of them in
    /// any two inputs.
    Crossed,
    /// Ends of ranges, borders and the function's own constants.
    Special,
    /// Any integer, and floats of everyday size.
    Random,
    /// Few bits are set, so that sums and products seldom overflow.
    Sparse,
    /// Multiples of 256, which serve as addresses whatever their type.
    Aligned,
    /// The values of one row are nearly equal, or are multiples of each other.
    Related,
    /// Each value in a style of its own.
    Mixed,
}

/// The place of a value in a table of inputs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    /// Which input it is.
    pub column: u32,
    /// Which set of inputs it belongs to.
    pub row: u32,
}

impl Cell {
    /// Row (a, b) has a + column × b in each column, modulo a prime. Two columns' values then fix a
    /// and b, so no pair comes twice. Columns that are a multiple of the prime apart would be equal,
    /// and the square of b parts them.
    fn crossed_choice(self) -> usize {
        let (a, b) = (self.row % CROSSED, self.row / CROSSED % CROSSED);
        let (near, far) = (self.column % CROSSED, self.column / CROSSED % CROSSED);
        ((a + near * b + far * b * b) % CROSSED) as usize
    }
}

impl Kind {
    pub fn float(bits: u32) -> Option<Self> {
        [Half, Single, Double].into_iter().find(|format| format.bits() == bits).map(Self::Float)
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Float(format) => format.bits(),
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::Int(_))
    }

    fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    fn encode(self, value: f64) -> u64 {
        match self {
            Self::Int(_) => value as i64 as u64,
            Self::Float(format) => format.encode(value),
        }
    }

    /// Of a float: the encodings of infinity, and of the least normal number.
    fn infinity_and_least_normal(self) -> (u64, u64) {
        let infinity = self.encode(f64::INFINITY);
        (infinity, 1 << infinity.trailing_zeros())
    }

    /// Whether `bits` are a NaN of this kind.
    pub fn is_nan(self, bits: u64) -> bool {
        self.is_float() && bits & low_bits(self.bits() - 1) > self.encode(f64::INFINITY)
    }

    /// Whether `bits`, as a float of this kind, are positive and below its least normal number.
    pub fn is_denormal(self, bits: u64) -> bool {
        bits < self.infinity_and_least_normal().1
    }

    fn most_special(self) -> [u64; CROSSED as usize] {
        let sign = self.sign();
        if !self.is_float() {
            return [0, 1, u64::MAX, sign, sign - 1, 2, sign + 1];
        }
        let (infinity, normal) = self.infinity_and_least_normal();
        [
            0,
            sign,
            self.encode(1.0),
            self.encode(-2.5),
            infinity,
            infinity | normal >> 1,
            normal >> 1,
        ]
    }

    fn special_integer(self, dice: &mut Dice) -> u64 {
        let borders = [3, 4, 5, 6, 7, 8, 15, 16, 23, 24, 31, 32, 47, 48, 63];
        let within = borders.partition_point(|&border| border < self.bits());
        let border = if within == 0 { 1 } else { 1_u64 << dice.pick(&borders[..within]) };
        let value = border.wrapping_add_signed(dice.pick(&[-1, -1, 0, 0, 1]));
        if dice.chance(35) { value.wrapping_neg() } else { value }
    }

    fn special_float(self, dice: &mut Dice) -> u64 {
        let (infinity, normal) = self.infinity_and_least_normal();
        let quiet = infinity | normal >> 1;
        let extremes = [0, 1, normal - 1, normal, infinity - 1, infinity, quiet, quiet | 5];
        // Where conversions to integers and narrower floats round or saturate.
        let borders = [
            0.5,
            1.0,
            1.5,
            2.0,
            2.5,
            4.0,
            127.0,
            255.0,
            256.0,
            32768.0,
            65504.0,
            65536.0,
            16777216.0,
            2147483648.0,
            4294967296.0,
            9223372036854775808.0,
            6.103515625e-5,
            5.960464477539063e-8,
        ];
        let magnitude = if dice.chance(40) {
            dice.pick(&extremes)
        } else {
            let border = self.encode(dice.pick(&borders)).clamp(1, infinity - 1);
            border.wrapping_add_signed(dice.pick(&[-1, 0, 0, 1]))
        };
        if dice.chance(40) { magnitude | self.sign() } else { magnitude }
    }

    fn random(self, dice: &mut Dice) -> u64 {
        let bits = dice.bits();
        if self.is_float() {
            let fraction = (bits >> 11) as f64 / (1_u64 << 52) as f64 - 1.0;
            return self.encode(fraction * f64::from(1 << dice.between(0..=6)));
        }
        // Numbers of every length, as fast paths are for short ones.
        let dropped = if dice.chance(60) { 0 } else { 64 - dice.between(1..=self.bits()) };
        (bits.cast_signed() >> dropped).cast_unsigned()
    }
}

/// Draws values for one function.
pub(super) struct Values<'a> {
    pub dice: Dice,
    /// The function's constants, as bits.
    constants: &'a [u64],
    /// Decides what the values of each row are related to.
    seed: u64,
}

impl<'a> Values<'a> {
    pub fn new(mut dice: Dice, constants: &'a [u64]) -> Self {
        Self { seed: dice.bits(), dice, constants }
    }

    /// A value of `kind`, in its low bits.
    pub fn draw(&mut self, kind: Kind, style: Style, cell: Cell) -> u64 {
        let dice = &mut self.dice;
        let bits = match style {
            Style::UpTo(most) if kind.is_float() => {
                kind.encode((f64::from(dice.between(0..=4 * most)) - f64::from(most)) / 4.0)
            }
            Style::UpTo(most) => dice.between(0..=most).into(),
            Style::Crossed => kind.most_special()[cell.crossed_choice()],
            Style::Special if !self.constants.is_empty() && dice.chance(30) => {
                dice.pick(self.constants).wrapping_add_signed(dice.pick(&[-1, 0, 0, 1]))
            }
            Style::Special if dice.chance(30) => dice.pick(&kind.most_special()),
            Style::Special if kind.is_float() => kind.special_float(dice),
            Style::Special => kind.special_integer(dice),
            Style::Random => kind.random(dice),
            Style::Sparse => dice.bits() & dice.bits() & dice.bits(),
            Style::Related => {
                let root = kind.random(&mut Dice::new(self.seed, cell.row.into()));
                let factor = dice.between(2..=255).into();
                let near = match dice.between(0..=5) {
                    0 if kind.is_float() => root ^ kind.sign(),
                    0 => root.wrapping_neg(),
                    1 if !kind.is_float() => root.wrapping_mul(factor),
                    _ => root,
                };
                near.wrapping_add_signed(dice.pick(&[-1, 0, 0, 1]))
            }
            Style::Aligned => u64::from(dice.between(1..=63)) << 8,
            Style::Mixed => {
                use Style::{Random, Special, UpTo};
                let small = UpTo(dice.pick(&[3, 3, 40, 130]));
                let style = dice.pick(&[small, Special, Random]);
                self.draw(kind, style, cell)
            }
        };
        bits & low_bits(kind.bits())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn crossed_rows_have_every_pair_in_any_two_of_seven_neighbouring_columns() {
        for (left, right) in (0..CROSSED).flat_map(|left| (0..left).map(move |right| (left, right)))
        {
            let pair = |row| [left, right].map(|column| Cell { column, row }.crossed_choice());
            let pairs: BTreeSet<_> = (0..CROSSED * CROSSED).map(pair).collect();
            assert_eq!(pairs.len(), 49, "{left} and {right}");
        }
    }

    #[test]
    fn special_floats_are_of_every_class() {
        let mut values = Values::new(Dice::new(0, 0), &[]);
        let class = |_| {
            let bits = values.draw(Kind::Float(Single), Style::Special, Cell { column: 0, row: 0 });
            let value = f32::from_bits(bits as u32);
            format!("{:?} {}", value.classify(), value.is_sign_negative())
        };
        assert_eq!((0..500).map(class).collect::<BTreeSet<_>>().len(), 10);
    }
}
