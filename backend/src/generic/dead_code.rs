//! Removes the instructions that no effect depends on, dead cycles of PHIs included.

use cranelift_entity::EntityRef;

use super::Class;
use super::definitions;
use wavesim_mir::{self as mir, Function, Inst, MemOperand};

/// Whether an instruction may go if nothing reads its results.
fn is_removable(inst: &Inst) -> bool {
    match inst.opcode {
        mir::Opcode::PHI | mir::Opcode::COPY => inst.values().next().is_some(),
        mir::Opcode::Generic(opcode) => match opcode.class() {
            Class::Load => !inst.memory.iter().any(MemOperand::is_ordered),
            Class::Effect | Class::Control => false,
            _ => true,
        },
        _ => false,
    }
}

pub(crate) fn remove_dead_code(function: &mut Function) {
    let definitions = definitions(function);
    let mut live = vec![false; function.vregs.len()];
    let mut pending: Vec<&Inst> = function.insts().filter(|inst| !is_removable(inst)).collect();
    while let Some(inst) = pending.pop() {
        for source in inst.sources() {
            if !std::mem::replace(&mut live[source.index()], true) {
                pending.extend(definitions[source]);
            }
        }
    }
    for &block in &function.layout {
        let is_live = |inst: &Inst| inst.values().any(|value| live[value.index()]);
        function.blocks[block].insts.retain(|inst| is_live(inst) || !is_removable(inst));
    }
}
