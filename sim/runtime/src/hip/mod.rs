//! HIP's runtime, as the functions that `libamdhip64.so` exports.
//!
//! Everything happens before its call returns, whatever the stream. That is one of the orders that
//! streams allow, so a correct program cannot tell, unless a kernel waits for the host or for a
//! later kernel.

#![allow(non_snake_case, reason = "the functions have HIP's names")]
#![allow(unsafe_code, reason = "to export a function is unsafe")]

mod absent;
mod copy;
mod device;
mod error;
mod launch;
mod memory;
mod module;
mod occupancy;
mod pitched;
mod properties;
mod stream;
mod variants;

use std::cell::Cell;
use std::sync::Mutex;

use crate::ffi::{Out, unless_it_panics};
use crate::gpu::Gpu;
use crate::{lock, require};
use error::Code;

type Answer<T = ()> = Result<T, Code>;

thread_local! {
    static LAST_ERROR: Cell<Code> = const { Cell::new(Code::Success) };
}

/// The error of a kernel, until a call that waits for the device has returned it.
static FAILURE: Mutex<Option<Code>> = Mutex::new(None);

/// The body of an entry point.
fn status(body: impl FnOnce(&'static Gpu) -> Answer) -> Code {
    let answer = unless_it_panics(Err(Code::Unknown), || body(Gpu::get().ok_or(Code::NoDevice)?));
    answer.inspect_err(|&code| LAST_ERROR.set(code)).err().unwrap_or(Code::Success)
}

/// The body of one that has a single result.
fn giving<T: Copy>(result: Out<T>, body: impl FnOnce(&'static Gpu) -> Answer<T>) -> Code {
    status(|gpu| {
        require(!result.is_null(), Code::InvalidValue)?;
        body(gpu).map(|value| result.set(value))
    })
}

/// What is left of waiting for the device.
fn synchronize() -> Answer {
    lock(&FAILURE).take().map_or(Ok(()), Err)
}

/// Takes the number of a device, of which there is one.
fn check_device(device: i32) -> Answer {
    require(device == 0, Code::InvalidDevice)
}
