//! Constants as rows, so that the runners' arithmetic need not ask what kind each operand is.

use rustc_hash::FxHashMap;

use super::{Input, Operands, RowIndex};
use crate::row::Row;

/// Every wavefront holds a copy of them all, so there must not be many.
const MAX_CONSTANTS: usize = 128;

/// [`Operands`] that are all rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowOperands {
    pub(crate) output: RowIndex,
    pub(crate) inputs: [RowIndex; 3],
}

impl From<&RowOperands> for Operands {
    #[inline(always)]
    fn from(&RowOperands { output, inputs: [a, b, c] }: &RowOperands) -> Operands {
        Operands { output, inputs: [Input::Row(a), Input::Row(b), Input::Row(c)] }
    }
}

/// Rows that follow a wavefront's own while it runs flat out, and that nothing writes.
#[derive(Debug)]
pub(crate) struct ConstantRows {
    first: RowIndex,
    rows: FxHashMap<u32, RowIndex>,
}

impl ConstantRows {
    pub(crate) fn starting_at(first: RowIndex) -> ConstantRows {
        ConstantRows { first, rows: FxHashMap::default() }
    }

    /// The row that holds `value`, unless there is no room for one more.
    pub(crate) fn row(&mut self, value: u32) -> Option<RowIndex> {
        if self.rows.len() < MAX_CONSTANTS {
            let next = self.first + self.rows.len() as u32;
            self.rows.entry(value).or_insert(next);
        }
        self.rows.get(&value).copied()
    }

    /// Appends them to a wavefront's rows, if it does not have them yet.
    #[inline]
    pub(crate) fn install(&self, rows: &mut Vec<Row>) {
        let end = self.first as usize + self.rows.len();
        if rows.len() < end {
            rows.resize(end, Row::ZERO);
            self.rows.iter().for_each(|(&value, &row)| rows[row as usize] = Row::splat(value));
        }
    }
}
