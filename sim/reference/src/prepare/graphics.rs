//! The steps of the intrinsics for images, textures and interpolation.

use rustc_hash::{FxHashMap, FxHashSet};
use wavesim_isa::Stage;
use wavesim_isa::gcn::{AtomicOp, Packing};
use wavesim_isa::image::{
    Action, Level, Operation, Parameter, Shape, Widths, descriptor_generation, packing_of_halves,
};
use wavesim_mir::generic::{ImageCall, Opcode, TEXTURE_OPERATIONS};
use wavesim_mir::{CallingConv, Inst, InstFlags, Operand, Reg, Ty};

use super::lower::{Lowering, Slots};
use super::opcodes::operation as arithmetic;
use crate::amdgpu::AcrossLanes;
use crate::memory::{self, Atomic, ImageAccess, MemoryOp, Naming};
use crate::rearrange::Rearrangement;
use crate::step::{Op, Reach, Routine, Slot};
use crate::wave::QuadOp;

/// The two requests for a status word.
const TFE: i64 = 1;
const LWE: i64 = 2;

const COPY: Op = Op::Rearrange(Rearrangement::Copy);

fn atomic(op: AtomicOp) -> Option<Atomic> {
    use AtomicOp::*;
    Atomic::named(match op {
        Swap => "swap",
        CompareSwap => "cmpswap",
        Add => "add",
        Sub => "sub",
        SMin => "smin",
        UMin => "umin",
        SMax => "smax",
        UMax => "umax",
        And => "and",
        Or => "or",
        Xor => "xor",
        Inc => "inc",
        Dec => "dec",
        FMin => "fmin",
        FMax => "fmax",
        FAdd | PackedAddF16 => "fadd",
        _ => return None,
    })
}

/// Whether the intrinsic with this stem is one of this file's.
pub(super) fn is_graphics(stem: &str) -> bool {
    let starts = ["amdgcn.image.", "amdgcn.interp.", "r600.tex", "r600.tx", "r600.dd"];
    let names = [
        "amdgcn.wqm",
        "amdgcn.wqm.demote",
        "amdgcn.ps.live",
        "amdgcn.live.mask",
        "amdgcn.lds.param.load",
    ];
    starts.iter().any(|start| stem.starts_with(start)) || names.contains(&stem)
}

fn is_neutral(inst: &Inst) -> bool {
    inst.is(Opcode::Image) || inst.is(Opcode::Texture)
}

impl Lowering<'_, '_> {
    /// Notes that a pixel shader needs its helper lanes.
    fn need_helpers(&mut self) {
        let is_pixel_shader =
            self.function.signature.convention == CallingConv::Shader(Stage::Pixel);
        self.linker.prepared.uses.helpers |= is_pixel_shader;
        self.linker.prepared.uses.whole_quads = true;
    }

    pub(super) fn graphics_intrinsic(
        &mut self,
        stem: &str,
        inst: &Inst,
        arguments: &[Operand],
    ) -> Option<()> {
        if let Some((operation, shape)) = Operation::of_intrinsic(stem) {
            return self.image_intrinsic(operation, shape, inst, arguments, None);
        }
        let op = match stem {
            "amdgcn.wqm" => {
                self.need_helpers();
                QuadOp::Keep
            }
            "amdgcn.wqm.demote" => {
                self.linker.prepared.uses.whole_quads = true;
                QuadOp::Demote
            }
            "amdgcn.ps.live" | "amdgcn.live.mask" => {
                QuadOp::IsLive { on_entry: stem == "amdgcn.ps.live" }
            }
            _ if let Some(name) = stem.strip_prefix("r600.") => {
                let coordinates = self.read(arguments.first()?)?;
                return self.texture(name, inst, coordinates, &arguments[1..]);
            }
            _ => return self.interpolation(stem.strip_prefix("amdgcn.")?, inst, arguments),
        };
        let sources = self.read_all(arguments)?;
        self.define(Op::Quad(op), inst.results(), &sources)
    }

    /// `G_AMDGPU_INTRIN_IMAGE_*`: the intrinsic with its address packed into dwords, and one more
    /// operand that says which arguments are halves.
    pub(super) fn legalized_image_access(&mut self, inst: &Inst) -> Option<()> {
        let [Operand::Intrinsic(name), arguments @ .., flags] = inst.inputs() else { return None };
        let (operation, shape) =
            Operation::of_intrinsic(wavesim_mir::generic::intrinsic_stem(&self.function[*name])?)?;
        let widths = Widths { a16: flags.imm()? & 1 != 0, g16: flags.imm()? & 2 != 0 };
        self.image_intrinsic(operation, shape, inst, arguments, Some(widths))
    }

