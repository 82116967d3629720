//! The findings on one file, as text and as JSON.

use std::fmt::{self, Display};
use std::path::Path;

use serde_json::{Map, Value, json};
use wavesim_core::Provenance;
use wavesim_driver::{Settings, Words};
use wavesim_verify::{Finding, FunctionReport, Replay, Report, Verdict, Witness};

use super::leniency::status;
use crate::output::{FaultJson, Status, note};

/// A longer run of stages with one finding is named by its ends.
const LISTED_STAGES: usize = 4;
/// Unchanged lines that are shown on either side of what a pass changed.
const CONTEXT_LINES: usize = 20;

/// A report, and how to show it.
pub struct Findings<'a> {
    pub report: &'a Report,
    pub launch_file: Option<&'a Path>,
    pub show_code: bool,
}

impl Findings<'_> {
    /// Prints the warnings on standard error.
    pub fn warn(&self) {
        for function in &self.report.functions {
            for warning in &function.warnings {
                note(format_args!("warning: {}: {}: {warning}", function.name, warning.kind));
            }
        }
    }

    pub fn json(&self) -> Value {
        let functions = &self.report.functions;
        let (pass, witness) = self.report.difference().unzip();
        let own_fault = functions.iter().find_map(|function| function.fault.as_ref());
        let warnings = functions.iter().flat_map(|function| &function.warnings);
        json!({
            "pass": pass,
            "witness": witness.map(|witness| self.witness_json(witness)),
            "fault": witness.map_or(own_fault, |witness| witness.fault.as_ref()).map(FaultJson::from),
            "warnings": warnings.map(FaultJson::from).collect::<Vec<_>>(),
            "functions": functions.iter().map(function_json).collect::<Vec<_>>(),
        })
    }

    fn witness_json(&self, witness: &Witness) -> Value {
        let instruction = |Provenance { text, line, location, address, .. }: &Provenance| {
            let source = location.as_ref().map(ToString::to_string);
            json!({ "text": text.trim(), "line": line, "source": source, "address": address })
        };
        let [before, after] = [0, 1].map(|side| witness.code.as_ref().map(|code| &code[side]));
        json!({
            "kind": witness.kind,
            "message": witness.description,
            "lane": witness.item,
            "inputs": witness.inputs,
            "expected": witness.values[0],
            "actual": witness.values[1],
            "produced_by": witness.produced_by.as_ref().map(instruction),
            "shown_by": witness.shown_by.as_ref().map(instruction),
            "notes": witness.notes,
            "replay": witness.replay.as_ref().map(|replay| self.replay_command(replay)),
            "before": before,
            "after": after,
        })
    }

    fn replay_command(&self, replay: &Replay) -> String {
        let Replay { file, piped_from, settings, launch, step, lane, expected, actual } = replay;
        let mut words = Words(vec!["sim".into(), "debug".into(), file.clone()]);
        words.settings(settings);
        // Named buffers and sequences cannot be put on a command line.
        if !launch.buffers.is_empty() || !launch.steps.is_empty() {
            words.each("--launch", self.launch_file.map(Path::display));
        }
        if launch.steps.is_empty() {
            words.launch(&launch.launch);
        }
        words.each("--seed", Some(launch.seed).filter(|&seed| seed != 0));
        words.model(&launch.model);
        words.each("--break-at", *step);
        words.each("--lane", *lane);
        words.each("--expected", expected.map(|value| format!("{value:#x}")));
        words.each("--actual", expected.and(*actual).map(|value| format!("{value:#x}")));
        if piped_from.is_empty() {
            words.to_string()
        } else {
            format!("{} | {words}", Words(piped_from.clone()))
        }
    }

    fn function(&self, f: &mut fmt::Formatter, function: &FunctionReport) -> fmt::Result {
        write!(f, "{} on {}", function.name, function.target)?;
        match function.chosen_inputs {
            0 => writeln!(f)?,
            sets => writeln!(f, ", with {sets} sets of chosen inputs")?,
        }
        if !function.stand_ins.is_empty() {
            field(f, "stand-ins for", function.stand_ins.join(", "))?;
        }
        if let Some(fault) = &function.fault {
            field(f, "faults", format_args!("{}: {fault}", fault.kind))?;
        }
        let reason = |finding: &Finding| match finding {
            Finding::Inconclusive(reason, _) => Some(reason.clone()),
            _ => None,
        };
        let alike = |a: &Finding, b: &Finding| {
            std::mem::discriminant(a) == std::mem::discriminant(b) && reason(a) == reason(b)
        };
        for stages in function.stages.chunk_by(|a, b| alike(&a.finding, &b.finding)) {
            let names = match stages {
                [first, .., last] if stages.len() > LISTED_STAGES => {
                    format!("{} stages, from {} to {}", stages.len(), first.name, last.name)
                }
                _ => stages.iter().map(|stage| stage.name.as_str()).collect::<Vec<_>>().join(", "),
            };
            match &stages[0].finding {
                Finding::Agrees(_) => field(f, "agrees", names)?,
                Finding::Inconclusive(reason, _) => {
                    field(f, "not compared", format_args!("{names}: {reason}"))?
                }
                Finding::Differs(witness) => {
                    field(f, "differs", names)?;
                    self.witness(f, witness)?;
                }
            }
        }
        match function.tally() {
            tally if function.difference().is_some() || tally == Default::default() => Ok(()),
            tally => field(f, "compared", tally),
        }
    }

    fn witness(&self, f: &mut fmt::Formatter, witness: &Witness) -> fmt::Result {
        let subject = witness.item.map_or("wavefront".to_owned(), |item| format!("lane {item}"));
        field(f, &subject, &witness.description)?;
        witness.inputs.iter().try_for_each(|input| field(f, "input", input))?;
        for (label, source) in
            [("produced by", &witness.produced_by), ("shown by", &witness.shown_by)]
        {
            let Some(source) = source else { continue };
            let line = source.citation().map_or(String::new(), |line| format!("  ({line})"));
            field(f, label, format_args!("{}{line}", source.text.trim()))?;
        }
        witness.notes.iter().try_for_each(|text| field(f, "note", text))?;
        if let Some(replay) = &witness.replay {
            field(f, "replay", self.replay_command(replay))?;
        }
        match &witness.code {
            Some(code) if self.show_code => {
                let [before, after] = around_the_change(code);
                write!(f, "\n--- before\n{before}\n--- after\n{after}\n")
            }
            _ => Ok(()),
        }
    }
}

