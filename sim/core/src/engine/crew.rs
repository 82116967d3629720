//! Runs a gang flat out, along a [`Tape`].
//!
//! Each wavefront has a program counter of its own. Those that have the same one form a cohort,
//! and the cohort that is furthest behind runs until it catches up with the next, and joins it.

use super::context::Context;
use super::gang::{Flow, Gang};
use super::layout::WaveMask;
use super::meter::Meter;
use super::micro::Micro;
use super::placed::Work;
use super::sequencer::Sequencer;
use super::setup::Setup;
use super::tape::{EntryIndex, Tape, Turn};
use crate::outcome::Counts;
use crate::row::LaneMask;
use crate::simd::{PIECE_LANES, Piece, Simd, Vectors, ones, specialise};
use crate::source::OpId;

/// A wavefront lets the others of its work-group go on after this many instructions, at its next
/// jump. One that spins until another has done something then does not wait for ever.
pub(super) const YIELD_STEPS: u64 = 1 << 16;

/// The same while scripts are written, which should not get far ahead of their time.
pub(super) const RECORDED_YIELD_STEPS: u64 = 128;

/// Wavefronts that are at the same entry.
#[derive(Clone, Copy, Debug)]
struct Cohort {
    waves: WaveMask,
    at: EntryIndex,
    rank: u32,
    /// None of them yields or runs out of steps within this many instructions.
    headroom: u64,
}

fn remove(cohorts: &mut Vec<Cohort>, waves: WaveMask) {
    cohorts.retain_mut(|cohort| {
        cohort.waves &= !waves;
        cohort.waves != 0
    });
}

/// How a cohort leaves an entry.
#[derive(Clone, Copy)]
enum Exit {
    /// It has not executed it.
    Before,
    Jump(WaveMask, EntryIndex),
    Scatter,
    Barrier,
    End,
}

/// Why a cohort does not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// It has passed a barrier, which is the entry before its own.
    Barrier,
    /// It has let the others go first.
    Yielded,
    /// It is at an atomic operation, and waits for its [`Turn`].
    Turn,
}

/// A gang, and where each of its wavefronts is.
pub(crate) struct Crew {
    pub(crate) gang: Gang,
    pub(crate) sequencer: Box<dyn Sequencer>,
    /// The cohorts that can run, in descending order of rank.
    ready: Vec<Cohort>,
    waiting: Vec<Cohort>,
    /// Their wavefronts, by [`Wait`].
    reasons: [WaveMask; 3],
    ended: WaveMask,
    /// How far each wavefront had come when its work-group's round began, which is how far the
    /// stepper gets with it if an earlier one faults.
    before_round: (Meter, WaveMask),
    /// The wavefronts whose round is about to begin.
    beginning: WaveMask,
    /// By piece, the lanes that reached the barrier.
    arrived: Piece,
    /// By [`Turn`], the wavefronts that have it.
    turns: [WaveMask; 3],
    /// By wavefront, the count of instructions from which it yields.
    yields_at: [u64; PIECE_LANES],
}

impl Crew {
    pub(crate) fn new(gang: Gang, sequencer: Box<dyn Sequencer>) -> Crew {
        Crew {
            gang,
            sequencer,
            ready: Vec::new(),
            waiting: Vec::new(),
            reasons: [0; 3],
            ended: 0,
            before_round: Default::default(),
            beginning: 0,
            arrived: Piece::ZERO,
            turns: [0; 3],
            yields_at: [0; PIECE_LANES],
        }
    }

    /// Makes the registers as they are before any wavefront starts. Unless that is to be `thorough`,
    /// it leaves those that full wavefronts cannot read before they have written them.
    pub(crate) fn reset(&mut self, simd: Simd, setup: &Setup, tape: &Tape, thorough: bool) {
        let rows = if thorough { &tape.written_rows } else { &tape.exposed_rows };
        let (rows, slots) = (rows.iter().copied(), tape.written_slots.iter().copied());
        let gang = &mut self.gang;
        gang.modes_vary = tape.writes_mode;
        gang.forget_defined(setup.rows());
        specialise!(simd, _ => gang.reset(setup, rows, slots));
    }

    /// Sends some wavefronts to the start of the tape.
    pub(crate) fn begin(&mut self, waves: WaveMask, tape: &Tape, max_steps: u64) {
        self.dismiss(WaveMask::MAX);
        (self.ended, self.turns, self.yields_at) =
            (0, [WaveMask::MAX, 0, 0], [tape.yield_steps; PIECE_LANES]);
        (self.before_round, self.beginning) = Default::default();
        self.enqueue(waves, 0, tape.yield_steps.min(max_steps), tape);
    }

    pub(crate) fn is_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    /// The wavefronts that wait for this reason.
    pub(crate) fn waiting_for(&self, reason: Wait) -> WaveMask {
        self.reasons[reason as usize]
    }

    /// The entry from which a waiting wavefront goes on.
    pub(crate) fn waits_at(&self, wave: usize) -> EntryIndex {
        self.waiting
            .iter()
            .find(|cohort| cohort.waves >> wave & 1 != 0)
            .map_or(0, |cohort| cohort.at)
    }

