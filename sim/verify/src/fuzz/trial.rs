//! One case on one target: its launch, what its outcome means, and the search for a failure's cause.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::ControlFlow;

use wavesim_core::FaultKind;
use wavesim_driver::{Element, Error, Fill, LaunchFile, Settings, Spec, ToolError};
use wavesim_isa::{Family, Target};
use wavesim_mir::ErrorKind;
use wavesim_mir::convention::{lane_register, uniform_register};

use super::Session;
use super::batch::{Outcome, compare_each, module};
use super::pipeline::Pipeline;
use crate::case::{Abilities, Case, INPUT_WORDS, INPUTS, Kind, Shapes, slices, special_input};
use crate::check::{
    Effort, Finding, FunctionReport, MACHINE_CODE, Witness, check_function, compiler_failure,
    for_target,
};
use crate::folder::gist;

/// The name of a case's function.
pub(super) const KERNEL: &str = "case";
/// The name, in place of a pass's, for all that `--opt` does.
pub(super) const OPT: &str = "opt";
/// One case in this many is checked after every pass of ours, although its machine code is right.
const CHECKED_THROUGHOUT: u64 = 128;
/// A wavefront of a generated case takes fewer steps; only a shrunk one can be endless.
const MAX_STEPS: u64 = 50_000;

/// What failures are grouped by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    /// The family of the target.
    pub family: Family,
    /// The first pass that is wrong, or that crashed.
    pub pass: String,
    /// The sort of failure, as a witness has it, or `crash` or `timeout`.
    pub kind: String,
    /// With an `llc`, whether the case has a loop with several entries. Passes that cannot take
    /// those fail so often that they would hide their other faults.
    pub irreducible: bool,
    /// For wrong code from an `llc`: the operations that are left in the shrunk case, and the
    /// options without which it is right.
    pub features: BTreeSet<String>,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} after {}", self.kind, self.pass)?;
        if !self.features.is_empty() {
            write!(f, " ({})", self.features.iter().cloned().collect::<Vec<_>>().join(", "))?;
        }
        f.write_str(if self.irreducible { ", with an irreducible loop" } else { "" })
    }
}

pub(super) struct Failure {
    pub cause: Cause,
    pub witness: Box<Witness>,
    /// The IR that shows it.
    pub text: String,
}

/// How a failure shows at one stage: its kind, and what a compiler's or the engine's message says.
#[derive(PartialEq)]
pub(super) struct Symptom(pub String, String);

/// Wrong code from an `llc`, whose cause has not been sought yet.
pub(super) struct Suspect {
    /// The part of the case that one wrong result depends on.
    pub case: Case,
    pub symptom: Symptom,
    /// The machine's operations that this part runs.
    pub opcodes: BTreeSet<String>,
}

pub(super) enum Ending {
    Agrees,
    Fails(Failure),
    Suspect(Box<Suspect>),
    Crashes(Failure),
    Refused(String),
    Inconclusive(String),
}

pub(super) struct Trial<'a> {
    pub session: &'a Session<'a>,
    pub number: u64,
    pub target: &'a Target,
    pub pipeline: Pipeline,
    pub case: Case,
    pub shapes: Shapes,
}

impl Symptom {
    fn of(witness: &Witness) -> Self {
        let illegal = witness.fault.as_ref().filter(|fault| fault.kind == FaultKind::IllegalCode);
        Self(witness.kind.into(), illegal.map(|fault| gist(&fault.message)).unwrap_or_default())
    }
}

impl<'a> Trial<'a> {
    pub fn with(&self, case: Case) -> Self {
        Self { case, pipeline: self.pipeline.clone(), ..*self }
    }

