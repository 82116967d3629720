//! Float minima, maxima and medians. They pick an operand, and differ in what they do with NaNs.

use wavesim_isa::chip::{GcnGeneration, MinMaxNans};
use wavesim_isa::gcn::Op::{self, *};
use wavesim_isa::gcn::Type;
use wavesim_isa::gcn::object::FloatMode;

use super::format::{Bits, Picked};
use super::nan::FloatBits;
use super::{Denormals, Meaning};

/// What a minimum or a maximum makes of NaNs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nans {
    /// A NaN loses, unless it signals in IEEE mode. Of two, GCN and CDNA give the second.
    Gcn,
    /// The same, but of two the first.
    Rdna,
    /// From gfx12, which has no IEEE mode, a NaN always loses to a number.
    Lose,
    /// `v_minimum` and `v_maximum`.
    Win,
}

/// The choices between two that are no NaNs.
mod numbers {
    use super::FloatBits;

    #[inline(always)]
    pub(super) fn min<T: FloatBits>(a: T, b: T) -> T {
        if a.rank() < b.rank() { a } else { b }
    }

    #[inline(always)]
    pub(super) fn max<T: FloatBits>(a: T, b: T) -> T {
        if a.rank() > b.rank() { a } else { b }
    }
}

/// How operands are picked.
#[derive(Clone, Copy)]
struct Picker(Nans, FloatMode);

impl Picker {
    /// The operand that the NaNs among them leave, or else `number`.
    #[inline(always)]
    fn pick<T: FloatBits>(self, a: T, b: T, number: T) -> T {
        let Picker(nans, mode) = self;
        let of_two = match nans {
            Nans::Gcn => b,
            Nans::Rdna | Nans::Win => a,
            Nans::Lose => a.quiet(),
        };
        let (if_first, if_second) = if nans == Nans::Win { (a, b) } else { (b, a) };
        let unsignalled = match (a.is_nan(), b.is_nan()) {
            (true, true) => of_two,
            (true, false) => if_first,
            (false, true) => if_second,
            (false, false) => number,
        };
        let signals = nans == Nans::Win || (nans != Nans::Lose && mode.has(FloatMode::IEEE));
        if signals & a.is_signalling() {
            a.quiet()
        } else if signals & b.is_signalling() {
            b.quiet()
        } else {
            unsignalled
        }
    }

    #[inline(always)]
    fn min<T: FloatBits>(self, a: T, b: T) -> T {
        self.pick(a, b, numbers::min(a, b))
    }

    #[inline(always)]
    fn max<T: FloatBits>(self, a: T, b: T) -> T {
        self.pick(a, b, numbers::max(a, b))
    }

    /// Drops the first operand that equals the greatest, where the two zeros are equal.
    #[inline(always)]
    fn median<T: FloatBits>(self, a: T, b: T, c: T) -> T {
        let greatest = self.max(self.max(a, b), c);
        let is_greatest = |x: T| x == greatest || (x | greatest).magnitude().is_zero();
        if a.is_nan() || b.is_nan() || c.is_nan() {
            self.min(self.min(a, b), c)
        } else if is_greatest(a) {
            self.max(b, c)
        } else if is_greatest(b) {
            self.max(a, c)
        } else {
            self.max(a, b)
        }
    }
}

/// `min` or `max` at the width `$ty`. MODE is a third input, so that kernels can serve.
macro_rules! of_two {
    ($ty:expr, $nans:ident, $pick:ident) => {
        match $ty {
            Type::F16 => of_two!(vectorised, u16, $nans, $pick),
            Type::F32 => of_two!(vectorised, u32, $nans, $pick),
            _ => of_two!(vectorised, u64, $nans, $pick),
        }
    };
    ($constructor:ident, $T:ty, $nans:ident, $pick:ident) => {
        $constructor!(|a: Bits<$T>, b: Bits<$T>, mode: u32| -> Picked<$T> {
            let number = numbers::$pick(a, b);
            let quick = if a.is_nan() | b.is_nan() { <$T>::MAX } else { number };
            [quick, Picker(Nans::$nans, FloatMode(mode)).$pick(a, b)]
        })
    };
}

