//! Loads and stores whose neighbouring lanes use neighbouring dwords, as most do.
//!
//! Sixteen lanes that stay within a window of sixteen dwords need one vector load and a
//! permutation: 3 ns for a row on an EPYC, against 23 ns lane by lane and 33 ns with the host's
//! gather instruction. Buffers are atomic dwords, which Rust cannot load as a vector, so the
//! accesses are in assembly.

#![expect(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::*;
use std::sync::atomic::AtomicU32;

use fearless_simd::prelude::*;
use fearless_simd::x86::{Avx2, Avx512};
use fearless_simd::{mask32x16, u32x8, u32x16};

use super::Piece;
use super::vectors::{Spots, VECTOR_LANES, bits, vectors};

type Window = [AtomicU32; VECTOR_LANES];

/// A level that can read and write a window at once.
pub(super) trait Windows: Simd {
    /// Gives each lane the dword that the low four bits of its index name.
    fn pick(self, window: &Window, indices: u32x16<Self>) -> u32x16<Self>;

    /// Writes the lanes of `mask`.
    fn fill(self, window: &Window, values: u32x16<Self>, mask: u16);

    /// See [`Vectors::shuffle`](super::Vectors::shuffle).
    #[inline(always)]
    fn permute(self, piece: &Piece, indices: &Piece) -> Piece {
        piece.shuffled(indices)
    }

    /// Keeps the compiler from turning a blend into a masked store, which the next load of the
    /// same bytes would have to wait for.
    #[inline(always)]
    fn in_register(self, values: u32x16<Self>) -> u32x16<Self> {
        values
    }
}

#[inline(always)]
pub(super) fn prefetch<T>(value: &T) {
    // SAFETY: Every x86-64 host has SSE, and the instruction changes nothing that a program sees.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast()) }
}

/// The first active lane of each half of a piece. If one half has none, that of the other will do.
#[inline(always)]
fn leaders(mask: u32) -> [usize; 2] {
    [mask.trailing_zeros() as usize, VECTOR_LANES + mask.rotate_right(16).trailing_zeros() as usize]
}

/// Loads for each lane of `mask`, if each sixteen lanes stay within the `N` windows that start at
/// their first active lane, or that end with the memory.
#[inline(always)]
pub(super) fn load<S: Windows, const N: usize>(
    simd: S,
    from: Spots<'_>,
    mask: u32,
) -> Option<[Piece; N]> {
    let (Spots { words, offsets, bias, bytes }, dwords) = (from, N * VECTOR_LANES);
    let last_start = words.len().checked_sub(dwords)?;
    let [low_leader, high_leader] = leaders(mask);
    let low_start = last_start.min(offsets[low_leader].wrapping_add(bias) as usize / 4);
    let high_start = last_start.min(offsets[high_leader].wrapping_add(bias) as usize / 4);
    let [low, high] = vectors(simd, offsets);
    let (low, high) = (
        low + bias.wrapping_sub(4 * low_start as u32),
        high + bias.wrapping_sub(4 * high_start as u32),
    );
    let (furthest, misaligned) = (4 * dwords as u32 - bytes, bytes.min(4) - 1);
    let strays = if N == 1 {
        bits((low & !furthest).simd_gt(0), (high & !furthest).simd_gt(0))
    } else {
        bits(
            low.simd_gt(furthest) | (low & misaligned).simd_gt(0),
            high.simd_gt(furthest) | (high & misaligned).simd_gt(0),
        )
    };
    if strays & mask != 0 {
        return None;
    }
    let (low_words, high_words) = (&words[low_start..][..dwords], &words[high_start..][..dwords]);
    let mut loaded = [Piece::ZERO; N];
    for dword in 0..N as u32 {
        let mut low_picked = pick_among::<S, N>(simd, low_words, (low >> 2u32) + dword);
        let mut high_picked = pick_among::<S, N>(simd, high_words, (high >> 2u32) + dword);
        if N == 1 && bytes < 4 {
            let part = (1 << (8 * bytes)) - 1;
            low_picked = (low_picked >> ((low & 3) << 3u32)) & part;
            high_picked = (high_picked >> ((high & 3) << 3u32)) & part;
        }
        let (to_low, to_high) = loaded[dword as usize].0.split_at_mut(VECTOR_LANES);
        low_picked.store_slice(to_low);
        high_picked.store_slice(to_high);
    }
    Some(loaded)
}

/// See [`Vectors::pick`](super::Vectors::pick).
#[inline(always)]
pub(super) fn pick<S: Windows, const N: usize>(
    simd: S,
    words: [&[AtomicU32]; 2],
    indices: &Piece,
) -> Piece {
    let (indices, mut picked) = (vectors(simd, indices), Piece::ZERO);
    let (low, high) = picked.0.split_at_mut(VECTOR_LANES);
    pick_among::<S, N>(simd, words[0], indices[0]).store_slice(low);
    pick_among::<S, N>(simd, words[1], indices[1]).store_slice(high);
    picked
}

