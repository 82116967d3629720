//! The chip table, and the [`Target`] that a chip and a wavefront size make.
//!
//! Chips are data: the built-in ones are in `data/*.ron`, and a user's own is read from
//! the same form.

mod gcn;
mod generation;
mod instruction_set;
mod r600;
mod target;
pub mod timing;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use gcn::*;
pub use generation::*;
pub use instruction_set::InstructionSet;
pub use r600::*;
pub use target::{Target, WaveSize};

use crate::Suggestion;
use timing::{Figures, Timing};

/// The most work-items in a work-group, on any chip.
pub const MAX_GROUP_SIZE: u32 = 1024;

/// The most local memory that a chip file may give a work-group.
const MAX_LDS_BYTES: u32 = 512 << 10;

/// The longest name in a chip file.
const MAX_NAME_BYTES: usize = 64;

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
    #[serde(default, skip_serializing_if = "Figures::is_none")]
    timing: Figures,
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
    /// A generation's name was given for a chip's.
    #[error("`{0}` is a generation, not a chip: use `--gen {0}`")]
    NotAChip(String),
    /// A chip's name was given for a generation's.
    #[error("`{0}` is a chip, not a generation: use `--chip {0}`")]
    NotAGeneration(String),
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
    /// A number in a chip description is out of range.
    #[error("{0} is {1}, but must be from {min} to {max}", min = .2.start(), max = .2.end())]
    OutOfRange(&'static str, u32, RangeInclusive<u32>),
    /// A chip description breaks this rule.
    #[error("{0}")]
    Invalid(&'static str),
}

fn within(what: &'static str, value: u32, range: RangeInclusive<u32>) -> Result<(), ChipError> {
    if range.contains(&value) { Ok(()) } else { Err(ChipError::OutOfRange(what, value, range)) }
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

fn table<T: DeserializeOwned>(text: &'static str) -> T {
    ron::from_str(text).expect("a built-in table")
}

/// The aliases that are timed as a product of their own.
const OWN_PRODUCTS: [&str; 1] = ["polaris10"];

static CHIPS: LazyLock<Vec<Arc<Chip>>> = LazyLock::new(|| {
    [include_str!("../../data/r600.ron"), include_str!("../../data/gcn.ron")]
        .into_iter()
        .flat_map(table::<Vec<Chip>>)
        .map(|chip| Arc::new(Chip { timing: Figures::BuiltIn(chip.name.clone()), ..chip }))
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
        if let (Some(chip), Some(alias)) =
            (chip, OWN_PRODUCTS.iter().find(|alias| alias.eq_ignore_ascii_case(name)))
        {
            return Ok(Arc::new(Chip {
                timing: Figures::BuiltIn((*alias).into()),
                ..Chip::clone(chip)
            }));
        }
        chip.cloned().ok_or_else(|| {
            if GENERATIONS.iter().any(|(known, _)| known.eq_ignore_ascii_case(name)) {
                return ChipError::NotAChip(name.to_owned());
            }
            let known = CHIPS.iter().flat_map(|chip| chip.names());
            ChipError::UnknownChip(name.to_owned(), Suggestion::new(name, known))
        })
    }

    /// The default chip of one of the [`GENERATIONS`], in any letter case.
    pub fn of_generation(name: &str) -> Result<Arc<Self>, ChipError> {
        match GENERATIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some((_, chip)) => Self::named(chip),
            None if Self::named(name).is_ok() => Err(ChipError::NotAGeneration(name.to_owned())),
            None => {
                let suggestion = Suggestion::new(name, GENERATIONS.map(|(known, _)| known));
                Err(ChipError::UnknownGeneration(name.to_owned(), suggestion))
            }
        }
    }

    /// Reads and checks one chip, in the form that [`Self::to_ron`] writes.
    pub fn from_ron(text: &str) -> Result<Arc<Self>, ChipError> {
        let mut chip: Self =
            ron::from_str(text).map_err(|error| ChipError::Syntax(Box::new(error)))?;
        // A file that names no instructions has those of the chip whose objects it takes.
        let relatives = CHIPS.iter().filter(|known| known.elf_machine == chip.elf_machine);
        if let (Isa::Gcn(own), Some(known)) =
            (&mut chip.isa, relatives.filter_map(|c| c.gcn()).next())
            && own.generation == known.generation
        {
            own.instructions = own.instructions.or(known.instructions);
        }
        chip.check().map(|()| Arc::new(chip))
    }

    fn check(&self) -> Result<(), ChipError> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        let is_name =
            |name: &str| (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_plain);
        if !self.names().all(is_name) {
            return Err(ChipError::Invalid("a name is 1 to 64 letters, digits, `-`, `_` or `.`"));
        }
        within("`lds_bytes`", self.lds_bytes, 0..=MAX_LDS_BYTES)?;
        match &self.isa {
            Isa::R600(chip) => {
                let most = if chip.generation == R600Generation::R600 { 8 } else { 16 };
                within("`fetches_per_clause`", chip.fetches_per_clause, 1..=most)?;
                within("`stack_entry_elements`", chip.stack_entry_elements, 2..=64)?;
            }
            Isa::Gcn(chip) => {
                let least = if chip.generation.traits().has_wave32 { 32 } else { 64 };
                if chip.instructions.is_some_and(|set| set.generation() != chip.generation) {
                    return Err(ChipError::Invalid("`instructions` are of another generation"));
                }
                within("`default_wave`", self.default_wave.lanes(), least..=64)?;
            }
        }
        self.timing().map_or(Ok(()), |timing| timing.check(self.family()))
    }

    /// The form that [`Self::from_ron`] reads.
    pub fn to_ron(&self) -> String {
        let style = ron::ser::PrettyConfig::new().compact_arrays(true);
        ron::ser::to_string_pretty(self, style).expect("a chip is plain data")
    }

    /// The figures of its cycle model, if it has one.
    pub fn timing(&self) -> Option<&Timing> {
        self.timing.get()
    }

    /// The same chip with other figures.
    pub fn with_timing(&self, timing: Timing) -> Result<Self, ChipError> {
        timing.check(self.family())?;
        Ok(Self { timing: Some(timing).into(), ..self.clone() })
    }

    /// The name of its generation.
    pub fn generation_name(&self) -> String {
        match &self.isa {
            Isa::R600(chip) => chip.generation.to_string(),
            Isa::Gcn(chip) => chip.generation.to_string(),
        }
    }

    /// The name, then the aliases.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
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

    /// Its GCN generation, for code that is only given GCN chips. Any other chip gets the oldest.
    pub fn gcn_generation(&self) -> GcnGeneration {
        self.gcn().map_or(GcnGeneration::Gfx6, |chip| chip.generation)
    }

    /// Whether the chip can run wavefronts of this size.
    pub fn has_wave(&self, wave: WaveSize) -> bool {
        let has_wave64 = self.gcn().is_some_and(|chip| !chip.has(GcnFeature::Wave32Only));
        wave == self.default_wave || (wave == WaveSize::W64 && has_wave64)
    }

    /// The wavefront sizes that it can run, the smallest first.
    pub fn waves(&self) -> impl Iterator<Item = WaveSize> {
        let all = [WaveSize::W16, WaveSize::W32, WaveSize::W64];
        all.into_iter().filter(|&wave| self.has_wave(wave))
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
    fn every_chip_reads_back_and_is_timed_if_it_has_machine_code() {
        for chip in Chip::all() {
            assert_eq!(&Chip::from_ron(&chip.to_ron()).unwrap(), chip);
            let has_code = chip.gcn().is_none_or(|chip| chip.instruction_set().is_some());
            assert_eq!(chip.timing().is_some(), has_code, "{}", chip.name);
        }
    }

    #[test]
    fn a_chip_file_out_of_range_is_refused() {
        for (chip, old, new, expected) in [
            ("cypress", "units: (20,", "units: (0,", "is 0, but must be from 1 to 512"),
            ("cypress", "banks: (32,", "banks: (24,", "powers of two"),
            ("cypress", "kibibytes: (8,", "kibibytes: (1000000,", "lines in all"),
            ("cypress", "lds_bytes: 32768", "lds_bytes: 4000000000", "`lds_bytes`"),
            ("cypress", "per_clause: 16", "per_clause: 0", "`fetches_per_clause`"),
            ("cypress", "\"cypress\"", "\"a b\"", "a name is"),
            ("tahiti", "default_wave: 64", "default_wave: 16", "`default_wave`"),
        ] {
            let text = Chip::named(chip).unwrap().to_ron().replace(old, new);
            let message = Chip::from_ron(&text).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn a_mistyped_name_gets_a_suggestion() {
        let message = Chip::named("cypres").unwrap_err().to_string();
        assert!(message.contains("did you mean `cypress`"), "{message}");
        let message = Chip::of_generation("evergren").unwrap_err().to_string();
        assert!(message.contains("did you mean `evergreen`"), "{message}");
        assert!(Chip::named("evergreen").unwrap_err().to_string().contains("--gen evergreen"));
        assert!(Chip::of_generation("cypress").unwrap_err().to_string().contains("--chip cypress"));
    }
}
