//! The generator's operands, expressions, conditions and statements on variables of 32 bits.

use super::terms::Class;
use super::{
    Abilities, Array, BinaryOp, Condition, Expression, Flag, FloatOp, INPUTS, OUTPUT_SLOTS,
    Operand, Predicate, Region, Shape, Shapes, Statement, Type, UnaryOp, Variable, Width,
};
use crate::dice::Dice;

/// Output slots that the end of a case fills. The body writes the others.
const RESULT_SLOTS: u32 = 4;
const FLAGS: u32 = 3;
/// Operations that lose little of their operands, so that a wrong value reaches the output.
const MIXERS: &[BinaryOp] = &[BinaryOp::Add, BinaryOp::Sub, BinaryOp::Xor];
const EDGE_VALUES: &[u32] = &[
    0,
    1,
    64,
    65,
    0xff,
    0xffff,
    0xff_ffff,
    0x3f00_0000,
    0x3f80_0000,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_ffef,
    0xffff_fff0,
    0xffff_ffff,
];

/// Whether a value may differ between lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spread {
    Uniform,
    Divergent,
}

/// The variables of a case in the making, and the dice that choose among them.
pub(super) struct Values<'a> {
    pub dice: &'a mut Dice,
    pub shapes: Shapes,
    /// Counters of the loops that may be read here.
    pub counters: Vec<Variable>,
    divergent: Vec<Variable>,
    /// Variables that are only given uniform values, though perhaps under divergent control.
    uniform: Vec<Variable>,
    pub abilities: Abilities<'a>,
    /// The type of every variable.
    pub types: Vec<Type>,
    /// The results of typed instructions so far.
    pub terms: Vec<(Variable, Class)>,
    /// Typed variables that are stored at the end.
    pub late: Vec<Variable>,
    pub usual_region: Option<Region>,
    /// Whether IR says which lanes execute a statement here together.
    pub is_convergent: bool,
    uniform_arguments: u32,
    lanes: u32,
}

impl<'a> Values<'a> {
    pub fn new(
        dice: &'a mut Dice,
        abilities: Abilities<'a>,
        shapes: Shapes,
        uniform_arguments: u32,
        lanes: u32,
    ) -> Self {
        let divergent = match shapes.has(Shape::RegisterPressure) || shapes.has(Shape::Spills) {
            true => dice.between(20..=60),
            false => dice.between(2..=5),
        };
        let variables = divergent + dice.between(1..=2);
        Self {
            dice,
            shapes,
            counters: Vec::new(),
            divergent: (0..divergent).map(Variable).collect(),
            uniform: (divergent..variables).map(Variable).collect(),
            abilities,
            types: vec![Type::WORD; variables as usize],
            terms: Vec::new(),
            late: Vec::new(),
            usual_region: None,
            is_convergent: !shapes.has(Shape::Irreducible),
            uniform_arguments,
            lanes,
        }
    }

    pub fn fresh_variable(&mut self) -> Variable {
        self.typed_variable(Type::WORD)
    }

    pub fn typed_variable(&mut self, ty: Type) -> Variable {
        self.types.push(ty);
        Variable(self.types.len() as u32 - 1)
    }

    /// Gives every variable a first value of its own.
    pub fn prologue(&mut self) -> Vec<Statement> {
        let mut statements = Vec::new();
        for Variable(index) in self.divergent.clone() {
            let input = Operand::Input(index % INPUTS);
            let value = match index < INPUTS {
                true => Expression::Copy(input),
                false => binary(self.dice.pick(MIXERS), input, Operand::Constant(self.dice.word())),
            };
            statements.push(Statement::Assign(Variable(index), value));
        }
        for variable in self.uniform.clone() {
            statements.push(Statement::Assign(variable, Expression::Copy(self.argument())));
        }
        if self.shapes.has(Shape::Textures) && self.dice.chance(30) {
            self.sample(&mut statements);
        }
        if self.shapes.has(Shape::Flags) {
            for flag in 0..FLAGS {
                let spread = self.spread();
                statements.push(Statement::Set(Flag(flag), self.comparison(spread)));
            }
        }
        statements
    }

