//! One launch on the whole chip: work-groups are dealt out, wait at barriers and retire.
//!
//! Units meet only in global memory and at the dispatcher. So each runs by itself, past the time of
//! the others, until its next step needs one of the two; then the unit that is furthest behind
//! takes over. That orders the steps as going through all units cycle by cycle would.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::{EntityRef, SecondaryMap};
use wavesim_isa::chip::timing::{Architecture, Figure};

use super::cost::{Costs, Port};
use super::issue::{Clock, Ledger, PortTimes};
use super::memory::{MemorySystem, Queue, TICKS_PER_CYCLE};
use super::occupancy::Occupancy;
use super::report::{Activity, Tally};
use super::script::{Recorder, Scribe, Script, Then};
use super::trace::{Trace, Track};
use super::unit::{Bid, Simd, Unit, Wave};
use super::{Cycle, Kernel, Model, Untimed};
use crate::event::Event;
use crate::fault::Stop;
use crate::machine::{GroupSlot, Machine, WaveSlot};
use crate::options::Progress;
use crate::program::Program;

/// The most host memory that the wavefronts on the chip may take.
const MAX_STATE_BYTES: u64 = 4 << 30;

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
    occupancy: Occupancy,
    /// The units that get a work-group.
    units: usize,
    machine: &'a mut Machine,
    memory: &'a mut MemorySystem,
    busy: &'a mut PortTimes,
    books: Books<'a, 'out>,
    max_instructions: u64,
    recorder: Recorder,
    event: Event,
    groups: SecondaryMap<GroupSlot, Group>,
    part: Option<&'a Part>,
    admitted_groups: usize,
    retired_groups: u64,
    issued_instructions: u64,
    /// How far a part had come each time that a round of work-groups, counted from its end, retired.
    rounds: Vec<Stretch>,
    /// How long starting a wavefront keeps the dispatchers busy.
    dispatch_ticks: u64,
    /// The storage of wavefronts that have ended.
    spare: Vec<(Clock, Script)>,
    dispatchers: Queue,
    /// When the last wavefront so far ended, or else the launch began.
    end: Cycle,
}

impl<'a, 'out> TimedLaunch<'a, 'out> {
    pub(super) fn new(
        model: &'a mut Model,
        kernel: usize,
        machine: &'a mut Machine,
        occupancy: Occupancy,
        part: Option<&'a Part>,
        trace: Option<&'a mut Trace<'out>>,
    ) -> Result<Self, Untimed> {
        let all_units = model.timing.units.wide().min(machine.group_count());
        let units = part.map_or(all_units, |part| part.units);
        let groups = machine.group_count().min(units * u64::from(occupancy.groups_per_unit));
        let waves = groups * u64::from(occupancy.waves_per_group);
        let state_bytes = waves.saturating_mul(machine.grid().setup.wavefront_bytes());
        if state_bytes > MAX_STATE_BYTES {
            return Err(Untimed::TooLarge(state_bytes >> 20));
        }
        let architecture = &model.timing.architecture;
        let mut dispatchers = Queue::default();
        dispatchers.share(all_units as f64 / units.max(1) as f64);
        let Kernel { program, costs, tallies } = &mut model.kernels[kernel];
        Ok(TimedLaunch {
            architecture,
            costs,
            occupancy,
            units: units as usize,
            machine,
            memory: &mut model.memory,
            busy: &mut model.busy,
            books: Books { program, tallies, trace },
            max_instructions: model.instructions_left,
            recorder: Recorder::new(architecture, model.target.wave().lanes()),
            event: Event::without_registers(),
            groups: SecondaryMap::new(),
            part,
            admitted_groups: 0,
            retired_groups: 0,
            issued_instructions: 0,
            rounds: Vec::new(),
            dispatch_ticks: architecture.dispatch_interval.wide() * TICKS_PER_CYCLE * all_units
                / (units * architecture.dispatchers.map_or(1, Figure::wide)),
            spare: Vec::new(),
            dispatchers,
            end: model.now,
        })
    }

