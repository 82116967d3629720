//! What a module says that its object must say too: the ABI, arguments, mode and variables.

use wavesim_isa::Family;
use wavesim_isa::abi::Abi;
use wavesim_isa::gcn as isa;
use wavesim_isa::gcn::object::{
    Argument, ArgumentKind, FloatMode, LdsVariable, Object, Relocation, RelocationKind,
};

use super::mode::requested_mode;
use crate::{
    AddressSpace, CompileError, Element, FloatFormat, Function, Global, Line, Module, Param,
    Producer, generic,
};

/// Enough for the widest access to local memory.
const LOCAL_ARGUMENT_ALIGNMENT: u32 = 16;

/// The ABI that the module's code follows.
pub fn module_abi(module: &Module) -> Abi {
    let is_ours = |function: &Function| matches!(function.producer, Producer::Wavesim(_));
    match &module.hint.triple {
        Some(triple) if !module.functions.iter().any(is_ours) => {
            Abi::of(Family::Gcn, triple, module.hint.code_object_version())
        }
        _ => Abi::Mesa,
    }
}

/// The floating-point mode that a function starts in: its header's, or else its attributes'.
pub fn float_mode(function: &Function) -> FloatMode {
    function.info.mode.unwrap_or_else(|| requested_mode(&function.signature))
}

/// A kernel's explicit arguments.
pub fn kernel_arguments(function: &Function, abi: Abi) -> Vec<Argument> {
    let offsets = generic::argument_layout(&function.signature, Family::Gcn).offsets;
    let argument = |(param, offset): (&Param, u32)| Argument {
        name: param.name.clone(),
        offset: offset.saturating_add(abi.first_argument_offset()),
        size: generic::argument_shape(param, Family::Gcn).0,
        kind: match param.ty.filter(|ty| !ty.is_vector()).and_then(|ty| ty.address_space()) {
            Some(AddressSpace::LOCAL) => ArgumentKind::Local(LOCAL_ARGUMENT_ALIGNMENT),
            Some(_) => ArgumentKind::Buffer,
            None => ArgumentKind::Value,
        },
        type_name: float_type_name(param),
    };
    function.signature.params.iter().zip(offsets).map(argument).collect()
}

/// OpenCL's name for a parameter of floats, so that no launch takes an integer for one.
fn float_type_name(param: &Param) -> Option<String> {
    let scalar = match param.passed.members.first()?.element {
        Element::Float(FloatFormat::Half) => "half",
        Element::Float(FloatFormat::Single) => "float",
        Element::Float(FloatFormat::Double) => "double",
        _ => return None,
    };
    let ty = param.ty?;
    let length = ty.bits() / ty.element_bits();
    Some(if length == 1 { scalar.to_owned() } else { format!("{scalar}{length}") })
}

/// Adds a variable to the section that it belongs in; one in local memory only if the code names it.
pub fn add_global(object: &mut Object, global: &Global) -> Result<(), CompileError> {
    let Global { name, size, align, .. } = global;
    let is_named =
        || object.functions.iter().flat_map(|f| &f.relocations).any(|r| r.symbol == *name);
    let data = match global.space {
        AddressSpace::CONSTANT | AddressSpace::CONSTANT_32BIT | AddressSpace::REGION => {
            &mut object.constants
        }
        AddressSpace::LOCAL if is_named() => {
            object.lds_variables.push(LdsVariable {
                name: name.clone(),
                size: *size,
                align: *align,
            });
            return Ok(());
        }
        AddressSpace::GLOBAL | AddressSpace::FLAT => &mut object.globals,
        _ => return Ok(()),
    };
    if data.bytes.len() + *size as usize > isa::object::MAX_IMAGE_BYTES as usize {
        return Err(CompileError::refused(
            Line::NONE,
            isa::object::ObjectError::TooLarge.to_string(),
        ));
    }
    let mut bytes = global.bytes.clone().unwrap_or_default();
    bytes.resize(*size as usize, 0);
    let start = data.add(name, &bytes, *align);
    data.relocations.extend(global.pointers.iter().map(|pointer| Relocation {
        offset: start.saturating_add(pointer.at),
        kind: if pointer.size == 8 { RelocationKind::Abs64 } else { RelocationKind::Abs32 },
        symbol: pointer.target.clone(),
        addend: pointer.offset,
    }));
    Ok(())
}
