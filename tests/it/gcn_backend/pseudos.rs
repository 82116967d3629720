//! Executes each pseudo-instruction as it is, after lowering, and as machine code.
//!
//! A case is the middle of a pixel shader. It finds the lane's number in `%x` and works on `%r`,
//! which starts as 0. It runs at both wave sizes with all, some, one and none of the lanes active,
//! and must give what a scalar function says.

use serde_json::Value;

use crate::common::Sandbox;

/// Added to `%r` in the lanes that are active when a case ends.
const STILL_ACTIVE: u64 = 1000;
const ACTIVE_LANES: [u64; 4] = [u64::MAX, 0x9d34_c6a1_5b0e_f279, 1 << 21, 0];
const STAGES: [&str; 3] = ["--stop-after input", "--stop-after si-lower-control-flow", ""];

/// What an instruction on masks does besides its operands.
const CONTROL: &str = "implicit-def $exec, implicit-def $scc, implicit $exec";

/// Fills in what depends on the wave size: the class `MASK`, the suffix `_BW` and `$EXEC`.
fn shader(lanes: u64, code: &str) -> String {
    let (class, exec) = if lanes == 64 { ("sreg_64", "$exec") } else { ("sreg_32", "$exec_lo") };
    let body: String = code.lines().map(str::trim).map(indent).collect();
    let header =
        "--- |\n  define amdgpu_ps void @test() { ret void }\n...\n---\nname: test\nbody: |\n";
    format!("{header}{body}...\n")
        .replace(":MASK", &format!(":{class}"))
        .replace("_BW", &format!("_B{lanes}"))
        .replace("$EXEC", exec)
        .replace("CONTROL", CONTROL)
}

fn indent(line: &str) -> String {
    format!("{}{line}\n", if line.starts_with("bb.") { "  " } else { "    " })
}

/// What each lane exports at every stage; none if it was killed.
#[track_caller]
fn assert_exports(lanes: u64, code: &str, options: &str, expected: &[Option<u64>]) {
    let sandbox = Sandbox::new(&[("test.mir", &shader(lanes, code))]);
    for stage in STAGES {
        let line = format!(
            "run test.mir --chip gfx1031 --wave {lanes} --grid {lanes} --reg vgpr0=iota {options} \
             {stage} --sanitize --no-timing --threads 1 --json"
        );
        let report = sandbox.sim(&line).exits(0).json();
        let export: &Value = &report["exports"][0]["bits"];
        let found: Vec<_> = (0..lanes as usize).map(|lane| export[lane][0].as_u64()).collect();
        assert_eq!(found, expected, "{line}");
    }
}

/// Runs `case` under each mask. `lane` gives the `%r` of an active lane, or none if it is killed.
#[track_caller]
fn check(case: &str, lane: fn(u64) -> Option<u64>) {
    for (lanes, active) in [32, 64].into_iter().flat_map(|n| ACTIVE_LANES.map(|mask| (n, mask))) {
        let input = if lanes == 64 { "$sgpr0_sgpr1" } else { "$sgpr0" };
        let code = format!(
            "bb.0:
            liveins: $vgpr0, $sgpr0, $sgpr1
            %x:vgpr_32 = COPY $vgpr0
            %active:MASK = COPY {input}
            %r:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
            %others:MASK = S_ANDN2_BW $EXEC, %active, implicit-def $scc
            $EXEC = S_AND_BW $EXEC, %active, implicit-def $scc
            bb.1:
            {case}
            %r:vgpr_32 = V_ADD_U32_e32 {STILL_ACTIVE}, %r, implicit $exec
            bb.99:
            $EXEC = S_OR_BW $EXEC, %others, implicit-def $scc
            EXP_DONE 0, %r, %r, %r, %r, -1, 0, 15, implicit $exec
            S_ENDPGM 0"
        );
        let result = |x| match active >> x & 1 {
            0 => Some(0),
            _ => lane(x).map(|r| r + STILL_ACTIVE),
        };
        let options = format!("--reg sgpr0={} --reg sgpr1={}", active as u32, active >> 32);
        assert_exports(lanes, &code, &options, &(0..lanes).map(result).collect::<Vec<_>>());
    }
}

#[test]
fn if_and_end_cf() {
    let case = "%c:MASK = V_CMP_LT_U32_e64 20, %x, implicit $exec
        %saved:MASK = SI_IF %c, %bb.3, CONTROL
        bb.2:
        %r:vgpr_32 = V_ADD_U32_e32 %x, %r, implicit $exec
        bb.3:
        SI_END_CF %saved, CONTROL";
    check(case, |x| Some(if x > 20 { x } else { 0 }));
}

#[test]
fn if_takes_no_inactive_lane_from_its_condition() {
    let case = "%c:MASK = S_MOV_BW -1
        %saved:MASK = SI_IF %c, %bb.3, CONTROL
        bb.2:
        %r:vgpr_32 = V_ADD_U32_e32 7, %r, implicit $exec
        bb.3:
        SI_END_CF %saved, CONTROL";
    check(case, |_| Some(7));
}

