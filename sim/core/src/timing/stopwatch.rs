//! The time of one wavefront that somebody else steps.

use std::sync::Arc;

use cranelift_entity::EntityRef;

use super::block::Block;
use super::cost::Costs;
use super::issue::{Clock, Ledger, Ports};
use super::memory::MemorySystem;
use super::report::Activity;
use super::{Cycle, Untimed, figures};
use crate::event::{Access, Event, Pause};
use crate::program::Program;
use crate::script::{Geometry, Sweep, Traffic};

/// Counts the cycles that a wavefront would take alone on the chip, starting with cold caches and
/// never waiting at a barrier. A clone costs the part of the caches that has been used.
#[derive(Clone, Debug)]
pub struct Stopwatch {
    costs: Arc<Costs>,
    geometry: Geometry,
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
            geometry: Geometry::new(&timing.architecture, program.target().wave().lanes()),
            clock,
            ports: Ports::default(),
            memory: MemorySystem::new(timing),
        })
    }

    /// Adds the wavefront's next step.
    pub fn step(&mut self, event: &Event) {
        let Stopwatch { costs, geometry, clock, ports, memory } = self;
        let (mut traffic, mut lines) = (Traffic::default(), Vec::new());
        for &Access { kind, space, lanes, bytes, addresses, .. } in &event.accesses {
            let sweep = Sweep { kind, space, lanes, bytes, addresses };
            traffic += geometry.reduce(&sweep, &mut lines).0;
        }
        if event.op_count != 0 {
            let op = event.op.index().min(costs.instructions.len() - 1) as u32;
            let block = &Block::new(costs, op, op + 1, geometry.skips_half(event.active));
            clock.prepare(block, costs, &mut NoLedger);
            clock.issue(block, ports);
            clock.access(block, (traffic, &lines), costs, ports, memory, &mut NoLedger);
        }
        if event.pause == Some(Pause::End) {
            clock.drain(costs, &mut NoLedger);
        }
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
