//! The cycle model: how long a launch takes on a whole chip, and why.
//!
//! The model has the runner execute the launch for it, in an order of its own, so no result is
//! taken from that. `docs/timing.md` describes the hardware that it stands for.
//!
//! - `r600` and `gcn` say what each instruction costs, in the terms of `cost`. Nothing else knows
//!   the families apart.
//! - `block` cuts the [scripts](crate::script) of wavefronts into what issues in one go.
//! - `issue` times one block against its SIMD's ports and the `memory` system.
//! - `unit` picks the wavefront that issues next, and `launch` deals out work-groups as far as
//!   `occupancy` allows.
//! - `sample` estimates a large launch from a part of it, with `company` in place of the rest.

mod block;
mod cache;
mod company;
mod cost;
mod dram;
mod gcn;
mod issue;
mod launch;
mod memory;
mod occupancy;
mod r600;
mod report;
mod sample;
mod stopwatch;
mod trace;
mod unit;

use std::sync::Arc;

use thiserror::Error;
use wavesim_isa::Target;
use wavesim_isa::chip::timing::Timing;

pub use occupancy::{Limit, Occupancy};
pub use report::{Activity, CacheUse, Profile, Report, Tally, Times};
pub use sample::{Effort, Estimate};
pub use stopwatch::Stopwatch;
pub use trace::Trace;

use crate::dispatch::Dispatch;
use crate::grid::Grid;
use crate::memory::Memory;
use crate::options::{Options, Sanitize};
use crate::program::Program;
use crate::runner::Plan;
use block::Blocks;
use cost::Costs;
use issue::PortTimes;
use launch::TimedLaunch;
use memory::MemorySystem;

/// A moment, counted in cycles of the shader clock from the start of the first launch.
type Cycle = u64;

/// Why there is no count of cycles.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum Untimed {
    /// The chip has no figures.
    #[error("{0} has no cycle model")]
    Chip(String),
    /// The program was made from MIR, which has neither registers nor a schedule to time.
    #[error("only machine code is timed, and this ran as MIR")]
    Mir,
    /// The options do not suit the model.
    #[error("a run in which each lane goes alone is not timed")]
    Options,
    /// The run stopped at a fault.
    #[error("the kernel faulted")]
    Faulted,
    /// The kernel faults only when its wavefronts interleave as they do on the chip.
    #[error("with wavefronts running side by side, the kernel fails: {0}")]
    Interleaved(String),
    /// The launches ran past the limit on instructions.
    #[error("with wavefronts running side by side, the kernel does not seem to end")]
    Endless,
    /// The wavefronts that the chip holds at once are too large for the host.
    #[error("the wavefronts on the chip would take {0} MiB of the host's memory")]
    TooLarge(u64),
}

fn figures(target: &Target) -> Result<&Timing, Untimed> {
    target.timing().ok_or_else(|| Untimed::Chip(target.name.clone()))
}

/// A program that has been launched, with what it has cost so far.
struct Kernel {
    program: Program,
    costs: Arc<Costs>,
    blocks: Blocks,
    /// For each entry of `costs`.
    tallies: Vec<Tally>,
}

impl Kernel {
    fn new(program: &Program, costs: Arc<Costs>) -> Kernel {
        let tallies = vec![Tally::default(); costs.instructions.len()];
        Kernel { program: program.clone(), blocks: Blocks::new(&costs), costs, tallies }
    }
}

/// One launch that is to be timed.
#[derive(Clone, Copy)]
pub struct Submission<'a> {
    /// The kernel.
    pub program: &'a Program,
    /// Its grid and arguments.
    pub dispatch: &'a Dispatch,
    /// How to execute it. The sanitizers are left out.
    pub options: &'a Options,
}

/// A submission that is ready to run, as often as need be.
struct Job<'a> {
    grid: Grid,
    memory: &'a Memory,
    plan: Plan,
    /// Its index in [`Model::kernels`].
    kernel: usize,
    occupancy: Occupancy,
}

/// A chip that runs launches one after another. Its write-back caches stay warm between them.
pub struct Model {
    target: Target,
    timing: Timing,
    instructions_left: u64,
    memory: MemorySystem,
    kernels: Vec<Kernel>,
    now: Cycle,
    /// The cycles for which each port was busy, summed over the SIMDs.
    busy: PortTimes,
    /// The cycles and the occupancy of the longest launch.
    longest: (u64, Occupancy),
    /// Whether some launch was estimated.
    is_sampled: bool,
}

impl Model {
    /// An idle chip with cold caches.
    pub fn new(target: &Target) -> Result<Model, Untimed> {
        let timing = figures(target)?;
        Ok(Model {
            target: target.clone(),
            timing: timing.clone(),
            instructions_left: u64::MAX,
            memory: MemorySystem::new(timing),
            kernels: Vec::new(),
            now: 0,
            busy: PortTimes::default(),
            longest: Default::default(),
            is_sampled: false,
        })
    }

    /// Gives up after about this many more instructions. Wavefronts that end when run one by one
    /// may still wait for each other for ever.
    pub fn limit_instructions(&mut self, limit: u64) {
        self.instructions_left = limit;
    }

    /// Finds out early whether a program can be timed. Programs of one name must be the same.
    pub fn load(&mut self, program: &Program) -> Result<(), Untimed> {
        self.kernel(program).map(drop)
    }

    /// Runs a whole launch, and leaves in `memory` what it has stored.
    pub fn launch(
        &mut self,
        submission: Submission<'_>,
        memory: &mut Memory,
        trace: Option<&mut Trace<'_>>,
    ) -> Result<(), Untimed> {
        self.with_job(submission, memory, |model, job| {
            let lap = TimedLaunch::new(model, job.kernel, job, None, trace)?.run()?;
            model.finish(lap.end, job.occupancy, lap.instructions);
            Ok(())
        })?
    }

    /// Makes the chip and the memory ready for a launch, for as long as `work` takes.
    fn with_job<R>(
        &mut self,
        Submission { program, dispatch, options }: Submission<'_>,
        memory: &mut Memory,
        work: impl FnOnce(&mut Model, &Job<'_>) -> R,
    ) -> Result<R, Untimed> {
        if options.lanes_alone {
            return Err(Untimed::Options);
        }
        let kernel = self.kernel(program)?;
        let options = Options { sanitize: Sanitize::Off, ..options.clone() };
        let grid = Grid::new(program, dispatch, memory, &options)
            .map_err(|error| Untimed::Interleaved(error.to_string()))?;
        let occupancy = Occupancy::new(&self.timing, &self.kernels[kernel].costs, &grid);
        self.memory.invalidate_read_only_caches();
        let plan =
            Plan::new(&grid, self.timing.units.wide() * u64::from(occupancy.groups_per_unit));
        let result = work(self, &Job { plan, grid, memory, kernel, occupancy });
        memory.unmap_segments();
        Ok(result)
    }

    fn finish(&mut self, end: Cycle, occupancy: Occupancy, instructions: u64) {
        if end - self.now >= self.longest.0 {
            self.longest = (end - self.now, occupancy);
        }
        self.now = end;
        self.instructions_left = self.instructions_left.saturating_sub(instructions);
    }

    /// The index of a program's kernel, which is added if it is new.
    fn kernel(&mut self, program: &Program) -> Result<usize, Untimed> {
        if let Some(index) = self.kernels.iter().position(|k| k.program.name() == program.name()) {
            return Ok(index);
        }
        let costs = Costs::new(program, &self.timing)?;
        self.kernels.push(Kernel::new(program, costs.into()));
        Ok(self.kernels.len() - 1)
    }
}