#[test]
fn else_with_code_before_it_in_its_block() {
    let case = "%c:MASK = V_CMP_LT_U32_e64 20, %x, implicit $exec
        %waiting:MASK = SI_IF %c, %bb.3, CONTROL
        bb.2:
        %r:vgpr_32 = V_ADD_U32_e32 1, %r, implicit $exec
        bb.3:
        %r:vgpr_32 = V_ADD_U32_e32 10, %r, implicit $exec
        %done:MASK = SI_ELSE %waiting, %bb.5, CONTROL
        bb.4:
        %r:vgpr_32 = V_ADD_U32_e32 2, %r, implicit $exec
        bb.5:
        SI_END_CF %done, CONTROL";
    check(case, |x| Some(if x > 20 { 11 } else { 12 }));
}

#[test]
fn nested_ifs_that_end_together() {
    let case = "%c:MASK = V_CMP_LT_U32_e64 10, %x, implicit $exec
        %outer:MASK = SI_IF %c, %bb.5, CONTROL
        bb.2:
        %r:vgpr_32 = V_ADD_U32_e32 1, %r, implicit $exec
        %d:MASK = V_CMP_GT_U32_e64 25, %x, implicit $exec
        %inner:MASK = SI_IF %d, %bb.4, CONTROL
        bb.3:
        %r:vgpr_32 = V_ADD_U32_e32 2, %r, implicit $exec
        bb.4:
        SI_END_CF %inner, CONTROL
        bb.5:
        SI_END_CF %outer, CONTROL";
    check(case, |x| Some(u64::from(x > 10) + 2 * u64::from((11..25).contains(&x))));
}

#[test]
fn if_break_and_loop() {
    let case = "%none:MASK = S_MOV_BW 0
        bb.2:
        %before:MASK = PHI %none, %bb.1, %gone, %bb.2
        %r:vgpr_32 = V_ADD_U32_e32 5, %r, implicit $exec
        %c:MASK = V_CMP_GT_U32_e64 %r, %x, implicit $exec
        %gone:MASK = SI_IF_BREAK %c, %before, implicit-def $scc
        SI_LOOP %gone, %bb.2, CONTROL
        bb.3:
        SI_END_CF %gone, CONTROL";
    check(case, |x| Some(x / 5 * 5 + 5));
}

#[test]
fn if_break_takes_no_inactive_lane_from_its_condition() {
    let case = "%none:MASK = S_MOV_BW 0
        bb.2:
        %before:MASK = PHI %none, %bb.1, %gone, %bb.2
        %r:vgpr_32 = V_ADD_U32_e32 5, %r, implicit $exec
        %stays:MASK = V_CMP_LE_U32_e64 %r, %x, implicit $exec
        %c:MASK = S_XOR_BW %stays, -1, implicit-def $scc
        %gone:MASK = SI_IF_BREAK %c, %before, implicit-def $scc
        SI_LOOP %gone, %bb.2, CONTROL
        bb.3:
        SI_END_CF %gone, CONTROL";
    check(case, |x| Some(x / 5 * 5 + 5));
}

#[test]
fn kill_where_a_mask_is_clear() {
    let case = "%c:MASK = V_CMP_LT_U32_e64 25, %x, implicit $exec
        SI_KILL_I1_PSEUDO %c, 0, CONTROL";
    check(case, |x| (x > 25).then_some(0));
}

#[test]
fn kill_where_a_mask_is_set() {
    let case = "%c:MASK = V_CMP_LT_U32_e64 25, %x, implicit $exec
        %d:MASK = S_XOR_BW %c, -1, implicit-def $scc
        SI_KILL_I1_TERMINATOR %d, -1, CONTROL
        bb.2:";
    check(case, |x| (x > 25).then_some(0));
}

#[test]
fn kill_every_lane() {
    check("SI_KILL_I1_PSEUDO 0, 0, CONTROL", |_| None);
}

#[test]
fn kill_by_a_float_compare() {
    // Condition 2 is "ordered and greater".
    let case = "%f:vgpr_32 = V_CVT_F32_U32_e32 %x, implicit $mode, implicit $exec
        SI_KILL_F32_COND_IMM_TERMINATOR %f, 1082130432, 2, implicit-def $vcc, CONTROL
        bb.2:";
    check(case, |x| (x > 4).then_some(0));
}

#[test]
fn kill_inside_an_if_spares_the_lanes_outside_and_stays() {
    let case = "%c:MASK = V_CMP_LT_U32_e64 20, %x, implicit $exec
        %saved:MASK = SI_IF %c, %bb.4, CONTROL
        bb.2:
        %d:MASK = V_CMP_LT_U32_e64 29, %x, implicit $exec
        SI_KILL_I1_TERMINATOR %d, 0, CONTROL
        bb.3:
        %r:vgpr_32 = V_ADD_U32_e32 1, %r, implicit $exec
        bb.4:
        SI_END_CF %saved, CONTROL";
    check(case, |x| (!(21..30).contains(&x)).then_some(u64::from(x > 20)));
}

