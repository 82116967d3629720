//! No output of a command replaces one of its inputs, or another of its outputs.
//!
//! A command learns of its inputs as it goes: a launch file names buffers, and clang finds headers.
//! So the functions that read and write keep one ledger for the process, and no command has to
//! list its files. It is off until [`guard_inputs`] is called, since a program that uses the
//! library may well read a file, change it and save it.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::Error;

/// The longest chain of symbolic links that is followed, as on Linux.
const MAX_LINKS: usize = 40;

static LEDGER: OnceLock<Mutex<Ledger>> = OnceLock::new();

/// Each file with the name under which it was first met.
#[derive(Default)]
struct Ledger {
    inputs: HashMap<Identity, PathBuf>,
    outputs: HashMap<Identity, PathBuf>,
}

/// What all names of one file have in common.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    #[cfg(unix)]
    Inode { device: u64, number: u64 },
    /// Its path with no link in it.
    Path(PathBuf),
}

impl Identity {
    /// None for what holds nothing to lose, like a terminal or a pipe.
    fn of_existing(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file);
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            metadata.map(|file| Self::Inode { device: file.dev(), number: file.ino() })
        }
        #[cfg(not(unix))]
        metadata.and(fs::canonicalize(path).ok()).map(Self::Path)
    }

    /// Of the file that writing to `path` would make or replace.
    fn of_output(path: &Path) -> Option<Self> {
        if path.exists() {
            return Self::of_existing(path);
        }
        let mut path = std::path::absolute(path).ok()?;
        for _ in 0..MAX_LINKS {
            let Ok(target) = fs::read_link(&path) else { break };
            path = path.parent()?.join(target);
        }
        Some(Self::Path(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?)))
    }
}

fn ledger() -> Option<MutexGuard<'static, Ledger>> {
    LEDGER.get().map(|ledger| ledger.lock().unwrap_or_else(PoisonError::into_inner))
}

/// From now on, this process refuses to write a file that it has read, under any name.
pub fn guard_inputs() {
    LEDGER.get_or_init(Mutex::default);
}

/// Notes that `path` is an input. Fails if it has been [reserved](reserve) as an output.
pub fn note_input(path: &Path) -> Result<(), Error> {
    let Some(mut ledger) = ledger() else { return Ok(()) };
    let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
    let Some(identity) = Identity::of_existing(path) else { return Ok(()) };
    let output = ledger.outputs.get(&identity).cloned();
    ledger.inputs.insert(identity, path.into());
    match output {
        Some(output) => Err(Error::ReplacesInput { output, input: path.into() }),
        None => Ok(()),
    }
}

/// Notes a file that a tool reads, or that is only quoted. A clash shows when the output is written.
pub fn protect(path: &Path) {
    let _ = note_input(path);
}

/// The same for a program, which may be a name in the `PATH`.
pub fn protect_program(program: &OsStr) {
    if LEDGER.get().is_some()
        && let Ok(path) = which::which(program)
    {
        protect(&path);
    }
}

/// Fails if `output` is an input.
pub(super) fn check_output(output: &Path) -> Result<(), Error> {
    let Some(ledger) = ledger() else { return Ok(()) };
    let Some(identity) = Identity::of_existing(output) else { return Ok(()) };
    match ledger.inputs.get(&identity) {
        // The number of an input that has been deleted may have gone to a new file.
        Some(input) if Identity::of_existing(input) == Some(identity) => {
            Err(Error::ReplacesInput { output: output.into(), input: input.clone() })
        }
        _ => Ok(()),
    }
}

/// Announces an output, so that a clash with an input or with another output, or a missing folder,
/// is found before the work and before anything is written.
pub fn reserve(output: &Path) -> Result<(), Error> {
    check_output(output)?;
    let folder = Path::new(".").join(output).with_file_name("");
    fs::metadata(folder).map_err(|error| Error::io(output, error))?;
    let (Some(mut ledger), Some(identity)) = (ledger(), Identity::of_output(output)) else {
        return Ok(());
    };
    match ledger.outputs.insert(identity, output.into()) {
        Some(first) => Err(Error::SameOutput { first, second: output.into() }),
        None => Ok(()),
    }
}
