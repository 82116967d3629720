//! The intrinsics that reach memory through a buffer resource, and those that are atomics.

use wavesim_isa::gcn::{Access, Atomic, AtomicOp, Form, Op, Packing, Part, Space, Width};
use wavesim_isa::image::packing_of_halves;
use wavesim_mir::gcn::{Field, Machine, Tags};
use wavesim_mir::{InstFlags, MemFlags, MemOperand, Ty, VReg};

use super::Call;
use crate::gcn::Request;
use crate::generic::{Opcode, Values, one};

const ATOMICS: [(&str, AtomicOp); 16] = [
    ("swap", AtomicOp::Swap),
    ("cmpswap", AtomicOp::CompareSwap),
    ("add", AtomicOp::Add),
    ("sub", AtomicOp::Sub),
    ("smin", AtomicOp::SMin),
    ("umin", AtomicOp::UMin),
    ("smax", AtomicOp::SMax),
    ("umax", AtomicOp::UMax),
    ("and", AtomicOp::And),
    ("or", AtomicOp::Or),
    ("xor", AtomicOp::Xor),
    ("inc", AtomicOp::Inc),
    ("dec", AtomicOp::Dec),
    ("fadd", AtomicOp::FAdd),
    ("fmin", AtomicOp::FMin),
    ("fmax", AtomicOp::FMax),
];

pub(super) fn width(ty: Ty) -> Option<Width> {
    match ty.bits() {
        8 => Some(Width::U8),
        16 => Some(Width::U16),
        bits => {
            (bits.is_multiple_of(32) && bits <= 512).then_some(Width::Dwords((bits / 32) as u8))
        }
    }
}

impl Call<'_, '_> {
    /// `name` is like `struct.ptr.tbuffer.load`. The arguments are any data, the resource, any
    /// index, the offset, the scalar offset, any format, and the cache bits.
    pub(super) fn buffer(&mut self, name: &str) -> Option<Values> {
        let (addressing, kind) = name.split_once("buffer.")?;
        let has_index = match addressing.split('.').next()? {
            "make" => return Some([self.resource()?][..].into()),
            "s" if kind.starts_with("load") => return self.scalar_buffer_load(),
            "raw" => false,
            "struct" => true,
            _ => return None,
        };
        let is_typed = addressing.ends_with('t');
        let mut data: Values = match kind {
            "load" | "load.format" => Values::new(),
            "atomic.cmpswap" => [self.value(0)?, self.value(1)?].into(),
            _ => [self.value(0)?][..].into(),
        };
        let ty = data.first().map(|&value| self.build.ty(value)).or(self.result_type(0))?;
        let op = Op::Memory(Space::Buffer, self.buffer_access(kind, is_typed, ty)?);
        let is_spread = (is_typed || kind.ends_with("format"))
            && ty.element_bits() == 16
            && packing_of_halves(self.target) == Packing::Narrow;
        if is_spread {
            data.iter_mut().for_each(|value| *value = self.build.resize(*value, 32, Opcode::ZExt));
        }
        let resource = self.value(data.len())?;
        let next = data.len() + 2 + usize::from(has_index);
        let address: Option<Values> =
            (data.len() + 1..next).map(|index| self.value(index)).collect();
        let form = if has_index { Form::Bothen } else { Form::Offen };
        let mut request = Request::in_form(op, form);
        if is_typed {
            request = request.with(Field::BufferFormat, self.number(next + 1)?);
        }
        let cache = self.number(next + 1 + usize::from(is_typed))?;
        request = request.with(Field::CachePolicy, cache | i64::from(kind.starts_with("atomic")));

        let mut sources: Values =
            [&data, &address?].into_iter().filter_map(|it| self.joined(it)).collect();
        let constraints =
            format!("{}{}s,s", "=v,".repeat(self.inst.results().len()), "v,".repeat(sources.len()));
        sources.extend([resource, self.value(next)?]);
        if is_spread && data.is_empty() {
            let words =
                self.write(&request, &constraints, &sources, &[Ty::S32.vector(ty.elements())])?;
            return Some(one(self.build.resize(words[0], 16, Opcode::ZExt)));
        }
        self.request(request, &constraints, &sources)
    }

