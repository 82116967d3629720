//! One form of one function, ready to run: generic MIR for the reference interpreter, or target
//! MIR or machine code for the engine.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use wavesim_core::{Dispatch, Memory, Options, Program, RunError};
use wavesim_driver::{Error, Input, InputKind, Locations, Settings, Source, mir_program};
use wavesim_isa::Target;
use wavesim_isa::abi::Abi;
use wavesim_mir::analysis::returned_registers;
use wavesim_mir::convention::{Convention, Linkage};
use wavesim_mir::{self as mir, CompileStage, Function, Module, Operand, PhysReg, RegFile, r600};
use wavesim_reference::{Compilation, Prepared, View};

use super::Policy;
use super::leftovers::Leftovers;
use crate::record::record;
use crate::reference::{self, Interpretation};
use crate::trace::{Detail, Origin, Trace};

/// A file, with the settings that it was opened with.
pub(crate) struct Opened {
    pub source: Source,
    /// The user's name for it.
    pub file: String,
    pub settings: Settings,
    pub policy: Policy,
    /// The calling convention and the float options that its IR is taken to follow.
    pub compilation: Compilation,
}

/// What executes a form.
#[derive(Clone)]
enum Executable {
    Reference(Arc<Prepared>),
    Engine(Program),
}

/// A function at one stage of its compilation.
#[derive(Clone)]
pub(crate) struct Form {
    /// The name of its file in messages.
    pub name: String,
    /// The function, then any that it calls. None for machine code.
    mir: Option<Arc<Module>>,
    executable: Executable,
    locations: Locations,
    /// The registers that it has been made to show at its end, with the function as it was before.
    leftovers: Option<Arc<(Leftovers, Function)>>,
    pub target: Target,
    pub compiler: mir::convention::Compiler,
    /// Whether a hazard on which the sources disagree counts against it.
    pub strict: bool,
    /// With the next two, how the debugger can make the same form; see [`Replay`](super::Replay).
    pub file: String,
    pub piped_from: Vec<String>,
    pub settings: Settings,
}

/// `settings`, for exactly `target`.
pub(crate) fn for_target(settings: &Settings, target: &Target) -> Settings {
    let mut settings = settings.clone();
    if settings.target.chip_file.is_none() {
        (settings.target.chip, settings.target.generation) = (Some(target.name.clone()), None);
    }
    settings.target.wave = Some(target.wave());
    settings
}

impl Opened {
    pub fn new(source: Source, file: &str, settings: Settings, policy: &Policy) -> Self {
        Self {
            source,
            file: file.to_owned(),
            settings,
            policy: policy.clone(),
            compilation: Compilation::default(),
        }
    }

    pub fn load(input: &Input, settings: &Settings, policy: &Policy) -> Result<Self, Error> {
        let mut file =
            Self::new(Source::load(input, settings)?, input.name(), settings.clone(), policy);
        file.compilation.binds_flags = input.kind() == InputKind::Ir;
        Ok(file)
    }

    /// Function `kernel` as it stands in the file.
    pub fn as_written(&self, kernel: &str) -> Result<Form, Error> {
        self.as_successor(kernel, None)
    }

    /// The same, as a later form of `earlier`. If that has its waits, so must this, and if that
    /// shows its leftovers, so does this.
    pub fn as_successor(&self, kernel: &str, earlier: Option<&Form>) -> Result<Form, Error> {
        let Some(module) = self.source.module() else { return self.machine_code(kernel) };
        let kernel = self.source.pick_kernel(Some(kernel))?;
        let mut function = module.function(kernel).ok_or(Error::NoKernel)?.clone();
        if let Some(earlier) = earlier.filter(|_| !function.has_vregs()) {
            let stage = earlier.function().map_or(CompileStage::WAITS, |function| function.stage);
            function.stage |= stage & CompileStage::WAITS;
            let code =
                earlier.program().and_then(|program| program.code::<wavesim_core::gcn::Code>());
            if code.is_some_and(|code| code.is_padded()) {
                function.stage |= CompileStage::WAIT_STATES;
            }
        }
        if let Some((leftovers, original)) =
            earlier.and_then(|earlier| earlier.leftovers.as_deref())
        {
            let own = leftovers
                .in_later(original, &function)
                .ok_or(Error::NeedsMir("observing the registers that it leaves"))?;
            own.show_in(&mut function);
        }
        self.after(self.stage_name(), function)
    }

