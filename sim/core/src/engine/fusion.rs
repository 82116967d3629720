//! Fuses micro-operations for the tape, so that fewer passes go over a gang's rows.

use smallvec::SmallVec;

use super::micro::{Lanes, Micro};
use super::routine::Routine;
use super::slots::{Slot, TEMPORARY_ROWS};
use crate::meaning::{Meaning, chained, common};
use crate::source::{OpId, Register};

/// What an entry of a tape is made from.
#[derive(Clone, Debug)]
pub(super) struct Fused {
    pub(super) micro: Micro,
    pub(super) op: OpId,
    /// The micro-operations of the routine that it stands for, in an order that they can run in.
    pub(super) parts: SmallVec<[u32; 4]>,
}

/// Fuses pairs among the micro-operations of one step.
pub(super) fn fuse(micros: &mut Vec<Fused>, mask_dwords: u32) {
    let touches = |micro: &Micro, places: &[Register]| {
        let mut found = false;
        micro.visit(mask_dwords, |place, _| found |= places.contains(&place));
        found
    };
    let mut at = 1;
    while at < micros.len() {
        // The ballot of a carry moves ahead of the sum, to the test that feeds it.
        if let [
            ..,
            Fused { micro: Micro::Vector { .. }, .. },
            Fused { micro: sum @ Micro::Vector { .. }, .. },
            Fused { micro: Micro::Ballot { output, row, .. }, .. },
        ] = &micros[..=at]
            && !touches(
                sum,
                &[
                    Register::Vector(*row),
                    Register::Scalar(*output),
                    Register::Scalar(output + mask_dwords - 1),
                ],
            )
        {
            micros.swap(at - 1, at);
            at -= 1;
        }
        let is_spent = |row| {
            row < TEMPORARY_ROWS
                && !micros[at + 1..]
                    .iter()
                    .any(|later| touches(&later.micro, &[Register::Vector(row)]))
        };
        let fused = match (&micros[at - 1].micro, &micros[at].micro) {
            (
                &Micro::Vector { meaning, lanes: Lanes::Active, output: truth, inputs },
                &Micro::Ballot { output, row, inverted },
            ) if meaning.is_test() && row == truth && is_spent(truth) => {
                Some(Micro::Test { meaning, output, inputs, inverted })
            }
            (
                &Micro::Vector { meaning, lanes: Lanes::Active, output: result, inputs },
                &Micro::Vector { meaning: copy, lanes: Lanes::Active, output, inputs: [from, ..] },
            ) if copy.is::<common::Move<u32>>()
                && meaning.output_dwords == 1
                && from == Register::Vector(result)
                && is_spent(result) =>
            {
                Some(Micro::Vector { meaning, lanes: Lanes::Active, output, inputs })
            }
            (first, second) => choice(first, second),
        };
        match fused {
            Some(fused) => {
                let second = micros.remove(at);
                micros[at - 1].micro = fused;
                micros[at - 1].parts.extend(second.parts);
            }
            None => at += 1,
        }
    }
}

/// One choice for two copies to a row, if the second is under a mask and the first covers the rest.
fn choice(first: &Micro, second: &Micro) -> Option<Micro> {
    let as_copy = |micro: &Micro| match *micro {
        Micro::Vector { ref meaning, lanes, output, inputs }
            if meaning.is::<common::Move<u32>>() =>
        {
            Some((lanes, output, inputs[0]))
        }
        _ => None,
    };
    let (lanes, output, clear) = as_copy(first)?;
    let (Lanes::ActiveIn(mask), same, set) = as_copy(second)? else { return None };
    let covers = lanes == Lanes::Active || lanes == Lanes::ActiveOutside(mask);
    let is_apart = set != Register::Vector(output) || lanes != Lanes::Active;
    (covers && same == output && is_apart).then_some(Micro::Choose {
        mask,
        output,
        inputs: [clear, set],
    })
}

/// One sum of 64 bits for what a sum with its carry, and the sum that takes the carry, have been
/// fused to. `is_dead` says whether nothing later reads a mask.
pub(super) fn wide_sum(
    micros: [&Micro; 4],
    routine: &Routine,
    is_dead: impl Fn(Slot) -> bool,
) -> Option<Micro> {
    let [
        &Micro::Test { meaning: carry, output: carries, inputs: [a, b, _], inverted: false },
        &Micro::Vector {
            meaning: low_sum,
            lanes: Lanes::Active,
            output: low,
            inputs: [same_a, same_b, _],
        },
        &Micro::Choose {
            mask,
            output: number,
            inputs: [Register::Scalar(zero), Register::Scalar(one)],
        },
        &Micro::Vector {
            meaning: high_sum,
            lanes: Lanes::Active,
            output: high,
            inputs: [c, d, carried],
        },
    ] = micros
    else {
        return None;
    };
    let is_sum = carry.is::<common::Carry<u32>>()
        && low_sum.is::<common::Add<u32>>()
        && high_sum.is::<common::Add3<u32>>();
    let is_chained =
        [a, b] == [same_a, same_b] && mask == carries && carried == Register::Vector(number);
    let counts = number < TEMPORARY_ROWS
        && [zero, one].map(|slot| routine.constant(slot)) == [Some(0), Some(1)];
    let written = [
        Register::Vector(low),
        Register::Scalar(mask),
        Register::Scalar(mask + routine.mask_dwords() - 1),
    ];
    let is_apart = !written.contains(&c) && !written.contains(&d);
    let meaning = Meaning::vectorised::<chained::WideSum>();
    (is_sum && is_chained && counts && is_apart && is_dead(mask)).then_some(Micro::Wide {
        meaning,
        outputs: [low, high],
        inputs: [[a, c], [b, d], [a, c]],
    })
}
