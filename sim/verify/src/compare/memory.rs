//! Compares what two runs stored. Stores may be split, merged and reordered, so the unit is the
//! byte: the final contents of a launch's buffers, or each lane's history of undeclared memory.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wavesim_core::{AccessKind, Memory};

use super::{Baseline, Difference, Pair, Subject, Tally, refines};
use crate::trace::{Access, Item, Log, Shared};
use crate::value::{Certainty, Scalar, low_bits, slice};

/// How far apart two compilations' floats may be, relative to the larger or to one, when no
/// reference says how much freedom each had.
const FLOAT_TOLERANCE: f64 = 1.0 / 65536.0;

/// The last write to a byte of global memory.
#[derive(Clone, Copy)]
struct LastWrite<'a> {
    access: &'a Access,
    /// Whether another work-item may have written something else later.
    contested: bool,
}

type LastWrites<'a> = FxHashMap<u64, LastWrite<'a>>;

fn byte_at(access: &Access, address: u64) -> Scalar {
    access.value.field(8 * address.wrapping_sub(access.address) as u32, 8)
}

fn last_writes(log: &Log) -> LastWrites<'_> {
    let mut last = LastWrites::default();
    for access in log.writes().filter(|access| access.space == Shared::Global) {
        for address in access.addresses() {
            let contested =
                last.get(&address).is_some_and(|&LastWrite { access: earlier, contested }| {
                    let atomic =
                        [earlier, access].iter().all(|write| write.kind == AccessKind::Atomic);
                    let clash = earlier.item != access.item
                        && !atomic
                        && byte_at(earlier, address) != byte_at(access, address);
                    (contested || clash) && !earlier.interval.is_ordered_with(access.interval)
                });
            last.insert(address, LastWrite { access, contested });
        }
    }
    last
}

/// The `width` bits at `address`.
fn contents(memory: &Memory, address: u64, width: u32) -> Scalar {
    let mut bytes = [0; 8];
    match memory.read(address, &mut bytes[..width as usize / 8]) {
        Ok(()) => Scalar::exact(width, u64::from_le_bytes(bytes)),
        // A module's own variables lie where each form likes, and are not compared.
        Err(_) => Scalar::undefined(width),
    }
}

type Histories<'a> = BTreeMap<(Item, Shared, u64), Vec<&'a Access>>;

impl<'a> Pair<'a> {
    pub(super) fn memory(&self) -> Tally {
        if self.expected.memory.is_unbounded() { self.histories() } else { self.buffers() }
    }

    fn buffers(&self) -> Tally {
        let suspects = self.suspect_addresses();
        if !suspects.is_empty() {
            let last = [self.expected, self.actual].map(|trace| last_writes(&trace.log));
            suspects.into_iter().try_for_each(|address| self.judge_final_byte(address, &last))?;
        }
        let telling = |write: &&Access| {
            write.space == Shared::Global
                && write.value.says_something()
                && self.on_course(write.item)
        };
        Ok(self.expected.log.writes().filter(telling).count())
    }

    /// The bytes that differ, then those that the later form wrote with an undefined value.
    fn suspect_addresses(&self) -> Vec<u64> {
        let (expected, actual) = (&self.expected.memory, &self.actual.memory);
        let mut suspects = Vec::new();
        for id in expected.buffers() {
            let (wanted, found) = (expected.bytes(id), actual.bytes(id));
            if wanted != found {
                let pairs = (expected.address(id)..).zip(wanted.into_iter().zip(found));
                suspects.extend(pairs.filter(|(_, (a, b))| a != b).map(|(address, _)| address));
            }
        }
        let undefined =
            |write: &&Access| write.space == Shared::Global && !write.value.says_something();
        suspects.extend(self.actual.log.writes().filter(undefined).map(|write| write.address));
        suspects
    }

