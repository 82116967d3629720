//! The compiler's account of the control-flow stack: STACK_SIZE, and which pushes need a
//! workaround, under each [`StackRule`].
//!
//! The simulator never calls this. It counts the frames that are really pushed.

use wavesim_isa::Stage;
use wavesim_isa::chip::{R600Chip, R600Generation};
use wavesim_isa::r600::{CfOp, CfOperands, Code};

use crate::{Bug, Options, StackRule, Workarounds};

/// Elements in one unit of STACK_SIZE, whatever the width of the chip's entries.
const UNIT: u32 = 4;

#[derive(Clone, Copy, Default)]
struct Depth {
    loops: u32,
    pushes: u32,
    /// Whether some push has both a push and a loop below it. LLVM charges Northern Islands an
    /// element more from there on.
    push_over_loop: bool,
}

/// The frames that are open at one point of a program, and the most that any point has needed.
pub(super) struct Stack<'a> {
    chip: &'a R600Chip,
    options: &'a Options,
    now: Depth,
    below: Vec<Depth>,
    peak_elements: u32,
    has_pushed: bool,
}

impl<'a> Stack<'a> {
    pub fn new(chip: &'a R600Chip, options: &'a Options) -> Self {
        let now = Depth::default();
        Self { chip, options, now, below: Vec::new(), peak_elements: 0, has_pushed: false }
    }

    pub fn push_loop(&mut self) {
        self.open(Depth { loops: self.now.loops + 1, ..self.now });
    }

    pub fn push_branch(&mut self) {
        let Depth { loops, pushes, push_over_loop } = self.now;
        let push_over_loop = push_over_loop || (loops > 0 && pushes > 0);
        self.has_pushed = true;
        self.open(Depth { loops, pushes: pushes + 1, push_over_loop });
    }

    pub fn pop(&mut self) {
        self.now = self.below.pop().unwrap_or_default();
    }

    fn open(&mut self, depth: Depth) {
        self.below.push(std::mem::replace(&mut self.now, depth));
        self.peak_elements = self.peak_elements.max(self.elements());
    }

    fn elements(&self) -> u32 {
        let Depth { loops, pushes, .. } = self.now;
        match self.options.stack_rule {
            StackRule::Safe => self.chip.stack_entry_elements * loops + pushes + self.reserve(),
            StackRule::Llvm => UNIT * loops + self.llvm_sub_entries(),
            StackRule::Legacy => UNIT * loops + pushes,
        }
    }

    /// The elements that the chip needs beside the frames.
    fn reserve(&self) -> u32 {
        match self.chip.generation {
            R600Generation::Cayman => 2,
            _ if self.now.pushes == 0 => 0,
            R600Generation::R600 | R600Generation::R700 => 2,
            R600Generation::Evergreen | R600Generation::NorthernIslands => 1,
        }
    }

    /// The elements that LLVM counts outside loop frames.
    fn llvm_sub_entries(&self) -> u32 {
        let extra = match self.chip.generation {
            R600Generation::Cayman => 0,
            R600Generation::NorthernIslands => self.reserve() + u32::from(self.now.push_over_loop),
            _ => self.reserve(),
        };
        self.now.pushes + extra
    }

    /// What LLVM added to the peak in 2013. Evergreen's case fell through into the next one.
    fn legacy_reserve(&self) -> u32 {
        let pushed = u32::from(self.has_pushed);
        match self.chip.generation {
            R600Generation::R600 | R600Generation::R700 => 2 * pushed,
            R600Generation::Evergreen => pushed + 2,
            R600Generation::NorthernIslands | R600Generation::Cayman => 2,
        }
    }

    /// STACK_SIZE for everything seen so far.
    pub fn size(&self, stage: Stage) -> u32 {
        let short = u32::from(self.options.injects(Bug::StackOneShort));
        let elements = self.peak_elements.saturating_sub(short);
        match self.options.stack_rule {
            StackRule::Legacy => (elements + self.legacy_reserve()).div_ceil(UNIT),
            // CALL_FS returns before anything else is pushed, so its entry is only a floor.
            _ => elements.div_ceil(UNIT).max(u32::from(stage == Stage::Vertex)),
        }
    }

    /// Whether an ALU_PUSH_BEFORE here must become a PUSH and a plain ALU clause.
    pub fn splits_next_push(&self) -> bool {
        let entry = self.chip.stack_entry_elements;
        let near_boundary = match self.options.stack_rule {
            StackRule::Legacy => return false,
            StackRule::Llvm => self.llvm_sub_entries() >= entry,
            // The push would be the last of an entry, or the one before.
            StackRule::Safe => self.now.pushes % entry + 2 >= entry,
        };
        let in_nested_loop = self.chip.generation.traits().has_loop_bug && self.now.loops > 1;
        let enabled = |workaround, bug| {
            self.options.workarounds.contains(workaround) && !self.options.injects(bug)
        };
        (self.chip.cf_alu_bug
            && near_boundary
            && enabled(Workarounds::CF_ALU, Bug::NoCfAluWorkaround))
            || (in_nested_loop && enabled(Workarounds::CAYMAN_LOOP, Bug::NoCaymanWorkaround))
    }
}

/// STACK_SIZE for a finished program, whose constructs are properly nested.
pub(super) fn size_of(code: &Code, chip: &R600Chip, options: &Options, stage: Stage) -> u32 {
    let mut stack = Stack::new(chip, options);
    for inst in &code.cf {
        match (inst.op, &inst.operands) {
            (CfOp::AluPushBefore | CfOp::Push, _) => stack.push_branch(),
            (CfOp::LoopStartDx10, _) => stack.push_loop(),
            (CfOp::AluPopAfter | CfOp::LoopEnd, _) => stack.pop(),
            (CfOp::Pop, CfOperands::Flow(flow)) => (0..flow.pop_count).for_each(|_| stack.pop()),
            _ => {}
        }
    }
    stack.size(stage)
}
