//! Operations across lanes.

use std::sync::Arc;

use wavesim_isa::gcn::Op::*;
use wavesim_isa::gcn::{
    AtomicOp, Controls, Dpp, DppPattern, Element, Inst, MatrixShape, Operand, Type,
};

use super::{Lowering, Refusal, Result, not_modelled, previous_value, scalar_only};
use crate::engine::micro::{Addressing, Direction, LaneChoice, Lanes, Move, RowFunction};
use crate::engine::slots::RowIndex;
use crate::engine::slots::{M0, Slot};
use crate::gcn::meaning::basic;
use crate::gcn::meaning::matrix::{IndexedProduct, Product};
use crate::row::{LaneMask, MAX_LANES, Row, lanes_where};
use crate::source::Register;

const ROW_LANES: usize = 16;
const BANK_LANES: usize = 4;
const HALF_LANES: usize = 32;

/// The lane that `lane` reads under a DPP pattern, if there is one.
fn dpp_source(pattern: DppPattern, lane: usize) -> Option<usize> {
    let (row, column) = (lane / ROW_LANES * ROW_LANES, lane % ROW_LANES);
    let in_row = |column: usize| (column < ROW_LANES).then(|| row + column);
    match pattern {
        DppPattern::QuadPerm(selects) => Some(quad_source(selects.into(), lane)),
        DppPattern::RowShl(count) => in_row(column + usize::from(count)),
        DppPattern::RowShr(count) => in_row(column.checked_sub(count.into())?),
        DppPattern::RowRor(count) => in_row(column.wrapping_sub(count.into()) % ROW_LANES),
        DppPattern::WaveShl => Some(lane + 1),
        DppPattern::WaveRol => Some((lane + 1) % MAX_LANES),
        DppPattern::WaveShr => lane.checked_sub(1),
        DppPattern::WaveRor => Some(lane.wrapping_sub(1) % MAX_LANES),
        DppPattern::RowMirror => Some(lane ^ 15),
        DppPattern::RowHalfMirror => Some(lane ^ 7),
        DppPattern::RowBcast15 => row.checked_sub(1),
        DppPattern::RowBcast31 => (lane >= HALF_LANES).then_some(HALF_LANES - 1),
        DppPattern::RowShare(column) => in_row(column.into()),
        DppPattern::RowXmask(mask) => Some(lane ^ usize::from(mask)),
        DppPattern::Lanes8(selects) => Some(lane & !7 | (selects as usize >> (3 * (lane % 8)) & 7)),
    }
}

fn quad_source(selects: usize, lane: usize) -> usize {
    lane & !3 | (selects >> (2 * (lane % 4)) & 3)
}

/// The lanes that DPP's row and bank masks let write.
fn dpp_enabled(dpp: &Dpp) -> LaneMask {
    lanes_where(LaneMask::MAX, |lane| {
        let (row, bank) = (lane / ROW_LANES, lane % ROW_LANES / BANK_LANES);
        dpp.row_mask >> row & dpp.bank_mask >> bank & 1 != 0
    })
}

