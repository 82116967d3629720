//! Each CF instruction, with results worked out lane by lane. R0.x is the lane's number.

use wavesim_core::r600::{BOOLEAN_CONSTANTS, LOOP_CONSTANTS};
use wavesim_core::{FaultKind, RunError};

use super::{Case, add, alu, below, clause};

fn on(chip: &str, parts: &[&str]) -> Case {
    Case::new(chip, &(parts.join("\n") + "\nEND")).input("t2_x", &[0])
}

fn sums(parts: &[&str]) -> Vec<u32> {
    on("cypress", parts).result("t2_x")
}

/// A clause that counts a trip in R3.x, and keeps the lanes for which `test` holds of trip and lane.
fn trip(op: &str, test: &str) -> String {
    clause(op, &format!("ADD_INT R3.x, R3.x, 1; {test} _.x, PV.x, R0.x update_exec"))
}

#[test]
fn an_if_runs_for_the_lanes_that_pass_and_is_skipped_if_none_does() {
    let run = |limit| {
        let test = below("ALU_PUSH_BEFORE", limit);
        on("cypress", &[&test, "JUMP 4 pop_count=1", &add("ALU", 1), "POP", &add("ALU", 10)])
    };
    assert_eq!(run(3).result("t2_x"), [11, 11, 11, 10, 10, 10, 10, 10]);
    assert_eq!(run(0).result("t2_x"), [10; 8]);
    let executed = |limit| run(limit).outcome().counts.instructions;
    assert_eq!((executed(3), executed(0)), (9, 6));
    assert_eq!([3, 8].map(|limit| run(limit).outcome().diverged), [true, false]);
}

#[test]
fn else_swaps_the_lanes_of_its_own_if_only() {
    for (limit, expected) in [(2, [1, 1, 2, 2, 2]), (0, [2; 5]), (8, [1; 5])] {
        let parts = [
            &below("ALU_PUSH_BEFORE", 5),
            &below("ALU_PUSH_BEFORE", limit),
            "JUMP other",
            &add("ALU", 1),
            "other: ELSE done pop_count=1",
            &add("ALU_POP_AFTER", 2),
            "done: POP",
        ];
        assert_eq!(sums(&parts), [&expected[..], &[0; 3]].concat());
    }
}

#[test]
fn clauses_pop_and_swap_after_they_run() {
    let (outer, inner) = (below("ALU_PUSH_BEFORE", 4), below("ALU_PUSH_BEFORE", 2));
    let parts =
        [&outer, &inner, &add("ALU_ELSE_AFTER", 1), &add("ALU_POP2_AFTER", 2), &*add("ALU", 10)];
    assert_eq!(sums(&parts), [11, 11, 12, 12, 10, 10, 10, 10]);
}

#[test]
fn pop_never_jumps_and_may_pop_several_frames_or_none() {
    let parts = [
        "PUSH",
        &below("ALU_PUSH_BEFORE", 2),
        "POP done pop_count=0",
        &add("ALU", 1),
        "POP done pop_count=2",
        &add("ALU", 10),
        "done: NOP",
    ];
    assert_eq!(sums(&parts), [11, 11, 10, 10, 10, 10, 10, 10]);
}

#[test]
fn the_mask_changes_only_at_the_end_of_its_clause() {
    let test = clause("ALU_PUSH_BEFORE", "PRED_SETGT_INT _.x, 2, R0.x update_exec; MOV R2.x, 5");
    assert_eq!(sums(&[&test, &add("ALU_POP_AFTER", 1)]), [6, 6, 5, 5, 5, 5, 5, 5]);
}

#[test]
fn each_lane_breaks_in_its_own_trip_and_stays_out_after_the_pop() {
    let parts = [
        "LOOP_START_DX10 done",
        "body:",
        &trip("ALU_PUSH_BEFORE", "PRED_SETGT_INT"),
        "JUMP stay pop_count=1",
        "LOOP_BREAK next",
        "POP",
        "stay:",
        &add("ALU", 1),
        "next: LOOP_END body",
        "done:",
        &add("ALU", 10),
    ];
    assert_eq!(sums(&parts), [10, 11, 12, 13, 14, 15, 16, 17]);
}

#[test]
fn a_break_does_not_strand_lanes_that_wait_in_the_else() {
    let parts = [
        "LOOP_START_DX10 done",
        "body:",
        &below("ALU_PUSH_BEFORE", 3),
        "LOOP_BREAK next",
        "ELSE next pop_count=1",
        &add("ALU", 1),
        "LOOP_BREAK next",
        &add("ALU_POP_AFTER", 100),
        "next: LOOP_END body",
        "done: NOP",
    ];
    assert_eq!(sums(&parts), [0, 0, 0, 1, 1, 1, 1, 1]);
}

#[test]
fn lanes_that_continue_come_back_and_lanes_outside_sit_the_loop_out() {
    let parts = [
        &below("ALU_PUSH_BEFORE", 6),
        "LOOP_START_NO_AL done",
        "body:",
        &trip("ALU_PUSH_BEFORE", "PRED_SETGT_INT"),
        "LOOP_CONTINUE next",
        "POP",
        &add("ALU", 1),
        "next: LOOP_END body",
        "done: POP",
    ];
    let case = on("cypress", &parts).cbuf(LOOP_CONSTANTS, &[4]);
    assert_eq!(case.result("t2_x"), [0, 1, 2, 3, 4, 4, 0, 0]);
    assert_eq!(case.result("t3_x"), [4, 4, 4, 4, 4, 4, 0, 0]);
}

