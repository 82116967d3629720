//! The eight dwords that describe an image to GCN and RDNA, and the four that describe a sampler.
//!
//! One table of fields for each generation serves both reading and writing.

use thiserror::Error;

use super::{Border, Channel, Compare, Filter, Format, Image, Sampler, Shape, Wrap};
use crate::Target;
use crate::chip::GcnGeneration::{self, *};
use crate::chip::InstructionSet;
use crate::gcn::Packing;

/// Why a descriptor cannot be read or written. Each message names what is not modelled.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum DescriptorError {
    #[error("an image instruction with a buffer's descriptor")]
    NoImage,
    #[error("image format {0}")]
    UnknownFormat(u32),
    #[error("the format {0} on this chip")]
    AbsentFormat(Format),
    #[error("a tiled image")]
    Tiled,
    #[error("an image at {0:#x}, which is no multiple of 256,")]
    Misaligned(u64),
    #[error("a sampler with {0}")]
    Sampler(&'static str),
}

/// The generation whose descriptors a target's programs are given. The R600 family has none of its
/// own, so portable code finds gfx6's there.
pub fn descriptor_generation(target: &Target) -> GcnGeneration {
    target.gcn().map_or(Gfx6, |chip| chip.generation)
}

/// How a target's registers hold components of 16 bits.
pub fn packing_of_halves(target: &Target) -> Packing {
    let set = target.gcn().and_then(|chip| chip.instruction_set());
    if set == Some(InstructionSet::Gfx8) { Packing::Narrow } else { Packing::Pairs }
}

/// A dword, the first bit in it, and a number of bits, which may go on into the next dword.
#[derive(Clone, Copy)]
struct Field(usize, u32, u32);

const ABSENT: Field = Field(0, 0, 0);

impl Field {
    fn read(self, dwords: &[u32]) -> u64 {
        let Self(dword, first, bits) = self;
        let pair = u64::from(dwords[dword])
            | dwords.get(dword + 1).map_or(0, |&high| u64::from(high) << 32);
        pair >> first & ((1 << bits) - 1)
    }

    fn write(self, dwords: &mut [u32], value: u64) {
        let Self(dword, first, bits) = self;
        let placed = (value & ((1 << bits) - 1)) << first;
        for (dword, part) in dwords[dword..].iter_mut().zip([placed, placed >> 32]) {
            *dword |= part as u32;
        }
    }
}

const ADDRESS: Field = Field(0, 0, 40);
const SELECTS: Field = Field(3, 0, 12);
const TILING: Field = Field(3, 20, 5);
const TYPE: Field = Field(3, 28, 4);
/// The `TYPE` of the first [`Shape`]. Those below it are buffers.
const FIRST_TYPE: u32 = 8;
/// The entry of the driver's table that is linear, before gfx9.
const LINEAR_TILING_INDEX: u32 = 8;

/// The fields that move between generations. Sizes are stored less one.
struct ImageFields {
    format: Field,
    width: Field,
    height: Field,
    /// A volume's depth. From gfx9, also the last layer of an array.
    depth: Field,
    pitch: Field,
    first_level: Field,
    /// Of a multisampled image, the logarithm of the samples.
    last_level: Field,
    /// The last level that exists in memory.
    max_mip: Field,
    first_layer: Field,
    last_layer: Field,
    /// A bit that must be set.
    resource_level: Field,
}

fn image_fields(generation: GcnGeneration) -> ImageFields {
    let gfx6 = ImageFields {
        format: Field(1, 20, 10),
        width: Field(2, 0, 14),
        height: Field(2, 14, 14),
        depth: Field(4, 0, 13),
        pitch: Field(4, 13, 14),
        first_level: Field(3, 12, 4),
        last_level: Field(3, 16, 4),
        max_mip: ABSENT,
        first_layer: Field(5, 0, 13),
        last_layer: Field(5, 13, 13),
        resource_level: ABSENT,
    };
    let gfx9 = ImageFields {
        pitch: Field(4, 13, 16),
        max_mip: Field(5, 28, 4),
        last_layer: gfx6.depth,
        ..gfx6
    };
    let gfx10 = ImageFields {
        format: Field(1, 20, 9),
        width: Field(1, 30, 14),
        pitch: ABSENT,
        max_mip: Field(5, 4, 4),
        first_layer: Field(4, 16, 13),
        resource_level: Field(2, 31, 1),
        ..gfx9
    };
    match generation {
        Gfx6 | Gfx7 | Gfx8 => gfx6,
        Gfx9 => gfx9,
        Gfx10_1 | Gfx10_3 => gfx10,
        Gfx11 => ImageFields {
            format: Field(1, 20, 8),
            max_mip: Field(1, 16, 4),
            resource_level: ABSENT,
            ..gfx10
        },
        Gfx12 => ImageFields {
            format: Field(1, 17, 8),
            width: Field(1, 30, 16),
            height: Field(2, 14, 16),
            depth: Field(4, 0, 14),
            pitch: ABSENT,
            first_level: Field(1, 25, 5),
            last_level: Field(3, 15, 5),
            max_mip: Field(1, 12, 5),
            first_layer: Field(4, 16, 14),
            last_layer: Field(4, 0, 14),
            resource_level: ABSENT,
        },
    }
}

