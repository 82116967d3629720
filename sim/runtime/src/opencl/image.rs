//! Images: buffers whose bytes are texels, in rows with no gaps.
//!
//! Each command on one comes down to a box of bytes. The layers of a one-dimensional array count
//! as rows, as they do in OpenCL's origins and regions.

use std::sync::Arc;

use opencl_sys::*;
use wavesim_core::Memory;
use wavesim_driver::opencl::images::{self, ImageFormat};
use wavesim_isa::image::{Image, Shape, descriptor_generation};

use super::context::Context;
use super::event::Event;
use super::handle::Id;
use super::info::{Info, reply};
use super::map::{Mapping, enqueue_map};
use super::memory::{Buffer, check_flags, narrowed};
use super::queue::{Events, Queue};
use super::transfer::{Layout, Store, Triple, enqueue_copy};
use super::{Answer, created, status};
use crate::ffi::{Host, In, Out};
use crate::gpu::{Gpu, Pitched, Place};
use crate::require;

const KINDS: [(cl_mem_object_type, Shape); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, Shape::Line),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, Shape::Line),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, Shape::Lines),
    (CL_MEM_OBJECT_IMAGE2D, Shape::Plane),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, Shape::Planes),
    (CL_MEM_OBJECT_IMAGE3D, Shape::Volume),
];

/// `cl_image_desc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Description {
    kind: cl_mem_object_type,
    size: Triple,
    layers: usize,
    /// Of the host's rows and slices.
    pitches: [usize; 2],
    levels: cl_uint,
    samples: cl_uint,
    buffer: Id<Buffer>,
}

/// What makes a buffer an image.
pub struct View {
    pub kind: cl_mem_object_type,
    codes: [u32; 2],
    pub image: Image,
    /// Of the host's copy, if it has one.
    host_pitches: [usize; 2],
    /// What a kernel is given for it: the address of its descriptor.
    pub argument: u64,
}

impl View {
    fn texel_bytes(&self) -> usize {
        self.image.format.bytes() as usize
    }

    /// The texels, rows and slices of the whole.
    fn extent(&self) -> Triple {
        let [width, height, depth] = self.image.size.map(|size| size as usize);
        if self.image.shape == Shape::Lines { [width, depth, 1] } else { [width, height, depth] }
    }

    fn pitches(&self) -> [usize; 2] {
        let [width, rows, _] = self.extent();
        [width * self.texel_bytes(), width * rows * self.texel_bytes()]
    }

    /// The host's row and slice pitches as those of a box, and back.
    fn box_pitches(&self, [row, slice]: [usize; 2]) -> [usize; 2] {
        if self.image.shape == Shape::Lines { [row.max(slice), 0] } else { [row, slice] }
    }

    fn stated_pitches(&self, [row, slice]: [usize; 2]) -> [usize; 2] {
        match self.image.shape {
            Shape::Line | Shape::Plane => [row, 0],
            Shape::Lines => [row, row],
            _ => [row, slice],
        }
    }
}

/// Some texels of an image, checked.
struct Window {
    buffer: Arc<Buffer>,
    /// Both count bytes along a row.
    origin: Triple,
    region: Triple,
}

impl Window {
    fn new(image: Id<Buffer>, origin: In<Triple>, region: In<Triple>) -> Answer<Self> {
        let buffer = image.get()?;
        let view = buffer.view()?;
        let (mut origin, mut region) = origin.at(0).zip(region.at(0)).ok_or(CL_INVALID_VALUE)?;
        let fits = |axis: usize| {
            region[axis] > 0 && origin[axis].saturating_add(region[axis]) <= view.extent()[axis]
        };
        require((0..3).all(fits), CL_INVALID_VALUE)?;
        origin[0] *= view.texel_bytes();
        region[0] *= view.texel_bytes();
        Ok(Self { buffer, origin, region })
    }

    fn layout(&self) -> Answer<Layout> {
        Layout::of_box(self.origin, self.region, self.buffer.view()?.pitches())
    }
}

pub(super) fn check_support(context: &Context) -> Answer {
    require(images::are_supported(&context.gpu().target), CL_INVALID_OPERATION)
}

