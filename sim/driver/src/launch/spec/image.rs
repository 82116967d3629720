//! The specifications of images and samplers: `wall.png,mips` and `linear,repeat`.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wavesim_isa::image::{Border, Channel, Compare, Filter, Format, Sampler, Shape, Wrap};

use super::{Spec, SpecError, size};

/// An image: where its texels come from, and whatever that does not say of them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ImageSpec {
    /// A picture, an array or raw texels.
    pub file: Option<PathBuf>,
    /// A buffer of texels in place of a file. With neither they are zero.
    pub data: Option<Spec>,
    /// One to three sizes: along each axis, and then the layers.
    pub size: Vec<u32>,
    /// Its kind.
    pub shape: Option<Shape>,
    /// How a texel is stored.
    pub format: Option<Format>,
    /// The most levels that it is to have.
    pub levels: Option<u32>,
    /// The samples of each texel.
    pub samples: Option<u32>,
    /// Where each channel of a result comes from.
    pub channels: Option<[Channel; 4]>,
}

const KEYS: [&str; 7] = ["size", "shape", "format", "mips", "levels", "samples", "swizzle"];
const CHANNELS: [(char, Channel); 6] = [
    ('x', Channel::Component(0)),
    ('y', Channel::Component(1)),
    ('z', Channel::Component(2)),
    ('w', Channel::Component(3)),
    ('0', Channel::Zero),
    ('1', Channel::One),
];

fn wrong(word: &str, expected: impl fmt::Display) -> SpecError {
    SpecError::Word(word.trim().into(), expected.to_string())
}

fn key_and_value(word: &str) -> (String, String) {
    let word = word.to_ascii_lowercase();
    let (key, value) = word.split_once('=').unwrap_or((&word, ""));
    (key.trim().into(), value.trim().into())
}

fn sizes(text: &str) -> Result<Vec<u32>, SpecError> {
    let sizes: Option<Vec<u32>> = text.split('x').map(|size| size.trim().parse().ok()).collect();
    sizes
        .filter(|sizes| sizes.len() <= 3 && !sizes.contains(&0))
        .ok_or_else(|| wrong(text, "a size like `64x64`"))
}

impl ImageSpec {
    /// A file's name may have commas itself, so its options are taken from the end.
    pub(super) fn parse(text: &str, is_file: bool) -> Result<Self, SpecError> {
        let mut spec = Self::default();
        let mut rest = text;
        if let Some((before, data)) = text.split_once(",data=").filter(|_| !is_file) {
            if data.trim().to_ascii_lowercase().starts_with("image") {
                return Err(wrong(data, "a buffer, like `u8:64=random`"));
            }
            spec.data = Some(data.parse()?);
            rest = before;
        }
        while let Some((before, word)) = rest.rsplit_once(',') {
            let (key, value) = key_and_value(word);
            if is_file && !KEYS.contains(&key.as_str()) && value.is_empty() {
                break;
            }
            spec.set(&key, &value)?;
            rest = before;
        }
        match is_file {
            true => spec.file = Some(rest.trim().into()),
            false => spec.size = sizes(rest)?,
        }
        Ok(spec)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), SpecError> {
        match key {
            "size" => self.size = sizes(value)?,
            "mips" => self.levels = Some(u32::MAX),
            "levels" => self.levels = Some(size(value)?),
            "samples" => self.samples = Some(size(value)?),
            "shape" => {
                let names = Shape::ALL.map(Shape::name).join(", ");
                self.shape = Some(
                    Shape::named(value)
                        .ok_or_else(|| wrong(value, format_args!("one of {names}")))?,
                );
            }
            "format" => {
                self.format =
                    Some(Format::named(value).ok_or_else(|| {
                        wrong(value, "a format like `8_8_8_8_unorm` or `32_float`")
                    })?);
            }
            "swizzle" => {
                let channel = |letter| CHANNELS.iter().find(|row| row.0 == letter).map(|row| row.1);
                let channels: Option<Vec<_>> = value.chars().map(channel).collect();
                let channels = channels.and_then(|channels| channels.try_into().ok());
                self.channels =
                    Some(channels.ok_or_else(|| wrong(value, "four of x, y, z, w, 0 and 1"))?);
            }
            _ => return Err(wrong(key, format_args!("one of {}", KEYS.join(", ")))),
        }
        Ok(())
    }
}

