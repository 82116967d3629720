//! The GCN generations, and what all chips of each have in common.
//!
//! Code asks a generation for one of its [`GenerationTraits`], and never which generation it is.
//! Each generation restates only what changed since the one before. Where the model does not
//! cover a generation, the trait says so, and what needs it refuses.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A GCN or RDNA generation, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum GcnGeneration {
    /// Southern Islands.
    Gfx6,
    /// Sea Islands.
    Gfx7,
    /// Volcanic Islands.
    Gfx8,
    /// Vega, and the CDNA chips.
    Gfx9,
    /// RDNA 1.
    Gfx10_1,
    /// RDNA 2.
    Gfx10_3,
    /// RDNA 3.
    Gfx11,
    /// RDNA 4.
    Gfx12,
}

impl GcnGeneration {
    /// What all chips of the generation share.
    pub const fn traits(self) -> &'static GenerationTraits {
        match self {
            Self::Gfx6 => &GFX6,
            Self::Gfx7 => &GFX7,
            Self::Gfx8 => &GFX8,
            Self::Gfx9 => &GFX9,
            Self::Gfx10_1 => &GFX10_1,
            Self::Gfx10_3 => &GFX10_3,
            Self::Gfx11 => &GFX11,
            Self::Gfx12 => &GFX12,
        }
    }
}

impl fmt::Display for GcnGeneration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.traits().version {
            (major, 0) => write!(f, "gfx{major}"),
            (major, minor) => write!(f, "gfx{major}.{minor}"),
        }
    }
}

/// What all chips of one generation share.
#[derive(Clone, Debug, PartialEq)]
pub struct GenerationTraits {
    /// The major and minor version of its instruction set.
    pub version: (u32, u32),
    /// Whether a wavefront may have 32 lanes.
    pub has_wave32: bool,
    /// Whether two compute units make a work-group processor, which gives every wavefront all
    /// the SGPRs, so that PGM_RSRC1 does not count them.
    pub has_work_group_processors: bool,
    /// The unit in which local memory is allocated.
    pub lds_block_bytes: u32,
    /// The unit in which a wavefront's scratch memory is allocated.
    pub scratch_block_bytes: u32,

    /// How many different scalar registers and literals one vector instruction may read.
    pub constant_bus: u8,
    /// Whether the 64-bit vector encodings may have a literal.
    pub vop3_literal: bool,
    /// Whether it computes in 16 bits, and so has inline constants of that width.
    pub has_16_bit_instructions: bool,
    /// Whether 1/(2π) is an inline constant.
    pub has_inline_inverse_two_pi: bool,
    /// Whether a 16-bit result leaves the high half of its register as it was, instead
    /// of clearing it.
    pub keeps_high_half: bool,
    /// Whether an operation with three sources and `op_sel` leaves it in any case.
    pub op_sel_keeps_high_half: bool,
    /// Whether MODE has the IEEE and DX10_CLAMP bits. Without them, the first is off and the
    /// second on.
    pub has_ieee_mode: bool,
    /// Whether MODE has the bit that makes a half saturate.
    pub has_half_overflow_mode: bool,
    /// What the float minimum and maximum make of NaNs.
    pub min_max_nans: MinMaxNans,
    /// Whether they flush denormals where MODE says so.
    pub min_max_flushes: bool,
    /// Whether `ds_permute_b32` and `ds_bpermute_b32` stay within each 32 lanes.
    pub permutes_within_halves: bool,
    /// Whether `s_getreg` can read IB_STS2.
    pub has_ib_sts2: bool,
    /// How many dwords of a cycle counter `s_getreg` can read.
    pub cycle_counter_dwords: u32,
    /// Whether `ds_swizzle_b32` can rotate lanes, and order them for a Fourier transform.
    pub has_swizzle_rotation: bool,
    /// Whether every 16 lanes hold the whole of a matrix product's factors.
    pub replicates_matrix_factors: bool,
    /// Whether single precision keeps denormals at full speed, so that clang does not flush them.
    pub has_fast_denormals: bool,
    /// Whether `v_cmpx` has no destination but EXEC.
    pub cmpx_writes_only_exec: bool,
    /// Whether it has `v_floor_f64` and its relatives.
    pub rounds_doubles: bool,
    /// Whether the flag of `v_div_scale_f64` is unusable.
    pub has_div_scale_bug: bool,
    /// Whether the `v_frexp` instructions get infinities and NaNs wrong.
    pub has_frexp_bug: bool,

