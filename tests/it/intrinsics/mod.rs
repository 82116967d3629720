//! The intrinsics that span lanes or have small floats, which the fuzzer's table does not: each call
//! of `calls.txt` means to the reference interpreter what llc's MIR and object do in the engine.

use std::collections::BTreeMap;
use std::fmt::Write;

use rayon::prelude::*;

use crate::common::{Sandbox, setting};

/// The arguments of a call, and the loads that give them.
fn arguments(list: &str) -> (Vec<String>, String) {
    let mut loads = String::new();
    let argument = |(index, text): (usize, &str)| match text {
        "ptr addrspace(1)" => format!("{text} %in"),
        "ptr addrspace(3)" => format!("{text} %mine"),
        "ptr addrspace(8)" => format!("{text} %resource"),
        _ if text.contains(' ') && !text.ends_with('>') => text.to_owned(),
        _ => {
            let offset = 128 * index;
            writeln!(loads, "%p{index} = getelementptr i8, ptr addrspace(1) %in, i32 {offset}")
                .unwrap();
            writeln!(loads, "%a{index} = load {text}, ptr addrspace(1) %p{index}, align 4")
                .unwrap();
            format!("{text} %a{index}")
        }
    };
    (list.split(", ").enumerate().map(argument).collect(), loads)
}

/// A kernel that fills local memory, makes the call, and stores its result or the local memory.
fn kernel(number: usize, call: &str) -> String {
    let (head, list) = call.strip_suffix(')').unwrap().split_once('(').unwrap();
    let (ty, name) = head.rsplit_once(' ').unwrap();
    let (arguments, loads) = arguments(list);
    let call = format!("call {ty} @llvm.amdgcn.{name}({})", arguments.join(", "));
    let (ty, result) = match ty {
        "void" => ("<4 x i32>", format!("{call}\n%r = load <4 x i32>, ptr addrspace(3) %mine")),
        _ => (ty, format!("%r = {call}")),
    };
    format!(
        "define amdgpu_kernel void @line{number}(ptr addrspace(1) %ins, ptr addrspace(1) %outs) {{
        %id = call i32 @llvm.amdgcn.workitem.id.x()
        %offset = shl i32 %id, 4
        %in = getelementptr [257 x i32], ptr addrspace(1) %ins, i32 %id
        %out = getelementptr [32 x i32], ptr addrspace(1) %outs, i32 %id
        %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %ins, i16 0, i64 65536, i32 822243328)
        %mine = getelementptr i8, ptr addrspace(3) @local, i32 %offset
        %first = load <4 x i32>, ptr addrspace(1) %in, align 4
        store <4 x i32> %first, ptr addrspace(3) %mine
        {loads}{result}
        store {ty} %r, ptr addrspace(1) %out, align 4
        ret void
        }}\n"
    )
}

/// Launches each kernel on any bits, and on bytes that make modest numbers of every float type.
fn launch_file(kernels: &[(usize, &str)], lanes: &str) -> String {
    let mut buffers =
        String::from(r#""any": "u32:16448=random", "modest": "u8:65792=random(48,67)""#);
    let mut steps = String::new();
    for (number, _) in kernels {
        for input in ["any", "modest"] {
            write!(buffers, r#", "{input}{number}": "u32:2048""#).unwrap();
            let args = format!(r#"["@{input}", "@{input}{number}"]"#);
            let sizes = format!("grid: [{lanes}], group: [{lanes}]");
            write!(steps, r#"Launch(kernel: "line{number}", {sizes}, args: {args}),"#).unwrap();
        }
    }
    format!("(buffers: {{{buffers}}}, steps: [{steps}])")
}

/// `target` is a chip, perhaps with a wavefront size, and each call has the number of its line.
fn check(target: &str, calls: &[(usize, &str)]) {
    let kernels: String = calls.iter().map(|&(number, call)| kernel(number, call)).collect();
    let module = format!(
        "target triple = \"amdgcn-amd-amdhsa\"
        @local = addrspace(3) global [2048 x i8] poison, align 16\n{kernels}"
    );
    let default_lanes = if target.starts_with("gfx1") { "32" } else { "64" };
    let (chip, lanes) = target.split_once('/').unwrap_or((target, default_lanes));
    let sandbox = Sandbox::new(&[("k.ll", &module), ("k.ron", &launch_file(calls, lanes))]);
    let line = format!("check k.ll --launch k.ron --chip {chip} --wave {lanes} --compiler llc-22");
    sandbox.sim(&line).exits(0);
}

#[test]
#[ignore = "needs LLVM"]
fn each_call_agrees_with_the_code_of_llc() {
    let mut calls = BTreeMap::<&str, Vec<_>>::new();
    for (number, line) in (1..).zip(include_str!("calls.txt").lines()) {
        let Some((targets, call)) = line.split_once(" | ") else { continue };
        for target in targets.split(' ') {
            calls.entry(target).or_default().push((number, call));
        }
    }
    // Unoptimised, the interpreter takes a second for a product, so by default they are sampled.
    let most_products = setting("WAVESIM_CASES").unwrap_or(3).max(1) as usize;
    for (target, calls) in calls {
        let is_product = |(_, call): &(usize, &str)| call.contains("mfma") || call.contains("mma");
        let (products, mut calls): (Vec<_>, Vec<_>) = calls.into_iter().partition(is_product);
        let stride = products.len().div_ceil(most_products).max(1);
        calls.extend(products.into_iter().rev().step_by(stride));
        // `check` runs the whole sequence for each kernel, so sequences are kept short.
        calls.par_chunks(2).for_each(|calls| check(target, calls));
    }
}
