//! A file of code, opened for one target.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use wavesim_backend::Options;
use wavesim_isa::abi::Abi;
use wavesim_isa::{Suggestion, Target};
use wavesim_mir::{self as mir, LlcFacts, Module, Signature};

use crate::interface::Resources;
use crate::target::{OwnTarget, Tie};
use crate::{
    CompileSettings, Error, Input, InputKind, Ir, Llc, LlcOutput, Locations, Object, Settings,
    sanitize,
};

/// The most instructions in one function of MIR or IR.
pub(crate) const MAX_INSTRUCTIONS: usize = 1_000_000;

/// The most kernels that a message lists.
const LISTED_KERNELS: usize = 8;

/// Has clang leave each statement and variable as it was written, with the same macros defined.
const UNOPTIMISED: [&str; 3] = ["-g", "-Xclang", "-disable-llvm-passes"];

/// Code, with the target and the switches that it will be compiled and run for.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) target: Target,
    pub(crate) options: Options,
    pub(crate) stop_after: Option<String>,
    pub(crate) code: Code,
    /// Those of the IR that an outside compiler made machine code of.
    pub(crate) signatures: BTreeMap<String, Signature>,
    text: Option<Arc<str>>,
    pub(crate) locations: OnceLock<Locations>,
    /// The source or the IR that it was made from.
    pub(crate) original: Option<Arc<Original>>,
    pub(crate) sanitizing: Arc<sanitize::Cache>,
    /// The folder of its file.
    pub(crate) folder: Option<PathBuf>,
    /// What each kernel took when it was last compiled.
    compiled: Arc<Mutex<BTreeMap<String, Resources>>>,
}

/// OpenCL C, HIP or IR, with what clang is told about it.
#[derive(Clone, Debug)]
pub struct Original {
    /// The text.
    pub input: Input,
    /// Its macros, folders of headers and arguments.
    pub settings: CompileSettings,
}

/// The two forms that code has once it is opened.
#[derive(Clone, Debug)]
pub(crate) enum Code {
    Mir(Module),
    Machine(Object),
}

impl Source {
    pub(crate) fn compiled(&self) -> MutexGuard<'_, BTreeMap<String, Resources>> {
        self.compiled.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Opens a file of any kind, or standard input for `-`.
    pub fn open(path: impl AsRef<Path>, settings: &Settings) -> Result<Self, Error> {
        Self::load(&Input::open(path)?, settings)
    }

    /// Opens code that has been read already.
    pub fn load(input: &Input, settings: &Settings) -> Result<Self, Error> {
        let mut source = Self::of_input(input, settings)?;
        source.folder = input.folder().map(Into::into);
        if input.kind().gives_ir() {
            let original = Original { input: input.clone(), settings: settings.compile.clone() };
            source.set_original(original.into());
        }
        Ok(source)
    }

    /// Opens an object that [`Self::object`] made of `ir` earlier, and that had these
    /// [lines](Object::lines) then.
    pub fn precompiled(
        ir: Arc<str>,
        object: &Input,
        lines: BTreeMap<String, Vec<u32>>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let mut source = Self::load(object, settings)?;
        if let Code::Machine(object) = &mut source.code {
            object.lines = lines;
        }
        Ok(Self { text: Some(ir), ..source })
    }

    /// Says what this code was made from.
    pub fn set_original(&mut self, original: Arc<Original>) {
        self.original = Some(original);
    }

    /// The OpenCL C or HIP that clang made this code from, if it is at hand.
    pub fn original(&self) -> Option<&Original> {
        self.original.as_deref().filter(|original| original.input.kind().needs_clang())
    }

    /// What [`Self::as_written`] gives, made anew.
    pub(crate) fn translate_afresh(&self) -> Result<Option<Self>, Error> {
        let module = match (&self.original, self.module()) {
            (Some(original), _) => return self.translate(original).map(Some),
            (None, Some(module)) if module.functions.iter().all(|f| f.is_generic()) => module,
            (None, _) => return Ok(None),
        };
        let source = Self::new(
            &self.name,
            self.target.clone(),
            Code::Mir(module.clone()),
            &Settings::default(),
        )?;
        Ok(Some(Self { text: self.text.clone(), ..source }))
    }

    fn translate(&self, Original { input, settings }: &Original) -> Result<Self, Error> {
        let mut settings = CompileSettings { compiler: None, ..settings.clone() };
        settings.clang_args.extend(UNOPTIMISED.map(String::from));
        let ir = Ir::for_target(input, &self.target, &settings)?;
        let module = ir.module()?;
        let source =
            Self::new(&ir.name, self.target.clone(), Code::Mir(module), &Settings::default())?;
        Ok(Self { text: Some(ir.text.into()), ..source })
    }

