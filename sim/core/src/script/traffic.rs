//! Reduces an access to the cache lines that it touches, or to its passes through the banks of
//! local memory.

use std::ops::{AddAssign, Range};

use wavesim_isa::chip::timing::{Architecture, Pipeline};

use crate::event::{AccessKind, Space};
use crate::memory::LaneAccess;
use crate::row::{LaneMask, MAX_LANES, first_lanes, lanes};

/// Where the model puts a wavefront's scratch memory, clear of all real addresses.
pub(crate) const SCRATCH: u64 = 1 << 63;

/// What a wavefront asks of global memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Request {
    /// A load through the constant cache.
    #[default]
    Constant,
    Load,
    Store,
    Atomic,
}

/// What the accesses of one instruction come to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Traffic {
    pub(crate) request: Request,
    /// The lines that it requests.
    pub(crate) lines: u16,
    /// The times that the first cache is asked for one of them.
    pub(crate) lookups: u16,
    /// The cycles for which it occupies the banks of local memory.
    pub(crate) bank_passes: u16,
}

impl Traffic {
    #[inline(always)]
    pub(crate) fn is_none(self) -> bool {
        self.lines | self.bank_passes == 0
    }
}

impl AddAssign for Traffic {
    #[inline(always)]
    fn add_assign(&mut self, other: Traffic) {
        self.request = self.request.max(other.request);
        self.lines += other.lines;
        self.lookups += other.lookups;
        self.bank_passes += other.bank_passes;
    }
}

/// One access by some lanes of a wavefront, without its data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sweep {
    pub(crate) kind: AccessKind,
    pub(crate) space: Space,
    pub(crate) lanes: LaneMask,
    pub(crate) bytes: u32,
    pub(crate) addresses: [u64; MAX_LANES],
}

impl Sweep {
    pub(crate) const NONE: Sweep = Sweep {
        kind: AccessKind::Load,
        space: Space::Global,
        lanes: 0,
        bytes: 0,
        addresses: [0; MAX_LANES],
    };

    #[inline(always)]
    pub(crate) fn of(kind: AccessKind, access: &LaneAccess) -> Sweep {
        let LaneAccess { space, lanes, bytes, addresses } = *access;
        Sweep { kind, space, lanes, bytes, addresses: addresses.all() }
    }
}

/// An instruction's last access, and what it came to. The next is mostly the same but for a number
/// of whole lines, or in local memory of dwords.
pub(super) struct Memo {
    /// Its addresses and its lines count from the start of the first lane's line.
    sweep: Sweep,
    lines: Vec<u64>,
    reduced: (Traffic, u16),
}

impl Memo {
    pub(super) fn new() -> Box<Memo> {
        Box::new(Memo { sweep: Sweep::NONE, lines: Vec::new(), reduced: Default::default() })
    }

    /// See [`Geometry::reduce`].
    #[inline(always)]
    pub(super) fn reduce(
        &mut self,
        geometry: &Geometry,
        sweep: &Sweep,
        lines: &mut Vec<u64>,
    ) -> (Traffic, u16) {
        let is_global = matches!(sweep.space, Space::Global | Space::Constant);
        let shift = if is_global { geometry.line_shift } else { 2 };
        let origin = sweep.addresses[sweep.lanes.trailing_zeros() as usize % MAX_LANES] >> shift;
        let first_line = match sweep.space {
            Space::Local => 0,
            Space::Private => geometry.scratch_address(origin, 0) >> geometry.line_shift,
            _ => origin,
        };
        let (known, mut strays) = (&mut self.sweep, 0);
        for lane in 0..MAX_LANES {
            let distance = sweep.addresses[lane].wrapping_sub(origin << shift);
            strays |= u64::from(distance != known.addresses[lane]) << lane;
            known.addresses[lane] = distance;
        }
        let is_alike = known.kind == sweep.kind
            && known.space == sweep.space
            && known.bytes == sweep.bytes
            && known.lanes == sweep.lanes;
        if is_alike && strays & sweep.lanes == 0 {
            lines.extend(self.lines.iter().map(|line| line.wrapping_add(first_line)));
            return self.reduced;
        }
        (known.kind, known.space) = (sweep.kind, sweep.space);
        (known.bytes, known.lanes) = (sweep.bytes, sweep.lanes);
        let start = lines.len();
        self.reduced = geometry.reduce(sweep, lines);
        self.lines.clear();
        self.lines.extend(lines[start..].iter().map(|line| line.wrapping_sub(first_line)));
        self.reduced
    }
}

