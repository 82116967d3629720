//! The intrinsics that stand for one arithmetic instruction, with that instruction's special cases.

use wavesim_isa::gcn::object::FloatMode;
use wavesim_mir::gcn::float_mode;
use wavesim_mir::{FloatPredicate, InstFlags, IntPredicate, Operand, Ty, VReg, encode_float};

use super::Call;
use crate::generic::{Opcode, Values};

/// Masks of `G_IS_FPCLASS`.
const SIGNALLING_NAN: i64 = 0b1;
const NANS: i64 = 0b11;
const INFINITIES: i64 = 0b10_0000_0100;
const DENORMALS: i64 = 0b1001_0000;

impl Call<'_, '_> {
    pub(super) fn arithmetic(&mut self, name: &str) -> Option<VReg> {
        let ty = self.result_type(0)?;
        match name {
            "rcp" => self.same(Opcode::Rcp),
            "rsq" => self.same(Opcode::Rsq),
            "rsq.clamp" => self.clamped_rsq(),
            "sqrt" => self.estimate(Opcode::FSqrt),
            "fract" => self.same(Opcode::Fract),
            "log" => self.estimate(Opcode::FLog2),
            "exp2" => self.estimate(Opcode::FExp2).map(|power| self.flushed(power)),
            "sin" => self.same(Opcode::SinTurns),
            "cos" => self.same(Opcode::CosTurns),
            "ldexp" => self.same(Opcode::FLdexp),
            "fmad.ftz" => self.flushing_multiply_add(),
            "alignbit" => self.same(Opcode::FShr),
            "fdiv.fast" => self.same(Opcode::FDiv).inspect(|_| self.build.flag(InstFlags::ULP_3)),
            "frexp.mant" | "frexp.exp" => {
                let source = self.value(0)?;
                let parts =
                    [self.build.ty(source), Ty::S32].map(|ty| self.build.function.new_value(ty));
                self.build.define(Opcode::FFrexp, &parts, [source.into()]);
                Some(self.build.resize(
                    parts[usize::from(name == "frexp.exp")],
                    ty.bits(),
                    Opcode::SExt,
                ))
            }
            "class" => {
                let inputs = [self.value(0)?.into(), Operand::Imm(self.number(1)? & 0x3ff)];
                Some(self.build.value(Opcode::IsFpClass, ty, inputs))
            }
            "fmed3" => self.median(),
            "mul.u24" | "mul.i24" | "mulhi.u24" | "mulhi.i24" => self.multiply_24(name),
            "cvt.pkrtz" => {
                let halves = [self.value(0)?, self.value(1)?].map(|x| self.half_toward_zero(x));
                (ty.bits() == 32).then(|| self.build.pack(&halves, ty))
            }
            "ubfe" => self.bit_field(Opcode::LShrMod),
            "sbfe" => self.bit_field(Opcode::AShrMod),
            _ => None,
        }
    }

    fn float_constant(&mut self, like: VReg, number: f64) -> VReg {
        let ty = self.build.ty(like);
        self.build.constant(ty, encode_float(number, ty.bits()) as i64)
    }

    fn is_in_class(&mut self, value: VReg, classes: i64) -> VReg {
        self.build.value(Opcode::IsFpClass, Ty::S1, [value.into(), Operand::Imm(classes)])
    }

    fn select(&mut self, condition: VReg, then: VReg, otherwise: VReg) -> VReg {
        self.build.op(Opcode::Select, self.build.ty(then), &[condition, then, otherwise])
    }

    /// A zero in place of a denormal single, which some instructions make in every mode.
    fn flushed(&mut self, value: VReg) -> VReg {
        if self.build.ty(value) != Ty::S32 {
            return value;
        }
        let is_denormal = self.is_in_class(value, DENORMALS);
        let zero = self.build.with_constant(Opcode::And, value, i32::MIN.into());
        self.select(is_denormal, zero, value)
    }

    /// One of the instructions that approximate a function.
    fn estimate(&mut self, opcode: Opcode) -> Option<VReg> {
        let source = self.flushed(self.value(0)?);
        let result = self.build.op(opcode, self.result_type(0)?, &[source]);
        self.build.flag(InstFlags::AFN);
        Some(result)
    }

    fn flushing_multiply_add(&mut self) -> Option<VReg> {
        let ty = self.result_type(0)?;
        let [a, b, c] = [self.value(0)?, self.value(1)?, self.value(2)?].map(|x| self.flushed(x));
        let product = self.build.op(Opcode::FMul, ty, &[a, b]);
        let product = self.flushed(product);
        let sum = self.build.op(Opcode::FAdd, ty, &[product, c]);
        Some(self.flushed(sum))
    }