    /// Judges the stored value that the byte at `address` is part of.
    fn judge_final_byte(
        &self,
        address: u64,
        last: &[LastWrites; 2],
    ) -> Result<(), Box<Difference>> {
        let [wanted, found] =
            last.each_ref().map(|last| last.get(&address).map(|write| write.access));
        let (start, width) =
            wanted.or(found).map_or((address, 8), |write| (write.address, write.value.width));
        let byte = |at: u64| {
            let written = last.each_ref().map(|last| last.get(&at));
            let open = written[0].is_some_and(|write| write.contested)
                || written.iter().flatten().any(|write| self.excused.contains(&write.access.item));
            let certain = written[0]
                .map_or(contents(&self.expected.memory, at, 8), |write| byte_at(write.access, at));
            if open { certain.unreliable() } else { certain }
        };
        let bytes: Vec<_> = (start..start + u64::from(width / 8)).map(byte).collect();
        let mut expected = slice(&bytes, 0, width);
        // The bytes of a float that is only near say less than the float, if it is still whole.
        if let Some(&Access { value, .. }) = wanted
            && expected == Scalar::partly(width, value.bits, value.undefined_bits())
            && value.undefined_bits() != low_bits(width)
        {
            expected = value;
        }
        let mut actual = contents(&self.actual.memory, start, width);
        if found.is_some_and(|write| !write.value.says_something()) {
            actual = actual.unreliable();
        }
        if refines(expected, actual) || self.floats_are_close(address) {
            return Ok(());
        }
        let (expected, actual) = (Some(expected), Some(actual));
        let subject = Subject::Memory { space: Shared::Global, address: start, expected, actual };
        let (item, origin) =
            (found.or(wanted).map(|write| write.item), found.map(|write| write.origin));
        Err(Box::new(Difference { item, subject, origin }))
    }

    fn floats_are_close(&self, address: u64) -> bool {
        let id = self.expected.memory.locate(address).map(|(id, _)| id);
        let buffer =
            self.buffers.iter().find(|buffer| Some(buffer.id) == id && buffer.element.is_float());
        let Some(buffer) = buffer.filter(|_| self.terms.baseline == Baseline::Program) else {
            return false;
        };
        let width = 8 * buffer.element.bytes() as u32;
        let start = address - address % u64::from(width / 8);
        let [expected, actual] =
            [self.expected, self.actual].map(|trace| contents(&trace.memory, start, width));
        let slack = FLOAT_TOLERANCE * expected.float().abs().max(1.0);
        expected.bits != actual.bits
            && expected.with(Certainty::Near(slack.min(f64::MAX))).allows(actual.bits)
    }

    fn history_of(&self, log: &'a Log) -> Histories<'a> {
        let mut histories = Histories::new();
        for write in log.writes().filter(|write| !self.expected.log.blind.contains(&write.item)) {
            // A compiler lays local memory out as it likes.
            if write.space == Shared::Global || self.terms.baseline != Baseline::Reference {
                write.addresses().for_each(|at| {
                    histories.entry((write.item, write.space, at)).or_default().push(write)
                });
            }
        }
        if self.terms.baseline == Baseline::Reference {
            // Before selection, a store that is overwritten may still be deleted.
            histories.values_mut().for_each(|writes| drop(writes.drain(..writes.len() - 1)));
        }
        histories
    }

    fn histories(&self) -> Tally {
        let [expected, actual] =
            [self.expected, self.actual].map(|trace| self.history_of(&trace.log));
        let mut compared = 0;
        for key @ &(item, space, address) in
            expected.keys().chain(actual.keys().filter(|key| !expected.contains_key(key)))
        {
            let [wanted, found] =
                [&expected, &actual].map(|all| all.get(key).map_or(&[][..], Vec::as_slice));
            for nth in 0..wanted.len().max(found.len()) {
                let writes = [wanted, found].map(|writes| writes.get(nth).copied());
                let [wanted, found] =
                    writes.map(|write| write.map(|write| byte_at(write, address)));
                if wanted.is_some_and(|byte| !byte.says_something()) {
                    continue;
                }
                compared += self.judge(
                    item,
                    wanted.zip(found).is_some_and(|(a, b)| refines(a, b)),
                    || {
                        let [expected, actual] = writes.map(|write| write.map(|write| write.value));
                        let address =
                            writes.iter().flatten().next().map_or(address, |write| write.address);
                        (
                            Subject::Memory { space, address, expected, actual },
                            writes[1].map(|write| write.origin),
                        )
                    },
                )?;
            }
        }
        Ok(compared)
    }
}
