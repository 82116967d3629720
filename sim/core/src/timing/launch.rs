//! One launch on the whole chip: work-groups are dealt out, wait at barriers and retire.
//!
//! Units meet only in global memory and at the dispatcher. So each runs by itself, past the time of
//! the others, until its next step needs one of the two; then the unit that is furthest behind
//! takes over. That orders the steps as going through all units cycle by cycle would.

use wavesim_isa::chip::timing::{Architecture, Figure};

use super::block::{Block, Blocks, MAX_OPS};
use super::cost::{Costs, Port};
use super::issue::{Ledger, PortTimes};
use super::memory::{MemorySystem, Queue, TICKS_PER_CYCLE};
use super::report::{Activity, Tally};
use super::trace::{Trace, Track};
use super::unit::{Agenda, Bid, Simd, Unit, Wave};
use super::{Cycle, Job, Kernel, Model, Untimed};
use crate::fault::Stop;
use crate::memory::Journal;
use crate::options::Progress;
use crate::program::Program;
use crate::runner::{Author, Feed, Halt};
use crate::script::{Recorder, SCRATCH, Then, Traffic};

/// So many instructions of a launch, shared out evenly among its SIMDs, issue one by one. The rest
/// issue in [blocks](super::block).
const SINGLE_INSTRUCTIONS: u64 = 500_000;

/// The most host memory that the wavefronts on the chip may take.
const MAX_STATE_BYTES: u64 = 4 << 30;

/// The scratch memories of two wavefronts lie at least 2 to this power apart.
const SCRATCH_BITS: u32 = 40;

/// Some of the units that a launch uses, and the work-groups that they are to take.
pub(super) struct Part {
    pub(super) units: u64,
    pub(super) groups: Vec<u64>,
}

/// How far a launch has come, or how far it comes between two moments.
#[derive(Clone, Copy, Default)]
pub(super) struct Stretch {
    pub(super) cycles: u64,
    pub(super) instructions: u64,
    pub(super) groups: u64,
}

/// What a launch came to.
pub(super) struct Lap {
    /// When the last wavefront ended.
    pub(super) end: Cycle,
    pub(super) instructions: u64,
    pub(super) longest_wavefront: u64,
    /// Of a part: whole rounds of work-groups, with the units warm and full throughout.
    pub(super) steady: Option<Stretch>,
}

/// The wavefronts of a work-group that have not ended.
#[derive(Clone, Copy, Default)]
struct Group {
    running: u32,
    at_barrier: u32,
}

/// Where the wavefronts' cycles are written down.
struct Books<'a, 'out> {
    program: &'a Program,
    tallies: &'a mut [Tally],
    trace: Option<&'a mut Trace<'out>>,
}

impl Books<'_, '_> {
    /// Adds to the timeline a block that was `ready` and then issued at `start`.
    #[cold]
    fn trace_block(&mut self, track: Track, block: &Block, ready: Cycle, start: Cycle) {
        let Some(trace) = &mut self.trace else { return };
        trace.step(track, self.program, block.first, block.port.queueing(), ready..start);
        let mut now = start;
        for beat in &block.beats {
            for (activity, cycles) in
                [(Activity::Dependency, beat.stall), (beat.activity, beat.hold)]
            {
                trace.step(track, self.program, beat.op, activity, now..now + u64::from(cycles));
                now += u64::from(cycles);
            }
        }
    }
}

/// The books, opened for one wavefront.
impl Ledger for (&mut Books<'_, '_>, Track) {
    #[inline(always)]
    fn charge(&mut self, op: u32, activity: Activity, from: Cycle, to: Cycle) {
        let (books, track) = self;
        books.tallies[op as usize].times[activity] += to - from;
        if let Some(trace) = &mut books.trace {
            trace.step(*track, books.program, op, activity, from..to);
        }
    }
}

pub(super) struct TimedLaunch<'a, 'out> {
    architecture: &'a Architecture,
    costs: &'a Costs,
    blocks: &'a mut Blocks,
    job: &'a Job<'a>,
    /// The units that get a work-group.
    units: usize,
    feed: Feed<'a>,
    memory: &'a mut MemorySystem,
    busy: &'a mut PortTimes,
    books: Books<'a, 'out>,
    /// By place on the chip, and the places that are free again.
    groups: Vec<Group>,
    free_groups: Vec<usize>,
    part: Option<&'a Part>,
    retired_groups: u64,
    issued_instructions: u64,
    /// Those that each SIMD issues one by one.
    single_instructions: u64,
    /// How far a part had come each time that a round of work-groups, counted from its end, retired.
    rounds: Vec<Stretch>,
    /// How long starting a wavefront keeps the dispatchers busy.
    dispatch_ticks: u64,
    /// The storage of wavefronts that have ended.
    #[expect(clippy::vec_box, reason = "that is how the SIMDs hold them")]
    spare: Vec<Box<Wave>>,
    authors: Vec<Author>,
    dispatchers: Queue,
    /// When the last wavefront so far ended, or else the launch began.
    end: Cycle,
}

