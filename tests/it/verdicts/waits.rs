//! Waits that only another wavefront or a caller misses, and wait states that only a replay does.

use std::fs;
use std::process::Command;

use crate::common::Sandbox;

const EXCHANGE: &str = r#"@shared = addrspace(3) global [1024 x i32] poison
    define amdgpu_kernel void @k(ptr addrspace(1) %out) {
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %id
      store i32 %id, ptr addrspace(3) %mine
      fence syncscope("workgroup") release
      call void @llvm.amdgcn.s.barrier()
      fence syncscope("workgroup") acquire
      %other = xor i32 %id, 64
      %theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %other
      %value = load i32, ptr addrspace(3) %theirs
      %place = getelementptr i32, ptr addrspace(1) %out, i32 %id
      store i32 %value, ptr addrspace(1) %place
      ret void
    }"#;
const LOAD: &str = "define i32 @f(ptr addrspace(1) %p) {
      %value = load i32, ptr addrspace(1) %p
      ret i32 %value
    }";
const STORE: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
      store i32 7, ptr addrspace(1) %out
      ret void
    }";

#[test]
#[ignore = "needs LLVM"]
fn a_wait_that_changes_no_value_here_is_missed_all_the_same() {
    for (ir, chip, following, complaint) in [
        (EXCHANGE, "gfx1030", "s_barrier", "before the barrier"),
        (LOAD, "gfx900", "global_load", "its caller's vector loads"),
        (LOAD, "gfx1201", "s_setpc", "returns before a wait"),
        (STORE, "gfx1100", "s_sendmsg", "no s_nop before"),
    ] {
        let sandbox =
            Sandbox::new(&[("k.ll", &format!("target triple = \"amdgcn-amd-amdhsa\"\n{ir}"))]);
        let llc = sandbox.finish(Command::new("llc-19"), &format!("-mcpu={chip} k.ll -o -"));
        let check = |listing: &str| {
            fs::write(sandbox.path("k.s"), listing).unwrap();
            sandbox.sim(&format!("check k.ll k.s --chip {chip}"))
        };
        let listing = llc.exits(0).stdout;
        check(&listing).exits(0);
        let mut lines: Vec<_> = listing.lines().collect();
        lines.remove(lines.iter().position(|line| line.contains(following)).unwrap() - 1);
        let verdict = check(&(lines.join("\n") + "\n")).exits(1).stdout;
        assert!(verdict.contains(complaint), "{verdict}");
    }
}

#[test]
fn a_clause_must_bear_a_replay_only_if_xnack_may_be_on() {
    let first = "s_load_dword s4, s[0:1], 0";
    let second = "s_load_dwordx2 s[0:1], s[0:1], 0";
    for (directive, between, options, status) in [
        (".xnack", "", "--sanitize", 1),
        (".xnack", "s_nop 0", "--sanitize", 0),
        (".xnack", "", "", 0),
        ("", "", "--sanitize", 0),
    ] {
        let listing =
            format!(".chip gfx90a\n{directive}\n{first}\n{between}\n{second}\ns_endpgm\n");
        Sandbox::new(&[("k.s", &listing)])
            .sim(&format!("run k.s --arg u32:1 {options}"))
            .exits(status);
    }
}

#[test]
fn mir_may_not_use_what_its_chip_lacks() {
    let mir = "name: f\nbody: |\n  bb.0:\n    $vgpr0 = V_PERM_B32_e64 1, 2, 3, implicit $exec\n    S_ENDPGM 0, implicit $vgpr0\n";
    let sandbox = Sandbox::new(&[("k.mir", mir)]);
    let run = |chip| sandbox.sim(&format!("run k.mir --chip {chip} --stop-after input --json"));
    run("fiji").exits(0);
    assert_eq!(run("hawaii").exits(1).json()["fault"]["kind"], "illegal-code");
}
