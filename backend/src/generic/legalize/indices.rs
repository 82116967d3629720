//! Keeps a wild index from wrapping a 32-bit pointer round into its own buffer or array.
//!
//! Scaling the index of an `inbounds` element must not overflow, so where it does any address is
//! right. One that is far from the buffer turns the mistake into a fault.

use cranelift_entity::EntitySet;
use wavesim_mir::{AddressSpace, Function, Inst, InstFlags, Ty};

use crate::generic::{Builder, Opcode, constants};

/// The offset at which an index stops, either way. It is more than any buffer holds, and no round
/// number, as the distances between buffers are.
const FARTHEST: i64 = 0x8765_4321;

pub(super) fn saturate(function: &mut Function) {
    let is_narrow_sum = |inst: &&Inst| {
        let is_narrow = |space| function.ty(inst.value(0)) == Ty::pointer(space, 32);
        inst.is(Opcode::PtrAdd)
            && ([AddressSpace::GLOBAL, AddressSpace::CONSTANT, AddressSpace::PRIVATE]
                .into_iter()
                .any(is_narrow)
                || std::env::var("LOCALSAT").is_ok() && is_narrow(AddressSpace::LOCAL))
    };
    let mut offsets = EntitySet::new();
    offsets.extend(function.insts().filter(is_narrow_sum).map(|sum| sum.value(2)));
    if offsets.is_empty() {
        return;
    }
    let constants = constants(function);
    for block in function.layout.clone() {
        let insts = std::mem::take(&mut function[block].insts);
        let mut build = Builder::new(function);
        for mut inst in insts {
            if inst.is(Opcode::Mul)
                && inst.flags.contains(InstFlags::NSW)
                && offsets.contains(inst.value(0))
                && let Some(stride @ 2..) = constants[inst.value(2)]
            {
                build.line = inst.line;
                let limit = FARTHEST / stride + 1;
                let capped = build.with_constant(Opcode::SMin, inst.value(1), limit);
                inst.operands[1] = build.with_constant(Opcode::SMax, capped, -limit).into();
                inst.flags = InstFlags::empty();
            }
            build.insts.push(inst);
        }
        build.append_to(block);
    }
}
