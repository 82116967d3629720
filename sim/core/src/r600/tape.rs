//! The runner's form of a launch: straight blocks of steps, in which runs of common arithmetic
//! under one guard are loops of their own, over operands that are all rows.

use std::ops::Range;

use wavesim_isa::r600::CfOp;

use super::code::{Action, Control, Fate, Guard, Micro, Place, Size, Step, StepIndex};
use super::launch::Launch;
use super::operation::{Common, Function};
use super::rows::CONDITION;
use crate::event::AccessKind;
use crate::memory::RowAccess;
use crate::simd::{ConstantRows, Input, Operands, RowIndex, RowOperands};

pub(super) struct Tape {
    /// By step. Only a step that can be jumped to, or that follows a block, has one with a meaning.
    pub(super) blocks: Vec<Block>,
    pub(super) works: Vec<(Guard, Work)>,
    pub(super) arithmetic: Vec<(Common, RowOperands)>,
    pub(super) constants: ConstantRows,
}

/// Steps that always run together, and whose vector instructions all find the same lanes active.
#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    /// Its part of [`Tape::works`]: everything but the control of its last step.
    pub(super) works: Range<u32>,
    pub(super) size: Size,
    pub(super) last: StepIndex,
}

/// It is nested three variants at a time, so that no `match` becomes an indirect branch.
#[repr(u8)]
pub(super) enum Work {
    /// A part of [`Tape::arithmetic`].
    Arithmetic(Range<u32>),
    /// A predicate operation, which holds where a row is zero or where it is not.
    Predicate {
        row: RowIndex,
        if_zero: bool,
        update: bool,
        fate: Option<Fate>,
    },
    Other(OtherWork),
}

#[repr(u8)]
pub(super) enum OtherWork {
    /// The control of a step that opens or closes a clause.
    Clause(StepIndex),
    /// The base and the rest of an access, and the micro-operation that it stands for.
    Access(u64, RowAccess, u32),
    Micro(u32),
}

/// Whether each step can be reached other than from the one before it.
fn targets(steps: &[Step]) -> Vec<bool> {
    let mut targets = vec![false; steps.len()];
    steps
        .iter()
        .filter_map(|step| { step.control }.target().copied())
        .for_each(|to| targets[to as usize] = true);
    targets
}

impl Tape {
    pub(super) fn new(launch: &Launch) -> Tape {
        let steps = &launch.code.steps;
        let mut tape = Tape {
            blocks: vec![Block::default(); steps.len()],
            works: Vec::new(),
            arithmetic: Vec::new(),
            constants: ConstantRows::starting_at(launch.code.rows.len() as RowIndex),
        };
        let targets = targets(steps);
        let (mut first, mut some_fail) = (0, false);
        while first < steps.len() {
            let block = tape.block(launch, &targets, first as StepIndex, &mut some_fail);
            let next = block.last as usize + 1;
            tape.blocks[first] = block;
            first = next;
        }
        tape
    }

    /// `some_fail` says whether lanes may have failed an update of the mask in the open clause.
    fn block(
        &mut self,
        launch: &Launch,
        targets: &[bool],
        first: StepIndex,
        some_fail: &mut bool,
    ) -> Block {
        let (steps, start) = (&launch.code.steps, self.works.len());
        let (mut last, mut size) = (first, Size::default());
        let mut lanes_change = false;
        loop {
            let step = &steps[last as usize];
            size += step.size;
            for index in step.micros.clone() {
                let micro = &launch.micros[index as usize];
                *some_fail |= matches!(micro.action, Action::Predicate { fate: Some(_), .. });
                self.add(launch, micro, index, start);
            }
            let steers = match step.control {
                Control::Next => false,
                Control::OpenClause { .. } => true,
                Control::CloseClause(op, _) => {
                    let changes = std::mem::take(some_fail) || op != CfOp::Alu;
                    lanes_change |= changes;
                    changes
                }
                _ => break,
            };
            let Some(next) = steps.get(last as usize + 1) else { break };
            let ends = step.barrier || step.ends_program || targets[last as usize + 1];
            if ends || lanes_change && next.size.vector != 0 {
                break;
            }
            if steers {
                self.works.push((Guard::empty(), Work::Other(OtherWork::Clause(last))));
            }
            last += 1;
        }
        Block { works: start as u32..self.works.len() as u32, size, last }
    }

    /// Adds a micro-operation to the block whose works begin at `start`.
    fn add(&mut self, launch: &Launch, micro: &Micro, index: u32, start: usize) {
        let access = |kind, place: &Place, data| {
            let Place { space, address: low, offset, bytes, .. } = *place;
            let access = RowAccess { kind, space, high: None, low, offset, bytes, data };
            Work::Other(OtherWork::Access(launch.base(place), access, index))
        };
        let work = match micro.action {
            Action::Compute(Function::Common(function), ref operands, _)
                if let Some(operands) = self.in_rows(operands) =>
            {
                self.arithmetic.push((function, operands));
                let end = self.arithmetic.len() as u32;
                if let [.., (guard, Work::Arithmetic(run))] = &mut self.works[start..]
                    && *guard == micro.guard
                {
                    return run.end = end;
                }
                Work::Arithmetic(end - 1..end)
            }
            Action::Predicate { update, fate } => {
                let (row, if_zero) =
                    self.take_zero_test(micro.guard, start).unwrap_or((CONDITION, false));
                Work::Predicate { row, if_zero, update, fate }
            }
            Action::Load(ref place, into) => access(AccessKind::Load, place, into),
            Action::Store(ref place, rows @ [first, ..])
                if (first..)
                    .zip(rows)
                    .take(place.bytes.div_ceil(4) as usize)
                    .all(|(a, b)| a == b) =>
            {
                access(AccessKind::Store, place, first)
            }
            _ => Work::Other(OtherWork::Micro(index)),
        };
        self.works.push((micro.guard, work));
    }

    /// Takes back the last work of a block, if it only compares a row with zero for a predicate
    /// operation, as LLVM's all do. Returns the row, and whether the test is for equality.
    fn take_zero_test(&mut self, guard: Guard, start: usize) -> Option<(RowIndex, bool)> {
        let [.., (same, Work::Arithmetic(run))] = &mut self.works[start..] else { return None };
        let zero = self.constants.row(0)?;
        let (function, operands) = self.arithmetic.pop_if(|(function, operands)| {
            matches!(function, Common::SeteInt | Common::SetneInt)
                && (*same, operands.output, operands.inputs[1]) == (guard, CONDITION, zero)
        })?;
        run.end -= 1;
        if run.start == run.end {
            self.works.pop();
        }
        Some((operands.inputs[0], function == Common::SeteInt))
    }

    fn in_rows(&mut self, operands: &Operands) -> Option<RowOperands> {
        let [a, b, c] = operands.inputs.map(|input| match input {
            Input::Row(row) => Some(row),
            Input::Splat(value) => self.constants.row(value),
        });
        Some(RowOperands { output: operands.output, inputs: [a?, b?, c?] })
    }
}
