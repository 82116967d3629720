//! Moves loads above the branches that come before them, so that they are in flight together with
//! earlier ones. Only a load that every lane reaches anyway is moved, so none is speculated.

use std::mem;

use cranelift_entity::SecondaryMap;

use crate::generic::Opcode;
use wavesim_mir::analysis::Cfg;
use wavesim_mir::tables::filled;
use wavesim_mir::{Block, Function, Inst, MemFlags, VReg};

/// The most blocks that a load passes in one step.
const MAX_BLOCKS: usize = 8;
/// The most words that are loaded above one branch. Each holds a register until it is used.
const MAX_WORDS: usize = 8;
/// The most instructions that move with one load, to compute its address.
const MAX_COMPANIONS: usize = 12;

pub(in crate::generic) fn hoist_loads(function: &mut Function) {
    let mut later = function.layout[1..].iter().flat_map(|&block| &function[block].insts);
    if !later.any(is_early_load) {
        return;
    }
    let cfg = Cfg::new(function);
    let mut positions = filled(function.blocks.len());
    let mut places = filled(function.vregs.len());
    for (position, &block) in function.layout.iter().enumerate() {
        positions[block] = position;
        for (index, inst) in function[block].insts.iter().enumerate() {
            inst.values().for_each(|value| places[value] = (position, index));
        }
    }
    // From the end, so that a load can climb past several branches.
    for join in (1..function.layout.len()).rev() {
        if function[function.layout[join]].insts.iter().any(is_early_load)
            && let Some(fork) = fork_of(function, &cfg, &positions, join)
        {
            lift(function, &mut places, fork, join);
        }
    }
}

/// Whether `inst` loads memory that nothing before it writes.
fn is_early_load(inst: &Inst) -> bool {
    let unwritten = MemFlags::INVARIANT | MemFlags::NO_CLOBBER;
    inst.is(Opcode::LoadWords) && inst.memory.iter().all(|it| it.flags.intersects(unwritten))
}

/// The position of the nearest earlier block that the same lanes run, as often as that at `join`.
fn fork_of(
    function: &Function,
    cfg: &Cfg,
    positions: &SecondaryMap<Block, usize>,
    join: usize,
) -> Option<usize> {
    let ends_lanes = |inst: &Inst| {
        matches!(inst.generic(), Some(Opcode::Assembly | Opcode::Kill | Opcode::Trap))
    };
    let mut first_entered_from = join;
    for position in (join.saturating_sub(MAX_BLOCKS)..join).rev() {
        for &from in cfg.predecessors(function.layout[position + 1]) {
            let from = Some(positions[from]).filter(|&from| from <= position)?;
            first_entered_from = first_entered_from.min(from);
        }
        let block = &function[function.layout[position]];
        let is_inside = |&to: &Block| (position + 1..=join).contains(&positions[to]);
        if block.successors.is_empty() || !block.successors.iter().all(is_inside) {
            return None;
        }
        if first_entered_from == position {
            let mut before = function.layout[position..=join].iter().map(|&it| &function[it]);
            return (!before.any(|it| it.insts.iter().any(ends_lanes))).then_some(position);
        }
    }
    None
}

/// Where each value is defined: the position of its block, and its index there.
type Places = SecondaryMap<VReg, (usize, usize)>;

/// Moves the first loads of the block at `join` to the end of that at `fork`.
fn lift(function: &mut Function, places: &mut Places, fork: usize, join: usize) {
    let (above, below) = (function.layout[fork], function.layout[join]);
    let insts = mem::take(&mut function[below].insts);
    let mut moves = vec![false; insts.len()];
    let mut words = 0;
    for (index, load) in insts.iter().enumerate().filter(|(_, inst)| is_early_load(inst)) {
        let Some(slice) = slice(&insts, places, index, fork, join) else { continue };
        words += load.values().count();
        if words > MAX_WORDS {
            break;
        }
        slice.into_iter().for_each(|index| moves[index] = true);
    }
    let end = function[above].first_terminator();
    let terminators = function[above].insts.split_off(end);
    for (inst, moves) in insts.into_iter().zip(moves) {
        let (position, block) = if moves { (fork, above) } else { (join, below) };
        let insts = &mut function[block].insts;
        inst.values().for_each(|value| places[value] = (position, insts.len()));
        insts.push(inst);
    }
    function[above].insts.extend(terminators);
}

/// The indices of a load and of what computes its address in its block, if all of them can move.
fn slice(
    insts: &[Inst],
    places: &Places,
    load: usize,
    fork: usize,
    join: usize,
) -> Option<Vec<usize>> {
    let mut slice = vec![load];
    let mut next = 0;
    while let Some(&index) = slice.get(next) {
        for (position, index) in insts[index].sources().map(|source| places[source]) {
            if position <= fork || position == join && slice.contains(&index) {
                continue;
            }
            let is_free = position == join && insts[index].generic().is_some_and(Opcode::is_pure);
            if !is_free || slice.len() > MAX_COMPANIONS {
                return None;
            }
            slice.push(index);
        }
        next += 1;
    }
    Some(slice)
}
