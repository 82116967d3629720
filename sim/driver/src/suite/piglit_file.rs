//! Reads piglit's OpenCL program tests: a `.program_test` file, or the `/*! !*/` comment of a
//! `.cl` file. Both hold a `[config]` section and any number of `[test]` sections.

use std::collections::BTreeMap;
use std::path::Path;

use regex_lite::Regex;
use wavesim_isa::image::Shape;

use crate::files::{self, has_extension};
use crate::opencl::images;
use crate::{Element, Error, Fill, Input, InputKind, Number, Spec, Tolerance};

/// The keys of the format, apart from those of arguments and sizes.
const KEYS: [&str; 14] = [
    "name",
    "clc_version_min",
    "clc_version_max",
    "platform_regex",
    "device_regex",
    "require_platform_extensions",
    "require_device_extensions",
    "need_image_support",
    "program_source_file",
    "program_binary_file",
    "build_options",
    "kernel_name",
    "expect_build_fail",
    "expect_test_fail",
];

/// A whole file.
pub(super) struct TestFile {
    pub config: Section,
    pub tests: Vec<Section>,
    /// `None` for a test of a program's binary.
    pub source: Option<Input>,
}

/// The settings of one section. A test starts with those of `[config]`.
#[derive(Clone, Default)]
pub(super) struct Section {
    values: BTreeMap<String, String>,
    pub inputs: BTreeMap<usize, Argument>,
    pub outputs: BTreeMap<usize, Argument>,
}

/// What follows the index in `arg_in` or `arg_out`.
#[derive(Clone)]
pub(super) enum Argument {
    Value(Data),
    Buffer(Data),
    /// A buffer of this many bytes without contents: local memory, or a null pointer.
    Null(u64),
    /// Its texels, and the image without them.
    Image(Data, Spec),
    Sampler(Spec),
}

/// Elements as they lie in memory, where a vector of three is padded to four.
#[derive(Clone)]
pub(super) struct Data {
    pub element: Element,
    pub length: u64,
    pub fill: Fill,
    pub is_padded: bool,
    pub tolerance: Tolerance,
}

/// Whether a file found in a folder is one of piglit's tests.
pub(super) fn is_test(path: &Path) -> bool {
    let has_header = || files::read_text(path).is_ok_and(|text| header(&text).is_some());
    has_extension(path, "program_test") || (has_extension(path, "cl") && has_header())
}

/// The comment's text, and the number of lines before it.
fn header(text: &str) -> Option<(&str, usize)> {
    // Doxygen's comments open in the same way, so the end decides.
    let (before, comment) = text.split_once("!*/")?.0.rsplit_once("/*!")?;
    Some((comment, before.matches('\n').count()))
}

/// A whole number that is not negative, in any of C's three bases.
fn unsigned(word: &str) -> Option<u32> {
    match number(word)? {
        Number::Int(value) => value.try_into().ok(),
        Number::Float(_) => None,
    }
}

/// A number as C writes it, where an integer with a leading zero is octal.
fn number(word: &str) -> Option<Number> {
    let is_octal = word.trim_start_matches(['-', '+']).starts_with('0');
    let octal = i128::from_str_radix(word, 8).ok().filter(|_| is_octal);
    octal.map(Number::Int).or_else(|| word.parse().ok())
}