impl Lowering<'_> {
    pub(super) fn table(&mut self, values: Row) -> Result<RowIndex> {
        let output = self.temporary_rows(1)?;
        self.lane_move(Move::Table { output, values: Box::new(values) });
        Ok(output)
    }

    /// The rows that each lane reads from the lane in `indices`, and the mask of those that could.
    pub(super) fn gather(
        &mut self,
        data: Register,
        dwords: u32,
        indices: RowIndex,
        fetch_inactive: bool,
    ) -> Result<(Register, Slot)> {
        let (data, output) = (self.spread(data, dwords)?, self.temporary_rows(dwords)?);
        let found = self.temporary_slots(2)?;
        for dword in 0..dwords {
            let (output, data) = (output + dword, data + dword);
            self.lane_move(Move::Gather { output, data, indices, fetch_inactive, found });
        }
        Ok((Register::Vector(output), found))
    }

    /// The first source of a DPP instruction, and the lanes that take its result.
    pub(super) fn dpp(
        &mut self,
        inst: &Inst,
        input: Register,
        dwords: u32,
    ) -> Result<(Register, Lanes)> {
        let Controls::Dpp(dpp) = inst.controls else { return not_modelled(inst.op) };
        let source = |lane| dpp_source(dpp.pattern, lane).map_or(u32::MAX, |lane| lane as u32);
        let indices = self.table(Row::from_fn(source))?;
        let (value, found) = self.gather(input, dwords, indices, dpp.fetch_inactive)?;
        if matches!(dpp.pattern, DppPattern::Lanes8(_)) {
            return Ok((value, Lanes::Active));
        }
        let mut enabled = self.constant(dpp_enabled(&dpp));
        if !dpp.bound_ctrl {
            enabled =
                self.compute(self.meaning_of(S_AND_B64)?, &[enabled, Register::Scalar(found)])?;
        }
        Ok((value, Lanes::ActiveIn(scalar_only(enabled)?)))
    }

    pub(super) fn cross_lane(&mut self, inst: &Inst) -> Result<()> {
        let first = self.input(inst.src[0].operand, 1)?;
        let (value, lanes) = match inst.op {
            V_READFIRSTLANE_B32 | V_READLANE_B32 => return self.read_lane(inst, first),
            V_WRITELANE_B32 => return self.write_lane(inst, first),
            V_PERMLANE16_B32 | V_PERMLANEX16_B32 | V_PERMLANE16_VAR_B32 | V_PERMLANEX16_VAR_B32 => {
                self.permute_rows(inst, first)?
            }
            V_PERMLANE64_B32 if self.mask_dwords() == 1 => return Ok(()),
            V_PERMLANE64_B32 => {
                let indices = self.table(Row::from_fn(|lane| (lane ^ HALF_LANES) as u32))?;
                (self.gather(first, 1, indices, true)?.0, Lanes::Active)
            }
            V_PERMLANE16_SWAP_B32 => return self.swap_lanes(inst, ROW_LANES),
            V_PERMLANE32_SWAP_B32 => return self.swap_lanes(inst, HALF_LANES),
            DS_SWIZZLE_B32 => (self.swizzle(inst)?, Lanes::Active),
            DS_PERMUTE_B32 | DS_BPERMUTE_B32 | DS_BPERMUTE_FI_B32 => {
                (self.permute(inst, first)?, Lanes::Active)
            }
            DS_APPEND | DS_CONSUME => (self.append(inst)?, Lanes::Active),
            op => return not_modelled(op),
        };
        self.place(inst, Type::U32, value, lanes)
    }

    pub(super) fn matrix_product(&mut self, inst: &Inst, shape: &MatrixShape) -> Result<()> {
        if shape.is_cdna() && self.wave.lanes() != MAX_LANES as u32 {
            return Err(Refusal::Illegal("this matrix product needs 64 lanes"));
        } else if !inst.src[..2].iter().all(|factor| factor.operand.is_vector()) {
            return Err(Refusal::Illegal(
                "the factors of a matrix product must be vector registers",
            ));
        }
        let mut source = |index: usize| {
            let operand = inst.src[index].operand;
            let ty = if operand.is_vector() { inst.source_type(index) } else { None };
            let dwords = ty.map_or(2, |ty| ty.dwords(self.wave));
            Ok((self.input(operand, dwords)?, dwords))
        };
        let mut inputs = [source(0)?, source(1)?, source(2)?];
        let dwords = inst.result_type().map_or(0, |ty| ty.dwords(self.wave));
        let (lanes, has_fnuz) = (self.wave.lanes(), self.has_fnuz);
        let function: Option<Arc<dyn RowFunction>> = match &inst.controls {
            Controls::Matrix(controls)
                if shape.is_sparse() || shape.factors[0] == Element::Chosen =>
            {
                if shape.is_sparse() {
                    inputs[0] = self.followed_by(inputs[0], &[inst.src[2].operand])?;
                    inputs[2] = (self.input(previous_value(inst), dwords)?, dwords);
                } else {
                    inputs[0] = self.followed_by(inputs[0], &controls.scales)?;
                }
                IndexedProduct::of(inst, *shape, lanes, has_fnuz)
                    .map(|product| Arc::new(product) as _)
            }
            _ => Product::of(inst, *shape, lanes, has_fnuz)
                .map(|product| Arc::new(product.planned()) as _),
        };
        let function = function.ok_or(Refusal::Illegal("a factor has no such format"))?;
        let output = (self.vector_result(inst.dst, dwords)?, dwords);
        self.lane_move(Move::Combine { output, inputs, function });
        Ok(())
    }

    /// A copy of a tuple in every lane, with a row for each of `words` after it.
    fn followed_by(
        &mut self,
        (tuple, dwords): (Register, u32),
        words: &[Operand],
    ) -> Result<(Register, u32)> {
        let (all, count) = (Lanes::In(self.constant_slot(u64::MAX)), dwords + words.len() as u32);
        let first = self.temporary_rows(count)?;
        self.copy_rows(all, first, tuple, dwords);
        for (row, &word) in (first + dwords..).zip(words) {
            let word = self.input(word, 1)?;
            self.copy_rows(all, row, word, 1);
        }
        Ok((Register::Vector(first), count))
    }

    fn read_lane(&mut self, inst: &Inst, source: Register) -> Result<()> {
        let output = self.scalar_result(inst.dst, 1)?;
        let lane = match inst.op {
            V_READLANE_B32 => LaneChoice::Numbered(self.slots(inst.src[1].operand, 1)?),
            _ => LaneChoice::FirstActive,
        };
        match source {
            Register::Vector(row) => self.lane_move(Move::ReadLane { output, row, lane }),
            Register::Scalar(slot) => self.scalar(basic::copy(), output, &[slot]),
        }
        self.wrote(output, 1);
        Ok(())
    }

    fn write_lane(&mut self, inst: &Inst, value: Register) -> Result<()> {
        let output = self.vector_result(inst.dst, 1)?;
        if inst.old != Operand::Off {
            let (old, all) = (self.input(inst.old, 1)?, self.constant_slot(u64::MAX));
            self.copy_rows(Lanes::In(all), output, old, 1);
        }
        let (one, lane) = (self.constant(1u32), self.input(inst.src[1].operand, 1)?);
        let mask = self.compute(self.on_masks(S_LSHL_B32, S_LSHL_B64)?, &[one, lane])?;
        self.copy_rows(Lanes::In(scalar_only(mask)?), output, value, 1);
        Ok(())
    }

    fn permute_rows(&mut self, inst: &Inst, data: Register) -> Result<(Register, Lanes)> {
        let Controls::Permlane { fetch_inactive, bound_ctrl } = inst.controls else {
            return not_modelled(inst.op);
        };
        let across = if matches!(inst.op, V_PERMLANEX16_B32 | V_PERMLANEX16_VAR_B32) {
            ROW_LANES
        } else {
            0
        };
        let partners = Register::Vector(self.table(Row::from_fn(|lane| (lane ^ across) as u32))?);
        let (low, high) =
            (self.input(inst.src[1].operand, 1)?, self.input(inst.src[2].operand, 1)?);
        let indices = if matches!(inst.op, V_PERMLANE16_VAR_B32 | V_PERMLANEX16_VAR_B32) {
            let column = self.constant(ROW_LANES as u32 - 1);
            self.compute_rows(basic::insert(), &[column, low, partners])?
        } else {
            self.compute_rows(basic::lane_in_row(), &[partners, low, high])?
        };
        let (value, found) = self.gather(data, 1, indices, fetch_inactive)?;
        Ok((value, if bound_ctrl { Lanes::Active } else { Lanes::ActiveIn(found) }))
    }

    /// Exchanges the odd runs of `run` lanes of the destination with the even ones of the source.
    fn swap_lanes(&mut self, inst: &Inst, run: usize) -> Result<()> {
        let Controls::Permlane { fetch_inactive, bound_ctrl } = inst.controls else {
            return not_modelled(inst.op);
        };
        let sides = [self.vector_result(inst.dst, 1)?, self.vector_result(inst.src[0].operand, 1)?];
        let indices = self.table(Row::from_fn(|lane| (lane ^ run) as u32))?;
        let odd = lanes_where(LaneMask::MAX, |lane| lane & run != 0);
        let for_dst = self.gather(Register::Vector(sides[1]), 1, indices, fetch_inactive)?;
        let for_source = self.gather(Register::Vector(sides[0]), 1, indices, fetch_inactive)?;
        for (output, (value, found), lanes) in
            [(sides[0], for_dst, odd), (sides[1], for_source, !odd)]
        {
            let mut lanes = self.constant(lanes);
            if !bound_ctrl {
                lanes =
                    self.compute(self.meaning_of(S_AND_B64)?, &[lanes, Register::Scalar(found)])?;
            }
            self.copy_rows(Lanes::ActiveIn(scalar_only(lanes)?), output, value, 1);
        }
        Ok(())
    }

    fn swizzle(&mut self, inst: &Inst) -> Result<Register> {
        const QUAD_MODE: usize = 0x8000;
        const ROTATE_MODE: usize = 0xc000;
        const FFT_MODE: usize = 0xe000;
        let pattern = inst.address.offset as u16 as usize;
        let has_later_modes = self.generation.traits().has_swizzle_rotation;
        let [mask, or, xor] = [0, 5, 10].map(|shift| pattern >> shift & (HALF_LANES - 1));
        let in_half = |lane: usize| match pattern {
            ..QUAD_MODE => (lane & mask | or) ^ xor,
            FFT_MODE.. if has_later_modes => {
                usize::from((lane as u8).reverse_bits() >> 3) >> mask.count_ones() | lane & mask
            }
            ROTATE_MODE.. if has_later_modes => {
                let distance = if xor & 1 == 0 { or } else { HALF_LANES - or };
                lane & mask | ((lane + distance) % HALF_LANES) & !mask
            }
            _ => quad_source(pattern, lane),
        };
        let source = |lane: usize| lane & HALF_LANES | in_half(lane % HALF_LANES);
        let indices = self.table(Row::from_fn(|lane| source(lane) as u32))?;
        let data = self.input(inst.address.vector, 1)?;
        Ok(self.gather(data, 1, indices, false)?.0)
    }

    /// `ds_permute_b32` and `ds_bpermute_b32`.
    fn permute(&mut self, inst: &Inst, data: Register) -> Result<Register> {
        let halved = self.generation.traits().permutes_within_halves || self.mask_dwords() == 1;
        let (address, offset) =
            (self.input(inst.address.vector, 1)?, self.constant(inst.address.offset as u32));
        let bytes = self.compute(basic::add(), &[address, offset])?;
        let lane = self.field(bytes, 2, if halved { 5 } else { 6 }, false)?;
        let half =
            self.table(Row::from_fn(|lane| if halved { (lane & HALF_LANES) as u32 } else { 0 }))?;
        let indices = self.compute_rows(basic::or(), &[lane, Register::Vector(half)])?;
        if inst.op != DS_PERMUTE_B32 {
            return Ok(self.gather(data, 1, indices, inst.op == DS_BPERMUTE_FI_B32)?.0);
        }
        let (data, output) = (self.spread(data, 1)?, self.temporary_rows(1)?);
        self.lane_move(Move::Scatter { output, data, indices });
        Ok(Register::Vector(output))
    }

    /// Counts the active lanes into or out of the dword at M0, and gives them all its old value.
    fn append(&mut self, inst: &Inst) -> Result<Register> {
        if inst.address.gds {
            return not_modelled("the global data share");
        }
        let base = self.field(Register::Scalar(M0), 0, 16, false)?;
        let (address, one) = (self.spread(base, 1)?, self.rows(Operand::Constant(1), 1)?);
        let (row, output) = (self.temporary_rows(1)?, self.temporary_slots(1)?);
        let op = if inst.op == DS_APPEND { AtomicOp::Add } else { AtomicOp::Sub };
        let direction = Direction::Atomic { op, operands: [one; 2], output: Some(row) };
        let addressing = Addressing::Local { address, limited: false };
        self.transfer(addressing, inst.address.offset, 4, direction);
        self.lane_move(Move::ReadLane { output, row, lane: LaneChoice::FirstActive });
        Ok(Register::Scalar(output))
    }
}
