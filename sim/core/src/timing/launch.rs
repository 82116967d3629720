//! One launch on the whole chip: work-groups are dealt out, wait at barriers and retire.
//!
//! Units meet only in global memory and at the dispatcher. So each runs by itself, past the time of
//! the others, until its next step needs one of the two; then the unit that is furthest behind
//! takes over. The result is that of stepping all of them cycle by cycle.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::{EntityRef, SecondaryMap};

use super::cost::Port;
use super::issue::{Clock, Ledger};
use super::occupancy::Occupancy;
use super::report::{Activity, Tally};
use super::script::{Recorder, Script, Then};
use super::trace::{Trace, Track};
use super::unit::{Bid, Place, Unit, Wave};
use super::{Cycle, Kernel, Model, Untimed};
use crate::event::Event;
use crate::fault::Stop;
use crate::machine::{GroupSlot, Machine, WaveSlot};
use crate::options::Progress;
use crate::program::Program;

/// The most host memory that the wavefronts on the chip may take.
const MAX_STATE_BYTES: u64 = 4 << 30;

/// The wavefronts of a work-group that have not ended.
#[derive(Clone, Copy, Default)]
struct Group {
    running: u32,
    at_barrier: u32,
}

/// Books one wavefront's cycles to the profile and the trace.
struct Books<'a, 'out> {
    tallies: &'a mut [Tally],
    trace: Option<(&'a mut Trace<'out>, &'a Program, Track)>,
}

impl Ledger for Books<'_, '_> {
    #[inline]
    fn charge(&mut self, op: u32, activity: Activity, from: Cycle, to: Cycle) {
        self.tallies[op as usize].times[activity] += to - from;
        if let Some((trace, program, track)) = &mut self.trace {
            trace.step(*track, program, op, activity, from..to);
        }
    }
}

impl<'a, 'out> Books<'a, 'out> {
    #[inline]
    fn new(
        tallies: &'a mut [Tally],
        program: &'a Program,
        trace: &'a mut Option<&mut Trace<'out>>,
        track: Track,
    ) -> Self {
        Books { tallies, trace: trace.as_deref_mut().map(|trace| (trace, program, track)) }
    }
}

pub(super) struct Launch<'a, 'out> {
    model: &'a mut Model,
    kernel: usize,
    machine: &'a mut Machine,
    trace: Option<&'a mut Trace<'out>>,
    occupancy: Occupancy,
    recorder: Recorder,
    event: Event,
    units: Vec<Unit>,
    groups: SecondaryMap<GroupSlot, Group>,
    retired_groups: u64,
    /// The storage of wavefronts that have ended.
    spare: Vec<(Clock, Script)>,
    /// When the dispatcher can start another wavefront.
    dispatcher_free: Cycle,
    end: Cycle,
}

impl<'a, 'out> Launch<'a, 'out> {
    pub(super) fn new(
        model: &'a mut Model,
        kernel: usize,
        machine: &'a mut Machine,
        occupancy: Occupancy,
        trace: Option<&'a mut Trace<'out>>,
    ) -> Result<Self, Untimed> {
        let architecture = &model.timing.architecture;
        let units = model.timing.units.wide().min(machine.group_count());
        let groups = machine.group_count().min(units * u64::from(occupancy.groups_per_unit));
        let waves = groups * u64::from(occupancy.waves_per_group);
        let state_bytes = waves.saturating_mul(machine.grid().needs.wavefront_bytes);
        if state_bytes > MAX_STATE_BYTES {
            return Err(Untimed::TooLarge(state_bytes >> 20));
        }
        let unit = |number| Unit::new(number, architecture.simds.get() as usize);
        Ok(Launch {
            recorder: Recorder::new(architecture, model.target.wave().lanes()),
            event: Event::without_registers(),
            units: (0..units as usize).map(unit).collect(),
            groups: SecondaryMap::new(),
            retired_groups: 0,
            spare: Vec::new(),
            dispatcher_free: model.now,
            end: model.now,
            model,
            kernel,
            machine,
            trace,
            occupancy,
        })
    }

