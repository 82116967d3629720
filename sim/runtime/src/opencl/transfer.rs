//! The commands that read, write, copy and fill buffers. A plain copy is a box of one row.

use std::sync::Arc;

use opencl_sys::*;

use super::event::Event;
use super::handle::Id;
use super::memory::Buffer;
use super::queue::{Events, Queue};
use super::{Answer, status};
use crate::ffi::{Host, In, Out};
use crate::gpu::{Pitched, Place};
use crate::require;

/// Bytes, rows and slices.
pub(super) type Triple = [usize; 3];

/// The widest pattern of a fill, a `long16`.
const MAX_PATTERN_BYTES: usize = 128;

/// Where a box lies in a buffer or in the host's memory.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub offset: usize,
    /// From its first byte to its last.
    pub span: usize,
    row_pitch: usize,
    slice_pitch: usize,
}

impl Layout {
    pub fn row(offset: usize, bytes: usize) -> Self {
        Self { offset, span: bytes, row_pitch: bytes, slice_pitch: bytes }
    }

    fn new(
        origin: In<Triple>,
        region: Triple,
        row_pitch: usize,
        slice_pitch: usize,
    ) -> Answer<Self> {
        Self::of_box(origin.at(0).ok_or(CL_INVALID_VALUE)?, region, [row_pitch, slice_pitch])
    }

    /// A pitch of zero leaves no gap.
    pub fn of_box(
        origin: Triple,
        region: Triple,
        [row_pitch, slice_pitch]: [usize; 2],
    ) -> Answer<Self> {
        let checked = || {
            let row_pitch = if row_pitch == 0 { region[0] } else { row_pitch };
            let slice = row_pitch.checked_mul(region[1])?;
            let slice_pitch = if slice_pitch == 0 { slice } else { slice_pitch };
            if region.contains(&0) || row_pitch < region[0] || slice_pitch < slice {
                return None;
            }
            let offset_of = |[x, y, z]: Triple| {
                x.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)
            };
            let span = offset_of([region[0], region[1] - 1, region[2] - 1])?;
            Some(Self { offset: offset_of(origin)?, span, row_pitch, slice_pitch })
        };
        checked().ok_or(CL_INVALID_VALUE)
    }

    pub fn pitches(self) -> [usize; 2] {
        [self.row_pitch, self.slice_pitch]
    }

    pub fn pitched(self, start: Place) -> Pitched {
        Pitched { start, row_pitch: self.row_pitch, slice_pitch: self.slice_pitch }
    }

    /// The start of each row, in rising order, when the box starts at `first`.
    pub fn rows(self, first: u64, [_, rows, slices]: Triple) -> impl Iterator<Item = u64> {
        let start =
            move |slice, row| first + (slice * self.slice_pitch + row * self.row_pitch) as u64;
        (0..slices).flat_map(move |slice| (0..rows).map(move |row| start(slice, row)))
    }
}

/// What one end of a copy is in.
#[derive(Clone, Copy)]
pub(super) enum Store {
    Buffer(Id<Buffer>),
    Host(Host),
}

/// One end of a copy, checked. It keeps its buffer alive.
struct End {
    buffer: Option<Arc<Buffer>>,
    layout: Layout,
    start: Place,
}

impl End {
    fn new(queue: &Queue, store: Store, layout: Answer<Layout>) -> Answer<Self> {
        match store {
            Store::Buffer(id) => {
                let buffer = Buffer::on(queue, id)?;
                let layout = layout?;
                let start = Place::Device(buffer.range(layout.offset, layout.span)?);
                Ok(Self { buffer: Some(buffer), layout, start })
            }
            Store::Host(pointer) => {
                require(!pointer.is_null(), CL_INVALID_VALUE)?;
                let layout = layout?;
                Ok(Self { buffer: None, layout, start: Place::Host(pointer.offset(layout.offset)) })
            }
        }
    }

    fn pitched(&self) -> Pitched {
        self.layout.pitched(self.start)
    }

    /// Whether the two boxes have a byte in common.
    fn overlaps(&self, other: &Self, region: Triple) -> bool {
        let (Place::Device(own), Place::Device(others)) = (self.start, other.start) else {
            return false;
        };
        let width = region[0] as u64;
        let mut others = other.layout.rows(others, region).peekable();
        self.layout.rows(own, region).any(|row| {
            while others.next_if(|&other| other + width <= row).is_some() {}
            others.peek().is_some_and(|&other| other < row + width)
        })
    }
}

pub(super) fn enqueue_copy(
    queue: Id<Queue>,
    kind: cl_command_type,
    blocking: cl_bool,
    to: (Store, Answer<Layout>),
    from: (Store, Answer<Layout>),
    region: Triple,
    events: Events,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let from = End::new(&queue, from.0, from.1)?;
        let to = End::new(&queue, to.0, to.1)?;
        match (&to.buffer, &from.buffer) {
            (None, Some(read)) => read.check_host_read()?,
            (Some(written), None) => written.check_host_write()?,
            _ => require(!to.overlaps(&from, region), CL_MEM_COPY_OVERLAP)?,
        }
        let gpu = queue.context.gpu();
        queue.enqueue(kind, blocking, events, move || {
            gpu.copy_box(to.pitched(), from.pitched(), region).or(Err(CL_OUT_OF_RESOURCES))
        })
    })
}

