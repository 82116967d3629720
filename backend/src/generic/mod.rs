//! Generic MIR: the portable form of a kernel, and the passes that both families share.

mod abi;
mod builder;
mod opcode;

pub(crate) use abi::intrinsic_stem;
pub use abi::{ArgumentLayout, argument_layout, pointer_bits, r600_uniform_input};
pub(crate) use builder::{Builder, Values, align_at};
pub use opcode::{Class, Opcode};

/// The passes, in order.
pub const PASSES: &[crate::Pass] = &[];
