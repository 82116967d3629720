//! Listings, objects and bare words on the command line.

use std::fs;
use std::process::Command;

use serde_json::json;
use wavesim_isa::gcn;
use wavesim_isa::r600::Object;

use crate::common::Sandbox;

/// The example for a chip on the manual's page on listings.
fn example(chip: &str) -> &'static str {
    let mut blocks = include_str!("../../docs/listings.md").split("```");
    blocks.find(|block| block.starts_with(&format!("\n.chip {chip}"))).unwrap()
}

#[test]
fn the_documented_example_runs_as_a_listing_an_object_and_bare_words() {
    let sandbox = Sandbox::new(&[("example.s", example("cypress"))]);
    sandbox.sim("build example.s -o example.o").exits(0);
    fs::write(sandbox.path("again.s"), sandbox.sim("dis example.o").exits(0).stdout).unwrap();
    let object = Object::from_elf(&fs::read(sandbox.path("example.o")).unwrap()).unwrap();
    fs::write(sandbox.path("example.bin"), object.link().unwrap().bytes).unwrap();

    for input in ["example.s", "example.o", "again.s", "example.bin --chip cypress --stage cs"] {
        let run = sandbox.sim(&format!("run {input} --grid 8 --group 8 --arg u32:8 --json"));
        assert_eq!(run.exits(0).json()["buffers"][0]["values"], json!([0, 1, 0, 9, 0, 25, 0, 49]));
    }
}

#[test]
fn a_mistake_is_reported_with_its_file_and_place() {
    let sandbox = Sandbox::new(&[("bad.s", ".chip cypress\nALU {\n  MOVE R0.x, 0\n}\n")]);
    let errors = sandbox.sim("run bad.s").exits(2).stderr;
    assert!(errors.contains("bad.s:3:3") && errors.contains("did you mean `MOV`"), "{errors}");
}

#[test]
fn the_documented_gcn_example_runs_as_a_listing_and_an_object() {
    let messy = format!("\u{FEFF}{}", example("gfx1031").to_uppercase().replace('\n', "\r\n\r\n"));
    let sandbox = Sandbox::new(&[("example.s", example("gfx1031")), ("messy.s", &messy)]);
    sandbox.sim("build example.s -o example.o").exits(0);
    fs::write(sandbox.path("again.s"), sandbox.sim("dis example.o").exits(0).stdout).unwrap();
    for input in ["example.s", "messy.s", "example.o", "again.s", "example.s --wave 64"] {
        let run = sandbox.sim(&format!("run {input} --grid 8 --group 8 --arg u32:8 --json"));
        assert_eq!(run.exits(0).json()["buffers"][0]["values"], json!([0, 1, 0, 9, 0, 25, 0, 49]));
    }
}

#[test]
fn mistakes_in_a_gcn_listing_are_reported_with_their_place() {
    for (line, place, message) in [
        ("  v_move_b32 v0, 0", "2:3", "did you mean `v_mov_b32`"),
        ("  s_branch nowhere", "2:12", "unknown label `nowhere`"),
        ("  s_mov_b32 s0, table", "2:22", "expected a relocation"),
        (".vgpr 4", "2:2", "did you mean `vgprs`"),
        (".zero 0xffffffff", "2:7", "out of range"),
        (".bytes 1", "2:1", "whole words"),
    ] {
        let sandbox = Sandbox::new(&[("bad.s", &format!(".chip tahiti\n{line}\n"))]);
        let errors = sandbox.sim("run bad.s").exits(2).stderr;
        assert!(errors.contains(&format!("bad.s:{place}")) && errors.contains(message), "{errors}");
    }
}

/// Calls, constant and writable data with addresses in it, local memory and scratch.
const EVERY_SECTION: &str = r#"
@table = addrspace(4) constant [5 x i8] c"prime"
@pointers = addrspace(1) global [2 x ptr addrspace(4)] [ptr addrspace(4) @table, ptr addrspace(4) null]
@zeros = addrspace(1) global [64 x i32] zeroinitializer
@shared = addrspace(3) global [8 x i32] poison
define hidden i32 @"odd name"(i32 %x) noinline {
  %p = load volatile ptr addrspace(4), ptr addrspace(1) @pointers
  %q = getelementptr i8, ptr addrspace(4) %p, i32 %x
  %c = load i8, ptr addrspace(4) %q
  %r = zext i8 %c to i32
  ret i32 %r
}
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {
  store volatile i32 %x, ptr addrspace(3) @shared
  %y = load volatile i32, ptr addrspace(3) @shared
  %r = call i32 @"odd name"(i32 %y)
  store i32 %r, ptr addrspace(1) %out
  ret void
}"#;

