//! Differential tests: `sim` against the same code run on the host, in every form that a user
//! may bring it in. `docs/differential-tests.md` says how to run more than the default sample.

mod benchmarks;
mod case;
mod deletions;
mod form;
mod generate;
mod llc_faults;
mod matrix;
mod round_trip;
mod tools;

use benchmarks::Benchmark;
use case::Population;
use form::{Form, Llc, Target, Variant};
use matrix::{Matrix, Run, Verdict, fresh_directory};

const LLC_19: Llc = Llc(19);
const WAVE64: Target = Target("gfx1031", Some(64));
/// GCN chips that `--gen` does not name.
const OTHER_CHIPS: &str = "hawaii fiji gfx900 gfx90a gfx942 gfx950 gfx1010 gfx1100 gfx1201";

fn chips(names: &'static str) -> Vec<Target> {
    names.split(' ').map(|name| Target(name, None)).collect()
}

fn every(targets: Vec<Target>) -> Vec<Vec<Target>> {
    targets.into_iter().map(|target| vec![target]).collect()
}

fn from_both_versions<const N: usize>(forms: impl Fn(Llc) -> [Form; N]) -> Vec<Form> {
    [LLC_19, Llc(22)].into_iter().flat_map(forms).collect()
}

fn r600_forms() -> Vec<Form> {
    from_both_versions(|llc| {
        let after = |pass| Form::After(llc, pass);
        [
            Form::Object(llc),
            after("finalize-isel"),
            after("block-placement"),
            Form::Before(llc, "r600cf"),
        ]
    })
}

fn si_mir_forms() -> Vec<Form> {
    let passes = ["finalize-isel", "si-lower-control-flow", "postrapseudos"];
    from_both_versions(|llc| passes.map(|pass| Form::After(llc, pass)))
}

#[test]
#[ignore = "needs LLVM"]
fn random_r600_kernels() {
    let targets = vec![chips("redwood cayman cedar cypress barts sumo juniper turks caicos")];
    let population = Population::Structured;
    Matrix { name: "r600", population, sample: 10, targets, forms: r600_forms() }.check();
}

#[test]
#[ignore = "needs LLVM"]
fn random_r600_shaders() {
    let targets = vec![chips("rv670 rs880 r630 r600"), chips("rv770 rv710 rv730")];
    let forms = [r600_forms(), vec![Form::Words(LLC_19)]].concat();
    Matrix { name: "shaders", population: Population::Shaders, sample: 4, targets, forms }.check();
}

#[test]
#[ignore = "needs LLVM"]
fn random_gcn_kernels() {
    let targets = vec![chips("tahiti"), vec![Target("gfx1031", None), WAVE64]];
    let mut forms = si_mir_forms();
    forms.extend(from_both_versions(|llc| {
        [Form::Object(llc), Form::Unoptimized(llc), Form::Before(llc, "si-lower-control-flow")]
    }));
    Matrix { name: "gcn", population: Population::Structured, sample: 3, targets, forms }.check();
}

#[test]
#[ignore = "needs LLVM"]
fn random_gcn_kernels_from_other_stages() {
    let targets = vec![chips("tahiti"), vec![Target("gfx1031", None), WAVE64]];
    let passes = [
        "si-fix-sgpr-copies",
        "machine-sink",
        "register-coalescer",
        "si-optimize-exec-masking-pre-ra",
        "si-lower-sgpr-spills",
        "si-optimize-exec-masking",
        "branch-relaxation",
    ];
    let forms = from_both_versions(|llc| passes.map(|pass| Form::After(llc, pass)));
    Matrix { name: "stages", population: Population::Structured, sample: 2, targets, forms }
        .check();
}

#[test]
#[ignore = "needs LLVM"]
fn random_kernels_as_mir_of_other_chips() {
    let (targets, population) = (every(chips(OTHER_CHIPS)), Population::Structured);
    Matrix { name: "mir", population, sample: 2, targets, forms: si_mir_forms() }.check();
}

#[test]
#[ignore = "needs LLVM"]
fn random_kernels_as_objects_of_other_chips() {
    let wave64 = ["gfx1010", "gfx1100", "gfx1201"].map(|chip| Target(chip, Some(64)));
    let targets = [every(chips(OTHER_CHIPS)), vec![wave64.into()]].concat();
    let forms = from_both_versions(|llc| [Form::Object(llc), Form::Unoptimized(llc)]);
    Matrix { name: "objects", population: Population::Structured, sample: 2, targets, forms }
        .check();
}

