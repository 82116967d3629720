//! Reads an ELF file into an [`Object`].
//!
//! Each function or variable with contents becomes a piece of its own. A relocation against a
//! section, which is how local symbols are reached, is restated against the piece it points into.

use object::elf::{self, FileHeader32, Rel32};
use object::read::elf::{FileHeader, Rel, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as Le, SectionIndex, SymbolIndex};

use super::{
    Config, Data, KERNEL_ALIGNMENT, Kernel, MAX_TEXT_BYTES, Object, ObjectError, R_AMDGPU_ABS32,
    Relocation, add_to_word,
};
use crate::Family;
use crate::elf::{CONFIG_SECTION, chip_of, machine_of, words_of};

type Elf = FileHeader32<Le>;

/// A function or variable, and where it was.
struct Symbol {
    section: SectionIndex,
    start: u32,
    is_function: bool,
    data: Data,
}

struct Reader<'a> {
    file: &'a [u8],
    sections: SectionTable<'a, Elf>,
    table: SymbolTable<'a, Elf>,
    /// Sorted by section and start.
    symbols: Vec<Symbol>,
}

impl Object {
    /// Reads a relocatable ELF file.
    pub fn from_elf(file: &[u8]) -> Result<Self, ObjectError> {
        let header = Elf::parse(file)?;
        let chip = machine_of(header).and_then(|machine| chip_of(machine, Family::R600));
        let chip = chip.ok_or(ObjectError::NotR600)?;
        let sections = header.sections(Le, file)?;
        let table = sections.symbols(Le, file, elf::SHT_SYMTAB)?;
        let mut reader = Reader { file, sections, table, symbols: Vec::new() };
        reader.read_symbols()?;
        reader.read_relocations()?;

        let configs = match sections.section_by_name(Le, CONFIG_SECTION.as_bytes()) {
            Some((_, section)) => Config::read_all(&words_of(section.data(Le, file)?)),
            None => Vec::new(),
        };
        let (functions, tables): (Vec<_>, Vec<_>) =
            reader.symbols.into_iter().partition(|symbol| symbol.is_function);
        if functions.is_empty() {
            return Err(ObjectError::NoKernel);
        }
        if configs.len() != functions.len() {
            return Err(ObjectError::ConfigCount {
                configs: configs.len(),
                functions: functions.len(),
            });
        }
        let kernels = functions.into_iter().zip(configs).map(|(symbol, (stage, config))| {
            let Data { name, bytes, relocations, .. } = symbol.data;
            Kernel { name, stage, config, words: words_of(&bytes), relocations }
        });
        let data = tables.into_iter().map(|symbol| symbol.data).collect();
        Ok(Self { chip, kernels: kernels.collect(), data })
    }
}

impl Reader<'_> {
    fn read_symbols(&mut self) -> Result<(), ObjectError> {
        let mut total = 0;
        for (index, symbol) in self.table.enumerate() {
            let is_function = symbol.st_type() == elf::STT_FUNC;
            let Some(section) = self.table.symbol_section(Le, symbol, index)? else { continue };
            let header = self.sections.section(section)?;
            // Variables in local memory have symbols too, in a section without contents.
            if !is_function && symbol.st_type() != elf::STT_OBJECT
                || header.sh_type(Le) != elf::SHT_PROGBITS
            {
                continue;
            }
            let name = self.name(index)?;
            let (start, size) = (symbol.st_value(Le), symbol.st_size(Le) as usize);
            let bytes =
                header.data(Le, self.file)?.get(start as usize..).and_then(|rest| rest.get(..size));
            let bytes = bytes.ok_or_else(|| ObjectError::OutOfBounds(name.clone()))?.to_vec();
            total += size + name.len();
            if total > MAX_TEXT_BYTES {
                return Err(ObjectError::TooLarge);
            }
            // The alignment is not recorded. The largest possible one gives the same layout.
            let align = 1 << (start | KERNEL_ALIGNMENT).trailing_zeros();
            let exported = symbol.st_bind() != elf::STB_LOCAL;
            let data = Data { name, exported, align, bytes, relocations: Vec::new() };
            self.symbols.push(Symbol { section, start, is_function, data });
        }
        // Of several names for one thing, such as `f` and `f$local`, an exported one is kept.
        let extent = |symbol: &Symbol| (symbol.section.0, symbol.start, symbol.data.bytes.len());
        self.symbols.sort_by_key(|symbol| (extent(symbol), !symbol.data.exported));
        self.symbols.dedup_by(|alias, kept| extent(alias) == extent(kept));
        Ok(())
    }

    fn name(&self, index: SymbolIndex) -> Result<String, ObjectError> {
        let name = self.table.symbol_name(Le, self.table.symbol(index)?)?;
        Ok(String::from_utf8_lossy(name).into_owned())
    }

    /// The index of the last symbol of a section that starts at or before an offset.
    fn symbol_at(&self, section: SectionIndex, offset: u32) -> Option<usize> {
        let after = self.symbols.partition_point(|s| (s.section.0, s.start) <= (section.0, offset));
        after.checked_sub(1).filter(|&index| self.symbols[index].section == section)
    }

    fn read_relocations(&mut self) -> Result<(), ObjectError> {
        for header in self.sections.iter() {
            let Some((relocations, _)) = header.rel(Le, self.file)? else { continue };
            for relocation in relocations {
                // Debugging information has relocations too, but no symbols.
                if let Some(holder) = self.symbol_at(header.info_link(Le), relocation.r_offset(Le))
                {
                    self.read_relocation(relocation, holder)?;
                }
            }
        }
        Ok(())
    }

    fn read_relocation(
        &mut self,
        relocation: &Rel32<Le>,
        holder: usize,
    ) -> Result<(), ObjectError> {
        if relocation.r_type(Le) != R_AMDGPU_ABS32 {
            return Err(ObjectError::RelocationType(relocation.r_type(Le).0));
        }
        let Symbol { start, data, .. } = &self.symbols[holder];
        let offset = relocation.r_offset(Le) - start;
        let word = data.bytes.get(offset as usize..).and_then(<[u8]>::first_chunk);
        let addend =
            u32::from_le_bytes(*word.ok_or_else(|| ObjectError::OutOfBounds(data.name.clone()))?);

        let index = SymbolIndex(relocation.r_sym(Le) as usize);
        let target = self.table.symbol(index)?;
        let section = self.table.symbol_section(Le, target, index)?;
        let by_section = target.st_type() == elf::STT_SECTION;
        let address = if by_section { addend } else { target.st_value(Le) };
        let (symbol, base) = match section.and_then(|section| self.symbol_at(section, address)) {
            Some(found) => {
                let Symbol { start, data, .. } = &mut self.symbols[found];
                // It is written back as it is reached, so that the word stays the same.
                data.exported &= !by_section;
                (data.name.clone(), start.wrapping_sub(target.st_value(Le)))
            }
            None => (self.name(index)?, 0),
        };
        let data = &mut self.symbols[holder].data;
        add_to_word(&mut data.bytes, offset as usize, base.wrapping_neg());
        data.relocations.push(Relocation { offset, symbol });
        Ok(())
    }
}
