//! The rules that span a clause: its length, and what one instruction may take from another.

use super::group::{Account, is_shift};
use super::{GroupError, Slots};
use crate::chip::{R600Chip, R600Generation};
use crate::r600::{
    AluClause, AluGroup, AluKind, Chan, FetchClause, IndexMode, Select, Slot, Source,
};

/// A rule that a clause breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Violation {
    /// The index of the group or fetch at fault.
    pub position: usize,
    /// The rule.
    pub cause: Cause,
}

/// The rules that a clause can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// An ALU clause is too long.
    #[error("the ALU clause has {0} slots, and a clause holds at most {max}", max = AluClause::MAX_SIZE)]
    LongAluClause(usize),
    /// A fetch clause is too long.
    #[error("the fetch clause has {length} instructions, and this chip's hold at most {limit}")]
    LongFetchClause {
        /// Its length.
        length: usize,
        /// The chip's limit.
        limit: usize,
    },
    /// A fetch clause starts at an odd address.
    #[error("the fetch clause is not aligned to 16 bytes")]
    Misaligned,
    /// A fetch takes its address from an earlier fetch of its clause.
    #[error("the fetch reads R{0}.{letter}, which an earlier fetch of its clause writes", letter = .1.letter())]
    DependentFetch(u32, Chan),
    /// A group breaks a rule of its own.
    #[error("illegal ALU group: {0}")]
    Group(GroupError),
    /// A group reads PV or PS where the group before it left nothing.
    #[error("the group reads the previous result of slot {letter}, and there is none in its clause", letter = .0.letter())]
    NoPreviousResult(Slot),
    /// A group reads a constant that its clause has not locked.
    #[error("the group reads KC{set}[{index}], which its clause has not locked")]
    UnlockedConstant {
        /// The kcache set.
        set: u8,
        /// The constant.
        index: u8,
    },
    /// A group addresses relatively, and no earlier group of its clause loads the register.
    #[error("the group uses the address register before its clause has loaded it")]
    AddressNotLoaded,
}

/// Something that some sources forbid and others do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Dispute {
    /// The clause is legal only if shifts can run in vector slots on R600.
    #[error(
        "the clause has a shift in a vector slot: LLVM puts shifts there, but Mesa has them in \
         the trans slot alone on R600"
    )]
    VectorShift,
    /// A group has more than one kill.
    #[error("a group has several kills: Mesa's assembler allows one, but its compiler emits four")]
    SeveralKills,
    /// The trans slot writes what a vector slot of its group writes.
    #[error(
        "two slots of a group write one register: LLVM counts on the trans slot's result being \
         kept, but no source says that it is"
    )]
    DoubleWrite,
}

/// How a legal ALU clause issues.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClauseSlots {
    /// The slots of each group.
    pub groups: Vec<Slots>,
    /// What makes its legality doubtful.
    pub disputed: Option<Dispute>,
}

impl AluClause {
    /// The slots of every group, if the clause keeps every rule. Constants of kcache sets 2
    /// and 3 are not checked, as the instruction before the clause locks those.
    pub fn check(&self, generation: R600Generation) -> Result<ClauseSlots, Violation> {
        if self.size() > Self::MAX_SIZE {
            return Err(Violation { position: 0, cause: Cause::LongAluClause(self.size()) });
        }
        let by_mesa = self.check_by(Account::Mesa, generation);
        // The trans slot comes last, so a shift before the end of its group was meant for another.
        let has_early_shift =
            |group: &AluGroup| group.insts.iter().rev().skip(1).any(|i| is_shift(i.op));
        let shifts_matter = generation == R600Generation::R600;
        if (by_mesa.is_err() || shifts_matter && self.groups.iter().any(has_early_shift))
            && let Ok(groups) = self.check_by(Account::Llvm, generation)
        {
            let writes_twice = self.groups.iter().any(|group| group.check_destinations().is_err());
            let dispute = if writes_twice { Dispute::DoubleWrite } else { Dispute::VectorShift };
            return Ok(ClauseSlots { groups, disputed: Some(dispute) });
        }
        let kills =
            |group: &AluGroup| group.insts.iter().filter(|i| i.op.kind() == AluKind::Kill).count();
        let disputed =
            self.groups.iter().any(|group| kills(group) > 1).then_some(Dispute::SeveralKills);
        Ok(ClauseSlots { groups: by_mesa?, disputed })
    }

    fn check_by(
        &self,
        account: Account,
        generation: R600Generation,
    ) -> Result<Vec<Slots>, Violation> {
        let mut placed: Vec<Slots> = Vec::with_capacity(self.groups.len());
        let mut address_loaded = false;
        for (position, group) in self.groups.iter().enumerate() {
            let violation = |cause| Violation { position, cause };
            let slots =
                group.check_by(account, generation).map_err(|e| violation(Cause::Group(e)))?;
            let previous = placed.last().map_or(&[][..], |slots| slots);
            for inst in &group.insts {
                let sources = inst.sources();
                sources
                    .iter()
                    .try_for_each(|s| self.check_source(s, previous))
                    .map_err(violation)?;
                let relative = inst.dest.gpr.relative || sources.iter().any(|s| s.relative);
                let by_address = !matches!(inst.index_mode, IndexMode::Loop | IndexMode::Global);
                if relative && by_address && !address_loaded {
                    return Err(violation(Cause::AddressNotLoaded));
                }
            }
            address_loaded |= group.insts.iter().any(|inst| inst.op.kind() == AluKind::LoadAddress);
            placed.push(slots);
        }
        Ok(placed)
    }

    fn check_source(&self, source: &Source, previous: &[Slot]) -> Result<(), Cause> {
        let forwarded =
            |slot| previous.contains(&slot).then_some(()).ok_or(Cause::NoPreviousResult(slot));
        match source.select {
            Select::PreviousVector => forwarded(Slot::Vector(source.chan)),
            Select::PreviousScalar => forwarded(Slot::Trans),
            Select::Kcache { set, index } => match self.kcache.get(usize::from(set)) {
                Some(locked) if u32::from(index) >= locked.constants() => {
                    Err(Cause::UnlockedConstant { set, index })
                }
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }
}

impl FetchClause {
    /// Checks that the chip can run the clause.
    pub fn check(&self, chip: &R600Chip) -> Result<(), Violation> {
        let (length, limit) = (self.insts.len(), chip.fetches_per_clause as usize);
        if length > limit {
            return Err(Violation {
                position: limit,
                cause: Cause::LongFetchClause { length, limit },
            });
        }
        if self.address.is_some_and(|address| address.0 % 2 == 1) {
            return Err(Violation { position: 0, cause: Cause::Misaligned });
        }
        for (position, inst) in self.insts.iter().enumerate() {
            for earlier in self.insts[..position].iter().filter(|earlier| earlier.dest == inst.src)
            {
                if let Some(chan) =
                    Chan::ALL.into_iter().find(|&c| inst.reads(c) && earlier.writes(c))
                {
                    return Err(Violation {
                        position,
                        cause: Cause::DependentFetch(inst.src.index, chan),
                    });
                }
            }
        }
        Ok(())
    }
}
