//! Flags each load whose memory the kernel never writes, or has not written yet.
//!
//! This is all that later passes know of `noalias`: an invariant load may pass any store or
//! barrier, and either kind may go through the scalar cache.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use crate::generic::Opcode;
use crate::generic::origin::{Origin, Root, Roots, roots};
use wavesim_mir::{AddressSpace, Block, Function, Inst, MemFlags, MemOperand, VReg};

pub(in crate::generic) fn mark_unwritten(function: &mut Function) {
    // Nothing is known of what a caller writes.
    let has_caller = function.info.passed_words.is_some();
    let written = Written::in_function(function);
    let clobbered = clobbered_on_entry(function);
    for &block in &function.layout {
        let mut is_clobbered = clobbered.contains(block);
        for inst in &mut function.blocks[block].insts {
            is_clobbered |= clobbers(inst);
            let is_copy = inst.is(Opcode::MemCpy) || inst.is(Opcode::MemMove);
            if !inst.loads_through_pointer() && !is_copy {
                continue;
            }
            let pointer = inst.value(1);
            let memory = &mut inst.memory[usize::from(is_copy)];
            memory.flags |= match memory.space {
                _ if memory.is_ordered() => continue,
                AddressSpace::LOCAL | AddressSpace::PRIVATE => continue,
                AddressSpace::GLOBAL if has_caller => continue,
                AddressSpace::GLOBAL if written.may_include(pointer) && is_clobbered => continue,
                AddressSpace::GLOBAL if written.may_include(pointer) => MemFlags::NO_CLOBBER,
                _ => MemFlags::INVARIANT,
            };
        }
    }
}

/// The pointer through which `inst` writes global memory.
fn written_pointer(inst: &Inst) -> Option<VReg> {
    let memory = inst.memory.first()?;
    if !memory.flags.contains(MemFlags::STORE) || memory.space != AddressSpace::GLOBAL {
        return None;
    }
    inst.sources().nth(inst.is(Opcode::Store).into())
}

/// Whether `inst` is an atomic that orders other accesses.
fn synchronises(inst: &Inst) -> bool {
    let ordering = |access: &MemOperand| access.flags & (MemFlags::ATOMIC | MemFlags::RELAXED);
    inst.memory.iter().any(|access| ordering(access) == MemFlags::ATOMIC)
}

/// What other work-items store can be seen after a barrier, a fence or an atomic that acquires.
fn clobbers(inst: &Inst) -> bool {
    written_pointer(inst).is_some()
        || synchronises(inst)
        || matches!(inst.generic(), Some(Opcode::Barrier | Opcode::Fence | Opcode::Assembly))
}

fn clobbered_on_entry(function: &Function) -> EntitySet<Block> {
    let mut clobbered = EntitySet::new();
    let mut pending = function.layout.clone();
    pending.retain(|&block| function[block].insts.iter().any(clobbers));
    while let Some(block) = pending.pop() {
        pending.extend(function[block].successors.iter().filter(|&&next| clobbered.insert(next)));
    }
    clobbered
}

/// The global memory that a kernel writes.
struct Written {
    roots: Roots,
    /// The arguments that it stores through. None stands for a pointer of another origin.
    arguments: FxHashSet<Option<u32>>,
    /// Whether one of those is not `noalias`.
    reaches_others: bool,
    /// For each argument, whether it is `noalias` and whether `readonly`.
    promises: Vec<(bool, bool)>,
}

fn argument(roots: &Roots, pointer: VReg) -> Option<u32> {
    match roots[pointer] {
        Origin::One(Some(Root::Argument(index, _))) => Some(index),
        _ => None,
    }
}

impl Written {
    fn in_function(function: &Function) -> Self {
        let roots = roots(function);
        let params = &function.signature.params;
        let pointers = function.insts().filter_map(written_pointer);
        let mut arguments: FxHashSet<_> =
            pointers.map(|pointer| argument(&roots, pointer)).collect();
        // A load that acquires may wait for what the host or another kernel writes.
        let acquires = |inst: &Inst| inst.loads_through_pointer() && synchronises(inst);
        if function.insts().any(|inst| inst.is(Opcode::Assembly) || acquires(inst)) {
            arguments.insert(None);
        }
        let reaches_others =
            arguments.iter().any(|it| it.is_none_or(|index| !params[index as usize].no_alias));
        let promises = params.iter().map(|param| (param.no_alias, param.read_only)).collect();
        Self { roots, arguments, reaches_others, promises }
    }

    fn may_include(&self, pointer: VReg) -> bool {
        let Some(index) = argument(&self.roots, pointer) else { return !self.arguments.is_empty() };
        let is_stored_through = self.arguments.contains(&Some(index));
        match self.promises[index as usize] {
            (true, true) => false,
            (true, false) => is_stored_through || self.arguments.contains(&None),
            (false, _) => self.reaches_others,
        }
    }
}
