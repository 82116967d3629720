//! The form of a routine that runs flat out: one list of micro-operations, without those that only
//! the stepper needs or whose results nothing reads, and with common pairs fused.

mod chains;

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};
use wavesim_isa::gcn::AtomicOp;

use super::crew::{RECORDED_YIELD_STEPS, YIELD_STEPS};
use super::fusion::{Fused, fuse, wide_sum};
use super::layout::Layout;
use super::liveness::{Liveness, TapeKind};
use super::micro::{Addressing, Control, Direction, Lanes, Micro, Move, Test, Use};
use super::placed::Work;
use super::routine::{Count, Routine, Step};
use super::shadow::Watch;
use super::slots::{EXEC, MODE, RowIndex, Slot, TEMPORARY_ROWS, TEMPORARY_SLOTS};
use crate::source::{OpId, Register};

/// An index into [`Tape::entries`].
pub(super) type EntryIndex = u32;

/// Whom a wavefront must let go first, so that atomic operations keep the stepper's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Turn {
    /// Nobody: it is no atomic operation, or any order leaves the same result.
    Free,
    /// The earlier wavefronts of its work-group.
    InGroup,
    /// Those, and the earlier work-groups.
    InGrid,
}

impl Turn {
    pub(crate) const ALL: [Turn; 3] = [Turn::Free, Turn::InGroup, Turn::InGrid];
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(super) micro: Micro,
    pub(super) work: Work,
    /// The instructions that have been executed once it starts, since the entry before.
    pub(super) count: Count,
    /// Of wavefronts that are at different entries, those with the lowest rank go first.
    pub(super) rank: u32,
    pub(crate) turn: Turn,
    /// Whether what follows it has no loop, and nothing that waits for its turn.
    is_last: bool,
    /// Whether wavefronts that wait for their turn here can take it together, in their order.
    pub(crate) shares_turn: bool,
    pub(crate) op: OpId,
    /// The lanes that are selected on reaching it.
    pub(super) within: Lanes,
    /// Whether its row of addresses is as the last access by that row found it.
    pub(super) keeps_addresses: bool,
    /// See [`Fused::parts`].
    pub(super) parts: SmallVec<[u32; 4]>,
}

#[derive(Clone, Debug)]
pub(crate) struct Tape {
    made_for: (TapeKind, Layout),
    pub(crate) entries: Vec<Entry>,
    /// For each of those, if the sanitizers run.
    pub(super) watches: Vec<Watch>,
    /// The first entry of each step.
    pub(super) starts: Vec<EntryIndex>,
    /// The places that must be reset for the next wavefronts.
    pub(super) written_rows: Vec<RowIndex>,
    pub(super) written_slots: Vec<Slot>,
    /// The only rows among them that matter if wavefronts are full, and show no register.
    pub(super) exposed_rows: Vec<RowIndex>,
    /// Whether wavefronts can come to differ in their MODE.
    pub(super) writes_mode: bool,
    pub(crate) has_global_atomics: bool,
    pub(crate) uses_local_memory: bool,
    /// See [`YIELD_STEPS`].
    pub(crate) yield_steps: u64,
}

/// The tapes of one routine, each made when it is first needed.
#[derive(Default)]
pub(crate) struct Tapes {
    tapes: Mutex<Vec<Arc<Tape>>>,
}

impl Tapes {
    pub(crate) fn get(&self, routine: &Routine, kind: TapeKind, layout: Layout) -> Arc<Tape> {
        let mut tapes = self.tapes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = tapes.iter().find(|tape| tape.made_for == (kind, layout)) {
            return Arc::clone(known);
        }
        Arc::clone(tapes.push_mut(Tape::new(routine, kind, layout).into()))
    }
}

/// Fills an empty list with what a step must do, fused.
fn needed_micros(routine: &Routine, step: &Step, liveness: &Liveness, micros: &mut Vec<Fused>) {
    let kept = step.micros.clone().filter(|&at| liveness.needed[at as usize]);
    micros.extend(kept.map(|at| Fused {
        micro: routine.micros[at as usize].clone(),
        op: routine.owners[at as usize],
        parts: smallvec![at],
    }));
    fuse(micros, routine.mask_dwords());
}

