//! A machine function: its blocks, virtual registers and stack objects.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesim_isa::Family;

use super::{
    CallingConv, Common, CompileStage, FrameInfo, FunctionInfo, Inst, Line, Opcode, Operand,
    Producer, Progress, Reg, RegClass, Signature, Symbol, Ty, VReg, generic, ir,
};

/// A basic block of one [`Function`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// A stack object of one [`Function`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameIndex(u32);
entity_impl!(FrameIndex, "frame");

/// The contents of a [`Block`].
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The `N` of `bb.N`: as written, or unused so far for a new block.
    pub number: u32,
    /// The IR block that it came from: the `name` of `bb.N.name`, or the number of
    /// `(%ir-block.7)`.
    pub name: Option<Symbol>,
    /// PHIs first, terminators last.
    pub insts: Vec<Inst>,
    /// Every block that control can pass to, by branching or by falling through to the next in
    /// the layout. A pass that changes either keeps this list right.
    pub successors: SmallVec<[Block; 2]>,
    /// The physical registers that hold values on entry, where the input lists them.
    pub liveins: Vec<Reg>,
}

impl BlockData {
    /// The index of the first instruction that is not a PHI.
    pub fn first_non_phi(&self) -> usize {
        self.insts.iter().take_while(|inst| inst.is(Common::Phi)).count()
    }

    /// The PHIs.
    pub fn phis(&self) -> &[Inst] {
        &self.insts[..self.first_non_phi()]
    }

    /// The PHIs, for changing.
    pub fn phis_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.insts.iter_mut().take_while(|inst| inst.is(Common::Phi))
    }

    /// Makes the PHIs name `new` where they named the predecessor `old`.
    pub fn rename_predecessor(&mut self, old: Block, new: Block) {
        self.phis_mut().for_each(|phi| phi.map_blocks(|from| if from == old { new } else { from }));
    }

    /// Makes the branches lead to `new` instead of `old`. It does not change any PHI.
    pub fn redirect(&mut self, old: Block, new: Block) {
        let replace = |to: Block| if to == old { new } else { to };
        let first = self.first_terminator();
        self.insts[first..].iter_mut().for_each(|branch| branch.map_blocks(replace));
        self.successors.iter_mut().for_each(|successor| *successor = replace(*successor));
    }

    /// The index of the first of the closing terminators; the length if there are none.
    pub fn first_terminator(&self) -> usize {
        self.insts.iter().rposition(|inst| !inst.opcode.is_terminator()).map_or(0, |i| i + 1)
    }

    /// Whether control can run off its end.
    pub fn falls_through(&self) -> bool {
        !self.insts.last().is_some_and(|inst| inst.opcode.never_falls_through())
    }
}

/// How a virtual register is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VRegName {
    /// `%7`
    Number(u32),
    /// `%limit`
    Named(Symbol),
}

/// What is known of a [`VReg`].
#[derive(Clone, Copy, Debug)]
pub struct VRegData {
    /// Its name.
    pub name: VRegName,
    /// Its class.
    pub class: RegClass,
    /// Its type, if it is generic or once was.
    pub ty: Option<Ty>,
    /// The input's own name for the class, printed for as long as it still sorts into `class`.
    pub class_name: Option<Symbol>,
}

/// What a stack object is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StackKind {
    /// A private variable.
    #[default]
    Variable,
    /// A spilled register.
    Spill,
    /// A spilled SGPR, which may live in lanes of a VGPR instead of memory.
    SgprSpill,
    /// `%fixed-stack.N`: at an offset that the calling convention gives.
    Fixed,
    /// A private variable whose size is known only at run time.
    VariableSized,
}

/// A piece of each work-item's private memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct StackObject {
    /// What it is for.
    pub kind: StackKind,
    /// Its size in bytes.
    pub size: u32,
    /// Its alignment in bytes.
    pub align: u32,
    /// Its place in the frame. Until the frame is laid out, only a fixed object has one.
    pub offset: i32,
}

/// The strings that a function's operands and names refer to.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    strings: PrimaryMap<Symbol, Arc<str>>,
    by_text: FxHashMap<Arc<str>, Symbol>,
}

