//! Moves the data of whole pieces between rows and one buffer, for `direct.rs`.

mod ahead;
mod regular;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use wavesim_isa::gcn::AtomicOp;

pub(super) use ahead::Trails;
pub(super) use regular::Patterns;

use super::layout::Shape;
use super::registers::RegisterFile;
use super::setup::Seat;
use super::slots::RowIndex;
use crate::event::Space;
use crate::meaning::atomic::atomic;
use crate::memory::{Edition, LocalMemory, byte_mask};
use crate::simd::{
    PIECE_LANES, Piece, PieceIndex, Selection, Simd, Spots, Strip, Vectors, Walk, ones, specialise,
};

/// With more lanes than this, loading the whole piece is quicker than finding them.
const FEW_LANES: u32 = 8;

/// Each lane's byte address: `base + (high << 32) + (low + offset)`, the last sum wrapping.
#[derive(Clone, Copy, Debug)]
pub(super) struct Route {
    pub(super) space: Space,
    pub(super) base: u64,
    pub(super) high: Option<RowIndex>,
    pub(super) low: RowIndex,
    pub(super) offset: u32,
    /// The greatest value of the last sum that is known to be in range.
    pub(super) limit: u32,
}

impl Route {
    /// `low + bias` in the lanes of a piece.
    #[inline(always)]
    pub(super) fn offsets(&self, file: &RegisterFile, piece: usize, bias: u32) -> Piece {
        let low = file.piece(self.low, piece);
        Piece::from_fn(|lane| low[lane].wrapping_add(bias))
    }
}

/// The dwords that an access can reach.
#[derive(Clone, Copy)]
pub(super) enum Storage<'a> {
    One(&'a [AtomicU32]),
    /// Each work-group has a local memory of its own.
    ByGroup(&'a [LocalMemory], &'a [Seat]),
}

impl<'a> Storage<'a> {
    /// Takes the first of some `pieces`, and those that reach the same dwords.
    #[inline(always)]
    fn take(self, shape: Shape, pieces: &mut u32) -> Option<(u32, &'a [AtomicU32])> {
        let first = ones(*pieces).next()?;
        let (together, words) = match self {
            Storage::One(words) => (*pieces, words),
            Storage::ByGroup(locals, seats) => {
                let seat = &seats[shape.wave_of(first)];
                (
                    *pieces & shape.pieces_of(seat.mates) | 1 << first,
                    locals[seat.local as usize].words(),
                )
            }
        };
        *pieces &= !together;
        Some((together, words))
    }
}

/// The part of a buffer that a route can reach.
#[derive(Clone, Copy)]
pub(super) struct Reach<'a> {
    pub(super) storage: Storage<'a>,
    /// What makes a lane's `low` an offset into that, and the greatest such offset.
    pub(super) bias: u32,
    pub(super) last: u32,
    /// Whether another thread may write other bytes of the same dwords.
    pub(super) is_shared: bool,
    /// That of the buffer, if it is global and only kernels write it.
    pub(super) edition: Option<&'a Edition>,
}

/// Whether the lanes of `mask` all have offsets up to `last` that suit an access of so many bytes.
#[inline(always)]
pub(super) fn are_usable(
    vectors: impl Vectors,
    offsets: &Piece,
    mask: u32,
    last: u32,
    bytes: u32,
) -> bool {
    // The rotation makes a huge number of an offset that is not aligned.
    let shift = bytes.trailing_zeros().min(2);
    let elements = Piece::from_fn(|lane| offsets[lane].rotate_right(shift));
    vectors.above(&elements, last >> shift) & mask == 0
}

/// Moves data between rows and one buffer. Its methods return the pieces that they could do. Each
/// is compiled apart, which leaves the host's registers to its loop.
pub(super) struct Mover<'a> {
    pub(super) file: &'a mut RegisterFile,
    pub(super) patterns: &'a mut Patterns,
    pub(super) trails: &'a mut Trails,
    pub(super) selected: &'a Selection,
    pub(super) route: &'a Route,
    pub(super) reach: Reach<'a>,
    pub(super) bytes: u32,
}

