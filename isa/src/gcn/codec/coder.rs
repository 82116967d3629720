//! Moves values between the fields of an instruction's words and the parts of an `Inst`.

use std::mem;

use super::registers;
use super::{Codec, CodecError, Words};
use crate::gcn::{Op, Operand, Row, Type};

pub(super) type Result<T = ()> = std::result::Result<T, CodecError>;

/// Some of the first 128 bits of an instruction. Taken together, low bits first, they hold
/// one number.
pub(in crate::gcn) type Place = u128;

/// The bits from `high` down to `low`, as the manuals write them.
pub(in crate::gcn) const fn bits(high: u32, low: u32) -> Place {
    (u128::MAX >> (127 - high + low)) << low
}

pub(in crate::gcn) const fn bit(index: u32) -> Place {
    1 << index
}

/// Each set bit of a place, lowest first, with its weight in the number.
fn weights(mut place: Place) -> impl Iterator<Item = (Place, u32)> {
    (0..place.count_ones()).map(move |weight| {
        let lowest = place & place.wrapping_neg();
        place ^= lowest;
        (lowest, 1 << weight)
    })
}

/// Whether the bits of a place are neighbours, as most are.
fn is_contiguous(place: Place) -> bool {
    place != 0 && place.wrapping_add(place & place.wrapping_neg()) & place == 0
}

/// The number in a place.
pub(super) fn gather(head: Place, place: Place) -> u32 {
    if is_contiguous(place) {
        return ((head & place) >> place.trailing_zeros()) as u32;
    }
    weights(place).filter(|(bit, _)| head & bit != 0).map(|(_, weight)| weight).sum()
}

/// The bits that put a number in a place.
fn scatter(number: u32, place: Place) -> Place {
    if is_contiguous(place) {
        return Place::from(number) << place.trailing_zeros();
    }
    weights(place).filter(|(_, weight)| number & weight != 0).map(|(bit, _)| bit).sum()
}

/// Up to four words as one number.
pub(super) fn head_of(words: &[u32]) -> Place {
    words.iter().rev().fold(0, |high, &word| high << 32 | Place::from(word))
}

/// The operands that a field can name, and how it numbers them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Accepts {
    /// A vector register, by its own number.
    Vector,
    /// A scalar register that can be written.
    Scalar,
    /// As `Scalar`, by its number divided by this alignment.
    Aligned(u32),
    /// A scalar register or an inline constant.
    Uniform,
    /// As `Uniform`, or a literal.
    UniformOrLiteral,
    /// A vector register, by its operand code.
    VectorSource,
    /// An accumulation register, by its own number.
    Accumulator,
    /// An accumulation register, by the operand code of the VGPR with its number.
    AccumulatorSource,
    /// A vector register or an inline constant.
    NoScalar,
    /// Any operand but a literal.
    NoLiteral,
    /// Any operand. With eight bits there are no vector registers.
    Any,
    /// SDWA's source: as `NoLiteral`, but the ninth bit marks the scalar ones.
    Sdwa,
}

/// Reads or writes one instruction.
///
/// When reading, each method stores a field's value in its argument. When writing, it takes
/// the value out of its argument and leaves the default. Either way it returns the value.
pub(super) struct Coder<'a> {
    pub codec: Codec,
    pub row: Row,
    op: Op,
    /// The words before any literal.
    head: Place,
    head_length: usize,
    /// The bits of `head` that belong to a field.
    explained: Place,
    /// The words that were read or written after the head.
    tail: Words,
    /// When reading, the words after the head.
    input: Option<&'a [u32]>,
}

impl<'a> Coder<'a> {
    pub fn writing(codec: Codec, op: Op, head_length: usize) -> Self {
        let (row, tail) = (op.row(), Words::new());
        Self { codec, row, op, head: 0, head_length, explained: 0, tail, input: None }
    }

    pub fn reading(codec: Codec, op: Op, words: &'a [u32], head_length: usize) -> Result<Self> {
        let (head, rest) = words.split_at_checked(head_length).ok_or(CodecError::Truncated)?;
        Ok(Self { head: head_of(head), input: Some(rest), ..Self::writing(codec, op, head_length) })
    }

    /// The bits that belong to the fields so far.
    pub fn explained(&self) -> Place {
        self.explained
    }

    pub fn unexplained_bits(&self) -> Place {
        self.head & !self.explained()
    }

    pub fn length(&self) -> usize {
        self.head_length + self.tail.len()
    }

