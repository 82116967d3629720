//! The kernel-argument segment and the dispatch packet.

use wavesim_isa::gcn::object::{self, Abi, ArgumentKind, Hidden};

use super::{HiddenLayout, Interface, KERNARG, PRIVATE_APERTURE, QUEUE, SHARED_APERTURE};
use crate::dispatch::{Argument, ArgumentBlock, Dispatch};
use crate::fault::RunError;
use crate::memory::{Memory, bytes_of};

const POINTER_BYTES: usize = 8;
/// The room for hidden arguments, whichever layout they have.
const HIDDEN_BYTES: usize = 256;
const LIBCLC_HIDDEN_BYTES: usize = 16;
/// Beyond what any driver accepts.
const MAX_SEGMENT_BYTES: usize = 16 << 20;

/// A hidden argument: its offset, its size and what it is.
type HiddenSlot = (usize, usize, Hidden);

/// Compilers look for these here under every ABI, once a module asks for version 5.
const APERTURES: [HiddenSlot; 3] =
    [(192, 4, Hidden::PrivateBase), (196, 4, Hidden::SharedBase), (200, 8, Hidden::QueuePtr)];

impl HiddenLayout {
    fn slots(self) -> Vec<HiddenSlot> {
        let by_axis = |start: usize, size: usize, value: fn(u8) -> Hidden| {
            (0..3).map(move |axis| (start + usize::from(axis) * size, size, value(axis)))
        };
        let mut slots = APERTURES.to_vec();
        match self {
            HiddenLayout::Libclc => {
                slots.push((0, 4, Hidden::GridDimensions));
                slots.extend(by_axis(4, 4, Hidden::GlobalOffset));
            }
            HiddenLayout::HsaV4 => slots.extend(by_axis(0, 8, Hidden::GlobalOffset)),
            HiddenLayout::HsaV5 => {
                slots.extend(by_axis(0, 4, Hidden::BlockCount));
                slots.extend(by_axis(12, 2, Hidden::GroupSize));
                slots.extend(by_axis(18, 2, Hidden::Remainder));
                slots.extend(by_axis(40, 8, Hidden::GlobalOffset));
                slots.extend([(64, 2, Hidden::GridDimensions), (120, 4, Hidden::DynamicLdsSize)]);
            }
        }
        slots
    }
}

/// The segment for one dispatch.
pub(super) struct Segment {
    pub(super) bytes: Vec<u8>,
    /// The offset of the hidden arguments.
    pub(super) hidden: usize,
    /// The work-group's local memory, with that of the arguments.
    pub(super) lds_bytes: u32,
}

impl Segment {
    pub(super) fn new(
        interface: &Interface,
        dispatch: &Dispatch,
        memory: &Memory,
        static_lds: u32,
        lds_limit: u32,
    ) -> Result<Segment, RunError> {
        let (hidden, explicit): (Vec<_>, Vec<_>) = (interface.arguments.iter().flatten())
            .partition(|argument| matches!(argument.kind, ArgumentKind::Hidden(_)));
        let local_alignment = explicit.iter().filter_map(|argument| match argument.kind {
            ArgumentKind::Local(align) => Some(align.clamp(1, lds_limit.max(1))),
            _ => None,
        });
        let first_local = static_lds.checked_next_multiple_of(local_alignment.max().unwrap_or(1));
        let block = dispatch.argument_block(memory, POINTER_BYTES, first_local.unwrap_or(u32::MAX));
        let lds_bytes = block.local_bytes(lds_limit)?;
        let mut segment = Segment { bytes: Vec::new(), hidden: 0, lds_bytes };
        if interface.abi == Abi::Bare {
            segment.bytes = dispatch.size_header();
        }
        if interface.arguments.is_some() {
            segment.place_declared(&explicit, dispatch, &block)?;
        } else {
            check_size(interface, block.bytes.len())?;
            segment.bytes.extend(&block.bytes);
        }

        let alignment = interface.abi.hidden_argument_alignment() as usize;
        segment.hidden = segment.bytes.len().next_multiple_of(alignment);
        let listed = hidden.iter().filter_map(|argument| match argument.kind {
            ArgumentKind::Hidden(value) => {
                Some((argument.offset as usize, argument.size as usize, value))
            }
            _ => None,
        });
        let start = segment.hidden;
        let usual = interface.hidden.slots().into_iter().filter(|_| hidden.is_empty());
        let dynamic_lds = lds_bytes.saturating_sub(static_lds);
        segment.put(start, &[0; HIDDEN_BYTES])?;
        for (at, size, value) in
            usual.map(|(at, size, value)| (start + at, size, value)).chain(listed)
        {
            let bytes = hidden_value(value, dispatch, dynamic_lds).to_le_bytes();
            segment.put(at, &bytes[..size.min(bytes.len())])?;
        }
        Ok(segment)
    }

    fn put(&mut self, at: usize, bytes: &[u8]) -> Result<(), RunError> {
        let end = at + bytes.len();
        if end > MAX_SEGMENT_BYTES {
            let limit = MAX_SEGMENT_BYTES >> 20;
            return Err(RunError::Arguments(format!("the arguments take more than {limit} MiB")));
        }
        self.bytes.resize(self.bytes.len().max(end), 0);
        self.bytes[at..end].copy_from_slice(bytes);
        Ok(())
    }

