//! Picks the runner's form of each micro-operation, or of two of one instruction.

use std::any::TypeId;

use smallvec::{SmallVec, smallvec};

use super::set::Member;
use super::{Access, Base, OtherWork, ScalarWork, VectorWork, Work};
use crate::event::Space;
use crate::gcn::code::Code;
use crate::gcn::flatten::Step;
use crate::gcn::layout::{EXEC, SCC, Slot, TEMPORARY_ROWS, VCC};
use crate::gcn::meaning::common::{FunnelLeft, Move, ShiftLeft};
use crate::gcn::meaning::{Denormals, Function, Meaning};
use crate::gcn::micro::{Addressing, Buffer, Direction, Lanes, Micro, Test, Transfer, Use, after};
use crate::memory::RowAccess;
use crate::program::Register;
use crate::simd::RowIndex;

/// The work for the first of `steps`, and how many steps it stands for.
pub(super) fn works(code: &Code, steps: &[Step]) -> (SmallVec<[Work; 2]>, usize) {
    let first = &steps[0].micro;
    let instruction = &steps[..steps.iter().take_while(|step| step.op == steps[0].op).count()];
    if let Some(work) = fused(code, instruction) {
        return (smallvec![work], 2);
    }
    let works = match short_shift(code, first) {
        Some(halves) => halves.into(),
        None => smallvec![single(code, first).unwrap_or(Work::Other(OtherWork::Step))],
    };
    (works, 1)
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

fn choice(mask: Slot, output: RowIndex, inputs: [Register; 2]) -> Work {
    Work::Vector(VectorWork::Choose { mask, output, inputs })
}

/// One work for the first two steps of an instruction.
fn fused(code: &Code, instruction: &[Step]) -> Option<Work> {
    let [Step { micro: first, .. }, Step { micro: second, .. }, rest @ ..] = instruction else {
        return None;
    };
    match (first, second) {
        (&Micro::Scalar { ref meaning, output, inputs }, Micro::ExecWritten) => {
            let function = Member::of(meaning)?;
            Some(Work::Scalar(ScalarWork::Compute { function, sets_exec: true, output, inputs }))
        }
        (
            &Micro::Vector { ref meaning, lanes: Lanes::Active, output: truth, inputs },
            &Micro::Ballot { output, row, inverted },
        ) if row == truth && is_spent(code, truth, rest) => {
            let (function, denormals) = (Member::of(meaning)?, meaning.denormals);
            Some(Work::Vector(VectorWork::Test { function, denormals, inverted, output, inputs }))
        }
        _ => {
            let (lanes, output, clear) = as_copy(first)?;
            let (Lanes::ActiveIn(mask), second_output, set) = as_copy(second)? else { return None };
            let covers = lanes == Lanes::Active || lanes == Lanes::ActiveOutside(mask);
            (covers && second_output == output && set != Register::Vector(output))
                .then(|| choice(mask, output, [clear, set]))
        }
    }
}

/// Whether `row` is a temporary that the `rest` of its instruction does not read.
fn is_spent(code: &Code, row: RowIndex, rest: &[Step]) -> bool {
    let mut read = false;
    for step in rest {
        step.micro.visit(code.mask_dwords(), |register, role| {
            read |= register == Register::Vector(row) && role == Use::Read;
        });
    }
    row < TEMPORARY_ROWS && !read
}

/// A 64-bit shift left by a constant below 32, which is how addresses are scaled, as two halves.
fn short_shift(code: &Code, micro: &Micro) -> Option<[Work; 2]> {
    let Micro::Vector { ref meaning, lanes: Lanes::Active, output, inputs } = *micro else {
        return None;
    };
    let [value, count @ Register::Scalar(slot), _] = inputs else { return None };
    let bits =
        *code.lowered.constants.get(slot.checked_sub(code.layout.first_constant())? as usize)?;
    if !is::<ShiftLeft<u64>>(meaning) || bits >= u32::BITS {
        return None;
    }
    let half = |function, output, inputs| {
        Work::Vector(VectorWork::Compute { function, denormals: Denormals::Keep, output, inputs })
    };
    let low = half(Member::named::<ShiftLeft<u32>>()?, output, [value, count, count]);
    let high =
        half(Member::named::<FunnelLeft<u32>>()?, output + 1, [after(value, 1), value, count]);
    Some(if value == Register::Vector(output + 1) { [low, high] } else { [high, low] })
}

fn single(code: &Code, micro: &Micro) -> Option<Work> {
    Some(match *micro {
        Micro::Scalar { ref meaning, output, inputs } => {
            let function = Member::of(meaning)?;
            Work::Scalar(ScalarWork::Compute { function, sets_exec: false, output, inputs })
        }
        Micro::Vector { ref meaning, lanes: Lanes::Active, output, inputs } => {
            let (function, denormals) = (Member::of(meaning)?, meaning.denormals);
            Work::Vector(VectorWork::Compute { function, denormals, output, inputs })
        }
        Micro::Vector { .. } => match as_copy(micro)? {
            (Lanes::ActiveIn(mask), row, new) => choice(mask, row, [Register::Vector(row), new]),
            (Lanes::ActiveOutside(mask), row, new) => {
                choice(mask, row, [new, Register::Vector(row)])
            }
            _ => return None,
        },
        Micro::ExecWritten => Work::Scalar(ScalarWork::ExecWritten),
        Micro::Branch { test, target } => {
            let mask = |first: Slot| Some([first, first + code.mask_dwords() - 1]);
            let (slots, any) = match test {
                Test::Always => (None, true),
                Test::Scc(set) => (Some([SCC; 2]), set),
                Test::Vcc(any) => (mask(VCC), any),
                Test::Exec(any) => (mask(EXEC), any),
            };
            Work::Scalar(ScalarWork::Branch { slots, any, target })
        }
        Micro::Memory(ref transfer) => Work::Other(memory(transfer)?),
        _ => return None,
    })
}

fn memory(transfer: &Transfer) -> Option<OtherWork> {
    let Transfer { addressing, offset, bytes, direction } = *transfer;
    let (stores, data) = match (direction, addressing) {
        (
            Direction::Load(Register::Scalar(output)),
            Addressing::Uniform { base, offset: index },
        ) => {
            let load = OtherWork::LoadScalars { base, index, offset, output, dwords: bytes / 4 };
            return bytes.is_multiple_of(4).then_some(load);
        }
        (Direction::Load(Register::Vector(data)), _) => (false, data),
        (Direction::Store(data), _) => (true, data),
        _ => return None,
    };
    let global = |low, high| {
        let base = i64::from(offset).cast_unsigned();
        RowAccess { space: Space::Global, base, high, low, offset: 0, bytes, data }
    };
    let (base, rows) = match addressing {
        Addressing::Local { address, limited } => {
            let (space, offset) = (Space::Local, offset.cast_unsigned());
            (Base::Zero { limited }, RowAccess { space, base: 0, offset, ..global(address, None) })
        }
        // No buffer lies in an aperture, so a flat access to one is left to its step.
        Addressing::Global(low) | Addressing::Flat(low) => {
            (Base::Zero { limited: false }, global(low, Some(low + 1)))
        }
        Addressing::Based { base, offset } => (Base::Pointer(base), global(offset, None)),
        Addressing::Buffer(Buffer {
            resource,
            scalar_offset,
            offset: Some(low),
            addr64: true,
            ..
        }) => {
            let rows =
                RowAccess { base: offset.cast_unsigned().into(), ..global(low, Some(low + 1)) };
            (Base::Resource { resource, scalar_offset }, rows)
        }
        _ => return None,
    };
    Some(OtherWork::Access(Access { stores, base, rows }))
}
