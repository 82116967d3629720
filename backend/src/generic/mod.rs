//! Generic MIR: the portable form of a kernel, and the passes that both families share.

mod opcode;

pub use opcode::{Class, Opcode};
