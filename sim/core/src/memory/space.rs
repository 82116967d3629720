//! Where buffers go in the address space: as far from each other as it allows.
//!
//! An index that is far out of range should miss every buffer, so that it faults. Each new buffer
//! therefore goes into the widest gap. It divides that gap in the golden ratio, which keeps all
//! gaps within a small factor of each other, and makes no distance a round number that a wild
//! index is likely to be.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::AtomicU32;

use super::buffer::Words;
use super::{Buffer, BufferId, MAX_BUFFER_BYTES, Memory};

/// The fewest unmapped bytes on either side of a buffer.
const MIN_GUARD_BYTES: u64 = 256;

/// A buffer starts on the largest of these that takes little of its gap.
const ALIGNMENTS: [u64; 3] = [1 << 20, 1 << 12, MIN_GUARD_BYTES];

const FEW_RANGES: usize = 24;

/// From here up, above programs' own segments, Linux puts the mappings of a process.
const HOST_MAPPINGS: u64 = 0x7b00 << 32;

/// What a graphics driver's pointers of 32 bits reach, if their upper half is not zero.
const DRIVER_WINDOW: Range<u64> = 0xffff_8000 << 32..0xffff_8001 << 32;

/// The size of the pointers that must reach every buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddressWidth {
    /// 32 bits, which suit code of both families.
    #[default]
    Narrow,
    /// The 48 bits of GCN's addresses. An index of 32 bits then cannot reach from one buffer to
    /// another, unless there are thousands.
    Wide,
}

impl AddressWidth {
    fn addresses(self) -> Range<u64> {
        match self {
            // R600-family code keeps the first MiB for tables and traps, and the last for strays.
            AddressWidth::Narrow => 1 << 20..(1 << 32) - (1 << 20),
            // What lies above is for programs' own segments.
            AddressWidth::Wide => 1 << 40..0x7900 << 32,
        }
    }
}

/// The ranges of an address space that are taken, each with what it holds.
#[derive(Clone, Debug)]
pub(super) struct AddressSpace<T> {
    width: AddressWidth,
    /// By start: the end, and the holder.
    taken: BTreeMap<u64, (u64, T)>,
    /// The size and start of the gap before each of those.
    gaps: BTreeSet<(u64, u64)>,
    /// The same starts and holders in order, while they are few enough to be searched faster so.
    few: Vec<(u64, T)>,
}

impl<T: Copy> Default for AddressSpace<T> {
    fn default() -> Self {
        AddressSpace::new(AddressWidth::default())
    }
}

impl<T: Copy> AddressSpace<T> {
    pub(super) fn new(width: AddressWidth) -> Self {
        AddressSpace { width, taken: BTreeMap::new(), gaps: BTreeSet::new(), few: Vec::new() }
    }

    /// The holder of the last range that starts at or before `address`.
    #[inline]
    pub(super) fn at_or_before(&self, address: u64) -> Option<&T> {
        if self.few.is_empty() {
            return self.taken.range(..=address).next_back().map(|(_, (_, holder))| holder);
        }
        self.few.iter().rfind(|&&(start, _)| start <= address).map(|(_, holder)| holder)
    }

    fn list_few(&mut self) {
        self.few.clear();
        if self.taken.len() <= FEW_RANGES {
            self.few.extend(self.taken.iter().map(|(&start, &(_, holder))| (start, holder)));
        }
    }

    /// The holders of the ranges on either side of `address`.
    pub(super) fn around(&self, address: u64) -> impl Iterator<Item = &T> {
        let after = self.taken.range(address..).next().map(|(_, (_, holder))| holder);
        self.at_or_before(address).into_iter().chain(after)
    }

    fn end_before(&self, address: u64) -> u64 {
        let Range { start, end } = self.width.addresses();
        let before = self.taken.range(start..address.min(end)).next_back();
        before.map_or(start, |(_, &(end, _))| end)
    }

    fn start_after(&self, address: u64) -> Option<u64> {
        self.taken.range(address + 1..self.width.addresses().end).next().map(|(&start, _)| start)
    }

    /// Whether `range` is free and within the reach of a pointer. It may lie outside the part of
    /// the space that [`Self::find_room`] shares out, but not across its edge.
    fn is_free(&self, range: Range<u64>) -> bool {
        let shared = self.width.addresses();
        let last = self.taken.range(..range.end.max(range.start.saturating_add(1))).next_back();
        let is_clear =
            last.is_none_or(|(&start, &(end, _))| start < range.start && end <= range.start);
        let parts = match self.width {
            AddressWidth::Narrow => vec![shared],
            AddressWidth::Wide => {
                vec![1..shared.start, HOST_MAPPINGS..1 << 47, DRIVER_WINDOW, shared]
            }
        };
        is_clear && parts.iter().any(|part| part.contains(&range.start) && range.end <= part.end)
    }

