//! Writes an [`Object`] as a relocatable ELF file, with the text and configuration that llc
//! would give it.

use object::build::elf::{self as build, Builder, SectionData, SectionId, SymbolId};
use object::{Endianness, elf};
use rustc_hash::FxHashMap;

use super::{
    CONFIG_SECTION, KERNEL_ALIGNMENT, Object, ObjectError, R_AMDGPU_ABS32, Text, add_to_word,
    bytes_of,
};

impl Object {
    /// The bytes of a relocatable ELF file.
    pub fn to_elf(&self) -> Result<Vec<u8>, ObjectError> {
        let generation = self.generation()?;
        let mut builder = Builder::new(Endianness::Little, false);
        builder.header.e_type = elf::ET_REL;
        builder.header.e_machine = elf::EM_AMDGPU;
        builder.header.e_flags = elf::FileFlags(self.chip.elf_machine.into());

        let section = add_section(
            &mut builder,
            ".text",
            elf::SHT_PROGBITS,
            SectionData::Data(Vec::new().into()),
        );
        section.sh_flags = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
        section.sh_addralign = KERNEL_ALIGNMENT.into();
        let text_id = section.id();
        let mut text = self.text()?;
        let relocations = self.add_symbols(&mut builder, &mut text, text_id);
        builder.sections.get_mut(text_id).data = SectionData::Data(text.bytes.into());

        let config = self.kernels.iter().flat_map(|k| k.config.write(k.stage, generation));
        let config = SectionData::Data(bytes_of(&config.collect::<Vec<_>>()).into());
        add_section(&mut builder, CONFIG_SECTION, elf::SHT_PROGBITS, config);
        add_section(&mut builder, ".shstrtab", elf::SHT_STRTAB, SectionData::SectionString);
        let strings =
            add_section(&mut builder, ".strtab", elf::SHT_STRTAB, SectionData::String).id();
        let table = add_section(&mut builder, ".symtab", elf::SHT_SYMTAB, SectionData::Symbol);
        table.sh_link_section = Some(strings);
        let table = table.id();
        if !relocations.is_empty() {
            let entries = SectionData::Relocation(relocations);
            let section = add_section(&mut builder, ".rel.text", elf::SHT_REL, entries);
            section.sh_flags = elf::SHF_INFO_LINK;
            (section.sh_link_section, section.sh_info_section) = (Some(table), Some(text_id));
        }
        let mut file = Vec::new();
        builder.write(&mut file)?;
        Ok(file)
    }

    /// Defines the symbols and returns the relocations. Those against local symbols go by the
    /// section instead, with the symbol's offset added to the word.
    fn add_symbols(
        &self,
        builder: &mut Builder<'_>,
        text: &mut Text<'_>,
        section: SectionId,
    ) -> Vec<build::Relocation> {
        let section_symbol = add_symbol(builder, "", elf::STB_LOCAL, elf::STT_SECTION);
        section_symbol.section = Some(section);
        let section_symbol = section_symbol.id();
        let functions = self.kernels.iter().map(|_| (true, elf::STT_FUNC));
        let tables = self.data.iter().map(|data| (data.exported, elf::STT_OBJECT));
        let mut targets = FxHashMap::<&str, (SymbolId, u32)>::default();
        for (piece, (exported, kind)) in text.pieces.iter().zip(functions.chain(tables)) {
            let binding = if exported { elf::STB_GLOBAL } else { elf::STB_LOCAL };
            let symbol = add_symbol(builder, piece.name, binding, kind);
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
                    (
                        add_symbol(builder, &relocation.symbol, elf::STB_GLOBAL, elf::STT_NOTYPE)
                            .id(),
                        0,
                    )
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

fn add_section<'a, 'data>(
    builder: &'a mut Builder<'data>,
    name: &'static str,
    kind: elf::SectionType,
    data: SectionData<'data>,
) -> &'a mut build::Section<'data> {
    let section = builder.sections.add();
    (section.name, section.sh_type, section.data) = (name.into(), kind, data);
    section.sh_addralign = 4;
    section
}

fn add_symbol<'a, 'data>(
    builder: &'a mut Builder<'data>,
    name: &str,
    binding: elf::SymbolBind,
    kind: elf::SymbolType,
) -> &'a mut build::Symbol<'data> {
    let symbol = builder.symbols.add();
    // A string table cannot hold a NUL.
    symbol.name = name.replace('\0', "\u{FFFD}").into_bytes().into();
    symbol.set_st_info(binding, kind);
    symbol
}
