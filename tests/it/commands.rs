//! The command line: arguments, launch files, output files, statuses and messages.

use std::fs;

use serde_json::{Value, json};

use crate::common::{Finished, Sandbox};

const SCALE: &str = include_str!("../inputs/scale.ll");

/// 3 * (1, 2, 3, 4) - 1 + 10
const LAUNCH: &str = "--grid 4 --arg i32:4 --arg i32:4=1,2,3,4 --arg i32=3 --arg {i8=-1,i32=10}";
const RESULT: [i32; 4] = [12, 15, 18, 21];

fn sandbox(files: &[(&str, &str)]) -> Sandbox {
    Sandbox::new(&[&[("scale.ll", SCALE)], files].concat())
}

fn values(run: Finished, buffer: usize) -> Value {
    run.exits(0).json()["buffers"][buffer]["values"].take()
}

/// Checks that the run is refused, in JSON too, with a message that holds `cause`.
#[track_caller]
fn refused(sandbox: &Sandbox, arguments: &str, cause: &str) {
    let run = sandbox.sim(&format!("{arguments} --json")).exits(2);
    assert_eq!(run.json()["status"], "error");
    assert!(run.stderr.contains(cause), "{arguments}: {}", run.stderr);
}

#[test]
fn every_product_of_build_runs_with_no_target_named() {
    let sandbox = sandbox(&[]);
    for (target, chip) in [("--gen Cayman", "cayman"), ("--gen RDNA2 --wave 64", "gfx1031")] {
        for product in ["out.o", "out.s", "out.mir"] {
            sandbox.sim(&format!("build scale.ll {target} -o {product}")).exits(0);
            let run = sandbox.sim(&format!("run {product} {LAUNCH} --json"));
            assert_eq!((&run.json()["chip"], &run.json()["wave"]), (&json!(chip), &json!(64)));
            assert_eq!(values(run, 0), json!(RESULT), "{product} for {target}");
        }
    }
}

#[test]
fn a_build_stopped_after_any_pass_resumes_there() {
    let sandbox = sandbox(&[]);
    for generation in ["evergreen", "si"] {
        let passes =
            sandbox.sim(&format!("build --gen {generation} --list-passes")).exits(0).stdout;
        for pass in passes.lines() {
            sandbox
                .sim(&format!("build scale.ll --gen {generation} --stop-after {pass} -o stage.mir"))
                .exits(0);
            let run = sandbox.sim(&format!("run stage.mir {LAUNCH} --json"));
            assert_eq!(values(run, 0), json!(RESULT), "after {pass}");
        }
    }
}

#[test]
fn saved_buffers_read_back() {
    let sandbox = sandbox(&[]);
    sandbox.sim(&format!("run scale.ll {LAUNCH} --save 0=a.npy --save 0=a.raw")).exits(0);
    assert_eq!(fs::read(sandbox.path("a.raw")).unwrap(), RESULT.map(i32::to_le_bytes).concat());
    for file in ["a.npy", "a.raw"] {
        let launch =
            format!("--grid 4 --arg i32:4 --arg i32@{file} --arg i32=-1 --arg {{i8=0,i32=0}}");
        assert_eq!(
            values(sandbox.sim(&format!("run scale.ll {launch} --json")), 0),
            json!([-12, -15, -18, -21])
        );
    }
    refused(
        &sandbox,
        "run scale.ll --arg i32:4 --arg f32@a.npy --arg i32=1 --arg {i8=0,i32=0}",
        "not f32",
    );
}

#[test]
fn a_written_launch_file_repeats_the_run() {
    let sandbox = sandbox(&[]);
    let options = "--gen ni --seed 9 --oob warn --grid 8 --arg i32:6 --arg i32:8=random(-5,5) --arg i32=1 \
                   --arg {i8=0,i32=0}";
    let first =
        sandbox.sim(&format!("run scale.ll {options} --write-launch scale.ron --json")).exits(0);
    assert_eq!(first.json()["warnings"][0]["kind"], "out-of-bounds");
    assert_eq!(sandbox.sim("run scale.ll --json").exits(0).json(), first.json());
}

/// Stored launch files must keep their meaning, random values included. These are the first
/// outputs of xoshiro256++ seeded with SHA-256(seed, name), worked out apart from this program.
#[test]
fn random_inputs_never_change() {
    let launch = "--grid 1 --seed 7 --arg u32:1 --arg u32:3=random --arg u32=1 --arg {i8=0,i32=0}";
    assert_eq!(
        values(sandbox(&[]).sim(&format!("run scale.ll {launch} --json")), 1),
        json!([1886443911_u32, 1159649758_u32, 703136801_u32])
    );
}

