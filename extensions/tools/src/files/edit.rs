//! `edit`: exact replacements in one file.

use std::ops::Range;

use kite_protocol::RpcError;
use kite_protocol::tool::ToolOutput;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Transaction, line_ending};
use crate::tool::{Call, Result, Tool, failed};

const MAX_EDITS: usize = 100;

/// Replace exact text in a file. Each oldText must occur once.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Edit {
    #[serde(alias = "file_path")]
    #[schemars(with = "Option<String>")]
    path: String,
    #[serde(default)]
    edits: Vec<Replacement>,
    // The older form, for one replacement.
    #[serde(alias = "old_string")]
    #[schemars(skip)]
    old_text: Option<String>,
    #[serde(alias = "new_string")]
    #[schemars(skip)]
    new_text: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Replacement {
    #[serde(alias = "old_string")]
    #[schemars(with = "Option<String>")]
    old_text: String,
    #[serde(alias = "new_string")]
    #[schemars(with = "Option<String>")]
    new_text: String,
}

impl Tool for Edit {
    async fn run(self, call: Call) -> Result {
        let Self { path, mut edits, old_text, new_text } = self;
        match (old_text, new_text) {
            (Some(old_text), Some(new_text)) => edits.push(Replacement { old_text, new_text }),
            (None, None) => {}
            _ => return Err(RpcError::invalid("give both `oldText` and `newText`")),
        }
        if !(1..=MAX_EDITS).contains(&edits.len()) {
            let message = format!("give 1 to {MAX_EDITS} `edits`, each with oldText and newText");
            return Err(RpcError::invalid(message));
        }
        Transaction::run(call.context.workspace, move |files| {
            let edited = replace(&files.read(&path)?, &edits)
                .map_err(|why| failed(format!("{path} was not changed: {why}")))?;
            files.write(&path, &edited)?;
            Ok(ToolOutput::text(format!("Edited {path}.")))
        })
        .await
    }
}

/// Matches whatever the line endings are, and leaves every byte outside the matches as it was.
fn replace(text: &str, edits: &[Replacement]) -> std::result::Result<String, String> {
    let plain = text.replace("\r\n", "\n");
    let dropped: Vec<_> = text.match_indices("\r\n").zip(0..).map(|((at, _), n)| at - n).collect();
    let in_text = |at| at + dropped.partition_point(|&drop| drop < at);

    let mut found = Vec::new();
    for (number, edit) in (1..).zip(edits) {
        let range = find_once(&plain, &edit.old_text.replace("\r\n", "\n"))
            .map_err(|why| format!("the oldText of edit {number} {why}"))?;
        found.push((in_text(range.start)..in_text(range.end), &edit.new_text));
    }
    found.sort_by_key(|(range, _)| range.start);

    let (mut edited, mut done, ending) = (String::new(), 0, line_ending(text));
    for (range, new) in found {
        edited += text.get(done..range.start).ok_or("two edits overlap; merge them")?;
        edited += &new.replace("\r\n", "\n").replace('\n', ending);
        done = range.end;
    }
    Ok(edited + text.split_at(done).1)
}

fn find_once(text: &str, wanted: &str) -> std::result::Result<Range<usize>, &'static str> {
    match (text.find(wanted), text.rfind(wanted)) {
        _ if wanted.is_empty() => Err("is empty; use `write` to fill a file"),
        (Some(first), Some(last)) if first == last => Ok(first..first + wanted.len()),
        (Some(_), _) => Err("occurs more than once; include more of the lines around it"),
        (None, _) => Err("is not in the file; read it again, and copy the text with its spaces"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn edited(text: &str, edits: &[(&str, &str)]) -> std::result::Result<String, String> {
        let edit =
            |&(old, new): &(&str, &str)| Replacement { old_text: old.into(), new_text: new.into() };
        replace(text, &edits.iter().map(edit).collect::<Vec<_>>())
    }

    #[test]
    fn all_edits_are_matched_against_the_original() {
        assert_eq!(edited("a b", &[("b", "a"), ("a", "b")]).unwrap(), "b a");
    }

    #[test]
    fn a_doubtful_edit_is_refused() {
        assert!(edited("aaa", &[("aa", "")]).unwrap_err().contains("more than once"));
        assert!(edited("abc", &[("ab", ""), ("bc", "")]).unwrap_err().contains("overlap"));
        assert!(edited("abc", &[("a", ""), ("x", "")]).unwrap_err().contains("edit 2 is not in"));
        assert!(edited("", &[("", "a")]).unwrap_err().contains("empty"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_crlf_file_is_edited_like_its_lf_twin(
            [before, old, new, after] in prop::array::uniform4("[a风🪁\n]{0,8}"),
        ) {
            let (old, crlf) = (format!("\n<{old}>\n"), |text: &str| text.replace('\n', "\r\n"));
            let (text, wanted) = (format!("{before}{old}{after}"), format!("{before}{new}{after}"));
            prop_assert_eq!(edited(&crlf(&text), &[(&old, &new)]).unwrap(), crlf(&wanted));
            prop_assert_eq!(edited(&text, &[(&crlf(&old), &crlf(&new))]).unwrap(), wanted);
        }
    }
}
