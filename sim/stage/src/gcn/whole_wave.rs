//! Values that are computed in more lanes than the active ones.
//!
//! Until `si-wqm` has run, a marker such as `STRICT_WWM` only says that its source must be. So
//! the arithmetic that feeds a marker is found here, and each of those instructions runs with a
//! wider exec of its own. A pixel shader that takes derivatives runs with its helper lanes
//! throughout, and only what can be seen from outside leaves them out.

use cranelift_entity::SecondaryMap;
use wavesim_core::Level;
use wavesim_core::gcn::Cost;
use wavesim_isa::Stage;
use wavesim_isa::gcn::{Flags, Op, Operand, Type};
use wavesim_mir::gcn::{Field, Pseudo, SiInst};
use wavesim_mir::{self as mir, AddressSpace, CallingConv, Common, Function, Inst, PhysReg, VReg};

use super::places::Bank;
use super::steps::{ALL_LANES, EXEC, MASK, MaskOp, dword};
use super::{Result, Translation};

/// The lanes in which a value is computed, the fewest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    #[default]
    Active,
    /// Also the lanes of the same quads that are not alive.
    Helpers,
    /// Every lane of those quads.
    Quads,
    Wavefront,
}

pub(super) struct Reaches {
    of_register: SecondaryMap<VReg, Reach>,
    /// Whether the function [awaits](awaits_helpers) its helper lanes.
    awaits_helpers: bool,
    /// Between `ENTER_STRICT_WWM` and its exit: where the lanes that were active are kept.
    pub(super) entered: Option<Operand>,
}

pub(super) fn takes_derivatives(op: Op) -> bool {
    matches!(op, Op::Image(image) if image.has_implicit_derivatives())
}

/// Whether `function` is a pixel shader that takes derivatives, and that `si-wqm` has yet to see.
/// Any trace of that pass counts, so that code which it has got wrong is run as it stands.
pub(super) fn awaits_helpers(function: &Function) -> bool {
    let is_exec = |operand: &mir::Operand| {
        operand.reg().is_some_and(|it| it.reg.overlaps(PhysReg::EXEC.into()))
    };
    let switches = |inst: &Inst| match inst.op() {
        Some(Op::S_WQM_B32 | Op::S_WQM_B64) => inst.operands.iter().take(2).any(is_exec),
        Some(Op::S_AND_B32 | Op::S_AND_B64) => inst.operands.iter().take(2).all(is_exec),
        Some(Op::S_AND_SAVEEXEC_B32 | Op::S_AND_SAVEEXEC_B64) => true,
        _ => false,
    };
    function.signature.convention == CallingConv::Shader(Stage::Pixel)
        && !matches!(function.producer, mir::Producer::Wavesim(_))
        && function.insts().filter_map(SiInst::op).any(takes_derivatives)
        && function.insts().any(|inst| inst.defs().any(|def| def.reg.virtual_reg().is_some()))
        && !function.insts().any(switches)
}

/// Whether anything outside the lane could tell that it has executed `inst`.
fn can_be_seen(inst: &Inst) -> bool {
    let is_private = || {
        !inst.memory.is_empty()
            && inst.memory.iter().all(|access| access.space == AddressSpace::PRIVATE)
    };
    inst.op() == Some(Op::EXP)
        || inst.si().is_some_and(|opcode| opcode.has(Flags::STORES) && !is_private())
}

fn sets_inactive(inst: &Inst) -> bool {
    matches!(inst.pseudo(), Some(Pseudo::V_SET_INACTIVE_B32 | Pseudo::V_SET_INACTIVE_B64))
}

/// Whether running `inst` in more lanes changes only its results.
fn is_arithmetic(inst: &Inst) -> bool {
    match inst.si() {
        Some(opcode) => {
            let is_access = matches!(inst.op(), Some(Op::Memory(..)));
            !is_access && !opcode.has_side_effects() && !opcode.has(Flags::LOADS)
                || inst.op().is_some() && opcode.has(Flags::CROSS_LANE)
        }
        None => !inst.is(Common::Phi),
    }
}

impl Reaches {
    pub(super) fn new(function: &Function) -> Self {
        let marked = |inst: &Inst| {
            let reach = match inst.pseudo()? {
                Pseudo::WQM => Reach::Helpers,
                Pseudo::STRICT_WQM => Reach::Quads,
                Pseudo::STRICT_WWM => Reach::Wavefront,
                _ => return None,
            };
            Some((inst.field(Field::Src0)?.vreg()?, reach))
        };
        let mut work: Vec<_> = function.insts().filter_map(marked).collect();
        let mut writers = SecondaryMap::<VReg, Vec<&Inst>>::new();
        for inst in function.insts().filter(|inst| !work.is_empty() && is_arithmetic(inst)) {
            inst.defs().filter_map(|def| def.reg.virtual_reg()).for_each(|v| writers[v].push(inst));
        }
        let mut of_register = SecondaryMap::new();
        while let Some((vreg, reach)) = work.pop() {
            if of_register[vreg] >= reach {
                continue;
            }
            of_register[vreg] = reach;
            for inst in &writers[vreg] {
                let inactive = inst.field(Field::Src1).filter(|_| sets_inactive(inst));
                let inputs = inactive.map_or(inst.inputs(), std::slice::from_ref);
                work.extend(inputs.iter().filter_map(mir::Operand::vreg).map(|v| (v, reach)));
            }
        }
        Self { of_register, awaits_helpers: awaits_helpers(function), entered: None }
    }