    /// Returns the time at which the last wavefront ends.
    pub(super) fn run(mut self) -> Result<Cycle, Untimed> {
        let (start, units) = (self.model.now, self.units.len());
        for unit in (0..units).cycle().take(units * self.occupancy.groups_per_unit as usize) {
            if !self.dispatch(unit, start)? {
                break;
            }
        }
        let mut queue: BinaryHeap<_> = (0..units).map(|unit| Reverse((start, unit))).collect();
        while let Some(Reverse((_, unit))) = queue.pop() {
            let horizon = queue.peek().map_or(Cycle::MAX, |&Reverse((time, _))| time);
            queue.extend(self.advance(unit, horizon)?.map(|time| Reverse((time, unit))));
        }
        for simd in self.units.iter().flat_map(|unit| &unit.simds) {
            self.model.busy.iter_mut().zip(simd.ports.busy).for_each(|(sum, busy)| *sum += busy);
        }
        Ok(self.end)
    }

    /// Runs a unit up to its first step after `horizon` that other units could notice, and returns
    /// the time of that step; or to its end.
    fn advance(&mut self, unit: usize, horizon: Cycle) -> Result<Option<Cycle>, Untimed> {
        let priority_steps = self.model.timing.architecture.priority_steps.get();
        while let Some((time, place)) = self.units[unit].next() {
            let simd = &mut self.units[unit].simds[place.simd];
            let wave = &mut simd.waves[place.position];
            let step = wave.script.peek().copied();
            if time > horizon && step.is_none_or(|step| step.lines != 0) {
                return Ok(Some(time));
            }
            let Some(step) = step else {
                self.finish(unit, place)?;
                continue;
            };
            let Kernel { program, costs, tallies } = &mut self.model.kernels[self.kernel];
            tallies[step.op as usize].count(step.slots, step.active_lanes);
            let mut books = Books::new(tallies, program, &mut self.trace, Track(unit, wave.number));
            let memory = &mut self.model.memory;
            wave.clock.issue(wave.script.take(), costs, &mut simd.ports, memory, &mut books);
            let leaving = Bid { ready: wave.clock.now, port: Port::None };
            wave.age += 1;
            match step.then {
                Then::Continue if wave.age >= priority_steps => {
                    let position = simd.demote(place.position);
                    self.bid(unit, Place { position, ..place })?;
                }
                Then::Continue => self.bid(unit, place)?,
                Then::Barrier => self.arrive(unit, place)?,
                // It keeps its place until its stores are complete, and then has no step left.
                Then::End => simd.bid(place.position, leaving),
            }
        }
        Ok(None)
    }

    /// Enters a wavefront's next step in its SIMD's arbitration.
    #[inline(always)]
    fn bid(&mut self, unit: usize, place: Place) -> Result<(), Untimed> {
        if self.units[unit].simds[place.simd].waves[place.position].script.peek().is_none() {
            self.run_ahead(unit, place)?;
        }
        let simd = &mut self.units[unit].simds[place.simd];
        let wave = &mut simd.waves[place.position];
        let Kernel { program, costs, tallies } = &mut self.model.kernels[self.kernel];
        let mut books = Books::new(tallies, program, &mut self.trace, Track(unit, wave.number));
        let step = wave.script.peek();
        let port = step.map_or(Port::None, |step| wave.clock.prepare(step, costs, &mut books));
        let bid = Bid { ready: wave.clock.now, port };
        simd.bid(place.position, bid);
        Ok(())
    }

    /// Executes a wavefront until its script is full, or it pauses.
    #[inline(never)]
    fn run_ahead(&mut self, unit: usize, place: Place) -> Result<(), Untimed> {
        let Model { kernels, instructions, max_instructions, .. } = &*self.model;
        if instructions + self.machine.counts().instructions > *max_instructions {
            return Err(Untimed::Endless(*max_instructions));
        }
        let Wave { slot, script, .. } =
            &mut self.units[unit].simds[place.simd].waves[place.position];
        let seat = slot.group.index() as u32 * self.occupancy.waves_per_group + slot.index;
        script.clear();
        loop {
            self.machine.step(*slot, &mut self.event).map_err(|stop| match stop {
                Stop::Fault(fault) => Untimed::Interleaved(fault.to_string()),
                Stop::Error(error) => Untimed::Interleaved(error.to_string()),
            })?;
            self.recorder.record(&self.event, &kernels[self.kernel].costs, seat, script);
            if self.event.pause.is_some() || script.is_full() {
                return Ok(());
            }
        }
    }

