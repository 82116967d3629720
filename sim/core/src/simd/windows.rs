//! Loads and stores whose neighbouring lanes use neighbouring dwords, as most do.
//!
//! Sixteen lanes that stay within a window of sixteen dwords need one vector load and a
//! permutation: 3 ns for a row on an EPYC, against 23 ns lane by lane and 33 ns with the host's
//! gather instruction. Buffers are atomic dwords, which Rust cannot load as a vector, so the two
//! accesses are in assembly. They are all the `unsafe` code of the engine.

#![expect(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::*;
use std::sync::atomic::AtomicU32;

use fearless_simd::prelude::*;
use fearless_simd::x86::{Avx2, Avx512};
use fearless_simd::{mask32x16, u32x8, u32x16};

use super::vectors::VECTOR_LANES;
use super::{HALF_LANES, Offsets, Selection};
use crate::row::{LaneMask, MAX_LANES, Row, first_lanes};

type Window = [AtomicU32; VECTOR_LANES];

/// The offset of a window's last dword. It is also the mask of the bits that any has.
const LAST_DWORD: u32 = 4 * (VECTOR_LANES as u32 - 1);

/// A level that can read and write a window at once.
pub(super) trait Windows: Simd {
    /// Gives each lane the dword that the low four bits of its index name.
    fn pick(self, window: &Window, indices: u32x16<Self>) -> u32x16<Self>;

    fn fill(self, window: &Window, values: u32x16<Self>);
}

/// The window that starts at the dword of `lane`, if all of it may be used.
#[inline(always)]
fn window<'a>(words: &'a [AtomicU32], offsets: Offsets, lane: usize) -> Option<&'a Window> {
    let start = offsets.row[lane].wrapping_add(offsets.bias);
    let usable = start.is_multiple_of(4)
        & (start >= offsets.lowest)
        & (u64::from(start) + u64::from(LAST_DWORD) <= offsets.highest.into());
    words.get(start as usize / 4..).filter(|_| usable)?.first_chunk()
}

/// Loads a dword for each lane, if each sixteen stay within the window of their first active lane.
#[inline(always)]
pub(super) fn load<S: Windows>(
    simd: S,
    words: &[AtomicU32],
    offsets: Offsets,
    Selection { mask, both_halves }: Selection,
) -> Option<Row> {
    let mut result = Row::ZERO;
    load_vector(simd, words, offsets, mask, 0, &mut result)?;
    load_vector(simd, words, offsets, mask, VECTOR_LANES, &mut result)?;
    if both_halves {
        load_vector(simd, words, offsets, mask, HALF_LANES, &mut result)?;
        load_vector(simd, words, offsets, mask, HALF_LANES + VECTOR_LANES, &mut result)?;
    }
    Some(result)
}

#[inline(always)]
fn load_vector<S: Windows>(
    simd: S,
    words: &[AtomicU32],
    offsets: Offsets,
    mask: LaneMask,
    first: usize,
    result: &mut Row,
) -> Option<()> {
    // If none of these lanes is active, the window of any lane that is will do.
    let leader = (first + mask.rotate_right(first as u32).trailing_zeros() as usize) % MAX_LANES;
    let vector = first..first + VECTOR_LANES;
    let distances = u32x16::from_slice(simd, &offsets.row.0[vector.clone()]) - offsets.row[leader];
    let outside =
        !(distances & !LAST_DWORD).simd_eq(0) & mask32x16::from_bitmask(simd, mask >> first);
    let window = window(words, offsets, leader).filter(|_| !outside.any_true())?;
    simd.pick(window, distances >> 2u32).store_slice(&mut result.0[vector]);
    Some(())
}

