//! Proves by data flow that a program waits for every load before it uses the result.
//!
//! A compiler's output nearly always passes, and can then run flat out. What
//! does not pass may still be right on the paths that it takes, so it is left to the stepper.

use std::collections::BTreeSet;

use smallvec::SmallVec;
use wavesim_isa::gcn::{Counter, Op, WaitCounts};

use super::{Issue, barriers, waits_of};
use crate::engine::micro::{Micro, Move, Use};
use crate::engine::{StepIndex, Traits};
use crate::gcn::code::Code;
use crate::gcn::generation;
use crate::source::Register;

/// The proof gives up after this many visits for each instruction.
const MAX_VISITS: usize = 32;

/// Stands for the local memory that a store may still be writing, and that a barrier hands on.
const STORED: Register = Register::Scalar(u32::MAX);

/// A register that a load may still be filling.
#[derive(Clone, Copy)]
struct Pending {
    register: Register,
    counter: Counter,
    /// The fewest operations that have followed it in order; `None` if it keeps no order.
    followers: Option<u8>,
}

#[derive(Clone, Default)]
struct State(Vec<Pending>);

impl State {
    fn wait(&mut self, counts: WaitCounts) {
        self.0.retain(|each| {
            counts[each.counter].is_none_or(|left| each.followers.unwrap_or(0) < left)
        });
    }

    /// Takes in what another path leaves pending, and says whether that changed anything.
    fn join(&mut self, other: &[Pending]) -> bool {
        let mut changed = false;
        for new in other {
            let is_same = |known: &&mut Pending| {
                (known.register, known.counter) == (new.register, new.counter)
            };
            match self.0.iter_mut().find(is_same) {
                Some(known) if known.followers <= new.followers => continue,
                Some(known) => *known = *new,
                None => self.0.push(*new),
            }
            changed = true;
        }
        changed
    }

    /// Goes over one instruction. Returns false if it may touch a register too early.
    fn pass(&mut self, code: &Code, index: StepIndex, with_barriers: bool) -> bool {
        let step = &code.routine.steps[index as usize];
        waits_of(code, index).for_each(|counts| self.wait(counts));
        if !step.traits.contains(Traits::COUNTED) {
            return true;
        }
        let issue = Issue::of(code, index);
        let queues = if issue.in_order && issue.counts_on_all { issue.counters } else { &[] };
        let (mut reads, mut results) =
            (SmallVec::<[Register; 8]>::new(), SmallVec::<[Register; 8]>::new());
        for micro in code.routine.micros_of(step) {
            micro.visit(code.routine.mask_dwords(), |place, role| {
                let list = if role == Use::Read { &mut reads } else { &mut results };
                list.extend(code.routine.register_at(place));
            });
            if let Micro::Move(lane_move) = micro
                && let Move::Indexed { output, .. } = **lane_move
                && self.0.iter().any(|each| is_vector(each.register) || !is_vector(output))
            {
                return false;
            }
        }
        reads.extend((with_barriers && barriers::arrives(code, index)).then_some(STORED));
        for each in &mut self.0 {
            let is_followed = queues.contains(&each.counter) && each.followers.is_some();
            let (is_read, is_written) =
                (reads.contains(&each.register), results.contains(&each.register));
            let may_overwrite =
                is_written && is_followed && queues.len() == 1 && (!is_read || issue.merges);
            if (is_read || is_written) && !may_overwrite {
                return false;
            }
            if is_followed {
                each.followers = each.followers.map(|count| count.saturating_add(1));
            }
        }
        let generation = generation(&code.target);
        self.0
            .retain(|each| each.followers.is_none_or(|count| count < each.counter.max(generation)));
        let followers = issue.in_order.then_some(0);
        if with_barriers
            && issue.may_store_locally
            && let Some(&counter) = issue.counters.last()
        {
            self.join(&[Pending { register: STORED, counter, followers }]);
        }
        for &counter in issue.counters {
            for &register in &results {
                self.join(&[Pending { register, counter, followers }]);
            }
        }
        true
    }
}

fn is_vector(register: Register) -> bool {
    matches!(register, Register::Vector(_))
}

/// Whether no path through `code` can touch a register before the wait for it, or
/// `with_barriers` reach a barrier before the wait for a store to local memory.
pub(in crate::gcn) fn is_proven(code: &Code, with_barriers: bool) -> bool {
    let routine = &code.routine;
    let mut states = vec![State::default(); routine.steps.len() + 1];
    let mut unsettled: BTreeSet<_> = (0..routine.steps.len() as StepIndex).collect();
    // Functions are laid end to end, each but the last followed by a step that is no instruction.
    let follows_gap = |&index: &StepIndex| {
        index > 0 && !routine.steps[index as usize - 1].traits.contains(Traits::COUNTED)
    };
    let addressed = routine.addresses.iter().map(|&(_, step)| step);
    let callees: Vec<_> = addressed.filter(follows_gap).chain([0]).collect();
    for _ in 0..MAX_VISITS * routine.steps.len() {
        let Some(index) = unsettled.pop_first() else { return true };
        let mut state = states[index as usize].clone();
        if !state.pass(code, index, with_barriers) {
            return false;
        }
        let mut successors = code.successors(index);
        let micros = routine.micros_of(&routine.steps[index as usize]);
        if micros.iter().any(Micro::jumps_anywhere) && !state.0.is_empty() {
            // A call may leave loads to the callee's first wait. No other jump is followed.
            if !matches!(&code.instructions[index as usize], Some(inst) if inst.op == Op::S_SWAPPC_B64)
            {
                return false;
            }
            successors.extend_from_slice(&callees);
        }
        for next in successors {
            if states[next as usize].join(&state.0) && (next as usize) < routine.steps.len() {
                unsettled.insert(next);
            }
        }
    }
    false
}
