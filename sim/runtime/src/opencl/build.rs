//! From OpenCL C to kernels that can run, by way of the cache.
//!
//! A program's binary is its IR, under a comment that says what it is and for which chip. So it is
//! a `.ll` file too, and it follows `--compiler`. An ELF object that lists its kernels' arguments is
//! also taken as a binary.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use opencl_sys::*;
use serde_bytes::ByteBuf;
use wavesim_driver::opencl::{self, Unit};
use wavesim_driver::vet::{self, Tool};
use wavesim_driver::{
    CompileSettings, Error, Input, InputKind, Original, Settings, Source, ToolError, has_backend,
};
use wavesim_mir::{Param, TargetHint, ir};

use super::device::MAX_GROUP_SIZE;
use super::signature::{self, Declaration};
use crate::cache::{self, Cache, Entry};
use crate::gpu::{Gpu, Kernel, apart};

/// The name of a program in clang's messages.
const SOURCE_NAME: &str = "<program>";

/// What makes the same text compile to something else another time.
const VOLATILE: [&str; 3] = ["__DATE__", "__TIME", "__has_include"];

const BINARY_KINDS: [(cl_program_binary_type, &str); 3] = [
    (CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, "object"),
    (CL_PROGRAM_BINARY_TYPE_LIBRARY, "library"),
    (CL_PROGRAM_BINARY_TYPE_EXECUTABLE, "executable"),
];

/// Why there is no program. Each has the text for the log.
pub enum Failure {
    Options(String),
    Code(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.cause() {
            Error::Tool(ToolError::Refused { complaint, .. })
                if complaint.contains("error: unknown argument") =>
            {
                Self::Options(complaint.clone())
            }
            _ => Self::Code(error.to_string()),
        }
    }
}

#[derive(Clone)]
pub struct Binary {
    pub kind: cl_program_binary_type,
    pub code: Arc<Input>,
    /// The source, if it was built from one in one step.
    pub original: Option<Arc<Original>>,
}

impl Binary {
    fn heading(gpu: &Gpu, kind: cl_program_binary_type) -> String {
        let noun =
            BINARY_KINDS.iter().find(|(known, _)| *known == kind).map_or("", |(_, noun)| noun);
        format!("; OpenCL {noun} for {}\n", gpu.target)
    }

    pub fn of_ir(gpu: &Gpu, kind: cl_program_binary_type, ir: &str) -> Self {
        let body =
            if ir.starts_with("; OpenCL") { ir.split_once('\n').unwrap_or_default().1 } else { ir };
        let text = Self::heading(gpu, kind) + body;
        Self { kind, code: Arc::new(Input::new(SOURCE_NAME, InputKind::Ir, text)), original: None }
    }

    /// None if `bytes` are no binary for this device.
    pub fn read(gpu: &Gpu, bytes: Vec<u8>) -> Option<Self> {
        let mut kinds = BINARY_KINDS.into_iter().map(|(kind, _)| kind);
        if let Some(kind) =
            kinds.find(|&kind| bytes.starts_with(Self::heading(gpu, kind).as_bytes()))
        {
            return Some(Self {
                kind,
                code: Arc::new(Input::new(SOURCE_NAME, InputKind::Ir, bytes)),
                original: None,
            });
        }
        let code = Arc::new(Input::new(SOURCE_NAME, InputKind::Object, bytes));
        open_object(gpu, &code).ok()?;
        Some(Self { kind: CL_PROGRAM_BINARY_TYPE_EXECUTABLE, code, original: None })
    }
}

fn open_object(gpu: &Gpu, object: &Input) -> Result<Source, Error> {
    Source::load(object, &object_settings(gpu))
}

fn object_settings(gpu: &Gpu) -> Settings {
    Settings::new(gpu.session.target.clone(), CompileSettings::default())
}

fn cache_entry(gpu: &Gpu, inputs: &[&str]) -> Option<Entry> {
    static CACHE: LazyLock<Option<Cache>> = LazyLock::new(Cache::of_user);
    let cache = if gpu.session.skips_cache { None } else { CACHE.as_ref() }?;
    Some(cache.entry(&[&[&gpu.target.to_ron(), &gpu.target.to_string()[..]], inputs].concat()))
}