#[test]
#[ignore = "needs LLVM"]
fn a_gcn_object_survives_disassembly() {
    for (triple, chip) in [("amdgcn-mesa-mesa3d", "tahiti"), ("amdgcn-amd-amdhsa", "gfx1031")] {
        let source = format!("target triple = \"{triple}\"{EVERY_SECTION}");
        let sandbox = Sandbox::new(&[("k.ll", &source)]);
        sandbox.sim(&format!("build k.ll --chip {chip} --compiler llc-19 -o k.o")).exits(0);
        fs::write(sandbox.path("k.s"), sandbox.sim("dis k.o").exits(0).stdout).unwrap();
        sandbox.sim("build k.s -o again.o").exits(0);
        let [first, second] = ["k.o", "again.o"].map(|name| fs::read(sandbox.path(name)).unwrap());
        assert!(first == second, "{chip}: the objects differ");
        let run = sandbox.sim("run k.s --grid 1 --arg u32:1 --arg u32=3 --json");
        assert_eq!(run.exits(0).json()["buffers"][0]["values"], json!([b'm']));
    }
}

#[test]
fn bits_that_the_hardware_ignores_do_not_spoil_a_listing() {
    // `v_mul_lo_i32 v0, v0, s4`, with 0 as a third source.
    let words = ".chip tahiti\n.words 0xd2d60000, 0x02000900, 0xbf810000\n";
    let sandbox = Sandbox::new(&[("words.s", words)]);
    let listing = sandbox.sim("dis words.s").exits(0).stdout;
    assert!(listing.lines().any(|line| line.trim_start().starts_with("v_mul_lo_i32 v0, v0, s4")));
    fs::write(sandbox.path("again.s"), listing).unwrap();
    let [first, again] = ["words", "again"].map(|name| {
        sandbox.sim(&format!("build {name}.s -o {name}.o")).exits(0);
        let bytes = fs::read(sandbox.path(&format!("{name}.o"))).unwrap();
        gcn::object::Object::from_elf(&bytes).unwrap().functions.remove(0).code
    });
    assert_eq!(first, again);
}

#[test]
fn bare_gcn_words_are_a_kernel() {
    let sandbox = Sandbox::new(&[]);
    let object = gcn::object::Object::from_listing(example("gfx1031"), None, None).unwrap();
    let bytes: Vec<_> =
        object.functions[0].code.iter().flat_map(|word| word.to_le_bytes()).collect();
    fs::write(sandbox.path("example.bin"), bytes).unwrap();
    let run = sandbox.sim("run example.bin --chip gfx1031 --grid 8 --group 8 --arg u32:8 --json");
    assert_eq!(run.exits(0).json()["buffers"][0]["values"], json!([0, 1, 0, 9, 0, 25, 0, 49]));
}

#[test]
#[ignore = "needs LLVM"]
fn what_compilers_write_is_an_input() {
    let source = "struct dim3 { unsigned x, y, z; };
    extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
    extern \"C\" __attribute__((global)) void squares(unsigned *out) {
        unsigned id = __builtin_amdgcn_workitem_id_x();
        if (id % 2) out[id] = id * id;
    }";
    let sandbox = Sandbox::new(&[("k.hip", source)]);
    let hip = "clang-19 -x hip --cuda-device-only -nogpuinc -nogpulib -O2 k.hip --offload-arch=";
    for (command, input) in [
        ("true", "k.hip --chip gfx1030"),
        ("true", "k.hip --chip gfx942 --compiler llc-22"),
        (&format!("{hip}gfx90a:xnack+ -S -o k.s"), "k.s"),
        (&format!("{hip}gfx1100 -mwavefrontsize64 -S -o k.s"), "k.s"),
        (&format!("{hip}gfx1201 --no-gpu-bundle-output -o k.hsaco"), "k.hsaco"),
        (&format!("{hip}gfx900,gfx1010 -o k.hipfb"), "k.hipfb --chip gfx1010"),
        (&format!("{hip}gfx906 --offload-host-device -c -o host.o"), "host.o"),
        (&format!("{hip}gfx1030 --no-gpu-bundle-output -c -emit-llvm -o k.bc"), "k.bc"),
    ] {
        let mut words = command.split(' ');
        let mut tool = Command::new(words.next().unwrap());
        assert!(tool.args(words).current_dir(sandbox.path("")).status().unwrap().success());
        let run = sandbox.sim(&format!("run {input} --grid 4 --group 4 --arg u32:4 --json"));
        assert_eq!(run.exits(0).json()["buffers"][0]["values"], json!([0, 1, 0, 9]), "{command}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn arguments_are_found_among_padded_user_sgprs() {
    let ir = "target triple = \"amdgcn--\"
        define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %value) {
          store i32 %value, ptr addrspace(1) %out
          ret void
        }";
    let sandbox = Sandbox::new(&[("k.ll", ir)]);
    for llc in ["llc-19", "llc-22", "llc-22 --llc-arg -O0"] {
        let launch = "--chip gfx1100 --grid 1 --arg u32:1 --arg u32=7 --json";
        let run = sandbox.sim(&format!("run k.ll --compiler {llc} {launch}"));
        assert_eq!(run.exits(0).json()["buffers"][0]["values"], json!([7]));
    }
}