    /// The barrier at which a wavefront waits, if it does, and the lanes that reached it.
    pub(crate) fn arrival(&self, wave: usize, tape: &Tape) -> Option<(OpId, LaneMask)> {
        let barrier = || tape.entries[self.waits_at(wave) as usize - 1].op;
        (self.waiting_for(Wait::Barrier) >> wave & 1 != 0)
            .then(|| (barrier(), self.gang.shape.lanes(&self.arrived, wave)))
    }

    /// What a wavefront has executed. It counts itself if it has ended.
    pub(crate) fn progress(&self, wave: usize) -> Counts {
        Counts {
            wavefronts: (self.ended >> wave & 1).into(),
            ..self.gang.meter.counts(self.gang.shape, wave)
        }
    }

    /// The same, at the last [`Crew::begin_round`].
    pub(crate) fn progress_before_round(&self, wave: usize) -> Counts {
        let (meter, ended) = &self.before_round;
        match self.beginning >> wave & 1 {
            0 => Counts {
                wavefronts: (ended >> wave & 1).into(),
                ..meter.counts(self.gang.shape, wave)
            },
            _ => self.progress(wave),
        }
    }

    /// Notes that the work-group of some wavefronts begins another round.
    pub(crate) fn begin_round(&mut self, waves: WaveMask) {
        self.beginning |= waves;
    }

    /// Lets some waiting wavefronts go on, with this turn.
    pub(crate) fn release(&mut self, waves: WaveMask, turn: Turn, tape: &Tape) {
        for index in 0..self.waiting.len() {
            let cohort = self.waiting[index];
            self.enqueue(cohort.waves & waves, cohort.at, cohort.headroom, tape);
        }
        self.dismiss_waiting(waves);
        for (having, least) in self.turns.iter_mut().zip(Turn::ALL) {
            *having = if turn >= least { *having | waves } else { *having & !waves };
        }
    }

    /// Stops some wavefronts for good.
    pub(crate) fn dismiss(&mut self, waves: WaveMask) {
        remove(&mut self.ready, waves);
        self.dismiss_waiting(waves);
    }

    fn dismiss_waiting(&mut self, waves: WaveMask) {
        remove(&mut self.waiting, waves);
        self.reasons = self.reasons.map(|waiting| waiting & !waves);
    }

    #[inline(always)]
    fn enqueue(&mut self, waves: WaveMask, at: EntryIndex, headroom: u64, tape: &Tape) {
        if waves == 0 {
            return;
        }
        let rank = tape.entries[at as usize].rank;
        let mut place = self.ready.len();
        while place > 0 && self.ready[place - 1].rank < rank {
            place -= 1;
        }
        let cohort = Cohort { waves, at, rank, headroom };
        match &mut self.ready[..place] {
            [.., other] if other.rank == rank => {
                other.waves |= waves;
                other.headroom = other.headroom.min(headroom);
            }
            _ => self.ready.insert(place, cohort),
        }
    }

    fn park(&mut self, waves: WaveMask, at: EntryIndex, headroom: u64, wait: Wait) {
        if waves != 0 {
            self.reasons[wait as usize] |= waves;
            self.waiting.push(Cohort { waves, at, rank: 0, headroom });
        }
    }

    /// Runs until every wavefront waits or has ended.
    pub(crate) fn run(&mut self, tape: &Tape, cx: &mut Context<'_>) {
        specialise!(cx.simd, vectors => {
            let beginning = std::mem::take(&mut self.beginning);
            let (meter, ended) = &mut self.before_round;
            meter.copy_waves(vectors, &self.gang.meter, self.gang.shape, beginning);
            *ended |= self.ended & beginning;
            while let Some(cohort) = self.ready.pop() {
                self.run_cohort(vectors, cohort, tape, cx);
                if let Some((wave, _)) = self.gang.failure {
                    self.dismiss(WaveMask::MAX << wave);
                }
            }
        });
    }

