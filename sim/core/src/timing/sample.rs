//! Estimates the time of a large launch from some of its work-groups.
//!
//! Units meet only in the memory that they share. So a few units are first modelled alone, on their
//! share of the grid, under outlooks that bound what the others may do for them. If the bounds are
//! close, the truth between them is too. Otherwise the whole chip is modelled on runs of
//! neighbouring work-groups, which share lines as they really do.
//!
//! The instructions that were left out, which the run for the results has counted, go at the pace
//! that the sample kept while the units were full. A sample that is unlike the launch is given up.

use std::ops::{Range, RangeInclusive};

use super::company::{Company, Outlook};
use super::launch::{Lap, Part, TimedLaunch};
use super::memory::{MemorySystem, holds};
use super::occupancy::Occupancy;
use super::report::Activity;
use super::{Job, Kernel, Model, PortTimes, Submission};
use crate::memory::Memory;
use crate::outcome::Outcome;
use crate::script::scramble;

/// A launch of up to so many instructions is modelled in full.
const SMALL_LAUNCH: u64 = 3_000_000;

/// The instructions that a sample aims at, and the most of one unit's share that it takes.
const SAMPLE_INSTRUCTIONS: f64 = 1_200_000.0;
const UNIT_INSTRUCTIONS: f64 = 3_000_000.0;

/// A sample fills its units at least this often: to warm up, to keep pace, and to drain.
const LEAST_ROUNDS: u64 = 3;

/// Wavefronts start in step, and caches behave differently until they have drifted apart. A sample
/// of the whole chip takes an eighth of the rounds for that, within these bounds and a fifth.
const SETTLING_ROUNDS: RangeInclusive<u64> = 10..=20;

/// How far apart the best and the worst outlook may be.
const TOLERANCE: f64 = 0.04;

/// Where work-groups differ, the last few decide how long some units go on after the others. A
/// launch is not sampled if that could be more than this share of its time.
const MAX_IMBALANCE: f64 = 0.1;

/// Work-groups are much alike if none has more than so many times the mean of instructions.
const ALIKE: f64 = 1.25;

/// Between these multiples of a cache's size, data neither surely stays in it nor surely leaves.
const NEARLY: Range<f64> = 0.5..4.0;

/// The share of their time that wavefronts may wait for memory, for no outlook to matter.
const NEGLIGIBLE: f64 = 0.015;

/// A guess at a launch's effort comes from so many work-groups, of at most so many instructions in
/// all.
const PILOT_GROUPS: u64 = 32;
const PILOT_INSTRUCTIONS: u64 = 20_000_000;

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
    /// What each further instruction of the launch would add to that.
    pace: f64,
}

/// The time of a launch, by a rehearsal that has left memory and the model as they were.
pub struct Estimate {
    trial: Trial,
    kernel: usize,
    occupancy: Occupancy,
    /// What the launch was taken to execute, unless all of it was rehearsed.
    assumed: Option<Effort>,
}

struct Sampler<'a> {
    model: &'a Model,
    job: &'a Job<'a>,
    effort: Effort,
    groups: u64,
    /// The units that get a work-group.
    units: u64,
    /// Whether the caches begin cold, and nothing depends on how they end.
    is_only_launch: bool,
}

/// So many of `all` work-groups: one from each stretch of the grid, at a place that keeps in step
/// with no row of it.
fn spread(count: u64, all: u64) -> Vec<u64> {
    let pick = |n: u64| {
        let (start, end) = (n * all / count, (n + 1) * all / count);
        start + ((u64::from(scramble(n)) * (end - start)) >> 32)
    };
    (0..count).map(pick).collect()
}

