//! Which part of a session's history goes into a request, and in what form.

use kite_protocol::PeerId;
use kite_protocol::model::Message;
use kite_protocol::session::Turn;
use serde::{Deserialize, Serialize};

/// Bytes of history in a request: about 8,000 tokens.
pub const BUDGET: usize = 32_000;
/// Tried in order, for a model whose context is smaller.
pub const SMALLER_BUDGETS: [usize; 2] = [8_000, 2_000];

/// One message never pushes out all the others.
const LONGEST_MESSAGE: usize = BUDGET / 2;
const LONGEST_NAME: usize = 64;
/// What joins the messages that share a role, and what each is charged besides its text.
const JOINT: &str = "\n\n";
const CUT: &str = "\n[… cut for length …]\n";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Agent,
    /// The one person in a private chat.
    Person,
    InGroup(Speaker),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Speaker {
    pub from: PeerId,
    pub name: Option<String>,
    /// False for what was overheard.
    pub to_you: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub author: Author,
    pub text: String,
}

/// An entry, and the sum of the [weights](Entry::weight) before it in its session.
#[derive(Debug, Clone)]
pub struct Placed {
    pub starts_at: usize,
    pub entry: Entry,
}

pub fn is_in_group(turn: &Turn) -> bool {
    turn.message.chat.as_ref().is_some_and(|chat| chat.is_group())
}

impl Entry {
    /// The message that started `turn`.
    pub fn asked_in(turn: &Turn) -> Self {
        let message = &turn.message;
        let mut text = message.content.clone();
        if !message.media.is_empty() {
            text.push_str("\n[The message has an attachment, which you cannot open.]");
        }
        let author = if is_in_group(turn) {
            Author::in_group(&turn.peer_identity, message.sender_name.as_deref(), true)
        } else {
            Author::Person
        };
        Self { author, text }
    }

    pub fn overheard_in(turn: &Turn) -> impl Iterator<Item = Self> {
        turn.overheard.iter().map(|heard| Self {
            author: Author::in_group(&heard.peer_identity, heard.sender_name.as_deref(), false),
            text: heard.content.clone(),
        })
    }

    /// The bytes that it takes in a request.
    pub fn weight(&self) -> usize {
        self.render(LONGEST_MESSAGE).len() + JOINT.len()
    }

    /// Never blank, which providers refuse, and at most `limit` bytes.
    fn render(&self, limit: usize) -> String {
        let text = Some(self.text.trim()).filter(|text| !text.is_empty()).unwrap_or("[No text.]");
        let Author::InGroup(speaker) = &self.author else { return clip(text, limit) };
        // The text is cut, never the JSON around it, and escapes make it grow by an unknown amount.
        let mut room = limit;
        loop {
            let line = speaker.line(&clip(text, room));
            if line.len() <= limit || room == 0 {
                return line;
            }
            room = room * limit / line.len();
        }
    }
}

impl Author {
    fn in_group(peer: &PeerId, name: Option<&str>, to_you: bool) -> Self {
        let name = name.map(|name| name.chars().take(LONGEST_NAME).collect());
        Self::InGroup(Speaker { from: peer.clone(), name, to_you })
    }
}

impl Speaker {
    /// One line of JSON, so that no name or text can end it and begin another speaker's.
    fn line(&self, text: &str) -> String {
        #[derive(Serialize)]
        struct Line<'a> {
            #[serde(flatten)]
            speaker: &'a Speaker,
            text: &'a str,
        }
        let json = kite_protocol::rpc::to_raw(&Line { speaker: self, text });
        // JSON lets these line breaks through unescaped.
        json.get().replace(['\u{85}', '\u{2028}', '\u{2029}'], "\\n")
    }
}

/// Keeps both ends, since a question usually comes before or after what was pasted.
fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let half = limit.saturating_sub(CUT.len()) / 2;
    let (head, _) = text.split_at(text.floor_char_boundary(half));
    let (_, tail) = text.split_at(text.ceil_char_boundary(text.len() - half));
    format!("{head}{CUT}{tail}")
}

/// The end of `history` that fits `budget`, as messages whose roles alternate from the user's.
///
/// The start moves in steps of a quarter of the budget. Between steps each request extends the one
/// before, which is what providers' prompt caches need.
pub fn window(history: &[Placed], budget: usize) -> Vec<Message> {
    let Some((last, earlier)) = history.split_last() else { return Vec::new() };
    let end = last.starts_at + last.entry.weight();
    let start = end.saturating_sub(budget).next_multiple_of(budget / 4);
    let entries = (earlier.iter().filter(|placed| placed.starts_at >= start).chain([last]))
        .map(|placed| &placed.entry)
        .skip_while(|entry| entry.author == Author::Agent)
        .collect::<Vec<_>>();

    let is_agent = |entry: &Entry| entry.author == Author::Agent;
    let limit = budget.min(LONGEST_MESSAGE);
    (entries.chunk_by(|a, b| is_agent(a) == is_agent(b)))
        .map(|run| {
            let texts: Vec<_> = run.iter().map(|entry| entry.render(limit)).collect();
            let content = texts.join(JOINT);
            if is_agent(run[0]) {
                Message::Assistant { content }
            } else {
                Message::User { content }
            }
        })
        .collect()
}

#[cfg(test)]
mod tests;
