//! Parses instructions and constants into [trees](super::tree).

use super::lexer::{Cursor, Kind, Token, unescape};
use super::literal::{is_hexadecimal, number};
use super::promise::Promise;
use super::tree::{Access, Call, Callee, Operation, Typed, Value};
use super::types::{Type, Types};
use super::{Error, Problem};
use crate::convention::Extension;
use crate::generic::Opcode;
use crate::generic::{Fence, Scope};
use crate::{AddressSpace, Element, FloatPredicate, InstFlags, IntPredicate, MemFlags, Operand};

/// The attributes of a parameter, an argument or a result.
#[derive(Default)]
pub(super) struct Attributes {
    pub by_value: Option<Type>,
    pub by_reference: Option<Type>,
    pub align: Option<u32>,
    pub in_reg: bool,
    pub is_hidden: bool,
    pub no_alias: bool,
    pub read_only: bool,
    pub extension: Extension,
    pub promises: Vec<Promise>,
}

impl Attributes {
    /// Takes those that follow the type of a parameter or an argument.
    pub fn parse<'a>(types: &Types<'a>, cursor: &mut Cursor<'a>) -> Result<Self, Error> {
        let mut attributes = Self::default();
        while matches!(cursor.peek().kind, Kind::Word | Kind::String) && !starts_constant(cursor) {
            attributes.take(types, cursor)?;
        }
        Ok(attributes)
    }

    /// Takes all that comes before the type of a result, of which some is its attributes.
    pub fn before_type<'a>(types: &Types<'a>, cursor: &mut Cursor<'a>) -> Result<Self, Error> {
        let mut attributes = Self::default();
        while !Types::starts(cursor) {
            if matches!(cursor.peek().kind, Kind::Global | Kind::End) {
                return Err(cursor.expected("a type"));
            }
            attributes.take(types, cursor)?;
        }
        Ok(attributes)
    }

    fn take<'a>(&mut self, types: &Types<'a>, cursor: &mut Cursor<'a>) -> Result<(), Error> {
        let pointee = |cursor: &mut Cursor<'a>| {
            cursor.expect("(")?;
            let ty = types.parse(cursor)?;
            cursor.expect(")").map(|()| Some(ty))
        };
        let word = cursor.next().text;
        self.promises.extend(Promise::of_attribute(word, cursor)?);
        match word {
            "byval" => self.by_value = pointee(cursor)?,
            "byref" => self.by_reference = pointee(cursor)?,
            "align" => {
                let is_bracketed = cursor.eat("(");
                let align = alignment(cursor)?;
                if is_bracketed {
                    cursor.expect(")")?;
                }
                self.align = Some(align);
                self.promises.push(Promise::Aligned(align));
            }
            "inreg" => self.in_reg = true,
            "\"amdgpu-hidden-argument\"" => self.is_hidden = true,
            "noalias" => self.no_alias = true,
            "readonly" | "readnone" => self.read_only = true,
            "zeroext" => self.extension = Extension::Zero,
            "signext" => self.extension = Extension::Sign,
            _ if cursor.at("(") || cursor.eat("=") => cursor.skip()?,
            _ => {}
        }
        Ok(())
    }
}

pub(super) fn alignment(cursor: &mut Cursor<'_>) -> Result<u32, Error> {
    let before = *cursor;
    let align = cursor.number::<u64>()?.min(1 << 30) as u32;
    if align.is_power_of_two() { Ok(align) } else { Err(before.expected("a power of two")) }
}

/// Whether the word at the cursor begins a constant.
fn starts_constant(cursor: &Cursor<'_>) -> bool {
    let word = cursor.peek().text;
    matches!(word, "true" | "false" | "null" | "none" | "undef" | "poison" | "zeroinitializer")
        || matches!(word, "splat" | "c" | "getelementptr" | "icmp" | "fcmp" | "select")
        || matches!(word, "blockaddress" | "extractelement" | "insertelement" | "shufflevector")
        || is_hexadecimal(word)
        || binary_opcode(word).or(cast_opcode(word)).is_some()
}

