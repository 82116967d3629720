//! Buffers and sub-buffers.
//!
//! Every buffer lies in the device's memory. With `CL_MEM_USE_HOST_PTR` that is a cached copy, as
//! OpenCL allows, and the host's is brought up to date by a map.

use std::sync::{Arc, Mutex};

use opencl_sys::*;

use super::context::Context;
use super::device::BASE_ALIGNMENT;
use super::handle::{Handle, Id, Object};
use super::image::View;
use super::info::{Info, reply};
use super::map::Mapping;
use super::queue::Queue;
use super::{Answer, created, status};
use crate::ffi::{Host, In, Out};
use crate::gpu::Place;
use crate::{lock, require};

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const ORIGIN: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

type Notify = extern "C" fn(usize, Host);

pub struct Buffer {
    handle: Handle,
    pub context: Arc<Context>,
    flags: cl_mem_flags,
    pub address: u64,
    pub size: usize,
    /// Null without `CL_MEM_USE_HOST_PTR`.
    pub host: Host,
    pub parent: Option<Arc<Buffer>>,
    /// Only an image has one.
    pub view: Option<View>,
    pub mappings: Mutex<Vec<Mapping>>,
    destructors: Mutex<Vec<(Notify, Host)>>,
}

impl Object for Buffer {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let own = self.parent.is_none().then_some(self.address);
        for address in own.into_iter().chain(self.view.as_ref().map(|view| view.argument)) {
            let freed = self.context.gpu().free(address);
            debug_assert_eq!(freed, Ok(()));
        }
        for (notify, user_data) in lock(&self.destructors).drain(..).rev() {
            notify(self.handle.address(), user_data);
        }
    }
}

impl Buffer {
    /// Reports call it `noun`.
    pub fn allocate(
        noun: &str,
        context: Arc<Context>,
        flags: cl_mem_flags,
        size: usize,
        host: Host,
    ) -> Answer<Self> {
        Ok(Self {
            address: context
                .gpu()
                .allocate(noun, size)
                .or(Err(CL_MEM_OBJECT_ALLOCATION_FAILURE))?,
            handle: Handle::new(),
            context,
            flags,
            size,
            host: if flags & CL_MEM_USE_HOST_PTR != 0 { host } else { Host::NULL },
            parent: None,
            view: None,
            mappings: Mutex::default(),
            destructors: Mutex::default(),
        })
    }

    /// Some of the bytes of `parent`.
    pub fn within(parent: Arc<Self>, flags: cl_mem_flags, origin: usize, size: usize) -> Self {
        Self {
            handle: Handle::new(),
            context: parent.context.clone(),
            flags,
            address: parent.address + origin as u64,
            size,
            host: if parent.host.is_null() { Host::NULL } else { parent.host.offset(origin) },
            parent: Some(parent),
            view: None,
            mappings: Mutex::default(),
            destructors: Mutex::default(),
        }
    }

    pub fn view(&self) -> Answer<&View> {
        self.view.as_ref().ok_or(CL_INVALID_MEM_OBJECT)
    }

    /// Checks that a kernel may use it for a parameter with this access qualifier.
    pub fn check_access(&self, qualifier: &str) -> Answer {
        let forbidden = match qualifier {
            "read_only" => CL_MEM_WRITE_ONLY,
            "write_only" => CL_MEM_READ_ONLY,
            _ => 0,
        };
        require(self.flags & forbidden == 0, CL_INVALID_ARG_VALUE)
    }

    /// The buffer `id`, for a command of `queue`.
    pub fn on(queue: &Queue, id: Id<Self>) -> Answer<Arc<Self>> {
        let buffer = id.get()?;
        queue.context.owns(&buffer.context).map(|()| buffer)
    }

    /// Where so many `bytes` at `offset` start, if they lie within it.
    pub fn range(&self, offset: usize, bytes: usize) -> Answer<u64> {
        let fits = offset.checked_add(bytes).is_some_and(|end| end <= self.size);
        require(fits, CL_INVALID_VALUE).map(|()| self.address + offset as u64)
    }

    pub fn check_host_read(&self) -> Answer {
        require(self.flags & HOST_ACCESS & !CL_MEM_HOST_READ_ONLY == 0, CL_INVALID_OPERATION)
    }

    pub fn check_host_write(&self) -> Answer {
        require(self.flags & HOST_ACCESS & !CL_MEM_HOST_WRITE_ONLY == 0, CL_INVALID_OPERATION)
    }
}

