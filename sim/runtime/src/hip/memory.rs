//! Allocations. Pinned, managed and registered memory is the same bytes for host and device.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::device::is_hip_5;
use super::error::Code;
use super::{Answer, giving, status, synchronize};
use crate::ffi::{Host, HostBlock, Out};
use crate::gpu::Gpu;
use crate::{lock, note, require};

/// What the rows of a pitched allocation start on.
const PITCH_ALIGNMENT: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Device,
    Pinned,
    Managed,
    Registered,
    /// A managed variable, which is never freed.
    Variable,
}

#[derive(Clone, Copy)]
struct Allocation {
    kind: Kind,
    /// Where the program has it.
    start: u64,
    /// Where the device has it. Only for registered memory can that be another address.
    on_device: u64,
    bytes: usize,
    flags: u32,
}

/// By start, each with the pages that we have mapped for it.
static ALLOCATIONS: Mutex<BTreeMap<u64, (Allocation, Option<HostBlock>)>> =
    Mutex::new(BTreeMap::new());

impl Allocation {
    /// The one that `address` points into.
    fn around(address: u64) -> Answer<Self> {
        let all = lock(&ALLOCATIONS);
        match all.range(..=address).next_back() {
            Some((_, (found, _))) if address - found.start < found.bytes as u64 => Ok(*found),
            _ => Err(Code::InvalidValue),
        }
    }

    fn device_address(self, address: u64) -> u64 {
        self.on_device + (address - self.start)
    }
}

/// No bytes give a null pointer.
pub fn allocate(gpu: &Gpu, kind: Kind, bytes: usize, flags: u32) -> Answer<u64> {
    if bytes == 0 {
        return Ok(0);
    }
    let mut block = None;
    let start = match kind {
        Kind::Device => gpu.allocate("allocation", bytes).or(Err(Code::OutOfMemory))?,
        _ => block
            .insert(gpu.allocate_shared("allocation", bytes).ok_or(Code::OutOfMemory)?)
            .start()
            .address() as u64,
    };
    lock(&ALLOCATIONS)
        .insert(start, (Allocation { kind, start, on_device: start, bytes, flags }, block));
    Ok(start)
}

/// The start and the pitch of so many new rows.
pub fn allocate_rows(gpu: &Gpu, width: usize, rows: usize) -> Answer<(u64, usize)> {
    let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Code::OutOfMemory)?;
    Ok((allocate(gpu, Kind::Device, pitch.saturating_mul(rows), 0)?, pitch))
}

/// Frees the allocation at `start`, if it is of one of these kinds.
fn free(gpu: &Gpu, start: u64, kinds: &[Kind]) -> Answer {
    let mut all = lock(&ALLOCATIONS);
    let (allocation, _) = all.get(&start).ok_or(Code::InvalidValue)?;
    require(kinds.contains(&allocation.kind), Code::InvalidValue)?;
    // The device lets go of the pages before they are unmapped.
    gpu.free(allocation.on_device & !3).or(Err(Code::InvalidValue))?;
    all.remove(&start);
    Ok(())
}

