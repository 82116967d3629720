//! What the object files of both families share.

use std::sync::Arc;

use object::build::elf::{Builder, Relocation, Section, SectionData, SectionId, Symbol};
use object::read::elf::FileHeader;
use object::{Endianness, LittleEndian, elf};

use crate::{Chip, Family};

/// The section with each function's settings, as pairs of a hardware register and its value.
pub(crate) const CONFIG_SECTION: &str = ".AMDGPU.config";

/// The whole little-endian words of `bytes`.
pub(crate) fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub(crate) fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The `EF_AMDGPU_MACH` value of a header, unless the file is for another processor.
pub(crate) fn machine_of(header: &impl FileHeader<Endian = LittleEndian>) -> Option<u8> {
    let is_ours = header.is_little_endian() && header.e_machine(LittleEndian) == elf::EM_AMDGPU;
    is_ours.then(|| header.e_flags(LittleEndian).0 as u8)
}

/// The built-in chip of `family` that an `EF_AMDGPU_MACH` value names.
pub(crate) fn chip_of(machine: u8, family: Family) -> Option<Arc<Chip>> {
    Chip::all().iter().find(|chip| (chip.elf_machine, chip.family()) == (machine, family)).cloned()
}

/// A relocatable file under construction: ELF32 with implicit addends for the R600 family, and
/// ELF64 with explicit ones for GCN.
pub(crate) struct File {
    pub builder: Builder<'static>,
    /// The relocations of each section that has any.
    relocations: Vec<(SectionId, Vec<Relocation>)>,
}

impl File {
    pub fn new(chip: &Chip) -> Self {
        let mut builder = Builder::new(Endianness::Little, chip.family() == Family::Gcn);
        builder.header.e_type = elf::ET_REL;
        builder.header.e_machine = elf::EM_AMDGPU;
        builder.header.e_flags = elf::FileFlags(chip.elf_machine.into());
        Self { builder, relocations: Vec::new() }
    }

    pub fn add_section(
        &mut self,
        name: &str,
        kind: elf::SectionType,
        align: u32,
        data: SectionData<'static>,
    ) -> &mut Section<'static> {
        let section = self.builder.sections.add();
        section.name = name.as_bytes().to_vec().into();
        (section.sh_type, section.sh_addralign, section.data) = (kind, align.into(), data);
        section
    }

    pub fn add_config(&mut self, words: impl Iterator<Item = u32>) {
        let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        self.add_section(CONFIG_SECTION, elf::SHT_PROGBITS, 4, SectionData::Data(bytes.into()));
    }

    pub fn add_symbol(
        &mut self,
        name: &str,
        binding: elf::SymbolBind,
        kind: elf::SymbolType,
    ) -> &mut Symbol<'static> {
        let symbol = self.builder.symbols.add();
        // A string table cannot hold a NUL.
        symbol.name = name.replace('\0', "\u{FFFD}").into_bytes().into();
        symbol.set_st_info(binding, kind);
        symbol
    }

    pub fn add_relocations(&mut self, section: SectionId, relocations: Vec<Relocation>) {
        if !relocations.is_empty() {
            self.relocations.push((section, relocations));
        }
    }

    /// Adds the tables of names, symbols and relocations, and gives the file's bytes.
    pub fn finish(mut self) -> Result<Vec<u8>, object::build::Error> {
        let (prefix, kind, align) = if self.builder.is_64 {
            (".rela", elf::SHT_RELA, 8)
        } else {
            (".rel", elf::SHT_REL, 4)
        };
        self.add_section(".shstrtab", elf::SHT_STRTAB, 1, SectionData::SectionString);
        let strings = self.add_section(".strtab", elf::SHT_STRTAB, 1, SectionData::String).id();
        let table = self.add_section(".symtab", elf::SHT_SYMTAB, align, SectionData::Symbol);
        table.sh_link_section = Some(strings);
        let table = table.id();
        for (target, entries) in std::mem::take(&mut self.relocations) {
            let name = format!("{prefix}{}", self.builder.sections.get(target).name);
            let section = self.add_section(&name, kind, align, SectionData::Relocation(entries));
            section.sh_flags = elf::SHF_INFO_LINK;
            (section.sh_link_section, section.sh_info_section) = (Some(table), Some(target));
        }
        let mut bytes = Vec::new();
        self.builder.write(&mut bytes)?;
        Ok(bytes)
    }
}
