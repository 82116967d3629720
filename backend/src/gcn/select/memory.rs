//! Loads, stores and atomics.
//!
//! | Memory | Instructions, of which a chip takes the first that it has |
//! |---|---|
//! | Uniform and never written | `s_load` |
//! | Global, from a scalar base | `global_*` with `saddr`; `buffer_*` with a resource for that base |
//! | Global, from a vector base | `global_*`; `buffer_*` with `addr64`; `flat_*` |
//! | Local | `ds_*` |
//! | Private | `scratch_*`, if the hardware sets up their base; `buffer_*` with the scratch resource |

use smallvec::{SmallVec, smallvec};
use wavesim_isa::gcn::{Access, Atomic, AtomicOp, Form, Op, Part, Space, Stride, Width};

use super::Selector;
use super::operands::Derived;
use crate::CompileError;
use crate::gcn::query::half;
use crate::gcn::{self, Field, Machine, SiInst, Tags, abi, query};
use crate::generic::{Class, Opcode};
use wavesim_mir::{AddressSpace, Inst, MemFlags, MemOperand, Operand, RegClass, SubReg, VReg};

/// The last dword of a resource for plain memory: one 32-bit float for each element.
const PLAIN_FORMAT: i64 = 0xf000;
/// How far ahead the partner of a load is looked for.
const PAIR_DISTANCE: usize = 48;
/// The two offsets of `ds_read2` have eight bits each, and count dwords.
const PAIR_REACH: i64 = 4 << 8;
/// Through how many instructions an address is followed to its pointer.
const ADDRESS_DEPTH: u32 = 6;

const ATOMICS: [(Opcode, AtomicOp); 13] = [
    (Opcode::AtomicXchg, AtomicOp::Swap),
    (Opcode::AtomicCmpXchg, AtomicOp::CompareSwap),
    (Opcode::AtomicAdd, AtomicOp::Add),
    (Opcode::AtomicSub, AtomicOp::Sub),
    (Opcode::AtomicAnd, AtomicOp::And),
    (Opcode::AtomicOr, AtomicOp::Or),
    (Opcode::AtomicXor, AtomicOp::Xor),
    (Opcode::AtomicMin, AtomicOp::SMin),
    (Opcode::AtomicMax, AtomicOp::SMax),
    (Opcode::AtomicUMin, AtomicOp::UMin),
    (Opcode::AtomicUMax, AtomicOp::UMax),
    (Opcode::AtomicIncWrap, AtomicOp::Inc),
    (Opcode::AtomicDecWrap, AtomicOp::Dec),
];

/// What memory does for a generic atomic, if every chip has that.
pub(crate) fn atomic_op(opcode: Opcode) -> Option<AtomicOp> {
    ATOMICS.iter().find(|row| row.0 == opcode).map(|row| row.1)
}

/// Whether a load with a uniform address may go through the scalar cache, which stores pass by.
pub(super) fn may_be_scalar(load: &Inst) -> bool {
    load.memory.first().is_some_and(|memory| {
        let is_constant = memory.space == AddressSpace::CONSTANT
            || memory.space == AddressSpace::GLOBAL
                && memory.flags.intersects(MemFlags::INVARIANT | MemFlags::NO_CLOBBER);
        is_constant
            && memory.bytes() >= 4
            && memory.bytes().is_power_of_two()
            && !memory.is_ordered()
    })
}

fn width(memory: &MemOperand) -> Width {
    match memory.bytes() {
        1 => Width::U8,
        2 => Width::U16,
        bytes => Width::Dwords((bytes / 4) as u8),
    }
}

/// `base + offset + displacement`, as generic accesses have it. For `addr64` the offset has 64 bits.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub base: Operand,
    pub offset: Operand,
    pub displacement: i64,
}

type Fields = SmallVec<[(Field, Operand); 8]>;

impl<'a> Selector<'a> {
    fn address(&self, inst: &Inst) -> Option<Address> {
        let [base, offset, displacement, ..] = *inst.inputs() else { return None };
        let value = |operand: Operand| operand.vreg().map_or(operand, |value| self.value(value));
        let [base, offset] = match base.vreg().and_then(|base| self.scalar_and_vector_terms(base)) {
            Some(terms) if value(offset) == Operand::Imm(0) => terms,
            _ => [value(base), value(offset)],
        };
        Some(Address { base, offset, displacement: displacement.imm()? })
    }

