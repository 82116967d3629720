//! The intrinsics for images, textures and interpolation.

use wavesim_isa::gcn::AtomicOp;
use wavesim_isa::image::{Action, Argument, Operation, Parameter, Shape};
use wavesim_mir::{Operand, Ty, VReg};

use super::Call;
use crate::generic::{ImageCall, Opcode, TEXTURE_OPERATIONS, Values, one};

impl Call<'_, '_> {
    fn words(&mut self, index: usize) -> Option<Vec<Operand>> {
        Some(
            self.build.unpack(self.value(index)?, Ty::S32).into_iter().map(Operand::from).collect(),
        )
    }

    fn new_words(&mut self, count: usize) -> Values {
        (0..count).map(|_| self.build.function.new_value(Ty::S32)).collect()
    }

    /// Data of 16 or 64 bits, and the status word, are left out.
    pub(super) fn image(&mut self, operation: Operation, shape: Shape) -> Option<Values> {
        let (data_operands, mask) = match operation.action {
            Action::Atomic(op) => (1 + usize::from(op == AtomicOp::CompareSwap), None),
            Action::Store => (1, Some(self.number(1)?)),
            _ => (0, Some(self.number(0)?)),
        };
        let own = self.result_type(0).or_else(|| Some(self.build.ty(self.value(0)?)))?;
        let first = data_operands + usize::from(mask.is_some());
        let descriptor = first + operation.arguments(shape).count();
        let status = descriptor + if operation.has_sampler() { 3 } else { 1 };
        if own.element_bits() != 32 || self.number(status)? != 0 {
            return None;
        }
        let mask = (mask.unwrap_or(1) & 0xf) as u8;
        let undefined = self.build.op(Opcode::ImplicitDef, Ty::S32, &[]);
        let mut results = Values::new();
        if mask != 0 {
            let mut arguments = Vec::new();
            for (index, argument) in (first..).zip(operation.arguments(shape)) {
                let is_float = operation.has_sampler() && argument != Argument::Offsets;
                let widening = if is_float { Opcode::FpExt } else { Opcode::ZExt };
                arguments.push(self.build.resize(self.value(index)?, 32, widening).into());
            }
            let mut data = (0..data_operands)
                .map(|index| self.words(index))
                .collect::<Option<Vec<_>>>()?
                .concat();
            if operation.action == Action::Store {
                data.resize(mask.count_ones() as usize, undefined.into());
            }
            let image = &self.words(descriptor)?;
            let sampler =
                &if operation.has_sampler() { self.words(descriptor + 1)? } else { Vec::new() };
            let counts_texels = !operation.has_sampler() || self.number(descriptor + 2)? != 0;
            let call = ImageCall {
                operation,
                shape,
                mask,
                counts_texels,
                image,
                sampler,
                arguments: &arguments,
                data: &data,
            };
            results = self.new_words(call.dwords()[0]);
            self.build.define(Opcode::Image, &results, call.inputs()?);
        }
        if self.result_type(0).is_none() {
            return Some(Values::new());
        }
        results.resize(own.elements().into(), undefined);
        Some(one(self.build.pack(&results, own)))
    }

    /// `llvm.r600.tex` and its relatives.
    pub(super) fn texture(&mut self, name: &str) -> Option<VReg> {
        let mut inputs =
            vec![Operand::Imm(TEXTURE_OPERATIONS.iter().position(|&known| known == name)? as i64)];
        for (index, mask) in (1..).zip([0x1f, 0x1f, 0x1f, 0xff, 0x1f, 1, 1, 1, 1]) {
            inputs.push(Operand::Imm(self.number(index)? & mask));
        }
        inputs.extend(self.words(0)?);
        let results = self.new_words(4);
        self.build.define(Opcode::Texture, &results, inputs);
        Some(self.build.pack(&results, self.result_type(0)?))
    }

    /// A parameter of the attribute whose channel, number and M0 are the last three operands.
    fn parameter(&mut self, parameter: Parameter) -> Option<VReg> {
        let first = self.inst.inputs().len().checked_sub(4)?;
        let numbers =
            [self.number(first + 1)?, self.number(first)?, parameter as i64].map(Operand::Imm);
        let m0 = self.value(first + 2)?;
        Some(self.build.value(Opcode::Parameter, Ty::S32, numbers.into_iter().chain([m0.into()])))
    }

    /// Those for singles, which have fewer operands than the ones for halves.
    pub(super) fn interpolation(&mut self, name: &str) -> Option<VReg> {
        let terms = match (name, self.inst.inputs().len() - 1) {
            ("interp.mov", 4) => {
                return self
                    .parameter(*Parameter::OF_MOVE.get(usize::try_from(self.number(0)?).ok()?)?);
            }
            ("interp.p1", 4) => {
                [self.parameter(Parameter::P10)?, self.value(0)?, self.parameter(Parameter::P0)?]
            }
            ("interp.p2", 5) => [self.parameter(Parameter::P20)?, self.value(1)?, self.value(0)?],
            _ => return None,
        };
        Some(self.build.op(Opcode::Fma, Ty::S32, &terms))
    }
}
