//! Runs one work-group for somebody who follows it step by step, as a debugger does.

use std::ops::ControlFlow;

use crate::memory::Turns;
use crate::run::{Nobody, Run};
use crate::{Buffers, Invocation, Prepared, Scalar};

/// Is told of every step of every wavefront.
pub trait Follower {
    /// The wavefront whose lane 0 is `first_item` is about to execute `instruction`, or a part of
    /// it, in `lanes`. An answer of `Break` ends the run.
    fn step(&mut self, first_item: u64, instruction: u32, lanes: u64) -> ControlFlow<()>;

    /// The step has computed, loaded or stored this scalar in each lane.
    fn value(&mut self, row: &[Scalar]);

    /// The step was a barrier.
    fn barrier(&mut self);

    /// A lane of the step has written to its private memory, or else to local memory. The addresses
    /// are the interpreter's own.
    fn store(&mut self, lane: u32, is_private: bool, address: u64, value: Scalar);
}

impl Prepared {
    /// Executes one work-group of `launch`, whatever goes wrong in it. Says whether it ended.
    pub fn follow(
        &self,
        launch: &Invocation<'_>,
        group: u64,
        buffers: &mut dyn Buffers,
        follower: &mut dyn Follower,
    ) -> bool {
        let mut nobody = Nobody;
        let mut run = Run::new(self, launch, buffers, &mut nobody, Turns::default());
        run.follower = Some(follower);
        run.work_group(group).is_ok()
    }

    /// The functions whose instructions [`Follower::step`] numbers, in order.
    pub fn functions(&self) -> &[wavesim_mir::Function] {
        &self.functions
    }
}