pub fn free_all(gpu: &Gpu) -> Answer {
    let mut all: Vec<_> = lock(&ALLOCATIONS).values().map(|(allocation, _)| *allocation).collect();
    all.retain(|allocation| allocation.kind != Kind::Variable);
    all.into_iter().try_for_each(|allocation| free(gpu, allocation.start, &[allocation.kind]))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMalloc(pointer: Out<u64>, bytes: usize) -> Code {
    pointer.set(0);
    giving(pointer, |gpu| allocate(gpu, Kind::Device, bytes, 0))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMallocPitch(
    pointer: Out<u64>,
    pitch: Out<usize>,
    width: usize,
    height: usize,
) -> Code {
    giving(pointer, |gpu| {
        require(!pitch.is_null(), Code::InvalidValue)?;
        let (start, row) = allocate_rows(gpu, width, height)?;
        pitch.set(row);
        Ok(start)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostMalloc(pointer: Out<u64>, bytes: usize, flags: u32) -> Code {
    giving(pointer, |gpu| allocate(gpu, Kind::Pinned, bytes, flags))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMallocManaged(pointer: Out<u64>, bytes: usize, flags: u32) -> Code {
    giving(pointer, |gpu| allocate(gpu, Kind::Managed, bytes, flags))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipFree(start: u64) -> Code {
    status(|gpu| {
        if start != 0 {
            let freed = free(gpu, start, &[Kind::Device, Kind::Pinned, Kind::Managed]);
            freed.inspect_err(|_| {
                note(format_args!("error: no allocation to free starts at {start:#x}"))
            })?;
        }
        synchronize()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostRegister(host: Host, bytes: usize, flags: u32) -> Code {
    status(|gpu| {
        let start = host.address() as u64;
        require(!host.is_null() && bytes > 0, Code::InvalidValue)?;
        require(Allocation::around(start).is_err(), Code::HostMemoryAlreadyRegistered)?;
        let on_device = gpu.share("registered memory", host, bytes).ok_or(Code::OutOfMemory)?;
        let allocation = Allocation { kind: Kind::Registered, start, on_device, bytes, flags };
        lock(&ALLOCATIONS).insert(start, (allocation, None));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostUnregister(start: u64) -> Code {
    status(|gpu| free(gpu, start, &[Kind::Registered]).or(Err(Code::HostMemoryNotRegistered)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostGetDevicePointer(pointer: Out<u64>, host: u64) -> Code {
    giving(pointer, |_| Ok(Allocation::around(host)?.device_address(host)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostGetFlags(flags: Out<u32>, host: u64) -> Code {
    giving(flags, |_| Ok(Allocation::around(host)?.flags))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemGetAddressRange(start: Out<u64>, bytes: Out<usize>, address: u64) -> Code {
    status(|_| {
        let allocation = Allocation::around(address).or(Err(Code::NotFound))?;
        start.set(allocation.start);
        bytes.set(allocation.bytes);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemGetInfo(free: Out<u64>, total: Out<u64>) -> Code {
    status(|gpu| {
        let used: usize = lock(&ALLOCATIONS).values().map(|(allocation, _)| allocation.bytes).sum();
        free.set(gpu.limits.memory_bytes - used as u64);
        total.set(gpu.limits.memory_bytes);
        Ok(())
    })
}

/// Managed memory has one home, so advice on where to keep it has only to be checked.
#[unsafe(no_mangle)]
pub extern "C" fn hipMemAdvise(address: u64, bytes: usize) -> Code {
    status(|_| {
        let allocation = Allocation::around(address)?;
        require(
            bytes <= allocation.bytes - (address - allocation.start) as usize,
            Code::InvalidValue,
        )
    })
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct PointerAttributes {
    memory_type: i32,
    device: i32,
    device_pointer: u64,
    host_pointer: u64,
    is_managed: i32,
    flags: u32,
}

impl PointerAttributes {
    fn of(address: u64) -> Answer<Self> {
        let allocation = Allocation::around(address)?;
        Ok(Self {
            memory_type: match (allocation.kind, is_hip_5()) {
                (Kind::Device, true) => 1,
                (_, true) => 0,
                (Kind::Device, false) => 2,
                (Kind::Managed | Kind::Variable, false) => 3,
                (Kind::Pinned | Kind::Registered, false) => 1,
            },
            device: 0,
            device_pointer: allocation.device_address(address),
            host_pointer: if allocation.kind == Kind::Device { 0 } else { address },
            is_managed: matches!(allocation.kind, Kind::Managed | Kind::Variable).into(),
            flags: allocation.flags,
        })
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hipPointerGetAttributes(
    attributes: Out<PointerAttributes>,
    address: u64,
) -> Code {
    giving(attributes, |_| match PointerAttributes::of(address) {
        // From HIP 6 on, the host's own memory is of the type "unregistered".
        Err(_) if !is_hip_5() => {
            Ok(PointerAttributes { host_pointer: address, ..Default::default() })
        }
        found => found,
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipPointerGetAttribute(value: Out<u8>, attribute: i32, address: u64) -> Code {
    status(|_| {
        require(!value.is_null(), Code::InvalidValue)?;
        let found = PointerAttributes::of(address)?;
        match attribute {
            2 => value.set_all(&found.memory_type.to_ne_bytes()),
            3 => value.set_all(&found.device_pointer.to_ne_bytes()),
            4 => value.set_all(&found.host_pointer.to_ne_bytes()),
            9 => value.set_all(&found.device.to_ne_bytes()),
            _ => {
                return Err(super::absent::refuse(format_args!(
                    "attribute {attribute} of a pointer"
                )));
            }
        }
        Ok(())
    })
}
