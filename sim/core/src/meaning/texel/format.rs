//! Converts between the bits of a texel in memory and its four components in registers.

use wavesim_isa::gcn::NumberFormat::{self, *};
use wavesim_isa::image::{Border, Channel, Format};

use crate::meaning::{Format as _, Half};

/// Four components as registers hold them: integers or floats, as the format says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Texel(pub(crate) [u32; 4]);

/// The bias of a shared exponent, with the nine bits of a fraction.
const SHARED_EXPONENT_BIAS: i32 = 15 + 9;

fn one(format: Format) -> u32 {
    if format.is_integer() { 1 } else { 1f32.to_bits() }
}

impl Texel {
    /// A component that the format lacks reads as 0, and as 1 if it is the fourth.
    pub(crate) fn decode(bits: u128, format: Format) -> Self {
        let mut components = [0, 0, 0, one(format)];
        if format == Format::SHARED_EXPONENT {
            let unit = 2f32.powi((bits >> 27 & 31) as i32 - SHARED_EXPONENT_BIAS);
            for (component, (offset, _)) in components[..3].iter_mut().zip(format.fields()) {
                *component = ((bits >> offset & 0x1ff) as f32 * unit).to_bits();
            }
            return Self(components);
        }
        for (component, (offset, width)) in components.iter_mut().zip(format.fields()) {
            *component = expand((bits >> offset) as u32, width, format.number);
        }
        let texel = Self(components);
        if format.is_srgb { texel.map_colours(from_srgb) } else { texel }
    }

    /// A number out of range is clamped.
    pub(crate) fn encode(self, format: Format) -> u128 {
        if format == Format::SHARED_EXPONENT {
            return self.share_exponent().into();
        }
        let Self(components) = if format.is_srgb { self.map_colours(to_srgb) } else { self };
        let fields = format.fields().zip(components);
        fields
            .map(|((offset, width), value)| {
                u128::from(compress(value, width, format.number)) << offset
            })
            .sum()
    }

    pub(crate) fn border(border: Border, format: Format) -> Self {
        Self(match border {
            Border::Transparent => [0; 4],
            Border::Black => [0, 0, 0, one(format)],
            Border::White => [one(format); 4],
        })
    }

    pub(crate) fn channel(self, channel: Channel, format: Format) -> u32 {
        match channel {
            Channel::Zero => 0,
            Channel::One => one(format),
            Channel::Component(index) => self.0[usize::from(index % 4)],
        }
    }

    fn map_colours(mut self, curve: fn(f64) -> f64) -> Self {
        for component in &mut self.0[..3] {
            *component = (curve(f32::from_bits(*component).into()) as f32).to_bits();
        }
        self
    }

    fn share_exponent(self) -> u32 {
        const GREATEST: f32 = 65408.0;
        let colours = [0, 1, 2].map(|index| f32::from_bits(self.0[index]));
        let colours = colours.map(|colour| if colour > 0.0 { colour.min(GREATEST) } else { 0.0 });
        let fractions = |exponent: i32| {
            colours.map(|colour| (colour * 2f32.powi(SHARED_EXPONENT_BIAS - exponent)).round())
        };
        let exponent = (0..31)
            .find(|&exponent| fractions(exponent).iter().all(|&it| it < 512.0))
            .unwrap_or(31);
        fractions(exponent).iter().rev().fold(exponent as u32, |high, &low| high << 9 | low as u32)
    }
}