const SEQUENCE: &str = r#"(
    buffers: {"old": "i32:2=1,-1", "new": "i32:2"},
    launch: (grid: [2]),
    steps: [
        Repeat(times: 3, counter: "n", from: 2, steps: [
            Launch(args: ["@new", "@old", "i32=$n", "{i8=0,i32=0}"]),
            Swap("old", "new"),
        ]),
    ],
    expect: [(buffer: "old", values: [24, -24]), (buffer: "new", at: 1, values: [-7], tolerance: (abs: 1))],
)"#;

#[test]
fn lines_may_end_in_a_carriage_return_alone() {
    let text = "; A comment ends there too.\rdefine amdgpu_kernel void @k(ptr addrspace(1) %p) {\r\
                store i32 7, ptr addrspace(1) %p\rret void\r}\r";
    let run = Sandbox::new(&[("k.ll", text)]).sim("run k.ll --gen si --grid 1 --arg u32:1 --json");
    assert_eq!(run.exits(0).json()["buffers"][0]["values"], json!([7]));
}

#[test]
fn a_sequence_shares_and_swaps_buffers_and_counts_up() {
    let windows = format!("\u{feff}{}", SEQUENCE.replace('\n', "\r\n"));
    let sandbox = sandbox(&[("scale.ron", &windows)]);
    let run = sandbox.sim("run scale.ll --gen evergreen --json").exits(0).json();
    assert_eq!(
        run["buffers"][0],
        json!({"arg": 0, "name": "old", "type": "i32", "values": [24, -24]})
    );
    assert_eq!(sandbox.sim("test . --json").exits(0).json()["passed"], 8);
}

