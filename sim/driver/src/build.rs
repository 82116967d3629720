//! Takes a [`Source`] through the backend, to MIR at any stage, an object, or a program.

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use wavesim_backend::{Context, Options, Pass, gcn, passes};
use wavesim_core::Program;
use wavesim_isa::{Family, Suggestion, Target};
use wavesim_mir::analysis::returned_registers;
use wavesim_mir::{CallingConv, Function, Module, r600};

use crate::source::{Code, has_backend};
use crate::target::is_widened;
use crate::{Error, Object, Settings, Source};

/// Is shown a function after each pass that it needed.
pub type PassObserver<'a> = &'a mut dyn FnMut(&Pass, &Function);

impl Source {
    /// What the backend's passes see; none for machine code.
    pub fn context(&self) -> Option<Context<'_>> {
        Some(Context { target: &self.target, options: &self.options, module: self.module()? })
    }

    /// The pass of this name in the target's pipeline, in any letter case.
    pub fn pass(&self, name: &str) -> Result<&'static Pass, Error> {
        let all = passes(self.target.family());
        let found = all.clone().find(|pass| pass.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            Error::UnknownPass(name.into(), Suggestion::new(name, all.map(|p| p.name)))
        })
    }

    /// The MIR of one kernel, or of all, after the pass that the settings stop at or the last.
    pub fn lower(&self, kernel: Option<&str>, observe: PassObserver<'_>) -> Result<Module, Error> {
        let last = self.last_pass()?;
        self.transform(kernel, |context, functions| {
            functions.iter_mut().try_for_each(|function| {
                advance(context, function, last, observe)?;
                gcn::list_live_ins(function);
                Ok(())
            })
        })
    }

    /// The name of the pass that the settings stop at, or [`Settings::INPUT`].
    fn last_pass(&self) -> Result<Option<&'static str>, Error> {
        match self.stop_after.as_deref() {
            Some(name) if name.eq_ignore_ascii_case(Settings::INPUT) => Ok(Some(Settings::INPUT)),
            Some(name) => Ok(Some(self.pass(name)?.name)),
            None if has_backend(&self.target) => Ok(None),
            None => Err(Error::NoMachineCode(self.target.name.clone()).within(&self.name)),
        }
    }

    /// The MIR of one kernel, or of all, after these passes alone.
    pub fn run_passes(
        &self,
        kernel: Option<&str>,
        passes: &[&Pass],
        observe: PassObserver<'_>,
    ) -> Result<Module, Error> {
        self.transform(kernel, |context, functions| {
            for function in functions {
                for pass in passes {
                    if context.run_pass(pass, function)? {
                        observe(pass, function);
                    }
                }
                gcn::list_live_ins(function);
            }
            Ok(())
        })
    }

    /// Applies `change` to copies of the chosen functions and of those that they call.
    fn transform(
        &self,
        kernel: Option<&str>,
        change: impl FnOnce(&Context<'_>, &mut [Function]) -> Result<(), Error>,
    ) -> Result<Module, Error> {
        let context =
            self.context().ok_or_else(|| Error::NeedsMir("running a pass").within(&self.name))?;
        let chosen = match kernel {
            Some(_) => vec![self.pick_kernel(kernel)?],
            None => self.kernels(),
        };
        let Module { ir, hint, globals, functions } = context.module;
        // Generic callees are inlined. Selected ones are called, and need code of their own.
        let is_wanted = |function: &&Function| {
            chosen.contains(&function.name.as_str())
                || (function.is_callable() && function.family().is_some())
        };
        let mut functions: Vec<_> = functions.iter().filter(is_wanted).cloned().collect();
        change(&context, &mut functions).map_err(|error| error.within(&self.name))?;
        let mut module =
            Module { ir: ir.clone(), hint: hint.clone(), globals: globals.clone(), functions };
        record_target(&mut module, &self.target);
        Ok(module)
    }

    /// The machine code of one kernel, or of all.
    pub fn object(&self, kernel: Option<&str>, observe: PassObserver<'_>) -> Result<Object, Error> {
        self.object_by(kernel, |context, functions, last| {
            functions.iter_mut().try_for_each(|function| advance(context, function, last, observe))
        })
    }

    /// The same with no observer, so that the kernels of a large file can be compiled side by side.
    pub fn object_in_parallel(&self, kernel: Option<&str>) -> Result<Object, Error> {
        self.object_by(kernel, |context, functions, last| {
            let compile =
                |function: &mut Function| advance(context, function, last, &mut |_, _| ());
            let Some(pool) = thread_pool(context.module, functions.len()) else {
                return functions.iter_mut().try_for_each(compile);
            };
            let results: Vec<_> = pool.install(|| functions.par_iter_mut().map(compile).collect());
            results.into_iter().collect()
        })
    }

    fn object_by(
        &self,
        kernel: Option<&str>,
        compile: impl FnOnce(&Context<'_>, &mut [Function], Option<&str>) -> Result<(), Error>,
    ) -> Result<Object, Error> {
        if let Code::Machine(object) = &self.code {
            let mut object = object.clone();
            if kernel.is_some() {
                object.keep_only(self.pick_kernel(kernel)?);
            }
            return Ok(object);
        }
        let last = self.last_pass()?;
        let module =
            self.transform(kernel, |context, functions| compile(context, functions, last))?;
        Object::emit(&module, &self.target, &self.options).map_err(|e| e.within(&self.name))
    }

    /// A kernel that is ready to run: as encoded words, or as MIR where the settings stop after a
    /// pass or the code is selected already and cannot be compiled further.
    pub fn program(&self, kernel: Option<&str>) -> Result<Program, Error> {
        let kernel = self.pick_kernel(kernel)?;
        let is_selected =
            |module: &Module| module.function(kernel).is_some_and(|f| f.family().is_some());
        let program = match &self.code {
            Code::Machine(_) if self.stop_after.is_some() => Err(Error::NeedsMir("--stop-after")),
            Code::Machine(object) => {
                object.declared_program(kernel, &self.target, self.signatures.get(kernel))
            }
            Code::Mir(_) if self.stop_after.is_some() => {
                mir_program(&self.lower(Some(kernel), &mut |_, _| ())?, kernel, &self.target)
            }
            Code::Mir(module) if !has_backend(&self.target) && is_selected(module) => {
                mir_program(module, kernel, &self.target)
            }
            Code::Mir(module) => match self.compiled_program(module, kernel) {
                // The engine executes more of llc's MIR than the backend compiles, such as AGPRs.
                Err(error) if is_selected(module) && is_not_modelled(&error) => {
                    mir_program(module, kernel, &self.target).map_err(|_| error)
                }
                compiled => compiled,
            },
        };
        let mut program = program.map_err(|error| error.within(&self.name))?;
        self.locations().apply(&mut program);
        self.protect_cited(&program);
        Ok(program)
    }

    fn compiled_program(&self, module: &Module, kernel: &str) -> Result<Program, Error> {
        // The last passes may drop the instruction that names them.
        let mut returned = module.function(kernel).and_then(returned_names);
        let object = self.object(Some(kernel), &mut |_, function| {
            if function.name == kernel {
                returned = returned_names(function).or(returned.take());
            }
        })?;
        self.compiled().extend(object.resources(kernel).map(|found| (kernel.to_owned(), found)));
        let callable = module.function(kernel).filter(|function| function.is_callable());
        let signature = callable.map(|function| &function.signature);
        let mut program = object.declared_program(kernel, &self.target, signature)?;
        returned.iter().for_each(|names| program.set_returned(names));
        Ok(program)
    }
}

/// Offers `function` to the passes that remain, up to the one called `last`.
fn advance(
    context: &Context<'_>,
    function: &mut Function,
    last: Option<&str>,
    observe: PassObserver<'_>,
) -> Result<(), Error> {
    let remaining: Vec<_> = context.remaining(function).collect();
    let through = |last| remaining.iter().position(|pass| pass.name == last).map_or(0, |i| i + 1);
    for pass in &remaining[..last.map_or(remaining.len(), through)] {
        if context.advance(pass, function)? {
            observe(pass, function);
        }
    }
    Ok(())
}

/// Threads for compiling `count` functions of `module`, if they are worth starting and can be.
fn thread_pool(module: &Module, count: usize) -> Option<ThreadPool> {
    /// Fewer instructions than this are compiled in about the time that threads take to start.
    const LEAST_INSTRUCTIONS: usize = 400;
    /// As much as a main thread has.
    const STACK_BYTES: usize = 8 << 20;
    if count < 2
        || module.functions.iter().flat_map(Function::insts).nth(LEAST_INSTRUCTIONS).is_none()
    {
        return None;
    }
    let threads = std::thread::available_parallelism().ok()?.get().min(count);
    let builder = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
    if threads > 1 { builder.build().ok() } else { None }
}

/// The names of the registers that a shader or fragment of target MIR returns, if any.
fn returned_names(function: &Function) -> Option<Vec<String>> {
    if function.signature.convention == CallingConv::Kernel {
        return None;
    }
    let names: Vec<_> = returned_registers(function).iter().map(ToString::to_string).collect();
    (!names.is_empty()).then_some(names)
}

/// Executes a function of target MIR as it stands.
pub fn mir_program(module: &Module, kernel: &str, target: &Target) -> Result<Program, Error> {
    let function = module.function(kernel).ok_or(Error::NoKernel)?;
    match target.family() {
        _ if function.is_generic() => Err(Error::StillGeneric),
        Family::R600 if r600::is_finalized(function) => encoded(module, function, target),
        Family::R600 => Ok(wavesim_stage::r600::program(module, function, target)?),
        Family::Gcn => wavesim_stage::gcn::program(module, function, target).map_err(Error::object),
    }
}

fn encoded(module: &Module, function: &Function, target: &Target) -> Result<Program, Error> {
    let alone = Module {
        functions: vec![function.clone()],
        ir: None,
        hint: module.hint.clone(),
        globals: module.globals.clone(),
    };
    Object::emit(&alone, target, &Options::default())?.program(&function.name, target)
}

/// Puts the target in the `RUN:` line, so that printed MIR needs no options to be read again.
fn record_target(module: &mut Module, target: &Target) {
    let hint = &mut module.hint;
    hint.cpu = Some(target.name.clone());
    hint.features = is_widened(target).then(|| "+wavefrontsize64".into());
    hint.triple.get_or_insert_with(|| match target.family() {
        Family::R600 => "r600--".into(),
        Family::Gcn => "amdgcn--".into(),
    });
}

fn is_not_modelled(error: &Error) -> bool {
    matches!(error.cause(), Error::Compile(error) if error.kind == wavesim_mir::ErrorKind::NotModelled)
}
