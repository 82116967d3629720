//! Runs the reference interpreter on the engine's launches and memory.
//!
//! The interpreter knows nothing of the engine. This module gives it a [`Dispatch`] in its own terms,
//! and puts what it tells into an [`Outcome`], for `sim run --reference`, or into a trace, for a
//! comparison.

mod assembler;
mod logger;
mod results;

use std::ops::ControlFlow;

use wavesim_core::{
    Argument, Dispatch, ExportTarget, Fault, FaultKind, Memory, OpId, Options, OutOfBounds,
    Outcome, Place, Provenance, RunError, Sanitize, WaveId, undeclared_word,
};
use wavesim_isa::gcn;
use wavesim_mir::PhysReg;
use wavesim_reference::{self as reference, End, Observer, Prepared, Problem, ProblemKind, Site};

use crate::trace::Observable;
use assembler::EngineAssembler;
pub(crate) use logger::trace;
pub use results::run;

/// One launch of one function.
#[derive(Clone, Copy)]
pub(crate) struct Interpretation<'a> {
    pub prepared: &'a Prepared,
    pub dispatch: &'a Dispatch,
    pub options: &'a Options,
    pub view: reference::View,
}

impl Interpretation<'_> {
    /// Executes it. The results are left in `memory`.
    fn run(
        self,
        live_outs: Vec<PhysReg>,
        memory: &mut Memory,
        observer: &mut dyn Observer,
    ) -> Result<reference::Report, RunError> {
        let Self { prepared, dispatch, options, view } = self;
        if dispatch.grid.contains(&0) || dispatch.group.contains(&0) {
            return Err(RunError::EmptyGrid);
        }
        let mut live_ins = Vec::new();
        for given in &dispatch.live_ins {
            live_ins.push((register(&given.register)?, &given.values[..]));
        }
        let extent = |(&number, &id)| {
            let start = memory.address(id);
            (number, start..start + u64::from(memory.size(id)))
        };
        let launch = reference::Invocation {
            values: dispatch.launch_values(),
            arguments: dispatch.arguments.iter().map(|given| argument(given, memory)).collect(),
            live_ins,
            live_outs,
            exec: dispatch.exec,
            constant_buffers: dispatch.cbufs.iter().map(extent).collect(),
            bindings: &dispatch.bindings,
            max_steps: options.max_steps,
            view,
            assembler: Some(&EngineAssembler::default()),
        };
        prepared.run(&launch, &mut Buffers(memory), observer).map_err(|error| match error {
            reference::RunError::NotModelled { what, site } => {
                RunError::NotModelled { what, place: Box::new(self.place(site)) }
            }
            reference::RunError::TooLarge(size) => RunError::StateTooLarge(size),
        })
    }

    fn place(self, site: Site) -> Place {
        let size: u64 = self.dispatch.group.iter().map(|&size| u64::from(size)).product();
        let (within, lanes) = ((site.item % size) as u32, self.prepared.target().wave().lanes());
        let op = OpId::from_u32(site.instruction);
        Place {
            wave: WaveId { group: site.item / size, index: within / lanes },
            lane: Some(within % lanes),
            op,
            source: source(self.prepared, op).unwrap_or_default(),
            frames: Vec::new(),
        }
    }

    /// Puts `problem` in `outcome`, as the options say for its kind.
    fn report(self, problem: Problem, outcome: &mut Outcome) -> ControlFlow<()> {
        let (kind, treatment) = match (problem.kind, self.options.oob) {
            (ProblemKind::OutOfBounds, OutOfBounds::Warn) => {
                (FaultKind::OutOfBounds, Sanitize::Warn)
            }
            (ProblemKind::OutOfBounds, _) => (FaultKind::OutOfBounds, Sanitize::Fault),
            (ProblemKind::Trap | ProblemKind::Unreachable, _) => (FaultKind::Trap, Sanitize::Fault),
            (ProblemKind::DivergentBarrier, _) => {
                (FaultKind::DivergentBarrier, self.options.sanitize)
            }
        };
        let fault = || Fault { kind, message: problem.message, place: self.place(problem.site) };
        let op = OpId::from_u32(problem.site.instruction);
        let is_known = outcome.warnings.iter().any(|seen| seen.kind == kind && seen.place.op == op);
        match treatment {
            Sanitize::Fault => {
                outcome.fault = Some(fault());
                return ControlFlow::Break(());
            }
            Sanitize::Warn if !is_known => outcome.warnings.push(fault()),
            Sanitize::Warn | Sanitize::Off => {}
        }
        ControlFlow::Continue(())
    }

    /// Completes the `outcome` of a run that ended as `report` says.
    fn conclude(self, report: &reference::Report, outcome: &mut Outcome) {
        outcome.killed.sort_unstable();
        if let End::StepLimit(site) = report.end {
            let limit = self.options.max_steps;
            let message = format!("still running after {limit} steps; --max-steps allows more");
            outcome.fault =
                Some(Fault { kind: FaultKind::StepLimit, message, place: self.place(site) });
        }
    }
}