    fn of_input(input: &Input, settings: &Settings) -> Result<Self, Error> {
        let name = input.name();
        match input.kind() {
            InputKind::Ir | InputKind::OpenCl | InputKind::Hip => {
                Self::of_ir(Ir::of(input, settings)?, settings)
            }
            _ if settings.compile.compiler.is_some() => {
                Err(Error::NeedsIr("--compiler").within(name))
            }
            InputKind::Mir => {
                let text = input.text()?;
                let module =
                    mir::read(&text).map_err(|error| Error::reading(name, &text, error))?;
                if module.functions.iter().all(|function| function.insts().next().is_none()) {
                    return Err(Error::NotSelected.within(name));
                }
                Ok(Self { text: Some(text.into()), ..Self::of_module(name, module, settings)? })
            }
            InputKind::Listing | InputKind::Object | InputKind::Words => {
                let object = Object::read(input, settings)?;
                let mut own = OwnTarget::exactly(&object.target());
                if input.kind() == InputKind::Object && !object.records_wave() {
                    own.wave = settings.target.wave.or(own.wave);
                }
                let target = settings.target.settle(&own);
                Self::new(
                    name,
                    target.map_err(|e| e.within(name))?,
                    Code::Machine(object),
                    settings,
                )
            }
        }
    }

    /// Opens MIR that is in memory, and verifies it.
    pub fn of_module(name: &str, module: Module, settings: &Settings) -> Result<Self, Error> {
        let target =
            settings.target.settle(&own_target(&module)).map_err(|error| error.within(name))?;
        Self::new(name, target, Code::Mir(module), settings)
    }

    /// Translates IR to generic MIR, whichever compiler it is meant for.
    pub fn translated(ir: &Ir, settings: &Settings) -> Result<Self, Error> {
        let (target, mut module) = ir.import(settings)?;
        // What the hidden arguments are depends on the compiler.
        if let Abi::Hsa(_) = module.hint.abi()
            && let Some(facts) = ir.llc.as_ref().and_then(Llc::facts)
        {
            module.assume(facts);
        }
        let source = Self::new(&ir.name, target, Code::Mir(module), settings)?;
        Ok(Self { text: Some(ir.text.as_str().into()), ..source })
    }

    /// Translates IR to generic MIR, or has its `llc` compile it.
    pub(crate) fn of_ir(ir: Ir, settings: &Settings) -> Result<Self, Error> {
        let Ir { name, text, llc: Some(llc), .. } = &ir else {
            return Self::translated(&ir, settings);
        };
        let (target, signatures) = ir.declare(settings)?;
        let name = format!("{name} (compiled by {})", llc.program.display());
        let stop_after = settings.stop_after.as_deref();
        match stop_after.or((!has_machine_code(&target)).then_some(Llc::LAST_MIR_PASS)) {
            Some(pass) => {
                let output = llc.run(text, &target, LlcOutput::StopAfter(pass))?;
                let text = String::from_utf8_lossy(&output.stdout);
                let module =
                    mir::read(&text).map_err(|error| Error::reading(&name, &text, error))?;
                let mut source = Self::new(&name, target, Code::Mir(module), settings)?;
                if let Some(facts) = llc.facts() {
                    source.assume(facts.after(pass));
                }
                Ok(Self {
                    compiled: Arc::default(),
                    stop_after: Some(Settings::INPUT.into()),
                    text: Some(text.into()),
                    ..source
                })
            }
            None => {
                let output = llc.run(text, &target, LlcOutput::Object)?;
                let mut object =
                    Object::from_elf(&output.stdout).map_err(|error| error.within(&name))?;
                object
                    .declare(signatures.iter().map(|(name, signature)| (name.as_str(), signature)));
                Ok(Self {
                    compiled: Arc::default(),
                    signatures,
                    ..Self::new(&name, target, Code::Machine(object), settings)?
                })
            }
        }
    }

    fn new(name: &str, target: Target, mut code: Code, settings: &Settings) -> Result<Self, Error> {
        if let Code::Mir(module) = &mut code {
            if let Some(huge) =
                module.functions.iter().find(|f| f.insts().count() > MAX_INSTRUCTIONS)
            {
                return Err(Error::TooManyInstructions(huge.name.clone()).within(name));
            }
            module.set_aside_broken().map_err(|error| Error::from(error).within(name))?;
        }
        Ok(Self {
            compiled: Arc::default(),
            name: name.into(),
            target,
            options: settings.backend_options(),
            stop_after: settings.stop_after.clone(),
            code,
            signatures: BTreeMap::new(),
            text: None,
            locations: OnceLock::new(),
            original: None,
            sanitizing: Arc::default(),
            folder: None,
        })
    }

    /// Says which `llc` wrote this code, or is to compile it, so that nothing rests on what was
    /// inferred from the text: `source.assume(facts.after("postrapseudos"))`, with the `facts` of
    /// [`Llc::facts`]. Machine code says all that itself.
    pub fn assume(&mut self, llc: LlcFacts) {
        if let Code::Mir(module) = &mut self.code {
            module.assume(llc);
        }
    }

