//! Instructions and constants as trees, before they are translated.

use super::lexer::Token;
use super::syntax::Attributes;
use super::types::Type;
use crate::generic::Opcode;
use crate::mir::{AddressSpace, InstFlags, MemFlags, Operand};

pub(super) enum Value<'a> {
    Local(Token<'a>),
    Global(Token<'a>),
    /// An integer, or the encoding of a float.
    Bits(i128),
    Zero,
    Undefined,
    /// The members of a struct, array or vector.
    Members(Vec<Typed<'a>>),
    Bytes(Vec<u8>),
    Splat(Box<Typed<'a>>),
    Expression(Box<Operation<'a>>),
}

pub(super) struct Typed<'a> {
    pub ty: Type,
    pub value: Value<'a>,
}

impl Typed<'_> {
    /// The signed value of an integer literal.
    pub fn integer(&self) -> Option<i64> {
        match self.value {
            Value::Bits(bits) => Operand::int(self.ty.element()?.bits() as u16, bits as i64).imm(),
            Value::Zero => Some(0),
            _ => None,
        }
    }
}

/// What an instruction says of the memory that it touches.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub flags: MemFlags,
    pub align: Option<u32>,
}

pub(super) struct Call<'a> {
    pub callee: Token<'a>,
    pub result: Type,
    pub flags: InstFlags,
    pub arguments: Vec<(Typed<'a>, Attributes)>,
}

pub(super) enum Operation<'a> {
    /// One generic instruction with the same operands.
    Plain {
        opcode: Opcode,
        flags: InstFlags,
        predicate: Option<Operand>,
        operands: Vec<Typed<'a>>,
        result: Type,
    },
    ElementPointer {
        element: Type,
        base: Typed<'a>,
        indices: Vec<Typed<'a>>,
    },
    Shuffle([Typed<'a>; 3]),
    ExtractValue(Typed<'a>, Vec<u64>),
    InsertValue(Typed<'a>, Typed<'a>, Vec<u64>),
    Phi(Type, Vec<(Typed<'a>, Token<'a>)>),
    Alloca {
        ty: Type,
        count: u64,
        align: Option<u32>,
        space: AddressSpace,
    },
    Load(Type, Typed<'a>, Access),
    Store(Typed<'a>, Typed<'a>, Access),
    /// The pointer, then the data.
    Atomic(Opcode, Vec<Typed<'a>>, Access),
    Fence,
    Call(Call<'a>),
    Jump(Token<'a>),
    Branch(Typed<'a>, [Token<'a>; 2]),
    Switch {
        value: Typed<'a>,
        default: Token<'a>,
        cases: Vec<(Typed<'a>, Token<'a>)>,
    },
    Return(Option<Typed<'a>>),
    Unreachable,
    /// A call that says something to the optimiser or the debugger, and does nothing.
    Annotation,
}
