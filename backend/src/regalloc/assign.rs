//! Gives each virtual register the first physical one that is free for all of its lifetime.
//!
//! Registers tied to a physical one by a copy go first, then wide ones before narrow, then in
//! program order, which colours the lifetimes of SSA-like code with few registers to spare.
//! When nothing is free, the cheapest lifetimes in the way are chosen for spilling.

use std::cmp::Reverse;
use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use super::{Assignment, Placement, Registers};
use crate::liveness::units::{self, PHYSICAL_UNITS};
use crate::liveness::{Liveness, Point};
use wavesim_mir::analysis::Cycles;
use wavesim_mir::tables::{Groups, filled};
use wavesim_mir::{Function, Inst, PhysReg, Reg, RegOperand, SubReg, VReg};

/// How many times more often code is taken to run inside a cycle than around it.
const CYCLE_WEIGHT: f32 = 8.0;
/// Deeper cycles count as this deep, so that weights stay finite.
const MAX_WEIGHED_DEPTH: usize = 16;

/// Assigns every register, or names those to spill first: none if spilling would not help.
/// Only the first `spillable` virtual registers are ever named.
pub(super) fn assign(
    function: &Function,
    liveness: &Liveness,
    cycles: &Cycles,
    registers: &dyn Registers,
    spillable: usize,
) -> Result<Assignment, Vec<VReg>> {
    let mut assigner = Assigner::new(function, cycles, liveness, registers, spillable);
    let mut queue: Vec<(VReg, Placement)> = (function.vregs.iter())
        .filter(|&(vreg, _)| assigner.weights[vreg] > 0.0)
        .filter_map(|(vreg, data)| Some((vreg, registers.placement(data.class)?)))
        .collect();
    queue.sort_by_cached_key(|&(vreg, _)| {
        let pinned = assigner.hints[vreg].iter().any(|hint| hint.partner.physical().is_some());
        let start = assigner.spans(vreg).map(|(_, span)| span.start).min();
        (!pinned, Reverse(function[vreg].class.dwords()), start)
    });
    for (vreg, placement) in queue {
        let dwords = function[vreg].class.dwords();
        if !assigner.place(vreg, placement, dwords, registers) {
            return Err(assigner.victims);
        }
    }
    if assigner.victims.is_empty() { Ok(assigner.assignment) } else { Err(assigner.victims) }
}

/// A copy vanishes if the register starts `shift` dwords after its partner.
#[derive(Clone, Copy)]
struct Hint {
    partner: Reg,
    shift: i16,
}

fn hints(function: &Function, liveness: &Liveness) -> Groups<VReg, Hint> {
    let dword = |side: &RegOperand| i16::from(side.sub.map_or(0, SubReg::first_dword));
    let hint = |(this, other): (&RegOperand, &RegOperand)| {
        Some((
            this.reg.virtual_reg()?,
            Hint { partner: other.reg, shift: dword(other) - dword(this) },
        ))
    };
    let copies = function.insts().filter_map(|inst| liveness.units.plain_copy(inst));
    let hints: Vec<_> =
        copies.flat_map(|(to, from)| [(to, from), (from, to)]).filter_map(hint).collect();
    Groups::new(&hints)
}

/// How often each register is taken to be named by an instruction that runs.
fn frequencies(function: &Function, cycles: &Cycles) -> SecondaryMap<VReg, f32> {
    let mut frequencies = filled(function.vregs.len());
    for &block in &function.layout {
        let frequency = CYCLE_WEIGHT.powi(cycles.depth(block).min(MAX_WEIGHED_DEPTH) as i32);
        let operands = function[block].insts.iter().flat_map(Inst::regs);
        operands
            .filter_map(|r| r.reg.virtual_reg())
            .for_each(|vreg| frequencies[vreg] += frequency);
    }
    frequencies
}

/// A span for which a physical unit is taken; by no virtual register if the code names the unit.
#[derive(Clone)]
struct Tenancy {
    span: Range<Point>,
    tenant: Option<VReg>,
}

struct Assigner<'a> {
    liveness: &'a Liveness,
    /// The tenancies of each physical unit, in order.
    tenancies: Vec<Vec<Tenancy>>,
    /// For each physical unit, one of those spans or an empty one. Registers are placed in program
    /// order, so the span that was last in the way mostly is again.
    obstacles: Vec<Range<Point>>,
    hints: Groups<VReg, Hint>,
    /// What spilling would cost for each point that it frees; zero for an unused register.
    weights: SecondaryMap<VReg, f32>,
    assignment: Assignment,
    victims: Vec<VReg>,
}

impl<'a> Assigner<'a> {
    fn new(
        function: &Function,
        cycles: &Cycles,
        liveness: &'a Liveness,
        registers: &dyn Registers,
        spillable: usize,
    ) -> Self {
        let fixed = |span: &Range<Point>| Tenancy { span: span.clone(), tenant: None };
        let mut tenancies = vec![Vec::new(); PHYSICAL_UNITS];
        for (unit, own) in tenancies.iter_mut().enumerate() {
            if let spans @ [_, ..] = liveness.lifetime(unit) {
                own.extend(spans.iter().map(fixed));
            }
        }

        for unit in registers.reserved().iter().flat_map(|&reg| units::physical(reg)) {
            tenancies[unit] = vec![fixed(&(0..Point::MAX))];
        }
        let mut this = Self {
            liveness,
            tenancies,
            obstacles: vec![0..0; PHYSICAL_UNITS],
            hints: hints(function, liveness),
            weights: frequencies(function, cycles),
            assignment: filled(function.vregs.len()),
            victims: Vec::new(),
        };
        for vreg in function.vregs.keys() {
            let length: usize = this.spans(vreg).map(|(_, span)| span.len()).sum();
            match &mut this.weights[vreg] {
                0.0 => {}
                weight if vreg.index() < spillable => *weight /= length.max(1) as f32,
                weight => *weight = f32::INFINITY,
            }
        }
        this
    }

