//! What an R600-family wavefront has beyond its registers, and the orders that act on it.

use std::sync::Arc;

use wavesim_isa::Stage;
use wavesim_isa::r600::Chan;

use super::code::{Code, Constant, Guard, Order, Steering};
use super::flow::{FlowState, Pilot, Squad};
use super::launch::Bindings;
use super::rows::{GUARD, LOOP_INDEX, PREDICATE, channel};
use super::stack::{FrameKind, Hazard, Lanes, Stack, Usage};
use super::stacks::Stacks;
use crate::engine::micro::{self, Lanes::Active};
use crate::engine::slots::RowIndex;
use crate::engine::{
    Context, Flow, Gang, Identity, LaneState, Origin, Sequencer, Shape, WaveMask, WaveState,
};
use crate::fault::{FaultKind, Stop};
use crate::row::{LaneMask, Row, has_lane, lanes};
use crate::simd::{Piece, Vectors, ones, specialise};
use crate::source::Register;

#[derive(Clone)]
pub(super) struct R600Sequencer {
    code: Arc<Code>,
    bindings: Arc<Bindings>,
    state: FlowState,
    /// That of its gang, once a wavefront has started.
    shape: Shape,
}

impl R600Sequencer {
    pub(super) fn new(code: Arc<Code>, bindings: Bindings) -> R600Sequencer {
        let stacks = Stacks::new(Usage::empty(&code.chip, bindings.declared_stack));
        let state = FlowState {
            stacks,
            broken: Piece::ZERO,
            continued: Piece::ZERO,
            peaks: Piece::ZERO,
            hazard: None,
        };
        R600Sequencer {
            shape: Shape::new(1, code.routine.wave_lanes),
            code,
            bindings: bindings.into(),
            state,
        }
    }

    fn stack(&self, wave: usize) -> Stack {
        self.state.stacks.stack(self.shape, wave)
    }

    fn read_constant(
        &self,
        base: Constant,
        [into, index]: [RowIndex; 2],
        gang: &mut Gang,
        wave: usize,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let (selected, indices) =
            (gang.selected_in(wave), gang.value(Register::Vector(index), wave));
        cx.require_defined(selected, indices.defined, "the index of a constant")?;
        let mut values = Row::ZERO;
        for lane in lanes(selected) {
            let dword = base.dword.wrapping_add(indices.row[lane].wrapping_mul(4));
            match self.bindings.constant(Constant { dword, ..base }) {
                Some(value) => values[lane] = value,
                None => cx.out_of_bounds(1 << lane, || {
                    format!("dword {dword} is out of the bounds of constant buffer {}", base.buffer)
                })?,
            }
        }
        gang.set(Register::Vector(into), wave, Identity::ByLane(&values));
        Ok(())
    }
}

/// Steers each squad of the cohort, and returns the wavefronts that jump.
#[inline(always)]
fn steer(pilot: &mut Pilot<'_, '_, impl Vectors>, steering: &Steering) -> WaveMask {
    pilot.gang.count_lanes(pilot.vectors);
    let (mut left, mut jumping) = (pilot.gang.cohort, 0);
    while left != 0 {
        let tops = &pilot.state.stacks.tops;
        let top = tops[left.trailing_zeros() as usize];
        let waves = left & pilot.vectors.equal(tops, top);
        jumping |= pilot.steer(steering, Squad { waves, top });
        left &= pilot.gang.cohort & !waves;
    }
    pilot.gang.select(pilot.vectors, Active);
    jumping & pilot.gang.cohort
}

/// The lanes of a wavefront that a guard lets run, whatever their predicate.
fn guarded(guard: Guard, gang: &Gang, wave: usize) -> LaneMask {
    let active = gang.exec_of(wave);
    match guard {
        Guard::Active => active,
        Guard::Valid => active & !gang.killed_in(wave),
        Guard::WholeQuad => crate::row::whole_quads(active) & gang.present_in(wave),
    }
}

impl Sequencer for R600Sequencer {
    /// Loads a kernel's ids, or the number of a vertex.
    fn start(&mut self, gang: &mut Gang, wave: usize, origin: &Origin<'_>) {
        self.shape = gang.shape;
        let FlowState { stacks, broken, continued, peaks, hazard } = &mut self.state;
        (stacks.tops[wave], peaks[wave], *hazard) = (0, 0, None);
        gang.shape.set_lanes(broken, wave, 0);
        gang.shape.set_lanes(continued, wave, 0);
        let mut load = |gpr, chan, value| {
            if let Some(row) = self.code.rows.find(channel(gpr, chan)) {
                gang.set(Register::Vector(row), wave, value);
            }
        };
        match self.code.stage {
            Stage::Compute => {
                for (axis, chan) in Chan::ALL.into_iter().enumerate().take(3) {
                    load(0, chan, Identity::ByLane(&origin.local_ids[axis]));
                    load(1, chan, Identity::Uniform(origin.group_id[axis]));
                }
            }
            Stage::Vertex => {
                let first = origin.group_id[0]
                    .wrapping_mul(self.bindings.group_size)
                    .wrapping_add(origin.index * self.code.routine.wave_lanes);
                load(0, Chan::X, Identity::ByLane(&Row::from_fn(|n| first.wrapping_add(n as u32))));
            }
            _ => {}
        }
    }

