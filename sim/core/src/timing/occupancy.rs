//! How many work-groups a unit holds at once, and which resource runs out first.

use std::fmt;

use wavesim_isa::chip::timing::{Pipeline, Timing};

use super::cost::Costs;
use super::unit::Unit;
use crate::grid::Grid;
use crate::machine::Machine;

/// A resource that wavefronts on a unit share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Limit {
    /// The SIMD's places for wavefronts.
    #[default]
    WavefrontSlots,
    /// The unit's places for work-groups.
    GroupSlots,
    /// VGPRs, or the R600 family's GPRs.
    VectorRegisters,
    /// SGPRs.
    ScalarRegisters,
    /// The local data share.
    LocalMemory,
    /// The R600 family's control-flow stack.
    Stack,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Limit::WavefrontSlots => "wavefront slots",
            Limit::GroupSlots => "work-group slots",
            Limit::VectorRegisters => "vector registers",
            Limit::ScalarRegisters => "scalar registers",
            Limit::LocalMemory => "local memory",
            Limit::Stack => "STACK_SIZE",
        })
    }
}

/// How far a launch can fill a unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// The wavefronts in a work-group.
    pub waves_per_group: u32,
    /// The whole work-groups that a unit holds.
    pub groups_per_unit: u32,
    /// The wavefronts that the fullest SIMD then holds.
    pub waves_per_simd: u32,
    /// The most that it holds of any kernel.
    pub wave_slots: u32,
    /// What leaves no room for another work-group.
    pub limit: Limit,
    /// False if there is no room for even one, which is then timed as if there were.
    pub fits: bool,
    /// What a unit has room for. The wavefronts that end give theirs back one by one.
    most_waves: u32,
    most_groups: u32,
}

/// How many parts of `size`, rounded up to a multiple of `granule`, fit in `total`.
fn share(total: u32, size: u32, granule: u32) -> u32 {
    (total / granule).checked_div(size.div_ceil(granule)).unwrap_or(u32::MAX)
}

impl Occupancy {
    /// That of the launch which `machine` is about to run.
    pub fn of(machine: &Machine) -> Result<Occupancy, super::Untimed> {
        let timing = super::figures(machine.program().target())?;
        Ok(Occupancy::new(timing, &Costs::new(machine.program(), timing)?, machine.grid()))
    }

    pub(super) fn new(timing: &Timing, costs: &Costs, grid: &Grid) -> Occupancy {
        let architecture = &timing.architecture;
        let target = grid.program.target();
        let waves_per_group = grid.seats(0).count().max(1) as u32;
        let simds = architecture.simds.get();

        // A wavefront of twice the default size takes two rows of the file for each register.
        let widening = (target.wave().lanes() / target.default_wave.lanes()).max(1);
        let (scalar_registers, needs_group_slot) = match architecture.pipeline {
            Pipeline::R600(_) => (None, true),
            Pipeline::Gcn(pipeline) => (pipeline.scalar_registers, waves_per_group > 1),
        };
        let stack_size = grid.setup.stack.and_then(|stack| stack.declared).unwrap_or(0);
        let vector_rows = costs.vector_registers.saturating_mul(widening);
        let by_vgprs =
            share(timing.registers.get(), vector_rows, architecture.register_granule.get());
        let by_sgprs =
            scalar_registers.map(|file| share(file.get(), costs.scalar_registers, SGPR_GRANULE));
        let by_simd = [
            (Limit::WavefrontSlots, Some(timing.wave_slots.get())),
            (Limit::VectorRegisters, Some(by_vgprs)),
            (Limit::ScalarRegisters, by_sgprs),
            (Limit::Stack, timing.stack_entries.map(|pool| share(pool.get(), stack_size, 1))),
        ];
        let lds = architecture.lds;
        let local_bytes = costs.local_bytes.unwrap_or(grid.setup.local_bytes);
        let by_lds = share(lds.kibibytes.get() * 1024, local_bytes, lds.granule_bytes.get());
        let by_unit = [
            (Limit::GroupSlots, needs_group_slot.then(|| architecture.group_slots.get())),
            (Limit::LocalMemory, Some(by_lds)),
        ];
        let (wave_limit, waves) = tightest(by_simd);
        let (group_limit, most_groups) = tightest(by_unit);
        let most_waves = waves * simds;
        let (limit, groups) = tightest([
            (wave_limit, Some(most_waves / waves_per_group)),
            (group_limit, Some(most_groups)),
        ]);
        Occupancy {
            waves_per_group,
            groups_per_unit: groups.max(1),
            waves_per_simd: (groups.max(1) * waves_per_group).div_ceil(simds),
            wave_slots: timing.wave_slots.get(),
            limit,
            fits: groups > 0,
            most_waves,
            most_groups,
        }
    }

    /// Whether a unit takes another work-group. Each SIMD needs room for its even part of that.
    pub(super) fn has_room(&self, unit: &Unit) -> bool {
        let simds = unit.simds.len() as u32;
        let waves = || unit.simds.iter().map(|simd| simd.waves.len() as u32);
        unit.groups == 0
            || unit.groups < self.most_groups
                && waves().sum::<u32>() + self.waves_per_group <= self.most_waves
                && waves()
                    .all(|held| held + self.waves_per_group / simds <= self.most_waves / simds)
    }
}

/// SGPRs are allocated in multiples of this, which is also the unit of the field that declares them.
const SGPR_GRANULE: u32 = 8;

/// The first of the limits that allow the least.
fn tightest<const N: usize>(limits: [(Limit, Option<u32>); N]) -> (Limit, u32) {
    let counts = limits.map(|(limit, count)| (limit, count.unwrap_or(u32::MAX)));
    counts.into_iter().min_by_key(|&(_, count)| count).unwrap_or_default()
}
