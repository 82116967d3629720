//! Listings: the text form of an [`Object`](super::Object), described in `docs/listings.md`.
//!
//! The printer leaves out whatever the parser would choose by itself, and the two share the code
//! that chooses, so that a listing is both short and exact.

mod literals;
mod options;
mod parse;
mod parse_code;
mod parse_inst;
mod print;
mod print_inst;

use super::{CfInst, CfOp, CfOperands, Chan, Component, Queue, Select};

/// A word of zeros in the CF program.
const PAD: &str = "PAD";
/// The end of the program: `CF_END` on Cayman, elsewhere a `NOP` with the end bit.
const END: &str = "END";

/// The operands that are written as a name alone.
const NAMED_SELECTS: [(&str, Select); 5] = [
    ("PS", Select::PreviousScalar),
    ("OQA", Select::QueueHead(Queue::A)),
    ("OQB", Select::QueueHead(Queue::B)),
    ("OQA_POP", Select::QueuePop(Queue::A)),
    ("OQB_POP", Select::QueuePop(Queue::B)),
];

/// The letter of each component in a swizzle.
const COMPONENT_LETTERS: [(char, Component); 7] = [
    ('x', Component::Chan(Chan::X)),
    ('y', Component::Chan(Chan::Y)),
    ('z', Component::Chan(Chan::Z)),
    ('w', Component::Chan(Chan::W)),
    ('0', Component::Zero),
    ('1', Component::One),
    ('_', Component::Masked),
];

/// What a CF instruction is when the listing gives only its name.
fn bare_cf(op: CfOp) -> CfInst {
    let mut inst = CfInst::new(op);
    if let CfOperands::Flow(flow) = &mut inst.operands {
        flow.pop_count = (op == CfOp::Pop).into();
    }
    inst
}

fn end_marker() -> CfInst {
    CfInst { end_of_program: true, ..CfInst::new(CfOp::Nop) }
}

/// Whether an operation is useless without a target.
fn needs_target(op: CfOp) -> bool {
    use CfOp::*;
    matches!(op, LoopStart | LoopStartDx10 | LoopStartNoAl | LoopEnd | LoopBreak | LoopContinue)
        || matches!(op, Jump | JumpAny | Jumptable | PopJump | Else | ElseWqm | Call)
}
