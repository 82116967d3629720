//! The memory operations that a wavefront has issued and has not waited for.
//!
//! Results arrive at once here, so this changes no value. It says which registers real hardware
//! might still be filling. Operations on one counter complete in order, except scalar loads.

use std::collections::VecDeque;

use smallvec::SmallVec;
use wavesim_isa::gcn::{Counter, WaitCounts};

use crate::program::{OpId, Register};

/// No counter counts higher: the hardware stalls until an operation completes.
const MAX_OUTSTANDING: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct Issued {
    pub(super) op: OpId,
    pub(super) in_order: bool,
    pub(super) results: SmallVec<[Register; 4]>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Waits([VecDeque<Issued>; Counter::ALL.len()]);

impl Waits {
    pub(super) fn clear(&mut self) {
        self.0.iter_mut().for_each(VecDeque::clear);
    }

    pub(super) fn issue(&mut self, counter: Counter, issued: Issued) {
        let queue = &mut self.0[counter as usize];
        if queue.len() == MAX_OUTSTANDING {
            queue.pop_front();
        }
        queue.push_back(issued);
    }

    pub(super) fn wait(&mut self, counts: WaitCounts) {
        for (counter, queue) in Counter::ALL.into_iter().zip(&mut self.0) {
            let Some(left) = counts[counter] else { continue };
            let mut ordered = queue.iter().filter(|issued| issued.in_order).count();
            queue.retain(|issued| {
                let newer = ordered;
                ordered -= usize::from(issued.in_order);
                if issued.in_order { newer <= left.into() } else { left != 0 }
            });
        }
    }

    pub(super) fn outstanding(&self, counter: Counter) -> u32 {
        self.0[counter as usize].len() as u32
    }

    /// The newest operation that is to write `register`.
    pub(super) fn pending(&self, register: Register) -> Option<(Counter, &Issued)> {
        Counter::ALL.into_iter().zip(&self.0).find_map(|(counter, queue)| {
            Some((counter, queue.iter().rfind(|issued| issued.results.contains(&register))?))
        })
    }
}
