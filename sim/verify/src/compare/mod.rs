//! Decides whether one run did what another says it must.
//!
//! The relation is not symmetric: the later form may be more defined than the earlier. Whatever
//! the earlier form leaves open (undefined values, the slack of floats, the outcome of a race) is
//! not held against the later one, and is counted as left out.

mod floats;
mod history;
mod memory;
mod strays;
mod volatile;

use std::collections::BTreeSet;

use wavesim_core::{Fault, FaultKind, Memory};
use wavesim_driver::Buffer;

pub(crate) use floats::FloatTerms;

use crate::footprint::Sharing;
use crate::tally::{Omission, Tally};
use crate::trace::{Item, Log, Observable, Origin, Shared, Trace, Visits};
use wavesim_reference::{Scalar, Why};

/// What two forms have in common, and so what can be compared.
pub(crate) struct Terms {
    pub baseline: Baseline,
    /// Whether both forms are MIR, and so still have their observation points.
    pub points: bool,
    /// Whether a pass has touched an instruction whose flags rule out some of the chosen values. The
    /// engine does not tell when that happens.
    pub may_use_licences: bool,
    /// Whether the function's own frame may reach up to the private memory that chosen pointers lead to.
    pub has_large_frame: bool,
    /// Whether the points are only there to show what a fragment leaves.
    pub shows_leftovers: bool,
    /// Whether one form is MIR that the engine can only run lane by lane.
    pub runs_lanes_apart: bool,
    /// Whether the later form is the machine code of a fragment that just stops.
    pub runs_off_its_end: bool,
    /// Whether a trap of the earlier form must still be one. Without a handler, llc ends the wavefront.
    pub keeps_traps: bool,
    /// Whether the later form must return to a caller with the lanes that it was called with.
    pub returns: bool,
    /// Whether the later form is a kernel's machine code, which says how much memory it needs.
    pub declares_memory: bool,
    /// Whether the lanes take their turns at an atomic in order. A loop over their resources does not.
    pub keeps_lane_order: bool,
    pub floats: FloatTerms,
    /// Whether the earlier form uses as values the addresses of objects that the later has laid out.
    pub shows_addresses: bool,
}

/// What the expected run is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Baseline {
    /// The reference interpreter, which knows how much of each value is fixed.
    Reference,
    /// The same program as the actual run, with each lane alone.
    LanesAlone,
    /// Another program on the engine.
    Program,
}

/// The memory that both runs start from.
#[derive(Clone, Copy)]
pub(crate) struct Start<'a> {
    pub memory: &'a Memory,
    /// The types of its buffers.
    pub buffers: &'a [Buffer],
    /// Whether all inputs are small numbers, so that nothing overflows and none is a NaN.
    pub is_tame: bool,
    /// Whether the work-items are so few that every form takes them in the same order.
    pub is_in_step: bool,
}

pub(crate) enum Comparison {
    /// All that was compared agrees. That may be nothing.
    Agree(Tally),
    Differ(Box<Difference>),
    Unknown(Doubt),
}

/// Why a comparison says nothing.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Doubt {
    #[error("the earlier form faults: {0}")]
    BaselineFaults(Box<Fault>),
    #[error("the earlier form does not end within {0} steps; --max-steps allows more")]
    BaselineRunsOn(u64),
    #[error("its lanes work together, so one lane alone is no reference")]
    CrossesLanes,
    #[error("the forms behave differently, but so may any two after undefined behaviour")]
    UndefinedBehaviour,
    #[error("the results differ, but they may depend on the order in which work-items run")]
    Race,
    #[error("the results differ, but they may be addresses, which each form chooses for itself")]
    Address,
    #[error("a value that is stored at an undefined address is stored nowhere in the later form")]
    Stray,
    #[error("the results differ, but a store at an undefined address may have overwritten one")]
    Overwritten,
    #[error("the results differ, but perhaps only where a flag such as `nsw` or `nnan` is broken")]
    Licence,
    #[error("it has no return, so its machine code runs on into whatever follows")]
    NoEnd,
}

