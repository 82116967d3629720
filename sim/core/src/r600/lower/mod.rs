//! Lowers instructions to steps and micro-operations.
//!
//! Whatever can be settled before execution is settled here: which row holds PV, PS or the head of
//! a local-memory queue, which constant a kcache operand names, and whether a result can go
//! straight to its register. An instruction that cannot run becomes a micro-operation that says so.

mod alu;
mod builder;
mod machine_code;
mod memory;
mod paired;
mod steering;
mod texture;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use wavesim_isa::chip::R600Chip;
use wavesim_isa::r600::{AluOp, Chan, Gpr};
use wavesim_isa::{Stage, Target};

pub use builder::{Builder, Label};
pub use machine_code::{LoadError, load};

use super::code::{Code, Constant, Fixed, Issue, Order};
use super::operation;
use super::rows::{self, Channel, RowMap, channel};
use crate::engine::micro::{Control, Lanes, Micro, Move};
use crate::engine::slots::{RowIndex, Slot};
use crate::engine::{Routine, Step, StepIndex, Traits};
use crate::meaning::Meaning;
use crate::program::Program;
use crate::source::{Level, OpId, Provenance, Register};
use steering::{Ending, Scope};

/// Why an instruction cannot be executed, or not without doubt: the control that reports it.
type Defect = Control;

/// An input of a computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operand {
    Row(RowIndex),
    Bits(u32),
    Constant(Constant),
}

fn illegal(message: impl ToString) -> Defect {
    Defect::Illegal(message.to_string())
}

fn not_modelled(what: impl ToString) -> Defect {
    Defect::NotModelled(what.to_string())
}

/// A program under construction.
struct Lowering {
    target: Target,
    code: Code,
    sources: PrimaryMap<OpId, Provenance>,
    clause: alu::ClauseState,
    routine: Routine,
    fixed_slots: FxHashMap<Fixed, Slot>,
    /// The instruction and the lanes that new micro-operations get.
    op: OpId,
    scope: Scope,
    /// The lanes that the step has selected so far.
    selected: Scope,
    /// What the step does last.
    ending: Ending,
    /// The step at each label.
    labels: Vec<Option<StepIndex>>,
    /// The rows that keep gradients and offsets between texture operations, once one needs them.
    texture_state: Option<RowIndex>,
}

impl Lowering {
    fn new(target: &Target, chip: &R600Chip, stage: Stage) -> Lowering {
        let code = Code {
            chip: chip.clone(),
            local_limit: target.chip().lds_bytes,
            stage,
            config: None,
            local_bytes: 0,
            constant_data: Vec::new(),
            routine: Default::default(),
            issues: Vec::new(),
            orders: Vec::new(),
            fixed: Vec::new(),
            rows: RowMap::new(),
            constants: Vec::new(),
            fetch_buffers: Vec::new(),
            returns: Vec::new(),
            illegal: None,
        };
        Lowering {
            target: target.clone(),
            code,
            sources: PrimaryMap::new(),
            clause: alu::ClauseState::default(),
            op: OpId::default(),
            routine: Routine {
                wave_lanes: target.wave().lanes(),
                first_constant: rows::FIRST_CONSTANT,
                ..Routine::default()
            },
            fixed_slots: FxHashMap::default(),
            scope: Scope::default(),
            selected: Scope::default(),
            ending: Ending::default(),
            labels: Vec::new(),
            texture_state: None,
        }
    }

    /// Starts a step of these instructions. `per_lane` says whether they work on lanes.
    fn begin(
        &mut self,
        issue: Issue,
        per_lane: bool,
        sources: impl IntoIterator<Item = Provenance>,
    ) {
        self.end_step();
        let first = self.sources.len();
        sources.into_iter().for_each(|source| _ = self.sources.push(source));
        let op_count = (self.sources.len() - first) as u32;
        // A step of no instruction is blamed on the last one before it.
        self.op = OpId::new(first.min(self.sources.len().saturating_sub(1)));
        self.code.issues.resize(self.sources.len(), (issue, self.op));
        let traits = if per_lane { Traits::COUNTED | Traits::PER_LANE } else { Traits::COUNTED };
        let micro = self.routine.micros.len() as u32;
        self.routine.steps.push(Step {
            op: self.op,
            op_count,
            micros: micro..micro,
            masks: 0..0,
            traits,
        });
    }

    /// The index that the next step will have.
    fn next_step(&self) -> StepIndex {
        self.routine.steps.len() as StepIndex
    }

    /// Adds a micro-operation, whatever lanes are selected.
    fn push(&mut self, micro: Micro) {
        self.routine.micros.push(micro);
        self.routine.owners.push(self.op);
        if let Some(step) = self.routine.steps.last_mut() {
            step.micros.end += 1;
        }
    }

    /// Adds a micro-operation for the lanes of the present scope.
    fn emit(&mut self, micro: Micro) {
        self.enter_scope();
        self.push(micro);
    }

    fn control(&mut self, control: Control) {
        self.emit(Micro::Control(Box::new(control)));
    }

