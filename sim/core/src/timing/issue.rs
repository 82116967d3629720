//! The time of one wavefront: what each block waits for, and how long it takes.

use std::collections::VecDeque;

use wavesim_isa::gcn::Counter;

use super::Cycle;
use super::block::Block;
use super::cost::{Cost, Costs, Port};
use super::memory::MemorySystem;
use super::report::Activity;
use crate::script::{Request, Traffic};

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
    /// When the vector cache takes each of the latest requests, oldest first.
    pub(super) requests: VecDeque<Cycle>,
}

impl Ports {
    #[inline]
    fn occupy(&mut self, port: Port, from: Cycle, cycles: u64) {
        self.free[port as usize] = self.free[port as usize].max(from) + cycles;
        self.busy[port as usize] += cycles;
    }

    /// Keeps a request in one of so many `slots` until it is `accepted`. The next needs a free one.
    #[inline]
    fn hold_request(&mut self, accepted: Cycle, slots: usize) {
        self.requests.push_back(accepted);
        if self.requests.len() >= slots
            && let Some(oldest) = self.requests.pop_front()
        {
            let free = &mut self.free[Port::VectorMemory as usize];
            *free = oldest.max(*free);
        }
    }
}

/// Is told of the cycles that a wavefront spends between its blocks, other than on contention.
pub(super) trait Ledger {
    fn charge(&mut self, op: u32, activity: Activity, from: Cycle, to: Cycle);
}

/// How far one wavefront has come, and what it has in flight.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock {
    pub(super) now: Cycle,
    /// Of the block that issued last: its last instruction, and what that adds if it has branched.
    last: (u32, u32),
    /// When each operation on a counter completes, oldest first, and what a wait for it counts as.
    counters: [VecDeque<(Cycle, Activity)>; Counter::ALL.len()],
    /// When each register can be read.
    scoreboard: Vec<Cycle>,
}

impl Clock {
    /// Starts a wavefront, in the storage of one that has ended or never ran.
    pub(super) fn start(&mut self, costs: &Costs, now: Cycle) {
        (self.now, self.last) = (costs.next_turn(now), (0, 0));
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

    #[inline(always)]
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
                self.pass(op, activity, costs.next_turn(done), ledger);
            }
        }
    }

    /// Advances to when `block` needs only its port.
    #[inline(always)]
    pub(super) fn prepare(&mut self, block: &Block, costs: &Costs, ledger: &mut impl Ledger) {
        let (last, taken) = self.last;
        if taken != 0 && block.first != last + 1 {
            self.pass(last, Activity::ControlFlow, self.now + u64::from(taken), ledger);
        }
        if block.waits {
            for &wait in &costs.instructions[block.first as usize].waits {
                self.wait(block.first, wait, costs, ledger);
            }
        }
        if !block.reads.is_empty() {
            let ready = |&(place, needed): &(u16, u32)| {
                self.scoreboard[usize::from(place)].saturating_sub(needed.into())
            };
            let ready = block.reads.iter().map(ready).fold(0, Cycle::max);
            self.pass(block.first, Activity::Dependency, ready, ledger);
        }
    }

    /// Issues the block that has been prepared as soon as its port is free, and returns when.
    #[inline(always)]
    pub(super) fn issue(&mut self, block: &Block, ports: &mut Ports) -> Cycle {
        let start = self.now.max(ports.free[block.port as usize]);
        ports.occupy(block.port, start, block.busy.into());
        for &(port, busy) in &block.other_ports {
            ports.occupy(port, start, busy.into());
        }
        for &(place, ready) in &block.writes {
            self.scoreboard[usize::from(place)] = start + u64::from(ready);
        }
        self.now = start + u64::from(block.duration);
        self.last = (block.last, block.taken);
        start
    }

    /// Makes the accesses of the block that has just issued.
    #[inline(always)]
    pub(super) fn access(
        &mut self,
        block: &Block,
        (traffic, lines): (Traffic, &[u64]),
        costs: &Costs,
        ports: &mut Ports,
        memory: &mut MemorySystem,
        ledger: &mut impl Ledger,
    ) {
        let (op, start) = (block.first, self.now - u64::from(block.duration));
        if block.is_counted {
            let cost = &costs.instructions[op as usize];
            self.send((traffic, lines), cost, (ports.simd, start), memory);
            if traffic.request != Request::Constant {
                let accepted = costs.next_turn(memory.accepts_at(ports.simd));
                self.pass(op, Activity::Memory, accepted, ledger);
                if let Some(slots) = memory.request_slots {
                    ports.hold_request(accepted, slots);
                }
            }
            if cost.blocks {
                cost.counters
                    .iter()
                    .for_each(|&counter| self.wait(op, (counter, 0), costs, ledger));
            }
        } else if traffic.bank_passes != 0 {
            // Local memory that no counter covers is part of the ALU pipeline, and stalls it.
            memory.local(ports.simd, start, traffic.bank_passes);
            let stall = u64::from(traffic.bank_passes).saturating_sub(block.busy.into());
            ports.free[block.port as usize] += stall;
            self.pass(op, Activity::LocalMemory, self.now + stall, ledger);
        }
    }

    /// Waits for all that is in flight, as a wavefront does at its end.
    pub(super) fn drain(&mut self, costs: &Costs, ledger: &mut impl Ledger) {
        for counter in Counter::ALL {
            self.wait(self.last.0, (counter, 0), costs, ledger);
        }
    }

    /// Sends an instruction's requests to memory, and notes on its counters when they complete.
    #[inline(always)]
    fn send(
        &mut self,
        (traffic, lines): (Traffic, &[u64]),
        cost: &Cost,
        (simd, start): (usize, Cycle),
        memory: &mut MemorySystem,
    ) {
        let mut completion = (start + u64::from(cost.busy), Activity::Memory);
        if traffic.bank_passes != 0 || cost.port == Port::LocalMemory {
            completion =
                (memory.local(simd, start, traffic.bank_passes.max(1)), Activity::LocalMemory);
        }
        let (lines, lookups) = match &cost.constant_lines[..] {
            [] => (lines, traffic.lookups),
            constants => (constants, constants.len() as u16),
        };
        if !lines.is_empty() {
            let done = memory.global(simd, start, traffic.request, lines, lookups);
            let constant = traffic.request == Request::Constant;
            let activity = if constant { Activity::Constants } else { Activity::Memory };
            completion = (done.max(completion.0), activity);
        }
        for &counter in cost.counters {
            self.counters[counter as usize].push_back(completion);
        }
    }
}
