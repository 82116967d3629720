//! Decides whether one run did what another says it must.
//!
//! The relation is not symmetric: the later form may be more defined than the earlier. Whatever
//! the earlier form leaves open (undefined values, the slack of floats, the outcome of a race) is
//! not held against the later one, and is not counted as compared either.

mod blocks;
mod memory;
mod races;

use std::cell::LazyCell;
use std::collections::BTreeSet;

use wavesim_core::{Fault, FaultKind};
use wavesim_driver::Buffer;

pub(crate) use blocks::matching_blocks;

use crate::trace::{Item, Observable, Origin, Shared, Trace, Visits};
use crate::value::Scalar;

/// What two forms have in common, and so what can be compared.
pub(crate) struct Terms {
    pub baseline: Baseline,
    /// Whether both forms are MIR, and so still have their observation points.
    pub points: bool,
    /// The numbers of the blocks that both forms keep.
    pub blocks: Vec<[u32; 2]>,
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

pub(crate) enum Comparison {
    /// At least one value, store, kill or block count was compared, and all agree.
    Agree,
    Differ(Box<Difference>),
    Unknown(Doubt),
}

/// Why a comparison says nothing.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Doubt {
    #[error("the earlier form faults: {0}")]
    BaselineFaults(Box<Fault>),
    #[error("its lanes work together, so one lane alone is no reference")]
    CrossesLanes,
    #[error("what it does depends on an undefined value or a race")]
    Undefined,
    #[error("it stores, exports and returns nothing that is defined, and no blocks correspond")]
    NothingObservable,
    #[error("the results differ, but the launch is too large to tell whether they may")]
    TooLarge,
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
    /// Only the earlier form never ends.
    Ends,
    Memory {
        space: Shared,
        address: u64,
        expected: Option<Scalar>,
        actual: Option<Scalar>,
    },
    Value {
        observable: Observable,
        expected: Option<Scalar>,
        actual: Option<Scalar>,
    },
    /// The lane is killed in one form only: the later one, if `actual`.
    Killed {
        actual: bool,
    },
    Visits {
        block: u32,
        expected: u32,
        actual: u32,
    },
}

/// Whether a fault is one that no input excuses.
pub(crate) fn is_hardware_fault(kind: FaultKind) -> bool {
    use FaultKind::*;
    matches!(
        kind,
        StackOverflow | StackUnderflow | CfAluBug | CaymanLoopBug | EmptyPush | IllegalCode
    )
}

/// Sets `actual` against `expected`. The types of the `buffers` tell which hold floats.
pub(crate) fn compare(
    expected: &Trace,
    actual: &Trace,
    terms: &Terms,
    buffers: &[Buffer],
) -> Comparison {
    let differ =
        |subject, origin| Comparison::Differ(Box::new(Difference { item: None, subject, origin }));
    let raises = |fault: &Fault| differ(Subject::Fault(fault.clone()), actual.log.origin_of(fault));
    let alone = terms.baseline == Baseline::LanesAlone;
    if alone
        && (expected.log.crossed_lanes
            || actual.log.crossed_lanes
            || races::communicates(&actual.log))
    {
        return Comparison::Unknown(Doubt::CrossesLanes);
    }
    let pair = Pair {
        expected,
        actual,
        terms,
        buffers,
        excused: LazyCell::new(Box::new(|| races::unreliable_items(&expected.log, terms.baseline))),
    };
    if let Some(fault) = &expected.outcome.fault {
        return match pair.only_the_baseline_hangs(fault) {
            true => differ(Subject::Ends, None),
            false => Comparison::Unknown(Doubt::BaselineFaults(Box::new(fault.clone()))),
        };
    }
    if let Some(fault) = &actual.outcome.fault {
        return match is_hardware_fault(fault.kind) || pair.excused.is_empty() {
            true => raises(fault),
            false => Comparison::Unknown(Doubt::Undefined),
        };
    }
    match pair.results() {
        Err(_) if expected.log.truncated => Comparison::Unknown(Doubt::TooLarge),
        Err(difference) => Comparison::Differ(difference),
        Ok(compared) => match pair.new_report() {
            Some(report) => raises(report),
            None if compared > 0 => Comparison::Agree,
            None if pair.excused.is_empty() => Comparison::Unknown(Doubt::NothingObservable),
            None => Comparison::Unknown(Doubt::Undefined),
        },
    }
}

/// How many things were compared, or the first that differs.
type Tally = Result<usize, Box<Difference>>;

type Items = BTreeSet<Item>;

struct Pair<'a> {
    expected: &'a Trace,
    actual: &'a Trace,
    terms: &'a Terms,
    buffers: &'a [Buffer],
    /// Work-items of which nothing can be demanded. Finding races is dear, and most comparisons
    /// end without asking.
    excused: LazyCell<Items, Box<dyn FnOnce() -> Items + 'a>>,
}

