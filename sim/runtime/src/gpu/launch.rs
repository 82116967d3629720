//! Runs a kernel, and tells the user what came of it.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use wavesim_core::timing::Occupancy;
use wavesim_core::{
    Argument, Dispatch, Fault, FaultKind, Level, MAX_WORK_ITEMS, Machine, Memory, Options, Outcome,
    Program, RunError, Sanitize,
};
use wavesim_driver::exec::{FaultRecord, LaunchRecord};
use wavesim_driver::printf::{self, HostCalls, Printed};
use wavesim_driver::symbol::demangled;
use wavesim_driver::{Input, Launched, Resources, Source};
use wavesim_mir::Param;

use super::{Gpu, State, apart};
use crate::ffi::{self, DefaultFloats};
use crate::{lock, note};

/// A kernel that is ready to run.
pub struct Kernel {
    pub program: Program,
    pub params: Vec<Param>,
    pub resources: Resources,
    /// The most work-items in a work-group that it was compiled for.
    pub max_group_size: u32,
    pub calls_host: bool,
    /// The IR or the object that holds it.
    pub code: Arc<Input>,
    /// The same, opened.
    pub source: Arc<Source>,
}

/// Why a launch did not come to its end. The user has been told.
pub enum LaunchFailure {
    Fault {
        kind: FaultKind,
        message: String,
        /// The line of the source at fault.
        quote: Option<String>,
        /// Whether the kernel had printed on standard error, as a failed assertion does.
        has_complained: bool,
    },
    Error(RunError),
}

impl fmt::Display for LaunchFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fault { kind, message, .. } => write!(f, "{kind}: {message}"),
            Self::Error(error) => error.fmt(f),
        }
    }
}

impl Gpu {
    /// Checks that the sizes of a launch suit the kernel and the chip.
    pub fn admits(&self, kernel: &Kernel, dispatch: &Dispatch) -> Result<(), String> {
        let volume = |sizes: [u32; 3]| sizes.into_iter().map(u128::from).product::<u128>();
        let needed = u64::from(kernel.resources.local_bytes) + u64::from(dispatch.local_bytes);
        let limit = self.target.lds_bytes;
        let most = kernel.max_group_size;
        Err(match (volume(dispatch.grid), volume(dispatch.group)) {
            (0, _) | (_, 0) => RunError::EmptyGrid.to_string(),
            (items, _) if items > MAX_WORK_ITEMS.into() => RunError::GridTooLarge.to_string(),
            (_, size) if size > most.into() => {
                format!("its work-groups hold at most {most} work-items")
            }
            _ if needed > limit.into() => RunError::LocalMemory { needed, limit }.to_string(),
            _ => return Ok(()),
        })
    }

    /// How many work-groups of a launch one compute unit holds. Without a cycle model, one.
    pub fn groups_per_unit(&self, kernel: &Kernel, dispatch: &Dispatch) -> u32 {
        if self.admits(kernel, dispatch).is_err() {
            return 0;
        }
        let machine = Machine::new(&kernel.program, dispatch, Memory::new(), &Options::default());
        let occupancy = machine.ok().and_then(|machine| Occupancy::of(&machine).ok());
        occupancy.map_or(1, |occupancy| occupancy.groups_per_unit)
    }

    pub fn launch(&self, kernel: &Kernel, dispatch: Dispatch) -> Result<(), LaunchFailure> {
        let _floats = DefaultFloats::enter();
        let state = &mut *lock(&self.state);
        let capture = self.capture(state, kernel, &dispatch);
        let mut record = LaunchRecord {
            kernel: kernel.program.name().into(),
            grid: dispatch.grid,
            group: dispatch.group,
            capture: capture.map(|path| path.display().to_string()),
            ..LaunchRecord::default()
        };
        let result = self.run(state, kernel, dispatch, &mut record);
        match &result {
            Ok(()) => {}
            Err(failure @ LaunchFailure::Fault { quote, .. }) => {
                let quote = quote.as_ref().map_or(String::new(), |line| format!("\n{line}"));
                note(format_args!("fault: {failure}{quote}"));
            }
            Err(LaunchFailure::Error(error)) => {
                note(format_args!("error: kernel `{}`: {error}", demangled(&record.kernel)));
                record.error = Some(error.to_string());
            }
        }
        if self.session.journals_all || result.is_err() {
            self.record(&record);
        }
        result
    }

    /// Tells `sim exec` of a launch that could not be made. Many programs would not notice.
    pub fn record_refusal(&self, kernel: String, why: String) {
        self.record(&LaunchRecord { kernel, error: Some(why), ..LaunchRecord::default() });
    }

    fn record(&self, launch: &LaunchRecord) {
        if let Some(Err(error)) = self.journal.as_ref().map(|journal| journal.append(launch)) {
            note(format_args!("error: {error}"));
        }
    }

