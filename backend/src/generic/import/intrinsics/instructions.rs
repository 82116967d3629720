//! The intrinsics that stand for an instruction of GCN which no generic operation is like.
//!
//! Each travels through the common passes as inline assembly whose text is a [`Request`]. The
//! selector makes the instruction itself of that, so a chip that lacks it refuses it by name.

use wavesim_isa::chip::GcnChip;
use wavesim_isa::gcn::{Form, Op, Type};
use wavesim_mir::gcn::{Field, Pseudo, SourceBits};
use wavesim_mir::{Operand, Ty, VReg};

use super::Call;
use crate::gcn::Request;
use crate::generic::import::assembly;
use crate::generic::{Values, one};

/// Each with its instruction, whose operands are all VGPRs in the intrinsic's order. Where it has
/// several, the sizes of the operands choose.
const VECTOR: &[(&str, &[Op])] = {
    use Op::*;
    &[
        ("alignbyte", &[V_ALIGNBYTE_B32]),
        ("cubeid", &[V_CUBEID_F32]),
        ("cubema", &[V_CUBEMA_F32]),
        ("cubesc", &[V_CUBESC_F32]),
        ("cubetc", &[V_CUBETC_F32]),
        ("cvt.off", &[V_CVT_OFF_F32_I4]),
        ("cvt.pk", &[V_CVT_PK_I16_I32]),
        ("cvt.pk.u16", &[V_CVT_PK_U16_U32]),
        ("cvt.pk.u8", &[V_CVT_PK_U8_F32]),
        ("cvt.pknorm", &[V_CVT_PKNORM_I16_F32]),
        ("cvt.pknorm.u16", &[V_CVT_PKNORM_U16_F32]),
        ("div.fixup", &[V_DIV_FIXUP_F16, V_DIV_FIXUP_F32, V_DIV_FIXUP_F64]),
        ("fma.legacy", &[V_FMA_LEGACY_F32]),
        ("fmul.legacy", &[V_MUL_LEGACY_F32]),
        ("lerp", &[V_LERP_U8]),
        ("mqsad.pk.u16.u8", &[V_MQSAD_PK_U16_U8]),
        ("mqsad.u32.u8", &[V_MQSAD_U32_U8]),
        ("msad.u8", &[V_MSAD_U8]),
        ("perm", &[V_PERM_B32]),
        ("qsad.pk.u16.u8", &[V_QSAD_PK_U16_U8]),
        ("rcp.legacy", &[V_RCP_LEGACY_F32]),
        ("rsq.legacy", &[V_RSQ_LEGACY_F32]),
        ("sad.hi.u8", &[V_SAD_HI_U8]),
        ("sad.u16", &[V_SAD_U16]),
        ("sad.u8", &[V_SAD_U8]),
        ("sffbh", &[V_FFBH_I32]),
        ("trig.preop", &[V_TRIG_PREOP_F64]),
    ]
};

/// Each with its instruction and its constraints. An `r` is an SGPR that the first lane fills.
const OTHERS: &[(&str, &[Op], &str)] = {
    use Op::*;
    &[
        ("ds.bpermute", &[DS_BPERMUTE_B32], "=v,v,v"),
        ("ds.permute", &[DS_PERMUTE_B32], "=v,v,v"),
        ("global.load.tr.b64", &[GLOBAL_LOAD_TR_B64], "=v,v"),
        ("global.load.tr.b128", &[GLOBAL_LOAD_TR_B128], "=v,v"),
        ("bitop3", &[V_BITOP3_B16, V_BITOP3_B32], "=v,v,v,v,i"),
        ("prng.b32", &[V_PRNG_B32], "=v,v"),
        ("s.bitreplicate", &[S_BITREPLICATE_B64_B32], "=s,r"),
        ("s.getpc", &[S_GETPC_B64], "=s"),
        ("s.getreg", &[S_GETREG_B32], "=s,i"),
        ("s.memrealtime", &[S_MEMREALTIME], "=s"),
        ("s.memtime", &[S_MEMTIME], "=s"),
        ("s.quadmask", &[S_QUADMASK_B32, S_QUADMASK_B64], "=s,r"),
        ("s.sendmsg", &[S_SENDMSG], "i,{m0}"),
        ("s.sendmsg.rtn", &[S_SENDMSG_RTN_B32, S_SENDMSG_RTN_B64], "=s,i"),
        ("s.sendmsghalt", &[S_SENDMSGHALT], "i,{m0}"),
        ("s.wqm", &[S_WQM_B32, S_WQM_B64], "=s,r"),
    ]
};

