//! The sanitizer's shadow of global memory: who has written and read each place in this launch.
//!
//! Two accesses race if they come from different work-items, at least one writes, they are not both
//! atomic, and no barrier of a work-group that holds both lies between them. Storing the value that
//! is there already by another's store does not count. Whichever of two racing accesses runs second
//! finds the other, so threads may share the shadow in any order.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::packed::{Packed, Record};
use super::{BufferId, LaneAccess, Location, Memory, byte_mask};
use crate::event::AccessKind;
use crate::row::{Row, lanes};
use crate::script::scramble;
use crate::source::OpId;

/// The most host memory that the shadow takes. Pages first touched after that are not watched.
pub(crate) const MAX_SHADOW_BYTES: usize = 1 << 30;

/// Most loads are from buffers that nothing writes. After this many wavefronts' loads from one,
/// further loads are not recorded until something does write it.
const PATIENCE: u32 = 4096;

const PAGE_BYTES: u64 = 1024;
/// Pages are shared out among this many locks.
const SHARDS: usize = 256;

/// A page takes five times its size or more, so all but the latest few of each shard are packed.
const OPEN_PAGES: usize = 8;
/// One that has had to be unpacked this often is left as it is.
const MAX_REOPENINGS: u8 = 6;

/// One access by one work-item.
#[derive(Clone, Copy, Debug, Default)]
struct Touch {
    item: u32,
    /// One more than the barriers that its work-group had passed; 0 if there was no access.
    epoch: u32,
    op: OpId,
}

impl Touch {
    fn record(self, is_store: bool) -> Record {
        [self.item, self.epoch, self.op.as_u32(), is_store.into()]
    }

    fn of([item, epoch, op, _]: Record) -> Touch {
        Touch { item, epoch, op: OpId::from_u32(op) }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Write {
    by: Touch,
    /// None for an atomic.
    value: Option<u32>,
}

/// The wavefront that makes an access.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Actor {
    /// The work-item in lane 0.
    pub(crate) first_item: u32,
    pub(crate) group_start: u32,
    pub(crate) group_size: u32,
    /// So many neighbours, a power of two, are ordered among themselves.
    pub(crate) in_step: u32,
    /// Grows with each barrier of the work-group.
    pub(crate) barriers: u32,
    /// Whether the work-group has looked at what others have done, and so may have waited for them.
    pub(crate) is_synchronised: bool,
    pub(crate) op: OpId,
}

impl Actor {
    fn touch(&self, lane: usize) -> Touch {
        let item = self.first_item.wrapping_add(lane as u32);
        Touch { item, epoch: self.barriers.saturating_add(1), op: self.op }
    }

    fn is_in_group(&self, touch: Touch) -> bool {
        touch.item.wrapping_sub(self.group_start) < self.group_size
    }

    /// Whether nothing orders `earlier` before `now`.
    fn is_concurrent(&self, earlier: Touch, now: Touch) -> bool {
        let within = |touch: Touch| touch.item.wrapping_sub(self.group_start);
        let is_apart = within(earlier) ^ within(now) >= self.in_step;
        earlier.epoch != 0 && (is_apart && earlier.epoch == now.epoch || !self.is_in_group(earlier))
    }
}

/// Two accesses that race.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GlobalRace {
    /// The lane of the later one.
    pub(crate) lane: usize,
    pub(crate) address: u64,
    pub(crate) earlier_kind: AccessKind,
    pub(crate) earlier_item: u32,
    pub(crate) earlier_op: OpId,
}

/// The cells of one page: dwords, or bytes once some access has been to part of a dword. Each list
/// is empty until it is needed.
#[derive(Debug, Default)]
struct Page {
    is_split: bool,
    reopenings: u8,
    writes: Vec<Write>,
    /// Two loads, such that a write that races with any load so far races with one of them.
    loads: Vec<[Touch; 2]>,
}

impl Page {
    fn bytes(&self) -> usize {
        size_of_val(&self.writes[..]) + size_of_val(&self.loads[..])
    }

    fn cell_bytes(&self) -> u32 {
        if self.is_split { 1 } else { 4 }
    }