    fn read_present(&mut self, operands: &[Operand]) -> Option<Slots> {
        self.read_all(
            operands.iter().filter(|operand| operand.reg().is_none_or(|reg| reg.reg != Reg::None)),
        )
    }

    /// The bits of `slots` side by side.
    fn joined(&mut self, slots: &[Slot]) -> Option<Slot> {
        match *slots {
            [only] => Some(only),
            _ => self.value(
                COPY,
                Ty::S16.vector(slots.iter().map(|slot| slot.bits() / 16).sum::<u32>() as u16),
                slots,
            ),
        }
    }

    /// The operands are any data, the mask, the arguments, the descriptors, whether coordinates
    /// count texels, and two controls. `packed` is for the legalized form.
    fn image_intrinsic(
        &mut self,
        operation: Operation,
        shape: Shape,
        inst: &Inst,
        operands: &[Operand],
        packed: Option<Widths>,
    ) -> Option<()> {
        let (data, mask, rest) = match operation.action {
            Action::Atomic(op) => {
                let (data, rest) =
                    operands.split_at_checked(1 + usize::from(op == AtomicOp::CompareSwap))?;
                (data, 1, rest)
            }
            action => {
                let (data, rest) =
                    operands.split_at_checked(usize::from(action == Action::Store))?;
                (data, self.number(rest.first()?)? as u32 & 0xf, &rest[1..])
            }
        };
        let (arguments, rest) = rest.split_at_checked(operation.arguments(shape).count())?;
        let (image, sampler, counts_texels, status) = match (rest, operation.has_sampler()) {
            ([image, sampler, unorm, status, _], true) => {
                (image, sampler, self.number(unorm)? != 0, status)
            }
            ([image, status, _], false) => (image, image, true, status),
            _ => return None,
        };
        let mut sources = self.read_all([image, sampler])?;
        let arguments = self.read_present(arguments)?;
        match packed {
            None => sources.extend(arguments),
            Some(widths) => {
                let address = self.joined(&arguments)?;
                for (_, at) in operation.positions(shape, widths) {
                    let extract = Op::Rearrange(Rearrangement::Extract(at.bit));
                    sources.push(self.value(extract, Ty::scalar(at.width as u16), &[address])?);
                }
            }
        }

        let data = self.read_present(data)?;
        let results: Vec<Ty> = inst.values().map(|value| self.function.ty(value)).collect();
        let own = results.first().copied().or(data.first().map(|slot| slot.ty))?;
        let has_halves = match packed {
            Some(_) => self.function.show(inst.opcode).to_string().ends_with("D16"),
            None => own.element_bits() == 16,
        };
        let (atomic, width) = match operation.action {
            Action::Atomic(op) => (Some(atomic(op)?), own.bits()),
            _ if packed.is_none() && own.element_bits() > 32 => return None,
            _ => (None, if has_halves { 16 } else { 32 }),
        };
        let is_spread =
            packed.is_some() && packing_of_halves(&self.linker.prepared.target) == Packing::Narrow;
        let requests = self.number(status)? & (TFE | LWE);
        let status_at = match requests {
            0 => None,
            _ => Some(results.iter().map(|ty| ty.bits()).sum::<u32>().checked_sub(32)?),
        };
        let has_lwe = operation.has_sampler()
            || operation.action == Action::LoadSamples
            || descriptor_generation(&self.linker.prepared.target).traits().loads_have_lwe;
        if !data.is_empty() {
            sources.push(self.joined(&data)?);
        }
        let stride = if is_spread { 32 } else { width };
        let naming = Naming::Descriptors(shape);
        let access = ImageAccess {
            operation,
            naming,
            atomic,
            mask,
            width,
            stride,
            status_at,
            has_status: requests != LWE || has_lwe,
            is_normalised: [!counts_texels; 3],
        };
        self.access_image(access, inst, &sources)
    }

    /// Our own operations, for which only `G_GPU_WHOLE_QUADS` enables the helper lanes.
    pub(super) fn neutral_graphics(&mut self, opcode: Opcode, inst: &Inst) -> Option<()> {
        match (opcode, inst.inputs()) {
            (Opcode::WholeQuads, _) => {
                self.need_helpers();
                self.define(Op::Quad(QuadOp::IsLive { on_entry: true }), inst.results(), &[])
            }
            (Opcode::Parameter, [attribute, channel, which, m0]) => {
                let value = self.parameter(
                    Some(*Parameter::ALL.get(which.imm()? as usize)?),
                    [channel, attribute, m0],
                )?;
                self.define(COPY, inst.results(), &[value])
            }
            (Opcode::Texture, [name, operands @ ..]) => {
                let (numbers, coordinates) = operands.split_last_chunk::<4>()?;
                let coordinates = self.read_all(coordinates)?;
                let coordinates = self.value(COPY, Ty::S32.vector(4), &coordinates)?;
                self.texture(
                    TEXTURE_OPERATIONS.get(name.imm()? as usize)?,
                    inst,
                    coordinates,
                    numbers,
                )
            }
            _ => self.neutral_image_access(inst),
        }
    }

