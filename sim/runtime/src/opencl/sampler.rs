//! Sampler objects.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use wavesim_driver::opencl::images;
use wavesim_isa::image::{self, Filter, descriptor_generation};

use super::context::Context;
use super::handle::{Handle, Id, Object};
use super::image::{check_support, upload};
use super::info::{Info, reply};
use super::{Answer, created};
use crate::ffi::Out;
use crate::{lock, require};

/// Where each descriptor lies. There are few, and a launch may outlive its sampler, so they stay.
static DESCRIPTORS: Mutex<BTreeMap<[u32; 4], u64>> = Mutex::new(BTreeMap::new());

pub struct Sampler {
    handle: Handle,
    context: Arc<Context>,
    addressing: cl_addressing_mode,
    pub state: image::Sampler,
}

impl Object for Sampler {
    const INVALID: cl_int = CL_INVALID_SAMPLER;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Sampler {
    /// What a kernel is given for it.
    pub fn address(&self) -> Answer<u64> {
        let gpu = self.context.gpu();
        let descriptor = self.state.descriptor(descriptor_generation(&gpu.target));
        let mut known = lock(&DESCRIPTORS);
        let address =
            known.get(&descriptor).copied().map_or_else(|| upload(gpu, &descriptor), Ok)?;
        known.insert(descriptor, address);
        Ok(address)
    }
}

pub extern "C" fn create(
    context: Id<Context>,
    is_normalised: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    error: Out<cl_int>,
) -> Id<Sampler> {
    created(error, || {
        let context = context.get()?;
        check_support(&context)?;
        let mode = images::ADDRESSING.get(addressing.wrapping_sub(CL_ADDRESS_NONE) as usize);
        let &(_, wrap) = mode.ok_or(CL_INVALID_VALUE)?;
        require(
            is_normalised <= CL_TRUE && matches!(filter, CL_FILTER_NEAREST | CL_FILTER_LINEAR),
            CL_INVALID_VALUE,
        )?;
        let state = images::sampler(is_normalised == CL_TRUE, wrap, filter == CL_FILTER_LINEAR);
        Ok(Arc::new(Sampler { handle: Handle::new(), context, addressing, state }))
    })
}

pub extern "C" fn info(
    sampler: Id<Sampler>,
    name: cl_sampler_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let sampler = sampler.get()?;
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => Info::references(&*sampler),
            CL_SAMPLER_CONTEXT => Info::object(&*sampler.context),
            CL_SAMPLER_NORMALIZED_COORDS => Info::flag(!sampler.state.is_unnormalised),
            CL_SAMPLER_ADDRESSING_MODE => Info::uint(sampler.addressing),
            CL_SAMPLER_FILTER_MODE if sampler.state.magnify == Filter::Linear => {
                Info::uint(CL_FILTER_LINEAR)
            }
            CL_SAMPLER_FILTER_MODE => Info::uint(CL_FILTER_NEAREST),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}
