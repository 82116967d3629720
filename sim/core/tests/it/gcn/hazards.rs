//! Wait states. The distances are those that `llc` pads to.

use wavesim_core::FaultKind::{self, Hazard, MissingWaitcnt};
use wavesim_isa::WaveSize::{W32, W64};

use super::{Machine, TAHITI, kernel};
use crate::case::{CLEAN, Case};

/// `s[4:7]` is a resource for a buffer, and `v[2:5]` is zero.
fn with_buffer(machine: Machine, lines: &str) -> Case {
    let prologue = "s_load_dwordx2 s[4:5], s[0:1], 0x0; s_mov_b32 s6, 16; s_mov_b32 s7, 0x30027000
                    v_mov_b32 v2, 0; v_mov_b32 v3, 0; v_mov_b32 v4, 0; v_mov_b32 v5, 0
                    s_waitcnt lgkmcnt(0); s_nop 7";
    kernel(machine, &format!("{prologue}; {lines}")).buffer(&[0; 4])
}

fn fault(machine: Machine, lines: &str) -> Option<FaultKind> {
    with_buffer(machine, lines).verdict().0
}

#[test]
fn one_wait_state_too_few_is_a_fault() {
    const MFMA: &str = "v_mfma_f32_16x16x16f16 v[8:11], v[2:3], v[4:5], 0";
    let store = "buffer_store_dwordx4 v[2:5], off, s[4:7], 0";
    for (chip, first, states, second) in [
        ("tahiti", "s_setreg_imm32_b32 hwreg(1, 4, 2), 0", 2, "s_getreg_b32 s8, hwreg(1)"),
        ("tahiti", "v_cmp_ne_u32 vcc, 0, v2", 4, "v_div_fmas_f32 v1, v2, v2, v2"),
        ("tahiti", "v_readfirstlane_b32 s8, v2", 4, "s_load_dword s9, s[0:1], s8"),
        ("hawaii", "v_readfirstlane_b32 s8, v2", 4, "v_readlane_b32 s9, v0, s8"),
        ("hawaii", store, 1, "v_mov_b32 v5, 1"),
        ("fiji", "v_readfirstlane_b32 s8, v2", 5, "buffer_load_dword v1, off, s[4:7], s8"),
        ("fiji", "v_mov_b32 v1, v0", 2, "v_mov_b32_dpp v2, v1 row_shr:1"),
        ("gfx900", "v_cmpx_eq_u32 vcc, v0, v0", 5, "v_mov_b32_dpp v2, v0 row_shr:1"),
        ("gfx900", "s_mov_b32 m0, 0", 1, "s_movrels_b32 s8, s6"),
        ("gfx90a", "v_mov_b32 v3, 0", 2, MFMA),
        ("gfx90a", MFMA, 11, "v_mov_b32 v1, v11"),
        ("gfx942", "v_mfma_f32_16x16x16_f16 v[8:11], v[2:3], v[4:5], 0", 7, "v_mov_b32 v1, v11"),
        ("gfx90a", "v_mfma_f32_16x16x16f16 v[8:11], v[2:3], v[2:3], v[4:7]", 7, "v_mov_b32 v7, 0"),
        ("gfx90a", "v_dot4_u32_u8 v1, v2, v3, v4", 3, "v_mov_b32 v6, v1"),
        ("gfx942", store, 2, "v_mov_b32 v5, 1"),
        ("gfx942", "v_rcp_f32 v1, v2", 1, "v_add_f32 v3, v1, v1"),
        ("gfx942", "v_cmp_ne_u32 vcc, 0, v2", 2, "v_cndmask_b32 v1, v2, v3, vcc"),
    ] {
        let apart = |count| format!("{first}; {}{second}", "s_nop 0; ".repeat(count));
        assert_eq!(fault((chip, W64), &apart(states - 1)), Some(Hazard), "{chip}: {second}");
        assert_eq!(with_buffer((chip, W64), &apart(states)).verdict(), CLEAN, "{chip}: {second}");
    }
}