#[test]
fn a_triple_may_name_the_chip() {
    let ir =
        "target triple = \"amdgpu10.30-amd-amdhsa\"\ndefine amdgpu_kernel void @k() {\nret void\n}";
    let listing = Sandbox::new(&[("k.ll", ir)]).sim("dis k.ll").exits(0).stdout;
    assert!(listing.starts_with(".chip gfx1030"), "{listing}");
}

#[test]
#[ignore = "needs LLVM"]
fn an_empty_shader_does_not_take_the_next_functions_code() {
    let ir = "define amdgpu_ps i32 @empty(i32 inreg %x) {\nret i32 %x\n}
              define i32 @next(i32 %x) {\nret i32 %x\n}";
    let run = Sandbox::new(&[("k.ll", ir)]).sim("dis k.ll --chip fiji --compiler llc-19");
    let listing = run.exits(0).stdout;
    let (empty, next) = listing.split_once(".function next").unwrap();
    assert!(!empty.contains("s_setpc") && next.contains("s_setpc"), "{listing}");
}

#[test]
#[ignore = "needs rocRAND"]
fn every_object_of_rocrand_loads_and_disassembles_whole() {
    let library = fs::read("/usr/lib/x86_64-linux-gnu/librocrand.so").unwrap();
    let mut objects = 0;
    for bundle in gcn::object::bundle::in_file(&library) {
        for entry in gcn::object::bundle::entries(bundle).unwrap() {
            let object = gcn::object::Object::from_elf(&bundle[entry.place]).unwrap();
            let codec = gcn::Codec::new(&object.target).unwrap();
            for function in &object.functions {
                let mut words = &function.code[..];
                while !words.is_empty() {
                    let (inst, length) = codec.decode(words).unwrap();
                    assert!(!codec.display(&inst).is_empty());
                    assert_eq!(codec.encode(&inst).unwrap().len(), length);
                    words = &words[length..];
                }
            }
            let (kernel, _) = object.entries().next().unwrap();
            wavesim_core::gcn::program(&object, &kernel.name, &object.target).unwrap();
            objects += 1;
        }
    }
    assert!(objects >= 6, "{objects}");
}

#[test]
fn machine_code_remembers_which_parameters_are_floats() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, <2 x float> %pair) {
        store <2 x float> %pair, ptr addrspace(1) %out
        ret void
    }";
    let sandbox = Sandbox::new(&[("k.ll", ir)]);
    sandbox.sim("build k.ll --chip gfx900 -o k.o").exits(0);
    fs::write(sandbox.path("k.s"), sandbox.sim("dis k.o").exits(0).stdout).unwrap();
    for file in ["k.o", "k.s"] {
        let run =
            |pair| sandbox.sim(&format!("run {file} --grid 1 --arg f32:2 --arg {pair} --json"));
        assert_eq!(run("f32=7,8").exits(0).json()["buffers"][0]["values"], json!([7.0, 8.0]));
        assert!(run("u32=7,8").exits(2).stdout.contains("takes f32, not u32"));
    }
}

/// 1.5 is 0x3c as the Open Compute Project has it, and 0x44 with CDNA 3's greater bias.
#[test]
fn a_float_of_8_bits_is_of_the_chips_own_kind() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %both, i8 %x) {
        %old = load i8, ptr addrspace(1) %both
        store i8 %old, ptr addrspace(1) %out
        store i8 %x, ptr addrspace(1) %both
        ret void
    }";
    let sandbox = Sandbox::new(&[("k.ll", ir)]);
    for (chip, bits) in [("gfx950", 0x3c), ("gfx942", 0x44)] {
        let arguments = "--arg u8:1 --arg f8e4m3:1=1.5 --arg f8e4m3=-3";
        let report = sandbox
            .sim(&format!("run k.ll --chip {chip} --grid 1 {arguments} --json"))
            .exits(0)
            .json();
        assert_eq!(report["buffers"][0]["values"], json!([bits]));
        assert_eq!(report["buffers"][1]["values"], json!([-3.0]));
    }
}
