//! Images, samplers and helper lanes, from the command line.

mod r600;

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::common::{Sandbox, binary};

const TEXELS: &str = "2x2,format=32_float,data=f32:4=0,10,20,30";

/// Its sample needs the lanes that it demotes, and those that start as helpers.
const DEMOTING: &str = "
define amdgpu_ps void @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %u, float %v) {
  %stays = fcmp ult float %u, %v
  call void @llvm.amdgcn.wqm.demote(i1 %stays)
  %s = fmul float %u, 3.0
  %x = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %s, float %v, <8 x i32> %image, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %x, float %x, float %x, float %x, i1 1, i1 1)
  ret void
}";

#[test]
fn the_tiles_are_the_manual_s_picture_on_every_generation() {
    let sandbox = Sandbox::new(&[]);
    let shown = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/tiles.png")).unwrap();
    for chip in ["r600", "cypress", "cayman", "tahiti", "gfx900", "gfx1030", "gfx1100", "gfx1200"] {
        sandbox
            .sim(&format!("run $ROOT/programs/tiles.mir --chip {chip} --save pixel0={chip}.png"))
            .exits(0);
        assert!(fs::read(sandbox.path(&format!("{chip}.png"))).unwrap() == shown, "{chip}");
    }
}

#[test]
fn a_listing_of_either_family_filters_and_wraps() {
    let r600 = ".stage ps
        TEX {
          SAMPLE R1.xyzw, R0.xy01 resource=0 sampler=0 normalized=15
        }
        EXPORT_DONE pixel0, R1.xyzw end_of_program";
    let gcn = ".shader main, ps
        image_sample v0, v[0:1], s[0:7], s[8:11] dmask:0x1
        s_waitcnt vmcnt(0)
        exp mrt0 v0, off, off, off done vm
        s_endpgm";
    let sandbox = Sandbox::new(&[("rv770.s", r600), ("tahiti.s", gcn)]);
    for chip in ["rv770", "tahiti"] {
        // The first pixel lies a quarter of a texel above and left of the first texel's centre.
        for (sampler, first) in
            [("linear,edge", 0.0), ("linear,repeat", 7.5), ("linear,border,colour=white", 0.4375)]
        {
            let options = format!(
                "--chip {chip} --pixels 4,4 --image 0={TEXELS} --sampler 0={sampler} --json"
            );
            let report = sandbox.sim(&format!("run {chip}.s {options}")).exits(0).json();
            assert_eq!(report["exports"][0]["values"][0][0], json!(first), "{chip} {sampler}");
        }
    }
}

#[test]
fn a_shader_loads_its_descriptors_through_a_short_pointer_and_exports_halves() {
    for upper_half in ["0", "0xffff8000"] {
        let listing = format!(
            ".shader main, ps
            s_mov_b32 s1, {upper_half}
            s_load_b256 s[8:15], s[0:1], 0x60
            s_load_b128 s[4:7], s[0:1], 0xb0
            s_waitcnt lgkmcnt(0)
            image_sample_lz v0, v[0:1], s[8:15], s[4:7] dmask:0x1 dim:SQ_RSRC_IMG_2D
            s_waitcnt vmcnt(0)
            v_cvt_pk_rtz_f16_f32 v1, 2.0, v0
            v_cvt_pk_rtz_f16_f32 v0, 1.0, v0
            exp mrt0 v0, v1, off, off done
            s_endpgm"
        );
        let sandbox = Sandbox::new(&[("ps.s", &listing)]);
        let bound = format!("--reg sgpr0=descriptors:96,80 --image 1={TEXELS} --sampler 1=linear");
        sandbox
            .sim(&format!("run ps.s --chip gfx1100 --pixels 1,1 {bound} --save pixel0:f16=out.raw"))
            .exits(0);
        let expected = [1f32, 15.0, 2.0, 15.0].map(f32::to_le_bytes).concat();
        assert_eq!(fs::read(sandbox.path("out.raw")).unwrap(), expected);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn the_rarer_intrinsics_agree_with_llc_s_code() {
    let halves = "define amdgpu_ps half @main(i32 inreg %m0, float %i, float %j) {
      %partial = call float @llvm.amdgcn.interp.p1.f16(float %i, i32 1, i32 3, i1 1, i32 %m0)
      %value = call half @llvm.amdgcn.interp.p2.f16(float %partial, float %j, i32 1, i32 3, i1 1, i32 %m0)
      ret half %value
    }";
    let exchange = "define amdgpu_ps float @main(<8 x i32> inreg %image, i32 %new, i32 %old, i32 %x) {
      %found = call i32 @llvm.amdgcn.image.atomic.cmpswap.1d(i32 %new, i32 %old, i32 %x, <8 x i32> %image, i32 0, i32 0)
      %value = bitcast i32 %found to float
      ret float %value
    }";
    let warning = "define amdgpu_ps { float, i32 } @main(<8 x i32> inreg %image, i32 inreg %x) {
      %both = call { float, i32 } @llvm.amdgcn.image.load.1d(i32 1, i32 %x, <8 x i32> %image, i32 2, i32 0)
      ret { float, i32 } %both
    }";
    // llc gives `%v` the first register, once it has removed the one use of `%u`.
    let dead_use = "define amdgpu_ps float @main(i32 inreg %m0, float %u, float %v, float %w) {
      %dead = call float @llvm.amdgcn.interp.p1(float %u, i32 0, i32 0, i32 %m0)
      %difference = fsub float %v, %w
      ret float %difference
    }";
    let packed = "define amdgpu_ps void @main(<8 x i32> inreg %image, <4 x half> %added, i32 %x) {
      %old = call <4 x half> @llvm.amdgcn.image.atomic.pk.add.f16.1d(<4 x half> %added, i32 %x, <8 x i32> %image, i32 0, i32 0)
      ret void
    }";
    for (text, chip) in [
        (halves, "gfx900"),
        (packed, "gfx1200"),
        (dead_use, "gfx900"),
        (exchange, "tahiti"),
        (warning, "gfx900"),
        (warning, "gfx1200"),
    ] {
        Sandbox::new(&[("ps.ll", text)])
            .sim(&format!("check ps.ll --chip {chip} --compiler llc-19"))
            .exits(0);
    }
}

