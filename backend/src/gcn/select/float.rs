//! Float operations, all of which but the changes of sign are the vector unit's.

use smallvec::SmallVec;
use wavesim_isa::gcn::{Cond, Op, Type};

use super::operands::Source;
use super::{Selector, alu};
use crate::gcn::SourceBits;
use crate::gcn::asm::MaskOp;
use crate::gcn::query::half;
use crate::generic::Opcode;
use wavesim_mir::{Inst, Operand, RegClass, VReg, encode_float};

/// The classes of `v_cmp_class` other than NaNs and infinities.
const FINITE: i64 = 0x1f8;

/// The instruction for an operation, in single and in double precision.
fn ops(opcode: Opcode) -> Option<[Option<Op>; 2]> {
    use Opcode::*;
    let both = |single, double| [Some(single), Some(double)];
    Some(match opcode {
        FAdd | FSub => both(Op::V_ADD_F32, Op::V_ADD_F64),
        FMul | FCanonicalize => both(Op::V_MUL_F32, Op::V_MUL_F64),
        Fma => both(Op::V_FMA_F32, Op::V_FMA_F64),
        FMinNum => both(Op::V_MIN_F32, Op::V_MIN_F64),
        FMaxNum => both(Op::V_MAX_F32, Op::V_MAX_F64),
        FFloor => both(Op::V_FLOOR_F32, Op::V_FLOOR_F64),
        FCeil => both(Op::V_CEIL_F32, Op::V_CEIL_F64),
        FTrunc => both(Op::V_TRUNC_F32, Op::V_TRUNC_F64),
        FRint => both(Op::V_RNDNE_F32, Op::V_RNDNE_F64),
        Fract => both(Op::V_FRACT_F32, Op::V_FRACT_F64),
        FLdexp => both(Op::V_LDEXP_F32, Op::V_LDEXP_F64),
        FSqrt => both(Op::V_SQRT_F32, Op::V_SQRT_F64),
        Rcp => both(Op::V_RCP_F32, Op::V_RCP_F64),
        Rsq => both(Op::V_RSQ_F32, Op::V_RSQ_F64),
        FpToSi => both(Op::V_CVT_I32_F32, Op::V_CVT_I32_F64),
        FpToUi => both(Op::V_CVT_U32_F32, Op::V_CVT_U32_F64),
        SiToFp => both(Op::V_CVT_F32_I32, Op::V_CVT_F64_I32),
        UiToFp => both(Op::V_CVT_F32_U32, Op::V_CVT_F64_U32),
        FpExt => [None, Some(Op::V_CVT_F64_F32)],
        FpTrunc => [None, Some(Op::V_CVT_F32_F64)],
        FExp2 => [Some(Op::V_EXP_F32), None],
        FLog2 => [Some(Op::V_LOG_F32), None],
        SinTurns => [Some(Op::V_SIN_F32), None],
        CosTurns => [Some(Op::V_COS_F32), None],
        HalfToFloat => [Some(Op::V_CVT_F32_F16), None],
        FloatToHalf => [Some(Op::V_CVT_F16_F32), None],
        _ => return None,
    })
}

fn negated(source: impl Into<Source>) -> Source {
    let source = source.into();
    Source { bits: source.bits ^ SourceBits::NEG, ..source }
}

