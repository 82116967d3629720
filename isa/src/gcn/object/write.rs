//! Writes an [`Object`] as a relocatable ELF file in the form of its ABI.

use object::build::elf::{self as build, SectionData, SectionId, SymbolId};
use object::elf;
use rustc_hash::FxHashMap;

use super::descriptor::{self, DESCRIPTOR_BYTES, ENTRY_OFFSET};
use super::link::{DATA, RODATA, TEXT};
use super::metadata::Metadata;
use super::{
    Data, ENTRY_ALIGNMENT, EntryKind, MAX_IMAGE_BYTES, NT_AMDGPU_METADATA, Object, ObjectError,
    Relocation, RelocationKind, SHN_AMDGPU_LDS, STT_AMDGPU_HSA_KERNEL, Variable, registers,
};
use crate::abi::Abi;
use crate::elf::{File, bytes_of};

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
            writer.file.builder.symbols.get_mut(id).st_shndx = SHN_AMDGPU_LDS;
        }
        if matches!(self.abi, Abi::Mesa | Abi::Bare) || self.has_shaders() && self.is_hsa() {
            let entries = self.functions.iter().map(|function| function.entry.as_ref());
            let settings = entries.flat_map(|entry| registers::write(entry, &self.target));
            writer.file.add_config(settings.flat_map(|(register, value)| [register, value]));
        }
        if let Some(metadata) = Metadata::encode(self)? {
            let note = SectionData::Note(note(&metadata).into());
            writer.file.add_section(".note", elf::SHT_NOTE, 4, note);
        }
        if self.is_from_llvm {
            let nothing = SectionData::Data(Vec::new().into());
            writer.file.add_section(super::LLVM_SECTIONS[0], elf::SHT_PROGBITS, 1, nothing);
        }
        writer.finish()
    }

    fn is_hsa(&self) -> bool {
        matches!(self.abi, Abi::Hsa(_))
    }

    fn has_shaders(&self) -> bool {
        self.entries().any(|(_, entry)| entry.kind != EntryKind::Kernel)
    }

    fn constants_with_descriptors(&self) -> Data {
        let mut data = self.constants.clone();
        let described =
            |kind| self.is_hsa() && !self.kernels_have_headers() && kind == EntryKind::Kernel;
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
    let mut bytes = bytes_of(&[OWNER.len() as u32, metadata.len() as u32, NT_AMDGPU_METADATA]);
    for part in [OWNER, metadata] {
        bytes.extend(part);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
    }
    bytes
}

struct Writer {
    file: File,
    symbols: FxHashMap<String, SymbolId>,
    /// The relocations of each section, kept until every symbol is defined.
    relocations: Vec<(SectionId, Vec<Relocation>)>,
}

impl Writer {
    fn new(object: &Object) -> Self {
        let mut file = File::new(&object.target);
        let (os, version) = super::elf_identity(object.abi);
        file.builder.header.os_abi = elf::OsAbi(os);
        file.builder.header.abi_version = version;
        if object.allows_xnack {
            file.builder.header.e_flags.0 |= super::EF_AMDGPU_XNACK;
        }
        Self { file, symbols: FxHashMap::default(), relocations: Vec::new() }
    }

    fn add_symbol(
        &mut self,
        name: &str,
        kind: elf::SymbolType,
        section: Option<SectionId>,
        value: u32,
        size: u32,
    ) -> SymbolId {
        let symbol = match kind {
            elf::STT_SECTION => self.file.add_symbol("", elf::STB_LOCAL, kind),
            _ => self.file.add_symbol(name, elf::STB_GLOBAL, kind),
        };
        // A linker accepts relative relocations only against what cannot be pre-empted.
        if section.is_some() && kind != elf::STT_SECTION {
            symbol.st_other = elf::SymbolOther(elf::STV_PROTECTED.0);
        }
        (symbol.section, symbol.st_value, symbol.st_size) = (section, value.into(), size.into());
        self.symbols.insert(name.to_owned(), symbol.id());
        symbol.id()
    }

    /// Adds an allocated section with its symbol, its variables and its relocations.
    fn add_data(&mut self, name: &str, flags: elf::SectionFlags, data: Data) -> SectionId {
        let contents = SectionData::Data(data.bytes.into());
        let section = self.file.add_section(name, elf::SHT_PROGBITS, ENTRY_ALIGNMENT, contents);
        section.sh_flags = flags;
        let id = section.id();
        self.add_symbol(name, elf::STT_SECTION, Some(id), 0, 0);
        for Variable { name, offset, size } in data.variables {
            self.add_symbol(&name, elf::STT_OBJECT, Some(id), offset, size);
        }
        self.relocations.push((id, data.relocations));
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
            text.bytes.extend(bytes_of(&function.code));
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
        for (section, relocations) in std::mem::take(&mut self.relocations) {
            let entries = relocations.iter().map(|r| self.relocation(r)).collect();
            self.file.add_relocations(section, entries);
        }
        Ok(self.file.finish()?)
    }
}
