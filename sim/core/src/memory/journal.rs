//! Takes back what has been stored to global memory, at the cost of the pages that it touched.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::{LaneAccess, Location, Memory, Undeclared};
use crate::row::lanes;

const PAGE_BYTES: u32 = 1024;

pub(crate) struct Journal {
    /// The pages that have been written, by address, as they were before.
    pages: FxHashMap<u64, Box<[u32]>>,
    undeclared: Option<Undeclared>,
}

impl Journal {
    pub(crate) fn new(memory: &Memory) -> Journal {
        Journal { pages: FxHashMap::default(), undeclared: memory.undeclared.clone() }
    }

    /// Saves what `access` is about to write.
    pub(crate) fn save(&mut self, memory: &Memory, access: &LaneAccess) {
        let mut saved = 0..0;
        for first in lanes(access.lanes).map(|lane| access.addresses.lane(lane)) {
            for address in [first, first.wrapping_add(u64::from(access.bytes) - 1)] {
                if !saved.contains(&address)
                    && let Location::Buffer(buffer, offset) = memory.location(address, 1)
                {
                    let start = offset / PAGE_BYTES * PAGE_BYTES;
                    let words =
                        buffer.words[start as usize / 4..].iter().take(PAGE_BYTES as usize / 4);
                    saved = buffer.base + u64::from(start)
                        ..buffer.base + u64::from(buffer.len.min(start + PAGE_BYTES));
                    self.pages
                        .entry(saved.start)
                        .or_insert_with(|| words.map(|word| word.load(Relaxed)).collect());
                }
            }
        }
    }

    pub(crate) fn undo(self, memory: &Memory) {
        if let (Some(now), Some(before)) = (&memory.undeclared, self.undeclared) {
            *now.written() = std::mem::take(&mut *before.written());
        }
        for (address, page) in self.pages {
            if let Location::Buffer(buffer, offset) = memory.location(address, 1) {
                buffer.words[offset as usize / 4..]
                    .iter()
                    .zip(page)
                    .for_each(|(word, old)| word.store(old, Relaxed));
            }
        }
    }
}
