//! Makes a kernel check each access to a private or local array or a variable, for the sanitizer.
//!
//! Machine code cannot tell: arrays lie side by side or in registers, and a large index wraps round
//! a 32-bit address. So here, where the objects are still known, every pointer into one gets a
//! shadow: its offset, and the size and number of its object. An access that does not fit stores
//! an [`Overrun`] and traps.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use wavesim_mir::{
    self as mir, AddressSpace, FrameIndex, Function, Inst, IntPredicate, Line, MemFlags,
    MemOperand, Operand, Ty, VReg,
};

use super::import::{RAISE_ABI, address_operand};
use super::origin::{Origin, derives, trace};
use super::{Builder, Opcode, Writer, constants, definitions, restore_ssa, write_each};
use crate::{CompileError, Context};

/// Each term of an offset stops this far out, so that a sum of several still does not wrap.
pub const FARTHEST_OFFSET: i64 = 1 << 28;

/// Overruns are stored in this many slots, by the number of the work-item.
pub const OVERRUN_SLOTS: u32 = 4096;

/// A pointer kept in a variable can be followed once a pointer to that variable has been.
const MAX_ROUNDS: usize = 4;

/// What a launch adds to a kernel's own objects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Extents {
    /// For each argument, its size if it is local memory.
    pub local_arguments: Vec<Option<u32>>,
    /// The size of the arrays of local memory that have none of their own.
    pub dynamic_local_bytes: u32,
    /// The variables in global and constant memory that are to be checked.
    pub variables: Vec<String>,
    /// The address of the [`OVERRUN_SLOTS`], which start as zeros.
    pub slots: u64,
}

/// The four dwords of a slot.
#[derive(Clone, Copy, Debug)]
pub struct Overrun {
    /// An index into [`Checks::accesses`].
    pub access: usize,
    /// An index into [`Checks::arrays`].
    pub array: usize,
    /// Bytes from the array's start.
    pub offset: i32,
    /// The work-item, counted work-group by work-group.
    pub item: u32,
}

impl Overrun {
    /// The one in a slot, unless that is empty.
    pub fn of(slot: [u32; 4]) -> Option<Self> {
        let [access, array, offset, item] = slot;
        let access = access.checked_sub(1)? as usize;
        Some(Self { access, array: array as usize, offset: offset.cast_signed(), item })
    }
}

/// An object whose bounds are checked.
#[derive(Clone, Debug)]
pub struct Array {
    /// What it is.
    pub kind: ArrayKind,
    /// Its size.
    pub bytes: u32,
}

/// The kinds of [`Array`].
#[derive(Clone, Debug)]
pub enum ArrayKind {
    /// The stack object that this line makes.
    Private(Line),
    /// The variable in local memory of this name.
    Local(String),
    /// The variable in global or constant memory of this name.
    Variable(String),
    /// The local memory of this argument.
    Argument(usize),
}

/// An access that is checked.
#[derive(Clone, Debug)]
pub struct CheckedAccess {
    /// Where it stands.
    pub line: Line,
    /// The instruction.
    pub text: String,
    /// Whether it reads or writes.
    pub flags: MemFlags,
    /// Its size, unless that is known only at run time.
    pub bytes: Option<u32>,
}

/// What the numbers in an [`Overrun`] stand for.
#[derive(Clone, Debug, Default)]
pub struct Checks {
    /// The objects.
    pub arrays: Vec<Array>,
    /// The accesses that are not plainly within theirs.
    pub accesses: Vec<CheckedAccess>,
}

impl Context<'_> {
    /// Takes a kernel of generic MIR through the first passes, and adds the checks.
    pub fn check_bounds(
        &self,
        function: &mut Function,
        extents: &Extents,
    ) -> Result<Checks, CompileError> {
        for pass in self.remaining(function) {
            self.advance(pass, function)?;
            if pass.name == RAISE_ABI {
                break;
            }
        }
        for _ in 0..MAX_ROUNDS {
            if !promote_pointers(function) {
                break;
            }
        }
        let mut checker = Checker::new(function, self, extents);
        write_each(function, |writer, inst| checker.instruction(writer, inst));
        restore_ssa(function);
        Ok(checker.checks)
    }
}

