//! Replies, which are free and need a token, and pushes, which count against the bot's quota.

use serde::Serialize;
use serde_json::{Value, json};

use super::Line;
use super::account::{Account, Answer, Refusal};

const MAX_MESSAGES: usize = 5;
/// In UTF-16 code units.
const MAX_TEXT_LENGTH: usize = 5000;

/// One message of the bot's.
#[derive(Clone, Debug, Serialize)]
pub struct Sent {
    pub to: String,
    /// Empty unless it is a text message.
    pub text: String,
    pub is_push: bool,
    pub message: Value,
}

impl Account {
    pub fn post(&mut self, path: &[&str], body: &Value, retry_key: Option<&str>) -> Answer {
        match *path {
            ["message", "reply"] => self.reply(body),
            ["message", "push"] => self.push(body, retry_key),
            ["chat", "loading", "start"] => {
                let is_private =
                    body["chatId"].as_str().is_some_and(|id| self.users.contains_key(id));
                let only_private = || Refusal::invalid("chatId", "Only user id is acceptable");
                is_private.then(|| json!({})).ok_or_else(only_private)
            }
            _ => Err(Refusal::no_route()),
        }
    }

    fn reply(&mut self, body: &Value) -> Answer {
        let messages = self.check(&body["messages"])?;
        let chat = body["replyToken"].as_str().and_then(|token| self.reply_tokens.remove(token));
        let chat = chat.ok_or_else(|| Refusal::new(400, "Invalid reply token"))?;
        Ok(self.send(&chat, messages, false))
    }

    fn push(&mut self, body: &Value, retry_key: Option<&str>) -> Answer {
        if let Some(mut accepted) = retry_key.and_then(|key| self.retry_keys.get(key)).cloned() {
            accepted["message"] = "The retry key is already accepted".into();
            return Err(Refusal(409, accepted));
        }
        let messages = self.check(&body["messages"])?;
        let to =
            body["to"].as_str().filter(|to| *to == Line::GROUP || self.users.contains_key(*to));
        let to = to.ok_or_else(|| Refusal::new(400, "Failed to send messages"))?;
        let accepted = self.send(to, messages, true);
        self.retry_keys.extend(retry_key.map(|key| (key.into(), accepted.clone())));
        Ok(accepted)
    }

    fn send(&mut self, to: &str, messages: &[Value], is_push: bool) -> Value {
        let ids = messages.iter().map(|message| {
            let text = message["text"].as_str().unwrap_or_default().into();
            self.sent.push(Sent { to: to.into(), text, is_push, message: message.clone() });
            self.new_message()
        });
        json!({"sentMessages": ids.collect::<Value>()})
    }

    fn check<'a>(&self, messages: &'a Value) -> Answer<&'a [Value]> {
        let messages = messages.as_array().filter(|all| (1..=MAX_MESSAGES).contains(&all.len()));
        let messages =
            messages.ok_or_else(|| Refusal::invalid("messages", "Size must be between 1 and 5"))?;
        for (index, message) in messages.iter().enumerate() {
            if let Some((property, reason)) = self.fault_in(message) {
                return Err(Refusal::invalid(&format!("messages[{index}].{property}"), reason));
            }
        }
        Ok(messages)
    }

    /// The property at fault, and why.
    fn fault_in(&self, message: &Value) -> Option<(&'static str, &'static str)> {
        let text = |name: &str| message[name].as_str().unwrap_or_default();
        if message["quoteToken"].as_str().is_some_and(|token| !self.quote_tokens.contains(token)) {
            return Some(("quoteToken", "Invalid quote token"));
        }
        match text("type") {
            "text" => match text("text").encode_utf16().count() {
                0 => Some(("text", "May not be empty")),
                1..=MAX_TEXT_LENGTH => None,
                _ => Some(("text", "Length must be between 0 and 5000")),
            },
            "image" | "video" | "audio" => (!text("originalContentUrl").starts_with("https://"))
                .then_some(("originalContentUrl", "Must be a valid HTTPS URL")),
            "flex" | "template" => {
                text("altText").is_empty().then_some(("altText", "May not be empty"))
            }
            "location" | "sticker" => None,
            _ => Some(("type", "Must be one of the message types")),
        }
    }
}
