//! The memory operations that a wavefront has issued and has not waited for.
//!
//! Results arrive at once here, so this changes no value. It says which registers real hardware
//! might still be filling. Operations on one counter complete in order, except scalar loads.

mod barriers;
mod calls;
mod proof;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use wavesim_isa::gcn::{Counter, Flags, Unit, WaitCounts};

pub(super) use calls::unwaited_at_entry;
pub(super) use proof::is_proven;

use super::code::Code;
use super::generation;
use crate::engine::micro::{Control, Micro};
use crate::engine::{Context, StepIndex, Traits};
use crate::event::{AccessKind, Space};
use crate::family::Code as _;
use crate::fault::Stop;
use crate::source::{OpId, Register};

/// How an instruction counts as a memory operation.
struct Issue {
    /// A flat access has two, of which the last is for local memory.
    counters: &'static [Counter],
    /// Whether it keeps its place on all of them, wherever it goes, as from gfx10 a flat access does.
    counts_on_all: bool,
    in_order: bool,
    /// Whether it keeps a part of its result's register.
    merges: bool,
    may_store_locally: bool,
}

impl Issue {
    fn of(code: &Code, step: StepIndex) -> Issue {
        let Some(inst) = &code.instructions[step as usize] else {
            return Issue {
                counters: &[],
                counts_on_all: true,
                in_order: true,
                merges: false,
                may_store_locally: false,
            };
        };
        let generation = generation(&code.target);
        let counters = inst.counters(generation);
        Issue {
            counters,
            counts_on_all: counters.len() == 1 || generation.traits().flat_keeps_order,
            in_order: inst.op.row().unit() != Unit::ScalarMemory,
            merges: inst.op.row().has(Flags::MERGES),
            may_store_locally: inst.op.row().has(Flags::STORES)
                && inst.op.row().unit() == Unit::Lds,
        }
    }
}

/// What a step waits for.
fn waits_of(code: &Code, step: StepIndex) -> impl Iterator<Item = WaitCounts> {
    code.routine.micros_of(&code.routine.steps[step as usize]).iter().filter_map(
        |micro| match micro {
            Micro::Control(control) if let Control::Wait(counts) = **control => Some(counts),
            _ => None,
        },
    )
}

/// An operation's place on its counter.
#[derive(Clone, Copy, Debug)]
enum Ticket {
    /// It is complete once so many of those that keep their order are.
    InOrder(u64),
    /// It is complete once the counter has been emptied more often than this.
    Unordered(u64),
}

/// One counter. Operations are numbered, so that nothing need be searched or moved.
#[derive(Clone, Copy, Debug, Default)]
struct Queue {
    issued: u64,
    complete: u64,
    /// Those that keep no order, since it was last emptied.
    unordered: u8,
    times_emptied: u64,
}

impl Queue {
    /// A full counter stalls the wavefront until an operation completes.
    fn issue(&mut self, in_order: bool, max: u8) -> Ticket {
        if !in_order {
            self.unordered = max.min(self.unordered + 1);
            return Ticket::Unordered(self.times_emptied);
        }
        self.issued += 1;
        self.wait(max);
        Ticket::InOrder(self.issued)
    }

    fn wait(&mut self, left: u8) {
        self.complete = self.complete.max(self.issued.saturating_sub(left.into()));
        if left == 0 {
            self.unordered = 0;
            self.times_emptied += 1;
        }
    }

