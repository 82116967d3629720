//! Machine code of either family: read from a file or emitted, written out, and loaded to run.

mod completion;

use std::collections::{BTreeMap, BTreeSet};

use wavesim_backend::Options;
use wavesim_core::Program;
use wavesim_core::gcn::Declaration;
use wavesim_isa::gcn::object::{self as gcn, ArgumentKind, EntryKind, bundle};
use wavesim_isa::{Chip, Family, ListingError, Stage, Target, chip_of_listing, r600};
use wavesim_mir::{
    AddressSpace, CallingConv, Function, Line, Module, Param, Signature, StackKind, Ty,
};

use crate::debug_info::Dwarf;
use crate::interface::{Interface, Resources};
use crate::tools::Assembly;
use crate::{Element, Error, Input, InputKind, Settings};

/// The byte of an ELF header that says whether the file is 32-bit, as the R600 family's are.
const ELF_CLASS: usize = 4;

/// Kernels and shaders as encoded words, with their constant data.
#[derive(Clone, Debug)]
pub struct Object {
    contents: Contents,
    /// For code that we compiled: by function, the input's line for each word of the family,
    /// or 0.
    pub(crate) lines: BTreeMap<String, Vec<u32>>,
    /// For an object from elsewhere, its line tables.
    dwarf: Option<Dwarf>,
    /// For the same functions, what no object records.
    frames: BTreeMap<String, Frame>,
}

#[derive(Clone, Copy, Debug)]
struct Frame {
    bytes: u32,
    spills: u32,
}

impl Frame {
    fn of(function: &Function) -> Self {
        let spilled = function
            .frame
            .values()
            .filter(|object| matches!(object.kind, StackKind::Spill | StackKind::SgprSpill));
        Self {
            bytes: function.frame_info.stack_bytes,
            spills: spilled.fold(0, |all, object| all.saturating_add(object.size / 4)),
        }
    }
}

#[derive(Clone, Debug)]
enum Contents {
    R600(r600::Object),
    Gcn(gcn::Object),
}

impl Object {
    fn new(contents: Contents) -> Self {
        Self { contents, lines: BTreeMap::new(), dwarf: None, frames: BTreeMap::new() }
    }

    /// Reads an object, a listing or bare words.
    pub(crate) fn read(input: &Input, settings: &Settings) -> Result<Self, Error> {
        match input.kind() {
            InputKind::Listing => return Self::from_listing(input, settings),
            InputKind::Words => Self::from_words(input.bytes(), settings),
            _ => match bundle::in_file(input.bytes())[..] {
                [] => Self::from_elf(input.bytes()),
                [only] => Self::from_bundle(only, settings),
                ref several => Err(Error::SeveralBundles(several.len())),
            },
        }
        .map_err(|error| error.within(input.name()))
    }

    /// Reads an ELF file.
    pub fn from_elf(bytes: &[u8]) -> Result<Self, Error> {
        let contents = match bytes.get(ELF_CLASS) {
            Some(1) => Contents::R600(r600::Object::from_elf(bytes).map_err(Error::object)?),
            _ => Contents::Gcn(gcn::Object::from_elf(bytes).map_err(Error::object)?),
        };
        Ok(Self { dwarf: Dwarf::of(bytes), ..Self::new(contents) })
    }

    /// The object for the chosen chip, which need not be chosen if there is only one.
    fn from_bundle(bytes: &[u8], settings: &Settings) -> Result<Self, Error> {
        let plain = bundle::unpacked(bytes).map_err(Error::object)?;
        let chip = match settings.target.chip()? {
            Some(chip) => chip,
            None => {
                let entries = bundle::entries(&plain).map_err(Error::object)?;
                let chips = entries.iter().filter_map(|entry| entry.target.split(':').next());
                match Vec::from_iter(chips.collect::<BTreeSet<_>>())[..] {
                    [] => return Err(Error::NoKernel),
                    [only] => Chip::named(only)?,
                    ref chips => return Err(Error::WhichChip(chips.join(", "))),
                }
            }
        };
        Self::from_elf(&bundle::code_for(&plain, &chip).map_err(Error::object)?)
    }

