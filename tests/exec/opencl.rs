//! The OpenCL program of `tests/exec/hosts`.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::common::Sandbox;

fn with_host(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new(files);
    sandbox.build("cc", "$ROOT/tests/exec/hosts/opencl.c -o host -pthread -lOpenCL -lm");
    sandbox
}

#[test]
#[ignore = "needs clang 19, libclc and an OpenCL loader"]
fn events_threads_linking_and_mistakes_behave_as_specified() {
    let sandbox = with_host(&[]);
    for chip in ["cypress", "gfx1030"] {
        sandbox.exec(&format!("--chip {chip} -- ./host api")).exits(1);
    }
}

#[test]
#[ignore = "needs clang 19, libclc and PoCL"]
fn images_agree_with_pocl() {
    let sandbox = Sandbox::new(&[]);
    sandbox.build("cc", "$ROOT/tests/exec/hosts/images.c -o images -lOpenCL -lm");
    sandbox.build("env", "OCL_ICD_VENDORS=pocl.icd POCL_CACHE_DIR=pocl ./images record pocl.bin");
    for chip in ["cypress", "gfx1100"] {
        let ended = sandbox.exec(&format!("--chip {chip} -- ./images compare pocl.bin")).exits(0);
        assert!(!ended.stdout.contains(" 0 results"), "{}", ended.stdout);
    }
    let ended = sandbox.exec("--chip cypress --capture c -- ./images compare pocl.bin").exits(0);
    assert!(ended.stderr.contains("it takes an image"), "{ended:?}");
}

#[test]
#[ignore = "needs clang 19, libclc and an OpenCL loader"]
fn each_launch_of_a_loop_is_reported_and_timed() {
    let sandbox = with_host(&[]);
    let ended = sandbox.exec("--chip tahiti --timing --report r.json -- ./host collatz").exits(0);
    // 7 takes 16 steps, and one more launch finds nothing to do.
    let launches = sandbox.launches();
    assert_eq!(launches.len(), 17);
    let last = &launches[16];
    assert_eq!([&last["kernel"], &last["grid"]], [&json!("advance"), &json!([4, 1, 1])]);
    // At 1 GHz, a cycle is a nanosecond.
    assert_eq!(ended.stdout.trim(), last["cycles"].to_string());
    assert!(
        ended.stderr.lines().any(|row| row.starts_with("      17") && row.ends_with("advance"))
    );
}

#[test]
#[ignore = "needs clang 19, libclc and an OpenCL loader"]
fn a_fault_names_the_work_item_and_the_buffer_and_reaches_the_program() {
    let head = "kernel void k(global uint *out, global uint *in) { uint i = get_global_id(0);";
    let sandbox = with_host(&[
        ("past.cl", &format!("{head} out[i] = in[3 * i]; }}")),
        ("race.cl", &format!("{head} local uint x[64]; x[i] = i; out[i] = x[i + 1 & 63]; }}")),
    ]);
    for (command, kind, message) in [
        ("-- ./host past.cl", "out-of-bounds", "work-item 43: a load of 4 bytes"),
        ("-- ./host past.cl", "out-of-bounds", "offset 516 of buffer 2 (argument 1, `in`)"),
        ("-- ./host past.cl release", "out-of-bounds", "of buffer 2, which has been freed"),
        ("--sanitize -- ./host race.cl", "", "kernel `k`, work-item"),
    ] {
        let ended = sandbox.exec(&format!("--chip gfx1030 --report r.json {command}")).exits(1);
        assert!(ended.stdout.starts_with("-5:") && ended.stderr.contains(message), "{ended:?}");
        assert!(sandbox.launches()[0]["fault"]["kind"].as_str().unwrap().contains(kind));
    }
}

