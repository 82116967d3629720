//! Sets of functions that the runner calls without a function pointer.
//!
//! A set is a tree of tuples, and a member is found by a binary search for its number. That takes
//! a few conditional branches, which every host predicts. An indirect branch may not be predicted
//! at all, and then costs more than a row of arithmetic.

use std::any::TypeId;
use std::marker::PhantomData;

use crate::gcn::meaning::common::*;
use crate::gcn::meaning::{Function, Meaning};

type Quad<A, B, C, D> = ((A, B), (C, D));

type Logic<T> =
    Quad<(Move<T>, And<T>), (Or<T>, Xor<T>), (AndNot<T>, NotAnd<T>), (OrNot<T>, Choose<T>)>;
type Order<T> = (Equal<T>, (Less<T>, AtMost<T>));
type Shifts = (ShiftLeft<u32>, (ShiftRight<u32>, ShiftRight<i32>));
type Sums = Quad<Add<u32>, Subtract<u32>, Add3<u32>, Multiply<u32>>;

/// What the scalar unit does most.
pub(in crate::gcn) type OnScalars = Quad<
    Logic<u64>,
    Logic<u32>,
    (Sums, (Shifts, (ShiftLeft<u64>, Carry<u32>))),
    Quad<Order<u32>, Order<i32>, (Unequal<u32>, Unequal<u64>), (NonZero<u32>, NonZero<u64>)>,
>;

/// What the vector unit does most, with dwords.
pub(in crate::gcn) type OnRows = Quad<
    Sums,
    Quad<Move<u32>, And<u32>, Or<u32>, Xor<u32>>,
    (
        (Shifts, (FunnelRight<u32>, FunnelLeft<u32>)),
        Quad<Extract<u32>, ShiftAndAdd<u32>, LowMultiplyAdd<u32>, HighMultiplyAdd<u32>>,
    ),
    Quad<Mad<f32>, Fma<f32>, Product<f32>, (Sum<f32>, Difference<f32>)>,
>;

/// What most lane masks are made by.
pub(in crate::gcn) type Tests =
    Quad<Order<u32>, Order<i32>, Order<f32>, (Carry<u32>, CarryOn<u32>)>;

/// Something to do with a function that is known at compile time.
pub(in crate::gcn) trait Task {
    type Output;

    fn run<F: Function>(self) -> Self::Output;
}

pub(in crate::gcn) trait Set {
    const LEN: u8;

    fn number(function: TypeId) -> Option<u8>;

    /// Runs a task with a member, where the members are numbered from `first` on.
    fn search<T: Task>(first: u8, number: u8, task: T) -> T::Output;
}

impl<F: Function> Set for F {
    const LEN: u8 = 1;

    fn number(function: TypeId) -> Option<u8> {
        (function == TypeId::of::<F>()).then_some(0)
    }

    #[inline(always)]
    fn search<T: Task>(_: u8, _: u8, task: T) -> T::Output {
        task.run::<F>()
    }
}

impl<A: Set, B: Set> Set for (A, B) {
    const LEN: u8 = A::LEN + B::LEN;

    fn number(function: TypeId) -> Option<u8> {
        A::number(function).or_else(|| Some(A::LEN + B::number(function)?))
    }

    #[inline(always)]
    fn search<T: Task>(first: u8, number: u8, task: T) -> T::Output {
        let middle = first + A::LEN;
        if number < middle {
            A::search(first, number, task)
        } else {
            B::search(middle, number, task)
        }
    }
}

/// One function of the set `S`.
pub(in crate::gcn) struct Member<S>(u8, PhantomData<fn(S)>);

impl<S: Set> Member<S> {
    pub(super) fn of(meaning: &Meaning) -> Option<Member<S>> {
        S::number(meaning.identity).map(|number| Member(number, PhantomData))
    }

    pub(super) fn named<F: Function>() -> Option<Member<S>> {
        S::number(TypeId::of::<F>()).map(|number| Member(number, PhantomData))
    }

    #[inline(always)]
    pub(in crate::gcn) fn run<T: Task>(&self, task: T) -> T::Output {
        S::search(0, self.0, task)
    }
}
