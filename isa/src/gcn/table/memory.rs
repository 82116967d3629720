//! The rows of the memory instructions: an address space and an access.

use std::fmt;

use super::accesses::{self, AccessRow};
use super::{Class, Encoding, Flags, Format, Op, Row, Type};
use crate::chip::InstructionSet;

/// How a memory instruction finds its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// `s_load`: one address for the wavefront, from a pointer.
    Scalar,
    /// `s_buffer_load`: one address for the wavefront, from a buffer descriptor.
    ScalarBuffer,
    /// `ds`: the local data share.
    Lds,
    /// `buffer`: a descriptor, with an index or offset for each lane.
    Buffer,
    /// `flat`: a pointer for each lane, to global, local or private memory.
    Flat,
    /// `global`: a pointer for each lane, to global memory.
    Global,
    /// `scratch`: an offset for each lane, in its private memory.
    Scratch,
}

/// How much memory one access covers. Stores use the unsigned widths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    /// A byte, zero-extended.
    U8,
    /// A byte, sign-extended.
    I8,
    /// Two bytes, zero-extended.
    U16,
    /// Two bytes, sign-extended.
    I16,
    /// This many whole registers.
    Dwords(u8),
}

impl Width {
    /// The bytes of memory.
    pub fn bytes(self) -> u32 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::Dwords(count) => 4 * u32::from(count),
        }
    }

    fn ty(self) -> Type {
        match self {
            Self::Dwords(count) => Type::bits(count),
            _ => Type::U32,
        }
    }
}

/// The part of its register that a narrow access fills or takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// A load fills the register; a store takes its low bits.
    Whole,
    /// The low 16 bits; a load keeps the others.
    Low,
    /// The high 16 bits; a load keeps the others.
    High,
}

/// How registers hold the components of a formatted element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    /// Each has 32 bits.
    Wide,
    /// D16: each has 16 bits, and two share a register.
    Pairs,
    /// The D16 of the first gfx8 chips: each has the low half of a register.
    Narrow,
}

impl Packing {
    /// The registers that `count` components fill.
    pub fn dwords(self, count: u8) -> u8 {
        if self == Self::Pairs { count.div_ceil(2) } else { count }
    }
}

/// The unit in which the two offsets of a paired access are encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stride {
    /// One element.
    One,
    /// 64 elements.
    SixtyFour,
}

/// How an atomic combines its data with the value in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// `data`.
    Swap,
    /// `data` if the old value equals the compared one. `ds` takes the compared value as
    /// its first source and the data as its second; the others take one source that holds
    /// the data and then the compared value.
    CompareSwap,
    /// `old + data`.
    Add,
    /// `old - data`.
    Sub,
    /// `data - old`.
    ReverseSub,
    /// `old - data`, or 0 if that would wrap.
    ClampedSub,
    /// The signed minimum.
    SMin,
    /// The unsigned minimum.
    UMin,
    /// The signed maximum.
    SMax,
    /// The unsigned maximum.
    UMax,
    /// `old & data`.
    And,
    /// `old | data`.
    Or,
    /// `old ^ data`.
    Xor,
    /// `(old & !first) | second`, of two sources.
    MaskOr,
    /// 0 if `old >= data`, else `old + 1`.
    Inc,
    /// `data` if `old == 0 || old > data`, else `old - 1`.
    Dec,
    /// [`CompareSwap`](Self::CompareSwap), comparing as floats.
    FCompareSwap,
    /// The float minimum.
    FMin,
    /// The float maximum.
    FMax,
    /// The float sum.
    FAdd,
    /// The sums of two pairs of halves.
    PackedAddF16,
    /// The sums of two pairs of bfloats.
    PackedAddBf16,
    /// `old - data`, or `old` if that would wrap.
    ConditionalSub,
    /// `old - first`, or `old + second` if that would wrap.
    Wrap,
}

/// An atomic read-modify-write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    /// What it computes.
    pub op: AtomicOp,
    /// The size of the value in memory: 1 or 2.
    pub dwords: u8,
    /// Whether the old value goes to the destination.
    pub returns: bool,
}

