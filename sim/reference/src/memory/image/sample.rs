//! Samples and gathers: the level of detail, the texels that a filter weighs, and their sum.

use wavesim_isa::gcn::NumberFormat;
use wavesim_isa::image::{
    Action, Argument, Border, Filter, Image, Level, Sampler, Shape, descriptor_generation,
};

use super::{Naming, Obstacle, Request, Texel, descriptor, not_modelled};
use crate::memory::Accessor;
use crate::memory::texel::{self, float, quantised};
use crate::value::{Scalar, Why};

impl Accessor<'_, '_> {
    fn sampler(&self, request: Request<'_>) -> Result<Sampler, Obstacle> {
        let bindings = self.run.launch.bindings;
        if let Naming::Numbers { sampler, .. } = request.access.naming {
            return Ok(bindings.numbered_sampler(sampler));
        }
        let generation = descriptor_generation(&self.run.prepared.target);
        bindings
            .described_sampler(descriptor(&request.sources[1])?, generation)
            .map_err(not_modelled)
    }

    /// How a coordinate changes to the right and downwards. It is open unless the whole quad is
    /// here, with one image and one sampler, and on one face of a cube.
    fn implicit_gradients(&self, request: Request<'_>, axis: usize) -> Result<[f64; 2], Obstacle> {
        let quad =
            self.wave.quad_sources(self.step, self.lane).ok_or(Obstacle::Open(Why::Lanes))?;
        let descriptors = if let Naming::Descriptors(_) = request.access.naming { 2 } else { 0 };
        let mut places = [0.0; 3];
        for (lane, sources) in quad.iter().enumerate() {
            let other = Request { sources, ..request };
            if sources[..descriptors] != request.sources[..descriptors]
                || (request.image.shape == Shape::Cube && other.layer()? != request.layer()?)
            {
                return Err(Obstacle::Open(Why::Lanes));
            }
            if let Some(place) = places.get_mut(lane) {
                *place = other.number(Argument::Coordinate(axis))?;
            }
        }
        Ok([places[1] - places[0], places[2] - places[0]])
    }

    /// The level of detail within its limits, and without them.
    fn detail(
        &self,
        request: Request<'_>,
        sampler: &Sampler,
        units: [f64; 3],
    ) -> Result<[f64; 2], Obstacle> {
        let operation = request.access.operation;
        let mut squares = [0.0; 2];
        for (axis, unit) in units.into_iter().enumerate().take(request.image.shape.axes()) {
            let gradient = |direction| request.number(Argument::Gradient { direction, axis });
            let steps = match operation.level {
                Level::Implicit => self.implicit_gradients(request, axis)?,
                Level::Gradients => [gradient(0)?, gradient(1)?],
                Level::Zero | Level::Explicit => break,
            };
            (0..2).for_each(|direction| squares[direction] += (steps[direction] * unit).powi(2));
        }
        let own = match operation.level {
            Level::Implicit | Level::Gradients => squares[0].max(squares[1]).log2() / 2.0,
            level => request.number_if(level == Level::Explicit, Argument::Level)?,
        };
        let free = own
            + request.number_if(operation.has_bias, Argument::Bias)?
            + f64::from(sampler.bias) / Sampler::STEPS;
        let [least, most] =
            [sampler.min_lod, sampler.max_lod].map(|lod| f64::from(lod) / Sampler::STEPS);
        let least = least.max(request.number_if(operation.has_clamp, Argument::Clamp)?);
        Ok([free.max(least).min(most), free.clamp(-128.0, 128.0)].map(quantised))
    }