impl Mover<'_> {
    /// The dwords that are wholly in range.
    #[inline(always)]
    fn whole_dwords(&self) -> usize {
        (self.reach.last + self.bytes) as usize / 4
    }

    /// The offset of each lane of a piece in the buffer, if all that are selected have a usable one.
    #[inline(always)]
    fn offsets(&self, vectors: impl Vectors, piece: usize) -> Option<Piece> {
        let offsets = self.route.offsets(self.file, piece, self.reach.bias);
        let mask = self.selected.masks[piece];
        if are_usable(vectors, &offsets, mask, self.reach.last, self.bytes) {
            Some(offsets)
        } else {
            None
        }
    }

    #[inline(always)]
    pub(super) fn load(&mut self, simd: Simd, output: RowIndex, pieces: u32) -> u32 {
        if self.bytes > 16 {
            return 0;
        }
        let is_long = self.file.layout.has_long_rows();
        let left = if is_long { pieces & !self.load_regular(simd, output, pieces) } else { pieces };
        let scattered = match self.bytes {
            _ if left == 0 => 0,
            1 => self.load_nearby::<1, 1>(simd, output, left),
            2 => self.load_nearby::<1, 2>(simd, output, left),
            4 => self.load_nearby::<1, 4>(simd, output, left),
            8 => self.load_nearby::<2, 8>(simd, output, left),
            16 => self.load_nearby::<4, 16>(simd, output, left),
            _ => left,
        };
        if scattered == 0 {
            pieces
        } else {
            pieces & !scattered | self.gather(simd, output, scattered)
        }
    }

    /// Loads the pieces whose neighbouring lanes use neighbouring dwords, and returns the others.
    #[inline(never)]
    fn load_nearby<const N: usize, const BYTES: u32>(
        &mut self,
        simd: Simd,
        output: RowIndex,
        pieces: u32,
    ) -> u32 {
        specialise!(simd, vectors => match self.selected.is_whole {
            true => self.load_windows::<N, BYTES, true>(vectors, output, pieces),
            false => self.load_windows::<N, BYTES, false>(vectors, output, pieces),
        })
    }

    #[inline(always)]
    fn load_windows<const N: usize, const BYTES: u32, const WHOLE: bool>(
        &mut self,
        vectors: impl Vectors,
        output: RowIndex,
        mut pieces: u32,
    ) -> u32 {
        let Reach { storage, bias, .. } = self.reach;
        let (shape, whole) = (self.file.shape, self.whole_dwords());
        let low = Strip::row(self.file.first_piece(self.route.low));
        let mut outputs = [0; N];
        for dword in 0..N as u32 {
            outputs[dword as usize] = self.file.first_piece(output + dword);
        }
        let mut rows = Walk::new(&mut self.file.pieces, [low], outputs);
        let (all, mut scattered) = (pieces, 0);
        while let Some((together, words)) = storage.take(shape, &mut pieces) {
            let words = &words[..whole];
            for piece in ones(together) {
                let mask = if WHOLE { u32::MAX } else { self.selected.masks[piece] };
                let spots = Spots { words, offsets: rows.input(0, piece), bias, bytes: BYTES };
                let Some(loaded) = vectors.load_nearby::<N>(spots, mask) else {
                    // If the first is scattered, the others are likely to be.
                    if piece == all.trailing_zeros() as usize {
                        return all;
                    }
                    scattered |= 1 << piece;
                    continue;
                };
                for dword in 0..N as u32 {
                    let (to, value) = (rows.output(dword as usize, piece), &loaded[dword as usize]);
                    if WHOLE { *to = *value } else { vectors.blend(to, value, mask) }
                }
            }
        }
        scattered
    }

    /// Loads the lanes one by one, which beats the host's gather instruction. The host stalls on a
    /// vector that it has just stored in parts, so each stage goes over all the pieces.
    #[inline(never)]
    fn gather(&mut self, simd: Simd, output: RowIndex, pieces: u32) -> u32 {
        specialise!(simd, vectors => {
            let (layout, bytes, mut done) = (self.file.layout, self.bytes, 0u32);
            let (places, staged) = (layout.spare(0), layout.spare(2));
            for piece in ones(pieces) {
                let Some(offsets) = self.offsets(vectors, piece) else { continue };
                // The other lanes load the first dword, which spares the host a branch.
                let mut kept = Piece::ZERO;
                vectors.blend(&mut kept, &offsets, self.selected.masks[piece]);
                self.file.pieces[places as usize + piece] = kept;
                done |= 1 << piece;
            }
            let output = self.file.first_piece(output);
            if done.count_ones() > 4 && self.load_ahead(simd, places, output, done) {
                return done;
            }
            if bytes > 4 || bytes == 4 && self.selected.is_whole {
                self.load_lanes(places, output, done, PIECE_LANES as u32 - 1);
                return done;
            }
            self.load_lanes(places, staged, done, FEW_LANES);
            let mut rows = Walk::new(&mut self.file.pieces, [Strip::row(places), Strip::row(staged)], [output]);
            let part = byte_mask(bytes);
            for piece in ones(done) {
                let (offsets, dwords) = (rows.input(0, piece), rows.input(1, piece));
                let loaded = Piece::from_fn(|lane| dwords[lane] >> (8 * (offsets[lane] % 4)) & part);
                vectors.blend(rows.output(0, piece), &loaded, self.selected.masks[piece]);
            }
            done
        })
    }

    /// Loads the dwords at the offsets in the row `places`. In a piece that has more than `few`
    /// selected lanes, it loads all.
    #[inline(never)]
    fn load_lanes(&mut self, places: PieceIndex, output: PieceIndex, mut pieces: u32, few: u32) {
        let shape = self.file.shape;
        while let Some((together, words)) = self.reach.storage.take(shape, &mut pieces) {
            for piece in ones(together) {
                let (offsets, mask) =
                    (self.file.pieces[places as usize + piece], self.selected.masks[piece]);
                for dword in 0..self.bytes.div_ceil(4) {
                    let to =
                        &mut self.file.pieces[(output + dword * shape.stride) as usize + piece];
                    let words = &words[dword as usize..];
                    let load =
                        |lane: usize| to[lane] = words[offsets[lane] as usize / 4].load(Relaxed);
                    if mask.count_ones() > few {
                        (0..PIECE_LANES).for_each(load)
                    } else {
                        ones(mask).for_each(load)
                    }
                }
            }
        }
    }

    /// Of lanes that store to one place, the highest wins.
    #[inline(always)]
    pub(super) fn store(&mut self, simd: Simd, data: RowIndex, pieces: u32) -> u32 {
        let may_be_regular = self.bytes == 4
            && self.selected.is_whole
            && self.file.layout.has_long_rows()
            && pieces.count_ones() > 2;
        if may_be_regular && self.store_regular(simd, data, pieces) {
            pieces
        } else {
            self.store_by_piece(simd, data, pieces)
        }
    }

    #[inline(never)]
    fn store_by_piece(&mut self, simd: Simd, data: RowIndex, mut pieces: u32) -> u32 {
        specialise!(simd, vectors => {
            let Reach { storage, bias, is_shared, .. } = self.reach;
            let (file, bytes, whole, mut done) = (&*self.file, self.bytes, self.whole_dwords(), 0);
            while let Some((together, words)) = storage.take(file.shape, &mut pieces) {
                for piece in file.shape.in_lane_order(together) {
                    let (mask, first) = (self.selected.masks[piece], file.piece(data, piece));
                    let spots = Spots { words: &words[..whole], offsets: file.piece(self.route.low, piece), bias, bytes };
                    if bytes != 4 || !vectors.store_in_order(spots, first, mask) {
                        let Some(offsets) = self.offsets(vectors, piece) else { break };
                        let row = |dword| file.piece(data + dword, piece);
                        match bytes {
                            1 if is_packed(vectors, &offsets, mask, 1) => store_packed::<4>(words, offsets[0], first),
                            2 if is_packed(vectors, &offsets, mask, 2) => store_packed::<2>(words, offsets[0], first),
                            ..4 => scatter_parts(Words { words, is_shared }, &offsets, mask, bytes, first),
                            4 => scatter(words, &offsets, mask, [first]),
                            8 => scatter(words, &offsets, mask, [first, row(1)]),
                            12 => scatter(words, &offsets, mask, [first, row(1), row(2)]),
                            16 => scatter(words, &offsets, mask, [first, row(1), row(2), row(3)]),
                            _ => break,
                        }
                    }
                    done |= 1 << piece;
                }
            }
            done
        })
    }

    #[inline(never)]
    pub(super) fn update(
        &mut self,
        simd: Simd,
        op: AtomicOp,
        [data, other]: [RowIndex; 2],
        output: Option<RowIndex>,
        mut pieces: u32,
    ) -> u32 {
        specialise!(simd, vectors => {
            let Reach { storage, is_shared, .. } = self.reach;
            let (shape, mut done) = (self.file.shape, 0);
            while let Some((together, words)) = storage.take(shape, &mut pieces) {
                for piece in shape.in_lane_order(together) {
                    let Some(offsets) = self.offsets(vectors, piece) else { break };
                    let mask = self.selected.masks[piece];
                    let operands = [self.file.piece(data, piece), self.file.piece(other, piece)];
                    let old = update(Words { words, is_shared }, &offsets, mask, op, operands);
                    if let Some(output) = output {
                        vectors.blend(self.file.piece_mut(output, piece), &old, mask);
                    }
                    done |= 1 << piece;
                }
            }
            done
        })
    }
}

