//! The work-groups that one thread runs at a time: several in one gang, or one over several gangs.
//!
//! The stepper takes work-groups one after another, and in each gives the wavefronts a turn each,
//! round after round. A team runs them all side by side, and keeps to that order only where it
//! shows: at atomic operations, and in which fault comes first.

use std::ops::Range;

use crate::engine::{Context, Crew, Gang, Seat, Shape, Tape, Turn, Wait, WaveMask};
use crate::fault::{Stop, WaveId};
use crate::grid::{Arrival, Grid};
use crate::memory::{LocalMemory, Memory};
use crate::options::Sanitize;
use crate::outcome::Tally;
use crate::script::Recording;
use crate::simd::ones;

/// A gang takes further work-groups only while its registers stay below this size.
const MAX_GANG_BYTES: u64 = 8 << 20;

/// Once a work-group has used this part of its steps, those after it wait for its end. An endless
/// loop is then not run to the limit in each of them.
const PATIENCE: u64 = 16;

struct Group {
    /// Its part of [`Team::seats`].
    seats: Range<usize>,
    round: u64,
}

/// A wavefront that cannot go on.
struct Failure {
    seat: usize,
    /// The last wavefront that the stepper would have given its turn in this round.
    last_run: usize,
    stop: Stop,
}

/// One thread's storage, which serves work-group after work-group.
pub(super) struct Team<'a> {
    grid: &'a Grid,
    tape: &'a Tape,
    memory: &'a Memory,
    shares_memory: bool,
    crews: Vec<Crew>,
    /// The wavefronts that each crew has room for.
    crew_size: usize,
    /// Of all crews, in order.
    seats: Vec<Seat>,
    groups: Vec<Group>,
    locals: Vec<LocalMemory>,
    failure: Option<Failure>,
    /// For each crew and each [`Turn`], the wavefronts that are about to be released.
    released: Vec<[WaveMask; 3]>,
}

/// How many work-groups of a grid run together.
pub(super) fn team_size(grid: &Grid) -> u64 {
    let by_lanes = u64::from(Shape::most_waves(grid.setup.routine.wave_lanes));
    let by_bytes = MAX_GANG_BYTES / grid.setup.wavefront_bytes();
    (by_lanes.min(by_bytes) / u64::from(grid.waves_per_group)).clamp(1, grid.group_count)
}

/// How many wavefronts each gang has room for, in a team of so many work-groups.
pub(super) fn crew_size(grid: &Grid, groups: u64) -> u32 {
    (groups as u32 * grid.waves_per_group).min(Shape::most_waves(grid.setup.routine.wave_lanes))
}

/// Each crew that has some of `seats`, and its wavefronts among them.
fn members(
    seats: &Range<usize>,
    crew_size: usize,
) -> impl Iterator<Item = (usize, WaveMask)> + use<> {
    let Range { start, end } = *seats;
    let below = move |seat: usize, crew: usize| {
        ((1u64 << seat.saturating_sub(crew * crew_size).min(crew_size)) - 1) as WaveMask
    };
    let crews = if end <= crew_size { 0..1 } else { start / crew_size..end.div_ceil(crew_size) };
    crews.map(move |crew| (crew, below(end, crew) & !below(start, crew)))
}

