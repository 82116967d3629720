//! Generic MIR: the portable form of a kernel, and the passes that both families share.

mod abi;
mod builder;
mod dead_code;
mod edit;
mod import;
mod opcode;
mod origin;
mod verify;

pub(crate) use abi::{argument_shape, intrinsic_stem};
pub use abi::{ArgumentLayout, argument_layout, pointer_bits, r600_uniform_input};
pub(crate) use builder::{Builder, Values, align_at, one};
pub use import::import;
pub use opcode::{Class, Opcode};
pub use verify::verify;

use crate::Pass;
use crate::mir::Properties;

/// The passes that take generic MIR to the legal form that both families select from.
pub const PASSES: &[Pass] = &[Pass {
    name: "import",
    summary: "Inline calls and raise the triple's ABI to neutral operations",
    needed: |function, _| !function.properties().contains(Properties::SELECTED),
    run: |function, context| import(function, context.module),
}];
