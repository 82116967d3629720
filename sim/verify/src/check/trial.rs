//! One set of inputs, and what the earlier form does with it.

use wavesim_core::{Dispatch, Memory, Options, RunError, Sanitize};
use wavesim_driver::{Buffer, Error, LaunchFile, Source, Workload};

use super::form::Form;
use crate::compare::{Baseline, Start};
use crate::trace::{Detail, Sequenced, Trace};
use wavesim_reference::View;

pub(super) struct Trial {
    pub launch: LaunchFile,
    pub dispatch: Dispatch,
    /// The memory before the run.
    pub memory: Memory,
    pub options: Options,
    /// The types of the buffers.
    pub buffers: Vec<Buffer>,
    pub expected: Trace,
    /// Whether its inputs were chosen, and are all small numbers.
    pub is_tame: bool,
}

impl Trial {
    pub fn items(&self) -> u64 {
        self.dispatch.grid.into_iter().map(u64::from).product()
    }

    pub fn start(&self) -> Start<'_> {
        let is_in_step = self.items() <= wavesim_core::MAX_LANES as u64;
        Start { memory: &self.memory, buffers: &self.buffers, is_tame: self.is_tame, is_in_step }
    }
}

/// The earlier form, and how it is run.
pub(super) struct Standard {
    pub form: Form,
    pub manner: Baseline,
    /// The registers that hold results at the end.
    pub live_outs: Vec<String>,
    /// Whether the later forms may be MIR on the engine too.
    pub meets_mir: bool,
}

impl Standard {
    /// What to keep of a run over `memory`.
    pub fn detail(&self, memory: &Memory) -> Detail {
        let is_alone = self.manner == Baseline::LanesAlone;
        let is_mir = self.form.function_on_engine().is_some() && self.meets_mir;
        Detail {
            points: self.manner != Baseline::Reference || self.meets_mir,
            visits: is_alone,
            preserved: self.form.is_ordinary() && self.form.has_frame(),
            history: memory.is_unbounded() && (is_alone || is_mir),
            sequenced: Sequenced::Volatile,
            ..Detail::default()
        }
    }

    /// Runs the only launch of `launch`, for at most so many `steps` unless it says otherwise.
    pub fn trial(
        &self,
        source: &Source,
        launch: LaunchFile,
        steps: Option<u64>,
    ) -> Result<Trial, Error> {
        let Workload { mut launches, memory, buffers, .. } = Workload::new(&launch, source)?;
        let options = options(&launch, steps)?;
        Ok(self.run(launch, launches.swap_remove(0).1, memory, buffers, options)?)
    }

    pub fn run(
        &self,
        launch: LaunchFile,
        mut dispatch: Dispatch,
        memory: Memory,
        buffers: Vec<Buffer>,
        options: Options,
    ) -> Result<Trial, RunError> {
        dispatch.live_outs.clone_from(&self.live_outs);
        let expected = self.trace(&dispatch, &memory, &options, self.detail(&memory))?;
        Ok(Trial { launch, dispatch, memory, options, buffers, expected, is_tame: false })
    }

    pub fn trace(
        &self,
        dispatch: &Dispatch,
        memory: &Memory,
        options: &Options,
        detail: Detail,
    ) -> Result<Trace, RunError> {
        let own = Options { lanes_alone: self.manner == Baseline::LanesAlone, ..options.clone() };
        self.form.trace(dispatch, memory.clone(), &own, detail, View::Bounded)
    }
}

/// The switches of `launch`, with the sanitizers on.
pub(super) fn options(launch: &LaunchFile, steps: Option<u64>) -> Result<Options, Error> {
    let options = launch.model.engine_options();
    let max_steps = launch.model.max_steps.or(steps).unwrap_or(options.max_steps);
    Ok(Options { sanitize: Sanitize::Warn, max_steps, ..options })
}
