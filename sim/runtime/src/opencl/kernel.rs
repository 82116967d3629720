//! Kernel objects and their arguments.

use std::sync::{Arc, Mutex, Weak};

use opencl_sys::*;
use wavesim_core::Argument;
use wavesim_driver::opencl::images::shape_of_type;
use wavesim_isa::image::{self, Bindings};
use wavesim_mir::{AddressSpace, Param};

use super::build::Built;
use super::device::Device;
use super::handle::{Handle, Id, Object};
use super::info::{Info, reply};
use super::memory::Buffer;
use super::program::Program;
use super::sampler::Sampler;
use super::signature::Declaration;
use super::{Answer, created, status};
use crate::ffi::{In, Out, Text};
use crate::{gpu, lock, note, require};

pub struct Kernel {
    handle: Handle,
    pub program: Arc<Program>,
    built: Arc<Built>,
    pub code: Arc<gpu::Kernel>,
    arguments: Mutex<Vec<Option<Bound>>>,
    _attachment: Arc<()>,
}

/// An argument that has been set. That does not keep its buffer alive, so a kernel that uses one
/// after its release faults.
struct Bound {
    argument: Argument,
    buffer: Weak<Buffer>,
    sampler: Option<image::Sampler>,
}

impl Object for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

/// Where a parameter points; none for a value.
fn space(param: &Param) -> Option<AddressSpace> {
    param.ty?.address_space()
}

impl Kernel {
    fn new(program: &Arc<Program>, built: Arc<Built>) -> Answer<Arc<Self>> {
        let code = built.kernel().map_err(|why| {
            note(format_args!("error: {why}"));
            CL_INVALID_PROGRAM_EXECUTABLE
        })?;
        Ok(Arc::new(Self {
            handle: Handle::new(),
            program: program.clone(),
            arguments: Mutex::new(code.params.iter().map(|_| None).collect()),
            built,
            code,
            _attachment: program.attachment.clone(),
        }))
    }

    pub fn declaration(&self) -> &Declaration {
        &self.built.declaration
    }

    /// The local memory of a work-group, with that of the arguments so far.
    pub fn local_bytes(&self) -> u64 {
        let of_argument = |bound: &Bound| match bound.argument {
            Argument::Local(bytes) => u64::from(bytes),
            _ => 0,
        };
        let of_arguments: u64 = lock(&self.arguments).iter().flatten().map(of_argument).sum();
        u64::from(self.code.resources.local_bytes) + of_arguments
    }

    /// The images and samplers among the arguments, by which the R600 family numbers its own.
    pub fn bindings(&self) -> Bindings {
        let mut bindings = Bindings::default();
        for bound in lock(&self.arguments).iter().flatten() {
            if let Some(image) =
                bound.buffer.upgrade().and_then(|buffer| Some(buffer.view().ok()?.image))
            {
                bindings.bind_image(bindings.images.len() as u32, image);
            } else if let Some(sampler) = bound.sampler {
                bindings.samplers.insert(bindings.samplers.len() as u32, sampler);
            }
        }
        bindings
    }

    /// The access qualifier of a parameter, if it is known.
    fn access(&self, index: cl_uint) -> &str {
        self.declaration().accesses.get(index as usize).map_or("", String::as_str)
    }

    /// The arguments as they are now, and the buffers among them.
    pub fn arguments(&self) -> Answer<(Vec<Argument>, Vec<Arc<Buffer>>)> {
        let bound = lock(&self.arguments);
        require(bound.iter().all(Option::is_some), CL_INVALID_KERNEL_ARGS)?;
        let arguments = bound.iter().flatten().map(|bound| bound.argument.clone()).collect();
        Ok((arguments, bound.iter().flatten().filter_map(|bound| bound.buffer.upgrade()).collect()))
    }
}

pub extern "C" fn create(program: Id<Program>, name: Text, error: Out<cl_int>) -> Id<Kernel> {
    created(error, || {
        let program = program.get()?;
        let kernels = program.kernels()?;
        let name = name.get().ok_or(CL_INVALID_VALUE)?;
        let found = kernels.into_iter().find(|kernel| kernel.declaration.name == name);
        Kernel::new(&program, found.ok_or(CL_INVALID_KERNEL_NAME)?)
    })
}

pub extern "C" fn create_all(
    program: Id<Program>,
    room: cl_uint,
    list: Out<Id<Kernel>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let mut built = program.kernels()?;
        built.retain(|kernel| kernel.problem().is_none());
        count.set(built.len() as cl_uint);
        if !list.is_null() {
            require(room as usize >= built.len(), CL_INVALID_VALUE)?;
            let kernels = built.into_iter().map(|each| Kernel::new(&program, each));
            let kernels = kernels.collect::<Answer<Vec<_>>>()?;
            list.set_all(&kernels.into_iter().map(Id::publish).collect::<Vec<_>>());
        }
        Ok(())
    })
}

