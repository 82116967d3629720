//! Gets values into the registers that instructions can take them from.
//!
//! A vector instruction may read only so many scalars and literals, and on gfx6 a literal only in
//! its 32-bit form. What does not fit is moved to a register: once for a block, and before the
//! loops in which it does not change.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesim_isa::gcn::{Class, Flags, Form, Format, Op, Type};

use super::Selector;
use crate::gcn::asm::{Asm, V_MOV};
use crate::gcn::{Field, Machine, Opcode, Pseudo, SiInst, SourceBits, query};
use wavesim_mir::tables::filled;
use wavesim_mir::{Block, Common, Function, Inst, Operand, RegClass, SubReg, VReg};

/// Each move out of a loop takes a register for the whole loop, so a block gets only so many.
const MAX_HOISTED: usize = 32;

/// A value that is made once and used again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Derived {
    /// An operand, moved to a register of this class.
    Moved(Operand, RegClass),
    /// A buffer resource for the memory from this address on.
    Resource(Operand),
    /// A local address plus a constant.
    Rebased(Operand, i64),
}

/// The derived values, and the moves that were taken out of loops.
pub(super) struct Moves {
    made: FxHashMap<(Block, Derived), Operand>,
    /// The generic block in which each new register is written.
    homes: SecondaryMap<VReg, Option<Block>>,
    pub hoisted: SecondaryMap<Block, Vec<Inst>>,
    /// Where those go among the instructions that a block has become.
    pub body_ends: SecondaryMap<Block, usize>,
}

impl Moves {
    pub fn new(function: &Function) -> Self {
        Self {
            made: FxHashMap::default(),
            homes: filled(function.vregs.len()),
            hoisted: SecondaryMap::new(),
            body_ends: filled(function.blocks.len()),
        }
    }
}

/// An input of a vector instruction.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub operand: Operand,
    pub bits: SourceBits,
}

impl From<Operand> for Source {
    fn from(operand: Operand) -> Self {
        Self { operand, bits: SourceBits::empty() }
    }
}

/// The instruction that puts `from` in `to`.
pub(super) fn move_to(asm: &Asm, to: VReg, class: RegClass, from: Operand) -> Inst {
    let opcode: Opcode = match class {
        _ if from.reg().is_some() => return Inst::copy(to, from),
        RegClass::Vgpr(1) => V_MOV.into(),
        RegClass::Vgpr(_) => Pseudo::V_MOV_B64_PSEUDO.into(),
        RegClass::Sgpr(1) => Op::S_MOV_B32.into(),
        _ => Pseudo::S_MOV_B64_IMM_PSEUDO.into(),
    };
    opcode.build(asm.wave, [Operand::def(to), from])
}

