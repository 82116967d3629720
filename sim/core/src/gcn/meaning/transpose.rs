//! The transposition of gfx950's `ds_read_tr` and gfx12's `global_load_tr`.

use super::matrix::Place;
use crate::engine::micro::RowFunction;
use crate::row::Row;

/// Each run of `columns` lanes has loaded a matrix row by row, and each lane takes one column.
#[derive(Clone, Copy, Debug)]
pub(in crate::gcn) struct Transpose {
    pub(in crate::gcn) element_bits: u32,
    /// What each lane has loaded.
    pub(in crate::gcn) dwords: u32,
    pub(in crate::gcn) columns: u32,
    /// The lanes that have loaded. Where there are more, those take the second half of each column.
    pub(in crate::gcn) lanes: u32,
}

impl RowFunction for Transpose {
    fn compute(&self, [loaded, ..]: [&[Row]; 3], output: &mut [Row]) {
        let Self { element_bits: bits, dwords, columns, lanes } = *self;
        let (per_lane, kept) = (32 * dwords / bits, 32 * output.len() as u32 / bits);
        for lane in 0..lanes {
            let column = lane % columns;
            for row in 0..per_lane {
                let index = row * columns + column;
                let from =
                    Place { lane: lane - column + index / per_lane, bit: index % per_lane * bits };
                let to = Place { lane: lane + row / kept * lanes, bit: row % kept * bits };
                to.write(output, bits, from.read(loaded, bits));
            }
        }
    }

    fn spread(&self, inputs: [&[Row]; 3], output: &mut [Row]) {
        self.compute(inputs, output);
    }
}
