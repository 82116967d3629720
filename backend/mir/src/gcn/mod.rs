//! The SI vocabulary of MIR: opcodes, their operands, and special registers.
//!
//! An [`Opcode`] is a row of the instruction table in one of its forms, or a [`Pseudo`].
//! Its explicit operands are named by [`Field`]s, in the order that LLVM 22 writes them;
//! [`normalize`] brings other versions to that order. [`lower`] is the one way from an
//! instruction of MIR to one of the instruction set.

pub mod assembly;
mod dual;
mod image;
mod interpolation;
mod irregular;
mod layout;
mod lower;
mod machine;
mod mode;
mod object;
mod opcode;
mod operands;
mod pseudo;
mod special;
#[cfg(test)]
mod tests;

pub(crate) use dual::split_dual;
pub use layout::{Field, Layout};
pub use lower::{Resolve, lower, lower_operand};
pub use machine::{Machine, Tags};
pub use mode::requested_mode;
pub use object::{add_global, float_mode, kernel_arguments, module_abi};
pub use opcode::Opcode;
pub use operands::{SiInst, SourceBits, dwords};
pub(crate) use operands::{normalize, verify};
pub use pseudo::{Indirect, Pseudo, Reduction, Spill, SpillBank};
pub use special::Special;
