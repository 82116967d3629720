//! Tries each scalar and vector operation on special and random operands.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use wavesim_isa::WaveSize;
use wavesim_isa::gcn::Operand::{Constant, Sgpr, Vgpr};
use wavesim_isa::gcn::{Cond, Flags, Form, Inst, Op, Operand, Type, Unit};

use super::format::{self, Format, mask};
use super::{Machine, check_all, floats, integers, program, tuple_after, with_tuple};

const ITEMS: u32 = 512;

// The first registers of each operand. A scalar operation uses the SGPRs of the same numbers.
const SOURCES: [u32; 4] = [8, 12, 16, 20];
const RESULT: u32 = 24;
const FLAG: u32 = 28;
const EXEC: u32 = 30;

/// What one lane of an operation is given.
#[derive(Clone, Copy, Debug)]
pub struct Inputs {
    pub src: [u128; 3],
    /// What the destination holds.
    pub old: u128,
    /// SCC, or the lane's bit of a mask.
    pub flag: bool,
    pub exec: u128,
    pub lane: u32,
    pub immediate: u32,
    pub clamp: bool,
    pub chip: &'static str,
}

impl Inputs {
    pub const SOME: Inputs = Inputs {
        src: [1, 2, 3],
        old: 0,
        flag: false,
        exec: 0,
        lane: 0,
        immediate: 0,
        clamp: false,
        chip: "",
    };
}

/// What it must give.
#[derive(Clone, Copy, Debug, Default)]
pub struct Answer {
    pub value: u128,
    /// SCC or the lane's bit of a mask, if it is written.
    pub flag: Option<bool>,
    pub exec: Option<u128>,
    /// How far a float may be off, in units of the last place.
    pub ulps: u128,
}

impl Answer {
    pub fn of(value: u128) -> Answer {
        Answer { value, ..Answer::default() }
    }

    pub fn with_flag(self, flag: bool) -> Answer {
        Answer { flag: Some(flag), ..self }
    }
}

/// It gives `None` where AMD's description leaves the answer open.
pub type Model = Box<dyn Fn(&Inputs) -> Option<Answer>>;

pub fn model(op: Op) -> Option<Model> {
    let name = op.to_string();
    let is_plain = matches!(op.row().unit(), Unit::Salu | Unit::Valu);
    if !is_plain || super::scaled::Conversion::of(op).is_some() {
        return None;
    }
    floats::model(&name).or_else(|| integers::model(&name))
}

/// The format of the floats in an operand, and their number.
fn floats_in(ty: Type) -> Option<(Format, u32)> {
    let name = format!("{ty:?}").to_uppercase();
    let count = if name.starts_with("PK") { 2 } else { 1 };
    Some((Format::named(name.trim_start_matches("PK"), "")?, count))
}

pub fn some_float(format: Format, random: &mut Random) -> u128 {
    let tiny = format::ldexp(1.0, format.least_exponent());
    let special = [0.0, 0.5, 1.0, 1.5, 2.5, 255.5, 65535.0, 2147483648.0, 4294967296.0, tiny];
    let extreme = [f64::INFINITY, f64::NAN, format.greatest(), tiny / 4.0];
    let magnitude = match random.random_range(0..10) {
        0 | 1 => special[random.random_range(0..special.len())],
        2 => extreme[random.random_range(0..extreme.len())],
        3 => format.decode(random.random()),
        4 => random.random_range(0..40).into(),
        _ => format::ldexp(random.random(), random.random_range(-3..9)),
    };
    format.encode(if random.random() { magnitude } else { -magnitude })
}

pub fn some_integer(bits: u32, random: &mut Random) -> u128 {
    let power = 1u128 << random.random_range(0..bits);
    let value = match random.random_range(0..10) {
        0 => [0, 1, 1 << (bits - 1), mask(bits - 1)][random.random_range(0..4)],
        1 => power - random.random_range(0..2),
        2 => random.random_range(0..70),
        3 => random.random::<u128>() & (power - 1),
        4 => random.random::<u128>() & (0x0f0f_0f0f_0f0f_0f0f >> random.random_range(0..8)),
        _ => random.random(),
    };
    (if random.random_ratio(1, 4) { !value } else { value }) & mask(bits)
}

