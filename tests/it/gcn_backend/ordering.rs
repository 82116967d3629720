//! What must keep its place: accesses behind an atomic, and lanes in whole-wave mode.

use crate::common::Sandbox;

#[test]
fn a_load_that_acquires_stays_and_no_later_load_passes_it() {
    let text = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %flag, ptr addrspace(1) %data) {
                  %unused = load atomic i32, ptr addrspace(1) %flag acquire, align 4
                  %x = load i32, ptr addrspace(1) %data
                  store i32 %x, ptr addrspace(1) %out
                  ret void
                }";
    let sandbox = Sandbox::new(&[("k.ll", text)]);
    sandbox.sim("build k.ll --chip gfx1031 -o k.s").exits(0);
    let listing = std::fs::read_to_string(sandbox.path("k.s")).unwrap();
    // Nothing invalidates the scalar cache, so the data must come through the vector one.
    let (before, after) = listing.split_once("buffer_gl0_inv").unwrap();
    assert!(before.contains("global_load") && after.contains("global_load"), "{listing}");
}

#[test]
fn a_ballot_in_whole_wave_mode_counts_the_inactive_lanes_after_every_pass() {
    let text = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
                  %id = call i32 @llvm.amdgcn.workitem.id.x()
                  %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %id, i32 100)
                  %absent = icmp eq i32 %all, 100
                  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %absent)
                  %low = trunc i64 %mask to i32
                  %x = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %low)
                  store i32 %x, ptr addrspace(1) %out
                  ret void
                }";
    let sandbox = Sandbox::new(&[("k.ll", text)]);
    sandbox.sim("check k.ll --chip tahiti --grid 8 --arg u32:1").exits(0);
    let report = sandbox.sim("run k.ll --chip tahiti --grid 8 --arg u32:1 --json").exits(0).json();
    assert_eq!(report["buffers"][0]["values"][0], 0xffff_ff00_u32);
}

#[test]
fn a_volatile_load_through_a_buffer_pointer_stays_and_poison_keeps_to_its_element() {
    let volatile = "%fat = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
                    %unused = load volatile i32, ptr addrspace(7) %fat
                    store i32 1, ptr addrspace(1) %out";
    let poison = "%bytes = load <4 x i8>, ptr addrspace(1) %out
                  %counts = call <4 x i8> @llvm.ctlz.v4i8(<4 x i8> %bytes, i1 true)
                  store <4 x i8> %counts, ptr addrspace(1) %out";
    for body in [volatile, poison] {
        let text = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(8) %buffer) {{
               {body}
               ret void
             }}"
        );
        Sandbox::new(&[("k.ll", &text)]).sim("check k.ll --chip gfx942 --grid 1").exits(0);
    }
}
