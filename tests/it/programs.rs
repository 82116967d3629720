//! The examples in `programs/`.

use crate::common::Sandbox;

#[test]
fn the_programs_pass_on_every_chip() {
    let report = Sandbox::new(&[]).sim("test $ROOT/programs --all-chips --strict").exits(0).stdout;
    // Seven chips have neither local memory nor atomics, and three have no pixel shaders.
    assert!(report.contains("628 passed, 0 failed, 17 skipped"), "{report}");
}

#[test]
fn each_hazard_program_faults_as_its_comment_says() {
    for kind in ["cf-alu-bug", "cayman-loop-bug", "stack-overflow"] {
        let text =
            std::fs::read_to_string(format!("{}/programs/{kind}.mir", env!("CARGO_MANIFEST_DIR")))
                .unwrap();
        let command = text.lines().find_map(|line| line.strip_prefix("#   sim ")).unwrap();
        let command = command.replace("programs/", "$ROOT/programs/");
        assert_eq!(
            Sandbox::new(&[]).sim(&format!("{command} --json")).exits(1).json()["fault"]["kind"],
            kind
        );
    }
}

#[test]
fn the_reference_gives_the_small_programs_their_expected_results() {
    let small =
        ["collatz", "crc", "digits", "histogram", "irreducible", "reduction", "saxpy", "sort"];
    for name in small {
        Sandbox::new(&[]).sim(&format!("run --reference $ROOT/programs/{name}.mir")).exits(0);
    }
}
