//! What a run tells of itself as it goes.

use std::ops::ControlFlow;

use crate::{Scalar, Why};

/// Who did something, where and when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// The work-item.
    pub item: u64,
    /// The instruction, for [`Prepared::instruction`](crate::Prepared::instruction).
    pub instruction: u32,
    /// The steps of the whole run before this one.
    pub step: u64,
}

/// Memory that more than one work-item can see, or that outlives the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shared {
    /// The launch's buffers and the module's variables.
    Global,
    /// The local memory of the work-group. Its addresses are the interpreter's own.
    Local,
    /// The work-item's private memory, outside every variable: what belongs to a caller.
    Private,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// It reads.
    Load,
    /// It writes.
    Store,
    /// It reads and writes in one.
    Update,
}

/// One work-item's access of at most eight bytes.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// Who made it.
    pub site: Site,
    /// The work-group.
    pub group: u64,
    /// How many barriers the work-group has passed.
    pub barriers: u32,
    /// What it does.
    pub kind: AccessKind,
    /// Whether a compiler must keep it, although nothing reads what it writes.
    pub is_volatile: bool,
    /// The memory.
    pub space: Shared,
    /// The first byte.
    pub address: u64,
    /// What a load found, or else what memory holds now.
    pub value: Scalar,
}

/// How a work-item's course came to depend on something that the program does not fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drift {
    /// It branched, called or died on such a value.
    Branch,
    /// It loaded from such an address. What it got is open, and nothing else is.
    Load,
    /// It wrote this value at such an address.
    Store(Scalar),
    /// It broke an `llvm.assume` or the alignment of an access, or stored through poison.
    BrokenPromise,
}

/// A dword that a work-item shows other than through memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    /// A channel of an export.
    Export {
        /// GCN's number for the target, on either family.
        target: u32,
        /// 0 to 3.
        channel: u8,
    },
    /// The launch's `n`th live-out register, at the end.
    LiveOut(usize),
    /// A dword of the implicit uses of an `S_NOP` or a return.
    Point {
        /// How many such instructions the work-item has executed before.
        nth: u32,
        /// Counted through all the operands.
        dword: u32,
    },
}

/// The kind of a [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// An access left its object. If the run goes on, a load gives zero and a store is dropped.
    OutOfBounds,
    /// Some work-items of a work-group missed a barrier.
    DivergentBarrier,
    /// A trap. The run never goes on.
    Trap,
    /// Code marked unreachable, of which a compiler may make anything. The run never goes on.
    Unreachable,
}

/// Something that the program must not do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Its kind.
    pub kind: ProblemKind,
    /// What happened.
    pub message: String,
    /// Where.
    pub site: Site,
}

/// Is told what happens, in the order in which it does. An answer of `Break` ends the run.
pub trait Observer {
    /// A work-item accessed global or local memory.
    fn access(&mut self, _access: &Access) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// A work-item went adrift. It goes on with the bits that it has.
    fn adrift(&mut self, _site: Site, _drift: Drift, _why: Why) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// A work-item showed a value.
    fn show(&mut self, _site: Site, _shown: Shown, _value: Scalar) {}

    /// A work-item was killed.
    fn kill(&mut self, _site: Site) {}

    /// The program did something that it must not.
    fn problem(&mut self, _problem: Problem) -> ControlFlow<()> {
        ControlFlow::Break(())
    }

    /// One more work-group has ended.
    fn progress(&mut self, _done: u64, _groups: u64) {}
}
