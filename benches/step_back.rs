//! Times the debugger's step back after ten million steps, and fails if one takes over 100 ms.
//!
//! `cargo bench --bench step_back`. Each time covers the command and drawing a screen of 160x48.

use std::fs;
use std::time::{Duration, Instant};

use wavesim_driver::{LaunchFile, Settings, Source, Workload};
use wavesim_tui::{Debugger, Setup};

const STEPS: u64 = 10_000_000;
const LIMIT: Duration = Duration::from_millis(100);
/// Each step back is taken from this much further back, to meet every distance to a checkpoint.
const STRIDE: u64 = 499;
const SAMPLES: u64 = 100;

/// A program, a chip, the work-items in all and in a group, and the arguments.
const CASES: [(&str, &str, [u32; 2], &[&str]); 4] = [
    ("collatz", "cypress", [1 << 19, 64], &["u32:524288", "u32=1000"]),
    ("collatz", "gfx1031", [1 << 19, 64], &["u32:524288", "u32=1000"]),
    ("reduction", "cypress", [1 << 23, 256], &["u32:32768", "u32:8388608=iota"]),
    ("reduction", "tahiti", [1 << 23, 256], &["u32:32768", "u32:8388608=iota"]),
];

fn main() {
    println!(
        "| Program | Chip | Steps a second | Step back: median | Worst | Checkpoints | Process |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    for (program, chip, [grid, group], args) in CASES {
        let path = format!("{}/programs/{program}.mir", env!("CARGO_MANIFEST_DIR"));
        let source = Source::open(path, &Settings::for_chip(chip)).unwrap();
        let mut file = LaunchFile::default();
        (file.launch.grid, file.launch.group) = (vec![grid], vec![group]);
        file.launch.args = args.iter().map(|spec| spec.parse().unwrap()).collect();
        let workload = Workload::new(&file, &source).unwrap();
        let mut debugger = Debugger::new(&source, &workload, Setup::default()).unwrap();

        let forward = timed(&mut debugger, &[&format!("goto {STEPS}")]);
        let position = debugger.arrive().concat();
        assert!(position.starts_with(&format!("step {STEPS},")), "{position}");
        let (history, resident) = (debugger.history_bytes() >> 20, resident_mib());
        let mut times = Vec::new();
        for sample in 0..SAMPLES {
            debugger.execute(&format!("goto {}", STEPS - sample * STRIDE)).unwrap();
            times.push(timed(&mut debugger, &["reverse-step", "screen 160x48"]));
        }
        times.sort();
        let (median, worst) = (times[times.len() / 2], times[times.len() - 1]);
        let rate = STEPS as f64 / forward.as_secs_f64() / 1e6;
        println!(
            "| {program} | {chip} | {rate:.1} million | {median:.1?} | {worst:.1?} | {history} MiB | {} |",
            resident.map_or("?".into(), |size| format!("{size} MiB"))
        );
        assert!(worst < LIMIT, "a step back took {worst:?}");
    }
}

/// The CPU time that the commands take, where Linux tells it, and else the time on the clock.
fn timed(debugger: &mut Debugger, commands: &[&str]) -> Duration {
    let cpu = || {
        // The figure is brought up to date when the thread leaves its core.
        std::thread::sleep(Duration::from_micros(1));
        let text = fs::read_to_string("/proc/thread-self/schedstat").ok()?;
        text.split(' ').next()?.parse().ok().filter(|&time| time > 0).map(Duration::from_nanos)
    };
    let (before, began) = (cpu(), Instant::now());
    commands.iter().for_each(|command| _ = debugger.execute(command).unwrap());
    let elapsed = began.elapsed();
    before.zip(cpu()).map_or(elapsed, |(before, after)| after - before)
}

fn resident_mib() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? >> 10)
}
