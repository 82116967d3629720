//! Damaged input of every format must end in a status: no panic, hang or runaway allocation.
//!
//! By default each format gets a few seeded cases. `WAVESIM_SECONDS` runs each for that long,
//! `WAVESIM_SEED` picks other cases, and `WAVESIM_CORPUS` names a folder of more files to damage.

#![cfg(unix)]

use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;
use wavesim_driver::LaunchFile;

use crate::common::{Sandbox, binary, setting};

const DEFAULT_CASES: u64 = 60;

/// Seconds of processor time and KiB of address space: far more than any of these inputs needs.
const LIMITS: &str = "ulimit -t 20; ulimit -v 6000000; exec \"$@\"";
/// What a process gets at its limit of processor time.
const SIGKILL: i32 = 9;

const GENERATIONS: [&str; 5] = ["r700", "evergreen", "cayman", "si", "rdna2"];

/// The formats that are damaged as text.
const TEXTS: [&str; 5] = ["mir", "ll", "s", "ron", "hip"];

/// Between them: loops, irreducible flow, local memory, barriers and floats.
const PROGRAMS: [&str; 3] = ["collatz", "reduction", "irreducible"];

/// A kernel with a branch, a loop, an inlined call, a table and local memory.
const HIP: &str = r#"struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
__attribute__((constant)) unsigned table[4] = {3, 1, 4, 1};
static __attribute__((device)) unsigned weigh(unsigned x) { return x * table[x % 4]; }
extern "C" __attribute__((global)) void k(unsigned *out, unsigned n) {
    __attribute__((shared)) unsigned tile[64];
    unsigned id = __builtin_amdgcn_workitem_id_x();
    tile[id] = weigh(id);
    __builtin_amdgcn_s_barrier();
    for (unsigned i = 0; i < n && i < id; i++) out[id] += tile[i];
}"#;

const EDGE_NUMBERS: [i128; 16] = [
    0,
    1,
    -1,
    3,
    7,
    31,
    33,
    64,
    128,
    255,
    256,
    65535,
    1 << 24,
    (1 << 31) - 1,
    (1 << 32) - 1,
    (1 << 64) - 1,
];

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|e| e == extension)).collect();
    paths.sort();
    paths
}

fn in_repository(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)
}

/// Builds the sample programs for each generation, to files with this extension.
fn built(sandbox: &Sandbox, extension: &str, options: impl Fn(&str) -> String) -> Vec<PathBuf> {
    for (program, generation) in PROGRAMS.iter().cycle().zip(GENERATIONS) {
        let (output, options) =
            (format!("{program}-{generation}.{extension}"), options(generation));
        sandbox
            .sim(&format!(
                "build $ROOT/programs/{program}.mir --gen {generation} {options} -o {output}"
            ))
            .exits(0);
    }
    files_in(&sandbox.path(""), extension)
}

/// The runs of bytes for which `is_part` holds.
fn runs(bytes: &[u8], is_part: impl Fn(u8) -> bool) -> Vec<Range<usize>> {
    let mut end = 0;
    let chunks = bytes.chunk_by(|&a, &b| is_part(a) == is_part(b)).map(|chunk| {
        end += chunk.len();
        end - chunk.len()..end
    });
    chunks.filter(|run| is_part(bytes[run.start])).collect()
}

/// Replaces a line, word or number with another or with nothing, or changes a byte.
fn damage_text(bytes: &mut Vec<u8>, rng: &mut Rng) -> Option<()> {
    let kind = rng.random_range(0..8);
    let pieces = match kind {
        0 | 1 => runs(bytes, |byte| byte != b'\n'),
        2..=4 => runs(bytes, |byte| byte.is_ascii_alphanumeric() || b"_%$.".contains(&byte)),
        5 | 6 => runs(bytes, |byte| byte.is_ascii_digit()),
        _ => (0..bytes.len()).map(|at| at..at + 1).collect(),
    };
    let old = pieces.choose(rng)?.clone();
    // A word that starts alike is more often of the same kind, and gets further than the parser.
    let alike: Vec<_> =
        pieces.iter().filter(|new| kind == 2 || bytes[new.start] == bytes[old.start]).collect();
    let new = match kind {
        0 => Vec::new(),
        1..=4 => bytes[(*alike.choose(rng)?).clone()].to_vec(),
        5 | 6 => EDGE_NUMBERS.choose(rng)?.to_string().into(),
        _ => vec![rng.random()],
    };
    bytes.splice(old, new);
    Some(())
}

