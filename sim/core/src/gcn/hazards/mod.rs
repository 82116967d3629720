//! Hazards: dependences that the hardware does not check, so that code must keep a distance.
//!
//! An instruction may *expose* some registers, and a later one that touches them too soon would
//! misbehave on a chip. Here every result arrives at once, so this changes no value. A search of
//! all paths clears nearly every program; any other is stepped, and faults only on a path that it
//! takes.

mod errata;
mod operands;
mod rule;
mod search;
mod wait_states;

use wavesim_isa::gcn::{Counter, Inst, Op, Unit};

pub(super) use rule::Rule;
pub(super) use search::{Padding, suspects};

use super::code::Code;
use crate::engine::{Context, StepIndex, Traits};
use crate::fault::{FaultKind, Stop};
use crate::source::OpId;
use operands::{Operands, ScalarSet, Spans, overlap};
use rule::{Cure, ENOUGH, Standing};

/// No hazard is followed for more instructions than this.
const HORIZON: u32 = 256;

/// Registers that one instruction has left open to one hazard.
#[derive(Clone)]
struct Exposure {
    rule: &'static Rule,
    cause: StepIndex,
    registers: Spans,
    /// The instructions since.
    distance: u32,
    /// What they have counted toward the cure, and what that takes.
    age: u32,
    needed: u32,
}

impl Exposure {
    /// `copied` are the scalars that the vector unit has read before.
    fn of(
        rule: &'static Rule,
        code: &Code,
        cause: StepIndex,
        copied: ScalarSet,
    ) -> Option<Exposure> {
        let first = code.operands(cause)?;
        let mut registers = (rule.exposes)(first);
        if rule.needs_copy {
            registers.retain(|span| copied.has_start_of(span));
        }
        if registers.is_empty() {
            return None;
        }
        let needed = match rule.cure {
            Cure::States(count) | Cure::Points(count, _) => count,
            Cure::StatesOf(count) => count(first),
            Cure::Instruction(_) => ENOUGH,
            Cure::ExportCount => Counter::Exp.max(first.set.generation()).into(),
        };
        Some(Exposure { rule, cause, registers, distance: 0, age: 0, needed })
    }

    fn is_hit_by(&self, later: Operands<'_>) -> bool {
        overlap(&self.registers, &(self.rule.touches)(later))
    }

    /// Lets an instruction pass, and says whether the registers are still exposed after it.
    fn outlasts(&mut self, later: Operands<'_>) -> bool {
        let Inst { op, immediate, .. } = *later.inst;
        if self.rule.needs_copy && overlap(&self.registers, &later.writes()) {
            // The newer value has an exposure of its own.
            return false;
        }
        self.distance += 1;
        self.age += match self.rule.cure {
            Cure::States(_) | Cure::StatesOf(_) if op == Op::S_NOP => immediate as u32 % 16 + 1,
            Cure::States(_) | Cure::StatesOf(_) => 1,
            Cure::Points(_, points) => points(later),
            Cure::Instruction(cures) => ENOUGH * u32::from(cures(later)),
            Cure::ExportCount if self.is_waited_for_by(later) => ENOUGH,
            Cure::ExportCount => later.counts_as_export().into(),
        };
        self.age < self.needed && self.distance < HORIZON
    }

    /// A wait for a store itself covers its data too. Which stores that count leaves is not followed.
    fn is_waited_for_by(&self, later: Operands<'_>) -> bool {
        later.inst.wait_counts(later.set.generation()).is_some_and(|counts| {
            counts[Counter::Exp].is_some_and(|left| u32::from(left) <= self.age)
                || counts[Counter::Vm].is_some() && later.counts_stores_as_exports()
        })
    }

    fn report(&self, code: &Code, cx: &mut Context<'_>) -> Result<(), Stop> {
        let Exposure { rule, age, needed, .. } = *self;
        let cause = cx.text(OpId::from_u32(self.cause)).to_owned();
        let message = || match rule.cure {
            Cure::States(_) | Cure::StatesOf(_) => {
                format!("{}: `{cause}` needs {needed} wait states, and has {age}", rule.what)
            }
            _ => format!("{}: `{cause}`", rule.what),
        };
        match (rule.standing, rule.cure) {
            (Standing::IgnoredByLlvm, _) if code.interface.is_from_llvm => {
                cx.dispute(FaultKind::Hazard, message)
            }
            (_, Cure::ExportCount) => cx.missing_wait(message),
            _ => Err(cx.fault(FaultKind::Hazard, 0, message())),
        }
    }
}

impl Code {
    /// Whether a step stands for any machine code.
    fn is_counted(&self, step: StepIndex) -> bool {
        let step = self.routine.steps.get(step as usize);
        step.is_none_or(|step| step.traits.contains(Traits::COUNTED))
    }

    fn operands(&self, step: StepIndex) -> Option<Operands<'_>> {
        let inst = self.instructions.get(step as usize)?.as_ref()?;
        let set = self.target.gcn()?.instruction_set()?;
        Some(Operands { inst, set, wave: self.target.wave() })
    }
}

/// What a wavefront's latest instructions have exposed.
#[derive(Clone, Default)]
pub(super) struct Exposures {
    open: Vec<Exposure>,
    /// The scalars that the vector unit has read, and so may hold copies of.
    copied: ScalarSet,
}

impl Exposures {
    pub(super) fn clear(&mut self) {
        self.open.clear();
        self.copied = ScalarSet::default();
    }

    /// Reports the step just executed if it came too soon, and then notes what it exposes.
    pub(super) fn follow(
        &mut self,
        code: &Code,
        step: StepIndex,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        if code.watched_rules(cx.options).next().is_none() {
            return Ok(());
        }
        let Some(later) = code.operands(step) else {
            if code.is_counted(step) {
                // A pseudo-instruction may stand for any number of wait states.
                self.open.clear();
            }
            return Ok(());
        };
        for exposure in self.open.iter().rev().filter(|each| each.is_hit_by(later)) {
            exposure.report(code, cx)?;
        }
        self.open.retain_mut(|exposure| exposure.outlasts(later));
        let rules = code.watched_rules(cx.options);
        self.open.extend(rules.filter_map(|rule| Exposure::of(rule, code, step, self.copied)));
        if later.is(Unit::Valu) {
            self.copied = self.copied.with_pairs_of(&later.reads());
        }
        // Hazards are not followed into a call or out of one.
        if matches!(later.inst.op, Op::S_SETPC_B64 | Op::S_SWAPPC_B64) {
            self.clear();
        }
        Ok(())
    }
}
