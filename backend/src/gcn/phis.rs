//! Replaces `PHI`s by copies, and puts each copy where exec is right for it.

use super::asm::{self, MaskOp};
use super::{Machine, Pseudo, Tags, query};
use crate::mir::{Common, Function, Inst};
use crate::{CompileError, Context, regalloc};

pub(super) fn eliminate(
    function: &mut Function,
    context: &Context<'_>,
) -> Result<(), CompileError> {
    let counts = function.layout.iter().map(|&block| (block, function[block].first_non_phi()));
    let counts: Vec<_> = counts.filter(|&(_, phis)| phis > 0).collect();

    regalloc::eliminate_phis(function, context.options);
    // A vector copy must reach the lanes that rejoin, and a scalar one may hold their mask.
    for (block, phis) in counts {
        let mut insts = std::mem::take(&mut function[block].insts);
        let restores = insts[phis..].iter().take_while(|inst| inst.is(Pseudo::SI_END_CF)).count();
        let is_vector = |copy: &Inst| copy.defs().any(|def| query::is_vector(function, def.reg));
        insts[..phis + restores].sort_by_key(is_vector);
        function[block].insts = insts;
    }
    // The copy of a mask that a terminator such as `SI_IF` writes must be a terminator too.
    asm::rewrite(function, context, |_, asm, inst| {
        match asm.insts.last() {
            Some(last) if last.opcode.is_terminator() && inst.is(Common::Copy) => {
                let opcode = Machine::from(MaskOp::Move.op(asm.wave)).with(Tags::TERM);
                asm.op(opcode, inst.operands);
            }
            _ => asm.keep(inst),
        }
        Ok(())
    })
}
