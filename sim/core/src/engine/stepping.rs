//! Executes one instruction of one wavefront at a time, and says what it did.

use std::any::Any;
use std::sync::Arc;

use super::context::Context;
use super::crew::YIELD_STEPS;
use super::gang::{Flow, Gang};
use super::micro::{Control, LaneChoice, Lanes, Micro, Move, Test, Use, after};
use super::routine::{Routine, Step, StepIndex, Traits};
use super::sequencer::{LaneState, Sequencer};
use super::setup::Setup;
use super::slots::{EXEC, VCC};
use crate::event::{Event, Pause};
use crate::fault::Stop;
use crate::row::{LaneMask, Row, Value};
use crate::simd::{Simd, Vectors, specialise};
use crate::source::{OpId, Register};

/// A wavefront between two instructions.
#[derive(Clone)]
pub struct WaveState {
    setup: Arc<Setup>,
    pub(crate) gang: Gang,
    pub(crate) sequencer: Box<dyn Sequencer>,
    next: StepIndex,
    /// The count of instructions from which it yields, at its next jump.
    yields_at: u64,
    /// Whether the last step was such a jump.
    pub(crate) has_yielded: bool,
}

impl WaveState {
    /// Room for a wavefront, which is yet to be seated.
    pub(crate) fn new(setup: &Arc<Setup>, sequencer: Box<dyn Sequencer>) -> WaveState {
        WaveState {
            setup: Arc::clone(setup),
            gang: Gang::new(setup, 1),
            sequencer,
            next: 0,
            yields_at: YIELD_STEPS,
            has_yielded: false,
        }
    }

    /// Makes it as new.
    pub(crate) fn reset(&mut self) {
        self.gang.reset_all(&self.setup);
        (self.next, self.yields_at) = (0, YIELD_STEPS);
    }

    /// Makes ready for the first step, once the registers are set.
    pub(crate) fn begin(&mut self) {
        self.gang.set_cohort(1);
        self.gang.select(Simd::PLAIN, Lanes::Active);
    }

    /// The instruction that runs next, or that faulted. After the end, the last one.
    pub fn pc(&self) -> OpId {
        let steps = &self.setup.routine.steps;
        steps.get(self.next as usize).or(steps.last()).map_or(OpId::default(), |step| step.op)
    }

    /// The lanes that execute the next instruction.
    #[inline(always)]
    pub fn active(&self) -> LaneMask {
        self.gang.exec_of(0)
    }

    /// The lanes that were killed.
    pub fn killed(&self) -> LaneMask {
        self.gang.killed_in(0)
    }

    /// What `lane` is doing.
    pub fn lane_state(&self, lane: usize) -> LaneState {
        self.sequencer.lane_state(&self.gang, lane)
    }

    /// The value of `register`; a scalar is repeated in every lane. One that the program does not
    /// have is undefined.
    pub fn read(&self, register: Register) -> Value {
        self.setup.place_of(register).map_or(Value::UNDEFINED, |place| self.gang.value(place, 0))
    }

    /// The bits of `register` that are undefined in each lane, as far as the sanitizers know.
    pub fn undefined_bits(&self, register: Register) -> Row {
        match (self.setup.place_of(register), &self.gang.shadow) {
            (Some(place), Some(shadow)) => shadow.get(place, 0),
            (Some(_), None) => Row::ZERO,
            (None, _) => Row::splat(u32::MAX),
        }
    }

    /// The private memory that the program declares for each lane. The R600 family declares none.
    pub fn private_bytes(&self) -> u32 {
        self.setup.declared_scratch_bytes
    }

    /// A byte of a lane's private memory.
    pub fn private_byte(&self, lane: usize, offset: u32) -> u8 {
        self.gang.registers.read_scratch(self.gang.shape.piece(0, lane), lane, offset, 1) as u8
    }

    /// The frames of the hardware stack in words, outermost first.
    pub fn frames(&self) -> Vec<String> {
        self.sequencer.frames(0)
    }

    /// The family's own state, if it is a `T`.
    pub(crate) fn family<T: Any>(&self) -> Option<&T> {
        (&*self.sequencer as &dyn Any).downcast_ref()
    }

    /// Executes one instruction or ALU group, and fills in [`Context::event`].
    pub(crate) fn step(&mut self, cx: &mut Context<'_>) -> Result<Option<Pause>, Stop> {
        let routine = &*cx.setup.routine;
        let describes = cx.event.as_ref().is_some_and(|event| !event.omits_registers);
        specialise!(cx.simd, vectors => self.take_step(vectors, routine, describes, cx))
    }

    #[inline(always)]
    fn take_step(
        &mut self,
        vectors: impl Vectors,
        routine: &Routine,
        describes: bool,
        cx: &mut Context<'_>,
    ) -> Result<Option<Pause>, Stop> {
        let seat = &cx.seats[0];
        cx.op = routine.steps.get(self.next as usize).map_or_else(|| self.pc(), |step| step.op);
        if let Some(event) = &mut cx.event {
            event.begin(seat.id, seat.first_item, cx.op, self.active());
        }
        let Some(step) = routine.steps.get(self.next as usize) else { return Ok(Some(Pause::End)) };
        self.announce(routine, step, describes, cx);
        let mut flow = Flow::Next;
        for at in step.micros.clone().map(|at| at as usize) {
            let micro = &routine.micros[at];
            cx.op = routine.owners[at];
            if describes && let Some(event) = &mut cx.event {
                self.describe(routine, step.traits, micro, cx.op, event);
            }
            flow = self.execute(vectors, micro, cx)?;
            if flow != Flow::Next {
                break;
            }
        }
        if describes {
            self.sequencer.watch(self.next, cx)?;
        }
        let pause = flow.pause(self.gang.selected_in(0));
        if self.gang.within != Lanes::Active {
            self.gang.select(Simd::PLAIN, Lanes::Active);
        }
        self.has_yielded = false;
        if let Flow::Jump(..) | Flow::Scatter = flow {
            let steps = self.gang.meter.clock();
            cx.check_steps(steps)?;
            if steps >= self.yields_at {
                (self.yields_at, self.has_yielded) = (steps + YIELD_STEPS, true);
            }
        }
        self.next = match flow {
            Flow::Next | Flow::Barrier => self.next + 1,
            Flow::Jump(_, target) => target,
            Flow::Scatter => self.gang.targets[0],
            Flow::End => self.next,
        };
        Ok(pause)
    }

