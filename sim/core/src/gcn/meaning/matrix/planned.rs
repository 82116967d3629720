//! Matrix products with the host's vectors.
//!
//! Where each element lies is worked out once. The registers are then decoded whole, and since the
//! columns of B and of the result lie in neighbouring lanes, a run of them is summed at once. The
//! terms of each sum keep their order, so the results are those of [`Product`].

use std::sync::OnceLock;

use wavesim_isa::gcn::{Element, MatrixShape};

use super::{Place, Product};
use crate::engine::micro::RowFunction;
use crate::meaning::{Format, QuickHalf};
use crate::row::Row;
use crate::simd::{Simd, VECTOR_LANES, Vectors, specialise};

/// The most columns that are summed at once.
const RUN: usize = VECTOR_LANES;

/// A product, and its plan once it has been executed.
#[derive(Debug)]
pub(in crate::gcn) struct Planned {
    product: Product,
    plan: OnceLock<Option<Plan>>,
}

#[derive(Debug)]
struct Plan {
    /// The neighbouring results in a run.
    width: usize,
    /// The first of each run.
    results: Vec<Place>,
    /// For each term of each run, the index of its element of A, and of its first of B.
    terms: Vec<[u16; 2]>,
    /// The lanes of A and B that count.
    lanes: usize,
    /// The value of each encoding of A's and B's elements, if they have at most 8 bits.
    tables: [Vec<f64>; 2],
}

impl Product {
    pub(in crate::gcn) fn planned(self) -> Planned {
        Planned { product: self, plan: OnceLock::new() }
    }
}

impl Plan {
    /// `None` if neighbouring columns do not lie in neighbouring lanes, or floats are negated.
    fn of(product: &Product) -> Option<Plan> {
        let MatrixShape { size, depth, blocks, factors, result, .. } = product.shape;
        let is_negated =
            result != Element::I32 && product.modifiers.iter().any(|each| !each.is_empty());
        if is_negated || product.shape.is_sparse() || factors[0] == Element::Chosen {
            return None;
        }
        let width = size.min(RUN as u32);
        let is_run = |first: Place, last: Place| {
            last.bit == first.bit && last.lane == first.lane + width - 1
        };
        let (mut results, mut terms, mut lanes) = (Vec::new(), Vec::new(), 0);
        for (block, i) in (0..blocks * size).map(|line| (line / size, line % size)) {
            for j in (0..size).step_by(RUN) {
                results.push(product.result_place(block, i, j));
                for k in 0..depth {
                    let places = [(0, i), (1, j)]
                        .map(|(factor, line)| product.factor_place(factor, block, line, k));
                    if !is_run(places[1], product.factor_place(1, block, j + width - 1, k)) {
                        return None;
                    }
                    lanes = lanes.max(places[0].lane + 1).max(places[1].lane + width);
                    terms.push(places);
                }
            }
        }
        let index = |Place { lane, bit }, factor: usize| {
            (bit / factors[factor].bits() * lanes + lane) as u16
        };
        let terms = terms.into_iter().map(|[a, b]| [index(a, 0), index(b, 1)]).collect();
        let table = |factor: usize| {
            let codes = if factors[factor].bits() <= 8 { 1 << factors[factor].bits() } else { 0 };
            let value =
                |code| product.factor(factor, &[Row::splat(code)], Place { lane: 0, bit: 0 });
            (0..codes).map(value).collect()
        };
        let lanes = lanes as usize;
        Some(Plan { width: width as usize, results, terms, lanes, tables: [table(0), table(1)] })
    }

    /// The elements of a factor: all lanes of the first in a tuple, then those of the second.
    #[inline(always)]
    fn decode(&self, product: &Product, factor: usize, rows: &[Row]) -> Vec<f64> {
        let (element, table) = (product.shape.factors[factor], &self.tables[factor]);
        let bits = element.bits() as usize;
        let items = rows.len() * 32 / bits;
        // A short run reads on past its end.
        let mut values = vec![0.0; items * self.lanes + RUN];
        for item in 0..items {
            let (from, shift) = (&rows[item * bits / 32].0[..self.lanes], item * bits % 32);
            let to = &mut values[item * self.lanes..][..self.lanes];
            match element {
                Element::F16 => {
                    set_each(to, |n| QuickHalf::decode((from[n] >> shift).into()).into())
                }
                Element::Bf16 => set_each(to, |n| f32::from_bits(from[n] >> shift << 16).into()),
                Element::F32 => set_each(to, |n| f32::from_bits(from[n]).into()),
                _ if bits <= 8 => {
                    set_each(to, |n| table[(from[n] >> shift) as usize & (table.len() - 1)])
                }
                _ => set_each(to, |n| {
                    product.factor(
                        factor,
                        rows,
                        Place { lane: n as u32, bit: (item * bits) as u32 },
                    )
                }),
            }
        }
        values
    }

