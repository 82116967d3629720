//! Where a function meets its surroundings: arguments, ids, addresses, kills and traps.
//!
//! Kernels follow Mesa's ABI. The work dimension and the global offset come after the explicit
//! arguments, and the sizes are in the dispatch packet. An ordinary function gets pointers to both
//! from its caller.

use std::collections::BTreeMap;

use wavesim_isa::abi::{Abi, ArgumentLayout, DISPATCH_PACKET};
use wavesim_isa::chip::GcnFeature;
use wavesim_isa::gcn::Op;
use wavesim_isa::{Family, WaveSize};

use super::Selector;
use super::memory::Address;

use crate::CompileError;
use crate::gcn::query::half;
use crate::gcn::{Pseudo, abi, asm};
use crate::generic::{self, Opcode};
use wavesim_mir::convention::PARAMETER_VGPRS;
use wavesim_mir::{
    AddressSpace, CallingConv, Common, CompileStage, EntryInput, EntryValue, Inst, Operand,
    PhysReg, Producer, RegClass, RegFile, StackKind, StackObject,
};

/// The ABI of every kernel that we compile.
const ABI: Abi = Abi::Mesa;
/// The most dwords that one scalar load brings.
const MAX_LOAD: u32 = 16;
/// The bits of each work-item id, where the three share a register.
const PACKED_ID_BITS: u32 = 10;
/// The number by which a trap handler knows `llvm.trap`.
const TRAP_ID: i64 = 2;

/// Some bytes of the arguments or of the dispatch packet.
#[derive(Clone, Copy)]
struct Piece {
    pointer: EntryValue,
    offset: u32,
    bytes: u32,
}

impl<'a> Selector<'a> {
    /// Selects every input of the function, at the top of its entry block.
    pub(super) fn receive_inputs(&mut self) -> Result<(), CompileError> {
        let function = self.survey.function;
        let layout = generic::argument_layout(&function.signature, Family::Gcn);
        let has_caller = function.info.passed_words.is_some();
        let pieces: Vec<(&Inst, Piece)> = function
            .insts()
            .filter_map(|inst| Some((inst, piece(inst, &layout, has_caller)?)))
            .collect();
        let is_id = |inst: &&Inst| inst.is(Opcode::GroupId) || inst.is(Opcode::LocalId);
        let ids: Vec<&Inst> = function.insts().filter(is_id).collect();
        self.out.stage = CompileStage::SELECTED;
        self.out.producer = Producer::Wavesim(Family::Gcn);
        self.out.info.inputs.clear();
        self.out.info.preloaded_arguments = None;
        self.out.info.scratch_resource = Some(abi::PLACEHOLDER_RESOURCE);
        let convention = &mut self.out.signature.convention;
        match *convention {
            CallingConv::Shader(_) => {}
            _ if has_caller => self.declare_call_inputs(),
            _ if *convention == CallingConv::Kernel || !(pieces.is_empty() && ids.is_empty()) => {
                *convention = CallingConv::Kernel;
                self.declare_kernel_inputs(&pieces, &ids);
            }
            _ => *convention = CallingConv::Fragment,
        }
        for inst in function.insts() {
            let axis = || inst.number(1).try_into().ok();
            let numbered = |file| abi::numbered(file, inst.number(1) as usize);
            let received = match inst.generic() {
                Some(Opcode::GroupId) => axis().and_then(|axis| self.group_id(axis)),
                Some(Opcode::LocalId) => axis().and_then(|axis| self.item_id(axis)),
                Some(Opcode::Input) if has_caller && inst.number(1) >= PARAMETER_VGPRS => {
                    self.stack_parameter(inst.number(1) - PARAMETER_VGPRS)
                }
                Some(Opcode::Input) => numbered(RegFile::Vgpr).map(|reg| self.receive(reg)),
                Some(Opcode::UniformInput) => numbered(RegFile::Sgpr).map(|reg| self.receive(reg)),
                _ => continue,
            };
            self.alias(inst.value(0), received).ok_or_else(|| self.unsupported(inst))?;
        }
        self.receive_pieces(&pieces)?;
        let is_local =
            |inst: &Inst| inst.memory.iter().any(|memory| memory.space == AddressSpace::LOCAL);
        if self.asm.generation.traits().m0_limits_lds && function.insts().any(is_local) {
            self.asm.op(Op::S_MOV_B32, [Operand::def(PhysReg::M0), Operand::Imm(-1)]);
        }
        Ok(())
    }

    fn declare_call_inputs(&mut self) {
        let info = &mut self.out.info;
        let is_given = |&(value, _): &(EntryValue, PhysReg)| match value {
            EntryValue::ScratchResource => !self.asm.has_flat_scratch,
            EntryValue::GroupId(_) => {
                !asm::has_feature(self.target, GcnFeature::WorkGroupIdsInTtmp)
            }
            _ => true,
        };
        let given = abi::CALL_INPUTS.into_iter().filter(is_given);
        info.inputs.extend(given.map(|(value, reg)| EntryInput { value, reg, mask: None }));
        let reg = abi::vgprs(PARAMETER_VGPRS as u16, 1);
        info.inputs.extend((0..3).map(|axis| EntryInput {
            value: EntryValue::ItemId(axis),
            reg,
            mask: Some(packed_id_mask(axis)),
        }));
        info.scratch_resource = Some(abi::CALL_RESOURCE);
        info.stack_pointer = Some(abi::STACK_POINTER);
    }

