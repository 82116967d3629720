//! Moves pure operations out of the loops in which their operands do not change.

use std::mem;

use cranelift_entity::SecondaryMap;

use crate::generic::{Opcode, may_loop};
use wavesim_mir::analysis::{Cfg, Cycle, Cycles, Dominators};
use wavesim_mir::tables::filled;
use wavesim_mir::{Block, Function, Inst, VReg};

pub(in crate::generic) fn hoist_invariants(function: &mut Function) {
    if !may_loop(function) {
        return;
    }
    let cfg = Cfg::new(function);
    let cycles = Cycles::new(&cfg);
    if cycles.iter().next().is_none() {
        return;
    }
    let dominators = Dominators::new(&cfg);
    // The block before a loop serves only if it is not itself in an earlier loop.
    let before = |cycle: Cycle| {
        let block =
            dominators.parent(cycles.header(cycle)).filter(|_| cycles.is_reducible(cycle))?;
        (cycles.innermost(block) == cycles.parent(cycle)).then_some(block)
    };
    let mut homes: SecondaryMap<VReg, Option<Block>> = filled(function.vregs.len());
    for &block in cfg.reverse_post_order() {
        let insts = &mut function[block].insts;
        if cycles.innermost(block).is_none() {
            insts.iter().flat_map(Inst::values).for_each(|value| homes[value] = Some(block));
            continue;
        }
        for inst in mem::replace(insts, Vec::with_capacity(insts.len())) {
            let is_outside = |cycle: Cycle| {
                inst.sources()
                    .all(|source| homes[source].is_some_and(|home| !cycles.contains(cycle, home)))
            };
            let left = cycles.enclosing(block).take_while(|&cycle| {
                inst.generic().is_some_and(Opcode::is_pure) && is_outside(cycle)
            });
            let home = left.filter_map(before).filter(|&target| {
                inst.sources().all(|source| {
                    homes[source].is_some_and(|home| dominators.dominates(home, target))
                })
            });
            let home = home.last().unwrap_or(block);
            inst.values().for_each(|value| homes[value] = Some(home));
            let data = &mut function[home];
            let at = if home == block { data.insts.len() } else { data.first_terminator() };
            data.insts.insert(at, inst);
        }
    }
}
