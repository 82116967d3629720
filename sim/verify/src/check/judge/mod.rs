//! Holds the runs of an earlier form on some inputs, and sets later forms against them.

mod budget;
mod smallest;

use std::ops::ControlFlow;

use wavesim_core::{AccessKind, Fault, FaultKind, Level, Options, RunError, undeclared_word};
use wavesim_driver::{Error, LaunchFile, Workload};
use wavesim_mir::CallingConv;
use wavesim_mir::convention::Compiler;
use wavesim_reference::View;

use super::form::{Form, Opened};
use super::leftovers::{Leftovers, has_no_return};
use super::report::{Finding, FunctionReport};
use super::trial::{self, Standard, Trial};
use crate::compare::{
    Baseline, Comparison, Doubt, FloatTerms, Terms, compare, is_hardware_fault, must_trap,
    unfinished,
};
use crate::inputs::{self, CHOSEN_PRIVATE, Chooser, Survey};
use crate::tally::{Omission, Tally};
use crate::trace::{Access, Detail, Item, Sequenced, Trace};
pub(crate) use budget::{Effort, Patience};

/// The [work](Course::work) of all chosen runs together after which no more are chosen.
const ENOUGH_WORK: u64 = 6_000_000;
/// A step costs as much as one of so many work-items, however few there are.
const LEAST_ITEMS: u64 = 16;
/// In steps of work-items: what takes about a tenth of a second for each form.
const WORK_OF_A_LARGE_LAUNCH: u64 = 10_000_000;

/// How the baseline's lanes are run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lanes {
    Together,
    Alone,
}

enum Trials {
    Given(Box<Trial>),
    Chosen(Vec<Trial>),
    /// Each launch of the function in a sequence. They are made anew for each form, since to keep
    /// them would take a copy of memory for each.
    Sequence(Box<LaunchFile>),
}

/// What the baseline's own runs have shown.
#[derive(Default)]
struct Course {
    fault: Option<Fault>,
    warnings: Vec<Fault>,
    /// Whether some lane did something undefined.
    strays: bool,
    /// The steps of each run's longest wavefront times its work-items, added up.
    work: u64,
    /// The runs that came to an end, and what they showed.
    ends: u32,
    results: u64,
    /// Chosen inputs on which it met something that is not modelled.
    unmodelled: u64,
    /// Further sets of chosen inputs that were tried, and not kept.
    probes: usize,
    /// Registers that it leaves, and the last form does not.
    dropped: u64,
}

pub(crate) struct Judge<'a> {
    file: &'a Opened,
    standard: Standard,
    survey: Survey,
    trials: Trials,
    course: Course,
    pub patience: Patience,
}

impl Course {
    fn add(&mut self, trial: &Trial, counts: impl Fn(&&Fault) -> bool) {
        let Trace { outcome, log, .. } = &trial.expected;
        self.fault = self.fault.take().or_else(|| outcome.fault.as_ref().filter(counts).cloned());
        let is_new = |new: &&Fault| self.warnings.iter().all(|known| known.kind != new.kind);
        let new: Vec<_> = outcome.warnings.iter().filter(is_new).cloned().collect();
        self.warnings.extend(new);
        self.strays |= !log.adrift.is_empty();
        self.work =
            self.work.saturating_add(log.steps.saturating_mul(trial.items().max(LEAST_ITEMS)));
        if outcome.fault.is_none() {
            self.ends += 1;
            self.results += trial.expected.results();
        }
    }
}

