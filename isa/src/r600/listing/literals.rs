//! The literals of a group, which a listing writes in the operands that read them.

use std::fmt;

use crate::listing::{Cursor, Parsed, Symbol};
use crate::r600::{Chan, Inline};

/// A 32-bit word: a number, or the address of a symbol plus a number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Word {
    pub bits: u32,
    pub symbol: Option<String>,
}

impl Word {
    pub fn parse(cursor: &mut Cursor<'_>) -> Parsed<Self> {
        if !cursor.eat("@") {
            return Ok(Self { bits: cursor.bits()?, symbol: None });
        }
        let symbol = Some(cursor.symbol()?);
        let has_addend = cursor.eat("+") || cursor.starts_with(|c| c == '-');
        Ok(Self { bits: if has_addend { cursor.bits()? } else { 0 }, symbol })
    }

    /// The inline constant that an operand written as this word stands for.
    pub fn inline(&self) -> Option<Inline> {
        Inline::from_bits(self.bits).filter(|_| self.symbol.is_none())
    }
}

/// Words have no type, so the shortest likely reading is shown.
impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LARGEST_DECIMAL: u32 = 9999;
        const LONGEST_FLOAT: usize = 7;
        let (integer, float) = (self.bits as i32, f32::from_bits(self.bits));
        match &self.symbol {
            Some(symbol) if integer == 0 => write!(f, "@{}", Symbol(symbol)),
            Some(symbol) => write!(f, "@{}{integer:+}", Symbol(symbol)),
            None if integer.unsigned_abs() <= LARGEST_DECIMAL => write!(f, "{integer}"),
            None => match format!("{float:?}") {
                text if float.is_normal() && text.len() <= LONGEST_FLOAT && !text.contains('e') => {
                    f.write_str(&text)
                }
                _ => write!(f, "{:#010x}", self.bits),
            },
        }
    }
}

/// The literals that the operands of a group have claimed so far.
#[derive(Default)]
pub(super) struct Literals(pub [Option<Word>; 4]);

impl Literals {
    /// The channel of a literal for which the listing names none.
    pub fn default_chan(&self, word: &Word) -> Option<Chan> {
        let holding = |wanted| Chan::ALL.into_iter().find(|c| self.0[c.index()].as_ref() == wanted);
        holding(Some(word)).or_else(|| holding(None))
    }

    /// Puts a literal in a channel. `None` if another is there.
    pub fn claim(&mut self, chan: Chan, word: &Word) -> Option<Chan> {
        (self.0[chan.index()].get_or_insert_with(|| word.clone()) == word).then_some(chan)
    }
}
