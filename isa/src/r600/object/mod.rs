//! Object files: kernels with their configuration, and the constant data that they read.
//!
//! Kernels and data share one text section, and a kernel reads the data through a fetch buffer
//! that holds that section. So the address of a symbol is its offset in the section.

mod config;
mod read;
mod write;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use config::Config;

use super::Code;
use crate::chip::R600Generation;
use crate::elf::{CONFIG_SECTION, bytes_of, words_of};
use crate::{Chip, Stage};

/// The largest text section.
const MAX_TEXT_BYTES: usize = 256 << 20;

const KERNEL_ALIGNMENT: u32 = 256;

/// What llc fills the gaps of a text section with: GCN's `s_nop`, oddly.
const FILLER: [u8; 4] = 0xBF80_0000_u32.to_le_bytes();

const R_AMDGPU_ABS32: object::elf::RelocationType = object::elf::RelocationType(6);

/// A 32-bit word to which the address of a symbol is added.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The word's offset in bytes from the start of its kernel or data.
    pub offset: u32,
    /// The name of a kernel or of some data.
    pub symbol: String,
}

/// One kernel or shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    /// Its symbol.
    pub name: String,
    /// The stage that it runs in.
    pub stage: Stage,
    /// The resources that it declares.
    pub config: Config,
    /// Its machine code, before relocation.
    pub words: Vec<u32>,
    /// The literals that hold addresses.
    pub relocations: Vec<Relocation>,
}

/// One constant table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    /// Its symbol.
    pub name: String,
    /// Whether the symbol is visible outside the object.
    pub exported: bool,
    /// Its alignment in bytes.
    pub align: u32,
    /// Its contents, before relocation.
    pub bytes: Vec<u8>,
    /// The words that hold addresses.
    pub relocations: Vec<Relocation>,
}

/// The contents of an object file or a listing.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// The R600-family chip that it is for.
    pub chip: Arc<Chip>,
    /// Its kernels and shaders, in order.
    pub kernels: Vec<Kernel>,
    /// Its constant tables, in order.
    pub data: Vec<Data>,
}

/// An [`Object`] with its relocations applied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// The whole text section, which a kernel reads as fetch buffer 2.
    pub bytes: Vec<u8>,
    /// The words of each kernel.
    pub kernels: Vec<Vec<u32>>,
}

/// Why an object cannot be read, linked or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ObjectError {
    /// The file is not well-formed ELF.
    #[error("malformed ELF file: {0}")]
    Read(#[from] object::read::Error),
    /// The ELF file could not be laid out.
    #[error("cannot write the ELF file: {0}")]
    Write(#[from] object::build::Error),
    /// The file is ELF for something else.
    #[error("not an object file for an R600-family chip")]
    NotR600,
    /// The chip is of the other family.
    #[error("{0} is not an R600-family chip")]
    WrongFamily(String),
    /// There is nothing to run.
    #[error("the file has no kernel or shader")]
    NoKernel,
    /// Bare words end in the middle of a word.
    #[error("{0} bytes are not a whole number of 32-bit words")]
    PartialWord(usize),
    /// A symbol or one of its relocations does not lie within its section.
    #[error("symbol {0:?} or one of its relocations lies out of bounds")]
    OutOfBounds(String),
    /// `.AMDGPU.config` does not describe each function once.
    #[error("{CONFIG_SECTION} describes {configs} functions, and the file has {functions}")]
    ConfigCount {
        /// The number of descriptions.
        configs: usize,
        /// The number of functions.
        functions: usize,
    },
    /// A relocation is of a kind that R600 code does not use.
    #[error("relocations of type {0} are not modelled")]
    RelocationType(u32),
    /// A relocation names a symbol that is not constant data of the object.
    #[error("symbol {0:?} is not defined as constant data")]
    Undefined(String),
    /// Two symbols have one name.
    #[error("symbol {0:?} is defined twice")]
    Duplicate(String),
    /// Code and data are past the limit.
    #[error("code and data are larger than {} MiB", MAX_TEXT_BYTES >> 20)]
    TooLarge,
}

/// Where a kernel or table lies in the text section.
struct Piece<'a> {
    name: &'a str,
    start: usize,
    size: usize,
    relocations: &'a [Relocation],
}