/// What follows `image`.
impl fmt::Display for ImageSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.size.iter().map(u32::to_string).collect::<Vec<_>>().join("x");
        match &self.file {
            Some(path) if size.is_empty() => write!(f, "@{}", path.display())?,
            Some(path) => write!(f, "@{},size={size}", path.display())?,
            None => write!(f, ":{size}")?,
        }
        let letters = |channels: [Channel; 4]| -> String {
            channels
                .iter()
                .filter_map(|&it| CHANNELS.iter().find(|row| row.1 == it))
                .map(|row| row.0)
                .collect()
        };
        let words = [
            self.shape.map(|shape| format!("shape={}", shape.name())),
            self.format.map(|format| format!("format={format}")),
            self.levels.map(|levels| {
                if levels == u32::MAX { "mips".into() } else { format!("levels={levels}") }
            }),
            self.samples.map(|samples| format!("samples={samples}")),
            self.channels.map(|channels| format!("swizzle={}", letters(channels))),
            self.data.as_ref().map(|data| format!("data={data}")),
        ];
        words.iter().flatten().try_for_each(|word| write!(f, ",{word}"))
    }
}

const FILTERS: [&str; 2] = ["nearest", "linear"];
const WRAPS: [&str; 8] = [
    "repeat",
    "mirror",
    "edge",
    "mirror-once",
    "half-border",
    "mirror-once-half-border",
    "border",
    "mirror-once-border",
];
const BORDERS: [&str; 3] = ["transparent", "black", "white"];
const WRAP_KEYS: [&str; 3] = ["wrap-x", "wrap-y", "wrap-z"];

pub(super) fn parse_sampler(text: &str) -> Result<Sampler, SpecError> {
    let mut sampler = Sampler::default();
    for word in text.split(',') {
        let (key, value) = key_and_value(word);
        let choose = |names: &[&str], name: &str| {
            let found = names.iter().position(|&known| known == name);
            found.ok_or_else(|| wrong(name, format_args!("one of {}", names.join(", "))))
        };
        let filter =
            |name| choose(&FILTERS, name).map(|index| [Filter::Nearest, Filter::Linear][index]);
        let steps = |least: f64| {
            let number = value.parse().ok().filter(|number| (least..16.0).contains(number));
            let number = number
                .ok_or_else(|| wrong(&value, format_args!("a number from {least} to below 16")))?;
            Ok::<_, SpecError>((number * Sampler::STEPS) as i16)
        };
        match key.as_str() {
            "nearest" | "linear" => [sampler.magnify, sampler.minify] = [filter(&key)?; 2],
            "mag" => sampler.magnify = filter(&value)?,
            "min" => sampler.minify = filter(&value)?,
            "mip" => sampler.mip = Some(filter(&value)?),
            "compare" => sampler.compare = Compare(choose(&Compare::NAMES, &value)? as u8),
            "colour" | "color" => sampler.border = Border::ALL[choose(&BORDERS, &value)?],
            "bias" => sampler.bias = steps(-16.0)?,
            "min-lod" => sampler.min_lod = steps(0.0)?.cast_unsigned(),
            "max-lod" => sampler.max_lod = steps(0.0)?.cast_unsigned(),
            "unnormalised" | "unnormalized" => sampler.is_unnormalised = true,
            "seams" => sampler.is_seamless = false,
            "clamp" => sampler.wrap = [Wrap::Edge; 3],
            _ if let Ok(axis) = choose(&WRAP_KEYS, &key) => {
                sampler.wrap[axis] = Wrap::ALL[choose(&WRAPS, &value)?]
            }
            _ if let (Ok(mode), "") = (choose(&WRAPS, &key), value.as_str()) => {
                sampler.wrap = [Wrap::ALL[mode]; 3]
            }
            _ => {
                return Err(wrong(
                    word,
                    "a sampler's word, like `linear`, `repeat`, `edge`, `mip=linear` or `compare=less`",
                ));
            }
        }
    }
    Ok(sampler)
}

