//! Small changes to generic code that several passes share.

use std::mem;

use super::{Builder, Opcode, Values};
use crate::CompileError;
use wavesim_mir::analysis::Cfg;
use wavesim_mir::{Block, Function, Inst, VReg};

/// Offers each instruction to `replace`, which either builds its results anew or gives `None`
/// to keep it.
pub(super) fn replace_each(
    function: &mut Function,
    mut replace: impl FnMut(&mut Builder<'_>, &Inst) -> Result<Option<Values>, CompileError>,
) -> Result<(), CompileError> {
    let mut build = Builder::new(function);
    // For each instruction that is not just kept: its index, how many were built for it, and
    // whether it stays.
    let mut changes: Vec<(usize, usize, bool)> = Vec::new();
    for position in 0..build.function.layout.len() {
        let block = build.function.layout[position];
        let mut insts = mem::take(&mut build.function[block].insts);
        for (index, inst) in insts.iter().enumerate() {
            build.line = inst.line;
            let built = build.insts.len();
            let Some(values) = replace(&mut build, inst)? else {
                if build.insts.len() > built {
                    changes.push((index, build.insts.len() - built, true));
                }
                continue;
            };
            if !inst.values().map(|old| build.ty(old)).eq(values.iter().map(|&new| build.ty(new))) {
                return Err(CompileError::invalid(inst.line, "the result has the wrong type"));
            }
            inst.values().zip(values).for_each(|(old, new)| build.copy(old, new));
            changes.push((index, build.insts.len() - built, false));
        }
        if !changes.is_empty() {
            let room = Vec::with_capacity(insts.len() + build.insts.len());
            let mut old = mem::replace(&mut insts, room).into_iter();
            let mut new = build.insts.drain(..);
            let mut done = 0;
            for (index, built, stays) in changes.drain(..) {
                insts.extend(old.by_ref().take(index - done));
                insts.extend(new.by_ref().take(built));
                if let Some(inst) = old.next()
                    && stays
                {
                    insts.push(inst);
                }
                done = index + 1;
            }
            insts.extend(old);
        }
        build.function[block].insts = insts;
    }
    Ok(())
}

/// Ends each block that falls through with a branch, so that the layout no longer matters.
pub(super) fn make_branches_explicit(function: &mut Function) {
    for position in 1..function.layout.len() {
        let next = function.layout[position];
        let block = &mut function.blocks[function.layout[position - 1]];
        if block.falls_through() && block.successors.contains(&next) {
            let line = block.insts.last().map(|inst| inst.line).unwrap_or_default();
            block.insts.push(Inst::new(Opcode::Br, [next.into()]).at(line));
        }
    }
}

/// Keeps the operands of the PHIs of `block` for the predecessors that `keep` accepts.
pub(super) fn retain_incoming(function: &mut Function, block: Block, keep: impl Fn(Block) -> bool) {
    for phi in function[block].phis_mut() {
        if !phi.incoming().all(|(_, from)| keep(from)) {
            let kept = phi.incoming().filter(|&(_, from)| keep(from));
            let kept = kept.flat_map(|(&value, from)| [value.into(), from.into()]);
            phi.operands = [phi.operands[0]].into_iter().chain(kept).collect();
        }
    }
}

/// Removes the blocks that the entry does not reach, and puts the others in reverse post-order.
pub(super) fn remove_unreachable_blocks(function: &mut Function, cfg: &Cfg) {
    make_branches_explicit(function);
    if function.layout.len() != cfg.reverse_post_order().len() {
        for &block in cfg.reverse_post_order() {
            retain_incoming(function, block, |from| cfg.is_reachable(from));
        }
    }
    function.layout = cfg.reverse_post_order().to_vec();
}

/// Ends a block with a jump, in place of any branches. It does not change any PHI.
pub(super) fn end_with_jump(function: &mut Function, block: Block, to: Block) {
    let block = &mut function[block];
    let line = block.insts.last().map(|inst| inst.line).unwrap_or_default();
    block.insts.truncate(block.first_terminator());
    block.insts.push(Inst::new(Opcode::Br, [to.into()]).at(line));
    block.successors = [to][..].into();
}

/// Ends a block that has no branch yet with one to `taken` if `condition` holds, else to `other`.
pub(super) fn end_with_branch(
    function: &mut Function,
    block: Block,
    condition: VReg,
    [taken, other]: [Block; 2],
) {
    end_with_jump(function, block, other);
    let block = &mut function[block];
    let jump = block.insts.len() - 1;
    let branch = Inst::new(Opcode::BrCond, [condition.into(), taken.into()]);
    block.insts.insert(jump, branch.at(block.insts[jump].line));
    block.successors.insert(0, taken);
}
