//! Writes an [`Object`] as a relocatable ELF file in the form of its ABI.

use object::build::elf::{self as build, Builder, SectionData, SectionId, SymbolId};
use object::{Endianness, elf};
use rustc_hash::FxHashMap;

use super::descriptor::{self, DESCRIPTOR_BYTES, ENTRY_OFFSET};
use super::link::{DATA, RODATA, TEXT};
use super::metadata::Metadata;
use super::read::{CONFIG_SECTION, NT_AMDGPU_METADATA, SHN_AMDGPU_LDS, STT_AMDGPU_HSA_KERNEL};
use super::{
    Abi, Data, ENTRY_ALIGNMENT, EntryKind, MAX_IMAGE_BYTES, Object, ObjectError, Relocation,
    RelocationKind, registers,
};

/// `EI_ABIVERSION` of an HSA code object of version 5.
const HSA_ABI_VERSION: u8 = 3;

impl Object {
    /// The bytes of a relocatable ELF file.
    pub fn to_elf(&self) -> Result<Vec<u8>, ObjectError> {
        if self.constants.linked_at.or(self.globals.linked_at).is_some() {
            return Err(ObjectError::AlreadyLinked);
        }
        let mut writer = Writer::new(self);
        writer.add_text(self)?;
        writer.add_data(RODATA, elf::SHF_ALLOC, self.constants_with_descriptors());
        writer.add_data(DATA, elf::SHF_ALLOC | elf::SHF_WRITE, self.globals.clone());
        for variable in &self.lds_variables {
            let (value, size) = (variable.align, variable.size);
            let id = writer.add_symbol(&variable.name, elf::STT_OBJECT, None, value, size);
            writer.builder.symbols.get_mut(id).st_shndx = SHN_AMDGPU_LDS;
        }
        if matches!(self.abi, Abi::Mesa | Abi::Bare) || self.has_shaders() && self.abi == Abi::Hsa {
            let entries = self.functions.iter().map(|function| function.entry.as_ref());
            let settings = entries.flat_map(|entry| registers::write(entry, &self.target));
            let words = settings.flat_map(|(register, value)| [register, value]);
            let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
            writer.add_section(
                CONFIG_SECTION,
                elf::SHT_PROGBITS,
                4,
                SectionData::Data(bytes.into()),
            );
        }
        if let Some(metadata) = Metadata::encode(self)? {
            writer.add_section(
                ".note",
                elf::SHT_NOTE,
                4,
                SectionData::Note(note(&metadata).into()),
            );
        }
        writer.finish()
    }

    /// The chip's `gfx` name.
    pub(super) fn processor(&self) -> &str {
        self.target.names().find(|name| name.starts_with("gfx")).unwrap_or(&self.target.name)
    }

    fn has_shaders(&self) -> bool {
        self.entries().any(|(_, entry)| entry.kind != EntryKind::Kernel)
    }

    fn constants_with_descriptors(&self) -> Data {
        let mut data = self.constants.clone();
        let described = |kind| self.abi == Abi::Hsa && kind == EntryKind::Kernel;
        for (function, entry) in self.entries().filter(|(_, entry)| described(entry.kind)) {
            let record = descriptor::write_descriptor(&entry.config, &self.target);
            let start =
                data.add(&format!("{}.kd", function.name), &record, DESCRIPTOR_BYTES as u32);
            data.relocations.push(Relocation {
                offset: start + ENTRY_OFFSET as u32,
                kind: RelocationKind::Rel64,
                symbol: function.name.clone(),
                addend: ENTRY_OFFSET as i64,
            });
        }
        data
    }
}

fn note(metadata: &[u8]) -> Vec<u8> {
    const OWNER: &[u8] = b"AMDGPU\0";
    let header = [OWNER.len() as u32, metadata.len() as u32, NT_AMDGPU_METADATA];
    let mut bytes: Vec<u8> = header.into_iter().flat_map(u32::to_le_bytes).collect();
    for part in [OWNER, metadata] {
        bytes.extend(part);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
    }
    bytes
}

struct Writer {
    builder: Builder<'static>,
    symbols: FxHashMap<String, SymbolId>,
    /// The relocations of each section, kept until every symbol is defined.
    relocations: Vec<(&'static str, SectionId, Vec<Relocation>)>,
}

impl Writer {
    fn new(object: &Object) -> Self {
        let mut builder = Builder::new(Endianness::Little, true);
        builder.header.os_abi = elf::OsAbi(object.abi.elf_os_abi());
        builder.header.abi_version = if object.abi == Abi::Hsa { HSA_ABI_VERSION } else { 0 };
        builder.header.e_type = elf::ET_REL;
        builder.header.e_machine = elf::EM_AMDGPU;
        builder.header.e_flags = elf::FileFlags(object.target.elf_machine.into());
        Self { builder, symbols: FxHashMap::default(), relocations: Vec::new() }
    }

