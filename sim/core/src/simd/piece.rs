//! Pieces: the runs of 32 lanes that register files are made of, and selections of their lanes.

use std::ops::{BitAnd, BitOr, Index, IndexMut, Not};

use super::Vectors;

pub(crate) const PIECE_LANES: usize = 32;

/// The most pieces in a row.
pub(crate) const ROW_PIECES: usize = 32;

/// The index of a [`Piece`] in a register file.
pub(crate) type PieceIndex = u32;

/// 32 dwords, aligned for the host's widest vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct Piece(pub(crate) [u32; PIECE_LANES]);

impl Piece {
    pub(crate) const ZERO: Piece = Piece::splat(0);

    #[inline(always)]
    pub(crate) const fn splat(value: u32) -> Piece {
        Piece([value; PIECE_LANES])
    }

    #[inline(always)]
    pub(crate) fn from_fn(value: impl Fn(usize) -> u32) -> Piece {
        let mut piece = Piece::ZERO;
        for lane in 0..PIECE_LANES {
            piece.0[lane] = value(lane);
        }
        piece
    }

    /// Each lane takes the one that the low five bits of its index name.
    #[inline(always)]
    pub(super) fn shuffled(&self, indices: &Piece) -> Piece {
        Piece::from_fn(|lane| self[indices[lane] as usize])
    }
}

impl BitAnd for Piece {
    type Output = Piece;

    #[inline(always)]
    fn bitand(self, other: Piece) -> Piece {
        Piece::from_fn(|lane| self[lane] & other[lane])
    }
}

impl BitOr for Piece {
    type Output = Piece;

    #[inline(always)]
    fn bitor(self, other: Piece) -> Piece {
        Piece::from_fn(|lane| self[lane] | other[lane])
    }
}

impl Not for Piece {
    type Output = Piece;

    #[inline(always)]
    fn not(self) -> Piece {
        Piece::from_fn(|lane| !self[lane])
    }
}

impl Index<usize> for Piece {
    type Output = u32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &u32 {
        &self.0[lane % PIECE_LANES]
    }
}

impl IndexMut<usize> for Piece {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut u32 {
        &mut self.0[lane % PIECE_LANES]
    }
}

/// The positions of the bits that are set, in ascending order.
#[inline(always)]
pub(crate) fn ones(bits: u32) -> Ones {
    Ones(bits)
}

/// See [`ones`].
pub(crate) struct Ones(u32);

impl Iterator for Ones {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let position = self.0.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(position as usize)
    }
}

/// Some lanes of a row of up to 32 pieces.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Selection {
    /// For each piece, a bit for each lane.
    pub(crate) masks: Piece,
    /// A bit for each piece that has a selected lane.
    pub(crate) pieces: u32,
    /// Whether those pieces have no other lanes. The host predicts this, where it could not
    /// predict the same of each piece.
    pub(crate) is_whole: bool,
}

impl Selection {
    pub(crate) const NONE: Selection = Selection { masks: Piece::ZERO, pieces: 0, is_whole: false };

    /// The lanes of `masks` in some `pieces`.
    #[inline(always)]
    pub(crate) fn within(vectors: impl Vectors, masks: &Piece, pieces: u32) -> Selection {
        let mut kept = Piece::ZERO;
        vectors.blend(&mut kept, masks, pieces);
        let pieces = !vectors.equal(&kept, 0);
        Selection { masks: kept, pieces, is_whole: vectors.equal(&kept, u32::MAX) == pieces }
    }

    /// Writes the selected lanes of one piece.
    #[inline(always)]
    pub(crate) fn write(&self, vectors: impl Vectors, piece: usize, to: &mut Piece, value: &Piece) {
        if self.is_whole { *to = *value } else { vectors.blend(to, value, self.masks[piece]) }
    }
}

/// Where the pieces of an operand lie.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Strip {
    pub(super) first: PieceIndex,
    /// The bytes from one to the next: none, if one piece stands for all of a row's.
    pub(super) step: u32,
}

impl Strip {
    #[inline(always)]
    pub(crate) fn row(first: PieceIndex) -> Strip {
        Strip { first, step: size_of::<Piece>() as u32 }
    }

    #[inline(always)]
    pub(crate) fn repeating(piece: PieceIndex) -> Strip {
        Strip { first: piece, step: 0 }
    }

    /// The index of its `piece`th piece.
    #[inline(always)]
    pub(crate) fn at(self, piece: usize) -> usize {
        self.first as usize + piece * self.step as usize / size_of::<Piece>()
    }
}
