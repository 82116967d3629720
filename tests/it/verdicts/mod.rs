//! `ok` means compared, and `mismatch` means wrong.

mod chosen;
mod findings;
mod folders;
mod mutants;
mod waits;
mod with_llc;

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::common::Sandbox;

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/verdicts");

fn case(name: &str) -> String {
    fs::read_to_string(format!("{CASES}/{name}")).unwrap()
}

/// A sandbox that holds these files of `tests/verdicts`.
fn with_cases(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    names.iter().for_each(|name| fs::write(sandbox.path(name), case(name)).unwrap());
    sandbox
}

/// The report on `text` with `old` replaced by `new`, against `text` itself.
fn against_edit(extension: &str, text: &str, old: &str, new: &str, options: &str) -> Value {
    assert!(text.contains(old), "{old}");
    let [a, b] = ["a", "b"].map(|name| format!("{name}.{extension}"));
    let sandbox = Sandbox::new(&[(&a, text), (&b, &text.replace(old, new))]);
    sandbox.sim(&format!("check {a} {b} --json {options}")).json()
}

/// Runs an `llc` in `sandbox`, with arguments parted by spaces.
#[track_caller]
fn llc(sandbox: &Sandbox, command: &str) {
    let words: Vec<_> = command.split_whitespace().collect();
    let status = Command::new(words[0]).args(&words[1..]).current_dir(sandbox.path("")).status();
    assert!(status.unwrap().success(), "{command}");
}

/// Each work-item stores `%result`, which `body` makes of its input `%x`.
fn kernel(ty: &str, body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %from = getelementptr {ty}, ptr addrspace(1) %in, i32 %id
           %x = load {ty}, ptr addrspace(1) %from
           {body}
           %slot = getelementptr {ty}, ptr addrspace(1) %out, i32 %id
           store {ty} %result, ptr addrspace(1) %slot
           ret void
         }}"
    )
}

/// The status of machine code built from `text` with `old` replaced by `new`, against that built
/// from `text` itself.
fn twins(text: &str, old: &str, new: &str, options: &str) -> Value {
    assert!(text.contains(old), "{old}");
    let sandbox = Sandbox::new(&[("a.ll", text), ("b.ll", &text.replace(old, new))]);
    sandbox.sim("build a.ll -o a.o").exits(0);
    sandbox.sim("build b.ll -o b.o").exits(0);
    sandbox.sim(&format!("check a.o b.o --json {options}")).json()["status"].take()
}

#[test]
fn a_volatile_load_must_be_made_although_nothing_uses_it() {
    let body = "%other = getelementptr i32, ptr addrspace(1) %from, i32 100
                %unused = load volatile i32, ptr addrspace(1) %other
                %result = add i32 %x, 1";
    let (text, load) = (kernel("i32", body), "load volatile i32, ptr addrspace(1) %other");
    let status = |text: &str, old, new| against_edit("ll", text, old, new, "")["status"].take();
    assert_eq!(status(&text, load, "add i32 0, 0"), "mismatch");
    assert_eq!(status(&text, "volatile i32", "volatile i16"), "mismatch");
    assert_eq!(status(&text.replace("volatile ", ""), "i32 100", "i32 101"), "ok");
}

#[test]
fn chosen_inputs_reach_long_shifts_carries_of_addresses_and_exchanges_that_succeed() {
    let shift = "define i128 @f(i128 %x, i128 %n) {
                   %r = shl i128 %x, %n
                   ret i128 %r
                 }";
    let carry = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
                   %at = ptrtoint ptr addrspace(1) %out to i64
                   %next = add i64 %at, 64
                   %slot = inttoptr i64 %next to ptr addrspace(1)
                   store i32 1, ptr addrspace(1) %slot
                   ret void
                 }";
    let exchange = "define amdgpu_kernel void @k(ptr addrspace(3) %at, i32 %old, i32 %new) {
                      %pair = cmpxchg ptr addrspace(3) %at, i32 %old, i32 %new monotonic monotonic
                      ret void
                    }";
    let in_one_dword = "%sum = add i64 %at, 64
                        %low = and i64 %sum, 4294967295
                        %high = and i64 %at, -4294967296
                        %next = or i64 %low, %high";
    for (text, old, new) in [
        (shift, "%r = shl i128 %x, %n", "%m = and i128 %n, 63\n %r = shl i128 %x, %m"),
        (carry, "%next = add i64 %at, 64", in_one_dword),
        (exchange, "%old, i32 %new monotonic", "%new, i32 %old monotonic"),
    ] {
        assert_eq!(
            against_edit("ll", text, old, new, "--chip gfx900")["status"],
            "mismatch",
            "{new}"
        );
    }
}