    /// The bytes that one unit of a scalar load's constant offset stands for.
    pub scalar_offset_unit: i32,
    /// Whether M0 limits the addresses of `ds` instructions.
    pub m0_limits_lds: bool,
    /// Whether a `ds` instruction's offset may bring a negative address back into range.
    pub lds_offset_wraps: bool,
    /// How the formats of buffers are numbered.
    pub buffer_formats: BufferFormats,
    /// Whether a formatted store repeats its first component for those that it lacks, and not 0.
    pub repeats_first_component: bool,
    /// Where a buffer resource gives the size of the elements that it swizzles.
    pub swizzled_element: SwizzledElement,
    /// How an access is checked against the size of its buffer.
    pub range_check: RangeCheck,
    /// The last dword of the scratch memory's resource without its index stride: swizzled dwords,
    /// with the lane's number added. None where scratch memory is not reached through one.
    pub scratch_resource_format: Option<u32>,
    /// Whether a kernel sets the base of `scratch` instructions with `s_setreg`.
    pub sets_flat_scratch_by_setreg: bool,
    /// Whether the cache bits of an access hold a scope and a temporal hint.
    pub has_cache_scopes: bool,
    /// Whether an image instruction states the shape of its image, and so its number of addresses.
    pub states_image_shape: bool,
    /// Whether its bit for a descriptor of four dwords stands for 16-bit addresses instead.
    pub has_a16_for_r128: bool,
    /// Whether image loads have a bit for LWE, as samples do.
    pub loads_have_lwe: bool,
    /// Whether the lanes of a quad share out an attribute's parameters, to interpolate in registers.
    pub interpolates_in_registers: bool,

    /// Where the immediate of `s_waitcnt` holds each counter.
    pub(crate) wait_fields: WaitFields,
    /// Whether vector stores have a counter apart from that of loads.
    pub has_store_counter: bool,
    /// Whether scalar loads and messages have a counter apart from that of local memory.
    pub has_scalar_counter: bool,
    /// Whether a flat access keeps its place on both its counters, whichever memory it goes to.
    pub flat_keeps_order: bool,
    /// Whether a store sends its data the way that an export does, and so counts as one.
    pub stores_count_as_exports: bool,
    /// Whether a scalar load in flight may leave `vccz` stale.
    pub has_vccz_bug: bool,
}

/// How the formats of buffers are numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferFormats {
    /// One field for the layout, and one for the kind of number.
    Split,
    /// One number for each pair of those that makes sense.
    Unified,
    /// As `Unified`, without most of the formats of 10 and 11 bits.
    Trimmed,
}

impl BufferFormats {
    /// The bits of a resource's last dword that are all zero if it has no format.
    pub fn data_format_bits(self) -> u32 {
        match self {
            Self::Split => 0xf << 15,
            Self::Unified => 0x7f << 12,
            Self::Trimmed => 0x3f << 12,
        }
    }
}

/// Whose rules for NaNs the float minimum and maximum follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MinMaxNans {
    /// Those of the GCN manuals, which depend on IEEE mode.
    Gcn,
    /// Those of the RDNA manuals, which depend on it too.
    Rdna,
    /// A NaN of either kind loses to a number.
    Lose,
}

/// Where a buffer resource gives the size of the elements that it swizzles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SwizzledElement {
    /// In the field ELEMENT_SIZE.
    OwnField,
    /// Nowhere: it is a dword.
    Dword,
    /// In the two bits of SWIZZLE_ENABLE.
    EnableBits,
}

/// How an access is checked against the size of its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RangeCheck {
    /// A buffer with a stride counts records, and an indexed access must stay within its own.
    Records,
    /// As `Records` where it is swizzled; otherwise it counts bytes.
    BytesUnlessSwizzled,
    /// It counts records for an access with an index, and bytes for one without.
    RecordsIfIndexed,
    /// The resource's OOB_SELECT chooses.
    Selected {
        /// Whether the end of an access is checked against the stride, rather than its start.
        counts_payload: bool,
    },
}

/// A run of bits: the first, and how many.
pub(crate) type BitRun = (u32, u32);

/// The bits of each counter in the immediate of `s_waitcnt`, the low ones first.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WaitFields {
    pub vm: &'static [BitRun],
    pub exp: &'static [BitRun],
    pub lgkm: &'static [BitRun],
}

