//! The counters of outstanding memory operations, and the instructions that wait on them.

use std::ops::{Index, IndexMut};

use super::{CachePolicy, Class, Flags, Inst, Op, Space};
use crate::chip::{BitRun, GcnGeneration};

/// A counter of operations that have been issued and have not completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// Vector memory loads, and before gfx10 stores too: gfx12's `loadcnt`.
    Vm,
    /// Exports.
    Exp,
    /// Local memory, and before gfx12 scalar memory and messages too: gfx12's `dscnt`.
    Lgkm,
    /// Vector memory stores, from gfx10: gfx12's `storecnt`.
    Vs,
    /// Scalar memory and messages, from gfx12.
    Km,
    /// Image instructions that sample, from gfx12.
    Sample,
}

impl Counter {
    /// Every counter.
    pub const ALL: [Self; 6] = [Self::Vm, Self::Exp, Self::Lgkm, Self::Vs, Self::Km, Self::Sample];

    /// The counters that an operation increments. A flat access has two, as it may go to
    /// local memory. An atomic on an image is taken to return a value.
    pub fn of(op: Op, generation: GcnGeneration) -> &'static [Self] {
        let row = op.row();
        let loads_image = matches!(op, Op::Image(_)) && row.has(Flags::LOADS);
        let returns = row.dst.is_some() || op.bypasses_registers() || loads_image;
        let store = generation.traits().has_store_counter && row.has(Flags::STORES) && !returns;
        let flat = matches!(op, Op::Memory(Space::Flat, _));
        let message = matches!(op, Op::S_SENDMSG | Op::S_SENDMSG_RTN_B32 | Op::S_SENDMSG_RTN_B64);
        match row.class {
            _ if op == Op::GLOBAL_INV => &[Self::Vm],
            _ if matches!(op, Op::GLOBAL_WB | Op::GLOBAL_WBINV) => &[Self::Vs],
            _ if row.has(Flags::HINT) => &[],
            class if class == Class::Smem || message => {
                if generation.traits().has_scalar_counter {
                    &[Self::Km]
                } else {
                    &[Self::Lgkm]
                }
            }
            _ if generation >= GcnGeneration::Gfx12
                && matches!(op, Op::Image(image) if image.goes_to_sampler()) =>
            {
                &[Self::Sample]
            }
            Class::Lds => &[Self::Lgkm],
            Class::Interp if matches!(op, Op::LDS_PARAM_LOAD | Op::LDS_DIRECT_LOAD) => &[Self::Exp],
            Class::Export => &[Self::Exp],
            Class::Vmem if flat && store => &[Self::Vs, Self::Lgkm],
            Class::Vmem if flat => &[Self::Vm, Self::Lgkm],
            Class::Vmem if store => &[Self::Vs],
            Class::Vmem => &[Self::Vm],
            _ => &[],
        }
    }

    /// The counter's bits in the immediate of `s_waitcnt`, the low ones first.
    fn fields(self, generation: GcnGeneration) -> &'static [BitRun] {
        let fields = &generation.traits().wait_fields;
        match self {
            Self::Vm => fields.vm,
            Self::Exp => fields.exp,
            Self::Lgkm => fields.lgkm,
            Self::Vs | Self::Km | Self::Sample => &[],
        }
    }

    /// The largest value of the counter. Waiting for that value waits for nothing.
    pub fn max(self, generation: GcnGeneration) -> u8 {
        let width: u32 = match self {
            Self::Vs | Self::Sample => 6,
            Self::Km => 5,
            _ => self.fields(generation).iter().map(|&(_, width)| width).sum(),
        };
        (1 << width) - 1
    }
}

/// For each [`Counter`], the value that it must fall to, if it is waited for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct WaitCounts([Option<u8>; Counter::ALL.len()]);

impl WaitCounts {
    /// Reads the immediate of `s_waitcnt`.
    pub(super) fn unpack(immediate: u16, generation: GcnGeneration) -> Self {
        Self(Counter::ALL.map(|counter| {
            let fields = counter.fields(generation);
            let count = fields.iter().rev().fold(0, |high, &(first, width)| {
                high << width | (immediate >> first) as u8 & ((1 << width) - 1)
            });
            (!fields.is_empty() && count < counter.max(generation)).then_some(count)
        }))
    }

