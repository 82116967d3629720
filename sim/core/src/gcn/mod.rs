//! The front end of the engine for GCN and RDNA.
//!
//! [`program`] decodes an object's machine code, and a [`Builder`] takes instructions with
//! virtual registers, as MIR has them. Either way each instruction is lowered once to a few
//! micro-operations, so that modifiers, sub-dword selects, packing and carries cost nothing where
//! they are not used.

mod abi;
mod builder;
mod code;
mod hazards;
mod layout;
mod load;
mod lower;
mod meaning;
mod waits;
mod wave;

use wavesim_isa::Target;
use wavesim_isa::chip::GcnGeneration;

pub use abi::{Interface, Preload, link};
pub(crate) use abi::{SEGMENTS, link_at};
pub use builder::{Action, Builder, Cost, Label};
pub use code::Code;
pub(crate) use load::program_at;
pub use load::{Declaration, LoadError, declared_program, program};
pub use meaning::Minifloat;
pub use wave::Wave;

fn generation(target: &Target) -> GcnGeneration {
    target.gcn().map_or(GcnGeneration::Gfx6, |chip| chip.generation)
}
