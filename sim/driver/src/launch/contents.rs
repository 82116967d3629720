//! Turns specifications into bytes.
//!
//! Stored launch files depend on the random values, so their derivation is fixed here and uses
//! nothing from a library but the raw output of a named generator.

use std::path::Path;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use sha2::{Digest, Sha256};
use wavesim_core::MAX_BUFFER_BYTES;
use wavesim_isa::Target;

use super::{Element, Fill, LaunchError, Number, Spec, array_file};
use crate::Error;

/// The most bytes in an argument passed by value.
const MAX_VALUE_BYTES: u64 = 1 << 16;

/// The values of the enclosing repeats' counters, outermost first.
pub(super) type Counters<'a> = [(&'a str, i64)];

/// Makes the contents of one argument, buffer or register.
pub(super) struct Contents<'a> {
    random: Xoshiro256PlusPlus,
    counters: &'a Counters<'a>,
    target: &'a Target,
}

/// A value as it lies among the arguments.
pub(super) struct Value {
    pub bytes: Vec<u8>,
    pub align: usize,
}

impl<'a> Contents<'a> {
    /// Each `name` has a random stream of its own, so changing one input leaves the others.
    pub fn new(seed: u64, name: &str, counters: &'a Counters<'a>, target: &'a Target) -> Self {
        let key = Sha256::new().chain_update(seed.to_le_bytes()).chain_update(name).finalize();
        Self { random: Xoshiro256PlusPlus::from_seed(key.into()), counters, target }
    }

    /// `length` elements.
    pub fn elements(
        &mut self,
        element: Element,
        length: u64,
        fill: &Fill,
    ) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; size_of_elements(element, length)? as usize];
        self.write_elements(element, length, fill, &mut |offset, part| {
            bytes[offset as usize..][..part.len()].copy_from_slice(part);
        })?;
        Ok(bytes)
    }

    /// Hands the same to `write` in parts, each with its offset, unless they are all zero.
    pub fn write_elements(
        &mut self,
        element: Element,
        length: u64,
        fill: &Fill,
        write: &mut dyn FnMut(u64, &[u8]),
    ) -> Result<(), Error> {
        let element = element.on(self.target);
        match fill {
            Fill::List(list) if list.is_empty() => {}
            Fill::List(list) => {
                let list: Result<Vec<_>, _> = list.iter().map(|&n| element.encode(n)).collect();
                let list = list.map_err(LaunchError::from)?;
                let mut repeated = list.iter().copied().cycle();
                generate(element, length, write, |_| repeated.next().unwrap_or(0));
            }
            Fill::Iota if !element.is_float() => generate(element, length, write, |index| index),
            Fill::Iota => generate(element, length, write, |index| {
                element.wrapping_encode(Number::Int(index.into()))
            }),
            Fill::Random(range) => generate(element, length, write, |_| self.draw(element, *range)),
            Fill::Counter(name) => {
                let value = Number::Int(counter(self.counters, name)?.into());
                let bits = element.encode(value).map_err(LaunchError::from)?;
                generate(element, length, write, |_| bits);
            }
        }
        Ok(())
    }

    fn draw(&mut self, element: Element, range: Option<(Number, Number)>) -> u64 {
        let raw = self.random.next_u64();
        let number = match range {
            None if !element.is_float() => Number::Int(raw.into()),
            Some((Number::Int(low), Number::Int(high))) if !element.is_float() => {
                let span = (high.abs_diff(low)).saturating_add(1).min(1 << u64::BITS);
                Number::Int(low + ((u128::from(raw) * span) >> u64::BITS) as i128)
            }
            _ => {
                let (low, high) = range.map_or((0.0, 1.0), |(l, h)| (l.to_f64(), h.to_f64()));
                let unit = (raw >> 11) as f64 / (1u64 << 53) as f64;
                Number::Float(low + unit * (high - low))
            }
        };
        element.wrapping_encode(number)
    }

    /// The element type and bytes of a buffer; none if `spec` is no buffer.
    pub fn buffer(&mut self, spec: &Spec) -> Result<Option<(Element, Vec<u8>)>, Error> {
        Ok(match *spec {
            Spec::Buffer(element, length, ref fill) => {
                Some((element, self.elements(element, length, fill)?))
            }
            Spec::File(element, ref path) => Some((element, array_file::read(path, element)?)),
            _ => None,
        })
    }

    /// A scalar, vector, array or struct, laid out as OpenCL C does.
    pub fn value(&mut self, spec: &Spec) -> Result<Value, Error> {
        match *spec {
            Spec::Value(element, ref fill) => {
                let length = if let Fill::List(list) = fill { list.len().max(1) } else { 1 };
                let mut bytes = self.elements(element, length as u64, fill)?;
                bytes.resize(bytes.len().next_power_of_two(), 0);
                Ok(Value { align: bytes.len(), bytes })
            }
            Spec::Buffer(element, length @ ..=MAX_VALUE_BYTES, ref fill) => {
                Ok(Value { bytes: self.elements(element, length, fill)?, align: element.bytes() })
            }
            Spec::Buffer(..) => Err(LaunchError::TooLarge(MAX_VALUE_BYTES).into()),
            Spec::Struct(ref fields) => self.record(fields),
            Spec::Bytes(align, ref path) => {
                let value = raw_value(path)?;
                Ok(Value { align: align.map_or(value.align, usize::from), ..value })
            }
            _ => Err(LaunchError::Misplaced("a value with a type, like `u32=7`").into()),
        }
    }

    fn record(&mut self, fields: &[Spec]) -> Result<Value, Error> {
        let mut record = Value { bytes: Vec::new(), align: 1 };
        for field in fields {
            let field = self.value(field)?;
            record.bytes.resize(record.bytes.len().next_multiple_of(field.align), 0);
            record.bytes.extend(field.bytes);
            record.align = record.align.max(field.align);
            if record.bytes.len() as u64 > MAX_VALUE_BYTES {
                return Err(LaunchError::TooLarge(MAX_VALUE_BYTES).into());
            }
        }
        record.bytes.resize(record.bytes.len().next_multiple_of(record.align), 0);
        Ok(record)
    }
}

