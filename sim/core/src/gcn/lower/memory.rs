//! Loads, stores and atomics.

use wavesim_isa::gcn::{
    Access, Address, Atomic, AtomicOp, Form, Inst, Op, Operand, Part, Select, Space, Unused, Width,
};

use super::{Lowering, Result, not_modelled, previous_value, scalar_only, vector_only};
use crate::engine::micro::{Addressing, Buffer, Direction, Lanes, Micro, Transfer};
use crate::engine::slots::{M0, RowIndex};
use crate::gcn::meaning::basic;
use crate::row::Row;
use crate::source::Register;

impl Lowering<'_> {
    pub(super) fn transfer(
        &mut self,
        addressing: Addressing,
        offset: i32,
        bytes: u32,
        direction: Direction,
    ) {
        let transfer = Transfer { addressing, offset, bytes, direction };
        self.lowered.micros.push(Micro::Memory(Box::new(transfer)));
    }

    pub(super) fn memory(&mut self, inst: &Inst, space: Space, access: Access) -> Result<()> {
        if inst.address.gds {
            return not_modelled("the global data share");
        }
        if inst.address.has_status {
            return not_modelled("`tfe`");
        }
        let formatted = matches!(access, Access::LoadFormat(..) | Access::StoreFormat(..));
        let mut addressing = self.addressing(&inst.address, space, inst.form, formatted)?;
        if inst.address.scaled {
            let bytes = match access {
                Access::Load(width, _) | Access::Store(width, _) => width.bytes(),
                Access::Atomic(atomic) => 4 * u32::from(atomic.dwords),
                _ => return not_modelled(inst.op),
            };
            addressing = self.scale(addressing, bytes)?;
        }
        let offsets = [inst.address.offset, inst.address.second_offset];
        match access {
            Access::Store(..) | Access::Atomic(_)
                if matches!(space, Space::Scalar | Space::ScalarBuffer) =>
            {
                self.scalar_write(inst, addressing)?
            }
            Access::Load(width, part) => self.load(inst, addressing, width, part)?,
            Access::LoadToLds(width) => self.load_to_lds(inst, addressing, width)?,
            Access::Store(width, part) => self.store(inst, addressing, width, part)?,
            Access::LoadFormat(count, packing) | Access::LoadTyped(count, packing) => {
                let output = self.vector_result(inst.dst, packing.dwords(count).into())?;
                self.load_components(inst, addressing, output, count, packing)?
            }
            Access::StoreFormat(count, packing) | Access::StoreTyped(count, packing) => {
                let data = self.input(inst.src[0].operand, packing.dwords(count).into())?;
                self.store_components(inst, addressing, data, count, packing)?
            }
            Access::LoadPair(dwords, _) => self.load_pair(inst, addressing, dwords.into())?,
            Access::StorePair(dwords, _) => {
                for (source, offset) in inst.src.iter().zip(offsets) {
                    let store = Direction::Store(self.rows(source.operand, dwords.into())?);
                    self.transfer(addressing, offset, 4 * u32::from(dwords), store);
                }
            }
            Access::Atomic(atomic) => {
                let direction = self.atomic(inst, space, atomic)?;
                self.transfer(addressing, offsets[0], 4 * u32::from(atomic.dwords), direction);
            }
        }
        Ok(())
    }

    /// Turns an offset that counts elements of `bytes` into one that counts bytes.
    fn scale(&mut self, addressing: Addressing, bytes: u32) -> Result<Addressing> {
        let (multiply, size) = (self.meaning_of(Op::V_MUL_LO_U32)?, self.constant(bytes));
        Ok(match addressing {
            Addressing::Uniform { base, offset } => {
                let offset =
                    scalar_only(self.compute(multiply, &[Register::Scalar(offset), size])?)?;
                Addressing::Uniform { base, offset }
            }
            Addressing::Based { base, offset } => Addressing::Based {
                base,
                offset: self.compute_rows(multiply, &[Register::Vector(offset), size])?,
            },
            _ => return not_modelled("a scaled offset with this kind of address"),
        })
    }

    pub(super) fn addressing(
        &mut self,
        address: &Address,
        space: Space,
        form: Form,
        formatted: bool,
    ) -> Result<Addressing> {
        let Address { vector, base, scalar_offset, .. } = *address;
        Ok(match space {
            Space::Scalar => Addressing::Uniform {
                base: self.slots(base, 2)?,
                offset: self.slots(scalar_offset, 1)?,
            },
            Space::ScalarBuffer => Addressing::UniformBuffer {
                resource: self.slots(base, 4)?,
                offset: self.slots(scalar_offset, 1)?,
            },
            Space::Lds => Addressing::Local {
                address: self.rows(vector, 1)?,
                limited: self.generation.traits().m0_limits_lds,
            },
            Space::Scratch => {
                let parts = [self.input(vector, 1)?, self.input(base, 1)?];
                Addressing::Private(self.compute_rows(basic::add(), &parts)?)
            }
            Space::Global | Space::Flat if base != Operand::Off => {
                Addressing::Based { base: self.slots(base, 2)?, offset: self.rows(vector, 1)? }
            }
            Space::Global => Addressing::Global(self.rows(vector, 2)?),
            Space::Flat => Addressing::Flat(self.rows(vector, 2)?),
            Space::Buffer => {
                let (index, offset) = match form {
                    Form::Offen => (None, Some(self.rows(vector, 1)?)),
                    Form::Idxen => (Some(self.rows(vector, 1)?), None),
                    Form::Bothen => {
                        self.rows(vector, 2).map(|index| (Some(index), Some(index + 1)))?
                    }
                    Form::Addr64 => (None, Some(self.rows(vector, 2)?)),
                    _ => (None, None),
                };
                let (resource, scalar_offset) =
                    (self.slots(base, 4)?, self.slots(scalar_offset, 1)?);
                let addr64 = form == Form::Addr64;
                Addressing::Buffer(Buffer {
                    resource,
                    scalar_offset,
                    index,
                    offset,
                    addr64,
                    formatted,
                })
            }
        })
    }

    pub(super) fn load(
        &mut self,
        inst: &Inst,
        addressing: Addressing,
        width: Width,
        part: Part,
    ) -> Result<()> {
        let (bytes, offset) = (width.bytes(), inst.address.offset);
        let dwords = bytes.div_ceil(4);
        let signed = matches!(width, Width::I8 | Width::I16);
        if matches!(addressing, Addressing::Uniform { .. } | Addressing::UniformBuffer { .. }) {
            let output = self.scalar_result(inst.dst, dwords)?;
            self.transfer(addressing, offset, bytes, Direction::Load(Register::Scalar(output)));
            if signed {
                let extended = self.field(Register::Scalar(output), 0, 8 * bytes, true)?;
                self.scalar(basic::copy(), output, &[scalar_only(extended)?]);
            }
            self.wrote(output, dwords);
            return Ok(());
        }
        let destination = self.vector_result(inst.dst, dwords)?;
        let direct = !signed && part == Part::Whole;
        let mut value =
            Register::Vector(if direct { destination } else { self.temporary_rows(1)? });
        self.transfer(addressing, offset, bytes, Direction::Load(value));
        if signed {
            value = self.field(value, 0, 8 * bytes, true)?;
        }
        if part != Part::Whole {
            let old = self.input(previous_value(inst), 1)?;
            let select = if part == Part::High { Select::Word1 } else { Select::Word0 };
            value = self.merge(value, old, select, Unused::Preserve)?;
        }
        self.copy_rows(Lanes::Active, destination, value, dwords);
        Ok(())
    }

    /// The addresses in local memory of one element of `stride` bytes for each lane, from `base` on.
    pub(super) fn by_lane_number(&mut self, base: Register, stride: u32) -> Result<Addressing> {
        let offsets = self.table(Row::from_fn(|lane| lane as u32 * stride))?;
        let address = self.compute_rows(basic::add(), &[base, Register::Vector(offsets)])?;
        Ok(Addressing::Local { address, limited: false })
    }

    /// Each lane's data goes to its own place after M0 and the instruction's offset: a dword, or
    /// four for a load of three or four.
    fn load_to_lds(&mut self, inst: &Inst, addressing: Addressing, width: Width) -> Result<()> {
        let (bytes, offset) = (width.bytes(), inst.address.offset);
        let dwords = bytes.div_ceil(4);
        let mut value = Register::Vector(self.temporary_rows(dwords)?);
        self.transfer(addressing, offset, bytes, Direction::Load(value));
        if matches!(width, Width::I8 | Width::I16) {
            value = self.field(value, 0, 8 * bytes, true)?;
        }
        let base = self.field(Register::Scalar(M0), 0, 18, false)?;
        let local = self.by_lane_number(base, 4 * dwords.next_power_of_two())?;
        self.transfer(local, offset, 4 * dwords, Direction::Store(vector_only(value)?));
        Ok(())
    }

    fn load_pair(&mut self, inst: &Inst, addressing: Addressing, dwords: u32) -> Result<()> {
        let first = self.vector_result(inst.dst, 2 * dwords)?;
        let mut halves =
            [(first, inst.address.offset), (first + dwords, inst.address.second_offset)];
        // The half that overwrites the address goes last.
        if matches!(addressing, Addressing::Local { address, .. } if (first..first + dwords).contains(&address))
        {
            halves.reverse();
        }
        for (output, offset) in halves {
            let load = Direction::Load(Register::Vector(output));
            self.transfer(addressing, offset, 4 * dwords, load);
        }
        Ok(())
    }

    pub(super) fn store(
        &mut self,
        inst: &Inst,
        addressing: Addressing,
        width: Width,
        part: Part,
    ) -> Result<()> {
        let dwords = width.bytes().div_ceil(4);
        let mut data = self.input(inst.src[0].operand, dwords)?;
        if part == Part::High {
            data = self.field(data, 16, 16, false)?;
        }
        let data = self.spread(data, dwords)?;
        self.transfer(addressing, inst.address.offset, width.bytes(), Direction::Store(data));
        Ok(())
    }

    fn atomic(&mut self, inst: &Inst, space: Space, atomic: Atomic) -> Result<Direction> {
        let Atomic { op, returns, .. } = atomic;
        let dwords = u32::from(atomic.dwords);
        let two_operands = matches!(
            op,
            AtomicOp::CompareSwap | AtomicOp::FCompareSwap | AtomicOp::MaskOr | AtomicOp::Wrap
        );
        let operands: [RowIndex; 2] = match (two_operands, space) {
            (true, Space::Lds) => {
                [self.rows(inst.src[1].operand, dwords)?, self.rows(inst.src[0].operand, dwords)?]
            }
            (true, _) => {
                self.rows(inst.src[0].operand, 2 * dwords).map(|data| [data, data + dwords])?
            }
            (false, _) => [self.rows(inst.src[0].operand, dwords)?; 2],
        };
        let output = returns.then(|| self.vector_result(inst.dst, dwords)).transpose()?;
        Ok(Direction::Atomic { op, operands, output })
    }
}
