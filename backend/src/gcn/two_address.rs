//! Spells out for the allocator what the instructions demand of their registers.
//!
//! Tuples are built by copies; a result that shares a register with an input gets that input's
//! value first; and a write that may leave some of the old value reads it.

use wavesim_isa::gcn::{Flags, Op};

use super::abi;
use super::asm::{self, Asm, read, write};
use super::query::{self, Usage};
use super::{Pseudo, SiInst};
use crate::{CompileError, Context, regalloc};
use wavesim_mir::{
    Common, Function, Inst, Opcode, Operand, Producer, Reg, RegClass, RegFlags, RegOperand, SubReg,
};

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    regalloc::expand_tuples(function);
    // Our own code changes exec in the middle of a block only to enter whole quads.
    let is_ours = matches!(function.producer, Producer::Wavesim(_));
    let narrows = !is_ours && function.insts().any(narrows_without_edge);
    let usage = narrows.then(|| Usage::new(function));
    asm::rewrite(function, context, |function, asm, mut inst| {
        let written = inst.results().first().and_then(Operand::reg).copied();
        let is_shared = |def: &RegOperand| {
            let defs = usage.as_ref().zip(def.reg.virtual_reg());
            query::is_vector(function, def.reg)
                && !def.is_undef()
                && !inst.is(Common::ImplicitDef)
                && defs.is_some_and(|(usage, vreg)| usage.defs[vreg].len() > 1)
        };
        let is_conditional =
            query::has(&inst, Flags::MERGES) && query::has(&inst, Flags::READS_SCC);
        if let Some(def) = written.filter(|def| is_conditional || is_shared(def)) {
            inst.operands.push(RegOperand { flags: RegFlags::IMPLICIT, ..def }.into());
        }
        if inst.si().is_some_and(|opcode| opcode.is_call() && opcode.is_return()) {
            // The epilogue restores the callee-saved registers before the jump.
            let address = std::mem::replace(&mut inst.operands[0], abi::CALLER_SAVED_PAIR.into());
            asm.push(Inst::copy(abi::CALLER_SAVED_PAIR, address));
        }
        if matches!(inst.opcode, Opcode::Unknown(_)) {
            tie_assembly(asm, inst);
            return Ok(());
        }
        match written.zip(tied_input(&inst)) {
            Some((result, input)) => tie(function, asm, inst, result, input),
            None => asm.keep(inst),
        }
        Ok(())
    })
}

/// Whether lanes are switched off in the middle of a block, where no edge shows that they skip the
/// writes that follow. Only code written by hand and waterfall loops do that.
fn narrows_without_edge(inst: &Inst) -> bool {
    let widens = matches!(
        inst.op(),
        Some(Op::S_OR_B32 | Op::S_OR_B64 | Op::S_OR_SAVEEXEC_B32 | Op::S_OR_SAVEEXEC_B64)
    );
    query::writes_exec(inst)
        && !inst.opcode.is_terminator()
        && !widens
        && !inst.is(Pseudo::SI_END_CF)
}

/// Inline assembly may tie any input to any result.
fn tie_assembly(asm: &mut Asm, mut inst: Inst) {
    for index in 0..inst.operands.len() {
        if let Some(&input) = inst.operands[index].reg()
            && let Some(&Operand::Reg(result)) =
                input.tied_to().and_then(|at| inst.operands.get(at))
            && !query::same(input.into(), result.into())
        {
            asm.push(Inst::new(Common::Copy, [write(result), read(input)]));
            inst.operands[index] = RegOperand { reg: result.reg, sub: result.sub, ..input }.into();
        }
    }
    asm.keep(inst);
}

/// The index of the input that must share the first result's register.
fn tied_input(inst: &Inst) -> Option<usize> {
    let by_opcode = inst.si().and_then(|opcode| opcode.position(opcode.tied_field()?));
    by_opcode.or_else(|| {
        inst.operands.iter().position(|op| op.reg().is_some_and(|r| r.tied_to() == Some(0)))
    })
}

fn tie(function: &mut Function, asm: &mut Asm, mut inst: Inst, result: RegOperand, input: usize) {
    let old = inst.operands[input].reg().copied().filter(|old| old.reg != Reg::None);
    let Some((old, vreg)) = old.zip(result.reg.virtual_reg()) else { return asm.keep(inst) };
    if (old.reg, old.sub) == (result.reg, result.sub) {
        return asm.keep(inst);
    }
    // A register of its own, as the result may be another input too, or narrower than this one.
    let (size, result_size) = (query::dwords(function, &old), query::dwords(function, &result));
    let class = match function[vreg].class {
        RegClass::Sgpr(_) => RegClass::Sgpr(size),
        _ => RegClass::Vgpr(size),
    };
    let shared = RegOperand::new(
        function.new_vreg(class),
        old.flags & (RegFlags::IMPLICIT | RegFlags::UNDEF),
    );
    let part = if result_size < size { shared.part(SubReg::new(0, result_size)) } else { shared };
    if !old.is_undef() {
        asm.push(Inst::copy(shared.reg, read(old)));
    }
    inst.operands[input] = RegOperand { tied_def: old.tied_def, ..shared }.into();
    inst.operands[0] = write(part);
    asm.keep(inst);
    asm.push(Inst::new(Common::Copy, [result.into(), read(part)]));
}
