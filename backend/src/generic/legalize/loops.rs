//! Writes out the memory operations that stand for many accesses: copies and fills of a run of
//! bytes, and the atomics that must be retried with a compare-and-exchange.

use crate::generic::constants;
use crate::generic::import::bfloat;
use crate::generic::{Builder, Opcode, Values, Writer, align_at, write_each};
use wavesim_mir::{
    AddressSpace, Function, Inst, InstFlags, IntPredicate, MemFlags, MemOperand, Operand, Ty, VReg,
};

/// The longest run of bytes that is moved without a loop, in accesses of its alignment.
const MAX_UNROLLED_ACCESSES: i64 = 64;

/// Whether it is an atomic that no chip here has.
fn is_retried(inst: &Inst) -> bool {
    use Opcode::*;
    inst.generic().is_some_and(|opcode| {
        matches!(opcode, AtomicNand | AtomicFAdd | AtomicFSub | AtomicFMin | AtomicFMax)
            || matches!(opcode, AtomicUSubSat | AtomicUSubCond | AtomicFMinimum | AtomicFMaximum)
            || opcode.is_atomic() && (matches!(inst.memory[0].bits, 8 | 16) || is_private(inst))
    })
}

fn is_private(access: &Inst) -> bool {
    access.memory[0].space == AddressSpace::PRIVATE
}

/// Defines the results of `atomic`, which has found `old`.
fn answer(build: &mut Builder<'_>, atomic: &Inst, old: VReg) {
    build.copy(atomic.value(0), old);
    if atomic.is(Opcode::AtomicCmpXchgWithSuccess) {
        let stored = build.compare(IntPredicate::Eq, old, atomic.value(3));
        build.copy(atomic.value(1), stored);
    }
}

/// No other work-item can reach private memory, so a load and a store will do.
fn update_in_private(build: &mut Builder<'_>, atomic: &Inst) {
    let pointer = atomic.value(atomic.results().len());
    let access = |flags| MemOperand { flags, ..atomic.memory[0] };
    let old = build.load(build.ty(atomic.value(0)), pointer, access(MemFlags::LOAD));
    answer(build, atomic, old);
    let new = updated(build, atomic, old);
    build.store(new, pointer, access(MemFlags::STORE));
}

/// What `atomic` leaves in memory that held `old`.
fn updated(build: &mut Builder<'_>, atomic: &Inst, old: VReg) -> VReg {
    use Opcode::*;
    let ty = build.ty(old);
    let data: Values = atomic.sources().skip(1).collect();
    let operation = match atomic.generic() {
        Some(AtomicAdd) => Add,
        Some(AtomicSub) => Sub,
        Some(AtomicAnd) => And,
        Some(AtomicOr) => Or,
        Some(AtomicXor) => Xor,
        Some(AtomicMin) => SMin,
        Some(AtomicMax) => SMax,
        Some(AtomicUMin) => UMin,
        Some(AtomicUMax) => UMax,
        Some(AtomicFAdd) => FAdd,
        Some(AtomicFSub) => FSub,
        Some(AtomicFMin) => FMinNum,
        Some(AtomicFMax) => FMaxNum,
        Some(AtomicFMinimum) => FMinimum,
        Some(AtomicFMaximum) => FMaximum,
        Some(AtomicUSubSat) => USubSat,
        Some(AtomicUSubCond) => {
            let difference = build.op(Sub, ty, &[old, data[0]]);
            return build.op(UMin, ty, &[old, difference]);
        }
        Some(AtomicNand) => {
            let both = build.op(And, ty, &[old, data[0]]);
            return build.with_constant(Xor, both, -1);
        }
        Some(AtomicIncWrap) => {
            let wraps = build.compare(IntPredicate::Uge, old, data[0]);
            let outcomes = [wraps, build.constant(ty, 0), build.with_constant(Add, old, 1)];
            return build.op(Select, ty, &outcomes);
        }
        Some(AtomicDecWrap) => {
            let less = build.with_constant(Add, old, -1);
            return build.op(UMin, ty, &[less, data[0]]);
        }
        Some(AtomicCmpXchg | AtomicCmpXchgWithSuccess) => {
            let is_expected = build.compare(IntPredicate::Eq, old, data[0]);
            return build.op(Select, ty, &[is_expected, data[1], old]);
        }
        _ => return data[0],
    };
    if atomic.flags.contains(InstFlags::BFLOAT) {
        let new = build.function.new_value(ty);
        let mode = wavesim_mir::gcn::float_mode(build.function);
        bfloat::expand(
            build,
            &Inst::new(operation, [Operand::def(new), old.into(), data[0].into()]),
            mode,
        );
        return new;
    }
    build.op(operation, ty, &[old, data[0]])
}

fn is_transfer(inst: &Inst) -> bool {
    matches!(inst.generic(), Some(Opcode::MemCpy | Opcode::MemMove | Opcode::MemSet))
}

pub(super) fn expand(function: &mut Function) {
    if !function.insts().any(|inst| is_transfer(inst) || is_retried(inst)) {
        return;
    }
    let constants = constants(function);
    write_each(function, |writer, inst| {
        if is_retried(&inst) && is_private(&inst) {
            update_in_private(&mut writer.build, &inst);
        } else if is_retried(&inst) {
            writer.retry(&inst);
        } else if is_transfer(&inst) {
            writer.transfer(&inst, constants[inst.value(2)]);
        } else {
            writer.build.insts.push(inst);
        }
    });
}