/// Code that has not been optimised keeps each pointer in a variable, where it cannot be followed.
/// This puts in registers the variables that only ever hold one, and says whether there were any.
fn promote_pointers(function: &mut Function) -> bool {
    restore_ssa(function);
    let mut objects: SecondaryMap<VReg, Option<FrameIndex>> = SecondaryMap::new();
    let mut types: FxHashMap<FrameIndex, Ty> = FxHashMap::default();
    let mut pinned = EntitySet::new();
    for inst in function.insts() {
        if let [_, Operand::Frame(object)] = inst.operands[..] {
            objects[inst.value(0)] = Some(object);
        } else if inst.is(mir::Opcode::COPY) || inst.is(Opcode::AddrSpaceCast) {
            objects[inst.value(0)] = objects[inst.value(1)];
        }
    }
    for inst in function.insts() {
        if inst.is(mir::Opcode::COPY) || inst.is(Opcode::AddrSpaceCast) {
            continue;
        }
        for (position, operand) in inst.operands.iter().enumerate().skip(inst.results().len()) {
            let Some(object) = operand.vreg().and_then(|value| objects[value]) else { continue };
            let is_access = position == 1 && (inst.is(Opcode::Load) || inst.is(Opcode::Store));
            let holds_pointer = is_access && {
                let ty = function.ty(inst.value(0));
                ty.address_space().is_some()
                    && ty.bytes() <= function[object].size
                    && *types.entry(object).or_insert(ty) == ty
            };
            if !holds_pointer {
                pinned.insert(object);
            }
        }
    }
    types.retain(|&object, _| !pinned.contains(object));
    let mut registers = FxHashMap::default();
    write_each(function, |Writer { build, .. }, inst| {
        let is_access = inst.is(Opcode::Load) || inst.is(Opcode::Store);
        let object = if is_access { objects[inst.value(1)] } else { None };
        let Some((object, &ty)) = object.and_then(|object| Some((object, types.get(&object)?)))
        else {
            return build.insts.push(inst);
        };
        let register = *registers.entry(object).or_insert_with(|| build.function.new_value(ty));
        match inst.is(Opcode::Load) {
            true => build.copy(inst.value(0), register),
            false => build.copy(register, inst.value(0)),
        }
    });
    restore_ssa(function);
    !types.is_empty()
}

/// A pointer's offset, and the size and the number of its array.
type Shadow = [VReg; 3];

struct Checker {
    checks: Checks,
    /// The array that each pointer to the start of one stands for, and the offset that it adds.
    roots: SecondaryMap<VReg, Option<(usize, i64)>>,
    shadows: SecondaryMap<VReg, Option<Shadow>>,
    /// The offset and the size where both are known now, so that most accesses need no check.
    known: SecondaryMap<VReg, Option<(i64, u32)>>,
    constants: SecondaryMap<VReg, Option<i64>>,
    /// The index and the stride of each product with a constant.
    scaled: SecondaryMap<VReg, Option<(VReg, i64)>>,
    slots: u64,
    pointer: Ty,
    /// The number of the work-item, and the address of its slot.
    reporter: Option<[VReg; 2]>,
}

impl Checker {
    fn new(function: &mut Function, context: &Context<'_>, extents: &Extents) -> Self {
        let mut checks = Checks::default();
        let constants = constants(function);
        let (mut roots, mut scaled) = (SecondaryMap::new(), SecondaryMap::new());
        for inst in function.insts() {
            if let Some((array, offset)) = array_of(inst, function, context, extents) {
                roots[inst.value(0)] = Some((checks.arrays.len(), offset));
                checks.arrays.push(array);
            } else if inst.is(Opcode::Mul)
                && let Some(stride @ 1..) = constants[inst.value(2)]
            {
                scaled[inst.value(0)] = Some((inst.value(1), stride));
            }
        }
        let is_root = |pointer, _| Option::is_some(&roots[pointer]);
        let origins = trace(function, is_root, |a, b| Some(a && b));
        let definitions = definitions(function);
        // What is made by masking bits has no offset that could be followed.
        let is_masked =
            |inst: &&Inst| inst.is(Opcode::PtrMask) && origins[inst.value(0)] == Origin::One(true);
        let is_followed = |&value: &VReg| {
            origins[value] == Origin::One(true)
                && definitions[value].is_some()
                && !function.ty(value).is_vector()
        };
        let mut followed: Vec<_> = function.vregs.keys().filter(is_followed).collect();
        if function.insts().any(|inst| is_masked(&inst)) {
            followed.clear();
        }
        let mut shadows = SecondaryMap::new();
        for pointer in followed {
            shadows[pointer] = Some([(); 3].map(|()| function.new_value(Ty::S32)));
        }
        let pointer_bits = 8 * context.module.hint.abi().pointer_bytes();
        Self {
            checks,
            roots,
            shadows,
            known: SecondaryMap::new(),
            constants,
            scaled,
            slots: extents.slots,
            pointer: Ty::pointer(AddressSpace::GLOBAL, pointer_bits as u16),
            reporter: None,
        }
    }

