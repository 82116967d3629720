//! R600-family listings, objects and bare words on the command line.

use std::fs;

use serde_json::json;
use wavesim_isa::r600::Object;

use crate::common::Sandbox;

/// The first example of the manual's page on listings.
fn example() -> &'static str {
    include_str!("../../docs/listings.md").split("```").nth(1).unwrap()
}

#[test]
fn the_documented_example_runs_as_a_listing_an_object_and_bare_words() {
    let sandbox = Sandbox::new(&[("example.s", example())]);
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
