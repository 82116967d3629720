//! Chooses the registers that a shader, an ordinary function or a fragment starts with.

use std::collections::{BTreeMap, BTreeSet};

use wavesim_driver::{Element, Fill, LaunchFile, Number, Spec};
use wavesim_isa::Family;
use wavesim_mir::convention::{
    Convention, Extension, Piece, Place, lane_register, uniform_register,
};
use wavesim_mir::generic::Opcode;
use wavesim_mir::{self as mir, AddressSpace, FloatFormat, Function, Operand, PhysReg, RegFile};

use super::filler::{Content, Filler};
use super::resources::resources;
use super::values::{Cell, Kind, Style};
use crate::check::Form;

/// One scalar among the inputs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    /// The dword that it starts in, and its lowest bit there.
    first: PhysReg,
    bit: u32,
    content: Content,
    /// What fills the rest of its register.
    extension: Extension,
    /// Whether every lane must have the same.
    is_uniform: bool,
}

impl Slot {
    fn new(register: PhysReg, offset: u32, content: Content) -> Self {
        let first = PhysReg::new(register.file, register.first + (offset / 32) as u16, 1);
        let is_uniform = !matches!(register.file, RegFile::Gpr | RegFile::Vgpr | RegFile::Agpr);
        Self { first, bit: offset % 32, content, extension: Extension::Open, is_uniform }
    }

    fn untyped(register: PhysReg) -> Self {
        Self::new(register, 0, Content::Bits(32 * u32::from(register.dwords)))
    }

    fn registers(&self) -> impl Iterator<Item = PhysReg> + use<> {
        let Self { first, bit, content, .. } = *self;
        let count = (bit + content.bits()).div_ceil(32) as u16;
        (0..count).map(move |dword| PhysReg::new(first.file, first.first + dword, 1))
    }

    /// Its register, given one that has the value in the low bits.
    fn extended(&self, dword: u32) -> u32 {
        let unused = 32_u32.saturating_sub(self.content.bits());
        match (self.extension, self.content) {
            (Extension::Open, _) => dword,
            (Extension::Zero, _) => dword << unused >> unused,
            (Extension::Sign, _) => ((dword << unused).cast_signed() >> unused).cast_unsigned(),
            (Extension::Single, Content::Number(Kind::Float(FloatFormat::BFloat))) => dword << 16,
            (Extension::Single, _) => f32::from(half::f16::from_bits(dword as u16)).to_bits(),
        }
    }

    pub fn is_uniform(&self) -> bool {
        self.is_uniform
    }
}

/// The inputs of `form`, and any `others` that it has no better account of.
pub(super) fn slots(
    form: &Form,
    uses_resources: bool,
    others: impl Iterator<Item = PhysReg>,
) -> Vec<Slot> {
    let (function, family) = (form.function(), form.target.family());
    if let Some((function, convention)) = function.zip(form.convention())
        && (!convention.parameters.is_empty() || convention.result_pointer.is_some())
    {
        return parameters(function, &convention, uses_resources);
    }
    let mut slots = function.map(|function| typed_copies(function, family)).unwrap_or_default();
    let mut covered: BTreeSet<_> = slots.iter().flat_map(Slot::registers).collect();
    let mut untyped = function.map(live_ins).unwrap_or_default();
    let inputs: BTreeSet<_> = untyped.iter().copied().flat_map(PhysReg::each_dword).collect();
    for tuple in function.map(resources).unwrap_or_default() {
        if tuple.each_dword().all(|dword| inputs.contains(&dword) && !covered.contains(&dword)) {
            slots.push(Slot::new(tuple, 0, Content::Pointer(AddressSpace::BUFFER_RESOURCE, 128)));
            covered.extend(tuple.each_dword());
        }
    }
    untyped.extend(others);
    covered.extend(function.map(only_read_as_undef).unwrap_or_default());
    // A tuple says more than its dwords do.
    untyped.sort_by_key(|register| std::cmp::Reverse(register.dwords));
    for register in untyped.into_iter().filter(|register| register.file != RegFile::Exec) {
        let parts = match register.each_dword().any(|dword| covered.contains(&dword)) {
            true => register.each_dword().filter(|dword| !covered.contains(dword)).collect(),
            false => vec![register],
        };
        slots.extend(parts.into_iter().map(Slot::untyped));
        covered.extend(register.each_dword());
    }
    slots
}

