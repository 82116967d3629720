//! The compute ABI, partial wavefronts, barriers and threads.

use wavesim_core::{Argument, Dispatch, FaultKind, RunError};

use super::memory::addresses;
use super::{Case, alu};

/// Leaves the global id in x in R0.x.
const GLOBAL_ID: &str = "MULLO_INT R3.x, R1.x, CB0[1].z; ADD_INT R0.x, R0.x, PS";

#[test]
fn every_work_item_of_a_ragged_grid_runs_once_with_its_ids() {
    let (grid, group) = ([7, 5, 3], [4, 3, 2]);
    let index =
        "MULADD_UINT24 R0.x, R1.x, CB0[1].z, R0.x; MULADD_UINT24 R0.y, R1.y, CB0[1].w, R0.y;
                 MULADD_UINT24 R0.z, R1.z, CB0[2].x, R0.z; MULADD_UINT24 R0.y, R0.z, CB0[1].x, R0.y;
                 MULADD_UINT24 R0.x, R0.y, CB0[0].w, R0.x; ADD_INT R2.x, R0.x, 1";
    for chip in ["cypress", "cedar"] {
        let listing = alu(index) + &addresses(4, 0) + "MEM_RAT ADD R2.xyzw, R5";
        let mut case = Case::new(chip, &listing);
        case.dispatch = Dispatch::new(grid, group);
        assert_eq!(case.buffer(&[0; 105]).buffers()[0], (1..=105).collect::<Vec<_>>());
    }
}

#[test]
fn a_work_group_is_cut_into_wavefronts_of_the_chip_size() {
    for (chip, wavefronts) in [("rv670", 2 + 1), ("r630", 4 + 1), ("rs880", 7 + 2)] {
        let case = Case::new(chip, &alu("MOV R2.x, R0.x")).grid(120, 100);
        assert_eq!(case.result("t2_x"), (0..100).chain(0..20).collect::<Vec<_>>());
        let counts = case.outcome().counts;
        assert_eq!((counts.wavefronts, counts.active_lanes), (wavefronts, 120));
    }
}

#[test]
fn arguments_lie_at_their_alignment_and_the_implicit_ones_follow() {
    let reads = "MOV R2.x, CB0[2].y; MOV R2.y, CB0[2].w; MOV R2.z, CB0[3].y; MOV R2.w, CB0[3].z;
                 MOV R3.x, CB0[3].w; MOV R3.y, CB0[4].x; MOV R3.z, CB0[4].z; MOV R3.w, CB0[0].x";
    let mut case = Case::new("cypress", &format!(".lds_dwords 5\n{}", alu(reads))).grid(3, 2);
    let value = |bytes: &[u8]| Argument::Value { bytes: bytes.into(), align: bytes.len() as u32 };
    case.dispatch.arguments =
        vec![value(&[1]), value(&[2, 3]), value(&[9; 8]), Argument::Local(8), value(&[4])];
    case.dispatch.offset = [10, 20, 30];
    assert_eq!(case.result("t2_xyzw")[..4], [0x0302_0001, 0x0909_0909, 32, 4]);
    assert_eq!(case.result("t3_xyzw")[..4], [1, 10, 30, 2]);
}

#[test]
fn a_barrier_holds_each_wavefront_until_all_have_written() {
    let reverse =
        "LSHL R3.x, R0.x, 2; ADD_INT R3.y, R0.x, R1.x; LDS_WRITE _.x, R3.x, R3.y; GROUP_BARRIER;
                   SUB_INT R3.x, 796, R3.x; LDS_READ_RET _.x, PV.x; MOV R2.x, OQA_POP";
    let case = Case::new("cedar", &format!(".lds_dwords 200\n{}", alu(reverse))).grid(400, 200);
    let expected: Vec<_> = (0..200).rev().chain((1..201).rev()).collect();
    assert_eq!(case.result("t2_x"), expected);
    assert_eq!(case.clone().sanitized().result("t2_x"), expected);
    assert_eq!(case.with(|options| options.lanes_alone = true).result("t2_x"), expected);
}

#[test]
fn the_outcome_does_not_depend_on_the_threads() {
    let store = alu(GLOBAL_ID) + &addresses(4, 0) + "MEM_RAT_CACHELESS STORE_RAW R0.x___, R5";
    let count = alu("MOV R2.x, 1") + &addresses(0, 0) + "MEM_RAT ADD_RTN R2.xyzw, R5";
    for threads in [2, 5] {
        let run = |listing, dwords| {
            let case = Case::new("cypress", listing).grid(6000, 3).buffer(&vec![0; dwords]);
            case.with(|options| options.threads = threads)
        };
        assert_eq!(run(&store, 6000).buffers()[0], (0..6000).collect::<Vec<_>>());
        assert_eq!(run(&count, 1).result("t2_x"), (0..6000).collect::<Vec<_>>());

        let mut short = run(&store, 4000);
        let outcome =
            wavesim_core::run(&short.program, &short.dispatch, &mut short.memory, &short.options);
        let fault = outcome.unwrap().fault.unwrap();
        assert_eq!(
            (fault.kind, fault.place.wave.group, fault.place.lane),
            (FaultKind::OutOfBounds, 1333, Some(1))
        );
    }
}

#[test]
fn impossible_launches_are_refused() {
    let error = |change: fn(&mut Dispatch)| {
        let mut case = Case::new("cypress", "END");
        change(&mut case.dispatch);
        case.try_run().unwrap_err()
    };
    assert_eq!(error(|dispatch| dispatch.group[1] = 0), RunError::EmptyGrid);
    assert_eq!(error(|dispatch| dispatch.group = [u32::MAX; 3]), RunError::GroupTooLarge);
    assert_eq!(error(|dispatch| dispatch.grid = [u32::MAX; 3]), RunError::GridTooLarge);
    let local = error(|dispatch| dispatch.arguments.push(Argument::Local(u32::MAX)));
    assert_eq!(local, RunError::LocalMemory { needed: u32::MAX.into(), limit: 32768 });
    let register = error(|dispatch| dispatch.live_outs.push("vgpr0".into()));
    assert_eq!(register, RunError::UnknownRegister("vgpr0".into()));
}
