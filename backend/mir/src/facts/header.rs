//! The keys of `machineFunctionInfo` and `frameInfo`: the one place that knows their spelling.
//!
//! Keys come and go with LLVM's versions. Reading takes those that matter into typed fields and
//! keeps the mapping; printing lays the fields over that mapping, so the other keys survive.

use std::fmt::{self, Formatter};
use std::str::FromStr;

use wavesim_isa::Family;
use wavesim_isa::abi::Abi;
use wavesim_isa::gcn::object::FloatMode;

use super::{
    EntryInput, EntryValue, FrameInfo, FunctionInfo, LlvmVersion, PreloadedArguments, Producer,
    Yaml,
};
use crate::convention::PassedWords;
use crate::{CallingConv, Function, PhysReg, RegFile, Signature, gcn, generic};

const INFO: &str = "machineFunctionInfo";
const FRAME: &str = "frameInfo";

const LOCAL_BYTES: &str = "ldsSize";
const INPUTS: &str = "argumentInfo";
const SCRATCH_RESOURCE: &str = "scratchRSrcReg";
const STACK_POINTER: &str = "stackPtrOffsetReg";
const FRAME_POINTER: &str = "frameOffsetReg";
const LANE_HOLDERS: &str = "wwmReservedRegs";
const PIXEL_INPUTS: &str = "psInputEnable";
const MODE: &str = "mode";
const PRELOADED_DWORDS: &str = "numKernargPreloadSGPRs";
const HIGH_BITS: &str = "highBitsOf32BitAddress";
const STACK_BYTES: &str = "stackSize";
// These are ours.
const PARAMETER_WORDS: &str = "parameterWords";
const RESULT_WORDS: &str = "resultWords";
const SELECTED_FOR: &str = "selectedFor";
const CF_STACK_SIZE: &str = "cfStackSize";
const LOW_TABLES: &str = "needsLowTables";

const INPUT_KEYS: [(&str, EntryValue); 19] = [
    ("privateSegmentBuffer", EntryValue::ScratchResource),
    ("dispatchPtr", EntryValue::DispatchPacket),
    ("queuePtr", EntryValue::Queue),
    ("kernargSegmentPtr", EntryValue::Arguments),
    ("dispatchID", EntryValue::DispatchId),
    ("flatScratchInit", EntryValue::FlatScratchInit),
    ("privateSegmentSize", EntryValue::PrivateBytes),
    ("implicitBufferPtr", EntryValue::ImplicitBuffer),
    ("firstKernArgPreloadReg", EntryValue::FirstPreloadedArgument),
    ("LDSKernelId", EntryValue::LdsKernelId),
    ("workGroupIDX", EntryValue::GroupId(0)),
    ("workGroupIDY", EntryValue::GroupId(1)),
    ("workGroupIDZ", EntryValue::GroupId(2)),
    ("workGroupInfo", EntryValue::GroupInfo),
    ("privateSegmentWaveByteOffset", EntryValue::ScratchWaveOffset),
    ("implicitArgPtr", EntryValue::HiddenArguments),
    ("workItemIDX", EntryValue::ItemId(0)),
    ("workItemIDY", EntryValue::ItemId(1)),
    ("workItemIDZ", EntryValue::ItemId(2)),
];

const MODE_KEYS: [(&str, FloatMode); 6] = [
    ("ieee", FloatMode(FloatMode::IEEE)),
    ("dx10-clamp", FloatMode(FloatMode::DX10_CLAMP)),
    ("fp32-input-denormals", FloatMode(FloatMode::F32_DENORMAL_INPUTS)),
    ("fp32-output-denormals", FloatMode(FloatMode::F32_DENORMAL_OUTPUTS)),
    ("fp64-fp16-input-denormals", FloatMode(FloatMode::F64_DENORMAL_INPUTS)),
    ("fp64-fp16-output-denormals", FloatMode(FloatMode::F64_DENORMAL_OUTPUTS)),
];

/// The most user SGPRs that a kernel can have.
const MAX_USER_SGPRS: u16 = 16;