/// The pieces of the parameters that are in registers.
fn parameters(function: &Function, convention: &Convention, uses_resources: bool) -> Vec<Slot> {
    let private = Content::Pointer(AddressSpace::PRIVATE, 32);
    let mut slots =
        Vec::from_iter(convention.result_pointer.map(|register| Slot::new(register, 0, private)));
    for member in convention.parameters.chunk_by(|a, b| a.member == b.member) {
        let is_dword = |piece: &Piece| piece.element == mir::Element::Integer(32);
        let is_resource = uses_resources && member.len() == 4 && member.iter().all(is_dword);
        for piece in &member[..if is_resource { 1 } else { member.len() }] {
            let Place::Register { first, bit } = piece.place else { continue };
            let content = match piece.element {
                _ if is_resource => Content::Bits(128),
                mir::Element::Integer(bits) => Content::integer(bits),
                mir::Element::Float(format) => Content::Number(format.into()),
                mir::Element::Pointer { space, bits } => Content::Pointer(space, bits),
            };
            let slot = Slot::new(first, bit, content);
            let is_uniform = slot.is_uniform || function.signature.params[piece.parameter].in_reg;
            slots.push(Slot { extension: piece.extension, is_uniform, ..slot });
        }
    }
    slots
}

/// The inputs that generic code copies, each with the type that it gives it.
fn typed_copies(function: &Function, family: Family) -> Vec<Slot> {
    let (mut slots, mut seen) = (Vec::new(), BTreeSet::new());
    for inst in function.insts() {
        let number = inst.inputs().first().and_then(Operand::imm).map(|number| number as u32);
        if let Some(number) = number.filter(|_| inst.is(Opcode::UniformInput)) {
            let register = uniform_register(family, number);
            slots.push(Slot { is_uniform: true, ..Slot::untyped(register) });
        }
        if let Some(number) = number.filter(|_| inst.is(Opcode::Input)) {
            slots.push(Slot::untyped(lane_register(family, number)));
        }
        if let [to, from] = &inst.operands[..]
            && inst.is(mir::Opcode::COPY)
            && let Some(ty) = to.vreg().and_then(|to| function[to].ty)
            && let Some(register) = from.reg().and_then(|from| from.reg.physical())
            && ty.bits() == 32 * u32::from(register.dwords)
            && (ty.is_vector() || ty.address_space().is_some())
            && ty != mir::Ty::S32.vector(4)
            && register.each_dword().all(|dword| !seen.contains(&dword))
        {
            let bits = ty.element_bits();
            let space = ty.element().address_space();
            let content = space.map_or(Content::Bits(bits), |space| Content::Pointer(space, bits));
            slots.extend(
                (0..ty.bits() / bits).map(|index| Slot::new(register, index * bits, content)),
            );
            seen.extend(register.each_dword());
        }
        seen.extend(inst.defs().filter_map(|def| def.reg.physical()).flat_map(PhysReg::each_dword));
    }
    let stack = stack_registers(function);
    slots.retain(|slot| !stack.iter().any(|reserved| reserved.overlaps(slot.first)));
    slots
}

/// The registers that are listed as live on entry, or are read before anything could write them.
fn live_ins(function: &Function) -> Vec<PhysReg> {
    let listed = function.liveins.iter().map(|entry| entry.0);
    let listed = listed.chain(function[function.entry()].liveins.iter().copied());
    let mut registers: Vec<_> = listed.filter_map(|register| register.physical()).collect();
    let mut written = BTreeSet::new();
    for inst in function.insts() {
        let read = inst.uses().filter(|operand| !operand.is_undef());
        let read = read.filter_map(|operand| operand.reg.physical());
        registers.extend(
            read.filter(|&register| register.each_dword().all(|dword| !written.contains(&dword))),
        );
        written
            .extend(inst.defs().filter_map(|def| def.reg.physical()).flat_map(PhysReg::each_dword));
    }
    let stack = stack_registers(function);
    registers.retain(|&register| !stack.iter().any(|reserved| reserved.overlaps(register)));
    registers
}

