//! Instructions to words and back.
//!
//! `layout` says where every field lies; `inst` adds the opcodes; `encode` and `decode` deal in
//! whole programs, with their clauses and literals.

mod decode;
mod encode;
pub(super) mod inst;
pub(super) mod layout;
mod values;

pub use decode::DecodeError;
pub use encode::EncodeError;
pub use inst::InstError;

/// The longest program, in 64-bit words: all that the address of an ALU clause can reach.
pub(super) const MAX_PROGRAM_SIZE: usize = 1 << 22;
