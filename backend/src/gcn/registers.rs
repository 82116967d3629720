//! Describes the SGPRs and VGPRs to the allocator.

use cranelift_entity::SecondaryMap;
use wavesim_isa::Target;
use wavesim_isa::chip::GcnChip;
use wavesim_isa::gcn::Op;

use super::spill::StackSlots;
use super::{Pseudo, SiInst, abi, frame, query, whole_wave};
use crate::regalloc::{self, Placement, Registers};
use crate::{Bug, CompileError, Context};
use wavesim_mir::{
    Common, CompileStage, Function, Inst, PhysReg, Producer, Reg, RegClass, RegFile, StackKind,
    VReg,
};

/// The VGPRs kept from the allocator, for the prologue's lanes and for addresses of stack objects.
const SPARE_VGPRS: u16 = 8;
/// The last caller-saved VGPR before the stripes, which a callable function keeps for the same.
const SPARE_CALLER_SAVED: PhysReg = abi::vgprs(39, 1);

pub(super) fn coalesce(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    pin_lane_holders(function, context.target)?;
    regalloc::coalesce(function, &Files::new(function, context.target));
    Ok(())
}

pub(super) fn allocate(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    pin_lane_holders(function, context.target)?;
    let mut files = Files::new(function, context.target);
    for inst in function.insts() {
        let mut classes = inst.regs().filter_map(|r| Some(function[r.reg.virtual_reg()?].class));
        if let Some(class) = classes.find(|&class| files.placement(class).is_none()) {
            return Err(CompileError::not_modelled(
                inst.line,
                format_args!("allocating a {class}"),
            ));
        }
    }
    regalloc::allocate(function, &mut files)?;
    whole_wave::check_reloads(function)?;
    function.stage.insert(CompileStage::ALLOCATED);
    if context.options.injects(Bug::CopyBeforeExecRestore) {
        function.blocks.values_mut().for_each(|block| misplace_copy(&mut block.insts));
    }
    Ok(())
}

/// Puts a block's first vector copy at its very top if its registers allow, as an allocator would
/// that did not know of the restore of exec there.
fn misplace_copy(insts: &mut [Inst]) {
    let is_vector_copy = |inst: &Inst| {
        (inst.is(Common::Copy) || inst.op() == Some(Op::V_MOV_B32))
            && inst.defs().any(|def| def.reg.physical().is_some_and(|r| r.file == RegFile::Vgpr))
    };
    let Some(at) = insts.iter().position(is_vector_copy) else { return };
    let is_independent = |other: &Inst| {
        let mut explicit = insts[at].regs().filter(|operand| !operand.is_implicit());
        explicit.all(|r| !(query::writes(other, r.reg) || r.is_def() && query::reads(other, r.reg)))
    };
    if insts[..at].iter().all(is_independent) {
        insts[..=at].rotate_right(1);
    }
}

/// Gives a VGPR of its own to each virtual register in whose lanes `llc` has spilled SGPRs. Those
/// writes ignore exec, so the register cannot be shared even with a value of other lanes. In our own
/// code, those of whole-wave mode do.
fn pin_lane_holders(function: &mut Function, target: &Target) -> Result<(), CompileError> {
    if matches!(function.producer, Producer::Wavesim(_)) {
        return whole_wave::allocate(function, |function| Files::new(function, target));
    }
    let spills = function.insts().filter(|inst| inst.is(Pseudo::SI_SPILL_S32_TO_VGPR));
    let holders: Vec<VReg> = spills.filter_map(|inst| inst.operands[0].vreg()).collect();
    if holders.is_empty() {
        return Ok(());
    }
    let (mut used, mut places) =
        (abi::used_registers(function), SecondaryMap::<_, Option<PhysReg>>::new());
    let has_calls = abi::has_calls(function);
    for holder in holders {
        if places[holder].is_none() {
            places[holder] = Some(frame::claim_lane_holder(function, &mut used, has_calls)?);
        }
    }
    function.for_each_inst_mut(|inst| {
        for operand in inst.regs_mut() {
            let place = operand.reg.virtual_reg().and_then(|vreg| places[vreg]);
            operand.reg = place.map_or(operand.reg, Reg::from);
        }
    });
    Ok(())
}

/// The register files, as one function may use them.
struct Files {
    sgprs: u16,
    vgprs: u16,
    /// Whether tuples of VGPRs start at even numbers.
    aligns_tuples: bool,
    reserved: Vec<PhysReg>,
    clobbers: Vec<PhysReg>,
    slots: StackSlots,
}

impl Files {
    fn new(function: &Function, target: &Target) -> Self {
        let mut reserved = vec![abi::scratch_resource(function)];
        reserved.extend(frame::lane_holders(function));
        let has_calls = abi::has_calls(function);
        if has_calls || abi::is_callable(function) {
            reserved.extend([abi::CALL_RESOURCE, abi::CALLER_SAVED_PAIR, abi::RETURN_ADDRESS]);
            reserved.extend([abi::STACK_POINTER, abi::FRAME_POINTER, SPARE_CALLER_SAVED]);
        }
        let limit = |attribute, most: u16| {
            let asked = function.signature.attribute(attribute).and_then(|text| text.parse().ok());
            asked.filter(|&count| count > 0).unwrap_or(most).min(most)
        };
        let spills = function.frame.values().filter(|object| object.kind == StackKind::SgprSpill);
        Self {
            sgprs: limit("amdgpu-num-sgpr", abi::PLACEHOLDER_RESOURCE.first),
            vgprs: limit("amdgpu-num-vgpr", RegFile::Vgpr.dwords()),
            aligns_tuples: target.gcn().is_some_and(GcnChip::has_unified_registers),
            reserved,
            clobbers: if has_calls { abi::call_clobbers() } else { Vec::new() },
            slots: StackSlots {
                wave: target.wave(),
                sgprs: spills.map(|object| object.size as usize / 4).sum(),
            },
        }
    }
}

impl Registers for Files {
    fn placement(&self, class: RegClass) -> Option<Placement> {
        let (file, stride) = match class {
            RegClass::Sgpr(dwords) => (RegFile::Sgpr, if dwords > 2 { 4 } else { dwords.into() }),
            RegClass::Vgpr(2..) if self.aligns_tuples => (RegFile::Vgpr, 2),
            RegClass::Vgpr(_) => (RegFile::Vgpr, 1),
            _ => return None,
        };
        Some(Placement { file, stride, phase: 0 })
    }

    fn limit(&self, file: RegFile) -> u16 {
        if file == RegFile::Sgpr {
            return self.sgprs;
        }
        // Only every other run of VGPRs survives a call, so twice as many are set aside.
        let holders = 2 * (self.slots.sgprs / self.slots.wave.lanes() as usize);
        let spare = u16::try_from(holders).unwrap_or(u16::MAX).saturating_add(SPARE_VGPRS);
        self.vgprs.min(file.dwords().saturating_sub(spare))
    }

    fn reserved(&self) -> &[PhysReg] {
        &self.reserved
    }

    fn clobbers(&self, inst: &Inst) -> &[PhysReg] {
        if query::is_call(inst) { &self.clobbers } else { &[] }
    }

    fn spill(&mut self, function: &mut Function, victims: &[VReg]) -> Result<(), CompileError> {
        regalloc::spill(function, &mut self.slots, victims);
        Ok(())
    }
}
