//! How instructions issue: rates, latencies, branches, divergence and the two wavefront sizes.

use wavesim_core::timing::{Activity, Stopwatch};
use wavesim_core::{Event, Machine};

use super::{Case, assert_ratio};

/// The cycles that one more copy of `body` adds to a work-group of `size` work-items.
fn gcn_cost(chip: &str, head: &str, body: &str, size: u32) -> f64 {
    let cycles = |copies| {
        let listing = format!("{head}|{}s_endpgm", format!("{body}|").repeat(copies));
        Case::new(chip, &listing).grid(size, size).cycles()
    };
    (cycles(120) - cycles(20)) as f64 / 100.0
}

fn clause(groups: usize, group: &str) -> String {
    format!("ALU {{|{}}}|", format!("{group}|").repeat(groups))
}

const ADD: &str = "ADD_INT R2.x, R2.x, R0.x";

#[test]
fn two_r600_wavefronts_take_turns() {
    let cost = |chip, size| {
        let cycles = |n| Case::new(chip, &(clause(n, ADD) + "END")).grid(size, size).cycles();
        (cycles(120) - cycles(20)) / 100
    };
    assert_eq!([64, 128, 256].map(|size| cost("cypress", size)), [8, 8, 16]);
    assert_eq!([32, 64, 128].map(|size| cost("cedar", size)), [8, 8, 16]);
}

#[test]
fn a_full_group_costs_no_more_than_one_instruction() {
    let four = "MOV R2.x, R0.x|& MOV R2.y, R0.x|& MOV R2.z, R0.x|& MOV R2.w, R0.x";
    let report = |chip, group| Case::new(chip, &(clause(10, group) + "END")).report();
    let (one, full) = (report("cypress", ADD), report("cypress", four));
    // A clause switch, ten groups and END.
    assert_eq!([one.cycles, full.cycles], [40 + 80 + 20; 2]);
    assert_eq!([one.packing, full.packing], [Some(0.2), Some(0.8)]);
    assert_eq!(report("cayman", four).packing, Some(1.0));
}

#[test]
fn other_wavefronts_hide_a_clause_switch() {
    let cycles = |clauses, size| {
        let listing = clause(120 / clauses, ADD).repeat(clauses) + "END";
        Case::new("cypress", &listing).grid(size, size).cycles()
    };
    assert_eq!(cycles(12, 64) - cycles(1, 64), 11 * 40);
    assert_ratio(cycles(12, 1024), cycles(1, 1024), 1.0);
}

#[test]
fn gcn_instructions_have_their_rates() {
    for (chip, instruction, cycles) in [
        ("tahiti", "v_add_f32 v1, v1, v0", 4.0),
        ("tahiti", "s_add_u32 s3, s3, s2", 4.0),
        ("tahiti", "v_rcp_f32 v1, v1", 16.0),
        ("tahiti", "v_sqrt_f32 v1, v1", 16.0),
        ("tahiti", "v_mul_lo_u32 v1, v1, v0", 16.0),
        ("tahiti", "v_mul_f64 v[0:1], v[0:1], v[0:1]", 16.0),
        ("pitcairn", "v_mul_f64 v[0:1], v[0:1], v[0:1]", 64.0),
        ("tahiti", "s_nop 3", 16.0),
    ] {
        assert_eq!(gcn_cost(chip, "", instruction, 64), cycles, "{instruction} on {chip}");
    }
}

#[test]
fn a_compute_unit_has_four_simds_and_a_scalar_unit_beside_them() {
    let vector = "v_add_f32 v1, v1, v0";
    assert_eq!([256, 512, 1024].map(|size| gcn_cost("tahiti", "", vector, size)), [4.0, 8.0, 16.0]);
    let mixed = format!("{vector}|s_add_u32 s3, s3, s2");
    assert_eq!([256, 512].map(|size| gcn_cost("tahiti", "", &mixed, size)), [8.0, 8.0]);
}

#[test]
fn a_taken_branch_costs_more() {
    let cycles = |branch: &str| {
        let listing = format!("s_cmp_eq_u32 0, 0|{branch} done|s_nop 0|done: s_endpgm");
        Case::new("tahiti", &listing).cycles()
    };
    assert_eq!([cycles("s_cbranch_scc0"), cycles("s_cbranch_scc1")], [16, 4 + 20 + 4]);
}

