//! Samplers: how coordinates become texels, and texels one value.

/// What lies beyond an image's edge, in the order of a descriptor's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrap {
    /// The image again.
    Repeat,
    /// The image again, every other copy mirrored.
    Mirror,
    /// The texel at the edge.
    Edge,
    /// One mirrored copy before the start, and then the texel at the edge.
    MirrorOnceEdge,
    /// What a filter finds exactly on the edge: half of it is the border.
    HalfBorder,
    /// One mirrored copy before the start, and then as [`HalfBorder`](Self::HalfBorder).
    MirrorOnceHalfBorder,
    /// The border.
    Border,
    /// One mirrored copy before the start, and then the border.
    MirrorOnceBorder,
}

impl Wrap {
    /// Every mode, in the order of its number.
    pub const ALL: [Self; 8] = {
        use Wrap::*;
        [
            Repeat,
            Mirror,
            Edge,
            MirrorOnceEdge,
            HalfBorder,
            MirrorOnceHalfBorder,
            Border,
            MirrorOnceBorder,
        ]
    };
}

/// How to choose between neighbouring texels or levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// Take the nearest.
    Nearest,
    /// Weigh the two by their distance.
    Linear,
}

/// When a comparison gives 1: its bits say so for a reference that is less than the texel, equal to
/// it, and greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compare(pub u8);

impl Compare {
    /// The names of the eight, in order.
    pub const NAMES: [&str; 8] =
        ["never", "less", "equal", "lequal", "greater", "notequal", "gequal", "always"];
    /// The usual one for shadows.
    pub const LESS_OR_EQUAL: Self = Self(3);
}

/// The colour of the border, in the order of a descriptor's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border {
    /// 0, 0, 0, 0.
    Transparent,
    /// 0, 0, 0, 1.
    Black,
    /// 1, 1, 1, 1.
    White,
}

impl Border {
    /// Every colour, in the order of its number.
    pub const ALL: [Self; 3] = [Self::Transparent, Self::Black, Self::White];
}

/// The state of a sampler. Levels of detail count 256ths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    /// Along each axis.
    pub wrap: [Wrap; 3],
    /// Within a level, where the level of detail is at most 0.
    pub magnify: Filter,
    /// Within a level, elsewhere.
    pub minify: Filter,
    /// Between levels. With none, only the first is read.
    pub mip: Option<Filter>,
    /// What the instructions that compare ask.
    pub compare: Compare,
    /// The colour beyond the edge.
    pub border: Border,
    /// The least level of detail.
    pub min_lod: u16,
    /// The greatest.
    pub max_lod: u16,
    /// What is added to the level of detail.
    pub bias: i16,
    /// Whether coordinates count texels, whatever the instruction says.
    pub is_unnormalised: bool,
    /// Whether a filter reaches from a cube's face into the next.
    pub is_seamless: bool,
}

impl Sampler {
    /// The steps from one level to the next, and from one texel to the next.
    pub const STEPS: f64 = 256.0;
    /// The greatest level of detail that every descriptor can state.
    pub const MAX_LOD: u16 = 0xfff;

    /// One filter and one mode throughout, and only the first level.
    pub const fn new(filter: Filter, wrap: Wrap) -> Self {
        Self {
            wrap: [wrap; 3],
            magnify: filter,
            minify: filter,
            mip: None,
            compare: Compare::LESS_OR_EQUAL,
            border: Border::Transparent,
            min_lod: 0,
            max_lod: Self::MAX_LOD,
            bias: 0,
            is_unnormalised: false,
            is_seamless: true,
        }
    }

    /// Whether the level of detail can change what it reads from an image of so many `levels`.
    pub fn needs_detail(&self, levels: u32) -> bool {
        self.magnify != self.minify || (self.mip.is_some() && levels > 1)
    }
}

impl Default for Sampler {
    fn default() -> Self {
        Self::new(Filter::Nearest, Wrap::Edge)
    }
}
