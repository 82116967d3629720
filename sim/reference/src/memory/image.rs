//! Loads, stores, atomics and samples of images, one lane at a time.

mod sample;

use wavesim_isa::image::{
    Action, Argument, Channel, Image, Level, Operation, Shape, descriptor_generation,
};
use wavesim_mir::AddressSpace;

use super::Atomic;
use super::place::{Accessor, Holder, Pointer};
use super::texel;
use crate::AccessKind;
use crate::run::{Expected, Stop};
use crate::step::Parts;
use crate::value::{Scalar, Why, gravest, slice};

/// Sources: as [`Naming`] says, and then any data.
#[derive(Clone, Copy)]
pub(crate) struct ImageAccess {
    pub operation: Operation,
    pub naming: Naming,
    pub atomic: Option<Atomic>,
    /// The channels that are transferred.
    pub mask: u32,
    /// The bits of each in a register, and the bits from one to the next.
    pub width: u32,
    pub stride: u32,
    /// The bits of the results that come before a status word, if there is one.
    pub status_at: Option<u32>,
    /// Whether the chip fills that word in.
    pub has_status: bool,
    pub is_normalised: [bool; 3],
}

#[derive(Clone, Copy)]
pub(crate) enum Naming {
    /// The sources are the image's descriptor, the sampler's, and each argument for this shape.
    Descriptors(Shape),
    /// The R600 family's: the one source has four channels.
    Numbers { image: u32, sampler: u32, offsets: [f64; 3] },
}

/// Beyond this a coordinate tells nothing that a chip would agree on.
const FARTHEST: f64 = (1 << 24) as f64;

type Texel = [Scalar; 4];

/// What stands in the way of a value.
enum Obstacle {
    Open(Why),
    Stop(Stop),
}

impl From<Stop> for Obstacle {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

fn exact(value: Scalar) -> Result<Scalar, Obstacle> {
    value.why().map_or(Ok(value), |why| Err(Obstacle::Open(why)))
}

fn descriptor<const N: usize>(parts: &[Scalar]) -> Result<[u32; N], Obstacle> {
    let dwords: [Scalar; N] = std::array::from_fn(|index| slice(parts, 32 * index as u32, 32));
    gravest(&dwords)
        .map_or(Ok(dwords.map(|dword| dword.bits as u32)), |why| Err(Obstacle::Open(why)))
}

fn not_modelled(what: impl ToString) -> Obstacle {
    Stop::NotModelled(what.to_string()).into()
}

/// One lane's sources, with the image that they name.
#[derive(Clone, Copy)]
struct Request<'s> {
    access: &'s ImageAccess,
    image: &'s Image,
    sources: &'s [Parts],
}

