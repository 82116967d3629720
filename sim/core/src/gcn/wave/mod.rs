//! One wavefront: its state, and what the runner and the stepper both do to it.

mod control;
mod lanes;
mod memory;
mod registers;
mod running;
mod scratch;
mod shadow;
mod stepping;
mod waits;

use std::sync::Arc;

use cranelift_entity::EntityRef;
use wavesim_isa::gcn::Counter;

use super::abi::{Identity, Launch};
use super::fast::Tape;
use super::layout::{EXEC, SCC, VCC};
use super::micro::{Lanes, Micro, Test};
use crate::context::Context;
use crate::family::{LaneState, Origin, Pause, WaveState, Wavefront};
use crate::fault::Stop;
use crate::program::{OpId, Register};
use crate::row::{LaneMask, Row, Value, has_lane};
use registers::{Registers, Slots};
use waits::Waits;

/// A GCN wavefront.
#[derive(Clone)]
pub struct Wave {
    launch: Arc<Launch>,
    state: State,
}

/// Everything about a wavefront that changes.
#[derive(Clone)]
struct State {
    registers: Registers,
    /// The undefined bits of each register, while the sanitizers run.
    shadow: Option<Box<Registers>>,
    /// The loads that have not been waited for. Only the stepper keeps them.
    waits: Waits,
    pc: OpId,
    /// What the slots of EXEC hold, cut to the wavefront's size.
    exec: LaneMask,
    /// Every lane of a wavefront of this size.
    full: LaneMask,
    /// The lanes that it started with.
    present: LaneMask,
    killed: LaneMask,
    /// Room for what a load brings, until it is written under the mask.
    staging: [Row; 4],
}

/// Where a wavefront goes after a micro-operation.
enum Flow {
    Next,
    Jump(OpId),
    Pause(Pause),
}

impl Wave {
    pub(super) fn new(launch: Arc<Launch>) -> Wave {
        let registers = Registers::new(launch.scalars.len(), launch.code.lowered.rows);
        let state = State {
            shadow: launch.undefined.as_ref().map(|_| Box::new(registers.clone())),
            registers,
            waits: Waits::default(),
            pc: OpId::new(0),
            exec: 0,
            full: launch.code.target.wave().full_mask(),
            present: 0,
            killed: 0,
            staging: [Row::ZERO; 4],
        };
        Wave { launch, state }
    }

    /// The exec mask.
    pub fn exec(&self) -> LaneMask {
        self.state.exec
    }

    /// The vector condition code.
    pub fn vcc(&self) -> LaneMask {
        self.state.mask(VCC)
    }

    /// The scalar condition code.
    pub fn scc(&self) -> bool {
        self.state.registers.scalars[SCC as usize] != 0
    }

    /// How many operations a counter counts that no wait has covered.
    pub fn outstanding(&self, counter: Counter) -> u32 {
        self.state.waits.outstanding(counter)
    }

    /// The counter that must be waited for before `register` is used, if there is one.
    pub fn pending(&self, register: Register) -> Option<Counter> {
        self.state.waits.pending(register).map(|(counter, _)| counter)
    }
}

/// Whether some of the lanes that are alive execute, and some do not.
#[inline(always)]
fn diverges(exec: LaneMask, alive: LaneMask) -> bool {
    (exec & alive != 0) & (exec & alive != alive)
}

impl State {
    #[inline(always)]
    fn mask(&self, slot: u32) -> LaneMask {
        self.registers.scalars.mask(slot, self.full)
    }

    #[inline(always)]
    fn lanes(&self, lanes: Lanes) -> LaneMask {
        match lanes {
            Lanes::Active => self.exec,
            Lanes::ActiveIn(slot) => self.exec & self.mask(slot),
            Lanes::ActiveOutside(slot) => self.exec & !self.mask(slot),
            Lanes::In(slot) => self.mask(slot),
        }
    }

    #[inline(always)]
    fn passes(&self, test: Test) -> bool {
        match test {
            Test::Always => true,
            Test::Scc(set) => (self.registers.scalars[SCC as usize] != 0) == set,
            Test::Vcc(any) => (self.mask(VCC) != 0) == any,
            Test::Exec(any) => (self.exec != 0) == any,
        }
    }