    /// Makes the current step report `defect` when it is reached.
    fn reject(&mut self, defect: Defect) {
        if let Defect::Illegal(why) = &defect {
            self.code.illegal.get_or_insert((self.op, why.clone()));
        }
        self.control(defect);
    }

    /// Lowers with `lower`, and rejects the instruction if that fails.
    fn attempt(&mut self, lower: impl FnOnce(&mut Self) -> Result<(), Defect>) {
        if let Err(defect) = lower(self) {
            self.reject(defect);
        }
    }

    /// The two slots that hold a value which no instruction changes.
    fn fixed(&mut self, value: Fixed) -> Slot {
        *self.fixed_slots.entry(value).or_insert_with(|| {
            self.code.fixed.push(value);
            rows::FIRST_CONSTANT + 2 * (self.code.fixed.len() as Slot - 1)
        })
    }

    fn compute(&mut self, meaning: Meaning, output: RowIndex, operands: &[Operand]) {
        let mut inputs = [Register::Vector(output); 3];
        for (input, &operand) in inputs.iter_mut().zip(operands) {
            *input = match operand {
                Operand::Row(row) => Register::Vector(row),
                Operand::Bits(bits) => Register::Scalar(self.fixed(Fixed::Bits(bits.into()))),
                Operand::Constant(constant) => {
                    self.code.constants.push((self.op, constant));
                    Register::Scalar(self.fixed(Fixed::Constant(constant)))
                }
            };
        }
        self.emit(Micro::Vector { meaning, lanes: Lanes::Active, output, inputs });
    }

    /// Computes what the ALU operation `op` does, and returns the output.
    fn apply(&mut self, op: AluOp, output: RowIndex, operands: &[Operand]) -> Operand {
        match operation::meaning(op, self.code.chip.generation) {
            Some(meaning) => self.compute(meaning, output, operands),
            None => self.reject(not_modelled(op.name())),
        }
        Operand::Row(output)
    }

    fn copy(&mut self, output: RowIndex, value: Operand) {
        if value != Operand::Row(output) {
            self.apply(AluOp::Mov, output, &[value]);
        }
    }

    /// The row that holds `value`, which is `spare` if it is not in a row yet.
    fn in_row(&mut self, value: Operand, spare: RowIndex) -> RowIndex {
        let row = if let Operand::Row(row) = value { row } else { spare };
        self.copy(row, value);
        row
    }

    fn loop_index(&mut self) -> RowIndex {
        self.order(Order::LoopIndex, &[], &[Register::Vector(rows::LOOP_INDEX)]);
        rows::LOOP_INDEX
    }

    /// The row with a channel's value: its own, or `spare` if the row `index` is added to it.
    fn read(&mut self, base: Channel, index: Option<RowIndex>, spare: RowIndex) -> RowIndex {
        let Some(index) = index else { return self.code.rows.row(base) };
        self.code.rows.allow_indexing();
        self.emit(Micro::Move(Box::new(Move::Relative { row: spare, base, index, writes: false })));
        spare
    }

    /// Writes a channel, or the one that the row `index` picks after it.
    fn write(&mut self, base: Channel, index: Option<RowIndex>, value: Operand) {
        let Some(index) = index else {
            let row = self.code.rows.row(base);
            return self.copy(row, value);
        };
        self.code.rows.allow_indexing();
        let row = self.in_row(value, rows::OPERANDS);
        self.emit(Micro::Move(Box::new(Move::Relative { row, base, index, writes: true })));
    }

    /// Reads a register outside an ALU clause, where relative means by the loop index.
    fn read_gpr(&mut self, gpr: Gpr, chan: Chan, spare: RowIndex) -> RowIndex {
        let index = gpr.relative.then(|| self.loop_index());
        self.read(channel(gpr.index, chan), index, spare)
    }

    fn write_gpr(&mut self, gpr: Gpr, chan: Chan, value: Operand) {
        let index = gpr.relative.then(|| self.loop_index());
        self.write(channel(gpr.index, chan), index, value);
    }

    fn finish(mut self, name: &str, level: Level) -> Program {
        // Falling off the end is a normal stop, and so is a jump to a label that was never placed.
        let end = self.next_step();
        let only_line = self.sources.is_empty().then(Provenance::default);
        self.begin(Issue::Pseudo, false, only_line);
        self.ending.ends_program = true;
        self.end_step();
        let Lowering { mut code, mut routine, labels, .. } = self;
        for micro in &mut routine.micros {
            let target = match micro {
                Micro::Branch { target, .. } => Some(target),
                Micro::Order(order) => order.target.as_mut(),
                _ => None,
            };
            if let Some(target) = target {
                *target = labels.get(*target as usize).copied().flatten().unwrap_or(end);
            }
        }
        routine.rows = code.rows.len() as u32;
        routine.naming = code.rows.naming();
        routine.indexable = code.rows.indexable.clone();
        code.routine = routine.into();
        Program::new(name, &self.target, level, code, self.sources)
    }
}
