//! Float arithmetic. Halves are computed in single precision.

use super::Expander;
use super::exact::odd_sum;
use crate::CompileError;
use crate::generic::Opcode::{self, *};
use crate::generic::capabilities::Features;
use crate::generic::fold::{Detail, Extension, Old, Val, Vals};
use wavesim_isa::gcn::object::FloatMode;
use wavesim_mir::{FloatPredicate, InstFlags, Ty};

/// The fields of an IEEE 754 encoding.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub fraction_bits: u32,
    pub bias: u32,
}

impl Format {
    pub fn of(value: Val<'_>) -> Self {
        match value.bits() {
            16 => Self { fraction_bits: 10, bias: 15 },
            32 => Self { fraction_bits: 23, bias: 127 },
            _ => Self { fraction_bits: 52, bias: 1023 },
        }
    }

    pub fn infinity(self) -> u64 {
        u64::from(2 * self.bias + 1) << self.fraction_bits
    }

    pub fn quiet_nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits - 1)
    }
}

pub(super) fn magnitude(value: Val<'_>) -> Val<'_> {
    value & !value.sign_bit()
}

pub(super) fn copy_sign<'f>(value: Val<'f>, from: Val<'f>) -> Val<'f> {
    let sign = match from.bits().checked_sub(value.bits()) {
        Some(excess) => (from >> excess).to(value.bits()),
        None => from.to(value.bits()) << (value.bits() - from.bits()),
    };
    magnitude(value) | (sign & value.sign_bit())
}

pub(super) fn is_finite(value: Val<'_>) -> Val<'_> {
    value.unary(FAbs).fcompare(FloatPredicate::Olt, f64::INFINITY)
}

/// The single that is 2 to a power in the normal range.
pub(super) fn power_of_two(exponent: Val<'_>) -> Val<'_> {
    let format = Format::of(exponent);
    (exponent + format.bias) << format.fraction_bits
}

impl Expander<'_> {
    pub(super) fn float<'f>(
        self,
        old: Old<'f, '_>,
        sources: &[Val<'f>],
    ) -> Result<Vals<'f>, CompileError> {
        let (opcode, a, bits) = (old.opcode, sources[0], old.ty(0).bits());
        let has_modifiers = a.bits() == 32 || (a.bits() == 64 && self.has(Features::DOUBLES));
        let has_class_test = a.bits() > 16 && self.has(Features::FLOAT_SUPPORT);
        let value = match (opcode, old.detail()) {
            (FNeg, _) if !has_modifiers => a ^ a.sign_bit(),
            (FAbs, _) if !has_modifiers => magnitude(a),
            (FCopySign, _) => copy_sign(a, sources[1]),
            (IsFpClass, Detail::Number(mask)) if !has_class_test => class_test(a, mask),
            (IsFpClass, _) => return Ok(old.keep()),
            (FCmp, Detail::Float(predicate)) => {
                self.at_least_single(a).fcompare(predicate, self.at_least_single(sources[1]))
            }
            (FFrexp, _) => {
                let [mantissa, exponent] = self.frexp(self.at_least_single(a));
                return Ok([
                    self.to_float(mantissa, bits),
                    exponent.resize(old.ty(1).bits(), Extension::Sign),
                ][..]
                    .into());
            }
            (Fma, _) if bits == 16 => {
                let [a, b, c] = [0, 1, 2].map(|index| self.at_least_single(sources[index]));
                // The product of two halves is exact in a single.
                self.to_float(odd_sum(a.fmul(b), c), bits)
            }
            (Fract, _) if bits == 16 => {
                let a = self.at_least_single(a);
                let fraction = self.to_float(a.fsub(a.unary(FFloor)), bits);
                fraction.equals(1.0).select(fraction - 1, fraction)
            }
            (FLdexp, _) => self.to_float(self.ldexp(self.at_least_single(a), sources[1]), bits),
            (
                FpExt | FpTrunc | FpToSi | FpToUi | FpToSiSat | FpToUiSat | SiToFp | UiToFp
                | HalfToFloat | FloatToHalf,
                _,
            ) => self.conversion(opcode, a, bits).ok_or_else(|| old.not_modelled())?,
            _ => {
                let sources: Vals<'f> =
                    sources.iter().map(|&source| self.at_least_single(source)).collect();
                let result = self.arithmetic(opcode, &sources, old.inst.flags);
                self.to_float(result.ok_or_else(|| old.not_modelled())?, bits)
            }
        };
        Ok(Vals::from(value))
    }

    /// An operation on singles or doubles of one size.
    fn arithmetic<'f>(
        self,
        opcode: Opcode,
        sources: &[Val<'f>],
        flags: InstFlags,
    ) -> Option<Val<'f>> {
        let a = sources[0];
        let same =
            || a.folder.with_flags(flags, || a.folder.op(opcode, a.ty(), sources, Detail::None));
        Some(match (opcode, sources) {
            (FAdd | FSub | FMul | FNeg | FAbs | Rcp | Rsq | FCanonicalize, _) => same(),
            (FMad, &[_, b, c]) => a.fmul(b).fadd(c),
            (Fma, _) if self.has(Features::FUSED_MULTIPLY_ADD) => same(),
            (Fma, &[_, b, c]) => self.multiply_add(a, b, c),
            (FDiv, &[_, b]) => self.quotient(a, b, flags)?,
            (FSqrt, _) => self.square_root(a, flags),
            (FMinNum | FMaxNum, &[_, b]) => self.extreme_number(opcode, a, b, flags),
            (FMinimum | FMaximum, &[_, b]) => {
                let plain = if opcode == FMinimum { FMinNum } else { FMaxNum };
                let ordered = self.extreme_number(plain, a, b, InstFlags::NNAN);
                a.fcompare(FloatPredicate::Ord, b).select(ordered, Format::of(a).quiet_nan())
            }
            (FFloor | FCeil | FTrunc | FRint | FRound, _) => self.round(opcode, a),
            (Fract, _) if a.bits() == 32 && self.has(Features::FLOAT_SUPPORT) => same(),
            (Fract, _) => {
                let fraction = a.fsub(self.round(FFloor, a));
                fraction.fcompare(FloatPredicate::Une, 1.0).select(fraction, a.like(1.0) - 1)
            }
            _ if a.bits() == 64 => return None,
            (FExp2 | FExp | FExp10, _) => self.exponential(opcode, a, flags),
            (FLog2 | FLog | FLog10, _) => self.logarithm(opcode, a, flags),
            (FPow, &[_, b]) => self.power(a, b),
            (FSin | FCos, _) => self.sine_or_cosine(opcode, a, flags),
            (SinTurns | CosTurns, _) => within_half_a_turn(a).unary(opcode),
            _ => return None,
        })
    }

    /// The smaller or larger of two floats, with -0 below 0, or the one that is not a NaN.
    fn extreme_number<'f>(
        self,
        opcode: Opcode,
        a: Val<'f>,
        b: Val<'f>,
        flags: InstFlags,
    ) -> Val<'f> {
        if !self.has(Features::FLOAT_SUPPORT) {
            let found = a.binary(opcode, b);
            if flags.contains(InstFlags::NSZ) || [a, b].into_iter().any(is_nonzero_constant) {
                return found;
            }
            // Equal numbers have equal bits, but for the signs of zeros.
            let tie = a.binary(if opcode == FMinNum { Or } else { And }, b).fmul(1.0);
            return a.fcompare(FloatPredicate::Oeq, b).select(tie, found);
        }
        // In IEEE mode a signalling NaN would win, and gfx6 would pass a denormal in any mode.
        let may_signal = self.mode.has(FloatMode::IEEE) && !flags.contains(InstFlags::NNAN);
        let [a, b] = [a, b].map(|value| {
            let is_fit = is_canonical(value) || (!may_signal && self.keeps_denormals(value));
            if is_fit { value } else { value.fmul(1.0) }
        });
        a.binary(opcode, b)
    }

    /// Whether floats of this size may be denormal, both as operands and as results.
    pub(super) fn keeps_denormals(self, value: Val<'_>) -> bool {
        self.mode.has(match value.bits() {
            32 => FloatMode::F32_DENORMAL_INPUTS | FloatMode::F32_DENORMAL_OUTPUTS,
            _ => FloatMode::F64_DENORMAL_INPUTS | FloatMode::F64_DENORMAL_OUTPUTS,
        })
    }

    /// Rounds to an integer, in the way that `opcode` names.
    pub(super) fn round(self, opcode: Opcode, a: Val<'_>) -> Val<'_> {
        if opcode == FRound {
            let whole = self.round(FTrunc, a);
            let is_far = a.fsub(whole).unary(FAbs).fcompare(FloatPredicate::Oge, 0.5);
            return whole.fadd(copy_sign(is_far.select(a.like(1.0), 0.0), a));
        }
        if a.bits() == 32 || self.has(Features::DOUBLE_ROUNDING) {
            return a.unary(opcode);
        }
        // From 2^52 up a double has no fraction, so adding that much rounds one away.
        let (size, limit) = (a.unary(FAbs), 2_f64.powi(52));
        let nearest = size.fadd(limit).fsub(limit);
        let rounded = match opcode {
            FRint => nearest,
            FTrunc => stepped_back(nearest, FloatPredicate::Ogt, size, -1.0),
            FFloor => stepped_back(copy_sign(nearest, a), FloatPredicate::Ogt, a, -1.0),
            _ => stepped_back(copy_sign(nearest, a), FloatPredicate::Olt, a, 1.0),
        };
        size.fcompare(FloatPredicate::Olt, limit).select(copy_sign(rounded, a), a)
    }

    pub(super) fn ldexp<'f>(self, a: Val<'f>, exponent: Val<'f>) -> Val<'f> {
        let clamp = |value: Val<'f>, limit: i32| {
            let capped = super::integer::extremum(SMin, value, value.like(limit));
            super::integer::extremum(SMax, capped, value.like(-limit))
        };
        let exponent = if exponent.bits() > 32 { clamp(exponent, i32::MAX) } else { exponent };
        let mut rest = exponent.resize(32, Extension::Sign);
        if self.has(Features::FLOAT_SUPPORT) {
            return a.binary(FLdexp, rest);
        }
        // Three of the largest steps take any single past either end of the range.
        (0..3).fold(a, |scaled, _| {
            let step = clamp(rest, Format::of(a).bias as i32 - 1);
            rest = rest - step;
            scaled.fmul(power_of_two(step))
        })
    }

    pub(super) fn frexp(self, a: Val<'_>) -> [Val<'_>; 2] {
        if self.has(Features::FLOAT_SUPPORT) {
            let parts = a.folder.inst(FFrexp, &[a.ty(), Ty::S32], [a.into()][..].into(), None);
            return [parts[0], parts[1]];
        }
        let format = Format::of(a);
        let field = magnitude(a) >> format.fraction_bits;
        let is_normal = (field - 1).below(2 * format.bias);
        [
            is_normal.select((a & !format.infinity()) | a.like(0.5), a),
            is_normal.select(field - (format.bias - 1), 0),
        ]
    }
}

