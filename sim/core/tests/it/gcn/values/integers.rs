//! Models of the operations on integers and bits.

use super::arithmetic::{Answer, Inputs, Model};
use super::format::mask;

/// An integer type, as a mnemonic spells it.
#[derive(Clone, Copy)]
pub struct Integer {
    pub bits: u32,
    pub is_signed: bool,
}

const U16: Integer = Integer { bits: 16, is_signed: false };
const U32: Integer = Integer { bits: 32, is_signed: false };

impl Integer {
    pub fn named(word: &str) -> Option<Integer> {
        let bits = word.strip_prefix("IU").or(word.strip_prefix(['I', 'U', 'B']))?.parse().ok()?;
        Some(Integer { bits, is_signed: word.starts_with('I') && !word.starts_with("IU") })
    }

    /// The value of the low bits.
    pub fn read(self, bits: u128) -> i128 {
        let unused = 128 - self.bits;
        if self.is_signed {
            (bits << unused) as i128 >> unused
        } else {
            (bits & mask(self.bits)) as i128
        }
    }

    fn elements(self, bits: u128) -> impl Iterator<Item = i128> {
        (0..32 / self.bits).map(move |index| self.read(bits >> (index * self.bits)))
    }

    pub fn saturate(self, value: i128) -> u128 {
        let greatest = mask(self.bits - u32::from(self.is_signed)) as i128;
        value.clamp(if self.is_signed { !greatest } else { 0 }, greatest) as u128 & mask(self.bits)
    }

    fn holds(self, value: i128) -> bool {
        self.read(value as u128) == value
    }
}

/// Whether a compare's condition holds.
pub fn condition<T: PartialOrd>(word: &str, a: T, b: T) -> Option<bool> {
    Some(match word {
        "F" => false,
        "T" | "TRU" => true,
        "LT" => a < b,
        "EQ" => a == b,
        "LE" => a <= b,
        "GT" => a > b,
        "GE" => a >= b,
        "LG" | "NE" => a.partial_cmp(&b).is_some_and(|order| order.is_ne()),
        "O" => a.partial_cmp(&b).is_some(),
        "U" => a.partial_cmp(&b).is_none(),
        _ => !condition(word.strip_prefix('N')?, a, b)?,
    })
}

fn sum_of_differences(ty: Integer, a: u128, b: u128, skips_zeros: bool) -> i128 {
    let pairs = ty.elements(a).zip(ty.elements(b));
    pairs.filter(|&(_, b)| b != 0 || !skips_zeros).map(|(a, b)| (a - b).abs()).sum()
}

/// The number of the first bit that is set, or -1.
fn first_set(mut bits: impl Iterator<Item = bool>) -> i128 {
    bits.position(|bit| bit).map_or(-1, |index| index as i128)
}

fn logic(verb: &str, a: i128, b: i128) -> Option<i128> {
    Some(match verb {
        "AND" => a & b,
        "OR" => a | b,
        "XOR" => a ^ b,
        "ANDN1" => !a & b,
        "ORN1" => !a | b,
        "ANDN2" => a & !b,
        "ORN2" => a | !b,
        "NAND" => !(a & b),
        "NOR" => !(a | b),
        "XNOR" => !(a ^ b),
        _ => return None,
    })
}

/// The results that may exceed their type, and then saturate if asked to.
fn exact(verb: &str, to: Integer, ty: Integer, inputs: &Inputs) -> Option<i128> {
    let [x, y, z] = inputs.src;
    let (a, b, addend) = (ty.read(x), ty.read(y), to.read(z));
    let carry = i128::from(inputs.flag);
    let limited = |value| ty.read(ty.saturate(value));
    Some(match verb {
        "ADD" | "ADD_CO" | "ADDK" => a + b,
        "SUB" | "SUB_CO" => a - b,
        "SUBREV" | "SUBREV_CO" => b - a,
        "ADDC" => a + b + carry,
        "SUBB" => a - b - carry,
        "SUBBREV" => b - a - carry,
        "MUL" | "MULK" => a.wrapping_mul(b),
        "MAD" | "MAD_LEGACY" | "MAD_NC" => a * b + addend,
        "ADD_MIN" => limited(a + b).min(addend),
        "ADD_MAX" => limited(a + b).max(addend),
        "LSHL1_ADD" | "LSHL2_ADD" | "LSHL3_ADD" | "LSHL4_ADD" => {
            (a << verb[4..5].parse::<u32>().ok()?) + b
        }
        "SAD" | "MSAD" => sum_of_differences(ty, x, y, verb == "MSAD") + addend,
        "SAD_HI" => (sum_of_differences(ty, x, y, false) << 16) + addend,
        "DOT2" | "DOT4" | "DOT8" | "DOT2C" | "DOT4C" | "DOT8C" => {
            ty.elements(x).zip(ty.elements(y)).map(|(a, b)| a * b).sum::<i128>() + addend
        }
        _ => return None,
    })
}

