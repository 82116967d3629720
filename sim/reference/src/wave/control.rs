//! Branches, calls and the other steps that change which lanes execute.

use smallvec::SmallVec;

use super::{Halt, MAX_LANES, Wave, lanes};
use crate::rearrange::condition;
use crate::run::{Expected, Run, Stop};
use crate::step::{Control, EdgeId, Parts, Step};
use crate::value::{Scalar, Why};
use crate::{Drift, Problem, ProblemKind, View};

impl<'a> Wave<'a> {
    pub(super) fn control(
        &mut self,
        run: &mut Run<'a>,
        step: &'a Step,
        control: Control,
    ) -> Result<Option<Halt>, Stop> {
        match control {
            Control::Jump(edge) => self.take(edge, self.active),
            Control::Branch(when, edge) => {
                let takers = self.decide(run, step, when)?;
                self.take(edge, takers);
            }
            Control::Call => self.call(run, step)?,
            Control::Return => self.give_results(run, step)?,
            Control::Kill(when) => {
                let victims = self.decide(run, step, when)?;
                self.kill(run, victims);
            }
            Control::Narrow => {
                let mask = self.first_source(step, self.active.trailing_zeros())?;
                let wanted = mask.bits & run.prepared.target.wave().full_mask();
                if wanted & !self.active != 0 || !mask.is_exact() {
                    return Err(Stop::NotModelled(
                        "enabling a lane that the launch does not have".into(),
                    ));
                }
                self.kill(run, self.active & !wanted);
            }
            Control::Exit => {
                // The instruction ends the lanes that are waiting elsewhere too, or else is moved.
                for lane in lanes(self.unfinished() & !self.active) {
                    self.drift(run, lane, Drift::Branch, Why::Lanes)?;
                }
                self.finished |= std::mem::take(&mut self.active);
            }
            Control::Assume => {
                for lane in lanes(self.active)
                    .filter(|_| run.launch.view == View::Bounded)
                    .collect::<SmallVec<[_; 8]>>()
                {
                    let holds = self.first_source(step, lane)?;
                    if holds.bits == 0 || holds.is_poison() {
                        self.drift(run, lane, Drift::BrokenPromise, Why::Poison)?;
                    }
                }
            }
            Control::Barrier => return Ok(Some(Halt::Barrier)),
            Control::Trap => {
                return self.trap(run, ProblemKind::Trap, "the work-item executed a trap");
            }
            Control::Unreachable => {
                return self.trap(
                    run,
                    ProblemKind::Unreachable,
                    "control reached code marked unreachable",
                );
            }
        }
        Ok(None)
    }

    pub(super) fn kill(&mut self, run: &mut Run<'a>, victims: u64) {
        lanes(victims & self.alive).for_each(|lane| run.observer.kill(self.site(run, lane)));
        self.alive &= !victims;
        self.helpers.lanes &= if self.alive == 0 { 0 } else { !victims };
        self.active &= self.alive | self.helpers.lanes;
    }

    fn trap(
        &self,
        run: &mut Run<'a>,
        kind: ProblemKind,
        message: &str,
    ) -> Result<Option<Halt>, Stop> {
        run.report(Problem { kind, message: message.into(), site: self.last_site(run) })?;
        Err(Stop::Told)
    }

    pub(super) fn first_source(&self, step: &Step, lane: u32) -> Result<Scalar, Stop> {
        Ok(self.values[self.position(*step.sources.first().expected()?, 0) + lane as usize])
    }

    /// The active lanes whose condition is `when`.
    pub(super) fn decide(
        &mut self,
        run: &mut Run<'a>,
        step: &Step,
        when: bool,
    ) -> Result<u64, Stop> {
        let mut takers = 0;
        for lane in lanes(self.active) {
            let flag = condition(self.first_source(step, lane)?);
            if let Some(why) = flag.why() {
                self.drift(run, lane, Drift::Branch, why)?;
            }
            takers |= u64::from((flag.bits == 1) == when) << lane;
        }
        Ok(takers)
    }

    /// Sends `takers` along an edge, whose PHIs all read before any writes.
    fn take(&mut self, edge: EdgeId, takers: u64) {
        let edge = &self.frame().routine.edges[edge.0];
        let mut incoming = SmallVec::<[Scalar; MAX_LANES]>::new();
        for &(_, from) in &edge.copies {
            for row in self.rows_of(&[from]) {
                incoming.extend(lanes(takers).map(|lane| self.values[row + lane as usize]));
            }
        }
        let mut incoming = incoming.iter();
        for &(to, _) in &edge.copies {
            for row in self.rows_of(&[to]) {
                for (lane, &value) in lanes(takers).zip(&mut incoming) {
                    self.values[row + lane as usize] = value;
                }
            }
        }
        self.wait(edge.to, takers);
    }

    /// Makes `lanes`, which are active, wait at a step of the current function.
    fn wait(&mut self, step: usize, lanes: u64) {
        self.active &= !lanes;
        let Some(frame) = self.frames.last_mut().filter(|_| lanes != 0) else { return };
        match frame.waiting.binary_search_by(|&(other, _)| step.cmp(&other)) {
            Ok(position) => frame.waiting[position].1 |= lanes,
            Err(position) => frame.waiting.insert(position, (step, lanes)),
        }
    }

    /// Calls the first lane's callee with all lanes that have the same. The others try again later.
    fn call(&mut self, run: &mut Run<'a>, step: &'a Step) -> Result<(), Stop> {
        let target = self.first_source(step, self.active.trailing_zeros())?;
        let mut callers = 0;
        for lane in lanes(self.active) {
            callers |= u64::from(self.first_source(step, lane)?.bits == target.bits) << lane;
        }
        let routine = run.prepared.callee(target).map_err(Stop::NotModelled)?;
        let next = self.frame().next;
        self.wait(next - 1, self.active & !callers);
        self.wait(next, callers);
        self.active = callers;
        self.enter(run, routine, Some(step))
    }

    fn give_results(&mut self, run: &mut Run<'a>, step: &'a Step) -> Result<(), Stop> {
        let returning = std::mem::take(&mut self.active);
        for lane in lanes(returning) {
            let parts: Parts =
                step.sources.iter().flat_map(|&slot| self.read(slot, lane)).collect();
            match self.frame().call {
                Some(call) => self.write_in(1, &call.results, lane, &parts),
                None if step.sources.is_empty() => {}
                None => self.leave_result(run, step, lane, &parts)?,
            }
        }
        if self.frames.len() == 1 {
            self.finished |= returning;
            lanes(returning).for_each(|lane| self.returns[lane as usize] = Some(step.instruction));
        }
        Ok(())
    }
}
