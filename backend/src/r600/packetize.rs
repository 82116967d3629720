//! Packs each clause's instructions into groups, in the order that they have.
//!
//! A group ends at the first instruction that needs one of its results or does not fit. The
//! scheduler has ordered the code so that this finds its groups again.

use wavesim_isa::r600::{AluKind, PredicateSelect};

use super::edit::append;
use super::group::Group;
use super::{Alu, Dest, Value, groups};
use crate::{Bug, CompileError, Context};
use wavesim_mir::{CompileStage, Function};

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    function.stage.insert(CompileStage::PACKED);
    let generation = super::chip(context)?.generation;
    let entry = function.entry();
    let mut group = Group::new(generation);
    let mut code = std::mem::take(&mut function[entry].insts);
    // Packing adds no instruction, so what is finished takes the place of what has been read.
    let mut out = Vec::new();
    let (mut read, mut written) = (0, 0);
    let mut alus = Vec::new();
    loop {
        for inst in out.drain(..) {
            code[written] = inst;
            written += 1;
        }
        let Some(insts) = groups(&code[read..]).next() else { break };
        read += insts.len();
        alus.clear();
        alus.extend(insts.iter().filter_map(Alu::of));
        if alus.is_empty() {
            append(&mut out, group.finish());
            if !context.options.injects(Bug::StalePv) {
                group.end_clause();
            }
            out.extend_from_slice(insts);
            continue;
        }

        let (op, line) = (alus[0].op, insts[0].line);
        if op.opcode(generation).is_none() {
            return Err(CompileError::refused(
                line,
                format!("{} has no {op}", context.target.name),
            ));
        }
        let waits = group.members().any(|member| alus.iter().any(|alu| depends(alu, member)));
        if waits || !group.add(function, &alus, line) {
            append(&mut out, group.finish());
            if !group.add(function, &alus, line) {
                let message = format!("no group can hold this {op} with these operands");
                return Err(CompileError::invalid(line, message));
            }
        }
    }
    code.truncate(written);
    function[entry].insts = code;
    Ok(())
}

/// Whether `later` must be in a group after that of `earlier`.
fn depends(later: &Alu, earlier: &Alu) -> bool {
    let pops =
        |alu: &Alu| alu.values().any(|v| matches!(v, Value::QueueHead(_) | Value::QueuePop(_)));
    let same_dest = matches!((later.dest, earlier.dest), (Dest::Reg(a), Dest::Reg(b)) if a.reg == b.reg)
        && later.write
        && earlier.write;
    later.reads(earlier)
        || same_dest
        || later.values().any(|value| matches!(value, Value::Indexed(_)))
        || (later.predicate != PredicateSelect::Off && earlier.update_pred)
        || (pops(later) && (pops(earlier) || earlier.op.kind() == AluKind::LdsReturn))
}
