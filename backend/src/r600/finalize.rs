//! Turns structured code into a CF program followed by its clauses, in the form that LLVM's
//! finalizer leaves, and sizes the stack.
//!
//! | Construct | CF instructions |
//! |---|---|
//! | if | `ALU_PUSH_BEFORE`; `JUMP` past the pop, popping; body; `POP` |
//! | if, else | `ALU_PUSH_BEFORE`; `JUMP` to the `ELSE`; body; `ELSE` past the pop, popping; body; `POP` |
//! | loop | `LOOP_START_DX10` past the end; body; `LOOP_END` to the body |
//! | break, continue | `LOOP_BREAK` or `LOOP_CONTINUE` to the `LOOP_END` |
//!
//! A `POP` after an ALU clause is folded into it, as `ALU_POP_AFTER`.

use std::ops::Range;

use smallvec::SmallVec;
use wavesim_isa::Stage;
use wavesim_isa::chip::R600Chip;
use wavesim_isa::r600::{CfOp, ExportKind, Slot};

use super::edit::{operation, unexpected};
use super::stack::Stack;
use super::{
    Alu, Channel, Clause, Export, Fetch, FetchKind, Literal, Opcode, Operation, Pseudo, Structure,
    groups,
};
use crate::{Bug, CompileError, Context, Options, StackRule};
use wavesim_mir::{CompileStage, Function, Inst, InstFlags, Line, Operand, RegOperand};

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    function.stage.insert(CompileStage::FINALIZED);
    let (chip, options) = (super::chip(context)?, context.options);
    let (entry, stage) = (function.entry(), function.signature.convention.stage());
    let stack = Stack::new(chip, options);
    let insts = &function[entry].insts;
    let alus = insts.iter().filter(|inst| inst.alu_op().is_some()).count();
    let mut program = Program {
        chip,
        options,
        stage,
        stack,
        cf: Vec::with_capacity(insts.len() - alus),
        alus: Vec::with_capacity(2 * alus),
        open: Vec::new(),
    };
    if stage == Stage::Vertex {
        program.push(Cf::Other(Inst::new(Opcode::Cf(CfOp::CallFs), [])), Line::NONE);
    }
    let mut insts = std::mem::take(&mut function[entry].insts);
    let mut done = 0;
    while done < insts.len() {
        let length = groups(&insts[done..]).next().map_or(1, <[Inst]>::len);
        let group = &mut insts[done..done + length];
        program.add(function, group)?;
        // The operands take most of a program's memory.
        group.iter_mut().for_each(|inst| inst.operands = Default::default());
        done += length;
    }
    drop(insts);

    program.finish_exports();
    function.info.cf_stack_size = Some(program.stack.size(stage));
    function[entry].insts = program.lay_out();
    Ok(())
}

/// A CF instruction whose addresses are not known yet.
enum Cf {
    /// Its target is an index into the CF program.
    Flow {
        op: CfOp,
        target: usize,
        pop_count: Option<u8>,
    },
    Alu {
        clause: Clause,
        /// Where its instructions lie in [`Program::alus`].
        body: Range<usize>,
    },
    Fetch {
        op: CfOp,
        body: Vec<Inst>,
        written: SmallVec<[u8; 16]>,
    },
    Export(Export),
    Other(Inst),
}

/// A construct that has not been closed, by the CF instructions that await its end.
enum Open {
    /// The stack has been pushed, and the `if` is to come.
    Push,
    Then {
        jump: usize,
    },
    Else {
        jump: usize,
    },
    Loop {
        start: usize,
        exits: Vec<usize>,
    },
}

struct Program<'a> {
    chip: &'a R600Chip,
    options: &'a Options,
    stage: Stage,
    stack: Stack<'a>,
    cf: Vec<(Cf, Line)>,
    /// The instructions and literals of all ALU clauses, in order.
    alus: Vec<Inst>,
    open: Vec<Open>,
}

