//! What has no right value must fault: a trap, and an index far outside its buffer.

use crate::common::Sandbox;

use super::{chips, has_atomics};

const TRIPLES: [(&str, &str); 2] =
    [("amdgcn-mesa-mesa3d", "amdgcn.workitem.id.x"), ("r600--", "r600.read.tidig.x")];

/// The kind of fault that `body` ends in on each chip and under each triple, which must all agree.
/// Four work-items run it, with their `%id`, two buffers of four words, and `%n`.
#[track_caller]
fn assert_fault(body: &str, n: i32, kind: Option<&str>) {
    for (triple, id) in TRIPLES {
        let text = format!(
            "target triple = \"{triple}\"
             define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {{
               %id = call i32 @llvm.{id}()
               {body}
               ret void
             }}
             @local = addrspace(3) global [4 x i32] undef"
        );
        let sandbox = Sandbox::new(&[("k.ll", &text)]);
        let compiles = |chip: &&str| {
            has_atomics(chip) || !(body.contains("atomicrmw") || body.contains("@local"))
        };
        for chip in chips().into_iter().filter(compiles) {
            let launch = format!("--grid 4 --arg i32:4 --arg i32:4 --arg i32={n} --json");
            let run = sandbox.sim(&format!("run k.ll --chip {chip} {launch}"));
            let report = run.exits(kind.is_some().into()).json();
            assert_eq!(report["fault"]["kind"].as_str(), kind, "{chip}, {triple}, {n}");
        }
    }
}

#[test]
fn a_trap_faults_only_if_a_lane_reaches_it() {
    for after in ["unreachable", "br label %end"] {
        let body = format!(
            "br label %test
             bad:
             call void @llvm.trap()
             {after}
             test:
             %is_chosen = icmp eq i32 %id, %n
             br i1 %is_chosen, label %bad, label %end
             end:
             store i32 7, ptr addrspace(1) %out"
        );
        assert_fault(&body, 2, Some("trap"));
        assert_fault(&body, 4, None);
    }
}

#[test]
fn a_far_index_reaches_no_buffer() {
    let accesses = [
        "store i32 7, ptr addrspace(1) %at",
        "%old = atomicrmw add ptr addrspace(1) %at, i32 1 monotonic",
        "%loaded = load i32, ptr addrspace(1) %at\n store i32 %loaded, ptr addrspace(1) %in",
    ];
    for (access, first) in accesses.into_iter().zip(["0", "%id", "%id"]) {
        let body = format!(
            "%index = add i32 %n, {first}
             %at = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %index
             {access}"
        );
        assert_fault(&body, 0, None);
        // Four times each of the last three is a multiple of 2^32.
        for n in [1 << 19, 1 << 30, -1 << 30, i32::MIN] {
            assert_fault(&body, n, Some("out-of-bounds"));
        }
    }
}

#[test]
fn an_index_stays_within_private_and_local_memory() {
    for (pointer, array) in [("ptr addrspace(5)", "%private"), ("ptr addrspace(3)", "@local")] {
        let body = format!(
            "%private = alloca [4 x i32], addrspace(5)
             %at = getelementptr inbounds i32, {pointer} {array}, i32 %n
             store volatile i32 7, {pointer} %at"
        );
        assert_fault(&body, 3, None);
        for n in [-1, 1 << 30, -1 << 30] {
            assert_fault(&body, n, Some("out-of-bounds"));
        }
        if array == "%private" {
            assert_fault(&body, 4, Some("out-of-bounds"));
        }
    }
}

#[test]
fn an_index_of_64_bits_does_not_wrap() {
    let body = "%amount = zext i32 %n to i64
        %index = shl i64 1, %amount
        %at = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %index
        store i32 7, ptr addrspace(1) %at";
    assert_fault(body, 1, None);
    for n in [32, 46, 62, 63] {
        assert_fault(body, n, Some("out-of-bounds"));
    }
}

#[test]
fn a_length_does_not_wrap() {
    let body = "%high = zext i32 %n to i64
        %excess = shl i64 %high, 32
        %length = add i64 %excess, 8
        call void @llvm.memset.p1.i64(ptr addrspace(1) %out, i8 1, i64 %length, i1 false)";
    assert_fault(body, 0, None);
    assert_fault(body, 1, Some("out-of-bounds"));
}

#[test]
fn a_pointer_may_leave_its_buffer_and_come_back() {
    assert_fault(
        "%back = sub i32 %id, %n
         %far = getelementptr i32, ptr addrspace(1) %out, i32 %n
         %at = getelementptr i32, ptr addrspace(1) %far, i32 %back
         store i32 7, ptr addrspace(1) %at",
        -0x5000_0000,
        None,
    );
}
