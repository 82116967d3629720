//! Checks a folder of tests, and sums up what was found.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use wavesim_driver::{Error, InputKind, files};

use crate::check::{FunctionReport, Report, Verdict};

/// The findings on one file of a folder.
#[derive(Clone, Debug)]
pub struct FileReport {
    /// The file.
    pub path: PathBuf,
    /// What was found, or why the file could not be opened.
    pub report: Result<Report, String>,
}

impl FileReport {
    /// The worst answer for any of its functions.
    pub fn verdict(&self) -> Verdict {
        self.report.as_ref().map_or(Verdict::Inconclusive, Report::verdict)
    }

    /// The findings on each function.
    pub fn functions(&self) -> &[FunctionReport] {
        self.report.as_ref().map_or(&[], |report| &report.functions)
    }
}

/// Every `.ll` and `.mir` file below `folder`, in the order of their names.
pub fn tests_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths = files::below(folder)?;
    paths.retain(|path| matches!(InputKind::of_path(path), Some(InputKind::Ir | InputKind::Mir)));
    Ok(paths)
}

/// One reason for which functions could not be compared.
#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    /// The reason, without what is particular to one function.
    pub reason: String,
    /// How many functions it stopped.
    pub functions: usize,
    /// How many files it stopped, each counting by the share of its functions.
    pub files: f64,
    /// The first of those files.
    pub example: PathBuf,
}

/// Why functions could not be compared, the reason that stops the most files first.
pub fn obstacles(files: &[FileReport]) -> Vec<Obstacle> {
    let mut found = BTreeMap::<String, Obstacle>::new();
    for file in files {
        let mut add = |reason: &str, functions: usize, share: f64| {
            let obstacle = found.entry(gist(reason)).or_insert_with_key(|reason| Obstacle {
                reason: reason.clone(),
                functions: 0,
                files: 0.0,
                example: file.path.clone(),
            });
            obstacle.functions += functions;
            obstacle.files += share;
        };
        if let Err(reason) = &file.report {
            add(reason, 0, 1.0);
        }
        let share = 1.0 / file.functions().len() as f64;
        for function in file.functions().iter().filter(|f| f.verdict() == Verdict::Inconclusive) {
            add(&function.reason().unwrap_or_default(), 1, share);
        }
    }
    let mut obstacles: Vec<_> = found.into_values().collect();
    obstacles.sort_by(|a, b| b.files.total_cmp(&a.files));
    obstacles
}

/// The start of a message without its places, numbers, registers and values, so that like messages fall
/// together. The names of operations stay.
pub(crate) fn gist(message: &str) -> String {
    const WORDS: usize = 16;
    let is_particular = |word: &&str| {
        word.trim_start_matches(['`', '(', '\'', '"', 'R'])
            .starts_with(|c: char| c.is_ascii_digit() || "%$@<".contains(c))
            || word.contains(['/', '\\'])
            || word.contains(".ll")
            || word.contains(".mir")
            || *word == "line"
    };
    let text = message.split(" (").next().unwrap_or(message);
    let words = text.split_whitespace().filter(|word| !is_particular(word));
    words.take(WORDS).collect::<Vec<_>>().join(" ")
}
