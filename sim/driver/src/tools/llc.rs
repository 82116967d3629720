//! LLVM IR to an object or to MIR, through an `llc` of the user's choice.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use wavesim_isa::{Family, Target};

use super::{ToolError, ToolOutput};
use crate::CompileSettings;
use crate::target::is_widened;

/// What to ask `llc` for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LlcOutput<'a> {
    /// An ELF object.
    Object,
    /// MIR as it is after this pass.
    StopAfter(&'a str),
    /// Whatever these arguments ask for.
    Custom(&'a [&'a str]),
}

/// An `llc` and its arguments.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Llc {
    /// The program.
    pub program: PathBuf,
    /// The user's arguments, which follow ours.
    pub args: Vec<String>,
    /// How long one call may take.
    pub time_limit: Duration,
}

impl Llc {
    /// The last pass after which the MIR of every GCN chip can be executed.
    pub const LAST_MIR_PASS: &str = "postrapseudos";

    /// The one that `settings` choose, if they choose one.
    pub fn of(settings: &CompileSettings) -> Option<Self> {
        let program = settings.compiler.clone()?;
        Some(Self { program, args: settings.llc_args.clone(), time_limit: super::TIME_LIMIT })
    }

    /// Compiles `ir` for `target`, whatever chip its attributes name.
    pub fn run(
        &self,
        ir: &str,
        target: &Target,
        output: LlcOutput<'_>,
    ) -> Result<ToolOutput, ToolError> {
        let mut llc = Command::new(&self.program);
        llc.args(self.arguments(ir, target, output));
        super::run(llc, without_target_attributes(ir).as_bytes(), self.time_limit)
    }

    /// The arguments that [`Self::run`] passes. They name no input, and ask for standard output.
    pub fn arguments(&self, ir: &str, target: &Target, output: LlcOutput<'_>) -> Vec<String> {
        let mut words = Vec::new();
        let given =
            |option: &str| self.args.iter().any(|a| a.trim_start_matches('-').starts_with(option));
        if !given("mtriple")
            && !ir.lines().any(|line| line.trim_start().starts_with("target triple"))
        {
            words.push(match target.family() {
                Family::R600 => "-mtriple=r600--".into(),
                Family::Gcn => "-mtriple=amdgcn-mesa-mesa3d".into(),
            });
        }
        words.push(format!("-mcpu={}", target.name));
        if is_widened(target) {
            words.push("-mattr=+wavefrontsize64".into());
        }
        match output {
            LlcOutput::Object => words.push("-filetype=obj".into()),
            LlcOutput::StopAfter(pass) => words.push(format!("-stop-after={pass}")),
            LlcOutput::Custom(args) => words.extend(args.iter().map(|&arg| arg.into())),
        }
        words.extend(self.args.iter().cloned().chain(["-o".into(), "-".into()]));
        words
    }
}

/// A function's own chip and features would win over the options.
fn without_target_attributes(ir: &str) -> String {
    ["\"target-cpu\"=\"", "\"target-features\"=\""].into_iter().fold(ir.to_owned(), |ir, key| {
        let mut parts = ir.split(key);
        let first = parts.next().unwrap_or_default().to_owned();
        // A group of attributes may not be empty, so a harmless one takes the place.
        parts.fold(first, |kept, part| {
            kept + "\"retargeted\"" + part.split_once('"').map_or("", |(_, rest)| rest)
        })
    })
}
