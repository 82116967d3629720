//! One wavefront: its values, its calls, and which of its lanes execute next.
//!
//! Each lane waits at some step, and those at the earliest run. Steps lie in a topological order
//! in which a cycle is followed by a step at which its lanes wait for the next iteration. So lanes
//! that part meet again as soon as they can, which is the convergence that LLVM's analyses assume.

mod boundary;
mod control;
mod execute;
mod quads;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesim_mir::PhysReg;

pub(crate) use quads::QuadOp;
use quads::{Helpers, quads_of};

use crate::float::Floats;
use crate::memory::{PrivateVariable, Store};
use crate::run::{Run, Stop};
use crate::step::{Op, Parts, Routine, Slot, Step};
use crate::value::{Bits, Scalar, Why, low_bits};
use crate::{Drift, Follower, Invocation, Prepared, Site, View};

pub(crate) const MAX_LANES: usize = 64;
/// The most host memory that the values of one work-group may take.
const MAX_GROUP_BYTES: u64 = 2 << 30;

/// The lanes of a mask, lowest first.
pub(crate) fn lanes(mut mask: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Why a wavefront stopped running.
pub(crate) enum Halt {
    Barrier,
    End,
}

/// One call of a function, by some lanes together.
struct Frame<'a> {
    routine: &'a Routine,
    /// The row of its first slot.
    base: usize,
    /// The step that the active lanes execute next.
    next: usize,
    /// The other lanes, by the step at which they wait, the earliest last.
    waiting: SmallVec<[(usize, u64); 4]>,
    /// The caller's step.
    call: Option<&'a Step>,
    /// Where its own private variables start on the stack.
    first_variable: usize,
}

pub(crate) struct Wave<'a> {
    pub group: u64,
    /// Its number within the work-group.
    index: u32,
    group_id: [u32; 3],
    first_item: u64,
    /// The length of a row: enough for the lanes that ever execute.
    stride: usize,
    /// A row for each scalar of each frame.
    values: Vec<Scalar>,
    frames: Vec<Frame<'a>>,
    /// A row for each dword of a physical register that has been written.
    registers: FxHashMap<PhysReg, Vec<Scalar>>,
    pub stack: Vec<PrivateVariable>,
    /// Private memory at addresses that the program states itself.
    pub stated_private: Store,
    pub active: u64,
    /// The lanes that started and have not been killed.
    pub alive: u64,
    helpers: Helpers,
    /// Those that have ended.
    finished: u64,
    /// Why each lane's course is not fixed.
    pub adrift: [Option<Why>; MAX_LANES],
    /// Whether another compilation may have other lanes active.
    has_doubtful_lanes: bool,
    /// How many observation points each lane has passed.
    points: [u32; MAX_LANES],
    /// The instruction with which each lane returned from the entry function.
    returns: [Option<u32>; MAX_LANES],
    /// The instruction being executed.
    instruction: u32,
    pub steps: u64,
}

/// The coordinates of the `index`th point of a box, x varying fastest.
fn coordinates(index: u64, sizes: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = sizes.map(u64::from);
    if index < width {
        [index as u32, 0, 0]
    } else {
        [index % width, index / width % height, index / width / height].map(|n| n as u32)
    }
}

impl<'a> Wave<'a> {
    /// Wavefront `index` of `group`, unless none of its lanes starts active.
    pub fn new(
        prepared: &Prepared,
        launch: &Invocation<'_>,
        group: u64,
        index: u32,
    ) -> Option<Self> {
        let (size, values) = (prepared.target.wave().lanes(), &launch.values);
        let group_id = coordinates(group, launch.group_counts());
        let exists = |lane: &u32| {
            let local_id = coordinates((index * size + lane).into(), values.group);
            (0..3).all(|axis| {
                local_id[axis] < values.grid[axis] - group_id[axis] * values.group[axis]
            })
        };
        let count = size.min(launch.group_size() - index * size);
        let is_whole = (0..3).all(|axis| values.grid[axis] / values.group[axis] > group_id[axis]);
        let existing = if is_whole {
            low_bits(count)
        } else {
            (0..count).filter(exists).fold(0, |mask, lane| mask | 1 << lane)
        };
        let alive = existing & launch.exec;
        // No instruction of the R600 family enables a lane that the launch has not.
        let has_helpers = prepared.uses.helpers && prepared.target.gcn().is_some();
        let active = if has_helpers { existing & quads_of(alive) } else { alive };
        (active != 0).then(|| Self {
            group,
            index,
            group_id,
            first_item: group * u64::from(launch.group_size()) + u64::from(index * size),
            stride: if prepared.uses.whole_wave { size } else { active.ilog2() + 1 } as usize,
            values: Vec::new(),
            frames: Vec::new(),
            registers: FxHashMap::default(),
            stack: Vec::new(),
            stated_private: Store::default(),
            active,
            alive,
            helpers: Helpers::new(active & !alive),
            finished: 0,
            adrift: [None; MAX_LANES],
            has_doubtful_lanes: false,
            points: [0; MAX_LANES],
            returns: [None; MAX_LANES],
            instruction: 0,
            steps: 0,
        })
    }

