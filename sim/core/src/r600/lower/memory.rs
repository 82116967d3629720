//! Lowers fetches, local-memory operations, writes and exports.

use wavesim_isa::gcn::NumberFormat as Number;
use wavesim_isa::image::Format;
use wavesim_isa::r600::{
    AluInst, AluOp, CfInst, CfOp, CfOperands, Chan, Component, EndianSwap, Export, ExportKind,
    FetchInst, FetchOp, FetchOperands, FetchType, Gpr, MemoryWrite, NumberFormat, Payload, RatOp,
    RatWrite, ResourceIndex, SCRATCH_BUFFER, VertexFetch, Write, WriteKind,
};

use super::{Defect, Lowering, Operand, illegal, not_modelled};
use crate::engine::micro::{self, Addressing, Control, Direction, Micro, Transfer};
use crate::engine::slots::RowIndex;
use crate::meaning::texel;
use crate::outcome::ExportTarget;
use crate::r600::code::{Constant, FetchBuffer, Fixed};
use crate::r600::operation::{ONE, lds_atomic, rat_atomic};
use crate::r600::rows;
use crate::source::Register;

/// The export bases of the first position and of the depth buffer.
const FIRST_POSITION: u32 = 60;
const DEPTH: u32 = 61;

/// The kinds of number that a fetch converts to floats.
const NUMBERS: [Number; 5] =
    [Number::Unorm, Number::Snorm, Number::Uscaled, Number::Sscaled, Number::Float];

/// A fetch that leaves the format to its buffer, for which a launch has none, reads four floats.
fn format_of(fetch: &VertexFetch) -> Option<Format> {
    if fetch.use_const_fields {
        return Some(Format::FLOATS);
    }
    let (widths, is_float) = fetch.format.widths()?;
    let [unsigned, signed] = match fetch.number {
        _ if is_float => [Number::Float; 2],
        NumberFormat::Normalized => [Number::Unorm, Number::Snorm],
        NumberFormat::Integer => [Number::Uint, Number::Sint],
        NumberFormat::Scaled => [Number::Uscaled, Number::Sscaled],
    };
    Some(Format::new(widths, if fetch.signed { signed } else { unsigned }))
}

/// The memory that each lane accesses.
#[derive(Clone, Copy)]
struct Place {
    addressing: Addressing,
    offset: u32,
    bytes: u32,
}

/// The stream-out buffer that a `MEM_STREAM` operation writes. The digit ends its name.
fn stream_buffer(op: CfOp) -> Option<u32> {
    op.name().strip_prefix("MEM_STREAM")?.chars().last()?.to_digit(10)
}

fn burst(payload: Payload) -> impl Iterator<Item = (u32, Gpr)> {
    let Gpr { index, relative } = payload.gpr;
    (0..u32::from(payload.burst)).map(move |n| (n, Gpr { index: index + n, relative }))
}

impl Lowering {
    fn transfer(&mut self, Place { addressing, offset, bytes }: Place, direction: Direction) {
        self.emit(Micro::Memory(Box::new(Transfer {
            addressing,
            offset: offset.cast_signed(),
            bytes,
            direction,
        })));
    }

