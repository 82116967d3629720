//! Work on whole rows with the host's vector instructions, chosen at run time.

mod kernel;
mod vectors;

use fearless_simd::Level;
pub(crate) use kernel::*;
pub(crate) use vectors::Vectors;

use crate::row::{LaneMask, MAX_LANES, Row, lanes};

const HALF_LANES: usize = MAX_LANES / 2;

type Half = [u32; HALF_LANES];

/// The host instructions with which rows are computed. Every choice gives the same results.
#[derive(Clone, Copy, Debug)]
pub struct Simd(pub(crate) Width);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Width {
    Plain,
    /// What every host of this architecture has, such as SSE2 or Neon.
    Baseline,
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    Avx2(fearless_simd::x86::Avx2),
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    Avx512(fearless_simd::x86::Avx512),
}

/// Evaluates `$body` compiled for the level of a [`Simd`], with that level as `impl Vectors`.
/// Whatever it calls must be `#[inline(always)]` to be compiled for the level too.
macro_rules! specialise {
    ($simd:expr, $vectors:pat => $body:expr) => {{
        let simd: $crate::Simd = $simd;
        match simd.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            $crate::simd::Width::Avx2(token) => $crate::simd::specialise!(@wide token, $vectors => $body),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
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
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::new().as_avx2().map(|token| ("avx2", Width::Avx2(token))),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::new().as_avx512().map(|token| ("avx512", Width::Avx512(token))),
        ];
        widths.into_iter().flatten().map(|(name, width)| (name, Simd(width))).collect()
    }

    #[inline(always)]
    pub(crate) fn is_plain(self) -> bool {
        matches!(self.0, Width::Plain)
    }

    /// Runs `work` compiled for this level. Mark the closure `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        specialise!(self, _ => work())
    }

    /// Copies the lanes of `mask` from `value` to `destination`.
    pub(crate) fn write(self, destination: &mut Row, value: &Row, mask: LaneMask) {
        if self.is_plain() {
            return lanes(mask).for_each(|lane| destination[lane] = value[lane]);
        }
        let ([low, high], [low_mask, high_mask]) = (halves(value), mask_halves(mask));
        specialise!(self, vectors => {
            write_half(vectors, half_mut(destination, 0), low, low_mask);
            if high_mask != 0 {
                write_half(vectors, half_mut(destination, 1), high, high_mask);
            }
        });
    }

    /// The lanes in which `row` is not zero.
    #[inline]
    pub(crate) fn nonzero(self, row: &Row) -> LaneMask {
        !specialise!(self, vectors => vectors.equal(row, 0))
    }
}

/// Runs the narrow levels' code, whose stack frame the wide levels should not pay for.
#[inline(never)]
pub(crate) fn out_of_line<R>(work: impl FnOnce() -> R) -> R {
    work()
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
