//! The sanitizers' shadow of local memory: which bytes are defined, and who touched them last.
//!
//! Two accesses to a byte race if they come from different work-items with no barrier between
//! them, at least one writes, and they are not both atomic. Storing the value that another
//! work-item has just stored is harmless, and common for flags, so it does not count.
//!
//! Between two barriers a kernel often only loads. Loads are therefore kept in a list, and reach
//! the cells only if a write follows them.

use super::{LaneAccess, byte_mask};
use crate::event::AccessKind;
use crate::row::{LaneMask, MAX_LANES, Row, lanes};
use crate::source::{OpId, Provenance};

/// The most loads that are kept back.
const MAX_DEFERRED: usize = 512;

/// One access to a cell.
#[derive(Clone, Copy, Debug)]
struct Touch {
    kind: AccessKind,
    /// The number of the work-item within its group.
    item: u16,
    op: OpId,
}

/// A dword, or a byte once some access has been to part of a dword.
#[derive(Clone, Copy, Debug, Default)]
struct Cell {
    /// The number of barriers before the accesses below; older ones are stale.
    epoch: u32,
    write: Option<Touch>,
    /// Loads by two different work-items, so that one of them differs from any later writer.
    loads: [Option<Touch>; 2],
    /// What the last store wrote.
    value: u32,
    defined: bool,
}

impl Cell {
    /// Records an access, and returns an earlier one that it races with. Each `in_step` work-items,
    /// a power of two, are ordered among themselves, except within one instruction.
    #[inline(always)]
    fn touch(&mut self, now: Touch, stored: u32, in_step: u16) -> Option<Touch> {
        let by_another = |earlier: &Touch| earlier.item ^ now.item >= in_step;
        let write = self.write.filter(|write| match (write.kind, now.kind) {
            (AccessKind::Atomic, AccessKind::Atomic) => false,
            (AccessKind::Store, AccessKind::Store) => {
                let is_at_once = write.op == now.op && write.item != now.item;
                self.value != stored && (is_at_once || by_another(write))
            }
            _ => by_another(write),
        });
        if now.kind == AccessKind::Load {
            let slot = usize::from(self.loads[0].is_some_and(|first| by_another(&first)));
            self.loads[slot] = Some(now);
            return write;
        }
        (self.write, self.value) = (Some(now), stored);
        write.or(self.loads.into_iter().flatten().find(by_another))
    }
}

/// Two accesses that race.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Race {
    /// The lane of the later access.
    pub(crate) lane: usize,
    pub(crate) earlier_op: OpId,
    address: usize,
    earlier: (AccessKind, u16),
    later: (AccessKind, u16),
}

impl Race {
    pub(crate) fn earlier_kind(&self) -> AccessKind {
        self.earlier.0
    }

    pub(crate) fn describe(&self, earlier: &Provenance) -> String {
        let by = |(kind, item): (AccessKind, u16)| format!("{} by work-item {item}", kind.noun());
        format!(
            "{} races with {} ({earlier}) on byte {} of local memory",
            by(self.later),
            by(self.earlier),
            self.address
        )
    }
}

/// What the shadow found in one access.
pub(crate) struct Seen {
    /// The lanes that found some defined byte. Compilers widen a load over padding, so one is enough.
    pub(crate) defined: LaneMask,
    pub(crate) race: Option<Race>,
}

/// An access, as it goes over the cells.
#[derive(Clone, Copy)]
struct Visit<'a> {
    /// The work-item of lane 0.
    first_item: u16,
    op: OpId,
    addresses: &'a [u64; MAX_LANES],
    lanes: LaneMask,
    data: &'a [Row],
    defined: &'a [LaneMask],
}

/// A load of defined bytes that has nothing to race with so far.
#[derive(Clone, Debug)]
struct Deferred {
    first_item: u16,
    op: OpId,
    addresses: [u64; MAX_LANES],
    lanes: LaneMask,
    bytes: u32,
}

/// The shadow of one work-group's local memory.
#[derive(Clone, Debug)]
pub(crate) struct LocalShadow {
    cells: Vec<Cell>,
    /// The size of local memory, and of a cell.
    bytes: usize,
    cell_bytes: u32,
    epoch: u32,
    /// Whether anything has been written in this epoch. If so, no load is deferred.
    is_written: bool,
    deferred: Vec<Deferred>,
    /// All bytes below this one are defined.
    defined_below: u64,
    group_size: u64,
    /// Whether barriers may be missing because the whole work-group runs in lock step.
    lock_step: bool,
    /// How many neighbouring work-items may rely on running in step.
    in_step: u16,
    pub(crate) unwaited: super::unwaited::Unwaited,
}

impl LocalShadow {
    pub(crate) fn new(bytes: u32, group_size: u32, lock_step: bool, in_step: u32) -> LocalShadow {
        let (bytes, group_size) = (bytes as usize, group_size.into());
        let cells = vec![Cell::default(); bytes.div_ceil(4)];
        LocalShadow {
            cells,
            bytes,
            cell_bytes: 4,
            epoch: 0,
            is_written: false,
            deferred: Vec::new(),
            defined_below: 0,
            group_size,
            lock_step,
            in_step: in_step as u16,
            unwaited: Default::default(),
        }
    }

    /// Makes it ready for another work-group.
    pub(crate) fn clear(&mut self) {
        self.cells.fill(Cell::default());
        self.defined_below = 0;
        self.barrier();
        self.unwaited = Default::default();
    }

