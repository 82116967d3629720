//! The steps of each opcode.

use cranelift_entity::EntityRef;
use wavesim_isa::abi::LaunchValue;
use wavesim_mir::convention::{lane_register, uniform_register};
use wavesim_mir::generic::{Opcode, intrinsic_stem};
use wavesim_mir::{
    self as mir, AddressSpace, Common, Inst, InstFlags, MemFlags, MemOperand, Operand, Reg,
    RegFile, Ty,
};

use super::lower::{Lowering, Slots, constant};
use crate::amdgpu::{AcrossLanes, Special};
use crate::float::{Arithmetic, Conversion, FloatOp};
use crate::integer::IntegerOp;
use crate::memory::{Action, Atomic, Filling, MemoryOp, Terms};
use crate::rearrange::Rearrangement;
use crate::step::{Control, Op, Parts, Query, Slot, part_widths};
use crate::value::{Certainty, Scalar, low_bits};

pub(super) fn plain(opcode: Opcode) -> Op {
    Op::Integer(IntegerOp::Plain(opcode))
}

/// The operation that takes the operands of an opcode, or of an intrinsic without its `llvm.`, as
/// they stand.
pub(super) fn operation(name: &str) -> Option<Op> {
    use IntegerOp::*;
    let to_integer = |signed, saturates, round| {
        Op::Float(FloatOp::Convert(Conversion::ToInteger { signed, saturates, round }))
    };
    Some(match name {
        "G_SSHLSAT" | "sshl.sat" => Op::Integer(ShiftSaturating { signed: true }),
        "G_USHLSAT" | "ushl.sat" => Op::Integer(ShiftSaturating { signed: false }),
        "G_SADDE" => Op::Integer(SignedCarry { subtracts: false }),
        "G_SSUBE" => Op::Integer(SignedCarry { subtracts: true }),
        "G_AMDGPU_SMED3" => Op::Integer(Median { signed: true }),
        "G_AMDGPU_UMED3" => Op::Integer(Median { signed: false }),
        "G_ABDS" => Op::Integer(AbsoluteDifference { signed: true }),
        "G_ABDU" => Op::Integer(AbsoluteDifference { signed: false }),
        "G_AMDGPU_MAD_I64_I32" => Op::Integer(MultiplyAdd { signed: true }),
        "G_AMDGPU_MAD_U64_U32" => Op::Integer(MultiplyAdd { signed: false }),
        "G_AMDGPU_FFBH_U32" => plain(Opcode::FindHighBit),
        "G_AMDGPU_FFBL_B32" => plain(Opcode::FindLowBit),
        "S_AND_B32" | "S_AND_B64" => plain(Opcode::And),
        "S_OR_B32" | "S_OR_B64" => plain(Opcode::Or),
        "S_XOR_B32" | "S_XOR_B64" => plain(Opcode::Xor),
        "G_FNEG" => Op::Float(FloatOp::Negate),
        "G_FABS" => Op::Float(FloatOp::Absolute),
        "G_FCOPYSIGN" => Op::Float(FloatOp::CopySign),
        "G_FCANONICALIZE" => Op::Float(FloatOp::Canonicalize),
        "G_IS_FPCLASS" | "amdgcn.class" => Op::Float(FloatOp::IsClass),
        "G_GPU_ASSERT_NOT_FPCLASS" => Op::Float(FloatOp::OutsideClass),
        "G_FFREXP" => Op::Float(FloatOp::Split { is_instruction: false }),
        "G_INTRINSIC_FPTRUNC_ROUND" => Op::Float(FloatOp::Narrow),
        "G_SITOFP" => Op::Float(FloatOp::Convert(Conversion::FromInteger { signed: true })),
        "G_UITOFP" => Op::Float(FloatOp::Convert(Conversion::FromInteger { signed: false })),
        "G_FPTOSI" => to_integer(true, false, f64::trunc),
        "G_FPTOUI" => to_integer(false, false, f64::trunc),
        "G_FPTOSI_SAT" => to_integer(true, true, f64::trunc),
        "G_FPTOUI_SAT" => to_integer(false, true, f64::trunc),
        "G_LROUND" | "G_LLROUND" | "lround" | "llround" => to_integer(true, false, f64::round),
        "G_INTRINSIC_LRINT" | "G_INTRINSIC_LLRINT" | "lrint" | "llrint" => {
            to_integer(true, false, f64::round_ties_even)
        }
        "G_SELECT" => Op::Rearrange(Rearrangement::Select),
        "G_FREEZE" => Op::Rearrange(Rearrangement::Freeze),
        "G_ADDRSPACE_CAST" | "amdgcn.addrspacecast.nonnull" => {
            Op::Rearrange(Rearrangement::CastPointer)
        }
        "G_BUILD_VECTOR_TRUNC" => Op::Rearrange(Rearrangement::BuildTruncated),
        "G_EXTRACT_VECTOR_ELT" => Op::Rearrange(Rearrangement::ExtractElement),
        "G_INSERT_VECTOR_ELT" => Op::Rearrange(Rearrangement::InsertElement),
        "amdgcn.inverse.ballot" | "amdgcn.loop" => Op::Rearrange(Rearrangement::FromMask),
        "G_BITCAST" | "G_MERGE_VALUES" | "G_UNMERGE_VALUES" | "G_BUILD_VECTOR"
        | "G_CONCAT_VECTORS" | "S_MOV_B32" | "S_MOV_B64" | "V_MOV_B32_e32" | "amdgcn.softwqm" => {
            Op::Rearrange(Rearrangement::Copy)
        }
        "G_IMPLICIT_DEF" | "IMPLICIT_DEF" | "INIT_UNDEF" | "S_GETREG_B32" => {
            Op::Constant(Parts::new())
        }
        _ if let Some(arithmetic) = Arithmetic::named(name) => {
            Op::Float(FloatOp::Arithmetic(arithmetic))
        }
        _ if let Some(special) = Special::named(name) => Op::Special(special),
        _ => Op::Across(AcrossLanes::named(name)?),
    })
}

