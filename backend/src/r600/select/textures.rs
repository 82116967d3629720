//! Selects texture instructions and typed stores.
//!
//! The hardware numbers its images and samplers, and has no descriptors. So each descriptor is
//! traced to the parameter that it comes from: the `n`th image is texture resource `n` and RAT
//! `n + 1`, and the `n`th sampler is sampler `n`. A constant sampler is one of the presets.

use wavesim_isa::abi::Abi;
use wavesim_isa::chip::GcnGeneration;
use wavesim_isa::image::{Action, Argument, Bindings, Level, Operation, Sampler};
use wavesim_isa::r600::{Chan, Component, FetchOp, RatOp, Swizzle, XYZW};
use wavesim_mir::convention::{Compiler, Convention};
use wavesim_mir::{Element, Inst, Operand, PhysReg, RegClass, RegFile, VReg};

use super::memory::read;
use super::{Selector, immediate, registers};
use crate::CompileError;
use crate::generic::{ImageCall, Opcode as G, TEXTURE_OPERATIONS};
use crate::r600::{Opcode, Value, Write, WriteTarget};

const LAST_RAT: u32 = 11;

/// The operands of a texture instruction, but for its results.
struct Request {
    op: FetchOp,
    /// With none, a channel is zero.
    source: [Option<VReg>; 4],
    /// In halves of a texel.
    offsets: [i64; 3],
    /// The channel that each result takes.
    channels: Vec<Chan>,
    resource: u32,
    sampler: u32,
    is_normalised: [bool; 4],
}

fn fetch_op(operation: Operation) -> Option<FetchOp> {
    use FetchOp::*;
    let ops = match (operation.action, operation.level) {
        _ if operation.has_clamp => return None,
        (Action::Load, _) => [Ld; 2],
        (Action::Size, _) => [GetTextureResinfo; 2],
        (Action::Sample, Level::Implicit) if operation.has_bias => [SampleLb, SampleCLb],
        (Action::Sample, Level::Implicit) => [Sample, SampleC],
        (Action::Sample, Level::Explicit) => [SampleL, SampleCL],
        (Action::Sample, Level::Zero) => [SampleLz, SampleCLz],
        _ => return None,
    };
    Some(ops[usize::from(operation.compares)])
}

/// Each argument in the channel that the hardware reads it from, if no two need the same.
fn arrange(call: &ImageCall<'_>) -> Option<[Option<VReg>; 4]> {
    let ImageCall { operation, shape, .. } = *call;
    let mut source = [None; 4];
    for (argument, value) in operation.arguments(shape).zip(call.arguments) {
        let channel = match argument {
            Argument::Offsets => continue,
            Argument::Coordinate(axis) if axis < shape.axes() => axis,
            Argument::Coordinate(_) if shape.has_samples() => return None,
            Argument::Coordinate(_) => 2,
            Argument::Level if operation.action == Action::Size => 0,
            Argument::Reference if operation.has_bias || operation.level == Level::Explicit => 2,
            _ => 3,
        };
        if source[channel].replace(value.vreg()?).is_some() {
            return None;
        }
    }
    Some(source)
}

