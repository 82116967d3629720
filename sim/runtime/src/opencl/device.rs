//! The device, and what it says of itself.

use std::sync::{Arc, LazyLock};

use opencl_sys::*;
use wavesim_driver::opencl::extensions;
use wavesim_driver::opencl::images;
use wavesim_isa::chip::Isa;
use wavesim_isa::image::Image;

use super::handle::{Handle, Id, Object};
use super::info::{Info, reply};
use super::platform::{self, Platform, check_listing};
use super::{Answer, status};
use crate::ffi::{In, Out};
use crate::gpu::Gpu;
use crate::require;

/// The largest work-group that clang compiles for, unless the kernel requires another.
pub const MAX_GROUP_SIZE: usize = 256;

/// What a sub-buffer starts on, in bytes: the size of a `long16`.
pub const BASE_ALIGNMENT: usize = 128;

pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

const AMD_PCI_VENDOR: cl_uint = 0x1002;

pub struct Device {
    handle: Handle,
    pub gpu: &'static Gpu,
}

impl Object for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Device {
    /// The only one, if it is of this kind.
    pub fn of_type(kind: cl_device_type) -> Answer<Id<Self>> {
        static ID: LazyLock<Option<Id<Device>>> = LazyLock::new(|| {
            let gpu = Gpu::get()?;
            gpu.attach_printf();
            Some(Id::publish(Arc::new(Device { handle: Handle::new(), gpu })))
        });
        let own = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_GPU;
        let known = own | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
        let is_all = kind & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL;
        require(is_all || (kind != 0 && kind & !known == 0), CL_INVALID_DEVICE_TYPE)?;
        require(kind & own != 0, CL_DEVICE_NOT_FOUND)?;
        ID.ok_or(CL_DEVICE_NOT_FOUND)
    }

    /// Checks a list of devices, which may be absent.
    pub fn check_list(count: cl_uint, list: In<Id<Self>>) -> Answer {
        require(list.is_null() == (count == 0), CL_INVALID_VALUE)?;
        list.list(count as usize).into_iter().flatten().try_for_each(|id| id.get().map(drop))
    }
}

pub extern "C" fn ids(
    platform: Id<Platform>,
    kind: cl_device_type,
    room: cl_uint,
    list: Out<Id<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        Platform::check(platform)?;
        check_listing(room, list, count)?;
        let device = Device::of_type(kind);
        count.set(device.is_ok().into());
        device.map(|device| list.set(device))
    })
}

/// References to a root device are not counted.
pub extern "C" fn retain_or_release(device: Id<Device>) -> cl_int {
    status(|| device.get().map(drop))
}

/// The device offers no way to be partitioned.
pub extern "C" fn partition(device: Id<Device>) -> cl_int {
    status(|| device.get().and(Err(CL_INVALID_VALUE)))
}

pub extern "C" fn info(
    device: Id<Device>,
    name: cl_device_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let found = of_chip(device.get()?.gpu, name).or_else(|| of_every_chip(name));
        found.ok_or(CL_INVALID_VALUE)
    })
}