/// The results of which only the low bits count.
fn wrapping(verb: &str, to: Integer, ty: Integer, inputs: &Inputs) -> Option<i128> {
    let ([x, y, z], bits) = (inputs.src, ty.bits);
    let [a, b, c] = inputs.src.map(|source| ty.read(source));
    let count = |source: u128| source as u32 % bits;
    let bit = |index: u32| a >> index & 1 != 0;
    let field = |width: u32| match width.min(bits) {
        0 => 0,
        bits => Integer { bits, ..ty }.read((a >> count(y)) as u128),
    };
    let gather = |count: u32, part: &dyn Fn(u32) -> i128| (0..count).map(part).sum::<i128>();
    let byte = |source: u128, index: u32| (source >> (8 * index) & 0xff) as i128;
    let (pair, old) = (x << 32 | y, inputs.old as i128);
    Some(match verb {
        "MOV" | "MOVK" | "SEXT" | "CVT" | "ACCVGPR_READ" | "ACCVGPR_WRITE" | "ACCVGPR_MOV" => a,
        "CMOV" | "CMOVK" => [old, a][usize::from(inputs.flag)],
        "CSELECT" => [b, a][usize::from(inputs.flag)],
        "CNDMASK" => [a, b][usize::from(inputs.flag)],
        "NOT" => !a,
        "ABS" => a.abs(),
        "ABSDIFF" => ty.read((a - b) as u128).abs(),
        "MUL_LO" => a * b,
        "MUL_HI" => (a * b) >> 32,
        "MIN" => a.min(b),
        "MAX" => a.max(b),
        "MIN3" => a.min(b).min(c),
        "MAX3" => a.max(b).max(c),
        "MED3" => a + b + c - a.min(b).min(c) - a.max(b).max(c),
        "MINMAX" => a.min(b).max(c),
        "MAXMIN" => a.max(b).min(c),
        "ADD3" => a + b + c,
        "XAD" => (a ^ b) + c,
        "XOR3" => a ^ b ^ c,
        "OR3" => a | b | c,
        "AND_OR" => a & b | c,
        "LSHL" => a << count(y),
        "LSHR" | "ASHR" => a >> count(y),
        "LSHLREV" => b << count(x),
        "LSHRREV" | "ASHRREV" => b >> count(x),
        "LSHL_OR" => a << count(y) | c,
        "LSHL_ADD" => (a << if bits == 64 { count(y) % 8 } else { count(y) }) + c,
        "ADD_LSHL" => (a + b) << count(z),
        "ALIGNBIT" => (pair >> count(z)) as i128,
        "ALIGNBYTE" => (pair >> (z % 4 * 8)) as i128,
        "BFM" => (mask(count(x)) << count(y)) as i128,
        "BFE" => field(count(z)),
        "S_BFE" => field((y >> 16) as u32 % 128),
        "BFI" => a & b | !a & c,
        "BITSET0" => old & !(1 << count(x)),
        "BITSET1" => old | 1 << count(x),
        "BREV" | "BFREV" => gather(bits, &|at| i128::from(bit(at)) << (bits - 1 - at)),
        "BITREPLICATE" => gather(64, &|at| i128::from(bit(at / 2)) << at),
        "WQM" => gather(bits, &|at| i128::from(a >> (at & !3) & 15 != 0) << at),
        "QUADMASK" => gather(bits / 4, &|at| i128::from(a >> (4 * at) & 15 != 0) << at),
        "BCNT0" => (bits - a.count_ones()).into(),
        "BCNT1" => a.count_ones().into(),
        "BCNT" => i128::from(a.count_ones()) + b,
        "MBCNT_LO" => i128::from((x & mask(inputs.lane)).count_ones()) + b,
        "MBCNT_HI" => i128::from((x << 32 & mask(inputs.lane)).count_ones()) + b,
        "FF0" => first_set((0..bits).map(|at| !bit(at))),
        "FF1" | "FFBL" => first_set((0..bits).map(bit)),
        "FLBIT" | "FFBH" => first_set((0..bits).rev().map(|at| bit(at) != (a < 0))),
        "BITOP3" => gather(bits, &|at| {
            let line = [a, b, c].iter().fold(0, |line, source| 2 * line + (source >> at & 1));
            i128::from(inputs.immediate >> line & 1) << at
        }),
        "PRNG" => a << 1 ^ if bit(31) { 197 } else { 0 },
        "LERP" => gather(4, &|at| ((byte(x, at) + byte(y, at) + byte(z, at) % 2) / 2) << (8 * at)),
        "PERM" => gather(4, &|at| {
            let chosen = match byte(z, at) as u32 {
                index @ 0..8 => byte(pair, index),
                sign @ 8..12 => byte(pair, 2 * (sign - 8) + 1) / 128 * 255,
                12 => 0,
                _ => 255,
            };
            chosen << (8 * at)
        }),
        "PACK_LL" | "PACK_LH" | "PACK_HL" | "PACK_HH" => {
            let half = |source: u128, at| {
                ty.read(if &verb[at..=at] == "H" { source >> 16 } else { source })
            };
            half(x, 5) | half(y, 6) << 16
        }
        "CVT_PK" => (to.saturate(a) | to.saturate(b) << 16) as i128,
        "SAT_PK" => (to.saturate(a) | to.saturate(ty.read(x >> 16)) << 8) as i128,
        "ASHR_PK" => (to.saturate(a >> count(z)) | to.saturate(b >> count(z)) << 8) as i128,
        "QSAD_PK" | "MQSAD_PK" | "MQSAD" => gather(4, &|at| {
            let sum = sum_of_differences(ty, x >> (8 * at), y, verb != "QSAD_PK")
                + to.read(z >> (to.bits * at));
            let sum = if inputs.clamp { to.saturate(sum) } else { sum as u128 & mask(to.bits) };
            (sum << (to.bits * at)) as i128
        }),
        _ => logic(verb, a, b)?,
    })
}

