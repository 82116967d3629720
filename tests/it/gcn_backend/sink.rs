//! Where an outer loop's `SI_IF_BREAK` stands decides what a loop nest does.

use std::fs;
use std::process::Command;

use crate::common::{Finished, Sandbox};

const NEST: &str = include_str!("nest.mir");
const BREAK: &str = "%leaving:sreg_32 = SI_IF_BREAK %done, %left, implicit-def dead $scc";
/// Each lane's `limit` and `period`.
const LANES: [(u64, u64); 4] = [(2, 5), (4, 9), (7, 3), (12, 4)];

fn with_break(place: &str) -> Sandbox {
    Sandbox::new(&[("nest.mir", &NEST.replace(&format!("; {place}"), BREAK))])
}

fn run(sandbox: &Sandbox, options: &str) -> Finished {
    let [limits, periods] = [LANES.map(|lane| lane.0), LANES.map(|lane| lane.1)]
        .map(|values| values.map(|value| value.to_string()).join(","));
    sandbox.sim(&format!(
        "run nest.mir --chip gfx1031 --grid 4 --reg vgpr0={limits} --reg vgpr1={periods} \
         --max-steps 10000 --no-timing --json {options}"
    ))
}

/// Whether every lane exported its limit, and the rounds that it takes to get there.
fn is_right(run: Finished) -> bool {
    let report = run.exits(0).json();
    LANES.iter().enumerate().all(|(lane, &(limit, period))| {
        let exported = &report["exports"][0]["bits"][lane];
        exported[0] == limit && exported[1] == limit.div_ceil(period)
    })
}

#[test]
fn in_the_inner_loop_a_lane_that_leaves_early_is_forgotten() {
    assert!(!is_right(run(&with_break("in the inner loop"), "--stop-after input")));
}

#[test]
fn after_the_restore_every_lane_is_right() {
    assert!(is_right(run(&with_break("after the restore"), "--stop-after input")));
}

#[test]
fn before_the_restore_no_lane_ever_leaves() {
    let hung = run(&with_break("before the restore"), "--stop-after input");
    assert_eq!(hung.exits(1).json()["fault"]["kind"], "step-limit");
}

#[test]
fn sinking_moves_it_from_the_inner_loop_to_after_the_restore() {
    for options in ["--stop-after machine-sink", "", "--sink-into-cycles"] {
        assert!(is_right(run(&with_break("in the inner loop"), options)), "{options}");
    }
}

/// The opcodes of each block, in order.
fn opcodes(mir: &str) -> Vec<&str> {
    let body = mir.split_once("\nbody:").unwrap().1.lines().map(str::trim);
    let words = body.filter_map(|line| line.rsplit(" = ").next()?.split([' ', ':']).next());
    words.filter(|word| word.starts_with("bb.") || word.starts_with(char::is_uppercase)).collect()
}

#[test]
#[ignore = "needs LLVM"]
fn llc_makes_the_same_move() {
    let sandbox = with_break("in the inner loop");
    for (ours, theirs) in [("", "=0"), ("--sink-into-cycles", "=1")] {
        let build =
            format!("build nest.mir --chip gfx1031 --run-pass machine-sink {ours} -o a.mir");
        sandbox.sim(&build).exits(0);
        let llc = Command::new("llc-19")
            .args(["-mtriple=amdgcn", "-mcpu=gfx1031", "-run-pass=machine-sink", "-o", "-"])
            .arg(format!("--sink-insts-to-avoid-spills{theirs}"))
            .arg(sandbox.path("nest.mir"))
            .output()
            .unwrap();
        let sunk = fs::read_to_string(sandbox.path("a.mir")).unwrap();
        assert_eq!(opcodes(&sunk), opcodes(&String::from_utf8(llc.stdout).unwrap()), "{ours}");
    }
}
