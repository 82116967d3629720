//! Writes an [`Object`] as a relocatable ELF file, with the text and configuration that llc
//! would give it.

use object::build::elf::{self as build, SectionData, SectionId, SymbolId};
use object::elf;
use rustc_hash::FxHashMap;

use super::{KERNEL_ALIGNMENT, Object, ObjectError, R_AMDGPU_ABS32, Text, add_to_word};
use crate::elf::File;

impl Object {
    /// The bytes of a relocatable ELF file.
    pub fn to_elf(&self) -> Result<Vec<u8>, ObjectError> {
        let (generation, mut text) = (self.generation()?, self.text()?);
        let mut file = File::new(&self.chip);
        let unfilled = SectionData::Data(Vec::new().into());
        let section = file.add_section(".text", elf::SHT_PROGBITS, KERNEL_ALIGNMENT, unfilled);
        section.sh_flags = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
        let section = section.id();
        let relocations = self.add_symbols(&mut file, &mut text, section);
        file.add_relocations(section, relocations);
        file.builder.sections.get_mut(section).data = SectionData::Data(text.bytes.into());
        file.add_config(self.kernels.iter().flat_map(|k| k.config.write(k.stage, generation)));
        Ok(file.finish()?)
    }

    /// Defines the symbols and returns the relocations. Those against local symbols go by the
    /// section instead, with the symbol's offset added to the word.
    fn add_symbols(
        &self,
        file: &mut File,
        text: &mut Text<'_>,
        section: SectionId,
    ) -> Vec<build::Relocation> {
        let section_symbol = file.add_symbol("", elf::STB_LOCAL, elf::STT_SECTION);
        section_symbol.section = Some(section);
        let section_symbol = section_symbol.id();
        let functions = self.kernels.iter().map(|_| (true, elf::STT_FUNC));
        let tables = self.data.iter().map(|data| (data.exported, elf::STT_OBJECT));
        let mut targets = FxHashMap::<&str, (SymbolId, u32)>::default();
        for (piece, (exported, kind)) in text.pieces.iter().zip(functions.chain(tables)) {
            let binding = if exported { elf::STB_GLOBAL } else { elf::STB_LOCAL };
            let symbol = file.add_symbol(piece.name, binding, kind);
            symbol.section = Some(section);
            (symbol.st_value, symbol.st_size) = (piece.start as u64, piece.size as u64);
            let target =
                if exported { (symbol.id(), 0) } else { (section_symbol, piece.start as u32) };
            targets.insert(piece.name, target);
        }
        let mut relocations = Vec::new();
        for piece in &text.pieces {
            for relocation in piece.relocations {
                let (symbol, addend) = *targets.entry(&relocation.symbol).or_insert_with(|| {
                    let name = &relocation.symbol;
                    (file.add_symbol(name, elf::STB_GLOBAL, elf::STT_NOTYPE).id(), 0)
                });
                let offset = piece.start + relocation.offset as usize;
                add_to_word(&mut text.bytes, offset, addend);
                relocations.push(build::Relocation {
                    r_offset: offset as u64,
                    symbol: Some(symbol),
                    r_type: R_AMDGPU_ABS32,
                    r_addend: 0,
                });
            }
        }
        relocations
    }
}
