//! The typed half of the generator: trees of operations, grown from the type that is wanted.
//!
//! A tree's leaves are inputs and earlier results, so that trees share subexpressions and values
//! live across control flow. An idiom is made of single instructions, which the shrinker can take
//! apart. Only what keeps an instruction defined, such as the guard of a divisor, is part of it.

mod constants;
mod float;
mod integer;
mod intrinsics;
mod memory;
mod table;
mod vector;

use wavesim_mir::{Element, FloatFormat};

pub(crate) use constants::{special_input, special_words};
#[cfg(test)]
pub(super) use table::{Parameter, ROWS};

use super::values::{Spread, Values};
use super::{
    Expression, INPUT_WORDS, INPUTS, Instruction, Literal, MAX_GRID, Operand, Shape, Statement,
    Type, Variable,
};
use crate::dice::Dice;

/// The size of the largest vector.
const MAX_BITS: u32 = 256;
/// How many of the latest values of a type a leaf chooses among.
const RECENT: usize = 4;

/// What is known of a value, or asked of one.
#[derive(Clone, Copy)]
pub(super) struct Class {
    /// The program fixes all its bits, so that it may steer a branch, an address or a division.
    is_exact: bool,
    spread: Spread,
}

impl Class {
    fn serves(self, wanted: Self) -> bool {
        (self.is_exact || !wanted.is_exact)
            && (self.spread == Spread::Uniform || wanted.spread == Spread::Divergent)
    }
}

/// Appends the statements of one tree.
struct Terms<'v, 'a> {
    values: &'v mut Values<'a>,
    out: &'v mut Vec<Statement>,
    /// That of every value that is made.
    class: Class,
}

/// Makes a value of a type, by a tree of at most some depth.
type Maker<'v, 'a> = fn(&mut Terms<'v, 'a>, Type, u32) -> Operand;

impl Values<'_> {
    /// Appends a tree, and something that observes it.
    pub(super) fn tree(&mut self, out: &mut Vec<Statement>) {
        let spread = if self.dice.chance(20) { Spread::Uniform } else { Spread::Divergent };
        let has_flow = self.shapes.has(Shape::ControlFlow);
        let is_exact = has_flow && self.dice.chance(40);
        let mut terms = Terms { values: self, out, class: Class { is_exact, spread } };
        terms.effects();
        let ty = if is_exact { Type::WORD } else { terms.any_type() };
        let depth = terms.dice().between(2..=if has_flow { 3 } else { 5 });
        let root = terms.operation(ty, depth);
        terms.observe(root, ty);
    }
}

/// The load of an input of type `ty`, from the `place`th of those that work-item `owner` has.
pub(super) fn input(ty: Type, owner: Operand, place: u32) -> Instruction {
    let stored = ty.with_bits(ty.element_bits().next_power_of_two().max(8));
    let stride = stored.stride();
    let offset = place % (4 * INPUT_WORDS / stride - MAX_GRID + 1) * stride;
    let address = format!(
        "$r.at = getelementptr [{stride} x i8], ptr addrspace(1) %in, i32 $0, i32 {offset}"
    );
    let text = if stored.bits() == ty.bits() {
        format!("{address}\n$r = load {ty}, ptr addrspace(1) $r.at")
    } else {
        format!(
            "{address}\n$r.all = load {stored}, ptr addrspace(1) $r.at\n$r = trunc {stored} $r.all to {ty}"
        )
    };
    Instruction::new("", text, &[owner])
}

impl<'v, 'a> Terms<'v, 'a> {
    fn dice(&mut self) -> &mut Dice {
        self.values.dice
    }

    fn has(&self, shape: Shape) -> bool {
        self.values.shapes.has(shape)
    }

    fn weight(&self, shape: Shape, weight: u32) -> u32 {
        self.values.shapes.weight(shape, weight)
    }

    /// `weight` where a result need not be exact, otherwise zero.
    fn if_loose(&self, weight: u32) -> u32 {
        if self.class.is_exact { 0 } else { weight }
    }

    fn type_of(&self, operand: Operand) -> Type {
        operand.ty(&self.values.types).unwrap_or(Type::WORD)
    }

    /// Runs `make` for values of another class.
    fn as_class<T>(&mut self, class: Class, make: impl FnOnce(&mut Self) -> T) -> T {
        let own = std::mem::replace(&mut self.class, class);
        let made = make(self);
        self.class = own;
        made
    }

