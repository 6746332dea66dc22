//! A press on a button in one of the bot's messages.

use serde_json::{Value, json};

use super::workspace::Workspace;
use super::{APP, Sent, Slack, User};

impl Workspace {
    pub fn press_button(
        &mut self,
        from: &User,
        Sent { channel, ts, blocks, .. }: &Sent,
        label: &str,
    ) {
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let pressed = items(blocks).into_iter().find_map(|block| {
            let mut button =
                items(&block["elements"]).into_iter().find(|it| it["text"]["text"] == label)?;
            button["block_id"] = block["block_id"].clone();
            Some(button)
        });
        let mut action = pressed.expect("the message has a button with this label");
        action["action_ts"] = self.next_ts().into();
        let message = self.message(channel, ts).ok().cloned();
        self.events.push_payload(json!({
            "type": "block_actions",
            "api_app_id": APP,
            "team": {"id": Slack::TEAM},
            "user": {"id": from.id, "name": from.name, "team_id": Slack::TEAM},
            "channel": {"id": channel},
            "container": {"type": "message", "channel_id": channel, "message_ts": ts},
            "message": message,
            "actions": [action],
        }));
    }
}
