//! Loops that their lanes leave at different times, and other backward jumps.

use crate::common::Sandbox;

/// Runs one work-item for each word of `expected`, on a buffer of nines.
#[track_caller]
fn assert_stores(kernel: &str, expected: &[u32]) {
    let (sandbox, n) = (Sandbox::new(&[("test.ll", kernel)]), expected.len());
    for chip in ["tahiti", "gfx1031"] {
        let line =
            format!("run test.ll --chip {chip} --grid {n} --arg u32:{n}=9 --no-timing --json");
        let report = sandbox.sim(&line).exits(0).json();
        assert_eq!(report["buffers"][0]["values"], serde_json::json!(expected), "{chip}");
    }
}

/// Lane 1 leaves the outer loop at once, with `%round` still 0. The inner loop has several
/// divergent branches, and one of its exits is the outer loop's only back edge.
const ROUND: &str = "
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, ptr addrspace(1) %out, i32 %id
  br label %outer
outer:
  %a = phi i32 [ 0, %entry ], [ %a1, %count ]
  %round = phi i32 [ 0, %entry ], [ 2, %count ]
  %n = phi i32 [ 0, %entry ], [ %n2, %count ]
  %b = phi i32 [ 0, %entry ], [ %b1, %count ]
  %t0 = icmp ne i32 %id, 1
  br i1 %t0, label %enter, label %store
enter:
  %low = and i32 %a, 3
  br label %inner
inner:
  %n1 = phi i32 [ %n, %enter ], [ %n2, %test ], [ %n3, %spun.out ]
  %b1 = phi i32 [ %b, %enter ], [ %b1, %test ], [ %spun, %spun.out ]
  %a1 = phi i32 [ %a, %enter ], [ %a1, %test ], [ %a2, %spun.out ]
  %t1 = icmp eq i32 %id, 1
  br i1 %t1, label %detour, label %count
count:
  %n2 = add i32 %n1, 1
  %t2 = icmp ult i32 %n2, 3
  br i1 %t2, label %outer, label %test
test:
  %t3 = icmp ult i32 0, %low
  br i1 %t3, label %inner, label %end
detour:
  %a2 = xor i32 0, %b1
  br label %spin
spin:
  %spins = phi i32 [ 0, %detour ], [ %spun, %spin ]
  %n3 = phi i32 [ %n1, %detour ], [ %n3, %spin ]
  %spun = add i32 %spins, 1
  %t4 = icmp ne i32 %id, 1
  br i1 %t4, label %spin, label %spun.out
spun.out:
  br label %inner
end:
  ret void
store:
  store i32 %round, ptr addrspace(1) %mine
  ret void
}";

#[test]
fn a_lane_keeps_the_uniform_value_of_its_own_last_iteration() {
    assert_stores(ROUND, &[9, 0]);
}

/// The outer loop's back edge leaves the inner loop, which lane `n` does in its iteration `n + 1`.
const FLAG: &str = "
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr i32, ptr addrspace(1) %out, i32 %id
  br label %outer
outer:
  %first = phi i1 [ true, %entry ], [ %even, %inner ]
  %rounds = phi i32 [ 0, %entry ], [ %more, %inner ]
  %more = add i32 %rounds, 1
  store i32 %more, ptr addrspace(1) %mine
  %few = icmp ult i32 %more, 3
  %again = and i1 %first, %few
  br i1 %again, label %inner, label %end
inner:
  %n = phi i32 [ 0, %outer ], [ %next, %inner ]
  %next = add i32 %n, 1
  %sum = add i32 %n, %id
  %bit = and i32 %sum, 2
  %even = icmp eq i32 %bit, 0
  %done = icmp eq i32 %n, %id
  br i1 %done, label %outer, label %inner
end:
  ret void
}";

#[test]
fn a_lane_keeps_the_boolean_that_it_takes_to_an_outer_loop() {
    assert_stores(FLAG, &[3, 2, 3, 2]);
}

#[test]
fn code_that_ends_in_a_jump_back_kills_no_lane() {
    let mir = "---\nname: test\nbody: |
  bb.0:
    S_BRANCH %bb.2
  bb.1:
    EXP_DONE 0, $vgpr0, $vgpr0, $vgpr0, $vgpr0, -1, 0, 15, implicit $exec
    S_ENDPGM 0
  bb.2:
    $vgpr0 = V_MOV_B32_e32 7, implicit $exec
    S_BRANCH %bb.1\n";
    let run = Sandbox::new(&[("test.mir", mir)]).sim("run test.mir --grid 1 --no-timing --json");
    assert_eq!(run.exits(0).json()["exports"][0]["bits"][0][0], 7);
}
