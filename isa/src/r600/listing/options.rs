//! The `name=value` options that end an instruction, read and written through its layout.

use std::borrow::Cow;
use std::fmt::Write;

use crate::chip::R600Generation;
use crate::listing::{Cursor, ListingCause, Parsed};
use crate::r600::codec::layout::{Layout, Role, Spec, Visitor};
use crate::r600::field::Field;

/// No field whose values have names has more than this many.
const MOST_NAMES: u32 = 64;

/// One option of an instruction, with its present value.
struct Setting {
    name: &'static str,
    number: Option<u32>,
    is_flag: bool,
    name_of: fn(u32) -> Option<Cow<'static, str>>,
}

struct Collector(R600Generation, Vec<Setting>);

impl Visitor for Collector {
    fn generation(&self) -> R600Generation {
        self.0
    }

    fn visit<F: Field>(&mut self, spec: Spec, value: &mut F) {
        if spec.role == Role::Option {
            let (name, number) = (spec.name, value.get());
            self.1.push(Setting { name, number, is_flag: F::IS_FLAG, name_of: F::name_of });
        }
    }
}

fn settings(inst: &mut impl Layout, generation: R600Generation) -> Vec<Setting> {
    let mut collector = Collector(generation, Vec::new());
    inst.fields(&mut collector);
    collector.1
}

/// Appends the options in which `inst` differs from `bare`, an instruction of the same operation.
pub(super) fn print<I: Layout>(
    out: &mut String,
    mut inst: I,
    mut bare: I,
    generation: R600Generation,
) {
    let defaults = settings(&mut bare, generation);
    for (setting, default) in settings(&mut inst, generation).into_iter().zip(defaults) {
        let Some(number) = setting.number.filter(|_| setting.number != default.number) else {
            continue;
        };
        // Writing to a string cannot fail.
        _ = match (setting.name_of)(number) {
            Some(value) => write!(out, " {}={value}", setting.name),
            None if setting.is_flag && number == 1 => write!(out, " {}", setting.name),
            None => write!(out, " {}={number}", setting.name),
        };
    }
}

struct Assigner {
    generation: R600Generation,
    name: &'static str,
    number: u32,
    done: Option<()>,
}

impl Visitor for Assigner {
    fn generation(&self) -> R600Generation {
        self.generation
    }

    fn visit<F: Field>(&mut self, spec: Spec, value: &mut F) {
        if spec.role == Role::Option && spec.name == self.name {
            self.done = value.set(self.number);
        }
    }
}

/// Reads one option into `inst` and returns its name.
pub(super) fn parse(
    cursor: &mut Cursor<'_>,
    inst: &mut impl Layout,
    generation: R600Generation,
) -> Parsed<&'static str> {
    let at = *cursor;
    let name = cursor.word("an option or the end of the line")?;
    let known = settings(inst, generation);
    let setting = known.iter().find(|setting| setting.name.eq_ignore_ascii_case(name));
    let setting = setting.ok_or_else(|| at.unknown("option", known.iter().map(|s| s.name)))?;
    let number = if setting.is_flag && !cursor.starts_with(|c| c == '=') {
        1
    } else {
        cursor.expect("=")?;
        parse_value(cursor, setting)?
    };
    let mut assigner = Assigner { generation, name: setting.name, number, done: None };
    inst.fields(&mut assigner);
    assigner.done.map(|()| setting.name).ok_or_else(|| at.error(ListingCause::OutOfRange))
}

fn parse_value(cursor: &mut Cursor<'_>, setting: &Setting) -> Parsed<u32> {
    let names: Vec<_> = (0..MOST_NAMES).filter_map(|n| Some((n, (setting.name_of)(n)?))).collect();
    match names.iter().find(|(_, name)| cursor.eat_word(name)) {
        Some((number, _)) => Ok(*number),
        None if names.is_empty() || !cursor.starts_with(char::is_alphabetic) => cursor.number(),
        None => Err(cursor.unknown("value", names.iter().map(|(_, name)| name.as_ref()))),
    }
}
