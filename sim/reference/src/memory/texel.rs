//! The plain meaning of a texel's bits, and of a sample's coordinates.
//!
//! The precision is the one that `docs/textures.md` states, so a sample has one right value.

use wavesim_isa::gcn::NumberFormat::*;
use wavesim_isa::image::{Filter, Format, Sampler, Wrap};
use wavesim_mir::FloatFormat;

use crate::format::{Format as _, scale};
use crate::value::{Certainty, Scalar, Why, low_bits, slice};

/// A float of `width` bits. No program fixes the bits of a NaN.
pub(super) fn float(width: u32, value: f64) -> Scalar {
    let rounded = Scalar::from_float(width, value);
    let format = if width == 16 { FloatFormat::Half } else { FloatFormat::Single };
    if value.is_nan() { rounded.with(Certainty::Nan(format.infinity() + 1)) } else { rounded }
}

pub(super) fn one(format: Format) -> Scalar {
    if format.is_integer() { Scalar::exact(32, 1) } else { float(32, 1.0) }
}

/// The four components of the texel in `words`, in 32 bits each.
pub(super) fn unpack(words: &[Scalar], format: Format) -> [Scalar; 4] {
    let mut components =
        [Scalar::exact(32, 0), Scalar::exact(32, 0), Scalar::exact(32, 0), one(format)];
    let count = if format == Format::SHARED_EXPONENT { 3 } else { 4 };
    for (index, (first, bits)) in format.fields().enumerate().take(count) {
        let stored = slice(words, first, bits);
        let [unsigned, signed] = [stored.bits as f64, stored.signed() as f64];
        let fraction = unsigned / low_bits(bits) as f64;
        components[index] = match (format.number, bits) {
            (Float | Uint | Sint, 32) => {
                components[index] = stored;
                continue;
            }
            (Uint, _) => Scalar::exact(32, stored.bits),
            (Sint, _) => Scalar::exact(32, stored.signed().cast_unsigned()),
            (Uscaled, _) => float(32, unsigned),
            (Sscaled, _) => float(32, signed),
            (Unorm, _) if format.is_srgb && index < 3 => {
                let curved = f64::from(fraction as f32);
                float(
                    32,
                    if curved <= 0.04045 {
                        curved / 12.92
                    } else {
                        ((curved + 0.055) / 1.055).powf(2.4)
                    },
                )
            }
            (Unorm, _) => float(32, fraction),
            (Snorm, _) => float(32, (signed / low_bits(bits - 1) as f64).max(-1.0)),
            (Float, 9) => {
                let exponent = slice(words, 27, 5);
                float(32, scale(unsigned, exponent.bits as i32 - 24)).depending_on(&[exponent])
            }
            (Float, _) => {
                float(32, FloatFormat::Half.decode(stored.bits << 15u32.saturating_sub(bits)))
            }
        }
        .depending_on(&[stored]);
    }
    components
}

/// What `bits` bits of a texel keep of a value of 16 or 32.
pub(super) fn pack(value: Scalar, bits: u32, format: Format) -> Scalar {
    // A float that is known to a few places mostly gives the same bits from end to end.
    if let Some(ends) = value.ends()
        && !format.is_integer()
    {
        let [low, high] = ends.map(|end| pack(end, bits, format));
        if low == high {
            return low;
        }
    }
    let [unsigned, signed] = [bits, bits - 1].map(|bits| low_bits(bits) as f64);
    let whole =
        |number: f64| Scalar::exact(bits, (number.round_ties_even() as i64).cast_unsigned());
    let packed = match format.number {
        Float | Uint | Sint if value.width == bits => return value,
        _ if format.is_srgb => whole(0.0).unreliable(Why::Rounding),
        Float if bits >= 16 => float(bits, value.float()),
        Uint => whole((value.bits as f64).min(unsigned)),
        Sint => whole((value.signed() as f64).clamp(-signed - 1.0, signed)),
        Unorm => whole(value.float().clamp(0.0, 1.0) * unsigned),
        Snorm => whole(value.float().clamp(-1.0, 1.0) * signed),
        Float | Uscaled | Sscaled => whole(0.0).unreliable(Why::Rounding),
    };
    packed.depending_on(&[value])
}

/// A channel in 16 bits. A stored float may be rounded to nearest or towards zero.
pub(super) fn halve(value: Scalar, format: Format) -> Scalar {
    if format.is_integer() {
        return value.field(0, 16);
    }
    let half = float(16, value.float());
    if format.number != Float || half.float().abs() <= value.float().abs() || !half.is_exact() {
        return half.depending_on(&[value]);
    }
    let shorter = Scalar::exact(16, half.bits - 1);
    let [low, high] = if half.float() > 0.0 { [shorter, half] } else { [half, shorter] };
    shorter.between(low, high).depending_on(&[value])
}

/// The nearest 256th, a tie going up.
pub(super) fn quantised(value: f64) -> f64 {
    (value * Sampler::STEPS + 0.5).floor() / Sampler::STEPS
}

/// The texels of a row of `size` that a filter at `place` weighs. One of none is the border.
pub(super) fn along(place: f64, size: u32, wrap: Wrap, filter: Filter) -> Vec<(Option<u32>, f64)> {
    use Wrap::*;
    let size = f64::from(size);
    let end = if filter == Filter::Nearest { size - 0.5 } else { size };
    let place = match wrap {
        HalfBorder => place.clamp(0.0, end),
        MirrorOnceHalfBorder => place.abs().min(end),
        _ => place,
    };
    let texel = |mut index: f64| {
        if index < 0.0
            && matches!(wrap, Mirror | MirrorOnceEdge | MirrorOnceBorder | MirrorOnceHalfBorder)
        {
            index = -1.0 - index;
        }
        let copy = (index / size).floor();
        let index = match wrap {
            Mirror if copy % 2.0 == 1.0 => (copy + 1.0) * size - 1.0 - index,
            Repeat | Mirror => index - copy * size,
            Edge | MirrorOnceEdge => index.clamp(0.0, size - 1.0),
            _ => index,
        };
        (0.0..size).contains(&index).then_some(index as u32)
    };
    match filter {
        Filter::Nearest => vec![(texel(place.floor()), 1.0)],
        Filter::Linear => {
            let start = quantised(place - 0.5);
            let first = start.floor();
            vec![(texel(first), first + 1.0 - start), (texel(first + 1.0), start - first)]
        }
    }
}