    /// The terms of a 64-bit sum that `addr64` can add by itself.
    fn scalar_and_vector_terms(&self, sum: VReg) -> Option<[Operand; 2]> {
        let (def, block) = self.survey.def(sum)?;
        if !def.is(Opcode::Add) || block != self.block || !self.asm.traits.has_addr64 {
            return None;
        }
        [[1, 2], [2, 1]].into_iter().find_map(|order| {
            let [base, offset] = order.map(|index| self.input(def, index));
            let fits = !self.is_vgpr(base) && self.is_vgpr(offset);
            (fits && self.is_address(def.value(order[0]), ADDRESS_DEPTH)).then_some([base, offset])
        })
    }

    /// Whether `value` is a pointer with something added, and not just a distance. Only that can be
    /// the base of a resource, whose 48 bits cannot hold a negative number.
    fn is_address(&self, value: VReg, depth: u32) -> bool {
        let Some((def, _)) = self.survey.def(value).filter(|_| depth > 0) else { return false };
        match def.generic() {
            Some(Opcode::GlobalValue) => true,
            Some(Opcode::Argument) => {
                let param = &self.survey.function.signature.params[def.number(1) as usize];
                param.ty.is_some_and(|ty| ty.address_space().is_some())
            }
            Some(Opcode::Add | Opcode::MergeValues) => {
                def.sources().any(|term| self.is_address(term, depth - 1))
            }
            _ => false,
        }
    }

    /// Selects the load that `insts` begins with. One of local memory takes a later one with it, if
    /// the two make a pair and nothing in between is in the way.
    pub(super) fn load_or_pair(&mut self, insts: &'a [Inst]) -> Result<(), CompileError> {
        let load = &insts[0];
        let may_pass = |inst: &&Inst| {
            inst.generic().is_none_or(|opcode| opcode.class() != Class::Effect)
                && !query::is_ordered(inst)
        };
        let partner = self.pair_window(load).and_then(|window| {
            insts.iter().take(PAIR_DISTANCE).take_while(may_pass).skip(1).find(|inst| {
                inst.is(Opcode::LoadWords)
                    && inst.values().all(|value| self.values[value].is_none())
                    && inst.sources().all(|value| self.values[value].is_some())
                    && self.pair_window(inst) == Some(window)
            })
        });
        match partner {
            Some(partner) => self.load_pair([load, partner]),
            None => self.load(load),
        }
        .ok_or_else(|| self.unsupported(load))
    }

    /// For a load of a dword of local memory: what it has in common with any that it can pair with.
    fn pair_window(&self, load: &Inst) -> Option<(Operand, i64)> {
        let (memory, address) = (load.memory.first()?, self.address(load)?);
        let fits = memory.space == AddressSpace::LOCAL
            && memory.bytes() == 4
            && address.displacement % 4 == 0;
        fits.then_some((address.offset, address.displacement / PAIR_REACH))
    }

    fn load_pair(&mut self, loads: [&Inst; 2]) -> Option<()> {
        let (first, second) = (self.address(loads[0])?, self.address(loads[1])?);
        let pair = self.new_reg(RegClass::Vgpr(2));
        let fields = smallvec![(Field::Dst, Operand::def(pair))];
        self.local_pair(
            Access::LoadPair(1, Stride::One),
            first.offset,
            [first.displacement, second.displacement],
            fields,
        );
        (0..)
            .zip(loads)
            .try_for_each(|(index, load)| self.alias(load.value(0), Some(half(pair.into(), index))))
    }

    /// An access to the two dwords of local memory at `offset` plus each of `displacements`.
    fn local_pair(
        &mut self,
        access: Access,
        offset: Operand,
        displacements: [i64; 2],
        mut fields: Fields,
    ) {
        let lowest = displacements[0].min(displacements[1]);
        let in_one_window =
            displacements[0] / PAIR_REACH == displacements[1] / PAIR_REACH && lowest % 4 == 0;
        let start = if in_one_window { lowest - lowest % PAIR_REACH } else { lowest };
        let address = match offset.imm() {
            _ if start == 0 => offset,
            Some(constant) => Operand::Imm(constant + start),
            None => self.derive(Derived::Rebased(offset, start), offset, |this| {
                this.vector(Opcode::Add, &[offset, Operand::Imm(start)]).unwrap_or(offset)
            }),
        };
        let [first, second] = displacements.map(|bytes| Operand::Imm((bytes - start) / 4));
        fields.extend([
            (Field::VectorAddress, self.in_vgpr(address)),
            (Field::Offset, first),
            (Field::Offset1, second),
        ]);
        self.write_access(self.local_opcode(access), &fields, None);
    }

