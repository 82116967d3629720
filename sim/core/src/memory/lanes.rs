//! One access to memory by the lanes of a wavefront.

use crate::event::Space;
use crate::row::{LaneMask, MAX_LANES, Row};

/// Each lane's byte address: `base + (high << 32) + (low + offset)`, the last sum wrapping at 32 bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Addresses<'a> {
    pub(crate) base: u64,
    pub(crate) high: Option<&'a Row>,
    pub(crate) low: &'a Row,
    pub(crate) offset: u32,
    /// The lanes whose address is defined.
    pub(crate) defined: LaneMask,
}

impl<'a> Addresses<'a> {
    /// The 32-bit addresses in `low`, all defined.
    pub(crate) fn new(low: &'a Row) -> Addresses<'a> {
        Addresses { base: 0, high: None, low, offset: 0, defined: LaneMask::MAX }
    }

    /// That of every lane.
    #[inline(always)]
    pub(crate) fn all(&self) -> [u64; MAX_LANES] {
        let (mut addresses, high) = ([0; MAX_LANES], self.high.unwrap_or(&Row::ZERO));
        let mut lane = 0;
        while lane < MAX_LANES {
            addresses[lane] = Addresses { high: Some(high), ..*self }.lane(lane);
            lane += 1;
        }
        addresses
    }

    #[inline(always)]
    pub(crate) fn lane(&self, lane: usize) -> u64 {
        let high = self.high.map_or(0, |high| u64::from(high[lane]) << 32);
        self.base.wrapping_add(high | u64::from(self.low[lane].wrapping_add(self.offset)))
    }
}

/// One access by some lanes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaneAccess<'a> {
    pub(crate) space: Space,
    pub(crate) addresses: Addresses<'a>,
    pub(crate) lanes: LaneMask,
    /// Bytes for each lane, at any alignment: 1, 2 or a multiple of 4.
    pub(crate) bytes: u32,
}

impl LaneAccess<'_> {
    /// The byte offset and size of each dword, or of the one part of a dword.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = (u32, u32)> + use<> {
        let size = self.bytes.min(4);
        (0..self.bytes).step_by(4).map(move |offset| (offset, size))
    }
}
