//! Keeps every branch within the reach of its 16-bit offset.

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use wavesim_isa::gcn::{Flags, Form, Op, Unit};

use super::jump;
use crate::gcn::{SiInst, assembly, blocks};
use crate::{CompileError, Context};
use wavesim_mir::tables::filled;
use wavesim_mir::{Block, Function, Inst, Operand};

/// How many words a branch reaches, less a few for the jumps around a group of relays.
const REACH: usize = 32_700;
/// The code is cut up only between pieces of at most this many instructions.
const PIECE: usize = 250;
/// The fewest words of code between two groups of relays.
const SHORTEST_RUN: usize = 4000;

/// At least as many words as `inst` will have.
fn words(function: &Function, inst: &Inst) -> usize {
    /// An image instruction with all its addresses apart.
    const LONGEST: usize = 5;
    let Some(machine) = inst.machine() else {
        return LONGEST * assembly::statements(function, inst).map_or(1, |all| all.len());
    };
    let is_inline = |operand: &Operand| {
        operand.reg().is_some() || operand.imm().is_some_and(|n| (-16..=64).contains(&n))
    };
    // A branch's second word is the `s_nop` that may follow it.
    let short = || 1 + usize::from(!inst.operands.iter().all(is_inline));
    match machine.op.row().unit() {
        _ if matches!(machine.op, Op::Image(_) | Op::Matrix(_)) => LONGEST,
        Unit::Sequencer => short(),
        _ if machine.op.row().has(Flags::LITERAL_1 | Flags::LITERAL_2) => 2,
        Unit::Salu if machine.op != Op::S_SETREG_IMM32_B32 => short(),
        Unit::Valu if machine.form == Form::E32 => short(),
        Unit::Valu if matches!(machine.form, Form::E64 | Form::Plain) => 1 + short(),
        _ => 3,
    }
}

pub(in crate::gcn) fn may_be_out_of_reach(function: &Function) -> bool {
    function.insts().map(|inst| words(function, inst)).sum::<usize>() > REACH
}

/// Cuts the code into runs, and sends a branch that would not reach through jumps placed between
/// the runs. That needs no register, and leaves SCC alone.
pub(in crate::gcn) fn relax(function: &mut Function, _: &Context<'_>) -> Result<(), CompileError> {
    let spans = cut_into_pieces(function);
    let distance = |from: Block, to: Block| {
        spans[from].end.max(spans[to].end) - spans[from].start.min(spans[to].start)
    };
    // A group of relays has one for each target at most, of two words. Two groups lie between the
    // ends of a relay's own jump.
    let mut far = EntitySet::new();
    for &block in &function.layout {
        let targets = function[block].insts.iter().flat_map(Inst::targets);
        far.extend(targets.filter(|&target| distance(block, target) > SHORTEST_RUN));
    }
    let group = 2 * far.iter().count();
    let longest = REACH.saturating_sub(2 * group).max(SHORTEST_RUN);

    let mut runs: Vec<Vec<Block>> = Vec::new();
    let mut run_of: SecondaryMap<Block, usize> = filled(function.blocks.len());
    for &block in &function.layout {
        match runs.last_mut() {
            Some(run) if distance(run[0], block) <= longest => run.push(block),
            _ => runs.push(vec![block]),
        }
        run_of[block] = runs.len() - 1;
    }
    // The jumps after each run, by their final target.
    let mut relays: Vec<FxHashMap<Block, Block>> = vec![FxHashMap::default(); runs.len()];
    for (from, block) in runs.iter().flatten().map(|&block| (run_of[block], block)) {
        let is_beyond = |&target: &Block| {
            let groups = run_of[target].abs_diff(from);
            far.contains(target) && distance(block, target) + groups * group > REACH
        };
        let targets = function[block].insts.iter().flat_map(Inst::targets);
        for target in Vec::from_iter(targets.filter(is_beyond)) {
            let to = run_of[target];
            let gaps: Vec<usize> =
                if to > from { (from..to).rev().collect() } else { (to..from).collect() };
            let first = gaps.into_iter().fold(target, |onward, gap| {
                *relays[gap].entry(target).or_insert_with(|| {
                    let relay = function.new_block();
                    function[relay].insts = vec![jump(onward)];
                    relay
                })
            });
            for inst in &mut function[block].insts {
                inst.map_blocks(|old| if old == target { first } else { old });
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

/// Splits long blocks, and says where each block lies if every instruction has its most [`words`].
fn cut_into_pieces(function: &mut Function) -> SecondaryMap<Block, Range<usize>> {
    let mut spans = filled(function.blocks.len());
    let mut end = 0;
    for block in std::mem::take(&mut function.layout) {
        let data = &function[block];
        let outside_bundles =
            |cut| (cut..data.insts.len()).find(|&at| !data.insts[at].is_bundled());
        let mut cuts: Vec<usize> =
            (PIECE..data.first_terminator()).step_by(PIECE).filter_map(outside_bundles).collect();
        cuts.dedup();
        for piece in blocks::split(function, block, &cuts) {
            let start = end;
            end += function[piece].insts.iter().map(|inst| words(function, inst)).sum::<usize>();
            spans[piece] = start..end;
            function.layout.push(piece);
        }
    }
    spans
}