#[test]
fn a_loop_that_no_lane_enters_is_skipped_and_leaves_no_frame() {
    let none = below("ALU_PUSH_BEFORE", 0);
    let parts =
        [&none, "LOOP_START_DX10 4 pop_count=1", &add("ALU", 1), "LOOP_END 2", &add("ALU", 10)];
    assert_eq!(sums(&parts), [10; 8]);
    assert_eq!(on("cypress", &parts).outcome().stack.unwrap().needed, 1);
}

/// Five trips, in which a lane is turned off, by `test`, in the trip that equals its number.
fn five_trips(chip: &str, test: &str) -> Vec<u32> {
    let parts = ["LOOP_START_NO_AL 4", test, &add("ALU", 1), "LOOP_END 1"];
    on(chip, &parts).cbuf(LOOP_CONSTANTS, &[5]).result("t2_x")
}

#[test]
fn alu_break_and_alu_continue_take_the_lanes_that_fail() {
    let (broken, continued) = ([5, 0, 1, 2, 3, 4, 5, 5], [5, 4, 4, 4, 4, 4, 5, 5]);
    assert_eq!(five_trips("cypress", &trip("ALU_BREAK", "PRED_SETNE_INT")), broken);
    assert_eq!(five_trips("rv770", &trip("ALU_CONTINUE", "PRED_SETNE_INT")), continued);
    let on_cayman = |omod| trip("ALU", "PRED_SETNE_INT").replace("update_exec", omod);
    assert_eq!(five_trips("cayman", &on_cayman("update_exec omod=mul2")), broken);
    assert_eq!(five_trips("cayman", &on_cayman("update_exec omod=mul4")), continued);
}

#[test]
fn counted_loops_keep_an_index_that_the_inner_one_hides_and_restores() {
    let add_index = alu("ADD_INT R2.x, R2.x, SEL238.x");
    let parts = [
        "LOOP_START 6 cf_const=0",
        "LOOP_START 4 cf_const=1",
        &add_index,
        "LOOP_END 2",
        &add_index,
        "LOOP_END 1",
    ];
    let constant = |trips: u32, first: u32, step: u32| trips | first << 12 | step << 24;
    let run = |inner| on("rv670", &parts).cbuf(LOOP_CONSTANTS, &[constant(2, 100, 50), inner]);
    assert_eq!(run(constant(3, 1, 2)).result("t2_x"), [2 * (1 + 3 + 5) + 100 + 150; 8]);
    assert_eq!(run(constant(0, 1, 2)).result("t2_x"), [100 + 150; 8]);
}

#[test]
fn conditions_test_the_boolean_constants() {
    for (cond, expected) in [("active", 1), ("false", 0), ("bool", 1), ("not_bool", 0)] {
        let jump = format!("JUMP 2 cond={cond} cf_const=3");
        let push = format!("PUSH cond={cond} cf_const=3");
        for parts in [[&jump, &*add("ALU", 1)], [&push, &*add("ALU_POP_AFTER", 1)]] {
            let case = on("cypress", &parts).cbuf(BOOLEAN_CONSTANTS, &[1 << 3]);
            assert_eq!(case.result("t2_x"), [expected; 8], "{}", parts[0]);
        }
    }
}

#[test]
fn calls_return_and_are_skipped_past_a_depth_of_32() {
    let listing = ["CALL 2 count=1", "END", &add("ALU", 1), "CALL 2 count=8", "RETURN"].join("\n");
    let case = Case::new("cypress", &listing);
    assert_eq!(case.result("t2_x"), [4; 8]);
    assert_eq!(case.outcome().stack.unwrap().needed, 4);
}

#[test]
fn the_end_bit_and_cf_end_both_stop() {
    let early = [&add("ALU", 1), "JUMP 3", "NOP end_of_program", &add("ALU", 10)];
    assert_eq!(sums(&early), [1; 8]);
    assert_eq!(Case::new("cayman", &add("ALU", 7)).result("t2_x"), [7; 8]);
}

#[test]
fn an_endless_loop_stops_at_the_step_limit() {
    let case = on("cypress", &["LOOP_START_DX10 2", "LOOP_END 1"]).with(|o| o.max_steps = 1000);
    assert_eq!(case.fault().kind, FaultKind::StepLimit);
}

#[test]
fn what_is_not_modelled_is_named_once_it_is_reached() {
    let sample = "TEX {\nSAMPLE R1.xyzw, R0.xyzw resource_index=index0\n}";
    for (code, name) in [
        (sample, "indexed texture"),
        ("EMIT_VERTEX", "EMIT_VERTEX"),
        (&alu("SAD_ACCUM_UINT R1.x, 0, 0, 0"), "SAD_ACCUM_UINT"),
    ] {
        let error = on("cypress", &[code]).try_run().unwrap_err();
        assert!(
            matches!(&error, RunError::NotModelled { what, .. } if what.contains(name)),
            "{error}"
        );
        assert_eq!(sums(&["JUMP 2 cond=false", code]), [0; 8]);
    }
}

#[test]
fn subroutines_may_lie_after_clauses() {
    let listing = "CALL outer\nALU at=4 {\nADD_INT R2.x, R2.x, 1\n}\nEND
        .org 8\ninner: ALU at=5 {\nMOV R2.x, 1\n}\nRETURN
        .org 12\nouter: CALL inner\nALU at=10 {\nLSHL R2.x, R2.x, 1\n}\nRETURN";
    assert_eq!(Case::new("rv770", listing).result("t2_x")[0], 3);
    let chip = wavesim_isa::Chip::named("rv770").unwrap();
    let object = wavesim_isa::r600::Object::from_listing(listing, Some(&chip)).unwrap();
    let printed = object.to_listing().unwrap();
    assert!(printed.contains(".org 12") && !printed.contains(".bits"), "{printed}");
    assert_eq!(wavesim_isa::r600::Object::from_listing(&printed, None).unwrap(), object);
}
