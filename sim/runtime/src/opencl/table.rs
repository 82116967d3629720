//! The table through which the loader calls the driver.

#![allow(unsafe_code)]

use std::sync::LazyLock;

use opencl_sys::cl_icd::_cl_icd_dispatch;
use opencl_sys::*;

use super::absent::*;
use super::context::{self, Context};
use super::event::{self, Event};
use super::handle::{release, retain};
use super::kernel::{self, Kernel};
use super::memory::{self, Buffer};
use super::program::{self, Program};
use super::queue::{self, Queue};
use super::sampler::{self, Sampler};
use super::{device, image, launch, map, platform, transfer};

#[repr(transparent)]
pub struct Table(_cl_icd_dispatch);

// SAFETY: it holds only the addresses of functions, and never changes.
unsafe impl Sync for Table {}
// SAFETY: the same.
unsafe impl Send for Table {}

/// The error of what is not supported.
const NO: cl_int = CL_INVALID_OPERATION;

macro_rules! table {
    ($($($name:ident)|+ => $function:expr,)*) => {{
        // SAFETY: every field is an optional function or a pointer, for which zero is none.
        let mut table: _cl_icd_dispatch = unsafe { std::mem::zeroed() };
        $($(
            // SAFETY: the function has the entry's signature, up to types that wrap a pointer and
            // arguments at the end that it ignores. Only C calls it through here.
            #[allow(clippy::missing_transmute_annotations, reason = "each entry has its own type")]
            let function = unsafe { std::mem::transmute($function as *const ()) };
            table.$name = function;
        )+)*
        Table(table)
    }};
}

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    table! {
        clGetPlatformIDs => platform::ids,
        clGetPlatformInfo => platform::info,
        clGetExtensionFunctionAddress => platform::function,
        clGetExtensionFunctionAddressForPlatform => platform::function_of,
        clUnloadPlatformCompiler => platform::unload_compiler,
        clUnloadCompiler => failing::<CL_SUCCESS>,

        clGetDeviceIDs => device::ids,
        clGetDeviceInfo => device::info,
        clCreateSubDevices | clCreateSubDevicesEXT => device::partition,
        clRetainDevice | clReleaseDevice => device::retain_or_release,
        clRetainDeviceEXT | clReleaseDeviceEXT => device::retain_or_release,

        clCreateContext => context::create,
        clCreateContextFromType => context::create_from_type,
        clRetainContext => retain::<Context>,
        clReleaseContext => release::<Context>,
        clGetContextInfo => context::info,

        clCreateCommandQueue => queue::create,
        clCreateCommandQueueWithProperties => queue::create_with_properties,
        clRetainCommandQueue => retain::<Queue>,
        clReleaseCommandQueue => release::<Queue>,
        clGetCommandQueueInfo => queue::info,
        clFlush => queue::flush,
        clFinish => queue::finish,
        clEnqueueMarker => queue::marker,
        clEnqueueMarkerWithWaitList => queue::marker_after,
        clEnqueueBarrier => queue::barrier,
        clEnqueueBarrierWithWaitList => queue::barrier_after,
        clEnqueueWaitForEvents => queue::wait_for,

        clCreateUserEvent => event::create_user,
        clSetUserEventStatus => event::set_user_status,
        clSetEventCallback => event::set_callback,
        clWaitForEvents => event::wait,
        clRetainEvent => retain::<Event>,
        clReleaseEvent => release::<Event>,
        clGetEventInfo => event::info,
        clGetEventProfilingInfo => event::profiling_info,

        clCreateBuffer => memory::create,
        clCreateSubBuffer => memory::create_sub_buffer,
        clSetMemObjectDestructorCallback => memory::set_destructor,
        clRetainMemObject => retain::<Buffer>,
        clReleaseMemObject => release::<Buffer>,
        clGetMemObjectInfo => memory::info,
        clEnqueueReadBuffer => transfer::read,
        clEnqueueWriteBuffer => transfer::write,
        clEnqueueCopyBuffer => transfer::copy,
        clEnqueueReadBufferRect => transfer::read_or_write_box::<CL_COMMAND_READ_BUFFER_RECT>,
        clEnqueueWriteBufferRect => transfer::read_or_write_box::<CL_COMMAND_WRITE_BUFFER_RECT>,
        clEnqueueCopyBufferRect => transfer::copy_box,
        clEnqueueFillBuffer => transfer::fill,
        clEnqueueMigrateMemObjects => transfer::migrate,
        clEnqueueMapBuffer => map::map,
        clEnqueueUnmapMemObject => map::unmap,

        clCreateProgramWithSource => program::create_with_source,
        clCreateProgramWithBinary => program::create_with_binary,
        clBuildProgram => program::build,
        clCompileProgram => program::compile,
        clLinkProgram => program::link,
        clRetainProgram => retain::<Program>,
        clReleaseProgram => release::<Program>,
        clGetProgramInfo => program::info,
        clGetProgramBuildInfo => program::build_info,

        clCreateKernel => kernel::create,
        clCreateKernelsInProgram => kernel::create_all,
        clSetKernelArg => kernel::set_argument,
        clRetainKernel => retain::<Kernel>,
        clReleaseKernel => release::<Kernel>,
        clGetKernelInfo => kernel::info,
        clGetKernelArgInfo => kernel::argument_info,
        clGetKernelWorkGroupInfo => kernel::work_group_info,
        clEnqueueNDRangeKernel => launch::range,
        clEnqueueTask => launch::task,

        clGetSupportedImageFormats => image::formats,
        clCreateImage => image::create,
        clCreateImage2D => image::create_2d,
        clCreateImage3D => image::create_3d,
        clGetImageInfo => image::info,
        clEnqueueReadImage => image::read_or_write::<CL_COMMAND_READ_IMAGE>,
        clEnqueueWriteImage => image::read_or_write::<CL_COMMAND_WRITE_IMAGE>,
        clEnqueueCopyImage => image::copy,
        clEnqueueCopyImageToBuffer => image::copy_to_buffer,
        clEnqueueCopyBufferToImage => image::copy_from_buffer,
        clEnqueueFillImage => image::fill,
        clEnqueueMapImage => image::map,

        clCreateSampler => sampler::create,
        clRetainSampler => retain::<Sampler>,
        clReleaseSampler => release::<Sampler>,
        clGetSamplerInfo => sampler::info,

        // What OpenCL 1.2 leaves optional.
        clCreateProgramWithBuiltInKernels => creating_4::<CL_INVALID_VALUE>,
        clEnqueueNativeKernel | clSetCommandQueueProperty => failing::<NO>,

        // OpenGL and EGL.
        clCreateEventFromGLsyncKHR => creating_2::<CL_INVALID_CONTEXT>,
        clCreateFromGLBuffer | clCreateFromGLRenderbuffer | clCreateEventFromEGLSyncKHR
            => creating_3::<CL_INVALID_CONTEXT>,
        clCreateFromGLTexture | clCreateFromGLTexture2D | clCreateFromGLTexture3D
            | clCreateFromEGLImageKHR => creating_5::<CL_INVALID_CONTEXT>,
        clGetGLObjectInfo | clGetGLTextureInfo => failing::<CL_INVALID_GL_OBJECT>,
        clGetGLContextInfoKHR | clEnqueueAcquireGLObjects | clEnqueueReleaseGLObjects
            | clEnqueueAcquireEGLObjectsKHR | clEnqueueReleaseEGLObjectsKHR => failing::<NO>,

        // OpenCL 2 and 3.
        clSVMAlloc | clSVMFree => null,
        clCloneKernel => creating_1::<NO>,
        clCreateSamplerWithProperties => creating_2::<NO>,
        clCreateProgramWithIL => creating_3::<NO>,
        clCreatePipe | clCreateBufferWithProperties => creating_5::<NO>,
        clCreateImageWithProperties => creating_6::<NO>,
        clGetPipeInfo | clEnqueueSVMFree | clEnqueueSVMMemcpy | clEnqueueSVMMemFill
            | clEnqueueSVMMap | clEnqueueSVMUnmap | clEnqueueSVMMigrateMem
            | clSetKernelArgSVMPointer | clSetKernelExecInfo | clGetKernelSubGroupInfo
            | clGetKernelSubGroupInfoKHR | clGetDeviceAndHostTimer | clGetHostTimer
            | clSetDefaultDeviceCommandQueue | clSetProgramReleaseCallback
            | clSetProgramSpecializationConstant | clSetContextDestructorCallback => failing::<NO>,
    }
});
