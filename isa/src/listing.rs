//! What the listings of both families share: words, numbers, symbols, and the `.chip` line.

use std::fmt;
use std::iter::Peekable;
use std::sync::Arc;

use crate::gcn::{CodecError, ParseErrorKind};
use crate::r600::{EncodeError, InstError};
use crate::{Chip, ChipError, Suggestion};

/// A mistake in a listing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {cause}")]
pub struct ListingError {
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
    /// What is wrong there.
    pub cause: ListingCause,
}

/// The kinds of mistake in a listing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ListingCause {
    /// The syntax calls for something else.
    #[error("expected {0}")]
    Expected(&'static str),
    /// The syntax calls for this punctuation.
    #[error("expected `{0}`")]
    ExpectedMark(&'static str),
    /// A name means nothing here.
    #[error("unknown {what} `{name}`{suggestion}")]
    Unknown {
        /// What the name should have been.
        what: &'static str,
        /// The name.
        name: String,
        /// A known name near it.
        suggestion: Suggestion,
    },
    /// A number does not fit.
    #[error("the number is out of range")]
    OutOfRange,
    /// A label or a symbol has been defined before.
    #[error("{0:?} is defined twice")]
    Duplicate(String),
    /// A directive or an instruction is not allowed where it is.
    #[error("{0}")]
    Misplaced(&'static str),
    /// There is nothing to run.
    #[error("the listing has no kernel")]
    NoKernel,
    /// A GCN function is too long, or ends too far into its object.
    #[error("this function exceeds the limit on the size of code")]
    TooMuchCode,
    /// The literals of a group do not fit.
    #[error("the group has no room for this literal")]
    NoLiteral,
    /// The constants of a clause do not fit.
    #[error("the clause has no kcache set left for this constant")]
    NoKcache,
    /// The chip is unknown.
    #[error(transparent)]
    Chip(#[from] ChipError),
    /// The chip is of the other family.
    #[error("{0} is a chip of the other family")]
    WrongFamily(String),
    /// An instruction has no encoding on the chip.
    #[error(transparent)]
    Inst(#[from] InstError),
    /// A kernel has no encoding.
    #[error(transparent)]
    Encode(#[from] EncodeError),
    /// A line is not a GCN instruction.
    #[error(transparent)]
    GcnSyntax(#[from] ParseErrorKind),
    /// A GCN instruction or chip has no encoding.
    #[error(transparent)]
    GcnCodec(#[from] CodecError),
}

impl ListingError {
    /// A mistake in the listing as a whole.
    pub(crate) fn at_start(cause: impl Into<ListingCause>) -> Self {
        Self { line: 1, column: 1, cause: cause.into() }
    }
}

/// The chip to assemble a listing for: the one given, or else the one that it names.
pub fn chip_of_listing(text: &str, given: Option<&Arc<Chip>>) -> Result<Arc<Chip>, ListingError> {
    take_chip(&mut Cursor::lines(text).peekable(), given)
}

/// As [`chip_of_listing`], and takes the `.chip` line out of `lines`.
pub(crate) fn take_chip<'a>(
    lines: &mut Peekable<impl Iterator<Item = Cursor<'a>>>,
    given: Option<&Arc<Chip>>,
) -> Parsed<Arc<Chip>> {
    let Some(mut line) = lines.next_if(|line| line.is_directive("chip")) else {
        let missing = ListingCause::Expected("`.chip` and a chip's name, or the option --chip");
        return given.cloned().ok_or(ListingError::at_start(missing));
    };
    line.expect(".chip")?;
    let at = line;
    let named = Chip::named(&line.symbol()?).map_err(|error| at.error(error))?;
    line.finish()?;
    // Encodings are a family's own, so that a chip of the other cannot be meant.
    Ok(given.filter(|given| given.family() == named.family()).cloned().unwrap_or(named))
}

pub(crate) type Parsed<T> = Result<T, ListingError>;

/// A place in a line. Copy it to remember the place or to look ahead.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    number: u32,
    line: &'a str,
    /// What is left of the line. It never starts with a space.
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    /// The start of each line that holds more than a comment.
    pub fn lines(text: &'a str) -> impl Iterator<Item = Self> {
        let lines = text.trim_start_matches('\u{FEFF}').lines().zip(1..);
        lines
            .map(|(line, number)| Self { number, line, rest: line.trim_start() })
            .filter(|cursor| !cursor.at_end())
    }

    /// The first place from here on at which the line has `text`, as a line that ends with it.
    pub fn part(self, text: &'a str) -> Self {
        let Some(found) = self.rest.find(text) else { return self };
        let end = self.line.len() - self.rest.len() + found + text.len();
        Self { line: &self.line[..end], rest: text, ..self }
    }

    pub fn error(self, cause: impl Into<ListingCause>) -> ListingError {
        let column = self.line[..self.line.len() - self.rest.len()].chars().count() as u32 + 1;
        ListingError { line: self.number, column, cause: cause.into() }
    }

    pub fn expected(self, what: &'static str) -> ListingError {
        self.error(ListingCause::Expected(what))
    }

    /// The error for the word here not being among `known`.
    pub fn unknown<'k>(
        mut self,
        what: &'static str,
        known: impl IntoIterator<Item = &'k str>,
    ) -> ListingError {
        let at = self;
        let name = self.take_while(is_word_char);
        let suggestion = Suggestion::new(name, known);
        at.error(ListingCause::Unknown { what, name: name.to_owned(), suggestion })
    }

    pub fn at_end(self) -> bool {
        self.rest.is_empty() || self.rest.starts_with(';')
    }

    pub fn is_directive(mut self, name: &str) -> bool {
        self.eat(".") && self.eat_word(name)
    }

    pub fn finish(self) -> Parsed<()> {
        if self.at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    pub fn starts_with(self, test: impl FnMut(char) -> bool) -> bool {
        self.rest.starts_with(test)
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_start();
        taken
    }

    pub fn take_while(&mut self, mut test: impl FnMut(char) -> bool) -> &'a str {
        self.advance(self.rest.find(|c| !test(c)).unwrap_or(self.rest.len()))
    }

    /// Skips `text`, in any letter case, if it is next.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.rest.get(..text.len()).is_some_and(|next| next.eq_ignore_ascii_case(text));
        if found {
            self.advance(text.len());
        }
        found
    }

    pub fn expect(&mut self, mark: &'static str) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.error(ListingCause::ExpectedMark(mark))) }
    }

    /// Skips the whole word `keyword`, in any letter case, if it is next.
    pub fn eat_word(&mut self, keyword: &str) -> bool {
        let mut ahead = *self;
        ahead.take_while(is_word_char).eq_ignore_ascii_case(keyword) && self.eat(keyword)
    }

    /// Skips `prefix` if a digit follows it.
    pub fn eat_numbered(&mut self, prefix: &str) -> bool {
        let mut ahead = *self;
        ahead.eat(prefix) && ahead.starts_with(|c| c.is_ascii_digit()) && self.eat(prefix)
    }

    pub fn word(&mut self, what: &'static str) -> Parsed<&'a str> {
        Some(self.take_while(is_word_char))
            .filter(|word| !word.is_empty())
            .ok_or_else(|| self.expected(what))
    }

    /// A decimal or hexadecimal number without a sign.
    pub fn number<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        let at = *self;
        let radix = if self.eat("0x") { 16 } else { 10 };
        let digits = self.take_while(is_word_char);
        if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
            return Err(at.expected("a number"));
        }
        let number = u64::from_str_radix(digits, radix).ok().and_then(|n| n.try_into().ok());
        number.ok_or_else(|| at.error(ListingCause::OutOfRange))
    }

    /// The bits of an integer or a float, either with a sign.
    pub fn bits(&mut self) -> Parsed<u32> {
        let (at, mut ahead) = (*self, *self);
        let token = ahead.take_while(|c| is_word_char(c) || ".+-".contains(c));
        if token.contains(['.', 'e', 'E']) && !token.contains(['x', 'X']) {
            *self = ahead;
            return token.parse().map(f32::to_bits).map_err(|_| at.expected("a number"));
        }
        let sign = if self.eat("-") { -1 } else { 1 };
        let value = sign * i64::from(self.number::<u32>()?);
        if value < i32::MIN.into() {
            Err(at.error(ListingCause::OutOfRange))
        } else {
            Ok(value as u32)
        }
    }

    /// A symbol's name: plain, or in quotes with `\u{...}` for any character.
    pub fn symbol(&mut self) -> Parsed<String> {
        let Some(quoted) = self.rest.strip_prefix('"') else {
            let name = self.take_while(is_symbol_char);
            return if name.is_empty() {
                Err(self.expected("a name"))
            } else {
                Ok(name.to_owned())
            };
        };
        let malformed = self.expected("a name with its closing quote and well-formed escapes");
        let body = quoted.split_once('"').ok_or_else(|| malformed.clone())?.0;
        let mut parts = body.split("\\u{");
        let mut name = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let escaped = |(digits, rest)| {
                Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest))
            };
            let (c, rest) =
                part.split_once('}').and_then(escaped).ok_or_else(|| malformed.clone())?;
            name.push(c);
            name.push_str(rest);
        }
        self.advance(body.len() + 2);
        Ok(name)
    }
}

/// Shows a symbol's name, in quotes and free of control characters unless it is a plain one.
pub(crate) struct Symbol<'a>(pub &'a str);

impl fmt::Display for Symbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.is_empty() && self.0.chars().all(is_symbol_char) {
            return f.write_str(self.0);
        }
        f.write_str("\"")?;
        for c in self.0.chars() {
            match c {
                ' '..='~' if c != '"' && c != '\\' => write!(f, "{c}")?,
                _ => write!(f, "{}", c.escape_unicode())?,
            }
        }
        f.write_str("\"")
    }
}

pub(crate) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether a character needs no quotes in a symbol's name.
pub(crate) fn is_symbol_char(c: char) -> bool {
    is_word_char(c) || c == '.' || c == '$'
}
