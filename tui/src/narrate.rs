//! Sentences about the present moment: where it is, what just happened, and what went wrong.

use wavesim_core::{
    AccessKind, Event, Fault, LaneMask, OpId, Register, RunError, Stop, WaveStatus, Word, lanes,
};

use crate::format::{Format, counted, has_lane, lane_list};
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

/// A value that a step left somewhere, in one lane.
struct Outcome {
    name: String,
    register: Option<Register>,
    word: Word,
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

    /// What the last tick did in `lane`, and to the mask.
    pub(crate) fn last_tick(self, lane: usize) -> String {
        let (timeline, wave) = (&self.session.timeline, self.session.timeline.running());
        let Some(event) = timeline.last_step() else {
            let verb = if wave.trail().last_op.is_some() { "goes on" } else { "begins" };
            return format!("wavefront {} {verb}", wave.name());
        };
        let mut parts = Vec::new();
        if let Some(before) = wave.trail().active_before(timeline.now()) {
            let changes = [(before & !wave.active(), "left"), (wave.active() & !before, "joined")];
            let changes = changes.into_iter().filter(|&(mask, _)| mask != 0);
            parts
                .extend(changes.map(|(mask, verb)| format!("{} {verb} the mask", lane_list(mask))));
        }
        let results = self.results(event, lane);
        if !results.is_empty() {
            parts.push(format!("lane {lane} got {}", self.list(&results)));
        }
        match (timeline.phase(), wave.status()) {
            (Phase::Finished, _) => parts.push("the run has ended".into()),
            (_, WaveStatus::Ended) => parts.push(format!("wavefront {} has ended", wave.name())),
            (_, WaveStatus::AtBarrier) => parts.push(format!("wavefront {} waits", wave.name())),
            (_, WaveStatus::Ready) => {}
        }
        let listing = self.session.listing();
        match (event.op_count, listing.rows.is_valid(event.op)) {
            _ if parts.is_empty() => String::new(),
            (1, true) => format!("{}: {}", timeline.program().mnemonic(event.op), parts.join("; ")),
            _ => parts.join("; "),
        }
    }

    /// The values that `registers` have in `lane`.
    pub(crate) fn values(self, registers: &[Register], lane: usize) -> String {
        self.list(&registers.iter().map(|&each| self.register(each, lane)).collect::<Vec<_>>())
    }

    fn list(self, outcomes: &[Outcome]) -> String {
        let show = |each: &Outcome| format!("{} = {}", each.name, self.format.in_text(each.word));
        outcomes.iter().map(show).collect::<Vec<_>>().join(", ")
    }

    fn register(self, register: Register, lane: usize) -> Outcome {
        let timeline = &self.session.timeline;
        Outcome {
            name: timeline.program().register_name(register),
            register: Some(register),
            word: timeline.running().state().read(register).word(lane),
        }
    }

    /// What a step wrote, stored and exported in `lane`. What it did to EXEC is told as lanes.
    fn results(self, event: &Event, lane: usize) -> Vec<Outcome> {
        let exec = self.session.timeline.program().registers_named("exec").unwrap_or_default();
        let is_ours = |mask: LaneMask| has_lane(mask, lane);
        let writes = event.writes.iter().filter(|(to, mask)| is_ours(*mask) && !exec.contains(to));
        let mut results: Vec<_> = writes.map(|&(to, _)| self.register(to, lane)).collect();
        let stores = event.accesses.iter().filter(|access| access.kind != AccessKind::Load);
        for store in stores.filter(|store| is_ours(store.lanes)) {
            let regions = self.session.regions();
            results.extend((0..).zip(event.written(store)).map(|(dword, value)| {
                let address = Address::of(store, lane).plus(4 * dword);
                let name = match store.space {
                    wavesim_core::Space::Private => format!("private {:#x}", address.byte),
                    _ => Region::describe(&regions, address),
                };
                Outcome { name, register: None, word: value.word(lane) }
            }));
        }
        for export in event.exports.iter().filter(|export| is_ours(export.lanes)) {
            results.extend(export.components.iter().zip("xyzw".chars()).filter_map(
                |(value, c)| {
                    let name = format!("{}.{c}", export.target);
                    Some(Outcome { name, register: None, word: value.as_ref()?.word(lane) })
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
            suspects.extend(event.reads.iter().map(|&register| self.register(register, lane)));
        }
        if suspects.iter().any(|suspect| Some(suspect.word.bits) == witness.actual) {
            suspects.retain(|suspect| Some(suspect.word.bits) == witness.actual);
        }
        let expected = self.format.in_text(Word { bits: witness.expected?, defined: true });
        let found = if suspects.is_empty() { "nothing".into() } else { self.list(&suspects) };
        let at = self.session.listing().describe(event.op);
        Some(Alarm {
            op: Some(event.op),
            lane: Some(lane),
            register: suspects.first().and_then(|suspect| suspect.register),
            text: format!("wrong value in lane {lane}: {found}, expected {expected}, at {at}"),
        })
    }
}