impl<'a, 'out> TimedLaunch<'a, 'out> {
    /// A launch of the model's kernel with this index.
    pub(super) fn new(
        model: &'a mut Model,
        kernel: usize,
        job: &'a Job<'a>,
        part: Option<&'a Part>,
        trace: Option<&'a mut Trace<'out>>,
    ) -> Result<Self, Untimed> {
        let Job { grid, memory, plan, occupancy, .. } = job;
        let all_units = model.timing.units.wide().min(grid.group_count);
        let units = part.map_or(all_units, |part| part.units);
        let groups = grid.group_count.min(units * u64::from(occupancy.groups_per_unit));
        let waves = groups * u64::from(occupancy.waves_per_group);
        let state_bytes = waves.saturating_mul(grid.setup.wavefront_bytes());
        if state_bytes > MAX_STATE_BYTES {
            return Err(Untimed::TooLarge(state_bytes >> 20));
        }
        let architecture = &model.timing.architecture;
        let mut dispatchers = Queue::default();
        dispatchers.share(all_units as f64 / units.max(1) as f64);
        let Kernel { program, costs, blocks, tallies } = &mut model.kernels[kernel];
        let recorder = Recorder::new(architecture, model.target.wave().lanes(), tallies.len());
        let groups: Box<dyn Iterator<Item = u64>> = match part {
            Some(part) => Box::new(part.groups.iter().copied()),
            None => Box::new(0..grid.group_count),
        };
        Ok(TimedLaunch {
            architecture,
            costs,
            blocks,
            job,
            units: units as usize,
            feed: Feed::new(grid, memory, plan, groups, recorder, model.instructions_left),
            memory: &mut model.memory,
            busy: &mut model.busy,
            books: Books { program, tallies, trace },
            groups: Vec::new(),
            free_groups: Vec::new(),
            part,
            retired_groups: 0,
            issued_instructions: 0,
            single_instructions: SINGLE_INSTRUCTIONS / all_units.max(1) / architecture.simds.wide(),
            rounds: Vec::new(),
            dispatch_ticks: architecture.dispatch_interval.wide() * TICKS_PER_CYCLE * all_units
                / (units * architecture.dispatchers.map_or(1, Figure::wide)),
            spare: Vec::new(),
            authors: Vec::new(),
            dispatchers,
            end: model.now,
        })
    }

    /// Runs it, and then takes back what it has stored to the buffers.
    pub(super) fn rehearse(&mut self) -> Result<Lap, Untimed> {
        self.feed.recorder.journal = Some(Journal::new(self.job.memory));
        let lap = self.run();
        if let Some(journal) = self.feed.recorder.journal.take() {
            journal.undo(self.job.memory);
        }
        lap
    }

    pub(super) fn run(&mut self) -> Result<Lap, Untimed> {
        let (start, simds) = (self.end, self.architecture.simds.get() as usize);
        let groups = self.part.map_or(self.job.grid.group_count, |part| part.groups.len() as u64);
        let unit = |number| Unit::new(number, simds, groups.div_ceil(self.units as u64));
        let mut units: Vec<_> = (0..self.units).map(unit).collect();
        for _ in 0..self.job.occupancy.groups_per_unit {
            units.iter_mut().try_for_each(|unit| self.dispatch(unit, start, 0).map(drop))?;
        }
        let mut agenda = Agenda::new(units.len(), start);
        while let Some((number, horizon)) = agenda.first() {
            agenda.set(number, self.advance(&mut units[number], horizon)?);
        }
        for simd in units.iter().flat_map(|unit| &unit.simds) {
            self.busy.iter_mut().zip(simd.ports.busy).for_each(|(sum, busy)| *sum += busy);
        }
        self.close_books();
        // The first rounds warm the caches.
        let steady = match self.rounds[self.rounds.len().saturating_sub(1) * 2 / 5..] {
            [first, .., last] => Some(Stretch {
                cycles: last.cycles - first.cycles,
                instructions: last.instructions - first.instructions,
                groups: last.groups - first.groups,
            }),
            _ => None,
        };
        Ok(Lap {
            end: self.end,
            instructions: self.issued_instructions,
            longest_wavefront: self.feed.longest_wavefront(),
            steady,
        })
    }

