//! The calls that run a kernel.

use std::cell::RefCell;
use std::collections::LinkedList;
use std::mem::ManuallyDrop;

use wavesim_core::{Argument, Dispatch, FaultKind, RunError};
use wavesim_isa::abi::ArgumentLayout;
use wavesim_mir::{AddressSpace, Param};

use super::error::Code;
use super::stream::{Event, Stream};
use super::{Answer, FAILURE, module, status};
use crate::ffi::{Host, In, Out};
use crate::gpu::{Gpu, LaunchFailure};
use crate::{lock, note, require};

/// The keys of the list `extra`.
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dim3(pub [u32; 3]);

/// What stands between `<<<` and `>>>`.
#[derive(Clone, Copy)]
pub struct Configuration {
    /// In work-items, not in blocks.
    pub grid: [u64; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
    pub stream: Stream,
}

impl Configuration {
    pub fn new(Dim3(blocks): Dim3, Dim3(block): Dim3, shared_bytes: usize, stream: Stream) -> Self {
        let grid = std::array::from_fn(|axis| u64::from(blocks[axis]) * u64::from(block[axis]));
        Self { grid, block, shared_bytes, stream }
    }
}

/// Where a call has put a kernel's arguments.
#[derive(Clone, Copy)]
pub struct Arguments {
    /// A pointer to each.
    pub pointers: In<Host>,
    /// Or else a list of keys and values, which names a buffer that holds them all.
    pub extra: In<Host>,
}

impl Arguments {
    fn read(self, params: &[Param]) -> Answer<Vec<Argument>> {
        let places = match self.pointers.list(params.len()) {
            Some(pointers) => pointers,
            None if params.is_empty() => Vec::new(),
            None => self.places_in_buffer(params)?,
        };
        require(places.iter().all(|place| !place.is_null()), Code::InvalidValue)?;
        let read =
            |(param, place): (&Param, Host)| argument(param, place.to_vec(param.size as usize));
        Ok(params.iter().zip(places).map(read).collect())
    }

    fn places_in_buffer(self, params: &[Param]) -> Answer<Vec<Host>> {
        let value_of = |key| {
            let pair =
                [0, 2].into_iter().find(|&at| self.extra.at(at).map(Host::address) == Some(key))?;
            self.extra.at(pair + 1).filter(|value| !value.is_null())
        };
        let buffer = value_of(BUFFER_POINTER).ok_or(Code::InvalidValue)?;
        let size = value_of(BUFFER_SIZE).ok_or(Code::InvalidValue)?.to_vec(8);
        let layout = ArgumentLayout::of(params.iter().map(|param| (param.size, param.align)));
        require(word(&size) >= layout.size.into(), Code::InvalidValue)?;
        Ok(layout.offsets.into_iter().map(|offset| buffer.offset(offset as usize)).collect())
    }
}

fn word(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// The argument that these bytes are for `param`.
pub fn argument(param: &Param, bytes: Vec<u8>) -> Argument {
    match param.ty.and_then(|ty| ty.address_space()) {
        None => Argument::Value { bytes, align: param.align },
        Some(AddressSpace::LOCAL) => Argument::Local(word(&bytes) as u32),
        Some(_) => Argument::Pointer(word(&bytes)),
    }
}

/// Launches between two events, each of which may be none. The error of a kernel is returned both
/// by its launch and by the next call that waits, since programs look at either.
pub fn launch(
    function: Host,
    configuration: Configuration,
    arguments: Arguments,
    events: [Event; 2],
) -> Code {
    status(|gpu| {
        let record = |event: Event| if event == Event::NONE { Ok(()) } else { event.record(gpu) };
        record(events[0])?;
        run(gpu, function, configuration, arguments)?;
        record(events[1])
    })
}

fn run(gpu: &Gpu, function: Host, configuration: Configuration, arguments: Arguments) -> Answer {
    let Configuration { grid, block, shared_bytes, stream } = configuration;
    stream.check()?;
    let kernel = module::kernel(gpu, function).inspect_err(|&code| {
        if let Some(name) = module::name(function) {
            gpu.record_refusal(name, code.description().into());
            lock(&FAILURE).get_or_insert(code);
        }
    })?;
    require(grid.iter().all(|&items| items <= u32::MAX.into()), Code::InvalidConfiguration)?;
    let mut dispatch = Dispatch::new(grid.map(|items| items as u32), block);
    dispatch.local_bytes = shared_bytes.try_into().unwrap_or(u32::MAX);
    dispatch.arguments = arguments.read(&kernel.params)?;
    if let Err(refusal) = gpu.admits(&kernel, &dispatch) {
        note(format_args!("warning: `{}` is not launched: {refusal}", kernel.program.name()));
        return Err(Code::InvalidConfiguration);
    }
    gpu.launch(&kernel, dispatch).map_err(|failure| {
        let code = match failure {
            LaunchFailure::Fault { has_complained: true, kind: FaultKind::Trap, .. } => {
                Code::Assert
            }
            LaunchFailure::Fault { kind: FaultKind::OutOfBounds, .. } => Code::IllegalAddress,
            LaunchFailure::Fault { kind: FaultKind::StepLimit, .. } => Code::LaunchTimeOut,
            LaunchFailure::Error(RunError::NotModelled { .. }) => Code::NotSupported,
            _ => Code::LaunchFailure,
        };
        lock(&FAILURE).get_or_insert(code);
        code
    })
}

type Pushed = (Dim3, Dim3, usize, Stream);

thread_local! {
    /// What `<<<...>>>` has pushed, for the kernel's stub to pop. Its arguments may launch others.
    /// It has no destructor, since `atexit` handlers launch after those have run.
    static PENDING: RefCell<ManuallyDrop<LinkedList<Pushed>>> =
        const { RefCell::new(ManuallyDrop::new(LinkedList::new())) };
}

#[unsafe(no_mangle)]
pub extern "C" fn __hipPushCallConfiguration(
    blocks: Dim3,
    block: Dim3,
    shared_bytes: usize,
    stream: Stream,
) -> Code {
    status(|_| {
        PENDING.with_borrow_mut(|pending| pending.push_back((blocks, block, shared_bytes, stream)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn __hipPopCallConfiguration(
    blocks: Out<Dim3>,
    block: Out<Dim3>,
    shared_bytes: Out<usize>,
    stream: Out<Stream>,
) -> Code {
    status(|_| {
        let pushed = PENDING
            .with_borrow_mut(|pending| pending.pop_back())
            .ok_or(Code::MissingConfiguration)?;
        blocks.set(pushed.0);
        block.set(pushed.1);
        shared_bytes.set(pushed.2);
        stream.set(pushed.3);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipExtLaunchKernel(
    function: Host,
    blocks: Dim3,
    block: Dim3,
    pointers: In<Host>,
    shared_bytes: usize,
    stream: Stream,
    start: Event,
    stop: Event,
) -> Code {
    let configuration = Configuration::new(blocks, block, shared_bytes, stream);
    launch(function, configuration, Arguments { pointers, extra: In::NULL }, [start, stop])
}
