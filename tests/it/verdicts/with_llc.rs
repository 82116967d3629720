//! Verdicts on what released versions of `llc` make.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{case, kernel, llc, with_cases};
use crate::common::Sandbox;

#[test]
#[ignore = "needs LLVM"]
fn wrong_values_of_llc_22_are_found() {
    let table = [
        "lane-read-dropped.ll --chip gfx1030 --grid 128 --group 128 --arg u32:128",
        "wave-sum-constant.ll --chip gfx942",
        "shuffle-halves.ll --chip gfx1100 --wave 64 --llc-arg -global-isel",
        "buffer-pointer-stride.ll --chip gfx942",
        "wide-parameter.ll --chip gfx950 --kernel wide",
        "wide-quotient.ll --chip gfx1030",
        "signed-byte-select.ll --chip gfx942",
    ];
    for file in table {
        let command = format!("check $ROOT/tests/miscompiles/{file} --compiler llc-22 --json");
        let report = Sandbox::new(&[]).sim(&command).exits(1).json();
        assert_eq!(report["witness"]["kind"], "wrong-value", "{file}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn right_code_is_compared_from_first_form_to_last() {
    let table = [
        ("../miscompiles/shuffle-halves.ll --chip gfx1100 --wave 64", 22),
        ("bfloat-to-int.ll --chip gfx1030 --grid 1 --arg i32:1 --arg u16:1=0x4280", 22),
        (
            "median-nan.ll --chip gfx1030 --grid 1 --arg f32:1 --arg f32=4 --arg f32=9 --arg f32=nan",
            22,
        ),
        ("shader-lds.ll --chip gfx900", 19),
        ("scalar-first.ll --chip gfx900", 19),
        ("local-fixed-address.ll --chip gfx1030", 19),
        ("mixed-intrinsics.ll --chip cypress", 19),
        ("hex-literal.ll --chip gfx942", 22),
        ("dynamic-lds.ll --chip gfx942", 22),
        ("dpp.ll --chip gfx942", 22),
        ("fat.ll --chip gfx942", 22),
        ("callable-object.ll --chip gfx1030", 22),
        ("asm.ll --chip gfx1030", 22),
    ];
    for (file, version) in table {
        let command = format!("check $ROOT/tests/verdicts/{file} --compiler llc-{version}");
        Sandbox::new(&[]).sim(&command).exits(0);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn ir_takes_the_triple_of_the_listing_that_llc_made_of_it() {
    let text = kernel("i32", "%result = add i32 %x, %id")
        + "define amdgpu_ps float @ps(float inreg %a, float %b) {
             %sum = fadd float %a, %b
             ret float %sum
           }";
    let sandbox = Sandbox::new(&[("k.ll", &text)]);
    for triple in ["amdgcn", "amdgcn--", "amdgcn-mesa-mesa3d", "amdgcn-amd-amdpal"] {
        for (version, chip) in [(19, "gfx1100"), (22, "gfx1100"), (22, "tahiti")] {
            llc(&sandbox, &format!("llc-{version} -mtriple={triple} -mcpu={chip} k.ll -o k.s"));
            sandbox.sim("check k.ll k.s").exits(0);
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_register_that_nothing_wrote_does_not_pass_for_zero() {
    let text = "define <2 x i16> @f(<2 x i16> %x) {
                  %r = call <2 x i16> @llvm.smax.v2i16(<2 x i16> %x, <2 x i16> zeroinitializer)
                  ret <2 x i16> %r
                }";
    let sandbox = Sandbox::new(&[("k.ll", text)]);
    llc(&sandbox, "llc-19 -mtriple=amdgcn-- -mcpu=fiji k.ll -o k.s");
    sandbox.sim("check k.ll k.s").exits(0);
    let right = fs::read_to_string(sandbox.path("k.s")).unwrap();
    fs::write(sandbox.path("k.s"), right.replace("v_mov_b32_e32 v2, 0", "")).unwrap();
    sandbox.sim("check k.ll k.s").exits(1);
}

#[test]
#[ignore = "needs LLVM"]
fn a_resource_or_limit_that_would_stop_an_access_is_found() {
    let text = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(3) %in) {
                  %x = load i32, ptr addrspace(3) %in
                  %slot = getelementptr i32, ptr addrspace(1) %out, i32 2
                  store i32 %x, ptr addrspace(1) %slot
                  ret void
                }";
    let sandbox = Sandbox::new(&[("k.ll", text)]);
    llc(&sandbox, "llc-19 -mtriple=amdgcn-- -mcpu=tahiti k.ll -o k.s");
    sandbox.sim("check k.ll k.s").exits(0);
    let right = fs::read_to_string(sandbox.path("k.s")).unwrap();
    for (old, new) in [("s2, -1", "s2, 8"), ("s3, 0xf000", "s3, 0"), ("m0, -1", "m0, 4")] {
        assert!(right.contains(old), "{old} in {right}");
        fs::write(sandbox.path("k.s"), right.replace(old, new)).unwrap();
        let report = sandbox.sim("check k.ll k.s --json").exits(1).json();
        assert_eq!(report["witness"]["kind"], "out-of-bounds", "{new}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn what_the_source_leaves_open_raises_no_alarm() {
    let table = [
        "shuffle-in-branch.ll --chip gfx1100 --wave 64 --compiler llc-22 --grid 64 --arg u32:64 --arg u32=8 --arg u32=32",
        "poison.ll --chip gfx1030 --compiler llc-19 --grid 1 --arg i32:1 --arg i32=-1",
    ];
    for file in table {
        let run = Sandbox::new(&[]).sim(&format!("check $ROOT/tests/verdicts/{file} --json"));
        assert_eq!(run.exits(2).json()["status"], "inconclusive", "{file}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn mir_agrees_with_what_its_run_line_makes_of_it() {
    let names =
        ["return-operand", "no-return", "wide-compare", "odd-address-space", "blocks-out-of-order"];
    for name in names.map(|name| format!("{name}.mir")) {
        let (sandbox, text) = (with_cases(&[&name]), case(&name));
        let options = text.split_once("llc ").unwrap().1.split_once(" %s").unwrap().0;
        llc(&sandbox, &format!("llc-19 {options} {name} -o after.mir"));
        sandbox.sim(&format!("check {name} after.mir")).exits(0);
        sandbox.sim(&format!("check {name} --compiler llc-19")).exits(0);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn flushing_a_denormal_that_must_be_kept_is_a_difference() {
    let sandbox = with_cases(&["denormals-kept.ll", "denormals-flushed.ll"]);
    llc(&sandbox, "llc-19 -mcpu=gfx1030 -filetype=obj denormals-flushed.ll -o b.o");
    sandbox
        .sim("check denormals-kept.ll b.o --grid 1 --arg f32:1 --arg f32=1e-40 --arg f32=1e30")
        .exits(1);
    sandbox.sim("check denormals-kept.ll b.o").exits(1);
    sandbox.sim("check denormals-flushed.ll b.o").exits(0);
}

#[test]
#[ignore = "needs LLVM and clang"]
fn objects_of_opencl_kernels_differ_however_long_they_run() {
    let table = [
        ("tiles.cl", ["BUG=0", "BUG=1000"], "--grid 64 --group 64 --arg i32:64 --arg i32=64", 1),
        ("late.cl", ["V=1", "V=2"], "--launch small-then-large.ron", 1),
        (
            "small.cl",
            ["SCALE=1e-6f", "SCALE=-1e-6f"],
            "--grid 4 --arg f32:4 --arg f32:4=1,2,3,4",
            1,
        ),
        ("append.cl", ["V=5", "V=999"], "--grid 64 --group 64 --arg i32:64 --arg i32:1", 2),
    ];
    for (file, [a, b], launch, status) in table {
        let sandbox = with_cases(&[file, "small-then-large.ron"]);
        sandbox.sim(&format!("build {file} -D {a} -o a.o")).exits(0);
        sandbox.sim(&format!("build {file} -D {b} -o b.o")).exits(0);
        sandbox.sim(&format!("check a.o b.o {launch}")).exits(status);
    }
    with_cases(&["large-array.cl"])
        .sim("check large-array.cl --chip cypress --grid 1 --arg i32:4")
        .exits(0);
}

#[test]
#[ignore = "needs LLVM"]
#[cfg(unix)]
fn llc_runs_once_for_a_file_with_the_options_of_its_run_line() {
    use std::os::unix::fs::PermissionsExt;

    let text = case("run-line.ll");
    let second =
        text.split_once('\n').unwrap().1.replace("@one", "@two").replace("amdgpu_kernel ", "");
    let spy = "#!/bin/sh\necho \"$*\" >> called\ntee -a code | llc-22 \"$@\"\n";
    let sandbox = Sandbox::new(&[("two.ll", &(text + &second)), ("spy", spy)]);
    fs::set_permissions(sandbox.path("spy"), fs::Permissions::from_mode(0o755)).unwrap();
    let report = sandbox.sim("check two.ll --compiler ./spy --json").exits(0).json();
    assert_eq!(report["functions"].as_array().unwrap().len(), 2);

    let called = fs::read_to_string(sandbox.path("called")).unwrap();
    assert_eq!(called.lines().filter(|&line| line != "--version").count(), 1, "{called}");
    for option in ["-global-isel", "-O0", "amdpal", "+real-true16"] {
        assert!(called.contains(option), "{called}");
    }
    assert!(fs::read_to_string(sandbox.path("code")).unwrap().contains("+cumode"));
}

#[test]
#[ignore = "needs LLVM"]
fn a_wrong_zero_is_traced_to_the_instruction_that_made_it() {
    let command = "check wrong-producer.ll --chip gfx950 --compiler llc-22 --json";
    let witness = &with_cases(&["wrong-producer.ll"]).sim(command).exits(1).json()["witness"];
    assert!(witness["produced_by"]["text"].as_str().unwrap().contains("V_"), "{witness}");
}

#[test]
#[ignore = "needs LLVM"]
fn an_argument_lies_at_the_alignment_that_it_states_in_brackets() {
    let text = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) byref(i32) align(64) %in) {
          %x = load i32, ptr addrspace(4) %in
          store i32 %x, ptr addrspace(1) %out
          ret void
        }";
    Sandbox::new(&[("k.ll", text)]).sim("check k.ll --chip tahiti --compiler llc-19").exits(0);
}

/// The verdict on llc's object for `text`, with `old` replaced by `new` in its assembly.
fn against_edited_assembly(text: &str, old: &str, new: &str) -> serde_json::Value {
    let sandbox = Sandbox::new(&[("f.ll", text)]);
    llc(&sandbox, "llc-19 -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 f.ll -o f.s");
    let assembly = fs::read_to_string(sandbox.path("f.s")).unwrap();
    assert!(assembly.contains(old), "{assembly}");
    fs::write(sandbox.path("f.s"), assembly.replacen(old, new, 1)).unwrap();
    llc(&sandbox, "llvm-mc-19 -triple=amdgcn-amd-amdpal -mcpu=gfx1030 -filetype=obj f.s -o f.o");
    sandbox.sim("check f.ll f.o --json").json()["status"].take()
}

#[test]
#[ignore = "needs LLVM"]
fn a_function_must_restore_what_is_callee_saved() {
    let with = |instruction: &str| {
        let text = "define i32 @f(i32 %x) {\n%y = add i32 %x, 1\nret i32 %y\n}";
        against_edited_assembly(text, "s_setpc", &format!("{instruction}\ns_setpc"))
    };
    for clobber in ["v_mov_b32 v40, 0", "s_mov_b32 s34, 0", "s_addk_i32 s32, 16", "s_round_mode 1"]
    {
        assert_eq!(with(clobber), "mismatch", "{clobber}");
    }
    assert_eq!(with("v_mov_b32 v39, 0"), "ok");
}

#[test]
#[ignore = "needs LLVM"]
fn parameters_on_the_stack_are_compared() {
    let text = "define i32 @f([31 x i32] %filler, i32 %a, i32 %b, i32 %c) {\nret i32 %b\n}";
    assert_eq!(against_edited_assembly(text, "offset:4", "offset:4"), "ok");
    assert_eq!(against_edited_assembly(text, "offset:4", "offset:8"), "mismatch");
    let bit = "define amdgpu_gfx i32 @f(i1 %a, i32 %b) {\n%r = select i1 %a, i32 %b, i32 7\nret i32 %r\n}";
    assert_eq!(against_edited_assembly(bit, "ubyte", "ubyte"), "ok");
}

#[test]
#[ignore = "needs LLVM"]
fn a_callee_with_no_body_gets_a_stand_in() {
    let text = "declare i32 @g(i32, <2 x float>)
define i32 @f(i32 %x, <2 x float> %y) {
  %sum = add i32 %x, 555
  %r = call i32 @g(i32 %sum, <2 x float> %y)
  ret i32 %r
}";
    let sandbox = Sandbox::new(&[
        ("k.ll", text),
        ("wrong-llc", "#!/bin/sh\nsed s/555/556/ | llc-22 \"$@\"\n"),
    ]);
    fs::set_permissions(sandbox.path("wrong-llc"), PermissionsExt::from_mode(0o755)).unwrap();
    let report = sandbox.sim("check k.ll --chip gfx942 --compiler llc-22 --json").exits(0).json();
    assert_eq!(report["functions"][0]["stand_ins"][0], "g");
    sandbox.sim("check k.ll --chip gfx942 --compiler ./wrong-llc").exits(1);
}

#[test]
#[ignore = "needs LLVM"]
fn right_code_draws_no_alarm_from_what_llc_alone_settles() {
    let table = [
        // The option decides the mode that the function is entered in, and must restore.
        "; RUN: llc -mtriple=amdgcn -mcpu=tahiti -denormal-fp-math-f32=preserve-sign %s
define float @f(float %x, float %y) {\n  %r = fdiv float %x, %y\n  ret float %r\n}",
        // The upper half of the product's register is never written.
        "; RUN: llc -mtriple=amdgcn -mcpu=gfx1201 %s
define amdgpu_kernel void @f(ptr addrspace(1) %p, i16 %y) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i16, ptr addrspace(1) %p, i32 %id
  %x = load i16, ptr addrspace(1) %slot
  %product = mul i16 %x, %y
  %r = call i16 @llvm.cttz.i16(i16 %product, i1 true)
  store i16 %r, ptr addrspace(1) %slot\n  ret void\n}",
        // GlobalISel counts a struct as one input of the rasteriser.
        "; RUN: llc -mtriple=amdgcn-mesa-mesa3d -mcpu=tonga -global-isel %s
define amdgpu_ps float @f({ float, float } %unused, float %x) \"InitialPSInputAddr\"=\"2\" {
  %r = fadd float %x, 1.0\n  ret float %r\n}",
    ];
    for text in table {
        Sandbox::new(&[("k.ll", text)]).sim("check k.ll --compiler llc-22").exits(0);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_result_in_memory_is_compared() {
    let text = "define { i8, <40 x i32> } @f(i32 %x) {
          %all = insertelement <40 x i32> zeroinitializer, i32 %x, i32 37
          %both = insertvalue { i8, <40 x i32> } { i8 5, <40 x i32> poison }, <40 x i32> %all, 1
          ret { i8, <40 x i32> } %both
        }";
    let sandbox = Sandbox::new(&[("f.ll", text)]);
    let report = sandbox.sim("check f.ll --chip gfx900 --compiler llc-19 --json").exits(0).json();
    assert!(report["functions"][0]["compared"].as_u64() >= Some(41));
}

/// The witness against llc's assembly for `text`, with each `old` replaced by `new`.
fn witness_against_assembly(text: &str, old: &str, new: &str) -> String {
    let sandbox = Sandbox::new(&[("f.ll", text)]);
    llc(&sandbox, "llc-19 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 f.ll -o f.s");
    sandbox.sim("check f.ll f.s --chip gfx1030").exits(0);
    let assembly = fs::read_to_string(sandbox.path("f.s")).unwrap();
    fs::write(sandbox.path("f.s"), assembly.replace(old, new)).unwrap();
    sandbox.sim("check f.ll f.s --chip gfx1030 --json").exits(1).json()["witness"].to_string()
}

#[test]
#[ignore = "needs LLVM"]
fn a_function_returns_with_the_lanes_that_called_it() {
    let text = r#"target triple = "amdgcn-amd-amdhsa"
        define void @f(ptr addrspace(1) %p, i1 %stores) {
          br i1 %stores, label %then, label %end
        then:
          store i32 7, ptr addrspace(1) %p
          br label %end
        end:
          ret void
        }"#;
    for (old, new) in [("s_or_b32 exec_lo", "s_or_b32 s5"), ("s_setpc_b64 s[30:31]", "s_endpgm")] {
        assert!(witness_against_assembly(text, old, new).contains("does not return"), "{old}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_kernel_stays_within_the_memory_that_it_declares() {
    let body = "%index = and i32 %x, 63
        %cell = getelementptr i32, ptr addrspace(5) %cells, i32 %index
        store volatile i32 %x, ptr addrspace(5) %cell
        %result = load volatile i32, ptr addrspace(5) %cell";
    let text = format!(
        "target triple = \"amdgcn-amd-amdhsa\"\n{}",
        super::kernel("i32", &format!("%cells = alloca [64 x i32], addrspace(5)\n{body}"))
    );
    let field = ".amdhsa_private_segment_fixed_size ";
    let witness = witness_against_assembly(&text, field, &format!("{field}-200+"));
    assert!(witness.contains("beyond what it declares"), "{witness}");
}
