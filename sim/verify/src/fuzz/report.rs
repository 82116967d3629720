//! Writes a failure where `sim check` can replay it and a person can read it, and finds those that
//! earlier campaigns wrote.

use std::collections::BTreeSet;
use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use wavesim_driver::{Error, Llc, LlcOutput, files};
use wavesim_isa::{Family, Target};

use super::batch::module;
use super::trial::{Cause, Failure, KERNEL, OPT, Trial};
use super::{Group, Session};
use crate::check::{Witness, for_target};

/// Starts the line of a reproducer by which a later campaign knows its group.
const GROUP: &str = "; Group: ";
/// The most lines that a report shows of what a pass has changed.
const CHANGED_LINES: usize = 24;

/// A shrunk case, on disk with a launch file and a report beside it.
#[derive(Clone, Debug)]
pub struct Reproducer {
    /// The `.ll` file.
    pub path: PathBuf,
    /// Its target.
    pub target: String,
    /// Its size.
    pub instructions: usize,
    /// What goes wrong.
    pub description: String,
}

/// Those of the files of one reproducer.
const EXTENSIONS: [&str; 4] = ["ll", "ron", "md", "opt.ll"];

/// Writes the files of a generated case's failure, and adds them to its `group`.
pub(super) fn write(trial: &Trial<'_>, failure: &Failure, group: &mut Group) -> Result<(), Error> {
    let instructions = module(std::slice::from_ref(trial)).1[0];
    let path = write_ir(
        trial.session,
        trial.number,
        trial.target.to_string(),
        instructions,
        failure,
        group,
    )?;
    trial.launch(KERNEL).save(&path.with_extension("ron"))?;
    if failure.cause.pass == OPT
        && let Some(optimised) = trial.optimised(&failure.text)?
    {
        files::write(&path.with_extension("opt.ll"), optimised.as_bytes())?;
    }
    write_report(trial.session, trial.target, failure, &path)
}

/// The same for a mutant. It has no launch file, as `check` chooses its inputs.
pub(super) fn write_mutant(
    session: &Session<'_>,
    number: u64,
    target: String,
    failure: &Failure,
    group: &mut Group,
) -> Result<(), Error> {
    let chip = Target::named(chip_of(&target));
    let instructions = failure.text.lines().filter(|line| line.starts_with("  ")).count();
    let path = write_ir(session, number, target, instructions, failure, group)?;
    chip.map_or(Ok(()), |chip| write_report(session, &chip, failure, &path))
}

/// The chip's name in that of a target.
pub(super) fn chip_of(target: &str) -> &str {
    target.split(' ').next().unwrap_or(target)
}

fn write_ir(
    session: &Session<'_>,
    number: u64,
    target: String,
    instructions: usize,
    failure: &Failure,
    group: &mut Group,
) -> Result<PathBuf, Error> {
    let Failure { cause, witness, text } = failure;
    let (seed, out) = (session.campaign.seed, &session.campaign.out);
    std::fs::create_dir_all(out).map_err(|cause| Error::Io { path: out.clone(), cause })?;
    let path = free_path(out, &format!("{}-{}-{seed}-{number}", chip_of(&target), cause.kind));
    let description = witness.description.clone();
    let heading = format!("Case {number} of seed {seed}. On {target}, {cause}:\n{description}");
    let mut comment: String = heading.lines().map(|line| format!("; {line}\n")).collect();
    let reproducer = Reproducer { path: path.clone(), target, instructions, description };
    if session.llvm.is_some() {
        comment += &group_line(session, cause, &group.opcodes, &reproducer);
    }
    files::write(&path, (comment + text).as_bytes())?;
    group.reproducers.push(reproducer);
    Ok(path)
}

/// `STEM.ll` in `folder`, or with a number if a file of that reproducer is there: it may have been
/// edited.
fn free_path(folder: &Path, stem: &str) -> PathBuf {
    let is_taken = |path: &Path| EXTENSIONS.iter().any(|own| path.with_extension(own).exists());
    let mut path = folder.join(format!("{stem}.ll"));
    let mut copies = 1;
    while is_taken(&path) {
        copies += 1;
        path = folder.join(format!("{stem}-{copies}.ll"));
    }
    path
}

fn write_report(
    session: &Session<'_>,
    target: &Target,
    failure: &Failure,
    path: &Path,
) -> Result<(), Error> {
    let settings = for_target(&session.campaign.settings, target);
    let Some(llc) = Llc::for_code(&failure.text, &settings)? else { return Ok(()) };
    let report = fmt::from_fn(|f| describe(f, session, target, failure, &llc, path)).to_string();
    files::write(&path.with_extension("md"), report.as_bytes())
}

