//! Estimates the time of a large launch from some of its work-groups.
//!
//! Units meet only in the memory that they share. So a few units are first modelled alone, on their
//! share of the grid, under outlooks that bound what the others may do for them. If the bounds are
//! close, the truth between them is too. Otherwise the whole chip is modelled on runs of
//! neighbouring work-groups, which share lines as they really do.
//!
//! The instructions that were left out, which the run for the results has counted, go at the pace
//! that the sample kept while the units were full. A sample that is unlike the launch is given up.

use super::company::{Company, Outlook};
use super::launch::{Lap, Part, TimedLaunch};
use super::memory::{MemorySystem, holds};
use super::occupancy::Occupancy;
use super::report::{Activity, Tally};
use super::{Kernel, Model, PortTimes};
use crate::machine::Machine;
use crate::outcome::Outcome;

/// A launch of up to so many instructions is modelled in full.
const SMALL_LAUNCH: u64 = 3_000_000;

/// The instructions that a sample aims at.
const SAMPLE_INSTRUCTIONS: f64 = 400_000.0;

/// A sample fills its units at least this often: to warm up, to keep pace, and to drain.
const LEAST_ROUNDS: u64 = 3;

/// Wavefronts start in step, and caches behave differently until they have drifted apart. A sample
/// of the whole chip takes so many rounds for that, unless they are over a fifth of the launch.
const SETTLING_ROUNDS: u64 = 10;

/// How far apart the best and the worst outlook may be.
const TOLERANCE: f64 = 0.04;

/// The share of their time that wavefronts may wait for memory, for no outlook to matter.
const NEGLIGIBLE: f64 = 0.015;

/// What a launch executed when it ran for its results.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    instructions: u64,
    longest_wavefront: u64,
}

impl Effort {
    /// That of a launch with this outcome.
    pub fn of(outcome: &Outcome) -> Effort {
        Effort {
            instructions: outcome.counts.instructions,
            longest_wavefront: outcome.longest_wavefront,
        }
    }
}

/// A sample that has run, on a model of its own.
struct Trial {
    model: Model,
    lap: Lap,
    /// What it makes of the whole launch.
    cycles: f64,
}

struct Sampler<'a> {
    model: &'a Model,
    kernel: &'a Kernel,
    occupancy: Occupancy,
    effort: Effort,
    groups: u64,
    /// The units that get a work-group.
    units: u64,
    /// Whether the caches begin cold, and nothing depends on how they end.
    is_only_launch: bool,
}

