//! What wavefronts did, as far as time depends on it.
//!
//! No value depends on time, so the runner executes wavefronts ahead of theirs, many in lock step,
//! and writes a script for each. The cycle model only replays those.

mod traffic;

use std::ops::Range;

use wavesim_isa::chip::timing::Architecture;

pub(crate) use traffic::{Geometry, Request, SCRATCH, Sweep, Traffic, scramble};

use crate::engine::{Gang, WaveMask};
use crate::memory::Journal;
use crate::row::{LaneMask, first_lanes};
use crate::simd::{Simd, ones, prefetch, specialise};
use traffic::Memo;

/// What becomes of a wavefront after a passage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Then {
    #[default]
    Continue,
    Barrier,
    End,
}

/// Instructions that a wavefront executed one after another. Only the last can have used memory.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Passage {
    /// The index of the first, and of the one after the last.
    pub(crate) first: u32,
    pub(crate) end: u32,
    /// Whether the chip skipped one half of the wavefront, for lack of an active lane.
    pub(crate) skips_half: bool,
    pub(crate) then: Then,
    pub(crate) traffic: Traffic,
}

/// Passages that have been executed and are yet to be timed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Script {
    passages: Vec<Passage>,
    lines: Vec<u64>,
    next_passage: usize,
    next_line: usize,
}

impl Script {
    pub(crate) fn clear(&mut self) {
        self.passages.clear();
        self.lines.clear();
        (self.next_passage, self.next_line) = (0, 0);
    }

    #[inline(always)]
    pub(crate) fn take_passage(&mut self) -> Option<Passage> {
        let passage = *self.passages.get(self.next_passage)?;
        self.next_passage += 1;
        // Hundreds of scripts are read side by side, which is more than the host can follow.
        if let Some(later) = self.passages.get(self.next_passage + 4) {
            prefetch(later);
        }
        Some(passage)
    }

    /// The lines that the passage which was taken last asks for.
    #[inline(always)]
    pub(crate) fn take_lines(&mut self, traffic: Traffic) -> &[u64] {
        let lines = &self.lines[self.next_line..][..traffic.lines.into()];
        self.next_line += lines.len();
        if let Some(later) = self.lines.get(self.next_line + 4) {
            prefetch(later);
        }
        lines
    }

    pub(crate) fn lines_mut(&mut self) -> &mut [u64] {
        &mut self.lines
    }
}

/// A script that is being written.
#[derive(Debug, Default)]
pub(crate) struct Draft {
    script: Script,
    /// The passage that the wavefront is in. Its lines are the script's last.
    open: Passage,
}

impl Draft {
    pub(crate) fn has_passages(&self) -> bool {
        !self.script.passages.is_empty()
    }

    /// Roughly the host memory that has been filled.
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.script.passages[..]) + size_of_val(&self.script.lines[..])
    }

    /// Puts the passages that are complete in place of a script that has been used up.
    pub(crate) fn hand_over(&mut self, script: &mut Script) {
        script.clear();
        std::mem::swap(&mut self.script, script);
        let complete = script.lines.len() - usize::from(self.open.traffic.lines);
        self.script.lines.extend(script.lines.drain(complete..));
    }

    #[inline(always)]
    fn enter(&mut self, ops: &Range<u32>, skips_half: bool) {
        let open = &mut self.open;
        if open.end == ops.start && open.skips_half == skips_half && open.traffic.is_none() {
            open.end = ops.end;
            return;
        }
        if open.first != open.end {
            self.script.passages.push(*open);
        }
        *open = Passage { first: ops.start, end: ops.end, skips_half, ..Passage::default() };
    }
}

/// What one instruction did, over all wavefronts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    pub(crate) executions: u64,
    pub(crate) active_lanes: u64,
    pub(crate) transactions: u64,
    pub(crate) bank_conflicts: u64,
}

/// What the scripts of one launch have in common.
pub(crate) struct Recorder {
    pub(crate) geometry: Geometry,
    /// The instructions in all scripts so far.
    pub(crate) instructions: u64,
    /// Where to save what is overwritten in global memory, if that is to be taken back.
    pub(crate) journal: Option<Journal>,
    /// By instruction. Executions and lanes are kept as the difference from the one before.
    usages: Vec<Usage>,
    /// By instruction, its last access.
    memos: Vec<Option<Box<Memo>>>,
    /// By wavefront of a gang, an access that is about to be made.
    pub(crate) planned: Vec<Sweep>,
}

