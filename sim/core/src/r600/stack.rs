//! The hardware's control-flow stack: the frames really pushed, and what they cost.
//!
//! The count comes from the frames on the stack during execution. It shares nothing with the
//! formula by which a compiler sizes the stack, so each can judge the other.

use std::fmt;

use wavesim_isa::chip::{R600Chip, R600Generation};
use wavesim_isa::r600::CfOp;

use crate::fault::FaultKind;
use crate::row::LaneMask;

/// The elements in one unit of STACK_SIZE, as Mesa found it.
const ELEMENTS_PER_UNIT: u32 = 4;

/// The largest STACK_SIZE that its eight bits can declare.
const MAX_STACK_SIZE: u32 = u8::MAX as u32;

/// The state of each lane. A lane that is in none of the three masks waits in a branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes {
    /// The lanes that execute.
    pub active: LaneMask,
    /// Those that have left the innermost loop, or sit it out.
    pub broken: LaneMask,
    /// Those that wait for its next trip.
    pub continued: LaneMask,
}

/// What a frame was pushed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKind {
    /// A branch.
    Branch,
    /// A branch in whole-quad mode, which takes a whole entry.
    WholeQuad,
    /// A loop.
    Loop,
    /// A call.
    Call,
}

/// One frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// What it was pushed for.
    pub kind: FrameKind,
    /// The lanes as they were then.
    pub saved: Lanes,
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            FrameKind::Branch => "push",
            FrameKind::WholeQuad => "whole-quad push",
            FrameKind::Loop => "loop",
            FrameKind::Call => "call",
        };
        write!(f, "{kind} {:#x}", self.saved.active)
    }
}

/// A state of the stack in which the hardware is said to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// The frames need more than STACK_SIZE by every account.
    Overflow,
    /// They need more by Mesa's account, in which a unit is four elements on every chip.
    OverflowIfUnitIsFour,
    /// They need more by Mesa's account, in which Cayman reserves two elements.
    OverflowIfCaymanReserves,
    /// `ALU_PUSH_BEFORE` pushes at the edge of an entry after the first.
    PushAtEdge,
    /// `ALU_PUSH_BEFORE` pushes just before the end of the first entry.
    PushAtFirstEdge,
    /// Another ALU clause uses the stack at the edge of an entry.
    ClauseAtEdge,
    /// `ALU_PUSH_BEFORE` runs in an inner loop that began after a break or continue.
    PushAfterBreak,
    /// `ALU_PUSH_BEFORE` runs in nested loops.
    PushInNestedLoops,
}

impl Hazard {
    /// The kind of fault or warning that reports it.
    pub fn kind(self) -> FaultKind {
        use Hazard::*;
        match self {
            Overflow | OverflowIfUnitIsFour | OverflowIfCaymanReserves => FaultKind::StackOverflow,
            PushAtEdge | PushAtFirstEdge | ClauseAtEdge => FaultKind::CfAluBug,
            PushAfterBreak | PushInNestedLoops => FaultKind::CaymanLoopBug,
        }
    }

    /// Who claims what, if the sources disagree. Only `--strict` makes such a hazard a fault.
    pub fn dispute(self) -> Option<&'static str> {
        Some(match self {
            Hazard::Overflow | Hazard::PushAtEdge | Hazard::PushAfterBreak => return None,
            Hazard::OverflowIfUnitIsFour => {
                "Mesa counts STACK_SIZE in fours of elements on every chip, while LLVM's size is \
                 enough if it counts whole entries"
            }
            Hazard::OverflowIfCaymanReserves => {
                "Mesa reserves two elements on Cayman, while LLVM reserves none"
            }
            Hazard::PushAtFirstEdge => "Mesa splits this push off, while LLVM holds it safe",
            Hazard::ClauseAtEdge => "LLVM lists this instruction as affected, while Mesa does not",
            Hazard::PushInNestedLoops => {
                "LLVM and Mesa both split every such push off, while Mesa's account of the bug \
                 needs a break or continue before the inner loop"
            }
        })
    }
}

/// The control-flow stack of one wavefront.
#[derive(Clone, Debug)]
pub struct Stack {
    pub(super) frames: Vec<Frame>,
    pub(super) usage: Usage,
}

impl Stack {
    /// The frames, outermost first.
    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// The STACK_SIZE that the program runs with, if it has one.
    pub fn declared(&self) -> Option<u32> {
        self.usage.declared
    }

    /// The elements that the declared STACK_SIZE holds, by the strict rule.
    pub fn capacity(&self) -> Option<u32> {
        self.declared().map(|size| size.saturating_mul(ELEMENTS_PER_UNIT))
    }

    /// The elements in use by the strict rule, those that the chip reserves included.
    pub fn elements(&self) -> u32 {
        self.usage.elements()
    }

    /// Whether the present frames overflow. With no declared size, the limit is the largest.
    pub fn overflow(&self) -> Option<Hazard> {
        self.usage.overflow()
    }
}

