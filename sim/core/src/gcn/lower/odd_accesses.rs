//! The accesses to memory that are no plain load, store or atomic of a vector instruction.

use std::sync::Arc;

use wavesim_isa::gcn::Op::*;
use wavesim_isa::gcn::{
    Access, Address, Atomic, AtomicOp, Flags, Form, Inst, Packing, Part, Select, Space, Unused,
    Width,
};

use super::{Lowering, Result, not_modelled, scalar_only, vector_only};
use crate::engine::micro::{Addressing, Buffer, Direction, LaneChoice, Lanes, Micro, Move, after};
use crate::engine::slots::M0;
use crate::gcn::meaning::basic;
use crate::gcn::meaning::transpose::Transpose;
use crate::row::Row;
use crate::source::Register;

const DWORD: Width = Width::Dwords(1);

impl Lowering<'_> {
    pub(super) fn odd_access(&mut self, inst: &Inst) -> Result<()> {
        if inst.address.gds {
            return not_modelled("the global data share");
        }
        match inst.op {
            DS_READ_ADDTID_B32 | DS_WRITE_ADDTID_B32 => {
                let base = self.field(Register::Scalar(M0), 0, 16, false)?;
                let addressing = self.by_lane_number(base, 4)?;
                self.dword_access(inst, addressing)
            }
            GLOBAL_LOAD_DWORD_ADDTID | GLOBAL_STORE_DWORD_ADDTID => {
                let base = self.slots(inst.address.base, 2)?;
                let offset = self.table(Row::from_fn(|lane| 4 * lane as u32))?;
                self.dword_access(inst, Addressing::Based { base, offset })
            }
            DS_READ_B64_TR_B4 => self.load_transposed(inst, Space::Lds, 4, 2),
            DS_READ_B96_TR_B6 => self.load_transposed(inst, Space::Lds, 6, 3),
            DS_READ_B64_TR_B8 => self.load_transposed(inst, Space::Lds, 8, 2),
            DS_READ_B64_TR_B16 => self.load_transposed(inst, Space::Lds, 16, 2),
            GLOBAL_LOAD_TR_B64 => self.load_transposed(inst, Space::Global, 8, 2),
            GLOBAL_LOAD_TR_B128 => self.load_transposed(inst, Space::Global, 16, 4),
            GLOBAL_LOAD_BLOCK | GLOBAL_STORE_BLOCK => self.block(inst, Space::Global),
            SCRATCH_LOAD_BLOCK | SCRATCH_STORE_BLOCK => self.block(inst, Space::Scratch),
            BUFFER_LOAD_FORMAT_D16_HI_X | BUFFER_STORE_FORMAT_D16_HI_X => self.high_component(inst),
            BUFFER_STORE_LDS_DWORD => self.store_from_lds(inst),
            DS_WRAP_RTN_B32 => {
                let wrap = Atomic { op: AtomicOp::Wrap, dwords: 1, returns: true };
                self.memory(inst, Space::Lds, Access::Atomic(wrap))
            }
            DS_CONDXCHG32_RTN_B64 => self.exchange_marked(inst),
            S_SCRATCH_LOAD_DWORD
            | S_SCRATCH_LOAD_DWORDX2
            | S_SCRATCH_LOAD_DWORDX4
            | S_SCRATCH_STORE_DWORD
            | S_SCRATCH_STORE_DWORDX2
            | S_SCRATCH_STORE_DWORDX4 => self.scalar_scratch(inst),
            op if op.pair_scale().is_some() => self.swap_pair(inst),
            op if let Some(atomic) = op.atomic_from_memory() => {
                self.update_from_memory(inst, atomic)
            }
            op => not_modelled(op),
        }
    }

    fn dword_access(&mut self, inst: &Inst, addressing: Addressing) -> Result<()> {
        match inst.op.row().has(Flags::LOADS) {
            true => self.load(inst, addressing, DWORD, Part::Whole),
            false => self.store(inst, addressing, DWORD, Part::Whole),
        }
    }

    /// Does `work` in the lanes of a mask, in place of the active ones.
    fn within(&mut self, lanes: Lanes, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.lowered.micros.push(Micro::Within(lanes));
        work(self)?;
        self.lowered.micros.push(Micro::Within(Lanes::Active));
        Ok(())
    }

    /// A scalar store or atomic is the vector one, in the first lane alone.
    pub(super) fn scalar_write(&mut self, inst: &Inst, scalar: Addressing) -> Result<()> {
        let row = inst.op.row();
        let dwords = row.src[0].map_or(1, |ty| ty.dwords(self.wave));
        let first_lane = Lanes::In(self.constant_slot(1));
        self.within(first_lane, |this| {
            let addressing = match scalar {
                Addressing::Uniform { base, offset } => {
                    Addressing::Based { base, offset: this.spread(Register::Scalar(offset), 1)? }
                }
                Addressing::UniformBuffer { resource, offset } => Addressing::Buffer(Buffer {
                    resource,
                    scalar_offset: this.constant_slot(0),
                    index: None,
                    offset: Some(this.spread(Register::Scalar(offset), 1)?),
                    addr64: false,
                    formatted: false,
                }),
                other => other,
            };
            let (data, offset) = (this.rows(inst.src[0].operand, dwords)?, inst.address.offset);
            let Memory(_, Access::Atomic(atomic)) = inst.op else {
                this.transfer(addressing, offset, 4 * dwords, Direction::Store(data));
                return Ok(());
            };
            let size = u32::from(atomic.dwords);
            let output = atomic.returns.then(|| this.temporary_rows(size)).transpose()?;
            let operands = [data, data + dwords - size];
            this.transfer(
                addressing,
                offset,
                4 * size,
                Direction::Atomic { op: atomic.op, operands, output },
            );
            if let Some(row) = output {
                let (first, lane) = (this.scalar_result(inst.dst, size)?, this.constant_slot(0));
                for dword in 0..size {
                    let (output, row, lane) =
                        (first + dword, row + dword, LaneChoice::Numbered(lane));
                    this.lane_move(Move::ReadLane { output, row, lane });
                }
            }
            Ok(())
        })
    }

    /// Here the offset in a register counts a dword for each of 16 lanes.
    fn scalar_scratch(&mut self, inst: &Inst) -> Result<()> {
        let (units, shift) = (self.input(inst.address.scalar_offset, 1)?, self.constant(6u32));
        let offset = scalar_only(self.compute(basic::shift_left(), &[units, shift])?)?;
        let addressing = Addressing::Uniform { base: self.slots(inst.address.base, 2)?, offset };
        match inst.op.row().dst {
            Some(ty) => {
                self.load(inst, addressing, Width::Dwords(ty.dwords(self.wave) as u8), Part::Whole)
            }
            None => self.scalar_write(inst, addressing),
        }
    }

    /// CDNA transposes among 16 lanes. RDNA does among 8, and only its first 32 lanes load.
    fn load_transposed(
        &mut self,
        inst: &Inst,
        space: Space,
        element_bits: u32,
        dwords: u32,
    ) -> Result<()> {
        let (columns, lanes) = if space == Space::Lds { (16, 64) } else { (8, 32) };
        let addressing = self.addressing(&inst.address, space, inst.form, false)?;
        let loaded = Register::Vector(self.temporary_rows(dwords)?);
        let loading = Lanes::ActiveIn(self.constant_slot(u64::MAX >> (64 - lanes)));
        let load = |this: &mut Self| {
            this.transfer(addressing, inst.address.offset, 4 * dwords, Direction::Load(loaded));
            Ok(())
        };
        if lanes < self.wave.lanes() {
            self.within(loading, load)?
        } else {
            load(self)?
        }
        let kept = dwords * lanes / self.wave.lanes();
        let output = (self.vector_result(inst.dst, kept)?, kept);
        self.lane_move(Move::Combine {
            output,
            inputs: [(loaded, dwords), (loaded, 0), (loaded, 0)],
            function: Arc::new(Transpose { element_bits, dwords, columns, lanes }),
        });
        Ok(())
    }

    /// Moves those of 32 registers whose bits are set in M0.
    fn block(&mut self, inst: &Inst, space: Space) -> Result<()> {
        const DWORDS: u32 = 32;
        // A load may overwrite its own address.
        let addressing = match self.addressing(&inst.address, space, inst.form, false)? {
            Addressing::Global(row) => {
                Addressing::Global(self.compute_rows(basic::copy_64(), &[Register::Vector(row)])?)
            }
            Addressing::Based { base, offset } => Addressing::Based {
                base,
                offset: self.compute_rows(basic::copy(), &[Register::Vector(offset)])?,
            },
            other => other,
        };
        let loads = inst.op.row().has(Flags::LOADS);
        let first =
            self.vector_result(if loads { inst.dst } else { inst.src[0].operand }, DWORDS)?;
        for dword in 0..DWORDS {
            let free_slot = self.free_slot;
            let bit = self.field(Register::Scalar(M0), dword, 1, false)?;
            let choices = [self.constant(u64::MAX), self.constant(0u32), bit];
            let lanes = scalar_only(self.compute(self.meaning_of(S_CSELECT_B64)?, &choices)?)?;
            let row = first + dword;
            let direction =
                if loads { Direction::Load(Register::Vector(row)) } else { Direction::Store(row) };
            self.within(Lanes::ActiveIn(lanes), |this| {
                this.transfer(addressing, inst.address.offset + 4 * dword as i32, 4, direction);
                Ok(())
            })?;
            self.free_slot = free_slot;
        }
        Ok(())
    }

    /// A formatted access of one component, in the high half of its register.
    fn high_component(&mut self, inst: &Inst) -> Result<()> {
        let addressing = self.addressing(&inst.address, Space::Buffer, inst.form, true)?;
        if inst.op == BUFFER_STORE_FORMAT_D16_HI_X {
            let data = self.input(inst.src[0].operand, 1)?;
            let high = self.field(data, 16, 16, false)?;
            return self.store_components(inst, addressing, high, 1, Packing::Narrow);
        }
        let (value, output) = (self.temporary_rows(1)?, self.vector_result(inst.dst, 1)?);
        self.load_components(inst, addressing, value, 1, Packing::Narrow)?;
        let [value, old] = [value, output].map(Register::Vector);
        let merged = self.merge(value, old, Select::Word1, Unused::Preserve)?;
        self.copy_rows(Lanes::Active, output, merged, 1);
        Ok(())
    }

    /// The counterpart of a load into local memory. The resource must add the lane's number.
    fn store_from_lds(&mut self, inst: &Inst) -> Result<()> {
        let base = self.field(Register::Scalar(M0), 0, 16, false)?;
        let (local, data) = (self.by_lane_number(base, 4)?, self.temporary_rows(1)?);
        self.transfer(local, inst.address.offset, 4, Direction::Load(Register::Vector(data)));
        let addressing = self.addressing(&inst.address, Space::Buffer, Form::Offset, false)?;
        self.transfer(addressing, inst.address.offset, 4, Direction::Store(data));
        Ok(())
    }

    fn local(&self, address: Register) -> Result<Addressing> {
        let limited = self.generation.traits().m0_limits_lds;
        Ok(Addressing::Local { address: vector_only(address)?, limited })
    }

    /// Each of two dwords whose top bit is set replaces the one in memory, without that bit.
    fn exchange_marked(&mut self, inst: &Inst) -> Result<()> {
        let Address { vector, offset, .. } = inst.address;
        let parts = [Register::Vector(self.rows(vector, 1)?), self.constant(offset as u32)];
        let (sum, aligned) = (self.compute(basic::add(), &parts)?, self.constant(0xfff8u32));
        let address = self.compute(basic::and(), &[sum, aligned])?;
        let (data, old) =
            (Register::Vector(self.rows(inst.src[0].operand, 2)?), self.temporary_rows(2)?);
        for dword in 0..2 {
            let cleared = self.field(after(data, dword), 31, 1, true)?;
            let low_bits = self.field(after(data, dword), 0, 31, false)?;
            let operands =
                [self.compute_rows(basic::and(), &[low_bits, cleared])?, vector_only(cleared)?];
            let update =
                Direction::Atomic { op: AtomicOp::MaskOr, operands, output: Some(old + dword) };
            self.transfer(self.local(address)?, 4 * dword as i32, 4, update);
        }
        let output = self.vector_result(inst.dst, 2)?;
        self.copy_rows(Lanes::Active, output, Register::Vector(old), 2);
        Ok(())
    }

    /// The `src2` operations find their data a signed number of dwords from the address. That is 15
    /// bits of the offset, or if its top bit is set, the top 15 of the address register.
    fn update_from_memory(&mut self, inst: &Inst, Atomic { op, dwords, .. }: Atomic) -> Result<()> {
        let register = Register::Vector(self.rows(inst.address.vector, 1)?);
        let (address, distance) = match inst.address.offset & 0x8000 {
            0 => (register, self.constant((inst.address.offset << 17 >> 17) as u32)),
            _ => (self.field(register, 0, 17, false)?, self.field(register, 17, 15, true)?),
        };
        let inputs = [distance, self.constant(2u32), address];
        let other = self.compute(self.meaning_of(V_LSHL_ADD_U32)?, &inputs)?;
        let (data, bytes) = (self.temporary_rows(dwords.into())?, 4 * u32::from(dwords));
        self.transfer(self.local(other)?, 0, bytes, Direction::Load(Register::Vector(data)));
        self.transfer(
            self.local(address)?,
            0,
            bytes,
            Direction::Atomic { op, operands: [data; 2], output: None },
        );
        Ok(())
    }

    fn swap_pair(&mut self, inst: &Inst) -> Result<()> {
        let dwords = inst.source_type(0).map_or(1, |ty| ty.dwords(self.wave));
        let addressing = self.addressing(&inst.address, Space::Lds, inst.form, false)?;
        let old = self.temporary_rows(2 * dwords)?;
        let offsets = [inst.address.offset, inst.address.second_offset];
        for ((source, offset), output) in inst.src.iter().zip(offsets).zip([old, old + dwords]) {
            let operands = [self.rows(source.operand, dwords)?; 2];
            let swap = Direction::Atomic { op: AtomicOp::Swap, operands, output: Some(output) };
            self.transfer(addressing, offset, 4 * dwords, swap);
        }
        let output = self.vector_result(inst.dst, 2 * dwords)?;
        self.copy_rows(Lanes::Active, output, Register::Vector(old), 2 * dwords);
        Ok(())
    }
}
