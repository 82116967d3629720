//! Lowers instructions to steps and micro-operations.
//!
//! Whatever can be settled before execution is settled here: which row holds PV, PS or the head of
//! a local-memory queue, which constant a kcache operand names, and whether a result can go
//! straight to its register. An instruction that cannot run becomes a micro-operation that says so.

mod alu;
mod builder;
mod machine_code;
mod memory;

use cranelift_entity::{EntityRef, PrimaryMap};
use wavesim_isa::chip::R600Chip;
use wavesim_isa::r600::{AluOp, Chan, Gpr};
use wavesim_isa::{Stage, Target};

pub use builder::{Builder, Label};
pub use machine_code::{LoadError, load};

use super::code::{
    Action, Code, Constant, ConstantUse, Control, Defect, Guard, Issue, Micro, Size, Step,
    StepIndex,
};
use super::operation::Function;
use super::rows::{self, Channel, RowMap, channel};
use super::shadow::Rule;
use crate::fault::FaultKind;
use crate::program::{Level, OpId, Program, Source};
use crate::simd::{Input, Kernel, Operands, RowIndex};

/// An input of a kernel, before a launch has filled the constants in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operand {
    Row(RowIndex),
    Bits(u32),
    Constant(Constant),
}

fn illegal(message: impl ToString) -> Defect {
    Defect::Fault(FaultKind::IllegalCode, message.to_string())
}

fn not_modelled(what: impl ToString) -> Defect {
    Defect::NotModelled(what.to_string())
}

/// A program under construction.
struct Lowering {
    target: Target,
    code: Code,
    sources: PrimaryMap<OpId, Source>,
    clause: alu::ClauseState,
    /// The instruction and the guard that new micro-operations get.
    op: OpId,
    guard: Guard,
    /// The step at each label.
    labels: Vec<Option<StepIndex>>,
}

impl Lowering {
    fn new(target: &Target, chip: &R600Chip, stage: Stage) -> Lowering {
        let code = Code {
            chip: chip.clone(),
            wave_size: target.wave().lanes(),
            local_limit: target.chip().lds_bytes,
            stage,
            config: None,
            local_bytes: 0,
            constant_data: Vec::new(),
            steps: Vec::new(),
            micros: Vec::new(),
            rows: RowMap::new(),
            constants: Vec::new(),
            fetch_buffers: Vec::new(),
            returns: Vec::new(),
            has_global_atomics: false,
            illegal: None,
        };
        Lowering {
            target: target.clone(),
            code,
            sources: PrimaryMap::new(),
            clause: alu::ClauseState::default(),
            op: OpId::default(),
            guard: Guard::empty(),
            labels: Vec::new(),
        }
    }

    /// Starts a step of these instructions. `per_lane` says whether they work on lanes.
    fn begin(&mut self, issue: Issue, per_lane: bool, sources: impl IntoIterator<Item = Source>) {
        let first = self.sources.len();
        sources.into_iter().for_each(|source| _ = self.sources.push(source));
        let count = (self.sources.len() - first) as u32;
        let size = match per_lane {
            true => Size { vector: count, scalar: 0 },
            false => Size { scalar: count, ..Size::default() },
        };
        // A step of no instruction is blamed on the last one before it.
        self.op = OpId::new(first.min(self.sources.len().saturating_sub(1)));
        self.guard = Guard::empty();
        let micro = self.code.micros.len() as u32;
        self.code.steps.push(Step {
            issue,
            op: self.op,
            size,
            micros: micro..micro,
            control: Control::Next,
            barrier: false,
            ends_program: false,
        });
    }

    /// Changes the step that was begun last.
    fn amend(&mut self, change: impl FnOnce(&mut Step)) {
        self.code.steps.last_mut().map(change);
    }

    fn steer(&mut self, control: Control) {
        self.amend(|step| step.control = control);
    }

    fn emit(&mut self, action: Action) {
        self.code.micros.push(Micro { action, guard: self.guard, op: self.op });
        self.amend(|step| step.micros.end += 1);
    }

    /// Makes the current step report `defect` when it is reached.
    fn reject(&mut self, defect: Defect) {
        if matches!(defect, Defect::Fault(FaultKind::IllegalCode, _)) {
            self.code.illegal.get_or_insert(self.code.micros.len());
        }
        self.emit(Action::Defect(Box::new(defect)));
    }

    /// Lowers with `lower`, and rejects the instruction if that fails.
    fn attempt(&mut self, lower: impl FnOnce(&mut Self) -> Result<(), Defect>) {
        if let Err(defect) = lower(self) {
            self.reject(defect);
        }
    }

    /// Computes a function that is no ALU operation of its own.
    fn compute(&mut self, kernel: Kernel, output: RowIndex, operands: &[Operand]) {
        self.emit_function(Function::Other(kernel), Rule::Everywhere, output, operands);
    }

    fn emit_function(
        &mut self,
        function: Function,
        rule: Rule,
        output: RowIndex,
        operands: &[Operand],
    ) {
        let mut inputs = [Input::Splat(0); 3];
        for (input, &operand) in operands.iter().enumerate() {
            match operand {
                Operand::Row(row) => inputs[input] = Input::Row(row),
                Operand::Bits(bits) => inputs[input] = Input::Splat(bits),
                Operand::Constant(constant) => {
                    let micro = self.code.micros.len();
                    self.code.constants.push(ConstantUse { micro, input, constant });
                }
            }
        }
        self.emit(Action::Compute(function, Operands { output, inputs }, rule));
    }

    /// Computes what the ALU operation `op` does, and returns the output.
    fn apply(&mut self, op: AluOp, output: RowIndex, operands: &[Operand]) -> Operand {
        match Function::of(op, self.code.chip.generation) {
            Some(function) => self.emit_function(function, Rule::of(op), output, operands),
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
        self.emit(Action::LoopIndex);
        rows::LOOP_INDEX
    }

    /// The row with a channel's value: its own, or `spare` if the row `index` is added to it.
    fn read(&mut self, base: Channel, index: Option<RowIndex>, spare: RowIndex) -> RowIndex {
        let Some(index) = index else { return self.code.rows.row(base) };
        self.code.rows.allow_indexing();
        self.emit(Action::ReadIndexed { into: spare, base, index });
        spare
    }

    /// Writes a channel, or the one that the row `index` picks after it.
    fn write(&mut self, base: Channel, index: Option<RowIndex>, value: Operand) {
        let Some(index) = index else {
            let row = self.code.rows.row(base);
            return self.copy(row, value);
        };
        self.code.rows.allow_indexing();
        let from = self.in_row(value, rows::OPERANDS);
        self.emit(Action::WriteIndexed { from, base, index });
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
        let end = self.code.steps.len() as StepIndex;
        let only_line = self.sources.is_empty().then(Source::default);
        self.begin(Issue::Pseudo, false, only_line);
        self.amend(|step| step.ends_program = true);
        for target in self.code.steps.iter_mut().filter_map(|step| step.control.target()) {
            *target = self.labels.get(*target as usize).copied().flatten().unwrap_or(end);
        }
        Program::new(name, &self.target, level, self.code, self.sources)
    }
}
