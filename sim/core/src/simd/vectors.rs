//! The few row operations that need explicit vector instructions, for each level of host.

use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask32x16, u32x16};

use super::Half;
use crate::row::{LaneMask, MAX_LANES, Row};

const VECTOR_LANES: usize = 16;

/// A [`Simd`](super::Simd) whose level the compiler knows. `specialise!` makes one.
pub(crate) trait Vectors: Copy {
    fn simd(self) -> super::Simd;

    /// Copies the lanes of `mask` from `value` to `destination`.
    fn blend(self, destination: &mut Half, value: &Half, mask: u32);

    /// The lanes in which `row` is `value`.
    fn equal(self, row: &Row, value: u32) -> LaneMask;

    /// Turns byte offsets into indices of dwords, and those outside `mask` into 0. Each offset is
    /// `row + bias`. Returns whether all of `mask` are aligned and lie in `range`.
    fn dword_indices(
        self,
        row: &Row,
        bias: u32,
        range: RangeInclusive<u32>,
        mask: LaneMask,
        indices: &mut Row,
    ) -> bool;
}

/// Implements [`Vectors`], given how to get the `Simd` and how to call with a token.
macro_rules! vectors {
    ($Type:ty, #[$inline:meta], |$this:ident| $simd:expr, $with_token:ident!($level:expr)) => {
        impl Vectors for $Type {
            #[inline(always)]
            fn simd($this) -> crate::Simd {
                $simd
            }

            #[$inline]
            fn blend($this, destination: &mut Half, value: &Half, mask: u32) {
                $with_token!($level, token => blend(token, destination, value, mask))
            }

            #[$inline]
            fn equal($this, row: &Row, value: u32) -> LaneMask {
                $with_token!($level, token => equal(token, row, value))
            }

            #[$inline]
            fn dword_indices(
                $this,
                row: &Row,
                bias: u32,
                range: RangeInclusive<u32>,
                mask: LaneMask,
                indices: &mut Row,
            ) -> bool {
                $with_token!($level, token => dword_indices(token, row, bias, range, mask, indices))
            }
        }
    };
}

// Any level, by the instructions that every host has. It stays out of line to keep kernels small.
vectors!(crate::Simd, #[inline(never)], |self| self, dispatch!(Level::baseline()));

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod x86 {
    use fearless_simd::x86::{Avx2, Avx512};

    use super::*;
    use crate::simd::Width;

    macro_rules! directly {
        ($value:expr, $token:ident => $body:expr) => {{
            let $token = $value;
            $body
        }};
    }

    vectors!(Avx2, #[inline(always)], |self| crate::Simd(Width::Avx2(self)), directly!(self));
    vectors!(Avx512, #[inline(always)], |self| crate::Simd(Width::Avx512(self)), directly!(self));
}

#[inline(always)]
fn blend<S: Simd>(simd: S, destination: &mut Half, value: &Half, mask: u32) {
    for start in [0, VECTOR_LANES] {
        let destination = &mut destination[start..start + VECTOR_LANES];
        let old = u32x16::from_slice(simd, destination);
        let new = u32x16::from_slice(simd, &value[start..start + VECTOR_LANES]);
        let chosen = mask32x16::from_bitmask(simd, u64::from(mask >> start));
        chosen.select(new, old).store_slice(destination);
    }
}

#[inline(always)]
fn equal<S: Simd>(simd: S, row: &Row, value: u32) -> LaneMask {
    let mut mask = 0;
    for (index, vector) in row.0.as_chunks::<VECTOR_LANES>().0.iter().enumerate() {
        mask |=
            u32x16::from_slice(simd, vector).simd_eq(value).to_bitmask() << (index * VECTOR_LANES);
    }
    mask
}

#[inline(always)]
fn dword_indices<S: Simd>(
    simd: S,
    row: &Row,
    bias: u32,
    range: RangeInclusive<u32>,
    mask: LaneMask,
    indices: &mut Row,
) -> bool {
    let (start, span) = (*range.start(), range.end() - range.start());
    let zero = u32x16::splat(simd, 0);
    let (mut furthest, mut low_bits) = (zero, zero);
    for first in (0..MAX_LANES / VECTOR_LANES).map(|index| index * VECTOR_LANES) {
        let vector = first..first + VECTOR_LANES;
        let chosen = mask32x16::from_bitmask(simd, mask >> first);
        let offsets = u32x16::from_slice(simd, &row.0[vector.clone()]) + bias;
        furthest = furthest.max(chosen.select(offsets - start, zero));
        let offsets = chosen.select(offsets, zero);
        low_bits |= offsets;
        (offsets >> 2u32).store_slice(&mut indices.0[vector]);
    }
    (furthest.simd_le(span) & (low_bits & 3).simd_eq(0)).all_true()
}
