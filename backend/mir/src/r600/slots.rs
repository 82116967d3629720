//! The slots and groups that a pseudo-instruction stands for.

use wavesim_isa::chip::R600Generation;
use wavesim_isa::r600::{AluKind, AluOp, Chan, Queue, Unit};

use super::{Alu, Channel, Dest, Element, Operation, Special, Value};
use crate::{Reg, RegFlags, RegOperand, SubReg};

/// The channels of its source that each slot of `CUBE` reads.
const CUBE_SOURCES: [[u8; 2]; 4] = [[2, 1], [2, 0], [0, 2], [1, 2]];

impl Operation {
    /// The ALU instructions that it stands for, if that is not just itself. `channel_of` says in
    /// which channel a scalar result is.
    ///
    /// An indexed element of a virtual vector has no expansion.
    pub fn expand(
        &self,
        generation: R600Generation,
        channel_of: impl FnOnce(&RegOperand) -> Chan,
    ) -> Option<Vec<Alu>> {
        let slots = match *self {
            Self::Alu(ref alu @ Alu { dest: Dest::Reg(dest), .. }) => match alu.op.unit(generation)
            {
                _ if alu.op.kind() == AluKind::LdsReturn => return Some(through_queue(alu)),
                Unit::Replicated(copies) => {
                    let chan = channel_of(&dest);
                    let copies = usize::from(copies).max(chan.index() + 1);
                    writing_one(std::iter::repeat_n(alu, copies), chan)
                }
                _ => return None,
            },
            Self::Dot4(ref slots) => match slots[0].dest {
                Dest::Reg(dest) => writing_one(slots.iter(), channel_of(&dest)),
                _ => return None,
            },
            Self::Cube { dest, source } => cube(dest, source),
            Self::RegisterLoad { dest, base, index } => return Some(load(dest, base, index)),
            Self::RegisterStore { value, base, index } => {
                return Some(store(generation, value, base, index));
            }
            Self::Extract(dest, element) => {
                return Some(load(dest, vertical_base(element)?, Some(element.index)));
            }
            Self::Insert(dest, element, value) if dest.reg == element.vector.reg => {
                return Some(store(
                    generation,
                    value,
                    vertical_base(element)?,
                    Some(element.index),
                ));
            }
            _ => return None,
        };
        let count = slots.len();
        Some((1..).zip(slots).map(|(nth, alu)| Alu { last: nth == count, ..alu }).collect())
    }
}

/// Local memory puts its result in a queue, from which a later group takes it.
fn through_queue(alu: &Alu) -> Vec<Alu> {
    let take = Alu { predicate: alu.predicate, ..Alu::mov(alu.dest, Value::QueuePop(Queue::A)) };
    vec![Alu { dest: Dest::None, write: false, ..*alu }, take]
}

/// Puts `slots` in x, y, z and w, and lets only the one in `chan` write.
fn writing_one<'a>(slots: impl Iterator<Item = &'a Alu>, chan: Chan) -> Vec<Alu> {
    let in_slot = |(alu, slot): (&Alu, Chan)| match slot == chan {
        true => *alu,
        false => Alu { dest: Dest::Masked(slot), write: false, ..*alu },
    };
    slots.zip(Chan::ALL).map(in_slot).collect()
}

fn cube(dest: RegOperand, source: RegOperand) -> Vec<Alu> {
    let source = RegOperand { flags: RegFlags::empty(), ..source };
    let slot = |(index, reads): (u8, [u8; 2])| {
        let sources = reads.map(|read| Value::Reg(source.part(SubReg::dword(read))));
        Alu::new(AluOp::Cube, Dest::Reg(dest.part(SubReg::dword(index))), sources)
    };
    (0..).zip(CUBE_SOURCES).map(slot).collect()
}

fn vertical_base(element: Element) -> Option<Channel> {
    match element.vector.reg {
        Reg::R600(Special::Vertical { first, .. }) => Some(first),
        _ => None,
    }
}

fn load_address(index: Value) -> Alu {
    Alu::new(AluOp::MovaInt, Dest::None, [index])
}

fn load(dest: RegOperand, base: Channel, index: Option<Value>) -> Vec<Alu> {
    match index {
        Some(index) => vec![load_address(index), Alu::mov(Dest::Reg(dest), Value::Indexed(base))],
        None => vec![Alu::mov(Dest::Reg(dest), Value::reg(base.reg()))],
    }
}

fn store(
    generation: R600Generation,
    value: Value,
    base: Channel,
    index: Option<Value>,
) -> Vec<Alu> {
    let Some(index) = index else { return vec![Alu::mov(Dest::reg(base.reg()), value)] };
    let mut alus = vec![load_address(index), Alu::mov(Dest::Indexed(base), value)];
    // Mesa leaves a group empty after an indexed write on most of these chips.
    if generation.traits().pauses_after_indexed_write {
        alus.push(Alu::new(AluOp::Nop, Dest::None, None::<Value>));
    }
    alus
}
