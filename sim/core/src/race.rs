//! The sanitizers' shadow of local memory: which bytes are defined, and who touched them last.
//!
//! Two accesses to a byte race if they come from different work-items with no barrier between
//! them, at least one writes, and they are not both atomic. Storing the value that another
//! work-item has just stored is harmless, and common for flags, so it does not count.

use crate::event::AccessKind;
use crate::memory::Transfer;
use crate::program::OpId;
use crate::row::{LaneMask, Row, lanes};

/// One access to a byte.
#[derive(Clone, Copy, Debug)]
struct Touch {
    kind: AccessKind,
    /// The number of the work-item within its group.
    item: u16,
    op: OpId,
}

#[derive(Clone, Copy, Debug, Default)]
struct Byte {
    /// The number of barriers before the accesses below; older ones are stale.
    epoch: u32,
    write: Option<Touch>,
    /// Loads by two different work-items, so that one of them differs from any later writer.
    loads: [Option<Touch>; 2],
    /// What the last store wrote.
    value: u8,
    defined: bool,
}

impl Byte {
    /// Records an access, and returns an earlier one that it races with.
    fn touch(&mut self, now: Touch, stored: u8) -> Option<Touch> {
        let by_another = |earlier: &Touch| earlier.item != now.item;
        let write = self.write.filter(by_another).filter(|write| match (write.kind, now.kind) {
            (AccessKind::Atomic, AccessKind::Atomic) => false,
            (AccessKind::Store, AccessKind::Store) => self.value != stored,
            _ => true,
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
    pub(crate) fn describe(&self, earlier_text: &str) -> String {
        let by = |(kind, item): (AccessKind, u16)| format!("{} by work-item {item}", kind.noun());
        format!(
            "{} races with {} (`{earlier_text}`) on byte {} of local memory",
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

/// The shadow of one work-group's local memory.
#[derive(Clone, Debug)]
pub(crate) struct LocalShadow {
    bytes: Vec<Byte>,
    epoch: u32,
    group_size: u64,
    /// Whether barriers may be missing because the whole work-group runs in lock step.
    lock_step: bool,
}

impl LocalShadow {
    pub(crate) fn new(bytes: u32, group_size: u32, lock_step: bool) -> LocalShadow {
        let bytes = vec![Byte::default(); bytes as usize];
        LocalShadow { bytes, epoch: 0, group_size: group_size.into(), lock_step }
    }

    /// Orders everything so far before everything to come.
    pub(crate) fn barrier(&mut self) {
        self.epoch = self.epoch.wrapping_add(1);
    }

    /// Records an access. For a store, `data` and `defined` are as `Context::store` takes them.
    pub(crate) fn access(
        &mut self,
        kind: AccessKind,
        transfer: &Transfer,
        first_item: u64,
        op: OpId,
        data: &[Row],
        defined: &[LaneMask],
    ) -> Seen {
        if self.lock_step {
            self.barrier();
        }
        let mut seen = Seen { defined: LaneMask::MAX, race: None };
        for lane in lanes(transfer.lanes) {
            let item = ((first_item + lane as u64) % self.group_size) as u16;
            let start = usize::try_from(transfer.addresses.lane(lane)).unwrap_or(usize::MAX);
            let bytes = self.bytes.iter_mut().skip(start).take(transfer.bytes as usize);
            let mut any_defined = None;
            for (index, byte) in bytes.enumerate() {
                if byte.epoch != self.epoch {
                    *byte = Byte { epoch: self.epoch, defined: byte.defined, ..Byte::default() };
                }
                let stored =
                    data.get(index / 4).map_or(0, |row| row[lane].to_le_bytes()[index % 4]);
                if let Some(earlier) = byte.touch(Touch { kind, item, op }, stored) {
                    seen.race.get_or_insert(Race {
                        lane,
                        earlier_op: earlier.op,
                        address: start + index,
                        earlier: (earlier.kind, earlier.item),
                        later: (kind, item),
                    });
                }
                *any_defined.get_or_insert(false) |= byte.defined;
                byte.defined = match kind {
                    AccessKind::Load => byte.defined,
                    AccessKind::Store => defined.get(index / 4).is_none_or(|d| d >> lane & 1 != 0),
                    AccessKind::Atomic => true,
                };
            }
            if any_defined == Some(false) {
                seen.defined &= !(1 << lane);
            }
        }
        seen
    }
}
