//! The calling convention, which is LLVM's, and what a function's header says of its inputs.

use wavesim_isa::gcn::object::UserSgprs;

use super::SiInst;
use super::reg_set::RegSet;
use wavesim_mir::{CallingConv, EntryValue, Function, PhysReg, RegFile};

pub(super) const fn sgprs(first: u16, dwords: u8) -> PhysReg {
    PhysReg::new(RegFile::Sgpr, first, dwords)
}

pub(super) const fn vgprs(first: u16, dwords: u8) -> PhysReg {
    PhysReg::new(RegFile::Vgpr, first, dwords)
}

/// Register `number` of `file`, if there is one.
pub(super) fn numbered(file: RegFile, number: usize) -> Option<PhysReg> {
    let number = u16::try_from(number).ok().filter(|&number| number < file.dwords())?;
    Some(PhysReg::new(file, number, 1))
}

/// The scratch memory's buffer resource, wherever there are calls.
pub(super) const CALL_RESOURCE: PhysReg = sgprs(0, 4);
/// What stands for that resource elsewhere, until the prologue finds it a place.
pub(super) const PLACEHOLDER_RESOURCE: PhysReg = sgprs(96, 4);
/// A pair that holds no argument and need not be preserved.
pub(super) const CALLER_SAVED_PAIR: PhysReg = sgprs(28, 2);
pub(super) const RETURN_ADDRESS: PhysReg = sgprs(30, 2);
/// The top of the stack. With buffer instructions it counts the bytes of all lanes together, like
/// the frame pointer.
pub(super) const STACK_POINTER: PhysReg = sgprs(32, 1);
pub(super) const FRAME_POINTER: PhysReg = sgprs(33, 1);

/// Where some chips keep the work-group's id along x, and those along y and z in 16 bits each.
pub(super) const GROUP_ID_X: PhysReg = PhysReg::new(RegFile::Ttmp, 9, 1);
pub(super) const GROUP_IDS_YZ: PhysReg = PhysReg::new(RegFile::Ttmp, 7, 1);

/// From here up, registers are preserved and not by turns, in runs of [`STRIPE`].
const FIRST_STRIPED: u16 = 32;
const STRIPE: u16 = 8;

/// Whether a function must give this dword back as it found it, under any version of LLVM.
pub(super) fn must_preserve(file: RegFile, index: u16) -> bool {
    match file {
        RegFile::Sgpr => index >= RETURN_ADDRESS.first && index != STACK_POINTER.first,
        RegFile::Vgpr => index >= FIRST_STRIPED && index / STRIPE % 2 == 1,
        _ => false,
    }
}

/// What a call may overwrite, under any version of LLVM.
pub(super) fn call_clobbers() -> Vec<PhysReg> {
    let vector = (0..RegFile::Vgpr.dwords()).filter(|&n| !must_preserve(RegFile::Vgpr, n));
    let striped = (FIRST_STRIPED..RegFile::Sgpr.dwords()).filter(|n| n / STRIPE % 2 == 1);
    let scalar = (CALL_RESOURCE.units().end..RETURN_ADDRESS.units().end).chain(striped);
    (vector.map(|n| vgprs(n, 1)).chain(scalar.map(|n| sgprs(n, 1))))
        .chain([PhysReg::VCC, PhysReg::SCC, PhysReg::M0])
        .collect()
}

pub(super) fn is_callable(function: &Function) -> bool {
    function.signature.convention == CallingConv::Callable
}

/// Whether the function makes a call that comes back to it.
pub(super) fn has_calls(function: &Function) -> bool {
    function.insts().filter_map(SiInst::si).any(|opcode| opcode.is_call() && !opcode.is_return())
}

/// The register that the code takes to hold the scratch memory's buffer resource.
pub(super) fn scratch_resource(function: &Function) -> PhysReg {
    let default = if is_callable(function) { CALL_RESOURCE } else { PLACEHOLDER_RESOURCE };
    let named = function.info.scratch_resource;
    named.filter(|reg| (reg.file, reg.dwords) == (RegFile::Sgpr, 4)).unwrap_or(default)
}

/// What a caller hands an ordinary function, besides its parameters and the work-item's ids.
pub(super) const CALL_INPUTS: [(EntryValue, PhysReg); 6] = [
    (EntryValue::ScratchResource, CALL_RESOURCE),
    (EntryValue::DispatchPacket, sgprs(4, 2)),
    (EntryValue::HiddenArguments, sgprs(8, 2)),
    (EntryValue::GroupId(0), sgprs(12, 1)),
    (EntryValue::GroupId(1), sgprs(13, 1)),
    (EntryValue::GroupId(2), sgprs(14, 1)),
];

/// The inputs that are a kernel's user SGPRs.
pub(super) const USER_SGPRS: [(EntryValue, UserSgprs); 7] = [
    (EntryValue::ScratchResource, UserSgprs::PRIVATE_SEGMENT_BUFFER),
    (EntryValue::DispatchPacket, UserSgprs::DISPATCH_PTR),
    (EntryValue::Queue, UserSgprs::QUEUE_PTR),
    (EntryValue::Arguments, UserSgprs::KERNARG_SEGMENT_PTR),
    (EntryValue::DispatchId, UserSgprs::DISPATCH_ID),
    (EntryValue::FlatScratchInit, UserSgprs::FLAT_SCRATCH_INIT),
    (EntryValue::PrivateBytes, UserSgprs::PRIVATE_SEGMENT_SIZE),
];

/// Every register that holds something on entry.
pub(super) fn inputs(function: &Function) -> impl Iterator<Item = PhysReg> {
    let listed = function.info.inputs.iter().map(|input| input.reg);
    let live = function
        .liveins
        .iter()
        .map(|live_in| &live_in.0)
        .chain(&function[function.entry()].liveins);
    listed.chain(live.filter_map(|reg| reg.physical()))
}

/// The size of the function's own frame, in bytes for each lane; 0 before the prologue is made.
pub(super) fn frame_size(function: &Function) -> u32 {
    function.frame_info.stack_bytes
}

/// The local memory that the function's own variables take.
pub(super) fn local_bytes(function: &Function) -> u32 {
    function.info.local_bytes.unwrap_or(0)
}

/// Every register that the function names or receives.
pub(super) fn used_registers(function: &Function) -> RegSet {
    let named = function.insts().flat_map(|inst| inst.regs()).filter_map(|r| r.reg.physical());
    named.chain(inputs(function)).collect()
}

/// Whether a constraint of inline assembly, like `{s40}`, names one register that a call preserves.
pub(crate) fn survives_calls(constraint: &str) -> bool {
    let register = super::select::assembly::named_register(constraint);
    register.is_some_and(|reg| {
        reg.dwords == 1 && reg.first > FRAME_POINTER.first && must_preserve(reg.file, reg.first)
    })
}
