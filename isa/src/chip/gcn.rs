//! What differs between GCN chips.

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
    /// Whether its encodings are modelled. The others execute MIR only.
    pub fn has_machine_code(self) -> bool {
        matches!(self, Self::Gfx6 | Self::Gfx10_3)
    }
}

impl fmt::Display for GcnGeneration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gfx6 => "gfx6",
            Self::Gfx7 => "gfx7",
            Self::Gfx8 => "gfx8",
            Self::Gfx9 => "gfx9",
            Self::Gfx10_1 => "gfx10.1",
            Self::Gfx10_3 => "gfx10.3",
            Self::Gfx11 => "gfx11",
            Self::Gfx12 => "gfx12",
        })
    }
}

/// The traits of one GCN chip.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GcnChip {
    /// Its generation.
    pub generation: GcnGeneration,
}
