//! Makes code smaller and faster. Code that is legal stays so.

mod accesses;
mod combine;
mod control;
mod early_loads;
mod hoist;
mod promote;
mod unroll;
mod unwritten;

pub(super) use combine::combine;
pub(super) use early_loads::hoist_loads;
pub(super) use hoist::hoist_invariants;
pub(super) use promote::promote_private;
pub(super) use unroll::unroll_loops;
pub(super) use unwritten::mark_unwritten;

use super::capabilities::Capabilities;
use super::fold::{rewrite, whole};
use crate::CompileError;
use wavesim_mir::Function;

/// Folding can decide a branch, and a branch that goes lets more be folded. Later rounds find
/// little.
const MAX_ROUNDS: usize = 4;

/// Folds constants, applies identities, and removes repeated and dead operations and all copies.
pub(crate) fn fold_operations(function: &mut Function) -> Result<(), CompileError> {
    rewrite(function, whole, |old| Ok(old.keep()))
}

/// Simplifies branches and operations in turn.
pub(super) fn simplify(
    function: &mut Function,
    chip: Capabilities<'_>,
) -> Result<(), CompileError> {
    for _ in 0..MAX_ROUNDS {
        if !control::simplify_branches(function, chip) {
            break;
        }
        fold_operations(function)?;
    }
    Ok(())
}
