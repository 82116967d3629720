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
use crate::event::Space;
use crate::row::{LaneMask, MAX_LANES, Row, lanes};
use crate::simd::{self, Offsets, RowIndex, Selection, Vectors, specialise};

/// An access whose addresses and data lie in a wavefront's rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowAccess {
    pub(crate) space: Space,
    /// These four are as in [`Addresses`].
    pub(crate) base: u64,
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
    fn transfer<'a>(&self, rows: &'a [Row], lanes: LaneMask) -> Transfer<'a> {
        let RowAccess { space, base, offset, bytes, .. } = *self;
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
    /// Loads into the selected lanes of a wavefront's rows, with no event and no sanitizer.
    #[inline(always)]
    pub(crate) fn load_rows(
        &self,
        vectors: impl Vectors,
        rows: &mut [Row],
        access: &RowAccess,
        selection: Selection,
    ) -> bool {
        let transfer = access.transfer(rows, selection.mask);
        let Some((buffer, offsets)) = self.reach(vectors, &transfer) else { return false };
        if access.bytes == 4
            && let Some(row) = vectors.load_nearby(&buffer.words, offsets, selection)
        {
            simd::write(vectors, &mut rows[access.data as usize], &row, selection);
            return true;
        }
        let mut checked = Row::ZERO;
        let inside = vectors.check(offsets, access.bytes.min(4), selection.mask, &mut checked);
        if inside {
            gather(
                &buffer.words,
                &checked,
                selection.mask,
                access.bytes,
                &mut rows[access.data_rows()],
            );
        }
        inside
    }

    /// Stores from the selected lanes of a wavefront's rows, with no event and no sanitizer.
    #[inline(always)]
    pub(crate) fn store_rows(
        &self,
        vectors: impl Vectors,
        rows: &[Row],
        access: &RowAccess,
        selection: Selection,
    ) -> bool {
        let transfer = access.transfer(rows, selection.mask);
        self.store_with(vectors, &transfer, &rows[access.data_rows()], selection)
    }

    /// Loads into the lanes of the transfer.
    pub(super) fn load_at_once(&self, transfer: &Transfer, out: &mut [Row]) -> bool {
        let mut checked = Row::ZERO;
        let checked_mut = &mut checked;
        let buffer = specialise!(self.simd, vectors => {
            let (buffer, offsets) = self.reach(vectors, transfer)?;
            vectors.check(offsets, transfer.bytes.min(4), transfer.lanes, checked_mut).then_some(buffer)
        });
        let Some(buffer) = buffer else { return false };
        gather(&buffer.words, &checked, transfer.lanes, transfer.bytes, out);
        true
    }

    pub(super) fn store_at_once(&self, transfer: &Transfer, data: &[Row]) -> bool {
        let selection = Selection::of(transfer.lanes);
        specialise!(self.simd, vectors => self.store_with(vectors, transfer, data, selection))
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

    #[inline(always)]
    fn store_with(
        &self,
        vectors: impl Vectors,
        transfer: &Transfer,
        data: &[Row],
        selection: Selection,
    ) -> bool {
        let Some((buffer, offsets)) = self.reach(vectors, transfer) else { return false };
        if transfer.bytes == 4
            && vectors.store_in_order(&buffer.words, offsets, selection, &data[0])
        {
            return true;
        }
        let mut checked = Row::ZERO;
        let inside = vectors.check(offsets, transfer.bytes.min(4), selection.mask, &mut checked);
        if inside {
            scatter(buffer, &checked, selection.mask, transfer.bytes, data);
        }
        inside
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
