//! A whole program as instructions.

use super::CfInst;

/// Bits of a program that belong to no field of any instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StrayBits {
    /// The index of the 32-bit word.
    pub word: u32,
    /// The bits that are set in it.
    pub bits: u32,
}

/// A program: control-flow instructions that own their clauses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Code {
    /// The control-flow program. Each instruction's index is its address.
    pub cf: Vec<CfInst>,
    /// Reserved bits that are set, and words outside every clause. They mean nothing, and are
    /// kept so that encoding gives back the words that were decoded.
    pub stray: Vec<StrayBits>,
}

impl Code {
    /// The program of these instructions.
    pub fn new(cf: Vec<CfInst>) -> Self {
        Self { cf, stray: Vec::new() }
    }
}