#[test]
fn an_attribute_is_interpolated_on_each_generation() {
    let shader = "define amdgpu_ps float @main(i32 inreg %m0, float %i, float %j) {
      %partial = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 2, i32 %m0)
      %value = call float @llvm.amdgcn.interp.p2(float %partial, float %j, i32 1, i32 2, i32 %m0)
      call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %value, float 0.0, float 0.0, float 0.0, i1 1, i1 1)
      ret float %value
    }";
    let sandbox = Sandbox::new(&[("ps.ll", shader)]);
    for code in ["tahiti --reference", "tahiti", "gfx1030", "gfx1100", "gfx1200"] {
        let inputs = "--pixels 2,2 --reg sgpr0=0 --attribute 2=f32=0,1,0,0,0,5,0,0,0,41,0,0 --json";
        let report = sandbox.sim(&format!("run ps.ll --chip {code} {inputs}")).exits(0).json();
        let values = [0, 1, 2, 3].map(|pixel| &report["exports"][0]["values"][pixel][0]);
        assert_eq!(json!(values), json!([12.0, 14.0, 32.0, 34.0]), "{code}");
    }
}

#[test]
fn check_sees_our_backend_lose_its_helper_lanes() {
    let sandbox = Sandbox::new(&[("ps.ll", DEMOTING)]);
    for chip in ["cypress", "tahiti", "gfx1100"] {
        sandbox.sim(&format!("check ps.ll --chip {chip}")).exits(0);
        sandbox
            .sim(&format!("check ps.ll --chip {chip} --inject missing-whole-quad-mode"))
            .exits(1);
    }
}

#[test]
fn our_backend_s_helper_lanes_leave_buffers_alone() {
    let store = "call void @llvm.amdgcn.raw.buffer.store.f32(float %u, <4 x i32> %sampler, i32 0, i32 0, i32 0)";
    let sandbox = Sandbox::new(&[("ps.ll", &DEMOTING.replace("%s =", &format!("{store}\n%s =")))]);
    sandbox.sim("check ps.ll --chip gfx1100").exits(0);
}

