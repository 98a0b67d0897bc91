//! Why a command line was refused.

/// A message for the user: it names the cause and, where it can, the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Error {
        Error(message.into())
    }
}

/// The candidate that is the fewest edits away from `typed`, ignoring case.
pub(crate) fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> &'a str {
    let typed = typed.to_lowercase();
    let distance = |candidate: &&str| strsim::osa_distance(&typed, &candidate.to_lowercase());
    candidates.into_iter().min_by_key(distance).unwrap_or_default()
}
