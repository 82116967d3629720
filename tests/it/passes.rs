//! Runs the files of `tests/passes`.
//!
//! A file's `# BUILD:` line gives options for `sim build`. Each `# CHECK:` is a line that the output
//! must have, after the one before; each `# NEXT:` is the very next line; `# ERROR:` is part of a
//! refusal. A `*` stands for any text.

use std::fs;
use std::path::Path;

use crate::common::Sandbox;

fn matches(line: &str, pattern: &str) -> bool {
    pattern.split('*').try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

fn check(name: &str, text: &str) {
    let directives = || text.lines().filter_map(|line| line.strip_prefix("# ")?.split_once(": "));
    let find = |wanted| directives().find(|&(kind, _)| kind == wanted).map(|(_, rest)| rest);
    let sandbox = Sandbox::new(&[("in.mir", text)]);
    let built = sandbox.sim(&format!("build in.mir -o out.mir {}", find("BUILD").unwrap()));
    if let Some(error) = find("ERROR") {
        let message = built.exits(2).stderr;
        return assert!(matches(&message, error), "{name}: {message}");
    }
    built.exits(0);
    let output = fs::read_to_string(sandbox.path("out.mir")).unwrap();
    let mut lines = output.lines().filter(|line| !line.starts_with('#'));
    assert!(find("CHECK").is_some(), "{name} checks nothing");
    for (kind, pattern) in directives() {
        let found = match kind {
            "CHECK" => lines.any(|line| matches(line, pattern)),
            "NEXT" => lines.next().is_some_and(|line| matches(line, pattern)),
            _ => continue,
        };
        assert!(found, "{name}: no `{pattern}` at its place in\n{output}");
    }
}

fn check_folder(family: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes").join(family);
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        check(&file.display().to_string(), &fs::read_to_string(&file).unwrap());
    }
}

#[test]
fn each_r600_pass_gives_the_expected_mir() {
    check_folder("r600");
}

#[test]
fn each_gcn_pass_gives_the_expected_mir() {
    check_folder("gcn");
}
