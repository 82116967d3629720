//! The functions that only the runner's tape has: one function of another's result, and cheap
//! forms of the usual operations on 64 bits.

use std::marker::PhantomData;

use wavesim_isa::gcn::Type;
use wavesim_isa::gcn::object::FloatMode;

use super::common::*;
use super::{Function, Meaning};

/// `G(F(a, b), c)`, for functions of integers.
struct Chained<F, G>(PhantomData<(F, G)>);

impl<F: Function, G: Function> Function for Chained<F, G> {
    const INPUTS: &[Type] = &[F::INPUTS[0], F::INPUTS[1], G::INPUTS[1]];
    const OUTPUT: Type = G::OUTPUT;
    const IS_TEST: bool = false;
    const IN_HALVES: bool = G::IN_HALVES;

    #[inline(always)]
    fn compute<const CHOOSES_NAN: bool>([a, b, c]: [u64; 3], _: FloatMode) -> u64 {
        G::apply([F::apply([a, b, 0]), c, 0])
    }
}

/// Defines functions from the low and high dwords of two inputs to those of a result.
macro_rules! in_halves {
    ($($(#[$doc:meta])* $Name:ident($first:pat, $second:pat => $ty:ident) $body:block)*) => {$(
        $(#[$doc])*
        pub(crate) struct $Name;

        impl Function for $Name {
            const INPUTS: &[Type] = &[Type::U64, Type::$ty];
            const OUTPUT: Type = Type::U64;
            const IS_TEST: bool = false;
            const IN_HALVES: bool = true;

            #[inline(always)]
            fn compute<const CHOOSES_NAN: bool>([a, b, _]: [u64; 3], _: FloatMode) -> u64 {
                let $first = [a as u32, (a >> 32) as u32];
                let $second = [b as u32, (b >> 32) as u32];
                let [low, high]: [u32; 2] = $body;
                u64::from(high) << 32 | u64::from(low)
            }
        }
    )*};
}

in_halves! {
    WideSum([a, c], [b, d] => U64) {
        [a.wrapping_add(b), c.wrapping_add(d).wrapping_add((a > !b).into())]
    }
    /// By less than 32.
    ShortShiftLeft([low, high], [count, _] => U32) {
        [low.wrapping_shl(count), high.wrapping_shl(count) | (low >> 1).wrapping_shr(!count)]
    }
    /// By less than 32.
    ShortShiftRight([low, high], [count, _] => U32) {
        [low.wrapping_shr(count) | (high << 1).wrapping_shl(!count), high.wrapping_shr(count)]
    }
}

/// Whether the two inputs of `meaning` may be exchanged.
pub(crate) fn commutes(meaning: &Meaning) -> bool {
    meaning.is::<Add<u32>>()
        || meaning.is::<Multiply<u32>>()
        || meaning.is::<And<u32>>()
        || meaning.is::<Or<u32>>()
        || meaning.is::<Xor<u32>>()
        || meaning.is::<WideSum>()
}

/// `second` of the result of `first` and a third input, if both are so short that a pass over
/// the rows costs more than they do.
pub(crate) fn chain(first: &Meaning, second: &Meaning) -> Option<Meaning> {
    macro_rules! among_short {
        ($meaning:ident, $Found:ident => $body:expr) => {
            among_short!(@ $meaning, $Found, $body, Add Subtract Multiply And Or Xor ShiftLeft ShiftRight RotateRight)
        };
        (@ $meaning:ident, $Found:ident, $body:expr, $($Short:ident)*) => {
            $(if $meaning.is::<$Short<u32>>() {
                type $Found = $Short<u32>;
                $body
            } else)* {
                None
            }
        };
    }
    if first.is::<ShortShiftLeft>() && second.is::<WideSum>() {
        return Some(Meaning::vectorised::<Chained<ShortShiftLeft, WideSum>>());
    }
    among_short!(first, F => among_short!(second, G => Some(Meaning::vectorised::<Chained<F, G>>())))
}
