//! Comparisons and tests of a float's class.

use std::num::FpCategory;

use half::f16;
use wavesim_isa::gcn::{Cond, Type};

use super::{Denormals, Half, Meaning, common};

/// A comparison as a [`Meaning`], and the two changes that give its variants.
pub(in crate::gcn) struct Comparison {
    pub(in crate::gcn) meaning: Meaning,
    /// The operands go in reversed.
    pub(in crate::gcn) swapped: bool,
    /// The truth comes out inverted.
    pub(in crate::gcn) inverted: bool,
}

/// The same function for every type that can be compared.
macro_rules! for_type {
    ($ty:expr, $Function:ident) => {
        match $ty {
            Type::I16 => Meaning::by_lane::<common::$Function<i16>>(),
            Type::U16 => Meaning::by_lane::<common::$Function<u16>>(),
            Type::F16 => Meaning::by_lane::<common::$Function<Half>>(),
            Type::I32 => Meaning::vectorised::<common::$Function<i32>>(),
            Type::F32 => Meaning::vectorised::<common::$Function<f32>>(),
            Type::I64 => Meaning::vectorised::<common::$Function<i64>>(),
            Type::U64 => Meaning::vectorised::<common::$Function<u64>>(),
            Type::F64 => Meaning::vectorised::<common::$Function<f64>>(),
            _ => Meaning::vectorised::<common::$Function<u32>>(),
        }
    };
}

/// Reduces the sixteen conditions to six functions.
pub(in crate::gcn) fn comparison(cond: Cond, ty: Type) -> Comparison {
    use Cond::*;
    let float = ty.is_float();
    // The conditions that hold for a NaN are the complements of those that do not.
    let (cond, inverted) = match cond {
        Lg if !float => (Eq, true),
        Ordered if !float => (False, true),
        _ if cond.holds(None) => (Cond::ALL[Cond::ALL.len() - 1 - cond as usize], true),
        _ => (cond, false),
    };
    let meaning = match (cond, ty) {
        (Lt | Gt, _) => for_type!(ty, Less),
        (Le | Ge, _) => for_type!(ty, AtMost),
        (Eq, _) => for_type!(ty, Equal),
        (Lg, Type::F16) => by_lane!(|a: Half, b: Half| -> bool { differ(a, b) }),
        (Lg, Type::F32) => vectorised!(|a: f32, b: f32| -> bool { differ(a, b) }),
        (Lg, _) => by_lane!(|a: f64, b: f64| -> bool { differ(a, b) }),
        (Ordered, Type::F16) => by_lane!(|a: Half, b: Half| -> bool { ordered(a, b) }),
        (Ordered, Type::F32) => vectorised!(|a: f32, b: f32| -> bool { ordered(a, b) }),
        (Ordered, _) => by_lane!(|a: f64, b: f64| -> bool { ordered(a, b) }),
        _ => by_lane!(|_a: u16| -> bool { false }).bitwise(),
    };
    Comparison { meaning, swapped: matches!(cond, Gt | Ge), inverted }
}

#[inline(always)]
fn differ<T: PartialOrd>(a: T, b: T) -> bool {
    (a < b) | (b < a)
}

#[inline(always)]
fn ordered<T: PartialOrd>(a: T, b: T) -> bool {
    (a <= b) | (b <= a)
}

/// Whether a float's class is among those of a mask.
pub(in crate::gcn) fn class_test(ty: Type) -> Comparison {
    let meaning = match ty {
        Type::F16 => by_lane!(|bits: u16, classes: u32| -> bool {
            in_classes(
                classes,
                f16::from_bits(bits).classify(),
                bits >> 15 != 0,
                bits & 1 << 9 != 0,
            )
        }),
        Type::F32 => by_lane!(|bits: u32, classes: u32| -> bool {
            in_classes(
                classes,
                f32::from_bits(bits).classify(),
                bits >> 31 != 0,
                bits & 1 << 22 != 0,
            )
        }),
        _ => by_lane!(|bits: u64, classes: u32| -> bool {
            in_classes(
                classes,
                f64::from_bits(bits).classify(),
                bits >> 63 != 0,
                bits & 1 << 51 != 0,
            )
        }),
    };
    Comparison { meaning: meaning.with_denormals(Denormals::Keep), swapped: false, inverted: false }
}

/// Bits 0 and 1 stand for signalling and quiet NaNs, and 2 to 9 for the rest in ascending order.
fn in_classes(classes: u32, category: FpCategory, negative: bool, quiet: bool) -> bool {
    let from_zero = |steps: u32| if negative { 5 - steps } else { 6 + steps };
    let class = match category {
        FpCategory::Nan => u32::from(quiet),
        FpCategory::Zero => from_zero(0),
        FpCategory::Subnormal => from_zero(1),
        FpCategory::Normal => from_zero(2),
        FpCategory::Infinite => from_zero(3),
    };
    classes >> class & 1 != 0
}
