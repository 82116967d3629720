//! Rebuilds a function through a [`Folder`], one instruction at a time.
//!
//! The graph stays as it is. Each old register becomes one or more parts of equal type; PHIs are
//! rebuilt here for each part, and a pass says what becomes of every other instruction.

use std::mem;
use std::ops::Range;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::{Detail, Fact, Folder, KnownBits, Val, Vals};
use crate::CompileError;
use crate::generic::dead_code::remove_dead_code;
use crate::generic::edit::remove_unreachable_blocks;
use crate::generic::{Class, Opcode};
use wavesim_mir::analysis::{Cfg, Dominators};
use wavesim_mir::tables::filled;
use wavesim_mir::{
    self as mir, Block, Function, Inst, Operand, Operands, Ty, VReg, VRegData, VRegName,
};

/// The type and number of the parts that stand for a register of some type.
pub(in crate::generic) type Parts = fn(Ty) -> (Ty, usize);

/// Leaves every register in one piece.
pub(in crate::generic) fn whole(ty: Ty) -> (Ty, usize) {
    (ty, 1)
}

/// The old registers, and the parts that stand for each so far.
struct Renaming {
    old: PrimaryMap<VReg, VRegData>,
    ranges: SecondaryMap<VReg, Range<u32>>,
    parts: Vec<VReg>,
}

impl Renaming {
    fn new(old: PrimaryMap<VReg, VRegData>) -> Self {
        let ranges = filled(old.len());
        Self { parts: Vec::with_capacity(old.len()), old, ranges }
    }

    fn ty(&self, old: VReg) -> Ty {
        self.old[old].ty.unwrap_or(Ty::S32)
    }

    /// Empty until the definition has been rewritten.
    fn parts(&self, old: VReg) -> &[VReg] {
        let range = &self.ranges[old];
        &self.parts[range.start as usize..range.end as usize]
    }

    fn values<'f>(&self, folder: &'f Folder, old: VReg) -> Vals<'f> {
        match *self.parts(old) {
            [only] => folder.val(only).into(),
            ref parts => parts.iter().map(|&reg| folder.val(reg)).collect(),
        }
    }

    fn define(&mut self, folder: &Folder, old: VReg, parts: &[Val<'_>]) {
        let start = self.parts.len() as u32;
        self.parts.extend(parts.iter().map(|part| part.reg));
        self.ranges[old] = start..self.parts.len() as u32;
        if let (name @ VRegName::Named(_), [first, ..]) = (self.old[old].name, parts) {
            let new = &mut folder.state.borrow_mut().function[first.reg].name;
            if matches!(new, VRegName::Number(_)) {
                *new = name;
            }
        }
    }
}

/// An instruction being rewritten. Its operands are counted as in MIR, results first.
#[derive(Clone, Copy)]
pub(in crate::generic) struct Old<'f, 'a> {
    pub folder: &'f Folder,
    pub opcode: Opcode,
    pub inst: &'a Inst,
    renaming: &'a Renaming,
}

