//! The specification of one argument, register or buffer, as `--arg` and launch files write it.

mod image;

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wavesim_isa::image::{Format, Sampler, Shape};

pub use self::image::{Bare, ImageSpec, Table};
use super::{Element, Number};

/// The deepest nest of structs.
const MAX_NESTING: usize = 16;

/// What to pass or bind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Spec {
    /// `u32=7`, `f32=1,2,3,4`: a scalar or vector; for a register, the values of its lanes.
    Value(Element, Fill),
    /// `iota`, `5`: the values of a register's lanes, of a type that suits them.
    Untyped(Fill),
    /// `u32:256=iota`: a buffer of this many elements; within a struct, an array.
    Buffer(Element, u64, Fill),
    /// `u32@FILE`: a buffer from a raw or `.npy` file.
    File(Element, PathBuf),
    /// `{i32=1,f32=2}`: a struct by value.
    Struct(Vec<Spec>),
    /// `bytes@FILE`, `bytes:8@FILE`: a struct by value, from a file, and its alignment.
    Bytes(Option<u16>, PathBuf),
    /// `local:1024`: this many bytes of local memory.
    Local(u32),
    /// `@name`: one of a launch file's buffers.
    Named(String),
    /// `null`: a null pointer.
    Null,
    /// `image@FILE`, `image:64x64`: an image; for registers, its descriptor.
    Image(Box<ImageSpec>),
    /// `sampler:linear,repeat`: a sampler; for registers, its descriptor.
    Sampler(Sampler),
    /// `descriptors:96,80`: the address of a table of the launch's numbered images and samplers.
    Descriptors(Table),
    /// `u`, `v`, `x`, `y`: for a register, where each work-item's pixel is.
    Pixel(Coordinate),
}

/// A coordinate of a pixel's centre: as a fraction of the rectangle, or in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are the coordinates")]
pub enum Coordinate {
    U,
    V,
    X,
    Y,
}

const WORDS: [(&str, Spec); 6] = [
    ("null", Spec::Null),
    ("descriptors", Spec::Descriptors(Table::USUAL)),
    ("u", Spec::Pixel(Coordinate::U)),
    ("v", Spec::Pixel(Coordinate::V)),
    ("x", Spec::Pixel(Coordinate::X)),
    ("y", Spec::Pixel(Coordinate::Y)),
];

/// The contents of a value or buffer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fill {
    /// These numbers, repeated as needed; zeros if there are none.
    List(Vec<Number>),
    /// 0, 1, 2 and so on.
    Iota,
    /// Drawn from the seed, between two bounds if given.
    Random(Option<(Number, Number)>),
    /// `$name`: the counter of an enclosing `Repeat`.
    Counter(String),
}

/// Why a [`Spec`] could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum SpecError {
    #[error(
        "`{0}` is not a type: choose from i8 to i64, u8 to u64, f16 to f64, bf16, f8e4m3 and f8e5m2"
    )]
    UnknownType(String),
    #[error("`{0}` is not a number")]
    NotANumber(String),
    #[error("{0} does not fit {1}")]
    OutOfRange(String, Element),
    #[error("what the bits of {0} mean depends on the chip: give numbers, or the bits as u8")]
    BitsOfByteFloat(Element),
    #[error("`{0}` is not a size")]
    NotASize(String),
    #[error("`{0}` is not an alignment, which is a power of two")]
    NotAnAlignment(String),
    #[error("{given} values are given for a buffer of {length}")]
    TooManyValues { given: usize, length: u64 },
    #[error("a range is written `random(LO,HI)`, with finite bounds and LO no greater than HI")]
    Range,
    #[error("a struct is written like `{{i32=1,f32=2}}`, and holds values, arrays and structs")]
    Struct,
    #[error(
        "expected a value like `u32=7`, a buffer like `u32:256` or `u32@FILE`, or `local:1024`"
    )]
    Shape,
    #[error("`{0}` is not {1}")]
    Word(String, String),
    #[error("{0}")]
    Image(String),
}

impl Spec {
    /// The file that it reads, if any.
    pub(super) fn path_mut(&mut self) -> Option<&mut PathBuf> {
        match self {
            Self::File(_, path) | Self::Bytes(_, path) => Some(path),
            Self::Image(image) => {
                image.file.as_mut().or(image.data.as_mut().and_then(Self::path_mut))
            }
            _ => None,
        }
    }

    /// An image of `size` whose texels are `data`, or else zero.
    pub fn image(size: &[u32], shape: Shape, format: Format, data: Option<Spec>) -> Self {
        let (shape, format) = (Some(shape), Some(format));
        Self::Image(Box::new(ImageSpec {
            size: size.into(),
            shape,
            format,
            data,
            ..ImageSpec::default()
        }))
    }

