//! Picks the 32-bit encoding of each vector instruction that does not need the 64-bit one.

use wavesim_isa::gcn::{Flags, Form, Format, Type};

use super::asm::Asm;
use super::{Field, Machine, Opcode, SiInst};
use crate::{CompileError, Context};
use wavesim_mir::{Function, Inst, Operand, PhysReg, RegFile};

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    let asm = Asm::new(context.target);
    function.for_each_inst_mut(|inst| {
        if let Some(short) = shrunk(&asm, inst) {
            *inst = short;
        }
    });
    Ok(())
}

fn shrunk(asm: &Asm, inst: &Inst) -> Option<Inst> {
    let machine = inst.machine().filter(|m| m.form == Form::E64 && m.tags.is_empty())?;
    let (row, opcode) = (machine.op.row(), Opcode::from(machine));
    if machine.op.encoding(asm.set).is_some_and(|encoding| encoding.format == Format::Vop3) {
        return None;
    }
    let uses_mask =
        row.sources().chain(row.dst).any(|ty| ty == Type::Mask) || row.has(Flags::CARRY);
    let layout = opcode.layout();
    let fields = layout.iter().zip(&inst.operands);
    let is_plain =
        fields.clone().all(|(field, operand)| !field.is_setting() || operand.imm() == Some(0));
    let has_extras =
        inst.operands.len() > fields.count() + opcode.implicit_operands(asm.wave).len();
    // Where registers have halves, the short encodings name one with the top bit of the number.
    let is_high = |reg: PhysReg| reg.file == RegFile::Vgpr && reg.first >= 128;
    let needs_top_bit = row.sources().chain(row.dst).any(Type::is_16_bit)
        && inst.regs().filter_map(|operand| operand.reg.physical()).any(is_high);
    if uses_mask || !is_plain || has_extras || needs_top_bit {
        return None;
    }
    let is_vgpr = |operand: &Operand| {
        operand.reg().and_then(|r| r.reg.physical()).is_some_and(|r| r.file == RegFile::Vgpr)
    };
    let swaps = inst.field(Field::Src1).is_some_and(|second| !is_vgpr(second));
    let op = if swaps { machine.op.commuted()? } else { machine.op };
    if !matches!(op.encoding(asm.set)?.format, Format::Vop1 | Format::Vop2) {
        return None;
    }
    let short = Opcode::from(Machine::new(op, Form::E32));
    let mut inst = short.rebuild(asm.wave, inst);
    if swaps {
        inst.field(Field::Src0).filter(|first| is_vgpr(first))?;
        inst.operands.swap(short.position(Field::Src0)?, short.position(Field::Src1)?);
    }
    Some(inst)
}
