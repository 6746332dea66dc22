//! People and bots.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{now, snowflake};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct User {
    pub id: u64,
    pub name: String,
    #[serde(default)]
    pub is_bot: bool,
}

impl User {
    pub fn new(name: &str) -> Self {
        Self { id: snowflake(), name: name.to_owned(), is_bot: false }
    }

    pub fn bot(name: &str) -> Self {
        Self { is_bot: true, ..Self::new(name) }
    }

    pub fn mention(&self) -> String {
        format!("<@{}>", self.id)
    }

    pub(super) fn to_json(&self) -> Value {
        json!({
            "id": self.id.to_string(),
            "username": self.name,
            "global_name": self.name,
            "discriminator": "0",
            "avatar": null,
            "bot": self.is_bot,
        })
    }

    /// The user as a member of a guild.
    pub(super) fn to_member(&self) -> Value {
        json!({
            "user": self.to_json(),
            "roles": [],
            "joined_at": now(),
            "deaf": false,
            "mute": false,
            "flags": 0,
        })
    }
}
