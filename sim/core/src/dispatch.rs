//! The description of one launch: the grid, the arguments and a shader's inputs.

use std::collections::BTreeMap;

use wavesim_isa::abi::{Abi, ArgumentLayout, LaunchValues};
use wavesim_isa::image::Bindings;

use crate::fault::RunError;
use crate::memory::{BufferId, Memory};
use crate::row::LaneMask;

/// A local-memory argument starts on a multiple of this, which suits a four-dword access.
const LOCAL_ARGUMENT_ALIGNMENT: u64 = 16;

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A scalar, vector or struct by value.
    Value {
        /// Its little-endian bytes, padding included.
        bytes: Vec<u8>,
        /// Its alignment in bytes.
        align: u32,
    },
    /// A pointer into a buffer.
    Buffer {
        /// The buffer.
        id: BufferId,
        /// Bytes from its start.
        offset: u32,
    },
    /// A pointer to global memory, by its address.
    Pointer(u64),
    /// A null pointer to global memory.
    Null,
    /// A pointer to this many bytes of local memory.
    Local(u32),
}

impl Argument {
    /// A pointer to the start of a buffer.
    pub fn buffer(id: BufferId) -> Argument {
        Argument::Buffer { id, offset: 0 }
    }

    /// Where it points, if it is a pointer to global memory.
    pub fn address(&self, memory: &Memory) -> Option<u64> {
        match *self {
            Argument::Buffer { id, offset } => Some(memory.address(id) + u64::from(offset)),
            Argument::Pointer(address) => Some(address),
            Argument::Null => Some(0),
            Argument::Value { .. } | Argument::Local(_) => None,
        }
    }
}

/// The value that a register or tuple holds on entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveIn {
    /// MIR's name for it, such as `vgpr4`, `sgpr0_sgpr1` or `t1_x`. On GCN, `stack0`, `stack1`
    /// and so on are the dwords of an ordinary function's stack arguments.
    pub register: String,
    /// The dwords of work-item 0, then of work-item 1, and so on; a short list repeats. A scalar
    /// register takes those of work-item 0.
    pub values: Vec<u32>,
}

/// One launch of a program.
///
/// Work-items are numbered work-group by work-group, and within one with x varying fastest. A grid
/// need not be a multiple of the work-group: lanes beyond its edge are absent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatch {
    /// Work-items in each dimension.
    pub grid: [u32; 3],
    /// The size of a work-group.
    pub group: [u32; 3],
    /// OpenCL's global offset.
    pub offset: [u32; 3],
    /// OpenCL's work dimension, 1 to 3.
    pub dimensions: u32,
    /// The kernel's arguments, in order.
    pub arguments: Vec<Argument>,
    /// Local memory that a work-group has beyond the kernel's own, as HIP's third launch parameter.
    pub local_bytes: u32,
    /// The address of the buffer through which the kernel calls the host, or 0.
    pub hostcall_buffer: u64,
    /// The address of the buffer that `printf` fills where it does not call the host, or 0.
    pub printf_buffer: u64,
    /// Registers to set on entry, after those that the ABI sets.
    pub live_ins: Vec<LiveIn>,
    /// Registers to report at the end, after those that the program says it returns.
    pub live_outs: Vec<String>,
    /// The lanes of each wavefront that may start active. A wavefront left with none does not
    /// run, unless this is 0.
    pub exec: LaneMask,
    /// A shader's constant buffers, by number.
    pub cbufs: BTreeMap<u32, BufferId>,
    /// A shader's fetch buffers, by number.
    pub resources: BTreeMap<u32, BufferId>,
    /// The bytes from one element of a fetch buffer to the next. A buffer that is not listed has
    /// no gap after the last byte that the program fetches from an element.
    pub strides: BTreeMap<u32, u32>,
    /// Numbered images and samplers, and a pixel shader's attributes.
    pub bindings: Bindings,
}

