//! Arithmetic on bfloats, which is done in single precision and rounded back.
//!
//! A bfloat is the high half of a single. A single has more than twice its digits, so rounding a
//! sum, product, quotient or root twice gives what rounding it once would. Doubles take its place
//! for a multiply-add, and where the mode flushes denormal singles but not denormal bfloats.

use crate::generic::{Builder, Opcode, Values};
use wavesim_isa::gcn::object::FloatMode;
use wavesim_mir::{FloatPredicate, Inst, InstFlags, IntPredicate, Operand, Ty, VReg};

const SIGN: i64 = -0x8000;
const LEAST_NORMAL: i64 = 0x80;
/// The least bfloat above zero is two to this power.
const LEAST_EXPONENT: i32 = -133;

/// Writes `inst`, whose floats of 16 bits are bfloats. False if that is not modelled.
pub(in crate::generic) fn expand(build: &mut Builder<'_>, inst: &Inst, mode: FloatMode) -> bool {
    use Opcode::*;
    let Some(opcode) = inst.generic() else { return false };
    if matches!(opcode, FAbs | FNeg | FCopySign) || !(FAdd..=UiToFp).contains(&opcode) {
        build.insts.push(Inst { flags: inst.flags - InstFlags::BFLOAT, ..inst.clone() });
        return true;
    }
    let is_from_long =
        matches!(opcode, SiToFp | UiToFp) && build.ty(inst.value(1)).element_bits() > 64;
    if inst.results().len() != 1 || is_from_long {
        return false;
    }
    let flushes = !mode.has(FloatMode::F32_DENORMAL_INPUTS)
        && mode.has(FloatMode::F64_DENORMAL_INPUTS)
        || !mode.has(FloatMode::F32_DENORMAL_OUTPUTS) && mode.has(FloatMode::F64_DENORMAL_OUTPUTS);
    let element = |ty: Ty| Ty::scalar(ty.element_bits() as u16);
    let sources: Vec<Values> =
        inst.sources().map(|source| build.unpack(source, element(build.ty(source)))).collect();
    let ty = build.ty(inst.value(0));
    let results: Values = (0..usize::from(ty.elements()))
        .map(|index| {
            let sources: Values = sources.iter().map(|parts| parts[index % parts.len()]).collect();
            one_element(build, inst, opcode, element(ty), &sources, flushes)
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
    flushes: bool,
) -> VReg {
    use Opcode::*;
    let source = sources[0];
    match opcode {
        FpTrunc => narrow(build, source),
        FpExt if ty == Ty::S32 => widen(build, source),
        FpExt => as_double(build, source),
        Fma => {
            let terms = [0, 1, 2].map(|index| as_double(build, sources[index]));
            let sum = multiply_add_to_odd(build, terms);
            narrow(build, sum)
        }
        SiToFp | UiToFp => {
            let exact = if build.ty(source).bits() <= 24 { Ty::S32 } else { Ty::S64 };
            let source = within_double(build, opcode, source);
            let number = build.op(opcode, exact, &[source]);
            narrow(build, number)
        }
        _ => {
            let floats = if opcode == FLdexp { 1 } else { sources.len() };
            let only_singles = (FSin..=FPow).contains(&opcode) || opcode == IsFpClass;
            let wide = if flushes && !only_singles { Ty::S64 } else { Ty::S32 };
            let mut widened: Values = sources.into();
            for value in &mut widened[..floats] {
                *value =
                    if wide == Ty::S64 { as_double(build, *value) } else { widen(build, *value) };
            }
            let mut widened = widened.into_iter().map(Operand::from);
            let inputs = inst.inputs().iter().map(|&input| match input {
                Operand::Reg(_) => widened.next().unwrap_or(input),
                _ => input,
            });
            let gives_float =
                !matches!(opcode, FCmp | IsFpClass | FpToSi | FpToUi | FpToSiSat | FpToUiSat);
            let result = build.value(opcode, if gives_float { wide } else { ty }, inputs);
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

/// A bfloat as a double, in any mode for singles.
fn as_double(build: &mut Builder<'_>, bfloat: VReg) -> VReg {
    let single = widen(build, bfloat);
    let normal = build.op(Opcode::FpExt, Ty::S64, &[single]);
    let size = build.with_constant(Opcode::And, bfloat, !SIGN);
    let units = build.op(Opcode::UiToFp, Ty::S64, &[size]);
    let denormal = build.with_constant(Opcode::FMul, units, power_of_two(LEAST_EXPONENT));
    let denormal = build.op(Opcode::FCopySign, Ty::S64, &[denormal, single]);
    let least_normal = build.constant(Ty::S16, LEAST_NORMAL);
    let is_denormal = build.compare(IntPredicate::Ult, size, least_normal);
    build.op(Opcode::Select, Ty::S64, &[is_denormal, denormal, normal])
}

/// The bits of that double.
fn power_of_two(exponent: i32) -> i64 {
    2_f64.powi(exponent).to_bits() as i64
}

/// `a * b + c`, odd unless it is exact. The product is, and Knuth's two-sum gives the sum's error.
fn multiply_add_to_odd(build: &mut Builder<'_>, [a, b, c]: [VReg; 3]) -> VReg {
    use Opcode::{FAdd, FMul, FSub};
    let mut op = |opcode, x, y| build.op(opcode, Ty::S64, &[x, y]);
    let product = op(FMul, a, b);
    let sum = op(FAdd, product, c);
    let of_c = op(FSub, sum, product);
    let of_product = op(FSub, sum, of_c);
    let errors = [op(FSub, product, of_product), op(FSub, c, of_c)];
    let error = op(FAdd, errors[0], errors[1]);
    let outward = op(FMul, error, sum);
    let zero = build.constant(Ty::S64, 0);
    made_odd(build, sum, [zero, outward])
}

/// `rounded`, cut towards zero and made odd unless it is exact. `found` compares with `wanted` as
/// its size does with that of the true value.
fn made_odd(build: &mut Builder<'_>, rounded: VReg, [found, wanted]: [VReg; 2]) -> VReg {
    let ty = build.ty(rounded);
    let [is_beyond, is_inexact] = [FloatPredicate::Ogt, FloatPredicate::One].map(|predicate| {
        let holds = compare(build, predicate, found, wanted);
        build.op(Opcode::ZExt, ty, &[holds])
    });
    let truncated = build.op(Opcode::Sub, ty, &[rounded, is_beyond]);
    build.op(Opcode::Or, ty, &[truncated, is_inexact])
}

fn compare(build: &mut Builder<'_>, predicate: FloatPredicate, a: VReg, b: VReg) -> VReg {
    build.value(Opcode::FCmp, Ty::S1, [Operand::FloatPredicate(predicate), a.into(), b.into()])
}

/// The bfloat nearest to a single or a double, with ties to even.
fn narrow(build: &mut Builder<'_>, number: VReg) -> VReg {
    if build.ty(number) == Ty::S32 {
        return narrow_single(build, number);
    }
    // A single that is odd unless it is exact makes no false tie.
    let nearest = build.op(Opcode::FpTrunc, Ty::S32, &[number]);
    let back = build.op(Opcode::FpExt, Ty::S64, &[nearest]);
    let [found, size] = [back, number].map(|value| build.op(Opcode::FAbs, Ty::S64, &[value]));
    let single = made_odd(build, nearest, [found, size]);
    let normal = narrow_single(build, single);
    // A denormal single may have been flushed, so a denormal bfloat is counted in its units.
    let units = build.with_constant(Opcode::FMul, size, power_of_two(-LEAST_EXPONENT));
    let units = build.op(Opcode::FRint, Ty::S64, &[units]);
    let least_normal = build.constant(Ty::S64, power_of_two(LEAST_NORMAL.ilog2() as i32));
    let is_denormal = compare(build, FloatPredicate::Ole, units, least_normal);
    let count = build.op(Opcode::FpToUi, Ty::S16, &[units]);
    let denormal = build.op(Opcode::FCopySign, Ty::S16, &[count, number]);
    build.op(Opcode::Select, Ty::S16, &[is_denormal, denormal, normal])
}

fn narrow_single(build: &mut Builder<'_>, single: VReg) -> VReg {
    const QUIET: i64 = 0x40;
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
