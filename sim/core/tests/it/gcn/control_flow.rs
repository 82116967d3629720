//! Exec, branches, calls and what stops a wavefront.

use wavesim_core::{FaultKind, RunError};

use wavesim_core::gcn;
use wavesim_isa::gcn::object::Object;

use super::{RDNA2, RDNA2_WIDE, TAHITI, each_lane, kernel};
use crate::case::Case;

#[test]
fn both_arms_of_a_branch_run_under_their_masks() {
    let lines = "v_cmp_gt_u32 vcc, 40, v0; s_and_saveexec_b64 s[4:5], vcc; v_mov_b32 v1, 1
                 s_andn2_b64 exec, s[4:5], exec; v_mov_b32 v1, 2; s_mov_b64 exec, s[4:5]";
    for machine in [TAHITI, RDNA2_WIDE] {
        let expected = each_lane(machine, |lane| if lane < 40 { 1 } else { 2 });
        assert_eq!(kernel(machine, lines).result("vgpr1"), expected);
    }
}

#[test]
fn a_compare_writes_zero_for_inactive_lanes() {
    let lines =
        "s_mov_b64 vcc, -1; s_mov_b64 exec, 10; v_cmp_eq_u32 vcc, v0, v0; s_mov_b64 exec, -1";
    assert_eq!(kernel(TAHITI, lines).result("vcc")[..2], [10, 0]);
}

#[test]
fn a_loop_runs_until_its_last_lane_leaves() {
    let lines = "v_mov_b32 v1, 0; s_mov_b32 s4, 0
                 again: s_add_u32 s4, s4, 1; v_add_nc_u32 v1, s4, v1
                 v_cmpx_le_u32 s4, v0; s_cbranch_execnz again; s_mov_b32 exec_lo, -1";
    let case = kernel(RDNA2, lines);
    assert_eq!(case.result("vgpr1"), each_lane(RDNA2, |lane| (lane + 1) * (lane + 2) / 2));
    assert_eq!(case.result("sgpr4")[0], 32);
}

#[test]
fn a_partial_wavefront_starts_with_only_its_own_lanes() {
    let case = kernel(TAHITI, "s_bcnt1_i32_b64 s4, exec").grid(70, 70);
    assert_eq!(case.result("sgpr4")[63..65], [64, 6]);
}

#[test]
fn a_call_comes_back() {
    let lines = "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, twice@rel32@lo+4
                 s_addc_u32 s5, s5, twice@rel32@hi+12
                 s_swappc_b64 s[30:31], s[4:5]; s_swappc_b64 s[30:31], s[4:5]; s_endpgm
                 .function twice; v_lshlrev_b32 v0, 1, v0; s_setpc_b64 s[30:31]";
    assert_eq!(kernel(RDNA2, lines).result("vgpr0"), each_lane(RDNA2, |lane| 4 * lane));
}

#[test]
fn faults_have_their_kinds() {
    for (lines, kind) in [
        ("again: s_branch again", FaultKind::StepLimit),
        ("s_trap 2", FaultKind::Trap),
        ("s_mov_b64 s[4:5], 4; s_setpc_b64 s[4:5]", FaultKind::IllegalCode),
        ("v_cmp_eq_u32 vcc, 0, v9; s_cbranch_vccz next; next: s_nop 0", FaultKind::Uninitialised),
    ] {
        let case = kernel(TAHITI, lines).sanitized().with(|options| options.max_steps = 100);
        assert_eq!(case.fault().kind, kind, "{lines}");
    }
}

#[test]
fn what_is_not_modelled_is_named_only_if_it_is_executed() {
    let packed = "image_load_pck v1, v0, s[0:7] dmask:0x1";
    let error = kernel(TAHITI, packed).try_run().unwrap_err();
    assert!(matches!(error, RunError::NotModelled { what, .. } if what == "IMAGE_LOAD_PCK"));
    let skipped = kernel(TAHITI, &format!("s_branch past; {packed}; past: s_nop 0"));
    assert_eq!(skipped.outcome().fault, None);
}

/// A launch of the first function of a listing for tahiti.
fn function(listing: &str) -> Case {
    let listing = format!(".chip tahiti\n.function f\n{}", listing.replace(';', "\n"));
    let object = Object::from_listing(&listing, None, None).unwrap();
    Case::of(gcn::program(&object, "f", &object.target).unwrap()).grid(2, 2)
}

#[test]
fn an_ordinary_function_finds_what_its_convention_promises() {
    let case = function(
        "buffer_load_dword v1, off, s[0:3], s32 offset:4; s_waitcnt vmcnt(0)
         v_add_i32 v0, vcc, v1, v31; s_setpc_b64 s[30:31]",
    );
    let case = case.input("stack1", &[10, 20]).input("vgpr7", &[3, 4]).sanitized();
    // The first VGPR is always reported.
    assert_eq!(case.result("vgpr7"), [10, 3, 21, 4]);
}

#[test]
fn an_undefined_symbol_stops_only_the_code_that_uses_it() {
    let user = "s_mov_b32 s4, missing@abs32@lo; s_setpc_b64 s[30:31]";
    let error = function(user).try_run().unwrap_err().to_string();
    assert!(error.contains("`missing`, which the file does not define"), "{error}");
    let other = function(&format!("s_setpc_b64 s[30:31]; .function g; {user}"));
    assert_eq!(other.outcome().fault, None);
}