impl Lowering<'_, '_> {
    pub(super) fn inst(&mut self, inst: &Inst) -> Option<()> {
        match inst.opcode {
            mir::Opcode::PHI => Some(()),
            mir::Opcode::COPY => self.copy(inst),
            mir::Opcode::Generic(Opcode::Assembly) => self.assembly_of_ir(inst),
            mir::Opcode::Generic(opcode) => self.generic(opcode, inst),
            mir::Opcode::Common(Common::RegSequence) => self.sequence(inst),
            _ => self.foreign(&self.function.show(inst.opcode).to_string(), inst),
        }
    }

    /// Makes `op` take the instruction's own operands.
    pub(super) fn directly(&mut self, op: Op, inst: &Inst, inputs: &[Operand]) -> Option<()> {
        let sources = self.read_all(inputs)?;
        self.define(op, inst.results(), &sources)
    }

    /// A copy between a condition and scalar registers takes a lane mask apart, or makes one.
    fn copy(&mut self, inst: &Inst) -> Option<()> {
        let ([Operand::Reg(to)], [Operand::Reg(from)]) = (inst.results(), inst.inputs()) else {
            return None;
        };
        let holds_mask = |operand: &mir::RegOperand| match operand.reg {
            Reg::Physical(register) => {
                matches!(register.file, RegFile::Sgpr | RegFile::Vcc | RegFile::Exec)
            }
            Reg::Virtual(vreg) => {
                self.function[vreg].ty != Some(Ty::S1)
                    && matches!(self.function[vreg].class, mir::RegClass::Sgpr(_))
            }
            _ => false,
        };
        let op = match () {
            () if self.is_lane_mask(to) && holds_mask(from) => Rearrangement::FromMask,
            () if self.is_lane_mask(from) && holds_mask(to) => Rearrangement::ToMask,
            () => Rearrangement::Copy,
        };
        let source = self.read(&inst.inputs()[0])?;
        match (&op, to.reg, to.sub) {
            (Rearrangement::Copy, Reg::Physical(register), None) => {
                self.write_register(register, source)
            }
            _ => self.define(Op::Rearrange(op), inst.results(), &[source]),
        }
    }

