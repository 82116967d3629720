//! The reference interpreter: what LLVM IR and generic MIR mean on an AMD GPU.
//!
//! It runs a function as it was read, a wavefront's lanes together, on [`Scalar`]s that know how
//! much of them the program fixes. It shares no operation with the engine or with any compiler
//! pass, so a mistake in either shows as a difference.
//!
//! [`Prepared::new`] turns a function and all that it calls into steps, once. [`Prepared::run`]
//! executes an [`Invocation`] of it on some [`Buffers`], and tells an [`Observer`] what happens.

mod amdgpu;
mod assembly;
mod float;
mod follow;
mod format;
mod integer;
mod launch;
mod memory;
mod observer;
mod prepare;
mod rearrange;
mod run;
mod step;
mod value;
mod wave;

pub use assembly::{Assembler, Snippet};
pub use follow::Follower;
pub use format::Format;
pub use launch::{Argument, Buffers, Invocation, View};
pub use observer::{
    Access, AccessKind, Drift, Observer, Problem, ProblemKind, Shared, Shown, Site,
};
pub use prepare::{Compilation, Prepared, Variable};
pub use run::{End, Report, RunError};
pub use value::{Certainty, Scalar, Why, low_bits, slice};
