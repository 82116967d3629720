//! The instruction table: one row for each operation of every generation.
//!
//! A row holds the name in listings, the opcode by generation, what is particular to its
//! kind of instruction, and the names of LLVM's MIR opcodes that stand for it. The encoder,
//! decoder, printer, listing parser and MIR reader all read these rows.

mod alu;
mod cf;
mod fetch;

pub use alu::{AluKind, AluOp, Unit};
pub use cf::{CfFormat, CfOp, RatOp};
pub use fetch::{FetchFormat, FetchOp};

use crate::chip::R600Generation;

/// The instruction sets that differ: R600, R700, Evergreen with Northern Islands, and Cayman.
const INSTRUCTION_SETS: usize = 4;

/// The index of a generation's instruction set in the columns of a row.
const fn column(generation: R600Generation) -> usize {
    match generation {
        R600Generation::R600 => 0,
        R600Generation::R700 => 1,
        R600Generation::Evergreen | R600Generation::NorthernIslands => 2,
        R600Generation::Cayman => 3,
    }
}

/// An opcode in each instruction set that has the operation.
type Opcodes = [Option<u8>; INSTRUCTION_SETS];

const fn all(opcode: u8) -> Opcodes {
    split(opcode, opcode)
}

/// Renumbered in Evergreen.
const fn split(old: u8, new: u8) -> Opcodes {
    [Some(old), Some(old), Some(new), Some(new)]
}

const fn before_evergreen(opcode: u8) -> Opcodes {
    [Some(opcode), Some(opcode), None, None]
}

const fn from_evergreen(opcode: u8) -> Opcodes {
    [None, None, Some(opcode), Some(opcode)]
}

const fn cayman(opcode: u8) -> Opcodes {
    [None, None, None, Some(opcode)]
}

const fn not_r600([_, r700, evergreen, cayman]: Opcodes) -> Opcodes {
    [None, r700, evergreen, cayman]
}

const fn not_r700([r600, _, evergreen, cayman]: Opcodes) -> Opcodes {
    [r600, None, evergreen, cayman]
}

const fn not_cayman([r600, r700, evergreen, _]: Opcodes) -> Opcodes {
    [r600, r700, evergreen, None]
}

struct Row<Traits> {
    name: &'static str,
    opcodes: Opcodes,
    traits: Traits,
    mir_names: &'static [&'static str],
}

/// Defines an enum of operations from rows of the form
/// `Variant "NAME" opcodes, traits, ["MIR_NAME", ...];`.
macro_rules! table {
    (
        $(#[$doc:meta])*
        pub enum $Op:ident: $Traits:ty {
            $($variant:ident $name:literal $opcodes:expr, $traits:expr, [$($mir:literal),*];)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $Op {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl $Op {
            /// Every operation, in the table's order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            fn row(self) -> &'static super::Row<$Traits> {
                static ROWS: &[super::Row<$Traits>] = &[$(super::Row {
                    name: $name,
                    opcodes: $opcodes,
                    traits: $traits,
                    mir_names: &[$($mir),*],
                }),*];
                &ROWS[self as usize]
            }

            /// The name in listings.
            pub fn name(self) -> &'static str {
                self.row().name
            }


            /// The opcodes of LLVM's MIR that stand for this operation, if LLVM has any.
            pub fn mir_names(self) -> &'static [&'static str] {
                self.row().mir_names
            }

            /// The value of the opcode field, if the generation has this operation.
            pub fn opcode(self, generation: crate::chip::R600Generation) -> Option<u8> {
                self.row().opcodes[super::column(generation)]
            }
        }

        impl std::fmt::Display for $Op {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
use table;
