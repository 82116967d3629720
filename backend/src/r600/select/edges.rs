//! The changes to the graph that come before selection.

use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

use crate::generic::{ImageCall, Opcode as G, write_each};
use wavesim_isa::r600::TRAP_ADDRESS;
use wavesim_mir::analysis::{Cfg, Cycles};
use wavesim_mir::{AddressSpace, Block, Function, Inst, MemFlags, MemOperand, Operand, Ty};

/// No instruction traps, so a trap becomes a store to the address that stands for one.
pub(super) fn store_for_traps(function: &mut Function) {
    if !function.insts().any(|inst| inst.is(G::Trap)) {
        return;
    }
    write_each(function, |writer, inst| {
        let build = &mut writer.build;
        if !inst.is(G::Trap) {
            return build.insts.push(inst);
        }
        let address = build.constant(Ty::S32, TRAP_ADDRESS.into()).into();
        let (flags, space) = (MemFlags::STORE | MemFlags::VOLATILE, AddressSpace::GLOBAL);
        let inputs = [Operand::Imm(0), address, Operand::Imm(0), address];
        let store = build.define(G::StoreWords, &[], inputs);
        store.memory.push(MemOperand { flags, bits: 32, align: 4, space });
    });
}

/// The hardware's kill only marks a lane, which runs on. Where it could then write to memory or
/// loop for ever, it also branches to the end.
pub(super) fn end_killed_lanes(function: &mut Function) {
    let writes = |inst: &Inst| {
        inst.generic().is_some_and(|op| op == G::StoreWords || op.is_atomic())
            || ImageCall::read(inst).is_some_and(|call| call.operation.writes())
    };
    let has_cycle = || Cycles::new(&Cfg::new(function)).iter().next().is_some();
    if !function.insts().any(|inst| inst.is(G::Kill))
        || !(function.insts().any(writes) || has_cycle())
    {
        return;
    }
    let end = function.new_block();
    function[end].insts.push(Inst::new(G::Return, [Operand::Imm(0)]));
    for first in std::mem::take(&mut function.layout) {
        let insts = std::mem::take(&mut function[first].insts);
        let successors = std::mem::take(&mut function[first].successors);
        let mut block = first;
        function.layout.push(block);
        for inst in insts {
            let killed = inst.inputs().first().copied().filter(|_| inst.is(G::Kill));
            let line = inst.line;
            function[block].insts.push(inst);
            if let Some(killed) = killed {
                let rest = function.append_block();
                let branches =
                    [Inst::new(G::BrCond, [killed, end.into()]), Inst::new(G::Br, [rest.into()])];
                function[block].insts.extend(branches.map(|branch| branch.at(line)));
                function[block].successors = smallvec![end, rest];
                block = rest;
            }
        }
        successors
            .iter()
            .for_each(|&successor| function[successor].rename_predecessor(first, block));
        function[block].successors = successors;
    }
    function.layout.push(end);
}

/// Gives a block of its own to each edge that leaves a cycle for a PHI, so that the moves for that
/// PHI are not made in every iteration.
pub(super) fn split_loop_exits(function: &mut Function) {
    let cycles = Cycles::new(&Cfg::new(function));
    let mut after: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    for from in function.layout.clone() {
        for to in function[from].successors.clone() {
            if function[to].phis().is_empty() || cycles.left(from, to).next().is_none() {
                continue;
            }
            let edge = function.new_block();
            let line = function[from].insts.last().map(|branch| branch.line).unwrap_or_default();
            function[edge].insts.push(Inst::new(G::Br, [to.into()]).at(line));
            function[edge].successors.push(to);
            function[from].redirect(to, edge);
            function[to].rename_predecessor(from, edge);
            after[from].push(edge);
        }
    }
    let with_edges = |&block: &Block| std::iter::once(block).chain(after[block].iter().copied());
    function.layout = function.layout.iter().flat_map(with_edges).collect();
}
