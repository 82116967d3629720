//! The HIP programs of `hosts`.

use serde_json::json;

use crate::common::Sandbox;

const OPTIONS: &str = "-O2 -std=c++17 --offload-arch=gfx1030";

#[test]
#[ignore = "needs hipcc"]
fn a_program_uses_the_runtime_prints_faults_and_is_captured() {
    let sandbox = Sandbox::new(&[]);
    sandbox.build("hipcc", &format!("{OPTIONS} $ROOT/tests/exec/hosts/hip.hip -o host"));
    let run = |rest: &str| sandbox.exec(&format!("--chip gfx1030 {rest}"));

    let ended = run("--capture c --kernel reverse -- ./host api").exits(0);
    assert_eq!(ended.stdout, "gfx1030 32\n");
    assert!(ended.stderr.contains("hipGraphCreate is not supported"), "{ended:?}");
    // It takes a pointer in a struct, a variable that the host has set, and dynamic local memory.
    let replayed = sandbox.sim("run c/0001-reverse/kernel.o --json").exits(0).json();
    assert_eq!(
        replayed["buffers"][1]["values"],
        json!(Vec::from_iter((0..100).rev().map(|n| 3 * n)))
    );

    let printed = " 1 of sixty-four 0.25\n41 of sixty-four 10.25\n";
    let ended = run("--capture c -- ./host speak 64").exits(0);
    assert_eq!(ended.stdout, format!("{printed}hipSuccess\n"));
    let replayed = sandbox.sim("run c/0005-speak/kernel.o --no-timing --json").exits(0);
    assert_eq!(replayed.json()["printed"], printed);
    let ended = run("-- ./host speak 63").exits(1);
    assert!(
        ended.stdout.ends_with("hipErrorAssert\n") && ended.stderr.contains("threadIdx.x < limit")
    );
    // The second launch is made as the program exits, and its assertion fails.
    assert!(run("-- ./host twice").exits(1).stderr.contains("threadIdx.x < limit"));
    let ended = run("-- ./host freed").exits(1);
    assert_eq!(ended.stdout, "hipErrorIllegalAddress\n");
    assert!(ended.stderr.contains("of allocation 2, which has been freed"), "{ended:?}");
    assert_eq!(run("-- ./host c/0001-reverse/kernel.o").exits(0).stdout, "hipSuccess\n");

    let ended = sandbox.exec("--chip gfx1031 -- ./host speak 64").exits(2);
    assert!(ended.stderr.contains("there is code for gfx1030, but not for gfx1031"), "{ended:?}");
}

#[test]
#[ignore = "needs hipcc, rocPRIM and rocRAND"]
fn amds_libraries_agree_with_the_host() {
    let sandbox = Sandbox::new(&[]);
    sandbox.build(
        "hipcc",
        &format!("{OPTIONS} $ROOT/tests/exec/hosts/libraries.hip -o host -lrocrand"),
    );
    sandbox.exec("--chip gfx1030 -- ./host 20000").exits(0);
    sandbox.exec("--chip gfx1030 --sanitize -- ./host 3000").exits(0);
}

#[test]
#[ignore = "needs hipcc and clang 19"]
fn a_source_file_finds_the_headers_and_the_library_of_debians_rocm() {
    let source = "#include <hip/hip_runtime.h>
        __global__ void roots(float *out) { out[threadIdx.x] = sqrtf(threadIdx.x * threadIdx.x); }";
    let sandbox = Sandbox::new(&[("k.hip", source)]);
    let run = "run k.hip --chip gfx90a --kernel roots --grid 4 --arg f32:4 --json";
    assert_eq!(
        sandbox.sim(run).exits(0).json()["buffers"][0]["values"],
        json!([0.0, 1.0, 2.0, 3.0])
    );
}