    fn stack_parameter(&mut self, dword: u32) -> Option<Operand> {
        let offset = i32::try_from(dword).ok()?.checked_mul(4)?;
        let object = StackObject { kind: StackKind::Fixed, size: 4, align: 4, offset };
        let object = Operand::Frame(self.out.frame.push(object));
        let address = self.new_reg(RegClass::Vgpr(1));
        self.asm.op(asm::V_MOV, [Operand::def(address), object]);
        self.load_private(address.into())
    }

    /// Lists in the header the registers that the kernel asks for, in the hardware's order.
    fn declare_kernel_inputs(&mut self, pieces: &[(&Inst, Piece)], ids: &[&Inst]) {
        let asks = |opcode: Opcode, axis: u8| {
            ids.iter().any(|id| id.is(opcode) && id.number(1) == u32::from(axis))
        };
        let has = |feature| asm::has_feature(self.target, feature);
        let (mut user, mut system) = (Vec::new(), Vec::new());
        // Scratch memory is always provided for, as spills are not known yet.
        if !self.asm.has_flat_scratch {
            user.push((EntryValue::ScratchResource, 4));
        }
        for pointer in [EntryValue::DispatchPacket, EntryValue::Arguments] {
            if pieces.iter().any(|(_, piece)| piece.pointer == pointer) {
                user.push((pointer, 2));
            }
        }
        let least =
            if self.asm.wave == WaveSize::W32 { self.asm.traits.least_initial_sgprs } else { 0 };
        if !has(GcnFeature::WorkGroupIdsInTtmp) {
            // Padding is recorded by where the first id lies.
            let groups =
                (0..3).filter(|&axis| asks(Opcode::GroupId, axis) || axis == 0 && least > 0);
            system.extend(groups.map(EntryValue::GroupId));
        }
        if !self.asm.has_flat_scratch {
            system.push(EntryValue::ScratchWaveOffset);
        }

        let mut declare =
            |value, reg, mask| self.out.info.inputs.push(EntryInput { value, reg, mask });
        let mut next = 0;
        for (value, dwords) in user {
            declare(value, abi::sgprs(next, dwords), None);
            next += u16::from(dwords);
        }
        let first_system = next.max(least.saturating_sub(system.len() as u16));
        for (value, number) in system.into_iter().zip(first_system..) {
            declare(value, abi::sgprs(number, 1), None);
        }
        let is_packed =
            has(GcnFeature::PackedWorkItemIds) && (1..3).any(|axis| asks(Opcode::LocalId, axis));
        for axis in (0..3).filter(|&axis| axis == 0 || asks(Opcode::LocalId, axis)) {
            let reg = abi::vgprs(if is_packed { 0 } else { axis.into() }, 1);
            declare(EntryValue::ItemId(axis), reg, is_packed.then_some(packed_id_mask(axis)));
        }
    }

    fn group_id(&mut self, axis: u8) -> Option<Operand> {
        if !asm::has_feature(self.target, GcnFeature::WorkGroupIdsInTtmp) {
            return Some(self.receive(self.out.info.input(EntryValue::GroupId(axis))?));
        }
        let id = self.new_reg(RegClass::Sgpr(1));
        self.asm.push(Inst::copy(id, if axis == 0 { abi::GROUP_ID_X } else { abi::GROUP_IDS_YZ }));
        Some(match axis {
            0 => id.into(),
            _ => self.bit_field(Op::S_BFE_U32, id.into(), 16 * i64::from(axis - 1), 16),
        })
    }

    fn item_id(&mut self, axis: u8) -> Option<Operand> {
        let mut inputs = self.out.info.inputs.iter();
        let &EntryInput { reg, mask, .. } =
            inputs.find(|it| it.value == EntryValue::ItemId(axis))?;
        let whole = self.receive(reg);
        let Some(mask) = mask else { return Some(whole) };
        let [offset, width] =
            [mask.trailing_zeros(), PACKED_ID_BITS].map(|n| Operand::Imm(n.into()));
        self.vector(Opcode::UBfx, &[whole, offset, width])
    }

    fn receive(&mut self, reg: PhysReg) -> Operand {
        let class = if reg.file == RegFile::Vgpr { RegClass::Vgpr } else { RegClass::Sgpr };
        let (vreg, entry) = (self.new_reg(class(reg.dwords)), self.out.entry());
        self.asm.push(Inst::copy(vreg, reg));
        if !self.out[entry].liveins.contains(&reg.into()) {
            self.out[entry].liveins.push(reg.into());
            self.out.liveins.push((reg.into(), None));
        }
        vreg.into()
    }