    /// The spans of each of a register's dwords.
    fn spans(&self, vreg: VReg) -> impl Iterator<Item = (usize, &'a Range<Point>)> + use<'a> {
        let liveness = self.liveness;
        let dwords = liveness.units.of_vreg(vreg).map(|unit| liveness.lifetime(unit)).enumerate();
        dwords.flat_map(|(dword, lifetime)| lifetime.iter().map(move |span| (dword, span)))
    }

    /// Whether `reg` is free for all of `spans`, which are those of a register.
    fn is_free(&mut self, spans: &[(usize, Range<Point>)], reg: PhysReg) -> bool {
        let first = units::physical(reg).start;
        let overlap = |a: &Range<Point>, b: &Range<Point>| a.start < b.end && b.start < a.end;
        spans.iter().all(|(dword, span)| {
            let obstacle = &mut self.obstacles[first + dword];
            if overlap(obstacle, span) {
                return false;
            }
            let tenancies = &self.tenancies[first + dword];
            match tenancies.get(tenancies.partition_point(|t| t.span.end <= span.start)) {
                Some(next) if next.span.start < span.end => *obstacle = next.span.clone(),
                _ => return true,
            }
            false
        })
    }

    /// The tenants that keep `vreg` out of `reg`, some more than once.
    fn conflicts(&self, vreg: VReg, reg: PhysReg) -> impl Iterator<Item = Option<VReg>> {
        let first = units::physical(reg).start;
        self.spans(vreg).flat_map(move |(dword, span)| {
            let tenancies = &self.tenancies[first + dword];
            let later = &tenancies[tenancies.partition_point(|t| t.span.end <= span.start)..];
            later.iter().take_while(|t| t.span.start < span.end).map(|t| t.tenant)
        })
    }

    /// Assigns `vreg` or finds victims. False if neither is possible.
    fn place(
        &mut self,
        vreg: VReg,
        placement: Placement,
        dwords: u8,
        registers: &dyn Registers,
    ) -> bool {
        let Placement { file, stride, phase } = placement;
        let limit = registers.limit(file);
        let at = |first| PhysReg::new(file, first, dwords);
        let starts = 0..(limit.min(file.dwords()) + 1).saturating_sub(dwords.into());
        let all = (phase..starts.end).step_by(stride.into()).map(at);
        let mut spans = SmallVec::<[_; 8]>::new();
        self.spans(vreg).for_each(|(dword, span)| spans.push((dword, span.clone())));
        let mut chosen = (0..self.hints[vreg].len()).find_map(|index| {
            let Hint { partner, shift } = self.hints[vreg][index];
            let partner =
                partner.physical().or_else(|| self.assignment[partner.virtual_reg()?])?;
            let first = partner.first.checked_add_signed(shift)?;
            let fits = partner.file == file && first % stride == phase && starts.contains(&first);
            (fits && self.is_free(&spans, at(first))).then(|| at(first))
        });
        if chosen.is_none() {
            for reg in all.clone() {
                if !self.is_free(&spans, reg) {
                    continue;
                }
                if registers.suits(vreg, reg, &self.assignment) {
                    chosen = Some(reg);
                    break;
                }
                chosen.get_or_insert(reg);
            }
        }

        if let Some(reg) = chosen {
            self.occupy(vreg, reg);
            return true;
        }
        let priced = all.map(|reg| (self.eviction_cost(vreg, reg), reg));
        match priced.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((cost, reg)) if cost < self.weights[vreg] => {
                let tenants: Vec<VReg> = self.conflicts(vreg, reg).flatten().collect();
                tenants.into_iter().for_each(|tenant| self.evict(tenant));
                self.occupy(vreg, reg);
            }
            _ if self.weights[vreg].is_finite() => self.victims.push(vreg),
            _ => return false,
        }
        true
    }

    /// The weight of the dearest tenant in the way; infinite once that is no less than `vreg`'s.
    fn eviction_cost(&self, vreg: VReg, reg: PhysReg) -> f32 {
        let dearest = self.conflicts(vreg, reg).try_fold(0.0, |dearest: f32, tenant| {
            Some(dearest.max(self.weights[tenant?])).filter(|&cost| cost < self.weights[vreg])
        });
        dearest.unwrap_or(f32::INFINITY)
    }

    fn occupy(&mut self, vreg: VReg, reg: PhysReg) {
        for (dword, span) in self.spans(vreg) {
            let unit = units::physical(reg).start + dword;
            self.obstacles[unit] = span.clone();
            let tenancies = &mut self.tenancies[unit];
            let position = tenancies.partition_point(|t| t.span.start < span.start);
            tenancies.insert(position, Tenancy { span: span.clone(), tenant: Some(vreg) });
        }
        self.assignment[vreg] = Some(reg);
    }

    fn evict(&mut self, vreg: VReg) {
        let Some(reg) = self.assignment[vreg].take() else { return };
        for (dword, span) in self.spans(vreg) {
            let unit = units::physical(reg).start + dword;
            self.obstacles[unit] = 0..0;
            let tenancies = &mut self.tenancies[unit];
            tenancies.remove(tenancies.partition_point(|t| t.span.start < span.start));
        }
        self.victims.push(vreg);
    }
}