impl Symbols {
    /// The one symbol for `text`.
    pub fn intern(&mut self, text: &str) -> Symbol {
        self.by_text.get(text).copied().unwrap_or_else(|| {
            let text: Arc<str> = text.into();
            let symbol = self.strings.push(text.clone());
            self.by_text.insert(text, symbol);
            symbol
        })
    }
}

/// A machine function. Index it with a [`Block`], [`VReg`], [`FrameIndex`] or [`Symbol`].
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Its name.
    pub name: String,
    /// What the embedded IR says of it.
    pub signature: Signature,
    /// Every block ever made; only those in `layout` are part of the function.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The blocks in order, the entry first.
    pub layout: Vec<Block>,
    /// Every virtual register ever made.
    pub vregs: PrimaryMap<VReg, VRegData>,
    /// The stack objects.
    pub frame: PrimaryMap<FrameIndex, StackObject>,
    /// The registers that hold values on entry, each with the virtual register that receives it.
    pub liveins: Vec<(Reg, Option<VReg>)>,
    /// `machineFunctionInfo`.
    pub info: FunctionInfo,
    /// `frameInfo`.
    pub frame_info: FrameInfo,
    /// The strings behind its symbols.
    pub symbols: Symbols,
    /// How far compilation has come.
    pub stage: CompileStage,
    /// The compiler that selected its instructions.
    pub producer: Producer,
    /// How far our own pipeline has taken it; none for `llc`'s output or a fresh import.
    pub progress: Option<Progress>,
    /// Whether a pass has made sure that its generic code has no instruction or register of a target.
    pub is_portable: bool,
    /// Whether a pass has emptied the lists of the blocks' live-ins, which it has outdated.
    pub lacks_live_ins: bool,
    pub(super) next_block_number: u32,
    pub(super) next_vreg_number: u32,
}

impl Function {
    /// A function with no blocks yet.
    pub fn new(name: impl Into<String>, signature: Signature) -> Self {
        Self { name: name.into(), signature, ..Self::default() }
    }

    /// What stands for a function that cannot be used, for a `reason` that `line` shows.
    pub(crate) fn unreadable(name: &str, signature: Signature, line: Line, reason: &str) -> Self {
        let mut function = Self::new(name, signature);
        let (entry, opcode) = (function.append_block(), function.symbols.intern(ir::UNREADABLE));
        let reason = reason.replace('\\', "\\5C").replace('"', "\\22").replace('\n', "\\0A");
        let reason = Operand::Other(function.symbols.intern(&format!("\"{reason}\"")));
        function[entry].insts = vec![
            Inst::new(Opcode::Unknown(opcode), [reason]).at(line),
            Inst::new(generic::Opcode::Return, [Operand::Imm(0)]),
        ];
        function
    }

    /// The entry block. A function that was read or verified has one.
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// A new empty block, which is not in the layout yet.
    pub fn new_block(&mut self) -> Block {
        let number = self.next_block_number;
        self.next_block_number += 1;
        self.blocks.push(BlockData { number, ..BlockData::default() })
    }

    /// A new empty block at the end of the layout.
    pub fn append_block(&mut self) -> Block {
        let block = self.new_block();
        self.layout.push(block);
        block
    }

    /// A new virtual register of a class.
    pub fn new_vreg(&mut self, class: RegClass) -> VReg {
        // Code with only physical registers passes for allocated until a pass lowers its pseudos.
        self.stage.remove(CompileStage::ALLOCATED);
        let name = VRegName::Number(self.next_vreg_number);
        self.next_vreg_number += 1;
        self.vregs.push(VRegData { name, class, ty: None, class_name: None })
    }

    /// Removes every virtual register, for a pass that rewrites every instruction.
    pub fn take_vregs(&mut self) -> PrimaryMap<VReg, VRegData> {
        self.next_vreg_number = 0;
        let room = PrimaryMap::with_capacity(self.vregs.len());
        std::mem::replace(&mut self.vregs, room)
    }

    /// A new generic virtual register.
    pub fn new_value(&mut self, ty: Ty) -> VReg {
        let vreg = self.new_vreg(RegClass::Generic);
        self[vreg].ty = Some(ty);
        vreg
    }

    /// A new virtual register with the class and type of `model`.
    pub fn new_vreg_like(&mut self, model: VReg) -> VReg {
        let vreg = self.new_vreg(RegClass::Generic);
        self[vreg] = VRegData { name: self[vreg].name, ..self[model] };
        vreg
    }

