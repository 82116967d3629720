//! GCN object files: functions, the state that each entry point starts in, and data.
//!
//! An [`Object`] is what is left of a file once the differences between the Mesa, HSA
//! and PAL conventions are read away. It is read from and written to ELF, and
//! [linked](Object::link) into an [`Image`] to be run.

pub mod bundle;
mod config;
mod descriptor;
mod link;
mod listing;
mod metadata;
mod padding;
mod read;
mod registers;
mod write;

use object::elf;

pub use config::{Config, FloatMode, UserSgprs};
pub use link::{Image, LinkedVariable, Placement, Relocation, RelocationKind};
pub use metadata::{Argument, ArgumentKind, RuntimeNotes};

use crate::abi::{Abi, CodeObjectVersion};
use crate::{Stage, Target, WaveSize};

/// The most bytes of code and data in one object.
pub const MAX_IMAGE_BYTES: u32 = 256 << 20;

/// The most bytes in one function that is read: a million instructions of two words. Decoded, code
/// takes hundreds of times its size, and a few bytes of a file can ask for any number of zeros.
const MAX_FUNCTION_BYTES: usize = 8 << 20;
/// Entry points start at a multiple of this many bytes.
const ENTRY_ALIGNMENT: u32 = 256;

const STT_AMDGPU_HSA_KERNEL: elf::SymbolType = elf::SymbolType(10);
const SHN_AMDGPU_LDS: elf::SymbolSection = elf::SymbolSection(0xff00);
const NT_AMDGPU_METADATA: u32 = 32;
/// The bit of `e_flags` that every code object version sets for XNACK "on" and for "any".
const EF_AMDGPU_XNACK: u32 = 0x100;
/// The sections by which LLVM's files are known: one of the compiler's, and one of the linker's.
const LLVM_SECTIONS: [&str; 2] = [".note.GNU-stack", ".comment"];

/// `EI_OSABI` and `EI_ABIVERSION` of an ABI's object files.
fn elf_identity(abi: Abi) -> (u8, u8) {
    match abi {
        Abi::Bare | Abi::R600 => (0, 0),
        Abi::Hsa(version) => (64, (version.number() - CodeObjectVersion::V2.number()) as u8),
        Abi::Pal => (65, 0),
        Abi::Mesa => (66, 0),
    }
}

/// The ABI of an object file with this `EI_OSABI` and `EI_ABIVERSION`.
fn abi_of_elf(os: u8, version: u8) -> Result<Abi, ObjectError> {
    let is_of_os = |abi: &Abi| elf_identity(*abi).0 == os;
    if !is_of_os(&Abi::Hsa(CodeObjectVersion::V2)) {
        return Ok([Abi::Mesa, Abi::Pal].into_iter().find(is_of_os).unwrap_or(Abi::Bare));
    }
    let number = u32::from(version) + CodeObjectVersion::V2.number();
    CodeObjectVersion::numbered(number).map(Abi::Hsa).ok_or(ObjectError::UnknownVersion(number))
}

/// How an entry point receives its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EntryKind {
    /// A kernel: arguments in memory, found through user SGPRs.
    Kernel,
    /// A shader: arguments in registers.
    Shader(Stage),
}

impl EntryKind {
    /// The hardware stage that runs it.
    pub fn stage(self) -> Stage {
        match self {
            Self::Kernel => Stage::Compute,
            Self::Shader(stage) => stage,
        }
    }
}

/// What makes a function launchable.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Kernel or shader.
    pub kind: EntryKind,
    /// Its resources and initial registers.
    pub config: Config,
    /// A kernel's arguments, hidden ones included, where the file lists them.
    pub arguments: Option<Vec<Argument>>,
}

/// A kernel, a shader, or a function that they call.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// Its symbol.
    pub name: String,
    /// The byte offset of its first instruction in the text section.
    pub offset: u32,
    /// Its instruction words.
    pub code: Vec<u32>,
    /// Literals to fill in, at byte offsets from the first instruction.
    pub relocations: Vec<Relocation>,
    /// `None` for a function that can only be called.
    pub entry: Option<Entry>,
}