#[test]
#[ignore = "needs LLVM"]
fn random_kernels_through_our_backend() {
    let mut targets = every(chips("rv670 rv770 redwood barts cayman tahiti"));
    targets.push(vec![Target("gfx1031", None), WAVE64]);
    let forms = vec![Form::Source, Form::Generic(LLC_19)];
    Matrix { name: "backend", population: Population::HalfTangles, sample: 6, targets, forms }
        .check();
}

#[test]
#[ignore = "needs LLVM"]
fn random_kernels_through_our_backend_on_other_chips() {
    let wave64 = ["gfx1010", "gfx1100", "gfx1201"].map(|chip| Target(chip, Some(64)));
    let targets = [every(chips(OTHER_CHIPS)), vec![wave64.into()]].concat();
    let (population, forms) = (Population::HalfTangles, vec![Form::Source]);
    Matrix { name: "backend-other", population, sample: 2, targets, forms }.check();
}

#[test]
#[ignore = "needs LLVM"]
fn checksums_on_r600_chips() {
    let forms = [Form::Object(LLC_19), Form::After(LLC_19, "finalize-isel")];
    benchmarks::check("checksums-r600", &chips("cedar redwood cypress barts cayman"), &forms);
}

#[test]
#[ignore = "needs LLVM"]
fn checksums_on_gcn_chips() {
    let forms = [Form::Object(LLC_19), Form::After(LLC_19, "finalize-isel")];
    benchmarks::check("checksums-gcn", &[chips("tahiti gfx1031"), vec![WAVE64]].concat(), &forms);
}

#[test]
#[ignore = "needs LLVM"]
fn checksums_on_other_chips() {
    let forms = [Form::Object(Llc(22))];
    benchmarks::check("checksums-other", &chips(OTHER_CHIPS), &forms);
}

#[test]
#[ignore = "needs LLVM"]
fn checksums_through_our_backend() {
    benchmarks::check(
        "checksums-backend",
        &chips("redwood cayman tahiti gfx1031"),
        &[Form::Source],
    );
}

/// The chips on which our code is compared with llc's.
const COMPARED_CHIPS: &str = "cypress tahiti gfx1031";
const COMPARED_FORMS: [Form; 2] = [Form::Source, Form::Object(LLC_19)];

/// Checks the geometric mean of some pairs of instruction counts, ours and llc's.
fn assert_economical(what: &str, counts: &[[u64; 2]]) {
    const MOST: f64 = 1.25;
    let logarithms = counts.iter().map(|&[ours, llc]| (ours as f64 / llc as f64).ln());
    let mean = (logarithms.sum::<f64>() / counts.len() as f64).exp();
    println!("{what}: {mean:.3} times the instructions of llc, over {} kernels", counts.len());
    assert!(mean <= MOST, "{what}");
}

#[test]
#[ignore = "needs LLVM"]
fn economy_on_random_kernels() {
    let (targets, population) = (every(chips(COMPARED_CHIPS)), Population::Structured);
    let runs =
        Matrix { name: "economy", population, sample: 10, targets, forms: COMPARED_FORMS.into() }
            .check();
    for Target(chip, _) in chips(COMPARED_CHIPS) {
        let count = |case: &str, form| {
            let is_wanted = |run: &&Run| {
                run.case == case && run.variant.form == form && run.variant.target.0 == chip
            };
            match runs.iter().find(is_wanted)?.verdict {
                Verdict::Agrees(instructions) => instructions,
                _ => None,
            }
        };
        let cases = runs
            .iter()
            .filter(|run| run.variant.form == Form::Source && run.variant.target.0 == chip);
        let pair = |run: &Run| {
            Some([count(&run.case, Form::Source)?, count(&run.case, Form::Object(LLC_19))?])
        };
        assert_economical(chip, &cases.filter_map(pair).collect::<Vec<_>>());
    }
}

#[test]
#[ignore = "needs LLVM"]
fn economy_on_benchmarks() {
    let directory = fresh_directory("economy-benchmarks");
    for target in chips(COMPARED_CHIPS) {
        let counts = |benchmark: Benchmark| {
            COMPARED_FORMS.map(|form| benchmark.instructions(&directory, Variant { form, target }))
        };
        assert_economical(target.0, &Benchmark::all().map(counts).collect::<Vec<_>>());
    }
}
