//! Makes a program of one family's MIR.

use wavesim_backend::CompileError;
use wavesim_backend::mir::{Function, Line, Module};
use wavesim_core::Program;
use wavesim_isa::Target;

pub(crate) fn program(_: &Module, _: &Function, _: &Target) -> Result<Program, CompileError> {
    Err(CompileError::not_modelled(Line::NONE, "executing MIR"))
}
