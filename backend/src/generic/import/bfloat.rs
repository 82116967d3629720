//! Arithmetic on bfloats, which is done in single precision and rounded back.
//!
//! A bfloat is the high half of a single. A single has more than twice its digits, so rounding a
//! sum, product, quotient or root twice gives what rounding it once would.

use crate::generic::{Builder, Opcode, Values};
use wavesim_mir::{FloatPredicate, Inst, InstFlags, IntPredicate, Operand, Ty, VReg};

/// Writes `inst`, whose floats of 16 bits are bfloats. False if that is not modelled.
pub(in crate::generic) fn expand(build: &mut Builder<'_>, inst: &Inst) -> bool {
    use Opcode::*;
    let Some(opcode) = inst.generic() else { return false };
    if matches!(opcode, FAbs | FNeg | FCopySign) || !opcode.is_elementwise() {
        build.insts.push(Inst { flags: inst.flags - InstFlags::BFLOAT, ..inst.clone() });
        return true;
    }
    let is_from_long =
        matches!(opcode, SiToFp | UiToFp) && build.ty(inst.value(1)).element_bits() > 64;
    if inst.results().len() != 1 || is_from_long {
        return false;
    }
    let element = |ty: Ty| Ty::scalar(ty.element_bits() as u16);
    let sources: Vec<Values> =
        inst.sources().map(|source| build.unpack(source, element(build.ty(source)))).collect();
    let ty = build.ty(inst.value(0));
    let results: Values = (0..usize::from(ty.elements()))
        .map(|index| {
            let sources: Values = sources.iter().map(|parts| parts[index % parts.len()]).collect();
            one_element(build, inst, opcode, element(ty), &sources)
        })
        .collect();
    let whole = if ty.is_vector() { build.op(BuildVector, ty, &results) } else { results[0] };
    build.copy(inst.value(0), whole);
    true
}

fn one_element(
    build: &mut Builder<'_>,
    inst: &Inst,
    opcode: Opcode,
    ty: Ty,
    sources: &[VReg],
) -> VReg {
    use Opcode::*;
    let source = sources[0];
    match opcode {
        FpTrunc => narrow(build, source),
        FpExt => {
            let single = widen(build, source);
            if ty == Ty::S32 { single } else { build.op(FpExt, ty, &[single]) }
        }
        SiToFp | UiToFp => {
            let exact = if build.ty(source).bits() <= 24 { Ty::S32 } else { Ty::S64 };
            let source = within_double(build, opcode, source);
            let number = build.op(opcode, exact, &[source]);
            narrow(build, number)
        }
        _ => {
            let floats = if opcode == FLdexp { 1 } else { sources.len() };
            let mut singles: Values = sources.into();
            singles[..floats].iter_mut().for_each(|value| *value = widen(build, *value));
            let mut singles = singles.into_iter().map(Operand::from);
            let inputs = inst.inputs().iter().map(|&input| match input {
                Operand::Reg(_) => singles.next().unwrap_or(input),
                _ => input,
            });
            let gives_float =
                !matches!(opcode, FCmp | IsFpClass | FpToSi | FpToUi | FpToSiSat | FpToUiSat);
            let result = build.value(opcode, if gives_float { Ty::S32 } else { ty }, inputs);
            if gives_float { narrow(build, result) } else { result }
        }
    }
}

/// An integer that a double holds exactly, and that has the same nearest bfloat as `integer`.
fn within_double(build: &mut Builder<'_>, conversion: Opcode, integer: VReg) -> VReg {
    const EXACT_BITS: u32 = f64::MANTISSA_DIGITS;
    const SPARE: i64 = (1 << (64 - EXACT_BITS)) - 1;
    let ty = build.ty(integer);
    if ty.bits() <= EXACT_BITS {
        return integer;
    }
    // The bits that a large number has no room for leave their trace in the next one.
    let spare = build.with_constant(Opcode::And, integer, SPARE);
    let trace = build.with_constant(Opcode::Add, spare, SPARE);
    let marked = build.op(Opcode::Or, ty, &[integer, trace]);
    let cut = build.with_constant(Opcode::And, marked, !SPARE);
    let size =
        if conversion == Opcode::SiToFp { build.op(Opcode::Abs, ty, &[integer]) } else { integer };
    let limit = build.constant(ty, 1 << EXACT_BITS);
    let is_small = build.compare(IntPredicate::Ult, size, limit);
    build.op(Opcode::Select, ty, &[is_small, integer, cut])
}

fn widen(build: &mut Builder<'_>, bfloat: VReg) -> VReg {
    let word = build.op(Opcode::ZExt, Ty::S32, &[bfloat]);
    build.with_constant(Opcode::Shl, word, 16)
}

fn compare(build: &mut Builder<'_>, predicate: FloatPredicate, a: VReg, b: VReg) -> VReg {
    build.value(Opcode::FCmp, Ty::S1, [Operand::FloatPredicate(predicate), a.into(), b.into()])
}

/// The bfloat nearest to a single or a double, with ties to even.
fn narrow(build: &mut Builder<'_>, number: VReg) -> VReg {
    const QUIET: i64 = 0x40;
    let single = if build.ty(number) == Ty::S64 { round_to_odd(build, number) } else { number };
    let high = build.with_constant(Opcode::LShr, single, 16);
    let parity = build.with_constant(Opcode::And, high, 1);
    let bias = build.with_constant(Opcode::Add, parity, 0x7fff);
    let sum = build.op(Opcode::Add, Ty::S32, &[single, bias]);
    let rounded = build.with_constant(Opcode::LShr, sum, 16);
    let is_nan = compare(build, FloatPredicate::Uno, single, single);
    let nan = build.with_constant(Opcode::Or, high, QUIET);
    let word = build.op(Opcode::Select, Ty::S32, &[is_nan, nan, rounded]);
    build.op(Opcode::Trunc, Ty::S16, &[word])
}

/// A double as a single that is odd unless it is exact, and so makes no false tie.
fn round_to_odd(build: &mut Builder<'_>, double: VReg) -> VReg {
    let nearest = build.op(Opcode::FpTrunc, Ty::S32, &[double]);
    let back = build.op(Opcode::FpExt, Ty::S64, &[nearest]);
    let [found, wanted] = [back, double].map(|value| build.op(Opcode::FAbs, Ty::S64, &[value]));
    let [is_beyond, is_inexact] = [FloatPredicate::Ogt, FloatPredicate::One].map(|predicate| {
        let holds = compare(build, predicate, found, wanted);
        build.op(Opcode::ZExt, Ty::S32, &[holds])
    });
    let truncated = build.op(Opcode::Sub, Ty::S32, &[nearest, is_beyond]);
    build.op(Opcode::Or, Ty::S32, &[truncated, is_inexact])
}
