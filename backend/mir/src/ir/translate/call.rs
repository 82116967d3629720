//! Calls, and the intrinsics that have a generic opcode. Import deals with the target's own.

use super::Translator;
use crate::generic::{Opcode, Values, one};
use crate::ir::Error;
use crate::ir::syntax::{Attributes, binary_opcode, cast_opcode};
use crate::ir::tree::{Call, Callee, Typed, Value};
use crate::{
    AddressSpace, FloatPredicate, InstFlags, MemFlags, MemOperand, Operand, Operands, Ty, VReg,
};

/// IR's names for the ways of rounding, in the order of their numbers in MIR.
const ROUNDINGS: [&str; 4] =
    ["round.towardzero", "round.tonearest", "round.upward", "round.downward"];

/// The opcode whose operands are the first so many arguments of the intrinsic.
fn direct(name: &str) -> Option<(Opcode, usize)> {
    use Opcode::*;
    Some(match name {
        "abs" => (Abs, 1),
        "smin" => (SMin, 2),
        "smax" => (SMax, 2),
        "umin" => (UMin, 2),
        "umax" => (UMax, 2),
        "scmp" => (SCmp, 2),
        "ucmp" => (UCmp, 2),
        "uadd.sat" => (UAddSat, 2),
        "sadd.sat" => (SAddSat, 2),
        "usub.sat" => (USubSat, 2),
        "ssub.sat" => (SSubSat, 2),
        "uadd.with.overflow" => (UAddO, 2),
        "sadd.with.overflow" => (SAddO, 2),
        "usub.with.overflow" => (USubO, 2),
        "ssub.with.overflow" => (SSubO, 2),
        "umul.with.overflow" => (UMulO, 2),
        "smul.with.overflow" => (SMulO, 2),
        "ctpop" => (CtPop, 1),
        "bswap" => (BSwap, 1),
        "bitreverse" => (BitReverse, 1),
        "fshl" => (FShl, 3),
        "fshr" => (FShr, 3),
        "ptrmask" => (PtrMask, 2),
        "expect" | "expect.with.probability" | "ssa.copy" | "arithmetic.fence" => (Hint, 1),
        "launder.invariant.group" | "strip.invariant.group" => (Hint, 1),
        "assume" => (Assume, 1),
        "fma" => (Fma, 3),
        "fabs" => (FAbs, 1),
        "copysign" => (FCopySign, 2),
        "canonicalize" => (FCanonicalize, 1),
        "minnum" | "minimumnum" => (FMinNum, 2),
        "maxnum" | "maximumnum" => (FMaxNum, 2),
        "minimum" => (FMinimum, 2),
        "maximum" => (FMaximum, 2),
        "floor" => (FFloor, 1),
        "ceil" => (FCeil, 1),
        "trunc" => (FTrunc, 1),
        "rint" | "nearbyint" | "roundeven" => (FRint, 1),
        "round" => (FRound, 1),
        "sqrt" => (FSqrt, 1),
        "sin" => (FSin, 1),
        "cos" => (FCos, 1),
        "exp2" => (FExp2, 1),
        "exp" => (FExp, 1),
        "exp10" => (FExp10, 1),
        "log2" => (FLog2, 1),
        "log" => (FLog, 1),
        "log10" => (FLog10, 1),
        "pow" => (FPow, 2),
        "ldexp" => (FLdexp, 2),
        "frexp" => (FFrexp, 1),
        "fptosi.sat" => (FpToSiSat, 1),
        "fptoui.sat" => (FpToUiSat, 1),
        "convert.from.fp16" => (FpExt, 1),
        "convert.to.fp16" => (FpTrunc, 1),
        "trap" => (Trap, 0),
        _ => return None,
    })
}

/// The operation that `llvm.vector.reduce.NAME` applies.
fn reduction(name: &str) -> Option<Opcode> {
    Some(match name.strip_prefix("vector.reduce.")? {
        "add" => Opcode::Add,
        "mul" => Opcode::Mul,
        "and" => Opcode::And,
        "or" => Opcode::Or,
        "xor" => Opcode::Xor,
        "fadd" => Opcode::FAdd,
        "fmul" => Opcode::FMul,
        "fmin" => Opcode::FMinNum,
        "fmax" => Opcode::FMaxNum,
        "fminimum" => Opcode::FMinimum,
        "fmaximum" => Opcode::FMaximum,
        other => direct(other).filter(|&(_, count)| count == 2)?.0,
    })
}

