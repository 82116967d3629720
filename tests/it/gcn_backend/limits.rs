//! Kernels too large for the registers, or for the reach of a branch or of an offset.

use std::fmt::Write;
use std::fs;

use crate::common::Sandbox;

const LANES: u32 = 70;
const UNIFORM: u32 = 0x1234_5677;
const TARGETS: [&str; 3] = ["--chip tahiti", "--chip gfx1031", "--chip gfx1031 --wave 64"];

/// Checks that `body` turns `%id` and `%n` into `%result` as `expected` does, and that the
/// compiled code has each of `opcodes`.
#[track_caller]
fn check(body: &str, opcodes: &[&str], targets: &[&str], expected: impl Fn(u32) -> u32) {
    let ir = format!(
        "declare i32 @llvm.amdgcn.workitem.id.x()
        define amdgpu_kernel void @test(ptr addrspace(1) %out, i32 %n) {{
        entry:
        %id = call i32 @llvm.amdgcn.workitem.id.x()
        {body}
        %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
        store i32 %result, ptr addrspace(1) %to
        ret void
        }}"
    );
    let sandbox = Sandbox::new(&[("test.ll", &ir)]);
    let expected: Vec<u32> = (0..LANES).map(expected).collect();
    for target in targets {
        sandbox.sim(&format!("build test.ll {target} -o test.mir")).exits(0);
        let mir = fs::read_to_string(sandbox.path("test.mir")).unwrap();
        opcodes.iter().for_each(|opcode| assert!(mir.contains(opcode), "{opcode}, {target}"));
        let run = sandbox.sim(&format!(
            "run test.mir {target} --grid {LANES} --group {LANES} --arg u32:{LANES} \
             --arg u32={UNIFORM} --sanitize --strict --no-timing --json"
        ));
        assert_eq!(run.exits(0).json()["buffers"][0]["values"], serde_json::json!(expected));
    }
}

/// `count` values that come from `seed` in one order, live through a divergent loop, and are then
/// read in the opposite order.
fn pressure(seed: &str, count: usize) -> String {
    let mut body = format!("%v0 = add i32 {seed}, 7\n");
    for n in 1..count {
        writeln!(body, "%w{n} = mul i32 %v{}, %n\n%v{n} = xor i32 %w{n}, {n}", n - 1).unwrap();
    }
    let last = count - 1;
    writeln!(
        body,
        "br label %loop
        loop:
        %left = phi i32 [%id, %entry], [%less, %loop]
        %sum = phi i32 [%v{last}, %entry], [%s{count}, %loop]
        %s{count} = add i32 %sum, %left
        %less = lshr i32 %left, 1
        %again = icmp ne i32 %less, 0
        br i1 %again, label %loop, label %end
        end:"
    )
    .unwrap();
    for n in (0..count).rev() {
        writeln!(body, "%t{n} = mul i32 %s{}, 3\n%s{n} = xor i32 %t{n}, %v{n}", n + 1).unwrap();
    }
    body + "%result = add i32 %s0, 0"
}

fn under_pressure(seed: u32, count: u32, id: u32) -> u32 {
    let mut values = vec![seed.wrapping_add(7)];
    (1..count).for_each(|n| values.push(values[n as usize - 1].wrapping_mul(UNIFORM) ^ n));
    let sum = (0..32).fold(values[values.len() - 1], |sum, shift| sum.wrapping_add(id >> shift));
    values.iter().rev().fold(sum, |sum, value| sum.wrapping_mul(3) ^ value)
}

#[test]
fn vgprs_spill_to_scratch_memory() {
    check(&pressure("%id", 300), &["BUFFER_LOAD_DWORD_OFFSET"], &TARGETS, |id| {
        under_pressure(id, 300, id)
    });
}

#[test]
fn sgprs_spill_to_the_lanes_of_vgprs() {
    check(&pressure("%n", 200), &["SI_RESTORE_S32_FROM_VGPR"], &TARGETS, |id| {
        under_pressure(UNIFORM, 200, id)
    });
}

#[test]
fn a_private_array_reaches_past_the_largest_offset() {
    let body = "%first = alloca [2000 x i32], addrspace(5)
        %second = alloca [2000 x i32], addrspace(5)
        %index = mul i32 %id, 28
        %a = getelementptr i32, ptr addrspace(5) %first, i32 %index
        %b = getelementptr i32, ptr addrspace(5) %second, i32 %index
        %far = getelementptr i32, ptr addrspace(5) %second, i32 1932
        store i32 5, ptr addrspace(5) %far
        store i32 %n, ptr addrspace(5) %a
        store i32 %id, ptr addrspace(5) %b
        %x = load volatile i32, ptr addrspace(5) %a
        %y = load volatile i32, ptr addrspace(5) %far
        %result = add i32 %x, %y";
    check(body, &[], &TARGETS, |id| UNIFORM + if id * 28 == 1932 { id } else { 5 });
}

#[test]
fn a_branch_passes_more_words_than_its_offset_holds() {
    // Each move is two words, so the loop has 34,000.
    let moves = "    $sgpr1 = S_MOV_B32 123456\n".repeat(17_000);
    let mir = format!(
        "---\nname: test\nbody: |\n  bb.0:\n    $sgpr0 = S_MOV_B32 0\n  bb.1:\n{moves}    \
         $sgpr0 = S_ADD_I32 $sgpr0, 1, implicit-def $scc\n    \
         S_CMP_LT_U32 $sgpr0, 3, implicit-def $scc\n    S_CBRANCH_SCC1 %bb.1, implicit $scc\n  \
         bb.2:\n    $vgpr0 = V_MOV_B32_e32 $sgpr0, implicit $exec\n    \
         EXP_DONE 0, $vgpr0, $vgpr0, $vgpr0, $vgpr0, -1, 0, 15, implicit $exec\n    S_ENDPGM 0\n"
    );
    let run = Sandbox::new(&[("test.mir", &mir)]).sim("run test.mir --no-timing --json");
    assert_eq!(run.exits(0).json()["exports"][0]["bits"][0][0], 3);
}

#[test]
fn a_32_bit_pointer_from_a_table_is_refused() {
    let ir = "target triple = \"r600--\"
        @word = addrspace(4) constant i32 7
        @table = addrspace(4) constant [2 x ptr addrspace(4)] [ptr addrspace(4) @word, ptr addrspace(4) null]
        define amdgpu_kernel void @test(ptr addrspace(1) %out, i32 %n) {
        %entry = getelementptr ptr addrspace(4), ptr addrspace(4) @table, i32 %n
        %pointer = load ptr addrspace(4), ptr addrspace(4) %entry
        %value = load i32, ptr addrspace(4) %pointer
        store i32 %value, ptr addrspace(1) %out
        ret void
        }";
    let built = Sandbox::new(&[("test.ll", ir)]).sim("build test.ll --chip tahiti -o test.o");
    assert!(built.exits(2).stderr.contains("32-bit `constant` pointer"));
}
