//! The text of whole programs and objects.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter};

use super::literals::Word;
use super::print_inst::GroupPrinter;
use crate::chip::R600Generation;
use crate::elf::bytes_of;
use crate::listing::Symbol;
use crate::r600::{
    Address, AluClause, CfInst, CfOperands, Code, Data, Kernel, Object, ObjectError, Relocation,
    Slot,
};

/// The column of the comments that give addresses.
const COMMENT_COLUMN: usize = 72;
const WORDS_PER_LINE: usize = 4;

/// Which instruction of a [`Code`] is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// The index of the CF instruction.
    pub cf: usize,
    /// The index of the group or the fetch in its clause; `None` for the CF instruction itself.
    pub group: Option<usize>,
    /// The index of the instruction in its group; otherwise 0.
    pub inst: usize,
}

/// The text of one instruction of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Where it is encoded.
    pub address: Address,
    /// Where it is in the program.
    pub position: Position,
    /// The slot of an ALU instruction, unless its group is illegal.
    pub slot: Option<Slot>,
    /// Its text, without indentation.
    pub text: String,
}

/// The symbol of each relocated word, by its offset in bytes.
type Symbols<'a> = BTreeMap<usize, &'a str>;

fn symbols(relocations: &[Relocation]) -> Symbols<'_> {
    relocations.iter().map(|r| (r.offset as usize, r.symbol.as_str())).collect()
}

impl Code {
    /// Every instruction, each CF instruction followed by those of its clause.
    pub fn lines(&self, generation: R600Generation) -> Vec<Line> {
        self.lines_with(&mut Symbols::new(), generation)
    }

    /// Removes from `symbols` those that it shows in literals.
    fn lines_with(&self, symbols: &mut Symbols<'_>, generation: R600Generation) -> Vec<Line> {
        let mut lines = Vec::new();
        for (cf, (inst, start)) in self.cf.iter().zip(self.clause_addresses()).enumerate() {
            let line = |address: usize, group, text| Line {
                address: Address(address as u32),
                position: Position { cf, group, inst: 0 },
                slot: None,
                text,
            };
            lines.push(line(cf, None, inst.text(generation)));
            let start = start.unwrap_or_default().index();
            match &inst.operands {
                CfOperands::Fetch(clause) => {
                    lines.extend((clause.insts.iter().enumerate()).map(|(index, fetch)| {
                        line(start + 2 * index, Some(index), fetch.text(generation))
                    }))
                }
                CfOperands::Alu(clause) => {
                    lines.extend(alu_lines(clause, cf, start, symbols, generation))
                }
                _ => {}
            }
        }
        lines
    }
}

fn alu_lines(
    clause: &AluClause,
    cf: usize,
    mut at: usize,
    symbols: &mut Symbols<'_>,
    generation: R600Generation,
) -> Vec<Line> {
    let checked = clause.check(generation).ok();
    let mut lines = Vec::new();
    for (index, group) in clause.groups.iter().enumerate() {
        let slots = match &checked {
            Some(checked) => checked.groups[index].clone(),
            None => group.slots(generation).unwrap_or_default(),
        };
        let offsets = (8 * (at + group.insts.len())..).step_by(4);
        let word =
            |(&bits, offset)| Word { bits, symbol: symbols.remove(&offset).map(str::to_owned) };
        let words: Vec<_> = group.literals.iter().zip(offsets).map(word).collect();
        let texts = GroupPrinter::new(&words, generation).texts(group);
        lines.extend(texts.into_iter().enumerate().map(|(inst, text)| Line {
            address: Address((at + inst) as u32),
            position: Position { cf, group: Some(index), inst },
            slot: slots.get(inst).copied(),
            text,
        }));
        at += group.size();
    }
    lines
}

impl Object {
    /// A listing from which [`from_listing`](Self::from_listing) gives the same object. A kernel
    /// that does not decode is listed as words, with the reason.
    pub fn to_listing(&self) -> Result<String, ObjectError> {
        let generation = self.generation()?;
        let listing = fmt::from_fn(|f| {
            writeln!(f, ".chip {}", Symbol(&self.chip.name))?;
            self.kernels.iter().try_for_each(|kernel| print_kernel(f, kernel, generation))?;
            self.data.iter().try_for_each(|data| print_data(f, data))
        });
        Ok(listing.to_string())
    }
}

