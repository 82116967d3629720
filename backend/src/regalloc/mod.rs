//! Register allocation, for both families.
//!
//! | Step | What it does |
//! |---|---|
//! | [`leave_ssa`] | Turns `PHI` and `REG_SEQUENCE` into copies |
//! | [`coalesce`] | Merges the two sides of a copy where they never hold different values |
//! | [`allocate`] | Assigns registers, spills through a hook, has the result checked, and rewrites |
//!
//! Everything works on *units*, the dwords of a register, so the parts of a tuple live and die
//! separately. The input need not be in SSA form, and may name physical registers.
//!
//! # Masked writes
//!
//! A vector write changes only the active lanes, yet liveness takes it to end the old value. That
//! is sound so long as each lane's own path is a path of the graph: two values may share a
//! register if no single lane needs both. A client therefore keeps the edge that skips code which
//! some lanes sit out. A write that some lanes miss without such an edge takes an implicit use of
//! its own register.

mod assign;
mod checker;
mod coalesce;
mod leave_ssa;
mod spill;
#[cfg(test)]
mod tests;

use cranelift_entity::SecondaryMap;

use crate::CompileError;
use crate::liveness::units::{Units, copy_sides};
use crate::liveness::{Liveness, covers};
pub(crate) use coalesce::coalesce;
pub(crate) use leave_ssa::{eliminate_phis, expand_tuples, leave_ssa};
pub(crate) use spill::{Slots, spill};
use wavesim_mir::analysis::{Cfg, Cycles};
use wavesim_mir::{
    Common, Function, Inst, Line, PhysReg, Reg, RegClass, RegFile, RegFlags, RegOperand, VReg,
};

/// Where the registers of a class may start: at `phase`, plus any multiple of `stride`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Placement {
    pub file: RegFile,
    pub stride: u16,
    pub phase: u16,
}

impl Placement {
    /// Whether the dword `offset` of any register placed this way is a valid start for `part`.
    fn admits(self, part: Self, offset: u16) -> bool {
        self.file == part.file
            && self.stride.is_multiple_of(part.stride)
            && (self.phase + offset) % part.stride == part.phase
    }
}

/// What the allocator must know of a family's registers.
pub(crate) trait Registers {
    /// Where a class lives; none for one that is to stay virtual.
    fn placement(&self, class: RegClass) -> Option<Placement>;

    /// How many dwords of `file` may be used.
    fn limit(&self, file: RegFile) -> u16;

    /// Registers below the limit that must not be used.
    fn reserved(&self) -> &[PhysReg] {
        &[]
    }

    /// What `inst` overwrites besides its operands, as a call does.
    fn clobbers(&self, _inst: &Inst) -> &[PhysReg] {
        &[]
    }

    /// Whether the code is faster with `vreg` in `reg` than it might be elsewhere, given the registers
    /// assigned so far.
    fn suits(&self, _vreg: VReg, _reg: PhysReg, _assigned: &Assignment) -> bool {
        true
    }

    /// Rewrites the function so that it no longer names `victims`. The registers that this makes
    /// are never victims themselves.
    fn spill(&mut self, function: &mut Function, _victims: &[VReg]) -> Result<(), CompileError> {
        Err(out_of_registers(function))
    }
}

/// The physical register of each virtual one.
pub(crate) type Assignment = SecondaryMap<VReg, Option<PhysReg>>;

/// Replaces virtual registers by physical ones, and deletes the copies that become idle.
///
/// The function must have no `PHI` or `REG_SEQUENCE`.
pub(crate) fn allocate(
    function: &mut Function,
    registers: &mut dyn Registers,
) -> Result<(), CompileError> {
    let cfg = Cfg::new(function);
    let cycles = Cycles::new(&cfg);
    let spillable = function.vregs.len();
    let (liveness, assignment) = loop {
        let liveness = liveness(function, &cfg, registers);
        match assign::assign(function, &liveness, &cycles, registers, spillable) {
            Ok(assignment) => break (liveness, assignment),
            Err(victims) if victims.is_empty() => return Err(out_of_registers(function)),
            Err(victims) => registers.spill(function, &victims)?,
        }
    };
    checker::check(function, &cfg, registers, &assignment)?;
    rewrite(function, &liveness, &assignment);
    Ok(())
}

/// The lifetimes of all virtual registers, and of the physical ones that they compete with.
fn liveness(function: &Function, cfg: &Cfg, registers: &dyn Registers) -> Liveness {
    use RegFile::{Agpr, Gpr, Sgpr, Vgpr};
    let units = Units::new(function, &[Gpr, Sgpr, Vgpr, Agpr], |_| true);
    Liveness::new(units, function, cfg, |inst| registers.clobbers(inst))
}

pub(crate) fn out_of_registers(function: &Function) -> CompileError {
    let message = format!("`{}` needs more registers than the chip has", function.name);
    CompileError::refused(Line::NONE, message)
}

fn rewrite(function: &mut Function, liveness: &Liveness, assignment: &Assignment) {
    for &block in &function.layout {
        let mut index = 0;
        function.blocks[block].insts.retain_mut(|inst| {
            let point = liveness.write_point(block, index);
            index += 1;
            // A dword that nothing reads takes no room, so another value may be where it would be.
            let is_unread = |def: &RegOperand| {
                def.reg.virtual_reg().is_some()
                    && liveness.units.of(def).any(|unit| !covers(liveness.lifetime(unit), point))
            };
            if inst.is(Common::ImplicitDef) && inst.defs().any(is_unread) {
                return false;
            }
            for operand in inst.regs_mut() {
                let assigned = operand.reg.virtual_reg().and_then(|vreg| assignment[vreg]);
                let Some(reg) = assigned else { continue };
                let whole = RegOperand { reg: reg.into(), sub: None, ..*operand };
                *operand = operand.sub.map_or(whole, |sub| whole.part(sub));
                let stale = if operand.is_def() { RegFlags::UNDEF } else { RegFlags::KILLED };
                operand.flags -= stale;
            }
            !is_idle_copy(inst)
        });
    }
    let is_done = !function.has_vregs();
    for (_, receiver) in &mut function.liveins {
        receiver.take_if(|vreg| is_done || assignment[*vreg].is_some());
    }
    if is_done {
        function.take_vregs();
    }
}

fn is_idle_copy(inst: &Inst) -> bool {
    copy_sides(inst).is_some_and(|(to, from)| {
        matches!(to.reg, Reg::Virtual(_) | Reg::Physical(_))
            && (to.reg, to.sub) == (from.reg, from.sub)
    })
}