    /// Lowers an operation on local memory, whose results go to the rows that join its queues.
    pub(super) fn local_access(
        &mut self,
        inst: &AluInst,
        operands: &[Operand],
        [output, second]: [Option<RowIndex>; 2],
    ) -> Result<(), Defect> {
        let into = output.unwrap_or(rows::DATA);
        let mut held = [rows::OPERANDS; 3];
        for (index, &operand) in operands.iter().enumerate() {
            held[index] = self.in_row(operand, rows::OPERANDS + index as u32);
        }
        if self.paired_access(inst, held, [into, second.unwrap_or(into)]) {
            return Ok(());
        }
        let bytes = match inst.op {
            AluOp::LdsByteWrite | AluOp::LdsByteReadRet | AluOp::LdsUbyteReadRet => 1,
            AluOp::LdsShortWrite | AluOp::LdsShortReadRet | AluOp::LdsUshortReadRet => 2,
            _ => 4,
        };
        let place = Place {
            addressing: Addressing::Local { address: held[0], limited: false },
            offset: 0,
            bytes,
        };
        match inst.op {
            AluOp::LdsWrite | AluOp::LdsByteWrite | AluOp::LdsShortWrite => {
                self.transfer(place, Direction::Store(held[1]));
            }
            AluOp::LdsReadRet | AluOp::LdsUbyteReadRet | AluOp::LdsUshortReadRet => {
                self.transfer(place, Direction::Load(Register::Vector(into)));
            }
            AluOp::LdsByteReadRet | AluOp::LdsShortReadRet => {
                self.transfer(place, Direction::Load(Register::Vector(into)));
                let field = [Operand::Row(into), Operand::Bits(0), Operand::Bits(8 * bytes)];
                self.apply(AluOp::BfeInt, into, &field);
            }
            op => {
                let op = lds_atomic(op).ok_or_else(|| not_modelled(op.name()))?;
                let operands = [held[operands.len() - 1], held[1]];
                self.transfer(place, Direction::Atomic { op, operands, output });
            }
        }
        Ok(())
    }

    pub(super) fn fetch(&mut self, inst: &FetchInst) -> Result<(), Defect> {
        let fetch = match (inst.op, &inst.operands) {
            (_, FetchOperands::Texture(texture)) => return self.texture(inst, texture),
            (FetchOp::Vfetch, FetchOperands::Vertex(fetch)) => fetch,
            (op, _) => return Err(not_modelled(format!("the fetch instruction {}", op.name()))),
        };
        if fetch.buffer_index != ResourceIndex::None {
            return Err(not_modelled("a fetch from an indexed buffer"));
        }
        let format = format_of(fetch)
            .ok_or_else(|| not_modelled(format!("data format {}", fetch.format.0)))?;
        let bytes = format.bytes();
        let place = Place { bytes, ..self.fetch_place(inst.src, fetch, format) };
        if let Some(row) = self.plain_destination(inst, fetch, format) {
            self.transfer(place, Direction::Load(Register::Vector(row)));
            return Ok(());
        }
        // No access has three or six bytes, so each of those components gets a row.
        let is_split = matches!(bytes, 3 | 6);
        let pieces = if is_split { 3 } else { 1 };
        for piece in 0..pieces {
            let place = Place {
                bytes: bytes / pieces,
                offset: place.offset + piece * bytes / pieces,
                ..place
            };
            self.transfer(place, Direction::Load(Register::Vector(rows::DATA + piece)));
        }
        self.swap_bytes(fetch.endian, if is_split { 4 * pieces } else { bytes })?;
        for (chan, component) in Chan::ALL.into_iter().zip(inst.dest_swizzle) {
            let value = match component {
                Component::Chan(from)
                    if let Some((offset, width)) = format.fields().nth(from.index()) =>
                {
                    self.component(format, if is_split { 32 * from as u32 } else { offset }, width)
                }
                Component::Chan(Chan::W) => {
                    Operand::Bits(if format.is_integer() { 1 } else { ONE })
                }
                Component::One => Operand::Bits(ONE),
                Component::Chan(_) | Component::Zero => Operand::Bits(0),
                Component::Masked => continue,
            };
            self.write_gpr(inst.dest, chan, value);
        }
        Ok(())
    }

    /// The one row that a fetch writes, if it takes an element just as it is.
    fn plain_destination(
        &mut self,
        inst: &FetchInst,
        fetch: &VertexFetch,
        format: Format,
    ) -> Option<RowIndex> {
        let is_plain = matches!(
            (format.widths, format.number),
            ([32], Number::Float | Number::Sint) | ([_], Number::Uint)
        );
        let mut written = Chan::ALL
            .into_iter()
            .zip(inst.dest_swizzle)
            .filter(|&(_, from)| from != Component::Masked);
        let (Some((chan, Component::Chan(Chan::X))), None) = (written.next(), written.next())
        else {
            return None;
        };
        let is_direct = fetch.endian == EndianSwap::None && !inst.dest.relative;
        (is_plain && is_direct).then(|| self.code.rows.row(rows::channel(inst.dest.index, chan)))
    }

