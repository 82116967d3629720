//! The switches of a run.

use std::fmt;
use std::sync::Arc;

use crate::memory::Memory;
use crate::simd::Simd;

/// The instructions after which a wavefront counts as endless, unless told otherwise.
const DEFAULT_MAX_STEPS: u64 = 100_000_000;

/// What an access outside every buffer does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutOfBounds {
    /// It stops the run.
    #[default]
    Fault,
    /// It is a warning; a load gives zero and a store writes nothing.
    Warn,
}

/// Whether the sanitizers run, and what their reports do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sanitize {
    /// Nothing is tracked, and every value counts as defined.
    #[default]
    Off,
    /// Reports are warnings, and the run goes on.
    Warn,
    /// The first report stops the run.
    Fault,
}

/// Is told how many work-groups are done and how many there are, from any thread.
#[derive(Clone)]
pub struct Progress(pub Arc<dyn Fn(u64, u64) + Send + Sync>);

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}

/// Is called when a wavefront interrupts the host, which may then read and write memory.
#[derive(Clone)]
pub struct Interrupt(pub Arc<dyn Fn(&Memory) + Send + Sync>);

impl fmt::Debug for Interrupt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Interrupt")
    }
}

/// How to run a program.
#[derive(Clone, Debug)]
pub struct Options {
    /// Host threads; 0 means one for each core.
    pub threads: usize,
    /// The most instructions that one wavefront may execute.
    pub max_steps: u64,
    /// Whether a hazard on which the sources disagree is a fault.
    pub strict: bool,
    /// Whether GCN machine code may lack wait states and, with the sanitizers off, waits for memory.
    pub ignore_hazards: bool,
    /// A STACK_SIZE to use in place of the declared one.
    pub stack_size: Option<u32>,
    /// What an access outside every buffer does.
    pub oob: OutOfBounds,
    /// Whether the sanitizers run.
    pub sanitize: Sanitize,
    /// Whether they also look for races in global memory. A [`Machine`](crate::Machine) that does
    /// cannot return to a checkpoint.
    pub global_races: bool,
    /// Whether the code is known to have the barriers of its source, which a compiler may drop for
    /// work-groups of one wavefront.
    pub keeps_barriers: bool,
    /// Whether the lanes of a wavefront may rely on running in step, in a work-group of any size.
    /// The barrier that asks for this leaves no instruction.
    pub wave_synchronous: bool,
    /// Whether a value that was never written may pass through local memory, as the padding of a
    /// sort does. It is still followed.
    pub shares_unwritten: bool,
    /// Run each lane in a wavefront of its own, at its usual position, whatever the program's level.
    pub lanes_alone: bool,
    /// Whether the cycle model goes over every work-group, however large the launch.
    pub exact_timing: bool,
    /// The host's vector instructions.
    pub simd: Simd,
    /// Is told how far [`run`](crate::run) has come.
    pub progress: Option<Progress>,
    /// Without it, nobody listens to an interrupt.
    pub on_interrupt: Option<Interrupt>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            threads: 1,
            max_steps: DEFAULT_MAX_STEPS,
            strict: false,
            ignore_hazards: false,
            stack_size: None,
            oob: OutOfBounds::Fault,
            sanitize: Sanitize::Off,
            global_races: false,
            keeps_barriers: false,
            wave_synchronous: false,
            shares_unwritten: false,
            lanes_alone: false,
            exact_timing: false,
            simd: Simd::best(),
            progress: None,
            on_interrupt: None,
        }
    }
}
