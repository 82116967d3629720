//! Blocks: the instructions that a wavefront issues in one go.
//!
//! A block takes as long as it would with the SIMD to itself. It waits for the port that it uses
//! most, and keeps others from each port for as long as its instructions would in all. That leaves
//! out only how exactly the instructions of several wavefronts interleave, and takes a fraction of
//! the time to model. A block of one instruction leaves out nothing.

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

use super::cost::{Costs, Port};
use super::report::{Activity, Tally};
use crate::script::Passage;

/// A block ends once it has this many instructions, or keeps a port for this many cycles.
pub(super) const MAX_OPS: u32 = 64;
const MAX_BUSY: u32 = 96;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct BlockId(u32);
entity_impl!(BlockId, "block");

/// A place in the scoreboard, and a number of cycles after a block's start.
type Moment = (u16, u32);

/// The cycles that one instruction or ALU group of a block takes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Beat {
    pub(super) op: u32,
    /// Those for which it waits for an earlier one's result.
    pub(super) stall: u32,
    pub(super) hold: u32,
    busy: u32,
    pub(super) activity: Activity,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    /// Its first instruction, the first of its last ALU group, and the one after that group.
    pub(super) first: u32,
    pub(super) last: u32,
    pub(super) end: u32,
    /// The instructions or ALU groups in it.
    pub(super) steps: u32,
    /// The cycles until its wavefront can go on, and those added if it ends by branching.
    pub(super) duration: u32,
    pub(super) taken: u32,
    /// The port that it waits for, and the cycles for which it keeps that.
    pub(super) port: Port,
    pub(super) busy: u32,
    /// Whether its first instruction waits for a counter, and whether one counts it.
    pub(super) waits: bool,
    pub(super) is_counted: bool,
    pub(super) reads_constants: bool,
    /// How often it has issued since it was last settled, and how long it waited for its port.
    pub(super) issues: u64,
    pub(super) contention: u64,
    pub(super) other_ports: SmallVec<[(Port, u32); 2]>,
    /// When it first needs each result of earlier blocks, and when those of its own are ready that
    /// outlast it.
    pub(super) reads: SmallVec<[Moment; 4]>,
    pub(super) writes: SmallVec<[Moment; 4]>,
    pub(super) beats: SmallVec<[Beat; 1]>,
}

impl Block {
    /// The longest that starts at `first`, and has no ALU group that reaches past `limit`, unless
    /// it is the only one.
    pub(super) fn new(costs: &Costs, first: u32, limit: u32, skips_half: bool) -> Block {
        let mut block = Block { first, last: first, end: first, ..Block::default() };
        let mut ports = [0; Port::COUNT];
        while block.end < limit && ports.iter().all(|&busy| busy < MAX_BUSY) {
            let cost = &costs.instructions[block.end as usize];
            let (waits, is_counted) = (!cost.waits.is_empty(), !cost.counters.is_empty());
            if block.steps == 0 {
                (block.waits, block.is_counted) = (waits, is_counted);
                block.reads_constants = !cost.constant_lines.is_empty();
                block.port = cost.port;
            } else if waits || is_counted || block.is_counted || block.end + cost.slots > limit {
                break;
            }
            let halve = u32::from(cost.skips_idle_half && skips_half);
            let [busy, hold] = [cost.busy, cost.hold].map(|cycles| cycles >> halve);
            ports[cost.port as usize] += busy;
            if matches!(cost.port, Port::Transcendental | Port::Matrix) {
                ports[Port::VectorAlu as usize] += hold;
            }
            let start = block.await_operands(&cost.reads, costs.longest_latency);
            block.writes.retain(|(place, _)| !cost.writes.contains(place));
            block.writes.extend(cost.writes.iter().map(|&place| (place, start + cost.latency)));
            let (op, stall) = (block.end, start - block.duration);
            block.beats.push(Beat { op, stall, hold, busy, activity: cost.activity });
            (block.last, block.end, block.steps) = (op, op + cost.slots, block.steps + 1);
            (block.duration, block.taken) = (start + hold, cost.taken);
        }
        let duration = block.duration;
        block.writes.retain(|&mut (_, ready)| ready > duration);
        for port in Port::ALL {
            if ports[port as usize] > ports[block.port as usize] {
                block.port = port;
            }
        }
        block.busy = std::mem::take(&mut ports[block.port as usize]);
        block.other_ports.extend(Port::ALL.into_iter().zip(ports).filter(|&(_, busy)| busy != 0));
        block
    }

    /// When a further instruction has the results that it needs of those in the block. Notes the
    /// others that it needs, unless they are bound to be ready.
    fn await_operands(&mut self, places: &[u16], longest_latency: u32) -> u32 {
        let find = |moments: &[Moment], place: u16| {
            moments.iter().find(|moment| moment.0 == place).map(|moment| moment.1)
        };
        let own = places.iter().filter_map(|&place| find(&self.writes, place));
        let start = own.fold(self.duration, u32::max);
        for &place in places {
            let is_known = find(&self.writes, place).or(find(&self.reads, place)).is_some();
            if !is_known && start < longest_latency {
                self.reads.push((place, start));
            }
        }
        start
    }

    /// Charges its instructions with their cycles so far. They share the wait for the port as they
    /// share its use.
    fn settle(&mut self, tallies: &mut [Tally]) {
        let (issues, mut contention) =
            (std::mem::take(&mut self.issues), std::mem::take(&mut self.contention));
        let queueing = self.port.queueing();
        let mut busy_left: u64 = self.beats.iter().map(|beat| u64::from(beat.busy)).sum();
        for beat in &self.beats {
            let times = &mut tallies[beat.op as usize].times;
            times[Activity::Dependency] += issues * u64::from(beat.stall);
            times[beat.activity] += issues * u64::from(beat.hold);
            let share = (contention * u64::from(beat.busy)).checked_div(busy_left);
            times[queueing] += share.unwrap_or(contention);
            contention -= share.unwrap_or(contention);
            busy_left -= u64::from(beat.busy);
        }
    }
}

/// The blocks of a program, each made when it is first needed.
#[derive(Clone, Default)]
pub(super) struct Blocks {
    pub(super) all: PrimaryMap<BlockId, Block>,
    /// By first instruction, those that have been asked for with each limit.
    known: Vec<SmallVec<[(u32, BlockId); 3]>>,
}

impl Blocks {
    pub(super) fn new(costs: &Costs) -> Blocks {
        Blocks { all: PrimaryMap::new(), known: vec![SmallVec::new(); costs.instructions.len()] }
    }

    /// The first block of a passage, of about `most` instructions at most. An access to memory has
    /// one to itself.
    #[inline(always)]
    pub(super) fn first_of(&mut self, costs: &Costs, passage: &Passage, most: u32) -> BlockId {
        let Passage { first, end, skips_half, traffic, .. } = *passage;
        let length = end - first;
        let limit = first + (length - u32::from(length > 1 && !traffic.is_none())).min(most);
        let (key, known) = (limit << 1 | u32::from(skips_half), &mut self.known[first as usize]);
        if let Some(&(_, id)) = known.iter().find(|known| known.0 == key) {
            return id;
        }
        let id = self.all.push(Block::new(costs, first, limit, skips_half));
        known.push((key, id));
        id
    }

    /// See [`Block::settle`].
    pub(super) fn settle(&mut self, tallies: &mut [Tally]) {
        let used = self.all.values_mut().filter(|block| block.issues != 0);
        used.for_each(|block| block.settle(tallies));
    }
}