/// Whether each step can be reached other than from the one before it.
fn jump_targets(routine: &Routine) -> Vec<bool> {
    let mut is_target = vec![false; routine.steps.len() + 1];
    let addressed = routine.addresses.iter().map(|&(_, step)| step);
    for step in routine.micros.iter().filter_map(Micro::target).chain(addressed) {
        is_target[step as usize] = true;
    }
    for (index, step) in routine.steps.iter().enumerate() {
        // A subroutine returns to the step after its call.
        is_target[index + 1] |= routine
            .micros_of(step)
            .iter()
            .any(|micro| matches!(micro, Micro::Order(order) if order.target.is_some()));
    }
    is_target
}

/// For each step, the instructions that a wavefront is sure to execute from there on, if they are
/// not among those of the step before. Only the last of them may change lanes or use memory.
fn stretches(routine: &Routine, is_target: &[bool]) -> Vec<Range<u32>> {
    let is_last = |micro: &Micro| match micro {
        Micro::Control(control) => !matches!(**control, Control::Wait(_)),
        Micro::Memory(_) | Micro::Branch { .. } | Micro::Order(_) | Micro::ExecWritten => true,
        _ => false,
    };
    let mut stretches = vec![0..0; routine.steps.len()];
    let mut open = None;
    for (index, step) in routine.steps.iter().enumerate() {
        if is_target[index] {
            open = None;
        }
        if step.op_count != 0 {
            let op = step.op.index() as u32;
            let first = *open.get_or_insert_with(|| {
                stretches[index].start = op;
                index
            });
            stretches[first].end = op + step.op_count;
        }
        if routine.micros_of(step).iter().any(is_last) {
            open = None;
        }
    }
    stretches
}

impl Tape {
    /// Whether the order of work-groups shows in their atomic operations.
    pub(crate) fn orders_groups(&self) -> bool {
        self.entries.iter().any(|entry| entry.turn == Turn::InGrid)
    }

    fn new(routine: &Routine, kind: TapeKind, layout: Layout) -> Tape {
        let (liveness, is_target) = (Liveness::of(routine, kind), jump_targets(routine));
        let mut tape = Tape {
            made_for: (kind, layout),
            entries: Vec::with_capacity(routine.steps.len() + 1),
            watches: Vec::new(),
            starts: Vec::new(),
            written_rows: Vec::new(),
            written_slots: Vec::new(),
            exposed_rows: Vec::new(),
            writes_mode: false,
            has_global_atomics: false,
            uses_local_memory: false,
            yield_steps: if kind.records { RECORDED_YIELD_STEPS } else { YIELD_STEPS },
        };
        // An instruction with nothing left to do is counted by the next entry.
        let (mut count, mut within, mut op) = (Count::default(), Lanes::Active, OpId::default());
        let mut micros = Vec::new();
        let added = |micro, op| Fused { micro, op, parts: SmallVec::new() };
        let stretches = if kind.records { stretches(routine, &is_target) } else { Vec::new() };
        for (index, step) in routine.steps.iter().enumerate() {
            needed_micros(routine, step, &liveness, &mut micros);
            if let Some(ops) = stretches.get(index).filter(|ops| !ops.is_empty()) {
                let record = Micro::Control(Box::new(Control::Record(ops.clone())));
                micros.insert(0, added(record, step.op));
            }
            count += step.count();
            op = step.op;
            let is_dead =
                |mask| !liveness.is_read_from(index + 1, mask..mask + routine.mask_dwords());
            if let ([.., test, low], [choice, high]) = (&tape.entries[..], &micros[..])
                && !is_target[index]
                && tape.starts.last() == Some(&(tape.entries.len() as EntryIndex - 2))
                && let Some(sum) = wide_sum(
                    [&test.micro, &low.micro, &choice.micro, &high.micro],
                    routine,
                    is_dead,
                )
            {
                count += test.count;
                let parts =
                    [&test.parts[..], &low.parts, &choice.parts, &high.parts].concat().into();
                tape.entries.truncate(tape.entries.len() - 2);
                micros = vec![Fused { micro: sum, op, parts }];
            }
            if micros.is_empty() && count != Count::default() && is_target[index + 1] {
                micros.push(added(Micro::Nothing, op));
            }
            if let (Some(Fused { micro: Micro::Within(_), .. }), false) =
                (micros.first(), is_target[index])
                && let Some(undone) =
                    tape.entries.pop_if(|last| matches!(last.micro, Micro::Within(_)))
            {
                count += undone.count;
                within = undone.within;
            }
            tape.starts.push(tape.entries.len() as EntryIndex);
            for fused in micros.drain(..) {
                let next = if let Micro::Within(lanes) = fused.micro { lanes } else { within };
                let is_barrier = matches!(&fused.micro, Micro::Control(control) if matches!(**control, Control::Barrier));
                tape.push(fused, std::mem::take(&mut count), within);
                within = if is_barrier { Lanes::Active } else { next };
            }
        }
        tape.starts.push(tape.entries.len() as EntryIndex);
        tape.push(added(Micro::Control(Box::new(Control::End)), op), count, within);
        tape.survey_registers(routine);
        if layout.has_long_rows() {
            let mut entry_is_target = vec![false; tape.entries.len() + 1];
            for (&start, &is_target) in tape.starts.iter().zip(&is_target) {
                entry_is_target[start as usize] |= is_target;
            }
            tape.chain(routine, &entry_is_target);
        }
        for entry in &mut tape.entries {
            entry.work = Work::of(&entry.micro, layout, &tape.starts);
        }
        if kind.sanitizes {
            tape.watches = tape.entries.iter().map(|entry| Watch::of(entry, routine)).collect();
        }
        tape.assign_turns(kind);
        tape.assign_ranks();
        tape
    }