    fn of(&self, function: &Function, inst: &Inst) -> Reach {
        let reaches = inst.defs().filter_map(|def| Some(self.of_register[def.reg.virtual_reg()?]));
        let has_lanes = || {
            inst.regs().any(|reg| Bank::of(function, reg.reg) == Bank::Vector)
                || inst.uses().any(|used| used.reg.overlaps(PhysReg::EXEC.into()))
        };
        let is_widened = |_: &Reach| is_arithmetic(inst) && !sets_inactive(inst) && has_lanes();
        reaches.max().filter(|&reach| reach != Reach::Active).filter(is_widened).unwrap_or_default()
    }
}

impl Translation<'_, '_> {
    /// Whether helper lanes are active although no instruction has enabled them.
    pub(super) fn runs_helpers(&self) -> bool {
        self.reaches.awaits_helpers && self.shared.level == Level::Wave
    }

    /// Has `translate` make the actions of `inst`, to run in the lanes that its results need.
    pub(super) fn in_its_lanes(
        &mut self,
        inst: &Inst,
        translate: impl FnOnce(&mut Self) -> Result<Cost>,
    ) -> Result<Cost> {
        let reach = self.reaches.of(self.function, inst);
        if self.runs_helpers() && inst.si().is_some_and(|opcode| opcode.is_return()) {
            self.steps.mask(MaskOp::AND, EXEC, &[EXEC, self.shared.kills.live]);
        }
        match reach {
            Reach::Active if self.runs_helpers() && can_be_seen(inst) => {
                self.steps.mask(MaskOp::AND, MASK, &[EXEC, self.shared.kills.live]);
            }
            Reach::Helpers if self.runs_helpers() => return translate(self),
            Reach::Active => return translate(self),
            Reach::Wavefront => self.steps.mask(MaskOp::MOVE, MASK, &[ALL_LANES]),
            Reach::Quads => self.steps.mask(MaskOp::QUADS, MASK, &[EXEC]),
            Reach::Helpers => {
                self.steps.mask(MaskOp::QUADS, MASK, &[EXEC]);
                self.steps.mask(MaskOp::AND_NOT, MASK, &[MASK, self.shared.kills.live]);
                self.steps.mask(MaskOp::OR, MASK, &[MASK, EXEC]);
            }
        }
        self.steps.replace_exec(MASK);
        let cost = translate(self)?;
        self.steps.restore_exec();
        Ok(cost)
    }

    pub(super) fn set_inactive(&mut self, inst: &Inst) -> Result<Cost> {
        if inst.setting(Field::Src0Mods) | inst.setting(Field::Src1Mods) != 0 {
            return self.not_modelled("V_SET_INACTIVE_B32 with modifiers");
        }
        let result = self.field_place(inst, Field::Dst)?;
        let ty = if result.dwords == 2 { Type::U64 } else { Type::U32 };
        let values = [self.field(inst, Field::Src0, ty)?, self.field(inst, Field::Src1, ty)?];
        let listed = inst.field(Field::Src2).and_then(mir::Operand::reg);
        let active = match self.reaches.entered {
            Some(_) if listed.is_some_and(|reg| reg.reg.physical().is_some()) => {
                self.field(inst, Field::Src2, Type::Mask)?
            }
            saved => saved.unwrap_or(EXEC),
        };
        self.steps.mask(MaskOp::NOT, MASK, &[active]);
        for (value, lanes) in values.into_iter().zip([active, MASK]) {
            for (index, to) in (0..).zip(result.operands()) {
                self.steps.copy_lanes(to, dword(value, index), lanes);
            }
        }
        Ok(Cost::CrossLane)
    }

    /// `WWM_COPY`, which moves a register whose lanes hold spilled scalars.
    pub(super) fn copy_every_lane(&mut self, inst: &Inst) -> Result<Cost> {
        let (to, from) =
            (self.field_place(inst, Field::Dst)?, self.field_place(inst, Field::Src0)?);
        for (to, from) in to.operands().zip(from.operands()) {
            self.steps.copy_lanes(to, from, ALL_LANES);
        }
        Ok(Cost::LaneWise)
    }
}
