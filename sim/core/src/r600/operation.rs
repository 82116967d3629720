//! What each ALU, local-memory and RAT operation computes, as a scalar function.
//!
//! docs/hardware-r600.md says which of these meanings are documented and which are inferred.

use half::f16;
use wavesim_isa::chip::R600Generation;
use wavesim_isa::gcn::{AtomicOp, Type};
use wavesim_isa::r600::{AluOp, Chan, RatOp};

use crate::arithmetic::{cube, found, funnel_right};
use crate::meaning::elementary::{cosine, exp2, log2, sine, to_i32, to_u32};
use crate::meaning::{Format, Meaning, Spread, basic, common};

pub(super) const SIGN: u32 = 1 << 31;
pub(super) const ONE: u32 = 1.0f32.to_bits();
const EXPONENT: u32 = f32::INFINITY.to_bits();

/// The one NaN that arithmetic gives, so that results do not depend on the host's instructions.
const QUIET_NAN: u32 = 0x7FC0_0000;

/// An operand or result of float arithmetic, with denormals flushed to zero.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Float(f32);

impl Format for Float {
    /// MODE has no say in how it is treated.
    const TYPE: Type = Type::U32;
    type Value = Float;

    #[inline(always)]
    fn decode(bits: u64) -> Float {
        Float(flush(f32::decode(bits)))
    }

    #[inline(always)]
    fn encode(value: Float) -> u64 {
        if value.0.is_nan() { QUIET_NAN } else { flush(value.0).to_bits() }.into()
    }
}

#[inline(always)]
fn flush(value: f32) -> f32 {
    let bits = value.to_bits();
    f32::from_bits(if bits & EXPONENT == 0 { bits & SIGN } else { bits })
}

/// The product by Direct3D 9's rule: zero times anything is zero.
#[inline(always)]
fn legacy_mul(a: Float, b: Float) -> f32 {
    if (a.0 == 0.0) | (b.0 == 0.0) { 0.0 } else { flush(a.0 * b.0) }
}

#[inline(always)]
fn select<T>(condition: bool, if_true: T, if_false: T) -> T {
    if condition { if_true } else { if_false }
}

#[inline(always)]
fn clamp_infinity(value: f32) -> Float {
    Float(value.clamp(f32::MIN, f32::MAX))
}

#[inline(always)]
fn zero_infinity(value: f32) -> Float {
    Float(if value.is_infinite() { 0.0f32.copysign(value) } else { value })
}

/// Computes in double precision, so that the result is the nearest float on every host.
#[inline(always)]
fn precisely(a: Float, function: impl Fn(f64) -> f64) -> f32 {
    function(a.0.into()) as f32
}

#[inline(always)]
fn reciprocal_sqrt(a: Float) -> f32 {
    precisely(a, |x| 1.0 / x.sqrt())
}

#[inline(always)]
fn signed_24(value: i32) -> i32 {
    value << 8 >> 8
}

#[inline(always)]
fn unsigned_24(value: u32) -> u32 {
    value & 0xFF_FFFF
}

#[inline(always)]
fn low_bits(count: u32) -> u32 {
    (1 << (count % 32)) - 1
}

fn lighting_product(a: Float, b: Float, c: Float) -> Float {
    Float(if b.0 > f32::MIN && c.0 > 0.0 { legacy_mul(a, b) } else { f32::MIN })
}

pub(super) fn scale() -> Meaning {
    vectorised!(|a: Float, factor: Float| -> Float { Float(a.0 * factor.0) })
}

pub(super) fn clamp() -> Meaning {
    vectorised!(|a: Float| -> Float { Float(select(a.0 > 0.0, a.0.min(1.0), 0.0)) })
}

/// What an operation computes from its own operands; for a predicate operation or a kill, its
/// test. `None` if it is not modelled.
pub(super) fn meaning(op: AluOp, generation: R600Generation) -> Option<Meaning> {
    let arithmetic =
        comparison(op).or_else(|| choice(op)).or_else(|| bits(op)).or_else(|| integer(op));
    arithmetic
        .or_else(|| float(op))
        .or_else(|| conversion(op))
        .or_else(|| transcendental(op, generation))
}

