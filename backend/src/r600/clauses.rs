//! Cuts each run of ALU instructions into clauses, and gives each a marker that locks its constants.
//!
//! Groups are not packed yet, so every literal is taken to need a slot of its own: packing can only
//! shorten a clause. The address register, the queue of local memory and the predicate do not
//! outlive a clause. The first two are used at once, so no cut falls before their reader; a
//! predicate that is needed after a cut is carried over it in a spare register.

use tinyvec::ArrayVec;
use wavesim_isa::r600::{AluClause, AluKind, CfOp, Kcache, KcacheMode, PredicateSelect};

use super::branch_test::save_outcome;
use super::edit::append;
use super::frame::SpareChannels;
use super::{Alu, Channel, Clause, Constant, Dest, Pseudo, Value};
use crate::{Bug, CompileError, Context, Options};
use wavesim_mir::{CompileStage, Function, Inst, Line};

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    function.stage.insert(CompileStage::CLAUSES);
    let extended = super::chip(context)?.generation.traits().has_extended_clauses;
    let entry = function.entry();
    let insts = &function[entry].insts;
    let runs = insts.chunk_by(|a, b| a.alu_op().is_some() && b.alu_op().is_some());
    let markers = runs.filter(|run| run[0].alu_op().is_some()).count() + insts.len() / 16;
    let mut cutter = Cutter {
        options: context.options,
        kcache_sets: if extended { 4 } else { 2 },
        spare: SpareChannels::of(function).take(),
        out: Vec::with_capacity(insts.len() + markers),
        open: None,
        predicate: None,
    };
    let mut insts = std::mem::take(&mut function[entry].insts).into_iter().peekable();
    let mut run = Vec::new();
    while let Some(inst) = insts.next() {
        if inst.alu_op().is_none() {
            cutter.other(inst)?;
            continue;
        }
        let read = |inst: Inst| Some((Alu::of(&inst)?, inst.line));
        run.clear();
        run.extend(read(inst));
        run.extend(
            std::iter::from_fn(|| insts.next_if(|inst| inst.alu_op().is_some())).filter_map(read),
        );
        let next_if = insts.next_if(|inst| inst.is(Pseudo::If));
        if next_if.is_some() && context.options.injects(Bug::CodeAfterPredSet) {
            run.extend(
                insts
                    .next_if(|inst| Alu::of(inst).is_some_and(|alu| is_plain(&alu)))
                    .and_then(read),
            );
        }
        cutter.run(&mut run, next_if)?;
    }
    function[entry].insts = cutter.out;
    Ok(())
}

fn is_plain(alu: &Alu) -> bool {
    alu.op.kind() == AluKind::Plain && alu.last
}

/// Whether `alu` uses something that the instruction before it left for this clause only.
fn clings(alu: &Alu) -> bool {
    matches!(alu.dest, Dest::Indexed(_))
        || alu
            .values()
            .any(|v| matches!(v, Value::Indexed(_) | Value::QueueHead(_) | Value::QueuePop(_)))
}

/// The clause being filled.
#[derive(Clone, Copy, Default)]
struct Open {
    /// Where its marker is in the output.
    marker: usize,
    size: usize,
    kcache: ArrayVec<[Kcache; 4]>,
}

struct Cutter<'a> {
    options: &'a Options,
    kcache_sets: usize,
    spare: Result<Channel, CompileError>,
    out: Vec<Inst>,
    open: Option<Open>,
    /// Where the predicate was last set in the output.
    predicate: Option<usize>,
}

