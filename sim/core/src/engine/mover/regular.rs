//! Accesses in which every sixteen lanes have their addresses in the same pattern.
//!
//! The addresses then come down to that pattern and a base for each sixteen lanes, and a load to
//! one permutation for each base. Code often loads by one row of addresses many times, at different
//! offsets, so the last few patterns are kept.

use std::sync::atomic::AtomicU32;

use super::{Mover, Reach};
use crate::engine::registers::RegisterFile;
use crate::engine::slots::RowIndex;
use crate::memory::byte_mask;
use crate::simd::{Piece, Run, Simd, Strip, VECTOR_LANES, Vectors, Walk, specialise};

/// The most windows of [`VECTOR_LANES`] dwords that a pattern may be spread over.
const MAX_WINDOWS: u32 = 4;
const WINDOW_BYTES: u32 = 4 * VECTOR_LANES as u32;
const KEPT_PATTERNS: usize = 4;

/// What a row of addresses holds in some pieces.
#[derive(Clone, Debug)]
struct Pattern {
    row: RowIndex,
    /// The pieces that have been looked at.
    pieces: u32,
    /// The greatest of the distances, unless those pieces are not alike.
    span: Option<u32>,
    /// The bytes from its base to each lane's address, the same in both halves.
    distances: Piece,
    /// By piece, the bases of its two halves.
    bases: [Piece; 2],
}

impl Pattern {
    const NONE: Pattern =
        Pattern { row: 0, pieces: 0, span: None, distances: Piece::ZERO, bases: [Piece::ZERO; 2] };

    #[inline(always)]
    fn find(&mut self, vectors: impl Vectors, file: &mut RegisterFile, row: RowIndex, pieces: u32) {
        (self.row, self.pieces, self.span) = (row, pieces, None);
        let row = Strip::row(file.first_piece(row));
        let rows = Walk::new(&mut file.pieces, [row], []);
        let first = rows.input(0, pieces.trailing_zeros() as usize);
        let from_leader = Piece::from_fn(|lane| first[lane % VECTOR_LANES].wrapping_sub(first[0]));
        let (mut least, mut greatest) = (0, 0);
        for distance in &from_leader.0[..VECTOR_LANES] {
            least = distance.cast_signed().min(least);
            greatest = distance.cast_signed().max(greatest);
        }
        if greatest.abs_diff(least) >= MAX_WINDOWS * WINDOW_BYTES {
            return;
        }
        let (mut differences, mut left) = (Piece::ZERO, pieces);
        while left != 0 {
            for position in Run::take(&mut left) {
                let addresses = rows.input(0, position);
                let (low, high) = (addresses[0], addresses[VECTOR_LANES]);
                self.bases[0][position.piece()] = low.wrapping_add_signed(least);
                self.bases[1][position.piece()] = high.wrapping_add_signed(least);
                let leaders = Piece::from_fn(|lane| if lane < VECTOR_LANES { low } else { high });
                differences = Piece::from_fn(|lane| {
                    differences[lane]
                        | (addresses[lane].wrapping_sub(leaders[lane]) ^ from_leader[lane])
                });
            }
        }
        if vectors.equal(&differences, 0) == u32::MAX {
            self.distances =
                Piece::from_fn(|lane| from_leader[lane].wrapping_sub(least.cast_unsigned()));
            self.span = Some(greatest.abs_diff(least));
        }
    }

    /// The dwords that lie `bias` bytes after the bases, and the pieces in which those are aligned
    /// and no more than `last`.
    #[inline(always)]
    fn starts(&self, vectors: impl Vectors, bias: u32, last: u32) -> ([Piece; 2], u32) {
        // The rotation makes a huge number of one that is not aligned.
        let low = Piece::from_fn(|piece| self.bases[0][piece].wrapping_add(bias).rotate_right(2));
        let high = Piece::from_fn(|piece| self.bases[1][piece].wrapping_add(bias).rotate_right(2));
        ([low, high], !vectors.above(&low, last) & !vectors.above(&high, last))
    }
}

/// The patterns of a gang's latest accesses. They take no room until there has been one.
#[derive(Clone, Debug, Default)]
pub(in crate::engine) struct Patterns {
    kept: Vec<Pattern>,
    oldest: usize,
}

impl Patterns {
    /// It must precede an access by a row that may have been written since the last.
    #[inline(always)]
    pub(in crate::engine) fn forget(&mut self, row: RowIndex) {
        for pattern in &mut self.kept {
            if pattern.row == row {
                pattern.pieces = 0;
            }
        }
    }

    #[inline(always)]
    fn of(
        &mut self,
        vectors: impl Vectors,
        file: &mut RegisterFile,
        row: RowIndex,
        pieces: u32,
    ) -> &Pattern {
        if self.kept.is_empty() {
            self.kept = vec![Pattern::NONE; KEPT_PATTERNS];
        }
        let index = self.kept.iter().position(|pattern| pattern.row == row).unwrap_or_else(|| {
            self.oldest = (self.oldest + 1) % KEPT_PATTERNS;
            self.kept[self.oldest].pieces = 0;
            self.oldest
        });
        let pattern = &mut self.kept[index];
        if pieces & !pattern.pieces != 0 {
            pattern.find(vectors, file, row, pieces);
        }
        pattern
    }
}

