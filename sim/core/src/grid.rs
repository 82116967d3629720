//! A dispatch cut into work-groups and wavefronts, and the life of one wavefront in it.
//!
//! This is what the runner and the stepper have in common.

use std::sync::Arc;

use wavesim_isa::Target;

use crate::dispatch::Dispatch;
use crate::engine::{Context, Gang, Identity, Origin, RaceDetector, Seat, Sequencer, Setup};
use crate::family::BoundProgram;
use crate::fault::{Fault, FaultKind, MAX_GROUP_SIZE, MAX_WORK_ITEMS, RunError, Stop, WaveId};
use crate::memory::{LocalMemory, LocalShadow, Memory};
use crate::options::{Options, Sanitize};
use crate::outcome::{Export, LiveOut, Outcome, StackUse, Tally};
use crate::program::Program;
use crate::row::{LaneMask, Row, Value, first_lanes, lanes, lanes_where};
use crate::source::{Level, OpId, Register};

/// The most host memory that the wavefronts of one work-group may take.
const MAX_GROUP_STATE_BYTES: u64 = 2 << 30;

/// A program, a dispatch and options, checked and ready to start wavefronts.
pub(crate) struct Grid {
    pub(crate) program: Program,
    pub(crate) options: Options,
    pub(crate) dispatch: Dispatch,
    pub(crate) setup: Arc<Setup>,
    pub(crate) group_count: u64,
    /// The most that a work-group has.
    pub(crate) waves_per_group: u32,
    sequencer: Box<dyn Sequencer>,
    group_size: u32,
    lanes_alone: bool,
    /// The local ids of each hardware wavefront of a work-group.
    local_ids: Vec<[Row; 3]>,
    /// The wavefronts of the first work-group.
    usual_seats: Vec<Seat>,
    /// The dwords of each of the dispatch's live-ins.
    live_ins: Vec<Vec<Register>>,
    live_outs: Vec<Register>,
    races: Option<RaceDetector>,
}

/// How a wavefront stands once all of its work-group wait at a barrier or have ended.
pub(crate) struct Arrival {
    /// Its lanes that have not been killed.
    pub(crate) alive: LaneMask,
    /// The barrier at which it waits, and the lanes that reached it.
    pub(crate) barrier: Option<(OpId, LaneMask)>,
}

/// Work-items that are not at the barrier at which the first wavefront waits.
pub(crate) struct Absence {
    /// The number of that wavefront.
    pub(crate) witness: usize,
    barrier: OpId,
    missing: u32,
}

impl Arrival {
    pub(crate) fn absence(arrivals: impl Iterator<Item = Arrival> + Clone) -> Option<Absence> {
        let waits = |(index, arrival): (usize, Arrival)| match arrival.barrier {
            Some((barrier, 1..)) => Some((index, barrier)),
            _ => None,
        };
        let (witness, barrier) = arrivals.clone().enumerate().find_map(waits)?;
        let count_missing = |arrival: Arrival| match arrival.barrier {
            Some((at, arrived)) if at == barrier => (arrival.alive & !arrived).count_ones(),
            _ => arrival.alive.count_ones(),
        };
        let missing = arrivals.map(count_missing).sum();
        (missing != 0).then_some(Absence { witness, barrier, missing })
    }
}

impl Absence {
    /// Reports it, in the surroundings of the witness.
    pub(crate) fn report(&self, cx: &mut Context<'_>) -> Result<(), Stop> {
        cx.op = self.barrier;
        let message = || format!("{} work-items of the work-group miss this barrier", self.missing);
        cx.report(FaultKind::DivergentBarrier, 0, message)
    }
}

fn volume(sizes: [u32; 3]) -> u128 {
    sizes.into_iter().map(u128::from).product()
}

/// The coordinates of the `index`th point of a box, x varying fastest.
fn coordinates(index: u64, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    [index % width, index / width % height, index / width / height].map(|n| n as u32)
}