#[test]
fn a_load_whose_index_overflows_is_no_fault_of_a_pass() {
    let text = "@table = addrspace(4) constant [4 x i32] [i32 1, i32 2, i32 3, i32 4]
                define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
                  %at = getelementptr inbounds [4 x i32], ptr addrspace(4) @table, i32 0, i32 %n
                  %x = load i32, ptr addrspace(4) %at
                  store i32 %x, ptr addrspace(1) %out
                  ret void
                }";
    Sandbox::new(&[("k.ll", text)]).sim("check k.ll --chip cypress --grid 8").exits(0);
}

#[test]
fn every_work_item_that_stores_to_one_place_is_held_to_its_value() {
    let text = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
                  %id = call i32 @llvm.amdgcn.workitem.id.x()
                  %odd = icmp eq i32 %id, 20
                  %x = select i1 %odd, i32 5, i32 %id
                  store i32 %x, ptr addrspace(1) %out
                  ret void
                }";
    let report = against_edit("ll", text, "i32 5", "i32 6", "--grid 64 --arg u32:1");
    assert_eq!((&report["status"], &report["witness"]["lane"]), (&"mismatch".into(), &20.into()));
}

#[test]
fn many_rounds_of_barriers_do_not_blind_the_comparison() {
    let rounds = kernel(
        "i32",
        "br label %before
         before:
           br label %round
         round:
           %n = phi i32 [ 0, %before ], [ %next, %round ]
           %sum = phi i32 [ 0, %before ], [ %more, %round ]
           %own = getelementptr i32, ptr addrspace(3) @cells, i32 %id
           store i32 %n, ptr addrspace(3) %own
           call void @llvm.amdgcn.s.barrier()
           %partner = xor i32 %id, 1
           %other = getelementptr i32, ptr addrspace(3) @cells, i32 %partner
           %heard = load i32, ptr addrspace(3) %other
           call void @llvm.amdgcn.s.barrier()
           %more = add i32 %sum, %heard
           %next = add i32 %n, 1
           %again = icmp ult i32 %next, 200
           br i1 %again, label %round, label %end
         end:
           %result = add i32 %more, 1000",
    ) + "\n@cells = internal addrspace(3) global [64 x i32] undef";
    assert_eq!(twins(&rounds, "1000", "1001", "--arg u32:64 --arg u32:64"), "mismatch");
}

#[test]
fn every_launch_of_a_sequence_is_compared() {
    let late = "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %round) {
          %is_last = icmp eq i32 %round, 19
          %value = select i1 %is_last, i32 100, i32 %round
          store i32 %value, ptr addrspace(1) %out
          ret void
        }";
    let launch = r#"(buffers: {"o": "u32:1"}, launch: (grid: [1]), steps: [
        Repeat(times: 20, counter: "n", steps: [Launch(args: ["@o", "u32=$n"])])])"#;
    let files = [("a.ll", late), ("b.ll", &late.replace("100", "101")), ("a.ron", launch)];
    Sandbox::new(&files).sim("check a.ll b.ll").exits(1);
}

