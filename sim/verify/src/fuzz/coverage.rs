//! What a campaign's cases reached. Its size does not grow with their number.

use std::collections::{BTreeMap, BTreeSet};

use wavesim_isa::Family;

use super::trial::Trial;
use crate::check::Form;
use crate::trace::Trace;

/// Counts of cases, by what they did.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// By the instructions in the generated IR.
    pub sizes: BTreeMap<usize, u64>,
    /// Those in which the lanes of a wavefront parted ways.
    pub divergent: u64,
    /// By target.
    pub targets: BTreeMap<String, u64>,
    /// By the shapes that were switched on.
    pub shapes: BTreeMap<&'static str, u64>,
    /// On the R600 family, by the STACK_SIZE that the run needed.
    pub stack_sizes: BTreeMap<u32, u64>,
    /// By the hardware workaround that ran.
    pub workarounds: BTreeMap<&'static str, u64>,
    /// The opcodes that ran.
    pub opcodes: BTreeMap<Family, BTreeSet<String>>,
}

/// What one case reached.
#[derive(Default)]
pub(super) struct Reach {
    instructions: usize,
    diverged: bool,
    stack_size: Option<u32>,
    opcodes: Vec<String>,
}

impl Reach {
    pub fn of_size(self, instructions: usize) -> Self {
        Self { instructions, ..self }
    }

    pub fn opcodes(&self) -> BTreeSet<String> {
        self.opcodes.iter().cloned().collect()
    }

    /// The operations that ran, but those that any code has to get at its inputs and outputs.
    pub fn computing_opcodes(self) -> BTreeSet<String> {
        const PLUMBING: [&str; 14] = [
            "load",
            "store",
            "_mov_",
            "wait",
            "nop",
            "delay",
            "clause",
            "endpgm",
            "sendmsg",
            "lshlrev_b",
            "_co_",
            "v_and_b32",
            "v_lshl_add_u64",
            "set_gpr",
        ];
        self.opcodes
            .into_iter()
            .filter(|name| !PLUMBING.iter().any(|part| name.contains(part)))
            .collect()
    }

    pub fn note(&mut self, form: &Form, trace: &Trace) {
        self.diverged = trace.outcome.diverged;
        self.stack_size = trace.outcome.stack.map(|stack| stack.needed);
        if let Some(program) = form.program() {
            let executed =
                program.sources().keys().zip(&trace.log.executed).filter(|(_, ran)| **ran);
            let names: BTreeSet<_> = executed.map(|(op, _)| program.mnemonic(op)).collect();
            self.opcodes = names.into_iter().map(str::to_owned).collect();
        }
    }
}

impl Coverage {
    pub(super) fn add(&mut self, trial: &Trial, reach: Reach) {
        *self.sizes.entry(reach.instructions).or_default() += 1;
        self.divergent += u64::from(reach.diverged);
        *self.targets.entry(trial.target.to_string()).or_default() += 1;
        for shape in trial.shapes.iter().chain(trial.pipeline.shapes.iter()) {
            *self.shapes.entry(shape.name()).or_default() += 1;
        }
        reach
            .stack_size
            .into_iter()
            .for_each(|size| *self.stack_sizes.entry(size).or_default() += 1);
        // Both workarounds split an ALU_PUSH_BEFORE, and nothing else makes a PUSH of its own.
        if let Some(chip) =
            trial.target.r600().filter(|_| reach.opcodes.iter().any(|name| name == "PUSH"))
        {
            let name = if chip.generation.traits().has_loop_bug { "cayman-loop" } else { "cf-alu" };
            *self.workarounds.entry(name).or_default() += 1;
        }
        self.opcodes.entry(trial.target.family()).or_default().extend(reach.opcodes);
    }

    /// The size of the middle case; 0 if none ran.
    pub fn median_instructions(&self) -> usize {
        let mut left = self.sizes.values().sum::<u64>().div_ceil(2);
        let reaches_the_middle = |(_, cases): &(&usize, &u64)| {
            left = left.saturating_sub(**cases);
            left == 0
        };
        self.sizes.iter().find(reaches_the_middle).map_or(0, |(&size, _)| size)
    }
}
