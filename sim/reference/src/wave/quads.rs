//! Quads and their helper lanes.
//!
//! In a pixel shader that takes derivatives, the lanes that share a quad with a live one run too,
//! and so do those that have been demoted. They compute and branch like any lane, but nothing that
//! they do can be seen: their exports and all but their private stores are dropped, and no observer
//! hears of their loads.

use wavesim_isa::image::Parameter;
use wavesim_mir::AddressSpace;

use super::{Halt, Wave, lanes};
use crate::memory::{Action, MemoryOp};
use crate::run::{Expected, Nobody, Run, Stop};
use crate::step::{Op, Parts, Step};
use crate::value::{Scalar, Why};

#[derive(Clone, Copy)]
pub(crate) enum QuadOp {
    /// A copy, whose source must be computed in the helper lanes too.
    Keep,
    /// The lanes whose condition is false go on as helpers.
    Demote,
    /// Whether the lane is alive. For one that has been demoted, LLVM may say either if
    /// `on_entry`.
    IsLive { on_entry: bool },
    /// The source in this lane of the quad.
    Read(u32),
    /// A channel of an attribute, given M0. With no parameter, the first three lanes of a quad get
    /// one each.
    Parameter { attribute: u32, channel: u32, parameter: Option<Parameter> },
}

/// Every lane of each quad that has one of `mask`.
pub(super) fn quads_of(mask: u64) -> u64 {
    lanes(mask).fold(0, |quads, lane| quads | 0xf << (lane & !3))
}

#[derive(Default)]
pub(super) struct Helpers {
    pub lanes: u64,
    /// Those of them that were once alive.
    demoted: u64,
    /// Those that have dropped a plain store, which a compiler may still hand on to a load.
    have_stored: u64,
    /// The active lanes that sit out while a step is done for the others.
    aside: u64,
}

impl Helpers {
    pub fn new(lanes: u64) -> Self {
        Self { lanes, ..Self::default() }
    }
}

impl<'a> Wave<'a> {
    /// The sources of `step` in the quad of `lane`, if all its lanes are there for certain.
    pub fn quad_sources(&self, step: &Step, lane: u32) -> Option<[Vec<Parts>; 4]> {
        let quad = [0, 1, 2, 3].map(|offset| lane & !3 | offset);
        let here = self.active | self.helpers.aside;
        let is_here = |&lane: &u32| here >> lane & 1 != 0 && self.adrift[lane as usize].is_none();
        let sources = |lane| step.sources.iter().map(|&slot| self.read(slot, lane)).collect();
        (quad.iter().all(is_here) && !step.meets_by_chance).then(|| quad.map(sources))
    }

    /// Executes a step that some helper lane is at.
    pub(super) fn execute_with_helpers(
        &mut self,
        run: &mut Run<'a>,
        step: &'a Step,
    ) -> Result<Option<Halt>, Stop> {
        let (reads, is_plain) = match step.op {
            Op::Memory(MemoryOp::Plain { terms, .. } | MemoryOp::Words { terms, .. })
                if terms.space == AddressSpace::PRIVATE =>
            {
                (true, false)
            }
            Op::Memory(MemoryOp::Plain { action, .. } | MemoryOp::Words { action, .. }) => {
                (matches!(action, Action::Load(_)), true)
            }
            Op::Memory(MemoryOp::Buffer(access)) => {
                (matches!(access.action, Action::Load(_)), false)
            }
            Op::Memory(MemoryOp::Image(access)) => (!access.operation.writes(), false),
            Op::Memory(_) | Op::Export | Op::Point | Op::Assembly(_) => (false, true),
            _ => return self.execute(run, step),
        };
        let all = self.active;
        let helping = all & self.helpers.lanes;
        let reading = if !reads {
            0
        } else if is_plain {
            helping & !self.helpers.have_stored
        } else {
            helping
        };
        if !reads && is_plain && matches!(step.op, Op::Memory(_)) {
            self.helpers.have_stored |= helping;
        }
        self.execute_in(run, step, all & !helping, all)?;
        let observer = std::mem::replace(&mut run.observer, Box::leak(Box::new(Nobody)));
        let outcome = self.execute_in(run, step, reading, all);
        run.observer = observer;
        let open: Parts = step.results.iter().flat_map(|slot| slot.widths()).map(open).collect();
        lanes(helping & !reading).for_each(|lane| self.write(&step.results, lane, &open));
        outcome.map(|()| None)
    }

    /// Executes a step, which does not branch, in `some` of `all` the lanes that are at it.
    fn execute_in(
        &mut self,
        run: &mut Run<'a>,
        step: &'a Step,
        some: u64,
        all: u64,
    ) -> Result<(), Stop> {
        if some != 0 {
            (self.active, self.helpers.aside) = (some, all & !some);
            self.execute(run, step)?;
            (self.active, self.helpers.aside) = (all, 0);
        }
        Ok(())
    }

    pub(super) fn quad_operation(
        &mut self,
        run: &mut Run<'a>,
        step: &Step,
        op: QuadOp,
    ) -> Result<(), Stop> {
        if let QuadOp::Demote = op {
            let victims = self.decide(run, step, false)?;
            self.demote(run, victims);
            return Ok(());
        }
        for lane in lanes(self.active) {
            let has = |mask: u64| mask >> lane & 1 != 0;
            let source = |lane| step.sources.first().map(|&slot| self.read(slot, lane)).expected();
            let value = match op {
                QuadOp::Keep | QuadOp::Demote => source(lane)?,
                QuadOp::IsLive { on_entry: true } if has(self.helpers.demoted) => {
                    [open(1)][..].into()
                }
                QuadOp::IsLive { .. } => [Scalar::flag(has(self.alive))][..].into(),
                QuadOp::Read(offset) => {
                    run.report.crossed_lanes = true;
                    match self.quad_sources(step, lane) {
                        Some(quad) if quads_of(1 << lane) & self.helpers.lanes == 0 => {
                            quad[offset as usize].first().expected()?.clone()
                        }
                        _ => step.results.iter().flat_map(|slot| slot.widths()).map(open).collect(),
                    }
                }
                QuadOp::Parameter { attribute, channel, parameter } => {
                    let m0 = self.first_source(step, lane)?;
                    let is_uniform = lanes(self.active)
                        .all(|other| self.first_source(step, other).ok() == Some(m0));
                    let bindings = run.launch.bindings;
                    let value = |parameter| {
                        Scalar::exact(
                            32,
                            bindings
                                .parameter(attribute, channel, parameter, m0.bits as u32)
                                .into(),
                        )
                    };
                    let value = match parameter.or(Parameter::ALL.get(lane as usize % 4).copied()) {
                        Some(parameter) if bindings.stand_ins.is_none() => value(parameter),
                        Some(parameter) if is_uniform => value(parameter).depending_on(&[m0]),
                        _ => open(32),
                    };
                    [value][..].into()
                }
            };
            self.write(&step.results, lane, &value);
        }
        Ok(())
    }

    /// A quad that is left with no live lane stops.
    fn demote(&mut self, run: &mut Run<'a>, victims: u64) {
        let (active, dying) = (self.active, victims & self.alive);
        self.kill(run, dying);
        if run.prepared.uses.helpers {
            self.helpers.demoted |= dying;
            self.helpers.lanes = (self.helpers.lanes | dying) & quads_of(self.alive);
            self.active = active & (self.alive | self.helpers.lanes);
        }
    }
}

fn open(width: u32) -> Scalar {
    Scalar::exact(width, 0).unreliable(Why::Lanes)
}
