//! Picks the runner's form of each micro-operation, or of two of one instruction.

use std::any::TypeId;

use super::set::Member;
use super::{Access, Base, LaneWork, OtherWork, OuterWork, ScalarLoad, Work};
use crate::event::{AccessKind, Space};
use crate::gcn::code::Code;
use crate::gcn::flatten::Step;
use crate::gcn::layout::{EXEC, SCC, Slot, TEMPORARY_ROWS, VCC};
use crate::gcn::meaning::common::*;
use crate::gcn::meaning::{Denormals, Function, Meaning};
use crate::gcn::micro::{Addressing, Buffer, Direction, Lanes, Micro, Test, Transfer, Use, after};
use crate::memory::RowAccess;
use crate::program::Register;
use crate::simd::{ConstantRows, RowIndex, RowOperands};

/// The rows after the wavefront's own, for values that live within one micro-operation: at most
/// four scalar operands and a partial result.
const SPARE_ROWS: u32 = 5;

pub(super) struct Selector<'a> {
    code: &'a Code,
    pub(super) constants: ConstantRows,
    /// What was selected last.
    pub(super) works: Vec<Work>,
    next_spare: RowIndex,
}

fn is<F: Function>(meaning: &Meaning) -> bool {
    meaning.identity == TypeId::of::<F>()
}

/// The lanes, output and input of a copy.
fn as_copy(micro: &Micro) -> Option<(Lanes, RowIndex, Register)> {
    match *micro {
        Micro::Vector { ref meaning, lanes, output, inputs } if is::<Move<u32>>(meaning) => {
            Some((lanes, output, inputs[0]))
        }
        _ => None,
    }
}

/// Moves the ballot of a carry ahead of the sum, where it can be fused with the test that feeds it.
pub(super) fn hoist_ballot(code: &Code, instruction: &mut [Step]) {
    let ballot = instruction.iter().position(|step| matches!(step.micro, Micro::Ballot { .. }));
    let Some([.., Step { micro: Micro::Vector { .. }, .. }, sum, ballot]) =
        ballot.map(|at| &mut instruction[..=at])
    else {
        return;
    };
    let (Micro::Vector { .. }, &Micro::Ballot { output, row, .. }) = (&sum.micro, &ballot.micro)
    else {
        return;
    };
    let mut independent = true;
    sum.micro.visit(code.mask_dwords(), |register, _| {
        independent &= match register {
            Register::Vector(other) => other != row,
            Register::Scalar(slot) => !(output..output + code.mask_dwords()).contains(&slot),
        };
    });
    if independent {
        std::mem::swap(&mut sum.micro, &mut ballot.micro);
    }
}