impl Selector<'_> {
    /// `G_GPU_TEXTURE`.
    pub(super) fn texture(&mut self, inst: &Inst) -> Result<(), CompileError> {
        let op = match TEXTURE_OPERATIONS.get(immediate(inst, 0) as usize) {
            Some(&"ddx") => Some(FetchOp::GetGradientsH),
            Some(&"ddy") => Some(FetchOp::GetGradientsV),
            name => name.and_then(|name| fetch_op(Operation::of_r600_intrinsic(name)?)),
        };
        let request = Request {
            op: op.ok_or_else(|| self.illegal(inst))?,
            source: std::array::from_fn(|index| registers(inst).get(index).copied()),
            offsets: [1, 2, 3].map(|index| immediate(inst, index).into()),
            channels: Chan::ALL.into(),
            resource: immediate(inst, 4),
            sampler: immediate(inst, 5),
            is_normalised: [6, 7, 8, 9].map(|index| immediate(inst, index) != 0),
        };
        self.fetch_texels(request, inst);
        Ok(())
    }

    /// `G_GPU_IMAGE`.
    pub(super) fn image(&mut self, inst: &Inst) -> Result<(), CompileError> {
        let chip = self.chip;
        let lacks =
            |what| CompileError::not_modelled(inst.line, format_args!("{what}, on {chip},"));
        let call = ImageCall::read(inst).ok_or_else(|| self.illegal(inst))?;
        let ImageCall { operation, shape, .. } = call;
        let source =
            arrange(&call).ok_or_else(|| lacks("an access to an image with these arguments"))?;
        let is_image = |name: &str| name.starts_with("image") && name.ends_with("_t");
        let resource = self
            .numbered(call.image, is_image)
            .ok_or_else(|| lacks("an image that is no parameter"))?;
        let channels: Vec<_> =
            Chan::ALL.into_iter().filter(|chan| call.mask >> chan.index() & 1 != 0).collect();
        if operation == Operation::new(Action::Store, Level::Zero) {
            let mut data = [None; 4];
            channels
                .iter()
                .zip(call.data)
                .for_each(|(chan, value)| data[chan.index()] = value.vreg());
            return self.store_texel(resource + 1, source, data);
        }
        let (sampler, counts_texels) = match self.numbered(call.sampler, |name| name == "sampler_t") {
            _ if !operation.has_sampler() => (0, true),
            Some(number) if number < Bindings::FIRST_PRESET => (number, false),
            _ => self.preset(call.sampler).ok_or_else(|| lacks("a sampler that is neither a plain constant nor one of the first ten parameters"))?,
        };
        let request = Request {
            op: fetch_op(operation).ok_or_else(|| lacks("this kind of access to an image"))?,
            source,
            offsets: self
                .offsets(&call)
                .ok_or_else(|| lacks("an offset that is no constant from -8 to 7"))?,
            channels,
            resource,
            sampler,
            is_normalised: std::array::from_fn(|axis| {
                axis < shape.axes() && !counts_texels && !call.counts_texels
            }),
        };
        self.fetch_texels(request, inst);
        Ok(())
    }

    fn offsets(&self, call: &ImageCall<'_>) -> Option<[i64; 3]> {
        let packed =
            if call.operation.has_offsets { self.constant(call.arguments[0].vreg()?)? } else { 0 };
        let offsets = [26, 18, 10].map(|shift| i64::from(packed.cast_signed() << shift >> 26));
        offsets
            .iter()
            .all(|offset| (-8..8).contains(offset))
            .then(|| offsets.map(|offset| 2 * offset))
    }

    /// The number of the parameter that `descriptor` is, among those like it: a kernel's pointers of
    /// a type that `is_alike`, or a shader's vectors of its size.
    fn numbered(&self, descriptor: &[Operand], is_alike: impl Fn(&str) -> bool) -> Option<u32> {
        let signature = &self.function.signature;
        let definitions = descriptor.iter().map(|dword| self.definitions[dword.vreg()?]);
        let definitions = definitions.collect::<Option<Vec<_>>>()?;
        let first = definitions.first()?;
        if first.is(G::LoadWords) {
            let pointer =
                self.definitions[first.inputs()[1].vreg()?].filter(|it| it.is(G::Argument))?;
            let alike = (0..)
                .zip(&signature.params)
                .filter(|(_, param)| param.type_name.as_deref().is_some_and(&is_alike));
            return alike
                .map(|(index, _)| index)
                .position(|index: u32| index == immediate(pointer, 0))
                .map(|number| number as u32);
        }
        let input = |inst: &&Inst| {
            inst.is(G::Input).then(|| PhysReg::new(RegFile::Gpr, immediate(inst, 0) as u16, 1))
        };
        let inputs = definitions.iter().map(input).collect::<Option<Vec<_>>>()?;
        let pieces =
            Convention::new(signature, Abi::default(), self.target, Compiler::Wavesim).parameters;
        let mut alike = pieces.chunk_by(|a, b| a.parameter == b.parameter).filter(|pieces| {
            pieces.len() == inputs.len()
                && pieces.iter().all(|it| it.element == Element::Integer(32))
        });
        alike
            .position(|pieces| {
                pieces.iter().flat_map(|piece| piece.registers()).eq(inputs.iter().copied())
            })
            .map(|number| number as u32)
    }

    /// The preset that a constant descriptor stands for, and whether its coordinates count texels.
    fn preset(&self, descriptor: &[Operand]) -> Option<(u32, bool)> {
        let dwords = descriptor
            .iter()
            .map(|dword| self.constant(dword.vreg()?))
            .collect::<Option<Vec<_>>>()?;
        let sampler =
            Sampler::from_descriptor(dwords.try_into().ok()?, GcnGeneration::Gfx6).ok()?;
        let (number, _) = Bindings::presets()
            .find(|(_, preset)| *preset == Sampler { is_unnormalised: false, ..sampler })?;
        Some((number, sampler.is_unnormalised))
    }

    fn fetch_texels(&mut self, request: Request, inst: &Inst) {
        let results: Vec<_> = inst.values().collect();
        if !results.iter().any(|&result| self.needed.contains(result)) {
            return;
        }
        let mut from: Swizzle = XYZW;
        let mut parts = Vec::new();
        for ((index, value), component) in (0..).zip(request.source).zip(&mut from) {
            match value {
                Some(value) if self.constant(value) != Some(0) => {
                    parts.push((index, self.register(value)))
                }
                _ => *component = Component::Zero,
            }
        }
        let to: Swizzle = std::array::from_fn(|index| {
            request.channels.get(index).map_or(Component::Masked, |&chan| Component::Chan(chan))
        });
        let [from, to] =
            [from, to].map(|swizzle| swizzle.map(|component| i64::from(component.select())));
        let names = [request.resource, request.sampler].map(i64::from);
        let fields =
            [&from[..], &request.offsets, &to, &names, &request.is_normalised.map(i64::from)]
                .concat();
        let dest = self.function.new_vreg(RegClass::Gpr(4));
        let registers = [Operand::def(dest), self.tuple(4, parts).into()];
        self.push(Inst::new(
            Opcode::Texture(request.op),
            registers.into_iter().chain(fields.into_iter().map(Operand::Imm)),
        ));
        self.split(dest, &results);
    }

    fn store_texel(
        &mut self,
        rat: u32,
        place: [Option<VReg>; 4],
        data: [Option<VReg>; 4],
    ) -> Result<(), CompileError> {
        self.require_evergreen("way to write to an image")?;
        if rat > LAST_RAT {
            return Err(CompileError::refused(
                self.line,
                format!("on {}, only the first {LAST_RAT} images can be written", self.chip),
            ));
        }
        let zero = self.in_register(Value::bits(0));
        let [index, data] = [place, data].map(|values| {
            let parts: Vec<_> = (0..)
                .zip(values)
                .map(|(at, value)| (at, value.map_or(zero, |value| self.register(value))))
                .collect();
            read(self.tuple(4, parts))
        });
        let target = WriteTarget::Rat(RatOp::StoreTyped, rat as u8);
        self.push(Write { target, result: None, data, index, ends_program: false }.to_inst());
        Ok(())
    }
}
