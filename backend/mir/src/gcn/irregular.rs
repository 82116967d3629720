//! The opcodes whose operands follow no rule of the others: matrix products, and the conversions and
//! exchanges that came with them.

use wavesim_isa::gcn::{
    self as isa, Controls, Element, Flags, Form, MatrixKind, MatrixOp, MatrixShape, Modifiers, Op,
    Select, Type, Unit,
};

use super::Field::{self, *};
use super::layout::present;
use super::{Layout, Machine, SourceBits, Tags};

fn is_lane_swap(op: Op) -> bool {
    matches!(op, Op::V_PERMLANE16_SWAP_B32 | Op::V_PERMLANE32_SWAP_B32)
}

fn is_byte_dot_product(op: Op) -> bool {
    use Op::*;
    matches!(op, V_DOT4_F32_FP8_FP8 | V_DOT4_F32_FP8_BF8 | V_DOT4_F32_BF8_FP8 | V_DOT4_F32_BF8_BF8)
}

fn has_scales(op: MatrixOp) -> bool {
    op.shape().factors[0] == Element::Chosen && op.to_string().contains("SCALE")
}

impl Machine {
    /// The layout, if it is one of these opcodes.
    pub(super) fn irregular_layout(self) -> Option<Layout> {
        let row = self.op.row();
        Some(match self.op {
            Op::Matrix(op) => self.matrix_layout(op),
            op if is_lane_swap(op) && self.form == Form::E32 => {
                [Dst, Carry, Old, Src0].into_iter().collect()
            }
            op if is_lane_swap(op) => {
                [Dst, Carry, Old, Src0, FetchInactive, BoundCtrl].into_iter().collect()
            }
            op if is_byte_dot_product(op) => {
                [Dst, Src0, Src1, Src2Mods, Src2, NegLo, NegHi].into_iter().collect()
            }
            _ if row.has(Flags::RAW_OP_SEL) => {
                let names_byte = self.tags.contains(Tags::BYTE_SELECT);
                let mut layout: Layout =
                    [Dst, Src0Mods, Src0, Src1Mods, Src1].into_iter().collect();
                layout.extend(present([
                    (Src2Mods, self.op.op_sel_bits() == 4 && !names_byte),
                    (Src2, row.src[2].is_some()),
                    (Old, row.has(Flags::MERGES)),
                    (if names_byte { Imm } else { OpSel }, true),
                ]));
                layout
            }
            _ if row.unit() == Unit::Valu && matches!(row.dst, Some(Type::Dwords(6..))) => [Dst]
                .into_iter()
                .chain(Field::SOURCES.into_iter().take(row.sources().count()))
                .collect(),
            _ => return None,
        })
    }

    /// Whether it is such an opcode with DPP or SDWA, whose operands are not known.
    pub(super) fn is_unknown_extension(self) -> bool {
        let is_irregular = self.op == Op::V_PRNG_B32 || self.irregular_layout().is_some();
        matches!(self.form, Form::Dpp | Form::Sdwa) && is_irregular
    }

    fn matrix_layout(self, op: MatrixOp) -> Layout {
        let shape = op.shape();
        let MatrixShape { kind, factors, result, .. } = *shape;
        let (is_integer, is_replicated) =
            (result == Element::I32, kind == MatrixKind::ReplicatedWmma);
        let negates_factors = factors[0].bits() == 16;
        let has_bits = negates_factors || is_integer;
        let selects_half = is_replicated && result.bits() == 16;
        let fields: &[Field] = match kind {
            MatrixKind::Smfmac => &[Dst, Src0, Src1, Src2, Cbsz, Abid, Old],
            MatrixKind::Mfma if has_scales(op) => {
                &[Dst, Src0, Src1, Src2, Cbsz, Blgp, ScaleA, ScaleB, ScaleAMods, ScaleBMods]
            }
            MatrixKind::Mfma if factors[0] == Element::Chosen => {
                &[Dst, Src0, Src1, Src2, Cbsz, Blgp]
            }
            MatrixKind::Mfma => &[Dst, Src0, Src1, Src2, Cbsz, Abid, Blgp],
            _ => {
                // With 32 lanes, the indices of the deepest product fill their register.
                let has_key =
                    shape.is_sparse() && (shape.depth < 64 || self.tags.contains(Tags::WAVE64));
                return present([
                    (Dst, true),
                    (Src0Mods, has_bits),
                    (Src0, true),
                    (Src1Mods, has_bits),
                    (Src1, true),
                    (Old, shape.is_sparse()),
                    (Src2Mods, is_replicated || !(is_integer || shape.is_sparse())),
                    (Src2, true),
                    (Abid, has_key),
                    (Clamp, is_integer),
                    (OpSel, selects_half),
                    (OpSelHi, selects_half),
                    (NegLo, has_bits || !shape.is_sparse()),
                    (NegHi, is_replicated || negates_factors || !(is_integer || shape.is_sparse())),
                ])
                .collect();
            }
        };
        fields.iter().copied().collect()
    }
}

/// Puts right what the usual rules make of the modifiers of these opcodes. `bits` gives the operand
/// of modifiers with a name.
pub(super) fn settle_modifiers(inst: &mut isa::Inst, bits: impl Fn(Field) -> SourceBits) {
    let has = |field, bit| bits(field).contains(bit);
    if let Controls::Matrix(controls) = &mut inst.controls {
        inst.output = isa::Output { clamp: inst.output.clamp, ..isa::Output::default() };
        for (source, field) in inst.src.iter_mut().zip(Field::MODIFIERS) {
            source.modifiers -= Modifiers::ABS;
            source.modifiers.set(Modifiers::NEG_HIGH, has(field, SourceBits::ABS));
        }
        if has(Src2Mods, SourceBits::OP_SEL) {
            inst.src[2].select = Select::Word1;
        }
        controls.scale_bytes =
            [ScaleAMods, ScaleBMods].map(|field| (bits(field).bits() >> 2 & 3) as u8);
    } else if inst.op.row().has(Flags::RAW_OP_SEL) {
        // The result's bit comes after those of the sources.
        let sources = Field::MODIFIERS.map(|field| has(field, SourceBits::OP_SEL));
        let all = sources
            .into_iter()
            .take(inst.op.op_sel_bits() - 1)
            .chain([has(Src0Mods, SourceBits::OP_SEL_HI)]);
        inst.immediate |= all.enumerate().map(|(index, bit)| i32::from(bit) << index).sum::<i32>();
        inst.src.iter_mut().for_each(|source| source.select = Select::Dword);
        inst.output = isa::Output::default();
    } else if is_byte_dot_product(inst.op) {
        inst.src.iter_mut().for_each(|source| source.modifiers -= Modifiers::HIGH_FROM_LOW);
    }
}
