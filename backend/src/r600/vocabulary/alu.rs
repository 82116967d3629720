//! ALU and local-memory instructions.
//!
//! LLVM gives an instruction one literal operand. Any further literal, and that of a local-memory
//! instruction, is kept in the selector of its source, which LLVM leaves at -1.

use smallvec::SmallVec;
use tinyvec::ArrayVec;
use wavesim_isa::r600::{
    self as isa, AluGroup, AluInst, AluKind, AluOp, BankSwizzle, Chan, Gpr, Inline, OutputModifier,
    PredicateSelect, Queue, Select, Slot,
};

use super::reader::{Reader, is_gpr};
use super::{Channel, Opcode, Placement, Special};
use crate::CompileError;
use crate::mir::{self, Inst, Operand, Operands, Reg, RegFlags, RegOperand, Symbol};

const NO_SELECTOR: i64 = -1;

/// One dword of a constant buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    /// The buffer.
    pub buffer: u8,
    /// The four-channel constant within it.
    pub index: u16,
    /// The channel.
    pub chan: Chan,
}

impl Constant {
    /// The number of buffers.
    pub const BUFFERS: u8 = 16;
    /// The number of four-channel constants in a buffer.
    const PER_BUFFER: u32 = 4096;
    /// What LLVM adds to the number of a constant in a selector.
    const SELECTOR_BASE: u32 = 512;

    /// The dword that holds this byte of a buffer.
    pub fn at(buffer: u8, byte: u32) -> Option<Self> {
        let (index, chan) = (byte / 16, Chan::ALL[byte as usize / 4 % 4]);
        let exists = buffer < Self::BUFFERS && index < Self::PER_BUFFER;
        exists.then_some(Self { buffer, index: index as u16, chan })
    }

    pub(super) fn from_selector(selector: i64) -> Option<Self> {
        let dword = u32::try_from(selector).ok()?.checked_sub(4 * Self::SELECTOR_BASE)?;
        let per_buffer = 4 * Self::PER_BUFFER;
        Self::at(u8::try_from(dword / per_buffer).ok()?, 4 * (dword % per_buffer))
    }

    fn selector(self) -> i64 {
        let number = Self::PER_BUFFER * u32::from(self.buffer) + u32::from(self.index);
        i64::from(4 * (Self::SELECTOR_BASE + number) + self.chan as u32)
    }
}

/// A value that follows its group in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literal {
    /// These bits.
    Bits(u32),
    /// The address of a global, plus an offset.
    Address(Symbol, i32),
}

impl Literal {
    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self, CompileError> {
        reader.take("a literal", |operand| match *operand {
            Operand::Global { name, offset, .. } => Some(Self::Address(name, offset)),
            Operand::Float { bits: 32, encoding } => Some(Self::Bits(encoding as u32)),
            _ => operand.imm().map(|value| Self::Bits(value as u32)),
        })
    }

    pub(crate) fn operand(self) -> Operand {
        match self {
            Self::Bits(bits) => Operand::Imm(bits.cast_signed().into()),
            Self::Address(name, offset) => Operand::global(name, offset),
        }
    }

    /// Its value.
    pub fn bits(self, placement: &mut impl Placement) -> u32 {
        match self {
            Self::Bits(bits) => bits,
            Self::Address(name, offset) => placement.global(name).wrapping_add_signed(offset),
        }
    }
}

/// What a source operand reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// One dword of a general register, virtual or physical.
    Reg(RegOperand),
    /// The channel that is the address register's value further on than this one.
    Indexed(Channel),
    /// A dword of a constant buffer.
    Constant(Constant),
    /// One that only the clause's marker identifies: see [`Clause::resolve`](super::Clause::resolve).
    Cached {
        /// The kcache set.
        set: u8,
        /// The constant within the set.
        index: u8,
        /// Its channel.
        chan: Chan,
    },
    /// A literal, with its place among the group's once the program is finalized.
    Literal(Literal, Chan),
    /// An inline constant.
    Inline(Inline),
    /// The previous group's result in this slot.
    Previous(Slot),
    /// The head of a queue of results from local memory.
    QueueHead(Queue),
    /// The same, removed by reading.
    QueuePop(Queue),
}

