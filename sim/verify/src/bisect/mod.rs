//! `check --compiler` and `sim bisect`: does an `llc` change what a function does, and in which
//! pass?
//!
//! llc runs once for the file. If a function's last form behaves like the input, nothing is wrong.
//! Otherwise a binary search finds a pass whose input agrees and whose output does not, stepping
//! round those after which the code cannot be run.

mod pipeline;
mod pixel_inputs;
mod search;
mod stand_ins;
mod steps;
mod text;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use wavesim_driver::{Error, Input, InputKind, Ir, LaunchFile, Llc, Settings, Source};
use wavesim_isa::Target;
use wavesim_mir::ToolOption;
use wavesim_mir::convention::Compiler;
use wavesim_reference::Compilation;

use crate::check::{
    Effort, Finding, Form, FunctionReport, Judge, Opened, Policy, Report, Scope, Verdict,
    asked_functions, each_function, for_target, symbols, with_own_lanes,
};
use crate::inputs::has_inputs;
use pipeline::{Pipeline, Written};
use stand_ins::StandIns;
use steps::Step;

/// Runs the `llc` that `settings` choose over IR, OpenCL C or MIR, and names the first pass after
/// which a function behaves differently.
pub fn bisect(
    input: &Input,
    settings: &Settings,
    launch: &LaunchFile,
    policy: &Policy,
) -> Result<Report, Error> {
    let whole = Subject::open(input, settings, policy)?;
    let scope = if input.kind().needs_clang() { Scope::Entries } else { Scope::All };
    let names = asked_functions(&whole.file, launch, scope)?;

    // Attributes may give the functions of one file different chips, and llc takes one at a time.
    let mut groups = Vec::<(Target, Vec<&str>)>::new();
    for &name in &names {
        let target = whole.target_of(name, settings);
        match groups.iter_mut().find(|(known, _)| *known == target) {
            Some((_, group)) => group.push(name),
            None => groups.push((target, vec![name])),
        }
    }
    let mut report = Report::default();
    for (target, group) in groups {
        let other = (target != *whole.file.source.target())
            .then(|| Subject::open(input, &for_target(settings, &target), policy))
            .transpose()?;
        let subject = other.as_ref().unwrap_or(&whole);
        let mut part = subject.check(&group, launch, Effort::share(names.len(), policy))?;
        if !has_inputs(launch) {
            subject.retry_with_stand_ins(&mut part, launch);
        }
        report.functions.extend(part.functions);
    }
    report.functions.sort_by_cached_key(|function| names.iter().position(|&n| n == function.name));
    Ok(report)
}

/// A file to compile with an `llc`.
pub(crate) struct Subject {
    /// The file as it is written.
    pub file: Opened,
    /// None for MIR.
    ir: Option<Ir>,
    pipeline: Pipeline,
    /// The settings that choose the `llc`.
    settings: Settings,
}

/// The whole file after some step.
struct Stage {
    /// The file, or why it cannot be opened.
    file: Result<Opened, String>,
    kind: InputKind,
    text: String,
    stop: Option<ToolOption>,
}

/// A [`Subject`] that `llc` has compiled.
pub(crate) struct Compiled<'a> {
    subject: &'a Subject,
    last: Stage,
    /// The stages that a search has asked for so far.
    earlier: RefCell<FxHashMap<Step, Rc<Result<Stage, String>>>>,
}

impl Subject {
    pub fn open(input: &Input, settings: &Settings, policy: &Policy) -> Result<Self, Error> {
        let mut own = settings.clone();
        (own.compile.compiler, own.compile.llc_args) = (None, Vec::new());
        let (source, llc, text, ir) = if input.kind() == InputKind::Mir {
            let text = input.text()?;
            let llc = Llc::for_code(&text, settings).map_err(|error| error.within(input.name()))?;
            (Source::load(input, &own)?, llc, text, None)
        } else {
            let ir = Ir::of(input, settings)?;
            (Source::translated(&ir, &own)?, ir.llc.clone(), ir.text.clone(), Some(ir))
        };
        let llc = llc.ok_or(Error::NeedsCompiler)?;
        let is_global = llc.options.enables("global-isel");
        let compiler = if is_global { Compiler::GlobalIsel } else { Compiler::SelectionDag };
        let named =
            |option: &ToolOption| (option.name.clone(), option.value.clone().unwrap_or_default());
        let options = llc.options.options.iter().map(named).collect();
        let compilation = Compilation { compiler, options, binds_flags: false };
        let target = source.target().clone();
        let first = source.module().and_then(|module| module.functions.first());
        let pipeline = Pipeline::new(llc, text, &target, first.filter(|_| ir.is_none()));
        let file = Opened {
            compilation,
            ..Opened::new(source, input.name(), for_target(&own, &target), policy)
        };
        Ok(Self { file, ir, pipeline, settings: for_target(settings, &target) })
    }