fn damage_binary(bytes: &mut Vec<u8>, rng: &mut Rng) -> Option<()> {
    // Linked files are mostly padding, where damage does nothing.
    let mut places = std::iter::repeat_with(|| rng.random_range(0..=bytes.len())).take(16);
    let at = places.find(|&at| bytes[at..].iter().take(32).any(|&byte| byte != 0)).unwrap_or(0);
    match rng.random_range(0..20) {
        0 => bytes.truncate(at),
        1..=5 => {
            let number = *EDGE_NUMBERS.choose(rng)? as u32;
            bytes.get_mut(at & !3..(at & !3) + 4)?.copy_from_slice(&number.to_le_bytes());
        }
        _ => *bytes.get_mut(at)? ^= 1 << rng.random_range(0..8),
    }
    Some(())
}

/// Lets the damage in a PNG's chunks get past their checksums.
fn mend_checksums(png: &mut [u8]) {
    let mut start = 8;
    while let Some(length) = png.get(start..).and_then(<[u8]>::first_chunk) {
        let end = start + 8 + u32::from_be_bytes(*length) as usize;
        let Some(chunk) = png.get_mut(start + 4..end + 4) else { return };
        let (contents, checksum) = chunk.split_last_chunk_mut().unwrap();
        *checksum = crc32fast::hash(contents).to_be_bytes();
        start = end + 4;
    }
}

/// Runs damaged copies of `originals`, and keeps each that ends badly.
fn mutate(extension: &str, mut originals: Vec<PathBuf>) {
    originals.extend(
        env::var_os("WAVESIM_CORPUS").iter().flat_map(|d| files_in(Path::new(d), extension)),
    );
    let sandbox = Sandbox::new(&[]);
    let deadline =
        setting("WAVESIM_SECONDS").map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let goes_on = |&case: &u64| deadline.map_or(case < DEFAULT_CASES, |end| Instant::now() < end);
    let (mut cases, mut failures) = (0, Vec::new());
    for seed in (0..).take_while(goes_on).map(|case| case + setting("WAVESIM_SEED").unwrap_or(0)) {
        let rng = &mut Rng::seed_from_u64(seed);
        let original = originals.choose(rng).unwrap();
        let mut bytes = fs::read(original).unwrap();
        for _ in 0..rng.random_range(1..=3) {
            if TEXTS.contains(&extension) {
                damage_text(&mut bytes, rng)
            } else {
                damage_binary(&mut bytes, rng)
            };
        }
        if extension == "png" {
            mend_checksums(&mut bytes);
        }
        let name = format!("case{seed}.{extension}");
        fs::write(sandbox.path(&name), bytes).unwrap();
        let arguments = arguments(original, &name, rng);
        let mut command = Command::new("sh");
        command
            .args(["-c", LIMITS, "sh", &binary()])
            .args(&arguments)
            .current_dir(sandbox.path(""));
        let output = command.output().unwrap();
        let is_busy =
            output.status.signal() == Some(SIGKILL) && is_long_launch(&sandbox.path(&name));
        if !matches!(output.status.code(), Some(0..=2)) && !is_busy {
            fs::copy(sandbox.path(&name), Path::new(env!("CARGO_TARGET_TMPDIR")).join(&name))
                .unwrap();
            let complaint = String::from_utf8_lossy(&output.stderr);
            failures.push(format!("sim {}: {}\n{complaint}", arguments.join(" "), output.status));
        }
        fs::remove_file(sandbox.path(&name)).unwrap();
        cases += 1;
    }
    println!("{cases} damaged .{extension} files");
    assert!(
        failures.is_empty(),
        "kept in {}:\n{}",
        env!("CARGO_TARGET_TMPDIR"),
        failures.join("\n")
    );
}

