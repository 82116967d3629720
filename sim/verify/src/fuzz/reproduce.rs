//! Shrinks a failing case, and writes it where `sim check` can replay it.

use std::path::PathBuf;
use std::time::Instant;

use wavesim_driver::{Error, files};

use super::trial::{Ending, Failure, Trial};
use crate::case::{Case, shrink};

/// A shrunk case, on disk with a launch file beside it.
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

pub(super) fn reproduce(
    trial: Trial,
    failure: Failure,
    deadline: Option<Instant>,
) -> Result<Reproducer, Error> {
    let (trial, Failure { cause, description }) =
        shrunk(&trial, &failure, deadline).unwrap_or((trial, failure));
    let Trial { campaign, number, target, .. } = trial;
    let (seed, listing) = (campaign.seed, trial.case.print(target.family()));
    std::fs::create_dir_all(&campaign.out)
        .map_err(|cause| Error::Io { path: campaign.out.clone(), cause })?;
    let path = campaign.out.join(format!("{}-{}-{seed}-{number}.ll", target.name, cause.kind));
    let heading = format!("Case {number} of seed {seed}. On {target}, {cause}:\n{description}");
    let comment: String = heading.lines().map(|line| format!("; {line}\n")).collect();
    trial.launch().save(&path.with_extension("ron"))?;
    files::write(&path, (comment + &listing.text).as_bytes())?;
    let (target, instructions) = (target.to_string(), listing.instructions);
    Ok(Reproducer { path, target, instructions, description })
}

/// A smaller case that fails in the same way. It must keep its symptom, and a reducible case must
/// stay so: otherwise a rare fault would drift into a common one.
fn shrunk<'a>(
    trial: &Trial<'a>,
    failure: &Failure,
    deadline: Option<Instant>,
) -> Option<(Trial<'a>, Failure)> {
    let has_time = || deadline.is_none_or(|deadline| Instant::now() < deadline);
    let stage = &failure.cause.pass;
    let symptom = has_time().then(|| trial.symptom(stage))??;
    let may_be_irreducible = trial.case.is_irreducible();
    let still_fails = |case: &Case| {
        has_time().then(|| {
            (may_be_irreducible || !case.is_irreducible())
                && trial.with(case.clone()).symptom(stage).as_ref() == Some(&symptom)
        })
    };
    let shrunk = trial.with(shrink(trial.case.clone(), trial.target.family(), still_fails));
    // The quick test is less patient than `check`, which has the last word.
    match shrunk.diagnose().ok()? {
        Ending::Fails(failure) | Ending::Crashes(failure) => Some((shrunk, failure)),
        _ => None,
    }
}