/// The dwords that no instruction takes for a value. A pass may give them any, so they get none.
fn only_read_as_undef(function: &Function) -> BTreeSet<PhysReg> {
    let read = |is_undef: bool| -> BTreeSet<_> {
        let uses = function.insts().flat_map(mir::Inst::uses);
        let registers = uses.filter(|used| used.is_undef() == is_undef);
        registers.filter_map(|used| used.reg.physical()).flat_map(PhysReg::each_dword).collect()
    };
    &read(true) - &read(false)
}

/// The launch sets up the stack, and a prologue may do so again. The queue holds the apertures.
fn stack_registers(function: &Function) -> Vec<PhysReg> {
    let info = &function.info;
    let queue = info.input(mir::EntryValue::Queue);
    [info.scratch_resource, info.stack_pointer, info.frame_pointer, queue]
        .into_iter()
        .flatten()
        .collect()
}

/// Values for `slots` in so many `lanes`. `row` counts the sets of this style for uniform inputs.
pub(super) fn choose(
    filler: &mut Filler,
    slots: &[Slot],
    lanes: u32,
    row: u32,
) -> BTreeMap<String, Spec> {
    let mut registers = BTreeMap::<PhysReg, Vec<u32>>::new();
    let mut value = Vec::new();
    for (column, slot) in (0..).zip(slots) {
        let (meaning, count) =
            (filler.settle(slot.content), if slot.is_uniform { 1 } else { lanes });
        // What no input covers of a register may be anything.
        for register in slot.registers() {
            let anything = || (0..count).map(|_| filler.values.dice.word()).collect();
            registers.entry(register).or_insert_with(anything);
        }
        // Some operations want the same in every lane, such as the number of a lane to read.
        let is_shared = filler.style == Style::Mixed && filler.values.dice.chance(20);
        let first_dice = is_shared.then(|| filler.values.dice.clone());
        for lane in 0..count {
            if let Some(dice) = &first_dice {
                filler.values.dice = dice.clone();
            }
            let index = |values: &[u32]| lane as usize % values.len();
            value.clear();
            value.extend(
                slot.registers().map(|register| &registers[&register]).map(|v| v[index(v)]),
            );
            let cell = Cell { column, row: if slot.is_uniform { row } else { row + lane } };
            filler.fill(meaning, cell, lane, &mut value, slot.bit, slot.content.bits());
            value[0] = slot.extended(value[0]);
            match slot.first.file {
                RegFile::Scc => value[0] &= 1,
                // It limits the addresses of local memory, unless it is an index.
                RegFile::M0 if !matches!(filler.style, Style::UpTo(_)) => value[0] = u32::MAX,
                // A scalar register may hold a lane mask.
                RegFile::Vcc => value.fill_with(|| filler.values.dice.word()),
                _ => {}
            }
            for (register, &dword) in slot.registers().zip(&value) {
                registers.entry(register).and_modify(|values| {
                    let index = index(values);
                    values[index] = dword;
                });
            }
        }
    }
    let spec = |values: Vec<u32>| {
        Spec::Value(Element::U32, Fill::List(values.into_iter().map(Number::from).collect()))
    };
    registers.into_iter().map(|(register, values)| (register.to_string(), spec(values))).collect()
}

/// `launch` with only these lanes, renumbered from 0, if it lists each lane's registers.
pub(crate) fn only_lanes(launch: &LaunchFile, lanes: &[usize]) -> Option<LaunchFile> {
    let mut fewer = launch.clone();
    for spec in fewer.launch.regs.values_mut() {
        let Spec::Value(_, Fill::List(values)) = spec else { return None };
        if values.len() > 1 {
            *values = lanes.iter().map(|&lane| values.get(lane).copied()).collect::<Option<_>>()?;
        }
    }
    let size = vec![lanes.len() as u32];
    (fewer.launch.grid, fewer.launch.group, fewer.launch.exec) = (size.clone(), size, None);
    (!fewer.launch.regs.is_empty()).then_some(fewer)
}
