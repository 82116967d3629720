//! Turns `vreg_1`, one bit for each lane, into lane masks in SGPRs.
//!
//! A scalar write ignores exec, so a copy into such a register becomes a merge that keeps the bits
//! of the inactive lanes. `PHI`s must be copies already.

use cranelift_entity::{EntitySet, PrimaryMap};
use wavesim_isa::gcn::Op;

use super::SiInst;
use super::asm::{Asm, MaskOp};
use super::masked::MaskedValues;
use super::query::{Site, Usage};
use crate::liveness::Liveness;
use crate::{CompileError, Context};
use wavesim_mir::analysis::{Cfg, Cycles};
use wavesim_mir::{Common, Function, Inst, Operand, PhysReg, RegClass, RegFile, VReg};

pub(super) fn needed(function: &Function, _: &Context<'_>) -> bool {
    let is_bool = |vreg: VReg| function[vreg].class == RegClass::LaneBool;
    function.vregs.keys().any(is_bool) && !function.has_phis()
}

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    let cfg = Cfg::new(function);
    let (usage, cycles) = (Usage::new(function), Cycles::new(&cfg));
    let liveness = Liveness::of_physical(function, &cfg, &[RegFile::Scc]);
    let mut asm = Asm::new(context.target);
    let constants: PrimaryMap<VReg, _> =
        function.vregs.keys().map(|v| constant(function, &usage, v)).collect();
    let undefined: PrimaryMap<VReg, _> =
        function.vregs.keys().map(|v| is_undefined(function, &usage, v)).collect();
    // A merge reads its register, so one that nothing else may write needs a first definition.
    let mut unset = EntitySet::new();
    for block in function.layout.clone() {
        let (mut masked, mut fresh) = (MaskedValues::new(asm.wave), Vec::new());
        for site in (0..function[block].insts.len()).map(|index| Site { block, index }) {
            let inst = function[site].clone();
            asm.line = inst.line;
            let to = inst.operands.first().and_then(Operand::vreg);
            let to = to.filter(|&to| function[to].class == RegClass::LaneBool);
            match (to, inst.operands.get(1)) {
                (Some(to), Some(&from)) if inst.is(Common::Copy) => {
                    let known = from.vreg().and_then(|vreg| constants[vreg]);
                    // Earlier lanes matter only if they are read outside this write's cycle.
                    let stays = |site: &Site| cycles.left(block, site.block).next().is_none();
                    let is_only = usage.only_def(to).is_some() && usage.uses[to].iter().all(stays);
                    if from.vreg().is_some_and(|vreg| undefined[vreg]) {
                        // What the register holds already will do, for the active lanes and the others.
                        unset.insert(to);
                    } else if is_only || fresh.extract_if(.., |vreg| *vreg == to).count() > 0 {
                        asm.move_mask(Operand::def(to), known.map_or(from, Operand::Imm));
                    } else {
                        let keeps_scc = liveness.is_live_before(PhysReg::SCC, block, site.index);
                        let saved = keeps_scc.then(|| function.new_vreg(RegClass::Sgpr(1)));
                        asm.insts.extend(saved.map(|saved| Inst::copy(saved, PhysReg::SCC)));
                        merge(function, &mut asm, to, from, known, masked.contains(&from));
                        asm.insts.extend(saved.map(|saved| Inst::copy(PhysReg::SCC, saved)));
                        unset.extend(usage.only_def(to).map(|_| to));
                    }
                    masked.note(&inst, function);
                }
                _ => {
                    fresh.extend(to.filter(|_| inst.is(Common::ImplicitDef)));
                    masked.note(&inst, function);
                    asm.keep(inst);
                }
            }
        }
        function[block].insts = asm.finish();
    }
    let entry = function.entry();
    let starts = unset.iter().map(|vreg| Inst::new(Common::ImplicitDef, [Operand::def(vreg)]));
    function[entry].insts.splice(..0, starts);
    for data in function.vregs.values_mut().filter(|data| data.class == RegClass::LaneBool) {
        data.class = asm.mask_class();
    }
    Ok(())
}

fn is_undefined(function: &Function, usage: &Usage, vreg: VReg) -> bool {
    usage.only_def(vreg).is_some_and(|def| function[def].is(Common::ImplicitDef))
}

/// The value of a register that holds no lanes or all.
fn constant(function: &Function, usage: &Usage, vreg: VReg) -> Option<i64> {
    let def = &function[usage.only_def(vreg)?];
    let is_move = matches!(def.op()?, Op::S_MOV_B32 | Op::S_MOV_B64);
    def.operands.get(1)?.imm().filter(|value| is_move && matches!(value, 0 | -1))
}

/// `to = (to & !exec) | (from & exec)`
fn merge(
    function: &mut Function,
    asm: &mut Asm,
    to: VReg,
    mut from: Operand,
    constant: Option<i64>,
    is_masked: bool,
) {
    let (result, old, exec) = (Operand::def(to), to.into(), asm.exec().into());
    if let Some(value) = constant {
        return asm.mask(if value == 0 { MaskOp::AndNot } else { MaskOp::Or }, [result, old, exec]);
    }
    if !is_masked {
        let active = function.new_vreg(asm.mask_class());
        asm.mask(MaskOp::And, [Operand::def(active), from, exec]);
        from = active.into();
    }
    asm.mask(MaskOp::AndNot, [result, old, exec]);
    asm.mask(MaskOp::Or, [result, old, from]);
}
