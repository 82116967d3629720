//! Takes imported code to the few types and operations that a chip has.

mod barriers;
mod exits;
mod expand;
mod indices;
mod loops;
mod memory;
mod neighbours;
mod scalarize;
mod split;
mod temporal;
mod variables;

pub(super) use barriers::nest_barrier_loops;
pub(super) use exits::unify_exits;
pub(super) use expand::expand_operations;
pub(super) use memory::{lower_memory, piece_size};
pub(super) use scalarize::scalarize;
pub(super) use split::split_integers;
pub(crate) use temporal::{copy_values_leaving_loops, may_loop};