impl Section {
    pub fn get(&self, key: &str) -> Option<&str> {
        let value = self.values.get(key)?;
        Some(value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value))
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    }

    /// Whether the regular expression under `key`, if there is one, matches part of `name`.
    pub fn admits(&self, key: &str, name: &str) -> bool {
        let pattern = self.get(key).and_then(|pattern| Regex::new(pattern).ok());
        pattern.is_none_or(|pattern| pattern.is_match(name))
    }

    /// A size in as many dimensions as the test has; empty if it is not given.
    pub fn sizes(&self, key: &str) -> Vec<u32> {
        let dimensions = self.get("dimensions").and_then(unsigned).unwrap_or(1) as usize;
        let words = self.get(key).unwrap_or_default().split_whitespace();
        words.map_while(unsigned).take(dimensions).collect()
    }

    fn set(&mut self, line: &str) -> Result<(), &'static str> {
        let (key, value) = line.split_once(':').ok_or("expected `key: value`")?;
        let (key, value) = (key.trim().to_ascii_lowercase(), value.trim());
        let mut words = value.split_whitespace();
        let arguments = match key.as_str() {
            "arg_in" => &mut self.inputs,
            "arg_out" => &mut self.outputs,
            "dimensions" | "global_size" | "local_size" | "global_offset" => {
                if !value.eq_ignore_ascii_case("null") && !words.all(|w| unsigned(w).is_some()) {
                    return Err("expected sizes");
                }
                self.values.insert(key, value.into());
                return Ok(());
            }
            "device_regex" | "platform_regex" if Regex::new(value).is_err() => {
                return Err("expected a regular expression");
            }
            known if KEYS.contains(&known) => {
                self.values.insert(key, value.into());
                return Ok(());
            }
            _ => return Err("piglit's tests have no such key"),
        };
        let index = words
            .next()
            .and_then(|word| word.parse().ok())
            .ok_or("expected an argument's index")?;
        arguments.insert(index, argument(&words.collect::<Vec<_>>())?);
        Ok(())
    }
}

impl TestFile {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let text = files::read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
        let (settings, first_line, mut code) = if has_extension(path, "program_test") {
            (text.as_str(), 0, None)
        } else {
            let (settings, first_line) =
                header(&text).ok_or_else(|| Error::NotATest.within(&name))?;
            (settings, first_line, Some(text.clone()))
        };

        let (mut config, mut tests, mut is_binary) = (Section::default(), Vec::new(), false);
        for (number, line) in logical_lines(settings) {
            let wrong = |message: &str| {
                Error::syntax(&name, &text, (first_line + number) as u32, 1, message.into())
            };
            match line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).map(str::trim) {
                Some("config") => {}
                Some("test") => tests.push(config.clone()),
                Some("program source") => {
                    // Blank lines stand for the settings, so that clang's line numbers are right.
                    let rest: String = settings.split_inclusive('\n').skip(number).collect();
                    code = Some("\n".repeat(number) + &rest);
                    break;
                }
                Some("program binary") => {
                    is_binary = true;
                    break;
                }
                Some(_) => return Err(wrong("piglit's tests have no such section")),
                None if line.is_empty() => {}
                None => tests.last_mut().unwrap_or(&mut config).set(&line).map_err(wrong)?,
            }
        }
        if let Some(file) = config.get("program_source_file").filter(|file| !file.is_empty()) {
            code = Some(files::read_text(&path.with_file_name(file))?);
        }
        if code.is_none() && !is_binary && config.get("program_binary_file").is_none() {
            return Err(Error::NoProgram.within(name));
        }
        let source = code.map(|code| Input::new(name, InputKind::OpenCl, code).in_folder_of(path));
        Ok(Self { config, tests, source })
    }
}

/// Lines without their comments, joined where one ends in `\`, with the number of the last.
fn logical_lines(text: &str) -> impl Iterator<Item = (usize, String)> {
    let mut pending = String::new();
    (1..).zip(text.lines().chain([""])).filter_map(move |(number, line)| {
        let line = line.split('#').next().unwrap_or_default().trim();
        let continued = line.strip_suffix('\\');
        pending = format!("{} {}", std::mem::take(&mut pending), continued.unwrap_or(line));
        continued.is_none().then(|| (number, std::mem::take(&mut pending).trim().to_owned()))
    })
}