impl Doubt {
    /// Whether the forms may well differ, so that agreement on other inputs settles nothing.
    pub fn is_suspicious(&self) -> bool {
        !matches!(
            self,
            Self::BaselineFaults(_)
                | Self::BaselineRunsOn(_)
                | Self::CrossesLanes
                | Self::UndefinedBehaviour
        )
    }

    /// Why the run's values were not compared.
    pub fn omission(&self) -> Omission {
        match self {
            Self::BaselineFaults(_) | Self::BaselineRunsOn(_) => Omission::EarlierFault,
            Self::UndefinedBehaviour | Self::Stray | Self::Overwritten | Self::NoEnd => {
                Omission::UndefinedBehaviour
            }
            Self::CrossesLanes | Self::Race => Omission::Race,
            Self::Address => Omission::Address,
            Self::Licence => Omission::Poison,
        }
    }
}

/// The first thing that the later form got wrong.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    /// The work-item, unless the whole wavefront is concerned.
    pub item: Option<Item>,
    pub subject: Subject,
    /// The instruction of the later form that shows it, if there is one.
    pub origin: Option<Origin>,
}

/// A value that is `None` was never stored or shown.
#[derive(Clone, Debug)]
pub(crate) enum Subject {
    Fault(Fault),
    Value {
        place: Place,
        expected: Option<Scalar>,
        actual: Option<Scalar>,
    },
    /// The lane is killed in one form only: the later one, if `actual`.
    Killed {
        actual: bool,
    },
    /// The earlier form traps, and the later runs to its end.
    NoTrap,
    /// It ends the wavefront, or returns with other lanes active than it was called with.
    BadReturn,
    /// It stores beyond the local or scratch memory that it declares.
    Overrun(Shared, u64),
    /// An access is beyond what its buffer resource or M0 allows.
    Limit,
    /// It does not read this byte of global memory, which a volatile load does.
    NoLoad(u64),
    /// This callee-saved register is not restored.
    Clobbered(String),
    Visits {
        block: u32,
        expected: u32,
        actual: u32,
    },
}

/// Where a value shows.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Memory(Shared, u64),
    Lane(Observable),
}

/// Whether a fault is one that no input excuses.
pub(crate) fn is_hardware_fault(kind: FaultKind) -> bool {
    use FaultKind::*;
    matches!(
        kind,
        StackOverflow
            | StackUnderflow
            | CfAluBug
            | CaymanLoopBug
            | EmptyPush
            | IllegalCode
            | Hazard
    )
}

/// Why nothing can be set against `expected`, if it did not run to its end.
pub(crate) fn unfinished(expected: &Trace) -> Option<Doubt> {
    Some(match expected.outcome.fault.as_ref()? {
        fault if fault.kind == FaultKind::StepLimit => Doubt::BaselineRunsOn(expected.log.steps),
        fault => Doubt::BaselineFaults(Box::new(fault.clone())),
    })
}

/// Whether `expected` ends in a trap that the later form must have too.
pub(crate) fn must_trap(expected: &Trace, terms: &Terms) -> bool {
    let Trace { outcome, log, .. } = expected;
    let is_sound = log.is_sound()
        && log.wild.is_empty()
        && !log.has_undefined_control
        && !log.footprint.sharing.races
        && !log.footprint.sharing.shares_atomic;
    let traps = outcome.fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::Trap);
    terms.keeps_traps && traps && is_sound
}

