//! Expected results, and how near is near enough.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use wavesim_core::Outcome;

use super::{Buffer, Element, LaunchError, Number, Workload, array_file};
use crate::{Error, is_default};

/// The right contents of one buffer or export.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Expectation {
    /// The buffer of this argument, from 0, of the last launch.
    #[serde(skip_serializing_if = "is_default")]
    pub arg: Option<usize>,
    /// The buffer of this name.
    #[serde(skip_serializing_if = "is_default")]
    pub buffer: Option<String>,
    /// This export of a shader, as four floats a work-item, and NaNs for one that was killed.
    #[serde(skip_serializing_if = "is_default")]
    pub export: Option<String>,
    /// The element at which `values` or `file` begins.
    #[serde(skip_serializing_if = "is_default")]
    pub at: usize,
    /// The values; elements beyond them are not checked.
    #[serde(skip_serializing_if = "is_default")]
    pub values: Vec<Number>,
    /// A raw or `.npy` file that holds the values.
    #[serde(skip_serializing_if = "is_default")]
    pub file: Option<PathBuf>,
    /// The first digits of the SHA-256 of the whole buffer.
    #[serde(skip_serializing_if = "is_default")]
    pub sha256: Option<String>,
    /// How far a value may be off.
    #[serde(skip_serializing_if = "is_default")]
    pub tolerance: Tolerance,
}

/// How far a value may be from the right one. Meeting any one bound is enough.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tolerance {
    /// An absolute difference.
    #[serde(skip_serializing_if = "is_default")]
    pub abs: f64,
    /// A share of the expected value.
    #[serde(skip_serializing_if = "is_default")]
    pub rel: f64,
    /// Units in the last place.
    #[serde(skip_serializing_if = "is_default")]
    pub ulp: u64,
}

impl Tolerance {
    /// Whether the bits `found` are near enough. Any NaN matches any other, and the two zeros match.
    pub fn admits(self, element: Element, found: u64, expected: u64) -> bool {
        let (difference, ulps) = match (element.decode(found), element.decode(expected)) {
            (Number::Int(a), Number::Int(b)) => (a.abs_diff(b) as f64, a.abs_diff(b)),
            (a, b) => {
                let (a, b) = (a.to_f64(), b.to_f64());
                if !a.is_finite() || !b.is_finite() {
                    return a == b || (a.is_nan() && b.is_nan());
                }
                let sign = 1 << (element.bits() - 1);
                let rank =
                    |bits: u64| i128::from(bits & !sign) * if bits & sign == 0 { 1 } else { -1 };
                ((a - b).abs(), rank(found).abs_diff(rank(expected)))
            }
        };
        let relative = self.rel * element.decode(expected).to_f64().abs();
        ulps <= self.ulp.into() || difference <= self.abs.max(relative)
    }
}

/// A result that is not the expected one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The buffer or export.
    pub subject: String,
    /// The first wrong element; none for a checksum.
    pub index: Option<usize>,
    /// What is there.
    pub found: String,
    /// What should be.
    pub expected: String,
    /// How many elements are wrong.
    pub count: usize,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { subject, found, expected, count, .. } = self;
        match self.index {
            None => write!(f, "the SHA-256 of {subject} is {found}, expected {expected}"),
            Some(index) => {
                write!(f, "element {index} of {subject} is {found}, expected {expected}")
            }
        }?;
        if *count > 1 { write!(f, " ({count} elements differ)") } else { Ok(()) }
    }
}

/// Compares pairs of an index, what was found there, and what was expected.
pub(crate) fn compare(
    subject: &str,
    element: Element,
    tolerance: Tolerance,
    pairs: impl Iterator<Item = (usize, (u64, u64))>,
) -> Option<Mismatch> {
    let mut wrong =
        pairs.filter(|&(_, (found, expected))| !tolerance.admits(element, found, expected));
    let (index, (found, expected)) = wrong.next()?;
    Some(Mismatch {
        subject: subject.into(),
        index: Some(index),
        found: element.show(found),
        expected: element.show(expected),
        count: 1 + wrong.count(),
    })
}

impl Workload {
    /// Whether `other` makes the same launches on the same inputs, and so has the same results.
    pub fn is_like(&self, other: &Self) -> bool {
        let bound = self.launches.iter().flat_map(|(_, dispatch)| {
            dispatch.cbufs.values().chain(dispatch.resources.values()).copied()
        });
        let mut inputs = self
            .buffers
            .iter()
            .map(|buffer| buffer.id)
            .chain(bound)
            .chain(self.images.keys().copied());
        self.launches == other.launches
            && self.buffers == other.buffers
            && inputs.all(|id| self.memory.bytes(id) == other.memory.bytes(id))
    }
}