impl Pair<'_> {
    /// A form that merely takes longer than the limit must not count, hence the margin.
    fn only_the_baseline_hangs(&self, fault: &Fault) -> bool {
        const MARGIN: u64 = 32;
        fault.kind == FaultKind::StepLimit
            && self.actual.outcome.fault.is_none()
            && self.actual.log.steps * MARGIN < self.expected.log.steps
            && self.excused.is_empty()
    }

    /// A sanitizer's report on the later form that the earlier one gave no cause for.
    fn new_report(&self) -> Option<&Fault> {
        let caused = |kind| self.expected.outcome.warnings.iter().any(|report| report.kind == kind);
        self.actual.outcome.warnings.iter().find(|report| match report.kind {
            FaultKind::MissingWaitcnt => !caused(report.kind),
            FaultKind::Race if races::has_local_race(&self.expected.log) => false,
            FaultKind::Race | FaultKind::DivergentBarrier => {
                !caused(report.kind) && self.excused.is_empty()
            }
            // An undefined store is judged by its value, which may be allowed to be undefined.
            FaultKind::Uninitialised => {
                !self.actual.log.adrift.is_empty()
                    && !caused(report.kind)
                    && self.excused.is_empty()
            }
            _ => false,
        })
    }

    fn results(&self) -> Tally {
        let compared = self.kills()? + self.memory()? + self.observations()?;
        // Blocks are no part of a kernel's meaning, so between two programs they are a last resort.
        if compared == 0 || self.terms.baseline == Baseline::LanesAlone {
            return Ok(compared + self.visits()?);
        }
        Ok(compared)
    }

    /// Whether the earlier form says what `item` must do, races apart.
    fn on_course(&self, item: Item) -> bool {
        !self.expected.log.adrift.contains(&item)
    }

    /// Counts one thing about `item` as compared if it `agrees`, and reports it unless excused.
    fn judge(
        &self,
        item: Item,
        agrees: bool,
        difference: impl FnOnce() -> (Subject, Option<Origin>),
    ) -> Tally {
        if agrees {
            return Ok(self.on_course(item).into());
        } else if self.excused.contains(&item) {
            return Ok(0);
        }
        let (subject, origin) = difference();
        Err(Box::new(Difference { item: Some(item), subject, origin }))
    }

    fn kills(&self) -> Tally {
        let [expected, actual] = [self.expected, self.actual].map(|trace| &trace.outcome.killed);
        let judge = |&item: &Item| {
            let [expected, actual] =
                [expected, actual].map(|killed| killed.binary_search(&item).is_ok());
            let origin = self.actual.log.kills.get(&item).copied();
            self.judge(item, expected == actual, || (Subject::Killed { actual }, origin))
        };
        expected.iter().chain(actual).map(judge).sum()
    }

    fn observations(&self) -> Tally {
        let [expected, actual] = [self.expected, self.actual].map(|trace| &trace.log.observations);
        let counts = |&&(item, observable): &&(Item, Observable)| match observable {
            Observable::Point { .. } => self.terms.points,
            _ => self.expected.outcome.killed.binary_search(&item).is_err(),
        };
        // A compiler may add exports and implicit operands, but no observation points.
        let is_extra_point = |key: &&(Item, Observable)| {
            matches!(key.1, Observable::Point { dword: 0, .. }) && !expected.contains_key(key)
        };
        let judge = |key @ &(item, observable): &(Item, Observable)| {
            let origin = actual.get(key).map(|seen| seen.origin);
            let [expected, actual] =
                [expected, actual].map(|all| all.get(key).map(|seen| seen.value));
            if expected.is_some_and(|value| !value.says_something()) {
                return Ok(0);
            }
            let agrees =
                expected.zip(actual).is_some_and(|(expected, actual)| refines(expected, actual));
            self.judge(item, agrees, || (Subject::Value { observable, expected, actual }, origin))
        };
        expected.keys().chain(actual.keys().filter(is_extra_point)).filter(counts).map(judge).sum()
    }

    fn visits(&self) -> Tally {
        let traces = [self.expected, self.actual];
        let items: Items =
            traces.iter().flat_map(|trace| trace.log.visits.keys()).map(|key| key.0).collect();
        let judge = |(item, blocks): (Item, [u32; 2])| {
            let [expected, actual]: [Visits; 2] = std::array::from_fn(|side| {
                traces[side].log.visits.get(&(item, blocks[side])).copied().unwrap_or_default()
            });
            let overlap = expected.certain <= actual.all && actual.certain <= expected.all;
            let subject =
                Subject::Visits { block: blocks[1], expected: expected.all, actual: actual.all };
            self.judge(item, overlap, || (subject, (actual.all > 0).then_some(actual.origin)))
        };
        let blocks = |item| self.terms.blocks.iter().map(move |&blocks| (item, blocks));
        items.into_iter().flat_map(blocks).map(judge).sum()
    }
}

/// Whether `actual` may stand for `expected`: it has the bits that are fixed, and not by luck.
fn refines(expected: Scalar, actual: Scalar) -> bool {
    expected.allows(actual.bits) && (actual.says_something() || !expected.is_exact())
}
