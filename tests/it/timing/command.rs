//! The cycle model as `sim run` shows it.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;
use wavesim_isa::Chip;

use crate::common::Sandbox;

fn run(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.sim(&format!("run {arguments} --json")).exits(0).json()
}

fn cycles(report: &Value) -> u64 {
    report["cycles"].as_u64().unwrap_or_else(|| panic!("{}", report["untimed"]))
}

/// The sum of one key over the rows of a profile or the events of a trace.
fn sum<'a>(rows: impl IntoIterator<Item = &'a Value>, key: &str) -> u64 {
    rows.into_iter().map(|row| row[key].as_u64().unwrap()).sum()
}

fn wave_cycles(report: &Value) -> u64 {
    report["timing"]["wave_cycles"].as_object().unwrap().values().filter_map(Value::as_u64).sum()
}

/// Writes the description of a built-in chip to `chip.ron`, with one change.
fn write_chip(sandbox: &Sandbox, chip: &str, old: &str, new: &str) {
    let text = sandbox.sim(&format!("chips {chip}")).exits(0).stdout;
    assert!(text.contains(old), "{text}");
    fs::write(sandbox.path("chip.ron"), text.replace(old, new)).unwrap();
}

#[test]
fn timing_changes_no_result_and_threads_change_no_cycle() {
    let sandbox = Sandbox::new(&[]);
    for chip in ["barts", "tahiti", "gfx1031"] {
        let launch = format!("$ROOT/programs/histogram.mir --chip {chip}");
        let timed = run(&sandbox, &format!("{launch} --threads 1"));
        assert_eq!(run(&sandbox, &format!("{launch} --threads 3")), timed);
        assert_eq!(run(&sandbox, &format!("{launch} --simd plain"))["timing"], timed["timing"]);
        let plain = run(&sandbox, &format!("{launch} --no-timing"));
        assert!(cycles(&timed) > 0 && plain["cycles"].is_null());
        assert_eq!(plain["buffers"], timed["buffers"]);
    }
}

#[test]
fn every_chip_with_figures_is_timed() {
    for chip in Chip::all().iter().filter(|chip| chip.timing().is_some()) {
        let listing = if chip.r600().is_some() { "END" } else { "s_endpgm" };
        let report = super::Case::new(&chip.name, listing).grid(100_000, 1024).report();
        // A dispatcher starts at most one wavefront a cycle.
        let dispatchers = chip.timing().unwrap().architecture.dispatchers.map_or(1, |n| n.wide());
        assert!(report.cycles >= 100_000 / 64 / dispatchers, "{}", chip.name);
    }
}

#[test]
fn what_is_not_timed_says_why() {
    let mir = "---\nname: end\nbody: |\n  bb.0:\n    S_ENDPGM 0\n...\n";
    let sandbox = Sandbox::new(&[("end.mir", mir)]);
    for (launch, why) in [
        ("end.mir --chip gfx1250", "gfx1250 has no cycle model"),
        ("end.mir --chip tahiti --stop-after input", "ran as MIR"),
    ] {
        let report = run(&sandbox, launch);
        assert!(report["cycles"].is_null() && report["untimed"].as_str().unwrap().contains(why));
        assert!(sandbox.sim(&format!("run {launch}")).exits(0).stdout.contains(why));
        assert!(sandbox.sim(&format!("run {launch} --trace t.json")).exits(2).stderr.contains(why));
        assert!(!sandbox.path("t.json").exists());
    }
}

#[test]
fn the_launches_of_a_sequence_add_up() {
    let sequence = "(launch: (grid: [64], group: [64], args: [\"u32=0\"]), steps: [Repeat(times: 7, steps: [Launch()])])";
    let listing = "v_add_f32 v1, v1, v0\ns_endpgm";
    let sandbox = Sandbox::new(&[("add.s", listing), ("seven.ron", sequence)]);
    assert_eq!(cycles(&run(&sandbox, "add.s --chip tahiti --launch seven.ron")), 7 * 8);
}

