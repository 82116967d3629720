//! Runs the microbenchmarks of `benches/timing`, and checks the table of `docs/timing.md`.

use std::fs;

use wavesim_driver::{Settings, Source};
use wavesim_isa::Chip;
use wavesim_isa::chip::timing::Provenance::User;

use super::Case;
use crate::common::Sandbox;

/// How far a prediction may lie from its measurement.
const TOLERANCE: f64 = 0.15;

/// The multiply-adds of one work-item, over all components of its vector.
const STEPS: u32 = 2048;

/// One row of a table.
struct Row {
    chip: &'static str,
    benchmark: String,
    measured: u32,
    predicted: f64,
}

impl Row {
    fn error(&self) -> f64 {
        self.predicted / f64::from(self.measured) - 1.0
    }

    fn markdown(&self) -> String {
        let Row { chip, benchmark, measured, predicted } = self;
        let error = (100.0 * self.error()).round() as i32;
        format!("| {chip} | {benchmark} | {measured} | {predicted:.0} | {error:+}% |")
    }
}

fn open(file: &str, settings: &Settings) -> Case {
    let path = format!("{}/benches/timing/{file}", env!("CARGO_MANIFEST_DIR"));
    Case::of(Source::open(path, settings).unwrap())
}

fn compile(file: &str, settings: &Settings, defines: &[&str]) -> Case {
    let mut settings = settings.clone();
    settings.compile.compiler = Some("llc-19".into());
    settings.compile.defines = defines.iter().map(|&define| define.into()).collect();
    open(file, &settings)
}

fn width(ty: &str) -> u32 {
    ty.trim_start_matches(char::is_alphabetic).parse().unwrap_or(1)
}

/// Billions of operations a second, a multiply-add being two.
fn arithmetic(settings: &Settings, ty: &str) -> f64 {
    const ITEMS: u32 = 81_920;
    let is_integer = ty.starts_with("int");
    let (case, steps_a_round) = match settings.target.chip.as_deref() {
        Some("cypress") if is_integer => (open(&format!("chain-{ty}.s"), settings), 8),
        _ if is_integer => {
            (compile("chain.cl", settings, &[&format!("TYPE=u{ty}"), "INTEGER"]), 64 * width(ty))
        }
        _ => (compile("chain.cl", settings, &[&format!("TYPE={ty}")]), 64 * width(ty)),
    };
    let case = case.grid(ITEMS, 256).arg(&format!("u32:{}", (ITEMS + 256) * width(ty)));
    let report = case.arg(&format!("u32={}", STEPS / steps_a_round)).report();
    2.0 * f64::from(ITEMS * STEPS) / report.seconds() / 1e9
}

/// Gigabytes read in a second.
fn bandwidth(settings: &Settings, ty: &str) -> f64 {
    const BYTES: u32 = 64 << 20;
    let case = compile("stream.cl", settings, &[&format!("TYPE={ty}")]);
    let case = case.grid(BYTES / 64 / width(ty), 256);
    let case = case.arg(&format!("u64:{}", BYTES / 8)).arg(&format!("u64:{}", BYTES / 128));
    f64::from(BYTES) / case.report().seconds() / 1e9
}

/// The cycles of one load in the second lap of a ring with one link in each line.
fn latency(kibibytes: u32) -> f64 {
    const LINE: usize = 128;
    let mut ring = vec![0; 1024 * kibibytes as usize];
    let links = ring.len() / LINE;
    for (link, line) in ring.chunks_mut(LINE).enumerate() {
        line[..4].copy_from_slice(&(((link + 1) % links * LINE) as u32).to_le_bytes());
    }
    let cycles = |laps| {
        let case = compile("chase.cl", &Settings::for_chip("gfx1030"), &[]).grid(1, 1);
        let case = case.arg(&format!("u64:{}", ring.len() / 8)).arg("u32:1");
        let case = case.arg(&format!("u32={}", laps * links / 16));
        let mut workload = case.workload();
        workload.memory.set_bytes(workload.buffer("0").unwrap().id, &ring);
        case.time(workload).cycles
    };
    (cycles(2) - cycles(1)) as f64 / links as f64
}