    /// Folds every variable into the results, and writes or exports those.
    pub fn epilogue(&mut self) -> Vec<Statement> {
        let all: Vec<_> = self.divergent.iter().chain(&self.uniform).copied().collect();
        let (results, rest) = all.split_at(all.len().min(RESULT_SLOTS as usize));
        let mut statements = Vec::new();
        if self.shapes.has(Shape::Textures) {
            self.sample(&mut statements);
        }
        for (&other, &result) in rest.iter().zip(results.iter().cycle()) {
            statements.push(self.mix(result, Operand::Variable(other)));
        }
        let result = |slot: usize| Operand::Variable(results[slot % results.len()]);
        if self.shapes.has(Shape::PixelShader) {
            statements.push(Statement::Export(std::array::from_fn(result)));
        } else {
            let output = |slot| Statement::Output { slot: slot as u32, value: result(slot) };
            statements.extend((0..results.len()).map(output));
            statements
                .extend(self.late.iter().map(|&late| Statement::Keep(Operand::Variable(late))));
        }
        statements
    }

    /// `variable op= operand`.
    fn mix(&mut self, variable: Variable, operand: Operand) -> Statement {
        let (op, own) = (self.dice.pick(MIXERS), Operand::Variable(variable));
        Statement::Assign(variable, binary(op, own, self.other_than(own, operand)))
    }

    /// `second`, or a constant if that would make an operation's two operands the same.
    fn other_than(&mut self, first: Operand, second: Operand) -> Operand {
        if first == second { Operand::Constant(self.dice.word()) } else { second }
    }

    /// Leaves a trace of `operand` in some result.
    pub fn absorb(&mut self, operand: Operand) -> Statement {
        let variable = self.dice.pick(&self.divergent);
        self.mix(variable, operand)
    }

    pub fn exchange(&mut self) -> Statement {
        let to = self.dice.pick(&self.divergent);
        let value = self.operand(Spread::Divergent);
        Statement::Exchange { to, value, distance: self.dice.between(1..=self.lanes) }
    }

    /// A statement that a compiler can neither delete nor run speculatively, if the case has any.
    pub fn side_effect(&mut self) -> Statement {
        let value = self.operand(Spread::Divergent);
        let slot = self.dice.between(RESULT_SLOTS..=OUTPUT_SLOTS - 1);
        if self.shapes.has(Shape::Kills) && self.dice.chance(40) {
            let survives = if self.dice.chance(60) { self.likely() } else { self.condition() };
            Statement::KillUnless(survives)
        } else if self.shapes.has(Shape::Textures) && self.dice.chance(60) {
            self.demotion()
        } else if self.shapes.has(Shape::PixelShader) {
            self.absorb(value)
        } else if self.shapes.has(Shape::Atomics) && self.dice.chance(40) {
            Statement::AtomicAdd(value)
        } else if self.shapes.has(Shape::RichArithmetic) && self.dice.chance(20) {
            Statement::OutputByte { slot, byte: self.operand(Spread::Divergent), value }
        } else {
            Statement::Output { slot, value }
        }
    }

    /// Appends a few random statements.
    pub fn statement(&mut self, out: &mut Vec<Statement>) {
        if self.shapes.has(Shape::Values) && self.dice.chance(25) {
            return self.tree(out);
        }
        #[derive(Clone, Copy)]
        enum Choice {
            Mix,
            Compute(Spread),
            SelectTwice,
            SideEffect,
            SetFlag,
            StorePrivate,
        }
        let choice = self.dice.weighted(&[
            (25, Choice::Mix),
            (40, Choice::Compute(Spread::Divergent)),
            (12, Choice::Compute(Spread::Uniform)),
            (self.shapes.weight(Shape::UniformConditions, 3), Choice::SelectTwice),
            (15, Choice::SideEffect),
            (self.shapes.weight(Shape::Flags, 20), Choice::SetFlag),
            (self.shapes.weight(Shape::Arrays, 10), Choice::StorePrivate),
        ]);
        let statement = match choice {
            Choice::Mix => {
                let operand = self.any_operand();
                self.absorb(operand)
            }
            Choice::Compute(spread) => {
                let temporary = self.fresh_variable();
                out.push(Statement::Assign(temporary, self.expression(spread)));
                let pool = if spread == Spread::Uniform { &self.uniform } else { &self.divergent };
                let (variable, value) = (self.dice.pick(pool), Operand::Variable(temporary));
                match self.dice.chance(25) {
                    true => Statement::Assign(variable, Expression::Copy(value)),
                    false => self.mix(variable, value),
                }
            }
            Choice::SelectTwice => self.select_twice(out),
            Choice::SideEffect => self.side_effect(),
            Choice::SetFlag => Statement::Set(self.flag(), self.condition()),
            Choice::StorePrivate => {
                Statement::StorePrivate { index: self.any_operand(), value: self.any_operand() }
            }
        };
        out.push(statement);
    }

