//! `sim fuzz`. `WAVESIM_CASES` makes the clean run longer.

use std::fs;

use serde_json::{Value, json};
use wavesim_backend::Bug;

use crate::common::{Sandbox, setting};

fn fuzz(sandbox: &Sandbox, options: &str, status: i32) -> Value {
    sandbox.sim(&format!("fuzz --json --out . {options}")).exits(status).json()
}

#[test]
fn our_backend_compiles_random_cases_rightly() {
    let cases = setting("WAVESIM_CASES").unwrap_or(200);
    let report = fuzz(&Sandbox::new(&[]), &format!("--seed 1 --cases {cases}"), 0);
    assert_eq!(report["cases"], cases);
    // A case can turn out to store nothing that is defined.
    let empty = report["inconclusive"]["the case has no result"].as_u64().unwrap_or(0);
    assert!(empty <= cases / 100);
    assert_eq!(report["agreed"], cases - empty, "{report}");
    assert!(report["median_instructions"].as_u64().unwrap() >= 40);
    assert!(report["divergent_cases"].as_u64().unwrap() >= cases / 2);
}

/// Checks that `bug` is caught and replays only with the bug, and gives the reproducer's size.
fn catch(bug: &str) -> u64 {
    let sandbox = Sandbox::new(&[]);
    // The bugs are all in control flow and in the hardware's rules.
    let options = format!(
        "--inject {bug} --without values --cases 2000 --first --shrink-seconds 600 --threads 1"
    );
    let reproducer = &fuzz(&sandbox, &options, 1)["groups"][0]["reproducers"][0];
    let path = reproducer["path"].as_str().unwrap();
    sandbox.sim(&format!("check {path} --inject {bug}")).exits(1);
    sandbox.sim(&format!("check {path}")).exits(0);
    reproducer["instructions"].as_u64().unwrap()
}

#[test]
fn a_bug_of_each_family_is_caught_and_shrunk() {
    for bug in ["jump-without-pop", "unmasked-break"] {
        assert!(catch(bug) <= 30, "{bug}");
    }
}

#[test]
#[ignore = "slow without optimisation"]
fn every_injected_bug_is_caught_and_shrunk() {
    for &bug in Bug::ALL {
        // A clause overflows only beyond 128 slots.
        let most = if bug == Bug::ClauseOverflow { 128 } else { 40 };
        assert!(catch(bug.name()) <= most, "{bug:?}");
    }
}

#[test]
fn one_seed_gives_one_report_at_any_thread_count() {
    let [one, three] = [1, 3].map(|threads| {
        let sandbox = Sandbox::new(&[]);
        let options = format!(
            "--seed 5 --cases 60 --gen evergreen --inject stack-one-short --threads {threads}"
        );
        let report = fuzz(&sandbox, &options, 1);
        let path = sandbox.path(report["failures"][0].as_str().unwrap());
        (report, fs::read_to_string(path).unwrap())
    });
    assert_eq!(one, three);
}

#[test]
fn shards_together_run_each_case_once() {
    let shapes = |options: &str| {
        let report = fuzz(&Sandbox::new(&[]), &format!("--seed 9 --cases 31 {options}"), 0);
        let counts = report["coverage"]["shapes"].as_object().unwrap().values();
        (
            report["cases"].as_u64().unwrap(),
            counts.map(|count| count.as_u64().unwrap()).sum::<u64>(),
        )
    };
    let parts = ["1/3", "2/3", "3/3"].map(|shard| shapes(&format!("--shard {shard}")));
    let total = parts.into_iter().fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
    assert_eq!(total, shapes(""));
    Sandbox::new(&[]).sim("fuzz --shard 4/3").exits(2);
}

#[test]
fn a_shape_can_be_left_out() {
    let options = "--cases 12 --without irreducible,Partial-Wavefront";
    let shapes = &fuzz(&Sandbox::new(&[]), options, 0)["coverage"]["shapes"];
    assert!(shapes["irreducible"].is_null() && shapes["partial-wavefront"].is_null(), "{shapes}");
    assert!(shapes["flags"].is_u64(), "{shapes}");
}

