//! Marks where a register starts to matter, when no one definition comes before all its uses.
//!
//! That is so for the registers that stand for `PHI`s, and for a value whose block the wavefront can
//! skip on its way to a use. Without an `IMPLICIT_DEF` these would seem to live from the entry on.

use cranelift_entity::SecondaryMap;

use super::joins::above;
use crate::gcn::query::{Site, Usage};
use wavesim_mir::analysis::{Cfg, Cycles, Dominators};
use wavesim_mir::{Block, Common, Function, Inst, Operand, RegClass, VRegData};

pub(super) fn bound(function: &mut Function) {
    let is_bool = |data: &VRegData| data.class == RegClass::LaneBool;
    if function.layout.len() == 1 && !function.vregs.values().any(is_bool) {
        return;
    }
    let cfg = Cfg::new(function);
    let (usage, dominators, cycles) =
        (Usage::new(function), Dominators::new(&cfg), Cycles::new(&cfg));
    let mut starts: SecondaryMap<Block, Vec<Inst>> = SecondaryMap::new();
    for (vreg, data) in &function.vregs {
        let (defs, uses) = (&usage.defs[vreg], &usage.uses[vreg]);
        if let [def] = defs
            && !is_bool(data)
            && uses.iter().all(|site| site.block == def.block)
        {
            continue;
        }
        let blocks =
            defs.iter().chain(uses).map(|site| site.block).filter(|&block| cfg.is_reachable(block));
        let Some(mut top) = blocks.reduce(|a, b| dominators.common(a, b)) else { continue };
        let is_written_first = defs.iter().any(|def| def.block == top);
        if uses.is_empty() || is_written_first && !is_bool(data) {
            continue;
        }
        if !matches!(data.class, RegClass::Vgpr(_)) {
            // Lanes that have left a loop still need what an earlier iteration wrote, and only in a
            // VGPR is that out of the reach of the later ones.
            let outside =
                |top, site: &Site| above((&dominators, &cycles), [top].into_iter(), site.block);
            top = uses.iter().try_fold(top, outside).unwrap_or(cfg.entry());
        }
        starts[top].push(Inst::new(Common::ImplicitDef, [Operand::def(vreg)]));
    }
    for (block, marks) in starts.iter_mut().filter(|(_, marks)| !marks.is_empty()) {
        function[block].insts.reserve_exact(marks.len());
        function[block].insts.splice(..0, marks.drain(..));
    }
}
