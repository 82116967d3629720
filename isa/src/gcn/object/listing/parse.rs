//! Assembles a listing.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{SETTINGS, UNNAMED, default_config};
use crate::abi::{Abi, CodeObjectVersion};
use crate::elf::{bytes_of, words_of};
use crate::gcn::object::{
    Argument, ArgumentKind, Data, Entry, EntryKind, LdsVariable, MAX_FUNCTION_BYTES,
    MAX_IMAGE_BYTES, Object, Relocation, RelocationKind, UserSgprs, Variable,
};
use crate::gcn::{Codec, Flags, Inst, ParseError};
use crate::listing::{Cursor, ListingCause, ListingError, Parsed, is_symbol_char, take_chip};
use crate::{Chip, Family, Stage, Target, WaveSize};

const HEADINGS: [&str; 5] = ["kernel", "shader", "function", "rodata", "data"];
const CONTENTS: [&str; 4] = ["words", "bytes", "zero", "at"];

impl Object {
    /// Assembles a listing. A chip or wavefront size that is given replaces the listing's own.
    pub fn from_listing(
        text: &str,
        chip: Option<&Arc<Chip>>,
        wave: Option<WaveSize>,
    ) -> Result<Self, ListingError> {
        let mut lines = Cursor::lines(text).peekable();
        let mut object = Self::new(Target::new(take_chip(&mut lines, chip)?), Abi::Mesa);
        let is_preamble = |line: &Cursor<'_>| {
            ["wave", "triple", "code_object", "llvm", "xnack", "lds"]
                .iter()
                .any(|d| line.is_directive(d))
        };
        while let Some(line) = lines.next_if(is_preamble) {
            object.preamble(line)?;
        }
        if let Some(wave) = wave {
            object.target = object.target.with_wave(wave).map_err(ListingError::at_start)?;
        }
        let codec = Codec::new(&object.target).map_err(ListingError::at_start)?;

        let mut names = FxHashSet::default();
        let mut demands = Vec::new();
        let is_heading = |line: &Cursor<'_>| HEADINGS.iter().any(|name| line.is_directive(name));
        while let Some(&at) = lines.peek() {
            let heading = lines.next_if(is_heading);
            let body = std::iter::from_fn(|| lines.next_if(|line| !is_heading(line)));
            if at.is_directive("rodata") {
                section(&mut object.constants, body)?;
            } else if at.is_directive("data") {
                section(&mut object.globals, body)?;
            } else {
                // Instructions before any heading are a kernel too.
                let (name, kind) = heading
                    .map_or(Ok((UNNAMED.to_owned(), Some(EntryKind::Kernel))), function_heading)?;
                if !names.insert(name.clone()) {
                    return Err(at.error(ListingCause::Duplicate(name)));
                }
                let mut parser = FunctionParser::new(codec, kind);
                body.into_iter().try_for_each(|line| parser.line(line))?;
                let is_given = ["vgprs", "sgprs"].map(|name| parser.given.contains(name));
                demands.push(RegisterDemand { reached: parser.reached, is_given });
                parser.finish(&name, at, &mut object)?;
            }
        }
        object.count_registers(&demands);
        if object.functions.is_empty() {
            return Err(ListingError::at_start(ListingCause::NoKernel));
        }
        Ok(object)
    }

    /// Where an entry point declares no register count, gives it one that also suits its callees.
    fn count_registers(&mut self, demands: &[RegisterDemand]) {
        let callees = self.functions.iter().zip(demands).filter(|(f, _)| f.entry.is_none());
        let shared =
            [0, 1].map(|file| callees.clone().map(|(_, d)| d.reached[file]).max().unwrap_or(0));
        for (function, RegisterDemand { reached, is_given }) in
            self.functions.iter_mut().zip(demands)
        {
            let Some(Entry { config, .. }) = &mut function.entry else { continue };
            if !is_given[0] {
                config.vgprs = reached[0].max(shared[0]);
            }
            if !is_given[1] {
                config.sgprs = reached[1].max(shared[1]) + SGPRS_OF_VCC;
            }
        }
    }

    fn preamble(&mut self, mut line: Cursor<'_>) -> Parsed<()> {
        line.expect(".")?;
        if line.eat_word("wave") {
            let at = line;
            let wave = match line.number::<u32>()? {
                32 => WaveSize::W32,
                64 => WaveSize::W64,
                _ => return Err(at.expected("32 or 64")),
            };
            self.target = self.target.clone().with_wave(wave).map_err(|error| at.error(error))?;
        } else if line.eat_word("triple") {
            let triple = line.take_while(|c| is_symbol_char(c) || c == '-');
            let triple = triple.to_ascii_lowercase();
            self.abi = Abi::of(Family::Gcn, &triple, CodeObjectVersion::default());
        } else if line.eat_word("llvm") {
            self.is_from_llvm = true;
        } else if line.eat_word("xnack") {
            self.allows_xnack = true;
        } else if line.eat_word("code_object") {
            let at = line;
            let version = CodeObjectVersion::numbered(line.number()?);
            let version = version.filter(|_| matches!(self.abi, Abi::Hsa(_)));
            let wanted = "a version from 2 to 6, after `.triple amdgcn-amd-amdhsa`";
            self.abi = Abi::Hsa(version.ok_or_else(|| at.expected(wanted))?);
        } else {
            line.expect("lds")?;
            let (name, size, align) = (line.symbol()?, next(&mut line)?, next(&mut line)?);
            self.lds_variables.push(LdsVariable { name, size, align });
        }
        line.finish()
    }
}

