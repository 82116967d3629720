//! Building, reading and checking the operands of SI instructions.

use bitflags::bitflags;
use wavesim_isa::WaveSize;
use wavesim_isa::gcn::{Access, Flags, Form, Op, Select, Space, Type};

use super::pseudo::Traits;
use super::{Field, Indirect, Machine, Opcode, Pseudo, Special, Tags};
use crate::CompileError;
use crate::RegOperand;
use crate::{self as mir, Function, Inst, Operand, Operands, PhysReg, Reg, RegClass, RegFile};

bitflags! {
    /// The operand that MIR puts before a source to hold its modifiers.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct SourceBits: i64 {
        /// Negate; up to LLVM 20, on an integer, sign-extend.
        const NEG = 1 << 0;
        /// Take the magnitude; on a packed source, negate the high element.
        const ABS = 1 << 1;
        /// `op_sel`.
        const OP_SEL = 1 << 2;
        /// `op_sel_hi`; on the first source of an unpacked operation, the result's `op_sel`.
        const OP_SEL_HI = 1 << 3;
        /// Sign-extend.
        const SEXT = 1 << 4;
    }
}

/// Access to an SI instruction's opcode and to its operands by name.
pub trait SiInst: Sized {
    /// The opcode, if it is an SI one.
    fn si(&self) -> Option<Opcode>;

    /// The operand of this name, if the instruction has one.
    fn field(&self, field: Field) -> Option<&Operand>;

    /// The operand of this name, if the instruction has one.
    fn field_mut(&mut self, field: Field) -> Option<&mut Operand>;

    /// The opcode, if it is a row of the instruction table.
    fn machine(&self) -> Option<Machine> {
        match self.si()? {
            Opcode::Machine(machine) => Some(machine),
            Opcode::Pseudo(_) => None,
        }
    }

    /// The row of the instruction table, whatever the form.
    fn op(&self) -> Option<Op> {
        self.machine().map(|machine| machine.op)
    }

    /// The opcode, if it is a pseudo-instruction.
    fn pseudo(&self) -> Option<Pseudo> {
        match self.si()? {
            Opcode::Pseudo(pseudo) => Some(pseudo),
            Opcode::Machine(_) => None,
        }
    }

    /// The number in this operand; 0 if there is none.
    fn setting(&self, field: Field) -> i64 {
        self.field(field).and_then(Operand::imm).unwrap_or(0)
    }

    /// The same instruction with a number in this operand, which it must have unless the
    /// number is 0.
    fn with_setting(mut self, field: Field, value: i64) -> Self {
        match self.field_mut(field) {
            Some(operand) => *operand = Operand::Imm(value),
            None => debug_assert_eq!(value, 0, "the opcode has no {field:?}"),
        }
        self
    }
}

impl SiInst for Inst {
    fn si(&self) -> Option<Opcode> {
        match self.opcode {
            mir::Opcode::Gcn(opcode) => Some(opcode),
            _ => None,
        }
    }

    fn field(&self, field: Field) -> Option<&Operand> {
        self.operands.get(self.si()?.position(field)?)
    }

    fn field_mut(&mut self, field: Field) -> Option<&mut Operand> {
        let position = self.si()?.position(field)?;
        self.operands.get_mut(position)
    }
}

impl Opcode {
    /// The index of the operand of this name.
    pub fn position(self, field: Field) -> Option<usize> {
        self.layout().iter().position(|&known| known == field)
    }

    /// An instruction with these operands, in the order of the [`layout`](Self::layout) but
    /// without its [settings](Field::is_setting), which get their defaults. Operands that
    /// are left over come next, and then the opcode's implicit ones.
    pub fn build(self, wave: WaveSize, operands: impl IntoIterator<Item = Operand>) -> Inst {
        let mut given = operands.into_iter();
        let layout = self.layout();
        let implicit = self.implicit_operands(wave);
        let mut inst =
            Inst::with_operands(self, Operands::with_capacity(layout.len() + implicit.len()));
        for &field in &layout {
            let operand = if field.is_setting() { None } else { given.next() };
            inst.operands.push(operand.unwrap_or_else(|| self.default_operand(field)));
        }
        given.for_each(|operand| inst.operands.push(operand));
        implicit.iter().for_each(|&operand| inst.operands.push(operand));
        inst
    }

