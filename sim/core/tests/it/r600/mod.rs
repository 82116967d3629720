//! Tests of the R600-family engine, and of the shared machinery through it, from listings.

mod alu;
mod control_flow;
mod grid;
mod hazards;
mod illegal;
mod memory;
mod operations;
mod sanitizers;
mod shaders;
mod stepper;

use wavesim_core::{Program, r600};
use wavesim_isa::Target;
use wavesim_isa::r600::Object;

use crate::case::{CLEAN, Case, bits};

/// The listing with an `END` after its code, which comes before any data.
fn ended(listing: &str) -> String {
    let (code, data) = listing.split_at(listing.find(".data").unwrap_or(listing.len()));
    format!("{code}\nEND\n{data}")
}

fn assemble(chip: &str, listing: &str) -> Program {
    let target = Target::named(chip).unwrap();
    let object = Object::from_listing(&ended(listing), Some(target.chip()));
    r600::load(&object.unwrap_or_else(|error| panic!("{error} in\n{listing}")), 0, &target).unwrap()
}

impl Case {
    fn new(chip: &str, listing: &str) -> Case {
        Case::of(assemble(chip, listing))
    }
}

/// An ALU clause with the operation `op`, from instructions with `;` between them.
fn clause(op: &str, body: &str) -> String {
    format!("{op} {{\n{}\n}}\n", body.replace(';', "\n").replace("||", "\n||"))
}

fn alu(body: &str) -> String {
    clause("ALU", body)
}

/// A clause that keeps the lanes whose number is below `limit`.
fn below(op: &str, limit: u32) -> String {
    clause(op, &format!("PRED_SETGT_INT _.x, {limit}, R0.x update_exec"))
}

/// A clause that adds to R2.x, where these tests keep their result.
fn add(op: &str, amount: u32) -> String {
    clause(op, &format!("ADD_INT R2.x, R2.x, {amount}"))
}
