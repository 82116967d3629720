//! LLVM IR as text, and the target that it is for.

use std::collections::BTreeMap;

use wavesim_isa::{Chip, Family, Target};
use wavesim_mir::{Module, Signature, TargetHint, ir};

use crate::target::{OwnTarget, Tie};
use crate::{CompileSettings, Error, Input, InputKind, Llc, Settings, TargetChoice, opencl, tools};

/// A `.ll` file, or what clang makes of a `.cl` or `.hip` file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ir {
    /// Its name in messages.
    pub name: String,
    /// The text.
    pub text: String,
    /// The `llc` that is to compile it, if one was chosen.
    pub llc: Option<Llc>,
    hint: TargetHint,
}

impl Ir {
    /// Reads the text, for OpenCL C and HIP by calling clang.
    pub fn of(input: &Input, settings: &Settings) -> Result<Self, Error> {
        Self::read(input, settings, || settings.target.target())
    }

    /// The same for our backend, and a target that is settled.
    pub(crate) fn for_target(
        input: &Input,
        target: &Target,
        settings: &CompileSettings,
    ) -> Result<Self, Error> {
        // A chip from a file has no name to go by, and then the text's own triple counts.
        let chip = Chip::named(&target.name).is_ok().then(|| target.name.clone());
        let choice = TargetChoice { chip, ..TargetChoice::default() };
        Self::read(input, &Settings::new(choice, settings.clone()), || Ok(target.clone()))
    }

    fn read(
        input: &Input,
        settings: &Settings,
        target: impl FnOnce() -> Result<Target, Error>,
    ) -> Result<Self, Error> {
        let (name, text) = match input.kind() {
            InputKind::Ir => (input.name().to_owned(), input.text()?),
            kind if kind.needs_clang() => {
                let compile = if kind == InputKind::Hip {
                    tools::clang::compile_hip
                } else {
                    opencl::compile
                };
                let unit = compile(input, &target()?, &settings.compile)?;
                (format!("{} (as LLVM IR)", input.name()), unit.ir)
            }
            _ => return Err(Error::NeedsIr("an outside compiler").within(input.name())),
        };
        let llc = Llc::for_code(&text, settings).map_err(|error| error.within(&name))?;
        let hint = match (llc.as_ref().map(Llc::hint), ir::stated_triple(&text)) {
            // An option of llc's wins over the triple in the text.
            (Some(options), _) if options.triple.is_some() => options,
            (options, Some(triple)) => {
                stated_target(triple, options.unwrap_or_else(|| TargetHint::of_run_line(&text)))
            }
            (options, None) => {
                let run_line = options.unwrap_or_else(|| TargetHint::of_run_line(&text));
                implied_target(&text, run_line, settings.target.chip()?.as_deref())
            }
        };
        Ok(Self { name, text, llc, hint })
    }

    /// The target and the functions' signatures, for a compiler that reads the text itself.
    pub(crate) fn declare(
        &self,
        settings: &Settings,
    ) -> Result<(Target, BTreeMap<String, Signature>), Error> {
        let mut declared = ir::declarations(&self.text, 1, &self.hint)
            .map_err(|error| Error::reading(&self.name, &self.text, error))?;
        declared.signatures.values_mut().for_each(|own| self.add_default_attributes(own));
        Ok((self.target_of(declared.signatures.values().next(), settings)?, declared.signatures))
    }

    /// The translation to generic MIR.
    pub(crate) fn module(&self) -> Result<Module, Error> {
        let abi = TargetHint { cpu: None, features: None, ..self.hint.clone() };
        let mut module = ir::import(&self.text, &abi)
            .map_err(|error| Error::reading(&self.name, &self.text, error))?;
        module.functions.iter_mut().for_each(|own| self.add_default_attributes(&mut own.signature));
        Ok(module)
    }

    /// The target, and that translation.
    pub(crate) fn import(&self, settings: &Settings) -> Result<(Target, Module), Error> {
        let module = self.module()?;
        let first = module.functions.iter().min_by_key(|function| &function.name);
        Ok((self.target_of(first.map(|function| &function.signature), settings)?, module))
    }

    /// llc gives these options to each function that has no attribute of their name. They decide the
    /// float mode that an ordinary function is entered in, which its object does not record.
    fn add_default_attributes(&self, signature: &mut Signature) {
        for name in ["denormal-fp-math", "denormal-fp-math-f32"] {
            if let Some(value) = self.llc.as_ref().and_then(|llc| llc.options.value(name)) {
                signature.attributes.entry(name.into()).or_insert_with(|| value.into());
            }
        }
    }

    /// The target of a function of this file. That of the whole file is the target of the function
    /// whose name sorts first.
    pub fn target_of(
        &self,
        function: Option<&Signature>,
        settings: &Settings,
    ) -> Result<Target, Error> {
        let mut own = OwnTarget::stated(&self.hint, function);
        if self.llc.is_some() {
            own.tie = Tie::Family;
            let asked = settings.target.chip()?;
            let named = own.chip.as_deref().and_then(|name| Chip::named(name).ok());
            let is_own = |asked: &Chip| named.is_some_and(|named| named.name == asked.name);
            own.wave = own.wave.filter(|_| asked.as_deref().is_none_or(is_own));
        }
        settings.target.settle(&own).map_err(|error| error.within(&self.name))
    }
}

/// The target of IR that states `triple`. A chip of the other family in its `RUN:` line is ignored.
fn stated_target(triple: String, run_line: TargetHint) -> TargetHint {
    let mut hint = TargetHint { triple: Some(triple), ..run_line }.normalized();
    let family = hint.family();
    hint.cpu.take_if(|cpu| Chip::named(cpu).is_ok_and(|chip| Some(chip.family()) != family));
    hint
}

/// The target of IR that states no triple, as most of LLVM's tests do not. Its family is that of
/// its intrinsics, or else of the chip that was asked for, or else of its `RUN:` line.
fn implied_target(text: &str, run_line: TargetHint, asked: Option<&Chip>) -> TargetHint {
    let of_run_line = || {
        let chip = run_line.cpu.as_deref().and_then(|cpu| Chip::named(cpu).ok());
        chip.map(|chip| chip.family()).or(run_line.family())
    };
    let family = [("@llvm.r600.", Family::R600), ("@llvm.amdgcn.", Family::Gcn)]
        .into_iter()
        .find_map(|(prefix, family)| text.contains(prefix).then_some(family))
        .or(asked.map(Chip::family))
        .or(of_run_line());
    // A chip that is not known is kept, to be refused.
    let is_unknown = run_line.cpu.is_some() && run_line.triple.is_none() && of_run_line().is_none();
    let is_kept = family == of_run_line() || (is_unknown && asked.is_none());
    let agreeing = if is_kept { run_line } else { TargetHint::default() };
    let triple = (family == Some(Family::R600)).then(|| "r600--".to_owned());
    TargetHint { triple: triple.or(agreeing.triple.clone()), ..agreeing }
}
