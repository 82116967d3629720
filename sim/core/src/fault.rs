//! The ways in which a run goes wrong.
//!
//! A [`Fault`] is the kernel's doing and is a result of the run. A [`RunError`] means that the
//! simulator could not tell what happens.

use std::fmt;

use thiserror::Error;

use crate::source::{OpId, Provenance};

/// The most work-items in a work-group.
pub const MAX_GROUP_SIZE: u32 = wavesim_isa::chip::MAX_GROUP_SIZE;

/// The most work-items in a grid.
pub const MAX_WORK_ITEMS: u64 = 1 << 32;

/// The kind of a fault or warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FaultKind {
    /// The hardware stack outgrew STACK_SIZE.
    StackOverflow,
    /// A pop found no frame, or one of the wrong kind.
    StackUnderflow,
    /// An ALU clause used the stack at the edge of an entry, on a chip where that fails.
    CfAluBug,
    /// ALU_PUSH_BEFORE ran in nested loops on Cayman.
    CaymanLoopBug,
    /// A PUSH ran with no active lane, and the sources differ on what that does.
    EmptyPush,
    /// The code is such that no chip could run it.
    IllegalCode,
    /// An access fell outside every buffer, an array, local memory or the registers.
    OutOfBounds,
    /// A wavefront did not end.
    StepLimit,
    /// The program executed a trap, or code that it marks as unreachable.
    Trap,
    /// A value that was never written reached a store, an address or a branch.
    Uninitialised,
    /// A result was used before its `s_waitcnt`.
    MissingWaitcnt,
    /// An instruction follows another too closely for the hardware.
    Hazard,
    /// Two work-items raced on local or global memory.
    Race,
    /// Some work-items missed a barrier.
    DivergentBarrier,
}

impl FaultKind {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            FaultKind::StackOverflow => "stack-overflow",
            FaultKind::StackUnderflow => "stack-underflow",
            FaultKind::CfAluBug => "cf-alu-bug",
            FaultKind::CaymanLoopBug => "cayman-loop-bug",
            FaultKind::EmptyPush => "empty-push",
            FaultKind::IllegalCode => "illegal-code",
            FaultKind::OutOfBounds => "out-of-bounds",
            FaultKind::StepLimit => "step-limit",
            FaultKind::Trap => "trap",
            FaultKind::Uninitialised => "uninitialised",
            FaultKind::MissingWaitcnt => "missing-waitcnt",
            FaultKind::Hazard => "hazard",
            FaultKind::Race => "race",
            FaultKind::DivergentBarrier => "divergent-barrier",
        }
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One wavefront of a dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WaveId {
    /// The number of its work-group, with x varying fastest.
    pub group: u64,
    /// Its number within the work-group. Where lanes run alone, each has a number of its own.
    pub index: u32,
}

impl fmt::Display for WaveId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "wavefront {} of work-group {}", self.index, self.group)
    }
}

/// Where something went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The wavefront.
    pub wave: WaveId,
    /// The first lane concerned, if the matter concerns lanes.
    pub lane: Option<u32>,
    /// The instruction.
    pub op: OpId,
    /// Its text, address and lines.
    pub source: Provenance,
    /// The frames of the hardware stack in words, outermost first.
    pub frames: Vec<String>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(lane) = self.lane {
            write!(f, "lane {lane} of ")?;
        }
        write!(f, "{}", self.wave)?;
        if !self.source.text.is_empty() {
            write!(f, ", at `{}`", self.source.text.trim())?;
        }
        if let Some(address) = self.source.address {
            write!(f, ", address {address}")?;
        }
        if let Some(location) = &self.source.location {
            write!(f, ", {location}")?;
        } else if let Some(line) = self.source.line {
            write!(f, ", MIR line {line}")?;
        }
        if !self.frames.is_empty() {
            write!(f, "; stack: {}", self.frames.join(", "))?;
        }
        Ok(())
    }
}

/// A fault or a warning. It displays as its message followed by its place.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{message} ({place})")]
pub struct Fault {
    /// Its kind.
    pub kind: FaultKind,
    /// What happened.
    pub message: String,
    /// Where.
    pub place: Place,
}

/// Why a program could not be run, or not to its end.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum RunError {
    /// Execution reached something that the simulator does not model.
    #[error("{what} is not modelled ({place})")]
    NotModelled {
        /// The instruction or feature.
        what: String,
        /// Where it was met.
        place: Box<Place>,
    },
    /// The grid or the work-group has a dimension of zero.
    #[error("the grid and the work-group need at least one work-item in each dimension")]
    EmptyGrid,
    /// The work-group is too large.
    #[error("a work-group holds at most {} work-items", MAX_GROUP_SIZE)]
    GroupTooLarge,
    /// The grid is too large.
    #[error("a grid holds at most {} work-items", MAX_WORK_ITEMS)]
    GridTooLarge,
    /// A work-group needs more local memory than the chip has.
    #[error("a work-group needs {needed} bytes of local memory, but the chip has {limit}")]
    LocalMemory {
        /// Bytes that the kernel and its arguments take.
        needed: u64,
        /// Bytes that the chip has.
        limit: u32,
    },
    /// The registers of one work-group would not fit a reasonable host.
    #[error("one work-group would take {0} MiB of host memory; use a smaller one")]
    StateTooLarge(u64),
    /// A live-in or live-out names no register.
    #[error("there is no register `{0}` on this target")]
    UnknownRegister(String),
    /// The arguments are not those that the kernel declares.
    #[error("{0}")]
    Arguments(String),
}

/// Why a wavefront cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum Stop {
    /// The kernel faulted.
    #[error(transparent)]
    Fault(Box<Fault>),
    /// The simulator cannot tell what happens next.
    #[error(transparent)]
    Error(Box<RunError>),
}

impl Stop {
    /// Adds the frames of the hardware stack to a fault.
    #[cold]
    pub(crate) fn with_frames(mut self, frames: impl FnOnce() -> Vec<String>) -> Stop {
        if let Stop::Fault(fault) = &mut self {
            fault.place.frames = frames();
        }
        self
    }
}
