//! Moves between lanes, and of registers that an index chooses. Undefined bits move as values do.

use super::context::Context;
use super::gang::Gang;
use super::layout::WaveMask;
use super::micro::{LaneChoice, Move, after};
use super::registers::RegisterFile;
use super::routine::Routine;
use super::setup::Identity;
use super::slots::{M0, RowIndex, Slot};
use crate::fault::Stop;
use crate::row::{LaneMask, MAX_LANES, Row, lanes};
use crate::simd::{PIECE_LANES, Piece, Vectors, ones, specialise};
use crate::source::Register;

/// The registers that relative addressing counts in have four rows each.
const CHANNELS: i64 = 4;

impl RegisterFile {
    fn combine(
        &mut self,
        (output, dwords): (RowIndex, u32),
        inputs: [(Register, u32); 3],
        wave: usize,
        function: impl Fn([&[Row]; 3], &mut [Row]),
    ) {
        let tuple = |(first, dwords): (Register, u32)| -> Vec<Row> {
            let mut rows = Vec::with_capacity(dwords as usize);
            for dword in 0..dwords {
                rows.push(match after(first, dword) {
                    Register::Vector(row) => self.row(row, wave),
                    scalar => self.get(scalar, wave),
                });
            }
            rows
        };
        let [a, b, c] = inputs.map(tuple);
        let mut result = tuple((Register::Vector(output), dwords));
        function([&a, &b, &c], &mut result);
        for (row, value) in (output..).zip(&result) {
            self.write_row(row, wave, value, LaneMask::MAX);
        }
    }
}

/// Each lane takes the one of a wavefront's two pieces that its source names.
#[inline(always)]
fn fetch(vectors: impl Vectors, [low, high]: &[Piece; 2], sources: &Piece) -> Piece {
    let mut fetched = vectors.shuffle(low, sources);
    let in_high = vectors.above(sources, PIECE_LANES as u32 - 1);
    if in_high != 0 {
        vectors.blend(&mut fetched, &vectors.shuffle(high, sources), in_high);
    }
    fetched
}

impl Gang {
    #[inline(never)]
    pub(super) fn lane_move(&mut self, lane_move: &Move, cx: &mut Context<'_>) {
        match *lane_move {
            Move::Table { output, ref values } => {
                specialise!(cx.simd, _ => self.set_table(output, values));
            }
            Move::ReadLane { output, row, lane } => {
                ones(self.cohort).for_each(|wave| self.read_lane(output, row, lane, wave));
            }
            Move::Gather { output, data, indices, fetch_inactive, found } => {
                specialise!(cx.simd, vectors => for wave in ones(self.cohort) {
                    let readable = if fetch_inactive { self.shape.full } else { self.exec_of(wave) };
                    self.gather(vectors, [output, data, indices], readable, found, wave);
                });
            }
            Move::Scatter { output, data, indices } => {
                ones(self.cohort).for_each(|wave| self.scatter(output, data, indices, wave));
            }
            Move::Indexed { .. } => {
                ones(self.cohort)
                    .for_each(|wave| self.indexed_move(&cx.setup.routine, lane_move, wave));
            }
            Move::Combine { output, inputs, ref function } => {
                for wave in ones(self.cohort) {
                    self.registers
                        .combine(output, inputs, wave, |a, b| function.compute_with(cx.simd, a, b));
                    if let Some(shadow) = &mut self.shadow {
                        shadow.combine(output, inputs, wave, |a, b| function.spread(a, b));
                    }
                }
            }
            Move::Relative { row, base, index, writes } => {
                let mut left = self.cohort;
                if self.shadow.is_none() && cx.event.is_none() {
                    let (gang, indexable) = (&mut *self, &cx.setup.routine.indexable);
                    left = specialise!(cx.simd, vectors => gang.move_by_index(vectors, indexable, [row, base, index], writes));
                }
                self.for_each_wave(left, cx, |gang, wave, cx| {
                    gang.relative_move(row, base, index, writes, wave, cx)
                });
            }
        }
    }

    /// Does the same to the registers and to their shadow.
    #[inline(always)]
    pub(super) fn in_both(&mut self, action: impl Fn(&mut RegisterFile)) {
        action(&mut self.registers);
        if let Some(shadow) = &mut self.shadow {
            action(shadow);
        }
    }

