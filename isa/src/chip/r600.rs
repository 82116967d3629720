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
