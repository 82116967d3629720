//! How long a form may run, and how long the search for a difference goes on.

use crate::check::Policy;

/// How much longer than the baseline a form may run before it counts as endless.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    pub(super) factor: u64,
    pub(super) extra: u64,
}

impl Patience {
    /// Allows for every lane taking its own path through long expansions.
    pub const AMPLE: Self = Self { factor: 1024, extra: 50_000 };
    /// Enough where running on proves nothing, and for the fuzzer, which confirms with more.
    pub const BRIEF: Self = Self { factor: 48, extra: 4000 };
}

/// How far the search goes on once the usual sets of chosen inputs agree, in steps of work-items.
#[derive(Clone, Copy)]
pub(crate) struct Effort(pub(super) u64);

impl Effort {
    pub const NONE: Self = Self(0);
    /// What setting up a launch costs.
    pub(super) const OF_A_LAUNCH: u64 = 1000;

    /// The share of one of so many `functions`: a file takes a few tenths of a second more, or a
    /// quarter of that as one of a batch.
    pub fn share(functions: usize, policy: &Policy) -> Self {
        Self(if policy.is_batch { 250_000 } else { 1_000_000 } / functions.max(1) as u64)
    }
}
