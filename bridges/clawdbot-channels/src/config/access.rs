//! The plugins' keys that decide what Kite decides.

use kite_home::Home;
use kite_plugin_host::Remark;
use kite_protocol::ChannelId;
use serde_json::Value;

use super::Block;

/// Keys of OpenClaw's agent, commands and previews, and keys that would make a plugin act before
/// Kite has seen the sender.
const WITHOUT_EFFECT: [&str; 20] = [
    "ackReaction",
    "ackReactionScope",
    "activities",
    "agentComponents",
    "agentId",
    "allowBots",
    "autoThread",
    "autoTopicLabel",
    "commands",
    "configWrites",
    "customCommands",
    "dmHistoryLimit",
    "historyLimit",
    "joinIntro",
    "maxLinesPerMessage",
    "reactionNotifications",
    "streaming",
    "systemPrompt",
    "threadBindings",
    "voice",
];

/// Refuses a block that grants access, at any depth. Drops the keys that have no effect in Kite,
/// and remarks on each. Only an `official` plugin is sure to mean those as the host does: to others
/// `agentId` is the platform's name for the bot.
pub fn screen(
    block: &mut Block,
    official: bool,
    home: &Home,
    channel: &ChannelId,
) -> Result<Vec<Remark>, Remark> {
    let mut dropped = Vec::new();
    for (key, value) in std::mem::take(block) {
        let remark = |message| Remark { at: vec![key.clone()], message };
        let nest = |inner: Remark| Remark { at: [vec![key.clone()], inner.at].concat(), ..inner };

        if let Some(instead) = equivalent(&key, &value, home, channel) {
            return Err(remark(format!(
                "`{key}` decides access, which in Kite only the switches do; remove it. {instead}"
            )));
        }
        let mut value = value;
        let within = match &mut value {
            Value::Object(inner) => screen(inner, official, home, channel).map_err(nest)?,
            _ => Vec::new(),
        };
        if key == "requireMention" || official && WITHOUT_EFFECT.contains(&key.as_str()) {
            dropped.push(remark(format!("`{key}` has no effect in Kite")));
        } else {
            dropped.extend(within.into_iter().map(nest));
            block.insert(key, value);
        }
    }
    Ok(dropped)
}

/// Whether Kite decides what this key of a block would, so that it is refused or has no effect.
pub fn is_kites(
    key: &str,
    value: &Value,
    official: bool,
    home: &Home,
    channel: &ChannelId,
) -> bool {
    let mut block = Block::from_iter([(key.to_owned(), value.clone())]);
    screen(&mut block, official, home, channel).is_err() || block.is_empty()
}

/// How to say in Kite what this key says, if it is about access.
fn equivalent(key: &str, value: &Value, home: &Home, channel: &ChannelId) -> Option<String> {
    let switch = |purpose: &str, json: &str| {
        format!("{purpose}, write {json} in {}", home.channel_switches(channel).display())
    };
    let anyone_in_private = || {
        switch("To let anyone talk in private", r#"{"rules":[{"chat":"direct","allow":["talk"]}]}"#)
    };
    let person = || {
        let first = value.get(0).map(|id| id.as_str().map_or_else(|| id.to_string(), String::from));
        let id = first.filter(|id| id.bytes().all(|byte| byte.is_ascii_digit()));
        let account = format!("{channel}:{}", id.as_deref().unwrap_or("USER_ID"));
        format!("To let a person talk, run: {}", home.command(&format!("peers add {account}")))
    };
    let is_everyone = value.as_array().is_some_and(|ids| ids.contains(&"*".into()));
    // `actions.roles`, say, is a flag that grants nothing.
    let is_list = value.is_array() || value.is_object();

    Some(match key {
        "allowFrom" if is_everyone => switch("To let anyone talk", r#"{"allow":["talk"]}"#),
        "allowFrom" | "dangerouslyAllowNameMatching" => person(),
        "users" if is_list => person(),
        "dmPolicy" | "policy" if value == "open" => anyone_in_private(),
        "dmPolicy" | "policy" => "A stranger gets a pairing code, for an owner to /approve".into(),
        "groupAllowFrom" | "groupPolicy" | "groupChannels" => switch(
            "To open a group, send /allow here in it. Or",
            r#"{"rules":[{"chat":"group:GROUP_ID","allow":["talk"]}]}"#,
        ),
        "roles" if is_list => {
            switch("To open a server", r#"{"rules":[{"space":"SERVER_ID","allow":["talk"]}]}"#)
        }
        "tools" | "toolsBySender" | "skills" if is_list => {
            switch("To grant a tool", r#"{"rules":[{"role":"member","allow":["TOOL"]}]}"#)
        }
        "execApprovals" => switch("To have an owner approve commands", r#"{"ask":["exec"]}"#),
        _ => return None,
    })
}
