//! Reads and writes LLVM's positional operands of an ALU or local-memory instruction.
//!
//! LLVM gives an instruction one literal operand. Any further literal, and that of a local-memory
//! instruction, is kept in the selector of its source, which LLVM leaves at -1.

use tinyvec::ArrayVec;
use wavesim_isa::r600::{AluKind, AluOp, BankSwizzle, OutputModifier, PredicateSelect, Queue};

use super::reader::Reader;
use super::{Alu, Channel, Constant, Dest, Literal, Opcode, Source, Special, Value};
use crate::CompileError;
use crate::{Inst, Operand, Operands, Reg};

const NO_SELECTOR: i64 = -1;

/// LLVM's operand layouts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Bare,
    Op1,
    Op2,
    Op3,
    Lds,
}

impl Format {
    fn of(op: AluOp) -> Self {
        match op.source_count() {
            _ if op.is_lds() => Self::Lds,
            0 => Self::Bare,
            1 => Self::Op1,
            2 => Self::Op2,
            _ => Self::Op3,
        }
    }

    fn most_operands(self) -> usize {
        match self {
            Self::Bare => 0,
            Self::Lds => 13,
            Self::Op1 => 14,
            Self::Op3 => 19,
            Self::Op2 => 21,
        }
    }
}

impl Source {
    /// Reads a source, and says whether it awaits the instruction's literal operand.
    #[inline(always)]
    fn read(reader: &mut Reader<'_>, format: Format) -> Result<(Self, bool), CompileError> {
        let reg = reader.take("a source", |operand| operand.reg().filter(|r| !r.is_def()))?;
        let neg = format != Format::Lds && reader.flag()?;
        let relative = reader.flag()?;
        let abs = matches!(format, Format::Op1 | Format::Op2) && reader.flag()?;
        let selector: i64 = reader.number()?;
        let constant = || Constant::from_selector(selector).map(Value::Constant);
        let value = match reg.reg {
            Reg::R600(Special::Constant) => constant(),
            Reg::R600(Special::Cached { .. }) => constant().or(Value::of(reg)),
            Reg::R600(Special::Literal(chan)) => {
                Some(Value::Literal(Literal::Bits(selector as u32), chan))
            }
            Reg::Physical(base) if relative => Some(Value::Indexed(Channel::of(base))),
            _ => Value::of(reg),
        };
        let value = value.filter(|value| relative == matches!(value, Value::Indexed(_)));
        let value =
            value.ok_or_else(|| reader.expected("the selector of a source that is modelled"))?;
        Ok((Self { value, abs, neg }, matches!(value, Value::Literal(..)) && selector < 0))
    }
}

impl Alu {
    /// The instruction, if it is a well-formed ALU instruction.
    pub fn of(inst: &Inst) -> Option<Self> {
        let op = inst.alu_op()?;
        Self::read(&mut Reader::new(inst, Opcode::Alu(op)), op).ok()
    }

    pub(super) fn read(reader: &mut Reader<'_>, op: AluOp) -> Result<Self, CompileError> {
        let format = Format::of(op);
        let has_result = format != Format::Bare && op.kind() != AluKind::Lds;
        let dest = if has_result { reader.take("a result", Dest::of)? } else { Dest::None };
        let mut alu = Self::new(op, dest, None::<Source>);
        if format == Format::Bare {
            return Ok(alu);
        }
        let mut awaiting = alu.read_modifiers_and_sources(reader)?;
        alu.last = reader.flag()?;
        alu.predicate = read_predicate(reader)?;
        if format != Format::Lds {
            let literal = Literal::read(reader)?;
            while let Some(index) = awaiting.pop() {
                if let Value::Literal(own, _) = &mut alu.sources[usize::from(index)].value {
                    *own = literal;
                }
            }
        }
        if !awaiting.is_empty() {
            return Err(reader.expected("preceded by the value of the literal"));
        }
        alu.bank_swizzle = reader.one_of(BankSwizzle::ALL)?;
        Ok(alu)
    }

    /// Returns the sources that await the literal operand.
    #[inline(always)]
    pub(super) fn read_modifiers_and_sources(
        &mut self,
        reader: &mut Reader<'_>,
    ) -> Result<ArrayVec<[u8; 3]>, CompileError> {
        let format = Format::of(self.op);
        if format == Format::Op2 {
            (self.update_exec, self.update_pred) = (reader.flag()?, reader.flag()?);
        }
        if matches!(format, Format::Op1 | Format::Op2) {
            self.write &= reader.flag()?;
            self.omod = reader.one_of(OutputModifier::ALL)?;
        }
        if format != Format::Lds {
            if reader.flag()? != matches!(self.dest, Dest::Indexed(_)) {
                return Err(reader.expected("1 exactly if the result is an $addr register"));
            }
            self.clamp = reader.flag()?;
        }
        let mut awaiting = ArrayVec::new();
        for index in 0..self.op.source_count() {
            let (source, awaits) = Source::read(reader, format)?;
            self.sources.push(source);
            if awaits {
                awaiting.push(index as u8);
            }
        }
        Ok(awaiting)
    }

