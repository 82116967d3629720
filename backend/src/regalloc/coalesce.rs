//! Removes copies by giving both sides one register, or making one a part of the other.
//!
//! Two units interfere if one is written while the other is live, unless the write copies one of
//! the two (Chaitin, "Register Allocation via Coloring", 1981). No graph is built: the lifetimes are
//! compared when a copy is considered, the smaller against the larger. Copies in deeper cycles go
//! first.

use std::cmp::Reverse;

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::{Registers, is_idle_copy};
use crate::liveness::units::{PHYSICAL_UNITS, Unit, Units};
use crate::liveness::{
    Access, Lifetime, Liveness, Point, Spans, add_span, passes_through, span_at,
};
use wavesim_mir::analysis::{Cfg, Cycles};
use wavesim_mir::tables::filled;
use wavesim_mir::{Common, Function, Inst, Reg, RegFlags, RegOperand, SubReg, VReg};

/// Coalesces the copies between virtual registers. The function must have no `PHI`.
pub(crate) fn coalesce(function: &mut Function, registers: &dyn Registers) {
    let cfg = Cfg::new(function);
    let concerned = concerned(function);
    let units = Units::new(function, &[], |vreg| concerned.contains(vreg));
    let mut coalescer = Coalescer::new(function, Liveness::new(units, function, &cfg, |_| &[]));
    let (cycles, mut blocks) = (Cycles::new(&cfg), function.layout.clone());
    blocks.sort_by_key(|&block| Reverse(cycles.depth(block)));
    let mut copies: Vec<_> = (blocks.iter().flat_map(|&block| &function[block].insts))
        .filter_map(|inst| coalescer.liveness.units.plain_copy(inst))
        .collect();
    // A merge turns other writes into copies between the two sides, so failures get a second try.
    for _ in 0..2 {
        copies.retain(|(to, from)| !coalescer.merge(function, registers, to, from));
    }
    for &block in &function.layout {
        let mut index = 0;
        function.blocks[block].insts.retain_mut(|inst| {
            index += 1;
            coalescer.rewrite(inst, coalescer.liveness.write_point(block, index - 1))
        });
    }
    for (_, receiver) in &mut function.liveins {
        receiver.take_if(|vreg| coalescer.hosts[*vreg].is_some());
    }
}

/// The registers that may be merged, or that are named in parts. No other's lifetime matters here.
fn concerned(function: &Function) -> EntitySet<VReg> {
    let mut concerned = EntitySet::with_capacity(function.vregs.len());
    for inst in function.insts() {
        let concerns_all = inst.is(Common::Copy) || inst.is(Common::ImplicitDef);
        let named = inst.regs().filter(|r| concerns_all || r.sub.is_some() || r.is_undef());
        concerned.extend(named.filter_map(|operand| operand.reg.virtual_reg()));
    }
    concerned
}

/// A write to a unit, with the unit that it copies.
type Write = (Point, Option<u32>);

/// A virtual unit, with those that have been merged into it.
#[derive(Default)]
struct Merged {
    lifetime: Spans,
    /// In order.
    writes: SmallVec<[Write; 1]>,
    /// The unit that it has been merged into, or itself.
    leader: Unit,
}

/// A place within a virtual register.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    vreg: VReg,
    dword: u8,
}

struct Coalescer {
    liveness: Liveness,
    /// For each unit after the physical ones.
    merged: Vec<Merged>,
    /// Where each merged register went.
    hosts: SecondaryMap<VReg, Option<Place>>,
    /// How many registers have been merged into each.
    guests: SecondaryMap<VReg, usize>,
}

impl Coalescer {
    fn new(function: &Function, liveness: Liveness) -> Self {
        let merged = (PHYSICAL_UNITS..liveness.units.count()).map(|unit| {
            let writes = liveness.events(unit).iter().filter_map(|event| match event.access {
                Access::Write => Some((event.point, None)),
                Access::CopyOf(source) => Some((event.point, Some(source))),
                Access::Read | Access::Undefine => None,
            });
            Merged {
                lifetime: liveness.lifetime(unit).into(),
                writes: writes.collect(),
                leader: unit,
            }
        });
        Self {
            merged: merged.collect(),
            hosts: filled(function.vregs.len()),
            guests: filled(function.vregs.len()),
            liveness,
        }
    }

    fn merged(&self, unit: Unit) -> &Merged {
        &self.merged[unit - PHYSICAL_UNITS]
    }

    fn resolve(&self, operand: &RegOperand) -> Option<Place> {
        let dword = operand.sub.map_or(0, SubReg::first_dword);
        let mut place = Place { vreg: operand.reg.virtual_reg()?, dword };
        while let Some(host) = self.hosts[place.vreg] {
            place = Place { vreg: host.vreg, dword: host.dword + place.dword };
        }
        Some(place)
    }