    fn instruction(&mut self, writer: &mut Writer<'_>, inst: Inst) {
        let reporter = match self.reporter {
            Some(reporter) => reporter,
            None => *self.reporter.insert(self.identify(&mut writer.build)),
        };
        for memory in &inst.memory {
            if let Some(position) = address_operand(&inst, memory.flags) {
                self.check(writer, &inst, inst.value(position), *memory, reporter);
            }
        }
        if let Some(shadow) = inst.values().next().and_then(|result| self.shadows[result]) {
            self.follow(&mut writer.build, &inst, shadow);
        }
        writer.build.insts.push(inst);
    }

    fn identify(&self, build: &mut Builder<'_>) -> [VReg; 2] {
        let mut item = build.constant(Ty::S32, 0);
        let digits = [(Opcode::GroupId, Opcode::GroupCount), (Opcode::LocalId, Opcode::GroupSize)];
        for (digit, radix) in digits {
            for axis in [2, 1, 0] {
                let (digit, radix) = (build.along(digit, axis), build.along(radix, axis));
                let shifted = build.op(Opcode::Mul, Ty::S32, &[item, radix]);
                item = build.op(Opcode::Add, Ty::S32, &[shifted, digit]);
            }
        }
        let slot = build.with_constant(Opcode::And, item, (OVERRUN_SLOTS - 1).into());
        let offset = build.with_constant(Opcode::Mul, slot, size_of::<[u32; 4]>() as i64);
        let offset = build.resize(offset, self.pointer.bits(), Opcode::ZExt);
        let address = build.with_constant(Opcode::Add, offset, self.slots.cast_signed());
        [item, build.op(Opcode::IntToPtr, self.pointer, &[address])]
    }

    /// Defines the `shadow` of the pointer that `inst` makes.
    fn follow(&mut self, build: &mut Builder<'_>, inst: &Inst, shadow: Shadow) {
        let result = inst.value(0);
        if let Some((array, offset)) = self.roots[result] {
            let bytes = self.checks.arrays[array].bytes;
            self.known[result] = Some((offset, bytes));
            for (part, value) in shadow.into_iter().zip([offset, bytes.into(), array as i64]) {
                build.define(Opcode::Constant, &[part], [Operand::int(32, value)]);
            }
            return;
        }
        debug_assert!(derives(inst));
        for (index, part) in shadow.into_iter().enumerate() {
            // A null or undefined pointer has no shadow, and may take that of any other.
            let of = |value: VReg| self.shadows[value].map(|shadow| shadow[index]);
            if inst.is(mir::Opcode::PHI) {
                let incoming = inst
                    .incoming_values()
                    .flat_map(|(value, from)| [of(value).unwrap_or(part).into(), from.into()]);
                build.define(mir::Opcode::PHI, &[part], incoming);
            } else if inst.is(Opcode::Select)
                && let Some((yes, no)) = of(inst.value(2)).zip(of(inst.value(3)))
            {
                build.define(Opcode::Select, &[part], [inst.value(1), yes, no].map(Operand::from));
            } else if let Some(source) = inst.sources().find_map(of) {
                if inst.is(Opcode::PtrAdd) && index == 0 {
                    let term = self.term(build, inst.value(2));
                    build.define(Opcode::Add, &[part], [source.into(), term.into()]);
                } else {
                    build.copy(part, source);
                }
            }
        }
        if inst.is(Opcode::PtrAdd) {
            let sum = self.known[inst.value(1)].zip(self.constants[inst.value(2)]);
            self.known[result] = sum.map(|((at, size), more)| (at.saturating_add(more), size));
        } else if inst.is(mir::Opcode::COPY) || inst.is(Opcode::AddrSpaceCast) {
            self.known[result] = self.known[inst.value(1)];
        }
    }