    /// The lanes that have neither ended nor died.
    pub fn unfinished(&self) -> u64 {
        self.alive & !self.finished
    }

    pub fn resume(&mut self, run: &mut Run<'a>) -> Result<Halt, Stop> {
        if self.steps == 0 {
            self.enter(run, &run.prepared.routines[0], None)?;
            self.receive_parameters(run);
        }
        while let Some(frame) = self.frames.last_mut() {
            if self.active == 0 {
                match frame.waiting.pop() {
                    Some((step, lanes)) => {
                        (frame.next, self.active) =
                            (step, lanes & (self.alive | self.helpers.lanes) & !self.finished)
                    }
                    None => self.leave(),
                }
                continue;
            }
            let step = &frame.routine.steps[frame.next];
            frame.next += 1;
            self.instruction = step.instruction;
            if self.steps >= run.launch.max_steps {
                return Err(Stop::StepLimit);
            }
            self.steps += 1;
            run.report.steps += 1;
            if let Some(follower) = &mut run.follower {
                Stop::if_told(follower.step(self.first_item, step.instruction, self.active))?;
            }
            let halt = match self.active & self.helpers.lanes {
                0 => self.execute(run, step)?,
                _ => self.execute_with_helpers(run, step)?,
            };
            if let Some(halt) = halt {
                if let (Halt::Barrier, Some(follower)) = (&halt, &mut run.follower) {
                    follower.barrier();
                }
                return Ok(halt);
            }
            if let Some(follower) = &mut run.follower {
                self.tell_values(step, *follower);
            }
        }
        self.show_results(run);
        Ok(Halt::End)
    }

    /// Shows `follower` the results of a step that has just been executed, or what it stored.
    fn tell_values(&self, step: &Step, follower: &mut dyn Follower) {
        let slots = match step.op {
            Op::Control(_) | Op::Constant(_) => &[],
            Op::Memory(_) if step.results.is_empty() => step.sources.get(1..).unwrap_or_default(),
            _ => &step.results[..],
        };
        for row in self.rows_of(slots) {
            follower.value(&self.values[row..row + self.stride]);
        }
    }

    /// Starts a call of `routine` by the active lanes.
    fn enter(
        &mut self,
        run: &Run<'a>,
        routine: &'a Routine,
        call: Option<&'a Step>,
    ) -> Result<(), Stop> {
        let (base, first_variable) = (self.values.len() / self.stride, self.stack.len());
        let waves = if run.prepared.uses.barriers {
            run.launch.group_size().div_ceil(run.prepared.target.wave().lanes())
        } else {
            1
        };
        let rows = base + routine.blank.len() + self.frames.len();
        let bytes = u64::from(waves) * (rows * self.stride * size_of::<Scalar>()) as u64;
        if bytes > MAX_GROUP_BYTES {
            return Err(Stop::TooLarge(bytes));
        }
        self.values.reserve(routine.blank.len() * self.stride);
        for &blank in &routine.blank {
            self.values.extend(std::iter::repeat_n(blank, self.stride));
        }
        for &(size, align) in &routine.frame {
            self.allocate(size.into(), align)?;
        }
        self.frames.push(Frame {
            routine,
            base,
            next: 0,
            waiting: SmallVec::new(),
            call,
            first_variable,
        });
        Ok(())
    }

