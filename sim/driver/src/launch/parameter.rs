//! Checks that an argument suits the parameter that it is given for.

use wavesim_core::{Argument, Memory};
use wavesim_mir::{AddressSpace, FloatFormat, Param};

use super::{Element, LaunchError, Spec};
use crate::opencl::images::shape_of_type;

/// Checks that it is a pointer or a value as the parameter is, and of its size.
pub(super) fn check_argument(
    argument: &Argument,
    param: &Param,
    memory: &Memory,
) -> Result<(), LaunchError> {
    let space = param.ty.filter(|ty| !ty.is_vector()).and_then(|ty| ty.address_space());
    // Where every address exists, any number is a pointer.
    let is_address = memory.is_unbounded() && matches!(argument, Argument::Value { .. });
    let wanted = match (space.filter(|_| !is_address), argument) {
        (Some(AddressSpace::LOCAL), Argument::Local(_)) => return Ok(()),
        (Some(AddressSpace::LOCAL), _) => "local memory, like `local:1024`",
        (Some(_), Argument::Buffer { .. } | Argument::Null) => return Ok(()),
        (Some(_), _) => "a buffer, like `u32:256`",
        (None, Argument::Value { bytes, .. }) if bytes.len() == param.size as usize => {
            return Ok(());
        }
        (None, Argument::Value { bytes, .. }) => {
            return Err(LaunchError::ArgumentSize { takes: param.size, given: bytes.len() });
        }
        (None, _) => "a value, like `u32=7`",
    };
    Err(LaunchError::Misplaced(wanted))
}

/// Checks that a scalar or a vector will mean to the kernel the numbers that were written. A struct
/// is taken as bytes, whatever the parameter.
pub(super) fn check_type(spec: &Spec, param: &Param) -> Result<(), LaunchError> {
    let (&Spec::Value(given, _), Some(ty)) = (spec, param.ty) else { return Ok(()) };
    let takes = element_of(param, ty.element().bytes());
    // Integers give the bits of a bfloat, and IR has only integers for floats of 8 bits.
    let as_bits =
        takes == Element::BF16 && !given.is_float() || given.bytes() == 1 && !takes.is_float();
    if given != takes && !as_bits && (given.is_float() || takes.is_float()) {
        return Err(LaunchError::ArgumentType { takes, given });
    }
    Ok(())
}

/// Checks that an image or a sampler is given for such a parameter, and for nothing but a pointer.
pub(super) fn check_opaque(spec: &Spec, param: &Param) -> Result<(), LaunchError> {
    let type_name = param.type_name.as_deref().unwrap_or_default();
    let is_pointer =
        param.ty.and_then(|ty| ty.address_space()).is_some_and(|it| it != AddressSpace::LOCAL);
    let wanted = match (spec, shape_of_type(type_name), type_name == "sampler_t") {
        (Spec::Image(_), Some(_), _) | (Spec::Sampler(_), _, true) => return Ok(()),
        (_, Some(_), _) => "an image, like `image@FILE` or `image:64x64`",
        (_, _, true) => "a sampler, like `sampler:linear,repeat`",
        (Spec::Image(_) | Spec::Sampler(_), ..) if !is_pointer || !type_name.is_empty() => {
            "no image or sampler"
        }
        _ => return Ok(()),
    };
    Err(LaunchError::Misplaced(wanted))
}

/// The type of a scalar or vector parameter whose elements have this many bytes.
pub(super) fn element_of(param: &Param, bytes: u32) -> Element {
    let bfloat = wavesim_mir::Element::Float(FloatFormat::BFloat);
    let is_bfloat = param.passed.members.first().is_some_and(|member| member.element == bfloat);
    if is_bfloat { Element::BF16 } else { Element::sized(bytes, param.is_float) }
}