    fn load(&mut self, inst: &Inst) -> Option<()> {
        let (memory, address) = (inst.memory.first()?, self.address(inst)?);
        let dwords = inst.values().count() as u8;
        let data = if self.survey.is_vector(inst.value(0)) {
            let data = self.new_reg(RegClass::Vgpr(dwords));
            let fields = smallvec![(Field::Dst, Operand::def(data))];
            if needs_pair(memory) {
                let displacements = [address.displacement, address.displacement + 4];
                self.local_pair(
                    Access::LoadPair(1, Stride::One),
                    address.offset,
                    displacements,
                    fields,
                );
            } else {
                self.access(Access::Load(width(memory), Part::Whole), memory, address, fields)?;
            }
            data
        } else {
            self.scalar_load(address, dwords)
        };
        let part = |index| if dwords == 1 { data.into() } else { half(data.into(), index) };
        (0..).zip(inst.values()).try_for_each(|(index, value)| self.alias(value, Some(part(index))))
    }

    /// The dword of private memory at `offset`.
    pub(super) fn load_private(&mut self, offset: Operand) -> Option<Operand> {
        let data = self.new_reg(RegClass::Vgpr(1));
        let space = AddressSpace::PRIVATE;
        let memory = MemOperand { flags: MemFlags::LOAD, bits: 32, align: 4, space };
        let address = Address { base: Operand::Imm(0), offset, displacement: 0 };
        let fields = smallvec![(Field::Dst, Operand::def(data))];
        self.access(Access::Load(width(&memory), Part::Whole), &memory, address, fields)?;
        Some(data.into())
    }

    pub(super) fn scalar_load(&mut self, address: Address, dwords: u8) -> VReg {
        let unit = i64::from(self.asm.generation.traits().scalar_offset_unit);
        let traits = self.asm.traits;
        let fits = |bytes: i64| bytes % 4 == 0 && bytes / unit < 1 << traits.scalar_offset_bits;
        let Address { base, offset, displacement } = address;
        let (register, bytes) =
            match offset.imm().map(|offset| i64::from(offset as u32) + displacement) {
                Some(bytes) if fits(bytes) => (None, bytes),
                Some(bytes) => (Some(Operand::Imm((bytes as i32).into())), 0),
                None if displacement == 0 || traits.adds_scalar_offsets && fits(displacement) => {
                    (Some(offset), displacement)
                }
                None => (
                    Some(self.compute_scalar(Op::S_ADD_I32, &[offset, Operand::Imm(displacement)])),
                    0,
                ),
            };
        let data = self.new_reg(RegClass::Sgpr(dwords));
        let mut fields: Fields = smallvec![
            (Field::Dst, Operand::def(data)),
            (Field::Offset, Operand::Imm(bytes / unit))
        ];
        fields.push((Field::Base, self.in_class(base, RegClass::Sgpr(2))));
        fields.extend(
            register.map(|offset| (Field::ScalarOffset, self.in_class(offset, RegClass::Sgpr(1)))),
        );
        let mut tags = if register.is_some() { Tags::SGPR } else { Tags::empty() };
        tags.set(Tags::IMM, register.is_none() || bytes != 0);
        let op = Op::Memory(Space::Scalar, Access::Load(Width::Dwords(dwords), Part::Whole));
        self.write_access(Machine::new(op, Form::Plain).with(tags), &fields, None);
        data
    }

