//! LLVM's types, and where the AMDGPU data layouts put them in memory.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesim_isa::Family;

use super::lexer::{Cursor, Kind};
use super::{Error, Problem};
use crate::convention::Member;
use crate::generic::pointer_bits;
use crate::{AddressSpace, Element, FloatFormat, Ty};

const MAX_INTEGER_BITS: u32 = 4096;
const MAX_VECTOR_ELEMENTS: u32 = 4096;
const MAX_TYPE_BYTES: u64 = u32::MAX as u64;
/// The most scalars and vectors in an aggregate that is held as a value.
const MAX_LEAVES: usize = 4096;
/// How deeply aggregates may nest, through named types too.
const MAX_DEPTH: u32 = 64;

#[derive(Clone, Debug)]
pub(super) enum Type {
    /// `void`, and all else that has no values here: labels, metadata, opaque structs.
    Void,
    Scalar(Element),
    Vector(u32, Element),
    Aggregate(Rc<Aggregate>),
}

#[derive(Debug)]
pub(super) struct Aggregate {
    members: Members,
    size: u64,
    align: u64,
    depth: u32,
    /// How many [`Type::leaves`] it has, saturated.
    leaves: usize,
}

#[derive(Debug)]
enum Members {
    Array(u64, Type),
    Struct(Vec<Field>),
}

/// A member of an aggregate.
#[derive(Clone, Debug)]
pub(super) struct Field {
    pub ty: Type,
    pub offset: u64,
    /// How many of the aggregate's [`Type::leaves`] come before it.
    pub first_leaf: usize,
}

/// A scalar or vector within a value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leaf {
    pub ty: Ty,
    pub offset: u64,
    pub member: Member,
}

pub(super) type Leaves = SmallVec<[Leaf; 1]>;

impl Type {
    fn array(length: u64, element: Self) -> Self {
        Self::Aggregate(Rc::new(Aggregate {
            size: length.saturating_mul(element.size()),
            align: element.align(),
            depth: element.depth() + 1,
            leaves: element.leaf_count().saturating_mul(length as usize),
            members: Members::Array(length, element),
        }))
    }

    pub fn structure(types: Vec<Self>, packed: bool) -> Self {
        let (mut size, mut align, mut depth, mut leaves) = (0_u64, 1, 0, 0_usize);
        let fields = types.into_iter().map(|ty| {
            let field_align = if packed { 1 } else { ty.align() };
            let (offset, first_leaf) = (size.next_multiple_of(field_align), leaves);
            size = offset + ty.size();
            align = align.max(field_align);
            depth = depth.max(ty.depth());
            leaves = leaves.saturating_add(ty.leaf_count());
            Field { ty, offset, first_leaf }
        });
        let members = Members::Struct(fields.collect());
        let size = size.next_multiple_of(align);
        Self::Aggregate(Rc::new(Aggregate { members, size, align, depth: depth + 1, leaves }))
    }

    /// The scalar itself, or a vector's element.
    pub fn element(&self) -> Option<Element> {
        match *self {
            Self::Scalar(scalar) | Self::Vector(_, scalar) => Some(scalar),
            _ => None,
        }
    }

    /// Whether the two take the same room, in memory and as values.
    pub fn is_like(&self, other: &Self) -> bool {
        let shape = |ty: &Self| (ty.low_level(), ty.size(), ty.leaf_count());
        shape(self) == shape(other)
    }

    pub fn is_float(&self) -> bool {
        matches!(self.element(), Some(Element::Float(_)))
    }

    pub fn is_bfloat(&self) -> bool {
        self.element() == Some(Element::Float(FloatFormat::BFloat))
    }

    /// The type in MIR of a scalar or vector.
    pub fn low_level(&self) -> Option<Ty> {
        let element = match self.element()? {
            Element::Pointer { space, bits } => Ty::pointer(space, bits as u16),
            scalar => Ty::scalar(scalar.bits() as u16),
        };
        Some(if let Self::Vector(length, _) = *self {
            element.vector(length as u16)
        } else {
            element
        })
    }

    /// The same shape, scalar or vector, of another element.
    pub fn with_element(&self, element: Element) -> Self {
        match *self {
            Self::Vector(length, _) => Self::Vector(length, element),
            _ => Self::Scalar(element),
        }
    }

