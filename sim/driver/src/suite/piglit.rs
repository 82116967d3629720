//! Runs piglit's OpenCL program tests, as its program tester does on an OpenCL 1.2 device.

use std::path::Path;

use wavesim_isa::Chip;
use wavesim_mir::AddressSpace;
use wavesim_mir::ErrorKind;

use super::piglit_file::{Argument, Data, Section, TestFile};
use super::{CaseResult, Suite, Verdict, judge, label, verdict_of, verdict_of_opening};
use crate::launch::compare;
use crate::opencl::images;
use crate::vet::{self, Tool};
use crate::{
    Error, Fill, Input, Ir, LaunchError, LaunchFile, Mismatch, Settings, Source, Spec, ToolError,
    Workload, opencl,
};

/// OpenCL C 1.2, as the tests number it.
const VERSION: u32 = 12;

/// The name that `platform_regex` is matched against.
const PLATFORM: &str = "wavesim";

pub(super) fn run(suite: &Suite, path: &Path) -> Result<Vec<CaseResult>, Error> {
    let file = TestFile::open(path)?;
    let mut settings = suite.settings.clone();
    let build_options = file.config.get("build_options").unwrap_or_default();
    let build_options =
        shlex::split(build_options).ok_or(Error::OpenQuote.within(path.display().to_string()))?;
    let vetted = vet::arguments(Tool::Clang, &build_options, &settings.compile.clang_args);
    settings.compile.clang_args.extend(vetted?);

    let mut results = Vec::new();
    for target in suite.targets(&suite.settings.target) {
        let mut report = |section: &Section, verdict| {
            results.push(CaseResult::new(
                path,
                section.get("name").unwrap_or_default(),
                &label(&target),
                verdict,
            ));
        };
        let built = match (unmet_requirement(&file, target.target()?.chip()), &file.source) {
            (Some(reason), _) => Err(Verdict::Skipped(reason)),
            (_, None) => Err(Verdict::Skipped("it tests a binary for another platform".into())),
            (_, Some(input)) => {
                build(&file, input, &Settings { target: target.clone(), ..settings.clone() })
            }
        };
        match built {
            Ok(source) => {
                file.tests.iter().for_each(|test| report(test, verdict(suite, test, &source)))
            }
            Err(verdict) if file.tests.is_empty() => report(&file.config, verdict),
            Err(verdict) => file.tests.iter().for_each(|test| report(test, verdict.clone())),
        }
    }
    Ok(results)
}

fn unmet_requirement(file: &TestFile, chip: &Chip) -> Option<String> {
    let version = |key| file.config.get(key).and_then(|value| value.parse::<u32>().ok());
    let versions =
        version("clc_version_min").unwrap_or(0)..=version("clc_version_max").unwrap_or(u32::MAX);
    let required = ["require_device_extensions", "require_platform_extensions"];
    let mut extensions =
        required.into_iter().filter_map(|key| file.config.get(key)).flat_map(str::split_whitespace);
    let mut names = [&chip.name].into_iter().chain(&chip.aliases);
    if !versions.contains(&VERSION) {
        Some("it is not for OpenCL C 1.2".into())
    } else if !file.config.admits("platform_regex", PLATFORM) {
        Some("it is for another platform".into())
    } else if !names.any(|name| file.config.admits("device_regex", name)) {
        Some("it is for another device".into())
    } else if file.config.is_set("need_image_support") && !images::are_supported(chip) {
        Some("the chip cannot write images".into())
    } else {
        let present = opencl::extensions(chip);
        extensions.find(|name| !present.contains(name)).map(|name| format!("the chip lacks {name}"))
    }
}

/// The code; or the verdict, if building settles it.
fn build(file: &TestFile, input: &Input, settings: &Settings) -> Result<Source, Verdict> {
    let ir = Ir::of(input, settings);
    let must_fail = file.config.is_set("expect_build_fail");
    let source = ir.and_then(|ir| Source::of_ir(ir, settings));
    if !must_fail && !file.tests.is_empty() {
        return source.map_err(|error| verdict_of_opening(&error, input, settings));
    }
    Err(match source.and_then(|source| source.object(None, &mut |_, _| ())) {
        Ok(_) if must_fail => Verdict::Failed("it builds, and should not".into()),
        Ok(_) => Verdict::Passed,
        Err(error) => match error.cause() {
            Error::Tool(ToolError::Refused { .. }) if must_fail => Verdict::Passed,
            Error::Compile(error) if must_fail && error.kind != ErrorKind::Refused => {
                Verdict::Passed
            }
            _ => verdict_of_opening(&error, input, settings),
        },
    })
}

