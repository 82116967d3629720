//! Images and samplers: what they are, how descriptors state them, and what can be asked of them.
//!
//! Nothing here reads a texel. The engine and the reference interpreter each do that for themselves.

mod bindings;
mod descriptor;
mod format;
mod operation;
mod sampler;

pub use bindings::{Attribute, Bindings, Parameter};
pub use descriptor::{DescriptorError, descriptor_generation, packing_of_halves};
pub use format::Format;
pub use operation::{Action, Argument, Level, Operation, Position, Widths};
pub use sampler::{Border, Compare, Filter, Sampler, Wrap};

/// The kinds of image, in the order of gfx10's `dim` field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shape {
    /// One row.
    Line,
    /// Two dimensions.
    #[default]
    Plane,
    /// Three dimensions.
    Volume,
    /// Six square faces, or several sixes.
    Cube,
    /// Layers of one row.
    Lines,
    /// Layers of two dimensions.
    Planes,
    /// Two dimensions, with several samples in each texel.
    MultisampledPlane,
    /// Layers of those.
    MultisampledPlanes,
}

impl Shape {
    /// Every shape, in the order of its number.
    pub const ALL: [Self; 8] = {
        use Shape::*;
        [Line, Plane, Volume, Cube, Lines, Planes, MultisampledPlane, MultisampledPlanes]
    };

    /// Its name in LLVM's intrinsics.
    pub fn name(self) -> &'static str {
        ["1d", "2d", "3d", "cube", "1darray", "2darray", "2dmsaa", "2darraymsaa"][self as usize]
    }

    /// The shape of this [name](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|shape| shape.name() == name)
    }

    /// The axes along which it is filtered.
    pub fn axes(self) -> usize {
        match self {
            Self::Line | Self::Lines => 1,
            Self::Volume => 3,
            _ => 2,
        }
    }

    /// Whether a coordinate after those of its axes picks a layer or a face.
    pub fn has_layers(self) -> bool {
        matches!(self, Self::Cube | Self::Lines | Self::Planes | Self::MultisampledPlanes)
    }

    /// Whether its last coordinate picks a sample.
    pub fn has_samples(self) -> bool {
        matches!(self, Self::MultisampledPlane | Self::MultisampledPlanes)
    }

    /// How many coordinates name one of its texels.
    pub fn coordinates(self) -> usize {
        self.axes() + usize::from(self.has_layers()) + usize::from(self.has_samples())
    }
}

/// Where a channel of a result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// The constant 0.
    Zero,
    /// The constant 1, as an integer or a float to suit the format.
    One,
    /// This component of the texel, counted from its lowest bits.
    Component(u8),
}

impl Channel {
    /// Each component in its own place.
    pub const IN_ORDER: [Self; 4] =
        [Self::Component(0), Self::Component(1), Self::Component(2), Self::Component(3)];

    /// The four that a descriptor's destination selects name, in three bits each.
    pub fn from_selects(selects: u32) -> [Self; 4] {
        [0, 3, 6, 9].map(|shift| match selects >> shift & 7 {
            1 => Self::One,
            select @ 4.. => Self::Component(select as u8 - 4),
            _ => Self::Zero,
        })
    }

    fn select(self) -> u32 {
        match self {
            Self::Zero => 0,
            Self::One => 1,
            Self::Component(index) => 4 + u32::from(index),
        }
    }
}

/// A view of texels in memory.
///
/// They lie level after level; within a level, layer after layer and row after row; and a texel's
/// samples side by side. Only the rows of level 0 may have a gap after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// The first byte of level 0. A descriptor needs a multiple of 256.
    pub address: u64,
    /// Its kind.
    pub shape: Shape,
    /// How a texel is stored.
    pub format: Format,
    /// The width and height of level 0, and its depth or its layers. Each face is a layer.
    pub size: [u32; 3],
    /// The texels from one row of level 0 to the next.
    pub pitch: u32,
    /// The samples of each texel, a power of two.
    pub samples: u32,
    /// The level that instructions call 0.
    pub first_level: u32,
    /// The last level that they can reach.
    pub last_level: u32,
    /// The layer that instructions call 0.
    pub first_layer: u32,
    /// Where x, y, z and w of a result come from.
    pub channels: [Channel; 4],
}

impl Image {
    /// The most texels along an axis, as a descriptor holds no more.
    pub const MAX_SIZE: [u32; 3] = [1 << 14, 1 << 14, 1 << 13];

    /// One level with no gaps, at address 0.
    pub fn new(shape: Shape, format: Format, size: [u32; 3]) -> Self {
        Self {
            address: 0,
            shape,
            format,
            size,
            pitch: size[0],
            samples: 1,
            first_level: 0,
            last_level: 0,
            first_layer: 0,
            channels: Channel::IN_ORDER,
        }
    }

    /// The levels that instructions can reach.
    pub fn levels(&self) -> u32 {
        self.last_level.saturating_sub(self.first_level) + 1
    }

    /// The levels that it takes to get down to one texel.
    pub fn most_levels(&self) -> u32 {
        self.size[..self.shape.axes()].iter().map(|size| size.max(&1).ilog2() + 1).fold(1, u32::max)
    }

    /// The channel that a store takes `component` from: the first that a load would put it in.
    pub fn channel_of(&self, component: Channel) -> Option<usize> {
        self.channels.iter().position(|&channel| channel == component)
    }

    fn stored_size(&self, level: u32) -> [u32; 3] {
        let halved = |size: u32| size.unbounded_shr(level).max(1);
        let [width, height, depth] = self.size;
        let depth = if self.shape == Shape::Volume { halved(depth) } else { depth };
        [halved(width), halved(height), depth]
    }

    /// The width, height, and depth or layers of a level, as instructions see it.
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        let [width, height, depth] = self.stored_size(self.first_level.saturating_add(level));
        [width, height, depth.saturating_sub(self.first_layer).max(1)]
    }

    fn row_bytes(&self, level: u32) -> u64 {
        let texels = if level == 0 { self.pitch } else { self.stored_size(level)[0] };
        u64::from(texels) * u64::from(self.samples * self.format.bytes())
    }

    /// The bytes of the first `levels` levels in memory.
    pub fn bytes_of_levels(&self, levels: u32) -> u64 {
        let bytes = |level| {
            let [_, height, depth] = self.stored_size(level).map(u64::from);
            self.row_bytes(level) * height * depth
        };
        (0..levels).map(bytes).sum()
    }

    /// The bytes that it takes in memory.
    pub fn bytes(&self) -> u64 {
        self.bytes_of_levels(self.last_level + 1)
    }

    /// The address of a sample of the texel at x, y and a depth or layer, if the image has it.
    pub fn texel_address(&self, level: u32, place: [u32; 3], sample: u32) -> Option<u64> {
        let size = self.level_size(level);
        let is_inside = place.iter().zip(size).all(|(&at, size)| at < size);
        if !is_inside || level >= self.levels() || sample >= self.samples {
            return None;
        }
        let level = self.first_level + level;
        let [x, y, z] = place.map(u64::from);
        let row = (z + u64::from(self.first_layer)) * u64::from(size[1]) + y;
        let within =
            (x * u64::from(self.samples) + u64::from(sample)) * u64::from(self.format.bytes());
        Some(self.address + self.bytes_of_levels(level) + row * self.row_bytes(level) + within)
    }
}