#[test]
fn demote() {
    let case = "%c:MASK = V_CMP_LT_U32_e64 25, %x, implicit $exec
        SI_DEMOTE_I1 %c, 0, CONTROL
        %alive:MASK = SI_LIVE_MASK implicit $exec
        %r:vgpr_32 = V_CNDMASK_B32_e64 0, 3, 0, 4, %alive, implicit $exec";
    check(case, |x| (x > 25).then_some(4));
}

#[test]
fn wide_sums_carry_and_borrow() {
    let case = "%wide:vreg_64 = REG_SEQUENCE %x, %subreg.sub0, %x, %subreg.sub1
        %big:sreg_64 = S_MOV_B64_IMM_PSEUDO 4294967290
        %bigger:sreg_64 = S_ADD_U64_PSEUDO %big, %big, implicit-def $scc
        %sum:vreg_64 = V_ADD_U64_PSEUDO %bigger, %wide, implicit-def $vcc, implicit $exec
        %less:vreg_64 = V_SUB_U64_PSEUDO %sum, 9, implicit-def $vcc, implicit $exec
        %c:MASK = V_CMP_LT_U32_e64 16, %x, implicit $exec
        %either:vreg_64 = V_CNDMASK_B64_PSEUDO %sum, %less, %c, implicit $exec
        %r:vgpr_32 = V_ADD_U32_e32 %either.sub1, %r, implicit $exec";
    check(case, |x| Some((2 * 4_294_967_290 + (x << 32 | x) - if x > 16 { 9 } else { 0 }) >> 32));
}

#[test]
fn scalar_carries_are_lane_masks() {
    let case = "%all:sreg_32 = S_MOV_B32 -1
        %low:sreg_32, %carry:MASK = S_UADDO_PSEUDO %all, 3, implicit-def $scc
        %high:sreg_32, %borrow:MASK = S_SUB_CO_PSEUDO %low, 1, %carry, implicit-def $scc
        %a:vgpr_32 = V_CNDMASK_B32_e64 0, 10, 0, 20, %carry, implicit $exec
        %b:vgpr_32 = V_CNDMASK_B32_e64 0, 1, 0, 2, %borrow, implicit $exec
        %r:vgpr_32 = V_ADD3_U32_e64 %a, %b, %high, implicit $exec";
    check(case, |_| Some(20 + 1));
}

#[test]
fn each_lane_indexes_a_vector_for_itself() {
    let case = "%a:vgpr_32 = V_MOV_B32_e32 100, implicit $exec
        %b:vgpr_32 = V_MOV_B32_e32 200, implicit $exec
        %old:vreg_128 = REG_SEQUENCE %a, %subreg.sub0, %b, %subreg.sub1, %b, %subreg.sub2, %a, %subreg.sub3
        %i:vgpr_32 = V_AND_B32_e32 1, %x, implicit $exec
        %j:vgpr_32 = V_BFE_U32_e64 %x, 1, 2, implicit $exec
        %new:vreg_128 = SI_INDIRECT_DST_V4 %old, %i, 2, %x, implicit-def $m0, CONTROL
        %e:vgpr_32 = SI_INDIRECT_SRC_V4 %new, %j, 0, implicit-def $m0, CONTROL
        %r:vgpr_32 = V_ADD_U32_e32 %e, %r, implicit $exec";
    check(case, |x| {
        let mut vector = [100, 200, 200, 100];
        vector[2 + x as usize % 2] = x;
        Some(vector[x as usize / 2 % 4])
    });
}

/// A shader that sets its own exec and exports 1 from the lanes that it enables.
fn initialising(init: &str) -> String {
    format!(
        "bb.0:
        liveins: $sgpr0
        %input:sgpr_32 = COPY $sgpr0
        {init}, implicit-def $exec
        %r:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
        EXP_DONE 0, %r, %r, %r, %r, -1, 0, 15, implicit $exec
        S_ENDPGM 0"
    )
}

#[test]
fn init_exec_from_a_constant() {
    for (lanes, active) in [32, 64].into_iter().flat_map(|n| ACTIVE_LANES.map(|mask| (n, mask))) {
        let code = initialising(&format!("SI_INIT_EXEC {}", active as i64));
        let expected: Vec<_> = (0..lanes).map(|x| (active >> x & 1 == 1).then_some(1)).collect();
        assert_exports(lanes, &code, "--reg sgpr0=0", &expected);
    }
}

#[test]
fn init_exec_from_an_input() {
    for (lanes, count) in [32, 64].into_iter().flat_map(|n| [n, 19, 1, 0].map(|count| (n, count))) {
        let code = initialising("SI_INIT_EXEC_FROM_INPUT %input, 8");
        let options = format!("--reg sgpr0={}", count << 8 | 0x80ff);
        let expected: Vec<_> = (0..lanes).map(|x| (x < count).then_some(1)).collect();
        assert_exports(lanes, &code, &options, &expected);
    }
}
