//! Makes R600 MIR executable at any stage, from instruction selection until finalization.
//!
//! It is translated instruction by instruction, with virtual registers as extra rows and PHIs as
//! copies on the edges. Finalized MIR is not for this module: it is encoded, and runs as machine code.

mod control;
mod data;
mod placement;

use wavesim_core::r600::Builder;
use wavesim_core::{Program, Provenance};
use wavesim_isa::Target;
use wavesim_isa::chip::R600Generation;
use wavesim_isa::r600::ObjectError;
use wavesim_mir::CompileError;
use wavesim_mir::r600::{self, Clause, Operation};
use wavesim_mir::{Function, Inst, Line, Module};

use control::ControlFlow;
use placement::{Globals, Registers};

/// The program that executes `function`, of `module`, as it stands.
pub fn program(
    module: &Module,
    function: &Function,
    target: &Target,
) -> Result<Program, CompileError> {
    let refused = |error: ObjectError| CompileError::refused(Line::NONE, error.to_string());
    let chip =
        target.r600().ok_or_else(|| refused(ObjectError::WrongFamily(target.name.clone())))?;
    let mut builder = Builder::new(target, function.signature.convention.stage())
        .map_err(|error| CompileError::refused(Line::NONE, error.to_string()))?;
    let globals = Globals::of(module, function)?;
    let mut translation = Translation {
        function,
        generation: chip.generation,
        registers: Registers::new(function, &globals, &mut builder),
        control: ControlFlow::new(function, &mut builder),
        builder,
        lanes_run_alone: function.insts().any(|inst| {
            matches!(
                Operation::of(inst),
                Ok(Some(Operation::JumpIf(_) | Operation::JumpUnlessZero(..)))
            )
        }),
        clause: None,
        block: 0,
        starts_block: false,
    };
    translation.blocks()?;
    let builder = translation.builder;
    Ok(builder.finish(&function.name, globals.local_bytes, globals.constant_data))
}

struct Translation<'a> {
    function: &'a Function,
    generation: R600Generation,
    builder: Builder,
    registers: Registers<'a>,
    control: ControlFlow,
    /// Whether the function has a plain branch, so that no lane has its neighbours.
    lanes_run_alone: bool,
    /// The last clause marker, which says what kcache operands stand for.
    clause: Option<Clause>,
    /// The number of the current block, and whether it still lacks its first step.
    block: u32,
    starts_block: bool,
}

impl Translation<'_> {
    fn blocks(&mut self) -> Result<(), CompileError> {
        let function = self.function;
        for (position, &block) in function.layout.iter().enumerate() {
            self.enter(block);
            let body = &function[block].insts[function[block].first_non_phi()..];
            for group in r600::groups(body) {
                self.group(group)?;
            }
            if self.starts_block {
                let source = self.source_of(format!("bb.{}:", self.block), Line::NONE);
                self.builder.nop(source);
            }
            if function[block].falls_through() {
                self.fall_through(function.layout.get(position + 1).copied());
            }
        }
        self.finish_control_flow()
    }

    /// Translates an ALU group, or one instruction of any other kind.
    fn group(&mut self, insts: &[Inst]) -> Result<(), CompileError> {
        let operations = insts.iter().map(Operation::of).collect::<Result<Vec<_>, _>>()?;
        let as_alu = |operation: &Option<Operation>| match operation {
            Some(Operation::Alu(alu)) => Some(*alu),
            _ => None,
        };
        if insts.len() > 1
            && let Some(mut alus) = operations.iter().map(as_alu).collect::<Option<Vec<_>>>()
        {
            return self.alu_group(&mut alus, insts);
        }
        // A bundle of anything else, such as copies, only ties its members together.
        insts.iter().zip(operations).try_for_each(|(inst, operation)| match operation {
            Some(operation) => self.operation(inst, operation),
            None => self.common(inst),
        })
    }

    fn operation(&mut self, inst: &Inst, operation: Operation) -> Result<(), CompileError> {
        let channel_of = |dest: &_| self.registers.first(dest).1;
        if let Some(mut alus) = operation.expand(self.generation, channel_of) {
            let mut groups = alus.split_inclusive_mut(|alu| alu.last);
            return groups.try_for_each(|group| self.alu_group(group, std::slice::from_ref(inst)));
        }
        match operation {
            Operation::Alu(alu) => self.alu(alu, inst)?,
            Operation::Extract(dest, element) => self.extract(dest, element, inst)?,
            Operation::Insert(dest, element, value) => self.insert(dest, element, value, inst)?,
            Operation::Fetch(fetch) => {
                let isa = fetch.to_isa(self.generation, &mut self.registers);
                let source = self.source(inst);
                if self.lanes_run_alone && isa.op.takes_derivatives() {
                    self.builder
                        .not_modelled("a derivative before branches are structured", source);
                } else {
                    self.builder.fetch(&isa, source);
                }
            }
            Operation::Write(write) => self.write(write, inst),
            Operation::Export(export) => {
                let isa = export.to_isa(&mut self.registers);
                let source = self.source(inst);
                self.builder.output(&isa, source);
            }
            Operation::Clause(clause) => {
                self.clause = Some(clause);
                let source = self.source(inst);
                self.builder.nop(source);
            }
            Operation::Jump(target) => self.jump(target, inst),
            Operation::JumpIf(target) => self.jump_if(target, inst),
            Operation::JumpUnlessZero(target, op, value) => {
                self.alu(
                    r600::Alu::new(op, r600::Dest::None, [value, r600::Value::bits(0)]),
                    inst,
                )?;
                self.jump_if(target, inst);
            }
            Operation::Structure(structure) => self.structure(structure, inst)?,
            Operation::Return => self.end(inst),
            _ => return Err(refusal(inst, "this instruction belongs in a finalized function")),
        }
        Ok(())
    }

    /// The source of the next step, which stands for `inst`.
    fn source(&mut self, inst: &Inst) -> Provenance {
        let mnemonic = self.function.show(inst.opcode).to_string();
        Provenance { mnemonic, ..self.source_of(self.function.show(inst).to_string(), inst.line) }
    }

    fn source_of(&mut self, text: String, line: Line) -> Provenance {
        let starts_block = std::mem::take(&mut self.starts_block);
        Provenance {
            text,
            line: line.number(),
            block: Some(self.block),
            starts_block,
            ..Provenance::default()
        }
    }
}

fn refusal(inst: &Inst, message: &str) -> CompileError {
    CompileError::refused(inst.line, message)
}
