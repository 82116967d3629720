//! Runs random cases in several variants, and compares each with the same code on the host.
//!
//! Cases go through the compilers in batches, as starting one costs more than a case does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rayon::prelude::*;
use serde_json::Value;

use super::case::{Case, Population, Results};
use super::form::{Form, Target, Variant};
use super::llc_faults;
use super::tools::{Failure, Invocation};
use crate::common::setting;

const BATCH_SIZE: usize = 10;
pub const PRELUDE: &str = include_str!("prelude.h");
const HOST: &str = include_str!("host.h");

pub struct Matrix {
    pub name: &'static str,
    pub population: Population,
    /// The number of cases unless `WAVESIM_CASES` asks for another.
    pub sample: u64,
    /// Each case runs on one target of each list; the batches take turns.
    pub targets: Vec<Vec<Target>>,
    pub forms: Vec<Form>,
}

/// How one case fared in one variant.
pub struct Run {
    pub case: String,
    pub variant: Variant,
    pub verdict: Verdict,
}

pub enum Verdict {
    /// It gave the host's results, in this many instructions if it ran alone.
    Agrees(Option<u64>),
    /// llc crashed or refused.
    NotCompiled(Failure),
    /// It fails, and the text of llc's MIR shows that this pass broke it.
    Miscompiled(&'static str),
    Fails(Failure),
}

/// How many runs had each verdict.
#[derive(Default)]
struct Tally {
    agree: usize,
    not_compiled: usize,
    miscompiled: usize,
    fail: usize,
}

impl Tally {
    fn count(&mut self, verdict: &Verdict) {
        *match verdict {
            Verdict::Agrees(_) => &mut self.agree,
            Verdict::NotCompiled(_) => &mut self.not_compiled,
            Verdict::Miscompiled(_) => &mut self.miscompiled,
            Verdict::Fails(_) => &mut self.fail,
        } += 1;
    }
}

/// An empty directory that outlives the test.
pub fn fresh_directory(name: &str) -> PathBuf {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("differential").join(name);
    if directory.exists() {
        fs::remove_dir_all(&directory).unwrap();
    }
    fs::create_dir_all(&directory).unwrap();
    directory
}

/// Whether `WAVESIM_ONLY` lets a variant run.
pub fn is_selected(variant: Variant) -> bool {
    env::var("WAVESIM_ONLY").map_or(true, |part| variant.to_string().contains(&part))
}

impl Matrix {
    /// Runs everything, prints a summary, and panics unless every run that llc compiles agrees.
    pub fn check(&self) -> Vec<Run> {
        let first = setting("WAVESIM_SEED").unwrap_or(0);
        let seeds: Vec<_> =
            (first..first + setting("WAVESIM_CASES").unwrap_or(self.sample)).collect();
        let runs: Vec<_> =
            seeds.par_chunks(BATCH_SIZE).flat_map(|seeds| self.run_batch(seeds)).collect();

        let (mut by_form, mut total) = (BTreeMap::<String, Tally>::new(), Tally::default());
        for Run { variant, verdict, .. } in &runs {
            by_form.entry(variant.form.to_string()).or_default().count(verdict);
            total.count(verdict);
        }
        for (form, Tally { agree, not_compiled, miscompiled, fail }) in &by_form {
            println!(
                "{}: {form}: {agree} agree, {not_compiled} not compiled by llc, \
                 {miscompiled} miscompiled by llc, {fail} fail",
                self.name
            );
        }
        assert_eq!(total.fail, 0, "some runs fail");
        let lost = total.not_compiled + total.miscompiled;
        assert!(total.agree > 4 * lost, "llc compiles too few of the cases");
        runs
    }

    fn run_batch(&self, seeds: &[u64]) -> Vec<Run> {
        let directory = fresh_directory(&format!("{}/{}", self.name, seeds[0]));
        let cases = seeds.iter().map(|&seed| Case::new(self.population, seed)).collect();
        let batch = Batch::new(&directory, cases);
        let turn = seeds[0] as usize / BATCH_SIZE;
        let targets = self.targets.iter().map(|choices| choices[turn % choices.len()]);
        let variants =
            targets.flat_map(|target| self.forms.iter().map(move |&form| Variant { form, target }));
        let runs: Vec<_> =
            variants.filter(|v| v.exists() && is_selected(*v)).flat_map(|v| batch.run(v)).collect();
        for Run { case, variant, verdict } in &runs {
            match verdict {
                Verdict::Agrees(_) => {}
                Verdict::NotCompiled(failure) => {
                    println!("skipped {case} as {variant}: {failure:?}")
                }
                Verdict::Miscompiled(pass) => println!("llc breaks {case} as {variant} in {pass}"),
                Verdict::Fails(failure) => println!("FAILED {case} as {variant}: {failure:?}"),
            }
        }
        if runs.iter().all(|run| matches!(run.verdict, Verdict::Agrees(_))) {
            fs::remove_dir_all(&directory).unwrap();
        }
        runs
    }
}

/// Some cases, in a directory with their sources, inputs and expected results.
struct Batch<'a> {
    directory: &'a Path,
    cases: Vec<(Case, Results)>,
}

