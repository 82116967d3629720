//! The options that a launch file can keep: the target, how to compile, and how to execute.
//!
//! Each is plain data in the words of the command line, and is checked when it is used.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wavesim_backend::{Bug, StackRule, Workarounds};
use wavesim_core::{OutOfBounds, Sanitize};
use wavesim_isa::{Stage, WaveSize};

use crate::{Error, is_default};

/// Everything that decides what a file is compiled to.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The target.
    pub target: TargetChoice,
    /// How to compile.
    pub compile: CompileSettings,
    /// A compiler bug to switch on. Launch files never keep it.
    pub inject: Option<Bug>,
    /// Stop after this pass, ours or the chosen `llc`'s, and take the MIR as it is then.
    /// [`Settings::INPUT`] stops before the first.
    pub stop_after: Option<String>,
}

impl Settings {
    /// The name, in place of a pass's, for the code as it was read.
    pub const INPUT: &str = "input";

    /// The default settings for a chip.
    pub fn for_chip(name: &str) -> Self {
        Self::new(
            TargetChoice { chip: Some(name.into()), ..Default::default() },
            Default::default(),
        )
    }

    /// Settings that compile all the way, with no bug.
    pub fn new(target: TargetChoice, compile: CompileSettings) -> Self {
        Self { target, compile, inject: None, stop_after: None }
    }

    /// The backend's switches.
    #[doc(hidden)]
    pub fn backend_options(&self) -> Result<wavesim_backend::Options, Error> {
        let compile = &self.compile;
        let rules: Vec<_> = StackRule::ALL.iter().map(|&rule| (rule.name(), rule)).collect();
        let stack_rule =
            compile.stack_rule.as_deref().map(|name| choose("stack rule", name, &rules));
        let mut workarounds = Workarounds::all();
        for name in &compile.no_workaround {
            workarounds -= choose("workaround", name, &WORKAROUNDS)?;
        }
        Ok(wavesim_backend::Options {
            stack_rule: stack_rule.transpose()?.unwrap_or_default(),
            workarounds,
            sink_into_cycles: compile.sink_into_cycles,
            inject: self.inject,
        })
    }
}

const WORKAROUNDS: [(&str, Workarounds); 3] = [
    ("cf-alu", Workarounds::CF_ALU),
    ("cayman-loop", Workarounds::CAYMAN_LOOP),
    ("all", Workarounds::all()),
];

/// The value that `name` stands for among `choices`, in any letter case.
pub(crate) fn choose<T: Copy>(
    what: &'static str,
    name: &str,
    choices: &[(&str, T)],
) -> Result<T, Error> {
    let found = choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let known: Vec<_> = choices.iter().map(|&(known, _)| known).collect();
        Error::UnknownName { what, name: name.into(), known: known.join(", ") }
    })
}

/// The target that the user asks for. What is left out comes from the file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TargetChoice {
    /// A chip's name.
    #[serde(skip_serializing_if = "is_default")]
    pub chip: Option<String>,
    /// A generation's name, for its default chip.
    #[serde(rename = "gen", skip_serializing_if = "is_default")]
    pub generation: Option<String>,
    /// A file that describes a chip.
    #[serde(skip_serializing_if = "is_default")]
    pub chip_file: Option<PathBuf>,
    /// The wavefront size.
    #[serde(skip_serializing_if = "is_default")]
    pub wave: Option<WaveSize>,
}

/// How to compile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CompileSettings {
    /// An `llc` to use instead of the built-in backend.
    #[serde(skip_serializing_if = "is_default")]
    pub compiler: Option<PathBuf>,
    /// Macros for OpenCL C, as `NAME` or `NAME=VALUE`.
    #[serde(skip_serializing_if = "is_default")]
    pub defines: Vec<String>,
    /// Folders to search for OpenCL C headers.
    #[serde(skip_serializing_if = "is_default")]
    pub includes: Vec<PathBuf>,
    /// More arguments for `clang`.
    #[serde(skip_serializing_if = "is_default")]
    pub clang_args: Vec<String>,
    /// More arguments for `llc`.
    #[serde(skip_serializing_if = "is_default")]
    pub llc_args: Vec<String>,
    /// `safe`, `llvm` or `legacy`.
    #[serde(skip_serializing_if = "is_default")]
    pub stack_rule: Option<String>,
    /// Any of `cf-alu`, `cayman-loop` and `all`.
    #[serde(skip_serializing_if = "is_default")]
    pub no_workaround: Vec<String>,
    /// Let `machine-sink` sink into cycles.
    #[serde(skip_serializing_if = "is_default")]
    pub sink_into_cycles: bool,
    /// The stage of bare words: `cs`, `vs` or `ps`.
    #[serde(skip_serializing_if = "is_default")]
    pub stage: Option<String>,
}

