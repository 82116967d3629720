//! Repeats an instruction whose scalar operands may differ between lanes.
//!
//! Each round takes the operands of the first lane that is left, and serves all lanes that have
//! the same. No pass that changes the graph may follow, or the instruction could leave the loop.

use wavesim_mir::{Function, Inst, IntPredicate, Operand, Ty, VReg, ir};

use super::Request;
use crate::generic::{Opcode, Uniformity, Values, write_each};

/// The sources of `inst` that must be in SGPRs, if it is one instruction that was asked for.
fn scalar_sources(function: &Function, inst: &Inst) -> Values {
    let &[Operand::Other(text), Operand::Other(constraints), ..] = inst.inputs() else {
        return Values::new();
    };
    if !inst.is(Opcode::Assembly) || Request::parse(&ir::unquoted(&function[text])).is_none() {
        return Values::new();
    }
    let (mut sources, mut scalars) = (inst.sources(), Values::new());
    let constraints = ir::unquoted(&function[constraints]);
    for code in constraints.split_terminator(',').filter(|code| !code.starts_with(['=', '~'])) {
        let (code, count) = Request::counted(code);
        let group: Values = sources.by_ref().take(count).collect();
        if code == "s" {
            scalars.extend(group.into_iter().filter(|&value| function.ty(value) == Ty::S32));
        }
    }
    scalars
}

pub(super) fn needed(function: &Function) -> bool {
    function
        .insts()
        .any(|inst| inst.is(Opcode::Assembly) && !scalar_sources(function, inst).is_empty())
}

pub(super) fn run(function: &mut Function) {
    let uniformity = Uniformity::compute(function);
    write_each(function, |writer, inst| {
        let mut varying = scalar_sources(writer.build.function, &inst);
        varying.retain(|&mut value| !uniformity.is_uniform(value));
        if varying.is_empty() {
            return writer.build.insts.push(inst);
        }
        writer.take_turns(inst, |build, inst| {
            let mut all_match: Option<VReg> = None;
            for own in varying {
                let first = build.op(Opcode::ReadFirstLane, Ty::S32, &[own]);
                let matches = build.compare(IntPredicate::Eq, first, own);
                all_match = Some(match all_match {
                    Some(earlier) => build.op(Opcode::And, Ty::S1, &[earlier, matches]),
                    None => matches,
                });
                inst.map_sources(|source| if source == own { first } else { source });
            }
            all_match.expect("some operand varies")
        });
    });
}
