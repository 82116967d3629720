//! What differs between R600-family chips.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An R600-family generation, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum R600Generation {
    /// Radeon HD 2000 and 3000.
    R600,
    /// Radeon HD 4000.
    R700,
    /// Radeon HD 5000.
    Evergreen,
    /// Radeon HD 6000 below the 6900, with Evergreen's instruction set.
    NorthernIslands,
    /// Radeon HD 6900: four slots and no trans unit.
    Cayman,
}

impl R600Generation {
    /// What all chips of the generation share.
    pub const fn traits(self) -> &'static R600Traits {
        match self {
            Self::R600 => &R600,
            Self::R700 => &R700,
            Self::Evergreen | Self::NorthernIslands => &EVERGREEN,
            Self::Cayman => &CAYMAN,
        }
    }
}

/// What all chips of one R600-family generation share, apart from encodings and the stack's rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct R600Traits {
    /// The instructions of a full ALU group.
    pub slots: usize,
    /// Whether `SIN` and `COS` take radians, and not turns.
    pub takes_radians: bool,
    /// Whether it has RATs, local memory and the integer instructions that came with them.
    pub has_compute: bool,
    /// Whether a pixel shader interpolates its inputs itself.
    pub interpolates: bool,
    /// Whether a gradient may be taken within each row or column of a quad.
    pub has_fine_gradients: bool,
    /// Whether a gather gives its texels in the order of the graphics APIs.
    pub gathers_in_order: bool,
    /// Whether an ALU clause may lock four sets of constants, and not two.
    pub has_extended_clauses: bool,
    /// Whether the address register has a component for each channel.
    pub has_vector_address_register: bool,
    /// Whether the group after an indexed write must be empty.
    pub pauses_after_indexed_write: bool,
    /// Whether a vertex fetch says how much the following ones will read.
    pub has_mega_fetch: bool,
    /// Whether a program ends with `CF_END`, and not with a bit.
    pub has_cf_end: bool,
    /// Whether ALU_PUSH_BEFORE misbehaves in a loop that begins after a break.
    pub has_loop_bug: bool,
}

const R600: R600Traits = R600Traits {
    slots: 5,
    takes_radians: true,
    has_compute: false,
    interpolates: false,
    has_fine_gradients: false,
    gathers_in_order: false,
    has_extended_clauses: false,
    has_vector_address_register: true,
    pauses_after_indexed_write: true,
    has_mega_fetch: true,
    has_cf_end: false,
    has_loop_bug: false,
};

const R700: R600Traits = R600Traits { takes_radians: false, ..R600 };

const EVERGREEN: R600Traits = R600Traits {
    has_compute: true,
    interpolates: true,
    has_fine_gradients: true,
    has_extended_clauses: true,
    has_vector_address_register: false,
    pauses_after_indexed_write: false,
    ..R700
};

const CAYMAN: R600Traits = R600Traits {
    slots: 4,
    gathers_in_order: true,
    has_mega_fetch: false,
    has_cf_end: true,
    has_loop_bug: true,
    ..EVERGREEN
};

impl fmt::Display for R600Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::R600 => "r600",
            Self::R700 => "r700",
            Self::Evergreen => "evergreen",
            Self::NorthernIslands => "northern-islands",
            Self::Cayman => "cayman",
        })
    }
}

/// The traits of one R600-family chip.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct R600Chip {
    /// Its generation.
    pub generation: R600Generation,
    /// Elements in one entry (row) of the control-flow stack.
    pub stack_entry_elements: u32,
    /// Whether ALU_PUSH_BEFORE misbehaves near the boundary between two stack entries.
    pub cf_alu_bug: bool,
    /// Whether vertex fetches have a cache and a clause type of their own, as LLVM has it.
    pub vertex_cache: bool,
    /// The most instructions in one fetch clause.
    pub fetches_per_clause: u32,
    /// Whether it has a fused multiply-add.
    pub fma: bool,
}