pub extern "C" fn read(
    queue: Id<Queue>,
    buffer: Id<Buffer>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: Host,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let to = (Store::Host(host), Ok(Layout::row(0, size)));
    let from = (Store::Buffer(buffer), Ok(Layout::row(offset, size)));
    let events = Events(waits, wait_list, event);
    enqueue_copy(queue, CL_COMMAND_READ_BUFFER, blocking, to, from, [size, 1, 1], events)
}

pub extern "C" fn write(
    queue: Id<Queue>,
    buffer: Id<Buffer>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: Host,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let to = (Store::Buffer(buffer), Ok(Layout::row(offset, size)));
    let from = (Store::Host(host), Ok(Layout::row(0, size)));
    let events = Events(waits, wait_list, event);
    enqueue_copy(queue, CL_COMMAND_WRITE_BUFFER, blocking, to, from, [size, 1, 1], events)
}

pub extern "C" fn copy(
    queue: Id<Queue>,
    from: Id<Buffer>,
    to: Id<Buffer>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let row = |offset| require(size > 0, CL_INVALID_VALUE).map(|()| Layout::row(offset, size));
    let to = (Store::Buffer(to), row(to_offset));
    let from = (Store::Buffer(from), row(from_offset));
    let events = Events(waits, wait_list, event);
    enqueue_copy(queue, CL_COMMAND_COPY_BUFFER, CL_FALSE, to, from, [size, 1, 1], events)
}

/// `clEnqueueReadBufferRect` or `clEnqueueWriteBufferRect`, as `KIND` says.
pub extern "C" fn read_or_write_box<const KIND: cl_command_type>(
    queue: Id<Queue>,
    buffer: Id<Buffer>,
    blocking: cl_bool,
    buffer_origin: In<Triple>,
    host_origin: In<Triple>,
    region: In<Triple>,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: Host,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let region = region.at(0).unwrap_or_default();
    let in_buffer = Layout::new(buffer_origin, region, buffer_row_pitch, buffer_slice_pitch);
    let in_host = Layout::new(host_origin, region, host_row_pitch, host_slice_pitch);
    let mut to = (Store::Host(host), in_host);
    let mut from = (Store::Buffer(buffer), in_buffer);
    if KIND == CL_COMMAND_WRITE_BUFFER_RECT {
        std::mem::swap(&mut to, &mut from);
    }
    enqueue_copy(queue, KIND, blocking, to, from, region, Events(waits, wait_list, event))
}

pub extern "C" fn copy_box(
    queue: Id<Queue>,
    from: Id<Buffer>,
    to: Id<Buffer>,
    from_origin: In<Triple>,
    to_origin: In<Triple>,
    region: In<Triple>,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let region = region.at(0).unwrap_or_default();
    let to = (Store::Buffer(to), Layout::new(to_origin, region, to_row_pitch, to_slice_pitch));
    let from =
        (Store::Buffer(from), Layout::new(from_origin, region, from_row_pitch, from_slice_pitch));
    let events = Events(waits, wait_list, event);
    enqueue_copy(queue, CL_COMMAND_COPY_BUFFER_RECT, CL_FALSE, to, from, region, events)
}

pub extern "C" fn fill(
    queue: Id<Queue>,
    buffer: Id<Buffer>,
    pattern: In<u8>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let buffer = Buffer::on(&queue, buffer)?;
        let address = buffer.range(offset, size)?;
        let is_type = pattern_size.is_power_of_two() && pattern_size <= MAX_PATTERN_BYTES;
        require(is_type && (offset | size).is_multiple_of(pattern_size), CL_INVALID_VALUE)?;
        let pattern = pattern.list(pattern_size).ok_or(CL_INVALID_VALUE)?;
        queue.enqueue(
            CL_COMMAND_FILL_BUFFER,
            CL_FALSE,
            Events(waits, wait_list, event),
            move || buffer.context.gpu().fill(address, &pattern, size).or(Err(CL_OUT_OF_RESOURCES)),
        )
    })
}

/// Buffers have one home, so this only takes its place in the queue.
pub extern "C" fn migrate(
    queue: Id<Queue>,
    count: cl_uint,
    buffers: In<Id<Buffer>>,
    flags: cl_mem_migration_flags,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let buffers = buffers.list(count as usize).unwrap_or_default();
        let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        require(!buffers.is_empty() && flags & !known == 0, CL_INVALID_VALUE)?;
        buffers.into_iter().try_for_each(|id| Buffer::on(&queue, id).map(drop))?;
        let events = Events(waits, wait_list, event);
        queue.enqueue(CL_COMMAND_MIGRATE_MEM_OBJECTS, CL_FALSE, events, || Ok(()))
    })
}