    fn allocate(&mut self, size: u64, align: u32) -> Result<(), Stop> {
        let too_large = || Stop::NotModelled("a stack of more than 4 GiB".into());
        self.stack.push(PrivateVariable::above(&self.stack, size, align).ok_or_else(too_large)?);
        Ok(())
    }

    fn leave(&mut self) {
        if let Some(frame) = self.frames.pop() {
            self.values.truncate(frame.base * self.stride);
            self.stack.truncate(frame.first_variable);
        }
    }

    fn frame(&self) -> &Frame<'a> {
        &self.frames[self.frames.len() - 1]
    }

    /// Where lane 0 has the first scalar of `slot`, in the frame that is `up` calls further out.
    fn position(&self, slot: Slot, up: usize) -> usize {
        (self.frames[self.frames.len() - 1 - up].base + slot.start as usize) * self.stride
    }

    fn read_in(&self, up: usize, slot: Slot, lane: u32) -> Parts {
        let first = self.position(slot, up) + lane as usize;
        (0..slot.parts() as usize).map(|part| self.values[first + part * self.stride]).collect()
    }

    fn read(&self, slot: Slot, lane: u32) -> Parts {
        self.read_in(0, slot, lane)
    }

    /// Where lane 0 has each scalar of `slots`.
    fn rows_of(&self, slots: &[Slot]) -> SmallVec<[usize; 8]> {
        let rows = |&slot: &Slot| {
            (self.position(slot, 0)..).step_by(self.stride).take(slot.parts() as usize)
        };
        slots.iter().flat_map(rows).collect()
    }

    /// Puts a lane's value of each of `slots` in `values`, whose room is used again.
    fn read_all(&self, slots: &[Slot], lane: u32, values: &mut Vec<Parts>) {
        values.resize_with(slots.len(), Parts::new);
        for (&slot, parts) in slots.iter().zip(values) {
            let first = self.position(slot, 0) + lane as usize;
            parts.clear();
            for part in 0..slot.parts() as usize {
                parts.push(self.values[first + part * self.stride]);
            }
        }
    }

    /// Cuts `parts` into `slots`. What they do not fill is undefined.
    fn write_in(&mut self, up: usize, slots: &[Slot], lane: u32, parts: &[Scalar]) {
        let mut bits = Bits::of(parts);
        for &slot in slots {
            let first = self.position(slot, up) + lane as usize;
            for (part, width) in slot.widths().enumerate() {
                self.values[first + part * self.stride] = bits.take(width);
            }
        }
    }

    fn write(&mut self, slots: &[Slot], lane: u32, parts: &[Scalar]) {
        self.write_in(0, slots, lane, parts);
    }

    pub fn floats(&self, run: &Run<'_>, step: &Step) -> Floats<'a> {
        Floats { rules: &self.frame().routine.floats, flags: step.flags, view: run.launch.view }
    }

    pub fn site(&self, run: &Run<'_>, lane: u32) -> Site {
        Site {
            item: self.first_item + u64::from(lane),
            instruction: self.instruction,
            step: run.report.steps.saturating_sub(1),
        }
    }

    /// The site of the first active lane.
    pub fn last_site(&self, run: &Run<'_>) -> Site {
        self.site(run, lanes(self.active).next().unwrap_or(0))
    }

    /// Tells that `lane` has gone adrift, unless the run has one value for what it depends on.
    pub fn drift(
        &mut self,
        run: &mut Run<'_>,
        lane: u32,
        drift: Drift,
        why: Why,
    ) -> Result<(), Stop> {
        if run.launch.view == View::Concrete && why < Why::Lanes {
            return Ok(());
        }
        // What is stored nowhere in particular does not change the lane's own course.
        let is_blind = matches!(drift, Drift::Store(_)) && why >= Why::Undefined;
        if drift != Drift::Load && !is_blind {
            self.adrift[lane as usize] = self.adrift[lane as usize].max(Some(why));
            self.has_doubtful_lanes = true;
        }
        if self.helpers.lanes >> lane & 1 != 0 {
            return Ok(());
        }
        Stop::if_told(run.observer.adrift(self.site(run, lane), drift, why))
    }
}