impl<'a> Judge<'a> {
    /// Runs `baseline`, which is a form of the function that `launch` names in `file`. `last` is the
    /// last form that will be set against it, if that is known yet.
    pub fn new(
        file: &'a Opened,
        baseline: Form,
        last: Option<&Form>,
        lanes: Lanes,
        launch: &LaunchFile,
    ) -> Result<Self, Error> {
        let manner = match (baseline.program(), lanes) {
            (None, _) => Baseline::Reference,
            (Some(_), Lanes::Alone) => Baseline::LanesAlone,
            (Some(_), Lanes::Together) => Baseline::Program,
        };
        let mut judge = Self {
            file,
            survey: Survey::of(baseline.functions()),
            standard: Standard {
                live_outs: baseline.result_registers(),
                meets_mir: last.is_some_and(Form::has_points),
                form: baseline,
                manner,
            },
            trials: Trials::Chosen(Vec::new()),
            course: Course::default(),
            patience: Patience::AMPLE,
        };
        if !inputs::has_inputs(launch) {
            judge.choose(launch)?;
            return Ok(judge);
        }
        judge.trials = if launch.steps.is_empty() {
            Trials::Given(Box::new(judge.standard.trial(&file.source, launch.clone(), None)?))
        } else {
            Trials::Sequence(Box::new(launch.clone()))
        };
        let mut course = Course::default();
        judge.each_trial(|trial| {
            course.add(trial, |fault| fault.kind != FaultKind::StepLimit);
            ControlFlow::<()>::Continue(())
        })?;
        Ok(Self { course, ..judge })
    }

    /// A judge of function `kernel` of `file`, and the last form to set against it. `last_of` makes
    /// that form, given the first; if it cannot, the second result says why.
    pub fn with_last_form(
        file: &'a Opened,
        kernel: &str,
        launch: &LaunchFile,
        last_of: impl Fn(&Form) -> Result<Form, String>,
    ) -> Result<Result<(Self, Form), String>, Error> {
        let start = |first: Form| match last_of(&first) {
            Ok(last) => {
                Ok(Ok((Self::new(file, first, Some(&last), Lanes::Together, launch)?, last)))
            }
            Err(reason) => Ok::<_, Error>(Err(reason)),
        };
        let (judge, last) = match start(file.as_written(kernel)?)? {
            Ok(started) => started,
            unmade => return Ok(unmade),
        };
        if let (Some(earlier), Some(later)) = (judge.baseline().function(), last.function())
            && (judge.baseline().convention().is_none() || has_no_return(earlier))
            && file.source.target().gcn().is_some()
            && judge.ends()
            && (!judge.has_results() || has_no_return(earlier) && !earlier.is_generic())
            && let (leftovers, dropped) = Leftovers::common(earlier, later)
            && !leftovers.is_empty()
            && let Ok(first) = file.showing(earlier, leftovers)
            && let Ok(Ok((mut judge, last))) = start(first)
        {
            judge.course.dropped = dropped;
            return Ok(Ok((judge, last)));
        }
        Ok(Ok((judge, last)))
    }

    pub fn baseline(&self) -> &Form {
        &self.standard.form
    }

    /// Runs chosen inputs until there are enough. It is an error only if none suits the function.
    fn choose(&mut self, launch: &LaunchFile) -> Result<(), Error> {
        let source = &self.file.source;
        // In a test, a call often goes through a chosen value, or to a function that is not there.
        let may_call_out = source.target().gcn().is_some() && self.baseline().function().is_some();
        let mut chooser = Chooser::new(source, launch, &self.standard.form, &self.survey)?;
        let (mut trials, mut unsuitable) = (Vec::new(), None);
        while let Some(choice) = chooser.next().filter(|_| self.course.work < ENOUGH_WORK) {
            match self.standard.trial(source, choice.launch, Some(choice.steps)) {
                Ok(mut trial) => {
                    trial.is_tame = choice.is_tame;
                    chooser.learn(Some(&trial.expected));
                    self.course.add(&trial, |fault| is_hardware_fault(fault.kind) && !may_call_out);
                    trials.push(trial);
                }
                Err(error) => {
                    chooser.learn(None);
                    self.course.unmodelled += 1;
                    unsuitable = unsuitable.or(Some(error));
                }
            }
        }
        if let Some(error) = unsuitable.filter(|_| trials.is_empty() || self.course.results == 0) {
            return Err(error);
        }
        if let Some(first) = trials.first().filter(|_| self.survey.has_exchange) {
            trials.extend(self.echoes(first));
        }
        self.trials = Trials::Chosen(trials);
        Ok(())
    }