/// Whether `path` is a valid launch of millions of work-items, which may rightly take minutes.
fn is_long_launch(path: &Path) -> bool {
    let items = |grid: &[u32]| grid.iter().map(|&size| f64::from(size)).product::<f64>();
    let allowed = 1e6..=wavesim_core::MAX_WORK_ITEMS as f64;
    LaunchFile::open(path).is_ok_and(|file| allowed.contains(&items(&file.launch.grid)))
}

fn arguments(original: &Path, damaged: &str, rng: &mut Rng) -> Vec<String> {
    let mut words = vec!["run", "--threads=1", "--max-steps=20000"];
    let code = original.with_extension("mir");
    let shader = in_repository("programs/tiles.mir");
    let image = format!("--image=0={damaged},mips");
    match damaged.rsplit('.').next() {
        Some("ron") => words.extend([code.to_str().unwrap(), "--launch", damaged]),
        Some("png" | "npy") => words.extend([shader.to_str().unwrap(), "--pixels=8,8", &image]),
        _ => words.push(damaged),
    }
    // Only the repository's files are tied to no family.
    if original.starts_with(in_repository("")) {
        words.extend(["--gen", GENERATIONS.choose(rng).unwrap()]);
    }
    // A file made for one chip has it after an `@` in its name.
    let stem = original.file_stem().and_then(|stem| stem.to_str()).unwrap();
    if let Some((_, chip)) = stem.split_once('@') {
        words.extend(["--chip", chip, "--grid=64", "--arg=u32:256", "--arg=u32=7"]);
    }
    if damaged.ends_with(".bin") {
        words.push("--stage=cs");
    }
    // A profile reads the debug information.
    let modes = [None, Some("--no-timing"), Some("--sanitize"), Some("--profile")];
    words.extend(modes.choose(rng).unwrap());
    if damaged.ends_with(".mir") {
        words.extend(
            [None, None, Some("--stop-after=input"), Some("--reference")].choose(rng).unwrap(),
        );
    }
    words.into_iter().map(String::from).collect()
}

#[test]
fn mir() {
    let sandbox = Sandbox::new(&[]);
    let selected = |generation: &str| match generation {
        "si" | "rdna2" => "--stop-after machine-sink".to_owned(),
        _ => String::new(),
    };
    mutate(
        "mir",
        [built(&sandbox, "mir", selected), files_in(&in_repository("programs"), "mir")].concat(),
    );
}

#[test]
fn ir() {
    mutate("ll", files_in(&in_repository("tests/inputs"), "ll"));
}

#[test]
fn listings() {
    let sandbox = Sandbox::new(&[]);
    mutate("s", built(&sandbox, "s", |_| String::new()));
}

#[test]
fn objects() {
    let sandbox = Sandbox::new(&[]);
    mutate("o", built(&sandbox, "o", |_| String::new()));
}

fn words_of(object: &[u8]) -> Vec<u8> {
    use object::{Object, ObjectSection};
    let file = object::File::parse(object).unwrap();
    file.section_by_name(".text").unwrap().data().unwrap().into()
}

#[test]
fn bare_words() {
    let sandbox = Sandbox::new(&[]);
    for chip in ["rv770", "cypress", "cayman", "tahiti", "gfx1031"] {
        sandbox.sim(&format!("build $ROOT/programs/collatz.mir --chip {chip} -o k.o")).exits(0);
        let words = words_of(&fs::read(sandbox.path("k.o")).unwrap());
        // GCN's words mean something else on each of its other chips.
        let others: &[_] =
            if chip == "gfx1031" { &["fiji", "gfx942", "gfx1100", "gfx1201"] } else { &[] };
        for chip in others.iter().chain([&chip]) {
            fs::write(sandbox.path(&format!("k@{chip}.bin")), &words).unwrap();
        }
    }
    mutate("bin", files_in(&sandbox.path(""), "bin"));
}