#[test]
fn floats_of_machine_code_are_exact_unless_the_user_gives_slack() {
    let scaled = kernel("float", "%result = fmul float %x, 0x3EB0000000000000");
    let status = |new, options| {
        twins(
            &scaled,
            "0x3EB0000000000000",
            new,
            &format!("--grid 2 --arg f32:2 --arg f32:2=1,3 {options}"),
        )
    };
    let (negated, next) = ("0xBEB0000000000000", "0x3EB0000020000000");
    assert_eq!(status(negated, ""), "mismatch");
    assert_eq!(status(next, ""), "mismatch");
    assert_eq!(status(next, "--tolerance ulp=2"), "ok");
    assert_eq!(status(next, "--tolerance rel=1e-6"), "ok");
    assert_eq!(status(negated, "--tolerance ulp=2,rel=1e-6"), "mismatch");
    assert_eq!(status(negated, "--tolerance abs=1e-5"), "ok");
}

#[test]
fn slack_for_floats_is_none_for_integers() {
    let sum = kernel("i32", "%result = add i32 %x, 1000");
    assert_eq!(
        twins(&sum, "1000", "1001", "--arg u32:64 --arg u32:64 --tolerance ulp=9"),
        "mismatch"
    );
}

#[test]
fn results_that_differ_beside_a_race_are_never_ok() {
    let append = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %count) {
          %place = atomicrmw add ptr addrspace(1) %count, i32 1 monotonic
          %slot = getelementptr i32, ptr addrspace(1) %out, i32 %place
          store i32 555, ptr addrspace(1) %slot
          ret void
        }";
    assert_eq!(twins(append, "555", "999", "--arg u32:64 --arg u32:1"), "inconclusive");
    // One work-item races with nobody.
    assert_eq!(against_edit("ll", append, "555", "999", "")["status"], "mismatch");
}

#[test]
fn lanes_that_store_to_one_place_are_each_held_to_their_own_value() {
    let shared =
        kernel("i32", "%result = add i32 %x, 1000").replace("%out, i32 %id", "%out, i32 0");
    let launch = "--arg u32:1 --arg u32:64=iota";
    assert_eq!(
        against_edit("ll", &shared, "add i32 %x, 1000", "sub i32 %x, -1000", launch)["status"],
        "ok"
    );
    assert_eq!(against_edit("ll", &shared, "1000", "999", launch)["status"], "mismatch");
}

#[test]
fn a_frozen_value_equals_itself() {
    let launch = "--chip gfx1030 --grid 1 --arg u32:1 --arg u32=0xffffffff --arg u32=2";
    with_cases(&["freeze.ll", "freeze-wrong.ll"])
        .sim(&format!("check freeze.ll freeze-wrong.ll {launch}"))
        .exits(1);
}

#[test]
fn a_later_form_is_held_to_the_waits_of_the_earlier() {
    let run = with_cases(&["waits.mir", "onewait.mir"]).sim("check waits.mir onewait.mir --json");
    assert_eq!(run.exits(1).json()["fault"]["kind"], "missing-waitcnt");
}

#[test]
fn a_fragment_is_observed_through_the_registers_that_it_leaves() {
    let status = |name, old, new| against_edit("mir", &case(name), old, new, "")["status"].take();
    assert_eq!(status("no-return.mir", "G_UMIN", "G_UMAX"), "mismatch");
    assert_eq!(status("no-return.mir", "%x, %y", "%y, %x"), "ok");
    assert_eq!(status("blocks-only.mir", "e32 7", "e32 8"), "mismatch");
}

#[test]
fn a_missing_function_is_inconclusive_unless_part_will_do() {
    let sandbox = with_cases(&["two.ll", "one.ll"]);
    let report = sandbox.sim("check two.ll one.ll --json").exits(2).json();
    assert_eq!(
        [&report["functions"][0]["status"], &report["functions"][1]["status"]],
        ["ok", "inconclusive"]
    );
    sandbox.sim("check two.ll one.ll --allow-partial").exits(0);
    sandbox.sim("check two.ll one.ll --allow-partial --kernel b").exits(2);
}

#[test]
fn a_function_that_is_not_compiled_is_inconclusive() {
    let doubles = kernel("double", "%result = fadd double %x, 1.0");
    Sandbox::new(&[("k.ll", &doubles)]).sim("check k.ll --chip cypress").exits(2);
}

