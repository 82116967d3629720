//! Makes inputs on which a compare-and-swap succeeds. No drawn value would equal what it finds.

use std::collections::BTreeSet;

use wavesim_driver::{Element, Fill, LaunchFile, Spec};
use wavesim_mir::PhysReg;

/// The registers, and the arguments, that are tried.
const MOST_INPUTS: usize = 16;

/// Copies of `launch` in each of which one argument, one register or two neighbouring registers
/// hold the `words` that are in memory.
pub(crate) fn echoes(launch: &LaunchFile, words: [u32; 2]) -> Vec<LaunchFile> {
    let in_registers = |(first, dwords): (PhysReg, u8)| {
        let mut echo = launch.clone();
        for (register, word) in (PhysReg { dwords, ..first }).each_dword().zip(words) {
            *echo.launch.regs.get_mut(&register.to_string())? =
                Spec::Value(Element::U32, Fill::List(vec![word.into()]));
        }
        Some(echo)
    };
    let in_argument = |index: usize| {
        let mut echo = launch.clone();
        let Spec::Value(element, fill) = echo.launch.args.get_mut(index)? else { return None };
        *fill = Fill::List(vec![element.decode(u64::from(words[0]) | u64::from(words[1]) << 32)]);
        Some(echo)
    };
    let names = launch.launch.regs.keys();
    let registers: BTreeSet<_> = names.filter_map(|name| PhysReg::from_name(name)).collect();
    let places = registers.into_iter().take(MOST_INPUTS).flat_map(|first| [(first, 1), (first, 2)]);
    places.filter_map(in_registers).chain((0..MOST_INPUTS).filter_map(in_argument)).collect()
}
