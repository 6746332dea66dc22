//! Reactions, pins and new threads.

use serde_json::{Value, json};

use super::Channel;
use super::bot::BotState;
use super::refusal::{Answer, Refusal};
use crate::params::Params;

const MAX_THREAD_NAME_CHARS: usize = 100;

impl BotState {
    /// `emoji` is the character itself, or a server's own as `name:id`.
    pub fn react(&mut self, channel: &Channel, id: u64, emoji: &str, is_on: bool) -> Answer {
        let message = self.message(channel, id)?;
        if emoji.is_ascii() && !emoji.contains(':') {
            return Err(Refusal::new(400, 10014, "Unknown Emoji"));
        }
        let mut reactions = message["reactions"].as_array().cloned().unwrap_or_default();
        reactions.retain(|reaction| reaction["emoji"]["name"] != emoji);
        let reaction = json!({"count": 1, "me": true, "emoji": {"id": null, "name": emoji}});
        reactions.extend(is_on.then_some(reaction));
        message["reactions"] = reactions.into();
        Ok(Value::Null)
    }

    pub fn pin(&mut self, channel: &Channel, id: u64, is_on: bool) -> Answer {
        self.message(channel, id)?["pinned"] = is_on.into();
        Ok(Value::Null)
    }

    pub fn pins(&self, channel: &Channel) -> Value {
        let messages = self.channels[&channel.id].messages.values();
        messages.filter(|message| message["pinned"] == true).cloned().collect()
    }

    /// A thread that starts from a message has that message's id.
    pub fn open_thread(&mut self, channel: &Channel, from: Option<u64>, params: &Params) -> Answer {
        if channel.guild.is_none() || channel.parent.is_some() {
            return Err(Refusal::new(400, 50024, "Cannot execute action on this channel type"));
        }
        let name = params.text("name").unwrap_or_default();
        if !(1..=MAX_THREAD_NAME_CHARS).contains(&name.chars().count()) {
            return Err(Refusal::too_long("name", MAX_THREAD_NAME_CHARS));
        }
        let mut thread = channel.new_thread();
        if let Some(id) = from {
            self.message(channel, id)?;
            thread.id = id;
        }
        self.meet(&thread, &self.user.clone());
        let info = &mut self.channels.get_mut(&thread.id).expect("it has just been met").info;
        info["name"] = name.into();
        Ok(info.clone())
    }
}