    fn buffer_access(&self, kind: &str, is_typed: bool, ty: Ty) -> Option<Access> {
        let components = u8::try_from(ty.elements()).ok().filter(|&count| count <= 4);
        let packing = match ty.element_bits() {
            32 => Some(Packing::Wide),
            16 => Some(packing_of_halves(self.target)),
            _ => None,
        };
        // A second result is the status of a partly resident texture.
        if self.inst.results().len() > 1 {
            return None;
        }
        Some(match kind {
            "load" if is_typed => Access::LoadTyped(components?, packing?),
            "store" if is_typed => Access::StoreTyped(components?, packing?),
            "load.format" => Access::LoadFormat(components?, packing?),
            "store.format" => Access::StoreFormat(components?, packing?),
            "load" => Access::Load(width(ty)?, Part::Whole),
            "store" => Access::Store(width(ty)?, Part::Whole),
            _ => {
                let name = kind.strip_prefix("atomic.")?;
                let op = match ATOMICS.iter().find(|row| row.0 == name)?.1 {
                    AtomicOp::FAdd if self.full_name().ends_with("v2bf16") => {
                        AtomicOp::PackedAddBf16
                    }
                    AtomicOp::FAdd if ty.is_vector() => AtomicOp::PackedAddF16,
                    op => op,
                };
                let Width::Dwords(dwords) = width(ty)? else { return None };
                Access::Atomic(Atomic { op, dwords, returns: true })
            }
        })
    }

    /// `values` side by side, if there are any.
    pub(super) fn joined(&mut self, values: &[VReg]) -> Option<VReg> {
        if values.len() < 2 {
            return values.first().copied();
        }
        let words: Values =
            values.iter().flat_map(|&value| self.build.unpack(value, Ty::S32)).collect();
        Some(self.build.pack(&words, Ty::S32.vector(words.len() as u16)))
    }

    /// In pieces that a vector load can do too, as it must where the offset differs between lanes.
    fn scalar_buffer_load(&mut self) -> Option<Values> {
        let ty = self.result_type(0)?;
        let [resource, offset] = [self.value(0)?, self.value(1)?];
        let load = |width| {
            let op = Op::Memory(Space::ScalarBuffer, Access::Load(width, Part::Whole));
            Request::new(Machine::new(op, Form::Plain).with(Tags::SGPR))
        };
        let dwords = match width(ty)? {
            Width::Dwords(dwords) => dwords,
            narrow => return self.request(load(narrow), "=s,s,s", &[resource, offset]),
        };
        let mut words = Values::new();
        while let left @ 1.. = dwords - words.len() as u8 {
            let count = 1 << left.min(4).ilog2();
            let offset = self.build.with_constant(Opcode::Add, offset, 4 * words.len() as i64);
            let piece = Ty::S32.vector(count.into());
            let piece =
                self.write(&load(Width::Dwords(count)), "=s,s,s", &[resource, offset], &[piece])?;
            words.extend(self.build.unpack(piece[0], Ty::S32));
        }
        Some(one(self.build.pack(&words, ty)))
    }

    /// `make.buffer.rsrc`: 48 bits of the base, the stride, the number of records, and the flags.
    fn resource(&mut self) -> Option<VReg> {
        let ty = self.result_type(0).filter(|ty| ty.bits() == 128)?;
        let [low, high] = self.build.unpack(self.value(0)?, Ty::S32)[..] else { return None };
        let high = self.build.with_constant(Opcode::And, high, 0xffff);
        let stride = self.build.resize(self.value(1)?, 32, Opcode::ZExt);
        let stride = self.build.with_constant(Opcode::Shl, stride, 16);
        let second = self.build.op(Opcode::Or, Ty::S32, &[high, stride]);
        let records = self.build.resize(self.value(2)?, 32, Opcode::ZExt);
        Some(self.build.pack(&[low, second, records, self.value(3)?], ty))
    }

    /// An intrinsic like `global.atomic.fadd`, from before `atomicrmw` had its operation.
    pub(super) fn atomic(&mut self, name: &str) -> Option<VReg> {
        let prefixes = ["global.atomic.", "flat.atomic.", "atomic.", "ds."];
        let opcode = match prefixes.iter().find_map(|prefix| name.strip_prefix(prefix))? {
            "fadd" => Opcode::AtomicFAdd,
            "fmin" | "fmin.num" => Opcode::AtomicFMin,
            "fmax" | "fmax.num" => Opcode::AtomicFMax,
            "csub" => Opcode::AtomicUSubSat,
            "cond.sub.u32" => Opcode::AtomicUSubCond,
            "inc" => Opcode::AtomicIncWrap,
            "dec" => Opcode::AtomicDecWrap,
            _ => return None,
        };
        let [pointer, data] = [self.value(0)?, self.value(1)?];
        let (bits, space) = (self.build.ty(data).bits(), self.build.ty(pointer).address_space()?);
        let flags = MemFlags::LOAD | MemFlags::STORE | MemFlags::ATOMIC;
        let memory = MemOperand { flags, bits, align: bits / 8, space };
        let old = self.build.atomic(opcode, pointer, &[data], memory);
        if ["bf16", "i16"].iter().any(|ty| self.full_name().contains(ty)) {
            self.build.flag(InstFlags::BFLOAT);
        }
        Some(old)
    }
}
