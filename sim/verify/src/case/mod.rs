//! The fuzzer's test cases: small programs over mutable variables, on any control-flow graph.
//!
//! The model is not SSA, so any statement or edge can be deleted and a valid program remains; that
//! keeps the shrinker simple. Nothing in it has undefined behaviour, whatever its operands. A
//! typed value may be poison or inexact, but is then only stored. A case becomes LLVM IR only when
//! printed.

mod generate;
mod instruction;
mod print;
mod shape;
mod shrink;
mod simplify;
mod ssa;
mod terms;
#[cfg(test)]
mod tests;
mod textures;
mod ty;
mod values;

use std::collections::BTreeSet;

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::{SmallVec, smallvec};
use wavesim_mir as mir;
use wavesim_mir::analysis::{Cfg, Cycles};

pub(crate) use generate::generate;
use instruction::{Instruction, Region};
pub(crate) use print::module;
pub use shape::Shape;
pub(crate) use shape::{Abilities, Shapes};
pub(crate) use shrink::{shrink, slices};
pub(crate) use terms::{special_input, special_words};
use ty::{Literal, Type};

/// Words of output that each work-item owns.
pub(crate) const OUTPUT_SLOTS: u32 = 8;
/// Random words that each work-item is given.
pub(crate) const INPUTS: u32 = 4;
/// Words in the input buffer: a power of two, and enough for every work-item's inputs.
pub(crate) const INPUT_WORDS: u32 = 1024;
/// Words in the private array and in the constant table.
const ARRAY_WORDS: u32 = 4;
const POINTER_WORDS: u32 = 2;
/// The most work-items in a launch.
const MAX_GRID: u32 = 128;
/// The bytes of a work-item's [`Region`] that hold exact values, and the distance to the next's.
const REGION_BYTES: u32 = 32;
const REGION_STRIDE: u32 = 48;
/// The cells of [`Region::Shared`], each with a dword and a qword in 16 bytes.
const SHARED_CELLS: u32 = 8;
/// The alignment of the widest type.
const MAX_ALIGN: u32 = 32;

/// A kernel or shader, with the size of its launch.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Case {
    pub kind: Kind,
    /// The first block is the entry, and no edge leads to it.
    pub blocks: PrimaryMap<BlockId, Block>,
    /// The values of the scalar arguments.
    pub uniforms: Vec<u32>,
    pub group_size: u32,
    pub groups: u32,
    /// Seeds the per-lane inputs.
    pub input_seed: u64,
    /// Whether those are [`special_words`], and not just random.
    pub has_special_inputs: bool,
    /// The type of each variable.
    types: Vec<Type>,
    /// Those of the function.
    attributes: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Kernel,
    PixelShader,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct BlockId(u32);
entity_impl!(BlockId, "b");

/// A variable; zero until assigned. An [`Expression`] takes only those of 32 bits, but to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Variable(u32);

impl Variable {
    fn index(self) -> usize {
        self.0 as usize
    }
}

