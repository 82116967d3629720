//! Removes instructions whose results nothing needs, cycles of them included.

use cranelift_entity::EntitySet;

use super::query::{self, Site};
use crate::liveness::Liveness;
use crate::{CompileError, Context};
use wavesim_mir::analysis::Cfg;
use wavesim_mir::tables::Groups;
use wavesim_mir::{Function, Inst, Reg, RegFile, RegOperand};

pub(super) fn run(function: &mut Function, _: &Context<'_>) -> Result<(), CompileError> {
    let liveness =
        Liveness::of_physical(function, &Cfg::new(function), &[RegFile::Scc, RegFile::Vcc]);
    // Instructions are numbered in layout order.
    let mut insts = Vec::with_capacity(function.vregs.len());
    let mut defs = Vec::with_capacity(function.vregs.len());
    let mut work = Vec::new();
    for (number, (site, inst)) in (0_u32..).zip(query::sites(function)) {
        insts.push(inst);
        inst.defs().filter_map(|def| def.reg.virtual_reg()).for_each(|v| defs.push((v, number)));
        if is_observable(inst, site, &liveness) {
            work.push(number);
        }
    }
    let defs = Groups::new(&defs);
    let mut needed = vec![false; insts.len()];
    let mut read = EntitySet::with_capacity(function.vregs.len());
    while let Some(number) = work.pop() {
        if !std::mem::replace(&mut needed[number as usize], true) {
            for vreg in insts[number as usize].sources().filter(|&vreg| read.insert(vreg)) {
                defs[vreg].iter().for_each(|&def| work.push(def));
            }
        }
    }
    let mut needed = needed.into_iter();
    for &block in &function.layout {
        function.blocks[block].insts.retain(|_| needed.next() == Some(true));
    }
    for (_, receiver) in &mut function.liveins {
        receiver.take_if(|vreg| !read.contains(*vreg));
    }
    Ok(())
}

fn is_observable(inst: &Inst, site: Site, liveness: &Liveness) -> bool {
    let matters = |def: &RegOperand| match def.reg {
        Reg::Virtual(_) => false,
        Reg::Physical(reg)
            if def.is_implicit() && matches!(reg.file, RegFile::Scc | RegFile::Vcc) =>
        {
            liveness.is_live_before(reg, site.block, site.index + 1)
        }
        _ => true,
    };
    query::has_side_effects(inst) || inst.defs().next().is_none() || inst.defs().any(matters)
}