/// Dwords to change, and whether another thread may change other bytes of them meanwhile.
#[derive(Clone, Copy)]
struct Words<'a> {
    words: &'a [AtomicU32],
    is_shared: bool,
}

/// Whether all lanes of a piece store so many bytes side by side, from the start of a dword.
#[inline(always)]
fn is_packed(vectors: impl Vectors, offsets: &Piece, mask: u32, bytes: u32) -> bool {
    let starts = Piece::from_fn(|lane| offsets[lane].wrapping_sub(lane as u32 * bytes));
    mask & vectors.equal(&starts, offsets[0] & !3) == u32::MAX
}

/// Stores from an offset on, with `PARTS` lanes in each dword.
#[inline(always)]
fn store_packed<const PARTS: usize>(words: &[AtomicU32], offset: u32, data: &Piece) {
    let (words, bytes) = (&words[offset as usize / 4..][..PIECE_LANES / PARTS], 4 / PARTS);
    for (index, word) in words.iter().enumerate() {
        let mut packed = 0;
        for part in 0..PARTS {
            packed |= (data[index * PARTS + part] & byte_mask(bytes as u32)) << (8 * bytes * part);
        }
        word.store(packed, Relaxed);
    }
}

#[inline(never)]
fn scatter<const N: usize>(words: &[AtomicU32], offsets: &Piece, mask: u32, data: [&Piece; N]) {
    let store = |lane: usize| {
        let first = offsets[lane] as usize / 4;
        let words = &words[first..first + N];
        for dword in 0..N {
            words[dword].store(data[dword][lane], Relaxed);
        }
    };
    if mask == u32::MAX { (0..PIECE_LANES).for_each(store) } else { ones(mask).for_each(store) }
}