    fn sequence(&mut self, inst: &Inst) -> Option<()> {
        let mut whole = self.temporary(self.function.ty(inst.values().next()?))?;
        for pair in inst.inputs().chunks(2) {
            let [part, Operand::SubReg(sub)] = pair else { return None };
            let (part, offset) = (self.read(part)?, 32 * u32::from(sub.first_dword()));
            sub.half().is_none().then_some(())?;
            whole =
                self.value(Op::Rearrange(Rearrangement::Insert(offset)), whole.ty, &[whole, part])?;
        }
        self.define(Op::Rearrange(Rearrangement::Copy), inst.results(), &[whole])
    }

    fn generic(&mut self, opcode: Opcode, inst: &Inst) -> Option<()> {
        use Opcode::*;
        let (function, inputs) = (self.function, inst.inputs());
        let result = inst.values().next().map(|value| function.ty(value));
        let number = |position: usize| u32::try_from(inputs.get(position)?.imm()?).ok();
        let axis = || number(0).filter(|&axis| axis < 3);
        let family = self.linker.prepared.target.family();
        let (op, inputs): (Op, &[Operand]) = match (opcode, inputs) {
            (Constant | FConstant, &[Operand::Float { encoding, .. }]) => {
                (constant(result?.bits(), encoding.cast_signed()), &[])
            }
            (Constant | FConstant, [value]) => (constant(result?.bits(), value.imm()?), &[]),
            // Tests store through `ptr poison`, as they once did through `undef`, to keep a value alive.
            (Poison, _) if result?.address_space().is_some() => (Op::Constant(Parts::new()), &[]),
            (Poison, _) => {
                let parts = (0..result?.elements())
                    .flat_map(|_| part_widths(result.map_or(0, Ty::element_bits)));
                (
                    Op::Constant(
                        parts
                            .map(|width| Scalar::exact(width, 0).with(Certainty::Poison))
                            .collect(),
                    ),
                    &[],
                )
            }
            (Hint, [_]) => (Op::Rearrange(Rearrangement::Copy), inputs),
            (AssertRange, [value, bounds @ ..]) => {
                let bound = |bound: &Operand| {
                    Some(bound.imm()?.cast_unsigned() & low_bits(result?.element_bits()))
                };
                let ranges =
                    bounds.chunks_exact(2).map(|pair| bound(&pair[0]).zip(bound(&pair[1])));
                (
                    Op::Rearrange(Rearrangement::Within(ranges.collect::<Option<_>>()?)),
                    std::slice::from_ref(value),
                )
            }
            (GlobalValue, &[Operand::Global { name, offset, .. }]) => {
                (Op::Query(Query::Symbol(self.linker.symbol(&function[name]), offset.into())), &[])
            }
            // Arguments on the stack would be taken for variables that nothing has written.
            (FrameIndex, &[Operand::Frame(object)])
                if function.is_callable()
                    && function.frame[object].kind == mir::StackKind::Fixed =>
            {
                return None;
            }
            (FrameIndex, &[Operand::Frame(object)]) => (Op::StackObject(object.index()), &[]),
            (ICmp, &[Operand::IntPredicate(predicate), ..]) => {
                (Op::Integer(IntegerOp::Compare(predicate)), &inputs[1..])
            }
            (FCmp, &[Operand::FloatPredicate(predicate), ..]) => {
                (Op::Float(FloatOp::Compare(predicate)), &inputs[1..])
            }
            (PtrAdd, _) if result?.element_bits() > 128 => {
                (Op::Rearrange(Rearrangement::AdvanceFatPointer), inputs)
            }
            (Extract, [_, _]) => (Op::Rearrange(Rearrangement::Extract(number(1)?)), &inputs[..1]),
            (Insert, [_, _, _]) => (Op::Rearrange(Rearrangement::Insert(number(2)?)), &inputs[..2]),
            (ShuffleVector, &[_, _, Operand::ShuffleMask(mask)]) => (
                Op::Rearrange(Rearrangement::Shuffle(function.shuffle_mask(mask).collect())),
                &inputs[..2],
            ),
            (Argument, _) => (
                Op::Query(Query::Argument {
                    index: number(0)? as usize,
                    offset: number(1)?,
                    bytes: number(2)?.min(1 << 16),
                }),
                &[],
            ),
            (LocalId, _) => (Op::Query(Query::LocalId(axis()? as usize)), &[]),
            (GroupId, _) => (Op::Query(Query::GroupId(axis()? as usize)), &[]),
            (GroupSize, _) => (Op::Query(Query::Value(LaunchValue::GroupSize(axis()? as u8))), &[]),
            (GridSize, _) => (Op::Query(Query::Value(LaunchValue::GridSize(axis()? as u8))), &[]),
            (GroupCount, _) => {
                (Op::Query(Query::Value(LaunchValue::GroupCount(axis()? as u8))), &[])
            }
            (GlobalOffset, _) => {
                (Op::Query(Query::Value(LaunchValue::GlobalOffset(axis()? as u8))), &[])
            }
            (WorkDim, _) => (Op::Query(Query::Value(LaunchValue::Dimensions)), &[]),
            (Input, _) if function.is_callable() => (Op::Parameter(number(0)? as usize), &[]),
            (Input, _) => {
                (Op::ReadRegister(lane_register(family, number(0).filter(|&n| n < 1 << 15)?)), &[])
            }
            (UniformInput, _) => (
                Op::ReadRegister(uniform_register(family, number(0).filter(|&n| n < 1 << 15)?)),
                &[],
            ),
            (Export, _) => (Op::Export, inputs),
            (Image | Texture | Parameter | WholeQuads, _) => {
                return self.neutral_graphics(opcode, inst);
            }
            (Fence, _) => return Some(()),
            (Br, [target]) => (Op::Control(Control::Jump(self.edge(target.block()?)?)), &[]),
            (BrCond, [_, target]) => {
                (Op::Control(Control::Branch(true, self.edge(target.block()?)?)), &inputs[..1])
            }
            (Kill, _) => (Op::Control(Control::Kill(true)), inputs),
            (Assume, _) => (Op::Control(Control::Assume), inputs),
            (Trap, _) => (Op::Control(Control::Trap), &[]),
            (Unreachable, _) => (Op::Control(Control::Unreachable), &[]),
            (Barrier, _) => return self.barrier(),
            (Call, _) => (Op::Control(Control::Call), inputs),
            (SiCall, _) => return self.call_by_convention(inst),
            (Return, [_, values @ ..]) => return self.ret(number(0)?, values),
            (_, &[Operand::Intrinsic(name), ..]) => {
                self.flags.set(InstFlags::BFLOAT, function[name].contains("bf16"));
                if let Some(intrinsic) = self.matrix_intrinsic_named(&function[name]) {
                    return self.matrix_intrinsic(intrinsic, inst, &inputs[1..]);
                }
                return self.intrinsic(intrinsic_stem(&function[name])?, inst, &inputs[1..]);
            }
            _ if !inst.memory.is_empty() => return self.access(opcode.name(), inst),
            _ if let Some(op) = operation(opcode.name()) => (op, inputs),
            _ if opcode.is_elementwise() || matches!(opcode, Hint | AssertSExt | AssertAlign) => {
                (plain(opcode), inputs)
            }
            _ => return None,
        };
        self.directly(op, inst, inputs)
    }

