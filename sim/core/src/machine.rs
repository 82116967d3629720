//! The stepper: a dispatch that advances one instruction of one wavefront at a time.
//!
//! [`Machine::advance`] goes in the order that [`run`](crate::run) uses on one thread. A caller
//! with an order of its own admits work-groups, steps their wavefronts and retires them itself.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::dispatch::Dispatch;
use crate::engine::{Seat, WaveState};
use crate::event::{Event, Pause};
use crate::fault::{Fault, RunError, Stop, WaveId};
use crate::grid::{Arrival, Grid};
use crate::memory::{LocalMemory, Memory, PageTracker, Snapshot};
use crate::options::{Options, Sanitize};
use crate::outcome::{Counts, Outcome, Tally};
use crate::program::Program;
use crate::row::LaneMask;
use crate::source::OpId;

/// The place of a resident work-group. It is used again once the work-group has retired.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupSlot(u32);
entity_impl!(GroupSlot, "slot");

/// The place of a resident wavefront.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WaveSlot {
    /// Its work-group.
    pub group: GroupSlot,
    /// Its number in the work-group.
    pub index: u32,
}

/// Whether a wavefront can be stepped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveStatus {
    /// It can.
    Ready,
    /// It waits for the rest of its work-group.
    AtBarrier,
    /// It has ended.
    Ended,
}

#[derive(Clone)]
struct Wave {
    state: Box<WaveState>,
    seat: Seat,
    status: WaveStatus,
    /// The barrier at which it waits, and the lanes that reached it.
    arrival: (OpId, LaneMask),
}

#[derive(Clone)]
struct Group {
    /// Empty once the work-group has retired.
    waves: Vec<Wave>,
    local: LocalMemory,
    ready: usize,
}

/// Everything that changes as a machine runs, apart from global memory.
#[derive(Clone, Default)]
struct State {
    groups: PrimaryMap<GroupSlot, Group>,
    free_slots: Vec<GroupSlot>,
    next_group: u64,
    /// The wavefront that `advance` stepped last.
    cursor: Option<WaveSlot>,
    tally: Tally,
    stop: Option<Stop>,
}

/// A moment that a [`Machine`] can return to. Checkpoints share the memory that did not change.
#[derive(Clone)]
pub struct Checkpoint {
    grid: Arc<Grid>,
    state: State,
    memory: Snapshot,
}

impl Checkpoint {
    /// Roughly the host memory that it takes, with what it shares divided among the holders.
    pub fn bytes(&self) -> u64 {
        // Local memory has a shadow many times its size, and a shader's results sit in trees.
        const PER_LOCAL_BYTE: u64 = 48;
        const PER_RESULT: u64 = 80;
        let (setup, State { groups, tally, .. }) = (&self.grid.setup, &self.state);
        let group = |group: &Group| {
            group.waves.len() as u64 * setup.wavefront_bytes()
                + u64::from(setup.local_bytes) * PER_LOCAL_BYTE
        };
        let exported: usize = tally.exports.values().map(|values| values.len()).sum();
        let results = exported + tally.live_outs.len() + tally.killed.len();
        groups.values().map(group).sum::<u64>() + results as u64 * PER_RESULT + self.memory.bytes()
    }
}

/// A dispatch in progress. Methods that take a slot expect one that is resident.
#[derive(Clone)]
pub struct Machine {
    grid: Arc<Grid>,
    memory: Memory,
    pages: PageTracker,
    state: State,
    #[expect(clippy::vec_box, reason = "they are large, and move in and out of work-groups")]
    spare: Vec<Box<WaveState>>,
}

impl Machine {
    /// A machine with no work-group resident yet.
    pub fn new(
        program: &Program,
        dispatch: &Dispatch,
        mut memory: Memory,
        options: &Options,
    ) -> Result<Machine, RunError> {
        let grid = Grid::new(program, dispatch, &mut memory, options)?;
        Ok(Machine::on_grid(grid, memory))
    }

    pub(crate) fn on_grid(grid: Grid, memory: Memory) -> Machine {
        let (pages, state) = Default::default();
        Machine { grid: Arc::new(grid), memory, pages, state, spare: Vec::new() }
    }

    pub(crate) fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Begins another dispatch over the same memory. Earlier checkpoints stay valid.
    pub fn relaunch(
        &mut self,
        program: &Program,
        dispatch: &Dispatch,
        options: &Options,
    ) -> Result<(), RunError> {
        self.pages.forget_segments(&self.memory);
        self.grid = Arc::new(Grid::new(program, dispatch, &mut self.memory, options)?);
        self.state = State::default();
        self.spare.clear();
        Ok(())
    }

    /// The program.
    pub fn program(&self) -> &Program {
        &self.grid.program
    }

