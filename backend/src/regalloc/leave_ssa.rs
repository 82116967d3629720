//! Replaces the instructions that only SSA form has by copies, for [`coalesce`](super::coalesce)
//! to remove.
//!
//! Each `PHI` gets a register of its own, written at the end of every predecessor and read at the
//! top of its block (method I of Sreedhar and others, "Translating Out of Static Single Assignment
//! Form", 1999). So no edge is split and the copies need no ordering.

use cranelift_entity::SecondaryMap;

use crate::{Bug, Options};
use wavesim_mir::{
    Block, BlockData, Common, Function, Inst, Line, Opcode, Operand, RegClass, RegFlags,
    RegOperand, VReg,
};

/// [`eliminate_phis`], then [`expand_tuples`].
pub(crate) fn leave_ssa(function: &mut Function, options: &Options) {
    eliminate_phis(function, options);
    expand_tuples(function);
}

/// Replaces every `PHI`. A copy whose source a terminator writes comes after that terminator.
pub(crate) fn eliminate_phis(function: &mut Function, options: &Options) {
    let undefined = undefined_vregs(function);
    let mut edge_copies: SecondaryMap<Block, Vec<Inst>> = SecondaryMap::new();
    for block in function.layout.clone() {
        for index in 0..function[block].first_non_phi() {
            let phi = function[block].insts[index].clone();
            let Some(result) = phi.operands.first().and_then(Operand::vreg) else { continue };
            let swaps = options.injects(Bug::PhiSwap);
            let carrier = if swaps { result } else { function.new_vreg_like(result) };
            let forgotten = options.injects(Bug::OneBackEdge).then(|| {
                let later = function.layout.iter().skip_while(|&&other| other != block);
                later.filter(|&&other| function[other].successors.contains(&block)).nth(1).copied()
            });
            for (&value, from) in phi.incoming().filter(|edge| forgotten != Some(Some(edge.1))) {
                let is_undefined = value.reg.virtual_reg().is_some_and(|vreg| undefined[vreg]);
                // The lanes that come another way keep their bits in the same register.
                let keeps_others = function[result].class == RegClass::LaneBool;
                let value = (!is_undefined || keeps_others).then_some(value);
                edge_copies[from].push(copy(
                    RegOperand::new(carrier, RegFlags::DEF),
                    value,
                    phi.line,
                ));
            }
            function[block].insts[index] = Inst::copy(result, carrier).at(phi.line);
        }
    }
    for (block, copies) in edge_copies.iter_mut().filter(|(_, copies)| !copies.is_empty()) {
        insert_at_end(&mut function[block], std::mem::take(copies));
    }
}

/// The registers that nothing but `IMPLICIT_DEF` writes.
fn undefined_vregs(function: &Function) -> SecondaryMap<VReg, bool> {
    let mut undefined = SecondaryMap::with_default(true);
    undefined.resize(function.vregs.len());
    for inst in function.insts().filter(|inst| !inst.is(Common::ImplicitDef)) {
        inst.defs()
            .filter_map(|def| def.reg.virtual_reg())
            .for_each(|vreg| undefined[vreg] = false);
    }
    for vreg in function.liveins.iter().filter_map(|&(_, receiver)| receiver) {
        undefined[vreg] = false;
    }
    undefined
}

fn insert_at_end(block: &mut BlockData, mut copies: Vec<Inst>) {
    block.insts.reserve_exact(copies.len());
    let terminators = block.insts.split_off(block.first_terminator());
    let feeds = |terminator: &Inst, copy: &Inst| {
        copy.uses().any(|source| terminator.defs().any(|def| def.reg == source.reg))
    };
    let is_early = |copy: &mut Inst| !terminators.iter().any(|terminator| feeds(terminator, copy));
    block.insts.extend(copies.extract_if(.., is_early));
    for terminator in terminators {
        let late: Vec<Inst> = copies.extract_if(.., |copy| feeds(&terminator, copy)).collect();
        block.insts.push(terminator);
        block.insts.extend(late);
    }
}

/// Replaces every `REG_SEQUENCE`, `INSERT_SUBREG` and `EXTRACT_SUBREG`.
pub(crate) fn expand_tuples(function: &mut Function) {
    use Common::{ExtractSubreg, InsertSubreg, RegSequence};
    let is_tuple = |inst: &Inst| {
        matches!(inst.opcode, Opcode::Common(RegSequence | InsertSubreg | ExtractSubreg))
    };
    let undefined = undefined_vregs(function);
    let defined = |value: &RegOperand| {
        value.reg.virtual_reg().is_none_or(|vreg| !undefined[vreg]).then_some(*value)
    };
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        let added: usize =
            insts.iter().filter(|inst| is_tuple(inst)).map(|inst| inst.operands.len() / 2).sum();
        if added == 0 {
            continue;
        }
        for inst in std::mem::replace(insts, Vec::with_capacity(insts.len() + added)) {
            use Operand::{Reg, SubReg};
            let line = inst.line;
            match (inst.opcode, &inst.operands[..]) {
                (Opcode::Common(RegSequence), [Reg(to), parts @ ..]) => {
                    let mut flags = RegFlags::DEF | RegFlags::UNDEF;
                    for pair in parts.chunks_exact(2) {
                        if let [Reg(value), SubReg(sub)] = pair {
                            let part = RegOperand { flags, ..*to }.part(*sub);
                            insts.push(copy(part, defined(value), line));
                            flags = RegFlags::DEF;
                        }
                    }
                }
                (Opcode::Common(InsertSubreg), [Reg(to), Reg(old), Reg(new), SubReg(sub)]) => {
                    insts.push(copy(*to, defined(old), line));
                    insts.push(copy(to.part(*sub), defined(new), line));
                }
                (Opcode::Common(ExtractSubreg), [Reg(to), Reg(from), SubReg(sub)]) => {
                    insts.push(copy(*to, Some(from.part(*sub)), line));
                }
                _ => insts.push(inst),
            }
        }
    }
}

/// `to = COPY from`, or `IMPLICIT_DEF` if there is no value.
fn copy(to: RegOperand, from: Option<RegOperand>, line: Line) -> Inst {
    match from.filter(|from| !from.is_undef()) {
        Some(from) => {
            let from = RegOperand { flags: RegFlags::empty(), ..from };
            Inst::new(Common::Copy, [to.into(), from.into()])
        }
        None => Inst::new(Common::ImplicitDef, [to.into()]),
    }
    .at(line)
}