impl Expectation {
    /// Compares with what a run has left in `workload` and `outcome`.
    pub(super) fn check(
        &self,
        workload: &Workload,
        outcome: &Outcome,
    ) -> Result<Option<Mismatch>, Error> {
        let (subject, element, found) = self.subject(workload, outcome)?;
        let expected: Vec<u64> = match (&self.file, self.values.is_empty(), &self.sha256) {
            (Some(path), true, _) => element.encodings(&array_file::read(path, element)?).collect(),
            (None, false, _) | (None, true, Some(_)) => {
                let values: Result<_, _> = self.values.iter().map(|&v| element.encode(v)).collect();
                values.map_err(LaunchError::from)?
            }
            _ => {
                return Err(
                    LaunchError::Expectation("give one of `values`, `file` and `sha256`").into()
                );
            }
        };
        let is_digest = |text: &String| {
            (8..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit())
        };
        if !self.sha256.iter().all(is_digest) {
            return Err(LaunchError::Expectation("`sha256` has 8 to 64 hexadecimal digits").into());
        }
        let elements = element.encodings(&found);
        if self.at.saturating_add(expected.len()) > elements.len() {
            return Err(LaunchError::Expectation("there are more values than elements").into());
        }
        if let Some(buffer) = self.buffer(workload)? {
            let is_undefined = |&(index, _): &(usize, &u64)| !workload.is_defined(buffer, index);
            let mut undefined = (self.at..).zip(&expected).filter(is_undefined);
            if let Some((index, &expected)) = undefined.next() {
                let (found, expected) = ("undefined".into(), element.show(expected));
                let count = 1 + undefined.count();
                return Ok(Some(Mismatch { subject, index: Some(index), found, expected, count }));
            }
        }
        let pairs = (self.at..).zip(elements.skip(self.at).zip(expected));
        Ok(compare(&subject, element, self.tolerance, pairs).or_else(|| {
            let expected = self.sha256.as_ref()?.to_ascii_lowercase();
            let mut found = format!("{:x}", Sha256::digest(&found));
            found.truncate(expected.len());
            (found != expected).then_some(Mismatch {
                subject,
                index: None,
                found,
                expected,
                count: 1,
            })
        }))
    }

    /// The buffer that it is about; none for an export.
    fn buffer<'a>(&self, workload: &'a Workload) -> Result<Option<&'a Buffer>, Error> {
        match (self.arg, &self.buffer, &self.export) {
            (Some(arg), None, None) => workload.buffer(&arg.to_string()).map(Some),
            (None, Some(name), None) => workload.buffer(name).map(Some),
            (None, None, Some(_)) => Ok(None),
            _ => Err(LaunchError::Expectation("give one of `arg`, `buffer` and `export`").into()),
        }
    }

    fn subject(
        &self,
        workload: &Workload,
        outcome: &Outcome,
    ) -> Result<(String, Element, Vec<u8>), Error> {
        if let Some(buffer) = self.buffer(workload)? {
            return Ok((buffer.to_string(), buffer.element, workload.memory.bytes(buffer.id)));
        }
        let name = self.export.clone().unwrap_or_default();
        let export = outcome.exports.iter().find(|export| export.target.to_string() == name);
        let export = export.ok_or(LaunchError::Expectation("the shader has no such export"))?;
        let items = export
            .values
            .iter()
            .map(|item| item.map_or([f32::NAN.to_bits(); 4], |words| words.map(|word| word.bits)));
        Ok((name, Element::F32, items.flatten().flat_map(u32::to_le_bytes).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(tolerance: Tolerance, found: f32, expected: f32) -> bool {
        tolerance.admits(Element::F32, found.to_bits().into(), expected.to_bits().into())
    }

    #[test]
    fn each_bound_admits_up_to_itself() {
        let exact = Tolerance::default();
        assert!(admits(exact, -0.0, 0.0) && admits(exact, f32::NAN, -f32::NAN));
        assert!(!admits(exact, 1f32.next_up(), 1.0));
        let (abs, rel) = (Tolerance { abs: 0.5, ..exact }, Tolerance { rel: 0.25, ..exact });
        assert!(admits(abs, 8.5, 8.0) && !admits(abs, 8.75, 8.0));
        assert!(admits(rel, -10.0, -8.0) && !admits(rel, -10.5, -8.0));
        let ulp = Tolerance { ulp: 2, ..exact };
        assert!(admits(ulp, 0f32.next_up(), 0f32.next_down()));
        assert!(!admits(ulp, 1f32.next_up().next_up().next_up(), 1.0));
        assert!(!admits(ulp, f32::MAX, f32::INFINITY));
    }

    #[test]
    fn large_integers_are_compared_exactly() {
        assert!(!Tolerance::default().admits(Element::U64, u64::MAX, u64::MAX - 1));
    }
}
