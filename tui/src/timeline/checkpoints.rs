//! The moments that a timeline can return to at once, within a budget of memory.
//!
//! When the budget is spent, the checkpoints that go are those whose loss leaves the smallest gap
//! for its distance from the present. So they stay dense where the user is, and thin out from there.

use wavesim_core::{Checkpoint, Machine, Memory};

use super::{CHECKPOINT_INTERVAL, Moment, State, Time, Trail};

/// The memory for checkpoints, beyond two copies of the buffers.
const BUDGET_BYTES: u64 = 128 << 20;
const MAX_CHECKPOINTS: usize = 1024;

struct Saved {
    machine: Checkpoint,
    state: State,
}

impl Saved {
    fn bytes(&self) -> u64 {
        self.machine.bytes() + self.state.trails.iter().map(Trail::bytes).sum::<u64>()
    }
}

pub(super) struct Checkpoints {
    /// In order of time. The first is the start of the run, and always stays.
    saved: Vec<Saved>,
    budget: u64,
    /// The bytes added since all were last weighed, which is too slow to do every time.
    unweighed: u64,
}

impl Checkpoints {
    pub(super) fn new(memory: &Memory) -> Self {
        let buffers: u64 = memory.buffers().map(|id| u64::from(memory.size(id))).sum();
        Self { saved: Vec::new(), budget: BUDGET_BYTES + 2 * buffers, unweighed: 0 }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.saved.iter().map(Saved::bytes).sum()
    }

    /// Saves the present, unless it is saved already.
    pub(super) fn take(&mut self, machine: &mut Machine, state: &State) {
        let now = state.now.tick;
        let Err(index) = self.saved.binary_search_by_key(&now, |saved| saved.state.now.tick) else {
            return;
        };
        let saved = Saved { machine: machine.checkpoint(), state: state.clone() };
        self.unweighed += saved.bytes();
        self.saved.insert(index, saved);
        if self.saved.len() > MAX_CHECKPOINTS {
            self.drop_one(now);
        }
        if self.unweighed > self.budget / 16 {
            self.unweighed = 0;
            while self.saved.len() > 2 && self.bytes() > self.budget {
                (0..self.saved.len().div_ceil(16)).for_each(|_| self.drop_one(now));
            }
        }
    }

    fn drop_one(&mut self, now: u64) {
        let tick = |index: usize| self.saved[index].state.now.tick;
        let loss = |index: usize| {
            let gap = tick((index + 1).min(self.saved.len() - 1)) - tick(index - 1);
            gap as f64 / (tick(index).abs_diff(now) + CHECKPOINT_INTERVAL) as f64
        };
        let candidates = (1..self.saved.len()).filter(|&index| tick(index) != now);
        if let Some(index) = candidates.min_by(|&a, &b| loss(a).total_cmp(&loss(b))) {
            self.saved.remove(index);
        }
    }

    fn before(&self, time: Time) -> &Saved {
        &self.saved[self.saved.partition_point(|saved| time.compare(saved.state.now).is_le()) - 1]
    }

    /// The moment of the last checkpoint up to `time`.
    pub(super) fn latest(&self, time: Time) -> Moment {
        self.before(time).state.now
    }

    /// Returns to the last checkpoint up to `time`.
    pub(super) fn restore(&self, time: Time, machine: &mut Machine, state: &mut State) {
        let saved = self.before(time);
        machine.restore(&saved.machine);
        state.clone_from(&saved.state);
    }
}