/// The text section before relocation.
struct Text<'a> {
    bytes: Vec<u8>,
    /// The kernels, then the tables.
    pieces: Vec<Piece<'a>>,
    by_name: FxHashMap<&'a str, usize>,
}

impl<'a> Text<'a> {
    fn append(
        &mut self,
        name: &'a str,
        align: u32,
        bytes: &[u8],
        relocations: &'a [Relocation],
    ) -> Result<(), ObjectError> {
        let start = self.bytes.len().next_multiple_of(align.max(1) as usize);
        if start + bytes.len() > MAX_TEXT_BYTES {
            return Err(ObjectError::TooLarge);
        }
        if relocations.iter().any(|relocation| relocation.offset as usize + 4 > bytes.len()) {
            return Err(ObjectError::OutOfBounds(name.to_owned()));
        }
        if self.by_name.insert(name, self.pieces.len()).is_some() {
            return Err(ObjectError::Duplicate(name.to_owned()));
        }
        self.bytes.extend((self.bytes.len()..start).map(|offset| FILLER[offset % 4]));
        self.bytes.extend(bytes);
        self.pieces.push(Piece { name, start, size: bytes.len(), relocations });
        Ok(())
    }
}

/// Adds to the little-endian word at `offset`. `None` if there is no such word.
fn add_to_word(bytes: &mut [u8], offset: usize, addend: u32) -> Option<()> {
    let word = bytes.get_mut(offset..)?.first_chunk_mut()?;
    *word = u32::from_le_bytes(*word).wrapping_add(addend).to_le_bytes();
    Some(())
}

impl Object {
    /// An object of one program, named `main`, given as bare little-endian words. It declares
    /// the registers that it names, all local memory, and no stack size.
    pub fn from_words(bytes: &[u8], chip: Arc<Chip>, stage: Stage) -> Result<Self, ObjectError> {
        match bytes.len() {
            0 => return Err(ObjectError::NoKernel),
            length if length > MAX_TEXT_BYTES => return Err(ObjectError::TooLarge),
            length if length % 4 != 0 => return Err(ObjectError::PartialWord(length)),
            _ => {}
        }
        let mut object = Self { chip, kernels: Vec::new(), data: Vec::new() };
        let words = words_of(bytes);
        // Words that do not decode are reported by whatever goes on to use them.
        let code = Code::decode(&words, object.generation()?).unwrap_or_default();
        let config = Config::implied_by(&code, &object.chip);
        let name = "main".to_owned();
        object.kernels.push(Kernel { name, stage, config, words, relocations: Vec::new() });
        Ok(object)
    }

    /// The generation of its chip.
    pub fn generation(&self) -> Result<R600Generation, ObjectError> {
        let chip = self.chip.r600().ok_or_else(|| ObjectError::WrongFamily(self.chip.name.clone()));
        Ok(chip?.generation)
    }

    /// Lays out the text section and applies the relocations.
    pub fn link(&self) -> Result<Image, ObjectError> {
        let Text { mut bytes, pieces, by_name } = self.text()?;
        for piece in &pieces {
            for Relocation { offset, symbol } in piece.relocations {
                let target = by_name.get(symbol.as_str());
                let target = target.ok_or_else(|| ObjectError::Undefined(symbol.clone()))?;
                let address = pieces[*target].start as u32;
                add_to_word(&mut bytes, piece.start + *offset as usize, address);
            }
        }
        let kernels = pieces[..self.kernels.len()].iter();
        let kernels = kernels.map(|piece| words_of(&bytes[piece.start..][..piece.size])).collect();
        Ok(Image { bytes, kernels })
    }

    fn text(&self) -> Result<Text<'_>, ObjectError> {
        let mut text =
            Text { bytes: Vec::new(), pieces: Vec::new(), by_name: FxHashMap::default() };
        for kernel in &self.kernels {
            let bytes = bytes_of(&kernel.words);
            text.append(&kernel.name, KERNEL_ALIGNMENT, &bytes, &kernel.relocations)?;
        }
        for data in &self.data {
            text.append(&data.name, data.align, &data.bytes, &data.relocations)?;
        }
        Ok(text)
    }
}