    /// Starts the next work-group of the grid on a unit, if one is left.
    fn dispatch(&mut self, unit: usize, now: Cycle) -> Result<bool, Untimed> {
        let group = loop {
            match self.machine.admit() {
                None => return Ok(false),
                Some(group) if self.machine.has_ended(group) => self.retire(group),
                Some(group) => break group,
            }
        };
        self.units[unit].groups += 1;
        self.groups[group] = Group::default();
        for slot in self.machine.waves(group) {
            let started = self.dispatcher_free.max(now);
            self.dispatcher_free =
                started + self.model.timing.architecture.dispatch_interval.wide();
            self.start(unit, slot, started)?;
        }
        Ok(true)
    }

    fn start(&mut self, unit: usize, slot: WaveSlot, now: Cycle) -> Result<(), Untimed> {
        let (mut clock, script) = self.spare.pop().unwrap_or_default();
        clock.start(&self.model.kernels[self.kernel].costs, now);
        let number = self.trace.as_mut().map_or(0, |trace| trace.new_track());
        let wave = Wave { slot, number, started: clock.now, age: 0, clock, script };
        let place = self.units[unit].add(wave);
        self.groups[slot.group].running += 1;
        self.bid(unit, place)
    }

    fn arrive(&mut self, unit: usize, place: Place) -> Result<(), Untimed> {
        let simd = &mut self.units[unit].simds[place.simd];
        simd.bid(place.position, Bid::NONE);
        let wave = &simd.waves[place.position];
        let (group, now) = (wave.slot.group, wave.clock.now);
        self.groups[group].at_barrier += 1;
        self.release_barrier(unit, group, now)
    }

    /// Lets a work-group go on, if all of its wavefronts are at the barrier.
    fn release_barrier(
        &mut self,
        unit: usize,
        group: GroupSlot,
        now: Cycle,
    ) -> Result<(), Untimed> {
        if self.groups[group].at_barrier < self.groups[group].running {
            return Ok(());
        }
        self.groups[group].at_barrier = 0;
        for simd in 0..self.units[unit].simds.len() {
            for position in 0..self.units[unit].simds[simd].waves.len() {
                let wave = &mut self.units[unit].simds[simd].waves[position];
                if wave.slot.group == group {
                    let Kernel { program, tallies, .. } = &mut self.model.kernels[self.kernel];
                    let track = Track(unit, wave.number);
                    wave.clock.leave_barrier(
                        now,
                        &mut Books::new(tallies, program, &mut self.trace, track),
                    );
                    self.bid(unit, Place { simd, position })?;
                }
            }
        }
        Ok(())
    }

    /// Takes a wavefront that has ended off its SIMD, and fills the room that it leaves.
    fn finish(&mut self, unit: usize, place: Place) -> Result<(), Untimed> {
        let Wave { slot, number, started, clock, script, .. } = self.units[unit].remove(place);
        let now = clock.now;
        self.spare.push((clock, script));
        self.end = self.end.max(now);
        if let Some(trace) = &mut self.trace {
            let (name, id) = (self.machine.program().name(), self.machine.wave_id(slot));
            trace.wavefront(Track(unit, number), place.simd, name, id, started..now);
        }
        self.groups[slot.group].running -= 1;
        if self.groups[slot.group].running == 0 {
            self.units[unit].groups -= 1;
            self.retire(slot.group);
        } else {
            self.release_barrier(unit, slot.group, now)?;
        }
        while self.occupancy.has_room(self.units[unit].groups, self.units[unit].waves())
            && self.dispatch(unit, now)?
        {}
        Ok(())
    }

    fn retire(&mut self, group: GroupSlot) {
        self.machine.retire(group);
        self.retired_groups += 1;
        if let Some(Progress(report)) = &self.machine.grid().options.progress {
            report(self.retired_groups, self.machine.group_count());
        }
    }
}
