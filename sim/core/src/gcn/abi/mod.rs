//! The state that a wavefront starts in, and the memory that its driver prepares.
//!
//! Each thing that the driver provides has 4 GiB of the address space to itself, above the
//! buffers. Scratch memory is private to a wavefront, so every wavefront sees it at the same
//! address and its offset into the scratch buffer is zero.

mod kernarg;
mod launch;

use wavesim_isa::Target;
use wavesim_isa::abi::Abi;
use wavesim_isa::chip::GcnFeature;
use wavesim_isa::gcn::object::{
    Argument, Config, Entry, EntryKind, Image, Object, ObjectError, Placement, UserSgprs,
};
use wavesim_isa::gcn::{Inst, Op, Operand};

pub(super) use launch::{identify, launch};

use crate::source::Register;

/// The first of a program's own segments. They lie far from the small numbers that fragments are
/// given as pointers, which must meet the same undeclared memory in every form of a program.
pub(crate) const SEGMENTS: u64 = 0x7a50 << 32;
/// Where a shader finds its scratch resource. PAL forms this address from the upper half of the
/// program counter and a lower half of zero.
pub(super) const RESOURCE_TABLE: u64 = SEGMENTS + (1 << 32);
/// The object's code and data.
pub(super) const IMAGE: u64 = RESOURCE_TABLE + 0x1000;
const DISPATCH_PACKET: u64 = SEGMENTS + (2 << 32);
const QUEUE: u64 = DISPATCH_PACKET + 0x1000;
const KERNARG: u64 = SEGMENTS + (3 << 32);
/// The base of the scratch resource.
pub(super) const SCRATCH: u64 = SEGMENTS + (4 << 32);

/// Where a function that nothing called returns to.
pub(super) const LAUNCHER: u64 = SEGMENTS + (5 << 32);

/// Whether it jumps to the calling convention's return address.
pub(super) fn is_return(inst: &Inst) -> bool {
    inst.op == Op::S_SETPC_B64 && inst.src[0].operand == Operand::Sgpr(30)
}

/// A swizzled buffer at [`SCRATCH`] with no limit, indexed by the lane.
const SCRATCH_RESOURCE: [u32; 4] = {
    const SWIZZLE_ENABLE: u32 = 1 << 31;
    const ADD_TID_WITH_STRIDE_64: u32 = 0b111 << 21;
    [SCRATCH as u32, (SCRATCH >> 32) as u32 | SWIZZLE_ENABLE, u32::MAX, ADD_TID_WITH_STRIDE_64]
};

/// Links an object for the engine's address space, after `lds_bytes` of local memory.
pub fn link(object: &Object, lds_bytes: u32) -> Result<Image, ObjectError> {
    link_at(object, lds_bytes, IMAGE)
}

/// The same, with the object's code at `base`.
pub(crate) fn link_at(object: &Object, lds_bytes: u32, base: u64) -> Result<Image, ObjectError> {
    let scratch_resource = [SCRATCH_RESOURCE[0], SCRATCH_RESOURCE[1]];
    object.link(Placement { base, lds_start: lds_bytes, scratch_resource })
}

/// A value that is in a register, or several, when a wavefront starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preload {
    /// One dword.
    Constant(u32),
    /// The four dwords of the scratch buffer's resource.
    ScratchResource,
    /// The address of a copy of that resource.
    ResourceTable,
    /// The address of scratch memory.
    ScratchBase,
    /// The address of the dispatch packet.
    DispatchPacket,
    /// The address of the queue.
    Queue,
    /// The address of the kernel's arguments.
    Arguments,
    /// The address of the hidden arguments.
    HiddenArguments,
    /// The dword of the kernel's arguments at this index.
    ArgumentDword(u32),
    /// The dispatch's serial number, in two dwords.
    DispatchId,
    /// The work-group's id along an axis.
    GroupId(usize),
    /// The work-group's ids along y and z, in 16 bits each.
    GroupIdsYz,
    /// Which wavefront of its work-group this is, and how many there are.
    GroupInfo,
    /// Which wavefront of its work-group this is, in bits 25 to 29.
    WaveId,
    /// The work-item's id along an axis.
    ItemId(usize),
    /// All three work-item ids, in ten bits each.
    PackedItemIds,
}