/// How to execute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelSettings {
    /// A hazard on which the sources disagree is a fault.
    #[serde(skip_serializing_if = "is_default")]
    pub strict: bool,
    /// Run the sanitizers.
    #[serde(skip_serializing_if = "is_default")]
    pub sanitize: bool,
    /// What an access outside every buffer does: `fault` or `warn`.
    #[serde(skip_serializing_if = "is_default")]
    pub oob: Option<String>,
    /// The most instructions that one wavefront may execute.
    #[serde(skip_serializing_if = "is_default")]
    pub max_steps: Option<u64>,
    /// A STACK_SIZE to use in place of the declared one.
    #[serde(skip_serializing_if = "is_default")]
    pub stack_size: Option<u32>,
    /// Every address exists, and holds a hash of itself until it is written.
    #[serde(skip_serializing_if = "is_default")]
    pub undeclared_memory: bool,
}

impl TargetChoice {
    /// Whether it names a chip in any way.
    #[doc(hidden)]
    pub fn names_chip(&self) -> bool {
        self.chip.is_some() || self.generation.is_some() || self.chip_file.is_some()
    }

    /// Replaces what `over` has something to say about. Another chip also resets the wave size.
    pub(crate) fn overlay(&mut self, over: &Self) {
        if over.names_chip() {
            self.clone_from(over);
        }
        self.wave = over.wave.or(self.wave);
    }
}

impl CompileSettings {
    /// Replaces single values with those of `over`, and adds its lists to these.
    pub(crate) fn overlay(&mut self, over: &Self) {
        let over = over.clone();
        self.compiler = over.compiler.or(self.compiler.take());
        self.stack_rule = over.stack_rule.or(self.stack_rule.take());
        self.stage = over.stage.or(self.stage.take());
        self.defines.extend(over.defines);
        self.includes.extend(over.includes);
        self.clang_args.extend(over.clang_args);
        self.llc_args.extend(over.llc_args);
        self.no_workaround.extend(over.no_workaround);
        self.sink_into_cycles |= over.sink_into_cycles;
    }

    pub(crate) fn stage(&self) -> Result<Option<Stage>, Error> {
        let stages = Stage::ALL.map(|stage| (stage.name(), stage));
        self.stage.as_deref().map(|name| choose("stage", name, &stages)).transpose()
    }
}

impl ModelSettings {
    /// Replaces what `over` has something to say about.
    #[doc(hidden)]
    pub fn overlay(&mut self, over: &Self) {
        self.strict |= over.strict;
        self.sanitize |= over.sanitize;
        self.undeclared_memory |= over.undeclared_memory;
        self.oob = over.oob.clone().or(self.oob.take());
        self.max_steps = over.max_steps.or(self.max_steps);
        self.stack_size = over.stack_size.or(self.stack_size);
    }

    /// The engine's switches, for one thread.
    pub fn engine_options(&self) -> Result<wavesim_core::Options, Error> {
        let mut options = wavesim_core::Options::default();
        if let Some(name) = &self.oob {
            let choices = [("fault", OutOfBounds::Fault), ("warn", OutOfBounds::Warn)];
            options.oob = choose("out-of-bounds rule", name, &choices)?;
        }
        options.strict = self.strict;
        options.sanitize = if self.sanitize { Sanitize::Fault } else { Sanitize::Off };
        options.max_steps = self.max_steps.unwrap_or(options.max_steps);
        options.stack_size = self.stack_size;
        Ok(options)
    }
}