fn comparison(op: AluOp) -> Option<Meaning> {
    use AluOp::*;
    let test = match op {
        SeteInt | PredSeteInt | KilleInt => Meaning::vectorised::<common::Equal<u32>>(),
        SetneInt | PredSetneInt | KillneInt => Meaning::vectorised::<common::Unequal<u32>>(),
        SetgtInt | PredSetgtInt | KillgtInt => vectorised!(|a: i32, b: i32| -> bool { a > b }),
        SetgeInt | PredSetgeInt | KillgeInt => vectorised!(|a: i32, b: i32| -> bool { a >= b }),
        SetgtUint | PredSetgtUint | KillgtUint => vectorised!(|a: u32, b: u32| -> bool { a > b }),
        SetgeUint | PredSetgeUint | KillgeUint => vectorised!(|a: u32, b: u32| -> bool { a >= b }),
        Sete | SeteDx10 | PredSete | Kille => vectorised!(|a: Float, b: Float| -> bool { a == b }),
        Setgt | SetgtDx10 | PredSetgt | Killgt => {
            vectorised!(|a: Float, b: Float| -> bool { a > b })
        }
        Setge | SetgeDx10 | PredSetge | Killge => {
            vectorised!(|a: Float, b: Float| -> bool { a >= b })
        }
        Setne | SetneDx10 | PredSetne | Killne => {
            vectorised!(|a: Float, b: Float| -> bool { a != b })
        }
        _ => return None,
    };
    Some(test.giving(if matches!(op, Sete | Setgt | Setge | Setne) { ONE } else { u32::MAX }))
}

fn choice(op: AluOp) -> Option<Meaning> {
    use AluOp::*;
    let meaning = match op {
        Cnde => vectorised!(|a: Float, b: u32, c: u32| -> u32 { select(a.0 == 0.0, b, c) }),
        Cndgt => vectorised!(|a: Float, b: u32, c: u32| -> u32 { select(a.0 > 0.0, b, c) }),
        Cndge => vectorised!(|a: Float, b: u32, c: u32| -> u32 { select(a.0 >= 0.0, b, c) }),
        CndeInt => vectorised!(|a: i32, b: u32, c: u32| -> u32 { select(a == 0, b, c) }),
        CndgtInt => vectorised!(|a: i32, b: u32, c: u32| -> u32 { select(a > 0, b, c) }),
        CndgeInt => vectorised!(|a: i32, b: u32, c: u32| -> u32 { select(a >= 0, b, c) }),
        _ => return None,
    };
    Some(meaning.spreading(Spread::Choice))
}

fn bits(op: AluOp) -> Option<Meaning> {
    use AluOp::*;
    let moving = |meaning: Meaning| meaning.spreading(Spread::Moved(1));
    Some(match op {
        Mov | MovaInt | MovaGprInt => basic::copy(),
        AndInt => basic::and(),
        OrInt => basic::or(),
        XorInt => basic::xor(),
        NotInt => vectorised!(|a: u32| -> u32 { !a }).bitwise(),
        BfiInt => basic::insert(),
        Lshl => moving(basic::shift_left()),
        Lshr => moving(Meaning::vectorised::<common::ShiftRight<u32>>()),
        Ashr => moving(Meaning::vectorised::<common::ShiftRight<i32>>()),
        BfeUint => moving(basic::extract()),
        BfeInt => moving(basic::extract_signed()),
        BitAlignInt => {
            Meaning::vectorised::<common::FunnelRight<u32>>().spreading(Spread::Moved(2))
        }
        ByteAlignInt => vectorised!(|high: u32, low: u32, bytes: u32| -> u32 {
            funnel_right(high, low, bytes << 3)
        }),
        BfrevInt => vectorised!(|a: u32| -> u32 { a.reverse_bits() }),
        BfmInt => {
            vectorised!(|width: u32, offset: u32| -> u32 { low_bits(width).wrapping_shl(offset) })
        }
        BcntInt => vectorised!(|a: u32| -> u32 { a.count_ones() }),
        FfbhUint => vectorised!(|a: u32| -> u32 { found(a.leading_zeros(), 32) }),
        FfblInt => vectorised!(|a: u32| -> u32 { found(a.trailing_zeros(), 32) }),
        FfbhInt => vectorised!(|a: i32| -> u32 { found((a ^ a >> 31).leading_zeros(), 32) }),
        _ => return None,
    })
}

