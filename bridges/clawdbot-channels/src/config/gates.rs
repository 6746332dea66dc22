//! Opens a plugin's own gates, so that every decision about a message is Kite's.
//!
//! Plugins name their gates alike, but each has its own few, in its own places and shapes. Its
//! schema tells which.

use serde_json::{Value, json};

use super::Block;
use crate::plugins::Plugin;

/// The keys that hold settings for each group, by its id.
const GROUP_MAPS: [&str; 5] = ["groups", "guilds", "channels", "rooms", "teams"];

/// The plugins that keep their gates within these keys of their block, and do not say so.
const NESTED: [(&str, &[&str]); 1] = [("@mocrane/wecom", &["bot", "agent"])];

/// The official plugins that could not tell Kite whether a message is a mention.
const SILENT_ON_MENTIONS: [&str; 1] = ["@openclaw/twitch"];

/// Gates that a plugin may well have even if its schema is silent.
fn usual() -> Block {
    block(json!({
        "dmPolicy": "open", "allowFrom": ["*"], "groupPolicy": "open", "requireMention": true,
        "enabled": true,
        "dm": { "policy": "open", "allowFrom": ["*"] },
    }))
}

/// What would make a plugin act on its own, or change a reply.
fn particular() -> Block {
    block(json!({
        "autoTopicLabel": false, "blockStreaming": false, "configWrites": false,
        "dmHistoryLimit": 0, "execApprovals": { "enabled": false }, "historyLimit": 0,
        "joinIntro": false, "maxLinesPerMessage": 2000, "reactionNotifications": "off",
        "streamMode": "off", "streaming": { "mode": "off" }, "voice": { "enabled": false },
    }))
}

/// What Kite would choose, where the operator has not.
fn defaults() -> Block {
    block(json!({
        "ackReaction": "", "autoJoin": "always", "sendReadReceipts": false, "typingIndicator": false,
    }))
}

pub fn open(mut settings: Block, plugin: &Plugin) -> Block {
    let takes = |key: &str, value: &Value| plugin.schema.takes(key, value);
    for (key, value) in defaults().into_iter().filter(|(key, value)| takes(key, value)) {
        settings.entry(key).or_insert(value);
    }
    let usual = usual().into_iter().filter(|(key, value)| !plugin.is_strict || takes(key, value));
    let particular = particular().into_iter().filter(|(key, value)| takes(key, value));
    merge(&mut settings, usual.chain(particular).collect());
    // A plugin that does not say what is a mention must pass on nothing else.
    if plugin.code.official && !SILENT_ON_MENTIONS.contains(&plugin.code.name.as_str()) {
        hear_whole_groups(&mut settings, plugin);
    }

    let nested = NESTED.iter().filter(|(package, _)| *package == plugin.code.name);
    for key in nested.flat_map(|(_, keys)| *keys) {
        if let Some(Value::Object(inner)) = settings.get_mut(*key) {
            merge(inner, self::usual());
        }
    }
    settings
}

fn hear_whole_groups(settings: &mut Block, plugin: &Plugin) {
    let is_open = settings.get_mut("requireMention").map(|gate| *gate = false.into()).is_some();
    let takes = |map: &str, key: &str, value: &Value| {
        plugin.schema.takes(map, &json!({ "*": { key: value } }))
    };
    let mut maps = GROUP_MAPS.into_iter().filter(|map| takes(map, "requireMention", &false.into()));
    let written = maps.clone().find(|map| settings.contains_key(*map));
    let Some(map) = written.or_else(|| maps.next().filter(|_| !is_open)) else { return };

    let mut gates = block(json!({ "requireMention": false, "reactionNotifications": "off" }));
    gates.retain(|key, value| takes(map, key, value));
    if let Value::Object(groups) = settings.entry(map).or_insert_with(|| json!({})) {
        // Without `*`, the groups that are listed would be the only ones heard.
        groups.entry("*").or_insert_with(|| json!({}));
        for group in groups.values_mut().filter_map(Value::as_object_mut) {
            merge(group, gates.clone());
        }
    }
}

fn merge(settings: &mut Block, gates: Block) {
    for (key, gate) in gates {
        match (settings.entry(key).or_insert(Value::Null), gate) {
            (Value::Object(inner), Value::Object(gates)) => merge(inner, gates),
            (setting, gate) => *setting = gate,
        }
    }
}

fn block(object: Value) -> Block {
    serde_json::from_value(object).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use kite_plugin_host::{Dialect, Schema};

    use super::*;
    use crate::wire::Code;

    fn object(properties: Value) -> Value {
        json!({ "type": "object", "properties": properties, "additionalProperties": false })
    }

    /// With `keys`, for an official plugin with that schema. Without, for a third party's with none.
    fn opened(keys: Option<Value>, settings: Value) -> Value {
        let [id, name, version] = Default::default();
        let official = keys.is_some();
        let code = Code { id, name, version, folder: "/".into(), entries: Vec::new(), official };
        let schema = Schema::new(keys.map(object));
        let plugin = Plugin { code, host: Dialect::OpenClaw, schema, is_strict: official };
        open(block(settings), &plugin).into()
    }

    #[test]
    fn a_plugin_gets_the_gates_that_it_has_in_the_shapes_that_it_takes() {
        let map = json!({ "type": "object", "additionalProperties": object(json!({ "requireMention": {} })) });
        let keys = json!({
            "dm": object(json!({ "policy": {}, "allowFrom": {}, "enabled": {} })),
            "channels": { "type": "array" }, "streaming": { "type": "boolean" },
            "groups": map, "rooms": map, "autoJoin": {},
        });
        let settings =
            json!({ "dm": { "enabled": true }, "rooms": { "!a": {} }, "autoJoin": "off" });
        let expected = json!({
            "dm": { "enabled": true, "policy": "open", "allowFrom": ["*"] }, "autoJoin": "off",
            "rooms": { "*": { "requireMention": false }, "!a": { "requireMention": false } },
        });
        assert_eq!(opened(Some(keys), settings), expected);
    }

    #[test]
    fn a_third_partys_plugin_lets_everyone_in_but_passes_on_only_mentions() {
        let settings = opened(None, json!({}));
        assert_eq!(
            (&settings["dmPolicy"], &settings["requireMention"]),
            (&json!("open"), &json!(true))
        );
    }
}
