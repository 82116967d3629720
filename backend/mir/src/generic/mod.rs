//! The generic vocabulary of MIR: `G_*` opcodes, their rules, and a builder that writes them.

mod abi;
mod builder;
mod fence;
mod image;
mod intrinsic;
mod opcode;
mod query;
mod verify;

pub use abi::{
    argument_layout, argument_shape, launch_value, pointer_bits, r600_uniform_input, segment_abi,
};
pub use builder::{Builder, Values, align_at, one};
pub use fence::{Fence, Scope};
pub use image::{ImageCall, TEXTURE_OPERATIONS};
pub use intrinsic::intrinsic_stem;
pub use opcode::{Class, Opcode};
pub use query::{conditional_branch, constants, definitions};
pub use verify::{verify, verify_branches};
