//! `sim bisect`: which pass of an `llc` changes what a function does?
//!
//! If the pipeline's last form behaves like the input, nothing is wrong. Otherwise a binary search
//! finds a pass whose input agrees and whose output does not, stepping round those after which the
//! code cannot be run.

mod steps;

use std::collections::BTreeMap;

use wavesim_driver::{Error, Input, InputKind, Ir, LaunchFile, Llc, Settings};

use crate::check::{
    Finding, Form, FunctionReport, Judge, Lanes, MACHINE_CODE, Opened, Report, Verdict,
    check_lanes_alone, each_function, for_target,
};
use steps::{Pipeline, Step, function_text};

/// Runs the `llc` that `settings` choose over IR, OpenCL C or MIR, and names the first pass after
/// which a function behaves differently.
pub fn bisect(input: &Input, settings: &Settings, launch: &LaunchFile) -> Result<Report, Error> {
    let subject = Subject::open(input, settings)?;
    each_function(&subject.file, launch, |kernel, launch, report| {
        subject.bisect(kernel, launch, report)
    })
}

/// A file to compile with an `llc`.
pub(crate) struct Subject {
    /// The file as it is written.
    pub file: Opened,
    pub llc: Llc,
    text: String,
    kind: InputKind,
    /// The settings that choose the `llc`.
    settings: Settings,
}

impl Subject {
    pub fn open(input: &Input, settings: &Settings) -> Result<Self, Error> {
        let llc = Llc::of(&settings.compile).ok_or(Error::NeedsCompiler)?;
        let mut own = settings.clone();
        own.compile.compiler = None;
        let (file, text, kind) = if input.kind() == InputKind::Mir {
            (Opened::load(input, &own)?, input.text()?, InputKind::Mir)
        } else {
            let ir = Ir::of(input, settings)?;
            let text = Input::new(&ir.name, InputKind::Ir, ir.text.clone());
            let file = Opened {
                file: input.name().to_owned(),
                ..Opened::load(&text, &for_target(&own, &ir.declare(settings)?.0))?
            };
            (file, ir.text, InputKind::Ir)
        };
        let settings = for_target(settings, file.source.target());
        Ok(Self { file, llc, text, kind, settings })
    }

    fn pipeline(&self, kernel: &str) -> Result<Pipeline<'_>, Error> {
        let (llc, source) = (self.llc.clone(), &self.file.source);
        let module = source.module().ok_or(Error::NeedsMir("bisecting"))?;
        let function = module.function(kernel).ok_or(Error::NoKernel)?;
        Ok(match self.kind {
            InputKind::Mir => Pipeline::of_mir(
                llc,
                &self.text,
                source.target(),
                module.hint.triple.as_deref(),
                function,
            ),
            _ => Pipeline::of_ir(llc, &self.text, source.target()),
        })
    }

    /// The last form that the pipeline makes of `kernel`.
    pub fn last_form(&self, kernel: &str) -> Result<Form, Error> {
        let pipeline = self.pipeline(kernel)?;
        Ok(self.probe(&pipeline, pipeline.last_step().as_ref(), kernel)?.0)
    }

    /// The form after `step`, or the machine code, with the function's text.
    fn probe(
        &self,
        pipeline: &Pipeline,
        step: Option<&Step>,
        kernel: &str,
    ) -> Result<(Form, String), Error> {
        let name =
            format!("{} (after {})", self.file.file, step.map_or(MACHINE_CODE, |step| &step.pass));
        let (input, text, stop) = match step {
            None => (Input::new(name, InputKind::Object, pipeline.object()?), String::new(), None),
            Some(step) => {
                let (text, stop) =
                    pipeline.code_after(step)?.ok_or_else(|| Error::CannotStop(step.stop()))?;
                let function = function_text(&text, step.kind, kernel);
                (Input::new(name, step.kind, text), function, Some(stop))
            }
        };
        let settings = for_target(&self.file.settings, self.file.source.target());
        let mut form = Opened::load(&input, &settings)?.as_written(kernel)?;
        // The debugger can call `llc` itself only on IR, and only with `-stop-after`.
        let stops_before = stop.as_ref().is_some_and(|stop| stop.starts_with("-stop-before"));
        if self.kind == InputKind::Mir || (stops_before && self.file.file.ends_with(".ll")) {
            (form.file, form.piped_from) =
                ("-".into(), pipeline.command(&self.file.file, stop.as_deref()));
        } else {
            (form.file, form.settings) = (self.file.file.clone(), self.settings.clone());
            form.settings.stop_after = step.map(Step::stop);
        }
        Ok((form, text))
    }

    /// Reports on the first step after which `kernel` differs, or else on the last.
    pub fn bisect(
        &self,
        kernel: &str,
        launch: &LaunchFile,
        report: &mut FunctionReport,
    ) -> Result<(), Error> {
        check_lanes_alone(&self.file, kernel, launch, report)?;
        if report.verdict() >= Verdict::Fault {
            return Ok(());
        }
        let pipeline = self.pipeline(kernel)?;
        let judge = self.judge(&pipeline, kernel, launch, report)?;
        judge.describe(report);
        let mut search =
            Search { subject: self, pipeline: &pipeline, judge: &judge, kernel, report };
        let last = search.look(pipeline.last_step())?;
        if matches!(last.finding, Finding::Agrees) {
            search.report.add(last.name(), Finding::Agrees);
            return Ok(());
        }
        search.narrow(pipeline.steps(kernel)?, last);
        Ok(())
    }

    /// Runs the input, or else, if the reference interpreter cannot, the code just after selection.
    fn judge(
        &self,
        pipeline: &Pipeline,
        kernel: &str,
        launch: &LaunchFile,
        report: &mut FunctionReport,
    ) -> Result<Judge<'_>, Error> {
        let of = |form| Judge::new(&self.file, form, Lanes::Together, launch);
        match self.file.as_written(kernel).and_then(of) {
            Err(error) if self.kind == InputKind::Ir => {
                report.add(Settings::INPUT, Finding::inconclusive(error));
                of(self.probe(pipeline, Some(&Step::end_of_selection()), kernel)?.0)
            }
            judge => judge,
        }
    }
}

