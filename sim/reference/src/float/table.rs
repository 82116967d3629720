//! The arithmetic on floats: for each operation its true value, and how far from it a correct
//! compilation may be.
//!
//! Values are computed as doubles and then rounded. For the basic operations that does no harm, as
//! a double has more than twice the precision of a single.

use std::f64::consts::TAU;

use wavesim_mir::{FloatFormat, InstFlags};

use super::FloatRules;
use crate::format::{Format, scale, split};

/// OpenCL's bound of 3 units in the last place, and the rounding of the true value.
const APPROXIMATE: f64 = 4.0;
/// The error of an instruction that gives a double with the precision of a single.
const FIRST_GUESS: f64 = (1 << 30) as f64;
/// OpenCL's bound on the absolute error of a fast sine or cosine.
const SINE_ERROR: f64 = 1.0 / 2048.0;
/// The turns within which the sine instructions of every chip work.
const SINE_TURNS: f64 = 256.0;

/// One evaluation of an operation. Sources that it does not have are zero.
pub(crate) struct Case<'a> {
    pub sources: [f64; 3],
    /// The value before it is rounded.
    pub exact: f64,
    pub rounded: f64,
    pub format: FloatFormat,
    pub flags: InstFlags,
    pub rules: &'a FloatRules,
}

/// How far a result may be from the rounded true value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Error {
    None,
    /// The value is inexact, and may be used before it is rounded or be rounded twice.
    Unrounded,
    Ulps(f64),
    Absolute(f64),
    EitherZero,
    Any,
}

/// How an operation's value varies between the ends of a source's range.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Course {
    /// It only rises or falls.
    Monotone,
    /// The same, unless the last source changes its sign.
    Pole,
    /// It changes at most this many times as much as the source.
    Slope(f64),
    Erratic,
}

#[derive(Clone, Copy)]
pub(crate) struct Arithmetic {
    pub value: fn(&FloatRules, FloatFormat, [f64; 3]) -> f64,
    pub error: fn(&Case<'_>) -> Error,
    pub course: Course,
    /// The source that is a signed integer, if one is.
    pub integer: Option<usize>,
    /// Under which flags it may flush denormals whatever the mode; with none it always may.
    pub flushes_under: Option<InstFlags>,
    /// Whether a signalling NaN may or may not count as a quiet one.
    pub passes_nans: bool,
}

impl Case<'_> {
    fn has(&self, any_of: InstFlags) -> bool {
        self.flags.intersects(any_of)
    }

    /// Whether a product with any other such number is far from overflow and from underflow.
    fn is_moderate(&self, value: f64) -> bool {
        value == 0.0 || (value.is_finite() && split(value).1.abs() < self.format.max_exponent() / 3)
    }

    fn is_all_moderate(&self) -> bool {
        self.sources.iter().chain([&self.rounded]).all(|&value| self.is_moderate(value))
    }

    /// The error of a sum of these terms that may be added up in any order.
    fn reordered(&self, terms: [f64; 2]) -> Error {
        match terms[0].abs() + terms[1].abs() {
            0.0 => Error::None,
            size if size < self.format.largest() / 4.0 => {
                Error::Absolute(2.0 * self.format.ulp(size))
            }
            _ => Error::Any,
        }
    }
}

const LOOSE: InstFlags = InstFlags::ULP_1.union(InstFlags::ULP_3).union(InstFlags::CONTRACT);
const FAST: InstFlags = InstFlags::AFN.union(InstFlags::ARCP).union(InstFlags::REASSOC);

fn sum_error(case: &Case<'_>) -> Error {
    let [a, b, _] = case.sources;
    if case.has(InstFlags::REASSOC) { case.reordered([a, b]) } else { Error::None }
}

fn product_error(case: &Case<'_>) -> Error {
    let [a, b, _] = case.sources;
    // Near the least double, what a product loses is too small to be one.
    let shows_loss = (case.rounded * f64::EPSILON / 4.0).is_normal();
    let is_inexact = a.is_finite()
        && b.is_finite()
        && a != 0.0
        && b != 0.0
        && (!shows_loss || a.mul_add(b, -case.rounded) != 0.0);
    match () {
        () if case.has(InstFlags::REASSOC) && case.is_all_moderate() => Error::Ulps(2.0),
        () if case.has(InstFlags::REASSOC) => Error::Any,
        () if case.has(InstFlags::CONTRACT) && is_inexact => Error::Unrounded,
        () => Error::None,
    }
}

