//! The registers and private memory of a gang of wavefronts.

use std::collections::BTreeMap;

use super::layout::{Layout, Shape, WaveMask};
use super::setup::Identity;
use super::slots::{FIRST_PRIVATE, RowIndex, Slot};
use crate::memory::byte_mask;
use crate::row::{LaneMask, Row, has_lane};
use crate::simd::{PIECE_LANES, Piece, PieceIndex, ROW_PIECES, Strip, Vectors, ones};
use crate::source::Register;

/// The private memory of a lane that lies in rows.
const NEAR_SCRATCH_BYTES: u32 = 1 << 20;

/// The wavefronts of 64 lanes in a full gang.
const HALF: usize = ROW_PIECES / 2;

/// Either the values of a gang's registers and private memory, or their undefined bits.
#[derive(Clone, Debug)]
pub(crate) struct RegisterFile {
    pub(super) pieces: Vec<Piece>,
    pub(super) shape: Shape,
    pub(super) layout: Layout,
    /// A row for each dword of the lanes' private memory. It grows as it is used.
    pub(super) scratch: Vec<Piece>,
    scratch_bytes: u32,
    /// The dwords beyond [`NEAR_SCRATCH_BYTES`] that have been written, by offset, piece and lane.
    far_scratch: BTreeMap<(u32, usize, usize), u32>,
    blank: Blank,
}

/// What rows and private memory hold until they are written.
#[derive(Clone, Copy, Debug)]
pub(super) struct Blank {
    pub(super) usual: u32,
    /// Where undeclared private memory starts, and what lies at each offset from there on.
    pub(super) undeclared_from: u32,
    pub(super) undeclared: fn(u64) -> u32,
}

impl Blank {
    fn at(self, offset: u32) -> u32 {
        if offset < self.undeclared_from {
            self.usual
        } else {
            (self.undeclared)((offset & !3).into())
        }
    }
}

impl RegisterFile {
    pub(super) fn new(shape: Shape, layout: Layout, scalars: &[u32], blank: Blank) -> RegisterFile {
        // A kernel wants a whole row's pieces after each of its operands.
        let end = match layout.is_packed {
            true => scalars.len().div_ceil(PIECE_LANES).max(ROW_PIECES),
            false => scalars.len() + ROW_PIECES,
        };
        let pieces = vec![Piece::splat(blank.usual); layout.first_scalar as usize + end];
        let mut file = RegisterFile {
            pieces,
            shape,
            layout,
            scratch: Vec::new(),
            scratch_bytes: 0,
            far_scratch: BTreeMap::new(),
            blank,
        };
        file.reset_all_slots(scalars);
        file
    }

    #[inline(always)]
    fn is_packed(&self) -> bool {
        self.layout.is_packed
    }

    /// Gives some slots of every wavefront the values that they have in `scalars`.
    #[inline(always)]
    pub(super) fn reset_slots(&mut self, slots: impl Iterator<Item = Slot>, scalars: &[u32]) {
        for slot in slots {
            match self.is_packed() {
                true => self.set_slot(slot, 0, scalars[slot as usize]),
                false => *self.scalar_mut(slot) = Piece::splat(scalars[slot as usize]),
            }
        }
    }

    /// The same for all of them.
    pub(super) fn reset_all_slots(&mut self, scalars: &[u32]) {
        if !self.is_packed() {
            return self.reset_slots(0..scalars.len() as Slot, scalars);
        }
        let pieces = &mut self.pieces[self.layout.first_scalar as usize..];
        for (piece, values) in pieces.iter_mut().zip(scalars.chunks(PIECE_LANES)) {
            piece.0[..values.len()].copy_from_slice(values);
        }
    }

    /// Makes some rows and all private memory as if nothing had written them.
    #[inline(always)]
    pub(super) fn reset_rows(&mut self, rows: impl Iterator<Item = RowIndex>) {
        for row in rows {
            let first = self.first_piece(row) as usize;
            for piece in &mut self.pieces[first..first + self.shape.stride as usize] {
                *piece = Piece::splat(self.blank.usual);
            }
        }
        self.scratch.clear();
        self.scratch_bytes = 0;
        if !self.far_scratch.is_empty() {
            self.far_scratch.clear();
        }
    }

    #[inline(always)]
    pub(super) fn first_piece(&self, row: RowIndex) -> PieceIndex {
        row * self.shape.stride
    }

