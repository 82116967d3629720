//! Loads and stores whose neighbouring lanes use neighbouring dwords, as most do.
//!
//! Sixteen lanes that stay within a window of sixteen dwords need one vector load and a
//! permutation: 3 ns for a row on an EPYC, against 23 ns lane by lane and 33 ns with the host's
//! gather instruction. Buffers are atomic dwords, which Rust cannot load as a vector, so the
//! accesses are in assembly. This file holds all the `unsafe` code of the engine.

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

    /// The same vector, but the compiler no longer knows where it came from. A blend with a vector
    /// that it knows to be in memory becomes a masked store, which an EPYC takes twice as long for.
    fn hide(self, vector: u32x16<Self>) -> u32x16<Self>;
}

/// The dwords that an access may use.
#[derive(Clone, Copy)]
struct Usable<'a> {
    words: &'a [AtomicU32],
    row: &'a Row,
    /// What makes a value of `row` a byte offset in `words`.
    bias: u32,
}

impl<'a> Usable<'a> {
    #[inline(always)]
    fn new(words: &'a [AtomicU32], offsets: Offsets<'a>) -> Option<Usable<'a>> {
        let first = offsets.lowest.div_ceil(4);
        let words = words.get(first as usize..offsets.highest as usize / 4 + 1)?;
        Some(Usable {
            words,
            row: offsets.row,
            bias: offsets.bias.wrapping_sub(first.wrapping_mul(4)),
        })
    }

    /// The window that starts at the dword of `lane`.
    #[inline(always)]
    fn window(self, lane: usize) -> Option<&'a Window> {
        // An offset that is not aligned turns into an index beyond any buffer.
        let index = self.row[lane].wrapping_add(self.bias).rotate_right(2) as usize;
        self.words.get(index..index + VECTOR_LANES)?.first_chunk()
    }
}

/// Loads a dword for each lane, if each sixteen stay within the window of their first active lane.
#[inline(always)]
pub(super) fn load<S: Windows>(
    simd: S,
    words: &[AtomicU32],
    offsets: Offsets,
    Selection { mask, both_halves }: Selection,
) -> Option<Row> {
    const LOW_HALF: LaneMask = first_lanes(HALF_LANES as u32);
    let usable = Usable::new(words, offsets)?;
    // A mask that the compiler knows halves the work.
    match mask {
        LaneMask::MAX => load_vectors(simd, usable, LaneMask::MAX, true),
        LOW_HALF => load_vectors(simd, usable, LOW_HALF, false),
        _ => load_vectors(simd, usable, mask, both_halves),
    }
}

#[inline(always)]
fn load_vectors<S: Windows>(
    simd: S,
    usable: Usable,
    mask: LaneMask,
    both_halves: bool,
) -> Option<Row> {
    let mut loading =
        Loading { simd, usable, mask, result: Row::ZERO, distances: u32x16::splat(simd, 0) };
    loading.vector(0)?;
    loading.vector(VECTOR_LANES)?;
    if both_halves {
        loading.vector(HALF_LANES)?;
        loading.vector(HALF_LANES + VECTOR_LANES)?;
    }
    (loading.distances & !LAST_DWORD).simd_eq(0).all_true().then_some(loading.result)
}

struct Loading<'a, S: Simd> {
    simd: S,
    usable: Usable<'a>,
    mask: LaneMask,
    result: Row,
    /// Every bit that is set in some lane's distance from the start of its window.
    distances: u32x16<S>,
}

impl<S: Windows> Loading<'_, S> {
    #[inline(always)]
    fn vector(&mut self, first: usize) -> Option<()> {
        let Loading { simd, usable, mask, .. } = *self;
        // If none of these lanes is active, the window of any lane that is will do.
        let leader =
            (first + mask.rotate_right(first as u32).trailing_zeros() as usize) % MAX_LANES;
        let (window, lanes) = (usable.window(leader)?, first..first + VECTOR_LANES);
        let distances = u32x16::from_slice(simd, &usable.row.0[lanes.clone()]) - usable.row[leader];
        let active = mask32x16::from_bitmask(simd, mask >> first);
        self.distances |= active.select(distances, u32x16::splat(simd, 0));
        simd.pick(window, distances >> 2u32).store_slice(&mut self.result.0[lanes]);
        Some(())
    }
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
    let Some(usable) = Usable::new(words, offsets).filter(|_| mask == first_lanes(lanes as u32))
    else {
        return false;
    };
    let mut windows = [None; MAX_LANES / VECTOR_LANES];
    for (found, first) in windows.iter_mut().zip((0..lanes).step_by(VECTOR_LANES)) {
        let vector = u32x16::from_slice(simd, &offsets.row.0[first..first + VECTOR_LANES]);
        let in_order = (vector - offsets.row[first]).simd_eq(u32x16::from_slice(simd, &IN_ORDER));
        *found = usable.window(first);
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

    #[inline(always)]
    fn hide(self, vector: u32x16<Self>) -> u32x16<Self> {
        hide_512(self, vector.into()).simd_into(self)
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

    #[inline(always)]
    fn hide(self, vector: u32x16<Self>) -> u32x16<Self> {
        let (low, high) = vector.split();
        let low: u32x8<Self> = hide_256(self, low.into()).simd_into(self);
        low.combine(hide_256(self, high.into()))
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

fearless_simd::kernel!(
    #[inline(always)]
    fn hide_512(_level: Avx512, vector: __m512i) -> __m512i {
        let mut vector = vector;
        // SAFETY: It is no instruction at all.
        unsafe {
            asm!("/* {} */", inout(zmm_reg) vector, options(pure, nomem, nostack, preserves_flags))
        };
        vector
    }
);

fearless_simd::kernel!(
    #[inline(always)]
    fn hide_256(_level: Avx2, vector: __m256i) -> __m256i {
        let mut vector = vector;
        // SAFETY: It is no instruction at all.
        unsafe {
            asm!("/* {} */", inout(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags))
        };
        vector
    }
);
