//! Finds the micro-operations that a tape can do without.
//!
//! Nearly every scalar instruction sets SCC, and every gfx6 sum sets VCC; few of these flags are
//! read. This is apart from the backend's liveness because the engine judges that backend, and
//! because it follows only a wavefront's scalar slots and each instruction's temporaries.

use std::ops::Range;

use bitvec::array::BitArray;
use smallvec::SmallVec;

use super::micro::{Control, Micro, Move, Test, Use};
use super::routine::Routine;
use super::slots::{EXEC, Slot, TEMPORARY_ROWS, TEMPORARY_SLOTS};
use crate::source::Register;

/// What a tape must keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TapeKind {
    /// Whether anything looks at a scalar register after the end.
    pub(crate) shows_scalars: bool,
    pub(crate) sanitizes: bool,
    /// Whether it writes [scripts](crate::script).
    pub(crate) records: bool,
}

/// If liveness has not settled after this many rounds, everything is live at every back edge.
const MAX_ROUNDS: usize = 16;

type Slots = BitArray<[u64; 2]>;

const ALL_SLOTS: Slots = Slots { data: [u64::MAX; 2], ..Slots::ZERO };

/// What may still be read. Any register that has no bit here may be.
#[derive(Clone, Copy)]
struct Live {
    /// The slots below EXEC.
    slots: Slots,
    /// Temporary rows, then temporary slots.
    temporaries: BitArray<[u64; 1]>,
}

impl Live {
    const ALL: Live = Live { slots: ALL_SLOTS, ..Live::NONE };
    const NONE: Live = Live { slots: BitArray::ZERO, temporaries: BitArray::ZERO };

    fn at_end(kind: TapeKind) -> Live {
        if kind.shows_scalars { Live::ALL } else { Live::NONE }
    }

    fn temporary_bit(register: Register) -> Option<usize> {
        match register {
            Register::Vector(row @ ..TEMPORARY_ROWS) => Some(row as usize),
            Register::Scalar(slot) if TEMPORARY_SLOTS.contains(&slot) => {
                Some((TEMPORARY_ROWS + slot - TEMPORARY_SLOTS.start) as usize)
            }
            _ => None,
        }
    }

    fn slot_bit(register: Register) -> Option<usize> {
        const END: Slot = EXEC;
        match register {
            Register::Scalar(slot @ ..END) => Some(slot as usize),
            _ => None,
        }
    }

    fn contains(self, register: Register) -> bool {
        match Live::temporary_bit(register) {
            Some(bit) => self.temporaries[bit],
            None => Live::slot_bit(register).is_none_or(|bit| self.slots[bit]),
        }
    }

    /// Goes back over `micro`, and says whether it is needed.
    fn pass(&mut self, micro: &Micro, mask_dwords: u32, live_in: &[Live], kind: TapeKind) -> bool {
        match micro {
            Micro::Scalar { .. }
            | Micro::Vector { .. }
            | Micro::Ballot { .. }
            | Micro::Merge { .. } => {
                let mut needed = false;
                micro.visit(mask_dwords, |register, role| {
                    needed |= role != Use::Read && self.contains(register);
                });
                if !needed {
                    return false;
                }
            }
            Micro::Branch { test, target } => {
                let kept = if *test == Test::Always { Slots::ZERO } else { self.slots };
                self.slots = kept | live_in[*target as usize].slots;
            }
            Micro::Order(order) if order.returns => self.slots = ALL_SLOTS,
            Micro::Order(order) => {
                self.slots |=
                    order.target.map_or(Slots::ZERO, |target| live_in[target as usize].slots)
            }
            Micro::Control(control) => match **control {
                Control::Wait(_) | Control::Observe(_) => return false,
                Control::Undefine(_) | Control::Decide(_) if !kind.sanitizes => return false,
                // It leaves the value as it was.
                Control::Undefine(_) => return true,
                Control::End | Control::Return => self.slots = Live::at_end(kind).slots,
                Control::Jump(_) => self.slots = ALL_SLOTS,
                _ => {}
            },
            Micro::Move(lane_move) if matches!(**lane_move, Move::Indexed { .. }) => {
                self.slots = ALL_SLOTS;
                self.temporaries.fill(true);
                return true;
            }
            Micro::Nothing => return false,
            _ => {}
        }
        let mut read = SmallVec::<[usize; 8]>::new();
        micro.visit(mask_dwords, |register, role| {
            match (Live::slot_bit(register), Live::temporary_bit(register), role) {
                (Some(bit), _, Use::Read) => read.push(bit),
                (Some(bit), _, _) => self.slots.set(bit, false),
                (_, Some(bit), Use::Read) => self.temporaries.set(bit, true),
                _ => {}
            }
        });
        read.into_iter().for_each(|bit| self.slots.set(bit, true));
        true
    }
}

pub(super) struct Liveness {
    /// Whether each micro-operation of the routine is needed.
    pub(super) needed: Vec<bool>,
    /// By step, and then for the end.
    live_in: Vec<Live>,
}

impl Liveness {
    /// Whether some of `slots` may be read from a step on, before they are written.
    pub(super) fn is_read_from(&self, step: usize, mut slots: Range<Slot>) -> bool {
        slots.any(|slot| self.live_in[step].contains(Register::Scalar(slot)))
    }

    pub(super) fn of(routine: &Routine, kind: TapeKind) -> Liveness {
        let mut needed = vec![true; routine.micros.len()];
        let mut round = |live_in: &mut [Live]| {
            let (mut live, mut settled) = (Live::at_end(kind), true);
            for (index, step) in routine.steps.iter().enumerate().rev() {
                for at in step.micros.clone().rev().map(|at| at as usize) {
                    needed[at] =
                        live.pass(&routine.micros[at], routine.mask_dwords(), live_in, kind);
                }
                live.temporaries = BitArray::ZERO;
                settled &= live_in[index].slots.data == live.slots.data;
                live_in[index] = live;
            }
            settled
        };
        let mut live_in = vec![Live::NONE; routine.steps.len()];
        live_in.push(Live::at_end(kind));
        if !(0..MAX_ROUNDS).any(|_| round(&mut live_in)) {
            live_in.fill(Live::ALL);
            round(&mut live_in);
        }
        Liveness { needed, live_in }
    }
}