    #[inline(always)]
    pub(super) fn piece(&self, row: RowIndex, piece: usize) -> &Piece {
        &self.pieces[self.first_piece(row) as usize + piece]
    }

    #[inline(always)]
    pub(super) fn piece_mut(&mut self, row: RowIndex, piece: usize) -> &mut Piece {
        let first = self.first_piece(row) as usize;
        &mut self.pieces[first + piece]
    }

    #[inline(always)]
    fn scalar(&self, slot: Slot) -> &Piece {
        &self.pieces[self.layout.scalar(slot) as usize]
    }

    #[inline(always)]
    fn scalar_mut(&mut self, slot: Slot) -> &mut Piece {
        let index = self.layout.scalar(slot) as usize;
        &mut self.pieces[index]
    }

    #[inline(always)]
    fn slot_position(&self, slot: Slot, wave: usize) -> (usize, usize) {
        let (first, slot) = (self.layout.first_scalar as usize, slot as usize);
        if self.is_packed() { (first + slot / PIECE_LANES, slot) } else { (first + slot, wave) }
    }

    #[inline(always)]
    pub(crate) fn slot(&self, slot: Slot, wave: usize) -> u32 {
        let (piece, lane) = self.slot_position(slot, wave);
        self.pieces[piece][lane]
    }

    #[inline(always)]
    pub(crate) fn set_slot(&mut self, slot: Slot, wave: usize, value: u32) {
        let (piece, lane) = self.slot_position(slot, wave);
        self.pieces[piece][lane] = value;
    }

    /// A slot, with a lane for each wavefront.
    #[inline(always)]
    pub(super) fn slot_by_wave(&self, slot: Slot) -> Piece {
        if self.is_packed() { Piece::splat(self.slot(slot, 0)) } else { *self.scalar(slot) }
    }

    /// Sets a slot to the same value in some wavefronts.
    #[inline(always)]
    pub(super) fn fill_slot(
        &mut self,
        vectors: impl Vectors,
        slot: Slot,
        waves: WaveMask,
        value: u32,
    ) {
        match self.is_packed() {
            true => self.set_slot(slot, 0, value),
            false => vectors.blend(self.scalar_mut(slot), &Piece::splat(value), waves),
        }
    }

    /// A value of up to two dwords.
    #[inline(always)]
    pub(super) fn slots(&self, first: Slot, dwords: u8, wave: usize) -> u64 {
        match dwords {
            0 => 0,
            1 => self.slot(first, wave).into(),
            _ => u64::from(self.slot(first + 1, wave)) << 32 | u64::from(self.slot(first, wave)),
        }
    }

    #[inline(always)]
    pub(super) fn set_slots(&mut self, first: Slot, dwords: u8, wave: usize, value: u64) {
        self.set_slot(first, wave, value as u32);
        if dwords == 2 {
            self.set_slot(first + 1, wave, (value >> 32) as u32);
        }
    }

    /// The lane mask of one wavefront that starts at `slot`.
    #[inline(always)]
    pub(crate) fn mask(&self, slot: Slot, wave: usize) -> LaneMask {
        self.slots(slot, 1 + u8::from(self.shape.is_wide), wave) & self.shape.full
    }

    #[inline(always)]
    pub(crate) fn set_mask(&mut self, slot: Slot, wave: usize, mask: LaneMask) {
        self.set_slots(slot, 1 + u8::from(self.shape.is_wide), wave, mask);
    }

    /// The lane masks at `slot`, by piece. Those beyond the gang's pieces mean nothing.
    #[inline(always)]
    pub(crate) fn masks(&self, slot: Slot) -> Piece {
        if self.is_packed() {
            let mut masks = Piece::ZERO;
            self.shape.set_lanes(&mut masks, 0, self.mask(slot, 0));
            return masks;
        }
        let low = self.scalar(slot);
        if !self.shape.is_wide {
            return *low & Piece::splat(self.shape.full as u32);
        }
        match (self.shape.waves as usize, self.scalar(slot + 1)) {
            (HALF.., high) => halves(&low.0[..HALF], &high.0[..HALF]),
            (waves, high) => joined(low, high, waves),
        }
    }

