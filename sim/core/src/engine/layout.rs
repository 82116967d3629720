//! Where the lanes and the registers of a gang of wavefronts lie.
//!
//! A vector register is one long row of pieces: the low 32 lanes of each wavefront, and then the
//! high ones if wavefronts have 64. A scalar register is one piece, with a lane for each
//! wavefront, so the kernels that compute rows serve the scalar unit too. A gang of one packs its
//! scalars instead, because steppers keep thousands of those.

use super::setup::Setup;
use super::slots::{RowIndex, Slot};
use crate::meaning::{Destination, Operands};
use crate::row::{LaneMask, first_lanes};
use crate::simd::{PIECE_LANES, Piece, PieceIndex, Selection, Strip, ones};
use crate::source::Register;

/// A bit for each wavefront of a gang.
pub(crate) type WaveMask = u32;

/// The most lanes in a gang. A dozen rows of this size still fit a host's first cache.
pub(crate) const MAX_GANG_LANES: u32 = 1024;

/// Rows for scalar operands of a vector operation: two dwords for each of three inputs.
const SPARE_ROWS: u32 = 6;

/// How the wavefronts of a gang lie in a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    /// The wavefronts that there is room for.
    pub(crate) waves: u32,
    /// Whether each takes two pieces.
    pub(crate) is_wide: bool,
    /// The pieces in a row.
    pub(crate) stride: u32,
    /// Every lane of a wavefront.
    pub(crate) full: LaneMask,
}

impl Shape {
    pub(crate) fn new(waves: u32, wave_lanes: u32) -> Shape {
        let is_wide = wave_lanes as usize > PIECE_LANES;
        Shape { waves, is_wide, stride: waves << u32::from(is_wide), full: first_lanes(wave_lanes) }
    }

    /// The most wavefronts of this size in a gang.
    pub(crate) fn most_waves(wave_lanes: u32) -> u32 {
        MAX_GANG_LANES / wave_lanes.max(PIECE_LANES as u32)
    }

    #[inline(always)]
    pub(crate) fn pieces_of(self, waves: WaveMask) -> u32 {
        if self.is_wide { waves | waves << self.waves } else { waves }
    }

    #[inline(always)]
    pub(crate) fn waves_of(self, pieces: u32) -> WaveMask {
        if self.is_wide {
            (pieces | pieces >> self.waves) & ((1 << self.waves) - 1)
        } else {
            pieces
        }
    }

    #[inline(always)]
    pub(crate) fn wave_of(self, piece: usize) -> usize {
        if piece >= self.waves as usize { piece - self.waves as usize } else { piece }
    }

    /// The piece that holds a lane of a wavefront.
    #[inline(always)]
    pub(crate) fn piece(self, wave: usize, lane: usize) -> usize {
        wave + lane / PIECE_LANES * self.waves as usize
    }

    /// One wavefront's lanes, from a mask for each piece.
    #[inline(always)]
    pub(crate) fn lanes(self, masks: &Piece, wave: usize) -> LaneMask {
        let high = if self.is_wide { masks[wave + self.waves as usize] } else { 0 };
        LaneMask::from(high) << PIECE_LANES | LaneMask::from(masks[wave])
    }

    #[inline(always)]
    pub(crate) fn set_lanes(self, masks: &mut Piece, wave: usize, lanes: LaneMask) {
        masks[wave] = lanes as u32;
        if self.is_wide {
            masks[wave + self.waves as usize] = (lanes >> PIECE_LANES) as u32;
        }
    }

    /// The lanes of one wavefront that lie in some `pieces`.
    #[inline(always)]
    pub(crate) fn lanes_of_pieces(self, pieces: u32, wave: usize) -> LaneMask {
        let half = |lane: usize| {
            LaneMask::from((pieces >> self.piece(wave, lane) & 1).wrapping_neg()) << lane
        };
        if self.is_wide { half(0) | half(PIECE_LANES) } else { half(0) }
    }

