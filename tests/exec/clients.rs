//! A sample of each kind of OpenCL client that others have written. Each checks its own results.

use std::env;

use crate::common::Sandbox;

#[test]
#[ignore = "needs clinfo, clang 19 and libclc"]
fn clinfo_gets_an_answer_to_every_query() {
    for (chip, has_doubles) in [("cypress", false), ("tahiti", true)] {
        let listed = Sandbox::new(&[]).exec(&format!("--chip {chip} -- clinfo")).exits(0);
        assert!(listed.stdout.contains(chip) && !listed.stdout.contains("error"), "{listed:?}");
        assert_eq!(listed.stdout.contains("cl_khr_fp64"), has_doubles);
    }
}

#[test]
#[ignore = "needs piglit, clang 19 and libclc"]
fn piglits_own_programs_pass() {
    let tests = env::var("WAVESIM_PIGLIT").expect("WAVESIM_PIGLIT names piglit's tests");
    let root = format!("{tests}/../../../..");
    let sandbox = Sandbox::new(&[]);
    for program in [
        "cl-api-create-buffer".to_owned(),
        "cl-api-enqueue-copy-buffer-rect".to_owned(),
        "cl-api-enqueue-map-buffer".to_owned(),
        "cl-api-get-kernel-arg-info".to_owned(),
        "cl-api-set-kernel-arg".to_owned(),
        "cl-api-create-image".to_owned(),
        format!("cl-program-tester {tests}/local-memory.cl"),
        format!("cl-program-tester {tests}/sampler.cl"),
    ] {
        let command =
            format!("--chip cypress -- env LD_LIBRARY_PATH={root}/lib {root}/bin/{program}");
        let ended = sandbox.exec(&command).exits(0);
        assert!(ended.stdout.contains(r#"{"result": "pass" }"#), "{program}: {ended:?}");
    }
}

#[test]
#[ignore = "needs Debian's python3-pyopencl, clang 19 and libclc"]
fn pyopencl_agrees_with_numpy() {
    let command = "--chip gfx1030 -- env PYOPENCL_NO_CACHE=1 /usr/bin/python3 $ROOT/tests/exec/hosts/arrays.py";
    assert_eq!(Sandbox::new(&[]).exec(command).exits(0).stdout, "wavesim gfx1030\n");
}

#[test]
#[ignore = "needs clblast-tests, clang 19 and libclc"]
fn clblast_agrees_with_its_reference() {
    let ended = Sandbox::new(&[]).exec("--chip tahiti -- clblast_test_xaxpy -q").exits(0);
    assert!(
        ended.stdout.contains("'DAXPY'") && ended.stdout.contains("36 test(s) passed"),
        "{ended:?}"
    );
}
