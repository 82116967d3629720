//! Every matrix product, against the host's. The sizes and types come from the name, and the layouts
//! from the formulas in AMD's manuals.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use wavesim_isa::WaveSize::W64;
use wavesim_isa::gcn::Operand::Vgpr;
use wavesim_isa::gcn::{Controls, Form, Inst, Matrix, Modifiers, Op};

use super::format::{Format, ldexp, mask};
use super::integers::Integer;
use super::{Machine, check_all, program, tuple_after, with_tuple};

// The first registers of the factors, of the indices or scales, and of the sum.
const FACTORS: [u32; 2] = [0, 8];
const WORDS: u32 = 16;
const SUM: u32 = 32;

pub fn field(dwords: &[u32], first: u32, bits: u32) -> u128 {
    let bit = |at: u32| u128::from(dwords[at as usize / 32] >> (at % 32) & 1);
    (0..bits).map(|index| bit(first + index) << index).sum()
}

pub fn set_field(dwords: &mut [u32], first: u32, bits: u32, value: u128) {
    for (index, at) in (first..first + bits).enumerate() {
        let dword = &mut dwords[at as usize / 32];
        *dword = *dword & !(1 << (at % 32)) | ((value >> index & 1) as u32) << (at % 32);
    }
}

#[derive(Clone, Copy)]
enum Element {
    Float(Format),
    Integer(u32),
}

impl Element {
    fn named(word: &str, chip: &str) -> Option<Element> {
        let integer = || Some(Element::Integer(Integer::named(word)?.bits));
        Format::named(word, chip).map(Element::Float).or_else(integer)
    }

    fn bits(self) -> u32 {
        match self {
            Element::Float(format) => format.bits(),
            Element::Integer(bits) => bits,
        }
    }

