//! Runs the microbenchmarks of `benches/timing`, and checks the tables of `docs/timing.md`.

use std::fs;

use wavesim_driver::{Settings, Source};
use wavesim_isa::Chip;
use wavesim_isa::chip::timing::Provenance::User;
use wavesim_isa::chip::timing::Timing;

use super::Case;
use crate::common::Sandbox;

/// How far predictions may lie from their measurements: on average, and at worst.
const MEAN_ERROR: f64 = 0.10;
const WORST_ERROR: f64 = 0.25;

/// The multiply-adds of one work-item, over all components of its vector.
const STEPS: u32 = 2048;

/// The rows of a table, each with its cells.
#[derive(Default)]
struct Table {
    rows: Vec<String>,
    errors: Vec<f64>,
}

impl Table {
    /// A measurement of zero stands for none.
    fn row<T: Copy>(
        &mut self,
        name: &str,
        columns: &[T],
        measured: &[u32],
        predict: impl Fn(T) -> f64,
    ) {
        let mut row = format!("| {name} |");
        for (&column, &measured) in columns.iter().zip(measured) {
            if measured != 0 {
                let error = predict(column) / f64::from(measured) - 1.0;
                row += &format!(" {measured} ({:+}%)", (100.0 * error).round() as i32);
                self.errors.push(error.abs());
            }
            row += " |";
        }
        println!("{row}");
        self.rows.push(row);
    }

    /// Checks that the errors are small, and that the page has the rows as they are.
    fn check(self) {
        assert!(self.errors.iter().all(|&error| error < WORST_ERROR));
        assert!(self.errors.iter().sum::<f64>() < MEAN_ERROR * self.errors.len() as f64);
        let page = include_str!("../../../docs/timing.md");
        for row in self.rows {
            assert!(page.contains(&row), "docs/timing.md lacks {row}");
        }
    }
}

/// A chip as it was measured.
struct Device {
    name: &'static str,
    timing: Timing,
    sandbox: Sandbox,
}

impl Device {
    fn new(name: &'static str, change: impl FnOnce(&mut Timing)) -> Device {
        let (chip, sandbox) = (Chip::named(name).unwrap(), Sandbox::new(&[]));
        let mut timing = chip.timing().unwrap().clone();
        change(&mut timing);
        fs::write(sandbox.path("chip.ron"), chip.with_timing(timing.clone()).unwrap().to_ron())
            .unwrap();
        Device { name, timing, sandbox }
    }

    /// clpeak ran on one die of an MI250X, which has six more units than an MI210.
    fn of_clpeak(name: &'static str) -> Device {
        Device::new(name, |timing| {
            if name == "gfx90a" {
                timing.units = (110, User).try_into().unwrap();
            }
        })
    }

    fn open(&self, file: &str, defines: &[&str]) -> Case {
        let mut settings = Settings::default();
        settings.target.chip_file = Some(self.sandbox.path("chip.ron"));
        if file.ends_with(".cl") {
            settings.compile.compiler = Some("llc-19".into());
            settings.compile.defines = defines.iter().map(|&define| define.into()).collect();
        }
        let path = format!("{}/benches/timing/{file}", env!("CARGO_MANIFEST_DIR"));
        Case::of(Source::open(path, &settings).unwrap())
    }

    /// Billions of operations a second, a multiply-add being two.
    fn arithmetic(&self, ty: &str) -> f64 {
        let (items, width) = (self.timing.units.get() * 256 * 40, width(ty));
        let (mut case, steps_a_round) = match ty.trim_end_matches(char::is_numeric) {
            "int" if self.name == "cypress" => (self.open(&format!("chain-{ty}.s"), &[]), 8),
            "int" => (self.open("chain.cl", &[&format!("TYPE=u{ty}")]), 64 * width),
            "float" => (self.open("chain.cl", &[&format!("TYPE={ty}"), "SINGLE"]), 64 * width),
            _ => (self.open("chain.cl", &[&format!("TYPE={ty}")]), 64 * width),
        };
        case.options.exact_timing = false;
        let case = case.grid(items, 256).arg(&format!("u64:{}", (items + 256) * width));
        let report = case.arg(&format!("u32={}", STEPS / steps_a_round)).report();
        2.0 * f64::from(items) * f64::from(STEPS) / report.seconds() / 1e9
    }

    /// Gigabytes read in a second.
    fn bandwidth(&self, ty: &str) -> f64 {
        let bytes: u32 = if width(ty) == 16 { 128 << 20 } else { 64 << 20 };
        let items = bytes / 64 / width(ty);
        let case = self.open("stream.cl", &[&format!("TYPE={ty}")]).grid(items, 256);
        let case = case.arg(&format!("u64:{}", bytes / 8)).arg(&format!("f32:{items}"));
        f64::from(bytes) / case.report().seconds() / 1e9
    }

