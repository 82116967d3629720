//! What a compiler must know of an instruction set, beyond its instructions and its generation's
//! traits. Each set restates only what changed since its parent, and passes never ask which it is.

use wavesim_isa::chip::InstructionSet;

use super::hazards::Hazards;
use super::memory_model::{self, Caches};

pub(super) struct SetTraits {
    /// The dependences that the hardware does not check.
    pub hazards: Hazards,
    pub caches: &'static Caches,
    /// The bits of a buffer intrinsic's last argument that are the instruction's cache bits.
    pub cache_bits: i64,
    /// The SGPRs after the program's own that hold `vcc`, `flat_scratch` and `xnack_mask`.
    pub special_sgprs: u32,
    /// How many SGPRs the hardware must fill for a kernel of 32 lanes, to avoid an erratum.
    pub least_initial_sgprs: u16,
    /// Whether a buffer access can take a 64-bit address from each lane.
    pub has_addr64: bool,
    /// Whether `flat_scratch` holds an address, and not a size and an offset.
    pub flat_scratch_is_address: bool,
    /// The bits of a scalar load's constant offset, in its own unit.
    pub scalar_offset_bits: u32,
    /// Whether a scalar load can add both a register and a constant.
    pub adds_scalar_offsets: bool,
    /// Whether an export has a null target and a valid mask.
    pub has_null_export: bool,
    /// Whether `s_getpc_b64` leaves the 48 bits of the address without their sign.
    pub zero_extends_pc: bool,
    /// Whether `v_mad_u64_u32` goes wrong if its result overlaps a source.
    pub has_wide_mad_bug: bool,
    /// Whether a branch over 63 words goes wrong.
    pub has_branch_offset_bug: bool,
}

impl SetTraits {
    pub fn of(set: InstructionSet) -> &'static Self {
        use InstructionSet::*;
        match set {
            Gfx6 => &GFX6,
            Gfx7 => &GFX7,
            Gfx8 => &GFX8,
            Gfx9 => &GFX9,
            Gfx908 => &GFX908,
            Gfx90a => &GFX90A,
            Gfx942 => &GFX942,
            Gfx10 => &GFX10,
            Gfx10_3 => &GFX10_3,
            Gfx11 => &GFX11,
            Gfx11_5 => &GFX11_5,
            Gfx12 => &GFX12,
            _ => Self::of(set.parent()),
        }
    }
}

const GFX6: SetTraits = SetTraits {
    hazards: Hazards::GCN.union(Hazards::SCALAR_LOAD_ADDRESS),
    caches: &memory_model::GCN,
    cache_bits: 0b11,
    special_sgprs: 2,
    least_initial_sgprs: 0,
    has_addr64: true,
    flat_scratch_is_address: false,
    scalar_offset_bits: 8,
    adds_scalar_offsets: false,
    has_null_export: true,
    zero_extends_pc: false,
    has_wide_mad_bug: false,
    has_branch_offset_bug: false,
};

const GFX7: SetTraits =
    SetTraits { hazards: Hazards::GCN.union(Hazards::STORE_DATA), special_sgprs: 4, ..GFX6 };

const GFX8: SetTraits =
    SetTraits { special_sgprs: 6, has_addr64: false, scalar_offset_bits: 20, ..GFX7 };

const GFX9: SetTraits =
    SetTraits { flat_scratch_is_address: true, adds_scalar_offsets: true, ..GFX8 };

const GFX908: SetTraits = SetTraits { hazards: GFX9.hazards.union(Hazards::MFMA), ..GFX9 };

const GFX90A: SetTraits =
    SetTraits { caches: &memory_model::CDNA2, cache_bits: 0b1_0011, ..GFX908 };

const GFX942: SetTraits = SetTraits {
    hazards: GFX90A.hazards.union(Hazards::FORWARDING),
    caches: &memory_model::CDNA3,
    ..GFX90A
};

const GFX10: SetTraits = SetTraits {
    hazards: Hazards::OVERTAKING.union(Hazards::PERMLANE),
    caches: &memory_model::RDNA,
    cache_bits: 0b111,
    special_sgprs: 2,
    has_branch_offset_bug: true,
    ..GFX9
};

const GFX10_3: SetTraits =
    SetTraits { hazards: Hazards::empty(), has_branch_offset_bug: false, ..GFX10 };

const GFX11: SetTraits = SetTraits {
    hazards: GFX11_5.hazards.union(Hazards::TRANSCENDENTAL_USE),
    least_initial_sgprs: 16,
    has_wide_mad_bug: true,
    ..GFX11_5
};

/// gfx11 without the errata of its first chips.
const GFX11_5: SetTraits = SetTraits {
    hazards: Hazards::PERMLANE.union(Hazards::WMMA).union(Hazards::HALF_WAVES),
    caches: &memory_model::RDNA3,
    has_null_export: false,
    ..GFX10_3
};

const GFX12: SetTraits = SetTraits {
    hazards: Hazards::PERMLANE.union(Hazards::WMMA).union(Hazards::CACHED_SGPRS),
    caches: &memory_model::RDNA4,
    cache_bits: 0b1_1111,
    zero_extends_pc: true,
    ..GFX11_5
};