/// The address of a new copy of a descriptor.
pub(super) fn upload(gpu: &Gpu, dwords: &[u32]) -> Answer<u64> {
    let bytes: Vec<u8> = dwords.iter().flat_map(|dword| dword.to_le_bytes()).collect();
    let address = gpu.allocate("descriptor", bytes.len()).or(Err(CL_OUT_OF_RESOURCES))?;
    gpu.fill(address, &bytes, bytes.len()).or(Err(CL_OUT_OF_RESOURCES)).map(|()| address)
}

fn shape_of(kind: cl_mem_object_type) -> Option<Shape> {
    KINDS.into_iter().find(|row| row.0 == kind).map(|row| row.1)
}

fn format_of(codes: In<[u32; 2]>) -> Answer<ImageFormat> {
    let codes = codes.at(0).ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let has_meaning =
        (CL_R..=CL_RGBx).contains(&codes[0]) && (CL_SNORM_INT8..=CL_FLOAT).contains(&codes[1]);
    require(has_meaning, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    images::formats().find(|known| known.codes == codes).ok_or(CL_IMAGE_FORMAT_NOT_SUPPORTED)
}

/// The image that is asked for, yet to be given a place.
fn described(known: ImageFormat, asked: &Description) -> Answer<View> {
    let shape = shape_of(asked.kind).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let needs_buffer = asked.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER;
    let is_plain = asked.levels == 0 && asked.samples == 0;
    require(is_plain && needs_buffer != asked.buffer.is_null(), CL_INVALID_IMAGE_DESCRIPTOR)?;
    let mut size = [1; 3];
    size[..shape.axes()].copy_from_slice(&asked.size[..shape.axes()]);
    if shape.has_layers() {
        size[2] = asked.layers;
    }
    let fits = |axis: usize| (1..=Image::MAX_SIZE[axis] as usize).contains(&size[axis]);
    require((0..3).all(fits), CL_INVALID_IMAGE_SIZE)?;
    let image = Image {
        channels: known.channels,
        ..Image::new(shape, known.format, size.map(|size| size as u32))
    };
    Ok(View { kind: asked.kind, codes: known.codes, image, host_pitches: [0; 2], argument: 0 })
}

fn new_image(
    context: Id<Context>,
    flags: cl_mem_flags,
    format: In<[u32; 2]>,
    asked: Option<Description>,
    host: Host,
) -> Answer<Arc<Buffer>> {
    let context = context.get()?;
    let gpu = context.gpu();
    check_support(&context)?;
    check_flags(flags)?;
    let known = format_of(format)?;
    let asked = asked.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let mut view = described(known, &asked)?;
    let has_contents = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
    require(has_contents != host.is_null(), CL_INVALID_HOST_PTR)?;

    let [row_pitch, slice_pitch] = view.pitches();
    let region = [row_pitch, view.extent()[1], view.extent()[2]];
    let has_sound_pitches = (has_contents || asked.pitches == [0; 2])
        && asked.pitches[0].is_multiple_of(view.texel_bytes());
    require(has_sound_pitches, CL_INVALID_IMAGE_DESCRIPTOR)?;
    let given = if view.image.shape.coordinates() == 3 || view.image.shape == Shape::Lines {
        asked.pitches
    } else {
        [asked.pitches[0], 0]
    };
    let in_host = Layout::of_box([0; 3], region, view.box_pitches(given))
        .or(Err(CL_INVALID_IMAGE_DESCRIPTOR))?;
    view.host_pitches =
        if flags & CL_MEM_USE_HOST_PTR != 0 { in_host.pitches() } else { view.pitches() };

    let size = slice_pitch * region[2];
    let mut buffer = if asked.buffer.is_null() {
        require(size as u64 <= gpu.limits.largest_allocation, CL_INVALID_IMAGE_SIZE)?;
        Buffer::allocate("image", context, flags, size, host)?
    } else {
        let parent = asked.buffer.get().or(Err(CL_INVALID_IMAGE_DESCRIPTOR))?;
        require(size <= parent.size, CL_INVALID_IMAGE_SIZE)?;
        let flags = narrowed(&parent, flags)?;
        Buffer::within(parent, flags, 0, size)
    };
    if has_contents {
        let device = Pitched { start: Place::Device(buffer.address), row_pitch, slice_pitch };
        gpu.copy_box(device, in_host.pitched(Place::Host(host)), region)
            .or(Err(CL_OUT_OF_RESOURCES))?;
    }
    view.image.address = buffer.address;
    let descriptor = view
        .image
        .descriptor(descriptor_generation(&gpu.target))
        .or(Err(CL_INVALID_IMAGE_DESCRIPTOR))?;
    view.argument = upload(gpu, &images::argument_block(&view.image, descriptor))?;
    buffer.view = Some(view);
    Ok(Arc::new(buffer))
}

pub extern "C" fn create(
    context: Id<Context>,
    flags: cl_mem_flags,
    format: In<[u32; 2]>,
    description: In<Description>,
    host: Host,
    error: Out<cl_int>,
) -> Id<Buffer> {
    created(error, || new_image(context, flags, format, description.at(0), host))
}

/// What OpenCL 1.1's two functions ask for.
fn plain(kind: cl_mem_object_type, size: Triple, pitches: [usize; 2]) -> Option<Description> {
    Some(Description { kind, size, layers: 0, pitches, levels: 0, samples: 0, buffer: Id::NULL })
}

pub extern "C" fn create_2d(
    context: Id<Context>,
    flags: cl_mem_flags,
    format: In<[u32; 2]>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: Host,
    error: Out<cl_int>,
) -> Id<Buffer> {
    let description = plain(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0]);
    created(error, || new_image(context, flags, format, description, host))
}

