//! The debugger as a whole: a session, a view of it, and the journey under way.

use wavesim_core::{Memory, Stop, lanes};
use wavesim_driver::{Source, Workload};

use crate::command::{self, Reply};
use crate::format::{has_lane, lane_list};
use crate::prompt::Prompt;
use crate::render::{Sheet, Targets};
use crate::session::{Session, Setup};
use crate::timeline::{Phase, Time, stored_register};
use crate::travel::{Arrival, Direction, Goal, Reason, Travel};
use crate::trigger::{Cause, Trigger};
use crate::view::{Pane, Scene, View};
use crate::{CommandError, Error};

/// The ticks between two looks at the keyboard.
const SLICE: u64 = 1024;

/// What keys mean at the moment.
pub(crate) enum Mode {
    Panes,
    /// They edit a command.
    Typing,
    /// They scroll an answer of several lines, from this line on.
    Reading(Sheet, usize),
    Done,
}

/// What the last key or command had to say.
pub(crate) enum Message {
    Note(String),
    Refusal(CommandError),
}

/// A journey, and what to make of its end.
pub(crate) struct Journey {
    travel: Travel,
    /// The search that it is, if it is one.
    search: Option<(Direction, Goal)>,
    /// What to say if it finds nothing.
    missed: &'static str,
    /// The tick and the visit that it sets out from.
    left: u64,
    from: Option<usize>,
}

/// A run under the user's control.
pub struct Debugger {
    pub(crate) session: Session,
    pub(crate) view: View,
    pub(crate) mode: Mode,
    pub(crate) prompt: Prompt,
    pub(crate) message: Option<Message>,
    /// What the last frame offered to the mouse.
    pub(crate) targets: Targets,
    journey: Option<Journey>,
}

impl Debugger {
    /// Compiles the kernels that `workload` launches, and stops before the first instruction. With
    /// a witness, it is [busy](Self::is_busy) going there.
    pub fn new(source: &Source, workload: &Workload, setup: Setup) -> Result<Self, Error> {
        let witness = setup.witness;
        let mut debugger = Self {
            session: Session::new(source, workload, setup)?,
            view: View::default(),
            mode: Mode::Panes,
            prompt: Prompt::default(),
            message: None,
            targets: Targets::default(),
            journey: None,
        };
        if source.original().is_some() && witness.step.is_none() && debugger.session.has_source() {
            debugger.view.set_focus(Pane::Source);
        }
        if let Some(step) = witness.step {
            debugger.seek(Time::Step(step.saturating_add(witness.expected.is_some().into())));
        } else if let Some(bits) = witness.expected {
            let lane = debugger.session.lane();
            debugger.note(format!("lane {lane} should produce {bits} ({bits:#x})"));
        } else if let Some(fault) = &debugger.session.setup.foreseen {
            debugger.note(format!("further on, {}: {fault}", fault.kind));
        }
        Ok(debugger)
    }

    /// Carries out one command to its end, and returns the lines of its answer.
    pub fn execute(&mut self, command: &str) -> Result<Vec<String>, CommandError> {
        self.finish();
        self.message = None;
        Ok(match command::run(self, command)? {
            Reply::Note(text) => vec![text],
            Reply::Sheet(sheet) => sheet.to_text(),
            Reply::Moved => self.arrive(),
            Reply::Nothing => Vec::new(),
        })
    }

    /// Ends the journey under way, if any, and says where the run stands and why.
    pub fn arrive(&mut self) -> Vec<String> {
        self.finish();
        self.session.follow_story();
        let scene = self.scene();
        let note = match &self.message {
            Some(Message::Note(text)) => Some(text.clone()),
            _ => None,
        };
        let alarms = scene.alarms.iter().map(|alarm| alarm.text.clone());
        let narrator = scene.narrator();
        note.into_iter().chain(alarms).chain([narrator.position()]).chain(narrator.line()).collect()
    }

    /// Whether it is on its way somewhere, and wants [`Self::work`] to be called.
    pub fn is_busy(&self) -> bool {
        self.journey.is_some()
    }

