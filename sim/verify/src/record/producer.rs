//! Runs a program again to find the instruction that computed a wrong value.

use rustc_hash::FxHashMap;
use wavesim_core::{Event, Machine, OpId, Program, Register, Word, lanes};

use crate::trace::{Item, Origin};
use crate::value::Scalar;

/// The instruction that computed `value`, which `item` stores or shows at step `shown`, looking
/// through any that only passed it on. `register` is where the value is, if that step does not
/// read it.
pub(crate) fn producer(
    mut machine: Machine,
    item: Item,
    shown: u64,
    value: Scalar,
    register: Option<Register>,
) -> Option<Origin> {
    let mut known = FxHashMap::<Register, Made>::default();
    let mut event = Event::default();
    let mut ours = None;
    for step in 0..=shown {
        let slot = machine.next_wave()?;
        machine.advance(&mut event).ok()?;
        let lane = lanes(event.active).find(|&lane| event.first_item + lane as u64 == item);
        ours = lane.map(|lane| (event.wave, lane)).or(ours);
        let Some((_, lane)) = ours.filter(|&(wave, _)| wave == event.wave && step < shown) else {
            continue;
        };
        let may_copy = event.reads.len() <= event.writes.len();
        let sources: Vec<_> =
            event.reads.iter().filter_map(|source| known.get(source).copied()).collect();
        for &(register, _) in event.writes.iter().filter(|write| write.1 >> lane & 1 == 1) {
            let word = machine.wave(slot).read(register).word(lane);
            let copied = sources.iter().find(|source| may_copy && source.word == word);
            let origin = Origin { op: event.op, step };
            let made = Made { word, register, origin, op_count: event.op_count };
            known.insert(register, copied.copied().unwrap_or(made));
        }
    }
    let is_it = |Made { word, .. }: &&Made| {
        Scalar::exact(value.width, word.bits.into()).bits == value.bits
            && word.defined == value.says_something()
    };
    let holders = register.iter().chain(&event.reads);
    let made = holders.filter_map(|register| known.get(register)).find(is_it)?;
    Some(Origin { op: made.writer(machine.program()), ..made.origin })
}

/// A value that the work-item holds, and the step that computed it.
#[derive(Clone, Copy)]
struct Made {
    word: Word,
    /// Where that step put it.
    register: Register,
    origin: Origin,
    op_count: u32,
}

impl Made {
    /// Which instruction of an ALU group it came from. Events do not say, but the text does: the
    /// destination ends at the `=` in MIR, and at the first comma in a listing.
    fn writer(&self, program: &Program) -> OpId {
        let destination = |op: OpId| {
            let head = program.sources().get(op)?.text.split(['=', ',']).next()?;
            program.registers_named(head.split_whitespace().next_back()?.split(':').next()?)
        };
        let first = self.origin.op;
        let mut group = (first.as_u32()..).take(self.op_count as usize).map(OpId::from_u32);
        let writes = |&op: &OpId| destination(op).is_some_and(|all| all.contains(&self.register));
        group.find(writes).unwrap_or(first)
    }
}