    pub fn abilities(&self) -> Abilities<'a> {
        self.session.abilities(self.target)
    }

    pub fn tests_llc(&self) -> bool {
        self.session.llvm.is_some()
    }

    pub fn settings(&self) -> Settings {
        for_target(&self.session.campaign.settings, self.target)
    }

    /// The case alone in a module.
    pub fn text(&self) -> String {
        module(std::slice::from_ref(self)).0
    }

    /// What it does, and how it is compiled.
    pub fn features(&self) -> BTreeSet<String> {
        self.case.features().into_iter().chain(self.pipeline.features()).collect()
    }

    /// Everything that `sim check` needs to run the case again, but an injected bug.
    pub fn launch(&self, kernel: &str) -> LaunchFile {
        let (case, mut file, settings) = (&self.case, LaunchFile::default(), self.settings());
        (file.target, file.compile, file.model) =
            (settings.target, settings.compile, self.session.campaign.model.clone());
        file.model.max_steps = file.model.max_steps.or(Some(MAX_STEPS));
        file.seed = case.input_seed;
        let launch = &mut file.launch;
        (launch.kernel, launch.grid, launch.group) =
            (Some(kernel.into()), vec![case.grid()], vec![case.group_size]);
        let uniforms = case
            .uniforms
            .iter()
            .map(|&value| Spec::Value(Element::U32, Fill::List(vec![value.into()])));
        if case.kind == Kind::Kernel {
            let words = if case.has_special_inputs {
                Fill::List(special_input(case.input_seed).iter().map(|&word| word.into()).collect())
            } else {
                Fill::Random(None)
            };
            let output = Spec::Buffer(Element::U32, case.output_words().into(), Fill::Iota);
            let input = Spec::Buffer(Element::U32, INPUT_WORDS.into(), words);
            launch.args = [output, input].into_iter().chain(uniforms).collect();
            return file;
        }
        let family = self.target.family();
        let fills = std::iter::repeat_n(Fill::Random(None), INPUTS as usize).chain([Fill::Iota]);
        let inputs = (0..)
            .zip(fills)
            .map(|(n, fill)| (lane_register(family, n), Spec::Value(Element::U32, fill)));
        let uniforms = (0..).zip(uniforms).map(|(n, spec)| match family {
            Family::R600 => (lane_register(family, INPUTS + 1 + n), spec),
            // Under PAL, llc finds scratch memory through a table that the first SGPR points to.
            Family::Gcn if n == 0 && self.tests_llc() => (
                uniform_register(family, n),
                Spec::Value(Element::U32, Fill::List(vec![0_u32.into()])),
            ),
            Family::Gcn => (uniform_register(family, n), spec),
        });
        launch.regs =
            inputs.chain(uniforms).map(|(register, spec)| (register.to_string(), spec)).collect();
        case.bind_texture(launch, family);
        file
    }

    /// The quick comparison of this case alone, up to `stage` if our backend compiles it.
    pub fn compare(&self, stage: Option<&str>) -> Outcome {
        let first = compare_each(std::slice::from_ref(self), stage, &mut ControlFlow::Break);
        first.break_value().expect("each case has an outcome")
    }

    /// What the quick comparison's `finding` comes to. Only a tool that cannot be started is an error.
    pub fn ending(&self, finding: Result<Finding, Error>) -> Result<Ending, Error> {
        let throughout = !self.tests_llc() && self.number.is_multiple_of(CHECKED_THROUGHOUT);
        match finding {
            Ok(Finding::Agrees(_)) if !throughout => Ok(Ending::Agrees),
            Ok(Finding::Inconclusive(reason, _)) => Ok(Ending::Inconclusive(gist(&reason))),
            // Whether code is endless takes more patience than the quick comparison has.
            Ok(Finding::Differs(witness))
                if self.tests_llc() && witness.kind != FaultKind::StepLimit.name() =>
            {
                Ok(self.suspect(Symptom::of(&witness)))
            }
            Err(error) if compiler_failure(&error).is_none() => self.ending_of(error),
            Ok(_) | Err(_) => self.diagnose(),
        }
    }

    fn suspect(&self, symptom: Symptom) -> Ending {
        let mut cases = slices(&self.case);
        cases.push(self.case.clone());
        match self.first_failing(&cases, None, &symptom) {
            Some((index, opcodes)) => Ending::Suspect(Box::new(Suspect {
                case: cases.swap_remove(index),
                symptom,
                opcodes,
            })),
            None => Ending::Inconclusive("it differs only beside certain other functions".into()),
        }
    }

    /// The first of `cases` that shows `symptom` after `stage`, with the operations that it runs.
    pub fn first_failing(
        &self,
        cases: &[Case],
        stage: Option<&str>,
        symptom: &Symptom,
    ) -> Option<(usize, BTreeSet<String>)> {
        let trials: Vec<_> = cases.iter().map(|case| self.with(case.clone())).collect();
        let mut index = 0;
        let mut see = |(finding, reach): Outcome| {
            if self.symptom(finding).as_ref() == Some(symptom) {
                return ControlFlow::Break((index, reach.computing_opcodes()));
            }
            index += 1;
            ControlFlow::Continue(())
        };
        compare_each(&trials, stage, &mut see).break_value()
    }

    /// What, if anything, is wrong according to a quick comparison.
    pub fn symptom(&self, finding: Result<Finding, Error>) -> Option<Symptom> {
        match finding {
            Ok(finding) => finding.witness().map(Symptom::of),
            Err(error) if let Some(witness) = compiler_failure(&error) => {
                Some(Symptom::of(&witness))
            }
            Err(error) => match self.ending_of(error).ok()? {
                Ending::Fails(Failure { cause, .. }) | Ending::Crashes(Failure { cause, .. }) => {
                    Some(Symptom(cause.kind, cause.pass))
                }
                _ => None,
            },
        }
    }

    /// Checks the case after every pass.
    pub fn diagnose(&self) -> Result<Ending, Error> {
        let (launch, mut report) = (self.launch(KERNEL), FunctionReport::default());
        let mut text = self.text();
        let mut check = || {
            if !self.tests_llc() {
                return check_function(
                    &self.for_our_backend(&text)?,
                    KERNEL,
                    &launch,
                    Effort::NONE,
                    &mut report,
                );
            }
            if let Some(optimised) = self.optimised(&text)? {
                text = optimised;
            }
            self.for_llc(&text)?.compile()?.check(KERNEL, &launch, Effort::NONE, true, &mut report)
        };
        if let Err(error) = check() {
            return self.ending_of(error);
        }
        if let Some((pass, witness)) = report.difference() {
            return Ok(Ending::Fails(Failure { text, ..self.failure(pass, witness.clone()) }));
        }
        // If llc keeps to what `opt` made of the case, the fault is that of `opt`.
        if self.session.campaign.opt.is_some()
            && let (Ok(Finding::Differs(witness)), _) = self.compare(None)
            && witness.kind != FaultKind::StepLimit.name()
        {
            return Ok(Ending::Fails(self.failure(OPT, *witness)));
        }
        Ok(match report.stages.last().map(|stage| &stage.finding) {
            Some(Finding::Inconclusive(reason, _)) => Ending::Inconclusive(gist(reason)),
            _ => Ending::Agrees,
        })
    }

    fn failure(&self, pass: &str, witness: Witness) -> Failure {
        let cause = Cause {
            family: self.target.family(),
            pass: pass.into(),
            kind: witness.kind.into(),
            irreducible: self.tests_llc() && self.case.is_irreducible(),
            features: BTreeSet::new(),
        };
        Failure { cause, witness: Box::new(witness), text: self.text() }
    }

    fn ending_of(&self, error: Error) -> Result<Ending, Error> {
        let message = error.cause().to_string();
        let failure = |pass, kind| {
            self.failure(pass, Witness { kind, description: message.clone(), ..Witness::default() })
        };
        Ok(match error.cause() {
            Error::Tool(ToolError::Unavailable { .. }) => return Err(error),
            Error::Tool(ToolError::Refused { complaint, .. }) => Ending::Refused(gist(complaint)),
            Error::Tool(ToolError::TimedOut { .. }) => Ending::Crashes(failure("llc", "timeout")),
            Error::Tool(_) => {
                // The last line of a crash reads: Running pass 'NAME' on function '@case'
                let pass = message
                    .rsplit_once("Running pass '")
                    .and_then(|(_, rest)| rest.split('\'').next());
                Ending::Crashes(failure(pass.unwrap_or("llc"), "crash"))
            }
            Error::Compile(error) if error.kind == ErrorKind::Refused => {
                Ending::Refused(gist(&error.message))
            }
            _ if self.tests_llc() => Ending::Inconclusive(gist(&message)),
            // Every case is valid and within what our backend claims to take.
            _ => Ending::Fails(failure(MACHINE_CODE, "error")),
        })
    }
}
