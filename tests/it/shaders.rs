//! Shaders and fragments on the command line: their inputs, exports and returned registers.

use serde_json::json;

use crate::common::Sandbox;

const GENERATIONS: [&str; 4] = ["r700", "cayman", "si", "rdna2"];

#[test]
fn interleaved_vertices_lie_one_after_the_other_unless_a_stride_is_given() {
    let listing = ".stage vs
        VTX {
            VFETCH R1.xyz1, R0.x format=f32x3 number=scaled fetch_type=vertex
            VFETCH R2.xy01, R0.x offset=12 format=f32x2 number=scaled fetch_type=vertex
        }
        EXPORT_DONE position60, R1.xyzw
        EXPORT_DONE param0, R2.xyzw end_of_program";
    let sandbox = Sandbox::new(&[("vs.s", listing)]);
    let second_vertex = |options: &str| {
        let launch = "--chip rv770 --grid 2 --reg t0_x=iota --resource 0=f32:32=iota --json";
        let report = sandbox.sim(&format!("run vs.s {launch} {options}")).exits(0).json();
        json!([report["exports"][0]["values"][1], report["exports"][1]["values"][1]])
    };
    assert_eq!(second_vertex(""), json!([[5.0, 6.0, 7.0, 1.0], [8.0, 9.0, 0.0, 1.0]]));
    let padded = json!([[8.0, 9.0, 10.0, 1.0], [11.0, 12.0, 0.0, 1.0]]);
    assert_eq!(second_vertex("--stride 0=32"), padded);
}

#[test]
fn machine_code_with_no_end_faults() {
    let sandbox = Sandbox::new(&[("zeros.bin", &"\0".repeat(64))]);
    let report = sandbox.sim("run zeros.bin --chip rv770 --stage ps --json").exits(1).json();
    assert_eq!(report["fault"]["kind"], "illegal-code");
}

#[test]
fn ir_with_no_triple_takes_its_family_from_its_intrinsics_and_its_chip_from_its_run_line() {
    let shader = "; RUN: llc -mtriple=r600 -mcpu=cayman < %s
        define amdgpu_ps void @main(<4 x float> inreg %first, <4 x float> inreg %second) {
          %dot = call float @llvm.r600.dot4(<4 x float> %second, <4 x float> %second)
          %colour = insertelement <4 x float> %second, float %dot, i32 1
          call void @llvm.r600.store.swizzle(<4 x float> %colour, i32 0, i32 0)
          ret void
        }";
    let sandbox = Sandbox::new(&[("ps.ll", shader)]);
    let run = sandbox.sim("run ps.ll --grid 1 --reg t1_xyzw=f32=1,2,3,4 --json");
    let report = run.exits(0).json();
    assert_eq!(report["chip"], "cayman");
    assert_eq!(report["exports"][0]["values"], json!([[1.0, 30.0, 3.0, 4.0]]));
}

#[test]
fn a_compressed_export_rounds_toward_zero() {
    let shader = "target triple = \"amdgcn--\"
        define amdgpu_ps void @main(float %x) {
          %big = fmul float %x, -100.0
          %pair = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %x, float %big)
          call void @llvm.amdgcn.exp.compr.v2f16(i32 0, i32 15, <2 x half> %pair, <2 x half> %pair, i1 1, i1 1)
          ret void
        }";
    let sandbox = Sandbox::new(&[("ps.ll", shader)]);
    for generation in GENERATIONS {
        let input = if matches!(generation, "si" | "rdna2") { "vgpr0" } else { "t0_x" };
        let line = format!("run ps.ll --gen {generation} --grid 1 --reg {input}=f32=2049.5 --json");
        // Halves are 2 apart above 2048, and end at 65504.
        let expected = json!([[2048.0, -65504.0, 2048.0, -65504.0]]);
        assert_eq!(sandbox.sim(&line).exits(0).json()["exports"][0]["values"], expected, "{line}");
    }
}

#[test]
fn compiled_code_reports_every_value_that_a_shader_returns() {
    let shader = "target triple = \"amdgcn--\"
        define amdgpu_vs {float, float} @main() {
          ret {float, float} {float 1.0, float 2.0}
        }";
    let sandbox = Sandbox::new(&[("vs.ll", shader)]);
    for generation in GENERATIONS {
        let report = sandbox.sim(&format!("run vs.ll --gen {generation} --grid 1 --json")).exits(0);
        let registers = report.json()["registers"].as_array().unwrap().clone();
        let values: Vec<_> = registers.iter().map(|register| &register["values"][0]).collect();
        assert_eq!(json!(values), json!([1f32.to_bits(), 2f32.to_bits()]), "{generation}");
    }
}

#[test]
fn a_fragment_may_end_like_a_function() {
    let fragment = "name: f\nbody: |\n  bb.0:\n    $vgpr0 = V_MOV_B32_e32 7, implicit $exec\n    \
                    SI_RETURN implicit $vgpr0\n";
    let report = Sandbox::new(&[("f.mir", fragment)]).sim("run f.mir --grid 1 --json").exits(0);
    assert_eq!(report.json()["registers"][0]["values"], json!([7]));
}

#[test]
fn a_shader_that_ends_only_by_kills_reports_them() {
    let shader = "define amdgpu_ps void @main(i32 %rounds) {
        entry:
          br label %again
        again:
          %round = phi i32 [0, %entry], [%next, %again]
          %next = add i32 %round, 1
          %lives = icmp ne i32 %round, %rounds
          call void @llvm.amdgcn.kill(i1 %lives)
          br label %again
        }";
    let sandbox = Sandbox::new(&[("ps.ll", shader)]);
    for form in ["si", "rdna2", "si --stop-after amdgpu-isel"] {
        let command = format!("run ps.ll --gen {form} --grid 4 --reg vgpr0=iota --json");
        assert_eq!(sandbox.sim(&command).exits(0).json()["killed"], json!([0, 1, 2, 3]));
    }
}
