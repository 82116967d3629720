//! Rows: one register's value in every lane of a wavefront, and masks over those lanes.

use std::ops::{Index, IndexMut};

/// The lanes of the widest wavefront. Narrower ones use the low lanes of a row.
pub const MAX_LANES: usize = 64;

/// One bit for each lane, lane 0 in bit 0.
pub type LaneMask = u64;

/// The mask of the first `count` lanes.
pub(crate) const fn first_lanes(count: u32) -> LaneMask {
    if count >= LaneMask::BITS { LaneMask::MAX } else { (1 << count) - 1 }
}

/// The lanes of `mask`, in ascending order.
#[inline]
pub fn lanes(mut mask: LaneMask) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % MAX_LANES)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// The lanes of `mask` that pass `test`.
#[inline]
pub(crate) fn lanes_where(mask: LaneMask, test: impl Fn(usize) -> bool) -> LaneMask {
    lanes(mask).filter(|&lane| test(lane)).fold(0, |found, lane| found | 1 << lane)
}

/// Whether `mask` has `lane`, which may lie beyond any wavefront.
pub(crate) fn has_lane(mask: LaneMask, lane: u32) -> bool {
    mask.unbounded_shr(lane) & 1 != 0
}

/// A dword for each lane, aligned for the host's widest vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Row(pub [u32; MAX_LANES]);

impl Row {
    /// Zero in every lane.
    pub const ZERO: Row = Row::splat(0);

    /// The same value in every lane.
    #[inline(always)]
    pub(crate) const fn splat(value: u32) -> Row {
        Row([value; MAX_LANES])
    }

    /// The row whose lane `n` holds `value(n)`.
    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> u32) -> Row {
        let mut row = Row::ZERO;
        for lane in 0..MAX_LANES {
            row.0[lane] = value(lane);
        }
        row
    }
}

impl Index<usize> for Row {
    type Output = u32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &u32 {
        &self.0[lane]
    }
}

impl IndexMut<usize> for Row {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut u32 {
        &mut self.0[lane]
    }
}

/// One lane's dword.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Word {
    /// Its bits.
    pub bits: u32,
    /// False if it was never written or, with the sanitizers on, depends on something that was not.
    pub defined: bool,
}

/// A row, and the lanes in which it is defined.
///
/// Definedness is tracked only with the sanitizers on; otherwise every lane counts
/// as defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    /// The bits in each lane.
    pub row: Row,
    /// The lanes whose bits do not depend on anything that was never written.
    pub defined: LaneMask,
}

impl Value {
    /// What a register holds before anything writes it.
    pub const UNDEFINED: Value = Value { row: Row::ZERO, defined: 0 };

    /// A row that is defined in every lane.
    pub const fn defined(row: Row) -> Value {
        Value { row, defined: LaneMask::MAX }
    }

    /// The value in one lane.
    pub fn word(&self, lane: usize) -> Word {
        Word { bits: self.row[lane], defined: self.defined >> lane & 1 != 0 }
    }
}

/// Every lane of each quad that has one of `mask`.
pub(crate) fn whole_quads(mask: LaneMask) -> LaneMask {
    const FIRST_OF_QUADS: LaneMask = 0x1111_1111_1111_1111;
    let pairs = mask | mask >> 1;
    ((pairs | pairs >> 2) & FIRST_OF_QUADS) * 0b1111
}
