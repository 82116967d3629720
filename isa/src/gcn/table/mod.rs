//! The instruction table: one row for each operation, on every generation.
//!
//! Most rows are listed in [`rows`]. Compares, memory accesses, and image and matrix instructions
//! have tables of their own, and their [`Op`]s carry what tells them apart.

mod accesses;
mod compare;
mod forms;
pub(super) mod history;
mod image;
mod image_rows;
mod list;
mod matrix;
mod matrix_rows;
mod memory;
mod row;
mod rows;

use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use compare::Cond;
pub(crate) use image::DIMENSIONS;
pub use image::ImageOp;
pub use matrix::{Element, MatrixKind, MatrixOp, MatrixShape};
pub use memory::{Access, Atomic, AtomicOp, Packing, Part, Space, Stride, Width};
pub use row::{Class, Encoding, Flags, Format, Row, Type, Unit};
pub use rows::Op;

use super::Dialect;
use crate::chip::InstructionSet;
use compare::Compare;
use history::Cells;

/// A listed row.
struct Entry {
    name: &'static str,
    alias: Option<&'static str>,
    cells: Cells,
    row: Row,
}

/// Where an operation's row comes from.
enum Origin {
    Listed(&'static Entry),
    Compare(Compare),
    Memory(Space, Access),
    Image(ImageOp),
    Matrix(MatrixOp),
}

static BY_NAME: LazyLock<FxHashMap<String, Op>> = LazyLock::new(|| {
    let aliases = Op::all().filter_map(|op| Some((op.alias()?, op)));
    Op::all().map(|op| (op.to_string(), op)).chain(aliases).collect()
});

impl Op {
    /// Every operation that some generation has.
    pub fn all() -> impl Iterator<Item = Self> {
        let products = compare::all().chain(memory::all()).chain(image::all()).chain(matrix::all());
        Self::LISTED.iter().copied().chain(products)
    }

    /// The operation with this MIR name or alias, given without the suffix of a form.
    pub fn named(name: &str) -> Option<Self> {
        BY_NAME.get(name).copied()
    }

    /// A second MIR name, which another generation or LLVM version uses.
    pub fn alias(self) -> Option<String> {
        match self.origin() {
            Origin::Listed(entry) => entry.alias.map(str::to_owned),
            Origin::Memory(space, access) => memory::alias(space, access),
            Origin::Compare(_) | Origin::Image(_) | Origin::Matrix(_) => None,
        }
    }

    /// Operand types, latency class and properties.
    #[inline]
    pub fn row(self) -> Row {
        self.entry().map_or_else(|| self.derived_row(), |entry| entry.row)
    }

    fn derived_row(self) -> Row {
        match self.origin() {
            Origin::Listed(entry) => entry.row,
            Origin::Compare(compare) => compare.row(),
            Origin::Memory(space, access) => memory::row(space, access),
            Origin::Image(image) => image.row(),
            Origin::Matrix(matrix) => matrix.row(),
        }
    }

    /// How an instruction set encodes the operation; `None` if it lacks it. A generation stands for
    /// the set of its first chips.
    pub fn encoding(self, set: impl Into<InstructionSet>) -> Option<Encoding> {
        let set = set.into();
        let encoding = match self.origin() {
            Origin::Listed(entry) => entry.cells.encoding(set)?,
            Origin::Compare(compare) => compare.encoding(set)?,
            Origin::Memory(space, access) => memory::encoding(space, access, set)?,
            Origin::Image(image) => image.cells().encoding(set)?,
            Origin::Matrix(matrix) => matrix.cells().encoding(set)?,
        };
        Dialect::of(set).header(encoding.format).and(Some(encoding))
    }

    /// The assembler's name in an instruction set, without the suffix of a form.
    pub(crate) fn mnemonic(self, set: InstructionSet) -> String {
        let renamed = match self.origin() {
            Origin::Listed(entry) => entry.cells.mnemonic(set).map(str::to_owned),
            Origin::Compare(compare) => Some(compare.mnemonic(set)),
            Origin::Memory(space, access) => memory::mnemonic(space, access, set),
            Origin::Image(image) => image.cells().mnemonic(set).map(|name| format!("image_{name}")),
            Origin::Matrix(matrix) => matrix.cells().mnemonic(set).map(str::to_owned),
        };
        renamed.unwrap_or_else(|| self.to_string()).to_ascii_lowercase()
    }

    /// The source that is a 16-bit constant, if there is one.
    pub fn short_constant_index(self) -> Option<usize> {
        match self {
            Self::S_MOVK_I32 | Self::S_CMOVK_I32 => Some(0),
            Self::S_ADDK_I32 | Self::S_MULK_I32 | Self::SCmpk(..) => Some(1),
            _ => None,
        }
    }

    /// The operation that gives the same result with its first two sources exchanged.
    /// A generation may lack it.
    pub fn commuted(self) -> Option<Self> {
        match self {
            Self::VCmp(cond, ty) => Some(Self::VCmp(cond.swapped(), ty)),
            Self::VCmpx(cond, ty) => Some(Self::VCmpx(cond.swapped(), ty)),
            Self::SCmp(cond, ty) => Some(Self::SCmp(cond.swapped(), ty)),
            _ if self.row().has(Flags::COMMUTES) => Some(self),
            _ => list::REVERSED.iter().find_map(|&(forward, reversed)| {
                (self == forward).then_some(reversed).or((self == reversed).then_some(forward))
            }),
        }
    }
}

/// The name in MIR, without the suffix of a form.
impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin() {
            Origin::Listed(entry) => f.write_str(entry.name),
            Origin::Compare(compare) => compare.fmt(f),
            Origin::Memory(space, access) => memory::write_name(f, space, access),
            Origin::Image(image) => image.fmt(f),
            Origin::Matrix(matrix) => matrix.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_finds_its_own_row() {
        for op in Op::all() {
            for name in op.alias().into_iter().chain([op.to_string()]) {
                // gfx11 and gfx12 give one name to matrix instructions with different layouts.
                let found = Op::named(&name).unwrap();
                assert!(found == op || matches!(op, Op::Matrix(_)), "{name}");
            }
        }
    }

    #[test]
    fn commuting_twice_changes_nothing() {
        assert_eq!(Op::V_SUB_F32.commuted(), Some(Op::V_SUBREV_F32));
        assert_eq!(Op::VCmp(Cond::Nlt, Type::F32).commuted(), Op::named("V_CMP_NGT_F32"));
        assert_eq!(Op::S_SUB_I32.commuted(), None);
        for op in Op::all() {
            assert!(op.commuted().is_none_or(|other| other.commuted() == Some(op)), "{op}");
        }
    }
}
