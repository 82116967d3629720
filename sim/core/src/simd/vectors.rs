//! The few operations on pieces that need explicit vector instructions, for each level of host.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask32x16, u32x16};

use super::Piece;

pub(crate) const VECTOR_LANES: usize = 16;

/// A [`Simd`](super::Simd) whose level the compiler knows. `specialise!` makes one.
pub(crate) trait Vectors: Copy {
    /// Whether the level has vectors of 256 bits or more.
    const IS_WIDE: bool = false;
    /// Whether a blend costs it no more than a copy.
    const BLENDS_FREELY: bool = false;

    /// Copies the lanes of `mask` from `value` to `destination`.
    fn blend(self, destination: &mut Piece, value: &Piece, mask: u32);

    /// The lanes in which `piece` is `value`.
    fn equal(self, piece: &Piece, value: u32) -> u32;

    /// The lanes in which `piece` is more than `limit`.
    fn above(self, piece: &Piece, limit: u32) -> u32;

    /// Each lane takes the one of `piece` that the low five bits of its index name.
    #[inline(always)]
    fn shuffle(self, piece: &Piece, indices: &Piece) -> Piece {
        piece.shuffled(indices)
    }

    /// For the lanes of `mask`, the `N` dwords or the part of one at each of some addresses, if the
    /// level has a quick way for those, and they are all aligned and in range.
    #[inline(always)]
    fn load_nearby<const N: usize>(self, _from: Spots<'_>, _mask: u32) -> Option<[Piece; N]> {
        None
    }

    /// Each lane takes the dword at its index in the first `WINDOWS` runs of [`VECTOR_LANES`] of
    /// `low`, or of `high` if it is in the upper half.
    #[inline(always)]
    fn pick<const WINDOWS: usize>(self, [low, high]: [&[AtomicU32]; 2], indices: &Piece) -> Piece {
        Piece::from_fn(|lane| {
            (if lane < VECTOR_LANES { low } else { high })[indices[lane] as usize].load(Relaxed)
        })
    }

    /// Stores the low half of a piece at the start of `low`, and the high half likewise.
    #[inline(always)]
    fn fill(self, [low, high]: [&[AtomicU32]; 2], data: &Piece) {
        for lane in 0..VECTOR_LANES {
            low[lane].store(data[lane], Relaxed);
        }
        for lane in 0..VECTOR_LANES {
            high[lane].store(data[VECTOR_LANES + lane], Relaxed);
        }
    }

    /// Adds `a` times each of `b` to each of `sums`, rounding once.
    #[inline(always)]
    fn multiply_add(self, sums: &mut [f64; VECTOR_LANES], a: f64, b: &[f64]) {
        for lane in 0..VECTOR_LANES {
            sums[lane] = a.mul_add(b[lane], sums[lane]);
        }
    }

    /// Stores a dword for each lane of `mask`, on the conditions of [`Vectors::load_nearby`].
    #[inline(always)]
    fn store_in_order(self, _to: Spots<'_>, _data: &Piece, _mask: u32) -> bool {
        false
    }
}

/// Where the lanes of a piece access some `bytes`: `bias` after their `offsets` into `words`.
#[derive(Clone, Copy)]
pub(crate) struct Spots<'a> {
    pub(crate) words: &'a [AtomicU32],
    pub(crate) offsets: &'a Piece,
    pub(crate) bias: u32,
    pub(crate) bytes: u32,
}

/// Implements the required methods of [`Vectors`], given how to call with a token.
macro_rules! required_methods {
    (#[$inline:meta], $this:ident, $with_token:ident!($level:expr), $keep:expr) => {
        #[$inline]
        fn blend($this, destination: &mut Piece, value: &Piece, mask: u32) {
            $with_token!($level, token => blend(token, destination, value, mask, $keep))
        }

        #[$inline]
        fn equal($this, piece: &Piece, value: u32) -> u32 {
            $with_token!($level, token => {
                let [low, high] = vectors(token, piece);
                bits(low.simd_eq(value), high.simd_eq(value))
            })
        }

        #[$inline]
        fn above($this, piece: &Piece, limit: u32) -> u32 {
            $with_token!($level, token => {
                let [low, high] = vectors(token, piece);
                bits(low.simd_gt(limit), high.simd_gt(limit))
            })
        }
    };
}

