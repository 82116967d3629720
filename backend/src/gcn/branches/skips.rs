//! Runs a short arm with no lanes, where that is cheaper than branching over it.

use std::cell::OnceCell;

use wavesim_isa::gcn::{Flags, Op, Unit};

use super::jump_target;
use crate::gcn::{SiInst, query};
use crate::liveness::Liveness;
use crate::{Bug, CompileError, Context};
use wavesim_mir::analysis::Cfg;
use wavesim_mir::{Function, Inst, RegFile, RegOperand};

/// Up to this many instructions are cheaper to run with no lanes than to branch over.
const SHORT_ARM: usize = 4;

/// Removes an `s_cbranch_execz` over a short run that has no effect when no lane is active.
pub(in crate::gcn) fn remove_short_skips(
    function: &mut Function,
    context: &Context<'_>,
) -> Result<(), CompileError> {
    let overlooks_jumps = context.options.injects(Bug::ExeczRemoved);
    // Few arms are short enough for it to matter.
    let liveness = [const { OnceCell::new() }; RegFile::COUNT];
    for position in (0..function.layout.len()).rev() {
        let (block, later) = (function.layout[position], &function.layout[position + 1..]);
        let branch =
            function[block].insts.last().filter(|last| last.op() == Some(Op::S_CBRANCH_EXECZ));
        let Some(target) = branch.and_then(|branch| branch.targets().next()) else { continue };
        let Some(count) = later.iter().take(SHORT_ARM).position(|&other| other == target) else {
            continue;
        };
        let is_unseen = |def: &RegOperand| {
            query::is_vector(function, def.reg)
                || def.reg.physical().is_some_and(|reg| {
                    let compute =
                        || Liveness::of_physical(function, &Cfg::new(function), &[reg.file]);
                    !liveness[reg.file as usize].get_or_init(compute).is_live_in(reg, target)
                })
        };
        let is_harmless = |inst: &Inst| {
            overlooks_jumps && jump_target(inst).is_some()
                || inst.op().is_some_and(|op| matches!(op.row().unit(), Unit::Salu | Unit::Valu))
                    && !query::has_side_effects(inst)
                    && !query::writes_exec(inst)
                    && !query::has(inst, Flags::CROSS_LANE | Flags::RELATIVE_SRC)
        };
        let arm = later[..count]
            .iter()
            .flat_map(|&block| &function[block].insts)
            .filter(|i| !query::is_lifetime_mark(i));
        let is_short = count > 0 && arm.clone().nth(SHORT_ARM).is_none();
        if is_short && arm.clone().all(is_harmless) && arm.flat_map(Inst::defs).all(is_unseen) {
            let data = &mut function[block];
            data.insts.pop();
            if !data.insts.iter().flat_map(Inst::targets).any(|other| other == target) {
                data.successors.retain(|successor| *successor != target);
            }
        }
    }
    Ok(())
}
