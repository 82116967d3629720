//! Functions that several operations share, in one family or in both.

use std::marker::PhantomData;

use super::format::intermediate;
use super::{Half, QuickHalf};
use crate::arithmetic::funnel_right;

/// Defines a [`Function`](super::Function) for each of the formats in brackets, which its signature calls `T`.
macro_rules! functions {
    ($($(#[$doc:meta])* $Name:ident[$($T:ty),+] $inputs:tt -> $result:ty $body:block)*) => {$(
        $(#[$doc])*
        pub(crate) struct $Name<T>(PhantomData<T>);

        $(const _: () = {
            type T = $T;
            implement_function!($Name<T>, $inputs, $result, $body);
        };)+
    )*};
}

functions! {
    Move[u32, u64](a: T) -> T { a }
    Choose[u32, u64](a: T, b: T, scc: bool) -> T { if scc { a } else { b } }

    And[u32, u64](a: T, b: T) -> T { a & b }
    AndNot[u32, u64](a: T, b: T) -> T { a & !b }
    NotAnd[u32, u64](a: T, b: T) -> T { !a & b }
    Or[u32, u64](a: T, b: T) -> T { a | b }
    OrNot[u32, u64](a: T, b: T) -> T { a | !b }
    Xor[u32, u64](a: T, b: T) -> T { a ^ b }

    ShiftLeft[u32, u64](a: T, count: u32) -> T { a.wrapping_shl(count) }
    ShiftRight[u32, i32, u64, i64](a: T, count: u32) -> T { a.wrapping_shr(count) }
    FunnelRight[u32](high: T, low: T, count: u32) -> T { funnel_right(high, low, count) }
    RotateRight[u32](a: T, count: u32) -> T { a.rotate_right(count) }
    Extract[u32](a: T, offset: u32, width: u32) -> T {
        a.wrapping_shr(offset) & !T::MAX.wrapping_shl(width)
    }

    Add[u32, u64](a: T, b: T) -> T { a.wrapping_add(b) }
    Add3[u32](a: T, b: T, c: T) -> T { a.wrapping_add(b).wrapping_add(c) }
    ShiftAndAdd[u32](a: T, count: u32, c: T) -> T { a.wrapping_shl(count).wrapping_add(c) }
    Subtract[u32](a: T, b: T) -> T { a.wrapping_sub(b) }
    Multiply[u32](a: T, b: T) -> T { a.wrapping_mul(b) }
    WideMultiplyAdd[u32](a: T, b: T, c: u64) -> u64 { c.wrapping_add(u64::from(a) * u64::from(b)) }

    Sum[QuickHalf, f32, f64](a: T, b: T) -> T { a + b }
    Difference[QuickHalf, f32, f64](a: T, b: T) -> T { a - b }
    Product[QuickHalf, f32, f64](a: T, b: T) -> T { a * b }
    Fma[Half, f32, f64](a: T, b: T, c: T) -> T { a.mul_add(b, c) }
    /// A multiply-add that is not fused.
    Mad[f32](a: T, b: T, c: T) -> T { intermediate(a * b) + c }

    Less[i16, u16, QuickHalf, i32, u32, f32, i64, u64, f64](a: T, b: T) -> bool { a < b }
    AtMost[i16, u16, QuickHalf, i32, u32, f32, i64, u64, f64](a: T, b: T) -> bool { a <= b }
    Equal[i16, u16, QuickHalf, i32, u32, f32, i64, u64, f64](a: T, b: T) -> bool { a == b }
    Unequal[u32, u64](a: T, b: T) -> bool { a != b }
    NonZero[u32, u64](a: T) -> bool { a != 0 }
    /// Whether a sum carries.
    Carry[u32](a: T, b: T) -> bool { a > !b }
    CarryOn[u32](a: T, b: T, carry: bool) -> bool { (a > !b) | (carry & (a == !b)) }
}