/// A choice among three at the width `$ty`: by one method, or by one and then another.
macro_rules! of_three {
    ($ty:expr, $nans:ident, $first:ident, $second:ident) => {
        of_three!($ty, $nans, |picker, a, b, c| picker.$second(picker.$first(a, b), c))
    };
    ($ty:expr, $nans:ident, |$picker:ident, $($name:ident),+| $body:expr) => {
        match $ty {
            Type::F16 => in_mode!(mode, |$($name: Bits<u16>),+| -> Bits<u16> {
                let $picker = Picker(Nans::$nans, mode);
                $body
            }),
            _ => in_mode!(mode, |$($name: Bits<u32>),+| -> Bits<u32> {
                let $picker = Picker(Nans::$nans, mode);
                $body
            }),
        }
    };
}

/// The operations whose rule for NaNs depends on the generation.
macro_rules! by_rule {
    ($op:expr, $ty:expr, $nans:ident) => {
        match $op {
            V_MIN_F16 | V_MIN_F32 | V_MIN_F64 | V_PK_MIN_F16 | S_MIN_F16 | S_MIN_F32 => {
                of_two!($ty, $nans, min)
            }
            V_MAX_F16 | V_MAX_F32 | V_MAX_F64 | V_PK_MAX_F16 | S_MAX_F16 | S_MAX_F32 => {
                of_two!($ty, $nans, max)
            }
            V_MIN3_F16 | V_MIN3_F32 | V_PK_MIN3_NUM_F16 => of_three!($ty, $nans, min, min),
            V_MAX3_F16 | V_MAX3_F32 | V_PK_MAX3_NUM_F16 => of_three!($ty, $nans, max, max),
            V_MINMAX_F16 | V_MINMAX_F32 => of_three!($ty, $nans, min, max),
            V_MAXMIN_F16 | V_MAXMIN_F32 => of_three!($ty, $nans, max, min),
            V_MED3_F16 | V_MED3_F32 => {
                of_three!($ty, $nans, |picker, a, b, c| picker.median(a, b, c))
            }
            _ => return on_any_chip($op, $ty),
        }
    };
}

pub(super) fn of(op: Op, ty: Type, generation: GcnGeneration) -> Option<Meaning> {
    let traits = generation.traits();
    Some(match traits.min_max_nans {
        MinMaxNans::Lose => by_rule!(op, ty, Lose),
        MinMaxNans::Rdna => by_rule!(op, ty, Rdna),
        MinMaxNans::Gcn => {
            let denormals =
                if traits.min_max_flushes { Denormals::ByMode } else { Denormals::Keep };
            by_rule!(op, ty, Gcn).with_denormals(denormals)
        }
    })
}

fn on_any_chip(op: Op, ty: Type) -> Option<Meaning> {
    Some(match op {
        // These pick an operand, bit for bit, as a compare and a select would.
        V_MIN_LEGACY_F32 => vectorised!(|a: u32, b: u32| -> u32 {
            if f32::from_bits(a) < f32::from_bits(b) { a } else { b }
        }),
        V_MAX_LEGACY_F32 => vectorised!(|a: u32, b: u32| -> u32 {
            if f32::from_bits(a) >= f32::from_bits(b) { a } else { b }
        }),
        V_MINIMUM_F16 | V_MINIMUM_F32 | V_MINIMUM_F64 | V_PK_MINIMUM_F16 | S_MINIMUM_F16
        | S_MINIMUM_F32 => of_two!(ty, Win, min),
        V_MAXIMUM_F16 | V_MAXIMUM_F32 | V_MAXIMUM_F64 | V_PK_MAXIMUM_F16 | S_MAXIMUM_F16
        | S_MAXIMUM_F32 => of_two!(ty, Win, max),
        V_MINIMUM3_F16 | V_MINIMUM3_F32 | V_PK_MINIMUM3_F16 => of_three!(ty, Win, min, min),
        V_MAXIMUM3_F16 | V_MAXIMUM3_F32 | V_PK_MAXIMUM3_F16 => of_three!(ty, Win, max, max),
        V_MINIMUMMAXIMUM_F16 | V_MINIMUMMAXIMUM_F32 => of_three!(ty, Win, min, max),
        V_MAXIMUMMINIMUM_F16 | V_MAXIMUMMINIMUM_F32 => of_three!(ty, Win, max, min),
        _ => return None,
    })
}
