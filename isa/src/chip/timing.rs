//! The figures of the cycle model.
//!
//! Each is a [`Figure`]: a number with its provenance, whose type gives its range. The ranges are
//! checked on reading, so the model can divide by a rate or allocate by a size without asking.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{ChipError, Family};

/// Where a figure comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Provenance {
    /// AMD's OpenCL programming guide.
    AmdGuide,
    /// The table of GPU specifications in AMD's ROCm documentation.
    Rocm,
    /// The radeon and amdkfd drivers of Linux.
    Linux,
    /// LLVM's AMDGPU target: its limits, or its estimates for scheduling.
    Llvm,
    /// The instruction timings in CLRX's documentation.
    Clrx,
    /// Multi2Sim's default configuration.
    Multi2Sim,
    /// Derived from a published measurement; `docs/timing.md` says which.
    Measured,
    /// A public specification as remembered, not checked against a text.
    Recalled,
    /// An estimate.
    Inferred,
    /// The author of a chip file.
    User,
}

/// A number from `MIN` to `MAX`, written with its provenance: `(850, Recalled)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "(u32, Provenance)", into = "(u32, Provenance)")]
pub struct Figure<const MIN: u32, const MAX: u32>(u32, Provenance);

impl<const MIN: u32, const MAX: u32> Figure<MIN, MAX> {
    /// The number.
    pub fn get(self) -> u32 {
        self.0
    }

    /// The number, as wide as a count of cycles.
    pub fn wide(self) -> u64 {
        self.0.into()
    }
}

impl<const MIN: u32, const MAX: u32> TryFrom<(u32, Provenance)> for Figure<MIN, MAX> {
    type Error = ChipError;

    fn try_from((value, provenance): (u32, Provenance)) -> Result<Self, ChipError> {
        super::within("this figure", value, MIN..=MAX).map(|()| Self(value, provenance))
    }
}

impl<const MIN: u32, const MAX: u32> From<Figure<MIN, MAX>> for (u32, Provenance) {
    fn from(Figure(value, provenance): Figure<MIN, MAX>) -> Self {
        (value, provenance)
    }
}

/// A delay, in cycles of the shader clock.
pub type Latency = Figure<0, 100_000>;

/// The cycles for which something is kept busy.
pub type Interval = Figure<1, 1024>;

/// A small count that cannot be zero.
pub type Count = Figure<1, 64>;

/// The most levels of cache behind the first.
const MAX_OUTER_CACHES: u32 = 4;

/// The most lines in all caches together. The model keeps 16 bytes for each.
const MAX_CACHE_LINES: u64 = 1 << 24;

/// How fast one product is. In the built-in table `A` is the name of a shared [`Architecture`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timing<A = Architecture> {
    /// The card or processor that the figures describe.
    pub product: String,
    /// The shader clock.
    pub clock_mhz: Figure<1, 10_000>,
    /// What work-groups are dealt out to: SIMDs on the R600 family, compute units on GCN, and
    /// work-group processors on RDNA.
    pub units: Figure<1, 512>,
    /// The wavefronts that a SIMD holds.
    pub wave_slots: Count,
    /// The vector registers that a SIMD's wavefronts share, at the chip's default wavefront size.
    pub registers: Figure<1, 4096>,
    /// The units of STACK_SIZE that they share, on the R600 family.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack_entries: Option<Figure<1, 65_536>>,
    /// The caches behind the first level, nearest first.
    pub outer_caches: Vec<Cache>,
    /// The peak rate of the memory bus.
    pub dram_megabytes_per_second: Figure<1000, 100_000_000>,
    /// What it has in common with its relatives.
    pub architecture: A,
}

/// The design of one unit, and of its paths to memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Architecture {
    /// The SIMDs in a unit.
    pub simds: Figure<1, 8>,
    /// The work-groups that a unit holds. On GCN one of a single wavefront does not count.
    pub group_slots: Count,
    /// A wavefront's vector registers are allocated in multiples of this, at the default size.
    pub register_granule: Count,
    /// The instructions after which a wavefront goes to the back of its SIMD's order of priority.
    pub priority_steps: Figure<1, 1_000_000_000>,
    /// From one wavefront that a dispatcher starts to its next.
    pub dispatch_interval: Interval,
    /// The dispatchers, if there are several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dispatchers: Option<Count>,
    /// From the end of a work-group to the start of the one that takes its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch_latency: Option<Latency>,
    /// How long an export, or on the R600 family a write, occupies a SIMD's path out.
    pub export_cycles: Interval,
    /// How instructions issue.
    pub pipeline: Pipeline,
    /// Local memory.
    pub lds: Lds,
    /// The addresses that the vector cache takes in a cycle, and among which it finds shared lines.
    pub address_lanes: Count,
    /// The size of a line, in every cache: a power of two.
    pub line_bytes: Figure<16, 256>,
    /// The first cache of vector accesses.
    pub vector_cache: Cache,
    /// The cycles of work that may queue for it before wavefronts stall. If it is given, that
    /// cache also waits for a line to arrive before it replaces it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_backlog: Option<Latency>,
    /// The requests of one SIMD that may be stalled like that, before its other wavefronts can
    /// make none. There is no limit if it is not given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_slots: Option<Count>,
    /// The first cache of scalar loads, or the kcache.
    pub constant_cache: Cache,
    /// From one atomic operation on a line to the next.
    pub atomic_cycles: Interval,
    /// From a load's issue to its use, when it misses every cache.
    pub dram_latency: Latency,
    /// What that grows by as the bus goes from idle to full.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dram_load_latency: Option<Latency>,
    /// The share of the bus's peak rate that reads alone, or writes alone, can reach.
    pub dram_efficiency_percent: Figure<10, 100>,
    /// How much longer a write takes among reads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dram_turnaround_percent: Option<Figure<0, 1000>>,
}