/// How a chip takes the lanes of an access apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    wave_lanes: u32,
    pub(crate) line_shift: u32,
    address_lanes: u32,
    banks: u32,
    bank_lanes: u32,
    pub(super) skips_idle_half: bool,
}

impl Geometry {
    pub(crate) fn new(architecture: &Architecture, wave_lanes: u32) -> Geometry {
        Geometry {
            wave_lanes,
            line_shift: architecture.line_bytes.get().ilog2(),
            address_lanes: architecture.address_lanes.get(),
            banks: architecture.lds.banks.get(),
            bank_lanes: architecture.lds.lanes.get(),
            skips_idle_half: wave_lanes > 32
                && matches!(architecture.pipeline, Pipeline::Gcn(gcn) if gcn.skips_idle_half),
        }
    }

    /// The lines that some bytes lie in.
    #[inline(always)]
    pub(super) fn lines_of(&self, address: u64, bytes: u32) -> Range<u64> {
        let last = address.saturating_add(u64::from(bytes) - 1);
        address >> self.line_shift..(last >> self.line_shift) + 1
    }

    /// Each dword of the lanes' frames lies beside the same dword of the others.
    #[inline(always)]
    fn scratch_address(&self, dword: u64, lane: u64) -> u64 {
        SCRATCH | (4 * (u64::from(dword as u32) * u64::from(self.wave_lanes) + lane))
    }

    /// Appends the lines that an access requests. Also returns the passes through local memory
    /// that it would not need if its addresses were spread evenly over the banks.
    #[inline(always)]
    pub(crate) fn reduce(&self, sweep: &Sweep, lines: &mut Vec<u64>) -> (Traffic, u16) {
        let Sweep { kind, space, lanes: mask, bytes, ref addresses } = *sweep;
        let (mut traffic, mut conflicts) = (Traffic::default(), 0);
        if space == Space::Local {
            for group in self.lane_groups(mask, self.bank_lanes) {
                let passes = self.passes(sweep, group);
                let fewest = (group.count_ones() * bytes.div_ceil(4)).div_ceil(self.banks);
                traffic.bank_passes += passes;
                conflicts += passes.saturating_sub(fewest as u16);
            }
            return (traffic, conflicts);
        }
        traffic.request = match kind {
            AccessKind::Load if space == Space::Constant => Request::Constant,
            AccessKind::Load => Request::Load,
            AccessKind::Store => Request::Store,
            AccessKind::Atomic => Request::Atomic,
        };
        let start = lines.len();
        if space == Space::Private {
            for dword in 0..bytes.div_ceil(4) {
                let mut swizzled = *addresses;
                for (lane, address) in (0..).zip(&mut swizzled) {
                    *address = self.scratch_address(*address / 4 + u64::from(dword), lane);
                }
                traffic.lookups += self.coalesce(&swizzled, mask, 4, lines);
            }
        } else if kind == AccessKind::Atomic {
            traffic.lookups = self.serialise(addresses, mask, lines);
        } else {
            traffic.lookups = self.coalesce(addresses, mask, bytes, lines);
        }
        traffic.lines = (lines.len() - start) as u16;
        (traffic, conflicts)
    }

    /// The lanes of `mask` in runs of `width`, without the runs that have none.
    #[inline]
    fn lane_groups(&self, mask: LaneMask, width: u32) -> impl Iterator<Item = LaneMask> + use<> {
        let (mut left, mut run) = (mask, first_lanes(width));
        std::iter::from_fn(move || {
            while left != 0 && left & run == 0 {
                run = run.unbounded_shl(width);
            }
            let group = left & run;
            left &= !run;
            (group != 0).then_some(group)
        })
    }