    /// Runs the launch, prints its output and its warnings, and puts its figures into `record`.
    fn run(
        &self,
        state: &mut State,
        kernel: &Kernel,
        mut dispatch: Dispatch,
        record: &mut LaunchRecord,
    ) -> Result<(), LaunchFailure> {
        let program = &kernel.program;
        let mut options = self.options.clone();
        if kernel.calls_host && state.host_calls.is_none() {
            state.host_calls = HostCalls::attach(&mut state.device.memory).ok();
        }
        let host_calls = state.host_calls.clone();
        if let Some(calls) = &host_calls {
            dispatch.hostcall_buffer = calls.address();
            options.on_interrupt = Some(calls.handler());
        }
        dispatch.printf_buffer = state.buffered_printf.address();
        let dispatch = &dispatch;
        let inputs = self.session.timing.then(|| state.device.memory.clone());
        let memory = &mut state.device.memory;
        let mut launch = || Ok(kernel.source.launch(program, dispatch, memory, &options));
        let launched = match options.sanitize {
            Sanitize::Off => launch(),
            // The sanitizers compile.
            _ => apart(launch),
        };
        let launched = launched.unwrap_or_else(|error| Err(RunError::Arguments(error.to_string())));
        let outcome = launched.map(|Launched { outcome, unchecked, .. }| {
            if let Some(why) = unchecked
                && state.unchecked.insert(why.clone())
            {
                note(format_args!("warning: {why}"));
            }
            outcome
        });
        let mut printed = printf::drain(&mut state.device.memory, host_calls.as_ref());
        state.buffered_printf.drain(&state.device.memory, &mut printed);
        show(&printed, &record.kernel);
        // Wavefronts that were stopped may have kept packets.
        if !matches!(outcome, Ok(Outcome { fault: None, .. }))
            && let Some(calls) = state.host_calls.take()
        {
            let _ = state.device.free(calls.address());
        }

        let outcome = outcome.map_err(LaunchFailure::Error)?;
        record.wave_instructions = outcome.counts.instructions;
        for warning in &outcome.warnings {
            if state.warned.insert((record.kernel.clone(), warning.kind, warning.place.op)) {
                let warning = describe(warning, kernel, dispatch, &state.device.memory);
                note(format_args!("warning: {}: {}", warning.kind, warning.message));
            }
        }
        if let Some(fault) = &outcome.fault {
            let described =
                record.fault.insert(describe(fault, kernel, dispatch, &state.device.memory));
            let message = described.message.clone();
            let has_complained = !printed.errors.is_empty();
            let quote = kernel.source.quote(fault);
            return Err(LaunchFailure::Fault { kind: fault.kind, message, quote, has_complained });
        }
        if let Some(inputs) = inputs {
            match state.stopwatch.time(program, dispatch, inputs, &options, &outcome) {
                Ok(cycles) => {
                    self.clock.advance(cycles, self.limits.clock_mhz);
                    record.cycles = Some(cycles);
                }
                Err(why) => note(format_args!("note: `{}` is not timed: {why}", record.kernel)),
            }
            // The model's run has printed it all again.
            host_calls.as_ref().map(HostCalls::take);
        }
        Ok(())
    }
}

fn show(printed: &Printed, kernel: &str) {
    if !printed.text.is_empty() {
        ffi::print(&printed.text);
    }
    let _ = std::io::stderr().write_all(printed.errors.as_bytes());
    if let Some(warning) = printed.warning() {
        note(format_args!("warning: kernel `{}`: {warning}", demangled(kernel)));
    }
}

/// A fault in the program's terms: with the kernel, the work-item, and the argument whose buffer
/// the engine blames.
fn describe(fault: &Fault, kernel: &Kernel, dispatch: &Dispatch, memory: &Memory) -> FaultRecord {
    let mut record = FaultRecord::from(fault);
    let mut subject = format!("kernel `{}`", demangled(kernel.program.name()));
    if let Some(id) = work_item(fault, &kernel.program, dispatch) {
        let axes: Vec<_> = id[..dispatch.dimensions as usize].iter().map(u64::to_string).collect();
        subject += &format!(", work-item {}", axes.join(","));
    }
    for (index, (argument, param)) in dispatch.arguments.iter().zip(&kernel.params).enumerate() {
        let &Argument::Pointer(address) = argument else { continue };
        let Some((buffer, _)) = memory.locate(address) else { continue };
        let buffer = memory.name(buffer);
        let name = param.name.as_ref().map_or(String::new(), |name| format!(", `{name}`"));
        let labelled = format!(" of {buffer} (argument {index}{name}),");
        record.message = record.message.replacen(&format!(" of {buffer},"), &labelled, 1);
    }
    record.message = format!("{subject}: {}", record.message);
    record
}

/// The global id of the first work-item that `fault` concerns. For a fault of a whole wavefront,
/// that is the one in its first lane.
fn work_item(fault: &Fault, program: &Program, dispatch: &Dispatch) -> Option<[u64; 3]> {
    let place = &fault.place;
    if program.level() == Level::Lane {
        return None;
    }
    let mut group = place.wave.group;
    let mut item = place.wave.index * program.target().wave().lanes() + place.lane.unwrap_or(0);
    let counts = dispatch.group_counts();
    Some(std::array::from_fn(|axis| {
        let size = dispatch.group[axis];
        let first = group % u64::from(counts[axis]) * u64::from(size);
        let id = first + u64::from(item % size) + u64::from(dispatch.offset[axis]);
        group /= u64::from(counts[axis]);
        item /= size;
        id
    }))
}