    /// `v_med3`. With a NaN among its sources it is `v_min(v_min(a, b), c)`, and in IEEE mode a
    /// signalling NaN makes a quiet one of each such minimum.
    fn median(&mut self) -> Option<VReg> {
        let (ty, [a, b, c]) =
            (self.result_type(0)?, [self.value(0)?, self.value(1)?, self.value(2)?]);
        let [low, high] =
            [Opcode::FMinNum, Opcode::FMaxNum].map(|op| self.build.op(op, ty, &[a, b]));
        let capped = self.build.op(Opcode::FMinNum, ty, &[high, c]);
        let median = self.build.op(Opcode::FMaxNum, ty, &[low, capped]);
        let mut least = self.build.op(Opcode::FMinNum, ty, &[low, c]);
        if float_mode(self.build.function).has(FloatMode::IEEE) {
            let signals = self.any_in_class(&[a, b, c], SIGNALLING_NAN);
            let last = self.build.op(Opcode::FCanonicalize, ty, &[c]);
            least = self.select(signals, last, least);
        }
        let has_nan = self.any_in_class(&[a, b, c], NANS);
        Some(self.select(has_nan, least, median))
    }

    fn any_in_class(&mut self, values: &[VReg; 3], classes: i64) -> VReg {
        let [a, b, c] = values.map(|value| self.is_in_class(value, classes));
        let either = self.build.op(Opcode::Or, Ty::S1, &[a, b]);
        self.build.op(Opcode::Or, Ty::S1, &[either, c])
    }

    /// The product by Direct3D 9's rule, in which zero times anything is zero.
    fn legacy_product(&mut self, a: VReg, b: VReg) -> VReg {
        let zero = self.build.constant(Ty::S32, 0);
        let is_zero = [a, b].map(|factor| {
            let inputs = [Operand::FloatPredicate(FloatPredicate::Oeq), factor.into(), zero.into()];
            self.build.value(Opcode::FCmp, Ty::S1, inputs)
        });
        let has_zero = self.build.op(Opcode::Or, Ty::S1, &is_zero);
        let product = self.build.op(Opcode::FMul, Ty::S32, &[a, b]);
        self.select(has_zero, zero, product)
    }

    pub(super) fn dot_product(&mut self) -> Option<VReg> {
        let [a, b] = [self.value(0)?, self.value(1)?].map(|v| self.build.unpack(v, Ty::S32));
        let multiply = |(&a, &b)| self.legacy_product(a, b);
        let products: Values = a.iter().zip(&b).map(multiply).collect();
        products.into_iter().reduce(|sum, next| self.build.op(Opcode::FAdd, Ty::S32, &[sum, next]))
    }

    /// The half next to a single on the side of zero. Once the bits that a half has no room for
    /// are dropped, the conversion is exact.
    fn half_toward_zero(&mut self, value: VReg) -> VReg {
        let [least_normal, unit, units, largest] =
            [2_f64.powi(-14), 2_f64.powi(-24), 2_f64.powi(24), 65504.0]
                .map(|number| self.float_constant(value, number));
        let size = self.build.op(Opcode::FAbs, Ty::S32, &[value]);
        let count = self.build.op(Opcode::FMul, Ty::S32, &[size, units]);
        let count = self.build.op(Opcode::FTrunc, Ty::S32, &[count]);
        let denormal = self.build.op(Opcode::FMul, Ty::S32, &[count, unit]);
        let capped = self.build.op(Opcode::UMin, Ty::S32, &[size, largest]);
        let normal = self.build.with_constant(Opcode::And, capped, -1 << 13);
        let is_denormal = self.build.compare(IntPredicate::Ult, size, least_normal);
        let finite = self.select(is_denormal, denormal, normal);
        let finite = self.build.op(Opcode::FCopySign, Ty::S32, &[finite, value]);
        let is_special = self.is_in_class(value, NANS | INFINITIES);
        let exact = self.select(is_special, value, finite);
        self.build.op(Opcode::FpTrunc, Ty::S16, &[exact])
    }

