//! ALU instructions and the groups in which they issue.

use smallvec::SmallVec;

use super::field::field_enum;
use super::{AluKind, AluOp, Chan, Gpr, Select, Source};

field_enum! {
    /// The output modifier, which scales a float result before it is clamped.
    ///
    /// On Cayman an instruction that updates the execution mask reads the four values instead as
    /// what befalls a lane that fails: deactivate, break, continue, kill.
    pub enum OutputModifier {
        /// No scaling.
        None = "none",
        /// Times 2.
        Mul2 = "mul2",
        /// Times 4.
        Mul4 = "mul4",
        /// Divided by 2.
        Div2 = "div2",
    }
}

field_enum! {
    /// The lanes in which an instruction runs, by their predicate bit.
    pub enum PredicateSelect {
        /// Every active lane.
        Off = "off",
        /// An unused value.
        Reserved = "reserved",
        /// Those whose predicate is false.
        Zero = "zero",
        /// Those whose predicate is true.
        One = "one",
    }
}

field_enum! {
    /// The index that the relative operands of an instruction add.
    pub enum IndexMode {
        /// The address register.
        ArX = "ar_x",
        /// Its second channel, on R600 and R700.
        ArY = "ar_y",
        /// Its third channel, on R600 and R700.
        ArZ = "ar_z",
        /// Its fourth channel, on R600 and R700.
        ArW = "ar_w",
        /// The index of the innermost counted loop.
        Loop = "loop",
        /// None, but the register is one that wavefronts share.
        Global = "global",
        /// The address register, into the registers that wavefronts share.
        GlobalArX = "global_ar_x",
    }
}

field_enum! {
    /// The cycle in which each source is read. The trans slot has only the first four values,
    /// with a meaning of its own.
    pub enum BankSwizzle {
        /// Cycles 0, 1, 2; in the trans slot 2, 1, 0.
        Vec012 = "vec_012",
        /// Cycles 0, 2, 1; in the trans slot 1, 2, 2.
        Vec021 = "vec_021",
        /// Cycles 1, 2, 0; in the trans slot 2, 1, 2.
        Vec120 = "vec_120",
        /// Cycles 1, 0, 2; in the trans slot 2, 2, 1.
        Vec102 = "vec_102",
        /// Cycles 2, 0, 1.
        Vec201 = "vec_201",
        /// Cycles 2, 1, 0.
        Vec210 = "vec_210",
    }
}

/// The destination of an ALU instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dest {
    /// The register.
    pub gpr: Gpr,
    /// The channel, which also chooses the vector slot.
    pub chan: Chan,
    /// Whether the register is written. The result reaches PV or PS either way.
    pub write: bool,
}

impl Dest {
    /// A channel of a register.
    pub const fn gpr(index: u32, chan: Chan) -> Self {
        Self { gpr: Gpr::new(index), chan, write: true }
    }

    /// No register, in the slot of this channel.
    pub const fn masked(chan: Chan) -> Self {
        Self { gpr: Gpr::new(0), chan, write: false }
    }
}

/// One ALU or local-memory instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AluInst {
    /// The operation.
    pub op: AluOp,
    /// The destination. A local-memory instruction has only the channel.
    pub dest: Dest,
    /// The operands; the operation reads the first [`AluOp::source_count`] of them.
    pub src: [Source; 3],
    /// The scaling of the result.
    pub omod: OutputModifier,
    /// Whether the result is clamped to the range from 0.0 to 1.0.
    pub clamp: bool,
    /// Whether lanes that fail a predicate operation leave the execution mask.
    pub update_exec: bool,
    /// Whether a predicate operation sets each lane's predicate bit.
    pub update_pred: bool,
    /// The lanes in which it runs.
    pub pred: PredicateSelect,
    /// What its relative operands add.
    pub index_mode: IndexMode,
    /// When its operands are read.
    pub bank_swizzle: BankSwizzle,
    /// The IDX_OFFSET of a local-memory instruction with two addresses.
    pub lds_offset: u8,
}

impl AluInst {
    /// An instruction without modifiers. Sources past the third are ignored.
    pub fn new(op: AluOp, dest: Dest, sources: &[Source]) -> Self {
        Self {
            op,
            dest,
            src: std::array::from_fn(|i| sources.get(i).copied().unwrap_or_default()),
            omod: OutputModifier::None,
            clamp: false,
            update_exec: false,
            update_pred: false,
            pred: PredicateSelect::Off,
            index_mode: IndexMode::ArX,
            bank_swizzle: BankSwizzle::Vec012,
            lds_offset: 0,
        }
    }

    /// The operands that it reads.
    pub fn sources(&self) -> &[Source] {
        &self.src[..self.op.source_count()]
    }

    /// Whether it writes its destination register.
    pub fn writes_gpr(&self) -> bool {
        self.dest.write && !self.op.is_lds() && self.op.kind() != AluKind::LoadAddress
    }
}

/// A position in a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    /// The vector unit of this channel, whose result is that channel of PV.
    Vector(Chan),
    /// The trans unit, whose result is PS.
    Trans,
}

impl Slot {
    /// The number of slots, on a chip with a trans unit.
    pub const COUNT: usize = 5;

    /// Its position: x, y, z, w, t.
    pub const fn index(self) -> usize {
        match self {
            Self::Vector(chan) => chan.index(),
            Self::Trans => Self::COUNT - 1,
        }
    }

    /// Its lower-case letter.
    pub const fn letter(self) -> char {
        match self {
            Self::Vector(chan) => chan.letter(),
            Self::Trans => 't',
        }
    }
}

/// Instructions that issue together: all read their operands before any writes its result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AluGroup {
    /// The instructions, in the order x, y, z, w, t.
    pub insts: SmallVec<[AluInst; Slot::COUNT]>,
    /// The values of [`Select::Literal`] operands, by channel.
    pub literals: SmallVec<[u32; 4]>,
}

impl AluGroup {
    /// The number of literals up to the last one that an operand reads.
    pub(super) fn literals_read(&self) -> usize {
        let sources = self.insts.iter().flat_map(AluInst::sources);
        let literals = sources.filter(|source| source.select == Select::Literal);
        literals.map(|source| source.chan.index() + 1).max().unwrap_or(0)
    }

    /// Its length in 64-bit words: one for each instruction and each pair of literals.
    pub fn size(&self) -> usize {
        self.insts.len() + self.literals_read().div_ceil(2)
    }
}
