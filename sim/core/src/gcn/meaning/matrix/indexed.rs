//! The matrix products that need a word for each lane beside their factors: the indices of a sparse
//! A, or the scales of floats whose size the instruction chooses.
//!
//! Those words are the last rows of the first input. The result lies as a dense product's does.

use wavesim_isa::gcn::{Controls, Element, Inst, Matrix, MatrixKind, MatrixShape, Operand};

use super::{Place, Product};
use crate::engine::micro::RowFunction;
use crate::gcn::meaning::minifloat::{Minifloat, shared_scale};
use crate::row::Row;

/// The elements along the depth that share a scale.
const SCALE_RUN: u32 = 32;

#[derive(Debug)]
pub(in crate::gcn) struct IndexedProduct {
    dense: Product,
    is_sparse: bool,
    controls: Matrix,
    /// The formats of A and B, where the instruction chooses them.
    chosen: Option<[Minifloat; 2]>,
}

impl IndexedProduct {
    pub(in crate::gcn) fn of(
        inst: &Inst,
        shape: MatrixShape,
        lanes: u32,
        has_fnuz: bool,
    ) -> Option<Self> {
        let Controls::Matrix(controls) = &inst.controls else { return None };
        let mut dense = shape;
        dense.kind = if shape.is_cdna() { MatrixKind::Mfma } else { MatrixKind::Wmma };
        let mut chosen = None;
        if shape.factors[0] == Element::Chosen {
            let [fp8, bf8] = [false, true].map(|wide_range| Minifloat::byte(wide_range, false));
            let formats = [fp8, bf8, Minifloat::FP6, Minifloat::BF6, Minifloat::FP4];
            let format = |code: u8| formats.get(usize::from(code)).copied();
            chosen = Some([format(controls.cbsz)?, format(controls.blgp)?]);
            dense.factors = [Element::Fp8; 2];
        }
        let dense = Product::of(inst, dense, lanes, has_fnuz)?;
        Some(Self { dense, is_sparse: shape.is_sparse(), controls: **controls, chosen })
    }

    fn bits(&self, factor: usize) -> u32 {
        self.chosen
            .map_or(self.dense.shape.factors[factor].bits(), |formats| formats[factor].bits())
    }

    /// The elements that a line of A or B stores.
    fn stored(&self, factor: usize) -> u32 {
        self.dense.shape.depth >> u32::from(self.is_sparse && factor == 0)
    }

    fn place(&self, factor: usize, line: u32, k: u32) -> Place {
        let (shape, bits) = (self.dense.shape, self.bits(factor));
        if !shape.is_cdna() {
            // The lanes from 32 on take the upper half of the registers, if there are two.
            let per_half = self.stored(factor) / 2;
            let kept = (per_half * 32 / self.dense.lanes).max(32 / bits);
            let lane = line + 16 * (k / per_half) + 32 * (k % per_half / kept);
            return Place { lane, bit: k % kept * bits };
        }
        // Runs of at most four registers are dealt to the groups of lanes, but for floats of 6 bits.
        let groups = self.dense.lanes / shape.size;
        let per_lane = self.stored(factor) / groups;
        let run = if bits == 6 { per_lane } else { per_lane.min(128 / bits) };
        Place {
            lane: line + shape.size * (k / run % groups),
            bit: (k / run / groups * run + k % run) * bits,
        }
    }

    /// Where the two bits are that say which of four elements of A its stored element `k` is.
    fn index_place(&self, row: u32, k: u32) -> Place {
        let (place, shape) = (self.place(0, row, k), self.dense.shape);
        let per_lane = (self.stored(0) * shape.size / self.dense.lanes).max(32 / self.bits(0));
        let part = if shape.is_cdna() && self.controls.cbsz != 0 { 0 } else { self.controls.abid };
        Place { bit: u32::from(part) * 2 * per_lane % 32 + 2 * (place.bit / self.bits(0)), ..place }
    }

    fn scale_place(&self, factor: usize, line: u32, k: u32) -> Option<Place> {
        let lane = line + self.dense.shape.size * (k / SCALE_RUN);
        let bit = 32 * factor as u32 + 8 * u32::from(self.controls.scale_bytes[factor]);
        (self.controls.scales[factor] != Operand::Off).then_some(Place { lane, bit })
    }

    /// The rows of A and of B, and the words beside them.
    fn split<'a>(&self, [first, b, _]: [&'a [Row]; 3]) -> ([&'a [Row]; 2], &'a [Row]) {
        let (a, words) = first.split_at(first.len() - if self.is_sparse { 1 } else { 2 });
        ([a, b], words)
    }

    /// What `read` gives for each stored element of each line of A and of B.
    fn lines<T>(&self, read: impl Fn(usize, u32, u32) -> T) -> [Vec<Vec<T>>; 2] {
        let line = |factor, line| (0..self.stored(factor)).map(|k| read(factor, line, k)).collect();
        [0, 1].map(|factor| (0..self.dense.shape.size).map(|number| line(factor, number)).collect())
    }
}

impl RowFunction for IndexedProduct {
    fn compute(&self, inputs: [&[Row]; 3], output: &mut [Row]) {
        let (factors, words) = self.split(inputs);
        let [rows, columns] = self.lines(|factor, line, k| {
            let place = self.place(factor, line, k);
            let Some(formats) = self.chosen else {
                return self.dense.factor(factor, factors[factor], place);
            };
            let value =
                formats[factor].decode(place.read(factors[factor], self.bits(factor)) as u32);
            let scale = self.scale_place(factor, line, k);
            value * scale.map_or(1.0, |place| shared_scale(place.read(words, 8) as u8))
        });
        let mut picked = Vec::new();
        for (i, row) in (0..).zip(&rows) {
            let along = |k: u32| match self.is_sparse {
                true => 4 * (k as usize / 2) + self.index_place(i, k).read(words, 2) as usize,
                false => k as usize,
            };
            let picks: Vec<_> = (0..self.stored(0)).map(along).collect();
            for (j, column) in (0..).zip(&columns) {
                picked.clear();
                picked.extend(picks.iter().map(|&k| column[k]));
                let place = self.dense.result_place(0, i, j);
                let sum = self.dense.sum(row, &picked, self.dense.addend(inputs[2], place));
                place.write(output, self.dense.shape.result.bits(), sum);
            }
        }
    }

    /// Which elements of B count is not known here, so any of a column spoils its results.
    fn spread(&self, inputs: [&[Row]; 3], output: &mut [Row]) {
        let ((factors, words), bits) = (self.split(inputs), self.dense.shape.result.bits());
        let [rows, columns] = self.lines(|factor, line, k| {
            let word = match self.is_sparse {
                true => (factor == 0).then(|| self.index_place(line, k).read(words, 2)),
                false => self.scale_place(factor, line, k).map(|place| place.read(words, 8)),
            };
            self.place(factor, line, k).read(factors[factor], self.bits(factor)) | word.unwrap_or(0)
                != 0
        });
        for (i, row) in (0..).zip(&rows) {
            for (j, column) in (0..).zip(&columns) {
                let place = self.dense.result_place(0, i, j);
                let in_addend = !self.dense.has_constant_addend && place.read(inputs[2], bits) != 0;
                let is_spoilt = in_addend || row.contains(&true) || column.contains(&true);
                place.write(output, bits, if is_spoilt { u64::MAX } else { 0 });
            }
        }
    }
}
