//! The part of a channel's block that stays its plugin's.

use std::collections::BTreeSet;
use std::path::Path;

use kite_clawdbot_channels::is_kites;
use kite_installer::{comes_with_kite, official_package};
use kite_protocol::ChannelId;
use serde_json::Value;

use super::{ACCOUNTS, DEFAULT};
use crate::plan::Draft;
use crate::source::Block;

/// Keys that become switches.
const ACCESS: [&str; 4] = ["allowFrom", "dmPolicy", "groupAllowFrom", "groupPolicy"];
/// Those that do when they hold an object. IRC's `channels`, a list, says which to join.
const ACCESS_SECTIONS: [&str; 8] =
    ["channels", "direct", "dm", "dms", "groups", "guilds", "rooms", "teams"];
/// Where the hosts look for a default account's tokens, if its block has none.
const TOKEN_VARIABLES: [(&str, &str, &str); 4] = [
    ("telegram", "botToken", "TELEGRAM_BOT_TOKEN"),
    ("discord", "token", "DISCORD_BOT_TOKEN"),
    ("slack", "botToken", "SLACK_BOT_TOKEN"),
    ("slack", "appToken", "SLACK_APP_TOKEN"),
];

impl Draft<'_> {
    /// Puts into the blocks the tokens that the host took from a file or a variable.
    pub(super) fn fill_in_tokens(
        &self,
        channel: &str,
        block: &mut Block,
        named: &mut [(String, Block)],
    ) {
        let references = &self.source.references;
        for block in named.iter_mut().map(|(_, own)| own).chain([&mut *block]) {
            if let Some(token) =
                block.get("tokenFile").and_then(|it| references.token_file(it.as_str()?))
            {
                block.insert("botToken".into(), token.into());
                block.remove("tokenFile");
            }
        }
        let default = named.iter().find(|(name, _)| name == DEFAULT);
        for (_, key, variable) in TOKEN_VARIABLES.iter().filter(|it| it.0 == channel) {
            let is_written = |block: &Block| block.get(*key).is_some_and(|token| token != "");
            if let Some(token) = references.variable(variable)
                && !is_written(block)
                && default.map_or(named.is_empty(), |(_, own)| !is_written(own))
            {
                block.insert((*key).into(), token.into());
            }
        }
    }

    /// The keys that the plugin gets. `within` leads from the channel's block to this one.
    pub(super) fn settings(
        &mut self,
        channel: &ChannelId,
        within: &[&str],
        block: &Block,
    ) -> Block {
        let path = [&[channel.as_str()], within].concat();
        let is_switch = |key: &str, value: &Value| {
            ACCESS.contains(&key) || (ACCESS_SECTIONS.contains(&key) && value.is_object())
        };
        let (mut kept, mut dropped) = (Block::new(), Block::new());
        for (key, value) in block.iter().filter(|(key, value)| !is_switch(key, value)) {
            if self.stays_behind(channel, key, value) {
                dropped.insert(key.clone(), Value::Null);
            } else {
                kept.insert(key.clone(), self.conceal(&[&path[..], &[key]].concat(), value));
            }
        }
        self.leave_keys(&format!("channels.{}.", path.join(".")), &dropped.into(), &[]);
        kept
    }

    fn stays_behind(&self, channel: &ChannelId, key: &str, value: &Value) -> bool {
        let is_official =
            comes_with_kite(channel.as_str()) || official_package(channel.as_str()).is_some();
        let is_in_old_home =
            |path: &str| path.starts_with("~/.") || Path::new(path).starts_with(&self.source.root);
        // The plugin would write there.
        let is_old_folder = (key.ends_with("Dir") || key.ends_with("Path"))
            && value.as_str().is_some_and(is_in_old_home);
        ["kite", "defaultAccount", "authDir"].contains(&key)
            || is_old_folder
            || is_kites(key, value, is_official, &self.existing.home, channel)
    }
}

/// The secrets that are directly in a block.
pub fn credentials(block: &Block) -> BTreeSet<&str> {
    let secrets =
        block.iter().filter(|(key, _)| kite_home::names_a_secret(key) || *key == "tokenFile");
    secrets.filter_map(|(_, secret)| secret.as_str()).filter(|it| !it.is_empty()).collect()
}

/// Whether an account in Kite has the same credentials as the source's.
pub fn is_same_bot(present: &Value, name: &str, shared: &Block, own: Option<&Block>) -> bool {
    fn of_account<'a>(
        name: &str,
        shared: Option<&'a Block>,
        own: Option<&'a Block>,
    ) -> BTreeSet<&'a str> {
        let blocks = own.into_iter().chain(shared.filter(|_| name == DEFAULT));
        blocks.map(credentials).find(|found| !found.is_empty()).unwrap_or_default()
    }
    let in_kite = of_account(name, present.as_object(), present[ACCOUNTS][name].as_object());
    !in_kite.is_disjoint(&of_account(name, Some(shared), own))
}
