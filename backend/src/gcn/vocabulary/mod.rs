//! The SI vocabulary of MIR: opcodes and special registers.

use std::fmt;

use crate::mir::{Function, Inst};

/// An SI instruction or pseudo-instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    /// `S_ENDPGM`
    End,
}

impl Opcode {
    /// The opcode that MIR calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        (name == "S_ENDPGM").then_some(Self::End)
    }

    /// Whether it belongs to the run of branches and their kind that closes a block.
    pub fn is_terminator(self) -> bool {
        self == Self::End
    }

    /// Whether control never reaches the next instruction.
    pub fn never_falls_through(self) -> bool {
        self == Self::End
    }
}

/// MIR's name.
impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("S_ENDPGM")
    }
}

/// A register outside the register files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    /// `$mode`
    Mode,
}

impl Special {
    /// The register that MIR calls `name`, without the `$`.
    pub fn from_name(name: &str) -> Option<Self> {
        (name == "mode").then_some(Self::Mode)
    }
}

/// MIR's name, without the `$`.
impl fmt::Display for Special {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("mode")
    }
}

/// Brings an instruction that was just read to the one form that passes see.
pub fn normalize(_inst: &mut Inst) -> Result<(), crate::CompileError> {
    Ok(())
}

/// Checks an instruction's operands against its opcode, for the verifier.
pub fn verify(_function: &Function, _inst: &Inst) -> Result<(), crate::CompileError> {
    Ok(())
}