    /// The 32 bits to add to a shadow's offset where `offset` is added to the pointer.
    fn term(&self, build: &mut Builder<'_>, offset: VReg) -> VReg {
        let (index, stride) = self.scaled[offset].unwrap_or((offset, 1));
        let limit = (FARTHEST_OFFSET / stride).max(1);
        let index = build.with_constant(Opcode::SMin, index, limit);
        let index = build.with_constant(Opcode::SMax, index, -limit);
        let index = build.resize(index, 32, Opcode::SExt);
        build.with_constant(Opcode::Mul, index, stride)
    }

    fn check(
        &mut self,
        writer: &mut Writer<'_>,
        inst: &Inst,
        pointer: VReg,
        memory: MemOperand,
        [item, slot]: [VReg; 2],
    ) {
        let Some([offset, size, array]) = self.shadows[pointer] else { return };
        let is_bulk =
            matches!(inst.generic(), Some(Opcode::MemCpy | Opcode::MemMove | Opcode::MemSet));
        let bytes =
            if is_bulk { self.constants[inst.value(2)] } else { Some(memory.bytes().into()) };
        if let (Some((offset, size)), Some(bytes)) = (self.known[pointer], bytes)
            && (0..=i64::from(size).saturating_sub(bytes)).contains(&offset)
        {
            return;
        }
        let build = &mut writer.build;
        self.checks.accesses.push(CheckedAccess {
            line: inst.line,
            text: build.function.show(inst).to_string(),
            flags: memory.flags,
            bytes: bytes.map(|bytes| bytes as u32),
        });
        let length = match bytes {
            Some(bytes) => build.constant(Ty::S32, bytes),
            None => build.resize(inst.value(2), 32, Opcode::ZExt),
        };
        let room = build.op(Opcode::Sub, Ty::S32, &[size, length]);
        let fits = build.compare(IntPredicate::Ule, length, size);
        let starts_within = build.compare(IntPredicate::Ule, offset, room);
        let is_within = build.op(Opcode::And, Ty::S1, &[fits, starts_within]);
        writer.trap_unless(is_within, |build| {
            let access = build.constant(Ty::S32, self.checks.accesses.len() as i64);
            let words = [access, array, offset, item];
            let overrun = build.op(Opcode::BuildVector, Ty::S32.vector(4), &words);
            let space = AddressSpace::GLOBAL;
            let memory = MemOperand { flags: MemFlags::STORE, bits: 128, align: 16, space };
            build.store(overrun, slot, memory);
        });
    }
}

/// The array that `inst` gives a pointer into, and the offset in it.
fn array_of(
    inst: &Inst,
    function: &Function,
    context: &Context<'_>,
    extents: &Extents,
) -> Option<(Array, i64)> {
    let (kind, bytes, offset) = match (inst.generic()?, *inst.operands.get(1)?) {
        (Opcode::FrameIndex, Operand::Frame(object)) => {
            (ArrayKind::Private(inst.line), function[object].size, 0)
        }
        (Opcode::GlobalValue, Operand::Global { name, offset, .. })
            if let Some(global) = context.module.global(&function[name])
                && extents.variables.contains(&global.name) =>
        {
            (ArrayKind::Variable(global.name.clone()), global.size, offset)
        }
        (Opcode::GlobalValue, Operand::Global { name, offset, .. }) => {
            let global = context.module.global(&function[name])?;
            let bytes = if global.size == 0 { extents.dynamic_local_bytes } else { global.size };
            if global.space != AddressSpace::LOCAL || bytes == 0 {
                return None;
            }
            (ArrayKind::Local(global.name.clone()), bytes, offset)
        }
        (Opcode::Argument, _) => {
            let index = inst.number(1) as usize;
            (ArrayKind::Argument(index), (*extents.local_arguments.get(index)?)?, 0)
        }
        _ => return None,
    };
    Some((Array { kind, bytes }, offset.into()))
}
