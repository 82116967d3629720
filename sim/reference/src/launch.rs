//! What a run is given: the grid, the arguments and registers, and the memory behind them.

use std::collections::BTreeMap;
use std::ops::Range;

use wavesim_isa::abi::LaunchValues;
use wavesim_isa::image::Bindings;
use wavesim_mir::PhysReg;

use crate::Assembler;

/// How the choices that a program leaves to its compiler are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// Each result stands for all that a correct compilation may give: the view of source code.
    Bounded,
    /// Each float, address and turn at an atomic has one value, as on a chip. Lowered code may
    /// correct an approximation, as integer division does, which no bound would show.
    Concrete,
}

/// One argument of a kernel.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A scalar, vector or struct, as it lies in memory.
    Bytes(&'a [u8]),
    /// A pointer to global memory.
    Address(u64),
    /// A pointer to this many bytes of local memory.
    Local(u32),
}

/// One launch. Work-items are numbered work-group by work-group, and within one with x varying
/// fastest.
#[derive(Clone)]
pub struct Invocation<'a> {
    /// The grid and the dynamic local memory. The interpreter chooses the rest for itself.
    pub values: LaunchValues,
    /// A kernel's arguments.
    pub arguments: Vec<Argument<'a>>,
    /// What registers hold on entry: the dwords of work-item 0, then of work-item 1 and so on. A
    /// short list repeats, a scalar register takes those of work-item 0, and a later entry wins.
    pub live_ins: Vec<(PhysReg, &'a [u32])>,
    /// The dwords to show at the end.
    pub live_outs: Vec<PhysReg>,
    /// The lanes of each wavefront that may start active.
    pub exec: u64,
    /// Where each of an R600-family shader's constant buffers lies.
    pub constant_buffers: BTreeMap<u32, Range<u64>>,
    /// The numbered images and samplers, and a pixel shader's attributes.
    pub bindings: &'a Bindings,
    /// The most steps that one wavefront may take.
    pub max_steps: u64,
    /// How open choices are taken.
    pub view: View,
    /// What runs inline assembly.
    pub assembler: Option<&'a dyn Assembler>,
}

impl Invocation<'_> {
    pub(crate) fn group_size(&self) -> u32 {
        self.values.group.iter().product()
    }

    pub(crate) fn group_counts(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.values.grid[axis].div_ceil(self.values.group[axis].max(1)))
    }

    pub(crate) fn group_count(&self) -> u64 {
        self.group_counts().into_iter().map(u64::from).product()
    }
}

/// The global memory that a launch brings along. The interpreter keeps only what it knows beyond
/// the bytes, and its own variables.
pub trait Buffers {
    /// Fills `bytes` from `address` on, or says that they do not all exist.
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool;

    /// Writes `bytes`, which [`read`](Self::read) has found to exist.
    fn write(&mut self, address: u64, bytes: &[u8]);

    /// Names the place of an access that is out of bounds, such as "byte 40 of `out`".
    fn describe(&self, address: u64) -> String;

    /// If no access is out of bounds, in any address space: what the aligned dword at `address`
    /// holds until it is written.
    fn undeclared(&self, address: u64) -> Option<u32>;
}
