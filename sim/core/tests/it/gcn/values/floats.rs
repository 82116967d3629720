//! Models of the operations on floats, with denormals kept and rounding to the nearest.

use std::f64::consts::TAU;

use super::arithmetic::{Answer, Inputs, Model};
use super::format::{F16, F32, F64, Format, frexp, ldexp, mask};
use super::integers::{Integer, condition};

fn min(a: f64, b: f64) -> f64 {
    if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_le() { a } else { b }
}

fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { min(a, b) }
}

fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

fn flushed(format: Format, x: f64) -> f64 {
    if format.is_denormal(x) { 0f64.copysign(x) } else { x }
}

fn fma(format: Format, a: f64, b: f64, c: f64) -> f64 {
    if format == F32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) }
}

/// A product that is rounded and then a sum, both without denormals.
fn mad(format: Format, sources: [f64; 3], is_legacy: bool) -> f64 {
    let [a, b, c] = sources.map(|x| flushed(format, x));
    let product = if is_legacy && (a == 0.0 || b == 0.0) { 0.0 } else { a * b };
    flushed(format, format.round(flushed(format, format.round(product)) + c))
}

/// The face, the two coordinates on it, and twice the major axis.
fn cube([x, y, z]: [f64; 3]) -> [f64; 4] {
    let by_sign = |major: f64, negative, positive| if major < 0.0 { negative } else { positive };
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        [by_sign(z, 5.0, 4.0), by_sign(z, -x, x), -y, 2.0 * z]
    } else if y.abs() >= x.abs() {
        [by_sign(y, 3.0, 2.0), x, by_sign(y, -z, z), 2.0 * y]
    } else {
        [by_sign(x, 1.0, 0.0), by_sign(x, z, -z), -y, 2.0 * x]
    }
}

/// The number of a float's bit in the mask of `v_cmp_class`.
fn class(format: Format, x: f64) -> u32 {
    let from_zero = [x != 0.0, x != 0.0 && !format.is_denormal(x), x.is_infinite()];
    let steps = from_zero.into_iter().map(u32::from).sum::<u32>();
    match x.is_sign_negative() {
        _ if x.is_nan() => 1,
        true => 5 - steps,
        false => 6 + steps,
    }
}

/// The functions that the chip only approximates. Those of `f32` know no denormals.
fn transcendental(verb: &str, format: Format, x: f64) -> Option<f64> {
    let flush = |x| if format == F32 { flushed(format, x) } else { x };
    let (function, variant) = verb.split_once('_').unwrap_or((verb, ""));
    let value = flush(format.round(match function {
        "EXP" => flush(x).exp2(),
        "LOG" => flush(x).log2(),
        "RCP" => flush(x).recip(),
        "RSQ" => flush(x).sqrt().recip(),
        "SQRT" => flush(x).sqrt(),
        "SIN" | "COS" if x.is_finite() && (x.abs() > 256.0 || (x * 4.0).fract() == 0.0) => {
            return None;
        }
        "SIN" if format.is_denormal(x) => return None,
        "SIN" => (x.fract() * TAU).sin(),
        "COS" => (x.fract() * TAU).cos(),
        _ => return None,
    }));
    Some(match variant {
        "CLAMP" if value.is_infinite() => format.greatest().copysign(value),
        "LEGACY" if value.is_infinite() && function.starts_with('R') => 0f64.copysign(value),
        _ => value,
    })
}