impl<'f> Old<'f, '_> {
    /// The old type of a register operand.
    pub fn ty(&self, operand: usize) -> Ty {
        self.renaming.ty(self.inst.value(operand))
    }

    pub fn parts(&self, operand: usize) -> Vals<'f> {
        self.renaming.values(self.folder, self.inst.value(operand))
    }

    /// The first part of a source.
    pub fn get(&self, operand: usize) -> Val<'f> {
        self.folder.val(self.renaming.parts(self.inst.value(operand))[0])
    }

    /// A part of a source, or its last if it has fewer: a scalar goes to every element.
    pub fn part(&self, operand: usize, index: usize) -> Val<'f> {
        let parts = self.renaming.parts(self.inst.value(operand));
        self.folder.val(parts[index.min(parts.len() - 1)])
    }

    /// The positions of its register sources.
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        let is_source = |operand: &Operand| operand.reg().is_some_and(|reg| !reg.is_def());
        (0..self.inst.operands.len()).filter(move |&index| is_source(&self.inst.operands[index]))
    }

    #[inline(always)]
    pub fn result_types(&self) -> SmallVec<[Ty; 4]> {
        let mut types = SmallVec::new();
        self.inst.values().for_each(|value| types.push(self.renaming.ty(value)));
        types
    }

    /// Its predicate or immediate.
    pub fn detail(&self) -> Detail {
        let detail = self.inst.operands.iter().find_map(|operand| match *operand {
            Operand::IntPredicate(predicate) => Some(Detail::Int(predicate)),
            Operand::FloatPredicate(predicate) => Some(Detail::Float(predicate)),
            Operand::Imm(number) | Operand::Int { value: number, .. } => {
                Some(Detail::Number(number as u64))
            }
            Operand::Float { encoding, .. } => Some(Detail::Number(encoding)),
            _ => None,
        });
        detail.unwrap_or(Detail::None)
    }

    /// An error that says the instruction is not modelled, at least with these types.
    pub fn not_modelled(&self) -> CompileError {
        let types = self
            .inst
            .operands
            .iter()
            .filter_map(Operand::vreg)
            .map(|value| self.renaming.ty(value));
        let widest =
            types.max_by_key(|ty| ty.bits()).map(|ty| format!(" on {ty}")).unwrap_or_default();
        CompileError::not_modelled(self.inst.line, format!("{}{widest}", self.opcode.name()))
    }

    /// The same operation on the first part of each source.
    pub fn keep(&self) -> Vals<'f> {
        self.rebuild(&self.result_types(), |operand| self.get(operand))
    }

    /// The same operation with other result types, and other values for its register sources.
    pub fn rebuild(&self, results: &[Ty], source: impl Fn(usize) -> Val<'f>) -> Vals<'f> {
        use Opcode::*;
        let folder = self.folder;
        let is_regular = self.opcode.is_pure()
            && !matches!(self.opcode, Argument | GlobalValue | FrameIndex | Parameter);
        let value = match (self.opcode, results, self.detail()) {
            (Constant | FConstant, &[ty], Detail::Number(bits)) => folder.constant(ty, bits),
            (UnmergeValues, [Ty::S32, Ty::S32], _) => return folder.halves(source(2))[..].into(),
            (opcode, &[ty], detail) if is_regular => {
                let mut sources = Vals::new();
                self.sources().for_each(|operand| sources.push(source(operand)));
                folder.with_flags(self.inst.flags, || folder.op(opcode, ty, &sources, detail))
            }
            (opcode, ..) => {
                let input = |(index, operand): (usize, &Operand)| match operand {
                    Operand::Reg(_) if opcode.class() == Class::Control || opcode == StoreWords => {
                        source(index).defined().into()
                    }
                    Operand::Reg(_) => source(index).into(),
                    other => *other,
                };
                let mut inputs = Operands::new();
                let operands = self.inst.operands.iter().enumerate().skip(results.len());
                operands.for_each(|operand| inputs.push(input(operand)));
                return folder.inst(opcode, results, inputs, self.inst.memory.first().copied());
            }
        };

        Vals::from(value)
    }
}

/// A new PHI, which gets its operands once every block has been rewritten.
struct OpenPhi {
    block: Block,
    position: usize,
    /// Its place among the old instructions of the block.
    old: usize,
    part: usize,
}

/// Rewrites every instruction with `visit`, which gives the parts of all its results in order.
/// Unreachable blocks and dead code are removed.
pub(in crate::generic) fn rewrite(
    function: &mut Function,
    parts: Parts,
    mut visit: impl for<'f> FnMut(Old<'f, '_>) -> Result<Vals<'f>, CompileError>,
) -> Result<(), CompileError> {
    let cfg = Cfg::new(function);
    remove_unreachable_blocks(function, &cfg);
    let mut old = cfg.block_map::<Vec<Inst>>();
    function
        .layout
        .iter()
        .for_each(|&block| old[block] = mem::take(&mut function.blocks[block].insts));
    let renaming = Renaming::new(function.take_vregs());
    let folder = Folder::new(mem::take(function), Dominators::new(&cfg), renaming.old.len());
    let mut rewriter = Rewriter {
        folder: &folder,
        renaming,
        parts,
        done: EntitySet::with_capacity(old.keys().len()),
        phis: Vec::new(),
    };
    let rewritten = cfg.reverse_post_order().iter().try_for_each(|&block| {
        let insts = &mut old[block];
        rewriter.block(block, insts, &mut visit)?;
        // Their memory serves the next block.
        let phis = insts.iter().rposition(|inst| inst.is(mir::Opcode::PHI));
        *insts = insts.drain(..phis.map_or(0, |last| last + 1)).collect();
        Ok(())
    });
    let rewritten = rewritten.and_then(|()| rewriter.close_phis(&old));
    let mut state = folder.state.into_inner();
    state.insts[cfg.entry()].splice(..0, state.prologue);
    *function = state.function;
    function
        .layout
        .iter()
        .for_each(|&block| function.blocks[block].insts = mem::take(&mut state.insts[block]));
    remove_dead_code(function);
    rewritten
}