    fn close_books(&mut self) {
        self.blocks.settle(self.books.tallies);
        let tallies = self.books.tallies.iter_mut().zip(&self.costs.instructions);
        for ((tally, cost), usage) in tallies.zip(self.feed.recorder.usages()) {
            tally.executions += usage.executions;
            tally.active_lanes += usage.active_lanes;
            tally.transactions +=
                usage.transactions + usage.executions * cost.constant_lines.len() as u64;
            tally.bank_conflicts += usage.bank_conflicts;
        }
    }

    /// Runs a unit up to its first step after `horizon` that other units could notice, and returns
    /// the time of that step; or to its end.
    #[inline(always)]
    fn advance(&mut self, unit: &mut Unit, horizon: Cycle) -> Result<Option<Cycle>, Untimed> {
        while let Some((time, number, mut position)) = unit.next() {
            let simd = &mut unit.simds[number];
            let wave = &mut *simd.waves[position];
            if wave.reaches_out && time > horizon {
                return Ok(Some(time));
            }
            let Some(block) = wave.block else {
                let wave = simd.remove(position);
                self.finish(unit, wave, number)?;
                continue;
            };
            let (block, ready) = (&mut self.blocks.all[block], wave.clock.now);
            let start = wave.clock.issue(block, &mut simd.ports);
            block.issues += 1;
            block.contention += start - ready;
            if self.books.trace.is_some() {
                self.books.trace_block(wave.track, block, ready, start);
            }
            self.issued_instructions += u64::from(block.end - block.first);
            simd.instructions += u64::from(block.end - block.first);
            wave.age += block.steps;
            wave.passage.first = block.end;
            let (traffic, then) = match block.end == wave.passage.end {
                true => (wave.passage.traffic, wave.passage.then),
                false => (Traffic::default(), Then::Continue),
            };
            let ledger = &mut (&mut self.books, wave.track);
            let accesses = (traffic, wave.script.take_lines(traffic));
            wave.clock.access(block, accesses, self.costs, &mut simd.ports, self.memory, ledger);
            match then {
                Then::Continue => {
                    if wave.age >= self.architecture.priority_steps.get() {
                        position = simd.demote(position);
                    }
                    self.bid(simd, position)?;
                }
                Then::Barrier => {
                    let (group, now) = (wave.group, wave.clock.now);
                    simd.bid(position, Bid::NONE);
                    self.groups[group].at_barrier += 1;
                    self.release_barrier(unit, group, now)?;
                }
                // It keeps its place until its stores are complete.
                Then::End => {
                    wave.clock.drain(self.costs, ledger);
                    (wave.block, wave.reaches_out) = (None, true);
                    let ready = wave.clock.now;
                    simd.bid(position, Bid { ready, port: Port::None });
                }
            }
        }
        Ok(None)
    }

    /// Enters a wavefront's next block in its SIMD's arbitration.
    #[inline(always)]
    fn bid(&mut self, simd: &mut Simd, position: usize) -> Result<(), Untimed> {
        let wave = &mut *simd.waves[position];
        if wave.passage.first == wave.passage.end {
            wave.passage = loop {
                match wave.script.take_passage() {
                    Some(passage) => break passage,
                    None => self.refill(wave)?,
                }
            };
        }
        let most = if simd.instructions < self.single_instructions { 1 } else { MAX_OPS };
        let id = self.blocks.first_of(self.costs, &wave.passage, most);
        let block = &self.blocks.all[id];
        wave.clock.prepare(block, self.costs, &mut (&mut self.books, wave.track));
        wave.block = Some(id);
        wave.reaches_out = block.reads_constants
            | (block.end == wave.passage.end) & (wave.passage.traffic.lines != 0);
        let ready = wave.clock.now;
        simd.bid(position, Bid { ready, port: block.port });
        Ok(())
    }

