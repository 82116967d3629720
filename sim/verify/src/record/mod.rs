//! Steps a program on the engine and keeps a [`Trace`] of what each lane did.

mod masks;
mod preserved;
mod producer;

use rustc_hash::FxHashMap;
use wavesim_core::{
    AccessKind, Dispatch, Event, LaneMask, MAX_LANES, Machine, Memory, Options, Pause, Program,
    Register, RunError, Space, Stop, WaveId, WaveState, Word, lanes,
};

pub(crate) use producer::producer;

use crate::trace::{
    Access, Detail, Interval, Item, Log, Observable, Observation, Origin, Shared, Trace,
};
use masks::Masks;
use preserved::Preserved;
use wavesim_reference::{Scalar, Why};

/// Runs `program` to its end or its first fault.
pub(crate) fn record(
    program: &Program,
    dispatch: &Dispatch,
    memory: Memory,
    options: &Options,
    detail: Detail,
) -> Result<Trace, RunError> {
    let mut recorder = Recorder {
        program,
        detail,
        unbounded: memory.is_unbounded(),
        scratch_bytes: 0,
        live_outs: dispatch
            .live_outs
            .iter()
            .map(|name| program.registers_named(name)?.first().copied())
            .collect(),
        log: Log::new(detail),
        waves: FxHashMap::default(),
        exec: program
            .registers_named("exec")
            .or_else(|| program.registers_named("exec_lo"))
            .unwrap_or_default(),
        scc: program.registers_named("scc").and_then(|registers| registers.first().copied()),
    };
    let preserved = detail.preserved.then(|| Preserved::of(program));
    let filled = preserved.as_ref().map(|preserved| preserved.filled(dispatch));
    let mut machine = Machine::new(program, filled.as_ref().unwrap_or(dispatch), memory, options)?;
    recorder.scratch_bytes = machine.scratch_bytes().into();
    let mut on_entry = FxHashMap::default();
    recorder.log.executed = vec![false; program.sources().len()];
    recorder.log.own_local_bytes = recorder.unbounded.then(|| machine.local_bytes().into());
    for variable in program.variables() {
        recorder.log.variables.add(&variable.name, variable.address, variable.size.into());
    }
    let mut event = Event::default();
    for step in 0.. {
        let Some(slot) = machine.next_wave() else { break };
        if let Some(preserved) = &preserved {
            on_entry.entry(slot).or_insert_with(|| preserved.values(machine.wave(slot)));
        }
        let stop = machine.advance(&mut event).err();
        let fault = if let Some(Stop::Fault(fault)) = &stop { Some(&**fault) } else { None };
        for report in machine.warnings()[recorder.log.raised.len()..].iter().chain(fault) {
            recorder.log.raised.push((report.kind, Origin { op: report.place.op, step }));
        }
        // Whatever stops the machine is in its outcome.
        if stop.is_some() {
            break;
        }
        let (state, origin) = (machine.wave(slot), Origin { op: event.op, step });
        recorder.note(&event, state, origin);
        if event.pause == Some(Pause::End)
            && let Some((preserved, values)) = preserved.as_ref().zip(on_entry.remove(&slot))
            && !ends_wavefront(program, &event)
            && let Some(name) = preserved.clobbered(&values, state, state.active())
        {
            recorder.log.clobbered.get_or_insert((name.into(), origin));
        }
    }
    Ok(Trace { outcome: machine.outcome()?, memory: machine.into_memory(), log: recorder.log })
}

fn ends_wavefront(program: &Program, event: &Event) -> bool {
    program.mnemonic(event.op).eq_ignore_ascii_case("s_endpgm")
}

/// What `register` holds in each lane, with its undefined bits.
fn contents(state: &WaveState, register: Register) -> impl Fn(usize) -> Scalar + use<> {
    let (value, undefined) = (state.read(register), state.undefined_bits(register));
    move |lane| Scalar::partly(32, value.row[lane].into(), undefined[lane].into())
}

fn scalar(word: Word, width: u32) -> Scalar {
    Scalar::partly(width, word.bits.into(), if word.defined { 0 } else { u64::MAX })
}

