//! Fetches, writes to memory, and exports.

use wavesim_isa::chip::R600Generation;
use wavesim_isa::r600::{
    self as isa, CfFormat, CfInst, CfOp, CfOperands, Chan, Component, DataFormat, ElementLayout,
    ExportKind, FetchInst, FetchOp, FetchOperands, Gpr, MemoryWrite, NumberFormat, Payload, RatOp,
    RatWrite, Swizzle, TextureFetch, VertexFetch, WriteKind, XYZW,
};

use super::reader::Reader;
use super::{Opcode, Placement, Pseudo, StorePath, Width};
use crate::CompileError;
use crate::{Inst, Operand, RegOperand};

/// The fetch buffer that is global memory.
pub const GLOBAL_BUFFER: u8 = 1;

/// What a [`Fetch`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FetchKind {
    /// Unsigned integers at a byte address, plus `offset`, in a buffer.
    Load {
        /// How many bytes.
        width: Width,
        /// 1 is global memory, 2 the program's constant data, 3 the kernel's arguments.
        buffer: u8,
        /// Bytes added to the address.
        offset: u16,
    },
    /// The four-channel element of a buffer that the source numbers.
    Element {
        /// Whether the buffer has a format of its own; if not, it is a constant buffer.
        formatted: bool,
        /// The buffer.
        buffer: u8,
        /// Bytes added to the address.
        offset: u16,
    },
    /// A texture operation, with the swizzle of its result.
    Texture(FetchOp, TextureFetch, Swizzle),
}

/// An instruction of a fetch clause. A scalar source or result may be in any channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetch {
    /// The register written.
    pub dest: RegOperand,
    /// The address or the coordinates.
    pub source: RegOperand,
    /// What it reads.
    pub kind: FetchKind,
}

impl Fetch {
    pub(super) fn read(reader: &mut Reader<'_>, opcode: Opcode) -> Result<Self, CompileError> {
        let (dest, source) = (reader.result()?, reader.input()?);
        if let Opcode::Texture(op) = opcode {
            return Ok(Self { dest, source, kind: read_texture(reader, op)? });
        }
        let (offset, buffer) = (reader.number()?, reader.number()?);
        let formatted = opcode == Opcode::Pseudo(Pseudo::BufferFetch);
        let kind = match opcode {
            Opcode::Load(width) => FetchKind::Load { width, buffer, offset },
            _ => FetchKind::Element { formatted, buffer, offset },
        };
        Ok(Self { dest, source, kind })
    }

    /// The sizes of its result and of its source, in dwords.
    pub fn dwords(&self) -> (u8, u8) {
        match self.kind {
            FetchKind::Load { width, .. } => (width.dwords(), 1),
            FetchKind::Element { .. } => (4, 1),
            FetchKind::Texture(..) => (4, 4),
        }
    }

    /// The hardware's form of it.
    pub fn to_isa(&self, generation: R600Generation, placement: &mut impl Placement) -> FetchInst {
        let (source, src_chan) = placement.register(&self.source);
        let (dest, first) = placement.register(&self.dest);
        let mut dest_swizzle = [Component::Masked; 4];
        let written = dest_swizzle[first.index()..].iter_mut().take(self.dwords().0.into());
        written.zip(XYZW).for_each(|(slot, component)| *slot = component);

        let (op, operands) = match self.kind {
            FetchKind::Texture(op, texture, swizzle) => {
                dest_swizzle = swizzle;
                (op, FetchOperands::Texture(texture))
            }
            FetchKind::Load { buffer, offset, .. } | FetchKind::Element { buffer, offset, .. } => {
                let (format, bytes) = self.format();
                let mega_fetch = generation.traits().has_mega_fetch;
                let mega_fetch_count = if mega_fetch { bytes } else { 0 };
                let fields = VertexFetch {
                    src_chan,
                    buffer,
                    offset,
                    mega_fetch,
                    mega_fetch_count,
                    ..format
                };
                (FetchOp::Vfetch, FetchOperands::Vertex(fields))
            }
        };
        FetchInst { dest_swizzle, operands, ..FetchInst::new(op, Gpr::new(dest), Gpr::new(source)) }
    }

