//! Coalescing, caches, DRAM, wait counters, atomic operations and the banks of local memory.

use wavesim_core::timing::{Activity, Report};

use super::{Case, assert_ratio};

/// RDNA2 code that puts the first argument in `s[0:1]` and the work-item's number, shifted left,
/// in `v0`, for work-groups of 256.
fn rdna(shift: u32, body: &str) -> String {
    format!(
        "s_load_dwordx2 s[0:1], s[0:1], 0|v_lshl_add_u32 v0, s2, 8, v0|\
         v_lshlrev_b32 v0, {shift}, v0|s_waitcnt lgkmcnt(0)|{body}|s_endpgm"
    )
}

/// The same for the R600 family, with the address in `R2.x`.
fn r600(shift: u32, body: &str) -> String {
    format!(
        "ALU {{|LSHL R2.x, R1.x, 8|ADD_INT R2.x, R2.x, R0.x|LSHL R2.x, R2.x, {shift}|\
         ADD_INT R2.x, R2.x, CB0[2].y|}}|{body}|END"
    )
}

const LOAD: &str = "global_load_dword v1, v0, s[0:1]";
const WAIT: &str = "s_waitcnt vmcnt(0)";
const FETCH: &str = "TEX {|VFETCH R3.x, R2.x buffer=1|}";

fn hits_and_misses(report: &Report, name: &str) -> (u64, u64) {
    let cache = report.caches.iter().find(|cache| cache.name == name).unwrap();
    (cache.hits, cache.misses)
}

#[test]
fn a_stride_wastes_the_rest_of_each_line() {
    const ITEMS: u64 = 1 << 16;
    let report = |shift| {
        let case = Case::new("redwood", &r600(shift, FETCH));
        case.grid(ITEMS as u32, 256).arg("u64:524288").report()
    };
    let [dense, half, sparse] = [2, 5, 6].map(report);
    // One more line holds the argument.
    let bytes = [&dense, &half, &sparse].map(|report| report.dram_bytes - 64);
    assert_eq!(bytes, [4 * ITEMS, 32 * ITEMS, 64 * ITEMS]);
    assert_ratio(sparse.cycles, half.cycles, 2.0);
    assert!(sparse.cycles > 8 * dense.cycles);
    // The bus gives 77% of 64 GB/s.
    assert_ratio(64 * ITEMS, sparse.cycles, 0.77 * 64_000.0 / 775.0);
}

#[test]
fn the_first_cache_looks_up_one_line_a_cycle() {
    let cost = |shift| {
        let cycles = |loads| {
            let body = format!("{LOAD}|{WAIT}|{}", format!("{LOAD}|").repeat(loads));
            Case::new("gfx1031", &rdna(shift, &body)).grid(32, 32).arg("u32:1024").cycles()
        };
        (cycles(50) - cycles(10)) / 40
    };
    assert_eq!([2, 4, 7].map(cost), [1, 4, 32]);
}

#[test]
fn each_level_has_its_latency() {
    // One lane walks twice over so many lines; the second walk finds them in one level.
    let latency = |lines: u64, level| {
        let walk = |name| {
            format!(
                "v_mov_b32 v0, 0|s_mov_b32 s3, {lines}|{name}: {LOAD}|v_add_nc_u32 v0, 128, v0|\
                 s_sub_u32 s3, s3, 1|s_cmp_lg_u32 s3, 0|{WAIT}|s_cbranch_scc1 {name}|"
            )
        };
        let report =
            |body: &str| Case::new("gfx1030", &rdna(0, body)).grid(1, 1).arg("u64:32768").report();
        let (once, twice) = (report(&walk("first")), report(&(walk("first") + &walk("second"))));
        assert_eq!(hits_and_misses(&twice, level).0, lines);
        (twice.cycles - once.cycles + lines / 2) / lines
    };
    // The lookup, the wait and the taken branch add 22 cycles.
    assert_eq!(
        [latency(64, "L0"), latency(512, "L1"), latency(2048, "L2")],
        [71, 121, 221].map(|n| n + 22)
    );
}

