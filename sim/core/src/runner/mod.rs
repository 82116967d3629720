//! Runs a whole dispatch flat out, with work-groups spread over threads.
//!
//! The grid is cut into batches that threads claim in order. Their tallies are merged in that
//! order up to the first fault, so the outcome does not depend on the number of threads.

mod feed;
mod team;

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::dispatch::Dispatch;
use crate::engine::{Layout, Tape, TapeKind};
use crate::event::Event;
use crate::fault::{RunError, Stop};
use crate::grid::Grid;
use crate::machine::Machine;
use crate::memory::Memory;
use crate::options::{Options, Progress, Sanitize};
use crate::outcome::{Outcome, Tally};
use crate::program::Program;
pub(crate) use feed::{Author, Feed, Halt, Plan};
use team::{Team, crew_size, team_size};

/// Enough batches to balance the threads, and few enough that their tallies take no room.
const MAX_BATCHES: u64 = 1024;

/// Asking the host takes longer than a small launch does.
static HOST_THREADS: LazyLock<u64> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, |count| count.get() as u64));

/// Runs `program` over `dispatch`. A fault of the kernel is part of the outcome.
pub fn run(
    program: &Program,
    dispatch: &Dispatch,
    memory: &mut Memory,
    options: &Options,
) -> Result<Outcome, RunError> {
    let grid = Grid::new(program, dispatch, memory, options)?;
    if program.shared_code().needs_watching(options) {
        return run_stepped(grid, memory, Event::default());
    }
    // The plain level shares no short cut with the others.
    if options.simd.is_plain() {
        return run_stepped(grid, memory, Event::without_registers());
    }
    let kind = TapeKind {
        shows_scalars: grid.shows_scalars(),
        sanitizes: options.sanitize != Sanitize::Off,
        records: false,
    };
    let tape = program.tapes.get(
        &grid.setup.routine,
        kind,
        Layout::new(&grid.setup, crew_size(&grid, team_size(&grid))),
    );
    let (tally, stop) = run_batches(&grid, &tape, memory);
    memory.unmap_segments();
    grid.outcome(tally, stop)
}

fn run_stepped(grid: Grid, memory: &mut Memory, mut event: Event) -> Result<Outcome, RunError> {
    let progress = grid.options.progress.clone();
    let mut machine = Machine::on_grid(grid, std::mem::take(memory));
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

fn run_batches(grid: &Grid, tape: &Tape, memory: &Memory) -> (Tally, Option<Stop>) {
    let queue = Queue {
        batch_size: grid.group_count.div_ceil(MAX_BATCHES).next_multiple_of(team_size(grid)),
        next: AtomicU64::new(0),
        end: AtomicU64::new(grid.group_count),
        done: AtomicU64::new(0),
    };
    let threads = thread_count(grid, tape).min(grid.group_count.div_ceil(queue.batch_size));
    let work = || queue.drain(grid, Team::new(grid, tape, memory, team_size(grid), threads > 1));
    let mut batches = std::thread::scope(|scope| {
        // If the host refuses a thread, the others take its share.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..threads).map_while(spawn).collect();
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

fn thread_count(grid: &Grid, tape: &Tape) -> u64 {
    match grid.options.threads {
        _ if tape.has_global_atomics => 1,
        0 => *HOST_THREADS,
        threads => threads as u64,
    }
}

impl Queue {
    /// Runs batch after batch, until none is left.
    fn drain(&self, grid: &Grid, mut team: Team<'_>) -> Vec<Batch> {
        let (mut batches, size) = (Vec::new(), team_size(grid));
        loop {
            let first_group = self.next.fetch_add(self.batch_size, Relaxed);
            let end = self.end.load(Relaxed).min(first_group + self.batch_size);
            if first_group >= end {
                return batches;
            }
            let mut tally = Tally::default();
            let mut firsts = (first_group..end).step_by(size as usize);
            let stop =
                firsts.find_map(|first| team.run(first..end.min(first + size), &mut tally).err());
            if stop.is_some() {
                self.end.fetch_min(first_group, Relaxed);
            }
            batches.push(Batch { first_group, tally, stop });
            if let Some(Progress(report)) = &grid.options.progress {
                let count = end - first_group;
                report(self.done.fetch_add(count, Relaxed) + count, grid.group_count);
            }
        }
    }
}
