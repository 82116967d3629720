//! What `check` and `bisect` find.

use wavesim_core::{Fault, Source};
use wavesim_driver::{LaunchFile, Settings};

/// The name, in place of a pass's, for the encoded words.
pub const MACHINE_CODE: &str = "machine-code";

/// The findings on every function that was checked.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// In the order of the file.
    pub functions: Vec<FunctionReport>,
}

/// The overall answer, from the least to the most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Nothing could be compared.
    Inconclusive,
    /// Something was compared, and all of it agrees.
    Agree,
    /// The input itself faults.
    Fault,
    /// Two forms behave differently.
    Mismatch,
}

/// The findings on one function.
#[derive(Clone, Debug, Default)]
pub struct FunctionReport {
    /// The function.
    pub name: String,
    /// The target that it was checked on.
    pub target: String,
    /// How many sets of inputs were chosen for it; 0 if the launch gave them.
    pub chosen_inputs: usize,
    /// The forms in order, up to the first that differs.
    pub stages: Vec<StageReport>,
    /// A fault of the input itself.
    pub fault: Option<Fault>,
    /// The first report of each kind from the sanitizers and the hardware model.
    pub warnings: Vec<Fault>,
}

/// The finding on one form.
#[derive(Clone, Debug)]
pub struct StageReport {
    /// The pass that made the form, [`Settings::INPUT`], [`MACHINE_CODE`] or a file's name.
    pub name: String,
    /// How it compares.
    pub finding: Finding,
}

/// How one form compares with the one that it must follow.
#[derive(Clone, Debug)]
pub enum Finding {
    /// It agrees in everything that could be compared, which was something.
    Agrees,
    /// It behaves differently.
    Differs(Box<Witness>),
    /// Nothing could be compared, for this reason.
    Inconclusive(String),
}

/// The evidence of a difference.
#[derive(Clone, Debug, Default)]
pub struct Witness {
    /// The sort of difference, in one word: a fault's kind, `wrong-value`, `wrong-path`,
    /// `wrong-kill`, `ends` or `compiler-failure`.
    pub kind: &'static str,
    /// What differs, in a sentence.
    pub description: String,
    /// The work-item or lane, unless the whole wavefront is concerned.
    pub item: Option<u64>,
    /// The inputs, in words.
    pub inputs: Vec<String>,
    /// The right value and the wrong one, where the difference is in a value.
    pub values: [Option<u64>; 2],
    /// The fault, where the later form has one.
    pub fault: Option<Fault>,
    /// The instruction that shows the difference, unless `fault` names it.
    pub shown_by: Option<Source>,
    /// The instruction that computed the wrong value.
    pub produced_by: Option<Source>,
    /// What else is known, in sentences.
    pub notes: Vec<String>,
    /// The function before and after the pass that is to blame.
    pub code: Option<[String; 2]>,
    /// How to see it in the debugger.
    pub replay: Option<Replay>,
}

/// What the debugger needs to show a difference.
#[derive(Clone, Debug)]
pub struct Replay {
    /// The file to open.
    pub file: String,
    /// The command that writes that file to standard output, if `sim` cannot make it.
    pub piped_from: Vec<String>,
    /// How to compile it, and where to stop.
    pub settings: Settings,
    /// The inputs and the model's switches.
    pub launch: LaunchFile,
    /// The steps before the instruction to stop at; for a fault, those up to and including its own.
    pub step: Option<u64>,
    /// The lane within its wavefront.
    pub lane: Option<u32>,
    /// What that instruction should compute.
    pub expected: Option<u32>,
    /// What it does compute.
    pub actual: Option<u32>,
}

impl FunctionReport {
    /// The first stage that differs.
    pub fn difference(&self) -> Option<(&str, &Witness)> {
        self.stages.iter().find_map(|stage| Some((stage.name.as_str(), stage.finding.witness()?)))
    }

    /// The answer for this function.
    pub fn verdict(&self) -> Verdict {
        if self.difference().is_some() {
            Verdict::Mismatch
        } else if self.fault.is_some() {
            Verdict::Fault
        } else if self.stages.iter().any(|stage| matches!(stage.finding, Finding::Agrees)) {
            Verdict::Agree
        } else {
            Verdict::Inconclusive
        }
    }

    pub(crate) fn add(&mut self, name: &str, finding: Finding) {
        self.stages.push(StageReport { name: name.to_owned(), finding });
    }

    pub(crate) fn warn(&mut self, reports: &[Fault]) {
        for report in reports {
            if !self.warnings.iter().any(|seen| seen.kind == report.kind) {
                self.warnings.push(report.clone());
            }
        }
    }
}

impl Report {
    /// The most telling answer for any function.
    pub fn verdict(&self) -> Verdict {
        self.functions.iter().map(FunctionReport::verdict).max().unwrap_or(Verdict::Inconclusive)
    }

    /// The first stage that differs, in the first function that has one.
    pub fn difference(&self) -> Option<(&str, &Witness)> {
        self.functions.iter().find_map(FunctionReport::difference)
    }
}

impl Finding {
    pub(crate) fn witness(&self) -> Option<&Witness> {
        match self {
            Self::Differs(witness) => Some(witness),
            _ => None,
        }
    }

    pub(crate) fn inconclusive(reason: impl ToString) -> Self {
        Self::Inconclusive(reason.to_string().replace('\n', " "))
    }
}
