//! The meaning of each float operation on one element, and the freedom that a compiler has with it.
//!
//! The bits of a result are IEEE 754's, or the host's for an approximate function. Its range covers
//! every other result that a correct compilation may give: the operation's own error, a flushed
//! denormal, and the ranges of the sources, found by evaluating at their ends.

mod bound;
mod convert;
mod rules;
mod table;

use std::cmp::Ordering;

use wavesim_mir::{FloatFormat, FloatPredicate, InstFlags};

pub(crate) use bound::Span;
pub(crate) use convert::{Conversion, Rounding};
pub(crate) use rules::{Denormals, FloatRules};
pub(crate) use table::Arithmetic;

use crate::View;
use crate::format::{Format, split};
use crate::value::{Certainty, Scalar, Why};

/// The bits of `llvm.is.fpclass` for the two kinds of NaN, and for the class that comes after them.
const SIGNALLING: u64 = 1 << 0;
const QUIET: u64 = 1 << 1;
const NEGATIVE_ZERO_BIT: u32 = 5;

#[derive(Clone, Copy)]
pub(crate) enum FloatOp {
    Arithmetic(Arithmetic),
    Negate,
    Absolute,
    CopySign,
    Canonicalize,
    Compare(FloatPredicate),
    /// Whether the first source is in the classes of the second.
    IsClass,
    /// The first source, or poison if it is in the classes of the second.
    OutsideClass,
    /// The mantissa and the exponent. The instructions' exponent of a special value is zero.
    Split {
        is_instruction: bool,
    },
    /// To a narrower float, in the way that the second source numbers.
    Narrow,
    Convert(Conversion),
}

/// What one execution of a float operation may do.
#[derive(Clone, Copy)]
pub(crate) struct Floats<'a> {
    pub rules: &'a FloatRules,
    /// The instruction's own.
    pub flags: InstFlags,
    pub view: View,
}

