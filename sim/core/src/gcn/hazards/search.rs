//! Searches all paths through a program for the hazards that it may run into.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashSet;
use wavesim_isa::gcn::{Op, Unit};

use super::operands::ScalarSet;
use super::{Exposure, Rule, errata, wait_states};
use crate::engine::StepIndex;
use crate::gcn::code::Code;

/// Whether an `s_nop` is a wait state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::gcn) enum Padding {
    Counts,
    Ignored,
}

/// The rules that some path breaks.
pub(in crate::gcn) fn suspects(code: &Code, padding: Padding) -> Vec<&'static Rule> {
    let Some(set) = code.target.gcn().and_then(|chip| chip.instruction_set()) else {
        return Vec::new();
    };
    let steps = 0..code.instructions.len() as StepIndex;
    let is_in_use = |rule: &&Rule| {
        let mut all = steps.clone().filter_map(|step| code.operands(step));
        rule.sets.contains(&set)
            && (rule.binds)(code)
            && all.any(|later| !(rule.touches)(later).is_empty())
    };
    let mut rules: Vec<_> =
        wait_states::RULES.iter().chain(errata::RULES).filter(is_in_use).collect();
    let copied =
        if rules.iter().any(|rule| rule.needs_copy) { copied_before(code) } else { Vec::new() };
    let mut search = Search { code, padding, open: VecDeque::new(), seen: FxHashSet::default() };
    rules.retain(|rule| {
        let exposure_at = |step: StepIndex| {
            Exposure::of(rule, code, step, copied.get(step as usize).copied().unwrap_or_default())
        };
        steps.clone().filter_map(exposure_at).any(|exposure| search.can_hit(&exposure))
    });
    rules
}

/// For each step, the scalars that the vector unit has read on some path to it.
fn copied_before(code: &Code) -> Vec<ScalarSet> {
    let count = code.instructions.len();
    let mut copied = vec![ScalarSet::default(); count];
    let mut unsettled: BTreeSet<_> = (0..count as StepIndex).collect();
    while let Some(step) = unsettled.pop_first() {
        let mut after = copied[step as usize];
        if let Some(inst) = code.operands(step).filter(|inst| inst.is(Unit::Valu)) {
            after = after.with_pairs_of(&inst.reads());
        }
        for next in code.successors(step) {
            if let Some(known) = copied.get_mut(next as usize)
                && known.take_in(after)
            {
                unsettled.insert(next);
            }
        }
    }
    copied
}

struct Search<'a> {
    code: &'a Code,
    padding: Padding,
    /// The nearest first, so that the horizon hides no shorter path.
    open: VecDeque<(StepIndex, Exposure)>,
    /// Steps, each with the age at which it was reached.
    seen: FxHashSet<(StepIndex, u32)>,
}

impl Search<'_> {
    fn can_hit(&mut self, exposure: &Exposure) -> bool {
        self.open.clear();
        self.seen.clear();
        self.go_past(exposure.cause, exposure);
        while let Some((step, mut exposure)) = self.open.pop_front() {
            let goes_on = match self.code.operands(step) {
                Some(later) if self.padding == Padding::Ignored && later.inst.op == Op::S_NOP => {
                    true
                }
                Some(later) if exposure.is_hit_by(later) => return true,
                Some(later) => exposure.outlasts(later),
                None => !self.code.is_counted(step),
            };
            if goes_on {
                self.go_past(step, &exposure);
            }
        }
        false
    }

    fn go_past(&mut self, step: StepIndex, exposure: &Exposure) {
        for next in self.code.successors(step) {
            if self.seen.insert((next, exposure.age)) {
                self.open.push_back((next, exposure.clone()));
            }
        }
    }
}
