//! `--profile`: where the cycles went, by launch, by line of the source and by instruction.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Formatter};

use serde_json::{Value, json};
use wavesim_core::timing::{Profile, Tally};
use wavesim_core::{Location, Provenance};
use wavesim_driver::LaunchTime;

use super::counted;
use super::time::times_json;

/// The most lines of the source that the text lists, and the most launches.
const HOTTEST_LINES: usize = 20;
const LISTED_LAUNCHES: usize = 50;

fn mean_lanes(tally: &Tally) -> Option<f64> {
    (tally.executions > 0).then(|| tally.active_lanes as f64 / tally.executions as f64)
}

/// Every instruction, and those of the engine's own steps, which read as comments, that were taken.
fn instructions(profile: &Profile) -> impl Iterator<Item = (&Provenance, &Tally)> {
    let all = profile.program.sources().values().zip(profile.tallies.values());
    all.filter(|(source, tally)| tally.executions > 0 || !source.mnemonic.is_empty())
}

/// What the instructions of each line of the source did together, the most cycles first. `None`
/// stands for those that no line accounts for.
fn source_lines(profile: &Profile) -> Vec<(Option<&Location>, Tally)> {
    let mut lines = BTreeMap::<_, Tally>::new();
    for (source, tally) in instructions(profile).filter(|(_, tally)| tally.executions > 0) {
        *lines.entry(source.location.as_ref()).or_default() += *tally;
    }
    if lines.keys().all(Option::is_none) {
        return Vec::new();
    }
    let mut lines = Vec::from_iter(lines);
    lines.sort_by_key(|(_, tally)| Reverse(tally.times.total()));
    lines
}

fn unless_zero(n: u64) -> String {
    if n == 0 { String::new() } else { n.to_string() }
}

fn share(part: u64, total: u64) -> String {
    if part == 0 { String::new() } else { format!("{:.1}%", 100.0 * part as f64 / total as f64) }
}

const COLUMNS: [&str; 10] = [
    "line",
    "count",
    "lanes",
    "cycles",
    "share",
    "stalled",
    "mostly for",
    "transactions",
    "conflicts",
    "",
];

fn cells(line: String, tally: &Tally, total: u64, text: &str) -> [String; 10] {
    let stalls = tally.times.iter().filter(|&(activity, n)| activity.is_stall() && n > 0);
    [
        line,
        tally.executions.to_string(),
        mean_lanes(tally).map(|lanes| format!("{lanes:.1}")).unwrap_or_default(),
        unless_zero(tally.times.total()),
        share(tally.times.total(), total),
        unless_zero(tally.times.stalled()),
        stalls.max_by_key(|&(_, n)| n).map_or("", |(activity, _)| activity.name()).into(),
        unless_zero(tally.transactions),
        unless_zero(tally.bank_conflicts),
        text.into(),
    ]
}

/// Writes columns that are aligned to the right, and then one of text. An empty one is left out.
fn write_table<const N: usize>(
    f: &mut Formatter<'_>,
    headings: [&str; N],
    rows: &[[String; N]],
) -> fmt::Result {
    let widths: [usize; N] = std::array::from_fn(|column| {
        match rows.iter().map(|row| row[column].chars().count()).max() {
            None | Some(0) => 0,
            Some(widest) => widest.max(headings[column].len()) + 2,
        }
    });
    for row in std::iter::once(&headings.map(String::from)).chain(rows) {
        for (cell, width) in row[..N - 1].iter().zip(widths).filter(|&(_, width)| width > 0) {
            write!(f, "{cell:>width$}")?;
        }
        writeln!(f, "  {}", row[N - 1])?;
    }
    Ok(())
}

pub fn write_launches(f: &mut Formatter<'_>, launches: &[LaunchTime]) -> fmt::Result {
    let total: u64 = launches.iter().map(|launch| launch.cycles).sum();
    let row = |(number, launch): (usize, &LaunchTime)| {
        [
            number.to_string(),
            launch.cycles.to_string(),
            share(launch.cycles, total),
            launch.wave_instructions.to_string(),
            launch.dram_bytes.to_string(),
            launch.kernel.clone(),
        ]
    };
    let rows: Vec<_> = launches.iter().enumerate().take(LISTED_LAUNCHES).map(row).collect();
    writeln!(f)?;
    write_table(f, ["launch", "cycles", "share", "instructions", "DRAM bytes", "kernel"], &rows)?;
    match launches.len() - rows.len() {
        0 => Ok(()),
        more => writeln!(f, "  and {more} more, which --json lists"),
    }
}

pub fn write_kernel(
    f: &mut Formatter<'_>,
    profile: &Profile,
    code: &wavesim_driver::Source,
) -> fmt::Result {
    let Profile { program, tallies, .. } = profile;
    let total: u64 = tallies.values().map(|tally| tally.times.total()).sum();
    writeln!(f, "\nprofile of {}: {} of all wavefronts", program.name(), counted(total, "cycle"))?;
    let mut headings = COLUMNS;

    let lines = source_lines(profile);
    let name = |location: Option<&Location>| location.map(Location::brief).unwrap_or_default();
    if !lines.is_empty() {
        let hottest = lines.iter().take(HOTTEST_LINES).map(|&(location, tally)| {
            let text = location
                .map_or(Some("(prologue, and code merged from several lines)".into()), |at| {
                    code.line_at(at)
                });
            cells(name(location), &tally, total, &text.unwrap_or_default())
        });
        headings[COLUMNS.len() - 1] = "source";
        write_table(f, headings, &hottest.collect::<Vec<_>>())?;
        writeln!(f)?;
    }

    let rows = instructions(profile).map(|(source, tally)| {
        let line = match lines.is_empty() {
            true => unless_zero(source.line.unwrap_or(0).into()),
            false => name(source.location.as_ref()),
        };
        cells(line, tally, total, &source.text)
    });
    headings[COLUMNS.len() - 1] = "instruction";
    write_table(f, headings, &rows.collect::<Vec<_>>())
}

/// `subject`, which is an object, with the figures of `tally`.
fn with_figures(mut subject: Value, tally: &Tally) -> Value {
    subject["count"] = tally.executions.into();
    subject["lanes"] = mean_lanes(tally).into();
    subject["cycles"] = tally.times.total().into();
    subject["stalled"] = tally.times.stalled().into();
    subject["wave_cycles"] = times_json(&tally.times).into();
    subject["transactions"] = tally.transactions.into();
    subject["bank_conflicts"] = tally.bank_conflicts.into();
    subject
}

pub fn instructions_json(profiles: &[Profile]) -> Vec<Value> {
    let all = profiles.iter().flat_map(|profile| {
        instructions(profile).map(|(source, tally)| {
            let subject = json!({
                "kernel": profile.program.name(),
                "instruction": source.text.trim(),
                "address": source.address,
                "line": source.line,
                "source": source.location.as_ref().map(ToString::to_string),
            });
            with_figures(subject, tally)
        })
    });
    all.collect()
}

pub fn source_json(profiles: &[Profile]) -> Vec<Value> {
    let all = profiles.iter().flat_map(|profile| {
        source_lines(profile).into_iter().map(|(location, tally)| {
            let source = location.map(ToString::to_string);
            with_figures(json!({ "kernel": profile.program.name(), "source": source }), &tally)
        })
    });
    all.collect()
}