    /// Sets the lane masks at `slot` in some wavefronts, from a mask for each piece.
    #[inline(always)]
    pub(crate) fn set_masks(
        &mut self,
        vectors: impl Vectors,
        slot: Slot,
        waves: WaveMask,
        masks: &Piece,
    ) {
        if self.is_packed() {
            return self.set_mask(slot, 0, self.shape.lanes(masks, 0));
        }
        vectors.blend(self.scalar_mut(slot), masks, waves);
        if self.shape.is_wide {
            let high = match self.shape.waves as usize {
                HALF.. => halves(&masks.0[HALF..], &masks.0[HALF..]),
                waves => shifted(*masks, waves),
            };
            vectors.blend(self.scalar_mut(slot + 1), &high, waves);
        }
    }

    /// The wavefronts in which a slot holds `value`, and any number that the gang lacks.
    #[inline(always)]
    pub(super) fn waves_with(&self, vectors: impl Vectors, slot: Slot, value: u32) -> WaveMask {
        match self.is_packed() {
            true => (self.slot(slot, 0) == value).into(),
            false => vectors.equal(self.scalar(slot), value),
        }
    }

    /// The wavefronts that agree with `wave` on a slot.
    #[inline(always)]
    pub(super) fn waves_like(&self, vectors: impl Vectors, slot: Slot, wave: usize) -> WaveMask {
        if self.is_packed() { 1 } else { self.waves_with(vectors, slot, self.slot(slot, wave)) }
    }

    /// Where a kernel finds a register in the lanes of some `waves`. A scalar is spread over the
    /// spare row of this number: over one piece if the wavefronts agree on it, as they mostly do.
    #[inline(always)]
    pub(super) fn strip(
        &mut self,
        vectors: impl Vectors,
        register: Register,
        waves: WaveMask,
        spare: u32,
    ) -> Strip {
        let slot = match register {
            Register::Vector(row) => return Strip::row(self.first_piece(row)),
            Register::Scalar(slot) => slot,
        };
        let leader = waves.trailing_zeros() as usize;
        if waves & !self.waves_like(vectors, slot, leader) == 0 {
            let first = self.layout.spare(spare);
            self.pieces[first as usize] = Piece::splat(self.slot(slot, leader));
            return Strip::repeating(first);
        }
        let (first, values) = (self.layout.spare(spare), *self.scalar(slot));
        for piece in ones(self.shape.pieces_of(waves)) {
            self.pieces[first as usize + piece] = Piece::splat(values[self.shape.wave_of(piece)]);
        }
        Strip::row(first)
    }

    /// A copy of one wavefront's row.
    #[inline(always)]
    pub(crate) fn row(&self, row: RowIndex, wave: usize) -> Row {
        let mut copy = Row::ZERO;
        copy.0[..PIECE_LANES].copy_from_slice(&self.piece(row, wave).0);
        if self.shape.is_wide {
            let high = self.piece(row, self.shape.piece(wave, PIECE_LANES));
            copy.0[PIECE_LANES..].copy_from_slice(&high.0);
        }
        copy
    }

    /// Sets some lanes of one wavefront's row.
    #[inline(always)]
    pub(crate) fn write_row(&mut self, row: RowIndex, wave: usize, value: &Row, lanes: LaneMask) {
        for half in 0..=usize::from(self.shape.is_wide) {
            let values = &value.0.as_chunks().0[half];
            let mask = ((lanes & self.shape.full) >> (half * PIECE_LANES)) as u32;
            if mask == 0 {
                continue;
            }
            let piece = self.piece_mut(row, self.shape.piece(wave, half * PIECE_LANES));
            match mask {
                u32::MAX => piece.0 = *values,
                _ => ones(mask).for_each(|lane| piece[lane] = values[lane % PIECE_LANES]),
            }
        }
    }

    /// A register of one wavefront in every lane.
    pub(super) fn get(&self, register: Register, wave: usize) -> Row {
        match register {
            Register::Scalar(slot) => Row::splat(self.slot(slot, wave)),
            Register::Vector(row @ FIRST_PRIVATE..) => {
                let dword = |lane| {
                    self.read_scratch(
                        self.shape.piece(wave, lane),
                        lane,
                        4 * (row - FIRST_PRIVATE),
                        4,
                    )
                };
                Row::from_fn(
                    |lane| if has_lane(self.shape.full, lane as u32) { dword(lane) } else { 0 },
                )
            }
            Register::Vector(row) => self.row(row, wave),
        }
    }