#[test]
fn a_wrong_result_is_a_mismatch_unless_options_change_the_inputs() {
    let sandbox = sandbox(&[("scale.ron", &SEQUENCE.replace("-24", "-25"))]);
    let run = sandbox.sim("run scale.ll --json").exits(1);
    assert_eq!(run.json()["status"], "mismatch");
    assert!(run.stderr.contains("element 1 of buffer old is -24, expected -25"), "{}", run.stderr);
    sandbox.sim("run scale.ll --grid 1").exits(0);

    sandbox.sim("test scale.ron --gen si --junit report.xml").exits(1);
    let report = fs::read_to_string(sandbox.path("report.xml")).unwrap();
    assert!(report.contains(r#"tests="1" failures="1""#), "{report}");
}

#[test]
fn a_fault_has_status_1_and_leaves_old_output_alone() {
    let sandbox = sandbox(&[("kept.raw", "old")]);
    let run = sandbox
        .sim(&format!("run scale.ll {LAUNCH} --grid 5 --save 0=kept.raw --json"))
        .exits(1)
        .json();
    assert_eq!((&run["status"], &run["fault"]["kind"]), (&json!("fault"), &json!("out-of-bounds")));
    assert!(run["fault"]["message"].as_str().unwrap().contains("argument 1"), "{run}");
    assert_eq!(fs::read_to_string(sandbox.path("kept.raw")).unwrap(), "old");
}

#[test]
fn with_no_launch_it_says_what_it_chose() {
    let sandbox = sandbox(&[]);
    let first = sandbox.sim("run scale.ll --json").exits(0);
    let chosen = first.stderr.strip_prefix("note: chose ").unwrap().replace('\'', "");
    assert_eq!(sandbox.sim(&format!("run scale.ll {chosen} --json")).json(), first.json());
}

#[test]
fn bad_usage_is_named() {
    let sandbox =
        sandbox(&[("later.ron", "(version: 2, queues: 4)"), ("typo.ron", "(\n  lanch: ())")]);
    sandbox.sim("build scale.ll --chip cypress -o scale.o").exits(0);
    for (arguments, cause) in [
        ("run missing.mir", "missing.mir: No such file"),
        ("run scale.ll --chip tahitti", "did you mean `tahiti`?"),
        ("run scale.ll --kernel scael", "did you mean `scale`?"),
        ("run scale.ll --chip cedar --wave 64", "cedar has no wavefronts of 64 lanes"),
        ("run scale.ll --chip gfx1250", "the backend does not compile for gfx1250"),
        ("run scale.o --gen si", "this code is for cypress, and tahiti cannot run it"),
        ("run scale.ll --arg u32:4", "scale takes 4 arguments, not 1"),
        (
            "run scale.ll --arg u32=4 --arg u32:4 --arg u32=1 --arg u64=1",
            "argument 0 of scale: expected a buffer",
        ),
        ("run scale.o --arg u32:4000000000", "past the limit of 2048 MiB"),
        ("run scale.ll --arg u8=256", "256 does not fit u8"),
        ("run scale.ll --grid 4294967295,4294967295 --group 1", "a grid holds at most"),
        ("run scale.ll --launch later.ron", "needs a newer release"),
        ("run scale.ll --launch typo.ron", "typo.ron:2:"),
        ("build scale.ll --stop-after machine-snk", "did you mean `machine-sink`?"),
        ("build scale.ll -o out.txt", "name the output"),
    ] {
        refused(&sandbox, arguments, cause);
    }
}

#[test]
fn a_file_cannot_send_escape_sequences_to_the_terminal() {
    let sandbox = Sandbox::new(&[("k.mir", "name: k\nbody: |\n  bb.0:\n    \x1b[2J\n")]);
    let run = sandbox.sim("run k.mir").exits(2);
    assert!(run.stderr.contains("k.mir:4:5") && !run.stderr.contains('\x1b'), "{:?}", run.stderr);
}

#[test]
fn a_nan_in_a_launch_file_leaves_its_expectations_in_force() {
    let kernel = "define amdgpu_kernel void @k(ptr addrspace(1) %out) { ret void }";
    let launch =
        r#"(launch: (grid: [1], args: ["f32:2=1,nan"]), expect: [(arg: 0, values: [2, NaN])])"#;
    let sandbox = Sandbox::new(&[("k.ll", kernel), ("k.ron", launch)]);
    sandbox.sim("run k.ll").exits(1);
    assert!(sandbox.sim("run k.ll --grid 2").exits(0).stderr.contains("are not checked"));
}

#[test]
fn a_struct_from_a_file_takes_the_alignment_given_where_the_object_has_no_signature() {
    let kernel = "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %pad, {i64} %value) {
          %field = extractvalue {i64} %value, 0
          store i64 %field, ptr addrspace(1) %out
          ret void
        }";
    let sandbox = Sandbox::new(&[("k.ll", kernel), ("value", "\x01\0\0\0\x02\0\0\0")]);
    sandbox.sim("build k.ll --chip cypress -o k.o").exits(0);
    let run = |spec| {
        sandbox.sim(&format!("run k.o --grid 1 --arg u32:2 --arg u32=0 --arg {spec} --json"))
    };
    assert_eq!(run("bytes:8@value").exits(0).json()["buffers"][0]["values"], json!([1, 2]));
    assert!(run("bytes@value").stderr.contains("4 is assumed"));
}

#[test]
fn mir_from_before_instruction_selection_is_refused() {
    let sandbox = Sandbox::new(&[("early.mir", "---\nname: k\nbody: |\n...\n")]);
    assert!(sandbox.sim("run early.mir").exits(2).stderr.contains("no machine instructions"));
}

#[test]
fn a_stray_atomic_of_the_r600_family_hints_at_llc() {
    // The index is the buffer's byte address, as llc gives it.
    let faults = |write: &str| {
        let listing = format!("ALU {{\nMOV R2.x, 1\nMOV R3.x, CB0[2].y\n}}\n{write} R2.x, R3\nEND");
        let run = Sandbox::new(&[("k.s", &listing)]).sim("run k.s --chip cypress --arg u32:1");
        run.exits(1).stderr
    };
    assert!(faults("MEM_RAT ADD").contains("a byte address in place of a dword index"));
    assert!(!faults("MEM_RAT_CACHELESS STORE_RAW").contains("llc"));
}

#[test]
fn a_test_that_no_default_chip_can_run_runs_on_its_own() {
    let code = r#"--- |
  define amdgpu_kernel void @k(ptr addrspace(1) %out) #0 { ret void }
  attributes #0 = { "target-cpu"="gfx900" }
...
---
name: k
body: |
  bb.0:
    S_ENDPGM 0
...
"#;
    let launch = r#"(launch: (args: ["u32:1=7"]), expect: [(arg: 0, values: [8])])"#;
    let run = Sandbox::new(&[("k.mir", code), ("k.ron", launch)]).sim("test .").exits(1);
    assert!(run.stdout.contains("on gfx900: element 0 of argument 0 is 7"), "{}", run.stdout);
}