    fn neutral_image_access(&mut self, inst: &Inst) -> Option<()> {
        let call = ImageCall::read(inst)?;
        let ImageCall { operation, .. } = call;
        let mut sources = Slots::new();
        for descriptor in
            [call.image, if operation.has_sampler() { call.sampler } else { call.image }]
        {
            let dwords = self.read_all(descriptor)?;
            sources.push(self.joined(&dwords)?);
        }
        sources.extend(self.read_all(call.arguments)?);
        if !call.data.is_empty() {
            let data = self.read_all(call.data)?;
            sources.push(self.joined(&data)?);
        }
        let atomic =
            if let Action::Atomic(op) = operation.action { Some(atomic(op)?) } else { None };
        let (naming, is_normalised) = (Naming::Descriptors(call.shape), [!call.counts_texels; 3]);
        let access = ImageAccess {
            operation,
            naming,
            atomic,
            mask: call.mask.into(),
            width: 32,
            stride: 32,
            status_at: None,
            has_status: false,
            is_normalised,
        };
        self.access_image(access, inst, &sources)
    }

    fn access_image(&mut self, access: ImageAccess, inst: &Inst, sources: &[Slot]) -> Option<()> {
        if access.operation.level == Level::Implicit && !is_neutral(inst) {
            self.need_helpers();
        }
        if let Some(atomic) = access.atomic {
            self.note_access(memory::Action::Update(atomic), true, inst);
        }
        self.define(Op::Memory(MemoryOp::Image(access)), inst.results(), sources)
    }

    /// The `numbers` are three offsets, the resource, the sampler, and for each coordinate whether it
    /// is normalised.
    fn texture(
        &mut self,
        name: &str,
        inst: &Inst,
        coordinates: Slot,
        numbers: &[Operand],
    ) -> Option<()> {
        let numbers: Vec<i64> =
            numbers.iter().map(|number| self.number(number)).collect::<Option<_>>()?;
        let [x, y, z, image, sampler, is_x, is_y, is_z, _] = numbers[..] else { return None };
        if let "ddx" | "ddy" = name {
            if !is_neutral(inst) {
                self.need_helpers();
            }
            let [far, near] = [if name == "ddx" { 1 } else { 2 }, 0].map(|lane| {
                self.value(Op::Quad(QuadOp::Read(lane)), coordinates.ty, &[coordinates])
            });
            let difference = self.value(arithmetic("G_FSUB")?, coordinates.ty, &[far?, near?])?;
            return self.define(COPY, inst.results(), &[difference]);
        }
        let operation = Operation::of_r600_intrinsic(name)?;
        // An offset has five bits, and counts halves.
        let offsets = [x, y, z].map(|offset| (offset << 59 >> 59) as f64 / 2.0);
        let naming = Naming::Numbers { image: image as u32, sampler: sampler as u32, offsets };
        let is_normalised = [is_x, is_y, is_z].map(|flag| flag != 0);
        let access = ImageAccess {
            operation,
            naming,
            atomic: None,
            mask: 0xf,
            width: 32,
            stride: 32,
            status_at: None,
            has_status: false,
            is_normalised,
        };
        self.access_image(access, inst, &[coordinates])
    }

    /// A parameter, from the operands that give its channel, its attribute and M0.
    fn parameter(
        &mut self,
        parameter: Option<Parameter>,
        [channel, attribute, m0]: [&Operand; 3],
    ) -> Option<Slot> {
        let [channel, attribute] = [self.number(channel)? as u32, self.number(attribute)? as u32];
        let m0 = self.read(m0)?;
        self.value(Op::Quad(QuadOp::Parameter { attribute, channel, parameter }), Ty::S32, &[m0])
    }

    /// The parameter that a lane of the quad holds in `operand`. Straight from its load, every lane
    /// of the quad has been written, whether it is active or not.
    fn held(&mut self, parameter: Parameter, operand: &Operand) -> Option<Slot> {
        let function = self.function;
        let load =
            function.insts().find(|inst| inst.values().any(|value| Some(value) == operand.vreg()));
        if let Some([Operand::Intrinsic(name), channel, attribute, m0]) = load.map(Inst::inputs)
            && &function[*name] == "llvm.amdgcn.lds.param.load"
        {
            return self.parameter(Some(parameter), [channel, attribute, m0]);
        }
        let value = self.read(operand)?;
        self.value(Op::Quad(QuadOp::Read(parameter as u32)), Ty::S32, &[value])
    }

