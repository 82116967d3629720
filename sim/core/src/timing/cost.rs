//! What each instruction of a program costs, in terms that both families share.

use wavesim_isa::chip::timing::{Pipeline, Timing};
use wavesim_isa::gcn::Counter;

use super::report::Activity;
use super::{Untimed, gcn, r600};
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
    pub(super) const COUNT: usize = Port::Export as usize + 1;
}

/// Places in a wavefront's scoreboard. They come in fours, filled up with a place that does not
/// matter, so that the loop over them nearly always takes one trip and is predicted.
pub(super) type Operands = Box<[[u16; 4]]>;

/// The cost of one instruction or ALU group. The default costs nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Cost {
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
    pub(super) reads: Operands,
    pub(super) writes: Operands,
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
    /// By `OpId`, and then a free one for running off the end.
    pub(super) instructions: Vec<Cost>,
    /// The places that `reads` and `writes` name.
    pub(super) scoreboard_size: usize,
    /// A wavefront issues only on multiples of this.
    pub(super) cadence: u64,
    pub(super) vector_registers: u32,
    pub(super) scalar_registers: u32,
    /// The local memory that a work-group is charged, if that is not all that it can reach.
    pub(super) local_bytes: Option<u32>,
}

impl Costs {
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
        Ok(costs)
    }
}