pub(super) fn size_of_elements(element: Element, length: u64) -> Result<u64, LaunchError> {
    let size = length.checked_mul(element.bytes() as u64).filter(|&s| s <= MAX_BUFFER_BYTES);
    size.ok_or(LaunchError::TooLarge(MAX_BUFFER_BYTES))
}

/// Writes the low bytes of what `next` gives for each index.
fn generate(
    element: Element,
    length: u64,
    write: &mut dyn FnMut(u64, &[u8]),
    mut next: impl FnMut(u64) -> u64,
) {
    const PART: usize = 512;
    let (size, mut part) = (element.bytes(), [0; 8 * PART]);
    for first in (0..length).step_by(PART) {
        let count = (length - first).min(PART as u64) as usize;
        // Each element overwrites the high bytes of the one before.
        for index in 0..count {
            if let Some(bytes) = part[index * size..].first_chunk_mut() {
                *bytes = next(first + index as u64).to_le_bytes();
            }
        }
        write(first * size as u64, &part[..count * size]);
    }
}

/// Bare bytes do not say their alignment; a signature, where there is one, overrides this one.
fn raw_value(path: &Path) -> Result<Value, Error> {
    Ok(Value { bytes: array_file::read_struct(path, MAX_VALUE_BYTES)?, align: 4 })
}

pub(super) fn counter(counters: &Counters<'_>, name: &str) -> Result<i64, LaunchError> {
    let found = counters.iter().rev().find(|(known, _)| *known == name);
    found.map(|&(_, value)| value).ok_or_else(|| LaunchError::UnknownCounter(name.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(text: &str, seed: u64) -> Vec<f64> {
        let buffer = Contents::new(seed, "arg0", &[], &Target::named("tahiti").unwrap())
            .buffer(&text.parse().unwrap());
        let (element, bytes) = buffer.unwrap().unwrap();
        element.numbers(&bytes).map(Number::to_f64).collect()
    }

    #[test]
    fn a_short_list_repeats() {
        assert_eq!(numbers("i16:5=9,-8", 0), [9.0, -8.0, 9.0, -8.0, 9.0]);
    }

    #[test]
    fn random_values_fill_their_range_and_follow_the_seed() {
        let values = numbers("i8:200=random(-2,1)", 7);
        assert!([-2.0, -1.0, 0.0, 1.0].iter().all(|value| values.contains(value)));
        assert!(values.iter().all(|value| (-2.0..=1.0).contains(value)));
        assert!(numbers("f32:200=random", 7).iter().all(|value| (0.0..=1.0).contains(value)));
        assert_eq!(values, numbers("i8:200=random(-2,1)", 7));
        assert_ne!(values, numbers("i8:200=random(-2,1)", 8));
    }

    #[test]
    fn structs_have_the_layout_of_opencl_c() {
        // struct { char a; short3 b; char c[3]; }: b at 8, c at 16, and the size is 24.
        let spec = "{i8=1,i16=2,3,4,u8:3=5}".parse().unwrap();
        let value =
            Contents::new(0, "", &[], &Target::named("tahiti").unwrap()).value(&spec).unwrap();
        let expected = [1, 0, 0, 0, 0, 0, 0, 0, 2, 0, 3, 0, 4, 0, 0, 0, 5, 5, 5, 0, 0, 0, 0, 0];
        assert_eq!((value.bytes, value.align), (expected.to_vec(), 8));
    }
}
