//! What people write.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Slack;
use super::workspace::Workspace;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct User {
    /// `U`, then capitals and digits.
    pub id: String,
    pub name: String,
}

impl User {
    pub fn new(id: &str, name: &str) -> Self {
        Self { id: id.into(), name: name.into() }
    }

    /// The id of their private conversation with the bot.
    pub fn private_channel(&self) -> String {
        self.id.replacen('U', "D", 1)
    }

    pub(super) fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "team_id": Slack::TEAM,
            "name": self.name,
            "real_name": self.name,
            "is_bot": self.id == Slack::BOT,
            "deleted": false,
            "profile": {"display_name": self.name, "real_name": self.name},
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Incoming {
    from: User,
    text: String,
    #[serde(default)]
    in_general: bool,
    thread: Option<String>,
    file: Option<(String, Vec<u8>)>,
}

impl Incoming {
    pub fn private(from: &User, text: impl Into<String>) -> Self {
        Self { from: from.clone(), text: text.into(), in_general: false, thread: None, file: None }
    }

    /// A message in [`Slack::GENERAL`].
    pub fn general(from: &User, text: impl Into<String>) -> Self {
        Self { in_general: true, ..Self::private(from, text) }
    }

    pub fn in_thread(self, ts: &str) -> Self {
        Self { thread: Some(ts.into()), ..self }
    }

    pub fn with_file(self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { file: Some((name.into(), bytes.into())), ..self }
    }
}

impl Workspace {
    pub fn receive(&mut self, incoming: Incoming) -> String {
        let Incoming { from, text, in_general, thread, file } = incoming;
        self.users.insert(from.id.clone(), from.clone());
        let private = self.open_private(&from.id).expect("a user who was just added");
        let channel = if in_general { Slack::GENERAL } else { &private };
        let mut message = json!({"user": from.id, "text": text});
        if let Some((name, bytes)) = file {
            message["subtype"] = "file_share".into();
            message["files"] = json!([self.attach(channel, &name, bytes.into())]);
        }
        self.post(channel, thread.as_deref(), message).expect("a thread that exists")
    }
}