    fn split(&mut self) {
        let parts = |&Write { by, value }: &Write| {
            [0, 8, 16, 24].map(|shift| Write { by, value: value.map(|all| all >> shift & 0xff) })
        };
        self.writes = self.writes.iter().flat_map(parts).collect();
        self.loads = self.loads.iter().flat_map(|&loads| [loads; 4]).collect();
        self.is_split = true;
    }

    fn prepare(&mut self, kind: AccessKind, is_aligned: bool) {
        if !is_aligned && !self.is_split {
            self.split();
        }
        let cells = PAGE_BYTES as usize / self.cell_bytes() as usize;
        match kind {
            AccessKind::Load => self.loads.resize(cells, Default::default()),
            AccessKind::Store | AccessKind::Atomic => self.writes.resize(cells, Write::default()),
        }
    }

    /// Records an access to a cell, and returns an earlier one that it races with.
    #[inline]
    fn touch(
        &mut self,
        cell: usize,
        actor: &Actor,
        now: Touch,
        kind: AccessKind,
        stored: Option<u32>,
    ) -> Option<(AccessKind, Touch)> {
        // Nothing orders the lanes within one instruction.
        let is_at_once =
            |by: Touch| by.op == now.op && by.epoch == now.epoch && by.item != now.item;
        let mut race = None;
        if let Some(&Write { by, value }) = self.writes.get(cell)
            && (actor.is_concurrent(by, now) || is_at_once(by))
            && (kind == AccessKind::Load || value != stored)
        {
            race = Some((if value.is_some() { AccessKind::Store } else { AccessKind::Atomic }, by));
        }
        if kind == AccessKind::Load {
            let [first, second] = &mut self.loads[cell];
            // Loads from two work-groups are the best pair to keep: any write races with one.
            if !actor.is_concurrent(*first, now) {
                *first = now;
            } else if second.epoch == 0 || actor.is_in_group(*second) || !actor.is_in_group(*first)
            {
                *second = now;
            }
            return race;
        }
        self.writes[cell] = Write { by: now, value: stored };
        let mut loads = self.loads.get(cell).into_iter().flatten();
        let load = loads.find(|&&load| actor.is_concurrent(load, now));
        race.or(load.map(|&load| (AccessKind::Load, load)))
    }
}

/// Reads the cells of one page from memory.
fn cell_reader(memory: &Memory, page: u64, cell_bytes: u32) -> impl FnMut(usize) -> u32 {
    let mut location = Location::Nowhere;
    move |cell| {
        let address = page * PAGE_BYTES + cell as u64 * u64::from(cell_bytes);
        let nearby = location.moved_to(address, cell_bytes);
        location = nearby.unwrap_or_else(|| memory.location(address, cell_bytes));
        location.read(cell_bytes)
    }
}

/// A page without the values that were stored, which are those in memory.
#[derive(Debug)]
struct PackedPage {
    is_split: bool,
    reopenings: u8,
    writes: Packed,
    loads: Packed,
}

impl PackedPage {
    /// There is none while a store has yet to reach memory, or if it would save little.
    fn new(page: &Page, number: u64, memory: &Memory) -> Option<PackedPage> {
        let mut held = cell_reader(memory, number, page.cell_bytes());
        let is_in_memory =
            |(cell, write): (usize, &Write)| write.value.is_none_or(|value| value == held(cell));
        if page.reopenings >= MAX_REOPENINGS || !page.writes.iter().enumerate().all(is_in_memory) {
            return None;
        }
        let writes = page.writes.iter().map(|write| write.by.record(write.value.is_some()));
        let loads = |nth: usize| page.loads.iter().map(move |loads| loads[nth].record(false));
        let packed = PackedPage {
            is_split: page.is_split,
            reopenings: page.reopenings,
            writes: Packed::new(&writes.collect::<Vec<_>>()),
            loads: Packed::new(&loads(0).chain(loads(1)).collect::<Vec<_>>()),
        };
        (2 * packed.bytes() < page.bytes()).then_some(packed)
    }