    pub(super) fn barrier(&mut self) -> Option<()> {
        self.linker.prepared.uses.barriers = true;
        self.control(Control::Barrier, &[]);
        Some(())
    }

    /// A function gives its values to its caller, and a shader leaves them in registers.
    fn ret(&mut self, uniform: u32, values: &[Operand]) -> Option<()> {
        let values = self.read_all(values)?;
        if self.function.is_callable() {
            self.control(Control::Return, &values);
            return Some(());
        }
        let family = self.linker.prepared.target.family();
        let register = |index: u32| {
            index
                .checked_sub(uniform)
                .map_or(uniform_register(family, index), |n| lane_register(family, n))
        };
        for (index, &value) in (0..1 << 15).zip(&values) {
            self.write_register(register(index), value)?;
        }
        self.list_results((0..values.len() as u32).map(register));
        self.control(Control::Return, &[]);
        Some(())
    }

    /// Arguments and results are in physical registers, which all functions share.
    fn call_by_convention(&mut self, inst: &Inst) -> Option<()> {
        let named = inst.inputs().iter().find(|operand| matches!(operand, Operand::Global { .. }));
        let callee = self.read(named.or(inst.inputs().first())?)?;
        self.control(Control::Call, &[callee]);
        Some(())
    }

    /// An opcode that is none of our generic ones: LLVM's others, and the few target instructions
    /// that stand among them.
    fn foreign(&mut self, name: &str, inst: &Inst) -> Option<()> {
        let inputs = inst.inputs();
        match (name, inputs) {
            (
                "ADJCALLSTACKUP" | "ADJCALLSTACKDOWN" | "G_DEBUGTRAP" | "G_PREFETCH"
                | "G_STACKRESTORE" | "S_WAITCNT",
                _,
            ) => Some(()),
            // They surround a division that needs denormals, which a concrete run always has.
            (
                "S_DENORM_MODE"
                | "S_SETREG_B32"
                | "S_SETREG_IMM32_B32"
                | "S_SETREG_B32_mode"
                | "S_SETREG_IMM32_B32_mode",
                _,
            ) => Some(()),
            _ if name.starts_with("CONVERGENCECTRL") => Some(()),
            ("S_NOP", _) => self.point(inst, 0),
            ("S_ENDPGM" | "SI_RETURN" | "SI_RETURN_TO_EPILOG" | "RETURN", _) => self.leave(inst, 0),
            ("S_SETPC_B64" | "S_SETPC_B64_return", _) => self.leave(inst, inputs.len()),
            ("SI_TCRETURN" | "SI_TCRETURN_GFX", _) => {
                self.call_by_convention(inst)?;
                self.list_results(
                    self.linker
                        .prepared
                        .convention
                        .results
                        .clone()
                        .into_iter()
                        .flat_map(|piece| piece.registers()),
                );
                self.control(Control::Return, &[]);
                Some(())
            }
            // In a waterfall loop, the lanes whose turn it is not go round again at once. The others
            // pass through the rest of it, whose changes of EXEC so come to nothing.
            ("S_AND_SAVEEXEC_B32" | "S_AND_SAVEEXEC_B64", [mask]) if self.has_waterfall => {
                let mask = self.read(mask)?;
                let has_turn = match mask.bits() {
                    1 => mask,
                    _ => self.value(Op::Rearrange(Rearrangement::FromMask), Ty::S1, &[mask])?,
                };
                let again = self.edge_to_next_iteration()?;
                self.control(Control::Branch(false, again), &[has_turn]);
                Some(())
            }
            (
                "SI_WATERFALL_LOOP" | "S_XOR_B32_term" | "S_XOR_B64_term" | "S_MOV_B32_term"
                | "S_MOV_B64_term",
                _,
            ) if self.has_waterfall => Some(()),
            ("S_BRANCH", [target]) => {
                let edge = self.edge(target.block()?)?;
                self.directly(Op::Control(Control::Jump(edge)), inst, &[])
            }
            ("SI_IF" | "SI_ELSE" | "SI_LOOP", [condition, target, ..]) => {
                let mut stays = self.read(condition)?;
                if name != "SI_IF" {
                    stays = self.value(Op::Rearrange(Rearrangement::FromMask), Ty::S1, &[stays])?;
                }
                if name != "SI_LOOP" {
                    self.mask_of_others(stays, inst.results())?;
                }
                let edge = self.edge(target.block()?)?;
                self.control(Control::Branch(false, edge), &[stays]);
                Some(())
            }
            ("S_ANDN2_B32" | "S_ANDN2_B64" | "S_ORN2_B32" | "S_ORN2_B64", [a, b]) => {
                let (a, b) = (self.read_as_word(a, inst)?, self.read_as_word(b, inst)?);
                let inverted = self.not(b)?;
                self.define(
                    plain(if name.starts_with("S_AND") { Opcode::And } else { Opcode::Or }),
                    inst.results(),
                    &[a, inverted],
                )
            }
            (
                "S_AND_B32" | "S_AND_B64" | "S_OR_B32" | "S_OR_B64" | "S_XOR_B32" | "S_XOR_B64",
                [a, b],
            ) => {
                let sources = [self.read_as_word(a, inst)?, self.read_as_word(b, inst)?];
                self.define(operation(name)?, inst.results(), &sources)
            }
            (
                "SI_PC_ADD_REL_OFFSET" | "SI_PC_ADD_REL_OFFSET64",
                &[Operand::Global { name, offset, flags }, ..],
            ) => {
                let function = self.function;
                let query =
                    match flags.expand().is_some_and(|flags| function[flags].contains("got")) {
                        true => Query::Symbol(self.linker.table_entry(&function[name]), 0),
                        // Older versions of llc fold the distance to the instruction's literal in.
                        false if offset == 0 || offset == 4 => {
                            Query::Symbol(self.linker.symbol(&function[name]), 0)
                        }
                        false => return None,
                    };
                self.directly(Op::Query(query), inst, &[])
            }
            ("G_DYN_STACKALLOC", _) => self.directly(Op::Allocate, inst, inputs),
            ("G_READCYCLECOUNTER" | "G_READSTEADYCOUNTER" | "G_STACKSAVE", _) => {
                self.directly(Op::Constant(Parts::new()), inst, &[])
            }

            _ if name.starts_with("G_AMDGPU_INTRIN_IMAGE_") => self.legalized_image_access(inst),
            ("INLINEASM", _) => self.assembly_of_mir(inst),
            _ if let Some(kind) =
                name.strip_prefix("G_AMDGPU_").filter(|kind| kind.contains("BUFFER_")) =>
            {
                self.legalized_buffer_access(kind, inst)
            }
            _ if name.starts_with("G_") && !inst.memory.is_empty() => self.access(name, inst),
            _ => self.directly(operation(&name.replace("G_STRICT_", "G_"))?, inst, inputs),
        }
    }