impl Floats<'_> {
    pub fn format(self, width: u32) -> Option<FloatFormat> {
        match width {
            16 if self.flags.contains(InstFlags::BFLOAT) => Some(FloatFormat::BFloat),
            16 => Some(FloatFormat::Half),
            32 => Some(FloatFormat::Single),
            64 => Some(FloatFormat::Double),
            _ => None,
        }
    }

    pub fn with(self, flags: InstFlags) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    /// The instruction's flags and the function's. A lowering passes flags on to steps of which they
    /// do not hold, and no chip heeds them.
    fn all_flags(self) -> InstFlags {
        match self.view {
            View::Bounded => self.flags | self.rules.flags,
            View::Concrete if self.rules.binds_flags => {
                self.flags & (InstFlags::NNAN | InstFlags::NINF)
            }
            View::Concrete => InstFlags::empty(),
        }
    }

    /// The results, of `widths`. `None` if the operands do not suit the operation.
    pub fn evaluate(
        self,
        op: &FloatOp,
        widths: [u32; 2],
        sources: &[Scalar],
    ) -> Option<[Scalar; 2]> {
        let result = match (op, sources) {
            (FloatOp::Arithmetic(arithmetic), _) => {
                self.arithmetic(arithmetic, widths[0], sources)?
            }
            (FloatOp::Negate, &[a]) => self.promised(negate(a)),
            (FloatOp::Absolute, &[a]) => self.promised(absolute(a)),
            (FloatOp::CopySign, &[a, b]) => self.promised(copy_sign(a, self.promised(b))),
            (FloatOp::Canonicalize, &[a]) => self.canonicalize(a)?,
            (&FloatOp::Compare(predicate), &[a, b]) => {
                self.compare(predicate, a, b)?.below(Scalar::exact(widths[0].checked_sub(1)?, 0))
            }
            (FloatOp::IsClass, &[a, classes]) => {
                let classes = classes.field(0, classes.width.min(10));
                let flag = self.is_class(self.promised(a), classes.bits)?.depending_on(&[classes]);
                flag.below(Scalar::exact(widths[0].checked_sub(1)?, 0))
            }
            (FloatOp::OutsideClass, &[a, classes]) => match self.is_class(a, classes.bits)? {
                inside if inside == Scalar::flag(false) => a,
                _ if self.view == View::Concrete => a,
                _ => a.with(Certainty::Poison),
            },
            (&FloatOp::Split { is_instruction }, &[a]) => {
                return self.split(a, widths[1], is_instruction);
            }
            (FloatOp::Narrow, &[a, way]) => {
                self.narrow(a, widths[0], Rounding::numbered(way.bits)?)?
            }
            (&FloatOp::Convert(conversion), _) => {
                *self.convert(conversion, widths[0], sources)?.first()?
            }
            _ => return None,
        };
        Some([result, Scalar::exact(0, 0)])
    }

    /// The operation called `name`, with a result as wide as its first source.
    pub fn apply(self, name: &str, sources: &[Scalar]) -> Option<Scalar> {
        self.arithmetic(&Arithmetic::named(name)?, sources.first()?.width, sources)
    }

    /// `value`, as the flags leave it when an operation only passes it on.
    fn promised(self, value: Scalar) -> Scalar {
        let flags = self.all_flags();
        let Some(format) = self.format(value.width) else { return value };
        let Some(span) = Span::of(value, format) else { return value };
        if span.breaks(flags) {
            value.with(Certainty::Poison)
        } else if flags.contains(InstFlags::NSZ) && !span.is_nan() {
            span.with_either_zero().around(value, format)
        } else {
            value
        }
    }

    /// What a selection between `sources` gives, of which it has `chosen` one. Only a selection of
    /// floats has flags. Those of the function let a choice of zeros become a minimum.
    pub fn selected(self, chosen: Scalar, sources: [Scalar; 2]) -> Scalar {
        let are_zeros = sources.iter().all(|source| source.bits & !source.sign_bit() == 0);
        let is_float = self.flags.intersects(InstFlags::NNAN | InstFlags::NINF | InstFlags::NSZ);
        if is_float || (are_zeros && sources[0].bits != sources[1].bits) {
            self.promised(chosen)
        } else {
            chosen
        }
    }

    fn canonicalize(self, value: Scalar) -> Option<Scalar> {
        let format = self.format(value.width)?;
        let result = self.apply("G_FPEXT", &[value])?;
        let must_flush = self.rules.denormals(format) == Denormals::Flushed;
        Some(match result.certainty {
            Certainty::Nan(_) if self.rules.is_ieee => {
                result.with(Certainty::Nan(format.quiet_nan()))
            }
            _ if must_flush
                && value.is_exact()
                && format.is_denormal(format.decode(value.bits)) =>
            {
                self.promised(Scalar::exact(value.width, value.bits & value.sign_bit()))
            }
            _ => result,
        })
    }

    pub fn compare(self, predicate: FloatPredicate, a: Scalar, b: Scalar) -> Option<Scalar> {
        // The number of a predicate has a bit for each way in which two floats can be ordered.
        let holds = |order: Option<Ordering>| {
            let bit = order.map_or(3, |order| [2, 0, 1][(order as i8 + 1) as usize]);
            predicate as u8 >> bit & 1 == 1
        };
        let format = self.format(a.width)?;
        let [x, y] = [a, b].map(|source| self.read(source, format, false));
        let result = Scalar::flag(holds(x.partial_cmp(&y)));
        let [Some(first), Some(second)] = [a, b].map(|source| self.span(source, format, false))
        else {
            return Some(result.depending_on(&[a, b]));
        };
        if first.breaks(self.all_flags()) || second.breaks(self.all_flags()) {
            return Some(result.with(Certainty::Poison));
        }
        let possible = [
            (Ordering::Less, first.low < second.high),
            (Ordering::Equal, first.low <= second.high && second.low <= first.high),
            (Ordering::Greater, first.high > second.low),
        ];
        let differs = |&(order, is_possible): &(Ordering, bool)| {
            is_possible && Scalar::flag(holds(Some(order))) != result
        };
        Some(if possible.iter().any(differs) { result.unreliable(Why::Rounding) } else { result })
    }

    /// A test of the encoding, so that nothing is flushed.
    fn is_class(self, value: Scalar, classes: u64) -> Option<Scalar> {
        let format = self.format(value.width)?;
        let bit = |number: f64| {
            let distance = match number.abs() {
                0.0 => 0,
                f64::INFINITY => 3,
                size => 1 + u32::from(size >= format.smallest_normal()),
            };
            if number.is_sign_negative() {
                NEGATIVE_ZERO_BIT - distance
            } else {
                NEGATIVE_ZERO_BIT + 1 + distance
            }
        };
        let own = match format.decode(value.bits) {
            number if !number.is_nan() => 1 << bit(number),
            _ if value.bits & !value.sign_bit() >= format.quiet_nan() => QUIET,
            _ => SIGNALLING,
        };
        let result = Scalar::flag(classes & own != 0);
        let possible = match Span::of(value, format) {
            None => return Some(result.depending_on(&[value])),
            Some(span) if !span.is_nan() => (2 << bit(span.high)) - (1 << bit(span.low)),
            Some(_) if !value.is_exact() && may_signal(value, format) => QUIET | SIGNALLING,
            Some(_) => own,
        };
        let is_sure = classes & possible == 0 || classes & possible == possible;
        Some(if is_sure { result } else { result.unreliable(Why::Rounding) })
    }

    fn split(self, value: Scalar, width: u32, is_instruction: bool) -> Option<[Scalar; 2]> {
        let format = self.format(value.width)?;
        let number = self.read(value, format, false);
        let (mantissa, power) = split(number);
        let mantissa = Scalar::exact(value.width, format.encode(mantissa));
        let exponent = Scalar::exact(width, i64::from(power).cast_unsigned());
        let Some(span) = self.span(value, format, false) else {
            return Some([mantissa, exponent].map(|result| result.depending_on(&[value])));
        };
        if span.breaks(self.all_flags()) {
            return Some([mantissa, exponent].map(|result| result.with(Certainty::Poison)));
        } else if !number.is_finite() && span.low.total_cmp(&span.high).is_eq() {
            let is_fixed = is_instruction || self.view == View::Concrete;
            let exponent = if is_fixed { exponent } else { exponent.unreliable(Why::Undefined) };
            return Some([self.apply("G_FPEXT", &[value])?, exponent]);
        }
        let [(low, low_power), (high, high_power)] = [span.low, span.high].map(split);
        if low_power != power || high_power != power || (low * high <= 0.0 && low != high) {
            return Some([mantissa, exponent].map(|result| result.unreliable(Why::Rounding)));
        }
        Some([self.promised(Span { low, high }.around(mantissa, format)), exponent])
    }
}