impl Preload {
    pub(super) fn dwords(self) -> u32 {
        use Preload::*;
        match self {
            ScratchResource => 4,
            ResourceTable | ScratchBase | DispatchPacket | Queue | Arguments | HiddenArguments
            | DispatchId => 2,
            _ => 1,
        }
    }
}

/// Everything about a program apart from its instructions.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// The convention for its arguments.
    pub abi: Abi,
    /// Kernel or shader; `None` for a fragment or a function on its own.
    pub kind: Option<EntryKind>,
    /// Its mode, and the memory that it declares. The fields for initial registers are not read.
    pub config: Config,
    /// Its initial registers.
    pub preloads: Vec<(Operand, Preload)>,
    /// A kernel's arguments, if they are known.
    pub arguments: Option<Vec<Argument>>,
    /// The dwords in which it returns values.
    pub returns: Vec<Operand>,
    /// Whether it must wait for its loads. MIR need not, until the waits are inserted.
    pub has_waits: bool,
    /// Whether it must keep clear of hazards. MIR need not, until the wait states are inserted.
    pub has_wait_states: bool,
    /// Whether it must wait for its stores to local memory before a barrier.
    pub waits_at_barriers: bool,
    /// Whether it must wait for its caller's loads at first, and for its own before it returns.
    pub waits_at_calls: bool,
    /// Whether it may run with XNACK on.
    pub allows_xnack: bool,
    /// Whether it is what a chip would run.
    pub is_machine_code: bool,
    /// Whether LLVM may have made it, so that a rule that LLVM ignores is no fault.
    pub is_from_llvm: bool,
}

/// The registers of an [`Interface`], as the wavefront numbers them.
#[derive(Clone, Debug, Default)]
pub(super) struct Bound {
    pub(super) preloads: Vec<(Register, Preload)>,
    pub(super) returns: Vec<Register>,
}

impl Interface {
    /// What is in the trap temporaries, on a chip that keeps the work-group's ids there.
    pub fn trap_temporaries(target: &Target) -> impl Iterator<Item = (Operand, Preload)> {
        let has_them = target.gcn().is_some_and(|chip| chip.has(GcnFeature::WorkGroupIdsInTtmp));
        let values =
            [Preload::Constant(0), Preload::GroupIdsYz, Preload::WaveId, Preload::GroupId(0)];
        (6..).map(Operand::Ttmp).zip(values).take(if has_them { values.len() } else { 0 })
    }

    /// The interface of machine code.
    pub(super) fn of_entry(abi: Abi, entry: &Entry, target: &Target) -> Interface {
        let mut preloads = match entry.kind {
            EntryKind::Kernel => Interface::kernel_preloads(&entry.config, target),
            EntryKind::Shader(_)
                if entry.config.scratch_bytes == 0 && !entry.config.dynamic_stack =>
            {
                Vec::new()
            }
            EntryKind::Shader(stage) => {
                // Nothing records which of the first SGPRs holds the scratch offset.
                const INPUT_SGPRS: u32 = 32;
                let zeros = (0..INPUT_SGPRS).map(|n| (Operand::Sgpr(n), Preload::Constant(0)));
                let pointer = (Operand::Sgpr(0), Interface::implicit_buffer(stage));
                zeros.chain((abi == Abi::Mesa).then_some(pointer)).collect()
            }
        };
        preloads.extend(Interface::trap_temporaries(target));
        Interface {
            abi,
            kind: Some(entry.kind),
            config: entry.config.clone(),
            preloads,
            arguments: entry.arguments.clone(),
            ..Interface::of_machine_code()
        }
    }