impl<'a> Selector<'a> {
    pub(super) fn new(code: &'a Code) -> Selector<'a> {
        let constants = ConstantRows::starting_at(code.lowered.rows + SPARE_ROWS);
        Selector { code, constants, works: Vec::new(), next_spare: 0 }
    }

    /// Selects the work for the first of `steps`, and returns how many steps it stands for.
    pub(super) fn select(&mut self, steps: &[Step]) -> usize {
        self.next_spare = self.code.lowered.rows;
        let length = steps.iter().take_while(|step| step.op == steps[0].op).count();
        let (work, used) = match self.fused(&steps[..length]) {
            Some(work) => (Some(work), 2),
            None => (self.single(&steps[0].micro), 1),
        };
        self.works.push(work.unwrap_or(Work::Other(OtherWork::Outer(OuterWork::Step))));
        used
    }

    fn constant(&self, register: Register) -> Option<u32> {
        let Register::Scalar(slot) = register else { return None };
        let index = slot.checked_sub(self.code.layout.first_constant())?;
        self.code.lowered.constants.get(index as usize).copied()
    }

    fn spare_row(&mut self) -> RowIndex {
        self.next_spare += 1;
        self.next_spare - 1
    }

    /// A row that holds an operand in the active lanes.
    fn row(&mut self, register: Register) -> RowIndex {
        let slot = match register {
            Register::Vector(row) => return row,
            Register::Scalar(slot) => slot,
        };
        self.constant(register).and_then(|value| self.constants.row(value)).unwrap_or_else(|| {
            let output = self.spare_row();
            self.works.push(lane_work(LaneWork::Spread { output, slot }));
            output
        })
    }

    fn operands(&mut self, output: u32, registers: &[Register]) -> RowOperands {
        let mut inputs = [0; 3];
        inputs.iter_mut().zip(registers).for_each(|(input, &register)| *input = self.row(register));
        RowOperands { output, inputs }
    }

    fn choice(&mut self, mask: Slot, output: RowIndex, inputs: [Register; 2]) -> Work {
        lane_work(LaneWork::Choose { mask, operands: self.operands(output, &inputs) })
    }

    /// One work for the first two steps of an instruction.
    fn fused(&mut self, instruction: &[Step]) -> Option<Work> {
        let [Step { micro: first, .. }, Step { micro: second, .. }, rest @ ..] = instruction else {
            return None;
        };
        match (first, second) {
            (&Micro::Scalar { ref meaning, output, inputs }, Micro::ExecWritten) => {
                Some(Work::Scalars {
                    function: Member::of(meaning)?,
                    sets_exec: true,
                    output,
                    inputs,
                })
            }
            (
                &Micro::Vector { ref meaning, lanes: Lanes::Active, output: truth, inputs },
                &Micro::Ballot { output, row, inverted },
            ) if row == truth && self.is_spent(truth, rest) => {
                let (function, denormals) = (Member::of(meaning)?, meaning.denormals);
                let operands = self.operands(output, &inputs[..meaning.inputs.len()]);
                Some(lane_work(LaneWork::Test { function, denormals, inverted, operands }))
            }
            _ => {
                let (lanes, output, clear) = as_copy(first)?;
                let (Lanes::ActiveIn(mask), same, set) = as_copy(second)? else { return None };
                let covers = lanes == Lanes::Active || lanes == Lanes::ActiveOutside(mask);
                (covers && same == output && set != Register::Vector(output))
                    .then(|| self.choice(mask, output, [clear, set]))
            }
        }
    }

    /// Whether `row` is a temporary that the `rest` of its instruction does not read.
    fn is_spent(&self, row: RowIndex, rest: &[Step]) -> bool {
        let mut read = false;
        for step in rest {
            step.micro.visit(self.code.mask_dwords(), |register, role| {
                read |= register == Register::Vector(row) && role == Use::Read;
            });
        }
        row < TEMPORARY_ROWS && !read
    }

    fn single(&mut self, micro: &Micro) -> Option<Work> {
        Some(match *micro {
            Micro::Scalar { ref meaning, output, inputs } => {
                Work::Scalars { function: Member::of(meaning)?, sets_exec: false, output, inputs }
            }
            Micro::Vector { ref meaning, lanes: Lanes::Active, output, inputs } => {
                self.vector(meaning, output, inputs)?
            }
            Micro::Vector { .. } => {
                let (lanes, row, new) = as_copy(micro)?;
                match lanes {
                    Lanes::ActiveIn(mask) => self.choice(mask, row, [Register::Vector(row), new]),
                    Lanes::ActiveOutside(mask) => {
                        self.choice(mask, row, [new, Register::Vector(row)])
                    }
                    _ => return None,
                }
            }
            // The same work as a copy of a slot to itself that sets EXEC.
            Micro::ExecWritten => {
                let function = Member::named::<Move<u32>>()?;
                Work::Scalars { function, sets_exec: true, output: SCC, inputs: [SCC; 3] }
            }
            Micro::Branch { test, target } => {
                let mask = |first: Slot| Some([first, first + self.code.mask_dwords() - 1]);
                let (tested, any) = match test {
                    Test::Always => (None, true),
                    Test::Scc(set) => (Some([SCC; 2]), set),
                    Test::Vcc(any) => (mask(VCC), any),
                    Test::Exec(any) => (mask(EXEC), any),
                };
                Work::Other(OtherWork::Branch { tested, any, target })
            }
            Micro::Memory(ref transfer) => Work::Other(OtherWork::Outer(memory(transfer)?)),
            _ => return None,
        })
    }

    fn vector(
        &mut self,
        meaning: &Meaning,
        output: RowIndex,
        inputs: [Register; 3],
    ) -> Option<Work> {
        Some(match inputs {
            [Register::Scalar(slot), ..] if is::<Move<u32>>(meaning) => {
                lane_work(LaneWork::Spread { output, slot })
            }
            [value, count, _] if is::<ShiftLeft<u64>>(meaning) => {
                self.short_shift(output, value, count)?
            }
            _ if is::<WideMultiplyAdd<u32>>(meaning) => self.multiply_add(output, inputs)?,
            _ => Work::Rows {
                function: Member::of(meaning)?,
                denormals: meaning.denormals,
                operands: self.operands(output, &inputs[..meaning.inputs.len()]),
            },
        })
    }

    /// A 64-bit shift left by a constant below 32, which is how addresses are scaled, in halves.
    fn short_shift(&mut self, output: RowIndex, value: Register, count: Register) -> Option<Work> {
        self.constant(count).filter(|&bits| bits < u32::BITS)?;
        let [low, high, count] = [value, after(value, 1), count].map(|register| self.row(register));
        let mut halves = [
            integer::<FunnelLeft<u32>>(output + 1, [high, low, count])?,
            integer::<ShiftLeft<u32>>(output, [low, count, count])?,
        ];
        if low == output + 1 {
            halves.reverse();
        }
        let [first, second] = halves;
        self.works.push(first);
        Some(second)
    }

    /// A 64-bit multiply-add, which RDNA uses for 32-bit ones too, in halves.
    fn multiply_add(&mut self, output: RowIndex, [a, b, c]: [Register; 3]) -> Option<Work> {
        if after(c, 1) == Register::Vector(output) {
            return None;
        }
        let (inputs, high) = ([a, b, c].map(|register| self.row(register)), self.row(after(c, 1)));
        let carried = self.spare_row();
        self.works.push(integer::<HighMultiplyAdd<u32>>(carried, inputs)?);
        self.works.push(integer::<LowMultiplyAdd<u32>>(output, inputs)?);
        integer::<Add<u32>>(output + 1, [carried, high, high])
    }
}

fn lane_work(work: LaneWork) -> Work {
    Work::Other(OtherWork::Lanes(work))
}

fn integer<F: Function>(output: RowIndex, inputs: [RowIndex; 3]) -> Option<Work> {
    let operands = RowOperands { output, inputs };
    Some(Work::Rows { function: Member::named::<F>()?, denormals: Denormals::Keep, operands })
}

fn memory(transfer: &Transfer) -> Option<OuterWork> {
    let Transfer { addressing, offset, bytes, direction } = *transfer;
    let (kind, data) = match (direction, addressing) {
        (
            Direction::Load(Register::Scalar(output)),
            Addressing::Uniform { base, offset: index },
        ) => {
            let load = ScalarLoad { base, index, offset, output, dwords: bytes / 4 };
            return bytes.is_multiple_of(4).then(|| OuterWork::LoadScalars(Box::new(load)));
        }
        (Direction::Load(Register::Vector(data)), _) => (AccessKind::Load, data),
        (Direction::Store(data), _) => (AccessKind::Store, data),
        _ => return None,
    };
    let global = |base, displacement, low, high| {
        let rows = RowAccess { kind, space: Space::Global, high, low, offset: 0, bytes, data };
        Access { base, displacement, rows }
    };
    let access = match addressing {
        Addressing::Local { address: low, limited } => {
            let (space, offset) = (Space::Local, offset.cast_unsigned());
            let rows = RowAccess { kind, space, high: None, low, offset, bytes, data };
            Access { base: Base::Zero { limited }, displacement: 0, rows }
        }
        // No buffer lies in an aperture, so a flat access to one is left to its step.
        Addressing::Global(low) | Addressing::Flat(low) => {
            global(Base::Zero { limited: false }, offset.into(), low, Some(low + 1))
        }
        Addressing::Based { base, offset: low } => {
            global(Base::Pointer(base), offset.into(), low, None)
        }
        Addressing::Buffer(Buffer {
            resource,
            scalar_offset,
            offset: Some(low),
            addr64: true,
            ..
        }) => {
            let base = Base::Resource { resource, scalar_offset };
            global(base, offset.cast_unsigned().into(), low, Some(low + 1))
        }
        _ => return None,
    };
    Some(OuterWork::Access(Box::new(access)))
}
