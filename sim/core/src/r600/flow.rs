//! What control-flow instructions do to the lanes, the stack and the program counter.

use wavesim_isa::r600::{CfOp, Condition};

use super::code::{Constant, Control, Fate, Flow, StepIndex};
use super::stack::{Counter, Frame, FrameKind, Hazard, Lanes};
use super::wave::Wave;
use super::{BOOLEAN_CONSTANTS, LOOP_CONSTANTS};
use crate::context::Context;
use crate::fault::{FaultKind, Stop};
use crate::row::LaneMask;

/// A call that would take the call depth past this is skipped.
const MAX_CALL_DEPTH: u32 = 32;

/// What Mesa sets every loop constant to: 4095 trips, counting from 0 in steps of 1.
const DEFAULT_LOOP_CONSTANT: u32 = 0x0100_0FFF;

/// Where to go, if not to the next step.
type Jump = Result<Option<StepIndex>, Stop>;

impl Wave {
    /// Carries out the control of a step. Here and below, the common cases are tested for a few at
    /// a time, to spare them the indirect branch of a full `match`.
    #[inline(always)]
    pub(super) fn steer(&mut self, control: &Control, cx: &mut Context<'_>) -> Jump {
        match *control {
            Control::Next => Ok(None),
            Control::Flow(ref flow) => self.flow(flow, cx),
            _ => self.steer_otherwise(control, cx),
        }
    }

