//! Bounds the result of an arithmetic operation, given ranges for its sources.

use wavesim_mir::{FloatFormat, InstFlags};

use super::table::{Arithmetic, Case, Course, Error};
use super::{Denormals, Floats, may_signal};
use crate::View;
use crate::format::Format;
use crate::value::{Certainty, Scalar, Why};

/// The numbers from `low` to `high`, where -0 is below 0; or, if both are, a NaN.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    fn point(value: f64) -> Self {
        Self { low: value, high: value }
    }

    /// All that `value` stands for, if that is a range.
    #[inline]
    pub fn of(value: Scalar, format: FloatFormat) -> Option<Self> {
        let ends = match value.certainty {
            // A half's NaN may be a number to whoever takes it for a bfloat.
            Certainty::Nan(least) if least <= format.infinity() => return None,
            Certainty::Exact | Certainty::Nan(_) | Certainty::Address { open: 0, .. } => {
                return Some(Self::point(format.decode(value.bits)));
            }
            Certainty::Near { .. } => value.ends()?.map(|end| end.bits),
            // A range that has been through integer operations, or is too wide to be counted.
            Certainty::Open(open, Why::Rounding)
                if (value.bits | open) & !value.sign_bit() <= format.infinity() =>
            {
                let most = (value.bits | open) & !(open & value.sign_bit());
                [
                    if open & value.sign_bit() == 0 {
                        value.bits & !open
                    } else {
                        most | value.sign_bit()
                    },
                    most,
                ]
            }
            _ => return None,
        };
        let [a, b] = [format.decode(ends[0]), format.decode(ends[1])];
        (!a.is_nan() && !b.is_nan()).then(|| Self::point(a).with(Self::point(b)))
    }

    pub fn is_nan(self) -> bool {
        self.low.is_nan()
    }

    pub fn is_point(self) -> bool {
        self.low.to_bits() == self.high.to_bits()
    }

    fn with(self, other: Self) -> Self {
        let low = std::cmp::min_by(self.low, other.low, f64::total_cmp);
        Self { low, high: std::cmp::max_by(self.high, other.high, f64::total_cmp) }
    }

    fn has_both_signs(self) -> bool {
        self.low.is_sign_negative() != self.high.is_sign_negative()
    }

    pub fn with_either_zero(self) -> Self {
        if self.low == 0.0 || self.high == 0.0 {
            self.with(Self { low: -0.0, high: 0.0 })
        } else {
            self
        }
    }

    /// With the zeros that its denormals may become.
    fn with_flushed(self, format: FloatFormat, denormals: Denormals) -> Self {
        let mut span = self;
        if denormals == Denormals::Kept {
            return span;
        }
        for end in [self.low, self.high].into_iter().filter(|&end| format.is_denormal(end)) {
            span = span.with(match denormals {
                Denormals::Flushed => Self::point(0.0_f64.copysign(end)),
                _ => Self { low: -0.0, high: 0.0 },
            });
        }
        span
    }

    /// Whether it has a value that `nnan` or `ninf` among `flags` rules out.
    pub fn breaks(self, flags: InstFlags) -> bool {
        (flags.contains(InstFlags::NNAN) && self.is_nan())
            || (flags.contains(InstFlags::NINF)
                && (self.low.is_infinite() || self.high.is_infinite()))
    }

    /// `value`, standing for any number in the range.
    pub fn around(self, value: Scalar, format: FloatFormat) -> Scalar {
        let end = |end| Scalar::exact(value.width, format.encode(end));
        value.between(end(self.low), end(self.high))
    }
}

/// What one evaluation may give; `None` for anything.
fn results(case: &Case<'_>, error: Error) -> Option<Span> {
    let &Case { exact, rounded, format, .. } = case;
    let is_widened = format.bits() == 16 && case.rules.widens_halves && exact != rounded;
    let is_limit = case.sources.iter().any(|source| !source.is_finite()) || case.sources[0] == 0.0;
    let magnitudes = |low: f64, high: f64| {
        Span::point(low.max(0.0).copysign(rounded)).with(Span::point(high.copysign(rounded)))
    };
    let within_ulps = |ulps: f64| {
        let size = rounded.abs().min(format.largest());
        magnitudes(size - ulps * format.ulp(size), rounded.abs() + ulps * format.ulp(size))
    };
    Some(match error {
        Error::Any => return None,
        _ if rounded.is_nan() => Span::point(rounded),
        Error::None if !is_widened => Span::point(rounded),
        Error::None | Error::Unrounded => within_ulps(1.0),
        // Such a result is no approximation: the quotient of a zero, say, or of an infinity.
        Error::Ulps(_)
            if (exact == 0.0 || exact.is_infinite())
                && (is_limit || format != FloatFormat::Double) =>
        {
            Span::point(rounded)
        }
        Error::Ulps(ulps) => within_ulps(ulps),
        Error::Absolute(_) if rounded.is_infinite() => Span::point(rounded),
        Error::Absolute(error) => {
            Span { low: format.round(rounded - error), high: format.round(rounded + error) }
        }
        Error::EitherZero => Span::point(rounded).with_either_zero(),
    })
}

