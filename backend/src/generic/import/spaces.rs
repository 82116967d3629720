//! Finds the address space behind each pointer that has been cast from another.
//!
//! No family's code here has flat accesses, so the space must be known when compiling. A flat
//! pointer of unknown origin is taken to be global, unless the function lets a flat pointer to
//! other memory out of sight.

use cranelift_entity::SecondaryMap;
use wavesim_isa::Family;

use crate::CompileError;
use crate::generic::Opcode;
use crate::mir::{self, AddressSpace, Function, Inst, MemFlags, Module, VReg};

/// R600's sixteen constant buffers.
pub(in crate::generic) const CONSTANT_BUFFERS: std::ops::Range<u8> = 8..24;

#[derive(Clone, Copy, Default, PartialEq)]
enum Origin {
    /// Null or undefined, or not reached yet.
    #[default]
    None,
    Space(AddressSpace),
    Several,
}

impl Origin {
    fn join(self, other: Self) -> Self {
        let is_device = |space| matches!(space, AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT);
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ if self == other => self,
            (Self::Space(a), Self::Space(b)) if is_device(a) && is_device(b) => Self::Space(a.min(b)),
            _ => Self::Several,
        }
    }
}

/// Whether the result points where the pointers among its operands do.
fn derives(inst: &Inst) -> bool {
    use Opcode::*;
    matches!(inst.opcode, mir::Opcode::COPY | mir::Opcode::PHI)
        || matches!(inst.generic(), Some(PtrAdd | PtrMask | AddrSpaceCast | Select | Freeze | Hint | Constant | ImplicitDef))
}

/// The operand that holds the address for a memory operand.
fn address_operand(inst: &Inst, flags: MemFlags) -> Option<usize> {
    match inst.generic()? {
        Opcode::LoadWords | Opcode::StoreWords => None,
        Opcode::Store => Some(1),
        Opcode::MemCpy | Opcode::MemMove | Opcode::MemSet => Some(flags.contains(MemFlags::LOAD).into()),
        opcode if opcode.is_atomic() || opcode.class() == crate::generic::Class::Load => Some(inst.results().len()),
        _ => None,
    }
}

fn origins(function: &Function) -> SecondaryMap<VReg, Origin> {
    let mut origins = SecondaryMap::new();
    let mut derived: SecondaryMap<VReg, Vec<VReg>> = SecondaryMap::new();
    let mut pending = Vec::new();
    for inst in function.insts() {
        for value in inst.values() {
            let Some(space) = function.ty(value).address_space() else { continue };
            if derives(inst) {
                inst.sources().for_each(|source| derived[source].push(value));
            } else {
                origins[value] = Origin::Space(space);
                pending.push(value);
            }
        }
    }
    while let Some(source) = pending.pop() {
        for &value in &derived[source] {
            let joined = origins[value].join(origins[source]);
            if std::mem::replace(&mut origins[value], joined) != joined {
                pending.push(value);
            }
        }
    }
    origins
}

/// Whether a pointer to local or private memory, cast to another space, goes where it cannot be
/// followed.
fn loses_a_pointer(function: &Function, origins: &SecondaryMap<VReg, Origin>) -> bool {
    let is_disguised = |value: VReg| match origins[value] {
        Origin::Space(space @ (AddressSpace::LOCAL | AddressSpace::PRIVATE)) => {
            function.ty(value).address_space() != Some(space)
        }
        origin => origin == Origin::Several,
    };
    function.insts().any(|inst| match inst.generic() {
        Some(Opcode::Store) => is_disguised(inst.value(0)),
        _ => !derives(inst) && !inst.is(Opcode::ICmp) && inst.memory.is_empty() && inst.sources().any(is_disguised),
    })
}

pub(super) fn resolve(function: &mut Function, module: &Module) -> Result<(), CompileError> {
    let origins = origins(function);
    let is_lost = loses_a_pointer(function, &origins);
    let has_buffers = module.hint.family() == Some(Family::R600);
    for &block in &function.layout {
        for inst in &mut function.blocks[block].insts {
            for index in 0..inst.memory.len() {
                let Some(operand) = address_operand(inst, inst.memory[index].flags) else { continue };
                let pointer = inst.value(operand);
                let typed = function.vregs[pointer].ty.and_then(|ty| ty.address_space());
                let space = match origins[pointer] {
                    Origin::Space(space) => Some(space),
                    Origin::None => typed.or(Some(inst.memory[index].space)),
                    Origin::Several => None,
                };
                let refuse = |what: String| Err(CompileError::not_modelled(inst.line, what));
                inst.memory[index].space = match space.filter(|&space| !(is_lost && space == AddressSpace::FLAT)) {
                    None => return refuse("an access whose address space is known only at run time".to_owned()),
                    Some(AddressSpace::FLAT | AddressSpace::GLOBAL) => AddressSpace::GLOBAL,
                    Some(AddressSpace::CONSTANT | AddressSpace::CONSTANT_32BIT) => AddressSpace::CONSTANT,
                    Some(space @ (AddressSpace::LOCAL | AddressSpace::PRIVATE)) => space,
                    Some(space) if has_buffers && CONSTANT_BUFFERS.contains(&space.0) => space,
                    Some(space) => return refuse(format!("address space {}", space.0)),
                };
            }
        }
    }
    Ok(())
}