/// An operation's name, taken apart.
struct Name {
    verb: String,
    is_scalar: bool,
    to: Integer,
    ty: Integer,
}

impl Name {
    fn answer(&self, inputs: &Inputs) -> Option<Answer> {
        let Name { ref verb, is_scalar, to, ty } = *self;
        let [a, b, _] = inputs.src.map(|source| ty.read(source));
        let compare = |flag| Some(Answer::default().with_flag(flag));
        match verb.split_once('_').unwrap_or((verb, "")) {
            ("CMP" | "CMPX" | "CMPK", word) => return compare(condition(word, a, b)?),
            ("BITCMP0", _) => return compare(a >> (b as u32 % ty.bits) & 1 == 0),
            ("BITCMP1", _) => return compare(a >> (b as u32 % ty.bits) & 1 == 1),
            (verb, kind @ ("SAVEEXEC" | "WREXEC")) => {
                let new = logic(verb, a, inputs.exec as i128)? as u128 & mask(ty.bits);
                let value = if kind == "WREXEC" { new } else { inputs.exec };
                let exec = Some(inputs.exec & !mask(ty.bits) | new);
                return Some(Answer { exec, ..Answer::of(value).with_flag(new != 0) });
            }
            _ => {}
        }
        if let Some(value) = exact(verb, to, ty, inputs) {
            let answer = Answer::of(if inputs.clamp { to.saturate(value) } else { value as u128 });
            let carry = match verb.as_str() {
                "MAD" if to.bits == 64 => Some(value >> 64 & 1 != 0),
                "ADDC" | "SUBB" | "SUBBREV" | "ADD_CO" | "SUB_CO" | "SUBREV_CO" => {
                    Some(!to.holds(value))
                }
                _ => (is_scalar && ty.bits == 32 && !verb.starts_with("MUL"))
                    .then(|| !to.holds(value)),
            };
            return Some(Answer { flag: carry, ..answer });
        }
        let own_verb = if is_scalar && verb == "BFE" { "S_BFE" } else { verb };
        let value = wrapping(own_verb, to, ty, inputs)? as u128;
        let keeps_scc =
            ["MOV", "CMOV", "CSELECT", "BREV", "FF", "FLBIT", "SEXT", "BIT", "BFM", "MUL", "PACK"];
        let flag = match verb.as_str() {
            _ if !is_scalar || keeps_scc.iter().any(|start| verb.starts_with(start)) => None,
            "MIN" => Some(a < b),
            // The manuals differ on equal sources.
            "MAX" if a == b => return None,
            "MAX" => Some(a > b),
            _ => Some(value & mask(to.bits) != 0),
        };
        Some(Answer { flag, ..Answer::of(value) })
    }
}

pub fn model(name: &str) -> Option<Model> {
    if name == "V_PK_MOV_B32" {
        return Some(Box::new(|Inputs { src: [a, b, _], .. }| {
            Some(Answer::of(a & mask(32) | b << 32))
        }));
    }
    let is_packed = name.starts_with("V_PK_");
    let mut words: Vec<_> = name.split('_').skip(1 + usize::from(is_packed)).collect();
    let ty = Integer::named(words.pop()?)?;
    let named = words.pop_if(|word| Integer::named(word).is_some()).and_then(Integer::named);
    let to = named.unwrap_or(if words.first()?.ends_with("SAD") { U32 } else { ty });
    let name = Name { verb: words.join("_"), is_scalar: name.starts_with("S_"), to, ty };
    name.answer(&Inputs::SOME)?;
    if !is_packed {
        return Some(Box::new(move |inputs| name.answer(inputs)));
    }
    Some(Box::new(move |inputs| {
        let half = |shift: u32| {
            let src = inputs.src.map(|source| source >> shift);
            Some(U16.read(name.answer(&Inputs { src, ..*inputs })?.value) as u128)
        };
        Some(Answer::of(half(0)? | half(16)? << 16))
    }))
}
