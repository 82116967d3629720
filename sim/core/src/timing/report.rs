//! What the model found: totals for the chip, and a profile of each kernel.

use std::ops::{AddAssign, Index, IndexMut};

use cranelift_entity::PrimaryMap;
use wavesim_isa::chip::Isa;

use super::cost::Port;
use super::occupancy::Occupancy;
use super::{Kernel, Model};
use crate::program::Program;
use crate::source::OpId;

/// What a wavefront spends a cycle on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    /// It executes an instruction.
    #[default]
    Executing,
    /// It branches, or executes a CF instruction or clause switch.
    ControlFlow,
    /// It is ready, but another wavefront has the ALU or port that it needs.
    Contention,
    /// It waits for the result of its own arithmetic.
    Dependency,
    /// It waits for vector loads, stores or exports.
    Memory,
    /// It waits for scalar loads, or for the kcache.
    Constants,
    /// It waits for local memory.
    LocalMemory,
    /// It waits for the rest of its work-group.
    Barrier,
}

impl Activity {
    /// Every activity.
    pub const ALL: [Activity; 8] = [
        Activity::Executing,
        Activity::ControlFlow,
        Activity::Contention,
        Activity::Dependency,
        Activity::Memory,
        Activity::Constants,
        Activity::LocalMemory,
        Activity::Barrier,
    ];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Activity::Executing => "executing",
            Activity::ControlFlow => "control flow",
            Activity::Contention => "contention",
            Activity::Dependency => "dependency",
            Activity::Memory => "memory",
            Activity::Constants => "constants",
            Activity::LocalMemory => "local memory",
            Activity::Barrier => "barrier",
        }
    }

    /// Whether the wavefront only waits.
    pub fn is_stall(self) -> bool {
        !matches!(self, Activity::Executing | Activity::ControlFlow)
    }
}

/// Cycles by [`Activity`], summed over wavefronts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times([u64; Activity::ALL.len()]);

impl Times {
    /// Each activity with its cycles.
    pub fn iter(&self) -> impl Iterator<Item = (Activity, u64)> + use<> {
        Activity::ALL.into_iter().zip(self.0)
    }

    /// All of them.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    /// Those that are stalls.
    pub fn stalled(&self) -> u64 {
        self.iter().filter(|(activity, _)| activity.is_stall()).map(|(_, cycles)| cycles).sum()
    }
}

impl Index<Activity> for Times {
    type Output = u64;

    fn index(&self, activity: Activity) -> &u64 {
        &self.0[activity as usize]
    }
}

impl IndexMut<Activity> for Times {
    #[inline]
    fn index_mut(&mut self, activity: Activity) -> &mut u64 {
        &mut self.0[activity as usize]
    }
}

impl AddAssign for Times {
    fn add_assign(&mut self, other: Times) {
        other.iter().for_each(|(activity, cycles)| self[activity] += cycles);
    }
}

/// What one instruction did, over all wavefronts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How often it was executed.
    pub executions: u64,
    /// The lanes that were active each time, summed.
    pub active_lanes: u64,
    /// The cycles spent at it. The first instruction of an ALU group has those of the group.
    pub times: Times,
    /// The cache lines of global, constant or scratch memory that it asked for.
    pub transactions: u64,
    /// The extra passes through local memory that it took because lanes met in one bank.
    pub bank_conflicts: u64,
}

impl Tally {
    pub(super) fn add_scaled(&mut self, sample: &Tally, scaled: impl Fn(u64) -> u64) {
        self.executions += scaled(sample.executions);
        self.active_lanes += scaled(sample.active_lanes);
        self.times += Times(sample.times.0.map(&scaled));
        self.transactions += scaled(sample.transactions);
        self.bank_conflicts += scaled(sample.bank_conflicts);
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.add_scaled(&other, |count| count);
    }
}

/// One kernel's instructions, over all of its launches.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The kernel.
    pub program: Program,
    /// For each of its [sources](Program::sources).
    pub tallies: PrimaryMap<OpId, Tally>,
}

