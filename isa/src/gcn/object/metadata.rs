//! The MessagePack note of an object: HSA's list of kernels and their arguments, and
//! PAL's hardware stages and register values.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::registers::{self, Setting};
use super::{Entry, EntryKind, Function, Object, ObjectError};
use crate::abi::{Abi, CodeObjectVersion, LaunchValue};
use crate::{Target, WaveSize};

/// What a kernel expects in an [`Argument`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// The value itself.
    Value,
    /// The address of a buffer in global or constant memory.
    Buffer,
    /// The address of local memory that the launch allocates, at this alignment.
    Local(u32),
    /// An image, sampler, pipe or queue.
    Opaque,
    /// A value that the runtime supplies. Padding and what is not modelled are zero.
    Hidden(LaunchValue),
}

/// The `.value_kind` of each kind of argument.
const KINDS: [(&str, ArgumentKind); 24] = {
    use ArgumentKind::Hidden as H;
    [
        ("by_value", ArgumentKind::Value),
        ("global_buffer", ArgumentKind::Buffer),
        ("dynamic_shared_pointer", ArgumentKind::Local(1)),
        ("image", ArgumentKind::Opaque),
        ("hidden_block_count_x", H(LaunchValue::WholeGroups(0))),
        ("hidden_block_count_y", H(LaunchValue::WholeGroups(1))),
        ("hidden_block_count_z", H(LaunchValue::WholeGroups(2))),
        ("hidden_group_size_x", H(LaunchValue::GroupSize(0))),
        ("hidden_group_size_y", H(LaunchValue::GroupSize(1))),
        ("hidden_group_size_z", H(LaunchValue::GroupSize(2))),
        ("hidden_remainder_x", H(LaunchValue::Remainder(0))),
        ("hidden_remainder_y", H(LaunchValue::Remainder(1))),
        ("hidden_remainder_z", H(LaunchValue::Remainder(2))),
        ("hidden_global_offset_x", H(LaunchValue::GlobalOffset(0))),
        ("hidden_global_offset_y", H(LaunchValue::GlobalOffset(1))),
        ("hidden_global_offset_z", H(LaunchValue::GlobalOffset(2))),
        ("hidden_grid_dims", H(LaunchValue::Dimensions)),
        ("hidden_dynamic_lds_size", H(LaunchValue::DynamicLocalBytes)),
        ("hidden_private_base", H(LaunchValue::PrivateAperture)),
        ("hidden_shared_base", H(LaunchValue::SharedAperture)),
        ("hidden_queue_ptr", H(LaunchValue::QueueAddress)),
        ("hidden_hostcall_buffer", H(LaunchValue::HostcallBuffer)),
        ("hidden_printf_buffer", H(LaunchValue::PrintfBuffer)),
        ("hidden_none", H(LaunchValue::Constant(0))),
    ]
};

impl ArgumentKind {
    /// The kind with this `.value_kind`. `align` matters to local memory alone.
    pub(super) fn named(name: &str, align: u32) -> Self {
        match KINDS.iter().find(|(known, _)| *known == name) {
            Some((_, Self::Local(_))) => Self::Local(align),
            Some(&(_, kind)) => kind,
            None if name.starts_with("hidden_") => Self::Hidden(LaunchValue::Constant(0)),
            None => Self::Opaque,
        }
    }

    /// Its `.value_kind`.
    pub(super) fn name(self) -> &'static str {
        let key = if let Self::Local(_) = self { Self::Local(1) } else { self };
        KINDS.iter().find(|(_, kind)| *kind == key).map_or("hidden_none", |(name, _)| name)
    }
}

/// One slot of the kernel-argument segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// Its name in the source, if that was kept.
    pub name: Option<String>,
    /// Its byte offset in the segment.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// What it holds.
    pub kind: ArgumentKind,
    /// OpenCL's name for the type of a value, such as `float4`, if that was kept and is one word.
    pub type_name: Option<String>,
}

/// What metadata tells a host program's runtime, and an [`Object`] does not keep.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RuntimeNotes {
    /// By kernel, the most work-items in a work-group that it was compiled for.
    pub group_limits: BTreeMap<String, u32>,
    /// The formats of `printf`, each behind what identifies it.
    pub printf: Vec<String>,
}