    pub fn set_time_limit(&mut self, limit: Duration) {
        self.pipeline.llc.time_limit = limit;
    }

    /// The target of function `name`, given the `settings` that the file was opened with.
    fn target_of(&self, name: &str, settings: &Settings) -> Target {
        let source = &self.file.source;
        let function = source.module().and_then(|module| module.function(name));
        let own = self.ir.as_ref().zip(function);
        own.and_then(|(ir, function)| ir.target_of(Some(&function.signature), settings).ok())
            .unwrap_or_else(|| source.target().clone())
    }

    /// Runs the whole pipeline.
    pub fn compile(&self) -> Result<Compiled<'_>, Error> {
        let last = self.stage(&self.pipeline.last_name(), self.pipeline.last()?);
        Ok(Compiled { subject: self, last, earlier: RefCell::default() })
    }

    fn stage(&self, name: &str, Written { kind, bytes, stop }: Written) -> Stage {
        let text = match kind {
            InputKind::Object => String::new(),
            _ => String::from_utf8_lossy(&bytes).into_owned(),
        };
        let input = Input::new(format!("{} (after {name})", self.file.file), kind, bytes);
        let file = Opened::load(&input, &self.file.settings, &self.file.policy);
        let file = file.map(|mut file| {
            file.compilation.clone_from(&self.file.compilation);
            file.source.declare_like(&self.file.source);
            if let Some(facts) = self.pipeline.facts(stop.as_ref()) {
                file.source.assume(facts);
            }
            file
        });
        Stage { file: file.map_err(|error| error.cause().to_string()), kind, text, stop }
    }

    /// Checks once more those functions of `report` that could not be compared and call a function
    /// with no body. Where that leads nowhere, the first reason stands.
    fn retry_with_stand_ins(&self, report: &mut Report, launch: &LaunchFile) {
        let (Some(ir), Some(module)) = (&self.ir, self.file.source.module()) else { return };
        let is_open = |function: &&mut FunctionReport| function.verdict() == Verdict::Inconclusive;
        let mut open: Vec<_> = report.functions.iter_mut().filter(is_open).collect();
        if open.is_empty() {
            return;
        }
        let StandIns { text, names } = StandIns::of(&ir.text);
        let called = |name: &str| -> BTreeSet<_> {
            let reached =
                module.function(name).and_then(|own| self.file.module_of(own.clone()).ok());
            let functions = reached.iter().flat_map(|reached| &reached.functions);
            functions.flat_map(symbols).filter(|callee| names.contains(callee)).collect()
        };
        open.retain(|function| !names.is_empty() && !called(&function.name).is_empty());
        let asked: Vec<_> = open.iter().map(|function| function.name.as_str()).collect();
        if asked.is_empty() {
            return;
        }
        let (input, policy) = (Input::new(&self.file.file, InputKind::Ir, text), &self.file.policy);
        let again = Self::open(&input, &self.settings, policy)
            .and_then(|subject| subject.check(&asked, launch, Effort::share(asked.len(), policy)));
        for (first, mut second) in open.into_iter().zip(again.unwrap_or_default().functions) {
            if second.verdict() != Verdict::Inconclusive {
                second.stand_ins = Vec::from_iter(called(&second.name));
                second.forget_replay();
                *first = second;
            }
        }
    }

    fn check(&self, names: &[&str], launch: &LaunchFile, effort: Effort) -> Result<Report, Error> {
        let compiled = match self.compile() {
            Err(error) if self.file.policy.is_batch && !is_unavailable(&error) => {
                return each_function(&self.file, names, launch, |_, _, report| {
                    report.conclude(&self.pipeline.last_name(), Finding::inconclusive(&error));
                    Ok(())
                });
            }
            compiled => compiled?,
        };
        let mut has_searched = false;
        each_function(&self.file, names, launch, |kernel, launch, report| {
            let searches = !(has_searched && self.file.policy.is_batch);
            compiled.check(kernel, launch, effort, searches, report)?;
            has_searched |= report.difference().is_some();
            Ok(())
        })
    }
}

