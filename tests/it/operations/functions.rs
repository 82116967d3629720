//! Ordinary functions that are compiled by themselves, and what takes a loop or a buffer resource.

use super::{Kernel, chips};
use crate::common::Sandbox;

/// Holds the machine code of every function of `text` to the reference interpreter.
#[track_caller]
fn assert_agrees(text: &str, chips: &[&str]) {
    let text = format!("target triple = \"amdgcn-amd-amdhsa\"\n{text}");
    for chip in chips {
        Sandbox::new(&[("f.ll", &text)])
            .sim(&format!("check f.ll --chip {chip} --grid 32"))
            .exits(0);
    }
}

#[test]
fn parameters_and_results_follow_the_convention_of_llvm() {
    let text = r#"
        define { <3 x i16>, i64 } @narrow(<3 x i8> %bytes, i1 signext %flag, i64 %long) {
          %halves = sext <3 x i8> %bytes to <3 x i16>
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %wide = zext i32 %id to i64
          %chosen = select i1 %flag, i64 %long, i64 %wide
          %first = insertvalue { <3 x i16>, i64 } poison, <3 x i16> %halves, 0
          %both = insertvalue { <3 x i16>, i64 } %first, i64 %chosen, 1
          ret { <3 x i16>, i64 } %both
        }
        define signext i8 @on_the_stack(<32 x i32> %words, i8 %byte) {
          %last = extractelement <32 x i32> %words, i32 31
          %low = trunc i32 %last to i8
          %sum = add i8 %low, %byte
          ret i8 %sum
        }
        define i32 @preserves_registers(i32 %x) {
          %y = add i32 %x, 1
          call void asm sideeffect "v_mov_b32 v40, 0\0As_mov_b32 s36, 0", "~{v40},~{s36}"()
          ret i32 %y
        }"#;
    assert_agrees(text, &["tahiti", "gfx1100"]);
}

#[test]
fn a_callee_cannot_keep_denormals_that_its_kernel_flushes() {
    let text = |attribute: &str| {
        format!(
            r#"define float @twice(float %x) {attribute} {{
                 %sum = fadd float %x, %x
                 ret float %sum
               }}
               define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x) "denormal-fp-math-f32"="preserve-sign" {{
                 %sum = call float @twice(float %x)
                 store float %sum, ptr addrspace(1) %out
                 ret void
               }}"#
        )
    };
    for (attribute, status) in [("", 2), (r#""denormal-fp-math-f32"="dynamic""#, 0)] {
        Sandbox::new(&[("k.ll", &text(attribute))]).sim("build k.ll -o k.o").exits(status);
    }
}

#[test]
fn each_lane_reads_through_its_own_buffer_pointer() {
    let mut kernel = Kernel::default();
    // A lane's resource starts at the inputs of the first of its four.
    kernel.body += "%quad = and i32 %id, -4
        %base = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %quad
        %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %base, i16 0, i32 24, i32 822177708)
        %start = addrspacecast ptr addrspace(8) %resource to ptr addrspace(7)
        %at = getelementptr i64, ptr addrspace(7) %start, i64 %in0\n";
    let loaded = kernel.value("load i64, ptr addrspace(7) %at");
    kernel.store(&loaded, 64);
    let inputs: Vec<[u64; 3]> = (0..64).map(|lane| [lane % 4, 100 + lane, lane << 40]).collect();
    // The fourth element is out of range, and reads as zero.
    let read = |lane: usize| vec![inputs[lane & !3].get(lane % 4).copied().unwrap_or(0)];
    kernel.check("gfx1031", &inputs, &(0..64).map(read).collect::<Vec<_>>());
}

#[test]
fn a_matrix_product_sums_over_its_depth() {
    let mut kernel = Kernel::default();
    // Each product adds 4 * (2 * 3) to every element.
    let product =
        "call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float 2.0, float 3.0, <4 x float>";
    let once = kernel.value(&format!("{product} splat (float 1.0), i32 0, i32 0, i32 0)"));
    let twice = kernel.value(&format!("{product} {once}, i32 0, i32 0, i32 0)"));
    let last = kernel.value(&format!("extractelement <4 x float> {twice}, i32 3"));
    let whole = kernel.value(&format!("fptoui float {last} to i32"));
    kernel.store(&whole, 32);
    for chip in ["gfx90a", "gfx942"] {
        kernel.check(chip, &[[0; 3]; 64], &vec![vec![49]; 64]);
    }
}

#[test]
fn a_wave_matrix_product_sums_over_its_depth() {
    for (chip, length) in [("gfx1100", 16), ("gfx1201", 8)] {
        let mut kernel = Kernel::default();
        let [a, b] = ["2.0", "3.0"].map(|it| format!("<{length} x half> splat (half {it})"));
        let sums = kernel.value(&format!(
            "call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16({a}, {b}, <8 x float> splat (float 1.0))"
        ));
        let last = kernel.value(&format!("extractelement <8 x float> {sums}, i32 7"));
        let whole = kernel.value(&format!("fptoui float {last} to i32"));
        kernel.store(&whole, 32);
        kernel.check(chip, &[[0; 3]; 64], &vec![vec![1 + 16 * 2 * 3]; 64]);
    }
}