/// What a memory instruction does at its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Reads one value.
    Load(Width, Part),
    /// Reads one value for each lane straight into local memory, from the address in M0 on.
    LoadToLds(Width),
    /// Writes one value.
    Store(Width, Part),
    /// Reads two values of this many dwords, at two offsets, into one register tuple.
    LoadPair(u8, Stride),
    /// Writes two sources of this many dwords, at two offsets.
    StorePair(u8, Stride),
    /// Reads this many components in the descriptor's data format.
    LoadFormat(u8, Packing),
    /// Writes this many components in the descriptor's data format.
    StoreFormat(u8, Packing),
    /// `tbuffer`: reads this many components in the instruction's own format.
    LoadTyped(u8, Packing),
    /// `tbuffer`: writes this many components in the instruction's own format.
    StoreTyped(u8, Packing),
    /// Reads, modifies and writes one value.
    Atomic(Atomic),
}

impl Op {
    /// Whether it is a `tbuffer` instruction, which names its own format.
    pub fn is_typed(self) -> bool {
        matches!(self, Self::Memory(_, LoadTyped(..) | StoreTyped(..)))
    }

    /// The bytes that a paired access multiplies its encoded offsets by.
    pub fn pair_scale(self) -> Option<i32> {
        let (dwords, stride) = match self {
            Self::Memory(_, LoadPair(dwords, stride) | StorePair(dwords, stride)) => {
                (dwords, stride)
            }
            Self::DS_WRXCHG2_RTN_B32 => (1, Stride::One),
            Self::DS_WRXCHG2_RTN_B64 => (2, Stride::One),
            Self::DS_WRXCHG2ST64_RTN_B32 => (1, Stride::SixtyFour),
            Self::DS_WRXCHG2ST64_RTN_B64 => (2, Stride::SixtyFour),
            _ => return None,
        };
        Some(4 * i32::from(dwords) * if stride == Stride::One { 1 } else { 64 })
    }

    /// What a `ds_*_src2` operation does with the data that it finds in local memory.
    pub fn atomic_from_memory(self) -> Option<Atomic> {
        use AtomicOp::*;
        let name = self.to_string();
        let (verb, ty) = name.strip_prefix("DS_")?.split_once("_SRC2_")?;
        let op = match (verb, &ty[..1]) {
            ("ADD", "F") => FAdd,
            ("ADD", _) => Add,
            ("SUB", _) => Sub,
            ("RSUB", _) => ReverseSub,
            ("INC", _) => Inc,
            ("DEC", _) => Dec,
            ("MIN", "F") => FMin,
            ("MIN", "I") => SMin,
            ("MIN", _) => UMin,
            ("MAX", "F") => FMax,
            ("MAX", "I") => SMax,
            ("MAX", _) => UMax,
            ("AND", _) => And,
            ("OR", _) => Or,
            ("XOR", _) => Xor,
            _ => Swap,
        };
        Some(Atomic { op, dwords: if ty.ends_with("64") { 2 } else { 1 }, returns: false })
    }

    /// Whether a `ds` instruction has an address register.
    pub fn has_lds_address(self) -> bool {
        !self.row().has(Flags::NO_ADDRESS)
    }

    /// Whether a `ds` instruction can go to the global data share.
    pub fn has_gds(self) -> bool {
        use Op::*;
        !matches!(
            self,
            DS_PERMUTE_B32 | DS_BPERMUTE_B32 | DS_BPERMUTE_FI_B32 | DS_NOP | DS_BVH_STACK_RTN_B32
        )
    }

    /// Whether it is an atomic that a cache bit asks for the old value, and if so whether it does.
    pub(crate) fn returns_by_cache_bit(self) -> Option<bool> {
        match self {
            Self::Memory(Space::Lds, _) => None,
            Self::Memory(_, Access::Atomic(atomic)) => Some(atomic.returns),
            Self::GLOBAL_ATOMIC_ORDERED_ADD_B64 => Some(false),
            Self::GLOBAL_ATOMIC_ORDERED_ADD_B64_RTN => Some(true),
            _ => None,
        }
    }