impl<'a> Team<'a> {
    pub(super) fn new(
        grid: &'a Grid,
        tape: &'a Tape,
        memory: &'a Memory,
        groups: u64,
        shares_memory: bool,
    ) -> Team<'a> {
        let (groups, crew_size) = (groups as u32, crew_size(grid, groups));
        let waves = groups * grid.waves_per_group;
        let crew = |_| Crew::new(Gang::new(&grid.setup, crew_size), grid.new_sequencer());
        let crews: Vec<_> = (0..waves.div_ceil(crew_size)).map(crew).collect();
        Team {
            grid,
            tape,
            memory,
            shares_memory,
            released: vec![[0; 3]; crews.len()],
            crews,
            crew_size: crew_size as usize,
            seats: Vec::new(),
            groups: Vec::new(),
            locals: (0..groups).map(|_| grid.new_local_memory(memory)).collect(),
            failure: None,
        }
    }

    /// Runs as many work-groups as it has room for, or fewer, to their end or to the first fault.
    pub(super) fn run(&mut self, groups: Range<u64>, tally: &mut Tally) -> Result<(), Stop> {
        self.admit(groups);
        while self.advance(tally, None) {}
        self.retire(tally)
    }

    /// Runs until every wavefront waits. Returns whether some can then go on.
    pub(super) fn advance(
        &mut self,
        tally: &mut Tally,
        mut scripts: Option<Recording<'_>>,
    ) -> bool {
        for number in 0..self.crews.len() {
            if self.crews[number].is_ready() {
                let first = number * self.crew_size;
                self.run_crew(number, tally, scripts.as_mut().map(|all| all.starting_at(first)));
            }
        }
        // Scripts are wanted of all work-groups alike.
        self.schedule(tally, scripts.is_none())
    }

    pub(super) fn wave_ids(&self) -> impl Iterator<Item = WaveId> {
        self.seats.iter().map(|seat| seat.id)
    }

    /// Each work-group's part of those.
    pub(super) fn seats_by_group(&self) -> impl Iterator<Item = Range<usize>> {
        self.groups.iter().map(|group| group.seats.clone())
    }

    pub(super) fn admit(&mut self, groups: impl Iterator<Item = u64>) {
        let (grid, tape) = (self.grid, self.tape);
        self.seats.clear();
        self.groups.clear();
        for (local, number) in groups.enumerate() {
            let first = self.seats.len();
            grid.add_seats(number, &mut self.seats);
            let seats = first..self.seats.len();
            for (crew, mates) in members(&seats, self.crew_size) {
                for wave in ones(mates) {
                    let seat = &mut self.seats[crew * self.crew_size + wave];
                    (seat.local, seat.mates, seat.moment) =
                        (local as u32, mates, (number, 0, seat.id.index));
                }
            }
            self.groups.push(Group { seats, round: 0 });
            if tape.uses_local_memory {
                self.locals[local].clear();
            }
        }
        let mut chunks = self.seats.chunks(self.crew_size);
        for crew in &mut self.crews {
            let seats = chunks.next().unwrap_or_default();
            let is_thorough = grid.shows_registers()
                || seats.iter().any(|seat| seat.lanes != crew.gang.shape.full);
            crew.reset(grid.options.simd, &grid.setup, tape, is_thorough);
            for (wave, seat) in seats.iter().enumerate() {
                grid.start(&mut crew.gang, &mut *crew.sequencer, wave, seat);
            }
            crew.begin(((1u64 << seats.len()) - 1) as WaveMask, tape, grid.options.max_steps);
        }
    }

    /// Lends a crew to `work`, with its surroundings.
    fn with_crew<R>(
        &mut self,
        number: usize,
        tally: &mut Tally,
        scripts: Option<Recording<'_>>,
        work: impl FnOnce(&mut Crew, &mut Context<'_>) -> R,
    ) -> R {
        let seats = &self.seats[number * self.crew_size..];
        let mut cx = self.grid.context(self.memory, &mut self.locals, tally, seats);
        cx.shares_memory = self.shares_memory;
        cx.recording = scripts.map(|Recording { recorder, drafts }| Recording { recorder, drafts });
        work(&mut self.crews[number], &mut cx)
    }

    fn run_crew(&mut self, number: usize, tally: &mut Tally, scripts: Option<Recording<'_>>) {
        let tape = self.tape;
        self.with_crew(number, tally, scripts, |crew, cx| crew.run(tape, cx));
        if let Some((wave, stop)) = self.crews[number].gang.failure.take() {
            let seat = number * self.crew_size + wave;
            self.fail(Failure { seat, last_run: seat, stop });
        }
    }

    /// Only earlier wavefronts go on, so a later failure takes this one's place.
    #[cold]
    fn fail(&mut self, failure: Failure) {
        for (crew, waves) in members(&(failure.seat..self.seats.len()), self.crew_size) {
            self.crews[crew].dismiss(waves);
        }
        self.failure = Some(failure);
    }

    /// With no wavefront left that can run, releases those that may go on. Says whether any did.
    fn schedule(&mut self, tally: &mut Tally, holds_back: bool) -> bool {
        // Whether the work-groups so far have ended, or are about to from the entry `shared`.
        let (mut is_first, mut shared) = (true, None);
        for index in 0..self.groups.len() {
            let seats = self.groups[index].seats.clone();
            let waits = |reason| {
                members(&seats, self.crew_size)
                    .any(|(crew, waves)| self.crews[crew].waiting_for(reason) & waves != 0)
            };
            let has_failed = self.failure.as_ref().is_some_and(|failure| failure.seat < seats.end);
            let round_ends_in =
                [Wait::Yielded, Wait::Barrier].into_iter().find(|&reason| waits(reason));
            if waits(Wait::Turn) {
                is_first &=
                    self.give_turn(&seats, is_first, &mut shared) && round_ends_in.is_none();
            } else if let Some(reason) = round_ends_in {
                let steps = self.groups[index].round * self.tape.yield_steps;
                let is_slow = holds_back && steps > self.grid.options.max_steps / PATIENCE;
                if !has_failed && (is_first || reason == Wait::Barrier || !is_slow) {
                    self.next_round(index, reason, tally);
                }
                is_first = false;
            }
        }
        let mut any = false;
        for (crew, released) in self.crews.iter_mut().zip(&mut self.released) {
            for (waves, turn) in std::mem::take(released).into_iter().zip(Turn::ALL) {
                if waves != 0 {
                    crew.release(waves, turn, self.tape);
                    any = true;
                }
            }
        }
        any
    }

    /// Lets the first of a work-group's wavefronts go on that waits for its turn, and those behind
    /// it that can share the turn. Returns whether all of them share it.
    fn give_turn(
        &mut self,
        seats: &Range<usize>,
        is_first: bool,
        shared: &mut Option<u32>,
    ) -> bool {
        // A work-group that is not the first has turns of its own, but none in the grid.
        let mut own = None;
        let (turn, shared) =
            if is_first { (Turn::InGrid, shared) } else { (Turn::InGroup, &mut own) };
        for (number, waves) in members(seats, self.crew_size) {
            let crew = &self.crews[number];
            for wave in ones(waves & crew.waiting_for(Wait::Turn)) {
                let at = crew.waits_at(wave);
                let entry = &self.tape.entries[at as usize];
                if entry.turn > turn || shared.is_some_and(|shared| shared != at) {
                    return false;
                }
                self.released[number][turn as usize] |= 1 << wave;
                if !entry.shares_turn {
                    return false;
                }
                *shared = Some(at);
            }
        }
        true
    }

    /// Starts a work-group's next round, for the wavefronts that wait for this reason.
    fn next_round(&mut self, index: usize, reason: Wait, tally: &mut Tally) {
        if reason == Wait::Barrier && self.grid.options.sanitize != Sanitize::Off {
            if let Err(failure) = self.check_barrier(index, tally) {
                return self.fail(failure);
            }
            self.locals[index].barrier();
        }
        let group = &mut self.groups[index];
        group.round += 1;
        self.seats[group.seats.clone()].iter_mut().for_each(|seat| seat.moment.1 += 1);
        for (number, waves) in members(&group.seats, self.crew_size) {
            self.released[number][Turn::Free as usize] |=
                self.crews[number].waiting_for(reason) & waves;
            self.crews[number].begin_round(waves);
        }
    }

    fn check_barrier(&mut self, index: usize, tally: &mut Tally) -> Result<(), Failure> {
        let (seats, size) = (self.groups[index].seats.clone(), self.crew_size);
        let arrival = |seat: usize| {
            let (crew, wave) = (&self.crews[seat / size], seat % size);
            let alive = self.seats[seat].lanes & !crew.gang.killed_in(wave);
            Arrival { alive, barrier: crew.arrival(wave, self.tape) }
        };
        let Some(absence) = Arrival::absence(seats.clone().map(arrival)) else { return Ok(()) };
        let (seat, last_run) = (seats.start + absence.witness, seats.end - 1);
        let own = std::mem::replace(&mut self.seats[seat].moment.2, u32::MAX);
        let result = self.with_crew(seat / size, tally, None, |_, cx| {
            cx.wave = seat % size;
            absence.report(cx)
        });
        self.seats[seat].moment.2 = own;
        result.map_err(|stop| Failure { seat, last_run, stop })
    }

    /// Adds to the tally what the stepper would have got through.
    pub(super) fn retire(&mut self, tally: &mut Tally) -> Result<(), Stop> {
        let failure = self.failure.take();
        let last_run = failure.as_ref().map_or(usize::MAX, |failure| failure.last_run);
        let begun = self.groups.iter().take_while(|group| group.seats.start <= last_run);
        let end = begun.last().map_or(0, |group| group.seats.end);
        for (number, waves) in members(&(0..end), self.crew_size) {
            let crew = &self.crews[number];
            for wave in ones(waves) {
                let seat = number * self.crew_size + wave;
                let progress = if seat <= last_run {
                    crew.progress(wave)
                } else {
                    crew.progress_before_round(wave)
                };
                tally.counts += progress;
                if progress.wavefronts != 0 {
                    self.grid.gather_results(&crew.gang, wave, &self.seats[seat], tally);
                }
            }
        }
        let Some(Failure { seat, last_run, stop }) = failure else { return Ok(()) };
        let (group, round, index) = self.seats[seat].moment;
        tally.drop_warnings_after((group, round, if seat == last_run { index } else { u32::MAX }));
        Err(stop.with_frames(|| {
            self.crews[seat / self.crew_size].sequencer.frames(seat % self.crew_size)
        }))
    }
}
