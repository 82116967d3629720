//! Emits the structurizer's tree as one block of `IF_PREDICATE_SET`, `WHILELOOP` and their kind.
//!
//! Registers are allocated already, so the flag takes a channel that the function leaves alone.

use cranelift_entity::{EntitySet, SecondaryMap};
use wavesim_isa::r600::{AluKind, AluOp, PredicateSelect};

use super::edit::{operation, unexpected};
use super::frame::SpareChannels;
use super::{Alu, Channel, Dest, Operation, Pseudo, Special, Value, branch_test};
use crate::structurize::{self, Condition, Exit, Graph, Hooks, Node, Test};
use crate::{CompileError, Context};
use wavesim_mir::tables::filled;
use wavesim_mir::{Block, CompileStage, Function, Inst, Line};

/// The most ALU instructions in a block that is cheaper to run than to guard with the flag.
const LIGHT_BLOCK: usize = 3;
/// The most ALU instructions that are cheaper to predicate than to branch around.
const PREDICATED_BODY: usize = 12;

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    function.stage.insert(CompileStage::STRUCTURED);
    let mut spares = SpareChannels::of(function);
    let mut flag = spares.take();
    let saved_test = spares.take();
    let returns = function.insts().filter(|inst| inst.is(Pseudo::Return));
    let returns = returns.max_by_key(|inst| inst.operands.len()).cloned();

    // With one exit, lanes that return early need no flag to pass the others by.
    let finish = function.new_block();
    let mut graph = Graph { entry: function.entry(), nodes: SecondaryMap::new() };
    let mut tests = filled(function.blocks.len());
    for (position, block) in function.layout.clone().into_iter().enumerate() {
        let line = function[block].insts.last().map_or(Line::NONE, |inst| inst.line);
        let exit = exit_of(function, position, finish)?;
        if matches!(exit, Exit::Branch { .. }) {
            tests[block] =
                Some((branch_test::take(&mut function[block], &saved_test, line)?, line));
        }
        let end = function[block].first_terminator();
        let insts = &mut function[block].insts;
        insts.truncate(end);
        // A light block may run inside the loop that it follows, where lanes come one by one.
        let may_move = |inst: &Inst| inst.alu_op().is_some() && !is_barrier(inst);
        let light = insts.len() <= LIGHT_BLOCK && insts.iter().all(may_move);
        graph.nodes[block] = Node { exit, light };
    }
    skip_empty_blocks(function, &mut graph);

    let tree = structurize::structurize(&graph, context.options)?;
    if !tree.needs_flag() {
        flag = Ok(Channel::default());
    }
    let out = Vec::with_capacity(function.insts().count() + 3 * function.layout.len());
    let mut emitter = Emitter { function, tests, flag: flag?, out, line: Line::NONE };
    tree.emit(&mut emitter);
    let mut insts = emitter.out;
    insts.push(returns.unwrap_or_else(|| Inst::new(Pseudo::Return, [])));
    mark_end_of_program(&mut insts, context)?;

    let entry = function.entry();
    function[entry].insts = insts;
    function[entry].successors.clear();
    function.layout.truncate(1);
    Ok(())
}

fn exit_of(function: &Function, position: usize, finish: Block) -> Result<Exit, CompileError> {
    let block = &function[function.layout[position]];
    let next = function.layout.get(position + 1).filter(|next| block.successors.contains(next));
    let mut otherwise = next.copied().unwrap_or(finish);
    let mut taken = None;
    for inst in &block.insts[block.first_terminator()..] {
        match operation(function, inst)? {
            Operation::JumpIf(target) if taken.is_none() => {
                taken = Some(target);
                continue;
            }
            Operation::Jump(target) => otherwise = target,
            Operation::Return => otherwise = finish,
            _ => return Err(unexpected(function, inst)),
        }
        break;
    }
    Ok(taken.map_or(Exit::Jump(otherwise), |taken| Exit::Branch { taken, not_taken: otherwise }))
}

fn is_barrier(inst: &Inst) -> bool {
    inst.alu_op() == Some(AluOp::GroupBarrier)
}

/// Points every edge past the blocks that only jump, as those of coalesced copies do.
///
/// Where there is a barrier, those at which paths meet stay. One may be all that keeps two loops
/// apart, and lanes must meet again after the inner one.
fn skip_empty_blocks(function: &Function, graph: &mut Graph) {
    let mut forward: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    if function.insts().any(is_barrier) {
        let mut entered = EntitySet::new();
        let targets = function.layout.iter().flat_map(|&block| &function[block].successors);
        targets.filter(|&&to| !entered.insert(to)).for_each(|&join| forward[join] = Some(join));
    }
    let mut resolve = |mut block: Block| {
        let mut path = Vec::new();
        while let (None, Exit::Jump(next), []) =
            (forward[block], graph.nodes[block].exit, &function[block].insts[..])
        {
            // Until the path ends, each block stands for itself, which stops a cycle of them.
            forward[block] = Some(block);
            path.push(block);
            block = next;
        }
        let end = forward[block].unwrap_or(block);
        path.into_iter().for_each(|passed| forward[passed] = Some(end));
        end
    };
    let exits = function.layout.iter().map(|&block| match graph.nodes[block].exit {
        Exit::Return => Exit::Return,
        Exit::Jump(target) => Exit::Jump(resolve(target)),
        Exit::Branch { taken, not_taken } => {
            Exit::Branch { taken: resolve(taken), not_taken: resolve(not_taken) }
        }
    });
    for (&block, exit) in function.layout.iter().zip(exits.collect::<Vec<_>>()) {
        graph.nodes[block].exit = exit;
    }
}

