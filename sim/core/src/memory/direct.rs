//! The usual access of a wavefront: aligned, and within one buffer.
//!
//! That is checked once for all lanes, after which the data moves in a tight loop. Each function
//! here does all of an access or nothing, and reports nothing: its caller then goes lane by lane.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::buffer::{Buffer, byte_mask};
use super::location::Location;
use super::{Addresses, Transfer};
use crate::context::Context;
use crate::event::{AccessKind, Space};
use crate::row::{LaneMask, MAX_LANES, Row, lanes};
use crate::simd::{self, Offsets, RowIndex, Selection, Vectors, specialise};

/// An access whose addresses and data lie in a wavefront's rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowAccess {
    /// A load or a store.
    pub(crate) kind: AccessKind,
    pub(crate) space: Space,
    /// These three are as in [`Addresses`].
    pub(crate) high: Option<RowIndex>,
    pub(crate) low: RowIndex,
    pub(crate) offset: u32,
    /// As in [`Transfer`].
    pub(crate) bytes: u32,
    /// The first of the rows that are loaded or stored.
    pub(crate) data: RowIndex,
}

impl RowAccess {
    #[inline(always)]
    fn transfer<'a>(&self, rows: &'a [Row], base: u64, lanes: LaneMask) -> Transfer<'a> {
        let RowAccess { space, offset, bytes, .. } = *self;
        let high = self.high.map(|row| &rows[row as usize]);
        let addresses =
            Addresses { base, high, offset, ..Addresses::new(&rows[self.low as usize]) };
        Transfer { space, addresses, lanes, bytes }
    }

    #[inline(always)]
    fn data_rows(&self) -> std::ops::Range<usize> {
        self.data as usize..(self.data + self.bytes.div_ceil(4)) as usize
    }
}

