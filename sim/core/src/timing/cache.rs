//! The tags of one level of cache: set-associative, with the least recently used line replaced.

use wavesim_isa::chip::timing::Cache;

use super::Cycle;

/// The sets that are allocated together, with only as many ways as they have needed so far. Most
/// runs touch little of a 128 MiB cache, and its tags then stay in the host's.
const PAGE_SETS: usize = 32;

/// Spreads numbers that lie close together, or a power of two apart, over all 32 bits.
#[inline]
pub(super) fn scramble(number: u64) -> u32 {
    (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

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

/// The tags of every copy of one cache.
#[derive(Clone, Debug)]
pub(super) struct Tags {
    sets: u32,
    ways: usize,
    /// Each set has its most recently used way first.
    pages: Vec<Box<[Way]>>,
}

impl Tags {
    pub(super) fn new(cache: &Cache, copies: u32, line_bytes: u32) -> Tags {
        let sets = cache.sets(line_bytes);
        let pages = (sets as usize * copies as usize).div_ceil(PAGE_SETS);
        Tags { sets, ways: cache.ways.get() as usize, pages: vec![Box::default(); pages] }
    }

    /// The host memory that the tags take.
    pub(super) fn bytes(&self) -> usize {
        self.pages.iter().map(|page| size_of_val(page) + size_of_val(&**page)).sum()
    }

    /// The lines that one copy holds.
    pub(super) fn lines(&self) -> u64 {
        u64::from(self.sets) * self.ways as u64
    }

    /// Makes an empty cache so many times as small.
    pub(super) fn shrink(&mut self, factor: f64) {
        self.sets = (f64::from(self.sets) / factor).ceil() as u32;
    }

    pub(super) fn clear(&mut self) {
        self.pages.fill(Box::default());
    }

    /// Consecutive lines take consecutive sets, and each round of the sets starts at a hashed one,
    /// so that a power-of-two stride does not crowd into a few.
    #[inline]
    fn set_of(&self, line: u64) -> u32 {
        let (round, position) = (line as u32 / self.sets, line as u32 % self.sets);
        let hash = scramble(line >> 32 << 32 | u64::from(round));
        let set = position + ((u64::from(hash) * u64::from(self.sets)) >> 32) as u32;
        set.min(set.wrapping_sub(self.sets))
    }

    /// Finds a line in one copy, or makes room for it.
    #[inline]
    pub(super) fn access(&mut self, copy: usize, line: u64) -> (Lookup, &mut Way) {
        let set = copy * self.sets as usize + self.set_of(line) as usize;
        let (page, set) = (&mut self.pages[set / PAGE_SETS], set % PAGE_SETS);
        let width = page.len() / PAGE_SETS;
        let mut moved = Way { tag: line << 1, ready: 0 };
        for index in set * width..(set + 1) * width {
            std::mem::swap(&mut page[index], &mut moved);
            if moved.tag >> 1 == line {
                page[set * width] = moved;
                return (Lookup::Hit, &mut page[set * width]);
            }
        }
        if width < self.ways && moved.tag != Way::EMPTY.tag {
            let wider = (2 * width).clamp(1, self.ways);
            *page = widened(page, wider);
            page[set * wider + width] = moved;
            return (Lookup::Miss(Way::EMPTY), &mut page[set * wider]);
        }
        (Lookup::Miss(moved), &mut page[set * width])
    }
}

/// A copy of a page with `ways` in each set.
#[cold]
fn widened(page: &[Way], ways: usize) -> Box<[Way]> {
    let width = page.len() / PAGE_SETS;
    let mut wider = vec![Way::EMPTY; PAGE_SETS * ways];
    for (set, new) in wider.chunks_mut(ways).enumerate() {
        new[..width].copy_from_slice(&page[set * width..][..width]);
    }
    wider.into()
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
