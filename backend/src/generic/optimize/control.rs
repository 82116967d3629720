//! Removes branches: decided ones, those to empty blocks, and those around a few cheap operations.
//!
//! A wavefront whose lanes disagree runs both sides anyway and pays for the branch besides, so it
//! is worth running more operations unconditionally where the condition is divergent.

use std::mem;

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use crate::generic::capabilities::{Capabilities, Features};
use crate::generic::edit::{end_with_jump, remove_unreachable_blocks, retain_incoming};
use crate::generic::{Builder, Opcode, Uniformity};
use crate::generic::{conditional_branch, constants};
use wavesim_mir::analysis::Cfg;
use wavesim_mir::{self as mir, Block, Function, Inst, Operand, Ty, VReg};

/// How many operations may be run in vain to save one branch.
const DIVERGENT_BUDGET: usize = 12;
const UNIFORM_BUDGET: usize = 4;
const SCALAR_BUDGET: usize = 2;
/// Working upwards, longer blocks are not merged, as each would be copied again and again.
const MAX_EARLY_MERGE: usize = 64;
/// The ways into a block with more predecessors stay as they are, as each change takes a search.
const MAX_PREDECESSORS: usize = 64;

/// Says whether anything changed.
pub(super) fn simplify_branches(function: &mut Function, chip: Capabilities<'_>) -> bool {
    let mut changed = remove_decided_branches(function);
    let cfg = Cfg::new(function);
    remove_unreachable_blocks(function, &cfg);
    if function.layout.len() == 1 {
        return changed;
    }
    let mut predecessors = cfg.block_map();
    function
        .layout
        .iter()
        .for_each(|&block| predecessors[block] = SmallVec::from_slice(cfg.predecessors(block)));
    let uniform_budget =
        if chip.has(Features::SCALAR_UNIT) { SCALAR_BUDGET } else { UNIFORM_BUDGET };
    let first_new = function.vregs.len();
    let mut graph = Graph { function, predecessors, uniformity: None, first_new, uniform_budget };
    if cfg.reverse_post_order().iter().any(|&block| graph.may_flatten(block)) {
        graph.uniformity = Some(Uniformity::compute(graph.function));
    }
    for &block in cfg.reverse_post_order().iter().rev() {
        while graph.merge_successor(block, MAX_EARLY_MERGE) || graph.flatten(block) {
            changed = true;
        }
    }
    for &block in cfg.reverse_post_order() {
        while graph.merge_successor(block, usize::MAX) || graph.bypass(block) {
            changed = true;
        }
    }
    if changed {
        remove_unreachable_blocks(function, &Cfg::new(function));
    }
    changed
}

fn remove_decided_branches(function: &mut Function) -> bool {
    let constants = constants(function);
    let mut changed = false;
    for block in function.layout.clone() {
        let Some((condition, [taken, other])) = conditional_branch(function, block) else {
            continue;
        };
        let Some(holds) = constants[condition] else { continue };
        let (kept, dropped) = if holds != 0 { (taken, other) } else { (other, taken) };
        end_with_jump(function, block, kept);
        retain_incoming(function, dropped, |from| from != block || kept == dropped);
        changed = true;
    }
    changed
}

struct Graph<'f> {
    function: &'f mut Function,
    predecessors: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// None if no branch had a cheap side.
    uniformity: Option<Uniformity>,
    /// The first register that the analysis has not seen.
    first_new: usize,
    uniform_budget: usize,
}

/// What a PHI takes from a predecessor.
fn incoming(phi: &Inst, from: Block) -> Option<VReg> {
    phi.incoming_values().find(|&(_, block)| block == from).map(|(value, _)| value)
}

