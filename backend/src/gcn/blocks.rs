//! Changes to the shape of a function that keep its successor lists and `PHI`s right.

use cranelift_entity::SecondaryMap;

use crate::liveness::Liveness;
use crate::liveness::units::FILES;
use wavesim_mir::analysis::Cfg;
use wavesim_mir::tables::filled;
use wavesim_mir::{Block, Function, Inst, Reg, RegFile};

/// Ends a block wherever a terminator is followed by something else, so that a pass can write
/// terminators where it likes.
pub(super) fn split_after_terminators(function: &mut Function) {
    let ends_run =
        |pair: &[Inst]| pair[0].opcode.is_terminator() && !pair[1].opcode.is_terminator();
    for block in std::mem::take(&mut function.layout) {
        let pairs = function[block].insts.windows(2).enumerate();
        let cuts: Vec<usize> =
            pairs.filter(|(_, pair)| ends_run(pair)).map(|(n, _)| n + 1).collect();
        if cuts.is_empty() {
            function.layout.push(block);
        } else {
            let pieces = split(function, block, &cuts);
            function.layout.extend(pieces);
        }
    }
}

/// Cuts `block` before each of the rising indices `cuts`. The caller lays the pieces out in order.
pub(super) fn split(function: &mut Function, block: Block, cuts: &[usize]) -> Vec<Block> {
    let mut pieces = vec![block];
    pieces.extend(cuts.iter().map(|_| function.new_block()));
    let Some(&last) = pieces[1..].last() else { return pieces };
    for (&cut, &piece) in cuts.iter().zip(&pieces[1..]).rev() {
        function[piece].insts = function[block].insts.split_off(cut);
    }
    function[last].successors = std::mem::take(&mut function[block].successors);
    for successor in function[last].successors.clone() {
        function[successor].rename_predecessor(block, last);
    }
    for pair in pieces.windows(2) {
        let data = &mut function[pair[0]];
        let next = data.falls_through().then_some(pair[1]);
        data.successors = data.insts.iter().flat_map(Inst::targets).chain(next).collect();
    }
    pieces
}

/// The block that each block would fall into.
pub(super) fn next_in_layout(function: &Function) -> SecondaryMap<Block, Option<Block>> {
    let mut next = filled(function.blocks.len());
    function.layout.windows(2).for_each(|pair| next[pair[0]] = Some(pair[1]));
    next
}

/// Empties the blocks' lists of live-ins, for a pass that outdates them. The entry's list says what
/// the function is given, and stays.
pub(super) fn forget_live_ins(function: &mut Function) {
    function.lacks_live_ins = true;
    for &block in &function.layout[1..] {
        function.blocks[block].liveins.clear();
    }
}

/// Lists on each block the physical registers that it needs, if a pass has outdated the lists. No
/// pass reads them, but `llc` requires them of its input.
pub fn list_live_ins(function: &mut Function) {
    if !std::mem::take(&mut function.lacks_live_ins) {
        return;
    }
    let files = Vec::from_iter(FILES.into_iter().filter(|&file| file != RegFile::Exec));
    let liveness = Liveness::of_physical(function, &Cfg::new(function), &files);
    let live_ins = liveness.live_ins(&function.layout);
    for &block in &function.layout[1..] {
        function.blocks[block].liveins = live_ins[block].iter().copied().map(Reg::from).collect();
    }
}
