//! Every load, store and atomic, on a record of memory for each lane. Plain accesses of one dword
//! fill the record and read it back.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use wavesim_isa::gcn::Operand::{Sgpr, Vgpr};
use wavesim_isa::gcn::{self, Codec, Form, Inst, Op, Part, Space, Width};

use super::arithmetic::{dwords_of, joined, lane_by_lane, some_float, some_integer};
use super::format::{F16, F32, Format, mask};
use super::integers::Integer;
use super::matrices::{field, set_field};
use super::{Machine, check_all, target, tuple_after, with_tuple};
use crate::gcn::kernel;

const LANES: u32 = 32;
const STRIDE: u32 = 1024;
const OFFSET: i32 = 64;

// The first registers of each operand. A scalar access uses the SGPRs of the same numbers.
const RESOURCE: u32 = 4;
const ADDRESS: u32 = 8;
const POINTER: u32 = 10;
const DATA: u32 = 12;
const RESULT: u32 = 16;
const RECORD: u32 = 32;

/// What a name says that an instruction does.
pub enum Access {
    /// Moves an integer between memory and the bits of a register from `shift` on.
    Narrow {
        stores: bool,
        ty: Integer,
        shift: u32,
        is_d16: bool,
    },
    Dwords {
        stores: bool,
        count: u32,
    },
    /// Moves floats, which registers hold as halves this far apart.
    Halves {
        stores: bool,
        count: u32,
        step: u32,
        shift: u32,
    },
    Atomic {
        verb: String,
        ty: String,
    },
}

impl Access {
    pub fn of(op: Op) -> Option<Access> {
        let name = op.to_string();
        let is_plain =
            matches!(op, Op::Memory(..)) || name.contains("FORMAT") || name.contains("WRXCHG2");
        if !(is_plain || op == Op::DS_WRAP_RTN_B32) || name.contains("_LDS") {
            return None;
        }
        let is_prefix = |word: &&str| {
            ["S", "DS", "BUFFER", "TBUFFER", "FLAT", "GLOBAL", "SCRATCH"].contains(word)
        };
        let words: Vec<_> =
            name.split('_').skip_while(is_prefix).filter(|&word| word != "RTN").collect();
        let (stores, has) =
            (words[0] == "STORE" || words[0].starts_with("WRITE"), |word| words.contains(&word));
        let shift = if has("HI") { 16 } else { 0 };
        if has("FORMAT") {
            let count = words.iter().find(|word| word.starts_with('X'))?.len() as u32;
            let step = if has("gfx80") { 32 } else { 16 };
            return Some(if has("D16") {
                Access::Halves { stores, count, step, shift }
            } else {
                Access::Dwords { stores, count }
            });
        } else if !stores && words[0] != "LOAD" && !words[0].starts_with("READ") {
            return Some(Access::atomic(&words[usize::from(has("ATOMIC"))..]));
        }
        let ty = Integer::named(match words[1] {
            "UBYTE" | "BYTE" => "U8",
            "SBYTE" => "I8",
            "USHORT" | "SHORT" => "U16",
            "SSHORT" => "I16",
            "DWORD" => "B32",
            word if let Some(count) = word.strip_prefix("DWORDX") => {
                return Some(Access::Dwords { stores, count: count.parse().ok()? });
            }
            word => word,
        })?;
        Some(match ty.bits {
            ..32 => Access::Narrow { stores, ty, shift, is_d16: has("D16") },
            bits => Access::Dwords {
                stores,
                count: bits / 32 * if words[0].contains('2') { 2 } else { 1 },
            },
        })
    }

    fn atomic(words: &[&str]) -> Access {
        let (&last, verb) = words.split_last().unwrap();
        if Integer::named(last).is_some() || Format::named(last, "").is_some() {
            return Access::Atomic { verb: verb.join("_"), ty: last.into() };
        }
        let (kind, verb) = match words[0] {
            "SMIN" | "SMAX" => ("I", &words[0][1..]),
            "UMIN" | "UMAX" => ("U", &words[0][1..]),
            "FMIN" | "FMAX" | "FCMPSWAP" => ("F", &words[0][1..]),
            verb => ("U", verb),
        };
        Access::Atomic {
            verb: verb.into(),
            ty: format!("{kind}{}", if last == "X2" { 64 } else { 32 }),
        }
    }