/// Sets `actual` against `expected`, which is not [`unfinished`] unless it [`must_trap`].
pub(crate) fn compare(expected: &Trace, actual: &Trace, terms: &Terms, start: Start) -> Comparison {
    if let Some(doubt) = unfinished(expected) {
        let difference = Difference { item: None, subject: Subject::NoTrap, origin: None };
        return match actual.outcome.fault {
            Some(_) => Comparison::Unknown(doubt),
            None => Comparison::Differ(Box::new(difference)),
        };
    }
    let [earlier, later] = [&expected.log, &actual.log];
    let works_together = earlier.crossed_lanes
        || later.crossed_lanes
        || [earlier, later].iter().any(|log| log.footprint.sharing.shares_atomic);
    if terms.baseline == Baseline::LanesAlone && works_together {
        return Comparison::Unknown(Doubt::CrossesLanes);
    }
    let mut pair =
        Pair { expected, actual, terms, start, tally: Tally::default(), turns_differ: false };
    let report = match &actual.outcome.fault {
        Some(fault) => fault,
        None => match (pair.results(), pair.new_report()) {
            (Ok(()), None) => {
                return match pair.strays() {
                    Ok(()) if pair.turns_differ && start.is_in_step && terms.keeps_lane_order => {
                        Comparison::Unknown(Doubt::Race)
                    }
                    Ok(()) => Comparison::Agree(pair.tally),
                    Err(doubt) => Comparison::Unknown(pair.weighty_excuse().unwrap_or(doubt)),
                };
            }
            // A report is nearer to the cause than the wrong value that follows from it.
            (_, Some(report)) if report.kind == FaultKind::MissingWaitcnt => report,
            (Ok(()), Some(report)) => report,
            (Err(difference), _) => {
                return match pair.excuse() {
                    Some(doubt) => Comparison::Unknown(doubt),
                    None => Comparison::Differ(difference),
                };
            }
        },
    };
    if terms.runs_off_its_end && report.kind == FaultKind::IllegalCode {
        return Comparison::Unknown(Doubt::NoEnd);
    }
    // A stray lane may take the whole wavefront anywhere.
    let is_astray = !earlier.adrift.is_empty() || earlier.has_undefined_control;
    let misses = earlier.loads_astray && report.kind == FaultKind::OutOfBounds;
    let strays =
        (is_astray || misses || !earlier.strays.is_empty()).then_some(Doubt::UndefinedBehaviour);
    let is_inexcusable = match report.kind {
        // Such as a jump through an undefined register.
        FaultKind::IllegalCode => !is_astray,
        kind => is_hardware_fault(kind) || kind == FaultKind::MissingWaitcnt,
    };
    match strays.or(pair.excuse()) {
        Some(doubt) if !is_inexcusable => Comparison::Unknown(doubt),
        _ => Comparison::Differ(Box::new(Difference {
            item: None,
            subject: Subject::Fault(report.clone()),
            origin: later.origin_of(report),
        })),
    }
}

type Judged = Result<(), Box<Difference>>;

struct Pair<'a> {
    expected: &'a Trace,
    actual: &'a Trace,
    terms: &'a Terms,
    start: Start<'a>,
    tally: Tally,
    /// Whether some value that depends on the order of atomics is not what that of the lanes gives.
    turns_differ: bool,
}

/// One value of each run. A value that is `None` was never stored or shown.
struct Values {
    place: Place,
    expected: Option<Scalar>,
    actual: Option<Scalar>,
    /// The work-items that are behind them.
    items: [Option<Item>; 2],
    origin: Option<Origin>,
}

impl<'a> Pair<'a> {
    /// Why a difference anywhere in these runs may be no fault of the later form's.
    fn excuse(&self) -> Option<Doubt> {
        self.weighty_excuse().or_else(|| self.may_overwrite().then_some(Doubt::Overwritten))
    }

    /// The same, apart from stores at undefined addresses.
    fn weighty_excuse(&self) -> Option<Doubt> {
        let log = &self.expected.log;
        let Sharing { races, shares_atomic, communicates, .. } = log.footprint.sharing;
        let is_heard = communicates || self.actual.log.footprint.sharing.communicates;
        // The reference interpreter marks by itself what the order of atomics leaves open.
        let draws_lots = shares_atomic && log.returns_from_atomic;
        if !log.wild.is_subset(&self.actual.log.wild)
            || !log.adrift.is_empty() && (is_heard || log.crossed_lanes)
        {
            Some(Doubt::UndefinedBehaviour)
        } else if self.terms.runs_lanes_apart
            && (log.crossed_lanes || self.actual.log.crossed_lanes)
        {
            Some(Doubt::CrossesLanes)
        } else if races || draws_lots {
            Some(Doubt::Race)
        } else if self.terms.may_use_licences && !self.start.is_tame {
            Some(Doubt::Licence)
        } else {
            (self.terms.shows_addresses || self.has_lost_variable()).then_some(Doubt::Address)
        }
    }