    /// An operand of a scalar instruction, as one integer of the result's size.
    fn read_as_word(&mut self, operand: &Operand, inst: &Inst) -> Option<Slot> {
        let (source, ty) = (self.read(operand)?, self.function.ty(inst.values().next()?));
        let is_own_bit = ty == Ty::S1 && source.bits() > 1;
        let op = match operand.reg() {
            _ if is_own_bit => Rearrangement::FromMask,
            Some(register) if ty != Ty::S1 && self.is_lane_mask(register) => Rearrangement::ToMask,
            _ => Rearrangement::Copy,
        };
        self.value(Op::Rearrange(op), ty, &[source])
    }

    pub(super) fn not(&mut self, value: Slot) -> Option<Slot> {
        let ones = self.constant(value.bits().try_into().ok()?, -1)?;
        self.value(plain(Opcode::Xor), value.ty, &[value, ones])
    }

    /// Defines the mask of the lanes that wait while those for which `enters` holds go on.
    pub(super) fn mask_of_others(&mut self, enters: Slot, result: &[Operand]) -> Option<()> {
        let waits = self.not(enters)?;
        self.define(Op::Rearrange(Rearrangement::ToMask), result, &[waits])
    }

    /// Shows the registers that an instruction reads, after its first `skipped` operands.
    fn point(&mut self, inst: &Inst, skipped: usize) -> Option<()> {
        let mut shown = Slots::new();
        for operand in inst
            .operands
            .iter()
            .skip(skipped)
            .filter_map(Operand::reg)
            .filter(|operand| !operand.is_def())
        {
            let is_value = match operand.reg {
                Reg::Physical(register) => {
                    !matches!(register.file, RegFile::Exec | RegFile::FlatScratch)
                }
                other => other.virtual_reg().is_some(),
            };
            if !is_value {
                continue;
            }
            let value = self.read(&Operand::Reg(*operand))?;
            shown.push(match self.is_lane_mask(operand) {
                true => {
                    self.value(Op::Rearrange(Rearrangement::ToMask), self.mask_type(), &[value])?
                }
                false => value,
            });
        }
        if !shown.is_empty() {
            self.emit(Op::Point, &[], &shown);
        }
        Some(())
    }

