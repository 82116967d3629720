//! Reads an ELF file into an [`Object`].
//!
//! Allocated sections are merged by kind into text, constants and writable data. A
//! relocatable file's are packed; a linked file's keep their distances, because the code
//! has them built in.

use object::elf::{self, FileHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, Rel, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as Le, SectionIndex, SymbolIndex};
use rustc_hash::FxHashMap;

use super::descriptor::{self, HEADER_BYTES};
use super::link::{DATA, RODATA, TEXT};
use super::metadata::{Metadata, RuntimeNotes};
use super::registers::{self, Setting};
use super::{
    Data, Entry, EntryKind, Function, LdsVariable, MAX_FUNCTION_BYTES, MAX_IMAGE_BYTES,
    NT_AMDGPU_METADATA, Object, ObjectError, Relocation, RelocationKind, SHN_AMDGPU_LDS,
    STT_AMDGPU_HSA_KERNEL, Variable,
};
use crate::abi::Abi;
use crate::elf::{CONFIG_SECTION, chip_of, machine_of, words_of};
use crate::{Chip, Family, Target};

const R_AMDGPU_RELATIVE64: u32 = 13;

type Elf = FileHeader64<Le>;

impl Object {
    /// Reads a relocatable or linked ELF file.
    pub fn from_elf(bytes: &[u8]) -> Result<Self, ObjectError> {
        let header = Elf::parse(bytes)?;
        let machine = machine_of(header).ok_or(ObjectError::NotGcn)?;
        let abi = super::abi_of_elf(header.e_ident().os_abi.0, header.e_ident().abi_version)?;
        let chip = match (machine, abi) {
            // Given no chip, llc compiles for the first generation that the ABI can use.
            (0, Abi::Hsa(_)) => Chip::named("kaveri")?,
            (0, _) => Chip::named("tahiti")?,
            _ => chip_of(machine, Family::Gcn).ok_or(ObjectError::UnknownChip(machine))?,
        };
        let target = Target::new(chip);
        let sections = header.sections(Le, bytes)?;
        let mut symbols = sections.symbols(Le, bytes, elf::SHT_SYMTAB)?;
        if symbols.is_empty() {
            symbols = sections.symbols(Le, bytes, elf::SHT_DYNSYM)?;
        }
        let mut reader = Reader {
            bytes,
            sections,
            symbols,
            linked: header.e_type(Le) != elf::ET_REL,
            merged: Default::default(),
            places: FxHashMap::default(),
            object: Self::new(target, abi),
        };
        let has_section =
            |name: &&str| reader.sections.section_by_name(Le, name.as_bytes()).is_some();
        reader.object.is_from_llvm = super::LLVM_SECTIONS.iter().any(has_section);
        reader.object.allows_xnack = header.e_flags(Le).0 & super::EF_AMDGPU_XNACK != 0;
        reader.merge_sections()?;
        reader.read_relocations()?;
        reader.read_variables()?;
        reader.replace_aliases()?;
        reader.read_functions()?;
        reader.finish()
    }
}

impl RuntimeNotes {
    /// Reads them from an ELF file.
    pub fn from_elf(bytes: &[u8]) -> Result<Self, ObjectError> {
        Ok(metadata(&Elf::parse(bytes)?.sections(Le, bytes)?, bytes)?.into())
    }
}

fn metadata(sections: &SectionTable<'_, Elf>, bytes: &[u8]) -> Result<Metadata, ObjectError> {
    for section in sections.iter() {
        let Some(mut notes) = section.notes(Le, bytes)? else { continue };
        while let Some(note) = notes.next()? {
            if note.name() == b"AMDGPU" && note.n_type(Le).0 == NT_AMDGPU_METADATA {
                return Ok(rmp_serde::from_slice(note.desc())?);
            }
        }
    }
    Ok(Metadata::default())
}

/// The merged section that a section of the file goes into.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Text,
    Constants,
    Globals,
}

impl Kind {
    fn of(section: &SectionHeader64<Le>) -> Option<Self> {
        let has = |flag: elf::SectionFlags| section.sh_flags(Le).0 & flag.0 != 0;
        let holds_bytes = matches!(section.sh_type(Le), elf::SHT_PROGBITS | elf::SHT_NOBITS);
        (holds_bytes && has(elf::SHF_ALLOC)).then(|| match () {
            () if has(elf::SHF_EXECINSTR) => Self::Text,
            () if has(elf::SHF_WRITE) => Self::Globals,
            () => Self::Constants,
        })
    }

    fn symbol(self) -> &'static str {
        [TEXT, RODATA, DATA][self as usize]
    }
}