struct Recorder<'a> {
    program: &'a Program,
    detail: Detail,
    unbounded: bool,
    scratch_bytes: u64,
    live_outs: Vec<Option<Register>>,
    log: Log,
    waves: FxHashMap<WaveId, Wave>,
    exec: Vec<Register>,
    scc: Option<Register>,
}

/// What is kept of a wavefront until it ends.
struct Wave {
    steps: u64,
    barriers: u32,
    /// The lanes that were active at first.
    initial: LaneMask,
    /// The lanes that were ever active.
    present: LaneMask,
    killed: LaneMask,
    points: [u32; MAX_LANES],
    visit: Option<Visit>,
    /// Lanes that have rejoined and have done nothing since.
    idle: LaneMask,
    masks: Masks,
}

/// A wavefront's stay in one block.
struct Visit {
    block: u32,
    origin: Origin,
    all: LaneMask,
    certain: LaneMask,
}

impl Default for Wave {
    fn default() -> Self {
        let (points, masks) = ([0; MAX_LANES], Masks::default());
        Self {
            steps: 0,
            barriers: 0,
            initial: 0,
            present: 0,
            killed: 0,
            points,
            visit: None,
            idle: 0,
            masks,
        }
    }
}

fn items(event: &Event, mask: LaneMask) -> impl Iterator<Item = (usize, Item)> + use<> {
    let first = event.first_item;
    lanes(mask).map(move |lane| (lane, first + lane as u64))
}

impl Recorder<'_> {
    fn note(&mut self, event: &Event, state: &WaveState, origin: Origin) {
        let (wave, log) = (self.waves.entry(event.wave).or_default(), &mut self.log);
        if wave.steps == 0 {
            wave.initial = event.active;
        }
        wave.steps += 1;
        wave.present |= event.active;
        log.steps = log.steps.max(wave.steps);
        log.executed[event.op.as_u32() as usize..][..event.op_count as usize].fill(true);
        log.crossed_lanes |= event.crosses_lanes;
        if event.passes_limit {
            log.passes_limit.get_or_insert(origin);
        }
        log.has_undefined_control |= event.undefined_control != 0;
        for (_, item) in items(event, event.undefined_control & wave.present) {
            log.set_adrift(item, Why::Undefined);
        }
        log.kills
            .extend(items(event, state.killed() & !wave.killed).map(|(_, item)| (item, origin)));
        wave.killed = state.killed();

        let interval = Interval { group: event.wave.group, barriers: wave.barriers };
        for access in &event.accesses {
            // The R600 family returns through a buffer or a queue, and not in the same step.
            log.returns_from_atomic |= access.kind == AccessKind::Atomic
                && (!event.writes.is_empty() || self.program.target().r600().is_some());
            let declared = match access.space {
                Space::Local => log.own_local_bytes,
                Space::Private => Some(self.scratch_bytes),
                Space::Global | Space::Constant => None,
            };
            note_access(log, event, access, interval, origin, self.unbounded, declared);
        }
        note_exports(log, event, origin);
        if self.detail.visits {
            wave.note_visit(log, event, state.active(), self.program, origin);
        }
        if self.detail.points {
            wave.note_points(log, event, state, origin);
            log.crossed_lanes |= wave.masks.follow(event, state, &self.exec, self.scc);
        }
        match event.pause {
            Some(Pause::Barrier(_)) => wave.barriers += 1,
            Some(Pause::End) => {
                wave.end_visit(log, event);
                if state.active() != wave.initial || ends_wavefront(self.program, event) {
                    log.bad_return.get_or_insert(origin);
                }
                for (index, &register) in self.live_outs.iter().enumerate() {
                    let Some(value) = register.map(|register| contents(state, register)) else {
                        continue;
                    };
                    // What an inactive lane holds at the end is no result.
                    for (lane, item) in items(event, event.active | state.active()) {
                        let observation = Observation { value: value(lane), origin };
                        log.observations.insert((item, Observable::LiveOut(index)), observation);
                    }
                }
                self.waves.remove(&event.wave);
            }
            None => {}
        }
    }
}