    /// The pointer or descriptor of a scalar memory instruction, if it has one.
    pub(crate) fn scalar_base(self) -> Option<Type> {
        let row = self.row();
        match self {
            Self::Memory(Space::ScalarBuffer, _)
            | Self::S_ATC_PROBE_BUFFER
            | Self::S_BUFFER_PREFETCH_DATA => Some(Type::Dwords(4)),
            Self::S_DCACHE_DISCARD | Self::S_DCACHE_DISCARD_X2 => Some(Type::U64),
            _ if row.has(Flags::NO_ADDRESS) => None,
            _ => row.has(Flags::LOADS | Flags::STORES | Flags::IMM).then_some(Type::U64),
        }
    }

    /// Whether it moves data between memory and local memory, past the registers.
    pub fn bypasses_registers(self) -> bool {
        matches!(self, Self::Memory(_, LoadToLds(_)) | Self::BUFFER_STORE_LDS_DWORD)
    }
}

use Access::{
    Load, LoadFormat, LoadPair, LoadToLds, LoadTyped, Store, StoreFormat, StorePair, StoreTyped,
};
use Part::{High, Low, Whole};

impl Space {
    const ALL: [Self; 7] = {
        use Space::*;
        [Scalar, ScalarBuffer, Lds, Buffer, Flat, Global, Scratch]
    };

    fn columns(self) -> (&'static str, Format, Class) {
        match self {
            Self::Scalar => ("S", Format::Smem, Class::Smem),
            Self::ScalarBuffer => ("S_BUFFER", Format::Smem, Class::Smem),
            Self::Lds => ("DS", Format::Ds, Class::Lds),
            Self::Buffer => ("BUFFER", Format::Mubuf, Class::Vmem),
            Self::Flat => ("FLAT", Format::Flat, Class::Vmem),
            Self::Global => ("GLOBAL", Format::Global, Class::Vmem),
            Self::Scratch => ("SCRATCH", Format::Scratch, Class::Vmem),
        }
    }

    fn rows(self) -> impl Iterator<Item = &'static AccessRow> {
        let tables: &[&[AccessRow]] = match self {
            Self::Scalar => &[accesses::SCALAR],
            Self::ScalarBuffer => &[accesses::SCALAR_BUFFER],
            Self::Lds => &[accesses::LDS],
            Self::Buffer => &[accesses::VECTOR, accesses::FORMATTED, accesses::BUFFER_TO_LDS],
            Self::Flat => &[accesses::VECTOR],
            Self::Global | Self::Scratch => &[accesses::VECTOR, accesses::SEGMENT_TO_LDS],
        };
        tables.iter().copied().flatten().filter(move |row| {
            self != Self::Scratch
                || !matches!(row.access, Access::Atomic(_) | LoadToLds(Width::Dwords(2..)))
        })
    }
}

/// The row of an access, if the space has it.
fn lookup(space: Space, mut access: Access) -> Option<&'static AccessRow> {
    if let Access::Atomic(atomic) = &mut access {
        atomic.returns &= space == Space::Lds;
    }
    space.rows().find(|row| row.access == access)
}

pub(super) fn all() -> impl Iterator<Item = Op> {
    Space::ALL.into_iter().flat_map(|space| {
        let accesses = space.rows().flat_map(move |row| match row.access {
            Access::Atomic(atomic) if space != Space::Lds => {
                [Some(row.access), Some(Access::Atomic(Atomic { returns: true, ..atomic }))]
            }
            access => [Some(access), None],
        });
        accesses.flatten().map(move |access| Op::Memory(space, access))
    })
}