fn verdict(suite: &Suite, test: &Section, source: &Source) -> Verdict {
    let run = || {
        let mut workload = Workload::new(&launch_file(test, source)?, source)?;
        let outcome = workload.run(source, &suite.model.engine_options())?;
        judge(&outcome, || mismatches(test, &workload))
    };
    match (run(), test.is_set("expect_test_fail")) {
        (Err(error), _) => verdict_of(&error),
        (Ok(Verdict::Passed), true) => Verdict::Failed("it passes, and should not".into()),
        (Ok(_), true) => Verdict::Passed,
        (Ok(verdict), false) => verdict,
    }
}

fn launch_file(test: &Section, source: &Source) -> Result<LaunchFile, Error> {
    let kernel = source.pick_kernel(test.get("kernel_name"))?;
    let params = source.interface(kernel).params.unwrap_or_default();
    if let Some(index) = test.inputs.keys().chain(test.outputs.keys()).find(|&&i| i >= params.len())
    {
        return Err(LaunchError::NoParameter(*index).into());
    }
    let mut file = LaunchFile::default();
    let launch = &mut file.launch;
    launch.kernel = Some(kernel.into());
    launch.grid =
        Some(test.sizes("global_size")).filter(|grid| !grid.is_empty()).unwrap_or(vec![1]);
    launch.group = test.sizes("local_size");
    launch.offset = test.sizes("global_offset");
    for (index, param) in params.iter().enumerate() {
        let is_local = param.ty.and_then(|ty| ty.address_space()) == Some(AddressSpace::LOCAL);
        launch.args.push(match (test.inputs.get(&index), test.outputs.get(&index)) {
            (Some(Argument::Value(data)), _) => Spec::Value(data.element, data.fill.clone()),
            (Some(Argument::Buffer(data)), _) => {
                Spec::Buffer(data.element, data.length, data.fill.clone())
            }
            (Some(&Argument::Null(bytes)), _) if is_local => {
                Spec::Local(bytes.try_into().unwrap_or(u32::MAX))
            }
            (_, Some(Argument::Buffer(data))) => {
                Spec::Buffer(data.element, data.length, Fill::List(Vec::new()))
            }
            (Some(Argument::Null(_)), _) => Spec::Null,
            (Some(Argument::Image(data, spec)), _) => {
                let mut spec = spec.clone();
                if let Spec::Image(image) = &mut spec {
                    image.data = Some(Spec::Buffer(data.element, data.length, data.fill.clone()));
                }
                spec
            }
            (Some(Argument::Sampler(spec)), _) | (_, Some(Argument::Image(_, spec))) => {
                spec.clone()
            }
            _ => {
                return Err(Error::from(LaunchError::Misplaced("a value"))
                    .within(format!("argument {index}")));
            }
        });
    }
    Ok(file)
}

fn mismatches(test: &Section, workload: &Workload) -> Result<Vec<Mismatch>, Error> {
    let mut mismatches = Vec::new();
    for (index, output) in &test.outputs {
        let data = match output {
            Argument::Buffer(data) | Argument::Image(data, _) => Some(data),
            _ => None,
        };
        let Some(Data { element, length, fill: Fill::List(list), is_padded, tolerance }) = data
        else {
            return Err(LaunchError::Expectation("an `arg_out` is a buffer with values").into());
        };
        let buffer = workload.buffer(&index.to_string())?;
        let bytes = workload.memory.bytes(buffer.id);
        if (element.encodings(&bytes).len() as u64) < *length {
            return Err(LaunchError::Expectation("there are more values than elements").into());
        }
        let expected =
            list.iter().cycle().take(*length as usize).map(|&n| element.wrapping_encode(n));
        let pairs = element.encodings(&bytes).zip(expected).enumerate();
        let pairs = pairs.filter(|(at, _)| !(*is_padded && at % 4 == 3));
        mismatches.extend(compare(&buffer.to_string(), *element, *tolerance, pairs));
    }
    Ok(mismatches)
}
