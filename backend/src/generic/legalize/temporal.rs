//! Gives each lane its own `COPY` of a value that it reads after a loop that lanes leave at
//! different times. A scalar register or a lane mask would hold only the last iteration's.

use std::mem;

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::generic::Uniformity;
use crate::{Bug, Options};
use wavesim_mir::{self as mir, Function, Inst, VReg};

/// Whether any edge goes backwards in the layout, as one of every loop does.
pub(crate) fn may_loop(function: &Function) -> bool {
    let mut seen = EntitySet::with_capacity(function.blocks.len());
    function.layout.iter().any(|&block| {
        seen.insert(block);
        function[block].successors.iter().any(|&next| seen.contains(next))
    })
}

pub(crate) fn copy_values_leaving_loops(function: &mut Function, options: &Options) {
    if !may_loop(function) {
        return;
    }
    let uniformity = Uniformity::compute(function);
    if !uniformity.has_divergent_exits() || options.injects(Bug::TemporalDivergence) {
        return;
    }
    let mut needs_copy = EntitySet::new();
    for inst in function.insts().filter(|inst| !inst.is(mir::Opcode::COPY)) {
        let is_shared =
            |&value: &VReg| uniformity.is_uniform(value) || function.ty(value).bits() == 1;
        needs_copy.extend(inst.values().filter(is_shared));
    }
    let mut copies: SecondaryMap<VReg, Option<VReg>> = SecondaryMap::new();
    for block in function.layout.clone() {
        let mut insts = mem::take(&mut function[block].insts);
        for inst in &mut insts {
            inst.map_sources(|source| {
                match needs_copy.contains(source) && uniformity.leaves_divergently(source, block) {
                    true => *copies[source].get_or_insert_with(|| function.new_vreg_like(source)),
                    false => source,
                }
            });
        }
        function[block].insts = insts;
    }
    for &block in &function.layout {
        let data = &mut function.blocks[block];
        let mut waiting = Vec::new();
        if data.insts.iter().flat_map(Inst::values).all(|value| copies[value].is_none()) {
            continue;
        }
        for inst in mem::take(&mut data.insts) {
            if !inst.is(mir::Opcode::PHI) {
                data.insts.append(&mut waiting);
            }
            waiting.extend(
                inst.values()
                    .filter_map(|value| Some(Inst::copy(copies[value]?, value).at(inst.line))),
            );
            data.insts.push(inst);
        }
    }
}