/// From gfx10.3, an image with no use for a depth has its pitch there.
fn pitch_field(shape: Shape, generation: GcnGeneration) -> Field {
    match shape {
        Shape::Line | Shape::Plane if generation >= Gfx10_3 => Field(4, 0, 14),
        _ => image_fields(generation).pitch,
    }
}

impl Image {
    /// The image that a descriptor states; none for the null descriptor, which reads as zero.
    pub fn from_descriptor(
        dwords: [u32; 8],
        generation: GcnGeneration,
    ) -> Result<Option<Self>, DescriptorError> {
        let fields = image_fields(generation);
        let read = |field: Field| field.read(&dwords) as u32;
        if dwords[..3] == [0; 3] {
            return Ok(None);
        }
        let shape = read(TYPE).checked_sub(FIRST_TYPE).ok_or(DescriptorError::NoImage)?;
        let shape = Shape::ALL[shape as usize];
        let code = read(fields.format);
        let format =
            Format::from_code(code, generation).ok_or(DescriptorError::UnknownFormat(code))?;
        if read(TILING) != 0 && (generation >= Gfx9 || read(TILING) != LINEAR_TILING_INDEX) {
            return Err(DescriptorError::Tiled);
        }
        let width = read(fields.width) + 1;
        let height = if shape.axes() > 1 { read(fields.height) + 1 } else { 1 };
        let depth = match shape {
            Shape::Volume => read(fields.depth) + 1,
            _ if shape.has_layers() => read(fields.last_layer) + 1,
            _ => 1,
        };
        let mut image = Self {
            address: ADDRESS.read(&dwords) << 8,
            pitch: width.max(read(pitch_field(shape, generation)) + 1),
            channels: Channel::from_selects(read(SELECTS)),
            ..Self::new(shape, format, [width, height, depth])
        };
        if shape.has_layers() {
            image.first_layer = read(fields.first_layer);
        }
        if shape.has_samples() {
            image.samples = 1 << read(fields.last_level).min(4);
        } else {
            image.first_level = read(fields.first_level);
            image.last_level = read(fields.last_level);
        }
        Ok(Some(image))
    }

    /// Its descriptor.
    pub fn descriptor(&self, generation: GcnGeneration) -> Result<[u32; 8], DescriptorError> {
        let fields = image_fields(generation);
        let format =
            self.format.code(generation).ok_or(DescriptorError::AbsentFormat(self.format))?;
        if !self.address.is_multiple_of(256) {
            return Err(DescriptorError::Misaligned(self.address));
        }
        let [width, height, depth] = self.size.map(|size| size.saturating_sub(1));
        let last_level =
            if self.shape.has_samples() { self.samples.ilog2() } else { self.last_level };
        let selects =
            self.channels.iter().rev().fold(0, |high, channel| high << 3 | channel.select());
        let mut dwords = [0; 8];
        ADDRESS.write(&mut dwords, self.address >> 8);
        for (field, value) in [
            (SELECTS, selects),
            (TILING, if generation < Gfx9 { LINEAR_TILING_INDEX } else { 0 }),
            (TYPE, FIRST_TYPE + self.shape as u32),
            (fields.format, format),
            (fields.width, width),
            (fields.height, height),
            (fields.depth, depth),
            (pitch_field(self.shape, generation), self.pitch.saturating_sub(1)),
            (fields.first_level, self.first_level),
            (fields.last_level, last_level),
            (fields.max_mip, last_level),
            (fields.first_layer, self.first_layer),
            (fields.last_layer, if self.shape.has_layers() { depth } else { 0 }),
            (fields.resource_level, 1),
        ] {
            field.write(&mut dwords, value.into());
        }
        Ok(dwords)
    }
}

const WRAPS: [Field; 3] = [Field(0, 0, 3), Field(0, 3, 3), Field(0, 6, 3)];
const ANISOTROPY: Field = Field(0, 9, 3);
const COMPARE: Field = Field(0, 12, 3);
const UNNORMALISED: Field = Field(0, 15, 1);
const HAS_SEAMS: Field = Field(0, 28, 1);
const REDUCTION: Field = Field(0, 29, 2);
const BIAS: Field = Field(2, 0, 14);
/// The low bits of the two filters within a level. The bit above each allows anisotropy.
const MAGNIFY: Field = Field(2, 20, 1);
const MINIFY: Field = Field(2, 22, 1);
const MIP: Field = Field(2, 26, 2);
const BORDER: Field = Field(3, 30, 2);