const GFX6: GenerationTraits = GenerationTraits {
    version: (6, 0),
    has_wave32: false,
    has_work_group_processors: false,
    lds_block_bytes: 256,
    scratch_block_bytes: 1024,
    constant_bus: 1,
    vop3_literal: false,
    has_16_bit_instructions: false,
    has_inline_inverse_two_pi: false,
    keeps_high_half: false,
    op_sel_keeps_high_half: false,
    has_ieee_mode: true,
    has_half_overflow_mode: false,
    min_max_nans: MinMaxNans::Gcn,
    min_max_flushes: false,
    permutes_within_halves: false,
    has_ib_sts2: false,
    cycle_counter_dwords: 0,
    has_swizzle_rotation: false,
    replicates_matrix_factors: false,
    has_fast_denormals: false,
    cmpx_writes_only_exec: false,
    rounds_doubles: false,
    has_div_scale_bug: true,
    has_frexp_bug: true,
    scalar_offset_unit: 4,
    m0_limits_lds: true,
    lds_offset_wraps: false,
    buffer_formats: BufferFormats::Split,
    repeats_first_component: false,
    swizzled_element: SwizzledElement::OwnField,
    range_check: RangeCheck::Records,
    scratch_resource_format: Some(0x0088_f000),
    sets_flat_scratch_by_setreg: false,
    has_cache_scopes: false,
    states_image_shape: false,
    has_a16_for_r128: false,
    loads_have_lwe: true,
    interpolates_in_registers: false,
    wait_fields: WaitFields { vm: &[(0, 4)], exp: &[(4, 3)], lgkm: &[(8, 4)] },
    has_store_counter: false,
    has_scalar_counter: false,
    flat_keeps_order: false,
    stores_count_as_exports: true,
    has_vccz_bug: true,
};

const GFX7: GenerationTraits = GenerationTraits {
    version: (7, 0),
    lds_block_bytes: 512,
    rounds_doubles: true,
    has_div_scale_bug: false,
    has_frexp_bug: false,
    lds_offset_wraps: true,
    stores_count_as_exports: false,
    ..GFX6
};

const GFX8: GenerationTraits = GenerationTraits {
    version: (8, 0),
    has_16_bit_instructions: true,
    has_inline_inverse_two_pi: true,
    scalar_offset_unit: 1,
    range_check: RangeCheck::BytesUnlessSwizzled,
    scratch_resource_format: Some(0x0088_0000),
    has_vccz_bug: false,
    ..GFX7
};

const GFX9: GenerationTraits = GenerationTraits {
    version: (9, 0),
    has_a16_for_r128: true,
    has_swizzle_rotation: true,
    has_fast_denormals: true,
    op_sel_keeps_high_half: true,
    has_half_overflow_mode: true,
    min_max_flushes: true,
    m0_limits_lds: false,
    swizzled_element: SwizzledElement::Dword,
    range_check: RangeCheck::RecordsIfIndexed,
    scratch_resource_format: Some(0x0080_0000),
    wait_fields: WaitFields { vm: &[(0, 4), (14, 2)], ..GFX8.wait_fields },
    ..GFX8
};

const GFX10_1: GenerationTraits = GenerationTraits {
    version: (10, 1),
    states_image_shape: true,
    has_a16_for_r128: false,
    has_wave32: true,
    has_work_group_processors: true,
    constant_bus: 2,
    vop3_literal: true,
    keeps_high_half: true,
    min_max_nans: MinMaxNans::Rdna,
    permutes_within_halves: true,
    cmpx_writes_only_exec: true,
    buffer_formats: BufferFormats::Unified,
    range_check: RangeCheck::Selected { counts_payload: false },
    scratch_resource_format: Some(0x3181_6000),
    sets_flat_scratch_by_setreg: true,
    wait_fields: WaitFields { lgkm: &[(8, 6)], ..GFX9.wait_fields },
    has_store_counter: true,
    flat_keeps_order: true,
    ..GFX9
};

const GFX10_3: GenerationTraits =
    GenerationTraits { version: (10, 3), cycle_counter_dwords: 1, ..GFX10_1 };

const GFX11: GenerationTraits = GenerationTraits {
    version: (11, 0),
    interpolates_in_registers: true,
    replicates_matrix_factors: true,
    scratch_block_bytes: 256,
    buffer_formats: BufferFormats::Trimmed,
    swizzled_element: SwizzledElement::EnableBits,
    range_check: RangeCheck::Selected { counts_payload: true },
    scratch_resource_format: None,
    sets_flat_scratch_by_setreg: false,
    wait_fields: WaitFields { vm: &[(10, 6)], exp: &[(0, 3)], lgkm: &[(4, 6)] },
    ..GFX10_3
};

const GFX12: GenerationTraits = GenerationTraits {
    version: (12, 0),
    repeats_first_component: true,
    has_ieee_mode: false,
    min_max_nans: MinMaxNans::Lose,
    permutes_within_halves: false,
    has_ib_sts2: true,
    cycle_counter_dwords: 2,
    replicates_matrix_factors: false,
    has_scalar_counter: true,
    has_cache_scopes: true,
    loads_have_lwe: false,
    ..GFX11
};
