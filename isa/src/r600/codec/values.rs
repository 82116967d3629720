//! The numbers that stand for operands in bit fields.

use std::borrow::Cow;

use crate::chip::R600Generation::{self, Evergreen};
use crate::r600::field::Field;
use crate::r600::{Address, Chan, Component, DataFormat, Gpr, Inline, Queue, RatOp, Select};

/// A value whose number depends on the generation.
pub(super) struct InGeneration<'a, T>(pub &'a mut T, pub R600Generation);

impl Field for InGeneration<'_, RatOp> {
    fn get(&self) -> Option<u32> {
        self.0.opcode(self.1).map(u32::from)
    }

    fn set(&mut self, number: u32) -> Option<()> {
        let found = RatOp::ALL.iter().find(|op| op.opcode(self.1).map(u32::from) == Some(number));
        found.map(|op| *self.0 = *op)
    }
}

/// The first select of each kcache set.
const KCACHE_SELECTS: [u32; 4] = [128, 160, 256, 288];
const KCACHE_SET_SIZE: u32 = 32;
const CONSTANT_FILE_SELECT: u32 = 256;
const PARAMETER_SELECT: u32 = 448;
const PARAMETERS: u32 = 33;

/// The selects that stand for one thing each.
const SINGLE_SELECTS: [(u32, Select); 12] = [
    (219, Select::QueueHead(Queue::A)),
    (220, Select::QueueHead(Queue::B)),
    (221, Select::QueuePop(Queue::A)),
    (222, Select::QueuePop(Queue::B)),
    (248, Select::Inline(Inline::Zero)),
    (249, Select::Inline(Inline::One)),
    (250, Select::Inline(Inline::OneInt)),
    (251, Select::Inline(Inline::MinusOneInt)),
    (252, Select::Inline(Inline::Half)),
    (253, Select::Literal),
    (254, Select::PreviousVector),
    (255, Select::PreviousScalar),
];

fn decode_select(number: u32, generation: R600Generation) -> Select {
    let within = |first: u32, len| number.checked_sub(first).filter(|&i| i < len).map(|i| i as u8);
    if number < Gpr::COUNT {
        return Select::Gpr(number);
    }
    if let Some(index) = within(CONSTANT_FILE_SELECT, 256).filter(|_| generation < Evergreen) {
        return Select::ConstantFile(index);
    }
    for (set, first) in (0..).zip(KCACHE_SELECTS) {
        if let Some(index) = within(first, KCACHE_SET_SIZE) {
            return Select::Kcache { set, index };
        }
    }
    let single = SINGLE_SELECTS.iter().find(|(known, _)| *known == number).map(|entry| entry.1);
    let parameter = || within(PARAMETER_SELECT, PARAMETERS).map(Select::Parameter);
    single.or_else(parameter).unwrap_or(Select::Special(number as u16))
}

impl Field for InGeneration<'_, Select> {
    fn get(&self) -> Option<u32> {
        let number = match *self.0 {
            Select::Gpr(index) => index,
            Select::Kcache { set, index } => {
                KCACHE_SELECTS.get(usize::from(set))? + u32::from(index)
            }
            Select::ConstantFile(index) => CONSTANT_FILE_SELECT + u32::from(index),
            Select::Parameter(index) => PARAMETER_SELECT + u32::from(index),
            Select::Special(number) => number.into(),
            single => SINGLE_SELECTS.iter().find(|(_, known)| *known == single)?.0,
        };
        // An index past the end of its range has run into the selects of something else.
        (decode_select(number, self.1) == *self.0).then_some(number)
    }

    fn set(&mut self, number: u32) -> Option<()> {
        *self.0 = decode_select(number, self.1);
        Some(())
    }
}

impl Field for Option<Address> {
    fn get(&self) -> Option<u32> {
        self.map(|address| address.0)
    }

    fn set(&mut self, number: u32) -> Option<()> {
        *self = Some(Address(number));
        Some(())
    }
}

impl Field for Chan {
    fn get(&self) -> Option<u32> {
        Some(*self as u32)
    }

    fn set(&mut self, number: u32) -> Option<()> {
        Self::ALL.get(number as usize).map(|chan| *self = *chan)
    }
}

impl Field for Component {
    fn get(&self) -> Option<u32> {
        Some(self.select())
    }

    fn set(&mut self, number: u32) -> Option<()> {
        Self::from_select(number).map(|component| *self = component)
    }
}

impl Field for DataFormat {
    fn get(&self) -> Option<u32> {
        self.0.get()
    }

    fn set(&mut self, number: u32) -> Option<()> {
        self.0.set(number)
    }

    fn name_of(number: u32) -> Option<Cow<'static, str>> {
        let layout = Self(number.try_into().ok()?).layout()?;
        let (letter, bits) = (if layout.float { 'f' } else { 'i' }, 8 * layout.component_bytes);
        Some(match layout.components {
            1 => format!("{letter}{bits}").into(),
            components => format!("{letter}{bits}x{components}").into(),
        })
    }
}
