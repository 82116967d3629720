//! What a wavefront is about to do, as far as time depends on it.
//!
//! No value depends on time, so a wavefront executes a few dozen steps at once, while its registers
//! are in the host's cache, and the steps are timed later. Each access is reduced here to the lines
//! that it touches or the passes that it takes through the banks of local memory.

use cranelift_entity::EntityRef;
use wavesim_isa::chip::timing::Architecture;

use super::cost::Costs;
use super::memory::{Request, scratch_address};
use crate::event::{Access, AccessKind, Event, Observer, Pause, Space};
use crate::row::{LaneMask, MAX_LANES, first_lanes, lanes};

/// A script is long enough once it has this many steps, or this many lines.
const MAX_STEPS: usize = 64;
const MAX_LINES: usize = 192;

/// What becomes of a wavefront after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Then {
    Continue,
    Barrier,
    End,
}

/// One instruction or ALU group, as it was executed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    /// Its index in [`Costs::instructions`].
    pub(super) op: u32,
    /// The instructions in it.
    pub(super) slots: u8,
    pub(super) active_lanes: u8,
    /// Whether one half of the wavefront had no active lane.
    pub(super) has_idle_half: bool,
    pub(super) then: Then,
    /// The cycles for which it occupies the banks of local memory.
    pub(super) bank_passes: u16,
    /// Those of them that it would not need if its addresses were spread evenly over the banks.
    pub(super) bank_conflicts: u16,
    pub(super) request: Request,
    /// The lines that it requests.
    pub(super) lines: u16,
    /// The times that the first cache is asked for one of them.
    pub(super) lookups: u16,
}

/// Steps that have been executed and are yet to be timed.
#[derive(Clone, Debug, Default)]
pub(super) struct Script {
    steps: Vec<Step>,
    lines: Vec<u64>,
    next_step: usize,
    next_line: usize,
}

impl Script {
    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.steps.len() >= MAX_STEPS || self.lines.len() >= MAX_LINES
    }

    pub(super) fn clear(&mut self) {
        self.steps.clear();
        self.lines.clear();
        (self.next_step, self.next_line) = (0, 0);
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<&Step> {
        self.steps.get(self.next_step)
    }

    /// Takes the next step, with its lines.
    #[inline]
    pub(super) fn take(&mut self) -> Option<(&Step, &[u64])> {
        let step = self.steps.get(self.next_step)?;
        let lines = &self.lines[self.next_line..][..step.lines.into()];
        self.next_step += 1;
        self.next_line += lines.len();
        Some((step, lines))
    }
}

/// Turns events into steps.
#[derive(Clone, Debug)]
pub(super) struct Recorder {
    wave_lanes: u32,
    line_shift: u32,
    address_lanes: u32,
    banks: u32,
    bank_lanes: u32,
}

impl Recorder {
    pub(super) fn new(architecture: &Architecture, wave_lanes: u32) -> Recorder {
        Recorder {
            wave_lanes,
            line_shift: architecture.line_bytes.get().ilog2(),
            address_lanes: architecture.address_lanes.get(),
            banks: architecture.lds.banks.get(),
            bank_lanes: architecture.lds.lanes.get(),
        }
    }

    /// Appends what `event` describes. `seat` tells this wavefront's scratch memory from that of
    /// the others on the chip.
    #[inline(always)]
    pub(super) fn record(&self, event: &Event, costs: &Costs, seat: u32, script: &mut Script) {
        let free = costs.instructions.len() - 1;
        let op = if event.op_count == 0 { free } else { event.op.index().min(free) };
        let half = self.wave_lanes / 2;
        script.steps.push(Step {
            op: op as u32,
            slots: event.op_count as u8,
            active_lanes: event.active.count_ones() as u8,
            has_idle_half: event.active >> half == 0 || event.active & first_lanes(half) == 0,
            then: match event.pause {
                None => Then::Continue,
                Some(Pause::Barrier(_)) => Then::Barrier,
                Some(Pause::End) => Then::End,
            },
            bank_passes: 0,
            bank_conflicts: 0,
            request: Request::Constant,
            lines: 0,
            lookups: 0,
        });
        let constant_lines = &costs.instructions[op].constant_lines;
        if (!constant_lines.is_empty() || !event.accesses.is_empty())
            && let Some(step) = script.steps.last_mut()
        {
            let first_line = script.lines.len();
            script.lines.extend_from_slice(constant_lines);
            step.lookups = constant_lines.len() as u16;
            for access in &event.accesses {
                self.access(access, seat, step, &mut script.lines);
            }
            step.lines = (script.lines.len() - first_line) as u16;
        }
    }

    #[inline(always)]
    fn access(&self, access: &Access, seat: u32, step: &mut Step, lines: &mut Vec<u64>) {
        let Access { kind, space, lanes: mask, bytes, ref addresses, .. } = *access;
        if space == Space::Local {
            for group in self.lane_groups(mask, self.bank_lanes) {
                let passes = self.passes(access, group);
                let fewest = (group.count_ones() * bytes.div_ceil(4)).div_ceil(self.banks);
                step.bank_passes += passes;
                step.bank_conflicts += passes.saturating_sub(fewest as u16);
            }
            return;
        }
        step.request = match kind {
            AccessKind::Load if space == Space::Constant => Request::Constant,
            AccessKind::Load => Request::Load,
            AccessKind::Store => Request::Store,
            AccessKind::Atomic => Request::Atomic,
        };
        if space == Space::Private {
            // Each dword of the lanes' frames lies beside the same dword of the others.
            for dword in 0..bytes.div_ceil(4) {
                let mut swizzled = *addresses;
                for (lane, address) in (0..).zip(&mut swizzled) {
                    let row = u64::from(*address as u32 / 4 + dword);
                    *address = scratch_address(seat, 4 * (row * u64::from(self.wave_lanes) + lane));
                }
                step.lookups += self.coalesce(&swizzled, mask, 4, lines);
            }
        } else if kind == AccessKind::Atomic {
            step.lookups += self.serialise(addresses, mask, lines);
        } else {
            step.lookups += self.coalesce(addresses, mask, bytes, lines);
        }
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
    fn passes(&self, access: &Access, group: LaneMask) -> u16 {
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
    fn deepest_bank(&self, access: &Access, group: LaneMask) -> u16 {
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

/// Fills one wavefront's script.
pub(super) struct Scribe<'a> {
    pub(super) recorder: &'a Recorder,
    pub(super) costs: &'a Costs,
    pub(super) seat: u32,
    pub(super) script: &'a mut Script,
}

impl Observer for Scribe<'_> {
    #[inline(always)]
    fn observe(&mut self, event: &Event) -> bool {
        self.recorder.record(event, self.costs, self.seat, self.script);
        !self.script.is_full()
    }
}

/// A Bloom filter that spares most searches for a line or dword that has not been seen.
#[derive(Default)]
struct Filter([u64; 16]);

impl Filter {
    /// Returns whether `key` may have been inserted before.
    #[inline]
    fn insert(&mut self, key: u64) -> bool {
        let hash = super::cache::scramble(key) >> 22;
        let (word, bit) = (&mut self.0[hash as usize / 64], 1 << (hash % 64));
        std::mem::replace(word, *word | bit) & bit != 0
    }
}