    /// The format fields of a vertex fetch, and the bytes that it reads.
    fn format(&self) -> (VertexFetch, u8) {
        let plain = VertexFetch::default();
        let of = |components, component_bytes, float| {
            let layout = ElementLayout { components, component_bytes, float };
            DataFormat::of_layout(layout).unwrap_or_default()
        };
        let fields = match self.kind {
            FetchKind::Load { width, .. } => {
                let format = of(width.dwords(), width.bytes().min(4), false);
                return (VertexFetch { format, ..plain }, width.bytes());
            }
            FetchKind::Element { formatted: false, .. } => {
                VertexFetch { format: of(4, 4, true), number: NumberFormat::Scaled, ..plain }
            }
            _ => VertexFetch {
                use_const_fields: true,
                format: DataFormat::default(),
                number: NumberFormat::Normalized,
                ..plain
            },
        };
        (VertexFetch { signed: true, no_zero: true, ..fields }, Width::Dwords4.bytes())
    }
}

fn read_texture(reader: &mut Reader<'_>, op: FetchOp) -> Result<FetchKind, CompileError> {
    const OFFSET_MASK: u8 = 0x1F;
    let mut texture = TextureFetch { src_swizzle: reader.swizzle()?, ..TextureFetch::default() };
    for offset in &mut texture.offsets {
        *offset = reader.number::<i64>()? as u8 & OFFSET_MASK;
    }
    let swizzle = reader.swizzle()?;
    (texture.resource, texture.sampler) = (reader.number()?, reader.number()?);
    for chan in Chan::ALL {
        texture.normalized |= u8::from(reader.flag()?) << chan.index();
    }
    Ok(FetchKind::Texture(op, texture, swizzle))
}

/// Where a [`Write`] goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteTarget {
    /// Global memory. The index counts dwords, or bytes for a store of less than a dword.
    Store(StorePath, Width),
    /// A random-access target, by an operation.
    Rat(RatOp, u8),
}

/// A store or an atomic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    /// Where it goes.
    pub target: WriteTarget,
    /// The result of an atomic operation. It starts as `data`, with which it must share a
    /// register; an operation that returns the old value puts it in channel x.
    pub result: Option<RegOperand>,
    /// The data, from channel x on.
    pub data: RegOperand,
    /// The index, in channel x.
    pub index: RegOperand,
    /// Whether the program ends with it.
    pub ends_program: bool,
}

impl Write {
    pub(super) fn read(reader: &mut Reader<'_>, target: WriteTarget) -> Result<Self, CompileError> {
        let has_result = reader.peek().and_then(Operand::reg).is_some_and(RegOperand::is_def);
        let result = has_result.then(|| reader.result()).transpose()?;
        let (data, index) = (reader.input()?, reader.input()?);
        let target = match target {
            WriteTarget::Rat(op @ RatOp::StoreTyped, _) if !has_result => {
                WriteTarget::Rat(op, reader.number()?)
            }
            _ => target,
        };
        let ends_program = reader.peek().is_some() && reader.flag()?;
        Ok(Self { target, result, data, index, ends_program })
    }

    /// Whether its opcode has the operand for [`ends_program`](Self::ends_program).
    pub(crate) fn can_end_program(&self) -> bool {
        match self.target {
            WriteTarget::Store(path, _) => path != StorePath::RatDword,
            WriteTarget::Rat(op, _) => op == RatOp::StoreTyped && self.result.is_none(),
        }
    }

    pub fn to_inst(self) -> Inst {
        let registers = self.result.into_iter().chain([self.data, self.index]).map(Operand::from);
        let (opcode, rat) = match self.target {
            WriteTarget::Store(path, width) => (Opcode::Store(path, width), None),
            WriteTarget::Rat(op, rat) => (Opcode::Rat(op), self.can_end_program().then_some(rat)),
        };
        let end = self.can_end_program().then_some(self.ends_program.into());
        let fields = rat.into_iter().chain(end).map(|field| Operand::Imm(field.into()));
        Inst::new(opcode, registers.chain(fields))
    }

