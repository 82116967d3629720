//! Runs a workload for its results, and then again on the cycle model for its time.

use std::collections::BTreeMap;
use std::path::Path;

use wavesim_core::timing::{Effort, Model, Report, Trace, Untimed};
use wavesim_core::{Dispatch, Machine, Memory, Options, Outcome, Program, RunError, Sanitize};

use crate::{Error, Source, Workload, files};

/// Wavefronts that spin on a lock execute more when they run side by side. The model may execute
/// this many times the instructions of the plain run, and this many more.
const SPINNING_FACTOR: u64 = 4;
const SPINNING_INSTRUCTIONS: u64 = 50_000_000;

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
    /// Like [`Self::run`], and times the launches on a copy of the inputs, so that neither can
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
        let start = model.map(|model| (model, self.memory.clone()));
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
            Ok((mut model, inputs)) => {
                allow_for(&mut model, &outcome);
                let time = |trace: Option<&mut Trace<'_>>| {
                    self.time(model, &programs, &mut efforts, inputs, options, trace)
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

    fn time(
        &self,
        mut model: Model,
        programs: &BTreeMap<String, Program>,
        efforts: &mut [(Effort, LaunchTime)],
        mut memory: Memory,
        options: &Options,
        mut trace: Option<&mut Trace<'_>>,
    ) -> Result<Report, Untimed> {
        let options = &unsanitized(options);
        for (index, (effort, time)) in efforts.iter_mut().enumerate() {
            let (kernel, dispatch) = &self.launches[index];
            let (cycles_before, bytes_before) = model.totals();
            let mut machine =
                Machine::new(&programs[kernel], dispatch, memory, options).map_err(unrepeatable)?;
            let is_sampled = !options.exact_timing
                && trace.is_none()
                && model.estimate(&mut machine, *effort, self.launches.len() == 1);
            if !is_sampled {
                model.launch(&mut machine, trace.as_deref_mut())?;
            }
            memory = machine.into_memory();
            let (cycles, bytes) = model.totals();
            time.kernel.clone_from(kernel);
            time.cycles = cycles - cycles_before;
            time.dram_bytes = bytes - bytes_before;
            // The next launch needs all of this one's results.
            if is_sampled && index + 1 < self.launches.len() {
                wavesim_core::run(&programs[kernel], dispatch, &mut memory, options)
                    .map_err(unrepeatable)?;
            }
        }
        Ok(model.report())
    }
}

/// The cycles of one more launch on `model`, which has run from `inputs` to `outcome` already.
pub fn time_launch(
    model: &mut Model,
    program: &Program,
    dispatch: &Dispatch,
    inputs: Memory,
    options: &Options,
    outcome: &Outcome,
) -> Result<u64, Untimed> {
    let (start, _) = model.totals();
    allow_for(model, outcome);
    let mut machine =
        Machine::new(program, dispatch, inputs, &unsanitized(options)).map_err(unrepeatable)?;
    model.launch(&mut machine, None)?;
    Ok(model.totals().0 - start)
}

fn allow_for(model: &mut Model, plain: &Outcome) {
    model.limit_instructions(SPINNING_FACTOR * plain.counts.instructions + SPINNING_INSTRUCTIONS);
}

fn unsanitized(options: &Options) -> Options {
    Options { sanitize: Sanitize::Off, ..options.clone() }
}

fn unrepeatable(error: RunError) -> Untimed {
    Untimed::Interleaved(error.to_string())
}
