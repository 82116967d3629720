//! Work on whole rows with the host's vector instructions, chosen at run time.

mod constants;
mod kernel;
mod vectors;
#[cfg(target_arch = "x86_64")]
mod windows;

pub(crate) use constants::{ConstantRows, RowOperands};
use fearless_simd::Level;
pub(crate) use kernel::*;
pub(crate) use vectors::{Offsets, Vectors};

use crate::row::{LaneMask, MAX_LANES, Row, lanes};

const HALF_LANES: usize = MAX_LANES / 2;

type Half = [u32; HALF_LANES];

/// The lanes that an operation writes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Selection {
    pub(crate) mask: LaneMask,
    /// If false, the mask has no lane in the high half of a row. The runners go by the size of the
    /// wavefront, which the host predicts, where it cannot predict a divergent mask.
    pub(crate) both_halves: bool,
}

impl Selection {
    #[inline(always)]
    pub(crate) fn of(mask: LaneMask) -> Selection {
        Selection::within(mask, mask)
    }

    /// The lanes of `mask`, which is part of `wavefront`.
    #[inline(always)]
    pub(crate) fn within(wavefront: LaneMask, mask: LaneMask) -> Selection {
        Selection { mask, both_halves: wavefront >> HALF_LANES != 0 }
    }
}

/// The host instructions with which rows are computed. Every choice gives the same results.
#[derive(Clone, Copy, Debug)]
pub struct Simd(pub(crate) Width);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Width {
    Plain,
    /// What every host of this architecture has, such as SSE2 or Neon.
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::x86::Avx512),
}

/// Evaluates `$body` compiled for the level of a [`Simd`], with that level as `impl Vectors`.
/// Whatever it calls must be `#[inline(always)]` to be compiled for the level too.
macro_rules! specialise {
    ($simd:expr, $vectors:pat => $body:expr) => {{
        let simd: $crate::Simd = $simd;
        match simd.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Width::Avx2(token) => $crate::simd::specialise!(@wide token, $vectors => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Width::Avx512(token) => $crate::simd::specialise!(@wide token, $vectors => $body),
            _ => $crate::simd::out_of_line(move || {
                let $vectors = simd;
                $body
            }),
        }
    }};
    (@wide $token:ident, $vectors:pat => $body:expr) => {
        fearless_simd::Simd::vectorize($token, #[inline(always)] move || {
            let $vectors = $token;
            $body
        })
    };
}
pub(crate) use specialise;

impl Simd {
    /// One lane at a time, with no shortcut for memory accesses either.
    pub const PLAIN: Simd = Simd(Width::Plain);

    /// The best that this host has.
    pub fn best() -> Simd {
        Simd::available().pop().map_or(Simd::PLAIN, |(_, best)| best)
    }

    /// Everything that this host has, by name, from `plain` to the best.
    pub fn available() -> Vec<(&'static str, Simd)> {
        let widths = [
            Some(("plain", Width::Plain)),
            Some(("baseline", Width::Baseline)),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx2().map(|token| ("avx2", Width::Avx2(token))),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx512().map(|token| ("avx512", Width::Avx512(token))),
        ];
        widths.into_iter().flatten().map(|(name, width)| (name, Simd(width))).collect()
    }

    #[inline(always)]
    pub(crate) fn is_plain(self) -> bool {
        matches!(self.0, Width::Plain)
    }

    /// Copies the lanes of `mask` from `value` to `destination`.
    pub(crate) fn write(self, destination: &mut Row, value: &Row, mask: LaneMask) {
        if self.is_plain() {
            return lanes(mask).for_each(|lane| destination[lane] = value[lane]);
        }
        specialise!(self, vectors => write(vectors, destination, value, Selection::of(mask)));
    }

    /// The lanes in which `row` is not zero.
    #[inline]
    pub(crate) fn nonzero(self, row: &Row) -> LaneMask {
        !self.equal(row, 0)
    }

    /// The lanes in which `row` is `value`.
    pub(crate) fn equal(self, row: &Row, value: u32) -> LaneMask {
        specialise!(self, vectors => equal(vectors, row, value))
    }
}

/// Runs the narrow levels' code, whose stack frame the wide levels should not pay for.
#[inline(never)]
pub(crate) fn out_of_line<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// The lanes in which `row` is `value`.
#[inline(always)]
pub(crate) fn equal(vectors: impl Vectors, row: &Row, value: u32) -> LaneMask {
    let [low, high] = halves(row);
    LaneMask::from(vectors.equal(high, value)) << HALF_LANES
        | LaneMask::from(vectors.equal(low, value))
}

/// Copies the selected lanes from `value` to `destination`.
#[inline(always)]
pub(crate) fn write(vectors: impl Vectors, destination: &mut Row, value: &Row, lanes: Selection) {
    if lanes.both_halves {
        write_halves(vectors, destination, halves(value), lanes.mask);
    } else {
        write_half(vectors, half_mut(destination, 0), halves(value)[0], lanes.mask as u32);
    }
}

#[inline(always)]
fn write_halves(vectors: impl Vectors, destination: &mut Row, value: [&Half; 2], mask: LaneMask) {
    if mask == LaneMask::MAX {
        *half_mut(destination, 0) = *value[0];
        *half_mut(destination, 1) = *value[1];
    } else {
        let [low, high] = mask_halves(mask);
        vectors.blend(half_mut(destination, 0), value[0], low);
        vectors.blend(half_mut(destination, 1), value[1], high);
    }
}

#[inline(always)]
fn write_half(vectors: impl Vectors, destination: &mut Half, value: &Half, mask: u32) {
    if mask == u32::MAX {
        *destination = *value;
    } else {
        vectors.blend(destination, value, mask);
    }
}

#[inline(always)]
fn mask_halves(mask: LaneMask) -> [u32; 2] {
    [mask as u32, (mask >> HALF_LANES) as u32]
}

#[inline(always)]
fn halves(row: &Row) -> [&Half; 2] {
    let halves = row.0.as_chunks().0;
    [&halves[0], &halves[1]]
}

#[inline(always)]
fn half_mut(row: &mut Row, half: usize) -> &mut Half {
    &mut row.0.as_chunks_mut().0[half]
}
