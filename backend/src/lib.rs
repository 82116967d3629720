//! wavesim's compiler: LLVM MIR and IR in, R600-family and GCN machine code out.

pub mod analysis;
mod error;
pub mod gcn;
pub mod generic;
pub mod ir;
pub mod mir;
mod options;
mod pass;
mod pipeline;
pub mod r600;
mod regalloc;
mod structurize;
mod tables;

pub use error::{CompileError, ErrorKind, SyntaxError};
pub use options::{Bug, Options, StackRule, Workarounds};
pub use pass::{Context, Pass};
pub use pipeline::passes;
