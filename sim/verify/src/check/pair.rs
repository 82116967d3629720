//! Checks one file against another.

use wavesim_driver::{Error, Input, InputKind, LaunchFile, Settings, Source};

use super::form::{Opened, for_target};
use super::judge::{Judge, Lanes};
use super::report::{Finding, FunctionReport, Report, Verdict};
use super::{check_lanes_alone, each_function};

/// Checks that each function of `later` behaves as its namesake in `earlier` does. An `llc` that
/// `settings` choose compiles `later` only.
pub fn check_pair(
    earlier: &Input,
    later: &Input,
    settings: &Settings,
    launch: &LaunchFile,
) -> Result<Report, Error> {
    let mut files = open_for_one_target([earlier, later], settings)?;
    // Generic MIR is the meaning of a kernel, whichever side it is given on.
    if certainty(&files[1].source) == TargetCertainty::None
        && certainty(&files[0].source) != TargetCertainty::None
    {
        files.reverse();
    }
    let [earlier, later] = &files;
    each_function(earlier, launch, |kernel, launch, report| {
        let only_one = earlier.source.kernels().len() == 1;
        let namesake = later.source.pick_kernel(Some(kernel));
        let other = namesake
            .or_else(|error| if only_one { later.source.pick_kernel(None) } else { Err(error) })?;
        let judge = Judge::new(earlier, earlier.as_written(kernel)?, Lanes::Together, launch)?;
        judge.describe(report);
        let mut finding =
            judge.examine(&later.as_written(other)?, |trace| report.warn(&trace.outcome.warnings));
        let strays = judge.expected().any(|run| !run.log.adrift.is_empty());
        if strays || matches!(finding, Finding::Differs(_)) {
            finding = with_own_lanes(finding, [(earlier, kernel), (later, other)], launch);
        }
        report.add(&later.file, finding);
        Ok(())
    })
}

/// Adds what each side's own lanes, run alone, say: which side is wrong. They can also show a
/// difference that `finding` had to excuse, as a lane gone wrong may go on to read what is undefined.
fn with_own_lanes(finding: Finding, sides: [(&Opened, &str); 2], launch: &LaunchFile) -> Finding {
    let reports = sides.map(|(file, kernel)| {
        let (mut launch, mut report) = (launch.clone(), FunctionReport::default());
        launch.launch.kernel = Some(kernel.to_owned());
        check_lanes_alone(file, kernel, &launch, &mut report)
            .map_or_else(|_| Default::default(), |()| report)
    });
    let verdicts = reports.each_ref().map(FunctionReport::verdict);
    let own = reports.iter().find_map(FunctionReport::difference);
    let mut witness = match (finding, own) {
        (Finding::Differs(witness), _) => witness,
        (_, Some((_, own))) if verdicts.contains(&Verdict::Agree) => Box::new(own.clone()),
        (finding, _) => return finding,
    };
    for ((Opened { file, .. }, _), verdict) in sides.into_iter().zip(verdicts) {
        witness.notes.extend(match verdict {
            Verdict::Agree => Some(format!("{file} agrees with its own lanes run alone")),
            Verdict::Mismatch => {
                Some(format!("{file} is wrong: it disagrees with its own lanes run alone"))
            }
            Verdict::Fault | Verdict::Inconclusive => None,
        });
    }
    Finding::Differs(witness)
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
fn open_for_one_target(inputs: [&Input; 2], settings: &Settings) -> Result<[Opened; 2], Error> {
    let mut sides = [settings.clone(), settings.clone()];
    sides[0].compile.compiler = None;
    if !matches!(inputs[1].kind(), InputKind::Ir | InputKind::OpenCl) {
        sides[1].compile.compiler = None;
    }
    let mut files = [Opened::load(inputs[0], &sides[0])?, Opened::load(inputs[1], &sides[1])?];
    let sure = files.each_ref().map(|file| certainty(&file.source));
    let (leader, follower) = if sure[1] > sure[0] { (1, 0) } else { (0, 1) };
    let target = files[leader].source.target();
    let may_follow = sure[follower] == TargetCertainty::None
        || files[follower].source.target().family() == target.family();
    if sure[follower] != TargetCertainty::Compiled
        && may_follow
        && files[follower].source.target() != target
    {
        files[follower] = Opened::load(inputs[follower], &for_target(&sides[follower], target))?;
    }
    Ok(files)
}