impl Sampler<'_> {
    /// The instructions of an average work-group.
    fn mean(&self) -> f64 {
        self.effort.instructions as f64 / self.groups as f64
    }

    /// The work-groups that the chip holds at once.
    fn resident(&self) -> u64 {
        self.units * u64::from(self.job.occupancy.groups_per_unit)
    }

    /// The most instructions that a work-group can have.
    fn longest(&self) -> f64 {
        self.effort.longest_wavefront as f64 * f64::from(self.job.occupancy.waves_per_group)
    }

    /// The share of the launch by which a unit that ends with the longest work-groups is late.
    fn imbalance(&self) -> f64 {
        let excess = self.longest() - self.mean();
        excess * self.resident().min(self.groups) as f64 / self.effort.instructions as f64
    }

    /// How many of `all` work-groups to model where `resident` fit at once. Only whole rounds are
    /// left out, so that the last is as full as it really is.
    fn sample_size(&self, all: u64, resident: u64, instructions: f64) -> u64 {
        let wanted = ((instructions / self.mean()) as u64).max(LEAST_ROUNDS * resident);
        all - all.saturating_sub(wanted) / resident * resident
    }

    /// Runs a part that stands for so many `groups` of the grid.
    fn try_part(&self, part: &Part, groups: u64, memory: MemorySystem) -> Option<Trial> {
        let memory = memory.for_share(part.groups.len() as f64 / groups as f64);
        let (model, lap) =
            self.model.rehearse(self.job, Some(part), memory, self.effort.instructions)?;
        let now = self.model.now;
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
        let pace_of_launch = pace * groups as f64 / self.groups as f64;
        Some(Trial { model, lap, cycles: cycles + left_out * pace, pace: pace_of_launch })
    }

    /// A part for a few units, and the work-groups that it stands for.
    fn share(&self) -> Option<(Part, u64)> {
        let share = self.groups.div_ceil(self.units);
        let for_each =
            self.sample_size(share, self.job.occupancy.groups_per_unit.into(), UNIT_INSTRUCTIONS);
        let units = ((SAMPLE_INSTRUCTIONS / (share as f64 * self.mean())) as u64)
            .clamp(1, self.units.div_ceil(8));
        let groups = (self.groups * units).div_ceil(self.units);
        let count = if for_each < share { for_each } else { groups };
        if 4 * count > self.groups {
            return None;
        }
        Some((Part { units, groups: spread(count, self.groups) }, groups))
    }

    /// Whether the wavefronts' scratch memory is about the size of a cache that holds it. Then it
    /// matters much that units which need more at some moment can use the room of others.
    fn scratch_nearly_fits(&self) -> bool {
        let (Job { grid, occupancy, .. }, timing) = (self.job, &self.model.timing);
        let lanes = self.resident().min(self.groups)
            * u64::from(occupancy.waves_per_group * grid.setup.routine.wave_lanes);
        let bytes = lanes as f64 * f64::from(grid.setup.declared_scratch_bytes);
        timing.outer_caches.iter().filter(|cache| cache.write_back).any(|cache| {
            let size = cache.kibibytes.wide() * 1024 * u64::from(cache.copies(timing.simds()));
            NEARLY.contains(&(bytes / size as f64))
        })
    }

    fn on_few_units(&self) -> Option<Trial> {
        let (part, groups) = self.share()?;
        let timing = &self.model.timing;
        let company = Company::new(self.job.memory, timing.architecture.line_bytes.wide());
        let of_units = (self.groups * part.units) as f64 / groups as f64;
        let under = |company: &Company, outlook| {
            let memory =
                MemorySystem::for_part(timing, part.units, of_units, company.clone(), outlook);
            self.try_part(&part, groups, memory)
        };
        let worst = under(&company, Outlook::Worst)?;
        let scale = self.groups as f64 / part.groups.len() as f64;
        let company = worst.model.memory.company.counted(scale, self.is_only_launch);
        let times = worst.model.report().times;
        let waiting = (times[Activity::Memory] + times[Activity::Constants]) as f64;
        if waiting < NEGLIGIBLE * times.total() as f64 {
            return Some(worst);
        }
        // No outlook bounds these.
        if company.has_atomics || self.scratch_nearly_fits() {
            return None;
        }
        if company.shared_bytes() == 0 {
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

    fn on_whole_chip(&self) -> Option<Trial> {
        let resident = self.resident();
        let all_rounds = self.groups / resident;
        let rounds = (all_rounds / 8).clamp(*SETTLING_ROUNDS.start(), *SETTLING_ROUNDS.end());
        let rounds = rounds.min(all_rounds / 5);
        let count = self.sample_size(
            self.groups,
            resident,
            SAMPLE_INSTRUCTIONS.max((rounds * resident) as f64 * self.mean()),
        );
        if 5 * count > 3 * self.groups {
            return None;
        }
        // Runs that each fill the chip, from the grid's start to its end. Gaps between them would
        // change which lines are shared, so there are none if all work-groups are much alike.
        let runs = count / resident;
        let gaps = if self.longest() < ALIKE * self.mean() { 0 } else { self.groups - count };
        let pick = |n: u64| n + (n / resident).min(runs - 1) * gaps / (runs - 1);
        let part = Part { units: self.units, groups: (0..count).map(pick).collect() };
        self.try_part(&part, self.groups, self.model.memory.without_counts())
    }
}

impl Model {
    /// Times a large launch, which has run elsewhere, by a sample of its work-groups. There is no
    /// estimate for one that [`Model::launch`] should take. One that `is_only_launch` on this model
    /// needs less care, as no other meets its lines in the caches.
    pub fn estimate(
        &mut self,
        submission: Submission<'_>,
        inputs: &mut Memory,
        effort: Effort,
        is_only_launch: bool,
    ) -> Option<Estimate> {
        if effort.instructions <= SMALL_LAUNCH {
            return None;
        }
        let sample = |model: &mut Model, job: &Job<'_>| model.sample(job, effort, is_only_launch);
        self.with_job(submission, inputs, sample).ok()?
    }

    /// Times the model's only launch before it has run, which spares a copy of the inputs. It is
    /// rehearsed in full if it is small.
    pub fn foresee(&mut self, submission: Submission<'_>, inputs: &mut Memory) -> Option<Estimate> {
        let foresee = |model: &mut Model, job: &Job<'_>| {
            let (groups, cold) = (job.grid.group_count, || model.memory.without_counts());
            let pilot = Part { units: 1, groups: spread(groups.min(PILOT_GROUPS), groups) };
            let (_, lap) = model.rehearse(job, Some(&pilot), cold(), PILOT_INSTRUCTIONS)?;
            let instructions = lap.instructions.saturating_mul(groups) / pilot.groups.len() as u64;
            if instructions > SMALL_LAUNCH {
                let guess = Effort { instructions, longest_wavefront: lap.longest_wavefront };
                return model.sample(job, guess, true);
            }
            let (whole, lap) = model.rehearse(job, None, cold(), 2 * SMALL_LAUNCH)?;
            let trial =
                Trial { model: whole, cycles: (lap.end - model.now) as f64, lap, pace: 0.0 };
            Some(Estimate { trial, kernel: job.kernel, occupancy: job.occupancy, assumed: None })
        };
        self.with_job(submission, inputs, foresee).ok()?
    }

    /// Adds a launch that has been estimated, and has turned out to take this effort.
    pub fn accept(&mut self, estimate: Estimate, effort: Effort) {
        let Estimate { trial, kernel, occupancy, assumed } = estimate;
        let Trial { model, lap, mut cycles, pace } = trial;
        let mut factor = 1.0;
        if let Some(assumed) = assumed {
            factor = effort.instructions as f64 / lap.instructions as f64;
            cycles += pace * (effort.instructions as f64 - assumed.instructions as f64);
            // A wavefront far longer than any in the sample goes on alone, with nobody to wait for.
            let times = model.report().times;
            let alone = times.total() - times[Activity::Contention];
            let excess = effort.longest_wavefront.saturating_sub(2 * lap.longest_wavefront);
            cycles = cycles.max(excess as f64 * alone as f64 / lap.instructions as f64);
            self.is_sampled = true;
        }
        let scaled = |count: u64| (count as f64 * factor).round() as u64;
        for (tally, sampled) in
            self.kernels[kernel].tallies.iter_mut().zip(&model.kernels[0].tallies)
        {
            tally.add_scaled(sampled, scaled);
        }
        self.busy.iter_mut().zip(model.busy).for_each(|(sum, busy)| *sum += scaled(busy));
        self.memory.add_scaled(model.memory, scaled);
        self.finish(self.now + cycles.round() as u64, occupancy, effort.instructions);
    }

    fn sample(&self, job: &Job<'_>, effort: Effort, is_only_launch: bool) -> Option<Estimate> {
        let groups = job.grid.group_count;
        let units = self.timing.units.wide().min(groups);
        let sampler = Sampler { model: self, job, effort, groups, units, is_only_launch };
        if sampler.imbalance() > MAX_IMBALANCE {
            return None;
        }
        let trial = sampler.on_few_units().or_else(|| sampler.on_whole_chip())?;
        Some(Estimate {
            trial,
            kernel: job.kernel,
            occupancy: job.occupancy,
            assumed: Some(effort),
        })
    }

    /// Runs a job, or a part of it, on a model of its own that has this memory system.
    fn rehearse(
        &self,
        job: &Job<'_>,
        part: Option<&Part>,
        memory: MemorySystem,
        max_instructions: u64,
    ) -> Option<(Model, Lap)> {
        let Kernel { program, costs, .. } = &self.kernels[job.kernel];
        let mut model = Model {
            target: self.target.clone(),
            timing: self.timing.clone(),
            instructions_left: max_instructions,
            memory,
            kernels: vec![Kernel::new(program, costs.clone())],
            now: self.now,
            busy: PortTimes::default(),
            longest: Default::default(),
            is_sampled: false,
        };
        let lap = TimedLaunch::new(&mut model, 0, job, part, None).ok()?.rehearse().ok()?;
        Some((model, lap))
    }
}
