//! An account's keys that decide access, as its host merges them.

use std::collections::BTreeMap;

use anyhow::Result;
use kite_plugin_host::Dialect;
use serde::Deserialize;
use serde_json::{Value, json};

use super::policy::{BySender, Policy};
use crate::Source;
use crate::channels::DEFAULT;
use crate::source::{Block, items, members};

/// The platforms whose groups can be brought over, and the key that lists them.
const GROUP_KEYS: [(&str, &str); 5] = [
    ("telegram", "groups"),
    ("whatsapp", "groups"),
    ("signal", "groups"),
    ("discord", "guilds"),
    ("slack", "channels"),
];

/// By id, name or `*`.
pub type Entries = BTreeMap<String, Entry>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Gate {
    /// Read so that a "false" in quotes is refused, and does not count as on.
    #[serde(rename = "enabled")]
    _enabled: Option<bool>,
    pub dm_policy: Option<String>,
    pub allow_from: Vec<Value>,
    pub group_policy: Option<String>,
    pub group_allow_from: Option<Vec<Value>>,
    pub direct: Entries,
    /// `None` on a platform whose rules for groups are not known here.
    #[serde(skip)]
    pub groups: Option<Entries>,
}

/// The settings of a group, server, channel, topic or direct chat.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub enabled: Option<bool>,
    /// Clawdbot's word for `enabled`.
    pub allow: Option<bool>,
    pub dm_policy: Option<String>,
    pub group_policy: Option<String>,
    pub allow_from: Option<Vec<Value>>,
    pub users: Option<Vec<Value>>,
    pub roles: Option<Vec<Value>>,
    pub tools: Option<Policy>,
    pub tools_by_sender: BySender,
    pub skills: Option<Vec<String>>,
    pub agent_id: Option<String>,
    pub channels: Entries,
    pub topics: Entries,
}

impl Gate {
    /// `named` are the blocks under `accounts`.
    pub fn read(
        source: &Source,
        channel: &str,
        account: &str,
        shared: &Block,
        named: &[(String, Block)],
    ) -> Result<Self> {
        let own = |account: &str| {
            named.iter().find(|(name, _)| name == account).map(|(_, own)| own.clone())
        };
        let mut merged = shared.clone();
        match (source.dialect, own(account)) {
            (Dialect::OpenClaw, mine) => {
                let inherited = own(DEFAULT).filter(|_| channel == "whatsapp");
                merged = lift(merged);
                merged.extend(inherited.into_iter().chain(mine).flat_map(lift));
            }
            (Dialect::Clawdbot, None) => merged = lift(merged),
            (Dialect::Clawdbot, Some(mine)) => {
                // Its schema gives an account the default policies, not its channel's.
                merged.retain(|key, policy| !(key.ends_with("Policy") && policy == "open"));
                merged.extend(mine);
                merged = lift(merged);
            }
        }
        let mut merged = Value::Object(merged);
        if source.at("/channels/defaults/groupPolicy") == "disabled"
            && merged["groupPolicy"].is_null()
        {
            merged["groupPolicy"] = json!("disabled");
        }

        let place = format!("channels.{channel}");
        let mut gate: Self = source.typed(&merged, &place)?;
        // An account cannot open what its channel keeps to a few.
        if shared
            .get("allowFrom")
            .is_some_and(|list| items(list).next().is_some() && items(list).all(|it| it != "*"))
        {
            gate.allow_from.retain(|entry| entry != "*");
        }
        if let Some((_, key)) = GROUP_KEYS.iter().find(|(platform, _)| *platform == channel) {
            let groups: Entries = source.typed(&merged[key], &format!("{place}.{key}"))?;
            // An account's empty list means its channel's in some cases, and none in the others.
            if groups.is_empty() && shared.get(*key).is_some_and(|it| members(it).next().is_some())
            {
                gate.group_policy = Some("disabled".into());
            }
            gate.groups = Some(groups);
        }
        Ok(gate)
    }
}

/// Gives the keys under `dm`, which some platforms have, their usual names.
fn lift(mut block: Block) -> Block {
    let dm = block.remove("dm").unwrap_or_default();
    for (inner, outer) in [("policy", "dmPolicy"), ("allowFrom", "allowFrom")] {
        if let Some(value) = dm.get(inner) {
            block.entry(outer).or_insert_with(|| value.clone());
        }
    }
    if dm["enabled"] == false {
        block.insert("dmPolicy".into(), json!("disabled"));
    }
    block
}