/// Whether `value` is a NaN that is not known to be quiet.
fn may_signal(value: Scalar, format: FloatFormat) -> bool {
    let least = match value.certainty {
        Certainty::Nan(least) => least,
        _ => value.bits & !value.sign_bit(),
    };
    (format.infinity() + 1..format.quiet_nan()).contains(&least)
}

pub(crate) fn negate(value: Scalar) -> Scalar {
    let negated = Scalar::exact(value.width, value.bits ^ value.sign_bit());
    match value.certainty {
        Certainty::Near { below, above } => {
            negated.with(Certainty::Near { below: above, above: below })
        }
        Certainty::Frozen(_) | Certainty::Address { .. } => negated.depending_on(&[value]),
        other => negated.with(other),
    }
}

fn absolute(value: Scalar) -> Scalar {
    let magnitude = |value: Scalar| Scalar::exact(value.width, value.bits & !value.sign_bit());
    match (value.ends(), value.why()) {
        (Some(ends), _) => {
            let [a, b] = ends.map(magnitude);
            let (least, most) = if a.bits < b.bits { (a, b) } else { (b, a) };
            let spans_zero = ends[0].rank() < 0 && ends[1].rank() >= 0;
            magnitude(value)
                .between(if spans_zero { Scalar::exact(value.width, 0) } else { least }, most)
        }
        (_, Some(why)) if !matches!(value.certainty, Certainty::Nan(_) | Certainty::Poison) => {
            magnitude(value).opened(value.undefined_bits() & !value.sign_bit(), why)
        }
        _ => magnitude(value).with(value.certainty),
    }
}

fn copy_sign(value: Scalar, sign: Scalar) -> Scalar {
    let is_negative = sign.field(sign.width - 1, 1);
    let signed = if is_negative.bits == 1 { negate(absolute(value)) } else { absolute(value) };
    match is_negative.why() {
        None => signed,
        Some(_) if sign.is_poison() || value.is_poison() => signed.with(Certainty::Poison),
        Some(why) => signed.opened(
            signed.undefined_bits() | signed.sign_bit(),
            value.why().map_or(why, |own| own.max(why)),
        ),
    }
}
