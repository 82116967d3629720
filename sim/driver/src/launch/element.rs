//! The element types of arguments and buffers, and how they encode numbers.

use std::fmt;
use std::str::FromStr;

use half::f16;
use wavesim_core::gcn::Minifloat;
use wavesim_isa::Target;
use wavesim_isa::chip::GcnFeature;

use super::{Number, SpecError};

/// The type of one element of a value or buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are the documentation")]
pub enum Element {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
    BF16,
    F8E4M3,
    F8E5M2,
    /// What `f8e4m3` means on gfx942.
    F8E4M3Fnuz,
    /// What `f8e5m2` means there.
    F8E5M2Fnuz,
}

/// Each type with our name and OpenCL's, if that has one.
const NAMES: [(Element, &str, Option<&str>); 16] = [
    (Element::I8, "i8", Some("char")),
    (Element::I16, "i16", Some("short")),
    (Element::I32, "i32", Some("int")),
    (Element::I64, "i64", Some("long")),
    (Element::U8, "u8", Some("uchar")),
    (Element::U16, "u16", Some("ushort")),
    (Element::U32, "u32", Some("uint")),
    (Element::U64, "u64", Some("ulong")),
    (Element::F16, "f16", Some("half")),
    (Element::F32, "f32", Some("float")),
    (Element::F64, "f64", Some("double")),
    (Element::BF16, "bf16", None),
    (Element::F8E4M3, "f8e4m3", None),
    (Element::F8E5M2, "f8e5m2", None),
    (Element::F8E4M3Fnuz, "f8e4m3", None),
    (Element::F8E5M2Fnuz, "f8e5m2", None),
];

impl Element {
    /// Its name in a specification, such as `u32`.
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// The element and length of an OpenCL scalar or vector type, such as `float4`.
    pub fn of_opencl(name: &str) -> Option<(Self, u32)> {
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let length = if scalar == name { 1 } else { name[scalar.len()..].parse().ok()? };
        let &(element, ..) = NAMES.iter().find(|&&(_, _, opencl)| opencl == Some(scalar))?;
        matches!(length, 1..=4 | 8 | 16).then_some((element, length))
    }

    /// The unsigned or floating-point type that holds this many bytes, up to eight.
    pub fn sized(bytes: u32, is_float: bool) -> Self {
        match (bytes, is_float) {
            (..=2, true) => Self::F16,
            (..=4, true) => Self::F32,
            (_, true) => Self::F64,
            (..=1, _) => Self::U8,
            (2, _) => Self::U16,
            (..=4, _) => Self::U32,
            _ => Self::U64,
        }
    }

    /// The type that its name means on a chip: CDNA 3 has 8-bit floats of its own.
    pub fn on(self, target: &Target) -> Self {
        match (self, target.gcn().is_some_and(|chip| chip.has(GcnFeature::Fp8Fnuz))) {
            (Self::F8E4M3, true) => Self::F8E4M3Fnuz,
            (Self::F8E5M2, true) => Self::F8E5M2Fnuz,
            _ => self,
        }
    }

    /// Its format, if it is a float that IEEE 754 does not define.
    pub(crate) fn minifloat(self) -> Option<Minifloat> {
        Some(match self {
            Self::BF16 => Minifloat::BF16,
            Self::F8E4M3 => Minifloat::byte(false, false),
            Self::F8E5M2 => Minifloat::byte(true, false),
            Self::F8E4M3Fnuz => Minifloat::byte(false, true),
            Self::F8E5M2Fnuz => Minifloat::byte(true, true),
            _ => return None,
        })
    }