/// What a person would put in LLVM's tracker.
fn describe(
    f: &mut fmt::Formatter<'_>,
    session: &Session<'_>,
    target: &Target,
    failure: &Failure,
    llc: &Llc,
    path: &Path,
) -> fmt::Result {
    let Failure { cause, witness, text } = failure;
    let name = path.file_name().unwrap_or_default().display();
    let arguments = llc.arguments(text, target, LlcOutput::Custom(&[])).join(" ");
    writeln!(f, "# {target}: {cause}\n")?;
    writeln!(
        f,
        "Found with wavesim {}, in its simulator and not on a GPU.\n",
        env!("CARGO_PKG_VERSION")
    )?;
    writeln!(f, "- Compiler: {}", session.compiler)?;
    writeln!(f, "- Command: `{} {name} {arguments}`", llc.program.display())?;
    match cause.pass.as_str() {
        OPT => writeln!(
            f,
            "- `opt -O2` makes `{}` of it, which llc compiles rightly",
            Path::new(&name.to_string()).with_extension("opt.ll").display()
        )?,
        pass => writeln!(
            f,
            "- First wrong after `{pass}`, as `sim bisect {name} --compiler {}` shows",
            llc.program.display()
        )?,
    }
    let who = witness.item.map(|item| format!("In work-item {item}, ")).unwrap_or_default();
    writeln!(f, "\n## What goes wrong\n\n{who}{}\n", witness.description)?;
    witness.inputs.iter().try_for_each(|input| writeln!(f, "- {input}"))?;
    for (role, source) in [("computed by", &witness.produced_by), ("shown by", &witness.shown_by)] {
        if let Some(source) = source {
            writeln!(f, "- It is {role} `{}`", source.text.trim())?;
        }
    }
    if let Some(changes) = changes(witness) {
        writeln!(f, "\n## What the pass changes\n\n```diff\n{changes}```")?;
    }
    writeln!(f, "\n## Reproducer\n\n```llvm\n{text}```")
}

/// The lines that only the code before the pass has, then those that only the code after it has, if
/// they are few.
fn changes(witness: &Witness) -> Option<String> {
    let [before, after] = witness.code.as_ref()?;
    let mut changes = String::new();
    for (mark, own, other) in [('-', before, after), ('+', after, before)] {
        let others: BTreeSet<_> = other.lines().map(str::trim).collect();
        for line in own.lines().map(str::trim).filter(|line| !others.contains(line)) {
            writeln!(changes, "{mark} {line}").ok()?;
        }
    }
    (1..=CHANGED_LINES).contains(&changes.lines().count()).then_some(changes)
}

fn group_line(
    session: &Session<'_>,
    cause: &Cause,
    opcodes: &BTreeSet<String>,
    reproducer: &Reproducer,
) -> String {
    let words = |set: &BTreeSet<String>| set.iter().cloned().collect::<Vec<_>>().join(" ");
    let Cause { family, pass, kind, irreducible, features } = cause;
    let (features, opcodes) = (words(features), words(opcodes));
    let Reproducer { target, instructions, .. } = reproducer;
    format!(
        "{GROUP}{}|{family}|{pass}|{kind}|{irreducible}|{features}|{opcodes}|{target}|{instructions}\n",
        session.compiler
    )
}

/// The groups that earlier campaigns with the same compiler have left in the folder.
pub(super) fn known(session: &Session<'_>) -> impl Iterator<Item = (Cause, Group)> {
    let entries = std::fs::read_dir(&session.campaign.out).into_iter().flatten().flatten();
    let paths =
        entries.map(|entry| entry.path()).filter(|path| path.extension() == Some("ll".as_ref()));
    let paths: BTreeSet<_> = if session.llvm.is_some() { paths.collect() } else { BTreeSet::new() };
    paths.into_iter().filter_map(|path| read(session, path))
}

fn read(session: &Session<'_>, path: PathBuf) -> Option<(Cause, Group)> {
    let text = std::fs::read_to_string(&path).ok()?;
    let fields: Vec<_> =
        text.lines().find_map(|line| line.strip_prefix(GROUP))?.split('|').collect();
    let [compiler, family, pass, kind, irreducible, features, opcodes, target, instructions] =
        fields[..]
    else {
        return None;
    };
    if compiler != session.compiler {
        return None;
    }
    let set = |words: &str| words.split_whitespace().map(Into::into).collect();
    let cause = Cause {
        family: [Family::R600, Family::Gcn]
            .into_iter()
            .find(|known| known.to_string() == family)?,
        pass: pass.into(),
        kind: kind.into(),
        irreducible: irreducible.parse().ok()?,
        features: set(features),
    };
    let description = text.lines().nth(1)?.trim_start_matches("; ").into();
    let reproducer = Reproducer {
        path,
        target: target.into(),
        instructions: instructions.parse().ok()?,
        description,
    };
    Some((
        cause,
        Group {
            reproducers: vec![reproducer],
            is_known: true,
            opcodes: set(opcodes),
            ..Group::default()
        },
    ))
}
