//! Tables by register or block that cost few allocations.

use std::marker::PhantomData;
use std::ops::Index;

use cranelift_entity::{EntityRef, SecondaryMap};

/// A map with `len` default entries, which is faster to fill than one that grows with each.
pub fn filled<K: EntityRef, V: Clone + Default>(len: usize) -> SecondaryMap<K, V> {
    let mut map = SecondaryMap::new();
    map.resize(len);
    map
}

/// For each key, its items in the order in which they were given: the uses of each register, say.
/// The lists are built once and share one vector.
pub struct Groups<K, T> {
    /// Where each key's items start, and then where the last end.
    starts: Vec<u32>,
    items: Vec<T>,
    key: PhantomData<K>,
}

impl<K: EntityRef, T: Copy> Groups<K, T> {
    pub fn new(pairs: &[(K, T)]) -> Self {
        let keys = pairs.iter().map(|(key, _)| key.index() + 1).max().unwrap_or(0);
        let mut starts = vec![0_u32; keys + 1];
        pairs.iter().for_each(|(key, _)| starts[key.index()] += 1);
        let mut end = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs.iter().rev() {
            let start = &mut starts[key.index()];
            *start -= 1;
            items[*start as usize] = item;
        }
        Self { starts, items, key: PhantomData }
    }

    /// The keys that have items, in order, with those.
    pub fn iter(&self) -> impl Iterator<Item = (K, &[T])> {
        let ranges = self.starts.windows(2).enumerate().filter(|(_, ends)| ends[0] != ends[1]);
        ranges.map(|(key, ends)| (K::new(key), &self.items[ends[0] as usize..ends[1] as usize]))
    }
}

/// A key that was never given has no items.
impl<K: EntityRef, T> Index<K> for Groups<K, T> {
    type Output = [T];

    fn index(&self, key: K) -> &[T] {
        match self.starts.get(key.index()..) {
            Some(&[start, end, ..]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::VReg;

    #[test]
    fn items_keep_their_order() {
        let pairs = [(2, 'a'), (0, 'b'), (2, 'c'), (3, 'd'), (2, 'e')];
        let groups = Groups::new(&pairs.map(|(key, item)| (VReg::new(key), item)));
        let lists = [0, 1, 2, 3, 4, 9].map(|key| String::from_iter(&groups[VReg::new(key)]));
        assert_eq!(lists, ["b", "", "ace", "d", "", ""]);
    }
}