/// Compiles `source` with the program's `options`, which may name `headers` by their folder.
pub fn compile(
    gpu: &Gpu,
    source: &str,
    options: &str,
    headers: Option<&Path>,
) -> Result<(Unit, Original), Failure> {
    let mut settings = gpu.session.compile.clone();
    let words = shlex::split(options).ok_or(Failure::Options(Error::OpenQuote.to_string()))?;
    let words = vet::arguments(Tool::Clang, &words, &settings.clang_args).map_err(|refusal| {
        let allowing = refusal.options.join(" ");
        Failure::Options(format!(
            "unknown options; to pass them to clang, give `sim exec` {allowing}"
        ))
    })?;
    let is_too_new = |word: &&String| {
        word.strip_prefix("-cl-std=")
            .is_some_and(|version| !version.to_uppercase().starts_with("CL1."))
    };
    if let Some(word) = words.iter().find(is_too_new) {
        return Err(Failure::Options(format!("{word}: the device has OpenCL C 1.2")));
    }
    // The user's come last, and so win.
    settings.clang_args.splice(..0, words);
    settings.includes.splice(..0, headers.map(Into::into));

    let entry = front_end_entry(gpu, source, &settings.words().to_string());
    let input = Input::new(SOURCE_NAME, InputKind::OpenCl, source);
    if let Some(unit) = entry.as_ref().and_then(Entry::get) {
        return Ok((unit, Original { input, settings }));
    }
    let unit = opencl::compile(&input, &gpu.target, &settings)?;
    if let (Some(entry), false) = (entry, unit.has_headers) {
        entry.put(&unit);
    }
    Ok((unit, Original { input, settings }))
}

/// None where clang's output may depend on more than its input and its own file. A clang that the
/// user has named may be a script, or have libraries that are being worked on.
fn front_end_entry(gpu: &Gpu, source: &str, options: &str) -> Option<Entry> {
    let is_volatile = |word: &&str| source.contains(word) || options.contains(word);
    // `@FILE` has clang read more options.
    let reads_options = options.contains('@');
    if env::var_os("WAVESIM_CLANG").is_some() || reads_options || VOLATILE.iter().any(is_volatile) {
        return None;
    }
    let [clang, libclc] = opencl::tools(&gpu.target);
    let clang = cache::identity(&which::which(clang).ok()?)?;
    cache_entry(gpu, &["clang", &clang, &cache::identity(&libclc)?, options, source])
}

/// Joins compiled objects and libraries.
pub fn link(gpu: &Gpu, units: &[Binary], kind: cl_program_binary_type) -> Result<Binary, Failure> {
    let texts = units.iter().map(|unit| unit.code.text()).collect::<Result<Vec<_>, _>>()?;
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    Ok(Binary::of_ir(gpu, kind, &opencl::link(&texts, &gpu.target)?))
}

/// One kernel of a program that has been built.
pub struct Built {
    pub declaration: Declaration,
    params: Vec<Param>,
    code: Arc<Input>,
    /// Its machine code, or why the backend gave none.
    compiled: Result<Arc<Source>, String>,
    decoded: OnceLock<Result<Arc<Kernel>, String>>,
}

impl Built {
    /// Why it cannot be run, as far as building has shown.
    pub fn problem(&self) -> Option<&str> {
        self.compiled.as_ref().err().map(String::as_str)
    }

    /// It is decoded when it is first asked for.
    pub fn kernel(&self) -> Result<Arc<Kernel>, String> {
        let decode = || {
            let source = self.compiled.clone()?;
            let Declaration { name, required_group: group, .. } = &self.declaration;
            let program =
                apart(|| source.program(Some(name))).map_err(|error| error.to_string())?;
            Ok(Arc::new(Kernel {
                program,
                params: self.params.clone(),
                resources: source.resources(name),
                max_group_size: group.map_or(MAX_GROUP_SIZE, |sizes| sizes.iter().product()) as u32,
                calls_host: source.calls_host(name),
                code: self.code.clone(),
                source,
            }))
        };
        self.decoded.get_or_init(decode).clone()
    }
}