impl From<Metadata> for RuntimeNotes {
    fn from(Metadata { kernels, printf, .. }: Metadata) -> Self {
        let stated = kernels.into_iter().flatten().filter(|kernel| kernel.max_group_size > 0);
        let group_limits = stated.map(|kernel| (kernel.name, kernel.max_group_size)).collect();
        Self { group_limits, printf }
    }
}

/// The whole note. Keys that say nothing about execution are skipped.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Metadata {
    #[serde(rename = "amdhsa.kernels", skip_serializing_if = "Option::is_none")]
    kernels: Option<Vec<Kernel>>,
    #[serde(rename = "amdhsa.printf", skip_serializing)]
    printf: Vec<String>,
    #[serde(rename = "amdhsa.target", skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    #[serde(rename = "amdhsa.version", skip_serializing_if = "Option::is_none")]
    version: Option<[u32; 2]>,
    #[serde(rename = "amdpal.pipelines", skip_serializing_if = "Vec::is_empty")]
    pipelines: Vec<Pipeline>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Kernel {
    #[serde(rename = ".args")]
    arguments: Vec<Slot>,
    #[serde(rename = ".group_segment_fixed_size")]
    lds_bytes: u32,
    #[serde(rename = ".kernarg_segment_align")]
    kernarg_align: u32,
    #[serde(rename = ".kernarg_segment_size")]
    kernarg_bytes: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_group_size: u32,
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch_bytes: u32,
    #[serde(rename = ".sgpr_count")]
    sgprs: u32,
    #[serde(rename = ".symbol")]
    symbol: String,
    #[serde(rename = ".vgpr_count")]
    vgprs: u32,
    #[serde(rename = ".wavefront_size")]
    lanes: u32,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Slot {
    #[serde(rename = ".name", skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(rename = ".offset")]
    offset: u32,
    #[serde(rename = ".pointee_align", skip_serializing_if = "Option::is_none")]
    pointee_align: Option<u32>,
    #[serde(rename = ".size")]
    size: u32,
    #[serde(rename = ".type_name", skip_serializing_if = "Option::is_none")]
    type_name: Option<String>,
    #[serde(rename = ".value_kind")]
    kind: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Pipeline {
    #[serde(rename = ".hardware_stages")]
    stages: BTreeMap<String, HardwareStage>,
    /// Values by dword address.
    #[serde(rename = ".registers")]
    registers: BTreeMap<u32, u32>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct HardwareStage {
    #[serde(rename = ".entry_point")]
    entry_point: String,
    /// Where LLVM 20 and later put the function's name.
    #[serde(rename = ".entry_point_symbol", skip_serializing_if = "Option::is_none")]
    symbol: Option<String>,
    #[serde(rename = ".scratch_memory_size")]
    scratch_bytes: u32,
    #[serde(rename = ".sgpr_count")]
    sgprs: u32,
    #[serde(rename = ".vgpr_count")]
    vgprs: u32,
}

impl Metadata {
    /// Adds a kernel's arguments and exact register counts to what its descriptor gave.
    pub(super) fn complete(&self, name: &str, entry: &mut Entry) {
        let Some(kernel) = self.kernels.iter().flatten().find(|kernel| kernel.name == name) else {
            return;
        };
        entry.arguments = Some(kernel.arguments.iter().map(Slot::argument).collect());
        entry.config.sgprs = kernel.sgprs;
        entry.config.vgprs = kernel.vgprs;
    }

    /// The entry point that a PAL pipeline makes of the function `name`.
    pub(super) fn pal_entry(&self, name: &str, target: &Target) -> Option<Entry> {
        self.pipelines.iter().find_map(|pipeline| pipeline.entry(name, target))
    }

    /// The note of an object, if it has anything to say.
    pub(super) fn encode(object: &Object) -> Result<Option<Vec<u8>>, ObjectError> {
        let mut metadata = Self::default();
        let described = object.entries().filter(|(_, entry)| entry.arguments.is_some());
        let kernels: Vec<_> = described.map(|(f, e)| Kernel::new(f, e, &object.target)).collect();
        if object.abi == Abi::Pal {
            // A pipeline has room for one function of each stage.
            let pipeline = |(function, entry)| Pipeline::new(function, entry, &object.target);
            metadata.pipelines = object.entries().map(pipeline).collect();
        } else if kernels.is_empty() {
            return Ok(None);
        }
        if !kernels.is_empty() {
            metadata.kernels = Some(kernels);
            let gfx_name = object.target.names().find(|name| name.starts_with("gfx"));
            let processor = gfx_name.unwrap_or(&object.target.name);
            metadata.target = Some(format!("{}--{processor}", object.abi));
            metadata.version = Some(match object.abi {
                Abi::Hsa(CodeObjectVersion::V3) => [1, 0],
                Abi::Hsa(CodeObjectVersion::V4) => [1, 1],
                _ => [1, 2],
            });
        }
        Ok(Some(rmp_serde::to_vec_named(&metadata)?))
    }
}

impl Slot {
    fn argument(&self) -> Argument {
        let kind = ArgumentKind::named(&self.kind, self.pointee_align.unwrap_or(1));
        let is_kept = |name: &String| {
            let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric());
            kind == ArgumentKind::Value && is_word
        };
        let type_name = self.type_name.clone().filter(is_kept);
        Argument { name: self.name.clone(), offset: self.offset, size: self.size, kind, type_name }
    }
}

impl Kernel {
    fn new(function: &Function, entry: &Entry, target: &Target) -> Self {
        const KERNARG_ALIGN: u32 = 16;
        let slot = |argument: &Argument| Slot {
            name: argument.name.clone(),
            offset: argument.offset,
            pointee_align: match argument.kind {
                ArgumentKind::Local(align) => Some(align),
                _ => None,
            },
            size: argument.size,
            type_name: argument.type_name.clone(),
            kind: argument.kind.name().to_owned(),
        };
        let config = &entry.config;
        Self {
            arguments: entry.arguments.iter().flatten().map(slot).collect(),
            lds_bytes: config.lds_bytes,
            kernarg_align: KERNARG_ALIGN,
            kernarg_bytes: config.kernarg_bytes,
            max_group_size: crate::chip::MAX_GROUP_SIZE,
            name: function.name.clone(),
            scratch_bytes: config.scratch_bytes,
            sgprs: config.sgprs,
            symbol: format!("{}.kd", function.name),
            vgprs: config.vgprs,
            lanes: config.wave.unwrap_or(target.wave()).lanes(),
        }
    }
}

impl Pipeline {
    fn new(function: &Function, entry: &Entry, target: &Target) -> Self {
        let stage = HardwareStage {
            entry_point: function.name.clone(),
            symbol: None,
            scratch_bytes: entry.config.scratch_bytes,
            sgprs: entry.config.sgprs,
            vgprs: entry.config.vgprs,
        };
        let (name, _) = registers::stage_row(entry.kind.stage());
        let settings = registers::write(Some(entry), target);
        Self {
            stages: BTreeMap::from([(name.to_owned(), stage)]),
            registers: settings.into_iter().map(|(address, value)| (address / 4, value)).collect(),
        }
    }

    fn entry(&self, function: &str, target: &Target) -> Option<Entry> {
        let runs =
            |stage: &HardwareStage| stage.symbol.as_ref().unwrap_or(&stage.entry_point) == function;
        let (name, described) = self.stages.iter().find(|(_, stage)| runs(stage))?;
        let &(_, rsrc1, stage) = registers::STAGES.iter().find(|row| row.0 == name)?;
        let settings: Vec<Setting> =
            self.registers.iter().map(|(&index, &value)| (index.wrapping_mul(4), value)).collect();
        let wave = registers::wave_size(&settings, stage, target);
        let mut entry = registers::read(&settings, rsrc1, wave, target)?;
        // LLVM sets the 32-lane switch for shaders and not for kernels, whose size stays open.
        if entry.kind != EntryKind::Kernel {
            entry.config.wave = wave.or(Some(WaveSize::W64));
        }
        entry.config.scratch_bytes = described.scratch_bytes;
        entry.config.sgprs = described.sgprs;
        entry.config.vgprs = described.vgprs;
        Some(entry)
    }
}
