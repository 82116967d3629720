//! Builds scalar code that is simplified as it is built.
//!
//! Every pure operation that a [`Folder`] is asked for is first folded, then simplified with what
//! is known of its operands' bits, then looked up among those that dominate it. Passes that
//! expand one operation into many can therefore write the general case, and get the special
//! cases for nothing. [`rewrite`] takes a whole function through one.

mod compare;
mod evaluate;
mod known;
mod rewrite;
mod simplify;
mod value;

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;

use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use cranelift_entity::{EntityRef, SecondaryMap};
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

pub(super) use self::known::{KnownBits, low_mask, signed};
pub(super) use self::rewrite::{Old, rewrite, whole};
pub(super) use self::simplify::{either_way, split_constant, within};
pub(super) use self::value::{Extension, Val, Vals};
use super::{Class, Opcode};
use wavesim_mir::analysis::Dominators;
use wavesim_mir::tables::filled;
use wavesim_mir::{
    AddressSpace, Block, FloatPredicate, Function, Inst, InstFlags, IntPredicate, Line, MemFlags,
    MemOperand, Operand, Operands, Ty, VReg,
};

const MAX_GROUP_SIZE: u64 = wavesim_isa::chip::MAX_GROUP_SIZE as u64;
/// No chip gives a work-item more private memory than this many bits can address.
const PRIVATE_ADDRESS_BITS: u32 = 30;
/// Nor a work-group more local memory than this many.
const LOCAL_ADDRESS_BITS: u32 = 20;

/// The most registers that a [`Node`] reads.
const MAX_SOURCES: usize = 3;

/// The operand of a [`Node`] that is not a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Detail {
    None,
    /// A constant's bits, an immediate, or which result of `G_UNMERGE_VALUES` is meant.
    Number(u64),
    Int(IntPredicate),
    Float(FloatPredicate),
}

/// A pure operation with one scalar result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Node {
    opcode: Opcode,
    ty: Ty,
    /// The unused ones are the reserved value.
    sources: [VReg; MAX_SOURCES],
    detail: Detail,
    flags: InstFlags,
}