/// The kernels of an executable. One that our backend cannot compile does not spoil the others.
pub fn kernels(gpu: &Gpu, binary: &Binary) -> Result<Vec<Arc<Built>>, Failure> {
    let built = |declaration, params, compiled| {
        let code = binary.code.clone();
        Arc::new(Built { declaration, params, code, compiled, decoded: OnceLock::new() })
    };
    if binary.code.kind() == InputKind::Object {
        let source = Arc::new(open_object(gpu, &binary.code)?);
        let kernel = |name: &str| {
            let unlisted =
                || Failure::Code(format!("the object does not list the arguments of `{name}`"));
            let declaration = Declaration { name: name.into(), ..Declaration::default() };
            Ok(built(declaration, source.params(name).ok_or_else(unlisted)?, Ok(source.clone())))
        };
        return source.kernels().into_iter().map(kernel).collect();
    }

    let text = binary.code.text()?;
    if let names @ [_, ..] = &signature::undefined(&text)[..] {
        return Err(Failure::Code(format!("error: undefined functions: {}", names.join(", "))));
    }
    let declared = ir::declarations(&text, 1, &TargetHint::default());
    let mut signatures = declared.map_err(|error| Failure::Code(error.to_string()))?.signatures;
    let declarations = signature::kernels(&text);
    let compiled = apart(|| machine_code(gpu, binary, &text, &declarations))?;
    let kernels = declarations.into_iter().zip(compiled).map(|(declaration, compiled)| {
        let params = signatures.remove(&declaration.name).unwrap_or_default().params;
        built(declaration, params, compiled)
    });
    let kernels: Vec<_> = kernels.collect();
    match kernels.iter().map(|kernel| kernel.problem()).collect::<Option<Vec<_>>>() {
        Some(problems) if !problems.is_empty() => Err(Failure::Code(problems.join("\n"))),
        _ => Ok(kernels),
    }
}

/// An ELF object, and its lines of IR.
type Compiled = (ByteBuf, BTreeMap<String, Vec<u32>>);

/// For each of `kernels`, the code that holds it.
fn machine_code(
    gpu: &Gpu,
    binary: &Binary,
    ir: &str,
    kernels: &[Declaration],
) -> Result<Vec<Result<Arc<Source>, String>>, Error> {
    let (settings, input) = (gpu.session.settings(), &*binary.code);
    let as_ir = || Original { input: input.clone(), settings: CompileSettings::default() }.into();
    let original = binary.original.clone().unwrap_or_else(as_ir);
    if kernels.is_empty() {
        return Ok(Vec::new());
    }
    // What an llc makes is not kept, since whoever names one may be changing it.
    if settings.compile.compiler.is_some() || settings.stop_after.is_some() {
        let mut source = Source::load(input, &settings)?;
        source.set_original(original);
        return Ok(vec![Ok(Arc::new(source)); kernels.len()]);
    }
    if !has_backend(&gpu.target) {
        return Err(Error::NoMachineCode(gpu.target.name.clone()));
    }
    let entry = cache_entry(gpu, &["backend", &format!("{:?}", settings.backend_options()), ir]);
    let objects: Vec<Result<Compiled, String>> = match entry.as_ref().and_then(Entry::get) {
        Some(objects) => objects,
        None => {
            let source = Source::load(input, &settings)?;
            let compile = |kernel: &Declaration| {
                let object = source.object(Some(&kernel.name), &mut |_, _| ());
                object
                    .and_then(|object| Ok((object.to_elf()?.into(), object.lines().clone())))
                    .map_err(|error| format!("`{}`: {}", kernel.name, error.cause()))
            };
            let objects = kernels.iter().map(compile).collect();
            entry.inspect(|entry| entry.put(&objects));
            objects
        }
    };
    let ir: Arc<str> = ir.into();
    let open = |compiled: Result<Compiled, String>| {
        let (elf, lines) = compiled?;
        let object = Input::new(SOURCE_NAME, InputKind::Object, elf.into_vec());
        let source = Source::precompiled(ir.clone(), &object, lines, &object_settings(gpu));
        let mut source = source.map_err(|error| error.to_string())?;
        source.set_original(original.clone());
        Ok(Arc::new(source))
    };
    Ok(objects.into_iter().map(open).collect())
}
