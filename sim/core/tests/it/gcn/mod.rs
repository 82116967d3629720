//! Tests of the GCN engine, from listings. Expected values are worked out from AMD's manuals.

mod alu;
mod control_flow;
mod gangs;
mod hazards;
mod lanes;
mod matrices;
mod memory;
mod modes;
mod partly_defined;
mod resources;
mod values;

use wavesim_core::gcn;
use wavesim_isa::gcn::object::Object;
use wavesim_isa::{Chip, WaveSize};

use crate::case::Case;

/// A chip and a wavefront size.
type Machine = (&'static str, WaveSize);

const TAHITI: Machine = ("tahiti", WaveSize::W64);
const RDNA2: Machine = ("gfx1031", WaveSize::W32);
const RDNA2_WIDE: Machine = ("gfx1031", WaveSize::W64);

/// A kernel of one wavefront, from lines with `;` between them. `s[0:1]` points to its arguments
/// and `v0` is the lane's number.
fn kernel((chip, wave): Machine, lines: &str) -> Case {
    let listing = format!(".kernel main\n{}\ns_endpgm\n", lines.replace(';', "\n"));
    let object = Object::from_listing(&listing, Some(&Chip::named(chip).unwrap()), Some(wave));
    let object = object.unwrap_or_else(|error| panic!("{error} in\n{listing}"));
    let program = gcn::program(&object, "main", &object.target).unwrap();
    Case::of(program).grid(wave.lanes(), wave.lanes())
}

fn each_lane((_, wave): Machine, value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..wave.lanes()).map(value).collect()
}