    fn split_cells(&mut self) {
        let split =
            |cell: &Cell| cell.value.to_le_bytes().map(|byte| Cell { value: byte.into(), ..*cell });
        self.cells = self.cells.iter().flat_map(split).take(self.bytes).collect();
        self.cell_bytes = 1;
    }

    /// Orders everything so far before everything to come.
    pub(crate) fn barrier(&mut self) {
        self.epoch = self.epoch.wrapping_add(1);
        self.unwaited.barrier();
        self.is_written = false;
        self.deferred.clear();
    }

    /// Whether all bytes up to `end` are defined.
    fn is_defined_below(&mut self, end: u64) -> bool {
        let cell_bytes = u64::from(self.cell_bytes);
        while self.defined_below < end {
            let index = self.defined_below / cell_bytes;
            if !self.cells.get(index as usize).is_some_and(|cell| cell.defined) {
                return false;
            }
            self.defined_below = (index + 1) * cell_bytes;
        }
        true
    }

    fn record_deferred(&mut self) {
        let mut deferred = std::mem::take(&mut self.deferred);
        for Deferred { first_item, op, ref addresses, lanes, bytes } in deferred.drain(..) {
            let visit = Visit { first_item, op, addresses, lanes, data: &[], defined: &[] };
            self.record(visit, AccessKind::Load, bytes);
        }
        self.deferred = deferred;
    }

    /// Records an access. For a store, `data` and `defined` are as `Context::store` takes them.
    pub(crate) fn access(
        &mut self,
        kind: AccessKind,
        access: &LaneAccess,
        first_item: u64,
        op: OpId,
        data: &[Row],
        defined: &[LaneMask],
    ) -> Seen {
        if self.lock_step {
            self.barrier();
        }
        let addresses = &access.addresses.all();
        let low_bits = || {
            lanes(access.lanes).fold(u64::from(access.bytes), |bits, lane| bits | addresses[lane])
        };
        if self.cell_bytes == 4 && low_bits() % 4 != 0 {
            self.split_cells();
        }
        let first_item = (first_item % self.group_size) as u16;
        let visit = Visit { first_item, op, addresses, lanes: access.lanes, data, defined };
        let starts = || lanes(access.lanes).map(|lane| addresses[lane]);
        if kind != AccessKind::Load {
            self.is_written = true;
            if defined.iter().any(|defined| access.lanes & !defined != 0) {
                self.defined_below = starts().fold(self.defined_below, u64::min);
            }
        } else if !self.is_written
            && self.deferred.len() < MAX_DEFERRED
            && self.is_defined_below(starts().fold(0, u64::max).saturating_add(access.bytes.into()))
        {
            let (addresses, lanes, bytes) = (*addresses, access.lanes, access.bytes);
            self.deferred.push(Deferred { first_item, op, addresses, lanes, bytes });
            return Seen { defined: LaneMask::MAX, race: None };
        }
        self.record_deferred();
        self.record(visit, kind, access.bytes)
    }

    fn record(&mut self, visit: Visit<'_>, kind: AccessKind, bytes: u32) -> Seen {
        // The usual accesses get a loop each, in which little is left to decide.
        match (kind, self.cell_bytes, bytes) {
            (AccessKind::Load, 4, 4) => self.visit(visit, AccessKind::Load, 4, 4),
            (AccessKind::Load, 4, bytes) => self.visit(visit, AccessKind::Load, 4, bytes),
            (AccessKind::Store, 4, 4) => self.visit(visit, AccessKind::Store, 4, 4),
            (_, cell_bytes, bytes) => self.visit(visit, kind, cell_bytes, bytes),
        }
    }

    #[inline(always)]
    fn visit(&mut self, visit: Visit<'_>, kind: AccessKind, cell_bytes: u32, bytes: u32) -> Seen {
        let Visit { first_item, op, addresses, data, defined, .. } = visit;
        let (shift, epoch) = (cell_bytes.trailing_zeros(), self.epoch);
        let mut seen = Seen { defined: LaneMask::MAX, race: None };
        for lane in lanes(visit.lanes) {
            let item = first_item + lane as u16;
            let start = usize::try_from(addresses[lane]).unwrap_or(usize::MAX);
            let mut any_defined = start >> shift >= self.cells.len();
            for index in 0..bytes as usize >> shift {
                let Some(cell) = self.cells.get_mut((start >> shift).saturating_add(index)) else {
                    break;
                };
                if cell.epoch != epoch {
                    *cell = Cell { epoch, defined: cell.defined, ..Cell::default() };
                }
                let byte = index << shift;
                let stored = data.get(byte / 4).map_or(0, |row| row[lane] >> (8 * (byte % 4)));
                if let Some(earlier) = cell.touch(
                    Touch { kind, item, op },
                    stored & byte_mask(cell_bytes),
                    self.in_step,
                ) {
                    seen.race.get_or_insert(Race {
                        lane,
                        earlier_op: earlier.op,
                        address: start + byte,
                        earlier: (earlier.kind, earlier.item),
                        later: (kind, item),
                    });
                }
                any_defined |= cell.defined;
                cell.defined = match kind {
                    AccessKind::Load => cell.defined,
                    AccessKind::Store => defined.get(byte / 4).is_none_or(|d| d >> lane & 1 != 0),
                    AccessKind::Atomic => true,
                };
            }
            seen.defined &= !(LaneMask::from(!any_defined) << lane);
        }
        seen
    }
}