/// A comma and a number.
fn next(line: &mut Cursor<'_>) -> Parsed<u32> {
    line.expect(",")?;
    line.number()
}

fn at_most(line: &mut Cursor<'_>, limit: u32) -> Parsed<u32> {
    let at = *line;
    Some(line.number()?).filter(|&n| n <= limit).ok_or_else(|| at.error(ListingCause::OutOfRange))
}

fn function_heading(mut line: Cursor<'_>) -> Parsed<(String, Option<EntryKind>)> {
    let at = line;
    line.expect(".")?;
    line.word("a directive")?;
    let name = line.symbol()?;
    let kind = if at.is_directive("shader") {
        line.expect(",")?;
        let unknown = line.unknown("stage", Stage::ALL.map(Stage::name));
        Some(EntryKind::Shader(Stage::from_name(line.word("a stage")?).ok_or(unknown)?))
    } else {
        at.is_directive("kernel").then_some(EntryKind::Kernel)
    };
    line.finish().map(|()| (name, kind))
}

/// A symbol with the suffix of a relocation and perhaps an addend, for the field at `offset`.
fn address(line: &mut Cursor<'_>, offset: usize) -> Parsed<Relocation> {
    let symbol = line.symbol()?;
    let at = *line;
    let suffix = line.take_while(|c| c == '@' || c.is_ascii_alphanumeric());
    let known = RelocationKind::ALL.into_iter().find(|row| row.1.eq_ignore_ascii_case(suffix));
    let (kind, _) = known.ok_or_else(|| at.expected("a relocation, such as `@rel32@lo`"))?;
    let addend = match (line.eat("+"), line.eat("-")) {
        (_, true) => (line.number::<u64>()? as i64).wrapping_neg(),
        (true, _) => line.number()?,
        _ => 0,
    };
    Ok(Relocation { offset: offset as u32, kind, symbol, addend })
}

/// Reads one of [`CONTENTS`] after its dot. `others` are the directives that were tried before.
fn contents<'k>(
    line: &mut Cursor<'_>,
    data: &mut Data,
    others: impl IntoIterator<Item = &'k str>,
) -> Parsed<()> {
    let room = MAX_IMAGE_BYTES.saturating_sub(data.bytes.len() as u32);
    if line.eat_word("at") {
        data.linked_at = Some(at_most(line, MAX_IMAGE_BYTES)?);
        return Ok(());
    } else if line.eat_word("zero") {
        data.bytes.resize(data.bytes.len() + at_most(line, room)? as usize, 0);
        return Ok(());
    }
    let words = line.eat_word("words");
    if !words && !line.eat_word("bytes") {
        return Err(line.unknown("directive", others.into_iter().chain(CONTENTS).chain(HEADINGS)));
    }
    loop {
        if !words {
            data.bytes.push(line.number()?);
        } else if line.starts_with(|c| c.is_ascii_digit() || c == '-') {
            data.bytes.extend(line.bits()?.to_le_bytes());
        } else {
            let relocation = address(line, data.bytes.len())?;
            data.bytes.resize(data.bytes.len() + relocation.kind.size(), 0);
            data.relocations.push(relocation);
        }
        if !line.eat(",") {
            return Ok(());
        }
    }
}