    /// Counts a step, and tells the event what is known of it beforehand.
    #[inline(always)]
    fn announce(&mut self, routine: &Routine, step: &Step, describes: bool, cx: &mut Context<'_>) {
        let (count, counts) = (step.count(), &mut cx.tally.counts);
        counts.instructions += count.all();
        counts.vector_instructions += count.vector();
        counts.active_lanes += count.vector() * u64::from(self.active().count_ones());
        self.gang.meter.add_steps(count.all());
        let Some(event) = &mut cx.event else { return };
        event.op_count = step.op_count;
        event.per_lane = step.traits.contains(Traits::PER_LANE);
        event.conditional_branch = step.traits.contains(Traits::CONDITIONAL_BRANCH);
        event.crosses_lanes = step.traits.contains(Traits::CROSS_LANE);
        if describes {
            let masks = &routine.masks[step.masks.start as usize..step.masks.end as usize];
            event.lane_masks.extend(masks.iter().copied().map(Register::Scalar));
            self.sequencer.begin_step();
        }
    }

    #[inline(always)]
    fn execute(
        &mut self,
        vectors: impl Vectors,
        micro: &Micro,
        cx: &mut Context<'_>,
    ) -> Result<Flow, Stop> {
        let gang = &mut self.gang;
        if gang.shadow.is_some() {
            gang.track(micro, cx);
        }
        let flow = match gang.failure {
            None => gang.execute(vectors, micro, &mut *self.sequencer, cx),
            Some(_) => Flow::End,
        };
        if gang.failure.is_some()
            && let Some((_, stop)) = gang.failure.take()
        {
            return Err(stop);
        }
        Ok(flow)
    }

    /// Adds to the event what `micro`, a part of `op`, is about to read and write.
    fn describe(
        &self,
        routine: &Routine,
        traits: Traits,
        micro: &Micro,
        op: OpId,
        event: &mut Event,
    ) {
        let observes =
            matches!(micro, Micro::Control(control) if matches!(**control, Control::Observe(_)));
        micro.visit(routine.mask_dwords(), |place, role| {
            let Some(register) = routine.register_at(place).or(observes.then_some(place)) else {
                return;
            };
            let written = event.writes.iter_mut().find(|(known, _)| *known == register);
            let lanes = |lanes| match place {
                Register::Scalar(_) => LaneMask::MAX,
                Register::Vector(_) => self.gang.lanes_in(0, lanes),
            };
            match (role, written) {
                (Use::Write(which), Some((_, mask))) => *mask |= lanes(which),
                (Use::Write(which), None) => event.writes.push((register, lanes(which))),
                (Use::Read, None) if observes || !event.reads.contains(&register) => {
                    event.reads.push(register)
                }
                (Use::Read, _) => {}
            }
        });
        if let Micro::Move(lane_move) = micro {
            let [output, input] = self.gang.indexed_places(routine, lane_move, 0);
            event.reads.extend(input.and_then(|input| routine.register_at(input)));
            event.writes.extend(output.map(|output| (output, self.active())));
        }
        note_producers(routine, micro, op, event);
        event.crosses_lanes |= !traits.contains(Traits::LANE_WISE) && self.crosses_lanes(micro);
    }

    /// Whether `micro` lets one lane see another, as it happens to find them.
    fn crosses_lanes(&self, micro: &Micro) -> bool {
        let (gang, exec) = (&self.gang, self.active());
        match micro {
            Micro::ExecWritten => gang.registers.mask(EXEC, 0) & !gang.present_in(0) & !exec != 0,
            Micro::Branch { test: Test::Vcc(_), .. } => {
                ![0, exec].contains(&(gang.registers.mask(VCC, 0) & exec))
            }
            Micro::Move(lane_move) => match **lane_move {
                Move::ReadLane { row, lane: LaneChoice::FirstActive, .. } => {
                    gang.dissenters(row, 0) != 0
                }
                _ => false,
            },
            _ => false,
        }
    }
}

/// Notes how a computation makes its result. The event follows copies through temporaries, which
/// it knows by numbers that no register has.
fn note_producers(routine: &Routine, micro: &Micro, op: OpId, event: &mut Event) {
    let (meaning, to, from, selects) = match *micro {
        Micro::Scalar { ref meaning, output, inputs } => {
            (meaning, Register::Scalar(output), Register::Scalar(inputs[0]), false)
        }
        Micro::Vector { ref meaning, output, inputs, lanes } => {
            (meaning, Register::Vector(output), inputs[0], lanes != Lanes::Active)
        }
        _ => return,
    };
    let name = |place| {
        routine.register_at(place).unwrap_or(match place {
            Register::Vector(row) => Register::Vector(!row),
            Register::Scalar(slot) => Register::Scalar(!slot),
        })
    };
    for dword in 0..meaning.output_dwords.into() {
        let copied = (meaning.is_copy() && !selects).then(|| name(after(from, dword)));
        event.note_producer(op, name(after(to, dword)), copied);
    }
}