    fn exactly<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        self.as_class(Class { is_exact: true, ..self.class }, make)
    }

    fn uniformly<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        self.as_class(Class { spread: Spread::Uniform, ..self.class }, make)
    }

    fn push(&mut self, ty: Type, instruction: Instruction) -> Operand {
        let variable = self.values.typed_variable(ty);
        self.out.push(Statement::Compute(variable, Box::new(instruction)));
        self.values.terms.push((variable, self.class));
        Operand::Variable(variable)
    }

    /// The result of one line of IR, in which `$0` and so on stand for `operands`.
    fn compute(
        &mut self,
        name: &'static str,
        ty: Type,
        line: impl std::fmt::Display,
        operands: &[Operand],
    ) -> Operand {
        self.push(ty, Instruction::new(name, format!("$r = {line}"), operands))
    }

    /// The result of `llvm.{intrinsic}`. The name has all its types.
    fn call(
        &mut self,
        name: &'static str,
        ty: Type,
        intrinsic: &str,
        operands: &[Operand],
    ) -> Operand {
        let flags = if ty.is_float() { self.fast_math() } else { "" };
        let instruction =
            self.call_of(name, &format!("$r = call {flags}"), &ty.to_string(), intrinsic, operands);
        self.push(ty, instruction)
    }

    /// One of the two members of what `llvm.{intrinsic}` gives.
    fn member(
        &mut self,
        name: &'static str,
        members: [Type; 2],
        index: usize,
        intrinsic: &str,
        operands: &[Operand],
    ) -> Operand {
        let pair = format!("{{ {}, {} }}", members[0], members[1]);
        let mut instruction = self.call_of(name, "$r.both = call ", &pair, intrinsic, operands);
        instruction.text += &format!("\n$r = extractvalue {pair} $r.both, {index}");
        self.push(members[index], instruction)
    }

    fn call_of(
        &self,
        name: &'static str,
        start: &str,
        result: &str,
        intrinsic: &str,
        operands: &[Operand],
    ) -> Instruction {
        let types: Vec<_> =
            operands.iter().map(|&operand| self.type_of(operand).to_string()).collect();
        let arguments: Vec<_> = (0..).zip(&types).map(|(n, ty)| format!("{ty} ${n}")).collect();
        let text = format!("{start}{result} @llvm.{intrinsic}({})", arguments.join(", "));
        Instruction::new(name, text, operands)
            .declaring(format!("declare {result} @llvm.{intrinsic}({})", types.join(", ")))
    }

    /// Stores `root`, now or at the end, or lets it flow on into another variable.
    fn observe(&mut self, root: Operand, ty: Type) {
        if self.class.is_exact {
            let statement = self.values.absorb(root);
            return self.out.push(statement);
        }
        if !self.has(Shape::ControlFlow) || self.dice().chance(40) {
            return self.out.push(Statement::Keep(root));
        }
        // Assigning to an older variable makes a PHI of it.
        let is_alike = |late: &&Variable| self.values.types[late.index()] == ty;
        let late = self.values.late.iter().find(is_alike).copied().unwrap_or_else(|| {
            let late = self.values.typed_variable(ty);
            self.values.late.push(late);
            late
        });
        self.out.push(Statement::Assign(late, Expression::Copy(root)));
        self.values.terms.push((late, Class { is_exact: false, spread: Spread::Divergent }));
    }

    fn any_type(&mut self) -> Type {
        let length = if self.has(Shape::Vectors) && self.dice().chance(60) {
            self.dice().pick(&[2, 2, 2, 3, 4, 4, 8])
        } else {
            1
        };
        self.any_of_length(length)
    }

    fn any_of_length(&mut self, length: u32) -> Type {
        match self.any_float(length) {
            Some(float) if self.dice().chance(65) => float,
            _ => self.any_integer(length),
        }
    }

    fn any_integer(&mut self, length: u32) -> Type {
        let is_scalar = u32::from(length == 1);
        let has_llc = u32::from(
            self.values.abilities.llvm.is_some() && self.values.abilities.generation().is_some(),
        );
        let odd = self.dice().pick(&[1, 3, 7, 12, 17, 24, 24, 31, 33, 48, 63]);
        let choices = [
            (10, 32),
            (self.weight(Shape::NarrowIntegers, 9), 16),
            (self.weight(Shape::NarrowIntegers, 6), 8),
            (self.weight(Shape::WideIntegers, 9) * u32::from(64 * length <= MAX_BITS), 64),
            (self.weight(Shape::WideIntegers, 1) * is_scalar * has_llc, 128),
            (self.weight(Shape::OddWidths, 12) * is_scalar, odd),
            (self.weight(Shape::OddWidths, 1) * is_scalar * has_llc, 65),
        ];
        Type { length, ..Type::integer(self.dice().weighted(&choices)) }
    }

    fn any_float(&mut self, length: u32) -> Option<Type> {
        let choices = [
            (self.weight(Shape::Halves, 1), FloatFormat::Half),
            (self.weight(Shape::Bfloats, 1), FloatFormat::BFloat),
            (self.weight(Shape::Floats, 1), FloatFormat::Single),
            (
                self.weight(Shape::Doubles, 1) * u32::from(64 * length <= MAX_BITS),
                FloatFormat::Double,
            ),
        ];
        let has_any = !self.class.is_exact && choices.iter().any(|choice| choice.0 > 0);
        has_any.then(|| Type { element: Element::Float(self.dice().weighted(&choices)), length })
    }

    /// An operand for an operation at `depth`.
    fn value(&mut self, ty: Type, depth: u32) -> Operand {
        let depth = depth.saturating_sub(self.dice().pick(&[1, 1, 1, 2, 3]));
        if self.dice().chance(if depth == 0 { 45 } else { 12 })
            && let Some(earlier) = self.earlier(ty)
        {
            return earlier;
        }
        if depth == 0 { self.leaf(ty) } else { self.operation(ty, depth) }
    }

    fn value_or_constant(&mut self, ty: Type, depth: u32) -> Operand {
        if self.dice().chance(35) { self.constant(ty) } else { self.value(ty, depth) }
    }

    fn operation(&mut self, ty: Type, depth: u32) -> Operand {
        if let Some(result) = self.intrinsic(ty, depth) {
            return result;
        }
        let own: Maker<'v, 'a> = if ty.is_float() { Self::float } else { Self::integer };
        let is_stored = ty.bits().is_multiple_of(8) && self.class.spread == Spread::Divergent;
        let choices: [(u32, Maker<'v, 'a>); 7] = [
            (60, own),
            (7, Self::select),
            (
                self.weight(Shape::Vectors, if ty.is_vector() { 14 } else { 10 }),
                Self::rearrangement,
            ),
            (self.weight(Shape::Accesses, 16) * u32::from(is_stored), Self::load),
            (self.weight(Shape::AllAtomics, 14) * u32::from(is_stored), Self::atomic),
            (self.weight(Shape::Calls, 8), Self::call_with_many_arguments),
            (1, |this, ty, depth| {
                let value = this.value(ty, depth);
                this.compute("freeze", ty, format!("freeze {ty} $0"), &[value])
            }),
        ];
        self.dice().weighted(&choices)(self, ty, depth)
    }

    /// One of the latest values that would do.
    fn earlier(&mut self, ty: Type) -> Option<Operand> {
        let serves = |&&(variable, class): &&(Variable, Class)| {
            self.values.types[variable.index()] == ty && class.serves(self.class)
        };
        let recent: Vec<_> =
            self.values.terms.iter().rev().filter(serves).take(RECENT).map(|term| term.0).collect();
        (!recent.is_empty()).then(|| Operand::Variable(self.dice().pick(&recent)))
    }

    fn leaf(&mut self, ty: Type) -> Operand {
        let spread = if self.dice().chance(15) { Spread::Uniform } else { self.class.spread };
        if ty == Type::WORD && self.dice().chance(85) {
            return match spread {
                Spread::Uniform => self.values.argument(),
                Spread::Divergent if self.has(Shape::ControlFlow) => self.values.operand(spread),
                Spread::Divergent if self.dice().chance(5) => Operand::Id,
                Spread::Divergent => Operand::Input(self.dice().between(0..=INPUTS - 1)),
            };
        }
        let owner = if spread == Spread::Uniform { Operand::Constant(0) } else { Operand::Id };
        let instruction = input(ty, owner, self.dice().word());
        self.as_class(Class { is_exact: true, spread }, |this| this.push(ty, instruction))
    }

    fn constant(&mut self, ty: Type) -> Operand {
        let first = constants::constant(self.dice(), ty.element);
        let second = if self.dice().chance(70) {
            first
        } else {
            constants::constant(self.dice(), ty.element)
        };
        Operand::Literal(Literal { ty, bits: [first, second] })
    }

    /// A value of one bit, or a vector of `length` of them, and what it compares if it is a
    /// comparison.
    fn condition(
        &mut self,
        length: u32,
        subject: Option<Type>,
        depth: u32,
    ) -> (Operand, Option<[Operand; 2]>) {
        let truth = Type { length, ..Type::BIT };
        if depth > 1 && self.dice().chance(15) {
            let [a, b] = [(); 2].map(|()| self.condition(length, subject, depth - 1).0);
            let op = self.dice().pick(&["and", "or", "xor"]);
            return (self.binary(op, truth, a, b), None);
        }
        let ty = subject.unwrap_or_else(|| self.any_of_length(length));
        let a = self.value(ty, depth);
        if ty.is_float() && self.dice().chance(15) {
            let classes = number(Type::WORD, self.dice().between(1..=1022).into());
            return (
                self.call("class", truth, &format!("is.fpclass.{}", ty.suffix()), &[a, classes]),
                None,
            );
        }
        let b = if self.dice().chance(50) { self.constant(ty) } else { self.value(ty, depth) };
        let comparison = if ty.is_float() {
            let predicates = [
                "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult",
                "ule", "une",
            ];
            format!("fcmp {}{}", self.fast_math(), self.dice().pick(&predicates))
        } else {
            format!("icmp {}", self.dice().pick(super::Predicate::ALL).name())
        };
        (self.compute("compare", truth, format!("{comparison} {ty} $0, $1"), &[a, b]), Some([a, b]))
    }

    /// Often it chooses between the values that it compares, as a minimum does.
    fn select(&mut self, ty: Type, depth: u32) -> Operand {
        let length = if self.dice().chance(75) { ty.length } else { 1 };
        let is_alike = length == ty.length
            && self.dice().chance(55)
            && !(ty.is_float() && self.class.is_exact);
        let (flag, compared) = self.condition(length, is_alike.then_some(ty), depth);
        let mut arms = [0, 1].map(|side| match compared {
            Some(compared) if is_alike && self.dice().chance(65) => compared[side],
            _ => self.value_or_constant(ty, depth),
        });
        if self.dice().chance(50) {
            arms.reverse();
        }
        let flags = if ty.is_float() { self.fast_math() } else { "" };
        let line = format!("select {flags}{} $0, {ty} $1, {ty} $2", self.type_of(flag));
        self.compute("select", ty, line, &[flag, arms[0], arms[1]])
    }

    /// The callee returns two of its arguments, so that both ways of passing are tried.
    fn call_with_many_arguments(&mut self, ty: Type, depth: u32) -> Operand {
        let count = self.dice().pick(&[2, 3, 5, 9, 14, 36]);
        let [wanted, other] = [(); 2].map(|()| self.dice().between(0..=count - 1) as usize);
        let (mut arguments, mut parameters) = (Vec::new(), Vec::new());
        for position in 0..count as usize {
            let own = if position == wanted { ty } else { self.any_type() };
            let is_in_sgpr = self.dice().chance(10) && own.element_bits() >= 16;
            arguments.push(match position == wanted {
                _ if is_in_sgpr => self.uniformly(|this| this.leaf(own)),
                true => self.value(own, depth),
                false => self.value_or_constant(own, 0),
            });
            let is_narrow = !own.is_float() && !own.is_vector() && own.bits() < 32;
            let extension =
                if is_narrow { self.dice().pick(&["", " zeroext", " signext"]) } else { "" };
            parameters.push(format!("{own}{}{extension}", if is_in_sgpr { " inreg" } else { "" }));
        }
        let list = |sigil: &str| {
            let named =
                (0..).zip(&parameters).map(|(n, parameter)| format!("{parameter} {sigil}{n}"));
            named.collect::<Vec<_>>().join(", ")
        };
        let first = self.type_of(arguments[other]);
        let pair = format!("{{ {first}, {ty} }}");
        let text =
            format!("$r.both = call {pair} $f({})\n$r = extractvalue {pair} $r.both, 1", list("$"));
        let callee = format!(
            "define internal {pair} $f({}) noinline {{\n  %half = insertvalue {pair} poison, {first} %a{other}, 0\n  \
             %both = insertvalue {pair} %half, {ty} %a{wanted}, 1\n  ret {pair} %both\n}}",
            list("%a")
        );
        self.push(ty, Instruction::new("call", text, &arguments).declaring(callee))
    }
}

/// The constant that has these bits in every element.
fn number(ty: Type, bits: u64) -> Operand {
    Operand::Literal(Literal { ty, bits: [bits; 2] })
}