pub extern "C" fn set_argument(
    kernel: Id<Kernel>,
    index: cl_uint,
    size: usize,
    value: In<u8>,
) -> cl_int {
    status(|| {
        let kernel = kernel.get()?;
        let param = kernel.code.params.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
        let mut held = Weak::new();
        let mut sampler = None;
        let type_name = param.type_name.as_deref().unwrap_or_default();
        let argument = match space(param) {
            Some(_) if type_name == "sampler_t" => {
                require(size == size_of::<Id<Sampler>>(), CL_INVALID_ARG_SIZE)?;
                let given = value.cast::<Id<Sampler>>().at(0).ok_or(CL_INVALID_ARG_VALUE)?.get()?;
                sampler = Some(given.state);
                Argument::Pointer(given.address()?)
            }
            Some(_) if let Some(shape) = shape_of_type(type_name) => {
                require(size == size_of::<Id<Buffer>>(), CL_INVALID_ARG_SIZE)?;
                let buffer = value.cast::<Id<Buffer>>().at(0).ok_or(CL_INVALID_ARG_VALUE)?.get()?;
                require(buffer.view()?.image.shape == shape, CL_INVALID_ARG_VALUE)?;
                buffer.check_access(kernel.access(index))?;
                held = Arc::downgrade(&buffer);
                Argument::Pointer(buffer.view()?.argument)
            }
            None => {
                require(!value.is_null(), CL_INVALID_ARG_VALUE)?;
                require(size == param.size as usize, CL_INVALID_ARG_SIZE)?;
                Argument::Value { bytes: value.list(size).unwrap_or_default(), align: param.align }
            }
            Some(AddressSpace::LOCAL) => {
                require(value.is_null(), CL_INVALID_ARG_VALUE)?;
                require(size > 0, CL_INVALID_ARG_SIZE)?;
                Argument::Local(size.try_into().unwrap_or(u32::MAX))
            }
            Some(_) => {
                require(size == size_of::<Id<Buffer>>(), CL_INVALID_ARG_SIZE)?;
                match value.cast::<Id<Buffer>>().at(0) {
                    Some(id) if !id.is_null() => {
                        let buffer = id.get()?;
                        require(buffer.view.is_none(), CL_INVALID_MEM_OBJECT)?;
                        held = Arc::downgrade(&buffer);
                        Argument::Pointer(buffer.address)
                    }
                    _ => Argument::Null,
                }
            }
        };
        lock(&kernel.arguments)[index as usize] = Some(Bound { argument, buffer: held, sampler });
        Ok(())
    })
}

pub extern "C" fn info(
    kernel: Id<Kernel>,
    name: cl_kernel_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let kernel = kernel.get()?;
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => Info::text(&kernel.declaration().name),
            CL_KERNEL_NUM_ARGS => Info::uint(kernel.code.params.len() as u32),
            CL_KERNEL_REFERENCE_COUNT => Info::references(&*kernel),
            CL_KERNEL_CONTEXT => Info::object(&*kernel.program.context),
            CL_KERNEL_PROGRAM => Info::object(&*kernel.program),
            CL_KERNEL_ATTRIBUTES => Info::text(&kernel.declaration().attributes.join(" ")),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub extern "C" fn work_group_info(
    kernel: Id<Kernel>,
    device: Id<Device>,
    name: cl_kernel_work_group_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let kernel = kernel.get()?;
        let device =
            if device.is_null() { kernel.program.context.device.clone() } else { device.get()? };
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => Info::size(kernel.code.max_group_size as usize),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                Info::sizes(&kernel.declaration().required_group.unwrap_or_default())
            }
            CL_KERNEL_LOCAL_MEM_SIZE => Info::ulong(kernel.local_bytes()),
            CL_KERNEL_PRIVATE_MEM_SIZE => Info::ulong(kernel.code.resources.private_bytes.into()),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                Info::size(device.gpu.target.wave().lanes() as usize)
            }
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub extern "C" fn argument_info(
    kernel: Id<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let kernel = kernel.get()?;
        let param = kernel.code.params.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
        require(kernel.program.tells_of_arguments(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
        let declared = kernel.declaration().arguments.get(index as usize);
        let declared = declared.ok_or(CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
        let qualifier = |word| match word {
            "const" => CL_KERNEL_ARG_TYPE_CONST,
            "restrict" => CL_KERNEL_ARG_TYPE_RESTRICT,
            "volatile" => CL_KERNEL_ARG_TYPE_VOLATILE,
            _ => CL_KERNEL_ARG_TYPE_NONE,
        };
        Ok(match name {
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::uint(match space(param) {
                _ if declared.type_name == "sampler_t" => CL_KERNEL_ARG_ADDRESS_PRIVATE,
                _ if shape_of_type(&declared.type_name).is_some() => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                None => CL_KERNEL_ARG_ADDRESS_PRIVATE,
                Some(AddressSpace::LOCAL) => CL_KERNEL_ARG_ADDRESS_LOCAL,
                Some(AddressSpace::GLOBAL) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                Some(_) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::uint(match kernel.access(index) {
                "read_only" => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                "write_only" => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            CL_KERNEL_ARG_TYPE_NAME => Info::text(&declared.type_name),
            CL_KERNEL_ARG_TYPE_QUALIFIER => {
                Info::ulong(declared.qualifiers.split(' ').map(qualifier).map(u64::from).sum())
            }
            CL_KERNEL_ARG_NAME => Info::text(param.name.as_deref().unwrap_or_default()),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}
