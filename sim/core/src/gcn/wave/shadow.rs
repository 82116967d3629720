//! Follows undefined bits through arithmetic.
//!
//! Compilers leave halves of registers, and bits of lane masks, undefined on purpose, so the
//! tracking is by bit. An operation's own function decides what its result depends on: it is
//! tried with the undefined bits of each input all clear and all set.

use wavesim_isa::gcn::object::FloatMode;

use super::State;
use super::registers::{Registers, Slots};
use crate::context::Context;
use crate::fault::Stop;
use crate::gcn::layout::{EXEC, SCC, VCC};
use crate::gcn::meaning::{Meaning, Spread, bits_of};
use crate::gcn::micro::{Lanes, Micro, Test, after};
use crate::program::Register;
use crate::row::{LaneMask, Row, Value, lanes};
use crate::simd::{RowIndex, Simd};

fn low_bits(count: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - count)
}

/// The undefined bits of a result, given the inputs and their undefined bits.
fn spread(meaning: &Meaning, values: [u64; 3], undefined: [u64; 3], mode: FloatMode) -> u64 {
    let any = undefined[0] | undefined[1] | undefined[2];
    let spoiled = match meaning.spread {
        _ if any == 0 => 0,
        Spread::Everywhere => u64::MAX,
        Spread::Upward => any | any.wrapping_neg(),
        Spread::Bitwise => {
            let trial = |set: usize| {
                let input = |n: usize| {
                    if set >> n & 1 != 0 {
                        values[n] | undefined[n]
                    } else {
                        values[n] & !undefined[n]
                    }
                };
                meaning.evaluate([input(0), input(1), input(2)], mode)
            };
            let first = trial(0);
            (1..1 << meaning.inputs.len()).fold(0, |differing, set| differing | first ^ trial(set))
        }
    };
    spoiled & low_bits(bits_of(meaning.output))
}

/// The undefined bits of the result in one lane.
fn follow(
    values: &Registers,
    shadow: &Registers,
    meaning: &Meaning,
    inputs: [Register; 3],
    lane: usize,
) -> u64 {
    let bits = meaning.input_bits();
    let read = |file: &Registers| {
        [0, 1, 2].map(|n| file.read(inputs[n], bits[n], lane) & low_bits(bits[n]))
    };
    spread(meaning, read(values), read(shadow), values.mode())
}

impl Registers {
    /// Of a shadow: the lanes in which some bit of these dwords is undefined.
    pub(super) fn undefined_lanes(&self, simd: Simd, first: Register, dwords: u32) -> LaneMask {
        (0..dwords).fold(0, |mask, dword| match after(first, dword) {
            Register::Scalar(slot) if self.slot(slot) != 0 => LaneMask::MAX,
            Register::Scalar(_) => mask,
            Register::Vector(row) => mask | simd.nonzero(self.row(row)),
        })
    }

    /// Of a shadow: makes the lanes of `mask` wholly defined in a row, or wholly undefined.
    pub(super) fn mark(&mut self, simd: Simd, row: RowIndex, mask: LaneMask, undefined: bool) {
        if mask != 0 {
            let bits = if undefined { &const { Row::splat(u32::MAX) } } else { &Row::ZERO };
            simd.write(&mut self.rows[row as usize], bits, mask);
        }
    }
}

impl State {
    /// The lanes in which every bit of these dwords is defined.
    #[inline]
    pub(super) fn defined(&self, simd: Simd, first: Register, dwords: u32) -> LaneMask {
        self.shadow
            .as_ref()
            .map_or(LaneMask::MAX, |shadow| !shadow.undefined_lanes(simd, first, dwords))
    }

    pub(super) fn value(&self, register: Register) -> Value {
        let value = |row| Value { row, defined: self.defined(Simd::PLAIN, register, 1) };
        self.registers.get(register).map_or(Value::UNDEFINED, value)
    }

    /// Does to the shadow what `micro` is about to do to the registers, and reports a branch or
    /// a change of EXEC that depends on undefined bits.
    pub(super) fn track(&mut self, micro: &Micro, cx: &mut Context<'_>) -> Result<(), Stop> {
        let (exec, full) = (self.exec, self.full);
        let written = if let Micro::Vector { lanes, .. } = *micro { self.lanes(lanes) } else { 0 };
        let (values, Some(shadow)) = (&self.registers, &mut self.shadow) else { return Ok(()) };
        let alive = self.present & !self.killed;
        match *micro {
            Micro::Scalar { ref meaning, output, inputs } => {
                let undefined = follow(values, shadow, meaning, inputs.map(Register::Scalar), 0);
                shadow.write(Register::Scalar(output), bits_of(meaning.output), 0, undefined);
            }
            Micro::Vector { ref meaning, lanes: which, output, inputs } => {
                let doubtful = which.mask().map_or(0, |mask| shadow.scalars.mask(mask, full));
                let doubtful =
                    if matches!(which, Lanes::In(_)) { doubtful } else { doubtful & exec };
                let spoiled =
                    inputs.iter().zip(meaning.input_bits()).fold(0, |mask, (&input, bits)| {
                        mask | shadow.undefined_lanes(cx.simd, input, bits.div_ceil(32))
                    });
                let bits = bits_of(meaning.output);
                for lane in lanes(written & spoiled) {
                    let undefined = follow(values, shadow, meaning, inputs, lane);
                    shadow.write(Register::Vector(output), bits, lane, undefined);
                }
                for row in output..output + bits.div_ceil(32) {
                    shadow.mark(cx.simd, row, written & !spoiled, false);
                    shadow.mark(cx.simd, row, doubtful, true);
                }
            }
            Micro::Ballot { output, row, .. } => {
                let undefined = cx.simd.nonzero(shadow.row(row)) & exec;
                shadow.scalars.set_mask(output, full, undefined);
            }
            Micro::ExecWritten => {
                let undefined = shadow.scalars.mask(EXEC, full);
                shadow.scalars.set_mask(EXEC, full, 0);
                cx.require_defined_control(alive, !undefined)?;
            }
            Micro::Branch { test: Test::Scc(_), .. } if shadow.slot(SCC) != 0 => {
                cx.require_defined_control(exec, 0)?;
            }
            Micro::Branch { test: Test::Vcc(_), .. } => {
                let undefined = shadow.scalars.mask(VCC, full);
                if undefined != 0 && values.scalars.mask(VCC, full) & !undefined == 0 {
                    cx.require_defined_control(exec, 0)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
