//! The dense matrix products of CDNA and RDNA, and how their matrices lie in the lanes.
//!
//! Products of `f32` and `f64` are fused into the sum one after another. Narrower floats are summed
//! in `f64` and rounded once: AMD does not publish the chips' inner roundings.

mod indexed;
mod planned;

use half::f16;
use wavesim_isa::gcn::{Controls, Element, Inst, MatrixKind, MatrixShape, Modifiers, Select};

use super::format::{from_bfloat, round_to_odd, to_bfloat};
use super::minifloat::Minifloat;
use crate::engine::micro::RowFunction;
use crate::row::Row;

pub(in crate::gcn) use indexed::IndexedProduct;

/// One matrix instruction, with its controls.
#[derive(Debug)]
pub(in crate::gcn) struct Product {
    shape: MatrixShape,
    lanes: u32,
    /// Those of A, B and C.
    modifiers: [Modifiers; 3],
    /// CDNA's `cbsz`, `abid` and `blgp`.
    broadcast: [u32; 3],
    /// Whether gfx11 keeps a 16-bit result in the high halves.
    is_high: bool,
    has_constant_addend: bool,
    saturates: bool,
    has_fnuz: bool,
}

/// Where an element is: its lane, and its first bit in that lane's tuple of registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) lane: u32,
    pub(super) bit: u32,
}

impl Place {
    pub(super) fn read(self, rows: &[Row], bits: u32) -> u64 {
        let dword =
            |offset: usize| u64::from(rows[(self.bit / 32) as usize + offset][self.lane as usize]);
        let shift = self.bit % 32;
        let both = if shift + bits > 32 { dword(0) | dword(1) << 32 } else { dword(0) };
        both >> shift & u64::MAX >> (64 - bits)
    }

    pub(super) fn write(self, rows: &mut [Row], bits: u32, value: u64) {
        let mask = (u64::MAX >> (64 - bits)) << (self.bit % 32);
        for dword in 0..(self.bit % 32 + bits).div_ceil(32) {
            let word = &mut rows[(self.bit / 32 + dword) as usize][self.lane as usize];
            let part = |bits: u64| (bits >> (32 * dword)) as u32;
            *word = *word & !part(mask) | part(value << (self.bit % 32) & mask);
        }
    }
}

impl Product {
    /// A sparse product, or one whose controls choose its elements, is an [`IndexedProduct`].
    pub(in crate::gcn) fn of(
        inst: &Inst,
        shape: MatrixShape,
        lanes: u32,
        has_fnuz: bool,
    ) -> Option<Product> {
        let Controls::Matrix(controls) = &inst.controls else { return None };
        let mut modifiers = [0, 1, 2].map(|index| inst.src[index].modifiers);
        let mut broadcast = [controls.cbsz, controls.abid, controls.blgp].map(u32::from);
        if shape.result == Element::F64 {
            // Doubles are not broadcast, and `blgp` negates the matrices instead.
            for (index, modifiers) in modifiers.iter_mut().enumerate() {
                modifiers.set(Modifiers::NEG, controls.blgp >> index & 1 != 0);
            }
            broadcast = [0; 3];
        }
        Some(Product {
            shape,
            lanes,
            modifiers,
            broadcast,
            is_high: inst.src[2].select == Select::Word1,
            has_constant_addend: !inst.src[2].operand.is_vector(),
            saturates: inst.output.clamp,
            has_fnuz,
        })
    }

    /// Element `k` of row `line` of A, or of that column of B.
    fn factor_place(&self, factor: usize, mut block: u32, line: u32, k: u32) -> Place {
        let MatrixShape { kind, size, depth, blocks, factors, .. } = self.shape;
        let bits = factors[factor].bits();
        let [cbsz, abid, blgp] = self.broadcast;
        if kind == MatrixKind::ReplicatedWmma {
            return Place { lane: line, bit: k * bits };
        }
        if factor == 0 && cbsz > 0 {
            block = ((block >> cbsz << cbsz) + abid % (1 << cbsz)) % blocks;
        }
        // RDNA fills a register before it uses more lanes.
        let per_lane = (size * depth * blocks / self.lanes).max(32 / bits);
        let lane = line + size * (block + blocks * (k / per_lane));
        let lane = match if factor == 1 { blgp } else { 0 } {
            0 => lane,
            1 => lane % 32,
            2 => lane % 32 + 32,
            3 => (lane + 16) % 64,
            group => lane % 16 + 16 * (group - 4),
        };
        Place { lane, bit: k % per_lane * bits }
    }

    /// The element of C or of the result in row `i` and column `j`.
    fn result_place(&self, block: u32, i: u32, j: u32) -> Place {
        let MatrixShape { kind, size, result, .. } = self.shape;
        let (lane, item) = match kind {
            MatrixKind::ReplicatedWmma => {
                let rows_abreast = self.lanes / size;
                let bit = i / rows_abreast * 32 + if self.is_high { 16 } else { 0 };
                return Place { lane: i % rows_abreast * size + j, bit };
            }
            MatrixKind::Wmma if self.lanes == 32 => (i / 8 * size + j, i % 8),
            MatrixKind::Wmma => (i / 4 % 2 * 32 + i / 8 * size + j, i % 4),
            _ if result == Element::F64 && size == 4 => (16 * i + size * block + j, 0),
            _ if result == Element::F64 => (i % 4 * size + j, i / 4),
            _ => {
                // A lane holds runs of four rows. The runs are dealt to groups of `size` lanes.
                let (run, groups) = (block * size / 4 + i / 4, self.lanes / size);
                (run % groups * size + j, run / groups * 4 + i % 4)
            }
        };
        Place { lane, bit: item * result.bits() }
    }

