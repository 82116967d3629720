//! Runs a program again to find the instruction that computed a wrong value.

use rustc_hash::FxHashMap;
use wavesim_core::{Event, Machine, Register, Word, lanes};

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
    // The value that the work-item last saw in each register, and where that came from.
    let mut known = FxHashMap::<Register, (Word, Origin)>::default();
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
        let sources: Vec<_> =
            event.reads.iter().filter_map(|source| known.get(source).copied()).collect();
        for &(written, _) in event.writes.iter().filter(|write| write.1 >> lane & 1 == 1) {
            let word = machine.wave(slot).read(written).word(lane);
            let copied = sources
                .iter()
                .find(|source| source.0 == word && event.reads.len() <= event.writes.len());
            known.insert(written, copied.copied().unwrap_or((word, Origin { op: event.op, step })));
        }
    }
    let holders = register.iter().chain(&event.reads).filter_map(|register| known.get(register));
    let is_it = |word: &Word| {
        Scalar::exact(value.width, word.bits.into()).bits == value.bits
            && word.defined == value.says_something()
    };
    holders.into_iter().find(|(word, _)| is_it(word)).map(|known| known.1)
}