impl Selector<'_> {
    pub(super) fn class_of(&self, value: VReg) -> RegClass {
        match self.survey.dwords(value) {
            _ if self.survey.is_bool(value) => self.asm.mask_class(),
            dwords if self.survey.is_vector(value) => RegClass::Vgpr(dwords),
            dwords => RegClass::Sgpr(dwords),
        }
    }

    /// A new register that the current block writes.
    pub(super) fn new_reg(&mut self, class: RegClass) -> VReg {
        let vreg = self.out.new_vreg(class);
        self.moves.homes[vreg] = Some(self.block);
        vreg
    }

    pub(super) fn new_mask(&mut self) -> VReg {
        self.new_reg(self.asm.mask_class())
    }

    /// Gives a generic value a register, as the result of the next instruction.
    pub(super) fn define(&mut self, value: VReg) -> Operand {
        let vreg = self.new_reg(self.class_of(value));
        self.values[value] = Some(vreg.into());
        Operand::def(vreg)
    }

    pub(super) fn alias(&mut self, value: VReg, operand: Option<Operand>) -> Option<()> {
        self.values[value] = Some(operand?);
        Some(())
    }

    /// What a generic value has become. Definitions are selected before their uses.
    pub(super) fn value(&self, value: VReg) -> Operand {
        self.values[value].unwrap_or(Operand::Imm(0))
    }

    pub(super) fn input(&self, inst: &Inst, index: usize) -> Operand {
        self.value(inst.value(index))
    }

    pub(super) fn is_vgpr(&self, operand: Operand) -> bool {
        operand.vreg().is_some_and(|vreg| matches!(self.out[vreg].class, RegClass::Vgpr(_)))
    }

    /// The value `derived`, which `make` computes from `input` unless that has been done.
    pub(super) fn derive(
        &mut self,
        derived: Derived,
        input: Operand,
        make: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        let entry = self.survey.function.entry();
        let home =
            input.vreg().map_or(Some(entry), |vreg| self.moves.homes[vreg]).unwrap_or(self.block);
        let outside = self.cycles.left(self.block, home).last();
        let outside = outside.and_then(|cycle| self.dominators.parent(self.cycles.header(cycle)));
        let is_in_other_loop = |block| self.cycles.left(block, self.block).next().is_some();
        let outside = outside.filter(|&block| !is_in_other_loop(block));
        let known = |block| self.moves.made.get(&(block, derived)).copied();
        if let Some(operand) = outside.and_then(known).or_else(|| known(self.block)) {
            return operand;
        }
        let place = outside.filter(|&block| self.moves.hoisted[block].len() < MAX_HOISTED);
        let (start, current) = (self.asm.insts.len(), self.block);
        self.block = place.unwrap_or(current);
        let operand = make(self);
        self.moves.made.insert((self.block, derived), operand);
        self.block = current;
        if let Some(place) = place {
            self.moves.hoisted[place].extend(self.asm.insts.drain(start..));
        }
        operand
    }

    /// `operand` in a register of `class`.
    pub(super) fn in_class(&mut self, operand: Operand, class: RegClass) -> Operand {
        if operand.reg().is_some() && self.is_vgpr(operand) == matches!(class, RegClass::Vgpr(_)) {
            return operand;
        }
        self.derive(Derived::Moved(operand, class), operand, |this| {
            let vreg = this.new_reg(class);
            this.asm.push(move_to(&this.asm, vreg, class, operand));
            vreg.into()
        })
    }

    pub(super) fn in_vgpr(&mut self, operand: Operand) -> Operand {
        self.in_class(operand, RegClass::Vgpr(1))
    }

    /// A uniform dword as a scalar operand, even if the vector unit computed it.
    pub(super) fn as_scalar(&mut self, operand: Operand) -> Operand {
        if !self.is_vgpr(operand) {
            return operand;
        }
        let scalar = self.new_reg(RegClass::Sgpr(1));
        self.asm.op(Op::V_READFIRSTLANE_B32, [Operand::def(scalar), operand]);
        scalar.into()
    }

    /// Dwords side by side in one register: `Vgpr` or `Sgpr`. An absent part is left undefined.
    pub(super) fn tuple(&mut self, bank: fn(u8) -> RegClass, parts: &[Option<Operand>]) -> Operand {
        if let [Some(only)] = *parts {
            return self.in_class(only, bank(1));
        }
        let tuple = self.new_reg(bank(parts.len() as u8));
        let mut operands = vec![Operand::def(tuple)];
        for (index, part) in (0..).zip(parts) {
            // A constant gets a register of its own, which can then become this part.
            let part = part.filter(|part| part.reg().is_some()).unwrap_or_else(|| {
                let vreg = self.new_reg(bank(1));
                let undefined = || Inst::new(Common::ImplicitDef, [Operand::def(vreg)]);
                self.asm.push(
                    part.map_or_else(undefined, |part| move_to(&self.asm, vreg, bank(1), part)),
                );
                vreg.into()
            });
            operands.extend([part, Operand::SubReg(SubReg::dword(index))]);
        }
        self.asm.push(Inst::new(Common::RegSequence, operands));
        tuple.into()
    }

    pub(super) fn is_literal(&self, operand: Operand, ty: Type) -> bool {
        operand.imm().is_some_and(|value| !ty.is_inline(value, self.asm.generation))
    }

    /// A scalar instruction, which has room for one 32-bit literal.
    pub(super) fn salu(&mut self, op: Op, result: Option<Operand>, inputs: &[Operand]) {
        let (mut operands, mut literal): (SmallVec<[Operand; 4]>, _) =
            (result.into_iter().collect(), None);
        for (&input, ty) in inputs.iter().zip(op.row().sources()) {
            let dwords = ty.dwords(self.asm.wave) as u8;
            let fits = !self.is_literal(input, ty)
                || dwords == 1 && *literal.get_or_insert(input) == input;
            operands.push(if fits { input } else { self.in_class(input, RegClass::Sgpr(dwords)) });
        }
        self.asm.op(op, operands);
    }

    /// A vector instruction. A carry that is not among `results` goes to a register of its own.
    pub(super) fn valu(&mut self, op: Op, results: &[Operand], sources: &[Source]) {
        let row = op.row();
        if results.len() == 1
            && let Some(inst) = self.with_literal(op, results[0], sources)
        {
            return self.asm.push(inst);
        }
        let mut operands: SmallVec<[Operand; 6]> = results.into();
        if row.has(Flags::CARRY) && results.len() == 1 {
            operands.push(Operand::def(self.new_mask()));
        }
        operands.extend(self.fit_constant_bus(op, sources));
        let mut inst = Opcode::from(op).build(self.asm.wave, operands);
        for (source, field) in sources.iter().zip(Field::MODIFIERS) {
            // Only a packed source has any bits by default.
            if !source.bits.is_empty() || row.has(Flags::PACKED) {
                inst = inst.with_setting(field, source.bits.bits());
            }
        }
        self.asm.push(inst);
    }

    /// [`Self::valu`] into a new register.
    pub(super) fn compute(&mut self, op: Op, sources: &[Source]) -> Operand {
        let result = match op.row().dst {
            Some(Type::Mask) => self.new_mask(),
            ty => self.new_reg(RegClass::Vgpr(ty.map_or(1, |ty| ty.dwords(self.asm.wave) as u8))),
        };
        self.valu(op, &[Operand::def(result)], sources);
        result.into()
    }

    /// The 32-bit form, if that is the only one in which the chip takes these sources' literal.
    fn with_literal(&self, op: Op, result: Operand, sources: &[Source]) -> Option<Inst> {
        let [a, b] = *sources else { return None };
        let (op, a, b) = if self.is_vgpr(b.operand) { (op, a, b) } else { (op.commuted()?, b, a) };
        let fits = !self.asm.generation.traits().vop3_literal
            && (a.bits | b.bits).is_empty()
            && self.is_literal(a.operand, op.row().src[0]?)
            && self.is_vgpr(b.operand)
            && op.encoding(self.asm.set)?.format == Format::Vop2;
        let opcode = Opcode::from(Machine::new(op, Form::E32));
        fits.then(|| opcode.build(self.asm.wave, [result, a.operand, b.operand]))
    }

    /// The sources as operands, moving to VGPRs those that the constant bus cannot carry.
    fn fit_constant_bus(&mut self, op: Op, sources: &[Source]) -> SmallVec<[Operand; 4]> {
        let (row, traits) = (op.row(), self.asm.generation.traits());
        let is_wide_shift = row.class == Class::Wide && row.dst != Some(Type::Mask);
        let masks = row.sources().filter(|&ty| ty == Type::Mask).count();
        let room = if is_wide_shift { 1 } else { usize::from(traits.constant_bus) } - masks;
        let (mut on_bus, mut operands) = (SmallVec::<[Operand; 2]>::new(), SmallVec::new());
        for (&Source { mut operand, .. }, ty) in sources.iter().zip(row.sources()) {
            let dwords = ty.dwords(self.asm.wave) as u8;
            let is_literal = self.is_literal(operand, ty);
            let takes_bus =
                is_literal || operand.reg().is_some_and(|r| !query::is_vector(&self.out, r.reg));
            if ty == Type::Mask {
                operand = self.in_class(operand, self.asm.mask_class());
            } else if takes_bus && !on_bus.contains(&operand) && on_bus.len() == room {
                operand = self.in_class(operand, RegClass::Vgpr(dwords));
            } else if takes_bus {
                let has_other =
                    on_bus.iter().any(|&other| other.imm().is_some() && other != operand);
                // A literal has 32 bits, which a wider integer takes as its low ones.
                let is_short = dwords == 1
                    || !ty.is_float()
                        && operand.imm().is_some_and(|n| (0..=i32::MAX.into()).contains(&n));
                if is_literal && (!traits.vop3_literal || !is_short || has_other) {
                    operand = self.in_class(operand, RegClass::Sgpr(dwords));
                }
                on_bus.extend(Some(operand).filter(|operand| !on_bus.contains(operand)));
            }
            operands.push(operand);
        }
        operands
    }
}
