//! What a wavefront starts with, as far as the header of a function of MIR says.

use wavesim_core::gcn::{Interface, Preload};
use wavesim_isa::abi::Abi;
use wavesim_isa::gcn::Operand;
use wavesim_isa::gcn::object::{Config, EntryKind};
use wavesim_mir::{
    CallingConv, CompileStage, EntryInput, EntryValue, Function, Module, PhysReg,
    PreloadedArguments, RegFile, gcn,
};

use super::Shared;

pub(super) fn interface(
    module: &Module,
    function: &Function,
    shared: &Shared<'_>,
    returns: Vec<Operand>,
) -> Interface {
    let abi = gcn::module_abi(module);
    let kind = match function.signature.convention {
        CallingConv::Kernel => Some(EntryKind::Kernel),
        CallingConv::Shader(stage) => Some(EntryKind::Shader(stage)),
        CallingConv::Fragment | CallingConv::Callable => None,
    };
    let config = Config {
        wave: Some(shared.wave),
        lds_bytes: shared.symbols.lds_bytes,
        scratch_bytes: shared.stack.bytes,
        dynamic_stack: shared.stack.is_dynamic,
        mode: gcn::float_mode(function),
        ..Config::default()
    };
    Interface {
        abi,
        kind,
        config,
        preloads: preloads(function, abi, shared),
        arguments: (kind == Some(EntryKind::Kernel)).then(|| gcn::kernel_arguments(function, abi)),
        returns,
        has_waits: function.stage.contains(CompileStage::WAITS),
        has_wait_states: function.stage.contains(CompileStage::WAIT_STATES),
        is_from_llvm: true,
        ..Interface::default()
    }
}

fn operand(PhysReg { file, first, .. }: PhysReg) -> Option<Operand> {
    match file {
        RegFile::Sgpr => Some(Operand::Sgpr(first.into())),
        RegFile::Vgpr => Some(Operand::Vgpr(first.into())),
        _ => None,
    }
}

/// The initial registers. Where two entries name the same one, the later holds.
fn preloads(function: &Function, abi: Abi, shared: &Shared<'_>) -> Vec<(Operand, Preload)> {
    let (info, stack) = (&function.info, &shared.stack);
    let top = Preload::Constant(stack.top << stack.shift);
    let mut preloads = shared.preloads.clone();
    preloads.extend([(stack.pointer, top), (stack.resource, Preload::ScratchResource)]);
    preloads.extend(Interface::trap_temporaries(shared.target));
    let mut load = |reg: Option<PhysReg>, preload: Option<Preload>| {
        preloads.extend(reg.and_then(operand).zip(preload));
    };
    // These are what a prologue would set up.
    load(info.scratch_resource, Some(Preload::ScratchResource));
    load(info.stack_pointer, Some(top));
    for input in &info.inputs {
        load(Some(input.reg), preload_of(input, function, stack.bytes));
    }
    if let Some(PreloadedArguments { first, dwords }) = info.preloaded_arguments {
        let start = abi.first_argument_offset() / 4;
        let sgprs = (first..RegFile::Sgpr.dwords()).take(dwords.into());
        let sgprs = sgprs.map(|number| Operand::Sgpr(number.into()));
        preloads.extend(sgprs.zip((start..).map(Preload::ArgumentDword)));
    }
    preloads
}

/// What a launch puts in the register of `input`, if anything.
fn preload_of(input: &EntryInput, function: &Function, private_bytes: u32) -> Option<Preload> {
    Some(match input.value {
        EntryValue::ScratchResource => Preload::ScratchResource,
        EntryValue::DispatchPacket => Preload::DispatchPacket,
        EntryValue::Queue => Preload::Queue,
        EntryValue::Arguments => Preload::Arguments,
        EntryValue::DispatchId => Preload::DispatchId,
        EntryValue::FlatScratchInit => Preload::ScratchBase,
        EntryValue::PrivateBytes => Preload::Constant(private_bytes),
        EntryValue::ImplicitBuffer => {
            Interface::implicit_buffer(function.signature.convention.stage())
        }
        EntryValue::GroupId(axis) => Preload::GroupId(axis.into()),
        EntryValue::GroupInfo => Preload::GroupInfo,
        EntryValue::ScratchWaveOffset => Preload::Constant(0),
        EntryValue::HiddenArguments => Preload::HiddenArguments,
        EntryValue::ItemId(_) if input.mask.is_some() => Preload::PackedItemIds,
        EntryValue::ItemId(axis) => Preload::ItemId(axis.into()),
        EntryValue::FirstPreloadedArgument | EntryValue::LdsKernelId => return None,
    })
}
