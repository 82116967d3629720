//! OpenCL C and HIP to LLVM IR, through clang.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use wavesim_isa::Target;
use wavesim_isa::chip::{Isa, R600Generation};
use wavesim_isa::image::descriptor_generation;

use super::{TIME_LIMIT, ToolError, ToolOutput};
use crate::opencl::images;
use crate::target::is_widened;
use crate::{CompileSettings, Error, Input, files, printf, vet};

/// Functions of OpenCL C 1.2 that do not link: libclc has no `mad_hi`, lacks some forms of
/// `prefetch`, and mangles the name of `wait_group_events` unlike clang. Its asynchronous copies
/// are done when they return.
const MISSING_BUILT_INS: [&str; 3] = [
    "prefetch(p,n)=((void)(p),(void)(n))",
    "mad_hi(a,b,c)=(mul_hi(a,b)+(c))",
    "wait_group_events(n,e)=((void)(n),(void)(e),barrier(CLK_LOCAL_MEM_FENCE|CLK_GLOBAL_MEM_FENCE))",
];

/// Those that it lacks for the R600 family alone.
const R600_FENCES: [&str; 3] = ["mem_fence", "read_mem_fence", "write_mem_fence"];

/// What clang makes of a source file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    /// The IR; for OpenCL C, with libclc's functions linked in.
    pub ir: String,
    /// clang's warnings.
    pub log: String,
    /// Whether a header went into it, other than clang's own.
    pub has_headers: bool,
}

fn program() -> PathBuf {
    env::var_os("WAVESIM_CLANG").map_or_else(|| "clang-19".into(), PathBuf::from)
}

/// The triple that OpenCL C is compiled for, and the file of libclc that goes with it.
fn library(target: &Target) -> (&'static str, PathBuf) {
    let (triple, library) = match &target.isa {
        // libclc has nothing for the chips before Evergreen.
        Isa::R600(chip) if chip.generation < R600Generation::Evergreen => ("r600--", "cedar"),
        Isa::R600(chip) if chip.generation == R600Generation::Cayman => ("r600--", "cayman"),
        Isa::R600(chip) if chip.generation == R600Generation::NorthernIslands => {
            ("r600--", "barts")
        }
        Isa::R600(chip) => ("r600--", if chip.fma { "cypress" } else { "cedar" }),
        Isa::Gcn(_) => ("amdgcn-mesa-mesa3d", "tahiti"),
    };
    let folder = env::var_os("WAVESIM_LIBCLC").map_or_else(|| "/usr/lib/clc".into(), PathBuf::from);
    (triple, folder.join(format!("{library}-{triple}.bc")))
}

/// What [`compile`] uses for `target`: clang, which may be a name in the `PATH`, and libclc.
pub fn tools(target: &Target) -> [PathBuf; 2] {
    [program(), library(target).1]
}

/// Chips that are newer than clang 19, each with one whose instructions it has.
const STAND_INS: [(&str, &str); 3] =
    [("gfx950", "gfx942"), ("gfx9-4-generic", "gfx942"), ("gfx1153", "gfx1152")];

/// The chip that clang is told to write IR for.
fn processor(target: &Target) -> &str {
    STAND_INS.iter().find(|(chip, _)| *chip == target.name).map_or(&target.name, |row| row.1)
}

/// What clang wrote, with the name of the chip that it is really for.
fn retargeted(ir: &[u8], target: &Target) -> String {
    let [given, meant] =
        [processor(target), &target.name].map(|it| format!("\"target-cpu\"=\"{it}\""));
    String::from_utf8_lossy(ir).replace(&given, &meant)
}

/// clang, set to write IR for `target`.
fn command(target: &Target) -> Command {
    let mut clang = Command::new(program());
    // A pragma can make clang crash, whereupon it would write a report.
    clang.args(["-nogpulib", "-emit-llvm", "-fno-crash-diagnostics"]);
    clang.args(["-target", library(target).0]).arg(format!("-mcpu={}", processor(target)));
    if is_widened(target) {
        clang.arg("-mwavefrontsize64");
    }
    clang
}

/// Compiles OpenCL C for `target`.
pub fn compile(input: &Input, target: &Target, settings: &CompileSettings) -> Result<Unit, Error> {
    let (_, library) = library(target);
    if !library.is_file() {
        return Err(ToolError::NoOpenCl(library.display().to_string()).into());
    }

    files::note_input(&library)?;
    let mut clang = command(target);
    // Without -fgnu89-inline, a kernel's `inline` helper can be left undefined.
    clang.args(["-x", "cl", "-cl-std=CL1.2", "-O2", "-fgnu89-inline", "-S"]);
    // It is the platform that defines this, not the compiler.
    clang.args(["-D__OPENCL_VERSION__=120", "-cl-kernel-arg-info"]);
    clang.args(MISSING_BUILT_INS.iter().flat_map(|define| ["-D", define]));
    if target.r600().is_some() {
        clang.args(R600_FENCES.map(|name| format!("-D{name}(f)=((void)(f),__sync_synchronize())")));
    }
    clang.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"]).arg(library);
    let source = input.text()?;
    let may_use = |word: &str| {
        let mentions = |text: &str| text.contains(word) || text.contains("include");
        let options = settings.defines.iter().chain(&settings.clang_args);
        mentions(&source) || options.map(String::as_str).any(mentions)
    };
    let mut prelude = if may_use("printf") { printf::prelude() } else { String::new() };
    if images::are_supported(target) {
        clang.args(["-D__IMAGE_SUPPORT__=1", "-Xclang", "-cl-ext=+cl_khr_3d_image_writes"]);
        if may_use("_image") || may_use("sampler_t") {
            prelude += &images::prelude(descriptor_generation(target));
        }
    }
    match translate(clang, &prelude, input, target, settings) {
        Err(Error::Tool(ToolError::Unavailable { tool, .. })) => {
            Err(ToolError::NoOpenCl(tool).into())
        }
        Err(Error::Tool(ToolError::Refused { tool, complaint }))
            if complaint.contains("cl_khr_fp64") =>
        {
            let complaint = format!("{complaint}\ndoubles need a GCN chip, and {target} has none");
            Err(ToolError::Refused { tool, complaint }.into())
        }
        unit => unit,
    }
}

