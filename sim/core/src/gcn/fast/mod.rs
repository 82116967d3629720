//! The runner's tape: a flattened program, with its common micro-operations in forms that need no
//! further decoding and its common pairs fused.
//!
//! The enums are nested three variants at a time and have tags of their own, so that no `match`
//! on them becomes an indirect branch.

mod select;
pub(super) mod set;

use super::code::Code;
use super::flatten::Flat;
use super::layout::Slot;
use super::meaning::Denormals;
use crate::memory::RowAccess;
use crate::simd::{ConstantRows, RowIndex, RowOperands};
use select::Selector;
use set::{Member, OnRows, OnScalars, Tests};

pub(super) struct Tape {
    pub(super) entries: Vec<Entry>,
    /// The first entry of each instruction.
    pub(super) starts: Vec<u32>,
    /// The instructions on the whole tape.
    pub(super) end: Count,
    pub(super) constants: ConstantRows,
    /// What [`Entry::step`] refers to.
    pub(super) flat: Flat,
}

pub(super) struct Entry {
    pub(super) work: Work,
    /// The first of the steps that it stands for. They take its place whenever `work` meets a
    /// case that is not the common one.
    pub(super) step: u32,
    /// The instructions on the tape before it, and those up to its end.
    pub(super) before: Count,
    pub(super) after: Count,
}

/// A number of instructions, and in the high half how many of them work on lanes. The runner
/// counts a straight run of entries by a difference.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Count(u64);

impl Count {
    fn plus(self, all: u32, vector: u32) -> Count {
        Count(self.0 + (u64::from(vector) << 32 | u64::from(all)))
    }

    /// All the instructions since an `earlier` count, and those that work on lanes.
    #[inline(always)]
    pub(super) fn since(self, earlier: Count) -> (u64, u64) {
        let difference = self.0 - earlier.0;
        (difference & u64::from(u32::MAX), difference >> 32)
    }
}

#[repr(u8)]
pub(super) enum Work {
    /// Computes in the active lanes.
    Rows {
        function: Member<OnRows>,
        denormals: Denormals,
        operands: RowOperands,
    },
    Scalars {
        function: Member<OnScalars>,
        sets_exec: bool,
        output: Slot,
        inputs: [Slot; 3],
    },
    Other(OtherWork),
}

#[repr(u8)]
pub(super) enum OtherWork {
    /// Goes to an entry if no slots are tested, or if whether they have `any` bit set is as given.
    Branch {
        any: bool,
        tested: Option<[Slot; 2]>,
        target: u32,
    },
    Lanes(LaneWork),
    Outer(OuterWork),
}

/// Work between slots and the active lanes.
#[repr(u8)]
pub(super) enum LaneWork {
    /// Makes a lane mask. Its output is a slot.
    Test {
        function: Member<Tests>,
        denormals: Denormals,
        inverted: bool,
        operands: RowOperands,
    },
    /// Copies the second input in the lanes of a mask, and the first in the others.
    Choose {
        mask: Slot,
        operands: RowOperands,
    },
    Spread {
        output: RowIndex,
        slot: Slot,
    },
}

/// Work that may reach outside the wavefront.
#[repr(u8)]
pub(super) enum OuterWork {
    Access(Box<Access>),
    LoadScalars(Box<ScalarLoad>),
    /// Whatever its step says.
    Step,
}

/// Loads from a pointer, plus a slot, plus an offset.
pub(super) struct ScalarLoad {
    pub(super) base: Slot,
    pub(super) index: Slot,
    pub(super) offset: i32,
    pub(super) output: Slot,
    pub(super) dwords: u32,
}

/// A load or a store of the active lanes.
pub(super) struct Access {
    pub(super) base: Base,
    /// What is added to the base.
    pub(super) displacement: i64,
    pub(super) rows: RowAccess,
}

#[derive(Clone, Copy)]
pub(super) enum Base {
    /// Nothing; for local memory, whether M0 may limit the address.
    Zero {
        limited: bool,
    },
    Pointer(Slot),
    Resource {
        resource: Slot,
        scalar_offset: Slot,
    },
}

impl Tape {
    pub(super) fn new(code: &Code, shows_scalars: bool) -> Tape {
        let mut flat = Flat::new(code, shows_scalars);
        flat.steps
            .chunk_by_mut(|a, b| a.op == b.op)
            .for_each(|steps| select::hoist_ballot(code, steps));
        let mut entries = Vec::with_capacity(flat.steps.len());
        let mut entry_of_step = Vec::with_capacity(flat.steps.len() + 1);
        let mut selector = Selector::new(code);
        let mut count = Count::default();
        while entry_of_step.len() < flat.steps.len() {
            let first = entry_of_step.len();
            let used = selector.select(&flat.steps[first..]);
            entry_of_step.resize(first + used, entries.len() as u32);
            let mut before = count;
            for step in &flat.steps[first..first + used] {
                count = count.plus(step.instructions, step.vector_instructions);
            }
            for work in selector.works.drain(..) {
                entries.push(Entry { work, step: first as u32, before, after: count });
                before = count;
            }
        }
        entry_of_step.push(entries.len() as u32);
        for entry in &mut entries {
            if let Work::Other(OtherWork::Branch { target, .. }) = &mut entry.work {
                *target = entry_of_step[*target as usize];
            }
        }
        let starts = flat.starts.iter().map(|&step| entry_of_step[step as usize]).collect();
        Tape { entries, starts, end: count, constants: selector.constants, flat }
    }

    #[inline(always)]
    pub(super) fn count_before(&self, entry: usize) -> Count {
        self.entries.get(entry).map_or(self.end, |entry| entry.before)
    }
}
