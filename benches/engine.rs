//! Times `sim run` on llc's objects beside PoCL and Oclgrind, and checks every result.
//!
//! `cargo bench --bench engine [-- WORD...]`, where a word is one of [`SECTIONS`] or of [`CHIPS`].
//! Without any, it runs the first [`USUAL`] sections on every chip.
//! `WAVESIM_BINARY` names another `sim` to time, and `WAVESIM_BASELINE` the one that the section
//! `exact` compares it with. Needs Linux, LLVM 19 with clang and libclc, a C
//! compiler, PoCL, Oclgrind and GNU time.

mod measure;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use measure::{fastest, heading, output_of, peak_megabytes, sim};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use wavesim_core::Simd;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const CHIPS: [&str; 5] = ["cypress", "tahiti", "gfx1031", "gfx942", "gfx1100"];
const RUNS: u32 = 3;
const GRID_RUNS: u32 = 3;
/// For what is as short as the ticks in which processor time is counted.
const MANY_RUNS: u32 = 50;
/// Oclgrind gets this fraction of the grid.
const OCLGRIND_SHARE: u64 = 256;

/// The sets of launches, with their tables.
const FOUR: (&str, &str) = ("The four", include_str!("kernels/launches.tsv"));
const WIDE: (&str, &str) = ("The wide set", include_str!("kernels/wide.tsv"));
const OTHERS: (&str, &str) = ("The others", include_str!("kernels/others.tsv"));

type Section = (&'static str, fn(&Bench));

/// The ways to run that are timed, by their options.
const MODES: [&str; 3] = ["--no-timing", "", "--no-timing --sanitize"];

const SECTIONS: [Section; 12] = [
    ("untimed", |bench| beside_pocl(bench, &[FOUR, WIDE], MODES[0], RUNS)),
    ("others", |bench| beside_pocl(bench, &[OTHERS], MODES[0], RUNS)),
    ("avx2", with_avx2),
    ("timed", |bench| beside_pocl(bench, &[FOUR, WIDE], MODES[1], 1)),
    ("sanitized", |bench| beside_pocl(bench, &[FOUR, WIDE], MODES[2], 1)),
    ("threads", two_threads),
    ("grid", ten_times_the_grid),
    ("memory", large_buffers),
    ("start", small_kernel),
    ("sampling", sampled_and_exact),
    ("exact", beside_baseline),
    ("oclgrind", beside_oclgrind),
];
const USUAL: usize = 9;

/// A line of one of the tables in `kernels/`.
#[derive(Clone)]
struct Launch {
    kernel: String,
    grid: [u64; 2],
    group: [u64; 2],
    arguments: Vec<String>,
    /// The start of the SHA-256 of the first buffer.
    checksum: String,
    /// Whether the R600 family lacks what it uses, or llc miscompiles that.
    needs_gcn: bool,
}

impl Launch {
    fn all_of((_, table): (&str, &str)) -> Vec<Launch> {
        table.lines().skip(1).map(Launch::parse).collect()
    }

    fn parse(line: &str) -> Launch {
        let fields: Vec<_> = line.split('\t').collect();
        let sizes = |text: &str| {
            let (x, y) = text.split_once(',').unwrap_or((text, "1"));
            [x, y].map(|size| size.parse().unwrap())
        };
        Launch {
            kernel: fields[0].into(),
            grid: sizes(fields[1]),
            group: sizes(fields[2]),
            arguments: fields[3].split(' ').map(String::from).collect(),
            checksum: fields[4].into(),
            needs_gcn: fields.get(5) == Some(&"gcn"),
        }
    }

    /// A one-dimensional launch with another number of work-items, each with its dword of output.
    fn resized(&self, items: u64) -> Launch {
        let mut launch = Launch { grid: [items, 1], ..self.clone() };
        launch.arguments[0] = format!("u32:{items}");
        launch
    }

    fn runs_on(&self, chip: &str) -> bool {
        !self.needs_gcn || chip != "cypress"
    }

    fn source(&self) -> String {
        format!("{ROOT}/benches/kernels/{}.cl", self.kernel)
    }
}

struct Bench {
    folder: TempDir,
    /// The four and the wide set. `hash` comes first.
    launches: Vec<Launch>,
    /// PoCL's seconds, by kernel.
    native: RefCell<BTreeMap<String, f64>>,
    chips: Vec<&'static str>,
}

/// The processor seconds of every child process that has ended.
fn children_seconds() -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    // After the name in brackets come thirteen fields, then the children's user and system time.
    let times = stat.rsplit_once(") ").unwrap().1.split(' ').skip(13).take(2);
    times.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_A_SECOND
}

