//! Listings, objects and bare words on the command line.

use std::fs;

use serde_json::json;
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
