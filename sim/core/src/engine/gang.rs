//! A gang: wavefronts whose registers lie side by side, so that they can run in lock step.
//!
//! The wavefronts that are at the same instruction form the cohort, and each micro-operation works
//! on all of them at once. The stepper's wavefronts are gangs of one.

use std::ops::Range;

use super::context::Context;
use super::layout::{Layout, Shape, WaveMask};
use super::meter::Meter;
use super::micro::Lanes;
use super::mover::{Patterns, Trails};
use super::registers::{Blank, RegisterFile};
use super::routine::StepIndex;
use super::setup::{Identity, Setup};
use super::slots::{EXEC, FIRST_PRIVATE, RowIndex, Slot, TEMPORARY_ROWS};
use crate::event::Pause;
use crate::fault::Stop;
use crate::memory::undeclared_word;
use crate::row::{LaneMask, Value, lanes_where};
use crate::simd::{Piece, Selection, Simd, Vectors, ones};
use crate::source::Register;

/// Where the cohort goes after a micro-operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    /// These wavefronts go to a step, and the others to the next micro-operation.
    Jump(WaveMask, StepIndex),
    /// Each goes to its own step, which is in [`Gang::targets`].
    Scatter,
    /// They have reached a barrier with the lanes that are selected.
    Barrier,
    End,
}