    pub fn into_words(self) -> Words {
        (0..self.head_length)
            .map(|index| (self.head >> (32 * index)) as u32)
            .chain(self.tail)
            .collect()
    }

    pub fn is_reading(&self) -> bool {
        self.input.is_some()
    }

    /// Fails, naming a field, unless a rule about it holds.
    pub fn require(&self, name: &'static str, holds: bool) -> Result {
        if holds { Ok(()) } else { Err(CodecError::Field(self.op, name)) }
    }

    fn known<T>(&self, name: &'static str, value: Option<T>) -> Result<T> {
        value.ok_or(CodecError::Field(self.op, name))
    }

    /// A field that holds a value as the number that two functions convert it to and from.
    pub fn field<T: Copy + Default>(
        &mut self,
        name: &'static str,
        place: Place,
        value: &mut T,
        to_number: impl FnOnce(T) -> Option<u32>,
        from_number: impl FnOnce(u32) -> Option<T>,
    ) -> Result<T> {
        if self.is_reading() {
            let number = self.number(name, place, 0)?;
            *value = self.known(name, from_number(number))?;
            return Ok(*value);
        }
        let taken = mem::take(value);
        self.number(name, place, self.known(name, to_number(taken))?)?;
        Ok(taken)
    }

    /// The number in a place; when writing, `number` is put there first.
    pub fn number(&mut self, name: &'static str, place: Place, number: u32) -> Result<u32> {
        self.explained |= place;
        if self.is_reading() {
            return Ok(gather(self.head, place));
        }
        if number != 0 {
            let bits = scatter(number, place) & place;
            self.require(name, gather(bits, place) == number)?;
            self.head |= bits;
        }
        Ok(number)
    }

    /// A field that must hold this number.
    pub fn fixed(&mut self, name: &'static str, place: Place, number: u32) -> Result {
        let found = self.number(name, place, number)?;
        self.require(name, found == number)
    }

    /// Whether a place holds this number; when writing, it is put there if `wanted`.
    pub fn holds(&mut self, place: Place, number: u32, wanted: bool) -> Result<bool> {
        let holds = if self.is_reading() { gather(self.head, place) == number } else { wanted };
        if holds {
            self.number("field", place, number)?;
        }
        Ok(holds)
    }

    /// A field that the hardware does not read. It is written as LLVM writes it.
    pub fn ignored(&mut self, place: Place, number: u32) -> Result {
        self.number("unused field", place, number).map(drop)
    }