/// Stores a dword for each lane, if all are active and each sixteen fill a window in order.
/// Otherwise it stores nothing.
#[inline(always)]
pub(super) fn store<S: Windows>(
    simd: S,
    words: &[AtomicU32],
    offsets: Offsets,
    Selection { mask, both_halves }: Selection,
    data: &Row,
) -> bool {
    const IN_ORDER: [u32; VECTOR_LANES] =
        [0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60];
    let lanes = if both_halves { MAX_LANES } else { HALF_LANES };
    if mask != first_lanes(lanes as u32) {
        return false;
    }
    let mut windows = [None; MAX_LANES / VECTOR_LANES];
    for (found, first) in windows.iter_mut().zip((0..lanes).step_by(VECTOR_LANES)) {
        let vector = u32x16::from_slice(simd, &offsets.row.0[first..first + VECTOR_LANES]);
        let in_order = (vector - offsets.row[first]).simd_eq(u32x16::from_slice(simd, &IN_ORDER));
        *found = window(words, offsets, first);
        if found.is_none() || !in_order.all_true() {
            return false;
        }
    }
    for (window, values) in windows.into_iter().zip(data.0.as_chunks::<VECTOR_LANES>().0) {
        if let Some(window) = window {
            simd.fill(window, u32x16::from_slice(simd, values));
        }
    }
    true
}

impl Windows for Avx512 {
    #[inline(always)]
    fn pick(self, window: &Window, indices: u32x16<Self>) -> u32x16<Self> {
        pick_512(self, window, indices.into()).simd_into(self)
    }

    #[inline(always)]
    fn fill(self, window: &Window, values: u32x16<Self>) {
        fill_512(self, window, values.into());
    }
}

impl Windows for Avx2 {
    #[inline(always)]
    fn pick(self, window: &Window, indices: u32x16<Self>) -> u32x16<Self> {
        let (low, high) = indices.split();
        let [low, high] = pick_256(self, window, [low.into(), high.into()]);
        let low: u32x8<Self> = low.simd_into(self);
        low.combine(high)
    }

    #[inline(always)]
    fn fill(self, window: &Window, values: u32x16<Self>) {
        let (low, high) = values.split();
        fill_256(self, window, [low.into(), high.into()]);
    }
}

fearless_simd::kernel!(
    #[inline(always)]
    fn pick_512(_level: Avx512, window: &Window, indices: __m512i) -> __m512i {
        let picked;
        // SAFETY: The token proves that the host has the instruction. It reads the 64 bytes of
        // `window` and no others, as relaxed atomic loads of its dwords would.
        unsafe {
            asm!(
                "vpermd {picked}, {indices}, [{window}]",
                picked = lateout(zmm_reg) picked,
                indices = in(zmm_reg) indices,
                window = in(reg) window,
                options(readonly, nostack, preserves_flags),
            );
        }
        picked
    }
);

fearless_simd::kernel!(
    #[inline(always)]
    fn fill_512(_level: Avx512, window: &Window, values: __m512i) {
        // SAFETY: The token proves that the host has the instruction. It writes the 64 bytes of
        // `window` and no others, as relaxed atomic stores to its dwords would.
        unsafe {
            asm!(
                "vmovdqu32 [{window}], {values}",
                window = in(reg) window,
                values = in(zmm_reg) values,
                options(nostack, preserves_flags),
            );
        }
    }
);

fearless_simd::kernel!(
    #[inline(always)]
    fn pick_256(_level: Avx2, window: &Window, indices: [__m256i; 2]) -> [__m256i; 2] {
        let (low, high): (__m256, __m256);
        // SAFETY: As in `pick_512`.
        unsafe {
            asm!(
                "vmovups {low}, [{window}]",
                "vmovups {high}, [{window} + 32]",
                low = out(ymm_reg) low,
                high = out(ymm_reg) high,
                window = in(reg) window,
                options(readonly, nostack, preserves_flags),
            );
        }
        let pick = |indices| {
            // The blend goes by the sign bit, which gets the bit that tells the halves apart.
            let in_high = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(indices));
            let [low, high] =
                [_mm256_permutevar8x32_ps(low, indices), _mm256_permutevar8x32_ps(high, indices)];
            _mm256_castps_si256(_mm256_blendv_ps(low, high, in_high))
        };
        [pick(indices[0]), pick(indices[1])]
    }
);

fearless_simd::kernel!(
    #[inline(always)]
    fn fill_256(_level: Avx2, window: &Window, values: [__m256i; 2]) {
        // SAFETY: As in `fill_512`.
        unsafe {
            asm!(
                "vmovdqu [{window}], {low}",
                "vmovdqu [{window} + 32], {high}",
                window = in(reg) window,
                low = in(ymm_reg) values[0],
                high = in(ymm_reg) values[1],
                options(nostack, preserves_flags),
            );
        }
    }
);
