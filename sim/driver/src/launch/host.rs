//! What a host program does for its kernels beyond giving them arguments.

use wavesim_core::Options;
use wavesim_isa::Suggestion;

use super::contents::Contents;
use super::{LaunchError, LaunchFile, Spec, Workload};
use crate::printf::{self, HostCalls};
use crate::source::Code;
use crate::{Error, Source};

impl Source {
    /// Whether a kernel may make [calls to the host](HostCalls).
    pub fn calls_host(&self, kernel: &str) -> bool {
        matches!(&self.code, Code::Machine(object) if object.calls_host(kernel))
    }
}

impl Workload {
    /// Sets the variables that `file` names.
    pub(super) fn with_variables(
        mut self,
        file: &LaunchFile,
        source: &Source,
    ) -> Result<Self, Error> {
        if file.variables.is_empty() {
            return Ok(self);
        }
        let program = source.program(Some(&self.launches[0].0))?;
        self.memory.load(&program);
        let set = |name: &str, spec: &Spec| -> Result<(), Error> {
            let known = program.variables().iter().map(|variable| variable.name.as_str());
            let variable = program.variables().iter().find(|variable| variable.name == name);
            let variable = variable
                .ok_or_else(|| LaunchError::UnknownVariable(Suggestion::new(name, known)))?;
            let mut contents = Contents::new(file.seed, name, &[], source.target());
            let bytes = match contents.buffer(spec)? {
                Some((_, bytes)) => bytes,
                None => contents.value(spec)?.bytes,
            };
            let too_large = LaunchError::TooLarge(variable.size.into());
            if bytes.len() > variable.size as usize {
                return Err(too_large.into());
            }
            Ok(self.memory.write(variable.address, &bytes).or(Err(too_large))?)
        };
        for (name, spec) in &file.variables {
            set(name, spec).map_err(|error| error.within(format!("variable {name}")))?;
        }
        Ok(self)
    }

    /// Has the calls that HIP's kernels make to the host answered, in runs with `options`.
    pub fn answer_calls(&mut self, source: &Source, options: &mut Options) -> Result<(), Error> {
        if self.launches.iter().any(|(kernel, _)| source.calls_host(kernel)) {
            let calls = HostCalls::attach(&mut self.memory).map_err(LaunchError::from)?;
            for (_, dispatch) in &mut self.launches {
                dispatch.hostcall_buffer = calls.address();
            }
            options.on_interrupt = Some(calls.handler());
            self.host_calls = Some(calls);
        }
        Ok(())
    }

    /// Fills in [`Self::printed`]. A run on the engine does so itself.
    pub fn collect_printed(&mut self) {
        self.printed = printf::drain(&mut self.memory, self.host_calls.as_ref());
    }
}
