//! The rows of the compare instructions: a kind, a condition and a type.

use std::cmp::Ordering;
use std::fmt;

use super::{Class, Column, Encoding, Flags, Format, Op, Row, Type};

/// A condition: the set of outcomes for which a compare is true.
///
/// The discriminant has one bit for each outcome, as the opcode numbers do. Integers use
/// the first eight, with `Lg` as "not equal" and `Ordered` as "always".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    /// Never.
    False,
    /// Less.
    Lt,
    /// Equal.
    Eq,
    /// Less or equal.
    Le,
    /// Greater.
    Gt,
    /// Less or greater.
    Lg,
    /// Greater or equal.
    Ge,
    /// Neither is a NaN.
    Ordered,
    /// Either is a NaN.
    Unordered,
    /// Not greater or equal.
    Nge,
    /// Not less or greater.
    Nlg,
    /// Not greater.
    Ngt,
    /// Not less or equal.
    Nle,
    /// Not equal.
    Neq,
    /// Not less.
    Nlt,
    /// Always.
    True,
}

const LESS: usize = 1;
const EQUAL: usize = 2;
const GREATER: usize = 4;
const UNORDERED: usize = 8;

const NAMES: [&str; 16] = [
    "F", "LT", "EQ", "LE", "GT", "LG", "GE", "O", "U", "NGE", "NLG", "NGT", "NLE", "NEQ", "NLT",
    "TRU",
];

impl Cond {
    /// Every condition, in the order of their discriminants.
    pub const ALL: [Self; 16] = {
        use Cond::*;
        [False, Lt, Eq, Le, Gt, Lg, Ge, Ordered, Unordered, Nge, Nlg, Ngt, Nle, Neq, Nlt, True]
    };

    /// Whether the condition holds for an outcome of `partial_cmp`.
    #[inline]
    pub fn holds(self, outcome: Option<Ordering>) -> bool {
        let bit = match outcome {
            Some(Ordering::Less) => LESS,
            Some(Ordering::Equal) => EQUAL,
            Some(Ordering::Greater) => GREATER,
            None => UNORDERED,
        };
        self as usize & bit != 0
    }

    /// The condition that means the same once the operands are exchanged.
    pub(super) fn swapped(self) -> Self {
        let bits = self as usize;
        let one_sided = (bits & LESS == 0) != (bits & GREATER == 0);
        Self::ALL[if one_sided { bits ^ (LESS | GREATER) } else { bits }]
    }

    /// The opposite condition on operands of this type.
    pub fn inverse(self, ty: Type) -> Self {
        let all = if ty.is_float() { Self::True } else { Self::Ordered };
        Self::ALL[self as usize ^ all as usize]
    }
}

/// Where a compare runs and what it writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Vector,
    VectorToExec,
    Signalling,
    SignallingToExec,
    Scalar,
    ScalarConstant,
}

#[derive(Clone, Copy)]
pub(super) struct Compare(pub Kind, pub Cond, pub Type);

/// The conditions of the scalar integer compares, in the order of their opcodes.
const SCALAR_ORDER: [Cond; 6] = [Cond::Eq, Cond::Lg, Cond::Gt, Cond::Ge, Cond::Lt, Cond::Le];

/// What `v_cmpx` adds to the opcode of the like `v_cmp`.
const TO_EXEC: u16 = 0x10;
/// What `v_cmps` adds.
const SIGNALLING: u16 = 0x40;

pub(super) fn all() -> impl Iterator<Item = Op> {
    use Type::*;
    let product = |op: fn(Cond, Type) -> Op, conds: &'static [Cond], types: &'static [Type]| {
        types.iter().flat_map(move |&ty| conds.iter().map(move |&cond| op(cond, ty)))
    };
    let (every, integer): (&[Cond], &[Cond]) = (&Cond::ALL, &Cond::ALL[..UNORDERED]);
    [
        product(Op::VCmp, every, &[F16, F32, F64]),
        product(Op::VCmpx, every, &[F16, F32, F64]),
        product(Op::VCmps, every, &[F32, F64]),
        product(Op::VCmpsx, every, &[F32, F64]),
        product(Op::VCmp, integer, &[I16, U16, I32, U32, I64, U64]),
        product(Op::VCmpx, integer, &[I16, U16, I32, U32, I64, U64]),
        product(Op::SCmp, &SCALAR_ORDER, &[I32, U32]),
        product(Op::SCmp, &[Cond::Eq, Cond::Lg], &[U64]),
        product(Op::SCmp, &every[Cond::Lt as usize..Cond::True as usize], &[F16, F32]),
        product(Op::SCmpk, &SCALAR_ORDER, &[I32, U32]),
    ]
    .into_iter()
    .flatten()
}