    fn from_words(bytes: &[u8], settings: &Settings) -> Result<Self, Error> {
        let chip = settings.target.chip()?.ok_or(Error::BareWords)?;
        if chip.family() == Family::Gcn {
            let kind = settings.compile.stage.map_or(EntryKind::Kernel, EntryKind::Shader);
            let object = gcn::Object::from_words(bytes, settings.target.target()?, kind);
            return Ok(Self::new(Contents::Gcn(object.map_err(Error::object)?)));
        }
        let stage = settings.compile.stage.ok_or(Error::BareWords)?;
        let object = r600::Object::from_words(bytes, chip, stage).map_err(Error::object)?;
        Ok(Self::new(Contents::R600(object)))
    }

    fn from_listing(input: &Input, settings: &Settings) -> Result<Self, Error> {
        let text = input.text()?;
        let (given, wave) = (settings.target.chip()?, settings.target.wave);
        if let Some(assembly) = Assembly::of(&text) {
            let assembled = assembly.assemble(wave).map_err(Error::from);
            return assembled
                .and_then(|elf| Self::from_elf(&elf))
                .map_err(|e| e.within(input.name()));
        }
        let contents =
            chip_of_listing(&text, given.as_ref()).and_then(|chip| match chip.family() {
                Family::R600 => r600::Object::from_listing(&text, Some(&chip)).map(Contents::R600),
                Family::Gcn => {
                    gcn::Object::from_listing(&text, Some(&chip), wave).map(Contents::Gcn)
                }
            });
        let located = |ListingError { line, column, cause }| {
            Error::syntax(input.name(), &text, line, column, cause.to_string())
        };
        contents.map(Self::new).map_err(located)
    }

    /// Encodes functions that have been through every pass.
    pub fn emit(module: &Module, target: &Target, options: &Options) -> Result<Self, Error> {
        let (contents, lines) = match target.family() {
            Family::R600 => {
                let emitted = wavesim_backend::r600::emit(module, target, options)?;
                (Contents::R600(emitted.object), emitted.lines)
            }
            Family::Gcn => {
                let emitted = wavesim_backend::gcn::emit(module, target)?;
                (Contents::Gcn(emitted.object), emitted.lines)
            }
        };
        let names = module.functions.iter().map(|function| function.name.clone());
        let frames = names.clone().zip(module.functions.iter().map(Frame::of)).collect();
        let numbers = |lines: Vec<Line>| lines.iter().map(|l| l.number().unwrap_or(0)).collect();
        let lines = names.zip(lines.into_iter().map(numbers)).collect();
        Ok(Self { contents, lines, dwarf: None, frames })
    }

    /// For code that we compiled: by function, the line of IR or MIR behind each word, or 0.
    pub fn lines(&self) -> &BTreeMap<String, Vec<u32>> {
        &self.lines
    }

    /// The ELF file.
    pub fn to_elf(&self) -> Result<Vec<u8>, Error> {
        match &self.contents {
            Contents::R600(object) => object.to_elf().map_err(Error::object),
            Contents::Gcn(object) => object.to_elf().map_err(Error::object),
        }
    }

    /// The disassembly, which reads back as the same code.
    pub fn to_listing(&self) -> Result<String, Error> {
        match &self.contents {
            Contents::R600(object) => object.to_listing().map_err(Error::object),
            Contents::Gcn(object) => object.to_listing().map_err(Error::object),
        }
    }

    /// The target that it was made for.
    pub fn target(&self) -> Target {
        match &self.contents {
            Contents::R600(object) => Target::new(object.chip.clone()),
            Contents::Gcn(object) => object.target.clone(),
        }
    }

    /// Whether it says what size its wavefronts have. One of ordinary functions alone does not.
    pub(crate) fn records_wave(&self) -> bool {
        match &self.contents {
            Contents::R600(_) => true,
            Contents::Gcn(object) => object.entries().any(|(_, entry)| entry.config.wave.is_some()),
        }
    }

    /// The names of its kernels and shaders.
    pub fn kernels(&self) -> Vec<&str> {
        match &self.contents {
            Contents::R600(object) => object.kernels.iter().map(|k| k.name.as_str()).collect(),
            Contents::Gcn(object) => object.entries().map(|(f, _)| f.name.as_str()).collect(),
        }
    }