/// The operations whose result has the format of their sources.
fn uniform(verb: &str, format: Format, inputs: &Inputs) -> Option<f64> {
    let [a, b, c] = inputs.src.map(|source| format.decode(source));
    let is_special = |x: f64| x == 0.0 || !x.is_finite();
    let is_plain = |x: f64| (1e-6..1e6).contains(&x.abs());
    Some(match verb {
        "ADD" => a + b,
        "SUB" => a - b,
        "SUBREV" => b - a,
        "MULLIT" if b.is_nan() || b <= -F32.greatest() || c.is_nan() || c <= 0.0 => -F32.greatest(),
        "MUL_LEGACY" | "MULLIT" if a == 0.0 || b == 0.0 => 0.0,
        "MUL" | "MUL_LEGACY" | "MULLIT" => a * b,
        "MAD" | "MAC" | "MADMK" | "MADAK" => mad(format, [a, b, c], false),
        // For halves, "legacy" is only about the other half of the register.
        "MAD_LEGACY" | "MAC_LEGACY" => mad(format, [a, b, c], format == F32),
        "FMA_LEGACY" | "FMAC_LEGACY" if format == F32 && (a == 0.0 || b == 0.0) => {
            return (c != 0.0).then_some(c);
        }
        "FMA" | "FMAC" | "FMAMK" | "FMAAK" | "FMA_LEGACY" | "FMAC_LEGACY" => fma(format, a, b, c),
        "MIN" => min(a, b),
        "MAX" => max(a, b),
        "MIN_LEGACY" => [b, a][usize::from(a < b)],
        "MAX_LEGACY" if a == b && a == 0.0 => return None,
        "MAX_LEGACY" => [b, a][usize::from(a > b)],
        "MIN3" | "MIN3_NUM" => min(min(a, b), c),
        "MAX3" | "MAX3_NUM" => max(max(a, b), c),
        "MED3" if [a, b, c].iter().any(|x| x.is_nan()) => min(min(a, b), c),
        "MED3" => match max(max(a, b), c) {
            top if top == a => max(b, c),
            top if top == b => max(a, c),
            _ => max(a, b),
        },
        "MINMAX" => max(min(a, b), c),
        "MAXMIN" => min(max(a, b), c),
        "MINIMUM" => minimum(a, b),
        "MAXIMUM" => maximum(a, b),
        "MINIMUM3" => minimum(minimum(a, b), c),
        "MAXIMUM3" => maximum(maximum(a, b), c),
        "MINIMUMMAXIMUM" => maximum(minimum(a, b), c),
        "MAXIMUMMINIMUM" => minimum(maximum(a, b), c),
        "TRUNC" => a.trunc(),
        "CEIL" => a.ceil(),
        "FLOOR" => a.floor(),
        "RNDNE" => a.round_ties_even(),
        // The first chips have faults at these.
        "FRACT" | "FREXP_MANT" if inputs.chip == "tahiti" && !a.is_finite() => return None,
        "FRACT" if a.is_finite() => (a - a.floor()).min(format.decode(format.encode(1.0) - 1)),
        "FRACT" => f64::NAN,
        "FREXP_MANT" if is_special(a) => a,
        "FREXP_MANT" => frexp(a).0,
        "LDEXP" => ldexp(
            a,
            Integer { bits: format.bits().min(32), is_signed: true }.read(inputs.src[1]) as i32,
        ),
        "CUBEID" => cube([a, b, c])[0],
        "CUBESC" => cube([a, b, c])[1],
        "CUBETC" => cube([a, b, c])[2],
        "CUBEMA" => cube([a, b, c])[3],
        // The examples divide numbers that need the scaling.
        "DIV_SCALE" if is_plain(b) && is_plain(c) => a,
        "DIV_FMAS" if !inputs.flag => fma(format, a, b, c),
        "DIV_FIXUP" | "DIV_FIXUP_LEGACY" if is_special(b) || is_special(c) => c / b,
        "DIV_FIXUP" | "DIV_FIXUP_LEGACY" if is_plain(b) && is_plain(c) && !a.is_nan() => {
            a.copysign(c / b)
        }
        _ => return None,
    })
}

fn result(format: Format, value: f64, inputs: &Inputs) -> u128 {
    let is_low = value.is_nan() || value <= 0.0;
    format.encode(match inputs.clamp {
        true if is_low => 0.0,
        true => value.min(1.0),
        false => value,
    })
}

/// Operations with one type in their name.
fn of_one_type(verb: &str, format: Format, inputs: &Inputs) -> Option<Answer> {
    let [a, b, _] = inputs.src.map(|source| format.decode(source));
    if let Some((kind, word)) = verb.split_once('_')
        && kind.starts_with("CMP")
    {
        let in_class = || inputs.src[1] >> class(format, a) & 1 != 0;
        let flag = if word == "CLASS" { in_class() } else { condition(word, a, b)? };
        return Some(Answer::default().with_flag(flag));
    }
    if let Some((kind, _)) = verb.split_once("_MIX") {
        // Without `op_sel_hi`, the sources are floats whatever the result is.
        return Some(Answer::of(result(format, uniform(kind, F32, inputs)?, inputs)));
    }
    if let Some(value) = transcendental(verb, format, a) {
        return Some(Answer { ulps: 1, ..Answer::of(result(format, value, inputs)) });
    }
    let answer = Answer::of(result(format, uniform(verb, format, inputs)?, inputs));
    Some(if verb == "DIV_SCALE" { answer.with_flag(false) } else { answer })
}

/// Conversions from a float to an integer.
fn to_integer(verb: &str, to: Integer, from: Format, inputs: &Inputs) -> Option<u128> {
    let [a, b, _] = inputs.src.map(|source| from.decode(source));
    let whole = |x: f64| to.saturate(x as i128);
    let greatest = to.saturate(i128::MAX) as f64;
    let norm = |x: f64| whole((x.clamp(-1.0, 1.0) * greatest).round_ties_even());
    let with_byte = |old: u128| {
        let shift = inputs.src[1] % 4 * 8;
        // How it rounds is not documented.
        (a.fract().abs() < 0.5).then(|| old & !(0xff << shift) | whole(a) << shift)
    };
    Some(match verb {
        "CVT" => whole(a),
        "CVT_FLR" => whole(a.floor()),
        "CVT_RPI" => whole((a + 0.5).floor()),
        "CVT_NORM" => norm(a),
        "CVT_PKNORM" => norm(a) | norm(b) << 16,
        "CVT_PK" if to.bits == 8 => with_byte(inputs.src[2])?,
        "CVT_PKACCUM" => with_byte(inputs.old)?,
        "CVT_PK" => whole(a) | whole(b) << 16,
        "FREXP_EXP" if !a.is_finite() && inputs.chip == "tahiti" => return None,
        "FREXP_EXP" if a == 0.0 || !a.is_finite() => 0,
        "FREXP_EXP" => frexp(a).1 as u128,
        "PACK" => inputs.src[0] & mask(16) | inputs.src[1] << 16,
        _ => return None,
    })
}