fn note_access(
    log: &mut Log,
    event: &Event,
    access: &wavesim_core::Access,
    interval: Interval,
    origin: Origin,
    unbounded: bool,
    declared: Option<u64>,
) {
    // A scalar load serves every lane.
    let (takers, address_of): (_, fn(usize) -> usize) = match access.space {
        Space::Constant => (event.active, |_| 0),
        Space::Private if !unbounded => return,
        _ => (access.lanes, |lane| lane),
    };
    let (kind, written) = (access.kind, event.written(access));
    for (lane, item) in items(event, takers) {
        let is_astray = access.address_defined >> address_of(lane) & 1 == 0;
        let space = match access.space {
            Space::Global | Space::Constant => Shared::Global,
            Space::Local => Shared::Local(event.wave.group),
            Space::Private => Shared::Private(item),
        };
        if is_astray && !unbounded {
            log.set_adrift(item, Why::Undefined);
        }
        for (dword, offset) in (0..access.bytes).step_by(4).enumerate() {
            let word = written.get(dword).map_or(Word::default(), |value| value.word(lane));
            let value = scalar(word, 8 * (access.bytes - offset).min(4));
            let address = access.addresses[address_of(lane)].wrapping_add(offset.into());
            if kind == AccessKind::Store {
                log.store(item, value);
            }
            if !is_astray {
                let is_volatile = false;
                let own =
                    Access { item, interval, kind, is_volatile, space, address, value, origin };
                if kind != AccessKind::Load && declared.is_some_and(|end| address >= end) {
                    log.overrun.get_or_insert(own);
                }
                log.access(own);
            } else if unbounded && kind != AccessKind::Load {
                // What an atomic leaves depends on what it found there.
                let is_known = kind == AccessKind::Store;
                log.store_astray(
                    item,
                    if is_known { value } else { value.unreliable(Why::Undefined) },
                );
            }
        }
    }
}

fn note_exports(log: &mut Log, event: &Event, origin: Origin) {
    for export in &event.exports {
        for (channel, value) in (0..).zip(&export.components) {
            let Some(value) = value else { continue };
            for (lane, item) in items(event, export.lanes) {
                let observation = Observation { value: scalar(value.word(lane), 32), origin };
                log.observations
                    .insert((item, Observable::Export(export.target, channel)), observation);
            }
        }
    }
}

impl Wave {
    fn note_points(&mut self, log: &mut Log, event: &Event, state: &WaveState, origin: Origin) {
        if event.observed.is_empty() {
            return;
        }
        let undefined: Vec<_> =
            event.reads.iter().map(|&read| state.undefined_bits(read)).collect();
        for (lane, item) in items(event, event.active) {
            let nth = self.points[lane];
            self.points[lane] += 1;
            for (dword, value) in event.observed.iter().enumerate() {
                let whole = scalar(value.word(lane), 32);
                let value = event.reads.get(dword).map_or(whole, |&register| {
                    // The event says only whether all of a dword is defined.
                    let open = if whole.is_exact() { 0 } else { undefined[dword][lane] };
                    let own =
                        if open == 0 { whole } else { Scalar::partly(32, whole.bits, open.into()) };
                    self.masks.own_part(register, lane, own)
                });
                log.observations.insert(
                    (item, Observable::Point { nth, dword: dword as u32 }),
                    Observation { value, origin },
                );
            }
        }
    }

    fn note_visit(
        &mut self,
        log: &mut Log,
        event: &Event,
        active_after: LaneMask,
        program: &Program,
        origin: Origin,
    ) {
        let source = &program.sources()[event.op];
        if let Some(block) = source.block.filter(|_| source.starts_block) {
            self.end_visit(log, event);
            self.visit = Some(Visit { block, origin, all: 0, certain: 0 });
        }
        if event.per_lane || !event.observed.is_empty() {
            self.idle &= !event.active;
        }
        if let Some(visit) = &mut self.visit {
            visit.all |= event.active | active_after;
            visit.certain |= event.active & !self.idle;
        }
        self.idle |= active_after & !event.active;
        if event.conditional_branch {
            self.idle &= !active_after;
        }
    }

    fn end_visit(&mut self, log: &mut Log, event: &Event) {
        let Some(visit) = self.visit.take() else { return };
        for (lane, item) in items(event, visit.all) {
            let visits = log.visits.entry((item, visit.block)).or_default();
            visits.all += 1;
            visits.certain += (visit.certain >> lane & 1) as u32;
            visits.origin = visit.origin;
        }
    }
}
