//! The instruction sets of GCN, CDNA and RDNA chips, as a family tree.
//!
//! A set has its parent's instructions and opcodes, but for the changes that the instruction table
//! lists under its own name. The tree forks at gfx7: gfx8 numbered the opcodes anew, and RDNA went
//! back to the old numbers.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::GcnGeneration;

/// The instructions that a chip has, with their encodings. A parent comes before its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum InstructionSet {
    /// Southern Islands.
    Gfx6,
    /// Sea Islands.
    Gfx7,
    /// Volcanic Islands.
    Gfx8,
    /// Stoney, which packs the halves of formatted accesses.
    Gfx8_1,
    /// Vega 10.
    Gfx9,
    /// Vega 12, whose mixed-precision multiply-add is fused.
    Gfx904,
    /// Vega 20, with dot products.
    Gfx906,
    /// CDNA 1.
    Gfx908,
    /// CDNA 2.
    Gfx90a,
    /// CDNA 3.
    Gfx942,
    /// CDNA 4.
    Gfx950,
    /// RDNA 1.
    Gfx10,
    /// RDNA 1 with dot products.
    Gfx1011,
    /// RDNA 1 with ray tracing.
    Gfx1013,
    /// RDNA 2.
    Gfx10_3,
    /// RDNA 3.
    Gfx11,
    /// RDNA 3.5, with scalar floats.
    Gfx11_5,
    /// RDNA 4.
    Gfx12,
}

use InstructionSet::*;

/// Each set in the order of the enum, with its parent and its generation. The root is its own parent.
const TREE: [(InstructionSet, InstructionSet, GcnGeneration); InstructionSet::COUNT] = [
    (Gfx6, Gfx6, GcnGeneration::Gfx6),
    (Gfx7, Gfx6, GcnGeneration::Gfx7),
    (Gfx8, Gfx7, GcnGeneration::Gfx8),
    (Gfx8_1, Gfx8, GcnGeneration::Gfx8),
    (Gfx9, Gfx8_1, GcnGeneration::Gfx9),
    (Gfx904, Gfx9, GcnGeneration::Gfx9),
    (Gfx906, Gfx904, GcnGeneration::Gfx9),
    (Gfx908, Gfx906, GcnGeneration::Gfx9),
    (Gfx90a, Gfx908, GcnGeneration::Gfx9),
    (Gfx942, Gfx90a, GcnGeneration::Gfx9),
    (Gfx950, Gfx942, GcnGeneration::Gfx9),
    (Gfx10, Gfx7, GcnGeneration::Gfx10_1),
    (Gfx1011, Gfx10, GcnGeneration::Gfx10_1),
    (Gfx1013, Gfx10, GcnGeneration::Gfx10_1),
    (Gfx10_3, Gfx1011, GcnGeneration::Gfx10_3),
    (Gfx11, Gfx10_3, GcnGeneration::Gfx11),
    (Gfx11_5, Gfx11, GcnGeneration::Gfx11),
    (Gfx12, Gfx11_5, GcnGeneration::Gfx12),
];

/// For each set, a bit for itself and for each of its ancestors.
const LINEAGES: [u32; InstructionSet::COUNT] = {
    let mut lineages = [0; InstructionSet::COUNT];
    let mut index = 0;
    while index < TREE.len() {
        assert!(TREE[index].0 as usize == index, "the tree is out of order");
        lineages[index] = 1 << index | lineages[TREE[index].1 as usize];
        index += 1;
    }
    lineages
};

impl InstructionSet {
    pub(crate) const COUNT: usize = Gfx12 as usize + 1;

    /// Every set, a parent before its children.
    pub fn all() -> impl Iterator<Item = Self> {
        TREE.into_iter().map(|(set, ..)| set)
    }

    /// The set that it descends from directly. The root is its own.
    pub fn parent(self) -> Self {
        TREE[self as usize].1
    }

    /// The generation of the chips that have it.
    pub fn generation(self) -> GcnGeneration {
        TREE[self as usize].2
    }

    /// Whether it is `ancestor`, or descends from it.
    pub(crate) fn extends(self, ancestor: Self) -> bool {
        LINEAGES[self as usize] >> ancestor as u32 & 1 != 0
    }
}

/// The set of a generation's first chips.
impl From<GcnGeneration> for InstructionSet {
    fn from(generation: GcnGeneration) -> Self {
        Self::all().find(|set| set.generation() == generation).expect("a generation has a set")
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_ascii_lowercase().replace('_', "."))
    }
}
