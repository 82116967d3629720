//! Integer operations, on the scalar or the vector unit.

use smallvec::SmallVec;
use wavesim_isa::gcn::{Flags, Op, Type};

use super::Selector;
use super::operands::Source;
use crate::gcn::asm::MaskOp;
use crate::gcn::query::half;
use crate::generic::Opcode;
use wavesim_mir::{Inst, Operand, RegClass, RegFlags, VReg};

/// The scalar instruction for a 32-bit operation.
pub(super) fn scalar_op(opcode: Opcode) -> Option<Op> {
    use Opcode::*;
    Some(match opcode {
        Add => Op::S_ADD_I32,
        Sub => Op::S_SUB_I32,
        Mul | Mul24 => Op::S_MUL_I32,
        UMulH => Op::S_MUL_HI_U32,
        SMulH => Op::S_MUL_HI_I32,
        And => Op::S_AND_B32,
        Or => Op::S_OR_B32,
        Xor => Op::S_XOR_B32,
        ShlMod => Op::S_LSHL_B32,
        LShrMod => Op::S_LSHR_B32,
        AShrMod => Op::S_ASHR_I32,
        SMin => Op::S_MIN_I32,
        SMax => Op::S_MAX_I32,
        UMin => Op::S_MIN_U32,
        UMax => Op::S_MAX_U32,
        CtPop => Op::S_BCNT1_I32_B32,
        BitReverse => Op::S_BREV_B32,
        FindHighBit => Op::S_FLBIT_I32_B32,
        FindLowBit => Op::S_FF1_I32_B32,
        _ => return None,
    })
}

/// The vector instructions for a 32-bit operation; a chip takes the first that it has.
fn vector_ops(opcode: Opcode) -> &'static [Op] {
    use Opcode::*;
    match opcode {
        Add => &[Op::V_ADD_U32, Op::V_ADD_CO_U32],
        Sub => &[Op::V_SUB_U32, Op::V_SUB_CO_U32],
        Mul => &[Op::V_MUL_LO_U32],
        Mul24 => &[Op::V_MUL_U32_U24],
        UMulH => &[Op::V_MUL_HI_U32],
        SMulH => &[Op::V_MUL_HI_I32],
        And => &[Op::V_AND_B32],
        Or => &[Op::V_OR_B32],
        Xor => &[Op::V_XOR_B32],
        ShlMod => &[Op::V_LSHL_B32],
        LShrMod => &[Op::V_LSHR_B32],
        AShrMod => &[Op::V_ASHR_I32],
        SMin => &[Op::V_MIN_I32],
        SMax => &[Op::V_MAX_I32],
        UMin => &[Op::V_MIN_U32],
        UMax => &[Op::V_MAX_U32],
        CtPop => &[Op::V_BCNT_U32_B32],
        BitReverse => &[Op::V_BFREV_B32],
        FindHighBit => &[Op::V_FFBH_U32],
        FindLowBit => &[Op::V_FFBL_B32],
        UBfx => &[Op::V_BFE_U32],
        SBfx => &[Op::V_BFE_I32],
        FShr => &[Op::V_ALIGNBIT_B32],
        BitSelect => &[Op::V_BFI_B32],
        MbcntLo => &[Op::V_MBCNT_LO_U32_B32],
        MbcntHi => &[Op::V_MBCNT_HI_U32_B32],
        _ => &[],
    }
}

/// `outer(inner(a, b), c)` as one vector instruction of `a`, `b` and `c`.
const FUSIONS: [(Opcode, Opcode, Op); 13] = {
    use Opcode::*;
    [
        (Add, Mul24, Op::V_MAD_U32_U24),
        (Add, ShlMod, Op::V_LSHL_ADD_U32),
        (Add, Add, Op::V_ADD3_U32),
        (Add, Xor, Op::V_XAD_U32),
        (ShlMod, Add, Op::V_ADD_LSHL_U32),
        (Xor, Xor, Op::V_XOR3_B32),
        (Or, ShlMod, Op::V_LSHL_OR_B32),
        (Or, And, Op::V_AND_OR_B32),
        (Or, Or, Op::V_OR3_B32),
        (SMin, SMin, Op::V_MIN3_I32),
        (SMax, SMax, Op::V_MAX3_I32),
        (UMin, UMin, Op::V_MIN3_U32),
        (UMax, UMax, Op::V_MAX3_U32),
    ]
};

/// `(a << n) + b` on the scalar unit, for `n` from 1.
const SHIFTED_ADDS: [Op; 4] =
    [Op::S_LSHL1_ADD_U32, Op::S_LSHL2_ADD_U32, Op::S_LSHL3_ADD_U32, Op::S_LSHL4_ADD_U32];