#[test]
fn the_report_counts_what_was_compared_and_what_was_left_out() {
    let body = "%odd = trunc i32 %id to i1\n%result = select i1 %odd, i32 %x, i32 undef";
    let report = against_edit(
        "ll",
        &kernel("i32", body),
        "undef",
        "7",
        "--grid 10 --arg u32:99 --arg u32:10",
    );
    assert_eq!(report["functions"][0]["compared"], 5);
    assert_eq!(report["functions"][0]["left_out"], serde_json::json!({ "undefined": 5 }));
}

#[test]
fn a_long_run_is_no_fault_of_the_kernel() {
    let counts = kernel(
        "i32",
        "br label %before
         before:
           br label %count
         count:
           %n = phi i32 [ 0, %before ], [ %result, %count ]
           %result = add i32 %n, 1
           %again = icmp ult i32 %result, %x
           br i1 %again, label %count, label %end
         end:",
    );
    let command = "check k.ll --grid 1 --arg u32:1 --arg u32:1=5000 --max-steps 1000";
    let run = Sandbox::new(&[("k.ll", &counts)]).sim(command).exits(2);
    assert!(run.stdout.contains("--max-steps allows more"), "{}", run.stdout);
}

#[test]
fn chosen_inputs_cross_the_special_values_of_any_two_parameters() {
    let pairs = [
        ("i32", "-2147483648", "-1"),
        ("i64", "9223372036854775807", "-9223372036854775808"),
        ("i8", "-128", "1"),
    ];
    for (ty, a, b) in pairs {
        let body = format!(
            "%is_a = icmp eq {ty} %a, {a}
             %is_b = icmp eq {ty} %b, {b}
             %both = and i1 %is_a, %is_b
             %result = select i1 %both, float 1.0, float 0.0"
        );
        let by_lane =
            format!("define float @f({ty} %a, i32 %c, {ty} %b) {{\n{body}\nret float %result\n}}");
        let shared = format!(
            "define amdgpu_kernel void @k({ty} %a, ptr addrspace(1) %out, {ty} %b) {{
               {body}
               store float %result, ptr addrspace(1) %out
               ret void
             }}"
        );
        // The earlier form has no constant to give the pair away.
        for later in [by_lane, shared] {
            let earlier = later.replace(&body, "%result = fadd float 0.0, 0.0");
            Sandbox::new(&[("a.ll", &earlier), ("b.ll", &later)]).sim("check a.ll b.ll").exits(1);
        }
    }
}

#[test]
fn a_store_to_a_variable_of_the_module_is_compared() {
    let stores = "@first = addrspace(1) global i32 0
        @second = addrspace(1) global i32 0
        define amdgpu_kernel void @k(i32 %x) {
          store i32 %x, ptr addrspace(1) @first ; which
          ret void
        }";
    assert_eq!(against_edit("ll", stores, "@first ; which", "@second", "")["status"], "mismatch");
    assert_eq!(
        against_edit("ll", stores, "@first = ", "@pad = addrspace(1) global i64 0\n@first = ", "")
            ["status"],
        "ok"
    );
}

#[test]
fn a_value_stored_through_undef_must_be_stored_somewhere() {
    let stores = "define amdgpu_kernel void @k(i32 %x) {
          %y = add i32 %x, 1000
          store volatile i32 %y, ptr addrspace(1) undef
          ret void
        }";
    let status = |old, new| against_edit("ll", stores, old, new, "")["status"].take();
    assert_eq!(status("add i32 %x, 1000", "sub i32 %x, -1000"), "ok");
    assert_eq!(status("1000", "1001"), "inconclusive");
}

#[test]
fn a_virtual_register_that_nothing_reads_is_observed_under_its_new_number() {
    let fragment = |[a, b, sum]: [u32; 3], opcode: &str| {
        format!(
            "---\nname: f\nbody: |\n  bb.0:\n    liveins: $vgpr0, $vgpr1
    %{a}:_(s32) = COPY $vgpr0
    %{b}:_(s32) = COPY $vgpr1
    %{sum}:_(s32) = {opcode} %{a}, %{b}\n...\n"
        )
    };
    let status = |numbers, opcode| {
        let files =
            [("a.mir", &*fragment([7, 2, 0], "G_ADD")), ("b.mir", &fragment(numbers, opcode))];
        Sandbox::new(&files).sim("check a.mir b.mir --json").json()["status"].take()
    };
    for numbers in [[7, 2, 0], [0, 1, 2]] {
        assert_eq!(status(numbers, "G_ADD"), "ok");
        assert_eq!(status(numbers, "G_SUB"), "mismatch");
    }
}

