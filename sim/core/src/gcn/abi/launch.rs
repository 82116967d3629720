//! A program bound to one dispatch.

use std::sync::Arc;

use wavesim_isa::abi;
use wavesim_isa::gcn::object::EntryKind;

use super::kernarg::Segment;
use super::{
    Bound, DISPATCH_PACKET, KERNARG, Preload, QUEUE, RESOURCE_TABLE, SCRATCH, SCRATCH_RESOURCE,
};
use crate::dispatch::Dispatch;
use crate::engine::micro::after;
use crate::engine::slots::{EXEC, MODE, VCC};
use crate::engine::{Identity, Origin, Resources, Setup};
use crate::fault::RunError;
use crate::gcn::code::Code;
use crate::gcn::generation;
use crate::memory::{Memory, bytes_of};
use crate::options::{Options, Sanitize};
use crate::row::Row;
use crate::source::Register;

/// What a lane may use beyond its declared scratch memory, if it has recursion or `alloca`.
const DYNAMIC_STACK_BYTES: u32 = 64 << 10;
/// The most scratch memory for one lane: more than any of the chips can address.
const MAX_SCRATCH_BYTES: u32 = 1 << 20;

/// Lays out the arguments, maps the driver's segments, and says how wavefronts start.
pub(in crate::gcn) fn launch(
    code: &Code,
    dispatch: &Dispatch,
    memory: &mut Memory,
    options: &Options,
) -> Result<Setup, RunError> {
    let (interface, lds_limit) = (&code.interface, code.target.lds_bytes);
    let segment = Segment::new(interface, dispatch, memory, code.image.lds_end, lds_limit)?;
    let is_dynamic = interface.config.dynamic_stack || interface.kind.is_none();
    let extra_scratch = if is_dynamic { DYNAMIC_STACK_BYTES } else { 0 };
    // Only a kernel says how much local memory it has.
    let local_bytes = match interface.kind {
        Some(EntryKind::Kernel) => segment.values.local_bytes,
        _ if memory.is_unbounded() => segment.values.local_bytes,
        _ => lds_limit,
    };
    let [scalars, undefined] = initial_scalars(code, &segment, Setup::blank(memory.is_unbounded()));
    map(code, &segment, local_bytes, dispatch, memory);
    Ok(Setup {
        routine: Arc::clone(&code.routine),
        scalars,
        undefined: (options.sanitize != Sanitize::Off).then_some(undefined),
        extra_rows: Vec::new(),
        resources: Some(Resources {
            generation: generation(&code.target),
            scratch: (SCRATCH >> 32) as u32,
        }),
        bindings: dispatch.bindings.clone(),
        trap_address: None,
        declared_scratch_bytes: interface.config.scratch_bytes,
        scratch_bytes: interface
            .config
            .scratch_bytes
            .saturating_add(extra_scratch)
            .min(MAX_SCRATCH_BYTES),
        local_bytes,
        is_unbounded: memory.is_unbounded(),
        elides_barriers: true,
        returns: code.bound.returns.clone(),
        stack: None,
    })
}

/// The scalar file that every wavefront starts with, and its undefined bits.
fn initial_scalars(code: &Code, segment: &Segment, blank: u32) -> [Vec<u32>; 2] {
    let mut scalars = vec![0; code.routine.first_constant as usize];
    scalars[..VCC as usize].fill(blank);
    let mut undefined = vec![u32::MAX; scalars.len()];
    let mut set = |register, value| {
        if let Register::Scalar(slot) = register {
            (scalars[slot as usize], undefined[slot as usize]) = (value, 0);
        }
    };
    set(Register::Scalar(MODE), code.interface.config.mode.0);
    set(Register::Scalar(EXEC), 0);
    set(Register::Scalar(EXEC + 1), 0);
    for &(first, preload) in &code.bound.preloads {
        let values = fixed_value(preload, segment);
        (0..preload.dwords()).zip(values).for_each(|(n, value)| set(after(first, n), value));
    }
    scalars.extend(&code.routine.constants);
    undefined.resize(scalars.len(), 0);
    [scalars, undefined]
}

fn map(code: &Code, segment: &Segment, local_bytes: u32, dispatch: &Dispatch, memory: &mut Memory) {
    let values = abi::LaunchValues { local_bytes, ..segment.values };
    // A fragment's arguments are unknown, so they are left to undeclared memory.
    if code.interface.kind.is_some() || !dispatch.arguments.is_empty() || !memory.is_unbounded() {
        memory.map_segment("the kernel's arguments", KERNARG, &segment.bytes);
    }
    memory.map_segment(
        "the dispatch packet",
        DISPATCH_PACKET,
        &abi::DISPATCH_PACKET.lay_out(&values),
    );
    memory.map_module(&code.image);
    memory.map_segment("the queue", QUEUE, &abi::QUEUE.lay_out(&values));
    let resources = bytes_of([SCRATCH_RESOURCE; 2].as_flattened());
    memory.map_segment("the resource table", RESOURCE_TABLE, &resources);
}

/// Calls `write` for each initial register that differs between wavefronts.
pub(in crate::gcn) fn identify(
    bound: &Bound,
    origin: &Origin<'_>,
    waves_in_group: u32,
    mut write: impl FnMut(Register, Identity),
) {
    const FIRST_WAVE: u32 = 1 << 31;
    const WAVE_ID_SHIFT: u32 = 20;
    let [x, y, z] = origin.local_ids;
    for &(register, preload) in &bound.preloads {
        let packed;
        let identity = match preload {
            Preload::GroupId(axis) => Identity::Uniform(origin.group_id[axis % 3]),
            Preload::GroupIdsYz => {
                Identity::Uniform(origin.group_id[1] & 0xffff | origin.group_id[2] << 16)
            }
            Preload::GroupInfo => {
                let first = if origin.index == 0 { FIRST_WAVE } else { 0 };
                Identity::Uniform(first | origin.index << WAVE_ID_SHIFT | waves_in_group)
            }
            Preload::WaveId => Identity::Uniform((origin.index & 0x1f) << 25),
            Preload::ItemId(axis) => Identity::ByLane(&origin.local_ids[axis % 3]),
            Preload::PackedItemIds => {
                packed = Row::from_fn(|lane| x[lane] | y[lane] << 10 | z[lane] << 20);
                Identity::ByLane(&packed)
            }
            _ => continue,
        };
        write(register, identity);
    }
}

/// The dwords of a value that is the same in every wavefront, and zeros for any other.
fn fixed_value(preload: Preload, segment: &Segment) -> [u32; 4] {
    let value = match preload {
        Preload::ScratchResource => return SCRATCH_RESOURCE,
        Preload::Constant(value) => value.into(),
        Preload::ResourceTable => RESOURCE_TABLE,
        Preload::ScratchBase => u64::from(SCRATCH_RESOURCE[1]) << 32 | SCRATCH & 0xffff_ffff,
        Preload::DispatchPacket => DISPATCH_PACKET,
        Preload::Queue => QUEUE,
        Preload::Arguments => KERNARG,
        Preload::HiddenArguments => KERNARG + segment.hidden as u64,
        Preload::ArgumentDword(index) => {
            let dword = segment.bytes.as_chunks().0.get(index as usize);
            dword.map_or(0, |&bytes| u32::from_le_bytes(bytes).into())
        }
        _ => 0,
    };
    [value as u32, (value >> 32) as u32, 0, 0]
}
