//! The entry points of what the device does not have: interoperation and later versions.
//!
//! The loader calls through an entry without looking, so each must be there and fail as its
//! signature does. C's caller clears the arguments away, which lets a function ignore them.

use opencl_sys::*;

use crate::ffi::{Host, Out};

/// For one that returns its error.
pub extern "C" fn failing<const ERROR: cl_int>() -> cl_int {
    ERROR
}

/// For one that returns a pointer, and has no error code.
pub extern "C" fn null() -> Host {
    Host::NULL
}

/// Each returns no object, and puts the error into its last argument. Those before it are
/// integers and pointers, which all take one word.
macro_rules! creating {
    ($($name:ident($($argument:tt)*);)*) => {$(
        pub extern "C" fn $name<const ERROR: cl_int>($($argument: usize,)* error: Out<cl_int>) -> Host {
            error.set(ERROR);
            Host::NULL
        }
    )*};
}

creating! {
    creating_1(_);
    creating_2(_ _);
    creating_3(_ _ _);
    creating_4(_ _ _ _);
    creating_5(_ _ _ _ _);
    creating_6(_ _ _ _ _ _);
}
