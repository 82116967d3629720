//! Which texels a sample weighs, and what it makes of them.
//!
//! A place between two texels, and one between two levels, is rounded to a 256th. The weights that
//! follow are exact, and the sum is taken in double precision and rounded once.

use smallvec::{SmallVec, smallvec};
use wavesim_isa::gcn::NumberFormat;
use wavesim_isa::image::{Filter, Image, Sampler, Shape, Wrap};

use super::Texel;
use super::cube::Point;

/// One lane's arguments to a sample.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
    pub(crate) image: &'a Image,
    pub(crate) sampler: &'a Sampler,
    /// Along each axis, and then any layer.
    pub(crate) coordinates: [f64; 4],
    /// Which axes run from 0 to 1, and not over the texels of level 0.
    pub(crate) is_normalised: [bool; 3],
    /// Texels to add.
    pub(crate) offsets: [f64; 3],
    pub(crate) reference: Option<f32>,
}

/// One texel of a sample.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tap {
    /// None for the border.
    pub(crate) address: Option<u64>,
    pub(crate) weight: f64,
}

/// A coordinate beyond this many texels has no fraction left.
const FARTHEST: f64 = (1u64 << 40) as f64;
/// A cube's coordinate numbers a face, plus eight for each cube before it.
const FACES_BY_CUBE: u32 = 8;

fn in_steps(value: f64) -> f64 {
    (value * Sampler::STEPS + 0.5).floor() / Sampler::STEPS
}

/// The texel that stands for number `index` of a row of `size`; none for the border.
fn wrapped(index: i64, size: i64, wrap: Wrap) -> Option<u32> {
    let unmirrored = if index < 0 { -1 - index } else { index };
    let index = match wrap {
        Wrap::Repeat => index.rem_euclid(size),
        Wrap::Mirror => index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size)),
        Wrap::Edge => index.clamp(0, size - 1),
        Wrap::MirrorOnceEdge => unmirrored.min(size - 1),
        Wrap::Border | Wrap::HalfBorder => index,
        Wrap::MirrorOnceBorder | Wrap::MirrorOnceHalfBorder => unmirrored,
    };
    (0..size).contains(&index).then_some(index as u32)
}