fn section<'a>(data: &mut Data, lines: impl Iterator<Item = Cursor<'a>>) -> Parsed<()> {
    for mut line in lines {
        if !line.eat(".") {
            return Err(line.expected("a directive, such as `.words`"));
        } else if line.eat_word("variable") {
            let (name, size) = (line.symbol()?, next(&mut line)?);
            data.variables.push(Variable { name, offset: data.bytes.len() as u32, size });
        } else {
            contents(&mut line, data, ["variable"])?;
        }
        line.finish()?;
    }
    Ok(())
}

/// A branch that awaits its distance.
struct Branch<'a> {
    offset: usize,
    inst: Inst,
    label: &'a str,
    line: Cursor<'a>,
}

struct FunctionParser<'a> {
    codec: Codec,
    entry: Option<Entry>,
    code: Data,
    labels: FxHashMap<&'a str, usize>,
    branches: Vec<Branch<'a>>,
    /// The settings that the listing gives.
    given: FxHashSet<&'static str>,
    /// How many VGPRs and SGPRs the instructions reach.
    reached: [u32; 2],
}

impl<'a> FunctionParser<'a> {
    fn new(codec: Codec, kind: Option<EntryKind>) -> Self {
        let entry = kind.map(|kind| Entry { kind, config: default_config(kind), arguments: None });
        let (code, labels, branches, given, reached) = Default::default();
        Self { codec, entry, code, labels, branches, given, reached }
    }

    fn line(&mut self, mut line: Cursor<'a>) -> Parsed<()> {
        let mut ahead = line;
        let label = ahead.take_while(is_symbol_char);
        if !label.is_empty() && ahead.eat(":") {
            if self.labels.insert(label, self.code.bytes.len()).is_some() {
                return Err(line.error(ListingCause::Duplicate(label.to_owned())));
            }
            line = ahead;
        }
        let at = line;
        if line.eat(".") {
            self.directive(&mut line)?;
        } else if !line.at_end() {
            self.instruction(&mut line)?;
        }
        if self.code.bytes.len().is_multiple_of(4) {
            line.finish()
        } else {
            Err(at.error(ListingCause::Misplaced("code is made of whole words")))
        }
    }

    fn directive(&mut self, line: &mut Cursor<'_>) -> Parsed<()> {
        if line.eat_word("flip") {
            return self.flip(line);
        }
        let Some(Entry { config, arguments, .. }) = &mut self.entry else {
            return contents(line, &mut self.code, []);
        };
        if let Some(setting) = SETTINGS.iter().find(|setting| line.eat_word(setting.name)) {
            (setting.set)(config, at_most(line, setting.limit)?);
            self.given.insert(setting.name);
        } else if line.eat_word("user_sgprs") {
            config.user_sgprs = user_sgprs(line)?;
        } else if line.eat_word("arg") {
            let listed = arguments.get_or_insert_default();
            if !line.at_end() {
                listed.push(argument(line)?);
            }
        } else {
            let known = SETTINGS.iter().map(|setting| setting.name).chain(["user_sgprs", "arg"]);
            contents(line, &mut self.code, known)?;
        }
        Ok(())
    }

    /// Inverts bits of the latest words: those that an instruction's text does not spell.
    fn flip(&mut self, line: &mut Cursor<'_>) -> Parsed<()> {
        let at = *line;
        let mut masks = vec![line.bits()?];
        while line.eat(",") {
            masks.push(line.bits()?);
        }
        let start = self.code.bytes.len().checked_sub(4 * masks.len());
        let start =
            start.ok_or_else(|| at.error(ListingCause::Misplaced("there are fewer words")))?;
        for (byte, mask) in self.code.bytes[start..].iter_mut().zip(bytes_of(&masks)) {
            *byte ^= mask;
        }
        Ok(())
    }

