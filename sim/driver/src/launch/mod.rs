//! Launches: what to run a kernel on, and what it should give.
//!
//! The command line and launch files say the same things, in the same words: both make a
//! [`LaunchFile`], and [`Workload::new`] turns that into memory and dispatches.

mod array_file;
mod array_format;
mod capture;
mod contents;
mod defaults;
mod element;
mod expect;
mod file;
mod host;
mod limits;
mod number;
mod options;
mod parameter;
mod run;
mod spec;
mod timed;
mod workload;

use wavesim_core::{MAX_BUFFER_BYTES, MemoryError};
use wavesim_isa::Suggestion;

pub use array_format::ArrayFormat;
pub use capture::Capture;
pub use element::Element;
pub(crate) use expect::compare;
pub use expect::{Expectation, Mismatch, Tolerance};
pub use file::{LaunchFile, Step, Times};
pub use number::Number;
pub use options::Launch;
pub use spec::{Fill, Spec, SpecError};
pub use timed::{LaunchTime, Timed, time_launch};
use workload::MAX_STEPS;
pub use workload::{Buffer, Workload};

/// Why a launch cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum LaunchError {
    #[error(transparent)]
    Spec(#[from] SpecError),
    #[error(transparent)]
    Memory(#[from] MemoryError),
    #[error("it is larger than the limit of {0} bytes")]
    TooLarge(u64),
    #[error("the buffers take {} MiB, past the limit of {} MiB", .0 >> 20, MAX_BUFFER_BYTES >> 20)]
    BuffersTooLarge(u64),
    #[error(
        "it is {0}, which is not read: save one array with `numpy.save`, or name the file .raw to \
         take its bytes as they are"
    )]
    CannotRead(&'static str),
    #[error("`.{0}` is not written: name the file .npy, .png, or .bin for raw bytes")]
    CannotWrite(String),
    #[error("expected {0}")]
    Misplaced(&'static str),
    #[error("{kernel} takes {takes} arguments, not {given}")]
    ArgumentCount { kernel: String, takes: usize, given: usize },
    #[error("the kernel takes {takes} bytes, but {given} are given")]
    ArgumentSize { takes: u32, given: usize },
    #[error(
        "the kernel takes {takes}, not {given}: write `{takes}=7` for a number, or `{takes}=0x7` \
         for its bits"
    )]
    ArgumentType { takes: Element, given: Element },
    #[error("{0} requires a work-group of {x},{y},{z}", x = .1[0], y = .1[1], z = .1[2])]
    RequiredGroup(String, [u32; 3]),
    #[error("a grid has at most three dimensions")]
    Dimensions,
    #[error("there is no buffer named `{0}`{1}")]
    UnknownBuffer(String, Suggestion),
    #[error("there is no room for {0} at {1:#x}, or this code's pointers do not reach it")]
    NoRoom(String, u64),
    #[error("the code has no such variable{0}")]
    UnknownVariable(Suggestion),
    #[error("argument {0} is not a buffer")]
    NotABuffer(usize),
    #[error("the kernel has no argument {0}")]
    NoParameter(usize),
    #[error("no enclosing `Repeat` has the counter `{0}`")]
    UnknownCounter(String),
    #[error("the steps launch no kernel")]
    NoLaunch,
    #[error("a sequence has at most {MAX_STEPS} steps")]
    TooManySteps,
    #[error("in `expect`: {0}")]
    Expectation(&'static str),
    #[error("this launch file has format version {0}, and needs a newer release")]
    Version(u32),
}
