//! piglit's OpenCL program tests: the format, and a sample of the real suite.

use std::env;

use crate::common::Sandbox;

const TEST: &str = "\
/*!
[config]
build_options: -D SCALE=2   # A comment
kernel_name: k
dimensions: 1
global_size: 2 0 0
local_size: 2 0 0

[test]
name: right
global_offset: 1 0 0
arg_out: 0 buffer float3[2] 3 5 7 \\ # Continued
                            4 6 8.01 tolerance 0.02
arg_in: 1 buffer float3[2] repeat 1 2 3
arg_in: 2 buffer int[2] NULL

[test]
name: wrong
arg_out: 0 buffer float3[2] 2 4 6 3 5 7.01 tolerance 4 ulp
arg_in: 1 buffer float3[2] repeat 1 2 3
arg_in: 2 buffer int[2] NULL
!*/
kernel void k(global float3 *out, global float3 *in, local int *id) {
  int i = get_local_id(0);
  id[i] = get_global_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = in[i] * SCALE + id[i];
}
";

#[test]
#[ignore = "needs LLVM"]
fn tests_pass_fail_and_are_skipped_with_a_reason() {
    let doubles = TEST.replace("[config]", "[config]\nrequire_device_extensions: cl_khr_fp64");
    let sandbox = Sandbox::new(&[("a.cl", TEST), ("b.cl", &doubles), ("no-test.cl", "")]);
    let report = sandbox.sim("test . --chip cypress --json").exits(1).json();
    let cases = report["tests"].as_array().unwrap().iter();
    let results: Vec<_> =
        cases.map(|case| (case["result"].as_str(), case["reason"].as_str())).collect();
    let skipped = (Some("skipped"), Some("the chip lacks cl_khr_fp64"));
    let failed = (Some("failed"), Some("element 6 of argument 0 is 7.0, expected 7.01"));
    assert_eq!(results, [(Some("passed"), None), failed, skipped, skipped]);
}

#[test]
fn a_malformed_test_is_reported_with_its_line() {
    let sandbox = Sandbox::new(&[("a.cl", &TEST.replace("float3[2] 3 5 7", "float3[2] 3 5"))]);
    let run = sandbox.sim("test a.cl --chip cypress").exits(2);
    assert!(run.stdout.contains("a.cl:13:1: the number of values"), "{}", run.stdout);
}

#[test]
#[ignore = "needs LLVM, and piglit's tests/cl/program/execute in WAVESIM_PIGLIT"]
fn a_sample_of_the_suite_passes() {
    let suite = env::var("WAVESIM_PIGLIT").expect("WAVESIM_PIGLIT names piglit's tests");
    let sample = [
        "builtin/atomic/atomic_add-local.cl",
        "for-loop.cl",
        "get-global-id.cl",
        "local-memory.cl",
        "scalar-arithmetic-long.cl",
        "scalar-load-char.program_test",
        "switch-case.cl",
    ];
    let files = sample.map(|file| format!("{suite}/{file}")).join(" ");
    for chip in ["cypress", "cayman", "tahiti", "gfx1031"] {
        for compiler in ["", "--compiler llc-19"] {
            let run =
                Sandbox::new(&[]).sim(&format!("test {files} --chip {chip} {compiler}")).exits(0);
            assert!(run.stdout.ends_with(" 0 skipped\n"), "{chip} {compiler}: {}", run.stdout);
        }
    }
}