/// A one-bit variable; false until assigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Flag(u32);

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Block {
    pub statements: Vec<Statement>,
    pub exit: Exit,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Exit {
    #[default]
    Return,
    Jump(BlockId),
    Branch(Condition, [BlockId; 2]),
    /// Goes to the target that the operand's low two bits select; the last takes the rest.
    Switch(Operand, Vec<BlockId>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Statement {
    Compute(Variable, Box<Instruction>),
    /// Writes a value of any type to the work-item's element of an array that nothing else writes.
    Keep(Operand),
    Assign(Variable, Expression),
    Set(Flag, Condition),
    /// Writes the work-item's own output slot.
    Output {
        slot: u32,
        value: Operand,
    },
    /// Writes one byte of the work-item's own output slot.
    OutputByte {
        slot: u32,
        byte: Operand,
        value: Operand,
    },
    /// Adds to a counter that all work-items share.
    AtomicAdd(Operand),
    StorePrivate {
        index: Operand,
        value: Operand,
    },
    /// Passes `value` round the work-group through local memory, between two barriers.
    Exchange {
        to: Variable,
        value: Operand,
        distance: u32,
    },
    KillUnless(Condition),
    Export([Operand; 4]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Constant(u32),
    /// The global id of a work-item, or the number of a pixel.
    Id,
    Uniform(u32),
    Input(u32),
    Variable(Variable),
    /// A constant of any type, which the shrinker leaves alone.
    Literal(Literal),
    Region(Region),
}

impl Operand {
    /// Its type, given those of the variables; none for a pointer.
    fn ty(self, types: &[Type]) -> Option<Type> {
        match self {
            Self::Variable(variable) => Some(types[variable.index()]),
            Self::Literal(literal) => Some(literal.ty),
            Self::Region(_) => None,
            Self::Constant(_) | Self::Id | Self::Uniform(_) | Self::Input(_) => Some(Type::WORD),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Expression {
    Copy(Operand),
    Unary(UnaryOp, Operand),
    Binary(BinaryOp, Width, [Operand; 2]),
    /// Arithmetic on small whole numbers, which is exact in `float`.
    Float(FloatOp, [Operand; 2]),
    Select(Condition, [Operand; 2]),
    Load(Array, Operand),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Condition {
    Compare(Predicate, [Operand; 2]),
    /// Is any of these bits set?
    AnyBit(Operand, u32),
    Flag(Flag),
    /// `And`, `Or` or `Xor` of two flags.
    Logic(BinaryOp, [Flag; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Array {
    Input,
    Private,
    Table,
    /// The input buffer, through a pointer that is stored and loaded again.
    Linked,
}

/// The width that an operation works in. Operands and result are converted from and to 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    I8 = 8,
    I16 = 16,
    I32 = 32,
    I64 = 64,
}

/// Declares operations with the names that LLVM IR gives them.
macro_rules! operations {
    ($name:ident { $($variant:ident = $text:literal),* $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name { $($variant),* }

        impl $name {
            const ALL: &[Self] = &[$(Self::$variant),*];

            fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }
        }
    };
}

operations!(UnaryOp {
    Popcount = "ctpop", LeadingZeros = "ctlz", TrailingZeros = "cttz", Abs = "abs",
    ByteSwap = "bswap", BitReverse = "bitreverse",
});
operations!(BinaryOp {
    Add = "add", Sub = "sub", Mul = "mul", And = "and", Or = "or", Xor = "xor",
    Shl = "shl", LShr = "lshr", AShr = "ashr",
    UDiv = "udiv", URem = "urem", SDiv = "sdiv", SRem = "srem",
    UMin = "umin", UMax = "umax", SMin = "smin", SMax = "smax",
});
operations!(FloatOp { Add = "fadd", Sub = "fsub", Mul = "fmul" });
operations!(Predicate {
    Eq = "eq", Ne = "ne", Ult = "ult", Ule = "ule", Ugt = "ugt", Uge = "uge",
    Slt = "slt", Sle = "sle", Sgt = "sgt", Sge = "sge",
});

impl Case {
    const ENTRY: BlockId = BlockId(0);

    /// Work-items in the launch.
    pub fn grid(&self) -> u32 {
        self.group_size * self.groups
    }

    /// Where the counter that all work-items share lies in the output buffer: after their slots.
    fn counter_word(&self) -> u32 {
        self.grid() * OUTPUT_SLOTS
    }

    /// Where the room for one pointer of each work-item starts.
    fn link_word(&self) -> u32 {
        self.counter_word() + POINTER_WORDS
    }

    /// After the pointers come the shared cells, each work-item's region, and the kept values.
    fn first_cell_byte(&self) -> u32 {
        (4 * (self.link_word() + self.grid() * POINTER_WORDS)).next_multiple_of(MAX_ALIGN)
    }

    fn first_region_byte(&self) -> u32 {
        self.first_cell_byte() + 16 * SHARED_CELLS
    }

    fn first_kept_byte(&self) -> u32 {
        (self.first_region_byte() + self.grid() * REGION_STRIDE).next_multiple_of(MAX_ALIGN)
    }

    fn bytes_to_keep(&self, ty: Type) -> u32 {
        (self.grid() * ty.stride()).next_multiple_of(MAX_ALIGN)
    }

    /// Words in the output buffer.
    pub fn output_words(&self) -> u32 {
        if !self.has_special_inputs {
            return self.first_cell_byte() / 4;
        }
        let kept = self.statements().filter_map(|statement| match statement {
            Statement::Keep(value) => value.ty(&self.types),
            _ => None,
        });
        (self.first_kept_byte() + kept.map(|ty| self.bytes_to_keep(ty)).sum::<u32>()) / 4
    }

    fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.blocks.values().flat_map(|block| &block.statements)
    }

    fn statements_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Statement> {
        self.blocks.values_mut().flat_map(|block| &mut block.statements)
    }

    /// The sorts of thing that it does. Those of a shrunk case say much about its fault.
    pub fn features(&self) -> BTreeSet<String> {
        let of_statement = |statement: &Statement| match statement {
            Statement::Compute(_, instruction) if instruction.name.is_empty() => None,
            Statement::Compute(variable, instruction) => {
                let own = self.types[variable.index()];
                let is_typed = own != Type::BIT && !instruction.name.contains('.');
                Some(if is_typed {
                    format!("{}.{}", instruction.name, own.scalar().suffix())
                } else {
                    instruction.name.into()
                })
            }
            Statement::AtomicAdd(_) => Some("shared-atomic".into()),
            Statement::StorePrivate { .. } => Some("scratch".into()),
            Statement::Exchange { .. } => Some("barrier".into()),
            Statement::KillUnless(_) => Some("kill".into()),
            _ => None,
        };
        let mut features: BTreeSet<_> = self.statements().filter_map(of_statement).collect();
        if self.cycles().iter().next().is_some() {
            features.insert("loop".into());
        }
        if self.blocks.values().any(|block| block.exit.targets().len() > 1) {
            features.insert("branch".into());
        }
        features
    }

    fn cycles(&self) -> Cycles {
        let node = |block: &BlockId| mir::Block::from_u32(block.0);
        let successors = |block: mir::Block| {
            self.blocks[BlockId(block.as_u32())].exit.targets().iter().map(node)
        };
        Cycles::new(&Cfg::from_successors(node(&Self::ENTRY), successors))
    }

    /// Whether some loop has more than one entry.
    pub fn is_irreducible(&self) -> bool {
        let cycles = self.cycles();
        cycles.iter().any(|cycle| !cycles.is_reducible(cycle))
    }

    /// The blocks that the entry leads to, in layout order.
    fn reachable(&self) -> Vec<BlockId> {
        let mut seen = vec![false; self.blocks.len()];
        let mut work = vec![Self::ENTRY];
        while let Some(block) = work.pop() {
            if !std::mem::replace(&mut seen[block.0 as usize], true) {
                work.extend(self.blocks[block].exit.targets());
            }
        }
        self.blocks.keys().filter(|block| seen[block.0 as usize]).collect()
    }
}

type Operands<'a> = SmallVec<[&'a mut Operand; 4]>;

impl Exit {
    fn targets(&self) -> &[BlockId] {
        match self {
            Self::Return => &[],
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::Switch(_, targets) => targets,
        }
    }

    fn targets_mut(&mut self) -> &mut [BlockId] {
        match self {
            Self::Return => &mut [],
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch(_, targets) => targets,
            Self::Switch(_, targets) => targets,
        }
    }

    fn operands_mut(&mut self) -> Operands<'_> {
        match self {
            Self::Return | Self::Jump(_) => smallvec![],
            Self::Branch(condition, _) => condition.operands_mut(),
            Self::Switch(selector, _) => smallvec![selector],
        }
    }
}

impl Statement {
    fn operands_mut(&mut self) -> Operands<'_> {
        match self {
            Self::Compute(_, instruction) => instruction.operands.iter_mut().collect(),
            Self::Keep(value) => smallvec![value],
            Self::Assign(_, expression) => expression.operands_mut(),
            Self::Set(_, condition) | Self::KillUnless(condition) => condition.operands_mut(),
            Self::Output { value, .. } | Self::AtomicAdd(value) | Self::Exchange { value, .. } => {
                smallvec![value]
            }
            Self::OutputByte { byte: index, value, .. } | Self::StorePrivate { index, value } => {
                smallvec![index, value]
            }
            Self::Export(values) => values.iter_mut().collect(),
        }
    }

    fn condition_mut(&mut self) -> Option<&mut Condition> {
        match self {
            Self::Assign(_, Expression::Select(condition, _))
            | Self::Set(_, condition)
            | Self::KillUnless(condition) => Some(condition),
            _ => None,
        }
    }
}

impl Expression {
    fn operands_mut(&mut self) -> Operands<'_> {
        match self {
            Self::Copy(operand) | Self::Unary(_, operand) | Self::Load(_, operand) => {
                smallvec![operand]
            }
            Self::Binary(_, _, operands) | Self::Float(_, operands) => {
                operands.iter_mut().collect()
            }
            Self::Select(condition, arms) => {
                arms.iter_mut().chain(condition.operands_mut()).collect()
            }
        }
    }
}

impl Condition {
    fn operands_mut(&mut self) -> Operands<'_> {
        match self {
            Self::Compare(_, operands) => operands.iter_mut().collect(),
            Self::AnyBit(operand, _) => smallvec![operand],
            Self::Flag(_) | Self::Logic(..) => smallvec![],
        }
    }
}
