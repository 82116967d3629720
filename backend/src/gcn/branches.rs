//! The passes that settle a function's branches: early exits, folding, skips and long jumps.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavesim_isa::Stage;
use wavesim_isa::gcn::{Flags, Op, Unit};

use super::asm::{self, Asm, MaskOp};
use super::liveness::Liveness;
use super::{Field, Machine, Opcode, Pseudo, SiInst, Tags, abi, blocks, query};
use crate::analysis::Cfg;
use crate::mir::{Block, Common, Function, Inst, Operand, RegFlags, RegOperand};

use crate::{Bug, CompileError, Context};

/// The export target that receives nothing.
pub(super) const NULL_TARGET: u32 = 9;
/// Up to this many instructions are cheaper to run with no lanes than to branch over.
const SHORT_ARM: usize = 4;
/// A branch reaches 32,767 words, and an instruction has three at most: two runs of this many leave
/// room for the jumps between them.
const RUN_LENGTH: usize = 4000;

/// A jump to `target`.
pub(super) fn jump(target: Block) -> Inst {
    Inst::new(Opcode::from(Op::S_BRANCH), [target.into()])
}

fn jump_target(inst: &Inst) -> Option<Block> {
    inst.targets().next().filter(|_| inst.op() == Some(Op::S_BRANCH))
}

pub(super) fn has_early_exits(function: &Function) -> bool {
    query::has_pseudo(function, |pseudo| pseudo == Pseudo::SI_EARLY_TERMINATE_SCC0)
}

/// Sends a wavefront whose lanes are all dead to a block that ends it.
pub(super) fn lower_early_exits(
    function: &mut Function,
    context: &Context<'_>,
) -> Result<(), CompileError> {
    let exit = function.new_block();
    asm::rewrite(function, context, |_, asm, inst| {
        match inst.pseudo() {
            Some(Pseudo::SI_EARLY_TERMINATE_SCC0) => asm.op(Op::S_CBRANCH_SCC0, [exit.into()]),
            _ => asm.keep(inst),
        }
        Ok(())
    })?;
    blocks::split_after_terminators(function);
    for block in function.layout.clone() {
        let data = &mut function[block];
        if data.insts.iter().flat_map(Inst::targets).any(|t| t == exit)
            && !data.successors.contains(&exit)
        {
            data.successors.push(exit);
        }
    }
    let mut asm = Asm::new(context.target);
    asm.mask(MaskOp::Move, [Operand::def(asm.exec()), Operand::Imm(0)]);
    if function.signature.convention.stage() == Stage::Pixel {
        // The hardware waits for one last export from every pixel shader.
        let nothing = RegOperand::new(abi::vgprs(0, 1), RegFlags::UNDEF).into();
        let export =
            Opcode::from(Machine::from(Op::EXP).with(Tags::DONE)).build(asm.wave, [nothing; 4]);
        let settings =
            [(Field::ExportTarget, NULL_TARGET.into()), (Field::ValidMask, 1), (Field::Enabled, 0)];
        asm.push(
            settings
                .into_iter()
                .fold(export, |inst, (field, value)| inst.with_setting(field, value)),
        );
    }
    asm.op(Opcode::END, []);
    function[exit].insts = asm.finish();
    insert_before_open_end(function, exit);
    Ok(())
}

/// Lays `block` out last, but ahead of an empty block for the code that ran off the end.
fn insert_before_open_end(function: &mut Function, block: Block) {
    let last = function.layout.last().copied().filter(|&last| function[last].falls_through());
    function.layout.push(block);
    if let Some(last) = last {
        let end = function.append_block();
        function[last].insts.push(jump(end));
        function[last].successors.push(end);
    }
}