/// Two texts, without the lines that both start or end with, if those are many.
fn around_the_change(texts: &[String; 2]) -> [String; 2] {
    let [a, b] = texts.each_ref().map(|text| text.lines().collect::<Vec<_>>());
    let same = |(x, y): &(&&str, &&str)| x == y;
    let head = a.iter().zip(&b).take_while(same).count();
    let tail = a[head..].iter().rev().zip(b[head..].iter().rev()).take_while(same).count();
    let [head, tail] = [head, tail].map(|lines| lines.saturating_sub(CONTEXT_LINES));
    let gap =
        |lines| if lines > 0 { format!("[{lines} unchanged lines]\n") } else { String::new() };
    [a, b].map(|lines| gap(head) + &lines[head..lines.len() - tail].join("\n") + "\n" + &gap(tail))
}

fn field(f: &mut fmt::Formatter, label: &str, text: impl Display) -> fmt::Result {
    writeln!(f, "  {label:<13} {text}")
}

pub fn function_json(function: &FunctionReport) -> Value {
    let stages = function.stages.iter().map(|stage| match &stage.finding {
        Finding::Agrees(_) => json!({ "name": stage.name, "status": Status::Ok }),
        Finding::Differs(witness) => json!({ "name": stage.name, "status": Status::Mismatch, "message": witness.description }),
        Finding::Inconclusive(reason, _) => json!({ "name": stage.name, "status": Status::Inconclusive, "message": reason }),
    });
    let tally = function.tally();
    let left_out = tally.left_out().map(|(reason, values)| (reason.name().into(), values.into()));
    json!({
        "name": function.name,
        "target": function.target,
        "status": status(function.verdict()),
        "compared": tally.compared,
        "left_out": left_out.collect::<Map<_, _>>(),
        "stand_ins": function.stand_ins,
        "stages": stages.collect::<Vec<_>>(),
    })
}

impl Display for Findings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.report.functions.iter().try_for_each(|function| self.function(f, function))?;
        match (self.report.difference(), self.report.verdict()) {
            (Some((Settings::INPUT, _)), _) => {
                writeln!(f, "mismatch: the input disagrees with its own lanes run alone")
            }
            (Some((pass, _)), _) => writeln!(f, "mismatch: the behaviour first changes in {pass}"),
            (None, Verdict::Fault) => writeln!(f, "fault: the input itself faults"),
            (None, Verdict::Inconclusive) => {
                let functions = &self.report.functions;
                match functions.iter().filter(|own| own.verdict() == Verdict::Agree).count() {
                    0 => writeln!(
                        f,
                        "inconclusive: no function was compared from first form to last"
                    ),
                    agree => writeln!(
                        f,
                        "inconclusive: only {agree} of {} functions could be compared, and none differs",
                        functions.len()
                    ),
                }
            }
            (None, _) => writeln!(f, "ok: the first and the last form agree"),
        }
    }
}