    fn bytes(&self) -> usize {
        self.writes.bytes() + self.loads.bytes()
    }

    fn unpacked(&self, number: u64, memory: &Memory) -> Page {
        let mut page =
            Page { is_split: self.is_split, reopenings: self.reopenings + 1, ..Page::default() };
        let mut held = cell_reader(memory, number, page.cell_bytes());
        for (cell, record @ [.., is_store]) in self.writes.records().into_iter().enumerate() {
            let value = (is_store != 0).then(|| held(cell));
            page.writes.push(Write { by: Touch::of(record), value });
        }
        let loads = self.loads.records();
        let (firsts, seconds) = loads.split_at(loads.len() / 2);
        page.loads.extend(firsts.iter().zip(seconds).map(|(&a, &b)| [a, b].map(Touch::of)));
        page
    }
}

/// The pages under one lock, by number.
#[derive(Debug, Default)]
struct Shard {
    open: FxHashMap<u64, Page>,
    packed: FxHashMap<u64, PackedPage>,
    /// The open pages that are yet to be offered for packing, oldest first.
    recent: VecDeque<u64>,
}

impl Shard {
    fn has(&self, number: u64) -> bool {
        self.open.contains_key(&number) || self.packed.contains_key(&number)
    }

    /// Opens a page, at the expense of the oldest. `bytes` counts the memory that pages take.
    fn page(&mut self, number: u64, memory: &Memory, bytes: &AtomicUsize) -> &mut Page {
        if !self.open.contains_key(&number) {
            if let Some(packed) = self.packed.remove(&number) {
                let page = packed.unpacked(number, memory);
                bytes.fetch_add(page.bytes() - packed.bytes(), Relaxed);
                self.open.insert(number, page);
            }
            self.recent.push_back(number);
            if self.recent.len() > OPEN_PAGES
                && let Some(oldest) = self.recent.pop_front()
                && let Some(packed) = PackedPage::new(&self.open[&oldest], oldest, memory)
                && let Some(page) = self.open.remove(&oldest)
            {
                bytes.fetch_sub(page.bytes() - packed.bytes(), Relaxed);
                self.packed.insert(oldest, packed);
            }
        }
        self.open.entry(number).or_default()
    }
}

/// How one buffer has been used.
#[derive(Debug, Default)]
struct Usage {
    loads: AtomicU32,
    is_written: AtomicBool,
}

/// The shadow of one launch.
#[derive(Debug)]
pub(crate) struct GlobalShadow {
    shards: Vec<Mutex<Shard>>,
    /// By [`BufferId`].
    usages: Vec<Usage>,
    bytes: AtomicUsize,
}

impl GlobalShadow {
    pub(crate) fn new(memory: &Memory) -> GlobalShadow {
        GlobalShadow {
            shards: (0..SHARDS).map(|_| Mutex::default()).collect(),
            usages: memory.buffers.keys().map(|_| Usage::default()).collect(),
            bytes: AtomicUsize::new(0),
        }
    }

    /// Whether the shadow has had to stop growing.
    pub(crate) fn is_full(&self) -> bool {
        self.bytes.load(Relaxed) >= MAX_SHADOW_BYTES
    }

    /// Whether loads from this buffer are being recorded.
    pub(crate) fn watches_loads(&self, buffer: BufferId) -> bool {
        let usage = &self.usages[buffer.index()];
        usage.is_written.load(Relaxed) || usage.loads.load(Relaxed) < PATIENCE
    }

