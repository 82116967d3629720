//! Spares the runner the shadow's work where every operand is defined, as nearly all are.
//!
//! A gang remembers for each row the lanes that are known to be defined. One look at that stands
//! for a pass over the row's shadow, and a result that was defined before needs no write.

use smallvec::SmallVec;

use crate::engine::context::Context;
use crate::engine::gang::Gang;
use crate::engine::micro::{Lanes, Micro, Move, Use};
use crate::engine::routine::Routine;
use crate::engine::sequencer::Sequencer;
use crate::engine::slots::{RowIndex, Slot};
use crate::engine::tape::Entry;
use crate::simd::{Piece, Vectors, ones};
use crate::source::Register;

#[derive(Clone, Debug, Default)]
struct Places {
    rows: SmallVec<[RowIndex; 4]>,
    slots: SmallVec<[Slot; 4]>,
}

impl Places {
    fn add(&mut self, place: Register) {
        match place {
            Register::Vector(row) => self.rows.push(row),
            Register::Scalar(slot) => self.slots.push(slot),
        }
    }
}

/// The registers that an entry of a tape uses.
#[derive(Clone, Debug, Default)]
pub(in crate::engine) struct Watch {
    /// Whether it only computes, so that its results are defined if all that it reads is.
    computes: bool,
    reads: Places,
    writes: Places,
}

impl Watch {
    pub(in crate::engine) fn of(entry: &Entry, routine: &Routine) -> Watch {
        let computes = match entry.micro {
            Micro::Vector { lanes, .. } => !matches!(lanes, Lanes::In(_)),
            Micro::Scalar { .. } | Micro::Ballot { .. } | Micro::Test { .. } => true,
            Micro::Choose { .. } | Micro::Wide { .. } => true,
            _ => false,
        };
        let mut watch = Watch { computes, ..Watch::default() };
        entry.micro.visit(routine.mask_dwords(), |place, role| {
            // The lanes that a write skips keep what they had.
            if role != Use::Write(Lanes::Active) {
                watch.reads.add(place);
            }
            if role != Use::Read {
                watch.writes.add(place);
            }
        });
        watch
    }
}

impl Gang {
    /// Forgets what is known, for new wavefronts.
    pub(in crate::engine) fn forget_defined(&mut self, rows: u32) {
        if self.shadow.is_some() {
            self.known_defined.clear();
            self.known_defined.resize(rows as usize, Piece::ZERO);
        }
    }

    /// Whether a row is known to be defined in all the selected lanes.
    #[inline(always)]
    pub(in crate::engine) fn is_known_defined(&self, vectors: impl Vectors, row: RowIndex) -> bool {
        let Some(known) = self.known_defined.get(row as usize) else { return false };
        vectors.equal(&(self.selected.masks & !*known), 0) == u32::MAX
    }

    /// Does an entry's work on the shadow, unless something that it reads may be undefined.
    #[inline(always)]
    pub(in crate::engine) fn track_quickly(
        &mut self,
        vectors: impl Vectors,
        watch: &Watch,
    ) -> bool {
        let (Some(shadow), true) = (&self.shadow, watch.computes) else { return false };
        for &slot in &watch.reads.slots {
            if shadow.doubting_waves(vectors, slot, 1) & self.cohort != 0 {
                return false;
            }
        }
        if let Some(slot) = self.within.mask() {
            let lanes = if matches!(self.within, Lanes::In(_)) {
                Piece::splat(u32::MAX)
            } else {
                self.exec
            };
            if self.waves_with_lanes(vectors, &(shadow.masks(slot) & lanes)) != 0 {
                return false;
            }
        }
        for &row in &watch.reads.rows {
            if !self.is_known_defined(vectors, row) && !self.learn(vectors, row) {
                return false;
            }
        }
        for &row in &watch.writes.rows {
            if !self.is_known_defined(vectors, row) {
                self.define(vectors, row);
            }
        }
        if let Some(shadow) = &mut self.shadow {
            for &slot in &watch.writes.slots {
                shadow.fill_slot(vectors, slot, self.cohort, 0);
            }
        }
        true
    }

    /// Makes a row defined in the selected lanes.
    #[inline(always)]
    fn define(&mut self, vectors: impl Vectors, row: RowIndex) {
        let Some(shadow) = &mut self.shadow else { return };
        for piece in ones(self.selected.pieces) {
            self.selected.write(vectors, piece, shadow.piece_mut(row, piece), &Piece::ZERO);
        }
        let known = &mut self.known_defined[row as usize];
        *known = *known | self.selected.masks;
    }

    /// Looks at a row's shadow in the cohort. Returns whether the selected lanes are defined.
    #[inline(always)]
    fn learn(&mut self, vectors: impl Vectors, row: RowIndex) -> bool {
        let Some(shadow) = &self.shadow else { return false };
        let (known, mut doubting) = (&mut self.known_defined[row as usize], 0);
        for piece in ones(self.shape.pieces_of(self.cohort)) {
            known[piece] = vectors.equal(shadow.piece(row, piece), 0);
            doubting |= self.selected.masks[piece] & !known[piece];
        }
        doubting == 0
    }

    /// Does an entry's work on the shadow as the stepper would. The shadow knows no fused
    /// micro-operation, so the parts of one are executed too; returns whether they were.
    #[inline(never)]
    pub(in crate::engine) fn track_entry(
        &mut self,
        entry: &Entry,
        watch: &Watch,
        sequencer: &mut dyn Sequencer,
        cx: &mut Context<'_>,
    ) -> bool {
        cx.op = entry.op;
        let routine = &*cx.setup.routine;
        if entry.parts.len() <= 1 {
            self.track(
                entry.parts.first().map_or(&entry.micro, |&at| &routine.micros[at as usize]),
                cx,
            );
            self.forget_written(&entry.micro, watch, cx);
            return false;
        }
        for part in entry.parts.iter().map(|&at| &routine.micros[at as usize]) {
            self.track(part, cx);
            self.execute_apart(part, sequencer, cx);
            part.visit(routine.mask_dwords(), |place, role| {
                if let (Register::Vector(row), Use::Write(_)) = (place, role) {
                    self.known_defined[row as usize] = Piece::ZERO;
                }
            });
        }
        true
    }

    /// Forgets what is known of the rows that `micro` is about to write.
    #[inline(always)]
    fn forget_written(&mut self, micro: &Micro, watch: &Watch, cx: &Context<'_>) {
        for &row in &watch.writes.rows {
            self.known_defined[row as usize] = Piece::ZERO;
        }
        match micro {
            Micro::Move(lane_move) if matches!(**lane_move, Move::Indexed { .. }) => {
                self.known_defined.fill(Piece::ZERO);
            }
            Micro::Move(lane_move)
                if matches!(**lane_move, Move::Relative { writes: true, .. }) =>
            {
                for &row in &cx.setup.routine.indexable {
                    self.known_defined[row as usize] = Piece::ZERO;
                }
            }
            _ => {}
        }
    }
}
