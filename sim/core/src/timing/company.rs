//! What the units that a sample leaves out do for those that it models.
//!
//! They always take their share of each cache and queue. They may also bring in lines that the
//! sample needs, but only of a buffer that several work-groups use. A first run counts the lines
//! that the sample touches in each buffer: if the grid, at that rate, would touch the buffer just
//! once over, then each line has one user, as has each line of scratch memory.

use std::ops::Range;

use bitvec::vec::BitVec;

use crate::memory::Memory;
use crate::script::SCRATCH;

/// How far from one the users of an average line may be, for it to count as having one.
const SLACK: f64 = 0.03;

/// How often a line with one user may come to the shared caches: to be read, and to be written
/// back. Beyond that, much depends on how the units push each other's lines out.
const MAX_VISITS: u64 = 2;

/// What becomes of shared lines in a cache that serves several units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outlook {
    /// The other units bring in nothing of use.
    Worst,
    /// The cache has room for all shared lines, so each is fetched once for all its users.
    Held,
    /// The other units have brought in every one already.
    Best,
}

/// Where a line comes from that a cache need not look up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Help {
    /// It is there.
    Present,
    /// Another unit asks DRAM for it at the same moment.
    Awaited,
    /// This unit asks DRAM for it.
    Fetched,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Users {
    Uncounted,
    One,
    /// So many for an average line, as far as is known.
    Several(f64),
}

/// The lines of one buffer.
#[derive(Clone, Debug)]
struct Region {
    lines: Range<u64>,
    users: Users,
    /// Those that have been touched, up to the last.
    touched: BitVec,
    /// The requests for them, while their users are counted.
    visits: u64,
}

impl Region {
    fn size(&self) -> u64 {
        self.lines.end - self.lines.start
    }

    /// Returns whether a line had been touched before.
    fn touch(&mut self, line: u64) -> bool {
        let index = (line - self.lines.start) as usize;
        if index >= self.touched.len() {
            self.touched.resize(index + 1, false);
        }
        self.touched.replace(index, true)
    }
}

/// The buffers of a launch, and who uses them. Where the whole chip is modelled, it has none.
#[derive(Clone, Debug, Default)]
pub(super) struct Company {
    /// In order of address.
    regions: Vec<Region>,
    line_bytes: u64,
    last_line: u64,
    /// The part of a line that this unit has been spared since it last fetched one.
    owed: f64,
    pub(super) has_atomics: bool,
}

impl Company {
    /// One that helps with nothing, and counts the lines that are touched.
    pub(super) fn new(memory: &Memory, line_bytes: u64) -> Company {
        let region = |id| {
            let (start, size) = (memory.address(id), u64::from(memory.size(id)));
            let lines = start / line_bytes..(start + size).div_ceil(line_bytes);
            Region { lines, users: Users::Uncounted, touched: BitVec::new(), visits: 0 }
        };
        let mut regions: Vec<_> = memory.buffers().map(region).collect();
        regions.sort_unstable_by_key(|region| region.lines.start);
        Company { regions, line_bytes, ..Company::default() }
    }

    /// What this one's counts say, of a sample that was one in `scale` of the work-groups. Unless
    /// the caches began `cold`, an earlier launch is a user of every line too.
    pub(super) fn counted(&self, scale: f64, cold: bool) -> Company {
        let counted = |region: &Region| {
            let touched = region.touched.count_ones() as u64;
            let passes_through = cold && region.visits <= MAX_VISITS * touched;
            let users = match touched as f64 * scale / region.size() as f64 {
                _ if touched == 0 => Users::One,
                users if passes_through && (users - 1.0).abs() < SLACK => Users::One,
                users => Users::Several(users.max(1.0)),
            };
            Region { lines: region.lines.clone(), users, touched: BitVec::new(), visits: 0 }
        };
        Company { regions: self.regions.iter().map(counted).collect(), ..*self }
    }

    /// The size of the buffers that have several users.
    pub(super) fn shared_bytes(&self) -> u64 {
        let shared = self.regions.iter().filter(|region| matches!(region.users, Users::Several(_)));
        shared.map(Region::size).sum::<u64>() * self.line_bytes
    }

    /// What the other units do about a line, in a cache with this outlook.
    #[inline(never)]
    pub(super) fn help(&mut self, line: u64, outlook: Outlook) -> Option<Help> {
        let index = self.regions.partition_point(|region| region.lines.end <= line);
        let Some(region) = self.regions.get_mut(index).filter(|region| region.lines.start <= line)
        else {
            // Outside the buffers lie the arguments and the constants, which all units use.
            let is_present = outlook == Outlook::Best && line * self.line_bytes < SCRATCH;
            return is_present.then_some(Help::Present);
        };
        match (region.users, outlook) {
            (Users::Uncounted, _) => {
                region.touch(line);
                // One request comes by each level in turn.
                region.visits += u64::from(std::mem::replace(&mut self.last_line, line) != line);
                None
            }
            (Users::One, _) | (_, Outlook::Worst) => None,
            (Users::Several(_), Outlook::Best) => Some(Help::Present),
            (Users::Several(_), Outlook::Held) if region.touch(line) => Some(Help::Present),
            (Users::Several(users), Outlook::Held) => {
                let owed = self.owed + users.recip();
                self.owed = owed.fract();
                Some(if owed < 1.0 { Help::Awaited } else { Help::Fetched })
            }
        }
    }
}