    fn encode(self, value: f64) -> u128 {
        match self {
            Element::Float(format) => format.encode(value),
            Element::Integer(bits) => value as i128 as u128 & mask(bits),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Cdna,
    Gfx11,
    Gfx12,
}

struct Product {
    family: Family,
    lanes: u32,
    size: u32,
    depth: u32,
    blocks: u32,
    factors: [Element; 2],
    result: Element,
    is_sparse: bool,
    /// Whether the instruction chooses the formats, and whether it has scales.
    chooses: bool,
    is_scaled: bool,
}

impl Product {
    fn of(op: Op, (chip, wave): Machine, chosen: [&str; 2]) -> Product {
        let name = op.to_string().replace("_SCALE", "").replace("_1K", "");
        let (head, rest) = name.split_at(name.find('X').unwrap());
        let head: Vec<_> = head.split('_').collect();
        let rest = rest.splitn(3, 'X').last().unwrap();
        let (depth, types) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap());
        let types: Vec<_> = types.trim_start_matches('_').split('_').collect();
        let chooses = types == ["F8F6F4"];
        let types = if chooses { chosen } else { [types[0], types[types.len() - 1]] };
        let Op::Matrix(matrix) = op else { unreachable!() };
        Product {
            family: match chip {
                _ if head[1].contains("MFMA") => Family::Cdna,
                "gfx1201" => Family::Gfx12,
                _ => Family::Gfx11,
            },
            lanes: wave.lanes(),
            size: head[3].parse().unwrap(),
            depth: depth.parse().unwrap(),
            blocks: matrix.shape().blocks,
            factors: types.map(|word| Element::named(word, chip).unwrap()),
            result: Element::named(head[2], chip).unwrap(),
            is_sparse: head[1].starts_with('S'),
            chooses,
            is_scaled: op.to_string().contains("SCALE"),
        }
    }

    /// The elements that are stored of each row of A or column of B.
    fn stored(&self, factor: usize) -> u32 {
        if self.is_sparse && factor == 0 { self.depth / 2 } else { self.depth }
    }

    /// The lanes that hold an element of a factor, and its number there.
    fn factor_place(&self, factor: usize, block: u32, line: u32, k: u32) -> (Vec<u32>, u32) {
        let (stored, bits) = (self.stored(factor), self.factors[factor].bits());
        let groups = self.lanes / (self.size * self.blocks);
        let per_lane = (stored / groups).max(32 / bits);
        let (group, item) = match self.family {
            Family::Gfx11 => return ((line..self.lanes).step_by(16).collect(), k),
            // Eight registers are two runs of four.
            Family::Cdna if per_lane * bits == 256 => {
                let run = per_lane / 2;
                (k / run % groups, k / (stored / 2) * run + k % run)
            }
            Family::Gfx12 if self.is_sparse => {
                let (half, rest) = (k / (stored / 2), k % (stored / 2));
                (half + 2 * (rest / per_lane), rest % per_lane)
            }
            _ => (k / per_lane, k % per_lane),
        };
        (vec![line + self.size * (block + self.blocks * group)], item)
    }

    /// The lane of an element of the sum, and its first bit.
    fn sum_place(&self, block: u32, i: u32, j: u32) -> (usize, u32) {
        let (size, bits) = (self.size, self.result.bits());
        let (lane, item) = match self.family {
            Family::Gfx11 => {
                return (((i * 16 + j) % self.lanes) as usize, i * 16 / self.lanes * 32);
            }
            Family::Gfx12 if self.lanes == 32 => (i / 8 * 16 + j, i % 8),
            Family::Gfx12 => ([0, 32, 16, 48][i as usize / 4] + j, i % 4),
            Family::Cdna if bits == 64 && size == 4 => (j + 4 * block + 16 * i, 0),
            Family::Cdna => {
                let height = if bits == 64 { 1 } else { 4 };
                let blocks_abreast = 64u32.div_ceil(size * size / height);
                let rows_abreast = 64 / blocks_abreast / size;
                let groups = size / (height * rows_abreast);
                let item = i % height
                    + height * (i / (height * rows_abreast) + groups * (block / blocks_abreast));
                (
                    j + size
                        * (i / height % rows_abreast + rows_abreast * (block % blocks_abreast)),
                    item,
                )
            }
        };
        (lane as usize, item * bits)
    }
}

/// Fills a factor with small numbers, whose products and sums are exact. Gives its full lines.
fn some_factor(
    product: &Product,
    factor: usize,
    block: u32,
    registers: &mut [Vec<u32>],
    random: &mut Random,
) -> Vec<Vec<f64>> {
    let element = product.factors[factor];
    let mut lines = vec![vec![0.0; product.depth as usize]; product.size as usize];
    for (line, values) in (0..).zip(&mut lines) {
        let mut first_of_pair = 0;
        for k in 0..product.stored(factor) {
            let mut value = f64::from(random.random_range(-3..4));
            let (lanes, item) = product.factor_place(factor, block, line, k);
            for &lane in &lanes {
                let tuple = &mut registers[lane as usize][FACTORS[factor] as usize..];
                set_field(tuple, item * element.bits(), element.bits(), element.encode(value));
            }
            let mut position = k;
            if product.is_sparse && factor == 0 {
                let index =
                    random.random_range(if k % 2 == 0 { 0..3 } else { first_of_pair + 1..4 });
                set_field(
                    &mut registers[lanes[0] as usize][WORDS as usize..],
                    2 * item,
                    2,
                    index.into(),
                );
                first_of_pair = index;
                position = k / 2 * 4 + index;
            } else if product.is_scaled {
                let lane = line + product.size * (k / 32);
                value =
                    ldexp(value, registers[lane as usize][WORDS as usize + factor] as i32 - 127);
            }
            values[position as usize] = value;
        }
    }
    lines
}

fn first_mismatch(op: Op, machine: Machine, chosen: [u8; 2]) -> Option<String> {
    let formats = chosen.map(|code| ["FP8", "BF8", "FP6", "BF6", "FP4"][usize::from(code)]);
    let (product, random) = (Product::of(op, machine, formats), &mut Random::seed_from_u64(3));
    let mut registers = vec![vec![0; SUM as usize + 32]; product.lanes as usize];
    for lane in &mut registers {
        lane[WORDS as usize..][..2].fill_with(|| random.random_range(125..130));
    }
    let (mut expected, bits) = (Vec::new(), product.result.bits());
    for block in 0..product.blocks {
        let [a, b] =
            [0, 1].map(|factor| some_factor(&product, factor, block, &mut registers, random));
        for (i, row) in (0..).zip(&a) {
            for (j, column) in (0..).zip(&b) {
                let (addend, (lane, bit)) =
                    (f64::from(random.random_range(1..9)), product.sum_place(block, i, j));
                set_field(
                    &mut registers[lane][SUM as usize..],
                    bit,
                    bits,
                    product.result.encode(addend),
                );
                let sum = row.iter().zip(column).fold(addend, |sum, (a, b)| sum + a * b);
                expected.push((lane, bit, product.result.encode(sum)));
            }
        }
    }
    let third = Vgpr(if product.is_sparse { WORDS } else { SUM });
    let mut inst =
        Inst::alu(op, Form::Plain, Vgpr(SUM), &[Vgpr(FACTORS[0]), Vgpr(FACTORS[1]), third]);
    let mut controls = Matrix::default();
    if product.chooses {
        [controls.cbsz, controls.blgp] = chosen;
    }
    if product.is_scaled {
        controls.scales = [Vgpr(WORDS), Vgpr(WORDS + 1)];
    }
    inst.controls = Controls::Matrix(Box::new(controls));
    if op.to_string().contains("_IU") {
        // This says that they are signed.
        inst.src[..2].iter_mut().for_each(|factor| factor.modifiers = Modifiers::NEG);
    }
    let case = with_tuple(program(machine, [inst], product.lanes), 0, &registers);
    let after = tuple_after(case, SUM, 32, op);
    let (lane, bit, sum) =
        expected.into_iter().find(|&(lane, bit, sum)| field(&after[lane], bit, bits) != sum)?;
    Some(format!("lane {lane} has {:x} at bit {bit}, not {sum:x}", field(&after[lane], bit, bits)))
}

#[test]
fn products_of_every_shape() {
    check_all(Op::all().filter(|op| matches!(op, Op::Matrix(_))), |op, machine| {
        let choices = if op.to_string().ends_with("F8F6F4") { 5 } else { 1 };
        let on = |machine| {
            (0..choices).find_map(|code| first_mismatch(op, machine, [code, (code + 1) % 5]))
        };
        on(machine).or_else(|| if machine.0 == "gfx1201" { on((machine.0, W64)) } else { None })
    });
}
