//! The form in which functions are executed: a list of steps on numbered slots.
//!
//! Opcodes and intrinsics of one meaning become one [`Op`]. Immediates and physical registers are
//! moved through slots by steps of their own, so that an operation meets only one kind of operand.

use smallvec::SmallVec;
use wavesim_isa::abi::LaunchValue;
use wavesim_mir::{AddressSpace, InstFlags, PhysReg, Ty};

use crate::Scalar;
use crate::amdgpu::{AcrossLanes, Special};
use crate::assembly::Assembly;
use crate::float::{FloatOp, FloatRules};
use crate::integer::IntegerOp;
use crate::memory::{MemoryOp, Segment};
use crate::rearrange::Rearrangement;
use crate::wave::QuadOp;

/// One lane's value: a scalar for each element, or for each 64 bits of a wider element.
pub(crate) type Parts = SmallVec<[Scalar; 4]>;

/// The place of a value among a lane's scalars.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub start: u32,
    pub ty: Ty,
}

impl Slot {
    pub fn bits(self) -> u32 {
        self.ty.bits()
    }

    pub fn elements(self) -> u32 {
        self.ty.elements().into()
    }

    pub fn parts_per_element(self) -> u32 {
        self.ty.element_bits().div_ceil(u64::BITS)
    }

    pub fn parts(self) -> u32 {
        self.elements() * self.parts_per_element()
    }

    pub fn widths(self) -> impl Iterator<Item = u32> + use<> {
        let (bits, each) = (self.ty.element_bits(), self.parts_per_element());
        let width = move |part: u32| (bits - part % each * u64::BITS).min(u64::BITS);
        (0..self.parts()).map(move |part| if each == 1 { bits } else { width(part) })
    }

    pub fn space(self) -> AddressSpace {
        self.ty.address_space().unwrap_or_default()
    }
}

/// The widths of the parts of a scalar of `bits`.
pub(crate) fn part_widths(bits: u32) -> impl Iterator<Item = u32> {
    (0..bits.div_ceil(u64::BITS)).map(move |part| (bits - part * u64::BITS).min(u64::BITS))
}

/// A function, ready to run.
pub(crate) struct Routine {
    /// The blocks lie in an order in which lanes that part meet again as soon as they can.
    pub steps: Vec<Step>,
    pub edges: Vec<Edge>,
    /// A lane's scalars before it starts.
    pub blank: Vec<Scalar>,
    /// The size and alignment of each stack object.
    pub frame: Vec<(u32, u32)>,
    pub floats: FloatRules,
}

/// A way from one block to another.
pub(crate) struct Edge {
    /// The step at which lanes that take it wait for the others.
    pub to: usize,
    /// The result and the incoming value of each PHI, whose parts have the same widths.
    pub copies: Vec<(Slot, Slot)>,
}

/// An index into [`Routine::edges`].
#[derive(Clone, Copy)]
pub(crate) struct EdgeId(pub usize);

pub(crate) struct Step {
    pub op: Op,
    pub results: SmallVec<[Slot; 2]>,
    pub sources: SmallVec<[Slot; 4]>,
    pub flags: InstFlags,
    /// The instruction that it comes from.
    pub instruction: u32,
    pub reach: Reach,
    /// Whether it lies in an irreducible cycle, where nothing says which lanes meet.
    pub meets_by_chance: bool,
    pub is_volatile: bool,
}

/// The lanes that execute a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Active,
    /// The active ones, which take in the helper lanes for certain.
    Quads,
    /// All, as its result flows into `llvm.amdgcn.strict.wwm`.
    WholeWave,
    /// All, but the inactive ones have not computed some source.
    WholeWaveFromActive,
}

pub(crate) enum Op {
    Constant(Parts),
    Integer(IntegerOp),
    Float(FloatOp),
    Rearrange(Rearrangement),
    Special(Special),
    Across(AcrossLanes),
    Quad(QuadOp),
    Query(Query),
    Memory(MemoryOp),
    Assembly(Box<Assembly>),
    ReadRegister(PhysReg),
    WriteRegister(PhysReg),
    /// The member of the parameters with this number.
    Parameter(usize),
    /// The address of the stack object with this number.
    StackObject(usize),
    /// A new private variable, of the size in the source.
    Allocate,
    /// Sources: a target, a mask of channels, and the channels.
    Export,
    /// Shows its sources.
    Point,
    Control(Control),
    NotModelled(Box<str>),
}

/// What changes which lanes execute next. A condition is the first source.
#[derive(Clone, Copy)]
pub(crate) enum Control {
    Jump(EdgeId),
    /// The lanes whose condition has this value take the edge.
    Branch(bool, EdgeId),
    /// Calls the function that the first source points to, with the others.
    Call,
    /// Gives its sources to the caller.
    Return,
    /// The lanes whose condition has this value die.
    Kill(bool),
    /// Only the lanes of the mask in the source go on.
    Narrow,
    /// Ends the wavefront, from any depth of calls.
    Exit,
    Assume,
    Barrier,
    Trap,
    Unreachable,
}

/// Something that the launch tells a work-item.
#[derive(Clone, Copy)]
pub(crate) enum Query {
    LocalId(usize),
    /// All three, in ten bits each.
    PackedLocalIds,
    GroupId(usize),
    /// Those along y and z, in 16 bits each.
    GroupIdsYz,
    /// Which wavefront of its work-group it is in.
    WaveId,
    Value(LaunchValue),
    Pointer(Segment),
    /// The address of the variable or function with this number, plus an offset.
    Symbol(u32, i64),
    /// Bytes of a kernel argument.
    Argument {
        index: usize,
        offset: u32,
        bytes: u32,
    },
}
