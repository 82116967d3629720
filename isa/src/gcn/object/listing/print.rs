//! Disassembles an object.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Formatter};

use super::{SETTINGS, default_config};
use crate::abi::Abi;
use crate::gcn::object::link::{DATA, RODATA};
use crate::gcn::object::{
    ArgumentKind, Data, Entry, EntryKind, Function, Object, Relocation, RelocationKind,
};
use crate::gcn::{Codec, CodecError, Flags, Inst};
use crate::listing::Symbol;

const INDENT: &str = "        ";
const BYTES_PER_LINE: usize = 16;

impl Object {
    /// The disassembly, which [assembles](Self::from_listing) to the same object.
    pub fn to_listing(&self) -> Result<String, CodecError> {
        let codec = Codec::new(&self.target)?;
        Ok(fmt::from_fn(|f| self.print(f, codec)).to_string())
    }

    fn print(&self, f: &mut Formatter<'_>, codec: Codec) -> fmt::Result {
        writeln!(f, ".chip {}", Symbol(&self.target.name))?;
        writeln!(f, ".wave {}\n.triple {}", self.target.wave().lanes(), self.abi)?;
        if let Abi::Hsa(version) = self.abi {
            writeln!(f, ".code_object {}", version.number())?;
        }
        if self.is_from_llvm {
            writeln!(f, ".llvm")?;
        }
        if self.allows_xnack {
            writeln!(f, ".xnack")?;
        }
        for variable in &self.lds_variables {
            writeln!(f, ".lds {}, {}, {}", Symbol(&variable.name), variable.size, variable.align)?;
        }
        let mut previous = None;
        for function in &self.functions {
            match &function.entry {
                Some(entry) => entry_point(f, &function.name, entry)?,
                None => writeln!(f, "\n.function {}", Symbol(&function.name))?,
            }
            if function.offset != self.offset_after(previous, function.entry.as_ref()) {
                writeln!(f, ".at {:#x}", function.offset)?;
            }
            code(f, function, codec)?;
            previous = Some(function);
        }
        section(f, RODATA, &self.constants)?;
        section(f, DATA, &self.globals)
    }
}

fn entry_point(f: &mut Formatter<'_>, name: &str, entry: &Entry) -> fmt::Result {
    match entry.kind {
        EntryKind::Kernel => writeln!(f, "\n.kernel {}", Symbol(name))?,
        EntryKind::Shader(stage) => writeln!(f, "\n.shader {}, {stage}", Symbol(name))?,
    }
    let (config, mut implied) = (&entry.config, default_config(entry.kind));
    if entry.kind == EntryKind::Kernel {
        let names: Vec<_> = config.user_sgprs.iter_names().map(|(name, _)| name).collect();
        writeln!(f, "{}", format!(".user_sgprs {}", names.join(", ")).trim_end().to_lowercase())?;
        implied.user_sgpr_count = config.user_sgprs.count() + config.preload_dwords;
    }
    for setting in &SETTINGS {
        match (setting.name, (setting.get)(config)) {
            ("vgprs" | "sgprs", count) => writeln!(f, ".{} {count}", setting.name)?,
            (_, value) if value == (setting.get)(&implied) => {}
            (name @ ("float_mode" | "pixel_inputs"), bits) => writeln!(f, ".{name} {bits:#x}")?,
            (name, value) => writeln!(f, ".{name} {value}")?,
        }
    }
    if entry.arguments.as_ref().is_some_and(Vec::is_empty) {
        writeln!(f, ".arg")?;
    }
    for argument in entry.arguments.iter().flatten() {
        write!(f, ".arg {}, {}, {}", argument.offset, argument.size, argument.kind.name())?;
        if let ArgumentKind::Local(align) = argument.kind {
            write!(f, " {align}")?;
        }
        argument.type_name.iter().try_for_each(|name| write!(f, " {name}"))?;
        argument.name.iter().try_for_each(|name| write!(f, ", {}", Symbol(name)))?;
        writeln!(f)?;
    }
    Ok(())
}

fn expression(Relocation { kind, symbol, addend, .. }: &Relocation) -> String {
    let suffix = RelocationKind::ALL.iter().find(|row| row.0 == *kind).map_or("", |row| row.1);
    let addend = if *addend == 0 { String::new() } else { format!("{addend:+}") };
    format!("{}{suffix}{addend}", Symbol(symbol))
}

/// The index of the word that a branch at word `at` goes to.
fn branch_target(at: usize, inst: &Inst) -> Option<usize> {
    (at + 1)
        .checked_add_signed(inst.immediate as isize)
        .filter(|_| inst.op.row().has(Flags::TARGET))
}

