//! What each GCN operation computes. Those that differ only in unit, width or packing share a
//! [`Meaning`].

pub(super) mod compare;
mod convert;
mod division;
pub(super) mod element;
mod extremes;
mod float;
mod integer;
pub(super) mod matrix;
mod minifloat;
mod modifiers;
pub(super) mod narrow;
pub(super) mod scalar;
pub(super) mod scaled;
pub(super) mod transpose;

use wavesim_isa::chip::GcnGeneration;
use wavesim_isa::gcn::{Op, Type};

pub(super) use division::{scale_flag, scaled_fma};
pub(super) use integer::{carry, mixed_dot, saturating};
pub use minifloat::Minifloat;
pub(super) use modifiers::{clamp, scale};

pub(super) use crate::meaning::{Denormals, Meaning, QuickHalf, basic, bits_of, common};
use crate::meaning::{Spread, elementary, format, nan, rounding};

/// The type of one element of a value.
pub(super) fn element(ty: Type) -> Type {
    match ty {
        Type::Pk16 => Type::U16,
        Type::PkF16 => Type::F16,
        Type::PkBf16 => Type::Bf16,
        Type::PkF32 => Type::F32,
        _ => ty,
    }
}

/// The operation that computes what an older or shorter one does.
pub(super) fn successor(op: Op) -> Op {
    use Op::*;
    match op {
        V_MAD_LEGACY_F16 => V_MAD_F16,
        V_MAD_LEGACY_U16 => V_MAD_U16,
        V_MAD_LEGACY_I16 => V_MAD_I16,
        V_FMA_LEGACY_F16 => V_FMA_F16,
        V_DIV_FIXUP_LEGACY_F16 => V_DIV_FIXUP_F16,
        V_EXP_LEGACY_F32 => V_EXP_F32,
        V_LOG_LEGACY_F32 => V_LOG_F32,
        V_PK_FMAC_F16 => V_PK_FMA_F16,
        V_DOT2C_F32_BF16 => V_DOT2_F32_BF16,
        _ => op,
    }
}

/// What `op` computes from its sources; for a packed operation, from one element of each.
/// An input beyond the sources is the MODE register.
pub(super) fn of(op: Op, generation: GcnGeneration) -> Option<Meaning> {
    use Op::*;
    let meaning = function(op, generation)?;
    Some(match op {
        V_CVT_PK_BF16_F32 | V_CVT_PK_F16_F32 | V_CVT_PKRTZ_F16_F32 | S_CVT_PK_RTZ_F16_F32
        | V_CVT_PKNORM_I16_F32 | V_CVT_PKNORM_U16_F32 | V_CVT_PK_U16_U32 | V_CVT_PK_I16_I32 => {
            meaning.spreading(Spread::Halves)
        }
        S_BFE_U32 | S_BFE_I32 | S_BFE_U64 | S_BFE_I64 => meaning.spreading(Spread::Moved(1)),
        _ => meaning,
    })
}

fn function(op: Op, generation: GcnGeneration) -> Option<Meaning> {
    let op = successor(op);
    integer::of(op)
        .or_else(|| scalar::of(op))
        .or_else(|| convert::of(op))
        .or_else(|| narrow::of(op))
        .or_else(|| {
            let ty = element(op.row().src[0]?);
            (float::of(op, ty).or_else(|| extremes::of(op, ty, generation)))
                .or_else(|| division::of(op, ty))
        })
}