    fn instruction(&mut self, line: &mut Cursor<'a>) -> Parsed<()> {
        let at = *line;
        let text = line.take_while(|c| c != ';');
        let parsed = self.codec.parse(text).map_err(|ParseError { column, kind }| {
            let start = at.error(kind);
            ListingError { column: start.column + column as u32 - 1, ..start }
        })?;
        let words = self.codec.encode(&parsed.inst).map_err(|error| at.error(error))?;
        let offset = self.code.bytes.len();
        self.code.bytes.extend(bytes_of(&words));
        match parsed.symbol {
            Some(label) if parsed.inst.op.row().has(Flags::TARGET) => {
                self.branches.push(Branch { offset, inst: parsed.inst, label, line: at });
            }
            Some(symbol) => {
                let mut operand = at.part(symbol);
                self.code.relocations.push(address(&mut operand, self.code.bytes.len() - 4)?);
                operand.finish()?;
            }
            None => {}
        }
        for (file, reached) in ['v', 's'].into_iter().zip(&mut self.reached) {
            *reached = registers_named(text, file).fold(*reached, u32::max);
        }
        Ok(())
    }

    fn finish(mut self, name: &str, heading: Cursor<'_>, object: &mut Object) -> Parsed<()> {
        let free = object.functions.last().map_or(0, |last| last.end());
        let size = self.code.bytes.len();
        if size > MAX_FUNCTION_BYTES || free as usize + size > MAX_IMAGE_BYTES as usize {
            return Err(heading.error(ListingCause::TooMuchCode));
        }
        let mut code = words_of(&self.code.bytes);
        for Branch { offset, inst, label, line } in self.branches {
            let known = self.labels.keys().copied();
            let to =
                self.labels.get(label).ok_or_else(|| line.part(label).unknown("label", known))?;
            let inst = Inst { immediate: (*to as i32 - offset as i32) / 4 - 1, ..inst };
            code[offset / 4] = self.codec.encode(&inst).map_err(|error| line.error(error))?[0];
        }
        if let Some(Entry { config, .. }) = &mut self.entry {
            config.wave = Some(object.target.wave());
            if !self.given.contains("user_sgpr_count") {
                config.user_sgpr_count = config.user_sgprs.count() + config.preload_dwords;
            }
        }
        let header = self.entry.as_ref().map_or(0, |entry| object.header_bytes(entry));
        object.add_function(name, code, self.code.relocations, self.entry);
        if let Some((function, offset)) = object.functions.last_mut().zip(self.code.linked_at) {
            if offset < free.saturating_add(header) || !offset.is_multiple_of(4) {
                return Err(heading.error(ListingCause::Misplaced(
                    "`.at` must name a word beyond the function before",
                )));
            }
            function.offset = offset;
        }
        Ok(())
    }
}

/// What one function of a listing says of its VGPRs and of its SGPRs.
struct RegisterDemand {
    reached: [u32; 2],
    is_given: [bool; 2],
}

const SGPRS_OF_VCC: u32 = 2;

/// For each register of a file in an instruction's text, such as `v7` or `v[4:7]`, its end.
fn registers_named(text: &str, file: char) -> impl Iterator<Item = u32> {
    let operands = text.split(|c: char| !is_symbol_char(c) && !"[:".contains(c));
    operands.filter_map(move |operand| {
        let number = operand.strip_prefix([file, file.to_ascii_uppercase()])?.split('.').next()?;
        Some(u32::from(number.rsplit(['[', ':']).next()?.parse::<u8>().ok()?) + 1)
    })
}

fn user_sgprs(line: &mut Cursor<'_>) -> Parsed<UserSgprs> {
    let mut values = UserSgprs::empty();
    while !line.at_end() {
        let unknown = line.unknown("user SGPR", UserSgprs::all().iter_names().map(|row| row.0));
        let name = line.word("a user SGPR")?.to_ascii_uppercase();
        values |= UserSgprs::from_name(&name).ok_or(unknown)?;
        line.eat(",");
    }
    Ok(values)
}

fn argument(line: &mut Cursor<'_>) -> Parsed<Argument> {
    let (offset, size) = (line.number()?, next(line)?);
    line.expect(",")?;
    let at = *line;
    let written = line.word("the kind of an argument")?.to_ascii_lowercase();
    let kind = match ArgumentKind::named(&written, 1) {
        ArgumentKind::Local(_) => ArgumentKind::Local(line.number()?),
        kind if kind.name() == written => kind,
        _ => return Err(at.expected("the kind of an argument, such as `global_buffer`")),
    };
    let has_type = kind == ArgumentKind::Value && !line.at_end() && !{ *line }.eat(",");
    let type_name = has_type.then(|| line.word("a type")).transpose()?.map(str::to_owned);
    let name = line.eat(",").then(|| line.symbol()).transpose()?;
    Ok(Argument { name, offset, size, kind, type_name })
}