    /// Global memory as it is now.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Gives global memory back.
    pub fn into_memory(mut self) -> Memory {
        self.memory.unmap_segments();
        self.memory
    }

    /// The number of work-groups in the grid.
    pub fn group_count(&self) -> u64 {
        self.grid.group_count
    }

    /// The local memory that each work-group takes, arguments included.
    pub fn local_bytes(&self) -> u32 {
        self.grid.setup.local_bytes
    }

    /// The scratch memory of each lane, in bytes.
    pub fn scratch_bytes(&self) -> u32 {
        self.grid.setup.scratch_bytes
    }

    /// A copy of a work-group's local memory.
    pub fn local_memory(&self, group: GroupSlot) -> Vec<u8> {
        self.state.groups[group].local.bytes()
    }

    /// Starts the next work-group of the grid, if one is left.
    pub fn admit(&mut self) -> Option<GroupSlot> {
        let number = self.state.next_group;
        if number == self.grid.group_count {
            return None;
        }
        self.state.next_group += 1;
        let grid = &self.grid;
        let start = |seat| {
            let mut state = match self.spare.pop() {
                Some(mut state) => {
                    state.reset();
                    state
                }
                None => Box::new(WaveState::new(&grid.setup, grid.new_sequencer())),
            };
            grid.start(&mut state.gang, &mut *state.sequencer, 0, &seat);
            state.begin();
            Wave { state, seat, status: WaveStatus::Ready, arrival: Default::default() }
        };
        let waves: Vec<_> = self.grid.seats(number).map(start).collect();
        let local = self.grid.new_local_memory(&self.memory);
        let group = Group { ready: waves.len(), waves, local };
        let Some(slot) = self.state.free_slots.pop() else {
            return Some(self.state.groups.push(group));
        };
        self.state.groups[slot] = group;
        Some(slot)
    }

    /// Whether every wavefront of a work-group has ended.
    pub fn has_ended(&self, group: GroupSlot) -> bool {
        self.state.groups[group].ready == 0
    }

    /// Frees the slot of a work-group that has ended.
    pub fn retire(&mut self, group: GroupSlot) {
        let waves = self.state.groups[group].waves.drain(..);
        self.spare.extend(waves.map(|wave| wave.state));
        self.state.free_slots.push(group);
    }

    /// The wavefronts of a work-group.
    pub fn waves(&self, group: GroupSlot) -> impl Iterator<Item = WaveSlot> + use<> {
        (0..self.state.groups[group].waves.len() as u32).map(move |index| WaveSlot { group, index })
    }

    fn entry(&self, slot: WaveSlot) -> &Wave {
        &self.state.groups[slot.group].waves[slot.index as usize]
    }

    /// A wavefront's registers, lanes and program counter.
    pub fn wave(&self, slot: WaveSlot) -> &WaveState {
        &self.entry(slot).state
    }

    /// Which wavefront of the grid is in a slot.
    pub fn wave_id(&self, slot: WaveSlot) -> WaveId {
        self.entry(slot).seat.id
    }

    /// The number of the work-item in a wavefront's lane 0.
    pub fn first_item(&self, slot: WaveSlot) -> u64 {
        self.entry(slot).seat.first_item
    }

    /// Whether a wavefront can be stepped.
    pub fn status(&self, slot: WaveSlot) -> WaveStatus {
        self.entry(slot).status
    }

    /// Executes one instruction or ALU group of a wavefront that is ready, and describes it in
    /// `event`. The last wavefront to reach a barrier or to end makes those that wait ready.
    ///
    /// After an error the state can still be inspected, and every further step repeats the error.
    pub fn step(&mut self, slot: WaveSlot, event: &mut Event) -> Result<(), Stop> {
        if let Some(stop) = &self.state.stop {
            return Err(stop.clone());
        }
        let result = self.execute(slot, event);
        event.accesses.iter().for_each(|access| self.pages.note(&self.memory, access));
        result.inspect_err(|stop| self.state.stop = Some(stop.clone()))
    }

    fn execute(&mut self, slot: WaveSlot, event: &mut Event) -> Result<(), Stop> {
        let group = &mut self.state.groups[slot.group];
        let wave = &mut group.waves[slot.index as usize];
        debug_assert_eq!(wave.status, WaveStatus::Ready);
        let (tally, seat) = (&mut self.state.tally, std::slice::from_ref(&wave.seat));
        let mut cx =
            self.grid.context(&self.memory, std::slice::from_mut(&mut group.local), tally, seat);
        cx.event = Some(event);
        event.pause =
            wave.state.step(&mut cx).map_err(|stop| stop.with_frames(|| wave.state.frames()))?;
        wave.status = match event.pause {
            None => return Ok(()),
            Some(Pause::End) => {
                tally.counts.wavefronts += 1;
                self.grid.gather_results(&wave.state.gang, 0, &wave.seat, tally);
                WaveStatus::Ended
            }
            Some(Pause::Barrier(lanes)) => {
                wave.arrival = (event.op, lanes);
                WaveStatus::AtBarrier
            }
        };
        group.ready -= 1;
        if group.ready == 0 { self.release_barrier(slot.group) } else { Ok(()) }
    }