/// Navi 14, which has no figures of its own: RDNA2's design, at its size, clock and bus.
fn gfx1012(sandbox: &Sandbox) -> Settings {
    let chip = Chip::named("gfx1035").unwrap();
    let mut timing = chip.timing().unwrap().clone();
    timing.units = (11, User).try_into().unwrap();
    timing.clock_mhz = (1900, User).try_into().unwrap();
    timing.dram_megabytes_per_second = (224_000, User).try_into().unwrap();
    fs::write(sandbox.path("gfx1012.ron"), chip.with_timing(timing).unwrap().to_ron()).unwrap();
    let mut settings = Settings::default();
    settings.target.chip_file = Some(sandbox.path("gfx1012.ron"));
    settings
}

/// Prints the rows, and checks that the page has them as they are.
fn check(rows: &[Row]) {
    let page = include_str!("../../../docs/timing.md");
    rows.iter().for_each(|row| println!("{}", row.markdown()));
    for row in rows {
        let line = row.markdown();
        assert!(page.contains(&line), "docs/timing.md lacks {line}");
    }
}

fn assert_close<'a>(rows: impl IntoIterator<Item = &'a Row>) {
    rows.into_iter().for_each(|row| assert!(row.error().abs() < TOLERANCE, "{}", row.markdown()));
}

fn settings(chip: &str, sandbox: &Sandbox) -> Settings {
    if chip == "gfx1012" { gfx1012(sandbox) } else { Settings::for_chip(chip) }
}

#[test]
#[ignore = "needs LLVM"]
fn arithmetic_rates_match_clpeak() {
    let (sandbox, mut rows) = (Sandbox::new(&[]), Vec::new());
    for (chip, measured) in [
        ("cypress", [542, 1078, 2139, 270, 541, 540]),
        ("tahiti", [3817, 3703, 3655, 811, 811, 811]),
        ("gfx1012", [5047, 4937, 4888, 1025, 1025, 1022]),
    ] {
        for (ty, measured) in
            ["float", "float2", "float4", "int", "int2", "int4"].iter().zip(measured)
        {
            let predicted = arithmetic(&settings(chip, &sandbox), ty);
            rows.push(Row { chip, benchmark: format!("`{ty}`"), measured, predicted });
        }
    }
    check(&rows);
    assert_close(&rows);
}

#[test]
#[ignore = "needs LLVM"]
fn read_bandwidth_matches_clpeak() {
    let (sandbox, mut rows) = (Sandbox::new(&[]), Vec::new());
    for (chip, measured) in
        [("cypress", [128, 94]), ("tahiti", [239, 232]), ("gfx1012", [190, 172])]
    {
        for (ty, measured) in ["float", "float4"].iter().zip(measured) {
            let predicted = bandwidth(&settings(chip, &sandbox), ty);
            rows.push(Row { chip, benchmark: format!("`{ty}`"), measured, predicted });
        }
    }
    check(&rows);
    // Nothing in the model makes wide loads slower, as they are on Cypress.
    assert_close(rows.iter().filter(|row| row.benchmark == "`float`"));
}

#[test]
#[ignore = "needs LLVM"]
fn load_latencies_match_a_pointer_chase() {
    let sizes = [
        (10, "10 KiB", 73),
        (112, "112 KiB", 123),
        (4 << 10, "4 MiB", 226),
        (90 << 10, "90 MiB", 423),
    ];
    let rows = sizes.map(|(kibibytes, name, measured)| Row {
        chip: "gfx1030",
        benchmark: name.into(),
        measured,
        predicted: latency(kibibytes),
    });
    check(&rows);
    assert_close(&rows);
}
