//! Runs a workload for its results, and then again on the cycle model for its time.

use std::collections::BTreeMap;
use std::path::Path;

use wavesim_core::timing::{Effort, Estimate, Model, Report, Submission, Trace, Untimed};
use wavesim_core::{Dispatch, Memory, Options, Outcome, Program, Sanitize};

use crate::{Error, Source, Workload, files};

/// Wavefronts that spin on a lock execute more when they run side by side. The model may execute
/// this many times the instructions of the plain run, and this many more.
const SPINNING_FACTOR: u64 = 4;
const SPINNING_INSTRUCTIONS: u64 = 50_000_000;

/// Buffers of more than this size are not copied for the model, if it can do without.
const MAX_COPIED_BYTES: u64 = 24 << 20;

/// What the model goes by, once the launches have run.
enum Basis {
    /// A copy of the memory that they started from.
    Inputs(Box<Memory>),
    /// What it made of the only launch beforehand.
    Foreseen(Box<Estimate>),
}

/// The results of a run, and its time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timed {
    /// What [`Workload::run`] gives.
    pub outcome: Outcome,
    /// The time of all launches together, or why there is none.
    pub report: Result<Report, Untimed>,
    /// Whether a timeline was written that holds only the beginning of the run.
    pub trace_is_cut: bool,
    /// The share of each launch in the report.
    pub launches: Vec<LaunchTime>,
}

/// One launch of a sequence that was timed.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct LaunchTime {
    /// Its kernel.
    pub kernel: String,
    /// The instructions that were executed.
    pub wave_instructions: u64,
    /// From its first wavefront's start to its last one's end.
    pub cycles: u64,
    /// The bytes read from and written to DRAM.
    pub dram_bytes: u64,
}

impl Workload {
    /// Like [`Self::run`], and times the launches in a run of their own, so that neither can
    /// change the other. If they can be timed, writes a timeline to `trace`. Without one, a large
    /// launch is timed by a sample unless the options say otherwise.
    pub fn run_timed(
        &mut self,
        source: &Source,
        options: &Options,
        trace: Option<&Path>,
    ) -> Result<Timed, Error> {
        let programs = self.programs(source)?;
        let model = Model::new(source.target()).and_then(|mut model| {
            programs.values().try_for_each(|p| model.load(p)).map(|()| model)
        });
        let start = model.map(|mut model| {
            let may_sample = !options.exact_timing && trace.is_none();
            let foreseen = may_sample.then(|| self.foresee(&mut model, &programs, options));
            match foreseen.flatten() {
                Some(estimate) => (model, Basis::Foreseen(Box::new(estimate))),
                None => (model, Basis::Inputs(Box::new(self.memory.clone()))),
            }
        });
        let mut efforts = Vec::new();
        let outcome = self.run_programs(&programs, source, options, |outcome| {
            let wave_instructions = outcome.counts.instructions;
            let time = LaunchTime { wave_instructions, ..LaunchTime::default() };
            efforts.push((Effort::of(outcome), time))
        })?;
        let mut trace_is_cut = false;
        let report = match start {
            Err(why) => Err(why),
            Ok(_) if outcome.fault.is_some() => Err(Untimed::Faulted),
            Ok((mut model, basis)) => {
                allow_for(&mut model, &outcome);
                let time = |trace: Option<&mut Trace<'_>>| {
                    self.time(model, &programs, &mut efforts, basis, options, trace)
                };
                match trace {
                    None => time(None),
                    Some(path) => {
                        let mut report = Err(Untimed::Faulted);
                        let written = files::write_with(path, |file| {
                            let mut trace = Trace::new(file);
                            report = time(Some(&mut trace));
                            report.as_ref().map_err(|why| std::io::Error::other(why.clone()))?;
                            trace.finish().map(|complete| trace_is_cut = !complete)
                        });
                        written.map(|()| report)?
                    }
                }
            }
        };
        let launches = efforts.into_iter().map(|(_, time)| time).collect();
        Ok(Timed { outcome, report, trace_is_cut, launches })
    }

    fn foresee(
        &mut self,
        model: &mut Model,
        programs: &BTreeMap<String, Program>,
        options: &Options,
    ) -> Option<Estimate> {
        let bytes: u64 = self.memory.buffers().map(|id| u64::from(self.memory.size(id))).sum();
        match &self.launches[..] {
            [(kernel, dispatch)] if bytes > MAX_COPIED_BYTES => {
                let submission = Submission { program: &programs[kernel], dispatch, options };
                model.foresee(submission, &mut self.memory)
            }
            _ => None,
        }
    }

    fn time(
        &self,
        mut model: Model,
        programs: &BTreeMap<String, Program>,
        efforts: &mut [(Effort, LaunchTime)],
        basis: Basis,
        options: &Options,
        mut trace: Option<&mut Trace<'_>>,
    ) -> Result<Report, Untimed> {
        let (mut memory, mut estimate) = match basis {
            Basis::Inputs(memory) => (*memory, None),
            Basis::Foreseen(estimate) => (Memory::new(), Some(*estimate)),
        };
        for (index, (effort, time)) in efforts.iter_mut().enumerate() {
            let (kernel, dispatch) = &self.launches[index];
            let submission = Submission { program: &programs[kernel], dispatch, options };
            let (cycles_before, bytes_before) = model.totals();
            if estimate.is_none() && !options.exact_timing && trace.is_none() {
                let is_only_launch = self.launches.len() == 1;
                estimate = model.estimate(submission, &mut memory, *effort, is_only_launch);
            }
            if let Some(estimate) = estimate.take() {
                model.accept(estimate, *effort);
                // The next launch needs all of this one's results.
                if index + 1 < self.launches.len() {
                    let options = &Options { sanitize: Sanitize::Off, ..options.clone() };
                    wavesim_core::run(submission.program, dispatch, &mut memory, options)
                        .map_err(|error| Untimed::Interleaved(error.to_string()))?;
                }
            } else {
                model.launch(submission, &mut memory, trace.as_deref_mut())?;
            }
            let (cycles, bytes) = model.totals();
            time.kernel.clone_from(kernel);
            time.cycles = cycles - cycles_before;
            time.dram_bytes = bytes - bytes_before;
        }
        Ok(model.report())
    }
}

/// The cycles of one more launch on `model`, which has run from `inputs` to `outcome` already.
pub fn time_launch(
    model: &mut Model,
    program: &Program,
    dispatch: &Dispatch,
    mut inputs: Memory,
    options: &Options,
    outcome: &Outcome,
) -> Result<u64, Untimed> {
    let (start, _) = model.totals();
    allow_for(model, outcome);
    model.launch(Submission { program, dispatch, options }, &mut inputs, None)?;
    Ok(model.totals().0 - start)
}

fn allow_for(model: &mut Model, plain: &Outcome) {
    model.limit_instructions(SPINNING_FACTOR * plain.counts.instructions + SPINNING_INSTRUCTIONS);
}