/// Bypasses and removes the `chosen` blocks that do nothing but go on. There must be no `PHI`s.
pub(super) fn remove_empty_blocks(function: &mut Function, chosen: impl Fn(Block) -> bool) {
    let next = blocks::next_in_layout(function);
    let mut forwards: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    let resolve = |forwards: &SecondaryMap<Block, Option<Block>>, block| {
        std::iter::successors(Some(block), |&block| forwards[block]).last().unwrap_or(block)
    };
    for &block in function.layout[1..].iter().rev().filter(|&&block| chosen(block)) {
        let mut code = function[block].insts.iter().filter(|inst| !query::is_lifetime_mark(inst));
        let target = code
            .next()
            .map_or(next[block].filter(|n| function[block].successors.contains(n)), jump_target);
        forwards[block] = target.map(|target| resolve(&forwards, target)).filter(|&t| t != block);
    }
    function.layout.retain(|&block| forwards[block].is_none());
    let new_next = blocks::next_in_layout(function);
    for block in function.layout.clone() {
        let data = &mut function.blocks[block];
        let fallen_into =
            next[block].filter(|n| data.falls_through() && data.successors.contains(n));
        let fallen_into = fallen_into.map(|next| resolve(&forwards, next));
        data.insts.extend(fallen_into.filter(|&next| Some(next) != new_next[block]).map(jump));
        for inst in &mut data.insts {
            blocks::replace_block(inst, |target| resolve(&forwards, target));
        }
        for successor in std::mem::take(&mut data.successors) {
            let successor = resolve(&forwards, successor);
            if !data.successors.contains(&successor) {
                data.successors.push(successor);
            }
        }
    }
}

/// Removes blocks that are empty or never reached, and jumps that the layout makes needless.
pub(super) fn fold(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    remove_empty_blocks(function, |_| true);
    let cfg = Cfg::new(function);
    function.layout.retain(|&block| cfg.is_reachable(block));
    for (block, &next) in blocks::next_in_layout(function).iter() {
        let Some(next) = next else { continue };
        let insts = &mut function[block].insts;
        let Some(jump) = insts.pop_if(|last| jump_target(last).is_some()) else {
            insts.pop_if(|last| opposite(last).is_some() && last.targets().eq([next]));
            continue;
        };
        let mut skips =
            |target| insts.pop_if(|last| opposite(last).is_some() && last.targets().eq([target]));
        let target = jump_target(&jump).unwrap_or(next);
        skips(target);
        match skips(next).as_ref().and_then(|branch| Some((branch.line, opposite(branch)?))) {
            _ if target == next => {}
            Some((line, op)) => {
                insts.push(Opcode::from(op).build(context.target.wave(), [target.into()]).at(line))
            }
            None => insts.push(jump),
        }
    }
    Ok(())
}

/// The branch that is taken exactly when `inst` is not.
fn opposite(inst: &Inst) -> Option<Op> {
    use Op::*;
    let pairs = [
        [S_CBRANCH_SCC0, S_CBRANCH_SCC1],
        [S_CBRANCH_VCCZ, S_CBRANCH_VCCNZ],
        [S_CBRANCH_EXECZ, S_CBRANCH_EXECNZ],
    ];
    let op = inst.op()?;
    pairs.into_iter().find_map(|[a, b]| (op == a).then_some(b).or((op == b).then_some(a)))
}

/// Removes an `s_cbranch_execz` over a short run that has no effect when no lane is active.
pub(super) fn remove_short_skips(
    function: &mut Function,
    context: &Context<'_>,
) -> Result<(), CompileError> {
    let overlooks_jumps = context.options.injects(Bug::ExeczRemoved);
    let liveness = Liveness::new(function, &Cfg::new(function));
    for position in (0..function.layout.len()).rev() {
        let (block, later) = (function.layout[position], &function.layout[position + 1..]);
        let branch =
            function[block].insts.last().filter(|last| last.op() == Some(Op::S_CBRANCH_EXECZ));
        let Some(target) = branch.and_then(|branch| branch.targets().next()) else { continue };
        let Some(count) = later.iter().take(SHORT_ARM).position(|&other| other == target) else {
            continue;
        };
        let is_harmless = |inst: &Inst| {
            let is_unseen = |def: &RegOperand| {
                query::is_vector(function, def.reg)
                    || def
                        .reg
                        .physical()
                        .is_some_and(|reg| !liveness.on_entry[target].overlaps(reg))
            };
            overlooks_jumps && jump_target(inst).is_some()
                || inst.op().is_some_and(|op| matches!(op.row().unit(), Unit::Salu | Unit::Valu))
                    && !query::has_side_effects(inst)
                    && !query::writes_exec(inst)
                    && !query::has(inst, Flags::CROSS_LANE | Flags::RELATIVE_SRC)
                    && inst.defs().all(is_unseen)
        };
        let arm = later[..count]
            .iter()
            .flat_map(|&block| &function[block].insts)
            .filter(|i| !query::is_lifetime_mark(i));
        if count > 0 && arm.clone().nth(SHORT_ARM).is_none() && arm.into_iter().all(is_harmless) {
            let data = &mut function[block];
            data.insts.pop();
            if !data.insts.iter().flat_map(Inst::targets).any(|other| other == target) {
                data.successors.retain(|successor| *successor != target);
            }
        }
    }
    Ok(())
}

