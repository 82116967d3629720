//! Lowers `SI_IF` and its relatives to scalar operations on exec.
//!
//! | Pseudo-instruction | Becomes |
//! |---|---|
//! | `SI_IF` | Narrow exec, save the lanes left out, skip the arm if none is in it |
//! | `SI_ELSE` | Rejoin at the top of the block, swap the two sets of lanes at its end |
//! | `SI_IF_BREAK` | Add the lanes that leave to a mask |
//! | `SI_LOOP` | Take those lanes out of exec, and branch while any is left |
//! | `SI_END_CF` | Rejoin at the top of the block |
//! | kills, `SI_INIT_EXEC*` | See `kill.rs` and `init_exec.rs` |
//!
//! An `SI_IF` whose mask goes straight to an `SI_END_CF` promises that all its lanes arrive there.
//! Unless a kill breaks that promise it takes the *simple* form, which saves all of exec and so
//! needs no `xor`.

mod collapse;
mod combine;
mod init_exec;
mod kill;

use cranelift_entity::EntitySet;
use wavesim_isa::gcn::Op;

use super::asm::{Asm, MaskOp, read, write};
use super::masked::MaskedValues;
use super::query::{self, Usage};
use super::{Pseudo, SiInst, blocks};
use crate::{Bug, CompileError, Context, Options};
use wavesim_mir::{Block, Common, Function, Inst, Operand, RegOperand, VReg};

/// The most instructions by which the lowering of one lengthens a block.
const MAX_ADDED: usize = 4;

pub(super) fn needed(function: &Function, _: &Context<'_>) -> bool {
    query::has_pseudo(function, |pseudo| {
        steers(pseudo) || kill::lowers(pseudo) || pseudo.initializes_exec()
    })
}

fn steers(pseudo: Pseudo) -> bool {
    use Pseudo::{SI_ELSE, SI_END_CF, SI_IF, SI_IF_BREAK, SI_LOOP, SI_WATERFALL_LOOP};
    matches!(pseudo, SI_IF | SI_ELSE | SI_IF_BREAK | SI_LOOP | SI_END_CF | SI_WATERFALL_LOOP)
}

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    let (asm, options) = (Asm::new(context.target), context.options);
    let mut usage = Usage::new(function);
    if combine::combine_masks(function, &usage, &asm) {
        usage = Usage::new(function);
    }
    let simple = simple_ifs(function, &usage);
    collapse::drop_redundant_end_cfs(function, &simple, options);
    kill::lower(function, context)?;
    let mut lowering =
        Lowering { masked: MaskedValues::new(asm.wave), asm, options, usage, simple };
    for block in function.layout.clone() {
        lowering.block(function, block);
    }
    init_exec::lower(function, context);
    blocks::split_after_terminators(function);
    Ok(())
}

/// The masks of the `SI_IF`s that can take the simple form.
fn simple_ifs(function: &Function, usage: &Usage) -> EntitySet<VReg> {
    let kills = kill::blocks(function);
    let mut simple = EntitySet::new();
    for (site, inst) in query::sites(function).filter(|(_, inst)| inst.is(Pseudo::SI_IF)) {
        let Some(mask) = inst.operands[0].vreg() else { continue };
        let end = usage.only_use(mask).filter(|&user| function[user].is(Pseudo::SI_END_CF));
        if end.is_some_and(|end| !kill::lies_between(function, &kills, site.block, end.block)) {
            simple.insert(mask);
        }
    }
    simple
}

struct Lowering<'a> {
    asm: Asm,
    options: &'a Options,
    /// Of the function as it came; only the counts are still right.
    usage: Usage,
    simple: EntitySet<VReg>,
    masked: MaskedValues,
}

