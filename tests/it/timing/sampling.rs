//! Large launches, which are timed by a sample. The whole model gives the expected cycles.

use super::Case;

/// A loop of `trips`, which may use the work-group's id in `s2`, after a load if it `loads`.
fn looping(trips: &str, loads: bool, groups: u32) -> Case {
    let load = "s_load_dwordx2 s[4:5], s[0:1], 0x0|s_waitcnt lgkmcnt(0)|s_lshl_b32 s6, s2, 8|\
                v_add_lshl_u32 v2, s6, v0, 2|global_load_dword v1, v2, s[4:5]|s_waitcnt vmcnt(0)|";
    let listing = format!(
        ".kernel main|{}{trips}|again:|v_mul_lo_u32 v1, v1, v0|v_add_nc_u32 v1, v1, v0|\
         s_sub_u32 s8, s8, 1|s_cbranch_scc0 again|s_endpgm",
        if loads { load } else { "" }
    );
    Case::new("gfx1031", &listing).grid(256 * groups, 256).arg(&format!("u32:{}", 256 * groups))
}

#[track_caller]
fn assert_estimated(mut case: Case, is_sampled: bool) {
    let exact = case.report();
    case.options.exact_timing = false;
    let estimate = case.report();
    assert_eq!((exact.sampled, estimate.sampled), (false, is_sampled));
    let error = estimate.cycles as f64 / exact.cycles as f64 - 1.0;
    assert!(error.abs() < 0.03, "{} cycles, not {}", estimate.cycles, exact.cycles);
    case.options.threads = 2;
    assert_eq!(case.cycles(), estimate.cycles);
}

#[test]
fn a_small_launch_is_modelled_in_full() {
    assert_estimated(looping("s_mov_b32 s8, 20", false, 500), false);
}

#[test]
fn later_work_groups_may_do_far_more_than_the_first() {
    assert_estimated(looping("s_lshr_b32 s8, s2, 4", false, 2000), true);
}

#[test]
fn a_kernel_that_waits_for_memory_is_sampled_too() {
    assert_estimated(looping("s_mov_b32 s8, 4", true, 16_000), true);
}

#[test]
fn a_table_that_all_work_groups_read_is_fetched_once() {
    // Each trip reads another KiB of a MiB: more than a unit's share of the L2.
    let listing = format!(
        ".kernel main|s_load_dwordx2 s[4:5], s[0:1], 0x0|s_waitcnt lgkmcnt(0)|s_mov_b32 s8, 31|\
         again:|s_mul_i32 s6, s8, 33|s_add_u32 s6, s6, s2|s_lshl_b32 s6, s6, 8|\
         v_add_lshl_u32 v2, s6, v0, 2|v_and_b32 v2, 0xfffff, v2|global_load_dword v1, v2, s[4:5]|\
         s_waitcnt vmcnt(0)|{}s_sub_u32 s8, s8, 1|s_cbranch_scc0 again|s_endpgm",
        "v_mul_lo_u32 v1, v1, v0|".repeat(12)
    );
    let mut case = Case::new("gfx1010", &listing).grid(256 * 1200, 256).arg("u32:262144");
    case.options.exact_timing = false;
    let bytes = case.report().dram_bytes;
    assert!((800_000..1_300_000).contains(&bytes), "{bytes}");
    case.options.exact_timing = true;
    assert_estimated(case, true);
}

#[test]
fn one_work_group_that_outlasts_all_others_is_not_missed() {
    assert_estimated(
        looping("s_cmp_eq_u32 s2, 777|s_cselect_b32 s8, 0x8000, 50", false, 2000),
        false,
    );
}

#[test]
fn large_buffers_are_sampled_in_place_and_keep_their_results() {
    // Adds one to each of so many dwords, in a buffer of 32 MiB.
    let listing = ".kernel main|s_load_dwordx2 s[4:5], s[0:1], 0x0|s_waitcnt lgkmcnt(0)|\
                   s_lshl_b32 s6, s2, 8|v_add_lshl_u32 v2, s6, v0, 2|\
                   global_load_dword v1, v2, s[4:5]|s_waitcnt vmcnt(0)|v_add_nc_u32 v1, 1, v1|\
                   s_mov_b32 s8, 3|again:|s_sub_u32 s8, s8, 1|s_cbranch_scc0 again|\
                   global_store_dword v2, v1, s[4:5]|s_endpgm";
    for (items, is_sampled) in [(1 << 12, false), (1 << 23, true)] {
        let mut case = Case::new("gfx1010", listing).grid(items, 256).arg("u32:8388608=iota");
        let exact = case.cycles();
        case.options.exact_timing = false;
        let mut workload = case.workload();
        let report = workload.run_timed(&case.source, &case.options, None).unwrap().report.unwrap();
        assert_eq!(report.sampled, is_sampled);
        let slack = if is_sampled { exact * 3 / 100 } else { 0 };
        assert!(report.cycles.abs_diff(exact) <= slack, "{} cycles, not {exact}", report.cycles);
        let dwords = workload.memory.dwords(workload.buffer("0").unwrap().id);
        assert!((0..).zip(dwords).all(|(n, dword)| dword == n + u32::from(n < items)));
    }
}

#[test]
fn work_groups_that_draw_tickets_share_the_work() {
    // Each draws from 2,000 tickets, and works for a while on each that it gets.
    let listing = format!(
        ".kernel main|s_load_dwordx2 s[4:5], s[0:1], 0x0|s_mov_b32 exec_lo, 1|v_mov_b32 v1, 0|\
         v_mov_b32 v2, 1|s_waitcnt lgkmcnt(0)|again:|global_atomic_add v3, v1, v2, s[4:5] glc|\
         s_waitcnt vmcnt(0)|{}v_cmp_gt_u32 vcc_lo, 2000, v3|s_cbranch_vccnz again|s_endpgm",
        "v_mul_lo_u32 v4, v4, v0|".repeat(150)
    );
    let cycles =
        |groups: u32| Case::new("gfx1031", &listing).grid(32 * groups, 32).arg("u32:1").cycles();
    super::assert_ratio(cycles(1), cycles(10), 10.0);
}
