//! Small questions about generic code, and small changes to it, that several passes share.

use std::mem;

use cranelift_entity::SecondaryMap;

use super::{Builder, Opcode, Values};
use crate::CompileError;
use crate::analysis::Cfg;
use crate::mir::{self, Block, Function, Inst, Operand, Reg, Ty, VReg};

impl Inst {
    /// Its opcode, if that is generic.
    pub(crate) fn generic(&self) -> Option<Opcode> {
        match self.opcode {
            mir::Opcode::Generic(opcode) => Some(opcode),
            _ => None,
        }
    }

    /// The virtual registers that it defines.
    pub(crate) fn values(&self) -> impl Iterator<Item = VReg> + Clone {
        self.operands
            .iter()
            .filter_map(Operand::reg)
            .take_while(|r| r.is_def())
            .filter_map(|r| r.reg.virtual_reg())
    }

    /// The virtual registers that it reads.
    pub(crate) fn sources(&self) -> impl Iterator<Item = VReg> {
        self.uses().filter_map(|operand| operand.reg.virtual_reg())
    }

    /// Operand `index`, which [`verify`](super::verify) has found to be a virtual register.
    pub(crate) fn value(&self, index: usize) -> VReg {
        self.operands[index].vreg().expect("a verified register operand")
    }

    /// Operand `index`, which [`verify`](super::verify) has found to be a number.
    pub(crate) fn number(&self, index: usize) -> u32 {
        self.operands[index].imm().expect("a verified immediate") as u32
    }

    /// Replaces each virtual register that it reads.
    pub(crate) fn map_sources(&mut self, mut replace: impl FnMut(VReg) -> VReg) {
        for operand in self.regs_mut().filter(|operand| !operand.is_def()) {
            if let Reg::Virtual(source) = &mut operand.reg {
                *source = replace(*source);
            }
        }
    }
}

impl Function {
    /// The type of a generic register.
    pub(crate) fn ty(&self, value: VReg) -> Ty {
        self[value].ty.unwrap_or(Ty::scalar(32 * u16::from(self[value].class.dwords())))
    }
}

/// The value of each integer constant, and of each copy of one.
pub(super) fn constants(function: &Function) -> SecondaryMap<VReg, Option<i64>> {
    let mut constants = SecondaryMap::with_capacity(function.vregs.len());
    for inst in function.insts() {
        match (inst.values().next(), &inst.operands[..]) {
            (Some(to), [_, value]) if inst.is(Opcode::Constant) => constants[to] = value.imm(),
            (Some(to), [_, from]) if inst.is(mir::Opcode::COPY) => {
                constants[to] = from.vreg().and_then(|from| constants[from]);
            }
            _ => {}
        }
    }
    constants
}

/// Offers each instruction to `replace`, which either builds its results anew or gives `None`
/// to keep it.
pub(super) fn replace_each(
    function: &mut Function,
    mut replace: impl FnMut(&mut Builder<'_>, &Inst) -> Result<Option<Values>, CompileError>,
) -> Result<(), CompileError> {
    for block in function.layout.clone() {
        let insts = mem::take(&mut function[block].insts);
        let mut build = Builder::new(function);
        build.insts.reserve(insts.len());
        for inst in insts {
            build.line = inst.line;
            let Some(values) = replace(&mut build, &inst)? else {
                build.insts.push(inst);
                continue;
            };
            if !inst.values().map(|old| build.ty(old)).eq(values.iter().map(|&new| build.ty(new))) {
                return Err(CompileError::invalid(inst.line, "the result has the wrong type"));
            }
            inst.values().zip(values).for_each(|(old, new)| build.copy(old, new));
        }
        function[block].insts = build.insts;
    }
    Ok(())
}

/// Ends each block that falls through with a branch, so that the layout no longer matters.
pub(super) fn make_branches_explicit(function: &mut Function) {
    for position in 1..function.layout.len() {
        let next = function.layout[position];
        let block = &mut function.blocks[function.layout[position - 1]];
        if block.falls_through() && block.successors.contains(&next) {
            let line = block.insts.last().map(|inst| inst.line).unwrap_or_default();
            block.insts.push(Inst::new(Opcode::Br, [next.into()]).at(line));
        }
    }
}

/// Keeps the operands of the PHIs of `block` for the predecessors that `keep` accepts.
pub(super) fn retain_incoming(function: &mut Function, block: Block, keep: impl Fn(Block) -> bool) {
    for phi in function[block].phis_mut() {
        if !phi.incoming().all(|(_, from)| keep(from)) {
            let kept = phi.incoming().filter(|&(_, from)| keep(from));
            let kept = kept.flat_map(|(&value, from)| [value.into(), from.into()]);
            phi.operands = [phi.operands[0]].into_iter().chain(kept).collect();
        }
    }
}

/// Removes the blocks that the entry does not reach, and puts the others in reverse post-order.
pub(super) fn remove_unreachable_blocks(function: &mut Function, cfg: &Cfg) {
    make_branches_explicit(function);
    if function.layout.len() != cfg.reverse_post_order().len() {
        for &block in cfg.reverse_post_order() {
            retain_incoming(function, block, |from| cfg.is_reachable(from));
        }
    }
    function.layout = cfg.reverse_post_order().to_vec();
}

/// Ends a block with a jump, in place of any branches. It does not change any PHI.
pub(super) fn end_with_jump(function: &mut Function, block: Block, to: Block) {
    let block = &mut function[block];
    let line = block.insts.last().map(|inst| inst.line).unwrap_or_default();
    block.insts.truncate(block.first_terminator());
    block.insts.push(Inst::new(Opcode::Br, [to.into()]).at(line));
    block.successors = [to][..].into();
}

/// The condition that ends a block, and where it leads if it holds and if not.
pub(super) fn conditional_branch(function: &Function, block: Block) -> Option<(VReg, [Block; 2])> {
    match &function[block].insts[..] {
        [.., taken, other] if taken.is(Opcode::BrCond) => {
            Some((taken.value(0), [taken.targets().next()?, other.targets().next()?]))
        }
        _ => None,
    }
}
