//! Selects loads, stores, atomics and barriers.
//!
//! | Space | Load | Store |
//! |---|---|---|
//! | global | vertex fetch | RAT write; `MEM_RING` on R600, `MEM_EXPORT` on R700 |
//! | constant | vertex fetch, from global memory or from the program's tables | |
//! | constant buffer | the constant cache, or a fetch if the address varies | |
//! | local | `LDS_READ_RET` | `LDS_WRITE` |
//! | private | indexed register, or a fetch from scratch memory | indexed register, or `MEM_SCRATCH` |

use smallvec::SmallVec;
use wavesim_isa::chip::R600Generation;
use wavesim_isa::r600::{AluOp, Chan, RatOp, SCRATCH_BUFFER};

use super::tables::TABLE_BUFFER;
use super::{Selector, immediate, registers};
use crate::CompileError;
use crate::generic::Opcode as G;
use crate::r600::{
    Alu, Constant, Dest, GLOBAL_BUFFER, Opcode, Pseudo, Special, StorePath, Value, Width, Write,
    WriteTarget,
};
use wavesim_mir::{
    AddressSpace, Inst, MemFlags, Operand, RegClass, RegFlags, RegOperand, SubReg, VReg,
};

/// The address space of constant buffer 0; the others follow it.
const FIRST_CONSTANT_BUFFER: u8 = 8;

/// The largest index that the address register holds, which is past every register.
const NO_REGISTER: u32 = 255;

/// The operands of `G_GPU_LOAD` and `G_GPU_STORE`.
struct Access {
    space: AddressSpace,
    width: Width,
    address: VReg,
    displacement: u32,
}

impl Access {
    fn of(inst: &Inst) -> Option<Self> {
        let memory = inst.memory.first()?;
        let (width, address) = (Width::of_bytes(memory.bytes())?, inst.inputs().get(1)?.vreg()?);
        Some(Self { space: memory.space, width, address, displacement: immediate(inst, 2) })
    }

    fn constant_buffer(&self) -> Option<u8> {
        u8::try_from(self.space.0)
            .ok()?
            .checked_sub(FIRST_CONSTANT_BUFFER)
            .filter(|&buffer| buffer < Constant::BUFFERS)
    }
}

/// One dword of private memory, as `R600_RegisterLoad` addresses it.
#[derive(Clone, Copy)]
struct PrivateDword {
    index: Option<VReg>,
    register: u32,
    chan: Chan,
}

impl PrivateDword {
    fn operands(self) -> [Operand; 3] {
        let index = self.index.map_or(Special::NoIndex.into(), Operand::from);
        [index, Operand::Imm(self.register.into()), Operand::Imm(self.chan as i64)]
    }
}

/// The local and the global instruction for an atomic operation, without and with a result.
fn atomic_ops(opcode: G) -> Option<([AluOp; 2], [RatOp; 2])> {
    use AluOp::*;
    use RatOp as R;
    Some(match opcode {
        G::AtomicXchg => ([LdsWrite, LdsXchgRet], [R::XchgRtn, R::XchgRtn]),
        G::AtomicAdd => ([LdsAdd, LdsAddRet], [R::Add, R::AddRtn]),
        G::AtomicSub => ([LdsSub, LdsSubRet], [R::Sub, R::SubRtn]),
        G::AtomicAnd => ([LdsAnd, LdsAndRet], [R::And, R::AndRtn]),
        G::AtomicOr => ([LdsOr, LdsOrRet], [R::Or, R::OrRtn]),
        G::AtomicXor => ([LdsXor, LdsXorRet], [R::Xor, R::XorRtn]),
        G::AtomicMin => ([LdsMinInt, LdsMinIntRet], [R::MinInt, R::MinIntRtn]),
        G::AtomicMax => ([LdsMaxInt, LdsMaxIntRet], [R::MaxInt, R::MaxIntRtn]),
        G::AtomicUMin => ([LdsMinUint, LdsMinUintRet], [R::MinUint, R::MinUintRtn]),
        G::AtomicUMax => ([LdsMaxUint, LdsMaxUintRet], [R::MaxUint, R::MaxUintRtn]),
        G::AtomicIncWrap => ([LdsInc, LdsIncRet], [R::IncUint, R::IncUintRtn]),
        G::AtomicDecWrap => ([LdsDec, LdsDecRet], [R::DecUint, R::DecUintRtn]),
        G::AtomicCmpXchg => ([LdsCmpStore, LdsCmpXchgRet], [R::CmpxchgInt, R::CmpxchgIntRtn]),
        _ => return None,
    })
}