    /// Changes a lane's record and its destination.
    fn apply(&self, data: &[u32], record: &mut [u32], result: &mut [u32]) {
        match *self {
            Access::Narrow { stores: true, ty, shift, .. } => {
                set_field(record, 0, ty.bits, field(data, shift, ty.bits))
            }
            Access::Narrow { ty, shift, is_d16, .. } => set_field(
                result,
                shift,
                if is_d16 { 16 } else { 32 },
                ty.read(record[0].into()) as u128,
            ),
            Access::Dwords { stores: true, count } => {
                record[..count as usize].copy_from_slice(&data[..count as usize])
            }
            Access::Dwords { count, .. } => {
                result[..count as usize].copy_from_slice(&record[..count as usize])
            }
            Access::Halves { stores, count, step, shift } => {
                for (at, float) in
                    (shift..).step_by(step as usize).zip(&mut record[..count as usize])
                {
                    match stores {
                        true => *float = F32.encode(F16.decode(field(data, at, 16))) as u32,
                        false => {
                            set_field(result, at, step, F16.encode(F32.decode((*float).into())))
                        }
                    }
                }
            }
            Access::Atomic { ref verb, ref ty } => {
                let bits = bits_of(verb, ty);
                let (old, mut operands) = (
                    field(record, 0, bits),
                    [0, bits.min(64)].map(|at| field(data, at, bits.min(128 - at))),
                );
                // The codec puts the compared value first, also where the encoding does not.
                if verb == "CMPST" {
                    operands.reverse();
                }
                set_field(result, 0, bits, old);
                set_field(record, 0, bits, updated(verb, ty, old, operands));
            }
        }
    }
}

/// The size of an atomic's value in memory.
fn bits_of(verb: &str, ty: &str) -> u32 {
    (if ty.ends_with("64") { 64 } else { 32 }) * if verb.starts_with("WRXCHG2") { 2 } else { 1 }
}

fn updated(verb: &str, ty: &str, old: u128, [data, other]: [u128; 2]) -> u128 {
    if let Some(format) = Format::named(ty, "") {
        let sum = |at: u32| format.encode(format.decode(old >> at) + format.decode(data >> at));
        let [a, b, c] = [old, data, other].map(|bits| format.decode(bits));
        return match verb {
            "ADD" => sum(0),
            "PK_ADD" => sum(0) | sum(16) << 16,
            "MIN" => format.encode(a.min(b)),
            "MAX" => format.encode(a.max(b)),
            "CMPSWAP" | "CMPST" => [old, data][usize::from(a == c)],
            _ => panic!("no model of {verb}"),
        };
    } else if verb == "SWAP" || verb.starts_with("WRXCHG") {
        return data;
    }
    let [a, b, c] = [old, data, other].map(|bits| Integer::named(ty).unwrap().read(bits));
    (match verb {
        "ADD" => a + b,
        "SUB" => a - b,
        "RSUB" => b - a,
        "CSUB" | "SUB_CLAMP" => (a - b).max(0),
        "COND_SUB" => [a, a - b][usize::from(a >= b)],
        "WRAP" => [a + c, a - b][usize::from(a >= b)],
        "INC" => [a + 1, 0][usize::from(a >= b)],
        "DEC" => [a - 1, b][usize::from(a == 0 || a > b)],
        "MIN" => a.min(b),
        "MAX" => a.max(b),
        "AND" => a & b,
        "OR" => a | b,
        "XOR" => a ^ b,
        "MSKOR" => a & !b | c,
        "CMPSWAP" | "CMPST" => [a, b][usize::from(a == c)],
        _ => panic!("no model of {verb}"),
    }) as u128
}