fn print_kernel(f: &mut Formatter<'_>, kernel: &Kernel, generation: R600Generation) -> fmt::Result {
    let Kernel { name, stage, config, words, relocations } = kernel;
    writeln!(f, "\n.kernel {}\n.stage {stage}\n.gprs {}", Symbol(name), config.gprs)?;
    if let Some(size) = config.stack_size {
        writeln!(f, ".stack_size {size}")?;
    }
    writeln!(
        f,
        ".kill_enable {}\n.lds_dwords {}",
        u8::from(config.kill_enable),
        config.lds_dwords
    )?;
    let mut unshown = symbols(relocations);
    match Code::decode(words, generation) {
        Ok(code) => {
            let lines = code.lines_with(&mut unshown, generation);
            if unshown.is_empty() {
                return print_code(f, &code, lines, generation);
            }
            writeln!(f, "; not disassembled: a relocation changes more than a literal")?;
        }
        Err(error) => writeln!(f, "; not disassembled: {error}")?,
    }
    print_bytes(f, &bytes_of(words), &symbols(relocations))
}

fn print_code(
    f: &mut Formatter<'_>,
    code: &Code,
    lines: Vec<Line>,
    generation: R600Generation,
) -> fmt::Result {
    let mut labelled = vec![false; code.cf.len()];
    for target in code.cf.iter().filter_map(CfInst::shown_target) {
        labelled.get_mut(target).into_iter().for_each(|label| *label = true);
    }
    let show_addresses = !has_default_layout(code);
    for lines in lines.chunk_by(|a, b| a.position.cf == b.position.cf) {
        let [head, clause @ ..] = lines else { continue };
        let inst = &code.cf[head.position.cf];
        if labelled[head.position.cf] {
            writeln!(f, "L{}:", head.address)?;
        }
        let text = match inst.shown_target() {
            Some(target) if target < code.cf.len() => inst.clone().into_text("L", generation),
            _ if show_addresses => inst.without_clause().into_text("", generation),
            _ => head.text.clone(),
        };
        let brace = if clause.is_empty() { "" } else { " {" };
        print_line(f, format!("    {text}{brace}"), head)?;
        for line in clause {
            let bars = if line.position.inst == 0 { "  " } else { "||" };
            print_line(f, format!("     {bars} {}", line.text), line)?;
        }
        if !clause.is_empty() {
            writeln!(f, "    }}")?;
        }
    }
    code.stray
        .iter()
        .try_for_each(|stray| writeln!(f, ".bits {}, {:#010x}", stray.word, stray.bits))
}

fn print_line(f: &mut Formatter<'_>, text: String, line: &Line) -> fmt::Result {
    write!(f, "{text:COMMENT_COLUMN$} ; {}", line.address)?;
    line.slot.map_or(Ok(()), |slot| write!(f, " {}", slot.letter()))?;
    writeln!(f)
}

/// Whether the clauses are where the encoder would put them by itself.
fn has_default_layout(code: &Code) -> bool {
    let mut unplaced = code.clone();
    unplaced.cf.iter_mut().filter_map(CfInst::clause_address_mut).for_each(|at| *at = None);
    unplaced.clause_addresses() == code.clause_addresses()
}

fn print_data(f: &mut Formatter<'_>, data: &Data) -> fmt::Result {
    writeln!(f, "\n.data {}\n.align {}", Symbol(&data.name), data.align)?;
    if data.exported {
        writeln!(f, ".exported")?;
    }
    print_bytes(f, &data.bytes, &symbols(&data.relocations))
}

/// Prints whole words where it can, and bytes up to a misaligned relocation or the end.
fn print_bytes(f: &mut Formatter<'_>, bytes: &[u8], symbols: &Symbols<'_>) -> fmt::Result {
    let mut items: Vec<(&str, String)> = Vec::new();
    let mut offset = 0;
    while let Some(rest @ [byte, ..]) = bytes.get(offset..) {
        let symbol = symbols.get(&offset).map(|&symbol| symbol.to_owned());
        let word = rest.first_chunk().copied().map(u32::from_le_bytes);
        let word = word.filter(|_| symbols.range(offset + 1..offset + 4).next().is_none());
        items.push(match word {
            Some(bits) if symbol.is_some() => (".words", Word { bits, symbol }.to_string()),
            Some(bits) => (".words", format!("{bits:#010x}")),
            None => (".bytes", format!("{byte:#04x}")),
        });
        offset += if word.is_some() { 4 } else { 1 };
    }
    for line in items.chunk_by(|a, b| a.0 == b.0).flat_map(|run| run.chunks(WORDS_PER_LINE)) {
        let values: Vec<_> = line.iter().map(|(_, value)| value.as_str()).collect();
        writeln!(f, "    {} {}", line[0].0, values.join(", "))?;
    }
    Ok(())
}