    /// Checks the arguments against the kernel's, and puts each where the kernel expects it.
    fn place_declared(
        &mut self,
        declared: &[&object::Argument],
        dispatch: &Dispatch,
        block: &ArgumentBlock,
    ) -> Result<(), RunError> {
        if declared.len() != dispatch.arguments.len() {
            let (wanted, given) = (declared.len(), dispatch.arguments.len());
            let message =
                format!("the kernel takes {wanted} arguments, but the launch gives {given}");
            return Err(RunError::Arguments(message));
        }
        let given = dispatch.arguments.iter().zip(&block.places);
        for (index, (declared, (given, place))) in declared.iter().zip(given).enumerate() {
            if !accepts(declared, given) {
                let name =
                    declared.name.as_ref().map_or(String::new(), |name| format!(" (`{name}`)"));
                let (wanted, given) = (describe_declared(declared), describe_given(given));
                let message = format!("argument {index}{name} must be {wanted}, not {given}");
                return Err(RunError::Arguments(message));
            }
            let mut bytes = block.bytes[place.clone()].to_vec();
            bytes.resize((declared.size as usize).min(MAX_SEGMENT_BYTES + 1), 0);
            self.put(declared.offset as usize, &bytes)?;
        }
        Ok(())
    }
}

fn accepts(declared: &object::Argument, given: &Argument) -> bool {
    let size = declared.size as usize;
    match (declared.kind, given) {
        // A vector of three elements takes the room of four.
        (ArgumentKind::Value, Argument::Value { bytes, .. }) => {
            bytes.len() == size || 4 * bytes.len() == 3 * size || 3 * bytes.len() == 4 * size
        }
        (ArgumentKind::Buffer, Argument::Buffer { .. } | Argument::Null) => true,
        (ArgumentKind::Local(_), Argument::Local(_)) | (ArgumentKind::Opaque, _) => true,
        _ => false,
    }
}

fn describe_declared(argument: &object::Argument) -> String {
    match argument.kind {
        ArgumentKind::Buffer => "a buffer".to_owned(),
        ArgumentKind::Local(_) => "local memory".to_owned(),
        _ => format!("a value of {} bytes", argument.size),
    }
}

fn describe_given(argument: &Argument) -> String {
    match argument {
        Argument::Value { bytes, .. } => format!("a value of {} bytes", bytes.len()),
        Argument::Buffer { .. } => "a buffer".to_owned(),
        Argument::Null => "a null pointer".to_owned(),
        Argument::Local(_) => "local memory".to_owned(),
    }
}

/// Checks the arguments' size against a Mesa header's, which may or may not count the hidden ones.
fn check_size(interface: &Interface, given: usize) -> Result<(), RunError> {
    let declared = interface.config.kernarg_bytes as usize;
    let padded = given.next_multiple_of(4);
    let plausible = declared.saturating_sub(LIBCLC_HIDDEN_BYTES)..=declared;
    if interface.abi != Abi::Mesa || declared == 0 || plausible.contains(&padded) {
        return Ok(());
    }
    Err(RunError::Arguments(format!(
        "the arguments take {given} bytes, but the kernel's header declares {declared}, of which up to \
         {LIBCLC_HIDDEN_BYTES} are hidden"
    )))
}

fn hidden_value(value: Hidden, dispatch: &Dispatch, dynamic_lds: u32) -> u64 {
    let along = |sizes: [u32; 3], axis: u8| sizes[usize::from(axis) % 3];
    u64::from(match value {
        Hidden::BlockCount(axis) => along(dispatch.grid, axis) / along(dispatch.group, axis),
        Hidden::GroupSize(axis) => along(dispatch.group, axis),
        Hidden::Remainder(axis) => along(dispatch.grid, axis) % along(dispatch.group, axis),
        Hidden::GlobalOffset(axis) => along(dispatch.offset, axis),
        Hidden::GridDimensions => dispatch.dimensions,
        Hidden::DynamicLdsSize => dynamic_lds,
        Hidden::PrivateBase => PRIVATE_APERTURE,
        Hidden::SharedBase => SHARED_APERTURE,
        Hidden::QueuePtr => return QUEUE,
        Hidden::Unused => 0,
    })
}

/// An `hsa_kernel_dispatch_packet_t`.
pub(super) fn dispatch_packet(dispatch: &Dispatch, scratch_bytes: u32, lds_bytes: u32) -> Vec<u8> {
    const KERNEL_DISPATCH: u32 = 2;
    const NO_CODE_OBJECT: u64 = 0;
    const PACKET_BYTES: usize = 64;
    let [x, y, z] = dispatch.group;
    let mut packet = bytes_of(&[KERNEL_DISPATCH | dispatch.dimensions << 16, x | y << 16, z]);
    packet.extend(bytes_of(&dispatch.grid));
    packet.extend(bytes_of(&[scratch_bytes, lds_bytes]));
    packet.extend([NO_CODE_OBJECT, KERNARG].into_iter().flat_map(u64::to_le_bytes));
    packet.resize(PACKET_BYTES, 0);
    packet
}

/// The start of an `amd_queue_t`, where chips before gfx9 look up the apertures.
pub(super) fn queue() -> Vec<u8> {
    const APERTURES_AT: usize = 64;
    [vec![0; APERTURES_AT], bytes_of(&[SHARED_APERTURE, PRIVATE_APERTURE])].concat()
}
