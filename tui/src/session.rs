//! What is being debugged, the breakpoints set on it, and the wavefront and lane being looked at.

use std::collections::BTreeMap;

use wavesim_core::{FaultKind, Level, OpId, Options, Program, Sanitize, Stop, lanes};
use wavesim_driver::{Buffer, Source, Workload};

use crate::expression::{self, Expr};
use crate::listing::Listing;
use crate::region::Region;
use crate::timeline::{Phase, Timeline, Wave};
use crate::trigger::Breakpoint;
use crate::{CommandError, Error};

/// How to debug.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The engine's switches. If the sanitizers are off, they are turned on and their reports
    /// pause the run without ending it.
    pub options: Options,
    /// Whether to count cycles.
    pub timing: bool,
    /// Whether the screen has colours. It tells as much without them.
    pub colour: bool,
    /// How many elements `print` shows of a buffer.
    pub shown_elements: usize,
    /// Where to open.
    pub witness: Witness,
}

impl Default for Setup {
    fn default() -> Self {
        let (options, witness) = Default::default();
        Self { options, timing: true, colour: true, shown_elements: 64, witness }
    }
}

/// Where a comparison found the first difference.
#[derive(Clone, Copy, Debug, Default)]
pub struct Witness {
    /// The number of steps before the one that is to blame.
    pub step: Option<u64>,
    /// The lane that differs.
    pub lane: Option<usize>,
    /// The value that the step should have made.
    pub expected: Option<u32>,
    /// The value that it made, which tells which of its results is meant.
    pub actual: Option<u32>,
}

pub(crate) struct Session {
    pub(crate) timeline: Timeline,
    pub(crate) setup: Setup,
    pub(crate) breakpoints: Vec<Breakpoint>,
    pub(crate) breakpoints_set: u32,
    /// The wavefront of the work-group that is looked at in place of the running one.
    pub(crate) viewed: Option<usize>,
    pub(crate) chosen_lane: usize,
    /// The first fault, error or sanitizer's report that has been met.
    pub(crate) trouble: Option<Stop>,
    listings: BTreeMap<String, Listing>,
    buffers: Vec<Buffer>,
    /// The user's MIR or IR.
    lines: Vec<String>,
}

impl Session {
    pub(crate) fn new(source: &Source, workload: &Workload, setup: Setup) -> Result<Self, Error> {
        let mut options = setup.options.clone();
        if options.sanitize == Sanitize::Off {
            options.sanitize = Sanitize::Warn;
        }
        let (lane, count) = (setup.witness.lane.unwrap_or(0), source.target().wave().lanes());
        if lane >= count as usize {
            return Err(CommandError::NoLane(lane as u64, count as usize - 1).into());
        }
        let (programs, memory) = (workload.programs(source)?, workload.memory.clone());
        let timeline =
            Timeline::new(programs, workload.launches.clone(), memory, options, setup.timing)?;
        let listings = timeline.programs().map(|each| (each.name().into(), Listing::new(each)));
        let lines = source.text().unwrap_or_default().lines();
        Ok(Self {
            listings: listings.collect(),
            timeline,
            setup,
            breakpoints: Vec::new(),
            breakpoints_set: 0,
            viewed: None,
            chosen_lane: lane,
            trouble: None,
            buffers: workload.buffers.clone(),
            lines: lines.map(|line| line.trim().replace('\t', " ")).collect(),
        })
    }

    /// The name of the running kernel.
    pub(crate) fn kernel(&self) -> &str {
        self.timeline.program().name()
    }

    /// The code of the running kernel.
    pub(crate) fn listing(&self) -> &Listing {
        self.listing_of(self.timeline.program())
    }

    /// The code of one of the timeline's kernels.
    pub(crate) fn listing_of(&self, program: &Program) -> &Listing {
        &self.listings[program.name()]
    }

    /// The line of the user's file that an instruction came from, with its number.
    pub(crate) fn line_of(&self, op: OpId) -> Option<(u32, &str)> {
        let number = self.listing().rows.get(op)?.source.line?;
        Some((number, self.lines.get((number as usize).checked_sub(1)?)?))
    }

    /// The wavefront being looked at.
    pub(crate) fn wave(&self) -> Wave<'_> {
        let viewed = self.viewed.and_then(|index| self.timeline.waves().nth(index));
        viewed.unwrap_or_else(|| self.timeline.running())
    }

    /// The lane being looked at. Where lanes run alone, it is the wavefront's only one.
    pub(crate) fn lane(&self) -> usize {
        let is_alone = self.timeline.program().level() == Level::Lane;
        let only = lanes(self.wave().trail().present).next().filter(|_| is_alone);
        only.unwrap_or(self.chosen_lane)
    }

    pub(crate) fn regions(&self) -> Vec<Region> {
        Region::all(self.wave(), &self.buffers)
    }

    pub(crate) fn parse(&self, text: &str) -> Result<Expr, CommandError> {
        expression::parse(text, self.timeline.program(), &self.regions())
    }

    /// Whether the last tick was the step that made the witness's wrong value.
    pub(crate) fn is_at_wrong_value(&self) -> bool {
        let Witness { step, expected, .. } = self.setup.witness;
        expected.is_some()
            && self.timeline.last_step().is_some()
            && step == Some(self.timeline.now().step - 1)
    }

    /// Whether the last tick met something that must not pass unseen.
    pub(crate) fn is_alarmed(&self) -> bool {
        matches!(self.timeline.phase(), Phase::Stopped(_))
            || !self.timeline.new_warnings().is_empty()
            || self.is_at_wrong_value()
    }

    /// Remembers what would have failed `sim run --sanitize` by now.
    pub(crate) fn note_trouble(&mut self) {
        use FaultKind::{DivergentBarrier, MissingWaitcnt, Race, Uninitialised};
        let report = self.timeline.machine().warnings().iter().find(|warning| {
            matches!(warning.kind, Uninitialised | MissingWaitcnt | Race | DivergentBarrier)
        });
        let trouble = match self.timeline.phase() {
            Phase::Stopped(stop) => Some(stop.clone()),
            _ => report.map(|report| Stop::Fault(report.clone().into())),
        };
        self.trouble = self.trouble.take().or(trouble);
    }
}