#[test]
fn some_hazards_take_a_certain_instruction() {
    let store = "buffer_store_dword v2, off, s[4:7], 0";
    let wmma = |to, from| format!("v_wmma_f32_16x16x16_f16 v[{to}], v[{from}], v[0:7], 0");
    for (machine, first, cure, second, kind) in [
        (TAHITI, store, "s_waitcnt expcnt(0)", "v_mov_b32 v2, 1", MissingWaitcnt),
        (("gfx1010", W32), store, "v_nop", "s_mov_b32 s5, 0", Hazard),
        (("gfx1010", W32), store, "s_waitcnt_depctr 0xffe3", "s_mov_b32 exec_lo, 1", Hazard),
        (
            ("gfx900", W64),
            "exp pos0 v2, v3, v4, v5",
            "s_waitcnt expcnt(0)",
            "v_mov_b32 v4, 1",
            MissingWaitcnt,
        ),
        (
            ("gfx1100", W32),
            "v_rcp_f32 v1, v2",
            "s_waitcnt_depctr 0xfff",
            "v_dual_mov_b32 v2, v4 :: v_dual_mov_b32 v3, v1",
            Hazard,
        ),
        (("gfx1100", W32), &wmma("8:15", "0:7"), "v_nop", &wmma("16:23", "8:15"), Hazard),
    ] {
        assert_eq!(fault(machine, &format!("{first}; s_nop 7; {second}")), Some(kind));
        assert_eq!(fault(machine, &format!("{first}; {cure}; {second}")), None);
    }
}

#[test]
fn only_a_path_that_is_taken_counts() {
    let lines = |branch| {
        format!(
            "s_cmp_eq_u32 0, 0; v_cmp_ne_u32 vcc, 0, v2; {branch} near; s_nop 3
             near: v_div_fmas_f32 v1, v2, v2, v2"
        )
    };
    assert_eq!(fault(TAHITI, &lines("s_cbranch_scc1")), Some(Hazard));
    assert_eq!(fault(TAHITI, &lines("s_cbranch_scc0")), None);
}

#[test]
fn a_rule_that_llc_ignores_is_a_fault_only_if_strict() {
    let case =
        with_buffer(TAHITI, "v_readfirstlane_b32 s8, v2; buffer_load_dword v1, off, s[4:7], s8");
    assert_eq!(case.with(|options| options.strict = true).fault().kind, Hazard);
}

#[test]
fn hazards_and_missing_waits_can_be_ignored() {
    let early = "buffer_load_dword v1, off, s[4:7], 0; v_cmp_ne_u32 vcc, 0, v1";
    assert_eq!(fault(TAHITI, early), Some(MissingWaitcnt));
    let case = with_buffer(TAHITI, &format!("{early}; v_div_fmas_f32 v1, v2, v2, v2"));
    assert_eq!(case.with(|options| options.ignore_hazards = true).verdict(), CLEAN);
}

#[test]
fn a_counter_covers_all_but_its_latest_operations() {
    let store = |data| format!("buffer_store_dword {data}, off, s[4:7], 0; ");
    for (later, wait, expected) in [
        (6, "s_nop 0", Some(MissingWaitcnt)),
        (7, "s_nop 0", None),
        (1, "s_waitcnt expcnt(2)", Some(MissingWaitcnt)),
        (2, "s_waitcnt expcnt(2)", None),
    ] {
        let lines = format!("{}{}{wait}; v_mov_b32 v2, 1", store("v2"), store("v3").repeat(later));
        assert_eq!(fault(TAHITI, &lines), expected, "{lines}");
    }
}

#[test]
fn gfx12_counts_an_invalidation_among_the_loads() {
    let lines = |between| {
        format!(
            "buffer_load_b32 v1, off, s[4:7], null; {between}; s_wait_loadcnt 1; v_mov_b32 v2, v1"
        )
    };
    assert_eq!(fault(("gfx1201", W32), &lines("global_inv")), None);
    assert_eq!(fault(("gfx1201", W32), &lines("global_wb")), Some(MissingWaitcnt));
}

#[test]
fn gfx12_rereads_a_scalar_only_after_a_wait() {
    const READ: &str = "v_mov_b32 v1, s6";
    for (write, wait) in [("s_mov_b32 s6, 1", "0xfffe"), ("v_readfirstlane_b32 s6, v2", "0xf1ff")] {
        let fault = |lines: String| fault(("gfx1201", W32), &lines);
        assert_eq!(fault(format!("{READ}; {write}; {READ}; s_wait_alu {wait}")), Some(Hazard));
        assert_eq!(fault(format!("{READ}; {write}; s_wait_alu {wait}; {READ}")), None);
        assert_eq!(fault(format!("{write}; {READ}; s_wait_alu {wait}")), None, "there is no copy");
        assert_eq!(fault(format!("{READ}; {write}; {READ}")), None, "it never waits");
    }
}