/// Compiles the device code of a HIP file. Only one that includes HIP's headers needs ROCm.
pub(crate) fn compile_hip(
    input: &Input,
    target: &Target,
    settings: &CompileSettings,
) -> Result<Unit, Error> {
    let source = input.text()?;
    let mut directives = source.lines().filter(|line| line.trim_start().starts_with('#'));
    let needs_rocm = directives.any(|line| line.contains("<hip/") || line.contains("\"hip/"));
    let compile = |mut clang: Command| {
        clang.args(["-x", "hip", "--cuda-device-only", "-O2", "-S", "-emit-llvm"]);
        clang.arg("-fno-crash-diagnostics").arg(format!("--offload-arch={}", target.name));
        if !needs_rocm {
            clang.args(["-nogpuinc", "-nogpulib"]);
        }
        if is_widened(target) {
            clang.arg("-mwavefrontsize64");
        }
        translate(clang, "", input, target, settings)
    };
    let unit = compile(Command::new(super::llvm::newest("clang", "WAVESIM_CLANG")));
    // Debian keeps ROCm's device library where clang does not look, and its headers are too old for
    // the newest clang.
    let debians = format!("/usr/lib/{}-linux-gnu/amdgcn/bitcode", env::consts::ARCH);
    if let Err(Error::Tool(ToolError::Refused { complaint, .. })) = &unit
        && complaint.contains("cannot find ROCm device library")
        && Path::new(&debians).is_dir()
    {
        let mut clang = Command::new(program());
        clang.env("HIP_DEVICE_LIB_PATH", debians);
        return compile(clang);
    }
    unit
}

/// Runs a `clang` that knows its language and target, with the user's arguments.
fn translate(
    mut clang: Command,
    prelude: &str,
    input: &Input,
    target: &Target,
    settings: &CompileSettings,
) -> Result<Unit, Error> {
    let mut values = settings.defines.iter().chain([&target.name]);
    if let Some(value) = values.find(|value| vet::is_response_file(value)) {
        return Err(Error::ResponseFile(value.clone()));
    }
    for folder in input.folder().into_iter().chain(settings.includes.iter().map(PathBuf::as_path)) {
        // The dot keeps a folder called `@x` from being taken for a file of arguments.
        clang.arg("-I").arg(Path::new(".").join(folder));
    }
    clang.args(settings.defines.iter().flat_map(|define| ["-D", define]));
    // Lines alone leave the code as it is, which records of variables do not always.
    clang.args(["-gline-tables-only", "-fdebug-compilation-dir=."]);
    clang.args(&settings.clang_args).args(["-o", "-", "-"]);

    // The directive keeps the file's name in clang's messages.
    let name = input.name().replace(|c: char| matches!(c, '"' | '\\') || c.is_control(), "_");
    let source = input.text()?;
    let text = format!("{prelude}# 1 \"{name}\"\n{source}");
    let headers = tempfile::NamedTempFile::new().map_err(|e| Error::io(&env::temp_dir(), e))?;
    clang.env("CC_PRINT_HEADERS", "1").env("CC_PRINT_HEADERS_FILE", headers.path());
    let output = super::run(clang, text.as_bytes(), TIME_LIMIT);
    let has_headers = note_headers(headers.path())?;
    let ToolOutput { stdout, stderr } = output?;
    Ok(Unit { ir: retargeted(&stdout, target), log: stderr, has_headers })
}

/// Joins the IR of several units, and optimises it as one.
pub fn link(units: &[&str], target: &Target) -> Result<String, Error> {
    let folder = tempfile::tempdir().map_err(|error| Error::io(&env::temp_dir(), error))?;
    let mut linker = command(target);
    linker.args(["-x", "ir", "-O2", "-S", "-o", "-", "-"]);
    // clang links in bitcode alone.
    for (number, unit) in units.iter().enumerate().skip(1) {
        let bitcode = folder.path().join(format!("unit-{number}.bc"));
        let mut assembler = command(target);
        assembler.args(["-x", "ir", "-Xclang", "-disable-llvm-passes", "-c", "-", "-o"]);
        assembler.arg(&bitcode);
        super::run(assembler, unit.as_bytes(), TIME_LIMIT)?;
        linker.args(["-Xclang", "-mlink-bitcode-file", "-Xclang"]).arg(bitcode);
    }
    let output = super::run(linker, units.first().unwrap_or(&"").as_bytes(), TIME_LIMIT)?;
    Ok(retargeted(&output.stdout, target))
}

/// Notes as inputs the headers that clang has listed in the file `list`, each escaped as in C.
/// Tells whether there is any but clang's own.
fn note_headers(list: &Path) -> Result<bool, Error> {
    let listed = std::fs::read(list).map_err(|error| Error::io(list, error))?;
    let listed = String::from_utf8_lossy(&listed);
    for header in listed.lines() {
        files::note_input(Path::new(&header.replace("\\\"", "\"").replace("\\\\", "\\")))?;
    }
    Ok(listed.lines().any(|header| !header.ends_with("/opencl-c-base.h")))
}
