//! Everything outside itself that a running wavefront touches: memory, counters and reports.

use cranelift_entity::PrimaryMap;

use super::races::RaceDetector;
use super::setup::{Seat, Setup};
use crate::event::{Event, ExportEvent};
use crate::fault::{Fault, FaultKind, Place, RunError, Stop};
use crate::memory::{LocalMemory, Memory};
use crate::options::{Options, Sanitize};
use crate::outcome::{ExportTarget, Tally};
use crate::row::{LaneMask, Value, lanes};
use crate::script::Recording;
use crate::simd::Simd;
use crate::source::{OpId, Provenance};

/// The surroundings of a gang while it runs. Its memory operations are in `access.rs`.
pub(crate) struct Context<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) sources: &'a PrimaryMap<OpId, Provenance>,
    pub(crate) options: &'a Options,
    pub(crate) simd: Simd,
    pub(crate) memory: &'a Memory,
    /// Whether other threads use `memory` meanwhile.
    pub(crate) shares_memory: bool,
    pub(crate) locals: &'a mut [LocalMemory],
    pub(crate) races: Option<&'a RaceDetector>,
    pub(crate) tally: &'a mut Tally,
    /// The event to fill, when stepping. Accesses and exports record themselves.
    pub(crate) event: Option<&'a mut Event>,
    /// The scripts to write, when running for the cycle model.
    pub(crate) recording: Option<Recording<'a>>,
    /// For each wavefront of the gang.
    pub(crate) seats: &'a [Seat],
    /// The wavefront and the instruction to blame in a report.
    pub(crate) wave: usize,
    pub(crate) op: OpId,
}

impl Context<'_> {
    pub(crate) fn seat(&self) -> &Seat {
        &self.seats[self.wave]
    }

    /// The text of an instruction.
    pub(crate) fn text(&self, op: OpId) -> &str {
        self.sources.get(op).map_or("", |source| source.text.trim())
    }

    /// Faults if a wavefront that has taken so many steps has used them up. Every jump calls it.
    #[inline]
    pub(crate) fn check_steps(&self, steps: u64) -> Result<(), Stop> {
        if steps > self.options.max_steps { Err(self.step_limit()) } else { Ok(()) }
    }

    #[cold]
    fn step_limit(&self) -> Stop {
        let limit = self.options.max_steps;
        let message = format!("the wavefront did not end within {limit} instructions");
        self.fault(FaultKind::StepLimit, 0, message)
    }

    /// The current instruction, and the first of the lanes `concerned` if there is one.
    pub(crate) fn place(&self, concerned: LaneMask) -> Place {
        Place {
            wave: self.seat().id,
            lane: lanes(concerned).next().map(|lane| lane as u32),
            op: self.op,
            source: self.sources.get(self.op).cloned().unwrap_or_default(),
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
        let moment = self.seat().moment;
        if self.tally.wants_warning(kind, self.op, moment) {
            let place = self.place(concerned);
            self.tally.add_warning(Fault { kind, message: message(), place }, moment);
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

    /// Reports a missing wait for memory: a fault, unless the sanitizers only warn.
    #[cold]
    pub(crate) fn missing_wait(&mut self, message: impl FnOnce() -> String) -> Result<(), Stop> {
        match self.options.sanitize {
            Sanitize::Off => Err(self.fault(FaultKind::MissingWaitcnt, 0, message())),
            _ => self.report(FaultKind::MissingWaitcnt, 0, message),
        }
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
        let first_item = self.seat().first_item;
        let exported = self.tally.exports.entry(target).or_default();
        for lane in lanes(mask) {
            let words = exported.entry(first_item + lane as u64).or_default();
            for (word, component) in words.iter_mut().zip(components) {
                *word = component.as_ref().map_or(*word, |value| value.word(lane));
            }
        }
        if let Some(event) = &mut self.event {
            event.exports.push(ExportEvent { target, lanes: mask, components: *components });
        }
    }
}