impl Function {
    /// The byte offset in the text section just past its last instruction.
    pub fn end(&self) -> u32 {
        self.offset.saturating_add((self.code.len() as u32).saturating_mul(4))
    }
}

/// A named range of [`Data`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its symbol.
    pub name: String,
    /// Its byte offset in the section.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
}

/// A variable in local memory whose address the compiler left to the loader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LdsVariable {
    /// Its symbol.
    pub name: String,
    /// Its size in bytes.
    pub size: u32,
    /// Its alignment in bytes.
    pub align: u32,
}

/// A section of data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    /// The initial contents.
    pub bytes: Vec<u8>,
    /// The parts that have names.
    pub variables: Vec<Variable>,
    /// Addresses to fill in.
    pub relocations: Vec<Relocation>,
    /// Its distance from the start of the text section, if a linker has fixed that.
    pub linked_at: Option<u32>,
}

impl Data {
    /// Appends a variable, and gives its offset.
    pub fn add(&mut self, name: &str, bytes: &[u8], align: u32) -> u32 {
        let offset = self.append(bytes, align);
        self.variables.push(Variable { name: name.to_owned(), offset, size: bytes.len() as u32 });
        offset
    }

    fn append(&mut self, bytes: &[u8], align: u32) -> u32 {
        let offset = self.bytes.len().next_multiple_of(align.clamp(1, link::PAGE) as usize);
        self.bytes.resize(offset, 0);
        self.bytes.extend_from_slice(bytes);
        offset as u32
    }
}

/// The contents of one object file.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// The chip, at the wavefront size of the first entry point that records one.
    pub target: Target,
    /// The convention that it follows.
    pub abi: Abi,
    /// Its functions, in address order.
    pub functions: Vec<Function>,
    /// Read-only data: the section `.rodata`.
    pub constants: Data,
    /// Writable data: the section `.data`.
    pub globals: Data,
    /// Local memory that the loader allocates.
    pub lds_variables: Vec<LdsVariable>,
    /// Whether LLVM wrote it.
    pub is_from_llvm: bool,
    /// Whether it says that it may run with XNACK on, where a page fault replays a clause of loads.
    pub allows_xnack: bool,
    /// Whether it is known to be compiled from IR, and so owes all that the calling convention asks.
    /// No file says so.
    pub is_from_ir: bool,
    /// Whether its source has no fence that orders local memory, so that its barriers need not. No
    /// file says so.
    pub lacks_fences: bool,
}

impl Object {
    /// An object with nothing in it.
    pub fn new(target: Target, abi: Abi) -> Self {
        Self {
            target,
            abi,
            functions: Vec::new(),
            constants: Data::default(),
            globals: Data::default(),
            lds_variables: Vec::new(),
            is_from_llvm: false,
            allows_xnack: false,
            is_from_ir: false,
            lacks_fences: false,
        }
    }

    /// Appends a function, aligned and with room for its header.
    pub fn add_function(
        &mut self,
        name: &str,
        code: Vec<u32>,
        relocations: Vec<Relocation>,
        entry: Option<Entry>,
    ) {
        let offset = self.offset_after(self.functions.last(), entry.as_ref());
        self.functions.push(Function { name: name.to_owned(), offset, code, relocations, entry });
    }

    /// The kernels and shaders.
    pub fn entries(&self) -> impl Iterator<Item = (&Function, &Entry)> {
        self.functions.iter().filter_map(|function| Some((function, function.entry.as_ref()?)))
    }

