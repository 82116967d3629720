//! Division and square roots of floats, correctly rounded from the hardware's estimates.

use wavesim_isa::gcn::object::FloatMode;
use wavesim_mir::{FloatPredicate, InstFlags};

use super::Expander;
use super::float::Format;
use crate::generic::Opcode::*;
use crate::generic::capabilities::Features;
use crate::generic::fold::{Val, low_mask};

impl Expander<'_> {
    /// `a / b`. None in a mode that flushes only operands, where a denormal result would be
    /// rounded twice.
    pub(super) fn quotient<'f>(self, a: Val<'f>, b: Val<'f>, flags: InstFlags) -> Option<Val<'f>> {
        let is_single = a.bits() == 32;
        let is_power_of_two =
            b.constant().is_some_and(|bits| bits & low_mask(Format::of(b).fraction_bits) == 0);
        let has_exact_reciprocal = || is_power_of_two && b.unary(Rcp).constant().is_some();
        if is_single && (flags.contains(InstFlags::AFN) || has_exact_reciprocal()) {
            return Some(a.fmul(b.unary(Rcp)));
        }
        let any_denormals = FloatMode::F32_DENORMAL_INPUTS | FloatMode::F32_DENORMAL_OUTPUTS;
        if is_single && flags.contains(InstFlags::ULP_3) && self.mode.0 & any_denormals == 0 {
            return Some(estimated_quotient(a, b));
        }
        if is_single
            && flags.contains(InstFlags::ULP_3)
            && self.keeps_denormals(a)
            && let Some(quotient) = self.quotient_of_mantissas(a, b)
        {
            return Some(quotient);
        }
        if self.keeps_denormals(a) {
            return Some(a.binary(FDiv, b));
        }
        let results = if is_single {
            FloatMode::F32_DENORMAL_OUTPUTS
        } else {
            FloatMode::F64_DENORMAL_OUTPUTS
        };
        if self.mode.has(results) {
            return None;
        }
        // The remainders that decide the rounding must not be flushed, so only the mantissas
        // are divided.
        let ([top, top_exponent], [bottom, bottom_exponent]) = (self.frexp(a), self.frexp(b));
        let mantissa = if self.has(Features::FLOAT_SUPPORT) {
            top.binary(FDiv, bottom)
        } else {
            self.mantissa_quotient(top, bottom)
        };
        Some(self.ldexp(mantissa, top_exponent - bottom_exponent))
    }

    /// A quotient of singles within 2.5 ulp, denormals included, if that is the cheaper one.
    fn quotient_of_mantissas<'f>(self, a: Val<'f>, b: Val<'f>) -> Option<Val<'f>> {
        if b.unary(Rcp).constant().is_some() {
            return Some(a.fmul(b.unary(Rcp)));
        }
        if self.chip.target.gcn()?.generation.traits().has_frexp_bug {
            return None;
        }
        let [bottom, bottom_exponent] = self.frexp(b);
        if a == a.like(1.0) {
            return Some(self.ldexp(bottom.unary(Rcp), -bottom_exponent));
        }
        let [top, top_exponent] = self.frexp(a);
        Some(self.ldexp(top.fmul(bottom.unary(Rcp)), top_exponent - bottom_exponent))
    }

    /// One step of Newton's method leaves the quotient at one of the two floats around the true
    /// one. The exact remainder then says whether the other is nearer.
    fn mantissa_quotient<'f>(self, a: Val<'f>, b: Val<'f>) -> Val<'f> {
        let reciprocal = b.unary(Rcp);
        let estimate = a.fmul(reciprocal);
        let first_remainder = self.residual(a, estimate, b);
        let near = first_remainder.fmul(reciprocal).fadd(estimate);
        let remainder = self.residual(a, near, b);
        let other = near + ((remainder ^ a).signs() | 1);
        let midway = other.fsub(near).fmul(b).fmul(0.5);
        let is_past = remainder.unary(FAbs).fcompare(FloatPredicate::Ogt, midway.unary(FAbs));
        // The remainder is a NaN where an operand or the quotient is not finite.
        let is_inexact = first_remainder.fcompare(FloatPredicate::One, 0.0);
        is_inexact.select(is_past.select(other, near), estimate)
    }

    pub(super) fn square_root(self, a: Val<'_>, flags: InstFlags) -> Val<'_> {
        if a.bits() == 64 {
            return self.double_root(a);
        }
        let may_estimate = flags.intersects(InstFlags::AFN | InstFlags::ULP_1 | InstFlags::ULP_3);
        if may_estimate && !self.mode.has(FloatMode::F32_DENORMAL_INPUTS) {
            return a.unary(FSqrt);
        }
        // The instruction takes a denormal for zero, and the residuals must stay normal too.
        let is_tiny = a.fcompare(FloatPredicate::Olt, 2_f64.powi(-64));
        let square = a.fmul(is_tiny.select(a.like(2_f64.powi(96)), 1.0));
        let mut root = square.unary(FSqrt);
        if !may_estimate {
            root = self.nearest_root(square, root);
        }
        root.fmul(is_tiny.select(a.like(2_f64.powi(-48)), 1.0))
    }

    /// Mends an estimate that is one float out. A root is the nearest exactly if the square lies
    /// between its products with its two neighbours (Tuckerman's test).
    fn nearest_root<'f>(self, square: Val<'f>, estimate: Val<'f>) -> Val<'f> {
        let (below, above) = (estimate - 1, estimate + 1);
        let is_large = self.residual(square, below, estimate).fcompare(FloatPredicate::Ole, 0.0);
        let is_small = self.residual(square, above, estimate).fcompare(FloatPredicate::Ogt, 0.0);
        is_small.select(above, is_large.select(below, estimate))
    }

    /// The square root of a double, refined from the hardware's estimate by Goldschmidt's method.
    fn double_root(self, a: Val<'_>) -> Val<'_> {
        let is_tiny = a.fcompare(FloatPredicate::Olt, 2_f64.powi(-700));
        let square = a.fmul(is_tiny.select(a.like(2_f64.powi(256)), 1.0));
        let estimate = square.unary(Rsq);
        let (root, half_inverse) = (square.fmul(estimate), estimate.fmul(0.5));
        let error = half_inverse.unary(FNeg).ternary(Fma, root, 0.5);
        let [mut root, half_inverse] =
            [root, half_inverse].map(|value| value.ternary(Fma, error, value));
        for _ in 0..2 {
            root = root.unary(FNeg).ternary(Fma, root, square).ternary(Fma, half_inverse, root);
        }
        let is_own_root =
            a.fcompare(FloatPredicate::Oeq, 0.0) | a.fcompare(FloatPredicate::Oeq, f64::INFINITY);
        is_own_root.select(square, root.fmul(is_tiny.select(a.like(2_f64.powi(-128)), 1.0)))
    }
}

/// A quotient of singles within 2.5 ulp, where denormals are flushed.
fn estimated_quotient<'f>(a: Val<'f>, b: Val<'f>) -> Val<'f> {
    if a == a.like(1.0) {
        return b.unary(Rcp);
    }
    if b.unary(Rcp).constant().is_some() {
        return a.fmul(b.unary(Rcp));
    }
    // The reciprocal of a huge divisor would be a denormal, and flushed.
    let is_huge = b.unary(FAbs).fcompare(FloatPredicate::Ogt, 2_f64.powi(96));
    let scale = is_huge.select(b.like(2_f64.powi(-32)), 1.0);
    a.fmul(b.fmul(scale).unary(Rcp)).fmul(scale)
}
