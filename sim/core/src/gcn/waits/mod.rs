//! The memory operations that a wavefront has issued and has not waited for.
//!
//! Results arrive at once here, so this changes no value. It says which registers real hardware
//! might still be filling. Operations on one counter complete in order, except scalar loads.

mod proof;

use std::collections::VecDeque;

use smallvec::SmallVec;
use wavesim_isa::chip::GcnGeneration;
use wavesim_isa::gcn::{Counter, Flags, Unit, WaitCounts};

pub(super) use proof::is_proven;

use super::code::Code;
use super::generation;
use crate::engine::micro::{Control, Micro};
use crate::engine::{Context, StepIndex, Traits};
use crate::event::Space;
use crate::family::Code as _;
use crate::fault::Stop;
use crate::source::{OpId, Register};

/// No counter counts higher: the hardware stalls until an operation completes.
const MAX_OUTSTANDING: usize = 64;

/// How an instruction counts as a memory operation.
struct Issue {
    /// A flat access has two, of which the last is for local memory.
    counters: &'static [Counter],
    /// Whether it keeps its place on all of them, wherever it goes, as from gfx10 a flat access does.
    counts_on_all: bool,
    in_order: bool,
    /// Whether it keeps a part of its result's register.
    merges: bool,
}

impl Issue {
    fn of(code: &Code, step: StepIndex) -> Issue {
        let Some(inst) = &code.instructions[step as usize] else {
            return Issue { counters: &[], counts_on_all: true, in_order: true, merges: false };
        };
        let generation = generation(&code.target);
        let counters = inst.counters(generation);
        Issue {
            counters,
            counts_on_all: counters.len() == 1 || generation >= GcnGeneration::Gfx10_1,
            in_order: inst.op.row().unit() != Unit::ScalarMemory,
            merges: inst.op.row().has(Flags::MERGES),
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

#[derive(Clone, Debug)]
pub(super) struct Issued {
    op: OpId,
    in_order: bool,
    results: SmallVec<[Register; 4]>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Waits([VecDeque<Issued>; Counter::ALL.len()]);

impl Waits {
    pub(super) fn clear(&mut self) {
        self.0.iter_mut().for_each(VecDeque::clear);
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
        let Some(event) = cx.event.as_deref() else { return Ok(()) };
        // What stands for no machine code, or only shows a register, needs no wait.
        let is_real = code.routine.steps[step as usize].traits.contains(Traits::COUNTED)
            && event.observed.is_empty();
        if !is_real || !code.interface.has_waits {
            return Ok(());
        }
        let Issue { counters, counts_on_all, in_order, merges } = Issue::of(code, step);
        let is_local = event.accesses.iter().any(|access| access.space == Space::Local);
        let counter = if is_local { counters.last() } else { counters.first() }.copied();
        let results = event.writes.iter().map(|&(register, _)| register);
        // A load may follow another into the same register, or its other half, if they keep their order.
        let follows = |found: Counter, earlier: &Issued| {
            Some(found) == counter && in_order && earlier.in_order
        };
        let merged = |register| merges && results.clone().any(|result| result == register);
        let mut touched =
            event.reads.iter().map(|&r| (r, merged(r))).chain(results.clone().map(|r| (r, true)));
        let too_early = |(register, overwrites): (Register, bool)| {
            let (found, earlier) = self.pending(register)?;
            (!(overwrites && follows(found, earlier))).then_some((register, earlier.op))
        };
        let early = if code.checks_waits(cx.options) { touched.find_map(too_early) } else { None };
        for &each in counters {
            if Some(each) == counter {
                self.issue(
                    each,
                    Issued { op: event.op, in_order, results: results.clone().collect() },
                );
            } else if counts_on_all {
                self.issue(each, Issued { op: event.op, in_order, results: SmallVec::new() });
            }
        }
        let Some((register, load)) = early else { return Ok(()) };
        let load = cx.text(load).to_owned();
        cx.missing_wait(|| {
            format!("{} is used before a wait for `{load}`", code.register_name(register))
        })
    }

    fn issue(&mut self, counter: Counter, issued: Issued) {
        let queue = &mut self.0[counter as usize];
        if queue.len() == MAX_OUTSTANDING {
            queue.pop_front();
        }
        queue.push_back(issued);
    }

    fn wait(&mut self, counts: WaitCounts) {
        for (counter, queue) in Counter::ALL.into_iter().zip(&mut self.0) {
            let Some(left) = counts[counter] else { continue };
            let mut ordered = queue.iter().filter(|issued| issued.in_order).count();
            queue.retain(|issued| {
                let newer = ordered;
                ordered -= usize::from(issued.in_order);
                if issued.in_order { newer <= left.into() } else { left != 0 }
            });
        }
    }

    pub(super) fn outstanding(&self, counter: Counter) -> u32 {
        self.0[counter as usize].len() as u32
    }

    /// The newest operation that is to write `register`.
    pub(super) fn pending(&self, register: Register) -> Option<(Counter, &Issued)> {
        Counter::ALL.into_iter().zip(&self.0).find_map(|(counter, queue)| {
            Some((counter, queue.iter().rfind(|issued| issued.results.contains(&register))?))
        })
    }
}
