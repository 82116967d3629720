//! The instruction set of R600, R700, Evergreen, Northern Islands and Cayman.
//!
//! A program ([`Code`]) is a list of control-flow instructions ([`CfInst`]). Some run a clause:
//! of fetches ([`FetchInst`]), or of groups ([`AluGroup`]) of up to five ALU instructions that
//! issue together.

mod alu;
mod cf;
mod code;
mod fetch;
mod field;
mod operand;
mod table;

pub use alu::*;
pub use cf::*;
pub use code::*;
pub use fetch::*;
pub use operand::*;
pub use table::*;
