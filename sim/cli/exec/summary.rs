//! What `sim exec` says of the launches once the program has ended. It uses standard error, since
//! standard output is the program's.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use wavesim_driver::exec::{LaunchRecord, Session};
use wavesim_driver::files;
use wavesim_driver::symbol::demangled;

use super::Args;
use crate::output::{Failure, Status, note};
use crate::report::counted;

/// How the launches came out.
pub fn status(launches: &[LaunchRecord]) -> Status {
    if launches.iter().any(|launch| launch.fault.is_some()) {
        Status::Fault
    } else if launches.iter().any(|launch| launch.error.is_some()) {
        Status::Error
    } else {
        Status::Ok
    }
}

pub fn write_report(path: &Path, launches: &[LaunchRecord]) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct Report<'a> {
        status: Status,
        launches: &'a [LaunchRecord],
    }
    let mut text = serde_json::to_vec(&Report { status: status(launches), launches })?;
    text.push(b'\n');
    Ok(files::write(path, &text)?)
}

pub fn print(args: &Args, session: &Session, launches: &[LaunchRecord]) -> Result<(), Failure> {
    if session.journals_all && launches.is_empty() {
        note("note: the program launched no kernel");
        return Ok(());
    }
    if args.timing {
        let clock = session.target.target()?.timing().map_or(1, |timing| timing.clock_mhz.get());
        print_times(launches, clock);
    }
    if let Some(folder) = &args.capture {
        let captured = launches.iter().filter(|launch| launch.capture.is_some()).count();
        let of_all = launches.len();
        note(format_args!(
            "note: captured {captured} of {of_all} launches in {}",
            folder.display()
        ));
    }
    let faults = launches.iter().filter(|launch| launch.fault.is_some()).count();
    if faults > 0 && args.capture.is_none() {
        let faults = counted(faults as u64, "kernel");
        note(format_args!("note: {faults} faulted; --capture DIR writes launches for `sim debug`"));
    }
    Ok(())
}

#[derive(Default)]
struct Total {
    launches: u64,
    instructions: u64,
    cycles: u64,
}

/// A row for each kernel, the slowest first.
fn print_times(launches: &[LaunchRecord], megahertz: u32) {
    let mut totals = BTreeMap::<&str, Total>::new();
    for launch in launches {
        let total = totals.entry(&launch.kernel).or_default();
        total.launches += 1;
        total.instructions += launch.wave_instructions;
        total.cycles += launch.cycles.unwrap_or(0);
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|(_, total)| Reverse(total.cycles));
    note("launches    instructions          cycles  microseconds  kernel");
    for (kernel, Total { launches, instructions, cycles }) in totals {
        let time = cycles as f64 / f64::from(megahertz);
        let kernel = demangled(kernel);
        note(format_args!("{launches:8}{instructions:16}{cycles:16}{time:14.1}  {kernel}"));
    }
}
