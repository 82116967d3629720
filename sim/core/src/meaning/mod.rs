//! What an operation computes, as a function of one lane's operands.
//!
//! A [`Meaning`] is written once, with [`vectorised!`], and serves the scalar unit, the vector
//! unit at every SIMD level, and the tracking of undefined bits. Each family maps its operations
//! to meanings; those that both have are here.

/// Makes a [`Meaning`]. Its body also runs in lanes that are not active, so it must not panic.
macro_rules! vectorised {
    ($($function:tt)*) => { meaning!(vectorised $($function)*) };
}

/// Makes a [`Meaning`] that runs one lane at a time: for what is too rare and too involved to be
/// worth a kernel.
macro_rules! by_lane {
    ($($function:tt)*) => { meaning!(by_lane $($function)*) };
}

/// Makes a [`Meaning`] whose body also reads the MODE register, under the name given first.
macro_rules! in_mode {
    ($mode:ident, $($function:tt)*) => { meaning!(vectorised $mode $($function)*) };
}

macro_rules! meaning {
    ($constructor:ident $($mode:ident)? |$($name:ident: $format:ty),+| -> $result:ty $body:block) => {{
        struct This;
        implement_function!(This, $($mode)? ($($name: $format),+), $result, $body);
        $crate::meaning::Meaning::$constructor::<This>()
    }};
}

macro_rules! implement_function {
    ($Name:ty, $($mode:ident)? ($($name:ident: $format:ty),+), $result:ty, $body:block) => {
        impl $crate::meaning::Function for $Name {
            const INPUTS: &[wavesim_isa::gcn::Type] =
                &[$(<$format as $crate::meaning::Format>::TYPE),+];
            const OUTPUT: wavesim_isa::gcn::Type = <$result as $crate::meaning::Format>::TYPE;
            const IS_TEST: bool = <$result as $crate::meaning::Format>::IS_TRUTH;

            #[inline(always)]
            fn compute<const CHOOSES_NAN: bool>(inputs: [u64; 3], mode: wavesim_isa::gcn::object::FloatMode) -> u64 {
                use $crate::meaning::Format;
                let [$($name),+, ..] = inputs;
                $(let $name = <$format as Format>::decode($name);)+
                $(let $mode = mode;)?
                let value = $body;
                match CHOOSES_NAN {
                    true => <$result as Format>::result(value, inputs, Self::INPUTS, mode),
                    false => <$result as Format>::number(value, mode),
                }
            }
        }
    };
}

pub(crate) mod atomic;
pub(crate) mod basic;
pub(crate) mod chained;
pub(crate) mod common;
pub(crate) mod elementary;
pub(crate) mod format;
mod kernel;
pub(crate) mod nan;
pub(crate) mod rounding;
mod spread;
pub(crate) mod texel;

use std::any::TypeId;

use wavesim_isa::gcn::Type;
use wavesim_isa::gcn::object::FloatMode;

pub(crate) use format::{Format, Half, QuickHalf, bits_of, flush};
use kernel::Kernel;
pub(crate) use kernel::{Destination, Operands};
use rounding::Exact;
pub(crate) use spread::{Bench, Doubts, Halves, Spread};

/// A function of up to three operands, each zero-extended from its type.
pub(crate) trait Function: 'static {
    const INPUTS: &[Type];
    const OUTPUT: Type;
    /// Whether its result is only true or false.
    const IS_TEST: bool;
    /// Whether it takes its operands of 64 bits apart at once, so that they need not be joined.
    const IN_HALVES: bool = false;

    /// The result, rounded to nearest and with denormals kept whatever `mode` says of those.
    /// Unless it `CHOOSES_NAN`, a NaN may be any.
    fn compute<const CHOOSES_NAN: bool>(inputs: [u64; 3], mode: FloatMode) -> u64;

    /// The result in the mode that kernels start with.
    #[inline(always)]
    fn apply(inputs: [u64; 3]) -> u64 {
        Self::compute::<true>(inputs, FloatMode::KERNEL)
    }
}

/// What an operation does with denormal inputs and results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Denormals {
    Keep,
    Flush,
    /// As the MODE register says.
    ByMode,
}

/// The denormal bits of MODE that apply to one operation.
#[derive(Clone, Copy, Debug)]
struct Kept(u32);

impl Kept {
    const ALL: Kept = Kept(u32::MAX);

    #[inline(always)]
    fn input(self, bits: u64, ty: Type) -> u64 {
        self.either(bits, ty, FloatMode::F32_DENORMAL_INPUTS, FloatMode::F64_DENORMAL_INPUTS)
    }

    #[inline(always)]
    fn output(self, bits: u64, ty: Type) -> u64 {
        self.either(bits, ty, FloatMode::F32_DENORMAL_OUTPUTS, FloatMode::F64_DENORMAL_OUTPUTS)
    }

    #[inline(always)]
    fn either(self, bits: u64, ty: Type, single: u32, other: u32) -> u64 {
        let flag = if matches!(ty, Type::F32) { single } else { other };
        format::flush_unless(self.0 & flag != 0, bits, ty)
    }
}

