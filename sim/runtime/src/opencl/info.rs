//! The answers of the `clGet...Info` calls.

use opencl_sys::{CL_INVALID_VALUE, cl_int};

use super::handle::Object;
use super::{Answer, status};
use crate::ffi::Out;
use crate::require;

/// A value as C lays it out.
pub struct Info(Vec<u8>);

impl Info {
    /// A `cl_uint`, or an enumeration.
    pub fn uint(value: u32) -> Self {
        Self::uints(&[value])
    }

    pub fn uints(values: &[u32]) -> Self {
        Self(values.iter().flat_map(|value| value.to_ne_bytes()).collect())
    }

    pub fn int(value: i32) -> Self {
        Self(value.to_ne_bytes().into())
    }

    pub fn flag(value: bool) -> Self {
        Self::uint(value.into())
    }

    /// A `cl_ulong`, or a bit field.
    pub fn ulong(value: u64) -> Self {
        Self(value.to_ne_bytes().into())
    }

    /// A `size_t` or a pointer.
    pub fn size(value: usize) -> Self {
        Self::sizes(&[value])
    }

    pub fn sizes(values: &[usize]) -> Self {
        Self(values.iter().flat_map(|value| value.to_ne_bytes()).collect())
    }

    pub fn text(text: &str) -> Self {
        Self([text.as_bytes(), &[0]].concat())
    }

    pub fn object(object: &impl Object) -> Self {
        Self::size(object.handle().address())
    }

    pub fn references(object: &impl Object) -> Self {
        Self::uint(object.handle().references())
    }
}

/// The body of a query: puts what `find` gives into `value`, which has `room` bytes.
pub fn reply(
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
    find: impl FnOnce() -> Answer<Info>,
) -> cl_int {
    status(|| {
        let Info(bytes) = find()?;
        require(value.is_null() || room >= bytes.len(), CL_INVALID_VALUE)?;
        value.set_all(&bytes);
        size.set(bytes.len());
        Ok(())
    })
}
