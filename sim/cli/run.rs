//! `sim run`, and the options that it shares with `sim debug`.

use std::path::PathBuf;
use std::sync::Arc;

use wavesim_core::{Fault, FaultKind, Outcome, Simd};
use wavesim_driver::{LaunchTime, Situation, Source, Workload, files};

use crate::args::{Job, JobArgs};
use crate::output::{Failure, Output, Progress, Status, note};
use crate::report::{Expected, Report, Time};

const EXAMPLES: &str = "\
Examples:
  sim run --gen evergreen programs/collatz.mir
  sim run --gen rdna2 --wave 64 kernel.cl --grid 1024 --group 256 --arg u32:1024 --arg u32=300
  sim run --chip cypress programs/reduction.mir --profile --trace timeline.json
  sim run --chip cayman kernel.ll --compiler llc-19 --strict --json
  sim run --chip rv770 --stage ps shader.bin --reg t0_x=f32=iota --cbuf 0=f32:16=1";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    common: CommonArgs,
    /// Interpret the generic MIR, one work-item at a time, in place of compiling it
    #[arg(long, conflicts_with_all = ["stop_after", "compiler"], help_heading = "Executing")]
    reference: bool,
    /// List the hottest source lines, and each instruction's cycles, stalls and use of memory
    #[arg(long, conflicts_with_all = ["no_timing", "reference"], help_heading = "Output")]
    profile: bool,
    /// Model every work-group of a large launch, and not just a sample
    #[arg(long, conflicts_with_all = ["no_timing", "reference"], help_heading = "Executing")]
    exact_timing: bool,
    /// Write a timeline that Perfetto opens, with a track for each wavefront
    #[arg(long, value_name = "FILE", conflicts_with_all = ["no_timing", "reference"], help_heading = "Output")]
    trace: Option<PathBuf>,
}

/// The options of `run` that `debug` takes too.
#[derive(clap::Args)]
pub struct CommonArgs {
    #[command(flatten)]
    pub job: JobArgs,
    #[command(flatten)]
    engine: EngineArgs,
    /// At the end, write the buffer of argument N (from 0) or of that name, or an export such as
    /// `pixel0`: raw, .npy or .png
    #[arg(long, value_name = "N=FILE", value_parser = buffer_and_path, help_heading = "Output")]
    pub save: Vec<(String, PathBuf)>,
    /// Show this many values of a buffer
    #[arg(long, value_name = "N", default_value_t = 64, help_heading = "Output")]
    pub show: usize,
    /// Save this command's options as a launch file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    write_launch: Option<PathBuf>,
}

/// Those that `exec` takes as well.
#[derive(clap::Args)]
pub struct EngineArgs {
    /// Execute the MIR as it is after this pass; `input` executes it as it was read
    #[arg(long, value_name = "PASS", help_heading = "Executing")]
    pub stop_after: Option<String>,
    /// The host's vector instructions to use, such as avx2; the best by default
    #[arg(long, value_name = "LEVEL", value_parser = simd_level, help_heading = "Executing")]
    pub simd: Option<(&'static str, Simd)>,
}

fn simd_level(name: &str) -> Result<(&'static str, Simd), Failure> {
    let levels = Simd::available();
    let names: Vec<_> = levels.iter().map(|&(known, _)| known).collect();
    let found = levels.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.ok_or_else(|| format!("this host has {}", names.join(", ")).into())
}

fn buffer_and_path(text: &str) -> Result<(String, PathBuf), Failure> {
    let (buffer, path) = text.split_once('=').ok_or("expected `=`")?;
    wavesim_driver::ArrayFormat::to_write(path.as_ref())?;
    Ok((buffer.trim().into(), path.into()))
}

impl CommonArgs {
    /// Opens the code and makes the inputs. Says what was chosen for lack of a word from the user.
    pub fn open(&self) -> Result<(Job, Source, Workload), Failure> {
        let mut outputs = self.save.iter().map(|(_, path)| path).chain(&self.write_launch);
        outputs.try_for_each(|path| files::reserve(path))?;
        let mut job = self.job.job()?;
        job.options.simd = self.engine.simd.map_or(job.options.simd, |(_, level)| level);
        job.settings.stop_after.clone_from(&self.engine.stop_after);
        let source = Source::open(&self.job.file, &job.settings)?;
        let mut workload = Workload::new(&job.file, &source)?;
        // Options may spell out what the file left to be chosen, or say the same in other words.
        let is_same =
            |own: &mut _| Workload::new(own, &source).is_ok_and(|own| own.is_like(&workload));
        if let Some(own) = job.overridden.take_if(is_same) {
            job.file.expect = own.expect;
        }
        if job.overridden.is_some() {
            note("note: the options change the launch, so its expected results are not checked");
        }
        let chosen = workload.chosen.words();
        if !chosen.0.is_empty() {
            note(format_args!("note: chose {chosen}"));
        }
        if workload.assumes_alignment {
            note(
                "note: the file does not say how `bytes@` is aligned; 4 is assumed, `bytes:8@` gives 8",
            );
        }
        // A mistyped buffer should not cost a whole run.
        for (buffer, _) in self.save.iter().filter(|(name, _)| !workload.is_export(name)) {
            workload.buffer(buffer)?;
        }
        workload.answer_calls(&source, &mut job.options)?;
        Ok((job, source, workload))
    }

