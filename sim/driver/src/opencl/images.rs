//! OpenCL's images and samplers, in the hardware's terms.
//!
//! A kernel's argument points to a descriptor, as under ROCm. An image's is followed by its channel
//! data type and its channel order.

use wavesim_isa::Chip;
use wavesim_isa::gcn::NumberFormat::{self, *};
use wavesim_isa::gcn::Op;
use wavesim_isa::image::{Channel, Filter, Format, Image, Sampler, Shape, Wrap};

/// Each channel order: its name, its code, its components, and the destination selects.
const ORDERS: [(&str, u32, usize, u32); 9] = [
    ("RGBA", 0x10b5, 4, 0o7654),
    ("R", 0x10b0, 1, 0o1004),
    ("A", 0x10b1, 1, 0o4000),
    ("RG", 0x10b2, 2, 0o1054),
    ("RA", 0x10b3, 2, 0o5004),
    ("BGRA", 0x10b6, 4, 0o7456),
    ("ARGB", 0x10b7, 4, 0o4765),
    ("INTENSITY", 0x10b8, 1, 0o4444),
    ("LUMINANCE", 0x10b9, 1, 0o1444),
];

/// Each data type that has a size for one component.
const TYPES: [(&str, u32, u32, NumberFormat); 12] = [
    ("SNORM_INT8", 0x10d0, 8, Snorm),
    ("SNORM_INT16", 0x10d1, 16, Snorm),
    ("UNORM_INT8", 0x10d2, 8, Unorm),
    ("UNORM_INT16", 0x10d3, 16, Unorm),
    ("SIGNED_INT8", 0x10d7, 8, Sint),
    ("SIGNED_INT16", 0x10d8, 16, Sint),
    ("SIGNED_INT32", 0x10d9, 32, Sint),
    ("UNSIGNED_INT8", 0x10da, 8, Uint),
    ("UNSIGNED_INT16", 0x10db, 16, Uint),
    ("UNSIGNED_INT32", 0x10dc, 32, Uint),
    ("HALF_FLOAT", 0x10dd, 16, Float),
    ("FLOAT", 0x10de, 32, Float),
];

/// Those of the order `RGB`, which have red in their highest bits.
const PACKED: [(&str, u32, &[u32]); 3] = [
    ("UNORM_SHORT_565", 0x10d4, &[5, 6, 5]),
    ("UNORM_SHORT_555", 0x10d5, &[1, 5, 5, 5]),
    ("UNORM_INT_101010", 0x10d6, &[2, 10, 10, 10]),
];

/// One of the formats that OpenCL's images may have here.
#[derive(Clone, Copy, Debug)]
pub struct ImageFormat {
    /// The channel order and the channel data type, without `CL_`.
    pub names: [&'static str; 2],
    /// The same as numbers.
    pub codes: [u32; 2],
    /// How a texel is stored.
    pub format: Format,
    /// Where red, green, blue and alpha come from.
    pub channels: [Channel; 4],
}

/// Whether `chip` has what images need. Those before Evergreen have no RAT to write one through.
pub fn are_supported(chip: &Chip) -> bool {
    match chip.gcn() {
        Some(gcn) => gcn.instruction_set().is_some_and(|set| {
            Op::named("IMAGE_SAMPLE_LZ").is_some_and(|op| op.encoding(set).is_some())
        }),
        None => chip.r600().is_some_and(|chip| chip.generation.traits().has_compute),
    }
}

/// Every format.
pub fn formats() -> impl Iterator<Item = ImageFormat> {
    static WIDTHS: [[u32; 4]; 3] = [[8; 4], [16; 4], [32; 4]];
    let plain = ORDERS.into_iter().flat_map(|(order, order_code, count, selects)| {
        let suits = move |&(_, _, width, number): &(_, _, u32, _)| match order {
            "BGRA" | "ARGB" => width == 8,
            "INTENSITY" | "LUMINANCE" => !matches!(number, Uint | Sint),
            _ => true,
        };
        TYPES.into_iter().filter(suits).map(move |(ty, code, width, number)| ImageFormat {
            names: [order, ty],
            codes: [order_code, code],
            format: Format::new(&WIDTHS[width.ilog2() as usize - 3][..count], number),
            channels: Channel::from_selects(selects),
        })
    });
    plain.chain(PACKED.map(|(ty, code, widths)| ImageFormat {
        names: ["RGB", ty],
        codes: [0x10b4, code],
        format: Format::new(widths, Unorm),
        channels: Channel::from_selects(0o1456),
    }))
}

/// The addressing modes, without `CL_ADDRESS_`, in the order of their codes.
pub const ADDRESSING: [(&str, Wrap); 5] = [
    ("NONE", Wrap::Edge),
    ("CLAMP_TO_EDGE", Wrap::Edge),
    ("CLAMP", Wrap::Border),
    ("REPEAT", Wrap::Repeat),
    ("MIRRORED_REPEAT", Wrap::Mirror),
];

/// The sampler with OpenCL's three properties.
pub fn sampler(is_normalised: bool, wrap: Wrap, is_linear: bool) -> Sampler {
    let filter = if is_linear { Filter::Linear } else { Filter::Nearest };
    Sampler { is_unnormalised: !is_normalised, ..Sampler::new(filter, wrap) }
}

/// The shape of the image type of this name, like `image2d_t`.
pub fn shape_of_type(name: &str) -> Option<Shape> {
    let kind = name.strip_prefix("image")?.strip_suffix("_t")?;
    Shape::named(&kind.replace("_buffer", "").replace('_', ""))
}

/// What a kernel's argument points to.
pub fn argument_block(image: &Image, descriptor: [u32; 8]) -> [u32; 12] {
    let known = formats().find(|it| (it.format, it.channels) == (image.format, image.channels));
    let [order, ty] = known.map_or([0; 2], |it| it.codes);
    std::array::from_fn(|index| {
        descriptor.iter().chain(&[ty, order]).nth(index).copied().unwrap_or(0)
    })
}

/// What goes in front of OpenCL C that may use images: the built-in functions, and the descriptor
/// for each value that a sampler's constant may have.
pub(crate) fn prelude(generation: wavesim_isa::chip::GcnGeneration) -> String {
    let descriptor = |bits: usize| {
        let (_, wrap) = ADDRESSING[(bits >> 1 & 7).min(ADDRESSING.len() - 1)];
        let [a, b, c, d] = sampler(bits & 1 != 0, wrap, bits & 0x20 != 0).descriptor(generation);
        format!("{{{a},{b},{c},{d}}},")
    };
    let table: String = (0..0x30).map(descriptor).collect();
    format!("# 1 \"<images>\" 3\n#define __SAMPLERS {table}\n{}", include_str!("images.h"))
}