    /// Runs a cohort until its wavefronts part ways, wait, or meet others.
    #[inline(always)]
    fn run_cohort(
        &mut self,
        vectors: impl Vectors,
        cohort: Cohort,
        tape: &Tape,
        cx: &mut Context<'_>,
    ) {
        let Crew { gang, sequencer, .. } = self;
        let (entries, mut at) = (&tape.entries[..], cohort.at as usize);
        let horizon = self.ready.last().map_or(u32::MAX, |next| next.rank);
        let deadline = gang.meter.clock().saturating_add(cohort.headroom);
        let (is_tracked, simd) = (gang.shadow.is_some(), cx.simd);
        gang.set_cohort(cohort.waves);
        gang.select(vectors, entries[at].within);
        let exit = loop {
            let entry = &entries[at];
            if entry.rank >= horizon
                || entry.turn != Turn::Free && gang.cohort & !self.turns[entry.turn as usize] != 0
            {
                break Exit::Before;
            }
            gang.meter.pending += entry.count;
            if is_tracked && !gang.track_quickly(vectors, &tape.watches[at]) {
                if gang.track_entry(entry, &tape.watches[at], &mut **sequencer, cx) {
                    at += 1;
                    continue;
                }
                if gang.cohort == 0 {
                    return;
                }
            }
            let (taken, target) = match entry.work {
                Work::Rows(ref call) => {
                    gang.call_on_rows(vectors, simd, call);
                    (0, 0)
                }
                Work::Test { ref call, output, inverted } => {
                    gang.call_on_rows(vectors, simd, call);
                    gang.take_truths(vectors, output, inverted);
                    (0, 0)
                }
                Work::Scalars(ref call) if gang.call_on_scalars(vectors, simd, call) => (0, 0),
                Work::Logic(ref logic) => {
                    gang.logic(vectors, logic);
                    (0, 0)
                }
                Work::ExecWritten => {
                    gang.load_exec(vectors, cx);
                    (0, 0)
                }
                Work::Branch { test, target } => (gang.passing(vectors, test), target),
                Work::Micro if let Micro::Memory(transfer) = &entry.micro => {
                    cx.op = entry.op;
                    if !entry.keeps_addresses
                        && let Some(row) = transfer.addressing.low_row()
                    {
                        gang.patterns.forget(row);
                    }
                    gang.transfer(transfer, cx);
                    if gang.cohort == 0 {
                        return;
                    }
                    (0, 0)
                }
                Work::Scalars(_) | Work::Micro => {
                    cx.op = entry.op;
                    match gang.execute_apart(&entry.micro, &mut **sequencer, cx) {
                        _ if gang.cohort == 0 => return,
                        Flow::Next => (0, 0),
                        Flow::Jump(taken, step) => (taken, tape.starts[step as usize]),
                        Flow::Scatter => break Exit::Scatter,
                        Flow::Barrier => break Exit::Barrier,
                        Flow::End => break Exit::End,
                    }
                }
            };
            if taken == 0 {
                at += 1;
            } else if taken == gang.cohort && gang.meter.clock() < deadline {
                at = target as usize;
            } else {
                break Exit::Jump(taken, target);
            }
        };
        gang.settle_counts(vectors);
        let headroom = deadline.saturating_sub(gang.meter.clock());
        cx.op = entries[at].op;
        self.disband(vectors, exit, at as EntryIndex, headroom, tape, cx);
    }

    /// Sends the cohort on from an entry.
    #[inline(always)]
    fn disband(
        &mut self,
        vectors: impl Vectors,
        exit: Exit,
        at: EntryIndex,
        headroom: u64,
        tape: &Tape,
        cx: &mut Context<'_>,
    ) {
        let waves = self.gang.cohort;
        match exit {
            Exit::Before => {
                let held = waves & !self.turns[tape.entries[at as usize].turn as usize];
                self.park(held, at, headroom, Wait::Turn);
                self.enqueue(waves & !held, at, headroom, tape);
            }
            Exit::Jump(taken, target) => {
                self.jump(waves & taken, target, headroom, tape, cx);
                self.enqueue(waves & !taken, at + 1, headroom, tape);
            }
            Exit::Scatter => {
                let mut left = waves;
                while left != 0 {
                    let target = self.gang.targets[left.trailing_zeros() as usize];
                    let alike = left & vectors.equal(&self.gang.targets, target);
                    self.jump(alike, tape.starts[target as usize], headroom, tape, cx);
                    left &= !alike;
                }
            }
            Exit::Barrier => {
                vectors.blend(
                    &mut self.arrived,
                    &self.gang.selected.masks,
                    self.gang.shape.pieces_of(waves),
                );
                self.park(waves, at + 1, headroom, Wait::Barrier);
            }
            Exit::End => self.ended |= waves,
        }
    }

    /// Takes a jump, which is where a wavefront yields or runs out of steps.
    #[inline(always)]
    fn jump(
        &mut self,
        waves: WaveMask,
        to: EntryIndex,
        headroom: u64,
        tape: &Tape,
        cx: &mut Context<'_>,
    ) {
        if headroom == 0 {
            self.jump_warily(waves, to, tape, cx)
        } else {
            self.enqueue(waves, to, headroom, tape)
        }
    }

    #[cold]
    fn jump_warily(&mut self, waves: WaveMask, to: EntryIndex, tape: &Tape, cx: &mut Context<'_>) {
        self.gang.for_each_wave(waves, cx, |gang, wave, cx| {
            cx.check_steps(gang.meter.steps(gang.shape, wave))
        });
        let (waves, mut yielding, mut headroom) = (waves & self.gang.cohort, 0, u64::MAX);
        for wave in ones(waves) {
            let steps = self.gang.meter.steps(self.gang.shape, wave);
            self.gang.meter.bank(self.gang.shape, wave);
            if steps >= self.yields_at[wave] {
                self.yields_at[wave] = steps + tape.yield_steps;
                yielding |= 1 << wave;
            }
            headroom = headroom.min(self.yields_at[wave].min(cx.options.max_steps) - steps);
        }
        self.park(yielding, to, headroom, Wait::Yielded);
        self.enqueue(waves & !yielding, to, headroom, tape);
    }
}
