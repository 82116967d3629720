//! Finds the address space behind each pointer that has been cast from another.
//!
//! No family's code here has flat accesses. Where a pointer may lead to several spaces, a test of
//! its aperture chooses between an access for each.

use cranelift_entity::SecondaryMap;
use wavesim_isa::Family;

use crate::CompileError;
use crate::generic::constants;
use crate::generic::edit::replace_each;
use crate::generic::origin::{Origin, derives, trace};
use crate::generic::{Opcode, Writer, one, write_each};
use wavesim_mir::{AddressSpace, Function, Inst, IntPredicate, Line, MemFlags, Module, Ty, VReg};

/// R600's sixteen constant buffers.
const CONSTANT_BUFFERS: std::ops::Range<u16> = 8..24;

type Origins = SecondaryMap<VReg, Origin<AddressSpace>>;

/// The operand that holds the address for a memory operand.
pub(in crate::generic) fn address_operand(inst: &Inst, flags: MemFlags) -> Option<usize> {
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

fn is_device(space: AddressSpace) -> bool {
    matches!(space, AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT)
}

fn origins(function: &Function) -> Origins {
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

/// Address 0 is in use in local and private memory, so the null pointer there is all ones. A cast
/// between pointers of one size, as under the `r600` triple, can honour that only for a constant.
fn cast_nulls(function: &mut Function) -> Result<(), CompileError> {
    if !function.insts().any(|inst| inst.is(Opcode::AddrSpaceCast)) {
        return Ok(());
    }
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

/// The local and private spaces that 64-bit pointers may lead to. `None` if they may also lead to
/// one that has no aperture.
fn apertures(function: &Function) -> Option<Vec<(AddressSpace, u32)>> {
    let mut found = Vec::new();
    let casts = function.insts().filter(|inst| inst.is(Opcode::AddrSpaceCast));
    let mut sources: Vec<_> =
        casts.map(|cast| function.ty(cast.value(1)).address_space()).collect();
    // A caller may have made any cast.
    if function.info.passed_words.is_some() {
        sources.extend([AddressSpace::LOCAL, AddressSpace::PRIVATE].map(Some));
    }
    for from in sources {
        let from = from?;
        match from.aperture() {
            Some(high) if !found.contains(&(from, high)) => found.push((from, high)),
            None if !is_device(from) => return None,
            _ => {}
        }
    }
    Some(found)
}

/// Makes each memory operand name the space that is accessed.
pub(super) fn resolve(function: &mut Function, module: &Module) -> Result<(), CompileError> {
    cast_nulls(function)?;
    let origins = origins(function);
    let is_lost = function.info.passed_words.is_some() || loses_a_pointer(function, &origins);
    let has_buffers = module.hint.family() == Some(Family::R600);
    let mut first_open = None;
    for &block in &function.layout {
        for inst in &mut function.blocks[block].insts {
            for index in 0..inst.memory.len() {
                let Some(operand) = address_operand(inst, inst.memory[index].flags) else {
                    continue;
                };
                let (pointer, stated) = (inst.value(operand), inst.memory[index].space);
                let ty = function.vregs[pointer].ty.unwrap_or(Ty::S32);
                let typed = ty.address_space().unwrap_or(stated);
                let space = match origins[pointer] {
                    Origin::One(space) if !(is_lost && space == AddressSpace::FLAT) => Some(space),
                    Origin::None => Some(typed),
                    _ => Some(typed).filter(|typed| typed.aperture().is_some()),
                };
                // An access that differs from its pointer's type has been resolved before.
                let settled = Some(stated).filter(|&s| s != typed && s != AddressSpace::FLAT);
                inst.memory[index].space = match space.or(settled) {
                    None if ty.bits() == 64 && is_device(typed) => {
                        first_open.get_or_insert(inst.line);
                        AddressSpace::FLAT
                    }
                    None => return Err(unknown_space(inst.line)),
                    Some(AddressSpace::FLAT | AddressSpace::GLOBAL) => AddressSpace::GLOBAL,
                    Some(AddressSpace::CONSTANT | AddressSpace::CONSTANT_32BIT) => {
                        AddressSpace::CONSTANT
                    }
                    Some(space @ (AddressSpace::LOCAL | AddressSpace::PRIVATE)) => space,
                    Some(space) if has_buffers && CONSTANT_BUFFERS.contains(&space.0) => space,
                    Some(space) => {
                        let what = format!("address space {}", space.0);
                        return Err(CompileError::not_modelled(inst.line, what));
                    }
                };
            }
        }
    }
    let Some(line) = first_open else { return Ok(()) };
    let apertures = apertures(function).ok_or_else(|| unknown_space(line))?;
    // A copy has two addresses.
    for index in 0..2 {
        write_each(function, |writer, inst| dispatch(writer, inst, index, &apertures));
    }
    Ok(())
}

fn unknown_space(line: Line) -> CompileError {
    CompileError::not_modelled(line, "an access whose address space is known only at run time")
}

/// If memory operand `index` is still flat, writes a version of `inst` for each space.
fn dispatch(writer: &mut Writer<'_>, inst: Inst, index: usize, apertures: &[(AddressSpace, u32)]) {
    let flat = inst.memory.get(index).filter(|memory| memory.space == AddressSpace::FLAT);
    let Some(operand) = flat.and_then(|memory| address_operand(&inst, memory.flags)) else {
        return writer.build.insts.push(inst);
    };
    let version = |space| {
        let mut version = inst.clone();
        version.memory[index].space = space;
        version
    };
    let high = writer.build.unpack(inst.value(operand), Ty::S32)[1];
    let cases = apertures.iter().map(|&(space, aperture)| {
        let aperture = writer.build.constant(Ty::S32, aperture.into());
        (writer.build.compare(IntPredicate::Eq, high, aperture), version(space))
    });
    let cases = cases.collect();
    writer.choose(cases, version(AddressSpace::GLOBAL));
}
