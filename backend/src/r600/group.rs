//! An ALU group in the making, for the scheduler and the packetizer.
//!
//! It knows the slots, ports and literals. Whether an instruction depends on the group is for
//! the caller to say.

use smallvec::SmallVec;
use wavesim_isa::chip::R600Generation;
use wavesim_isa::r600::{AluKind, Chan, PredicateSelect, Slot, Unit};

use super::edit::{Provisional, channel};
use super::{Alu, Dest, Value};
use wavesim_mir::{Function, Line, RegOperand};

#[derive(Clone, Copy)]
struct Member {
    alu: Alu,
    line: Line,
    slot: Slot,
}

type Members = SmallVec<[Member; Slot::COUNT]>;

pub(super) struct Group {
    generation: R600Generation,
    /// In slot order.
    members: Members,
    /// What the group before wrote, and from which slot.
    previous: SmallVec<[(RegOperand, Slot); Slot::COUNT]>,
}

impl Group {
    pub fn new(generation: R600Generation) -> Self {
        Self { generation, members: Members::new(), previous: SmallVec::new() }
    }

    pub fn members(&self) -> impl Iterator<Item = &Alu> {
        self.members.iter().map(|member| &member.alu)
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.members.len() == self.generation.traits().slots
    }

    pub fn is_free(&self, slot: Slot) -> bool {
        self.members.iter().all(|member| member.slot != slot)
    }

    /// Adds all of `alus`, which read before any of them writes, or none of them.
    pub fn add(&mut self, function: &Function, alus: &[Alu], line: Line) -> bool {
        if self.members.len() + alus.len() > Slot::COUNT || !alus.iter().all(|a| self.tolerates(a))
        {
            return false;
        }
        let mut members = Members::from_slice(&self.members);
        for alu in alus {
            members.push(Member { alu: self.forwarded(alu), line, slot: Slot::Trans });
        }
        let fits =
            self.assign_slots(function, &mut members) && self.swizzle(function, &mut members);
        if fits {
            self.members.clear();
            members.iter().for_each(|&member| self.members.push(member));
        }
        fits
    }

    /// Ends the group and starts the next, which may read its results as PV and PS.
    pub fn finish(&mut self) -> impl Iterator<Item = (Alu, Line)> {
        let forwardable = |member: &Member| match member.alu.dest {
            _ if member.alu.op.unit(self.generation) == Unit::Reduction => None,
            // Lanes that sit an instruction out have no result to forward.
            Dest::Reg(reg) if member.alu.write && member.alu.predicate == PredicateSelect::Off => {
                Some((reg, member.slot))
            }
            _ => None,
        };
        if !self.is_empty() {
            self.previous = self.members.iter().filter_map(forwardable).collect();
        }
        let count = self.members.len();
        let members = self.members.drain(..).enumerate();
        members.map(move |(index, member)| {
            (Alu { last: index + 1 == count, ..member.alu }, member.line)
        })
    }

    /// PV and PS do not outlive their clause.
    pub fn end_clause(&mut self) {
        self.previous.clear();
    }

    /// Whether `alu` may issue beside every member, slots and ports aside.
    fn tolerates(&self, alu: &Alu) -> bool {
        let is_alone = |alu: &Alu| {
            matches!(alu.op.kind(), AluKind::Barrier | AluKind::Kill)
                || matches!(alu.dest, Dest::Indexed(_))
                || alu.op.source_count() == 0
        };
        let is_special = |alu: &Alu| alu.op.kind() != AluKind::Plain;
        let clashes =
            |member| is_alone(member) || is_alone(alu) || is_special(member) && is_special(alu);
        !self.members().any(clashes)
    }

    fn forwarded(&self, alu: &Alu) -> Alu {
        let mut alu = *alu;
        for source in &mut alu.sources {
            if let Value::Reg(read) = source.value
                && let Some(&(_, slot)) = self
                    .previous
                    .iter()
                    .find(|(dest, _)| (dest.reg, dest.sub) == (read.reg, read.sub))
            {
                source.value = Value::Previous(slot);
            }
        }
        alu
    }

    /// The instructions with a choice choose last, and take the trans slot only if they must.
    fn assign_slots(&self, function: &Function, members: &mut Members) -> bool {
        let mut taken = [false; Slot::COUNT];
        for has_choice in [false, true] {
            for member in members.iter_mut() {
                let unit = member.alu.op.unit(self.generation);
                if (unit == Unit::Any) != has_choice {
                    continue;
                }
                let vector = Slot::Vector(match member.alu.dest {
                    Dest::Reg(reg) => channel(function, &reg).unwrap_or_default(),
                    Dest::Indexed(base) => base.chan,
                    Dest::Masked(chan) => chan,
                    Dest::None => Chan::X,
                });
                let in_trans = unit == Unit::Trans || (has_choice && taken[vector.index()]);
                member.slot = if in_trans { Slot::Trans } else { vector };
                if std::mem::replace(&mut taken[member.slot.index()], true) {
                    return false;
                }
            }
        }
        members.sort_unstable_by_key(|member| member.slot);
        true
    }

    fn swizzle(&self, function: &Function, members: &mut Members) -> bool {
        let mut alus = SmallVec::<[Alu; Slot::COUNT]>::new();
        members.iter().for_each(|member| alus.push(member.alu));
        let Some(mut group) = Alu::group_to_isa(&mut alus, &mut Provisional(function)) else {
            return false;
        };
        if group.choose_bank_swizzles(self.generation).is_err() {
            return false;
        }
        for (member, inst) in members.iter_mut().zip(&group.insts) {
            member.alu.bank_swizzle = inst.bank_swizzle;
        }
        true
    }
}