    /// Whether llc compiles a trap of this file as one.
    pub fn has_trap_handler(&self) -> bool {
        let is_hsa = |module: &Module| matches!(module.hint.abi(), Abi::Hsa(_));
        let is_turned_off = |text: &str| text.contains("-trap-handler");
        self.source.module().is_some_and(is_hsa)
            && !self.source.text().is_some_and(is_turned_off)
            && !self.compilation.options.values().any(|value| is_turned_off(value))
    }

    fn stage_name(&self) -> &str {
        self.settings.stop_after.as_deref().unwrap_or(Settings::INPUT)
    }

    /// `original`, which is one of the file's functions, made to show its `leftovers`.
    pub(super) fn showing(&self, original: &Function, leftovers: Leftovers) -> Result<Form, Error> {
        let mut function = original.clone();
        leftovers.show_in(&mut function);
        let leftovers = Some(Arc::new((leftovers, original.clone())));
        Ok(Form { leftovers, ..self.after(self.stage_name(), function)? })
    }

    /// A module of `function`, which stands for one of the file's, and of any that it may call.
    pub fn module_of(&self, function: Function) -> Result<Module, Error> {
        let module = self.source.module().ok_or(Error::NeedsMir("a pass"))?;
        let mut seen = FxHashSet::from_iter([function.name.clone()]);
        let pointers = module.globals.iter().flat_map(|global| &global.pointers);
        let mut named: Vec<_> = pointers.map(|pointer| pointer.target.clone()).collect();
        named.extend(symbols(&function));
        let mut functions = vec![function];
        while let Some(name) = named.pop() {
            if seen.insert(name.clone())
                && let Some(callee) = module.function(&name)
            {
                named.extend(symbols(callee));
                functions.push(callee.clone());
            }
        }
        // Our backend inlines, and leaves the callees as they were.
        let is_generic = functions[0].is_generic();
        functions.retain(|function| is_generic || !function.is_generic());
        let Module { ir, hint, globals, .. } = module;
        Ok(Module { ir: ir.clone(), hint: hint.clone(), globals: globals.clone(), functions })
    }

    /// `function`, which is one of the file's as it is after `pass`.
    pub fn after(&self, pass: &str, function: Function) -> Result<Form, Error> {
        let (module, target) = (self.module_of(function)?, self.source.target());
        let function = &module.functions[0];
        let executable = if function.is_generic() {
            let binds_flags = self.compilation.binds_flags && pass == self.stage_name();
            let compilation = Compilation { binds_flags, ..self.compilation.clone() };
            Executable::Reference(Arc::new(Prepared::new(&module, function, target, &compilation)))
        } else {
            Executable::Engine(mir_program(&module, &function.name, target)?)
        };
        let mut form = Form { mir: Some(Arc::new(module)), ..self.form(executable) };
        form.settings.stop_after = Some(pass.to_owned());
        Ok(form)
    }

    /// The encoded words, compiled by our backend if need be.
    pub fn machine_code(&self, kernel: &str) -> Result<Form, Error> {
        Ok(self.encoded(self.source.program(Some(kernel))?))
    }

    /// `program`, which is the machine code of one of the file's functions.
    pub(super) fn encoded(&self, program: Program) -> Form {
        self.form(Executable::Engine(program))
    }

    fn form(&self, mut executable: Executable) -> Form {
        let locations = self.source.locations().clone();
        if let Executable::Engine(program) = &mut executable {
            locations.apply(program);
        }
        Form {
            locations,
            name: self.file.clone(),
            compiler: self.compilation.compiler,
            mir: None,
            executable,
            leftovers: None,
            target: self.source.target().clone(),
            strict: false,
            file: self.file.clone(),
            piped_from: Vec::new(),
            settings: self.settings.clone(),
        }
    }
}

/// The functions and variables that `function` names.
pub(crate) fn symbols(function: &Function) -> impl Iterator<Item = String> {
    function.insts().flat_map(|inst| &inst.operands).filter_map(|operand| match *operand {
        Operand::Global { name, .. } => Some(function[name].to_owned()),
        _ => None,
    })
}