    fn add_section(
        &mut self,
        name: &str,
        kind: elf::SectionType,
        align: u32,
        data: SectionData<'static>,
    ) -> &mut build::Section<'static> {
        let section = self.builder.sections.add();
        section.name = name.as_bytes().to_vec().into();
        section.sh_type = kind;
        section.sh_addralign = align.into();
        section.data = data;
        section
    }

    fn add_symbol(
        &mut self,
        name: &str,
        kind: elf::SymbolType,
        section: Option<SectionId>,
        value: u32,
        size: u32,
    ) -> SymbolId {
        let symbol = self.builder.symbols.add();
        if kind == elf::STT_SECTION {
            symbol.set_st_info(elf::STB_LOCAL, kind);
        } else {
            symbol.set_st_info(elf::STB_GLOBAL, kind);
            symbol.name = name.as_bytes().to_vec().into();
        }
        // A linker accepts relative relocations only against what cannot be pre-empted.
        if section.is_some() && kind != elf::STT_SECTION {
            symbol.st_other = elf::SymbolOther(elf::STV_PROTECTED.0);
        }
        (symbol.section, symbol.st_value, symbol.st_size) = (section, value.into(), size.into());
        self.symbols.insert(name.to_owned(), symbol.id());
        symbol.id()
    }

    /// Adds an allocated section with its symbol, its variables and its relocations.
    fn add_data(&mut self, name: &'static str, flags: elf::SectionFlags, data: Data) -> SectionId {
        let contents = SectionData::Data(data.bytes.into());
        let section = self.add_section(name, elf::SHT_PROGBITS, ENTRY_ALIGNMENT, contents);
        section.sh_flags = flags;
        let id = section.id();
        self.add_symbol(name, elf::STT_SECTION, Some(id), 0, 0);
        for variable in data.variables {
            self.add_symbol(
                &variable.name,
                elf::STT_OBJECT,
                Some(id),
                variable.offset,
                variable.size,
            );
        }
        self.relocations.push((name, id, data.relocations));
        id
    }

    fn add_text(&mut self, object: &Object) -> Result<(), ObjectError> {
        let mut text = Data::default();
        let mut symbols = Vec::new();
        for function in &object.functions {
            let headed = function.entry.as_ref().filter(|entry| object.header_bytes(entry) != 0);
            let start = function.offset.checked_sub(headed.map_or(0, |e| object.header_bytes(e)));
            let Some(start) = start.filter(|&start| start as usize >= text.bytes.len()) else {
                return Err(ObjectError::Overlap(function.name.clone()));
            };
            if function.end() > MAX_IMAGE_BYTES {
                return Err(ObjectError::TooLarge);
            }
            text.bytes.resize(start as usize, 0);
            if let Some(entry) = headed {
                text.bytes.extend(descriptor::write_header(&entry.config, &object.target));
            }
            text.bytes.extend(function.code.iter().flat_map(|word| word.to_le_bytes()));
            let placed =
                |r: &Relocation| Relocation { offset: function.offset + r.offset, ..r.clone() };
            text.relocations.extend(function.relocations.iter().map(placed));
            let kind = if headed.is_some() { STT_AMDGPU_HSA_KERNEL } else { elf::STT_FUNC };
            symbols.push((&function.name, kind, start, function.end() - start));
        }
        let section = self.add_data(TEXT, elf::SHF_ALLOC | elf::SHF_EXECINSTR, text);
        for (name, kind, start, size) in symbols {
            self.add_symbol(name, kind, Some(section), start, size);
        }
        Ok(())
    }

    fn relocation(&mut self, relocation: &Relocation) -> build::Relocation {
        let symbol = match self.symbols.get(&relocation.symbol) {
            Some(&symbol) => symbol,
            None => self.add_symbol(&relocation.symbol, elf::STT_NOTYPE, None, 0, 0),
        };
        build::Relocation {
            r_offset: relocation.offset.into(),
            symbol: Some(symbol),
            r_type: elf::RelocationType(relocation.kind as u32),
            r_addend: relocation.addend,
        }
    }

    fn finish(mut self) -> Result<Vec<u8>, ObjectError> {
        self.add_section(".shstrtab", elf::SHT_STRTAB, 1, SectionData::SectionString);
        let strings = self.add_section(".strtab", elf::SHT_STRTAB, 1, SectionData::String).id();
        let table = self.add_section(".symtab", elf::SHT_SYMTAB, 8, SectionData::Symbol);
        table.sh_link_section = Some(strings);
        let table = table.id();
        for (name, target, relocations) in std::mem::take(&mut self.relocations) {
            if relocations.is_empty() {
                continue;
            }
            let entries = relocations.iter().map(|r| self.relocation(r)).collect();
            let data = SectionData::Relocation(entries);
            let section = self.add_section(&format!(".rela{name}"), elf::SHT_RELA, 8, data);
            section.sh_flags = elf::SHF_INFO_LINK;
            section.sh_link_section = Some(table);
            section.sh_info_section = Some(target);
        }
        let mut bytes = Vec::new();
        self.builder.write(&mut bytes)?;
        Ok(bytes)
    }
}
