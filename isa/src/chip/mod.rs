//! The chip table, and the [`Target`] that a chip and a wavefront size make.
//!
//! Chips are data: the built-in ones are in `data/*.ron`, and a user's own is read from
//! the same form.

mod gcn;
mod r600;
mod target;

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

pub use gcn::*;
pub use r600::*;
pub use target::{Target, WaveSize};

use crate::Suggestion;

/// One of the two unrelated instruction sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// VLIW chips with clauses and a control-flow stack: R600 to Cayman.
    R600,
    /// Chips with a scalar unit and an exec mask: GCN, CDNA and RDNA.
    Gcn,
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::R600 => "R600-family",
            Self::Gcn => "GCN",
        })
    }
}

/// One GPU model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chip {
    /// LLVM's `-mcpu` name.
    pub name: String,
    /// Other names that select this chip.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The wavefront size, or the default one where the chip has two.
    pub default_wave: WaveSize,
    /// Local memory that one work-group may use; 0 where there is none.
    pub lds_bytes: u32,
    /// The `EF_AMDGPU_MACH` value of its object files.
    pub elf_machine: u8,
    /// What only its family has.
    pub isa: Isa,
}

/// The part of a [`Chip`] that depends on its family.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Isa {
    /// An R600-family chip.
    R600(R600Chip),
    /// A GCN chip.
    Gcn(GcnChip),
}

/// Why no chip or target could be chosen.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChipError {
    /// No chip has this name.
    #[error("unknown chip `{0}`{1}; `sim chips` lists them")]
    UnknownChip(String, Suggestion),
    /// No generation has this name.
    #[error("unknown generation `{0}`{1}; choose from {names}", names = generation_names())]
    UnknownGeneration(String, Suggestion),
    /// The chip does not have wavefronts of this size.
    #[error("{chip} has no wavefronts of {wave} lanes")]
    WaveSize {
        /// The chip's name.
        chip: String,
        /// The size asked for.
        wave: WaveSize,
    },
    /// A chip description could not be read.
    #[error(transparent)]
    Syntax(Box<ron::error::SpannedError>),
}

/// The names that `--gen` takes, each with its default chip.
pub const GENERATIONS: [(&str, &str); 9] = [
    ("r600", "rv670"),
    ("r700", "rv770"),
    ("evergreen", "redwood"),
    ("northern-islands", "barts"),
    ("ni", "barts"),
    ("cayman", "cayman"),
    ("si", "tahiti"),
    ("gcn", "tahiti"),
    ("rdna2", "gfx1031"),
];

fn generation_names() -> String {
    GENERATIONS.map(|(name, _)| name).join(", ")
}

static CHIPS: LazyLock<Vec<Arc<Chip>>> = LazyLock::new(|| {
    [include_str!("../../data/r600.ron"), include_str!("../../data/gcn.ron")]
        .into_iter()
        .flat_map(|table| ron::from_str::<Vec<Arc<Chip>>>(table).expect("a built-in chip table"))
        .collect()
});

impl Chip {
    /// Every built-in chip, oldest first.
    pub fn all() -> &'static [Arc<Self>] {
        &CHIPS
    }

    /// The built-in chip with this name or alias, in any letter case.
    pub fn named(name: &str) -> Result<Arc<Self>, ChipError> {
        let chip = CHIPS.iter().find(|chip| chip.names().any(|n| n.eq_ignore_ascii_case(name)));
        chip.cloned().ok_or_else(|| {
            let known = CHIPS.iter().flat_map(|chip| chip.names());
            ChipError::UnknownChip(name.to_owned(), Suggestion::new(name, known))
        })
    }

    /// The default chip of one of the [`GENERATIONS`], in any letter case.
    pub fn of_generation(name: &str) -> Result<Arc<Self>, ChipError> {
        match GENERATIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some((_, chip)) => Self::named(chip),
            None => {
                let suggestion = Suggestion::new(name, GENERATIONS.map(|(known, _)| known));
                Err(ChipError::UnknownGeneration(name.to_owned(), suggestion))
            }
        }
    }

    /// The built-in chip that an object file's `EF_AMDGPU_MACH` value names.
    pub fn of_elf_machine(machine: u8) -> Option<Arc<Self>> {
        CHIPS.iter().find(|chip| chip.elf_machine == machine).cloned()
    }

    /// Reads one chip, written as an entry of the built-in tables.
    pub fn from_ron(text: &str) -> Result<Arc<Self>, ChipError> {
        ron::from_str(text).map_err(|error| ChipError::Syntax(Box::new(error)))
    }

    /// The form that [`Self::from_ron`] reads.
    pub fn to_ron(&self) -> String {
        let style = ron::ser::PrettyConfig::new().compact_arrays(true);
        ron::ser::to_string_pretty(self, style).expect("a chip is plain data")
    }

    /// The name of its generation.
    pub fn generation_name(&self) -> String {
        match &self.isa {
            Isa::R600(chip) => chip.generation.to_string(),
            Isa::Gcn(chip) => chip.generation.to_string(),
        }
    }

    /// The name, then the aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }

    /// The chip's instruction set.
    pub fn family(&self) -> Family {
        match self.isa {
            Isa::R600(_) => Family::R600,
            Isa::Gcn(_) => Family::Gcn,
        }
    }

    /// The R600-family traits, if this is such a chip.
    pub fn r600(&self) -> Option<&R600Chip> {
        match &self.isa {
            Isa::R600(chip) => Some(chip),
            Isa::Gcn(_) => None,
        }
    }

    /// The GCN traits, if this is such a chip.
    pub fn gcn(&self) -> Option<&GcnChip> {
        match &self.isa {
            Isa::Gcn(chip) => Some(chip),
            Isa::R600(_) => None,
        }
    }

    /// Whether the chip can run wavefronts of this size.
    pub fn has_wave(&self, wave: WaveSize) -> bool {
        // Every GCN chip that defaults to 32 lanes has a 64-lane mode too.
        wave == self.default_wave || (self.family() == Family::Gcn && wave == WaveSize::W64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_selects_its_own_chip() {
        for chip in Chip::all() {
            for name in chip.names() {
                assert_eq!(Chip::named(&name.to_uppercase()).unwrap().name, chip.name);
            }
        }
    }

    #[test]
    fn a_mistyped_name_gets_a_suggestion() {
        let message = Chip::named("cypres").unwrap_err().to_string();
        assert!(message.contains("did you mean `cypress`"), "{message}");
        let message = Chip::of_generation("evergren").unwrap_err().to_string();
        assert!(message.contains("did you mean `evergreen`"), "{message}");
    }
}