    #[inline(always)]
    fn set_table(&mut self, output: RowIndex, values: &Row) {
        let halves = values.0.as_chunks().0;
        for piece in ones(self.shape.pieces_of(self.cohort)) {
            self.registers.piece_mut(output, piece).0 =
                halves[usize::from(piece >= self.shape.waves as usize)];
            if let Some(shadow) = &mut self.shadow {
                *shadow.piece_mut(output, piece) = Piece::ZERO;
            }
        }
    }

    fn read_lane(&mut self, output: Slot, row: RowIndex, lane: LaneChoice, wave: usize) {
        let lane = match lane {
            LaneChoice::FirstActive => self.exec_of(wave).trailing_zeros(),
            LaneChoice::FirstPresent => self.present_in(wave).trailing_zeros(),
            LaneChoice::Numbered(slot) => self.registers.slot(slot, wave),
        };
        let lane = (lane % self.shape.full.count_ones()) as usize;
        let piece = self.shape.piece(wave, lane);
        self.in_both(|file| file.set_slot(output, wave, file.piece(row, piece)[lane]));
    }

    #[inline(always)]
    fn gather(
        &mut self,
        vectors: impl Vectors,
        [output, data, indices]: [RowIndex; 3],
        readable: LaneMask,
        found: Slot,
        wave: usize,
    ) {
        let (shape, mut reached) = (self.shape, 0);
        let pieces = [wave, if shape.is_wide { shape.piece(wave, PIECE_LANES) } else { wave }];
        let halves =
            |file: &RegisterFile| [*file.piece(data, pieces[0]), *file.piece(data, pieces[1])];
        let (values, undefined) = (halves(&self.registers), self.shadow.as_ref().map(halves));
        for half in 0..=u32::from(shape.is_wide) {
            let piece = pieces[half as usize];
            let sources = *self.registers.piece(indices, piece);
            let can_read = Piece::from_fn(|lane| {
                let low = (readable as u32).unbounded_shr(sources[lane]);
                let high = ((readable >> 32) as u32).unbounded_shr(sources[lane].wrapping_sub(32));
                ((low | high) & 1).wrapping_neg()
            });
            *self.registers.piece_mut(output, piece) = fetch(vectors, &values, &sources) & can_read;
            if let (Some(shadow), Some(undefined)) = (&mut self.shadow, &undefined) {
                let doubtful = self.exec[piece] & shadow.doubting_lanes(vectors, indices, 1, piece);
                *shadow.piece_mut(output, piece) = fetch(vectors, undefined, &sources) & can_read;
                shadow.fill(vectors, output, 1, piece, doubtful, u32::MAX);
            }
            reached |= LaneMask::from(!vectors.equal(&can_read, 0)) << (32 * half);
        }
        self.registers.set_slots(found, 2, wave, reached);
        if let Some(shadow) = &mut self.shadow {
            shadow.set_slots(found, 2, wave, 0);
        }
    }

    fn scatter(&mut self, output: RowIndex, data: RowIndex, indices: RowIndex, wave: usize) {
        let (destinations, exec) = (self.registers.row(indices, wave), self.exec_of(wave));
        self.in_both(|file| {
            let (values, mut result) = (file.row(data, wave), Row::ZERO);
            for lane in lanes(exec) {
                result[destinations[lane] as usize % MAX_LANES] = values[lane];
            }
            file.write_row(output, wave, &result, LaneMask::MAX);
        });
    }

    /// The destination and the source of a move that M0 steers; `None` for one that is out of range.
    pub(super) fn indexed_places(
        &self,
        routine: &Routine,
        lane_move: &Move,
        wave: usize,
    ) -> [Option<Register>; 2] {
        let Move::Indexed { output, input, relative_output, relative_input } = *lane_move else {
            return [None; 2];
        };
        let index = self.registers.slot(M0, wave);
        let chosen =
            |place, relative| if relative { routine.indexed(place, index) } else { Some(place) };
        [chosen(output, relative_output), chosen(input, relative_input)]
    }