impl Flow {
    /// The pause that it is for a wavefront whose selected lanes are these.
    #[inline(always)]
    pub(super) fn pause(self, lanes: LaneMask) -> Option<Pause> {
        match self {
            Flow::Barrier => Some(Pause::Barrier(lanes)),
            Flow::End => Some(Pause::End),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Gang {
    pub(crate) registers: RegisterFile,
    /// The undefined bits of each register, while the sanitizers run.
    pub(super) shadow: Option<RegisterFile>,
    /// For each row, lanes by piece in which that is known to be zero. Only the runner keeps this.
    pub(super) known_defined: Vec<Piece>,
    pub(crate) shape: Shape,
    /// By piece: the lanes that are active, those that hold a work-item, and those of them that
    /// have been killed.
    pub(crate) exec: Piece,
    pub(crate) present: Piece,
    pub(crate) killed: Piece,
    pub(crate) cohort: WaveMask,
    /// The same, as the lanes of a scalar register.
    pub(super) members: Selection,
    /// The lanes of the cohort that vector operations work on: mostly the active ones.
    pub(crate) selected: Selection,
    /// How those were chosen.
    pub(super) within: Lanes,
    /// By wavefront, where a [`Flow::Scatter`] leads.
    pub(crate) targets: Piece,
    /// Whether the wavefronts may differ in their MODE.
    pub(super) modes_vary: bool,
    /// The rows that an index has chosen to write lie within these.
    pub(super) indexed_rows: Range<RowIndex>,
    pub(super) patterns: Patterns,
    pub(super) trails: Trails,
    pub(crate) meter: Meter,
    /// The first wavefront that cannot go on, and why. It and those after it have left the cohort.
    pub(crate) failure: Option<(usize, Stop)>,
}

impl Gang {
    /// Room for so many wavefronts, with registers as they are before any starts.
    pub(crate) fn new(setup: &Setup, waves: u32) -> Gang {
        let shape = Shape::new(waves, setup.routine.wave_lanes);
        let undeclared_from = if setup.is_unbounded {
            setup.declared_scratch_bytes.next_multiple_of(4)
        } else {
            u32::MAX
        };
        let file = |scalars: &[u32], usual, undeclared: fn(u64) -> u32| {
            RegisterFile::new(
                shape,
                Layout::new(setup, waves),
                scalars,
                Blank { usual, undeclared_from, undeclared },
            )
        };
        Gang {
            registers: file(&setup.scalars, Setup::blank(setup.is_unbounded), undeclared_word),
            shadow: setup.undefined.as_ref().map(|undefined| file(undefined, u32::MAX, |_| 0)),
            known_defined: Vec::new(),
            shape,
            exec: Piece::ZERO,
            present: Piece::ZERO,
            killed: Piece::ZERO,
            cohort: 0,
            members: Selection::NONE,
            selected: Selection::NONE,
            within: Lanes::Active,
            targets: Piece::ZERO,
            modes_vary: false,
            indexed_rows: 0..0,
            patterns: Patterns::default(),
            trails: Trails::default(),
            meter: Meter::default(),
            failure: None,
        }
    }

    /// Makes the gang as new, given the rows and slots that the code may have written by name.
    #[inline(always)]
    pub(super) fn reset(
        &mut self,
        setup: &Setup,
        rows: impl Iterator<Item = RowIndex> + Clone,
        slots: impl Iterator<Item = Slot> + Clone,
    ) {
        let rows = rows.chain(std::mem::take(&mut self.indexed_rows));
        if let (Some(shadow), Some(undefined)) = (&mut self.shadow, &setup.undefined) {
            shadow.reset_rows(rows.clone());
            shadow.reset_slots(slots.clone(), undefined);
        }
        self.registers.reset_rows(rows);
        self.registers.reset_slots(slots, &setup.scalars);
        (self.exec, self.present, self.killed) = (Piece::ZERO, Piece::ZERO, Piece::ZERO);
        (self.cohort, self.meter, self.failure) = (0, Meter::default(), None);
    }

    /// The same, whatever has been written. Temporaries are written before each use.
    pub(super) fn reset_all(&mut self, setup: &Setup) {
        self.reset(setup, TEMPORARY_ROWS..setup.rows(), 0..0);
        self.registers.reset_all_slots(&setup.scalars);
        if let (Some(shadow), Some(undefined)) = (&mut self.shadow, &setup.undefined) {
            shadow.reset_all_slots(undefined);
        }
    }

    /// Gives a wavefront its lanes.
    #[inline]
    pub(crate) fn seat(&mut self, wave: usize, lanes: LaneMask) {
        self.shape.set_lanes(&mut self.present, wave, lanes);
        self.shape.set_lanes(&mut self.exec, wave, lanes);
        self.registers.set_mask(EXEC, wave, lanes);
    }

    /// Sets a register of one wavefront in every lane, and makes it defined.
    #[inline(always)]
    pub(crate) fn set(&mut self, place: Register, wave: usize, value: Identity<'_>) {
        match (place, value, &self.shadow) {
            (Register::Scalar(slot), _, None) => self.registers.set_slot(slot, wave, value.lane(0)),
            (Register::Vector(row @ ..FIRST_PRIVATE), Identity::ByLane(values), None) => {
                self.registers.write_row(row, wave, values, LaneMask::MAX);
            }
            _ => self.set_anywhere(place, wave, value),
        }
    }

    fn set_anywhere(&mut self, place: Register, wave: usize, value: Identity<'_>) {
        self.registers.set(place, wave, value, LaneMask::MAX);
        if let Some(shadow) = &mut self.shadow {
            shadow.set(place, wave, Identity::Uniform(0), LaneMask::MAX);
        }
    }

    /// Sets a lane mask of one wavefront, and makes it defined.
    #[inline(always)]
    pub(crate) fn set_mask(&mut self, slot: Slot, wave: usize, mask: LaneMask) {
        self.registers.set_mask(slot, wave, mask);
        if let Some(shadow) = &mut self.shadow {
            shadow.set_mask(slot, wave, 0);
        }
    }

    /// Sets a live-in register, which may be EXEC.
    pub(crate) fn set_live_in(&mut self, place: Register, wave: usize, value: Identity<'_>) {
        self.set(place, wave, value);
        self.shape.set_lanes(&mut self.exec, wave, self.registers.mask(EXEC, wave));
    }

    /// The lanes of one wavefront in which every bit of a register is defined.
    pub(crate) fn defined(&self, place: Register, wave: usize) -> LaneMask {
        match (&self.shadow, place) {
            (None, _) => LaneMask::MAX,
            (Some(shadow), Register::Scalar(slot)) if shadow.slot(slot, wave) != 0 => 0,
            (Some(_), Register::Scalar(_)) => LaneMask::MAX,
            (Some(shadow), Register::Vector(FIRST_PRIVATE..)) => {
                let undefined = shadow.get(place, wave);
                lanes_where(LaneMask::MAX, |lane| undefined[lane] == 0)
            }
            (Some(shadow), Register::Vector(row)) => {
                let clean = |piece| LaneMask::from(Simd::PLAIN.equal(shadow.piece(row, piece), 0));
                let high = if self.shape.is_wide { clean(self.shape.piece(wave, 32)) } else { 0 };
                high << 32 | clean(wave)
            }
        }
    }

    /// The lanes of one wavefront whose bit of a mask is undefined.
    #[inline]
    pub(crate) fn undefined_in_mask(&self, slot: Slot, wave: usize) -> LaneMask {
        self.shadow.as_ref().map_or(0, |shadow| shadow.mask(slot, wave))
    }

    pub(crate) fn value(&self, place: Register, wave: usize) -> Value {
        Value { row: self.registers.get(place, wave), defined: self.defined(place, wave) }
    }

    #[inline(always)]
    pub(crate) fn exec_of(&self, wave: usize) -> LaneMask {
        self.shape.lanes(&self.exec, wave)
    }

    #[inline(always)]
    pub(crate) fn present_in(&self, wave: usize) -> LaneMask {
        self.shape.lanes(&self.present, wave)
    }

    #[inline(always)]
    pub(crate) fn killed_in(&self, wave: usize) -> LaneMask {
        self.shape.lanes(&self.killed, wave)
    }

    pub(crate) fn set_killed(&mut self, wave: usize, lanes: LaneMask) {
        self.shape.set_lanes(&mut self.killed, wave, lanes);
    }

    #[inline(always)]
    pub(crate) fn selected_in(&self, wave: usize) -> LaneMask {
        self.shape.lanes(&self.selected.masks, wave)
    }

    #[inline(always)]
    pub(super) fn set_cohort(&mut self, waves: WaveMask) {
        self.cohort = waves;
        self.members = Selection { masks: Piece::splat(waves), pieces: 1, is_whole: false };
    }

    /// The first wavefront of the cohort.
    #[inline(always)]
    pub(super) fn leader(&self) -> usize {
        self.cohort.trailing_zeros() as usize
    }

    /// The only wavefront of a gang of one.
    #[inline(always)]
    pub(super) fn alone(&self) -> Option<usize> {
        self.registers.layout.is_packed.then_some(0)
    }

    /// Counts the lanes that have been active. It must precede any change to [`Gang::exec`].
    #[inline(always)]
    pub(crate) fn count_lanes(&mut self, vectors: impl Vectors) {
        self.meter.count_lanes(vectors, &self.exec, self.shape.pieces_of(self.cohort));
    }

    /// Hands the cohort what it has executed. It must precede any change to the cohort.
    #[inline(always)]
    pub(super) fn settle_counts(&mut self, vectors: impl Vectors) {
        self.meter.hand_out(vectors, self.shape, &self.exec, self.cohort);
    }

    /// Has vector operations work on these lanes of the cohort from now on.
    #[inline(always)]
    pub(crate) fn select(&mut self, vectors: impl Vectors, lanes: Lanes) {
        match self.alone() {
            Some(wave) => {
                self.shape.select(&mut self.selected, wave, self.shape.lanes(&self.exec, wave))
            }
            None => {
                self.selected =
                    Selection::within(vectors, &self.exec, self.shape.pieces_of(self.cohort))
            }
        }
        self.within = lanes;
        if lanes != Lanes::Active {
            self.selected = self.selection(vectors, lanes);
        }
    }

    /// The `lanes` of one wavefront, where those that are selected count as active.
    #[inline(always)]
    pub(super) fn lanes_in(&self, wave: usize, lanes: Lanes) -> LaneMask {
        match lanes {
            Lanes::Active => self.selected_in(wave),
            Lanes::ActiveIn(slot) => self.selected_in(wave) & self.registers.mask(slot, wave),
            Lanes::ActiveOutside(slot) => self.selected_in(wave) & !self.registers.mask(slot, wave),
            Lanes::In(slot) => self.registers.mask(slot, wave),
        }
    }

    /// The same for the whole cohort.
    #[inline(always)]
    pub(super) fn selection(&self, vectors: impl Vectors, lanes: Lanes) -> Selection {
        if let Some(wave) = self.alone() {
            return self.shape.selection(wave, self.lanes_in(wave, lanes));
        }
        let Some(slot) = lanes.mask() else { return self.selected };
        let (masks, selected) = (self.registers.masks(slot), &self.selected.masks);
        let chosen = match lanes {
            Lanes::ActiveIn(_) => *selected & masks,
            Lanes::ActiveOutside(_) => *selected & !masks,
            _ => masks,
        };
        Selection::within(vectors, &chosen, self.shape.pieces_of(self.cohort))
    }

    /// Lets `work` do for each of some wavefronts in turn what can fail.
    #[inline(always)]
    pub(crate) fn for_each_wave(
        &mut self,
        waves: WaveMask,
        cx: &mut Context<'_>,
        mut work: impl FnMut(&mut Gang, usize, &mut Context<'_>) -> Result<(), Stop>,
    ) {
        for wave in ones(waves & self.cohort) {
            cx.wave = wave;
            if let Err(stop) = work(self, wave, cx) {
                return self.fail(wave, stop);
            }
        }
    }

    /// Stops a wavefront. Those after it stop too, since one by one they would not have come
    /// this far; those before it go on, and may fail in its place.
    #[cold]
    pub(crate) fn fail(&mut self, wave: usize, stop: Stop) {
        self.settle_counts(Simd::PLAIN);
        self.set_cohort(self.cohort & ((1 << wave) - 1));
        self.selected =
            Selection::within(Simd::PLAIN, &self.selected.masks, self.shape.pieces_of(self.cohort));
        self.failure = Some((wave, stop));
    }

    /// The lanes of one wavefront in which a row is not the same as in the first selected one.
    pub(super) fn dissenters(&self, row: RowIndex, wave: usize) -> LaneMask {
        let (values, selected) = (self.registers.row(row, wave), self.selected_in(wave));
        lanes_where(selected, |lane| values[lane] != values[selected.trailing_zeros() as usize])
    }
}
