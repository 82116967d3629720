//! Whole-wave mode: runs in every lane what a `STRICT_WWM` needs, whichever lanes are active.
//!
//! That is the arithmetic from which a value flows into it, back to the `V_SET_INACTIVE_B32` that
//! gives every lane one. Each run of such instructions becomes a *region*, between `ENTER_STRICT_WWM`
//! and `EXIT_STRICT_WWM`. A write there also reaches lanes that keep other values for later, so the
//! VGPRs of the regions are allocated first, and then have no other use.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;
use wavesim_isa::gcn::{Flags, Type};

use super::asm::{Asm, V_MOV};
use super::query::{self, Site, Usage};
use super::{Field, Pseudo, SiInst, abi};
use crate::liveness::Liveness;
use crate::regalloc::{self, Placement, Registers};
use crate::{CompileError, Context};
use wavesim_mir::analysis::{Cfg, Cycles};
use wavesim_mir::{
    Common, Function, Inst, Opcode, Operand, PhysReg, Producer, RegClass, RegFile, VReg,
};

pub(super) fn needed(function: &Function) -> bool {
    let is_marker = |pseudo| matches!(pseudo, Pseudo::STRICT_WWM | Pseudo::V_SET_INACTIVE_B32);
    matches!(function.producer, Producer::Wavesim(_)) && query::has_pseudo(function, is_marker)
}

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    let cfg = Cfg::new(function);
    let usage = Usage::new(function);
    let widened = widened(function, &usage);
    check_other_users(function, &usage, &Cycles::new(&cfg), &widened)?;
    let liveness = Liveness::of_physical(function, &cfg, &[RegFile::Scc]);
    let mut regions = Regions { asm: Asm::new(context.target), saved: None };
    for block in function.layout.clone() {
        for (index, inst) in std::mem::take(&mut function[block].insts).into_iter().enumerate() {
            regions.asm.line = inst.line;
            let keeps_scc = liveness.is_live_before(PhysReg::SCC, block, index);
            let is_indifferent = !query::depends_on_exec(function, &inst)
                && !query::has_side_effects(&inst)
                && !inst.defs().any(|def| query::is_vector(function, def.reg));
            if let Some([result, active, inactive]) = set_inactive(&inst) {
                regions.enter(function, keeps_scc);
                regions.asm.op(V_MOV, [Operand::def(result), inactive.into()]);
                regions.leave();
                // The other lanes keep what they have just been given.
                let operands = [Operand::def(result), active.into(), Operand::implicit(result)];
                regions.asm.op(V_MOV, operands);
            } else if inst.is(Pseudo::STRICT_WWM) {
                regions.leave();
                regions.asm.push(Inst::new(Common::Copy, inst.operands[..2].iter().copied()));
            } else {
                if widened.contains(&Site { block, index }) && !is_indifferent {
                    regions.enter(function, keeps_scc);
                } else if !is_indifferent {
                    regions.leave();
                }
                regions.asm.keep(inst);
            }
        }
        regions.leave();
        function[block].insts = regions.asm.finish();
    }
    Ok(())
}

/// The result of a `V_SET_INACTIVE_B32`, and its values for the active lanes and for the others.
fn set_inactive(inst: &Inst) -> Option<[VReg; 3]> {
    if !inst.is(Pseudo::V_SET_INACTIVE_B32) {
        return None;
    }
    let [result, active, inactive] =
        [Field::Dst, Field::Src0, Field::Src1].map(|field| inst.field(field)?.vreg());
    Some([result?, active?, inactive?])
}

/// Whether running `inst` in more lanes changes only its results.
fn is_arithmetic(inst: &Inst) -> bool {
    match inst.opcode {
        Opcode::Gcn(opcode) => {
            opcode.has(Flags::CROSS_LANE) || !opcode.has_side_effects() && !opcode.has(Flags::LOADS)
        }
        opcode => matches!(opcode, Opcode::Common(_)),
    }
}

/// The instructions that all lanes must execute. A register with several writes stands for a `PHI`,
/// which only the lanes that come its way can have.
fn widened(function: &Function, usage: &Usage) -> FxHashSet<Site> {
    let mut work: Vec<VReg> = Vec::new();
    for inst in function.insts() {
        work.extend(set_inactive(inst).map(|[.., inactive]| inactive));
        if inst.is(Pseudo::STRICT_WWM) {
            work.extend(inst.sources());
        }
    }
    let mut widened = FxHashSet::default();
    while let Some(vreg) = work.pop() {
        let mut writes =
            usage.defs[vreg].iter().filter(|&&site| !function[site].is(Common::ImplicitDef));
        if let (Some(&site), None) = (writes.next(), writes.next())
            && is_arithmetic(&function[site])
            && widened.insert(site)
            && set_inactive(&function[site]).is_none()
        {
            work.extend(function[site].sources());
        }
    }
    widened
}