    /// Whether it gives a register a descriptor, or the address of some.
    pub(super) fn is_descriptor(&self) -> bool {
        matches!(self, Self::Image(_) | Self::Sampler(_) | Self::Descriptors(_))
    }

    fn parse(text: &str, depth: usize) -> Result<Self, SpecError> {
        let text = text.trim();
        if let Some(fields) = text.strip_prefix('{') {
            return parse_struct(fields.strip_suffix('}').ok_or(SpecError::Struct)?, depth);
        }
        let Some(at) = text.find(['=', ':', '@']) else {
            return match text {
                _ if let Some((_, spec)) =
                    WORDS.into_iter().find(|row| row.0.eq_ignore_ascii_case(text)) =>
                {
                    Ok(spec)
                }
                _ if text.parse::<Element>().is_ok() => Err(SpecError::Shape),
                _ => Fill::parse(text, None).map(Self::Untyped),
            };
        };
        let (head, rest) = (text[..at].trim().to_ascii_lowercase(), text[at + 1..].trim());
        match (head.as_str(), &text[at..=at]) {
            _ if rest.is_empty() => Err(SpecError::Shape),
            ("", "@") => Ok(Self::Named(rest.into())),
            ("bytes", "@") => Ok(Self::Bytes(None, rest.into())),
            ("bytes", ":") => {
                let (align, path) = rest.split_once('@').ok_or(SpecError::Shape)?;
                let known = Some(size(align)?).filter(|align: &u16| align.is_power_of_two());
                let known = known.ok_or_else(|| SpecError::NotAnAlignment(align.into()))?;
                Ok(Self::Bytes(Some(known), path.into()))
            }
            ("image", sign @ ("@" | ":")) => {
                Ok(Self::Image(Box::new(ImageSpec::parse(rest, sign == "@")?)))
            }
            ("sampler", ":" | "=") => image::parse_sampler(rest).map(Self::Sampler),
            ("descriptors", ":") => rest.parse().map(Self::Descriptors),
            ("local", ":") => Ok(Self::Local(size(rest)?)),
            (element, "@") => Ok(Self::File(element.parse()?, rest.into())),
            (element, ":") => parse_buffer(element.parse()?, rest),
            (element, _) => {
                let element = element.parse()?;
                Ok(Self::Value(element, Fill::parse(rest, Some(element))?))
            }
        }
    }
}

pub(super) fn size<T: TryFrom<i128>>(text: &str) -> Result<T, SpecError> {
    match text.parse() {
        Ok(Number::Int(size @ 0..)) => T::try_from(size).ok(),
        _ => None,
    }
    .ok_or_else(|| SpecError::NotASize(text.into()))
}

fn parse_buffer(element: Element, text: &str) -> Result<Spec, SpecError> {
    let (length, fill) = match text.split_once('=') {
        Some((length, fill)) => (size(length)?, Fill::parse(fill, Some(element))?),
        None => (size(text)?, Fill::List(Vec::new())),
    };
    match fill {
        Fill::List(list) if list.len() as u64 > length => {
            Err(SpecError::TooManyValues { given: list.len(), length })
        }
        _ => Ok(Spec::Buffer(element, length, fill)),
    }
}

/// A comma starts a new field if what follows it has a type or opens a struct; otherwise it
/// separates the elements of a vector.
fn parse_struct(text: &str, depth: usize) -> Result<Spec, SpecError> {
    if depth >= MAX_NESTING {
        return Err(SpecError::Struct);
    }
    let (mut fields, mut start, mut open) = (Vec::new(), 0, 0isize);
    for (at, c) in text.char_indices() {
        open += isize::from(c == '{') - isize::from(c == '}');
        let next = || text[at + 1..].split(',').next().unwrap_or_default();
        if c == ',' && open == 0 && next().contains(['=', ':', '{']) {
            fields.push(Spec::parse(&text[start..at], depth + 1)?);
            start = at + 1;
        }
    }
    fields.push(Spec::parse(&text[start..], depth + 1)?);
    let is_field =
        |spec: &Spec| matches!(spec, Spec::Value(..) | Spec::Buffer(..) | Spec::Struct(_));
    if fields.iter().all(is_field) { Ok(Spec::Struct(fields)) } else { Err(SpecError::Struct) }
}

