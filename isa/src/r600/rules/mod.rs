//! What a chip can run: the rules of ALU groups and of clauses.
//!
//! The rules are those that Mesa's assembler keeps to, so they are known to be enough and not
//! known to be needed. Where another compiler's working code breaks one, the result is a
//! [`Dispute`] rather than a [`Violation`].

mod clause;
mod group;
mod ports;

pub use clause::{Cause, ClauseSlots, Dispute, Violation};
pub use group::{GroupError, Slots};
