//! Seeded random choices, the same on every host.

use std::ops::RangeInclusive;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// A stream of random choices.
#[derive(Clone)]
pub(crate) struct Dice(Xoshiro256PlusPlus);

impl Dice {
    /// Stream number `stream` of `seed`. Streams are independent, so any one can be made alone.
    pub fn new(seed: u64, stream: u64) -> Self {
        let key: u64 = Xoshiro256PlusPlus::seed_from_u64(seed).random();
        Self(Xoshiro256PlusPlus::seed_from_u64(key ^ stream))
    }

    pub fn word(&mut self) -> u32 {
        self.0.random()
    }

    pub fn bits(&mut self) -> u64 {
        self.0.random()
    }

    pub fn between(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.0.random_range(range)
    }

    /// True `percent` times in a hundred.
    pub fn chance(&mut self, percent: u32) -> bool {
        self.between(1..=100) <= percent
    }

    /// One of `choices`, which must not be empty.
    pub fn choose<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.between(0..=choices.len() as u32 - 1) as usize]
    }

    /// Like [`Self::choose`], by value.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.choose(choices)
    }

    /// One of `choices`, each as often as its weight says. Some weight must be positive.
    pub fn weighted<T: Copy>(&mut self, choices: &[(u32, T)]) -> T {
        let mut left = self.between(1..=choices.iter().map(|choice| choice.0).sum());
        for &(weight, choice) in choices {
            if left <= weight {
                return choice;
            }
            left -= weight;
        }
        unreachable!("the roll is at most the sum of the weights")
    }
}