impl Node {
    fn new(opcode: Opcode, ty: Ty, sources: &[Val<'_>], detail: Detail) -> Self {
        let mut regs = [VReg::reserved_value(); MAX_SOURCES];
        regs.iter_mut().zip(sources).for_each(|(reg, source)| *reg = source.reg);
        Self { opcode, ty, sources: regs, detail, flags: InstFlags::empty() }
    }

    /// Every operation is looked up, so only what tells most apart is hashed, in two words.
    fn hash(&self) -> u64 {
        let [a, b, c] = self.sources.map(|source| u64::from(source.as_u32()));
        let number = if let Detail::Number(number) = self.detail { number } else { 0 };
        FxBuildHasher
            .hash_one((a << 32 | b, number ^ (c << 8 | self.opcode as u64).rotate_left(24)))
    }

    fn sources(&self) -> impl Iterator<Item = VReg> + use<> {
        self.sources.into_iter().take_while(|source| !source.is_reserved_value())
    }

    #[inline(always)]
    fn inst(&self, result: VReg) -> Inst {
        let mut operands = Operands::new();
        operands.push(Operand::def(result));
        match self.detail {
            Detail::Int(predicate) => operands.push(Operand::IntPredicate(predicate)),
            Detail::Float(predicate) => operands.push(Operand::FloatPredicate(predicate)),
            Detail::None | Detail::Number(_) => {}
        }
        self.sources().for_each(|source| operands.push(source.into()));
        match (self.opcode, self.detail) {
            (Opcode::Constant, Detail::Number(bits)) => {
                operands.push(Operand::int(self.ty.bits() as u16, bits as i64))
            }
            (_, Detail::Number(number)) => operands.push(Operand::Imm(number as i64)),
            _ => {}
        }
        Inst { flags: self.flags, ..Inst::with_operands(self.opcode, operands) }
    }
}

/// Gives the sources of a commutative operation the one order in which it is looked up.
#[inline]
fn put_in_order(opcode: Opcode, sources: &mut [Val<'_>]) {
    if opcode.class() == Class::Commutative && sources[1].precedes(sources[0]) {
        sources.swap(0, 1);
    }
}

/// The flags that let an operation be compiled to less. Others would only keep equal ones apart.
fn useful_flags(opcode: Opcode) -> InstFlags {
    use Opcode::*;
    match opcode {
        FAdd | FSub | FMul => InstFlags::CONTRACT,
        FDiv | FSqrt => InstFlags::AFN | InstFlags::ULP_1 | InstFlags::ULP_3,
        FSin | FCos | FExp | FExp10 | FLog | FLog10 => InstFlags::AFN,
        FMinNum | FMaxNum => InstFlags::NNAN | InstFlags::NSZ,
        _ => InstFlags::empty(),
    }
}

/// What is known of a register.
#[derive(Clone, Copy)]
struct Fact {
    ty: Ty,
    node: Option<Node>,
    known: KnownBits,
    block: Block,
    /// The low word of an s64 that has been taken apart. The next register is the high word.
    low_half: PackedOption<VReg>,
}

impl Fact {
    /// For the result of something other than a [`Node`].
    fn opaque(ty: Ty, known: KnownBits, block: Block) -> Self {
        Self { ty, node: None, known, block, low_half: None.into() }
    }
}

/// An instruction that is too irregular for a [`Node`], but may be shared like one.
type Irregular = (Opcode, Ty, Operands, Option<MemOperand>);

struct State {
    /// The function, less the instructions that have not been rewritten yet.
    function: Function,
    facts: Vec<Fact>,
    /// For each operation, the latest result whose fact has it as its node.
    nodes: HashTable<VReg>,
    /// The operations that [`Folder::equate`] has given another result.
    equated: HashTable<(Node, VReg)>,
    irregular: FxHashMap<Irregular, SmallVec<[VReg; 4]>>,
    /// The operations that have no sources. They go at the top of the entry block.
    prologue: Vec<Inst>,
    insts: SecondaryMap<Block, Vec<Inst>>,
}

/// Appends instructions to one block at a time, in an order that respects dominance.
pub(super) struct Folder {
    state: RefCell<State>,
    dominators: Dominators,
    entry: Block,
    block: Cell<Block>,
    line: Cell<Line>,
    /// The fast-math flags that new float operations get.
    flags: Cell<InstFlags>,
}

impl Folder {
    fn new(function: Function, dominators: Dominators, room: usize) -> Self {
        let entry = function.entry();
        let state = State {
            insts: filled(function.blocks.len()),
            function,
            facts: Vec::with_capacity(room),
            nodes: HashTable::with_capacity(room),
            equated: HashTable::new(),
            irregular: FxHashMap::default(),
            prologue: Vec::new(),
        };
        let (block, line, flags) = (Cell::new(entry), Cell::default(), Cell::default());
        Self { state: RefCell::new(state), dominators, entry, block, line, flags }
    }

    fn val(&self, reg: VReg) -> Val<'_> {
        Val { folder: self, reg }
    }

    fn fact<T>(&self, reg: VReg, read: impl FnOnce(&Fact) -> T) -> T {
        read(&self.state.borrow().facts[reg.index()])
    }

    fn is_available(&self, reg: VReg) -> bool {
        let home = self.fact(reg, |fact| fact.block);
        home == self.entry || self.dominators.dominates(home, self.block.get())
    }

    fn new_value(&self, fact: Fact) -> VReg {
        let mut state = self.state.borrow_mut();
        state.facts.push(fact);
        state.function.new_value(fact.ty)
    }

    #[inline(always)]
    fn append(&self, inst: Inst, is_leaf: bool) {
        let state = &mut *self.state.borrow_mut();
        let insts = if is_leaf { &mut state.prologue } else { &mut state.insts[self.block.get()] };
        insts.push(inst.at(self.line.get()));
    }

    fn home(&self, is_leaf: bool) -> Block {
        if is_leaf { self.entry } else { self.block.get() }
    }

    /// A constant with the low bits of `bits`. Beyond 64 bits it is sign-extended.
    pub fn constant(&self, ty: Ty, bits: u64) -> Val<'_> {
        self.exact(Opcode::Constant, ty, &[], Detail::Number(bits & low_mask(ty.bits())))
    }

