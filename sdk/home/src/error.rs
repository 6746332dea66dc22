//! Errors in the words of someone who has the file open.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::Places;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct FileError {
    pub path: PathBuf,
    pub line: Option<usize>,
    pub message: String,
}

impl FileError {
    pub fn new(path: &Path, line: Option<usize>, message: impl Into<String>) -> Self {
        Self { path: path.to_owned(), line, message: message.into() }
    }

    pub(crate) fn io(path: &Path, error: &std::io::Error) -> Self {
        Self::new(path, None, error.to_string())
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.message)
    }
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    let typed = plain(typed);
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&typed, &plain(candidate)), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// The fix for a slip, if `typed` is likely to be one.
pub fn did_you_mean<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    closest(typed, candidates).map(|meant| format!("did you mean `{meant}`?"))
}

/// [`did_you_mean`] as the end of a message that offers no other fix. It may be empty.
pub fn hint<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    did_you_mean(typed, candidates).map(|fix| format!("; {fix}")).unwrap_or_default()
}

/// Rewords one of serde's messages: adds a suggestion, and takes out a value that may be a secret.
pub fn reword(message: &str, places: Places) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let (typed, expected): (_, Vec<_>) = (quoted.next().unwrap_or_default(), quoted.collect());
    let choices = || format!("use one of {}", expected.join(", "));
    let slip = || did_you_mean(typed, expected.clone());

    if message.contains("unknown field `") {
        let place = places.iter().find(|(_, keys)| keys.contains(&typed));
        let misplaced = place.map(|(place, _)| format!("it belongs {place}"));
        format!("unknown key `{typed}`; {}", misplaced.or_else(slip).unwrap_or_else(choices))
    } else if message.contains("unknown variant `") {
        format!("unknown value `{typed}`; {}", slip().unwrap_or_else(choices))
    } else if message.contains("missing field `") {
        format!("the key `{typed}` is missing; add it")
    } else if let Some((found, expected)) = message.rsplit_once(", expected ") {
        let expected = match expected {
            "a sequence" => "a list in [ ]",
            "a boolean" => "true or false",
            "u16" | "u32" | "u64" => "a whole number that is not negative",
            "a nonzero u32" => "a whole number above 0",
            "f64" => "a number",
            other if other == "a map" || other.starts_with("struct ") => "keys with values",
            other => other,
        };
        let hint = if found.contains("string \"") { ", not text" } else { "" };
        format!("expected {expected}{hint}")
    } else {
        message.to_owned()
    }
}