    fn push(&mut self, Fused { micro, op, parts }: Fused, count: Count, within: Lanes) {
        self.entries.push(Entry {
            micro,
            work: Work::Micro,
            count,
            rank: 0,
            turn: Turn::Free,
            is_last: false,
            shares_turn: false,
            keeps_addresses: false,
            op,
            within,
            parts,
        });
    }

    fn survey_registers(&mut self, routine: &Routine) {
        let mut rows = vec![false; routine.rows as usize];
        let mut slots = vec![false; routine.first_constant as usize];
        let mut has_indexed_slots = false;
        for Entry { micro, .. } in &self.entries {
            micro.visit(routine.mask_dwords(), |place, role| {
                let is_written = match place {
                    Register::Vector(row) => rows.get_mut(row as usize),
                    Register::Scalar(slot) => slots.get_mut(slot as usize),
                };
                if let Some(is_written) = is_written {
                    *is_written |= role != Use::Read;
                }
            });
            has_indexed_slots |= matches!(micro, Micro::Move(lane_move)
                if matches!(**lane_move, Move::Indexed { output: Register::Scalar(_), .. }));
        }
        self.writes_mode = slots.get(MODE as usize) == Some(&true);
        self.written_rows =
            (TEMPORARY_ROWS..routine.rows).filter(|&row| rows[row as usize]).collect();
        self.exposed_rows = self.written_rows.clone();
        let is_written = |&slot: &Slot| {
            let is_exec = slot == EXEC || slot == EXEC + 1;
            (slots[slot as usize] || has_indexed_slots || is_exec)
                && !TEMPORARY_SLOTS.contains(&slot)
        };
        self.written_slots = (0..routine.first_constant).filter(is_written).collect();
    }