    /// The bytes that a load or store touches.
    pub fn store_size(&self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Scalar(scalar) => scalar.bits().div_ceil(8).into(),
            Self::Vector(length, scalar) => (length * scalar.bits()).div_ceil(8).into(),
            Self::Aggregate(aggregate) => aggregate.size,
        }
    }

    /// The distance between neighbours in an array.
    pub fn size(&self) -> u64 {
        self.store_size().next_multiple_of(self.align())
    }

    pub fn align(&self) -> u64 {
        match self {
            Self::Aggregate(aggregate) => aggregate.align,
            Self::Scalar(Element::Integer(_)) => self.store_size().next_power_of_two().min(8),
            _ => self.store_size().next_power_of_two(),
        }
    }

    fn depth(&self) -> u32 {
        if let Self::Aggregate(aggregate) = self { aggregate.depth } else { 0 }
    }

    /// Member `index` of a struct, array or vector.
    pub fn member(&self, index: u64) -> Option<Field> {
        let repeated = |ty: Self, stride: u64| {
            let first_leaf = ty.leaf_count().saturating_mul(index as usize);
            Field { offset: index * stride, first_leaf, ty }
        };
        match self {
            &Self::Vector(length, scalar) if index < length.into() => {
                Some(repeated(Self::Scalar(scalar), Self::Scalar(scalar).store_size()))
            }
            Self::Aggregate(aggregate) => match &aggregate.members {
                Members::Array(length, ty) => {
                    (index < *length).then(|| repeated(ty.clone(), ty.size()))
                }
                Members::Struct(fields) => fields.get(index as usize).cloned(),
            },
            _ => None,
        }
    }

    /// The type of every member of an array or vector.
    pub fn repeated_member(&self) -> Option<Self> {
        match self {
            Self::Vector(_, scalar) => Some(Self::Scalar(*scalar)),
            Self::Aggregate(aggregate) => match &aggregate.members {
                Members::Array(_, ty) => Some(ty.clone()),
                Members::Struct(_) => None,
            },
            _ => None,
        }
    }

    pub fn leaf_count(&self) -> usize {
        match self {
            Self::Void => 0,
            Self::Scalar(_) | Self::Vector(..) => 1,
            Self::Aggregate(aggregate) => aggregate.leaves,
        }
    }

    /// The scalars and vectors that make up a value of this type.
    pub fn leaves(&self) -> Result<Leaves, Problem> {
        if self.leaf_count() > MAX_LEAVES {
            return Err(Problem::TooLarge("an aggregate value", MAX_LEAVES as u64, "members"));
        }
        let mut leaves = Leaves::new();
        self.collect_leaves(0, &mut leaves);
        Ok(leaves)
    }

    fn collect_leaves(&self, offset: u64, leaves: &mut Leaves) {
        match self {
            _ if self.leaf_count() == 0 => {}
            Self::Aggregate(_) => (0..)
                .map_while(|index| self.member(index))
                .for_each(|field| field.ty.collect_leaves(offset + field.offset, leaves)),
            _ => leaves.extend(self.low_level().zip(self.element()).map(|(ty, element)| {
                let length = matches!(self, Self::Vector(..)).then_some(ty.elements());
                Leaf { ty, offset, member: Member { element, length, offset: offset as u32 } }
            })),
        }
    }
}

/// Reads types, following each name to its definition when it is first needed.
pub(super) struct Types<'a> {
    pub family: Family,
    definitions: FxHashMap<&'a str, Cursor<'a>>,
    resolved: RefCell<FxHashMap<&'a str, Type>>,
}

impl<'a> Types<'a> {
    pub fn new(family: Family) -> Self {
        Self { family, definitions: FxHashMap::default(), resolved: RefCell::default() }
    }

    pub fn define(&mut self, name: &'a str, definition: Cursor<'a>) {
        self.definitions.insert(name, definition);
    }

    pub fn pointer(&self, space: AddressSpace) -> Type {
        Type::Scalar(Element::Pointer { space, bits: pointer_bits(self.family, space).into() })
    }

    /// Whether a type starts at the cursor.
    pub fn starts(cursor: &Cursor<'_>) -> bool {
        let token = cursor.peek();
        token.kind == Kind::Local
            || matches!(token.text, "{" | "[" | "<" | "ptr" | "void" | "target" | "token")
            || keyword_scalar(token.text).is_some()
    }

