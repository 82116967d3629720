//! Recognises llc's own faults, without executing any target code.
//!
//! Three show in the text of its R600 MIR. They need a vector that is indexed at run time, which
//! llc keeps in one channel of consecutive registers. They are described in `docs/llvm-findings.md`.

use std::fs;
use std::path::Path;

use wavesim_isa::Family;

use super::case::Case;
use super::form::{Form, Variant, front_end};
use super::tools::Invocation;

/// The pass of llc that visibly breaks `STEM.cl` on its way to `variant`, if one does.
pub fn guilty_pass(directory: &Path, stem: &str, variant: Variant) -> Option<&'static str> {
    let (llc, is_packed) = match variant.form {
        _ if variant.target.family() != Family::R600 => return None,
        Form::Object(llc) | Form::Words(llc) | Form::Before(llc, "r600cf") => (llc, true),
        Form::After(llc, "block-placement") => (llc, false),
        _ => return None,
    };
    let shows = |form, fault: fn(&str) -> bool| {
        let file = Variant { form, ..variant }.make(directory, stem).ok();
        let text = file.map(|file| fs::read_to_string(directory.join(file)).unwrap());
        text.is_some_and(|text| text.split_once("\nbody:").is_some_and(|(_, body)| fault(body)))
    };
    if shows(Form::After(llc, "greedy"), reads_unwritten_vector) {
        Some("greedy")
    } else if shows(Form::Before(llc, "postrapseudos"), copies_over_its_source) {
        Some("postrapseudos")
    } else {
        (is_packed && shows(Form::After(llc, "packets"), reads_beside_indexed_write))
            .then_some("packets")
    }
}

/// `structurizecfg`, if the reference interpreter finds that it changes what the IR of `case` does.
/// LLVM 22's makes some values poison, which only a lucky register allocation hides.
pub fn guilty_ir_pass(directory: &Path, case: &Case, variant: Variant) -> Option<&'static str> {
    const PASS: &str = "structurizecfg";
    let (Form::Object(llc) | Form::Before(llc, _) | Form::After(llc, _)) = variant.form else {
        return None;
    };
    let source = front_end(directory, &case.name, variant.target.family(), "-O2");
    let status = |form| {
        let file = Variant { form, ..variant }.make(directory, &case.name).ok()?;
        let text = fs::read_to_string(directory.join(&file)).unwrap();
        let (module, _) = text.strip_prefix("--- |")?.split_once("\n...")?;
        fs::write(directory.join(format!("{file}.ll")), module).unwrap();
        let (name, target, launch) = (&case.name, variant.target_options(), case.launch());
        let line = format!("sim check {source} {file}.ll --kernel {name} {target} {launch}");
        Invocation { directory, line }.output().status.code()
    };
    (status(Form::Before(llc, PASS))? == 0 && status(Form::After(llc, PASS))? == 1).then_some(PASS)
}

/// A vertical register is read, and no instruction writes it.
fn reads_unwritten_vector(body: &str) -> bool {
    let written = |name: &str| {
        let results = body.lines().filter_map(|line| Some(line.split_once(" = ")?.0));
        results.flat_map(|results| results.split([' ', ':', '.', ','])).any(|word| word == name)
    };
    let mut vertical = body.split([' ', ',', '\n']).filter_map(|word| {
        word.strip_suffix(":r600_reg128vertical").filter(|name| !name.contains('.'))
    });
    vertical.any(|name| !written(name))
}

/// `$t3_xyzw = COPY $v0123_z`, done a channel at a time, writes `t3_z` before it reads it.
fn copies_over_its_source(body: &str) -> bool {
    let overlaps = |line: &str| {
        let (to, from) = line.split_once(" = COPY ")?;
        let (to, from) = (channels(to.rsplit('$').next()?), channels(from.split('$').nth(1)?));
        Some(to.iter().enumerate().any(|(at, part)| from.iter().skip(at + 1).any(|p| p == part)))
    };
    body.lines().any(|line| overlaps(line) == Some(true))
}

/// The register and channel of each part of `t3_xyzw` or `v0123_z`.
fn channels(name: &str) -> Vec<(String, char)> {
    let (number, letters) =
        name.split([',', ' ']).next().unwrap().split_once('_').unwrap_or_default();
    let registers: Vec<String> = match number.strip_prefix('v') {
        Some(digits) => digits.chars().map(|digit| format!("t{digit}")).collect(),
        None => vec![number.into()],
    };
    registers.iter().flat_map(|name| letters.chars().map(|c| (name.clone(), c))).collect()
}

/// A group writes an element at an index, and a later member of it reads one of the elements.
fn reads_beside_indexed_write(body: &str) -> bool {
    let lines: Vec<_> = body.lines().collect();
    let mut groups = lines.chunk_by(|a, b| a.starts_with("      ") && b.starts_with("      "));
    groups.any(|group| {
        group.iter().enumerate().any(|(at, line)| {
            let channel = line.trim_start().strip_prefix("$addr0_").and_then(|s| s.chars().next());
            let sources = group[at + 1..].iter().filter_map(|line| line.split_once(" = "));
            sources.zip(channel.into_iter().cycle()).any(|((_, sources), channel)| {
                (0..4).any(|register| sources.contains(&format!("$t{register}_{channel}")))
            })
        })
    })
}
