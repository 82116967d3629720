//! Conversions with a shared scale or with random rounding, one element at a time.

use wavesim_isa::gcn::{Flags, Inst, Op, Operand, Type};

use super::{Lowering, Result, previous_value};
use crate::engine::micro::{Lanes, after};
use crate::gcn::meaning::{Minifloat, basic, scaled};
use crate::source::Register;

/// One such instruction. Its sources are the elements, then any random bits, then any scale.
#[derive(Clone, Copy)]
pub(super) struct Conversion {
    from: Minifloat,
    to: Minifloat,
    count: u32,
    is_random: bool,
    is_scaled: bool,
}

impl Conversion {
    /// These names are regular: `V_CVT`, then some of `SCALEF32`, `SR` and a count, then two types.
    pub(super) fn of(op: Op, has_fnuz: bool) -> Option<Self> {
        let row = op.row();
        if !row.has(Flags::RAW_OP_SEL) && !matches!(row.dst, Some(Type::Dwords(6..))) {
            return None;
        }
        let name = op.to_string();
        let words: Vec<_> = name.strip_prefix("V_CVT_")?.split('_').collect();
        let (manner, &[to, from]) = words.split_last_chunk()?;
        let format = |word| match word {
            "F32" => Some(Minifloat::F32),
            "F16" => Some(Minifloat::F16),
            "BF16" => Some(Minifloat::BF16),
            "FP8" | "BF8" => Some(Minifloat::byte(word == "BF8", has_fnuz)),
            "FP6" => Some(Minifloat::FP6),
            "BF6" => Some(Minifloat::BF6),
            "FP4" => Some(Minifloat::FP4),
            _ => None,
        };
        Some(Self {
            from: format(from)?,
            to: format(to)?,
            count: match *manner.last()? {
                "PK" => 2,
                "PK32" | "2XPK16" => 32,
                _ => 1,
            },
            is_random: manner.contains(&"SR"),
            is_scaled: manner.contains(&"SCALEF32"),
        })
    }

    /// The first bit of the elements in their source, and in the destination. The low bits of
    /// `op_sel` choose the one and the high bits the other; a part of a byte takes two bits.
    fn offsets(self, inst: &Inst) -> [u32; 2] {
        let op_sel = inst.immediate as u32;
        let width = inst.op.op_sel_bits() as u32;
        let source = match self.count * self.from.bits() {
            8 => 8 * (op_sel & 3),
            16 => 16 * (op_sel & 1),
            _ => 0,
        };
        let destination = match self.count * self.to.bits() {
            8 => 8 * (op_sel >> 2 & 3),
            16 => 16 * (op_sel >> (width - 1) & 1),
            _ => 0,
        };
        [source, destination]
    }
}

impl Lowering<'_> {
    pub(super) fn scaled_conversion(&mut self, inst: &Inst, conversion: Conversion) -> Result<()> {
        let Conversion { from, to, count, is_random, is_scaled } = conversion;
        let (mut sources, lanes) = self.sources(inst)?;
        let one = self.constant(1f32.to_bits());
        let scale = if is_scaled { sources.pop().unwrap_or(one) } else { one };
        let seed = if is_random { sources.pop().unwrap_or(one) } else { one };
        let (mask, rest) = (
            self.constant(scaled::SCALE_BITS),
            self.constant(scaled::request(from, to, is_random)),
        );
        let request = self.compute(basic::insert(), &[mask, scale, rest])?;
        let random = Register::Vector(self.compute_rows(basic::copy(), &[seed])?);

        let [source_offset, mut offset] = conversion.offsets(inst);
        if self.generation.traits().has_scalar_counter {
            // Here the immediate is only the number of the byte.
            offset = 8 * (inst.immediate as u32 & 3);
        }
        // The destination may overlap a source, so the narrower side is kept in temporaries.
        let dwords = (count * to.bits()).div_ceil(32);
        let destination = self.vector_result(inst.dst, dwords)?;
        let is_direct = dwords > 6;
        let output = if is_direct { destination } else { self.temporary_rows(dwords)? };
        if is_direct {
            let kept = self.temporary_rows(6)?;
            self.copy_rows(Lanes::Active, kept, sources[0], 6);
            sources[0] = Register::Vector(kept);
        }
        let is_partial = count * to.bits() < 32;
        let old = self.input(if is_partial { previous_value(inst) } else { Operand::Off }, 1)?;
        (0..dwords).for_each(|dword| self.copy_rows(Lanes::Active, output + dword, old, 1));

        for index in 0..count {
            let (free_row, free_slot) = (self.free_row, self.free_slot);
            // Two sources take turns.
            let (source, position) = (index as usize % sources.len(), index / sources.len() as u32);
            let bit = source_offset + position * from.bits();
            let element = self.bits_at(sources[source], bit, from.bits())?;
            let value = self.compute(scaled::conversion(), &[element, request, random])?;
            self.set_bits(output, offset + index * to.bits(), to.bits(), value)?;
            if let (true, Register::Vector(row)) = (is_random, random) {
                self.vector(self.meaning_of(Op::V_PRNG_B32)?, Lanes::Active, row, &[random]);
            }
            (self.free_row, self.free_slot) = (free_row, free_slot);
        }
        self.copy_rows(lanes, destination, Register::Vector(output), dwords);
        Ok(())
    }

    /// `width` bits of a tuple, which may lie in two of its registers.
    fn bits_at(&mut self, tuple: Register, bit: u32, width: u32) -> Result<Register> {
        let (first, shift) = (after(tuple, bit / 32), bit % 32);
        if width == 32 {
            return Ok(first);
        } else if shift + width <= 32 {
            return self.field(first, shift, width, false);
        }
        let inputs = [after(first, 1), first, self.constant(shift)];
        self.compute(self.meaning_of(Op::V_ALIGNBIT_B32)?, &inputs)
    }

    /// Replaces `width` bits of the rows from `first` on.
    fn set_bits(&mut self, first: u32, bit: u32, width: u32, value: Register) -> Result<()> {
        let (row, shift) = (first + bit / 32, bit % 32);
        let mask = (u64::MAX >> (64 - width)) << shift;
        let parts = [
            (Op::V_LSHL_B32, shift, mask as u32),
            (Op::V_LSHR_B32, 32 - shift, (mask >> 32) as u32),
        ];
        for (row, (op, count, mask)) in (row..).zip(parts).filter(|(_, part)| part.2 != 0) {
            let (count, mask) = (self.constant(count), self.constant(mask));
            let placed = self.compute(self.meaning_of(op)?, &[value, count])?;
            self.vector(
                basic::insert(),
                Lanes::Active,
                row,
                &[mask, placed, Register::Vector(row)],
            );
        }
        Ok(())
    }
}