fn integer(op: AluOp) -> Option<Meaning> {
    use AluOp::*;
    Some(match op {
        AddInt => basic::add(),
        SubInt => Meaning::vectorised::<common::Subtract<u32>>().upward(),
        MulloInt | MulloUint => Meaning::vectorised::<common::Multiply<u32>>().upward(),
        MaxInt => vectorised!(|a: i32, b: i32| -> i32 { a.max(b) }),
        MinInt => vectorised!(|a: i32, b: i32| -> i32 { a.min(b) }),
        MaxUint => vectorised!(|a: u32, b: u32| -> u32 { a.max(b) }),
        MinUint => vectorised!(|a: u32, b: u32| -> u32 { a.min(b) }),
        AddcUint => Meaning::vectorised::<common::Carry<u32>>(),
        SubbUint => Meaning::vectorised::<common::Less<u32>>(),
        MulhiInt => {
            vectorised!(|a: i32, b: i32| -> i32 { ((i64::from(a) * i64::from(b)) >> 32) as i32 })
        }
        MulhiUint => {
            vectorised!(|a: u32, b: u32| -> u32 { ((u64::from(a) * u64::from(b)) >> 32) as u32 })
        }
        RecipInt => by_lane!(|a: i32| -> i32 { i32::MAX.checked_div(a).unwrap_or(i32::MAX) }),
        // A double holds the quotient closely enough to truncate it, and infinity saturates.
        RecipUint => vectorised!(|a: u32| -> u32 { to_u32(f64::from(u32::MAX) / f64::from(a)) }),
        MulUint24 => {
            vectorised!(|a: u32, b: u32| -> u32 { unsigned_24(a).wrapping_mul(unsigned_24(b)) })
        }
        MulInt24 => {
            vectorised!(|a: i32, b: i32| -> i32 { signed_24(a).wrapping_mul(signed_24(b)) })
        }
        MulhiUint24 => vectorised!(|a: u32, b: u32| -> u32 {
            ((u64::from(unsigned_24(a)) * u64::from(unsigned_24(b))) >> 32) as u32
        }),
        MulhiInt24 => vectorised!(|a: i32, b: i32| -> i32 {
            ((i64::from(signed_24(a)) * i64::from(signed_24(b))) >> 32) as i32
        }),
        MuladdUint24 => vectorised!(|a: u32, b: u32, c: u32| -> u32 {
            unsigned_24(a).wrapping_mul(unsigned_24(b)).wrapping_add(c)
        }),
        MuladdInt24 => vectorised!(|a: i32, b: i32, c: i32| -> i32 {
            signed_24(a).wrapping_mul(signed_24(b)).wrapping_add(c)
        }),
        _ => return None,
    })
}

fn float(op: AluOp) -> Option<Meaning> {
    use AluOp::*;
    Some(match op {
        Add => vectorised!(|a: Float, b: Float| -> Float { Float(a.0 + b.0) }),
        Mul => vectorised!(|a: Float, b: Float| -> Float { Float(legacy_mul(a, b)) }),
        MulIeee => vectorised!(|a: Float, b: Float| -> Float { Float(a.0 * b.0) }),
        Max => vectorised!(|a: Float, b: Float| -> Float { select(a >= b, a, b) }),
        Min => vectorised!(|a: Float, b: Float| -> Float { select(a < b, a, b) }),
        MaxDx10 => {
            vectorised!(|a: Float, b: Float| -> Float { select((a >= b) | b.0.is_nan(), a, b) })
        }
        MinDx10 => {
            vectorised!(|a: Float, b: Float| -> Float { select((a < b) | b.0.is_nan(), a, b) })
        }
        Fract => vectorised!(|a: Float| -> Float { Float(a.0 - a.0.floor()) }),
        Trunc => vectorised!(|a: Float| -> Float { Float(a.0.trunc()) }),
        Ceil => vectorised!(|a: Float| -> Float { Float(a.0.ceil()) }),
        Rndne => vectorised!(|a: Float| -> Float { Float(a.0.round_ties_even()) }),
        Floor => vectorised!(|a: Float| -> Float { Float(a.0.floor()) }),
        Fma => {
            vectorised!(|a: Float, b: Float, c: Float| -> Float { Float(a.0.mul_add(b.0, c.0)) })
        }
        Muladd | MuladdM2 | MuladdM4 | MuladdD2 => {
            vectorised!(|a: Float, b: Float, c: Float| -> Float { Float(legacy_mul(a, b) + c.0) })
        }
        MuladdIeee | MuladdIeeeM2 | MuladdIeeeM4 | MuladdIeeeD2 => {
            vectorised!(|a: Float, b: Float, c: Float| -> Float { Float(flush(a.0 * b.0) + c.0) })
        }
        MulLit | MulLitM2 | MulLitM4 | MulLitD2 => {
            by_lane!(|a: Float, b: Float, c: Float| -> Float { lighting_product(a, b, c) })
        }
        _ => return None,
    })
}