#[test]
#[ignore = "needs clang 19, libclc and an OpenCL loader"]
fn the_cache_is_used_and_does_not_outlive_a_change() {
    let kernel = "kernel void k(global uint *out, global uint *in) { *out = N; }";
    let sandbox = with_host(&[("k.cl", kernel), ("h.cl", &format!("#include \"n.h\"\n{kernel}"))]);
    let first = |command: &str| sandbox.exec(command).exits(0).stdout[..4].to_owned();
    let entries = || wavesim_driver::files::below(&sandbox.path("cache")).unwrap().len();
    assert_eq!([first("-DN=1 -- ./host k.cl"), first("-DN=1 -- ./host k.cl")], ["0: 1"; 2]);
    assert_eq!(entries(), 2);
    assert_eq!(first("-DN=2 --no-cache -- ./host k.cl"), "0: 2");
    assert_eq!(entries(), 2);
    for (n, version) in [(3, "CL1.1"), (4, "CL1.2"), (5, "CL1.2")] {
        fs::write(sandbox.path("n.h"), format!("#define N {n}")).unwrap();
        assert_eq!(
            first(&format!("--clang-arg=-cl-std={version} -- ./host h.cl")),
            format!("0: {n}")
        );
    }
}

#[test]
#[ignore = "needs clang 19, libclc, llc 19 and an OpenCL loader"]
fn printf_prints_in_a_host_program_and_in_sim_run() {
    let kernel = r#"kernel void k(global uint *out, global uint *in) {
        uint i = get_global_id(0);
        if (i % 40 == 1) printf("%2u %s %.2f %v2hhd\n", i, "of sixty-four", i / 4.f, (char2)(-1, i));
    }"#;
    let expected = " 1 of sixty-four 0.25 -1,1\n41 of sixty-four 10.25 -1,41\n";
    let sandbox = with_host(&[("k.cl", kernel)]);
    for options in ["--chip cypress", "--chip tahiti", "--chip gfx1030 --compiler llc-19"] {
        let ended = sandbox.exec(&format!("{options} -- ./host k.cl")).exits(0);
        assert!(ended.stdout.starts_with(expected), "{ended:?}");
        sandbox.sim(&format!("build k.cl {options} -o k.o")).exits(0);
        for code in [&format!("k.cl {options}"), "k.o"] {
            let run = format!("run {code} --grid 64 --arg null --arg null --json");
            assert_eq!(sandbox.sim(&run).exits(0).json()["printed"], expected, "{run}");
        }
    }
}

#[test]
#[ignore = "needs clang 19, libclc and an OpenCL loader"]
fn a_capture_follows_the_pointers_in_a_buffer() {
    let sandbox = with_host(&[]);
    for chip in ["cypress", "tahiti"] {
        sandbox
            .exec(&format!("--chip {chip} --capture {chip} --kernel follow -- ./host pointers"))
            .exits(0);
        assert_eq!(fs::read_dir(sandbox.path(chip)).unwrap().count(), 1);
        let code = format!("{chip}/0001-follow/kernel.ll");
        let report = sandbox.sim(&format!("run {code} --json")).exits(0).json();
        assert_eq!(report["buffers"][0]["values"], json!([201]));
        sandbox.sim(&format!("check {code}")).exits(0);
    }
}

#[test]
#[ignore = "needs clang 19, libclc, llc 19 and an OpenCL loader"]
fn bisect_names_the_pass_that_broke_a_captured_launch() {
    let sandbox = with_host(&[]);
    let program = "-- ./host $ROOT/tests/miscompiles/two-entries.cl";
    let right = sandbox.exec(&format!("--chip cypress {program}")).exits(0);
    let wrong = sandbox.exec(&format!("--chip cypress --compiler llc-19 --capture c {program}"));
    assert_ne!(right.stdout, wrong.stdout);
    let found = sandbox.sim("bisect c/0001-two_entries/kernel.ll").exits(1);
    assert!(found.stdout.contains("structurizecfg"), "{found:?}");
}

#[test]
#[ignore = "needs clang 19, libclc and an OpenCL loader"]
fn the_walk_through_goes_from_a_wrong_result_to_its_line() {
    let manual = include_str!("../../docs/host-programs.md");
    let (_, rest) = manual.split_once("## From a wrong result to the line").unwrap();
    let sandbox = Sandbox::new(&[]);
    let commands = sandbox.replay(rest.split("\n## ").next().unwrap(), |line| {
        match line.split_once(' ').unwrap() {
            ("sim", rest) if let Some(rest) = rest.strip_prefix("exec ") => sandbox.exec(rest),
            ("sim", rest) => sandbox.sim(rest),
            (tool, rest) => sandbox.finish(Command::new(tool), rest).exits(0),
        }
    });
    assert_eq!(commands, 3);
}