pub(super) fn binary_opcode(word: &str) -> Option<Opcode> {
    Some(match word {
        "add" => Opcode::Add,
        "sub" => Opcode::Sub,
        "mul" => Opcode::Mul,
        "udiv" => Opcode::UDiv,
        "sdiv" => Opcode::SDiv,
        "urem" => Opcode::URem,
        "srem" => Opcode::SRem,
        "and" => Opcode::And,
        "or" => Opcode::Or,
        "xor" => Opcode::Xor,
        "shl" => Opcode::Shl,
        "lshr" => Opcode::LShr,
        "ashr" => Opcode::AShr,
        "fadd" => Opcode::FAdd,
        "fsub" => Opcode::FSub,
        "fmul" => Opcode::FMul,
        "fdiv" => Opcode::FDiv,
        "frem" => Opcode::FRem,
        _ => return None,
    })
}

pub(super) fn cast_opcode(word: &str) -> Option<Opcode> {
    Some(match word {
        "trunc" => Opcode::Trunc,
        "zext" => Opcode::ZExt,
        "sext" => Opcode::SExt,
        "fptrunc" => Opcode::FpTrunc,
        "fpext" => Opcode::FpExt,
        "fptoui" => Opcode::FpToUi,
        "fptosi" => Opcode::FpToSi,
        "uitofp" => Opcode::UiToFp,
        "sitofp" => Opcode::SiToFp,
        "ptrtoint" | "ptrtoaddr" => Opcode::PtrToInt,
        "inttoptr" => Opcode::IntToPtr,
        "bitcast" => Opcode::Bitcast,
        "addrspacecast" => Opcode::AddrSpaceCast,
        _ => return None,
    })
}

/// Whether an operation is written as an instruction, or as a constant with its operands in
/// brackets and a type on each.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Instruction,
    Constant,
}