/// The factor that an operation's own name applies to its result. OP3 has no output modifier.
pub(super) fn built_in_scale(op: AluOp) -> Option<f32> {
    use AluOp::*;
    match op {
        MuladdM2 | MuladdIeeeM2 | MulLitM2 => Some(2.0),
        MuladdM4 | MuladdIeeeM4 | MulLitM4 => Some(4.0),
        MuladdD2 | MuladdIeeeD2 | MulLitD2 => Some(0.5),
        _ => None,
    }
}

fn conversion(op: AluOp) -> Option<Meaning> {
    use AluOp::*;
    Some(match op {
        FltToInt | FltToIntTrunc => vectorised!(|a: f32| -> i32 { to_i32(a.into()) }),
        FltToUint => vectorised!(|a: f32| -> u32 { to_u32(a.into()) }),
        FltToIntFloor | MovaFloor => vectorised!(|a: Float| -> i32 { to_i32(a.0.floor().into()) }),
        FltToIntRpi | Mova => vectorised!(|a: Float| -> i32 { to_i32((a.0 + 0.5).floor().into()) }),
        IntToFlt => vectorised!(|a: i32| -> f32 { a as f32 }),
        UintToFlt => vectorised!(|a: u32| -> f32 { a as f32 }),
        Flt32ToFlt16 => by_lane!(|a: Float| -> u32 { u32::from(f16::from_f32(a.0).to_bits()) }),
        Flt16ToFlt32 => by_lane!(|a: u32| -> Float { Float(f16::from_bits(a as u16).to_f32()) }),
        Ubyte0Flt => vectorised!(|a: u32| -> f32 { f32::from(a.to_le_bytes()[0]) }),
        Ubyte1Flt => vectorised!(|a: u32| -> f32 { f32::from(a.to_le_bytes()[1]) }),
        Ubyte2Flt => vectorised!(|a: u32| -> f32 { f32::from(a.to_le_bytes()[2]) }),
        Ubyte3Flt => vectorised!(|a: u32| -> f32 { f32::from(a.to_le_bytes()[3]) }),
        _ => return None,
    })
}

fn transcendental(op: AluOp, generation: R600Generation) -> Option<Meaning> {
    use AluOp::*;
    let radians = generation.traits().takes_radians;
    Some(match op {
        ExpIeee => vectorised!(|a: Float| -> Float { Float(precisely(a, exp2)) }),
        LogClamped => {
            vectorised!(|a: Float| -> Float {
                Float(precisely(a, log2).clamp(f32::MIN, f32::INFINITY))
            })
        }
        LogIeee => vectorised!(|a: Float| -> Float { Float(precisely(a, log2)) }),
        RecipClamped => vectorised!(|a: Float| -> Float { clamp_infinity(a.0.recip()) }),
        RecipFf => vectorised!(|a: Float| -> Float { zero_infinity(a.0.recip()) }),
        RecipIeee => vectorised!(|a: Float| -> Float { Float(a.0.recip()) }),
        RecipsqrtClamped => vectorised!(|a: Float| -> Float { clamp_infinity(reciprocal_sqrt(a)) }),
        RecipsqrtFf => vectorised!(|a: Float| -> Float { zero_infinity(reciprocal_sqrt(a)) }),
        RecipsqrtIeee => vectorised!(|a: Float| -> Float { Float(reciprocal_sqrt(a)) }),
        SqrtIeee => vectorised!(|a: Float| -> Float { Float(a.0.sqrt()) }),
        Sin if radians => by_lane!(|a: Float| -> Float { Float(precisely(a, f64::sin)) }),
        Cos if radians => by_lane!(|a: Float| -> Float { Float(precisely(a, f64::cos)) }),
        Sin => vectorised!(|a: Float| -> Float { Float(precisely(a, sine)) }),
        Cos => vectorised!(|a: Float| -> Float { Float(precisely(a, cosine)) }),
        _ => return None,
    })
}

