//! Finds the work-items whose course depends on the order in which work-items run.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesim_core::AccessKind;

use super::{Baseline, Items};
use crate::trace::{Access, Log, Shared};

/// The writers of each byte. Two from each barrier interval are enough to show that any reader
/// has another work-item among them.
struct Writers<'a>(FxHashMap<(Shared, u64), SmallVec<[&'a Access; 2]>>);

impl<'a> Writers<'a> {
    /// Past this many writers of one byte, a reader is taken to race with one of them.
    const LIMIT: usize = 64;

    fn new(log: &'a Log) -> Self {
        let mut writers = FxHashMap::<_, SmallVec<[&Access; 2]>>::default();
        for write in log.writes() {
            for address in write.addresses() {
                let known = writers.entry((write.space, address)).or_default();
                let mut peers = known
                    .iter()
                    .filter(|other| other.interval == write.interval && other.kind == write.kind);
                let first = peers.next();
                if known.len() < Self::LIMIT
                    && first.is_none_or(|other| other.item != write.item && peers.next().is_none())
                {
                    known.push(write);
                }
            }
        }
        Self(writers)
    }

    /// Whether another work-item wrote what `reader` reads, in a way that `matters`.
    fn reach(&self, reader: &Access, matters: impl Fn(&Access) -> bool) -> bool {
        reader.addresses().filter_map(|address| self.0.get(&(reader.space, address))).any(
            |writers| {
                writers.len() == Self::LIMIT
                    || writers.iter().any(|write| write.item != reader.item && matters(write))
            },
        )
    }
}

fn readers(log: &Log) -> impl Iterator<Item = &Access> {
    log.accesses.iter().filter(|access| access.kind != AccessKind::Store)
}

/// Whether the work-items take turns at an atomic, which gives each a value that depends on the
/// others.
pub(super) fn communicates(log: &Log) -> bool {
    let mut atomics =
        log.accesses.iter().filter(|access| access.kind == AccessKind::Atomic).peekable();
    atomics.peek().is_some() && {
        let writers = Writers::new(log);
        atomics.any(|atomic| writers.reach(atomic, |_| true))
    }
}

/// Whether two work-items touch one byte of local memory with no barrier between, one writing it
/// and not both atomically.
pub(super) fn has_local_race(log: &Log) -> bool {
    let writers = Writers::new(log);
    log.accesses.iter().filter(|access| access.space != Shared::Global).any(|access| {
        writers.reach(access, |write| {
            [access.kind, write.kind] != [AccessKind::Atomic; 2]
                && !write.interval.is_ordered_with(access.interval)
        })
    })
}

/// The work-items that are adrift or read what they race for, and any that may have heard from one.
pub(super) fn unreliable_items(log: &Log, baseline: Baseline) -> Items {
    let writers = Writers::new(log);
    let races = |reader: &&Access| {
        writers.reach(reader, |write| {
            // The reference interpreter has already marked what an atomic leaves open.
            let judged = baseline == Baseline::Reference
                && [reader.kind, write.kind] == [AccessKind::Atomic; 2];
            !judged && !write.interval.is_ordered_with(reader.interval)
        })
    };
    let mut items = log.adrift.clone();
    items.extend(readers(log).filter(races).map(|reader| reader.item));
    if !items.is_empty() {
        let listens =
            |reader: &&Access| reader.space != Shared::Global || writers.reach(reader, |_| true);
        items.extend(readers(log).filter(listens).map(|reader| reader.item));
    }
    items
}