impl Call<'_, '_> {
    pub(super) fn instruction(&mut self, name: &str) -> Option<Values> {
        let sources: Values = self.inst.sources().collect();
        if let Some(&(_, ops, constraints)) = OTHERS.iter().find(|row| row.0 == name) {
            let arguments: Option<Values> =
                (0..self.inst.inputs().len() - 1).map(|n| self.argument(n)).collect();
            return self.request(Request::new(self.fitting(ops)?), constraints, &arguments?);
        }
        if let Some(&(_, ops)) = VECTOR.iter().find(|row| row.0 == name) {
            let op = self.fitting(ops)?;
            let count = op.row().sources().count();
            // The sums of differences write their first part before they have read the last.
            let result = if name.contains("qsad") { "=&v" } else { "=v" };
            let constraints = format!("{result}{}", ",v".repeat(count));
            return self.request(Request::new(op), &constraints, sources.get(..count)?);
        }
        match name {
            "ds.swizzle" => {
                let request = Request::new(Op::DS_SWIZZLE_B32).with(Field::Offset, self.number(1)?);
                self.request(request, "=v,v", &sources[..1])
            }
            "class" if self.number(1).is_none() => {
                let op = match self.build.ty(self.value(0)?).bits() {
                    16 => Op::V_CMP_CLASS_F16,
                    32 => Op::V_CMP_CLASS_F32,
                    _ => Op::V_CMP_CLASS_F64,
                };
                self.request(Request::new(op), "=s,v,v", &sources)
            }
            "div.scale" => {
                let op = self.fitting(&[Op::V_DIV_SCALE_F32, Op::V_DIV_SCALE_F64])?;
                let [top, bottom] = [self.value(0)?, self.value(1)?];
                let scaled = if self.number(2)? != 0 { top } else { bottom };
                self.request(Request::new(op), "=v,=s,v,v,v", &[scaled, bottom, top])
            }
            "div.fmas" => {
                let op = self.fitting(&[Op::V_DIV_FMAS_F32, Op::V_DIV_FMAS_F64])?;
                self.request(Request::new(op), "=v,v,v,v,{vcc}", &sources)
            }
            "update.dpp" => self.dpp([self.value(0)?, self.value(1)?], 2),
            "mov.dpp" => self.dpp([self.value(0)?; 2], 1),
            "permlane16" => self.permute_row(Op::V_PERMLANE16_B32),
            "permlanex16" => self.permute_row(Op::V_PERMLANEX16_B32),
            "permlane16.var" => self.permute_row_by_lane(Op::V_PERMLANE16_VAR_B32),
            "permlanex16.var" => self.permute_row_by_lane(Op::V_PERMLANEX16_VAR_B32),
            "ds.append" => self.request(Request::new(Op::DS_APPEND), "=v,{m0}", &sources[..1]),
            "ds.consume" => self.request(Request::new(Op::DS_CONSUME), "=v,{m0}", &sources[..1]),
            "permlane64" => self.each_word([self.value(0)?], |this, words| {
                this.word(Request::new(Op::V_PERMLANE64_B32), "=v,v", &words)
            }),
            "set.inactive" => self.each_word([self.value(0)?, self.value(1)?], |this, words| {
                this.word(Request::new(Pseudo::V_SET_INACTIVE_B32), "=v,v,v", &words)
            }),
            "wwm" | "strict.wwm" => self.each_word([self.value(0)?], |this, words| {
                this.word(Request::new(Pseudo::STRICT_WWM), "=v,v", &words)
            }),
            _ if name.contains("mfma") || name.contains("mma.") || name.starts_with("swmmac") => {
                self.matrix_product()
            }
            _ if name.contains("dot") => self.packed_dot_product(name),
            _ if name.starts_with("cvt.") => self.convert_bytes(name).map(one),
            _ if name.contains("buffer.") => self.buffer(name),
            _ => None,
        }
    }

    /// The intrinsic's name with its types.
    pub(super) fn full_name(&self) -> &str {
        match self.inst.inputs()[0] {
            Operand::Intrinsic(name) => &self.build.function[name],
            _ => "",
        }
    }

    /// An argument as a value, even if MIR gives it as a number.
    fn argument(&mut self, index: usize) -> Option<VReg> {
        self.value(index).or_else(|| Some(self.build.constant(Ty::S32, self.number(index)?)))
    }

    pub(super) fn has(&self, op: Op) -> bool {
        let set = self.target.gcn().and_then(GcnChip::instruction_set);
        set.is_some_and(|set| op.encoding(set).is_some())
    }