    /// A value that has no field, because it can only be this.
    pub fn implied<T>(&mut self, name: &'static str, value: &mut T, only: T) -> Result
    where
        T: Copy + Default + PartialEq,
    {
        self.field(name, 0, value, |value| (value == only).then_some(0), |_| Some(only)).map(drop)
    }

    pub fn boolean(&mut self, index: u32, value: &mut bool) -> Result<bool> {
        self.switch("flag", bit(index), value)
    }

    /// A bit that a format may lack, and that must then be clear.
    pub fn switch(&mut self, name: &'static str, place: Place, value: &mut bool) -> Result<bool> {
        self.field(name, place, value, |set| Some(set.into()), |set| Some(set == 1))
    }

    /// One flag of a set, in one bit.
    pub fn flag<F: bitflags::Flags + Copy>(&mut self, index: u32, set: &mut F, flag: F) -> Result {
        let mut value = set.contains(flag);
        self.boolean(index, &mut value)?;
        set.set(flag, value);
        Ok(())
    }

    /// A value that the field numbers by its position in `choices`.
    pub fn choice<T>(
        &mut self,
        name: &'static str,
        place: Place,
        value: &mut T,
        choices: &[T],
    ) -> Result<T>
    where
        T: Copy + Default + PartialEq,
    {
        let position =
            |value| choices.iter().position(|&choice| choice == value).map(|at| at as u32);
        self.field(name, place, value, position, |at| choices.get(at as usize).copied())
    }

    pub fn byte(&mut self, name: &'static str, place: Place, value: &mut u8) -> Result<u8> {
        self.field(name, place, value, |byte| Some(byte.into()), |byte| byte.try_into().ok())
    }

    /// A number that is not negative, in multiples of `unit`.
    pub fn unsigned(
        &mut self,
        name: &'static str,
        place: Place,
        value: &mut i32,
        unit: i32,
    ) -> Result {
        let to_units = |value: i32| u32::try_from(value / unit).ok().filter(|_| value % unit == 0);
        self.field(name, place, value, to_units, |units| Some(units as i32 * unit)).map(drop)
    }

    /// A number in two's complement.
    pub fn signed(&mut self, name: &'static str, place: Place, value: &mut i32) -> Result {
        let unused = 32 - place.count_ones();
        let extend = |number: u32| (number << unused) as i32 >> unused;
        let cut = |value: i32| {
            (extend(value as u32) == value).then_some(value as u32 & u32::MAX >> unused)
        };
        self.field(name, place, value, cut, |number| Some(extend(number))).map(drop)
    }

    /// The word at `index` after the head; when writing, `word` is put there first.
    pub fn extra_word(&mut self, index: usize, word: u32) -> Result<u32> {
        if self.tail.len() == index {
            let input = self.input.map(|words| words.get(index).copied());
            self.tail.push(input.unwrap_or(Some(word)).ok_or(CodecError::Truncated)?);
        }
        Ok(self.tail[index])
    }

    /// An operand that is the instruction's literal. There is one, which operands may share.
    pub fn literal(&mut self, operand: &mut Operand, ty: Type) -> Result<Operand> {
        if self.is_reading() {
            *operand = Operand::Literal(ty.literal_value(self.extra_word(0, 0)?));
            return Ok(*operand);
        }
        let taken = mem::take(operand);
        let word = self.known("literal", taken.value().and_then(|bits| ty.literal_word(bits)))?;
        let shared = self.extra_word(0, word)?;
        self.require("second literal", shared == word)?;
        Ok(taken)
    }

    /// An operand of type `ty`.
    pub fn operand(
        &mut self,
        name: &'static str,
        place: Place,
        operand: &mut Operand,
        ty: Type,
        accepts: Accepts,
    ) -> Result<Operand> {
        let codec = self.codec;
        let wanted = match self.input {
            Some(_) => 0,
            None => {
                let code = accepts.as_coded(*operand).and_then(|o| registers::code(codec, o, ty));
                self.known(name, code.and_then(|code| accepts.number(code)))?
            }
        };
        let code = accepts.code(self.number(name, place, wanted)?);
        self.require(name, accepts.number(code).is_some())?;
        if code == registers::LITERAL {
            return self.literal(operand, ty);
        }
        let found = registers::operand(codec, code, ty).and_then(|found| accepts.as_coded(found));
        let found = self.known(name, found)?;
        self.require(name, accepts != Accepts::NoScalar || !found.is_scalar_register())?;
        *operand = if self.is_reading() { found } else { Operand::Off };
        Ok(found)
    }
}

impl Accepts {
    /// Exchanges an accumulation register with the VGPR whose code it borrows, in either direction.
    fn as_coded(self, operand: Operand) -> Option<Operand> {
        match (self, operand) {
            (Self::Accumulator | Self::AccumulatorSource, Operand::Agpr(number)) => {
                Some(Operand::Vgpr(number))
            }
            (Self::Accumulator | Self::AccumulatorSource, Operand::Vgpr(number)) => {
                Some(Operand::Agpr(number))
            }
            _ => Some(operand),
        }
    }

    /// The number that the field holds for an operand code.
    fn number(self, code: u32) -> Option<u32> {
        use registers::{FIRST_CONSTANT, FIRST_VGPR, LITERAL};
        match self {
            Self::Vector | Self::Accumulator => code.checked_sub(FIRST_VGPR),
            Self::Scalar => (code < FIRST_CONSTANT).then_some(code),
            Self::Aligned(step) => {
                (code < FIRST_CONSTANT && code.is_multiple_of(step)).then_some(code / step)
            }
            Self::Uniform => (code < LITERAL).then_some(code),
            Self::UniformOrLiteral => (code <= LITERAL).then_some(code),
            Self::VectorSource | Self::AccumulatorSource => (code >= FIRST_VGPR).then_some(code),
            Self::NoLiteral | Self::NoScalar => (code != LITERAL).then_some(code),
            Self::Any => Some(code),
            Self::Sdwa => (code != LITERAL).then_some(code ^ FIRST_VGPR),
        }
    }

    /// The operand code for a number in the field.
    fn code(self, number: u32) -> u32 {
        match self {
            Self::Vector | Self::Accumulator => number + registers::FIRST_VGPR,
            Self::Aligned(step) => number * step,
            Self::Sdwa => number ^ registers::FIRST_VGPR,
            _ => number,
        }
    }
}
