//! Random expressions over integers of 1 to 64 bits, rich in the constants that rules look for.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use super::{Kernel, cases, chips};

const LANES: usize = 64;
const WIDTHS: [u32; 12] = [1, 3, 8, 16, 24, 32, 32, 32, 33, 48, 64, 64];

/// An operand, as the operations below see it.
#[derive(Clone, Copy)]
struct Int {
    u: u128,
    s: i128,
    bits: u32,
}

impl Int {
    fn new(value: u128, bits: u32) -> Self {
        let spare = 128 - bits;
        Self { u: value << spare >> spare, s: (value << spare) as i128 >> spare, bits }
    }

    fn saturated(self, value: i128) -> u128 {
        value.clamp(-1 << (self.bits - 1), (1 << (self.bits - 1)) - 1) as u128
    }
}

type Binary = (&'static str, fn(Int, Int) -> u128);

const INSTRUCTIONS: [Binary; 6] = [
    ("add", |a, b| a.u + b.u),
    ("sub", |a, b| a.u.wrapping_sub(b.u)),
    ("mul", |a, b| a.u * b.u),
    ("and", |a, b| a.u & b.u),
    ("or", |a, b| a.u | b.u),
    ("xor", |a, b| a.u ^ b.u),
];
const SHIFTS: [Binary; 3] = [
    ("shl", |a, b| a.u << b.u),
    ("lshr", |a, b| a.u >> b.u),
    ("ashr", |a, b| (a.s >> b.u) as u128),
];
const DIVISIONS: [Binary; 4] = [
    ("udiv", |a, b| a.u / b.u),
    ("urem", |a, b| a.u % b.u),
    ("sdiv", |a, b| (a.s / b.s) as u128),
    ("srem", |a, b| (a.s % b.s) as u128),
];
const COMPARISONS: [Binary; 10] = [
    ("eq", |a, b| (a.u == b.u).into()),
    ("ne", |a, b| (a.u != b.u).into()),
    ("ult", |a, b| (a.u < b.u).into()),
    ("ule", |a, b| (a.u <= b.u).into()),
    ("ugt", |a, b| (a.u > b.u).into()),
    ("uge", |a, b| (a.u >= b.u).into()),
    ("slt", |a, b| (a.s < b.s).into()),
    ("sle", |a, b| (a.s <= b.s).into()),
    ("sgt", |a, b| (a.s > b.s).into()),
    ("sge", |a, b| (a.s >= b.s).into()),
];
const INTRINSICS: [Binary; 8] = [
    ("umin", |a, b| a.u.min(b.u)),
    ("umax", |a, b| a.u.max(b.u)),
    ("smin", |a, b| a.s.min(b.s) as u128),
    ("smax", |a, b| a.s.max(b.s) as u128),
    ("uadd.sat", |a, b| (a.u + b.u).min((1 << a.bits) - 1)),
    ("usub.sat", |a, b| a.u.saturating_sub(b.u)),
    ("sadd.sat", |a, b| a.saturated(a.s + b.s)),
    ("ssub.sat", |a, b| a.saturated(a.s - b.s)),
];
const OVERFLOWS: [Binary; 6] = [
    ("uadd", |a, b| ((a.u + b.u) >> a.bits != 0).into()),
    ("usub", |a, b| (a.u < b.u).into()),
    ("umul", |a, b| ((a.u * b.u) >> a.bits != 0).into()),
    ("sadd", |a, b| (a.saturated(a.s + b.s) != (a.s + b.s) as u128).into()),
    ("ssub", |a, b| (a.saturated(a.s - b.s) != (a.s - b.s) as u128).into()),
    ("smul", |a, b| (a.saturated(a.s * b.s) != (a.s * b.s) as u128).into()),
];
type Unary = fn(Int) -> u128;

/// Each with the arguments that follow its operand.
const UNARY: [(&str, &str, Unary); 5] = [
    ("abs", ", i1 false", |a| a.s.unsigned_abs()),
    ("ctpop", "", |a| a.u.count_ones().into()),
    ("ctlz", ", i1 false", |a| (a.u.leading_zeros() - (128 - a.bits)).into()),
    ("cttz", ", i1 false", |a| a.u.trailing_zeros().min(a.bits).into()),
    ("bitreverse", "", |a| a.u.reverse_bits() >> (128 - a.bits)),
];

/// An IR value, with what it is in each lane.
#[derive(Clone)]
struct Value {
    text: String,
    bits: u32,
    lanes: Vec<Int>,
}

fn interesting(rng: &mut Rng) -> u64 {
    let bit = 1_u64
        << if rng.random() {
            rng.random_range(0..64)
        } else {
            *[0, 7, 8, 15, 16, 24, 31, 32, 63].choose(rng).unwrap()
        };
    let plain = match rng.random_range(0..6) {
        0 => rng.random_range(0..12),
        1 => bit,
        2 => bit - 1,
        3 => rng.random::<u64>() & (bit - 1),
        4 => 0xff << (8 * rng.random_range(0..8)),
        _ => rng.random(),
    };
    if rng.random_ratio(1, 4) { !plain } else { plain }
}

struct Generator {
    rng: Rng,
    kernel: Kernel,
    values: Vec<Value>,
}

impl Generator {
    fn make(&mut self, instruction: &str, bits: u32, lane: impl Fn(usize) -> u128) -> Value {
        let lanes = (0..LANES).map(|index| Int::new(lane(index), bits)).collect();
        Value { text: self.kernel.value(instruction), bits, lanes }
    }

    fn constant(value: u64, bits: u32) -> Value {
        let value = Int::new(value.into(), bits);
        Value { text: value.s.to_string(), bits, lanes: vec![value; LANES] }
    }

    /// A constant, or an earlier value, most often a recent one, brought to this width.
    fn operand(&mut self, bits: u32, constant_share: f64) -> Value {
        if self.rng.random_bool(constant_share) {
            return Self::constant(interesting(&mut self.rng), bits);
        }
        let first = if self.rng.random() { 0 } else { self.values.len() - 3 };
        let value = self.values[first..].choose(&mut self.rng).unwrap().clone();
        let is_signed = self.rng.random();
        let text = self.kernel.resize(
            &value.text,
            value.bits,
            bits,
            if is_signed { "sext" } else { "zext" },
        );
        let lanes =
            value.lanes.iter().map(|a| Int::new(if is_signed { a.s as u128 } else { a.u }, bits));
        Value { text, bits, lanes: lanes.collect() }
    }

    fn binary(&mut self, (name, apply): Binary, a: &Value, b: &Value) -> Value {
        self.make(&format!("{name} i{} {}, {}", a.bits, a.text, b.text), a.bits, |i| {
            apply(a.lanes[i], b.lanes[i])
        })
    }

    fn compare(&mut self, (name, apply): Binary, a: &Value, b: &Value) -> Value {
        self.make(&format!("icmp {name} i{} {}, {}", a.bits, a.text, b.text), 1, |i| {
            apply(a.lanes[i], b.lanes[i])
        })
    }

    fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Value {
        let text = format!(
            "select i1 {}, i{bits} {}, i{bits} {}",
            condition.text,
            a.text,
            b.text,
            bits = a.bits
        );
        self.make(&text, a.bits, |i| {
            if condition.lanes[i].u == 1 { a.lanes[i].u } else { b.lanes[i].u }
        })
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.rng).unwrap()
    }

    fn division(&mut self, a: &Value, b: &Value) -> Value {
        let (mut divisor, operation) = (b.clone(), self.pick(&DIVISIONS));
        for forbidden in [0, if operation.0.starts_with('s') { u64::MAX } else { 0 }] {
            let is_forbidden =
                self.compare(COMPARISONS[0], &divisor, &Self::constant(forbidden, b.bits));
            divisor = self.select(&is_forbidden, &Self::constant(1, b.bits), &divisor);
        }
        self.binary(operation, a, &divisor)
    }

    fn step(&mut self, bits: u32) -> Value {
        let (a, b, c) = (self.operand(bits, 0.1), self.operand(bits, 0.5), self.operand(bits, 0.5));
        let call = |name: &str, result: &str, rest: &str| {
            format!("call {result} @llvm.{name}.i{bits}(i{bits} {}{rest})", a.text)
        };
        let (own, second) = (format!("i{bits}"), format!(", i{bits} {}", b.text));
        match self.rng.random_range(0..16) {
            0..3 if bits > 1 => {
                let amount = self.binary(DIVISIONS[1], &b, &Self::constant(bits.into(), bits));
                let shift = self.pick(&SHIFTS);
                self.binary(shift, &a, &amount)
            }
            3 if bits > 1 => self.division(&a, &b),
            4..7 => {
                let (comparison, other) = (self.pick(&COMPARISONS), self.operand(bits, 0.5));
                let condition = self.compare(comparison, &a, &b);
                let arms = self.pick(&[[&a, &b], [&b, &a], [&c, &other]]);
                self.select(&condition, arms[0], arms[1])
            }
            7 => {
                let (name, apply) = self.pick(&INTRINSICS);
                self.make(&call(name, &own, &second), bits, |i| apply(a.lanes[i], b.lanes[i]))
            }
            8 => {
                let ((name, apply), pair) = (self.pick(&OVERFLOWS), format!("{{ i{bits}, i1 }}"));
                let both =
                    self.kernel.value(&call(&format!("{name}.with.overflow"), &pair, &second));
                self.make(&format!("extractvalue {pair} {both}, 1"), 1, |i| {
                    apply(a.lanes[i], b.lanes[i])
                })
            }
            9 if bits.is_multiple_of(16) && self.rng.random_ratio(1, 4) => {
                self.make(&call("bswap", &own, ""), bits, |i| {
                    a.lanes[i].u.swap_bytes() >> (128 - bits)
                })
            }
            9 => {
                let (name, rest, apply) = self.pick(&UNARY);
                self.make(&call(name, &own, rest), bits, |i| apply(a.lanes[i]))
            }
            10 => {
                let name = self.pick(&["fshl", "fshr"]);
                self.make(&call(name, &own, &format!("{second}, i{bits} {}", c.text)), bits, |i| {
                    let (joined, by) =
                        (a.lanes[i].u << bits | b.lanes[i].u, c.lanes[i].u % u128::from(bits));
                    if name == "fshl" { joined << by >> bits } else { joined >> by }
                })
            }
            _ => {
                let instruction = self.pick(&INSTRUCTIONS);
                self.binary(instruction, &a, &b)
            }
        }
    }
}

#[test]
fn random_expressions_agree_with_rust() {
    for (seed, chip) in (0..cases()).zip(chips().into_iter().cycle()) {
        let mut rng = Rng::seed_from_u64(seed);
        let inputs: Vec<[u64; 3]> =
            (0..LANES).map(|_| [(); 3].map(|()| interesting(&mut rng))).collect();
        let values = (0..3).map(|index| {
            let lanes = inputs.iter().map(|input| Int::new(input[index].into(), 64)).collect();
            Value { text: format!("%in{index}"), bits: 64, lanes }
        });
        let mut generator = Generator { rng, kernel: Kernel::default(), values: values.collect() };
        let (usual, mut expected) = (generator.pick(&WIDTHS), vec![Vec::new(); LANES]);
        for _ in 0..14 {
            let other = generator.pick(&WIDTHS);
            let bits = generator.pick(&[usual, usual, usual, other]);
            let value = generator.step(bits);
            generator.kernel.store(&value.text, value.bits);
            expected
                .iter_mut()
                .zip(&value.lanes)
                .for_each(|(results, lane)| results.push(lane.u as u64));
            generator.values.push(value);
        }
        generator.kernel.check(chip, &inputs, &expected);
    }
}