#[test]
fn loads_overlap_until_they_are_waited_for() {
    let cycles = |between: &str| {
        let loads = (0..8).map(|n| format!("{LOAD} offset:{}|{between}|", 128 * n));
        let body = loads.collect::<String>() + WAIT;
        Case::new("gfx1031", &rdna(2, &body)).grid(32, 32).arg("u32:256").cycles()
    };
    // The argument is a miss too.
    assert_ratio(cycles(WAIT), cycles(""), 9.0 / 2.0);
    assert_ratio(cycles("s_waitcnt vmcnt(1)"), cycles(""), 5.0 / 2.0);
}

#[test]
fn the_fetches_of_one_clause_overlap() {
    let fetch = |n: u32| format!("VFETCH R3.x, R2.x buffer=1 offset={}|", 256 * n);
    let waited = |body: String| {
        Case::new("cypress", &r600(2, &body)).arg("u32:256").report().times[Activity::Memory]
    };
    let together = waited(format!("TEX {{|{}}}", (0..4).map(fetch).collect::<String>()));
    let apart = waited((0..4).map(|n| format!("TEX {{|{}}}|", fetch(n))).collect());
    assert!((500..600).contains(&together), "{together}");
    assert_ratio(apart, 500, 4.0);
}

#[test]
fn the_kcache_misses_once_for_each_line() {
    let listing = "ALU {|MOV R2.x, CB0[0].x|MOV R2.x, CB0[1].x|}|ALU {|MOV R2.x, CB0[2].x|}|END";
    let report = Case::new("cypress", listing).arg("u32:1").report();
    assert_eq!(hits_and_misses(&report, "kcache"), (1, 1));
    assert_ratio(report.times[Activity::Constants], 500 - 40, 1.0);
}

#[test]
fn stores_reach_dram_only_when_they_leave_a_write_back_cache() {
    let store = rdna(7, "global_store_dword v0, v0, s[0:1]");
    // This chip's last cache has 2048 lines. One more line is read, for the argument.
    let lines = |items| {
        Case::new("gfx1036", &store).grid(items, 256).arg("u64:131072").report().dram_bytes / 128
    };
    assert_eq!([lines(1024), lines(8192)], [1, 1 + 8192 - 2048]);
}

#[test]
fn atomic_operations_on_one_address_take_turns() {
    let cycles = |address: &str| {
        let body = format!("{address}|global_atomic_add v0, v0, s[0:1]");
        Case::new("gfx1031", &rdna(2, &body)).grid(16_384, 256).arg("u32:16384").cycles()
    };
    let (same, own) = (cycles("v_mov_b32 v0, 0"), cycles(""));
    assert_ratio(same, 16_384, 2.0);
    assert!(same > 10 * own, "{same} {own}");
}

#[test]
fn lanes_that_meet_in_a_bank_take_turns_on_gcn() {
    let cost = |stride: u32, instruction: &str| {
        let cycles = |copies| {
            let listing = format!(
                ".lds_bytes 16384|s_mov_b32 m0, -1|v_mul_u32_u24 v0, {}, v0|{}s_endpgm",
                4 * stride,
                format!("{instruction}|s_waitcnt lgkmcnt(0)|").repeat(copies)
            );
            Case::new("gfx1031", &listing).grid(32, 32).cycles()
        };
        // Less the latency, and the wait's own cycle.
        cycles(2) - cycles(1) - 41
    };
    let strides = [0, 1, 2, 3, 8, 32, 33];
    assert_eq!(strides.map(|stride| cost(stride, "ds_read_b32 v1, v0")), [1, 1, 2, 1, 8, 32, 1]);
    assert_eq!(cost(2, "ds_read_b64 v[2:3], v0"), 2);
    assert_eq!(cost(0, "ds_add_u32 v0, v0"), 32);
}

#[test]
fn a_bank_conflict_stalls_the_r600_alus() {
    let stalled = |shift: u32| {
        let listing = format!("ALU {{|LSHL R2.x, R0.x, {shift}|LDS_WRITE R2.x, R0.x|}}|END");
        Case::new("cypress", &listing).report().times[Activity::LocalMemory]
    };
    // Sixteen lanes at a time over 32 banks, and the group takes four cycles anyway.
    assert_eq!([2, 3, 4, 7].map(stalled), [0, 0, 8 - 4, 64 - 4]);
}
