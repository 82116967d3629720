//! The four passes that take generic MIR from the ABI of its triple to neutral operations.
//!
//! After the last, the function has no physical register, call or intrinsic; it reads its arguments,
//! ids and sizes through `G_GPU_*` operations; each memory operand names the address space that
//! is really accessed; and no block falls through. Nothing is optimised, so the result still has
//! the meaning that the source gave it, undefined values and poison included.

mod assembly;
pub(super) mod bfloat;
mod boundary;
mod indirect;
mod inline;
mod intrinsics;
mod launch;
mod recursion;
mod registers;
mod rounding;
mod spaces;

pub(super) use spaces::address_operand;

use super::dead_code::remove_dead_code;
use crate::{CompileError, Context};
use wavesim_mir::{CallingConv, Function, Module, Operand, Ty};

/// The pass after which only the address spaces are left to settle.
pub(super) const RAISE_ABI: &str = "raise-abi";

/// Replaces the registers of the calling convention by values, and calls by their callees.
pub(super) fn inline_calls(
    function: &mut Function,
    context: &Context<'_>,
) -> Result<(), CompileError> {
    let stands_alone = boundary::is_needed(function, context);
    inline::flatten(function, context)?;
    if stands_alone {
        boundary::lower(function, context)?;
    }
    super::verify_branches(function)
}

pub(super) fn expand_intrinsics(
    function: &mut Function,
    context: &Context<'_>,
) -> Result<(), CompileError> {
    intrinsics::raise(function, context)
}

/// Replaces the loads from the memory in which the ABI describes the launch.
pub(super) fn raise_abi(function: &mut Function, module: &Module) -> Result<(), CompileError> {
    remove_dead_code(function);
    launch::raise(function, module)
}

/// Settles the address spaces of a function of the module, which must have been
/// [verified](wavesim_mir::verify). Out of sequence it first does the work of the passes before it.
pub(super) fn import(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    let module = context.module;
    if function.progress.as_ref().is_none_or(|progress| progress.pass != RAISE_ABI) {
        inline_calls(function, context)?;
        expand_intrinsics(function, context)?;
        raise_abi(function, module)?;
    }
    spaces::resolve(function, module)?;
    remove_dead_code(function);
    check_entry_point(function)?;
    function.is_portable = super::is_neutral(function, context);
    Ok(())
}

/// Checks what is left: generic instructions that an entry point may have.
fn check_entry_point(function: &Function) -> Result<(), CompileError> {
    use super::Opcode::{Argument, Input, Return};
    for inst in function.insts() {
        super::verify(function, inst)?;
        if inst.is(Argument) && function.info.passed_words.is_some() {
            let what = "reading a kernel's arguments in a function that is not inlined";
            return Err(CompileError::not_modelled(inst.line, what));
        }
        let registers = || inst.operands.iter().filter_map(Operand::vreg);
        let is_word = |value| function.ty(value) == Ty::S32;
        if matches!(inst.generic(), Some(Input | Return)) && !registers().all(is_word) {
            let kind = match function.signature.convention {
                CallingConv::Callable => "is neither a kernel nor a shader",
                _ => "takes or returns a value that is not s32",
            };
            return Err(CompileError::invalid(inst.line, format!("`{}` {kind}", function.name)));
        }
    }
    Ok(())
}