    fn release_barrier(&mut self, slot: GroupSlot) -> Result<(), Stop> {
        if self.grid.options.sanitize != Sanitize::Off {
            self.check_barrier(slot)?;
        }
        let group = &mut self.state.groups[slot];
        for wave in group.waves.iter_mut().filter(|wave| wave.status == WaveStatus::AtBarrier) {
            wave.status = WaveStatus::Ready;
            group.ready += 1;
        }
        group.local.barrier();
        Ok(())
    }

    fn check_barrier(&mut self, slot: GroupSlot) -> Result<(), Stop> {
        let Group { waves, local, .. } = &mut self.state.groups[slot];
        let arrival = |wave: &Wave| Arrival {
            alive: wave.seat.lanes & !wave.state.killed(),
            barrier: (wave.status == WaveStatus::AtBarrier).then_some(wave.arrival),
        };
        let Some(absence) = Arrival::absence(waves.iter().map(arrival)) else { return Ok(()) };
        let Wave { state, seat, .. } = &waves[absence.witness];
        let (local, seat) = (std::slice::from_mut(local), std::slice::from_ref(seat));
        let mut cx = self.grid.context(&self.memory, local, &mut self.state.tally, seat);
        absence.report(&mut cx).map_err(|stop| stop.with_frames(|| state.frames()))
    }

    /// The wavefront that [`Machine::advance`] steps next, or `None` at the end of the grid. Retires
    /// and admits work-groups as needed; the last one stays resident.
    pub fn next_wave(&mut self) -> Option<WaveSlot> {
        loop {
            if let Some(cursor) = self.state.cursor {
                let waves = &self.state.groups[cursor.group].waves;
                let mut order = (cursor.index..waves.len() as u32).chain(0..cursor.index);
                if let Some(index) = order.find(|&n| waves[n as usize].status == WaveStatus::Ready)
                {
                    self.state.cursor = Some(WaveSlot { index, ..cursor });
                    return self.state.cursor;
                }
                if self.state.next_group == self.grid.group_count || self.state.stop.is_some() {
                    return None;
                }
                self.retire(cursor.group);
            }
            self.state.cursor = Some(WaveSlot { group: self.admit()?, index: 0 });
        }
    }

    /// Takes one step in the fixed order: work-groups one after another, and in each the
    /// wavefronts in turn up to their next barrier. One that has looped for long lets the next go
    /// on, in case it waits for it. Returns false if nothing was left to run.
    pub fn advance(&mut self, event: &mut Event) -> Result<bool, Stop> {
        let Some(slot) = self.next_wave() else {
            return self.state.stop.clone().map_or(Ok(false), Err);
        };
        let last_ready = self.state.groups[slot.group].ready == 1;
        self.step(slot, event)?;
        if last_ready && event.pause.is_some() {
            self.state.cursor = Some(WaveSlot { index: 0, ..slot });
        } else if self.entry(slot).state.has_yielded {
            self.state.cursor = Some(WaveSlot { index: slot.index + 1, ..slot });
        }
        Ok(true)
    }

    /// What has been executed so far.
    pub fn counts(&self) -> Counts {
        self.state.tally.counts
    }

    /// The warnings so far. The list only grows.
    pub fn warnings(&self) -> &[Fault] {
        &self.state.tally.warnings
    }

    /// The outcome so far, as [`run`](crate::run) reports it.
    pub fn outcome(&self) -> Result<Outcome, RunError> {
        self.grid.outcome(self.state.tally.clone(), self.state.stop.clone())
    }

    /// Saves the present moment. It costs the resident wavefronts and the pages written since the
    /// last checkpoint.
    pub fn checkpoint(&mut self) -> Checkpoint {
        let memory = self.pages.snapshot(&self.memory);
        Checkpoint { grid: Arc::clone(&self.grid), state: self.state.clone(), memory }
    }

    /// Returns to a checkpoint of this machine, earlier or later.
    pub fn restore(&mut self, checkpoint: &Checkpoint) {
        if !Arc::ptr_eq(&self.grid, &checkpoint.grid) {
            self.grid = Arc::clone(&checkpoint.grid);
            self.spare.clear();
        }
        self.state = checkpoint.state.clone();
        self.pages.restore(&mut self.memory, &checkpoint.memory);
    }
}
