//! What Kite knows of the plugins that are bundled in the hosts, and can say of the others.

use kite_plugin_host::Dialect;
use serde_json::{Value, json};

use crate::config::{Block, Entry};
use crate::plan::Plugin;
use crate::wire::Loaded;

/// Adds the settings without which a plugin would not keep people apart, or would need a model key.
pub fn add_defaults(id: &str, host: Dialect, entry: &mut Entry) {
    match id {
        "memory-core" => {
            let search = json!({ "provider": "none" });
            let defaults = match host {
                Dialect::OpenClaw => json!({ "memory": { "search": search } }),
                Dialect::Clawdbot => {
                    json!({ "agents": { "defaults": { "memorySearch": search } } })
                }
            };
            underlay(&mut entry.kite.host_config, defaults);
        }
        "memory-wiki" => underlay(&mut entry.config, json!({ "vault": { "scope": "agent" } })),
        _ => {}
    }
}

fn underlay(block: &mut Block, defaults: Value) {
    let Value::Object(defaults) = defaults else { return };
    for (key, default) in defaults {
        if let Value::Object(inner) = block.entry(key).or_insert_with(|| default.clone()) {
            underlay(inner, default);
        }
    }
}

/// What to mind before allowing this plugin: mostly, that people may come to share what it stores.
pub fn caveat(plugin: &Plugin, loaded: &Loaded) -> Option<String> {
    let id = plugin.id();
    if id == "lobster" {
        return Some("lobster runs any program that a call names, unconfined.".into());
    }
    let vault_scope = plugin.config.get("vault").and_then(|vault| vault["scope"].as_str());
    let why = match (id, vault_scope) {
        ("memory-core", _) | ("memory-wiki", Some("agent")) => return None,
        ("memory-wiki", _) => "has one vault, since its `vault.scope` is not \"agent\". That",
        _ if loaded.tools.iter().any(|tool| !tool.from_factory) => {
            "has tools that are not told who calls. Any store behind them"
        }
        _ => "keeps people apart only in what it files by agent id or folder. An outside store",
    };
    Some(format!("{id} {why} is shared by all who are allowed the plugin."))
}