/// Whether a tool could not even be started, which no other file will change.
pub(crate) fn is_unavailable(error: &Error) -> bool {
    matches!(error.cause(), Error::Tool(wavesim_driver::ToolError::Unavailable { .. }))
}

impl Compiled<'_> {
    /// The last form of `kernel`, whose `first` is given.
    pub fn last_form(&self, kernel: &str, first: &Form) -> Result<Form, String> {
        self.form(&self.last, kernel, first)
    }

    fn form(&self, stage: &Stage, kernel: &str, first: &Form) -> Result<Form, String> {
        let Subject { file, ir, pipeline, settings } = self.subject;
        let form = stage.file.as_ref()?.as_successor(kernel, Some(first));
        let mut form = form.map_err(|error| error.cause().to_string())?;
        // The debugger can call `llc` itself only on IR, and only with `-stop-after`.
        let other_stop = stage.stop.as_ref().is_some_and(|stop| stop.name != "stop-after");
        if ir.is_none() || (other_stop && file.file.ends_with(".ll")) {
            form.file = "-".into();
            form.piped_from = pipeline.command(&file.file, stage.stop.as_ref());
        } else {
            (form.file, form.settings) = (file.file.clone(), settings.clone());
            form.settings.stop_after = stage.stop.as_ref().and_then(|stop| stop.value.clone());
        }
        Ok(form)
    }

    /// The file after `step`, which `next` follows.
    fn after(&self, step: &Step, next: Option<&Step>) -> Rc<Result<Stage, String>> {
        let make = || {
            let written = self.subject.pipeline.after(step, next).map_err(|e| e.to_string());
            Rc::new(written.map(|written| self.subject.stage(&step.pass, written)))
        };
        Rc::clone(self.earlier.borrow_mut().entry(step.clone()).or_insert_with(make))
    }

    /// Reports on the last form of `kernel` or, if that differs and it `searches`, on the first step
    /// after which it differs.
    pub fn check(
        &self,
        kernel: &str,
        launch: &LaunchFile,
        effort: Effort,
        searches: bool,
        report: &mut FunctionReport,
    ) -> Result<(), Error> {
        self.check_from(None, kernel, launch, effort, searches, report)
    }

    /// The same from a file that is `amended`, in place of the subject's.
    fn check_from(
        &self,
        amended: Option<&Opened>,
        kernel: &str,
        launch: &LaunchFile,
        effort: Effort,
        searches: bool,
        report: &mut FunctionReport,
    ) -> Result<(), Error> {
        let file = amended.unwrap_or(&self.subject.file);
        let pipeline = &self.subject.pipeline;
        let last_of = |first: &Form| self.last_form(kernel, first);
        let (mut judge, last) = match Judge::with_last_form(file, kernel, launch, last_of)? {
            Ok(started) => started,
            Err(reason) => {
                report.conclude(&pipeline.last_name(), Finding::inconclusive(reason));
                return Ok(());
            }
        };
        let finding = judge.last_word(&last, launch, effort, report);
        let finding = with_own_lanes(finding, &judge, file, &last, launch);
        if finding.witness().is_some()
            && amended.is_none()
            && let Some(file) = self.with_final_inputs(kernel)
        {
            return self.check_from(Some(&file), kernel, launch, effort, searches, report);
        }
        if finding.witness().is_some() && searches {
            let steps = pipeline.steps(kernel).unwrap_or_default();
            search::narrow(self, &judge, kernel, steps, finding, report);
        } else {
            report.conclude(&pipeline.last_name(), finding);
        }
        Ok(())
    }
}
