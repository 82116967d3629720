//! Kernels: an operation's scalar function, applied to rows under a mask.
//!
//! A kernel computes half a row at a time into a temporary, which the compiler vectorises, and
//! blends it into the output. A 32-lane wavefront skips the high half, and one with every lane
//! active needs no blend.

use std::hint::black_box;
use std::ops::Range;

use super::{
    HALF_LANES, Half, Selection, Simd, Vectors, half_mut, halves, mask_halves, write_half,
    write_halves,
};
use crate::row::{LaneMask, Row, lanes};

#[repr(C, align(64))]
struct Aligned(Half);

/// The index of a row in a wavefront's register file.
pub(crate) type RowIndex = u32;

/// Where a kernel takes one operand from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Row(RowIndex),
    /// The same value in every lane.
    Splat(u32),
}

impl Input {
    /// The row, unless it is a splat.
    pub(crate) fn row(self) -> Option<RowIndex> {
        match self {
            Input::Row(row) => Some(row),
            Input::Splat(_) => None,
        }
    }

    /// The operand's value in one lane.
    #[inline(always)]
    pub(crate) fn lane(self, rows: &[Row], lane: usize) -> u32 {
        match self {
            Input::Row(row) => rows[row as usize][lane],
            Input::Splat(value) => value,
        }
    }

    /// The operand's low and high halves. A splat is spread over `spare`, which serves as both.
    #[inline(always)]
    fn halves<'a>(self, rows: &'a [Row], spare: &'a mut Option<Aligned>) -> [&'a Half; 2] {
        match self {
            Input::Row(row) => halves(&rows[row as usize]),
            // If the compiler sees that the lanes are equal, it loads the first one apart from
            // the rest on both paths, which makes every operation half as fast.
            Input::Splat(value) => [black_box(&spare.insert(Aligned([value; HALF_LANES])).0); 2],
        }
    }
}

/// The operands of a kernel. The output may also be an input; unused inputs are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operands {
    pub(crate) output: RowIndex,
    pub(crate) inputs: [Input; 3],
}

/// An operation over rows: writes the output in the lanes of the mask, and in no other.
pub(crate) type Kernel = fn(Simd, &mut [Row], &Operands, LaneMask);

/// A type as which a kernel reads or writes the 32 bits of a lane.
pub(crate) trait Dword: Copy {
    fn from_dword(bits: u32) -> Self;
    fn to_dword(self) -> u32;
}

macro_rules! dword {
    ($($type:ty: $from:expr, $to:expr;)*) => {$(
        impl Dword for $type {
            #[inline(always)]
            fn from_dword(bits: u32) -> Self {
                $from(bits)
            }
            #[inline(always)]
            fn to_dword(self) -> u32 {
                $to(self)
            }
        }
    )*};
}

dword! {
    u32: u32::from, u32::from;
    i32: u32::cast_signed, i32::cast_unsigned;
    f32: f32::from_bits, f32::to_bits;
    // True is all ones, as the hardware's comparisons write it.
    bool: |bits| bits != 0, |truth| u32::from(truth).wrapping_neg();
}

/// Makes a [`Kernel`] of a scalar function of one to three [`Dword`]s.
///
/// `kernel!(|a: u32, b: u32| a ^ b)` is vectorised for each SIMD level. The function also runs in
/// inactive lanes, so it must not panic. `kernel!(scalar |a: f32| a.sin())` is compiled once and
/// runs in the active lanes only: use it for what is rare or cannot be vectorised.
macro_rules! kernel {
    (scalar |$($name:ident: $type:ty),+| $body:expr) => {{
        let kernel: $crate::simd::Kernel = |_, rows, operands, mask| {
            let function = $crate::simd::kernel!(@function $($name: $type),+ => $body);
            $crate::simd::apply_by_lane(rows, operands, mask, function)
        };
        kernel
    }};
    (|$($name:ident: $type:ty),+| $body:expr) => {{
        let kernel: $crate::simd::Kernel = |simd, rows, operands, mask| {
            const INPUTS: usize = [$(stringify!($name)),+].len();
            let function = $crate::simd::kernel!(@function $($name: $type),+ => $body);
            let selection = $crate::simd::Selection::of(mask);
            $crate::simd::specialise!(simd, vectors => {
                $crate::simd::apply(vectors, rows, operands, selection, INPUTS, function)
            })
        };
        kernel
    }};
    (@function $($name:ident: $type:ty),+ => $body:expr) => {{
        #[inline(always)]
        fn function([$($name),+, ..]: [u32; 3]) -> u32 {
            $(let $name: $type = $crate::simd::Dword::from_dword($name);)+
            $crate::simd::Dword::to_dword($body)
        }
        function
    }};
}
pub(crate) use kernel;