/// Only the instruction just before the `RETURN` may end the program, and it saves a `NOP` if it does.
/// Cayman always ends with `CF_END`.
fn mark_end_of_program(insts: &mut [Inst], context: &Context<'_>) -> Result<(), CompileError> {
    let generation = super::chip(context)?.generation;
    let before_return =
        if generation.traits().has_cf_end { None } else { insts.len().checked_sub(2) };
    for (index, inst) in insts.iter_mut().enumerate().filter(|(_, inst)| inst.alu_op().is_none()) {
        let ends_program = Some(index) == before_return;
        let Inst { opcode, operands, .. } = match Operation::of(inst)? {
            Some(Operation::Write(write)) => super::Write { ends_program, ..write }.to_inst(),
            Some(Operation::Export(export)) => {
                super::Export { ends_program, ..export }.to_inst(generation)
            }
            _ => continue,
        };
        (inst.opcode, inst.operands) = (opcode, operands);
    }
    Ok(())
}

struct Emitter<'a> {
    function: &'a mut Function,
    tests: SecondaryMap<Block, Option<(Alu, Line)>>,
    flag: Channel,
    out: Vec<Inst>,
    /// The line of the last block's end, to which what the structurizer adds is put down.
    line: Line,
}

impl Emitter<'_> {
    fn push(&mut self, inst: Inst) {
        self.out.push(inst.at(self.line));
    }

    fn structure(&mut self, pseudo: Pseudo) {
        self.push(Inst::new(pseudo, []));
    }

    fn enter_if(&mut self, test: &Alu) {
        self.push(test.to_inst());
        self.push(Inst::new(Pseudo::If, [Special::PredicateBit.into()]));
    }

    /// Replaces the open `if` by a predicate, where its body is short and accesses local memory.
    /// Other short bodies have become selects.
    fn predicate_body(&mut self) -> Option<()> {
        let recent = self.out.iter().rev().take(PREDICATED_BODY + 1);
        let length = recent.take_while(|inst| inst.alu_op().is_some()).count();
        let branch = self.out.len().checked_sub(length + 1)?;
        let body = &self.out[branch + 1..];
        let is_local = |op: AluOp| matches!(op.kind(), AluKind::Lds | AluKind::LdsReturn);
        if !self.out[branch].is(Pseudo::If) || !body.iter().filter_map(Inst::alu_op).any(is_local) {
            return None;
        }
        let is_plain = |alu: &Alu| {
            (alu.op.kind() == AluKind::Plain || is_local(alu.op))
                && alu.predicate == PredicateSelect::Off
        };
        let body = body.iter().map(|inst| Alu::of(inst).filter(is_plain));
        let body: Vec<Alu> = body.collect::<Option<_>>()?;
        let test = Alu::of(&self.out[branch - 1])?;
        let test = Alu { update_exec: false, update_pred: true, ..test };
        let body = body.into_iter().map(|alu| Alu { predicate: PredicateSelect::One, ..alu });
        self.out.remove(branch);
        for (inst, alu) in self.out[branch - 1..].iter_mut().zip([test].into_iter().chain(body)) {
            inst.operands = alu.to_inst().operands;
        }
        Some(())
    }
}

impl Hooks for Emitter<'_> {
    type Flag = Channel;

    fn new_flag(&mut self) -> Channel {
        self.flag
    }

    fn set_flag(&mut self, flag: Channel, value: u32) {
        self.push(Alu::mov(Dest::reg(flag.reg()), Value::bits(value)).to_inst());
    }

    fn block(&mut self, block: Block) {
        self.out.extend(std::mem::take(&mut self.function[block].insts));
        let branch_line = self.tests[block].as_ref().map(|&(_, line)| line);
        self.line = branch_line.or(self.out.last().map(|inst| inst.line)).unwrap_or_default();
    }

    fn begin_if(&mut self, condition: Condition<Channel>, _has_else: bool) {
        match condition {
            Condition::Branch { block, taken } => {
                let Some((test, _)) = self.tests[block].take() else { return };
                let inverse = (!taken).then(|| branch_test::inverse(&test));
                self.enter_if(inverse.as_ref().and_then(Option::as_ref).unwrap_or(&test));
                if inverse == Some(None) {
                    self.structure(Pseudo::Else);
                }
            }
            Condition::Flag { flag, test, value } => {
                let (flag, value) = (Value::reg(flag.reg()), Value::bits(value));
                self.enter_if(&match test {
                    Test::Equal => Alu::branch_test(AluOp::PredSeteInt, [flag, value]),
                    Test::AtMost => Alu::branch_test(AluOp::PredSetgeInt, [value, flag]),
                    Test::Above => Alu::branch_test(AluOp::PredSetgtInt, [flag, value]),
                });
            }
        }
    }

    fn begin_else(&mut self) {
        self.structure(Pseudo::Else);
    }

    fn end_if(&mut self) {
        if self.predicate_body().is_none() {
            self.structure(Pseudo::EndIf);
        }
    }

    fn begin_loop(&mut self) {
        self.structure(Pseudo::Loop);
    }

    fn end_loop(&mut self) {
        self.structure(Pseudo::EndLoop);
    }

    fn break_loop(&mut self) {
        self.structure(Pseudo::Break);
    }

    fn continue_loop(&mut self) {
        self.structure(Pseudo::Continue);
    }
}
