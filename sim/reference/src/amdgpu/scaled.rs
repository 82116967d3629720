//! Conversions between narrow floats and wider ones, with a shared scale or with random rounding.

use wavesim_mir::FloatFormat;

use super::bytes::Small;
use crate::View;
use crate::format::{Format, scale};
use crate::rearrange::Call;
use crate::step::Parts;
use crate::value::{Certainty, Scalar, Why, slice};

#[derive(Clone, Copy)]
enum Number {
    Wide(FloatFormat),
    Small(Small),
}

impl Number {
    fn bits(self) -> u32 {
        match self {
            Self::Wide(format) => format.bits(),
            Self::Small(format) => format.bits,
        }
    }

    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Wide(format) => format.decode(bits),
            Self::Small(format) => format.decode(bits),
        }
    }

    fn encode(self, number: f64, random: Option<u64>) -> Scalar {
        let format = match self {
            Self::Small(format) => return format.encode(number, random),
            Self::Wide(format) => format,
        };
        let rounded = random.filter(|_| number.is_finite()).map_or(number, |random| {
            let units = number.abs() / format.ulp(number) + scale(random as f64, -32);
            (units.floor() * format.ulp(number)).copysign(number)
        });
        let value = Scalar::exact(self.bits(), format.encode(rounded));
        if number.is_nan() { value.with(Certainty::Nan(format.infinity() + 1)) } else { value }
    }
}

/// The next number of the generator that gives each element its random bits.
pub(super) fn next_random(bits: u64) -> u64 {
    let shifted = bits << 1;
    if shifted >> 32 == 1 { shifted ^ 0x1_0000_00c5 } else { shifted }
}

#[derive(Clone, Copy)]
pub(crate) struct Conversion {
    from: Number,
    to: Number,
    count: u32,
    is_random: bool,
    is_scaled: bool,
}

impl Conversion {
    /// `name` is like `cvt.scalef32.sr.pk.fp4.f16` or `cvt.sr.bf8.f32`.
    pub fn named(name: &str, bytes_have_one_zero: bool) -> Option<Self> {
        let words: Vec<_> = name.strip_prefix("cvt.")?.split('.').collect();
        let (manner, &[to, from]) = words.split_last_chunk()?;
        let number = |name| match name {
            "f32" => Some(Number::Wide(FloatFormat::Single)),
            "f16" => Some(Number::Wide(FloatFormat::Half)),
            "bf16" => Some(Number::Wide(FloatFormat::BFloat)),
            _ => Small::named(name, bytes_have_one_zero).map(Number::Small),
        };
        let count = match manner {
            ["sr"] if from == "f32" => 1,
            ["scalef32"] | ["scalef32", "sr"] => 1,
            ["scalef32", .., "pk"] => 2,
            ["scalef32", .., "pk32" | "2xpk16"] => 32,
            _ => return None,
        };
        let (is_random, is_scaled) = (manner.contains(&"sr"), manner[0] == "scalef32");
        Some(Self { from: number(from)?, to: number(to)?, count, is_random, is_scaled })
    }

    /// The sources are: the old value, if only a part of it is replaced; the elements; any random
    /// bits; any scale; which part of the source; which part of the result. Only the oldest of these
    /// intrinsics have the old value after the random bits.
    pub fn evaluate(self, call: &Call<'_>) -> Option<Parts> {
        let Self { from, to, count, is_random, is_scaled } = self;
        let (taken, given) = (count * from.bits(), count * to.bits());
        let mut next = 0..call.sources.len();
        let is_old_last = !is_scaled && to.bits() == 8;
        let mut old = if given < 32 && !is_old_last { call.scalar(next.next()?) } else { None };
        let first = next.next()?;
        let source_bits = call.source_slots[first].bits();
        let data = if source_bits < taken { vec![first, next.next()?] } else { vec![first] };
        let seed = if is_random { Some(call.scalar(next.next()?)?) } else { None };
        if is_old_last {
            old = call.scalar(next.next()?);
        }
        let power =
            if is_scaled { call.scalar(next.next()?)?.field(23, 8) } else { Scalar::exact(8, 127) };
        let mut part =
            |bits: u32| Some(call.scalar(next.next()?)?.bits as u32 % (32 / bits) * bits);
        let start = if source_bits > taken { part(taken)? } else { 0 };
        let place = if old.is_some() { part(given)? } else { 0 };

        let mut parts: Parts = old.map(|old| old.field(0, place)).into_iter().collect();
        let mut random = seed.map(|seed| seed.bits);
        for index in 0..count {
            let (source, position) = (data[index as usize % data.len()], index / data.len() as u32);
            let element = slice(&call.sources[source], start + position * from.bits(), from.bits());
            let value = self.convert(element, power, random, call.floats.view);
            parts.push(value.depending_on(&[element, power]).depending_on(seed.as_slice()));
            random = random.map(next_random);
        }
        parts.extend(old.map(|old| old.field(place + given, 32 - place - given)));
        parts.retain(|part| part.width > 0);
        Some(parts)
    }

    /// The manuals do not say how random bits round, so the result may be that of any bits.
    fn convert(self, element: Scalar, power: Scalar, random: Option<u64>, view: View) -> Scalar {
        let exponent = power.bits as i32 - 127;
        let exponent = if self.to.bits() < self.from.bits() { -exponent } else { exponent };
        let number = if power.bits == 255 {
            f64::NAN
        } else {
            scale(self.from.decode(element.bits), exponent)
        };
        let value = self.to.encode(number, random);
        if random.is_none() || view == View::Concrete || !value.is_exact() {
            return value;
        }
        let [low, high] = [0, u32::MAX.into()].map(|bits| self.to.encode(number, Some(bits)));
        value.opened((low.bits ^ high.bits) | high.undefined_bits(), Why::Rounding)
    }
}