/// The flags of the instructions that a target-independent intrinsic becomes.
fn flags_of(call: &Call<'_>, stem: &str) -> InstFlags {
    let mut flags = call.flags;
    let only_moves_bits = flags.is_empty() && matches!(stem, "fabs" | "copysign");
    let has_bfloats =
        call.result.is_bfloat() || call.arguments.iter().any(|(value, _)| value.ty.is_bfloat());
    flags.set(InstFlags::BFLOAT, has_bfloats && !only_moves_bits);
    // The most negative number has no absolute value, if the call says so.
    let refuses_minimum = call.arguments.get(1).is_some_and(|(flag, _)| flag.integer() != Some(0));
    flags.set(InstFlags::NSW, stem == "abs" && refuses_minimum);
    flags
}

impl<'a> Translator<'a, '_, '_> {
    pub(super) fn call(&mut self, call: &Call<'a>) -> Result<Values, Error> {
        let mut arguments = Values::new();
        for (argument, attributes) in &call.arguments {
            arguments.extend(self.passed(argument, attributes)?);
        }
        let results = self.new_values(&call.result)?;
        let mut inputs = Operands::new();
        let opcode = match &call.callee {
            Callee::Named(name) if self.outline.alias(name.name()).is_some() => {
                let ty = self.outline.types.pointer(AddressSpace::FLAT);
                inputs.push(self.single(&Typed { ty, value: Value::Global(*name) })?.into());
                Opcode::Call
            }
            Callee::Named(name) => {
                let name = name.text_of_name();
                let stem = crate::generic::intrinsic_stem(&name);
                let first = self.build.insts.len();
                if let Some(stem) = stem
                    && self.generic_intrinsic(stem, call, &results, &arguments)?
                {
                    self.flag_from(first, flags_of(call, stem));
                    return Ok(self.promised(results, &call.result, &call.promises));
                }
                let symbol = self.build.function.symbols.intern(&name);
                inputs.push(if stem.is_some() {
                    Operand::Intrinsic(symbol)
                } else {
                    Operand::global(symbol, 0)
                });
                if stem.is_some() { Opcode::IntrinsicWithSideEffects } else { Opcode::Call }
            }
            Callee::Pointer(pointer) => {
                inputs.push(self.single(pointer)?.into());
                Opcode::Call
            }
            Callee::Assembly(strings) => {
                for string in strings {
                    let one_line = string.text.replace('\n', "\\0A").replace('\r', "");
                    inputs.push(Operand::Other(self.build.function.symbols.intern(&one_line)));
                }
                Opcode::Assembly
            }
        };
        inputs.extend(arguments.into_iter().map(Operand::from));
        self.build.define(opcode, &results, inputs).flags = call.flags;
        Ok(self.promised(results, &call.result, &call.promises))
    }

    /// What the callee gets for an argument: for `byval`, a pointer to a copy.
    fn passed(&mut self, argument: &Typed<'a>, attributes: &Attributes) -> Result<Values, Error> {
        let Some(pointee) = &attributes.by_value else { return self.operand(argument) };
        let original = self.single(argument)?;
        let align = attributes.align.unwrap_or(pointee.align() as u32);
        let copy = self.build.stack_object(pointee.size() as u32, align, self.build.ty(original));
        let length = self.build.constant(Ty::S32, pointee.size() as i64);
        self.transfer(Opcode::MemCpy, [copy, original, length], [align; 2], MemFlags::empty())?;
        Ok(one(copy))
    }