impl Request<'_> {
    fn argument(self, wanted: Argument) -> Result<Scalar, Obstacle> {
        let (operation, shape) = (self.access.operation, self.image.shape);
        let Naming::Numbers { .. } = self.access.naming else {
            let position =
                operation.arguments(shape).position(|argument| argument == wanted).expected()?;
            return exact(
                *self.sources.get(2 + position).and_then(|parts| parts.first()).expected()?,
            );
        };
        let channel = match wanted {
            Argument::Coordinate(axis) if axis < shape.axes() => axis,
            Argument::Coordinate(_) if shape.has_samples() => {
                return Err(Obstacle::Open(Why::Undefined));
            }
            Argument::Coordinate(_) => 2,
            Argument::Level if operation.action == Action::Size => 0,
            Argument::Reference if operation.has_bias || operation.level == Level::Explicit => 2,
            _ => 3,
        };
        exact(slice(&self.sources[0], 32 * channel as u32, 32))
    }

    fn number(self, argument: Argument) -> Result<f64, Obstacle> {
        let number = self.argument(argument)?.float();
        if number.abs() < FARTHEST { Ok(number) } else { Err(Obstacle::Open(Why::Rounding)) }
    }

    fn number_if(self, is_present: bool, argument: Argument) -> Result<f64, Obstacle> {
        if is_present { self.number(argument) } else { Ok(0.0) }
    }

    fn offset(self, axis: usize) -> Result<f64, Obstacle> {
        match self.access.naming {
            Naming::Numbers { offsets, .. } => Ok(offsets[axis]),
            _ if self.access.operation.has_offsets => {
                Ok(self.argument(Argument::Offsets)?.field(8 * axis as u32, 6).signed() as f64)
            }
            _ => Ok(0.0),
        }
    }

    /// The address of the texel that integers name, if there is one.
    fn address(self, nth_sample: Option<u32>) -> Result<Option<u64>, Obstacle> {
        let shape = self.image.shape;
        let whole = |argument| self.argument(argument).map(|value| value.bits as u32);
        let mut place = [0; 3];
        for (axis, place) in place.iter_mut().enumerate().take(shape.axes()) {
            *place = whole(Argument::Coordinate(axis))?
                .wrapping_add_signed(self.offset(axis)?.floor() as i32);
        }
        if shape.has_layers() {
            place[2] = whole(Argument::Coordinate(shape.axes()))?;
        }
        let sample = if shape.has_samples() {
            whole(Argument::Coordinate(shape.coordinates() - 1))?
        } else {
            0
        };
        let level = if self.access.operation.level == Level::Explicit {
            whole(Argument::Level)?
        } else {
            0
        };
        Ok(self.image.texel_address(
            level,
            place,
            nth_sample.map_or(sample, |nth| sample / 4 * 4 + nth),
        ))
    }

    /// The layer of a sample. A cube's coordinate counts eight for each six.
    fn layer(self) -> Result<u32, Obstacle> {
        let shape = self.image.shape;
        let number = self
            .number_if(shape.has_layers(), Argument::Coordinate(shape.axes()))?
            .round_ties_even() as u32;
        let last = self.image.level_size(0)[2] - 1;
        Ok(match shape {
            Shape::Cube => (number / 8).min(last / 6) * 6 + (number % 8).min(5),
            _ => number.min(last),
        })
    }

    fn channel(self, texel: Texel, index: usize) -> Scalar {
        match self.image.channels[index] {
            Channel::Zero => Scalar::exact(32, 0),
            Channel::One => texel::one(self.image.format),
            Channel::Component(component) => texel[usize::from(component)],
        }
    }

    fn gathered(self, texel: Texel) -> Scalar {
        self.channel(texel, self.access.mask.trailing_zeros() as usize % 4)
    }

    fn size(self) -> Result<Texel, Obstacle> {
        let (image, level) = (self.image, self.argument(Argument::Level)?.bits as u32);
        let [width, mut height, depth] =
            if level < image.levels() { image.level_size(level) } else { [0; 3] };
        if image.shape == Shape::Lines {
            height = depth;
        }
        let count = image.levels().max(image.samples);
        Ok([width, height, depth, count].map(|size| Scalar::exact(32, size.into())))
    }
}

impl Accessor<'_, '_> {
    pub(super) fn access_image(
        &mut self,
        access: &ImageAccess,
        sources: &[Parts],
    ) -> Result<Parts, Stop> {
        let mut parts = match self.image_results(access, sources) {
            Ok(parts) => parts,
            Err(Obstacle::Stop(stop)) => return Err(stop),
            Err(Obstacle::Open(why)) => {
                if access.operation.writes() {
                    let anywhere = Pointer::to(Holder::Unknown, Some(Why::Poison));
                    self.store(AccessKind::Store, anywhere, Scalar::undefined(32))?;
                }
                let bits = access
                    .status_at
                    .unwrap_or(self.step.results.iter().map(|slot| slot.bits()).sum());
                (0..bits / 16).map(|_| Scalar::exact(16, 0).unreliable(why)).collect()
            }
        };
        // Every texel is resident, for which the status is zero.
        if let Some(start) = access.status_at {
            let width = access.width.min(access.stride);
            parts = (0..start / width).map(|index| slice(&parts, index * width, width)).collect();
            parts.push(if access.has_status {
                Scalar::exact(32, 0)
            } else {
                Scalar::undefined(32)
            });
        }
        Ok(parts)
    }

    fn image(&self, access: &ImageAccess, sources: &[Parts]) -> Result<Image, Obstacle> {
        let (bindings, target) = (self.run.launch.bindings, &self.run.prepared.target);
        let action = access.operation.action;
        let shape = match access.naming {
            Naming::Numbers { image, .. } => {
                let unbound = || {
                    not_modelled(format_args!(
                        "texture resource {image}, with no image bound to it,"
                    ))
                };
                return bindings.numbered_image(image, action).ok_or_else(unbound);
            }
            Naming::Descriptors(_) if target.r600().is_some() && bindings.stand_ins.is_some() => {
                return Err(not_modelled(
                    "a descriptor that no launch has bound, on the R600 family,",
                ));
            }
            Naming::Descriptors(shape) => shape,
        };
        let generation = descriptor_generation(target);
        let stated = generation.traits().states_image_shape.then_some(shape);
        let image = bindings.described_image(
            descriptor(&sources[0])?,
            generation,
            stated,
            (action, access.width / 32),
        );
        // Nothing says what an image of another shape gives, nor does IR know of a null one.
        image
            .map_err(not_modelled)?
            .filter(|image| image.shape == shape)
            .ok_or(Obstacle::Open(Why::Undefined))
    }

