//! What one run of one form of a kernel did, in terms that every form shares.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesim_core::{AccessKind, ExportTarget, Fault, FaultKind, Memory, OpId, Outcome};

use crate::footprint::{Footprint, Span};
use crate::inputs::CHOSEN_PRIVATE;
use crate::variables::{VariableId, Variables};
use wavesim_reference::{Scalar, Why};

/// A work-item, or a lane of a shader or fragment, numbered through the whole launch.
pub(crate) type Item = u64;

/// The loads that a witness lists.
const WATCHED_LOADS: usize = 8;

/// The values stored at undefined addresses that are compared, for each work-item.
const KEPT_STRAYS: usize = 64;

/// The stores of a work-item whose order is kept; of volatile ones, a sixteenth as many.
pub(crate) const KEPT_STORES: usize = 4096;

/// The wild addresses that are kept.
const KEPT_WILD: usize = 1 << 14;

fn keep_few<T>(values: &mut Vec<T>, value: T, most: usize) {
    if values.len() < most {
        values.push(value);
    }
}

/// The record of a run. After a fault it holds what had happened by then.
pub(crate) struct Trace {
    pub outcome: Outcome,
    /// Global memory at the end.
    pub memory: Memory,
    pub log: Log,
}

impl Trace {
    /// How many kills it has, and exports, return values and stores that are not undefined.
    pub fn results(&self) -> u64 {
        let Log { footprint, observations, .. } = &self.log;
        let lasting = footprint
            .spaces()
            .filter(|space| !space.is_local() || self.log.own_local_bytes == Some(0));
        let regions = lasting.filter_map(|space| footprint.region(space));
        let stores = regions.flat_map(|region| region.last_writes()).map(|(_, write)| write.value);
        let strays = self.log.strays.values().flatten().copied();
        let values =
            stores.chain(strays).chain(observations.values().map(|observation| observation.value));
        (values.filter(|value| value.says_something()).count() + self.outcome.killed.len()) as u64
    }
}

/// The parts of a [`Trace`] that are gathered during the run.
#[derive(Default)]
pub(crate) struct Log {
    /// A function's own frame is left out, as spills go there.
    pub footprint: Footprint,
    /// Every write in the order of execution, if that was asked for.
    pub history: Option<Vec<Access>>,
    /// The first stores of each work-item that are of the kind that was asked for.
    pub sequence: BTreeMap<Item, Vec<Access>>,
    sequenced: Sequenced,
    /// The first loads of one work-item, if that was asked for.
    pub watched: Option<(Item, Vec<Access>)>,
    /// The bytes at the start of local memory that hold the form's own variables. What lies beyond
    /// them is a result; none if nothing can.
    pub own_local_bytes: Option<u64>,
    /// The work-group whose local memory was touched last.
    last_group: u64,
    /// Whether an atomic may have given its old value to a work-item; on the engine only.
    pub returns_from_atomic: bool,
    /// What work-items stored at undefined addresses, which spoils only their stores.
    pub strays: BTreeMap<Item, Vec<Scalar>>,
    /// Whether one loaded from such an address; on the reference interpreter only.
    pub loads_astray: bool,
    /// All that each work-item stored, wherever, if that was asked for.
    pub stored: Option<FxHashMap<Item, Vec<Scalar>>>,
    /// The first dwords that it touched at null or at addresses that no chip has, each with whether it wrote.
    /// Instructions differ in how many bits of an address they take.
    pub wild: FxHashSet<(Shared, u64, bool)>,
    /// Whether a branch or EXEC depended on undefined bits, if only those of absent lanes.
    pub has_undefined_control: bool,
    /// Work-items that took a branch or formed an address on the strength of a value that the
    /// program does not fix.
    pub adrift: BTreeMap<Item, Why>,
    pub variables: Variables,
    pub observations: BTreeMap<(Item, Observable), Observation>,
    /// The first callee-saved register that it did not restore, if that was asked for.
    pub clobbered: Option<(String, Origin)>,
    /// Where it ended the wavefront, or returned with other lanes active than it had; on the engine only.
    pub bad_return: Option<Origin>,
    /// Whether it touched local or private memory outside its own variables.
    pub leaves_variables: bool,
    /// Its first store beyond the local or scratch memory that it declares; on the engine only.
    pub overrun: Option<Access>,
    /// Its first access that a buffer resource or M0 would have stopped, had not every address existed.
    pub passes_limit: Option<Origin>,
    /// Its first volatile loads from global memory; on the reference interpreter only.
    pub volatile_loads: Vec<Access>,
    /// The instruction that killed each lane.
    pub kills: BTreeMap<Item, Origin>,
    /// When each warning, and then the fault, was raised; on the engine only.
    pub raised: Vec<(FaultKind, Origin)>,
    /// Which instructions ran; on the engine only.
    pub executed: Vec<bool>,
    /// The most steps that one wavefront took.
    pub steps: u64,
    /// By work-item and the `N` of `bb.N`.
    pub visits: FxHashMap<(Item, u32), Visits>,
    /// Whether the result of some instruction depended on another lane.
    pub crossed_lanes: bool,
}

/// The stores whose order is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Sequenced {
    #[default]
    None,
    /// On the reference interpreter only.
    Volatile,
    All,
}

