//! Conversions of one element between a narrow float and a wider one, with a shared scale or with
//! random rounding.

use wavesim_isa::gcn::object::FloatMode;

use super::Meaning;
use super::minifloat::{Minifloat, shared_scale};

/// The exponent of an `f32`, which is all that counts of a scale.
pub(in crate::gcn) const SCALE_BITS: u32 = 0xff << 23;

const TO_SHIFT: u32 = 10;
const IS_RANDOM: u32 = 1 << 20;

/// What a conversion does, in the bits beside those of its scale.
pub(in crate::gcn) fn request(from: Minifloat, to: Minifloat, is_random: bool) -> u32 {
    from.pack() | to.pack() << TO_SHIFT | if is_random { IS_RANDOM } else { 0 }
}

/// A narrow float stands for itself times the scale. Random rounding adds the high bits of `random`
/// below the last place, and then cuts off.
pub(in crate::gcn) fn conversion() -> Meaning {
    in_mode!(mode, |bits: u32, request: u32, random: u32| -> u32 {
        convert(bits, request, random, mode.has(FloatMode::FP16_OVERFLOW))
    })
}

#[inline(never)]
fn convert(bits: u32, request: u32, random: u32, limits_overflow: bool) -> u32 {
    let [from, to] = [request, request >> TO_SHIFT].map(Minifloat::unpack);
    let scale = shared_scale((request >> SCALE_BITS.trailing_zeros()) as u8);
    let value = from.decode(bits) * if to.bits() < from.bits() { scale.recip() } else { scale };
    // Hosts differ in the NaN that they make.
    let value = if value.is_nan() { -f64::NAN } else { value };
    let saturates = limits_overflow && to != Minifloat::F32;
    if request & IS_RANDOM == 0 {
        return to.encode(value, saturates);
    }
    to.encode_with(value, saturates, |units| (units + f64::from(random) / 2f64.powi(32)).floor())
}
