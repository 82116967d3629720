//! The intrinsics that stand for an instruction of GCN which no generic operation is like.
//!
//! Each travels through the common passes as inline assembly whose text is a [`Request`]. The
//! selector makes the instruction itself of that, so a chip that lacks it refuses it by name.

use wavesim_isa::gcn::{Form, Op};
use wavesim_mir::gcn::Field;
use wavesim_mir::{Operand, Ty, VReg};

use super::Call;
use crate::gcn::Request;
use crate::generic::Values;
use crate::generic::import::assembly;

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
        ("div.fixup", &[V_DIV_FIXUP_F32, V_DIV_FIXUP_F64]),
        ("fdot2", &[V_DOT2_F32_F16]),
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
        ("sdot2", &[V_DOT2_I32_I16]),
        ("sdot4", &[V_DOT4_I32_I8]),
        ("sdot8", &[V_DOT8_I32_I4]),
        ("sffbh", &[V_FFBH_I32]),
        ("trig.preop", &[V_TRIG_PREOP_F64]),
        ("udot2", &[V_DOT2_U32_U16]),
        ("udot4", &[V_DOT4_U32_U8]),
        ("udot8", &[V_DOT8_U32_U4]),
    ]
};

/// Each with its instruction and its constraints. An `r` is an SGPR that the first lane fills.
const OTHERS: &[(&str, &[Op], &str)] = {
    use Op::*;
    &[
        ("ds.bpermute", &[DS_BPERMUTE_B32], "=v,v,v"),
        ("ds.permute", &[DS_PERMUTE_B32], "=v,v,v"),
        ("s.bitreplicate", &[S_BITREPLICATE_B64_B32], "=s,r"),
        ("s.getpc", &[S_GETPC_B64], "=s"),
        ("s.getreg", &[S_GETREG_B32], "=s,i"),
        ("s.memrealtime", &[S_MEMREALTIME], "=s"),
        ("s.memtime", &[S_MEMTIME], "=s"),
        ("s.quadmask", &[S_QUADMASK_B32, S_QUADMASK_B64], "=s,r"),
        ("s.sendmsg", &[S_SENDMSG], "i,{m0}"),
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
            // Only `fdot2` itself has a single as its result and halves as its factors.
            let is_variant = name == "fdot2" && self.full_name() != "llvm.amdgcn.fdot2";
            let op = self.fitting(ops).filter(|_| !is_variant)?;
            let count = op.row().sources().count();
            // A dot product has a fourth argument, which says whether it saturates.
            let saturates = name.contains("dot") && self.number(3)? != 0;
            // The sums of differences write their first part before they have read the last.
            let result = if name.contains("qsad") { "=&v" } else { "=v" };
            let request = Request::new(op).with(Field::Clamp, saturates.into());
            let constraints = format!("{result}{}", ",v".repeat(count));
            return self.request(request, &constraints, sources.get(..count)?);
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
            "permlane64" => self.each_word([self.value(0)?], |this, words| {
                this.word(Request::new(Op::V_PERMLANE64_B32), "=v,v", &words)
            }),
            _ if name.starts_with("mfma") => self.matrix_product(),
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

    /// The one of `ops` whose result has the size of the intrinsic's.
    fn fitting(&self, ops: &[Op]) -> Option<Op> {
        let bits = |op: &Op| op.row().dst.map(|ty| 32 * ty.dwords(self.target.wave()));
        ops.iter().copied().find(|op| bits(op) == self.result_type(0).map(Ty::bits))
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

    fn write(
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
        let mut request = Request { form: Some(Form::Dpp), ..Request::new(Op::V_MOV_B32) };
        for (field, index) in
            [Field::DppControl, Field::RowMask, Field::BankMask].into_iter().zip(first..)
        {
            request = request.with(field, self.number(index)?);
        }
        request = request.with(Field::BoundCtrl, self.number(first + 3)? & 1);
        self.each_word(old_and_source, |this, words| this.word(request.clone(), "=v,v,v", &words))
    }

    fn permute_row(&mut self, op: Op) -> Option<Values> {
        // MIR keeps both switches where `op_sel` would be.
        let switch = |index| Some((self.number(index)? & 1) << 2);
        let request =
            Request::new(op).with(Field::Src0Mods, switch(4)?).with(Field::Src1Mods, switch(5)?);
        let [low, high] = [self.value(2)?, self.value(3)?];
        self.each_word([self.value(0)?, self.value(1)?], |this, [old, source]| {
            this.word(request.clone(), "=v,v,r,r,v", &[source, low, high, old])
        })
    }

    /// The name of an MFMA is that of its instruction, which has more underscores in places.
    fn matrix_product(&mut self) -> Option<Values> {
        let letters = |name: &str| name.replace(['.', '_'], "").to_ascii_lowercase();
        let wanted = letters(self.full_name().strip_prefix("llvm.amdgcn.")?);
        let mut products = Op::all().filter(|op| matches!(op, Op::Matrix(_)));
        let mut request =
            Request::new(products.find(|op| letters(&op.to_string()[1..]) == wanted)?);
        for (field, index) in [Field::Cbsz, Field::Abid, Field::Blgp].into_iter().zip(3..) {
            request = request.with(field, self.number(index)?);
        }
        self.request(request, "=&v,v,v,v", &[self.value(0)?, self.value(1)?, self.value(2)?])
    }
}
