//! Numbers as users write them, before a type gives them an encoding.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, de};

use super::{Element, SpecError};

/// A number of any element type.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// An integer, signed or not.
    Int(i128),
    /// A float.
    Float(f64),
}

impl Number {
    /// The nearest double.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

/// Whether they are written alike, so that a launch that holds a NaN equals itself.
impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            _ => false,
        }
    }
}

impl From<u32> for Number {
    fn from(value: u32) -> Self {
        Self::Int(value.into())
    }
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

/// Decimal or hexadecimal, with C's hexadecimal floats, `inf` and `nan`.
impl FromStr for Number {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        let lower = text.trim().to_ascii_lowercase();
        let magnitude = lower.strip_prefix(['-', '+']).unwrap_or(&lower);
        let number = match magnitude.strip_prefix("0x") {
            _ if magnitude.starts_with(['-', '+']) => None,
            Some(digits) if digits.contains(['.', 'p']) => hex_float(digits).map(Self::Float),
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(|v| Self::Int(v.into())),
            None => (magnitude.parse().map(Self::Int).ok())
                .or_else(|| magnitude.parse().map(Self::Float).ok()),
        };
        match number.ok_or_else(|| SpecError::NotANumber(text.into()))? {
            Self::Float(value) if value.is_infinite() && !magnitude.starts_with("inf") => {
                Err(SpecError::OutOfRange(text.into(), Element::F64))
            }
            Self::Int(value) if lower.starts_with('-') => Ok(Self::Int(-value)),
            Self::Float(value) if lower.starts_with('-') => Ok(Self::Float(-value)),
            number => Ok(number),
        }
    }
}

/// What follows `0x` in a float like `0x1.8p-3`.
fn hex_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent =
        i32::from(exponent.parse::<i16>().ok()?) - 4 * i32::try_from(fraction.len()).ok()?;
    // In two steps, because the power alone may be too small for a double.
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Float(value) if value.is_nan() => f.pad("nan"),
            Self::Float(value) => f.pad(&format!("{value:?}")),
        }
    }
}

/// Floats that are not finite become the strings `nan`, `inf` and `-inf`.
impl Serialize for Number {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Int(value) if value < 0 => serializer.serialize_i64(value as i64),
            Self::Int(value) => serializer.serialize_u64(value as u64),
            Self::Float(value) if value.is_finite() => serializer.serialize_f64(value),
            Self::Float(_) => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Number;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number")
            }

            fn visit_i64<E>(self, value: i64) -> Result<Number, E> {
                Ok(Number::Int(value.into()))
            }

            fn visit_u64<E>(self, value: u64) -> Result<Number, E> {
                Ok(Number::Int(value.into()))
            }

            fn visit_f64<E>(self, value: f64) -> Result<Number, E> {
                Ok(Number::Float(value))
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Number, E> {
                text.parse().map_err(E::custom)
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}
