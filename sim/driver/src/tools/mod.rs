//! Calls to LLVM's tools. They are optional: only some kinds of input, and a chosen `llc`, need them.

pub(crate) mod clang;
mod llc;
mod llvm;

use std::io::{self, Read, Seek, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

pub use llc::{Llc, LlcOutput};
pub(crate) use llvm::{Assembly, bitcode_to_ir};

/// How long one call may take. `llc` loops for ever on some R600 modules.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// The most lines of a tool's complaint that a message repeats.
const QUOTED_LINES: usize = 20;

/// Why an outside tool gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum ToolError {
    #[error("cannot run {tool}: {cause}")]
    Unavailable { tool: String, cause: io::Error },
    #[error(
        "OpenCL C needs clang and libclc, and {0} is not installed. On Debian: apt install clang-19 \
         libclc-19. WAVESIM_CLANG and WAVESIM_LIBCLC name others"
    )]
    NoOpenCl(String),
    /// The tool gave up with a message of its own.
    #[error("{tool} failed:\n{complaint}")]
    Refused { tool: String, complaint: String },
    #[error("{tool} crashed:\n{complaint}")]
    Crashed { tool: String, complaint: String },
    #[error("{tool} did not finish within {} seconds", limit.as_secs())]
    TimedOut { tool: String, limit: Duration },
}

/// What a tool printed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ToolOutput {
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: String,
}

/// Runs `command` on `input`, and stops it after `limit`.
fn run(mut command: Command, input: &[u8], limit: Duration) -> Result<ToolOutput, ToolError> {
    crate::files::protect_program(command.get_program());
    let tool = command.get_program().to_string_lossy().into_owned();
    let (status, output) = match communicate(&mut command, input, limit) {
        Ok(Some(finished)) => finished,
        Ok(None) => return Err(ToolError::TimedOut { tool, limit }),
        Err(cause) => return Err(ToolError::Unavailable { tool, cause }),
    };
    if status.success() {
        return Ok(output);
    }
    // LLVM aborts on what it cannot select, and follows the reason with a stack dump.
    let lines = output.stderr.lines().take_while(|line| !line.starts_with("PLEASE submit"));
    let complaint = lines.take(QUOTED_LINES).collect::<Vec<_>>().join("\n");
    if status.code().is_some() || complaint.contains("LLVM ERROR") {
        Err(ToolError::Refused { tool, complaint })
    } else {
        let pass = output.stderr.lines().rfind(|line| line.contains("Running pass"));
        let details = [&status.to_string(), complaint.as_str(), pass.unwrap_or_default()];
        Err(ToolError::Crashed { tool, complaint: details.join("\n").trim().into() })
    }
}

/// None if the time ran out. Files stand in for two of the pipes, so that neither can fill up.
fn communicate(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
) -> io::Result<Option<(ExitStatus, ToolOutput)>> {
    let (mut stdin, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let mut child =
        command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr.try_clone()?).spawn()?;
    let (sender, receiver) = mpsc::channel();
    if let Some(mut pipe) = child.stdout.take() {
        std::thread::spawn(move || {
            let mut stdout = Vec::new();
            sender.send(pipe.read_to_end(&mut stdout).map(|_| stdout))
        });
    }
    let Ok(stdout) = receiver.recv_timeout(limit) else {
        child.kill()?;
        return child.wait().map(|_| None);
    };
    let status = child.wait()?;
    let mut complaint = Vec::new();
    stderr.rewind()?;
    stderr.read_to_end(&mut complaint)?;
    let stderr = String::from_utf8_lossy(&complaint).into_owned();
    Ok(Some((status, ToolOutput { stdout: stdout?, stderr })))
}