impl Recorder {
    /// One for a program of so many instructions.
    pub(crate) fn new(architecture: &Architecture, wave_lanes: u32, ops: usize) -> Recorder {
        Recorder {
            geometry: Geometry::new(architecture, wave_lanes),
            instructions: 0,
            journal: None,
            usages: vec![Usage::default(); ops + 1],
            memos: (0..=ops).map(|_| None).collect(),
            planned: Vec::new(),
        }
    }

    /// For each instruction.
    pub(crate) fn usages(&self) -> impl Iterator<Item = Usage> {
        self.usages.iter().scan(Usage::default(), |sums, change| {
            let executions = sums.executions.wrapping_add(change.executions);
            let active_lanes = sums.active_lanes.wrapping_add(change.active_lanes);
            *sums = Usage { executions, active_lanes, ..*change };
            Some(*sums)
        })
    }
}

/// The scripts of a gang's wavefronts, while it runs.
pub(crate) struct Recording<'a> {
    pub(crate) recorder: &'a mut Recorder,
    pub(crate) drafts: &'a mut [Draft],
}

impl Recording<'_> {
    /// The same for the gang that starts at a later wavefront.
    pub(crate) fn starting_at(&mut self, wave: usize) -> Recording<'_> {
        Recording { recorder: self.recorder, drafts: &mut self.drafts[wave..] }
    }

    /// Notes that the cohort is about to execute some instructions, with its lanes as they are.
    pub(crate) fn enter(&mut self, simd: Simd, gang: &Gang, ops: &Range<u32>) {
        specialise!(simd, _ => {
            let mut lanes = 0;
            for wave in ones(gang.cohort) {
                let active = gang.exec_of(wave);
                lanes += u64::from(active.count_ones());
                self.drafts[wave].enter(ops, self.recorder.geometry.skips_half(active));
            }
            let (recorder, waves) = (&mut *self.recorder, u64::from(gang.cohort.count_ones()));
            recorder.instructions += waves * ops.len() as u64;
            for (op, sign) in [(ops.start, 1), (ops.end, u64::MAX)] {
                let usage = &mut recorder.usages[op as usize];
                usage.executions = usage.executions.wrapping_add(waves.wrapping_mul(sign));
                usage.active_lanes = usage.active_lanes.wrapping_add(lanes.wrapping_mul(sign));
            }
        })
    }

    /// Notes that some wavefronts have reached a barrier, or their end.
    pub(crate) fn pause(&mut self, waves: WaveMask, then: Then) {
        for wave in ones(waves) {
            let Draft { script, open } = &mut self.drafts[wave];
            script.passages.push(Passage { then, ..std::mem::take(open) });
        }
    }

    /// Notes an access by one wavefront.
    #[inline(always)]
    pub(crate) fn access(&mut self, wave: usize, sweep: &Sweep) {
        let (Draft { script, open }, recorder) = (&mut self.drafts[wave], &mut *self.recorder);
        let op = open.end.saturating_sub(1) as usize;
        let memo = recorder.memos[op].get_or_insert_with(Memo::new);
        let (traffic, conflicts) = memo.reduce(&recorder.geometry, sweep, &mut script.lines);
        open.traffic += traffic;
        recorder.usages[op].transactions += u64::from(traffic.lines);
        recorder.usages[op].bank_conflicts += u64::from(conflicts);
    }

    /// Notes that some wavefronts load the same bytes through the constant cache.
    pub(crate) fn load_uniform(&mut self, waves: WaveMask, address: u64, bytes: u32) {
        let lines = self.recorder.geometry.lines_of(address, bytes);
        let count = (lines.end - lines.start) as u16;
        for wave in ones(waves) {
            let Draft { script, open } = &mut self.drafts[wave];
            script.lines.extend(lines.clone());
            open.traffic += Traffic { lines: count, lookups: count, ..Traffic::default() };
            self.recorder.usages[open.end.saturating_sub(1) as usize].transactions +=
                u64::from(count);
        }
    }
}

impl Geometry {
    /// Whether a wavefront with these active lanes takes only one of two passes.
    #[inline(always)]
    pub(crate) fn skips_half(&self, active: LaneMask) -> bool {
        self.skips_idle_half && (active >> 32 == 0 || active & first_lanes(32) == 0)
    }
}