    /// The names of all its functions, ordinary ones too.
    pub fn functions(&self) -> Vec<&str> {
        match &self.contents {
            Contents::R600(_) => self.kernels(),
            Contents::Gcn(object) => object.functions.iter().map(|f| f.name.as_str()).collect(),
        }
    }

    /// Whether a kernel takes the buffer for calls to the host.
    pub(crate) fn calls_host(&self, kernel: &str) -> bool {
        let Contents::Gcn(object) = &self.contents else { return false };
        let buffer = ArgumentKind::Hidden(wavesim_isa::abi::LaunchValue::HostcallBuffer);
        let entry = object.entries().find(|(function, _)| function.name == kernel);
        entry.iter().flat_map(|(_, entry)| &entry.arguments).flatten().any(|a| a.kind == buffer)
    }

    /// The names of its constant tables.
    pub(crate) fn constants(&self) -> Vec<&str> {
        match &self.contents {
            Contents::R600(object) => object.data.iter().map(|data| data.name.as_str()).collect(),
            Contents::Gcn(object) => {
                object.constants.variables.iter().map(|table| table.name.as_str()).collect()
            }
        }
    }

    pub(crate) fn resources(&self, kernel: &str) -> Option<Resources> {
        let frame = self.frames.get(kernel);
        let spills = frame.map(|frame| frame.spills);
        Some(match &self.contents {
            Contents::R600(object) => {
                let config = &object.kernels.iter().find(|k| k.name == kernel)?.config;
                Resources {
                    local_bytes: config.lds_dwords.saturating_mul(4),
                    private_bytes: frame.map_or(0, |frame| frame.bytes),
                    vector_registers: config.gprs.into(),
                    scalar_registers: 0,
                    spills,
                }
            }
            Contents::Gcn(object) => {
                let config = &object.entries().find(|(f, _)| f.name == kernel)?.1.config;
                Resources {
                    local_bytes: config.lds_bytes,
                    private_bytes: config.scratch_bytes,
                    vector_registers: config.vgprs,
                    scalar_registers: config.sgprs,
                    spills,
                }
            }
        })
    }

    /// Drops every kernel and shader but one.
    pub(crate) fn keep_only(&mut self, kernel: &str) {
        match &mut self.contents {
            Contents::R600(object) => object.kernels.retain(|k| k.name == kernel),
            Contents::Gcn(object) => {
                object.functions.retain(|f| f.name == kernel || f.entry.is_none())
            }
        }
    }

    /// Decodes one kernel for the engine.
    pub fn program(&self, kernel: &str, target: &Target) -> Result<Program, Error> {
        self.declared_program(kernel, target, None)
    }

    /// The same, with the function's signature in the source if that is known.
    pub(crate) fn declared_program(
        &self,
        kernel: &str,
        target: &Target,
        signature: Option<&Signature>,
    ) -> Result<Program, Error> {
        let mut program = match (&self.contents, signature.map(declaration)) {
            (Contents::R600(object), _) => {
                let index = object.kernels.iter().position(|k| k.name == kernel);
                wavesim_core::r600::load(object, index.ok_or(Error::NoKernel)?, target)
                    .map_err(Error::object)?
            }
            (Contents::Gcn(object), Some(declared)) => {
                wavesim_core::gcn::declared_program(object, kernel, target, declared)
                    .map_err(Error::object)?
            }
            (Contents::Gcn(object), None) => {
                wavesim_core::gcn::program(object, kernel, target).map_err(Error::object)?
            }
        };
        self.locate(&mut program);
        Ok(program)
    }

    /// Gives a program that was decoded from `elf` the source lines in that file's DWARF, if any.
    pub fn locate_by_dwarf(elf: &[u8], program: &mut Program) {
        if Dwarf::of(elf).is_some()
            && let Ok(object) = Self::from_elf(elf)
        {
            object.locate(program);
        }
    }