impl Graph<'_> {
    /// Takes a block out of the graph and gives its instructions, with its PHIs as copies.
    fn take(&mut self, block: Block) -> Vec<Inst> {
        self.function[block].successors.clear();
        self.predecessors[block].clear();
        let mut insts = mem::take(&mut self.function[block].insts);
        for phi in insts.iter_mut().take_while(|inst| inst.is(mir::Opcode::PHI)) {
            *phi = Inst::copy(phi.value(0), phi.value(1)).at(phi.line);
        }
        insts
    }

    fn is_crowded(&self, block: Block) -> bool {
        self.predecessors[block].len() > MAX_PREDECESSORS
    }

    /// Makes the edge from `old` to `to` come from `new` instead.
    fn move_edge(&mut self, old: Block, new: Block, to: Block) {
        self.function[to].rename_predecessor(old, new);
        self.predecessors[to].iter_mut().filter(|from| **from == old).for_each(|from| *from = new);
    }

    /// Appends to a block its only successor, if nothing else leads there.
    fn merge_successor(&mut self, block: Block, longest: usize) -> bool {
        let [next] = self.function[block].successors[..] else { return false };
        if next == block
            || self.predecessors[next].len() != 1
            || self.function[next].insts.len() > longest
        {
            return false;
        }
        let successors = self.function[next].successors.clone();
        successors.iter().for_each(|&successor| self.move_edge(next, block, successor));
        let insts = self.take(next);
        let block = &mut self.function[block];
        block.insts.splice(block.first_terminator().., insts);
        block.successors = successors;
        true
    }

    /// Leads a block's predecessor straight to its successor, if it has one of each and only jumps.
    /// An empty block at which paths meet is kept: it is where their lanes meet again.
    fn bypass(&mut self, block: Block) -> bool {
        let (&[from], &[to]) =
            (&self.predecessors[block][..], &self.function[block].successors[..])
        else {
            return false;
        };
        if self.function[block].insts.len() != 1
            || to == block
            || self.is_crowded(to)
            || self.function[from].successors.contains(&to)
        {
            return false;
        }
        self.function[from].redirect(block, to);
        self.move_edge(block, from, to);
        self.take(block);
        true
    }

    /// What running `side` unconditionally would cost, if it may be and only `head` leads to it.
    fn cost(&self, head: Block, side: Block) -> Option<usize> {
        let data = &self.function[side];
        if self.predecessors[side][..] != [head]
            || side == head
            || data.successors.iter().any(|&next| self.is_crowded(next))
            || data.insts.len() > MAX_EARLY_MERGE
        {
            return None;
        }
        let costs = data.insts[..data.first_terminator()].iter().map(|inst| match inst.generic() {
            None
            | Some(Opcode::MergeValues | Opcode::UnmergeValues | Opcode::FNeg | Opcode::FAbs) => {
                Some(0)
            }
            Some(Opcode::FDiv) => Some(10),
            Some(opcode) => opcode.is_pure().then_some(1),
        });
        costs.sum()
    }

    /// How many selects the PHIs of `join` would need, were two of its predecessors one.
    fn selects(&self, join: Block, [a, b]: [Block; 2]) -> usize {
        self.function[join].phis().iter().filter(|phi| incoming(phi, a) != incoming(phi, b)).count()
    }

    /// Whether [`Self::flatten`] may succeed, now or once blocks have been merged.
    fn may_flatten(&self, head: Block) -> bool {
        let Some((_, sides)) = conditional_branch(self.function, head) else { return false };
        sides.into_iter().any(|side| {
            let onward = &self.function[side].successors;
            (onward.len() == 1 || onward.iter().any(|next| sides.contains(next)))
                && self.cost(head, side).is_some_and(|cost| cost <= DIVERGENT_BUDGET)
        })
    }

    /// Runs one or both sides of a block's branch unconditionally, if they are cheap and lead to
    /// where the other side does.
    fn flatten(&mut self, head: Block) -> bool {
        let (Some((condition, sides)), Some(uniformity)) =
            (conditional_branch(self.function, head), &self.uniformity)
        else {
            return false;
        };
        let is_uniform = condition.index() < self.first_new && uniformity.is_uniform(condition);
        let budget = if is_uniform { self.uniform_budget } else { DIVERGENT_BUDGET };
        // A branch would need a copy for each select, but only on the side that is taken.
        let fits = |cost: usize, selects: usize| cost + selects / 2 <= budget;
        let costs = sides.map(|side| self.cost(head, side));
        let onward = sides.map(|side| self.function[side].successors.clone());
        if let ([Some(a), Some(b)], &[join]) = (costs, &onward[0][..])
            && onward[0] == onward[1]
            && fits(a.max(b) + a.min(b) / 2, self.selects(join, sides))
        {
            self.absorb(head, sides[1]);
            self.function[head].redirect(sides[1], join);
            self.move_edge(sides[1], head, join);
            self.fold_side(head, condition, sides[0], join);
            return true;
        }
        let is_foldable = |&index: &usize| {
            let shared = sides[1 - index];
            onward[index].contains(&shared)
                && costs[index]
                    .is_some_and(|cost| fits(cost, self.selects(shared, [head, sides[index]])))
        };
        let Some(index) = (0..2).find(is_foldable) else { return false };
        let enters = if index == 0 {
            condition
        } else {
            self.build(head, |build| build.with_constant(Opcode::Xor, condition, -1))
        };
        self.fold_side(head, enters, sides[index], sides[1 - index]);
        true
    }

    /// Adds instructions before the branches of `block`.
    fn build<T>(&mut self, block: Block, make: impl FnOnce(&mut Builder<'_>) -> T) -> T {
        let at = self.function[block].first_terminator();
        let mut build = Builder::new(self.function);
        build.line = build.function[block].insts[at].line;
        let made = make(&mut build);
        build.function[block].insts.splice(at..at, build.insts);
        made
    }

    /// Moves all of `side` but its branches into `head`.
    fn absorb(&mut self, head: Block, side: Block) {
        let end = self.function[side].first_terminator();
        let mut insts = self.take(side);
        insts.truncate(end);
        self.build(head, |build| build.insts = insts);
    }

    /// Merges `side`, which `head` leads to if `enters`, into `head`. Both lead to `shared`.
    fn fold_side(&mut self, head: Block, enters: VReg, side: Block, shared: Block) {
        let branch = conditional_branch(self.function, side);
        self.absorb(head, side);
        for index in 0..self.function[shared].first_non_phi() {
            let phi = &self.function[shared].insts[index];
            let (Some(then), Some(otherwise)) = (incoming(phi, side), incoming(phi, head)) else {
                continue;
            };
            let chosen = self.build(head, |build| {
                build.op(Opcode::Select, build.ty(then), &[enters, then, otherwise])
            });
            let pairs = self.function[shared].insts[index].operands[1..].chunks_exact_mut(2);
            pairs
                .filter(|pair| pair[1] == Operand::Block(head))
                .for_each(|pair| pair[0] = chosen.into());
        }
        retain_incoming(self.function, shared, |from| from != side);
        self.predecessors[shared].retain(|from| *from != side);
        end_with_jump(self.function, head, shared);
        let Some((condition, [taken, other])) = branch else { return };
        let onward = if taken == shared { other } else { taken };
        self.build(head, |build| {
            let goes_on = if taken == onward {
                condition
            } else {
                build.with_constant(Opcode::Xor, condition, -1)
            };
            let both = build.op(Opcode::And, Ty::S1, &[enters, goes_on]);
            build.define(Opcode::BrCond, &[], [both.into(), onward.into()]);
        });
        self.function[head].successors.insert(0, onward);
        self.move_edge(side, head, onward);
    }
}
