//! What the selector knows of each generic value before it starts.

use cranelift_entity::{EntitySet, SecondaryMap};
use wavesim_isa::chip::InstructionSet;

use super::{alu, conditions, memory};
use crate::gcn::query::{self, Site, Usage};
use crate::generic::{Opcode, Uniformity};
use wavesim_mir::{Block, Common, Function, Inst, VReg};

pub(in crate::gcn) struct Survey<'a> {
    pub function: &'a Function,
    pub uniformity: Uniformity,
    pub usage: Usage,
    /// The values that the vector unit computes: those that are divergent, that the scalar unit has
    /// no instruction for, or that depend on such a value.
    vector: EntitySet<VReg>,
    /// For each block, what it supplies to `PHI`s.
    pub outgoing: SecondaryMap<Block, Vec<Supply>>,
}

/// A value on its way to a `PHI`.
#[derive(Clone, Copy)]
pub(in crate::gcn) struct Supply {
    pub phi: VReg,
    pub value: VReg,
    /// The block of the `PHI`.
    pub to: Block,
}

impl<'a> Survey<'a> {
    pub fn new(function: &'a Function, set: InstructionSet) -> Self {
        let (uniformity, usage) = (Uniformity::compute(function), Usage::new(function));
        let mut outgoing: SecondaryMap<Block, Vec<_>> = SecondaryMap::new();
        let mut work = Vec::new();
        for (Site { block: to, .. }, inst) in query::sites(function) {
            let is_scalar =
                |value| uniformity.is_uniform(value) && has_scalar_form(function, inst, set);
            inst.values().filter(|&value| !is_scalar(value)).for_each(|value| work.push(value));
            if !inst.is(Common::Phi) {
                continue;
            }

            for (value, from) in inst.incoming() {
                let supply = |value| Supply { phi: inst.value(0), value, to };
                outgoing[from].extend(value.reg.virtual_reg().map(supply));
            }
        }
        let mut vector = EntitySet::with_capacity(function.vregs.len());
        while let Some(value) = work.pop() {
            if vector.insert(value) {
                for user in usage.uses[value].iter().map(|&site| &function[site]) {
                    if !gathers_lanes(user) {
                        user.values()
                            .filter(|&it| !vector.contains(it))
                            .for_each(|it| work.push(it));
                    }
                }
            }
        }
        Self { function, uniformity, usage, vector, outgoing }
    }

    pub fn is_vector(&self, value: VReg) -> bool {
        self.vector.contains(value)
    }

    pub fn dwords(&self, value: VReg) -> u8 {
        self.function.ty(value).bits().div_ceil(32) as u8
    }

    pub fn is_bool(&self, value: VReg) -> bool {
        self.function.ty(value).bits() == 1
    }

    /// The instruction that defines `value`, with its block.
    pub fn def(&self, value: VReg) -> Option<(&'a Inst, Block)> {
        self.usage.only_def(value).map(|site| (&self.function[site], site.block))
    }

    pub fn constant(&self, value: VReg) -> Option<i64> {
        self.def(value).filter(|(def, _)| def.is(Opcode::Constant))?.0.operands[1].imm()
    }
}

/// Whether `inst` makes one scalar of the values of many lanes.
fn gathers_lanes(inst: &Inst) -> bool {
    matches!(inst.generic(), Some(Opcode::ReadFirstLane | Opcode::ReadLane | Opcode::Ballot))
}

fn has_scalar_form(function: &Function, inst: &Inst, set: InstructionSet) -> bool {
    use Opcode::*;
    let Some(opcode) = inst.generic() else { return true };
    match opcode {
        Constant | ImplicitDef | GlobalValue | FrameIndex | Argument | GroupId | GroupSize
        | GridSize | GlobalOffset | WorkDim | UniformInput | MergeValues | UnmergeValues
        | Select | FNeg | FAbs | UBfx | SBfx | FShr | Freeze => true,
        ICmp => conditions::scalar_compare(function, inst, set).is_some(),
        LoadWords => memory::may_be_scalar(inst),
        _ => {
            gathers_lanes(inst)
                || alu::scalar_op(opcode).is_some_and(|op| op.encoding(set).is_some())
        }
    }
}