    /// The interface of an ordinary function's machine code: what LLVM's calling convention
    /// promises it. Its stack arguments start at the first byte of private memory.
    pub(super) fn of_function(abi: Abi, target: &Target) -> Interface {
        use Operand::{Sgpr, Vgpr};
        let mut preloads = vec![
            (Sgpr(0), Preload::ScratchResource),
            (Sgpr(4), Preload::DispatchPacket),
            (Sgpr(6), Preload::Queue),
            (Sgpr(8), Preload::HiddenArguments),
            (Sgpr(10), Preload::DispatchId),
            (Sgpr(12), Preload::GroupId(0)),
            (Sgpr(13), Preload::GroupId(1)),
            (Sgpr(14), Preload::GroupId(2)),
            (Sgpr(30), Preload::Constant(LAUNCHER as u32)),
            (Sgpr(31), Preload::Constant((LAUNCHER >> 32) as u32)),
            (Sgpr(32), Preload::Constant(0)),
            (Vgpr(31), Preload::PackedItemIds),
        ];
        preloads.extend(Interface::trap_temporaries(target));
        let config = Config { wave: Some(target.wave()), ..Config::default() };
        Interface { abi, config, preloads, ..Interface::of_machine_code() }
    }

    fn of_machine_code() -> Interface {
        Interface {
            has_waits: true,
            has_wait_states: true,
            waits_at_barriers: true,
            is_machine_code: true,
            ..Interface::default()
        }
    }

    /// What Mesa gives a shader of this stage to find its scratch memory by.
    pub fn implicit_buffer(stage: wavesim_isa::Stage) -> Preload {
        match stage {
            wavesim_isa::Stage::Compute => Preload::ScratchBase,
            _ => Preload::ResourceTable,
        }
    }

    fn kernel_preloads(config: &Config, target: &Target) -> Vec<(Operand, Preload)> {
        let user = [
            (UserSgprs::PRIVATE_SEGMENT_BUFFER, Preload::ScratchResource),
            (UserSgprs::DISPATCH_PTR, Preload::DispatchPacket),
            (UserSgprs::QUEUE_PTR, Preload::Queue),
            (UserSgprs::KERNARG_SEGMENT_PTR, Preload::Arguments),
            (UserSgprs::DISPATCH_ID, Preload::DispatchId),
            (UserSgprs::FLAT_SCRATCH_INIT, Preload::ScratchBase),
            (UserSgprs::PRIVATE_SEGMENT_SIZE, Preload::Constant(config.scratch_bytes)),
        ];
        let user = user.into_iter().filter_map(|(value, preload)| {
            Some((Operand::Sgpr(config.user_sgprs.position(value)?), preload))
        });
        let arguments = (config.preload_offset..).map(Preload::ArgumentDword);
        let preloaded = (config.user_sgprs.count()..).map(Operand::Sgpr).zip(arguments);
        let user = user.chain(preloaded.take(config.preload_dwords as usize));
        let has = |feature| target.gcn().is_some_and(|chip| chip.has(feature));
        let has_scratch_offset =
            config.scratch_wave_offset && !has(GcnFeature::ArchitectedFlatScratch);
        let ids = (0..3).map(|axis| (config.workgroup_id[axis], Preload::GroupId(axis)));
        let system = ids
            .chain([(config.workgroup_info, Preload::GroupInfo)])
            .chain([(has_scratch_offset, Preload::Constant(0))])
            .filter_map(|(enabled, preload)| enabled.then_some(preload));
        let system = (config.user_sgpr_count..).map(Operand::Sgpr).zip(system);
        // The id along x alone has nothing packed above it.
        let packed = has(GcnFeature::PackedWorkItemIds) && config.last_workitem_id > 0;
        let items = (0..=config.last_workitem_id.min(2)).map(|axis| match packed {
            true => (Operand::Vgpr(0), Preload::PackedItemIds),
            false => (Operand::Vgpr(axis), Preload::ItemId(axis as usize)),
        });
        user.chain(system).chain(items).collect()
    }
}