    fn leave(&mut self, inst: &Inst, skipped: usize) -> Option<()> {
        self.point(inst, skipped)?;
        let read = inst
            .operands
            .iter()
            .skip(skipped)
            .filter_map(Operand::reg)
            .filter(|operand| !operand.is_def());
        self.list_results(read.filter_map(|operand| operand.reg.physical()));
        self.control(Control::Return, &[]);
        Some(())
    }

    /// Hand-written MIR often states more alignment than its pointers have. Only that of a dword
    /// changes what an instruction accesses.
    fn terms(&self, memory: &MemOperand) -> Terms {
        let align = memory.align.clamp(1, if self.is_neutral { u32::MAX } else { 4 });
        let space = if self.is_neutral { memory.space } else { AddressSpace::FLAT };
        Terms { space, align, is_atomic: memory.flags.contains(MemFlags::ATOMIC) }
    }

    /// An instruction with a memory operand.
    fn access(&mut self, name: &str, inst: &Inst) -> Option<()> {
        let (memory, mut sources) = (inst.memory.first()?, self.read_all(inst.inputs())?);
        let terms = self.terms(memory);
        let action = match name {
            "G_MEMCPY" | "G_MEMMOVE" => {
                let op = MemoryOp::Copy([terms, self.terms(inst.memory.get(1)?)]);
                return self.define(Op::Memory(op), &[], sources.get(..3)?);
            }
            "G_MEMSET" => {
                return self.define(Op::Memory(MemoryOp::Fill(terms)), &[], sources.get(..3)?);
            }
            "G_GPU_LOAD" | "G_GPU_STORE" => {
                let action =
                    if name == "G_GPU_LOAD" { Action::Load(Filling::Zeros) } else { Action::Store };
                let (bits, has_base) =
                    (memory.bits.min(128), inst.inputs().first()?.reg().is_some());
                return self.define(
                    Op::Memory(MemoryOp::Words { action, bits, terms, has_base }),
                    inst.results(),
                    &sources,
                );
            }
            "G_LOAD" => Action::Load(Filling::Undefined),
            "G_ZEXTLOAD" => Action::Load(Filling::Zeros),
            "G_SEXTLOAD" => Action::Load(Filling::Sign),
            "G_STORE" if sources.len() == 2 => {
                sources.swap(0, 1);
                Action::Store
            }
            "G_ATOMIC_CMPXCHG" | "G_ATOMIC_CMPXCHG_WITH_SUCCESS" => {
                Action::Update(Atomic::CompareExchange { swapped: false })
            }
            "G_AMDGPU_ATOMIC_CMPXCHG" => Action::Update(Atomic::CompareExchange { swapped: true }),
            _ => Action::Update(Atomic::named(
                &name
                    .strip_prefix("G_ATOMICRMW_")
                    .or(name.strip_prefix("G_AMDGPU_ATOMIC_"))?
                    .to_lowercase(),
            )?),
        };
        let ty = match action {
            Action::Store => sources[1].ty,
            _ => self.function.ty(inst.values().next()?),
        };
        let bits = if memory.bits == 0 || matches!(action, Action::Update(_)) {
            ty.bits()
        } else {
            memory.bits
        };
        // Which bits of a vector go to memory of another size is not settled.
        let extends = matches!(action, Action::Load(Filling::Zeros | Filling::Sign));
        (bits.div_ceil(8) == ty.bytes() || (bits < ty.bits() && (!ty.is_vector() || extends)))
            .then_some(())?;
        self.note_access(action, terms.is_atomic, inst);
        self.define(Op::Memory(MemoryOp::Plain { action, bits, terms }), inst.results(), &sources)
    }

    /// Notes whether the function goes on to use what an atomic access finds.
    pub(super) fn note_access(&mut self, action: Action, is_atomic: bool, inst: &Inst) {
        let uses = &mut self.linker.prepared.uses;
        if (is_atomic || matches!(action, Action::Update(_))) && !uses.atomic_results {
            uses.atomic_results = inst.values().any(|value| self.read_values.contains(value));
        }
    }
}
