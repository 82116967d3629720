//! A pixel shader over a rectangle: which work-item is which pixel, what each starts with, and the
//! picture that their exports make.
//!
//! The rectangle is cut into quads of 2x2 pixels, row by row, and each quad is four work-items. It
//! is one primitive, whose barycentric coordinates run from 0 to 1 along its sides.

use std::path::Path;

use wavesim_core::{Dispatch, LiveIn, Outcome};
use wavesim_isa::image::Attribute;

use super::{Binder, Workload, as_buffer, picture};
use crate::launch::spec::Coordinate;
use crate::{Element, Error, Launch, LaunchError, Spec};

/// The most pixels, so that the values of a register for each stay in bounds.
const MAX_PIXELS: u64 = 1 << 22;
/// Before Evergreen the chip itself interpolates attributes into registers: here, at least so many.
const PRELOADED_ATTRIBUTES: u32 = 4;

/// After an export's name: its first two dwords hold four halves, which from gfx11 no instruction says.
const HALVES: &str = ":f16";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::launch) struct Rectangle([u32; 2]);

impl Rectangle {
    /// The one that `--pixels` gives, if it does.
    pub fn of(launch: &Launch) -> Result<Option<Self>, LaunchError> {
        match launch.pixels[..] {
            [] => Ok(None),
            [width, height]
                if (1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) =>
            {
                Ok(Some(Self([width, height])))
            }
            _ => Err(LaunchError::Misplaced(
                "a width and a height for `--pixels`, with up to 2048x2048 in all",
            )),
        }
    }

    /// The work-items, with those that fill up the quads at an odd edge.
    pub fn items(self) -> u32 {
        self.0.iter().map(|size| size.next_multiple_of(2)).product()
    }

    fn pixel(self, item: u32) -> [u32; 2] {
        let (quad, quads_in_row) = (item / 4, self.0[0].div_ceil(2));
        [quad % quads_in_row * 2 + item % 2, quad / quads_in_row * 2 + item / 2 % 2]
    }

    fn item(self, [x, y]: [u32; 2]) -> u32 {
        (y / 2 * self.0[0].div_ceil(2) + x / 2) * 4 + y % 2 * 2 + x % 2
    }

    /// A coordinate of the centre of a work-item's pixel.
    fn coordinate(self, item: u32, coordinate: Coordinate) -> f32 {
        let axis = usize::from(matches!(coordinate, Coordinate::Y | Coordinate::V));
        let centre = self.pixel(item)[axis] as f32 + 0.5;
        if matches!(coordinate, Coordinate::X | Coordinate::Y) {
            centre
        } else {
            centre / self.0[axis] as f32
        }
    }

    fn live_in(self, register: String, value: impl Fn(u32) -> f32) -> LiveIn {
        LiveIn { register, values: (0..self.items()).map(|item| value(item).to_bits()).collect() }
    }
}