/// How reports show instruction `op` of a function.
pub(crate) fn source(prepared: &Prepared, op: OpId) -> Option<Provenance> {
    let (function, inst) = prepared.instruction(op.as_u32())?;
    Some(Provenance {
        text: function.show(inst).to_string(),
        line: inst.line.number(),
        ..Provenance::default()
    })
}

fn register(name: &str) -> Result<PhysReg, RunError> {
    PhysReg::from_name(name).ok_or_else(|| RunError::UnknownRegister(name.into()))
}

fn argument<'a>(given: &'a Argument, memory: &Memory) -> reference::Argument<'a> {
    match *given {
        Argument::Value { ref bytes, .. } => reference::Argument::Bytes(bytes),
        Argument::Buffer { id, offset } => {
            reference::Argument::Address(memory.address(id) + u64::from(offset))
        }
        Argument::Pointer(address) => reference::Argument::Address(address),
        Argument::Null => reference::Argument::Address(0),
        Argument::Local(bytes) => reference::Argument::Local(bytes),
    }
}

/// None for an export that goes nowhere.
fn observable(shown: reference::Shown) -> Option<Observable> {
    Some(match shown {
        reference::Shown::Export { target, channel } => {
            let target = match gcn::ExportTarget::from_code(target)? {
                gcn::ExportTarget::Mrt(index) => ExportTarget::Pixel(index.into()),
                gcn::ExportTarget::MrtZ => ExportTarget::Depth,
                gcn::ExportTarget::Position(index) => ExportTarget::Position(index.into()),
                gcn::ExportTarget::Param(index) => ExportTarget::Parameter(index.into()),
                _ => return None,
            };
            Observable::Export(target, channel)
        }
        reference::Shown::LiveOut(index) => Observable::LiveOut(index),
        reference::Shown::Point { nth, dword } => Observable::Point { nth, dword },
    })
}

struct Buffers<'a>(&'a mut Memory);

impl reference::Buffers for Buffers<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.0.read(address, bytes).is_ok()
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        let written = self.0.write(address, bytes);
        debug_assert!(written.is_ok(), "the interpreter writes only what it could read");
    }

    fn describe(&self, address: u64) -> String {
        let Self(memory) = self;
        let offset = |id| i128::from(address) - i128::from(memory.address(id));
        match memory
            .buffers()
            .min_by_key(|&id| (2 * offset(id) - i128::from(memory.size(id))).abs())
        {
            Some(id) => format!(
                "offset {} of {}, which has {} bytes",
                offset(id),
                memory.name(id),
                memory.size(id)
            ),
            None => format!("address {address:#x}, with no buffers"),
        }
    }

    fn undeclared(&self, address: u64) -> Option<u32> {
        self.0.is_unbounded().then(|| undeclared_word(address))
    }
}