impl Program<'_> {
    fn push(&mut self, cf: Cf, line: Line) -> usize {
        self.cf.push((cf, line));
        self.cf.len() - 1
    }

    /// Adds a branch or loop instruction, aimed for now at the instruction after it.
    fn flow(&mut self, op: CfOp, pop_count: Option<u8>, line: Line) -> usize {
        self.push(Cf::Flow { op, target: self.cf.len() + 1, pop_count }, line)
    }

    fn aim(&mut self, flow: usize, at: usize) {
        if let Cf::Flow { target, .. } = &mut self.cf[flow].0 {
            *target = at;
        }
    }

    fn add(&mut self, function: &Function, group: &[Inst]) -> Result<(), CompileError> {
        let (inst, line) = (&group[0], group[0].line);
        if inst.alu_op().is_some() {
            return self.add_group(function, group);
        }
        match operation(function, inst)? {
            _ if group.len() > 1 => return Err(unexpected(function, &group[1])),
            Operation::Clause(clause @ Clause { op: CfOp::Alu | CfOp::AluPushBefore, .. }) => {
                self.begin_clause(clause, line);
            }
            Operation::Fetch(fetch) => self.add_fetch(fetch, inst),
            Operation::Export(export) => _ = self.push(Cf::Export(export), line),
            Operation::Write(_) => _ = self.push(Cf::Other(inst.clone()), line),
            Operation::Structure(structure) => {
                self.add_structure(structure, line).ok_or_else(|| {
                    let name = function.show(inst.opcode);
                    CompileError::invalid(line, format!("{name} is not properly nested"))
                })?
            }
            Operation::Return if self.open.is_empty() => {
                let end = Inst::new(Pseudo::End, inst.operands.iter().copied());
                self.push(Cf::Other(end), line);
            }
            Operation::Return => {
                return Err(CompileError::invalid(line, "an if or a loop is still open at RETURN"));
            }
            _ => return Err(unexpected(function, inst)),
        }
        Ok(())
    }

    fn begin_clause(&mut self, mut clause: Clause, line: Line) {
        if matches!(self.cf.last(), Some((Cf::Alu { clause, body }, _)) if clause.op == CfOp::Alu && body.start == body.end)
        {
            self.cf.pop();
        }
        if clause.op == CfOp::AluPushBefore {
            if self.stack.splits_next_push() {
                // With no lane active, a PUSH may pop this many frames. Mesa gives it 0, LLVM 1.
                let pop_count = u8::from(self.options.stack_rule == StackRule::Llvm);
                self.flow(CfOp::Push, Some(pop_count), line);
                clause.op = CfOp::Alu;
            }
            self.stack.push_branch();
            self.open.push(Open::Push);
        }
        self.push(Cf::Alu { clause, body: self.alus.len()..self.alus.len() }, line);
    }

    /// Adds an ALU group to the open clause, with its literals after it.
    fn add_group(&mut self, function: &Function, group: &[Inst]) -> Result<(), CompileError> {
        let line = group[0].line;
        let Some((Cf::Alu { clause: Clause { op: CfOp::Alu | CfOp::AluPushBefore, .. }, body }, _)) =
            self.cf.last_mut()
        else {
            return Err(CompileError::invalid(
                line,
                "this ALU instruction follows no CF_ALU marker",
            ));
        };
        let mut alus = SmallVec::<[Alu; Slot::COUNT]>::new();
        for inst in group {
            alus.push(Alu::of(inst).ok_or_else(|| unexpected(function, inst))?);
        }
        let literals = Alu::place_literals(&mut alus)
            .ok_or_else(|| CompileError::invalid(line, "this group has more than four literals"))?;
        for (nth, (&alu, inst)) in (1..).zip(alus.iter().zip(group)) {
            self.alus.push(Alu { last: nth == group.len(), ..alu }.to_inst().at(inst.line));
        }
        for pair in literals.chunks(2) {
            let pair = [pair[0], pair.get(1).copied().unwrap_or(Literal::Bits(0))];
            self.alus.push(Inst::new(Pseudo::Literals, pair.map(Literal::operand)).at(line));
        }
        body.end = self.alus.len();
        Ok(())
    }

    /// A clause's fetches overlap, so none may take its address from an earlier one.
    fn add_fetch(&mut self, fetch: Fetch, inst: &Inst) {
        let is_vertex = !matches!(fetch.kind, FetchKind::Texture(..));
        let vertex_cache = is_vertex && self.chip.vertex_cache && self.stage != Stage::Compute;
        let cache = if vertex_cache { CfOp::Vtx } else { CfOp::Tex };
        let gpr =
            |operand: RegOperand| operand.reg.physical().map_or(0, |reg| Channel::of(reg).gpr);
        let inst = Inst { flags: InstFlags::empty(), ..inst.clone() };
        match self.cf.last_mut() {
            Some((Cf::Fetch { op, body, written }, _))
                if *op == cache
                    && body.len() < self.chip.fetches_per_clause as usize
                    && (!written.contains(&gpr(fetch.source))
                        || self.options.injects(Bug::DependentFetch)) =>
            {
                body.push(inst);
                written.push(gpr(fetch.dest));
            }
            _ => {
                let (line, written) = (inst.line, SmallVec::from_elem(gpr(fetch.dest), 1));
                self.push(Cf::Fetch { op: cache, body: vec![inst], written }, line);
            }
        }
    }

    /// `None` if it is not properly nested.
    fn add_structure(&mut self, structure: Structure, line: Line) -> Option<()> {
        match structure {
            Structure::If => {
                self.open.pop_if(|open| matches!(open, Open::Push))?;
                let jump = self.flow(CfOp::Jump, Some(0), line);
                self.open.push(Open::Then { jump });
            }
            Structure::Else => {
                let Open::Then { jump } = self.open.pop()? else { return None };
                let other = self.flow(CfOp::Else, Some(0), line);
                self.aim(jump, other);
                self.open.push(Open::Else { jump: other });
            }
            Structure::EndIf => {
                let (Open::Then { jump } | Open::Else { jump }) = self.open.pop()? else {
                    return None;
                };
                self.end_if(jump, line);
            }
            Structure::Loop => {
                self.stack.push_loop();
                let start = self.flow(CfOp::LoopStartDx10, None, line);
                self.open.push(Open::Loop { start, exits: Vec::new() });
            }
            Structure::EndLoop => {
                let Open::Loop { start, exits } = self.open.pop()? else { return None };
                self.stack.pop();
                let end = self.flow(CfOp::LoopEnd, None, line);
                self.aim(start, end + 1);
                self.aim(end, start + 1);
                exits.into_iter().for_each(|exit| self.aim(exit, end));
            }
            Structure::Break | Structure::Continue => {
                let op = if structure == Structure::Break {
                    CfOp::LoopBreak
                } else {
                    CfOp::LoopContinue
                };
                let exit = self.flow(op, None, line);
                let exits = self.open.iter_mut().rev().find_map(|open| match open {
                    Open::Loop { exits, .. } => Some(exits),
                    _ => None,
                });
                exits?.push(exit);
            }
        }
        Some(())
    }

    fn end_if(&mut self, jump: usize, line: Line) {
        self.stack.pop();
        match self.cf.last_mut() {
            Some((Cf::Alu { clause: Clause { op: op @ CfOp::Alu, .. }, .. }, _)) => {
                *op = CfOp::AluPopAfter
            }
            _ => _ = self.flow(CfOp::Pop, Some(1), line),
        }
        let after = self.cf.len();
        if let Cf::Flow { target, pop_count, .. } = &mut self.cf[jump].0 {
            (*target, *pop_count) =
                (after, Some((!self.options.injects(Bug::JumpWithoutPop)).into()));
        }
    }

    /// The last export of each kind must say that it is the last.
    fn finish_exports(&mut self) {
        for &kind in ExportKind::ALL {
            let mut exports = self.cf.iter_mut().rev().filter_map(|(cf, _)| match cf {
                Cf::Export(export) if export.swizzled().is_some_and(|e| e.kind == kind) => {
                    Some(export)
                }
                _ => None,
            });
            if let Some(last) = exports.next() {
                last.op = CfOp::ExportDone;
            }
            exports.for_each(|earlier| earlier.op = CfOp::Export);
        }
    }

    /// The CF program, padded to an even length; then the fetch clauses; then the ALU clauses.
    fn lay_out(self) -> Vec<Inst> {
        let words =
            |cf: &Cf| 1 + usize::from(matches!(cf, Cf::Alu { clause, .. } if clause.is_extended()));
        let mut addresses = vec![0];
        for (cf, _) in &self.cf {
            addresses.push(addresses[addresses.len() - 1] + words(cf));
        }
        let length = addresses[self.cf.len()];
        if self.options.injects(Bug::JumpIgnoresAluExtended) {
            addresses = (0..addresses.len()).collect();
        }
        let fetches =
            |(cf, _): &(Cf, Line)| if let Cf::Fetch { body, .. } = cf { body.len() } else { 0 };
        let mut fetch_address = length.next_multiple_of(2);
        let fetch_count = self.cf.iter().map(fetches).sum::<usize>();
        let first_alu_address = fetch_address + FETCH_WORDS * fetch_count;
        let heading = |pseudo: Pseudo, address: usize, line| {
            Inst::new(pseudo, [Operand::Imm(address as i64)]).at(line)
        };

        let numbers = |op, numbers: &[usize]| {
            Inst::new(Opcode::Cf(op), numbers.iter().map(|&number| Operand::Imm(number as i64)))
        };
        let clauses =
            self.cf.iter().filter(|(cf, _)| matches!(cf, Cf::Alu { .. } | Cf::Fetch { .. }));
        let total = self.cf.len() + 1 + clauses.count() + fetch_count + self.alus.len();
        let mut insts = Vec::with_capacity(total);
        let mut fetch_clauses = Vec::new();
        let mut alu_clauses = Vec::new();
        for (cf, line) in self.cf {
            let inst = match cf {
                Cf::Flow { op, target, pop_count: None } => numbers(op, &[addresses[target]]),
                Cf::Flow { op, target, pop_count: Some(n) } => {
                    numbers(op, &[addresses[target], n.into()])
                }
                Cf::Alu { clause, body } => {
                    let count = body.len().saturating_sub(1) as u32;
                    let address = (first_alu_address + body.start) as u32;
                    alu_clauses.push((body, line));
                    Clause { count, address, ..clause }.to_inst()
                }
                Cf::Fetch { op, body, .. } => {
                    let head = numbers(op, &[fetch_address, body.len() - 1]);
                    fetch_clauses.push(heading(Pseudo::FetchClause, fetch_address, line));
                    fetch_address += FETCH_WORDS * body.len();
                    fetch_clauses.extend(body);
                    head
                }

                Cf::Export(export) => export.to_inst(self.chip.generation),
                Cf::Other(inst) => inst,
            };
            insts.push(inst.at(line));
        }
        insts.extend((length % 2 == 1).then(|| Inst::new(Pseudo::Pad, [])));
        insts.extend(fetch_clauses);
        let mut alus = self.alus.into_iter();
        for (body, line) in alu_clauses {
            insts.push(heading(Pseudo::AluClause, first_alu_address + body.start, line));
            insts.extend(alus.by_ref().take(body.len()));
        }
        insts
    }
}

/// The 64-bit words of one fetch instruction.
pub(super) const FETCH_WORDS: usize = 2;