impl Context<'_> {
    /// Loads or stores the selected lanes of a wavefront's rows, with no event and no sanitizer.
    #[inline(never)]
    pub(crate) fn access_rows(
        &self,
        rows: &mut [Row],
        base: u64,
        access: &RowAccess,
        selection: Selection,
    ) -> bool {
        if access.kind == AccessKind::Store {
            let transfer = access.transfer(rows, base, selection.mask);
            return self.store_at_once(&transfer, &rows[access.data_rows()]);
        }
        if access.bytes == 4 {
            let rows = &mut *rows;
            if specialise!(self.simd, vectors => self.load_nearby(vectors, rows, base, access, selection)).is_some() {
                return true;
            }
        }
        self.load_scattered(rows, base, access, selection.mask)
    }

    #[inline(always)]
    fn load_nearby(
        &self,
        vectors: impl Vectors,
        rows: &mut [Row],
        base: u64,
        access: &RowAccess,
        selection: Selection,
    ) -> Option<()> {
        let transfer = Transfer { bytes: 4, ..access.transfer(rows, base, selection.mask) };
        let (buffer, offsets) = self.reach(vectors, &transfer)?;
        let row = vectors.load_nearby(&buffer.words, offsets, selection)?;
        simd::write(vectors, &mut rows[access.data as usize], &row, selection);
        Some(())
    }

    #[inline(never)]
    fn load_scattered(
        &self,
        rows: &mut [Row],
        base: u64,
        access: &RowAccess,
        mask: LaneMask,
    ) -> bool {
        let mut offsets = Row::ZERO;
        let buffer = self.checked_offsets(&access.transfer(rows, base, mask), &mut offsets);
        let Some(buffer) = buffer else { return false };
        gather(&buffer.words, &offsets, mask, access.bytes, &mut rows[access.data_rows()]);
        true
    }

    /// Loads into the lanes of the transfer.
    pub(super) fn load_at_once(&self, transfer: &Transfer, out: &mut [Row]) -> bool {
        let mut offsets = Row::ZERO;
        let Some(buffer) = self.checked_offsets(transfer, &mut offsets) else { return false };
        gather(&buffer.words, &offsets, transfer.lanes, transfer.bytes, out);
        true
    }

    #[inline(never)]
    pub(super) fn store_at_once(&self, transfer: &Transfer, data: &[Row]) -> bool {
        let in_order = transfer.bytes == 4
            && specialise!(self.simd, vectors => match self.reach(vectors, transfer) {
                Some((buffer, offsets)) => {
                    vectors.store_in_order(&buffer.words, offsets, Selection::of(transfer.lanes), &data[0])
                }
                None => false,
            });
        if in_order {
            return true;
        }
        let mut offsets = Row::ZERO;
        let Some(buffer) = self.checked_offsets(transfer, &mut offsets) else { return false };
        scatter(buffer, &offsets, transfer.lanes, transfer.bytes, data);
        true
    }

    /// The `count` dwords at an aligned address of global memory, if one buffer holds them all.
    #[inline(always)]
    pub(crate) fn dwords_at(&self, address: u64, count: u32) -> Option<impl Iterator<Item = u32>> {
        let Location::Buffer(buffer, offset) = self.memory.location(address, 4 * count) else {
            return None;
        };
        let words = buffer.words[offset as usize / 4..].iter().take(count as usize);
        offset.is_multiple_of(4).then(|| words.map(|word| word.load(Relaxed)))
    }

    /// The buffer in which every lane has an aligned place, if there is one, and those places.
    #[inline]
    fn checked_offsets(&self, transfer: &Transfer, checked: &mut Row) -> Option<&Buffer> {
        specialise!(self.simd, vectors => {
            let (buffer, offsets) = self.reach(vectors, transfer)?;
            vectors.check(offsets, transfer.bytes.min(4), transfer.lanes, checked).then_some(buffer)
        })
    }

    /// The buffer that the first lane accesses, and where in it the others would.
    #[inline(always)]
    fn reach<'a>(
        &self,
        vectors: impl Vectors,
        transfer: &Transfer<'a>,
    ) -> Option<(&Buffer, Offsets<'a>)> {
        let Transfer { addresses, lanes: mask, bytes, space } = *transfer;
        let first = lanes(mask).next().filter(|_| !vectors.simd().is_plain())?;
        let Location::Buffer(buffer, offset) = self.locate(space, addresses.lane(first), bytes)
        else {
            return None;
        };
        if let Some(high) = addresses.high
            && mask & !simd::equal(vectors, high, high[first]) != 0
        {
            return None;
        }
        // The other lanes differ from the first as their low dwords do, unless those wrap.
        let first_low = addresses.low[first].wrapping_add(addresses.offset);
        let offsets = Offsets {
            row: addresses.low,
            bias: offset.wrapping_sub(addresses.low[first]),
            lowest: offset.saturating_sub(first_low),
            highest: (buffer.len - bytes).min(offset.saturating_add(u32::MAX - first_low)),
        };
        Some((buffer, offsets))
    }
}

/// Reads `bytes` at each lane's aligned offset into the lanes of `mask`, and no others.
#[inline(never)]
fn gather(words: &[AtomicU32], offsets: &Row, mask: LaneMask, bytes: u32, out: &mut [Row]) {
    const HALF: usize = MAX_LANES / 2;
    for (dword, row) in out.iter_mut().enumerate() {
        let words = &words[dword..];
        let word = |lane: usize| words[offsets[lane] as usize / 4].load(Relaxed);
        if bytes < 4 {
            let part = |lane: usize| word(lane) >> (8 * (offsets[lane] % 4)) & byte_mask(bytes);
            lanes(mask).for_each(|lane| row[lane] = part(lane));
            continue;
        }
        for first in [0, HALF] {
            match (mask >> first) as u32 {
                u32::MAX => (first..first + HALF).for_each(|lane| row[lane] = word(lane)),
                some => {
                    lanes(LaneMask::from(some) << first).for_each(|lane| row[lane] = word(lane))
                }
            }
        }
    }
}

/// Writes `bytes` at each lane's aligned offset, in lane order.
#[inline(never)]
fn scatter(buffer: &Buffer, offsets: &Row, mask: LaneMask, bytes: u32, data: &[Row]) {
    if let [row] = data {
        return lanes(mask).for_each(|lane| buffer.write(offsets[lane], bytes, row[lane]));
    }
    for lane in lanes(mask) {
        for (word, row) in buffer.words[offsets[lane] as usize / 4..].iter().zip(data) {
            word.store(row[lane], Relaxed);
        }
    }
}
