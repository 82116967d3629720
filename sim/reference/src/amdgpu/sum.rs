//! A sum of products, which a chip rounds in an order of its own.

use wavesim_mir::FloatFormat;

use super::bytes::Small;
use crate::View;
use crate::float::Span;
use crate::format::{Format, scale};
use crate::value::{Certainty, Scalar, Why};

/// A number, and how far from it a chip's may be.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub number: f64,
    pub slack: f64,
    /// Why it may be anything.
    pub doubt: Option<Why>,
}

impl Term {
    pub fn plain(number: f64, source: Scalar) -> Self {
        Self { number, slack: 0.0, doubt: source.why() }
    }

    pub fn small(source: Scalar, format: Small) -> Self {
        Self::plain(format.decode(source.bits), source)
    }

    /// Chips differ in whether they flush a denormal.
    pub fn float(source: Scalar, format: FloatFormat) -> Self {
        let number = format.decode(source.bits);
        let Some(span) = Span::of(source, format) else { return Self::plain(number, source) };
        let width = if span.is_point() { 0.0 } else { span.high - span.low };
        let flushed = if format.is_denormal(number) { number.abs() } else { 0.0 };
        Self { number, slack: width + flushed, doubt: None }
    }
}

pub(super) struct Sum {
    format: FloatFormat,
    total: Term,
    magnitude: f64,
    /// The terms that are not zero.
    terms: Vec<f64>,
    are_products_exact: bool,
}

impl Sum {
    pub fn new(format: FloatFormat, addend: Term) -> Self {
        let (magnitude, terms) = (addend.number.abs(), vec![addend.number]);
        Self { format, total: addend, magnitude, terms, are_products_exact: true }
    }

    pub fn add(&mut self, a: Term, b: Term) {
        let product = a.number * b.number;
        self.total.number = a.number.mul_add(b.number, self.total.number);
        self.total.doubt = self.total.doubt.max(a.doubt).max(b.doubt);
        if a.slack + b.slack != 0.0 {
            self.total.slack += a.slack * (b.number.abs() + b.slack) + b.slack * a.number.abs();
        }
        self.magnitude += product.abs();
        self.are_products_exact &= a.number.mul_add(b.number, -product) == 0.0;
        self.terms.extend((product != 0.0).then_some(product));
    }

    /// If every term is a whole number of the units of the greatest partial sum, no order rounds.
    /// Otherwise each may cost a unit.
    pub fn result(&self, view: View) -> Scalar {
        let Self { format, total: Term { number, slack, doubt }, magnitude, .. } = *self;
        let value = Scalar::exact(format.bits(), format.encode(number));
        let unit = format.ulp(magnitude).max(format.smallest_normal());
        let is_exact =
            self.are_products_exact && self.terms.iter().all(|term| (term / unit).fract() == 0.0);
        let error = slack + if is_exact { 0.0 } else { 2.0 * unit * self.terms.len() as f64 };
        let has_special_term = self.terms.iter().any(|term| !term.is_finite());
        let finite = self.terms.iter().filter(|term| term.is_finite());
        let may_overflow = finite.map(|term| term.abs()).sum::<f64>() > scale(format.largest(), -1);
        match doubt {
            Some(Why::Poison) => value.with(Certainty::Poison),
            Some(why) => value.unreliable(why),
            None if view == View::Concrete => value,
            None if number.is_nan() && !may_overflow => {
                value.with(Certainty::Nan(format.infinity() + 1))
            }
            None if may_overflow || !slack.is_finite() => value.unreliable(Why::Rounding),
            None if has_special_term => value,
            None => Span { low: number - error, high: number + error }
                .with_either_zero()
                .around(value, format),
        }
    }
}
