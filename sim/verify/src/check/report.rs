//! What `check` and `bisect` find.

use wavesim_core::{Fault, Provenance};
use wavesim_driver::{LaunchFile, Settings};

use crate::tally::Tally;

/// The name, in place of a pass's, for the encoded words.
pub const MACHINE_CODE: &str = "machine-code";

/// The findings on every function that was checked.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// In the order of the file.
    pub functions: Vec<FunctionReport>,
}

/// The answer for a function, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// The first and the last form were executed, some value was compared, and none differs.
    Agree,
    /// Neither that nor a difference could be shown.
    Inconclusive,
    /// The input breaks a rule of the hardware, whatever it is run on.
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
    /// The callees that have no body in the file, and were given one.
    pub stand_ins: Vec<String>,
    /// The forms in order, up to the first that differs.
    pub stages: Vec<StageReport>,
    /// A fault of the first form.
    pub fault: Option<Fault>,
    /// The first report of each kind from the sanitizers and the hardware model.
    pub warnings: Vec<Fault>,
    /// Whether the last of `stages` is the last form.
    is_complete: bool,
    /// Whether `fault` is the code's own, and not its inputs'.
    pub(crate) is_faulty: bool,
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
    Agrees(Tally),
    /// It behaves differently.
    Differs(Box<Witness>),
    /// Neither could be shown, for this reason.
    Inconclusive(String, Tally),
}

/// The evidence of a difference.
#[derive(Clone, Debug, Default)]
pub struct Witness {
    /// The sort of difference, in one word: a fault's kind, `wrong-value`, `wrong-path`,
    /// `wrong-kill` or `compiler-failure`.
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
    pub shown_by: Option<Provenance>,
    /// The instruction that computed the wrong value.
    pub produced_by: Option<Provenance>,
    /// What else is known, in sentences.
    pub notes: Vec<String>,
    /// The function before and after the pass that is to blame.
    pub code: Option<[String; 2]>,
    /// How to see it in the debugger.
    pub replay: Option<Replay>,
    /// What was compared, up to and with the difference.
    pub tally: Tally,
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
        } else if self.is_faulty {
            Verdict::Fault
        } else if self.is_complete && matches!(self.last_finding(), Some(Finding::Agrees(_))) {
            Verdict::Agree
        } else {
            Verdict::Inconclusive
        }
    }

    fn last_finding(&self) -> Option<&Finding> {
        self.stages.last().map(|stage| &stage.finding)
    }

    /// What was compared of the form that decides the verdict.
    pub fn tally(&self) -> Tally {
        match self.last_finding() {
            Some(Finding::Agrees(tally) | Finding::Inconclusive(_, tally)) => *tally,
            Some(Finding::Differs(witness)) => witness.tally,
            None => Tally::default(),
        }
    }

    /// Why the verdict is not [`Verdict::Agree`], in a sentence.
    pub fn reason(&self) -> Option<String> {
        if let Some((_, witness)) = self.difference() {
            return Some(witness.description.clone());
        }
        match (&self.fault, self.last_finding()) {
            (Some(fault), _) if self.is_faulty => Some(format!("{}: {fault}", fault.kind)),
            (_, Some(Finding::Inconclusive(reason, _))) => Some(reason.clone()),
            _ => (!self.is_complete).then(|| "its last form was not reached".into()),
        }
    }

    /// Adds the finding on the last form.
    pub(crate) fn conclude(&mut self, name: &str, finding: Finding) {
        self.add(name, finding);
        self.is_complete = true;
    }

    /// Takes the latest finding for that on the last form.
    pub(crate) fn end(&mut self) {
        self.is_complete = true;
    }

    /// Adds the finding on a form that others follow.
    pub(crate) fn add(&mut self, name: &str, finding: Finding) {
        self.is_complete = false;
        self.stages.push(StageReport { name: name.to_owned(), finding });
    }

    /// For a form that the debugger cannot make from the file.
    pub(crate) fn forget_replay(&mut self) {
        for stage in &mut self.stages {
            if let Finding::Differs(witness) = &mut stage.finding {
                witness.replay = None;
            }
        }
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
    /// The worst answer for any function.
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
        Self::Inconclusive(reason.to_string().replace('\n', " "), Tally::default())
    }
}
