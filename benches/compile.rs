//! Times `sim build` beside `llc-19 -O2` on generated IR, and at ten times the size.
//!
//! `cargo bench --bench compile [-- FILE.ll...]`; files that are named are timed as well.
//! `WAVESIM_BINARY` names another `sim` to time. Needs `llc-19` and GNU time.

mod measure;

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use measure::{fastest, heading, peak_megabytes, sim};

const TARGETS: [(&str, &str); 3] =
    [("cypress", "r600--"), ("tahiti", "amdgcn-mesa-mesa3d"), ("gfx1031", "amdgcn-mesa-mesa3d")];
/// Each section has 34 instructions.
const SECTIONS: usize = 60;
const RUNS: u32 = 20;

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

fn ours(file: &Path, chip: &str, output: &Path) -> Command {
    let mut command = sim();
    command.args(["build", "--chip", chip, "-o"]).args([output, file]);
    command
}

fn llc(file: &Path, chip: &str, output: &Path) -> Command {
    let mut command = Command::new("llc-19");
    command.args(["-O2", "-filetype=obj", &format!("-mcpu={chip}"), "-o"]).args([output, file]);
    command
}

/// The cells that compare two times in seconds.
fn beside(theirs: f64, own: f64) -> String {
    format!("{:.0} ms | {:.1} ms | {:.1}", 1e3 * theirs, 1e3 * own, theirs / own)
}

fn main() {
    let files = measure::arguments();
    let folder = tempfile::tempdir().unwrap();
    let [small, large, output] =
        ["small.ll", "large.ll", "out.o"].map(|name| folder.path().join(name));
    let columns = ["Chip", "llc", "sim build", "Ratio", "Ten times the size: time", "Peak memory"];
    heading("Whole processes", &columns);
    for (chip, triple) in TARGETS {
        let (ours, llc) = (|file| ours(file, chip, &output), |file| llc(file, chip, &output));
        fs::write(&small, kernel(triple, SECTIONS)).unwrap();
        fs::write(&large, kernel(triple, 10 * SECTIONS)).unwrap();
        let [theirs, own, long] = fastest(RUNS, [llc(&small), ours(&small), ours(&large)]);
        let [less, more] = [ours(&small), ours(&large)].each_ref().map(peak_megabytes);
        let (times, growth) = (beside(theirs, own), long / own);
        println!("| {chip} | {times} | {growth:.1} times | {less:.0} to {more:.0} MB |");

        let family = triple.split('-').next().unwrap();
        let stated = format!("triple = \"{family}");
        for file in files.iter().filter(|file| fs::read_to_string(file).unwrap().contains(&stated))
        {
            let [theirs, own] = fastest(RUNS, [llc(file.as_ref()), ours(file.as_ref())]);
            println!("| {chip}, {file} | {} | | |", beside(theirs, own));
        }
    }
}
