//! Lays out each lane's stack frame, and writes the prologue and epilogue.
//!
//! The stack grows upwards in scratch memory. An entry point's frame starts at zero; that of a
//! callable function starts at the stack pointer, with the arguments that came in memory first.

mod access;
mod lanes;
mod prologue;

use super::asm::Asm;
use super::query::{self, Site};
use super::reg_set::RegSet;
use super::{Pseudo, Special, abi};
use crate::liveness::Liveness;
use wavesim_mir::analysis::Cfg;
use wavesim_mir::{
    EntryValue, Function, Inst, Line, Operand, PhysReg, Reg, RegFile, StackKind, StackObject,
};

use crate::{CompileError, Context};
pub(super) use lanes::{claim_lane_holder, has_sgpr_spills, lane_holders, lower_sgpr_spills};

/// The most scratch memory that one lane's frame may take.
const MAX_FRAME_BYTES: u32 = 1 << 17;
/// Frames are a multiple of this, or of the largest alignment in the module.
const STACK_ALIGNMENT: u32 = 16;

pub(super) fn needed(function: &Function) -> bool {
    let is_abstract = |operand: &Operand| match operand {
        Operand::Reg(operand) => {
            use Special::{FramePointer, PrivateResource, StackPointer};
            !operand.is_implicit()
                && matches!(operand.reg, Reg::Gcn(PrivateResource | StackPointer | FramePointer))
        }
        _ => matches!(operand, Operand::Frame(_)),
    };
    let is_unlowered =
        |inst: &Inst| inst.is(Pseudo::ADJCALLSTACKUP) || inst.operands.iter().any(is_abstract);
    function.insts().any(is_unlowered)
        || abi::is_callable(function)
            && abi::frame_size(function) == 0
            && !prologue::saved_registers(function).is_empty()
}

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<(), CompileError> {
    let saves = prologue::Saves::plan(function, context)?;
    let size = lay_out(function, context)?;
    function.frame_info.stack_bytes = size;
    let has_flat_scratch = Asm::new(context.target).has_flat_scratch;
    let resource = if has_flat_scratch { None } else { Some(place_resource(function)?) };
    name_pointers(function);
    let has_calls = abi::has_calls(function);
    let pointer = if has_calls { abi::FRAME_POINTER } else { abi::STACK_POINTER };
    let shift = if has_flat_scratch { 0 } else { context.target.wave().lanes().ilog2() };
    let frame = Frame {
        resource,
        base: abi::is_callable(function).then_some(pointer),
        size,
        has_calls,
        shift,
    };
    access::lower(function, context, &frame)?;
    match frame.base {
        Some(_) => prologue::wrap_callable(function, context, &frame, &saves),
        None => {
            prologue::start_entry_point(function, context, &frame)?;
            Ok(())
        }
    }
}

/// How the code reaches its frame.
struct Frame {
    /// None where `scratch` instructions are used.
    resource: Option<PhysReg>,
    /// The stack pointers are a lane's offset, shifted left by this.
    shift: u32,
    /// The register that holds its start; none if that is zero.
    base: Option<PhysReg>,
    /// In bytes for each lane.
    size: u32,
    has_calls: bool,
}

/// Gives each object its offset, and says how large the frame is.
fn lay_out(function: &mut Function, context: &Context<'_>) -> Result<u32, CompileError> {
    if function.frame.values().any(|object| object.kind == StackKind::VariableSized) {
        return Err(CompileError::not_modelled(
            Line::NONE,
            "compiling a stack object of variable size",
        ));
    }
    let is_fixed = |object: &&StackObject| object.kind == StackKind::Fixed;
    let ends =
        function.frame.values().filter(is_fixed).map(|o| i64::from(o.offset) + i64::from(o.size));
    let mut end = ends.max().unwrap_or(0).max(0) as u64;
    // Small objects first, so that spills stay within reach of an instruction's offset.
    let mut objects: Vec<_> = (function.frame.values_mut())
        .filter(|object| matches!(object.kind, StackKind::Variable | StackKind::Spill))
        .collect();
    objects.sort_by_key(|object| object.size);
    for object in objects {
        let offset = end.next_multiple_of(object.align.max(4).into());
        (object.offset, end) = (offset as i32, offset + u64::from(object.size));
    }
    let everywhere = context.module.functions.iter().flat_map(|other| other.frame.values());
    let alignment = everywhere.map(|object| object.align).fold(STACK_ALIGNMENT, u32::max);
    let size = u32::try_from(end.next_multiple_of(alignment.into())).ok();
    size.filter(|&size| size <= MAX_FRAME_BYTES).ok_or_else(|| {
        let message = format!(
            "`{}` needs more than {MAX_FRAME_BYTES} bytes of private memory",
            function.name
        );
        CompileError::refused(Line::NONE, message)
    })
}