/// A value of the type, with noise in the rest of its registers.
fn some_operand(ty: Type, random: &mut Random) -> u128 {
    let (bits, count) = match floats_in(ty) {
        Some((format, count)) => (format.bits(), count),
        None if ty == Type::Pk16 => (16, 2),
        None if ty.is_16_bit() => (16, 1),
        None => (32 * ty.dwords(WaveSize::W32), 1),
    };
    let noise = random.random::<u128>() & mask(32);
    (0..count).fold(noise, |high, _| {
        let low = match floats_in(ty) {
            Some((format, _)) => some_float(format, random),
            None => some_integer(bits, random),
        };
        high.checked_shl(bits).unwrap_or(0) | low
    }) & mask(32 * ty.dwords(WaveSize::W32))
}

fn some_inputs(inst: &Inst, (chip, wave): Machine, item: u32, random: &mut Random) -> Inputs {
    let types = inst.op.row().src;
    let mut src = [0, 1, 2].map(|index| types[index].map_or(0, |ty| some_operand(ty, random)));
    if item.is_multiple_of(4) {
        // Bytes that are modest numbers as any float of 8 bits.
        for index in (0..3).filter(|&index| types[index] == Some(Type::U32)) {
            src[index] = src[index] & 0x8707_0707 | 0x3838_3838;
        }
    }
    for (to, from) in [(1, 0), (2, 0)] {
        if types[to] == types[from] && random.random_ratio(1, 8) {
            src[to] = src[from];
        }
    }
    Inputs {
        src,
        old: random.random(),
        flag: random.random(),
        exec: some_integer(wave.lanes(), random),
        lane: item % wave.lanes(),
        immediate: inst.immediate as u32,
        clamp: inst.output.clamp,
        chip,
    }
}

fn alu(op: Op, dst: Operand, sources: &[Operand]) -> Inst {
    Inst::alu(op, Form::Plain, dst, sources)
}

fn is_scalar(op: Op) -> bool {
    !op.row().is_vector() || op.row().has(Flags::SCALAR_DST)
}

fn subject(op: Op) -> Inst {
    let row = op.row();
    let register = |ty, number| match ty {
        Type::Mask => Operand::VCC,
        _ if is_scalar(op) => Sgpr(number),
        _ => Vgpr(number),
    };
    let sources: Vec<_> = row.sources().zip(SOURCES).map(|(ty, at)| register(ty, at)).collect();
    let mut inst = alu(op, row.dst.map_or(Operand::Off, |ty| register(ty, RESULT)), &sources);
    if row.has(Flags::CARRY) {
        inst.carry = Operand::VCC;
    }
    if row.has(Flags::IMM) {
        inst.immediate = if row.src[1].is_some() { 0x9d } else { 2 };
    }
    inst
}

/// Runs a scalar instruction once for each lane, with `inputs` and `outputs` moved between the
/// lane's VGPRs and the SGPRs of the same numbers.
pub fn lane_by_lane(lanes: u32, inputs: &[u32], work: &[Inst], outputs: &[u32]) -> Vec<Inst> {
    let mut insts = Vec::new();
    for lane in (0..lanes).map(|lane| Constant(lane.into())) {
        let read = |&at: &u32| alu(Op::V_READLANE_B32, Sgpr(at), &[Vgpr(at), lane]);
        let write = |&at: &u32| alu(Op::V_WRITELANE_B32, Vgpr(at), &[Sgpr(at), lane]);
        insts.extend(inputs.iter().map(read).chain(work.to_vec()).chain(outputs.iter().map(write)));
    }
    insts
}

/// The instruction, with what takes its flag and EXEC from VGPRs and puts them back.
fn in_harness(inst: Inst, wave: WaveSize) -> Vec<Inst> {
    let move_mask = if wave == WaveSize::W64 { Op::S_MOV_B64 } else { Op::S_MOV_B32 };
    let all_lanes = alu(move_mask, Operand::EXEC, &[Constant(mask(wave.lanes()) as u64)]);
    let (zero, one) = (Constant(0), Constant(1));
    if !is_scalar(inst.op) {
        let narrows = inst.op.row().has(Flags::WRITES_EXEC);
        return vec![
            alu(Op::VCmp(Cond::Lg, Type::U32), Operand::VCC, &[zero, Vgpr(FLAG)]),
            inst,
            alu(move_mask, Operand::VCC, &[if narrows { Operand::EXEC } else { Operand::VCC }]),
            all_lanes,
            alu(Op::V_CNDMASK_B32, Vgpr(FLAG), &[zero, one, Operand::VCC]),
        ];
    }
    let outputs = [RESULT, RESULT + 1, FLAG, EXEC, EXEC + 1];
    let inputs = [&outputs[..], &[8, 9, 12, 13, 16]].concat();
    let work = [
        alu(Op::SCmp(Cond::Lg, Type::U32), Operand::Off, &[zero, Sgpr(FLAG)]),
        alu(Op::S_MOV_B64, Operand::EXEC, &[Sgpr(EXEC)]),
        inst,
        alu(Op::S_MOV_B64, Sgpr(EXEC), &[Operand::EXEC]),
        all_lanes,
        alu(Op::S_CSELECT_B32, Sgpr(FLAG), &[one, zero]),
    ];
    lane_by_lane(wave.lanes(), &inputs, &work, &outputs)
}