/// The data of a lane, and the start of its record.
fn some_values(access: &Access, random: &mut Random) -> [u128; 2] {
    let plain = |format: Format, random: &mut Random| loop {
        let bits = some_float(format, random);
        if (1e-3..1e4).contains(&format.decode(bits).abs()) {
            break bits;
        }
    };
    let several = |bits: u32, value: &mut dyn FnMut() -> u128| {
        (0..128 / bits).map(|at| value() << (at * bits)).sum()
    };
    match access {
        Access::Halves { .. } => [
            several(16, &mut || plain(F16, random)),
            several(32, &mut || F32.encode(F16.decode(plain(F16, random)))),
        ],
        Access::Atomic { verb, ty } => {
            let (format, bits) = (Format::named(ty, ""), bits_of(verb, ty).min(64));
            let mut value = || match format {
                Some(format) => several(format.bits(), &mut || plain(format, random)) & mask(bits),
                None => some_integer(bits, random),
            };
            let pool = [value(), value(), value()];
            [0, 1].map(|_| several(bits, &mut || pool[random.random_range(0..3)]))
        }
        _ => random.random(),
    }
}

/// The format of `count` floats, for a typed access and for a resource's last dword.
fn format_of(count: u32, chip: &str) -> (u8, u32) {
    let codes = match chip.get(..5) {
        Some("gfx10") => [22, 64, 74, 77],
        Some("gfx11" | "gfx12") => [22, 50, 60, 63],
        _ => {
            let layout = [4, 11, 13, 14][count as usize - 1];
            return (layout | 7 << 4, u32::from(layout) << 15 | 7 << 12);
        }
    };
    let code = codes[count as usize - 1];
    (code, u32::from(code) << 12 | 3 << 28)
}

fn space_of(op: Op) -> Space {
    match op {
        Op::Memory(space, _) => space,
        _ if op.to_string().starts_with("DS") => Space::Lds,
        _ => Space::Buffer,
    }
}

/// An instruction at `offset` in the lane's record.
fn addressed(op: Op, offset: i32, data: u32, result: u32) -> Inst {
    let (row, space) = (op.row(), space_of(op));
    let register = if row.is_vector() { Vgpr } else { Sgpr };
    let mut inst = Inst::new(op, if space == Space::Buffer { Form::Offen } else { Form::Plain });
    let dwords = row.src[0].map_or(0, |ty| ty.dwords(wavesim_isa::WaveSize::W64));
    for (index, _) in row.sources().enumerate() {
        inst.src[index] = register(data + index as u32 * dwords).into();
    }
    if row.dst.is_some() {
        inst.dst = register(if returns_in_place(op) { data } else { result });
    }
    let address = &mut inst.address;
    address.offset = offset;
    match space {
        Space::Lds | Space::Scratch => address.vector = Vgpr(ADDRESS),
        Space::Flat | Space::Global => address.vector = Vgpr(POINTER),
        Space::Buffer => {
            [address.vector, address.base, address.scalar_offset] =
                [Vgpr(ADDRESS), Sgpr(RESOURCE), Sgpr(3)]
        }
        Space::Scalar => address.base = Sgpr(POINTER),
        Space::ScalarBuffer => {
            [address.base, address.scalar_offset] = [Sgpr(RESOURCE), Sgpr(ADDRESS)]
        }
    }
    inst
}

fn returns_in_place(op: Op) -> bool {
    matches!(
        op,
        Op::Memory(Space::Buffer | Space::Scalar | Space::ScalarBuffer, gcn::Access::Atomic(_))
    )
}

/// The distance of a paired access's second value.
fn second_offset(op: Op, dwords: u32) -> Option<u32> {
    let name = op.to_string();
    let unit = if name.contains("ST64") { 128 * dwords } else { 2 * dwords };
    ["READ2", "WRITE2", "WRXCHG2"].iter().any(|verb| name.contains(verb)).then_some(unit)
}

