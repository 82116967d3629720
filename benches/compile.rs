//! Times `sim build` beside `llc-19 -O2` on generated IR, and at ten times the size.
//!
//! `cargo bench --bench compile [-- FILE.ll...]`; files that are named are timed as well.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use wavesim_driver::{Settings, Source};

const TARGETS: [(&str, &str); 3] =
    [("cypress", "r600--"), ("tahiti", "amdgcn-mesa-mesa3d"), ("gfx1031", "amdgcn-mesa-mesa3d")];
/// Each section has 34 instructions.
const SECTIONS: usize = 60;
const RUNS: usize = 5;

/// A kernel of `sections` alike: arithmetic, a load, an if with a store, and a divergent loop.
fn kernel(triple: &str, sections: usize) -> String {
    let id = if triple.starts_with("r600") { "r600.read.tidig.x" } else { "amdgcn.workitem.id.x" };
    let mut text = format!(
        "target triple = \"{triple}\"\ndeclare i32 @llvm.{id}()\n\
         define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{\n\
         %id = call i32 @llvm.{id}()\n%x0 = add i32 %id, 1\nbr label %start0\n"
    );
    for n in 0..sections {
        let (next, odd) = (n + 1, 2 * n + 1001);
        writeln!(text, "start{n}:\n%a{n}.0 = mul i32 %x{n}, {odd}").unwrap();
        for (step, operation) in ["xor", "add", "sub", "xor", "add"].iter().enumerate() {
            let (by, then) = ((n + 5 * step) % 31 + 1, step + 1);
            writeln!(text, "%s{n}.{step} = lshr i32 %a{n}.{step}, {by}").unwrap();
            writeln!(text, "%t{n}.{step} = {operation} i32 %s{n}.{step}, %id").unwrap();
            writeln!(text, "%a{n}.{then} = xor i32 %t{n}.{step}, %a{n}.{step}").unwrap();
        }
        writeln!(
            text,
            "%index{n} = and i32 %a{n}.5, 255
            %from{n} = getelementptr i32, ptr addrspace(1) %in, i32 %index{n}
            %loaded{n} = load i32, ptr addrspace(1) %from{n}
            %small{n} = icmp ult i32 %loaded{n}, {odd}
            br i1 %small{n}, label %then{n}, label %loop{n}
            then{n}:
            %to{n} = getelementptr i32, ptr addrspace(1) %out, i32 %index{n}
            store i32 %a{n}.5, ptr addrspace(1) %to{n}
            br label %loop{n}
            loop{n}:
            %left{n} = phi i32 [%loaded{n}, %start{n}], [%index{n}, %then{n}], [%less{n}, %loop{n}]
            %sum{n} = phi i32 [%a{n}.5, %start{n}], [%x{n}, %then{n}], [%x{next}, %loop{n}]
            %scaled{n} = mul i32 %sum{n}, 33
            %mixed{n} = xor i32 %scaled{n}, %left{n}
            %x{next} = add i32 %mixed{n}, {n}
            %low{n} = add i32 %left{n}, -1
            %less{n} = and i32 %left{n}, %low{n}
            %again{n} = icmp ne i32 %less{n}, 0
            br i1 %again{n}, label %loop{n}, label %start{next}"
        )
        .unwrap();
    }
    text + &format!(
        "start{sections}:\nstore i32 %x{sections}, ptr addrspace(1) %out\nret void\n}}\n"
    )
}

/// The shortest of several runs, in milliseconds.
fn time(command: &mut Command) -> f64 {
    let runs = (0..RUNS).map(|_| {
        let start = Instant::now();
        assert!(command.status().unwrap().success(), "{command:?}");
        start.elapsed().as_secs_f64() * 1e3
    });
    runs.fold(f64::INFINITY, f64::min)
}

fn ours(file: &Path, chip: &str, output: &Path) -> f64 {
    time(
        Command::new(env!("CARGO_BIN_EXE_sim"))
            .args(["build", "--chip", chip, "-o"])
            .args([output, file]),
    )
}

fn llc(file: &Path, chip: &str, output: &Path) -> f64 {
    time(
        Command::new("llc-19")
            .args(["-O2", "-filetype=obj", &format!("-mcpu={chip}"), "-o"])
            .args([output, file]),
    )
}

/// The peak memory in MB of a fresh copy of this program that only compiles `file`.
fn memory(file: &Path, chip: &str) -> f64 {
    let output = Command::new(env::current_exe().unwrap())
        .args(["--memory", chip])
        .arg(file)
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap().trim().parse::<f64>().unwrap() / 1e3
}

fn report_memory(chip: &str, file: &str) {
    Source::open(file, &Settings::for_chip(chip)).unwrap().object(None, &mut |_, _| ()).unwrap();
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    println!("{}", peak.trim_end_matches("kB"));
}

fn main() {
    let arguments: Vec<String> =
        env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [flag, chip, file] = &arguments[..]
        && flag == "--memory"
    {
        return report_memory(chip, file);
    }
    let folder = tempfile::tempdir().unwrap();
    let [small, large, output] =
        ["small.ll", "large.ll", "out.o"].map(|name| folder.path().join(name));
    println!(
        "| Chip | llc-19 -O2 | sim build | Ratio | Ten times the size: time | Memory |\n|---|---|---|---|---|---|"
    );
    for (chip, triple) in TARGETS {
        fs::write(&small, kernel(triple, SECTIONS)).unwrap();
        fs::write(&large, kernel(triple, 10 * SECTIONS)).unwrap();
        let (theirs, own) = (llc(&small, chip, &output), ours(&small, chip, &output));
        let (ratio, growth) = (theirs / own, ours(&large, chip, &output) / own);
        let (less, more) = (memory(&small, chip), memory(&large, chip));
        println!(
            "| {chip} | {theirs:.0} ms | {own:.1} ms | {ratio:.1} | {growth:.1} times | {less:.0} MB to {more:.0} MB |"
        );
        let family = triple.split('-').next().unwrap();
        for file in arguments.iter().filter(|file| {
            fs::read_to_string(file).unwrap().contains(&format!("triple = \"{family}"))
        }) {
            let (theirs, own) =
                (llc(file.as_ref(), chip, &output), ours(file.as_ref(), chip, &output));
            println!("| {chip}, {file} | {theirs:.0} ms | {own:.1} ms | {:.1} | | |", theirs / own);
        }
    }
}
