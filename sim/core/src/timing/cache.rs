//! The tags of one level of cache: set-associative, with the least recently used line replaced.

use wavesim_isa::chip::timing::Cache;

use super::Cycle;
use crate::script::scramble;

/// The sets that are allocated together, with only as many ways as they have needed so far. Most
/// runs touch little of a 128 MiB cache, and its tags then stay in the host's.
const PAGE_SETS: usize = 32;

/// A cache with more ways is modelled as one of the same size with more sets.
const MAX_WAYS: u32 = 16;

/// One way of a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Way {
    /// The line's number, shifted left over the dirty bit.
    tag: u64,
    /// When its data arrives, or the last atomic operation on it ends.
    pub(super) ready: Cycle,
}

impl Way {
    /// No address has this line, and it is clean.
    const EMPTY: Way = Way { tag: !1, ready: 0 };

    pub(super) fn make_dirty(&mut self) {
        self.tag |= 1;
    }

    /// The number of its line, if that is dirty.
    pub(super) fn dirty_line(self) -> Option<u64> {
        (self.tag & 1 != 0).then_some(self.tag >> 1)
    }
}

/// What a lookup found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lookup {
    Hit,
    /// The line has taken the place of this one, which may be empty.
    Miss(Way),
}

/// What finds a line in one set and keeps its ways in order, with no branch for each way.
#[derive(Clone, Copy, Debug)]
struct Directory {
    /// A byte for each way, which tells most lines of the set from the one that it holds.
    hints: [u64; 2],
    /// The number of a way in each four bits, from the most recently used one up.
    order: u64,
}

/// The top bits of those fields of `word` that are `value`, and perhaps of some above them.
#[inline(always)]
fn matches<const BITS: u32>(word: u64, value: u64) -> u64 {
    let ones = u64::MAX / ((1 << BITS) - 1);
    let differences = word ^ (value * ones);
    differences.wrapping_sub(ones) & !differences & ones << (BITS - 1)
}

impl Directory {
    /// That of an empty set, whose ways are filled from the first on.
    fn new(ways: u32) -> Directory {
        Directory { hints: [0; 2], order: (0..ways.into()).fold(0, |order, way| order << 4 | way) }
    }

    /// Makes the way that is so many bits up in the order the most recently used.
    #[inline(always)]
    fn promote(&mut self, shift: u32) -> usize {
        let way = self.order >> shift & 0xf;
        self.order = self.order & !0xf << shift | (self.order & !(u64::MAX << shift)) << 4 | way;
        way as usize
    }
}

#[derive(Clone, Debug, Default)]
struct Page {
    /// By set; none until the page is used.
    directories: Box<[Directory]>,
    /// By way, and then by set.
    ways: Vec<Way>,
}

/// The tags of every copy of one cache.
#[derive(Clone, Debug)]
pub(super) struct Tags {
    sets: u32,
    ways: u32,
    pages: Vec<Page>,
}

impl Tags {
    pub(super) fn new(cache: &Cache, copies: u32, line_bytes: u32) -> Tags {
        let ways = cache.ways.get().min(MAX_WAYS);
        let sets = (cache.sets(line_bytes) * cache.ways.get()).div_ceil(ways);
        let pages = (sets as usize * copies as usize).div_ceil(PAGE_SETS);
        Tags { sets, ways, pages: vec![Page::default(); pages] }
    }

    /// The host memory that the tags take.
    pub(super) fn bytes(&self) -> usize {
        let bytes = |page: &Page| size_of_val(&*page.directories) + size_of_val(&page.ways[..]);
        size_of_val(&self.pages[..]) + self.pages.iter().map(bytes).sum::<usize>()
    }

    /// The lines that one copy holds.
    pub(super) fn lines(&self) -> u64 {
        u64::from(self.sets) * u64::from(self.ways)
    }

    /// Makes an empty cache so many times as small.
    pub(super) fn shrink(&mut self, factor: f64) {
        self.sets = (f64::from(self.sets) / factor).ceil() as u32;
    }

