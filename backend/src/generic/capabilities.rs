//! What a chip can do, as far as the common passes need to know.

use wavesim_isa::gcn::object::FloatMode;
use wavesim_isa::{Family, Target};

use wavesim_mir::{AddressSpace, Function, MemFlags, MemOperand};

bitflags::bitflags! {
    /// Groups of operations that some chips lack.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Features: u16 {
        /// Bit fields, funnel shifts, bit counts and reversal, and 24-bit multiplies.
        const BIT_OPERATIONS = 1;
        /// Conversions between halves and floats.
        const HALF_CONVERSIONS = 1 << 1;
        /// A multiply-add that rounds once.
        const FUSED_MULTIPLY_ADD = 1 << 2;
        /// A multiply-add that gives what a multiply and an add would.
        const UNFUSED_MULTIPLY_ADD = 1 << 3;
        /// Correctly rounded division, `ldexp`, `frexp` and class tests.
        const FLOAT_SUPPORT = 1 << 4;
        const DOUBLES = 1 << 5;
        /// Rounding a double to an integer.
        const DOUBLE_ROUNDING = 1 << 6;
        /// Adds, shifts, comparisons and atomics of 64 bits.
        const WIDE_INTEGERS = 1 << 7;
        /// Registers and branches for uniform values, and operations across lanes.
        const SCALAR_UNIT = 1 << 8;
        const ATOMICS = 1 << 9;
        /// A comparison gives all ones or zero in an ordinary register.
        const MASK_COMPARISONS = 1 << 10;
    }
}

/// What one instruction can do to some memory.
#[derive(Clone, Copy)]
pub(super) struct AccessLimits {
    pub fewest_bytes: u32,
    pub most_bytes: u32,
    pub max_displacement: u32,
    /// Whether offset + displacement is right even when the offset alone is negative.
    pub wraps: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Capabilities<'a> {
    pub target: &'a Target,
    features: Features,
}

impl<'a> Capabilities<'a> {
    pub fn of(target: &'a Target) -> Self {
        use Features as F;
        let modern = F::BIT_OPERATIONS | F::HALF_CONVERSIONS | F::ATOMICS;
        let mut features = F::empty();
        if let Some(chip) = target.r600() {
            features = F::UNFUSED_MULTIPLY_ADD | F::MASK_COMPARISONS;
            features.set(modern, chip.generation.traits().has_compute);
            features.set(F::FUSED_MULTIPLY_ADD, chip.fma);
        }
        if let Some(chip) = target.gcn() {
            features = modern
                | F::FUSED_MULTIPLY_ADD
                | F::FLOAT_SUPPORT
                | F::DOUBLES
                | F::WIDE_INTEGERS
                | F::SCALAR_UNIT;
            features.set(F::DOUBLE_ROUNDING, chip.generation.traits().rounds_doubles);
        }
        Self { target, features }
    }

    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// How floats behave in `function`. The R600 family always flushes denormal singles.
    pub fn float_mode(&self, function: &Function) -> FloatMode {
        let asked = wavesim_mir::gcn::float_mode(function);
        match self.target.family() {
            Family::Gcn => asked,
            Family::R600 => {
                asked.with(FloatMode::F32_DENORMAL_INPUTS | FloatMode::F32_DENORMAL_OUTPUTS, false)
            }
        }
    }

    /// The size of an address in the chip's own code.
    pub fn address_bits(&self, space: AddressSpace) -> u32 {
        let is_device = matches!(space, AddressSpace::GLOBAL | AddressSpace::CONSTANT);
        if is_device { super::pointer_bits(self.target.family(), space).into() } else { 32 }
    }

    pub fn limits(&self, memory: MemOperand) -> AccessLimits {
        use AddressSpace as S;
        let is_store = memory.flags.contains(MemFlags::STORE);
        let (fewest_bytes, most_bytes, max_displacement) =
            match (self.target.family(), memory.space) {
                (Family::R600, S::GLOBAL) if is_store => (1, 16, 0),
                (Family::R600, S::GLOBAL | S::CONSTANT) => (1, 16, 0xffff),
                (Family::R600, S::LOCAL) => (1, 4, 0),
                (Family::R600, S::PRIVATE) => (4, 4, 0x7ff),
                (Family::R600, _) => (4, 4, 0),
                (Family::Gcn, S::LOCAL) => (1, 8, 0xffff),
                (Family::Gcn, S::PRIVATE) => (1, 4, 0x7ff),
                (Family::Gcn, _) => (1, 16, 0x7ff),
            };
        // gfx6 checks a local address before it adds the displacement.
        let wraps = self.target.gcn().is_none_or(|chip| {
            memory.space == S::LOCAL && chip.generation.traits().lds_offset_wraps
        });
        AccessLimits { fewest_bytes, most_bytes, max_displacement, wraps }
    }
}