pub(super) fn read(vreg: VReg) -> RegOperand {
    RegOperand::new(vreg, RegFlags::empty())
}

impl Selector<'_> {
    /// The constant that a load reads, if it is from a known place in a constant buffer.
    pub(super) fn constant_load(&self, inst: &Inst) -> Option<Constant> {
        let access = Access::of(inst).filter(|access| access.width == Width::Dword)?;
        Constant::at(
            access.constant_buffer()?,
            self.constant(access.address)?.wrapping_add(access.displacement),
        )
    }

    pub(super) fn load(&mut self, inst: &Inst) -> Result<(), CompileError> {
        let results: SmallVec<[VReg; 4]> =
            inst.results().iter().filter_map(Operand::vreg).collect();
        let access =
            Access::of(inst).filter(|access| usize::from(access.width.dwords()) == results.len());
        let access = access.ok_or_else(|| self.illegal(inst))?;
        let is_volatile =
            inst.memory.iter().any(|memory| memory.flags.contains(MemFlags::VOLATILE));
        if !is_volatile && !results.iter().any(|&result| self.needed.contains(result)) {
            return Ok(());
        }
        match (access.space, access.width, access.constant_buffer()) {
            (AddressSpace::GLOBAL, ..) => self.fetch(&access, GLOBAL_BUFFER, &results, inst),
            (AddressSpace::CONSTANT, ..) => self.fetch(&access, TABLE_BUFFER, &results, inst),
            (AddressSpace::LOCAL, Width::Byte, _) => {
                self.lds(AluOp::LdsUbyteReadRet, &access, &results, &[])?
            }
            (AddressSpace::LOCAL, Width::Short, _) => {
                self.lds(AluOp::LdsUshortReadRet, &access, &results, &[])?
            }
            (AddressSpace::LOCAL, Width::Dword, _) => {
                self.lds(AluOp::LdsReadRet, &access, &results, &[])?
            }
            (AddressSpace::PRIVATE, ..) if self.frame.is_in_scratch() => {
                self.fetch(&access, SCRATCH_BUFFER, &results, inst)
            }
            (AddressSpace::PRIVATE, Width::Dword, _) => self.load_private(&access, results[0]),
            (_, Width::Dword, Some(buffer)) => self.fetch_constant(&access, buffer, results[0]),
            _ => return Err(self.illegal(inst)),
        }
        Ok(())
    }

    pub(super) fn store(&mut self, inst: &Inst) -> Result<(), CompileError> {
        let operands = registers(inst);
        let access = Access::of(inst)
            .filter(|access| usize::from(access.width.dwords()) + 1 == operands.len());
        let access = access.ok_or_else(|| self.illegal(inst))?;
        let values = &operands[1..];
        match (access.space, access.width) {
            (AddressSpace::GLOBAL, _) => self.write(&access, values, inst),
            (AddressSpace::LOCAL, Width::Byte) => {
                self.lds(AluOp::LdsByteWrite, &access, &[], values)?
            }
            (AddressSpace::LOCAL, Width::Short) => {
                self.lds(AluOp::LdsShortWrite, &access, &[], values)?
            }
            (AddressSpace::LOCAL, Width::Dword) => {
                self.lds(AluOp::LdsWrite, &access, &[], values)?
            }
            (AddressSpace::PRIVATE, Width::Dword) if self.frame.is_in_scratch() => {
                self.write(&access, values, inst)
            }
            (AddressSpace::PRIVATE, Width::Dword) => self.store_private(&access, values[0]),
            _ => return Err(self.illegal(inst)),
        }
        Ok(())
    }

    pub(super) fn barrier(&mut self) -> Result<(), CompileError> {
        self.require_evergreen("barriers or local memory")?;
        self.alu(Alu::new(AluOp::GroupBarrier, Dest::None, None::<Value>));
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        opcode: G,
        result: VReg,
        inst: &Inst,
    ) -> Result<(), CompileError> {
        self.require_evergreen("atomics")?;
        let operands = registers(inst);
        let (Some((local, global)), Some(memory), [address, values @ ..]) =
            (atomic_ops(opcode), inst.memory.first(), &operands[..])
        else {
            return Err(self.illegal(inst));
        };
        let access =
            Access { space: memory.space, width: Width::Dword, address: *address, displacement: 0 };
        let results = &[result][..usize::from(self.needed.contains(result))];
        let parts = match (memory.space, values) {
            (AddressSpace::LOCAL, _) => {
                return self.lds(local[results.len()], &access, results, values);
            }
            (AddressSpace::GLOBAL, &[value]) => vec![(0, self.register(value))],
            (AddressSpace::GLOBAL, &[expected, new]) => {
                let comparand = RatOp::comparand(self.generation) as _;
                vec![(0, self.register(new)), (comparand, self.register(expected))]
            }
            _ => return Err(self.illegal(inst)),
        };
        let (data, index) = (read(self.tuple(4, parts)), read(self.dword_index(&access)));
        let reply = self.function.new_vreg(RegClass::Gpr(4));
        let target = WriteTarget::Rat(global[results.len()], 0);
        let written = Some(RegOperand::new(reply, RegFlags::DEF));
        self.push_access(
            Write { target, result: written, data, index, ends_program: false }.to_inst(),
            inst,
        );
        self.split(reply, results);
        Ok(())
    }

    fn push_access(&mut self, selected: Inst, generic: &Inst) {
        self.push(Inst { memory: generic.memory.clone(), ..selected });
    }

    /// Copies the channels of `tuple` to `results`.
    pub(super) fn split(&mut self, tuple: VReg, results: &[VReg]) {
        for (index, &result) in (0..).zip(results) {
            self.push(Inst::copy(result, read(tuple).part(SubReg::dword(index))));
        }
    }

    fn address(&mut self, access: &Access) -> Value {
        let address = self.value(access.address);
        if access.displacement == 0 {
            address
        } else {
            self.apply(AluOp::AddInt, address, access.displacement)
        }
    }

    fn dword_index(&mut self, access: &Access) -> VReg {
        let address = self.address(access);
        self.temporary(AluOp::Lshr, [address, Value::bits(2)])
    }

    fn fetch(&mut self, access: &Access, buffer: u8, results: &[VReg], inst: &Inst) {
        let dest = match *results {
            [result] => result,
            _ => self.function.new_vreg(RegClass::Gpr(access.width.dwords())),
        };
        let fields = [access.displacement, buffer.into()].map(|field| Operand::Imm(field.into()));
        let registers = [Operand::def(dest), self.register(access.address).into()];
        self.push_access(
            Inst::new(Opcode::Load(access.width), registers.into_iter().chain(fields)),
            inst,
        );
        if results.len() > 1 {
            self.split(dest, results);
        }
    }

    /// A constant buffer can only be fetched by whole four-channel elements.
    fn fetch_constant(&mut self, access: &Access, buffer: u8, result: VReg) {
        let address = self.address(access);
        let element = self.temporary(AluOp::Lshr, [address, Value::bits(4)]);
        let vector = self.function.new_vreg(RegClass::Gpr(4));
        let operands =
            [Operand::def(vector), element.into(), Operand::Imm(0), Operand::Imm(buffer.into())];
        self.push(Inst::new(Pseudo::ConstantFetch, operands));
        let dword = self.apply(AluOp::Lshr, address, 2);
        let chan = self.temporary(AluOp::AndInt, [dword, Value::bits(3)]);
        self.push(Inst::new(
            Pseudo::ExtractOf4,
            [Operand::def(result), vector.into(), chan.into()],
        ));
    }

    fn write(&mut self, access: &Access, values: &[VReg], inst: &Inst) {
        let path = match self.generation {
            _ if access.space == AddressSpace::PRIVATE => StorePath::Scratch,
            R600Generation::R600 => StorePath::Ring,
            R600Generation::R700 => StorePath::Export,
            R600Generation::Evergreen | R600Generation::NorthernIslands => StorePath::RatRaw,
            R600Generation::Cayman => StorePath::RatDword,
        };
        let plain = WriteTarget::Store(path, access.width);
        let (target, data, index) = match (access.width, values) {
            (Width::Byte | Width::Short, &[value]) if self.is_evergreen() => (
                WriteTarget::Rat(RatOp::Mskor, 0),
                self.masked_data(access, value),
                self.dword_index(access),
            ),
            (Width::Byte | Width::Short, &[value]) => {
                let address = self.address(access);
                (plain, self.register(value), self.in_register(address))
            }
            (_, &[value]) => (plain, self.register(value), self.dword_index(access)),
            _ => {
                let parts: Vec<_> =
                    (0..).zip(values).map(|(at, &value)| (at, self.register(value))).collect();
                (plain, self.tuple(access.width.dwords(), parts), self.dword_index(access))
            }
        };
        let write = Write {
            target,
            result: None,
            data: read(data),
            index: read(index),
            ends_program: false,
        };
        self.push_access(write.to_inst(), inst);
    }

    /// The data of a `MSKOR`: the value in x and its mask in w, both at their place in the dword.
    fn masked_data(&mut self, access: &Access, value: VReg) -> VReg {
        let (address, value) = (self.address(access), self.value(value));
        // A shift takes its count modulo 32, which drops all of the address but its place in the dword.
        let shift = self.apply(AluOp::Lshl, address, 3);
        let mask = (1 << (8 * access.width.bytes())) - 1;
        let value = self.apply(AluOp::AndInt, value, mask);
        let [value, mask] =
            [value, Value::bits(mask)].map(|part| self.temporary(AluOp::Lshl, [part, shift]));
        self.tuple(4, [(0, value), (3, mask)])
    }

    fn lds(
        &mut self,
        op: AluOp,
        access: &Access,
        results: &[VReg],
        values: &[VReg],
    ) -> Result<(), CompileError> {
        self.require_evergreen("local memory")?;
        let mut sources: SmallVec<[Value; 3]> = SmallVec::from_elem(self.address(access), 1);
        sources.extend(values.iter().map(|&value| self.value(value)));
        self.alu(Alu::new(
            op,
            results.first().map_or(Dest::None, |&result| Dest::reg(result)),
            sources,
        ));
        Ok(())
    }

    /// The dwords that an access may mean, and what is nonzero unless it means each. There is just
    /// one, except in a frame of four channels at an address that varies.
    fn private_dwords(&mut self, access: &Access) -> SmallVec<[(PrivateDword, Option<Value>); 4]> {
        let channels = u32::from(self.frame.channels);
        let frame = self.frame.bytes();
        let displaced = |byte: u32| {
            Some(byte.wrapping_add(access.displacement)).filter(|byte| frame.contains(byte))
        };
        if let Some(byte) = self.constant(access.address).and_then(displaced) {
            let (register, chan) = (byte / 4 / channels, Chan::ALL[(byte / 4 % channels) as usize]);
            return SmallVec::from_elem((PrivateDword { index: None, register, chan }, None), 1);
        }
        let sum = self.definition(access.address).and_then(|(opcode, terms)| {
            match (opcode, &terms[..]) {
                (G::Add, &[a, b]) => [(a, b), (b, a)]
                    .into_iter()
                    .find_map(|(rest, known)| Some((rest, displaced(self.constant(known)?)?))),
                _ => None,
            }
        });
        let (rest, byte) = match sum.filter(|(_, byte)| byte % (4 * channels) == 0) {
            Some((rest, byte)) => (self.value(rest), byte),
            None => (self.address(access), 0),
        };
        // The registers around the frame hold other values, so an overrun is sent past them all.
        let distance = match byte.wrapping_sub(frame.start) {
            0 => rest,
            more => self.apply(AluOp::AddInt, rest, more),
        };
        let is_outside = self.apply(AluOp::SetgeUint, distance, frame.end - frame.start);
        let index = self.apply(AluOp::Ashr, rest, (4 * channels).ilog2());
        let index =
            Some(self.temporary(AluOp::CndeInt, [is_outside, index, Value::bits(NO_REGISTER)]));
        let dword = |chan| PrivateDword { index, register: byte / 4 / channels, chan };
        if channels == 1 {
            return SmallVec::from_elem((dword(Chan::X), None), 1);
        }
        let within = self.apply(AluOp::AndInt, rest, 12);
        Chan::ALL
            .map(|chan| (dword(chan), Some(self.apply(AluOp::XorInt, within, 4 * chan as u32))))
            .into()
    }

    fn read_private(&mut self, dword: PrivateDword) -> VReg {
        let result = self.function.new_vreg(RegClass::Gpr(1));
        self.push(Inst::new(
            Pseudo::RegisterLoad,
            std::iter::once(Operand::def(result)).chain(dword.operands()),
        ));
        result
    }

    fn load_private(&mut self, access: &Access, result: VReg) {
        let mut chosen = None;
        for (dword, is_other) in self.private_dwords(access) {
            let loaded = self.read_private(dword);
            chosen = Some(match (is_other, chosen) {
                (Some(is_other), Some(other)) => self
                    .temporary(AluOp::CndeInt, [is_other, Value::reg(loaded), Value::reg(other)]),
                _ => loaded,
            });
        }
        self.out.extend(chosen.map(|chosen| Inst::copy(result, chosen).at(self.line)));
    }

    fn store_private(&mut self, access: &Access, value: VReg) {
        let value = self.value(value);
        for (dword, is_other) in self.private_dwords(access) {
            let stored = match is_other {
                Some(is_other) => {
                    let old = self.read_private(dword);
                    self.temporary(AluOp::CndeInt, [is_other, value, Value::reg(old)])
                }
                None => self.in_register(value),
            };
            self.push(Inst::new(
                Pseudo::RegisterStore,
                std::iter::once(stored.into()).chain(dword.operands()),
            ));
        }
    }
}
