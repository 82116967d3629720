//! Relocations, and the linking of an object into the bytes that a launch maps.

use rustc_hash::FxHashMap;

use super::{Data, MAX_IMAGE_BYTES, Object, ObjectError};
use crate::elf::bytes_of;

/// The alignment of each section of an image, and the largest that is honoured within one.
pub(super) const PAGE: u32 = 4096;

/// The address of a symbol that the file does not define. Nothing is ever mapped there.
const UNDEFINED: u64 = 0xdead << 48;

/// The symbols that stand for the start of each section.
pub(super) const TEXT: &str = ".text";
pub(super) const RODATA: &str = ".rodata";
pub(super) const DATA: &str = ".data";

/// How a [`Relocation`] is computed, from the symbol S, the addend A, its own address P
/// and the symbol's slot G in the global offset table. The values are ELF's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RelocationKind {
    /// The lower half of S + A.
    Abs32Lo = 1,
    /// The upper half of S + A.
    Abs32Hi = 2,
    /// S + A, in 64 bits.
    Abs64 = 3,
    /// S + A - P.
    Rel32 = 4,
    /// S + A - P, in 64 bits.
    Rel64 = 5,
    /// S + A.
    Abs32 = 6,
    /// G + A - P.
    GotPcRel = 7,
    /// The lower half of G + A - P.
    GotPcRel32Lo = 8,
    /// The upper half of G + A - P.
    GotPcRel32Hi = 9,
    /// The lower half of S + A - P.
    Rel32Lo = 10,
    /// The upper half of S + A - P.
    Rel32Hi = 11,
}

impl RelocationKind {
    /// Each kind with the suffix that it gives a symbol in a listing.
    pub(super) const ALL: [(Self, &str); 11] = [
        (Self::Abs32Lo, "@abs32@lo"),
        (Self::Abs32Hi, "@abs32@hi"),
        (Self::Abs64, "@abs64"),
        (Self::Rel32, "@rel32"),
        (Self::Rel64, "@rel64"),
        (Self::Abs32, "@abs32"),
        (Self::GotPcRel, "@gotpcrel"),
        (Self::GotPcRel32Lo, "@gotpcrel32@lo"),
        (Self::GotPcRel32Hi, "@gotpcrel32@hi"),
        (Self::Rel32Lo, "@rel32@lo"),
        (Self::Rel32Hi, "@rel32@hi"),
    ];

    /// The size of the field that it fills, in bytes.
    pub(super) fn size(self) -> usize {
        if matches!(self, Self::Abs64 | Self::Rel64) { 8 } else { 4 }
    }

    fn through_table(self) -> bool {
        matches!(self, Self::GotPcRel | Self::GotPcRel32Lo | Self::GotPcRel32Hi)
    }

    /// The value for the field at `place`, where `target` is S + A or G + A.
    fn apply(self, target: u64, place: u64) -> u64 {
        let relative = target.wrapping_sub(place);
        match self {
            Self::Abs32Lo | Self::Abs32 | Self::Abs64 => target,
            Self::Abs32Hi => target >> 32,
            Self::Rel32 | Self::Rel64 | Self::Rel32Lo => relative,
            Self::GotPcRel | Self::GotPcRel32Lo => relative,
            Self::Rel32Hi | Self::GotPcRel32Hi => relative >> 32,
        }
    }
}

/// A field that depends on where a symbol is loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The field's byte offset in its function or section.
    pub offset: u32,
    /// How it is computed.
    pub kind: RelocationKind,
    /// A function, a variable, or the section `.text`, `.rodata` or `.data`.
    pub symbol: String,
    /// What is added to the symbol's address.
    pub addend: i64,
}

/// What the loader decides.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// The address of the text section.
    pub base: u64,
    /// The first free byte of local memory.
    pub lds_start: u32,
    /// The first two dwords of the scratch buffer's resource.
    pub scratch_resource: [u32; 2],
}

/// A variable of an [`Image`] in global memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkedVariable {
    /// Its symbol.
    pub name: String,
    /// The address of its first byte.
    pub address: u64,
    /// Its size in bytes.
    pub size: u32,
    /// False for a constant.
    pub is_writable: bool,
}

/// An object with every address filled in.
#[derive(Clone, Debug)]
pub struct Image {
    /// Code, constants and writable data, from [`Placement::base`] on.
    pub bytes: Vec<u8>,
    /// The first free byte of local memory after the object's variables.
    pub lds_end: u32,
    base: u64,
    symbols: FxHashMap<String, u64>,
    variables: Vec<LinkedVariable>,
    table_slots: FxHashMap<String, u64>,
}

impl Image {
    /// The address of its first byte.
    pub fn base(&self) -> u64 {
        self.base
    }

