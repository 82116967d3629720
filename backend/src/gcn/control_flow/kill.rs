//! Kills and demotions, and the pseudo-instructions that ask which lanes are alive.
//!
//! One mask holds the live lanes of the whole wavefront, those that wait outside a branch included.
//! A kill takes lanes out of it and out of exec, and ends the wavefront once it is empty. Helper
//! lanes are the business of an earlier pass, so a demotion is a kill.

use cranelift_entity::EntitySet;
use wavesim_isa::gcn::{Cond, Op, Type};

use crate::gcn::asm::{self, Asm, MaskOp};
use crate::gcn::{Pseudo, SiInst, query};
use crate::{Bug, CompileError, Context, Options};
use wavesim_mir::{Block, Function, Inst, Operand, VReg};

/// Whether [`lower`] removes this pseudo-instruction.
pub(super) fn lowers(pseudo: Pseudo) -> bool {
    pseudo.kills() || matches!(pseudo, Pseudo::SI_LIVE_MASK | Pseudo::SI_PS_LIVE)
}

/// The blocks that kill lanes.
pub(super) fn blocks(function: &Function) -> EntitySet<Block> {
    let sites = query::sites(function).filter(|(_, inst)| inst.pseudo().is_some_and(Pseudo::kills));
    let mut blocks = EntitySet::new();
    blocks.extend(sites.map(|(site, _)| site.block));
    blocks
}

/// Whether a path from `start` meets one of `kills` before it meets `end`.
pub(super) fn lies_between(
    function: &Function,
    kills: &EntitySet<Block>,
    start: Block,
    end: Block,
) -> bool {
    let (mut seen, mut work) = (EntitySet::new(), function[start].successors.to_vec());
    while let Some(block) = work.pop().filter(|_| !kills.is_empty()) {
        if block != end && seen.insert(block) {
            if kills.contains(block) {
                return true;
            }
            work.extend(&function[block].successors);
        }
    }
    false
}

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    if !query::has_pseudo(function, lowers) {
        return Ok(());
    }
    let start = Asm::new(context.target);
    let [initial, live] = [(); 2].map(|()| function.new_vreg(start.mask_class()));
    asm::rewrite(function, context, |function, asm, inst| {
        match inst.pseudo() {
            Some(Pseudo::SI_PS_LIVE) => asm.move_mask(inst.operands[0], initial.into()),
            Some(Pseudo::SI_LIVE_MASK) => asm.move_mask(inst.operands[0], live.into()),
            Some(pseudo) if pseudo.kills() => kill(function, asm, &inst, live, context.options)?,
            _ => asm.keep(inst),
        }
        Ok(())
    })?;
    let entry = function.entry();
    let copies = [Inst::copy(initial, start.exec()), Inst::copy(live, initial)];
    let top = function[entry].first_non_phi();
    function[entry].insts.splice(top..top, copies);
    Ok(())
}

fn kill(
    function: &mut Function,
    asm: &mut Asm,
    inst: &Inst,
    live: VReg,
    options: &Options,
) -> Result<(), CompileError> {
    let (killed, exec) = (function.new_vreg(asm.mask_class()), asm.exec().into());
    let result = Operand::def(killed);
    match *inst.inputs() {
        [left, right, code] => {
            let Some(keeps) = code.imm().and_then(condition) else {
                let message = format!("{} is no condition for a kill", function.show(&code));
                return Err(CompileError::invalid(inst.line, message));
            };
            asm.op(Op::VCmp(keeps.inverse(Type::F32), Type::F32), [result, left, right]);
        }
        [mask, value, ..] if value.imm() != Some(0) => asm.mask(MaskOp::And, [result, mask, exec]),
        [mask, ..] if options.injects(Bug::KillInactiveLanes) => {
            asm.mask(MaskOp::Not, [result, mask])
        }
        [mask, ..] => asm.mask(MaskOp::AndNot, [result, exec, mask]),
        [] => return Ok(()),
    }
    let remaining = if options.injects(Bug::EarlyExitAfterKill) { exec } else { live.into() };
    asm.mask(MaskOp::AndNot, [Operand::def(live), remaining, killed.into()]);
    asm.op(Pseudo::SI_EARLY_TERMINATE_SCC0, []);
    asm.update_exec(MaskOp::AndNot, killed.into());
    Ok(())
}

/// The compare that an `ISD::CondCode` numbers. Those from 16 are never given a NaN, and of them
/// only "not equal" holds for one.
fn condition(code: i64) -> Option<Cond> {
    const NOT_EQUAL: i64 = 22;
    match code {
        NOT_EQUAL => Some(Cond::Neq),
        0..NOT_EQUAL => Some(query::float_condition(code as usize)),
        _ => None,
    }
}
