//! Applying an operation's scalar function to whole rows, with the host's vector instructions.
//!
//! A [`Kernel`] computes half a row at a time into a temporary, which the compiler vectorises, and
//! blends it into the destination under the mask. A half with no active lane is skipped, so a
//! 32-lane wavefront costs half as much, and a half with every lane active needs no blend.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask32x16, u32x16};

use crate::row::{LaneMask, Row, lanes};

const HALF_LANES: usize = 32;
const VECTOR_LANES: usize = 16;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Half([u32; HALF_LANES]);

/// The host instructions with which rows are computed. Every choice gives the same results.
#[derive(Clone, Copy, Debug)]
pub struct Simd(Option<Level>);

impl Simd {
    /// One lane at a time, with no shortcut for memory accesses either.
    pub const PLAIN: Simd = Simd(None);

    /// The best that this host has.
    pub fn best() -> Simd {
        Simd(Some(Level::new()))
    }

    /// Everything that this host has, by name, from `plain` to the best.
    pub fn available() -> Vec<(&'static str, Simd)> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            ("sse2", best.as_sse2().map(Level::Sse2)),
            ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
            ("avx2", best.as_avx2().map(Level::Avx2)),
            ("avx512", best.as_avx512().map(Level::Avx512)),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [("native", Some(best))];
        let present = levels.into_iter().filter(|(_, level)| level.is_some());
        std::iter::once(("plain", None)).chain(present).map(|(n, l)| (n, Simd(l))).collect()
    }

    pub(crate) fn is_plain(self) -> bool {
        self.0.is_none()
    }

    /// Runs `work` compiled for this level. Mark the closure `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        dispatch!(self.0.unwrap_or(Level::baseline()), _ => work())
    }

    /// Copies the lanes of `mask` from `value` to `destination`.
    pub(crate) fn write(self, destination: &mut Row, value: &Row, mask: LaneMask) {
        let Some(level) = self.0 else {
            return lanes(mask).for_each(|lane| destination[lane] = value[lane]);
        };
        dispatch!(level, simd => for half in 0..2 {
            let bits = half_mask(mask, half);
            if bits != 0 {
                write_half(simd, half_mut(destination, half), half_ref(value, half), bits);
            }
        });
    }

    /// The lanes in which `row` is not zero.
    pub(crate) fn nonzero(self, row: &Row) -> LaneMask {
        let Some(level) = self.0 else {
            return row.0.iter().rev().fold(0, |mask, &x| mask << 1 | LaneMask::from(x != 0));
        };
        dispatch!(level, simd => {
            let mut zero = 0;
            for (index, vector) in row.0.as_chunks::<VECTOR_LANES>().0.iter().enumerate() {
                let bits = u32x16::from_slice(simd, vector).simd_eq(0).to_bitmask();
                zero |= bits << (index * VECTOR_LANES);
            }
            !zero
        })
    }
}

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

    #[inline(always)]
    fn half<'a>(
        self,
        rows: &'a [Row],
        half: usize,
        spare: &'a mut Option<Half>,
    ) -> &'a [u32; HALF_LANES] {
        match self {
            Input::Row(row) => half_ref(&rows[row as usize], half),
            Input::Splat(value) => &spare.insert(Half([value; HALF_LANES])).0,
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
            $crate::simd::apply::<INPUTS>(simd, rows, operands, mask, function)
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

/// The body of a vectorised [`kernel!`].
#[inline(always)]
pub(crate) fn apply<const INPUTS: usize>(
    simd: Simd,
    rows: &mut [Row],
    operands: &Operands,
    mask: LaneMask,
    function: impl Fn([u32; 3]) -> u32 + Copy,
) {
    let Some(level) = simd.0 else {
        return apply_by_lane(rows, operands, mask, function);
    };
    dispatch!(level, simd => for half in 0..2 {
        let bits = half_mask(mask, half);
        if bits == 0 {
            continue;
        }
        let (mut spare_a, mut spare_b, mut spare_c) = (None, None, None);
        let a = operands.inputs[0].half(rows, half, &mut spare_a);
        let b = if INPUTS > 1 { operands.inputs[1].half(rows, half, &mut spare_b) } else { a };
        let c = if INPUTS > 2 { operands.inputs[2].half(rows, half, &mut spare_c) } else { a };
        let mut result = Half([0; HALF_LANES]);
        for lane in 0..HALF_LANES {
            result.0[lane] = function([a[lane], b[lane], c[lane]]);
        }
        write_half(simd, half_mut(&mut rows[operands.output as usize], half), &result.0, bits);
    });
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

#[inline(always)]
fn half_mask(mask: LaneMask, half: usize) -> u32 {
    (mask >> (half * HALF_LANES)) as u32
}

#[inline(always)]
fn half_ref(row: &Row, half: usize) -> &[u32; HALF_LANES] {
    &row.0.as_chunks().0[half]
}

#[inline(always)]
fn half_mut(row: &mut Row, half: usize) -> &mut [u32; HALF_LANES] {
    &mut row.0.as_chunks_mut().0[half]
}

#[inline(always)]
fn write_half<S: fearless_simd::Simd>(
    simd: S,
    destination: &mut [u32; HALF_LANES],
    value: &[u32; HALF_LANES],
    mask: u32,
) {
    if mask == u32::MAX {
        *destination = *value;
        return;
    }
    for start in [0, VECTOR_LANES] {
        let destination = &mut destination[start..start + VECTOR_LANES];
        let old = u32x16::from_slice(simd, destination);
        let new = u32x16::from_slice(simd, &value[start..start + VECTOR_LANES]);
        let chosen = mask32x16::from_bitmask(simd, u64::from(mask >> start));
        chosen.select(new, old).store_slice(destination);
    }
}
