//! The matrix instructions: `D = A × B + C`, with each matrix spread over a wavefront's lanes.

use std::fmt;

use super::history::Cells;
use super::matrix_rows::ROWS;
use super::{Class, Flags, Op, Row, Type};

/// One matrix instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixOp(u8);

/// The families of matrix instructions, each with its own layout in the lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixKind {
    /// CDNA's dense products.
    Mfma,
    /// CDNA's sparse products: A holds two of every four elements, the third source says which, and
    /// C is the destination.
    Smfmac,
    /// gfx11's products, whose factors are repeated in every 16 lanes.
    ReplicatedWmma,
    /// gfx12's dense products.
    Wmma,
    /// gfx12's sparse products.
    Swmmac,
}

/// What a matrix is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// An integer of 4 bits.
    I4,
    /// An integer of 8 bits.
    I8,
    /// An integer of 32 bits.
    I32,
    /// An 8-bit float with four bits of exponent.
    Fp8,
    /// An 8-bit float with five bits of exponent.
    Bf8,
    /// A float of 8, 6 or 4 bits, as the instruction's controls choose.
    Chosen,
    /// A half-precision float.
    F16,
    /// A brain float.
    Bf16,
    /// A single-precision float of which only ten bits of the fraction count.
    Xf32,
    /// A single-precision float.
    F32,
    /// A double-precision float.
    F64,
}

impl Element {
    /// Its size; for [`Chosen`](Self::Chosen), the largest.
    pub fn bits(self) -> u32 {
        match self {
            Self::I4 => 4,
            Self::I8 | Self::Fp8 | Self::Bf8 | Self::Chosen => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::I32 | Self::Xf32 | Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// The type of an inline constant that stands for every element of a result.
    pub fn constant_type(self) -> Type {
        match self {
            Self::F16 => Type::F16,
            Self::Bf16 => Type::Bf16,
            Self::F64 => Type::F64,
            _ => Type::F32,
        }
    }
}

/// The sizes and types of a matrix instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixShape {
    /// Its family.
    pub kind: MatrixKind,
    /// The rows of A, the columns of B, and both of the result.
    pub size: u32,
    /// The columns of A and the rows of B.
    pub depth: u32,
    /// How many separate products it computes.
    pub blocks: u32,
    /// The elements of A and of B.
    pub factors: [Element; 2],
    /// The elements of C and of the result.
    pub result: Element,
}

impl MatrixShape {
    /// Whether A leaves out half its elements.
    pub fn is_sparse(&self) -> bool {
        matches!(self.kind, MatrixKind::Smfmac | MatrixKind::Swmmac)
    }

    /// Whether it is one of CDNA's, which may use accumulation registers.
    pub fn is_cdna(&self) -> bool {
        matches!(self.kind, MatrixKind::Mfma | MatrixKind::Smfmac)
    }

    /// The registers that hold this many bits in all the lanes together.
    fn tuple(&self, bits: u32) -> Type {
        match self.is_cdna() {
            true => Type::Dwords((bits / (64 * 32)) as u8),
            false => Type::Spread((bits / (32 * 32)) as u8),
        }
    }

    /// The registers of A or B, if its elements have this many bits.
    pub(crate) fn factor_type(&self, index: usize, element_bits: u32) -> Type {
        let bits = self.size * self.depth * self.blocks * element_bits;
        match self.kind {
            MatrixKind::ReplicatedWmma => Type::Dwords((bits / (16 * 32)) as u8),
            _ if index == 0 && self.is_sparse() => self.tuple(bits / 2),
            _ => self.tuple(bits),
        }
    }

    fn result_type(&self) -> Type {
        let is_padded = self.kind == MatrixKind::ReplicatedWmma;
        let bits = if is_padded { 32 } else { self.result.bits() };
        self.tuple(self.size * self.size * self.blocks * bits)
    }
}

pub(super) fn all() -> impl Iterator<Item = Op> {
    (0..ROWS.len() as u8).map(|index| Op::Matrix(MatrixOp(index)))
}

impl MatrixOp {
    /// Its sizes and types.
    pub fn shape(self) -> &'static MatrixShape {
        &ROWS[usize::from(self.0)].1
    }

    pub(super) fn cells(self) -> Cells {
        ROWS[usize::from(self.0)].2
    }

    pub(super) fn row(self) -> Row {
        let shape = self.shape();
        let [a, b] = [0, 1].map(|index| shape.factor_type(index, shape.factors[index].bits()));
        let result = shape.result_type();
        let mut flags = Flags::CROSS_LANE | Flags::ONE_FORM;
        flags.set(Flags::MERGES, shape.is_sparse());
        let third = if shape.is_sparse() { Type::U32 } else { result };
        Row::new(&[a, b, third], Some(result), Class::Valu, flags)
    }
}

impl fmt::Display for MatrixOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(ROWS[usize::from(self.0)].0)
    }
}