    fn holds(&self, ticket: Ticket) -> bool {
        match ticket {
            Ticket::InOrder(number) => number > self.complete,
            Ticket::Unordered(times_emptied) => times_emptied == self.times_emptied,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Issued {
    op: OpId,
    pub(super) counter: Counter,
    ticket: Ticket,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Waits {
    queues: [Queue; Counter::ALL.len()],
    /// The latest load into each register, which may be complete.
    loads: FxHashMap<Register, Issued>,
    /// The stores to local memory that are not, each with its dwords, where barriers are checked.
    stores: VecDeque<(Issued, Vec<u32>)>,
}

impl Waits {
    pub(super) fn clear(&mut self) {
        self.queues = Default::default();
        self.loads.clear();
        self.stores.clear();
    }

    /// Reports the step just executed if it touched a register that is still being loaded, and
    /// then counts it if it is itself a memory operation.
    pub(super) fn follow(
        &mut self,
        code: &Code,
        step: StepIndex,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        waits_of(code, step).for_each(|counts| self.wait(counts));
        let checks_barriers = code.checks_barriers(cx.options);
        if checks_barriers {
            self.follow_barriers(code, step, cx)?;
        }
        if code.checks_calls(cx.options) {
            self.follow_calls(code, step, cx)?;
        }
        let Some(event) = cx.event.as_deref() else { return Ok(()) };
        // What stands for no machine code, or only shows a register, needs no wait.
        let is_real = code.routine.steps[step as usize].traits.contains(Traits::COUNTED)
            && event.observed.is_empty();
        if !is_real || !code.interface.has_waits {
            return Ok(());
        }
        let Issue { counters, counts_on_all, in_order, merges, may_store_locally } =
            Issue::of(code, step);
        let is_local = event.accesses.iter().any(|access| access.space == Space::Local);
        let own = if is_local { counters.last() } else { counters.first() }.copied();
        let results = event.writes.iter().map(|&(register, _)| register);
        // A load may follow another into the same register, or its other half, if they keep their order.
        let follows = |earlier: Issued| {
            Some(earlier.counter) == own && in_order && matches!(earlier.ticket, Ticket::InOrder(_))
        };
        let merged = |register| merges && results.clone().any(|result| result == register);
        let mut touched =
            event.reads.iter().map(|&r| (r, merged(r))).chain(results.clone().map(|r| (r, true)));
        let too_early = |(register, overwrites): (Register, bool)| {
            let earlier = self.pending(register)?;
            (!(overwrites && follows(earlier))).then_some((register, earlier.op))
        };
        let early = if code.checks_waits(cx.options) { touched.find_map(too_early) } else { None };
        for &counter in counters.iter().filter(|&&each| counts_on_all || Some(each) == own) {
            let max = counter.max(generation(&code.target));
            let ticket = self.queues[counter as usize].issue(in_order, max);
            if Some(counter) != own {
                continue;
            }
            let issued = Issued { op: event.op, counter, ticket };
            self.loads.extend(results.clone().map(|register| (register, issued)));
            if checks_barriers && may_store_locally {
                let dwords = barriers::local_dwords(event, AccessKind::Load).collect();
                self.stores.push_back((issued, dwords));
            }
        }
        self.forget_complete_stores();
        let Some((register, load)) = early else { return Ok(()) };
        let load = cx.text(load).to_owned();
        cx.missing_wait(|| {
            format!("{} is used before a wait for `{load}`", code.register_name(register))
        })
    }

    fn wait(&mut self, counts: WaitCounts) {
        for (counter, queue) in Counter::ALL.into_iter().zip(&mut self.queues) {
            if let Some(left) = counts[counter] {
                queue.wait(left);
            }
        }
        self.forget_complete_stores();
    }

    fn forget_complete_stores(&mut self) {
        while self.stores.front().is_some_and(|(store, _)| !self.is_outstanding(store)) {
            self.stores.pop_front();
        }
    }

    fn is_outstanding(&self, issued: &Issued) -> bool {
        self.queues[issued.counter as usize].holds(issued.ticket)
    }

    pub(super) fn outstanding(&self, counter: Counter) -> u32 {
        let Queue { issued, complete, unordered, .. } = self.queues[counter as usize];
        (issued - complete) as u32 + u32::from(unordered)
    }

    /// The newest operation that is to write `register`.
    pub(super) fn pending(&self, register: Register) -> Option<Issued> {
        self.loads.get(&register).copied().filter(|load| self.is_outstanding(load))
    }
}