    /// The cycles of one load in the second lap of a ring with one link in each line. A ring that
    /// no cache holds misses on every lap, as a small one does on its first.
    fn latency(&self, kibibytes: u32) -> f64 {
        let held = self.timing.caches().map(|cache| cache.kibibytes.get()).max().unwrap();
        let (kibibytes, laps) = if kibibytes > held { (1024, 1) } else { (kibibytes, 2) };
        let line = self.timing.architecture.line_bytes.get() as usize;
        let mut ring = vec![0; 1024 * kibibytes as usize];
        let links = ring.len() / line;
        for (link, bytes) in ring.chunks_mut(line).enumerate() {
            bytes[..4].copy_from_slice(&(((link + 1) % links * line) as u32).to_le_bytes());
        }
        let cycles = |laps| {
            let case = self.open("chase.cl", &[]).grid(1, 1);
            let case = case.arg(&format!("u64:{}", ring.len() / 8)).arg("u32:1");
            let case = case.arg(&format!("u32={}", laps * links / 16));
            let mut workload = case.workload();
            workload.memory.set_bytes(workload.buffer("0").unwrap().id, &ring);
            case.time(workload).cycles
        };
        (cycles(laps) - cycles(laps - 1)) as f64 / links as f64
    }

    /// Gigabytes moved in a second by so many work-groups of some size on each compute unit.
    fn at_occupancy(&self, kernel: &str, [size, groups]: [u32; 2]) -> f64 {
        const ITEMS: u32 = 5 << 19;
        let mut case = self.open("occupancy.cl", &[&kernel.to_uppercase()]).grid(ITEMS, size);
        for _ in 0..4 {
            case = case.arg(&format!("u64:{ITEMS}"));
        }
        let report = case.arg(&format!("local:{}", 65_536 / groups)).report();
        let arrays = if kernel == "triad" { 4 } else { 1 };
        f64::from(8 * arrays * ITEMS) / report.seconds() / 1e9
    }
}

fn width(ty: &str) -> u32 {
    ty.trim_start_matches(char::is_alphabetic).parse().unwrap_or(1)
}

#[test]
#[ignore = "needs LLVM"]
fn arithmetic_rates_match_clpeak() {
    let mut table = Table::default();
    let types = ["float", "float2", "float4", "half", "half4", "double", "int", "int2", "int4"];
    for (chip, measured) in [
        ("cypress", [542, 1078, 2139, 0, 0, 0, 270, 541, 540]),
        ("tahiti", [3817, 3703, 3655, 0, 0, 907, 811, 811, 811]),
        ("tonga", [4178, 0, 4164, 0, 0, 264, 843, 0, 0]),
        ("polaris10", [5134, 0, 5110, 5119, 5104, 324, 1032, 0, 0]),
        ("gfx906", [12710, 0, 12125, 6422, 23396, 5979, 4238, 0, 0]),
        ("gfx90a", [21413, 0, 39605, 10971, 41657, 19931, 10126, 0, 0]),
        ("gfx1012", [5047, 4937, 4888, 0, 0, 0, 1025, 1025, 1022]),
    ] {
        let device = Device::of_clpeak(chip);
        table.row(chip, &types, &measured, |ty| device.arithmetic(ty));
    }
    table.check();
}

#[test]
#[ignore = "needs LLVM"]
fn read_bandwidth_matches_clpeak() {
    let mut table = Table::default();
    for (chip, measured) in [
        ("cypress", [128, 94, 0]),
        ("tahiti", [239, 232, 67]),
        ("tonga", [160, 169, 45]),
        ("polaris10", [183, 193, 140]),
        ("gfx906", [766, 646, 582]),
        ("gfx90a", [1180, 1208, 1301]),
        ("gfx1012", [190, 172, 0]),
    ] {
        let device = Device::of_clpeak(chip);
        table.row(chip, &["float", "float4", "float16"], &measured, |ty| device.bandwidth(ty));
    }
    table.check();
}

#[test]
#[ignore = "needs LLVM"]
fn load_latencies_match_a_pointer_chase() {
    let mut table = Table::default();
    for (chip, kibibytes, measured) in [
        ("gfx908", [10, 5 << 10, 31 << 10, 0], [136, 264, 541, 0]),
        ("gfx90a", [10, 4 << 10, 18 << 10, 0], [128, 250, 585, 0]),
        ("gfx942", [10, 3 << 10, 31 << 10, 400 << 10], [120, 213, 456, 876]),
        ("gfx1030", [10, 112, 4 << 10, 90 << 10], [73, 123, 226, 423]),
    ] {
        let device = Device::new(chip, |_| {});
        table.row(chip, &kibibytes, &measured, |kibibytes| device.latency(kibibytes));
    }
    table.check();
}

#[test]
#[ignore = "needs LLVM"]
fn bandwidth_grows_with_occupancy_as_measured() {
    let mut table = Table::default();
    let occupancies = [[32, 1], [64, 1], [160, 1], [128, 2], [256, 2], [512, 2]];
    for (chip, kernel, measured) in [
        ("gfx1030", "init", [145, 278, 506, 503, 501, 500]),
        ("gfx1030", "triad", [237, 398, 430, 430, 431, 433]),
        ("gfx90a", "init", [67, 128, 303, 487, 907, 1446]),
        ("gfx90a", "read", [48, 92, 223, 345, 662, 1159]),
        ("gfx90a", "triad", [129, 243, 534, 825, 1144, 1217]),
    ] {
        // The arrays are a hundredth of the measured ones, and must not fit in a cache either.
        let device = Device::new(chip, |timing| {
            for cache in timing.outer_caches.iter_mut().filter(|cache| cache.write_back) {
                cache.kibibytes = (256, User).try_into().unwrap();
            }
        });
        let name = format!("{chip}, `{kernel}`");
        table.row(&name, &occupancies, &measured, |occupancy| {
            device.at_occupancy(kernel, occupancy)
        });
    }
    table.check();
}