    /// `inst` as this opcode: operands carry over by name, and implicit ones are made anew.
    pub fn rebuild(self, wave: WaveSize, inst: &Inst) -> Inst {
        let old = inst.si().map(Self::layout).unwrap_or_default();
        let explicit = self.rearrange(&old, &inst.operands);
        let mut operands = Operands::new();
        explicit.chain(self.implicit_operands(wave)).for_each(|operand| operands.push(operand));
        Inst { opcode: self.into(), operands, memory: inst.memory.clone(), ..*inst }
    }

    /// The explicit operands, taken by name from `operands`, whose names are `names`.
    fn rearrange(self, names: &[Field], operands: &[Operand]) -> impl Iterator<Item = Operand> {
        self.layout().into_iter().map(move |field| {
            let named = names.iter().zip(operands).find(|(name, _)| **name == field);
            named.map_or_else(|| self.default_operand(field), |(_, operand)| *operand)
        })
    }

    fn default_operand(self, field: Field) -> Operand {
        let packed = || self.flags() & (Flags::PACKED | Flags::MIXED) == Flags::PACKED;
        Operand::Imm(match field {
            Field::Src0Mods | Field::Src1Mods | Field::Src2Mods if packed() => {
                SourceBits::OP_SEL_HI.bits()
            }
            Field::DstSel | Field::Src0Sel | Field::Src1Sel => Select::Dword as i64,
            Field::RowMask | Field::BankMask | Field::Enabled => 0xf,
            Field::CachePolicy if self.returns_old_value() => 1,
            Field::Src2 => return Operand::read(Reg::None),
            _ => 0,
        })
    }

    fn returns_old_value(self) -> bool {
        let op = self.equivalent().map(|machine| machine.op);
        matches!(op, Some(Op::Memory(_, Access::Atomic(atomic))) if atomic.returns)
    }

    /// The implicit operands that LLVM gives the opcode, in its order.
    pub fn implicit_operands(self, wave: WaveSize) -> Operands {
        let (flags, traits) = (self.flags(), self.traits());
        let hidden = self.equivalent().map(Hidden::of).unwrap_or_default();
        let vcc = if wave == WaveSize::W64 { PhysReg::VCC } else { PhysReg::VCC_LO };
        let defs = [
            (PhysReg::M0, traits.contains(Traits::WRITES_M0)),
            (vcc, hidden.writes_vcc || traits.contains(Traits::WRITES_VCC)),
            (PhysReg::EXEC, flags.contains(Flags::WRITES_EXEC)),
            (PhysReg::SCC, flags.contains(Flags::SCC)),
        ];
        let uses: [(Reg, bool); 6] = [
            (Special::Mode.into(), hidden.reads_mode),
            (vcc.into(), hidden.reads_vcc || flags.contains(Flags::READS_VCC)),
            (PhysReg::M0.into(), hidden.reads_m0 || flags.contains(Flags::READS_M0)),
            (PhysReg::EXEC.into(), flags.contains(Flags::READS_EXEC)),
            (PhysReg::SCC.into(), flags.contains(Flags::READS_SCC)),
            (PhysReg::new(RegFile::FlatScratch, 0, 2).into(), hidden.reads_flat_scratch),
        ];
        let mut operands = Operands::new();
        for (reg, _) in defs.iter().filter(|def| def.1) {
            operands.push(Operand::implicit_def(*reg));
        }
        for (reg, _) in uses.iter().filter(|read| read.1) {
            operands.push(Operand::implicit(*reg));
        }
        operands
    }
}

/// The implicit operands that follow from an opcode's form and types, not from its flags.
#[derive(Default)]
struct Hidden {
    writes_vcc: bool,
    reads_vcc: bool,
    reads_mode: bool,
    reads_m0: bool,
    reads_flat_scratch: bool,
}

impl Hidden {
    fn of(machine: Machine) -> Self {
        let Machine { op, form, tags } = machine;
        let row = op.row();
        let compares_to_vcc =
            row.dst == Some(Type::Mask) && form != Form::Sdwa && !tags.contains(Tags::NOSDST);
        Self {
            writes_vcc: !machine.is_wide() && (compares_to_vcc || row.has(Flags::CARRY)),
            reads_vcc: !machine.is_wide() && row.sources().any(|ty| ty == Type::Mask),
            reads_mode: row.has_floats(),
            reads_m0: matches!(op, Op::Memory(Space::Lds, _)) && !tags.contains(Tags::GFX9),
            reads_flat_scratch: matches!(op, Op::Memory(Space::Flat | Space::Scratch, _)),
        }
    }
}