/// A key whose value is not of its type.
pub(crate) struct Malformed(pub &'static str);

fn value<T: FromStr>(map: &Yaml, key: &'static str) -> Result<Option<T>, Malformed> {
    map.get(key).text().map(|text| text.parse().map_err(|_| Malformed(key))).transpose()
}

/// Sets the information and the producer of `function`, which has its signature already.
pub(crate) fn read_header(header: &Yaml, function: &mut Function) -> Result<(), Malformed> {
    let (info, frame) = (header.get(INFO), header.get(FRAME));
    function.producer = producer(info);
    function.info = FunctionInfo {
        local_bytes: value(info, LOCAL_BYTES)?,
        inputs: inputs(info.get(INPUTS))?,
        preloaded_arguments: None,
        scratch_resource: info.get(SCRATCH_RESOURCE).reg(),
        stack_pointer: info.get(STACK_POINTER).reg(),
        frame_pointer: info.get(FRAME_POINTER).reg(),
        lane_holders: info.get(LANE_HOLDERS).items().iter().filter_map(Yaml::reg).collect(),
        pixel_inputs: value(info, PIXEL_INPUTS)?,
        mode: mode(info.get(MODE), gcn::float_mode(function))?,
        cf_stack_size: value(info, CF_STACK_SIZE)?,
        needs_low_tables: value(info, LOW_TABLES)?.unwrap_or(false),
        passed_words: None,
        has_high_address_bits: info.get(HIGH_BITS).text().is_some_and(|bits| bits != "0"),
        is_from_global_isel: value(header, "regBankSelected")?.unwrap_or(false),
        as_read: info.clone(),
    };
    function.info.preloaded_arguments = match value(info, PRELOADED_DWORDS)? {
        Some(dwords) => (function.info.input(EntryValue::FirstPreloadedArgument))
            .map(|reg| PreloadedArguments { first: reg.first, dwords }),
        None => unlisted_preload(&function.info.inputs, &function.signature),
    };
    if let Some(parameters) = value(info, PARAMETER_WORDS)? {
        let results = value(info, RESULT_WORDS)?.ok_or(Malformed(PARAMETER_WORDS))?;
        function.pass_words(PassedWords { parameters, results });
    }
    function.frame_info = FrameInfo {
        stack_bytes: value(frame, STACK_BYTES)?.unwrap_or(0),
        call_frame_is_pending: value(frame, "maxCallFrameSize")? == Some(u32::MAX),
        has_saved_sgprs: value(frame, "isCalleeSavedInfoValid")?.unwrap_or(false),
        as_read: frame.clone(),
    };
    Ok(())
}

/// MIR names no version, but llc writes every key that it has, and each version has more.
fn producer(info: &Yaml) -> Producer {
    let has = |key| info.get(key).text().is_some();
    if let Some(triple) = info.get(SELECTED_FOR).text() {
        let family = if triple == Abi::R600.triple() { Family::R600 } else { Family::Gcn };
        Producer::Wavesim(family)
    } else if !has(HIGH_BITS) || !has("occupancy") {
        Producer::Unknown
    } else if has(PRELOADED_DWORDS) {
        Producer::Llvm(LlvmVersion(22))
    } else if has("gdsSize") {
        Producer::Llvm(LlvmVersion(19))
    } else {
        Producer::Llvm(LlvmVersion(14))
    }
}

/// What an entry of `argumentInfo` holds and where, unless it lies on the stack.
fn input_place(key: &str, place: &Yaml) -> Option<(EntryValue, PhysReg)> {
    let &(_, value) = INPUT_KEYS.iter().find(|(known, _)| *known == key)?;
    Some((value, place.get("reg").reg()?))
}

fn inputs(listed: &Yaml) -> Result<Vec<EntryInput>, Malformed> {
    let mut inputs = Vec::new();
    for (key, place) in listed.entries() {
        if let Some((what, reg)) = input_place(key, place) {
            inputs.push(EntryInput { value: what, reg, mask: value(place, "mask")? });
        }
    }
    Ok(inputs)
}

/// `mode`, as changed by the keys that are `stated`.
fn mode(stated: &Yaml, mut mode: FloatMode) -> Result<Option<FloatMode>, Malformed> {
    if stated.entries().is_empty() {
        return Ok(None);
    }
    for (key, FloatMode(bits)) in MODE_KEYS {
        if let Some(set) = value(stated, key)? {
            mode = mode.with(bits, set);
        }
    }
    Ok(Some(mode))
}

/// LLVM 19 preloads a kernel's leading `inreg` arguments and does not list their registers. They
/// fill the gap between the other user SGPRs and the system SGPRs, so a chip that cannot preload
/// has none.
fn unlisted_preload(inputs: &[EntryInput], signature: &Signature) -> Option<PreloadedArguments> {
    let marked = signature.params.iter().take_while(|param| param.in_reg).count();
    if signature.convention != CallingConv::Kernel || marked == 0 {
        return None;
    }
    let layout = generic::argument_layout(signature, Family::Gcn);
    let bytes = layout.offsets.get(marked).copied().unwrap_or(layout.size);
    let comes_after = |input: &&EntryInput| {
        use EntryValue::{GroupId, GroupInfo, LdsKernelId, ScratchWaveOffset};
        matches!(input.value, LdsKernelId | GroupId(_) | GroupInfo | ScratchWaveOffset)
    };
    let scalars = inputs.iter().filter(|input| input.reg.file == RegFile::Sgpr);
    let (after, before): (Vec<&EntryInput>, Vec<&EntryInput>) = scalars.partition(comes_after);
    let first = before.iter().map(|input| input.reg.units().end).max()?;
    let end = after.iter().map(|input| input.reg.first).fold(MAX_USER_SGPRS, u16::min);
    let dwords = u32::from(end.saturating_sub(first)).min(bytes.div_ceil(4)) as u16;
    (dwords > 0).then_some(PreloadedArguments { first, dwords })
}

/// Writes `frameInfo` and `machineFunctionInfo`, where they have anything to say.
pub(crate) fn print_header(function: &Function, f: &mut Formatter<'_>) -> fmt::Result {
    let mut frame = function.frame_info.as_read.clone();
    if function.frame_info.stack_bytes != 0 || frame.get(STACK_BYTES).text().is_some() {
        frame.set(STACK_BYTES, function.frame_info.stack_bytes);
    }
    for (key, map) in [(FRAME, frame), (INFO, info_mapping(&function.info, function.producer))] {
        if !map.entries().is_empty() {
            writeln!(f, "{key}:")?;
            map.entries().iter().try_for_each(|(key, value)| writeln!(f, "  {key}: {value}"))?;
        }
    }
    Ok(())
}

fn info_mapping(info: &FunctionInfo, producer: Producer) -> Yaml {
    let mut map = info.as_read.clone();
    let numbers = [
        (LOCAL_BYTES, info.local_bytes),
        (PIXEL_INPUTS, info.pixel_inputs),
        (CF_STACK_SIZE, info.cf_stack_size),
        (PARAMETER_WORDS, info.passed_words.map(|words| words.parameters.into())),
        (RESULT_WORDS, info.passed_words.map(|words| words.results.into())),
    ];
    for (key, number) in numbers {
        number.into_iter().for_each(|number| map.set(key, number));
    }
    match producer {
        Producer::Wavesim(Family::Gcn) => map.set(SELECTED_FOR, Abi::Mesa),
        Producer::Wavesim(Family::R600) => map.set(SELECTED_FOR, Abi::R600),
        Producer::Unknown | Producer::Llvm(_) => {}
    }
    if !info.inputs.is_empty() || !map.get(INPUTS).entries().is_empty() {
        *map.entry(INPUTS) = inputs_mapping(&info.inputs, map.get(INPUTS));
    }
    let registers = [
        (SCRATCH_RESOURCE, info.scratch_resource),
        (STACK_POINTER, info.stack_pointer),
        (FRAME_POINTER, info.frame_pointer),
    ];
    for (key, reg) in registers {
        reg.into_iter().for_each(|reg| *map.entry(key) = reg.into());
    }
    if !info.lane_holders.is_empty() {
        let as_read = map.get(LANE_HOLDERS).items().iter();
        let virtual_ones = as_read.filter(|item| item.reg().is_none()).cloned();
        let holders = virtual_ones.chain(info.lane_holders.iter().map(|&reg| reg.into())).collect();
        *map.entry(LANE_HOLDERS) = Yaml::List(holders);
    }
    if let Some(mode) = info.mode {
        for (key, FloatMode(bits)) in MODE_KEYS {
            map.entry(MODE).set(key, mode.has(bits));
        }
    }
    if info.needs_low_tables {
        map.set(LOW_TABLES, true);
    }
    map
}

fn inputs_mapping(inputs: &[EntryInput], as_read: &Yaml) -> Yaml {
    let unread = as_read.entries().iter().filter(|(key, place)| input_place(key, place).is_none());
    let mut map = Yaml::Map(unread.cloned().collect());
    for (key, value) in INPUT_KEYS {
        let Some(input) = inputs.iter().find(|input| input.value == value) else { continue };
        let place = map.entry(key);
        *place = Yaml::Map(vec![("reg".into(), input.reg.into())]);
        input.mask.into_iter().for_each(|mask| place.set("mask", mask));
    }
    map
}
