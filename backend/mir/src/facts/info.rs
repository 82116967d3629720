//! What a function's header says of its target and its frame: `machineFunctionInfo` and
//! `frameInfo`.

use wavesim_isa::gcn::object::FloatMode;

use super::Yaml;
use crate::PhysReg;
use crate::convention::PassedWords;

/// `machineFunctionInfo`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionInfo {
    /// The local memory that the function's own variables take, once they are laid out.
    pub local_bytes: Option<u32>,
    /// The registers that the hardware or the caller fills, in the order listed.
    pub inputs: Vec<EntryInput>,
    /// The SGPRs that start with a copy of a kernel's first arguments.
    pub preloaded_arguments: Option<PreloadedArguments>,
    /// The buffer resource of scratch memory, once it has a register.
    pub scratch_resource: Option<PhysReg>,
    /// The stack pointer, once it has a register.
    pub stack_pointer: Option<PhysReg>,
    /// The frame pointer, once it has a register.
    pub frame_pointer: Option<PhysReg>,
    /// The VGPRs whose lanes hold spilled SGPRs.
    pub lane_holders: Vec<PhysReg>,
    /// SPI_PS_INPUT_ENA: the inputs that a pixel shader is given.
    pub pixel_inputs: Option<u32>,
    /// The floating-point mode on entry, where it is stated.
    pub mode: Option<FloatMode>,
    /// R600: STACK_SIZE, where our own finalization worked it out.
    pub cf_stack_size: Option<u32>,
    /// R600: whether the code tells a pointer to a constant table by its low address.
    pub needs_low_tables: bool,
    /// For an ordinary function whose parameters and results our backend has taken apart.
    pub passed_words: Option<PassedWords>,
    /// Whether the header gives 32-bit pointers to constants an upper half other than zero.
    pub has_high_address_bits: bool,
    /// Whether the header says that GlobalISel has been at work.
    pub is_from_global_isel: bool,
    /// The mapping as it was read, so that the keys which mean nothing to us print back.
    pub(super) as_read: Yaml,
}

impl FunctionInfo {
    /// The register in which `value` arrives.
    pub fn input(&self, value: EntryValue) -> Option<PhysReg> {
        self.inputs.iter().find(|input| input.value == value).map(|input| input.reg)
    }
}

/// `frameInfo`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FrameInfo {
    /// The size of the function's own frame, in bytes for each lane; 0 until it is laid out.
    pub stack_bytes: u32,
    /// Whether llc says that it has not yet sized the frame of calls, as it does with the prologue.
    pub call_frame_is_pending: bool,
    /// Whether llc has already saved the SGPRs that a callee must preserve.
    pub has_saved_sgprs: bool,
    pub(super) as_read: Yaml,
}

/// One entry of `argumentInfo`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryInput {
    /// What arrives.
    pub value: EntryValue,
    /// Where.
    pub reg: PhysReg,
    /// Its bits, if it shares the register with others.
    pub mask: Option<u32>,
}

/// Something that a GCN function may find in a register on entry. An axis is 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryValue {
    /// The buffer resource of scratch memory.
    ScratchResource,
    /// The address of the dispatch packet.
    DispatchPacket,
    /// The address of the queue.
    Queue,
    /// The address of the argument segment.
    Arguments,
    /// The dispatch's serial number.
    DispatchId,
    /// What flat addressing of scratch memory is set up from.
    FlatScratchInit,
    /// The private memory of a work-item.
    PrivateBytes,
    /// The address by which one of Mesa's shaders finds its scratch memory.
    ImplicitBuffer,
    /// The first of the preloaded arguments.
    FirstPreloadedArgument,
    /// The number by which a callee looks up its kernel's local variables.
    LdsKernelId,
    /// The work-group's id along an axis.
    GroupId(u8),
    /// Which wavefront of its work-group this is, and how many there are.
    GroupInfo,
    /// The wavefront's offset into scratch memory.
    ScratchWaveOffset,
    /// The address of the hidden arguments.
    HiddenArguments,
    /// The work-item's id along an axis.
    ItemId(u8),
}

/// A run of SGPRs that holds the first dwords of a kernel's explicit arguments, and after them
/// perhaps some hidden ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PreloadedArguments {
    /// The number of the first SGPR.
    pub first: u16,
    /// How many there are.
    pub dwords: u16,
}