impl Compare {
    pub(super) fn row(self) -> Row {
        let Self(kind, _, ty) = self;
        let class = match ty {
            Type::F64 => Class::DoubleAdd,
            Type::I64 | Type::U64 => Class::Wide,
            _ => Class::Valu,
        };
        let (dst, class, flags) = match kind {
            Kind::Vector | Kind::Signalling => (Some(Type::Mask), class, Flags::empty()),
            Kind::VectorToExec | Kind::SignallingToExec => {
                (Some(Type::Mask), class, Flags::WRITES_EXEC)
            }
            Kind::Scalar | Kind::ScalarConstant => (None, Class::Salu, Flags::SCC),
        };
        Row::new(&[ty, ty], dst, class, flags)
    }

    pub(super) fn encoding(self, column: Column) -> Option<Encoding> {
        let Self(kind, cond, ty) = self;
        let scalar = || SCALAR_ORDER.iter().position(|&known| known == cond).map(|at| at as u16);
        let (format, opcode) = match (kind, ty) {
            (Kind::Vector, _) => (Format::Vopc, self.vector_opcode(column)?),
            (Kind::VectorToExec, _) => (Format::Vopc, self.vector_opcode(column)? + TO_EXEC),
            (Kind::Signalling | Kind::SignallingToExec, Type::F32 | Type::F64)
                if column == Column::Gfx6 =>
            {
                let to_exec = if kind == Kind::Signalling { 0 } else { TO_EXEC };
                (Format::Vopc, self.vector_opcode(column)? + SIGNALLING + to_exec)
            }
            (Kind::Scalar, Type::I32) => (Format::Sopc, scalar()?),
            (Kind::Scalar, Type::U32) => (Format::Sopc, 0x06 + scalar()?),
            (Kind::Scalar, Type::U64) if column == Column::Gfx10 => {
                (Format::Sopc, 0x12 + scalar().filter(|&at| at < 2)?)
            }
            (Kind::ScalarConstant, Type::I32) => (Format::Sopk, 0x03 + scalar()?),
            (Kind::ScalarConstant, Type::U32) => (Format::Sopk, 0x09 + scalar()?),
            _ => return None,
        };
        Some(Encoding { format, opcode })
    }

    fn vector_opcode(self, column: Column) -> Option<u16> {
        let Self(_, cond, ty) = self;
        let ordered = (cond as usize) < UNORDERED;
        let first = match ty {
            Type::F32 => 0x00,
            Type::F64 => 0x20,
            Type::I32 if ordered => 0x80,
            Type::I64 if ordered => 0xa0,
            Type::U32 if ordered => 0xc0,
            Type::U64 if ordered => 0xe0,
            _ if column == Column::Gfx6 => return None,
            Type::I16 if SCALAR_ORDER.contains(&cond) => 0x88,
            Type::U16 if SCALAR_ORDER.contains(&cond) => 0xa8,
            Type::F16 if ordered => 0xc8,
            Type::F16 => 0xe0,
            _ => return None,
        };
        Some(first + cond as u16)
    }
}

impl fmt::Display for Compare {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(kind, cond, ty) = *self;
        let (prefix, vector) = match kind {
            Kind::Vector => ("V_CMP", true),
            Kind::VectorToExec => ("V_CMPX", true),
            Kind::Signalling => ("V_CMPS", true),
            Kind::SignallingToExec => ("V_CMPSX", true),
            Kind::Scalar => ("S_CMP", false),
            Kind::ScalarConstant => ("S_CMPK", false),
        };
        let cond = match cond {
            Cond::Lg if vector && !ty.is_float() => "NE",
            Cond::Ordered if !ty.is_float() => "T",
            _ => NAMES[cond as usize],
        };
        write!(f, "{prefix}_{cond}_{ty:?}")
    }
}
