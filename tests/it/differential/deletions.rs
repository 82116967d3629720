//! Deletes one wait or `s_nop` at a time from llc's code for random kernels, and counts how often
//! `check` notices.

use std::fs;

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;
use wavesim_isa::Family;

use super::case::{Case, Population};
use super::form::front_end;
use super::matrix::{PRELUDE, fresh_directory};
use super::tools::Invocation;
use crate::common::setting;

const CHIPS: [&str; 11] = [
    "tahiti", "hawaii", "fiji", "gfx900", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030",
    "gfx1100", "gfx1201",
];
const DELETIONS_FOR_EACH_KERNEL: usize = 4;

/// For each deletion from one kernel, whether it was noticed.
fn deletions(seed: u64) -> Vec<bool> {
    let directory = &fresh_directory(&format!("deletions/{seed}"));
    let case = Case::new(Population::Structured, seed);
    let chip = CHIPS[seed as usize % CHIPS.len()];
    let version = if seed.is_multiple_of(2) || chip == "gfx950" { 22 } else { 19 };
    fs::write(directory.join("k.cl"), format!("{PRELUDE}{}", case.source)).unwrap();
    let ir = front_end(directory, "k", Family::Gcn, "-O2");
    let line = format!("llc-{version} -mcpu={chip} {ir} -o -");
    let listing = String::from_utf8(Invocation { directory, line }.run().unwrap()).unwrap();
    let check = |text: String| {
        fs::write(directory.join("k.s"), text).unwrap();
        let line = format!("sim check {ir} k.s --chip {chip} --threads 1");
        Invocation { directory, line }
    };
    let whole = check(listing.clone());
    assert_ne!(whole.output().status.code(), Some(1), "kernel {seed}: {}", whole.line);

    let lines: Vec<_> = listing.lines().map(str::trim).collect();
    let is_wait = |&at: &usize| lines[at].starts_with("s_nop") || lines[at].starts_with("s_wait");
    let waits: Vec<_> = (0..lines.len()).filter(is_wait).collect();
    let is_noticed = |&at: &usize| {
        let rest = [&lines[..at], &lines[at + 1..]].concat();
        let is_noticed = check(rest.join("\n") + "\n").output().status.code() == Some(1);
        if !is_noticed {
            println!(
                "kernel {seed}, {chip}, llc {version}: {}",
                lines[at - 1..=at + 1].join(" | ")
            );
        }
        is_noticed
    };
    let random = &mut Random::seed_from_u64(seed);
    waits.sample(random, DELETIONS_FOR_EACH_KERNEL).map(is_noticed).collect()
}

#[test]
#[ignore = "needs LLVM"]
fn a_deleted_wait_is_noticed() {
    let first = setting("WAVESIM_SEED").unwrap_or(0);
    let seeds = first..first + setting("WAVESIM_CASES").unwrap_or(CHIPS.len() as u64);
    let all: Vec<_> = seeds.into_par_iter().flat_map(deletions).collect();
    let noticed = all.iter().filter(|&&is_noticed| is_noticed).count();
    println!("{noticed} of {} deletions are noticed", all.len());
    assert!(10 * noticed >= 8 * all.len());
}