pub extern "C" fn create_3d(
    context: Id<Context>,
    flags: cl_mem_flags,
    format: In<[u32; 2]>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: Host,
    error: Out<cl_int>,
) -> Id<Buffer> {
    let description =
        plain(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch]);
    created(error, || new_image(context, flags, format, description, host))
}

pub extern "C" fn formats(
    context: Id<Context>,
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
    room: cl_uint,
    list: Out<[u32; 2]>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        let context = context.get()?;
        check_flags(flags)?;
        require(shape_of(kind).is_some() && (room > 0 || list.is_null()), CL_INVALID_VALUE)?;
        let codes: Vec<_> = match check_support(&context) {
            Ok(()) => images::formats().map(|known| known.codes).collect(),
            Err(_) => Vec::new(),
        };
        list.set_all(&codes[..codes.len().min(room as usize)]);
        count.set(codes.len() as cl_uint);
        Ok(())
    })
}

pub extern "C" fn info(
    image: Id<Buffer>,
    name: cl_image_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let buffer = image.get()?;
        let view = buffer.view()?;
        let Image { shape, size, .. } = view.image;
        let side =
            |axis: usize, has_it: bool| Info::size(if has_it { size[axis] as usize } else { 0 });
        let [row_pitch, slice_pitch] = view.stated_pitches(view.host_pitches);
        Ok(match name {
            CL_IMAGE_FORMAT => Info::uints(&view.codes),
            CL_IMAGE_ELEMENT_SIZE => Info::size(view.texel_bytes()),
            CL_IMAGE_ROW_PITCH => Info::size(row_pitch),
            CL_IMAGE_SLICE_PITCH => Info::size(slice_pitch),
            CL_IMAGE_WIDTH => side(0, true),
            CL_IMAGE_HEIGHT => side(1, shape.axes() > 1),
            CL_IMAGE_DEPTH => side(2, shape.axes() > 2),
            CL_IMAGE_ARRAY_SIZE => side(2, shape.has_layers()),
            CL_IMAGE_BUFFER => buffer.parent.as_deref().map_or(Info::size(0), Info::object),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => Info::uint(0),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

/// Copies between some texels of `image` and the `other` end, whose layout goes by the window.
fn transfer(
    queue: Id<Queue>,
    kind: cl_command_type,
    blocking: cl_bool,
    (image, window): (Id<Buffer>, Answer<Window>),
    other: Store,
    layout: impl FnOnce(&Window) -> Answer<Layout>,
    events: Events,
) -> cl_int {
    let window = match queue.get().and(window) {
        Ok(window) => window,
        Err(error) => return error,
    };
    let mut to = (other, layout(&window));
    let mut from = (Store::Buffer(image), window.layout());
    if matches!(kind, CL_COMMAND_WRITE_IMAGE | CL_COMMAND_COPY_BUFFER_TO_IMAGE) {
        std::mem::swap(&mut to, &mut from);
    }
    enqueue_copy(queue, kind, blocking, to, from, window.region, events)
}

/// `clEnqueueReadImage` or `clEnqueueWriteImage`, as `KIND` says.
pub extern "C" fn read_or_write<const KIND: cl_command_type>(
    queue: Id<Queue>,
    image: Id<Buffer>,
    blocking: cl_bool,
    origin: In<Triple>,
    region: In<Triple>,
    row_pitch: usize,
    slice_pitch: usize,
    host: Host,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let layout = |window: &Window| {
        Layout::of_box(
            [0; 3],
            window.region,
            window.buffer.view()?.box_pitches([row_pitch, slice_pitch]),
        )
    };
    let window = (image, Window::new(image, origin, region));
    transfer(
        queue,
        KIND,
        blocking,
        window,
        Store::Host(host),
        layout,
        Events(waits, wait_list, event),
    )
}

pub extern "C" fn copy(
    queue: Id<Queue>,
    from: Id<Buffer>,
    to: Id<Buffer>,
    from_origin: In<Triple>,
    to_origin: In<Triple>,
    region: In<Triple>,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let layout = |source: &Window| {
        require(to.get()?.view()?.codes == source.buffer.view()?.codes, CL_IMAGE_FORMAT_MISMATCH)?;
        Window::new(to, to_origin, region)?.layout()
    };
    let window = (from, Window::new(from, from_origin, region));
    transfer(
        queue,
        CL_COMMAND_COPY_IMAGE,
        CL_FALSE,
        window,
        Store::Buffer(to),
        layout,
        Events(waits, wait_list, event),
    )
}

/// The texels of a window side by side, from `offset` on.
fn packed(offset: usize) -> impl FnOnce(&Window) -> Answer<Layout> {
    move |window| Layout::of_box([offset, 0, 0], window.region, [0; 2])
}

pub extern "C" fn copy_to_buffer(
    queue: Id<Queue>,
    image: Id<Buffer>,
    buffer: Id<Buffer>,
    origin: In<Triple>,
    region: In<Triple>,
    offset: usize,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let window = (image, Window::new(image, origin, region));
    transfer(
        queue,
        CL_COMMAND_COPY_IMAGE_TO_BUFFER,
        CL_FALSE,
        window,
        Store::Buffer(buffer),
        packed(offset),
        Events(waits, wait_list, event),
    )
}

pub extern "C" fn copy_from_buffer(
    queue: Id<Queue>,
    buffer: Id<Buffer>,
    image: Id<Buffer>,
    offset: usize,
    origin: In<Triple>,
    region: In<Triple>,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let window = (image, Window::new(image, origin, region));
    transfer(
        queue,
        CL_COMMAND_COPY_BUFFER_TO_IMAGE,
        CL_FALSE,
        window,
        Store::Buffer(buffer),
        packed(offset),
        Events(waits, wait_list, event),
    )
}

pub extern "C" fn fill(
    queue: Id<Queue>,
    image: Id<Buffer>,
    colour: In<[u32; 4]>,
    origin: In<Triple>,
    region: In<Triple>,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let buffer = Buffer::on(&queue, image)?;
        let window = Window::new(image, origin, region)?;
        let pattern =
            Memory::texel_bytes(&buffer.view()?.image, colour.at(0).ok_or(CL_INVALID_VALUE)?);
        let layout = window.layout()?;
        queue.enqueue(CL_COMMAND_FILL_IMAGE, CL_FALSE, Events(waits, wait_list, event), move || {
            let mut rows = layout.rows(buffer.address + layout.offset as u64, window.region);
            rows.try_for_each(|row| buffer.context.gpu().fill(row, &pattern, window.region[0]))
                .or(Err(CL_OUT_OF_RESOURCES))
        })
    })
}

pub extern "C" fn map(
    queue: Id<Queue>,
    image: Id<Buffer>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: In<Triple>,
    region: In<Triple>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    waits: cl_uint,
    wait_list: In<Id<Event>>,
    event: Out<Id<Event>>,
    error: Out<cl_int>,
) -> Host {
    let mapping = |buffer: &Buffer| {
        let window = Window::new(image, origin, region)?;
        let view = buffer.view()?;
        let [row, slice] = view.stated_pitches(view.host_pitches);
        require(!row_pitch.is_null() && (slice == 0 || !slice_pitch.is_null()), CL_INVALID_VALUE)?;
        row_pitch.set(row);
        slice_pitch.set(slice);
        let in_host = Layout::of_box(window.origin, window.region, view.host_pitches)?;
        Mapping::new(buffer, flags, [window.layout()?, in_host], window.region)
    };
    enqueue_map(
        queue,
        image,
        CL_COMMAND_MAP_IMAGE,
        blocking,
        mapping,
        Events(waits, wait_list, event),
        error,
    )
}