    /// Whether one form wrote a variable for which the other, being compiled, has no symbol.
    fn has_lost_variable(&self) -> bool {
        let is_lost = |writer: &Log, other: &Log| {
            writer.footprint.spaces().any(|space| {
                let region = writer.footprint.region(space);
                matches!(space, Shared::Variable(id) if other.variables.may_hide(id))
                    && region.is_some_and(|region| region.last_writes().next().is_some())
            })
        };
        let [earlier, later] = [&self.expected.log, &self.actual.log];
        is_lost(earlier, later) || is_lost(later, earlier)
    }

    /// A sanitizer's report on the later form that the earlier one gave no cause for.
    fn new_report(&self) -> Option<&'a Fault> {
        let Trace { outcome, log, .. } = self.expected;
        let is_sound = log.adrift.is_empty() && !log.footprint.sharing.races;
        let is_new = |report: &&Fault| outcome.warnings.iter().all(|own| own.kind != report.kind);
        self.actual.outcome.warnings.iter().filter(is_new).find(|report| match report.kind {
            FaultKind::MissingWaitcnt => true,
            FaultKind::Race => is_sound && !log.footprint.sharing.clashes_locally,
            FaultKind::DivergentBarrier => is_sound,
            // An undefined store is judged by its value, which may be allowed to be undefined.
            FaultKind::Uninitialised => is_sound && !self.actual.log.adrift.is_empty(),
            _ => false,
        })
    }

    fn results(&mut self) -> Judged {
        self.kills()?;
        match (&self.expected.log.history, &self.actual.log.history) {
            (Some(expected), Some(actual)) => self.histories(expected, actual)?,
            _ => self.final_memory()?,
        }
        self.volatile_stores()?;
        self.observations()?;
        self.volatile_loads()?;
        self.limits()?;
        self.preserved_registers()?;
        self.declared_memory()?;
        self.visits()
    }

    fn is_adrift(&self, item: Item) -> bool {
        self.expected.log.adrift.contains_key(&item)
    }

    /// Counts one value as compared or as left out, or else reports it.
    fn judge(&mut self, values: Values) -> Judged {
        let Values { place, expected, actual, items, origin } = values;
        let adrift = &self.expected.log.adrift;
        let drift = items.into_iter().flatten().filter_map(|item| adrift.get(&item)).max();
        let omission = match (expected, actual) {
            _ if drift >= Some(&Why::Undefined) => Omission::UndefinedBehaviour,
            _ if let Some(&why) = drift => why.into(),
            (Some(expected), _) if !expected.says_something() => {
                expected.why().unwrap_or(Why::Undefined).into()
            }
            (Some(expected), Some(actual))
                if refines(expected, actual) || self.is_tolerated(place, expected, actual) =>
            {
                self.tally.compared += 1;
                return Ok(());
            }
            (Some(expected), Some(actual)) if self.are_nans(expected, actual) => {
                Omission::NanPayload
            }
            _ => {
                let subject = Subject::Value { place, expected, actual };
                return Err(Box::new(Difference { item: items[1].or(items[0]), subject, origin }));
            }
        };
        if omission == Omission::Race {
            self.turns_differ |= !expected.zip(actual).is_some_and(|(a, b)| self.is_about(a, b));
        }
        self.tally.leave_out(omission, 1);
        Ok(())
    }

    fn kills(&mut self) -> Judged {
        let [expected, actual] = [self.expected, self.actual].map(|trace| &trace.outcome.killed);
        for &item in expected.iter().chain(actual).collect::<BTreeSet<_>>() {
            let [expected, actual] =
                [expected, actual].map(|killed| killed.binary_search(&item).is_ok());
            // A lane that exports and returns nothing is as good as killed.
            let survivor = if actual { self.expected } else { self.actual };
            let shown = (item, Observable::FIRST)..(item, Observable::Point { nth: 0, dword: 0 });
            let is_seen = survivor.log.observations.range(shown).next().is_some();
            if self.is_adrift(item) {
                self.tally.leave_out(Omission::UndefinedBehaviour, 1);
            } else if expected == actual {
                self.tally.compared += 1;
            } else if is_seen {
                let (subject, origin) =
                    (Subject::Killed { actual }, self.actual.log.kills.get(&item));
                return Err(Box::new(Difference {
                    item: Some(item),
                    subject,
                    origin: origin.copied(),
                }));
            }
        }
        Ok(())
    }

    fn observations(&mut self) -> Judged {
        let [expected, actual] = [self.expected, self.actual].map(|trace| &trace.log.observations);
        // A compiler may add exports and implicit operands, but no observation points.
        let is_extra_point = |key: &&(Item, Observable)| {
            matches!(key.1, Observable::Point { dword: 0, .. })
                && !expected.contains_key(key)
                && !self.terms.shows_leftovers
        };
        for key @ &(item, observable) in expected.keys().chain(actual.keys().filter(is_extra_point))
        {
            let counts = match observable {
                Observable::Point { .. } => self.terms.points,
                _ => self.expected.outcome.killed.binary_search(&item).is_err(),
            };
            if counts {
                self.judge(Values {
                    place: Place::Lane(observable),
                    expected: expected.get(key).map(|seen| seen.value),
                    actual: actual.get(key).map(|seen| seen.value),
                    items: [Some(item); 2],
                    origin: actual.get(key).map(|seen| seen.origin),
                })?;
            }
        }
        Ok(())
    }

    fn preserved_registers(&self) -> Judged {
        // A store through `undef` may hit the place where a register was saved.
        let is_sound = self.expected.log.clobbered.is_none() && self.expected.log.is_sound();
        let must_return = self.terms.returns && self.expected.log.bad_return.is_none();
        let (subject, origin) = match (self.actual.log.bad_return, &self.actual.log.clobbered) {
            (Some(origin), _) if is_sound && must_return => (Subject::BadReturn, origin),
            (_, Some((name, origin))) if is_sound => (Subject::Clobbered(name.clone()), *origin),
            _ => return Ok(()),
        };
        Err(Box::new(Difference { item: None, subject, origin: Some(origin) }))
    }

    /// Where every address exists, nothing else would show that a resource or M0 is wrong.
    fn limits(&self) -> Judged {
        let earlier = &self.expected.log;
        let is_within =
            earlier.passes_limit.is_none() && earlier.is_sound() && earlier.wild.is_empty();
        match self.actual.log.passes_limit {
            origin @ Some(_) if is_within => {
                Err(Box::new(Difference { item: None, subject: Subject::Limit, origin }))
            }
            _ => Ok(()),
        }
    }

    /// Where every address exists, nothing else would show that a segment is too small.
    fn declared_memory(&self) -> Judged {
        let is_sound = !self.expected.log.leaves_variables && self.expected.log.is_sound();
        match self.actual.log.overrun {
            Some(store) if is_sound && self.terms.declares_memory => Err(Box::new(Difference {
                item: Some(store.item),
                subject: Subject::Overrun(store.space, store.address),
                origin: Some(store.origin),
            })),
            _ => Ok(()),
        }
    }

    /// Blocks are no part of a function's meaning, so they are kept only of one program's own lanes,
    /// and agreement on them counts for nothing.
    fn visits(&self) -> Judged {
        let logs = [&self.expected.log, &self.actual.log];
        let keys: BTreeSet<_> = logs.iter().flat_map(|log| log.visits.keys()).collect();
        for key @ &(item, block) in keys {
            let [expected, actual]: [Visits; 2] =
                logs.map(|log| log.visits.get(key).copied().unwrap_or_default());
            if (expected.certain > actual.all || actual.certain > expected.all)
                && !self.is_adrift(item)
            {
                let subject = Subject::Visits { block, expected: expected.all, actual: actual.all };
                let origin = (actual.all > 0).then_some(actual.origin);
                return Err(Box::new(Difference { item: Some(item), subject, origin }));
            }
        }
        Ok(())
    }
}

/// Whether `actual` may stand for `expected`: it has the bits that are fixed, and not by luck.
fn refines(expected: Scalar, actual: Scalar) -> bool {
    let is_lucky = match expected.why() {
        Some(Why::Rounding) => !actual.says_something() && actual.why() >= Some(Why::Undefined),
        _ => expected.is_exact() && !actual.says_something(),
    };
    expected.allows(actual.bits) && !is_lucky
}
