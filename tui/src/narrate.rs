//! Sentences about the present moment: where it is, what just happened, and what went wrong.

use wavesim_core::{
    AccessKind, Event, Fault, LaneMask, OpId, Register, RunError, Stop, WaveStatus, Word, lanes,
};

use crate::format::{Format, counted, has_lane, lane_list, mask_name, register_name};
use crate::region::{Address, Region};
use crate::session::Session;
use crate::timeline::Phase;

/// Something that must not pass unseen.
#[derive(Clone, Debug)]
pub(crate) struct Alarm {
    /// The instruction to blame.
    pub(crate) op: Option<OpId>,
    pub(crate) lane: Option<usize>,
    /// The register that holds a wrong value.
    pub(crate) register: Option<Register>,
    pub(crate) text: String,
}

/// A value that a step read or left somewhere.
struct Outcome {
    name: String,
    register: Option<Register>,
    word: Word,
    /// All of it, if it is a lane mask.
    mask: Option<LaneMask>,
}

impl Outcome {
    fn in_memory(name: String, word: Word) -> Self {
        Self { name, register: None, word, mask: None }
    }
}

/// Describes a session, with values in one format.
#[derive(Clone, Copy)]
pub(crate) struct Narrator<'a> {
    pub(crate) session: &'a Session,
    pub(crate) format: Format,
}

