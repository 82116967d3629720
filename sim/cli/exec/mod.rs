//! `sim exec`: runs a host program with the runtime library in place of a vendor's.

#[cfg(target_os = "linux")]
mod process;
#[cfg(target_os = "linux")]
mod stand_in;
mod summary;

use std::ffi::OsString;
use std::fs;
use std::path::{self, PathBuf};
use std::process::ExitCode;

use wavesim_core::timing::Model;
use wavesim_driver::exec::{Journal, Session};
use wavesim_driver::{InputKind, Situation, TargetChoice, files};

use crate::args::{CompileArgs, ModelArgs};
use crate::output::{Failure, Output};
use crate::run::EngineArgs;

const EXAMPLES: &str = "\
Examples:
  sim exec --chip tahiti -- clinfo
  sim exec --chip gfx1030 --sanitize -- python3 script.py
  sim exec --chip tahiti --timing --report launches.json -- ./program
  sim exec --chip cypress --compiler llc-19 --capture launches --kernel blur -- ./program

The exit status is the program's. If that is 0, it is 1 when a kernel faulted, and 2 when one
could not be simulated.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", help_heading = None)]
    command: Vec<OsString>,
    #[command(flatten)]
    target: TargetChoice,
    #[command(flatten)]
    compile: CompileArgs,
    /// Compile every OpenCL program afresh, and keep none
    #[arg(long, help_heading = "Compiling")]
    no_cache: bool,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    engine: EngineArgs,
    /// Run the cycle model, take the times of events from it, and list the kernels at the end
    #[arg(long, conflicts_with_all = ["no_timing", "stop_after"], help_heading = "Executing")]
    timing: bool,
    /// Write every launch to this file, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<PathBuf>,
    /// Write each launch into this folder, as files that run, debug, check and bisect take
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    capture: Option<PathBuf>,
    /// Capture only the launches of this kernel
    #[arg(long, value_name = "NAME", requires = "capture", help_heading = "Output")]
    kernel: Option<String>,
}

impl Args {
    /// Checks the options, so that a mistake in one does not show as a program without a device.
    fn session(&self) -> Result<Session, Failure> {
        let mut settings = self.compile.settings(&self.target);
        let target = settings.target.target()?;
        let has_llc = settings.compile.compiler.is_some();
        let chips = vec![target.chip().clone()];
        let situation =
            Situation { inputs: vec![InputKind::OpenCl], has_llc, skips_backend: has_llc, chips };
        situation.meets(&[settings.demands(), self.model.settings().demands()].concat())?;
        if self.timing {
            Model::new(&target)?;
        }

        // The program may change its folder and its PATH.
        if let Some(llc) = &mut settings.compile.compiler {
            let found = which::which(&llc).map_err(|_| format!("cannot run {}", llc.display()))?;
            if llc.components().count() > 1 {
                *llc = path::absolute(found)?;
            }
        }
        let mut capture = self.capture.clone();
        let includes = &mut settings.compile.includes;
        for path in includes.iter_mut().chain(&mut settings.target.chip_file).chain(&mut capture) {
            *path = path::absolute(&path)?;
        }
        // Captures name the chip, also where it is the default one.
        if !settings.target.names_chip() {
            settings.target.chip = Some(target.name.clone());
        }
        Ok(Session {
            target: settings.target,
            compile: settings.compile,
            inject: settings.inject.map(|bug| bug.name().into()),
            stop_after: self.engine.stop_after.clone(),
            model: self.model.settings(),
            threads: self.model.threads(),
            simd: self.engine.simd.map(|(name, _)| name.into()),
            timing: self.timing,
            journals_all: self.timing || self.report.is_some() || capture.is_some(),
            skips_cache: self.no_cache,
            capture,
            captured_kernel: self.kernel.clone(),
        })
    }
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode, Failure> {
    if output.json {
        return Err("standard output is the program's; --report FILE writes JSON".into());
    }
    let session = args.session()?;
    if let Some(report) = &args.report {
        // A word of the program's command line may well name an input.
        args.command.iter().try_for_each(|word| files::note_input(word.as_ref()))?;
        args.command.iter().take(1).for_each(|program| files::protect_program(program));
        session.compile.compiler.iter().for_each(|llc| files::protect_program(llc.as_os_str()));
        files::reserve(report)?;
    }
    if let Some(folder) = &args.capture {
        fs::create_dir_all(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    }
    let folder = tempfile::Builder::new().prefix("wavesim-").tempdir()?;
    session.save(folder.path())?;
    let status = process::run(&args.command, &path::absolute(folder.path())?)?;

    let launches = Journal::in_folder(folder.path()).launches()?;
    summary::print(args, &session, &launches)?;
    if let Some(report) = &args.report {
        summary::write_report(report, &launches)?;
    }
    Ok(match status {
        0 => summary::status(&launches).into(),
        _ => status.into(),
    })
}

#[cfg(not(target_os = "linux"))]
mod process {
    pub fn run(_: &[std::ffi::OsString], _: &std::path::Path) -> Result<u8, super::Failure> {
        Err("`sim exec` runs only on Linux".into())
    }
}
