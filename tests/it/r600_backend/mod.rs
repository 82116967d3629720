//! The R600-family backend, on MIR written for each case and run through the binary.

mod control_flow;
mod graph;
mod stack;

use wavesim_isa::Chip;

fn r600_chips() -> impl Iterator<Item = &'static str> {
    Chip::all().iter().filter(|chip| chip.r600().is_some()).map(|chip| chip.name.as_str())
}
