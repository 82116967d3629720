//! A dispatch cut into work-groups and wavefronts, and the life of one wavefront in it.
//!
//! This is what the runner and the stepper have in common.

use std::sync::Arc;

use wavesim_isa::Target;

use crate::context::Context;
use crate::dispatch::{Dispatch, MAX_GROUP_SIZE, MAX_WORK_ITEMS};
use crate::event::Event;
use crate::family::{Launch, Needs, Origin, Pause, Wavefront};
use crate::fault::{Fault, RunError, Stop, WaveId};
use crate::memory::{LocalMemory, Memory};
use crate::options::{Options, Sanitize};
use crate::outcome::{Export, LiveOut, Outcome, StackUse, Tally};
use crate::program::{Level, OpId, Program, Register};
use crate::race::LocalShadow;
use crate::row::{LaneMask, Row, first_lanes, lanes, lanes_where};

/// The most host memory that the wavefronts of one work-group may take.
const MAX_GROUP_STATE_BYTES: u64 = 2 << 30;

/// A program, a dispatch and options, checked and ready to start wavefronts.
pub(crate) struct Grid {
    pub(crate) program: Program,
    pub(crate) options: Options,
    pub(crate) dispatch: Dispatch,
    pub(crate) needs: Needs,
    pub(crate) group_count: u64,
    launch: Arc<dyn Launch>,
    group_size: u32,
    lanes_alone: bool,
    /// The local ids of each hardware wavefront of a work-group.
    local_ids: Vec<[Row; 3]>,
    /// The dwords of each of the dispatch's live-ins.
    live_ins: Vec<Vec<Register>>,
    live_outs: Vec<Register>,
}

/// The place of one wavefront in the grid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seat {
    pub(crate) id: WaveId,
    /// The lanes that start active.
    pub(crate) lanes: LaneMask,
    /// The number of the work-item in lane 0.
    pub(crate) first_item: u64,
    /// The hardware wavefront, which differs from `id.index` where lanes run alone.
    position: u32,
}

/// A wavefront that has started.
#[derive(Clone)]
pub(crate) struct Resident {
    pub(crate) state: Box<dyn Wavefront>,
    pub(crate) seat: Seat,
    steps: u64,
}

/// What the wavefronts of a work-group share while they run.
pub(crate) struct Surroundings<'a> {
    pub(crate) memory: &'a Memory,
    pub(crate) local: &'a mut LocalMemory,
    pub(crate) tally: &'a mut Tally,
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
    for item in 0..group_size {
        let rows = &mut ids[(item / wave_size) as usize];
        for (row, id) in rows.iter_mut().zip(coordinates(item.into(), dispatch.group)) {
            row[(item % wave_size) as usize] = id;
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
        let live_ins = live_ins.collect::<Result<_, _>>()?;
        let asked_for = dispatch.live_outs.iter().map(resolve).collect::<Result<Vec<_>, _>>()?;

        memory.unmap_segments();
        let launch = program.shared_code().launch(dispatch, memory, options)?;
        let needs = launch.needs();
        let lanes_alone = options.lanes_alone || program.level() == Level::Lane;
        let local_ids = local_ids(dispatch, program.target(), group_size);
        let wavefronts = if lanes_alone { group_size.into() } else { local_ids.len() as u64 };
        let state_bytes = needs.wavefront_bytes.saturating_mul(wavefronts);
        if state_bytes > MAX_GROUP_STATE_BYTES {
            return Err(RunError::StateTooLarge(state_bytes >> 20));
        }
        let returns = program.returned.as_ref().unwrap_or(&needs.returns);
        Ok(Grid {
            program: program.clone(),
            options: options.clone(),
            dispatch: dispatch.clone(),
            live_outs: returns.iter().copied().chain(asked_for.concat()).collect(),
            needs,
            group_count: volume(dispatch.group_counts()) as u64,
            launch,
            group_size,
            lanes_alone,
            local_ids,
            live_ins,
        })
    }

    /// Local memory for one work-group.
    pub(crate) fn new_local_memory(&self, global: &Memory) -> LocalMemory {
        let bytes = self.needs.local_bytes;
        let lock_step = self.needs.elides_barriers && self.local_ids.len() == 1;
        let shadow = (self.options.sanitize != Sanitize::Off)
            .then(|| LocalShadow::new(bytes, self.group_size, lock_step));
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
        })
    }

    /// Starts a wavefront, in the storage of a `spare` one if there is any.
    pub(crate) fn start(&self, seat: Seat, spare: Option<Box<dyn Wavefront>>) -> Resident {
        let mut state = spare.unwrap_or_else(|| Arc::clone(&self.launch).new_wavefront());
        state.start(&Origin {
            group_id: self.group_id(seat.id.group),
            index: seat.position,
            lanes: seat.lanes,
            local_ids: &self.local_ids[seat.position as usize],
        });
        for (registers, live_in) in self.live_ins.iter().zip(&self.dispatch.live_ins) {
            let values = &live_in.values;
            for (dword, &register) in (0..).zip(registers).filter(|_| !values.is_empty()) {
                let of_item = |item: u64| {
                    values[((item * registers.len() as u64 + dword) % values.len() as u64) as usize]
                };
                let row = match register {
                    Register::Vector(_) => Row::from_fn(|n| of_item(seat.first_item + n as u64)),
                    Register::Scalar(_) => Row::splat(of_item(0)),
                };
                state.write(register, &row);
            }
        }
        Resident { state, seat, steps: 0 }
    }

    /// Lets `work` advance a wavefront, and does the accounting around it.
    #[inline]
    pub(crate) fn resume(
        &self,
        wave: &mut Resident,
        around: Surroundings<'_>,
        event: Option<&mut Event>,
        work: impl FnOnce(&mut dyn Wavefront, &mut Context<'_>) -> Result<Option<Pause>, Stop>,
    ) -> Result<Option<Pause>, Stop> {
        let mut cx = Context {
            program: &self.program,
            options: &self.options,
            simd: self.options.simd,
            memory: around.memory,
            local: around.local,
            tally: around.tally,
            event,
            wave: wave.seat.id,
            first_item: wave.seat.first_item,
            op: OpId::default(),
            steps: wave.steps,
        };
        let mut result = work(&mut *wave.state, &mut cx);
        cx.tally.counts.instructions += cx.steps - wave.steps;
        wave.steps = cx.steps;
        match &mut result {
            Ok(Some(Pause::End)) => self.gather_results(wave, cx.tally),
            Err(Stop::Fault(fault)) => fault.place.frames = wave.state.frames(),
            _ => {}
        }
        result
    }

    fn gather_results(&self, wave: &Resident, tally: &mut Tally) {
        let item = |lane: usize| wave.seat.first_item + lane as u64;
        let killed = wave.state.killed() & wave.seat.lanes;
        tally.counts.wavefronts += 1;
        tally.killed.extend(lanes(killed).map(item));
        for &register in &self.live_outs {
            let value = wave.state.read(register);
            for lane in lanes(wave.seat.lanes & !killed) {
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
            stack: self.needs.stack.map(|stack| StackUse { needed: tally.stack_needed, ..stack }),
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
