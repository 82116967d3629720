//! An option for a tool, a pass or a part of the hardware that is absent is an error.
//!
//! This holds for the command line alone. A launch file serves many chips and commands, and what
//! it says for one of them is idle in the others.

use std::sync::Arc;

use clap::Arg;
use wavesim_isa::{Chip, Family};

use super::{Field, Words};
use crate::{Error, InputKind, is_default};

/// Something that an option acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// clang, which runs only for OpenCL C.
    Clang,
    /// An outside `llc`.
    Llc,
    /// Our own backend.
    Backend,
    /// A file of bare words.
    BareWords,
    /// A chip of this family.
    Family(Family),
    /// A chip with the CF ALU bug.
    CfAluBug,
    /// A chip with Cayman's bug in nested loops.
    CaymanLoopBug,
}

/// What a command is going to work on.
#[derive(Clone, Debug, Default)]
pub struct Situation {
    /// The kinds of its files; none if they could be any.
    pub inputs: Vec<InputKind>,
    /// Whether an outside `llc` compiles any of them.
    pub has_llc: bool,
    /// Whether all of them go past our backend, to an outside `llc` or to the reference.
    pub skips_backend: bool,
    /// Its chips; none if they could be any.
    pub chips: Vec<Arc<Chip>>,
}

impl Situation {
    fn has_input(&self, kinds: &[InputKind]) -> bool {
        self.inputs.is_empty() || self.inputs.iter().any(|kind| kinds.contains(kind))
    }

    fn has_chip(&self, fits: impl Fn(&Chip) -> bool) -> bool {
        self.chips.is_empty() || self.chips.iter().any(|chip| fits(chip))
    }

    fn has(&self, part: Part) -> bool {
        use InputKind::{Hip, Ir, Mir, OpenCl, Words};
        match part {
            Part::Clang => self.has_input(&[OpenCl, Hip]),
            Part::Llc => self.has_llc,
            Part::Backend => !self.skips_backend && self.has_input(&[Mir, Ir, OpenCl, Hip]),
            Part::BareWords => self.has_input(&[Words]),
            Part::Family(family) => self.has_chip(|chip| chip.family() == family),
            Part::CfAluBug => self.has_chip(|chip| chip.r600().is_some_and(|chip| chip.cf_alu_bug)),
            Part::CaymanLoopBug => self.has_chip(|chip| {
                chip.r600().is_some_and(|chip| chip.generation.traits().has_loop_bug)
            }),
        }
    }

    /// Fails on the first of `demands` that it does not meet.
    pub fn meets(&self, demands: &[Demand]) -> Result<(), Error> {
        let Some(Demand { option, part }) = demands.iter().find(|demand| !self.has(demand.part))
        else {
            return Ok(());
        };
        let chips: Vec<_> = self.chips.iter().map(|chip| chip.name.as_str()).collect();
        let chips = chips.join(" or ");
        let reason = match part {
            Part::Clang => "clang runs only for OpenCL C and HIP".into(),
            Part::Llc => "no llc runs unless --compiler names one".into(),
            Part::Backend => "the built-in backend does not compile this code".into(),
            Part::BareWords => "only bare words do not say their stage".into(),
            Part::Family(family) => format!("it is for {family} chips, not {chips}"),
            Part::CfAluBug | Part::CaymanLoopBug => format!("that bug is not in {chips}"),
        };
        Err(Error::NoEffect { option: option.to_string(), reason })
    }
}

/// An option that was given, and one thing that it needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Demand {
    /// The option, with its values.
    pub option: Words,
    /// What it acts on.
    pub part: Part,
}

impl Demand {
    /// Those of the option `arg`, if `field` is set.
    pub(crate) fn of<F: Field, P: IntoIterator<Item = Part>>(
        arg: &Arg,
        field: &F,
        needs: impl FnOnce(&F) -> P,
    ) -> Vec<Self> {
        if is_default(field) {
            return Vec::new();
        }
        let mut option = Words::default();
        option.field(arg, field);
        needs(field).into_iter().map(|part| Self { option: option.clone(), part }).collect()
    }

    /// Whether it takes the chip to tell if it is met.
    pub fn is_on_chip(&self) -> bool {
        matches!(self.part, Part::Family(_) | Part::CfAluBug | Part::CaymanLoopBug)
    }
}