    #[inline(always)]
    fn load_exec(&mut self, cx: &mut Context<'_>) {
        self.exec = self.mask(EXEC);
        cx.tally.diverged |= diverges(self.exec, self.present & !self.killed);
    }

    /// Executes a micro-operation that only computes. Any other is left alone.
    #[inline(always)]
    fn compute(&mut self, micro: &Micro, cx: &mut Context<'_>) {
        match *micro {
            Micro::Scalar { ref meaning, output, inputs } => {
                self.registers.scalar(meaning, output, inputs)
            }
            Micro::Vector { ref meaning, lanes, output, ref inputs } => {
                self.registers.vector(cx.simd, meaning, self.lanes(lanes), output, inputs);
            }
            Micro::Ballot { output, row, inverted } => {
                let nonzero = cx.simd.nonzero(&self.registers.rows[row as usize]);
                let mask = if inverted { !nonzero } else { nonzero } & self.exec;
                self.registers.scalars.set_mask(output, self.full, mask);
            }
            _ => {}
        }
    }

    /// Executes a micro-operation that is not [computed](Self::compute) and is no branch.
    #[inline(never)]
    fn act(&mut self, launch: &Launch, micro: &Micro, cx: &mut Context<'_>) -> Result<Flow, Stop> {
        match micro {
            Micro::Memory(transfer) => self.transfer(launch, transfer, cx)?,
            Micro::Move(lane_move) => self.lane_move(launch, lane_move),
            Micro::Control(control) => return self.control(launch, control, cx),
            _ => {}
        }
        Ok(Flow::Next)
    }

    /// Leaves the program counter where the wavefront resumes.
    fn pause(&mut self, pause: Pause) -> Pause {
        if pause != Pause::End {
            self.pc = OpId::new(self.pc.index() + 1);
        }
        pause
    }

    /// Sets a register in every lane, and makes it defined.
    fn set(&mut self, register: Register, value: Identity<'_>) {
        self.registers.set(register, value);
        if let Some(shadow) = &mut self.shadow {
            shadow.set(register, Identity::Uniform(0));
        }
    }
}

impl WaveState for Wave {
    fn pc(&self) -> OpId {
        self.state.pc
    }

    fn active(&self) -> LaneMask {
        self.state.exec
    }

    fn killed(&self) -> LaneMask {
        self.state.killed
    }

    fn lane_state(&self, lane: usize) -> LaneState {
        let has = |mask: LaneMask| has_lane(mask, lane as u32);
        match &self.state {
            state if has(state.killed) => LaneState::Killed,
            state if has(state.exec) => LaneState::Active,
            state if has(state.present) => LaneState::Waiting,
            _ => LaneState::Absent,
        }
    }

    fn read(&self, register: Register) -> Value {
        self.state.value(register)
    }
}

impl Wavefront for Wave {
    fn start(&mut self, origin: &Origin<'_>) {
        let Wave { launch, state } = self;
        state.registers.reset(&launch.scalars, 0);
        if let (Some(shadow), Some(undefined)) = (&mut state.shadow, &launch.undefined) {
            shadow.reset(undefined, u32::MAX);
        }
        state.waits.clear();
        (state.pc, state.killed) = (OpId::new(0), 0);
        (state.exec, state.present) = (origin.lanes, origin.lanes);
        state.registers.scalars.set_mask(EXEC, state.full, origin.lanes);
        launch.identify(origin, |register, value| state.set(register, value));
    }

    fn write(&mut self, register: Register, value: &Row) {
        self.state.set(register, Identity::ByLane(value));
        self.state.exec = self.state.mask(EXEC);
    }

    fn run(&mut self, cx: &mut Context<'_>) -> Result<Pause, Stop> {
        let (launch, state) = (&*self.launch, &mut self.state);
        let tape = &launch.code.tapes[usize::from(launch.shows_scalars)];
        let tape = tape.get_or_init(|| Tape::new(&launch.code, launch.shows_scalars));
        state.run(launch, tape, cx)
    }

    fn step(&mut self, cx: &mut Context<'_>) -> Result<Option<Pause>, Stop> {
        self.state.step(&self.launch, cx)
    }

    fn clone_box(&self) -> Box<dyn Wavefront> {
        Box::new(self.clone())
    }
}
