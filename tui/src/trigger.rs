//! The things at which a run can be made to stop.
//!
//! A trigger looks only at the present moment and the step that led to it, so it fires at the same
//! moments whichever way time is going.

use wavesim_core::{AccessKind, LaneMask, OpId, Register, lanes};

use crate::expression::Expr;
use crate::listing::Listing;
use crate::region::Address;
use crate::timeline::{Phase, Timeline, WaveKey};

#[derive(Clone, Debug)]
pub(crate) enum Cause {
    /// One of these instructions, in ascending order, is about to run.
    At(Vec<OpId>),
    /// Any instruction is.
    Anywhere,
    /// A clause or block is about to begin, or the lanes have just changed or paused.
    Boundary,
    /// This tick has come.
    Tick(u64),
    /// The active lanes have just changed.
    MaskChange,
    /// A step is taken.
    Step,
    /// A step writes one of these registers in one of these lanes.
    Writes(Vec<Register>, LaneMask),
    /// A step stores to some of this many bytes.
    Stores(Address, u64),
    /// A step takes one of these lanes out of the mask.
    Leaves(LaneMask),
}

/// A cause, and the circumstances in which it counts.
#[derive(Clone, Debug)]
pub(crate) struct Trigger {
    pub(crate) cause: Cause,
    /// The kernel whose instructions and registers are meant.
    pub(crate) kernel: Option<String>,
    pub(crate) wave: Option<WaveKey>,
    /// Must hold in one of the lanes concerned.
    pub(crate) condition: Option<Expr>,
}

impl From<Cause> for Trigger {
    fn from(cause: Cause) -> Self {
        Self { cause, kernel: None, wave: None, condition: None }
    }
}

impl Trigger {
    /// For a change to one wavefront. Memory belongs to none, so any wavefront's store counts.
    pub(crate) fn in_wave(cause: Cause, wave: WaveKey) -> Self {
        Self { wave: (!matches!(cause, Cause::Stores(..))).then_some(wave), ..cause.into() }
    }

    /// Whether it is about a step. Going back then stops before that step, as going on stops after.
    pub(crate) fn is_about_a_step(&self) -> bool {
        matches!(self.cause, Cause::Step | Cause::Writes(..) | Cause::Stores(..) | Cause::Leaves(_))
    }

    /// If it fires now, the lanes concerned. `listing` is that of the running kernel.
    pub(crate) fn fires(&self, timeline: &Timeline, listing: &Listing) -> Option<LaneMask> {
        let concerned = self.concerned(timeline, listing)?;
        let wave = timeline.running();
        if self.wave.is_some_and(|key| key != wave.key())
            || self.kernel.as_ref().is_some_and(|kernel| kernel != timeline.program().name())
        {
            return None;
        }
        let Some(condition) = &self.condition else { return Some(concerned) };
        // Where no lane is active, a condition on the whole wavefront still needs one to run in.
        let candidates = if concerned == 0 { wave.trail().present } else { concerned };
        let passing = lanes(candidates).filter(|&lane| condition.holds(wave, lane));
        passing.map(|lane| 1 << lane).reduce(|mask, lane| mask | lane)
    }

    fn concerned(&self, timeline: &Timeline, listing: &Listing) -> Option<LaneMask> {
        let wave = timeline.running();
        let next = || (*timeline.phase() == Phase::Running).then(|| wave.state().pc());
        let before = || wave.trail().active_before(timeline.now());
        let any = |mask: LaneMask| (mask != 0).then_some(mask);
        let all_if = |fires: bool| fires.then(|| wave.active());
        match &self.cause {
            Cause::At(ops) => all_if(ops.binary_search(&next()?).is_ok()),
            Cause::Anywhere => all_if(next().is_some()),
            Cause::Boundary => {
                let begins = |op| listing.rows.get(op).is_none_or(|row| row.is_boundary);
                all_if(next().is_none_or(begins) || before().is_some())
            }
            Cause::Tick(tick) => all_if(timeline.now().tick == *tick),
            Cause::MaskChange => Some(before()? ^ wave.active()),
            Cause::Step => Some(timeline.last_step()?.active),
            Cause::Writes(registers, watched) => {
                let writes = timeline.last_step()?.writes.iter();
                let ours = writes.filter(|(register, _)| registers.contains(register));
                any(ours.fold(0, |mask, (_, lanes)| mask | lanes) & watched)
            }
            Cause::Stores(address, bytes) => {
                let accesses = timeline.last_step()?.accesses.iter();
                let stores = accesses.filter(|access| access.kind != AccessKind::Load);
                any(stores.fold(0, |mask, store| mask | address.touched_by(*bytes, store)))
            }
            Cause::Leaves(watched) => any(before()? & !wave.active() & watched),
        }
    }
}

/// A trigger that the user has set.
#[derive(Clone, Debug)]
pub(crate) struct Breakpoint {
    pub(crate) number: u32,
    pub(crate) trigger: Trigger,
    /// What it stops at, in words.
    pub(crate) text: String,
}

impl Breakpoint {
    /// `breakpoint 1` or `watchpoint 2`
    pub(crate) fn name(&self) -> String {
        let is_break = matches!(self.trigger.cause, Cause::At(_) | Cause::Anywhere);
        format!("{} {}", if is_break { "breakpoint" } else { "watchpoint" }, self.number)
    }

    /// Whether it is set at the step that `op` begins in `kernel`.
    pub(crate) fn is_at(&self, kernel: &str, op: OpId) -> bool {
        matches!(&self.trigger.cause, Cause::At(ops) if ops.contains(&op))
            && self.trigger.kernel.as_deref() == Some(kernel)
    }
}