    pub(super) fn clamped_rsq(&mut self) -> Option<VReg> {
        let root = self.same(Opcode::Rsq)?;
        let ty = self.build.ty(root);
        let largest = match ty {
            Ty::S32 => f32::MAX.into(),
            Ty::S64 => f64::MAX,
            _ => return None,
        };
        let [most, least] = [largest, -largest].map(|limit| self.float_constant(root, limit));
        let capped = self.build.op(Opcode::FMinNum, ty, &[root, most]);
        let floored = self.build.op(Opcode::FMaxNum, ty, &[capped, least]);
        let inputs = [Operand::FloatPredicate(FloatPredicate::Ord), root.into(), root.into()];
        let is_number = self.build.value(Opcode::FCmp, Ty::S1, inputs);
        Some(self.select(is_number, floored, root))
    }

    /// `llvm.powi`, by squaring: once for each bit that the exponent may have.
    pub(super) fn whole_power(&mut self) -> Option<VReg> {
        let (ty, exponent) = (self.result_type(0)?, self.value(1)?);
        if self.full_name().contains("bf16") || self.build.ty(exponent).bits() > 32 {
            return None;
        }
        let one = self.build.constant(ty.element(), encode_float(1.0, ty.element_bits()) as i64);
        let ones = self.build.pack(&Values::from_elem(one, ty.elements().into()), ty);
        let exponent = self.build.resize(exponent, 32, Opcode::SExt);
        let size = self.build.op(Opcode::Abs, Ty::S32, &[exponent]);
        let (mut square, mut product) = (self.value(0)?, ones);
        for position in 0..32 {
            let bit = self.build.with_constant(Opcode::And, size, 1 << position);
            let (counts, larger) =
                (self.is_set(bit), self.build.op(Opcode::FMul, ty, &[product, square]));
            product = self.select(counts, larger, product);
            square = self.build.op(Opcode::FMul, ty, &[square, square]);
        }
        let zero = self.build.constant(Ty::S32, 0);
        let is_negative = self.build.compare(IntPredicate::Slt, exponent, zero);
        let reciprocal = self.build.op(Opcode::FDiv, ty, &[ones, product]);
        Some(self.select(is_negative, reciprocal, product))
    }

    /// A left shift saturates where shifting `back` does not undo it.
    pub(super) fn saturating_shift(&mut self, back: Opcode) -> Option<VReg> {
        let (ty, [value, amount]) = (self.result_type(0)?, [self.value(0)?, self.value(1)?]);
        let shifted = self.build.op(Opcode::Shl, ty, &[value, amount]);
        let undone = self.build.op(back, ty, &[shifted, amount]);
        let ones = self.build.constant(ty.element(), -1);
        let mut limit = self.build.pack(&Values::from_elem(ones, ty.elements().into()), ty);
        if back == Opcode::AShr {
            let largest = self.build.with_constant(Opcode::LShr, limit, 1);
            let signs = self.build.with_constant(back, value, (ty.element_bits() - 1).into());
            limit = self.build.op(Opcode::Xor, ty, &[largest, signs]);
        }
        let inputs = [Operand::IntPredicate(IntPredicate::Eq), undone.into(), value.into()];
        let fits = self.build.value(Opcode::ICmp, Ty::S1.vector(ty.elements()), inputs);
        Some(self.select(fits, shifted, limit))
    }

    fn multiply_24(&mut self, name: &str) -> Option<VReg> {
        let extension = if name.ends_with("i24") { Opcode::SExt } else { Opcode::ZExt };
        let factors = [self.value(0)?, self.value(1)?].map(|factor| {
            let low = self.build.resize(factor, 24, extension);
            self.build.resize(low, 64, extension)
        });
        let mut product = self.build.op(Opcode::Mul, Ty::S64, &factors);
        if name.starts_with("mulhi") {
            product = self.build.with_constant(Opcode::LShr, product, 32);
        }
        Some(self.build.resize(product, self.result_type(0)?.bits(), extension))
    }

    /// The hardware's field extraction: both counts are modulo 32, and a width of 0 gives 0.
    fn bit_field(&mut self, shift_right: Opcode) -> Option<VReg> {
        let ty = self.result_type(0).filter(|&ty| ty == Ty::S32)?;
        let shifted = self.build.op(shift_right, ty, &[self.value(0)?, self.value(1)?]);
        let width = self.build.with_constant(Opcode::And, self.value(2)?, 31);
        let zero = self.build.constant(ty, 0);
        let spare = self.build.op(Opcode::Sub, ty, &[zero, width]);
        let raised = self.build.op(Opcode::ShlMod, ty, &[shifted, spare]);
        let field = self.build.op(shift_right, ty, &[raised, spare]);
        let has_bits = self.is_set(width);
        Some(self.build.op(Opcode::Select, ty, &[has_bits, field, zero]))
    }
}