    /// Some `pieces`, wavefront by wavefront.
    #[inline(always)]
    pub(crate) fn in_lane_order(self, pieces: u32) -> LaneOrder {
        let low = if self.is_wide { pieces & ((1 << self.waves) - 1) } else { pieces };
        LaneOrder { low, high: (pieces & !low).unbounded_shr(self.waves), waves: self.waves }
    }

    /// Some lanes of one wavefront.
    #[inline(always)]
    pub(crate) fn selection(self, wave: usize, lanes: LaneMask) -> Selection {
        let mut selection = Selection::NONE;
        self.select(&mut selection, wave, lanes);
        selection
    }

    /// The same, in place of a selection that has no lanes of other wavefronts.
    #[inline(always)]
    pub(crate) fn select(self, selection: &mut Selection, wave: usize, lanes: LaneMask) {
        self.set_lanes(&mut selection.masks, wave, lanes);
        selection.is_whole = lanes == LaneMask::MAX || lanes == LaneMask::from(u32::MAX);
        selection.pieces = u32::from(lanes as u32 != 0) << wave;
        if lanes >> PIECE_LANES != 0 {
            selection.pieces |= 1 << (wave + self.waves as usize);
        }
    }
}

/// See [`Shape::in_lane_order`].
pub(crate) struct LaneOrder {
    /// The wavefronts whose low piece is to come, and those whose high one is.
    low: WaveMask,
    high: WaveMask,
    waves: u32,
}

impl Iterator for LaneOrder {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let wave = ones(self.low | self.high).next()?;
        if self.low >> wave & 1 != 0 {
            self.low &= self.low - 1;
            return Some(wave);
        }
        self.high &= self.high - 1;
        Some(wave + self.waves as usize)
    }
}

/// The low and the high dword of each input of an operation.
pub(super) type Inputs = [[Register; 2]; 3];

/// Where things lie in a register file: the rows, the spare rows, the piece for the outcome of a
/// test, and the scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    stride: u32,
    pub(super) is_packed: bool,
    first_spare: PieceIndex,
    pub(super) first_scalar: PieceIndex,
    /// The slots from this one on are the same in every lane of their piece.
    pub(super) first_constant: Slot,
}

impl Layout {
    /// That of a gang of so many wavefronts.
    pub(crate) fn new(setup: &Setup, waves: u32) -> Layout {
        let (stride, is_packed) = (Shape::new(waves, setup.routine.wave_lanes).stride, waves == 1);
        let first_spare = setup.rows() * stride;
        let first_scalar = first_spare + SPARE_ROWS * if is_packed { 1 } else { stride } + 1;
        Layout {
            stride,
            is_packed,
            first_spare,
            first_scalar,
            first_constant: setup.routine.first_constant,
        }
    }

    /// Whether a pass over a row takes long enough to be worth some thought beforehand.
    pub(super) fn has_long_rows(self) -> bool {
        self.stride > 4
    }

    #[inline(always)]
    pub(super) fn row(self, row: RowIndex) -> PieceIndex {
        row * self.stride
    }

    #[inline(always)]
    pub(super) fn rows(self, [low, high]: [RowIndex; 2]) -> Destination {
        Destination::Rows([self.row(low), self.row(high)])
    }

    #[inline(always)]
    pub(super) fn spare(self, number: u32) -> PieceIndex {
        self.first_spare + if self.is_packed { number } else { number * self.stride }
    }

    /// Where a test leaves its lane masks.
    #[inline(always)]
    pub(super) fn truths(self) -> PieceIndex {
        self.first_scalar - 1
    }

    /// The piece of a slot, in a gang of several.
    #[inline(always)]
    pub(super) fn scalar(self, slot: Slot) -> PieceIndex {
        self.first_scalar + slot
    }

    /// The operands of a scalar operation, in the same.
    #[inline(always)]
    pub(super) fn scalar_operands(self, output: Slot, [a, b, c]: [Slot; 3]) -> Operands {
        let strips =
            |slot| [Strip::repeating(self.scalar(slot)), Strip::repeating(self.scalar(slot + 1))];
        let destination = Destination::Rows([self.scalar(output), self.scalar(output + 1)]);
        Operands { inputs: [strips(a), strips(b), strips(c)], destination }
    }
}
