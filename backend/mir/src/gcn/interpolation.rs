//! The operands of LLVM's opcodes for interpolation.

use wavesim_isa::gcn::{Op, Row, Type};

use super::Field::{self, *};
use super::{Layout, Machine, Tags};

impl Machine {
    pub(super) fn interpolation_layout(self, row: &Row) -> Layout {
        let fields: &[Field] = match self.op {
            Op::V_INTERP_P1_F32 => &[Dst, Src0, Attribute, Channel],
            Op::V_INTERP_P2_F32 => &[Dst, Old, Src0, Attribute, Channel],
            Op::V_INTERP_MOV_F32 => &[Dst, Imm, Attribute, Channel],
            Op::LDS_PARAM_LOAD if self.tags.contains(Tags::ALIAS) => {
                &[Dst, Attribute, Channel, Imm, WaitForSources]
            }
            Op::LDS_PARAM_LOAD => &[Dst, Attribute, Channel, Imm],
            Op::V_INTERP_P1LL_F16 => &[Dst, Src0Mods, Src0, Attribute, Channel, High, Clamp, Omod],
            Op::V_INTERP_P1LV_F16 => {
                &[Dst, Src0Mods, Src0, Attribute, Channel, Src1Mods, Src1, High, Clamp, Omod]
            }
            Op::V_INTERP_P2_F16 => {
                &[Dst, Src0Mods, Src0, Attribute, Channel, Src1Mods, Src1, High, Clamp]
            }
            _ if row.src[0] == Some(Type::F16) => {
                &[Dst, Src0Mods, Src0, Src1Mods, Src1, Src2Mods, Src2, Clamp, OpSel, Imm]
            }
            _ => &[Dst, Src0Mods, Src0, Src1Mods, Src1, Src2Mods, Src2, Clamp, Imm],
        };
        fields.iter().copied().collect()
    }
}