    /// Its constants and writable variables, each of which lies wholly within [`Image::bytes`].
    pub fn variables(&self) -> &[LinkedVariable] {
        &self.variables
    }

    /// The address of a function or variable.
    pub fn address(&self, symbol: &str) -> Option<u64> {
        self.symbols.get(symbol).copied()
    }

    /// The address of a slot of the global offset table that holds `address`, the
    /// address of `symbol`.
    pub fn table_slot(&mut self, symbol: &str, address: u64) -> u64 {
        *self.table_slots.entry(symbol.to_owned()).or_insert_with(|| {
            let offset = self.bytes.len().next_multiple_of(size_of::<u64>());
            self.bytes.resize(offset, 0);
            self.bytes.extend(address.to_le_bytes());
            self.base + offset as u64
        })
    }

    fn place(&mut self, offset: u32, bytes: &[u8]) -> Result<(), ObjectError> {
        let range = offset as usize..offset as usize + bytes.len();
        if range.end > MAX_IMAGE_BYTES as usize {
            return Err(ObjectError::TooLarge);
        }
        self.bytes.resize(self.bytes.len().max(range.end), 0);
        self.bytes[range].copy_from_slice(bytes);
        Ok(())
    }

    fn define(&mut self, symbol: &str, offset: u32) {
        self.symbols.insert(symbol.to_owned(), self.base + u64::from(offset));
    }

    /// Places a section after what is there already, and gives its offset.
    fn place_data(&mut self, section: &str, data: &Data) -> Result<u32, ObjectError> {
        let next = self.bytes.len() as u32;
        let aligned = if data.bytes.is_empty() { next } else { next.next_multiple_of(PAGE) };
        let start = data.linked_at.unwrap_or(aligned);
        self.place(start, &data.bytes)?;
        self.define(section, start);
        for variable in &data.variables {
            let offset = start.saturating_add(variable.offset);
            self.define(&variable.name, offset);
            if let Some(room) = (data.bytes.len() as u32).checked_sub(variable.offset) {
                self.variables.push(LinkedVariable {
                    name: variable.name.clone(),
                    address: self.base + u64::from(offset),
                    size: variable.size.min(room),
                    is_writable: section == DATA,
                });
            }
        }
        Ok(start)
    }

    fn relocate(&mut self, start: u32, relocation: &Relocation) -> Result<(), ObjectError> {
        let Relocation { offset, kind, symbol, addend } = relocation;
        let mut target = self.address(symbol).unwrap_or(UNDEFINED);
        if kind.through_table() {
            target = self.table_slot(symbol, target);
        }
        let at = start as usize + *offset as usize;
        let value = kind.apply(target.wrapping_add_signed(*addend), self.base + at as u64);
        let field = self.bytes.get_mut(at..at + kind.size());
        let field = field.ok_or_else(|| ObjectError::OutOfSection(symbol.clone()))?;
        field.copy_from_slice(&value.to_le_bytes()[..kind.size()]);
        Ok(())
    }
}

impl Object {
    /// Lays the sections out one after the other and applies every relocation. A symbol that is
    /// not defined spoils only the code that uses it, and has no [`Image::address`].
    pub fn link(&self, placement: Placement) -> Result<Image, ObjectError> {
        let mut image = Image {
            bytes: Vec::new(),
            lds_end: placement.lds_start,
            base: placement.base,
            symbols: FxHashMap::default(),
            variables: Vec::new(),
            table_slots: FxHashMap::default(),
        };
        image.define(TEXT, 0);
        for (index, dword) in placement.scratch_resource.into_iter().enumerate() {
            image.symbols.insert(format!("SCRATCH_RSRC_DWORD{index}"), dword.into());
        }
        for variable in &self.lds_variables {
            let start = image.lds_end.checked_next_multiple_of(variable.align.max(1));
            let start = start.ok_or(ObjectError::TooLarge)?;
            image.symbols.insert(variable.name.clone(), start.into());
            image.lds_end = start.saturating_add(variable.size);
        }
        image.symbols.insert("llvm.amdgcn.groupstaticsize".into(), image.lds_end.into());
        for function in &self.functions {
            image.place(function.offset, &bytes_of(&function.code))?;
            image.define(&function.name, function.offset);
        }
        let constants = image.place_data(RODATA, &self.constants)?;
        let globals = image.place_data(DATA, &self.globals)?;

        let code = self.functions.iter().map(|function| (function.offset, &function.relocations));
        let data = [(constants, &self.constants.relocations), (globals, &self.globals.relocations)];
        for (start, relocations) in code.chain(data) {
            relocations.iter().try_for_each(|relocation| image.relocate(start, relocation))?;
        }
        Ok(image)
    }
}