    /// Where `bytes` would go, if they fit. `used` is the size of all buffers, this one included.
    pub(super) fn find_room(&self, bytes: u64, used: u64) -> Option<u64> {
        let top = self.end_before(u64::MAX)..self.width.addresses().end;
        // Room is kept at the top for all the bytes that may still be asked for.
        let spare_top = top.start..top.end.saturating_sub(MAX_BUFFER_BYTES - used).max(top.start);
        let widest = match self.gaps.last() {
            Some(&(size, start)) if size > spare_top.end - spare_top.start => start..start + size,
            _ => spare_top,
        };
        place(widest, bytes).or_else(|| place(top, bytes))
    }

    /// Takes a range that is free.
    pub(super) fn take(&mut self, start: u64, bytes: u64, holder: T) {
        let end = start + bytes;
        self.taken.insert(start, (end, holder));
        self.list_few();
        if !self.width.addresses().contains(&start) {
            return;
        }
        let before = self.end_before(start);
        if let Some(next) = self.start_after(start) {
            self.gaps.remove(&(next - before, before));
            self.gaps.insert((next - end, end));
        }
        self.gaps.insert((start - before, before));
    }

    /// Gives back the range that begins at `start`.
    pub(super) fn release(&mut self, start: u64) {
        let Some((end, _)) = self.taken.remove(&start) else { return };
        self.list_few();
        if !self.width.addresses().contains(&start) {
            return;
        }
        let before = self.end_before(start);
        self.gaps.remove(&(start - before, before));
        if let Some(next) = self.start_after(start) {
            self.gaps.remove(&(next - end, end));
            self.gaps.insert((next - before, before));
        }
    }
}

impl Memory {
    /// Adds a buffer of so many zero bytes at an address of the caller's choice. None if that is
    /// taken or out of the chip's reach, or the buffers would be too large.
    pub fn add_zeros_at(&mut self, name: &str, address: u64, bytes: u64) -> Option<BufferId> {
        let range = address..address.checked_add(bytes)?;
        let used = self.used_bytes.saturating_add(bytes);
        while !self.space.is_free(range.clone()) && !self.freed.is_empty() {
            self.forget_oldest_freed();
        }
        if used > MAX_BUFFER_BYTES || !self.space.is_free(range) {
            return None;
        }
        Some(self.place(Buffer::zeros(name, address, bytes as u32)))
    }

    /// Adds copies of `bytes` for a graphics driver's pointer of 32 bits, and gives that pointer. The
    /// code supplies an upper half of its own, and finds a copy under either of the usual two.
    pub fn add_for_short_pointer(&mut self, name: &str, bytes: &[u8]) -> Option<u32> {
        let size = bytes.len() as u64;
        let mut places = (1 << 30..u32::MAX).step_by(1 << 20);
        let low = places.find(|&low| self.space.is_free(low.into()..u64::from(low) + size))?;
        for high in [0, DRIVER_WINDOW.start] {
            let id = self.add_zeros_at(name, high + u64::from(low), size)?;
            self.set_bytes(id, bytes);
        }
        Some(low)
    }

    /// Has a buffer keep its contents in `words` from now on, or until it is freed. Its clones do
    /// not. Panics unless there is one word for each four of its bytes.
    pub fn lend(&mut self, id: BufferId, words: &'static [AtomicU32]) {
        assert_eq!(words.len(), self.buffers[id].words.len());
        self.buffers[id].words = Words::Lent(words);
    }
}

/// The start of `bytes` in `gap`, if they fit with their guards.
fn place(gap: Range<u64>, bytes: u64) -> Option<u64> {
    let room = (gap.end - gap.start).checked_sub(bytes)?;
    let alignment = ALIGNMENTS.into_iter().find(|&alignment| 8 * alignment <= room)?;
    let start = (gap.start + room * 382 / 1000).next_multiple_of(alignment);
    // Code that adds an offset to only the low half of a pointer is right where it cannot carry.
    let carries = start >> 32 != (start + bytes) >> 32;
    Some(if carries && room > 1 << 34 { start.next_multiple_of(1 << 32) } else { start })
}
