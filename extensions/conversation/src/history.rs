//! Which part of a session's history goes into a request, and in what form.

use std::path::{Path, PathBuf};

use kite_protocol::PeerId;
use kite_protocol::media::Media;
use kite_protocol::model::{Message, Picture, Speech};
use kite_protocol::session::Turn;
use serde::{Deserialize, Serialize};

use crate::attachments;
use crate::round::Round;

/// Bytes of history in a request: about 8,000 tokens.
pub const BUDGET: usize = 32_000;
/// Tried in order, for a model whose context is smaller.
pub const SMALLER_BUDGETS: [usize; 2] = [8_000, 2_000];

/// One message never pushes out all the others.
pub const LONGEST_MESSAGE: usize = BUDGET / 2;
const LONGEST_NAME: usize = 64;
/// What joins the messages that share a role, and what each is charged besides its text.
const JOINT: &str = "\n\n";
pub const NO_ANSWER: &str = "[I gave no answer.]";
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
pub enum Entry {
    Words(Words),
    Round(Round),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Words {
    pub author: Author,
    pub text: String,
    /// From the workspace.
    pub pictures: Vec<PathBuf>,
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
    /// The bytes that it takes in a request.
    pub fn weight(&self) -> usize {
        match self {
            Self::Words(words) => words.render(LONGEST_MESSAGE).len() + JOINT.len(),
            Self::Round(round) => round.weight(),
        }
    }

    pub fn messages(&self, limit: usize, workspace: &Path) -> Vec<Message> {
        match self {
            Self::Words(words) if self.is_agents() => vec![Message::assistant(words.render(limit))],
            Self::Words(words) => {
                let picture =
                    |path: &PathBuf| Picture { folder: workspace.into(), path: path.clone() };
                let pictures = words.pictures.iter().map(picture).collect();
                vec![Message::User { content: words.render(limit), pictures }]
            }
            Self::Round(round) => round.messages().collect(),
        }
    }

    fn is_agents(&self) -> bool {
        matches!(self, Self::Round(_) | Self::Words(Words { author: Author::Agent, .. }))
    }
}

impl Words {
    pub fn of_agent(text: impl Into<String>) -> Self {
        Self::new(Author::Agent, text.into(), &[])
    }

    fn new(author: Author, mut text: String, media: &[Media]) -> Self {
        text.extend(media.iter().map(attachments::line));
        let pictures = media.iter().filter(|it| it.kind.is_picture()).map(|it| it.path.clone());
        Self { author, text, pictures: pictures.collect() }
    }

    /// The message that started `turn`.
    pub fn asked_in(turn: &Turn) -> Self {
        let message = &turn.message;
        let author = if is_in_group(turn) {
            Author::in_group(&turn.peer_identity, message.sender_name.as_deref(), true)
        } else {
            Author::Person
        };
        Self::new(author, attachments::quotation(message) + &message.content, &message.media)
    }

    pub fn overheard_in(turn: &Turn) -> impl Iterator<Item = Self> {
        turn.overheard.iter().map(|heard| {
            let author =
                Author::in_group(&heard.peer_identity, heard.sender_name.as_deref(), false);
            Self::new(author, heard.content.clone(), &heard.media)
        })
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
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let half = limit.saturating_sub(CUT.len()) / 2;
    let (head, _) = text.split_at(text.floor_char_boundary(half));
    let (_, tail) = text.split_at(text.ceil_char_boundary(text.len() - half));
    format!("{head}{CUT}{tail}")
}

/// The end of `history` that fits `budget`, from a person's words on.
///
/// The start moves in steps of a quarter of the budget. Between steps each request extends the one
/// before, which is what providers' prompt caches need.
pub fn window(
    history: &[Placed],
    budget: usize,
    workspace: &Path,
    shows: impl Fn(&Round) -> bool,
) -> Vec<Message> {
    let Some((last, earlier)) = history.split_last() else { return Vec::new() };
    let end = last.starts_at + last.entry.weight();
    let start = end.saturating_sub(budget).next_multiple_of(budget / 4);
    (earlier.iter().filter(|placed| placed.starts_at >= start).chain([last]))
        .map(|placed| &placed.entry)
        .skip_while(|entry| entry.is_agents())
        .filter(|entry| !matches!(entry, Entry::Round(round) if !shows(round)))
        .flat_map(|entry| entry.messages(budget.min(LONGEST_MESSAGE), workspace))
        .collect()
}

/// Joins the messages that share a role, since strict providers want the roles to take turns.
pub fn in_turns(messages: impl IntoIterator<Item = Message>) -> Vec<Message> {
    let join = |first: &str, second: &str| [first, second].join(JOINT).trim_end().to_owned();
    let mut joined = Vec::new();
    for next in messages {
        match (joined.last_mut(), next) {
            (
                Some(Message::User { content, pictures }),
                Message::User { content: more, pictures: others },
            ) => {
                *content = join(content, &more);
                pictures.extend(others);
            }
            (Some(Message::System { content }), Message::System { content: more }) => {
                *content = join(content, &more);
            }
            (Some(Message::Assistant(last)), Message::Assistant(next)) => {
                *last = Speech { content: join(&last.content, &next.content), ..next };
            }
            (Some(Message::Tool { .. }), next @ Message::User { .. }) => {
                joined.extend([Message::assistant(NO_ANSWER), next]);
            }
            (_, next) => joined.push(next),
        }
    }
    joined
}

#[cfg(test)]
mod tests;
