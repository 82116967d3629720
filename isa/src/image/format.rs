//! The formats of texels: those of buffer elements, and some that only images have.

use std::fmt;

use crate::chip::{BufferFormats, GcnGeneration};
use crate::gcn::BufferFormat;
use crate::gcn::NumberFormat::{self, Float, Sint, Uint, Unorm};

/// How a texel or a buffer's element is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The bits of each component, in the order of AMD's names: the highest first.
    pub widths: &'static [u32],
    /// What those bits stand for.
    pub number: NumberFormat,
    /// Whether the first three components follow the sRGB curve.
    pub is_srgb: bool,
}

/// The formats that buffers lack, with their codes on gfx6, gfx10 and gfx11. On gfx6 that is the
/// data format plus 64 times the number format.
const OF_IMAGES: [(Format, [u32; 3]); 10] = [
    (Format::srgb(&[8]), [1 + 64 * 9, 128, 64]),
    (Format::srgb(&[8, 8]), [3 + 64 * 9, 129, 65]),
    (Format::srgb(&[8, 8, 8, 8]), [10 + 64 * 9, 130, 66]),
    (Format::SHARED_EXPONENT, [34 + 64 * 7, 132, 67]),
    (Format::new(&[5, 6, 5], Unorm), [16, 133, 68]),
    (Format::new(&[1, 5, 5, 5], Unorm), [17, 134, 69]),
    (Format::new(&[5, 5, 5, 1], Unorm), [18, 135, 70]),
    (Format::new(&[4, 4, 4, 4], Unorm), [19, 136, 71]),
    (Format::new(&[8, 24], Unorm), [20, 141, 76]),
    (Format::new(&[24, 8], Unorm), [21, 143, 78]),
];

/// No descriptor has more bits for a format.
const CODES: u32 = 1 << 10;

impl Format {
    /// Three fractions of nine bits below one exponent.
    pub const SHARED_EXPONENT: Self = Self::new(&[5, 9, 9, 9], Float);
    /// Four bytes from 0 to 1.
    pub const BYTES: Self = Self::new(&[8, 8, 8, 8], Unorm);
    /// Four floats.
    pub const FLOATS: Self = Self::new(&[32, 32, 32, 32], Float);
    /// One unsigned dword.
    pub const DWORD: Self = Self::new(&[32], Uint);

    /// A format that is linear.
    pub const fn new(widths: &'static [u32], number: NumberFormat) -> Self {
        Self { widths, number, is_srgb: false }
    }

    const fn srgb(widths: &'static [u32]) -> Self {
        Self { widths, number: Unorm, is_srgb: true }
    }

    /// The size of a texel.
    pub fn bytes(self) -> u32 {
        self.widths.iter().sum::<u32>() / 8
    }

    /// Whether registers hold its components as integers.
    pub fn is_integer(self) -> bool {
        matches!(self.number, Uint | Sint)
    }

    /// The lowest bit and the width of each component, from x on.
    pub fn fields(self) -> impl Iterator<Item = (u32, u32)> {
        self.widths.iter().rev().scan(0, |end, &width| {
            *end += width;
            Some((*end - width, width))
        })
    }

    /// The format that has this code in an image's descriptor.
    pub(super) fn from_code(code: u32, generation: GcnGeneration) -> Option<Self> {
        let (column, buffer_code) = match generation.traits().buffer_formats {
            BufferFormats::Split => (0, (code % 64 < 16).then_some(code % 64 + code / 64 * 16)),
            BufferFormats::Unified => (1, Some(code)),
            BufferFormats::Trimmed => (2, Some(code)),
        };
        if let Some(&(format, _)) = OF_IMAGES.iter().find(|(_, codes)| codes[column] == code) {
            return Some(format);
        }
        let format = BufferFormat::from_code(buffer_code?.try_into().ok()?, generation)?;
        let is_tiny_float = format.number == Float && matches!(format.widths, [..=8, ..] | [.., 2]);
        (!is_tiny_float).then(|| format.into())
    }

    pub(super) fn code(self, generation: GcnGeneration) -> Option<u32> {
        (0..CODES).find(|&code| Self::from_code(code, generation) == Some(self))
    }

    /// Every format that some descriptor can state.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..CODES).filter_map(|code| Self::from_code(code, GcnGeneration::Gfx6))
    }

    /// The format that is displayed as `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|format| format.to_string().eq_ignore_ascii_case(name))
    }
}

impl From<BufferFormat> for Format {
    fn from(format: BufferFormat) -> Self {
        Self::new(format.widths, format.number)
    }
}

/// AMD's name, like `8_8_8_8_unorm`.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.widths.iter().try_for_each(|width| write!(f, "{width}_"))?;
        if self.is_srgb {
            f.write_str("srgb")
        } else {
            f.write_str(&format!("{:?}", self.number).to_ascii_lowercase())
        }
    }
}
