//! What a run did to the memory that its work-items share: the last write to each byte, and whether
//! one work-item's course could depend on another's.
//!
//! Accesses are taken as they happen and then forgotten, so the record grows with the memory that is
//! touched and not with the length of the run. A race is seen by keeping, for each byte, the last
//! reader and the last writer, each with a summary of those who came before.

mod cells;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wavesim_core::AccessKind;

use crate::trace::{Access, Item, Origin, Shared};
use cells::Cells;
pub(crate) use cells::Span;
use wavesim_reference::Scalar;

/// The widest access, in bytes.
const MAX_ACCESS_BYTES: u64 = 8;

/// A work-item between two barriers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Party {
    item: u32,
    group: u32,
    barriers: u32,
}

impl Party {
    /// A grid has at most 2^32 work-items.
    fn of(access: &Access) -> Self {
        let Access { item, interval, .. } = *access;
        Self { item: item as u32, group: interval.group as u32, barriers: interval.barriers }
    }

    /// Only a barrier of their own work-group puts two work-items' accesses in a fixed order.
    fn is_ordered_with(self, other: Self) -> bool {
        self.item == other.item || (self.group == other.group && self.barriers != other.barriers)
    }
}

/// Those who have read a byte, or those who have written it.
#[derive(Clone, Copy, Debug)]
struct Parties {
    last: Party,
    /// Whether there was more than one work-item.
    several: bool,
    /// Whether there was more than one since the last barrier.
    several_lately: bool,
    several_groups: bool,
}

impl Parties {
    fn joined(earlier: Option<&Self>, party: Party) -> Self {
        let Some(&Self { last, several, several_lately, several_groups }) = earlier else {
            return Self {
                last: party,
                several: false,
                several_lately: false,
                several_groups: false,
            };
        };
        let is_other = last.item != party.item;
        Self {
            last: party,
            several: several || is_other,
            several_lately: last.barriers == party.barriers && (several_lately || is_other),
            several_groups: several_groups || last.group != party.group,
        }
    }

    fn include_other_than(self, party: Party) -> bool {
        self.several || self.last.item != party.item
    }

    fn race_with(self, party: Party) -> bool {
        self.several_groups
            || !self.last.is_ordered_with(party)
            || (self.several_lately && self.last.barriers == party.barriers)
    }
}

/// The last write to a byte.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Write {
    /// Where the value starts, which may be before this byte.
    pub address: u64,
    pub value: Scalar,
    pub origin: Origin,
    writers: Parties,
    /// Whether it was atomic, and so was every write that it has no fixed order with.
    atomic: bool,
    /// Whether another order of the work-items would have left something else.
    pub contested: bool,
}

impl Write {
    pub fn item(&self) -> Item {
        self.writers.last.item.into()
    }

    pub fn span(&self) -> Span {
        Span { address: self.address, bytes: self.value.width.div_ceil(8) }
    }

    /// What it wrote to `span`, which lies within it.
    pub fn part(&self, span: Span) -> Scalar {
        self.value.field(8 * span.address.wrapping_sub(self.address) as u32, 8 * span.bytes)
    }

    /// Whether the two are bytes of one access.
    pub fn is(&self, other: &Self) -> bool {
        (self.address, self.origin.step, self.item())
            == (other.address, other.origin.step, other.item())
    }
}

/// How the work-items of a run affected each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sharing {
    /// One read what another wrote.
    pub communicates: bool,
    /// What one read depends on the order in which they ran.
    pub races: bool,
    /// Several took turns at an atomic.
    pub shares_atomic: bool,
    /// Two touched a byte of local memory in no fixed order, one writing, and not both atomically.
    pub clashes_locally: bool,
}

/// One address space.
#[derive(Default)]
pub(crate) struct Region {
    reads: Cells<Parties>,
    writes: Cells<Write>,
    /// By work-item and address, the plain stores that another overwrote in no fixed order.
    overtaken: FxHashMap<(Item, u64), Write>,
}

impl Region {
    /// The last write to the byte at `address`.
    pub fn last_write(&self, address: u64) -> Option<&Write> {
        self.writes.get(address)
    }

    /// The write of exactly `span`, which is a dword, if all of it is still there.
    pub fn whole_write(&self, span: Span) -> Option<&Write> {
        self.writes.whole(span.address).filter(|write| span.bytes == 4 && write.span() == span)
    }

    /// Whether the byte at `address` was loaded.
    pub fn was_read(&self, address: u64) -> bool {
        self.reads.get(address).is_some()
    }

    /// Whether every byte of `span` was written.
    pub fn covers(&self, span: Span) -> bool {
        span.addresses().all(|address| self.last_write(address).is_some())
    }

    /// Every span that was written, by ascending address, with its last write.
    pub fn last_writes(&self) -> impl Iterator<Item = (Span, &Write)> {
        self.writes.iter()
    }

    /// The plain stores that another work-item overwrote in no fixed order.
    pub fn overtaken(&self) -> impl Iterator<Item = &Write> {
        self.overtaken.values()
    }

    /// What the byte at `address` would have been left with if `item` had come last.
    pub fn last_write_of(&self, item: Item, address: u64) -> Option<&Write> {
        let last = self.last_write(address)?;
        if last.item() == item {
            return Some(last);
        }
        let starts = (0..MAX_ACCESS_BYTES).map(|before| (before, address.wrapping_sub(before)));
        let own = starts.filter_map(|(before, start)| {
            self.overtaken.get(&(item, start)).filter(|write| before < write.span().bytes.into())
        });
        own.max_by_key(|write| write.origin.step)
            .filter(|write| !write.writers.last.is_ordered_with(last.writers.last))
    }