fn lod_fields(generation: GcnGeneration) -> [Field; 2] {
    let bits = if generation >= Gfx12 { 13 } else { 12 };
    [Field(1, 0, bits), Field(1, bits, bits)]
}

impl Sampler {
    /// The sampler that a descriptor states.
    pub fn from_descriptor(
        dwords: [u32; 4],
        generation: GcnGeneration,
    ) -> Result<Self, DescriptorError> {
        let read = |field: Field| field.read(&dwords) as usize;
        let filter = |number| if number == 0 { Filter::Nearest } else { Filter::Linear };
        if read(ANISOTROPY) != 0 {
            return Err(DescriptorError::Sampler("anisotropic filtering"));
        } else if read(REDUCTION) != 0 {
            return Err(DescriptorError::Sampler("a minimum or maximum for a filter"));
        }
        let border = Border::ALL.get(read(BORDER));
        let [min_lod, max_lod] = lod_fields(generation).map(|field| read(field) as u16);
        Ok(Self {
            wrap: WRAPS.map(|field| Wrap::ALL[read(field)]),
            magnify: filter(read(MAGNIFY)),
            minify: filter(read(MINIFY)),
            mip: read(MIP).checked_sub(1).map(filter),
            compare: Compare(read(COMPARE) as u8),
            border: *border
                .ok_or(DescriptorError::Sampler("a border colour from the driver's table"))?,
            min_lod,
            max_lod,
            bias: (read(BIAS) as i16) << 2 >> 2,
            is_unnormalised: read(UNNORMALISED) != 0,
            is_seamless: read(HAS_SEAMS) == 0,
        })
    }

    /// Its descriptor.
    pub fn descriptor(&self, generation: GcnGeneration) -> [u32; 4] {
        let [min_lod, max_lod] = lod_fields(generation);
        let wraps = WRAPS.into_iter().zip(self.wrap.map(|wrap| wrap as u64));
        let mut dwords = [0; 4];
        for (field, value) in wraps.chain([
            (COMPARE, self.compare.0.into()),
            (UNNORMALISED, self.is_unnormalised.into()),
            (HAS_SEAMS, (!self.is_seamless).into()),
            (min_lod, self.min_lod.into()),
            (max_lod, self.max_lod.into()),
            (BIAS, self.bias.cast_unsigned().into()),
            (MAGNIFY, self.magnify as u64),
            (MINIFY, self.minify as u64),
            (MIP, self.mip.map_or(0, |filter| filter as u64 + 1)),
            (BORDER, self.border as u64),
        ]) {
            field.write(&mut dwords, value);
        }
        dwords
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GENERATIONS: [GcnGeneration; 5] = [Gfx6, Gfx9, Gfx10_3, Gfx11, Gfx12];

    /// Put together by hand from the fields in AMD's manuals.
    #[test]
    fn a_picture_has_the_dwords_of_the_manuals() {
        let image = Image {
            address: 0x12_3456_7800,
            ..Image::new(Shape::Plane, Format::BYTES, [640, 480, 1])
        };
        let first = |generation| image.descriptor(generation).unwrap()[..5].to_vec();
        assert_eq!(first(Gfx6), [0x1234_5678, 0x00a0_0000, 0x0077_c27f, 0x9080_0fac, 0x004f_e000]);
        assert_eq!(first(Gfx10_3), [0x1234_5678, 0xc380_0000, 0x8077_c09f, 0x9000_0fac, 0x27f]);
    }

    #[test]
    fn images_and_samplers_are_read_as_they_were_written() {
        for (generation, shape) in GENERATIONS.into_iter().flat_map(|g| Shape::ALL.map(|s| (g, s)))
        {
            let height = if shape.axes() > 1 { 300 } else { 1 };
            let depth = if shape.has_layers() || shape == Shape::Volume { 12 } else { 1 };
            let mut image = Image::new(shape, Format::SHARED_EXPONENT, [16384, height, depth]);
            image.address = 0xfedc_ba98_7600;
            match shape.has_samples() {
                true => image.samples = 4,
                false => (image.first_level, image.last_level) = (2, 14),
            }
            let dwords = image.descriptor(generation).unwrap();
            assert_eq!(Image::from_descriptor(dwords, generation), Ok(Some(image)));

            let sampler =
                Sampler { mip: Some(Filter::Linear), bias: -300, min_lod: 7, ..Sampler::default() };
            assert_eq!(
                Sampler::from_descriptor(sampler.descriptor(generation), generation),
                Ok(sampler)
            );
        }
    }
}