/// One computation, with everything needed to run it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Meaning {
    /// [`Function::compute`].
    function: fn([u64; 3], FloatMode) -> u64,
    kernel: Option<Kernel>,
    /// What is rounded, if the operation obeys MODE's direction of rounding.
    exact: Option<Exact>,
    /// The [`Function`] that it was made from.
    identity: TypeId,
    pub(crate) inputs: &'static [Type],
    pub(crate) output: Type,
    /// The dwords of each input; 0 for one that it does not have.
    pub(crate) input_dwords: [u8; 3],
    pub(crate) output_dwords: u8,
    /// Of a test, the dword that stands for true.
    truth: Option<u32>,
    has_floats: bool,
    spread: Spread,
    denormals: Denormals,
}

/// The dwords of a function's input; 0 for one that it does not have.
const fn input_dwords<F: Function>(index: usize) -> u8 {
    if index < F::INPUTS.len() { bits_of(F::INPUTS[index]).div_ceil(32) as u8 } else { 0 }
}

/// The bits of MODE that keep the denormals of a function's operands.
const fn denormal_flags<F: Function>() -> u32 {
    const fn flag(ty: Type, single: u32, other: u32) -> u32 {
        match ty {
            Type::F32 => single,
            Type::F16 | Type::F64 => other,
            _ => 0,
        }
    }
    let mut flags =
        flag(F::OUTPUT, FloatMode::F32_DENORMAL_OUTPUTS, FloatMode::F64_DENORMAL_OUTPUTS);
    let mut index = 0;
    while index < F::INPUTS.len() {
        flags |=
            flag(F::INPUTS[index], FloatMode::F32_DENORMAL_INPUTS, FloatMode::F64_DENORMAL_INPUTS);
        index += 1;
    }
    flags
}

impl Meaning {
    pub(crate) const fn by_lane<F: Function>() -> Meaning {
        Meaning {
            function: F::compute::<true>,
            kernel: None,
            exact: None,
            identity: const { TypeId::of::<F>() },
            inputs: F::INPUTS,
            output: F::OUTPUT,
            input_dwords: const { [input_dwords::<F>(0), input_dwords::<F>(1), input_dwords::<F>(2)] },
            output_dwords: const { bits_of(F::OUTPUT).div_ceil(32) as u8 },
            truth: if F::IS_TEST { Some(1) } else { None },
            has_floats: const { denormal_flags::<F>() != 0 },
            spread: Spread::Everywhere,
            denormals: Denormals::ByMode,
        }
    }

    pub(crate) const fn vectorised<F: Function>() -> Meaning {
        Meaning { kernel: Some(kernel::kernel::<F>), ..const { Meaning::by_lane::<F>() } }
    }

    pub(crate) const fn spreading(self, spread: Spread) -> Meaning {
        Meaning { spread, ..self }
    }

    pub(crate) const fn bitwise(self) -> Meaning {
        self.spreading(Spread::Bitwise)
    }

    pub(crate) const fn upward(self) -> Meaning {
        self.spreading(Spread::Upward)
    }

    pub(crate) fn rounding(self, exact: Exact) -> Meaning {
        Meaning { exact: Some(exact), ..self }
    }

    pub(crate) fn with_denormals(self, denormals: Denormals) -> Meaning {
        Meaning { denormals, ..self }
    }

    /// The same test, giving `truth` where it holds.
    pub(crate) fn giving(self, truth: u32) -> Meaning {
        Meaning { truth: Some(truth), ..self }
    }

    pub(crate) fn is<F: Function>(&self) -> bool {
        self.identity == const { TypeId::of::<F>() }
    }

    pub(crate) fn is_copy(&self) -> bool {
        self.is::<common::Move<u32>>() || self.is::<common::Move<u64>>()
    }

    pub(crate) fn is_test(&self) -> bool {
        self.truth.is_some()
    }

    /// Whether some operand has 64 bits.
    fn is_wide(&self) -> bool {
        self.output_dwords == 2 || self.input_dwords.contains(&2)
    }

    #[inline(always)]
    fn kept(&self, mode: FloatMode) -> Kept {
        Kept(match self.denormals {
            Denormals::Keep => Kept::ALL.0,
            Denormals::Flush => 0,
            Denormals::ByMode => mode.0,
        })
    }

    /// The result for one lane.
    #[inline]
    pub(crate) fn evaluate(&self, mut inputs: [u64; 3], mode: FloatMode) -> u64 {
        let kept = self.kept(mode);
        let result = if self.has_floats {
            for (index, &ty) in self.inputs.iter().enumerate() {
                inputs[index] = kept.input(inputs[index], ty);
            }
            kept.output(self.rounded(inputs, mode), self.output)
        } else {
            (self.function)(inputs, mode)
        };
        self.truth.map_or(result, |truth| result * u64::from(truth))
    }

    #[inline(always)]
    fn rounded(&self, inputs: [u64; 3], mode: FloatMode) -> u64 {
        if mode.0 & FloatMode::ROUNDING != 0
            && let Some(result) = rounding::directed(self, inputs, mode)
        {
            return result;
        }
        (self.function)(inputs, mode)
    }
}