#[test]
fn a_kill_matters_only_to_a_lane_that_would_show_something() {
    let shader = |end: &str| {
        format!(
            "define amdgpu_ps void @f(i32 %x) {{
               %lives = icmp ne i32 %x, 2
               call void @llvm.amdgcn.kill(i1 %lives)
               {end}
               ret void
             }}"
        )
    };
    let export = "call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float 1.0, float 0.0, float 0.0, float 0.0, i1 1, i1 1)";
    let status = |end| against_edit("ll", &shader(end), "%x, 2", "%x, 3", "")["status"].take();
    assert_eq!(status(export), "mismatch");
    assert_ne!(status(""), "mismatch");
}

#[test]
fn the_reference_prints_no_number_for_an_undefined_result() {
    let run = |ty, body: &str| {
        let command = "run k.ll --reference --grid 1 --arg i32:2=9 --arg i32:2=2147483647 --json";
        Sandbox::new(&[("k.ll", &kernel(ty, body))]).sim(command)
    };
    let overflow = run("i32", "%result = add nsw i32 %x, 1").exits(1).json();
    assert_eq!(overflow["fault"]["kind"], "uninitialised");
    assert_eq!(overflow["buffers"][0]["values"], serde_json::json!([null, 9]));
    let hole = run("<2 x i32>", "%result = insertelement <2 x i32> poison, i32 5, i32 1");
    assert_eq!(hole.exits(0).json()["buffers"][0]["values"], serde_json::json!([null, 5]));
}

#[test]
fn a_variable_keeps_its_value_between_launches_of_the_reference() {
    let counts = "@count = addrspace(1) global i32 10
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %old = atomicrmw add ptr addrspace(1) @count, i32 1 monotonic
          store i32 %old, ptr addrspace(1) %out
          ret void
        }";
    let launch = r#"(buffers: {"o": "u32:1"}, launch: (grid: [1], args: ["@o"]),
        steps: [Repeat(times: 3, steps: [Launch()])], expect: [(buffer: "o", values: [12])])"#;
    Sandbox::new(&[("k.ll", counts), ("k.ron", launch)]).sim("run k.ll --reference").exits(0);
}

#[test]
fn the_reference_sees_an_index_outside_a_private_array() {
    let body = "%array = alloca [4 x i32], addrspace(5)
        %element = getelementptr inbounds [4 x i32], ptr addrspace(5) %array, i32 0, i32 %x
        store i32 1, ptr addrspace(5) %element
        %result = load i32, ptr addrspace(5) %element";
    let sandbox = Sandbox::new(&[("k.ll", &kernel("i32", body))]);
    let run = |index: u32| {
        sandbox
            .sim(&format!("run k.ll --reference --grid 1 --arg i32:1 --arg i32:1={index} --json"))
    };
    run(3).exits(0);
    for index in [4, 12] {
        assert_eq!(run(index).exits(1).json()["fault"]["kind"], "out-of-bounds");
    }
}

#[test]
#[ignore = "needs clang"]
fn the_reference_sees_an_overrun_of_an_array_that_clang_made_a_vector() {
    let text = "kernel void k(global int *out, int n) {
          int a[8];
          for (int i = 0; i < n; i++) a[i] = 3 * i;
          out[0] = a[out[0]];
        }";
    let sandbox = Sandbox::new(&[("k.cl", text)]);
    let run = sandbox.sim("run k.cl --reference --grid 1 --arg i32:1=2 --arg i32=9 --json");
    assert_eq!(run.exits(1).json()["fault"]["kind"], "out-of-bounds");
}