pub(super) fn check_flags(flags: cl_mem_flags) -> Answer {
    let at_most_one = |group: cl_mem_flags| (flags & group).count_ones() <= 1;
    let is_known = flags & !(KERNEL_ACCESS | HOST_ACCESS | ORIGIN) == 0;
    let has_one_origin = flags & CL_MEM_USE_HOST_PTR == 0 || at_most_one(ORIGIN);
    let has_one_access = at_most_one(KERNEL_ACCESS) && at_most_one(HOST_ACCESS);
    require(is_known && has_one_origin && has_one_access, CL_INVALID_VALUE)
}

pub extern "C" fn create(
    context: Id<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: Host,
    error: Out<cl_int>,
) -> Id<Buffer> {
    created(error, || {
        let context = context.get()?;
        let gpu = context.gpu();
        check_flags(flags)?;
        require(size > 0 && size as u64 <= gpu.limits.largest_allocation, CL_INVALID_BUFFER_SIZE)?;
        let has_contents = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
        require(has_contents != host.is_null(), CL_INVALID_HOST_PTR)?;
        let buffer = Buffer::allocate("buffer", context, flags, size, host)?;
        if has_contents {
            let copied = gpu.copy(Place::Device(buffer.address), Place::Host(host), size);
            copied.or(Err(CL_OUT_OF_RESOURCES))?;
        }
        Ok(Arc::new(buffer))
    })
}

/// The flags of a sub-buffer, which may allow less than its parent's and inherits what it leaves out.
pub(super) fn narrowed(parent: &Buffer, asked: cl_mem_flags) -> Answer<cl_mem_flags> {
    let parent = parent.flags;
    check_flags(asked)?;
    require(asked & ORIGIN == 0, CL_INVALID_VALUE)?;
    let mut flags = parent & ORIGIN;
    for group in [KERNEL_ACCESS, HOST_ACCESS] {
        flags |= match (parent & group, asked & group) {
            (inherited, 0) => inherited,
            (0 | CL_MEM_READ_WRITE, own) | (_, own @ CL_MEM_HOST_NO_ACCESS) => own,
            (inherited, own) if own == inherited => own,
            _ => return Err(CL_INVALID_VALUE),
        };
    }
    Ok(flags)
}

pub extern "C" fn create_sub_buffer(
    parent: Id<Buffer>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<[usize; 2]>,
    error: Out<cl_int>,
) -> Id<Buffer> {
    created(error, || {
        let parent = parent.get()?;
        require(parent.parent.is_none() && parent.view.is_none(), CL_INVALID_MEM_OBJECT)?;
        let flags = narrowed(&parent, flags)?;
        require(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE)?;
        let [origin, size] = region.at(0).ok_or(CL_INVALID_VALUE)?;
        parent.range(origin, size)?;
        require(size > 0, CL_INVALID_BUFFER_SIZE)?;
        require(origin.is_multiple_of(BASE_ALIGNMENT), CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
        Ok(Arc::new(Buffer::within(parent, flags, origin, size)))
    })
}

pub extern "C" fn set_destructor(
    buffer: Id<Buffer>,
    notify: Option<Notify>,
    user_data: Host,
) -> cl_int {
    status(|| {
        let buffer = buffer.get()?;
        lock(&buffer.destructors).push((notify.ok_or(CL_INVALID_VALUE)?, user_data));
        Ok(())
    })
}

pub extern "C" fn info(
    buffer: Id<Buffer>,
    name: cl_mem_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let buffer = buffer.get()?;
        let parent = buffer.parent.as_deref();
        Ok(match name {
            CL_MEM_TYPE => Info::uint(buffer.view().map_or(CL_MEM_OBJECT_BUFFER, |view| view.kind)),
            CL_MEM_FLAGS => Info::ulong(buffer.flags),
            CL_MEM_SIZE => Info::size(buffer.size),
            CL_MEM_HOST_PTR => Info::size(buffer.host.address()),
            CL_MEM_MAP_COUNT => Info::uint(lock(&buffer.mappings).len() as u32),
            CL_MEM_REFERENCE_COUNT => Info::references(&*buffer),
            CL_MEM_CONTEXT => Info::object(&*buffer.context),
            CL_MEM_ASSOCIATED_MEMOBJECT => parent.map_or(Info::size(0), Info::object),
            CL_MEM_OFFSET => {
                Info::size(parent.map_or(0, |parent| buffer.address - parent.address) as usize)
            }
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}