    /// Says that this is machine code for `source`. An object does not tell of every function how it
    /// is entered, nor in which floating-point mode.
    pub fn declare_like(&mut self, source: &Self) {
        if let (Code::Machine(object), Some(module)) = (&mut self.code, source.module()) {
            object.declare(module.functions.iter().map(|f| (f.name.as_str(), &f.signature)));
            object.complete_from(module, source.text().unwrap_or_default());
            let declared = module
                .functions
                .iter()
                .filter(|f| f.signature.convention != mir::CallingConv::Fragment);
            self.signatures.extend(declared.map(|f| (f.name.clone(), f.signature.clone())));
        }
    }

    /// Says that this IR was compiled as `compiled`, whose triple `llc` may have been given apart.
    pub fn follow_triple_of(&mut self, compiled: &Self) {
        let abi = match &compiled.code {
            Code::Machine(object) => object.abi(),
            Code::Mir(module) if module.hint.triple.is_some() => module.hint.abi(),
            Code::Mir(_) => return,
        };
        if let Code::Mir(module) = &mut self.code
            && module.functions.iter().all(|function| function.is_generic())
            && self.target.family() == compiled.target.family()
        {
            module.hint.triple = Some(abi.triple().into());
            if let Abi::Hsa(version) = abi {
                module.hint.code_object = Some(version);
            }
        }
    }

    /// Its name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The target.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The MIR or IR that line numbers refer to; none for machine code from elsewhere.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// The MIR as it was read or translated; none for machine code.
    pub fn module(&self) -> Option<&Module> {
        match &self.code {
            Code::Mir(module) => Some(module),
            Code::Machine(_) => None,
        }
    }

    /// The functions that can be launched: the kernels, shaders and fragments, or else all.
    pub fn kernels(&self) -> Vec<&str> {
        let entries = match &self.code {
            Code::Mir(module) => {
                let entries = module.functions.iter().filter(|function| !function.is_callable());
                entries.map(|function| function.name.as_str()).collect()
            }
            Code::Machine(object) => object.kernels(),
        };
        if entries.is_empty() { self.function_names() } else { entries }
    }

    /// The names of all its functions.
    pub fn function_names(&self) -> Vec<&str> {
        match &self.code {
            Code::Mir(module) => module.functions.iter().map(|f| f.name.as_str()).collect(),
            Code::Machine(object) => object.functions(),
        }
    }

    /// The function of this name, or the only C++ kernel that goes by it. With no name, the only one that can be launched.
    pub fn pick_kernel(&self, name: Option<&str>) -> Result<&str, Error> {
        if let Some(found) = self.function_names().into_iter().find(|&known| Some(known) == name) {
            return Ok(found);
        }
        let kernels = self.kernels();
        let is_meant =
            |kernel: &&str| name.is_some_and(|name| crate::symbol::goes_by(kernel, name));
        if let [only] = Vec::from_iter(kernels.iter().copied().filter(is_meant))[..] {
            return Ok(only);
        }
        let mut known = kernels[..kernels.len().min(LISTED_KERNELS)].join(", ");
        if kernels.len() > LISTED_KERNELS {
            known += &format!(" and {} more", kernels.len() - LISTED_KERNELS);
        }
        let error = match (name, &kernels[..]) {
            (_, []) => Error::NoKernel,
            (None, &[only]) => return Ok(only),
            (None, _) => Error::WhichKernel(known),
            (Some(name), _) => Error::UnknownKernel {
                name: name.into(),
                suggestion: Suggestion::new(name, kernels),
                known,
            },
        };
        Err(error.within(&self.name))
    }
}

/// Whether the encodings of `target` are modelled.
pub fn has_machine_code(target: &Target) -> bool {
    target.gcn().is_none_or(|chip| chip.instruction_set().is_some())
}

/// Whether the backend compiles for a target.
pub fn has_backend(target: &Target) -> bool {
    has_machine_code(target)
}

fn own_target(module: &Module) -> OwnTarget {
    let selected =
        module.functions.iter().find_map(|function| Some((function, function.family()?)));
    let function = selected.map(|(function, _)| function).or(module.functions.first());
    let mut own = OwnTarget::stated(&module.hint, function.map(|function| &function.signature));
    let Some(function) = function else { return own };
    // Our own passes have run for the target of the `RUN:` line, whatever the IR was made for.
    if function.progress.is_some() {
        own = OwnTarget::stated(&module.hint, None);
    }
    if let Some((_, family)) = selected {
        let is_certain =
            function.progress.is_some() || function.signature.attribute("target-cpu").is_some();
        own.tie = if is_certain { Tie::Code } else { Tie::Family };
        own.family = Some(family);
    }
    own
}