struct Rewriter<'f> {
    folder: &'f Folder,
    renaming: Renaming,
    parts: Parts,
    done: EntitySet<Block>,
    phis: Vec<OpenPhi>,
}

fn not_ssa(inst: &Inst) -> CompileError {
    CompileError::invalid(
        inst.line,
        "this pass needs generic code that the passes before it have seen",
    )
}

impl<'f> Rewriter<'f> {
    fn block(
        &mut self,
        block: Block,
        insts: &[Inst],
        visit: &mut impl FnMut(Old<'f, '_>) -> Result<Vals<'f>, CompileError>,
    ) -> Result<(), CompileError> {
        let folder = self.folder;
        folder.block.set(block);
        folder.state.borrow_mut().insts[block].reserve_exact(insts.len());
        for (index, inst) in insts.iter().enumerate() {
            folder.line.set(inst.line);
            let is_ready = |reg: &mir::RegOperand| {
                let is_defined = |value| {
                    reg.is_def()
                        || inst.is(mir::Opcode::PHI)
                        || !self.renaming.parts(value).is_empty()
                };
                reg.reg.virtual_reg().is_some_and(is_defined)
            };
            let results = match inst.opcode {
                _ if !inst.regs().all(is_ready) => return Err(not_ssa(inst)),
                mir::Opcode::PHI => self.phi(inst, index),
                mir::Opcode::COPY => self.renaming.values(folder, inst.value(1)),
                mir::Opcode::Generic(opcode) => {
                    visit(Old { folder, opcode, inst, renaming: &self.renaming })?
                }
                _ => return Err(not_ssa(inst)),
            };
            let mut rest = &results[..];
            for value in inst.values() {
                let (_, count) = (self.parts)(self.renaming.ty(value));
                let (own, others) = rest.split_at_checked(count).ok_or_else(|| not_ssa(inst))?;
                self.renaming.define(folder, value, own);
                rest = others;
            }
        }
        self.done.insert(block);
        Ok(())
    }

    fn phi(&mut self, phi: &Inst, old: usize) -> Vals<'f> {
        let (folder, result) = (self.folder, phi.value(0));
        let (ty, count) = (self.parts)(self.renaming.ty(result));
        let block = folder.block.get();
        let parts = (0..count).map(|part| {
            // What comes round a loop is not known yet, unless it is the PHI itself.
            let incoming = phi.incoming_values().filter(|&(source, _)| source != result);
            let incoming = incoming.map(|(source, from)| {
                let value = self.renaming.parts(source).get(part).map(|&reg| folder.val(reg));
                value.filter(|&value| self.done.contains(from) || self.precedes(value))
            });
            let incoming: Option<Vals<'f>> = incoming.collect();
            if let Some(only) = incoming.as_ref().and_then(|values| self.only(values, ty)) {
                return only;
            }
            let known = incoming
                .and_then(|values| values.iter().map(|v| v.known()).reduce(KnownBits::either));
            let known = known
                .filter(|known| known.constant().is_none())
                .unwrap_or(KnownBits::unknown(ty.bits()));
            let value = folder.new_value(Fact::opaque(ty, known, block));
            self.phis.push(OpenPhi {
                block,
                position: folder.state.borrow().insts[block].len(),
                old,
                part,
            });
            folder.append(Inst::new(mir::Opcode::PHI, [Operand::def(value)]), false);
            folder.val(value)
        });
        parts.collect()
    }

    /// Whether a value is computed before control first enters the current block.
    fn precedes(&self, value: Val<'_>) -> bool {
        let folder = self.folder;
        folder.is_available(value.reg)
            && folder.fact(value.reg, |fact| fact.block) != folder.block.get()
    }

    /// The one value that a PHI can have, taking undefined ones to equal it.
    fn only(&self, incoming: &[Val<'f>], ty: Ty) -> Option<Val<'f>> {
        let mut defined = incoming.iter().filter(|value| !value.is_undefined());
        let Some(&first) = defined.next() else { return Some(self.folder.undefined(ty)) };
        (defined.all(|&value| value == first) && self.precedes(first)).then_some(first)
    }

    fn close_phis(&self, old: &SecondaryMap<Block, Vec<Inst>>) -> Result<(), CompileError> {
        let insts = &mut self.folder.state.borrow_mut().insts;
        for open in &self.phis {
            let phi = &old[open.block][open.old];
            let operands: &mut Operands = &mut insts[open.block][open.position].operands;
            for (source, from) in phi.incoming_values() {
                let value =
                    self.renaming.parts(source).get(open.part).ok_or_else(|| not_ssa(phi))?;
                operands.extend([(*value).into(), from.into()]);
            }
        }
        Ok(())
    }
}
