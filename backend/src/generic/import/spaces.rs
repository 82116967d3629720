//! Finds the address space behind each pointer that has been cast from another.
//!
//! No family's code here has flat accesses, so the space must be known when compiling. A flat
//! pointer of unknown origin is taken to be global, unless the function lets a flat pointer to
//! other memory out of sight.

use cranelift_entity::SecondaryMap;
use wavesim_isa::Family;

use crate::CompileError;
use crate::generic::edit::replace_each;
use crate::generic::origin::{Origin, derives, trace};
use crate::generic::query::constants;
use crate::generic::{Opcode, one};
use crate::mir::{AddressSpace, Function, Inst, MemFlags, Module, VReg};

/// R600's sixteen constant buffers.
const CONSTANT_BUFFERS: std::ops::Range<u8> = 8..24;

type Origins = SecondaryMap<VReg, Origin<AddressSpace>>;

/// The operand that holds the address for a memory operand.
fn address_operand(inst: &Inst, flags: MemFlags) -> Option<usize> {
    match inst.generic()? {
        Opcode::LoadWords | Opcode::StoreWords => None,
        Opcode::Store => Some(1),
        Opcode::MemCpy | Opcode::MemMove | Opcode::MemSet => {
            Some(flags.contains(MemFlags::LOAD).into())
        }
        opcode if opcode.is_atomic() || opcode.class() == crate::generic::Class::Load => {
            Some(inst.results().len())
        }
        _ => None,
    }
}

fn origins(function: &Function) -> Origins {
    let is_device =
        |space| matches!(space, AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT);
    trace(function, |_, space| space, |a, b| (is_device(a) && is_device(b)).then_some(a.min(b)))
}

/// Whether a pointer to local or private memory, cast to another space, goes where it cannot be
/// followed.
fn loses_a_pointer(function: &Function, origins: &Origins) -> bool {
    let is_disguised = |value: VReg| match origins[value] {
        Origin::One(space @ (AddressSpace::LOCAL | AddressSpace::PRIVATE)) => {
            function.ty(value).address_space() != Some(space)
        }
        origin => origin == Origin::Several,
    };
    function.insts().any(|inst| match inst.generic() {
        Some(Opcode::Store) => is_disguised(inst.value(0)),
        Some(opcode) if opcode.is_atomic() => inst.sources().skip(1).any(is_disguised),
        _ => {
            !derives(inst)
                && !inst.is(Opcode::ICmp)
                && inst.memory.is_empty()
                && inst.sources().any(is_disguised)
        }
    })
}

/// Address 0 is in use in local and private memory, so the null pointer there is all ones.
fn cast_nulls(function: &mut Function) -> Result<(), CompileError> {
    let constants = constants(function);
    replace_each(function, |build, inst| {
        if !inst.is(Opcode::AddrSpaceCast) || constants[inst.value(1)] != Some(0) {
            return Ok(None);
        }
        let ty = build.ty(inst.value(0));
        let is_small =
            matches!(ty.address_space(), Some(AddressSpace::LOCAL | AddressSpace::PRIVATE));
        Ok(is_small.then(|| one(build.constant(ty, -1))))
    })
}

pub(super) fn resolve(function: &mut Function, module: &Module) -> Result<(), CompileError> {
    cast_nulls(function)?;
    let origins = origins(function);
    let is_lost = loses_a_pointer(function, &origins);
    let has_buffers = module.hint.family() == Some(Family::R600);
    for &block in &function.layout {
        for inst in &mut function.blocks[block].insts {
            for index in 0..inst.memory.len() {
                let Some(operand) = address_operand(inst, inst.memory[index].flags) else {
                    continue;
                };
                let pointer = inst.value(operand);
                let typed = function.vregs[pointer].ty.and_then(|ty| ty.address_space());
                let space = match origins[pointer] {
                    Origin::One(space) => Some(space),
                    Origin::None => typed.or(Some(inst.memory[index].space)),
                    Origin::Several => None,
                };
                let refuse = |what: String| Err(CompileError::not_modelled(inst.line, what));
                inst.memory[index].space = match space
                    .filter(|&space| !(is_lost && space == AddressSpace::FLAT))
                {
                    None => {
                        return refuse(
                            "an access whose address space is known only at run time".to_owned(),
                        );
                    }
                    Some(AddressSpace::FLAT | AddressSpace::GLOBAL) => AddressSpace::GLOBAL,
                    Some(AddressSpace::CONSTANT | AddressSpace::CONSTANT_32BIT) => {
                        AddressSpace::CONSTANT
                    }
                    Some(space @ (AddressSpace::LOCAL | AddressSpace::PRIVATE)) => space,
                    Some(space) if has_buffers && CONSTANT_BUFFERS.contains(&space.0) => space,
                    Some(space) => return refuse(format!("address space {}", space.0)),
                };
            }
        }
    }
    Ok(())
}
