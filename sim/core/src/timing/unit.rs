//! A unit and its SIMDs: which of their wavefronts issues next.
//!
//! It is the one that can issue first, and of those the oldest. That lets wavefronts drift apart,
//! so that one computes while another waits for memory. After a while each becomes the youngest
//! again, so that none is left to finish alone.

use super::Cycle;
use super::cost::Port;
use super::issue::{Clock, Ports};
use super::script::Script;
use crate::machine::WaveSlot;

/// Later than anything happens.
const NEVER: Cycle = Cycle::MAX >> POSITION_BITS;

/// A SIMD holds at most 64 wavefronts, whether by its slots or by one work-group's size.
const POSITION_BITS: u32 = 8;

/// A wavefront on a SIMD.
pub(super) struct Wave {
    pub(super) slot: WaveSlot,
    /// Its number among all wavefronts that the chip has run.
    pub(super) number: u64,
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
    /// Oldest first.
    pub(super) waves: Vec<Wave>,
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

    /// Makes a wavefront the youngest, and returns its new position. It has yet to bid.
    pub(super) fn demote(&mut self, position: usize) -> usize {
        self.waves[position].age = 0;
        self.waves[position..].rotate_left(1);
        self.bids[position..].rotate_left(1);
        self.waves.len() - 1
    }

    #[inline]
    fn arbitrate(&mut self) {
        let key = |(position, bid): (u64, &Bid)| {
            bid.ready.max(self.ports.free[bid.port as usize]) << POSITION_BITS | position
        };
        self.winner = (0..).zip(&self.bids).map(key).fold(u64::MAX, u64::min);
    }
}

/// The place of a wavefront in a unit. It holds until one leaves that SIMD or is demoted.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) simd: usize,
    pub(super) position: usize,
}

/// What a work-group runs on.
pub(super) struct Unit {
    pub(super) simds: Vec<Simd>,
    pub(super) groups: u32,
    /// The SIMD that was given a wavefront last.
    last_filled: usize,
}

impl Unit {
    /// The unit with this number on the chip.
    pub(super) fn new(number: usize, simds: usize) -> Unit {
        let simd = |index| Simd {
            ports: Ports { simd: number * simds + index, ..Ports::default() },
            winner: u64::MAX,
            ..Simd::default()
        };
        Unit { simds: (0..simds).map(simd).collect(), groups: 0, last_filled: simds - 1 }
    }

    pub(super) fn waves(&self) -> u32 {
        self.simds.iter().map(|simd| simd.waves.len() as u32).sum()
    }

    /// The wavefront that issues next, and when.
    #[inline]
    pub(super) fn next(&self) -> Option<(Cycle, Place)> {
        let (winner, simd) =
            self.simds.iter().map(|simd| simd.winner).zip(0..).min_by_key(|w| w.0)?;
        let (time, position) = (winner >> POSITION_BITS, winner as usize % (1 << POSITION_BITS));
        (time != NEVER).then_some((time, Place { simd, position }))
    }

    /// Puts a wavefront on the emptiest SIMD, taking them in turn where they are level. It has
    /// yet to bid.
    pub(super) fn add(&mut self, wave: Wave) -> Place {
        let count = self.simds.len();
        let in_turn = (1..=count).map(|step| (self.last_filled + step) % count);
        self.last_filled = in_turn.min_by_key(|&simd| self.simds[simd].waves.len()).unwrap_or(0);
        let simd = &mut self.simds[self.last_filled];
        simd.waves.push(wave);
        simd.bids.push(Bid::NONE);
        Place { simd: self.last_filled, position: simd.waves.len() - 1 }
    }

    pub(super) fn remove(&mut self, Place { simd, position }: Place) -> Wave {
        let simd = &mut self.simds[simd];
        simd.bids.remove(position);
        simd.arbitrate();
        simd.waves.remove(position)
    }
}