    fn decode(&self, element: Element, bits: u64, is_signed: bool) -> f64 {
        match element {
            Element::I4 | Element::I8 | Element::I32 => {
                let unused = if is_signed { 64 - element.bits() } else { 0 };
                ((bits << unused).cast_signed() >> unused) as f64
            }
            Element::Fp8 | Element::Bf8 | Element::Chosen => {
                Minifloat::byte(element == Element::Bf8, self.has_fnuz).decode(bits as u32)
            }
            Element::F16 => f16::from_bits(bits as u16).to_f64(),
            Element::Bf16 => from_bfloat(bits as u32),
            Element::Xf32 => f32::from_bits(bits as u32 & !0x1fff).into(),
            Element::F32 => f32::from_bits(bits as u32).into(),
            Element::F64 => f64::from_bits(bits),
        }
    }

    fn factor(&self, factor: usize, rows: &[Row], place: Place) -> f64 {
        let (element, modifiers) = (self.shape.factors[factor], self.modifiers[factor]);
        let bits = place.read(rows, element.bits());
        let negation =
            if place.bit.is_multiple_of(32) { Modifiers::NEG } else { Modifiers::NEG_HIGH };
        match element {
            Element::I4 | Element::I8 => self.decode(
                element,
                bits,
                self.shape.is_cdna() || modifiers.contains(Modifiers::NEG),
            ),
            _ if modifiers.contains(negation) => -self.decode(element, bits, true),
            _ => self.decode(element, bits, true),
        }
    }

    fn addend(&self, rows: &[Row], place: Place) -> f64 {
        let place = if self.has_constant_addend { Place { lane: 0, bit: 0 } } else { place };
        let element = self.shape.result;
        let value = self.decode(element, place.read(rows, element.bits()), true);
        // The bit that negates the high halves of a factor takes the magnitude of C.
        let value =
            if self.modifiers[2].contains(Modifiers::NEG_HIGH) { value.abs() } else { value };
        if self.modifiers[2].contains(Modifiers::NEG) { -value } else { value }
    }

    fn sum(&self, a: &[f64], b: &[f64], addend: f64) -> u64 {
        let terms = a.iter().zip(b);
        let sum = match self.shape.factors[0] {
            Element::F64 => terms.fold(addend, |sum, (a, &b)| a.mul_add(b, sum)),
            Element::F32 => {
                terms.fold(addend as f32, |sum, (&a, &b)| (a as f32).mul_add(b as f32, sum)).into()
            }
            _ => terms.fold(addend, |sum, (a, b)| sum + a * b),
        };
        // Hosts differ in the NaN that they make.
        let sum = if sum.is_nan() { -f64::NAN } else { sum };
        match self.shape.result {
            Element::F64 => sum.to_bits(),
            Element::F32 => (sum as f32).to_bits().into(),
            Element::F16 => f16::from_f32(round_to_odd(sum)).to_bits().into(),
            Element::Bf16 => to_bfloat(sum).into(),
            _ if self.saturates => (sum as i32).cast_unsigned().into(),
            _ => (sum as i64).cast_unsigned(),
        }
    }

    /// Gives `element` a row of A, a column of B and the place of their product, for each product.
    fn each_result<T>(
        &self,
        [a, b]: [&[Row]; 2],
        read: impl Fn(usize, &[Row], Place) -> T,
        mut element: impl FnMut(&[T], &[T], Place),
    ) {
        let MatrixShape { size, depth, blocks, .. } = self.shape;
        for block in 0..blocks {
            let [a, b] = [(0, a), (1, b)].map(|(factor, rows)| {
                let place = |index| self.factor_place(factor, block, index / depth, index % depth);
                (0..size * depth).map(|index| read(factor, rows, place(index))).collect::<Vec<_>>()
            });
            for (i, row) in (0..).zip(a.chunks(depth as usize)) {
                for (j, column) in (0..).zip(b.chunks(depth as usize)) {
                    element(row, column, self.result_place(block, i, j));
                }
            }
        }
    }
}

impl RowFunction for Product {
    fn compute(&self, [a, b, c]: [&[Row]; 3], output: &mut [Row]) {
        let read = |factor, rows: &[Row], place| self.factor(factor, rows, place);
        self.each_result([a, b], read, |row, column, place| {
            let sum = self.sum(row, column, self.addend(c, place));
            place.write(output, self.shape.result.bits(), sum);
        });
    }

    fn spread(&self, [a, b, c]: [&[Row]; 3], output: &mut [Row]) {
        let bits = self.shape.result.bits();
        let is_undefined = |factor: usize, rows: &[Row], place: Place| {
            place.read(rows, self.shape.factors[factor].bits()) != 0
        };
        self.each_result([a, b], is_undefined, |row, column, place| {
            let in_addend = !self.has_constant_addend && place.read(c, bits) != 0;
            let is_spoilt = in_addend || row.contains(&true) || column.contains(&true);
            place.write(output, bits, if is_spoilt { u64::MAX } else { 0 });
        });
    }
}
