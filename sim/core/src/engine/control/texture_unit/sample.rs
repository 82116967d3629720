//! The accesses that go through a sampler: their level of detail, and their filter.

use smallvec::SmallVec;
use wavesim_isa::image::{Action, Argument, Channel, Image, Level, Sampler, Shape};

use super::{ByLane, Pointers, Unit};
use crate::engine::micro::texture::{Arguments, Binding};
use crate::fault::Stop;
use crate::meaning::texel::{Lookup, Tap, Texel};
use crate::row::{LaneMask, MAX_LANES, lanes, lanes_where};

impl Unit<'_, '_> {
    fn sampler(&mut self) -> Result<Sampler, Stop> {
        match self.access.sampler {
            Some(Binding::Numbered(number)) => Ok(self.cx.setup.bindings.numbered_sampler(number)),
            Some(Binding::Descriptor(first, count)) => {
                let dwords = self.descriptor(first, count).unwrap_or_default();
                let sampler = self.cx.setup.bindings.described_sampler(dwords, self.generation());
                sampler.map_err(|error| self.cx.not_modelled(error.to_string()))
            }
            None => Ok(Sampler::default()),
        }
    }

    /// Each lane's level of detail, before any bias or limit.
    fn details(&mut self, lookups: &ByLane<Lookup<'_>>) -> ByLane<f64> {
        let image = lookups[0].image;
        let mut gradients = [[[0.0; 3]; 2]; MAX_LANES];
        match self.access.operation.level {
            Level::Zero => return [0.0; MAX_LANES],
            Level::Explicit => return self.argument(true, Argument::Level, image),
            Level::Gradients => {
                let axes = self.access.shape.unwrap_or(image.shape).axes();
                for (direction, axis) in
                    (0..2).flat_map(|direction| (0..axes).map(move |axis| (direction, axis)))
                {
                    let numbers =
                        self.argument(true, Argument::Gradient { direction, axis }, image);
                    gradients
                        .iter_mut()
                        .zip(numbers)
                        .for_each(|(lane, number)| lane[direction][axis] = number);
                }
            }
            Level::Implicit => {
                let axes = if image.shape == Shape::Cube { 3 } else { image.shape.axes() };
                let stated = self.access.shape.unwrap_or(image.shape).coordinates();
                let known = (0..axes.min(stated)).fold(LaneMask::MAX, |known, axis| {
                    known & self.peek(Argument::Coordinate(axis), image).1
                });
                self.defined &=
                    lanes_where(LaneMask::MAX, |lane| known >> (lane & !3) & 0b111 == 0b111);
                for (quad, lookups) in gradients.chunks_mut(4).zip(lookups.chunks(4)) {
                    quad.fill(
                        lookups[0].gradients([0, 1, 2].map(|lane| lookups[lane].coordinates)),
                    );
                }
            }
        }
        std::array::from_fn(|lane| lookups[lane].detail_of(gradients[lane]))
    }

    pub(super) fn sample(
        &mut self,
        image: &Image,
        gathered: Channel,
    ) -> Result<ByLane<[u32; 4]>, Stop> {
        let operation = self.access.operation;
        let sampler = &self.sampler()?;
        let coordinates = self.coordinates(image);
        let offsets = self.offsets(image);
        let references = self.argument(operation.compares, Argument::Reference, image);
        let lookups: ByLane<_> = std::array::from_fn(|lane| Lookup {
            image,
            sampler,
            coordinates: coordinates[lane],
            is_normalised: self
                .access
                .is_normalised
                .map(|stated| stated && !sampler.is_unnormalised),
            offsets: offsets[lane],
            reference: operation.compares.then_some(references[lane] as f32),
        });

        let mut details = [[0.0; 2]; MAX_LANES];
        if operation.action == Action::LevelOfDetail || sampler.needs_detail(image.levels()) {
            let own_bias = if let Arguments::Channels(channels) = &self.access.arguments {
                channels.bias
            } else {
                0.0
            };
            let raw = self.details(&lookups);
            let biases = self.argument(operation.has_bias, Argument::Bias, image);
            let clamps = self.argument(operation.has_clamp, Argument::Clamp, image);
            details = std::array::from_fn(|lane| {
                lookups[lane].settle(raw[lane] + biases[lane] + own_bias, clamps[lane])
            });
        }
        if operation.action == Action::LevelOfDetail {
            let last = f64::from(image.levels() - 1);
            return Ok(details.map(|[used, free]| {
                [used.min(last), free, 0.0, 0.0].map(|it| (it as f32).to_bits())
            }));
        }

        let wanted = self.selected & self.defined;
        let taps: ByLane<SmallVec<[Tap; 8]>> = std::array::from_fn(|lane| match operation.action {
            _ if wanted >> lane & 1 == 0 => SmallVec::new(),
            Action::Gather => lookups[lane].gathered_taps(details[lane][0]),
            _ => lookups[lane].taps(details[lane][0]),
        });
        let border = Texel::border(sampler.border, image.format);
        let mut weighted: ByLane<SmallVec<[(Texel, f64); 8]>> =
            std::array::from_fn(|_| SmallVec::new());
        for nth in 0..taps.iter().map(SmallVec::len).max().unwrap_or(0) {
            let texels =
                self.fetch(image, &Pointers::new(wanted, |lane| taps[lane].get(nth)?.address))?;
            for lane in lanes(wanted) {
                let texel = lookups[lane].compared(texels[lane].unwrap_or(border));
                weighted[lane].extend(taps[lane].get(nth).map(|tap| (texel, tap.weight)));
            }
        }
        Ok(weighted.map(|weighted| match (operation.action, &weighted[..]) {
            (Action::Gather, &[a, b, c, d]) => {
                [a, b, c, d].map(|(texel, _)| texel.channel(gathered, image.format))
            }
            _ => {
                let texel = Texel::blend(&weighted);
                image.channels.map(|channel| texel.channel(channel, image.format))
            }
        }))
    }
}
