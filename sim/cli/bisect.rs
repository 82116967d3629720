//! `sim bisect`

use wavesim_driver::Input;

use crate::args::JobArgs;
use crate::check::Findings;
use crate::output::{Failure, Output, Status};

const EXAMPLES: &str = "\
Examples:
  sim bisect kernel.cl --chip cypress --compiler llc-19
  sim bisect shader.ll --chip gfx1100 --compiler llc-22 --llc-arg -O1
  sim bisect test.mir --compiler llc-14

For MIR, the passes are those that --llc-arg or the file's RUN: line gives with -run-pass,
-start-before or -start-after.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,
}

pub fn run(args: &Args, output: Output) -> Result<Status, Failure> {
    let job = args.job.job()?;
    let report = wavesim_verify::bisect(&Input::open(&args.job.file)?, &job.settings, &job.file)?;
    let launch_file = args.job.launch.launch_file.as_deref();
    Findings { report: &report, launch_file, show_code: true }.finish(output)
}
