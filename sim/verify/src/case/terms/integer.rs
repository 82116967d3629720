//! Operations on integers, and the idioms for which the chips have instructions.

use wavesim_reference::low_bits;

use super::{Maker, Terms, number};
use crate::case::{Instruction, Literal, Operand, Shape, Type};

impl<'v, 'a> Terms<'v, 'a> {
    pub(super) fn integer(&mut self, ty: Type, depth: u32) -> Operand {
        let bits = ty.element_bits();
        let idiom = self.weight(Shape::Idioms, u32::from(bits > 2));
        let bytes = self.weight(Shape::Bytes, u32::from(matches!(bits, 16 | 32 | 64)));
        // A division of wide elements is hundreds of instructions for each.
        let is_divisible = (3..=64).contains(&bits) && ty.bits() <= 64 + 64 * u32::from(bits <= 32);
        let choices: [(u32, Maker<'v, 'a>); 15] = [
            (22, Self::arithmetic),
            (12 * u32::from(bits > 1), Self::shift),
            (20, Self::conversion),
            (3, Self::extended_condition),
            (self.weight(Shape::BitLogic, 22), Self::shared_logic),
            (14 * bytes, Self::assembled),
            (5 * bytes, Self::dot_product),
            (5 * idiom, Self::saturating),
            (5 * idiom, Self::clamp),
            (5 * idiom, Self::bit_count),
            (4 * idiom, Self::funnel),
            (4 * idiom, Self::overflowing),
            (5 * idiom, Self::short_product),
            (4 * idiom * u32::from(bits <= 32), Self::in_double_width),
            (self.weight(Shape::Division, 22) * u32::from(is_divisible), Self::division),
        ];
        self.dice().weighted(&choices)(self, ty, depth)
    }

    /// `op` is an instruction, or an intrinsic on two operands of one type.
    pub(super) fn binary(&mut self, op: &'static str, ty: Type, a: Operand, b: Operand) -> Operand {
        let (name, promises): (_, &[&str]) = match op {
            "add" | "sub" => ("add", &["nsw ", "nuw ", "nuw nsw "]),
            "mul" => ("multiply", &["nsw ", "nuw "]),
            "and" | "xor" => ("logic", &[""]),
            "or" => {
                ("logic", if self.values.abilities.reads_llvm(18) { &["disjoint "] } else { &[""] })
            }
            "shl" => ("shift", &["nsw ", "nuw "]),
            "lshr" | "ashr" => ("shift", &["exact ", ""]),
            _ => {
                let name = if op.ends_with("sat") { "saturate" } else { "minimum" };
                return self.call(name, ty, &format!("{op}.{}", ty.suffix()), &[a, b]);
            }
        };
        let odds = self.if_loose(self.weight(Shape::Promises, 20));
        let promise = if self.dice().chance(odds) { self.dice().pick(promises) } else { "" };
        self.compute(name, ty, format!("{op} {promise}{ty} $0, $1"), &[a, b])
    }

    fn with_number(&mut self, op: &'static str, value: Operand, bits: u64) -> Operand {
        let ty = self.type_of(value);
        self.binary(op, ty, value, number(ty, bits))
    }

