//! `sim fuzz`. `WAVESIM_CASES` makes the clean run longer.

use std::fs;

use serde_json::Value;
use wavesim_backend::Bug;

use crate::common::Sandbox;

fn fuzz(sandbox: &Sandbox, options: &str, status: i32) -> Value {
    sandbox.sim(&format!("fuzz --json --out . {options}")).exits(status).json()
}

#[test]
fn our_backend_compiles_random_cases_rightly() {
    let cases: u64 = std::env::var("WAVESIM_CASES").map_or(400, |cases| cases.parse().unwrap());
    let report = fuzz(&Sandbox::new(&[]), &format!("--seed 1 --cases {cases}"), 0);
    assert_eq!(report["cases"], cases);
    assert!(report["agreed"].as_u64().unwrap() >= cases - cases / 100, "{report}");
    assert!(report["median_instructions"].as_u64().unwrap() >= 40);
    assert!(report["divergent_cases"].as_u64().unwrap() >= cases / 2);
}

#[test]
fn every_injected_bug_is_caught_and_replays_only_with_the_bug() {
    for bug in Bug::ALL.iter().map(|bug| bug.name()) {
        let sandbox = Sandbox::new(&[]);
        let report = fuzz(&sandbox, &format!("--inject {bug} --cases 3000 --first"), 1);
        let path = report["failures"][0].as_str().unwrap();
        sandbox.sim(&format!("check {path} --inject {bug}")).exits(1);
        sandbox.sim(&format!("check {path}")).exits(0);
    }
}

#[test]
fn one_seed_gives_one_report_at_any_thread_count() {
    let [one, three] = [1, 3].map(|threads| {
        let sandbox = Sandbox::new(&[]);
        let options = format!("--seed 5 --cases 40 --inject stack-one-short --threads {threads}");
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
fn a_compiler_that_cannot_be_started_is_an_error() {
    let report = fuzz(&Sandbox::new(&[]), "--compiler ./no-such-llc --cases 1", 2);
    assert_eq!(report["status"], "error");
}