    pub(super) fn sample(&mut self, request: Request<'_>) -> Result<Texel, Obstacle> {
        let Request { access, image, .. } = request;
        let (action, sampler) = (access.operation.action, self.sampler(request)?);
        // The texels of level 0 in one unit of each coordinate.
        let units =
            [0, 1, 2].map(|axis| match access.is_normalised[axis] && !sampler.is_unnormalised {
                true => image.level_size(0)[axis].into(),
                false => 1.0,
            });
        let needs_detail = action == Action::LevelOfDetail || sampler.needs_detail(image.levels());
        let [detail, free] =
            if needs_detail { self.detail(request, &sampler, units)? } else { [0.0; 2] };
        let level = detail.min((image.levels() - 1).into());
        let nearest = if sampler.mip.is_some() { (level - 0.5).ceil() as u32 } else { 0 };
        let filter = if detail > 0.0 { sampler.minify } else { sampler.magnify };
        let (filter, levels) = match action {
            Action::LevelOfDetail => {
                return Ok([level, free, 0.0, 0.0].map(|value| float(32, value)));
            }
            Action::Gather => (Filter::Linear, [(nearest, 1.0), (0, 0.0)]),
            _ if image.format.is_integer() => (Filter::Nearest, [(nearest, 1.0), (0, 0.0)]),
            _ if sampler.mip != Some(Filter::Linear) => (filter, [(nearest, 1.0), (0, 0.0)]),
            _ => (filter, [(level as u32, 1.0 - level.fract()), (level as u32 + 1, level.fract())]),
        };

        let mut weighted = Vec::new();
        for (level, share) in levels.into_iter().filter(|&(_, share)| share != 0.0) {
            for (address, weight) in footprint(request, &sampler, level, filter)? {
                if weight != 0.0 || action == Action::Gather {
                    let texel = self.load_texel(image, address)?.unwrap_or(border(&sampler, image));
                    weighted.push((compared(request, &sampler, texel)?, weight * share));
                }
            }
        }
        let blended = |component: usize| {
            let terms: Vec<_> = weighted.iter().map(|(texel, _)| texel[component]).collect();
            let sum = terms
                .iter()
                .zip(&weighted)
                .fold(0.0, |sum, (term, (_, weight))| sum + term.float() * weight);
            if let [only] = terms[..] { only } else { float(32, sum).depending_on(&terms) }
        };
        if action == Action::Gather {
            return Ok(
                [2, 3, 1, 0].map(|index| request.gathered(weighted[index % weighted.len()].0))
            );
        }
        let texel = [0, 1, 2, 3].map(blended);
        Ok([0, 1, 2, 3].map(|index| request.channel(texel, index)))
    }
}

/// The texels of one level that a filter weighs, x varying fastest.
fn footprint(
    request: Request<'_>,
    sampler: &Sampler,
    level: u32,
    filter: Filter,
) -> Result<Vec<(Option<u64>, f64)>, Obstacle> {
    let image = request.image;
    let is_cube = image.shape == Shape::Cube;
    let mut places = vec![(Some([0, 0, request.layer()?]), 1.0)];
    for axis in 0..image.shape.axes() {
        let [size, first_size] = [level, 0].map(|level| image.level_size(level)[axis]);
        let coordinate = request.number(Argument::Coordinate(axis))?;
        let place = request.offset(axis)?
            + match request.access.is_normalised[axis] && !sampler.is_unnormalised {
                true => (coordinate - f64::from(u8::from(is_cube))) * f64::from(size),
                false => coordinate * f64::from(size) / f64::from(first_size),
            };
        // Chips differ in how they filter across the edge of a face.
        if is_cube && sampler.is_seamless && !(0.5..=f64::from(size) - 0.5).contains(&place) {
            return Err(Obstacle::Open(Why::Rounding));
        }
        let mut longer = Vec::new();
        for (index, share) in texel::along(place, size, sampler.wrap[axis], filter) {
            longer.extend(places.iter().map(|&(known, weight): &(Option<[u32; 3]>, f64)| {
                let place = known.zip(index).map(|(mut known, index)| {
                    known[axis] = index;
                    known
                });
                (place, weight * share)
            }));
        }
        places = longer;
    }
    let address = |place: Option<[u32; 3]>| image.texel_address(level, place?, 0);
    Ok(places.into_iter().map(|(place, weight)| (address(place), weight)).collect())
}

fn border(sampler: &Sampler, image: &Image) -> Texel {
    let [zero, one] = [Scalar::exact(32, 0), texel::one(image.format)];
    match sampler.border {
        Border::Transparent => [zero; 4],
        Border::Black => [zero, zero, zero, one],
        Border::White => [one; 4],
    }
}

fn compared(request: Request<'_>, sampler: &Sampler, texel: Texel) -> Result<Texel, Obstacle> {
    if !request.access.operation.compares {
        return Ok(texel);
    }
    let mut reference = request.argument(Argument::Reference)?.float();
    if request.image.format.number == NumberFormat::Unorm {
        reference = reference.clamp(0.0, 1.0);
    }
    let depth = texel[0].float();
    let outcomes = [
        false,
        reference < depth,
        reference == depth,
        reference <= depth,
        reference > depth,
        reference != depth,
        reference >= depth,
        true,
    ];
    Ok([float(32, f64::from(u8::from(outcomes[usize::from(sampler.compare.0 % 8)])))
        .depending_on(&texel[..1]); 4])
}
