//! Which bits of each row are defined, for the sanitizers.
//!
//! Nearly every lane is wholly defined or wholly undefined, and one mask for each row says which.
//! But private memory lives in registers, so a byte is stored by masking it into a dword that may
//! never have been written. Such lanes are tracked bit by bit in a side table.

use rustc_hash::FxHashMap;
use wavesim_isa::r600::AluOp;

use super::operation::extract_unsigned;
use crate::arithmetic::{extract_signed, funnel_right};
use crate::row::{LaneMask, Row, lanes, lanes_where};
use crate::simd::{Input, Operands, RowIndex};

/// How undefined bits of a kernel's inputs spread to its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    /// To every bit.
    Everywhere,
    /// To the same bit.
    Bitwise,
    /// To the same bit and those above it.
    Upwards,
    And,
    Or,
    /// The first input chooses between the others.
    Select,
    /// The first input's bits choose between the others'.
    Insert,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    ExtractUnsigned,
    ExtractSigned,
    Align,
}

impl Rule {
    pub(super) fn of(op: AluOp) -> Rule {
        use AluOp::*;
        match op {
            Mov | NotInt | XorInt => Rule::Bitwise,
            AddInt | SubInt | MulloInt | MulloUint => Rule::Upwards,
            AndInt => Rule::And,
            OrInt => Rule::Or,
            Cnde | Cndgt | Cndge | CndeInt | CndgtInt | CndgeInt => Rule::Select,
            BfiInt => Rule::Insert,
            Lshl => Rule::ShiftLeft,
            Lshr => Rule::ShiftRight,
            Ashr => Rule::ShiftRightSigned,
            BfeUint => Rule::ExtractUnsigned,
            BfeInt => Rule::ExtractSigned,
            BitAlignInt => Rule::Align,
            _ => Rule::Everywhere,
        }
    }

    /// The undefined bits of the output, from the inputs and their undefined bits.
    /// `takes_second` says whether a select yields its second input.
    fn spread(
        self,
        [a, b, c]: [u32; 3],
        [in_a, in_b, in_c]: [u32; 3],
        takes_second: impl FnOnce() -> bool,
    ) -> u32 {
        let any = in_a | in_b | in_c;
        match self {
            Rule::Bitwise => any,
            Rule::Upwards => any | any.wrapping_neg(),
            Rule::And => any & (a | in_a) & (b | in_b),
            Rule::Or => any & (!a | in_a) & (!b | in_b),
            Rule::Select if in_a != 0 => in_b | in_c | (b ^ c),
            Rule::Select if takes_second() => in_b,
            Rule::Select => in_c,
            Rule::Insert => in_a | a & in_b | !a & in_c,
            Rule::ShiftLeft if in_b == 0 => in_a.wrapping_shl(b),
            Rule::ShiftRight if in_b == 0 => in_a.wrapping_shr(b),
            Rule::ShiftRightSigned if in_b == 0 => (in_a as i32).wrapping_shr(b) as u32,
            Rule::ExtractUnsigned if in_b | in_c == 0 => extract_unsigned(in_a, b, c),
            Rule::ExtractSigned if in_b | in_c == 0 => extract_signed(in_a as i32, b, c) as u32,
            Rule::Align if in_c == 0 => funnel_right(in_a, in_b, c),
            _ => u32::MAX,
        }
    }
}

/// The definedness of a wavefront's rows. Without the sanitizers it is empty and all is defined.
#[derive(Clone, Debug, Default)]
pub(super) struct Shadow {
    /// By row, the lanes that are wholly defined.
    defined: Vec<LaneMask>,
    /// By row and lane, the undefined bits of those other lanes that have some defined bits.
    partial: FxHashMap<(RowIndex, usize), u32>,
}

impl Shadow {
    /// Makes all of this many rows undefined. With no rows, nothing is tracked.
    pub(super) fn reset(&mut self, rows: usize) {
        self.defined.clear();
        self.defined.resize(rows, 0);
        self.partial.clear();
    }

    #[inline]
    pub(super) fn is_tracking(&self) -> bool {
        !self.defined.is_empty()
    }

    /// The lanes of a row that are wholly defined.
    #[inline]
    pub(super) fn defined(&self, row: RowIndex) -> LaneMask {
        self.defined.get(row as usize).copied().unwrap_or(LaneMask::MAX)
    }

    /// The lanes of `mask` in which the bits that `wanted` gives for the lane are defined.
    #[inline]
    pub(super) fn defined_bits(
        &self,
        row: RowIndex,
        mask: LaneMask,
        wanted: impl Fn(usize) -> u32,
    ) -> LaneMask {
        let doubtful = mask & !self.defined(row);
        !lanes_where(doubtful, |lane| self.undefined_bits(row, lane) & wanted(lane) != 0)
    }

    pub(super) fn undefined_bits(&self, row: RowIndex, lane: usize) -> u32 {
        if self.defined(row) >> lane & 1 != 0 {
            return 0;
        }
        self.partial.get(&(row, lane)).copied().unwrap_or(u32::MAX)
    }

    /// Makes the lanes of `mask` wholly defined where `defined` has them, and wholly undefined
    /// where it has not.
    #[inline]
    pub(super) fn set(&mut self, row: RowIndex, mask: LaneMask, defined: LaneMask) {
        let Some(lanes_of_row) = self.defined.get_mut(row as usize) else { return };
        *lanes_of_row = *lanes_of_row & !mask | defined & mask;
        if !self.partial.is_empty() {
            for lane in lanes(mask & !defined) {
                self.partial.remove(&(row, lane));
            }
        }
    }

    pub(super) fn set_undefined_bits(&mut self, row: RowIndex, lane: usize, bits: u32) {
        self.set(row, 1 << lane, if bits == 0 { LaneMask::MAX } else { 0 });
        if bits != 0 && bits != u32::MAX {
            self.partial.insert((row, lane), bits);
        }
    }

    /// Follows a kernel that is about to run. `probe` runs it on one lane's inputs.
    pub(super) fn compute(
        &mut self,
        rule: Rule,
        rows: &[Row],
        &Operands { output, inputs }: &Operands,
        mask: LaneMask,
        probe: impl Fn([u32; 3]) -> u32,
    ) {
        let input_rows = inputs.map(Input::row);
        let defined = input_rows.iter().flatten().fold(mask, |all, &row| all & self.defined(row));
        for lane in lanes(mask & !defined) {
            let values = inputs.map(|input| input.lane(rows, lane));
            let undefined = input_rows.map(|row| row.map_or(0, |r| self.undefined_bits(r, lane)));
            let bits = rule.spread(values, undefined, || probe([values[0], 1, 0]) == 1);
            self.set_undefined_bits(output, lane, bits);
        }
        self.set(output, defined, defined);
    }
}
