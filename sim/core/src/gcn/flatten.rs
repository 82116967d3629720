//! The form of a program that runs flat out: one list of micro-operations, without those that
//! only the sanitizers need or whose results nothing reads.
//!
//! Nearly every scalar instruction sets SCC, and every gfx6 sum sets VCC; few of these flags are
//! read.

use cranelift_entity::EntityRef;

use super::code::{Code, Operation, Traits};
use super::layout::{EXEC, Slot, TEMPORARY_ROWS, TEMPORARY_SLOTS};
use super::micro::{Control, Micro, Move, Test, Use};
use crate::program::{OpId, Register};

/// If liveness has not settled after this many rounds, everything is live at every back edge.
const MAX_ROUNDS: usize = 16;

/// One micro-operation, with the instructions that have been executed once it starts.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub(super) micro: Micro,
    pub(super) op: OpId,
    pub(super) instructions: u32,
    pub(super) vector_instructions: u32,
}

/// Branch targets here are indices of steps.
#[derive(Clone, Debug)]
pub(super) struct Flat {
    pub(super) steps: Vec<Step>,
    /// The first step of each instruction.
    pub(super) starts: Vec<u32>,
}

/// What may still be read. Any register that has no bit here may be.
#[derive(Clone, Copy)]
struct Live {
    /// The slots below EXEC.
    slots: u128,
    /// Temporary rows, then temporary slots.
    temporaries: u64,
}

impl Live {
    const ALL: Live = Live { slots: u128::MAX, temporaries: 0 };
    const NONE: Live = Live { slots: 0, temporaries: 0 };

    fn temporary_bit(register: Register) -> Option<u64> {
        match register {
            Register::Vector(row @ ..TEMPORARY_ROWS) => Some(1 << row),
            Register::Scalar(slot) if TEMPORARY_SLOTS.contains(&slot) => {
                Some(1 << (TEMPORARY_ROWS + slot - TEMPORARY_SLOTS.start))
            }
            _ => None,
        }
    }

    fn slot_bit(register: Register) -> Option<u128> {
        const END: Slot = EXEC;
        match register {
            Register::Scalar(slot @ ..END) => Some(1 << slot),
            _ => None,
        }
    }

    fn contains(self, register: Register) -> bool {
        match Live::temporary_bit(register) {
            Some(bit) => self.temporaries & bit != 0,
            None => Live::slot_bit(register).is_none_or(|bit| self.slots & bit != 0),
        }
    }

    /// Goes back over `micro`, and says whether it is needed.
    fn pass(&mut self, micro: &Micro, mask_dwords: u32, live_in: &[Live], at_end: Live) -> bool {
        match micro {
            Micro::Scalar { .. } | Micro::Vector { .. } | Micro::Ballot { .. } => {
                let mut needed = false;
                micro.visit(mask_dwords, |register, role| {
                    needed |= role != Use::Read && self.contains(register);
                });
                if !needed {
                    return false;
                }
            }
            Micro::Branch { test, target } => {
                let kept = if *test == Test::Always { 0 } else { self.slots };
                self.slots = kept | live_in[*target as usize].slots;
            }
            Micro::Control(control) => match **control {
                Control::Wait(_) | Control::Undefine(_) | Control::Observe(_) => return false,
                Control::End | Control::Return => self.slots = at_end.slots,
                Control::Jump(_) => self.slots = u128::MAX,
                _ => {}
            },
            Micro::Move(lane_move) if matches!(**lane_move, Move::Indexed { .. }) => {
                self.slots = u128::MAX;
                self.temporaries = u64::MAX;
                return true;
            }
            Micro::Nothing => return false,
            _ => {}
        }
        let (mut read, mut written) = (0, 0);
        micro.visit(mask_dwords, |register, role| {
            let bit = Live::slot_bit(register).unwrap_or(0);
            if role == Use::Read {
                read |= bit;
                self.temporaries |= Live::temporary_bit(register).unwrap_or(0);
            } else {
                written |= bit;
            }
        });
        self.slots = self.slots & !written | read;
        true
    }
}

/// Whether each micro-operation of the program is needed.
fn needed(code: &Code, at_end: Live) -> Vec<bool> {
    let mut needed = vec![true; code.lowered.micros.len()];
    let mut round = |live_in: &mut [Live]| {
        let (mut live, mut settled) = (at_end, true);
        for (index, operation) in code.operations.iter().enumerate().rev() {
            for at in operation.micros.clone().rev().map(|at| at as usize) {
                needed[at] =
                    live.pass(&code.lowered.micros[at], code.mask_dwords(), live_in, at_end);
            }
            live.temporaries = 0;
            settled &= live_in[index].slots == live.slots;
            live_in[index] = live;
        }
        settled
    };
    let mut live_in = vec![Live::NONE; code.operations.len()];
    if !(0..MAX_ROUNDS).any(|_| round(&mut live_in)) {
        live_in.fill(Live::ALL);
        round(&mut live_in);
    }
    needed
}

/// Whether each instruction can be reached other than from the one before it.
fn entries(code: &Code) -> Vec<bool> {
    let mut entries = vec![false; code.operations.len() + 1];
    for micro in &code.lowered.micros {
        if let Micro::Branch { target, .. } = micro {
            entries[*target as usize] = true;
        }
    }
    code.addresses.iter().for_each(|(_, op)| entries[op.index()] = true);
    entries
}

impl Flat {
    /// `shows_scalars` says whether anything looks at a scalar register after the end.
    pub(super) fn new(code: &Code, shows_scalars: bool) -> Flat {
        let at_end = if shows_scalars { Live::ALL } else { Live::NONE };
        let (needed, entries) = (needed(code, at_end), entries(code));
        let mut flat = Flat { steps: Vec::new(), starts: Vec::new() };
        // An instruction with nothing left to do is counted by the next step.
        let (mut instructions, mut vector_instructions) = (0, 0);
        for (index, Operation { micros, traits, .. }) in code.operations.iter().enumerate() {
            flat.starts.push(flat.steps.len() as u32);
            instructions += u32::from(traits.contains(Traits::COUNTED));
            vector_instructions += u32::from(traits.contains(Traits::COUNTED | Traits::PER_LANE));
            let kept = micros.clone().map(|at| at as usize).filter(|&at| needed[at]);
            let mut kept = kept.map(|at| code.lowered.micros[at].clone()).peekable();
            let stranded = kept.peek().is_none() && instructions != 0 && entries[index + 1];
            flat.steps.extend(kept.chain(stranded.then_some(Micro::Nothing)).map(|micro| Step {
                micro,
                op: OpId::new(index),
                instructions: std::mem::take(&mut instructions),
                vector_instructions: std::mem::take(&mut vector_instructions),
            }));
        }
        flat.starts.push(flat.steps.len() as u32);
        for step in &mut flat.steps {
            if let Micro::Branch { target, .. } = &mut step.micro {
                *target = flat.starts[*target as usize];
            }
        }
        flat
    }
}
