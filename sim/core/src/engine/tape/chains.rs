//! Looks along the straight runs of a tape, for results that need never be stored, addresses
//! that stay the same from one access to the next, and rows that need no reset.

use smallvec::SmallVec;

use super::{Entry, Tape};
use crate::engine::layout::Inputs;
use crate::engine::micro::{Lanes, Micro, Move, Use};
use crate::engine::placed::pairs;
use crate::engine::routine::Routine;
use crate::engine::slots::RowIndex;
use crate::meaning::chained::{ShortShiftLeft, ShortShiftRight, chain, commutes};
use crate::meaning::{Meaning, common};
use crate::source::Register;

/// How many entries apart a result and its use, or its use and its end, are looked for.
const REACH: usize = 12;

/// An operation on the active lanes of rows.
#[derive(Clone, Copy)]
struct Computation {
    meaning: Meaning,
    outputs: [RowIndex; 2],
    inputs: Inputs,
}

impl Computation {
    fn of(micro: &Micro) -> Option<Computation> {
        match *micro {
            Micro::Vector { meaning, lanes: Lanes::Active, output, ref inputs } => {
                Some(Computation { meaning, outputs: [output, output + 1], inputs: pairs(inputs) })
            }
            Micro::Wide { meaning, outputs, inputs } => {
                Some(Computation { meaning, outputs, inputs })
            }
            _ => None,
        }
    }

    fn input(&self, index: usize) -> &[Register] {
        &self.inputs[index][..self.meaning.input_dwords[index].into()]
    }

    fn results(&self) -> SmallVec<[Register; 2]> {
        self.outputs[..self.meaning.output_dwords.into()]
            .iter()
            .map(|&row| Register::Vector(row))
            .collect()
    }

    fn into_micro(self) -> Micro {
        let Computation { meaning, outputs, inputs } = self;
        match meaning.output_dwords {
            1 => Micro::Vector {
                meaning,
                lanes: Lanes::Active,
                output: outputs[0],
                inputs: inputs.map(|[low, _]| low),
            },
            _ => Micro::Wide { meaning, outputs, inputs },
        }
    }
}

/// Whether the same lanes go on from it to the next entry, and it uses only what it names.
fn is_straight(micro: &Micro) -> bool {
    use Micro::*;
    matches!(
        micro,
        Scalar { .. }
            | Vector { .. }
            | Wide { .. }
            | Test { .. }
            | Ballot { .. }
            | Choose { .. }
            | Memory(_)
            | Nothing
    )
}

/// Gives some operations a meaning that costs less for the operands that they have.
fn simplify(micro: &mut Micro, routine: &Routine) {
    let Micro::Vector { meaning, inputs, .. } = micro else { return };
    let is_short = matches!(inputs[1], Register::Scalar(slot) if routine.constant(slot).is_some_and(|count| count < 32));
    if meaning.is::<common::FunnelRight<u32>>() && inputs[0] == inputs[1] {
        *meaning = Meaning::vectorised::<common::RotateRight<u32>>();
        inputs[1] = inputs[2];
    } else if is_short && meaning.is::<common::ShiftLeft<u64>>() {
        *meaning = Meaning::vectorised::<ShortShiftLeft>();
    } else if is_short && meaning.is::<common::ShiftRight<u64>>() {
        *meaning = Meaning::vectorised::<ShortShiftRight>();
    }
}

struct Survey<'a> {
    entries: &'a [Entry],
    is_target: &'a [bool],
    mask_dwords: u32,
}

impl Survey<'_> {
    /// Whether an entry uses one of `places` in a way that passes `test`.
    fn uses(&self, at: usize, places: &[Register], test: impl Fn(Use) -> bool) -> bool {
        let mut found = false;
        self.entries[at]
            .micro
            .visit(self.mask_dwords, |place, role| found |= test(role) && places.contains(&place));
        found
    }

    /// The entry that has made `value`, if nothing else has used it since.
    fn producer(&self, at: usize, value: &[Register]) -> Option<usize> {
        let earlier = (at.saturating_sub(REACH)..at).rev();
        let mut run = earlier
            .take_while(|&at| !self.is_target[at + 1] && is_straight(&self.entries[at].micro));
        run.find(|&at| self.uses(at, value, |_| true))
    }

    /// Whether what a row holds before an entry is overwritten by it, or is soon and unread.
    fn ends_at(&self, at: usize, row: Register) -> bool {
        for next in (at..self.entries.len()).take(REACH) {
            if !is_straight(&self.entries[next].micro)
                || next != at && self.uses(next, &[row], |role| role == Use::Read)
            {
                return false;
            }
            if self.uses(next, &[row], |role| role == Use::Write(Lanes::Active)) {
                return true;
            }
        }
        false
    }

    /// One computation for an entry and the one that makes its input of this number.
    fn chained(&self, at: usize, index: usize) -> Option<(usize, Computation)> {
        let second = Computation::of(&self.entries[at].micro)?;
        if second.meaning.inputs.len() != 2 || index == 1 && !commutes(&second.meaning) {
            return None;
        }
        let value = second.input(index);
        let from = self.producer(at, value)?;
        let first = Computation::of(&self.entries[from].micro)?;
        let meaning = chain(&first.meaning, &second.meaning)?;
        let is_only_use = first.results()[..] == *value
            && !second.input(1 - index).iter().any(|other| value.contains(other))
            && value.iter().all(|&row| self.ends_at(at, row));
        let changes_input = |between| {
            (0..2).any(|index| self.uses(between, first.input(index), |role| role != Use::Read))
        };
        // The parts of a fused entry write temporaries, and so cannot move.
        let can_wait = self.entries[from].parts.len() == 1 && !(from + 1..at).any(changes_input);
        let inputs = [first.inputs[0], first.inputs[1], second.inputs[1 - index]];
        (is_only_use && can_wait).then_some((from, Computation { meaning, inputs, ..second }))
    }
}

