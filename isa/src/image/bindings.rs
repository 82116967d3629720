//! What a launch gives a program beside its registers and buffers: numbered images and samplers,
//! the attributes of a pixel shader, and stand-ins for whatever it does not give.
//!
//! A stand-in is to an image what undeclared memory is to a buffer. It follows from a hash of the
//! descriptor, so any bits are a valid image, and each of them matters.

use std::collections::BTreeMap;

use super::{Action, Compare, DescriptorError, Filter, Format, Image, Sampler, Shape, Wrap};
use crate::chip::GcnGeneration;
use crate::gcn::NumberFormat;

/// One of the three values from which an attribute is interpolated, in the order in which the
/// lanes of a quad hold them from gfx11.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The value at the first corner.
    P0,
    /// What it gains from there to the second, where i is 1.
    P10,
    /// What it gains to the third, where j is 1.
    P20,
}

impl Parameter {
    /// All three, in order.
    pub const ALL: [Self; 3] = [Self::P0, Self::P10, Self::P20];
    /// In the order in which `v_interp_mov_f32` numbers them.
    pub const OF_MOVE: [Self; 3] = [Self::P10, Self::P20, Self::P0];
}

/// The four channels of each [`Parameter`] of an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute(pub [[u32; 4]; 3]);

impl Default for Attribute {
    /// It interpolates to i, j, 0 and 1.
    fn default() -> Self {
        const ONE: u32 = 1f32.to_bits();
        Self([[0, 0, 0, ONE], [ONE, 0, 0, 0], [0, ONE, 0, 0]])
    }
}

/// The images, samplers and attributes of one launch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bindings {
    /// The R600 family's texture resources.
    pub images: BTreeMap<u32, Image>,
    /// Its random-access targets. A buffer is a line of dwords.
    pub targets: BTreeMap<u32, Image>,
    /// Its samplers.
    pub samplers: BTreeMap<u32, Sampler>,
    /// The attributes of the one primitive that all pixels belong to.
    pub attributes: BTreeMap<u32, Attribute>,
    /// Whether there are stand-ins, and if so the shape of an image whose instruction states none.
    pub stand_ins: Option<Shape>,
}

/// Stand-ins lie 16 MiB apart from here on, clear of buffers and of a program's own segments.
const FIRST_STAND_IN: u64 = 0x5000 << 32;

fn hash(dwords: &[u32]) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    dwords.iter().chain(&[0]).fold(GOLDEN_RATIO, |hash, &dword| {
        let mixed = (hash ^ u64::from(dword)).wrapping_mul(GOLDEN_RATIO);
        mixed ^ mixed >> 32
    })
}

/// Its sizes are odd and even, and small enough for small integers to fall on both sides of an edge.
fn stand_in_image(key: &[u32], shape: Shape, action: Action, data_dwords: u32) -> Image {
    const WORDS: Format = Format::new(&[16, 16, 16, 16], NumberFormat::Unorm);
    const SIGNED_WORDS: Format = Format::new(&[16, 16, 16, 16], NumberFormat::Snorm);
    let [a, b, c, d, e, ..] = hash(key).to_le_bytes().map(u32::from);
    let format = match action {
        Action::Atomic(_) if data_dwords == 2 => Format::new(&[32, 32], NumberFormat::Uint),
        Action::Atomic(_) => Format::DWORD,
        _ => [Format::FLOATS, Format::BYTES, WORDS, SIGNED_WORDS][a as usize % 4],
    };
    let width = 17 + b % 8;
    let size = match shape {
        Shape::Cube => [width, width, 12],
        _ => [
            width,
            if shape.axes() > 1 { 17 + c % 8 } else { 1 },
            if shape.has_layers() || shape == Shape::Volume { 9 + d % 8 } else { 1 },
        ],
    };
    Image {
        address: FIRST_STAND_IN + (hash(key) >> 44 << 24),
        samples: if shape.has_samples() { 8 } else { 1 },
        last_level: if shape.has_samples() { 0 } else { 2 + e % 2 },
        ..Image::new(shape, format, size)
    }
}

