//! The R600 vocabulary of MIR: opcodes, special registers, and typed views of LLVM's positional
//! operands.
//!
//! [`Operation::of`] reads an instruction, `to_inst` on each view writes one, and `to_isa` gives
//! the hardware's form of it, for emission and for executing MIR alike.

mod alu;
mod clause;
mod function;
mod layout;
mod memory;
mod normalize;
mod opcode;
mod operation;
mod reader;
mod slots;
mod special;
mod value;
mod verify;

pub use alu::Alu;
pub use clause::Clause;
pub use function::{is_clause_marker, is_finalized, is_straight_line, is_wide, local_bytes};
pub use layout::groups;
pub use memory::GLOBAL_BUFFER;
pub use memory::{Export, Fetch, FetchKind, Write, WriteTarget};
pub(crate) use normalize::normalize;
pub use opcode::{Opcode, Pseudo, StorePath, Width};
pub use operation::{Element, Operation, Structure};
pub use special::Special;
pub use value::{Constant, Dest, Literal, Source, Value};
pub use verify::dwords;
pub use verify::verify;
use wavesim_isa::r600::Chan;

use crate::{PhysReg, RegFile, RegOperand, Symbol};

/// Where the registers and globals that MIR names are in the hardware's terms.
pub trait Placement {
    /// The register and channel of the first dword of `reg`.
    fn register(&mut self, reg: &RegOperand) -> (u32, Chan);
    /// The address of a global.
    fn global(&mut self, name: Symbol) -> u32;
}

/// One channel of one register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Channel {
    /// The register.
    pub gpr: u8,
    /// The channel.
    pub chan: Chan,
}

impl Channel {
    /// The first dword of a physical register.
    pub fn of(reg: PhysReg) -> Self {
        Self { gpr: (reg.first / 4) as u8, chan: Chan::ALL[usize::from(reg.first % 4)] }
    }

    /// The physical register that is this channel alone.
    pub fn reg(self) -> PhysReg {
        PhysReg::new(RegFile::Gpr, 4 * u16::from(self.gpr) + self.chan as u16, 1)
    }
}
