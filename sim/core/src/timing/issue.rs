//! The time of one wavefront: what each step waits for, and how long it takes.

use std::collections::VecDeque;

use wavesim_isa::gcn::Counter;

use super::Cycle;
use super::cost::{Cost, Costs, Port};
use super::memory::{MemorySystem, Request};
use super::report::Activity;
use super::script::{Step, Then};

/// A number of cycles for each [`Port`].
pub(super) type PortTimes = [u64; Port::COUNT];

/// The ports of one SIMD.
#[derive(Clone, Debug, Default)]
pub(super) struct Ports {
    /// The SIMD's number on the chip.
    pub(super) simd: usize,
    /// When each can take its next instruction.
    pub(super) free: PortTimes,
    /// How long each has been busy.
    pub(super) busy: PortTimes,
}

impl Ports {
    #[inline]
    fn occupy(&mut self, port: Port, from: Cycle, cycles: u64) {
        self.free[port as usize] = self.free[port as usize].max(from) + cycles;
        self.busy[port as usize] += cycles;
    }
}

/// Is told what every cycle of a wavefront was spent on.
pub(super) trait Ledger {
    fn charge(&mut self, op: u32, activity: Activity, from: Cycle, to: Cycle);
}

/// How far one wavefront has come, and what it has in flight.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock {
    pub(super) now: Cycle,
    /// The step that issued last, and what it adds if it turns out to have branched.
    last: (u32, u32),
    /// When each operation on a counter completes, oldest first, and what a wait for it counts as.
    counters: [VecDeque<(Cycle, Activity)>; Counter::ALL.len()],
    /// When each register can be read.
    scoreboard: Vec<Cycle>,
}

impl Clock {
    /// Starts a wavefront, in the storage of one that has ended or never ran.
    pub(super) fn start(&mut self, costs: &Costs, now: Cycle) {
        (self.now, self.last) = (now.next_multiple_of(costs.cadence), (0, 0));
        self.scoreboard.clear();
        self.scoreboard.resize(costs.scoreboard_size, 0);
    }

    /// Spends the time up to `until`, if any, on `activity`. Which of the two it is cannot be
    /// predicted, so there is no branch on it.
    #[inline(always)]
    fn pass(&mut self, op: u32, activity: Activity, until: Cycle, ledger: &mut impl Ledger) {
        let until = until.max(self.now);
        ledger.charge(op, activity, self.now, until);
        self.now = until;
    }

    /// Lets the wavefront go on from the barrier at which it has waited.
    pub(super) fn leave_barrier(&mut self, now: Cycle, ledger: &mut impl Ledger) {
        self.pass(self.last.0, Activity::Barrier, now, ledger);
    }

    #[inline(never)]
    fn wait(
        &mut self,
        op: u32,
        (counter, left): (Counter, u8),
        costs: &Costs,
        ledger: &mut impl Ledger,
    ) {
        while self.counters[counter as usize].len() > left.into()
            && let Some((done, activity)) = self.counters[counter as usize].pop_front()
        {
            if done > self.now {
                self.pass(op, activity, done.next_multiple_of(costs.cadence), ledger);
            }
        }
    }

    /// Advances to when `step` needs only its port, which it returns.
    #[inline(always)]
    pub(super) fn prepare(&mut self, step: &Step, costs: &Costs, ledger: &mut impl Ledger) -> Port {
        let cost = &costs.instructions[step.op as usize];
        let (last, taken) = self.last;
        if taken != 0 && step.op != last + 1 {
            self.pass(last, Activity::ControlFlow, self.now + u64::from(taken), ledger);
        }
        cost.waits.iter().for_each(|&wait| self.wait(step.op, wait, costs, ledger));
        for places in &cost.reads {
            let ready = |index: usize| self.scoreboard[usize::from(places[index])];
            self.pass(
                step.op,
                Activity::Dependency,
                ready(0).max(ready(1)).max(ready(2).max(ready(3))),
                ledger,
            );
        }
        cost.port
    }

    /// Issues the step that has been prepared, as soon as its port is free.
    #[inline]
    pub(super) fn issue(
        &mut self,
        (step, lines): (&Step, &[u64]),
        costs: &Costs,
        ports: &mut Ports,
        memory: &mut MemorySystem,
        ledger: &mut impl Ledger,
    ) {
        let cost = &costs.instructions[step.op as usize];
        self.pass(step.op, Activity::Contention, ports.free[cost.port as usize], ledger);
        let start = self.now;
        let halve = u32::from(cost.skips_idle_half & step.has_idle_half);
        let [busy, hold] = [cost.busy, cost.hold].map(|cycles| u64::from(cycles >> halve));
        ports.occupy(cost.port, start, busy);
        if matches!(cost.port, Port::Transcendental | Port::Matrix) {
            ports.occupy(Port::VectorAlu, start, hold);
        }
        for places in &cost.writes {
            let ready = start + u64::from(cost.latency);
            places.iter().for_each(|&place| self.scoreboard[usize::from(place)] = ready);
        }
        self.pass(step.op, cost.activity, start + hold, ledger);
        self.last = (step.op, cost.taken);

        if !cost.counters.is_empty() {
            self.send(step, lines, cost, (ports.simd, start), memory);
            if !lines.is_empty() && step.request != Request::Constant {
                let accepted = memory.accepts_at(ports.simd).next_multiple_of(costs.cadence);
                self.pass(step.op, Activity::Memory, accepted, ledger);
            }
            for &counter in cost.counters.iter().filter(|_| cost.blocks) {
                self.wait(step.op, (counter, 0), costs, ledger);
            }
        } else if step.bank_passes != 0 {
            // Local memory that no counter covers is part of the ALU pipeline, and stalls it.
            memory.local(ports.simd, start, step.bank_passes);
            let stall = u64::from(step.bank_passes).saturating_sub(busy);
            ports.free[cost.port as usize] += stall;
            self.pass(step.op, Activity::LocalMemory, self.now + stall, ledger);
        }
        if step.then == Then::End {
            Counter::ALL
                .into_iter()
                .for_each(|counter| self.wait(step.op, (counter, 0), costs, ledger));
        }
    }

    /// Sends a step's requests to memory, and notes on its counters when they complete.
    fn send(
        &mut self,
        step: &Step,
        lines: &[u64],
        cost: &Cost,
        (simd, start): (usize, Cycle),
        memory: &mut MemorySystem,
    ) {
        let mut completion = (start + u64::from(cost.busy), Activity::Memory);
        if step.bank_passes != 0 || cost.port == Port::LocalMemory {
            completion =
                (memory.local(simd, start, step.bank_passes.max(1)), Activity::LocalMemory);
        }
        if !lines.is_empty() {
            let done = memory.global(simd, start, step.request, lines, step.lookups);
            let constant = step.request == Request::Constant;
            let activity = if constant { Activity::Constants } else { Activity::Memory };
            completion = (done.max(completion.0), activity);
        }
        for &counter in cost.counters {
            self.counters[counter as usize].push_back(completion);
        }
    }
}