#[test]
fn the_profile_and_the_trace_account_for_every_cycle() {
    let sandbox = Sandbox::new(&[]);
    for (chip, wavefronts) in [("cypress", 8), ("gfx1031", 16)] {
        let launch = format!("$ROOT/programs/reduction.mir --chip {chip} --profile");
        let report = run(&sandbox, &format!("{launch} --trace t.json"));
        let rows = report["profile"].as_array().unwrap();
        assert_eq!(sum(rows, "count"), report["wave_instructions"]);
        assert!(rows.iter().any(|row| row["line"].is_u64()));
        assert!(sandbox.sim(&format!("run {launch}")).stdout.contains("profile of reduction"));

        let trace: Value =
            serde_json::from_slice(&fs::read(sandbox.path("t.json")).unwrap()).unwrap();
        let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|e| e["ph"] == "X");
        let (lives, steps): (Vec<_>, Vec<_>) =
            slices.partition(|slice| slice["cat"] == "wavefront");
        let tracks: BTreeSet<_> = steps.iter().map(|slice| slice["tid"].as_u64()).collect();
        assert_eq!([lives.len(), tracks.len()], [wavefronts; 2]);
        let end = lives.iter().map(|&life| sum([life], "ts") + sum([life], "dur")).max();
        assert_eq!(end, Some(cycles(&report)));
        assert_eq!(
            [sum(lives, "dur"), sum(steps, "dur"), sum(rows, "cycles")],
            [wave_cycles(&report); 3]
        );
    }
}

#[test]
fn a_chip_file_changes_the_figures() {
    let sandbox = Sandbox::new(&[("move.s", "ALU {\nMOV R2.x, R0.x\n}\nEND")]);
    write_chip(&sandbox, "cypress", "clause_switch: (40, Recalled)", "clause_switch: (100, User)");
    assert_eq!(cycles(&run(&sandbox, "move.s --chip-file chip.ron")), 100 + 8 + 20);
    write_chip(&sandbox, "cypress", "units: (20,", "units: (0,");
    let refusal = sandbox.sim("run move.s --chip-file chip.ron").exits(2).stderr;
    assert!(refusal.contains("must be from 1 to 512"), "{refusal}");
}

/// Both workarounds split ALU_PUSH_BEFORE in two, and a CF instruction takes 20 cycles.
#[track_caller]
fn assert_costs_its_pushes(with: &Value, without: &Value) {
    let pushes = |report: &Value| {
        let is_push = |row: &&Value| row["instruction"].as_str().unwrap().starts_with("PUSH");
        sum(report["profile"].as_array().unwrap().iter().filter(is_push), "count")
    };
    assert!(pushes(with) > 0 && pushes(without) == 0);
    assert_eq!(cycles(with) - cycles(without), 20 * pushes(with));
}

#[test]
fn the_cf_alu_workaround_costs_a_cf_instruction_for_each_push() {
    let sandbox = Sandbox::new(&[]);
    write_chip(&sandbox, "redwood", "cf_alu_bug: true", "cf_alu_bug: false");
    let launch = "$ROOT/programs/cf-alu-bug.mir --profile";
    let with = run(&sandbox, &format!("{launch} --chip redwood"));
    assert_costs_its_pushes(&with, &run(&sandbox, &format!("{launch} --chip-file chip.ron")));
}

#[test]
fn the_cayman_loop_workaround_costs_a_cf_instruction_for_each_push() {
    // A lane that is alone has no other's break before its inner loop, and so misses the bug.
    let launch = "$ROOT/programs/cayman-loop-bug.mir --chip cayman --profile --exec 0x8000";
    let sandbox = Sandbox::new(&[]);
    let without = run(&sandbox, &format!("{launch} --no-workaround cayman-loop"));
    assert_costs_its_pushes(&run(&sandbox, launch), &without);
}