impl Lookup<'_> {
    fn axes(&self) -> usize {
        self.image.shape.axes()
    }

    fn is_cube(&self) -> bool {
        self.image.shape == Shape::Cube
    }

    /// A face's coordinates run from 1 to 2.
    fn on_face(&self, [s, t, face, _]: [f64; 4]) -> Point {
        Point {
            face: (face.round_ties_even() as u32 % FACES_BY_CUBE).min(5) as usize,
            at: [s - 1.0, t - 1.0],
        }
    }

    fn layer(&self) -> u32 {
        let layers = self.image.level_size(0)[2];
        let number = self.coordinates[self.axes()].round_ties_even() as u32;
        match self.image.shape {
            Shape::Cube => {
                let cube = (number / FACES_BY_CUBE).min((layers / 6).max(1) - 1);
                6 * cube + self.on_face(self.coordinates).face as u32
            }
            shape if shape.has_layers() => number.min(layers - 1),
            _ => 0,
        }
    }

    /// The gradients of a quad, from the coordinates of its first three lanes.
    pub(crate) fn gradients(&self, [first, right, below]: [[f64; 4]; 3]) -> [[f64; 3]; 2] {
        [right, below].map(|other| {
            if !self.is_cube() {
                return [0, 1, 2].map(|axis| other[axis] - first[axis]);
            }
            let first = self.on_face(first);
            let other = self.on_face(other).seen_from(first.face);
            [other.at[0] - first.at[0], other.at[1] - first.at[1], 0.0]
        })
    }

    /// The logarithm of the longer gradient, in texels of level 0.
    pub(crate) fn detail_of(&self, gradients: [[f64; 3]; 2]) -> f64 {
        let [horizontal, vertical] = gradients.map(|gradient| {
            (0..self.axes())
                .map(|axis| self.in_texels(gradient[axis], axis, 0).powi(2))
                .sum::<f64>()
        });
        horizontal.max(vertical).log2() / 2.0
    }

    /// The level of detail after the sampler's bias: within its limits and `least`, and without.
    pub(crate) fn settle(&self, detail: f64, least: f64) -> [f64; 2] {
        let Sampler { bias, min_lod, max_lod, .. } = *self.sampler;
        let biased = detail + f64::from(bias) / Sampler::STEPS;
        let [min_lod, max_lod] = [min_lod, max_lod].map(|lod| f64::from(lod) / Sampler::STEPS);
        [biased.max(least).max(min_lod).min(max_lod), biased.clamp(-128.0, 128.0)].map(in_steps)
    }

    fn in_texels(&self, coordinate: f64, axis: usize, level: u32) -> f64 {
        let size = |level| f64::from(self.image.level_size(level)[axis]);
        if self.is_normalised[axis] {
            coordinate * size(level)
        } else {
            coordinate * size(level) / size(0)
        }
    }

    /// The one or two texels along an axis, with their weights. They may lie outside the level.
    fn neighbours(&self, axis: usize, level: u32, filter: Filter) -> SmallVec<[(i64, f64); 2]> {
        let start = if self.is_cube() && self.is_normalised[axis] { 1.0 } else { 0.0 };
        let at = self.in_texels(self.coordinates[axis] - start, axis, level) + self.offsets[axis];
        let size = f64::from(self.image.level_size(level)[axis]);
        let end = if filter == Filter::Nearest { size - 0.5 } else { size };
        let at = match self.sampler.wrap[axis] {
            _ if at.is_nan() => 0.0,
            _ if self.is_cube() && self.sampler.is_seamless => at.clamp(0.0, end),
            Wrap::HalfBorder => at.clamp(0.0, end),
            Wrap::MirrorOnceHalfBorder => at.abs().min(end),
            _ => at.clamp(-FARTHEST, FARTHEST),
        };
        if filter == Filter::Nearest {
            return smallvec![(at.floor() as i64, 1.0)];
        }
        let between = in_steps(at - 0.5);
        let fraction = between - between.floor();
        smallvec![(between.floor() as i64, 1.0 - fraction), (between.floor() as i64 + 1, fraction)]
    }

    fn address(&self, level: u32, indices: [i64; 3]) -> Option<u64> {
        let size = self.image.level_size(level);
        let mut place = [0, 0, self.layer()];
        if self.is_cube() && self.sampler.is_seamless {
            let side = f64::from(size[0]);
            let face = place[2] % 6;
            let at = [0, 1].map(|axis| (indices[axis] as f64 + 0.5) / side);
            let point = Point { face: face as usize, at }.on_cube();
            let [x, y] = point.at.map(|at| ((at * side) as u32).min(size[0] - 1));
            place = [x, y, place[2] - face + point.face as u32];
        } else {
            for axis in 0..self.axes() {
                place[axis] = wrapped(indices[axis], size[axis].into(), self.sampler.wrap[axis])?;
            }
        }
        self.image.texel_address(level, place, 0)
    }

    /// The taps within one level, x varying fastest.
    fn taps_in(&self, level: u32, filter: Filter) -> SmallVec<[Tap; 8]> {
        let [xs, ys, zs] = [0, 1, 2].map(|axis| match axis < self.axes() {
            true => self.neighbours(axis, level, filter),
            false => smallvec![(0, 1.0)],
        });
        let mut taps = SmallVec::<[Tap; 8]>::new();
        let mut corner = None;
        let face = 0..i64::from(self.image.level_size(level)[0]);
        for &(z, z_weight) in &zs {
            for &(y, y_weight) in &ys {
                for &(x, x_weight) in &xs {
                    if self.is_cube()
                        && self.sampler.is_seamless
                        && !face.contains(&x)
                        && !face.contains(&y)
                    {
                        corner = Some(taps.len());
                    }
                    taps.push(Tap {
                        address: self.address(level, [x, y, z]),
                        weight: x_weight * y_weight * z_weight,
                    });
                }
            }
        }
        // Only three texels meet at a cube's corner, and they share the weight of the fourth.
        if let Some(corner) = corner {
            let share = taps[corner].weight / 3.0;
            taps.iter_mut().for_each(|tap| tap.weight += share);
            taps[corner].weight = 0.0;
        }
        taps
    }

    fn nearest_level(&self, detail: f64) -> u32 {
        let level = if self.sampler.mip.is_some() { (detail - 0.5).ceil() as u32 } else { 0 };
        level.min(self.image.levels() - 1)
    }

    /// The taps of a sample at a [settled](Self::settle) level of detail. Integers are not filtered.
    pub(crate) fn taps(&self, detail: f64) -> SmallVec<[Tap; 8]> {
        let filter = if detail > 0.0 { self.sampler.minify } else { self.sampler.magnify };
        if self.image.format.is_integer() {
            return self.taps_in(self.nearest_level(detail), Filter::Nearest);
        }
        let detail = match self.sampler.mip {
            Some(Filter::Linear) => detail.min((self.image.levels() - 1).into()),
            _ => self.nearest_level(detail).into(),
        };
        let mut taps = SmallVec::<[Tap; 8]>::new();
        for (level, share) in (detail as u32..).zip([1.0 - detail.fract(), detail.fract()]) {
            if share != 0.0 {
                taps.extend(
                    self.taps_in(level, filter)
                        .into_iter()
                        .map(|tap| Tap { weight: tap.weight * share, ..tap }),
                );
            }
        }
        taps.retain(|tap| tap.weight != 0.0);
        taps
    }

    /// The four texels of a gather: anticlockwise, from the first of the later row.
    pub(crate) fn gathered_taps(&self, detail: f64) -> SmallVec<[Tap; 8]> {
        let taps = self.taps_in(self.nearest_level(detail), Filter::Linear);
        [2, 3, 1, 0].into_iter().map(|index| taps[index % taps.len()]).collect()
    }

    /// What a filter sees of a texel: itself, or the outcome of comparing its first component.
    pub(crate) fn compared(&self, texel: Texel) -> Texel {
        let Some(mut reference) = self.reference else { return texel };
        if self.image.format.number == NumberFormat::Unorm {
            reference = reference.clamp(0.0, 1.0);
        }
        let wanted = self.sampler.compare.0;
        let holds = match reference.partial_cmp(&f32::from_bits(texel.0[0])) {
            Some(order) => wanted >> (order as i8 + 1) & 1 != 0,
            None => wanted & 0b101 == 0b101,
        };
        Texel([f32::from(holds).to_bits(); 4])
    }
}

impl Texel {
    /// The sum of texels by their weights. One alone keeps its bits.
    pub(crate) fn blend(weighted: &[(Texel, f64)]) -> Texel {
        if let [(texel, _)] = *weighted {
            return texel;
        }
        Texel([0, 1, 2, 3].map(|index| {
            let term =
                |(texel, weight): &(Texel, f64)| f64::from(f32::from_bits(texel.0[index])) * weight;
            let sum = weighted.iter().map(term).fold(0.0, |sum, term| sum + term);
            if sum.is_nan() { f32::NAN } else { sum as f32 }.to_bits()
        }))
    }
}