/// Conversions and dot products that give floats.
fn to_float(verb: &str, to: Format, from: &[&str], inputs: &Inputs) -> Option<Answer> {
    let [x, y, z] = inputs.src;
    let one = |value| Some(Answer::of(result(to, value, inputs)));
    if let Some(ty) = Integer::named(from[0]) {
        return one(ty.read(x) as f64 / if verb == "CVT_OFF" { 16.0 } else { 1.0 });
    } else if let Some(byte) = from[0].strip_prefix("UBYTE") {
        return one((x >> (8 * byte.parse::<u32>().ok()?) & 0xff) as f64);
    }
    let first = Format::named(from[0], inputs.chip)?;
    let second = Format::named(from[from.len() - 1], inputs.chip)?;
    let element =
        |format: Format, source: u128, index: u32| format.decode(source >> (index * format.bits()));
    let pair = |[low, high]: [u128; 2]| Some(Answer::of(low | high << to.bits()));
    match verb {
        "CVT" => one(element(first, x, inputs.immediate)),
        "CVT_HI" => one(element(first, x, 1)),
        "CVT_PK" if first.bits() == 8 => {
            pair([0, 1].map(|at| result(to, element(first, x, at), inputs)))
        }
        "CVT_PK" if to.bits() == 8 && [x, y].iter().any(|&bits| first.decode(bits).is_nan()) => {
            None
        }
        "CVT_PK"
            if to.bits() == 8
                && [x, y].iter().any(|&bits| first.decode(bits).abs() > to.greatest()) =>
        {
            None
        }
        "CVT_PK" => pair([x, y].map(|source| result(to, first.decode(source), inputs))),
        "CVT_PKRTZ" | "CVT_PK_RTZ" => pair([x, y].map(|source| {
            let value = first.decode(source);
            let limit = if value.is_finite() { F16.greatest() } else { f64::INFINITY };
            result(to, to.decode(to.encode_by(value.clamp(-limit, limit), f64::floor)), inputs)
        })),
        "DOT2" | "DOT2C" | "DOT4" => {
            let pairs =
                (0..32 / first.bits()).map(|at| [element(first, x, at), element(second, y, at)]);
            let terms: Vec<_> = pairs.clone().map(|[a, b]| a * b).chain([to.decode(z)]).collect();
            let sum: f64 = terms.iter().sum();
            // The inner roundings and the treatment of denormals are not documented.
            let is_plain = |x: &f64| (1e-4..1e4).contains(&x.abs());
            let is_certain = pairs.flatten().all(|x| is_plain(&x))
                && terms.iter().all(|x| is_plain(x) && x.abs() < 2.0 * sum.abs());
            is_certain.then(|| Answer { ulps: 4, ..Answer::of(result(to, sum, inputs)) })
        }
        _ => None,
    }
}

fn answer(words: &[&str], inputs: &Inputs) -> Option<Answer> {
    let is_type = |word: &&str| Format::named(word, "").is_some() || Integer::named(word).is_some();
    let (verb, types) = words.split_at(words.iter().position(is_type)?);
    let (verb, format) = (verb.join("_"), |word| Format::named(word, inputs.chip));
    match *types {
        [only] => of_one_type(&verb, format(only)?, inputs),
        [to, from] if let Some(to) = Integer::named(to) => {
            to_integer(&verb, to, format(from)?, inputs).map(Answer::of)
        }
        _ => to_float(&verb, format(types[0])?, &types[1..], inputs),
    }
}

pub fn model(name: &str) -> Option<Model> {
    let is_packed = name.starts_with("V_PK_");
    let prefixes = ["V_PK_", "V_S_", "V_", "S_"];
    let name = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix))?;
    let name = name.trim_end_matches("_OP_SEL").to_owned();
    let bits = if name.ends_with("F16") { 16 } else { 32 };
    let whole = move |inputs: &Inputs| answer(&name.split('_').collect::<Vec<_>>(), inputs);
    // An operation is known if some plain numbers have an answer.
    let plain = [F32.encode(1.1), F64.encode(1.1), 0x3c3c_3c3c];
    plain.iter().find_map(|&source| whole(&Inputs { src: [source; 3], ..Inputs::SOME }))?;
    if !is_packed {
        return Some(Box::new(whole));
    }
    Some(Box::new(move |inputs| {
        let part = |shift: u32| whole(&Inputs { src: inputs.src.map(|x| x >> shift), ..*inputs });
        Some(Answer::of(part(0)?.value | part(bits)?.value << bits))
    }))
}