impl<'a> Types<'a> {
    pub fn typed(&self, cursor: &mut Cursor<'a>) -> Result<Typed<'a>, Error> {
        let ty = self.parse(cursor)?;
        self.value(cursor, ty)
    }

    pub fn value(&self, cursor: &mut Cursor<'a>, ty: Type) -> Result<Typed<'a>, Error> {
        let value = cursor.nested(|cursor| self.untyped(cursor, &ty))?;
        Ok(Typed { ty, value })
    }

    fn untyped(&self, cursor: &mut Cursor<'a>, ty: &Type) -> Result<Value<'a>, Error> {
        let before = *cursor;
        let token = cursor.next();
        let members = |cursor: &mut Cursor<'a>, close| {
            let members = cursor.list(close, |cursor| self.typed(cursor))?;
            let fits = |(member, index): (&Typed<'_>, u64)| {
                ty.member(index).is_some_and(|field| field.ty.is_like(&member.ty))
            };
            if members.iter().zip(0..).all(fits) && ty.member(members.len() as u64).is_none() {
                Ok(Value::Members(members))
            } else {
                Err(token.error(Problem::Invalid("the constant does not match its type")))
            }
        };
        Ok(match (token.kind, token.text) {
            (Kind::Local, _) => Value::Local(token),
            (Kind::Global, _) => Value::Global(token),
            (kind, text) if kind == Kind::Number || is_hexadecimal(text) => {
                number(text, ty).ok_or_else(|| before.expected("a number of its type"))?
            }
            (_, "true") => Value::Bits(1),
            (_, "false" | "null" | "none" | "zeroinitializer") => Value::Zero,
            (_, "undef") => Value::Undefined,
            (_, "poison") => Value::Poison,
            (_, "blockaddress") => {
                return Err(token.error(Problem::NotModelled(token.text.to_owned())));
            }
            (_, "c") => {
                Value::Bytes(unescape(cursor.expect_kind(Kind::String, "a string")?.name()).into())
            }
            (_, "splat") if !matches!(ty, Type::Vector(..)) => {
                return Err(token.error(Problem::Invalid("only a vector can be a splat")));
            }
            (_, "splat") => {
                cursor.expect("(")?;
                let element = self.typed(cursor)?;
                cursor.expect(")")?;
                Value::Splat(Box::new(element))
            }
            (_, "[") => members(cursor, "]")?,
            (_, "{") => members(cursor, "}")?,
            (_, "<") if cursor.eat("{") => {
                let packed = members(cursor, "}")?;
                cursor.expect(">")?;
                packed
            }
            (_, "<") => members(cursor, ">")?,
            _ if starts_constant(&before) => {
                let flags = flags(cursor)?;
                let operation = self.expression(cursor, token, flags, Form::Constant)?;
                cursor.expect(")")?;
                Value::Expression(Box::new(operation))
            }
            _ => return Err(before.expected("a value")),
        })
    }

    /// Reads an instruction from its opcode up to its metadata.
    pub fn instruction(&self, cursor: &mut Cursor<'a>) -> Result<Operation<'a>, Error> {
        if matches!(cursor.peek().text, "tail" | "musttail" | "notail") {
            cursor.next();
        }
        let word = cursor.expect_kind(Kind::Word, "an instruction")?;
        let flags = flags(cursor)?;
        Ok(match word.text {
            "br" if cursor.at("label") => Operation::Jump(label(cursor)?),
            "br" => {
                let condition = self.typed(cursor)?;
                Operation::Branch(condition, [next_label(cursor)?, next_label(cursor)?])
            }
            "switch" => self.switch(cursor)?,
            "ret" if cursor.eat("void") => Operation::Return(None),
            "ret" => Operation::Return(Some(self.typed(cursor)?)),
            "unreachable" => Operation::Unreachable,
            "phi" => self.phi(cursor)?,
            "call" => self.call(cursor, flags)?,
            "alloca" => self.alloca(cursor)?,
            "load" | "store" | "atomicrmw" | "cmpxchg" => self.memory(cursor, word)?,
            "fence" => Operation::Fence(fence(cursor)?),
            "invoke" | "callbr" | "indirectbr" | "va_arg" | "landingpad" | "resume" => {
                return Err(word.error(Problem::NotModelled(word.text.to_owned())));
            }
            _ => self.expression(cursor, word, flags, Form::Instruction)?,
        })
    }

    /// Reads the operations that have no effect, from after their flags.
    fn expression(
        &self,
        cursor: &mut Cursor<'a>,
        word: Token<'a>,
        flags: InstFlags,
        form: Form,
    ) -> Result<Operation<'a>, Error> {
        let predicate = predicate(cursor, word)?;
        if form == Form::Constant {
            cursor.expect("(")?;
        }
        let plain = |opcode, operands: Vec<Typed<'a>>, result: Type| {
            Ok(Operation::Plain { opcode, flags, predicate, operands, result })
        };
        if let Some(opcode) = cast_opcode(word.text) {
            let source = self.typed(cursor)?;
            cursor.expect("to")?;
            let result = self.parse(cursor)?;
            let floats = [word.text.starts_with("fp"), word.text.ends_with("fp")];
            let is_resize = matches!(opcode, Opcode::FpExt | Opcode::FpTrunc);
            require_floats(word, &source.ty, floats[0])?;
            require_floats(word, &result, floats[1] || is_resize)?;
            return plain(opcode, vec![source], result);
        }
        let comparison = if word.text == "icmp" { Opcode::ICmp } else { Opcode::FCmp };
        if let Some(opcode) = binary_opcode(word.text).or(predicate.map(|_| comparison)) {
            let left = self.typed(cursor)?;
            require_floats(word, &left.ty, word.text.starts_with('f'))?;
            cursor.expect(",")?;
            let right = match form {
                Form::Instruction => self.value(cursor, left.ty.clone())?,
                Form::Constant => self.typed(cursor)?,
            };
            let truth = predicate.map(|_| left.ty.with_element(Element::Integer(1)));
            let result = truth.unwrap_or_else(|| left.ty.clone());
            return plain(opcode, vec![left, right], result);
        }
        let like = |opcode, operands: Vec<Typed<'a>>, model: usize| {
            let result = operands[model].ty.clone();
            plain(opcode, operands, result)
        };
        match word.text {
            "fneg" => like(Opcode::FNeg, self.operands::<1>(cursor)?.into(), 0),
            "freeze" => like(Opcode::Freeze, self.operands::<1>(cursor)?.into(), 0),
            "select" => like(Opcode::Select, self.operands::<3>(cursor)?.into(), 1),
            "insertelement" => like(Opcode::InsertVectorElt, self.operands::<3>(cursor)?.into(), 0),
            "extractelement" => {
                let operands = self.operands::<2>(cursor)?;
                let result = operands[0].ty.element().map_or(Type::Void, Type::Scalar);
                plain(Opcode::ExtractVectorElt, operands.into(), result)
            }
            "shufflevector" => Ok(Operation::Shuffle(self.operands(cursor)?)),
            "extractvalue" => Ok(Operation::ExtractValue(self.typed(cursor)?, path(cursor)?)),
            "insertvalue" => {
                let [aggregate, member] = self.operands(cursor)?;
                Ok(Operation::InsertValue(aggregate, member, path(cursor)?))
            }
            "getelementptr" => self.element_pointer(cursor, flags),
            _ => {
                let found = format!("`{}`", word.text);
                Err(word.error(Problem::Expected { wanted: "an instruction".to_owned(), found }))
            }
        }
    }