#[test]
#[ignore = "needs LLVM"]
fn the_correct_code_of_llc_runs_clean_under_the_sanitizers() {
    for chip in ["tahiti", "gfx1030", "gfx942", "gfx1200"] {
        let options = format!(
            "--compiler llc-22 --chip {chip} --cases 15 --without irreducible,values,pipelines"
        );
        assert_eq!(fuzz(&Sandbox::new(&[]), &options, 0)["agreed"], 15);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn the_fault_on_irreducible_loops_is_found_unaided() {
    let sandbox = Sandbox::new(&[]);
    let options = "--compiler llc-19 --chip rv770 --cases 400 --first --shrink-seconds 0";
    let report = fuzz(&sandbox, options, 1);
    let is_it = |group: &&Value| group["pass"] == "structurizecfg" && group["irreducible"] == true;
    let group = report["groups"].as_array().unwrap().iter().find(is_it).unwrap();
    sandbox.sim(&format!("check {}", group["reproducers"][0]["path"].as_str().unwrap())).exits(1);
}

#[test]
fn a_compiler_that_cannot_be_started_is_an_error() {
    let report = fuzz(&Sandbox::new(&[]), "--compiler ./no-such-llc --cases 1", 2);
    assert_eq!(report["status"], "error");
}

#[test]
fn only_the_shapes_that_are_asked_for_are_made() {
    let report = fuzz(&Sandbox::new(&[]), "--cases 12 --chip tahiti --only division,vectors", 0);
    assert_eq!(report["coverage"]["shapes"], json!({"division": 12, "values": 12, "vectors": 12}));
}

/// llc 22 takes the sum of a constant over the lanes for that constant.
const WAVE_SUMS: &str =
    "--compiler llc-22 --chip gfx900 --only wave-intrinsics --without pipelines --cases 96";

#[test]
#[ignore = "needs LLVM"]
fn a_fault_in_values_is_shrunk_reported_and_then_known() {
    let sandbox = Sandbox::new(&[]);
    let sum_of = |report: &Value| {
        let is_sum = |group: &&Value| group["features"].to_string().contains("wave.reduce");
        report["groups"].as_array().unwrap().iter().find(is_sum).unwrap().clone()
    };
    let first = sum_of(&fuzz(&sandbox, &format!("{WAVE_SUMS} --first --shrink-seconds 600"), 1));
    let reproducer = &first["reproducers"][0];
    assert!(
        reproducer["instructions"].as_u64().unwrap() <= 12 && first["known"] == false,
        "{first}"
    );
    let path = reproducer["path"].as_str().unwrap();
    sandbox.sim(&format!("check {path}")).exits(1);
    let report = fs::read_to_string(sandbox.path(path).with_extension("md")).unwrap();
    for wanted in [
        "LLVM version 22",
        "-mcpu=gfx900",
        first["pass"].as_str().unwrap(),
        "expected",
        "@llvm.amdgcn.wave.reduce",
    ] {
        assert!(report.contains(wanted), "{wanted} is not in {report}");
    }
    let again = fuzz(&sandbox, &format!("{WAVE_SUMS} --first --shrink-seconds 600"), 1);
    let is_same = |group: &&Value| group["reproducers"][0]["path"] == path;
    assert_eq!(again["groups"].as_array().unwrap().iter().find(is_same).unwrap()["known"], true);
}

#[test]
#[ignore = "needs LLVM"]
fn opt_can_run_before_llc() {
    let options = "--compiler llc-22 --chip gfx900 --only control-flow --without irreducible,pipelines --cases 8 --opt";
    assert_eq!(fuzz(&Sandbox::new(&[]), &format!("{options} opt-22"), 0)["agreed"], 8);
    assert_eq!(fuzz(&Sandbox::new(&[]), &format!("{options} ./no-such-opt"), 2)["status"], "error");
}

#[test]
#[ignore = "needs LLVM"]
fn a_mutant_of_a_sound_test_shows_a_fault() {
    let sandbox = Sandbox::new(&[]);
    // With `sdiv`, llc 22 divides in 32 bits, where -2^31 / -1 overflows.
    let test = "; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 < %s\n\
                define i64 @f(i64 %a, i64 %b) {\n  %x = call i64 @high(i64 %a)\n  %t = trunc i64 %x to i32\n  \
                %y = ashr i64 %b, 32\n  %w = sext i32 %t to i64\n  %q = srem i64 %w, %y\n  ret i64 %q\n}\n\
                define internal i64 @high(i64 %a) {\n  ret i64 %a\n}\n";
    fs::create_dir(sandbox.path("tests")).unwrap();
    fs::write(sandbox.path("tests/quotient.ll"), test).unwrap();
    let report = fuzz(&sandbox, "--compiler llc-22 --corpus tests --cases 200 --first", 1);
    assert!(report["groups"][0]["features"].to_string().contains("sdiv"), "{report}");
    sandbox
        .sim(&format!("check {} --compiler llc-22", report["failures"][0].as_str().unwrap()))
        .exits(1);
}

#[test]
fn a_second_campaign_leaves_the_files_of_the_first() {
    let sandbox = Sandbox::new(&[]);
    let options =
        "--inject unmasked-break --without values --first --shrink-seconds 0 --cases 2000";
    let reproducer = || {
        let report = fuzz(&sandbox, options, 1);
        sandbox.path(report["groups"][0]["reproducers"][0]["path"].as_str().unwrap())
    };
    let first = reproducer();
    fs::write(&first, "edited").unwrap();
    assert_ne!(reproducer(), first);
    assert_eq!(fs::read_to_string(first).unwrap(), "edited");
}