    fn obey(&mut self, order: &micro::Order, gang: &mut Gang, cx: &mut Context<'_>) -> Flow {
        match self.code.orders[order.number as usize] {
            Order::Steer(ref steering) => {
                let (state, bindings, cohort) = (&mut self.state, &*self.bindings, &mut *gang);
                let jumping = specialise!(cx.simd, vectors => {
                    steer(&mut Pilot { vectors, state, bindings, gang: cohort, cx }, steering)
                });
                match order.target {
                    Some(target) if jumping != 0 => return Flow::Jump(jumping, target),
                    None if order.returns => return Flow::Scatter,
                    _ => {}
                }
            }
            Order::Guard(guard) => {
                ones(gang.cohort)
                    .for_each(|wave| gang.set_mask(GUARD, wave, guarded(guard, gang, wave)));
            }
            Order::LoopIndex => {
                for wave in ones(gang.cohort) {
                    let index = self.state.stacks.loop_index(wave).unwrap_or(0);
                    gang.set(Register::Vector(LOOP_INDEX), wave, Identity::Uniform(index as u32));
                }
            }
            Order::ReadConstant { into, base, index } => {
                gang.for_each_wave(gang.cohort, cx, |gang, wave, cx| {
                    self.read_constant(base, [into, index], gang, wave, cx)
                });
            }
        }
        Flow::Next
    }

    /// Reports what is wrong with the program as a whole, wherever these wavefronts went.
    fn end(&mut self, _: bool, gang: &mut Gang, cx: &mut Context<'_>) {
        gang.for_each_wave(1 << gang.cohort.trailing_zeros(), cx, |_, _, cx| {
            if let Some((op, Constant { buffer, dword })) = self.bindings.missing_constant {
                cx.op = op;
                cx.warn(FaultKind::OutOfBounds, 0, || {
                    format!(
                        "nothing is bound to dword {dword} of constant buffer {buffer}: it reads 0"
                    )
                });
            }
            let Some((op, why)) = &self.code.illegal else { return Ok(()) };
            cx.op = *op;
            Err(cx.fault(FaultKind::IllegalCode, 0, why.clone()))
        });
    }

    fn begin_step(&mut self) {
        self.state.hazard = None;
    }

    fn lane_state(&self, gang: &Gang, lane: usize) -> LaneState {
        let has = |mask: LaneMask| has_lane(mask, lane as u32);
        let [broken, continued] =
            [&self.state.broken, &self.state.continued].map(|masks| gang.shape.lanes(masks, 0));
        // A lane that sits a loop out counts as broken, so ask how it stood when the loop began.
        let stack = self.stack(0);
        let loops = stack.frames().iter().rev().filter(|frame| frame.kind == FrameKind::Loop);
        let sat_out = loops.map(|frame| frame.saved).take_while(|saved| !has(saved.active));
        let lanes = sat_out.last().unwrap_or(Lanes { active: gang.exec_of(0), broken, continued });
        let states = [
            (!gang.present_in(0), LaneState::Absent),
            (gang.killed_in(0), LaneState::Killed),
            (lanes.active, LaneState::Active),
            (lanes.broken, LaneState::Broken),
            (lanes.continued, LaneState::Continued),
        ];
        states.into_iter().find(|&(mask, _)| has(mask)).map_or(LaneState::Waiting, |found| found.1)
    }

    fn frames(&self, wave: usize) -> Vec<String> {
        self.stack(wave).frames().iter().map(ToString::to_string).collect()
    }

    fn clone_box(&self) -> Box<dyn Sequencer> {
        Box::new(self.clone())
    }
}

/// A view of an R600-family wavefront between two instructions.
#[derive(Clone, Copy)]
pub struct Wave<'a> {
    gang: &'a Gang,
    sequencer: &'a R600Sequencer,
}

impl<'a> Wave<'a> {
    /// The view of `state`, if it is of this family.
    pub fn of(state: &'a WaveState) -> Option<Wave<'a>> {
        Some(Wave { gang: &state.gang, sequencer: state.family()? })
    }

    /// A copy of the control-flow stack.
    pub fn stack(self) -> Stack {
        self.sequencer.stack(0)
    }

    /// The hazard that the last step met.
    pub fn hazard(self) -> Option<Hazard> {
        self.sequencer.state.hazard
    }

    /// The lanes whose predicate bit is set.
    pub fn predicate(self) -> LaneMask {
        self.gang.registers.mask(PREDICATE, 0)
    }
}
