//! What people write, and how the bot hears of it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::bot::BotState;
use super::chat::{Chat, now};
use super::files::Attachment;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct User {
    pub id: i64,
    pub name: String,
    pub username: Option<String>,
    #[serde(default)]
    pub is_bot: bool,
}

impl User {
    pub fn new(id: i64, name: &str) -> Self {
        Self { id, name: name.to_owned(), username: None, is_bot: false }
    }

    pub fn bot(id: i64, username: &str) -> Self {
        Self { username: Some(username.to_owned()), is_bot: true, ..Self::new(id, username) }
    }

    pub(super) fn to_json(&self) -> Value {
        let mut user = json!({"id": self.id, "is_bot": self.is_bot, "first_name": self.name});
        if let Some(username) = &self.username {
            user["username"] = username.as_str().into();
        }
        user
    }

    fn is_named(&self, name: &str) -> bool {
        self.username.as_ref().is_some_and(|username| username.eq_ignore_ascii_case(name))
    }
}

/// A message to the bot. `@names` and `/commands` in its text get their entities.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Incoming {
    from: User,
    text: String,
    group: Option<i64>,
    topic: Option<i64>,
    reply_to: Option<i64>,
    forwarded_from: Option<User>,
    attachment: Option<Attachment>,
    album: Option<String>,
}

impl Incoming {
    /// A message in the private chat, whose id is the sender's.
    pub fn private(from: &User, text: impl Into<String>) -> Self {
        Self {
            from: from.clone(),
            text: text.into(),
            group: None,
            topic: None,
            reply_to: None,
            forwarded_from: None,
            attachment: None,
            album: None,
        }
    }

    /// A message in a supergroup, whose id is negative: `-1001234567890`.
    pub fn group(group: i64, from: &User, text: impl Into<String>) -> Self {
        assert!(group < 0, "a group's id is negative");
        Self { group: Some(group), ..Self::private(from, text) }
    }

    pub fn in_topic(self, topic: i64) -> Self {
        Self { topic: Some(topic), ..self }
    }

    pub fn reply_to(self, message_id: i64) -> Self {
        Self { reply_to: Some(message_id), ..self }
    }

    pub fn forwarded_from(self, author: &User) -> Self {
        Self { forwarded_from: Some(author.clone()), ..self }
    }

    /// Attaches a photo, which makes the text its caption.
    pub fn with_photo(self, jpeg: impl Into<Vec<u8>>) -> Self {
        Self { attachment: Some(Attachment::Photo(jpeg.into())), ..self }
    }

    /// Each photo of an album is a message of its own.
    pub fn in_album(self, id: &str) -> Self {
        Self { album: Some(id.into()), ..self }
    }

    pub fn with_voice(self, ogg: impl Into<Vec<u8>>) -> Self {
        Self { attachment: Some(Attachment::Voice(ogg.into())), ..self }
    }

    pub fn with_file(self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { attachment: Some(Attachment::Document(name.into(), bytes.into())), ..self }
    }

    pub(super) fn deliver(self, bot: &mut BotState) -> i64 {
        let content = self.content(bot);
        let chat_id = self.group.unwrap_or(self.from.id);
        let chat = bot.chats.entry(chat_id).or_insert_with(|| Chat::new(chat_id, &self.from));
        if let Some(topic) = self.topic {
            chat.open_topic(topic, &self.from);
        }
        let (id, message) = chat.post(&self.from, self.topic, self.reply_to, content);
        let is_for_bot = message["reply_to_message"]["from"]["id"] == bot.user.id
            || self.is_command_for(&bot.user, chat);
        if self.group.is_none() || !bot.privacy_mode || is_for_bot {
            bot.updates.push("message", message);
        }
        id
    }

    fn content(&self, bot: &mut BotState) -> Value {
        let (mut content, text_key, entities_key) = match &self.attachment {
            Some(attachment) => (attachment.describe(bot), "caption", "caption_entities"),
            None => (json!({}), "text", "entities"),
        };
        if !self.text.is_empty() {
            content[text_key] = self.text.as_str().into();
        }
        let entities = entities(&self.text);
        if !entities.is_empty() {
            content[entities_key] = entities.into();
        }
        if let Some(album) = &self.album {
            content["media_group_id"] = album.as_str().into();
        }
        if let Some(author) = &self.forwarded_from {
            content["forward_origin"] =
                json!({"type": "user", "sender_user": author.to_json(), "date": now()});
        }
        content
    }

    /// A command that names no bot goes to the one that spoke last.
    fn is_command_for(&self, bot: &User, chat: &Chat) -> bool {
        let command = self.text.strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
        command.is_some_and(|command| match command.split_once('@') {
            Some((_, addressee)) => bot.is_named(addressee),
            None => chat.bot_has_spoken,
        })
    }
}

/// The mentions and commands in `text`, placed in UTF-16 units.
fn entities(text: &str) -> Vec<Value> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut offset = 0;
    let mut found = Vec::new();
    for word in text.split_inclusive(|c: char| !is_name(c) && !matches!(c, '@' | '/')) {
        let name = word.trim_end_matches(|c| !is_name(c));
        let kind = match name.as_bytes() {
            [b'@', _, ..] => Some("mention"),
            [b'/', rest @ ..] if !rest.contains(&b'/') => Some("bot_command"),
            _ => None,
        };
        found
            .extend(kind.map(|kind| json!({"type": kind, "offset": offset, "length": name.len()})));
        offset += word.encode_utf16().count();
    }
    found
}
