//! Nothing is lost: no output replaces an input or another output, under any name.

use std::fs;
use std::os::unix::fs::symlink;

use super::{TRIPLE, expecting, refuses};
use crate::common::Sandbox;

const LAUNCH: &str = r#"(
    target: (chip_file: "my.chip"),
    launch: (grid: [1], args: ["u32:1", "u32@in.bin"]),
    expect: [(arg: 0, file: "right.bin")],
)"#;

#[test]
fn no_output_replaces_an_input() {
    let chip = Sandbox::new(&[]).sim("chips tahiti").stdout;
    let inputs = [
        ("k.ll", TRIPLE),
        ("k.ron", LAUNCH),
        ("my.chip", &chip),
        ("in.bin", "\x02\0\0\0"),
        ("right.bin", "\x06\0\0\0"),
    ];
    let sandbox = Sandbox::new(&inputs);
    sandbox.sim("run k.ll").exits(0);
    let outputs = [
        ("run k.ll --save 0=", "bin"),
        ("run k.ll --trace ", "json"),
        ("run k.ll --write-launch ", "ron"),
        ("debug k.ll --batch /dev/null --save 0=", "bin"),
        ("build k.ll -o ", "s"),
        ("test k.ron --junit ", "xml"),
    ];
    for (input, text) in inputs {
        for (command, extension) in outputs {
            let [soft, hard] = ["soft", "hard"].map(|name| format!("{name}.{extension}"));
            symlink(input, sandbox.path(&soft)).unwrap();
            fs::hard_link(sandbox.path(input), sandbox.path(&hard)).unwrap();
            for name in [soft, hard] {
                refuses(&sandbox, &format!("{command}./{name}"), "would replace the input");
                fs::remove_file(sandbox.path(&name)).unwrap();
            }
            assert_eq!(fs::read_to_string(sandbox.path(input)).unwrap(), text);
        }
    }
}

#[test]
fn two_outputs_are_never_one_file() {
    let sandbox = Sandbox::new(&[("k.ll", TRIPLE)]);
    symlink("a.bin", sandbox.path("link.bin")).unwrap();
    for second in ["--save 1=./a.bin", "--save 1=link.bin", "--trace a.bin", "--write-launch a.bin"]
    {
        refuses(&sandbox, &format!("run k.ll --save 0=a.bin {second}"), "are one file");
        assert!(!sandbox.path("a.bin").exists());
    }
    sandbox.sim("run k.ll --save 0=/dev/null --save 1=/dev/null").exits(0);
}

#[test]
fn an_earlier_output_is_replaced() {
    let sandbox = Sandbox::new(&[("k.ll", TRIPLE), ("k.ron", &expecting(6)), ("a.bin", "old")]);
    sandbox.sim("run k.ll --save 0=a.bin").exits(0);
    assert_eq!(fs::read(sandbox.path("a.bin")).unwrap(), [6, 0, 0, 0]);
}

#[test]
fn a_written_launch_file_keeps_the_expected_results_that_hold() {
    let sandbox = Sandbox::new(&[("k.ll", TRIPLE), ("k.ron", &expecting(5))]);
    refuses(&sandbox, "run k.ll --grid 64 --write-launch k.ron", "would replace the input");
    sandbox.sim("run k.ll --kernel k --chip gfx1031 --write-launch copy.ron").exits(1);
    sandbox.sim("run k.ll --launch copy.ron").exits(1);
}

#[test]
#[ignore = "needs clang-19 and libclc"]
fn no_output_replaces_a_header() {
    let files = [("k.cl", "#include \"table.dat\"\nkernel void k(global int *o) { *o = N; }")];
    let sandbox = Sandbox::new(&files);
    fs::write(sandbox.path("table.dat"), "#define N 4").unwrap();
    refuses(&sandbox, "run k.cl --save 0=table.dat", "would replace the input");
}

#[test]
#[cfg(unix)]
#[ignore = "needs clang 19, libclc, llc 19 and llvm-mc"]
fn no_output_replaces_what_a_tool_reads_or_a_report_quotes() {
    use std::os::unix::fs::PermissionsExt;
    let files = [
        ("k.s", ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"\n.include \"outer.s\""),
        ("outer.s", ".include \"inner.s\""),
        ("inner.s", ".type f,@function\nf: s_endpgm\n.size f,4"),
        ("k.cl", "kernel void k(global int *out) { *out = 1; }"),
        ("my-llc", "#!/bin/sh\nexec llc-19 \"$@\""),
    ];
    let sandbox = Sandbox::new(&files);
    std::fs::set_permissions(sandbox.path("my-llc"), PermissionsExt::from_mode(0o755)).unwrap();
    sandbox.sim("build k.cl -o k.ll").exits(0);
    for command in [
        "build k.s -o inner.s",
        "run k.ll --profile --trace k.cl",
        "run k.ll --compiler ./my-llc --trace my-llc",
    ] {
        let refused = sandbox.sim(command).exits(2);
        assert!(refused.stderr.contains("would replace the input"), "{command}: {refused:?}");
    }
    for (name, text) in files {
        assert_eq!(std::fs::read_to_string(sandbox.path(name)).unwrap(), text);
    }
}