    /// A fetch of plain integers with no index offset is one of LLVM's loads, whose index counts
    /// bytes. Any other counts elements, whose stride the launch settles.
    fn fetch_place(&mut self, source: Gpr, fetch: &VertexFetch, format: Format) -> Place {
        if fetch.buffer == SCRATCH_BUFFER {
            let address = self.read_gpr(source, fetch.src_chan, rows::ADDRESS);
            return Place {
                addressing: Addressing::Private(address),
                offset: fetch.offset.into(),
                bytes: 0,
            };
        }
        let by_byte = fetch.fetch_type == FetchType::NoIndexOffset && format.is_integer();
        let (number, known) = (fetch.buffer.into(), &mut self.code.fetch_buffers);
        let is_same = |other: &FetchBuffer| (other.number, other.by_byte) == (number, by_byte);
        let slot = known.iter().position(is_same).unwrap_or_else(|| {
            known.push(FetchBuffer { number, by_byte, reach: 0 });
            known.len() - 1
        });
        let end = u32::from(fetch.offset) + format.bytes();
        known[slot].reach = known[slot].reach.max(end);
        let index = self.read_gpr(source, fetch.src_chan, rows::ADDRESS);
        let address = match by_byte {
            _ if fetch.no_stride => self.scaled(index, 0),
            true => index,
            false => {
                let stride = Constant { buffer: FetchBuffer::STRIDES, dword: slot as u32 };
                let factors = [Operand::Row(index), Operand::Constant(stride)];
                self.apply(AluOp::MulloInt, rows::ADDRESS, &factors);
                rows::ADDRESS
            }
        };
        let base = self.fixed(Fixed::FetchBase(slot));
        Place {
            addressing: Addressing::Narrow { base, address },
            offset: fetch.offset.into(),
            bytes: 0,
        }
    }

    /// The row that holds `index` times `stride`.
    fn scaled(&mut self, index: RowIndex, stride: u32) -> RowIndex {
        if stride == 1 {
            return index;
        }
        self.apply(AluOp::MulloInt, rows::ADDRESS, &[Operand::Row(index), Operand::Bits(stride)]);
        rows::ADDRESS
    }

    fn swap_bytes(&mut self, endian: EndianSwap, bytes: u32) -> Result<(), Defect> {
        let swap = match endian {
            EndianSwap::None => return Ok(()),
            EndianSwap::In16 => by_lane!(|a: u32| -> u32 { a.swap_bytes().rotate_left(16) }),
            EndianSwap::In32 => by_lane!(|a: u32| -> u32 { a.swap_bytes() }),
            EndianSwap::In64 => return Err(not_modelled("the endian swap 8in64")),
        };
        for row in rows::DATA..rows::DATA + bytes.div_ceil(4) {
            self.compute(swap, row, &[Operand::Row(row)]);
        }
        Ok(())
    }

    /// The component at bit `offset` of the data rows, as a register holds it.
    fn component(&mut self, format: Format, offset: u32, width: u32) -> Operand {
        const SPARE: RowIndex = rows::OPERANDS;
        let dword = Operand::Row(rows::DATA + offset / 32);
        let field = [dword, Operand::Bits(offset % 32), Operand::Bits(width)];
        match format.number {
            Number::Uint | Number::Sint | Number::Float if width == 32 => dword,
            Number::Uint => self.apply(AluOp::BfeUint, SPARE, &field),
            Number::Sint => self.apply(AluOp::BfeInt, SPARE, &field),
            number => {
                let expand = by_lane!(|dword: u32, field: u32, number: u32| -> u32 {
                    let number = NUMBERS[number as usize % NUMBERS.len()];
                    texel::expand(dword >> (field % 32), (field / 32).clamp(1, 32), number)
                });
                let number = NUMBERS.iter().position(|&known| known == number).unwrap_or_default();
                let operands =
                    [dword, Operand::Bits(32 * width + offset % 32), Operand::Bits(number as u32)];
                self.compute(expand, SPARE, &operands);
                Operand::Row(SPARE)
            }
        }
    }

