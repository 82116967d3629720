//! The intrinsics on numbers that share a word: dot products, and conversions of 8-bit floats.

use wavesim_isa::gcn::Op;
use wavesim_mir::gcn::{Field, SourceBits};
use wavesim_mir::{Ty, VReg};

use super::Call;
use crate::gcn::Request;
use crate::generic::{Opcode, Values};

impl Call<'_, '_> {
    pub(super) fn packed_dot_product(&mut self, name: &str) -> Option<Values> {
        let op = match name {
            "fdot2" => match self.full_name().strip_prefix("llvm.amdgcn.fdot2")? {
                "" => Op::V_DOT2_F32_F16,
                ".f16.f16" => Op::V_DOT2_F16_F16,
                ".bf16.bf16" => Op::V_DOT2_BF16_BF16,
                ".f32.bf16" => Op::V_DOT2_F32_BF16,
                _ => return None,
            },
            "sdot2" => Op::V_DOT2_I32_I16,
            "udot2" => Op::V_DOT2_U32_U16,
            "udot4" => Op::V_DOT4_U32_U8,
            "udot8" => Op::V_DOT8_U32_U4,
            "sdot4" if !self.has(Op::V_DOT4_I32_IU8) => Op::V_DOT4_I32_I8,
            "sdot8" if !self.has(Op::V_DOT8_I32_IU4) => Op::V_DOT8_I32_I4,
            "sdot4" | "sudot4" => Op::V_DOT4_I32_IU8,
            "sdot8" | "sudot8" => Op::V_DOT8_I32_IU4,
            _ => return None,
        };
        // Each factor of a mixed product follows the switch that says whether it is signed.
        let is_mixed = name.starts_with("su");
        let [a, b, sum] = if is_mixed { [1, 3, 4] } else { [0, 1, 2] };
        let mut request =
            Request::new(op).with(Field::Clamp, self.number(sum + 1).unwrap_or(0) & 1);
        if matches!(op, Op::V_DOT4_I32_IU8 | Op::V_DOT8_I32_IU4) {
            for (field, factor) in [(Field::Src0Mods, a), (Field::Src1Mods, b)] {
                let mut bits = SourceBits::OP_SEL_HI;
                bits.set(SourceBits::NEG, !is_mixed || self.number(factor - 1)? != 0);
                request = request.with(field, bits.bits());
            }
        }
        self.request(request, "=v,v,v,v", &[self.value(a)?, self.value(b)?, self.value(sum)?])
    }

    /// Chips differ in how they name a part of a word, so shifts bring it to the bottom and back.
    pub(super) fn convert_bytes(&mut self, name: &str) -> Option<VReg> {
        use Op::*;
        let names_byte = self.has(V_CVT_F32_FP8_OP_SEL);
        match name {
            "cvt.f32.fp8" if names_byte => self.widen_part(V_CVT_F32_FP8_OP_SEL, 8),
            "cvt.f32.bf8" if names_byte => self.widen_part(V_CVT_F32_BF8_OP_SEL, 8),
            "cvt.f32.fp8" => self.widen_part(V_CVT_F32_FP8, 8),
            "cvt.f32.bf8" => self.widen_part(V_CVT_F32_BF8, 8),
            "cvt.pk.f32.fp8" => self.widen_part(V_CVT_PK_F32_FP8, 16),
            "cvt.pk.f32.bf8" => self.widen_part(V_CVT_PK_F32_BF8, 16),
            "cvt.pk.fp8" => self.narrow_pair(V_CVT_PK_FP8_F32),
            "cvt.pk.bf8" => self.narrow_pair(V_CVT_PK_BF8_F32),
            _ => None,
        }
    }

    fn widen_part(&mut self, op: Op, bits: i64) -> Option<VReg> {
        let shift = (self.number(1)? & (32 / bits - 1)) * bits;
        let part = self.build.with_constant(Opcode::LShr, self.value(0)?, shift);
        self.request(Request::new(op), "=v,v", &[part])?.first().copied()
    }

    fn narrow_pair(&mut self, op: Op) -> Option<VReg> {
        let sources = [self.value(0)?, self.value(1)?, self.value(2)?];
        let pair = self.write(&Request::new(op), "=v,v,v,v", &sources, &[Ty::S16])?;
        let mut halves = self.build.unpack(sources[2], Ty::S16);
        *halves.get_mut((self.number(3)? & 1) as usize)? = pair[0];
        Some(self.build.pack(&halves, Ty::S32))
    }
}