/// How many frames of each kind a stack has, with the chip's rules for what they cost.
#[derive(Clone, Copy, Debug)]
pub(super) struct Usage {
    /// The frames that take one element, and those that take a whole entry.
    pushes: u32,
    entries: u32,
    loops: u32,
    /// Whether one of those began after a break or continue in the loop around it.
    has_loop_after_break: bool,
    entry_elements: u32,
    generation: R600Generation,
    cf_alu_bug: bool,
    declared: Option<u32>,
}

impl Usage {
    pub(super) fn empty(chip: &R600Chip, declared: Option<u32>) -> Usage {
        Usage {
            pushes: 0,
            entries: 0,
            loops: 0,
            has_loop_after_break: false,
            entry_elements: chip.stack_entry_elements.clamp(1, MAX_STACK_SIZE),
            generation: chip.generation,
            cf_alu_bug: chip.cf_alu_bug,
            declared,
        }
    }

    /// The same with one more frame.
    pub(super) fn with(self, kind: FrameKind, after_break: bool) -> Usage {
        Usage {
            pushes: self.pushes + u32::from(kind == FrameKind::Branch),
            entries: self.entries + u32::from(kind != FrameKind::Branch),
            loops: self.loops + u32::from(kind == FrameKind::Loop),
            has_loop_after_break: self.has_loop_after_break || after_break,
            ..self
        }
    }

    pub(super) fn has_loop(&self) -> bool {
        self.loops != 0
    }

    /// Whether it matters to this chip if a loop begins after a break.
    pub(super) fn has_loop_bug(&self) -> bool {
        self.generation.traits().has_loop_bug
    }

    pub(super) fn elements(&self) -> u32 {
        self.entry_elements * self.entries + self.pushes + self.reserved_elements()
    }

    /// The STACK_SIZE that the present frames need by the strict rule.
    pub(super) fn needed(&self) -> u32 {
        self.elements().div_ceil(ELEMENTS_PER_UNIT)
    }

    fn reserved_elements(&self) -> u32 {
        let (frames, reserve) = match self.generation {
            R600Generation::R600 | R600Generation::R700 => (self.pushes, 2),
            R600Generation::Evergreen | R600Generation::NorthernIslands => (self.pushes, 1),
            R600Generation::Cayman => (self.pushes + self.entries, 2),
        };
        if frames == 0 { 0 } else { reserve }
    }

    pub(super) fn overflow(&self) -> Option<Hazard> {
        let size = self.declared.map_or(MAX_STACK_SIZE, |size| size.min(MAX_STACK_SIZE));
        let (doubtful_reserve, doubt) = match self.generation {
            R600Generation::Cayman => (self.reserved_elements(), Hazard::OverflowIfCaymanReserves),
            _ => (0, Hazard::OverflowIfUnitIsFour),
        };
        let lenient_unit = self.entry_elements.max(ELEMENTS_PER_UNIT);
        if (self.elements() - doubtful_reserve).div_ceil(lenient_unit) > size {
            return Some(Hazard::Overflow);
        }
        (self.needed() > size).then_some(doubt)
    }

    fn is_at_edge(&self) -> bool {
        let (pushes, entry) = (self.pushes, self.entry_elements);
        pushes >= entry && [0, entry - 1].contains(&(pushes % entry))
    }

    /// The hardware bug that `ALU_PUSH_BEFORE` meets, once its own push is on the stack.
    pub(super) fn push_hazard(&self) -> Option<Hazard> {
        if self.has_loop_bug() && self.has_loop_after_break {
            Some(Hazard::PushAfterBreak)
        } else if self.has_loop_bug() {
            (self.loops > 1).then_some(Hazard::PushInNestedLoops)
        } else if self.cf_alu_bug && self.is_at_edge() {
            Some(Hazard::PushAtEdge)
        } else {
            (self.cf_alu_bug && self.pushes == self.entry_elements - 1)
                .then_some(Hazard::PushAtFirstEdge)
        }
    }

    /// The one that any other ALU clause meets if it uses the stack.
    #[inline]
    pub(super) fn clause_hazard(&self) -> Option<Hazard> {
        (self.cf_alu_bug && self.is_at_edge()).then_some(Hazard::ClauseAtEdge)
    }

    /// Says what is wrong, and who claims so if the sources disagree.
    pub(super) fn describe(&self, hazard: Hazard, op: CfOp) -> String {
        let (op, pushes, entry) = (op.name(), self.pushes, self.entry_elements);
        let facts = match hazard.kind() {
            FaultKind::StackOverflow => {
                let (elements, needed) = (self.elements(), self.needed());
                let limit = match self.declared.filter(|&size| size <= MAX_STACK_SIZE) {
                    Some(size) => format!("the program has {size}"),
                    None => format!("none can exceed {MAX_STACK_SIZE}"),
                };
                format!(
                    "{op} brings the stack to {elements} elements, which need STACK_SIZE {needed}, but {limit}"
                )
            }
            FaultKind::CfAluBug => format!(
                "{op} fails on this chip at push {pushes}, the edge of a stack entry of {entry}"
            ),
            _ if hazard == Hazard::PushAfterBreak => {
                format!(
                    "{op} fails on Cayman in an inner loop that began after a break or continue"
                )
            }
            _ => format!("{op} may fail on Cayman in nested loops"),
        };
        hazard.dispute().map_or(facts.clone(), |dispute| format!("{facts}: {dispute}"))
    }
}