    /// Makes kernels of these functions, each with its mode. PAL's metadata has room for one, and
    /// LLVM writes the bitwise or of all their settings there. That is right for each if they take
    /// the same initial registers, but for how many registers and how much scratch memory they use.
    pub fn share_pal_settings(&mut self, kernels: &[(&str, FloatMode)]) {
        let shared =
            self.entries().map(|(_, entry)| entry).find(|entry| entry.kind == EntryKind::Kernel);
        let Some(mut shared) = shared.cloned().filter(|_| self.abi == Abi::Pal) else { return };
        shared.config = Config { vgprs: 0, sgprs: 0, dynamic_stack: true, ..shared.config };
        let modes: rustc_hash::FxHashMap<_, _> = kernels.iter().copied().collect();
        for function in &mut self.functions {
            if let Some(&mode) = modes.get(function.name.as_str()) {
                let entry = function.entry.insert(shared.clone());
                entry.config.mode = mode;
                padding::settle_user_sgprs(entry, &function.code, &self.target, self.abi);
            }
        }
    }

    /// Where a function goes that follows `previous`.
    fn offset_after(&self, previous: Option<&Function>, entry: Option<&Entry>) -> u32 {
        let end = previous.map_or(0, Function::end).min(MAX_IMAGE_BYTES);
        entry.map_or(end, |entry| end.next_multiple_of(ENTRY_ALIGNMENT) + self.header_bytes(entry))
    }

    /// The size of what lies between an entry point's symbol and its first instruction.
    fn header_bytes(&self, entry: &Entry) -> u32 {
        let has_header = entry.kind == EntryKind::Kernel && self.kernels_have_headers();
        if has_header { descriptor::HEADER_BYTES as u32 } else { 0 }
    }

    fn kernels_have_headers(&self) -> bool {
        matches!(self.abi, Abi::Mesa | Abi::Hsa(CodeObjectVersion::V2))
    }

    /// Takes the target's wavefront size from the entry points.
    fn adopt_wave_size(&mut self) -> Result<(), ObjectError> {
        let recorded: Option<WaveSize> = self.entries().find_map(|(_, entry)| entry.config.wave);
        if let Some(wave) = recorded {
            self.target = self.target.clone().with_wave(wave)?;
        }
        Ok(())
    }
}

/// Why an object could not be read, written or linked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ObjectError {
    /// The ELF structure is damaged.
    #[error("malformed ELF file: {0}")]
    Elf(#[from] object::read::Error),
    /// The ELF structure could not be built.
    #[error("cannot write the ELF file: {0}")]
    Build(#[from] object::build::Error),
    /// The file is for another processor.
    #[error("not an object file for a GCN chip")]
    NotGcn,
    /// The header names a chip that is not in the table.
    #[error("the ELF header names no known GCN chip (EF_AMDGPU_MACH is {0:#x})")]
    UnknownChip(u8),
    /// The header names a version of HSA's code objects that is not in the table.
    #[error("code objects of version {0} are not modelled")]
    UnknownVersion(u32),
    /// The file asks for something that its chip does not have.
    #[error(transparent)]
    Chip(#[from] crate::ChipError),
    /// The metadata note could not be decoded.
    #[error("malformed metadata: {0}")]
    Metadata(#[from] rmp_serde::decode::Error),
    /// The metadata note could not be encoded.
    #[error("cannot write the metadata: {0}")]
    MetadataEncoding(#[from] rmp_serde::encode::Error),
    /// A symbol, header, descriptor or relocation reaches past its section.
    #[error("`{0}` lies outside its section")]
    OutOfSection(String),
    /// Two functions share instructions.
    #[error("`{0}` overlaps the function before it")]
    Overlap(String),
    /// A relocation type that compilers do not emit.
    #[error("relocations of type {0} are not modelled")]
    UnknownRelocation(u32),
    /// The code and data exceed [`MAX_IMAGE_BYTES`].
    #[error("the code and data exceed the limit of {} MiB", MAX_IMAGE_BYTES >> 20)]
    TooLarge,
    /// A function is too long to decode.
    #[error("`{0}` exceeds the limit of {limit} MiB for a function", limit = MAX_FUNCTION_BYTES >> 20)]
    LongFunction(String),
    /// Bare code is empty, or ends within a word.
    #[error("code is made of words of 4 bytes, and this has {0} bytes")]
    NotWords(usize),
    /// A linked file has lost the relocations that an object needs.
    #[error("a linked code object cannot be written out again")]
    AlreadyLinked,
}