/// Stores one or two bytes for each lane. Neighbours that share a dword store it together.
#[inline(never)]
fn scatter_parts(reach: Words<'_>, offsets: &Piece, mask: u32, bytes: u32, data: &Piece) {
    let merge = |index: u32, bits: u32, value: u32| {
        let word = &reach.words[index as usize];
        if reach.is_shared && bits != u32::MAX {
            word.update(Relaxed, Relaxed, |old| old & !bits | value);
        } else {
            word.store(word.load(Relaxed) & !bits | value, Relaxed);
        }
    };
    let (mut index, mut bits, mut value) = (offsets[mask.trailing_zeros() as usize] / 4, 0, 0);
    for lane in ones(mask) {
        if offsets[lane] / 4 != index {
            merge(index, bits, value);
            (index, bits, value) = (offsets[lane] / 4, 0, 0);
        }
        let shift = 8 * (offsets[lane] % 4);
        let part = byte_mask(bytes) << shift;
        (bits, value) = (bits | part, value & !part | data[lane] << shift & part);
    }
    merge(index, bits, value);
}

/// Updates a dword for each lane in turn, and returns the old ones.
#[inline(never)]
fn update(
    reach: Words<'_>,
    offsets: &Piece,
    mask: u32,
    op: AtomicOp,
    [data, other]: [&Piece; 2],
) -> Piece {
    /// Gives the usual operations a loop each, which does not ask for every lane which one it is.
    macro_rules! by_operation {
        ($($Usual:ident),*) => {
            match op {
                $(AtomicOp::$Usual => by_operation!(@ AtomicOp::$Usual),)*
                _ => by_operation!(@ op),
            }
        };
        (@ $op:expr) => {
            update_lanes(reach, offsets, mask, #[inline(always)] |lane, old| atomic($op, 4, old.into(), data[lane].into(), other[lane].into()) as u32)
        };
    }
    by_operation!(Add, SMin, SMax, UMin, UMax, Or, MaskOr, CompareSwap)
}

#[inline(always)]
fn update_lanes(
    reach: Words<'_>,
    offsets: &Piece,
    mask: u32,
    new: impl Fn(usize, u32) -> u32,
) -> Piece {
    let mut olds = Piece::ZERO;
    for lane in ones(mask) {
        let word = &reach.words[offsets[lane] as usize / 4];
        if reach.is_shared {
            olds[lane] = word.update(Relaxed, Relaxed, |old| new(lane, old));
        } else {
            olds[lane] = word.load(Relaxed);
            word.store(new(lane, olds[lane]), Relaxed);
        }
    }
    olds
}
