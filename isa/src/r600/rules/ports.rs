//! The read ports of a group.
//!
//! Registers are read in three cycles, one register for each channel in each. An instruction's
//! bank swizzle says in which cycle each of its sources is read. Constants have ports of their
//! own, but in the trans slot each also takes a cycle, from the first on.

use smallvec::SmallVec;

use super::GroupError;
use crate::chip::R600Generation;
use crate::r600::{AluInst, BankSwizzle, Select, Slot, Source};

const CYCLES: usize = 3;

/// For each bank swizzle, the cycle of each source.
const VECTOR_CYCLES: [[usize; 3]; 6] =
    [[0, 1, 2], [0, 2, 1], [1, 2, 0], [1, 0, 2], [2, 0, 1], [2, 1, 0]];
const TRANS_CYCLES: [[usize; 3]; 4] = [[2, 1, 0], [1, 2, 2], [2, 1, 2], [2, 2, 1]];

const MAX_TRANS_CONSTANTS: usize = 2;

/// The register that each cycle reads in each channel, and whether it is read relatively.
#[derive(Clone, Copy, Default)]
struct Ports([[Option<(u32, bool)>; 4]; CYCLES]);

impl Ports {
    /// The ports after one more instruction has taken its share, if they suffice.
    fn with(mut self, inst: &AluInst, slot: Slot, swizzle: BankSwizzle) -> Option<Self> {
        let (cycles, first_free) = match slot {
            Slot::Trans => (TRANS_CYCLES.get(swizzle as usize)?, constants_read(inst)),
            Slot::Vector(_) => (&VECTOR_CYCLES[swizzle as usize], 0),
        };
        let read = |index: usize| {
            let source = inst.src[index];
            (source.select, source.chan, source.relative)
        };
        for (index, (source, &cycle)) in inst.sources().iter().zip(cycles).enumerate() {
            match source.select {
                Select::Gpr(_) | Select::PreviousVector | Select::PreviousScalar
                    if cycle < first_free =>
                {
                    return None;
                }
                Select::Gpr(_) if slot != Slot::Trans && index == 1 && read(1) == read(0) => {}
                Select::Gpr(gpr) => {
                    let wanted = (gpr, source.relative);
                    if *self.0[cycle][source.chan.index()].get_or_insert(wanted) != wanted {
                        return None;
                    }
                }
                _ => {}
            }
        }
        Some(self)
    }
}

fn constants_read(inst: &AluInst) -> usize {
    let is_constant = |select: Select| {
        select.is_buffer_constant() || matches!(select, Select::Literal | Select::Inline(_))
    };
    inst.sources().iter().filter(|source| is_constant(source.select)).count()
}

/// R600 reads four channels of constants in a group; later chips read two halves, xy or zw.
pub(super) fn check_constants(
    insts: &[AluInst],
    slots: &[Slot],
    generation: R600Generation,
) -> Result<(), GroupError> {
    let (ports, channels_per_port) =
        if generation == R600Generation::R600 { (4, 1) } else { (2, 2) };
    let mut reads = SmallVec::<[_; 4]>::new();
    for (inst, &slot) in insts.iter().zip(slots) {
        if slot == Slot::Trans && constants_read(inst) > MAX_TRANS_CONSTANTS {
            return Err(GroupError::TransConstants);
        }
        for source in inst.sources().iter().filter(|source| source.select.is_buffer_constant()) {
            let read = (source.select, source.chan.index() / channels_per_port);
            if !reads.contains(&read) {
                reads.push(read);
            }
        }
    }
    if reads.len() > ports { Err(GroupError::ConstantPorts) } else { Ok(()) }
}

/// A relative read may share a port with a direct read of the same register number, as it does in
/// LLVM's code. The search for swizzles keeps the two apart, since they can be different registers.
pub(super) fn check_bank_swizzles(insts: &[AluInst], slots: &[Slot]) -> Result<(), GroupError> {
    let take = |ports: Ports, (inst, &slot): (&AluInst, _)| {
        let src = inst.src.map(|source| Source { relative: false, ..source });
        ports.with(&AluInst { src, ..*inst }, slot, inst.bank_swizzle)
    };
    let ports = insts.iter().zip(slots).try_fold(Ports::default(), take);
    ports.map(drop).ok_or(GroupError::BankSwizzle)
}

pub(super) fn choose_bank_swizzles(
    insts: &mut [AluInst],
    slots: &[Slot],
) -> Result<(), GroupError> {
    search(insts, slots, Ports::default()).ok_or(GroupError::BankSwizzle)
}

/// Backtracks over at most five instructions, and changes them only on success.
fn search(insts: &mut [AluInst], slots: &[Slot], ports: Ports) -> Option<()> {
    let Some(((inst, rest), (&slot, other_slots))) =
        insts.split_first_mut().zip(slots.split_first())
    else {
        return Some(());
    };
    // Swizzles that take the same ports as one that has failed would fail too.
    let mut tried = SmallVec::<[_; 6]>::new();
    for &swizzle in BankSwizzle::ALL {
        let Some(taken) = ports.with(inst, slot, swizzle) else { continue };
        if !tried.contains(&taken.0) && search(rest, other_slots, taken).is_some() {
            inst.bank_swizzle = swizzle;
            return Some(());
        }
        tried.push(taken.0);
    }
    None
}
