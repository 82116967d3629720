//! The time of one wavefront that somebody else steps.

use std::sync::Arc;

use super::cost::Costs;
use super::issue::{Clock, Ledger, Ports};
use super::memory::MemorySystem;
use super::report::Activity;
use super::script::{Recorder, Script};
use super::{Cycle, Untimed, figures};
use crate::event::Event;
use crate::program::Program;

/// Counts the cycles that a wavefront would take alone on the chip, starting with cold caches and
/// never waiting at a barrier. A clone costs the part of the caches that has been used.
#[derive(Clone, Debug)]
pub struct Stopwatch {
    costs: Arc<Costs>,
    recorder: Recorder,
    script: Script,
    clock: Clock,
    ports: Ports,
    memory: MemorySystem,
}

struct NoLedger;

impl Ledger for NoLedger {
    fn charge(&mut self, _: u32, _: Activity, _: Cycle, _: Cycle) {}
}

impl Stopwatch {
    /// A stopwatch at the start of `program`.
    pub fn new(program: &Program) -> Result<Stopwatch, Untimed> {
        let timing = figures(program.target())?;
        let costs = Arc::new(Costs::new(program, timing)?);
        let mut clock = Clock::default();
        clock.start(&costs, 0);
        Ok(Stopwatch {
            costs,
            recorder: Recorder::new(&timing.architecture, program.target().wave().lanes()),
            script: Script::default(),
            clock,
            ports: Ports::default(),
            memory: MemorySystem::new(timing),
        })
    }

    /// Adds the wavefront's next step.
    pub fn step(&mut self, event: &Event) {
        let Stopwatch { costs, recorder, script, clock, ports, memory } = self;
        script.clear();
        recorder.record(event, costs, 0, script);
        let Some((step, lines)) = script.take() else { return };
        clock.prepare(step, costs, &mut NoLedger);
        clock.issue((step, lines), costs, ports, memory, &mut NoLedger);
    }

    /// Roughly the host memory that a clone takes.
    pub fn bytes(&self) -> usize {
        size_of::<Stopwatch>() + self.memory.tag_bytes()
    }

    /// The cycles so far.
    pub fn cycles(&self) -> u64 {
        self.clock.now
    }
}