fn local_ids(dispatch: &Dispatch, target: &Target, group_size: u32) -> Vec<[Row; 3]> {
    let wave_size = target.wave().lanes();
    let mut ids = vec![[Row::ZERO; 3]; group_size.div_ceil(wave_size) as usize];
    // Counting spares a small launch a fifth of its time in divisions.
    let [width, height, _] = dispatch.group;
    let mut id = [0; 3];
    for ([xs, ys, zs], first) in ids.iter_mut().zip((0..group_size).step_by(wave_size as usize)) {
        for lane in 0..wave_size.min(group_size - first) as usize {
            [xs[lane], ys[lane], zs[lane]] = id;
            id = match id {
                [x, y, z] if x + 1 < width => [x + 1, y, z],
                [_, y, z] if y + 1 < height => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
    }
    ids
}

impl Grid {
    /// Checks the dispatch and binds the program to it, mapping its segments into `memory`.
    pub(crate) fn new(
        program: &Program,
        dispatch: &Dispatch,
        memory: &mut Memory,
        options: &Options,
    ) -> Result<Grid, RunError> {
        let group_size = match (volume(dispatch.grid), volume(dispatch.group)) {
            (0, _) | (_, 0) => return Err(RunError::EmptyGrid),
            (_, size) if size > MAX_GROUP_SIZE.into() => return Err(RunError::GroupTooLarge),
            (items, _) if items > MAX_WORK_ITEMS.into() => return Err(RunError::GridTooLarge),
            (_, size) => size as u32,
        };
        let resolve = |name: &String| {
            program.registers_named(name).ok_or_else(|| RunError::UnknownRegister(name.clone()))
        };
        let live_ins = dispatch.live_ins.iter().map(|live_in| resolve(&live_in.register));
        let live_ins: Vec<Vec<_>> = live_ins.collect::<Result<_, _>>()?;
        let asked_for = dispatch.live_outs.iter().map(resolve).collect::<Result<Vec<_>, _>>()?;

        memory.unmap_segments();
        let BoundProgram { mut setup, sequencer } =
            program.shared_code().launch(dispatch, memory, options)?;
        for &register in live_ins.iter().flatten() {
            if matches!(register, Register::Vector(_)) && setup.place_of(register).is_none() {
                setup.extra_rows.push(register);
            }
        }
        let lanes_alone = options.lanes_alone || program.level() == Level::Lane;
        let local_ids = local_ids(dispatch, program.target(), group_size);
        let waves_per_group = if lanes_alone { group_size } else { local_ids.len() as u32 };
        let state_bytes = setup.wavefront_bytes().saturating_mul(waves_per_group.into());
        if state_bytes > MAX_GROUP_STATE_BYTES {
            return Err(RunError::StateTooLarge(state_bytes >> 20));
        }
        let returns = program.returned.as_ref().unwrap_or(&setup.returns);
        let mut grid = Grid {
            program: program.clone(),
            options: options.clone(),
            dispatch: dispatch.clone(),
            live_outs: returns.iter().copied().chain(asked_for.concat()).collect(),
            setup: Arc::new(setup),
            group_count: volume(dispatch.group_counts()) as u64,
            waves_per_group,
            sequencer,
            group_size,
            lanes_alone,
            local_ids,
            usual_seats: Vec::new(),
            live_ins,
            races: None,
        };
        if options.global_races && options.sanitize != Sanitize::Off {
            grid.races = Some(RaceDetector::new(
                program,
                memory,
                group_size,
                grid.is_lock_step(),
                grid.in_step(),
            ));
        }
        grid.usual_seats = grid.seats(0).collect();
        Ok(grid)
    }

    pub(crate) fn new_sequencer(&self) -> Box<dyn Sequencer> {
        self.sequencer.clone()
    }

    /// Whether the outcome holds any register.
    pub(crate) fn shows_registers(&self) -> bool {
        !self.live_outs.is_empty()
    }

    /// Whether the outcome holds a scalar register.
    pub(crate) fn shows_scalars(&self) -> bool {
        self.live_outs.iter().any(|register| matches!(register, Register::Scalar(_)))
    }

    /// Whether barriers may be missing because the whole work-group runs in lock step.
    fn is_lock_step(&self) -> bool {
        self.setup.elides_barriers && !self.options.keeps_barriers && self.local_ids.len() == 1
    }

    /// How many neighbouring work-items may rely on running in step.
    fn in_step(&self) -> u32 {
        if self.options.wave_synchronous { self.program.target().wave().lanes() } else { 1 }
    }

    /// Local memory for one work-group.
    pub(crate) fn new_local_memory(&self, global: &Memory) -> LocalMemory {
        let bytes = self.setup.local_bytes;
        let shadow = (self.options.sanitize != Sanitize::Off)
            .then(|| LocalShadow::new(bytes, self.group_size, self.is_lock_step(), self.in_step()));
        LocalMemory::new(bytes, global, shadow)
    }

    fn group_id(&self, group: u64) -> [u32; 3] {
        coordinates(group, self.dispatch.group_counts())
    }

    /// The wavefronts of one work-group, in order.
    pub(crate) fn seats(&self, group: u64) -> impl Iterator<Item = Seat> {
        let Dispatch { grid, group: size, exec, .. } = self.dispatch;
        let id = self.group_id(group);
        let extent: [u32; 3] = std::array::from_fn(|a| size[a].min(grid[a] - id[a] * size[a]));
        let wave_size = self.program.target().wave().lanes();
        let hardware = (0..).zip(&self.local_ids).filter_map(move |(position, ids)| {
            let mut present = first_lanes(wave_size.min(self.group_size - position * wave_size));
            if extent != size {
                present =
                    lanes_where(present, |lane| (0..3).all(|axis| ids[axis][lane] < extent[axis]));
            }
            (present != 0 && (present & exec != 0 || exec == 0))
                .then_some((position, present & exec))
        });
        let split = hardware.flat_map(|(position, mask)| {
            let (alone, together) = if self.lanes_alone { (mask, None) } else { (0, Some(mask)) };
            lanes(alone).map(|lane| 1 << lane).chain(together).map(move |mask| (position, mask))
        });
        (0..).zip(split).map(move |(index, (position, lanes))| Seat {
            id: WaveId { group, index },
            lanes,
            first_item: group * u64::from(self.group_size) + u64::from(position * wave_size),
            position,
            group_id: id,
            ..Seat::default()
        })
    }

    /// Appends the same, more quickly.
    pub(crate) fn add_seats(&self, group: u64, seats: &mut Vec<Seat>) {
        let (Dispatch { grid, group: size, .. }, group_id) = (&self.dispatch, self.group_id(group));
        if (0..3).any(|axis| grid[axis] - group_id[axis] * size[axis] < size[axis]) {
            return seats.extend(self.seats(group));
        }
        seats.extend(self.usual_seats.iter().map(|seat| Seat {
            id: WaveId { group, ..seat.id },
            first_item: group * u64::from(self.group_size) + seat.first_item,
            group_id,
            ..*seat
        }));
    }

    /// Starts a wavefront in a gang that has been reset.
    pub(crate) fn start(
        &self,
        gang: &mut Gang,
        sequencer: &mut dyn Sequencer,
        wave: usize,
        seat: &Seat,
    ) {
        let local_ids = &self.local_ids[seat.position as usize];
        gang.seat(wave, seat.lanes);
        sequencer.start(
            gang,
            wave,
            &Origin { group_id: seat.group_id, index: seat.position, local_ids },
        );
        for (registers, live_in) in self.live_ins.iter().zip(&self.dispatch.live_ins) {
            let values = &live_in.values;
            for (dword, &register) in (0..).zip(registers) {
                let (Some(place), false) = (self.setup.place_of(register), values.is_empty())
                else {
                    continue;
                };
                let of_item = |item: u64| {
                    values[((item * registers.len() as u64 + dword) % values.len() as u64) as usize]
                };
                let row = match register {
                    Register::Vector(_) => Row::from_fn(|n| of_item(seat.first_item + n as u64)),
                    Register::Scalar(_) => Row::splat(of_item(0)),
                };
                gang.set_live_in(place, wave, Identity::ByLane(&row));
            }
        }
    }

    /// The surroundings of the wavefronts in `seats`, with no event to fill.
    #[inline]
    pub(crate) fn context<'a>(
        &'a self,
        memory: &'a Memory,
        locals: &'a mut [LocalMemory],
        tally: &'a mut Tally,
        seats: &'a [Seat],
    ) -> Context<'a> {
        Context {
            setup: &self.setup,
            sources: self.program.sources(),
            options: &self.options,
            simd: self.options.simd,
            memory,
            shares_memory: false,
            locals,
            races: self.races.as_ref(),
            tally,
            event: None,
            recording: None,
            seats,
            wave: 0,
            op: OpId::default(),
        }
    }

    /// Notes the length, the killed lanes and the live-outs of a wavefront that has ended.
    pub(crate) fn gather_results(&self, gang: &Gang, wave: usize, seat: &Seat, tally: &mut Tally) {
        let item = |lane: usize| seat.first_item + lane as u64;
        let killed = gang.killed_in(wave) & seat.lanes;
        tally.longest_wavefront = tally.longest_wavefront.max(gang.meter.steps(gang.shape, wave));
        tally.killed.extend(lanes(killed).map(item));
        for &register in &self.live_outs {
            let value = self
                .setup
                .place_of(register)
                .map_or(Value::UNDEFINED, |place| gang.value(place, wave));
            for lane in lanes(seat.lanes & !killed) {
                tally.live_outs.entry(item(lane)).or_default().push(value.word(lane));
            }
        }
    }

    /// Turns the tally of every work-group that ran into the outcome.
    pub(crate) fn outcome(
        &self,
        mut tally: Tally,
        stop: Option<Stop>,
    ) -> Result<Outcome, RunError> {
        let fault = match stop {
            None => None,
            Some(Stop::Fault(fault)) => Some(*fault),
            Some(Stop::Error(error)) => return Err(*error),
        };
        tally.killed.sort_unstable();
        let items = 0..self.reported_items(fault.as_ref());
        let alive = |item: &u64| tally.killed.binary_search(item).is_err();
        let exports = tally.exports.iter().map(|(&target, values)| {
            let value = |item| values.get(&item).filter(|_| alive(&item)).copied();
            Export { target, values: items.clone().map(value).collect() }
        });
        let live_outs = self.live_outs.iter().enumerate().map(|(index, &register)| {
            let value = |item| tally.live_outs.get(&item).map(|words| words[index]);
            let values = items.clone().map(value).collect();
            LiveOut { register: self.program.register_name(register), values }
        });
        Ok(Outcome {
            exports: exports.collect(),
            live_outs: live_outs.collect(),
            fault,
            warnings: tally.warnings,
            counts: tally.counts,
            longest_wavefront: tally.longest_wavefront,
            stack: self.setup.stack.map(|stack| StackUse { needed: tally.stack_needed, ..stack }),
            killed: tally.killed,
            diverged: tally.diverged,
        })
    }

    /// One more than the number of the last work-item that may have run.
    fn reported_items(&self, fault: Option<&Fault>) -> u64 {
        let last_group = fault.map_or(self.group_count - 1, |fault| fault.place.wave.group);
        let end =
            |seat: Seat| seat.first_item + u64::from(LaneMask::BITS - seat.lanes.leading_zeros());
        self.seats(last_group).map(end).max().unwrap_or(0)
    }
}
