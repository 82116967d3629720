//! The waits that LLVM's calling convention asks of a function.
//!
//! A caller may leave loads under way, even into the arguments, and counts on finding all of them
//! complete after the call, with those of the callee.

use wavesim_isa::gcn::{Counter, Flags};

use super::{Waits, waits_of};
use crate::engine::{Context, StepIndex};
use crate::family::Code as _;
use crate::fault::Stop;
use crate::gcn::abi::is_return;
use crate::gcn::code::Code;
use crate::gcn::generation;

/// What the waits at the start of a function leave under way. Only LLVM's code is held to having
/// them all there, as other code may wait where it first needs to.
pub(in crate::gcn) fn unwaited_at_entry(code: &Code) -> Option<&'static str> {
    if !code.interface.is_from_llvm {
        return None;
    }
    let has_scalar_counter = generation(&code.target).traits().has_scalar_counter;
    let leading = code.instructions.iter().map_while(Option::as_ref);
    let count =
        leading.take_while(|inst| inst.op.is_wait() || inst.op.row().has(Flags::HINT)).count();
    let waits = || (0..count as StepIndex).flat_map(|step| waits_of(code, step));
    let owed = [
        (Counter::Vm, "vector loads"),
        (Counter::Lgkm, "loads from local memory"),
        (if has_scalar_counter { Counter::Km } else { Counter::Lgkm }, "scalar loads"),
        (Counter::Exp, "exports"),
    ];
    let is_unwaited = |counter| waits().all(|counts| counts[counter] != Some(0));
    owed.into_iter().find(|&(counter, _)| is_unwaited(counter)).map(|(_, what)| what)
}

impl Waits {
    pub(super) fn follow_calls(
        &self,
        code: &Code,
        step: StepIndex,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        if step == 0
            && let Some(what) = unwaited_at_entry(code)
        {
            cx.missing_wait(|| {
                format!("the function does not start with a wait for its caller's {what}")
            })?;
        }
        if !code.instructions[step as usize].as_ref().is_some_and(is_return) {
            return Ok(());
        }
        let pending = self.loads.iter().filter(|(_, load)| self.is_outstanding(load));
        let Some((&register, load)) = pending.min_by_key(|&(register, _)| register) else {
            return Ok(());
        };
        let (register, load) = (code.register_name(register), cx.text(load.op).to_owned());
        cx.missing_wait(|| {
            format!("the function returns before a wait for `{load}`, which fills {register}")
        })
    }
}
