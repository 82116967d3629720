//! Measures the time and the memory of whole processes, and heads the tables of results.

use std::env;
use std::process::Command;
use std::time::Instant;

/// The `sim` of this build, unless `WAVESIM_BINARY` names another.
pub fn sim() -> Command {
    Command::new(env::var("WAVESIM_BINARY").unwrap_or(env!("CARGO_BIN_EXE_sim").into()))
}

/// The arguments after `--` in `cargo bench`.
pub fn arguments() -> Vec<String> {
    env::args().skip(1).filter(|word| word != "--bench").collect()
}

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The fewest seconds that each command takes. They take turns, so that other load on the host
/// meets all alike.
pub fn fastest<const N: usize>(runs: u32, mut commands: [Command; N]) -> [f64; N] {
    let mut best = [f64::INFINITY; N];
    for _ in 0..runs {
        for (command, best) in commands.iter_mut().zip(&mut best) {
            let start = Instant::now();
            output_of(command);
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    best
}

/// The peak resident memory of `command`, by GNU time.
pub fn peak_megabytes(command: &Command) -> f64 {
    let report = tempfile::NamedTempFile::new().unwrap();
    let mut time = Command::new("time");
    time.args(["-f", "%M", "-o"]).arg(report.path());
    output_of(time.arg(command.get_program()).args(command.get_args()));
    std::fs::read_to_string(report).unwrap().trim().parse::<f64>().unwrap() / 1024.0
}