fn first_mismatch(op: Op, machine: Machine) -> Option<String> {
    let (access, space, chip) = (Access::of(op)?, space_of(op), machine.0);
    // Older chips need a prologue for private memory.
    let machine =
        if space == Space::Scratch && chip == "gfx900" { ("gfx942", machine.1) } else { machine };
    let dwords = match access {
        Access::Narrow { .. } => 1,
        Access::Dwords { count, .. } | Access::Halves { count, .. } => count,
        Access::Atomic { ref verb, ref ty } => bits_of(verb, ty) / 32,
    };
    let (format, resource_format) = format_of(dwords.min(4), machine.0);
    let second = second_offset(op, dwords);
    let lacks_offset = second.is_some()
        || space == Space::ScalarBuffer
        || space == Space::Flat && chip == "hawaii"
        || chip == "fiji";
    let offset = if lacks_offset { 0 } else { OFFSET };
    let mut inst = addressed(op, offset, DATA, RESULT);
    inst.address.second_offset = second.unwrap_or(0) as i32;
    inst.address.format = if op.is_typed() { format } else { 0 };

    let own_space =
        if matches!(space, Space::Lds | Space::Scratch) { space } else { Space::Buffer };
    let plain = |kind: fn(Width, Part) -> gcn::Access| {
        (0..dwords.max(4)).map(move |dword| {
            let at = match second {
                Some(second) if dword >= dwords / 2 => second + 4 * (dword - dwords / 2),
                _ => 4 * dword,
            };
            let op = Op::Memory(own_space, kind(Width::Dwords(1), Part::Whole));
            addressed(op, offset + at as i32, RECORD + dword, RECORD + dword)
        })
    };
    let work = match op.row().is_vector() {
        true => vec![inst],
        false => lane_by_lane(
            LANES,
            &Vec::from_iter(ADDRESS..RECORD),
            &[inst],
            &Vec::from_iter(DATA..RECORD),
        ),
    };
    let codec = Codec::new(&target(machine)).unwrap();
    let insts = plain(gcn::Access::Store).chain(work).chain(plain(gcn::Access::Load));
    let lines: Vec<_> = insts.map(|inst| codec.display(&inst)).collect();
    let lines = format!(
        ".lds_bytes 32768; .scratch_bytes 256; .vgprs 64; s_mov_b32 m0, -1; {}",
        lines.join(";")
    );
    let mut case =
        kernel(machine, &lines).grid(LANES, LANES).with(|options| options.ignore_hazards = true);
    let buffer = case.add_buffer(&[0; (LANES * STRIDE / 4) as usize]);
    let base = case.memory.address(buffer);
    let resource = [0, base as u32, (base >> 32) as u32, LANES * STRIDE, resource_format | 0o7654];
    for (number, dword) in (3..).zip(resource) {
        case = case.input(&format!("sgpr{number}"), &[dword]);
    }

    let random = &mut Random::seed_from_u64(4);
    let some_lane = |lane: u32| {
        let address = if space == Space::Scratch { 0 } else { lane * STRIDE };
        let [data, record] = some_values(&access, random);
        let addresses = u128::from(address) | u128::from(base + u64::from(address)) << 64;
        let mut registers = [addresses, data].map(dwords_of).concat();
        registers.extend((0..32).map(|_| random.random::<u32>()));
        registers[(RECORD - ADDRESS) as usize..][..4].copy_from_slice(&dwords_of(record));
        registers
    };
    let lanes: Vec<_> = (0..LANES).map(some_lane).collect();
    let after = tuple_after(with_tuple(case, ADDRESS, &lanes), DATA, 36, op);
    lanes.iter().zip(after).find_map(|(before, after)| {
        let (data, mut expected) = (&before[4..8], before[4..].to_vec());
        let (registers, record) = expected.split_at_mut(20);
        let mut unused = [0; 16];
        let result = match op.row().dst {
            Some(_) if returns_in_place(op) => registers,
            Some(_) => &mut registers[4..],
            None => &mut unused,
        };
        access.apply(data, record, result);
        (expected != after).then(|| {
            format!(
                "{:x} and {:x?} give {after:x?}, not {expected:x?}",
                joined(data),
                &before[24..28]
            )
        })
    })
}

#[test]
fn accesses_of_every_kind() {
    check_all(Op::all().filter(|&op| Access::of(op).is_some()), first_mismatch);
}
