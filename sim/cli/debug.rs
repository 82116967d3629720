//! `sim debug`

use std::env;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use serde_json::json;
use wavesim_core::{FaultKind, Sanitize, Stop};
use wavesim_driver::{files, whole_number};
use wavesim_tui::{Debugger, Setup, Witness};

use crate::output::{Failure, FaultJson, Output, Status, print};
use crate::run::CommonArgs;

const EXAMPLES: &str = "\
Examples:
  sim debug --gen evergreen programs/collatz.mir
  sim debug --chip cypress --stack-size 1 programs/stack-overflow.mir
  echo 'continue' | sim debug --gen si programs/collatz.mir --batch -

Press ? for the keys and commands.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    common: CommonArgs,
    /// Run the commands in FILE, one a line, and print their answers; - is standard input
    #[arg(long, value_name = "FILE", help_heading = "Debugging")]
    batch: Option<PathBuf>,
    /// Open after this many steps; with --expected, after the next, which made the wrong value
    #[arg(long, value_name = "STEP", value_parser = whole_number::<u64>, help_heading = "Debugging")]
    break_at: Option<u64>,
    /// The lane to look at first
    #[arg(long, value_name = "N", help_heading = "Debugging")]
    lane: Option<usize>,
    /// The value that the step should have made in that lane
    #[arg(long, value_name = "BITS", value_parser = whole_number::<u32>, help_heading = "Debugging")]
    expected: Option<u32>,
    /// The value that it made, which picks one of several results
    #[arg(long, value_name = "BITS", value_parser = whole_number::<u32>, help_heading = "Debugging")]
    actual: Option<u32>,
}

pub fn run(args: &Args, output: Output) -> Result<Status, Failure> {
    let Args { ref common, break_at: step, lane, expected, actual, .. } = *args;
    let script =
        args.batch.as_deref().map(|path| read_script(path, &common.job.file)).transpose()?;
    let has_keyboard = io::stdin().is_terminal() || is_stdin(&common.job.file);
    if script.is_none() && !(has_keyboard && io::stdout().is_terminal()) {
        return Err(
            "the debugger needs a terminal; without one, give commands with --batch FILE".into()
        );
    }
    let (job, source, mut workload) = common.open()?;
    common.save_launch(&job, &workload)?;
    let mut foreseen = None;
    if job.options.sanitize != Sanitize::Off {
        foreseen = workload.clone().run(&source, &job.options).ok().and_then(|ended| ended.fault);
        foreseen.take_if(|fault| !matches!(fault.kind, FaultKind::OutOfBounds | FaultKind::Race));
    }
    let setup = Setup {
        foreseen,
        options: job.options,
        timing: !common.job.model.no_timing,
        colour: env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        shown_elements: common.show,
        witness: Witness { step, lane, expected, actual },
    };
    let mut debugger = Debugger::new(&source, &workload, setup)?;

    let mut answers = Vec::new();
    match &script {
        Some(script) => batch(&mut debugger, script, &mut |command, lines| {
            if output.json {
                answers.push(json!({ "command": command, "lines": lines }));
                return Ok(());
            }
            let echo = command.map(|command| format!("(sim) {command}"));
            echo.iter().chain(lines).try_for_each(|line| print(format_args!("{line}\n")))
        })?,
        None => wavesim_tui::interact(&mut debugger)?,
    }

    let fault = match debugger.trouble() {
        Some(Stop::Error(error)) => return Err(error.clone()),
        Some(Stop::Fault(fault)) => Some(FaultJson::from(&**fault)),
        None => None,
    };
    if fault.is_none() && !common.save.is_empty() {
        workload.memory = debugger.memory().clone();
        common.save_buffers(&workload, &debugger.outcome()?)?;
    }
    let status = if fault.is_some() { Status::Fault } else { Status::Ok };
    output.finish(status, "", json!({ "answers": answers, "fault": fault }))
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn read_script(path: &Path, code: &Path) -> Result<String, Failure> {
    if is_stdin(path) && is_stdin(code) {
        return Err("the code and the commands cannot both be -".into());
    }
    Ok(files::read_text(path)?)
}

/// Is given each command with the lines of its answer, after where the debugger opened.
type Listener<'a> = &'a mut dyn FnMut(Option<&str>, &[String]) -> Result<(), Failure>;

/// Runs the commands of `script`, up to `quit` or the first that is refused.
fn batch(debugger: &mut Debugger, script: &str, answer: Listener<'_>) -> Result<(), Failure> {
    answer(None, &debugger.arrive())?;
    for (number, command) in (1..).zip(script.lines().map(str::trim)) {
        if debugger.is_done() {
            break;
        } else if !command.is_empty() && !command.starts_with('#') {
            let lines = debugger.execute(command);
            answer(
                Some(command),
                &lines.map_err(|error| format!("line {number}, `{command}`: {error}"))?,
            )?;
        }
    }
    Ok(())
}