fn explicit_count(inst: &Inst) -> usize {
    inst.results().len() + inst.inputs().len()
}

/// Brings the operands of an instruction that was just read to its opcode's layout, from
/// that of whichever version of LLVM wrote it.
pub(crate) fn normalize(inst: &mut Inst) -> Result<(), CompileError> {
    let Some(opcode) = inst.si() else { return Ok(()) };
    // LLVM keeps implicit operands last, wherever they are written.
    inst.operands.sort_by_key(|operand| operand.reg().is_some_and(RegOperand::is_implicit));
    let count = explicit_count(inst);
    if count == opcode.layout().len() {
        return Ok(());
    }
    let Some(names) = opcode.other_layout(count) else { return check_count(opcode, inst) };
    let (explicit, implicit) = inst.operands.split_at(count);
    if names.iter().zip(explicit).any(|(&name, tfe)| name == Field::Tfe && tfe.imm() != Some(0)) {
        return Err(CompileError::not_modelled(inst.line, format_args!("{opcode} with `tfe`")));
    }
    let operands: Operands =
        opcode.rearrange(&names, explicit).chain(implicit.iter().copied()).collect();
    inst.operands = operands;
    Ok(())
}

fn check_count(opcode: Opcode, inst: &Inst) -> Result<(), CompileError> {
    let (wanted, found) = (opcode.layout().len(), explicit_count(inst));
    if found == wanted || (found > wanted && (opcode.is_call() || opcode.is_return())) {
        return Ok(());
    }
    let message = format!("{opcode} takes {wanted} explicit operands, not {found}");
    Err(CompileError::invalid(inst.line, message))
}

/// Checks an instruction's operands against its opcode, for the verifier.
pub fn verify(function: &Function, inst: &Inst) -> Result<(), CompileError> {
    let Some(opcode) = inst.si() else { return Ok(()) };
    check_count(opcode, inst)?;
    for (index, (field, operand)) in opcode.layout().iter().zip(&inst.operands).enumerate() {
        let (fits, kind) = match field {
            Field::Dst | Field::Carry => (operand.reg().is_some(), "a register"),
            Field::Target => (operand.block().is_some(), "a block"),
            // An offset may be a symbol's address, or a sub-register index.
            Field::Offset => (operand.reg().is_none() && operand.block().is_none(), "a constant"),
            _ if field.is_setting() => (operand.imm().is_some(), "a number"),
            _ => (operand.reg().map_or(operand.block().is_none(), |reg| !reg.is_def()), "a value"),
        };
        if !fits {
            let message = format!("operand {index} of {opcode} must be {kind}");
            return Err(CompileError::invalid(inst.line, message));
        }
    }
    match inst.pseudo() {
        Some(Pseudo::Indirect(kind @ (Indirect::Read | Indirect::Write), elements)) => {
            let tuples = if kind == Indirect::Read { 1..2 } else { 0..2 };
            if inst.operands[tuples].iter().all(|tuple| is_tuple(function, tuple, elements)) {
                return Ok(());
            }
            let message = format!("{opcode} needs a tuple of {elements} registers");
            Err(CompileError::invalid(inst.line, message))
        }
        _ => Ok(()),
    }
}

/// Whether `operand` names `dwords` registers. A class that is not modelled may have any size.
fn is_tuple(function: &Function, operand: &Operand, dwords: u8) -> bool {
    operand.vreg().is_some_and(|vreg| function[vreg].class == RegClass::Unknown)
        || operand.reg().is_some_and(|reg| self::dwords(function, reg) == dwords)
}

/// How many dwords an operand names.
pub fn dwords(function: &Function, operand: &RegOperand) -> u8 {
    match (operand.sub, operand.reg) {
        (Some(sub), _) => sub.dwords(),
        (None, Reg::Virtual(vreg)) => function[vreg].class.dwords(),
        (None, Reg::Physical(reg)) => reg.dwords,
        (None, _) => 1,
    }
}
