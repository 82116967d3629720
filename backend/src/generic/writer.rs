//! Replaces instructions with code that has branches of its own.

use std::mem;

use super::edit::{end_with_branch, end_with_jump};
use super::{Builder, Opcode};
use wavesim_mir::{self as mir, Block, Function, Inst, Operand, Operands, VReg};

/// Hands each instruction to `write`, which adds it or what stands for it. New blocks follow the
/// one that they are cut from, so a layout in reverse post-order stays so.
pub(crate) fn write_each(function: &mut Function, mut write: impl FnMut(&mut Writer<'_>, Inst)) {
    for block in mem::take(&mut function.layout) {
        function.layout.push(block);
        let (insts, successors) =
            (mem::take(&mut function[block].insts), mem::take(&mut function[block].successors));
        let mut writer = Writer { build: Builder::new(function), block };
        for inst in insts {
            writer.build.line = inst.line;
            write(&mut writer, inst);
        }
        let end = writer.block;
        writer.build.append_to(end);
        successors.iter().for_each(|&successor| function[successor].rename_predecessor(block, end));
        function[end].successors = successors;
    }
}

/// A builder, and the block that its instructions are for.
pub(crate) struct Writer<'f> {
    pub build: Builder<'f>,
    block: Block,
}

impl Writer<'_> {
    /// Makes a loop of one block, skipped unless `enters`, if given. `body` gets values that
    /// start as `first`, and gives their next ones and whether to go round again. The result is
    /// what the last round gave, which only a loop that is always entered defines.
    pub fn repeat<const N: usize>(
        &mut self,
        enters: Option<VReg>,
        first: [VReg; N],
        body: impl FnOnce(&mut Builder<'_>, [VReg; N]) -> ([VReg; N], VReg),
    ) -> [VReg; N] {
        let [before, inside, after] =
            [self.block, self.build.function.append_block(), self.build.function.append_block()];
        let branch = |build: &mut Builder<'_>, from: Block, condition: VReg| {
            build.append_to(from);
            end_with_branch(build.function, from, condition, [inside, after]);
        };
        match enters {
            Some(enters) => branch(&mut self.build, before, enters),
            None => {
                self.build.append_to(before);
                end_with_jump(self.build.function, before, inside);
            }
        }
        let current = first.map(|value| self.build.function.new_value(self.build.ty(value)));
        let (next, again) = body(&mut self.build, current);
        for index in 0..N {
            let incoming = [first[index].into(), before.into(), next[index].into(), inside.into()];
            self.build.define(mir::Opcode::PHI, &[current[index]], incoming);
        }
        self.build.insts.rotate_right(N);
        branch(&mut self.build, inside, again);
        self.block = after;
        next
    }

    /// Traps, after the code that `last_words` builds, unless `condition` holds.
    pub fn trap_unless(&mut self, condition: VReg, last_words: impl FnOnce(&mut Builder<'_>)) {
        let [trap, after] = [(); 2].map(|()| self.build.function.append_block());
        self.build.append_to(self.block);
        end_with_branch(self.build.function, self.block, condition, [after, trap]);
        last_words(&mut self.build);
        self.build.define(Opcode::Trap, &[], []);
        self.build.append_to(trap);
        self.block = after;
    }

    /// Executes `inst` if `condition` holds. Its results are then left for
    /// [`restore_ssa`](super::restore_ssa) to join.
    pub fn only_if(&mut self, condition: VReg, inst: Inst) {
        let [inside, after] = [(); 2].map(|()| self.build.function.append_block());
        self.build.append_to(self.block);
        end_with_branch(self.build.function, self.block, condition, [inside, after]);
        self.build.insts.push(inst);
        self.build.append_to(inside);
        end_with_jump(self.build.function, inside, after);
        self.block = after;
    }

    /// Executes the first of `cases` whose condition holds, or else `otherwise`. All are versions
    /// of one instruction, with the same results.
    pub fn choose(&mut self, cases: Vec<(VReg, Inst)>, otherwise: Inst) {
        let after = self.build.function.new_block();
        let mut phis: Vec<Operands> =
            otherwise.values().map(|result| [Operand::def(result)].into_iter().collect()).collect();
        for (condition, version) in cases {
            let [inside, next] = [(); 2].map(|()| self.build.function.append_block());
            self.build.append_to(self.block);
            end_with_branch(self.build.function, self.block, condition, [inside, next]);
            self.arm(inside, version, after, &mut phis);
            self.block = next;
        }
        self.arm(self.block, otherwise, after, &mut phis);
        let phis = phis.into_iter().map(|operands| Inst::with_operands(mir::Opcode::PHI, operands));
        self.build.insts.extend(phis.map(|phi| phi.at(self.build.line)));
        self.build.function.layout.push(after);
        self.block = after;
    }

    /// Makes a loop that each lane leaves once it has executed `inst`. `choose` gives whether it
    /// is the lane's turn, and may change the sources.
    pub fn take_turns(
        &mut self,
        mut inst: Inst,
        choose: impl FnOnce(&mut Builder<'_>, &mut Inst) -> VReg,
    ) {
        let [header, inside, latch, after] = [(); 4].map(|()| self.build.function.append_block());
        let mut phis = Vec::new();
        for result in inst.values() {
            let undefined = self.build.op(Opcode::ImplicitDef, self.build.ty(result), &[]);
            phis.push(Operands::from_iter([Operand::def(result), undefined.into(), header.into()]));
        }
        self.build.append_to(self.block);
        end_with_jump(self.build.function, self.block, header);
        let has_turn = choose(&mut self.build, &mut inst);
        self.build.append_to(header);
        end_with_branch(self.build.function, header, has_turn, [inside, latch]);
        self.arm(inside, inst, latch, &mut phis);
        let phis = phis.into_iter().map(|operands| Inst::with_operands(mir::Opcode::PHI, operands));
        self.build.insts.extend(phis.map(|phi| phi.at(self.build.line)));
        self.build.append_to(latch);
        end_with_branch(self.build.function, latch, has_turn, [after, header]);
        self.block = after;
    }

    /// Ends `block` with `inst` and a jump to `after`, whose `phis` gain its results.
    fn arm(&mut self, block: Block, mut inst: Inst, after: Block, phis: &mut [Operands]) {
        for (position, phi) in phis.iter_mut().enumerate() {
            let own = self.build.function.new_value(self.build.ty(inst.value(position)));
            inst.operands[position] = Operand::def(own);
            phi.extend([Operand::from(own), block.into()]);
        }
        self.build.insts.push(inst);
        self.build.append_to(block);
        end_with_jump(self.build.function, block, after);
    }
}