fn from_srgb(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

fn to_srgb(value: f64) -> f64 {
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

fn is_signed(number: NumberFormat) -> bool {
    matches!(number, Snorm | Sscaled | Sint)
}

fn greatest(width: u32, number: NumberFormat) -> i64 {
    (1 << (width - u32::from(is_signed(number)))) - 1
}

/// A float of 10 or 11 bits is a half without its sign and without so many low bits.
fn dropped_bits(width: u32) -> u32 {
    15 - width.min(15)
}

/// The component in the low `width` bits, as a register holds it.
pub(crate) fn expand(bits: u32, width: u32, number: NumberFormat) -> u32 {
    let top = bits << (32 - width);
    let integer: i64 = if is_signed(number) {
        (top.cast_signed() >> (32 - width)).into()
    } else {
        (top >> (32 - width)).into()
    };
    let value = match (number, width) {
        (Uint | Sint, _) | (Float, 32) => return integer as u32,
        (Uscaled | Sscaled, _) => integer as f64,
        (Unorm | Snorm, _) => (integer as f64 / greatest(width, number) as f64).max(-1.0),
        (Float, _) => Half::decode((integer as u64) << dropped_bits(width)),
    };
    if value.is_nan() { f32::NAN } else { value as f32 }.to_bits()
}

fn compress(register: u32, width: u32, number: NumberFormat) -> u32 {
    let value = f64::from(f32::from_bits(register));
    let most = greatest(width, number);
    let least = if is_signed(number) { -most - 1 } else { 0 };
    let integer = match (number, width) {
        (Uint, _) | (Float, 32) => register.into(),
        (Sint, _) => register.cast_signed().into(),
        (Uscaled | Sscaled, _) => value as i64,
        (Unorm | Snorm, _) => (value.clamp(-1.0, 1.0) * most as f64).round_ties_even() as i64,
        (Float, 16) => Half::encode(value) as i64,
        (Float, _) => unsigned_float(value, dropped_bits(width)) as i64,
    };
    integer.clamp(least, most) as u32 & u32::MAX >> (32 - width)
}

/// The nearest of the finite ones, unless `value` is itself infinite or a NaN.
fn unsigned_float(value: f64, dropped: u32) -> u64 {
    const INFINITY: u64 = 0x7c00;
    if value <= 0.0 {
        return 0;
    } else if !value.is_finite() {
        return Half::encode(value.abs()) >> dropped;
    }
    let unit = 2f64.powi((value.log2().floor() as i32).max(-14) - 10 + dropped as i32);
    Half::encode((value / unit).round_ties_even() * unit).min(INFINITY - 1) >> dropped
}

/// A register's value in 16 bits. A stored float is cut short, and any other is rounded to nearest.
pub(crate) fn narrow(register: u32, format: Format) -> u32 {
    if format.is_integer() {
        return register & 0xffff;
    }
    let value = f64::from(f32::from_bits(register));
    let nearest = Half::encode(value);
    let is_past = format.number == Float && Half::decode(nearest).abs() > value.abs();
    nearest as u32 - u32::from(is_past)
}

/// The value of 32 bits that the low half of a register stands for.
pub(crate) fn widen(register: u32, format: Format) -> u32 {
    expand(register, 16, if format.is_integer() { format.number } else { Float })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(values: [f32; 4]) -> Texel {
        Texel(values.map(f32::to_bits))
    }

    #[test]
    fn packed_formats_hold_what_was_worked_out_by_hand() {
        for (name, bits, values) in [
            ("5_6_5_unorm", 0xf81f, [1.0, 0.0, 1.0, 1.0]),
            ("2_10_10_10_snorm", 0xc000_01ff, [1.0, 0.0, 0.0, -1.0]),
            // 1.5 is 0x3e0 in 11 bits, and 2 is 0x200 in 10.
            ("10_11_11_float", 0x200 << 22 | 0x3e0, [1.5, 0.0, 2.0, 1.0]),
            // 256 and 64 times 2 to the 17 - 24.
            ("5_9_9_9_float", 17 << 27 | 64 << 9 | 256, [2.0, 0.5, 0.0, 1.0]),
            ("8_24_unorm", 0x00ff_ffff, [1.0, 0.0, 0.0, 1.0]),
        ] {
            let format = Format::named(name).unwrap();
            assert_eq!(Texel::decode(bits, format), floats(values), "{name}");
            assert_eq!(floats(values).encode(format), bits, "{name}");
        }
    }

    #[test]
    fn srgb_bends_the_colours_and_not_alpha() {
        let format = Format::named("8_8_8_8_srgb").unwrap();
        let [red, .., alpha] = Texel::decode(0x8000_0080, format).0.map(f32::from_bits);
        assert!((red - 0.215_86).abs() < 1e-5 && alpha == 128.0 / 255.0);
        for byte in 0..256 {
            assert_eq!(Texel::decode(byte, format).encode(format), byte);
        }
    }
}