    /// Appends each line that the lanes touch, once. Returns the lookups: lanes share one only if
    /// their addresses are taken in the same cycle.
    #[inline(always)]
    fn coalesce(
        &self,
        addresses: &[u64; MAX_LANES],
        mask: LaneMask,
        bytes: u32,
        lines: &mut Vec<u64>,
    ) -> u16 {
        let start = lines.len();
        let mut filter = Filter::default();
        let mut lookups = 0;
        // The lanes that touch just what their neighbour below does.
        let mut repeats = 0;
        for lane in 1..MAX_LANES {
            let (below, own, last) = (addresses[lane - 1], addresses[lane], u64::from(bytes) - 1);
            let differences = (below ^ own) | (below.wrapping_add(last) ^ own.wrapping_add(last));
            repeats |= u64::from(differences >> self.line_shift == 0) << lane;
        }
        for group in self.lane_groups(mask, self.address_lanes) {
            // Bit n stands for the nth line of this access.
            let mut looked_up = 0u128;
            let mut previous = None;
            let mut touch = |line: u64| {
                if previous.replace(line) == Some(line) {
                    return;
                }
                let known =
                    filter.insert(line).then(|| lines[start..].iter().rposition(|&l| l == line));
                let index = known.flatten().unwrap_or_else(|| {
                    lines.push(line);
                    lines.len() - 1 - start
                });
                looked_up |= 1 << (index % 128);
            };
            for address in lanes(group & !(repeats & group << 1)).map(|lane| addresses[lane]) {
                let first = address >> self.line_shift;
                let last = address.saturating_add(u64::from(bytes) - 1) >> self.line_shift;
                touch(first);
                (first + 1..last + 1).for_each(&mut touch);
            }
            lookups += looked_up.count_ones() as u16;
        }
        lookups
    }

    /// Appends the lines of an atomic operation, each as often as lanes meet at one of its
    /// addresses. Returns the lookups.
    fn serialise(&self, addresses: &[u64; MAX_LANES], mask: LaneMask, lines: &mut Vec<u64>) -> u16 {
        let mut sorted: smallvec::SmallVec<[u64; MAX_LANES]> =
            lanes(mask).map(|lane| addresses[lane]).collect();
        sorted.sort_unstable();
        let start = lines.len();
        for line in sorted.chunk_by(|a, b| a >> self.line_shift == b >> self.line_shift) {
            let rounds = line.chunk_by(u64::eq).map(<[_]>::len).max().unwrap_or(0);
            lines.extend(std::iter::repeat_n(line[0] >> self.line_shift, rounds));
        }
        (lines.len() - start) as u16
    }

    /// The passes that lanes which are served together need: the most dwords in any one bank.
    /// Lanes that load or store the same dword share a pass, but atomic operations take turns.
    #[inline(always)]
    fn passes(&self, access: &Sweep, group: LaneMask) -> u16 {
        let atomic = access.kind == AccessKind::Atomic;
        let (first, last) = (group.trailing_zeros() as usize, group.ilog2() as usize);
        let base = access.addresses[first] & !3;
        let mut spread = 0;
        for address in &access.addresses[first..last + 1] {
            spread |= address.wrapping_sub(base);
        }
        if !atomic && spread.saturating_add(access.bytes.into()) <= u64::from(4 * self.banks) {
            return 1;
        }
        self.deepest_bank(access, group)
    }

    #[inline(never)]
    fn deepest_bank(&self, access: &Sweep, group: LaneMask) -> u16 {
        let (atomic, dwords) = (access.kind == AccessKind::Atomic, access.bytes.div_ceil(4));
        let mut depths = [0u16; MAX_LANES];
        let mut served = [0u32; MAX_LANES];
        let mut count = 0;
        let mut filter = Filter::default();
        for dword in lanes(group).map(|lane| access.addresses[lane] as u32 / 4) {
            let is_repeated = count != 0 && served[count - 1] == dword;
            if atomic
                || !(is_repeated || filter.insert(dword.into()) && served[..count].contains(&dword))
            {
                served[count] = dword;
                count += 1;
                for bank in (dword..dword + dwords).map(|dword| dword & (self.banks - 1)) {
                    depths[bank as usize] += 1;
                }
            }
        }
        depths.into_iter().max().unwrap_or(0)
    }
}

/// Spreads numbers that lie close together, or a power of two apart, over all 32 bits.
#[inline]
pub(crate) fn scramble(number: u64) -> u32 {
    (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// A Bloom filter that spares most searches for a line or dword that has not been seen.
#[derive(Default)]
struct Filter([u64; 16]);

impl Filter {
    /// Returns whether `key` may have been inserted before.
    #[inline]
    fn insert(&mut self, key: u64) -> bool {
        let hash = scramble(key) >> 22;
        let (word, bit) = (&mut self.0[hash as usize / 64], 1 << (hash % 64));
        std::mem::replace(word, *word | bit) & bit != 0
    }
}