    fn operands<const N: usize>(&self, cursor: &mut Cursor<'a>) -> Result<[Typed<'a>; N], Error> {
        let mut operands = [const { Typed { ty: Type::Void, value: Value::Undefined } }; N];
        for (index, operand) in operands.iter_mut().enumerate() {
            if index > 0 {
                cursor.expect(",")?;
            }
            *operand = self.typed(cursor)?;
        }
        Ok(operands)
    }

    fn element_pointer(
        &self,
        cursor: &mut Cursor<'a>,
        flags: InstFlags,
    ) -> Result<Operation<'a>, Error> {
        let element = self.parse(cursor)?;
        cursor.expect(",")?;
        let base = self.typed(cursor)?;
        let mut indices = Vec::new();
        while another_operand(cursor) {
            cursor.eat("inrange");
            indices.push(self.typed(cursor)?);
        }
        Ok(Operation::ElementPointer { element, base, indices, flags })
    }

    fn switch(&self, cursor: &mut Cursor<'a>) -> Result<Operation<'a>, Error> {
        let (value, default) = (self.typed(cursor)?, next_label(cursor)?);
        let mut cases = Vec::new();
        cursor.expect("[")?;
        while !cursor.eat("]") {
            cases.push((self.typed(cursor)?, next_label(cursor)?));
        }
        Ok(Operation::Switch { value, default, cases })
    }

    fn phi(&self, cursor: &mut Cursor<'a>) -> Result<Operation<'a>, Error> {
        let ty = self.parse(cursor)?;
        let mut incoming = Vec::new();
        while cursor.eat("[") {
            let value = self.value(cursor, ty.clone())?;
            cursor.expect(",")?;
            incoming.push((value, cursor.expect_kind(Kind::Local, "a block")?));
            cursor.expect("]")?;
            another_operand(cursor);
        }
        Ok(Operation::Phi(ty, incoming))
    }

    fn call(&self, cursor: &mut Cursor<'a>, flags: InstFlags) -> Result<Operation<'a>, Error> {
        let promises = Attributes::before_type(self, cursor)?.promises;
        let result = self.parse(cursor)?;
        let callee = if cursor.eat("asm") {
            while cursor.eat_kind(Kind::Word).is_some() {}
            let text = cursor.expect_kind(Kind::String, "the assembly")?;
            cursor.expect(",")?;
            Callee::Assembly([text, cursor.expect_kind(Kind::String, "the constraints")?])
        } else if let Some(name) = cursor.eat_kind(Kind::Global) {
            Callee::Named(name)
        } else {
            Callee::Pointer(self.value(cursor, self.pointer(AddressSpace::FLAT))?)
        };
        let operation = if matches!(callee, Callee::Named(name) if is_annotation(name.name())) {
            cursor.skip()?;
            Operation::Annotation
        } else {
            cursor.expect("(")?;
            let arguments = cursor.list(")", |cursor| self.argument(cursor))?;
            Operation::Call(Call { callee, result, promises, flags, arguments })
        };
        // The attributes end where anything else may begin on the same line.
        let ends = [",", "}", "br", "call", "fence", "ret", "store", "switch", "unreachable"];
        while cursor.on_same_line()
            && !ends.iter().any(|word| cursor.at(word))
            && !matches!(cursor.peek().kind, Kind::Local | Kind::Label)
        {
            cursor.skip()?;
        }
        Ok(operation)
    }

    fn argument(&self, cursor: &mut Cursor<'a>) -> Result<(Typed<'a>, Attributes), Error> {
        if cursor.eat("metadata") {
            cursor.eat("!");
            let text = cursor.eat_kind(Kind::String).map_or("", |string| string.name());
            while !cursor.at(",") && !cursor.at(")") {
                cursor.skip()?;
            }
            return Ok((
                Typed { ty: Type::Void, value: Value::Metadata(text) },
                Attributes::default(),
            ));
        }
        let ty = self.parse(cursor)?;
        let attributes = Attributes::parse(self, cursor)?;
        Ok((self.value(cursor, ty)?, attributes))
    }

    fn alloca(&self, cursor: &mut Cursor<'a>) -> Result<Operation<'a>, Error> {
        let ty = self.parse(cursor)?;
        let (mut count, mut align, mut space) = (None, None, AddressSpace::FLAT);
        while another_operand(cursor) {
            if cursor.eat("align") {
                align = Some(alignment(cursor)?);
            } else if let Some(stated) = cursor.address_space()? {
                space = stated;
            } else {
                count = Some(self.typed(cursor)?);
            }
        }
        Ok(Operation::Alloca { ty, count, align, space })
    }

    fn memory(&self, cursor: &mut Cursor<'a>, word: Token<'a>) -> Result<Operation<'a>, Error> {
        let mut flags = MemFlags::empty();
        flags.set(MemFlags::ATOMIC, cursor.eat("atomic"));
        cursor.eat("weak");
        flags.set(MemFlags::VOLATILE, cursor.eat("volatile"));
        let atomic = flags | MemFlags::LOAD | MemFlags::STORE | MemFlags::ATOMIC;
        Ok(match word.text {
            "load" => {
                let ty = self.parse(cursor)?;
                cursor.expect(",")?;
                Operation::Load(ty, self.typed(cursor)?, access(cursor, flags | MemFlags::LOAD)?)
            }
            "store" => {
                let [value, pointer] = self.operands(cursor)?;
                Operation::Store(value, pointer, access(cursor, flags | MemFlags::STORE)?)
            }
            "cmpxchg" => {
                let operands = self.operands::<3>(cursor)?.into();
                Operation::Atomic(
                    Opcode::AtomicCmpXchgWithSuccess.name().to_owned(),
                    operands,
                    access(cursor, atomic)?,
                )
            }
            _ => {
                let kind = cursor.expect_kind(Kind::Word, "an atomic operation")?;
                let opcode = format!("G_ATOMICRMW_{}", kind.text.to_uppercase());
                Operation::Atomic(
                    opcode,
                    self.operands::<2>(cursor)?.into(),
                    access(cursor, atomic)?,
                )
            }
        })
    }
}

/// Whether an intrinsic only tells the optimiser or the debugger something.
fn is_annotation(name: &str) -> bool {
    const PREFIXES: [&str; 7] = [
        "dbg.",
        "lifetime.",
        "experimental.convergence.",
        "experimental.noalias.",
        "donothing",
        "sideeffect",
        "prefetch",
    ];
    name.strip_prefix("llvm.").is_some_and(|name| PREFIXES.iter().any(|p| name.starts_with(p)))
}

fn require_floats(word: Token<'_>, ty: &Type, required: bool) -> Result<(), Error> {
    if required && !ty.is_float() {
        return Err(word.error(Problem::NotModelled(format!("{}_of_this_type", word.text))));
    }
    Ok(())
}

/// Takes a comma, unless metadata follows it.
fn another_operand(cursor: &mut Cursor<'_>) -> bool {
    cursor.peek_second().kind != Kind::Metadata && cursor.eat(",")
}

fn label<'a>(cursor: &mut Cursor<'a>) -> Result<Token<'a>, Error> {
    cursor.expect("label")?;
    cursor.expect_kind(Kind::Local, "a block")
}

