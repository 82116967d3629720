//! Selects integer and float arithmetic.

use smallvec::SmallVec;
use wavesim_isa::r600::AluOp;

use super::{Selector, registers};
use crate::CompileError;
use crate::generic::Opcode as G;
use crate::r600::{Source, Value};
use wavesim_mir::{Inst, VReg};

const SIGN_BIT: u32 = 1 << 31;

/// The operations that are one instruction with integer operands, in the same order.
fn integer_op(opcode: G) -> Option<AluOp> {
    Some(match opcode {
        G::Add => AluOp::AddInt,
        G::Sub => AluOp::SubInt,
        G::Mul => AluOp::MulloInt,
        G::Mul24 => AluOp::MulUint24,
        G::UMulH => AluOp::MulhiUint,
        G::SMulH => AluOp::MulhiInt,
        G::And => AluOp::AndInt,
        G::Or => AluOp::OrInt,
        G::Xor => AluOp::XorInt,
        G::ShlMod => AluOp::Lshl,
        G::LShrMod => AluOp::Lshr,
        G::AShrMod => AluOp::Ashr,
        G::FShr => AluOp::BitAlignInt,
        G::SMin => AluOp::MinInt,
        G::SMax => AluOp::MaxInt,
        G::UMin => AluOp::MinUint,
        G::UMax => AluOp::MaxUint,
        G::UBfx => AluOp::BfeUint,
        G::SBfx => AluOp::BfeInt,
        G::BitSelect => AluOp::BfiInt,
        G::CtPop => AluOp::BcntInt,
        G::BitReverse => AluOp::BfrevInt,
        G::FindHighBit => AluOp::FfbhUint,
        G::FindLowBit => AluOp::FfblInt,
        G::SiToFp => AluOp::IntToFlt,
        G::UiToFp => AluOp::UintToFlt,
        G::HalfToFloat => AluOp::Flt16ToFlt32,
        _ => return None,
    })
}

/// The same with float operands, which take negation and absolute value for nothing.
fn float_op(opcode: G) -> Option<AluOp> {
    Some(match opcode {
        G::FAdd | G::FSub => AluOp::Add,
        G::FMul => AluOp::MulIeee,
        G::FMad => AluOp::MuladdIeee,
        G::Fma => AluOp::Fma,
        G::FMinNum => AluOp::MinDx10,
        G::FMaxNum => AluOp::MaxDx10,
        G::FFloor => AluOp::Floor,
        G::FCeil => AluOp::Ceil,
        G::FTrunc => AluOp::Trunc,
        G::FRint => AluOp::Rndne,
        G::Fract => AluOp::Fract,
        G::FSqrt => AluOp::SqrtIeee,
        G::FExp2 => AluOp::ExpIeee,
        G::FLog2 => AluOp::LogIeee,
        G::Rcp => AluOp::RecipIeee,
        G::Rsq => AluOp::RecipsqrtIeee,
        G::SinTurns => AluOp::Sin,
        G::CosTurns => AluOp::Cos,
        G::FpToSi => AluOp::FltToInt,
        G::FpToUi => AluOp::FltToUint,
        G::FloatToHalf => AluOp::Flt32ToFlt16,
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn arithmetic(
        &mut self,
        opcode: G,
        result: VReg,
        inst: &Inst,
    ) -> Result<(), CompileError> {
        let operands = registers(inst);
        let available = |op: &AluOp| {
            op.source_count() == operands.len() && op.opcode(self.generation).is_some()
        };
        let (integer, float) =
            (integer_op(opcode).filter(available), float_op(opcode).filter(available));
        match (opcode, &operands[..]) {
            (G::ICmp | G::FCmp, _) => return self.comparison(result, inst),
            (G::Select, &[condition, yes, no]) => self.select(result, condition, yes, no),
            (G::Add | G::Sub, &[a, b]) if self.fuse_addition(opcode, result, a, b) => {}
            // A float instruction would flush a denormal.
            (G::FNeg, &[a]) => self.integer(result, AluOp::XorInt, a, SIGN_BIT),
            (G::FAbs, &[a]) => self.integer(result, AluOp::AndInt, a, !SIGN_BIT),
            (G::FCanonicalize, &[a]) => {
                let sources = [self.float(a, AluOp::MulIeee), Value::bits(1_f32.to_bits()).into()];
                self.define(result, AluOp::MulIeee, sources);
            }
            _ if let Some(op) = integer => {
                let sources: SmallVec<[Value; 3]> =
                    operands.iter().map(|&a| self.value(a)).collect();
                self.define(result, op, sources);
            }
            _ if let Some(op) = float => self.float_arithmetic(opcode, op, result, &operands),
            _ => return Err(self.illegal(inst)),
        }
        Ok(())
    }

    fn integer(&mut self, result: VReg, op: AluOp, a: VReg, constant: u32) {
        let a = self.value(a);
        self.define(result, op, [a, Value::bits(constant)]);
    }

    /// Folds a carry, or a 24-bit product, into an addition. False if there is neither.
    fn fuse_addition(&mut self, opcode: G, result: VReg, a: VReg, b: VReg) -> bool {
        let orders: &[_] = if opcode == G::Add { &[(a, b), (b, a)] } else { &[(a, b)] };
        for &(kept, fused) in orders {
            // A true condition is -1, so the sign of the operation changes.
            if let Some(carry) = self.widened_condition(fused, 1) {
                let op = if opcode == G::Add { AluOp::SubInt } else { AluOp::AddInt };
                let sources = [kept, carry].map(|operand| self.value(operand));
                self.define(result, op, sources);
                return true;
            }
            if let (G::Add, Some((G::Mul24, factors))) = (opcode, self.definition(fused))
                && let [x, y] = factors[..]
            {
                let sources = [x, y, kept].map(|operand| self.value(operand));
                self.define(result, AluOp::MuladdUint24, sources);
                return true;
            }
        }
        false
    }

    fn float_arithmetic(&mut self, opcode: G, op: AluOp, result: VReg, operands: &[VReg]) {
        let mut sources: SmallVec<[Source; 3]> =
            operands.iter().map(|&a| self.float(a, op)).collect();
        match opcode {
            G::FSub => sources[1].neg ^= true,

            G::SinTurns | G::CosTurns if self.generation.traits().takes_radians => {
                let turn = Value::bits(std::f32::consts::TAU.to_bits());
                sources[0] =
                    Value::reg(self.temporary(AluOp::MulIeee, [sources[0], turn.into()])).into();
            }
            // How the conversions round is in doubt from Evergreen on.
            G::FpToSi | G::FpToUi if self.is_evergreen() => {
                sources[0] = Value::reg(self.temporary(AluOp::Trunc, [sources[0]])).into();
            }
            _ => {}
        }
        self.define(result, op, sources);
    }

    /// `value` as a float operand of `user`, with the sign changes that `user` can make itself.
    pub(super) fn float(&mut self, mut value: VReg, user: AluOp) -> Source {
        let (mut neg, mut abs) = (false, false);
        while let Some((opcode, operands)) = self.definition(value) {
            match (opcode, &operands[..]) {
                (G::FNeg, &[inner]) => (neg, value) = (neg ^ !abs, inner),
                (G::FAbs, &[inner]) if !user.is_op3() => (abs, value) = (true, inner),
                _ => break,
            }
        }
        Source { value: self.value(value), abs, neg }
    }
}