/// How one load takes its lanes' values from windows.
struct Picks {
    /// Each lane's dword in them, and its first bit in that.
    indices: Piece,
    shifts: Piece,
    /// By piece, the dwords at which the windows of its two halves start.
    starts: [Piece; 2],
}

impl Mover<'_> {
    /// Loads those of some pieces whose lanes are all selected and in the pattern of the first.
    #[inline(never)]
    pub(super) fn load_regular(&mut self, simd: Simd, output: RowIndex, pieces: u32) -> u32 {
        specialise!(simd, vectors => {
            let pieces = pieces & vectors.equal(&self.selected.masks, u32::MAX);
            if pieces.count_ones() <= 2 {
                return 0;
            }
            let (bias, bytes, whole) = (self.reach.bias, self.bytes, self.whole_dwords() as u32);
            let pattern = self.patterns.of(vectors, self.file, self.route.low, pieces);
            let Some(span) = pattern.span else { return 0 };
            let skew = pattern.bases[0][pieces.trailing_zeros() as usize].wrapping_add(bias) % 4;
            let places = Piece::from_fn(|lane| pattern.distances[lane] + skew);
            let windows = ((span + skew) / WINDOW_BYTES + 1).next_power_of_two();
            let is_aligned = vectors.equal(&(places & Piece::splat(bytes.min(4) - 1)), 0) == u32::MAX;
            let dwords = windows * VECTOR_LANES as u32 + bytes.div_ceil(4) - 1;
            if !is_aligned || windows > MAX_WINDOWS || whole < dwords {
                return 0;
            }
            let (starts, fitting) = pattern.starts(vectors, bias.wrapping_sub(skew), whole - dwords);
            let pieces = pieces & fitting;
            let picks = &Picks {
                indices: Piece::from_fn(|lane| places[lane] / 4),
                shifts: Piece::from_fn(|lane| places[lane] % 4 * 8),
                starts,
            };
            match (windows, bytes) {
                (1, ..4) => self.pick::<1, true>(vectors, picks, output, pieces),
                (_, ..4) => return 0,
                (1, _) => self.pick::<1, false>(vectors, picks, output, pieces),
                (2, _) => self.pick::<2, false>(vectors, picks, output, pieces),
                _ => self.pick::<4, false>(vectors, picks, output, pieces),
            }
            pieces
        })
    }

    /// Stores a dword for every lane of some pieces, if each sixteen lie in order. Otherwise it
    /// stores nothing.
    #[inline(never)]
    pub(super) fn store_regular(&mut self, simd: Simd, data: RowIndex, mut pieces: u32) -> bool {
        specialise!(simd, vectors => {
            let (Reach { storage, bias, .. }, shape) = (self.reach, self.file.shape);
            let Some(last) = self.whole_dwords().checked_sub(VECTOR_LANES) else { return false };
            let pattern = self.patterns.of(vectors, self.file, self.route.low, pieces);
            let strays = Piece::from_fn(|lane| pattern.distances[lane] ^ (4 * (lane % VECTOR_LANES) as u32));
            let (starts, fitting) = pattern.starts(vectors, bias, last as u32);
            if pattern.span.is_none() || vectors.equal(&strays, 0) != u32::MAX || pieces & !fitting != 0 {
                return false;
            }
            let data = Strip::row(self.file.first_piece(data));
            let rows = Walk::new(&mut self.file.pieces, [data], []);
            while let Some((together, words)) = storage.take(shape, &mut pieces) {
                for piece in shape.in_lane_order(together) {
                    let (low, high) = (starts[0][piece] as usize, starts[1][piece] as usize);
                    vectors.fill([&words[low..low + VECTOR_LANES], &words[high..high + VECTOR_LANES]], rows.input(0, piece));
                }
            }
            true
        })
    }

    #[inline(always)]
    fn pick<const WINDOWS: usize, const IS_PART: bool>(
        &mut self,
        vectors: impl Vectors,
        picks: &Picks,
        output: RowIndex,
        mut pieces: u32,
    ) {
        let (Reach { storage, .. }, shape) = (self.reach, self.file.shape);
        let (indices, shifts, part) = (picks.indices, picks.shifts, byte_mask(self.bytes.min(4)));
        while let Some((together, words)) = storage.take(shape, &mut pieces) {
            for dword in 0..self.bytes.div_ceil(4) {
                let first = self.file.first_piece(output + dword);
                let mut rows = Walk::new(&mut self.file.pieces, [], [first]);
                let (words, mut left): (&[AtomicU32], _) = (&words[dword as usize..], together);
                while left != 0 {
                    for position in Run::take(&mut left) {
                        let low = picks.starts[0][position.piece()] as usize;
                        let high = picks.starts[1][position.piece()] as usize;
                        let size = WINDOWS * VECTOR_LANES;
                        let picked = vectors.pick::<WINDOWS>(
                            [&words[low..low + size], &words[high..high + size]],
                            &indices,
                        );
                        *rows.output(0, position) = match IS_PART {
                            true => Piece::from_fn(|lane| {
                                picked[lane].wrapping_shr(shifts[lane]) & part
                            }),
                            false => picked,
                        };
                    }
                }
            }
        }
    }
}