    /// The hardware's form of it, which leaves a result in the register of its data.
    pub fn to_isa(&self, placement: &mut impl Placement) -> CfInst {
        let gpr = Gpr::new(placement.register(&self.data).0);
        let payload =
            Payload { gpr, index_gpr: placement.register(&self.index).0, ..Payload::default() };
        let mut write = isa::Write { payload, ..isa::Write::default() };
        if let WriteTarget::Store(_, width) = self.target {
            write.mask = (1 << width.dwords()) - 1;
            write.array_size = (width.bytes() % 4).into();
        }
        let memory = CfOperands::Memory(MemoryWrite { base: 0, write });
        let rat = |op, rat| CfOperands::Rat(RatWrite { rat, write, ..RatWrite::new(op) });
        let (op, operands) = match self.target {
            WriteTarget::Store(StorePath::Ring, _) => (CfOp::MemRing, memory),
            WriteTarget::Store(StorePath::Export, _) => (CfOp::MemExport, memory),
            WriteTarget::Store(StorePath::Scratch, _) => (CfOp::MemScratch, memory),
            WriteTarget::Store(StorePath::RatRaw, _) => {
                (CfOp::MemRatCacheless, rat(RatOp::StoreRaw, 0))
            }
            WriteTarget::Store(StorePath::RatDword, _) => {
                (CfOp::MemRatCacheless, rat(RatOp::StoreDword, 0))
            }
            WriteTarget::Rat(op, target) => (CfOp::MemRat, rat(op, target)),
        };
        CfInst { end_of_program: self.ends_program, ..CfInst::with(op, operands) }
    }
}

/// An export, or a write to a stream-output buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Export {
    /// The four channels of data.
    pub data: RegOperand,
    /// `EXPORT`, `EXPORT_DONE` or one of the `MEM_STREAM` operations.
    pub op: CfOp,
    /// Its operands, but for the register.
    pub operands: CfOperands,
    /// Whether the program ends with it.
    pub ends_program: bool,
}

impl Export {
    pub(super) fn read(reader: &mut Reader<'_>, pseudo: Pseudo) -> Result<Self, CompileError> {
        let data = reader.input()?;
        let (format, operands) = if matches!(pseudo, Pseudo::Export | Pseudo::OldExport) {
            let (kind, base) = (reader.one_of(ExportKind::ALL)?, reader.number()?);
            let export =
                isa::Export { kind, base, swizzle: reader.swizzle()?, ..Default::default() };
            (CfFormat::Export, CfOperands::Export(export))
        } else {
            let (kind, base) = (reader.one_of(WriteKind::ALL)?, reader.number()?);
            let (array_size, mask) = (reader.number()?, reader.number()?);
            let write = isa::Write { kind, array_size, mask, ..isa::Write::default() };
            (CfFormat::Memory, CfOperands::Memory(MemoryWrite { base, write }))
        };
        let generation = match pseudo {
            Pseudo::Export | Pseudo::StreamOut => R600Generation::Evergreen,
            _ => R600Generation::R700,
        };
        let number = Some(reader.number()?);
        let op =
            CfOp::ALL.iter().find(|op| op.format() == format && op.opcode(generation) == number);
        let op = *op.ok_or_else(|| reader.expected("the opcode of an export"))?;
        Ok(Self { data, op, operands, ends_program: reader.flag()? })
    }

    pub fn to_inst(&self, generation: R600Generation) -> Inst {
        let old = generation < R600Generation::Evergreen;
        let (pseudo, mut fields) = match &self.operands {
            CfOperands::Memory(MemoryWrite { base, write }) => (
                if old { Pseudo::OldStreamOut } else { Pseudo::StreamOut },
                vec![write.kind as u32, (*base).into(), write.array_size.into(), write.mask.into()],
            ),
            _ => {
                let export = self.swizzled().unwrap_or_default();
                let mut fields = vec![export.kind as u32, export.base.into()];
                fields.extend(export.swizzle.map(Component::select));
                (if old { Pseudo::OldExport } else { Pseudo::Export }, fields)
            }
        };
        fields
            .extend([self.op.opcode(generation).unwrap_or(0).into(), u32::from(self.ends_program)]);
        let fields = fields.into_iter().map(|field| Operand::Imm(field.into()));
        Inst::new(pseudo, std::iter::once(self.data.into()).chain(fields))
    }

    /// Its operands, if it is `EXPORT` or `EXPORT_DONE`.
    pub fn swizzled(&self) -> Option<isa::Export> {
        match self.operands {
            CfOperands::Export(export) => Some(export),
            _ => None,
        }
    }

    /// The hardware's form of it.
    pub fn to_isa(&self, placement: &mut impl Placement) -> CfInst {
        let mut operands = self.operands.clone();
        if let CfOperands::Export(isa::Export { payload, .. })
        | CfOperands::Memory(MemoryWrite { write: isa::Write { payload, .. }, .. }) =
            &mut operands
        {
            payload.gpr = Gpr::new(placement.register(&self.data).0);
        }
        CfInst { end_of_program: self.ends_program, ..CfInst::with(self.op, operands) }
    }
}
