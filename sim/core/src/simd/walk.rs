//! Goes along several rows of a register file at once, with their bounds checked beforehand.
//!
//! A piece takes the host two cycles, so a check for each, or the arithmetic that would let the
//! compiler drop it, slows a simple operation down by more than a half.

#![expect(unsafe_code)]

use super::{Piece, PieceIndex, ROW_PIECES, Strip};

/// The number of a piece in its row, which is less than [`ROW_PIECES`].
#[derive(Clone, Copy)]
pub(crate) struct Position(usize);

impl From<usize> for Position {
    #[inline(always)]
    fn from(piece: usize) -> Position {
        Position(piece % ROW_PIECES)
    }
}

impl Position {
    #[inline(always)]
    pub(crate) fn piece(self) -> usize {
        self.0
    }
}

/// Neighbouring positions, for which the compiler needs to do no more than advance pointers.
pub(crate) struct Run {
    next: usize,
    end: usize,
}

impl Run {
    /// Takes the lowest of some `pieces`, and those right above it.
    #[inline(always)]
    pub(crate) fn take(pieces: &mut u32) -> Run {
        const { assert!(ROW_PIECES == u32::BITS as usize) };
        let carried = pieces.wrapping_add(*pieces & pieces.wrapping_neg());
        let run =
            Run { next: pieces.trailing_zeros() as usize, end: carried.trailing_zeros() as usize };
        *pieces &= carried;
        run
    }
}

impl Iterator for Run {
    type Item = Position;

    #[inline(always)]
    fn next(&mut self) -> Option<Position> {
        if self.next >= self.end {
            return None;
        }
        self.next += 1;
        Some(Position(self.next - 1))
    }
}

/// Some inputs and outputs, which may be the same rows.
pub(crate) struct Walk<'a, const INPUTS: usize, const OUTPUTS: usize> {
    file: &'a mut [Piece],
    inputs: [Strip; INPUTS],
    outputs: [PieceIndex; OUTPUTS],
}

impl<'a, const INPUTS: usize, const OUTPUTS: usize> Walk<'a, INPUTS, OUTPUTS> {
    /// The file must go on for a whole row from the first piece of each.
    #[inline(always)]
    pub(crate) fn new(
        file: &'a mut [Piece],
        inputs: [Strip; INPUTS],
        outputs: [PieceIndex; OUTPUTS],
    ) -> Self {
        let mut furthest = 0;
        for strip in &inputs {
            furthest = strip.first.max(furthest);
        }
        for &first in &outputs {
            furthest = first.max(furthest);
        }
        assert!(u64::from(furthest) + ROW_PIECES as u64 <= file.len() as u64);
        Walk { file, inputs, outputs }
    }

    #[inline(always)]
    pub(crate) fn input(&self, index: usize, position: impl Into<Position>) -> &Piece {
        let strip = self.inputs[index];
        // SAFETY: A step is one piece or none, a position is within a row, and `new` has seen
        // that the file has a row from the first on. The result borrows the file through `self`.
        unsafe {
            &*self
                .file
                .as_ptr()
                .add(strip.first as usize)
                .byte_add(position.into().0 * strip.step as usize)
        }
    }

    #[inline(always)]
    pub(crate) fn output(&mut self, index: usize, position: impl Into<Position>) -> &mut Piece {
        // SAFETY: As for an input.
        unsafe { self.file.get_unchecked_mut(self.outputs[index] as usize + position.into().0) }
    }
}