    /// Lowers an export or a write to memory.
    pub(super) fn output(&mut self, inst: &CfInst) -> Result<(), Defect> {
        match (&inst.operands, stream_buffer(inst.op)) {
            (CfOperands::Export(export), _) => self.export(export),
            (CfOperands::Rat(rat), _) => self.rat(rat),
            (CfOperands::Memory(memory), Some(buffer)) => self.stream_out(buffer, memory),
            (CfOperands::Memory(memory), None)
                if matches!(inst.op, CfOp::MemExport | CfOp::MemRing) =>
            {
                self.store(Fixed::Bits(0), &memory.write, memory.base.into())
            }
            (CfOperands::Memory(memory), None) if inst.op == CfOp::MemScratch => {
                self.store_scratch(memory)
            }
            _ => Err(not_modelled(inst.op.name())),
        }
    }

    fn store_scratch(&mut self, memory: &MemoryWrite) -> Result<(), Defect> {
        let write = &memory.write;
        // On R600 the kinds that later chips acknowledge are reads.
        if write.kind != WriteKind::Indexed {
            return Err(not_modelled("a MEM_SCRATCH that is no plain indexed write"));
        }
        let stride = 4 * u32::from(write.payload.element_dwords);
        let index = self.read_gpr(Gpr::new(write.payload.index_gpr), Chan::X, rows::ADDRESS);
        let addressing = Addressing::Private(self.scaled(index, stride));
        self.store_channels(
            write,
            Place { addressing, offset: u32::from(memory.base) * stride, bytes: 4 },
            stride,
            None,
        );
        Ok(())
    }

    fn export(&mut self, export: &Export) -> Result<(), Defect> {
        for (offset, gpr) in burst(export.payload) {
            let base = u32::from(export.base) + offset;
            let target = match export.kind {
                ExportKind::Pixel if base == DEPTH => ExportTarget::Depth,
                ExportKind::Pixel => ExportTarget::Pixel(base),
                ExportKind::Position => {
                    ExportTarget::Position(base.checked_sub(FIRST_POSITION).unwrap_or(base))
                }
                ExportKind::Parameter => ExportTarget::Parameter(base),
            };
            self.send(target, gpr, export.swizzle);
        }
        Ok(())
    }

    fn stream_out(&mut self, buffer: u32, memory: &MemoryWrite) -> Result<(), Defect> {
        let Write { payload, mask, .. } = memory.write;
        let written = |chan: Chan| mask >> chan.index() & 1 != 0;
        let swizzle =
            Chan::ALL.map(|c| if written(c) { Component::Chan(c) } else { Component::Masked });
        for (offset, gpr) in burst(payload) {
            let dword = u32::from(memory.base) + offset * u32::from(payload.element_dwords);
            self.send(ExportTarget::Stream(buffer, dword), gpr, swizzle);
        }
        Ok(())
    }

    fn send(&mut self, target: ExportTarget, gpr: Gpr, swizzle: [Component; 4]) {
        let mut components = [None; 4];
        for ((row, component), spare) in components.iter_mut().zip(swizzle).zip(rows::DATA..) {
            *row = match component {
                Component::Chan(chan) => Some(self.read_gpr(gpr, chan, spare)),
                Component::Zero => Some(self.in_row(Operand::Bits(0), spare)),
                Component::One => Some(self.in_row(Operand::Bits(ONE), spare)),
                Component::Masked => None,
            };
        }
        self.control(Control::Export(micro::Export {
            target: Some(target),
            components,
            valid_mask: false,
        }));
    }

    /// The place in global memory of a write whose index counts `stride` bytes from `base`.
    fn indexed_place(&mut self, base: Fixed, write: &Write, stride: u32) -> Place {
        let index = match write.kind {
            WriteKind::Indexed | WriteKind::IndexedAck => {
                self.read_gpr(Gpr::new(write.payload.index_gpr), Chan::X, rows::ADDRESS)
            }
            WriteKind::Direct | WriteKind::DirectAck => {
                self.in_row(Operand::Bits(0), rows::ADDRESS)
            }
        };
        let (base, address) = (self.fixed(base), self.scaled(index, stride));
        Place { addressing: Addressing::Narrow { base, address }, offset: 0, bytes: 4 }
    }

