//! Makes a [`Program`] from an object's machine code.

use std::collections::BTreeMap;

use smallvec::smallvec;
use thiserror::Error;
use wavesim_isa::Target;
use wavesim_isa::gcn::object::{
    Config, Entry, EntryKind, FloatMode, Function, Image, Object, ObjectError,
};
use wavesim_isa::gcn::{Codec, CodecError, Flags, Inst, Op, Operand};

use super::abi::{IMAGE, Interface, LAUNCHER, is_return, link_at};
use super::builder::{Action, Builder, Cost, Draft};
use super::lower::is_fork_or_join;
use crate::program::Program;
use crate::source::{Level, Provenance};

/// Why an object gave no program.
#[derive(Debug, Error)]
pub enum LoadError {
    /// The object has no function of this name.
    #[error("there is no function `{0}`")]
    NoEntry(String),
    /// The object does not say what a kernel's first registers hold.
    #[error("the object has no settings for the kernel `{0}`; PAL's merge those of all kernels")]
    NoSettings(String),
    /// The entry point was compiled for wavefronts of another size.
    #[error("`{name}` was compiled for wavefronts of {compiled} lanes, not {asked}")]
    WaveSize {
        /// The entry point.
        name: String,
        /// The size that it records.
        compiled: u32,
        /// The size of the target.
        asked: u32,
    },
    /// The target's machine code is not modelled.
    #[error(transparent)]
    Codec(#[from] CodecError),
    /// The object could not be linked.
    #[error(transparent)]
    Link(#[from] ObjectError),
}

/// One instruction of a function, or a word that is none.
struct Decoded {
    offset: u32,
    end: u32,
    inst: Result<Inst, CodecError>,
}

impl Decoded {
    fn branch_target(&self) -> Option<u32> {
        let inst = self.inst.as_ref().ok().filter(|inst| inst.op.row().has(Flags::TARGET))?;
        Some(self.end.wrapping_add_signed(inst.immediate.wrapping_mul(4)))
    }

    /// Whether it may go to another function, other than by returning.
    fn jumps(&self) -> bool {
        self.inst.as_ref().is_ok_and(|inst| match inst.op {
            Op::S_SETPC_B64 => !is_return(inst),
            op if is_fork_or_join(op) => true,
            op => matches!(op, Op::S_SWAPPC_B64 | Op::S_CALL_B64 | Op::S_GETPC_B64),
        })
    }
}

fn decode(function: &Function, image: &Image, codec: &Codec) -> Vec<Decoded> {
    let (bytes, _) = image.bytes[function.offset as usize..function.end() as usize].as_chunks();
    let words: Vec<u32> = bytes.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let mut decoded = Vec::new();
    let mut at = 0;
    while at < words.len() {
        let result = codec.decode(&words[at..]);
        let next = at + result.as_ref().map_or(1, |&(_, length)| length);
        let [offset, end] = [at, next].map(|index| function.offset + 4 * index as u32);
        decoded.push(Decoded { offset, end, inst: result.map(|(inst, _)| inst) });
        at = next;
    }
    decoded
}

/// What a function, or a shader that can run off its end, returns. Objects do not say, so this is
/// only the first VGPR; a dispatch can ask for more.
fn returned(kind: Option<EntryKind>, code: &[Decoded]) -> Vec<Operand> {
    let ends = |inst: &Inst| matches!(inst.op, Op::S_ENDPGM | Op::S_BRANCH);
    let last = code.last().and_then(|last| last.inst.as_ref().ok());
    let past_end = code.iter().any(|each| {
        each.branch_target().is_some_and(|to| Some(to) == code.last().map(|last| last.end))
    });
    let returns = kind != Some(EntryKind::Kernel) && (past_end || !last.is_some_and(ends));
    returns.then_some(Operand::Vgpr(0)).into_iter().collect()
}

/// The program that starts at the kernel, shader or ordinary function `name` of `object`.
pub fn program(object: &Object, name: &str, target: &Target) -> Result<Program, LoadError> {
    program_at(object, name, target, IMAGE)
}

/// What a function's source says and its object may not. Objects record no mode for an ordinary
/// function or for Mesa's graphics shaders, and PAL's describe only one shader of each stage.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    /// `None` for an ordinary function.
    pub kind: Option<EntryKind>,
    /// The mode that it starts in.
    pub mode: FloatMode,
}

/// The same as [`program`], for a function whose source is known.
pub fn declared_program(
    object: &Object,
    name: &str,
    target: &Target,
    declaration: Declaration,
) -> Result<Program, LoadError> {
    load(object, name, target, IMAGE, Some(declaration))
}

/// The same as [`program`], with the object linked at `base`.
pub(crate) fn program_at(
    object: &Object,
    name: &str,
    target: &Target,
    base: u64,
) -> Result<Program, LoadError> {
    load(object, name, target, base, None)
}

fn interface(
    object: &Object,
    function: &Function,
    target: &Target,
    declaration: Option<Declaration>,
) -> Result<Interface, LoadError> {
    let recorded = function.entry.as_ref();
    let kind = declaration.map_or(recorded.map(|entry| entry.kind), |declared| declared.kind);
    let mut interface = match (kind, recorded) {
        (None, _) => Interface::of_function(object.abi, target),
        (Some(EntryKind::Kernel), None) => {
            return Err(LoadError::NoSettings(function.name.clone()));
        }
        (Some(EntryKind::Kernel), Some(entry)) => {
            return Ok(Interface::of_entry(object.abi, entry, target));
        }
        (Some(kind), _) => {
            let unknown = || Config { dynamic_stack: true, ..Config::default() };
            let config = recorded.map_or_else(unknown, |entry| entry.config.clone());
            Interface::of_entry(object.abi, &Entry { kind, config, arguments: None }, target)
        }
    };
    interface.config.mode = declaration.map_or(interface.config.mode, |declared| declared.mode);
    Ok(interface)
}

fn load(
    object: &Object,
    name: &str,
    target: &Target,
    base: u64,
    declaration: Option<Declaration>,
) -> Result<Program, LoadError> {
    let found = object.functions.iter().find(|function| function.name == name);
    let main = found.ok_or_else(|| LoadError::NoEntry(name.to_owned()))?;
    let codec = Codec::new(target)?;
    let mut interface = interface(object, main, target, declaration)?;
    interface.is_from_llvm = object.is_from_llvm;
    interface.waits_at_barriers = !object.lacks_fences;
    interface.waits_at_calls = object.is_from_ir && declaration.is_some_and(|it| it.kind.is_none());
    interface.allows_xnack = object.allows_xnack;
    if let Some(compiled) = interface.config.wave.filter(|&wave| wave != target.wave()) {
        let (compiled, asked) = (compiled.lanes(), target.wave().lanes());
        return Err(LoadError::WaveSize { name: name.to_owned(), compiled, asked });
    }
    let image = link_at(object, interface.config.lds_bytes, base)?;
    let mut code = decode(main, &image, &codec);
    if interface.config.preload_dwords > 0 {
        code.retain(|each| each.offset >= main.offset + Config::PRELOAD_PROLOGUE_BYTES);
    }
    let mut functions = vec![(main, code)];
    let jumps = functions[0].1.iter().any(Decoded::jumps);
    if jumps {
        let callable =
            object.functions.iter().filter(|other| other.entry.is_none() && other.name != name);
        functions.extend(callable.map(|function| (function, decode(function, &image, &codec))));
    }
    interface.returns = returned(interface.kind, &functions[0].1);
    let mut builder = Builder::new(target);
    for (function, code) in functions {
        append(&mut builder, function, code, &codec, jumps, &image);
        let is_shader =
            function.name == name && matches!(interface.kind, Some(EntryKind::Shader(_)));
        let action = match is_shader {
            true => Action::Return,
            false => Action::Illegal(format!("execution runs off the end of `{}`", function.name)),
        };
        let text = format!("; end of {}", function.name);
        builder.push(Provenance { text, ..Provenance::default() }, Cost::Free, [action]);
    }
    if interface.kind.is_none() {
        builder.place_address(LAUNCHER);
        let text = format!("; {name} has returned");
        builder.push(Provenance { text, ..Provenance::default() }, Cost::Free, [Action::Return]);
    }
    Ok(builder.finish(name, Level::Wave, interface, image))
}

fn append(
    builder: &mut Builder,
    function: &Function,
    code: Vec<Decoded>,
    codec: &Codec,
    jumps: bool,
    image: &Image,
) {
    let base = image.base();
    let undefined = function.relocations.iter().filter(|r| image.address(&r.symbol).is_none());
    let undefined: BTreeMap<_, _> =
        undefined.map(|r| (function.offset + r.offset, &r.symbol)).collect();
    let starts = |offset| code.binary_search_by_key(&offset, |each| each.offset).is_ok();
    let targets = code.iter().filter_map(Decoded::branch_target);
    let valid = targets.filter(|&offset| offset == function.end() || starts(offset));
    let labels: BTreeMap<_, _> = valid.map(|offset| (offset, builder.label())).collect();
    let arrive = |builder: &mut Builder, offset: u32| {
        labels.get(&offset).into_iter().for_each(|&label| builder.place(label));
    };
    for decoded in code {
        arrive(builder, decoded.offset);
        if jumps {
            builder.place_address(base + u64::from(decoded.offset));
        }
        let target = decoded.branch_target();
        let mnemonic = match &decoded.inst {
            Ok(inst) => codec.mnemonic(inst),
            Err(_) => ".long".to_owned(),
        };
        let (text, action) = match decoded.inst {
            Ok(inst) => {
                let text = codec.display(&inst);
                let missing = undefined.range(decoded.offset..decoded.end).next();
                let action = match target.map(|offset| labels.get(&offset)) {
                    _ if let Some((_, name)) = missing => {
                        Action::NotModelled(format!("`{name}`, which the file does not define,"))
                    }
                    Some(Some(&label)) => Action::Branch(inst, label),
                    Some(None) if inst.op != Op::S_CALL_B64 => Action::Illegal(
                        "the branch target is no instruction of this function".into(),
                    ),
                    _ => Action::Machine(inst),
                };
                (text, action)
            }
            Err(error) => {
                let word = function.code[(decoded.offset - function.offset) as usize / 4];
                (format!(".long {word:#010x}"), Action::NotModelled(format!("this word ({error})")))
            }
        };
        let source =
            Provenance { text, mnemonic, address: Some(decoded.offset), ..Provenance::default() };
        let pc = base + u64::from(decoded.end);
        let draft = Draft { actions: smallvec![action], cost: Cost::Plain, pc, return_address: pc };
        builder.push_draft(source, draft);
    }
    arrive(builder, function.end());
}
