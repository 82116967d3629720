//! Image accesses, attributes, and the start of whole-quad mode.

use wavesim_isa::gcn::{Form, ImageOp, Op};
use wavesim_isa::image::{Action, Parameter};
use wavesim_mir::{AddressSpace, Inst, Operand, PhysReg, RegClass};

use super::Selector;
use crate::CompileError;
use crate::gcn::asm::MaskOp;
use crate::gcn::query::half;
use crate::gcn::{self, Field, Machine, SiInst};
use crate::generic::{ImageCall, Opcode};

/// Beyond this, the next size of a tuple is 16.
const MAX_EXACT_TUPLE: usize = 12;

impl Selector<'_> {
    /// Enables the helper lanes, if the function asks for them, before any input is copied.
    pub(super) fn enter_whole_quads(&mut self) {
        let function = self.survey.function;
        if let Some(inst) =
            function[function.entry()].insts.iter().find(|inst| inst.is(Opcode::WholeQuads))
        {
            let live = self.define(inst.value(0));
            self.widen_to_quads(live);
        }
    }

    fn widen_to_quads(&mut self, saved: Operand) {
        let exec = self.asm.exec();
        self.asm.mask(MaskOp::Move, [saved, exec.into()]);
        self.asm.mask(MaskOp::Quads, [Operand::def(exec), exec.into()]);
        self.scc = None;
    }

    fn descriptor(&mut self, dwords: &[Operand], inst: &Inst) -> Result<Operand, CompileError> {
        let mut parts = Vec::new();
        for value in dwords.iter().filter_map(Operand::vreg) {
            if !self.survey.uniformity.is_uniform(value) {
                return Err(CompileError::not_modelled(
                    inst.line,
                    "a descriptor that may differ between lanes",
                ));
            }
            parts.push(Some(self.as_scalar(self.value(value))));
        }
        Ok(self.tuple(RegClass::Sgpr, &parts))
    }

    /// `values` side by side in so many VGPRs.
    fn side_by_side(&mut self, values: &[Operand], dwords: usize) -> Operand {
        let mut parts: Vec<_> =
            values.iter().filter_map(Operand::vreg).map(|value| Some(self.value(value))).collect();
        parts.resize(dwords, None);
        self.tuple(RegClass::Vgpr, &parts)
    }

    pub(super) fn image(&mut self, inst: &Inst) -> Result<(), CompileError> {
        let call = ImageCall::read(inst).ok_or_else(|| self.unsupported(inst))?;
        let Some(op) = ImageOp::doing(call.operation).filter(|&op| self.asm.has(Op::Image(op)))
        else {
            return Err(CompileError::refused(
                inst.line,
                format!("{} has no instruction for this access to an image", self.target.name),
            ));
        };
        let generation = self.asm.generation;
        let [results, stored] = call.dwords();
        let data_dwords = results.max(stored);
        let address_dwords =
            if call.arguments.len() > MAX_EXACT_TUPLE { 16 } else { call.arguments.len() };
        let opcode = gcn::Opcode::from(Machine::image(
            op,
            generation,
            data_dwords as u32,
            address_dwords as u32,
        ));

        let result = self.new_reg(RegClass::Vgpr(data_dwords as u8));
        let mut operands = Vec::from_iter((results > 0).then(|| Operand::def(result)));
        if stored > 0 {
            operands.push(self.side_by_side(call.data, stored));
        }
        let apart =
            opcode.layout().iter().filter(|&&field| field == Field::VectorAddress).count() - 1;
        for argument in call.arguments[..apart].chunks(1) {
            operands.push(self.side_by_side(argument, 1));
        }
        operands.push(self.side_by_side(&call.arguments[apart..], address_dwords - apart));
        operands.push(self.descriptor(call.image, inst)?);
        if call.operation.has_sampler() {
            operands.push(self.descriptor(call.sampler, inst)?);
        }

        let is_atomic = matches!(call.operation.action, Action::Atomic(_));
        let mut selected = opcode.build(self.asm.wave, operands);
        for (field, value) in [
            (Field::Dmask, if is_atomic { (1 << stored) - 1 } else { call.mask.into() }),
            (Field::Dim, call.shape as i64),
            (Field::Da, call.shape.has_layers().into()),
            (Field::Unorm, call.counts_texels.into()),
            (Field::CachePolicy, is_atomic.into()),
        ] {
            selected
                .field_mut(field)
                .into_iter()
                .for_each(|setting| *setting = Operand::Imm(value));
        }
        self.asm.push(selected);
        for (index, value) in (0..).zip(inst.values()) {
            self.values[value] =
                Some(if data_dwords == 1 { result.into() } else { half(result.into(), index) });
        }
        Ok(())
    }

    /// Selects every `G_GPU_PARAMETER`, at the top of the entry block. From gfx11 a load of one
    /// writes whole quads, which later on might be lanes that wait for their turn.
    pub(super) fn receive_parameters(&mut self) -> Result<(), CompileError> {
        let function = self.survey.function;
        let wanted: Vec<_> = function.insts().filter(|inst| inst.is(Opcode::Parameter)).collect();
        let Some(first) = wanted.first() else { return Ok(()) };
        let in_quads = self.asm.generation.traits().interpolates_in_registers;
        let has_local = function
            .insts()
            .flat_map(|inst| &inst.memory)
            .any(|it| it.space == AddressSpace::LOCAL);
        if has_local || !(in_quads || self.asm.has(Op::V_INTERP_MOV_F32)) {
            return Err(self.unsupported(first));
        }
        let saved = self.new_mask();
        if in_quads {
            self.widen_to_quads(Operand::def(saved));
        }
        let mut m0 = None;
        for inst in wanted {
            let source = inst.value(4);
            let Some(place) =
                self.values[source].or(self.survey.constant(source).map(Operand::Imm))
            else {
                return Err(CompileError::not_modelled(
                    inst.line,
                    "interpolation with an M0 that the shader computes",
                ));
            };
            if m0.replace(place) != Some(place) {
                let place = self.as_scalar(place);
                self.asm.op(Op::S_MOV_B32, [Operand::def(PhysReg::M0), place]);
            }
            self.parameter(inst, in_quads);
        }
        if in_quads {
            self.asm.mask(MaskOp::Move, [Operand::def(self.asm.exec()), saved.into()]);
        }
        Ok(())
    }

    fn parameter(&mut self, inst: &Inst, in_quads: bool) {
        const IN_EVERY_LANE_OF_A_QUAD: i64 = 0b0101_0101;
        let (result, wave) = (self.define(inst.value(0)), self.asm.wave);
        let parameter = Parameter::ALL[inst.number(3) as usize];
        let of_attribute = |op: Op, operands: [Operand; 2]| {
            let load = gcn::Opcode::from(op).build(wave, operands);
            load.with_setting(Field::Attribute, inst.number(1).into())
                .with_setting(Field::Channel, inst.number(2).into())
        };
        if !in_quads {
            let number =
                Parameter::OF_MOVE.iter().position(|&known| known == parameter).unwrap_or_default();
            return self
                .asm
                .push(of_attribute(Op::V_INTERP_MOV_F32, [result, Operand::Imm(number as i64)]));
        }
        let quad = self.new_reg(RegClass::Vgpr(1));
        self.asm.push(of_attribute(Op::LDS_PARAM_LOAD, [Operand::def(quad), Operand::Imm(0)]));
        let spread = gcn::Opcode::from(Machine::new(Op::V_MOV_B32, Form::Dpp))
            .build(wave, [result, quad.into(), quad.into()]);
        self.asm.push(
            spread.with_setting(Field::DppControl, IN_EVERY_LANE_OF_A_QUAD * parameter as i64),
        );
    }
}