impl Binder<'_> {
    /// Binds the attributes, and sets the registers that follow from a pixel's place.
    pub(super) fn bind_pixels(
        &mut self,
        launch: &Launch,
        dispatch: &mut Dispatch,
    ) -> Result<(), Error> {
        for (&number, spec) in &launch.attributes {
            let name = format!("attribute {number}");
            let attribute = self.attribute(&name, spec).map_err(|error| error.within(name))?;
            dispatch.bindings.attributes.insert(number, attribute);
        }
        let placed = launch.regs.iter().filter_map(|(name, spec)| match spec {
            Spec::Pixel(coordinate) => {
                Some((name.trim_start_matches('$').to_ascii_lowercase(), *coordinate))
            }
            _ => None,
        });
        let mut placed: Vec<_> = placed.collect();
        self.workload.rectangle = Rectangle::of(launch)?;
        let Some(rectangle) = self.workload.rectangle else {
            let needs_pixels =
                LaunchError::Misplaced("`--pixels W,H`, for a register to hold a pixel's place");
            return if placed.is_empty() { Ok(()) } else { Err(needs_pixels.into()) };
        };
        if dispatch.grid != [rectangle.items(), 1, 1] || !dispatch.group[0].is_multiple_of(4) {
            return Err(LaunchError::Misplaced("`--pixels` or `--grid`, not both").into());
        }
        let generation = self.source.target().r600().map(|chip| chip.generation);
        if generation.is_some_and(|generation| !generation.traits().interpolates) {
            for number in (0..PRELOADED_ATTRIBUTES).chain(launch.attributes.keys().copied()) {
                let Attribute(parameters) =
                    dispatch.bindings.attributes.get(&number).copied().unwrap_or_default();
                for (channel, letter) in "xyzw".chars().enumerate() {
                    let [corner, along_u, along_v] =
                        parameters.map(|it| f32::from_bits(it[channel]));
                    dispatch.live_ins.push(rectangle.live_in(
                        format!("t{number}_{letter}"),
                        |item| {
                            let [u, v] = [Coordinate::U, Coordinate::V]
                                .map(|it| rectangle.coordinate(item, it));
                            corner + along_u * u + along_v * v
                        },
                    ));
                }
            }
        } else {
            let names = if generation.is_some() { ["t0_x", "t0_y"] } else { ["vgpr0", "vgpr1"] };
            placed.splice(
                0..0,
                names.map(String::from).into_iter().zip([Coordinate::U, Coordinate::V]),
            );
        }
        for (register, coordinate) in placed {
            dispatch
                .live_ins
                .push(rectangle.live_in(register, |item| rectangle.coordinate(item, coordinate)));
        }
        Ok(())
    }

    /// Four values are the same everywhere. Twelve are those of three corners.
    fn attribute(&self, name: &str, spec: &Spec) -> Result<Attribute, Error> {
        let wrong =
            LaunchError::Misplaced("4 values, or 4 for each of three corners, like `f32=1,0,0,1`");
        let (_, bytes) = self.contents(name).buffer(&as_buffer(spec))?.ok_or(wrong.clone())?;
        let dwords: Vec<u32> =
            bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let gain = |first: [u32; 4], other: [u32; 4]| {
            [0, 1, 2, 3].map(|n| (f32::from_bits(other[n]) - f32::from_bits(first[n])).to_bits())
        };
        match dwords.as_chunks() {
            (&[everywhere], []) => Ok(Attribute([everywhere, [0; 4], [0; 4]])),
            (&[first, right, below], []) => {
                Ok(Attribute([first, gain(first, right), gain(first, below)]))
            }
            _ => Err(wrong.into()),
        }
    }
}

impl Workload {
    /// Whether `name` is that of an export, like `pixel0`, and not of a buffer.
    pub fn is_export(&self, name: &str) -> bool {
        let name = name.strip_suffix(HALVES).unwrap_or(name);
        let kind = name.trim_end_matches(|c: char| c.is_ascii_digit());
        (name == "depth" || (kind != name && matches!(kind, "pixel" | "pos" | "param")))
            && self.buffer(name).is_err()
    }

    /// Writes the export of this name as four floats for each pixel of the rectangle, or else for
    /// each work-item at its place in the grid. One that was killed has zeros.
    pub fn save_export(&self, name: &str, outcome: &Outcome, path: &Path) -> Result<(), Error> {
        let target = name.strip_suffix(HALVES).unwrap_or(name);
        let export = outcome.exports.iter().find(|export| export.target.to_string() == target);
        let missing = || {
            Error::from(LaunchError::Misplaced("the name of something that the shader exports"))
                .within(name)
        };
        let (export, (_, dispatch)) = export.zip(self.launches.last()).ok_or_else(missing)?;
        let Dispatch { grid, group, .. } = *dispatch;
        let [width, height] =
            self.rectangle.map_or([grid[0], grid[1] * grid[2]], |Rectangle(size)| size);
        let item = |x: u32, row: u32| -> u64 {
            let Some(rectangle) = self.rectangle else {
                let place = [x, row % grid[1], row / grid[1]];
                let number = |sizes: [u32; 3], at: [u32; 3]| {
                    (0..3).rev().fold(0, |high, n| high * u64::from(sizes[n]) + u64::from(at[n]))
                };
                let before =
                    number(dispatch.group_counts(), [0, 1, 2].map(|n| place[n] / group[n]));
                return before * u64::from(group.iter().product::<u32>())
                    + number(group, [0, 1, 2].map(|n| place[n] % group[n]));
            };
            rectangle.item([x, row]).into()
        };
        let pixel = |x, row| {
            export
                .values
                .get(item(x, row) as usize)
                .copied()
                .flatten()
                .unwrap_or_default()
                .map(|word| word.bits)
        };
        let mut pixels: Vec<_> =
            (0..height).flat_map(|row| (0..width).map(move |x| pixel(x, row))).collect();
        if target != name {
            let widen =
                |half: u32| (Element::F16.decode((half & 0xffff).into()).to_f64() as f32).to_bits();
            for pixel in &mut pixels {
                *pixel = [pixel[0], pixel[0] >> 16, pixel[1], pixel[1] >> 16].map(widen);
            }
        }
        picture::write(path, [width, height], Element::F32, &pixels)
    }
}