/// A byte of a merged section.
#[derive(Clone, Copy)]
struct Place {
    kind: Kind,
    offset: u32,
}

/// A function's symbol.
struct Extent {
    name: String,
    start: u32,
    size: u64,
    has_header: bool,
}

struct Reader<'a> {
    bytes: &'a [u8],
    sections: SectionTable<'a, Elf>,
    symbols: SymbolTable<'a, Elf>,
    linked: bool,
    /// By [`Kind`]. In a linked file, the text holds its own address as padding.
    merged: [Data; 3],
    /// Where each section starts.
    places: FxHashMap<SectionIndex, Place>,
    object: Object,
}

fn bounded(value: u64) -> Result<u32, ObjectError> {
    u32::try_from(value).ok().filter(|&value| value <= MAX_IMAGE_BYTES).ok_or(ObjectError::TooLarge)
}

impl Reader<'_> {
    fn merge_sections(&mut self) -> Result<(), ObjectError> {
        for (index, section) in self.sections.enumerate() {
            let Some(kind) = Kind::of(section) else { continue };
            let data = &mut self.merged[kind as usize];
            let offset = if self.linked {
                let address = bounded(section.sh_addr(Le))?;
                let start = if kind == Kind::Text { 0 } else { address };
                let offset = address.checked_sub(*data.linked_at.get_or_insert(start));
                offset.ok_or_else(|| ObjectError::OutOfSection(kind.symbol().to_owned()))?
            } else {
                data.append(&[], bounded(section.sh_addralign(Le))?)
            };
            let end = bounded(u64::from(offset).saturating_add(section.sh_size(Le)))?;
            data.bytes.resize(data.bytes.len().max(end as usize), 0);
            let contents = section.data(Le, self.bytes)?;
            data.bytes[offset as usize..][..contents.len()].copy_from_slice(contents);
            self.places.insert(index, Place { kind, offset });
        }
        Ok(())
    }

    /// The byte that a symbol value or relocation offset means in the section `index`.
    fn place(&self, index: SectionIndex, value: u64) -> Option<Place> {
        let start = *self.places.get(&index)?;
        let section = self.sections.section(index).ok()?;
        let within = value.checked_sub(if self.linked { section.sh_addr(Le) } else { 0 })?;
        (within <= section.sh_size(Le))
            .then(|| Place { offset: start.offset + within as u32, ..start })
    }

    fn place_of(&self, symbol: &Sym64<Le>) -> Option<Place> {
        self.place(SectionIndex(symbol.st_shndx(Le).0.into()), symbol.st_value(Le))
    }

    fn name_in(table: &SymbolTable<'_, Elf>, symbol: &Sym64<Le>) -> Result<String, ObjectError> {
        Ok(String::from_utf8_lossy(table.symbol_name(Le, symbol)?).into_owned())
    }

    fn read_relocations(&mut self) -> Result<(), ObjectError> {
        for section in self.sections.iter() {
            let mut entries = Vec::new();
            if let Some((rels, _)) = section.rel(Le, self.bytes)? {
                entries
                    .extend(rels.iter().map(|r| (r.r_offset(Le), r.r_sym(Le), r.r_type(Le), None)));
            } else if let Some((relas, _)) = section.rela(Le, self.bytes)? {
                entries.extend(relas.iter().map(|r| {
                    (r.r_offset(Le), r.r_sym(Le, false), r.r_type(Le, false), Some(r.r_addend(Le)))
                }));
            } else {
                continue;
            }
            let table = self.sections.symbol_table_by_index(Le, self.bytes, section.link(Le))?;
            for (offset, symbol, number, addend) in entries {
                let place = if self.linked {
                    self.places.keys().filter_map(|&index| self.place(index, offset)).find(
                        |place| {
                            (place.offset as usize) < self.merged[place.kind as usize].bytes.len()
                        },
                    )
                } else {
                    self.place(section.info_link(Le), offset)
                };
                // Debug information has relocations too.
                let Some(place) = place else { continue };
                let (kind, symbol, start) = self.resolve(&table, symbol, number.0)?;
                self.add_relocation(place, kind, symbol, start, addend)?;
            }
        }
        Ok(())
    }

    /// A relocation's kind, its symbol, and what merging the sections adds to its addend.
    fn resolve(
        &self,
        table: &SymbolTable<'_, Elf>,
        symbol: u32,
        number: u32,
    ) -> Result<(RelocationKind, String, u32), ObjectError> {
        if number == R_AMDGPU_RELATIVE64 {
            return Ok((RelocationKind::Abs64, TEXT.to_owned(), 0));
        }
        let known = RelocationKind::ALL.into_iter().find(|&(kind, _)| kind as u32 == number);
        let (kind, _) = known.ok_or(ObjectError::UnknownRelocation(number))?;
        let symbol = table.symbol(SymbolIndex(symbol as usize))?;
        Ok(match self.place_of(symbol) {
            Some(place) if symbol.st_type() == elf::STT_SECTION => {
                (kind, place.kind.symbol().to_owned(), place.offset)
            }
            _ => (kind, Self::name_in(table, symbol)?, 0),
        })
    }

    /// Records a relocation, taking an implicit addend out of the field that holds it.
    fn add_relocation(
        &mut self,
        Place { kind: section, offset }: Place,
        kind: RelocationKind,
        symbol: String,
        start: u32,
        addend: Option<i64>,
    ) -> Result<(), ObjectError> {
        let data = &mut self.merged[section as usize];
        let Some(field) = data.bytes[offset as usize..].get_mut(..kind.size()) else {
            return Err(ObjectError::OutOfSection(symbol));
        };
        let mut implicit = [0; 8];
        implicit[8 - field.len()..].copy_from_slice(field);
        let implicit = i64::from_le_bytes(implicit) >> (64 - 8 * field.len());
        field.fill(0);
        let addend = addend.unwrap_or(implicit).wrapping_add(start.into());
        data.relocations.push(Relocation { offset, kind, symbol, addend });
        Ok(())
    }

    fn read_variables(&mut self) -> Result<(), ObjectError> {
        for symbol in self.symbols.iter().filter(|symbol| symbol.st_type() == elf::STT_OBJECT) {
            let name = Self::name_in(&self.symbols, symbol)?;
            let size = bounded(symbol.st_size(Le))?;
            if symbol.st_shndx(Le) == SHN_AMDGPU_LDS {
                let align = bounded(symbol.st_value(Le))?;
                self.object.lds_variables.push(LdsVariable { name, size, align });
            } else if symbol.st_shndx(Le) == elf::SHN_COMMON {
                // A linker would find it room.
                let globals = &mut self.merged[Kind::Globals as usize];
                bounded(globals.bytes.len() as u64 + u64::from(size))?;
                globals.add(&name, &vec![0; size as usize], bounded(symbol.st_value(Le))?);
            } else if let Some(Place { kind, offset }) = self.place_of(symbol) {
                self.merged[kind as usize].variables.push(Variable { name, offset, size });
            }
        }
        self.merged.iter_mut().for_each(|data| data.variables.sort_by_key(|v| v.offset));
        Ok(())
    }

    /// Makes each relocation that names an alias name the function itself.
    fn replace_aliases(&mut self) -> Result<(), ObjectError> {
        let extents = self.extents()?;
        let mut functions = FxHashMap::default();
        for symbol in self.symbols.iter().filter(|symbol| symbol.st_type() == elf::STT_FUNC) {
            let Some(Place { kind: Kind::Text, offset }) = self.place_of(symbol) else { continue };
            let last = extents[..extents.partition_point(|extent| extent.start <= offset)].last();
            functions
                .insert(Self::name_in(&self.symbols, symbol)?, last.map(|extent| &extent.name));
        }
        for extent in &extents {
            functions.remove(&extent.name);
        }
        for relocation in self.merged.iter_mut().flat_map(|data| &mut data.relocations) {
            if let Some(&Some(name)) = functions.get(&relocation.symbol) {
                relocation.symbol.clone_from(name);
            }
        }
        Ok(())
    }

    /// The function symbols in address order, without aliases.
    fn extents(&self) -> Result<Vec<Extent>, ObjectError> {
        let mut extents = Vec::new();
        for symbol in self.symbols.iter() {
            let has_header = symbol.st_type() == STT_AMDGPU_HSA_KERNEL;
            if let Some(Place { kind: Kind::Text, offset: start }) = self.place_of(symbol)
                && (has_header || symbol.st_type() == elf::STT_FUNC)
            {
                let name = Self::name_in(&self.symbols, symbol)?;
                extents.push(Extent { name, start, size: symbol.st_size(Le), has_header });
            }
        }
        // A shader that only returns has no code, and so shares its address with the next function.
        let place = |extent: &Extent| (extent.start, extent.size != 0);
        extents.sort_by_key(place);
        extents.dedup_by_key(|extent| place(extent));
        Ok(extents)
    }

    /// The contents of `.AMDGPU.config`, where each function's settings start with PGM_RSRC1.
    fn settings(&self) -> Result<Vec<Vec<Setting>>, ObjectError> {
        let Some((_, section)) = self.sections.section_by_name(Le, CONFIG_SECTION.as_bytes())
        else {
            return Ok(Vec::new());
        };
        let (pairs, _) = section.data(Le, self.bytes)?.as_chunks();
        let pairs = pairs.iter().map(|&pair| u64::from_le_bytes(pair));
        let settings: Vec<Setting> = pairs.map(|pair| (pair as u32, (pair >> 32) as u32)).collect();
        Ok(registers::split(&settings))
    }

    fn read_functions(&mut self) -> Result<(), ObjectError> {
        let (extents, settings, metadata) =
            (self.extents()?, self.settings()?, metadata(&self.sections, self.bytes)?);
        let mut descriptors = self.take_descriptors()?;
        let target = self.object.target.clone();
        let text = &mut self.merged[Kind::Text as usize];
        text.relocations.sort_by_key(|relocation| relocation.offset);
        for (index, Extent { name, start, size, has_header }) in extents.iter().enumerate() {
            let limit = extents.get(index + 1).map_or(text.bytes.len(), |next| next.start as usize);
            let mut bytes = &text.bytes[*start as usize..limit];
            if *size != 0 {
                bytes =
                    bytes.get(..*size as usize).ok_or(ObjectError::OutOfSection(name.clone()))?;
            }
            let mut offset = *start;
            let mut entry = if *has_header {
                let split = bytes.split_first_chunk::<HEADER_BYTES>();
                let (header, code) = split.ok_or(ObjectError::OutOfSection(name.clone()))?;
                (bytes, offset) = (code, offset + HEADER_BYTES as u32);
                Some(Entry::kernel(descriptor::read_header(header, &target)))
            } else {
                (descriptors.remove(name))
                    .or_else(|| metadata.pal_entry(name, &target))
                    .or_else(|| registers::read_first(settings.get(index)?, &target))
            };
            entry.iter_mut().for_each(|entry| metadata.complete(name, entry));
            if bytes.len() > MAX_FUNCTION_BYTES {
                return Err(ObjectError::LongFunction(name.clone()));
            }
            let code = words_of(bytes);
            if let (abi @ (Abi::Bare | Abi::Pal), Some(entry)) = (self.object.abi, &mut entry) {
                super::padding::settle_user_sgprs(entry, &code, &target, abi);
            }
            let before = |end: u32| text.relocations.partition_point(|r| r.offset < end);
            let own = &text.relocations[before(offset)..before(offset + bytes.len() as u32)];
            let relocations =
                own.iter().map(|r| Relocation { offset: r.offset - offset, ..r.clone() }).collect();
            let name = name.clone();
            self.object.functions.push(Function { name, offset, code, relocations, entry });
        }
        Ok(())
    }

    /// Turns each variable `NAME.kd` into the entry point of the kernel `NAME`.
    fn take_descriptors(&mut self) -> Result<FxHashMap<String, Entry>, ObjectError> {
        let constants = &mut self.merged[Kind::Constants as usize];
        let mut entries = FxHashMap::default();
        let descriptors = constants.variables.extract_if(.., |v| v.name.ends_with(".kd"));
        for Variable { name, offset, .. } in descriptors.collect::<Vec<_>>().into_iter().rev() {
            let rest = constants.bytes.get_mut(offset as usize..);
            let Some(record) = rest.and_then(|rest| rest.first_chunk_mut()) else {
                return Err(ObjectError::OutOfSection(name));
            };
            let config = descriptor::read_descriptor(record, &self.object.target);
            record.fill(0);
            // The writer appends descriptors, so the section would otherwise grow each time.
            if offset as usize + record.len() == constants.bytes.len() {
                constants.bytes.truncate(offset as usize);
            }
            entries.insert(name[..name.len() - ".kd".len()].to_owned(), Entry::kernel(config));
        }
        // Only a descriptor's entry offset is relative.
        constants.relocations.retain(|relocation| relocation.kind != RelocationKind::Rel64);
        if constants.variables.is_empty() && !self.linked && !entries.is_empty() {
            let mut used = self.merged.iter().flat_map(|data| &data.relocations);
            if !used.any(|relocation| relocation.symbol == RODATA) {
                self.merged[Kind::Constants as usize].bytes.clear();
            }
        }
        Ok(entries)
    }

    fn finish(self) -> Result<Object, ObjectError> {
        let [_, constants, globals] = self.merged;
        let mut object = Object { constants, globals, ..self.object };
        object.adopt_wave_size()?;
        Ok(object)
    }
}

impl Entry {
    fn kernel(config: super::Config) -> Self {
        Self { kind: EntryKind::Kernel, config, arguments: None }
    }
}
