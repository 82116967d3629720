//! What differs between GCN chips.

use std::fmt;
use std::sync::LazyLock;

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

    /// What all chips of the generation share.
    pub fn traits(self) -> &'static GenerationTraits {
        static TRAITS: LazyLock<Vec<GenerationTraits>> =
            LazyLock::new(|| super::table(include_str!("../../data/gcn-generations.ron")));
        &TRAITS[self as usize]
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

/// What all chips of one generation share.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GenerationTraits {
    /// The generation.
    pub generation: GcnGeneration,
    /// The bytes that one unit of a scalar load's constant offset stands for.
    pub scalar_offset_unit: i32,
    /// Where the immediate of `s_waitcnt` holds each counter.
    pub(crate) wait_fields: WaitFields,
    /// Whether a 16-bit result leaves the high half of its register as it was, instead
    /// of clearing it.
    pub keeps_high_half: bool,
    /// Whether M0 limits the addresses of `ds` instructions.
    pub m0_limits_lds: bool,
    /// How many different scalar registers and literals one vector instruction may read.
    pub constant_bus: u8,
    /// Whether the 64-bit vector encodings may have a literal.
    pub vop3_literal: bool,
}

/// A run of bits: the first, and how many.
pub(crate) type BitRun = (u32, u32);

/// The bits of each counter in the immediate of `s_waitcnt`, the low ones first.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WaitFields {
    /// `vmcnt`.
    pub vm: Vec<BitRun>,
    /// `expcnt`.
    pub exp: Vec<BitRun>,
    /// `lgkmcnt`.
    pub lgkm: Vec<BitRun>,
}

/// Something that only some chips of a generation have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GcnFeature {
    /// The work-item ids arrive in `v0`, ten bits each, instead of in `v0` to `v2`.
    PackedWorkItemIds,
    /// The work-group ids arrive in `ttmp9` (x) and the halves of `ttmp7` (y, z).
    WorkGroupIdsInTtmp,
    /// The hardware sets up the base of `scratch` instructions, and the program does not.
    ArchitectedFlatScratch,
    /// It has no 64-lane mode.
    Wave32Only,
}

/// The traits of one GCN chip.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GcnChip {
    /// Its generation.
    pub generation: GcnGeneration,
    /// What it has beyond its generation's [`traits`](GcnGeneration::traits).
    #[serde(default)]
    pub features: Vec<GcnFeature>,
}

impl GcnChip {
    /// Whether the chip has this feature.
    pub fn has(&self, feature: GcnFeature) -> bool {
        self.features.contains(&feature)
    }
}

#[cfg(test)]
mod tests {
    use crate::Chip;

    #[test]
    fn every_chip_finds_the_traits_of_its_generation() {
        for chip in Chip::all().iter().filter_map(|chip| chip.gcn()) {
            assert_eq!(chip.generation.traits().generation, chip.generation);
        }
    }
}