    fn image_results(
        &mut self,
        access: &ImageAccess,
        sources: &[Parts],
    ) -> Result<Parts, Obstacle> {
        let image = &self.image(access, sources)?;
        let request = Request { access, image, sources };
        let zeros = [Scalar::exact(32, 0); 4];
        let channels = match access.operation.action {
            Action::Store => return self.store_texel(request).map(|()| Parts::new()),
            Action::Atomic(_) if image.format.bytes() * 8 != access.width => {
                return Err(not_modelled("an atomic operation on a texel of another size"));
            }
            Action::Atomic(_) => {
                let at = self.texel_pointer(image, request.address(None)?)?;
                return Ok(self.update(
                    access.atomic.expected()?,
                    at,
                    access.width,
                    sources.last().expected()?,
                )?);
            }
            Action::Size => request.size()?,
            Action::Load => match self.load_texel(image, request.address(None)?)? {
                Some(texel) => [0, 1, 2, 3].map(|index| request.channel(texel, index)),
                None => zeros,
            },
            Action::LoadSamples => {
                let mut channels = zeros;
                for (nth, channel) in (0..).zip(&mut channels) {
                    if let Some(texel) = self.load_texel(image, request.address(Some(nth))?)? {
                        *channel = request.gathered(texel);
                    }
                }
                channels
            }
            Action::Sample | Action::Gather | Action::LevelOfDetail => self.sample(request)?,
        };
        let mut parts = Parts::new();
        for index in
            (0..4).filter(|index| access.mask >> index & 1 != 0 || access.operation.gathers())
        {
            parts.push(if access.width == 16 {
                texel::halve(channels[index], image.format)
            } else {
                channels[index]
            });
            parts.extend((access.stride > access.width).then(|| Scalar::undefined(16)));
        }
        Ok(parts)
    }

    fn texel_pointer(&mut self, image: &Image, address: Option<u64>) -> Result<Pointer, Stop> {
        match address {
            Some(address) => {
                self.locate(Scalar::exact(64, address), AddressSpace::GLOBAL, image.format.bytes())
            }
            None => Ok(Pointer::to(Holder::Void, None)),
        }
    }

    fn load_texel(&mut self, image: &Image, address: Option<u64>) -> Result<Option<Texel>, Stop> {
        if address.is_none() {
            return Ok(None);
        }
        let at = self.texel_pointer(image, address)?;
        let bits = 8 * image.format.bytes();
        let mut words = Parts::new();
        for first in (0..bits).step_by(32) {
            words.push(self.load(at.plus(first / 8), bits.min(32))?);
        }
        Ok(Some(texel::unpack(&words, image.format)))
    }

    /// A channel that the mask leaves out is stored as 0, and from gfx12 as the first that it has.
    fn store_texel(&mut self, request: Request<'_>) -> Result<(), Obstacle> {
        let Request { access, image, sources } = request;
        let data = sources.last().expected()?;
        let repeats =
            descriptor_generation(&self.run.prepared.target).traits().repeats_first_component;
        let channel = |index: usize| match access.mask >> index & 1 {
            // A chip takes an empty mask for 1, and LLVM does not say what it means.
            _ if access.mask == 0 => Scalar::undefined(32),
            0 if !repeats => Scalar::exact(32, 0),
            0 => slice(data, 0, access.width),
            _ => {
                slice(data, (access.mask % (1 << index)).count_ones() * access.stride, access.width)
            }
        };
        let components = (0..).zip(image.format.fields()).map(|(component, (_, bits))| {
            let index = image.channels.iter().position(|&it| it == Channel::Component(component));
            texel::pack(index.map_or(Scalar::exact(32, 0), channel), bits, image.format)
        });
        let packed: Parts = components.collect();
        let at = self.texel_pointer(image, request.address(None)?)?;
        let bits = 8 * image.format.bytes();
        for first in (0..bits).step_by(32) {
            self.store(AccessKind::Store, at.plus(first / 8), slice(&packed, first, bits.min(32)))?;
        }
        Ok(())
    }
}