impl Value {
    /// These bits, as an inline constant if there is one.
    pub fn bits(bits: u32) -> Self {
        Inline::from_bits(bits).map_or(Self::Literal(Literal::Bits(bits), Chan::X), Self::Inline)
    }

    /// A read of `reg`.
    pub fn reg(reg: impl Into<Reg>) -> Self {
        Self::Reg(RegOperand::new(reg, RegFlags::empty()))
    }

    /// What a register stands for without a selector or a literal, as the source of a `COPY` does.
    pub fn of(operand: &RegOperand) -> Option<Self> {
        Some(match operand.reg {
            _ if is_gpr(operand) => Self::Reg(*operand),
            Reg::R600(Special::Inline(inline)) => Self::Inline(inline),
            Reg::R600(Special::MinusOne) => Self::bits((-1.0_f32).to_bits()),
            Reg::R600(Special::MinusHalf) => Self::bits((-0.5_f32).to_bits()),
            Reg::R600(Special::Cached { set, index, chan }) => Self::Cached { set, index, chan },
            Reg::R600(Special::Previous(slot)) => Self::Previous(slot),
            Reg::R600(Special::QueueHead(queue)) => Self::QueueHead(queue),
            Reg::R600(Special::QueuePop(queue)) => Self::QueuePop(queue),
            Reg::R600(Special::Indexed(base)) => Self::Indexed(base),
            _ => return None,
        })
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self, CompileError> {
        reader.take("a source", |operand| operand.reg().filter(|r| !r.is_def()).and_then(Self::of))
    }

    fn operand(self) -> Operand {
        match self {
            Self::Reg(reg) => reg.into(),
            Self::Indexed(base) => Special::Indexed(base).into(),
            Self::Constant(_) => Special::Constant.into(),
            Self::Cached { set, index, chan } => Special::Cached { set, index, chan }.into(),
            Self::Literal(_, chan) => Special::Literal(chan).into(),
            Self::Inline(inline) => Special::Inline(inline).into(),
            Self::Previous(slot) => Special::Previous(slot).into(),
            Self::QueueHead(queue) => Special::QueueHead(queue).into(),
            Self::QueuePop(queue) => Special::QueuePop(queue).into(),
        }
    }
}

/// A source operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    /// What it reads.
    pub value: Value,
    /// Whether the sign bit is cleared.
    pub abs: bool,
    /// Whether the sign bit is flipped, after `abs`.
    pub neg: bool,
}

/// The inline constant 0.
impl Default for Source {
    fn default() -> Self {
        Value::Inline(Inline::Zero).into()
    }
}

impl From<Value> for Source {
    fn from(value: Value) -> Self {
        Self { value, abs: false, neg: false }
    }
}

