//! The stores to local memory that were still under way when their wavefronts reached a barrier.
//!
//! A barrier waits for wavefronts and not for their stores, so after it another wavefront may find
//! either value there.

use rustc_hash::FxHashMap;

use crate::source::OpId;

/// By dword, the wavefront of the work-group and its instruction.
type Stores = FxHashMap<u32, (u32, OpId)>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Unwaited {
    /// Those of the barrier that the work-group is gathering at.
    arriving: Stores,
    /// Those of the one that it has last passed.
    passed: Stores,
}

impl Unwaited {
    pub(crate) fn note(&mut self, wave: u32, store: OpId, dwords: &[u32]) {
        self.arriving.extend(dwords.iter().map(|&dword| (dword, (wave, store))));
    }

    pub(crate) fn barrier(&mut self) {
        self.passed = std::mem::take(&mut self.arriving);
    }

    /// The first of `dwords` that another wavefront may still be storing to, and its store.
    pub(crate) fn find(
        &self,
        wave: u32,
        mut dwords: impl Iterator<Item = u32>,
    ) -> Option<(u32, OpId)> {
        if self.passed.is_empty() {
            return None;
        }
        dwords.find_map(|dword| {
            let &(owner, store) = self.passed.get(&dword)?;
            (owner != wave).then_some((dword, store))
        })
    }
}
