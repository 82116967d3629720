//! Control-flow instructions, each with the clause that it runs.

use super::field::field_enum;
use super::{AluGroup, CfFormat, CfOp, FetchInst, Gpr, RatOp, ResourceIndex, Swizzle, XYZW};

/// A position in a program, in 64-bit words from its start. The address of a CF instruction is
/// also its index in [`Code::cf`](super::Code::cf).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u32);

impl Address {
    /// The address as an index.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

field_enum! {
    /// The test that an active lane must pass.
    pub enum Condition {
        /// None.
        Active = "active",
        /// No lane passes.
        False = "false",
        /// The boolean constant is true.
        Bool = "bool",
        /// The boolean constant is false.
        NotBool = "not_bool",
    }
}

/// The operands of a branch, a loop instruction or a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flow {
    /// Where it jumps.
    pub target: Address,
    /// The number of frames that it pops.
    pub pop_count: u8,
    /// The test.
    pub cond: Condition,
    /// The boolean constant of the test, or the loop constant of a counted loop.
    pub cf_const: u8,
    /// What a call adds to the call depth, or the stream of an emit.
    pub count: u8,
    /// What a `JUMPTABLE` adds to the target. Evergreen and later.
    pub jumptable: u8,
}

field_enum! {
    /// How much of a constant buffer a kcache set locks.
    pub enum KcacheMode {
        /// Nothing.
        Off = "off",
        /// One line.
        OneLine = "lock_1",
        /// Two lines.
        TwoLines = "lock_2",
        /// Two lines, counted from the line plus the loop index divided by 16.
        LoopIndexed = "lock_loop_index",
    }
}

/// A window on a constant buffer that an ALU clause locks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kcache {
    /// How much is locked.
    pub mode: KcacheMode,
    /// The constant buffer.
    pub bank: u8,
    /// The first line.
    pub line: u8,
}

impl Kcache {
    /// The number of four-channel constants in a line.
    pub const LINE_CONSTANTS: u32 = 16;

    /// The number of four-channel constants that are locked.
    pub const fn constants(self) -> u32 {
        match self.mode {
            KcacheMode::Off => 0,
            KcacheMode::OneLine => Self::LINE_CONSTANTS,
            KcacheMode::TwoLines | KcacheMode::LoopIndexed => 2 * Self::LINE_CONSTANTS,
        }
    }
}

/// An ALU clause, with the constants that it locks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AluClause {
    /// Where its first group is. With `None` the encoder chooses.
    pub address: Option<Address>,
    /// Kcache sets 0 and 1.
    pub kcache: [Kcache; 2],
    /// ALT_CONST, or on R600 USES_WATERFALL.
    pub alt_const: bool,
    /// The groups, in order.
    pub groups: Vec<AluGroup>,
}

impl AluClause {
    /// The longest clause, in 64-bit words.
    pub const MAX_SIZE: usize = 128;

    /// Its length in 64-bit words, literals included.
    pub fn size(&self) -> usize {
        self.groups.iter().map(AluGroup::size).sum()
    }
}

/// What an `ALU_EXTENDED` adds to the ALU clause after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AluExtension {
    /// Kcache sets 2 and 3.
    pub kcache: [Kcache; 2],
    /// What is added to the bank of each of the four sets.
    pub bank_index: [ResourceIndex; 4],
}

/// A clause of vertex fetches and texture operations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FetchClause {
    /// Where its first instruction is. With `None` the encoder chooses.
    pub address: Option<Address>,
    /// The instructions, each two 64-bit words long.
    pub insts: Vec<FetchInst>,
}

field_enum! {
    /// Where an export goes.
    pub enum ExportKind {
        /// A colour buffer, or at base 61 the depth buffer.
        Pixel = "pixel",
        /// A position, with bases from 60.
        Position = "position",
        /// A parameter for the pixel shader.
        Parameter = "param",
    }
}

field_enum! {
    /// How a memory write finds its address, and whether it is acknowledged.
    pub enum WriteKind {
        /// At its base.
        Direct = "write",
        /// At its base plus the index register.
        Indexed = "write_ind",
        /// At its base, acknowledged. On R600, a read.
        DirectAck = "write_ack",
        /// At its base plus the index register, acknowledged. On R600, a read.
        IndexedAck = "write_ind_ack",
    }
}

/// The registers that an export or a memory write sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Payload {
    /// The first register of data.
    pub gpr: Gpr,
    /// The number of registers, from 1 to 16, sent to consecutive elements.
    pub burst: u8,
    /// The register whose first channels hold the index of an indexed write.
    pub index_gpr: u32,
    /// The size of an element in dwords, from 1 to 4.
    pub element_dwords: u8,
}

impl Default for Payload {
    fn default() -> Self {
        Self { gpr: Gpr::new(0), burst: 1, index_gpr: 0, element_dwords: 1 }
    }
}

/// The operands of `EXPORT` and `EXPORT_DONE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Export {
    /// The kind of target.
    pub kind: ExportKind,
    /// Its number.
    pub base: u16,
    /// The data.
    pub payload: Payload,
    /// Where each exported component comes from.
    pub swizzle: Swizzle,
}

impl Default for Export {
    fn default() -> Self {
        let payload = Payload { element_dwords: 4, ..Payload::default() };
        Self { kind: ExportKind::Pixel, base: 0, payload, swizzle: XYZW }
    }
}