impl Source {
    /// Reads a source, and says whether it awaits the instruction's literal operand.
    fn read(reader: &mut Reader<'_>, format: Format) -> Result<(Self, bool), CompileError> {
        let reg = reader.take("a source", |operand| operand.reg().filter(|r| !r.is_def()))?;
        let neg = format != Format::Lds && reader.flag()?;
        let relative = reader.flag()?;
        let abs = matches!(format, Format::Op1 | Format::Op2) && reader.flag()?;
        let selector: i64 = reader.number()?;
        let constant = Constant::from_selector(selector).map(Value::Constant);
        let value = match reg.reg {
            Reg::R600(Special::Constant) => constant,
            Reg::R600(Special::Cached { .. }) => constant.or(Value::of(reg)),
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

    fn to_isa(self, placement: &mut impl Placement) -> isa::Source {
        let (select, chan) = match self.value {
            Value::Reg(reg) => {
                let (gpr, chan) = placement.register(&reg);
                (Select::Gpr(gpr), chan)
            }
            Value::Indexed(base) => (Select::Gpr(base.gpr.into()), base.chan),
            Value::Constant(Constant { buffer, index, chan }) => {
                (Select::Constant { buffer, index }, chan)
            }
            Value::Cached { set, index, chan } => (Select::Kcache { set, index }, chan),
            Value::Literal(_, chan) => (Select::Literal, chan),
            Value::Inline(inline) => (Select::Inline(inline), Chan::X),
            Value::Previous(Slot::Vector(chan)) => (Select::PreviousVector, chan),
            Value::Previous(Slot::Trans) => (Select::PreviousScalar, Chan::X),
            Value::QueueHead(queue) => (Select::QueueHead(queue), Chan::X),
            Value::QueuePop(queue) => (Select::QueuePop(queue), Chan::X),
        };
        let relative = matches!(self.value, Value::Indexed(_));
        isa::Source { select, chan, relative, abs: self.abs, neg: self.neg }
    }
}

/// Where a result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dest {
    /// One dword of a general register. For an `LDS_*_RET` it stands for a `MOV` from the queue.
    Reg(RegOperand),
    /// The channel that is the address register's value further on than this one.
    Indexed(Channel),
    /// Nowhere, from the slot of this channel.
    Masked(Chan),
    /// No general register: the predicate, the address register, the queue or nothing, as the
    /// operation says.
    None,
}

impl Dest {
    /// A write of `reg`.
    pub fn reg(reg: impl Into<Reg>) -> Self {
        Self::Reg(RegOperand::new(reg, RegFlags::DEF))
    }

    fn of(operand: &Operand) -> Option<Self> {
        use Special::{AddressRegister, Indexed, PredicateBit, QueuePop};
        let reg = operand.reg().filter(|reg| reg.is_def())?;
        match reg.reg {
            Reg::R600(Indexed(base)) => Some(Self::Indexed(base)),
            Reg::R600(PredicateBit | AddressRegister | QueuePop(_)) | Reg::None => Some(Self::None),
            _ => is_gpr(reg).then_some(Self::Reg(*reg)),
        }
    }
}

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
}

/// An ALU or local-memory instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alu {
    /// The operation.
    pub op: AluOp,
    /// Where the result goes; its channel picks the slot even if it is not written.
    pub dest: Dest,
    /// Whether the result is written there.
    pub write: bool,
    /// The operands.
    pub sources: ArrayVec<[Source; 3]>,
    /// The scaling of the result.
    pub omod: OutputModifier,
    /// Whether the result is clamped.
    pub clamp: bool,
    /// Whether its outcome is the condition of the next `JUMP_COND` or `IF_PREDICATE_SET`.
    pub update_exec: bool,
    /// Whether its outcome is the predicate of the instructions after it.
    pub update_pred: bool,
    /// The lanes in which it runs.
    pub predicate: PredicateSelect,
    /// When its operands are read.
    pub bank_swizzle: BankSwizzle,
    /// Whether it ends its group.
    pub last: bool,
}

impl Alu {
    /// An instruction without modifiers, alone in its group.
    pub fn new(op: AluOp, dest: Dest, sources: impl IntoIterator<Item: Into<Source>>) -> Self {
        Self {
            op,
            dest,
            write: dest != Dest::None,
            sources: sources.into_iter().map(Into::into).collect(),
            omod: OutputModifier::None,
            clamp: false,
            update_exec: false,
            update_pred: false,
            predicate: PredicateSelect::Off,
            bank_swizzle: BankSwizzle::Vec012,
            last: true,
        }
    }

    /// `dest = MOV source`
    pub fn mov(dest: Dest, source: impl Into<Source>) -> Self {
        Self::new(AluOp::Mov, dest, [source])
    }

    /// A `PRED_SET*` that decides the next branch.
    pub fn branch_test(op: AluOp, sources: [impl Into<Source>; 2]) -> Self {
        Self { update_exec: true, ..Self::new(op, Dest::None, sources) }
    }