impl Cutter<'_> {
    fn other(&mut self, inst: Inst) -> Result<(), CompileError> {
        if inst.is(Pseudo::If) {
            return Err(no_test(&inst));
        }
        self.out.push(inst);
        Ok(())
    }

    fn run(&mut self, alus: &mut [(Alu, Line)], next_if: Option<Inst>) -> Result<(), CompileError> {
        // The one test that may change the mask is the last before an `if`.
        let test = next_if.as_ref().map(|inst| {
            alus.iter()
                .rposition(|(alu, _)| alu.op.kind() == AluKind::Predicate)
                .ok_or_else(|| no_test(inst))
        });
        let test = test.transpose()?;
        for (index, (alu, _)) in alus.iter_mut().enumerate() {
            alu.update_exec = Some(index) == test;
        }
        let mut start = 0;
        for end in 1..=alus.len() {
            let follows_test = test.is_some_and(|test| end > test);
            let stays =
                |(next, _): &(Alu, Line)| follows_test || clings(next) || !alus[end - 1].0.last;
            if !alus.get(end).is_some_and(stays) {
                self.place(&alus[start..end])?;
                start = end;
            }
        }
        self.close(if next_if.is_some() { CfOp::AluPushBefore } else { CfOp::Alu });
        self.out.extend(next_if);
        Ok(())
    }

    /// Adds instructions that must share a clause.
    fn place(&mut self, alus: &[(Alu, Line)]) -> Result<(), CompileError> {
        let line = alus[0].1;
        // Like LLVM, end the clause after a kill or a barrier.
        let last = self.out.last().and_then(Inst::alu_op);
        let must_end = last.is_some_and(|op| matches!(op.kind(), AluKind::Kill | AluKind::Barrier));
        let grown = self.open.filter(|_| !must_end).and_then(|open| self.grow(open, alus));
        self.open = Some(match grown {
            Some(open) => open,
            None => {
                self.close(CfOp::Alu);
                let open = Open { marker: self.out.len(), ..Open::default() };
                self.out.push(Inst::new(Pseudo::Pad, []).at(line));
                let message = "these instructions must share a clause, but do not fit in one";
                self.grow(open, alus).ok_or_else(|| CompileError::refused(line, message))?
            }
        });
        if alus.iter().any(|(alu, _)| alu.predicate != PredicateSelect::Off) {
            self.restore_predicate(line)?;
        }
        if let Some(offset) = alus.iter().rposition(|(alu, _)| alu.update_pred) {
            self.predicate = Some(self.out.len() + offset);
        }
        append(&mut self.out, alus.iter().copied());
        Ok(())
    }

    fn grow(&self, mut open: Open, alus: &[(Alu, Line)]) -> Option<Open> {
        for (alu, _) in alus {
            let literals = alu.literals().count().div_ceil(2);
            open.size += 1 + if self.options.injects(Bug::ClauseOverflow) { 0 } else { literals };
            for value in alu.values() {
                if let Value::Constant(constant) = value
                    && !open.kcache.contains(&lines_of(constant))
                {
                    if open.kcache.len() == self.kcache_sets {
                        return None;
                    }
                    open.kcache.push(lines_of(constant));
                }
            }
        }
        // One slot stays free for restoring the predicate.
        (open.size < AluClause::MAX_SIZE).then_some(open)
    }

    /// Sets the predicate again if it was last set in an earlier clause.
    fn restore_predicate(&mut self, line: Line) -> Result<(), CompileError> {
        let unset = || CompileError::invalid(line, "nothing sets this instruction's predicate");
        let position = self.predicate.ok_or_else(unset)?;
        if self.open.as_ref().is_some_and(|open| open.marker < position) {
            return Ok(());
        }
        let mut test = Alu::of(&self.out[position]).ok_or_else(unset)?;
        let retest = Alu { update_pred: true, ..save_outcome(&mut test, self.spare.clone()?) };
        self.out[position].operands = test.to_inst().operands;
        self.predicate = Some(self.out.len());
        self.out.push(retest.to_inst().at(line));
        Ok(())
    }

    fn close(&mut self, op: CfOp) {
        let Some(open) = self.open.take() else { return };
        let kcache = std::array::from_fn(|set| open.kcache.get(set).copied().unwrap_or_default());
        let marker = &mut self.out[open.marker];
        *marker = Clause::new(op, kcache).to_inst().at(marker.line);
    }
}

fn no_test(inst: &Inst) -> CompileError {
    CompileError::invalid(inst.line, "IF_PREDICATE_SET follows no PRED_X among ALU instructions")
}

/// The aligned pair of lines that holds `constant`.
fn lines_of(constant: Constant) -> Kcache {
    let line = (u32::from(constant.index) / Kcache::LINE_CONSTANTS) as u8;
    Kcache { mode: KcacheMode::TwoLines, bank: constant.buffer, line: line & !1 }
}