    /// Appends two selects on one uniform condition, which must outlive the arithmetic between
    /// them. Returns the statement that uses the result.
    fn select_twice(&mut self, out: &mut Vec<Statement>) -> Statement {
        let (condition, value) = (self.comparison(Spread::Uniform), self.fresh_variable());
        let own = Operand::Variable(value);
        out.extend([
            Statement::Assign(
                value,
                Expression::Select(condition, [self.argument(), Operand::Constant(1)]),
            ),
            Statement::Assign(value, binary(self.dice.pick(MIXERS), own, self.argument())),
            Statement::Assign(
                value,
                binary(BinaryOp::Add, own, Operand::Constant(self.dice.word())),
            ),
            Statement::Assign(value, Expression::Select(condition, [own, self.argument()])),
        ]);
        self.absorb(own)
    }

    /// Appends more loads than a fetch clause holds, or more arithmetic than an ALU clause.
    pub fn long_run(&mut self, out: &mut Vec<Statement>) {
        if self.shapes.has(Shape::Loads) && self.dice.chance(50) {
            let loaded: Vec<_> =
                (0..self.dice.between(9..=20)).map(|_| self.fresh_variable()).collect();
            for &variable in &loaded {
                let index = self.any_operand();
                out.push(Statement::Assign(variable, Expression::Load(Array::Input, index)));
            }
            out.extend(loaded.into_iter().map(|value| self.absorb(Operand::Variable(value))));
            return;
        }
        for _ in 0..self.dice.between(25..=70) {
            let variable = self.dice.pick(&self.divergent);
            let factor = Operand::Constant(self.dice.word() | 1);
            let product = binary(BinaryOp::Mul, Operand::Variable(variable), factor);
            let other = self.operand(Spread::Divergent);
            out.extend([Statement::Assign(variable, product), self.absorb(other)]);
        }
    }

    /// Appends a run of arithmetic on arguments that lie far apart.
    pub fn constant_run(&mut self, out: &mut Vec<Statement>) {
        for _ in 0..self.dice.between(3..=8) {
            let argument = self.argument();
            out.push(self.absorb(argument));
        }
    }

    fn expression(&mut self, spread: Spread) -> Expression {
        use BinaryOp::*;
        let (first, second) = (self.operand(spread), self.operand_or_constant(spread));
        let operands = [first, self.other_than(first, second)];
        let rich = self.shapes.weight(Shape::RichArithmetic, 8);
        let cheap = self.dice.pick(&[Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr, UMin, SMax]);
        let width = self.dice.pick(&[Width::I8, Width::I16, Width::I32, Width::I32, Width::I64]);
        let any = match self.dice.pick(BinaryOp::ALL) {
            // A 64-bit division is hundreds of instructions, which would swamp the case.
            UDiv | URem | SDiv | SRem if width == Width::I64 => Mul,
            op => op,
        };
        let condition = match spread {
            Spread::Uniform => self.comparison(spread),
            Spread::Divergent => self.condition(),
        };
        let array = self.dice.pick(&[Array::Private, Array::Table]);
        let choices = [
            (30, Expression::Binary(cheap, Width::I32, operands)),
            (8, Expression::Select(condition, operands)),
            (3, Expression::Copy(operands[1])),
            (3 * rich, Expression::Binary(any, width, operands)),
            (rich, Expression::Unary(self.dice.pick(UnaryOp::ALL), operands[0])),
            (rich, Expression::Float(self.dice.pick(FloatOp::ALL), operands)),
            (self.shapes.weight(Shape::Loads, 12), Expression::Load(Array::Input, operands[0])),
            (
                self.shapes.weight(Shape::PointerChasing, 15),
                Expression::Load(Array::Linked, operands[0]),
            ),
            (self.shapes.weight(Shape::Arrays, 20), Expression::Load(array, operands[0])),
        ];
        self.dice.weighted(&choices)
    }