impl Lowering<'_> {
    fn block(&mut self, function: &mut Function, block: Block) {
        let insts = &function[block].insts;
        let lowered = insts.iter().filter_map(SiInst::pseudo).filter(|&it| steers(it)).count();
        if lowered == 0 {
            return;
        }
        self.asm.insts.reserve_exact(insts.len() + MAX_ADDED * lowered);
        let has_break = insts.iter().any(|inst| inst.is(Pseudo::SI_IF_BREAK));
        self.masked = MaskedValues::new(self.asm.wave);
        let mut branch = None;
        for inst in std::mem::take(&mut function[block].insts) {
            if inst.op() == Some(Op::S_BRANCH) {
                self.asm.insts.extend(branch.take());
            }
            self.asm.line = inst.line;
            let start = self.asm.insts.len();
            // Other terminators, such as copies for PHIs, must come before the new branch.
            if let Some((op, target)) = self.lower(function, inst) {
                self.asm.op(op, [target]);
                let new = self.asm.insts.pop();
                self.asm.insts.extend(std::mem::replace(&mut branch, new));
            }
            if has_break {
                self.asm.insts[start..].iter().for_each(|inst| self.masked.note(inst, function));
            }
        }
        self.asm.insts.extend(branch);
        function[block].insts = self.asm.finish();
    }

    /// Lowers or keeps one instruction, and gives the branch that it ends with.
    fn lower(&mut self, function: &mut Function, inst: Inst) -> Option<(Op, Operand)> {
        match (inst.pseudo(), &inst.operands[..]) {
            (Some(Pseudo::SI_IF), &[Operand::Reg(saved), condition, target, ..]) => {
                self.begin_if(function, saved, condition);
                return Some((Op::S_CBRANCH_EXECZ, target));
            }
            (Some(Pseudo::SI_ELSE), &[Operand::Reg(saved), waiting, target, ..]) => {
                self.begin_else(function, saved, waiting);
                return Some((Op::S_CBRANCH_EXECZ, target));
            }
            (Some(Pseudo::SI_LOOP), &[gone, target, ..]) => {
                self.asm.update_exec(MaskOp::AndNot, gone);
                return Some((Op::S_CBRANCH_EXECNZ, target));
            }
            (Some(Pseudo::SI_WATERFALL_LOOP), &[target, ..]) => {
                return Some((Op::S_CBRANCH_EXECNZ, target));
            }
            (Some(Pseudo::SI_IF_BREAK), &[result, condition, gone, ..]) => {
                self.add_breaking_lanes(function, result, condition, gone);
            }
            (Some(Pseudo::SI_END_CF), &[waiting, ..]) => self.end(function, waiting),
            _ => self.asm.keep(inst),
        }
        None
    }

    fn begin_if(&mut self, function: &mut Function, saved: RegOperand, condition: Operand) {
        let vreg = saved.reg.virtual_reg();
        let is_simple =
            vreg.is_some_and(|v| self.simple.contains(v) || self.usage.uses[v].is_empty());
        let [copy, entering] = [(); 2].map(|()| function.new_vreg(self.asm.mask_class()));
        let overwrites_condition = condition.reg().is_some_and(|c| c.reg.overlaps(saved.reg));
        let direct = is_simple && !overwrites_condition;
        let before = if direct { saved } else { RegOperand::new(copy, saved.flags) };
        self.asm.move_mask(write(before), self.asm.exec().into());
        self.asm.mask(MaskOp::And, [Operand::def(entering), read(before), condition]);
        if !direct {
            self.asm.mask(MaskOp::Xor, [write(saved), entering.into(), read(before)]);
        }
        self.asm.update_exec(MaskOp::Move, entering.into());
    }

    fn begin_else(&mut self, function: &mut Function, saved: RegOperand, waiting: Operand) {
        let first_arm = function.new_vreg(self.asm.mask_class());
        self.asm.mask(MaskOp::OrSaveExec, [Operand::def(first_arm), waiting]);
        self.hoist_restore(function, waiting);
        self.asm.mask(MaskOp::And, [write(saved), self.asm.exec().into(), first_arm.into()]);
        self.asm.update_exec(MaskOp::Xor, read(saved));
    }

    fn add_breaking_lanes(
        &mut self,
        function: &mut Function,
        result: Operand,
        mut condition: Operand,
        gone: Operand,
    ) {
        let exec = self.asm.exec().into();
        if condition.imm() == Some(-1) {
            condition = exec;
        } else if !self.masked.contains(&condition) && !self.options.injects(Bug::UnmaskedBreak) {
            let active = function.new_vreg(self.asm.mask_class());
            self.asm.mask(MaskOp::And, [Operand::def(active), exec, condition]);
            condition = active.into();
        }
        match gone.imm() {
            Some(0) => self.asm.move_mask(result, condition),
            _ => self.asm.mask(MaskOp::Or, [result, condition, gone]),
        }
    }

    fn end(&mut self, function: &Function, waiting: Operand) {
        let exec = self.asm.exec();
        self.asm.mask(MaskOp::Or, [Operand::def(exec), exec.into(), waiting]);
        let (top, position) = self.hoist_restore(function, waiting);
        if position > top {
            // The block is split here, so that nothing is later put between its top and the restore.
            self.asm.insts.remove(position);
            self.asm.update_exec(MaskOp::Or, waiting);
            self.asm.insts[position..].rotate_right(1);
        }
    }

    /// Moves the last instruction, which widens exec by `mask`, as near to the top of the block as
    /// the mask's definition lets it. Gives the positions of the top and of the instruction.
    fn hoist_restore(&mut self, function: &Function, mask: Operand) -> (usize, usize) {
        let Some((_, before)) = self.asm.insts.split_last_mut() else { return (0, 0) };
        let top = before.iter().take_while(|inst| inst.is(Common::Phi)).count();
        let defines_mask =
            |inst: &Inst| mask.reg().is_some_and(|mask| query::writes(inst, mask.reg));
        let mut position = before.iter().rposition(defines_mask).map_or(top, |at| top.max(at + 1));
        let is_vector = |inst: &Inst| inst.regs().any(|r| query::is_vector(function, r.reg));
        let is_copy = |inst: &Inst| inst.is(Common::Copy) || inst.is(Common::ImplicitDef);
        if before[top..position].iter().all(is_copy) {
            // These stand for PHIs, and the vector ones must reach the lanes that rejoin.
            before[top..position].sort_by_key(is_vector);
            position -= before[top..position].iter().filter(|inst| is_vector(inst)).count();
        }
        self.asm.insts[position..].rotate_right(1);
        self.masked = MaskedValues::new(self.asm.wave);
        (top, position)
    }
}