    /// Its size.
    pub fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::F8E4M3 | Self::F8E5M2 | Self::F8E4M3Fnuz | Self::F8E5M2Fnuz => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64) || self.minifloat().is_some()
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub(crate) fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    /// The least and greatest values of an integer type.
    pub(crate) fn range(self) -> (i128, i128) {
        let span = 1i128 << self.bits();
        if self.is_signed() { (-span / 2, span / 2 - 1) } else { (0, span - 1) }
    }

    /// The encoding of `number`, rounded to nearest or wrapped.
    pub(crate) fn wrapping_encode(self, number: Number) -> u64 {
        let bits = match (self, number) {
            (Self::F16, _) => wavesim_isa::nearest_half(number.to_f64()).into(),
            (Self::F32, _) => (number.to_f64() as f32).to_bits().into(),
            (Self::F64, _) => number.to_f64().to_bits(),
            _ if let Some(format) = self.minifloat() => {
                format.encode(number.to_f64(), false).into()
            }
            (_, Number::Int(value)) => value as u64,
            (_, Number::Float(value)) => value as i128 as u64,
        };
        bits & u64::MAX >> (u64::BITS - self.bits())
    }

    /// The encoding of `number`. An integer type must hold it exactly. A float type may round it,
    /// but not to an infinity or a NaN.
    pub(crate) fn encode(self, number: Number) -> Result<u64, SpecError> {
        let (least, greatest) = self.range();
        let bits = self.wrapping_encode(number);
        let fits = match number {
            _ if self.is_float() => {
                let (given, kept) = (number.to_f64(), self.decode(bits).to_f64());
                kept.is_finite() || kept == given || given.is_nan()
            }
            Number::Int(value) => (least..=greatest).contains(&value),
            Number::Float(_) => false,
        };
        if fits { Ok(bits) } else { Err(SpecError::OutOfRange(number.to_string(), self)) }
    }

    /// The number that these bits encode.
    pub fn decode(self, bits: u64) -> Number {
        let unused = u64::BITS - self.bits();
        match self {
            Self::F16 => Number::Float(f16::from_bits(bits as u16).into()),
            Self::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Self::F64 => Number::Float(f64::from_bits(bits)),
            _ if let Some(format) = self.minifloat() => Number::Float(format.decode(bits as u32)),
            _ if self.is_signed() => Number::Int(((bits << unused).cast_signed() >> unused).into()),
            _ => Number::Int((bits << unused >> unused).into()),
        }
    }

    /// The element with these bits, in the fewest digits that identify it: 0.1 rather than
    /// 0.10000000149011612.
    pub fn show(self, bits: u64) -> String {
        match f32::from_bits(bits as u32) {
            single if self == Self::F32 && single.is_finite() => format!("{single:?}"),
            _ => self.decode(bits).to_string(),
        }
    }

    /// The encodings of the elements that `bytes` holds.
    pub fn encodings(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = u64> + Clone {
        bytes.chunks_exact(self.bytes()).map(|element| {
            let mut wide = [0; 8];
            wide[..element.len()].copy_from_slice(element);
            u64::from_le_bytes(wide)
        })
    }

    /// The elements that `bytes` holds.
    pub fn numbers(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = Number> + Clone {
        self.encodings(bytes).map(move |bits| self.decode(bits))
    }

    /// Reads a number of this type. Hexadecimal without a point or exponent gives the bits.
    pub(crate) fn parse(self, text: &str) -> Result<Number, SpecError> {
        let number: Number = text.parse()?;
        let is_hex = text.trim().get(..2).is_some_and(|prefix| prefix.eq_ignore_ascii_case("0x"));
        match number {
            // Which number they stand for depends on the chip.
            Number::Int(_) if is_hex && self.is_float() && self.bytes() == 1 => {
                Err(SpecError::BitsOfByteFloat(self))
            }
            Number::Int(bits) if is_hex && bits >> self.bits() == 0 => Ok(self.decode(bits as u64)),
            Number::Int(0) if self.is_float() && text.trim().starts_with('-') => Ok((-0.0).into()),
            _ => self.encode(number).map(|_| number),
        }
    }
}

impl FromStr for Element {
    type Err = SpecError;

    fn from_str(name: &str) -> Result<Self, SpecError> {
        let found = NAMES.iter().find(|(_, ours, _)| ours.eq_ignore_ascii_case(name.trim()));
        found.map(|&(element, ..)| element).ok_or_else(|| SpecError::UnknownType(name.into()))
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bits(element: Element, text: &str) -> Option<u64> {
        element.encode(element.parse(text).ok()?).ok()
    }

    #[test]
    fn numbers_get_their_types_encoding() {
        assert_eq!(bits(Element::I8, "-128"), Some(0x80));
        assert_eq!(bits(Element::I32, "0xFFFFFFFF"), Some(0xffff_ffff));
        assert_eq!(bits(Element::U64, "18446744073709551615"), Some(u64::MAX));
        assert_eq!(bits(Element::F32, "1.5"), Some(0x3fc0_0000));
        assert_eq!(bits(Element::F32, "-0"), Some(0x8000_0000));
        assert_eq!(bits(Element::F32, "0x3fc00000"), Some(0x3fc0_0000));
        assert_eq!(bits(Element::F32, "0x1.2p-5"), Some(0x3d10_0000));
        assert_eq!(bits(Element::F64, "0x1p-1074"), Some(1));
        assert_eq!(bits(Element::F16, "-INF"), Some(0xfc00));
        assert_eq!(bits(Element::F16, "65519"), Some(0x7bff));
        assert_eq!(bits(Element::BF16, "-3.14159"), Some(0xc049));
        assert_eq!(bits(Element::F8E4M3, "448"), Some(0x7e));
        assert_eq!(bits(Element::F8E4M3Fnuz, "1"), Some(0x40));
        assert_eq!(bits(Element::F8E5M2, "inf"), Some(0x7c));
    }

    #[test]
    fn a_type_refuses_what_it_cannot_hold() {
        for (element, text) in [
            (Element::U8, "256"),
            (Element::U32, "-1"),
            (Element::I32, "1.5"),
            (Element::I8, "--1"),
            (Element::F16, "1e10"),
            (Element::F16, "65520"),
            (Element::F32, "-1e39"),
            (Element::F64, "1e309"),
            (Element::F64, "0x1p1024"),
            (Element::BF16, "3.4e38"),
            (Element::F8E4M3, "inf"),
            (Element::F8E4M3, "0x38"),
            (Element::F8E4M3Fnuz, "448"),
        ] {
            assert_eq!(bits(element, text), None, "{element}={text}");
        }
    }
}