    /// Records an access that starts in `buffer`, if in any. `data` has the dwords of a store.
    pub(crate) fn access(
        &self,
        memory: &Memory,
        actor: &Actor,
        kind: AccessKind,
        buffer: Option<BufferId>,
        access: &LaneAccess,
        data: &[Row],
    ) -> Option<GlobalRace> {
        if let Some(buffer) = buffer {
            let usage = &self.usages[buffer.index()];
            if usage.is_written.load(Relaxed) {
            } else if kind != AccessKind::Load {
                usage.is_written.store(true, Relaxed);
            } else if self.watches_loads(buffer) {
                usage.loads.fetch_add(1, Relaxed);
            } else {
                return None;
            }
        }
        let addresses = access.addresses.all();
        let low_bits =
            lanes(access.lanes).fold(u64::from(access.bytes), |all, n| all | addresses[n]);
        let is_aligned = low_bits % 4 == 0;
        let piece_bytes = if is_aligned { 4 } else { 1 };
        let mut pieces = lanes(access.lanes)
            .flat_map(|lane| (0..access.bytes).step_by(piece_bytes).map(move |byte| (lane, byte)))
            .map(|(lane, byte)| (lane, byte, addresses[lane].wrapping_add(byte.into())))
            .peekable();
        let mut found = None;
        // Neighbouring lanes mostly share a page, which is then locked once for all of them.
        while let Some(&(_, _, address)) = pieces.peek() {
            let number = address / PAGE_BYTES;
            let run = std::iter::from_fn(|| pieces.next_if(|next| next.2 / PAGE_BYTES == number));
            let shard = &self.shards[(scramble(number) >> 16) as usize % SHARDS];
            let mut pages = shard.lock().unwrap_or_else(PoisonError::into_inner);
            if self.is_full() && !pages.has(number) {
                run.for_each(drop);
                continue;
            }
            let page = pages.page(number, memory, &self.bytes);
            let before = page.bytes();
            page.prepare(kind, is_aligned);
            if page.bytes() != before {
                self.bytes.fetch_add(page.bytes() - before, Relaxed);
            }
            let cell_bytes = page.cell_bytes();
            let shift = cell_bytes.trailing_zeros();
            for (lane, first_byte, address) in run {
                for part in 0..piece_bytes as u32 >> shift {
                    let (byte, address) = (first_byte + part, address + u64::from(part));
                    let stored = data.get(byte as usize / 4);
                    let stored =
                        stored.map(|row| row[lane] >> (8 * (byte % 4)) & byte_mask(cell_bytes));
                    let cell = (address % PAGE_BYTES) as usize >> shift;
                    if let Some((earlier_kind, earlier)) =
                        page.touch(cell, actor, actor.touch(lane), kind, stored)
                    {
                        found.get_or_insert(GlobalRace {
                            lane,
                            address,
                            earlier_kind,
                            earlier_item: earlier.item,
                            earlier_op: earlier.op,
                        });
                    }
                }
            }
        }
        if actor.is_synchronised { None } else { found }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Space;
    use crate::memory::Addresses;

    #[test]
    fn packed_pages_take_little_room_and_still_show_races() {
        const DWORDS: u32 = 4 << 20;
        let mut memory = Memory::new();
        let buffer = memory.add_zeros("out", 4 * u64::from(DWORDS)).unwrap();
        let (shadow, base) = (GlobalShadow::new(&memory), memory.address(buffer));
        // A work-group of 64 stores to the dwords from `first` on their numbers plus `added`.
        let store = |first_item: u32, first: u32, added: u32| {
            let low = &Row::from_fn(|lane| 4 * (first + lane as u32));
            let data = Row::from_fn(|lane| first + lane as u32 + added);
            let addresses = Addresses { base, ..Addresses::new(low) };
            let access = LaneAccess { space: Space::Global, addresses, lanes: u64::MAX, bytes: 4 };
            let actor = Actor {
                first_item,
                group_start: first_item,
                group_size: 64,
                in_step: 1,
                barriers: 0,
                is_synchronised: false,
                op: OpId::new(added as usize),
            };
            let race =
                shadow.access(&memory, &actor, AccessKind::Store, Some(buffer), &access, &[data]);
            memory.write(base + 4 * u64::from(first), &crate::memory::bytes_of(&data.0)).unwrap();
            race.map(|race| race.earlier_item)
        };
        (0..DWORDS).step_by(64).for_each(|item| assert_eq!(store(item, item, 0), None));
        assert!(shadow.bytes.load(Relaxed) < 12 << 20);
        assert_eq!(store(DWORDS, 640, 0), None);
        assert_eq!(store(DWORDS, 6400, 1), Some(6400));
    }
}
