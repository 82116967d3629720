//! Writes runs of SI instructions, with lane masks at the target's wave size.

use wavesim_isa::chip::{GcnChip, GcnFeature, GcnGeneration, InstructionSet};
use wavesim_isa::gcn::{Form, Op};
use wavesim_isa::{Target, WaveSize};

use super::traits::SetTraits;
use super::{Machine, Opcode, Tags};
use crate::{CompileError, Context};
use wavesim_mir::{Common, Function, Inst, Line, Operand, PhysReg, RegClass, RegFlags, RegOperand};

macro_rules! mask_ops {
    ($($name:ident = $narrow:ident | $wide:ident,)*) => {
        /// A scalar operation on whole lane masks.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum MaskOp { $($name,)* }

        impl MaskOp {
            pub fn op(self, wave: WaveSize) -> Op {
                match (self, wave == WaveSize::W64) {
                    $((Self::$name, false) => Op::$narrow, (Self::$name, true) => Op::$wide,)*
                }
            }

            /// The operation that `op` is, at this wave size.
            pub fn of(op: Op, wave: WaveSize) -> Option<Self> {
                [$(Self::$name),*].into_iter().find(|known| known.op(wave) == op)
            }
        }
    };
}

mask_ops! {
    Move = S_MOV_B32 | S_MOV_B64,
    MoveIfScc = S_CMOV_B32 | S_CMOV_B64,
    Select = S_CSELECT_B32 | S_CSELECT_B64,
    Field = S_BFM_B32 | S_BFM_B64,
    Quads = S_WQM_B32 | S_WQM_B64,
    Not = S_NOT_B32 | S_NOT_B64,
    And = S_AND_B32 | S_AND_B64,
    AndNot = S_ANDN2_B32 | S_ANDN2_B64,
    Or = S_OR_B32 | S_OR_B64,
    OrNot = S_ORN2_B32 | S_ORN2_B64,
    Xor = S_XOR_B32 | S_XOR_B64,
    AndSaveExec = S_AND_SAVEEXEC_B32 | S_AND_SAVEEXEC_B64,
    AndNotSaveExec = S_ANDN2_SAVEEXEC_B32 | S_ANDN2_SAVEEXEC_B64,
    OrSaveExec = S_OR_SAVEEXEC_B32 | S_OR_SAVEEXEC_B64,
}

/// `v_mov_b32`, in the form that takes any constant.
pub(super) const V_MOV: Machine = Machine::new(Op::V_MOV_B32, Form::E32);

/// The instructions of a GCN target; where those are not modelled, its generation's.
pub(super) fn instruction_set(target: &Target) -> InstructionSet {
    target
        .gcn()
        .and_then(GcnChip::instruction_set)
        .unwrap_or_else(|| target.gcn_generation().into())
}

pub(super) fn has_feature(target: &Target, feature: GcnFeature) -> bool {
    target.gcn().is_some_and(|chip| chip.has(feature))
}

/// The same register as a plain read.
pub(super) fn read(operand: RegOperand) -> Operand {
    RegOperand { flags: RegFlags::empty(), tied_def: None, ..operand }.into()
}

/// The same register as a plain write.
pub(super) fn write(operand: RegOperand) -> Operand {
    RegOperand { flags: RegFlags::DEF, tied_def: None, ..operand }.into()
}

/// A run of instructions under construction.
pub(super) struct Asm {
    pub wave: WaveSize,
    pub generation: GcnGeneration,
    pub set: InstructionSet,
    pub traits: &'static SetTraits,
    /// Whether private memory is reached by `scratch` instructions, which need no resource.
    pub has_flat_scratch: bool,
    /// The line that new instructions are attributed to.
    pub line: Line,
    pub insts: Vec<Inst>,
}

impl Asm {
    /// The refusal of something that the model of this generation does not cover.
    pub fn lacks_model(&self, what: &str) -> CompileError {
        CompileError::not_modelled(self.line, format_args!("{what} on {}", self.generation))
    }

    pub fn new(target: &Target) -> Self {
        let set = instruction_set(target);
        Self {
            wave: target.wave(),
            generation: set.generation(),
            set,
            traits: SetTraits::of(set),
            has_flat_scratch: has_feature(target, GcnFeature::ArchitectedFlatScratch),
            line: Line::NONE,
            insts: Vec::new(),
        }
    }

    /// Whether the chip has `op`.
    pub fn has(&self, op: Op) -> bool {
        op.encoding(self.set).is_some()
    }

    /// The part of `exec` that the wavefront has.
    pub fn exec(&self) -> PhysReg {
        PhysReg { dwords: self.mask_class().dwords(), ..PhysReg::EXEC }
    }

    /// The part of `vcc` that the wavefront has.
    pub fn vcc(&self) -> PhysReg {
        PhysReg { dwords: self.mask_class().dwords(), ..PhysReg::VCC }
    }

    pub fn mask_class(&self) -> RegClass {
        RegClass::Sgpr(if self.wave == WaveSize::W64 { 2 } else { 1 })
    }

    /// Appends an instruction as it is.
    pub fn keep(&mut self, inst: Inst) {
        self.insts.push(inst);
    }

    /// Appends a new instruction.
    pub fn push(&mut self, inst: Inst) {
        self.insts.push(inst.at(self.line));
    }

    /// Appends what [`Opcode::build`] makes.
    pub fn op(&mut self, opcode: impl Into<Opcode>, operands: impl IntoIterator<Item = Operand>) {
        self.push(opcode.into().build(self.wave, operands));
    }

    pub fn mask(&mut self, op: MaskOp, operands: impl IntoIterator<Item = Operand>) {
        self.op(op.op(self.wave), operands);
    }

    /// `exec = exec OP mask`, or `exec = mask` for a move, as a terminator.
    pub fn update_exec(&mut self, op: MaskOp, mask: Operand) {
        let opcode = Machine::from(op.op(self.wave)).with(Tags::TERM);
        let old = (op != MaskOp::Move).then(|| self.exec().into());
        self.op(opcode, [Operand::def(self.exec())].into_iter().chain(old).chain([mask]));
    }

    /// `to = from`, where either may be a mask or `from` a constant.
    pub fn move_mask(&mut self, to: Operand, from: Operand) {
        match from {
            Operand::Reg(_) => self.push(Inst::new(Common::Copy, [to, from])),
            _ => self.mask(MaskOp::Move, [to, from]),
        }
    }

    /// Hands over what has been written.
    pub fn finish(&mut self) -> Vec<Inst> {
        std::mem::take(&mut self.insts)
    }
}

/// Rebuilds every block from what `step` writes for each of its instructions.
pub(super) fn rewrite(
    function: &mut Function,
    context: &Context<'_>,
    mut step: impl FnMut(&mut Function, &mut Asm, Inst) -> Result<(), CompileError>,
) -> Result<(), CompileError> {
    let mut asm = Asm::new(context.target);
    for block in function.layout.clone() {
        let insts = std::mem::take(&mut function[block].insts);
        asm.insts.reserve_exact(insts.len() + insts.len() / 8);
        for inst in insts {
            asm.line = inst.line;
            step(function, &mut asm, inst)?;
        }
        function[block].insts = asm.finish();
    }
    Ok(())
}
