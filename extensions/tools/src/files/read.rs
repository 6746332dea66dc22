//! `read`: a file of any size, a page at a time.

use std::io::{self, BufRead, BufReader, Read as _};

use kite_protocol::tool::ToolOutput;
use schemars::JsonSchema;
use serde::Deserialize;

use super::place::{Place, about, open_file};
use crate::tool::{Call, MAX_RESULT_BYTES, Result, Tool, blocking};

/// How far into a file a page may start.
const MAX_SKIPPED_BYTES: u64 = 256 << 20;

/// Read a text file in the workspace or a skill's folder.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    #[serde(alias = "file_path")]
    #[schemars(with = "Option<String>")]
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Lines
    limit: Option<usize>,
    cursor: Option<usize>,
}

impl Tool for Read {
    async fn run(self, call: Call) -> Result {
        let Place { root, path } = Place::readable(&call, &self.path).await?;
        let start =
            Position { line: self.offset.unwrap_or(1).max(1), byte: self.cursor.unwrap_or(0) };
        let lines = self.limit.filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        let read = move || page(open_file(&root, &path)?, start, lines, MAX_RESULT_BYTES);
        let (text, next) = blocking(move || read().map_err(about(&self.path))).await?;
        Ok(ToolOutput::text(match next {
            None if text.is_empty() => "[The file is empty.]".into(),
            None => text,
            Some(Position { line, byte: 0 }) => format!("{text}\n[More: offset={line}]"),
            Some(Position { line, byte }) => format!("{text}\n[More: offset={line} cursor={byte}]"),
        }))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Position {
    line: usize,
    /// Within the line.
    byte: usize,
}

/// Whole lines, or a part of one that is too long, and where the next page starts.
fn page(
    file: impl io::Read,
    start: Position,
    max_lines: usize,
    max_bytes: usize,
) -> io::Result<(String, Option<Position>)> {
    let mut file = BufReader::new(file).take(MAX_SKIPPED_BYTES);
    let mut skipped = 0;
    while skipped + 1 < start.line && file.skip_until(b'\n')? > 0 {
        skipped += 1;
    }
    io::copy(&mut file.by_ref().take(start.byte as u64), &mut io::sink())?;
    if file.limit() == 0 {
        return Err(io::Error::other("that is over 256 MiB into the file; use `exec` for it"));
    }

    let mut bytes = Vec::new();
    file.into_inner().take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.is_empty() && skipped > 0 {
        return Err(io::Error::other(format!("it ends at line {skipped}; use a smaller offset")));
    }
    if bytes.contains(&0) {
        return Err(io::Error::other("it is not UTF-8 text; convert or inspect it with `exec`"));
    }

    let breaks = (1..).zip(bytes.iter().take(max_bytes)).filter(|(_, byte)| **byte == b'\n');
    let (end, next) = match (1..).zip(breaks).take(max_lines).last() {
        Some((lines, (end, _))) if lines == max_lines || bytes.len() > max_bytes => {
            (end, Position { line: start.line + lines, byte: 0 })
        }
        _ if bytes.len() <= max_bytes => (bytes.len(), start),
        _ => {
            let starts_character = |&at: &usize| bytes[at] & 0b1100_0000 != 0b1000_0000;
            let end = (max_bytes - 3..=max_bytes).rfind(starts_character).unwrap_or(max_bytes);
            (end, Position { byte: start.byte + end, ..start })
        }
    };
    Ok((String::from_utf8_lossy(&bytes[..end]).into(), (end < bytes.len()).then_some(next)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const START: Position = Position { line: 1, byte: 0 };

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_pages_make_up_the_file(
            text in "[a风🪁\r\n]{0,60}", lines in 1..5usize, bytes in 4..30usize,
        ) {
            let (mut all, mut next) = (String::new(), Some(START));
            while let Some(start) = next {
                let (part, after) = page(text.as_bytes(), start, lines, bytes).unwrap();
                prop_assert!(part.len() <= bytes && part.lines().count() <= lines);
                (all, next) = (all + &part, after);
            }
            prop_assert_eq!(all, text);
        }
    }

    #[test]
    fn an_endless_line_is_not_followed_to_its_end() {
        assert_eq!(page(io::repeat(b'a'), START, 9, 5).unwrap().0, "aaaaa");
        let error = page(io::repeat(b'a'), Position { line: 2, byte: 0 }, 9, 5).unwrap_err();
        assert!(error.to_string().contains("256 MiB"));
    }
}