/// Gives each lane the dword at its index in one or more whole windows.
#[inline(always)]
fn pick_among<S: Windows, const N: usize>(
    simd: S,
    words: &[AtomicU32],
    indices: u32x16<S>,
) -> u32x16<S> {
    let windows = words.as_chunks().0;
    let mut picked = simd.pick(&windows[0], indices);
    for number in 1..N as u32 {
        let is_here = indices.simd_ge(number * VECTOR_LANES as u32);
        picked = is_here.select(simd.pick(&windows[number as usize], indices), picked);
    }
    picked
}

/// Stores a dword for each lane of `mask`, if each sixteen lanes lie in order in a window.
/// Otherwise it stores nothing.
#[inline(always)]
pub(super) fn store<S: Windows>(simd: S, to: Spots<'_>, data: &Piece, mask: u32) -> bool {
    const IN_ORDER: [u32; VECTOR_LANES] =
        [0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60];
    let (Spots { words, offsets, bias, .. }, [low_leader, high_leader]) = (to, leaders(mask));
    let low_start = offsets[low_leader].wrapping_sub(IN_ORDER[low_leader % VECTOR_LANES]);
    let high_start = offsets[high_leader].wrapping_sub(IN_ORDER[high_leader % VECTOR_LANES]);
    let (Some(low_window), Some(high_window)) = (
        window_at(words, low_start.wrapping_add(bias)),
        window_at(words, high_start.wrapping_add(bias)),
    ) else {
        return false;
    };
    let ([low, high], in_order) = (vectors(simd, offsets), u32x16::from_slice(simd, &IN_ORDER));
    if mask & !bits((low - low_start).simd_eq(in_order), (high - high_start).simd_eq(in_order)) != 0
    {
        return false;
    }
    let [low, high] = vectors(simd, data);
    simd.fill(low_window, low, mask as u16);
    simd.fill(high_window, high, (mask >> VECTOR_LANES) as u16);
    true
}

#[inline(always)]
fn window_at(words: &[AtomicU32], offset: u32) -> Option<&Window> {
    if offset.is_multiple_of(4) { words.get(offset as usize / 4..)?.first_chunk() } else { None }
}

impl Windows for Avx512 {
    #[inline(always)]
    fn pick(self, window: &Window, indices: u32x16<Self>) -> u32x16<Self> {
        pick_512(self, window, indices.into()).simd_into(self)
    }

    #[inline(always)]
    fn fill(self, window: &Window, values: u32x16<Self>, mask: u16) {
        fill_512(self, window, values.into(), mask);
    }

    #[inline(always)]
    fn permute(self, piece: &Piece, indices: &Piece) -> Piece {
        let [low, high] = vectors(self, piece);
        let [first, second] = vectors(self, indices);
        let first: u32x16<Self> =
            permute_512(self, low.into(), first.into(), high.into()).simd_into(self);
        let second: u32x16<Self> =
            permute_512(self, low.into(), second.into(), high.into()).simd_into(self);
        let mut permuted = Piece::ZERO;
        first.store_slice(&mut permuted.0[..VECTOR_LANES]);
        second.store_slice(&mut permuted.0[VECTOR_LANES..]);
        permuted
    }

    #[inline(always)]
    fn in_register(self, values: u32x16<Self>) -> u32x16<Self> {
        in_register_512(self, values.into()).simd_into(self)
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
    fn fill(self, window: &Window, values: u32x16<Self>, mask: u16) {
        let ones = mask32x16::from_bitmask(self, mask.into())
            .select(u32x16::splat(self, u32::MAX), u32x16::splat(self, 0));
        let ((low, high), (low_mask, high_mask)) = (values.split(), ones.split());
        fill_256(self, window, [low.into(), high.into()], [low_mask.into(), high_mask.into()]);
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
    fn fill_512(_level: Avx512, window: &Window, values: __m512i, mask: u16) {
        // SAFETY: The token proves that the host has the instruction. It writes some of the 64 bytes of
        // `window` and no others, as relaxed atomic stores to its dwords would.
        unsafe {
            asm!(
                "vmovdqu32 [{window}]{{{mask}}}, {values}",
                mask = in(kreg) mask,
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
    fn fill_256(_level: Avx2, window: &Window, values: [__m256i; 2], masks: [__m256i; 2]) {
        // SAFETY: As in `fill_512`.
        unsafe {
            asm!(
                "vpmaskmovd [{window}], {low_mask}, {low}",
                "vpmaskmovd [{window} + 32], {high_mask}, {high}",
                low_mask = in(ymm_reg) masks[0],
                high_mask = in(ymm_reg) masks[1],
                window = in(reg) window,
                low = in(ymm_reg) values[0],
                high = in(ymm_reg) values[1],
                options(nostack, preserves_flags),
            );
        }
    }
);

fearless_simd::kernel!(
    #[inline(always)]
    fn in_register_512(_level: Avx512, values: __m512i) -> __m512i {
        let mut values = values;
        // SAFETY: There is no instruction.
        unsafe {
            asm!("/* {0} */", inout(zmm_reg) values, options(pure, nomem, nostack, preserves_flags));
        }
        values
    }
);

fearless_simd::kernel!(
    #[inline(always)]
    fn permute_512(_level: Avx512, low: __m512i, indices: __m512i, high: __m512i) -> __m512i {
        _mm512_permutex2var_epi32(low, indices, high)
    }
);
