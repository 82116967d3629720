//! What one step of a wavefront did.
//!
//! The caller of the stepper owns one [`Event`] and has it filled again and again, so stepping
//! allocates nothing once its lists have grown.

use crate::fault::WaveId;
use crate::memory::LaneAccess;
use crate::outcome::ExportTarget;
use crate::row::{LaneMask, MAX_LANES, Value};
use crate::source::{OpId, Register};

/// The memory that an access goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Buffers and the program's own segments, through the vector path.
    Global,
    /// The same memory through the scalar or constant cache. Lane 0 stands for the wavefront.
    Constant,
    /// The work-group's local memory.
    Local,
    /// Each lane's own scratch memory.
    Private,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    /// It reads.
    Load,
    /// It writes.
    Store,
    /// It reads and writes in one step.
    Atomic,
}

impl AccessKind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            AccessKind::Load => "a load",
            AccessKind::Store => "a store",
            AccessKind::Atomic => "an atomic operation",
        }
    }
}

/// One access to memory by some lanes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// What it does.
    pub kind: AccessKind,
    /// Where it goes.
    pub space: Space,
    /// The lanes that take part.
    pub lanes: LaneMask,
    /// The bytes that each of them accesses.
    pub bytes: u32,
    /// Each lane's byte address.
    pub addresses: [u64; MAX_LANES],
    /// The lanes whose address is defined.
    pub address_defined: LaneMask,
    /// The part of [`Event::data`] that holds the dwords written. For an atomic they are the new
    /// contents of memory; for a load there are none.
    pub data: std::ops::Range<usize>,
}

/// One export by some lanes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExportEvent {
    /// Where it goes.
    pub target: ExportTarget,
    /// The lanes that export.
    pub lanes: LaneMask,
    /// x, y, z and w; `None` for a component that is left as it was.
    pub components: [Option<Value>; 4],
}

/// Why a wavefront stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It executed a barrier with these lanes active, and resumes after it.
    Barrier(LaneMask),
    /// It reached the end of the program.
    End,
}

/// How a step made what it wrote to a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Producer {
    /// The instruction that wrote it, which in an ALU group is any of the group's.
    pub op: OpId,
    /// The register that held the value before the step, if the instruction only copied it.
    pub copied_from: Option<Register>,
}

/// One step of one wavefront.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// The wavefront.
    pub wave: WaveId,
    /// The number of the work-item in lane 0, whether or not that lane is present.
    pub first_item: u64,
    /// The instruction; for an ALU group, its first.
    pub op: OpId,
    /// How many instructions ran, from `op` on. More than one only for an ALU group.
    pub op_count: u32,
    /// The lanes that were active before the step.
    pub active: LaneMask,
    /// The registers read.
    pub reads: Vec<Register>,
    /// The registers written, each with the lanes that wrote it (all, for a scalar).
    pub writes: Vec<(Register, LaneMask)>,
    /// The accesses to memory, in order.
    pub accesses: Vec<Access>,
    /// The dwords that the accesses wrote.
    pub data: Vec<Value>,
    /// The exports, in order.
    pub exports: Vec<ExportEvent>,
    /// What an observation point shows to the active lanes, a dword at a time in operand order:
    /// the implicit uses of an `S_NOP` or of a return. `reads` names them, in the same order.
    pub observed: Vec<Value>,
    /// Those of the registers read and written that a vector instruction uses as a lane mask.
    pub lane_masks: Vec<Register>,
    /// Whether the step does work in each active lane.
    pub per_lane: bool,
    /// Whether it decides by a condition where the wavefront or its lanes go next.
    pub conditional_branch: bool,
    /// Whether what it does in one lane depends on other lanes.
    pub crosses_lanes: bool,
    /// Whether a buffer resource or M0 would have stopped one of its accesses, were memory not
    /// [unbounded](crate::Memory::unbounded).
    pub passes_limit: bool,
    /// The lanes whose path now depends on an undefined value.
    pub undefined_control: LaneMask,
    /// Whether the wavefront now waits at a barrier or has ended.
    pub pause: Option<Pause>,
    /// How each value was made that the step put into a register or a temporary, in order.
    pub(crate) producers: Vec<(Register, Producer)>,
    /// Whether the stepper may leave out what concerns registers.
    pub(crate) omits_registers: bool,
}

impl Event {
    /// An event that is quicker to fill, for a caller that looks at no register and runs no
    /// sanitizer.
    pub(crate) fn without_registers() -> Event {
        Event { omits_registers: true, ..Event::default() }
    }

    /// Adds an access, which wrote this part of [`Event::data`].
    #[inline(always)]
    pub(crate) fn add_access(
        &mut self,
        kind: AccessKind,
        access: &LaneAccess,
        data: std::ops::Range<usize>,
    ) {
        self.accesses.push(Access {
            kind,
            space: access.space,
            lanes: access.lanes,
            bytes: access.bytes,
            addresses: access.addresses.all(),
            address_defined: access.addresses.defined,
            data,
        });
    }

    /// The dwords that `access` wrote.
    pub fn written(&self, access: &Access) -> &[Value] {
        &self.data[access.data.clone()]
    }

    /// How the step made what it wrote to `register`, which is one of [`Event::writes`].
    pub fn producer(&self, register: Register) -> Producer {
        self.known_producer(register).unwrap_or(Producer { op: self.op, copied_from: None })
    }

    /// Whether the step writes registers, and only copies others to them.
    pub fn is_copy(&self) -> bool {
        let is_copied = |&(register, _): &_| self.producer(register).copied_from.is_some();
        !self.writes.is_empty() && self.writes.iter().all(is_copied)
    }

    fn known_producer(&self, register: Register) -> Option<Producer> {
        self.producers.iter().rfind(|(known, _)| *known == register).map(|&(_, producer)| producer)
    }

    /// Notes that `op` computes `to`, or copies it `from` a register or a temporary.
    pub(crate) fn note_producer(&mut self, op: OpId, to: Register, from: Option<Register>) {
        let copied_from = match from.and_then(|from| self.known_producer(from)) {
            Some(earlier) => earlier.copied_from,
            None => from.filter(|from| self.reads.contains(from)),
        };
        self.producers.push((to, Producer { op, copied_from }));
    }

    /// Notes a copy between two registers, either of which may be internal, once for each register.
    pub(crate) fn note_copy(
        &mut self,
        from: Option<Register>,
        to: Option<Register>,
        lanes: LaneMask,
    ) {
        self.reads.extend(from.filter(|from| !self.reads.contains(from)));
        match self.writes.iter_mut().find(|(written, _)| Some(*written) == to) {
            Some((_, mask)) => *mask |= lanes,
            None => self.writes.extend(to.map(|to| (to, lanes))),
        }
    }

    /// Empties the event for a step of one instruction.
    #[inline(always)]
    pub(crate) fn begin(&mut self, wave: WaveId, first_item: u64, op: OpId, active: LaneMask) {
        (self.wave, self.first_item, self.op, self.active) = (wave, first_item, op, active);
        self.op_count = 1;
        self.reads.clear();
        self.writes.clear();
        self.producers.clear();
        self.accesses.clear();
        self.data.clear();
        self.exports.clear();
        self.observed.clear();
        self.lane_masks.clear();
        (self.per_lane, self.conditional_branch, self.crosses_lanes) = (false, false, false);
        self.passes_limit = false;
        self.undefined_control = 0;
        self.pause = None;
    }
}
