//! Which slot each instruction of a group takes, and which instructions may share a group.

use smallvec::SmallVec;

use super::ports;
use crate::chip::R600Generation;
use crate::r600::{AluGroup, AluInst, AluKind, AluOp, Chan, PredicateSelect, Slot, Unit};

/// The slot of each instruction of a group, in the order of the instructions.
pub type Slots = SmallVec<[Slot; Slot::COUNT]>;

/// Why some instructions cannot issue together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GroupError {
    /// An instruction's slot is taken.
    #[error("{0} needs slot {letter}, which another instruction has taken", letter = .1.letter())]
    SlotTaken(AluOp, Slot),
    /// An operation that spans several slots is missing from one.
    #[error("{0} must also be in slot {letter}", letter = .1.letter())]
    Incomplete(AluOp, Chan),
    /// Two instructions act on the wavefront or on local memory.
    #[error("{0} and {1} cannot share a group")]
    Exclusive(AluOp, AluOp),
    /// Two instructions write the same channel of one register.
    #[error("two instructions write R{0}.{letter}", letter = .1.letter())]
    DoubleWrite(u32, Chan),
    /// The constant ports are too few.
    #[error("it reads more constants than its constant ports allow")]
    ConstantPorts,
    /// The trans slot reads three constants.
    #[error("the trans slot reads more than two constants")]
    TransConstants,
    /// The bank swizzles ask a read port for two registers in one cycle, or have the trans slot
    /// read a register in a cycle that a constant takes.
    #[error("its bank swizzles do not fit the register read ports")]
    BankSwizzle,
}

/// Whose account of the slots to follow. They differ for shifts on R600, and in that LLVM
/// lets the trans slot overwrite what a vector slot writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Account {
    Mesa,
    Llvm,
}

pub(super) fn is_shift(op: AluOp) -> bool {
    matches!(op, AluOp::Ashr | AluOp::Lshr | AluOp::Lshl)
}

impl AluGroup {
    /// The slot of each instruction. Slots are not encoded: they follow from the operations and
    /// the destination channels.
    pub fn slots(&self, generation: R600Generation) -> Result<Slots, GroupError> {
        self.slots_by(Account::Mesa, generation)
    }

    /// Gives the instructions the first bank swizzles with which the group keeps every rule.
    /// If there are none, the group is left as it was.
    pub fn choose_bank_swizzles(&mut self, generation: R600Generation) -> Result<(), GroupError> {
        let slots = self.slots(generation)?;
        self.check_company(&slots, generation)?;
        self.check_destinations()?;
        ports::choose_bank_swizzles(&mut self.insts, &slots)
    }

    /// The slot of each instruction, if the group keeps every rule with its bank swizzles.
    pub(super) fn check_by(
        &self,
        account: Account,
        generation: R600Generation,
    ) -> Result<Slots, GroupError> {
        let slots = self.slots_by(account, generation)?;
        self.check_company(&slots, generation)?;
        if account == Account::Mesa {
            self.check_destinations()?;
        }
        ports::check_bank_swizzles(&self.insts, &slots)?;
        Ok(slots)
    }

    fn slots_by(&self, account: Account, generation: R600Generation) -> Result<Slots, GroupError> {
        let mut slots = Slots::new();
        for inst in &self.insts {
            let vector = Slot::Vector(inst.dest.chan);
            let unit = match account {
                Account::Llvm if is_shift(inst.op) => Unit::Any,
                _ => inst.op.unit(generation),
            };
            let slot = match unit {
                Unit::Trans => Slot::Trans,
                Unit::Any if slots.contains(&vector) => Slot::Trans,
                _ => vector,
            };
            if slots.contains(&slot) {
                return Err(GroupError::SlotTaken(inst.op, slot));
            }
            slots.push(slot);
        }
        Ok(slots)
    }

    /// Checks the rules that do not depend on bank swizzles.
    fn check_company(&self, slots: &[Slot], generation: R600Generation) -> Result<(), GroupError> {
        for (index, inst) in self.insts.iter().enumerate() {
            let span = match inst.op.unit(generation) {
                Unit::Reduction => Chan::ALL.len(),
                Unit::Replicated(copies) => copies.into(),
                _ => 0,
            };
            for &chan in &Chan::ALL[..span] {
                let mut placed = self.insts.iter().zip(slots);
                if !placed.any(|(other, &slot)| other.op == inst.op && slot == Slot::Vector(chan)) {
                    return Err(GroupError::Incomplete(inst.op, chan));
                }
            }
            self.insts[..index].iter().try_for_each(|earlier| check_pair(earlier, inst))?;
        }
        ports::check_constants(&self.insts, slots, generation)
    }

    pub(super) fn check_destinations(&self) -> Result<(), GroupError> {
        let writers = self.insts.iter().filter(|inst| inst.writes_gpr());
        for (index, inst) in writers.clone().enumerate() {
            let clashes = |earlier: &AluInst| {
                let preds = [earlier.pred, inst.pred];
                earlier.dest == inst.dest
                    && (preds[0] == preds[1] || preds.contains(&PredicateSelect::Off))
            };
            if writers.clone().take(index).any(clashes) {
                return Err(GroupError::DoubleWrite(inst.dest.gpr.index, inst.dest.chan));
            }
        }
        Ok(())
    }
}

fn check_pair(first: &AluInst, second: &AluInst) -> Result<(), GroupError> {
    let is_exclusive = |kind| !matches!(kind, AluKind::Plain | AluKind::LoadAddress);
    let kinds = [first.op.kind(), second.op.kind()];
    // Several kills are left to the clause, which reports them as disputed.
    if kinds.into_iter().all(is_exclusive) && kinds != [AluKind::Kill; 2] {
        return Err(GroupError::Exclusive(first.op, second.op));
    }
    Ok(())
}