    /// The order of atomic operations on a memory shows unless they all return nothing and
    /// commute with each other, as those of a histogram do. The race detector sees the order of all
    /// accesses to local memory.
    fn assign_turns(&mut self, kind: TapeKind) {
        // What the operations on local and on global memory commute with.
        let mut kinds: [Vec<Option<AtomicOp>>; 2] = Default::default();
        let mut atomics = Vec::new();
        for (index, entry) in self.entries.iter_mut().enumerate() {
            let Micro::Memory(transfer) = &entry.micro else { continue };
            let is_local = matches!(transfer.addressing, Addressing::Local { .. });
            let reaches =
                [is_local || matches!(transfer.addressing, Addressing::Flat(_)), !is_local];
            self.uses_local_memory |= reaches[0];
            if reaches[0] && kind.sanitizes {
                entry.turn = Turn::InGroup;
            }
            let Direction::Atomic { op, output, .. } = transfer.direction else { continue };
            // This is how the R600 family stores part of a dword.
            if op == AtomicOp::MaskOr && !is_local && output.is_none() {
                continue;
            }
            self.has_global_atomics |= !is_local;
            for (kinds, _) in kinds.iter_mut().zip(reaches).filter(|&(_, reached)| reached) {
                kinds.push(commutes_with(op).filter(|_| output.is_none()));
            }
            atomics.push((index, reaches));
        }
        let shows = kinds.map(|kinds| kinds.iter().any(|&kind| kind.is_none() || kind != kinds[0]));
        for (index, [local, global]) in atomics {
            if global && shows[1] {
                self.entries[index].turn = Turn::InGrid;
            } else if local && shows[0] {
                self.entries[index].turn = Turn::InGroup;
            }
        }
    }

    /// The entries that may follow one, the later first. A call is taken to come back.
    fn successors(&self, index: usize) -> SmallVec<[usize; 2]> {
        let micro = &self.entries[index].micro;
        let falls_through = match micro {
            Micro::Branch { test, .. } => *test != Test::Always,
            Micro::Control(control) => !control.is_final(),
            _ => true,
        };
        let target = micro.target().map(|step| self.starts[step as usize] as usize);
        let mut successors: SmallVec<[usize; 2]> =
            target.into_iter().chain(falls_through.then_some(index + 1)).collect();
        successors.sort_unstable_by(|a, b| b.cmp(a));
        successors
    }

    /// Wavefronts that part ways meet again soonest if those go first that are furthest behind.
    /// So entries are ranked in reverse post-order. The search takes the later successor first,
    /// which puts what follows a loop behind the loop, and it comes to called code last, which
    /// puts that in front of its callers.
    fn assign_ranks(&mut self) {
        let mut is_seen = vec![false; self.entries.len()];
        let mut finished = Vec::with_capacity(self.entries.len());
        let mut path: Vec<(usize, smallvec::IntoIter<[usize; 2]>)> = Vec::new();
        for root in 0..self.entries.len() {
            if !std::mem::replace(&mut is_seen[root], true) {
                path.push((root, self.successors(root).into_iter()));
            }
            while let Some((index, successors)) = path.last_mut() {
                match successors.find(|&next| !is_seen[next]) {
                    Some(next) => {
                        is_seen[next] = true;
                        path.push((next, self.successors(next).into_iter()));
                    }
                    None => {
                        finished.push(*index);
                        path.pop();
                    }
                }
            }
        }
        // Along the edge that closes a loop, `is_last` has not been set yet.
        for (rank, index) in (0..self.entries.len() as u32).rev().zip(finished) {
            let is_quiet =
                |&next: &usize| self.entries[next].is_last && self.entries[next].turn == Turn::Free;
            let is_last = !self.entries[index].micro.jumps_anywhere()
                && self.successors(index).iter().all(is_quiet);
            let entry = &mut self.entries[index];
            (entry.rank, entry.is_last) = (rank, is_last);
            entry.shares_turn = is_last && !may_lock(&entry.micro);
        }
    }
}

/// Whether `micro` may try for a lock, which one by one each wavefront might get.
fn may_lock(micro: &Micro) -> bool {
    use AtomicOp::*;
    let Micro::Memory(transfer) = micro else { return false };
    matches!(transfer.direction, Direction::Atomic { op: Swap | CompareSwap | Or | And, .. })
}

/// The first of the operations that give the same result in any order, if `op` is one.
fn commutes_with(op: AtomicOp) -> Option<AtomicOp> {
    use AtomicOp::*;
    match op {
        Add | Sub => Some(Add),
        SMin | SMax | UMin | UMax | And | Or | Xor => Some(op),
        _ => None,
    }
}