/// An angle in turns, less its whole turns. Adding zero to those keeps the sign of a zero angle.
pub(super) fn within_half_a_turn(turns: Val<'_>) -> Val<'_> {
    turns.fsub(turns.unary(FRint).fadd(0.0))
}

fn is_nonzero_constant(value: Val<'_>) -> bool {
    let format = Format::of(value);
    let normal = 1 << format.fraction_bits..=format.infinity();
    value.constant().is_some_and(|bits| normal.contains(&(bits & !value.sign_bit())))
}

/// Whether a float is certainly neither a signalling NaN nor a denormal that the mode flushes.
fn is_canonical(value: Val<'_>) -> bool {
    let is_computed = matches!(
        value.opcode(),
        Some(FAdd | FSub | FMul | FDiv | Fma | FMinNum | FMaxNum | SiToFp | UiToFp)
    );
    is_computed || is_nonzero_constant(value) || value.constant() == Some(0)
}

/// `value` moved by one, if it has been rounded past `bound`.
fn stepped_back<'f>(value: Val<'f>, past: FloatPredicate, bound: Val<'f>, step: f64) -> Val<'f> {
    value.fcompare(past, bound).select(value.fadd(step), value)
}

/// Whether a float's class is in `mask`. Each class is a range of magnitudes, with a sign.
fn class_test(a: Val<'_>, mask: u64) -> Val<'_> {
    let format = Format::of(a);
    let (normal, infinity, quiet) =
        (1 << format.fraction_bits, format.infinity(), format.quiet_nan());
    // The mask's bits for the negative and the positive class, and the range.
    let classes = [
        (0, 0, infinity + 1..quiet),
        (1, 1, quiet..a.sign_bit()),
        (2, 9, infinity..infinity + 1),
        (3, 8, normal..infinity),
        (4, 7, 1..normal),
        (5, 6, 0..1),
    ];
    classes.into_iter().fold(a.folder.truth(false), |found, (negative, positive, range)| {
        let bits = match (mask >> negative & 1, mask >> positive & 1) {
            (0, 0) => return found,
            (0, _) => a,
            (_, 0) => a ^ a.sign_bit(),
            _ => magnitude(a),
        };
        found | (bits - range.start).below(range.end - range.start)
    })
}