    /// The instruction as MIR.
    pub fn to_inst(self) -> Inst {
        Inst::with_operands(Opcode::Alu(self.op), self.operands())
    }

    fn operands(&self) -> Operands {
        let format = Format::of(self.op);
        if format == Format::Bare {
            return Operands::new();
        }
        let flag = |set: bool| Operand::Imm(set.into());
        let two_sources_at_most = matches!(format, Format::Op1 | Format::Op2);
        let mut operands = Vec::with_capacity(format.most_operands());
        operands.extend(self.result_operand());
        if format == Format::Op2 {
            operands.extend([flag(self.update_exec), flag(self.update_pred)]);
        }
        if two_sources_at_most {
            operands.extend([flag(self.write), Operand::Imm(self.omod as i64)]);
        }
        if format != Format::Lds {
            operands.extend([flag(matches!(self.dest, Dest::Indexed(_))), flag(self.clamp)]);
        }
        let shared = self.shared_literal().filter(|_| format != Format::Lds);
        for source in &self.sources {
            let selector = match source.value {
                Value::Constant(constant) => constant.selector(),
                Value::Literal(own @ Literal::Bits(bits), _) if Some(own) != shared => bits.into(),
                _ => NO_SELECTOR,
            };
            operands.push(source.value.operand());
            operands.extend((format != Format::Lds).then_some(flag(source.neg)));
            operands.push(flag(matches!(source.value, Value::Indexed(_))));
            operands.extend(two_sources_at_most.then_some(flag(source.abs)));
            operands.push(Operand::Imm(selector));
        }
        operands.extend([flag(self.last), Special::PredicateSelect(self.predicate).into()]);
        if format != Format::Lds {
            operands.push(shared.map_or(Operand::Imm(0), Literal::operand));
        }
        operands.push(Operand::Imm(self.bank_swizzle as i64));
        operands.into()
    }

    fn result_operand(&self) -> Option<Operand> {
        Some(match (self.dest, self.op.kind()) {
            (_, AluKind::Lds) => return None,
            (Dest::Reg(reg), _) => reg.into(),
            (Dest::Indexed(base), _) => Operand::def(Special::Indexed(base)),
            (Dest::Masked(chan), _) => Operand::def(Channel { gpr: 0, chan }.reg()),
            (Dest::None, AluKind::Predicate) => Operand::def(Special::PredicateBit),
            (Dest::None, AluKind::LoadAddress) => Operand::def(Special::AddressRegister),
            (Dest::None, AluKind::LdsReturn) => Operand::def(Special::QueuePop(Queue::A)),
            (Dest::None, _) => Operand::def(Reg::None),
        })
    }

    /// The literal that goes in LLVM's operand. An address can go nowhere else.
    fn shared_literal(&self) -> Option<Literal> {
        self.literals().min_by_key(|literal| matches!(literal, Literal::Bits(_)))
    }
}

pub(super) fn read_predicate(reader: &mut Reader<'_>) -> Result<PredicateSelect, CompileError> {
    reader.take("a $pred_sel register", |operand| match operand.reg()?.reg {
        Reg::R600(Special::PredicateSelect(select)) => Some(select),
        _ => None,
    })
}

/// Cuts instructions into ALU groups, with everything else on its own. LLVM marks a group as a
/// bundle until the program is finalized, and by the `last` operand throughout.
pub fn groups(insts: &[Inst]) -> impl Iterator<Item = &[Inst]> {
    insts.chunk_by(|inst, next| next.is_bundled() || !ends_group(inst))
}

/// Looks only at `last`, which stands just before the `$pred_sel` operand.
fn ends_group(inst: &Inst) -> bool {
    let is_select = |operand: &Operand| {
        operand.reg().is_some_and(|r| matches!(r.reg, Reg::R600(Special::PredicateSelect(_))))
    };
    let last = || inst.operands.windows(2).rfind(|pair| is_select(&pair[1]));
    inst.alu_op().is_none() || !matches!(last(), Some([Operand::Imm(0), _]))
}
