//! What the host does with the texels of an image: reads and writes them, and fills its levels.

use wavesim_isa::image::{Channel, Filter, Image, Sampler, Shape, Wrap};

use super::{Lookup, Texel};
use crate::memory::{Memory, StrayAccess};

impl Texel {
    /// What a store of four channels to `image` writes.
    fn stored(channels: [u32; 4], image: &Image) -> Self {
        Self(
            Channel::IN_ORDER
                .map(|component| image.channel_of(component).map_or(0, |it| channels[it])),
        )
    }
}

impl Memory {
    fn texel_at(&self, image: &Image, address: Option<u64>) -> Result<Texel, StrayAccess> {
        let Some(address) = address else { return Ok(Texel::default()) };
        let mut bytes = [0; 16];
        self.read(address, &mut bytes[..image.format.bytes() as usize])?;
        Ok(Texel::decode(u128::from_le_bytes(bytes), image.format))
    }

    fn put_texel(
        &self,
        image: &Image,
        address: Option<u64>,
        texel: Texel,
    ) -> Result<(), StrayAccess> {
        let bytes = texel.encode(image.format).to_le_bytes();
        address
            .map_or(Ok(()), |address| self.write(address, &bytes[..image.format.bytes() as usize]))
    }

    /// The four channels that a load from level 0 of `image` gives.
    pub fn read_texel(&self, image: &Image, place: [u32; 3]) -> Result<[u32; 4], StrayAccess> {
        let texel = self.texel_at(image, image.texel_address(0, place, 0))?;
        Ok(image.channels.map(|channel| texel.channel(channel, image.format)))
    }

    /// Does what a store of four channels to level 0 of `image` does.
    pub fn write_texel(
        &self,
        image: &Image,
        place: [u32; 3],
        channels: [u32; 4],
    ) -> Result<(), StrayAccess> {
        self.put_texel(image, image.texel_address(0, place, 0), Texel::stored(channels, image))
    }

    /// The bytes that such a store writes.
    pub fn texel_bytes(image: &Image, channels: [u32; 4]) -> Vec<u8> {
        Texel::stored(channels, image).encode(image.format).to_le_bytes()
            [..image.format.bytes() as usize]
            .into()
    }

    /// Makes each level of `image` after the first by filtering the one before it.
    pub fn fill_levels(&self, image: &Image) -> Result<(), StrayAccess> {
        let sampler = &Sampler::new(Filter::Linear, Wrap::Edge);
        let shape = if image.shape == Shape::Cube { Shape::Planes } else { image.shape };
        for level in 1..image.levels() {
            let larger = &Image { shape, first_level: level - 1, ..*image };
            let size = image.level_size(level);
            let rows = (0..size[2]).flat_map(|z| (0..size[1]).map(move |y| [y, z]));
            for place in rows.flat_map(|[y, z]| (0..size[0]).map(move |x| [x, y, z])) {
                let mut coordinates = [f64::from(place[2]); 4];
                for axis in 0..shape.axes() {
                    coordinates[axis] = (f64::from(place[axis]) + 0.5) / f64::from(size[axis]);
                }
                let lookup = Lookup {
                    image: larger,
                    sampler,
                    coordinates,
                    is_normalised: [true; 3],
                    offsets: [0.0; 3],
                    reference: None,
                };
                let taps = lookup
                    .taps(0.0)
                    .into_iter()
                    .map(|tap| Ok((self.texel_at(image, tap.address)?, tap.weight)));
                let texel = Texel::blend(&taps.collect::<Result<Vec<_>, _>>()?);
                self.put_texel(image, image.texel_address(level, place, 0), texel)?;
            }
        }
        Ok(())
    }
}