pub(super) fn may_be_out_of_reach(function: &Function) -> bool {
    function.layout.iter().map(|&block| function[block].insts.len()).sum::<usize>() > 2 * RUN_LENGTH
}

/// Cuts the code into runs, and sends a branch that would pass a whole run through jumps placed
/// between the runs. That needs no register, and leaves SCC alone.
pub(super) fn relax(function: &mut Function, _: &Context<'_>) -> Result<(), CompileError> {
    let mut runs = cut_into_runs(function);
    let mut run_of = SecondaryMap::new();
    for (index, run) in runs.iter().enumerate() {
        run.iter().for_each(|&block| run_of[block] = index);
    }
    // The jumps after each run, by their final target.
    let mut relays: Vec<FxHashMap<Block, Block>> = vec![FxHashMap::default(); runs.len()];
    for (from, block) in runs.iter().flatten().map(|&block| (run_of[block], block)) {
        let targets: Vec<Block> = function[block].insts.iter().flat_map(Inst::targets).collect();
        for target in targets.into_iter().filter(|&target| run_of[target].abs_diff(from) > 1) {
            let to = run_of[target];
            let gaps: Vec<usize> =
                if to > from { (from + 1..to).rev().collect() } else { (to..from - 1).collect() };
            let first = gaps.into_iter().fold(target, |onward, gap| {
                *relays[gap].entry(target).or_insert_with(|| {
                    let relay = function.new_block();
                    function[relay].insts.push(jump(onward));
                    relay
                })
            });
            for inst in &mut function[block].insts {
                blocks::replace_block(inst, |old| if old == target { first } else { old });
            }
        }
    }
    for index in 1..runs.len() {
        let mut between: Vec<Block> = relays[index - 1].values().copied().collect();
        between.sort();
        let (next, run) = (runs[index][0], &mut runs[index - 1]);
        if let Some(&last) =
            run.last().filter(|&&last| !between.is_empty() && function[last].falls_through())
        {
            function[last].insts.push(jump(next));
        }
        run.extend(between);
    }
    function.layout = runs.concat();
    function.infer_successors();
    Ok(())
}

/// Groups the blocks into runs of about [`RUN_LENGTH`] instructions at most, splitting long ones.
fn cut_into_runs(function: &mut Function) -> Vec<Vec<Block>> {
    const PIECE: usize = RUN_LENGTH / 8;
    let (mut runs, mut length): (Vec<Vec<Block>>, _) = (Vec::new(), RUN_LENGTH);
    for block in function.layout.clone() {
        let data = &function[block];
        let outside_bundles =
            |cut| (cut..data.insts.len()).find(|&at| !data.insts[at].is_bundled());
        let mut cuts: Vec<usize> =
            (PIECE..data.first_terminator()).step_by(PIECE).filter_map(outside_bundles).collect();
        cuts.dedup();
        for piece in blocks::split(function, block, &cuts) {
            length += function[piece].insts.len() + 1;
            match runs.last_mut() {
                Some(run) if length <= RUN_LENGTH => run.push(piece),
                _ => {
                    length = function[piece].insts.len();
                    runs.push(vec![piece]);
                }
            }
        }
    }
    runs
}