impl Form {
    pub fn held_to(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    pub fn function(&self) -> Option<&Function> {
        self.functions().first()
    }

    /// The function, then any that it may call. None for machine code.
    pub fn functions(&self) -> &[Function] {
        self.mir.as_ref().map_or(&[], |module| &module.functions)
    }

    /// None for IR and generic MIR, which the reference interpreter runs.
    pub fn program(&self) -> Option<&Program> {
        match &self.executable {
            Executable::Engine(program) => Some(program),
            Executable::Reference(_) => None,
        }
    }

    /// The function, if the engine runs it as MIR, with its blocks and observation points.
    /// Finalized R600 MIR is encoded first, and so has neither.
    pub fn function_on_engine(&self) -> Option<&Function> {
        self.function().filter(|function| self.program().is_some() && !r600::is_finalized(function))
    }

    /// Where its parameters and results are, if it is a translation of IR. Other MIR names its
    /// registers itself.
    pub fn convention(&self) -> Option<Convention> {
        let (module, function) = self.mir.as_ref().zip(self.function())?;
        let names_register = |inst: &mir::Inst| inst.regs().any(|r| r.reg.physical().is_some());
        let is_translation = self.program().is_none() && !function.insts().any(names_register);
        let (signature, abi) = (&function.signature, module.hint.abi());
        is_translation.then(|| Convention::new(signature, abi, &self.target, self.compiler))
    }

    /// Whether it is the IR of a shader that hands its results to code which follows it.
    pub fn returns_to_epilog(&self) -> bool {
        let is_shader =
            |own: &Function| matches!(own.signature.convention, mir::CallingConv::Shader(_));
        self.function().is_some_and(is_shader)
            && self.target.gcn().is_some()
            && self.convention().is_some_and(|convention| !convention.results.is_empty())
    }

    /// Whether it is an ordinary function under LLVM's usual convention.
    pub fn is_ordinary(&self) -> bool {
        self.function().is_some_and(|function| {
            function.is_callable() && function.signature.linkage == Linkage::Compute
        })
    }

    /// Whether its prologue has been inserted, if it needs one.
    pub fn has_frame(&self) -> bool {
        let is_framed = |function: &Function| {
            !function.has_vregs() && !function.frame_info.call_frame_is_pending
        };
        self.program().is_some() && self.function().is_none_or(is_framed)
    }

    pub fn shows_leftovers(&self) -> bool {
        self.leftovers.is_some()
    }

    /// Whether it has observation points.
    pub fn has_points(&self) -> bool {
        let is_target = |inst: &mir::Inst| matches!(inst.opcode, mir::Opcode::Gcn(_));
        match &self.executable {
            Executable::Reference(prepared) => prepared.function().insts().any(is_target),
            Executable::Engine(_) => self.function_on_engine().is_some(),
        }
    }

    /// Runs it. `view` says how the reference interpreter takes what a compiler may choose.
    pub fn trace(
        &self,
        dispatch: &Dispatch,
        memory: Memory,
        options: &Options,
        detail: Detail,
        view: View,
    ) -> Result<Trace, RunError> {
        match &self.executable {
            Executable::Engine(program) => record(program, dispatch, memory, options, detail),
            Executable::Reference(prepared) => reference::trace(
                Interpretation { prepared, dispatch, options, view },
                memory,
                detail,
            ),
        }
    }

    pub fn instruction(&self, origin: Origin) -> Option<wavesim_core::Provenance> {
        match &self.executable {
            Executable::Engine(program) => program.sources().get(origin.op).cloned(),
            Executable::Reference(prepared) => {
                let mut source = reference::source(prepared, origin.op)?;
                source.location = source.line.and_then(|line| self.locations.get(line));
                Some(source)
            }
        }
    }

    /// The registers that hold results at the end, and that later forms must leave alike. A scalar
    /// one of target MIR is left to its observation point, as it may be a lane mask.
    pub fn result_registers(&self) -> Vec<String> {
        let registers = match &self.executable {
            Executable::Reference(prepared) => prepared.returned_registers().to_vec(),
            Executable::Engine(_) => {
                let mut returned = self.function().map(returned_registers).unwrap_or_default();
                returned.retain(|register| matches!(register.file, RegFile::Vgpr | RegFile::Gpr));
                returned
            }
        };
        registers.iter().map(PhysReg::to_string).collect()
    }
}