    /// Every instruction, in layout order.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.layout.iter().flat_map(|&block| &self[block].insts)
    }

    /// Calls `visit` on every instruction, in layout order.
    pub fn for_each_inst_mut(&mut self, mut visit: impl FnMut(&mut Inst)) {
        for &block in &self.layout {
            self.blocks[block].insts.iter_mut().for_each(&mut visit);
        }
    }

    /// Derives every block's successors from its branches and the layout.
    pub fn infer_successors(&mut self) {
        (0..self.layout.len()).for_each(|position| self.infer_successors_at(position));
    }

    pub(super) fn infer_successors_at(&mut self, position: usize) {
        let next = self.layout.get(position + 1).copied();
        let block = &mut self.blocks[self.layout[position]];
        let next = next.filter(|_| block.falls_through());
        block.successors.clear();
        for successor in block.insts.iter().flat_map(Inst::targets).chain(next) {
            if !block.successors.contains(&successor) {
                block.successors.push(successor);
            }
        }
    }

    /// The indices of an [`Operand::ShuffleMask`](super::Operand::ShuffleMask); none for `undef`.
    pub fn shuffle_mask(&self, mask: Symbol) -> impl Iterator<Item = Option<u32>> {
        self[mask].split(',').map(|index| index.trim().parse().ok())
    }

    /// The virtual registers that some instruction writes.
    pub(super) fn written_vregs(&self) -> EntitySet<VReg> {
        let mut written = EntitySet::with_capacity(self.vregs.len());
        written.extend(self.insts().flat_map(Inst::defs).filter_map(|def| def.reg.virtual_reg()));
        written
    }

    /// Whether other functions call it, so that it is no entry point.
    pub fn is_callable(&self) -> bool {
        self.signature.convention == CallingConv::Callable
    }

    /// Whether it has a generic instruction.
    pub fn is_generic(&self) -> bool {
        !self.stage.contains(CompileStage::SELECTED)
            && self.insts().any(|inst| self.is_generic_opcode(inst.opcode))
    }

    /// Whether `opcode` is generic, as some are that no pass of ours knows.
    fn is_generic_opcode(&self, opcode: Opcode) -> bool {
        match opcode {
            Opcode::Unknown(name) => self[name].starts_with("G_"),
            _ => matches!(opcode, Opcode::Generic(_)),
        }
    }

    /// Whether it has a PHI.
    pub fn has_phis(&self) -> bool {
        self.layout.iter().any(|&block| !self[block].phis().is_empty())
    }

    /// Whether an instruction names a virtual register.
    pub fn has_vregs(&self) -> bool {
        let mut operands = self.insts().flat_map(Inst::regs);
        !self.vregs.is_empty() && operands.any(|operand| operand.reg.virtual_reg().is_some())
    }

    /// Whether every virtual register is written once, and whole.
    pub fn is_ssa(&self) -> bool {
        let mut written = EntitySet::with_capacity(self.vregs.len());
        self.insts().flat_map(Inst::defs).all(|def| {
            def.reg.virtual_reg().is_none_or(|vreg| written.insert(vreg) && def.sub.is_none())
        })
    }

    /// The family that the function is tied to; none while it has generic instructions.
    pub fn family(&self) -> Option<Family> {
        let mut family = None;
        for inst in self.insts() {
            match inst.opcode {
                opcode if self.is_generic_opcode(opcode) => return None,
                Opcode::R600(_) => family = Some(Family::R600),
                Opcode::Gcn(_) => family = Some(Family::Gcn),
                Opcode::Common(_) | Opcode::Generic(_) | Opcode::Unknown(_) => {}
            }
        }
        family
    }
}

macro_rules! index_by {
    ($($key:ty => $field:ident: $value:ty),*) => {$(
        impl Index<$key> for Function {
            type Output = $value;

            fn index(&self, key: $key) -> &$value {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Function {
            fn index_mut(&mut self, key: $key) -> &mut $value {
                &mut self.$field[key]
            }
        }
    )*};
}
index_by!(Block => blocks: BlockData, VReg => vregs: VRegData, FrameIndex => frame: StackObject);

impl Index<Symbol> for Function {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.symbols.strings[symbol]
    }
}
