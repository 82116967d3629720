//! LLVM IR's operations through the whole backend, against Rust's own arithmetic.
//!
//! `WAVESIM_CASES` asks for more cases, and `WAVESIM_ONLY` for one chip.

mod atomics;
mod bfloats;
mod calls;
mod faults;
mod floats;
mod formats;
mod functions;
mod integers;
mod loops;
mod memory;
mod opcodes;
mod pointers;
mod scratch;

use std::fmt::Write;

use wavesim_driver::{Input, InputKind, LaunchFile, Settings, Source, Workload};

/// The work-items in a work-group.
const GROUP: u32 = 64;

/// One chip for each set of operations that legalization must make do with.
fn chips() -> Vec<&'static str> {
    let only = std::env::var("WAVESIM_ONLY").unwrap_or_default();
    ["rv770", "redwood", "cayman", "tahiti", "gfx1031"]
        .into_iter()
        .filter(|chip| chip.contains(&only))
        .collect()
}

fn is_gcn(chip: &str) -> bool {
    matches!(chip, "tahiti" | "gfx1031")
}

fn has_atomics(chip: &str) -> bool {
    chip != "rv770"
}

fn cases() -> u64 {
    crate::common::setting("WAVESIM_CASES").unwrap_or(100)
}

/// A kernel in which each work-item gets three i64 inputs, `%in0` to `%in2`.
#[derive(Default)]
struct Kernel {
    body: String,
    values: usize,
    /// The i64 values that it stores.
    results: Vec<String>,
    /// The function's attributes.
    attributes: &'static str,
    /// The module's variables.
    globals: &'static str,
}

impl Kernel {
    /// Adds an instruction and gives the name of its result.
    fn value(&mut self, instruction: &str) -> String {
        self.values += 1;
        writeln!(self.body, "  %v{} = {instruction}", self.values).unwrap();
        format!("%v{}", self.values)
    }

    /// Truncates or extends an integer.
    fn resize(&mut self, value: &str, from: u32, to: u32, extension: &str) -> String {
        match from.cmp(&to) {
            std::cmp::Ordering::Equal => value.to_owned(),
            std::cmp::Ordering::Less => {
                self.value(&format!("{extension} i{from} {value} to i{to}"))
            }
            std::cmp::Ordering::Greater => self.value(&format!("trunc i{from} {value} to i{to}")),
        }
    }

    fn store(&mut self, value: &str, bits: u32) {
        let wide = self.resize(value, bits, 64, "zext");
        self.results.push(wide);
    }

    fn text(&self) -> String {
        let mut text = format!(
            "target triple = \"amdgcn-mesa-mesa3d\"\n\
             define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {} {{\n  \
             %item = call i32 @llvm.amdgcn.workitem.id.x()\n  \
             %group = call i32 @llvm.amdgcn.workgroup.id.x()\n  \
             %first = mul i32 %group, {GROUP}\n  \
             %id = add i32 %first, %item\n",
            self.attributes
        );
        let place = |base, count, index| {
            format!("getelementptr [{count} x i64], ptr addrspace(1) {base}, i32 %id, i32 {index}")
        };
        for index in 0..3 {
            writeln!(text, "  %from{index} = {}", place("%in", 3, index)).unwrap();
            writeln!(text, "  %in{index} = load i64, ptr addrspace(1) %from{index}").unwrap();
        }
        text += &self.body;
        for (index, result) in self.results.iter().enumerate() {
            writeln!(text, "  %to{index} = {}", place("%out", self.results.len(), index)).unwrap();
            writeln!(text, "  store i64 {result}, ptr addrspace(1) %to{index}").unwrap();
        }
        text + "  ret void\n}\n" + self.globals
    }

    /// The results of each work-item.
    fn run(&self, chip: &str, inputs: &[[u64; 3]]) -> Vec<Vec<u64>> {
        run(InputKind::Ir, &self.text(), self.results.len(), chip, inputs)
    }

    /// Checks every result of every work-item.
    fn check(&self, chip: &str, inputs: &[[u64; 3]], expected: &[Vec<u64>]) {
        for ((input, found), expected) in inputs.iter().zip(self.run(chip, inputs)).zip(expected) {
            for ((name, found), expected) in self.results.iter().zip(found).zip(expected) {
                assert!(
                    found == *expected,
                    "on {chip}, {input:#x?} gave {name} = {found:#x}, not {expected:#x}\n{}",
                    self.text()
                );
            }
        }
    }
}

/// Runs a kernel on three i64 inputs for each work-item, and gives the `results` that each stores.
fn run(
    kind: InputKind,
    text: &str,
    results: usize,
    chip: &str,
    inputs: &[[u64; 3]],
) -> Vec<Vec<u64>> {
    let fail = |error: &dyn std::fmt::Debug| -> ! { panic!("on {chip}: {error:?}\n{text}") };
    let input = Input::new("k", kind, text);
    let source =
        Source::load(&input, &Settings::for_chip(chip)).unwrap_or_else(|error| fail(&error));
    let mut file = LaunchFile::default();
    (file.launch.grid, file.launch.group) =
        (vec![inputs.len() as u32], vec![GROUP.min(inputs.len() as u32)]);
    let buffers = [results, 3].map(|each| format!("u64:{}", each * inputs.len()));
    file.launch.args = buffers.iter().map(|spec| spec.parse().unwrap()).collect();
    let mut workload = Workload::new(&file, &source).unwrap();
    let [output, input] = ["0", "1"].map(|argument| workload.buffer(argument).unwrap().id);
    let bytes: Vec<u8> =
        inputs.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
    workload.memory.set_bytes(input, &bytes);
    let outcome = workload.run(&source, &Default::default()).unwrap_or_else(|error| fail(&error));
    if let Some(fault) = &outcome.fault {
        fail(fault);
    }
    let bytes = workload.memory.bytes(output);
    let values: Vec<u64> =
        bytes.as_chunks().0.iter().map(|&value| u64::from_le_bytes(value)).collect();
    values.chunks(results).map(<[u64]>::to_vec).collect()
}