/// Damages what clang makes of a HIP file for several chips, with debug information.
fn mutate_hip(extension: &str, options: &[&str]) {
    let sandbox = Sandbox::new(&[("k.hip", HIP)]);
    let chips = ["gfx803", "gfx90a", "gfx1030", "gfx1201"];
    for (chip, options) in chips.into_iter().zip(options.iter().cycle()) {
        let hip = "-x hip --cuda-device-only -nogpuinc -nogpulib -O2 -gline-tables-only k.hip";
        let arguments = format!("{hip} --offload-arch={chip} {options} -o k@{chip}.{extension}");
        sandbox.finish(Command::new("clang-19"), &arguments).exits(0);
    }
    mutate(extension, files_in(&sandbox.path(""), extension));
}

#[test]
#[ignore = "needs clang"]
fn hip_source() {
    let sandbox = Sandbox::new(&[("k@gfx90a.hip", HIP), ("k@gfx1100.hip", HIP)]);
    mutate("hip", files_in(&sandbox.path(""), "hip"));
}

#[test]
#[ignore = "needs clang 19"]
fn ir_with_variables() {
    mutate_hip("ll", &["-S -emit-llvm -g"]);
}

#[test]
#[ignore = "needs clang 19 and llvm-dis"]
fn bitcode() {
    mutate_hip("bc", &["--no-gpu-bundle-output -c -emit-llvm"]);
}

#[test]
#[ignore = "needs clang 19 and llvm-mc"]
fn assembly() {
    mutate_hip("s", &["-S"]);
}

#[test]
#[ignore = "needs clang 19 and lld 19"]
fn code_objects() {
    mutate_hip("hsaco", &["--no-gpu-bundle-output"]);
}

#[test]
#[ignore = "needs clang 19 and lld 19"]
fn bundles() {
    mutate_hip("hipfb", &["--offload-arch=gfx900", "--offload-compress"]);
}

#[test]
#[ignore = "needs clang 19 and lld 19"]
fn host_programs() {
    mutate_hip("host", &["--offload-host-device -c"]);
}

#[test]
fn launch_files() {
    mutate("ron", files_in(&in_repository("programs"), "ron"));
}

/// Launch files as `sim exec --capture` writes them.
#[test]
fn captures() {
    let code = fs::read_to_string(in_repository("programs/collatz.mir")).unwrap();
    let capture = r#"(target: (chip: "tahiti"),
        buffers: {"out": "u32:16", "table": "u64:2=0x10000000,0x10000008"},
        addresses: {"out": 0x10000000, "table": 0x20000000},
        launch: (grid: [8], group: [8], offset: [0], local_bytes: 64, args: ["@out+32", "u32=9"]))"#;
    let sandbox = Sandbox::new(&[("k.mir", &code), ("k.ron", capture)]);
    sandbox.sim("run k.mir").exits(0);
    mutate("ron", vec![sandbox.path("k.ron")]);
}

/// Damages images of one format, and gives them to a shader as its texture.
fn mutate_images(extension: &str) {
    let sandbox = Sandbox::new(&[]);
    for (name, size) in [("square", "16,16"), ("strip", "30,2")] {
        let run = "run $ROOT/programs/tiles.mir";
        sandbox.sim(&format!("{run} --pixels {size} --save pixel0={name}.{extension}")).exits(0);
        sandbox.sim(&format!("{run} --pixels 8,8 --image 0={name}.{extension},mips")).exits(0);
    }
    mutate(extension, files_in(&sandbox.path(""), extension));
}

#[test]
fn png_images() {
    mutate_images("png");
}

#[test]
fn numpy_images() {
    mutate_images("npy");
}
