//! What each instruction of a program costs, in terms that both families share.

use wavesim_isa::chip::timing::{Pipeline, Timing};
use wavesim_isa::gcn::Counter;

use super::report::Activity;
use super::{Cycle, Untimed, gcn, r600};
use crate::program::Program;

/// A part of a SIMD that serves one instruction at a time. Different ports work side by side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Port {
    /// For instructions that need none. They keep it busy for no time, and so never queue.
    #[default]
    None,
    VectorAlu,
    /// It also takes the vector ALU's turn to issue.
    Transcendental,
    /// CDNA's, which takes that turn too.
    Matrix,
    Scalar,
    /// Branches, or the R600 family's CF instructions.
    Sequencer,
    VectorMemory,
    LocalMemory,
    Export,
}

impl Port {
    pub(super) const ALL: [Port; 9] = [
        Port::None,
        Port::VectorAlu,
        Port::Transcendental,
        Port::Matrix,
        Port::Scalar,
        Port::Sequencer,
        Port::VectorMemory,
        Port::LocalMemory,
        Port::Export,
    ];
    pub(super) const COUNT: usize = Port::ALL.len();

    /// What waiting for it counts as.
    pub(super) fn queueing(self) -> Activity {
        if self == Port::VectorMemory { Activity::Memory } else { Activity::Contention }
    }
}

/// The cost of one instruction or ALU group. The default costs nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Cost {
    /// The instructions that issue together, from this one on.
    pub(super) slots: u32,
    pub(super) port: Port,
    /// The cycles for which it keeps other wavefronts from the port.
    pub(super) busy: u32,
    /// The cycles until its own wavefront can go on.
    pub(super) hold: u32,
    /// What those cycles count as.
    pub(super) activity: Activity,
    /// Whether `busy` and `hold` are halved when only one half of the wavefront is active.
    pub(super) skips_idle_half: bool,
    /// The cycles added if it branches.
    pub(super) taken: u32,
    /// The cycles until `writes` can be read.
    pub(super) latency: u32,
    /// Places in the wavefront's scoreboard.
    pub(super) reads: Box<[u16]>,
    pub(super) writes: Box<[u16]>,
    /// Before it issues, each of these counters must have fallen to the value beside it.
    pub(super) waits: Vec<(Counter, u8)>,
    /// The counters that count it until it completes.
    pub(super) counters: &'static [Counter],
    /// Whether its wavefront then waits for those counters to reach zero.
    pub(super) blocks: bool,
    /// The lines that it brings into the constant cache, whatever the lanes do.
    pub(super) constant_lines: Box<[u64]>,
}

impl Cost {
    /// Has the instruction counted by `counters`. It stalls while one of them is at its `limit`.
    pub(super) fn count(&mut self, counters: &'static [Counter], limit: impl Fn(Counter) -> u8) {
        self.counters = counters;
        self.waits.extend(counters.iter().map(|&counter| (counter, limit(counter) - 1)));
    }
}

/// The costs of a program, and the registers that it declares.
#[derive(Debug, Default)]
pub(super) struct Costs {
    /// By `OpId`, and then a free one.
    pub(super) instructions: Vec<Cost>,
    /// The places that `reads` and `writes` name.
    pub(super) scoreboard_size: usize,
    /// That of any instruction.
    pub(super) longest_latency: u32,
    /// A wavefront issues only on multiples of this.
    pub(super) cadence: u64,
    pub(super) vector_registers: u32,
    pub(super) scalar_registers: u32,
    /// The local memory that a work-group is charged, if that is not all that it can reach.
    pub(super) local_bytes: Option<u32>,
}

impl Costs {
    /// The first moment from `time` on at which a wavefront can issue.
    #[inline(always)]
    pub(super) fn next_turn(&self, time: Cycle) -> Cycle {
        // This spares every built-in chip a division.
        if self.cadence.is_power_of_two() {
            (time + self.cadence - 1) & self.cadence.wrapping_neg()
        } else {
            time.next_multiple_of(self.cadence)
        }
    }

    pub(super) fn new(program: &Program, timing: &Timing) -> Result<Costs, Untimed> {
        if program.sources().values().all(|source| source.address.is_none()) {
            return Err(Untimed::Mir);
        }
        let architecture = &timing.architecture;
        let costs = match &architecture.pipeline {
            Pipeline::R600(pipeline) => r600::costs(program, architecture, pipeline),
            Pipeline::Gcn(pipeline) => gcn::costs(program, architecture, pipeline),
        };
        let mut costs = costs.ok_or_else(|| Untimed::Chip(program.target().name.clone()))?;
        costs.instructions.push(Cost::default());
        for cost in &mut costs.instructions {
            cost.slots = cost.slots.max(1);
            costs.longest_latency = costs.longest_latency.max(cost.latency);
        }
        Ok(costs)
    }
}
