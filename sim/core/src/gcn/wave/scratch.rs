//! The private memory of a wavefront's lanes, kept as the hardware swizzles it: a row for each dword.

use crate::memory::byte_mask;
use crate::row::Row;

/// Grows as it is written.
#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    rows: Vec<Row>,
    /// What memory holds until it is written.
    fill: u32,
}

impl Scratch {
    pub(super) fn reset(&mut self, fill: u32) {
        self.rows.clear();
        self.fill = fill;
    }

    #[inline]
    fn dword(&self, lane: usize, index: u32) -> u32 {
        self.rows.get(index as usize).map_or(self.fill, |row| row[lane])
    }

    /// Every lane's dword of this index.
    pub(super) fn row(&self, index: usize) -> Row {
        self.rows.get(index).map_or(Row::splat(self.fill), |row| *row)
    }

    pub(super) fn row_mut(&mut self, index: usize) -> &mut Row {
        if self.rows.len() <= index {
            self.rows.resize(index + 1, Row::splat(self.fill));
        }
        &mut self.rows[index]
    }

    /// One to four bytes at any alignment, zero-extended.
    #[inline]
    pub(super) fn read(&self, lane: usize, offset: u32, bytes: u32) -> u32 {
        let (index, shift) = (offset / 4, 8 * (offset % 4));
        let window =
            u64::from(self.dword(lane, index)) | u64::from(self.dword(lane, index + 1)) << 32;
        (window >> shift) as u32 & byte_mask(bytes)
    }

    /// Writes the low one to four bytes of `value` at any alignment.
    #[inline]
    pub(super) fn write(&mut self, lane: usize, offset: u32, bytes: u32, value: u32) {
        let (index, shift) = (offset as usize / 4, 8 * (offset % 4));
        if self.rows.len() < index + 2 {
            self.rows.resize(index + 2, Row::splat(self.fill));
        }
        let mask = u64::from(byte_mask(bytes)) << shift;
        let value = u64::from(value) << shift & mask;
        for (row, half) in self.rows[index..].iter_mut().zip([0, 32]) {
            row[lane] = row[lane] & !(mask >> half) as u32 | (value >> half) as u32;
        }
    }
}
