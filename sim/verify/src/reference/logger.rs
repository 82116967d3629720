//! Keeps a [`Trace`] of what the reference interpreter tells.

use std::ops::ControlFlow;

use wavesim_core::{AccessKind, Fault, FaultKind, Memory, OpId, Outcome, RunError};
use wavesim_mir::CallingConv;
use wavesim_reference::{
    self as reference, Drift, Observer, Problem, ProblemKind, Scalar, Shown, Site, Variable, Why,
};

use super::{Interpretation, observable, register};
use crate::trace::{Access, Detail, Interval, Log, Observable, Observation, Origin, Shared, Trace};

/// More scratch memory than a lane can have, and less than the address of null.
const MOST_PRIVATE_BYTES: u64 = 1 << 24;

/// Runs `launch` to its end or its first fault.
pub(crate) fn trace(
    launch: Interpretation,
    mut memory: Memory,
    detail: Detail,
) -> Result<Trace, RunError> {
    let is_unbounded = memory.is_unbounded();
    let mut log = Log::new(detail);
    if is_unbounded {
        log.own_local_bytes = launch.prepared.own_local_bytes();
    }
    log.variables.is_complete = true;
    for variable in launch.prepared.variables() {
        log.variables.add(variable.name, variable.address, variable.size);
    }
    // They outlast an ordinary function, where those of a kernel end with its work-group.
    if launch.prepared.function().is_callable() {
        for variable in launch.prepared.local_variables() {
            log.variables.add_local(variable.name, variable.address, variable.size);
        }
    }
    let live_outs = launch.dispatch.live_outs.iter().map(|name| register(name));
    let mut logger = Logger { launch, detail, is_unbounded, log, outcome: Outcome::default() };
    let report = launch.run(live_outs.collect::<Result<_, _>>()?, &mut memory, &mut logger)?;
    let Logger { mut log, mut outcome, .. } = logger;
    launch.conclude(&report, &mut outcome);
    log.steps = report.longest;
    log.crossed_lanes = report.crossed_lanes;
    log.passes_limit = report.passes_limit.then(Origin::default);
    Ok(Trace { outcome, memory, log })
}

struct Logger<'a> {
    launch: Interpretation<'a>,
    detail: Detail,
    is_unbounded: bool,
    log: Log,
    outcome: Outcome,
}

fn origin(site: Site) -> Origin {
    Origin { op: OpId::from_u32(site.instruction), step: site.step }
}

impl Observer for Logger<'_> {
    fn access(&mut self, access: &reference::Access) -> ControlFlow<()> {
        let reference::Access { site, group, barriers, address, value, .. } = *access;
        let kind = match access.kind {
            reference::AccessKind::Load => AccessKind::Load,
            reference::AccessKind::Store => AccessKind::Store,
            reference::AccessKind::Update => AccessKind::Atomic,
        };
        let space = match access.space {
            reference::Shared::Global => Shared::Global,
            reference::Shared::Local => Shared::Local(group),
            reference::Shared::Private => Shared::Private(site.item),
        };
        // Nothing sets up private memory for an entry point that has no variable there.
        let convention = self.launch.prepared.function().signature.convention;
        let is_entry = matches!(convention, CallingConv::Kernel | CallingConv::Shader(_));
        let is_private = access.space == reference::Shared::Private;
        if is_private && (is_entry || address > MOST_PRIVATE_BYTES) {
            self.log.wild.insert((space, 0, true));
        }
        let is_own = |own: Variable| address.wrapping_sub(own.address) < own.size;
        self.log.leaves_variables |=
            is_private || space.is_local() && !self.launch.prepared.local_variables().any(is_own);
        if kind == AccessKind::Store {
            self.log.store(site.item, value);
        }
        let interval = Interval { group, barriers };
        self.log.access(Access {
            item: site.item,
            interval,
            kind,
            is_volatile: access.is_volatile,
            space,
            address,
            value,
            origin: origin(site),
        });
        ControlFlow::Continue(())
    }

    fn adrift(&mut self, site: Site, drift: Drift, why: Why) -> ControlFlow<()> {
        let is_wild = why >= Why::Undefined;
        // As the engine's sanitizer would, so that a later form cannot be right by luck.
        if is_wild
            && drift == Drift::Branch
            && self.outcome.warnings.iter().all(|seen| seen.kind != FaultKind::Uninitialised)
        {
            let (message, place) =
                ("an undefined value reaches a branch".into(), self.launch.place(site));
            self.outcome.warnings.push(Fault { kind: FaultKind::Uninitialised, message, place });
        }
        match drift {
            // What it loads is open already, and only a wild address can make a later form fault.
            Drift::Load if self.is_unbounded || !is_wild => self.log.loads_astray |= is_wild,
            Drift::Store(value) if self.is_unbounded && is_wild => {
                self.log.store(site.item, value);
                self.log.store_astray(site.item, value);
            }
            _ => self.log.set_adrift(site.item, why),
        }
        ControlFlow::Continue(())
    }

    fn show(&mut self, site: Site, shown: Shown, value: Scalar) {
        match observable(shown) {
            Some(Observable::Point { .. }) if !self.detail.points => {}
            Some(observable) => {
                let observation = Observation { value, origin: origin(site) };
                self.log.observations.insert((site.item, observable), observation);
            }
            None => {}
        }
    }

    fn kill(&mut self, site: Site) {
        self.outcome.killed.push(site.item);
        self.log.kills.insert(site.item, origin(site));
    }

    fn problem(&mut self, problem: Problem) -> ControlFlow<()> {
        if problem.kind == ProblemKind::Unreachable {
            self.log.set_adrift(problem.site.item, Why::Poison);
        }
        self.launch.report(problem, &mut self.outcome)
    }
}