impl<'a> Batch<'a> {
    fn new(directory: &'a Path, cases: Vec<Case>) -> Self {
        let write = |name: &str, text: &str| fs::write(directory.join(name), text).unwrap();
        let sources: String = cases.iter().map(|case| case.source.as_str()).collect();
        let calls: String = cases.iter().map(|case| case.host_call() + "\n").collect();
        write("all.cl", &format!("{PRELUDE}{sources}"));
        write("host.c", &format!("{HOST}#include \"all.cl\"\nint main(void) {{\n{calls}}}\n"));
        let run = |line: &str| Invocation { directory, line: line.to_owned() }.run().unwrap();
        run("cc -w -fsigned-char -fno-strict-aliasing host.c -o host");
        let output = String::from_utf8(run("./host")).unwrap();
        assert_eq!(output.lines().count(), cases.len());
        let prepare = |(case, line): (Case, &str)| {
            write(&format!("{}.cl", case.name), &format!("{PRELUDE}{}", case.source));
            write(&format!("{}.expected", case.name), line);
            case.write_input(directory);
            (case, line.split_whitespace().map(|word| word.parse().ok()).collect())
        };
        Self { directory, cases: cases.into_iter().zip(output.lines()).map(prepare).collect() }
    }

    /// Where the batch does not compile, or cannot be one file, each case is compiled alone.
    fn run(&self, variant: Variant) -> Vec<Run> {
        let can_share = !matches!(variant.form, Form::Words(_));
        let shared = can_share.then(|| variant.make(self.directory, "all").ok()).flatten();
        // Reading the MIR of a whole batch costs more than running a case, so it is read once.
        let together = shared.as_ref().filter(|_| variant.is_si_mir());
        if together.is_some_and(|file| self.all_agree(file, variant)) {
            let run = |(case, _): &(Case, _)| Run {
                case: case.name.clone(),
                variant,
                verdict: Verdict::Agrees(None),
            };
            return self.cases.iter().map(run).collect();
        }
        let file_of =
            |case: &str| shared.clone().map_or_else(|| variant.make(self.directory, case), Ok);
        let run = |(case, expected): &(Case, Results)| {
            let verdict = match file_of(&case.name) {
                Ok(file) => (variant.ways().iter())
                    .try_fold(None, |_, way| {
                        self.judge(&file, case, expected, variant, way).map(Some)
                    })
                    .map_or_else(|failure| self.blame(case, variant, failure), Verdict::Agrees),
                Err(failure) if variant.form == Form::Source => Verdict::Fails(failure),
                Err(failure) => Verdict::NotCompiled(failure),
            };
            Run { case: case.name.clone(), variant, verdict }
        };
        let mut runs: Vec<_> = self.cases.iter().map(run).collect();
        let agrees = |run: &Run| matches!(run.verdict, Verdict::Agrees(_));
        assert!(together.is_none() || !runs.iter().all(agrees), "{variant} fails only as a batch");
        let objects = if shared.is_some() { 1 } else { runs.len() };
        for run in runs.iter_mut().take(objects).filter(|_| matches!(variant.form, Form::Object(_)))
        {
            if !matches!(run.verdict, Verdict::NotCompiled(_))
                && let Ok(file) = file_of(&run.case)
                && let Err(failure) = super::round_trip::check(self.directory, &file)
            {
                run.verdict = Verdict::Fails(failure);
            }
        }
        runs
    }

    /// Whether every kernel of `file` gives the host's results, all from one launch file.
    fn all_agree(&self, file: &str, variant: Variant) -> bool {
        let entries: Vec<_> =
            self.cases.iter().map(|(case, words)| case.launch_entries(words)).collect();
        let [buffers, steps, expect] =
            [0, 1, 2].map(|part| entries.iter().map(|each| &*each[part]).collect::<String>());
        let launch = format!("(buffers: {{{buffers}}}, steps: [{steps}], expect: [{expect}])");
        fs::write(self.directory.join("batch.ron"), launch).unwrap();
        let agrees = |way| self.sim_run(file, variant, &format!("--launch batch.ron {way}")).run();
        variant.ways().iter().all(|way| agrees(way).is_ok())
    }

    fn sim_run(&self, file: &str, variant: Variant, options: &str) -> Invocation<'a> {
        let target = variant.target_options();
        let extra = env::var("WAVESIM_OPTIONS").unwrap_or_default();
        let line = format!("sim run {file} {target} --no-timing --threads 1 {options} {extra}");
        Invocation { directory: self.directory, line }
    }

    fn blame(&self, case: &Case, variant: Variant, failure: Failure) -> Verdict {
        let pass = llc_faults::guilty_pass(self.directory, &case.name, variant);
        let pass = pass.or_else(|| llc_faults::guilty_ir_pass(self.directory, case, variant));
        pass.map_or(Verdict::Fails(failure), Verdict::Miscompiled)
    }

    /// Runs a case from a file, and returns the number of instructions if the results are right.
    fn judge(
        &self,
        file: &str,
        case: &Case,
        expected: &Results,
        variant: Variant,
        way: &str,
    ) -> Result<u64, Failure> {
        let function = match variant.form {
            Form::Words(_) => format!("--stage {}", case.stage),
            _ => format!("--kernel {}", case.name),
        };
        let strict = if variant.form.is_ours() { "--strict" } else { "" };
        let options = format!("{function} {} --json {strict} {way}", case.launch());
        let invocation = self.sim_run(file, variant, &options);
        let output = invocation.output();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        if let Some(message) = report["fault"]["message"].as_str() {
            return Err(invocation.failure(format!(
                "{}: {}",
                report["fault"]["kind"],
                message.replace('\n', " ")
            )));
        } else if !output.status.success() {
            return Err(invocation.failure_of(&output));
        }
        let results = case.results(&report);
        match (0..expected.len().max(results.len())).find(|&i| results.get(i) != expected.get(i)) {
            None => Ok(report["wave_instructions"].as_u64().unwrap()),
            Some(i) => {
                let [got, wanted] =
                    [&results, expected].map(|words| words.get(i).copied().flatten());
                Err(invocation.failure(format!("word {i} is {got:?}, and on the host {wanted:?}")))
            }
        }
    }
}