    #[inline(never)]
    fn refill(&mut self, wave: &mut Wave) -> Result<(), Untimed> {
        self.feed.refill(wave.author, &mut wave.script).map_err(|halt| match halt {
            Halt::Stop(Stop::Fault(fault)) => Untimed::Interleaved(fault.to_string()),
            Halt::Stop(Stop::Error(error)) => Untimed::Interleaved(error.to_string()),
            Halt::Limit => Untimed::Endless,
        })?;
        // Each place on the chip has its own scratch memory, whichever wavefront is there.
        let waves_per_group = u64::from(self.job.occupancy.waves_per_group);
        let place = wave.group as u64 * waves_per_group + u64::from(wave.author.id.index);
        let shift = self.feed.recorder.geometry.line_shift;
        for line in wave.script.lines_mut() {
            *line |= if *line >= SCRATCH >> shift { place << (SCRATCH_BITS - shift) } else { 0 };
        }
        Ok(())
    }

    /// Starts the next work-group of the grid on a unit, if one is left. Its wavefronts take
    /// `delay` to get there.
    fn dispatch(&mut self, unit: &mut Unit, now: Cycle, delay: u64) -> Result<bool, Untimed> {
        loop {
            if !self.feed.admit(&mut self.authors) {
                return Ok(false);
            }
            if !self.authors.is_empty() {
                break;
            }
            self.count_retired();
        }
        let group = self.free_groups.pop().unwrap_or(self.groups.len());
        self.groups.resize(self.groups.len().max(group + 1), Group::default());
        self.groups[group] = Group { running: self.authors.len() as u32, at_barrier: 0 };
        unit.groups += 1;
        unit.quota = unit.quota.saturating_sub(1);
        for index in 0..self.authors.len() {
            let start = self.dispatchers.free_at().max(now) + delay;
            self.dispatchers.serve(now, self.dispatch_ticks);
            let mut wave = self.spare.pop().unwrap_or_default();
            wave.clock.start(self.costs, start);
            let trace = self.books.trace.as_mut();
            wave.track = trace.map(|trace| trace.new_track(unit.number)).unwrap_or_default();
            (wave.author, wave.group) = (self.authors[index], group);
            (wave.started, wave.age) = (wave.clock.now, 0);
            let simd = unit.simd_for(index, self.authors.len());
            let position = simd.add(wave);
            self.bid(simd, position)?;
        }
        Ok(true)
    }

    /// Lets a work-group go on, if all of its wavefronts are at the barrier.
    fn release_barrier(
        &mut self,
        unit: &mut Unit,
        group: usize,
        now: Cycle,
    ) -> Result<(), Untimed> {
        if self.groups[group].at_barrier < self.groups[group].running {
            return Ok(());
        }
        self.groups[group].at_barrier = 0;
        for simd in &mut unit.simds {
            for position in 0..simd.waves.len() {
                let wave = &mut simd.waves[position];
                if wave.group == group {
                    wave.clock.leave_barrier(now, &mut (&mut self.books, wave.track));
                    self.bid(simd, position)?;
                }
            }
        }
        Ok(())
    }

    /// Ends a wavefront that has left the SIMD with this number, and fills the room that it leaves.
    #[inline(never)]
    fn finish(&mut self, unit: &mut Unit, wave: Box<Wave>, simd: usize) -> Result<(), Untimed> {
        let Wave { author, group, track, started, .. } = *wave;
        let now = wave.clock.now;
        self.spare.push(wave);
        self.feed.dismiss(author);
        self.end = self.end.max(now);
        if let Some(trace) = &mut self.books.trace {
            trace.wavefront(track, simd, self.books.program.name(), author.id, started..now);
        }
        self.groups[group].running -= 1;
        if self.groups[group].running == 0 {
            unit.groups -= 1;
            self.free_groups.push(group);
            self.count_retired();
        } else {
            self.release_barrier(unit, group, now)?;
        }
        let delay = self.architecture.launch_latency.map_or(0, Figure::wide);
        if unit.groups == 0 {
            unit.quota = unit.quota.max(self.job.occupancy.groups_per_unit.into());
        }
        while unit.quota != 0
            && self.job.occupancy.has_room(unit)
            && self.dispatch(unit, now, delay)?
        {}
        Ok(())
    }

    fn count_retired(&mut self) {
        self.retired_groups += 1;
        let Job { grid, occupancy, .. } = self.job;
        if let Some(part) = self.part {
            let (resident, groups) =
                (part.units * u64::from(occupancy.groups_per_unit), self.retired_groups);
            let left = part.groups.len() as u64 - groups;
            if left != 0 && left.is_multiple_of(resident) && groups >= resident {
                self.rounds.push(Stretch {
                    cycles: self.end,
                    instructions: self.issued_instructions,
                    groups,
                });
            }
        } else if let Some(Progress(report)) = &grid.options.progress {
            report(self.retired_groups, grid.group_count);
        }
    }
}
