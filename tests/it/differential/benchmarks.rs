//! The four benchmark kernels, against the checksums of their results on PoCL.

use std::fs;
use std::path::Path;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::form::{Form, Target, Variant};
use super::matrix::{fresh_directory, is_selected};
use super::tools::{Failure, Invocation};
use crate::common::setting;

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kernels");

/// A row of `launches.tsv`.
#[derive(Clone, Copy)]
pub struct Benchmark {
    pub name: &'static str,
    grid: &'static str,
    group: &'static str,
    arguments: &'static str,
    /// The start of the SHA-256 of the first buffer.
    checksum: &'static str,
}

impl Benchmark {
    pub fn all() -> impl Iterator<Item = Self> {
        include_str!("../../../benches/kernels/launches.tsv").lines().skip(1).map(|row| {
            let columns: Vec<_> = row.split('\t').collect();
            let [name, grid, group, arguments, checksum] = columns.try_into().unwrap();
            Self { name, grid, group, arguments, checksum }
        })
    }

    fn invocation<'a>(
        self,
        directory: &'a Path,
        variant: Variant,
        options: &str,
    ) -> Result<Invocation<'a>, Failure> {
        let source = format!("{}.cl", self.name);
        fs::copy(Path::new(KERNELS).join(&source), directory.join(&source)).unwrap();
        let file = if variant.form == Form::Source {
            source
        } else {
            variant.make(directory, self.name)?
        };
        let (target, group) = (variant.target_options(), self.group);
        let arguments = self.arguments.replace(' ', " --arg ");
        let line = format!(
            "sim run {file} {target} --group {group} --arg {arguments} --no-timing {options}"
        );
        Ok(Invocation { directory, line })
    }

    fn check(self, directory: &Path, variant: Variant) -> Result<(), Failure> {
        for way in variant.ways() {
            let options = format!("--grid {} --save 0=out.raw {way}", self.grid);
            let invocation = self.invocation(directory, variant, &options)?;
            invocation.run()?;
            let digest = Sha256::digest(fs::read(directory.join("out.raw")).unwrap());
            let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
            if !digest.starts_with(self.checksum) {
                return Err(invocation.failure(format!("checksum {digest}")));
            }
        }
        Ok(())
    }

    /// The instructions that the first work-group executes.
    pub fn instructions(self, directory: &Path, variant: Variant) -> u64 {
        let options = format!("--grid {} --json", self.group);
        let output = self.invocation(directory, variant, &options).unwrap().run().unwrap();
        serde_json::from_slice::<Value>(&output).unwrap()["wave_instructions"].as_u64().unwrap()
    }
}

/// Checks a seeded choice among the kernels in every form on every target: `WAVESIM_CASES` of
/// them, or one, since each takes seconds.
pub fn check(name: &str, targets: &[Target], forms: &[Form]) {
    let variants =
        targets.iter().flat_map(|&target| forms.iter().map(move |&form| Variant { form, target }));
    let mut runs: Vec<_> = variants
        .filter(|variant| is_selected(*variant))
        .flat_map(|variant| Benchmark::all().map(move |benchmark| (benchmark, variant)))
        .collect();
    runs.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(setting("WAVESIM_SEED").unwrap_or(0)));
    runs.truncate(setting("WAVESIM_CASES").unwrap_or(1) as usize);

    let directory = fresh_directory(name);
    let mut failures = 0;
    for (benchmark, variant) in &runs {
        if let Err(failure) = benchmark.check(&directory, *variant) {
            println!("FAILED {} as {variant}: {failure:?}", benchmark.name);
            failures += 1;
        }
    }
    println!("{name}: {} checksums agree, {failures} fail", runs.len() - failures);
    assert_eq!(failures, 0);
}
