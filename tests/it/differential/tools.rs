//! Runs `sim` and the compilers.

use std::fmt;
use std::path::Path;
use std::process::{Command, Output};

/// llc never ends on some inputs.
const TIME_LIMIT_SECONDS: &str = "120";

/// A command line whose words have no spaces. The first may be `sim`, for the binary under test.
pub struct Invocation<'a> {
    pub directory: &'a Path,
    pub line: String,
}

impl Invocation<'_> {
    pub fn output(&self) -> Output {
        let sim = crate::common::binary();
        let words =
            self.line.split_whitespace().map(|word| if word == "sim" { &sim } else { word });
        let mut command = Command::new("timeout");
        command.arg(TIME_LIMIT_SECONDS).args(words).current_dir(self.directory);
        // Symbolising the stack of a crash takes llc seconds.
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1").output().unwrap()
    }

    /// Its standard output, or how it failed.
    pub fn run(&self) -> Result<Vec<u8>, Failure> {
        let output = self.output();
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure_of(&output)) }
    }

    pub fn failure_of(&self, output: &Output) -> Failure {
        let errors = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<_> = errors.lines().filter(|line| !line.is_empty()).take(2).collect();
        self.failure(format!("{}: {}", output.status, lines.join(" ")))
    }

    pub fn failure(&self, what: String) -> Failure {
        Failure { what, replay: format!("cd {} && {}", self.directory.display(), self.line) }
    }
}

/// Something that went wrong, and the command that shows it again.
#[derive(Clone)]
pub struct Failure {
    pub what: String,
    pub replay: String,
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n    {}", self.what, self.replay)
    }
}