fn fused_error(case: &Case<'_>) -> Error {
    let [a, b, c] = case.sources;
    match () {
        () if case.has(InstFlags::REASSOC) && case.is_all_moderate() => case.reordered([a * b, c]),
        () if case.has(InstFlags::REASSOC) => Error::Any,
        // Two in a row may become a dot product, which rounds once.
        () if case.has(InstFlags::CONTRACT)
            && case.format == FloatFormat::Single
            && a.mul_add(b, c) != case.rounded
            && case.rounded.is_finite() =>
        {
            Error::Unrounded
        }
        () => Error::None,
    }
}

fn quotient_error(case: &Case<'_>) -> Error {
    let (divisor, smallest) = (case.sources[1].abs(), case.format.smallest_normal());
    // A fast quotient is a product with the reciprocal, which may itself be out of range. That of
    // a double is refined by steps that only work for ordinary numbers.
    let is_safe = match case.format {
        FloatFormat::Double => case.is_all_moderate() && divisor != 0.0,
        _ => {
            divisor == 0.0 || !divisor.is_finite() || (smallest..=1.0 / smallest).contains(&divisor)
        }
    };
    match () {
        () if case.has(InstFlags::REASSOC) && !case.is_all_moderate() => Error::Any,
        () if case.has(FAST) && !is_safe => Error::Any,
        () if case.has(FAST) && case.format == FloatFormat::Double && case.rounded == 0.0 => {
            Error::EitherZero
        }
        () if case.has(FAST | LOOSE) => Error::Ulps(APPROXIMATE),
        () if case.format.bits() == 16 => Error::Ulps(1.0),
        () => Error::None,
    }
}

fn root_error(case: &Case<'_>) -> Error {
    match case.format {
        FloatFormat::Double if case.has(InstFlags::AFN) => Error::Ulps(FIRST_GUESS),
        _ if case.has(FAST | LOOSE) => Error::Ulps(APPROXIMATE),
        FloatFormat::Half | FloatFormat::BFloat => Error::Ulps(1.0),
        _ => Error::None,
    }
}

fn instruction_error(case: &Case<'_>) -> Error {
    Error::Ulps(if case.format == FloatFormat::Double { FIRST_GUESS } else { APPROXIMATE })
}

/// The exponent is rounded after it is scaled to base two, and the power magnifies that error.
fn exponential_error(case: &Case<'_>) -> Error {
    Error::Ulps(APPROXIMATE + 6.0 * case.sources[0].abs().min(2048.0))
}

fn logarithm_error(case: &Case<'_>) -> Error {
    match case.has(InstFlags::AFN) {
        true => Error::Absolute(APPROXIMATE * case.format.ulp(case.rounded.abs().max(1.0))),
        false => Error::Ulps(APPROXIMATE),
    }
}

/// A power is compiled as `exp2(b * log2(|a|))`. Only an approximate one may ignore that a negative
/// number has whole powers.
fn power_error(case: &Case<'_>) -> Error {
    let [base, exponent, _] = case.sources;
    let ulps = APPROXIMATE * (4.0 + 2.0 * exponent.abs() * (1.0 + base.abs().log2().abs()));
    let keeps_sign =
        exponent.fract() == 0.0 && !case.has(InstFlags::AFN) && case.is_moderate(case.rounded);
    let is_meaningful =
        (base > 0.0 || base < 0.0 && keeps_sign) && ulps * case.format.ulp(1.0) < 0.25;
    if is_meaningful { Error::Ulps(ulps) } else { Error::Any }
}

/// A power by squaring rounds at each step, and a negative one is the reciprocal of the positive.
fn whole_power_error(case: &Case<'_>) -> Error {
    let ulps = APPROXIMATE
        * (4.0 + 2.0 * case.sources[1].abs() * (1.0 + case.sources[0].abs().log2().abs()));
    let is_meaningful =
        case.is_moderate(case.rounded) && case.rounded != 0.0 && ulps * case.format.ulp(1.0) < 0.25;
    if is_meaningful { Error::Ulps(ulps) } else { Error::Any }
}

fn sine_error(case: &Case<'_>) -> Error {
    let angle = case.sources[0].abs();
    match SINE_ERROR + APPROXIMATE * case.format.ulp(1.0) * (1.0 + angle) {
        _ if !angle.is_finite() => Error::None,
        error @ ..1.0 => Error::Absolute(error),
        _ => Error::Any,
    }
}

