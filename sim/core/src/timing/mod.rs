//! The cycle model: how long a launch takes on a whole chip, and why.
//!
//! The model steps a [`Machine`] in an order of its own, so it is given a copy of the inputs and
//! no result is taken from it. `docs/timing.md` describes the hardware that it stands for.
//!
//! - `r600` and `gcn` say what each instruction costs, in the terms of `cost`. Nothing else knows
//!   the families apart.
//! - `script` runs a wavefront a little ahead of its time, and keeps what its steps touched.
//! - `issue` times one step against its SIMD's ports and the `memory` system.
//! - `unit` picks the wavefront that issues next, and `launch` deals out work-groups as far as
//!   `occupancy` allows.
//! - `sample` estimates a large launch from a part of it, with `company` in place of the rest.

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
mod script;
mod stopwatch;
mod trace;
mod unit;

use std::sync::Arc;

use thiserror::Error;
use wavesim_isa::Target;
use wavesim_isa::chip::timing::Timing;

pub use occupancy::{Limit, Occupancy};
pub use report::{Activity, CacheUse, Profile, Report, Tally, Times};
pub use sample::Effort;
pub use stopwatch::Stopwatch;
pub use trace::Trace;

use crate::machine::Machine;
use crate::options::{Options, Sanitize};
use crate::program::Program;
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
    /// The machine's options do not suit the model.
    #[error("a machine that sanitizes, or runs each lane alone, is not timed")]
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
    /// For each entry of `costs`.
    tallies: Vec<Tally>,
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

    /// Runs a machine that has not been stepped yet to the end of its grid.
    pub fn launch(
        &mut self,
        machine: &mut Machine,
        trace: Option<&mut Trace<'_>>,
    ) -> Result<(), Untimed> {
        let (kernel, occupancy) = self.prepare(machine)?;
        let lap = TimedLaunch::new(self, kernel, machine, occupancy, None, trace)?.run()?;
        self.finish(lap.end, occupancy, lap.instructions);
        Ok(())
    }

    /// Makes the chip ready for a launch. Returns its kernel, and how far that fills a unit.
    fn prepare(&mut self, machine: &Machine) -> Result<(usize, Occupancy), Untimed> {
        let Options { sanitize, lanes_alone, .. } = machine.grid().options;
        if lanes_alone || sanitize != Sanitize::Off {
            return Err(Untimed::Options);
        }
        let kernel = self.kernel(machine.program())?;
        let occupancy = Occupancy::new(&self.timing, &self.kernels[kernel].costs, machine);
        self.memory.invalidate_read_only_caches();
        Ok((kernel, occupancy))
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
        let tallies = vec![Tally::default(); costs.instructions.len()];
        self.kernels.push(Kernel { program: program.clone(), costs: costs.into(), tallies });
        Ok(self.kernels.len() - 1)
    }
}
