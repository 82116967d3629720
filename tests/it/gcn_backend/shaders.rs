//! Which export closes a shader, and what it says of the lanes that survive.

use serde_json::{Value, json};

use crate::common::Sandbox;

/// The report of four lanes of a pixel shader, whose `%x` is the lane's number.
fn run(body: &str) -> Value {
    let ir = format!(
        "declare void @llvm.amdgcn.kill(i1)
        declare void @llvm.amdgcn.exp.i32(i32, i32, i32, i32, i32, i32, i1, i1)
        define amdgpu_ps void @test(i32 %x) {{
        %low = icmp ult i32 %x, 2
        {body}
        ret void
        }}"
    );
    let sandbox = Sandbox::new(&[("test.ll", &ir)]);
    sandbox.sim("run test.ll --chip tahiti --grid 4 --reg vgpr0=iota --json").exits(0).json()
}

fn export(target: u32, enabled: u32, value: u32) -> String {
    let channels = format!("i32 {value}, ").repeat(4);
    format!("call void @llvm.amdgcn.exp.i32(i32 {target}, i32 {enabled}, {channels} i1 1, i1 1)")
}

fn first_channel(report: &Value) -> Value {
    (0..4).map(|lane| report["exports"][0]["bits"][lane][0].clone()).collect()
}

const KILL_HIGH: &str = "call void @llvm.amdgcn.kill(i1 %low)";

#[test]
fn each_arm_of_a_branch_exports_its_own_lanes() {
    let (one, two) = (export(0, 15, 1), export(0, 15, 2));
    let report = run(&format!("br i1 %low, label %a, label %b\na:\n{one}\nret void\nb:\n{two}"));
    assert_eq!(first_channel(&report), json!([1, 1, 2, 2]));
}

#[test]
fn a_kill_after_the_last_export_counts() {
    let report = run(&format!("{}\n{KILL_HIGH}", export(0, 15, 1)));
    assert_eq!(first_channel(&report), json!([1, 1, null, null]));
}

#[test]
fn a_null_export_names_the_survivors() {
    assert_eq!(run(&format!("{KILL_HIGH}\n{}", export(9, 0, 0)))["killed"], json!([2, 3]));
}

#[test]
fn lanes_that_left_a_loop_survive_when_its_header_kills_all_the_others() {
    let body = format!(
        "%enters = icmp ne i32 %x, 1
        br i1 %enters, label %loop, label %end
        loop:
        %is_first = phi i1 [true, %0], [false, %loop]
        call void @llvm.amdgcn.kill(i1 %is_first)
        br i1 %low, label %loop, label %left
        left:
        {}
        br label %end
        end:
        {}",
        export(1, 15, 2),
        export(0, 15, 1),
    );
    assert_eq!(run(&body)["killed"], json!([0]));
}