/// The words in which `sampler` differs from the default.
pub(super) fn sampler_words(sampler: &Sampler) -> String {
    let usual = Sampler::default();
    let mut words = vec![
        FILTERS[sampler.magnify as usize].to_owned(),
        WRAPS[sampler.wrap[0] as usize].to_owned(),
    ];
    let mut add = |differs: bool, word: String| words.extend(differs.then_some(word));
    add(sampler.minify != sampler.magnify, format!("min={}", FILTERS[sampler.minify as usize]));
    sampler
        .mip
        .into_iter()
        .for_each(|filter| add(true, format!("mip={}", FILTERS[filter as usize])));
    for (key, wrap) in WRAP_KEYS.into_iter().zip(sampler.wrap) {
        add(wrap != sampler.wrap[0], format!("{key}={}", WRAPS[wrap as usize]));
    }
    add(
        sampler.compare != usual.compare,
        format!("compare={}", Compare::NAMES[usize::from(sampler.compare.0 % 8)]),
    );
    add(sampler.border != usual.border, format!("colour={}", BORDERS[sampler.border as usize]));
    add(sampler.bias != 0, format!("bias={}", f64::from(sampler.bias) / Sampler::STEPS));
    add(sampler.min_lod != 0, format!("min-lod={}", f64::from(sampler.min_lod) / Sampler::STEPS));
    add(
        sampler.max_lod != usual.max_lod,
        format!("max-lod={}", f64::from(sampler.max_lod) / Sampler::STEPS),
    );
    add(sampler.is_unnormalised, "unnormalised".into());
    add(!sampler.is_seamless, "seams".into());
    words.join(",")
}

/// The layout of a table of descriptors. Image `n` starts entry `n`, and sampler `n` follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table {
    /// The bytes of an entry.
    pub stride: u32,
    /// Where in an entry its sampler is.
    pub sampler_at: u32,
}

impl Table {
    /// That of Mesa's OpenGL driver.
    pub(super) const USUAL: Self = Self { stride: 64, sampler_at: 48 };
    const MAX_STRIDE: u32 = 1024;
}

impl FromStr for Table {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        let expected = || {
            wrong(
                text,
                "the bytes of an entry and the place of its sampler after the image, like `96,80`",
            )
        };
        let (stride, sampler_at) = text.split_once(',').ok_or_else(expected)?;
        let table = Self { stride: size(stride)?, sampler_at: size(sampler_at)? };
        let fits = table.stride <= Self::MAX_STRIDE
            && (32..=table.stride.saturating_sub(16)).contains(&table.sampler_at);
        if fits { Ok(table) } else { Err(expected()) }
    }
}

/// The value of `--image` or, if not `IS_IMAGE`, of `--sampler`: a [`Spec`] without its first word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Bare<const IS_IMAGE: bool>(pub Spec);

impl<const IS_IMAGE: bool> FromStr for Bare<IS_IMAGE> {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        if !IS_IMAGE {
            return parse_sampler(text).map(|sampler| Self(Spec::Sampler(sampler)));
        }
        let is_file = sizes(text.split(',').next().unwrap_or_default()).is_err();
        ImageSpec::parse(text, is_file).map(|image| Self(Spec::Image(Box::new(image))))
    }
}

impl<const IS_IMAGE: bool> TryFrom<String> for Bare<IS_IMAGE> {
    type Error = SpecError;

    fn try_from(text: String) -> Result<Self, SpecError> {
        text.parse()
    }
}

impl<const IS_IMAGE: bool> From<Bare<IS_IMAGE>> for String {
    fn from(Bare(spec): Bare<IS_IMAGE>) -> Self {
        spec.to_string().split_once(['@', ':']).map(|(_, rest)| rest.into()).unwrap_or_default()
    }
}