    /// The half of `dword` that `high` picks, as a single; with none, the dword.
    fn widened(&mut self, dword: Slot, high: Option<&Operand>) -> Option<Slot> {
        let Some(high) = high else { return Some(dword) };
        let offset = if self.number(high)? == 0 { 0 } else { 16 };
        let half = self.value(Op::Rearrange(Rearrangement::Extract(offset)), Ty::S16, &[dword])?;
        self.value(arithmetic("G_FPEXT")?, Ty::S32, &[half])
    }

    /// Each step is one fused multiply-add of singles.
    fn interpolation(&mut self, name: &str, inst: &Inst, operands: &[Operand]) -> Option<()> {
        use Parameter::{P0, P10, P20};
        // A type in the name is no part of the stem, but the forms for halves have one more operand.
        let (slope, at, addend, high) = match (name, operands) {
            ("lds.param.load", [channel, attribute, m0]) => {
                let value = self.parameter(None, [channel, attribute, m0])?;
                return self.define(COPY, inst.results(), &[value]);
            }
            ("interp.mov", [which, channel, attribute, m0]) => {
                let parameter =
                    *Parameter::OF_MOVE.get(usize::try_from(self.number(which)?).ok()?)?;
                let value = self.parameter(Some(parameter), [channel, attribute, m0])?;
                return self.define(COPY, inst.results(), &[value]);
            }
            ("interp.p1", [i, channel, attribute, high @ .., m0]) => {
                let corner = self.parameter(Some(P0), [channel, attribute, m0])?;
                (
                    self.parameter(Some(P10), [channel, attribute, m0])?,
                    i,
                    self.widened(corner, high.first())?,
                    high,
                )
            }
            ("interp.p2", [partial, j, channel, attribute, high @ .., m0]) => {
                (self.parameter(Some(P20), [channel, attribute, m0])?, j, self.read(partial)?, high)
            }
            ("interp.inreg.p10", [slopes, i, corners, high @ ..]) => {
                let corner = self.held(P0, corners)?;
                (self.held(P10, slopes)?, i, self.widened(corner, high.first())?, high)
            }
            ("interp.inreg.p2", [slopes, j, partial, high @ ..]) => {
                (self.held(P20, slopes)?, j, self.read(partial)?, high)
            }
            _ => return None,
        };
        self.flags = InstFlags::empty();
        let terms = [self.widened(slope, high.first())?, self.read(at)?, addend];
        let value = self.value(arithmetic("G_FMA")?, Ty::S32, &terms)?;
        let is_half = self.function.ty(inst.values().next()?).bits() == 16;
        if is_half && name == "interp.p2" {
            // LLVM has the instruction round towards zero, which has the number 0.
            let way = self.constant(32, 0)?;
            let narrow = arithmetic("G_INTRINSIC_FPTRUNC_ROUND")?;
            return self.define(narrow, inst.results(), &[value, way]);
        }
        self.define(if is_half { arithmetic("G_FPTRUNC")? } else { COPY }, inst.results(), &[value])
    }
}

/// Finds the swizzles that helper lanes take part in for certain: those from which a value flows
/// into a derivative or into `llvm.amdgcn.wqm`.
pub(super) fn mark_quads(routine: &mut Routine) {
    let needs_helpers = |op: &Op| match op {
        Op::Quad(QuadOp::Keep) => true,
        Op::Memory(MemoryOp::Image(access)) => access.operation.level == Level::Implicit,
        _ => false,
    };
    let ends = routine.steps.iter().filter(|step| needs_helpers(&step.op));
    let mut work: Vec<u32> = ends.flat_map(|step| &step.sources).map(|slot| slot.start).collect();
    if work.is_empty() {
        return;
    }
    let steps = routine.steps.iter().enumerate();
    let makers: FxHashMap<u32, usize> = steps
        .flat_map(|(index, step)| step.results.iter().map(move |slot| (slot.start, index)))
        .collect();
    let mut seen = FxHashSet::default();
    while let Some(slot) = work.pop() {
        let Some(&index) = makers.get(&slot).filter(|&&index| seen.insert(index)) else { continue };
        let step = &mut routine.steps[index];
        if step.reach == Reach::Active
            && matches!(step.op, Op::Across(AcrossLanes::Swizzle | AcrossLanes::Dpp))
        {
            step.reach = Reach::Quads;
        }
        work.extend(step.sources.iter().map(|slot| slot.start));
    }
}
