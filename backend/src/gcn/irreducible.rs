//! Gives each loop one entry, by rebuilding the graph from the structurizer's tree.
//!
//! The result is generic MIR again, with the structurizer's flag as one more value. So a flag that
//! is uniform stays scalar, like any other.

use cranelift_entity::SecondaryMap;

use crate::generic::{self, Builder, Opcode};
use crate::structurize::{self, Condition, Exit, Graph, Hooks, Node, Test};
use crate::{CompileError, Context, regalloc};
use wavesim_mir::analysis::{Cfg, Cycles};
use wavesim_mir::{Block, Function, Inst, IntPredicate, Ty, VReg};

pub(super) fn is_irreducible(function: &Function) -> bool {
    if !generic::may_loop(function) {
        return false;
    }
    let cycles = Cycles::new(&Cfg::new(function));
    cycles.iter().any(|cycle| !cycles.is_reducible(cycle))
}

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    regalloc::eliminate_phis(function, context.options);
    let mut graph = Graph { entry: function.entry(), nodes: SecondaryMap::new() };
    let (mut conditions, mut end) = (SecondaryMap::new(), Vec::new());
    for block in std::mem::take(&mut function.layout) {
        let data = &mut function[block];
        let terminators = data.insts.split_off(data.first_terminator());
        let exit = match terminators.iter().flat_map(Inst::targets).collect::<Vec<_>>()[..] {
            [taken, not_taken] => Exit::Branch { taken, not_taken },
            [target, ..] => Exit::Jump(target),
            [] => Exit::Return,
        };
        conditions[block] = terminators.first().and_then(|branch| branch.sources().next());
        graph.nodes[block] = Node { exit, light: false };
        if exit == Exit::Return {
            end = terminators;
        }
    }
    let tree = structurize::structurize(&graph, context.options)?;
    let current = function.append_block();
    let mut emitter = Emitter {
        code: Builder::new(function),
        conditions,
        current,
        ifs: Vec::new(),
        loops: Vec::new(),
    };
    tree.emit(&mut emitter);
    if end.is_empty() {
        emitter.code.ret(&[], &[]);
    }
    emitter.code.insts.extend(end);
    emitter.code.append_to(emitter.current);

    function.infer_successors();
    function.layout = Cfg::new(function).reverse_post_order().to_vec();
    generic::restore_ssa(function);
    generic::fold_operations(function)?;
    generic::copy_values_leaving_loops(function, context.options);
    Ok(())
}

struct Emitter<'a> {
    code: Builder<'a>,
    conditions: SecondaryMap<Block, Option<VReg>>,
    current: Block,
    /// For each open `if`: its second arm and its end.
    ifs: Vec<(Block, Block)>,
    /// For each open loop: its header and its exit.
    loops: Vec<(Block, Block)>,
}

impl Emitter<'_> {
    fn new_block(&mut self) -> Block {
        self.code.function.append_block()
    }

    /// Ends the current block with a jump to `target`, and goes on in `next`.
    fn jump(&mut self, target: Block, next: Block) {
        self.code.insts.push(Inst::new(Opcode::Br, [target.into()]));
        self.code.append_to(std::mem::replace(&mut self.current, next));
    }

    fn jump_out(&mut self, choose: fn((Block, Block)) -> Block) {
        let unreached = self.new_block();
        if let Some(&blocks) = self.loops.last() {
            self.jump(choose(blocks), unreached);
        }
    }
}

impl Hooks for Emitter<'_> {
    type Flag = VReg;

    fn new_flag(&mut self) -> VReg {
        self.code.function.new_value(Ty::S32)
    }

    fn set_flag(&mut self, flag: VReg, value: u32) {
        let value = self.code.constant(Ty::S32, value.into());
        self.code.copy(flag, value);
    }

    fn block(&mut self, block: Block) {
        self.code.insts.append(&mut self.code.function[block].insts);
    }

    fn begin_if(&mut self, condition: Condition<VReg>, has_else: bool) {
        let (value, holds) = match condition {
            Condition::Branch { block, taken } => (self.conditions[block], taken),
            Condition::Flag { flag, test, value } => {
                let predicate = match test {
                    Test::Equal => IntPredicate::Eq,
                    Test::AtMost => IntPredicate::Ule,
                    Test::Above => IntPredicate::Ugt,
                };
                let value = self.code.constant(Ty::S32, value.into());
                (Some(self.code.compare(predicate, flag, value)), true)
            }
        };
        let (first, second) = (self.new_block(), self.new_block());
        let end = if has_else { self.new_block() } else { second };
        let (taken, other) = if holds { (first, second) } else { (second, first) };
        self.code
            .insts
            .extend(value.map(|value| Inst::new(Opcode::BrCond, [value.into(), taken.into()])));
        self.jump(other, first);
        self.ifs.push((second, end));
    }

    fn begin_else(&mut self) {
        if let Some(&(second, end)) = self.ifs.last() {
            self.jump(end, second);
        }
    }

    fn end_if(&mut self) {
        if let Some((_, end)) = self.ifs.pop() {
            self.jump(end, end);
        }
    }

    fn begin_loop(&mut self) {
        let (header, exit) = (self.new_block(), self.new_block());
        self.jump(header, header);
        self.loops.push((header, exit));
    }

    fn end_loop(&mut self) {
        if let Some((header, exit)) = self.loops.pop() {
            self.jump(header, exit);
        }
    }

    fn break_loop(&mut self) {
        self.jump_out(|(_, exit)| exit);
    }

    fn continue_loop(&mut self) {
        self.jump_out(|(header, _)| header);
    }
}