    /// Sets a scalar of one wavefront, or some lanes of a vector register.
    #[inline]
    pub(super) fn set(
        &mut self,
        register: Register,
        wave: usize,
        value: Identity<'_>,
        lanes: LaneMask,
    ) {
        match (register, value) {
            (Register::Scalar(slot), _) => self.set_slot(slot, wave, value.lane(0)),
            (Register::Vector(row @ FIRST_PRIVATE..), _) => {
                for lane in crate::row::lanes(lanes & self.shape.full) {
                    self.write_scratch(
                        self.shape.piece(wave, lane),
                        lane,
                        4 * (row - FIRST_PRIVATE),
                        4,
                        value.lane(lane),
                    );
                }
            }
            (Register::Vector(row), Identity::Uniform(value)) => {
                self.write_row(row, wave, &Row::splat(value), lanes);
            }
            (Register::Vector(row), Identity::ByLane(value)) => {
                self.write_row(row, wave, value, lanes)
            }
        }
    }

    /// Makes room for so many dwords of each lane's private memory.
    #[inline(always)]
    pub(super) fn reserve_scratch(&mut self, dwords: u32) {
        while self.scratch_bytes / 4 < dwords {
            let blank = Piece::splat(self.blank.at(self.scratch_bytes));
            (0..self.shape.stride).for_each(|_| self.scratch.push(blank));
            self.scratch_bytes += 4;
        }
    }

    /// The private memory of each lane that there is room for.
    #[inline(always)]
    pub(super) fn scratch_bytes(&self) -> u32 {
        self.scratch_bytes
    }

    /// Where the dword at a byte offset of private memory lies for the lanes of a piece.
    #[inline(always)]
    pub(super) fn scratch_piece(&self, offset: u32, piece: usize) -> usize {
        offset as usize / 4 * self.shape.stride as usize + piece
    }

    /// One to four bytes of a lane's private memory at any alignment, zero-extended.
    #[inline(always)]
    pub(super) fn read_scratch(&self, piece: usize, lane: usize, offset: u32, bytes: u32) -> u32 {
        let dword = |offset: u32| {
            let held = match self.scratch.get(self.scratch_piece(offset, piece)) {
                Some(held) => Some(held[lane]),
                None => self.far_scratch.get(&(offset & !3, piece, lane)).copied(),
            };
            u64::from(held.unwrap_or_else(|| self.blank.at(offset)))
        };
        let next = if offset % 4 + bytes > 4 { dword(offset.wrapping_add(4)) } else { 0 };
        ((next << 32 | dword(offset)) >> (8 * (offset % 4))) as u32 & byte_mask(bytes)
    }

    /// Writes the low one to four bytes of `value` at any alignment.
    #[inline(always)]
    pub(super) fn write_scratch(
        &mut self,
        piece: usize,
        lane: usize,
        offset: u32,
        bytes: u32,
        value: u32,
    ) {
        let mask = u64::from(byte_mask(bytes)) << (8 * (offset % 4));
        let value = u64::from(value) << (8 * (offset % 4)) & mask;
        let mut merge = |offset: u32, mask: u64, value: u64| {
            let dword = if offset < NEAR_SCRATCH_BYTES {
                self.reserve_scratch(offset / 4 + 1);
                let index = self.scratch_piece(offset, piece);
                &mut self.scratch[index][lane]
            } else {
                self.far_scratch.entry((offset & !3, piece, lane)).or_insert(self.blank.at(offset))
            };
            *dword = *dword & !mask as u32 | value as u32;
        };
        merge(offset, mask, value);
        if mask >> 32 != 0 {
            merge(offset.wrapping_add(4), mask >> 32, value >> 32);
        }
    }
}

#[inline(always)]
fn halves(low: &[u32], high: &[u32]) -> Piece {
    let (low, high) = (&low[..HALF], &high[..HALF]);
    Piece::from_fn(|lane| if lane < HALF { low[lane] } else { high[lane - HALF] })
}

/// The first `count` lanes of `low`, and then those of `high`. This and [`shifted`] serve gangs that
/// are not full; apart, they let the masks of the others stay in the host's registers.
#[inline(never)]
fn joined(low: &Piece, high: &Piece, count: usize) -> Piece {
    let mut masks = *low;
    masks.0[count..][..HALF].copy_from_slice(&high.0[..HALF]);
    masks
}

#[inline(never)]
fn shifted(masks: Piece, count: usize) -> Piece {
    let mut high = Piece::ZERO;
    high.0[..HALF].copy_from_slice(&masks.0[count..][..HALF]);
    high
}