/// The part of an [`Architecture`] that depends on the instruction set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pipeline {
    /// Clauses of VLIW groups.
    R600(R600Pipeline),
    /// Scalar and vector instructions.
    Gcn(GcnPipeline),
}

/// How an R600-family SIMD issues.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct R600Pipeline {
    /// How long a group occupies the ALUs.
    pub group_cycles: Interval,
    /// The wavefronts that take turns on the ALUs: one alone issues only every so many groups.
    pub interleave: Figure<1, 8>,
    /// How long a CF instruction occupies the sequencer.
    pub cf_interval: Interval,
    /// From a CF instruction to the start of its clause.
    pub clause_switch: Latency,
    /// From any other CF instruction to the next.
    pub cf_latency: Latency,
    /// The writes and exports that a wavefront can have issued and not yet completed.
    pub writes_in_flight: Count,
}

/// How a GCN or RDNA SIMD issues.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GcnPipeline {
    /// From one of a SIMD's turns to issue to its next.
    pub cadence: Interval,
    /// The lanes that the vector ALU does in a cycle.
    pub lanes: Count,
    /// Whether half of a 64-lane wavefront is skipped when it has no active lane.
    pub skips_idle_half: bool,
    /// Whether transcendental functions run beside other vector instructions.
    pub separate_transcendentals: bool,
    /// The scalar registers that a SIMD's wavefronts share, if they can run out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scalar_registers: Option<Figure<1, 4096>>,
    /// From a scalar instruction to one that uses its result.
    pub scalar_latency: Latency,
    /// From a taken branch to its target.
    pub branch_latency: Latency,
    /// Ordinary vector instructions.
    pub simple: Speed,
    /// Single-precision fused multiply-add.
    pub fma: Speed,
    /// `v_fma_f16`, if it is slower than ordinary instructions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub half_fma: Option<Speed>,
    /// 64-bit integer shifts and compares.
    pub wide: Speed,
    /// 32-bit integer multiplication.
    pub multiply: Speed,
    /// Single-precision reciprocals, roots and the like.
    pub transcendental: Speed,
    /// Double-precision sums and compares.
    pub double_add: Speed,
    /// Other double-precision arithmetic.
    pub double: Speed,
    /// Double-precision reciprocals and roots.
    pub double_transcendental: Speed,
    /// Matrix instructions, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matrix: Option<MatrixRates>,
}

/// The multiply-adds of dense matrix products that a SIMD does in a cycle, by the size of their
/// factors.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MatrixRates {
    /// Of 8 bits. Those of 4 go twice as fast.
    pub bytes: Figure<1, 65_536>,
    /// Of 16 bits.
    pub halves: Figure<1, 65_536>,
    /// Of 32 bits.
    pub singles: Figure<1, 65_536>,
    /// Of 64 bits, if that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubles: Option<Figure<1, 65_536>>,
    /// What computes them, unless the vector ALU does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<MatrixUnit>,
}

/// A unit for matrix products, beside which other vector instructions go on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MatrixUnit {
    /// The least cycles that a product takes for each row of its result.
    pub row_cycles: Interval,
    /// The same for an instruction that computes several products.
    pub row_cycles_in_blocks: Interval,
}

/// The speed of a class of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Speed {
    /// 1 for full rate, 4 for quarter rate.
    pub slowdown: Count,
    /// From its issue to an instruction that uses its result.
    pub latency: Latency,
}

/// A unit's local memory.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lds {
    /// The size that its work-groups share.
    pub kibibytes: Figure<0, 1024>,
    /// A work-group's part is a multiple of this.
    pub granule_bytes: Figure<1, 65_536>,
    /// Its banks of one dword each: a power of two.
    pub banks: Count,
    /// The lanes that are served together, and so can conflict.
    pub lanes: Count,
    /// The SIMDs that queue for the same banks.
    pub shared_by: Figure<1, 8>,
    /// From the end of an access to the use of its result.
    pub latency: Latency,
}

