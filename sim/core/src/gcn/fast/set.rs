//! Sets of functions that the runner calls without a function pointer.
//!
//! A set is a tree of tuples, and a member is known by its path from the root. Following the path
//! takes a few conditional branches, which every host predicts. An indirect branch may not be
//! predicted at all, and then costs more than a row of arithmetic.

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
    (Shifts, Quad<FunnelRight<u32>, FunnelLeft<u32>, Extract<u32>, ShiftAndAdd<u32>>),
    Quad<Mad<f32>, Fma<f32>, Product<f32>, (Sum<f32>, Difference<f32>)>,
>;

/// What most lane masks are made by.
pub(in crate::gcn) type Tests = Quad<Order<u32>, Order<i32>, Order<f32>, Carry<u32>>;

/// Something to do with a function that is known at compile time.
pub(in crate::gcn) trait Task {
    fn run<F: Function>(self);
}

pub(in crate::gcn) trait Set {
    /// The way to a function, first turn in the lowest bit.
    fn path(function: TypeId) -> Option<u8>;

    fn follow(path: u8, task: impl Task);
}

impl<F: Function> Set for F {
    fn path(function: TypeId) -> Option<u8> {
        (function == TypeId::of::<F>()).then_some(0)
    }

    #[inline(always)]
    fn follow(_: u8, task: impl Task) {
        task.run::<F>();
    }
}

impl<A: Set, B: Set> Set for (A, B) {
    fn path(function: TypeId) -> Option<u8> {
        let turn = |rest: u8, bit: u8| rest.checked_mul(2).map(|rest| rest | bit);
        A::path(function).map_or_else(|| turn(B::path(function)?, 1), |rest| turn(rest, 0))
    }

    #[inline(always)]
    fn follow(path: u8, task: impl Task) {
        if path & 1 == 0 { A::follow(path >> 1, task) } else { B::follow(path >> 1, task) }
    }
}

/// One function of the set `S`.
pub(in crate::gcn) struct Member<S>(u8, PhantomData<fn(S)>);

impl<S: Set> Member<S> {
    pub(super) fn of(meaning: &Meaning) -> Option<Member<S>> {
        S::path(meaning.identity).map(|path| Member(path, PhantomData))
    }

    pub(super) fn named<F: Function>() -> Option<Member<S>> {
        S::path(TypeId::of::<F>()).map(|path| Member(path, PhantomData))
    }

    #[inline(always)]
    pub(in crate::gcn) fn run(&self, task: impl Task) {
        S::follow(self.0, task);
    }
}