impl Tape {
    /// Fuses short operations with the only one that uses their result. `is_target` is by entry.
    pub(super) fn chain(&mut self, routine: &Routine, is_target: &[bool]) {
        self.entries.iter_mut().for_each(|entry| simplify(&mut entry.micro, routine));
        let mut is_gone = vec![false; self.entries.len()];
        for at in 0..self.entries.len() {
            let survey =
                Survey { entries: &self.entries, is_target, mask_dwords: routine.mask_dwords() };
            let Some((from, both)) = (0..2).find_map(|index| survey.chained(at, index)) else {
                continue;
            };
            let part = self.entries[from].parts[0];
            self.entries[at].micro = both.into_micro();
            self.entries[at].parts.insert(0, part);
            self.entries[from].micro = Micro::Nothing;
            is_gone[from] = true;
        }
        self.note_kept_addresses(routine, is_target);
        self.find_exposed_rows(routine, is_target);
        self.remove(&is_gone);
    }

    /// Marks the accesses whose row of addresses has not changed since the last that used it.
    fn note_kept_addresses(&mut self, routine: &Routine, is_target: &[bool]) {
        let mut unchanged = SmallVec::<[RowIndex; 8]>::new();
        for (entry, &is_target) in self.entries.iter_mut().zip(is_target) {
            if is_target || !is_straight(&entry.micro) {
                unchanged.clear();
            }
            if let Micro::Memory(transfer) = &entry.micro
                && let Some(row) = transfer.addressing.low_row()
            {
                entry.keeps_addresses = unchanged.contains(&row);
                unchanged.extend((!entry.keeps_addresses).then_some(row));
            }
            // A fused entry's parts may write rows that it does not, but nothing reads those.
            entry.micro.visit(routine.mask_dwords(), |place, role| {
                if role != Use::Read {
                    unchanged.retain(|row| Register::Vector(*row) != place);
                }
            });
        }
    }

    /// Finds the rows of which some lane may be read before it is written, if all lanes start
    /// active. A write covers the reads up to the next change of lanes or jump target, and one that
    /// every wavefront begins with covers all.
    fn find_exposed_rows(&mut self, routine: &Routine, is_target: &[bool]) {
        const ALWAYS: u32 = u32::MAX;
        let mut covered_in = vec![0; routine.rows as usize];
        let mut is_exposed = vec![false; routine.rows as usize];
        let (mut run, mut is_opening) = (1, true);
        for (at, Entry { micro, .. }) in self.entries.iter().enumerate() {
            if matches!(micro, Micro::Move(lane_move) if matches!(**lane_move, Move::Indexed { .. } | Move::Relative { .. }))
            {
                return;
            }
            let is_lane_wise =
                is_straight(micro) && !matches!(micro, Micro::Vector { lanes: Lanes::In(_), .. });
            let keeps_lanes = is_lane_wise || matches!(micro, Micro::Branch { .. });
            run += u32::from(is_target[at] || !keeps_lanes);
            is_opening &= is_lane_wise && (at == 0 || !is_target[at]);
            micro.visit(routine.mask_dwords(), |place, role| {
                let Register::Vector(row) = place else { return };
                let Some(covered) = covered_in.get_mut(row as usize) else { return };
                match role {
                    Use::Read => is_exposed[row as usize] |= *covered < run,
                    Use::Write(Lanes::Active) if is_opening => *covered = ALWAYS,
                    Use::Write(Lanes::Active) if is_lane_wise => *covered = run.max(*covered),
                    Use::Write(_) => {}
                }
            });
        }
        self.exposed_rows.retain(|&row| is_exposed[row as usize]);
    }

    /// Removes some entries, whose counts go to those that follow.
    fn remove(&mut self, is_gone: &[bool]) {
        let mut numbers = Vec::with_capacity(is_gone.len());
        let mut kept = 0;
        for (at, &is_gone) in is_gone.iter().enumerate() {
            numbers.push(kept);
            if is_gone {
                let count = self.entries[at].count;
                self.entries[at + 1].count += count;
            } else {
                kept += 1;
            }
        }
        self.starts.iter_mut().for_each(|start| *start = numbers[*start as usize]);
        let mut is_gone = is_gone.iter();
        self.entries.retain(|_| is_gone.next() == Some(&false));
    }
}