/// It filters and repeats, so that any change of an argument shows. A bias below zero brings the
/// large steps between unrelated lanes within the levels.
fn stand_in_sampler(key: &[u32]) -> Sampler {
    let [a, b, c, ..] = hash(key).to_le_bytes();
    Sampler {
        mip: Some(Filter::Linear),
        compare: if b % 2 == 0 { Compare::LESS_OR_EQUAL } else { Compare(4) },
        bias: -512 * i16::from(c % 3),
        is_seamless: false,
        ..Sampler::new(Filter::Linear, if a % 2 == 0 { Wrap::Repeat } else { Wrap::Mirror })
    }
}

impl Bindings {
    /// The R600 family's samplers from this number on are [preset](Self::presets).
    pub const FIRST_PRESET: u32 = 10;

    /// The samplers that OpenCL C can write as constants.
    pub fn presets() -> impl Iterator<Item = (u32, Sampler)> {
        let wraps = [Wrap::Edge, Wrap::Border, Wrap::Repeat, Wrap::Mirror].into_iter();
        let samplers = wraps.flat_map(|wrap| {
            [Filter::Nearest, Filter::Linear].map(|filter| Sampler::new(filter, wrap))
        });
        (Self::FIRST_PRESET..).zip(samplers)
    }

    /// Binds image `number` of portable code, which the R600 family writes through the next RAT.
    pub fn bind_image(&mut self, number: u32, image: Image) {
        self.images.insert(number, image);
        self.targets.entry(number.saturating_add(1)).or_insert(image);
    }

    /// The image that `action` finds through a descriptor; none for the null one. `shape` is what
    /// the instruction says of it, and `data_dwords` the size of an atomic's value.
    pub fn described_image(
        &self,
        dwords: [u32; 8],
        generation: GcnGeneration,
        shape: Option<Shape>,
        (action, data_dwords): (Action, u32),
    ) -> Result<Option<Image>, DescriptorError> {
        match self.stand_ins {
            Some(usual) => {
                Ok(Some(stand_in_image(&dwords, shape.unwrap_or(usual), action, data_dwords)))
            }
            None => Image::from_descriptor(dwords, generation),
        }
    }

    /// The sampler behind a descriptor.
    pub fn described_sampler(
        &self,
        dwords: [u32; 4],
        generation: GcnGeneration,
    ) -> Result<Sampler, DescriptorError> {
        match self.stand_ins {
            Some(_) => Ok(stand_in_sampler(&dwords)),
            None => Sampler::from_descriptor(dwords, generation),
        }
    }

    /// The RAT of this number if `action` writes, and otherwise the texture resource.
    pub fn numbered_image(&self, number: u32, action: Action) -> Option<Image> {
        let writes = matches!(action, Action::Store | Action::Atomic(_));
        let bound = if writes { &self.targets } else { &self.images }.get(&number).copied();
        bound.or_else(|| Some(stand_in_image(&[number, writes.into()], self.stand_ins?, action, 1)))
    }

    /// The sampler of this number. One that is neither bound nor preset is the default.
    pub fn numbered_sampler(&self, number: u32) -> Sampler {
        let preset =
            || Self::presets().find(|&(known, _)| known == number).map(|(_, sampler)| sampler);
        let bound = self.samplers.get(&number).copied().or_else(preset);
        bound.or_else(|| self.stand_ins.map(|_| stand_in_sampler(&[number]))).unwrap_or_default()
    }

    /// A channel of an attribute's parameter. Only a stand-in depends on `m0`, which on a chip says
    /// where the attributes lie; it is of modest size as a float and as two halves.
    pub fn parameter(&self, attribute: u32, channel: u32, parameter: Parameter, m0: u32) -> u32 {
        let bound = self.attributes.get(&attribute).copied();
        if bound.is_none() && self.stand_ins.is_some() {
            return hash(&[attribute, channel, parameter as u32, m0]) as u32 & 0x81ff_83ff
                | 0x3e00_3800;
        }
        bound.unwrap_or_default().0[parameter as usize][channel as usize % 4]
    }
}
