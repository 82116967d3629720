//! Finds the loads from local memory that may overtake another wavefront's store, for want of a wait
//! before the barrier between them.

use wavesim_isa::gcn::Op;

use super::Waits;
use crate::engine::{Context, StepIndex};
use crate::event::{AccessKind, Event, Space};
use crate::fault::Stop;
use crate::gcn::code::Code;
use crate::row::lanes;

/// Whether a wavefront tells its work-group that it has come so far.
pub(super) fn arrives(code: &Code, step: StepIndex) -> bool {
    let op = code.instructions[step as usize].as_ref().map(|inst| inst.op);
    matches!(op, Some(Op::S_BARRIER | Op::S_BARRIER_SIGNAL_IMM | Op::S_BARRIER_SIGNAL_M0))
}

/// The dwords of local memory that a step has touched in some other way than by an access of `kind`.
pub(super) fn local_dwords(event: &Event, kind: AccessKind) -> impl Iterator<Item = u32> {
    let accesses = event
        .accesses
        .iter()
        .filter(move |access| access.space == Space::Local && access.kind != kind);
    accesses.flat_map(|access| {
        let starts = lanes(access.lanes).map(|lane| access.addresses[lane] as u32);
        starts.flat_map(|start| start / 4..=start.saturating_add(access.bytes - 1) / 4)
    })
}

impl Waits {
    pub(super) fn follow_barriers(
        &self,
        code: &Code,
        step: StepIndex,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let (wave, local) = (cx.seat().position, cx.seat().local as usize);
        let (Some(shadow), Some(event)) = (&mut cx.locals[local].shadow, cx.event.as_deref())
        else {
            return Ok(());
        };
        if arrives(code, step) {
            for (store, dwords) in &self.stores {
                shadow.unwaited.note(wave, store.op, dwords);
            }
        }
        let Some((dword, store)) =
            shadow.unwaited.find(wave, local_dwords(event, AccessKind::Store))
        else {
            return Ok(());
        };
        let store = cx.text(store).to_owned();
        cx.missing_wait(|| {
            format!(
                "byte {} of local memory is read, and another wavefront did not wait for `{store}` before the barrier",
                4 * dword
            )
        })
    }
}
