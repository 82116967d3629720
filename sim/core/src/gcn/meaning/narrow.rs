//! Floats that IEEE 754 does not define: bfloats, those of 8 bits, and those of packed pixels.

use half::bf16;
use wavesim_isa::gcn::Op::{self, *};
use wavesim_isa::gcn::object::FloatMode;

use super::Meaning;
use super::format::{Bits, Single, from_bfloat, to_bfloat};
use super::minifloat::Minifloat;

fn bfloat_products(a: u32, b: u32) -> f64 {
    from_bfloat(a) * from_bfloat(b) + from_bfloat(a >> 16) * from_bfloat(b >> 16)
}

pub(super) fn of(op: Op) -> Option<Meaning> {
    Some(match op {
        V_CVT_PK_BF16_F32 => by_lane!(|a: u32, b: u32| -> u32 {
            let [low, high] = [a, b].map(|bits| bf16::from_f32(f32::from_bits(bits)).to_bits());
            u32::from(low) | u32::from(high) << 16
        }),
        V_CVT_F32_BF16 => vectorised!(|a: u16| -> u32 { u32::from(a) << 16 }).bitwise(),
        V_DOT2_F32_BF16 => {
            by_lane!(|a: u32, b: u32, c: Single| -> Single { bfloat_products(a, b) + c })
        }
        V_DOT2_BF16_BF16 => by_lane!(|a: u32, b: u32, c: u16| -> u32 {
            to_bfloat(bfloat_products(a, b) + from_bfloat(c.into()))
        }),
        _ => return None,
    })
}

/// The conversions from and to 8-bit floats, of the chip's own kind.
pub(in crate::gcn) fn of_bytes(op: Op, fnuz: bool) -> Option<Meaning> {
    macro_rules! in_format {
        ($wide_range:literal, $fnuz:literal) => {{
            const FORMAT: Minifloat = Minifloat::byte($wide_range, $fnuz);
            [
                by_lane!(|a: u32| -> Bits<u32> { widen(FORMAT, a) }),
                by_lane!(|a: u32| -> u64 {
                    u64::from(widen(FORMAT, a)) | u64::from(widen(FORMAT, a >> 8)) << 32
                }),
                in_mode!(mode, |a: Single, b: Single| -> u32 {
                    let saturates = mode.has(FloatMode::FP16_OVERFLOW);
                    FORMAT.encode(a, saturates) | FORMAT.encode(b, saturates) << 8
                }),
            ]
        }};
    }
    fn widen(format: Minifloat, bits: u32) -> u32 {
        let value = format.decode(bits & 0xff);
        if value.is_nan() { 0xffc0_0000 } else { (value as f32).to_bits() }
    }
    // Only chips with the formats of the OCP have these.
    macro_rules! dot {
        ($a_is_wide:literal, $b_is_wide:literal) => {
            Some(by_lane!(|a: u32, b: u32, c: Single| -> Single {
                let byte = |is_wide, bits: u32, at: u32| {
                    Minifloat::byte(is_wide, false).decode(bits >> (8 * at) & 0xff)
                };
                (0..4).fold(c, |sum, at| sum + byte($a_is_wide, a, at) * byte($b_is_wide, b, at))
            }))
        };
    }
    let (wide_range, index) = match op {
        V_DOT4_F32_FP8_FP8 => return dot!(false, false),
        V_DOT4_F32_FP8_BF8 => return dot!(false, true),
        V_DOT4_F32_BF8_FP8 => return dot!(true, false),
        V_DOT4_F32_BF8_BF8 => return dot!(true, true),
        V_CVT_F32_FP8 | V_CVT_F32_FP8_OP_SEL => (false, 0),
        V_CVT_F32_BF8 | V_CVT_F32_BF8_OP_SEL => (true, 0),
        V_CVT_PK_F32_FP8 => (false, 1),
        V_CVT_PK_F32_BF8 => (true, 1),
        V_CVT_PK_FP8_F32 => (false, 2),
        V_CVT_PK_BF8_F32 => (true, 2),
        _ => return None,
    };
    let meanings = match (wide_range, fnuz) {
        (false, false) => in_format!(false, false),
        (false, true) => in_format!(false, true),
        (true, false) => in_format!(true, false),
        (true, true) => in_format!(true, true),
    };
    Some(meanings[index])
}