    /// The immediate of `s_waitcnt`, which has no field for [`Counter::Vs`] or
    /// [`Counter::Km`].
    pub fn pack(self, generation: GcnGeneration) -> u16 {
        let mut immediate = 0;
        for counter in Counter::ALL {
            let max = counter.max(generation);
            let mut count = u16::from(self[counter].map_or(max, |count| count.min(max)));
            for &(first, width) in counter.fields(generation) {
                immediate |= (count & ((1 << width) - 1)) << first;
                count >>= width;
            }
        }
        immediate
    }
}

impl Index<Counter> for WaitCounts {
    type Output = Option<u8>;

    fn index(&self, counter: Counter) -> &Option<u8> {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for WaitCounts {
    fn index_mut(&mut self, counter: Counter) -> &mut Option<u8> {
        &mut self.0[counter as usize]
    }
}

impl Inst {
    /// The counters that it increments.
    pub fn counters(&self, generation: GcnGeneration) -> &'static [Counter] {
        let writes_image = matches!(self.op, Op::Image(_)) && self.op.row().has(Flags::STORES);
        let returns = self.address.cache.contains(CachePolicy::GLC);
        if writes_image && !returns && generation.traits().has_store_counter {
            return &[Counter::Vs];
        }
        Counter::of(self.op, generation)
    }

    /// What the instruction waits for, if it is one of the waits for memory.
    pub fn wait_counts(&self, generation: GcnGeneration) -> Option<WaitCounts> {
        let immediate = self.immediate as u16;
        let [low, high] = immediate.to_le_bytes();
        let waits: &[(Counter, u8)] = match self.op {
            Op::S_WAITCNT if !generation.traits().has_scalar_counter => {
                return Some(WaitCounts::unpack(immediate, generation));
            }
            // gfx12 keeps the old wait only as one for everything.
            Op::S_WAITCNT | Op::S_WAIT_IDLE => &Counter::ALL.map(|counter| (counter, 0)),
            Op::S_WAITCNT_VMCNT | Op::S_WAIT_LOADCNT => &[(Counter::Vm, low)],
            Op::S_WAITCNT_VSCNT | Op::S_WAIT_STORECNT => &[(Counter::Vs, low)],
            Op::S_WAITCNT_EXPCNT | Op::S_WAIT_EXPCNT => &[(Counter::Exp, low)],
            Op::S_WAITCNT_LGKMCNT | Op::S_WAIT_DSCNT => &[(Counter::Lgkm, low)],
            Op::S_WAIT_SAMPLECNT => &[(Counter::Sample, low)],
            Op::S_WAIT_KMCNT => &[(Counter::Km, low)],
            Op::S_WAIT_LOADCNT_DSCNT => &[(Counter::Vm, high), (Counter::Lgkm, low)],
            Op::S_WAIT_STORECNT_DSCNT => &[(Counter::Vs, high), (Counter::Lgkm, low)],
            // These wait for the parameters that they read, with a field of their own.
            op if op.interpolates_in_registers() => &[(Counter::Exp, low)],
            _ => return None,
        };
        let mut counts = WaitCounts::default();
        for &(counter, count) in waits {
            counts[counter] = (count < counter.max(generation)).then_some(count);
        }
        Some(counts)
    }
}

impl Op {
    /// Whether it waits for a counter.
    pub fn is_wait(self) -> bool {
        // The generation only decides what the immediate means.
        !self.interpolates_in_registers()
            && Inst::new(self, super::Form::Plain).wait_counts(GcnGeneration::Gfx6).is_some()
    }

    /// Whether it is one of gfx11's interpolations, whose parameters lie in the lanes of a quad.
    pub fn interpolates_in_registers(self) -> bool {
        let row = self.row();
        row.class == Class::Interp && row.src[2].is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The immediates are those that `llvm-mc` gives `s_waitcnt vmcnt(5) lgkmcnt(2)`.
    #[test]
    fn fields_move_between_generations() {
        let mut counts = WaitCounts::default();
        counts[Counter::Vm] = Some(5);
        counts[Counter::Lgkm] = Some(2);
        for (generation, immediate) in [
            (GcnGeneration::Gfx6, 0x0275),
            (GcnGeneration::Gfx10_3, 0x0275),
            (GcnGeneration::Gfx11, 0x1427),
        ] {
            assert_eq!(counts.pack(generation), immediate);
            assert_eq!(WaitCounts::unpack(immediate, generation), counts);
        }
        assert_eq!(WaitCounts::default().pack(GcnGeneration::Gfx6), 0x0f7f);
        assert_eq!(WaitCounts::default().pack(GcnGeneration::Gfx9), 0xcf7f);
        assert_eq!(WaitCounts::unpack(0x4f71, GcnGeneration::Gfx9)[Counter::Vm], Some(17));
    }
}