    /// Translates a target-independent intrinsic, or says that it is not one.
    fn generic_intrinsic(
        &mut self,
        stem: &str,
        call: &Call<'a>,
        results: &[VReg],
        arguments: &[VReg],
    ) -> Result<bool, Error> {
        let literal =
            |index: usize| call.arguments.get(index).and_then(|(value, _)| value.integer());
        let is_set = |index| literal(index).is_some_and(|flag| flag != 0);
        let reads =
            |values: &[VReg]| values.iter().map(|&value| value.into()).collect::<Vec<Operand>>();
        let mut strings = call.arguments.iter().filter_map(|(argument, _)| match argument.value {
            Value::Metadata(text) => Some(text),
            _ => None,
        });
        let string = strings.next().unwrap_or_default();
        let rounding = ROUNDINGS.iter().position(|&name| name == string);
        // With no way to change the mode or to see an exception, these are the plain operations.
        let is_plain = rounding.is_none() || string == "round.tonearest";
        let stem =
            stem.strip_prefix("experimental.constrained.").filter(|_| is_plain).unwrap_or(stem);
        let (opcode, inputs) = match (stem, arguments) {
            ("fptrunc.round", &[value]) if let Some(rounding) = rounding => {
                let opcode = self.opcode("G_INTRINSIC_FPTRUNC_ROUND");
                self.build.define(opcode, results, [value.into(), Operand::Imm(rounding as i64)]);
                return Ok(true);
            }
            ("fcmp" | "fcmps", &[a, b])
                if let Some(predicate) = FloatPredicate::from_name(string) =>
            {
                (Opcode::FCmp, vec![Operand::FloatPredicate(predicate), a.into(), b.into()])
            }
            _ if let Some(opcode) =
                binary_opcode(stem).or(cast_opcode(stem)).filter(|_| stem != "trunc") =>
            {
                (opcode, reads(arguments))
            }
            ("ctlz", [value, _]) if is_set(1) => (Opcode::CtlzZeroUndef, reads(&[*value])),
            ("ctlz", [value, _]) => (Opcode::Ctlz, reads(&[*value])),
            ("cttz", [value, _]) if is_set(1) => (Opcode::CttzZeroUndef, reads(&[*value])),
            ("cttz", [value, _]) => (Opcode::Cttz, reads(&[*value])),
            ("is.fpclass", &[value, _]) => {
                let mask =
                    literal(1).ok_or_else(|| self.invalid("the classes must be constant"))?;
                (Opcode::IsFpClass, vec![value.into(), Operand::Imm(mask)])
            }
            ("stepvector" | "experimental.stepvector", []) if let &[result] = results => {
                let ty = self.build.ty(result);
                let steps = (0..ty.elements()).map(|n| self.build.constant(ty.element(), n.into()));
                let steps: Values = steps.collect();
                (Opcode::Hint, reads(&[self.build.pack(&steps, ty)]))
            }
            ("fmuladd", &[a, b, c]) => {
                let product = self.build.op(Opcode::FMul, self.build.ty(a), &[a, b]);
                self.build.flag(InstFlags::CONTRACT);
                self.build.define(Opcode::FAdd, results, reads(&[product, c])).flags =
                    InstFlags::CONTRACT;
                return Ok(true);
            }
            (
                "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline",
                &[to, from, length, _],
            ) => {
                let opcode = match stem {
                    "memmove" => Opcode::MemMove,
                    "memset" | "memset.inline" => Opcode::MemSet,
                    _ => Opcode::MemCpy,
                };
                let align = |index: usize| {
                    call.arguments.get(index).and_then(|(_, a)| a.align).unwrap_or(1)
                };
                let flags = if is_set(3) { MemFlags::VOLATILE } else { MemFlags::empty() };
                self.transfer(opcode, [to, from, length], [align(0), align(1)], flags)?;
                return Ok(true);
            }
            _ => match (direct(stem), reduction(stem), arguments) {
                (Some((opcode, count)), ..) => {
                    (opcode, reads(arguments.get(..count).unwrap_or(arguments)))
                }
                (_, Some(opcode), [start @ .., vector]) => {
                    (Opcode::Hint, reads(&[self.reduce(opcode, start.first().copied(), *vector)]))
                }
                _ => return Ok(false),
            },
        };
        self.build.define(opcode, results, inputs);
        Ok(true)
    }

    fn reduce(&mut self, opcode: Opcode, start: Option<VReg>, vector: VReg) -> VReg {
        let ty = self.build.ty(vector).element();
        let elements = self.build.unpack(vector, ty);
        let all = start.into_iter().chain(elements);
        all.reduce(|sum, element| self.build.op(opcode, ty, &[sum, element])).unwrap_or(vector)
    }

    /// Makes a `G_MEMCPY` or one of its relatives.
    fn transfer(
        &mut self,
        opcode: Opcode,
        operands: [VReg; 3],
        aligns: [u32; 2],
        flags: MemFlags,
    ) -> Result<(), Error> {
        let sides = if opcode == Opcode::MemSet { 1 } else { 2 };
        let mut memory = smallvec::SmallVec::new();
        for (side, direction) in
            [MemFlags::STORE, MemFlags::LOAD].into_iter().enumerate().take(sides)
        {
            let space = self.space_of(operands[side])?;
            memory.push(MemOperand {
                flags: flags | direction,
                bits: 8,
                align: aligns[side],
                space,
            });
        }
        let inputs = operands.map(Operand::from).into_iter().chain([Operand::Imm(0)]);
        self.build.define(opcode, &[], inputs).memory = memory;
        Ok(())
    }
}