impl Sampler<'_> {
    /// The instructions of an average work-group.
    fn mean(&self) -> f64 {
        self.effort.instructions as f64 / self.groups as f64
    }

    /// How many of `all` work-groups to model where `resident` fit at once. Only whole rounds are
    /// left out, so that the last is as full as it really is.
    fn sample_size(&self, all: u64, resident: u64, instructions: f64) -> u64 {
        let wanted = ((instructions / self.mean()) as u64).max(LEAST_ROUNDS * resident);
        all - all.saturating_sub(wanted) / resident * resident
    }

    /// Runs a part that stands for so many `groups` of the grid.
    fn try_part(
        &self,
        machine: &mut Machine,
        part: &Part,
        groups: u64,
        memory: MemorySystem,
    ) -> Option<Trial> {
        let Model { target, timing, now, .. } = self.model;
        let tallies = vec![Tally::default(); self.kernel.tallies.len()];
        let mut model = Model {
            target: target.clone(),
            timing: timing.clone(),
            instructions_left: self.effort.instructions,
            memory: memory.for_share(part.groups.len() as f64 / groups as f64),
            kernels: vec![Kernel {
                program: self.kernel.program.clone(),
                costs: self.kernel.costs.clone(),
                tallies,
            }],
            now: *now,
            busy: PortTimes::default(),
            longest: Default::default(),
            is_sampled: false,
        };
        let lap = machine
            .rehearse(|machine| {
                TimedLaunch::new(&mut model, 0, machine, self.occupancy, Some(part), None)?.run()
            })
            .ok()?;
        let (cycles, instructions) = ((lap.end - now) as f64, lap.instructions as f64);
        let left_out = groups as f64 * self.mean() - instructions;
        // A rare work-group that runs for far longer than the rest may decide the time alone.
        if lap.instructions == 0 || lap.longest_wavefront < self.effort.longest_wavefront / 2 {
            return None;
        }
        let pace = match lap.steady {
            Some(steady) if groups > part.groups.len() as u64 => {
                let (of_rest, of_sample) = (
                    left_out / (groups - part.groups.len() as u64) as f64,
                    steady.instructions as f64 / steady.groups as f64,
                );
                if !(0.5..2.0).contains(&(of_rest / of_sample)) {
                    return None;
                }
                steady.cycles as f64 / steady.instructions as f64
            }
            _ if left_out.abs() < 0.2 * instructions => cycles / instructions,
            _ => return None,
        };
        Some(Trial { model, lap, cycles: cycles + left_out * pace })
    }

    /// A part for a few units, and the work-groups that it stands for.
    fn share(&self) -> Option<(Part, u64)> {
        let share = self.groups.div_ceil(self.units);
        let for_each =
            self.sample_size(share, self.occupancy.groups_per_unit.into(), SAMPLE_INSTRUCTIONS);
        let units = ((SAMPLE_INSTRUCTIONS / (share as f64 * self.mean())) as u64).max(1);
        let groups = (self.groups * units).div_ceil(self.units);
        let count = if for_each < share { for_each } else { groups };
        if 4 * count > self.groups {
            return None;
        }
        // One from each stretch of the grid, at a place that keeps in step with no row of it.
        let pick = |n: u64| {
            let (start, end) = (n * self.groups / count, (n + 1) * self.groups / count);
            start + ((u64::from(super::cache::scramble(n)) * (end - start)) >> 32)
        };
        Some((Part { units, groups: (0..count).map(pick).collect() }, groups))
    }

    fn on_few_units(&self, machine: &mut Machine) -> Option<Trial> {
        let (part, groups) = self.share()?;
        let timing = &self.model.timing;
        let company = Company::new(machine.memory(), timing.architecture.line_bytes.wide());
        let of_units = (self.groups * part.units) as f64 / groups as f64;
        let mut under = |company: &Company, outlook| {
            let memory =
                MemorySystem::for_part(timing, part.units, of_units, company.clone(), outlook);
            self.try_part(machine, &part, groups, memory)
        };
        let worst = under(&company, Outlook::Worst)?;
        let scale = self.groups as f64 / part.groups.len() as f64;
        let company = worst.model.memory.company.counted(scale, self.is_only_launch);
        let times = worst.model.report().times;
        let waiting = (times[Activity::Memory] + times[Activity::Constants]) as f64;
        if waiting < NEGLIGIBLE * times.total() as f64 || company.shared_bytes() == 0 {
            return Some(worst);
        }
        let best = under(&company, Outlook::Best)?.cycles;
        let if_close = |bound: Trial| {
            ((bound.cycles / best - 1.0).abs() < TOLERANCE)
                .then(|| Trial { cycles: bound.cycles.midpoint(best), ..bound })
        };
        let may_be_held =
            self.is_only_launch && timing.outer_caches.iter().any(|cache| holds(cache, &company));
        match if_close(worst) {
            None if may_be_held => if_close(under(&company, Outlook::Held)?),
            settled => settled,
        }
    }

    fn on_whole_chip(&self, machine: &mut Machine) -> Option<Trial> {
        let resident = self.units * u64::from(self.occupancy.groups_per_unit);
        let rounds = (self.groups / resident / 5).min(SETTLING_ROUNDS);
        let count = self.sample_size(
            self.groups,
            resident,
            SAMPLE_INSTRUCTIONS.max((rounds * resident) as f64 * self.mean()),
        );
        if 3 * count > 2 * self.groups {
            return None;
        }
        // Runs that each fill the chip, from the grid's start to its end.
        let runs = count / resident;
        let pick = |n: u64| n + (n / resident).min(runs - 1) * (self.groups - count) / (runs - 1);
        let part = Part { units: self.units, groups: (0..count).map(pick).collect() };
        self.try_part(machine, &part, self.groups, self.model.memory.without_counts())
    }
}

impl Model {
    /// Times a large launch by a sample of its work-groups, and leaves the machine as it was.
    /// Returns false, having done nothing, if it is one for [`Model::launch`]. One that
    /// `is_only_launch` on this model needs less care, as no other meets its lines in the caches.
    pub fn estimate(
        &mut self,
        machine: &mut Machine,
        effort: Effort,
        is_only_launch: bool,
    ) -> bool {
        let Ok((kernel, occupancy)) = self.prepare(machine) else { return false };
        if effort.instructions <= SMALL_LAUNCH {
            return false;
        }
        let (groups, units) =
            (machine.group_count(), self.timing.units.wide().min(machine.group_count()));
        let sampler = Sampler {
            model: self,
            kernel: &self.kernels[kernel],
            occupancy,
            effort,
            groups,
            units,
            is_only_launch,
        };
        let Some(Trial { model, lap, cycles }) =
            sampler.on_few_units(machine).or_else(|| sampler.on_whole_chip(machine))
        else {
            return false;
        };
        let factor = effort.instructions as f64 / lap.instructions as f64;
        let scaled = |count: u64| (count as f64 * factor).round() as u64;
        for (tally, sampled) in
            self.kernels[kernel].tallies.iter_mut().zip(&model.kernels[0].tallies)
        {
            tally.add_scaled(sampled, scaled);
        }
        self.busy.iter_mut().zip(model.busy).for_each(|(sum, busy)| *sum += scaled(busy));
        self.memory.add_scaled(model.memory, scaled);
        self.is_sampled = true;
        self.finish(self.now + cycles.round() as u64, occupancy, effort.instructions);
        true
    }
}
