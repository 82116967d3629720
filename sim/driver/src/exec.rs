//! What `sim exec` and the runtime library tell each other, through the files of one folder.
//!
//! The command writes a [`Session`] there, and names the folder in the program's environment. Each
//! process that loads the library appends a line to the journal for a launch, so the command learns
//! of them even if the program forks or is killed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wavesim_backend::Bug;
use wavesim_core::Fault;

use crate::{CompileSettings, Error, ModelSettings, Settings, TargetChoice, files};

/// The environment variable that names the folder.
pub const FOLDER_VARIABLE: &str = "WAVESIM_SESSION";

const SESSION: &str = "session.ron";
const JOURNAL: &str = "journal";

/// How to run the kernels of a program. Its paths are absolute.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Session {
    /// The target.
    pub target: TargetChoice,
    /// How to compile.
    pub compile: CompileSettings,
    /// The name of a compiler bug to switch on.
    pub inject: Option<String>,
    /// The pass whose MIR is executed in place of machine code.
    pub stop_after: Option<String>,
    /// How to execute.
    pub model: ModelSettings,
    /// Host threads; 0 stands for one a core.
    pub threads: usize,
    /// The name of the host's vector instructions to use.
    pub simd: Option<String>,
    /// Whether the cycle model runs.
    pub timing: bool,
    /// Whether every launch goes into the journal, and not only those that fail.
    pub journals_all: bool,
    /// Whether programs are compiled afresh.
    pub skips_cache: bool,
    /// The folder to capture launches in.
    pub capture: Option<PathBuf>,
    /// The one kernel whose launches are captured.
    pub captured_kernel: Option<String>,
}

impl Session {
    /// Reads the one in `folder`.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(SESSION);
        ron::from_str(&files::read_text(&path)?).map_err(|error| {
            let cause = format!("{error}; are `sim` and its library of the same release?");
            Error::io(&path, io::Error::other(cause))
        })
    }

    /// Writes it to `folder`, with an empty journal.
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        let text = ron::to_string(self).map_err(|e| Error::io(folder, io::Error::other(e)))?;
        files::write(&folder.join(SESSION), text.as_bytes())?;
        files::write(&folder.join(JOURNAL), b"")
    }

    /// Whether the kernel with this symbol is to be captured.
    pub fn captures(&self, symbol: &str) -> bool {
        self.captured_kernel.as_ref().is_none_or(|name| crate::symbol::goes_by(symbol, name))
    }

    /// The settings to open code with.
    pub fn settings(&self) -> Settings {
        Settings {
            inject: self.inject.as_deref().and_then(Bug::from_name),
            stop_after: self.stop_after.clone(),
            ..Settings::new(self.target.clone(), self.compile.clone())
        }
    }
}

/// One launch, as the journal and `--report` have it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LaunchRecord {
    /// The kernel's symbol.
    pub kernel: String,
    /// Work-items along each axis.
    pub grid: [u32; 3],
    /// The size of a work-group.
    pub group: [u32; 3],
    /// The instructions that were executed.
    pub wave_instructions: u64,
    /// Its time by the cycle model, if that ran.
    pub cycles: Option<u64>,
    /// What stopped the kernel.
    pub fault: Option<FaultRecord>,
    /// Why the simulator could not run it.
    pub error: Option<String>,
    /// The launch file that it was captured in.
    pub capture: Option<String>,
}

/// A fault or warning, as reports have it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FaultRecord {
    /// The name of its kind.
    pub kind: String,
    /// What happened, and where.
    pub message: String,
    /// The line of MIR or IR.
    pub line: Option<u32>,
    /// The line of OpenCL C or HIP, as `file:line`.
    pub source: Option<String>,
}

impl From<&Fault> for FaultRecord {
    fn from(fault: &Fault) -> Self {
        let line = fault.place.source.line;
        let source = fault.place.source.location.as_ref().map(ToString::to_string);
        Self { kind: fault.kind.name().into(), message: fault.to_string(), line, source }
    }
}

/// The launches of a session, in the order in which they ended.
#[derive(Debug)]
pub struct Journal(PathBuf);

impl Journal {
    /// That of the session in `folder`.
    pub fn in_folder(folder: &Path) -> Self {
        Self(folder.join(JOURNAL))
    }

    /// Adds a launch in one write, so that those of several processes do not mix. The file is not
    /// kept open, because a program may close descriptors that it does not know.
    pub fn append(&self, launch: &LaunchRecord) -> Result<(), Error> {
        let append = || {
            let line = ron::to_string(launch).map_err(io::Error::other)? + "\n";
            File::options().append(true).open(&self.0)?.write_all(line.as_bytes())
        };
        append().map_err(|error| Error::io(&self.0, error))
    }

    /// Reads the launches.
    pub fn launches(&self) -> Result<Vec<LaunchRecord>, Error> {
        let parse = |line: io::Result<String>| ron::from_str(&line?).map_err(io::Error::other);
        let read = || BufReader::new(File::open(&self.0)?).lines().map(parse).collect();
        Result::map_err(read(), |error: io::Error| Error::io(&self.0, error))
    }
}
