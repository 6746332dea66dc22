//! What people write.

use axum::body::Bytes;
use serde::Deserialize;

use super::bot::BotState;
use super::messages::Draft;
use super::{Channel, User, snowflake};
use crate::Upload;

/// A message in a channel. `<@id>` and `@everyone` in its text are mentions. A clone has the same
/// id, so it is the same message, heard twice or by two bots.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Incoming {
    #[serde(default = "snowflake")]
    id: u64,
    channel: Channel,
    from: User,
    text: String,
    reply_to: Option<u64>,
    #[serde(default)]
    files: Vec<(String, Vec<u8>)>,
}

impl Incoming {
    pub fn new(channel: &Channel, from: &User, text: impl Into<String>) -> Self {
        let (channel, from, text) = (channel.clone(), from.clone(), text.into());
        Self { id: snowflake(), channel, from, text, reply_to: None, files: Vec::new() }
    }

    /// A reply that does not ping the original's author.
    pub fn reply_to(self, message_id: u64) -> Self {
        Self { reply_to: Some(message_id), ..self }
    }

    pub fn with_file(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.push((name.to_owned(), bytes.into()));
        self
    }

    pub(super) fn deliver(self, bot: &mut BotState) -> u64 {
        let Self { id, channel, from, text, reply_to, files } = self;
        let upload = |(name, bytes)| Upload { name, bytes: Bytes::from(bytes) };
        let uploads: Vec<_> = files.into_iter().map(upload).collect();
        bot.meet(&channel, &from);
        bot.post(&channel, Draft { id, author: &from, text: &text, reply_to, uploads: &uploads });
        id
    }
}