    fn leader(&self, mut unit: Unit) -> Unit {
        while unit >= PHYSICAL_UNITS && self.merged(unit).leader != unit {
            unit = self.merged(unit).leader;
        }
        unit
    }

    /// Merges the two sides of a copy. False if they interfere.
    fn merge(
        &mut self,
        function: &Function,
        registers: &dyn Registers,
        to: &RegOperand,
        from: &RegOperand,
    ) -> bool {
        let (Some(a), Some(b)) = (self.resolve(to), self.resolve(from)) else { return true };
        let orders = if self.guests[a.vreg] > self.guests[b.vreg] {
            [(a, b), (b, a)]
        } else {
            [(b, a), (a, b)]
        };
        let fitting = orders.into_iter().find_map(|(host, guest)| {
            let dword = host.dword.checked_sub(guest.dword)?;
            let (outer, inner) = (function[host.vreg].class, function[guest.vreg].class);
            let fits = host.vreg != guest.vreg
                && dword + inner.dwords() <= outer.dwords()
                && registers.placement(outer)?.admits(registers.placement(inner)?, dword.into());
            fits.then_some((Place { vreg: host.vreg, dword }, guest.vreg))
        });
        let Some((host, guest)) = fitting else { return true };
        let units = &self.liveness.units;
        let pairs = units.of_vreg(host.vreg).skip(host.dword.into()).zip(units.of_vreg(guest));
        if pairs.clone().any(|(a, b)| self.interfere(a, b)) {
            return false;
        }
        pairs.for_each(|(into, unit)| self.join(into, unit));
        self.hosts[guest] = Some(host);
        self.guests[host.vreg] += self.guests[guest] + 1;
        true
    }

    fn size(&self, unit: Unit) -> usize {
        self.merged(unit).writes.len() + self.merged(unit).lifetime.len()
    }

    fn interfere(&self, a: Unit, b: Unit) -> bool {
        let by_size = if self.size(a) <= self.size(b) { [a, b] } else { [b, a] };
        let [small, large] = by_size.map(|unit| self.merged(unit));
        // The other unit may be written at the same point: then it is not just passing through.
        let destroys = |&(point, source): &Write, other: &Lifetime| {
            let is_harmless = |source| [a, b].contains(&self.leader(source as Unit));
            span_at(other, point)
                .is_some_and(|span| span.start == point || !source.is_some_and(is_harmless))
        };
        small.writes.iter().any(|write| destroys(write, &large.lifetime))
            || small.lifetime.iter().any(|span| {
                let writes = &large.writes;
                let during = writes[writes.partition_point(|write| write.0 < span.start)..].iter();
                during.take_while(|w| w.0 < span.end).any(|w| destroys(w, &small.lifetime))
            })
    }

    fn join(&mut self, into: Unit, unit: Unit) {
        let [host, guest] = [into, unit].map(|unit| unit - PHYSICAL_UNITS);
        if self.size(into) < self.size(unit) {
            self.merged.swap(host, guest);
        }
        let emptied = Merged { leader: into, ..Merged::default() };
        let guest = std::mem::replace(&mut self.merged[guest], emptied);
        let host = &mut self.merged[host];
        host.leader = into;
        guest.lifetime.into_iter().for_each(|span| add_span(&mut host.lifetime, span));
        for write in guest.writes {
            let position = host.writes.partition_point(|other| other.0 < write.0);
            host.writes.insert(position, write);
        }
    }

    /// Renames the operands of the instruction that writes at `point`. False if it is now idle.
    fn rewrite(&self, inst: &mut Inst, point: Point) -> bool {
        let units = &self.liveness.units;
        let survives = |unit: Unit| passes_through(&self.merged(unit).lifetime, point);
        for operand in inst.regs_mut() {
            if operand.reg.virtual_reg().is_some() {
                operand.flags -= RegFlags::KILLED;
            }
            if !units.follows(operand.reg) {
                continue;
            }
            let Some(Place { vreg, dword }) = self.resolve(operand) else { continue };
            let part = SubReg::new(dword, units.of(operand).len() as u8);
            operand.sub = match operand.sub.and_then(SubReg::half) {
                Some(half) => Some(part.compose(half)),
                None => (usize::from(part.dwords()) != units.of_vreg(vreg).len()).then_some(part),
            };
            operand.reg = Reg::Virtual(vreg);
            if operand.is_def() && !crate::liveness::units::is_half(operand) {
                let starts_afresh = operand.sub.is_some() && !units.of_vreg(vreg).any(survives);
                operand.flags.set(RegFlags::UNDEF, starts_afresh);
            }
        }
        let would_forget_a_value = inst.is(Common::ImplicitDef)
            && inst
                .defs()
                .any(|def| def.reg.virtual_reg().is_some() && units.of(def).any(survives));
        !would_forget_a_value && !is_idle_copy(inst)
    }
}
