//! Maps: a copy of part of a buffer is lent to the host, and written back when it is returned.

use std::sync::Arc;

use opencl_sys::*;

use super::event::Event;
use super::handle::Id;
use super::memory::Buffer;
use super::queue::{Events, Queue};
use super::transfer::{Layout, Triple};
use super::{Answer, status};
use crate::ffi::{Host, HostBlock, In, Out};
use crate::gpu::{Pitched, Place};
use crate::{lock, require};

const WRITES: cl_map_flags = CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION;

/// A command holds a clone, so that the host's copy lasts until it has run.
#[derive(Clone)]
pub struct Mapping {
    host: Host,
    /// The box in the device's memory, and in the host's.
    ends: [Pitched; 2],
    region: Triple,
    flags: cl_map_flags,
    /// What `host` points to, unless that is the program's own memory.
    _block: Option<Arc<HostBlock>>,
}

impl Mapping {
    pub(super) fn new(
        buffer: &Buffer,
        flags: cl_map_flags,
        [in_device, in_host]: [Layout; 2],
        region: Triple,
    ) -> Answer<Self> {
        let is_valid =
            flags == CL_MAP_WRITE_INVALIDATE_REGION || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0;
        require(is_valid && in_device.span > 0, CL_INVALID_VALUE)?;
        let address = buffer.range(in_device.offset, in_device.span)?;
        if flags & CL_MAP_READ != 0 {
            buffer.check_host_read()?;
        }
        if flags & WRITES != 0 {
            buffer.check_host_write()?;
        }
        let mut block = None;
        let host = if buffer.host.is_null() {
            block.insert(Arc::new(HostBlock::new(in_host.span).ok_or(CL_MAP_FAILURE)?)).start()
        } else {
            buffer.host.offset(in_host.offset)
        };
        let ends = [in_device.pitched(Place::Device(address)), in_host.pitched(Place::Host(host))];
        Ok(Self { host, ends, region, flags, _block: block })
    }

    fn fetch(&self, buffer: &Buffer) -> Answer {
        let region =
            if self.flags == CL_MAP_WRITE_INVALIDATE_REGION { [0; 3] } else { self.region };
        buffer.context.gpu().copy_box(self.ends[1], self.ends[0], region).or(Err(CL_MAP_FAILURE))
    }

    fn write_back(&self, buffer: &Buffer) -> Answer {
        let region = if self.flags == CL_MAP_READ { [0; 3] } else { self.region };
        buffer.context.gpu().copy_box(self.ends[0], self.ends[1], region).or(Err(CL_MAP_FAILURE))
    }
}

pub extern "C" fn map(
    queue: Id<Queue>,
    buffer: Id<Buffer>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
    error: Out<cl_int>,
) -> Host {
    let mapping =
        |buffer: &Buffer| Mapping::new(buffer, flags, [Layout::row(offset, size); 2], [size, 1, 1]);
    enqueue_map(
        queue,
        buffer,
        CL_COMMAND_MAP_BUFFER,
        blocking,
        mapping,
        Events(waits, wait_list, event),
        error,
    )
}

pub(super) fn enqueue_map(
    queue: Id<Queue>,
    buffer: Id<Buffer>,
    kind: cl_command_type,
    blocking: cl_bool,
    mapping: impl FnOnce(&Buffer) -> Answer<Mapping>,
    events: Events,
    error: Out<cl_int>,
) -> Host {
    let mut host = Host::NULL;
    error.set(status(|| {
        let queue = queue.get()?;
        let buffer = Buffer::on(&queue, buffer)?;
        let mapping = mapping(&buffer)?;
        let work = {
            let mapping = mapping.clone();
            let buffer = buffer.clone();
            move || mapping.fetch(&buffer)
        };
        queue.enqueue(kind, blocking, events, work)?;
        host = mapping.host;
        lock(&buffer.mappings).push(mapping);
        Ok(())
    }));
    host
}

pub extern "C" fn unmap(
    queue: Id<Queue>,
    buffer: Id<Buffer>,
    host: Host,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let buffer = Buffer::on(&queue, buffer)?;
        let mapping = {
            let mut mappings = lock(&buffer.mappings);
            let index = mappings.iter().rposition(|mapping| mapping.host == host);
            mappings.remove(index.ok_or(CL_INVALID_VALUE)?)
        };
        let work = {
            let mapping = mapping.clone();
            let buffer = buffer.clone();
            move || mapping.write_back(&buffer)
        };
        let events = Events(waits, wait_list, event);
        let enqueued = queue.enqueue(CL_COMMAND_UNMAP_MEM_OBJECT, CL_FALSE, events, work);
        enqueued.inspect_err(|_| lock(&buffer.mappings).push(mapping))
    })
}
