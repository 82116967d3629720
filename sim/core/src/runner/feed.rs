//! Runs work-groups on demand, for the cycle model, and writes a script for each wavefront.
//!
//! A team runs for a while whenever one of its wavefronts has used up its script. So the teams of
//! all work-groups on the chip are under way at once, and no script gets long.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::team::{Team, crew_size, team_size};
use crate::engine::{Layout, Tape, TapeKind};
use crate::fault::{Stop, WaveId};
use crate::grid::Grid;
use crate::memory::Memory;
use crate::outcome::Tally;
use crate::script::{Draft, Recorder, Recording, Script};

/// A team goes on until it has written this much, which pays for fetching its registers.
const SLICE_BYTES: u64 = 48 << 10;
/// That is cut down where all teams together would write more than this.
const ALL_SLICES_BYTES: u64 = 8 << 20;

/// Why a wavefront's script does not go on.
pub(crate) enum Halt {
    Stop(Stop),
    /// The scripts have reached the limit on instructions.
    Limit,
}

/// Where a wavefront's script comes from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Author {
    shift: u32,
    seat: u32,
    pub(crate) id: WaveId,
}

/// Work-groups that were started together.
#[derive(Default)]
struct Shift<'a> {
    /// None once all have ended.
    team: Option<Team<'a>>,
    /// These two are by wavefront.
    drafts: Vec<Draft>,
    ids: Vec<WaveId>,
    /// The wavefronts whose scripts have not been replayed to the end.
    unfinished: usize,
}

/// How the teams of a feed are made.
pub(crate) struct Plan {
    tape: Arc<Tape>,
    team_size: u64,
    slice_bytes: usize,
}

impl Plan {
    /// That for a chip which holds so many work-groups at once.
    pub(crate) fn new(grid: &Grid, resident: u64) -> Plan {
        let plan = |team_size, slice_bytes| {
            let kind = TapeKind { shows_scalars: false, sanitizes: false, records: true };
            let layout = Layout::new(&grid.setup, crew_size(grid, team_size));
            let tape = grid.program.tapes.get(&grid.setup.routine, kind, layout);
            Plan { tape, team_size, slice_bytes }
        };
        let teams = resident.min(grid.group_count).div_ceil(team_size(grid));
        let usual = plan(team_size(grid), SLICE_BYTES.min(ALL_SLICES_BYTES / teams) as usize);
        // Work-groups that draw tickets or take locks must not get far ahead of their time.
        if usual.tape.orders_groups() { plan(1, 0) } else { usual }
    }
}

pub(crate) struct Feed<'a> {
    grid: &'a Grid,
    memory: &'a Memory,
    plan: &'a Plan,
    pub(crate) recorder: Recorder,
    max_instructions: u64,
    /// The work-groups that have not been started.
    groups: Box<dyn Iterator<Item = u64> + 'a>,
    /// Those that have been, but not handed out: their shift, and their wavefronts in it.
    upcoming: VecDeque<(usize, Range<usize>)>,
    shifts: Vec<Shift<'a>>,
    free_shifts: Vec<usize>,
    idle_teams: Vec<Team<'a>>,
    tally: Tally,
}

impl<'a> Feed<'a> {
    pub(crate) fn new(
        grid: &'a Grid,
        memory: &'a Memory,
        plan: &'a Plan,
        groups: Box<dyn Iterator<Item = u64> + 'a>,
        recorder: Recorder,
        max_instructions: u64,
    ) -> Feed<'a> {
        Feed {
            grid,
            memory,
            plan,
            recorder,
            max_instructions,
            groups,
            upcoming: VecDeque::new(),
            shifts: Vec::new(),
            free_shifts: Vec::new(),
            idle_teams: Vec::new(),
            tally: Tally::default(),
        }
    }

    /// The most instructions that a wavefront has executed to its end.
    pub(crate) fn longest_wavefront(&self) -> u64 {
        self.tally.longest_wavefront
    }

    /// Puts the wavefronts of the next work-group in `authors`. Returns false if none is left.
    pub(crate) fn admit(&mut self, authors: &mut Vec<Author>) -> bool {
        if self.upcoming.is_empty() {
            self.start_shift();
        }
        let Some((shift, seats)) = self.upcoming.pop_front() else { return false };
        let ids = &self.shifts[shift].ids;
        authors.clear();
        authors.extend(seats.map(|seat| Author {
            shift: shift as u32,
            seat: seat as u32,
            id: ids[seat],
        }));
        true
    }

    fn start_shift(&mut self) {
        let mut groups = self.groups.by_ref().take(self.plan.team_size as usize).peekable();
        if groups.peek().is_none() {
            return;
        }
        let mut team = self.idle_teams.pop().unwrap_or_else(|| {
            Team::new(self.grid, &self.plan.tape, self.memory, self.plan.team_size, false)
        });
        team.admit(groups);
        let index = self.free_shifts.pop().unwrap_or(self.shifts.len());
        self.shifts.resize_with(self.shifts.len().max(index + 1), Shift::default);
        self.upcoming.extend(team.seats_by_group().map(|seats| (index, seats)));
        let shift = &mut self.shifts[index];
        shift.ids.clear();
        shift.ids.extend(team.wave_ids());
        shift.unfinished = shift.ids.len();
        shift.drafts.resize_with(shift.unfinished, Draft::default);
        if shift.unfinished == 0 {
            self.free_shifts.push(index);
            self.idle_teams.push(team);
        } else {
            shift.team = Some(team);
        }
    }

    /// Gives a wavefront that has not ended the next part of its script, in place of the last.
    pub(crate) fn refill(&mut self, author: Author, script: &mut Script) -> Result<(), Halt> {
        let Shift { team, drafts, .. } = &mut self.shifts[author.shift as usize];
        let seat = author.seat as usize;
        let written = |drafts: &[Draft]| drafts.iter().map(Draft::bytes).sum::<usize>();
        if !drafts[seat].has_passages() {
            let enough = written(drafts) + self.plan.slice_bytes;
            while let Some(running) = team
                && (!drafts[seat].has_passages() || written(drafts) < enough)
            {
                if self.recorder.instructions > self.max_instructions {
                    return Err(Halt::Limit);
                }
                let recording = Recording { recorder: &mut self.recorder, drafts };
                if !running.advance(&mut self.tally, Some(recording)) {
                    running.retire(&mut self.tally).map_err(Halt::Stop)?;
                    self.idle_teams.extend(team.take());
                }
            }
        }
        drafts[seat].hand_over(script);
        Ok(())
    }

    /// Notes that a wavefront's script has been replayed to its end.
    pub(crate) fn dismiss(&mut self, author: Author) {
        let shift = &mut self.shifts[author.shift as usize];
        shift.unfinished -= 1;
        if shift.unfinished == 0 {
            self.free_shifts.push(author.shift as usize);
        }
    }
}
