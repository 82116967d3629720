//! Binds a program to one dispatch, by LLVM's compute ABI or from a shader's bindings.

use std::collections::BTreeMap;
use std::sync::Arc;

use wavesim_isa::Stage;
use wavesim_isa::abi::Abi;
use wavesim_isa::r600::TRAP_ADDRESS;

use super::code::{Code, Constant, FetchBuffer, Fixed};
use super::rows::{FIRST_CONSTANT, PREDICATE};
use crate::dispatch::Dispatch;
use crate::engine::Setup;
use crate::fault::RunError;
use crate::memory::{Memory, undeclared_word};
use crate::options::{Options, Sanitize};
use crate::outcome::StackUse;
use crate::source::OpId;

/// The fetch buffers of LLVM's loads.
const GLOBAL_BUFFER: u32 = 1;
const CONSTANT_DATA_BUFFER: u32 = 2;
const ARGUMENT_BUFFER: u32 = 3;

/// The bytes of one four-channel constant, and of the widest fetch.
const CONSTANT_BYTES: usize = 16;

/// Buffers other than global memory are mapped this far apart, where no 32-bit index can reach
/// from one to the next or come nearer to it.
const SEGMENT_SPACING: u64 = 1 << 36;

/// What a dispatch gives a program's control flow and constants.
pub(super) struct Bindings {
    /// Whether the code is finalized, so that its use of the stack is judged.
    pub(super) judges_stack: bool,
    pub(super) declared_stack: Option<u32>,
    pub(super) group_size: u32,
    /// The first constant that the code names and the dispatch lacks.
    pub(super) missing_constant: Option<(OpId, Constant)>,
    cbufs: BTreeMap<u32, Vec<u8>>,
    unbounded: bool,
}

/// Where a buffer is mapped. It is the same for every form of a program, because undeclared
/// memory is a hash of its address.
fn segment_address(number: u32, by_byte: bool) -> u64 {
    (2 * u64::from(number) + u64::from(by_byte) + 1) * SEGMENT_SPACING
}

/// RAT 0 is global memory, unless something is bound to it.
fn rat_base(number: u32, dispatch: &Dispatch, memory: &mut Memory) -> u64 {
    /// The segments of RATs follow those of the fetch buffers.
    const FIRST_RAT: u32 = 256;
    match dispatch.bindings.targets.get(&number) {
        Some(target) => target.address,
        None if number == 0 => 0,
        None => {
            let address = segment_address(FIRST_RAT + number, false);
            memory.map_segment(&format!("the unbound RAT {number}"), address, &[]);
            address
        }
    }
}