fn turns_error(case: &Case<'_>) -> Error {
    match case.sources[0].abs() {
        turns if turns <= SINE_TURNS => Error::Absolute(SINE_ERROR + case.format.ulp(1.0)),
        _ => Error::Any,
    }
}

/// The result of choosing among sources of which two may be zeros of different signs.
fn choice_error(case: &Case<'_>, sources: usize) -> Error {
    let has =
        |zero: f64| case.sources[..sources].iter().any(|source| source.to_bits() == zero.to_bits());
    if case.rounded == 0.0 && has(0.0) && has(-0.0) { Error::EitherZero } else { Error::None }
}

fn fused(format: FloatFormat, [a, b, c]: [f64; 3]) -> f64 {
    match format {
        FloatFormat::Single => (a as f32).mul_add(b as f32, c as f32).into(),
        FloatFormat::Double => a.mul_add(b, c),
        _ => sum_rounded_to_odd(a * b, c),
    }
}

/// An inexact sum gets an odd last bit, so that it is no tie when it is rounded again.
fn sum_rounded_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let lost = if a.abs() < b.abs() { a - (sum - b) } else { b - (sum - a) };
    match sum.to_bits() % 2 {
        0 if lost > 0.0 => sum.next_up(),
        0 if lost < 0.0 => sum.next_down(),
        _ => sum,
    }
}

/// The smaller, with -0 below 0, or the one that is not a NaN.
fn smaller(a: f64, b: f64) -> f64 {
    if a.is_nan() || (!b.is_nan() && b.total_cmp(&a).is_lt()) { b } else { a }
}

fn larger(a: f64, b: f64) -> f64 {
    -smaller(-a, -b)
}

fn median([a, b, c]: [f64; 3]) -> f64 {
    match a.is_nan() || b.is_nan() || c.is_nan() {
        true => smaller(smaller(a, b), c),
        false => larger(smaller(a, b), smaller(larger(a, b), c)),
    }
}

/// Gives the quotient the sign that it must have, or replaces it where the division is special.
fn fix_up(format: FloatFormat, [quotient, denominator, numerator]: [f64; 3]) -> f64 {
    let exact = numerator / denominator;
    let is_special = |value: f64| value == 0.0 || !value.is_finite();
    // The instruction compares the fields of the exponents, which are alike in all denormals.
    let exponent = |value: f64| split(value).1.max(1 - format.max_exponent());
    let underflows = format != FloatFormat::Half
        && exponent(numerator) - exponent(denominator)
            < -format.max_exponent() - format.fraction_bits() as i32;
    match quotient {
        _ if is_special(denominator) || is_special(numerator) => exact,
        _ if underflows => 0.0_f64.copysign(exact),
        quotient if quotient.is_nan() => f64::INFINITY.copysign(exact),
        quotient => quotient.copysign(exact),
    }
}

impl Arithmetic {
    fn new(value: fn(&FloatRules, FloatFormat, [f64; 3]) -> f64) -> Self {
        let error = |_: &Case<'_>| Error::None;
        Self {
            value,
            error,
            course: Course::Monotone,
            integer: None,
            flushes_under: None,
            passes_nans: false,
        }
    }

