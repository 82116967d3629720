//! Unwritten lanes, races on local memory and divergent barriers.

use wavesim_core::FaultKind::{DivergentBarrier, Race, Uninitialised};
use wavesim_core::Sanitize;

use super::memory::{addresses, load};
use super::{CLEAN, Case, alu, below, clause};

/// Runs `code`, then stores R2.x. R9 is never written.
fn storing(code: &str) -> Case {
    let listing =
        format!(".lds_dwords 8\n{code}{}MEM_RAT_CACHELESS STORE_RAW R2.x___, R5", addresses(4, 0));
    Case::new("cypress", &listing).buffer(&[0; 8]).sanitized()
}

#[test]
fn a_lane_that_skipped_the_write_is_caught_at_the_store() {
    let case = storing(&(below("ALU_PUSH_BEFORE", 5) + &clause("ALU_POP_AFTER", "MOV R2.x, 1")));
    let fault = case.fault();
    assert_eq!((fault.kind, fault.place.lane), (Uninitialised, Some(5)));
    assert!(fault.message.ends_with("a store") && fault.place.source.text.starts_with("MEM_RAT"));
    let with = |sanitize| case.clone().with(|options| options.sanitize = sanitize).verdict();
    assert_eq!((with(Sanitize::Warn), with(Sanitize::Off)), ((None, vec![Uninitialised]), CLEAN));
}

#[test]
fn addresses_indices_and_branches_must_be_defined() {
    let cases = [
        (load("R2.x", ""), "an address"),
        (alu("MOVA_INT _.x, R9.x; MOV R2.x, R0[rel].x"), "a register index"),
        (alu("PRED_SETE_INT _.x, R9.x, 0 update_exec"), "a branch"),
        (alu("KILLGT _.x, R9.x, 0"), "a branch"),
    ];
    for (code, role) in cases {
        let fault = storing(&code).fault();
        assert!(fault.kind == Uninitialised && fault.message.ends_with(role), "{fault}");
    }
}

#[test]
fn undefined_bits_spread_only_where_they_can_change_the_result() {
    let harmless = [
        "ADD R3.x, R9.x, 1.0; MOV R2.x, 0",
        "CNDE_INT R2.x, 0, R0.x, R9.x",
        "CNDE_INT R2.x, R9.x, 7, 7",
        "AND_INT R2.x, R9.x, 0",
        "OR_INT R3.x, R9.x, 1; AND_INT R2.x, PV.x, 1",
        "AND_INT R3.x, R9.x, 0xffff00ff; OR_INT R3.x, PV.x, 0x4200; BFE_UINT R2.x, PV.x, 8, 8",
        "BFI_INT R3.x, 255, R0.x, R9.x; ADD_INT R3.x, PV.x, 1; LSHL R2.x, PV.x, 24",
        "MOVA_INT _.x, R0.x; MOV R20[rel].x, 1; MOV R2.x, R20[rel].x",
        "LSHL R3.x, R0.x, 2; LDS_WRITE _.x, R3.x, 1; LDS_READ_RET _.x, R3.x; MOV R2.x, OQA_POP",
    ];
    let harmful = [
        "ADD R2.x, R9.x, 1.0",
        "CNDE_INT R2.x, R0.x, R0.x, R9.x",
        "CNDE_INT R2.x, R9.x, 7, 8",
        "AND_INT R2.x, R9.x, 1",
        "AND_INT R3.x, R9.x, 0xffff00ff; BFE_UINT R2.x, PV.x, 8, 9",
        "AND_INT R3.x, R9.x, 1; ADD_INT R3.x, PV.x, 1; LSHR R2.x, PV.x, 1",
        "MOV R2.x, 0; PRED_SETE_INT _.x, R9.x, 1 update_pred; MOV R2.x, 1 pred=one",
        "MOV R20.x, 1; MOVA_INT _.x, R0.x; MOV R2.x, R20[rel].x",
        "LDS_READ_RET _.x, 0; MOV R2.x, OQA_POP",
    ];
    for body in harmless {
        assert_eq!(storing(&alu(body)).verdict(), CLEAN, "{body}");
    }
    for body in harmful {
        assert_eq!(storing(&alu(body)).verdict().0, Some(Uninitialised), "{body}");
    }
}

/// Two wavefronts run `code` with the addresses of their own dword in R3.x and of another's in R3.y.
fn sharing(code: &str) -> Case {
    let listing =
        format!(".lds_dwords 128\n{}{code}", alu("LSHL R3.x, R0.x, 2; XOR_INT R3.y, PV.x, 256"));
    Case::new("cypress", &listing).grid(256, 128).sanitized()
}

#[test]
fn accesses_race_unless_a_barrier_orders_them() {
    let (write, read) = ("LDS_WRITE _.x, R3.x, R0.x", "LDS_READ_RET _.x, R3.y");
    for (first, second) in [
        (write, read),
        (read, write),
        (write, "LDS_WRITE _.x, R3.y, R0.x"),
        (write, "LDS_ADD _.x, R3.y, 1"),
    ] {
        assert_eq!(sharing(&alu(&format!("{first}; {second}"))).fault().kind, Race);
        assert_eq!(sharing(&alu(&format!("{first}; GROUP_BARRIER; {second}"))).verdict(), CLEAN);
    }
    let message = sharing(&alu(&format!("{write}; {read}"))).fault().message;
    assert!(
        message.starts_with("a store by work-item 64 races with a load by work-item 0"),
        "{message}"
    );
    assert_eq!(sharing(&alu("LDS_WRITE _.x, 0, R0.x")).fault().kind, Race);
}

#[test]
fn atomics_equal_stores_and_neighbouring_bytes_do_not_race() {
    for body in ["LDS_ADD _.x, 0, 1", "LDS_WRITE _.x, 0, 1", "LDS_BYTE_WRITE _.x, R0.x, R0.x"] {
        assert_eq!(sharing(&alu(body)).verdict(), CLEAN, "{body}");
    }
}

#[test]
fn every_work_item_must_reach_the_same_barrier() {
    let barrier = alu("GROUP_BARRIER");
    let only = |limit, rest: &str| {
        sharing(&format!(
            "{}JUMP other\n{barrier}other: ELSE done\n{rest}done: POP",
            below("ALU_PUSH_BEFORE", limit)
        ))
    };
    assert_eq!((only(128, "").verdict(), only(0, "").verdict()), (CLEAN, CLEAN));
    for (case, missing) in
        [(only(100, ""), "28 "), (only(64, ""), "64 "), (only(64, &barrier), "64 ")]
    {
        let fault = case.fault();
        assert!(fault.kind == DivergentBarrier && fault.message.starts_with(missing), "{fault}");
    }
}