impl<'a> Selector<'a> {
    /// The definition of `value`, if its only user, which is in the same block, may take it over.
    pub(super) fn absorbable(&self, value: VReg) -> Option<&'a Inst> {
        let (def, block) = self.survey.def(value)?;
        (block == self.block && self.survey.usage.uses[value].len() == 1).then_some(def)
    }

    pub(super) fn integer(&mut self, opcode: Opcode, inst: &'a Inst) -> Option<()> {
        let value = inst.values().next()?;
        let mut inputs: SmallVec<[Operand; 3]> =
            inst.sources().map(|source| self.value(source)).collect();
        let result = match opcode {
            Opcode::MergeValues => self.merge(value, &inputs),
            Opcode::UnmergeValues => {
                let halves = self.halves(inst.sources().next()?);
                return inst
                    .values()
                    .zip(halves)
                    .try_for_each(|(value, half)| self.alias(value, Some(half)));
            }
            Opcode::ReadFirstLane | Opcode::ReadLane | Opcode::Ballot => {
                self.gather(inst, &inputs)?
            }
            _ if self.survey.dwords(value) == 2 => self.wide(opcode, inst)?,
            _ if !self.survey.is_vector(value) => self.scalar(opcode, inst, &inputs)?,
            _ => match self.count(opcode, inst).or_else(|| self.fused(opcode, inst)) {
                Some(result) => result,
                None if opcode == Opcode::Mul
                    && let Some(sum) = self.product_by_shift(&inputs) =>
                {
                    sum
                }
                None => {
                    inputs.extend((opcode == Opcode::CtPop).then_some(Operand::Imm(0)));
                    self.vector(opcode, &inputs)?
                }
            },
        };
        self.alias(value, Some(result))
    }

    /// Adds or subtracts 1 where a condition holds, by taking it as the carry.
    fn count(&mut self, opcode: Opcode, inst: &Inst) -> Option<Operand> {
        let (op, orders): (_, &[_]) = match opcode {
            Opcode::Add => (Op::V_ADDC_U32, &[[1, 2], [2, 1]]),
            Opcode::Sub => (Op::V_SUBB_U32, &[[1, 2]]),
            _ => return None,
        };
        let (other, condition) = orders.iter().find_map(|&[other, step]| {
            let choice = self.absorbable(inst.value(step)).filter(|def| def.is(Opcode::Select))?;
            let arms = [2, 3].map(|arm| self.survey.constant(choice.value(arm)));
            let is_divergent = !self.survey.uniformity.is_uniform(choice.value(1));
            (arms == [Some(1), Some(0)] && is_divergent).then(|| (other, choice.value(1)))
        })?;
        let sources = [self.input(inst, other), Operand::Imm(0), self.lanes_where(condition, true)];
        self.fused_values.insert(inst.value(0));
        Some(self.compute(op, &sources.map(Source::from)))
    }

    /// A product by one more than a power of two, without the multiplier's four cycles.
    fn product_by_shift(&mut self, inputs: &[Operand]) -> Option<Operand> {
        let &[a, Operand::Imm(factor)] = inputs else { return None };
        let power = Some((factor as u32).wrapping_sub(1)).filter(|n| n.is_power_of_two())?;
        let sources = [a, Operand::Imm(power.ilog2().into()), a].map(Source::from);
        self.asm.has(Op::V_LSHL_ADD_U32).then(|| self.compute(Op::V_LSHL_ADD_U32, &sources))
    }

    /// A 32-bit operation on the vector unit.
    pub(super) fn vector(&mut self, opcode: Opcode, inputs: &[Operand]) -> Option<Operand> {
        vector_ops(opcode).iter().find_map(|&op| self.either_way_round(op, inputs))
    }

    /// `op`, or its reversed twin if the chip has only that.
    fn either_way_round(&mut self, op: Op, inputs: &[Operand]) -> Option<Operand> {
        let mut sources: SmallVec<[Source; 3]> = inputs.iter().map(|&input| input.into()).collect();
        if self.asm.has(op) {
            return Some(self.compute(op, &sources));
        }
        let reversed = op.commuted().filter(|&op| self.asm.has(op))?;
        sources.swap(0, 1);
        Some(self.compute(reversed, &sources))
    }

    /// The ways to see `inst` as `outer(inner, other)` with an `inner` that it may absorb.
    fn nestings(&self, inst: &'a Inst) -> SmallVec<[(&'a Inst, Operand); 2]> {
        // Every outer operation of a pattern commutes, apart from the shift.
        let commutes = !inst.is(Opcode::ShlMod);
        let orders = [(1, 2), (2, 1)].into_iter().take(if commutes { 2 } else { 1 });
        let nesting = |(inner, other): (usize, usize)| {
            let other = self.value(inst.operands.get(other)?.vreg()?);
            Some((self.absorbable(inst.operands.get(inner)?.vreg()?)?, other))
        };
        orders.filter_map(nesting).collect()
    }

    fn fused(&mut self, opcode: Opcode, inst: &'a Inst) -> Option<Operand> {
        self.nestings(inst).into_iter().find_map(|(inner, other)| {
            let value =
                inner.values().next().filter(|&value| !self.fused_values.contains(value))?;
            let is_product = opcode == Opcode::Add && inner.is(Opcode::Mul);
            let row =
                FUSIONS.iter().find(|&&(outer, nested, _)| outer == opcode && inner.is(nested));
            let op = row
                .map(|row| row.2)
                .or(is_product.then_some(Op::V_MAD_U64_U32))
                .filter(|&op| self.asm.has(op))?;
            let inputs = [self.input(inner, 1), self.input(inner, 2), other];
            // Nothing is gained if a source then has to be moved.
            let literals =
                inputs.iter().filter(|&&input| self.is_literal(input, Type::U32)).count();
            let scalars = inputs
                .iter()
                .filter(|&&input| input.reg().is_some() && !self.is_vgpr(input))
                .count();
            let traits = self.asm.generation.traits();
            let fits = literals + scalars <= traits.constant_bus.into()
                && literals <= traits.vop3_literal.into();
            (fits && self.survey.is_vector(value)).then_some(())?;
            self.fused_values.insert(inst.value(0));
            if !is_product {
                return Some(self.compute(op, &inputs.map(Source::from)));
            }
            // Only the low half of the sum matters, so the addend's high half may be anything.
            let bank = if self.is_vgpr(other) { RegClass::Vgpr } else { RegClass::Sgpr };
            let addend =
                if other.imm().is_some_and(|n| n >= 0 || !self.is_literal(other, Type::U64)) {
                    other
                } else {
                    self.tuple(bank, &[Some(other), None])
                };
            let sum = self.compute(op, &[inputs[0], inputs[1], addend].map(Source::from));
            if self.asm.traits.has_wide_mad_bug {
                self.asm.insts.last_mut()?.regs_mut().next()?.flags |= RegFlags::EARLY_CLOBBER;
            }
            Some(half(sum, 0))
        })
    }

    fn scalar(&mut self, opcode: Opcode, inst: &'a Inst, inputs: &[Operand]) -> Option<Operand> {
        let fused = self.nestings(inst).into_iter().find_map(|(inner, other)| {
            let constant = self.survey.constant(inner.operands.get(2)?.vreg()?)?;
            let first = self.value(inner.operands[1].vreg()?);
            match (opcode, inner.generic()?, constant) {
                (Opcode::And, Opcode::Xor, -1) => Some((Op::S_ANDN2_B32, [other, first])),
                (Opcode::Or, Opcode::Xor, -1) => Some((Op::S_ORN2_B32, [other, first])),
                (Opcode::Add, Opcode::ShlMod, 1..=4) => {
                    Some((SHIFTED_ADDS[constant as usize - 1], [first, other]))
                }
                _ => None,
            }
        });
        Some(match (fused.filter(|&(op, _)| self.asm.has(op)), opcode, inputs) {
            (Some((op, inputs)), ..) => self.compute_scalar(op, &inputs),
            (_, Opcode::UBfx | Opcode::SBfx, &[whole, offset, width]) => {
                let op = if opcode == Opcode::UBfx { Op::S_BFE_U32 } else { Op::S_BFE_I32 };
                self.bit_field(op, whole, offset.imm()?, width.imm()?)
            }
            (_, Opcode::FShr, &[high, low, by]) => {
                let by = match by.imm() {
                    Some(by) => Operand::Imm(by & 31),
                    None => self.compute_scalar(Op::S_AND_B32, &[by, Operand::Imm(31)]),
                };
                let both = self.tuple(RegClass::Sgpr, &[Some(low), Some(high)]);
                half(self.compute_scalar(Op::S_LSHR_B64, &[both, by]), 0)
            }
            _ => self.compute_scalar(scalar_op(opcode)?, inputs),
        })
    }

    pub(super) fn bit_field(&mut self, op: Op, whole: Operand, offset: i64, width: i64) -> Operand {
        self.compute_scalar(op, &[whole, Operand::Imm(offset | width << 16)])
    }

    /// A scalar instruction into a new register.
    pub(super) fn compute_scalar(&mut self, op: Op, inputs: &[Operand]) -> Operand {
        let dwords = op.row().dst.map_or(1, |ty| ty.dwords(self.asm.wave) as u8);
        let result = self.new_reg(RegClass::Sgpr(dwords));
        self.salu(op, Some(Operand::def(result)), inputs);
        result.into()
    }

    /// The 64-bit `value`, from its halves.
    pub(super) fn merge(&mut self, value: VReg, halves: &[Operand]) -> Operand {
        if let [Operand::Imm(low), Operand::Imm(high)] = *halves {
            return Operand::Imm(i64::from(low as u32) | high << 32);
        }
        let parts: SmallVec<[_; 2]> = halves.iter().copied().map(Some).collect();
        self.tuple(
            if self.survey.is_vector(value) { RegClass::Vgpr } else { RegClass::Sgpr },
            &parts,
        )
    }

    /// The halves of a 64-bit value; what it was merged from, if that is still at hand.
    pub(super) fn halves(&self, value: VReg) -> [Operand; 2] {
        let is_near =
            |&(def, block): &(&Inst, _)| def.is(Opcode::MergeValues) && block == self.block;
        match self.survey.def(value).filter(is_near) {
            Some((def, _)) => [1, 2].map(|index| self.input(def, index)),
            None => [0, 1].map(|index| half(self.value(value), index)),
        }
    }

    fn wide(&mut self, opcode: Opcode, inst: &Inst) -> Option<Operand> {
        let (value, is_vector) = (inst.value(0), self.survey.is_vector(inst.value(0)));
        let (scalar, vector) = match opcode {
            Opcode::Add if is_vector && self.asm.has(Op::V_LSHL_ADD_U64) => {
                let sources = [self.input(inst, 1), Operand::Imm(0), self.input(inst, 2)];
                return Some(self.compute(Op::V_LSHL_ADD_U64, &sources.map(Source::from)));
            }
            Opcode::Add | Opcode::Sub => {
                let (a, b) = (self.halves(inst.value(1)), self.halves(inst.value(2)));
                let halves = self.add_with_carry(opcode, is_vector, a, b);
                return Some(self.merge(value, &halves));
            }
            Opcode::ShlMod => (Op::S_LSHL_B64, Op::V_LSHL_B64),
            Opcode::LShrMod => (Op::S_LSHR_B64, Op::V_LSHR_B64),
            Opcode::AShrMod => (Op::S_ASHR_I64, Op::V_ASHR_I64),
            _ => return None,
        };
        let inputs = [self.input(inst, 1), self.input(inst, 2)];
        if is_vector {
            self.either_way_round(vector, &inputs)
        } else {
            Some(self.compute_scalar(scalar, &inputs))
        }
    }

    /// The halves of a 64-bit sum or difference.
    pub(super) fn add_with_carry(
        &mut self,
        opcode: Opcode,
        is_vector: bool,
        a: [Operand; 2],
        b: [Operand; 2],
    ) -> [Operand; 2] {
        let [first, second] = match (opcode == Opcode::Add, is_vector) {
            (true, false) => [Op::S_ADD_U32, Op::S_ADDC_U32],
            (false, false) => [Op::S_SUB_U32, Op::S_SUBB_U32],
            (true, true) => [Op::V_ADD_CO_U32, Op::V_ADDC_U32],
            (false, true) => [Op::V_SUB_CO_U32, Op::V_SUBB_U32],
        };
        if !first.row().has(Flags::CARRY) {
            return [
                self.compute_scalar(first, &[a[0], b[0]]),
                self.compute_scalar(second, &[a[1], b[1]]),
            ];
        }
        let (low, carry) = (self.new_reg(RegClass::Vgpr(1)), self.new_mask());
        self.valu(first, &[Operand::def(low), Operand::def(carry)], &[a[0].into(), b[0].into()]);
        [low.into(), self.compute(second, &[a[1], b[1], carry.into()].map(Source::from))]
    }

    /// An operation that makes one scalar of the values of many lanes.
    fn gather(&mut self, inst: &Inst, inputs: &[Operand]) -> Option<Operand> {
        Some(match *inputs {
            [mask] if inst.is(Opcode::Ballot) => {
                let active = self.new_mask();
                self.asm.mask(MaskOp::And, [Operand::def(active), mask, self.asm.exec().into()]);
                match (self.asm.mask_class().dwords(), self.survey.dwords(inst.value(0))) {
                    (1, 2) => {
                        self.tuple(RegClass::Sgpr, &[Some(active.into()), Some(Operand::Imm(0))])
                    }
                    (2, 1) => half(active.into(), 0),
                    _ => active.into(),
                }
            }
            [source, lane] if self.is_vgpr(source) => {
                let lane = lane
                    .imm()
                    .map_or(lane, |lane| Operand::Imm(lane & i64::from(self.asm.wave.lanes() - 1)));
                let (lane, result) = (self.as_scalar(lane), self.new_reg(RegClass::Sgpr(1)));
                self.asm.op(Op::V_READLANE_B32, [Operand::def(result), source, lane]);
                result.into()
            }
            _ => self.as_scalar(*inputs.first()?),
        })
    }
}