    fn within(self, error: fn(&Case<'_>) -> Error) -> Self {
        Self { error, ..self }
    }

    fn shaped(self, course: Course) -> Self {
        Self { course, ..self }
    }

    /// An approximation for which `afn` picks a bare instruction, and those have no denormals.
    fn approximate(self, error: fn(&Case<'_>) -> Error) -> Self {
        Self { error, flushes_under: Some(InstFlags::AFN), ..self }
    }

    /// It may flush denormals in any mode.
    pub fn flushing(self) -> Self {
        Self { flushes_under: Some(InstFlags::empty()), ..self }
    }

    /// One of two sources, where a quiet NaN loses to a number.
    fn choice(self) -> Self {
        Self { passes_nans: true, error: |case| choice_error(case, 2), ..self }
    }

    /// The operation of an opcode, or of an intrinsic without its `llvm.`.
    pub fn named(name: &str) -> Option<Self> {
        let of = Self::new;
        let approximate = |_: &Case<'_>| Error::Ulps(APPROXIMATE);
        Some(match name {
            "G_FADD" => of(|_, _, [a, b, _]| a + b).within(sum_error),
            "G_FSUB" => of(|_, _, [a, b, _]| a - b).within(sum_error),
            "G_FMUL" => of(|_, _, [a, b, _]| a * b).within(product_error),
            "G_FDIV" => Self {
                flushes_under: Some(FAST),
                ..of(|_, _, [a, b, _]| a / b).within(quotient_error).shaped(Course::Pole)
            },
            "G_FREM" => of(|_, _, [a, b, _]| a % b).shaped(Course::Erratic).within(|case| {
                // `afn` allows `a - trunc(a / b) * b`, which may even be a whole `b` out.
                let [a, b, _] = case.sources;
                let error = APPROXIMATE * case.format.ulp(a);
                let is_clear = case.is_all_moderate()
                    && (error..b.abs() - error).contains(&case.rounded.abs());
                match (case.has(InstFlags::AFN), is_clear) {
                    (false, _) => Error::None,
                    (true, true) => Error::Absolute(error),
                    (true, false) => Error::Any,
                }
            }),
            "G_FMA" => of(|_, format, sources| fused(format, sources)).within(fused_error),
            "G_FMAD" | "amdgcn.fmad.ftz" => {
                of(|_, format, [a, b, c]| format.round(a * b) + c).flushing().within(|case| {
                    let [a, b, _] = case.sources;
                    match case.format.is_denormal(a * b) {
                        true => Error::Absolute(
                            case.format.smallest_normal() + case.format.ulp(case.rounded),
                        ),
                        false => fused_error(case),
                    }
                })
            }
            "G_FPEXT" => of(|_, _, [a, ..]| a),
            "G_FPTRUNC" => of(|_, _, [a, ..]| a).within(|case| {
                let is_loose = case.has(FAST | InstFlags::CONTRACT) && case.exact != case.rounded;
                if is_loose { Error::Unrounded } else { Error::None }
            }),
            "G_FMINNUM" => of(|_, _, [a, b, _]| smaller(a, b)).choice(),
            "G_FMAXNUM" => of(|_, _, [a, b, _]| larger(a, b)).choice(),
            "G_FMINIMUM" => of(
                |_, _, [a, b, _]| if a.is_nan() || b.is_nan() { f64::NAN } else { smaller(a, b) },
            ),
            "G_FMAXIMUM" => {
                of(|_, _, [a, b, _]| if a.is_nan() || b.is_nan() { f64::NAN } else { larger(a, b) })
            }
            "G_AMDGPU_FMIN_LEGACY" => of(|_, _, [a, b, _]| if a < b { a } else { b }).choice(),
            "G_AMDGPU_FMAX_LEGACY" => of(|_, _, [a, b, _]| if a >= b { a } else { b }).choice(),
            "G_AMDGPU_FMED3" | "amdgcn.fmed3" => {
                of(|_, _, sources| median(sources)).choice().within(|case| choice_error(case, 3))
            }
            "G_AMDGPU_CLAMP" => {
                of(
                    |rules, _, [a, ..]| {
                        if a.is_nan() && rules.clamps_nans { 0.0 } else { a.clamp(0.0, 1.0) }
                    },
                )
                .within(|case| if case.sources[0] == 0.0 { Error::EitherZero } else { Error::None })
            }
            "G_FFLOOR" => of(|_, _, [a, ..]| a.floor()),
            "G_FCEIL" => of(|_, _, [a, ..]| a.ceil()),
            "G_INTRINSIC_TRUNC" => of(|_, _, [a, ..]| a.trunc()),
            "G_FRINT" => of(|_, _, [a, ..]| a.round_ties_even()),
            "G_INTRINSIC_ROUND" => of(|_, _, [a, ..]| a.round()),
            "G_GPU_FRACT" | "amdgcn.fract" => of(|_, format, [a, ..]| {
                (a - a.floor()).clamp(0.0, format.decode(format.encode(1.0) - 1))
            })
            .shaped(Course::Erratic),
            "G_FLDEXP" | "amdgcn.ldexp" => {
                Self { integer: Some(1), ..of(|_, _, [a, n, _]| scale(a, n as i32)) }
            }
            "G_FSQRT" => of(|_, _, [a, ..]| a.sqrt()).approximate(root_error),
            "amdgcn.sqrt" => of(|_, _, [a, ..]| a.sqrt()).within(instruction_error).flushing(),
            "G_GPU_RCP" | "G_AMDGPU_RCP_IFLAG" | "amdgcn.rcp" => of(|_, _, [a, ..]| a.recip())
                .within(instruction_error)
                .shaped(Course::Pole)
                .flushing(),
            "G_GPU_RSQ" | "amdgcn.rsq" | "r600.recipsqrt.ieee" => {
                of(|_, _, [a, ..]| a.sqrt().recip())
                    .within(instruction_error)
                    .shaped(Course::Pole)
                    .flushing()
            }
            "amdgcn.rsq.clamp" | "r600.recipsqrt.clamped" => {
                of(|_, format, [a, ..]| a.sqrt().recip().clamp(-format.largest(), format.largest()))
                    // Where it is made of a minimum and a maximum, those drop a NaN.
                    .within(|case| {
                        if case.rounded.is_nan() { Error::Any } else { instruction_error(case) }
                    })
                    .shaped(Course::Pole)
                    .flushing()
            }
            "amdgcn.rcp.legacy" => of(|_, _, [a, ..]| if a == 0.0 { a } else { a.recip() })
                .within(instruction_error)
                .shaped(Course::Erratic)
                .flushing(),
            "amdgcn.rsq.legacy" => of(|_, _, [a, ..]| if a == 0.0 { a } else { a.sqrt().recip() })
                .within(instruction_error)
                .shaped(Course::Erratic)
                .flushing(),
            "amdgcn.fdiv.fast" => {
                of(|_, _, [a, b, _]| a / b).shaped(Course::Pole).flushing().within(|case| {
                    if case.is_all_moderate() { Error::Ulps(APPROXIMATE) } else { Error::Any }
                })
            }
            "amdgcn.fmul.legacy" => {
                of(|_, _, [a, b, _]| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })
                    .shaped(Course::Erratic)
                    .within(product_error)
            }
            "amdgcn.fma.legacy" => {
                of(
                    |_, format, [a, b, c]| {
                        if a == 0.0 || b == 0.0 { 0.0 + c } else { fused(format, [a, b, c]) }
                    },
                )
                .shaped(Course::Erratic)
                .within(|case| {
                    if case.rounded == 0.0 { Error::EitherZero } else { fused_error(case) }
                })
            }
            "amdgcn.div.fixup" => of(|_, format, sources| fix_up(format, sources))
                .shaped(Course::Erratic)
                .within(|case| if case.sources[0].is_nan() { Error::Any } else { Error::None }),
            "G_FSIN" => of(|_, _, [a, ..]| a.sin()).within(sine_error).shaped(Course::Slope(1.0)),
            "G_FCOS" => of(|_, _, [a, ..]| a.cos()).within(sine_error).shaped(Course::Slope(1.0)),
            "G_GPU_SIN" | "amdgcn.sin" => {
                of(|_, _, [a, ..]| (a * TAU).sin()).within(turns_error).shaped(Course::Slope(TAU))
            }
            "G_GPU_COS" | "amdgcn.cos" => {
                of(|_, _, [a, ..]| (a * TAU).cos()).within(turns_error).shaped(Course::Slope(TAU))
            }
            "G_FEXP2" => of(|_, _, [a, ..]| a.exp2()).approximate(approximate),
            "amdgcn.exp2" => of(|_, _, [a, ..]| a.exp2()).within(approximate).flushing(),
            "G_FEXP" => of(|_, _, [a, ..]| a.exp()).approximate(exponential_error),
            "G_FEXP10" => of(|_, _, [a, ..]| 10_f64.powf(a)).approximate(exponential_error),
            "G_FLOG2" => of(|_, _, [a, ..]| a.log2()).approximate(logarithm_error),
            "amdgcn.log" => of(|_, _, [a, ..]| a.log2()).within(approximate).flushing(),
            "G_FLOG" => of(|_, _, [a, ..]| a.ln()).approximate(logarithm_error),
            "G_FLOG10" => of(|_, _, [a, ..]| a.log10()).approximate(logarithm_error),
            "G_FPOW" => of(|_, _, [a, b, _]| a.powf(b)).within(power_error).flushing(),
            "G_FPOWI" | "powi" => Self {
                integer: Some(1),
                ..of(|_, _, [a, n, _]| a.powf(n))
                    .approximate(whole_power_error)
                    .shaped(Course::Erratic)
            },
            _ => return None,
        })
    }
}