/// Fills in the constants, and maps the fetch buffers.
pub(super) fn launch(
    code: &Code,
    dispatch: &Dispatch,
    memory: &mut Memory,
    options: &Options,
) -> Result<(Setup, Bindings), RunError> {
    let arguments = dispatch.argument_block(memory, Abi::R600, code.local_bytes);
    let mut cbufs: BTreeMap<_, _> =
        dispatch.cbufs.iter().map(|(&number, &id)| (number, memory.bytes(id))).collect();
    if code.stage == Stage::Compute {
        let segment = || Abi::R600.argument_segment(&arguments.bytes, &dispatch.launch_values());
        cbufs.entry(0).or_insert_with(segment);
    }
    let stride = |buffer: &FetchBuffer| {
        dispatch.strides.get(&buffer.number).unwrap_or(&buffer.reach).to_le_bytes()
    };
    cbufs.insert(FetchBuffer::STRIDES, code.fetch_buffers.iter().flat_map(stride).collect());
    let declared = code.config.as_ref().and_then(|config| config.stack_size.map(u32::from));
    let mut bindings = Bindings {
        judges_stack: code.config.is_some(),
        declared_stack: code.config.as_ref().and(options.stack_size.or(declared)),
        group_size: dispatch.group.iter().product(),
        missing_constant: None,
        cbufs,
        unbounded: memory.is_unbounded(),
    };
    let local_bytes = arguments.local_bytes(code.local_limit)?;
    bindings.missing_constant =
        code.constants.iter().copied().find(|&(_, used)| bindings.constant(used).is_none());
    let mut scalars = vec![0; FIRST_CONSTANT as usize];
    for &fixed in &code.fixed {
        let value = match fixed {
            Fixed::Bits(bits) => bits,
            Fixed::Constant(constant) => bindings.constant(constant).unwrap_or(0).into(),
            Fixed::RatBase(number) => rat_base(number, dispatch, memory),
            Fixed::FetchBase(index) => {
                bindings.map_fetch_buffer(code, code.fetch_buffers[index], dispatch, memory)
            }
        };
        scalars.extend([value as u32, (value >> 32) as u32]);
    }
    let mut undefined = vec![0; scalars.len()];
    undefined[PREDICATE as usize..][..2].fill(u32::MAX);
    let setup = Setup {
        routine: Arc::clone(&code.routine),
        scalars,
        undefined: (options.sanitize != Sanitize::Off).then_some(undefined),
        extra_rows: Vec::new(),
        resources: None,
        bindings: dispatch.bindings.clone(),
        trap_address: Some(TRAP_ADDRESS.into()),
        declared_scratch_bytes: 0,
        scratch_bytes: wavesim_isa::r600::MAX_SCRATCH_BYTES,
        local_bytes,
        is_unbounded: memory.is_unbounded(),
        elides_barriers: false,
        returns: code.returns.clone(),
        stack: bindings
            .judges_stack
            .then_some(StackUse { declared: bindings.declared_stack, needed: 0 }),
    };
    Ok((setup, bindings))
}

impl Bindings {
    /// A dword of a constant buffer, if the buffer is bound and reaches that far.
    pub(super) fn bound_constant(&self, Constant { buffer, dword }: Constant) -> Option<u32> {
        self.cbufs.get(&buffer)?.as_chunks().0.get(dword as usize).copied().map(u32::from_le_bytes)
    }

    /// The same, or in unbounded memory a hash of its place.
    pub(super) fn constant(&self, constant: Constant) -> Option<u32> {
        let place = segment_address(constant.buffer, false) + 4 * u64::from(constant.dword);
        self.bound_constant(constant).or(self.unbounded.then(|| undeclared_word(place)))
    }

    /// Returns the address of a fetch buffer, having mapped it if it is not global memory.
    fn map_fetch_buffer(
        &self,
        code: &Code,
        FetchBuffer { number, by_byte, .. }: FetchBuffer,
        dispatch: &Dispatch,
        memory: &mut Memory,
    ) -> u64 {
        let cbuf = |number| {
            let bytes = self.cbufs.get(&number)?;
            Some((format!("constant buffer {number}"), bytes.clone()))
        };
        // Compilers widen loads of constants, which may take the last one past the end.
        let padded =
            |(name, bytes): (String, Vec<u8>)| (name, [bytes, vec![0; CONSTANT_BYTES]].concat());
        let contents = match (dispatch.resources.get(&number), number) {
            // What is written through a RAT can be fetched again.
            (Some(&id), _)
                if dispatch
                    .bindings
                    .targets
                    .values()
                    .any(|rat| rat.address == memory.address(id)) =>
            {
                return memory.address(id);
            }
            (Some(&id), _) => Some((memory.name(id).to_owned(), memory.bytes(id))),
            (None, GLOBAL_BUFFER) if by_byte => return 0,
            (None, CONSTANT_DATA_BUFFER) if by_byte => {
                Some(padded(("constant data".to_owned(), code.constant_data.clone())))
            }
            (None, ARGUMENT_BUFFER) if by_byte => cbuf(0).map(padded),
            (None, _) => cbuf(number),
        };
        let (name, bytes) =
            contents.unwrap_or_else(|| (format!("the unbound fetch buffer {number}"), Vec::new()));
        let address = segment_address(number, by_byte);
        memory.map_segment(&name, address, &bytes);
        address
    }
}
