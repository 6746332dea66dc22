//! The bot's reactions and pins.

use serde_json::{Value, json};

use super::methods::required;
use super::workspace::Workspace;
use super::{Answer, Slack};
use crate::params::Params;

impl Workspace {
    /// The message that these methods name, by `timestamp` where others say `ts`.
    pub fn marked(&mut self, channel: &str, params: &Params) -> Answer<&mut Value> {
        self.message(channel, params.text("timestamp").ok_or("no_item_specified")?)
    }

    pub fn add_reaction(&mut self, channel: &str, params: &Params) -> Answer {
        let (reaction, message) = (reaction(params)?, self.marked(channel, params)?);
        add(message, "reactions", reaction).ok_or("already_reacted")
    }

    pub fn remove_reaction(&mut self, channel: &str, params: &Params) -> Answer {
        let (reaction, message) = (reaction(params)?, self.marked(channel, params)?);
        remove(message, "reactions", &reaction).ok_or("no_reaction")
    }

    pub fn pin(&mut self, channel: &str, params: &Params) -> Answer {
        add(self.marked(channel, params)?, "pinned_to", channel.into()).ok_or("already_pinned")
    }

    pub fn unpin(&mut self, channel: &str, params: &Params) -> Answer {
        remove(self.marked(channel, params)?, "pinned_to", &channel.into()).ok_or("no_pin")
    }

    pub fn pins(&mut self, channel: &str) -> Answer {
        let messages = self.conversation(channel)?.messages.values();
        let pinned = messages.filter(|message| message["pinned_to"][0] == channel);
        let items = pinned.map(|it| json!({"type": "message", "channel": channel, "message": it}));
        Ok(json!({"items": items.collect::<Value>()}))
    }
}

/// Slack takes an emoji's name, never the character.
fn reaction(params: &Params) -> Answer {
    let name = required(params, "name")?;
    let is_name = name.chars().all(|it| it.is_ascii_alphanumeric() || "_+-:".contains(it));
    is_name.then(|| json!({"name": name, "count": 1, "users": [Slack::BOT]})).ok_or("invalid_name")
}

fn add(message: &mut Value, list: &str, mark: Value) -> Option<Value> {
    let marks = message.as_object_mut()?.entry(list).or_insert(json!([])).as_array_mut()?;
    (!marks.contains(&mark)).then(|| marks.push(mark))?;
    Some(json!({}))
}

fn remove(message: &mut Value, list: &str, mark: &Value) -> Option<Value> {
    let marks = message.get_mut(list)?.as_array_mut()?;
    marks.remove(marks.iter().position(|it| it == mark)?);
    Some(json!({}))
}