fn next_label<'a>(cursor: &mut Cursor<'a>) -> Result<Token<'a>, Error> {
    cursor.expect(",")?;
    label(cursor)
}

/// Takes the indices of `extractvalue` or `insertvalue`.
fn path(cursor: &mut Cursor<'_>) -> Result<Vec<u64>, Error> {
    std::iter::from_fn(|| another_operand(cursor).then(|| cursor.number())).collect()
}

fn predicate(cursor: &mut Cursor<'_>, word: Token<'_>) -> Result<Option<Operand>, Error> {
    let name = cursor.peek().text;
    let predicate = match word.text {
        "icmp" => IntPredicate::from_name(name).map(Operand::IntPredicate),
        "fcmp" => FloatPredicate::from_name(name).map(Operand::FloatPredicate),
        _ => return Ok(None),
    };
    let predicate = predicate.ok_or_else(|| cursor.expected("a predicate"))?;
    cursor.next();
    Ok(Some(predicate))
}

fn flags(cursor: &mut Cursor<'_>) -> Result<InstFlags, Error> {
    use InstFlags as F;
    let mut flags = F::empty();
    loop {
        flags |= match cursor.peek().text {
            "nuw" => F::NUW,
            "nsw" => F::NSW,
            "exact" => F::EXACT,
            "nneg" => F::NNEG,
            "disjoint" => F::DISJOINT,
            "samesign" => F::SAMESIGN,
            "nnan" => F::NNAN,
            "ninf" => F::NINF,
            "nsz" => F::NSZ,
            "arcp" => F::ARCP,
            "contract" => F::CONTRACT,
            "afn" => F::AFN,
            "reassoc" => F::REASSOC,
            "fast" => F::NNAN | F::NINF | F::NSZ | F::ARCP | F::CONTRACT | F::AFN | F::REASSOC,
            "inbounds" | "nusw" => F::NUSW,
            "inrange" => {
                cursor.next();
                F::empty()
            }
            _ => return Ok(flags),
        };
        cursor.skip()?;
    }
}