    pub(super) fn store(&mut self, inst: &Inst) -> Option<()> {
        let (memory, address) = (inst.memory.first()?, self.address(inst)?);
        let words: SmallVec<[_; 4]> =
            inst.inputs()[3..].iter().map(|word| Some(self.value(word.vreg()?))).collect();
        if let [Some(first), Some(second)] = words[..]
            && needs_pair(memory)
        {
            let fields =
                smallvec![(Field::Src0, self.in_vgpr(first)), (Field::Src1, self.in_vgpr(second))];
            let displacements = [address.displacement, address.displacement + 4];
            self.local_pair(
                Access::StorePair(1, Stride::One),
                address.offset,
                displacements,
                fields,
            );
            return Some(());
        }
        let fields = smallvec![(Field::Src0, self.tuple(RegClass::Vgpr, &words))];
        self.access(Access::Store(width(memory), Part::Whole), memory, address, fields)
    }

    pub(super) fn atomic(&mut self, opcode: Opcode, inst: &Inst) -> Option<()> {
        let op = atomic_op(opcode)?;
        let memory = *inst.memory.first()?;
        let (old, pointer, is_local) =
            (inst.value(0), self.input(inst, 1), memory.space == AddressSpace::LOCAL);
        let dwords = self.survey.dwords(old);
        let returns = !self.survey.usage.uses[old].is_empty() || is_local && op == AtomicOp::Swap;
        let data: SmallVec<[VReg; 2]> = inst.sources().skip(1).collect();
        let mut fields = Fields::new();
        if is_local || data.len() == 1 {
            let class = RegClass::Vgpr(dwords);
            fields.extend(
                Field::SOURCES
                    .into_iter()
                    .zip(data.iter().map(|&value| self.in_class(self.value(value), class))),
            );
        } else {
            let words = |&value: &VReg| {
                if dwords == 1 {
                    [Some(self.value(value)), None]
                } else {
                    self.halves(value).map(Some)
                }
            };
            let words: SmallVec<[_; 4]> =
                data.iter().rev().flat_map(words).filter(Option::is_some).collect();
            fields.push((Field::Src0, self.tuple(RegClass::Vgpr, &words)));
        }
        // A buffer atomic returns the old value in the registers of its data.
        let is_buffer = !is_local && self.global_space(pointer) == Space::Buffer;
        let result = self.new_reg(RegClass::Vgpr(if is_buffer {
            dwords * data.len() as u8
        } else {
            dwords
        }));
        fields.push((Field::Dst, Operand::def(result)));
        let (base, offset) =
            if is_local { (Operand::Imm(0), pointer) } else { (pointer, Operand::Imm(0)) };
        self.access(
            Access::Atomic(Atomic { op, dwords, returns }),
            &memory,
            Address { base, offset, displacement: 0 },
            fields,
        )?;
        let whole = *Operand::read(result).reg()?;
        let is_part = query::dwords(&self.out, &whole) > dwords;
        self.alias(
            old,
            Some(if is_part { whole.part(SubReg::new(0, dwords)) } else { whole }.into()),
        )
    }

    /// The kind of instruction that reaches global memory from `base`.
    fn global_space(&self, base: Operand) -> Space {
        if self.asm.has(Op::Memory(Space::Global, Access::Load(Width::Dwords(1), Part::Whole))) {
            Space::Global
        } else if self.asm.traits.has_addr64 || !self.is_vgpr(base) {
            Space::Buffer
        } else {
            Space::Flat
        }
    }

    fn local_opcode(&self, access: Access) -> Machine {
        let tags =
            if self.asm.generation.traits().m0_limits_lds { Tags::empty() } else { Tags::GFX9 };
        Machine::from(Op::Memory(Space::Lds, access)).with(tags)
    }