pub fn dwords_of(value: u128) -> [u32; 4] {
    std::array::from_fn(|dword| (value >> (32 * dword)) as u32)
}

pub fn joined(dwords: &[u32]) -> u128 {
    dwords.iter().rev().fold(0, |high, &low| high << 32 | u128::from(low))
}

fn value_agrees(op: Op, actual: u128, Answer { value, ulps, .. }: Answer) -> bool {
    let Some(ty) = op.row().dst.filter(|&ty| ty != Type::Mask) else { return true };
    // What becomes of the other half of the register depends on the chip.
    let actual = if op.to_string().contains("MIXHI") { actual >> 16 } else { actual };
    let Some((format, count)) = floats_in(ty) else {
        let bits = if ty.is_16_bit() { 16 } else { 32 * ty.dwords(WaveSize::W32) };
        return (actual ^ value) & mask(bits) == 0;
    };
    (0..count)
        .map(|index| index * format.bits())
        .all(|at| format.agree(actual >> at, value >> at, ulps))
}

fn first_mismatch(inst: Inst, machine: Machine) -> Option<String> {
    let (op, model) = (inst.op, model(inst.op)?);
    let random = &mut Random::seed_from_u64(1);
    let inputs: Vec<_> = (0..ITEMS).map(|item| some_inputs(&inst, machine, item, random)).collect();
    let registers = |each: &Inputs| {
        let [a, b, c] = each.src;
        [a, b, c, 0, each.old, u128::from(each.flag) | each.exec << 64].map(dwords_of).concat()
    };
    let case = program(machine, in_harness(inst, machine.1), ITEMS);
    let case = with_tuple(case, SOURCES[0], &inputs.iter().map(registers).collect::<Vec<_>>());
    let mut compared = 0;
    for (inputs, after) in inputs.iter().zip(tuple_after(case, RESULT, 8, op)) {
        let Some(answer) = model(inputs) else { continue };
        compared += 1;
        let (value, flag, exec) = (joined(&after[..4]), after[4] != 0, joined(&after[6..]));
        if !value_agrees(op, value, answer)
            || flag != answer.flag.unwrap_or(inputs.flag)
            || exec != answer.exec.unwrap_or(inputs.exec)
        {
            return Some(format!("{inputs:x?} gives {value:x} and {flag}, not {answer:x?}"));
        }
    }
    (compared < ITEMS / 16).then(|| format!("only {compared} answers are known"))
}

fn modelled() -> impl Iterator<Item = Op> {
    Op::all().filter(|&op| model(op).is_some())
}

#[test]
fn scalar_operations() {
    let ops = modelled().filter(|&op| is_scalar(op));
    check_all(ops, |op, machine| first_mismatch(subject(op), machine));
}

#[test]
fn vector_operations() {
    let ops = modelled().filter(|&op| !is_scalar(op));
    check_all(ops, |op, machine| first_mismatch(subject(op), machine));
}

#[test]
fn vector_operations_that_clamp() {
    let clamps = |op: &Op| {
        let (row, name) = (op.row(), op.to_string());
        // What the bit does to these is not documented.
        let is_unknown =
            ["_ADD_M", "PK_MOV", "CVT_PK_F32", "BF16_"].iter().any(|part| name.contains(part));
        let has_float = row.dst.is_some_and(Type::is_float);
        row.is_vector() && !is_unknown && (has_float || row.has(Flags::CLAMP | Flags::PACKED))
    };
    check_all(modelled().filter(clamps), |op, machine| {
        let mut inst = subject(op);
        // Integers saturate from gfx8.
        inst.output.clamp = op.row().has_floats() || !["tahiti", "hawaii"].contains(&machine.0);
        first_mismatch(inst, machine)
    });
}
