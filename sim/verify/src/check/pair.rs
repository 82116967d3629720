//! Checks one file against another.

use wavesim_driver::{Error, Input, LaunchFile, Settings, Source};
use wavesim_mir::convention::Compiler;
use wavesim_mir::{Function, Producer};

use super::form::{Form, Opened, for_target, symbols};
use super::judge::{Effort, Judge};
use super::report::{Finding, Report};
use super::{Policy, Scope, asked_functions, each_function, with_own_lanes};

/// Checks that each function of `later` behaves as its namesake in `earlier` does. An `llc` that
/// `settings` choose compiles `later` only.
pub fn check_pair(
    earlier: &Input,
    later: &Input,
    settings: &Settings,
    launch: &LaunchFile,
    policy: &Policy,
) -> Result<Report, Error> {
    let is_opencl = [earlier, later].iter().any(|input| input.kind().needs_clang());
    let mut files = open_for_one_target([earlier, later], settings, policy)?;
    // Generic MIR is the meaning of a kernel, whichever side it is given on.
    if certainty(&files[1].source) == TargetCertainty::None
        && certainty(&files[0].source) != TargetCertainty::None
    {
        files.reverse();
    }
    if is_llvms(&files[1].source) {
        files.iter_mut().for_each(|file| file.compilation.compiler = Compiler::SelectionDag);
    }
    let [earlier, later] = &mut files;
    if certainty(&later.source) != TargetCertainty::None {
        earlier.source.follow_triple_of(&later.source);
    }
    later.source.declare_like(&earlier.source);
    let [earlier, later] = &files;
    let scope = if is_opencl { Scope::Entries } else { Scope::All };
    let mut names = asked_functions(earlier, launch, scope)?;
    if launch.launch.kernel.is_none() {
        names.retain(|name| !was_inlined(name, &earlier.source, &later.source));
    }
    let effort = Effort::share(names.len(), policy);
    each_function(earlier, &names, launch, |kernel, launch, report| {
        let only_one = earlier.source.kernels().len() == 1;
        let namesake = later.source.pick_kernel(Some(kernel));
        let other = namesake
            .or_else(|error| if only_one { later.source.pick_kernel(None) } else { Err(error) });
        let other = other.map_err(|error| error.cause().to_string());
        let last_of = |first: &Form| {
            later
                .as_successor(other.clone()?, Some(first))
                .map_err(|error| error.cause().to_string())
        };
        let (mut judge, form) = match Judge::with_last_form(earlier, kernel, launch, last_of)? {
            Ok(started) => started,
            Err(reason) => {
                report.conclude(&later.file, Finding::inconclusive(reason));
                return Ok(());
            }
        };
        let finding = judge.last_word(&form, launch, effort, report);
        report.conclude(&later.file, with_own_lanes(finding, &judge, earlier, &form, launch));
        Ok(())
    })
}

/// Whether function `name` is called in `earlier` and gone from `later`, so that it can only be
/// checked within its callers.
fn was_inlined(name: &str, earlier: &Source, later: &Source) -> bool {
    let calls = |caller: &Function| caller.name != name && symbols(caller).any(|own| own == name);
    !later.function_names().contains(&name)
        && earlier.module().is_some_and(|module| module.functions.iter().any(calls))
}

/// Whether its functions take their parameters where LLVM has them.
fn is_llvms(source: &Source) -> bool {
    let is_foreign = |function: &Function| {
        let names_register =
            function.insts().flat_map(|inst| inst.regs()).any(|r| r.reg.physical().is_some());
        names_register && !matches!(function.producer, Producer::Wavesim(_))
    };
    source.module().is_none_or(|module| module.functions.iter().any(is_foreign))
}

/// How well a file knows its target.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TargetCertainty {
    /// Generic code, for any target.
    None,
    Family,
    /// From one of what may be several `RUN:` lines.
    RunLine,
    Compiled,
}

fn certainty(source: &Source) -> TargetCertainty {
    let Some(module) = source.module() else { return TargetCertainty::Compiled };
    match module.functions.iter().find(|function| !function.is_generic()) {
        None => TargetCertainty::None,
        Some(function)
            if function.progress.is_some()
                || function.signature.attribute("target-cpu").is_some() =>
        {
            TargetCertainty::Compiled
        }
        Some(_) if module.hint.cpu.is_some() => TargetCertainty::RunLine,
        Some(_) => TargetCertainty::Family,
    }
}

/// Opens both files. The one that is less sure of its target takes the other's.
fn open_for_one_target(
    inputs: [&Input; 2],
    settings: &Settings,
    policy: &Policy,
) -> Result<[Opened; 2], Error> {
    let mut sides = [settings.clone(), settings.clone()];
    (sides[0].compile.compiler, sides[0].compile.llc_args) = (None, Vec::new());
    if !inputs[1].kind().gives_ir() {
        sides[1] = sides[0].clone();
    }
    let mut files =
        [Opened::load(inputs[0], &sides[0], policy)?, Opened::load(inputs[1], &sides[1], policy)?];
    let sure = files.each_ref().map(|file| certainty(&file.source));
    let (leader, follower) = if sure[1] > sure[0] { (1, 0) } else { (0, 1) };
    let target = files[leader].source.target();
    let may_follow = sure[follower] == TargetCertainty::None
        || files[follower].source.target().family() == target.family();
    if sure[follower] != TargetCertainty::Compiled
        && may_follow
        && files[follower].source.target() != target
    {
        files[follower] =
            Opened::load(inputs[follower], &for_target(&sides[follower], target), policy)?;
    }
    Ok(files)
}