impl Floats<'_> {
    fn denormals(self, format: FloatFormat, may_flush: bool) -> Denormals {
        match self.rules.denormals(format) {
            Denormals::Kept if may_flush => Denormals::Flushed,
            denormals => denormals,
        }
    }

    /// The number that an operation takes `value` for. A concrete one flushes what it must.
    pub fn read(self, value: Scalar, format: FloatFormat, always_flushes: bool) -> f64 {
        let number = format.decode(value.bits);
        let flushes = self.view == View::Concrete
            && format == FloatFormat::Single
            && (always_flushes || self.rules.always_flushes);
        if flushes && format.is_denormal(number) { 0.0_f64.copysign(number) } else { number }
    }

    /// All that an operation may take `value` for, if that is a range.
    #[inline]
    pub fn span(self, value: Scalar, format: FloatFormat, may_flush: bool) -> Option<Span> {
        let span = Span::of(value, format)?;
        Some(match self.view {
            View::Concrete => Span::point(self.read(value, format, may_flush)),
            View::Bounded => span.with_flushed(format, self.denormals(format, may_flush)),
        })
    }

    pub fn arithmetic(self, op: &Arithmetic, width: u32, sources: &[Scalar]) -> Option<Scalar> {
        let (format, flags) = (self.format(width)?, self.all_flags());
        let may_flush =
            op.flushes_under.is_some_and(|under| under.is_empty() || flags.intersects(under));
        let (mut numbers, mut spans) = ([0.0; 3], [Span::point(0.0); 3]);
        let (mut is_bounded, mut signals) = (true, false);
        for (index, &source) in sources.iter().enumerate() {
            let (number, span) = if op.integer == Some(index) {
                let number = source.signed() as f64;
                (number, source.is_exact().then_some(Span::point(number)))
            } else {
                let format = self.format(source.width)?;
                signals |= may_signal(source, format);
                let span = self.span(source, format, may_flush);
                let is_signless = flags.contains(InstFlags::NSZ);
                (
                    self.read(source, format, may_flush),
                    if is_signless { span.map(Span::with_either_zero) } else { span },
                )
            };
            *numbers.get_mut(index)? = number;
            spans[index] = span.unwrap_or(Span::point(number));
            is_bounded &= span.is_some();
        }
        let result = Scalar::exact(width, format.encode((op.value)(self.rules, format, numbers)));
        if !is_bounded {
            return Some(result.depending_on(sources));
        } else if self.view == View::Concrete {
            // A lowered division ends in a scaling, and counts on the mode to flush its result.
            let is_flushed =
                op.integer.is_some() && self.rules.denormals(format) == Denormals::Flushed;
            let number = self.read(result, format, may_flush || is_flushed);
            let is_broken =
                spans.iter().chain([&Span::point(number)]).any(|span| span.breaks(flags));
            let result = Scalar::exact(width, format.encode(number));
            return Some(if is_broken { result.with(Certainty::Poison) } else { result });
        }
        let spans = &spans[..sources.len()];
        let span = self.over(op, format, spans).filter(|_| !(signals && op.passes_nans));
        let span = span.map(|span| span.with_flushed(format, self.denormals(format, may_flush)));
        Some(match span {
            _ if spans.iter().chain(&span).any(|span| span.breaks(flags)) => {
                result.with(Certainty::Poison)
            }
            None => result.unreliable(Why::Rounding),
            // Only a signalling NaN that goes in may come out.
            Some(span) if span.is_nan() => result.with(Certainty::Nan(if signals {
                format.infinity() + 1
            } else {
                format.quiet_nan()
            })),
            Some(span) if flags.contains(InstFlags::NSZ) => {
                span.with_either_zero().around(result, format)
            }
            Some(span) => span.around(result, format),
        })
    }

    /// All that `op` may give for sources in `spans`; `None` if that is no range.
    fn over(self, op: &Arithmetic, format: FloatFormat, spans: &[Span]) -> Option<Span> {
        let ranges =
            (0..).zip(spans).fold(0, |mask, (n, span)| mask | usize::from(!span.is_point()) << n);
        let spread = match op.course {
            Course::Erratic if ranges != 0 => return None,
            Course::Pole if spans.last()?.has_both_signs() => return None,
            Course::Slope(slope) if ranges != 0 => slope * (spans[0].high - spans[0].low),
            _ => 0.0,
        };
        let mut all: Option<Span> = None;
        for corner in (0..=ranges).filter(|corner| corner & !ranges == 0) {
            let end = |n: usize| {
                spans
                    .get(n)
                    .map_or(0.0, |span| if corner >> n & 1 == 1 { span.high } else { span.low })
            };
            let sources = [end(0), end(1), end(2)];
            let exact = (op.value)(self.rules, format, sources);
            let case = Case {
                sources,
                exact,
                rounded: format.round(exact),
                format,
                flags: self.all_flags(),
                rules: self.rules,
            };
            let mut span = results(&case, (op.error)(&case))?;
            // A chip may decide to flush before it rounds.
            if format.is_denormal(exact) && self.rules.denormals(format) != Denormals::Kept {
                span = span.with(Span::point(0.0_f64.copysign(exact)));
            }
            if all.is_some_and(|all| all.is_nan() != span.is_nan()) {
                return None;
            }
            all = Some(all.map_or(span, |all| all.with(span)));
        }
        let mut all = all?;
        // Which of two zeros is chosen does not show at the ends of their ranges.
        if op.passes_nans && spans.iter().any(|span| span.has_both_signs()) {
            all = all.with_either_zero();
        }
        // Between infinities of both signs lies a product of an infinity and zero.
        if spread.is_nan() || (all.low == f64::NEG_INFINITY && all.high == f64::INFINITY) {
            return None;
        }
        Some(if spread > 0.0 {
            Span { low: all.low - spread, high: all.high + spread }
        } else {
            all
        })
    }
}