/// Defines an enum of up to 32 kernels that are worth calling without a function pointer.
///
/// Hosts that guard against Spectre may predict no indirect branch, and one then costs more than a
/// whole row of arithmetic (7 ns against 3 on an EPYC virtual machine). `apply` finds the kernel by
/// a binary search for its number, which unlike a `match` cannot become a jump table.
macro_rules! kernel_set {
    (
        $(#[$doc:meta])*
        $vis:vis enum $Set:ident { $($Kernel:ident = |$($name:ident: $type:ty),+| $body:expr,)* }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $vis enum $Set { $($Kernel),* }

        impl $Set {
            #[inline(always)]
            $vis fn apply(
                self,
                vectors: impl $crate::simd::Vectors,
                rows: &mut [$crate::row::Row],
                operands: &$crate::simd::Operands,
                selection: $crate::simd::Selection,
            ) {
                #[inline(always)]
                fn numbered<const NUMBER: u8>(
                    vectors: impl $crate::simd::Vectors,
                    rows: &mut [$crate::row::Row],
                    operands: &$crate::simd::Operands,
                    selection: $crate::simd::Selection,
                ) {
                    $(if const { NUMBER == $Set::$Kernel as u8 } {
                        const INPUTS: usize = [$(stringify!($name)),+].len();
                        let function = $crate::simd::kernel!(@function $($name: $type),+ => $body);
                        $crate::simd::apply(vectors, rows, operands, selection, INPUTS, function);
                    })*
                }
                const { assert!([$($Set::$Kernel),*].len() <= 32) };
                let number = self as u8;
                $crate::simd::kernel_set!(@search number, 0, [16 8 4 2 1], numbered(vectors, rows, operands, selection));
            }
        }
    };
    (@search $number:ident, $known:expr, [], $leaf:ident $arguments:tt) => {
        $leaf::<{ $known }> $arguments
    };
    (@search $number:ident, $known:expr, [$bit:literal $($rest:literal)*], $leaf:ident $arguments:tt) => {
        if $number < $known + $bit {
            $crate::simd::kernel_set!(@search $number, $known, [$($rest)*], $leaf $arguments)
        } else {
            $crate::simd::kernel_set!(@search $number, $known + $bit, [$($rest)*], $leaf $arguments)
        }
    };
}
pub(crate) use kernel_set;

/// The body of a vectorised [`kernel!`], inside `specialise!`. `function` uses `arity` inputs.
#[inline(always)]
pub(crate) fn apply(
    vectors: impl Vectors,
    rows: &mut [Row],
    operands: &Operands,
    selection: Selection,
    arity: usize,
    function: impl Fn([u32; 3]) -> u32 + Copy,
) {
    if vectors.simd().is_plain() {
        return apply_by_lane(rows, operands, selection.mask, function);
    }
    let mut spare = Default::default();
    let inputs = input_halves(rows, &operands.inputs, arity, &mut spare);
    let low = compute_half(inputs, 0, function);
    if selection.both_halves {
        let high = compute_half(inputs, 1, function);
        write_halves(vectors, &mut rows[operands.output as usize], [&low, &high], selection.mask);
    } else {
        let output = half_mut(&mut rows[operands.output as usize], 0);
        write_half(vectors, output, &low, selection.mask as u32);
    }
}

/// The selected lanes in which `function` is not zero.
#[inline(always)]
pub(crate) fn test(
    vectors: impl Vectors,
    rows: &[Row],
    inputs: &[Input; 3],
    selection: Selection,
    arity: usize,
    function: impl Fn([u32; 3]) -> u32 + Copy,
) -> LaneMask {
    let mut spare = Default::default();
    let inputs = input_halves(rows, inputs, arity, &mut spare);
    let mut zero = LaneMask::from(vectors.equal(&compute_half(inputs, 0, function), 0));
    if selection.both_halves {
        zero |= LaneMask::from(vectors.equal(&compute_half(inputs, 1, function), 0)) << HALF_LANES;
    }
    selection.mask & !zero
}

/// Writes the second input in the lanes of `condition`, and the first in the others.
#[inline(always)]
pub(crate) fn choose(
    vectors: impl Vectors,
    rows: &mut [Row],
    operands: &Operands,
    selection: Selection,
    condition: LaneMask,
) {
    let mut spare = Default::default();
    let [clear, set, _] = input_halves(rows, &operands.inputs, 2, &mut spare);
    let condition = mask_halves(condition);
    let mut low = *clear[0];
    vectors.blend(&mut low, set[0], condition[0]);
    if selection.both_halves {
        let mut high = *clear[1];
        vectors.blend(&mut high, set[1], condition[1]);
        write_halves(vectors, &mut rows[operands.output as usize], [&low, &high], selection.mask);
    } else {
        let output = half_mut(&mut rows[operands.output as usize], 0);
        write_half(vectors, output, &low, selection.mask as u32);
    }
}

/// As [`apply`], with a low and a high part to each input, and one or two rows of output.
#[inline(always)]
pub(crate) fn apply_wide(
    vectors: impl Vectors,
    rows: &mut [Row],
    outputs: Range<RowIndex>,
    [a, b, c]: &[[Input; 2]; 3],
    mask: LaneMask,
    arity: usize,
    function: impl Fn([u64; 3]) -> u64,
) {
    for (half, mask) in mask_halves(mask).into_iter().enumerate().filter(|&(_, mask)| mask != 0) {
        let mut spare: [_; 2] = Default::default();
        let [low_spare, high_spare] = &mut spare;
        let low = input_halves(rows, &[a[0], b[0], c[0]], arity, low_spare);
        let high = input_halves(rows, &[a[1], b[1], c[1]], arity, high_spare);
        let mut results = [[0; HALF_LANES]; 2];
        for lane in 0..HALF_LANES {
            let input =
                |n: usize| u64::from(high[n][half][lane]) << 32 | u64::from(low[n][half][lane]);
            let value = function([input(0), input(1), input(2)]);
            (results[0][lane], results[1][lane]) = (value as u32, (value >> 32) as u32);
        }
        for (output, result) in outputs.clone().zip(&results) {
            write_half(vectors, half_mut(&mut rows[output as usize], half), result, mask);
        }
    }
}

#[inline(always)]
fn input_halves<'a>(
    rows: &'a [Row],
    inputs: &[Input; 3],
    arity: usize,
    [spare_a, spare_b, spare_c]: &'a mut [Option<Aligned>; 3],
) -> [[&'a Half; 2]; 3] {
    let a = inputs[0].halves(rows, spare_a);
    let b = if arity > 1 { inputs[1].halves(rows, spare_b) } else { a };
    let c = if arity > 2 { inputs[2].halves(rows, spare_c) } else { a };
    [a, b, c]
}

#[inline(always)]
fn compute_half(
    [a, b, c]: [[&Half; 2]; 3],
    half: usize,
    function: impl Fn([u32; 3]) -> u32,
) -> Half {
    let mut result = [0; HALF_LANES];
    for (lane, result) in result.iter_mut().enumerate() {
        *result = function([a[half][lane], b[half][lane], c[half][lane]]);
    }
    result
}

/// The body of a scalar [`kernel!`], and the plain path of a vectorised one.
#[inline(never)]
pub(crate) fn apply_by_lane(
    rows: &mut [Row],
    operands: &Operands,
    mask: LaneMask,
    function: impl Fn([u32; 3]) -> u32,
) {
    let [a, b, c] = operands.inputs;
    for lane in lanes(mask) {
        let inputs = [a.lane(rows, lane), b.lane(rows, lane), c.lane(rows, lane)];
        rows[operands.output as usize][lane] = function(inputs);
    }
}
