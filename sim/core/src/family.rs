//! What a GPU family gives the engine.
//!
//! A family lowers its instructions to a [`Routine`](crate::engine::Routine), and keeps the rest of
//! what it knows about a program as its [`Code`]. Bound to one dispatch, that gives a [`BoundProgram`].

use std::any::Any;
use std::sync::Arc;

use wavesim_isa::gcn::object::LinkedVariable;

use crate::dispatch::Dispatch;
use crate::engine::{Sequencer, Setup};
use crate::fault::RunError;
use crate::memory::Memory;
use crate::options::Options;
use crate::source::Register;

/// A family's form of a program.
pub(crate) trait Code: Any + Send + Sync {
    /// Lays out the arguments by the family's ABI, and maps any segments of its own into `memory`.
    fn launch(
        self: Arc<Self>,
        dispatch: &Dispatch,
        memory: &mut Memory,
        options: &Options,
    ) -> Result<BoundProgram, RunError>;

    /// Whether a run with these options could give a report that only [`Sequencer::watch`] makes.
    /// If so, it goes step by step.
    fn needs_watching(&self, _options: &Options) -> bool {
        false
    }

    /// The variables of its module in global memory.
    fn variables(&self) -> &[LinkedVariable] {
        &[]
    }

    /// The registers that the program uses, in the order in which to list them.
    fn registers(&self) -> Vec<Register>;

    /// MIR's name for `register`, without the `$`.
    fn register_name(&self, register: Register) -> String;

    /// The dwords of the register or tuple called `name`, which is in lower case and has no `$`.
    fn registers_named(&self, name: &str) -> Option<Vec<Register>>;
}

/// A program bound to one dispatch.
pub(crate) struct BoundProgram {
    pub(crate) setup: Setup,
    /// Each gang gets a clone.
    pub(crate) sequencer: Box<dyn Sequencer>,
}