    /// A vector access, given the `fields` for its data.
    fn access(
        &mut self,
        access: Access,
        memory: &MemOperand,
        address: Address,
        mut fields: Fields,
    ) -> Option<()> {
        let buffer = |form| Machine::new(Op::Memory(Space::Buffer, access), form);
        let Address { base, offset, displacement } = address;
        fields.push((Field::Offset, Operand::Imm(displacement)));
        let machine = match memory.space {
            AddressSpace::LOCAL => {
                fields.push((Field::VectorAddress, self.in_vgpr(offset)));
                self.local_opcode(access)
            }
            AddressSpace::PRIVATE if self.asm.has_flat_scratch => {
                let machine = Machine::from(Op::Memory(Space::Scratch, access));
                if self.is_vgpr(offset) {
                    fields.push((Field::VectorAddress, offset));
                    machine
                } else {
                    fields.push((Field::Base, self.in_class(offset, RegClass::Sgpr(1))));
                    machine.with(Tags::SADDR)
                }
            }
            AddressSpace::PRIVATE => {
                let resource = abi::scratch_resource(&self.out);
                fields.extend([
                    (Field::Base, resource.into()),
                    (Field::VectorAddress, self.in_vgpr(offset)),
                ]);
                buffer(Form::Offen)
            }
            AddressSpace::GLOBAL | AddressSpace::CONSTANT => match self.global_space(base) {
                Space::Buffer => buffer(self.global_buffer_address(address, &mut fields)),
                space => self.global_address(Op::Memory(space, access), address, &mut fields),
            },
            _ => return None,
        };
        let matters_later = memory.is_ordered()
            || memory.flags.contains(MemFlags::INVARIANT)
            || matches!(machine.op, Op::Memory(Space::Flat, _));
        self.write_access(machine, &fields, matters_later.then_some(memory));
        Some(())
    }

    fn global_address(&mut self, op: Op, address: Address, fields: &mut Fields) -> Machine {
        let Address { base, offset, displacement } = address;
        if !self.is_vgpr(base) {
            fields.push((Field::Base, self.in_class(base, RegClass::Sgpr(2))));
            fields.push((Field::VectorAddress, self.in_vgpr(offset)));
            return Machine::from(op).with(Tags::SADDR);
        }
        let mut whole = self.whole_address(base, offset);
        // The chips that need flat instructions have no constant offset in them.
        if matches!(op, Op::Memory(Space::Flat, _)) {
            whole = self.whole_address(whole, Operand::Imm(displacement));
            fields.push((Field::Offset, Operand::Imm(0)));
        }
        fields.push((Field::VectorAddress, whole));
        op.into()
    }

    fn global_buffer_address(
        &mut self,
        Address { base, offset, .. }: Address,
        fields: &mut Fields,
    ) -> Form {
        let is_scalar_offset = !self.is_vgpr(offset);
        if is_scalar_offset && offset != Operand::Imm(0) {
            fields.push((Field::ScalarOffset, self.in_class(offset, RegClass::Sgpr(1))));
        }
        let start = if self.is_vgpr(base) { Operand::Imm(0) } else { base };
        let resource = self.derive(Derived::Resource(start), start, |this| {
            let words =
                [half(start, 0), half(start, 1), Operand::Imm(-1), Operand::Imm(PLAIN_FORMAT)];
            this.tuple(RegClass::Sgpr, &words.map(Some))
        });
        fields.push((Field::Base, resource));
        if self.is_vgpr(base) {
            let address = if is_scalar_offset { base } else { self.whole_address(base, offset) };
            fields.push((Field::VectorAddress, address));
            return Form::Addr64;
        }
        fields.push((Field::VectorAddress, offset));
        match offset.reg() {
            _ if is_scalar_offset => Form::Offset,
            Some(reg) if query::dwords(&self.out, reg) == 2 => Form::Addr64,
            _ => Form::Offen,
        }
    }

    fn whole_address(&mut self, base: Operand, offset: Operand) -> Operand {
        if offset == Operand::Imm(0) {
            return base;
        }
        let halves = self.add_with_carry(
            Opcode::Add,
            true,
            [half(base, 0), half(base, 1)],
            [offset, Operand::Imm(0)],
        );
        self.tuple(RegClass::Vgpr, &halves.map(Some))
    }

    /// Writes a memory instruction with those of `fields` that it has.
    fn write_access(
        &mut self,
        machine: Machine,
        fields: &[(Field, Operand)],
        memory: Option<&MemOperand>,
    ) {
        let mut inst = gcn::Opcode::from(machine).build(self.asm.wave, []);
        for &(field, operand) in fields {
            if let Some(slot) = inst.field_mut(field) {
                *slot = operand;
            }
        }
        inst.memory.extend(memory.copied());
        self.asm.push(inst);
    }
}

/// Whether an access to local memory is too little aligned for one 64-bit transfer.
fn needs_pair(memory: &MemOperand) -> bool {
    memory.space == AddressSpace::LOCAL && memory.bytes() == 8 && memory.align < 8
}
