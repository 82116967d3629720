//! The freedom of floats that the values of a run do not carry themselves: the user's tolerance,
//! and the choice of a NaN in code that only the engine can run.

use wavesim_driver::{Element, Tolerance};
use wavesim_mir::FloatFormat;

use super::{Pair, Place};
use crate::inputs::Kind;
use crate::trace::{Observable, Shared};
use wavesim_reference::{Format, Scalar, low_bits};

/// What is known of the floats in the earlier form.
#[derive(Clone, Default)]
pub(crate) struct FloatTerms {
    pub tolerance: Option<Tolerance>,
    /// The kinds of float that it computes with.
    pub kinds: Vec<Kind>,
    /// Whether it runs on the engine, whose values do not say that they are floats.
    pub is_untyped: bool,
    /// Whether the types of the buffers are the user's, and so say which values are floats.
    pub buffers_are_typed: bool,
}

/// The elements of `kind` that two values are made of, in pairs. None if they are narrower.
fn elements(kind: Kind, a: Scalar, b: Scalar) -> Option<impl Iterator<Item = [u64; 2]>> {
    let bits = kind.bits();
    let offsets = (0..a.width).step_by(bits as usize);
    let pair = move |offset| [a, b].map(|value| value.bits >> offset & low_bits(bits));
    (a.width.is_multiple_of(bits) && b.says_something()).then(|| offsets.map(pair))
}

impl Pair<'_> {
    /// Whether two values differ only in which NaN they hold. Swapping the operands of an addition
    /// may change that.
    pub(super) fn are_nans(&self, expected: Scalar, actual: Scalar) -> bool {
        let alike_as = |&kind: &Kind| {
            // With no NaN among the inputs, one that is computed or loaded may only change its sign.
            // Small negative integers look like NaNs too.
            let magnitude = low_bits(kind.bits() - 1);
            let is_explained = |a: u64, b: u64| {
                !self.start.is_tame || (a ^ b) & magnitude == 0 && a & magnitude != magnitude
            };
            // The engine shows a double as two dwords, of which the upper says that it is a NaN.
            let upper = |value: Scalar| Scalar::exact(64, value.bits << (64 - value.width) | 1);
            let (expected, actual) = match kind {
                Kind::Float(FloatFormat::Double) if expected.width == 32 => {
                    (upper(expected), upper(actual))
                }
                _ => (expected, actual),
            };
            elements(kind, expected, actual).is_some_and(|mut pairs| {
                pairs.all(|[a, b]| {
                    a == b || (kind.is_nan(a) && kind.is_nan(b) && is_explained(a, b))
                })
            })
        };
        let FloatTerms { is_untyped, kinds, .. } = &self.terms.floats;
        *is_untyped && actual.says_something() && kinds.iter().any(alike_as)
    }

    /// Whether two values are the same, or as floats differ no more than two orders of a sum may.
    pub(super) fn is_about(&self, expected: Scalar, actual: Scalar) -> bool {
        let is_near_as = |&kind: &Kind| {
            let Kind::Float(format) = kind else { return false };
            let found = Scalar::exact(actual.width, actual.bits);
            elements(kind, expected, found).is_some_and(|mut pairs| {
                pairs.all(|pair| {
                    let [a, b] = pair.map(|bits| format.decode(bits));
                    let slack = if format.bits() == 16 { 0.25 } else { 1e-3 };
                    // Two denormals are more likely to be small integers.
                    let are_counts = pair.iter().all(|&bits| bits != 0 && kind.is_denormal(bits));
                    let is_near = (a - b).abs() <= slack * a.abs().max(1.0);
                    pair[0] == pair[1] || !(a - b).is_finite() || is_near && !are_counts
                })
            })
        };
        expected.bits == actual.bits || self.terms.floats.kinds.iter().any(is_near_as)
    }

    /// Whether the user's tolerance covers the difference between two values.
    pub(super) fn is_tolerated(&self, place: Place, expected: Scalar, actual: Scalar) -> bool {
        let FloatTerms { tolerance: Some(tolerance), kinds, buffers_are_typed, .. } =
            &self.terms.floats
        else {
            return false;
        };
        let is_near_as = |&kind: &Kind| {
            let element = Element::sized(kind.bits() / 8, true);
            elements(kind, expected, actual).is_some_and(|mut pairs| {
                pairs.all(|[expected, found]| tolerance.admits(element, found, expected))
            })
        };
        match (place, self.buffer_at(place)) {
            (Place::Lane(Observable::Export(..)), _) => {
                is_near_as(&Kind::Float(FloatFormat::Single))
            }
            (_, Some(element)) if *buffers_are_typed => {
                let kind = Kind::float(8 * element.bytes() as u32);
                element.is_float() && kind.iter().any(is_near_as)
            }
            // Nothing says what these are. Two denormals are more likely to be small integers.
            _ => {
                let is_denormal =
                    |kind: Kind, value: Scalar| value.bits != 0 && kind.is_denormal(value.bits);
                let is_float = |&&kind: &&Kind| {
                    kind != Kind::Float(FloatFormat::BFloat)
                        && !(is_denormal(kind, expected) && is_denormal(kind, actual))
                };
                kinds.iter().filter(is_float).any(is_near_as)
            }
        }
    }

    /// The type of the buffer that `place` lies in.
    pub(super) fn buffer_at(&self, place: Place) -> Option<Element> {
        let Place::Memory(Shared::Global, address) = place else { return None };
        let (id, _) = self.start.memory.locate(address)?;
        Some(self.start.buffers.iter().find(|buffer| buffer.id == id)?.element)
    }
}
