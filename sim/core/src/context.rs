//! Everything outside itself that a running wavefront touches: memory, counters and reports.

use crate::event::{Event, ExportEvent};
use crate::fault::{Fault, FaultKind, Place, RunError, Stop, WaveId};
use crate::memory::{LocalMemory, Memory};
use crate::options::{Options, Sanitize};
use crate::outcome::{ExportTarget, Tally};
use crate::program::{OpId, Program};
use crate::row::{LaneMask, Value, lanes};
use crate::simd::Simd;

/// The surroundings of one wavefront while it runs. Its memory operations are in `memory/access.rs`.
pub(crate) struct Context<'a> {
    pub(crate) program: &'a Program,
    pub(crate) options: &'a Options,
    pub(crate) simd: Simd,
    pub(crate) memory: &'a Memory,
    pub(crate) local: &'a mut LocalMemory,
    pub(crate) tally: &'a mut Tally,
    /// The event to fill, when stepping. Accesses and exports record themselves.
    pub(crate) event: Option<&'a mut Event>,
    pub(crate) wave: WaveId,
    /// The number of the work-item in lane 0.
    pub(crate) first_item: u64,
    /// The instruction to blame in a report.
    pub(crate) op: OpId,
    /// The instructions that this wavefront has executed.
    pub(crate) steps: u64,
}

impl Context<'_> {
    /// Whether definedness is tracked and the sanitizers report.
    #[inline]
    pub(crate) fn sanitizing(&self) -> bool {
        self.options.sanitize != Sanitize::Off
    }

    /// Counts `vector` instructions, which work on the lanes of `mask`, and `scalar` ones.
    #[inline(always)]
    pub(crate) fn count(&mut self, vector: u32, scalar: u32, mask: LaneMask) {
        let counts = &mut self.tally.counts;
        counts.vector_instructions += u64::from(vector);
        counts.active_lanes += u64::from(vector) * u64::from(mask.count_ones());
        self.steps += u64::from(vector + scalar);
    }

    /// Faults if the wavefront has used up its steps. Call it at least at every taken branch.
    #[inline]
    pub(crate) fn check_steps(&self) -> Result<(), Stop> {
        if self.steps > self.options.max_steps { Err(self.step_limit()) } else { Ok(()) }
    }

    #[cold]
    fn step_limit(&self) -> Stop {
        let limit = self.options.max_steps;
        let message = format!("the wavefront did not end within {limit} instructions");
        self.fault(FaultKind::StepLimit, 0, message)
    }

    /// Notes that the lanes of this wavefront have parted ways.
    #[inline]
    pub(crate) fn note_divergence(&mut self) {
        self.tally.diverged = true;
    }

    /// The current instruction, and the first of the lanes `concerned` if there is one.
    pub(crate) fn place(&self, concerned: LaneMask) -> Place {
        Place {
            wave: self.wave,
            lane: lanes(concerned).next().map(|lane| lane as u32),
            op: self.op,
            source: self.program.sources().get(self.op).cloned().unwrap_or_default(),
            frames: Vec::new(),
        }
    }

    /// A fault at the current instruction.
    #[cold]
    pub(crate) fn fault(&self, kind: FaultKind, concerned: LaneMask, message: String) -> Stop {
        Stop::Fault(Box::new(Fault { kind, message, place: self.place(concerned) }))
    }

    /// The error for an instruction or feature that the simulator lacks.
    #[cold]
    pub(crate) fn not_modelled(&self, what: impl Into<String>) -> Stop {
        let place = Box::new(self.place(0));
        Stop::Error(Box::new(RunError::NotModelled { what: what.into(), place }))
    }

    /// Warns, unless this instruction has had a warning of this kind already.
    #[cold]
    pub(crate) fn warn(
        &mut self,
        kind: FaultKind,
        concerned: LaneMask,
        message: impl FnOnce() -> String,
    ) {
        if self.tally.wants_warning(kind, self.op) {
            let place = self.place(concerned);
            self.tally.warnings.push(Fault { kind, message: message(), place });
        }
    }

    /// Reports a hazard on which the sources disagree: a warning, or under `strict` a fault.
    #[cold]
    pub(crate) fn dispute(
        &mut self,
        kind: FaultKind,
        message: impl FnOnce() -> String,
    ) -> Result<(), Stop> {
        if self.options.strict {
            return Err(self.fault(kind, 0, message()));
        }
        self.warn(kind, 0, message);
        Ok(())
    }

    /// Passes on a sanitizer's finding as the options ask: not at all, as a warning or as a fault.
    #[cold]
    pub(crate) fn report(
        &mut self,
        kind: FaultKind,
        concerned: LaneMask,
        message: impl FnOnce() -> String,
    ) -> Result<(), Stop> {
        match self.options.sanitize {
            Sanitize::Off => {}
            Sanitize::Warn => self.warn(kind, concerned, message),
            Sanitize::Fault => return Err(self.fault(kind, concerned, message())),
        }
        Ok(())
    }

    /// Reports the lanes of `mask` that are not `defined`. `role` is, say, "a store".
    #[inline]
    pub(crate) fn require_defined(
        &mut self,
        mask: LaneMask,
        defined: LaneMask,
        role: &str,
    ) -> Result<(), Stop> {
        match mask & !defined {
            0 => Ok(()),
            undefined => self.report(FaultKind::Uninitialised, undefined, || {
                format!("a value that was never written reaches {role}")
            }),
        }
    }

    /// Like [`Context::require_defined`], for the condition of a branch, a mask update or a kill.
    #[inline]
    pub(crate) fn require_defined_control(
        &mut self,
        mask: LaneMask,
        defined: LaneMask,
    ) -> Result<(), Stop> {
        if let Some(event) = &mut self.event {
            event.undefined_control |= mask & !defined;
        }
        self.require_defined(mask, defined, "a branch")
    }

    /// Exports the `components` that are present from the lanes of `mask`.
    pub(crate) fn export(
        &mut self,
        target: ExportTarget,
        mask: LaneMask,
        components: &[Option<Value>; 4],
    ) {
        let exported = self.tally.exports.entry(target).or_default();
        for lane in lanes(mask) {
            let words = exported.entry(self.first_item + lane as u64).or_default();
            for (word, component) in words.iter_mut().zip(components) {
                *word = component.as_ref().map_or(*word, |value| value.word(lane));
            }
        }
        if let Some(event) = &mut self.event {
            event.exports.push(ExportEvent { target, lanes: mask, components: *components });
        }
    }
}