    #[inline(always)]
    fn run(
        &self,
        vectors: impl Vectors,
        product: &Product,
        [a, b, c]: [&[Row]; 3],
        output: &mut [Row],
    ) {
        let (a, b) = (self.decode(product, 0, a), self.decode(product, 1, b));
        let MatrixShape { depth, result, factors, .. } = product.shape;
        let (lanes, is_single) = (product.lanes as usize, result == Element::F32);
        let index =
            |place: Place| (place.bit / result.bits()) as usize * lanes + place.lane as usize;
        let places = || {
            self.results.iter().flat_map(|&first| {
                (0..self.width as u32).map(move |n| Place { lane: first.lane + n, ..first })
            })
        };
        let mut sums = vec![0.0; output.len() * 32 / result.bits() as usize * lanes + RUN];
        if product.has_constant_addend {
            sums.fill(product.addend(c, self.results[0]));
        } else if is_single {
            for (item, row) in c.iter().enumerate() {
                let from = &row.0[..lanes];
                set_each(&mut sums[item * lanes..][..lanes], |n| f32::from_bits(from[n]).into());
            }
        } else {
            places().for_each(|place| sums[index(place)] = product.addend(c, place));
        }
        for (run, &first) in self.results.iter().enumerate() {
            let terms = &self.terms[run * depth as usize..][..depth as usize];
            let sums = &mut sums[index(first)..][..RUN];
            let mut totals: [f64; RUN] = sums.as_chunks().0[0];
            for &[in_a, in_b] in terms {
                let (a, b) = (a[usize::from(in_a)], &b[usize::from(in_b)..][..RUN]);
                if factors[0] == Element::F32 {
                    let before = totals;
                    set_each(&mut totals, |n| {
                        (a as f32).mul_add(b[n] as f32, before[n] as f32).into()
                    });
                } else {
                    // A product of narrower factors is exact, so fusing it changes nothing.
                    vectors.multiply_add(&mut totals, a, b);
                }
            }
            match self.width {
                RUN => sums.as_chunks_mut().0[0] = totals,
                width => sums[..width].copy_from_slice(&{ totals }[..width]),
            }
        }
        if !is_single {
            return places().for_each(|place| {
                place.write(output, result.bits(), product.sum(&[], &[], sums[index(place)]))
            });
        }
        for (item, row) in output.iter_mut().enumerate() {
            let sums = &sums[item * lanes..][..lanes];
            set_each(&mut row.0[..lanes], |n| {
                if sums[n].is_nan() { -f32::NAN } else { sums[n] as f32 }.to_bits()
            });
        }
    }
}

#[inline(always)]
fn set_each<T>(values: &mut [T], value: impl Fn(usize) -> T) {
    let mut index = 0;
    while index < values.len() {
        values[index] = value(index);
        index += 1;
    }
}

impl RowFunction for Planned {
    fn compute(&self, inputs: [&[Row]; 3], output: &mut [Row]) {
        self.product.compute(inputs, output);
    }

    fn compute_with(&self, simd: Simd, inputs: [&[Row]; 3], output: &mut [Row]) {
        let product = &self.product;
        let (Some(plan), false) = (self.plan.get_or_init(|| Plan::of(product)), simd.is_plain())
        else {
            return product.compute(inputs, output);
        };
        specialise!(simd, vectors => plan.run(vectors, product, inputs, output));
    }

    fn spread(&self, inputs: [&[Row]; 3], output: &mut [Row]) {
        let is_defined = inputs.iter().all(|rows| rows.iter().all(|row| *row == Row::ZERO));
        if is_defined && self.product.shape.result.bits() >= 32 && !self.product.shape.is_sparse() {
            output.fill(Row::ZERO);
        } else {
            self.product.spread(inputs, output);
        }
    }
}
