//! Markdown files that open with YAML between two `---` lines.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::error::reword;
use crate::{FileError, Places};

pub struct Parts<'a> {
    /// The lines between the fences. A file without fences has none.
    pub front: Vec<&'a str>,
    /// The number of the first of them.
    pub first_line: usize,
    pub body: String,
}

pub fn split<'a>(path: &Path, text: &'a str) -> Result<Parts<'a>, FileError> {
    let is_fence = |line: &&str| line.trim() == "---";
    let lines: Vec<_> = text.lines().flat_map(|line| line.split('\r')).collect();
    let opening = lines.iter().position(|line| !line.trim().is_empty());
    let (front, first_line, body) = match opening.filter(|&index| is_fence(&lines[index])) {
        None => (Vec::new(), 1, lines.as_slice()),
        Some(opening) => {
            let inside = &lines[opening + 1..];
            let closing = inside.iter().position(is_fence).ok_or_else(|| {
                FileError::new(path, Some(opening + 1), "this `---` is never closed; add a second")
            })?;
            (inside[..closing].to_vec(), opening + 2, &inside[closing + 1..])
        }
    };
    Ok(Parts { front, first_line, body: body.join("\n").trim().to_owned() })
}

/// Reads the frontmatter and returns it with the body. A file without any has no keys.
pub fn parse<T: DeserializeOwned>(
    path: &Path,
    text: &str,
    places: Places,
) -> Result<(T, String), FileError> {
    let Parts { front, first_line, body } = split(path, text)?;
    // Leading line breaks keep YAML's line numbers equal to the file's.
    let yaml = "\n".repeat(first_line - 1) + &front.join("\n") + "\n";

    let front = serde_yaml::from_str(&yaml).map_err(|error| {
        let line = error.location().map(|location| location.line());
        let message = error.to_string();
        let message = message.split(" at line ").next().unwrap_or_default();
        let hint = if serde_yaml::from_str::<serde::de::IgnoredAny>(&yaml).is_err() {
            "; indent with spaces, and put a value that holds `: ` or starts with a sign in quotes"
        } else {
            ""
        };
        FileError::new(path, line, reword(message, places) + hint)
    })?;
    Ok((front, body))
}

/// As [`parse`], where keys that lack their fences must not be taken for the body.
pub fn parse_required<T: DeserializeOwned>(
    path: &Path,
    text: &str,
    places: Places,
) -> Result<(T, String), FileError> {
    if !text.trim_start().starts_with("---") {
        let message = "begin the file with its keys, between two lines of `---`";
        return Err(FileError::new(path, Some(1), message));
    }
    parse(path, text, places)
}

/// The line of a top-level key.
pub fn line_of(text: &str, key: &str) -> Option<usize> {
    let has_it = |line: &str| line.split_once(':').is_some_and(|(it, _)| it.trim_end() == key);
    text.lines().position(has_it).map(|index| index + 1)
}

/// Reads a list that may be left empty, or be one item with no brackets: `depends_on: model`.
pub fn list<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: serde::Deserializer<'de>,
    T: DeserializeOwned,
{
    use serde::de::{Deserialize, Error};
    use serde_yaml::Value;

    let items = match Value::deserialize(deserializer)? {
        Value::Null => Vec::new(),
        Value::Sequence(items) => items,
        one => vec![one],
    };
    items.into_iter().map(|item| T::deserialize(item).map_err(D::Error::custom)).collect()
}