    fn load(&mut self, span: Span, party: Party) -> Sharing {
        let mut found = Sharing::default();
        self.writes.visit(span, |write| {
            let clashes = write.writers.race_with(party);
            found.communicates |= write.writers.include_other_than(party);
            found.races |= clashes || write.contested;
            found.clashes_locally |= clashes;
        });
        self.reads.update(span, |_, readers| Parties::joined(readers, party));
        found
    }

    fn write(&mut self, span: Span, party: Party, access: &Access) -> Sharing {
        let mut found = Sharing::default();
        self.reads.visit(span, |readers| {
            found.communicates |= readers.include_other_than(party);
            found.races |= readers.race_with(party);
        });
        found.clashes_locally = found.races;

        let Access { address, value, origin, .. } = *access;
        let is_atomic = access.kind == AccessKind::Atomic;
        self.writes.update(span, |at, earlier| {
            let writers = Parties::joined(earlier.map(|earlier| &earlier.writers), party);
            let mut write =
                Write { address, value, origin, writers, atomic: is_atomic, contested: false };
            let Some(earlier) = earlier else { return write };
            if is_atomic {
                found.communicates |= earlier.writers.include_other_than(party);
                found.races |= earlier.contested;
            }
            if !earlier.writers.race_with(party) {
                return write;
            }
            write.atomic &= earlier.atomic;
            found.shares_atomic |= write.atomic;
            found.clashes_locally |= !write.atomic;
            if is_atomic != earlier.atomic {
                found.races = true;
            } else if !is_atomic {
                write.contested = earlier.contested || !write_alike(earlier, &write, at);
                if earlier.item() != write.item() {
                    self.overtaken.insert((earlier.item(), earlier.address), *earlier);
                }
            }
            write
        });
        found
    }
}

/// Whether two writes that overlap at `address` surely leave the same there.
fn write_alike(a: &Write, b: &Write, address: u64) -> bool {
    if a.span() == b.span() {
        return a.value == b.value;
    }
    // The entry at `address` is for one byte, or for the dword that starts there.
    let rest = |write: &Write| write.span().bytes - address.wrapping_sub(write.address) as u32;
    let overlap = Span { address, bytes: rest(a).min(rest(b)) };
    a.part(overlap) == b.part(overlap)
}

/// The record of every address space.
#[derive(Default)]
pub(crate) struct Footprint {
    /// Nearly every access goes here, so it is not looked up.
    global: Region,
    others: BTreeMap<Shared, Region>,
    pub sharing: Sharing,
}

impl Footprint {
    pub fn note(&mut self, access: &Access) {
        let region = match access.space {
            Shared::Global => &mut self.global,
            space => self.others.entry(space).or_default(),
        };
        let (span, party) = (access.span(), Party::of(access));
        let found = match access.kind {
            AccessKind::Load => region.load(span, party),
            AccessKind::Store | AccessKind::Atomic => region.write(span, party, access),
        };
        self.sharing.communicates |= found.communicates;
        self.sharing.races |= found.races;
        self.sharing.shares_atomic |= found.shares_atomic;
        self.sharing.clashes_locally |= found.clashes_locally && access.space.is_local();
    }

    /// Drops the record of a region that nothing will touch or ask about again.
    pub fn forget(&mut self, space: Shared) {
        self.others.remove(&space);
    }

    pub fn region(&self, space: Shared) -> Option<&Region> {
        if space == Shared::Global { Some(&self.global) } else { self.others.get(&space) }
    }

    pub fn spaces(&self) -> impl Iterator<Item = Shared> {
        std::iter::once(Shared::Global).chain(self.others.keys().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice::Dice;
    use crate::trace::Interval;

    /// Accesses as an engine orders them: work-group by work-group, and round by round.
    fn random_accesses(dice: &mut Dice) -> Vec<Access> {
        let mut accesses = Vec::new();
        for (group, barriers) in [(0, 0), (0, 1), (0, 2), (1, 0)] {
            for _ in 0..dice.between(0..=3) {
                accesses.push(Access {
                    item: 2 * group + u64::from(dice.between(0..=1)),
                    interval: Interval { group, barriers },
                    kind: dice.pick(&[AccessKind::Load, AccessKind::Load, AccessKind::Store]),
                    is_volatile: false,
                    space: Shared::Global,
                    address: dice.pick(&[0, 2, 4, 5, 8, 12]),
                    value: Scalar::exact(dice.pick(&[8, 32]), 0),
                    origin: Origin::default(),
                });
            }
        }
        accesses
    }

    #[test]
    fn races_are_those_that_a_search_of_all_pairs_finds() {
        let mut racy = 0;
        for seed in 0..2000 {
            let accesses = random_accesses(&mut Dice::new(seed, 0));
            let mut footprint = Footprint::default();
            accesses.iter().for_each(|access| footprint.note(access));

            let of_kind = |kind| accesses.iter().filter(move |access| access.kind == kind);
            let pairs = of_kind(AccessKind::Load)
                .flat_map(|load| of_kind(AccessKind::Store).map(move |store| (load, store)));
            let meeting: Vec<_> = pairs
                .filter(|(a, b)| a.item != b.item)
                .filter(|(a, b)| a.span().addresses().any(|x| b.span().addresses().any(|y| x == y)))
                .collect();
            let races = meeting.iter().any(|(a, b)| {
                a.interval.group != b.interval.group || a.interval.barriers == b.interval.barriers
            });
            assert_eq!(footprint.sharing.communicates, !meeting.is_empty(), "{seed}");
            assert_eq!(footprint.sharing.races, races, "{seed}");
            racy += usize::from(races);
        }
        assert!((200..1800).contains(&racy), "{racy}");
    }
}