fn code(f: &mut Formatter<'_>, function: &Function, codec: Codec) -> fmt::Result {
    let words = &function.code;
    let address = |at: usize| function.offset as usize + 4 * at;
    let relocations: BTreeMap<_, _> =
        function.relocations.iter().map(|r| (r.offset as usize / 4, r)).collect();
    // Each instruction by its first word; a word that starts none stands alone.
    let mut pieces = BTreeMap::new();
    let mut at = 0;
    while at < words.len() {
        let (inst, length) = codec.decode(&words[at..]).map_or((None, 1), |(i, n)| (Some(i), n));
        pieces.insert(at, (inst, length));
        at += length;
    }
    let label_of = |at: usize, inst: &Inst| {
        branch_target(at, inst).filter(|to| pieces.contains_key(to) || *to == words.len())
    };
    let labels: BTreeSet<_> =
        pieces.iter().filter_map(|(&at, (inst, _))| label_of(at, inst.as_ref()?)).collect();
    let label = |f: &mut Formatter<'_>, at: usize| match labels.contains(&at) {
        true => writeln!(f, "L{:04x}:", address(at)),
        false => Ok(()),
    };

    for (&at, (inst, length)) in &pieces {
        label(f, at)?;
        let (own, last) = (&words[at..at + length], at + length - 1);
        let spelling = inst.as_ref().and_then(|inst| {
            if let Some(to) = label_of(at, inst) {
                return Some((
                    codec.display_with(inst, &format!("L{:04x}", address(to))),
                    Vec::new(),
                ));
            }
            let symbol = relocations.get(&last).map(|relocation| expression(relocation));
            let text = symbol.as_ref().map_or(codec.display(inst), |s| codec.display_with(inst, s));
            // Some words have no spelling of their own, such as a literal that could be inline.
            let again = codec.parse(&text).ok()?;
            let encoded = codec.encode(&again.inst).ok()?;
            let fits = again.symbol == symbol.as_deref() && encoded.len() == own.len();
            let flips = own.iter().zip(&encoded[..]).map(|(own, spelled)| own ^ spelled).collect();
            fits.then_some((text, flips))
        });
        if let Some((text, flips)) = spelling {
            writeln!(f, "{INDENT}{text:<63} ; {:04x}", address(at))?;
            if flips.iter().any(|&mask| mask != 0) {
                let masks: Vec<_> = flips.iter().map(|mask| format!("{mask:#x}")).collect();
                writeln!(f, "{INDENT}.flip {}", masks.join(", "))?;
            }
            continue;
        }
        let listed = (at..=last).map(|at| match relocations.get(&at) {
            Some(relocation) => expression(relocation),
            None => format!("{:#010x}", words[at]),
        });
        let text = format!(".words {}", listed.collect::<Vec<_>>().join(", "));
        let meaning = inst.as_ref().map_or("not decoded".to_owned(), |inst| codec.display(inst));
        writeln!(f, "{INDENT}{text:<63} ; {:04x} {meaning}", address(at))?;
    }
    label(f, words.len())
}

fn section(f: &mut Formatter<'_>, name: &str, data: &Data) -> fmt::Result {
    if data.bytes.is_empty() && data.variables.is_empty() {
        return Ok(());
    }
    writeln!(f, "\n{name}")?;
    data.linked_at.iter().try_for_each(|address| writeln!(f, ".at {address:#x}"))?;
    // What is written at each offset, and how many bytes it stands for.
    let variables = (data.variables.iter())
        .map(|v| (v.offset as usize, 0, format!(".variable {}, {}", Symbol(&v.name), v.size)));
    let addresses = (data.relocations.iter())
        .map(|r| (r.offset as usize, r.kind.size(), format!("{INDENT}.words {}", expression(r))));
    let mut marks: Vec<_> = variables.chain(addresses).collect();
    marks.sort_by_key(|&(offset, size, _)| (offset, size));
    let mut done = 0;
    for (offset, size, text) in marks {
        bytes(f, data.bytes.get(done..offset).unwrap_or_default())?;
        writeln!(f, "{text}")?;
        done = done.max(offset + size);
    }
    bytes(f, data.bytes.get(done..).unwrap_or_default())
}

fn bytes(f: &mut Formatter<'_>, mut rest: &[u8]) -> fmt::Result {
    while !rest.is_empty() {
        let zeros = rest.iter().take_while(|&&byte| byte == 0).count() / 4 * 4;
        let (words, odd) = rest[..rest.len().min(BYTES_PER_LINE)].as_chunks();
        let (directive, items, length): (_, Vec<_>, _) = if zeros >= BYTES_PER_LINE {
            ("zero", vec![zeros.to_string()], zeros)
        } else if words.is_empty() {
            ("bytes", odd.iter().map(u8::to_string).collect(), odd.len())
        } else {
            let hexadecimal = |&word| format!("{:#010x}", u32::from_le_bytes(word));
            ("words", words.iter().map(hexadecimal).collect(), 4 * words.len())
        };
        writeln!(f, "{INDENT}.{directive} {}", items.join(", "))?;
        rest = &rest[length..];
    }
    Ok(())
}
