//! Reads a patch.

use crate::tool::head;

const MAX_FILES: usize = 100;
const MAX_HUNKS: usize = 200;

pub struct Change<'a> {
    pub path: &'a str,
    pub action: Action<'a>,
}

pub enum Action<'a> {
    Add(String),
    Delete,
    Update { hunks: Vec<Hunk<'a>>, move_to: Option<&'a str> },
}

#[derive(Default)]
pub struct Hunk<'a> {
    /// A line that comes before it, from `@@ line`.
    pub anchor: Option<&'a str>,
    pub lines: Vec<Line<'a>>,
    pub ends_file: bool,
}

#[derive(Clone, Copy)]
pub enum Line<'a> {
    Kept(&'a str),
    Removed(&'a str),
    Added(&'a str),
}

pub fn patch(text: &str) -> Result<Vec<Change<'_>>, String> {
    let body = text.trim().strip_prefix("*** Begin Patch");
    let body = body.and_then(|rest| rest.strip_suffix("*** End Patch"));
    let body = body.ok_or("start the patch with `*** Begin Patch`, end it with `*** End Patch`")?;

    let (mut changes, mut lines) = (Vec::<Change>::new(), (1..).zip(body.lines()).peekable());
    while let Some((number, line)) = lines.next() {
        // Empty lines before a header only set it apart. Elsewhere they have lost their prefix.
        let mut repeats = 1;
        while line.is_empty() && lines.next_if(|(_, next)| next.is_empty()).is_some() {
            repeats += 1;
        }
        let is_header = |next: &str| next.starts_with("@@") || header(next).is_some();
        if line.is_empty() && lines.peek().is_none_or(|(_, next)| is_header(next)) {
            continue;
        }
        let taken = match (header(line), changes.last_mut()) {
            (Some(change), _) => {
                changes.push(change);
                Ok(())
            }
            (None, Some(change)) => (0..repeats).try_for_each(|_| change.action.take(line)),
            (None, None) if line.trim().is_empty() => Ok(()),
            (None, None) => {
                Err("put `*** Add File: `, `*** Update File: ` or `*** Delete File: ` first")
            }
        };
        taken.map_err(|fix| format!("line {number} of the patch, {:?}: {fix}", head(line, 80)))?;
    }
    if !(1..=MAX_FILES).contains(&changes.len()) {
        return Err(format!("a patch changes 1 to {MAX_FILES} files"));
    }
    Ok(changes)
}

fn header(line: &str) -> Option<Change<'_>> {
    let (verb, path) = line.strip_prefix("*** ")?.split_once(" File:")?;
    let action = match verb {
        "Add" => Action::Add(String::new()),
        "Delete" => Action::Delete,
        "Update" => Action::Update { hunks: Vec::new(), move_to: None },
        _ => return None,
    };
    Some(Change { path: path.trim(), action })
}

impl<'a> Action<'a> {
    fn take(&mut self, line: &'a str) -> Result<(), &'static str> {
        match self {
            Self::Delete => return Err("nothing follows `*** Delete File:`"),
            Self::Add(content) => {
                let text = line.strip_prefix('+').or(line.is_empty().then_some(line));
                content.extend([text.ok_or("start each line of a new file with +")?, "\n"]);
            }
            Self::Update { hunks, move_to } => match line.strip_prefix("*** Move to:") {
                Some(to) => *move_to = Some(to.trim()),
                None => take_into_hunks(hunks, line)?,
            },
        }
        Ok(())
    }
}

fn take_into_hunks<'a>(hunks: &mut Vec<Hunk<'a>>, line: &'a str) -> Result<(), &'static str> {
    if line.starts_with("@@") || hunks.is_empty() {
        hunks.push(Hunk::default());
    }
    let hunk = match hunks.as_mut_slice() {
        [earlier @ .., hunk] if earlier.len() < MAX_HUNKS => hunk,
        _ => return Err("this file has too many hunks; use several patches"),
    };
    if let Some(anchor) = line.strip_prefix("@@").map(str::trim) {
        // A unified diff's `@@ -1,2 +1,3 @@` is no line of the file.
        let is_range = anchor.starts_with('-') && anchor.contains(" @@");
        hunk.anchor = (!anchor.is_empty() && !is_range).then_some(anchor);
    } else if line.trim_end() == "*** End of File" {
        hunk.ends_file = true;
    } else {
        hunk.lines.push(match line.split_at_checked(1) {
            Some((" ", text)) => Line::Kept(text),
            Some(("-", text)) => Line::Removed(text),
            Some(("+", text)) => Line::Added(text),
            _ if line.is_empty() => Line::Kept(line),
            _ => return Err("start each line with a space, - or +"),
        });
    }
    Ok(())
}