/// What was found after one step, or in the machine code.
struct Look {
    step: Option<Step>,
    finding: Finding,
    code: String,
}

impl Look {
    fn name(&self) -> &str {
        self.step.as_ref().map_or(MACHINE_CODE, |step| &step.pass)
    }
}

struct Search<'a> {
    subject: &'a Subject,
    pipeline: &'a Pipeline<'a>,
    judge: &'a Judge<'a>,
    kernel: &'a str,
    report: &'a mut FunctionReport,
}

impl Search<'_> {
    /// Only a failure of `llc` itself is an error.
    fn look(&mut self, step: Option<Step>) -> Result<Look, Error> {
        let (finding, code) = match self.subject.probe(self.pipeline, step.as_ref(), self.kernel) {
            Ok((form, code)) => {
                (self.judge.examine(&form, |trace| self.report.warn(&trace.outcome.warnings)), code)
            }
            Err(error @ Error::Tool(_)) => return Err(error),
            Err(error) => (Finding::inconclusive(error.cause()), String::new()),
        };
        Ok(Look { step, finding, code })
    }

    fn look_within(&mut self, step: Step) -> Look {
        let failed = |error| Look {
            step: Some(step.clone()),
            finding: Finding::inconclusive(error),
            code: String::new(),
        };
        self.look(Some(step.clone())).unwrap_or_else(failed)
    }

    /// Searches the `steps` before `last`, which does not agree.
    fn narrow(mut self, steps: Vec<Step>, last: Look) {
        let mut left: Vec<_> = steps.into_iter().enumerate().collect();
        // What agrees, what could not be compared since, and what differs, in the pipeline's order.
        let (mut good, mut open, mut bad) = (Vec::new(), BTreeMap::new(), vec![last]);
        while !left.is_empty() {
            let middle = left.len() / 2;
            let (place, step) = left.remove(middle);
            let look = self.look_within(step);
            match look.finding {
                Finding::Inconclusive(_) => drop(open.insert(place, look)),
                Finding::Agrees => {
                    left.drain(..middle);
                    open.retain(|&other, _| other > place);
                    good.push(look);
                }
                Finding::Differs(_) => {
                    left.truncate(middle);
                    open.retain(|&other, _| other < place);
                    bad.insert(0, look);
                }
            }
        }
        self.conclude(good, open.into_values().collect(), bad);
    }

    fn conclude(self, good: Vec<Look>, open: Vec<Look>, bad: Vec<Look>) {
        let Subject { text, kind, .. } = self.subject;
        let last_seen = good.iter().chain(&open).rfind(|look| !look.code.is_empty());
        let before = last_seen
            .map_or_else(|| function_text(text, *kind, self.kernel), |look| look.code.clone());
        // The debugger cannot step IR, so a difference there is replayed on later code.
        let replay = bad.iter().find_map(|look| look.finding.witness()?.replay.clone());
        let mut first_bad = bad.into_iter().next();
        if let Some(Look { finding: Finding::Differs(witness), code, .. }) = &mut first_bad {
            witness.code = Some([before, std::mem::take(code)]).filter(|code| !code[1].is_empty());
            witness.replay = replay;
            if !open.is_empty() {
                let names: Vec<_> = open.iter().map(Look::name).collect();
                witness.notes.push(format!(
                    "the fault may lie in a pass after which nothing could be compared: {}",
                    names.join(", ")
                ));
            }
        }
        for look in good.into_iter().chain(open).chain(first_bad) {
            self.report.add(look.name(), look.finding.clone());
        }
    }
}