/// Moves the scratch resource to the lowest free registers, and names it.
fn place_resource(function: &mut Function) -> Result<PhysReg, CompileError> {
    let old = abi::scratch_resource(function);
    let mut resource = old;
    if old != abi::CALL_RESOURCE {
        let given = function.info.input(EntryValue::ScratchResource);
        let named = function.insts().flat_map(|inst| inst.regs()).filter_map(|r| r.reg.physical());
        let inputs = abi::inputs(function).filter(|&reg| Some(reg) != given);
        let used: RegSet = named.filter(|&reg| reg != old).chain(inputs).collect();
        let mut quads = (0..=abi::PLACEHOLDER_RESOURCE.first).step_by(4).map(|n| abi::sgprs(n, 4));
        resource = quads.find(|&quad| !used.overlaps(quad)).ok_or_else(|| no_spare(function))?;
    }
    function.info.scratch_resource = Some(resource);
    function.for_each_inst_mut(|inst| {
        for operand in inst.regs_mut() {
            operand.reg = match operand.reg {
                Reg::Gcn(Special::PrivateResource) => resource.into(),
                reg if reg == old.into() => resource.into(),
                reg => reg,
            };
        }
    });
    Ok(resource)
}

fn name_pointers(function: &mut Function) {
    function.for_each_inst_mut(|inst| {
        for operand in inst.regs_mut() {
            operand.reg = match operand.reg {
                Reg::Gcn(Special::StackPointer) => abi::STACK_POINTER.into(),
                Reg::Gcn(Special::FramePointer) => abi::FRAME_POINTER.into(),
                reg => reg,
            };
        }
    });
}

fn no_spare(function: &Function) -> CompileError {
    let message =
        format!("`{}` leaves no register free for reaching its stack frame", function.name);
    CompileError::refused(Line::NONE, message)
}

/// Finds registers that hold nothing at a given instruction.
struct Scavenger {
    liveness: Liveness,
    is_callable: bool,
    /// Registers that are in use although the code may not name them yet.
    reserved: RegSet,
}

impl Scavenger {
    fn new(function: &Function, frame: &Frame) -> Self {
        let pointers = frame.resource.into_iter().chain([abi::STACK_POINTER, abi::FRAME_POINTER]);
        let files = [RegFile::Sgpr, RegFile::Vgpr, RegFile::Vcc, RegFile::Scc];
        Self {
            liveness: Liveness::of_physical(function, &Cfg::new(function), &files),
            is_callable: abi::is_callable(function),
            reserved: pointers.chain(lane_holders(function)).collect(),
        }
    }

    /// Aligned registers that are free before and throughout the instruction at `site`.
    fn find(
        &self,
        function: &Function,
        site: Site,
        file: RegFile,
        dwords: u8,
    ) -> Result<PhysReg, CompileError> {
        let inst = function[site.block].insts.get(site.index);
        let is_free = |reg: &PhysReg| {
            let is_callers = self.is_callable && abi::must_preserve(file, reg.first);
            let is_live = self.liveness.is_live_before(*reg, site.block, site.index);
            let is_written = inst.is_some_and(|inst| query::writes(inst, *reg));
            !(is_callers || is_written || self.reserved.overlaps(*reg) || is_live)
        };
        let starts = (0..file.dwords() - 4).step_by(dwords.into());
        starts
            .map(|first| PhysReg::new(file, first, dwords))
            .find(is_free)
            .ok_or_else(|| no_spare(function))
    }
}