/// What CUBE gives in one slot, from the x, y and z of the direction.
pub(super) fn cube_slot(slot: Chan) -> Meaning {
    match slot {
        Chan::X => {
            by_lane!(|x: Float, y: Float, z: Float| -> Float { Float(cube(x.0, y.0, z.0).t) })
        }
        Chan::Y => {
            by_lane!(|x: Float, y: Float, z: Float| -> Float { Float(cube(x.0, y.0, z.0).s) })
        }
        Chan::Z => {
            by_lane!(|x: Float, y: Float, z: Float| -> Float { Float(cube(x.0, y.0, z.0).major) })
        }
        Chan::W => {
            by_lane!(|x: Float, y: Float, z: Float| -> Float { Float(cube(x.0, y.0, z.0).face) })
        }
    }
}

/// The atomic operation on local memory, if `op` is one. Of two operands, it takes the second first.
pub(super) fn lds_atomic(op: AluOp) -> Option<AtomicOp> {
    use AluOp::*;
    Some(match op {
        LdsAdd | LdsAddRet => AtomicOp::Add,
        LdsSub | LdsSubRet => AtomicOp::Sub,
        LdsRsub | LdsRsubRet => AtomicOp::ReverseSub,
        LdsInc | LdsIncRet => AtomicOp::Inc,
        LdsDec | LdsDecRet => AtomicOp::Dec,
        LdsMinInt | LdsMinIntRet => AtomicOp::SMin,
        LdsMaxInt | LdsMaxIntRet => AtomicOp::SMax,
        LdsMinUint | LdsMinUintRet => AtomicOp::UMin,
        LdsMaxUint | LdsMaxUintRet => AtomicOp::UMax,
        LdsAnd | LdsAndRet => AtomicOp::And,
        LdsOr | LdsOrRet => AtomicOp::Or,
        LdsXor | LdsXorRet => AtomicOp::Xor,
        LdsMskor | LdsMskorRet => AtomicOp::MaskOr,
        LdsXchgRet => AtomicOp::Swap,
        LdsCmpStore | LdsCmpXchgRet => AtomicOp::CompareSwap,
        _ => return None,
    })
}

/// The atomic operation on a RAT, and the channels that hold its two operands.
pub(super) fn rat_atomic(op: RatOp, generation: R600Generation) -> Option<(AtomicOp, [Chan; 2])> {
    use RatOp::*;
    let atomic = match op {
        Add | AddRtn => AtomicOp::Add,
        Sub | SubRtn => AtomicOp::Sub,
        Rsub | RsubRtn => AtomicOp::ReverseSub,
        IncUint | IncUintRtn => AtomicOp::Inc,
        DecUint | DecUintRtn => AtomicOp::Dec,
        MinInt | MinIntRtn => AtomicOp::SMin,
        MaxInt | MaxIntRtn => AtomicOp::SMax,
        MinUint | MinUintRtn => AtomicOp::UMin,
        MaxUint | MaxUintRtn => AtomicOp::UMax,
        And | AndRtn => AtomicOp::And,
        Or | OrRtn => AtomicOp::Or,
        Xor | XorRtn => AtomicOp::Xor,
        XchgRtn => AtomicOp::Swap,
        Mskor | MskorRtn => AtomicOp::MaskOr,
        CmpxchgInt | CmpxchgIntRtn => AtomicOp::CompareSwap,
        _ => return None,
    };
    let other = match atomic {
        AtomicOp::CompareSwap => RatOp::comparand(generation),
        AtomicOp::MaskOr => Chan::W,
        _ => Chan::X,
    };
    Some((atomic, [Chan::X, other]))
}