    pub fn word(&self, bits: u32) -> Val<'_> {
        self.constant(Ty::S32, bits.into())
    }

    pub fn truth(&self, holds: bool) -> Val<'_> {
        self.constant(Ty::S1, holds.into())
    }

    pub fn undefined(&self, ty: Ty) -> Val<'_> {
        self.exact(Opcode::ImplicitDef, ty, &[], Detail::None)
    }

    /// The result of a pure operation, by whatever code is simplest.
    pub fn op<'f>(
        &'f self,
        opcode: Opcode,
        ty: Ty,
        sources: &[Val<'f>],
        detail: Detail,
    ) -> Val<'f> {
        let keeps_undefined = matches!(opcode, Opcode::Select | Opcode::MergeValues);
        let mut all = [self.val(VReg::reserved_value()); MAX_SOURCES];
        for (own, &source) in all.iter_mut().zip(sources) {
            *own = if keeps_undefined { source } else { source.defined() };
        }
        let sources = &mut all[..sources.len().min(MAX_SOURCES)];
        put_in_order(opcode, sources);
        let is_small = |ty: Ty| ty.bits() <= u64::BITS;
        if is_small(ty) && sources.iter().all(|source| is_small(source.ty())) {
            let folded =
                evaluate::constant(opcode, ty, sources, detail).map(|bits| self.constant(ty, bits));
            if let Some(simpler) = folded.or_else(|| simplify::simplify(opcode, sources, detail)) {
                return simpler;
            }
        }
        self.exact(opcode, ty, sources, detail)
    }

    /// The result of this very operation, unless all its bits are known.
    pub fn exact<'f>(
        &'f self,
        opcode: Opcode,
        ty: Ty,
        sources: &[Val<'f>],
        detail: Detail,
    ) -> Val<'f> {
        let mut node = Node::new(opcode, ty, sources, detail);
        node.flags = self.flags.get() & useful_flags(opcode);
        let hash = node.hash();
        if let Some(earlier) = self.earlier(&node, hash) {
            return self.val(earlier);
        }

        let known = self
            .known_leaf(opcode, detail)
            .unwrap_or_else(|| evaluate::known(opcode, ty, sources, detail));
        if let Some(bits) = known.constant().filter(|_| opcode != Opcode::Constant) {
            return self.constant(ty, bits);
        }
        let home = self.home(sources.is_empty());
        let result = self.new_value(Fact { node: Some(node), ..Fact::opaque(ty, known, home) });
        self.append(node.inst(result), sources.is_empty());
        let State { nodes, facts, .. } = &mut *self.state.borrow_mut();
        let node_of = |reg: &VReg| facts[reg.index()].node.as_ref();
        let rehash = |reg: &VReg| node_of(reg).map_or(0, Node::hash);
        nodes.entry(hash, |reg| node_of(reg) == Some(&node), rehash).insert(result);
        self.val(result)
    }

    /// A result of `node` that can be used here.
    fn earlier(&self, node: &Node, hash: u64) -> Option<VReg> {
        let state = self.state.borrow();
        if let Some(&(_, reg)) = state.equated.find(hash, |(known, _)| known == node)
            && self.is_available(reg)
        {
            return Some(reg);
        }
        let reg =
            *state.nodes.find(hash, |reg| state.facts[reg.index()].node.as_ref() == Some(node))?;
        self.is_available(reg).then_some(reg)
    }

    /// What the limits of a launch say of an id or a size.
    fn known_leaf(&self, opcode: Opcode, detail: Detail) -> Option<KnownBits> {
        let (Opcode::LocalId | Opcode::GroupSize, Detail::Number(axis)) = (opcode, detail) else {
            return None;
        };
        let required = self.state.borrow().function.signature.required_group;
        let required = required.map(|sizes| u64::from(sizes[axis as usize]));
        Some(match (opcode, required) {
            (Opcode::GroupSize, Some(size)) => KnownBits::exactly(size),
            (Opcode::GroupSize, None) => KnownBits::at_most(MAX_GROUP_SIZE),
            _ => KnownBits::at_most(required.unwrap_or(MAX_GROUP_SIZE).saturating_sub(1)),
        })
    }

    /// Runs `build` with fast-math flags on the float operations that it makes.
    pub fn with_flags<T>(&self, flags: InstFlags, build: impl FnOnce() -> T) -> T {
        let outer = self.flags.replace(flags);
        let built = build();
        self.flags.set(outer);
        built
    }

    /// Says that `value` is what an operation gives, so that later requests for it get `value`.
    pub fn equate(&self, opcode: Opcode, mut sources: [Val<'_>; 2], value: Val<'_>) {
        put_in_order(opcode, &mut sources);
        let node = Node::new(opcode, value.ty(), &sources, Detail::None);
        let equated = &mut self.state.borrow_mut().equated;
        let entry =
            equated.entry(node.hash(), |(known, _)| *known == node, |(known, _)| known.hash());
        entry.insert((node, value.reg));
    }

    /// The results of any instruction. It is shared with an equal one if that is safe.
    pub fn inst(
        &self,
        opcode: Opcode,
        results: &[Ty],
        inputs: Operands,
        memory: Option<MemOperand>,
    ) -> Vals<'_> {
        let is_constant = |memory: MemOperand| {
            memory.flags & (MemFlags::INVARIANT | MemFlags::VOLATILE) == MemFlags::INVARIANT
        };
        let is_shared =
            opcode.is_pure() || (opcode.class() == Class::Load && memory.is_some_and(is_constant));
        let key =
            results.first().filter(|_| is_shared).map(|&ty| (opcode, ty, inputs.clone(), memory));
        if let Some(earlier) =
            key.as_ref().and_then(|key| self.state.borrow().irregular.get(key).cloned())
            && self.is_available(earlier[0])
        {
            return earlier.into_iter().map(|reg| self.val(reg)).collect();
        }
        let is_leaf = opcode.is_pure() && inputs.iter().all(|input| input.reg().is_none());
        let mut values = Vals::new();
        let mut operands = Operands::with_capacity(results.len() + inputs.len());
        for &ty in results {
            let known = self.known_result(opcode, ty, &inputs, memory);
            let value = self.new_value(Fact::opaque(ty, known, self.home(is_leaf)));
            values.push(self.val(value));
            operands.push(Operand::def(value));
        }
        inputs.iter().for_each(|&input| operands.push(input));
        let mut inst = Inst::with_operands(opcode, operands);
        if let Some(memory) = memory {
            inst.memory.push(memory);
        }
        self.append(inst, is_leaf);
        if let Some(key) = key {
            let regs = values.iter().map(|value| value.reg).collect();
            self.state.borrow_mut().irregular.insert(key, regs);
        }
        values
    }

    fn known_result(
        &self,
        opcode: Opcode,
        ty: Ty,
        inputs: &[Operand],
        memory: Option<MemOperand>,
    ) -> KnownBits {
        let any = KnownBits::unknown(ty.bits());
        match (opcode, inputs, memory) {
            (Opcode::LoadWords, _, Some(memory)) => any.truncated(memory.bits),
            (Opcode::Argument, &[Operand::Imm(index), _, Operand::Imm(bytes)], _) => {
                let ty = self.state.borrow().function.signature.params[index as usize].ty;
                let is_local = ty.and_then(Ty::address_space) == Some(AddressSpace::LOCAL);
                let any = any.truncated(8 * bytes as u32);
                if is_local { any.truncated(LOCAL_ADDRESS_BITS) } else { any }
            }
            // Every stack object is aligned to a word.
            (Opcode::FrameIndex, ..) => any.map(|bits| bits & !3).truncated(PRIVATE_ADDRESS_BITS),
            _ => any,
        }
    }

    /// The low and high words of an s64.
    pub fn halves<'f>(&'f self, value: Val<'f>) -> [Val<'f>; 2] {
        if let Some(parts) = value.of(Opcode::MergeValues) {
            return parts;
        }
        let known = [0, 32].map(|shift| value.known().map(|bits| bits >> shift).truncated(32));
        let earlier = self.fact(value.reg, |fact| fact.low_half.expand());
        let low = earlier.filter(|&low| self.is_available(low)).unwrap_or_else(|| {
            let parts = [0, 1].map(|index| {
                let detail = Detail::Number(index as u64);
                let node = Some(Node::new(Opcode::UnmergeValues, Ty::S32, &[value], detail));
                self.new_value(Fact {
                    node,
                    ..Fact::opaque(Ty::S32, known[index], self.block.get())
                })
            });
            let operands = [Operand::def(parts[0]), Operand::def(parts[1]), value.into()];
            self.append(Inst::new(Opcode::UnmergeValues, operands), false);
            self.state.borrow_mut().facts[value.reg.index()].low_half = parts[0].into();
            parts[0]
        });
        [0, 1].map(|index| match known[index].constant() {
            Some(bits) => self.constant(Ty::S32, bits),
            None => self.val(VReg::new(low.index() + index)),
        })
    }

    /// The s64 with these low and high words.
    pub fn pair<'f>(&'f self, halves: [Val<'f>; 2]) -> Val<'f> {
        self.op(Opcode::MergeValues, Ty::S64, &halves, Detail::None)
    }
}
