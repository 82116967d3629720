//! Each case of the structurizer, before and after registers are allocated.

use super::graph::{Graph, Registers};

/// Checks the results, and that the program has these CF instructions.
#[track_caller]
fn check(successors: &[&[usize]], instructions: &[&str]) {
    let graph = Graph::of(successors);
    for chip in ["rs880", "rv770", "cedar", "cayman"] {
        graph.assert_right(chip, Registers::Allocated, "--strict");
    }
    graph.assert_right("redwood", Registers::Virtual, "--strict --sanitize");

    let sandbox = graph.sandbox("redwood", Registers::Allocated);
    sandbox.sim("build walk.mir --chip redwood -o walk.o").exits(0);
    let listing = sandbox.sim("dis walk.o").exits(0).stdout;
    for instruction in instructions {
        assert!(
            listing.split_whitespace().any(|word| word == *instruction),
            "{instruction} in {listing}"
        );
    }
}

#[test]
fn if_and_else() {
    check(&[&[1, 2], &[3], &[3], &[]], &["JUMP", "ELSE", "ALU_POP_AFTER"]);
}

#[test]
fn break_and_continue() {
    check(&[&[1, 5], &[2, 3], &[0, 3], &[4, 5], &[0], &[]], &["LOOP_BREAK", "LOOP_CONTINUE"]);
}

#[test]
fn several_returns() {
    check(&[&[1, 2], &[3, 2], &[4, 5], &[], &[], &[]], &["POP"]);
}

#[test]
fn a_loop_with_several_exits() {
    check(&[&[1, 3], &[2, 4], &[0, 5], &[6], &[6], &[], &[]], &["LOOP_BREAK"]);
}

#[test]
fn a_break_out_of_three_loops() {
    check(&[&[1], &[2], &[3, 4], &[7, 2], &[1, 5], &[0, 6], &[7], &[]], &["LOOP_BREAK"]);
}

#[test]
fn a_continue_of_an_outer_loop() {
    check(&[&[1], &[2], &[3, 4], &[0, 2], &[1, 5], &[0, 6], &[]], &["LOOP_BREAK"]);
}

#[test]
fn a_jump_into_an_if() {
    check(&[&[1, 2], &[4, 2], &[3, 5], &[4], &[5], &[]], &["JUMP"]);
}

#[test]
fn a_jump_from_one_arm_into_the_other() {
    check(&[&[1, 2], &[3, 4], &[4], &[5], &[5], &[]], &["ELSE"]);
}

#[test]
fn a_loop_with_two_entries() {
    check(&[&[1, 2], &[2, 3], &[1, 3], &[]], &["LOOP_START_DX10"]);
}

#[test]
fn a_jump_into_an_inner_loop() {
    check(&[&[1, 3], &[2], &[3], &[2, 4], &[1, 5], &[]], &["LOOP_START_DX10"]);
}

#[test]
fn an_endless_loop_hangs_only_the_lanes_that_enter() {
    let fault =
        Graph::of(&[&[1, 2], &[1], &[]]).run("redwood", Registers::Allocated, "--max-steps 5000");
    assert_eq!(fault.exits(1).json()["fault"]["kind"], "step-limit");

    // No lane has a 33rd choice to take.
    let mut blocks: Vec<_> = (1..=32).map(|next| vec![next, next]).collect();
    blocks.extend([vec![33, 34], vec![33], vec![]]);
    Graph(blocks).assert_right("redwood", Registers::Allocated, "--strict");
}

#[test]
fn lanes_meet_before_a_barrier_that_follows_a_break_out_of_two_loops() {
    let kernel = "target triple = \"r600--\"
        define amdgpu_kernel void @k() {
          %id = call i32 @llvm.r600.read.tidig.x()
          br label %outer
        outer:
          %first = phi i32 [0, %0], [%next, %again]
          br label %inner
        inner:
          %count = phi i32 [%first, %outer], [%next, %again]
          %next = add i32 %count, 1
          %goes_on = icmp ult i32 %next, 3
          br i1 %goes_on, label %again, label %meet
        again:
          %stays = icmp ne i32 %id, 1
          br i1 %stays, label %inner, label %outer
        meet:
          call void @llvm.r600.group.barrier()
          ret void
        }";
    let sandbox = crate::common::Sandbox::new(&[("k.ll", kernel)]);
    sandbox.sim("run k.ll --chip turks --grid 2 --sanitize").exits(0);
}