    /// Reads a type. A function type gives its result.
    pub fn parse(&self, cursor: &mut Cursor<'a>) -> Result<Type, Error> {
        let start = cursor.peek();
        // What a typed pointer points to does not matter, and may be the type being defined.
        let mut ty = if start.kind == Kind::Local
            && matches!(cursor.peek_second().text, "*" | "addrspace")
        {
            cursor.next();
            Type::Void
        } else {
            cursor.nested(|cursor| self.unsuffixed(cursor))?
        };
        if ty.store_size() > MAX_TYPE_BYTES {
            return Err(start.error(Problem::TooLarge("a type", MAX_TYPE_BYTES, "bytes")));
        }
        if ty.depth() > MAX_DEPTH {
            return Err(start.error(Problem::TooDeep(MAX_DEPTH)));
        }
        loop {
            if cursor.at("(") {
                cursor.skip()?;
            } else if cursor.at("*") || cursor.at("addrspace") {
                ty = self.pointer(cursor.address_space()?.unwrap_or_default());
                cursor.expect("*")?;
            } else {
                return Ok(ty);
            }
        }
    }

    fn unsuffixed(&self, cursor: &mut Cursor<'a>) -> Result<Type, Error> {
        let before = *cursor;
        let token = cursor.next();
        Ok(match token.text {
            "void" | "label" | "metadata" | "token" | "opaque" | "target" => Type::Void,
            "ptr" => self.pointer(cursor.address_space()?.unwrap_or_default()),
            "{" => Type::structure(cursor.list("}", |cursor| self.parse(cursor))?, false),
            "<" if cursor.eat("{") => {
                let fields = cursor.list("}", |cursor| self.parse(cursor))?;
                cursor.expect(">")?;
                Type::structure(fields, true)
            }
            "<" => match self.repetition(cursor, ">")? {
                (length, _) if length > MAX_VECTOR_ELEMENTS.into() => {
                    let limit = MAX_VECTOR_ELEMENTS.into();
                    return Err(token.error(Problem::TooLarge("a vector", limit, "elements")));
                }
                (length @ 1.., Type::Scalar(scalar)) => Type::Vector(length as u32, scalar),
                _ => return Err(before.expected("a vector of scalars")),
            },
            "[" => {
                let (length, element) = self.repetition(cursor, "]")?;
                Type::array(length, element)
            }
            _ if token.kind == Kind::Local => match self.named(token.name(), cursor)? {
                Some(ty) => ty,
                None => return Err(token.error(Problem::Undefined(token.text.into()))),
            },
            text => Type::Scalar(keyword_scalar(text).ok_or_else(|| before.expected("a type"))?),
        })
    }

    /// Reads `N x type` and the closing bracket.
    fn repetition(
        &self,
        cursor: &mut Cursor<'a>,
        close: &'static str,
    ) -> Result<(u64, Type), Error> {
        let length = cursor.number()?;
        cursor.expect("x")?;
        let element = self.parse(cursor)?;
        cursor.expect(close)?;
        Ok((length, element))
    }

    fn named(&self, name: &'a str, from: &Cursor<'a>) -> Result<Option<Type>, Error> {
        if let Some(ty) = self.resolved.borrow().get(name) {
            return Ok(Some(ty.clone()));
        }
        let Some(definition) = self.definitions.get(name) else { return Ok(None) };
        let ty = self.parse(&mut definition.within(from))?;
        self.resolved.borrow_mut().insert(name, ty.clone());
        Ok(Some(ty))
    }
}

fn keyword_scalar(word: &str) -> Option<Element> {
    match word {
        "half" => Some(Element::Float(FloatFormat::Half)),
        "float" => Some(Element::Float(FloatFormat::Single)),
        "double" => Some(Element::Float(FloatFormat::Double)),
        "bfloat" => Some(Element::Float(FloatFormat::BFloat)),
        // It can be moved about, but no float operation takes it.
        "fp128" => Some(Element::Integer(128)),
        _ => {
            let bits = word.strip_prefix('i')?.parse().ok()?;
            (1..=MAX_INTEGER_BITS).contains(&bits).then_some(Element::Integer(bits))
        }
    }
}
