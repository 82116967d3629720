//! `llvm.fptrunc.round`: narrowing a float in a direction other than to the nearest.
//!
//! The nearest float is one of the two around the number. Widening it again tells which, and the
//! other is one step away in its bits.

use crate::generic::{Builder, Opcode};
use wavesim_mir::{FloatPredicate, Inst, IntPredicate, Operand, Ty};

/// LLVM's numbers for the directions.
const TOWARD_ZERO: i64 = 0;
const TO_NEAREST: i64 = 1;
const UPWARD: i64 = 2;
const DOWNWARD: i64 = 3;

/// Writes out a `G_INTRINSIC_FPTRUNC_ROUND`. False if it is malformed, or its direction is unknown.
pub(super) fn expand(build: &mut Builder<'_>, inst: &Inst) -> bool {
    let ([result], [source, Operand::Imm(direction @ TOWARD_ZERO..=DOWNWARD)]) =
        (inst.results(), inst.inputs())
    else {
        return false;
    };
    let (Some(result), Some(source)) = (result.vreg(), source.vreg()) else { return false };
    let [narrow, wide] = [result, source].map(|value| build.ty(value));
    let sizes = (narrow.element_bits(), wide.element_bits());
    if !matches!(sizes, (16, 32) | (16 | 32, 64)) || narrow.elements() != wide.elements() {
        return false;
    }
    let nearest = build.op(Opcode::FpTrunc, narrow, &[source]);
    if *direction == TO_NEAREST {
        build.copy(result, nearest);
        return true;
    }
    let truths = Ty::S1.vector(narrow.elements());
    let back = build.op(Opcode::FpExt, wide, &[nearest]);
    let [size, exact] = [back, source].map(|value| build.op(Opcode::FAbs, wide, &[value]));
    let [outward, inward] =
        [(FloatPredicate::Olt, Opcode::Add), (FloatPredicate::Ogt, Opcode::Sub)].map(
            |(predicate, opcode)| {
                let inputs = [Operand::FloatPredicate(predicate), size.into(), exact.into()];
                let misses = build.value(Opcode::FCmp, truths, inputs);
                let step = build.op(Opcode::ZExt, narrow, &[misses]);
                build.op(opcode, narrow, &[nearest, step])
            },
        );
    let positive = build.op(Opcode::FAbs, narrow, &[nearest]);
    let inputs = [Operand::IntPredicate(IntPredicate::Eq), nearest.into(), positive.into()];
    let is_positive = build.value(Opcode::ICmp, truths, inputs);
    let rounded = match *direction {
        UPWARD => build.op(Opcode::Select, narrow, &[is_positive, outward, inward]),
        DOWNWARD => build.op(Opcode::Select, narrow, &[is_positive, inward, outward]),
        _ => inward,
    };
    build.copy(result, rounded);
    true
}
