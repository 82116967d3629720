//! Compares the volatile accesses that final memory does not show.
//!
//! Tests keep several values alive by storing them through one pointer. Final memory shows only the
//! last, but a compiler must make every such store, and in order. Nor may it drop a load that is volatile.

use rustc_hash::FxHashMap;

use super::{Difference, Judged, Pair, Place, Subject, Values, refines};
use crate::trace::{Access, KEPT_STORES, Log, Shared};
use wavesim_reference::Scalar;

fn byte_of(write: &Access, address: u64) -> Scalar {
    write.value.field(8 * address.wrapping_sub(write.address) as u32, 8)
}

impl Log {
    fn is_overwritten(&self, store: &Access) -> bool {
        let last = |address| self.footprint.region(store.space)?.last_write(address);
        let is_own = |address| {
            last(address).is_some_and(|last| {
                (last.item(), last.origin.step) == (store.item, store.origin.step)
            })
        };
        !store.span().addresses().all(is_own)
    }

    /// Whether final memory hides some volatile store of this run.
    pub fn hides_volatile_stores(&self) -> bool {
        self.sequence.values().flatten().any(|store| self.is_overwritten(store))
    }
}

impl Pair<'_> {
    pub(super) fn volatile_loads(&self) -> Judged {
        let later = self.actual.log.footprint.region(Shared::Global);
        let is_dropped = |&address: &u64| later.is_none_or(|later| !later.was_read(address));
        for load in &self.expected.log.volatile_loads {
            if let Some(address) = load.span().addresses().find(is_dropped)
                && self.expected.log.is_sound()
            {
                let (item, subject) = (Some(load.item), Subject::NoLoad(address));
                return Err(Box::new(Difference { item, subject, origin: None }));
            }
        }
        Ok(())
    }

    pub(super) fn volatile_stores(&mut self) -> Judged {
        let [earlier, later] = [&self.expected.log, &self.actual.log];
        if !later.keeps_all_stores() {
            return Ok(());
        }
        for (item, wanted) in &earlier.sequence {
            let found = later.sequence.get(item).map_or(&[][..], Vec::as_slice);
            if found.len() < KEPT_STORES && !earlier.strays.contains_key(item) {
                self.among(wanted, found)?;
            }
        }
        Ok(())
    }

    /// Seeks each byte of the `wanted` stores among those `found`, behind the last match there.
    fn among(&mut self, wanted: &[Access], found: &[Access]) -> Judged {
        let mut matched = FxHashMap::<(Shared, u64), usize>::default();
        for store in wanted {
            if self.first_result_in(store.space).is_none_or(|first| store.address < first) {
                continue;
            }
            let mut values = None;
            for address in store.span().addresses() {
                let (expected, passed) =
                    (byte_of(store, address), matched.entry((store.space, address)).or_default());
                let mut candidates = found.iter().enumerate().skip(*passed).filter(|(_, write)| {
                    write.space == store.space
                        && address.wrapping_sub(write.address) < write.span().bytes.into()
                });
                let first = candidates.clone().next();
                let right =
                    candidates.find(|(_, write)| refines(expected, byte_of(write, address)));
                let write = right.or(first).map(|(_, write)| write);
                *passed = right.map_or(*passed, |(index, _)| index + 1);
                values = Some(Values {
                    place: Place::Memory(store.space, address),
                    expected: Some(expected),
                    actual: write.map(|write| byte_of(write, address)),
                    items: [Some(store.item); 2],
                    origin: write.map(|write| write.origin),
                });
                if right.is_none() {
                    break;
                }
            }
            if let Some(values) = values
                && self.expected.log.is_overwritten(store)
            {
                self.judge(values)?;
            }
        }
        Ok(())
    }
}