impl Narrator<'_> {
    /// The step, the wavefront, its lanes and its next instruction.
    pub(crate) fn position(self) -> String {
        let (timeline, wave) = (&self.session.timeline, self.session.wave());
        let launch = match timeline.launch_count() {
            1 => String::new(),
            _ => format!("launch {} ({}), ", wave.key().launch, self.session.kernel()),
        };
        let place = self.session.listing().describe(wave.place());
        let active = counted(wave.active().count_ones().into(), "lane");
        let doing = match wave.status() {
            WaveStatus::Ended => "ended".into(),
            WaveStatus::AtBarrier => format!("waits at {place}"),
            WaveStatus::Ready => format!("{active} at {place}"),
        };
        format!("step {}, {launch}wavefront {}: {doing}", timeline.now().step, wave.name())
    }

    /// The line of the source that the wavefront is at, with its lanes where they are known.
    pub(crate) fn line(self) -> Option<String> {
        let location = self.session.location()?;
        let lanes = self.session.wave().spot.map(|spot| lane_list(spot.visit().lanes));
        let lanes = lanes.map_or(String::new(), |lanes| format!(", {lanes}"));
        let text = self.session.text_at(location).map_or(String::new(), |text| format!(": {text}"));
        Some(format!("{}{lanes}{text}", location.brief()))
    }

    /// What the last tick did, as seen from `lane`.
    pub(crate) fn last_tick(self, lane: usize) -> String {
        let (timeline, wave) = (&self.session.timeline, self.session.timeline.running());
        let Some(event) = timeline.last_step() else {
            let verb = if wave.trail().last_op.is_some() { "goes on" } else { "begins" };
            return format!("wavefront {} {verb}", wave.name());
        };
        let mut parts = self.effects(lane);
        match (timeline.phase(), wave.status()) {
            (Phase::Finished, _) => parts.push("the run has ended".into()),
            (_, WaveStatus::Ended) => parts.push(format!("wavefront {} has ended", wave.name())),
            (_, WaveStatus::AtBarrier) => parts.push(format!("wavefront {} waits", wave.name())),
            (_, WaveStatus::Ready) => {}
        }
        let is_alone = event.op_count == 1 && self.session.listing().rows.is_valid(event.op);
        match is_alone && !parts.is_empty() {
            true => format!("{}: {}", timeline.program().mnemonic(event.op), parts.join("; ")),
            false => parts.join("; "),
        }
    }

    /// What the last step did to the mask, and the values that it made in `lane`.
    pub(crate) fn effects(self, lane: usize) -> Vec<String> {
        let (timeline, wave) = (&self.session.timeline, self.session.timeline.running());
        let before = wave.trail().active_before(timeline.now()).unwrap_or(wave.active());
        let changes = [(before & !wave.active(), "left"), (wave.active() & !before, "joined")];
        let changes = changes.into_iter().filter(|&(mask, _)| mask != 0).map(|(mask, verb)| {
            match mask & !(1 << lane) {
                others if others == mask || others == 0 => {
                    format!("{} {verb} the mask", lane_list(mask))
                }
                others => format!(
                    "lane {lane} and {} {verb} the mask",
                    counted(others.count_ones().into(), "other")
                ),
            }
        });
        let results = timeline.last_step().map(|step| self.results(step, lane));
        changes.chain(results.and_then(|results| self.in_lane(&results, lane))).collect()
    }

    /// The values that the operands of `step` now have in `lane`, if it has any.
    pub(crate) fn operands(self, step: &Event, lane: usize) -> Option<String> {
        let operands = self.registers(step, &step.reads, lane);
        (!operands.is_empty()).then(|| self.list(&operands))
    }

    fn in_lane(self, outcomes: &[Outcome], lane: usize) -> Option<String> {
        let is_scalar = |each: &Outcome| matches!(each.register, Some(Register::Scalar(_)));
        match outcomes {
            [] => None,
            _ if outcomes.iter().all(is_scalar) => Some(self.list(outcomes)),
            _ => Some(format!("{} in lane {lane}", self.list(outcomes))),
        }
    }

    fn list(self, outcomes: &[Outcome]) -> String {
        let show = |each: &Outcome| match each.mask.filter(|_| each.word.defined) {
            Some(mask) => format!("{} = {mask:#x}", each.name),
            None => format!("{} = {}", each.name, self.format.in_text(each.word)),
        };
        outcomes.iter().map(show).collect::<Vec<_>>().join(", ")
    }

    /// The values of some registers of `step`, the vectors first. A lane mask counts once, EXEC is
    /// left out because it is told as lanes, and so is SCC unless it is all that there is.
    fn registers(self, step: &Event, registers: &[Register], lane: usize) -> Vec<Outcome> {
        let (program, wave) = (self.session.timeline.program(), self.session.timeline.running());
        let [exec, vcc, scc] =
            ["exec", "vcc", "scc"].map(|name| program.registers_named(name).unwrap_or_default());
        let mut touched = step.reads.iter().chain(step.writes.iter().map(|(register, _)| register));
        let is_about_exec = !step.per_lane && touched.any(|register| exec.contains(register));
        let mut rest = registers.to_vec();
        rest.retain(|each| !exec.contains(each) && (registers.len() == 1 || !scc.contains(each)));
        rest.sort_unstable();
        rest.dedup();
        let (mut rest, mut outcomes) = (rest.into_iter().peekable(), Vec::new());
        while let Some(register) = rest.next() {
            let is_mask =
                is_about_exec || step.lane_masks.contains(&register) || vcc.contains(&register);
            let mask = wave
                .trail()
                .saved
                .as_ref()
                .filter(|_| is_mask && !scc.contains(&register))
                .and_then(|saved| {
                    let is_whole =
                        saved.is_whole(register, |high| rest.next_if_eq(&high).is_some());
                    is_whole.then(|| saved.value(register, wave.state()))
                });
            let name = if mask.is_some() {
                mask_name(program, register)
            } else {
                register_name(program, register)
            };
            let word = wave.state().read(register).word(lane);
            outcomes.push(Outcome { name, register: Some(register), word, mask });
        }
        outcomes
    }

    /// What a step wrote, stored and exported in `lane`.
    fn results(self, event: &Event, lane: usize) -> Vec<Outcome> {
        let is_ours = |mask: LaneMask| has_lane(mask, lane);
        let writes = event.writes.iter().filter(|(_, mask)| is_ours(*mask));
        let mut results =
            self.registers(event, &writes.map(|write| write.0).collect::<Vec<_>>(), lane);
        let stores = event.accesses.iter().filter(|access| access.kind != AccessKind::Load);
        for store in stores.filter(|store| is_ours(store.lanes)) {
            let regions = self.session.regions();
            results.extend((0..).zip(event.written(store)).map(|(dword, value)| {
                let address = Address::of(store, lane).plus(4 * dword);
                Outcome::in_memory(Region::describe(&regions, address), value.word(lane))
            }));
        }
        for export in event.exports.iter().filter(|export| is_ours(export.lanes)) {
            results.extend(export.components.iter().zip("xyzw".chars()).filter_map(
                |(value, c)| {
                    Some(Outcome::in_memory(
                        format!("{}.{c}", export.target),
                        value.as_ref()?.word(lane),
                    ))
                },
            ));
        }
        results
    }

    /// What the last tick met.
    pub(crate) fn alarms(self) -> Vec<Alarm> {
        let timeline = &self.session.timeline;
        let warnings =
            timeline.new_warnings().iter().map(|warning| self.report("warning", warning));
        let stop = match timeline.phase() {
            Phase::Stopped(Stop::Fault(fault)) => Some(self.report("fault", fault)),
            Phase::Stopped(Stop::Error(error)) => {
                let op = match &**error {
                    RunError::NotModelled { place, .. } => Some(place.op),
                    _ => None,
                };
                Some(Alarm { op, lane: None, register: None, text: format!("error: {error}") })
            }
            _ => None,
        };
        self.wrong_value().into_iter().chain(stop).chain(warnings).collect()
    }

    pub(crate) fn report(self, severity: &str, Fault { kind, message, place }: &Fault) -> Alarm {
        let lane = place.lane.map_or(String::new(), |lane| format!(" in lane {lane}"));
        let at = self.session.listing().describe(place.op);
        Alarm {
            op: Some(place.op),
            lane: place.lane.map(|lane| lane as usize),
            register: None,
            text: format!("{severity}: {kind}: {message}, at {at}{lane}"),
        }
    }

    fn wrong_value(self) -> Option<Alarm> {
        let witness = self.session.setup.witness;
        let event =
            self.session.timeline.last_step().filter(|_| self.session.is_at_wrong_value())?;
        let lane = witness.lane.or(lanes(event.active).next()).unwrap_or(0);
        let mut suspects = self.results(event, lane);
        if suspects.is_empty() {
            suspects = self.registers(event, &event.reads, lane);
        }
        if suspects.iter().any(|suspect| Some(suspect.word.bits) == witness.actual) {
            suspects.retain(|suspect| Some(suspect.word.bits) == witness.actual);
        }
        let expected = self.format.in_text(Word { bits: witness.expected?, defined: true });
        let found = if suspects.is_empty() { "nothing".into() } else { self.list(&suspects) };
        let register = suspects.first().and_then(|suspect| suspect.register);
        let op = register.map_or(event.op, |register| event.producer(register).op);
        let at = self.session.listing().describe(op);
        Some(Alarm {
            op: Some(op),
            lane: Some(lane),
            register,
            text: format!("wrong value in lane {lane}: {found}, expected {expected}, at {at}"),
        })
    }
}