/// What writes to buffers and to random-access targets have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Write {
    /// The addressing.
    pub kind: WriteKind,
    /// The data and the index.
    pub payload: Payload,
    /// One bit for each channel written, x lowest.
    pub mask: u8,
    /// The ARRAY_SIZE field, which bounds the index in some buffers.
    pub array_size: u16,
}

impl Default for Write {
    fn default() -> Self {
        Self { kind: WriteKind::Indexed, payload: Payload::default(), mask: 0xF, array_size: 0 }
    }
}

/// The operands of a write to a ring, a stream, scratch memory or the export buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MemoryWrite {
    /// The first element.
    pub base: u16,
    /// What is written.
    pub write: Write,
}

/// The operands of a write to a random-access target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RatWrite {
    /// The store or atomic operation.
    pub op: RatOp,
    /// The target; 0 is global memory.
    pub rat: u8,
    /// What is added to the target's number.
    pub rat_index: ResourceIndex,
    /// What is written. The index counts dwords.
    pub write: Write,
}

impl RatWrite {
    /// An indexed write of all channels to target 0.
    pub fn new(op: RatOp) -> Self {
        Self { op, rat: 0, rat_index: ResourceIndex::None, write: Write::default() }
    }
}

/// The operands that depend on an instruction's [`CfFormat`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CfOperands {
    /// Those of a branch, a loop instruction, a call or an instruction without operands.
    Flow(Flow),
    /// A fetch clause.
    Fetch(FetchClause),
    /// An ALU clause.
    Alu(AluClause),
    /// Those of `ALU_EXTENDED`.
    AluExtended(AluExtension),
    /// Those of an export.
    Export(Export),
    /// Those of a write to a buffer.
    Memory(MemoryWrite),
    /// Those of a write to a random-access target.
    Rat(RatWrite),
}

/// One control-flow instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CfInst {
    /// The operation.
    pub op: CfOp,
    /// Its operands, in the variant of the operation's format.
    pub operands: CfOperands,
    /// Whether it waits for all earlier instructions.
    pub barrier: bool,
    /// Whether the program ends after it. Not on ALU clauses. Cayman has `CF_END` instead.
    pub end_of_program: bool,
    /// Whether killed lanes count as inactive. Not on ALU clauses.
    pub valid_pixel_mode: bool,
    /// Whether a quad with an active lane runs whole. On exports and writes from Evergreen on,
    /// this bit is MARK instead, which asks for an acknowledgement.
    pub whole_quad_mode: bool,
}

impl CfInst {
    /// The operation with these operands, the barrier bit and no other.
    pub fn with(op: CfOp, operands: CfOperands) -> Self {
        Self {
            op,
            operands,
            barrier: true,
            end_of_program: false,
            valid_pixel_mode: false,
            whole_quad_mode: false,
        }
    }

    /// The operation with default operands.
    pub fn new(op: CfOp) -> Self {
        let operands = match op.format() {
            CfFormat::Flow => CfOperands::Flow(Flow::default()),
            CfFormat::Fetch => CfOperands::Fetch(FetchClause::default()),
            CfFormat::Alu => CfOperands::Alu(AluClause::default()),
            CfFormat::AluExtended => CfOperands::AluExtended(AluExtension::default()),
            CfFormat::Export => CfOperands::Export(Export::default()),
            CfFormat::Memory => CfOperands::Memory(MemoryWrite::default()),
            CfFormat::Rat => CfOperands::Rat(RatWrite::new(RatOp::Nop)),
        };
        Self::with(op, operands)
    }

    /// An unconditional branch, loop instruction or pop.
    pub fn flow(op: CfOp, target: Address, pop_count: u8) -> Self {
        Self::with(op, CfOperands::Flow(Flow { target, pop_count, ..Flow::default() }))
    }

    /// A word of zeros, which LLVM calls PAD.
    pub fn padding() -> Self {
        Self { barrier: false, ..Self::new(CfOp::Nop) }
    }

    /// Whether the program ends after it, by the bit or by Cayman's `CF_END`.
    pub fn ends_program(&self) -> bool {
        self.end_of_program || self.op == CfOp::CfEnd
    }

    /// Whether control never passes from it to the next instruction.
    pub(super) fn ends_subroutine(&self) -> bool {
        self.ends_program() || self.op == CfOp::Return
    }

    /// Where its clause is, if it has one that has been placed.
    pub(super) fn clause_address(&self) -> Option<Address> {
        match &self.operands {
            CfOperands::Alu(clause) => clause.address,
            CfOperands::Fetch(clause) => clause.address,
            _ => None,
        }
    }

    pub(super) fn clause_address_mut(&mut self) -> Option<&mut Option<Address>> {
        match &mut self.operands {
            CfOperands::Alu(clause) => Some(&mut clause.address),
            CfOperands::Fetch(clause) => Some(&mut clause.address),
            _ => None,
        }
    }

    /// A copy whose clause, if it has one, is empty.
    pub(super) fn without_clause(&self) -> Self {
        let operands = match &self.operands {
            CfOperands::Alu(clause) => CfOperands::Alu(AluClause { groups: Vec::new(), ..*clause }),
            CfOperands::Fetch(clause) => {
                CfOperands::Fetch(FetchClause { insts: Vec::new(), ..*clause })
            }
            other => other.clone(),
        };
        Self { operands, ..*self }
    }
}