    pub fn spread(&mut self) -> Spread {
        let uniform = self.shapes.has(Shape::UniformConditions) && self.dice.chance(40);
        if uniform { Spread::Uniform } else { Spread::Divergent }
    }

    pub fn condition(&mut self) -> Condition {
        if self.shapes.has(Shape::Flags) && self.dice.chance(35) {
            let op = self.dice.pick(&[BinaryOp::And, BinaryOp::Or, BinaryOp::Xor]);
            let flag = self.flag();
            return match self.dice.chance(70) {
                true => Condition::Flag(flag),
                false => Condition::Logic(op, [flag, Flag((flag.0 + 1) % FLAGS)]),
            };
        }
        let spread = self.spread();
        self.comparison(spread)
    }

    /// A condition that holds for most lanes, so that some get to the bottom of a deep nest.
    pub fn likely(&mut self) -> Condition {
        match self.dice.chance(50) {
            true => {
                let lane = Operand::Constant(self.dice.between(0..=self.lanes - 1));
                Condition::Compare(Predicate::Ne, [Operand::Id, lane])
            }
            false => {
                let input = Operand::Input(self.dice.between(0..=INPUTS - 1));
                Condition::AnyBit(input, 0b111 << self.dice.between(0..=28))
            }
        }
    }

    fn comparison(&mut self, spread: Spread) -> Condition {
        let left = self.operand(spread);
        if self.dice.chance(35) {
            return Condition::AnyBit(left, self.dice.between(1..=3) << self.dice.between(0..=3));
        }
        let right = match left {
            Operand::Id => Operand::Constant(self.dice.between(0..=self.lanes)),
            Operand::Variable(counter) if self.counters.contains(&counter) => {
                Operand::Constant(self.dice.between(0..=3))
            }
            _ if self.dice.chance(25) => Operand::Constant(self.dice.word()),
            _ => self.operand(spread),
        };
        let right = self.other_than(left, right);
        // Two random words are hardly ever equal, so only order tells lanes apart.
        let small = matches!(right, Operand::Constant(value) if value <= self.lanes);
        let predicates = if small { Predicate::ALL } else { &Predicate::ALL[2..] };
        Condition::Compare(self.dice.pick(predicates), [left, right])
    }

    fn flag(&mut self) -> Flag {
        Flag(self.dice.between(0..=FLAGS - 1))
    }

    pub fn argument(&mut self) -> Operand {
        Operand::Uniform(self.dice.between(0..=self.uniform_arguments - 1))
    }

    pub fn operand(&mut self, spread: Spread) -> Operand {
        if !self.counters.is_empty() && self.dice.chance(15) {
            return Operand::Variable(self.dice.pick(&self.counters));
        }
        let choices = match spread {
            Spread::Uniform => {
                let variable = Operand::Variable(self.dice.pick(&self.uniform));
                [(3, variable), (3, self.argument()), (0, Operand::Id)]
            }
            Spread::Divergent => {
                let variable = Operand::Variable(self.dice.pick(&self.divergent));
                let input = Operand::Input(self.dice.between(0..=INPUTS - 1));
                [(6, variable), (2, input), (2, Operand::Id)]
            }
        };
        self.dice.weighted(&choices)
    }

    fn any_operand(&mut self) -> Operand {
        let spread = if self.dice.chance(30) { Spread::Uniform } else { Spread::Divergent };
        self.operand_or_constant(spread)
    }

    fn operand_or_constant(&mut self, spread: Spread) -> Operand {
        let literals = self.shapes.has(Shape::ManyLiterals);
        if !self.dice.chance(if literals { 70 } else { 35 }) {
            return self.operand(spread);
        }
        let choices = [
            (5, self.dice.between(1..=31)),
            (2, self.dice.pick(EDGE_VALUES)),
            (if literals { 20 } else { 2 }, self.dice.word()),
        ];
        Operand::Constant(self.dice.weighted(&choices))
    }
}

/// A 32-bit operation.
pub(super) fn binary(op: BinaryOp, left: Operand, right: Operand) -> Expression {
    Expression::Binary(op, Width::I32, [left, right])
}