#[test]
fn rdna_stalls_on_a_result_unless_other_wavefronts_fill_the_gap() {
    let (dependent, independent) = ("v_add_f32 v1, v1, v0", "v_add_f32 v1, v0, v0");
    assert_eq!(gcn_cost("gfx1031", "", independent, 32), 1.0);
    assert_eq!(gcn_cost("gfx1031", "", dependent, 32), 5.0);
    // Five wavefronts on each SIMD.
    assert_eq!(gcn_cost("gfx1031", "", dependent, 640), 5.0);
    let beside = format!("v_rcp_f32 v2, v0|{independent}|{independent}|{independent}");
    assert_eq!(gcn_cost("gfx1031", "", &beside, 32), 4.0);

    let chain = format!("{dependent}|{dependent}|{dependent}|s_endpgm");
    let report = Case::new("gfx1031", &chain).grid(32, 32).report();
    assert_eq!(report.times[Activity::Dependency], 2 * 4);
}

#[test]
fn wave64_takes_two_passes_but_skips_an_idle_half() {
    let (dependent, independent) = ("v_add_f32 v1, v1, v0", "v_add_f32 v1, v0, v0");
    assert_eq!(gcn_cost("gfx1031", ".wave 64", independent, 64), 2.0);
    assert_eq!(gcn_cost("gfx1031", ".wave 64", independent, 32), 1.0);
    // The second pass hides behind the latency of the first.
    assert_eq!(gcn_cost("gfx1031", ".wave 64", dependent, 64), 5.0);
    // On full SIMDs both sizes do 32 lanes a cycle, but wave64 halves the scalar work.
    let cost = |head, body| gcn_cost("gfx1031", head, body, 1024);
    assert_eq!([cost("", independent), cost(".wave 64", independent)], [8.0, 8.0]);
    assert_eq!([cost("", "s_mov_b32 s3, 0"), cost(".wave 64", "s_mov_b32 s3, 0")], [8.0, 4.0]);
}

#[test]
fn divergent_lanes_pay_for_both_sides_on_gcn() {
    let side = "v_add_f32 v1, v1, v0|".repeat(100);
    let cycles = |lanes_in_first: u32| {
        let listing = format!(
            "v_cmp_gt_u32 vcc, {lanes_in_first}, v0|s_and_saveexec_b64 s[4:5], vcc|\
             s_cbranch_execz other|{side}other: s_xor_b64 exec, exec, s[4:5]|\
             s_cbranch_execz done|{side}done: s_endpgm"
        );
        Case::new("tahiti", &listing).cycles()
    };
    // Six instructions besides the sides; a taken branch adds 16 cycles.
    assert_eq!([0, 64, 1].map(cycles), [24 + 400 + 16, 24 + 400 + 16, 24 + 800]);
}

#[test]
fn divergent_lanes_pay_for_both_sides_on_r600() {
    let side = clause(100, ADD);
    let cycles = |lanes_in_first: u32| {
        let listing = format!(
            "ALU_PUSH_BEFORE {{|PRED_SETGT_INT _.x, {lanes_in_first}, R0.x update_exec|}}|\
             JUMP other|{side}other: ELSE done pop_count=1|{side}POP|done: END"
        );
        Case::new("cypress", &listing).cycles()
    };
    // The test, JUMP, ELSE and END; each side is a clause, and the second is followed by POP.
    let (fixed, side) = (48 + 3 * 20, 40 + 800);
    assert_eq!([64, 0, 1].map(cycles), [fixed + side, fixed + side + 20, fixed + 2 * side + 20]);
}

#[test]
fn a_barrier_holds_a_work_group_to_its_slowest_wavefront() {
    let work = "v_add_f32 v1, v1, v0|".repeat(100);
    let report = |barrier: &str| {
        let listing = format!(
            "v_cmp_gt_u32 vcc, 64, v0|s_cbranch_vccz middle|{work}middle: {barrier}|\
             s_cbranch_vccnz done|{work}done: s_endpgm"
        );
        Case::new("tahiti", &listing).grid(128, 128).report()
    };
    let (with, without) = (report("s_barrier"), report("s_nop 0"));
    assert_ratio(with.cycles, without.cycles, 1.9);
    // The second wavefront starts a turn later, and its branch is taken.
    assert_eq!(with.times[Activity::Barrier], 400 - 4 - 16);
}

#[test]
fn the_stopwatch_agrees_with_the_model_on_one_wavefront() {
    for (chip, lanes) in [("redwood", 64), ("tahiti", 64), ("gfx1031", 32)] {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/collatz.mir");
        let source = super::Source::open(path, &super::Settings::for_chip(chip)).unwrap();
        let case = Case::of(source).grid(lanes, lanes).arg("u32:64").arg("u32=300");
        let (program, workload) = (case.source.program(None).unwrap(), case.workload());
        let mut machine =
            Machine::new(&program, &workload.launches[0].1, workload.memory, &case.options)
                .unwrap();
        let (mut watch, mut event) = (Stopwatch::new(&program).unwrap(), Event::default());
        while machine.advance(&mut event).unwrap() {
            watch.step(&event);
        }
        assert_eq!(watch.cycles(), case.cycles(), "{chip}");
    }
}
