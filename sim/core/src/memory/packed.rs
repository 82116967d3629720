//! Packs the race detector's records, which mostly follow a pattern from cell to cell.
//!
//! Neighbouring dwords are written by neighbouring work-items at the same instruction, so a record
//! is usually one that lies a few places before it, plus a difference that stays the same.

/// The distances at which patterns repeat: the components of a vector, or the width of a tile.
const LAGS: [u16; 8] = [1, 2, 3, 4, 8, 16, 32, 64];

pub(super) type Record = [u32; 4];

/// Records that each differ by `difference` from the one `lag` places before.
#[derive(Clone, Copy, Debug)]
struct Run {
    length: u16,
    lag: u16,
    difference: Record,
}

/// The record so many places before the one at `index`. There are zeros before the first.
#[inline]
fn before(records: &[Record], index: usize, lag: u16) -> Record {
    index.checked_sub(lag.into()).map_or([0; 4], |index| records[index])
}

/// Fewer than 65,536 records.
#[derive(Debug, Default)]
pub(super) struct Packed(Box<[Run]>);

impl Packed {
    pub(super) fn new(records: &[Record]) -> Packed {
        let (mut runs, mut start) = (Vec::new(), 0);
        while start < records.len() {
            let mut longest = Run { length: 0, lag: 0, difference: [0; 4] };
            for lag in LAGS {
                let difference_at = |index: usize| -> Record {
                    let earlier = before(records, index, lag);
                    std::array::from_fn(|field| records[index][field].wrapping_sub(earlier[field]))
                };
                let difference = difference_at(start);
                let alike =
                    (start..records.len()).take_while(|&at| difference_at(at) == difference);
                let length = alike.count() as u16;
                if length > longest.length {
                    longest = Run { length, lag, difference };
                }
                if start + usize::from(length) == records.len() {
                    break;
                }
            }
            runs.push(longest);
            start += usize::from(longest.length);
        }
        Packed(runs.into())
    }

    pub(super) fn records(&self) -> Vec<Record> {
        let mut records = Vec::new();
        for &Run { length, lag, difference } in &self.0 {
            for _ in 0..length {
                let earlier = before(&records, records.len(), lag);
                records.push(std::array::from_fn(|field| {
                    earlier[field].wrapping_add(difference[field])
                }));
            }
        }
        records
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::scramble;

    #[test]
    fn records_come_back_and_patterns_take_little_room() {
        type Pattern = fn(u32) -> Record;
        let patterns: [(Pattern, usize); 4] = [
            (|cell| [700 + cell, 1, 9, 1], 2),
            (|cell| [700 + cell / 4, 1, 9 + cell % 4, 1], 4),
            (|cell| [cell % 16 + cell / 16 * 256, 1 + cell / 16, 9, 1], 4),
            (|cell| [scramble(cell.into()) ^ (cell << 7), cell % 5, 0, 0], 256),
        ];
        for (pattern, most_runs) in patterns {
            let records: Vec<_> = (0..256).map(pattern).collect();
            let packed = Packed::new(&records);
            assert_eq!(packed.records(), records);
            assert!(packed.0.len() <= most_runs, "{packed:?}");
        }
    }
}
