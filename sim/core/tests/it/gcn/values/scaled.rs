//! The conversions with a shared scale or with random rounding.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use wavesim_isa::gcn::Operand::Vgpr;
use wavesim_isa::gcn::{Form, Inst, Op};

use super::format::{F32, Format, ldexp};
use super::matrices::{field, set_field};
use super::{Machine, check_all, program, tuple_after, with_tuple};

const SOURCES: [u32; 3] = [0, 32, 48];
const RESULT: u32 = 64;

/// A name, taken apart.
pub struct Conversion {
    to: String,
    from: String,
    count: u32,
    /// How many sources take turns with the elements.
    sources: u32,
    is_random: bool,
    is_scaled: bool,
}

impl Conversion {
    pub fn of(op: Op) -> Option<Conversion> {
        let name = op.to_string();
        let words: Vec<_> = name.strip_prefix("V_CVT_")?.split('_').collect();
        let (manner, &[to, from]) = words.split_last_chunk()?;
        let (is_random, is_scaled) = (manner.contains(&"SR"), manner.contains(&"SCALEF32"));
        let (count, sources) = match *manner.last()? {
            "PK" if from == "F32" && !is_random => (2, 2),
            "PK" => (2, 1),
            "PK32" => (32, 1),
            "2XPK16" => (32, 2),
            _ => (1, 1),
        };
        let [to, from] = [to, from].map(String::from);
        (is_random || is_scaled).then_some(Conversion {
            to,
            from,
            count,
            sources,
            is_random,
            is_scaled,
        })
    }
}

fn first_mismatch(op: Op, machine: Machine) -> Option<String> {
    let Conversion { to, from, count, sources, is_random, is_scaled } = Conversion::of(op)?;
    let [to, from] = [to, from].map(|name| Format::named(&name, machine.0).unwrap());
    let (random, narrows) = (&mut Random::seed_from_u64(2), to.bits() < from.bits());
    let mut items = Vec::new();
    let mut expected = Vec::new();
    for _ in 0..machine.1.lanes() {
        let mut registers: Vec<u32> = (0..RESULT + 32).map(|_| random.random()).collect();
        let (mut seed, power) =
            (registers[32], if is_scaled { random.random_range(-3..4) } else { 0 });
        if is_scaled {
            // Only the exponent of the scale counts.
            let scale = F32.encode(ldexp(random.random_range(1.0..1.9), power));
            registers[SOURCES[sources as usize + usize::from(is_random)] as usize] = scale as u32;
        }
        let mut after = registers[RESULT as usize..].to_vec();
        for index in 0..count {
            let narrow = if narrows { to } else { from };
            let limit = narrow.greatest().min(400.0) * 0.9;
            let value = random.random_range(-limit..limit) / [1.0, 7.0, 60.0][index as usize % 3];
            let value = from.round(ldexp(value, if narrows { power } else { 0 }));
            let source = &mut registers[SOURCES[(index % sources) as usize] as usize..];
            set_field(source, index / sources * from.bits(), from.bits(), from.encode(value));
            let result = ldexp(value, if narrows { -power } else { power });
            let bits = match is_random {
                true => to.encode_by(result, |units| (units + ldexp(seed.into(), -32)).floor()),
                false => to.encode(result),
            };
            set_field(&mut after, index * to.bits(), to.bits(), bits);
            seed = seed << 1 ^ if seed >> 31 == 1 { 197 } else { 0 };
        }
        items.push(registers);
        expected.push(after);
    }
    let operands: Vec<_> = SOURCES.map(Vgpr).into_iter().take(op.row().sources().count()).collect();
    let case =
        program(machine, [Inst::alu(op, Form::E64, Vgpr(RESULT), &operands)], machine.1.lanes());
    let actual = tuple_after(with_tuple(case, 0, &items), RESULT, 32, op);
    let (actual, expected) =
        actual.iter().zip(&expected).find(|(actual, expected)| actual != expected)?;
    let elements =
        |dwords| Vec::from_iter((0..count).map(|at| field(dwords, at * to.bits(), to.bits())));
    Some(format!("{:x?}, not {:x?}", elements(actual), elements(expected)))
}

#[test]
fn conversions_scale_and_round() {
    check_all(Op::all().filter(|&op| Conversion::of(op).is_some()), first_mismatch);
}
