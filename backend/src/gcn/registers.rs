//! Describes the SGPRs and VGPRs to the allocator, and spills for it.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesim_isa::Target;
use wavesim_isa::gcn::Op;

use super::asm::Asm;
use super::query::{self, Usage};
use super::{Pseudo, SiInst, Special, Spill, SpillBank, abi, frame};
use crate::mir::{
    Common, FrameIndex, Function, Inst, Operand, PhysReg, Reg, RegClass, RegFile, RegFlags,
    RegOperand, StackKind, StackObject, SubReg, VReg,
};
use crate::regalloc::{self, Placement, Registers};
use crate::{Bug, CompileError, Context};

/// The VGPRs kept from the allocator, for the prologue's lanes and for addresses of stack objects.
const SPARE_VGPRS: u16 = 8;
/// The last caller-saved VGPR before the stripes, which a callable function keeps for the same.
const SPARE_CALLER_SAVED: PhysReg = abi::vgprs(39, 1);

pub(super) fn coalesce(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    pin_lane_holders(function)?;
    regalloc::coalesce(function, &Files::new(function, context.target));
    Ok(())
}

pub(super) fn allocate(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    pin_lane_holders(function)?;
    let mut files = Files::new(function, context.target);
    for inst in function.insts() {
        let classes = inst.regs().filter_map(|r| Some(function[r.reg.virtual_reg()?].class));
        if let Some(class) = classes.into_iter().find(|&class| files.placement(class).is_none()) {
            return Err(CompileError::not_modelled(
                inst.line,
                format_args!("allocating a {class}"),
            ));
        }
    }
    regalloc::allocate(function, &mut files)?;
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
/// writes ignore exec, so the register cannot be shared even with a value of other lanes.
fn pin_lane_holders(function: &mut Function) -> Result<(), CompileError> {
    let spills = function.insts().filter(|inst| inst.is(Pseudo::SI_SPILL_S32_TO_VGPR));
    let holders: Vec<VReg> = spills.filter_map(|inst| inst.operands[0].vreg()).collect();
    if holders.is_empty() {
        return Ok(());
    }
    let (mut used, mut places) =
        (abi::used_registers(function), SecondaryMap::<_, Option<PhysReg>>::new());
    for holder in holders {
        if places[holder].is_none() {
            places[holder] = Some(frame::claim_lane_holder(function, &mut used)?);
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
struct Files<'a> {
    target: &'a Target,
    sgprs: u16,
    vgprs: u16,
    reserved: Vec<PhysReg>,
    clobbers: Vec<PhysReg>,
    /// How many SGPR dwords have been spilled; each will take a lane of a VGPR.
    spilled_sgprs: usize,
}

impl<'a> Files<'a> {
    fn new(function: &Function, target: &'a Target) -> Self {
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
            target,
            sgprs: limit("amdgpu-num-sgpr", abi::PLACEHOLDER_RESOURCE.first),
            vgprs: limit("amdgpu-num-vgpr", RegFile::Vgpr.dwords()),
            reserved,
            clobbers: if has_calls { abi::call_clobbers() } else { Vec::new() },
            spilled_sgprs: spills.map(|object| object.size as usize / 4).sum(),
        }
    }
}

impl Registers for Files<'_> {
    fn placement(&self, class: RegClass) -> Option<Placement> {
        let (file, stride) = match class {
            RegClass::Sgpr(dwords) => (RegFile::Sgpr, if dwords > 2 { 4 } else { dwords.into() }),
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
        let holders = 2 * (self.spilled_sgprs / self.target.wave().lanes() as usize);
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
        let usage = Usage::new(function);
        let mut spiller = Spiller { asm: Asm::new(self.target), homes: FxHashMap::default() };
        for &victim in victims {
            let home = Home::new(function, &usage, victim);
            if let (Home::Slots(slots), RegClass::Sgpr(_)) = (&home, function[victim].class) {
                self.spilled_sgprs += slots.len();
            }
            spiller.homes.insert(victim, home);
        }
        for block in function.layout.clone() {
            for inst in std::mem::take(&mut function[block].insts) {
                spiller.rewrite(function, inst);
            }
            function[block].insts = spiller.asm.finish();
        }
        Ok(())
    }
}

/// Where a spilled value is between its uses.
enum Home {
    /// Nowhere: this move of a constant is repeated.
    Constant(Inst),
    /// In a stack object for each dword.
    Slots(SmallVec<[FrameIndex; 2]>),
}

impl Home {
    fn new(function: &mut Function, usage: &Usage, vreg: VReg) -> Self {
        let is_constant = |inst: &&Inst| {
            matches!(inst.op(), Some(Op::S_MOV_B32 | Op::S_MOV_B64 | Op::V_MOV_B32))
                && matches!(inst.inputs(), [Operand::Imm(_)])
        };
        if let Some(def) = usage.only_def(vreg).map(|site| &function[site]).filter(is_constant) {
            return Self::Constant(def.clone());
        }
        let is_vector = query::is_vector(function, vreg.into());
        let kind = if is_vector { StackKind::Spill } else { StackKind::SgprSpill };
        let slot = StackObject { kind, size: 4, align: 4, offset: 0 };
        Self::Slots((0..function[vreg].class.dwords()).map(|_| function.frame.push(slot)).collect())
    }
}

struct Spiller {
    asm: Asm,
    homes: FxHashMap<VReg, Home>,
}

impl Spiller {
    /// Gives each victim in `inst` a register of its own, filled before and stored afterwards.
    fn rewrite(&mut self, function: &mut Function, mut inst: Inst) {
        let named = inst.regs().filter_map(|operand| operand.reg.virtual_reg());
        let mut victims: SmallVec<[VReg; 4]> =
            named.filter(|v| self.homes.contains_key(v)).collect();
        victims.sort();
        victims.dedup();
        self.asm.line = inst.line;
        let mut stores = Vec::new();
        for victim in victims {
            let temporary = function.new_vreg_like(victim);
            let touched = |wanted: fn(&RegOperand) -> bool| -> u32 {
                let operands = inst.regs().filter(|r| r.reg == victim.into() && wanted(r));
                let bits = |r: &RegOperand| {
                    (u32::MAX >> (32 - query::dwords(function, r)))
                        << r.sub.map_or(0, SubReg::first_dword)
                };
                operands.map(bits).fold(0, |all, bits| all | bits)
            };
            let (read, written) =
                (touched(|r| !r.is_def() && !r.is_undef()), touched(RegOperand::is_def));
            match &self.homes[&victim] {
                Home::Constant(_) if written != 0 => return,
                Home::Constant(def) => {
                    let mut def = def.clone();
                    def.regs_mut().take(1).for_each(|result| result.reg = temporary.into());
                    self.asm.push(def);
                }
                Home::Slots(_) if inst.is(Common::ImplicitDef) => return,
                Home::Slots(slots) => {
                    let moves = |mask: u32, flags| {
                        transfers(function, &self.asm, temporary, slots, mask, flags)
                    };
                    let loads = moves(read, RegFlags::DEF);
                    stores.extend(moves(written, RegFlags::empty()));
                    self.asm.insts.extend(loads);
                }
            }
            for operand in inst.regs_mut().filter(|operand| operand.reg == victim.into()) {
                operand.reg = temporary.into();
            }
        }
        self.asm.keep(inst);
        self.asm.insts.extend(stores);
    }
}

/// Loads the dwords in `mask` of `vreg` if `flags` makes it a definition, and else stores them.
fn transfers(
    function: &Function,
    asm: &Asm,
    vreg: VReg,
    slots: &[FrameIndex],
    mask: u32,
    flags: RegFlags,
) -> Vec<Inst> {
    let is_vector = query::is_vector(function, vreg.into());
    let spill = Spill { bank: if is_vector { SpillBank::Vgpr } else { SpillBank::Sgpr }, bits: 32 };
    let pseudo =
        if flags.contains(RegFlags::DEF) { Pseudo::Restore(spill) } else { Pseudo::Save(spill) };
    let chosen = (0..).zip(slots).filter(|(dword, _)| mask >> dword & 1 != 0);
    let transfer = |(dword, &slot): (u8, &FrameIndex)| {
        let whole = RegOperand::new(vreg, flags);
        let reg = if slots.len() > 1 { whole.part(SubReg::dword(dword)) } else { whole };
        let stack = is_vector.then(|| Operand::read(Special::StackPointer));
        let operands = [reg.into(), Operand::Frame(slot)].into_iter().chain(stack);
        super::Opcode::from(pseudo).build(asm.wave, operands).at(asm.line)
    };
    chosen.map(transfer).collect()
}
