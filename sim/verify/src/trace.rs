//! What one run of one form of a kernel did, in terms that every form shares.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rustc_hash::FxHashMap;
use wavesim_core::{AccessKind, ExportTarget, Fault, FaultKind, Memory, OpId, Outcome};

use crate::value::Scalar;

/// A work-item, or a lane of a shader or fragment, numbered through the whole launch.
pub(crate) type Item = u64;

/// Bounds a trace at about 200 MB.
const MAX_ACCESSES: usize = 2 << 20;

/// The record of a run. After a fault it holds what had happened by then.
pub(crate) struct Trace {
    pub outcome: Outcome,
    /// Global memory at the end.
    pub memory: Memory,
    pub log: Log,
}

impl Trace {
    /// Whether it has no export, return value or kill, and no write to global memory.
    pub fn shows_nothing(&self) -> bool {
        self.log.observations.is_empty()
            && self.outcome.killed.is_empty()
            && self.log.writes().all(|write| write.space != Shared::Global)
    }
}

/// The parts of a [`Trace`] that are gathered during the run.
#[derive(Default)]
pub(crate) struct Log {
    /// In the order of execution. Private memory is left out, as spills go there.
    pub accesses: Vec<Access>,
    /// Whether there were too many accesses to keep.
    pub truncated: bool,
    /// Lanes of a fragment that stored to an undefined address, which spoils only their stores.
    pub blind: BTreeSet<Item>,
    /// Work-items that took a branch or formed an address on the strength of an undefined value.
    pub adrift: BTreeSet<Item>,
    pub observations: BTreeMap<(Item, Observable), Observation>,
    /// The instruction that killed each lane.
    pub kills: BTreeMap<Item, Origin>,
    /// The last instruction of each lane that was active at the end.
    pub ends: FxHashMap<Item, Origin>,
    /// When each warning, and then the fault, was raised; on the engine only.
    pub raised: Vec<(FaultKind, Origin)>,
    /// Which instructions ran; on the engine only.
    pub executed: Vec<bool>,
    /// The most steps that one wavefront, or one work-item of the reference interpreter, took.
    pub steps: u64,
    /// By work-item and the `N` of `bb.N`.
    pub visits: FxHashMap<(Item, u32), Visits>,
    /// Whether the result of some instruction depended on another lane.
    pub crossed_lanes: bool,
}

impl Log {
    pub fn access(&mut self, access: Access) {
        self.truncated |= self.accesses.len() == MAX_ACCESSES;
        if !self.truncated {
            self.accesses.push(access);
        }
    }

    /// When a fault or a warning of this run was raised.
    pub fn origin_of(&self, fault: &Fault) -> Option<Origin> {
        let mut of_its_kind = self.raised.iter().filter(|(kind, _)| *kind == fault.kind);
        of_its_kind.find_map(|&(_, origin)| (origin.op == fault.place.op).then_some(origin))
    }

    /// The stores and atomics.
    pub fn writes(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| access.kind != AccessKind::Load)
    }
}

/// Where and when something happened.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    pub op: OpId,
    /// Steps of the whole run before this one.
    pub step: u64,
}

/// Memory that more than one work-item can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Shared {
    Global,
    /// The local memory of this work-group.
    Local(u64),
}

/// The time between two barriers of one work-group. Only accesses in different intervals of the
/// same work-group have a fixed order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Interval {
    pub group: u64,
    pub barriers: u32,
}

impl Interval {
    pub fn is_ordered_with(self, other: Self) -> bool {
        self.group == other.group && self.barriers != other.barriers
    }
}

/// One work-item's access of at most eight bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub item: Item,
    pub interval: Interval,
    pub kind: AccessKind,
    pub space: Shared,
    pub address: u64,
    /// What was written. Of a load, only the width counts.
    pub value: Scalar,
    pub origin: Origin,
}

impl Access {
    pub fn addresses(&self) -> impl Iterator<Item = u64> + use<> {
        let address = self.address;
        (0..self.value.width.div_ceil(8)).map(move |offset| address.wrapping_add(offset.into()))
    }
}

/// A dword that a lane shows to the world other than through memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Observable {
    /// The last value exported to a channel of a target.
    Export(ExportTarget, u8),
    /// The value at the end of the launch's `n`th live-out register.
    LiveOut(usize),
    /// A dword of the implicit uses of the `nth` `S_NOP` or return that the lane executed.
    Point { nth: u32, dword: u32 },
}

impl fmt::Display for Observable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Export(target, channel) => {
                write!(f, "export {target}.{}", ['x', 'y', 'z', 'w'][usize::from(channel % 4)])
            }
            Self::LiveOut(index) => write!(f, "return value {index}"),
            Self::Point { nth, dword } => write!(f, "dword {dword} of observation {nth}"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Observation {
    pub value: Scalar,
    pub origin: Origin,
}

/// How often a lane was in a block.
///
/// A lane that has just rejoined the wavefront does nothing until it meets a vector instruction or
/// a conditional branch, so a compiler may let it rejoin later. Such visits are not `certain`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Visits {
    pub certain: u32,
    pub all: u32,
    /// The start of the last visit.
    pub origin: Origin,
}