    pub(super) fn clear(&mut self) {
        self.pages.fill(Page::default());
    }

    /// A line's set, and its hint there. Consecutive lines take consecutive sets, and each round of
    /// the sets starts at a hashed one, so that a power-of-two stride does not crowd into a few.
    #[inline(always)]
    fn place_of(&self, line: u64) -> (u32, u64) {
        let (round, position) = (line as u32 / self.sets, line as u32 % self.sets);
        let hash = scramble(line >> 32 << 32 | u64::from(round));
        let set = position + ((u64::from(hash) * u64::from(self.sets)) >> 32) as u32;
        (set.min(set.wrapping_sub(self.sets)), u64::from(hash as u8).max(1))
    }

    /// Finds a line in one copy, or makes room for it.
    #[inline(always)]
    pub(super) fn access(&mut self, copy: usize, line: u64) -> (Lookup, &mut Way) {
        let (set, hint) = self.place_of(line);
        let set = copy * self.sets as usize + set as usize;
        let (page, set) = (&mut self.pages[set / PAGE_SETS], set % PAGE_SETS);
        if page.directories.is_empty() {
            page.directories = [Directory::new(self.ways); PAGE_SETS].into();
        }
        let directory = &mut page.directories[set];
        // Bit 8n + 6 is for way n, and the one above for way n + 8.
        let mut candidates =
            matches::<8>(directory.hints[0], hint) >> 1 | matches::<8>(directory.hints[1], hint);
        while candidates != 0 {
            let bit = candidates.trailing_zeros() as usize;
            let way = bit / 8 + bit % 2 * 8;
            let index = way * PAGE_SETS + set;
            if page.ways.get(index).is_some_and(|held| held.tag >> 1 == line) {
                directory.promote(matches::<4>(directory.order, way as u64).trailing_zeros() - 3);
                return (Lookup::Hit, &mut page.ways[index]);
            }
            candidates &= candidates - 1;
        }
        let way = directory.promote(4 * (self.ways - 1));
        let (hints, shift) = (&mut directory.hints[way / 8], way % 8 * 8);
        *hints = *hints & !(0xff << shift) | hint << shift;
        if page.ways.len() <= way * PAGE_SETS {
            page.ways.resize((way + 1) * PAGE_SETS, Way::EMPTY);
        }
        let held = &mut page.ways[way * PAGE_SETS + set];
        (Lookup::Miss(std::mem::replace(held, Way { tag: line << 1, ready: 0 })), held)
    }
}

#[cfg(test)]
mod tests {
    use wavesim_isa::Chip;

    use super::*;

    /// Tahiti's L2: 12,288 lines, in a number of sets that is no power of two.
    fn tags() -> Tags {
        let chip = Chip::named("tahiti").unwrap();
        Tags::new(&chip.timing().unwrap().outer_caches[0], 1, 64)
    }

    fn hits_on_second_pass(lines: impl Iterator<Item = u64> + Clone) -> usize {
        let mut tags = tags();
        lines.clone().for_each(|line| assert_ne!(tags.access(0, line).0, Lookup::Hit));
        lines.filter(|&line| tags.access(0, line).0 == Lookup::Hit).count()
    }

    #[test]
    fn a_cache_holds_its_size_and_no_more() {
        assert_eq!(hits_on_second_pass(0..12_288), 12_288);
        assert_eq!(hits_on_second_pass(0..12_288 + 768), 0);
        assert_eq!(hits_on_second_pass((0..4096).map(|n| n << 8)), 4096);
    }

    #[test]
    fn a_dirty_line_is_named_when_it_leaves() {
        let mut tags = tags();
        tags.access(0, 5).1.make_dirty();
        let evicted = (768..20_000).filter_map(|line| match tags.access(0, line).0 {
            Lookup::Miss(victim) => victim.dirty_line(),
            Lookup::Hit => None,
        });
        assert_eq!(evicted.collect::<Vec<_>>(), [5]);
    }
}