    /// The one of `ops` whose result has the size of the intrinsic's.
    fn fitting(&self, ops: &[Op]) -> Option<Op> {
        let bits = |op: &Op| match op.row().dst? {
            Type::F16 | Type::U16 => Some(16),
            ty => Some(32 * ty.dwords(self.target.wave())),
        };
        ops.iter().copied().find(|op| bits(op) == self.result_type(0).map(Ty::bits))
    }

    /// `llvm.readcyclecounter` and `llvm.readsteadycounter`.
    pub(super) fn clock(&mut self, is_steady: bool) -> Option<VReg> {
        const REAL_TIME_MESSAGE: i64 = 0x83;
        let op = if is_steady { Op::S_MEMREALTIME } else { Op::S_MEMTIME };
        let time = if self.has(op) || !is_steady {
            self.request(Request::new(op), "=s", &[])
        } else {
            let message = self.build.constant(Ty::S32, REAL_TIME_MESSAGE);
            self.request(Request::new(Op::S_SENDMSG_RTN_B64), "=s,i", &[message])
        };
        time?.first().copied()
    }

    /// The instruction that gives all the intrinsic's results.
    pub(super) fn request(
        &mut self,
        request: Request,
        constraints: &str,
        sources: &[VReg],
    ) -> Option<Values> {
        let results: Vec<Ty> = self.inst.values().map(|value| self.build.ty(value)).collect();
        self.write(&request, constraints, sources, &results)
    }

    pub(super) fn word(
        &mut self,
        request: Request,
        constraints: &str,
        sources: &[VReg],
    ) -> Option<VReg> {
        self.write(&request, constraints, sources, &[Ty::S32])?.first().copied()
    }

    pub(super) fn write(
        &mut self,
        request: &Request,
        constraints: &str,
        sources: &[VReg],
        results: &[Ty],
    ) -> Option<Values> {
        if constraints.split(',').count() != sources.len() + results.len() {
            return None;
        }
        let text = Operand::Other(self.build.function.symbols.intern(&format!("\"{request}\"")));
        Some(assembly::write(self.build, text, constraints, sources, results))
    }

    /// The result of moving `values`, which have its type, one word of each at a time.
    pub(super) fn each_word<const N: usize>(
        &mut self,
        values: [VReg; N],
        mut moved: impl FnMut(&mut Self, [VReg; N]) -> Option<VReg>,
    ) -> Option<Values> {
        let ty = self.result_type(0)?;
        if values.iter().any(|&value| self.build.ty(value) != ty) {
            return None;
        }
        let words = values.map(|value| self.build.unpack(value, Ty::S32));
        let results: Option<Values> = (0..words[0].len())
            .map(|n| moved(self, words.each_ref().map(|words| words[n])))
            .collect();
        Some([self.build.pack(&results?, ty)][..].into())
    }

    /// `first` is the index of the first argument that is a control.
    fn dpp(&mut self, old_and_source: [VReg; 2], first: usize) -> Option<Values> {
        let mut request = Request::in_form(Op::V_MOV_B32, Form::Dpp);
        for (field, index) in
            [Field::DppControl, Field::RowMask, Field::BankMask].into_iter().zip(first..)
        {
            request = request.with(field, self.number(index)?);
        }
        request = request.with(Field::BoundCtrl, self.number(first + 3)? & 1);
        self.each_word(old_and_source, |this, words| this.word(request.clone(), "=v,v,v", &words))
    }

    fn permute_row(&mut self, op: Op) -> Option<Values> {
        let request = self.row_permutation(op, 4)?;
        let [low, high] = [self.value(2)?, self.value(3)?];
        self.each_word([self.value(0)?, self.value(1)?], |this, [old, source]| {
            this.word(request.clone(), "=v,v,r,r,v", &[source, low, high, old])
        })
    }

    fn permute_row_by_lane(&mut self, op: Op) -> Option<Values> {
        let request = self.row_permutation(op, 3)?;
        self.request(request, "=v,v,v,v", &[self.value(1)?, self.value(2)?, self.value(0)?])
    }

    /// `first` is the index of the first of two switches, which MIR keeps where `op_sel` would be.
    fn row_permutation(&self, op: Op, first: usize) -> Option<Request> {
        let switch = |index| Some((self.number(index)? & 1) * SourceBits::OP_SEL.bits());
        let request = Request::new(op).with(Field::Src0Mods, switch(first)?);
        Some(request.with(Field::Src1Mods, switch(first + 1)?))
    }
}