impl Fill {
    fn parse(text: &str, element: Option<Element>) -> Result<Self, SpecError> {
        let number =
            |text: &str| element.map_or_else(|| text.parse(), |element| element.parse(text));
        let lower = text.trim().to_ascii_lowercase();
        if let Some(counter) = text.trim().strip_prefix('$') {
            return Ok(Self::Counter(counter.into()));
        }
        match lower.strip_prefix("random").map(str::trim) {
            None if lower == "iota" => Ok(Self::Iota),
            None => text.split(',').map(number).collect::<Result<_, _>>().map(Self::List),
            Some("") => Ok(Self::Random(None)),
            Some(range) => {
                let bounds =
                    range.strip_prefix('(').and_then(|r| r.strip_suffix(')')?.split_once(','));
                let (low, high) = bounds.ok_or(SpecError::Range)?;
                let (low, high) = (number(low)?, number(high)?);
                let ordered = match (low, high) {
                    (Number::Int(low), Number::Int(high)) => low <= high,
                    _ => (0.0..=f64::MAX).contains(&(high.to_f64() - low.to_f64())),
                };
                if ordered { Ok(Self::Random(Some((low, high)))) } else { Err(SpecError::Range) }
            }
        }
    }
}

impl FromStr for Spec {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        Self::parse(text, 0)
    }
}

impl TryFrom<String> for Spec {
    type Error = SpecError;

    fn try_from(text: String) -> Result<Self, SpecError> {
        text.parse()
    }
}

impl From<Spec> for String {
    fn from(spec: Spec) -> Self {
        spec.to_string()
    }
}

fn write_list(f: &mut fmt::Formatter<'_>, items: &[impl fmt::Display]) -> fmt::Result {
    items
        .iter()
        .enumerate()
        .try_for_each(|(i, item)| write!(f, "{}{item}", if i == 0 { "" } else { "," }))
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(element, fill) => write!(f, "{element}={fill}"),
            Self::Untyped(fill) => fill.fmt(f),
            Self::Buffer(element, length, Fill::List(list)) if list.is_empty() => {
                write!(f, "{element}:{length}")
            }
            Self::Buffer(element, length, fill) => write!(f, "{element}:{length}={fill}"),
            Self::File(element, path) => write!(f, "{element}@{}", path.display()),
            Self::Struct(fields) => write!(f, "{{{}}}", fmt::from_fn(|f| write_list(f, fields))),
            Self::Bytes(None, path) => write!(f, "bytes@{}", path.display()),
            Self::Bytes(Some(align), path) => write!(f, "bytes:{align}@{}", path.display()),
            Self::Local(bytes) => write!(f, "local:{bytes}"),
            Self::Named(name) => write!(f, "@{name}"),
            Self::Image(image) => write!(f, "image{image}"),
            Self::Sampler(sampler) => write!(f, "sampler:{}", image::sampler_words(sampler)),
            Self::Descriptors(Table { stride, sampler_at }) => {
                write!(f, "descriptors:{stride},{sampler_at}")
            }
            Self::Null | Self::Pixel(_) => {
                WORDS.iter().filter(|row| row.1 == *self).try_for_each(|row| f.write_str(row.0))
            }
        }
    }
}

impl fmt::Display for Fill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(list) if list.is_empty() => f.write_str("0"),
            Self::List(list) => write_list(f, list),
            Self::Iota => f.write_str("iota"),
            Self::Random(None) => f.write_str("random"),
            Self::Random(Some((low, high))) => write!(f, "random({low},{high})"),
            Self::Counter(name) => write!(f, "${name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn specifications_print_as_they_were_written() {
        for text in [
            "u32=7",
            "f32=1.5,-inf,nan,-0.0",
            "u32:256",
            "i8:4=-9,8",
            "f32:256=random(-1,1)",
            "{i32=1,2,{u8=3,f64=4},u16:3=iota}",
            "u32@a:b=c.npy",
            "bytes@s.bin",
            "bytes:16@s.bin",
            "local:1024",
            "@grid",
            "u32=$pass",
            "iota",
            "null",
            "v",
            "descriptors:96,80",
            "image@a,b.png,shape=cube,mips",
            "image:4x2,format=5_6_5_unorm,levels=2,swizzle=zyx1,data=u16:8=1,2",
            "sampler:linear,repeat,min=nearest,mip=linear,wrap-y=border,colour=white,bias=-1.5",
        ] {
            assert_eq!(text.parse::<Spec>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn letter_case_and_blanks_do_not_matter() {
        assert_eq!(" U32:0X10 = IOTA".parse(), Ok(Spec::Buffer(Element::U32, 16, Fill::Iota)));
    }

    #[test]
    fn mistakes_are_named() {
        let error = |text: &str| text.parse::<Spec>().unwrap_err();
        assert_eq!(error("u33=1"), SpecError::UnknownType("u33".into()));
        assert_eq!(error("u32:-4"), SpecError::NotASize("-4".into()));
        assert_eq!(error("u32:2=1,2,3"), SpecError::TooManyValues { given: 3, length: 2 });
        assert_eq!(error("f32:2=random(1,0)"), SpecError::Range);
        assert_eq!(error("{local:4}"), SpecError::Struct);
        assert_eq!(error("u32"), SpecError::Shape);
    }
}