    /// Issues the loads of all pieces together, and then cuts each piece out.
    fn receive_pieces(&mut self, pieces: &[(&Inst, Piece)]) -> Result<(), CompileError> {
        let mut loaded = Vec::new();
        let mut words = Vec::new();
        for pointer in
            [EntryValue::Arguments, EntryValue::HiddenArguments, EntryValue::DispatchPacket]
        {
            words.push((pointer, self.load_words(pointer, pieces, &mut loaded)?));
        }
        // A load that took the register of an earlier one's unused word would have to wait for it.
        loaded.pop();
        if !loaded.is_empty() {
            self.asm.push(Inst::new(Common::Kill, loaded));
        }
        for (pointer, words) in words {
            for (inst, piece) in pieces.iter().filter(|(_, piece)| piece.pointer == pointer) {
                let Piece { offset, bytes, .. } = *piece;
                let word = words[&(offset / 4)].map(|word| match bytes {
                    4 => word,
                    _ => self.bit_field(
                        Op::S_BFE_U32,
                        word,
                        (offset % 4 * 8).into(),
                        (bytes * 8).into(),
                    ),
                });
                self.alias(inst.value(0), word);
            }
        }
        Ok(())
    }

    /// Covers the pieces behind `pointer` with few loads, whose results it adds to `loaded`.
    /// Returns the words by their index.
    fn load_words(
        &mut self,
        pointer: EntryValue,
        pieces: &[(&Inst, Piece)],
        loaded: &mut Vec<Operand>,
    ) -> Result<BTreeMap<u32, Option<Operand>>, CompileError> {
        let pieces = pieces.iter().filter(|(_, piece)| piece.pointer == pointer);
        let Some((first, _)) = pieces.clone().next() else { return Ok(BTreeMap::new()) };
        let base = self.out.info.input(pointer).ok_or_else(|| self.unsupported(first))?;
        let base = self.receive(base);
        let mut words: BTreeMap<u32, Option<Operand>> =
            pieces.map(|(_, piece)| (piece.offset / 4, None)).collect();
        let mut from = 0;
        while let Some((&first, _)) = words.range(from..).next() {
            let last = words
                .range(first..(first & !1) + MAX_LOAD)
                .next_back()
                .map_or(first, |(&word, _)| word);
            // An even start keeps each pointer in an aligned pair of registers.
            let start = if last == first { first } else { first & !1 };
            let dwords = (last + 1 - start).next_power_of_two();
            let address =
                Address { base, offset: Operand::Imm((4 * start).into()), displacement: 0 };
            let data = Operand::from(self.scalar_load(address, dwords as u8));
            for (&word, slot) in words.range_mut(start..=last) {
                *slot = Some(if dwords == 1 { data } else { half(data, (word - start) as u8) });
            }
            loaded.push(data);
            from = last + 1;
        }
        Ok(words)
    }

    pub(super) fn interface(&mut self, inst: &'a Inst) -> Option<()> {
        match (inst.generic()?, &inst.operands[..]) {
            (Opcode::FrameIndex, &[_, object]) => {
                let result = self.define(inst.value(0));
                self.asm.op(Op::S_MOV_B32, [result, object]);
            }
            (Opcode::GlobalValue, &[_, Operand::Global { name, offset, .. }]) => {
                let halves = ["amdgpu-abs32-lo", "amdgpu-abs32-hi"].map(|part| {
                    Some(Operand::Global {
                        name,
                        offset,
                        flags: self.out.symbols.intern(part).into(),
                    })
                });
                let address = self
                    .tuple(RegClass::Sgpr, halves.get(..self.survey.dwords(inst.value(0)).into())?);
                self.alias(inst.value(0), Some(address))?;
            }
            (Opcode::Kill, _) => {
                let survivors = self.lanes_where(inst.value(0), false);
                self.asm.op(Pseudo::SI_KILL_I1_PSEUDO, [survivors, Operand::Imm(0)]);
            }
            (Opcode::Trap, _) => self.asm.op(Op::S_TRAP, [Operand::Imm(TRAP_ID)]),
            (Opcode::Export, _) => self.export(inst),
            _ => return None,
        }
        Some(())
    }
}

fn packed_id_mask(axis: u8) -> u32 {
    ((1 << PACKED_ID_BITS) - 1) << (PACKED_ID_BITS * u32::from(axis))
}

/// Where the value of `inst` lies, if it is read from the arguments or the dispatch packet.
fn piece(inst: &Inst, layout: &ArgumentLayout, has_caller: bool) -> Option<Piece> {
    if inst.is(Opcode::Argument) {
        let start = layout.offsets.get(inst.number(1) as usize)?;
        let offset = start.checked_add(ABI.first_argument_offset())?.checked_add(inst.number(2))?;
        return Some(Piece { pointer: EntryValue::Arguments, offset, bytes: inst.number(3) });
    }
    let value = generic::launch_value(inst)?;
    let (pointer, field) = match ABI.segment_field(value, layout.size) {
        Some(_) if has_caller => (EntryValue::HiddenArguments, ABI.hidden().field(value)?),
        Some(field) => (EntryValue::Arguments, field),
        None => (EntryValue::DispatchPacket, DISPATCH_PACKET.field(value)?),
    };
    Some(Piece { pointer, offset: field.offset, bytes: field.bytes })
}