#[test]
fn whole_wave_mode_reads_inactive_lanes_and_leaves_their_values_alone() {
    let body = "%own = trunc i64 %in0 to i32
        %kept = mul i32 %own, 7
        %odd = trunc i32 %item to i1
        br i1 %odd, label %inside, label %after
      inside:
        %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %own, i32 1000)
        %next = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %all, i32 177, i32 15, i32 15, i1 false)
        %pair = add i32 %all, %next
        %far = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %pair, i32 27, i32 15, i32 15, i1 false)
        %quad = add i32 %pair, %far
        %sum = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %quad)
        br label %after
      after:
        %result = phi i32 [%sum, %inside], [%kept, %0]\n";
    let inputs: Vec<_> = (0..64).map(|lane| [lane * lane, 0, 0]).collect();
    let result = |lane: usize| match lane % 2 {
        0 => 7 * inputs[lane][0],
        _ => 2000 + inputs[lane][0] + inputs[lane ^ 2][0],
    };
    let expected: Vec<_> = (0..64).map(|lane| vec![result(lane)]).collect();
    for chip in ["fiji", "gfx942", "gfx1031", "gfx1201"] {
        let mut kernel = Kernel { body: body.into(), ..Kernel::default() };
        kernel.store("%result", 32);
        kernel.check(chip, &inputs, &expected);
    }
}

#[test]
fn a_single_is_narrowed_in_each_direction() {
    // Each with the halves below and above it.
    let cases: [(f32, u64, u64); 6] = [
        (1.0, 0x3c00, 0x3c00),
        (1.0001, 0x3c00, 0x3c01),
        (-1.0009, 0xbc01, 0xbc00),
        (1e9, 0x7bff, 0x7c00),
        (-1e-20, 0x8001, 0x8000),
        (f32::INFINITY, 0x7c00, 0x7c00),
    ];
    let mut kernel = Kernel::default();
    let bits = kernel.resize("%in0", 64, 32, "");
    let single = kernel.value(&format!("bitcast i32 {bits} to float"));
    for direction in ["downward", "upward", "towardzero"] {
        let half = kernel.value(&format!(
            "call half @llvm.fptrunc.round.f16.f32(float {single}, metadata !\"round.{direction}\")"
        ));
        let bits = kernel.value(&format!("bitcast half {half} to i16"));
        kernel.store(&bits, 16);
    }
    let inputs = cases.map(|(number, ..)| [number.to_bits().into(), 0, 0]);
    let expected = cases.map(|(_, below, above)| vec![below, above, below.min(above)]);
    for chip in ["cayman", "tahiti", "gfx1031"] {
        kernel.check(chip, &inputs, &expected);
    }
}

#[test]
fn integers_of_128_bits_are_divided() {
    let mut kernel = Kernel::default();
    kernel.body += "%high = zext i64 %in0 to i128
        %raised = shl i128 %high, 64
        %low = zext i64 %in1 to i128
        %a = or i128 %raised, %low
        %b = sext i64 %in2 to i128\n";
    for operation in ["udiv", "urem", "sdiv", "srem"] {
        let result = kernel.value(&format!("{operation} i128 %a, %b"));
        let high = kernel.value(&format!("lshr i128 {result}, 64"));
        [result, high].iter().for_each(|half| kernel.store(half, 128));
    }
    let inputs = [[0, 7, 2], [1 << 62, 5, 3], [!0, 9, !0], [!5, 1, 1 << 40], [77, !0, 1 << 63]];
    let expected = inputs.map(|[high, low, b]: [u64; 3]| {
        let (a, b) = (u128::from(high) << 64 | u128::from(low), i128::from(b as i64));
        let results =
            [a / b as u128, a % b as u128, (a as i128 / b) as u128, (a as i128 % b) as u128];
        results.into_iter().flat_map(|result| [result as u64, (result >> 64) as u64]).collect()
    });
    chips().into_iter().for_each(|chip| kernel.check(chip, &inputs, &expected));
}

#[test]
fn rare_operations_agree_with_the_reference() {
    let text = "
        define i32 @private_atomic(i32 %x, i32 %y) {
          %cell = alloca i32, addrspace(5)
          store i32 %x, ptr addrspace(5) %cell
          %old = atomicrmw usub_cond ptr addrspace(5) %cell, i32 %y seq_cst
          %new = load i32, ptr addrspace(5) %cell
          %both = xor i32 %old, %new
          ret i32 %both
        }
        define float @power(float %x) {
          %result = call float @llvm.powi.f32.i32(float %x, i32 -3)
          ret float %result
        }
        define <2 x i16> @shifts(<2 x i16> %x, <2 x i16> %n) {
          %small = and <2 x i16> %n, <i16 15, i16 15>
          %signed = call <2 x i16> @llvm.sshl.sat.v2i16(<2 x i16> %x, <2 x i16> %small)
          %unsigned = call <2 x i16> @llvm.ushl.sat.v2i16(<2 x i16> %x, <2 x i16> %small)
          %both = xor <2 x i16> %signed, %unsigned
          ret <2 x i16> %both
        }";
    assert_agrees(text, &["gfx900"]);
}