pub(super) fn row(space: Space, access: Access) -> Row {
    let (_, _, class) = space.columns();
    let load = |ty, flags| Row::new(&[], Some(ty), class, Flags::LOADS | flags);
    let store = |types: &[Type]| Row::new(types, None, class, Flags::STORES);
    match access {
        Load(width, Whole) => load(width.ty(), Flags::empty()),
        Load(width, Low | High) => load(width.ty(), Flags::MERGES),
        LoadToLds(_) => Row::new(&[], None, class, Flags::LOADS | Flags::STORES | Flags::READS_M0),
        LoadPair(dwords, _) => load(Type::bits(dwords.saturating_mul(2)), Flags::empty()),
        LoadFormat(count, packing) | LoadTyped(count, packing) => {
            load(Type::bits(packing.dwords(count)), Flags::empty())
        }
        Store(width, _) => store(&[width.ty()]),
        StorePair(dwords, _) => store(&[Type::bits(dwords); 2]),
        StoreFormat(count, packing) | StoreTyped(count, packing) => {
            store(&[Type::bits(packing.dwords(count))])
        }
        Access::Atomic(Atomic { op, dwords, returns }) => {
            use AtomicOp::{CompareSwap, FCompareSwap, MaskOr};
            let ty = Type::bits(dwords);
            let sources: &[Type] = match op {
                CompareSwap | FCompareSwap | MaskOr if space == Space::Lds => &[ty, ty],
                CompareSwap | FCompareSwap => &[Type::bits(dwords.saturating_mul(2))],
                _ => &[ty],
            };
            let mut flags = Flags::LOADS | Flags::STORES;
            flags.set(Flags::IN_PLACE, returns && (space == Space::Buffer || class == Class::Smem));
            Row::new(sources, returns.then_some(ty), class, flags)
        }
    }
}

/// Whether a space lacks an atomic that its table gives the instruction set. The newer ones
/// reached the spaces one by one.
fn lacks(space: Space, atomic: Atomic, set: InstructionSet) -> bool {
    use InstructionSet::*;
    let is_single_sum =
        matches!(atomic.op, AtomicOp::FAdd | AtomicOp::PackedAddF16) && atomic.dwords == 1;
    match (space, atomic.op) {
        (Space::Lds, _) => false,
        (Space::Flat, AtomicOp::ClampedSub) => !set.extends(Gfx12),
        (Space::Flat, _) if is_single_sum => matches!(set, Gfx908 | Gfx90a),
        (Space::Buffer, AtomicOp::PackedAddBf16) => set == Gfx942,
        _ => is_single_sum && atomic.returns && set == Gfx908,
    }
}

pub(super) fn encoding(space: Space, access: Access, set: InstructionSet) -> Option<Encoding> {
    if matches!(access, Access::Atomic(atomic) if lacks(space, atomic, set)) {
        return None;
    }
    let format =
        if Op::Memory(space, access).is_typed() { Format::Mtbuf } else { space.columns().1 };
    Some(Encoding { format, opcode: lookup(space, access)?.cells.cell(set)?.opcode })
}

fn prefix(space: Space, access: Access) -> &'static str {
    if Op::Memory(space, access).is_typed() { "TBUFFER" } else { space.columns().0 }
}

pub(super) fn mnemonic(space: Space, access: Access, set: InstructionSet) -> Option<String> {
    let row = lookup(space, access)?;
    let name = row.cells.mnemonic(set).unwrap_or(row.name.trim_end_matches("_gfx80"));
    Some(format!("{}_{name}", prefix(space, access)))
}

/// Writes the name. That of an atomic whose cache bit makes it return ends in `_RTN`, which MIR
/// moves after the addressing mode.
pub(super) fn write_name(f: &mut fmt::Formatter<'_>, space: Space, access: Access) -> fmt::Result {
    let prefix = prefix(space, access);
    let returns = Op::Memory(space, access).returns_by_cache_bit() == Some(true);
    match lookup(space, access) {
        Some(row) => write!(f, "{prefix}_{}{}", row.name, if returns { "_RTN" } else { "" }),
        None => write!(f, "{prefix}_{access:?}"),
    }
}

/// gfx11's `DS_CMPSTORE`, and the names that newer LLVMs give two 64-bit float atomics.
pub(super) fn alias(space: Space, access: Access) -> Option<String> {
    let Access::Atomic(Atomic { op, dwords, .. }) = access else { return None };
    let (old, new) = match (space, op, dwords) {
        (Space::Lds, AtomicOp::CompareSwap | AtomicOp::FCompareSwap, _) => ("CMPST", "CMPSTORE"),
        (Space::Lds, ..) => return None,
        (_, AtomicOp::FMin, 2) => ("FMIN_X2", "MIN_F64"),
        (_, AtomicOp::FMax, 2) => ("FMAX_X2", "MAX_F64"),
        _ => return None,
    };
    Some(Op::Memory(space, access).to_string().replace(old, new))
}
