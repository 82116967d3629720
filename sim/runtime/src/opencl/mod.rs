//! OpenCL 1.2, as an installable client driver with one platform and one device.
//!
//! An entry point is named after its place here, and `table` gives it OpenCL's name. It checks its
//! arguments in the order that the specification lists their errors, and has nothing to do with
//! unwinding or raw pointers: [`status`], [`created`] and `ffi` see to those.

mod absent;
mod build;
mod context;
mod device;
mod event;
mod handle;
mod image;
mod info;
mod kernel;
mod launch;
mod map;
mod memory;
mod platform;
mod program;
mod queue;
mod sampler;
mod signature;
mod table;
mod transfer;

use opencl_sys::{CL_OUT_OF_HOST_MEMORY, CL_SUCCESS, cl_int};

use crate::ffi::{Out, unless_it_panics};
use handle::{Id, Object};

/// A failure is one of OpenCL's error codes.
type Answer<T = ()> = Result<T, cl_int>;

fn guarded<T>(body: impl FnOnce() -> Answer<T>) -> Answer<T> {
    unless_it_panics(Err(CL_OUT_OF_HOST_MEMORY), body)
}

/// The body of an entry point that returns its error code.
fn status(body: impl FnOnce() -> Answer) -> cl_int {
    guarded(body).err().unwrap_or(CL_SUCCESS)
}

/// The body of one that returns a new object, and puts its error code into `error`.
fn created<T: Object>(
    error: Out<cl_int>,
    body: impl FnOnce() -> Answer<std::sync::Arc<T>>,
) -> Id<T> {
    let answer = guarded(|| body().map(Id::publish));
    error.set(answer.err().unwrap_or(CL_SUCCESS));
    answer.unwrap_or(Id::NULL)
}
