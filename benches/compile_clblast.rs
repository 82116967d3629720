//! Compares our code with `llc-19 -O2`'s on CLBlast's kernels: its cycles, and the time to compile it.
//!
//! `cargo bench --bench compile_clblast [-- KERNEL...]`. Needs `llc-19`, `clang-19`, libclc and
//! Debian's `libclblast1`, from whose library the kernels are read.

#[expect(dead_code, reason = "this benchmark measures no memory")]
mod measure;

use std::fs;
use std::path::Path;
use std::process::Command;

use measure::{fastest, heading, output_of, sim};
use serde_json::Value;

const MESA: &str = "amdgcn-mesa-mesa3d";
const TARGETS: [(&str, &str); 4] =
    [("cypress", "r600--"), ("tahiti", MESA), ("gfx1031", MESA), ("gfx942", MESA)];
const RUNS: u32 = 3;

/// A row of `clblast.tsv`.
struct Launch<'a> {
    kernel: &'a str,
    helper: &'a str,
    macros: &'a str,
    grid: &'a str,
    group: &'a str,
    arguments: &'a str,
}

impl<'a> Launch<'a> {
    fn parse(row: &'a str) -> Self {
        let cells: Vec<_> =
            row.split('\t').map(|cell| if cell == "-" { "" } else { cell }).collect();
        let [kernel, helper, macros, grid, group, arguments] = cells[..] else { panic!("{row}") };
        Self { kernel, helper, macros, grid, group, arguments }
    }

    /// Its OpenCL C, from the library's strings.
    fn source(&self, strings: &[&str]) -> String {
        let with = |text: &str| *strings.iter().find(|string| string.contains(text)).unwrap();
        let functions = [self.helper, self.kernel].into_iter().filter(|name| !name.is_empty());
        let bodies = functions.map(|name| with(&format!("void {name}(")));
        [with("#ifndef PRECISION")].into_iter().chain(bodies).collect()
    }

    fn run(&self, ir: &Path, chip: &str, options: &[&str]) -> Value {
        let mut command = sim();
        command.arg("run").arg(ir).args(["--json", "--chip", chip, "--kernel", self.kernel]);
        command.args(["--grid", self.grid, "--group", self.group]).args(options);
        command.args(self.arguments.split(' ').flat_map(|argument| ["--arg", argument]));
        serde_json::from_str(&output_of(&mut command)).unwrap()
    }
}

/// Whether two runs leave the same numbers, but for contracted products and estimated quotients.
fn agree(a: &Value, b: &Value) -> bool {
    let values = |report: &Value| -> Vec<Value> {
        let buffers = report["buffers"].as_array().unwrap().iter();
        buffers.flat_map(|buffer| buffer["values"].as_array().unwrap().clone()).collect()
    };
    values(a).iter().zip(values(b)).all(|(a, b)| match (a.as_f64(), b.as_f64()) {
        (Some(a), Some(b)) => (a - b).abs() <= 2e-3 * a.abs().max(1.0),
        _ => *a == b,
    })
}

/// Our cycles as a share of llc's, and how many times as fast we compile.
fn compare(launch: &Launch<'_>, source: &Path, (chip, triple): (&str, &str)) -> [f64; 2] {
    let ir = source.with_extension("ll");
    let mut clang = Command::new("clang-19");
    clang.args(["-cl-std=CL1.2", "-O2", "-fgnu89-inline", "-nogpulib", "-S", "-emit-llvm"]);
    clang.args(["-DUSE_INLINE_KEYWORD", "-target", triple, &format!("-mcpu={chip}")]);
    clang.args(launch.macros.split_whitespace().map(|name| format!("-D{name}")));
    clang.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"]);
    output_of(clang.arg(format!("/usr/lib/clc/{chip}-{triple}.bc")).arg(source).arg("-o").arg(&ir));

    let own = launch.run(&ir, chip, &[]);
    let theirs = launch.run(&ir, chip, &["--compiler", "llc-19"]);
    assert!(agree(&own, &theirs), "the results of {} differ on {chip}", launch.kernel);

    let object = source.with_extension("o");
    let mut build = sim();
    build.args(["build", "--chip", chip, "-o"]).args([&object, &ir]);
    let mut llc = Command::new("llc-19");
    llc.args(["-O2", "-filetype=obj", &format!("-mcpu={chip}"), "-o"]).args([&object, &ir]);
    let [own_time, their_time] = fastest(RUNS, [build, llc]);
    [own["cycles"].as_f64().unwrap() / theirs["cycles"].as_f64().unwrap(), their_time / own_time]
}

fn print_row(name: &str, cells: [[f64; 2]; TARGETS.len()]) {
    let cells = cells.map(|[cycles, speed]| format!("{cycles:.2} ({speed:.1})"));
    println!("| {name} | {} |", cells.join(" | "));
}

fn main() {
    let path = format!("/usr/lib/{}-linux-gnu/libclblast.so.1", std::env::consts::ARCH);
    let library = fs::read(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let mut strings: Vec<&str> =
        library.split(|&byte| byte == 0).filter_map(|bytes| str::from_utf8(bytes).ok()).collect();
    // The shortest string that has a kernel has the fewest others.
    strings.sort_by_key(|string| string.len());

    let wanted = measure::arguments();
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("kernel.cl");
    let title = "Cycles as a share of llc's (how many times as fast it compiles)";
    heading(title, &[&["Kernel"][..], &TARGETS.map(|target| target.0)].concat());
    let mut rows = Vec::new();
    for row in include_str!("kernels/clblast.tsv").lines().filter(|row| !row.starts_with('#')) {
        let launch = Launch::parse(row);
        if wanted.is_empty() || wanted.iter().any(|name| name == launch.kernel) {
            fs::write(&source, launch.source(&strings)).unwrap();
            let cells = TARGETS.map(|target| compare(&launch, &source, target));
            print_row(launch.kernel, cells);
            rows.push(cells);
        }
    }
    let mean = |target: usize, figure: usize| {
        (rows.iter().map(|row| row[target][figure].ln()).sum::<f64>() / rows.len() as f64).exp()
    };
    print_row("Geometric mean", std::array::from_fn(|target| [mean(target, 0), mean(target, 1)]));
}