/// One level of cache.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cache {
    /// What reports call it.
    pub name: String,
    /// The size of one copy.
    pub kibibytes: Figure<1, 1_048_576>,
    /// The lines in a set. The model takes more than 16 as further sets.
    pub ways: Count,
    /// The SIMDs that use one copy, unless the whole chip does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_by: Option<Figure<1, 2048>>,
    /// The rate of one copy.
    pub bytes_per_cycle: Figure<1, 16_384>,
    /// From a load's issue to its use, when it hits here.
    pub latency: Latency,
    /// Whether stores stay here until their line is evicted.
    #[serde(default)]
    pub write_back: bool,
}

impl Cache {
    /// The copies on a chip with this many SIMDs.
    pub fn copies(&self, simds: u32) -> u32 {
        self.shared_by.map_or(1, |sharers| simds.div_ceil(sharers.get()))
    }

    /// The sets in one copy.
    pub fn sets(&self, line_bytes: u32) -> u32 {
        (self.kibibytes.get() * 1024).div_ceil(line_bytes * self.ways.get())
    }
}

impl Timing {
    /// The SIMDs of the whole chip.
    pub fn simds(&self) -> u32 {
        self.units.get() * self.architecture.simds.get()
    }

    /// The constant cache, the vector cache, and then the outer ones.
    pub fn caches(&self) -> impl Iterator<Item = &Cache> {
        let Architecture { constant_cache, vector_cache, .. } = &self.architecture;
        [constant_cache, vector_cache].into_iter().chain(&self.outer_caches)
    }

    /// Checks what the range of no single figure can.
    pub(super) fn check(&self, family: Family) -> Result<(), ChipError> {
        let Architecture { pipeline, line_bytes, lds, .. } = &self.architecture;
        if matches!(pipeline, Pipeline::R600(_)) != (family == Family::R600) {
            return Err(ChipError::Invalid("`pipeline` and `isa` are of different families"));
        }
        if !line_bytes.get().is_power_of_two() || !lds.banks.get().is_power_of_two() {
            return Err(ChipError::Invalid("`line_bytes` and `banks` must be powers of two"));
        }
        let levels = self.outer_caches.len().try_into().unwrap_or(u32::MAX);
        super::within("the number of `outer_caches`", levels, 1..=MAX_OUTER_CACHES)?;
        let lines = self.caches().map(|cache| {
            let sets = u64::from(cache.sets(line_bytes.get()));
            sets * cache.ways.wide() * u64::from(cache.copies(self.simds()))
        });
        if lines.sum::<u64>() > MAX_CACHE_LINES {
            return Err(ChipError::Invalid("the caches hold more than 16,777,216 lines in all"));
        }
        Ok(())
    }
}

/// Where a chip's [`Timing`] is. In a file it is an `Option<Timing>`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Option<Timing>", into = "Option<Timing>")]
pub(super) enum Figures {
    #[default]
    None,
    Own(Box<Timing>),
    /// Under this name in the built-in table, which is not read until a run is timed.
    BuiltIn(String),
}

impl Figures {
    pub fn get(&self) -> Option<&Timing> {
        static BUILT_IN: LazyLock<BTreeMap<String, Timing>> = LazyLock::new(built_in);
        match self {
            Self::None => None,
            Self::Own(timing) => Some(timing),
            Self::BuiltIn(chip) => BUILT_IN.get(chip),
        }
    }

    pub fn is_none(&self) -> bool {
        self.get().is_none()
    }
}

impl PartialEq for Figures {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl From<Option<Timing>> for Figures {
    fn from(timing: Option<Timing>) -> Self {
        timing.map_or(Self::None, |timing| Self::Own(Box::new(timing)))
    }
}

impl From<Figures> for Option<Timing> {
    fn from(figures: Figures) -> Self {
        figures.get().cloned()
    }
}

/// The figures of the built-in chips that have any, by name.
fn built_in() -> BTreeMap<String, Timing> {
    let architectures: BTreeMap<String, Architecture> =
        super::table(include_str!("../../data/timing-architectures.ron"));
    let products: BTreeMap<String, Timing<String>> =
        super::table(include_str!("../../data/timing.ron"));
    let resolve = |row: Timing<String>| Timing {
        architecture: architectures[&row.architecture].clone(),
        product: row.product,
        clock_mhz: row.clock_mhz,
        units: row.units,
        wave_slots: row.wave_slots,
        registers: row.registers,
        stack_entries: row.stack_entries,
        outer_caches: row.outer_caches,
        dram_megabytes_per_second: row.dram_megabytes_per_second,
    };
    let mut figures: BTreeMap<_, _> =
        products.into_iter().map(|(chip, row)| (chip, resolve(row))).collect();
    let relatives: BTreeMap<String, Vec<String>> =
        super::table(include_str!("../../data/timing-relatives.ron"));
    for (model, chips) in relatives {
        let timing = figures[&model].clone();
        figures.extend(chips.into_iter().map(|chip| (chip, timing.clone())));
    }
    figures
}
