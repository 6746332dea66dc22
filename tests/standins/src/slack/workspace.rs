//! The people, the conversations and their messages.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::files::File;
use super::socket::Events;
use super::{APP, Answer, BOT_ID, Slack, User};
use crate::fault::Faults;
use crate::{Call, Log, Upload};

/// A message that the bot has posted.
#[derive(Clone, Debug, Serialize)]
pub struct Sent {
    pub channel: String,
    pub ts: String,
    pub thread: Option<String>,
    pub text: String,
    pub blocks: Value,
    pub files: Vec<Upload>,
}

pub(super) struct Workspace {
    pub users: BTreeMap<String, User>,
    pub conversations: BTreeMap<String, Conversation>,
    pub files: BTreeMap<String, File>,
    pub events: Events,
    pub faults: Faults,
    pub sent: Log<Sent>,
    pub calls: Log<Call>,
    pub unknown: Log<Call>,
    last_microsecond: i64,
}

pub(super) struct Conversation {
    pub info: Value,
    /// By `ts`, and so oldest first.
    pub messages: BTreeMap<String, Value>,
}

impl Workspace {
    pub fn new() -> Self {
        let info = json!({
            "id": Slack::GENERAL, "name": "general", "is_channel": true, "is_member": true,
            "is_im": false, "is_mpim": false, "is_private": false, "is_archived": false,
        });
        let general = Conversation { info, messages: BTreeMap::new() };
        Self {
            users: [(Slack::BOT.into(), User::new(Slack::BOT, "kite"))].into(),
            conversations: [(Slack::GENERAL.into(), general)].into(),
            files: BTreeMap::new(),
            events: Events::default(),
            faults: Faults::default(),
            sent: Log::new("what the bot sent on Slack"),
            calls: Log::new("the calls to Slack"),
            unknown: Log::new("Slack's unknown methods"),
            last_microsecond: 0,
        }
    }

    /// The id of the bot's private conversation with this user.
    pub fn open_private(&mut self, user: &str) -> Answer<String> {
        let id = self.users.get(user).ok_or("user_not_found")?.private_channel();
        let info = json!({"id": id, "is_im": true, "user": user});
        self.conversations.entry(id.clone()).or_insert(Conversation { info, messages: [].into() });
        Ok(id)
    }

    pub fn conversation(&mut self, id: &str) -> Answer<&mut Conversation> {
        self.conversations.get_mut(id).ok_or("channel_not_found")
    }

    pub fn message(&mut self, channel: &str, ts: &str) -> Answer<&mut Value> {
        self.conversation(channel)?.messages.get_mut(ts).ok_or("message_not_found")
    }

    /// Completes and stores a message, and tells the app, which also hears of its own.
    pub fn post(
        &mut self,
        channel: &str,
        thread: Option<&str>,
        mut message: Value,
    ) -> Answer<String> {
        let ts = self.next_ts();
        let conversation = self.conversation(channel)?;
        message["type"] = "message".into();
        message["ts"] = ts.as_str().into();
        message["team"] = Slack::TEAM.into();
        if let Some(thread) = thread {
            let parent = conversation.messages.get_mut(thread).ok_or("thread_not_found")?;
            parent["thread_ts"] = thread.into();
            parent["reply_count"] = (parent["reply_count"].as_u64().unwrap_or(0) + 1).into();
            message["thread_ts"] = thread.into();
            message["parent_user_id"] = parent["user"].clone();
        }
        conversation.messages.insert(ts.clone(), message.clone());

        let is_private = conversation.info["is_im"] == true;
        message["channel"] = channel.into();
        message["event_ts"] = ts.as_str().into();
        if !is_private && message["text"].as_str().is_some_and(|it| it.contains(&Slack::mention()))
        {
            let mut mention = message.clone();
            mention["type"] = "app_mention".into();
            self.events.push(mention);
        }
        message["channel_type"] = if is_private { "im" } else { "channel" }.into();
        self.events.push(message);
        Ok(ts)
    }

    /// Posts a message of the bot's, which has `text`, and perhaps `blocks` or `files`.
    pub fn send(&mut self, channel: &str, thread: Option<&str>, mut message: Value) -> Answer {
        message["user"] = Slack::BOT.into();
        message["bot_id"] = BOT_ID.into();
        message["app_id"] = APP.into();
        let ts = self.post(channel, thread, message)?;
        let message = self.message(channel, &ts)?.clone();
        let files = message["files"].as_array().into_iter().flatten();
        self.sent.push(Sent {
            channel: channel.into(),
            ts: ts.clone(),
            thread: thread.map(Into::into),
            text: message["text"].as_str().unwrap_or_default().into(),
            blocks: message["blocks"].clone(),
            files: files.filter_map(|it| self.files.get(it["id"].as_str()?)?.upload()).collect(),
        });
        Ok(json!({"channel": channel, "ts": ts, "message": message}))
    }

    pub fn next_ts(&mut self) -> String {
        let now = jiff::Timestamp::now().as_microsecond().max(self.last_microsecond + 1);
        self.last_microsecond = now;
        format!("{}.{:06}", now / 1_000_000, now % 1_000_000)
    }
}
