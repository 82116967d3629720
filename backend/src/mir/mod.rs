//! LLVM's machine IR: one container for generic, R600 and SI instructions.
//!
//! [`read`] takes the text that `llc` or a person writes, `Display` prints it back, and
//! [`verify`] checks the invariants that every pass must keep.

mod function;
mod header;
mod inst;
mod module;
mod operand;
mod reg;
mod ty;

pub use function::*;
pub use header::Header;
pub use inst::*;
pub use module::*;
pub(crate) use operand::named_enum;
pub use operand::*;
pub use reg::*;
pub use ty::*;