    /// Whether the user has quit.
    pub fn is_done(&self) -> bool {
        matches!(self.mode, Mode::Done)
    }

    /// Goes a little further on the journey under way.
    pub fn work(&mut self) {
        let Some(journey) = &mut self.journey else { return };
        let arrival = journey.travel.advance(&mut self.session, SLICE);
        self.session.note_trouble();
        if let Some(arrival) = arrival
            && let Some(journey) = self.journey.take()
        {
            self.land(&journey, arrival);
        }
    }

    /// The first fault, error or sanitizer's report that the run has been taken to or past.
    pub fn trouble(&self) -> Option<&Stop> {
        self.session.trouble.as_ref()
    }

    /// Global memory as it is now.
    pub fn memory(&self) -> &Memory {
        self.session.timeline.machine().memory()
    }

    /// What the current launch has counted and exported so far.
    pub fn outcome(&self) -> Result<wavesim_core::Outcome, Error> {
        Ok(self.session.timeline.machine().outcome()?)
    }

    /// Roughly the host memory that is held in order to go back.
    pub fn history_bytes(&self) -> u64 {
        self.session.timeline.history_bytes()
    }

    pub(crate) fn scene(&self) -> Scene<'_> {
        Scene::new(&self.session, &self.view)
    }

    pub(crate) fn note(&mut self, text: String) {
        self.message = Some(Message::Note(text));
    }

    fn finish(&mut self) {
        while self.is_busy() {
            self.work();
        }
    }

    pub(crate) fn seek(&mut self, time: Time) {
        let travel = Travel::seek(time, Arrival::Reached, &mut self.session);
        self.set_out(Journey { travel, search: None, missed: "", left: 0, from: None });
    }

    pub(crate) fn search(&mut self, direction: Direction, goal: Goal, missed: &'static str) {
        // The present moment may stand for several lines, one of which may be what is looked for.
        // A breakpoint has not been stopped at until its visit has been chosen.
        self.session.follow_story();
        let steps_by_line =
            matches!(goal, Goal::First(Some(Trigger { cause: Cause::AnyLine, .. })));
        let beyond = match steps_by_line || direction == Direction::Back {
            true => self.session.wave().spot.map(|spot| spot.index),
            false => self.session.visit,
        };
        if self.session.wave().is_running()
            && let Some((visit, reason)) = goal.fired_at_visit(&self.session, direction, beyond)
        {
            self.session.visit = Some(visit);
            self.view.follow_code();
            return self.explain(reason, direction, &goal);
        }
        let travel = Travel::search(direction, goal.clone(), &self.session);
        let (left, from) = (self.session.timeline.now().tick, self.session.visit);
        self.set_out(Journey { travel, search: Some((direction, goal)), missed, left, from });
    }

    /// Runs to `trigger`, a breakpoint or an alarm, whichever comes first.
    pub(crate) fn resume(&mut self, direction: Direction, trigger: Option<Trigger>) {
        let missed = match direction {
            Direction::Forward => "the run has ended",
            Direction::Back => "this is the start of the run",
        };
        self.search(direction, Goal::First(trigger), missed);
    }

    fn set_out(&mut self, journey: Journey) {
        self.journey = Some(journey);
        self.session.viewed = None;
        self.session.visit = None;
        self.view.follow_code();
    }

    pub(crate) fn interrupt(&mut self) {
        if let Some(journey) = self.journey.take() {
            journey.travel.interrupt(&mut self.session);
            self.note("interrupted".into());
        }
    }

    fn land(&mut self, journey: &Journey, arrival: Arrival) {
        self.session.follow_story();
        let timeline = &self.session.timeline;
        // A fault says more about why the run goes no further.
        let has_stopped = matches!(timeline.phase(), Phase::Stopped(_));
        match (arrival, &journey.search, &journey.travel) {
            (Arrival::Fired(mut reason), Some((direction, goal)), _) => {
                if goal.trigger(reason, &self.session).is_some_and(Trigger::is_about_lines)
                    && let Some((visit, first)) =
                        goal.fired_at_visit(&self.session, *direction, None)
                {
                    self.session.visit = Some(visit);
                    reason = first;
                }
                self.explain(reason, *direction, goal);
            }
            (Arrival::Missed, Some((Direction::Back, goal)), _) => {
                // The first lines of the run share its first moment, which no tick leads to.
                let is_at_start = timeline.now().tick == 0 && journey.left > 0;
                match goal.fired_at_visit(&self.session, Direction::Back, None) {
                    Some((visit, reason)) if is_at_start => {
                        self.session.visit = Some(visit);
                        self.explain(reason, Direction::Back, goal);
                    }
                    _ => {
                        if matches!(goal, Goal::Only(..)) {
                            self.session.visit = journey.from;
                        }
                        self.note(journey.missed.into());
                    }
                }
            }
            (Arrival::Missed, _, Travel::Forward(_)) if has_stopped => {}
            (Arrival::Missed, ..) => self.note(journey.missed.into()),
            (_, _, Travel::Seek(Time::Step(step), _)) if timeline.now().step < *step => {
                self.note(format!("the run ends before step {step}"));
            }
            _ => {}
        }
    }

    /// Selects a lane that `reason` concerns, and says what fired.
    fn explain(&mut self, reason: Reason, direction: Direction, goal: &Goal) {
        let (name, concerned) = match reason {
            Reason::Alarm => {
                let lane = self.scene().alarms.iter().find_map(|alarm| alarm.lane);
                self.session.chosen_lane = lane.unwrap_or(self.session.chosen_lane);
                return;
            }
            Reason::Goal(lanes) => (None, lanes),
            Reason::Breakpoint(index, lanes) => {
                (Some(self.session.breakpoints[index].name()), lanes)
            }
        };
        let Some(trigger) = goal.trigger(reason, &self.session).cloned() else { return };
        let Trigger { cause, condition, .. } = &trigger;
        let is_watch = matches!(cause, Cause::Writes(..) | Cause::Stores(..) | Cause::Leaves(_));
        let chooses_lane =
            matches!(cause, Cause::Line(_) | Cause::Assigns(..) | Cause::Assigned(..));
        if (is_watch || chooses_lane || condition.is_some())
            && !has_lane(concerned, self.session.lane())
        {
            self.session.chosen_lane = lanes(concerned).next().unwrap_or(self.session.chosen_lane);
        }
        let (lane, step) = (self.session.lane(), self.session.timeline.last_step().cloned());
        let tells_step = is_watch || (matches!(cause, Cause::MaskChange) && name.is_some());
        let effects = tells_step.then(|| self.scene().narrator().effects(lane).join("; "));
        let goes_back = direction == Direction::Back && trigger.is_about_a_step();
        if let Some(step) = step.as_ref().filter(|_| matches!(cause, Cause::Stores(..))) {
            self.view.register = stored_register(step, self.session.wave().state());
        }
        if goes_back {
            let timeline = &mut self.session.timeline;
            timeline.go_to(Time::Tick(timeline.now().tick - 1));
        }
        let story = match effects.zip(step) {
            Some((effects, step)) if goes_back => {
                let operands = self.scene().narrator().operands(&step, lane);
                let operands = operands.map_or(String::new(), |list| format!("; it reads {list}"));
                Some(format!("after the next step, {effects}{operands}"))
            }
            Some((effects, step)) => {
                let register = match cause {
                    Cause::Writes(registers, _) => registers.first().copied(),
                    _ => None,
                };
                let op = register.map_or(step.op, |register| step.producer(register).op);
                Some(format!("{effects}, at {}", self.session.listing().describe(op)))
            }
            None => condition.as_ref().map(|_| format!("true in {}", lane_list(concerned))),
        };
        let watched = match reason {
            Reason::Breakpoint(index, _) => self.session.breakpoints[index].variable.as_ref(),
            _ => None,
        };
        let value = watched.and_then(|(text, variable)| {
            Some(format!("{text} = {}", variable.show(self.session.wave(), lane, None).ok()?))
        });
        let parts: Vec<_> = name.into_iter().chain(value).chain(story).collect();
        if !parts.is_empty() {
            self.note(parts.join(": "));
        }
    }
}