/// Any level, by the instructions that every host has. It stays out of line to keep kernels small.
impl Vectors for super::Simd {
    required_methods!(#[inline(never)], self, dispatch!(Level::baseline()), |_, blended| blended);
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use fearless_simd::f64x8;
    use fearless_simd::x86::{Avx2, Avx512};

    use super::*;
    use crate::simd::windows;

    macro_rules! directly {
        ($value:expr, $token:ident => $body:expr) => {{
            let $token = $value;
            $body
        }};
    }

    macro_rules! levels {
        ($($Level:ident: $has_masks:literal),*) => {$(
            impl Vectors for $Level {
                const IS_WIDE: bool = true;
                const BLENDS_FREELY: bool = $has_masks;

                required_methods!(#[inline(always)], self, directly!(self), windows::Windows::in_register);

                #[inline(always)]
                fn load_nearby<const N: usize>(self, from: Spots<'_>, mask: u32) -> Option<[Piece; N]> {
                    windows::load(self, from, mask)
                }

                #[inline(always)]
                fn shuffle(self, piece: &Piece, indices: &Piece) -> Piece {
                    windows::Windows::permute(self, piece, indices)
                }

                #[inline(always)]
                fn pick<const WINDOWS: usize>(self, words: [&[AtomicU32]; 2], indices: &Piece) -> Piece {
                    windows::pick::<Self, WINDOWS>(self, words, indices)
                }

                #[inline(always)]
                fn fill(self, words: [&[AtomicU32]; 2], data: &Piece) {
                    let data = vectors(self, data);
                    windows::Windows::fill(self, &words[0].as_chunks().0[0], data[0], u16::MAX);
                    windows::Windows::fill(self, &words[1].as_chunks().0[0], data[1], u16::MAX);
                }

                #[inline(always)]
                fn multiply_add(self, sums: &mut [f64; VECTOR_LANES], a: f64, b: &[f64]) {
                    let (a, (low, high)) = (f64x8::splat(self, a), sums.split_at_mut(8));
                    a.mul_add(f64x8::from_slice(self, &b[..8]), f64x8::from_slice(self, low)).store_slice(low);
                    a.mul_add(f64x8::from_slice(self, &b[8..16]), f64x8::from_slice(self, high)).store_slice(high);
                }

                #[inline(always)]
                fn store_in_order(self, to: Spots<'_>, data: &Piece, mask: u32) -> bool {
                    windows::store(self, to, data, mask)
                }
            }
        )*};
    }

    levels!(Avx2: false, Avx512: true);
}

#[inline(always)]
pub(super) fn vectors<S: Simd>(simd: S, piece: &Piece) -> [u32x16<S>; 2] {
    let (low, high) = piece.0.split_at(VECTOR_LANES);
    [u32x16::from_slice(simd, low), u32x16::from_slice(simd, high)]
}

#[inline(always)]
pub(super) fn bits<S: Simd>(low: mask32x16<S>, high: mask32x16<S>) -> u32 {
    (high.to_bitmask() << VECTOR_LANES | low.to_bitmask()) as u32
}

#[inline(always)]
fn blend<S: Simd>(
    simd: S,
    destination: &mut Piece,
    value: &Piece,
    mask: u32,
    keep: impl Fn(S, u32x16<S>) -> u32x16<S>,
) {
    let ([old_low, old_high], [low, high]) = (vectors(simd, destination), vectors(simd, value));
    let (to_low, to_high) = destination.0.split_at_mut(VECTOR_LANES);
    keep(simd, mask32x16::from_bitmask(simd, mask.into()).select(low, old_low)).store_slice(to_low);
    let chosen = mask32x16::from_bitmask(simd, (mask >> VECTOR_LANES).into());
    keep(simd, chosen.select(high, old_high)).store_slice(to_high);
}
