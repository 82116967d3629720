//! What a GCN wavefront has beyond its registers: how it starts and ends, and its wait counters.
//!
//! Machine code has no instruction that kills a lane. A lane is dead if it is missing from EXEC
//! at an export with the valid-mask bit, or when a shader part hands over to the next.

use std::sync::Arc;

use wavesim_isa::Stage;
use wavesim_isa::gcn::Counter;
use wavesim_isa::gcn::object::EntryKind;

use super::abi::identify;
use super::code::Code;
use super::hazards::Exposures;
use super::waits::Waits;
use crate::engine::slots::{SCC, VCC};
use crate::engine::{Context, Gang, Origin, Sequencer, StepIndex, WaveState};
use crate::fault::Stop;
use crate::row::LaneMask;
use crate::simd::ones;
use crate::source::Register;

#[derive(Clone)]
pub(super) struct GcnSequencer {
    pub(super) code: Arc<Code>,
    pub(super) waves_in_group: u32,
    /// The loads that have not been waited for. Only the stepper keeps them.
    pub(super) waits: Waits,
    pub(super) exposures: Exposures,
}

impl Sequencer for GcnSequencer {
    fn start(&mut self, gang: &mut Gang, wave: usize, origin: &Origin<'_>) {
        if wave == 0 {
            self.waits.clear();
            self.exposures.clear();
        }
        identify(&self.code.bound, origin, self.waves_in_group, |register, value| {
            gang.set(register, wave, value)
        });
    }

    /// Leaves as killed only the lanes whose death would show in every form of the program.
    fn end(&mut self, returning: bool, gang: &mut Gang, _: &mut Context<'_>) {
        let Code { interface, bound, kills, .. } = &*self.code;
        for wave in ones(gang.cohort) {
            let (killed, present) = (gang.killed_in(wave), gang.present_in(wave));
            let dead = match interface.kind {
                Some(EntryKind::Shader(Stage::Pixel)) if returning => {
                    killed | present & !gang.exec_of(wave)
                }
                Some(EntryKind::Shader(_)) if !returning && !bound.returns.is_empty() => present,
                Some(EntryKind::Shader(_)) if !kills.has_ordinary_end => killed,
                _ if kills.are_reported => killed,
                _ => 0,
            };
            gang.set_killed(wave, dead);
        }
    }

    fn watch(&mut self, step: StepIndex, cx: &mut Context<'_>) -> Result<(), Stop> {
        self.exposures.follow(&self.code, step, cx)?;
        self.waits.follow(&self.code, step, cx)
    }

    fn clone_box(&self) -> Box<dyn Sequencer> {
        Box::new(self.clone())
    }
}

/// A view of a GCN wavefront between two instructions.
#[derive(Clone, Copy)]
pub struct Wave<'a> {
    gang: &'a Gang,
    waits: &'a Waits,
}

impl<'a> Wave<'a> {
    /// The view of `state`, if it is of this family.
    pub fn of(state: &'a WaveState) -> Option<Wave<'a>> {
        Some(Wave { gang: &state.gang, waits: &state.family::<GcnSequencer>()?.waits })
    }

    /// The exec mask.
    pub fn exec(self) -> LaneMask {
        self.gang.exec_of(0)
    }

    /// The vector condition code.
    pub fn vcc(self) -> LaneMask {
        self.gang.registers.mask(VCC, 0)
    }

    /// The scalar condition code.
    pub fn scc(self) -> bool {
        self.gang.registers.slot(SCC, 0) != 0
    }

    /// How many operations a counter counts that no wait has covered.
    pub fn outstanding(self, counter: Counter) -> u32 {
        self.waits.outstanding(counter)
    }

    /// The counter that must be waited for before `register` is used, if there is one.
    pub fn pending(self, register: Register) -> Option<Counter> {
        self.waits.pending(register).map(|load| load.counter)
    }
}