impl Dispatch {
    /// A launch with no arguments, of as many dimensions as `grid` uses.
    pub fn new(grid: [u32; 3], group: [u32; 3]) -> Dispatch {
        Dispatch {
            grid,
            group,
            offset: [0; 3],
            dimensions: grid.iter().rposition(|&size| size > 1).map_or(1, |last| last as u32 + 1),
            arguments: Vec::new(),
            local_bytes: 0,
            hostcall_buffer: 0,
            printf_buffer: 0,
            live_ins: Vec::new(),
            live_outs: Vec::new(),
            exec: LaneMask::MAX,
            cbufs: BTreeMap::new(),
            resources: BTreeMap::new(),
            strides: BTreeMap::new(),
            bindings: Bindings::default(),
        }
    }

    /// A one-dimensional launch with these arguments.
    pub fn linear(grid: u32, group: u32, arguments: Vec<Argument>) -> Dispatch {
        Dispatch { arguments, ..Dispatch::new([grid, 1, 1], [group, 1, 1]) }
    }

    /// The number of work-groups in each dimension.
    pub fn group_counts(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.grid[axis].div_ceil(self.group[axis].max(1)))
    }

    /// What a kernel is told of the grid. What depends on the kernel or the engine is left at zero.
    pub fn launch_values(&self) -> LaunchValues {
        let Dispatch { grid, group, offset, dimensions, hostcall_buffer, printf_buffer, .. } =
            *self;
        LaunchValues {
            grid,
            group,
            offset,
            dimensions,
            hostcall_buffer,
            printf_buffer,
            dynamic_local_bytes: self.local_bytes,
            ..LaunchValues::default()
        }
    }

    /// Lays the arguments out at their natural alignment. Local pointers take four bytes, and
    /// point behind the kernel's own `static_local_bytes` and the launch's.
    pub(crate) fn argument_block(
        &self,
        memory: &Memory,
        abi: Abi,
        static_local_bytes: u32,
    ) -> ArgumentBlock {
        let pointer_bytes = abi.pointer_bytes() as usize;
        let local_bytes = u64::from(static_local_bytes) + u64::from(self.local_bytes);
        let mut block = ArgumentBlock { local_bytes, ..Default::default() };
        for argument in &self.arguments {
            match argument {
                Argument::Value { bytes, align } => block.push(bytes, *align),
                Argument::Buffer { id, offset } => {
                    let address = memory.address(*id) + u64::from(*offset);
                    block.push(&address.to_le_bytes()[..pointer_bytes], abi.pointer_bytes());
                }
                Argument::Pointer(address) => {
                    block.push(&address.to_le_bytes()[..pointer_bytes], abi.pointer_bytes())
                }
                Argument::Null => block.push(&[0; 8][..pointer_bytes], abi.pointer_bytes()),
                Argument::Local(bytes) => {
                    let start = block.local_bytes.next_multiple_of(LOCAL_ARGUMENT_ALIGNMENT);
                    block.local_bytes = start + u64::from(*bytes);
                    block.push(&(start as u32).to_le_bytes(), 4);
                }
            }
        }
        block
    }
}

/// The explicit arguments of a kernel as it finds them in memory.
#[derive(Clone, Debug, Default)]
pub(crate) struct ArgumentBlock {
    pub(crate) bytes: Vec<u8>,
    /// Where each argument lies in `bytes`.
    pub(crate) places: Vec<std::ops::Range<usize>>,
    layout: ArgumentLayout,
    local_bytes: u64,
}

impl ArgumentBlock {
    fn push(&mut self, bytes: &[u8], align: u32) {
        let start = self.layout.push(bytes.len() as u32, align) as usize;
        self.bytes.resize(start, 0);
        self.bytes.extend_from_slice(bytes);
        self.places.push(start..self.bytes.len());
    }

    /// The local memory of a work-group, which must be no more than the chip's `limit`.
    pub(crate) fn local_bytes(&self, limit: u32) -> Result<u32, RunError> {
        let fitting = u32::try_from(self.local_bytes).ok().filter(|&bytes| bytes <= limit);
        fitting.ok_or(RunError::LocalMemory { needed: self.local_bytes, limit })
    }
}