fn argument(words: &[&str]) -> Result<Argument, &'static str> {
    match *words {
        ["image", ty, ref rest @ ..] => image(ty, rest),
        ["sampler", ref rest @ ..] => {
            let mode = property(rest, "addressing_mode")?;
            let wrap = images::ADDRESSING.iter().find(|row| row.0.eq_ignore_ascii_case(mode));
            let is_normalised =
                matches!(property(rest, "normalized_coords")?, "1" | "true" | "TRUE");
            let is_linear = property(rest, "filter_mode")?.eq_ignore_ascii_case("linear");
            let sampler = images::sampler(
                is_normalised,
                wrap.ok_or("expected an addressing mode")?.1,
                is_linear,
            );
            Ok(Argument::Sampler(Spec::Sampler(sampler)))
        }
        ["buffer", ty, ref rest @ ..] => {
            let parts = ty.strip_suffix(']').and_then(|ty| ty.split_once('['));
            let (ty, count) = parts.ok_or("expected a buffer's type and length, like `int[4]`")?;
            let count = unsigned(count).ok_or("expected a buffer's length")?;
            if let ["NULL" | "null"] = rest {
                let data = data(ty, count, &["random"])?;
                return Ok(Argument::Null(data.length * data.element.bytes() as u64));
            }
            data(ty, count, rest).map(Argument::Buffer)
        }
        [ty, ref rest @ ..] => data(ty, 1, rest).map(Argument::Value),
        [] => Err("expected a type and values"),
    }
}

/// The word after `key`.
fn property<'a>(words: &[&'a str], key: &str) -> Result<&'a str, &'static str> {
    let pair = words.windows(2).find(|pair| pair[0] == key);
    pair.map(|pair| pair[1]).ok_or("an image or sampler lacks one of its properties")
}

/// piglit has only images of two dimensions.
fn image(ty: &str, words: &[&str]) -> Result<Argument, &'static str> {
    let side = |key| unsigned(property(words, key)?).ok_or("expected an image's size");
    let size = [side("image_width")?, side("image_height")?];
    let names =
        [property(words, "image_channel_order")?, property(words, "image_channel_data_type")?];
    let known =
        images::formats().find(|known| known.names == names).ok_or("expected an image's format")?;
    let mut spec = Spec::image(&size, Shape::Plane, known.format, None);
    if let Spec::Image(image) = &mut spec {
        image.channels = Some(known.channels);
    }
    let find =
        |start: &str| words.iter().position(|word| word.starts_with(start)).unwrap_or(words.len());
    let (values, properties) = words.split_at(find("image_"));
    let tolerance = &properties[find("tolerance").max(values.len()) - values.len()..];
    Ok(Argument::Image(
        data(ty, size[0].saturating_mul(size[1]), &[values, tolerance].concat())?,
        spec,
    ))
}

fn data(ty: &str, count: u32, words: &[&str]) -> Result<Data, &'static str> {
    let (element, width) = Element::of_opencl(ty).ok_or("expected an OpenCL type")?;
    let number = |word: &&str| {
        let number = if element.is_float() { word.parse().ok() } else { number(word) };
        number.ok_or("expected a number")
    };
    let mut tolerance = Tolerance::default();
    let (values, bound) =
        words.split_at(words.iter().position(|&w| w == "tolerance").unwrap_or(words.len()));
    match bound {
        [] => {}
        [_, amount] => tolerance.abs = number(amount)?.to_f64(),
        [_, amount, "ulp"] => tolerance.ulp = number(amount)?.to_f64() as u64,
        _ => return Err("expected `tolerance N` or `tolerance N ulp`"),
    }
    let total = u64::from(count) * u64::from(width);
    let listed = match *values {
        ["random" | "RANDOM"] => &[],
        ["repeat" | "REPEAT", ref pattern @ ..] if !pattern.is_empty() => pattern,
        _ if values.len() as u64 == total => values,
        _ => return Err("the number of values is not that of the type"),
    };
    // As in C, a value that does not fit its type wraps.
    let wrapped = |word| Ok(element.decode(element.wrapping_encode(number(word)?)));
    let mut list = listed.iter().map(wrapped).collect::<Result<Vec<_>, &str>>()?;
    let is_padded = width == 3;
    if is_padded {
        // Three turns of any pattern fill a whole number of vectors.
        list = list.repeat(3).chunks(3).flat_map(|v| [v[0], v[1], v[2], Number::Int(0)]).collect();
    }
    let length = u64::from(count) * u64::from(width.next_power_of_two());
    list.truncate(length as usize);
    let fill = if listed.is_empty() { Fill::Random(None) } else { Fill::List(list) };
    Ok(Data { element, length, fill, is_padded, tolerance })
}
