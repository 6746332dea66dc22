//! The Web API's methods, and those that write messages.

use serde_json::{Value, json};

use super::workspace::Workspace;
use super::{APP, Answer, BOT_ID, Slack, User};
use crate::params::Params;

/// Slack cuts a new message here, and refuses an edit beyond the second limit.
const MAX_POSTED_CHARS: usize = 40_000;
const MAX_EDITED_CHARS: usize = 4_000;
const MAX_BLOCKS: usize = 50;

impl Workspace {
    pub fn call(&mut self, method: &str, params: &Params) -> Answer {
        let channel = params.text("channel").unwrap_or_default();
        match method {
            "apps.connections.open" => Ok(json!({"url": self.events.issue_ticket()})),
            "auth.test" => Ok(json!({
                "url": "https://kite.slack.com/", "team": "Kite", "team_id": Slack::TEAM,
                "user": "kite", "user_id": Slack::BOT, "bot_id": BOT_ID, "app_id": APP,
                "is_enterprise_install": false,
            })),
            "users.info" => {
                let user = self.users.get(required(params, "user")?).ok_or("user_not_found")?;
                Ok(json!({"user": user.to_json()}))
            }
            "users.list" => {
                Ok(json!({"members": self.users.values().map(User::to_json).collect::<Value>()}))
            }
            "emoji.list" => Ok(json!({"emoji": {}})),
            "conversations.info" => Ok(json!({"channel": self.conversation(channel)?.info})),
            "conversations.list" => {
                Ok(json!({"channels": [self.conversation(Slack::GENERAL)?.info]}))
            }
            "conversations.open" => {
                Ok(json!({"channel": {"id": self.open_private(required(params, "users")?)?}}))
            }
            "conversations.history" => Ok(self.conversation(channel)?.history(params)),
            "conversations.replies" => self.conversation(channel)?.replies(params),
            "chat.postMessage" => self.post_message(channel, params),
            "chat.update" => self.update(channel, params),
            "chat.delete" => self.delete(channel, required(params, "ts")?),
            "reactions.add" => self.add_reaction(channel, params),
            "reactions.remove" => self.remove_reaction(channel, params),
            "reactions.get" => {
                Ok(json!({"type": "message", "message": self.marked(channel, params)?}))
            }
            "pins.add" => self.pin(channel, params),
            "pins.remove" => self.unpin(channel, params),
            "pins.list" => self.pins(channel),
            "files.getUploadURLExternal" => self.begin_upload(params),
            "files.completeUploadExternal" => self.complete_upload(params),
            "files.info" => self.file_info(required(params, "file")?),
            "agents.sessions.setStatus" | "assistant.threads.setStatus" => {
                self.message(required(params, "channel_id")?, required(params, "thread_ts")?)?;
                Ok(json!({}))
            }
            _ => Err("unknown_method"),
        }
    }

    fn post_message(&mut self, channel: &str, params: &Params) -> Answer {
        // A user's id stands for the private conversation with them.
        let channel = self.open_private(channel).unwrap_or_else(|_| channel.into());
        let (text, blocks) = content(params)?;
        let mut message = json!({"text": text.chars().take(MAX_POSTED_CHARS).collect::<String>()});
        if let Some(blocks) = blocks {
            message["blocks"] = blocks;
        }
        self.send(&channel, params.text("thread_ts"), message)
    }

    fn update(&mut self, channel: &str, params: &Params) -> Answer {
        let (ts, edited) = (required(params, "ts")?, self.next_ts());
        let (text, blocks) = content(params)?;
        let message = self.message(channel, ts)?;
        if message["user"] != Slack::BOT {
            return Err("cant_update_message");
        }
        if text.chars().count() > MAX_EDITED_CHARS {
            return Err("msg_too_long");
        }
        message["text"] = text.into();
        message["edited"] = json!({"user": Slack::BOT, "ts": edited});
        if let Some(blocks) = blocks {
            message["blocks"] = blocks;
        }
        Ok(json!({"channel": channel, "ts": ts, "text": text, "message": message}))
    }

    fn delete(&mut self, channel: &str, ts: &str) -> Answer {
        if self.message(channel, ts)?["user"] != Slack::BOT {
            return Err("cant_delete_message");
        }
        self.conversation(channel)?.messages.remove(ts);
        Ok(json!({"channel": channel, "ts": ts}))
    }
}

pub(super) fn required<'a>(params: &'a Params, name: &str) -> Answer<&'a str> {
    params.text(name).filter(|text| !text.is_empty()).ok_or("invalid_arguments")
}

/// A message's text and blocks, of which it needs one.
fn content(params: &Params) -> Answer<(&str, Option<Value>)> {
    let text = params.text("text").unwrap_or_default();
    let are_valid =
        |all: &[Value]| all.len() <= MAX_BLOCKS && all.iter().all(|it| it["type"].is_string());
    match params.json("blocks") {
        _ if params.fields["blocks"].is_null() && text.is_empty() => Err("no_text"),
        _ if params.fields["blocks"].is_null() => Ok((text, None)),
        Value::Array(blocks) if are_valid(&blocks) => Ok((text, Some(blocks.into()))),
        Value::Array(_) => Err("invalid_blocks"),
        _ => Err("invalid_blocks_format"),
    }
}