/// Takes the scope and the ordering of a fence.
fn fence(cursor: &mut Cursor<'_>) -> Result<Fence, Error> {
    let mut scope = Scope::System;
    if cursor.eat("syncscope") {
        cursor.expect("(")?;
        scope = Scope::named(cursor.next().text.trim_matches('"'));
        cursor.expect(")")?;
    }
    let ordering = cursor.peek().text;
    access(cursor, MemFlags::empty())?;
    Ok(Fence { acquires: ordering != "release", releases: ordering != "acquire", scope })
}

/// Takes the scope, orderings and alignment of an access. The scope is kept as the widest, and an
/// ordering beyond `monotonic` as the strongest.
fn access(cursor: &mut Cursor<'_>, mut flags: MemFlags) -> Result<Access, Error> {
    const ORDERINGS: [&str; 6] =
        ["unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];
    if cursor.eat("syncscope") {
        cursor.skip()?;
    }
    let mut ordered = MemFlags::empty();
    while ORDERINGS.contains(&cursor.peek().text) {
        ordered = ordered.with_ordering(cursor.next().text);
    }
    flags |= ordered;
    let mut align = None;
    if another_operand(cursor) {
        cursor.expect("align")?;
        align = Some(alignment(cursor)?);
    }
    Ok(Access { flags, align })
}
