//! LLVM's machine IR: one container for generic, R600 and SI instructions.
//!
//! [`read`] takes the text that `llc` or a person writes, `Display` prints it back, and
//! [`verify`] checks the invariants that every pass must keep.

mod dot;
mod float;
mod function;
mod header;
mod inst;
mod keywords;
mod module;
mod named;
mod operand;
mod print;
mod read;
mod reg;
#[cfg(test)]
mod tests;
mod ty;
mod verify;

pub(crate) use float::encode_float;
pub use function::*;
pub use header::Header;
pub use inst::*;
pub use module::*;
pub(crate) use named::named_enum;
pub use operand::*;
pub use print::Shown;
pub use read::read;
pub use reg::*;
pub use ty::*;
pub use verify::verify;