    /// Runs of one lane of `trial`, in which some input is what one of its first atomics finds.
    fn echoes(&self, trial: &Trial) -> Vec<Trial> {
        let loads = self.loads(trial, Some(0));
        let launch =
            inputs::only_lanes(&trial.launch, &[0]).unwrap_or_else(|| trial.launch.clone());
        let echoes = |atomic: &Access| {
            let word = |offset| undeclared_word(atomic.address.wrapping_add(offset) & !3);
            inputs::echoes(&launch, [0, 4].map(word))
        };
        let run = |launch| {
            self.standard.trial(&self.file.source, launch, Some(trial.options.max_steps)).ok()
        };
        let atomics = loads.iter().filter(|access| access.kind == AccessKind::Atomic);
        atomics.flat_map(echoes).filter_map(run).collect()
    }

    /// The first loads and atomics of a work-item in the baseline.
    fn loads(&self, trial: &Trial, item: Option<Item>) -> Vec<Access> {
        let watch = Detail { watch: item, ..Detail::default() };
        let again = self.standard.trace(&trial.dispatch, &trial.memory, &trial.options, watch);
        again.ok().and_then(|trace| trace.log.watched).unwrap_or_default().1
    }

    /// Shows `visit` each trial in turn, until it breaks.
    fn each_trial<B>(
        &self,
        mut visit: impl FnMut(&Trial) -> ControlFlow<B>,
    ) -> Result<Option<B>, Error> {
        let launch = match &self.trials {
            Trials::Given(trial) => return Ok(visit(trial).break_value()),
            Trials::Chosen(trials) => return Ok(trials.iter().try_for_each(visit).break_value()),
            Trials::Sequence(launch) => &**launch,
        };
        let Workload { launches, mut memory, buffers, .. } =
            Workload::new(launch, &self.file.source)?;
        let options = trial::options(launch, None)?;
        for (kernel, dispatch) in launches {
            let trace = if launch.launch.kernel.as_ref() == Some(&kernel) {
                let trial = self.standard.run(
                    launch.clone(),
                    dispatch,
                    memory,
                    buffers.clone(),
                    options.clone(),
                )?;
                if let ControlFlow::Break(found) = visit(&trial) {
                    return Ok(Some(found));
                }
                trial.expected
            } else {
                let form = self.file.as_written(&kernel)?;
                form.trace(&dispatch, memory, &options, Detail::default(), View::Concrete)?
            };
            memory = trace.memory;
        }
        Ok(None)
    }

    /// Puts in `report` what the baseline's own runs have shown.
    pub fn describe(&self, report: &mut FunctionReport) {
        if let Trials::Chosen(trials) = &self.trials {
            report.chosen_inputs = trials.len() + self.course.probes;
        }
        report.warn(&self.course.warnings);
        report.fault = report.fault.take().or(self.course.fault.clone());
    }

    /// The first thing that the baseline's own runs have against them.
    pub fn complaint(&self) -> Option<&Fault> {
        self.course.fault.as_ref().or(self.course.warnings.first())
    }

    /// Whether the baseline ran to its end and showed something, on some inputs.
    pub fn has_results(&self) -> bool {
        self.course.results > 0
    }

    /// Whether the baseline ran to its end on some inputs.
    pub fn ends(&self) -> bool {
        self.course.ends > 0
    }

    /// Whether some lane of the baseline did something undefined.
    pub fn strays(&self) -> bool {
        self.course.strays
    }

    /// Whether it takes so long to examine one form that no more should be than must.
    pub fn is_large(&self) -> bool {
        self.course.work > WORK_OF_A_LARGE_LAUNCH
    }