impl Writer<'_> {
    /// A value of less than a word is exchanged together with its neighbours.
    fn retry(&mut self, atomic: &Inst) {
        let result = atomic.value(0);
        let mut pointer = atomic.value(atomic.results().len());
        let mut memory = atomic.memory[0];
        let ty = self.build.ty(result);
        let cell = Ty::scalar(ty.bits().max(32) as u16);
        let mut shift = self.build.constant(Ty::S32, 0);
        if memory.bits < 32 {
            let address = self.build.op(Opcode::PtrToInt, Ty::S32, &[pointer]);
            let byte = self.build.with_constant(Opcode::And, address, 3);
            let back = self.build.op(Opcode::Sub, Ty::S32, &[shift, byte]);
            pointer = self.build.op(Opcode::PtrAdd, self.build.ty(pointer), &[pointer, back]);
            shift = self.build.with_constant(Opcode::Shl, byte, 3);
            memory = MemOperand { bits: 32, align: 4, ..memory };
        }
        // A wrong first guess only costs one more round.
        let guess = self.build.constant(cell, 0);
        self.repeat(None, [guess], |build, [expected]| {
            let lowered = build.op(Opcode::LShr, cell, &[expected, shift]);
            let old_bits = build.resize(lowered, ty.bits(), Opcode::ZExt);
            let old = build.reinterpret(old_bits, ty);
            answer(build, atomic, old);
            let new = updated(build, atomic, old);
            let new_bits = build.reinterpret(new, build.ty(old_bits));
            let change = build.op(Opcode::Xor, build.ty(old_bits), &[old_bits, new_bits]);
            let change = build.resize(change, cell.bits(), Opcode::ZExt);
            let change = build.op(Opcode::Shl, cell, &[change, shift]);
            let wanted = build.op(Opcode::Xor, cell, &[expected, change]);
            let found = build.atomic(Opcode::AtomicCmpXchg, pointer, &[expected, wanted], memory);
            ([found], build.compare(IntPredicate::Ne, found, expected))
        });
    }

    fn transfer(&mut self, inst: &Inst, length: Option<i64>) {
        let align = inst.memory.iter().map(|memory| memory.align).min().unwrap_or(1).clamp(1, 4);
        if let Some(bytes) =
            length.filter(|bytes| (0..=MAX_UNROLLED_ACCESSES * i64::from(align)).contains(bytes))
        {
            if bytes > 0 {
                move_bytes(
                    &mut self.build,
                    inst,
                    [inst.value(0), inst.value(1)],
                    bytes as u16,
                    u32::MAX,
                );
            }
            return;
        }
        let step = length.map_or(1, |bytes| align_at(align, bytes as u64));
        let mut length = inst.value(2);
        if self.build.ty(length).bits() > 32 {
            // No buffer is so long, so the run still faults.
            length = self.build.with_constant(Opcode::UMin, length, (u32::MAX - 3).into());
        }
        let length = self.build.resize(length, 32, Opcode::ZExt);
        let zero = self.build.constant(Ty::S32, 0);
        let enters = self.build.compare(IntPredicate::Ne, length, zero);
        self.repeat(Some(enters), [zero], |build, [done]| {
            let next = build.with_constant(Opcode::Add, done, step.into());
            let mut offset = done;
            if inst.is(Opcode::MemMove) {
                // Copying downwards from the end is safe when the destination lies above.
                let ty = if inst.memory[0].space.aperture().is_some() { Ty::S32 } else { Ty::S64 };
                let [to, from] =
                    [0, 1].map(|side| build.op(Opcode::PtrToInt, ty, &[inst.value(side)]));
                let is_above = build.compare(IntPredicate::Ugt, to, from);
                let from_end = build.op(Opcode::Sub, Ty::S32, &[length, next]);
                offset = build.op(Opcode::Select, Ty::S32, &[is_above, from_end, done]);
            }
            let pointers = [0, 1].map(|side| match inst.value(side) {
                pointer if side < inst.memory.len() => {
                    build.op(Opcode::PtrAdd, build.ty(pointer), &[pointer, offset])
                }
                byte => byte,
            });
            move_bytes(build, inst, pointers, step as u16, step);
            ([next], build.compare(IntPredicate::Ult, next, length))
        });
    }
}

/// One load, or one repeated byte, and one store, which legalization then cuts up.
fn move_bytes(build: &mut Builder<'_>, inst: &Inst, [to, from]: [VReg; 2], bytes: u16, align: u32) {
    let access = |direction: MemFlags| {
        let memory = inst
            .memory
            .iter()
            .find(|memory| memory.flags.contains(direction))
            .unwrap_or(&inst.memory[0]);
        MemOperand { bits: 8 * u32::from(bytes), align: memory.align.min(align), ..*memory }
    };
    let ty = if bytes.is_multiple_of(4) { Ty::S32.vector(bytes / 4) } else { Ty::S8.vector(bytes) };
    let value = if inst.is(Opcode::MemSet) {
        let byte = build.resize(from, 8, Opcode::ZExt);
        let element = build.resize(byte, ty.element_bits(), Opcode::ZExt);
        let repeated = build.with_constant(Opcode::Mul, element, 0x0101_0101);
        build.pack(&Values::from_elem(repeated, ty.elements().into()), ty)
    } else {
        build.load(ty, from, access(MemFlags::LOAD))
    };
    build.store(value, to, access(MemFlags::STORE));
}
