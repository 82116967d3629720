//! The `sim` command: argument parsing and output. The work is done by the library crates.

mod args;
mod bisect;
mod build;
mod check;
mod chips;
mod debug;
mod exec;
mod fuzz;
mod output;
mod report;
mod run;
mod test;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use output::{Failure, Output, Status};

/// The backend makes many short-lived lists, and spends a fifth of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// By default freed memory goes back to the system after 10 ms. Each pass over a large function would
/// then have its pages cleared and mapped again, which takes longer than the pass.
#[expect(unsafe_code, reason = "a call of the allocator's C interface")]
fn keep_freed_memory() {
    /// `mi_option_purge_delay`, in milliseconds.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    // SAFETY: setting an option is unsafe only beside other threads, and there are none yet.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, 1000) }
}

const EXAMPLES: &str = "\
Examples:
  sim run --gen evergreen programs/collatz.mir
  sim run --chip tahiti kernel.cl --grid 256 --arg u32:256 --arg u32=300
  sim exec --chip gfx1030 -- ./program
  sim build --gen cayman programs/collatz.mir -o collatz.s
  sim check kernel.ll --chip gfx1031 --compiler llc-22
  sim fuzz --seconds 10

Exit status: 0 done; 1 a fault or a difference; 2 bad input, or nothing could be compared.";

/// Simulates AMD's R600-family and GCN GPUs, and compiles for them.
#[derive(Parser)]
#[command(name = "sim", version, after_help = EXAMPLES, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on standard output
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Compile if needed, execute, and report results, cycles and stack use
    Run(Box<run::Args>),
    /// Run an unmodified OpenCL or HIP program on a simulated chip
    Exec(Box<exec::Args>),
    /// Compile to an object, a listing or MIR
    Build(Box<build::Args>),
    /// Disassemble, with the declared registers and stack size
    Dis(Box<build::DisArgs>),
    /// Step through a run, forwards and backwards, in the terminal
    Debug(Box<debug::Args>),
    /// Tell whether two forms of a kernel behave alike
    Check(Box<check::Args>),
    /// Name the first pass of an llc after which a kernel behaves differently
    Bisect(Box<bisect::Args>),
    /// Check random kernels, and shrink those that fail
    Fuzz(Box<fuzz::Args>),
    /// Run launch files and piglit program tests against their expected values
    Test(Box<test::Args>),
    /// List the chips and what each supports
    Chips(chips::Args),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "Example:\n  source <(sim completions bash)")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

fn execute(command: Command, output: Output) -> Result<ExitCode, Failure> {
    let status = match command {
        Command::Exec(args) => return exec::run(&args, output),
        Command::Run(args) => run::run(&args, output),
        Command::Build(args) => build::run(&args, output),
        Command::Dis(args) => build::disassemble(&args, output),
        Command::Debug(args) => debug::run(&args, output),
        Command::Check(args) => check::run(&args, output),
        Command::Bisect(args) => bisect::run(*args, output),
        Command::Fuzz(args) => fuzz::run(&args, output),
        Command::Test(args) => test::run(&args, output),
        Command::Chips(args) => chips::run(&args, output),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "sim", &mut script);
            output::print_bytes(&script).map(|()| Status::Ok)
        }
    };
    status.map(ExitCode::from)
}

fn main() -> ExitCode {
    keep_freed_memory();
    wavesim_driver::files::guard_inputs();
    // Asking for the list needs none of a command's other arguments.
    let own: Vec<_> = std::env::args_os().take_while(|word| word != "--").collect();
    let has = |words: &[&str]| own.windows(words.len()).any(|window| window == words);
    let output = Output { json: has(&["--json"]) };
    let status = if has(&["--inject", "list"]) || has(&["--inject=list"]) {
        args::list_bugs(output).map(ExitCode::from)
    } else {
        match Cli::try_parse() {
            Ok(cli) => execute(cli.command, Output { json: cli.json }),
            Err(usage) if usage.use_stderr() && output.json => Err(usage.into()),
            Err(usage) => usage.exit(),
        }
    };
    status.unwrap_or_else(|failure| output.fail(&failure).into())
}