    /// Sets `form` against the baseline, and shows `seen` each of its runs.
    pub fn examine(&self, form: &Form, mut seen: impl FnMut(&Trace)) -> Finding {
        let terms = self.terms(form);
        let is_chosen = matches!(self.trials, Trials::Chosen(_));
        let (mut tally, mut first_doubt, mut is_open) = (Tally::default(), None, false);
        tally.leave_out(Omission::NotModelled, self.course.unmodelled);
        tally.leave_out(Omission::Dead, self.course.dropped);
        let witness = self.each_trial(|trial| {
            match self.contrast(trial, form, &terms, &mut seen) {
                Ok(Comparison::Differ(difference)) => {
                    return ControlFlow::Break(self.witness(trial, form, &terms, difference));
                }
                Ok(Comparison::Agree(counts)) => tally += counts,
                // Chosen inputs that the function cannot take say nothing against it.
                Ok(Comparison::Unknown(doubt)) => {
                    tally.leave_out(doubt.omission(), trial.expected.results());
                    // A race tends to end alike only where both forms run a few lanes in lock step.
                    let is_in_step = trial.start().is_in_step
                        && !terms.runs_lanes_apart
                        && terms.baseline != Baseline::LanesAlone;
                    is_open |= !is_chosen
                        || doubt.is_suspicious() && (is_in_step || !matches!(doubt, Doubt::Race));
                    first_doubt.get_or_insert_with(|| doubt.to_string());
                }
                Err(error) => {
                    (first_doubt, is_open) = (Some(error.to_string()), true);
                    // It may still differ on inputs that take another path.
                    tally.leave_out(Omission::NotModelled, trial.expected.results());
                }
            }
            ControlFlow::Continue(())
        });
        let reason = match witness {
            Ok(Some(mut witness)) => {
                tally.compared += 1;
                witness.tally = tally;
                return Finding::Differs(Box::new(witness));
            }
            Ok(None) if tally.compared > 0 && !is_open => return Finding::Agrees(tally),
            Ok(None) => first_doubt.unwrap_or_else(|| why_nothing(&tally).into()),
            Err(error) => error.to_string(),
        };
        Finding::Inconclusive(reason.replace('\n', " "), tally)
    }

    /// Examines the last form, and [describes](Self::describe) the runs in `report`.
    ///
    /// If it agrees on chosen inputs, further ones are drawn and forgotten until `effort` is spent.
    /// One on which it differs is kept for the other forms.
    pub fn last_word(
        &mut self,
        form: &Form,
        launch: &LaunchFile,
        effort: Effort,
        report: &mut FunctionReport,
    ) -> Finding {
        let finding = self.search(form, launch, effort, |run| report.warn(&run.outcome.warnings));
        self.describe(report);
        finding
    }

    fn search(
        &mut self,
        form: &Form,
        launch: &LaunchFile,
        effort: Effort,
        mut seen: impl FnMut(&Trace),
    ) -> Finding {
        let finding = self.examine(form, &mut seen);
        let (&Finding::Agrees(mut tally), Trials::Chosen(trials)) = (&finding, &self.trials) else {
            return finding;
        };
        let source = &self.file.source;
        let (Ok(chooser), Some(latest)) =
            (Chooser::new(source, launch, self.baseline(), &self.survey), trials.last())
        else {
            return finding;
        };
        let (terms, mut spent, mut probes, mut telling) = (self.terms(form), 0, 0, None);
        for choice in chooser.further(&latest.launch) {
            if spent >= effort.0 {
                break;
            }
            spent += Effort::OF_A_LAUNCH;
            let Ok(trial) = self.standard.trial(source, choice.launch, Some(choice.steps)) else {
                // It may have run for long before it met what is not modelled.
                spent += choice.steps * LEAST_ITEMS;
                continue;
            };
            probes += 1;
            spent += trial.expected.log.steps * trial.items();
            match self.contrast(&trial, form, &terms, &mut seen) {
                Ok(Comparison::Agree(counts)) => tally += counts,
                Ok(Comparison::Unknown(doubt)) => {
                    tally.leave_out(doubt.omission(), trial.expected.results());
                }
                Ok(Comparison::Differ(_)) => telling = Some(trial),
                Err(_) => tally.leave_out(Omission::NotModelled, trial.expected.results()),
            }
            if telling.is_some() {
                break;
            }
        }
        self.course.probes += probes - usize::from(telling.is_some());
        let (Some(trial), Trials::Chosen(trials)) = (telling, &mut self.trials) else {
            return Finding::Agrees(tally);
        };
        trials.insert(0, trial);
        self.examine(form, seen)
    }

