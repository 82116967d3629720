//! wavesim as a library: open a kernel, launch it, read the results.
//!
//! ```
//! use wavesim_driver::{LaunchFile, Settings, Source, Workload};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
//! let source = Source::open("programs/collatz.mir", &Settings::for_chip("cypress"))?;
//!
//! let mut file = LaunchFile::default();
//! file.launch.grid = vec![8];
//! file.launch.args = vec!["u32:8".parse()?, "u32=300".parse()?];
//! let mut workload = Workload::new(&file, &source)?;
//!
//! let outcome = workload.run(&source, &Default::default())?;
//! assert_eq!(outcome.fault, None);
//! let steps = workload.memory.dwords(workload.buffer("0")?.id);
//! assert_eq!(steps, [0, 1, 7, 2, 5, 8, 16, 3]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Source`] is a file of any kind, opened for one target. A [`LaunchFile`] describes what to
//! run it on, and a [`Workload`] is that description turned into memory and dispatches. The
//! engine's own types, such as `Options`, `Outcome` and `Memory`, are in [`wavesim_core`]. A
//! [`suite::Suite`] runs files of tests.

#![warn(missing_docs)]

mod build;
pub mod debug_info;
mod error;
pub mod exec;
pub mod files;
mod input;
mod interface;
mod ir;
mod launch;
mod object;
pub mod opencl;
mod options;
pub mod printf;
mod sanitize;
mod settings;
mod source;
pub mod suite;
pub mod symbol;
mod target;
mod terminal;
mod tools;
pub mod vet;

pub use build::{PassObserver, mir_program};
pub use debug_info::Locations;
pub use error::Error;
pub use input::{Input, InputKind};
pub use interface::Resources;
pub use ir::Ir;
pub use launch::{
    ArrayFormat, Buffer, Capture, Element, Expectation, Fill, Launch, LaunchError, LaunchFile,
    LaunchTime, Mismatch, Number, Spec, SpecError, Step, Timed, Times, Tolerance, Workload,
    time_launch,
};
pub use object::Object;
pub use options::{Demand, Part, Situation, ValueError, Words, whole_number};
pub use sanitize::Launched;
pub use settings::{CompileSettings, ModelSettings, Settings, TargetChoice, Workaround};
pub use source::{Original, Source, has_backend, has_machine_code};
pub use terminal::harmless;
pub use tools::{Llc, LlcOutput, ToolError, ToolOutput};

/// Fields at their default are left out of the files that we write.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