    /// Opens or closes a clause.
    #[inline(always)]
    pub(super) fn steer_clause(
        &mut self,
        control: &Control,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        match *control {
            Control::OpenClause { op, whole_quad_mode } => {
                if op == CfOp::AluPushBefore {
                    self.push_branch(op, whole_quad_mode, cx)?;
                }
                self.judge(self.stack.clause_hazard(op), op, cx)
            }
            Control::CloseClause(op, head) => {
                cx.op = head;
                self.close_clause(op, cx)
            }
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn steer_otherwise(&mut self, control: &Control, cx: &mut Context<'_>) -> Jump {
        match control {
            Control::OpenClause { .. } | Control::CloseClause(..) => {
                self.steer_clause(control, cx).map(|()| None)
            }
            _ => self.steer_mir(control, cx),
        }
    }

    #[inline(never)]
    fn steer_mir(&mut self, control: &Control, cx: &mut Context<'_>) -> Jump {
        match *control {
            Control::Goto(target) => Ok(Some(target)),
            Control::GotoIf(target) => {
                cx.require_defined_control(self.lanes.active, self.condition_defined(cx))?;
                Ok((self.lanes.active & self.predicate != 0).then_some(target))
            }
            Control::If(otherwise) => {
                cx.require_defined_control(self.lanes.active, self.condition_defined(cx))?;
                self.push_branch(CfOp::Push, false, cx)?;
                self.park(!self.predicate, Fate::Wait, cx);
                Ok((self.lanes.active == 0).then_some(otherwise))
            }
            _ => Ok(None),
        }
    }

    fn condition_defined(&self, cx: &Context<'_>) -> LaneMask {
        if cx.sanitizing() { self.predicate_defined } else { LaneMask::MAX }
    }

    #[inline(always)]
    fn close_clause(&mut self, op: CfOp, cx: &mut Context<'_>) -> Result<(), Stop> {
        let (failed, fate) = std::mem::replace(&mut self.failed, (0, Fate::Wait));
        self.predicate_defined = 0;
        if failed != 0 {
            if matches!(fate, Fate::Break | Fate::Continue) {
                self.require_loop(op, cx)?;
            }
            self.park(failed, fate, cx);
        }
        match op {
            CfOp::AluPopAfter => self.pop(op, 1, cx),
            CfOp::AluPop2After => self.pop(op, 2, cx),
            CfOp::AluElseAfter => self.swap(op, cx),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn flow(&mut self, flow: &Flow, cx: &mut Context<'_>) -> Jump {
        match flow.op {
            CfOp::Jump if self.passing(flow) == 0 => self.pop_and_jump(flow, cx),
            CfOp::Jump => Ok(None),
            CfOp::LoopEnd => self.end_loop(flow, cx),
            _ => self.less_common_flow(flow, cx),
        }
    }

    #[inline(never)]
    fn less_common_flow(&mut self, flow: &Flow, cx: &mut Context<'_>) -> Jump {
        match flow.op {
            CfOp::Pop => self.pop_for(flow, cx).map(|()| None),
            CfOp::LoopBreak => self.leave_trip(flow, self.passing(flow), Fate::Break, cx),
            _ => self.rarer_flow(flow, cx),
        }
    }

    #[inline(never)]
    fn rarer_flow(&mut self, flow: &Flow, cx: &mut Context<'_>) -> Jump {
        let (op, passing) = (flow.op, self.passing(flow));
        match op {
            CfOp::Push => self.push(flow, passing, cx)?,
            CfOp::Else => {
                self.swap(op, cx)?;
                if self.live(flow) == 0 {
                    return self.pop_and_jump(flow, cx);
                }
            }
            CfOp::LoopStartDx10 | CfOp::LoopStart | CfOp::LoopStartNoAl => {
                return self.start_loop(flow, cx);
            }
            CfOp::LoopContinue => return self.leave_trip(flow, passing, Fate::Continue, cx),
            CfOp::Call if passing != 0 => return self.call(flow, cx),
            CfOp::Return => {
                let frame = self.stack.pop_if(|frame| frame.kind == FrameKind::Call);
                return frame.map(|f| Some(f.call.0)).ok_or_else(|| self.underflow(op, "call", cx));
            }
            CfOp::Kill => self.valid &= !passing,
            _ => {}
        }
        Ok(None)
    }

    /// The active lanes, less those that were killed if the instruction says so.
    #[inline(always)]
    fn live(&self, flow: &Flow) -> LaneMask {
        self.lanes.active & if flow.valid_pixel_mode { self.valid } else { LaneMask::MAX }
    }

    /// The lanes that pass the instruction's condition.
    #[inline(always)]
    fn passing(&self, flow: &Flow) -> LaneMask {
        if flow.cond == Condition::Active || self.constant_condition(flow) {
            self.live(flow)
        } else {
            0
        }
    }

    #[inline(never)]
    fn constant_condition(&self, flow: &Flow) -> bool {
        let all = self.launch.bound_constant(Constant { buffer: BOOLEAN_CONSTANTS, dword: 0 });
        let boolean = all.unwrap_or(0).wrapping_shr(flow.cf_const.into()) & 1 != 0;
        flow.cond == if boolean { Condition::Bool } else { Condition::NotBool }
    }

    /// Takes those of `lanes` that are active out of execution.
    #[inline(always)]
    fn park(&mut self, lanes: LaneMask, fate: Fate, cx: &mut Context<'_>) {
        let leaving = lanes & self.lanes.active;
        if leaving != 0 && leaving != self.lanes.active {
            cx.note_divergence();
        }
        self.lanes.active &= !leaving;
        let if_fate = |wanted| if fate == wanted { leaving } else { 0 };
        self.lanes.broken |= if_fate(Fate::Break);
        self.lanes.continued |= if_fate(Fate::Continue);
        self.valid &= !if_fate(Fate::Kill);
    }

    fn push(&mut self, flow: &Flow, passing: LaneMask, cx: &mut Context<'_>) -> Result<(), Stop> {
        if self.lanes.active == 0 && flow.pop_count != 0 {
            cx.warn(FaultKind::EmptyPush, 0, || {
                "PUSH with no active lane pushes here, as LLVM expects, while AMD's manual seems \
                 to have it pop POP_COUNT frames instead"
                    .to_owned()
            });
        }
        self.push_branch(flow.op, flow.whole_quad_mode, cx)?;
        self.park(!passing, Fate::Wait, cx);
        Ok(())
    }

    #[inline(always)]
    fn push_branch(
        &mut self,
        op: CfOp,
        whole_quad: bool,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let kind = if whole_quad { FrameKind::WholeQuad } else { FrameKind::Branch };
        self.push_frame(op, Frame::new(kind, self.lanes), cx)
    }

    #[inline(always)]
    fn push_frame(&mut self, op: CfOp, frame: Frame, cx: &mut Context<'_>) -> Result<(), Stop> {
        self.stack.push(frame);
        // Whether the stack overflows depends only on its elements, so only a new peak can.
        if self.stack.elements() > self.peak_elements && self.launch.code.config.is_some() {
            self.peak_elements = self.stack.elements();
            cx.tally.stack_needed = cx.tally.stack_needed.max(self.stack.needed());
            self.judge(self.stack.overflow(), op, cx)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn judge(
        &mut self,
        hazard: Option<Hazard>,
        op: CfOp,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        hazard.map_or(Ok(()), |hazard| self.meet(hazard, op, cx))
    }

    #[cold]
    fn meet(&mut self, hazard: Hazard, op: CfOp, cx: &mut Context<'_>) -> Result<(), Stop> {
        self.hazard = Some(hazard);
        let message = || self.stack.describe(hazard, op);
        match hazard.dispute() {
            None => Err(cx.fault(hazard.kind(), 0, message())),
            Some(_) => cx.dispute(hazard.kind(), message),
        }
    }

    /// Removes branch frames. Lanes that broke or continued since a push stay out.
    #[inline(always)]
    fn pop(&mut self, op: CfOp, count: u8, cx: &mut Context<'_>) -> Result<(), Stop> {
        for _ in 0..count {
            let Some(Frame { saved, .. }) = self.stack.pop_if(Frame::is_branch) else {
                return Err(self.underflow(op, "branch", cx));
            };
            self.lanes.active = saved.active & !(self.lanes.broken | self.lanes.continued);
        }
        Ok(())
    }

    #[inline(always)]
    fn pop_for(&mut self, flow: &Flow, cx: &mut Context<'_>) -> Result<(), Stop> {
        self.pop(flow.op, flow.pop_count, cx)?;
        self.lanes.active = self.live(flow);
        Ok(())
    }

    #[inline(always)]
    fn pop_and_jump(&mut self, flow: &Flow, cx: &mut Context<'_>) -> Jump {
        self.pop_for(flow, cx).map(|()| Some(flow.target))
    }

    /// Among the lanes that were active at the last push, swaps those that run and those that wait.
    fn swap(&mut self, op: CfOp, cx: &mut Context<'_>) -> Result<(), Stop> {
        let frame = self.stack.frames().last().filter(|frame| frame.is_branch());
        let entered = frame.ok_or_else(|| self.underflow(op, "branch", cx))?.saved.active;
        let Lanes { active, broken, continued } = self.lanes;
        self.lanes.active = entered & !(active | broken | continued);
        Ok(())
    }

    fn start_loop(&mut self, flow: &Flow, cx: &mut Context<'_>) -> Jump {
        let counter = (flow.op != CfOp::LoopStartDx10).then(|| self.counter(flow));
        let entering = self.live(flow);
        if entering == 0 || counter.is_some_and(|counter| counter.trips_left == 0) {
            return self.pop_and_jump(flow, cx);
        }
        let parked = self.lanes.broken | self.lanes.continued;
        let outer = self.stack.loops().next();
        let began_after_break = outer.is_some_and(|outer| parked & outer.saved.active != 0);
        let frame = Frame { counter, began_after_break, ..Frame::new(FrameKind::Loop, self.lanes) };
        self.lanes = Lanes { active: entering, broken: self.present & !entering, continued: 0 };
        self.push_frame(flow.op, frame, cx).map(|()| None)
    }

    fn counter(&self, flow: &Flow) -> Counter {
        let constant = Constant { buffer: LOOP_CONSTANTS, dword: flow.cf_const.into() };
        let bits = self.launch.bound_constant(constant).unwrap_or(DEFAULT_LOOP_CONSTANT);
        let (first, step) = ((bits as i32) << 8 >> 20, bits as i32 >> 24);
        Counter {
            trips_left: bits & 0xFFF,
            index: (flow.op == CfOp::LoopStart).then_some((first, step)),
        }
    }

    #[inline(always)]
    fn end_loop(&mut self, flow: &Flow, cx: &mut Context<'_>) -> Jump {
        let Some(frame) = self.stack.top_mut().filter(|frame| frame.kind == FrameKind::Loop) else {
            return Err(self.underflow(flow.op, "loop", cx));
        };
        let saved = frame.saved;
        let trips_remain = frame.counter.as_mut().is_none_or(|counter| {
            counter.index = counter.index.map(|(index, step)| (index + step, step));
            counter.trips_left -= 1;
            counter.trips_left > 0
        });
        self.lanes.active |= std::mem::take(&mut self.lanes.continued);
        if self.live(flow) != 0 && trips_remain {
            return Ok(Some(flow.target));
        }
        self.stack.pop_if(|_| true);
        self.lanes = saved;
        Ok(None)
    }

    /// Breaks or continues. It jumps only when no lane is left in the trip, not even in a branch.
    fn leave_trip(
        &mut self,
        flow: &Flow,
        passing: LaneMask,
        fate: Fate,
        cx: &mut Context<'_>,
    ) -> Jump {
        self.require_loop(flow.op, cx)?;
        self.park(passing, fate, cx);
        if self.present & !(self.lanes.broken | self.lanes.continued) != 0 {
            return Ok(None);
        }
        while self.stack.pop_if(Frame::is_branch).is_some() {}
        Ok(Some(flow.target))
    }

    fn call(&mut self, flow: &Flow, cx: &mut Context<'_>) -> Jump {
        let depth: u32 = self.stack.frames().iter().map(|frame| frame.call.1).sum();
        let cost = u32::from(flow.call_count);
        if depth + cost > MAX_CALL_DEPTH {
            return Ok(None);
        }
        let frame = Frame { call: (self.pc + 1, cost), ..Frame::new(FrameKind::Call, self.lanes) };
        self.push_frame(flow.op, frame, cx).map(|()| Some(flow.target))
    }

    fn require_loop(&self, op: CfOp, cx: &Context<'_>) -> Result<(), Stop> {
        if self.stack.loops().next().is_some() {
            return Ok(());
        }
        let message = format!("{} leaves a loop, but none is open", op.name());
        Err(cx.fault(FaultKind::StackUnderflow, 0, message))
    }

    #[cold]
    fn underflow(&self, op: CfOp, wanted: &str, cx: &Context<'_>) -> Stop {
        let found = match self.stack.frames().last() {
            None => "the stack is empty".to_owned(),
            Some(frame) => format!("the top of the stack is `{frame}`"),
        };
        let message = format!("{} needs a {wanted} frame, but {found}", op.name());
        cx.fault(FaultKind::StackUnderflow, 0, message)
    }
}