/// How loads and atomic operations fared in one level of cache, counted in lines.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheUse {
    /// The level's name.
    pub name: String,
    /// Lines that it had, or had already asked for.
    pub hits: u64,
    /// Lines that it had to ask for.
    pub misses: u64,
}

/// How long some launches took, and why.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// From the start of the first wavefront to the end of the last.
    pub cycles: u64,
    /// Whether some launch was estimated from a sample of its work-groups.
    pub sampled: bool,
    /// The card or processor that was modelled.
    pub product: String,
    /// Its shader clock.
    pub clock_mhz: u32,
    /// What the longest launch could reach.
    pub occupancy: Occupancy,
    /// The wavefronts on a SIMD, averaged over the chip and the run.
    pub mean_waves_per_simd: f64,
    /// On the R600 family, the share of the ALU groups' slots that were filled.
    pub packing: Option<f64>,
    /// The constant cache, the vector cache, and then the outer ones.
    pub caches: Vec<CacheUse>,
    /// The bytes read from and written to DRAM.
    pub dram_bytes: u64,
    /// Each part of the chip, and the share of the run for which its average copy was busy.
    pub busy: Vec<(String, f64)>,
    /// What the wavefronts spent their lives on.
    pub times: Times,
    /// For each kernel.
    pub profiles: Vec<Profile>,
}

impl Report {
    /// The time at the chip's clock.
    pub fn seconds(&self) -> f64 {
        self.cycles as f64 / (f64::from(self.clock_mhz) * 1e6)
    }
}

impl Model {
    /// The cycles of the launches so far, and the bytes that they moved to and from DRAM.
    pub fn totals(&self) -> (u64, u64) {
        (self.now, self.memory.dram_bytes())
    }

    /// The launches so far.
    pub fn report(&self) -> Report {
        let mut times = Times::default();
        self.kernels
            .iter()
            .flat_map(|kernel| &kernel.tallies)
            .for_each(|tally| times += tally.times);
        let (cycles, simds) = (self.now.max(1) as f64, f64::from(self.timing.simds()));
        let ports = [
            (Port::VectorAlu, "vector ALU"),
            (Port::Transcendental, "transcendental unit"),
            (Port::Matrix, "matrix unit"),
            (Port::Scalar, "scalar unit"),
            (Port::Sequencer, "sequencer"),
            (Port::Export, "export"),
        ];
        let ports =
            ports.map(|(port, name)| (name.into(), self.busy[port as usize] as f64 / simds));
        let busy = ports.into_iter().chain(self.memory.busy()).filter(|&(_, busy)| busy > 0.0);
        Report {
            cycles: self.now,
            sampled: self.is_sampled,
            product: self.timing.product.clone(),
            clock_mhz: self.timing.clock_mhz.get(),
            occupancy: self.longest.1,
            mean_waves_per_simd: times.total() as f64 / cycles / simds,
            packing: self.packing(),
            caches: self.memory.caches(),
            dram_bytes: self.memory.dram_bytes(),
            busy: busy.map(|(name, busy)| (name, (busy / cycles).min(1.0))).collect(),
            times,
            profiles: self.kernels.iter().map(Kernel::profile).collect(),
        }
    }

    fn packing(&self) -> Option<f64> {
        let Isa::R600(chip) = &self.target.isa else { return None };
        let width = chip.generation.traits().slots as u64;
        let steps = self.kernels.iter().flat_map(|k| k.costs.instructions.iter().zip(&k.tallies));
        let groups = steps.filter(|(cost, _)| cost.port == Port::VectorAlu);
        let (filled, all) = groups.fold((0, 0), |(filled, all), (cost, tally)| {
            (filled + tally.executions * u64::from(cost.slots), all + tally.executions * width)
        });
        (all > 0).then(|| filled as f64 / all as f64)
    }
}

impl Kernel {
    fn profile(&self) -> Profile {
        let tallies = &self.tallies[..self.program.sources().len()];
        Profile { program: self.program.clone(), tallies: tallies.iter().copied().collect() }
    }
}