    /// `value`, truncated or extended to `ty`.
    pub(super) fn resized(&mut self, value: Operand, ty: Type, is_signed: bool) -> Operand {
        let from = self.type_of(value);
        let op = match from.element_bits().cmp(&ty.element_bits()) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => "trunc",
            std::cmp::Ordering::Less if is_signed => "sext",
            std::cmp::Ordering::Less => "zext",
        };
        self.compute("", ty, format!("{op} {from} $0 to {ty}"), &[value])
    }

    fn arithmetic(&mut self, ty: Type, depth: u32) -> Operand {
        let op =
            self.dice().pick(&["add", "add", "sub", "sub", "mul", "and", "and", "or", "or", "xor"]);
        let mut operands = [self.value(ty, depth), self.value_or_constant(ty, depth)];
        if self.dice().chance(25) {
            operands.reverse();
        }
        self.binary(op, ty, operands[0], operands[1])
    }

    /// A constant below the width of `ty`, which is often a whole number of bytes.
    fn distance(&mut self, ty: Type) -> Operand {
        let bits = ty.element_bits();
        let [first, second] = [(); 2].map(|()| match self.dice().between(0..=5) {
            0..=2 => 8 * self.dice().between(1..=(bits / 8).max(2) - 1) % bits,
            3 => bits - 1,
            _ => self.dice().between(0..=bits - 1),
        });
        let second = if self.dice().chance(75) { first } else { second };
        Operand::Literal(Literal { ty, bits: [first.into(), second.into()] })
    }

    fn shift(&mut self, ty: Type, depth: u32) -> Operand {
        let op = self.dice().pick(&["shl", "lshr", "ashr"]);
        if self.dice().chance(65) {
            let (value, amount) = (self.value(ty, depth), self.distance(ty));
            return self.binary(op, ty, value, amount);
        }
        let (value, any) = (self.value_or_constant(ty, depth), self.value(ty, depth));
        let range = 1_u64 << ty.element_bits().ilog2();
        let mask = (range >> self.dice().pick(&[0, 0, 0, 1])) - 1;
        let mut amount = self.with_number("and", any, mask);
        if self.dice().chance(15) {
            amount = self.with_number("or", amount, range / 2);
        }
        self.binary(op, ty, value, amount)
    }

    fn conversion(&mut self, ty: Type, depth: u32) -> Operand {
        if let Some(float) = self.any_float(ty.length)
            && self.dice().chance(50)
        {
            return self.of_float(ty, float, depth);
        }
        let from = self.any_integer(ty.length);
        if from == ty {
            return self.short(ty, depth);
        }
        let (value, is_signed) = (self.value(from, depth + 1), self.dice().chance(50));
        self.resized(value, ty, is_signed)
    }

    fn extended_condition(&mut self, ty: Type, depth: u32) -> Operand {
        let (flag, is_signed) = (self.condition(ty.length, None, depth).0, self.dice().chance(50));
        self.resized(flag, ty, is_signed)
    }

    /// A value of which a compiler can tell that it has few significant bits.
    pub(super) fn short(&mut self, ty: Type, depth: u32) -> Operand {
        let is_signed = self.dice().chance(50);
        self.short_as(ty, is_signed, depth)
    }

    fn short_as(&mut self, ty: Type, is_signed: bool, depth: u32) -> Operand {
        let whole = ty.element_bits();
        let bits = match self.dice().between(0..=9) {
            0..=3 => whole / 2,
            4..=7 => self.dice().pick(&[8, 16, 24, 32]) + self.dice().pick(&[0, 1, 1, 1, 2]) - 1,
            _ => self.dice().between(1..=whole),
        };
        let bits = if (1..whole).contains(&bits) { bits } else { whole.div_ceil(2) };
        let spare = u64::from(whole - bits);
        if matches!(bits, 8 | 16 | 32) && self.dice().chance(60) {
            let narrow = self.value(ty.with_bits(bits), depth);
            return self.resized(narrow, ty, is_signed);
        }
        let value = self.value(ty, depth);
        match (is_signed, self.dice().chance(50) && bits < u64::BITS) {
            (false, true) => self.with_number("and", value, low_bits(bits)),
            (false, false) => self.with_number("lshr", value, spare),
            (true, true) => {
                let high = self.with_number("shl", value, spare);
                self.with_number("ashr", high, spare)
            }
            (true, false) => self.with_number("ashr", value, spare),
        }
    }

    /// Two that are short in the same way, as a rule.
    fn short_pair(&mut self, ty: Type, depth: u32) -> [Operand; 2] {
        let is_signed = self.dice().chance(50);
        let first = self.short_as(ty, is_signed, depth);
        let is_signed = is_signed ^ self.dice().chance(15);
        [
            first,
            if self.dice().chance(15) {
                self.constant(ty)
            } else {
                self.short_as(ty, is_signed, depth)
            },
        ]
    }

    fn shared_logic(&mut self, ty: Type, depth: u32) -> Operand {
        let mut nodes =
            vec![self.value(ty, depth), self.value(ty, 0), self.value_or_constant(ty, 0)];
        for _ in 0..self.dice().between(2..=6) {
            let latest = if nodes.len() == 3 { nodes[0] } else { nodes[nodes.len() - 1] };
            let other = self.dice().pick(&nodes[..nodes.len() - 1]);
            let node = match self.dice().pick(&["and", "and", "or", "or", "xor", "xor", "not"]) {
                "not" => self.with_number("xor", latest, u64::MAX),
                op if self.dice().chance(50) => self.binary(op, ty, latest, other),
                op => self.binary(op, ty, other, latest),
            };
            nodes.push(node);
        }
        nodes[nodes.len() - 1]
    }

    /// The `index`th field of `bits` bits of `word`, extended to the type of `word`.
    fn field(&mut self, word: Operand, index: u32, bits: u32, is_signed: bool) -> Operand {
        let ty = self.type_of(word);
        let shift = self.dice().pick(&["lshr", "lshr", "ashr"]);
        let low =
            if index == 0 { word } else { self.with_number(shift, word, (index * bits).into()) };
        if !is_signed && self.dice().chance(50) {
            return self.with_number("and", low, low_bits(bits));
        }
        let narrow = self.resized(low, ty.with_bits(bits), false);
        self.resized(narrow, ty, is_signed)
    }

    /// Fields of two words, side by side in a new order.
    fn assembled(&mut self, ty: Type, depth: u32) -> Operand {
        let bits = self.dice().pick(&[8, 8, ty.element_bits() / 2]);
        let count = ty.element_bits() / bits;
        let sources = [(); 2].map(|()| self.value(ty, depth));
        let mut word = None;
        for place in 0..count {
            if word.is_some() && !self.dice().chance(300 / count) {
                continue;
            }
            let (source, index) = (self.dice().pick(&sources), self.dice().between(0..=count - 1));
            let is_signed = self.dice().chance(12);
            let mut piece = match self.dice().chance(20) {
                true => self.with_number("and", source, low_bits(bits) << (place * bits)),
                false if place == 0 => self.field(source, index, bits, is_signed),
                false => {
                    let field = self.field(source, index, bits, is_signed);
                    self.with_number("shl", field, (place * bits).into())
                }
            };
            if let Some(word) = word {
                let op = self.dice().pick(&["or", "or", "or", "or", "add", "xor"]);
                piece = self.binary(op, ty, word, piece);
            }
            word = Some(piece);
        }
        word.unwrap_or(sources[0])
    }

    fn dot_product(&mut self, ty: Type, depth: u32) -> Operand {
        let bits = self.dice().pick(&[8, 8, 8, ty.element_bits() / 2]);
        let count = ty.element_bits() / bits;
        let sources = [(); 2].map(|()| self.value(ty, depth - 1));
        let is_signed = self.dice().chance(50);
        let mut sum = self.value_or_constant(ty, 0);
        for place in 0..self.dice().between(2..=count.min(4)) {
            let [a, b] = sources.map(|source| {
                let index =
                    if self.dice().chance(85) { place } else { self.dice().between(0..=count - 1) };
                let is_signed = is_signed ^ self.dice().chance(6);
                self.field(source, index, bits, is_signed)
            });
            let product = self.binary("mul", ty, a, b);
            sum = self.binary("add", ty, product, sum);
        }
        sum
    }

    fn saturating(&mut self, ty: Type, depth: u32) -> Operand {
        let op = self.dice().pick(&[
            "sadd.sat", "ssub.sat", "uadd.sat", "usub.sat", "smin", "smax", "umin", "umax",
        ]);
        let (a, b) = (self.value(ty, depth), self.value_or_constant(ty, depth));
        self.binary(op, ty, a, b)
    }

    /// A clamp, a median, or the distance between two numbers.
    fn clamp(&mut self, ty: Type, depth: u32) -> Operand {
        let [mut first, mut second] = self.dice().pick(&[["smin", "smax"], ["umin", "umax"]]);
        if self.dice().chance(50) {
            std::mem::swap(&mut first, &mut second);
        }
        let a = self.value(ty, depth);
        if self.dice().chance(60) {
            // The range of a narrower type, or any.
            let end = 1_u64 << (self.dice().pick(&[7, 8, 15, 16]) % ty.element_bits());
            let mut bounds = [end - 1, self.dice().pick(&[0, end.wrapping_neg()])]
                .map(|bound| number(ty, bound));
            if self.dice().chance(40) {
                bounds = [self.constant(ty), self.constant(ty)];
            } else if first.ends_with("max") {
                bounds.reverse();
            }
            let bounded = self.binary(first, ty, a, bounds[0]);
            return self.binary(second, ty, bounded, bounds[1]);
        }
        let b = self.value(ty, depth);
        let [one, other] = [first, second].map(|op| self.binary(op, ty, a, b));
        if self.dice().chance(50) {
            return self.binary("sub", ty, one, other);
        }
        let c = self.value_or_constant(ty, 0);
        let inner = self.binary(first, ty, other, c);
        self.binary(second, ty, one, inner)
    }

    fn bit_count(&mut self, ty: Type, depth: u32) -> Operand {
        let value = self.value(ty, depth);
        let op = match self.dice().pick(&["ctlz", "cttz", "abs", "ctpop", "bitreverse", "bswap"]) {
            "bswap" if !ty.element_bits().is_multiple_of(16) => "bitreverse",
            op => op,
        };
        let odds = self.if_loose(40);
        let operands = [value, number(Type::BIT, self.dice().chance(odds).into())];
        let count = if matches!(op, "ctlz" | "cttz" | "abs") { 2 } else { 1 };
        self.call(op, ty, &format!("{op}.{}", ty.suffix()), &operands[..count])
    }

    fn funnel(&mut self, ty: Type, depth: u32) -> Operand {
        let high = self.value(ty, depth);
        let low = if self.dice().chance(30) { high } else { self.value_or_constant(ty, depth) };
        let amount = match self.dice().between(0..=4) {
            0 | 1 => self.distance(ty),
            2 => self.constant(ty),
            _ => self.value(ty, depth),
        };
        let op = self.dice().pick(&["fshl", "fshr"]);
        self.call("funnel", ty, &format!("{op}.{}", ty.suffix()), &[high, low, amount])
    }

    /// The flag of an overflow, and perhaps the value too, as in a chain of carries.
    fn overflowing(&mut self, ty: Type, depth: u32) -> Operand {
        let op =
            self.dice().pick(&["uadd", "usub", "sadd", "ssub", "umul", "smul", "uadd", "usub"]);
        let intrinsic = format!("{op}.with.overflow.{}", ty.suffix());
        let operands = [self.value(ty, depth), self.value_or_constant(ty, depth)];
        let members = [ty, ty.with_bits(1)];
        let flag = self.member("overflow", members, 1, &intrinsic, &operands);
        let other = match self.dice().chance(50) {
            true => self.member("overflow", members, 0, &intrinsic, &operands),
            false => self.value(ty, depth),
        };
        let (is_signed, combination) =
            (self.dice().chance(30), self.dice().pick(&["add", "sub", "or"]));
        let carry = self.resized(flag, ty, is_signed);
        self.binary(combination, ty, other, carry)
    }

    fn short_product(&mut self, ty: Type, depth: u32) -> Operand {
        let [a, b] = self.short_pair(ty, depth);
        let product = self.binary("mul", ty, a, b);
        if self.dice().chance(50) {
            return product;
        }
        let addend = self.value_or_constant(ty, depth);
        self.binary("add", ty, product, addend)
    }

    /// The high half of a product, a mean, or a borrow.
    fn in_double_width(&mut self, ty: Type, depth: u32) -> Operand {
        let bits = ty.element_bits();
        let (wide, is_signed) = (ty.with_bits(2 * bits), self.dice().chance(50));
        let operands = if self.dice().chance(40) {
            self.short_pair(ty, depth)
        } else {
            [self.value(ty, depth), self.value(ty, depth)]
        };
        let [a, b] = operands.map(|operand| self.resized(operand, wide, is_signed));
        let (op, amount) = self.dice().pick(&[
            ("mul", bits),
            ("mul", bits),
            ("mul", bits - 1),
            ("add", 1),
            ("add", bits),
            ("sub", bits),
        ]);
        let (whole, shift) = (self.binary(op, wide, a, b), self.dice().pick(&["lshr", "ashr"]));
        let high = self.with_number(shift, whole, amount.into());
        self.resized(high, ty, false)
    }

    /// The guards change no sign bit and add no significant one, so a short division stays short.
    fn division(&mut self, ty: Type, depth: u32) -> Operand {
        let op = self.dice().pick(&["udiv", "urem", "sdiv", "srem"]);
        let [a, b] = self.exactly(|this| match this.dice().chance(60) {
            true => this.short_pair(ty, depth),
            false => [this.value(ty, depth), this.value_or_constant(ty, depth)],
        });
        let truth = ty.with_bits(1);
        let unless = |operand: &str, name: &str, forbidden: u64| {
            let [forbidden, one] = [forbidden, 1].map(|bits| Literal { ty, bits: [bits; 2] });
            format!(
                "$r.{name}.bad = icmp eq {ty} {operand}, {forbidden}\n$r.{name} = select {truth} $r.{name}.bad, {ty} {one}, {ty} {operand}\n"
            )
        };
        let is_safe =
            |bits: &u64| !matches!(bits.wrapping_add(1) & low_bits(ty.element_bits()), 0 | 1);
        let guards = match b {
            Operand::Literal(divisor) if divisor.bits.iter().all(is_safe) => {
                return self.compute("divide", ty, format!("{op} {ty} $0, $1"), &[a, b]);
            }
            _ if op.starts_with('u') => {
                unless("$1", "by", 0) + &format!("$r = {op} {ty} $0, $r.by")
            }
            _ => {
                unless("$0", "top", 1 << (ty.element_bits() - 1))
                    + &unless("$1", "by", 0)
                    + &format!("$r = {op} {ty} $r.top, $r.by")
            }
        };
        self.push(ty, Instruction::new("divide", guards, &[a, b]))
    }
}
