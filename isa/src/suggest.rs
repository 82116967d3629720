//! "Did you mean" for a mistyped name.

use std::fmt;

/// Below this similarity a suggestion misleads more often than it helps.
const LEAST_SIMILARITY: f64 = 0.8;

/// The known name nearest to a mistyped one, if any is near.
///
/// Displays as a clause to append to a message, or as nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Suggestion(Option<String>);

impl Suggestion {
    /// Picks from `known` the name nearest to `typed`, ignoring letter case.
    pub fn new<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let typed = typed.to_lowercase();
        let nearest = known
            .into_iter()
            .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name))
            .filter(|(similarity, _)| *similarity >= LEAST_SIMILARITY)
            .min_by(|a, b| b.0.total_cmp(&a.0));
        Self(nearest.map(|(_, name)| name.to_owned()))
    }
}

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(name) => write!(f, " (did you mean `{name}`?)"),
            None => Ok(()),
        }
    }
}