    fn terms(&self, form: &Form) -> Terms {
        let Standard { form: earlier, manner, .. } = &self.standard;
        let later = Survey::of(form.functions());
        let is_kernel =
            earlier.function().is_some_and(|own| own.signature.convention == CallingConv::Kernel);
        Terms {
            baseline: *manner,
            points: earlier.has_points() && form.has_points(),
            may_use_licences: matches!(self.trials, Trials::Chosen(_))
                && !self.survey.licences.is_empty()
                && self.survey.licences != later.licences,
            has_large_frame: self.survey.frame_bytes.max(later.frame_bytes)
                > CHOSEN_PRIVATE.start / 2,
            shows_leftovers: earlier.shows_leftovers(),
            runs_lanes_apart: [earlier, form]
                .into_iter()
                .filter_map(Form::program)
                .any(|program| program.level() == Level::Lane),
            runs_off_its_end: form.function().is_none()
                && earlier.function_on_engine().is_some_and(has_no_return)
                && form.target.gcn().is_some(),
            keeps_traps: matches!(self.trials, Trials::Chosen(_))
                && *manner != Baseline::LanesAlone
                && (form.convention().is_some() || self.file.has_trap_handler()),
            returns: (earlier.is_ordinary() || earlier.returns_to_epilog())
                && !self.survey.steers_wavefront
                && *manner != Baseline::LanesAlone,
            declares_memory: earlier.convention().is_some()
                && is_kernel
                && form.function().is_none()
                && form.target.gcn().is_some()
                && !self.survey.grows_stack
                && !self.survey.steers_wavefront,
            keeps_lane_order: is_kernel || !self.survey.uses_resources,
            floats: FloatTerms {
                tolerance: self.file.policy.tolerance,
                kinds: self.survey.floats(),
                is_untyped: *manner != Baseline::Reference,
                buffers_are_typed: !matches!(self.trials, Trials::Chosen(_)),
            },
            shows_addresses: *manner == Baseline::Program
                && self.survey.copies_frame_address
                && !later.names_frame,
        }
    }

    fn contrast(
        &self,
        trial: &Trial,
        form: &Form,
        terms: &Terms,
        mut seen: impl FnMut(&Trace),
    ) -> Result<Comparison, RunError> {
        let Trial { expected, options, dispatch, memory, .. } = trial;
        if let Some(doubt) = unfinished(expected)
            && !must_trap(expected, terms)
        {
            return Ok(Comparison::Unknown(doubt));
        }
        let is_sound = expected.log.adrift.is_empty() && !expected.log.footprint.sharing.races;
        let Patience { factor, extra } = if is_sound { self.patience } else { Patience::BRIEF };
        let max_steps = expected.log.steps.saturating_mul(factor).saturating_add(extra);
        let options =
            Options { max_steps, strict: options.strict || form.strict, ..options.clone() };
        let mut detail = self.standard.detail(memory);
        detail.points &= terms.points || terms.baseline == Baseline::LanesAlone;
        detail.sequenced = match expected.log.hides_volatile_stores() {
            true => Sequenced::All,
            false => Sequenced::None,
        };
        detail.stored = !expected.log.strays.is_empty();
        // Our own backend inlines every call, and has no convention for the rest of the registers.
        detail.preserved =
            self.baseline().is_ordinary() && form.has_frame() && form.compiler != Compiler::Wavesim;
        let actual = form.trace(dispatch, memory.clone(), &options, detail, View::Concrete)?;
        seen(&actual);
        Ok(compare(expected, &actual, terms, trial.start()))
    }
}

/// Why no value was compared, although nothing went wrong.
fn why_nothing(tally: &Tally) -> &'static str {
    match tally.left_out().max_by_key(|&(_, values)| values) {
        None | Some((Omission::Dead, _)) => "it stores, exports and returns nothing",
        Some((Omission::UndefinedBehaviour, _)) => "its behaviour is undefined on all these inputs",
        Some(_) => "nothing that it stores, exports or returns is defined",
    }
}
