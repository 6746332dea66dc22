//! The places where messages are posted. A bot learns of one when something first happens there.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::bot::BotState;
use super::sessions::intent;
use super::{User, now, snowflake};

/// A guild's text channel, a thread in one, or [a DM](super::Bot::dm).
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    pub id: u64,
    pub guild: Option<u64>,
    /// The channel that a thread is in.
    pub parent: Option<u64>,
}

impl Channel {
    pub fn in_new_guild() -> Self {
        Self::in_guild(snowflake())
    }

    pub fn in_guild(guild: u64) -> Self {
        Self { id: snowflake(), guild: Some(guild), parent: None }
    }

    pub fn new_thread(&self) -> Self {
        Self { id: snowflake(), guild: self.guild, parent: Some(self.id) }
    }

    fn to_json(&self, opener: &User) -> Value {
        let id = self.id.to_string();
        let Some(guild) = self.guild else {
            return json!({"id": id, "type": 1, "recipients": [opener.to_json()]});
        };
        let mut channel = json!({
            "id": id,
            "type": 0,
            "guild_id": guild.to_string(),
            "name": format!("channel-{id}"),
            "parent_id": self.parent.map(|parent| parent.to_string()),
            "permission_overwrites": [],
        });
        if self.parent.is_some() {
            channel["type"] = 11.into();
            channel["owner_id"] = opener.id.to_string().into();
            channel["thread_metadata"] = json!({
                "archived": false,
                "locked": false,
                "auto_archive_duration": 1440,
                "archive_timestamp": now(),
            });
        }
        channel
    }
}

pub(super) struct ChannelState {
    pub place: Channel,
    /// The API's channel object.
    pub info: Value,
    pub messages: BTreeMap<u64, Value>,
}

impl BotState {
    pub fn dm(&self, user: &User) -> Channel {
        // Distinct for each pair, and odd like the two ids.
        Channel { id: self.user.id + user.id + 1, guild: None, parent: None }
    }

    /// Notes that `user` acts in `channel`, announcing whatever is new about the place.
    pub fn meet(&mut self, channel: &Channel, user: &User) {
        self.users.insert(user.id, user.clone());
        if self.channels.contains_key(&channel.id) {
            return;
        }
        if let Some(guild) = channel.guild.filter(|guild| self.guilds.insert(*guild)) {
            self.sessions.dispatch(intent::GUILDS, "GUILD_CREATE", &self.guild(guild));
        }
        if let Some(parent) = channel.parent {
            self.meet(&Channel { id: parent, guild: channel.guild, parent: None }, user);
        }
        let info = channel.to_json(user);
        if channel.guild.is_some() {
            let event = if channel.parent.is_some() { "THREAD_CREATE" } else { "CHANNEL_CREATE" };
            self.sessions.dispatch(intent::GUILDS, event, &info);
        }
        let state = ChannelState { place: channel.clone(), info, messages: BTreeMap::new() };
        self.channels.insert(channel.id, state);
    }

    pub fn guild(&self, id: u64) -> Value {
        let places = |threads: bool| -> Vec<&Value> {
            let is_listed =
                |place: &Channel| place.guild == Some(id) && place.parent.is_some() == threads;
            self.channels
                .values()
                .filter(|state| is_listed(&state.place))
                .map(|state| &state.info)
                .collect()
        };
        json!({
            "id": id.to_string(),
            "name": format!("Guild {id}"),
            "icon": null,
            "features": [],
            "roles": [{"id": id.to_string(), "name": "@everyone", "permissions": PERMISSIONS}],
            "members": [self.user.to_member()],
            "channels": places(false),
            "threads": places(true),
            "voice_states": [],
        })
    }
}

/// View channels, send messages (also in threads), react, embed, attach and read history.
pub(super) const PERMISSIONS: &str = "274878024768";