#[test]
fn the_fuzzer_catches_and_shrinks_that_on_both_families() {
    for chip in ["cypress", "tahiti"] {
        let options =
            "--only pixel-shader,textures --inject missing-whole-quad-mode --first --json";
        let report = Sandbox::new(&[])
            .sim(&format!("fuzz --chip {chip} --cases 50 --shrink-seconds 600 {options}"))
            .exits(1)
            .json();
        let size = &report["groups"][0]["reproducers"][0]["instructions"];
        assert!(size.as_u64().unwrap() <= 30, "{chip}: {size}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn check_sees_each_mistake_of_si_wqm() {
    let sandbox = Sandbox::new(&[("ps.ll", DEMOTING)]);
    for chip in ["tahiti", "gfx900", "gfx1030", "gfx1100", "gfx1200"] {
        sandbox.sim(&format!("check ps.ll --chip {chip} --compiler llc-19")).exits(0);
    }
    let llc = "-mtriple=amdgcn-mesa-mesa3d -mcpu=gfx900 ps.ll -stop-after=si-wqm -o right.mir";
    sandbox.finish(Command::new("llc-19"), llc).exits(0);
    sandbox.sim("check ps.ll right.mir --chip gfx900").exits(0);
    let right = fs::read_to_string(sandbox.path("right.mir")).unwrap();
    // One widens exec at the start, and one keeps the demoted lanes.
    let widenings: Vec<_> = right.match_indices("S_WQM_B64").collect();
    assert_eq!(widenings.len(), 2);
    for (at, name) in widenings {
        fs::write(
            sandbox.path("wrong.mir"),
            [&right[..at], "S_MOV_B64", &right[at + name.len()..]].concat(),
        )
        .unwrap();
        sandbox.sim("check ps.ll wrong.mir --chip gfx900").exits(1);
    }
}

#[test]
#[ignore = "needs LLVM, NumPy and Mesa's EGL"]
fn levels_cubes_and_comparisons_agree_with_mesa() {
    let arguments =
        format!("$ROOT/tests/it/textures/mesa.py {} --chip gfx1030 --compiler llc-22", binary());
    Sandbox::new(&[]).finish(Command::new("/usr/bin/python3"), &arguments).exits(0);
}

#[test]
#[ignore = "needs LLVM, and piglit's tests/cl/program/execute in WAVESIM_PIGLIT"]
fn piglit_s_image_tests_pass() {
    let suite = std::env::var("WAVESIM_PIGLIT").expect("WAVESIM_PIGLIT names piglit's tests");
    let files = ["image-attributes", "image-read-2d", "image-write-2d", "sampler"]
        .map(|name| format!("{suite}/{name}.cl"));
    for chip in ["cypress", "cayman", "tahiti", "gfx900", "gfx1100"] {
        let run =
            Sandbox::new(&[]).sim(&format!("test {} --chip {chip}", files.join(" "))).exits(0);
        assert!(run.stdout.ends_with(" 0 skipped\n"), "{chip}: {}", run.stdout);
    }
}

#[test]
fn a_wrong_image_or_sampler_is_refused_with_the_reason() {
    let sandbox = Sandbox::new(&[("ps.ll", DEMOTING), ("short.raw", "abc")]);
    for (option, reason) in [
        ("--image 0=short.raw", "need a size"),
        ("--image 0=short.raw,size=2x2", "take 16 bytes, but 3 are given"),
        ("--image 0=4x3,shape=cube", "six square faces"),
        ("--image 0=99999x1", "from 1 to 16384"),
        ("--image 1=4x4", "no such descriptor"),
        ("--reg sgpr0=descriptors:64,60", "the place of its sampler"),
        ("--sampler 0=lineal", "a sampler's word"),
    ] {
        let refused =
            sandbox.sim(&format!("run ps.ll --chip tahiti --pixels 2,2 {option}")).exits(2);
        assert!(refused.stderr.contains(reason), "{option}: {}", refused.stderr);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_coordinate_that_helper_lanes_lack_is_noticed_on_any_seed() {
    let text = "define amdgpu_ps float @f(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %x, float %y) {
          %u = fmul float %x, 3.0
          %r = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %y, <8 x i32> %image, <4 x i32> %sampler, i1 0, i32 0, i32 0)
          ret float %r
        }";
    let sandbox = Sandbox::new(&[("ps.ll", text)]);
    let llc = "-mtriple=amdgcn-mesa-mesa3d -mcpu=gfx1030 ps.ll -stop-after=si-wqm -o right.mir";
    sandbox.finish(Command::new("llc-19"), llc).exits(0);
    sandbox.sim("check ps.ll right.mir --chip gfx1030").exits(0);
    let right = fs::read_to_string(sandbox.path("right.mir")).unwrap();
    fs::write(sandbox.path("wrong.mir"), right.replace("S_WQM_B32", "S_MOV_B32")).unwrap();
    for seed in 0..6 {
        sandbox.sim(&format!("check ps.ll wrong.mir --chip gfx1030 --seed {seed}")).exits(1);
    }
}
