//! Runs a whole dispatch flat out, with work-groups spread over threads.
//!
//! The grid is cut into batches that threads claim in order. Their tallies are merged in that
//! order up to the first fault, so the outcome does not depend on the number of threads.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::context::Context;
use crate::dispatch::Dispatch;
use crate::event::Event;
use crate::family::{Pause, Wavefront};
use crate::fault::{RunError, Stop};
use crate::grid::{Grid, Resident, Surroundings};
use crate::machine::Machine;
use crate::memory::{LocalMemory, Memory};
use crate::options::{Options, Progress, Sanitize};
use crate::outcome::{Outcome, Tally};
use crate::program::Program;

/// Enough batches to balance the threads, and few enough that their tallies take no room.
const MAX_BATCHES: u64 = 1024;

/// Runs `program` over `dispatch`. A fault of the kernel is part of the outcome.
pub fn run(
    program: &Program,
    dispatch: &Dispatch,
    memory: &mut Memory,
    options: &Options,
) -> Result<Outcome, RunError> {
    let grid = Grid::new(program, dispatch, memory, options)?;
    let (tally, stop) = match options.sanitize {
        Sanitize::Off => run_batches(&grid, memory),
        Sanitize::Warn | Sanitize::Fault => return run_stepped(grid, memory),
    };
    memory.unmap_segments();
    grid.outcome(tally, stop)
}

/// Runs on the stepper, where the sanitizers see every instruction.
fn run_stepped(grid: Grid, memory: &mut Memory) -> Result<Outcome, RunError> {
    let progress = grid.options.progress.clone();
    let mut machine = Machine::on_grid(grid, std::mem::take(memory));
    let mut event = Event::default();
    let mut group = 0;
    while let Ok(true) = machine.advance(&mut event) {
        if let Some(Progress(report)) = progress.as_ref().filter(|_| event.wave.group != group) {
            group = event.wave.group;
            report(group, machine.group_count());
        }
    }
    let outcome = machine.outcome();
    *memory = machine.into_memory();
    outcome
}

/// The results of one batch of work-groups.
struct Batch {
    first_group: u64,
    tally: Tally,
    stop: Option<Stop>,
}

/// The work-groups that are left, shared by the threads.
struct Queue {
    batch_size: u64,
    next: AtomicU64,
    /// No work-group from this one on need run. It drops to the first that faults.
    end: AtomicU64,
    done: AtomicU64,
}

fn run_batches(grid: &Grid, memory: &Memory) -> (Tally, Option<Stop>) {
    let queue = Queue {
        batch_size: grid.group_count.div_ceil(MAX_BATCHES),
        next: AtomicU64::new(0),
        end: AtomicU64::new(grid.group_count),
        done: AtomicU64::new(0),
    };
    let work = || Worker::new(grid, memory).drain(&queue);
    let mut batches = std::thread::scope(|scope| {
        // If the host refuses a thread, the others take its share.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..thread_count(grid)).map_while(spawn).collect();
        let mut batches = work();
        for helper in helpers {
            batches.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        batches
    });
    batches.sort_unstable_by_key(|batch| batch.first_group);
    let mut total = Tally::default();
    for batch in batches {
        total.merge(batch.tally);
        if batch.stop.is_some() {
            return (total, batch.stop);
        }
    }
    (total, None)
}

fn thread_count(grid: &Grid) -> u64 {
    let wanted = match grid.options.threads {
        _ if grid.needs.ordered_groups => 1,
        0 => std::thread::available_parallelism().map_or(1, usize::from),
        threads => threads,
    };
    (wanted as u64).min(grid.group_count).min(MAX_BATCHES)
}

/// The plain level takes the stepper's way, so that it shares no short cut with the others.
fn run_to_pause(state: &mut dyn Wavefront, cx: &mut Context<'_>) -> Result<Option<Pause>, Stop> {
    if !cx.simd.is_plain() {
        return state.run(cx).map(Some);
    }
    loop {
        if let Some(pause) = state.locate_and_step(cx)? {
            return Ok(Some(pause));
        }
    }
}

/// One thread's storage, which serves work-group after work-group.
struct Worker<'a> {
    grid: &'a Grid,
    memory: &'a Memory,
    local: LocalMemory,
    at_barrier: Vec<Resident>,
    spare: Vec<Box<dyn Wavefront>>,
}

impl<'a> Worker<'a> {
    fn new(grid: &'a Grid, memory: &'a Memory) -> Worker<'a> {
        let local = grid.new_local_memory(memory);
        Worker { grid, memory, local, at_barrier: Vec::new(), spare: Vec::new() }
    }

    fn drain(mut self, queue: &Queue) -> Vec<Batch> {
        let mut batches = Vec::new();
        loop {
            let first_group = queue.next.fetch_add(queue.batch_size, Relaxed);
            let end = queue.end.load(Relaxed).min(first_group + queue.batch_size);
            if first_group >= end {
                return batches;
            }
            let mut tally = Tally::default();
            let stop = (first_group..end).find_map(|group| self.run_group(group, &mut tally).err());
            if stop.is_some() {
                queue.end.fetch_min(first_group, Relaxed);
            }
            batches.push(Batch { first_group, tally, stop });
            if let Some(Progress(report)) = &self.grid.options.progress {
                let count = end - first_group;
                report(queue.done.fetch_add(count, Relaxed) + count, self.grid.group_count);
            }
        }
    }

    /// Runs each wavefront in turn up to its next barrier, until all have ended.
    fn run_group(&mut self, group: u64, tally: &mut Tally) -> Result<(), Stop> {
        self.local.clear();
        for seat in self.grid.seats(group) {
            let wave = self.grid.start(seat, self.spare.pop());
            self.run_wavefront(wave, tally)?;
        }
        while !self.at_barrier.is_empty() {
            for wave in std::mem::take(&mut self.at_barrier) {
                self.run_wavefront(wave, tally)?;
            }
        }
        Ok(())
    }

    fn run_wavefront(&mut self, mut wave: Resident, tally: &mut Tally) -> Result<(), Stop> {
        let around = Surroundings { memory: self.memory, local: &mut self.local, tally };
        match self.grid.resume(&mut wave, around, None, run_to_pause)? {
            Some(Pause::End) => self.spare.push(wave.state),
            _ => self.at_barrier.push(wave),
        }
        Ok(())
    }
}
