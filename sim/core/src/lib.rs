//! wavesim's wavefront engine, hardware stack, sanitizers and cycle model.
//!
//! A [`Program`] runs over a [`Dispatch`] and a [`Memory`] in one of two ways. [`run`] goes flat
//! out over threads. A [`Machine`] resumes one wavefront for one instruction and describes it in
//! an [`Event`]; the cycle model, the checker and the debugger sit on that.
//!
//! The `r600` and `gcn` modules lower their instructions to one set of micro-operations, which
//! `engine` executes. Everything else is shared by both families.

#[macro_use]
mod meaning;

mod arithmetic;
mod device;
mod dispatch;
mod engine;
mod event;
mod family;
mod fault;
pub mod gcn;
mod grid;
mod machine;
mod memory;
mod options;
mod outcome;
mod program;
pub mod r600;
mod row;
mod runner;
mod script;
mod simd;
mod source;
pub mod timing;

pub use device::{Device, DeviceError, Module, ModuleId};
pub use dispatch::{Argument, Dispatch, LiveIn};
pub use engine::{LaneState, WaveState};
pub use event::{Access, AccessKind, Event, ExportEvent, Pause, Producer, Space};
pub use fault::{Fault, FaultKind, MAX_GROUP_SIZE, MAX_WORK_ITEMS, Place, RunError, Stop, WaveId};
pub use machine::{Checkpoint, GroupSlot, Machine, WaveSlot, WaveStatus};
pub use memory::{
    AddressWidth, BufferId, MAX_BUFFER_BYTES, Memory, MemoryError, StrayAccess, undeclared_word,
};
pub use options::{Interrupt, Options, OutOfBounds, Progress, Sanitize};
pub use outcome::{Counts, Export, ExportTarget, LiveOut, Outcome, StackUse};
pub use program::Program;
pub use row::{LaneMask, MAX_LANES, Row, Value, Word, lanes};
pub use runner::run;
pub use simd::Simd;
pub use source::{Level, Location, OpId, Provenance, Register};
pub use wavesim_isa::gcn::object::LinkedVariable;