/// What to keep of a run, beyond its results.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Detail {
    /// The observation points, and on the engine the use of lane masks.
    pub points: bool,
    /// The blocks that each lane visits; on the engine only.
    pub visits: bool,
    /// Every write, and not only the last to each byte.
    pub history: bool,
    pub sequenced: Sequenced,
    /// Whether callee-saved registers are restored; on the engine only.
    pub preserved: bool,
    /// The values that each work-item stores.
    pub stored: bool,
    /// The first loads of this work-item.
    pub watch: Option<Item>,
}

impl Log {
    pub fn new(detail: Detail) -> Self {
        let history = detail.history.then(Vec::new);
        let (stored, watched) =
            (detail.stored.then(FxHashMap::default), detail.watch.map(|item| (item, Vec::new())));
        Self { history, stored, watched, sequenced: detail.sequenced, ..Self::default() }
    }

    /// Whether no lane went its own way on an open value, or stored at an undefined address.
    pub fn is_sound(&self) -> bool {
        self.adrift.is_empty() && self.strays.is_empty()
    }

    pub fn keeps_all_stores(&self) -> bool {
        self.sequenced == Sequenced::All
    }

    /// Takes note of a store at any address, or at none.
    pub fn store(&mut self, item: Item, value: Scalar) {
        if let Some(stored) = &mut self.stored {
            keep_few(stored.entry(item).or_default(), value, 4 * KEPT_STRAYS);
        }
    }

    pub fn store_astray(&mut self, item: Item, value: Scalar) {
        keep_few(self.strays.entry(item).or_default(), value, KEPT_STRAYS);
    }

    pub fn set_adrift(&mut self, item: Item, why: Why) {
        self.adrift.entry(item).and_modify(|known| *known = why.max(*known)).or_insert(why);
    }

    pub fn access(&mut self, mut access: Access) {
        if let Shared::Private(_) = access.space
            && (access.kind == AccessKind::Load || !CHOSEN_PRIVATE.contains(&access.address))
        {
            return;
        }
        let address_bits = if access.space.is_local() { 16 } else { 48 };
        let is_placed = access.space.is_local() && self.own_local_bytes.is_none();
        let is_null = access.space == Shared::Global && access.address == 0;
        if (access.address >> address_bits != 0 || is_null)
            && !is_placed
            && self.wild.len() < KEPT_WILD
        {
            let writes = access.kind != AccessKind::Load;
            self.wild.extend(access.span().addresses().map(|at| (access.space, at / 4, writes)));
        }
        if let Some((id, offset)) = self.variables.locate(access.space, access.address) {
            (access.space, access.address) = (Shared::Variable(id), offset);
        }
        // Work-groups run one after another.
        if let Shared::Local(group) = access.space
            && group != self.last_group
            && self.own_local_bytes.is_none()
        {
            self.footprint.forget(Shared::Local(std::mem::replace(&mut self.last_group, group)));
        }
        self.footprint.note(&access);
        if access.is_volatile && (access.kind, access.space) == (AccessKind::Load, Shared::Global) {
            keep_few(&mut self.volatile_loads, access, KEPT_STORES);
        }
        let most = match self.sequenced {
            Sequenced::Volatile if access.is_volatile => KEPT_STORES / 16,
            Sequenced::All => KEPT_STORES,
            _ => 0,
        };
        if most > 0 && access.kind == AccessKind::Store {
            keep_few(self.sequence.entry(access.item).or_default(), access, most);
        }
        match (access.kind, &mut self.history, &mut self.watched) {
            (AccessKind::Load | AccessKind::Atomic, _, Some((item, loads)))
                if *item == access.item =>
            {
                loads.extend((loads.len() < WATCHED_LOADS).then_some(access));
            }
            (AccessKind::Store | AccessKind::Atomic, Some(history), _) => history.push(access),
            _ => {}
        }
    }

    /// When a fault or a warning of this run was raised.
    pub fn origin_of(&self, fault: &Fault) -> Option<Origin> {
        let mut of_its_kind = self.raised.iter().filter(|(kind, _)| *kind == fault.kind);
        of_its_kind.find_map(|&(_, origin)| (origin.op == fault.place.op).then_some(origin))
    }
}

/// Where and when something happened.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    pub op: OpId,
    /// Steps of the whole run before this one.
    pub step: u64,
}

/// Memory that more than one work-item can see, or that outlives the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Shared {
    Global,
    /// One of the module's variables in global memory, with addresses from 0.
    Variable(VariableId),
    /// The local memory of this work-group.
    Local(u64),
    /// The private memory of this work-item that chosen pointers lead to.
    Private(Item),
}

impl Shared {
    pub fn is_local(self) -> bool {
        matches!(self, Self::Local(_))
    }
}

/// The time between two barriers of one work-group. Only accesses in different intervals of the
/// same work-group have a fixed order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Interval {
    pub group: u64,
    pub barriers: u32,
}

/// One work-item's access of at most eight bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub item: Item,
    pub interval: Interval,
    pub kind: AccessKind,
    /// Only the reference interpreter tells.
    pub is_volatile: bool,
    pub space: Shared,
    pub address: u64,
    /// What was written. Of a load, only the width counts.
    pub value: Scalar,
    pub origin: Origin,
}

impl Access {
    pub fn span(&self) -> Span {
        Span { address: self.address, bytes: self.value.width.div_ceil(8) }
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

impl Observable {
    /// The least of all.
    pub const FIRST: Self = Self::Export(ExportTarget::Pixel(0), 0);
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