    pub(super) fn run(mut self) -> Result<Lap, Untimed> {
        let (start, simds) = (self.end, self.architecture.simds.get() as usize);
        let mut units: Vec<_> = (0..self.units).map(|number| Unit::new(number, simds)).collect();
        for _ in 0..self.occupancy.groups_per_unit {
            units.iter_mut().try_for_each(|unit| self.dispatch(unit, start, 0).map(drop))?;
        }
        let mut queue: BinaryHeap<_> = (0..units.len()).map(|n| Reverse((start, n))).collect();
        while let Some(Reverse((_, number))) = queue.pop() {
            let horizon = queue.peek().map_or(Cycle::MAX, |&Reverse((time, _))| time);
            let resumes = self.advance(&mut units[number], horizon)?;
            queue.extend(resumes.map(|time| Reverse((time, number))));
        }
        for simd in units.iter().flat_map(|unit| &unit.simds) {
            self.busy.iter_mut().zip(simd.ports.busy).for_each(|(sum, busy)| *sum += busy);
        }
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
            longest_wavefront: self.machine.longest_wavefront(),
            steady,
        })
    }

    /// Runs a unit up to its first step after `horizon` that other units could notice, and returns
    /// the time of that step; or to its end.
    fn advance(&mut self, unit: &mut Unit, horizon: Cycle) -> Result<Option<Cycle>, Untimed> {
        while let Some((time, number, mut position)) = unit.next() {
            let simd = &mut unit.simds[number];
            let wave = &mut simd.waves[position];
            if wave.script.peek().is_none_or(|step| step.lines != 0) && time > horizon {
                return Ok(Some(time));
            }
            let Some((step, lines)) = wave.script.take() else {
                let wave = simd.remove(position);
                self.finish(unit, wave, number)?;
                continue;
            };
            self.issued_instructions += u64::from(step.slots);
            self.books.tallies[step.op as usize].count(step);
            let ledger = &mut (&mut self.books, wave.track);
            wave.clock.issue((step, lines), self.costs, &mut simd.ports, self.memory, ledger);
            let (group, now) = (wave.slot.group, wave.clock.now);
            match step.then {
                Then::Continue => {
                    wave.age += 1;
                    if wave.age >= self.architecture.priority_steps.get() {
                        position = simd.demote(position);
                    }
                    self.bid(simd, position)?;
                }
                Then::Barrier => {
                    simd.bid(position, Bid::NONE);
                    self.groups[group].at_barrier += 1;
                    self.release_barrier(unit, group, now)?;
                }
                // It keeps its place until its stores are complete, and then has no step left.
                Then::End => simd.bid(position, Bid { ready: now, port: Port::None }),
            }
        }
        Ok(None)
    }

    /// Enters a wavefront's next step in its SIMD's arbitration.
    #[inline(always)]
    fn bid(&mut self, simd: &mut Simd, position: usize) -> Result<(), Untimed> {
        let wave = &mut simd.waves[position];
        let port = loop {
            match wave.script.peek() {
                Some(step) => {
                    break wave.clock.prepare(step, self.costs, &mut (&mut self.books, wave.track));
                }
                None => self.run_ahead(wave.slot, &mut wave.script)?,
            }
        };
        let ready = wave.clock.now;
        simd.bid(position, Bid { ready, port });
        Ok(())
    }

    /// Executes a wavefront until its script is full, or it pauses.
    #[inline(never)]
    fn run_ahead(&mut self, slot: WaveSlot, script: &mut Script) -> Result<(), Untimed> {
        if self.machine.counts().instructions > self.max_instructions {
            return Err(Untimed::Endless);
        }
        let seat = slot.group.index() as u32 * self.occupancy.waves_per_group + slot.index;
        script.clear();
        let scribe = &mut Scribe { recorder: &self.recorder, costs: self.costs, seat, script };
        self.machine.run_ahead(slot, &mut self.event, scribe).map_err(|stop| match stop {
            Stop::Fault(fault) => Untimed::Interleaved(fault.to_string()),
            Stop::Error(error) => Untimed::Interleaved(error.to_string()),
        })
    }

    fn admit(&mut self) -> Option<GroupSlot> {
        let Some(part) = self.part else { return self.machine.admit() };
        let number = *part.groups.get(self.admitted_groups)?;
        self.admitted_groups += 1;
        Some(self.machine.admit_group(number))
    }

    /// Starts the next work-group of the grid on a unit, if one is left. Its wavefronts take
    /// `delay` to get there.
    fn dispatch(&mut self, unit: &mut Unit, now: Cycle, delay: u64) -> Result<bool, Untimed> {
        let group = loop {
            match self.admit() {
                None => return Ok(false),
                Some(group) if self.machine.has_ended(group) => self.retire(group),
                Some(group) => break group,
            }
        };
        unit.groups += 1;
        self.groups[group] = Group::default();
        for slot in self.machine.waves(group) {
            let start = self.dispatchers.free_at().max(now) + delay;
            self.dispatchers.serve(now, self.dispatch_ticks);
            self.groups[group].running += 1;
            let (mut clock, script) = self.spare.pop().unwrap_or_default();
            clock.start(self.costs, start);
            let trace = self.books.trace.as_mut();
            let track = trace.map(|trace| trace.new_track(unit.number)).unwrap_or_default();
            let simd = unit.emptiest_simd();
            let position =
                simd.add(Wave { slot, track, started: clock.now, age: 0, clock, script });
            self.bid(simd, position)?;
        }
        Ok(true)
    }

    /// Lets a work-group go on, if all of its wavefronts are at the barrier.
    fn release_barrier(
        &mut self,
        unit: &mut Unit,
        group: GroupSlot,
        now: Cycle,
    ) -> Result<(), Untimed> {
        if self.groups[group].at_barrier < self.groups[group].running {
            return Ok(());
        }
        self.groups[group].at_barrier = 0;
        for simd in &mut unit.simds {
            for position in 0..simd.waves.len() {
                let wave = &mut simd.waves[position];
                if wave.slot.group == group {
                    wave.clock.leave_barrier(now, &mut (&mut self.books, wave.track));
                    self.bid(simd, position)?;
                }
            }
        }
        Ok(())
    }

    /// Ends a wavefront that has left the SIMD with this number, and fills the room that it leaves.
    fn finish(&mut self, unit: &mut Unit, wave: Wave, simd: usize) -> Result<(), Untimed> {
        let Wave { slot, track, started, clock, script, .. } = wave;
        let now = clock.now;
        self.spare.push((clock, script));
        self.end = self.end.max(now);
        if let Some(trace) = &mut self.books.trace {
            let (name, id) = (self.books.program.name(), self.machine.wave_id(slot));
            trace.wavefront(track, simd, name, id, started..now);
        }
        self.groups[slot.group].running -= 1;
        if self.groups[slot.group].running == 0 {
            unit.groups -= 1;
            self.retire(slot.group);
        } else {
            self.release_barrier(unit, slot.group, now)?;
        }
        let delay = self.architecture.launch_latency.map_or(0, Figure::wide);
        while self.occupancy.has_room(unit.groups, unit.waves())
            && self.dispatch(unit, now, delay)?
        {}
        Ok(())
    }

    fn retire(&mut self, group: GroupSlot) {
        self.machine.retire(group);
        self.retired_groups += 1;
        if let Some(part) = self.part {
            let (resident, groups) =
                (part.units * u64::from(self.occupancy.groups_per_unit), self.retired_groups);
            let left = part.groups.len() as u64 - groups;
            if left != 0 && left.is_multiple_of(resident) && groups >= resident {
                self.rounds.push(Stretch {
                    cycles: self.end,
                    instructions: self.issued_instructions,
                    groups,
                });
            }
        } else if let Some(Progress(report)) = &self.machine.grid().options.progress {
            report(self.retired_groups, self.machine.group_count());
        }
    }
}