    /// Ties the instructions of one of its kernels to the lines that they came from.
    fn locate(&self, program: &mut Program) {
        let kernel = program.name().to_owned();
        // An address as a function and a number of words in it.
        let within = |address: u32| match &self.contents {
            Contents::R600(_) => Some((kernel.as_str(), address)),
            Contents::Gcn(object) => {
                let holds = |f: &&gcn::Function| (f.offset..f.end()).contains(&address);
                let function = object.functions.iter().find(holds)?;
                Some((function.name.as_str(), (address - function.offset) / 4))
            }
        };
        if let Some(dwarf) = &self.dwarf {
            let word_bytes = if matches!(self.contents, Contents::R600(_)) { 8 } else { 4 };
            dwarf.apply(program, |address| {
                within(address).map(|(function, word)| (function, word * word_bytes))
            });
        } else if !self.lines.is_empty() {
            program.set_lines(|address| {
                let (function, word) = within(address)?;
                self.lines.get(function)?.get(word as usize).copied().filter(|&line| line != 0)
            });
        }
    }

    /// The ABI that it was compiled for.
    pub(crate) fn abi(&self) -> wavesim_isa::abi::Abi {
        match &self.contents {
            Contents::R600(_) => wavesim_isa::abi::Abi::R600,
            Contents::Gcn(object) => object.abi,
        }
    }

    /// Only our backend lists the arguments of a GCN kernel for Mesa, and its objects do not say
    /// which triple their source had.
    pub(crate) fn may_narrow_pointers(&self) -> bool {
        let Contents::Gcn(object) = &self.contents else { return true };
        object.abi == wavesim_isa::abi::Abi::Mesa
            && object.entries().any(|(_, entry)| entry.arguments.is_some())
    }

    pub(crate) fn interface(&self, kernel: &str) -> Interface {
        let (convention, params) = match &self.contents {
            Contents::R600(object) => match object.kernels.iter().find(|k| k.name == kernel) {
                Some(k) if k.stage != Stage::Compute => (CallingConv::Shader(k.stage), None),
                _ => (CallingConv::Kernel, None),
            },
            Contents::Gcn(object) => match object.entries().find(|(f, _)| f.name == kernel) {
                Some((_, gcn::Entry { kind: EntryKind::Shader(stage), .. })) => {
                    (CallingConv::Shader(*stage), None)
                }
                None => (CallingConv::Callable, None),
                found => {
                    let listed = found.and_then(|(_, entry)| entry.arguments.as_ref());
                    (
                        CallingConv::Kernel,
                        listed.map(|list| list.iter().filter_map(param).collect()),
                    )
                }
            },
        };
        Interface { convention, params, ..Interface::default() }
    }
}

fn declaration(signature: &Signature) -> Declaration {
    let kind = match signature.convention {
        CallingConv::Kernel => Some(EntryKind::Kernel),
        CallingConv::Shader(stage) => Some(EntryKind::Shader(stage)),
        CallingConv::Callable | CallingConv::Fragment => None,
    };
    Declaration { kind, mode: wavesim_mir::gcn::requested_mode(signature) }
}

/// An argument in HSA metadata as a parameter; none for one that the runtime supplies.
fn param(argument: &gcn::Argument) -> Option<Param> {
    let named = argument.type_name.as_deref().and_then(Element::of_opencl);
    let ty = match argument.kind {
        ArgumentKind::Hidden(_) => return None,
        ArgumentKind::Value if let Some((element, length)) = named => {
            let scalar = Ty::scalar(element.bits() as _);
            Some(if length == 1 { scalar } else { scalar.vector(length as u16) })
        }
        ArgumentKind::Buffer => Some(Ty::pointer(AddressSpace::GLOBAL, 64)),
        ArgumentKind::Local(_) => Some(Ty::pointer(AddressSpace::LOCAL, 32)),
        ArgumentKind::Value | ArgumentKind::Opaque => None,
    };
    // Metadata has offsets instead of alignments; the largest that divides one reproduces it.
    let align = 1 << argument.offset.trailing_zeros().min(16);
    Some(Param {
        name: argument.name.clone(),
        ty,
        is_float: named.is_some_and(|(element, _)| element.is_float()),
        size: argument.size,
        align,
        type_name: named.and(argument.type_name.clone()),
        ..Param::default()
    })
}