    /// Stores the channels of the mask in global memory. By this simulator's convention for chips
    /// with no RAT, an ARRAY_SIZE of 1 or 2 stores that many bytes at a byte address.
    fn store(&mut self, base: Fixed, write: &Write, first_element: u32) -> Result<(), Defect> {
        let part = Some(u32::from(write.array_size)).filter(|bytes| matches!(bytes, 1 | 2));
        let stride = part.map_or(4 * u32::from(write.payload.element_dwords), |_| 1);
        let place =
            Place { offset: first_element * stride, ..self.indexed_place(base, write, stride) };
        self.store_channels(write, place, stride, part);
        Ok(())
    }

    /// Stores elements `stride` bytes apart from `place` on: whole dwords, or `part` bytes.
    fn store_channels(&mut self, write: &Write, place: Place, stride: u32, part: Option<u32>) {
        let written = |chan: &Chan| write.mask >> chan.index() & 1 != 0;
        for (element, gpr) in burst(write.payload) {
            for run in Chan::ALL.split(|chan| !written(chan)).filter(|run| !run.is_empty()) {
                let data = self.in_a_run(gpr, run);
                let offset = place.offset + element * stride + 4 * run[0] as u32;
                let bytes = part.unwrap_or(4 * run.len() as u32);
                self.transfer(Place { offset, bytes, ..place }, Direction::Store(data));
            }
        }
    }

    /// The first of consecutive rows that hold some channels of a register.
    fn in_a_run(&mut self, gpr: Gpr, chans: &[Chan]) -> RowIndex {
        if let [chan] = *chans {
            return self.read_gpr(gpr, chan, rows::DATA);
        }
        for (spare, &chan) in (rows::DATA..).zip(chans) {
            let row = self.read_gpr(gpr, chan, spare);
            self.copy(spare, Operand::Row(row));
        }
        rows::DATA
    }

    fn rat(&mut self, rat: &RatWrite) -> Result<(), Defect> {
        if rat.rat_index != ResourceIndex::None {
            return Err(not_modelled("a write to an indexed RAT"));
        }
        if rat.write.payload.burst != 1 {
            return Err(illegal("a RAT write sends one register"));
        }
        // The index counts dwords whatever ELEM_SIZE says, and ARRAY_SIZE means nothing.
        let payload = Payload { element_dwords: 1, ..rat.write.payload };
        let write = Write { payload, array_size: 0, ..rat.write };
        let base = Fixed::RatBase(rat.rat.into());
        match rat.op {
            RatOp::Nop => Ok(()),
            RatOp::StoreRaw | RatOp::StoreDword => self.store(base, &write, 0),
            // Global memory's type is one 32-bit integer.
            RatOp::StoreTyped if rat.rat == 0 => self.store(base, &Write { mask: 1, ..write }, 0),
            RatOp::StoreTyped => {
                self.store_typed(rat.rat, &write);
                Ok(())
            }
            op => self.rat_atomic(rat.rat, op, &write),
        }
    }

    fn rat_atomic(&mut self, rat: u8, op: RatOp, write: &Write) -> Result<(), Defect> {
        let (atomic, chans) = rat_atomic(op, self.code.chip.generation)
            .ok_or_else(|| not_modelled(format!("RAT {}", op.name())))?;
        let gpr = write.payload.gpr;
        let operands = [0, 1].map(|n| self.read_gpr(gpr, chans[n], rows::OPERANDS + n as u32));
        let output = op.returns().then_some(rows::DATA);
        if rat == 0 {
            let place = self.indexed_place(Fixed::RatBase(0), write, 4);
            self.transfer(place, Direction::Atomic { op: atomic, operands, output });
        } else {
            self.update_typed(rat, write, atomic, operands, output);
        }
        if op.returns() {
            self.write_gpr(gpr, Chan::X, Operand::Row(rows::DATA));
        }
        Ok(())
    }
}