    /// The instruction, if it is a well-formed ALU instruction.
    pub fn of(inst: &Inst) -> Option<Self> {
        let op = inst.alu_op()?;
        Self::read(&mut Reader::new(inst, Opcode::Alu(op)), op).ok()
    }

    /// What its sources read.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.sources.iter().map(|source| source.value)
    }

    /// Whether it reads the register that `other` writes.
    pub(crate) fn reads(&self, other: &Self) -> bool {
        let (Dest::Reg(written), true) = (other.dest, other.write) else { return false };
        self.values().any(|value| matches!(value, Value::Reg(read) if read.reg == written.reg))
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
    pub fn to_inst(&self) -> Inst {
        Inst::with_operands(Opcode::Alu(self.op), self.operands())
    }

    fn operands(&self) -> Operands {
        const MOST_OPERANDS: usize = 21;
        let format = Format::of(self.op);
        if format == Format::Bare {
            return Operands::new();
        }
        let flag = |set: bool| Operand::Imm(set.into());
        let two_sources_at_most = matches!(format, Format::Op1 | Format::Op2);
        let mut operands = Vec::with_capacity(MOST_OPERANDS);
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

    pub(crate) fn literals(&self) -> impl Iterator<Item = Literal> {
        self.values().filter_map(|value| match value {
            Value::Literal(literal, _) => Some(literal),
            _ => None,
        })
    }

    /// The literal that goes in LLVM's operand. An address can go nowhere else.
    fn shared_literal(&self) -> Option<Literal> {
        self.literals().min_by_key(|literal| matches!(literal, Literal::Bits(_)))
    }

    /// The hardware's form of it. Its literals keep the places that MIR gives them.
    pub(crate) fn to_isa(&self, placement: &mut impl Placement) -> AluInst {
        let (gpr, chan) = match self.dest {
            Dest::Reg(reg) => {
                let (gpr, chan) = placement.register(&reg);
                (Gpr::new(gpr), chan)
            }
            Dest::Indexed(base) => (Gpr { index: base.gpr.into(), relative: true }, base.chan),
            Dest::Masked(chan) => (Gpr::new(0), chan),
            Dest::None => (Gpr::new(0), Chan::X),
        };
        let mut sources = SmallVec::<[_; 3]>::new();
        self.sources.iter().for_each(|source| sources.push(source.to_isa(placement)));
        AluInst {
            omod: self.omod,
            clamp: self.clamp,
            update_exec: self.update_exec,
            update_pred: self.update_pred,
            pred: self.predicate,
            bank_swizzle: self.bank_swizzle,
            ..AluInst::new(self.op, isa::Dest { gpr, chan, write: self.write }, &sources)
        }
    }

    /// Gives the literals of a group their places. `None` if there are more than four.
    pub(crate) fn place_literals(group: &mut [Self]) -> Option<SmallVec<[Literal; 4]>> {
        let mut literals: SmallVec<[Literal; 4]> = SmallVec::new();
        for source in group.iter_mut().flat_map(|alu| &mut alu.sources) {
            if let Value::Literal(literal, chan) = &mut source.value {
                let known = literals.iter().position(|known| known == literal);
                *chan = *Chan::ALL.get(known.unwrap_or(literals.len()))?;
                if known.is_none() {
                    literals.push(*literal);
                }
            }
        }
        Some(literals)
    }

    /// The hardware's form of a group that is not finalized. `None` if it has too many literals.
    pub fn group_to_isa(group: &mut [Self], placement: &mut impl Placement) -> Option<AluGroup> {
        let literals = Self::place_literals(group)?;
        Some(AluGroup {
            insts: group.iter().map(|alu| alu.to_isa(placement)).collect(),
            literals: literals.iter().map(|literal| literal.bits(placement)).collect(),
        })
    }
}

impl Inst {
    /// Its operation, if it is an R600 ALU instruction. That is far cheaper than [`Alu::of`].
    pub(crate) fn alu_op(&self) -> Option<AluOp> {
        match self.opcode {
            mir::Opcode::R600(Opcode::Alu(op)) => Some(op),
            _ => None,
        }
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