/// Mean seconds.
struct Time {
    /// On a processor, which other load on the host changes least.
    busy: f64,
    elapsed: f64,
}

/// Runs `commands` side by side, `runs` times over.
fn time(runs: u32, commands: &mut [Command]) -> Time {
    let (start, busy) = (Instant::now(), children_seconds());
    for _ in 0..runs {
        let spawn = |command: &mut Command| command.stdout(Stdio::null()).spawn().unwrap();
        let children: Vec<Child> = commands.iter_mut().map(spawn).collect();
        for mut child in children {
            assert!(child.wait().unwrap().success(), "{commands:?}");
        }
    }
    let runs = f64::from(runs);
    Time { busy: (children_seconds() - busy) / runs, elapsed: start.elapsed().as_secs_f64() / runs }
}

fn checksum(path: &Path) -> String {
    Sha256::digest(fs::read(path).unwrap())[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Bench {
    fn new(chips: Vec<&'static str>) -> Bench {
        let launches = [FOUR, WIDE].map(Launch::all_of).concat();
        let bench =
            Bench { folder: TempDir::new().unwrap(), launches, native: RefCell::default(), chips };
        let host = format!("{ROOT}/benches/opencl_host.c");
        output_of(
            Command::new("cc").args(["-O2", &host, "-lOpenCL", "-o"]).arg(bench.path("host")),
        );
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Compiles a kernel, unless an earlier run has since it was changed.
    fn object(&self, launch: &Launch, chip: &str) -> PathBuf {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let object = folder.join(format!("{}.{chip}.o", launch.kernel));
        let changed = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
        if changed(&object) < changed(launch.source().as_ref()) {
            self.compile(launch, chip, &object);
        }
        object
    }

    fn compile(&self, launch: &Launch, chip: &str, object: &Path) {
        let (triple, library) = match chip {
            "cypress" => ("r600--", "cypress"),
            _ => ("amdgcn-mesa-mesa3d", "tahiti"),
        };
        let (cpu, ir) = (format!("-mcpu={chip}"), self.path("kernel.ll"));
        let library = format!("/usr/lib/clc/{library}-{triple}.bc");
        let mut clang = Command::new("clang-19");
        clang.args(["-x", "cl", "-cl-std=CL1.2", "-O2", "-nogpulib", "-S", "-emit-llvm"]);
        clang.args(["-target", triple, &cpu, "-Xclang", "-mlink-builtin-bitcode", "-Xclang"]);
        output_of(clang.args([&library, &launch.source(), "-o"]).arg(&ir));
        let mut llc = Command::new("llc-19");
        output_of(llc.args([&cpu, "-filetype=obj", "-o"]).args([object, &ir]));
    }

    fn run(&self, launch: &Launch, chip: &str, mode: &str, threads: u32) -> Command {
        let [grid, group] = [launch.grid, launch.group].map(|[x, y]| format!("{x},{y}"));
        let mut command = sim();
        command.arg("run").arg(self.object(launch, chip)).args(mode.split_whitespace());
        command.args(["--threads", &threads.to_string(), "--grid", &grid, "--group", &group]);
        command.args(launch.arguments.iter().flat_map(|argument| ["--arg", argument]));
        command
    }

    /// The fewest seconds for a whole process on one thread. The first run saves its result, which
    /// must have this checksum.
    fn checked(&self, launch: &Launch, chip: &str, mode: &str, runs: u32, expected: &str) -> f64 {
        let (mut command, result) = (self.run(launch, chip, mode, 1), self.path("ours"));
        command.args(["--save", &format!("0={}", result.display())]);
        let [first] = fastest(1, [command]);
        assert_eq!(checksum(&result), expected, "{} on {chip}", launch.kernel);
        first.min(fastest(runs - 1, [self.run(launch, chip, mode, 1)])[0])
    }

    /// The kernel's own seconds on one thread of an OpenCL platform, and its checksum.
    fn opencl(&self, mut host: Command, launch: &Launch) -> (f64, String) {
        let result = self.path("theirs");
        host.envs([("POCL_CPU_MAX_CU_COUNT", "1"), ("POCL_MAX_PTHREAD_COUNT", "1")]);
        host.args([&launch.source(), &launch.kernel]).arg(&result).arg(RUNS.to_string());
        host.args([launch.grid, launch.group].as_flattened().iter().map(u64::to_string));
        let seconds = output_of(host.args(&launch.arguments)).trim().parse().unwrap();
        (seconds, checksum(&result))
    }
}

fn beside_pocl(bench: &Bench, sets: &[(&str, &str)], mode: &str, runs: u32) {
    let on_pocl = |launch: &Launch| {
        let (seconds, checksum) = bench.opencl(Command::new(bench.path("host")), launch);
        assert_eq!(checksum, launch.checksum, "{} on PoCL", launch.kernel);
        seconds
    };
    let mut known = bench.native.borrow_mut();
    let columns = [&["Kernel", "PoCL"][..], &bench.chips].concat();
    heading(&format!("`sim run {mode}`, over PoCL's kernel time"), &columns);
    for &set @ (name, _) in sets {
        let mut logarithms = vec![Vec::new(); bench.chips.len()];
        for launch in &Launch::all_of(set) {
            let native = *known.entry(launch.kernel.clone()).or_insert_with(|| on_pocl(launch));
            print!("| `{}` | {:.0} ms |", launch.kernel, 1e3 * native);
            for (chip, logarithms) in bench.chips.iter().zip(&mut logarithms) {
                if launch.runs_on(chip) {
                    let ratio = bench.checked(launch, chip, mode, runs, &launch.checksum) / native;
                    logarithms.push(ratio.ln());
                    print!(" {ratio:.2}");
                }
                print!(" |");
            }
            println!();
        }
        print!("| **{name}** | |");
        for all in logarithms {
            print!(" **{:.2}** |", (all.iter().sum::<f64>() / all.len() as f64).exp());
        }
        println!();
    }
}

fn with_avx2(bench: &Bench) {
    if Simd::available().iter().any(|&(name, _)| name == "avx2") {
        beside_pocl(bench, &[FOUR, WIDE], "--no-timing --simd avx2", 1);
    }
}

/// The number on one line of a report.
fn figure(report: &str, name: &str) -> f64 {
    let line = report.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

fn sampled_and_exact(bench: &Bench) {
    heading(
        "Sampled cycles beside exact ones",
        &["Kernel", "Chip", "Error", "`--exact-timing`, for each instruction"],
    );
    for launch in &bench.launches {
        for chip in bench.chips.iter().filter(|chip| launch.runs_on(chip)) {
            let report = |mode| output_of(&mut bench.run(launch, chip, mode, 1));
            let (usual, start) = (report(""), Instant::now());
            let exact = report("--exact-timing");
            let each = 1e9 * start.elapsed().as_secs_f64() / figure(&exact, "instructions");
            let error = 100.0 * (figure(&usual, "cycles") / figure(&exact, "cycles") - 1.0);
            let error = if usual.contains("\nsampled") {
                format!("{error:+.1}%")
            } else {
                "not sampled".into()
            };
            println!("| `{}` | {chip} | {error} | {each:.0} ns |", launch.kernel);
        }
    }
}

fn beside_baseline(bench: &Bench) {
    let baseline = std::env::var_os("WAVESIM_BASELINE").expect("a `sim` in WAVESIM_BASELINE");
    heading(
        "`--exact-timing`, beside a plain run of the baseline",
        &["Kernel", "Chip", "Time", "Times as fast"],
    );
    for launch in &Launch::all_of(FOUR) {
        for chip in &bench.chips {
            let mut theirs = Command::new(&baseline);
            theirs.args(bench.run(launch, chip, "", 1).get_args());
            let [ours, theirs] = fastest(1, [bench.run(launch, chip, "--exact-timing", 1), theirs]);
            println!("| `{}` | {chip} | {ours:.2} s | {:.1} |", launch.kernel, theirs / ours);
        }
    }
}

fn large_buffers(bench: &Bench) {
    const ITEMS: u64 = 32 << 20;
    let scan = bench.launches.iter().find(|launch| launch.kernel == "scan").unwrap();
    let mut launch = scan.resized(ITEMS);
    launch.arguments[1] = format!("u32:{ITEMS}=iota");
    let buffers = ((8 * ITEMS) >> 20) as f64;
    let columns = [&["Chip"][..], &MODES].concat();
    heading(&format!("Peak memory beyond the {buffers:.0} MB of buffers, on scan"), &columns);
    for chip in &bench.chips {
        let beyond = MODES.map(|mode| peak_megabytes(&bench.run(&launch, chip, mode, 1)) - buffers);
        println!("| {chip} | {} |", beyond.map(|bytes| format!("{bytes:.0} MB")).join(" | "));
    }
}

fn beside_oclgrind(bench: &Bench) {
    let hash = &bench.launches[0];
    let part = hash.resized(hash.grid[0] / OCLGRIND_SHARE);
    let mut oclgrind = Command::new("oclgrind");
    oclgrind.args(["--num-threads", "1"]).arg(bench.path("host"));
    let (seconds, checksum) = bench.opencl(oclgrind, &part);
    let theirs = seconds * OCLGRIND_SHARE as f64;
    heading(
        &format!("hash, for which Oclgrind would take {theirs:.0} s"),
        &["Chip", "Times as fast"],
    );
    for chip in &bench.chips {
        bench.checked(&part, chip, MODES[0], 1, &checksum);
        println!(
            "| {chip} | {:.0} |",
            theirs / bench.checked(hash, chip, MODES[0], RUNS, &hash.checksum)
        );
    }
}

fn two_threads(bench: &Bench) {
    let hash = &bench.launches[0];
    let double = hash.resized(2 * hash.grid[0]);
    heading(
        "Two threads over two processes, on hash",
        &["Chip", "Options", "Processor time", "Elapsed time"],
    );
    for (chip, mode) in
        ["cypress", "gfx942"].into_iter().flat_map(|chip| MODES.map(|mode| (chip, mode)))
    {
        let processes =
            time(RUNS, &mut [bench.run(hash, chip, mode, 1), bench.run(hash, chip, mode, 1)]);
        let threads = time(RUNS, &mut [bench.run(&double, chip, mode, 2)]);
        let (busy, elapsed) = (threads.busy / processes.busy, threads.elapsed / processes.elapsed);
        println!("| {chip} | {mode} | {busy:.2} | {elapsed:.2} |");
    }
}

fn ten_times_the_grid(bench: &Bench) {
    let hash = &bench.launches[0];
    let launches = [1, 10].map(|times| hash.resized(times * hash.grid[0] / 2));
    heading("hash at ten times the grid", &["Chip", "Options", "Time", "Peak memory"]);
    for (chip, mode) in [(CHIPS[0], MODES[0]), (CHIPS[3], MODES[1]), (CHIPS[4], MODES[2])] {
        let commands = || launches.each_ref().map(|launch| bench.run(launch, chip, mode, 1));
        let [short, long] = fastest(GRID_RUNS, commands());
        let [less, more] = commands().each_ref().map(peak_megabytes);
        println!("| {chip} | {mode} | {:.1} times | {less:.0} MB to {more:.0} MB |", long / short);
    }
}

fn small_kernel(bench: &Bench) {
    heading("programs/collatz.mir, compiled and run", &["Chip", "Without timing", "With timing"]);
    for chip in &bench.chips {
        let [untimed, timed] = [&["--no-timing"][..], &[]].map(|flags| {
            let mut command = sim();
            command
                .args(["run", "--chip", chip, &format!("{ROOT}/programs/collatz.mir")])
                .args(flags);
            1e3 * time(MANY_RUNS, &mut [command]).busy
        });
        println!("| {chip} | {untimed:.1} ms | {timed:.1} ms |");
    }
}

fn main() {
    let wanted = measure::arguments();
    let names = SECTIONS.map(|(name, _)| name);
    let is_known = |word: &String| names.contains(&word.as_str()) || CHIPS.contains(&word.as_str());
    assert!(wanted.iter().all(is_known), "the words are {names:?} and {CHIPS:?}");
    let chosen = |all: &[&'static str], usual: usize| {
        let named: Vec<_> =
            all.iter().copied().filter(|name| wanted.iter().any(|word| word == name)).collect();
        if named.is_empty() { all[..usual].to_vec() } else { named }
    };
    let (bench, sections) = (Bench::new(chosen(&CHIPS, CHIPS.len())), chosen(&names, USUAL));
    for (name, section) in SECTIONS {
        if sections.contains(&name) {
            section(&bench);
        }
    }
}