impl Selector<'_> {
    /// A float value, with the changes of sign that led to it as modifiers.
    pub(super) fn float_source(&self, mut value: VReg) -> Source {
        let mut bits = SourceBits::empty();
        while let Some((def, _)) = self.survey.def(value) {
            match def.generic() {
                Some(Opcode::FNeg) if !bits.contains(SourceBits::ABS) => bits ^= SourceBits::NEG,
                Some(Opcode::FNeg | Opcode::FAbs) => bits |= SourceBits::ABS,
                _ => break,
            }
            value = def.value(1);
        }
        Source { operand: self.value(value), bits }
    }

    pub(super) fn float(&mut self, opcode: Opcode, inst: &Inst) -> Option<()> {
        let value = inst.values().next()?;
        let is_double = inst.sources().chain([value]).any(|value| self.survey.dwords(value) == 2);
        let result = match opcode {
            Opcode::FNeg | Opcode::FAbs => self.change_sign(opcode, inst)?,
            Opcode::FDiv => self.divide(inst, is_double),
            Opcode::FFrexp => return self.frexp(inst, is_double),
            _ => {
                let op = ops(opcode)?[usize::from(is_double)]?;
                let source = |(input, ty)| match ty {
                    Type::F32 | Type::F64 => self.float_source(input),
                    _ => self.value(input).into(),
                };
                let mut sources: SmallVec<[Source; 3]> =
                    inst.sources().zip(op.row().sources()).map(source).collect();
                match (opcode, is_double) {
                    (Opcode::FSub, false) => self.compute(Op::V_SUB_F32, &sources),
                    (Opcode::FSub, true) => {
                        sources[1] = negated(sources[1]);
                        self.compute(op, &sources)
                    }
                    (Opcode::FCanonicalize, _) => {
                        let one = encode_float(1.0, if is_double { 64 } else { 32 });
                        self.compute(op, &[sources[0], Operand::Imm(one as i64).into()])
                    }
                    (Opcode::FloatToHalf, _) if self.asm.generation.traits().keeps_high_half => {
                        let low = self.compute(op, &sources);
                        self.vector(Opcode::And, &[low, Operand::Imm(u16::MAX.into())])?
                    }
                    _ => self.compute(op, &sources),
                }
            }
        };
        self.alias(value, Some(result))
    }

    fn change_sign(&mut self, opcode: Opcode, inst: &Inst) -> Option<Operand> {
        let (value, source) = (inst.value(0), inst.value(1));
        let halves = (self.survey.dwords(value) == 2).then(|| self.halves(source));
        let (logic, mask) =
            if opcode == Opcode::FNeg { (Opcode::Xor, i32::MIN) } else { (Opcode::And, i32::MAX) };
        let inputs =
            [halves.map_or(self.value(source), |[_, high]| high), Operand::Imm(mask.into())];
        let high = if self.survey.is_vector(value) {
            self.vector(logic, &inputs)?
        } else {
            self.compute_scalar(alu::scalar_op(logic)?, &inputs)
        };
        Some(halves.map_or(high, |[low, _]| self.merge(value, &[low, high])))
    }

    /// Correctly rounded division: scale both sides, refine a reciprocal by Newton's method, and
    /// undo the scaling in the last step.
    fn divide(&mut self, inst: &Inst, is_double: bool) -> Operand {
        let (class, one, [scale, rcp, fma, mul, fmas, fixup]) = if is_double {
            use Op::*;
            (
                RegClass::Vgpr(2),
                1f64.to_bits() as i64,
                [V_DIV_SCALE_F64, V_RCP_F64, V_FMA_F64, V_MUL_F64, V_DIV_FMAS_F64, V_DIV_FIXUP_F64],
            )
        } else {
            use Op::*;
            (
                RegClass::Vgpr(1),
                1f32.to_bits().into(),
                [V_DIV_SCALE_F32, V_RCP_F32, V_FMA_F32, V_MUL_F32, V_DIV_FMAS_F32, V_DIV_FIXUP_F32],
            )
        };
        let [top, bottom] = [1, 2].map(|index| self.in_class(self.input(inst, index), class));
        let [(divisor, _), (dividend, mut was_scaled)] = [bottom, top].map(|side| {
            let (scaled, flag) = (self.new_reg(class), self.new_mask());
            self.valu(
                scale,
                &[Operand::def(scaled), Operand::def(flag)],
                &[side, bottom, top].map(Source::from),
            );
            (Operand::from(scaled), Operand::from(flag))
        });
        if is_double && self.asm.generation.traits().has_div_scale_bug {
            // The flag of `v_div_scale_f64` is unusable, so the exponents are compared.
            let same = [(top, dividend), (bottom, divisor)].map(|(a, b)| {
                self.compute(Op::VCmp(Cond::Eq, Type::U32), &[half(a, 1).into(), half(b, 1).into()])
            });
            let differ = self.new_mask();
            self.asm.mask(MaskOp::Xor, [Operand::def(differ), same[0], same[1]]);
            was_scaled = differ.into();
        }
        let mut reciprocal = self.compute(rcp, &[divisor.into()]);
        for _ in 0..=usize::from(is_double) {
            let error =
                self.compute(fma, &[negated(divisor), reciprocal.into(), Operand::Imm(one).into()]);
            reciprocal = self.compute(fma, &[error, reciprocal, reciprocal].map(Source::from));
        }
        let mut quotient = self.compute(mul, &[dividend.into(), reciprocal.into()]);
        let mut remainder =
            self.compute(fma, &[negated(divisor), quotient.into(), dividend.into()]);
        if !is_double {
            quotient = self.compute(fma, &[remainder, reciprocal, quotient].map(Source::from));
            remainder = self.compute(fma, &[negated(divisor), quotient.into(), dividend.into()]);
        }
        self.asm.push(Inst::copy(self.asm.vcc(), was_scaled));
        let unscaled = self.compute(fmas, &[remainder, reciprocal, quotient].map(Source::from));
        self.compute(fixup, &[unscaled, bottom, top].map(Source::from))
    }

    fn frexp(&mut self, inst: &Inst, is_double: bool) -> Option<()> {
        let ops = match is_double {
            false => [Op::V_FREXP_MANT_F32, Op::V_FREXP_EXP_I32_F32, Op::V_CMP_CLASS_F32],
            true => [Op::V_FREXP_MANT_F64, Op::V_FREXP_EXP_I32_F64, Op::V_CMP_CLASS_F64],
        };
        let input = self.input(inst, 2);
        let [mut mantissa, mut exponent] =
            [ops[0], ops[1]].map(|op| self.compute(op, &[input.into()]));
        if self.asm.generation.traits().has_frexp_bug {
            // Infinities and NaNs must go around the instructions.
            let finite = self.compute(ops[2], &[input.into(), Operand::Imm(FINITE).into()]);
            exponent = self.blend(finite, exponent, Operand::Imm(0));
            mantissa = if is_double {
                let halves = [0, 1]
                    .map(|index| self.blend(finite, half(mantissa, index), half(input, index)));
                self.merge(inst.value(0), &halves)
            } else {
                self.blend(finite, mantissa, input)
            };
        }
        self.alias(inst.value(0), Some(mantissa))?;
        self.alias(inst.value(1), Some(exponent))
    }
}
