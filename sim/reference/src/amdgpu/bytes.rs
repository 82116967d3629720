//! Floats of eight bits: "fp8" with four bits of exponent, and "bf8" with five; and those of six and
//! four bits, which are all numbers.
//!
//! gfx942 has bytes with one zero, one NaN and no infinity. Later chips have those of the Open
//! Compute Project, where only "bf8" has infinities.

use smallvec::smallvec;
use wavesim_mir::FloatFormat;

use super::sum::{Sum, Term};
use crate::format::{Format, scale};
use crate::rearrange::Call;
use crate::step::Parts;
use crate::value::{Certainty, Scalar, Why};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Small {
    pub bits: u32,
    fraction_bits: u32,
    has_one_zero: bool,
}

pub(super) fn named(name: &str) -> Option<fn(&Call<'_>) -> Option<Parts>> {
    Some(match name {
        "amdgcn.cvt.f32.fp8" => |call| widen(call, 3, 1),
        "amdgcn.cvt.f32.bf8" => |call| widen(call, 2, 1),
        "amdgcn.cvt.pk.f32.fp8" => |call| widen(call, 3, 2),
        "amdgcn.cvt.pk.f32.bf8" => |call| widen(call, 2, 2),
        "amdgcn.dot4.f32.fp8.fp8" => |call| dot_product(call, [3, 3]),
        "amdgcn.dot4.f32.fp8.bf8" => |call| dot_product(call, [3, 2]),
        "amdgcn.dot4.f32.bf8.fp8" => |call| dot_product(call, [2, 3]),
        "amdgcn.dot4.f32.bf8.bf8" => |call| dot_product(call, [2, 2]),
        "amdgcn.cvt.pk.fp8" => |call| pack(call, 3),
        "amdgcn.cvt.pk.bf8" => |call| pack(call, 2),
        _ => return None,
    })
}

/// The second source says which run of `count` bytes of the first is converted.
fn widen(call: &Call<'_>, fraction_bits: u32, count: u32) -> Option<Parts> {
    let format =
        Small { bits: 8, fraction_bits, has_one_zero: call.floats.rules.bytes_have_one_zero };
    let word = call.scalar(0)?;
    let first = call.scalar(1)?.bits as u32 % 4 * count;
    let convert = |index: u32| {
        let byte = word.field(8 * index, 8);
        let number = format.decode(byte.bits);
        let mut single = Scalar::from_float(32, number);
        if number.is_nan() {
            single = single.with(Certainty::Nan(FloatFormat::Single.infinity() + 1));
        }
        single.depending_on(&[byte])
    };
    Some((first..first + count).map(convert).collect())
}

/// The products of the four bytes of two sources, added to a single.
fn dot_product(call: &Call<'_>, fraction_bits: [u32; 2]) -> Option<Parts> {
    let (words, addend) = ([call.scalar(0)?, call.scalar(1)?], call.scalar(2)?);
    let mut sum = Sum::new(FloatFormat::Single, Term::float(addend, FloatFormat::Single));
    for index in 0..4 {
        let [a, b] = [0, 1].map(|side| {
            let format = Small { bits: 8, fraction_bits: fraction_bits[side], has_one_zero: false };
            Term::small(words[side].field(8 * index, 8), format)
        });
        sum.add(a, b);
    }
    Some(smallvec![sum.result(call.floats.view)])
}

/// Two singles replace the half of the third source that the fourth chooses.
fn pack(call: &Call<'_>, fraction_bits: u32) -> Option<Parts> {
    let format =
        Small { bits: 8, fraction_bits, has_one_zero: call.floats.rules.bytes_have_one_zero };
    let [low, high] = [call.scalar(0)?, call.scalar(1)?]
        .map(|single| format.encode(single.float(), None).depending_on(&[single]));
    let old = call.scalar(2)?;
    Some(match call.scalar(3)?.bits {
        0 => smallvec![low, high, old.field(16, 16)],
        _ => smallvec![old.field(0, 16), low, high],
    })
}

impl Small {
    /// The format that is called `name` on a chip whose bytes may have only one zero.
    pub fn named(name: &str, bytes_have_one_zero: bool) -> Option<Self> {
        let (bits, fraction_bits) = match name {
            "fp8" => (8, 3),
            "bf8" => (8, 2),
            "fp6" => (6, 3),
            "bf6" => (6, 2),
            "fp4" => (4, 1),
            _ => return None,
        };
        Some(Self { bits, fraction_bits, has_one_zero: bytes_have_one_zero && bits == 8 })
    }

    fn sign(self) -> u64 {
        1 << (self.bits - 1)
    }

    /// The encoding of the largest finite number.
    fn largest(self) -> u64 {
        match self.fraction_bits {
            _ if self.has_one_zero || self.bits < 8 => self.sign() - 1,
            3 => 0x7e,
            _ => 0x7b,
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        let code = bits & !self.sign();
        let bias = (1 << (self.bits - 2 - self.fraction_bits)) - i32::from(!self.has_one_zero);
        let exponent = (code >> self.fraction_bits) as i32;
        let fraction = code % (1 << self.fraction_bits);
        let significand = fraction | u64::from(exponent > 0) << self.fraction_bits;
        let magnitude = match code {
            0 if bits == self.sign() && self.has_one_zero => f64::NAN,
            0x7c if code > self.largest() => f64::INFINITY,
            _ if code > self.largest() => f64::NAN,
            _ => scale(significand as f64, exponent.max(1) - bias - self.fraction_bits as i32),
        };
        if bits & self.sign() == 0 { magnitude } else { -magnitude }
    }

    /// The nearest, with ties to even; or with `random` bits the one above, as often as it is near.
    /// What becomes of a byte out of range depends on the mode.
    pub fn encode(self, number: f64, random: Option<u64>) -> Scalar {
        let size = number.abs();
        let signed = |code: u64| {
            let is_negative = number.is_sign_negative() && !(code == 0 && self.has_one_zero);
            Scalar::exact(self.bits, if is_negative { code | self.sign() } else { code })
        };
        let Some(above) = (0..=self.largest()).find(|&code| self.decode(code) >= size) else {
            let largest = signed(self.largest());
            let saturates = self.bits < 8 && !number.is_nan();
            return if saturates { largest } else { largest.unreliable(Why::Rounding) };
        };
        let below = above.saturating_sub(1);
        let way = (size - self.decode(below)) / (self.decode(above) - self.decode(below));
        let goes_up = match random {
            Some(random) => way + scale(random as f64, -32) >= 1.0,
            None => way > 0.5 || (way == 0.5 && above % 2 == 0),
        };
        signed(if goes_up { above } else { below })
    }
}
