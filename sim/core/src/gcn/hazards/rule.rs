//! The form in which a hazard is described, and the words that descriptions share.

use std::ops::Range;

use wavesim_isa::chip::InstructionSet;
use wavesim_isa::gcn::Unit::{self, Valu};
use wavesim_isa::gcn::{Class, MatrixShape, Op};

use super::operands::{Operands, SCALARS, Spans, VECTORS, within};
use crate::gcn::code::Code;

pub(super) type Registers = fn(Operands<'_>) -> Spans;

/// More points than any cure takes.
pub(super) const ENOUGH: u32 = 1 << 16;

/// What must come between two instructions.
#[derive(Clone, Copy)]
pub(super) enum Cure {
    /// Wait states. Any instruction is one, and `s_nop N` is N + 1.
    States(u32),
    /// As many as the first instruction needs.
    StatesOf(fn(Operands<'_>) -> u32),
    /// Instructions that are together worth so many points.
    Points(u32, fn(Operands<'_>) -> u32),
    Instruction(fn(Operands<'_>) -> bool),
    /// A wait for `expcnt`, or so many later exports that the counter is full.
    ExportCount,
}

/// How sure it is that a chip would go wrong.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Certain,
    /// The manuals say so, but LLVM does not keep to it.
    IgnoredByLlvm,
    /// It depends on what goes on outside the wavefront, so it is only looked for on request.
    Conditional,
}

/// There is a hazard if what one instruction `exposes` overlaps what a later one `touches`.
pub(in crate::gcn) struct Rule {
    pub(super) what: &'static str,
    pub(super) sets: &'static [InstructionSet],
    pub(super) exposes: Registers,
    pub(super) touches: Registers,
    pub(super) cure: Cure,
    pub(super) standing: Standing,
    /// Whether a program is held to it.
    pub(super) binds: fn(&Code) -> bool,
    /// Whether it exposes only the scalars that the vector unit has read before.
    pub(super) needs_copy: bool,
}

impl Rule {
    pub(in crate::gcn) fn is_certain_in(&self, code: &Code) -> bool {
        match self.standing {
            Standing::Certain => true,
            Standing::IgnoredByLlvm => !code.interface.is_from_llvm,
            Standing::Conditional => false,
        }
    }
}

pub(super) const fn rule(
    what: &'static str,
    sets: &'static [InstructionSet],
    (exposes, touches): (Registers, Registers),
    cure: Cure,
) -> Rule {
    Rule {
        what,
        sets,
        exposes,
        touches,
        cure,
        standing: Standing::Certain,
        binds: |_| true,
        needs_copy: false,
    }
}

pub(super) fn when(condition: bool, spans: impl FnOnce() -> Spans) -> Spans {
    if condition { spans() } else { Spans::new() }
}

pub(super) fn one(condition: bool, span: Range<u32>) -> Spans {
    when(condition, || std::iter::once(span).collect())
}

pub(super) fn reads(i: Operands<'_>, unit: Unit, file: Range<u32>) -> Spans {
    when(i.is(unit), || within(file, i.reads()))
}

pub(super) fn writes(i: Operands<'_>, unit: Unit, file: Range<u32>) -> Spans {
    when(i.is(unit), || within(file, i.writes()))
}

pub(super) fn valu_scalars(i: Operands<'_>) -> Spans {
    writes(i, Valu, SCALARS)
}

pub(super) fn valu_vectors(i: Operands<'_>) -> Spans {
    when(shape(i).is_none(), || writes(i, Valu, VECTORS))
}

pub(super) fn is_transcendental(i: Operands<'_>) -> bool {
    matches!(i.inst.op.row().class, Class::Trans | Class::DoubleTrans)
}

pub(super) fn transcendental_result(i: Operands<'_>) -> Spans {
    when(is_transcendental(i), || i.writes())
}

pub(super) fn shape(i: Operands<'_>) -> Option<&'static MatrixShape> {
    if let Op::Matrix(op) = i.inst.op { Some(op.shape()) } else { None }
}

pub(super) fn matrix_result(i: Operands<'_>) -> Spans {
    when(shape(i).is_some(), || i.writes())
}

pub(super) fn factors(i: Operands<'_>) -> Spans {
    when(shape(i).is_some(), || i.source(0).into_iter().chain(i.source(1)).collect())
}