/// Refuses code that relies on an instruction's leaving the inactive lanes alone: lanes that have left
/// a loop keep their last value, and a compare gives them a zero.
fn check_other_users(
    function: &Function,
    usage: &Usage,
    cycles: &Cycles,
    widened: &FxHashSet<Site>,
) -> Result<(), CompileError> {
    let mut masks = EntitySet::new();
    for (site, inst) in query::sites(function).filter(|(site, _)| widened.contains(site)) {
        let compares = inst.op().is_some_and(|op| op.row().dst == Some(Type::Mask));
        for vreg in inst.defs().filter_map(|def| def.reg.virtual_reg()) {
            let is_vector = query::is_vector(function, vreg.into());
            let is_mask = !is_vector && (compares || inst.sources().any(|it| masks.contains(it)));
            if is_mask {
                masks.insert(vreg);
            }
            let is_misled = |user: &Site| {
                is_mask && !widened.contains(user)
                    || is_vector && cycles.left(site.block, user.block).next().is_some()
            };
            if usage.uses[vreg].iter().any(is_misled) {
                let what = "a whole-wave value that leaves its loop, or that is a condition elsewhere too,";
                return Err(CompileError::not_modelled(inst.line, what));
            }
        }
    }
    Ok(())
}

struct Regions {
    asm: Asm,
    /// Within a region, the lanes that were active before.
    saved: Option<VReg>,
}

impl Regions {
    fn enter(&mut self, function: &mut Function, keeps_scc: bool) {
        if self.saved.is_some() {
            return;
        }
        let saved = *self.saved.insert(function.new_vreg(self.asm.mask_class()));
        let scc = keeps_scc.then(|| function.new_vreg(RegClass::Sgpr(1)));
        scc.into_iter().for_each(|scc| self.asm.push(Inst::copy(scc, PhysReg::SCC)));
        self.asm.op(Pseudo::ENTER_STRICT_WWM, [Operand::def(saved), Operand::Imm(-1)]);
        scc.into_iter().for_each(|scc| self.asm.push(Inst::copy(PhysReg::SCC, scc)));
    }

    fn leave(&mut self) {
        if let Some(saved) = self.saved.take() {
            self.asm.op(Pseudo::EXIT_STRICT_WWM, [Operand::def(self.asm.exec()), saved.into()]);
        }
    }
}

fn in_regions(function: &Function) -> impl Iterator<Item = &Inst> {
    let mut is_inside = false;
    function.insts().filter(move |inst| {
        is_inside =
            inst.is(Pseudo::ENTER_STRICT_WWM) || is_inside && !inst.is(Pseudo::EXIT_STRICT_WWM);
        is_inside
    })
}

/// The VGPRs, as only the regions' registers see them. Those stand out by a class of AGPRs meanwhile.
struct RegionFile<'a> {
    all: &'a dyn Registers,
    /// The VGPRs that the code names already, with those that are reserved.
    taken: Vec<PhysReg>,
}

impl Registers for RegionFile<'_> {
    fn placement(&self, class: RegClass) -> Option<Placement> {
        let RegClass::Agpr(dwords) = class else { return None };
        self.all.placement(RegClass::Vgpr(dwords))
    }

    fn limit(&self, file: RegFile) -> u16 {
        self.all.limit(file)
    }

    fn reserved(&self) -> &[PhysReg] {
        &self.taken
    }
}

/// Assigns the VGPRs that the regions write, and makes lane holders of them.
pub(super) fn allocate<R: Registers>(
    function: &mut Function,
    files: impl FnOnce(&Function) -> R,
) -> Result<(), CompileError> {
    let written = in_regions(function).flat_map(Inst::defs).filter_map(|def| def.reg.virtual_reg());
    let mut has_any = false;
    for vreg in Vec::from_iter(written) {
        if let RegClass::Vgpr(dwords) = function[vreg].class {
            function[vreg].class = RegClass::Agpr(dwords);
            has_any = true;
        }
    }
    if !has_any {
        return Ok(());
    }
    let all = &files(function);
    let named = abi::used_registers(function);
    let taken = named.dwords(RegFile::Vgpr).chain(all.reserved().iter().copied()).collect();
    let mut file = RegionFile { all, taken };
    regalloc::coalesce(function, &file);
    regalloc::allocate(function, &mut file)?;
    let used = abi::used_registers(function);
    function
        .info
        .lane_holders
        .extend(used.dwords(RegFile::Vgpr).filter(|&reg| !named.overlaps(reg)));
    Ok(())
}

/// Refuses a region into which the allocator has had to put a reload.
pub(super) fn check_reloads(function: &Function) -> Result<(), CompileError> {
    let holders = &function.info.lane_holders;
    if holders.is_empty() || !matches!(function.producer, Producer::Wavesim(_)) {
        return Ok(());
    }
    let is_shared =
        |reg: PhysReg| reg.file == RegFile::Vgpr && !holders.iter().any(|it| it.overlaps(reg));
    match in_regions(function)
        .find(|inst| inst.defs().filter_map(|def| def.reg.physical()).any(is_shared))
    {
        Some(inst) => Err(CompileError::not_modelled(inst.line, "spilling in whole-wave mode")),
        None => Ok(()),
    }
}
