//! The few row operations that need explicit vector instructions, for each level of host.

use std::sync::atomic::AtomicU32;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask32x16, u32x16};

use super::{HALF_LANES, Half, Selection};
use crate::row::{LaneMask, MAX_LANES, Row};

pub(super) const VECTOR_LANES: usize = 16;

/// Each lane's byte offset in a buffer, which is `row + bias`, and the offsets that may be used.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offsets<'a> {
    pub(crate) row: &'a Row,
    pub(crate) bias: u32,
    pub(crate) lowest: u32,
    /// No less than `lowest`.
    pub(crate) highest: u32,
}

/// A [`Simd`](super::Simd) whose level the compiler knows. `specialise!` makes one.
pub(crate) trait Vectors: Copy {
    fn simd(self) -> super::Simd;

    /// Copies the lanes of `mask` from `value` to `destination`.
    fn blend(self, destination: &mut Half, value: &Half, mask: u32);

    /// The lanes in which `half` is `value`.
    fn equal(self, half: &Half, value: u32) -> u32;

    /// Puts the offsets of the lanes of `mask` into `checked`, and 0 into the others. Returns
    /// whether all may be used and are multiples of `alignment`, a power of two.
    fn check(self, offsets: Offsets, alignment: u32, mask: LaneMask, checked: &mut Row) -> bool;

    /// Loads a dword for each selected lane, if the level has a quick way for these offsets.
    #[inline(always)]
    fn load_nearby(self, _words: &[AtomicU32], _: Offsets, _: Selection) -> Option<Row> {
        None
    }

    /// Stores a dword for each selected lane, if the level has a quick way for these offsets.
    #[inline(always)]
    fn store_in_order(self, _words: &[AtomicU32], _: Offsets, _: Selection, _data: &Row) -> bool {
        false
    }
}

/// Implements the required methods of [`Vectors`] but `simd`, given how to call with a token.
macro_rules! required_methods {
    (#[$inline:meta], $this:ident, $with_token:ident!($level:expr), $hide:expr) => {
        #[$inline]
        fn blend($this, destination: &mut Half, value: &Half, mask: u32) {
            $with_token!($level, token => blend(token, destination, value, mask, $hide))
        }

        #[$inline]
        fn equal($this, half: &Half, value: u32) -> u32 {
            $with_token!($level, token => equal(token, half, value))
        }

        #[$inline]
        fn check($this, offsets: Offsets, alignment: u32, mask: LaneMask, checked: &mut Row) -> bool {
            $with_token!($level, token => check(token, offsets, alignment, mask, checked))
        }
    };
}

/// Any level, by the instructions that every host has. It stays out of line to keep kernels small.
impl Vectors for crate::Simd {
    #[inline(always)]
    fn simd(self) -> crate::Simd {
        self
    }

    required_methods!(#[inline(never)], self, dispatch!(Level::baseline()), |_, old| old);
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use fearless_simd::x86::{Avx2, Avx512};

    use super::*;
    use crate::simd::{Width, windows};

    macro_rules! directly {
        ($value:expr, $token:ident => $body:expr) => {{
            let $token = $value;
            $body
        }};
    }

    macro_rules! levels {
        ($($Level:ident),*) => {$(
            impl Vectors for $Level {
                #[inline(always)]
                fn simd(self) -> crate::Simd {
                    crate::Simd(Width::$Level(self))
                }

                required_methods!(#[inline(always)], self, directly!(self), windows::Windows::hide);

                #[inline(always)]
                fn load_nearby(self, words: &[AtomicU32], at: Offsets, lanes: Selection) -> Option<Row> {
                    windows::load(self, words, at, lanes)
                }

                #[inline(always)]
                fn store_in_order(self, words: &[AtomicU32], at: Offsets, lanes: Selection, data: &Row) -> bool {
                    windows::store(self, words, at, lanes, data)
                }
            }
        )*};
    }

    levels!(Avx2, Avx512);
}

#[inline(always)]
fn blend<S: Simd>(
    simd: S,
    destination: &mut Half,
    value: &Half,
    mask: u32,
    hide: impl Fn(S, u32x16<S>) -> u32x16<S>,
) {
    for start in [0, VECTOR_LANES] {
        let destination = &mut destination[start..start + VECTOR_LANES];
        let old = hide(simd, u32x16::from_slice(simd, destination));
        let new = u32x16::from_slice(simd, &value[start..start + VECTOR_LANES]);
        let chosen = mask32x16::from_bitmask(simd, u64::from(mask >> start));
        chosen.select(new, old).store_slice(destination);
    }
}

#[inline(always)]
fn equal<S: Simd>(simd: S, half: &Half, value: u32) -> u32 {
    let low = u32x16::from_slice(simd, &half[..VECTOR_LANES]).simd_eq(value).to_bitmask();
    let high = u32x16::from_slice(simd, &half[VECTOR_LANES..HALF_LANES]).simd_eq(value);
    (high.to_bitmask() << VECTOR_LANES | low) as u32
}

#[inline(always)]
fn check<S: Simd>(
    simd: S,
    Offsets { row, bias, lowest, highest }: Offsets,
    alignment: u32,
    mask: LaneMask,
    checked: &mut Row,
) -> bool {
    let zero = u32x16::splat(simd, 0);
    let (mut furthest, mut low_bits) = (zero, zero);
    for first in (0..MAX_LANES / VECTOR_LANES).map(|index| index * VECTOR_LANES) {
        let vector = first..first + VECTOR_LANES;
        let chosen = mask32x16::from_bitmask(simd, mask >> first);
        let offsets = u32x16::from_slice(simd, &row.0[vector.clone()]) + bias;
        furthest = furthest.max(chosen.select(offsets - lowest, zero));
        let offsets = chosen.select(offsets, zero);
        low_bits |= offsets;
        offsets.store_slice(&mut checked.0[vector]);
    }
    (furthest.simd_le(highest - lowest) & (low_bits & (alignment - 1)).simd_eq(0)).all_true()
}