    /// Writes the buffers and the exports that `--save` names.
    pub fn save_buffers(&self, workload: &Workload, outcome: &Outcome) -> Result<(), Failure> {
        for (name, path) in &self.save {
            if workload.is_export(name) {
                workload.save_export(name, outcome, path)?;
            } else {
                workload.save(workload.buffer(name)?, path)?;
            }
        }
        Ok(())
    }

    /// Under `--write-launch`, saves the options and what was chosen for `workload`.
    pub fn save_launch(&self, job: &Job, workload: &Workload) -> Result<(), Failure> {
        let Some(path) = &self.write_launch else { return Ok(()) };
        let mut file = job.file.clone();
        file.source = Some(self.job.file.clone()).filter(|source| source.is_file());
        if file.steps.is_empty() {
            file.launch.overlay(&workload.chosen);
        }
        Ok(file.save(path)?)
    }
}

pub fn run(args: &Args, output: Output) -> Result<Status, Failure> {
    if args.reference {
        let interpreted = Situation { skips_backend: true, ..Situation::default() };
        interpreted.meets(&args.common.job.demands())?;
    }
    args.trace.as_deref().map(files::reserve).transpose()?;
    let (job, source, mut workload) = args.common.open()?;
    let (outcome, time, launch_times) = execute(args, &job, &source, &mut workload)?;
    if let Some(Err(why)) = &time
        && (args.profile || args.trace.is_some())
        && outcome.fault.is_none()
    {
        return Err(format!("--profile and --trace need the cycle model, but {why}").into());
    }
    let printed = &workload.printed;
    printed.errors.lines().for_each(note);
    if let Some(warning) = printed.warning() {
        note(format_args!("warning: {warning}"));
    }
    workload.unchecked.iter().for_each(|why| note(format_args!("warning: {why}")));
    outcome.warnings.iter().for_each(|warning| tell("warning", warning, &source));
    let mut mismatches = Vec::new();
    match &outcome.fault {
        Some(fault) => tell("fault", fault, &source),
        None => {
            mismatches = workload.mismatches(&job.file.expect, &outcome)?;
            mismatches.iter().for_each(|mismatch| note(format_args!("mismatch: {mismatch}")));
            args.common.save_buffers(&workload, &outcome)?;
        }
    }
    args.common.save_launch(&job, &workload)?;

    let expected = match (&job.overridden, &job.file.expect[..], &outcome.fault) {
        (None, [], _) => Expected::None,
        (None, _, None) => Expected::Checked,
        _ => Expected::NotChecked,
    };
    let used = workload.launches.iter().map(|(kernel, _)| source.resources(kernel));
    let report = Report {
        source: &source,
        resources: used
            .filter(|it| it.vector_registers > 0)
            .max_by_key(|it| (it.private_bytes, it.vector_registers)),
        workload: &workload,
        outcome: &outcome,
        time: time.as_ref(),
        launch_times: &launch_times,
        profile: args.profile,
        expected,
        mismatches: &mismatches,
        shown: args.common.show,
    };
    let json = WithPrinted { report: report.json(), printed: &printed.text };
    let newline = if printed.text.is_empty() || printed.text.ends_with('\n') { "" } else { "\n" };
    output.finish(report.status(), format_args!("{}{newline}{report}", printed.text), json)
}

/// Prints a fault or a warning, and under it the line of the source at fault.
fn tell(severity: &str, fault: &Fault, source: &Source) {
    note(format_args!("{severity}: {}: {fault}", fault.kind));
    if let Some(line) = source.quote(fault) {
        note(line);
    }
}

#[derive(serde::Serialize)]
struct WithPrinted<'a, T> {
    #[serde(flatten)]
    report: T,
    printed: &'a str,
}

/// clang makes a vector of a small array, and an overrun of that is only poison. So the cause of an
/// undefined result is sought in the source as it was written.
fn overrun_as_written(job: &Job, source: &Source) -> Option<Fault> {
    source.original()?;
    let written = source.as_written().ok()??;
    let mut workload = Workload::new(&job.file, written).ok()?;
    let outcome = wavesim_verify::reference::run(written, &mut workload, &job.options).ok()?;
    outcome.fault.filter(|fault| fault.kind == FaultKind::OutOfBounds)
}

fn execute(
    args: &Args,
    job: &Job,
    source: &Source,
    workload: &mut Workload,
) -> Result<(Outcome, Option<Time>, Vec<LaunchTime>), Failure> {
    let progress = Progress::new("work-groups");
    let mut options = job.options.clone();
    options.exact_timing = args.exact_timing || args.profile;
    let bar = progress.clone();
    options.progress =
        Some(wavesim_core::Progress(Arc::new(move |done, total| bar.set(done, total))));
    if args.reference {
        let mut outcome = wavesim_verify::reference::run(source, workload, &options)?;
        if outcome.fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::Uninitialised) {
            outcome.fault = overrun_as_written(job, source).or(outcome.fault);
        }
        workload.collect_printed();
        return Ok((outcome, None, Vec::new()));
    }
    if args.common.job.model.no_timing {
        return Ok((workload.run(source, &options)?, None, Vec::new()));
    }
    let timed = workload.run_timed(source, &options, args.trace.as_deref())?;
    progress.clear();
    if timed.trace_is_cut {
        note("note: the run is long, so the trace holds only its beginning");
    }
    Ok((timed.outcome, Some(timed.report), timed.launches))
}
