//! The components of a buffer's formatted elements.
//!
//! A resource gives its format only at run time. So the scalar unit first works out a
//! [`Request`], which has one form on all generations, and each lane then follows that.

use wavesim_isa::chip::{BufferFormats, GcnGeneration};
use wavesim_isa::gcn::BufferFormat;
use wavesim_isa::image::{Channel, Format};

use super::Meaning;
use crate::engine::resource::format_of;
use crate::meaning::texel::{self, Texel};

/// What is to be done with an element, in the bits of a dword.
#[derive(Clone, Copy)]
pub(in crate::gcn) struct Request(pub(in crate::gcn) u32);

impl Request {
    /// The registers hold components of 16 bits.
    pub(in crate::gcn) const D16: u32 = 1 << 19;
    /// The number of the component to load, or of the element's dword to store.
    pub(in crate::gcn) const INDEX_SHIFT: u32 = 20;

    /// A format, and four selects of three bits.
    pub(in crate::gcn) fn new(format: Option<BufferFormat>, selects: u32) -> Self {
        let is_same = |&code: &u8| BufferFormat::from_code(code, GcnGeneration::Gfx6) == format;
        Self(selects & 0o7777 | u32::from((0..128).find(is_same).unwrap_or(0)) << 12)
    }

    fn format(self) -> Option<BufferFormat> {
        BufferFormat::from_code((self.0 >> 12 & 0x7f) as u8, GcnGeneration::Gfx6)
    }

    fn index(self) -> u32 {
        self.0 >> Self::INDEX_SHIFT
    }
}

/// The request that the last dword of a resource makes.
pub(in crate::gcn) fn request(generation: GcnGeneration) -> Meaning {
    use GcnGeneration::{Gfx6, Gfx10_1, Gfx11};
    match generation.traits().buffer_formats {
        BufferFormats::Trimmed => {
            by_lane!(|a: u32| -> u32 { Request::new(format_of(a, Gfx11), a).0 })
        }
        BufferFormats::Unified => {
            by_lane!(|a: u32| -> u32 { Request::new(format_of(a, Gfx10_1), a).0 })
        }
        BufferFormats::Split => by_lane!(|a: u32| -> u32 { Request::new(format_of(a, Gfx6), a).0 }),
    }
}

fn load(element: u128, request: Request) -> u32 {
    let Some(format) = request.format().map(Format::from) else { return 0 };
    let channel = Channel::from_selects(request.0)[request.index() as usize % 4];
    let value = Texel::decode(element, format).channel(channel, format);
    if request.0 & Request::D16 == 0 { value } else { texel::narrow(value, format) }
}

fn store(registers: u128, request: Request) -> u32 {
    let Some(format) = request.format().map(Format::from) else { return 0 };
    let components = [0, 32, 64, 96].map(|shift| match (registers >> shift) as u32 {
        register if request.0 & Request::D16 == 0 => register,
        half => texel::widen(half, format),
    });
    (Texel(components).encode(format) >> (32 * request.index())) as u32
}

/// One component of the element whose four dwords are given, for a [`Request`].
pub(in crate::gcn) fn loaded() -> Meaning {
    by_lane!(|low: u64, high: u64, request: u32| -> u32 {
        load(u128::from(high) << 64 | u128::from(low), Request(request))
    })
    .bitwise()
}

/// One dword of the element whose four components are given, for a [`Request`].
pub(in crate::gcn) fn stored() -> Meaning {
    by_lane!(|low: u64, high: u64, request: u32| -> u32 {
        store(u128::from(high) << 64 | u128::from(low), Request(request))
    })
    .bitwise()
}