    /// Out of range, nothing is written, and what is read is undefined.
    fn indexed_move(&mut self, routine: &Routine, lane_move: &Move, wave: usize) {
        let [Some(output), input] = self.indexed_places(routine, lane_move, wave) else { return };
        let (exec, is_steered) =
            (self.exec_of(wave), self.defined(Register::Scalar(M0), wave) != 0);
        let copy = |file: &mut RegisterFile, input: Option<Register>, otherwise: u32| {
            let value = input.map_or(Row::splat(otherwise), |input| file.get(input, wave));
            file.set(output, wave, Identity::ByLane(&value), exec);
        };
        copy(&mut self.registers, input, 0);
        if let Some(shadow) = &mut self.shadow {
            copy(shadow, input.filter(|_| is_steered), u32::MAX);
        }
        if let Register::Vector(row) = output {
            self.note_indexed(row);
        }
    }

    #[inline(always)]
    fn note_indexed(&mut self, row: RowIndex) {
        let start =
            if self.indexed_rows.is_empty() { row } else { self.indexed_rows.start.min(row) };
        self.indexed_rows = start..self.indexed_rows.end.max(row + 1);
    }

    /// Makes a relative move for all the lanes of a piece that have the same index at once. Returns
    /// the wavefronts that have an index out of range, which it leaves alone.
    #[inline(always)]
    fn move_by_index(
        &mut self,
        vectors: impl Vectors,
        indexable: &[RowIndex],
        [row, base, index]: [u32; 3],
        writes: bool,
    ) -> WaveMask {
        let Some(last) = (indexable.len() as u32).checked_sub(base.saturating_add(1)) else {
            return self.cohort;
        };
        let mut strays = 0;
        for piece in ones(self.selected.pieces) {
            let beyond = vectors.above(self.registers.piece(index, piece), last / CHANNELS as u32);
            strays |= u32::from(beyond & self.selected.masks[piece] != 0) << piece;
        }
        let left = self.shape.waves_of(strays);
        for piece in ones(self.selected.pieces & !self.shape.pieces_of(left)) {
            let (indices, mut lanes) =
                (*self.registers.piece(index, piece), self.selected.masks[piece]);
            while lanes != 0 {
                let number = indices[lanes.trailing_zeros() as usize];
                let (alike, chosen) = (
                    lanes & vectors.equal(&indices, number),
                    indexable[(base + CHANNELS as u32 * number) as usize],
                );
                let (from, to) = if writes { (row, chosen) } else { (chosen, row) };
                let values = *self.registers.piece(from, piece);
                vectors.blend(self.registers.piece_mut(to, piece), &values, alike);
                if writes {
                    self.note_indexed(to);
                }
                lanes &= !alike;
            }
        }
        left
    }

    /// Out of range, nothing is written, and what is read is zero.
    fn relative_move(
        &mut self,
        row: RowIndex,
        base: u32,
        index: RowIndex,
        writes: bool,
        wave: usize,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let (routine, selected) = (&*cx.setup.routine, self.selected_in(wave));
        cx.require_defined(
            selected,
            self.defined(Register::Vector(index), wave),
            "a register index",
        )?;
        let indices = self.registers.row(index, wave);
        for lane in lanes(selected) {
            let piece = self.shape.piece(wave, lane);
            let channel = i64::from(base) + CHANNELS * i64::from(indices[lane].cast_signed());
            let Some(&chosen) = routine.indexable.get(channel as usize) else {
                if !writes {
                    self.in_both(|file| file.piece_mut(row, piece)[lane] = 0);
                }
                let (register, count) = (channel >> 2, routine.indexable.len() as i64 / CHANNELS);
                cx.out_of_bounds(1 << lane, || {
                    format!("relative addressing reaches register {register}, outside the {count} there are")
                })?;
                continue;
            };
            let (from, to) = if writes { (row, chosen) } else { (chosen, row) };
            self.in_both(|file| file.piece_mut(to, piece)[lane] = file.piece(from, piece)[lane]);
            if writes {
                self.note_indexed(to);
            }
            if let Some(event) = cx.event.as_mut().filter(|event| !event.omits_registers) {
                let [from, to] = [from, to].map(|row| routine.register_at(Register::Vector(row)));
                event.note_copy(from, to, 1 << lane);
            }
        }
        Ok(())
    }
}