fn of_chip(Gpu { target, limits, .. }: &Gpu, name: cl_device_info) -> Option<Info> {
    const BASIC: cl_device_fp_config = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    const FULL: cl_device_fp_config =
        BASIC | CL_FP_FMA | CL_FP_DENORM | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
    let extensions = extensions(target);
    let has_doubles = extensions.contains(&"cl_khr_fp64");
    let has_halves = extensions.contains(&"cl_khr_fp16");
    // The R600 family needs vectors to fill the slots of an ALU group.
    let lanes =
        |bytes: u32| Info::uint(if target.r600().is_some() { 16 } else { 4 }.max(bytes) / bytes);
    let has_images = u32::from(images::are_supported(target));
    let image_side = |axis: usize| Info::size((has_images * Image::MAX_SIZE[axis]) as usize);
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => Info::uint(has_images),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => Info::uint(has_images * 128),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => Info::uint(has_images * 8),
        CL_DEVICE_MAX_SAMPLERS => Info::uint(has_images * 16),
        CL_DEVICE_IMAGE2D_MAX_WIDTH
        | CL_DEVICE_IMAGE3D_MAX_WIDTH
        | CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => image_side(0),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_HEIGHT => image_side(1),
        CL_DEVICE_IMAGE3D_MAX_DEPTH | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => image_side(2),
        CL_DEVICE_NAME => Info::text(&limits.name),
        CL_DEVICE_EXTENSIONS => {
            Info::text(&[&extensions, &platform::EXTENSIONS[..]].concat().join(" "))
        }
        CL_DEVICE_MAX_COMPUTE_UNITS => Info::uint(limits.compute_units),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Info::uint(limits.clock_mhz),
        CL_DEVICE_ADDRESS_BITS => Info::uint(if target.r600().is_some() { 32 } else { 64 }),
        CL_DEVICE_GLOBAL_MEM_SIZE => Info::ulong(limits.memory_bytes),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE | CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => {
            Info::ulong(limits.largest_allocation)
        }
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Info::ulong(limits.cache_bytes),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Info::uint(limits.cache_line_bytes),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Info::uint(match target.isa {
            _ if limits.cache_bytes == 0 => CL_NONE,
            Isa::R600(_) => CL_READ_ONLY_CACHE,
            Isa::Gcn(_) => CL_READ_WRITE_CACHE,
        }),
        CL_DEVICE_LOCAL_MEM_SIZE => Info::ulong(target.lds_bytes.into()),
        CL_DEVICE_SINGLE_FP_CONFIG => Info::ulong(match &target.isa {
            Isa::R600(chip) if !chip.fma => BASIC,
            Isa::Gcn(chip) if chip.generation.traits().has_fast_denormals => {
                BASIC | CL_FP_FMA | CL_FP_DENORM
            }
            _ => BASIC | CL_FP_FMA,
        }),
        CL_DEVICE_DOUBLE_FP_CONFIG => Info::ulong(if has_doubles { FULL } else { 0 }),
        CL_DEVICE_HALF_FP_CONFIG => Info::ulong(if has_halves { BASIC } else { 0 }),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => lanes(1),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT | CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => lanes(2),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT => lanes(4),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => lanes(8),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => lanes(4),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            Info::flag(has_doubles)
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            Info::flag(has_halves)
        }
        _ => return None,
    })
}

fn of_every_chip(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_TYPE => Info::ulong(CL_DEVICE_TYPE_GPU),
        // Libraries choose their tuning and their workarounds by these.
        CL_DEVICE_VENDOR => Info::text("Advanced Micro Devices, Inc."),
        CL_DEVICE_VENDOR_ID => Info::uint(AMD_PCI_VENDOR),
        CL_DEVICE_PLATFORM => Info::object(&*Platform::id().get().ok()?),
        CL_DEVICE_PROFILE => Info::text(platform::PROFILE),
        CL_DEVICE_VERSION => Info::text(platform::VERSION),
        CL_DEVICE_OPENCL_C_VERSION => Info::text("OpenCL C 1.2 "),
        CL_DRIVER_VERSION => Info::text(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_BUILT_IN_KERNELS => Info::text(""),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Info::uint(3),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Info::size(MAX_GROUP_SIZE),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::sizes(&[MAX_GROUP_SIZE; 3]),
        CL_DEVICE_MAX_PARAMETER_SIZE => Info::size(1024),
        CL_DEVICE_MAX_CONSTANT_ARGS => Info::uint(8),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Info::uint(8 * BASE_ALIGNMENT as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Info::uint(BASE_ALIGNMENT as u32),
        CL_DEVICE_LOCAL_MEM_TYPE => Info::uint(CL_LOCAL),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Info::size(1),
        CL_DEVICE_PRINTF_BUFFER_SIZE => Info::size(1 << 20),
        CL_DEVICE_EXECUTION_CAPABILITIES => Info::ulong(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_PROPERTIES => Info::ulong(QUEUE_PROPERTIES),
        CL_DEVICE_REFERENCE_COUNT => Info::uint(1),
        CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Info::flag(true),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT | CL_DEVICE_HOST_UNIFIED_MEMORY => Info::flag(false),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => Info::uint(0),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_TYPE => {
            Info::size(0)
        }
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => Info::ulong(0),
        _ => return None,
    })
}
