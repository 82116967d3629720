//! A unit and its SIMDs: which of their wavefronts issues next.
//!
//! It is the one that can issue first, and of those the oldest. That lets wavefronts drift apart,
//! so that one computes while another waits for memory. After a while each becomes the youngest
//! again, so that none is left to finish alone.

use super::Cycle;
use super::block::BlockId;
use super::cost::Port;
use super::issue::{Clock, Ports};
use super::trace::Track;
use crate::runner::Author;
use crate::script::{Passage, Script};

/// Later than anything happens.
const NEVER: Cycle = Cycle::MAX >> POSITION_BITS;

/// A SIMD holds at most 64 wavefronts, whether by its slots or by one work-group's size. Lanes that
/// run alone are not timed.
const POSITION_BITS: u32 = 8;

/// A wavefront on a SIMD.
#[derive(Default)]
pub(super) struct Wave {
    /// What is left of the passage that it is in, and the first block of that. None at its end.
    pub(super) passage: Passage,
    pub(super) block: Option<BlockId>,
    /// Whether other units could notice what it does next.
    pub(super) reaches_out: bool,
    /// The place of its work-group on the chip.
    pub(super) group: usize,
    pub(super) author: Author,
    pub(super) track: Track,
    pub(super) started: Cycle,
    /// The steps that it has taken since it was the youngest.
    pub(super) age: u32,
    pub(super) clock: Clock,
    pub(super) script: Script,
}

/// What the scheduler knows of a wavefront: it issues once it is ready and the port is free.
#[derive(Clone, Copy)]
pub(super) struct Bid {
    pub(super) ready: Cycle,
    pub(super) port: Port,
}

impl Bid {
    /// That of a wavefront at a barrier.
    pub(super) const NONE: Bid = Bid { ready: NEVER, port: Port::None };
}

#[derive(Default)]
pub(super) struct Simd {
    pub(super) ports: Ports,
    /// Those that it has issued.
    pub(super) instructions: u64,
    /// Oldest first.
    #[expect(clippy::vec_box, reason = "they are large, and change places")]
    pub(super) waves: Vec<Box<Wave>>,
    /// For each of `waves`.
    bids: Vec<Bid>,
    /// The winning bid's time, above its position.
    winner: u64,
}

impl Simd {
    /// Replaces the bid of a wavefront. One must follow every issue, which changes the ports.
    #[inline]
    pub(super) fn bid(&mut self, position: usize, bid: Bid) {
        self.bids[position] = bid;
        self.arbitrate();
    }

    /// Takes a new wavefront, and returns its position. It has yet to bid.
    pub(super) fn add(&mut self, wave: Box<Wave>) -> usize {
        self.waves.push(wave);
        self.bids.push(Bid::NONE);
        self.waves.len() - 1
    }

    pub(super) fn remove(&mut self, position: usize) -> Box<Wave> {
        self.bids.remove(position);
        self.arbitrate();
        self.waves.remove(position)
    }

    /// Makes a wavefront the youngest, and returns its new position. It has yet to bid.
    pub(super) fn demote(&mut self, position: usize) -> usize {
        self.waves[position].age = 0;
        self.waves[position..].rotate_left(1);
        self.bids[position..].rotate_left(1);
        self.waves.len() - 1
    }

    #[inline]
    fn arbitrate(&mut self) {
        let mut winner = u64::MAX;
        for (position, bid) in self.bids.iter().enumerate() {
            winner = winner.min(
                bid.ready.max(self.ports.free[bid.port as usize]) << POSITION_BITS
                    | position as u64,
            );
        }
        self.winner = winner;
    }
}

/// What a work-group runs on.
pub(super) struct Unit {
    pub(super) number: usize,
    pub(super) simds: Vec<Simd>,
    pub(super) groups: u32,
    /// The work-groups that it may still take before it must run empty: at first, its even share.
    /// Those of one length end in bunches, so a unit that is a moment ahead would otherwise take
    /// all that are left.
    pub(super) quota: u64,
    /// The SIMD that was given a wavefront last.
    last_filled: usize,
}

impl Unit {
    pub(super) fn new(number: usize, simds: usize, quota: u64) -> Unit {
        let simd = |index| Simd {
            ports: Ports { simd: number * simds + index, ..Ports::default() },
            winner: u64::MAX,
            ..Simd::default()
        };
        Unit {
            number,
            simds: (0..simds).map(simd).collect(),
            groups: 0,
            quota,
            last_filled: simds - 1,
        }
    }

    /// When the next wavefront issues, its SIMD, and its position there.
    #[inline]
    pub(super) fn next(&self) -> Option<(Cycle, usize, usize)> {
        let (mut simd, mut winner) = (0, u64::MAX);
        for (number, each) in self.simds.iter().enumerate() {
            (simd, winner) = std::hint::select_unpredictable(
                each.winner < winner,
                (number, each.winner),
                (simd, winner),
            );
        }
        let (time, position) = (winner >> POSITION_BITS, winner as usize % (1 << POSITION_BITS));
        (time != NEVER).then_some((time, simd, position))
    }

    /// The SIMD for the wavefront with this index among so many of a work-group. Each gets its even
    /// part of them, and the emptiest get the rest. Those that are level take turns.
    pub(super) fn simd_for(&mut self, index: usize, waves: usize) -> &mut Simd {
        let count = self.simds.len();
        if index < waves / count * count {
            return &mut self.simds[index % count];
        }
        let in_turn = (1..=count).map(|step| (self.last_filled + step) % count);
        self.last_filled = in_turn.min_by_key(|&simd| self.simds[simd].waves.len()).unwrap_or(0);
        &mut self.simds[self.last_filled]
    }
}

/// When each unit goes on, as a tournament that finds the earliest with no branch to predict.
pub(super) struct Agenda {
    /// The leaves are the second half, and every other node has the least of its two children. Each
    /// is a time above the number of a unit.
    nodes: Vec<u64>,
}

impl Agenda {
    const UNIT_BITS: u32 = 10;

    /// One in which so many units go on at `start`.
    pub(super) fn new(units: usize, start: Cycle) -> Agenda {
        let mut agenda = Agenda { nodes: vec![u64::MAX; 2 * units.next_power_of_two()] };
        (0..units).for_each(|unit| agenda.set(unit, Some(start)));
        agenda
    }

    /// The unit that is furthest behind, and when the first of the others goes on.
    #[inline]
    pub(super) fn first(&self) -> Option<(usize, Cycle)> {
        if self.nodes[1] == u64::MAX {
            return None;
        }
        let unit = self.nodes[1] as usize % (1 << Agenda::UNIT_BITS);
        let (mut node, mut second) = (self.nodes.len() / 2 + unit, u64::MAX);
        while node > 1 {
            second = second.min(self.nodes[node ^ 1]);
            node /= 2;
        }
        Some((unit, second >> Agenda::UNIT_BITS))
    }

    #[inline]
    pub(super) fn set(&mut self, unit: usize, time: Option<Cycle>) {
        let mut least = time.map_or(u64::MAX, |time| time << Agenda::UNIT_BITS | unit as u64);
        let mut node = self.nodes.len() / 2 + unit;
        while node > 0 {
            self.nodes[node] = least;
            least = least.min(self.nodes[node ^ 1]);
            node /= 2;
        }
    }
}
