//! A history, for the session tools to read.

use std::path::Path;

use kite_protocol::model::Message;
use kite_protocol::session::HistoryEntry;

use crate::history::{LONGEST_MESSAGE, Placed};

pub fn of(newest_first: &[Placed]) -> Vec<HistoryEntry> {
    let no_workspace = Path::new("");
    let messages =
        newest_first.iter().rev().flat_map(|it| it.entry.messages(LONGEST_MESSAGE, no_workspace));
    messages.map(entry).collect()
}

fn entry(message: Message) -> HistoryEntry {
    let mut content = message.content().to_owned();
    let role = match message {
        Message::System { .. } | Message::User { .. } => "user",
        Message::Assistant(speech) => {
            content.extend(speech.tool_calls.iter().map(|it| format!("[{} {}]", it.name, it.args)));
            "assistant"
        }
        Message::Tool { .. } => "tool",
    };
    HistoryEntry { role: role.into(), content }
}
