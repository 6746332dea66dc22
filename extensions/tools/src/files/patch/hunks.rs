//! Finds hunks in a text, and applies them.

use std::iter::once;

use super::parse::{Hunk, Line};
use crate::files::line_ending;
use crate::tool::head;

/// Lines that stay keep their bytes. New ones get the file's usual ending.
pub fn apply(text: &str, hunks: &[Hunk]) -> Result<String, String> {
    let (mark, text) = text.strip_prefix('\u{feff}').map_or(("", text), |rest| ("\u{feff}", rest));
    let (ending, is_unended) = (line_ending(text), !text.is_empty() && !text.ends_with('\n'));
    let text = if is_unended { format!("{text}{ending}") } else { text.to_owned() };
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let trims: [fn(&str) -> &str; 3] = [|line| line, str::trim_end, str::trim];
    let views = trims.map(|trim| View::new(&text, trim));

    let (mut updated, mut done) = (mark.to_owned(), 0);
    for (number, hunk) in (1..).zip(hunks) {
        let start = locate(&views, hunk, done, lines.len()).map_err(|missing| {
            let missing = head(&missing, 400);
            format!("hunk {number} does not match; read the file again. It expects:\n{missing}")
        })?;
        updated.extend(lines[done..start].iter().copied());
        done = start;
        for line in &hunk.lines {
            match line {
                Line::Added(text) => updated.extend([text, ending]),
                Line::Kept(_) => updated += lines[done],
                Line::Removed(_) => {}
            }
            done += usize::from(!matches!(line, Line::Added(_)));
        }
    }
    updated.extend(lines[done..].iter().copied());
    Ok(updated.strip_suffix(ending).filter(|_| is_unended).unwrap_or(&updated).to_owned())
}

/// The line at which a hunk starts, or else the lines that are missing.
fn locate(views: &[View], hunk: &Hunk, from: usize, end: usize) -> Result<usize, String> {
    let find = |lines: &[&str], from| {
        views.iter().find_map(|view| view.find(lines, from)).ok_or_else(|| lines.join("\n"))
    };
    let anchor = hunk.anchor.map(|anchor| find(&[anchor], from)).transpose()?;
    let old = hunk.lines.iter().filter_map(|line| match *line {
        Line::Kept(text) | Line::Removed(text) => Some(text),
        Line::Added(_) => None,
    });
    let (old, after_anchor): (Vec<_>, _) = (old.collect(), anchor.map(|line| line + 1));
    match (old.is_empty(), hunk.ends_file) {
        (true, true) => Ok(end),
        (true, false) => Ok(after_anchor.unwrap_or(end)),
        (false, true) => find(&old, end.saturating_sub(old.len()).max(from)),
        // Models often repeat the anchor as the hunk's first line.
        (false, false) if old.first().map(|line| line.trim()) == hunk.anchor => {
            find(&old, anchor.unwrap_or(from))
        }
        (false, false) => find(&old, after_anchor.unwrap_or(from)),
    }
}

/// The text with each line trimmed in one way, in which a search takes linear time.
struct View {
    trim: fn(&str) -> &str,
    text: String,
    /// Of the break before each line.
    offsets: Vec<usize>,
}

impl View {
    fn new(text: &str, trim: fn(&str) -> &str) -> Self {
        let text = between_breaks(text.lines().map(trim));
        Self { trim, offsets: text.match_indices('\n').map(|(at, _)| at).collect(), text }
    }

    fn find(&self, lines: &[&str], from: usize) -> Option<usize> {
        let wanted = between_breaks(lines.iter().copied().map(self.trim));
        let start = *self.offsets.get(from)?;
        self.offsets.binary_search(&(start + self.text.get(start..)?.find(&wanted)?)).ok()
    }
}

fn between_breaks<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    once("\n").chain(lines.flat_map(|line| [line, "\n"])).collect()
}
