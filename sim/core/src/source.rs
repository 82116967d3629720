//! How instructions and registers are known outside the engine.

use std::fmt;
use std::sync::Arc;

use cranelift_entity::entity_impl;

/// One instruction of a [`Program`](crate::Program), in listing order. Each slot of an R600 ALU group has its own.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpId(u32);
entity_impl!(OpId, "op");

/// One dword of a wavefront's registers. The family chooses the numbers; a [`Program`](crate::Program) names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    /// A value for each lane.
    Vector(u32),
    /// One value for the wavefront.
    Scalar(u32),
}

/// Whether the lanes of a program can run together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Divergent branches are still plain branches, so each lane runs in a wavefront of its own.
    Lane,
    /// Control flow is expressed with masks.
    Wave,
}

/// A line of the OpenCL C or HIP that a program was compiled from. It displays as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The file, as the compiler was given it.
    pub file: Arc<str>,
    /// The line, from 1.
    pub line: u32,
}

impl Location {
    /// The same without the file's folders, for where room is short.
    pub fn brief(&self) -> String {
        format!("{}:{}", self.file.rsplit('/').next().unwrap_or_default(), self.line)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Where an instruction came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    /// The instruction as a listing or as MIR shows it.
    pub text: String,
    /// The name of its operation, as the text spells it. Empty for a line that is no instruction.
    pub mnemonic: String,
    /// For machine code, the address as the listing counts it: 64-bit words on R600, bytes on GCN.
    pub address: Option<u32>,
    /// The line of MIR or IR, from 1.
    pub line: Option<u32>,
    /// The line of the source behind that, if the code has debug information.
    pub location: Option<Location>,
    /// For MIR, the `N` of the `bb.N` that holds the instruction.
    pub block: Option<u32>,
    /// Whether executing this instruction means entering its block.
    pub starts_block: bool,
}

/// The instruction, and its line of the source if that is known.
impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.text.trim())?;
        self.location.iter().try_for_each(|location| write!(f, ", {location}"))
    }
}

impl Provenance {
    /// The line that the user knows it by: `blur.cl:10`, or else `line 54` of the MIR or IR.
    pub fn citation(&self) -> Option<String> {
        let location = self.location.as_ref().map(Location::to_string);
        location.or_else(|| Some(format!("line {}", self.line?)))
    }
}
